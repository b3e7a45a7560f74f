#!/usr/bin/env python3
"""Prints a compute shader with a large control-flow graph, as LLVM IR, for timing."""

import argparse
import random
from typing import Callable

# Where block `at` of `size` may go, besides to the next one.
SHAPES: dict[str, Callable[[int, int], int]] = {
    "skips": lambda at, size: at + 2,
    "exits": lambda at, size: size,
    "loops": lambda at, size: at - at % 8 + 1 if at % 8 == 7 else at - at % 8 + 8,
    "tangle": lambda at, size: random.randint(1, size),
}


def shader(shape: str, size: int) -> str:
    random.seed(1)
    targets = [(at + 1, min(SHAPES[shape](at, size), size)) for at in range(size)]
    sources: list[list[int]] = [[] for _ in range(size + 1)]
    for at, pair in enumerate(targets):
        for target in pair:
            sources[target].append(at)
    lines = [
        'target triple = "spirv-unknown-vulkan1.3-compute"',
        "@state = internal addrspace(3) global i32 poison",
        'define void @main() "hlsl.numthreads"="1,1,1" "hlsl.shader"="compute" {',
    ]
    for at in range(size + 1):
        inputs = ", ".join(f"[%y{source}, %b{source}]" for source in sources[at])
        value = f"phi i32 {inputs}" if inputs else "load i32, ptr addrspace(3) @state"
        lines += [f"b{at}:", f"%x{at} = {value}", f"%y{at} = mul i32 %x{at}, {2 * at + 3}"]
        if at < size:
            lines.append(f"%c{at} = icmp slt i32 %y{at}, 0")
            lines.append(f"br i1 %c{at}, label %b{targets[at][0]}, label %b{targets[at][1]}")
    return "\n".join([*lines, f"store i32 %y{size}, ptr addrspace(3) @state", "ret void", "}"])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shape", choices=SHAPES)
    parser.add_argument("blocks", type=int)
    arguments = parser.parse_args()
    print(shader(arguments.shape, arguments.blocks))
