//! Tells which variables a debugger could show, so that those which the passes lose can be counted.

use spv_ir::entity::IdSet;
use spv_ir::{Body, ConstId, DebugRecord, InstId, Module, Op, Result};

/// How many of the variables that had a location have none now.
pub fn count_lost(module: &Module, before: Vec<ConstId>) -> Result<usize> {
    let mut seen: IdSet<ConstId> = located_variables(module)?.into_iter().collect();
    Ok(before.into_iter().filter(|&variable| seen.insert(variable)).count())
}

/// The variable of each record that gives a location.
pub fn located_variables(module: &Module) -> Result<Vec<ConstId>> {
    if module.named_nodes("llvm.dbg.cu").is_empty() {
        return Ok(Vec::new());
    }
    let variable = |body: &Body, inst: InstId| {
        let Op::Debug(kind) = body[inst].op else { return None };
        let (fixed, locations) = body.operands(inst).split_at_checked(kind.fixed_operands())?;
        let is_located = locations.first().is_some_and(|&it| !module.is_undef_or_poison(it));
        fixed.first()?.as_const().filter(|_| is_located && kind != DebugRecord::Label)
    };
    let found = module.map_bodies(
        || (),
        |(), _, body| Ok(body.insts().filter_map(|inst| variable(body, inst)).collect::<Vec<_>>()),
    )?;
    Ok(found.concat())
}
