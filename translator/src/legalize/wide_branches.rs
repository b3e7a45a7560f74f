//! Splits the switches and the phis that list more than SPIR-V allows.

use hashbrown::HashMap;
use spv_ir::{BlockId, Body, Builder, Flags, InstId, Module, Op, Position, TypeId, Value};

use crate::spirv::limits::{PHI_INPUTS, SWITCH_CASES};

/// A quick test that nearly every body fails.
pub fn may_have_any(body: &Body) -> bool {
    body.operand_pool().len() > 2 * SWITCH_CASES
}

/// Each part of a switch goes by default to the next.
pub fn split_switches(module: &Module, body: &mut Body) {
    let is_wide = |&inst: &InstId| {
        body[inst].op == Op::Switch && body.operands(inst).len() > 2 + 2 * SWITCH_CASES
    };
    let forks =
        body.blocks().filter_map(|block| Some((block, body.terminator(block).filter(is_wide)?)));
    for (first, switch) in forks.collect::<Vec<_>>() {
        let operands = body.operands(switch).to_vec();
        let &[selector, mut default, ref cases @ ..] = &operands[..] else { continue };
        // For each old target, the block that each of its edges now comes from.
        let mut sources = HashMap::<BlockId, Vec<BlockId>>::new();
        for (place, run) in cases.chunks(2 * SWITCH_CASES).enumerate().rev() {
            let block = if place == 0 { first } else { body.add_block_after(first) };
            let operands = [&[selector, default], run].concat();
            for target in operands.iter().filter_map(|operand| operand.as_block()) {
                sources.entry(target).or_default().push(block);
            }
            if place == 0 {
                body.set_operands(switch, &operands);
            } else {
                let mut b = Builder::before(module, body, switch);
                b.position = Position::End(block);
                b.inst(Op::Switch, TypeId::VOID, Flags::empty(), &operands);
            }
            default = block.into();
        }
        for (target, sources) in sources {
            for phi in body.phis(target).collect::<Vec<_>>() {
                let old = body.operands_mut(phi).iter_mut().filter(|it| **it == first.into());
                old.zip(&sources).for_each(|(from, &source)| *from = source.into());
            }
        }
    }
}

/// Leads the edges into a block with too many through a few new blocks.
///
/// Requires: no block with phis is reached by two edges from one block.
pub fn split_phis(module: &Module, body: &mut Body) {
    let is_wide = |&phi: &InstId| body.operands(phi).len() > 2 * PHI_INPUTS;
    let joins =
        body.blocks().filter_map(|block| Some((block, body.phis(block).next().filter(is_wide)?)));
    for (join, first) in joins.collect::<Vec<_>>() {
        let sources: Vec<BlockId> = body.incoming(first).map(|(_, from)| from).collect();
        let runs = sources.chunks(PHI_INPUTS);
        let funnels: Vec<BlockId> = runs.clone().map(|_| body.add_block()).collect();
        for (run, &funnel) in runs.clone().zip(&funnels) {
            Builder::new(module, body, Position::End(funnel)).br(join);
            for &from in run {
                let Some(branch) = body.terminator(from) else { continue };
                let edges = body.operands_mut(branch).iter_mut().filter(|it| **it == join.into());
                edges.for_each(|target| *target = funnel.into());
            }
        }
        for phi in body.phis(join).collect::<Vec<_>>() {
            let values: HashMap<BlockId, Value> =
                body.incoming(phi).map(|it| (it.1, it.0)).collect();
            let (ty, mut operands) = (body[phi].ty, Vec::new());
            for (run, &funnel) in runs.clone().zip(&funnels) {
                let inputs: Vec<_> =
                    run.iter().filter_map(|from| Some((*values.get(from)?, *from))).collect();
                let part =
                    Builder::new(module, body, body.before_terminator(funnel)).phi(ty, &inputs);
                operands.extend([Value::from(part), funnel.into()]);
            }
            body.set_operands(phi, &operands);
        }
    }
}
