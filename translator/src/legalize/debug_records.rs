//! Tells which variables a debugger could show, so that those which the passes lose can be counted.

use hashbrown::HashSet;
use spv_ir::{Body, DebugRecord, InstId, Module, Op, Result, Value};

/// The variables that some record gives a location.
pub fn located_variables(module: &Module) -> Result<HashSet<Value>> {
    if module.named_nodes("llvm.dbg.cu").is_empty() {
        return Ok(HashSet::new());
    }
    let variable = |body: &Body, inst: InstId| {
        let Op::Debug(kind) = body[inst].op else { return None };
        let (fixed, locations) = body.operands(inst).split_at_checked(kind.fixed_operands())?;
        let is_located = locations.first().is_some_and(|&it| !module.is_undef_or_poison(it));
        fixed.first().copied().filter(|_| is_located && kind != DebugRecord::Label)
    };
    let found = module.map_bodies(
        || (),
        |(), _, body| Ok(body.insts().filter_map(|inst| variable(body, inst)).collect::<Vec<_>>()),
    )?;
    Ok(found.into_iter().flatten().collect())
}
