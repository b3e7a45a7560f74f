"""Measures the time and the memory of processes."""

import os
import shutil
import statistics
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Iterable

from .inputs import Command

# In each round, a command runs again until this much time is spent.
ROUND_MILLISECONDS = 60
# A command that has taken this long in all sits out the later rounds.
ENOUGH_MILLISECONDS = 6000


@dataclass(frozen=True)
class Run:
    command: Command
    # 0 is one for each core.
    threads: int = 0
    # How many such processes the job takes.
    repeats: int = 1
    # Whether it prints its own milliseconds.
    times_itself: bool = False
    # What must not exist before it.
    fresh_folder: Path | None = None

    def start(self, *wrapper: str) -> tuple[float, subprocess.CompletedProcess[bytes]]:
        if self.fresh_folder:
            shutil.rmtree(self.fresh_folder, ignore_errors=True)
        environment = os.environ | ({"RAYON_NUM_THREADS": str(self.threads)} if self.threads else {})
        start = time.perf_counter()
        done = subprocess.run([*wrapper, *self.command], env=environment, capture_output=True)
        spent = 1000 * (time.perf_counter() - start)
        if done.returncode:
            raise SystemExit(f"{' '.join(map(str, self.command))} failed:\n{done.stderr.decode()}")
        return spent, done

    def one_round(self) -> list[float]:
        samples: list[float] = []
        total = 0.0
        while total < ROUND_MILLISECONDS:
            spent, done = self.start()
            samples.append(self.repeats * (float(done.stdout) if self.times_itself else spent))
            total += spent
        return samples

    def megabytes(self) -> float:
        """Measured by `time`: a child of this script would be charged for Python's memory too."""
        return int(self.start("time", "--format=%M")[1].stderr.split()[-1]) / 1024


def milliseconds(runs: Iterable[Run], rounds: int) -> dict[Run, float]:
    """Medians. The runs take turns, which spreads any disturbance over all."""
    samples: dict[Run, list[float]] = {run: [] for run in runs}
    for _ in range(rounds):
        for run, found in samples.items():
            if sum(found) / run.repeats < ENOUGH_MILLISECONDS:
                found += run.one_round()
    return {run: statistics.median(found) for run, found in samples.items()}
