//! Gathers the controls of loops and selections, from hints and from markers that no longer hold.

use spv_ir::entity::SideTable;
use spv_ir::{BlockId, Body, InstId, Module};

use super::markers::{Control, Marker};
use super::regions::Regions;
use crate::Target;
use crate::mapping::{loops, metadata};
use crate::spirv::spec::SelectionControl;

const LOOP_HINT: &str = "llvm.loop";
const BRANCH_HINT: &str = "hlsl.controlflow.hint";

/// By header.
#[derive(Default)]
pub struct Controls {
    pub loops: SideTable<BlockId, Control>,
    pub selections: SideTable<BlockId, Control>,
}

impl Controls {
    /// Takes the hints off the branches, since those may not stay what they are.
    pub fn take(
        module: &Module,
        target: &Target,
        body: &mut Body,
        regions: &Regions,
        markers: &[(InstId, Marker)],
    ) -> Self {
        let mut controls = Self::default();
        for (_, marker) in markers {
            if marker.control.first().is_none_or(|&mask| module.is_zero(mask)) {
                continue;
            } else if let Some(id) = regions.loop_of(marker) {
                controls.loops[regions.loops.header(id)] = marker.control.clone();
            } else if !marker.is_loop {
                controls.selections[marker.header] = marker.control.clone();
            }
        }
        for &block in regions.cfg.reverse_postorder() {
            let Some(branch) = body.terminator(block) else { continue };
            let attached = body.attachments[branch];
            if attached == Default::default() {
                continue;
            }
            let hint = module.attachment(attached, BRANCH_HINT);
            let mask = match hint.and_then(|it| metadata::word(module, module.node(it).operand(1)))
            {
                Some(1) => Some(SelectionControl::DONT_FLATTEN),
                Some(2) => Some(SelectionControl::FLATTEN),
                _ => None,
            };
            if let Some(mask) = mask {
                controls.selections[block] = [module.const_i32(mask.bits())].into_iter().collect();
            }
            let header = body.successors(block).find(|&to| regions.dominators.dominates(to, block));
            let words = (module.attachment(attached, LOOP_HINT))
                .and_then(|node| loops::control(module, &target.allowance, node));
            if let Some((header, words)) = header.zip(words) {
                controls.loops[header] = words.iter().map(|&word| module.const_i32(word)).collect();
            }
            let without = |list, kind| module.with_attachment(list, kind, None);
            body.attachments[branch] = [LOOP_HINT, BRANCH_HINT].into_iter().fold(attached, without);
        }
        controls
    }
}
