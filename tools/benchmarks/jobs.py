"""What is timed, each beside the quickest peer that does the same."""

import shutil
import subprocess
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Callable

from . import inputs
from .inputs import LIFT, LOWER, ROOT, SPIRV_AS, SPIRV_DIS, WORK, Command, Input, hashcat
from .timing import Run

BATCH_FILES = 1000


@dataclass
class Job:
    name: str
    # Makes the inputs, and gives our run and the peer's.
    prepare: Callable[[], tuple[Run, Run]]


def writing(command: Command, extension: str, repeats: int = 1) -> Run:
    return Run((*command, "-o", WORK / f"output.{extension}"), repeats=repeats)


@cache
def caller(language: str, build: Path) -> Path:
    """A program that times calls of the library."""
    if language == "Rust":
        return build / "examples/time_call"
    program = WORK / "time_call"
    source = ROOT / "capi/time_call.c"
    subprocess.run(["cc", "-O2", f"-I{ROOT}/capi/include", source, build / "libspvt.so", "-o", program], check=True)
    return program


def all_jobs(build: Path, kernel: str) -> list[Job]:
    product = build / "spv-translate"

    def lower(form: Callable[[Input], Path], it: Input) -> tuple[Run, Run]:
        return writing((product, "--to-spirv", form(it)), "spv"), writing(it.lowering_peer(), "spv")

    def lift(extension: str, it: Input) -> tuple[Run, Run]:
        return writing((product, "--from-spirv", it.binary()), extension), writing((*LIFT, it.binary()), "bc")

    def assemble(it: Input) -> tuple[Run, Run]:
        return writing((product, "--rewrite", it.assembly()), "spv"), writing((*SPIRV_AS, it.assembly()), "spv")

    def disassemble(it: Input) -> tuple[Run, Run]:
        return writing((product, "--rewrite", it.binary()), "spvasm"), writing((*SPIRV_DIS, it.binary()), "spvasm")

    def call(language: str, it: Input) -> tuple[Run, Run]:
        return Run((caller(language, build), it.bitcode()), times_itself=True), writing(it.lowering_peer(), "spv")

    def batch(it: Input) -> tuple[Run, Run]:
        folder, results = WORK / "batch", WORK / "batch.out"
        folder.mkdir(exist_ok=True)
        for number in range(BATCH_FILES):
            shutil.copy(it.bitcode(), folder / f"{number}.bc")
        ours = Run((product, "--to-spirv", folder, "--out-dir", results), fresh_folder=results)
        return ours, writing((*LOWER, it.bitcode()), "spv", repeats=BATCH_FILES)

    kinds: dict[str, Callable[[Input], tuple[Run, Run]]] = {
        "text to SPIR-V": partial(lower, Input.text),
        "bitcode to SPIR-V": partial(lower, Input.bitcode),
        "SPIR-V to text": partial(lift, "ll"),
        "SPIR-V to bitcode": partial(lift, "bc"),
        "assembly to SPIR-V": assemble,
        "SPIR-V to assembly": disassemble,
        "through Rust": partial(call, "Rust"),
        "through C": partial(call, "C"),
        f"{BATCH_FILES:,} files as a batch": batch,
    }
    names = list(kinds)
    translation, assembly, calls = names[:4], names[4:6], names[6:8]
    chosen = [
        (inputs.SAXPY, names),
        (inputs.LIBRARY, translation + assembly),
        (hashcat(kernel, "-O0"), translation),
        (hashcat(kernel, "-O2"), translation + assembly + calls),
        (hashcat(kernel, "-O0", "-g"), translation),
        (hashcat("m01700_a0-pure", "-O0"), translation),
        (inputs.TEMPLATES, translation),
        (inputs.FUNCTIONS, translation),
        (inputs.SHADER, translation),
    ]
    return [Job(f"{it.name}: {kind}", partial(kinds[kind], it)) for it, some in chosen for kind in some]
