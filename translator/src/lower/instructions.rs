//! Lowers the instructions that only compute: arithmetic, comparisons, casts and composites.

use spv_ir::{
    Access, BinaryOp, CastOp, Error, Flags, FloatPredicate, InstId, IntPredicate, Op as Ir, Result,
    TypeId, Value,
};

use super::emitter::{Emitter, Lowered};
use super::fragment::{Ref, Word, Words, words};
use crate::mapping::operations as table;
use crate::spirv::Need;
use crate::spirv::grammar::OperandKind;
use crate::spirv::spec::{Decoration, FPFastMathMode, Op};

/// Why an instruction cannot be lowered.
pub fn refusal(op: Ir) -> Error {
    let error = Error::unsupported(format!("SPIR-V has no form for this `{}`", op.name()));
    match op {
        Ir::Invoke(_)
        | Ir::Resume
        | Ir::LandingPad
        | Ir::CatchSwitch
        | Ir::CatchPad
        | Ir::CatchRet
        | Ir::CleanupPad
        | Ir::CleanupRet => error.with_help(
            "a device has no exceptions: compile with -fno-exceptions, or with panic=abort",
        ),
        _ => error,
    }
}

impl Emitter<'_> {
    /// Any instruction but a phi, a terminator or a variable. `None` is no result.
    #[inline]
    pub fn instruction(&mut self, inst: InstId) -> Result<Option<Lowered>> {
        let spv_ir::Inst { op, ty, flags, .. } = self.body[inst];
        if let Some(lowered) =
            self.cx.target.is_shader.then(|| self.shader_instruction(inst)).flatten()
        {
            return lowered;
        }
        match (op, self.body.operands(inst)) {
            (Ir::Load(access @ Access { ordering: None, .. }), &[pointer]) => {
                self.load(inst, access, pointer).map(Some)
            }
            (Ir::Store(access @ Access { ordering: None, .. }), &[value, pointer]) => {
                self.store(inst, access, value, pointer).map(|()| None)
            }
            (Ir::Call(_), _) => self.call(inst),
            (Ir::Debug(_), _) => Ok(None),
            (Ir::Alloca { .. }, _) => self.late_alloca(inst).map(Some),
            (Ir::Select | Ir::Cast(_), operands) => {
                self.pure(op, flags, ty, operands, self.inferred(inst.into())).map(Some)
            }
            (_, operands) => self.pure(op, flags, ty, operands, TypeId::I8).map(Some),
        }
    }

    /// An instruction or a constant expression. `pointee` serves a result that leaves it open.
    pub fn pure(
        &mut self,
        op: Ir,
        flags: Flags,
        ty: TypeId,
        operands: &[Value],
        pointee: TypeId,
    ) -> Result<Lowered> {
        match (op, operands) {
            (Ir::Binary(binary), &[left, right]) => self.binary(binary, flags, ty, left, right),
            (Ir::Gep { source }, &[pointer, ref indices @ ..]) if self.cx.target.is_shader => {
                self.access_chain(Default::default(), source, pointer, indices)
            }
            (Ir::Gep { source }, &[pointer, ref indices @ ..]) => {
                self.gep(source, flags, pointer, indices)
            }
            (Ir::Cast(cast), &[value]) => self.cast(cast, value, ty, pointee),
            (Ir::ICmp(predicate), &[left, right]) => self.compare_ints(predicate, ty, left, right),
            (Ir::FCmp(predicate), &[left, right]) => {
                match table::lower_float_predicate(predicate) {
                    Some(op) => self.apply(op, ty, &[left, right]),
                    None => self.value(
                        self.module.const_bits(ty, (predicate == FloatPredicate::True).into()),
                    ),
                }
            }
            (Ir::FNeg, _) => self.apply(Op::FNegate, ty, operands),
            (Ir::Select, &[condition, then, otherwise]) => {
                self.select(ty, pointee, condition, then, otherwise)
            }
            (Ir::Freeze, &[value]) => self.value(value),
            (Ir::ExtractElement, &[vector, index]) => match self.lane(vector, index) {
                Some(lane) => self.pure(Ir::ExtractValue, flags, ty, &[vector, lane], pointee),
                None => self.apply(Op::VectorExtractDynamic, ty, operands),
            },
            (Ir::InsertElement, &[vector, element, index]) => match self.lane(vector, index) {
                Some(lane) => self.apply(Op::CompositeInsert, ty, &[element, vector, lane]),
                None => self.apply(Op::VectorInsertDynamic, ty, operands),
            },
            (Ir::ShuffleVector, &[first, second, mask]) => {
                let mut all = Words::from(&words![self.id(first)?, self.id(second)?]);
                self.module.const_members(mask).for_each(|lane| {
                    all.push(self.module.as_bits(lane).map_or(u32::MAX, |it| it as u32).into());
                });
                self.compute(Op::VectorShuffle, ty, &all)
            }
            (Ir::ExtractValue, _) => self.apply(Op::CompositeExtract, ty, operands),
            (Ir::InsertValue, &[aggregate, member, ref indices @ ..]) => {
                self.apply(Op::CompositeInsert, ty, &[&[member, aggregate], indices].concat())
            }
            _ => Err(refusal(op)),
        }
    }

    /// An instruction whose operands are these values and literal indices.
    #[inline]
    pub fn apply(&mut self, op: Op, ty: TypeId, operands: &[Value]) -> Result<Lowered> {
        let mut all = Words::new();
        for &operand in operands {
            all.push(match operand.as_index() {
                Some(index) => Word::Literal(index),
                None => Word::Id(self.member(operand)?),
            });
        }
        self.compute(op, ty, &all)
    }

    /// An index that is constant and within the vector, as a literal.
    pub fn lane(&self, vector: Value, index: Value) -> Option<Value> {
        let len = self.module.vector_len(self.type_of(vector))?;
        self.module
            .as_bits(index)
            .filter(|&lane| lane < len.into())
            .map(|lane| Value::index(lane as u32))
    }

    fn is_bool(&self, ty: TypeId) -> bool {
        self.module.scalar_type(ty) == TypeId::I1
    }

    #[inline]
    fn binary(
        &mut self,
        binary: BinaryOp,
        flags: Flags,
        ty: TypeId,
        left: Value,
        right: Value,
    ) -> Result<Lowered> {
        let op = if self.is_bool(ty) {
            table::lower_logical(binary)
        } else {
            table::lower_binary(binary)
        };
        let operands = words![self.id(left)?, self.id(right)?];
        let result = self.compute(op.ok_or_else(|| refusal(Ir::Binary(binary)))?, ty, &operands)?;
        if binary.is_float() {
            self.describe_float_math(binary, flags, result.id);
        } else if self.cx.target.has_wrap_flags && self.function.is_some() {
            for (_, decoration) in
                table::WRAP_FLAGS.into_iter().filter(|&(flag, _)| flags.contains(flag))
            {
                self.out.decorate(result.id, decoration, &[]);
            }
        }
        Ok(result)
    }

    fn describe_float_math(&mut self, binary: BinaryOp, flags: Flags, result: Ref) {
        if self.cx.target.is_shader {
            if !flags.intersects(Flags::CONTRACT | Flags::REASSOC) {
                self.out.decorate(result, Decoration::NoContraction, &[]);
            }
            return;
        }
        let may_fuse = matches!(binary, BinaryOp::FMul | BinaryOp::FAdd | BinaryOp::FSub);
        self.forbids_fusing |= may_fuse && !flags.contains(Flags::CONTRACT);
        let held = table::FAST_MATH_FLAGS.into_iter().filter(|&(flag, _)| flags.contains(flag));
        let mode: FPFastMathMode = held.map(|(_, mode)| mode).collect();
        if !mode.is_empty() && !self.cx.drops_fences {
            self.out.decorate(
                result,
                Decoration::FPFastMathMode,
                &[Word::Enum(OperandKind::FPFastMathMode, mode.bits())],
            );
        }
    }

    fn compare_ints(
        &mut self,
        predicate: IntPredicate,
        ty: TypeId,
        left: Value,
        right: Value,
    ) -> Result<Lowered> {
        let compared = self.type_of(left);
        let op = if self.is_bool(compared) {
            table::lower_bool_predicate(predicate)
        } else {
            table::lower_int_predicate(predicate)
        };
        let mut operands = [self.id(left)?, self.id(right)?];
        if let Some(space) = self.module.address_space(compared) {
            for id in &mut operands {
                *id = self
                    .compute(Op::ConvertPtrToU, self.module.pointer_sized_int(space), &words![*id])?
                    .id;
            }
        }
        self.compute(op.ok_or_else(|| refusal(Ir::ICmp(predicate)))?, ty, &operands.map(Word::Id))
    }

    fn select(
        &mut self,
        ty: TypeId,
        pointee: TypeId,
        condition: Value,
        then: Value,
        otherwise: Value,
    ) -> Result<Lowered> {
        let mut choice = self.id(condition)?;
        if let Some(len) =
            self.module.vector_len(ty).filter(|_| self.type_of(condition) == TypeId::I1)
        {
            let lanes: Words = (0..len).map(|_| choice.into()).collect();
            choice = self
                .compute(Op::CompositeConstruct, self.module.with_scalar(ty, TypeId::I1), &lanes)?
                .id;
        } else if self.module.is_aggregate(ty)
            || matches!(self.module.ty(ty), spv_ir::Type::Target(_))
        {
            self.out.need(Need::Version(4, "a select of aggregates"));
        }
        let operands =
            words![choice, self.value_to(then, pointee)?, self.value_to(otherwise, pointee)?];
        self.compute_to(Op::Select, ty, pointee, &operands)
    }

    fn cast(&mut self, cast: CastOp, value: Value, ty: TypeId, pointee: TypeId) -> Result<Lowered> {
        let from = self.type_of(value);
        match cast {
            _ if from == ty => self.value(value),
            CastOp::AddrSpaceCast => self.cast_address_space(value, ty),
            CastOp::ZExt | CastOp::SExt | CastOp::UiToFp | CastOp::SiToFp if self.is_bool(from) => {
                let condition = self.id(value)?;
                self.bool_to_number(condition, ty, matches!(cast, CastOp::SExt | CastOp::SiToFp))
            }
            CastOp::Trunc if self.is_bool(ty) => {
                let low_bit =
                    self.apply(Op::BitwiseAnd, from, &[value, self.module.const_int(from, 1)])?;
                self.number_to_bool(low_bit.id, from)
            }
            _ => {
                let listed = if cast == CastOp::PtrToAddr {
                    CastOp::PtrToInt
                } else {
                    table::widening(cast)
                };
                let op =
                    table::lower_cast(listed).filter(|_| !self.is_bool(from) && !self.is_bool(ty));
                let operands = words![self.id(value)?];
                self.compute_to(op.ok_or_else(|| refusal(Ir::Cast(cast)))?, ty, pointee, &operands)
            }
        }
    }

    /// One, or with `signed` minus one, where the condition holds, and zero elsewhere.
    pub fn bool_to_number(&mut self, condition: Ref, ty: TypeId, signed: bool) -> Result<Lowered> {
        let number = if signed { -1 } else { 1 };
        let one = self
            .module
            .const_float(ty, number.into())
            .unwrap_or_else(|| self.module.const_int(ty, number.into()));
        let operands = words![condition, self.id(one)?, self.id(self.module.zero(ty))?];
        self.compute(Op::Select, ty, &operands)
    }

    /// Whether an integer of type `ty` is not zero.
    pub fn number_to_bool(&mut self, number: Ref, ty: TypeId) -> Result<Lowered> {
        let operands = words![number, self.id(self.module.zero(ty))?];
        self.compute(Op::INotEqual, self.module.with_scalar(ty, TypeId::I1), &operands)
    }
}
