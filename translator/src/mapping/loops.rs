//! The loop controls that `!llvm.loop` asks for.

use spv_ir::{Module, NodeId};

use super::metadata::{self, LOOP_CONTROLS};
use crate::spirv::grammar::{self, OperandKind};
use crate::spirv::spec::LoopControl;
use crate::spirv::{Allowance, Need};

/// The mask and its parameters; `None` if the node asks for nothing that the target has.
pub fn control(module: &Module, allowance: &Allowance, node: NodeId) -> Option<Vec<u32>> {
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
    let parameters = wanted.iter().filter_map(|&(_, number)| number);
    (!mask.is_empty()).then(|| [mask.bits()].into_iter().chain(parameters).collect())
}
