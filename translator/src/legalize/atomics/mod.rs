//! Turns LLVM's atomics and fences into the instructions that the target's environment allows.

mod emulation;
mod instructions;

use std::sync::atomic::{AtomicBool, Ordering};

use spv_ir::{Body, InstId, Module, Op, Opcode, Result, TypeId};

use super::expand::expand_instructions;
use crate::Target;

pub fn lower_atomics(module: &mut Module, target: &Target) -> Result<()> {
    // Most kernels have none, and are spared a second walk.
    let has_any = AtomicBool::new(target.is_shader);
    expand_instructions(
        module,
        |body| !target.is_shader && may_hold_atomics(body),
        |_, body, inst| is_atomic(body, inst),
        |b, helpers, inst, operands| {
            has_any.store(true, Ordering::Relaxed);
            emulation::expand(b, helpers, target, inst, operands)
        },
    )?;
    let has_any = has_any.into_inner();
    expand_instructions(
        module,
        |body| has_any && may_hold_atomics(body),
        |_, body, inst| is_atomic(body, inst),
        |b, _, inst, operands| instructions::call(b, target, inst, operands),
    )
}

fn may_hold_atomics(body: &Body) -> bool {
    let kinds = [Opcode::Load, Opcode::Store, Opcode::Fence, Opcode::CmpXchg, Opcode::AtomicRmw];
    kinds.iter().any(|&kind| body.may_hold(kind))
}

#[inline]
fn is_atomic(body: &Body, inst: InstId) -> bool {
    body[inst].op.access().is_some_and(|access| access.ordering.is_some())
}

/// The address space and the type of what an atomic instruction reaches; `None` for a fence.
fn accessed(module: &Module, body: &Body, inst: InstId) -> Option<(u32, TypeId)> {
    let (pointer, value) = match (body[inst].op, body.operands(inst)) {
        (Op::Load(_), &[pointer]) => (pointer, inst.into()),
        (Op::Store(_), &[value, pointer]) | (_, &[pointer, value, ..]) => (pointer, value),
        _ => return None,
    };
    Some((module.address_space(module.type_of(body, pointer))?, module.type_of(body, value)))
}
