//! Ensures: no block with phis is reached by two edges from one block. LLVM lists such a
//! predecessor in a phi once for each edge and SPIR-V once in all, and drivers' readers miss that.

use hashbrown::{HashMap, HashSet};
use spv_ir::{BlockId, Body, Builder, Module, Op, Opcode, Position, Result, Value};

pub fn split_repeated_edges(module: &mut Module) -> Result<()> {
    let job = |module: &Module, _, body: &mut Body| {
        split(module, body);
        Ok(())
    };
    module.edit_bodies(|body| body.may_hold(Opcode::Phi), job).map(drop)
}

fn split(module: &Module, body: &mut Body) {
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
