//! How an intrinsic's name spells the types that it is overloaded on.

use crate::{FloatKind, Module, Type, TypeId, limits};

/// Appends a type's spelling, such as `v4f32`.
pub fn push_type_suffix(module: &Module, ty: TypeId, out: &mut Vec<u8>) {
    push_nested(module, ty, out, 0);
}

/// Types share their parts, so a small module could otherwise ask for a name of any length.
const LONGEST_NAME: usize = 1 << 16;

fn push_nested(module: &Module, ty: TypeId, out: &mut Vec<u8>, depth: usize) {
    if depth > limits::NESTING || out.len() > LONGEST_NAME {
        return;
    }
    let numbered = |out: &mut Vec<u8>, prefix: &str, number: u64| {
        out.extend_from_slice(prefix.as_bytes());
        out.extend_from_slice(itoa::Buffer::new().format(number).as_bytes());
    };
    let mut end = "";
    match module.ty(ty) {
        Type::Void => end = "isVoid",
        Type::Label => end = "label",
        Type::Metadata => end = "Metadata",
        Type::Token => end = "token",
        Type::X86Amx => end = "x86amx",
        Type::Int(bits) => numbered(out, "i", (*bits).into()),
        Type::Byte(bits) => numbered(out, "b", (*bits).into()),
        Type::Float(FloatKind::BFloat) => end = "bf16",
        Type::Float(FloatKind::PpcFp128) => end = "ppcf128",
        Type::Float(kind) => numbered(out, "f", kind.bits().into()),
        Type::Pointer(space) | Type::TypedPointer { space, .. } => {
            numbered(out, "p", (*space).into())
        }
        Type::Vector { len, scalable, .. } => {
            numbered(out, if *scalable { "nxv" } else { "v" }, (*len).into());
        }
        Type::Array { len, .. } => numbered(out, "a", *len),
        Type::Named(id) => {
            out.extend([b"s_", module.bytes(module.struct_name(*id)), b"s"].concat());
            return;
        }
        Type::Struct(_) => {
            out.extend_from_slice(b"sl_");
            end = "s";
        }
        Type::Function(signature) => {
            out.extend_from_slice(b"f_");
            end = if signature.variadic { "varargf" } else { "f" };
        }
        Type::Target(target) => {
            out.push(b't');
            out.extend_from_slice(module.bytes(target.name));
            for &operand in &target.types {
                out.push(b'_');
                push_nested(module, operand, out, depth + 1);
            }
            target.ints.iter().for_each(|&number| numbered(out, "_", number.into()));
            out.push(b't');
            return;
        }
    }
    module.contained_types(ty).for_each(|part| push_nested(module, part, out, depth + 1));
    out.extend_from_slice(end.as_bytes());
}

/// Whether this starts as a type's spelling does, in any LLVM.
pub(super) fn may_be_suffix(text: &[u8]) -> bool {
    const WORDS: [&str; 9] =
        ["bf16", "ppcf128", "nxv", "s_", "sl_", "f_", "tspirv.", "tdx.", "x86"];
    matches!(text, [b'i' | b'b' | b'f' | b'p' | b'v' | b'a', b'0'..=b'9', ..])
        || WORDS.iter().any(|word| text.starts_with(word.as_bytes()))
}
