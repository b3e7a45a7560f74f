"""Compares what we write with what llvm-spirv writes: its size, and how fast it runs."""

import statistics
import subprocess
import time
from pathlib import Path
from typing import Iterator

from run_kernel import pocl

from .inputs import HERE, TOOLS, WORK, Input, compiled

# As in kernels.cl.
KERNELS = ["matrix_product", "stencil", "hash", "reduction"]
ITEMS, GROUP = 512 * 512, 64
LAUNCHES = 15


def binaries(product: Path, it: Input) -> tuple[bytes, bytes]:
    """Ours and the peer's, from the same bitcode."""
    ours = WORK / "output.spv"
    subprocess.run([product, "--to-spirv", it.bitcode(), "-o", ours], check=True)
    return ours.read_bytes(), it.peers_binary().read_bytes()


def run_times(product: Path) -> Iterator[tuple[str, float, float]]:
    """Each kernel's milliseconds of processor time on PoCL, as we and as llvm-spirv translate it."""
    words = [at * 2654435761 % 2**32 for at in range(ITEMS)]
    with pocl(TOOLS) as runtime:
        given = runtime.buffer(words)
        for level in ["-O0", "-O2"]:
            source = compiled(f"kernels {level}", level, "-Xclang", "-disable-O0-optnone", HERE / "kernels.cl")
            programs = [runtime.build(binary) for binary in binaries(product, source)]
            for kernel in KERNELS:
                outputs = [runtime.buffer([0] * ITEMS) for _ in programs]

                def launch(side: int) -> float:
                    start = time.process_time()
                    runtime.launch(programs[side], kernel.encode(), [outputs[side], given], ITEMS, GROUP)
                    runtime.do("clFinish", runtime.queue)
                    return 1000 * (time.process_time() - start)

                # The first launch also compiles.
                samples = [(launch(0), launch(1)) for _ in range(1 + LAUNCHES)][1:]
                if runtime.read(outputs[0], ITEMS) != runtime.read(outputs[1], ITEMS):
                    raise SystemExit(f"the two translations of {kernel} {level} give different results")
                ours, theirs = map(statistics.median, zip(*samples))
                yield f"{kernel.replace('_', ' ')} {level}", ours, theirs
