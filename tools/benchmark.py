#!/usr/bin/env python3
"""Times the release build beside llvm-spirv 19, and prints Markdown tables.

The first has whole processes. The second, which `--only interfaces` picks, has a batch, and calls
through Rust and C; it builds those callers. Needs `cargo build --release`, a C compiler, what
`tools/install` installs, and Debian's packages libclc-15,
hashcat-data and time. llvm-spirv always gets bitcode, its quickest form, whichever form we get.
"""

import argparse
import os
import re
import shutil
import statistics
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Callable, Iterator, Sequence

Command = Sequence[str | Path]

ROOT = Path(__file__).resolve().parent.parent
WORK = ROOT / "target/benchmark"
PRODUCT = ROOT / "target/release/spv-translate"
BATCH_FILES = 1000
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


@dataclass
class Row:
    name: str
    ours: Command
    theirs: Command


def made(name: str, *command: str | Path) -> Path:
    """The file that a command writes. It is kept for later runs."""
    path = WORK / name
    if not path.exists():
        subprocess.run([*command, "-o", path], check=True)
    return path


def compiler(tools: Path) -> Command:
    return [tools / "llvm-19/bin/clang", "--target=spir64", "-w", "-c", "-emit-llvm"]


def rows(tools: Path, kernel: str, only: str) -> Iterator[Row]:
    khronos = tools / "pocl/bin/llvm-spirv-19"
    # Without the extension, llvm-spirv refuses the odd integers of optimised code.
    lower: Command = [khronos, "--spirv-ext=+SPV_INTEL_arbitrary_precision_integers"]
    clang: Command = compiler(tools)
    macros = [f"-D{name}={value}" for name, value in HASHCAT_MACROS.items()]
    hashcat: Command = [*clang, "-cl-std=CL1.2", f"-I{HASHCAT}", *macros, HASHCAT / f"{kernel}.cl"]
    sources: dict[str, Command] = {
        "saxpy": [*clang, "-O2", ROOT / "examples/saxpy.cl"],
        "libclc": [khronos, "-r", LIBCLC],
        f"{kernel} -O0": [*hashcat, "-O0"],
        f"{kernel} -O2": [*hashcat, "-O2"],
        f"{kernel} -O0 -g": [*hashcat, "-O0", "-g"],
    }
    for name, command in sources.items():
        if not re.search(only, name):
            continue
        bitcode = made(f"{name}.bc", *command)
        text = made(f"{name}.ll", tools / "llvm-19/bin/llvm-dis", bitcode)
        binary = LIBCLC if name == "libclc" else made(f"{name}.spv", *lower, bitcode)
        yield Row(f"{name}: text to SPIR-V", ["--to-spirv", text], [*lower, bitcode])
        yield Row(f"{name}: bitcode to SPIR-V", ["--to-spirv", bitcode], [*lower, bitcode])
        yield Row(f"{name}: SPIR-V to text", ["--from-spirv", binary], [khronos, "-r", binary])


def milliseconds(command: Command, threads: int | None = None) -> float:
    environment = os.environ | {"RAYON_NUM_THREADS": str(threads)} if threads else None
    start = time.perf_counter()
    subprocess.run(command, check=True, env=environment)
    return 1000 * (time.perf_counter() - start)


def megabytes(command: Command) -> float:
    """Measured by `time`: a child of this script would be charged for Python's memory too."""
    told = subprocess.run(["time", "--format=%M", *command], check=True, capture_output=True)
    return int(told.stderr.split()[-1]) / 1024


def interfaces(tools: Path, runs: int) -> None:
    khronos, target = tools / "pocl/bin/llvm-spirv-19", PRODUCT.parent
    build: Command = ["cargo", "build", "--quiet", "--release", "--manifest-path", ROOT / "Cargo.toml"]
    subprocess.run([*build, "--workspace", "--lib", "--example=time_call"], check=True)
    from_c = WORK / "time_call"
    subprocess.run(["cc", "-O2", f"-I{ROOT}/capi/include", ROOT / "capi/time_call.c",
                    target / "libspvt.so", "-o", from_c], check=True)
    kernel = made("saxpy.bc", *compiler(tools), "-O2", ROOT / "examples/saxpy.cl")
    folder = WORK / "batch"
    folder.mkdir(exist_ok=True)
    files = [shutil.copy(kernel, folder / f"{number}.bc") for number in range(BATCH_FILES)]
    peer = [milliseconds([khronos, file, "-o", WORK / "theirs.out"]) for file in files]

    def batch() -> float:
        shutil.rmtree(WORK / "batch.out", ignore_errors=True)
        return milliseconds([PRODUCT, "--to-spirv", folder, "--out-dir", WORK / "batch.out"])

    def call(program: Path) -> float:
        return float(subprocess.check_output([program, kernel]))

    jobs: list[tuple[str, Callable[[], float], float]] = [
        (f"{BATCH_FILES:,} saxpy files as a batch", batch, sum(peer)),
        ("saxpy through Rust", lambda: call(target / "examples/time_call"), statistics.median(peer)),
        ("saxpy through C", lambda: call(from_c), statistics.median(peer)),
    ]
    print("\n| Job | Ours, ms | llvm-spirv, a process for each file, ms | Times quicker |")
    print("| --- |" + " ---: |" * 3)
    for name, measure, theirs in jobs:
        ours = statistics.median(measure() for _ in range(runs))
        print(f"| {name} | {ours:.3f} | {theirs:.0f} | {theirs / ours:.0f} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="", metavar="REGEX", help="which inputs")
    parser.add_argument("--kernel", default="m00000_a3-optimized", help="which of hashcat's")
    parser.add_argument("--runs", type=int, default=7)
    options = parser.parse_args()
    tools = Path(subprocess.check_output([ROOT / "tools/install"], text=True).strip())
    WORK.mkdir(parents=True, exist_ok=True)

    print("| Job | Ours, ms | On one thread, ms | llvm-spirv, ms | Times quicker | Ours, MB | llvm-spirv, MB |")
    print("| --- |" + " ---: |" * 6)
    for row in rows(tools, options.kernel, options.only):
        ours: Command = [PRODUCT, *row.ours, "-o", WORK / "ours.out"]
        theirs: Command = [*row.theirs, "-o", WORK / "theirs.out"]
        # Alternating spreads any disturbance over both.
        runs = options.runs * (10 if milliseconds(theirs) < 100 else 1)
        samples = [(milliseconds(ours), milliseconds(ours, 1), milliseconds(theirs)) for _ in range(runs)]
        many, one, peer = map(statistics.median, zip(*samples))
        cells = f"{many:.1f} | {one:.1f} | {peer:.0f} | {peer / many:.1f}"
        print(f"| {row.name} | {cells} | {megabytes(ours):.0f} | {megabytes(theirs):.0f} |", flush=True)
    if re.search(options.only, "interfaces"):
        interfaces(tools, options.runs)


if __name__ == "__main__":
    main()
