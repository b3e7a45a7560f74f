//! Turns `!llvm.loop` into the controls of an `OpLoopMerge`.

use spv_ir::analysis::{Cfg, Dominators, Loops};
use spv_ir::entity::{IdSet, SideTable};
use spv_ir::{BlockId, Body, NodeId};

use super::Lowering;
use super::fragment::{Word, Words};
use crate::mapping::metadata::{self, LOOP_CONTROLS};
use crate::spirv::Need;
use crate::spirv::grammar::{self, OperandKind};
use crate::spirv::spec::{LoopControl, Op};

#[derive(Clone)]
pub struct LoopMerge {
    /// With none, only Intel's `OpLoopControlINTEL` can hold the controls.
    pub exit: Option<BlockId>,
    pub latch: BlockId,
    pub control: Words,
}

/// By loop header.
pub fn merges(cx: &Lowering, body: &Body, cfg: &Cfg) -> SideTable<BlockId, Option<LoopMerge>> {
    let mut merges = SideTable::<BlockId, Option<LoopMerge>>::new();
    let control_of = |latch| {
        let node = cx.module.attachment(body.attachments[body.terminator(latch)?], "llvm.loop")?;
        Some((latch, control(cx, node)?))
    };
    let latches: Vec<_> = cfg
        .reverse_postorder()
        .iter()
        .copied()
        .take_while(|_| !body.attachments.is_empty())
        .filter_map(control_of)
        .collect();
    if latches.is_empty() {
        return merges;
    }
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

/// The mask and its parameters; `None` if the node asks for nothing that the target has.
fn control(cx: &Lowering, node: NodeId) -> Option<Words> {
    let (module, allowance) = (cx.module, &cx.target.allowance);
    let mut wanted: Vec<(LoopControl, Option<u32>)> = Vec::new();
    for &property in &module.node(node).operands {
        let [name, rest @ ..] = module.md_operands(property) else { continue };
        let Some(&(_, bit)) = LOOP_CONTROLS
            .iter()
            .find(|(each, _)| module.md_as_bytes(*name) == Some(each.as_bytes()))
        else {
            continue;
        };
        let row = grammar::find_enumerant(OperandKind::LoopControl, bit.bits())?;
        let number = rest.first().and_then(|&number| metadata::word(module, number));
        let need = Need::Enum(OperandKind::LoopControl, bit.bits());
        match number {
            Some(1) if bit == LoopControl::PARTIAL_COUNT => {
                wanted.push((LoopControl::DONT_UNROLL, None))
            }
            _ if !(allowance.is_free(need) || row.since().is_some() && allowance.allows(need)) => {}
            _ => wanted.push((bit, row.parameters.first().map(|_| number.unwrap_or(0)))),
        }
    }
    if wanted.iter().any(|&(bit, _)| bit == LoopControl::DONT_UNROLL) {
        wanted.retain(|&(bit, _)| {
            !bit.intersects(
                LoopControl::UNROLL | LoopControl::PARTIAL_COUNT | LoopControl::PEEL_COUNT,
            )
        });
    }
    wanted.sort_by_key(|(bit, _)| bit.bits());
    wanted.dedup_by_key(|(bit, _)| *bit);
    let mask: LoopControl = wanted.iter().map(|&(bit, _)| bit).collect();
    let parameters = wanted.iter().filter_map(|&(_, number)| number.map(Word::Literal));
    (!mask.is_empty()).then(|| {
        [Word::Enum(OperandKind::LoopControl, mask.bits())].into_iter().chain(parameters).collect()
    })
}
