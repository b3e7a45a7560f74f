//! Checks the tags of type-based alias analysis.

use crate::limits::NESTING;
use crate::{Md, Module, NodeId};

/// Whether the tag's offset leads from its base type to its access type.
pub(super) fn is_tag(module: &Module, tag: NodeId) -> bool {
    match *module.node(tag).operands {
        // LLVM makes a tag of a bare scalar type.
        [Md::String(_), ..] => true,
        [base @ Md::Node(_), access @ Md::Node(_), offset, ref rest @ ..] => {
            let are_numbers = rest.iter().all(|&it| module.md_as_number(it).is_some());
            let Some(offset) = module.md_as_number(offset).filter(|_| are_numbers) else {
                return false;
            };
            match module.md_operands(access) {
                // Types that start with their parent are of the form with sizes.
                [Md::Node(_), _, _, ..] => matches!(rest.len(), 1 | 2),
                _ => {
                    rest.len() < 2
                        && is_scalar(module, access)
                        && leads(module, base, offset, access)
                }
            }
        }
        _ => false,
    }
}

fn is_scalar(module: &Module, mut ty: Md) -> bool {
    for depth in 0..NESTING {
        ty = match *module.md_operands(ty) {
            [] | [_] => return depth > 0,
            [Md::String(_), parent @ Md::Node(_)] => parent,
            [Md::String(_), parent @ Md::Node(_), offset]
                if module.md_as_number(offset) == Some(0) =>
            {
                parent
            }
            _ => return false,
        };
    }
    false
}

fn leads(module: &Module, mut ty: Md, mut offset: u64, access: Md) -> bool {
    for _ in 0..NESTING {
        // Nodes are not uniqued, so equal types are told by their names.
        let (name, fields) = module.md_operands(ty).split_first().unwrap_or((&Md::Null, &[]));
        if offset == 0 && Some(name) == module.md_operands(access).first() {
            return true;
        }
        let start = |field: &[Md; 2]| module.md_as_number(field[1]);
        let field = match (name, fields.as_chunks()) {
            (Md::String(_), ([], &[parent])) => Some((parent, 0)),
            (Md::String(_), (fields, [])) => {
                let before = fields.partition_point(|field| start(field) <= Some(offset));
                fields[..before].last().and_then(|field| Some((field[0], start(field)?)))
            }
            _ => None,
        };
        let Some((member, start)) = field else { return false };
        (ty, offset) = (member, offset.wrapping_sub(start));
    }
    false
}
