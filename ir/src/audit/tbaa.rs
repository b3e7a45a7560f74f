//! Checks the tags of type-based alias analysis.

use super::{are_equal, integer};
use crate::entity::IdSet;
use crate::limits::NESTING;
use crate::{Md, Module, NodeId, NodeKind, TypeId};

pub(super) struct Tags<'a> {
    pub module: &'a Module,
    /// The types whose fields are known to be in order. One may have many, and a tag for each.
    pub sound_types: &'a mut IdSet<NodeId>,
}

impl Tags<'_> {
    /// On an instruction, LLVM makes a tag of a bare scalar type.
    pub fn is_tag_or_scalar(&mut self, node: NodeId) -> bool {
        match *self.module.node(node).operands {
            [Md::String(_), parent, constant] => self.is_flag(constant) && self.is_parent(parent),
            [Md::String(_), parent] => self.is_parent(parent),
            _ => self.is_tag(node),
        }
    }

    /// Whether the tag's offset leads from its base type to its access type.
    pub fn is_tag(&mut self, tag: NodeId) -> bool {
        let module = self.module;
        let [base, access, offset, ref rest @ ..] = *module.node(tag).operands else {
            return false;
        };
        // Types that start with their parent are of the form with sizes.
        let has_sizes = matches!(module.md_operands(access), [Md::Node(_), _, _, ..]);
        let fits = match (has_sizes, rest) {
            (false, []) => true,
            (false, &[constant]) => self.is_flag(constant),
            (true, &[size]) => integer(module, size).is_some(),
            (true, &[size, constant]) => integer(module, size).is_some() && self.is_flag(constant),
            _ => false,
        };
        fits && (has_sizes || self.is_scalar(access))
            && self.leads(base, offset, access, has_sizes) == Some(true)
    }

    fn is_flag(&self, operand: Md) -> bool {
        integer(self.module, operand)
            .and(self.module.md_as_number(operand))
            .is_some_and(|it| it < 2)
    }

    fn is_root(&self, ty: Md) -> bool {
        ty.as_node().is_some_and(|it| self.module.node(it).kind == NodeKind::Tuple)
            && self.module.md_operands(ty).len() < 2
    }

    fn parent_of_scalar(&self, ty: Md) -> Option<Md> {
        match *self.module.md_operands(ty) {
            [Md::String(_), parent] => Some(parent),
            [Md::String(_), parent, offset] if integer(self.module, offset) == Some(0) => {
                Some(parent)
            }
            _ => None,
        }
    }

    fn is_parent(&self, ty: Md) -> bool {
        let line = std::iter::successors(Some(ty), |&ty| self.parent_of_scalar(ty));
        line.take(NESTING).any(|ty| self.is_root(ty))
    }

    fn is_scalar(&self, ty: Md) -> bool {
        self.parent_of_scalar(ty).is_some_and(|parent| self.is_parent(parent))
    }

    fn type_of(&self, operand: Md) -> Option<TypeId> {
        operand.as_value().map(|value| self.module.constant_type(value))
    }

    fn leads(&mut self, mut ty: Md, start: Md, access: Md, has_sizes: bool) -> Option<bool> {
        let module = self.module;
        let mut offset = integer(module, start).and(module.md_as_number(start))?;
        // The operands before the fields, and those of each: its type, its offset and any size.
        let (head, width) = if has_sizes { (3, 3) } else { (1, 2) };
        let mut is_found = false;
        for _ in 0..NESTING {
            if self.is_root(ty) || is_found && has_sizes {
                return Some(is_found);
            }
            let is_access = are_equal(module, ty, access, 2);
            if offset != 0 && (is_access || self.is_scalar(ty)) {
                return None;
            }
            is_found |= is_access;
            let (node, operands) = (ty.as_node()?, module.md_operands(ty));
            let fields = match *operands {
                [Md::String(_), parent] if offset == 0 => {
                    ty = parent;
                    continue;
                }
                [parent, size, _] if has_sizes && integer(module, size).is_some() => {
                    ty = parent;
                    continue;
                }
                [_, size, ..] if has_sizes => integer(module, size).and(operands.get(head..))?,
                [Md::String(_), ..] => &operands[head..],
                _ => return None,
            };
            let start_of = |field: &[Md]| module.md_as_number(field[1]);
            let is_field = |field: &[Md]| {
                field[0].as_node().is_some()
                    && self.type_of(field[1]) == self.type_of(start)
                    && field[1..].iter().all(|&it| integer(module, it).is_some())
            };
            let is_sound = fields.len() % width == 0
                && is_field(fields.get(..width)?)
                && (self.sound_types.contains(node)
                    || fields.chunks(width).all(is_field)
                        && fields.chunks(width).map(start_of).is_sorted());
            is_sound.then(|| self.sound_types.insert(node))?;
            let before = match has_sizes {
                true => {
                    fields.as_chunks::<3>().0.partition_point(|it| start_of(it) <= Some(offset))
                }
                false => {
                    fields.as_chunks::<2>().0.partition_point(|it| start_of(it) <= Some(offset))
                }
            };
            let field = fields.chunks(width).nth(before.checked_sub(1)?)?;
            (ty, offset) = (field[0], offset - start_of(field)?);
        }
        None
    }
}
