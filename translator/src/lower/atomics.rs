//! Lowers LLVM's atomic instructions.

use spv_ir::{Access, AtomicOrdering, Error, FloatKind, Result, RmwOp, Type, TypeId, Value};

use super::emitter::{Emitter, Lowered};
use super::fragment::{Word, Words, words};
use crate::mapping::memory::{lower_ordering, lower_rmw, lower_scope};
use crate::spirv::spec::{Capability, Op};

impl Emitter<'_> {
    /// Notes what an atomic instruction on this type needs, which the grammar leaves open.
    pub fn need_atomic(&mut self, op: Op, ty: TypeId) -> Result<()> {
        use Capability::*;
        let by_width = match op {
            Op::AtomicFAddEXT => [AtomicFloat16AddEXT, AtomicFloat32AddEXT, AtomicFloat64AddEXT],
            _ => [AtomicFloat16MinMaxEXT, AtomicFloat32MinMaxEXT, AtomicFloat64MinMaxEXT],
        };
        let computes = matches!(op, Op::AtomicFAddEXT | Op::AtomicFMinEXT | Op::AtomicFMaxEXT);
        let capability = match *self.module.ty(ty) {
            Type::Float(FloatKind::Half) if computes => Some(by_width[0]),
            Type::Float(FloatKind::Float) if computes => Some(by_width[1]),
            Type::Float(FloatKind::Double) if computes => Some(by_width[2]),
            Type::Int(64) | Type::Float(FloatKind::Double) => Some(Int64Atomics),
            Type::Int(8 | 16 | 32) | Type::Float(FloatKind::Half | FloatKind::Float) => None,
            _ => {
                let name = spv_ir::text::type_name(self.module, ty);
                return Err(Error::unsupported(format!("SPIR-V has no Op{op:?} on `{name}`")));
            }
        };
        capability.into_iter().for_each(|capability| self.out.need(capability));
        if op == Op::AtomicFAddEXT && ty == TypeId::HALF {
            self.out.need(Capability::Float16);
        }
        Ok(())
    }

    fn scope(&self, access: Access) -> Result<Word> {
        Ok(self.cx.word(lower_scope(self.module.sync_scope_name(access.scope)) as u32)?.into())
    }

    fn semantics(&self, ordering: Option<AtomicOrdering>) -> Result<Word> {
        Ok(self.cx.word(ordering.map_or(0, |ordering| lower_ordering(ordering).bits()))?.into())
    }

    fn atomic_operands(
        &mut self,
        op: Op,
        ty: TypeId,
        access: Access,
        pointer: Value,
        rest: &[Word],
    ) -> Result<Words> {
        self.need_atomic(op, ty)?;
        let head = [
            self.value_to(pointer, ty)?.into(),
            self.scope(access)?,
            self.semantics(access.ordering)?,
        ];
        Ok(head.iter().chain(rest).copied().collect())
    }

    pub fn atomic(
        &mut self,
        op: Op,
        ty: TypeId,
        access: Access,
        pointer: Value,
        rest: &[Word],
    ) -> Result<Lowered> {
        let operands = self.atomic_operands(op, ty, access, pointer, rest)?;
        self.compute(op, ty, &operands)
    }

    pub fn atomic_store(&mut self, access: Access, pointer: Value, value: Value) -> Result<()> {
        let rest = words![self.id(value)?];
        let operands =
            self.atomic_operands(Op::AtomicStore, self.type_of(value), access, pointer, &rest)?;
        self.out.push(Op::AtomicStore, &operands);
        Ok(())
    }

    pub fn atomic_rmw(
        &mut self,
        rmw: RmwOp,
        access: Access,
        pointer: Value,
        value: Value,
    ) -> Result<Lowered> {
        let op = lower_rmw(rmw)
            .ok_or_else(|| Error::unsupported(format!("SPIR-V has no atomic `{rmw}`")))?;
        self.check_writable(pointer)?;
        let rest = words![self.id(value)?];
        self.atomic(op, self.type_of(value), access, pointer, &rest)
    }

    pub fn compare_exchange(
        &mut self,
        pair: TypeId,
        access: Access,
        failure: AtomicOrdering,
        [pointer, expected, new]: [Value; 3],
    ) -> Result<Lowered> {
        self.check_writable(pointer)?;
        // SPIR-V, unlike LLVM, lets a failure order no more than a success does.
        let success = access.ordering.map(|success| match (success, failure) {
            (AtomicOrdering::Release, AtomicOrdering::Acquire) => AtomicOrdering::AcqRel,
            _ => success.max(failure),
        });
        let (ty, wanted) = (self.type_of(expected), self.id(expected)?);
        let rest = [self.semantics(Some(failure))?, self.id(new)?.into(), wanted.into()];
        let old = self
            .atomic(
                Op::AtomicCompareExchange,
                ty,
                Access { ordering: success, ..access },
                pointer,
                &rest,
            )?
            .id;
        let swapped = self.compute(Op::IEqual, TypeId::I1, &words![old, wanted])?.id;
        let blank = self.id(self.module.poison(pair))?;
        let half = self.compute(Op::CompositeInsert, pair, &words![old, blank, 0])?.id;
        self.compute(Op::CompositeInsert, pair, &words![swapped, half, 1])
    }

    pub fn fence(&mut self, access: Access) -> Result<()> {
        let operands = [self.scope(access)?, self.semantics(access.ordering)?];
        self.out.push(Op::MemoryBarrier, &operands);
        Ok(())
    }
}
