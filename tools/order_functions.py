#!/usr/bin/env python3
"""Writes `start_up.ld`, which has the linker put the functions that small jobs run side by side.

Most of a small job's time goes on mapping the binary's pages, and this halves their number. A stale
list is only slower. Needs `cargo build --release`, valgrind, and what `tools/install` installs.
"""

import re
import subprocess
import tempfile
from collections import Counter
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PRODUCT = ROOT / "target/release/spv-translate"
KERNELS = [ROOT / "examples/saxpy.cl", ROOT / "tests/kernels/work_group.cl"]
SHADERS = [ROOT / "tests/shaders/handles.hlsl", ROOT / "tests/shaders/layout.hlsl"]

Job = list[str | Path]


def functions_run(job: Job, work: Path) -> set[str]:
    """Patterns for Rust's functions, without the hashes that differ from build to build."""
    log = work / "callgrind.out"
    flags = ["--quiet", "--demangle=no", "--compress-strings=no", f"--callgrind-out-file={log}"]
    subprocess.run(["valgrind", "--tool=callgrind", *flags, PRODUCT, *job], check=True)
    names = re.findall(r"^fn=(_ZN\S+17h(?=[0-9a-f]{16}E)|_R\w+)", log.read_text(), re.M)
    return {re.sub(r"Cs[0-9A-Za-z]{8,11}_", "Cs*_", name) for name in names}


def kinds_of_job(work: Path) -> list[list[Job]]:
    tools = Path(subprocess.check_output([ROOT / "tools/install"], text=True).strip())

    def compiled(sources: list[Path], suffix: str, *command: str | Path) -> list[Path]:
        outputs = [work / f"{source.stem}{suffix}" for source in sources]
        for source, output in zip(sources, outputs):
            subprocess.run([*command, "-O2", "-emit-llvm", source, "-o", output], check=True)
        return outputs

    opencl: Job = [tools / "llvm-19/bin/clang", "--target=spir64", "-cl-std=CL2.0"]
    hlsl: Job = [tools / "llvm-22/bin/clang", "-cc1", "-x", "hlsl", "-hlsl-entry", "main"]
    hlsl += ["-triple", "spirv-unknown-vulkan1.3-compute", "-disable-llvm-verifier"]
    texts = compiled(KERNELS, ".ll", *opencl, "-S")
    inputs = [compiled(SHADERS, ".ll", *hlsl), texts, compiled(KERNELS, ".bc", *opencl, "-c")]
    lowering: list[list[Job]] = [
        [["--to-spirv", path, "-o", path.with_suffix(".spv")] for path in paths] for paths in inputs
    ]
    lifting: list[Job] = [["--from-spirv", path.with_suffix(".spv"), "-o", path] for path in texts]
    return [*lowering, lifting]


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        work = Path(folder)
        counts = [
            Counter(name for job in jobs for name in functions_run(job, work))
            for jobs in kinds_of_job(work)
        ]

    def place(name: str) -> tuple[list[bool], int, str]:
        """Functions that serve the same kinds of job go together, the commonest first."""
        return [name not in each for each in counts], -sum(each[name] for each in counts), name

    rows = [f"*(.text*.{name}*)" for name in sorted(set().union(*counts), key=place)]
    head = "/* Written by `tools/order_functions.py`. Do not edit. */\nSECTIONS { .text.start_up : {"
    (ROOT / "start_up.ld").write_text("\n".join([head, *rows, "} } INSERT BEFORE .text;\n"]))


if __name__ == "__main__":
    main()
