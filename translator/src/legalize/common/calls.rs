//! Rewrites the calls of chosen functions, and clears up after that.

use std::sync::Arc;

use smallvec::SmallVec;
use spv_ir::entity::{IdSet, SideTable};
use spv_ir::{Body, Builder, GlobalId, InstId, Module, NodeId, Op, Replacements, Result, Value};

use super::mentions::Mentions;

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
    let mentions = Mentions::of(module, |id| plans[id].is_some());
    let in_code = module.edit_bodies(
        |_| true,
        |module, _, body| {
            if !body.operand_pool().iter().any(|&value| mentions.leads(value)) {
                return Ok(Vec::new());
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
                let arguments: SmallVec<Value, 8> = module
                    .call_arguments(body, inst)
                    .iter()
                    .map(|&value| replacements.resolve(value))
                    .collect();
                let rewritten = rewrite(
                    &mut Builder::before(module, body, inst),
                    plan,
                    callee,
                    inst,
                    &arguments,
                );
                if let Some(value) =
                    rewritten.map_err(|error| module.blame_inst(error, body, inst))?
                {
                    if let Some(new) = value.as_inst().filter(|new| {
                        new.index() > inst.index() && body.attachments[inst] != Default::default()
                    }) {
                        body.attachments[new] = body.attachments[inst];
                    }
                    body.replace(inst, value, &mut replacements);
                }
            }
            body.apply(&replacements);
            Ok(mentions.in_body(body))
        },
    )?;
    remove_unmentioned(module, mentions, in_code);
    Ok(())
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
    let mentions = Mentions::of(module, |id| wanted.contains(id));
    let in_code = module.map_bodies(|| (), |(), _, body| Ok(mentions.in_body(body)))?;
    remove_unmentioned(module, mentions, in_code);
    Ok(())
}

/// `in_code` has what [`Mentions::in_body`] gives for each body.
fn remove_unmentioned(module: &mut Module, mut mentions: Mentions, in_code: Vec<Vec<Value>>) {
    let globals = module.globals();
    let in_globals = globals.iter().flat_map(|&id| module.global(id).operands());
    let in_metadata = (0..module.node_count())
        .flat_map(|node| &module.node(NodeId::new(node)).operands)
        .filter_map(|md| md.as_value());
    for value in in_code.into_iter().flatten().chain(in_globals).chain(in_metadata) {
        mentions.take(module, value, &mut Vec::new());
    }
    for id in globals.into_iter().filter(|&id| mentions.leads(id.into())) {
        module.remove_global(id);
    }
}
