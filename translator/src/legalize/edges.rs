//! Ensures: no block with phis is reached by two edges from one block. LLVM lists such a
//! predecessor in a phi once for each edge and SPIR-V once in all, and drivers' readers miss that.
//! No switch or phi is too wide for SPIR-V.

use hashbrown::{HashMap, HashSet};
use spv_ir::{BlockId, Body, Builder, Module, Op, Opcode, Position, Result, Value};

use super::wide_branches;

pub fn legalize_edges(module: &mut Module) -> Result<()> {
    let job = |module: &Module, _, body: &mut Body| {
        let may_be_wide = wide_branches::may_have_any(body);
        if may_be_wide {
            wide_branches::split_switches(module, body);
        }
        split_repeated(module, body);
        if may_be_wide {
            wide_branches::split_phis(module, body);
        }
        Ok(())
    };
    let is_chosen = |body: &Body| body.may_hold(Opcode::Phi) || wide_branches::may_have_any(body);
    module.edit_bodies(is_chosen, job).map(drop)
}

fn split_repeated(module: &Module, body: &mut Body) {
    let mut middles = HashMap::<(BlockId, BlockId), BlockId>::new();
    let mut reached_from = vec![None; body.block_count()];
    let mut repeated = Vec::new();
    for from in body.blocks() {
        for to in body.successors(from) {
            if reached_from[to.index()].replace(from) == Some(from)
                && body.phis(to).next().is_some()
            {
                repeated.push((from, to));
            }
        }
    }
    for &(from, to) in &repeated {
        middles.entry((from, to)).or_insert_with(|| {
            let middle = body.add_block_after(from);
            Builder::new(module, body, Position::End(middle)).br(to);
            middle
        });
    }
    let (mut sources, mut targets) = (HashSet::new(), HashSet::new());
    for (from, to) in repeated {
        if let Some(fork) = body.terminator(from).filter(|_| sources.insert(from)) {
            for operand in body.operands_mut(fork) {
                let middle = operand.as_block().and_then(|to| middles.get(&(from, to)));
                *operand = middle.map_or(*operand, |&middle| middle.into());
            }
        }
        let mut next = body.first_inst(to).filter(|_| targets.insert(to));
        while let Some(phi) = next.filter(|&inst| body[inst].op == Op::Phi) {
            let mut seen = HashSet::new();
            let inputs: Vec<Value> = (body.incoming(phi))
                .filter(|&(_, from)| seen.insert(from))
                .flat_map(|(it, from)| [it, (*middles.get(&(from, to)).unwrap_or(&from)).into()])
                .collect();
            body.set_operands(phi, &inputs);
            next = body.next_inst(phi);
        }
    }
}
