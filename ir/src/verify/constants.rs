//! Checks each constant once, however often it is used.

use hashbrown::HashSet;
use std::cell::LazyCell;

use smallvec::SmallVec;

use super::types::Class;
use super::{Checker, ensure};
use crate::{
    ConstId, Constant, ConstantKind, Error, GlobalId, Md, Module, NodeId, Opcode, Result, Symbol,
    Type, TypeId, Value, ValueKind, limits,
};

impl Checker<'_> {
    pub(super) fn trust_constants(&mut self) {
        self.constants.extend(self.module.all_constants().map(|(_, it)| Some(it.ty)));
    }

    pub(super) fn survey_constants(&mut self) {
        let module = self.module;
        // Each one's depth, and its parts at any depth with a shared one counted each time.
        let mut sizes: Vec<(u16, u32)> = Vec::with_capacity(module.constant_count());
        let most_parts = LazyCell::new(|| {
            let spelled = module.all_constants().map(|(_, it)| it.kind.operands().count() as u64);
            limits::UNFOLDED_CONSTANT_PARTS + limits::UNFOLDING * spelled.sum::<u64>()
        });
        self.constants.reserve(module.constant_count());
        for (_, constant) in module.all_constants() {
            let (mut depth, mut unfolded, mut parts_are_sound) = (0, 1u32, true);
            for part in constant.kind.operands() {
                let below = part.as_const().and_then(|part| sizes.get(part.index()));
                depth = depth.max(below.map_or(0, |below| below.0.saturating_add(1)));
                unfolded = unfolded.saturating_add(below.map_or(1, |below| below.1));
                parts_are_sound &= self.sound_type(part).is_some();
            }
            let sound = parts_are_sound
                && usize::from(depth) <= limits::NESTING
                && (u64::from(unfolded) <= limits::UNFOLDED_CONSTANT_PARTS
                    || unfolded < u32::MAX && u64::from(unfolded) <= *most_parts)
                && self.check_constant(constant).is_ok();
            sizes.push((depth, unfolded));
            self.constants.push(sound.then_some(constant.ty));
        }
    }

    /// The type of a value that needs no function; `None` if it must not be used.
    #[inline]
    fn sound_type(&self, value: Value) -> Option<TypeId> {
        match value.kind() {
            ValueKind::Const(id) => *self.constants.get(id.index())?,
            ValueKind::Global(id) => self.globals.get(id.index())?.address,
            ValueKind::Index(_) => Some(TypeId::VOID),
            _ => None,
        }
    }

    #[inline]
    pub(super) fn constant_type(&self, value: Value) -> Result<TypeId> {
        self.sound_type(value).ok_or_else(|| self.explain(self.innermost_fault(value)))
    }

    #[cold]
    fn innermost_fault(&self, mut value: Value) -> Value {
        let faulty_part = |whole: Value| {
            let id = whole.as_const().filter(|id| id.index() < self.constants.len())?;
            self.module.constant(id).kind.operands().find(|&part| self.sound_type(part).is_none())
        };
        while let Some(part) = faulty_part(value) {
            value = part;
        }
        value
    }

    #[cold]
    fn explain(&self, fault: Value) -> Error {
        match fault.kind() {
            ValueKind::Const(id) if id.index() < self.constants.len() => {
                self.check_constant(self.module.constant(id)).err().unwrap_or_else(|| {
                    let (depth, parts) = (limits::NESTING, limits::UNFOLDED_CONSTANT_PARTS);
                    Error::limit(format!("constants nest deeper than the limit of {depth}, or unfold past that of {parts} parts"))
                })
            }
            ValueKind::Global(id)
                if id.index() < self.globals.len() && !self.module.is_removed(id) =>
            {
                let name = self.module.text(self.module.global(id).name());
                Error::malformed(match self.module.signature_of(id) {
                    Some(_) => format!("`@{name}` is an intrinsic, so it can only be called"),
                    None => format!("`@{name}` is a list for LLVM alone, so nothing can use it"),
                })
            }
            ValueKind::Global(_) => Error::malformed("a global is used that is not in the module"),
            _ => Error::malformed("a value is used outside the function that defines it"),
        }
    }

    /// Nodes outlive their uses, so one that names a removed global is no fault.
    pub(super) fn check_constants_in_metadata(&self) -> Result<()> {
        let is_faulty = |value: Value| {
            let is_removed =
                |id: GlobalId| id.index() < self.globals.len() && self.module.is_removed(id);
            value.as_const().is_some()
                && self.sound_type(value).is_none()
                && !self.innermost_fault(value).as_global().is_some_and(is_removed)
        };
        if !(0..self.constants.len()).any(|index| is_faulty(ConstId::new(index).into())) {
            return Ok(());
        }
        let nodes = (0..self.module.node_count()).map(|index| self.module.node(NodeId::new(index)));
        let values = nodes.flat_map(|node| &node.operands).copied().filter_map(Md::as_value);
        values
            .filter(|&value| is_faulty(value))
            .try_for_each(|value| self.constant_type(value).map(drop))
    }

    /// Requires: its parts are sound.
    fn check_constant(&self, &Constant { ty, ref kind }: &Constant) -> Result<()> {
        let (module, facts) = (self.module, self.facts(ty));
        let type_of = |part| self.sound_type(part).unwrap_or(TypeId::VOID);
        let is_number =
            facts.lanes == 0 && matches!(facts.class, Class::Int | Class::Byte | Class::Float);
        let (fits, what) = match kind {
            ConstantKind::Bits(_) | ConstantKind::WideBits(_) => (is_number, "a number"),
            ConstantKind::Zero => (facts.is_value(), "zero"),
            ConstantKind::Undef | ConstantKind::Poison => (facts.is_value(), "`undef` or `poison`"),
            ConstantKind::Aggregate(members) => {
                let count = members.len() as u64;
                let fits = module.member_count(ty) == Some(count) && !facts.scalable;
                ensure!(fits, "a constant of type {} cannot have {count} members", self.show(ty));
                return (0..).zip(members).try_for_each(|(index, &member)| {
                    let wanted = module.member_type(ty, index).unwrap_or(TypeId::VOID);
                    self.same("a member of a constant", type_of(member), wanted)
                });
            }
            ConstantKind::Bytes(bytes) => {
                let array = Type::Array { element: TypeId::I8, len: bytes.len() as u64 };
                (*module.ty(ty) == array, "a string of that length")
            }
            ConstantKind::Splat(lane) => {
                (facts.lanes > 0 && facts.scalar == type_of(*lane), "a splat of that element")
            }
            ConstantKind::Expr(expr) => {
                use Opcode::*;
                let is_pure = matches!(expr.op.opcode(), FNeg | Binary | Cast | ICmp | FCmp | Gep)
                    || matches!(expr.op.opcode(), Select | ExtractValue | InsertValue)
                    || matches!(expr.op.opcode(), ExtractElement | InsertElement | ShuffleVector);
                ensure!(is_pure, "`{}` cannot be a constant expression", expr.op.name());
                let is_empty = expr.in_range.is_some_and(|(start, end)| start >= end);
                ensure!(!is_empty, "an `inrange` must end after it starts");
                let types: SmallVec<TypeId, 8> = kind.operands().map(type_of).collect();
                return self.check_operation(expr.op, ty, expr.flags, &expr.operands, &types);
            }
            ConstantKind::BlockAddress { function, key } => {
                ensure!(
                    self.blocks.contains(&(*function, *key)),
                    "`blockaddress` names no block, or the entry"
                );
                (ty == module.constant_type((*function).into()), "this block's address")
            }
            &ConstantKind::DsoLocalEquivalent(global) | &ConstantKind::NoCfi(global) => {
                (ty == module.constant_type(global.into()), "this global's address")
            }
            ConstantKind::PtrAuth(parts) => {
                let is_number = |at: usize, ty| {
                    parts.get(at).is_none_or(|&it| self.is_number(it) && type_of(it) == ty)
                };
                let fits = facts.is_scalar(Class::Pointer)
                    && parts.first().is_some_and(|&pointer| type_of(pointer) == ty)
                    && is_number(1, TypeId::I32)
                    && is_number(2, TypeId::I64)
                    && parts.iter().skip(3).all(|&it| module.is_pointer(type_of(it)));
                (fits, "an address that is signed with these")
            }
            ConstantKind::InlineAsm(_) => {
                return Err(Error::malformed(
                    "inline assembly is used as a value, but can only be called",
                ));
            }
            ConstantKind::Metadata(_) => (ty == TypeId::METADATA, "metadata"),
        };
        ensure!(fits, "{what} cannot have type {}", self.show(ty));
        Ok(())
    }
}

/// The blocks that a `blockaddress` may name.
pub(super) fn addressable_blocks(module: &Module) -> HashSet<(GlobalId, Symbol)> {
    let mut blocks = HashSet::new();
    for function in (0..module.global_count()).map(GlobalId::new) {
        let Some(body) = module.body(function) else { continue };
        let taken = body.address_taken.iter();
        let sound =
            taken.filter(|&&(_, block)| body.is_placed(block) && body.entry() != Some(block));
        blocks.extend(sound.map(|&(key, _)| (function, key)));
    }
    blocks
}
