//! Turns `!llvm.loop` into the controls of an `OpLoopMerge`.

use spv_ir::analysis::{Cfg, Dominators, Loops};
use spv_ir::entity::{IdSet, SideTable};
use spv_ir::{BlockId, Body, NodeId};

use super::Lowering;
use super::fragment::{Word, Words};
use crate::mapping::loops;
use crate::spirv::Need;
use crate::spirv::grammar::OperandKind;
use crate::spirv::spec::Op;

#[derive(Clone)]
pub struct LoopMerge {
    /// With none, only Intel's `OpLoopControlINTEL` can hold the controls.
    pub exit: Option<BlockId>,
    pub latch: BlockId,
    pub control: Words,
}

/// By loop header.
pub fn merges(
    cx: &Lowering,
    body: &Body,
    reachable: &[BlockId],
) -> SideTable<BlockId, Option<LoopMerge>> {
    let mut merges = SideTable::<BlockId, Option<LoopMerge>>::new();
    let control_of = |latch| {
        let node = cx.module.attachment(body.attachments[body.terminator(latch)?], "llvm.loop")?;
        Some((latch, control(cx, node)?))
    };
    let blocks = reachable.iter().copied().take_while(|_| !body.attachments.is_empty());
    let latches: Vec<_> = blocks.filter_map(control_of).collect();
    if latches.is_empty() {
        return merges;
    }
    let cfg = &Cfg::new(body);
    let loops = Loops::new(cfg, &Dominators::new(cfg));
    let mut taken = IdSet::new();
    for (latch, control) in latches {
        let headed = body
            .successors(latch)
            .filter_map(|header| loops.headed_by(header))
            .find(|&id| loops.contains(id, latch));
        let Some(id) = headed.filter(|&id| merges[loops.header(id)].is_none()) else { continue };
        let header = loops.header(id);
        let exits = [header, latch]
            .into_iter()
            .chain(loops.nodes(id).iter().copied())
            .flat_map(|block| body.successors(block));
        let is_free = cx.target.allowance.is_free(Need::Op(Op::LoopControlINTEL));
        // A loop that is left only from its middle has no block that plainly merges it.
        let mut exits = exits.take_while(|_| {
            !is_free
                || [header, latch]
                    .iter()
                    .any(|&block| body.successors(block).any(|to| !loops.contains(id, to)))
        });
        let exit = exits.find(|&block| !loops.contains(id, block) && taken.insert(block));
        if exit.is_some() || is_free {
            merges[header] = Some(LoopMerge { exit, latch, control });
        }
    }
    merges
}

fn control(cx: &Lowering, node: NodeId) -> Option<Words> {
    let words = loops::control(cx.module, &cx.target.allowance, node)?;
    let mask = Word::Enum(OperandKind::LoopControl, words[0]);
    Some([mask].into_iter().chain(words[1..].iter().map(|&word| Word::Literal(word))).collect())
}
