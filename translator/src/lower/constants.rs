//! Declares constants. An expression that must stand at module level is an `OpSpecConstantOp`.

use spv_ir::{Body, Constant, ConstantKind, Error, Result, TypeId, Value};

use super::Lowering;
use super::emitter::Emitter;
use super::fragment::{Fragment, Ref, RefKind, Word, Words};
use crate::legalize::members_to_expand;
use crate::spirv::spec::Op;
use crate::spirv::{has_constant_form, has_null};

impl Lowering<'_> {
    /// A constant or the address of a global, with the type that [`Lowering::ty`] gives it.
    #[inline]
    pub(super) fn constant(&self, value: Value) -> Result<Ref> {
        match value.as_const() {
            Some(id) => self
                .constants
                .get_or_make(id.index(), || self.make_constant(value, self.module.constant(id))),
            None => self.computed(value),
        }
    }

    /// An `i32`.
    pub(super) fn word(&self, number: u32) -> Result<Ref> {
        self.constant(self.module.const_i32(number))
    }

    /// `OpConstantNull` or `OpUndef`.
    pub(super) fn blank(&self, op: Op, ty: Ref) -> Ref {
        self.declare(Fragment::declaration(op, Some(ty), &[]))
    }

    fn make_constant(&self, value: Value, constant: &Constant) -> Result<Ref> {
        let ty = self.ty(constant.ty)?;
        let scalar =
            |op, operands: &[Word]| Ok(self.declare(Fragment::declaration(op, Some(ty), operands)));
        match &constant.kind {
            ConstantKind::Bits(bit) if constant.ty == TypeId::I1 => {
                scalar(if *bit == 0 { Op::ConstantFalse } else { Op::ConstantTrue }, &[])
            }
            ConstantKind::Bits(_) | ConstantKind::WideBits(_) => {
                scalar(Op::Constant, &self.literal_number(value))
            }
            ConstantKind::Zero if !self.lacks_null_within(constant.ty)? => {
                // Using a handle that was never set is undefined either way.
                let is_null = self.declared_op(ty).is_none_or(has_null);
                Ok(self.blank(if is_null { Op::ConstantNull } else { Op::Undef }, ty))
            }
            ConstantKind::Undef | ConstantKind::Poison => Ok(self.blank(Op::Undef, ty)),
            ConstantKind::Zero
            | ConstantKind::Aggregate(_)
            | ConstantKind::Bytes(_)
            | ConstantKind::Splat(_) => {
                let members = self.module.const_members(value);
                Ok(self.composite(
                    ty,
                    &members.map(|member| self.member(member)).collect::<Result<Vec<_>>>()?,
                ))
            }
            ConstantKind::Expr(_) => self.computed(value),
            _ => Err(Error::unsupported(
                "SPIR-V has no form for block addresses, inline assembly or metadata as values",
            )),
        }
    }

    /// Whether an aggregate holds a handle that has no null, so that its members must be listed.
    fn lacks_null_within(&self, ty: TypeId) -> Result<bool> {
        let module = self.module;
        for part in module.contained_types(ty).filter(|_| module.is_aggregate(ty)) {
            if self
                .declared_op(self.constant(module.zero(part))?)
                .is_some_and(|op| matches!(op, Op::Undef | Op::ConstantComposite))
            {
                return members_to_expand(module, ty).map(|_| true);
            }
        }
        Ok(false)
    }

    /// The words of a scalar number, as `OpConstant` and `OpSwitch` hold them.
    pub(super) fn literal_number(&self, number: Value) -> Words {
        let words = match self.module.constant_kind(number) {
            Some(ConstantKind::Bits(bits)) => std::slice::from_ref(bits),
            Some(ConstantKind::WideBits(words)) => words,
            _ => &[],
        };
        let halves = words
            .iter()
            .flat_map(|&word| [word as u32, (word >> 32) as u32])
            .chain(std::iter::repeat(0));
        let bits = self.module.bit_size(self.module.constant_type(number)).unwrap_or(32);
        halves.take(bits.div_ceil(32) as usize).map(Word::Literal).collect()
    }

    /// A composite may hold only constants, which a variable is not until it has been cast.
    pub(super) fn member(&self, value: Value) -> Result<Ref> {
        let id = self.constant(value)?;
        let RefKind::Global(_) = id.kind() else { return Ok(id) };
        self.spec_op(Op::Bitcast, self.ty(self.module.constant_type(value))?, &[id.into()])
    }

    pub(super) fn composite(&self, ty: Ref, members: &[Ref]) -> Ref {
        let is_plain = |member: &Ref| {
            let op = self.declared_op(*member);
            matches!(
                op,
                Some(
                    Op::Constant
                        | Op::ConstantComposite
                        | Op::ConstantNull
                        | Op::ConstantTrue
                        | Op::ConstantFalse
                        | Op::Undef
                )
            )
        };
        let (op, continuation) = if members.iter().all(is_plain) {
            (Op::ConstantComposite, Op::ConstantCompositeContinuedINTEL)
        } else {
            (Op::SpecConstantComposite, Op::SpecConstantCompositeContinuedINTEL)
        };
        let members: Vec<Word> = members.iter().map(|&member| member.into()).collect();
        self.declare(self.continued(op, continuation, Some(ty), &members))
    }

    /// The opcode of a type, a constant or an import; `None` for any other id.
    pub(super) fn declared_op(&self, id: Ref) -> Option<Op> {
        match id.kind() {
            RefKind::Decl(decl) => self.decls[decl].first_op(),
            _ => None,
        }
    }

    pub(super) fn spec_op(&self, op: Op, ty: Ref, operands: &[Word]) -> Result<Ref> {
        if !has_constant_form(op, !self.target.is_shader) {
            return Err(Error::unsupported(format!("SPIR-V has no constant form of Op{op:?}"))
                .with_help("compute the value in a function"));
        }
        let operands: Words = [Word::Literal(op as u32)].iter().chain(operands).copied().collect();
        Ok(self.declare(Fragment::declaration(Op::SpecConstantOp, Some(ty), &operands)))
    }

    fn computed(&self, value: Value) -> Result<Ref> {
        let body = Body::default();
        Emitter::at_module_level(self, &body)
            .value_as(value, self.ty(self.module.constant_type(value))?)
    }
}
