//! The rules on an operand that hold whichever instruction has it.

use super::shapes::Shape::Fixed;
use super::shapes::{Call, I32};
use super::{Validator, Verdict, require};
use crate::spirv::grammar::{Class, OperandKind};
use crate::spirv::is_id;
use crate::spirv::spec::{Capability, Op, RayFlags, Scope};

impl<'m> Validator<'m> {
    #[inline]
    pub(super) fn check_operands(&self, call: Call<'m>) -> Verdict {
        let leading = call.info.operands().iter().take_while(|it| is_id(it.kind));
        for (place, operand) in (1..=call.operands.len()).zip(leading) {
            match operand.kind {
                OperandKind::IdScope
                    if matches!(call.info.class, Class::Atomic | Class::Barrier) =>
                {
                    self.check_memory_scope(call, place)?
                }
                OperandKind::IdScope => self.check_scope(call, place)?,
                OperandKind::IdMemorySemantics => self.check_setting(call, place)?,
                _ => {}
            }
        }
        match call.info.op {
            Op::TraceRayKHR | Op::TraceRayMotionNV => self.check_ray_flags(call.number(2)),
            Op::RayQueryInitializeKHR => self.check_ray_flags(call.number(3)),
            _ => Ok(()),
        }
    }

    pub(super) fn check_scope(&self, call: Call<'m>, place: usize) -> Verdict {
        self.check_setting(call, place)?;
        let is_known = call.number(place).is_none_or(|it| Scope::from_u32(it as u32).is_some());
        require(is_known, "has a scope that SPIR-V lacks")
    }

    /// Only a kernel may compute a scope or memory semantics.
    fn check_setting(&self, call: Call<'m>, place: usize) -> Verdict {
        use Capability::*;
        call.require(place, if self.has(Shader) { Fixed(&I32) } else { I32 })?;
        require(
            call.number(place).is_some()
                || !self.has(Shader)
                || self.has(CooperativeMatrixKHR)
                || self.has(CooperativeMatrixNV),
            "has a scope or memory semantics that can be specialised",
        )
    }

    fn check_ray_flags(&self, flags: Option<u64>) -> Verdict {
        let flags = RayFlags::from_bits_retain(flags.unwrap_or(0) as u32);
        if flags.contains(RayFlags::FORCE_OPACITY_MICROMAP2_STATE_EXT) {
            self.require_capability(Capability::RayTracingOpacityMicromapEXT)?;
        }
        Ok(())
    }
}
