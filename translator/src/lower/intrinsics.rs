//! Lowers the intrinsics that need no expansion.

use spv_ir::intrinsics::Intrinsic;
use spv_ir::{InstId, Op as Ir, Result, Value};

use super::emitter::{Emitter, Lowered};
use super::fragment::{Words, words};
use crate::mapping::intrinsics::{funnel_remainder, lower_intrinsic};
use crate::spirv::Need;
use crate::spirv::spec::{Op, OpenclStd100Op};

impl Emitter<'_> {
    /// `None` if this intrinsic has no instruction of its own.
    pub fn intrinsic(
        &mut self,
        inst: InstId,
        intrinsic: Intrinsic,
        arguments: &[Value],
    ) -> Option<Result<Option<Lowered>>> {
        let ty = self.body[inst].ty;
        let is_free = |op| self.cx.target.allowance.is_free(Need::Op(op));
        let nothing = |()| None;
        Some(match (intrinsic, arguments) {
            (Intrinsic::Memcpy | Intrinsic::MemcpyInline, &[to, from, len, volatile]) => {
                self.copy(inst, [to, from, len, volatile]).map(nothing)
            }
            (Intrinsic::LifetimeStart, &[.., pointer]) => {
                self.lifetime(Op::LifetimeStart, pointer).map(nothing)
            }
            (Intrinsic::LifetimeEnd, &[.., pointer]) => {
                self.lifetime(Op::LifetimeStop, pointer).map(nothing)
            }
            (Intrinsic::Assume, &[condition]) if is_free(Op::AssumeTrueKHR) => self
                .id(condition)
                .map(|id| self.out.push(Op::AssumeTrueKHR, &words![id]))
                .map(nothing),
            (Intrinsic::Assume, _) => Ok(None),
            (Intrinsic::Expect, _) if is_free(Op::ExpectKHR) => {
                self.apply(Op::ExpectKHR, ty, arguments).map(Some)
            }
            (Intrinsic::Expect, &[value, _]) => self.value(value).map(Some),
            (Intrinsic::ArithmeticFence, &[value]) if self.cx.drops_fences => {
                self.value(value).map(Some)
            }
            (Intrinsic::ArithmeticFence, _) => {
                self.apply(Op::ArithmeticFenceEXT, ty, arguments).map(Some)
            }
            (Intrinsic::Stacksave, _) => self.apply(Op::SaveMemoryINTEL, ty, &[]).map(Some),
            (Intrinsic::Stackrestore, &[saved]) => self
                .member(saved)
                .map(|id| self.out.push(Op::RestoreMemoryINTEL, &words![id]))
                .map(nothing),
            (Intrinsic::Fshl, &[high, low, by]) if high == low => self.id(high).and_then(|id| {
                let operands = words![id, self.id(by)?].into_iter().collect();
                self.operation(OpenclStd100Op::rotate.into(), ty, spv_ir::TypeId::I8, operands)
            }),
            (Intrinsic::Fshl, &[high, low, by]) => {
                let rest = self.module.const_bits(ty, funnel_remainder(self.module, by)?);
                self.funnel_shift(ty, [high, by], [low, rest]).map(Some)
            }
            (Intrinsic::Bitreverse, _) => self.apply(Op::BitReverse, ty, arguments).map(Some),
            (Intrinsic::Fma, _) if is_free(Op::FmaKHR) => {
                self.apply(Op::FmaKHR, ty, arguments).map(Some)
            }
            _ => {
                let operation = lower_intrinsic(intrinsic)?;
                let same_type = arguments
                    .iter()
                    .take_while(|&&argument| self.module.type_of(self.body, argument) == ty);
                let taken = &arguments[..same_type.count()];
                let operands = taken
                    .iter()
                    .map(|&argument| Ok(self.id(argument)?.into()))
                    .collect::<Result<Words>>();
                operands.and_then(|operands| {
                    self.operation(operation, ty, spv_ir::TypeId::I8, operands)
                })
            }
        })
    }

    fn funnel_shift(
        &mut self,
        ty: spv_ir::TypeId,
        high: [Value; 2],
        low: [Value; 2],
    ) -> Result<Lowered> {
        let high = self.apply(Op::ShiftLeftLogical, ty, &high)?.id;
        let low = self.apply(Op::ShiftRightLogical, ty, &low)?.id;
        self.compute(Op::BitwiseOr, ty, &words![high, low])
    }

    fn lifetime(&mut self, op: Op, pointer: Value) -> Result<()> {
        let is_variable = |inst: InstId| {
            matches!(self.body[inst].op, Ir::Alloca { .. })
                && self.body[inst].ty == spv_ir::TypeId::PTR
        };
        let has_markers = !self.cx.target.untyped_pointers && !self.cx.target.is_shader;
        if pointer.as_inst().is_some_and(is_variable) && has_markers {
            let operands = words![self.id(pointer)?, 0];
            self.out.push(op, &operands);
        }
        Ok(())
    }
}
