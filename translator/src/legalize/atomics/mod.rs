//! Turns LLVM's atomics and fences into the instructions that the target's environment allows.

mod emulation;
mod instructions;

use spv_ir::{Body, InstId, Module, Op, Result, TypeId};

use super::expand::expand_instructions;
use crate::Target;

pub fn lower_atomics(module: &mut Module, target: &Target) -> Result<()> {
    expand_instructions(
        module,
        |body| !target.is_shader && body.may_hold_atomics(),
        |_, body, inst| is_atomic(body, inst),
        |b, helpers, inst, operands| emulation::expand(b, helpers, target, inst, operands),
    )?;
    expand_instructions(
        module,
        Body::may_hold_atomics,
        |_, body, inst| is_atomic(body, inst),
        |b, _, inst, operands| instructions::call(b, target, inst, operands),
    )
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
