"""Makes what is translated. Each file is kept for later runs."""

import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Callable

import flow_graph
import growth_shapes

Command = tuple[str | Path, ...]

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent.parent
WORK = ROOT / "target/benchmark"
TOOLS = Path(subprocess.check_output([ROOT / "tools/install"], text=True).strip())

CLANG: Command = (TOOLS / "llvm-19/bin/clang", "--target=spir64", "-w", "-c", "-emit-llvm")
LLVM_SPIRV: Command = (TOOLS / "pocl/bin/llvm-spirv-19",)
# Without the extension, llvm-spirv refuses the odd integers of optimised code.
LOWER: Command = (*LLVM_SPIRV, "--spirv-ext=+SPV_INTEL_arbitrary_precision_integers")
LIFT: Command = (*LLVM_SPIRV, "-r")
LLC: Command = (TOOLS / "llvm-22/bin/llc", "-O0", "-filetype=obj")
LLVM_AS: Command = (TOOLS / "llvm-19/bin/llvm-as",)
LLVM_DIS: Command = (TOOLS / "llvm-19/bin/llvm-dis",)
SPIRV_AS: Command = (TOOLS / "spirv/bin/spirv-as",)
SPIRV_DIS: Command = (TOOLS / "spirv/bin/spirv-dis",)

LIBCLC = Path("/usr/lib/clc/spirv64-mesa3d-.spv")
HASHCAT = Path("/usr/share/hashcat/OpenCL")
# What hashcat itself defines when it builds a kernel for a GPU that it does not know.
HASHCAT_MACROS = {
    "KERNEL_STATIC": "", "INCLUDE_PATH": str(HASHCAT), "XM2S(x)": "#x", "M2S(x)": "XM2S(x)",
    "VENDOR_ID": "2147483648", "DEVICE_TYPE": "4", "LOCAL_MEM_TYPE": "1", "VECT_SIZE": "1",
    "CUDA_ARCH": "0", "HAS_ADD": "0", "KERN_TYPE": "0", "ATTACK_MODE": "0", "ATTACK_KERN": "0",
    "ATTACK_EXEC": "11", "DGST_ELEM": "4", "DGST_R0": "0", "DGST_R1": "3", "DGST_R2": "2",
    "DGST_R3": "1",
}


def made(name: str, *command: str | Path) -> Path:
    """The file that a command writes."""
    path = WORK / name
    if not path.exists():
        subprocess.run([*command, "-o", path], check=True)
    return path


@dataclass
class Input:
    """One program, in each form. Those that we read are never of our own writing."""

    name: str
    # What writes its bitcode.
    source: Callable[[], Command]
    published_binary: Path | None = None
    is_shader: bool = False

    def bitcode(self) -> Path:
        return made(f"{self.name}.bc", *self.source())

    def text(self) -> Path:
        return made(f"{self.name}.ll", *LLVM_DIS, self.bitcode())

    def lowering_peer(self) -> Command:
        """llc is the slower for kernels, but llvm-spirv writes no shaders."""
        return (*(LLC if self.is_shader else LOWER), self.bitcode())

    def peers_binary(self) -> Path:
        return made(f"{self.name}.spv", *self.lowering_peer())

    def binary(self) -> Path:
        return self.published_binary or self.peers_binary()

    def assembly(self) -> Path:
        return made(f"{self.name}.spvasm", *SPIRV_DIS, self.binary())


def compiled(name: str, *arguments: str | Path) -> Input:
    return Input(name, lambda: (*CLANG, *arguments))


def hashcat(kernel: str, *flags: str) -> Input:
    macros = [f"-D{name}={value}" for name, value in HASHCAT_MACROS.items()]
    arguments = ["-cl-std=CL1.2", f"-I{HASHCAT}", *macros, *flags]
    return compiled(" ".join([kernel, *flags]), *arguments, HASHCAT / f"{kernel}.cl")


def generated(name: str, text: Callable[[], str], is_shader: bool = False) -> Input:
    def source() -> Command:
        path = WORK / f"{name}.generated.ll"
        path.write_text(text())
        return (*LLVM_AS, path)

    return Input(name, source, is_shader=is_shader)


def small_functions(count: int) -> str:
    kernel = growth_shapes.TARGETS[0]
    return growth_shapes.module(growth_shapes.many_functions(count, kernel), kernel)


SAXPY = compiled("saxpy", "-O2", ROOT / "examples/saxpy.cl")
LIBRARY = Input("libclc", lambda: (*LIFT, LIBCLC), published_binary=LIBCLC)
TEMPLATES = compiled("C++ templates -O0 -g", "-cl-std=clc++2021", "-O0", "-g", HERE / "templates.clcpp")
FUNCTIONS = generated("10,000 functions", lambda: small_functions(10_000))
SHADER = generated("shader of 1,000 blocks", lambda: flow_graph.shader("loops", 1000), is_shader=True)
