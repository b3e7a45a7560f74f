#!/usr/bin/env python3
"""Writes `start_up.ld`, which has the linker put the functions that small jobs run side by side.

Most of a small job's time goes on mapping the binary's pages, and this halves their number. A stale
list is only slower. Needs `cargo build --release`, valgrind, and what `tools/install` installs.
"""

import re
import subprocess
import tempfile
from functools import cache
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PRODUCT = ROOT / "target/release/spv-translate"
# The smallest of each comes first.
KERNELS = [ROOT / "examples/saxpy.cl", ROOT / "tests/kernels/work_group.cl"]
SHADERS = [ROOT / "examples/clamp.hlsl", ROOT / "tests/shaders/layout.hlsl"]

Job = list[str | Path]


@cache
def libc_members() -> dict[str, str]:
    """For each function of the C library, the member of its archive that holds it."""
    archive = subprocess.check_output(["cc", "-print-file-name=libc.a"], text=True).strip()
    symbols = subprocess.check_output(["nm", "--quiet", "--print-file-name", archive], text=True)
    return {name: member for member, name in re.findall(r":(\S+\.o):\w+ [TtWi] (\S+)", symbols)}


def section_of(function: str) -> str | None:
    """A pattern without the hashes that differ from build to build."""
    if function in libc_members():
        return f"*libc.a:{libc_members()[function]}(.text*)"
    # A `*` for a hash would also match the many other instances of a generic function.
    name = re.sub(r"(?<=Cs)[0-9A-Za-z]{8,11}(?=_)", lambda found: "?" * len(found[0]), function.split(".")[0])
    return f"*(.text*.{name} .text*.{name}.*)" if name.startswith("_R") else None


def sections_run(job: Job, work: Path) -> set[str]:
    log = work / "callgrind.out"
    flags = ["--quiet", "--demangle=no", "--compress-strings=no", f"--callgrind-out-file={log}"]
    # As in a rebuild, the paths are relative and the output is there already.
    command: Job = [PRODUCT, *(word.name if isinstance(word, Path) else word for word in job)]
    subprocess.run(command, check=True, cwd=work)
    subprocess.run(["valgrind", "--tool=callgrind", *flags, *command], check=True, cwd=work)
    return set(filter(None, map(section_of, re.findall(r"^fn=([\w.$]+)", log.read_text(), re.M))))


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
        kinds = [[sections_run(job, work) for job in jobs] for jobs in kinds_of_job(work)]

    def place(section: str) -> tuple[list[bool], list[bool], str]:
        """What the smallest jobs run comes first. What serves the same kinds goes together."""
        in_smallest = [section not in jobs[0] for jobs in kinds]
        return in_smallest, [all(section not in job for job in jobs) for jobs in kinds], section

    rows = sorted({section for jobs in kinds for job in jobs for section in job}, key=place)
    head = "/* Written by `tools/order_functions.py`. Do not edit. */\nSECTIONS { .text.start_up : {"
    (ROOT / "start_up.ld").write_text("\n".join([head, *rows, "} } INSERT BEFORE .text;\n"]))


if __name__ == "__main__":
    main()
