//! Turns the calls that mark merges and endings into the instructions that close a block.

use hashbrown::HashMap;
use spv_ir::entity::IdSet;
use spv_ir::{BlockId, ConstantKind, Error, Result, Symbol};

use crate::lower::emitter::Emitter;
use crate::lower::fragment::{Ref, Words};
use crate::spirv::spec::Op;

#[derive(Default)]
pub struct Structure {
    /// The label of each block whose address is taken.
    pub labels: HashMap<Symbol, Ref>,
    /// What goes just before this block's terminator.
    pub merge: Option<(Op, Words)>,
    /// What stands for this block's `unreachable`.
    pub ending: Option<(Op, Words)>,
}

impl Emitter<'_> {
    /// The reachable blocks, and then those that only a marker leads to.
    pub fn with_marked_blocks(&self, mut order: Vec<BlockId>) -> Vec<BlockId> {
        let body = self.body;
        let by_key: HashMap<Symbol, BlockId> = body.address_taken.iter().copied().collect();
        let mut kept = IdSet::new();
        order.retain(|&block| kept.insert(block));
        if by_key.values().all(|&block| kept.contains(block)) {
            return order;
        }
        let (reachable, mut work) = (kept.clone(), order.clone());
        while let Some(block) = work.pop() {
            let operands = body.insts_of(block).flat_map(|inst| body.operands(inst));
            let marked =
                operands.filter_map(|&operand| match self.module.constant_kind(operand)? {
                    ConstantKind::BlockAddress { key, .. } => by_key.get(key).copied(),
                    _ => None,
                });
            work.extend(marked.chain(body.successors(block)).filter(|&next| kept.insert(next)));
        }
        order.extend(
            body.blocks().filter(|&block| kept.contains(block) && !reachable.contains(block)),
        );
        order
    }

    #[inline]
    pub fn write_merge(&mut self, terminator: Op) -> Result<()> {
        if let Some((op, _)) = self.structure.ending {
            return Err(Error::malformed(format!("`unreachable` must follow `__spirv_{op:?}`")));
        }
        match (self.structure.merge.take(), terminator) {
            (None, _) => {}
            (Some((op @ Op::LoopMerge, operands)), Op::Branch | Op::BranchConditional)
            | (Some((op @ Op::SelectionMerge, operands)), Op::BranchConditional | Op::Switch) => {
                self.out.push(op, &operands)
            }
            (Some((op, _)), _) => {
                return Err(Error::malformed(format!(
                    "`__spirv_{op:?}` does not fit the end of its block"
                )));
            }
        }
        Ok(())
    }
}
