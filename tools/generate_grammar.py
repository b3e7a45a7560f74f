#!/usr/bin/env python3
"""Writes what rspirv's tables lack of the SPIR-V grammar: versions, classes and enumerants.

Usage: tools/generate_grammar.py DIR, where DIR is `include/spirv/unified1` of SPIRV-Headers.
Kinds of operand that the rspirv in Cargo.lock does not know make the result fail to compile.
"""

import json
import sys
from pathlib import Path
from typing import Any, Iterator

Json = dict[str, Any]

OUTPUT = Path(__file__).resolve().parent.parent / "translator/src/spirv/grammar/generated.rs"
# Extended instruction sets with enumerants of their own: file, rspirv's variant and module.
EXTENDED_SETS = [
    ("extinst.debuginfo", "Debuginfo", "debuginfo"),
    ("extinst.opencl.debuginfo.100", "OpenclDebuginfo100", "opencl_debuginfo_100"),
]
# Enumerants that SPIRV-Tools knows and the released headers do not have yet.
SUPPLEMENT: dict[str, list[Json]] = {
    "Capability": [
        {"enumerant": "Float4EXT", "value": 4229, "version": "None",
         "extensions": ["SPV_EXT_ocp_microscaling_types"]},
        {"enumerant": "RoundedDivideSqrtINTEL", "value": 6265, "version": "None",
         "extensions": ["SPV_INTEL_rounded_divide_sqrt"]},
    ],
    "FPEncoding": [
        {"enumerant": "Float4E2M1EXT", "value": 4225, "version": "None",
         "capabilities": ["Float4EXT"]},
    ],
}
CLASSES = {
    "Debug": "Debug", "Annotation": "Annotation", "Type-Declaration": "Type",
    "Constant-Creation": "Constant", "Mode-Setting": "Mode", "Control-Flow": "ControlFlow",
    "Atomic": "Atomic", "Image": "Image", "Conversion": "Conversion", "Group": "Group",
    "Non-Uniform": "Group", "Barrier": "Barrier",
}


def since(item: Json) -> str:
    version = item.get("version", "1.0")
    return "NEVER" if version == "None" else version.removeprefix("1.")


def class_of(instruction: Json) -> str:
    # The grammar files many extensions' instructions under no useful class.
    name = instruction["opname"]
    by_name = {"OpType": "Type", "OpConstant": "Constant", "OpSpecConstant": "Constant"}
    named = next((kind for prefix, kind in by_name.items() if name.startswith(prefix)), "Other")
    return CLASSES.get(instruction["class"], named)


def listed(items: list[Any]) -> str:
    return f"&[{', '.join(map(str, items))}]"


def quoted(names: list[str]) -> str:
    return listed([f'"{name}"' for name in names])


def enumerant_rows(kind: Json, capabilities: dict[str, int]) -> Iterator[str]:
    def value(enumerant: Json) -> int:
        return int(str(enumerant["value"]), 0)

    for each in sorted(kind["enumerants"], key=value):
        names = quoted([each["enumerant"], *each.get("aliases", [])])
        parameters = listed([f"K::{parameter['kind']}" for parameter in each.get("parameters", [])])
        needs = listed([capabilities[name] for name in each.get("capabilities", [])])
        extensions = quoted(each.get("extensions", []))
        yield f"e({value(each)}, {names}, {parameters}, {since(each)}, {needs}, {extensions}),"


def lines(folder: Path) -> Iterator[str]:
    def load(name: str) -> Json:
        grammar: Json = json.loads((folder / f"{name}.grammar.json").read_text())
        return grammar

    core = load("spirv.core")
    for kind in core["operand_kinds"]:
        known = {each["value"] for each in kind.get("enumerants", [])}
        for each in SUPPLEMENT.get(kind["kind"], []):
            if each["value"] not in known:
                kind["enumerants"].append(each)
    kinds = [(f"K::{kind['kind']}", kind) for kind in core["operand_kinds"]]
    for file, variant, module in EXTENDED_SETS:
        for kind in load(file)["operand_kinds"]:
            kinds.append((f"K::{variant}({module}::ExtOperandKind::{kind['kind']})", kind))
    capabilities = {
        name: each["value"]
        for each in dict(kinds)["K::Capability"]["enumerants"]
        for name in [each["enumerant"], *each.get("aliases", [])]
    }

    yield "//! Written by `tools/generate_grammar.py` from Khronos's SPIRV-Headers. Do not edit.\n"
    yield f"use rspirv::grammar::{{{', '.join(module for _, _, module in EXTENDED_SETS)}}};\n"
    yield "use super::{Class, Enumerants, NEVER, OperandKind as K, enumerant as e};\n"
    yield "/// Each opcode, its class, and the minor version that brought it."
    yield "#[rustfmt::skip]\npub static OPCODES: &[(u16, Class, u8)] = &["
    instructions = sorted(core["instructions"], key=lambda each: each["opcode"])
    rows = [f"({each['opcode']}, Class::{class_of(each)}, {since(each)})," for each in instructions]
    yield from ("    " + " ".join(rows[at : at + 3]) for at in range(0, len(rows), 3))
    yield "];\n\n/// Other names of opcodes.\n#[rustfmt::skip]\npub static ALIASES: &[(&str, u16)] = &["
    for each in instructions:
        yield from (f'    ("{name[2:]}", {each["opcode"]}),' for name in each.get("aliases", []))
    yield "];\n\n#[rustfmt::skip]\npub fn enumerants(kind: K) -> Option<Enumerants> {"
    yield "    Some(match kind {"
    for pattern, kind in kinds:
        if "enumerants" in kind:
            is_mask = str(kind["category"] == "BitEnum").lower()
            yield f"        {pattern} => Enumerants {{ is_mask: {is_mask}, all: const {{ &["
            yield from (f"            {row}" for row in enumerant_rows(kind, capabilities))
            yield "        ] } },"
    yield "        _ => return None,\n    })\n}"


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    OUTPUT.write_text("\n".join(lines(Path(sys.argv[1]))) + "\n")
