#!/usr/bin/env python3
"""Measures how time and memory grow with the input, and prints a Markdown table.

Each shape of program is made at three sizes, as a kernel and as a shader, and taken through every
reader and writer on one thread. Time is CPU time. Needs `cargo build --release`, and
Debian's package time.
"""

import argparse
import itertools
import os
import re
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

from growth_shapes import SHAPES, TARGETS, module

PRODUCT = Path(__file__).resolve().parent.parent / "target/release/spv-translate"
MOST_SECONDS = 10
# The action, the file that it reads, and the file that it writes.
STEPS = [
    ("--rewrite", "source.ll", "source.bc"),
    ("--to-spirv", "source.ll", "module.spv"),
    ("--to-spirv", "source.bc", "module.spvasm"),
    ("--from-spirv", "module.spv", "lifted.ll"),
    ("--from-spirv", "module.spvasm", "lifted.bc"),
    ("--to-spirv", "lifted.bc", "again.spv"),
]


@dataclass
class Cost:
    seconds: float
    megabytes: float
    failure: str


def measured(product: Path, step: tuple[str, str, str], folder: Path) -> Cost:
    action, source, result = step
    command = ["prlimit", f"--cpu={MOST_SECONDS}", "/usr/bin/time", "--format=%M", "--output=memory",
               str(product), action, source, "-o", result, "--threads=1"]
    with subprocess.Popen(command, cwd=folder, stderr=subprocess.PIPE, text=True) as process:
        complaint = process.stderr.read() if process.stderr else ""
        _, status, usage = os.wait4(process.pid, 0)
    *ending, kilobytes = (folder / "memory").read_text().splitlines()
    failure = f"{source} to {result}: {(complaint.strip().splitlines() or ending)[0]}" if status else ""
    return Cost(usage.ru_utime + usage.ru_stime, int(kilobytes) / 1024, failure)


def costs(product: Path, text: str, folder: Path) -> list[Cost]:
    """Of each step, up to the first that fails."""
    (folder / "source.ll").write_text(text)
    found: list[Cost] = []
    for step in STEPS:
        found.append(measured(product, step, folder))
        if found[-1].failure:
            break
    return found


def cells(by_size: list[list[Cost]]) -> list[str]:
    times = [f"{sum(cost.seconds for cost in steps) * 1000:,.0f}" for steps in by_size]
    peaks = [f"{max(cost.megabytes for cost in steps):,.0f}" for steps in by_size]
    ratios = [large.seconds / small.seconds for small, large in zip(*by_size[-2:])]
    _, source, result = STEPS[ratios.index(max(ratios))]
    failure = next((steps[-1].failure for steps in by_size if steps[-1].failure), "")
    return [" / ".join(times), " / ".join(peaks), failure or f"{max(ratios):.0f}x, {source} to {result}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--product", type=Path, default=PRODUCT)
    parser.add_argument("--only", default="", help="a pattern for the names of the rows")
    parser.add_argument("--size", type=int, default=200, help="the least number of parts")
    parser.add_argument("--keep", type=Path, help="a folder to leave the largest files in")
    arguments = parser.parse_args()
    print("| Shape | ms at 1x / 10x / 100x | MiB | The step that grows most from 10x to 100x |")
    print("| --- | --- | --- | --- |")
    with tempfile.TemporaryDirectory() as scratch:
        for (kind, shape), target in itertools.product(SHAPES.items(), TARGETS):
            name = f"{kind}, {target.name}"
            if not re.search(arguments.only, name):
                continue
            folder = (arguments.keep or Path(scratch)) / re.sub(r"\W+", "_", name)
            folder.mkdir(parents=True, exist_ok=True)
            texts = (module(shape(arguments.size * factor, target), target) for factor in (1, 10, 100))
            by_size = [costs(arguments.product.resolve(), text, folder) for text in texts]
            print("|", " | ".join([name, *cells(by_size)]), "|", flush=True)


if __name__ == "__main__":
    main()
