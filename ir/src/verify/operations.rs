//! The operands, result and flags of each operation that needs no function around it.
//! Instructions and constant expressions share these rules.

use super::types::Class;
use super::{Checker, ensure};
use crate::{
    Access, AtomicOrdering, BinaryOp, CastOp, ConstantKind, Error, Flags, Op, Result, RmwOp, Type,
    TypeId, Value,
};

const RESULT: &str = "the result";

#[cold]
pub(super) fn wrong_count(op: Op, count: usize) -> Error {
    Error::malformed(format!("`{}` cannot have {count} operands", op.name()))
}

#[cold]
pub(super) fn in_operation(op: Op, error: &Error) -> Error {
    Error::new(error.kind(), format!("in `{}`, {}", op.name(), error.message()))
}

impl Checker<'_> {
    #[inline(always)]
    pub(super) fn check_operation(
        &self,
        op: Op,
        ty: TypeId,
        flags: Flags,
        operands: &[Value],
        types: &[TypeId],
    ) -> Result<()> {
        self.check_flags(op, ty, flags)?;
        let checked = match (op, types) {
            (Op::FNeg, &[value]) => self.check_arithmetic(true, ty, value, value),
            (Op::Binary(op), &[left, right]) => {
                self.check_arithmetic(op.is_float(), ty, left, right)
            }
            (Op::Cast(op), &[from]) => self.check_cast(op, from, ty),
            (Op::ICmp(_) | Op::FCmp(_), &[left, right]) => self.check_compare(op, ty, left, right),
            (Op::Select, &[condition, then, otherwise]) => {
                self.check_select(ty, condition, [then, otherwise])
            }
            (Op::Freeze, &[value]) => {
                self.value(RESULT, ty).and_then(|()| self.same(RESULT, ty, value))
            }
            (Op::VaArg, &[list]) => self.value(RESULT, ty).and_then(|()| self.pointer(list)),
            (Op::Alloca { ty: content, .. }, &[count]) => self.check_alloca(ty, content, count),
            (Op::Load(access), &[pointer]) => self.check_access(op, access, pointer, ty),
            (Op::Store(access), &[value, pointer]) => {
                self.same(RESULT, ty, TypeId::VOID)?;
                self.check_access(op, access, pointer, value)
            }
            (Op::Fence(access), []) => {
                let is_ordered = access.ordering >= Some(AtomicOrdering::Acquire);
                ensure!(
                    is_ordered,
                    "a `fence` must be `acquire`, `release`, `acq_rel` or `seq_cst`"
                );
                self.same(RESULT, ty, TypeId::VOID)
            }
            (Op::CmpXchg { access, failure }, &[pointer, expected, new]) => {
                self.check_exchange(ty, failure, expected, new)?;
                self.check_access(op, access, pointer, new)
            }
            (Op::AtomicRmw(_, access), &[pointer, value]) if flags.contains(Flags::ELEMENTWISE) => {
                self.same(RESULT, ty, value)?;
                self.check_access(op, access, pointer, self.facts(value).scalar)
            }
            (Op::AtomicRmw(_, access), &[pointer, value]) => self
                .same(RESULT, ty, value)
                .and_then(|()| self.check_access(op, access, pointer, value)),
            (Op::Gep { source }, [_, ..]) => self.check_gep(source, ty, operands, types),
            (Op::ExtractElement, &[vector, index]) => self.check_lane(vector, ty, index),
            (Op::InsertElement, &[vector, element, index]) => {
                self.same(RESULT, ty, vector).and_then(|()| self.check_lane(vector, element, index))
            }
            (Op::ShuffleVector, &[first, second, mask]) => {
                self.check_shuffle(ty, [first, second, mask], operands[2])
            }
            (Op::ExtractValue, &[whole, _, ..]) => self.check_member(whole, ty, &operands[1..]),
            (Op::InsertValue, &[whole, member, _, ..]) => self
                .same(RESULT, ty, whole)
                .and_then(|()| self.check_member(whole, member, &operands[2..])),
            _ => return Err(wrong_count(op, types.len())),
        };
        checked.map_err(|error| in_operation(op, &error))
    }

    #[inline]
    pub(super) fn value(&self, what: &str, ty: TypeId) -> Result<()> {
        self.sort(what, ty, self.facts(ty).is_value(), "a type that values can have")
    }

    #[inline]
    pub(super) fn pointer(&self, ty: TypeId) -> Result<()> {
        self.sort("the address", ty, self.facts(ty).is_scalar(Class::Pointer), "a pointer")
    }

    #[inline]
    pub(super) fn integer(&self, what: &str, ty: TypeId) -> Result<()> {
        self.sort(what, ty, self.facts(ty).is_scalar(Class::Int), "an integer")
    }

    #[inline]
    pub(super) fn sized(&self, what: &str, ty: TypeId) -> Result<()> {
        self.sort(what, ty, self.facts(ty).sized && self.facts(ty).is_value(), "a type with a size")
    }

    #[inline]
    pub(super) fn check_flags(&self, op: Op, ty: TypeId, flags: Flags) -> Result<()> {
        if flags.is_empty() { Ok(()) } else { self.check_some_flags(op, ty, flags) }
    }

    fn check_some_flags(&self, op: Op, ty: TypeId, flags: Flags) -> Result<()> {
        use BinaryOp::*;
        let fast_if_float = || {
            if flags.intersects(Flags::FAST) && self.holds_floats(ty) {
                Flags::FAST
            } else {
                Flags::empty()
            }
        };
        let allowed = match op {
            Op::Binary(Add | Sub | Mul | Shl) | Op::Cast(CastOp::Trunc) => Flags::NUW | Flags::NSW,
            Op::Binary(UDiv | SDiv | LShr | AShr) => Flags::EXACT,
            Op::Binary(Or) => Flags::DISJOINT,
            Op::Cast(CastOp::ZExt) => Flags::NNEG,
            Op::Cast(CastOp::UiToFp) => Flags::NNEG | Flags::FAST,
            Op::Cast(CastOp::FpExt | CastOp::FpTrunc | CastOp::SiToFp) | Op::FCmp(_) => Flags::FAST,
            Op::Binary(_) | Op::FNeg | Op::Phi | Op::Select => fast_if_float(),
            Op::Call(_) => fast_if_float() | Flags::TAIL | Flags::MUSTTAIL | Flags::NOTAIL,
            Op::ICmp(_) => Flags::SAMESIGN,
            Op::Gep { .. } => Flags::INBOUNDS | Flags::NUSW | Flags::NUW,
            Op::Alloca { .. } => Flags::INALLOCA | Flags::SWIFTERROR,
            Op::Load(_) | Op::Store(_) | Op::AtomicRmw(..) => Flags::VOLATILE | Flags::ELEMENTWISE,
            Op::CmpXchg { .. } => Flags::VOLATILE | Flags::WEAK,
            Op::LandingPad => Flags::CLEANUP,
            Op::CatchSwitch | Op::CleanupRet => Flags::UNWINDS,
            Op::Debug(_) => Flags::ARG_LIST,
            _ => Flags::empty(),
        };
        if allowed.contains(flags) {
            return Ok(());
        }
        let flag =
            (flags - allowed).iter_names().next().map_or("", |(name, _)| name).to_lowercase();
        Err(Error::malformed(format!(
            "`{}` of type {} cannot be `{flag}`",
            op.name(),
            self.show(ty)
        )))
    }

    pub(super) fn holds_floats(&self, ty: TypeId) -> bool {
        self.facts(ty).class == Class::Float || super::attributes::holds_floats(self.module, ty)
    }

    #[inline]
    fn check_arithmetic(
        &self,
        is_float: bool,
        ty: TypeId,
        left: TypeId,
        right: TypeId,
    ) -> Result<()> {
        let (class, wanted) = if is_float {
            (Class::Float, "a float or a vector of floats")
        } else {
            (Class::Int, "an integer or a vector of integers")
        };
        self.sort(RESULT, ty, self.facts(ty).class == class, wanted)?;
        self.same("the first operand", left, ty)?;
        self.same("the second operand", right, ty)
    }

    fn check_compare(&self, op: Op, ty: TypeId, left: TypeId, right: TypeId) -> Result<()> {
        let (operand, result) = (self.facts(left), self.facts(ty));
        let (fits, wanted) = match op {
            Op::FCmp(_) => (operand.class == Class::Float, "made of floats"),
            _ => (
                matches!(operand.class, Class::Int | Class::Pointer),
                "made of integers or pointers",
            ),
        };
        self.sort("the first operand", left, fits, wanted)?;
        self.same("the second operand", right, left)?;
        let fits = result.scalar == TypeId::I1 && result.shape() == operand.shape();
        self.sort(RESULT, ty, fits, "an `i1` for each element")
    }

    fn check_select(&self, ty: TypeId, condition: TypeId, choices: [TypeId; 2]) -> Result<()> {
        let (mask, result) = (self.facts(condition), self.facts(ty));
        let fits = mask.scalar == TypeId::I1 && (mask.lanes == 0 || mask.shape() == result.shape());
        self.sort("the condition", condition, fits, "`i1`, or an `i1` for each element")?;
        self.sort(RESULT, ty, result.is_value() && ty != TypeId::TOKEN, "a value but no token")?;
        choices.into_iter().try_for_each(|choice| self.same("an operand", choice, ty))
    }

    fn check_cast(&self, op: CastOp, from: TypeId, to: TypeId) -> Result<()> {
        use Class::{Byte, Float, Handle, Int, Pointer};
        let (source, result) = (self.facts(from), self.facts(to));
        let between =
            |classes| (source.class, result.class) == classes && source.shape() == result.shape();
        let bits = |ty| {
            if *self.module.ty(ty) == Type::X86Amx { Some(8192) } else { self.module.bit_size(ty) }
        };
        let fits = match op {
            CastOp::Trunc => between((Int, Int)) && bits(from) > bits(to),
            CastOp::ZExt | CastOp::SExt => between((Int, Int)) && bits(from) < bits(to),
            CastOp::FpTrunc => between((Float, Float)) && bits(from) > bits(to),
            CastOp::FpExt => between((Float, Float)) && bits(from) < bits(to),
            CastOp::FpToUi | CastOp::FpToSi => between((Float, Int)),
            CastOp::UiToFp | CastOp::SiToFp => between((Int, Float)),
            CastOp::PtrToInt | CastOp::PtrToAddr => between((Pointer, Int)),
            CastOp::IntToPtr => between((Int, Pointer)),
            CastOp::AddrSpaceCast => between((Pointer, Pointer)) && source.scalar != result.scalar,
            CastOp::BitCast => {
                source.scalable == result.scalable
                    && match (source.class, result.class) {
                        (Pointer, Pointer) => {
                            source.scalar == result.scalar
                                && source.lanes.max(1) == result.lanes.max(1)
                        }
                        (Int | Byte | Float | Handle, Int | Byte | Float | Handle)
                        | (Byte, Pointer)
                        | (Pointer, Byte) => bits(from) == bits(to),
                        _ => false,
                    }
            }
        };
        ensure!(fits, "{} cannot become {}", self.show(from), self.show(to));
        Ok(())
    }

    fn check_alloca(&self, ty: TypeId, content: TypeId, count: TypeId) -> Result<()> {
        self.sized("the content", content)?;
        self.integer("the count", count)?;
        self.pointer(ty)
    }

    #[inline]
    fn check_access(&self, op: Op, access: Access, pointer: TypeId, value: TypeId) -> Result<()> {
        self.pointer(pointer)?;
        self.sized("the value", value)?;
        match (op, access.ordering) {
            (Op::Load(_) | Op::Store(_), None) => Ok(()),
            (_, None) => Err(Error::malformed("the ordering is missing")),
            (_, Some(ordering)) => self.check_atomic(op, ordering, value),
        }
    }

    fn check_atomic(&self, op: Op, ordering: AtomicOrdering, value: TypeId) -> Result<()> {
        use AtomicOrdering::*;
        use RmwOp::*;
        let forbidden: &[_] = match op {
            Op::Load(_) => &[Release, AcqRel],
            Op::Store(_) => &[Acquire, AcqRel],
            _ => &[Unordered],
        };
        ensure!(!forbidden.contains(&ordering), "the ordering cannot be `{ordering}`");
        let facts = self.facts(value);
        let (fits, wanted) = match op {
            Op::AtomicRmw(
                FAdd | FSub | FMax | FMin | FMaximum | FMinimum | FMaximumNum | FMinimumNum,
                _,
            ) => (facts.class == Class::Float, "made of floats"),
            Op::Load(_) | Op::Store(_) | Op::AtomicRmw(Xchg, _) => {
                (self.module.bit_size(value).is_some(), "an integer, a float or a pointer")
            }
            Op::AtomicRmw(..) => (facts.is_scalar(Class::Int), "an integer"),
            _ => (
                facts.is_scalar(Class::Int) || facts.is_scalar(Class::Pointer),
                "an integer or a pointer",
            ),
        };
        self.sort("the value", value, fits && !facts.scalable, wanted)?;
        let is_whole =
            self.module.bit_size(value).is_some_and(|bits| bits >= 8 && bits.is_power_of_two());
        self.sort("an atomic value", value, is_whole, "a power of two bytes in size")
    }

    fn check_exchange(
        &self,
        ty: TypeId,
        failure: AtomicOrdering,
        expected: TypeId,
        new: TypeId,
    ) -> Result<()> {
        use AtomicOrdering::*;
        ensure!(
            matches!(failure, Monotonic | Acquire | SeqCst),
            "a failed `cmpxchg` cannot be `{failure}`"
        );
        self.same("the new value of `cmpxchg`", new, expected)?;
        let fits =
            matches!(self.module.ty(ty), Type::Struct(pair) if *pair.fields == [new, TypeId::I1]);
        self.sort("the result of `cmpxchg`", ty, fits, "a struct of the value and an `i1`")
    }

    fn check_gep(
        &self,
        source: TypeId,
        ty: TypeId,
        operands: &[Value],
        types: &[TypeId],
    ) -> Result<()> {
        let base = self.facts(types[0]);
        self.sort("the base", types[0], base.class == Class::Pointer, "made of pointers")?;
        self.sized("the element", source)?;
        let (mut shape, mut reached) = (base.shape(), source);
        for (position, (&index, &index_type)) in operands.iter().zip(types).enumerate().skip(1) {
            let facts = self.facts(index_type);
            self.sort("an index", index_type, facts.class == Class::Int, "made of integers")?;
            if facts.lanes > 0 {
                ensure!(shape.0 == 0 || shape == facts.shape(), "the vectors differ in length");
                shape = facts.shape();
            }
            reached = match *self.module.ty(reached) {
                _ if position == 1 => reached,
                Type::Array { element, .. } | Type::Vector { element, .. } => element,
                _ => {
                    let field =
                        self.module.as_splat_bits(index).filter(|_| facts.scalar == TypeId::I32);
                    let member = field.and_then(|field| self.module.member_type(reached, field));
                    member.ok_or_else(|| {
                        let whole = self.show(reached);
                        Error::malformed(format!(
                            "index {position} is not a constant `i32` that names a field of {whole}"
                        ))
                    })?
                }
            };
        }
        let result = self.facts(ty);
        self.sort(
            RESULT,
            ty,
            result.scalar == base.scalar && result.shape() == shape,
            "like the base",
        )
    }

    fn check_lane(&self, vector: TypeId, element: TypeId, index: TypeId) -> Result<()> {
        self.sort("the first operand", vector, self.facts(vector).lanes > 0, "a vector")?;
        self.same("the element", element, self.facts(vector).scalar)?;
        self.integer("the index", index)
    }

    fn check_shuffle(
        &self,
        ty: TypeId,
        [first, second, mask]: [TypeId; 3],
        picks: Value,
    ) -> Result<()> {
        let (module, source, lanes) = (self.module, self.facts(first), self.facts(mask));
        self.sort("the first operand", first, source.lanes > 0, "a vector")?;
        self.same("the second operand", second, first)?;
        let fits =
            lanes.lanes > 0 && lanes.scalar == TypeId::I32 && lanes.scalable == source.scalable;
        self.sort("the mask", mask, fits, "a vector of `i32`")?;
        let picks_a_lane = |pick: &Value| {
            let in_range = |lane| lane < 2 * u64::from(source.lanes);
            module.as_bits(*pick).map_or_else(|| module.is_undef_or_poison(*pick), in_range)
        };
        let is_known = match module.constant_kind(picks) {
            Some(ConstantKind::Zero | ConstantKind::Undef | ConstantKind::Poison) => true,
            Some(ConstantKind::Splat(pick)) => picks_a_lane(pick),
            Some(ConstantKind::Aggregate(picks)) => picks.iter().all(picks_a_lane),
            _ => false,
        };
        ensure!(is_known, "the mask must be constant, and name elements of the two operands");
        let result = self.facts(ty);
        let fits = result.scalar == source.scalar && result.shape() == lanes.shape();
        self.sort(RESULT, ty, fits, "as long as the mask, with the operands' elements")
    }

    fn check_member(&self, whole: TypeId, member: TypeId, indices: &[Value]) -> Result<()> {
        let step = |ty, index: &Value| {
            let index = u64::from(index.as_index()?);
            let exists = self.module.is_aggregate(ty) && index < self.module.member_count(ty)?;
            self.module.member_type(ty, index).filter(|_| exists)
        };
        match indices.iter().try_fold(whole, step) {
            Some(reached) => self.same("the member", member, reached),
            None => {
                Err(Error::malformed(format!("the indices name no member of {}", self.show(whole))))
            }
        }
    }
}
