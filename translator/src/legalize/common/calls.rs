//! Rewrites the calls of chosen functions, and clears up after that.

use std::sync::Arc;

use smallvec::SmallVec;
use spv_ir::entity::{IdSet, SideTable};
use spv_ir::{Body, Builder, GlobalId, InstId, Module, Op, Opcode, Replacements, Result, Value};

/// Gives `rewrite` a builder before each call of a function that has a plan, with the callee, the
/// call and its arguments. It returns what replaces the call, or `None` to keep it. Planned
/// declarations that nothing uses afterwards are removed.
pub fn rewrite_calls<P: Send + Sync>(
    module: &mut Module,
    plans: &SideTable<GlobalId, Option<Arc<P>>>,
    rewrite: impl Fn(&mut Builder, &P, GlobalId, InstId, &[Value]) -> Result<Option<Value>>
    + Sync
    + Send,
) -> Result<()> {
    if plans.is_empty() {
        return Ok(());
    }
    let is_planned = |value: &Value| value.as_global().is_some_and(|id| plans[id].is_some());
    let has_calls = |body: &Body| body.may_hold(Opcode::Call);
    module.edit_bodies(has_calls, |module, _, body| {
        if !body.operand_pool().iter().any(is_planned) {
            return Ok(());
        }
        let calls: Vec<InstId> = body
            .insts()
            .filter(|&inst| {
                matches!(body[inst].op, Op::Call(_)) && is_planned(&body.operands(inst)[0])
            })
            .collect();
        let mut replacements = Replacements::new();
        for inst in calls {
            let Some((callee, plan)) =
                module.callee(body, inst).and_then(|id| Some((id, plans[id].as_deref()?)))
            else {
                continue;
            };
            let arguments: SmallVec<[Value; 8]> = module
                .call_arguments(body, inst)
                .iter()
                .map(|&value| replacements.resolve(value))
                .collect();
            let rewritten =
                rewrite(&mut Builder::before(module, body, inst), plan, callee, inst, &arguments);
            if let Some(value) = rewritten.map_err(|error| module.blame_inst(error, body, inst))? {
                if let Some(new) = value.as_inst().filter(|new| {
                    new.index() > inst.index() && body.attachments[inst] != Default::default()
                }) {
                    body.attachments[new] = body.attachments[inst];
                }
                body.replace(inst, value, &mut replacements);
            }
        }
        body.apply(&replacements);
        Ok(())
    })?;
    let mut planned = module.globals();
    planned.retain(|&id| plans[id].is_some());
    remove_unused_declarations(module, &planned)
}

/// Removes those of these instructions that have no use, or only by later ones that go too.
pub fn remove_unused(body: &mut Body, candidates: &[InstId]) {
    if candidates.is_empty() {
        return;
    }
    let mut uses = SideTable::<InstId, u32>::with_len(body.inst_count());
    for used in
        body.insts().flat_map(|inst| body.operands(inst)).filter_map(|operand| operand.as_inst())
    {
        uses[used] += 1;
    }
    for &inst in candidates.iter().rev() {
        if uses[inst] == 0 && body.block_of(inst).is_some() {
            body.operands(inst)
                .iter()
                .filter_map(|operand| operand.as_inst())
                .for_each(|used| uses[used] -= 1);
            body.remove(inst);
        }
    }
}

/// Removes those of these globals that no code, initialiser or metadata mentions.
pub fn remove_unused_declarations(module: &mut Module, candidates: &[GlobalId]) -> Result<()> {
    let wanted: IdSet<GlobalId> = candidates.iter().copied().collect();
    // Constants come after their operands, so one sweep finds all that lead to a candidate.
    let mut leading = IdSet::new();
    let leads = |leading: &IdSet<_>, value: Value| {
        value.as_global().is_some_and(|id| wanted.contains(id))
            || value.as_const().is_some_and(|id| leading.contains(id))
    };
    for (id, constant) in module.all_constants() {
        if constant.kind.operands().any(|operand| leads(&leading, operand)) {
            leading.insert(id);
        }
    }
    let in_code = module.map_bodies(
        || (),
        |(), _, body| {
            let may_use = body.operand_pool().iter().any(|&value| leads(&leading, value));
            let operands =
                body.insts().take_while(|_| may_use).flat_map(|inst| body.operands(inst));
            Ok(operands.copied().filter(|&value| leads(&leading, value)).collect::<Vec<_>>())
        },
    )?;
    let in_globals = module.globals().into_iter().flat_map(|id| module.global(id).operands());
    let in_metadata = (0..module.node_count())
        .flat_map(|node| &module.node(spv_ir::NodeId::new(node)).operands)
        .filter_map(|md| md.as_value());
    let mut work: Vec<Value> = in_code
        .into_iter()
        .flatten()
        .chain(in_globals)
        .chain(in_metadata)
        .filter(|&value| leads(&leading, value))
        .collect();
    let mut used = IdSet::new();
    while let Some(value) = work.pop() {
        used.extend(value.as_global());
        if let Some(id) = value.as_const().filter(|&id| leading.contains(id)) {
            leading.remove(id);
            work.extend(module.constant(id).kind.operands());
        }
    }
    candidates.iter().filter(|&&id| !used.contains(id)).for_each(|&id| module.remove_global(id));
    Ok(())
}
