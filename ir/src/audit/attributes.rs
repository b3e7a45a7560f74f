//! Checks the attributes that only a code generator reads.

use crate::AttrKind::{self, *};
use crate::verify::ensure;
use crate::{
    AttrListId, AttrSetId, Attribute, FunctionType, MemoryAccess, MemoryEffects, MemoryPlace,
    Module, Result, TypeId,
};

/// At most one parameter may have each of these.
const SINGULAR: [AttrKind; 6] = [Nest, Returned, StructRet, SwiftSelf, SwiftAsync, SwiftError];

/// The bits of `allockind`.
mod allocation {
    pub const ACTIONS: u64 = 0x7;
    pub const FREE: u64 = 0x4;
    pub const CONTENTS: u64 = 0x18;
}

pub(super) fn check_values(module: &Module) -> Result<()> {
    let faults =
        module.all_attr_sets().flat_map(|(_, set)| set).filter_map(|attribute| match *attribute {
            Attribute::String(key, value) => (!takes_text(module.bytes(key), module.bytes(value)))
                .then(|| format!("\"{}\"", module.text(key))),
            Attribute::Int(kind, number) => (!takes_number(kind, number)).then(|| kind.to_string()),
            Attribute::Type(kind @ (ByVal | ByRef | InAlloca | Preallocated), ty) => {
                let is_huge = module.layout_of(ty).is_none_or(|it| it.size >= 1 << 32);
                is_huge.then(|| kind.to_string())
            }
            _ => None,
        });
    // The order of sets depends on timing.
    let fault = faults.min().unwrap_or_default();
    ensure!(fault.is_empty(), "the attribute `{fault}` has a value that it cannot have");
    Ok(())
}

fn takes_text(name: &[u8], value: &[u8]) -> bool {
    let mut parts = value.split(|&byte| byte == b',');
    match name {
        b"target-features" => parts.all(|it| matches!(it, [] | [b'+' | b'-', ..])),
        b"denormal-fp-math" | b"denormal-fp-math-f32" => parts.enumerate().all(|(at, mode)| {
            at < 2
                && matches!(mode, b"" | b"ieee" | b"preserve-sign" | b"positive-zero" | b"dynamic")
        }),
        b"patchable-function-prefix" | b"patchable-function-entry" | b"warn-stack-size" => {
            str::from_utf8(value).is_ok_and(|text| text.parse::<u32>().is_ok())
        }
        b"sign-return-address" => matches!(value, b"none" | b"all" | b"non-leaf"),
        b"sign-return-address-key" => matches!(value, b"a_key" | b"b_key"),
        b"branch-protection-pauth-lr"
        | b"branch-target-enforcement"
        | b"guarded-control-stack"
        | b"less-precise-fpmad"
        | b"no-infs-fp-math"
        | b"no-inline-line-tables"
        | b"no-jump-tables"
        | b"no-nans-fp-math"
        | b"no-signed-zeros-fp-math"
        | b"profile-sample-accurate"
        | b"use-sample-profile" => matches!(value, b"" | b"true" | b"false"),
        _ => true,
    }
}

fn takes_number(kind: AttrKind, number: u64) -> bool {
    use allocation::*;
    match kind {
        AllocKind => {
            (number & ACTIONS).is_power_of_two()
                && (number & FREE == 0 || number == FREE)
                && number & CONTENTS != CONTENTS
        }
        VScaleRange => {
            let (least, most) = (number >> 32, number & 0xffff_ffff);
            least.is_power_of_two() && (most == 0 || most.is_power_of_two() && least <= most)
        }
        _ => true,
    }
}

/// The rules between the parameters of a function, or of a call.
pub(super) fn check_list(module: &Module, id: AttrListId, signature: &FunctionType) -> Result<()> {
    let list = module.attr_list(id);
    let effects = module.int_attr(list.function, Memory).map(MemoryEffects);
    let writes = effects.is_none_or(|it| it.at(MemoryPlace::Arguments) >= MemoryAccess::Write);
    let mut seen = Vec::new();
    for (position, (&set, &ty)) in list.params.iter().zip(&signature.params).enumerate() {
        for kind in kinds(module, set) {
            if SINGULAR.contains(&kind) {
                ensure!(!seen.contains(&kind), "only one parameter can be `{kind}`");
                seen.push(kind);
            }
            let need = match kind {
                Returned if !is_alike(module, ty, signature.result) => "the type of the result",
                InAlloca if position + 1 < signature.params.len() => "to be the last",
                Writable if !writes => "a function that may write to its arguments",
                ImmArg if kinds(module, set).any(|it| !matches!(it, ImmArg | Range)) => {
                    "to have no other attribute"
                }
                _ => continue,
            };
            return Err(crate::Error::malformed(format!("a `{kind}` parameter needs {need}")));
        }
    }
    Ok(())
}

fn kinds(module: &Module, set: AttrSetId) -> impl Iterator<Item = AttrKind> {
    module.attr_set(set).iter().map_while(Attribute::kind)
}

fn is_alike(module: &Module, one: TypeId, other: TypeId) -> bool {
    let bits = |ty| module.vector_len(ty).and_then(|_| module.bit_size(ty));
    one == other || bits(one).is_some() && bits(one) == bits(other)
}
