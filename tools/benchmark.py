#!/usr/bin/env python3
"""Measures the product beside its peers, and prints Markdown tables.

The tables are of speed and memory, of the output's size, and of its run time on PoCL. A run of
every job also draws docs/performance.svg. Needs a C compiler, what `tools/install` installs, and
Debian's packages libclc-15, hashcat-data and time. To write SPIR-V a peer always gets bitcode, and
to lift it llvm-spirv always writes bitcode, its quickest form, whichever form we get or write.
"""

import argparse
import re
import subprocess
from dataclasses import replace
from itertools import groupby
from pathlib import Path

from benchmarks import chart, inputs, quality
from benchmarks.inputs import ROOT, WORK, hashcat
from benchmarks.jobs import Job, all_jobs
from benchmarks.timing import milliseconds

CHART = ROOT / "docs/performance.svg"


def row(*cells: str) -> None:
    print("|", " | ".join(cells), "|", flush=True)


def heading(*cells: str) -> None:
    print()
    row(*cells)
    row("---", *["---:"] * (len(cells) - 1))


def figure(number: float) -> str:
    return f"{number:,.{0 if number >= 100 else 1 if number >= 1 else 2}f}"


def speed(jobs: list[Job], rounds: int) -> dict[str, float]:
    """Returns how many times quicker each job is."""
    heading("Job", "Ours, ms", "On one thread, ms", "Peer", "Peer, ms", "Times quicker", "Ours, MB", "Peer, MB")
    ratios = {}
    # The jobs of one input share the peer's runs, which take most of the time.
    for _, group in groupby(jobs, lambda job: job.name.partition(":")[0]):
        pairs = {job.name: job.prepare() for job in group}
        memory = {run: run.megabytes() for run in dict.fromkeys(run for pair in pairs.values() for run in pair)}
        times = milliseconds([*memory, *(replace(ours, threads=1) for ours, _ in pairs.values())], rounds)
        for name, (ours, theirs) in pairs.items():
            ratios[name] = times[theirs] / times[ours]
            peer = Path(theirs.command[0]).name.removesuffix("-19")
            row(name, figure(times[ours]), figure(times[replace(ours, threads=1)]), peer, figure(times[theirs]),
                figure(ratios[name]), f"{memory[ours]:.0f}", f"{memory[theirs]:.0f}")
    return ratios


def sizes(product: Path, kernel: str) -> None:
    heading("Input", "Ours, bytes", "llvm-spirv, bytes", "Ours, %")
    kernels = [hashcat(kernel, *flags) for flags in [["-O0"], ["-O2"], ["-O0", "-g"]]]
    for it in [inputs.SAXPY, inputs.LIBRARY, *kernels, inputs.TEMPLATES, inputs.FUNCTIONS]:
        ours, theirs = map(len, quality.binaries(product, it))
        row(it.name, f"{ours:,}", f"{theirs:,}", f"{100 * ours / theirs:.0f}")


def run_times(product: Path) -> None:
    heading("Kernel on PoCL", "Ours, CPU ms", "llvm-spirv's, CPU ms", "Ours, %")
    for name, ours, theirs in quality.run_times(product):
        row(name, f"{ours:.2f}", f"{theirs:.2f}", f"{100 * ours / theirs:.0f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="", metavar="REGEX", help="which jobs, or `sizes` or `run times`")
    parser.add_argument("--kernel", default="m00000_a3-optimized", help="which of hashcat's")
    parser.add_argument("--runs", type=int, default=5, help="how many rounds of runs")
    parser.add_argument("--built", type=Path, metavar="FOLDER", help="a build to use, in place of making the release")
    options = parser.parse_args()
    if not options.built:
        targets = ["--workspace", "--lib", "--bins", "--example=time_call"]
        subprocess.run(["cargo", "build", "--quiet", "--release", *targets], cwd=ROOT, check=True)
    build = (options.built or ROOT / "target/release").resolve()
    WORK.mkdir(parents=True, exist_ok=True)

    if jobs := [job for job in all_jobs(build, options.kernel) if re.search(options.only, job.name)]:
        ratios = speed(jobs, options.runs)
        if not options.only:
            CHART.write_text(chart.svg(ratios), encoding="utf-8")
    if re.search(options.only, "sizes"):
        sizes(build / "spv-translate", options.kernel)
    if re.search(options.only, "run times"):
        run_times(build / "spv-translate")


if __name__ == "__main__":
    main()
