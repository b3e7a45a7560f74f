#!/usr/bin/env python3
"""Translates a sample of a fuzzer's corpus, and sorts what spirv-val and LLVM say of the outputs.

The exit status is 1 if the product crashed, or wrote anything invalid with exit status 0.
"""

import argparse
import re
import subprocess
import sys
import zlib
from collections import defaultdict
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
REFUSED, VALID = "refused", "valid"
# The oldest Vulkan that takes each minor version of SPIR-V.
VULKAN = ["1.1", "1.1", "1.1", "1.1", "1.1spv1.4", "1.2", "1.3"]
# The rules that a device may relax.
DEVICE_FEATURES = [
    "--scalar-block-layout",
    "--workgroup-scalar-block-layout",
    "--allow-localsizeid",
    "--allow-offset-texture-operand",
    "--allow-vulkan-32-bit-bitwise",
]
LOGICAL_MEMORY = re.compile(rb"\x0e\0\x03\0(\0\0|\xe4\x14)\0\0")


def run(command: list[str | Path], data: bytes) -> subprocess.CompletedProcess[bytes]:
    # LLVM follows a cycle of scopes for ever.
    return subprocess.run(["timeout", "20", *command], input=data, capture_output=True, check=False)


def checker(product: Path, tools: Path, source: bytes, output: bytes) -> list[str | Path]:
    if not output.startswith(b"\x03\x02\x23\x07"):
        return [tools / "llvm-22/bin/llvm-as", "--disable-output"]
    # A shader that was lifted need not have been for Vulkan.
    text = run([product, "-", "--rewrite"], source).stdout or source
    is_recorded = b"\n!spirv.Environment " in text and b'!{!"Vulkan"}' in text
    may_be_for_opengl = b"spirv.Version" in text and not is_recorded
    is_for_vulkan = LOGICAL_MEMORY.search(output) and not may_be_for_opengl
    vulkan = ["--target-env", f"vulkan{VULKAN[output[5]]}", *DEVICE_FEATURES]
    return [tools / "spirv/bin/spirv-val", "-", *(vulkan if is_for_vulkan else [])]


def verdict(product: Path, tools: Path, action: str, source: bytes) -> str:
    translated = run([product, "-", f"--{action}"], source)
    if translated.returncode != 0:
        return REFUSED if translated.returncode == 1 else "the product crashed or hung"
    checked = run(checker(product, tools, source, translated.stdout), translated.stdout)
    if checked.returncode == 0 and b"invalid debug info" not in checked.stderr:
        return VALID
    lines = checked.stderr.decode(errors="replace").splitlines() or ["the checker hung"]
    complaint = lines[len(lines) > 1 and "does not verify" in lines[0]].split("error: ", 1)[-1]
    return re.sub(r"'[^']*'|\b\d+\b|[%@]\S+", "_", complaint)[:150]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("action", choices=["to-spirv", "from-spirv", "rewrite"])
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--every", type=int, default=1, help="take one input in this many")
    parser.add_argument("--product", type=Path, default=ROOT / "target/debug/spv-translate")
    options = parser.parse_args()
    tools = Path(subprocess.check_output(ROOT / "tools/install", text=True).strip())

    inputs = defaultdict[str, list[Path]](list)
    for path in sorted(options.corpus.iterdir(), key=lambda path: path.stat().st_size):
        if zlib.crc32(path.name.encode()) % options.every == 0:
            inputs[verdict(options.product, tools, options.action, path.read_bytes())].append(path)
    refused, valid = inputs.pop(REFUSED, []), inputs.pop(VALID, [])
    for complaint, paths in sorted(inputs.items(), key=lambda item: -len(item[1])):
        print(f"{len(paths):5} {complaint}\n        {paths[0]}")
    print(f"{len(refused)} refused, {len(valid)} valid, {sum(map(len, inputs.values()))} invalid")
    sys.exit(bool(inputs))


if __name__ == "__main__":
    main()
