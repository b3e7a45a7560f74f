//! Removes the instructions whose results lead to no effect.

use spv_ir::entity::IdSet;
use spv_ir::{Body, Flags, InstId, Module, Op, Value};

use super::names::Spv;

/// Calls of the intrinsics that `is_pure` accepts may go too.
pub fn remove_dead_code(module: &Module, body: &mut Body, is_pure: impl Fn(Spv) -> bool) {
    let has_effect = |&inst: &InstId| match body[inst].op {
        Op::Call(_) => !Spv::called_by(module, body, inst).is_some_and(&is_pure),
        Op::Load(access) => access.ordering.is_some() || body[inst].flags.contains(Flags::VOLATILE),
        op => op.is_terminator() || op.access().is_some(),
    };
    let mut work: Vec<InstId> = body.insts().filter(has_effect).collect();
    let mut live: IdSet<InstId> = work.iter().copied().collect();
    while let Some(inst) = work.pop() {
        let used = body.operands(inst).iter().filter_map(|operand| operand.as_inst());
        work.extend(used.filter(|&used| live.insert(used)));
    }
    let is_there = |value: &Value| value.as_inst().is_none_or(|inst| live.contains(inst));
    let is_dead = |&inst: &InstId| match body[inst].op {
        Op::Debug(_) => !body.operands(inst).iter().all(is_there),
        _ => !live.contains(inst),
    };
    for inst in body.insts().filter(is_dead).collect::<Vec<_>>() {
        body.remove(inst);
    }
}
