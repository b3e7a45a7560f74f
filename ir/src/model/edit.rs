//! Edits that touch many instructions: replacing values, and reshaping the control flow.

use hashbrown::HashMap;
use smallvec::SmallVec;

use super::{
    BlockId, Body, Flags, GlobalId, InstId, LocalTable, Md, Module, NodeId, Op, Position, TypeId,
    Value,
};
use crate::Result;

/// Splitting a block searches its successors' phis. Wider ones get a block on each edge first, or
/// splitting all their predecessors would take quadratic time.
const MOST_SEARCHED_INPUTS: usize = 1024;

/// Values to replace in one body. [`Body::apply`] does them all in one sweep.
#[derive(Debug, Default)]
pub struct Replacements(LocalTable<Option<Value>>);

impl Replacements {
    pub fn new() -> Self {
        Self::default()
    }

    /// Uses of the instruction, parameter or block `old` are to become uses of `new`.
    pub fn insert(&mut self, old: impl Into<Value>, new: Value) {
        let (old, new) = (old.into(), self.resolve(new));
        if old != new {
            self.0.set(old, Some(new));
        }
    }

    /// What a value will be once these are applied.
    #[inline]
    pub fn resolve(&self, mut value: Value) -> Value {
        while let Some(next) = self.0.get(value) {
            value = next;
        }
        value
    }

    /// As [`Self::resolve`], but notes the result in `ends`, so that no chain is followed twice.
    #[cold]
    fn end_of_chain(&self, start: Value, ends: &mut LocalTable<Option<Value>>) -> Value {
        let next = |&link: &Value| ends.get(link).or(self.0.get(link));
        let chain: SmallVec<Value, 8> = std::iter::successors(Some(start), next).collect();
        let (&end, links) = chain.split_last().unwrap_or((&start, &[]));
        links.iter().for_each(|&link| ends.set(link, Some(end)));
        end
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl Body {
    pub fn apply(&mut self, replacements: &Replacements) {
        if replacements.is_empty() {
            return;
        }
        let mut ends = LocalTable::default();
        self.map_operands(|value| match replacements.0.get(value) {
            None => value,
            Some(new) if replacements.0.get(new).is_none() => new,
            Some(_) => replacements.end_of_chain(value, &mut ends),
        });
    }

    /// Rewrites every operand. `map` may also be shown operands that are no longer in use.
    pub fn map_operands(&mut self, mut map: impl FnMut(Value) -> Value) {
        for operand in &mut self.pool {
            *operand = map(*operand);
        }
    }

    /// Removes an instruction whose uses are to become `new`, which takes its name.
    pub fn replace(&mut self, inst: InstId, new: Value, replacements: &mut Replacements) {
        replacements.insert(inst, new);
        if new.as_inst().is_some() {
            self.inherit_name(new, inst.into());
        }
        self.remove(inst);
    }

    /// The position that follows an instruction; `None` if that is in no block.
    pub fn after(&self, inst: InstId) -> Option<Position> {
        self.next_inst(inst).map(Position::Before).or(self.block_of(inst).map(Position::End))
    }

    pub fn after_phis(&self, block: BlockId) -> Position {
        let first_other = self.insts_of(block).find(|&inst| self[inst].op != Op::Phi);
        first_other.map_or(Position::End(block), Position::Before)
    }

    pub fn before_terminator(&self, block: BlockId) -> Position {
        self.terminator(block).map_or(Position::End(block), Position::Before)
    }

    pub fn block_at(&self, position: Position) -> Option<BlockId> {
        match position {
            Position::Before(inst) => self.block_of(inst),
            Position::End(block) => Some(block),
        }
    }

    /// Moves `first` and all that follow it into a new block, which is returned. The old block
    /// is left without a terminator.
    pub fn split_before(&mut self, first: InstId) -> Option<BlockId> {
        let head = self.block_of(first)?;
        for successor in self.successors(head).collect::<SmallVec<BlockId, 4>>() {
            let inputs = self.phis(successor).next().map_or(0, |phi| self.operands(phi).len() / 2);
            if inputs > MOST_SEARCHED_INPUTS {
                self.split_edges_into(successor);
            }
        }
        let tail = self.add_block_after(head);
        let mut moving = Some(first);
        while let Some(inst) = moving {
            moving = self.next_inst(inst);
            self.remove(inst);
            self.place(inst, Position::End(tail));
        }
        for successor in self.successors(tail).collect::<SmallVec<BlockId, 4>>() {
            self.rename_incoming(successor, head, tail);
        }
        Some(tail)
    }

    /// Puts a new block on each lone edge into `to` from a block that could be split.
    #[cold]
    fn split_edges_into(&mut self, to: BlockId) {
        let phis: Vec<InstId> = self.phis(to).collect();
        let sources: Vec<_> = phis.iter().take(1).flat_map(|&phi| self.incoming(phi)).collect();
        let mut middles = HashMap::new();
        for (_, from) in sources {
            let Some(branch) = self.terminator(from) else { continue };
            if matches!(self[branch].op, Op::Br | Op::CondBr)
                && self.previous_inst(branch).is_some()
                && self.successors(from).filter(|&it| it == to).count() == 1
            {
                middles.insert(
                    Value::from(from),
                    Value::from(self.lead_through_new_block(branch, from, to)),
                );
            }
        }
        for phi in phis {
            for operand in self.operands_mut(phi) {
                *operand = *middles.get(operand).unwrap_or(operand);
            }
        }
    }

    /// Leaves the phis of `to` as they are.
    fn lead_through_new_block(
        &mut self,
        terminator: InstId,
        from: BlockId,
        to: BlockId,
    ) -> BlockId {
        let middle = self.add_block_after(from);
        let origin = self.origin(terminator);
        let branch = self.create(Op::Br, TypeId::VOID, Flags::empty(), &[to.into()], origin);
        self.place(branch, Position::End(middle));
        for target in
            self.operands_mut(terminator).iter_mut().filter(|target| **target == to.into())
        {
            *target = middle.into();
        }
        middle
    }

    /// Puts a new block on all the edges from one block to another, and returns it.
    pub fn split_edge(&mut self, from: BlockId, to: BlockId) -> Option<BlockId> {
        let terminator = self.terminator(from)?;
        let middle = self.lead_through_new_block(terminator, from, to);
        self.rename_incoming(to, from, middle);
        for phi in self.phis(to).collect::<SmallVec<InstId, 8>>() {
            let mut seen = false;
            self.retain_incoming(phi, |block| {
                block != middle || !std::mem::replace(&mut seen, true)
            });
        }
        Some(middle)
    }

    /// Tells the phis of `block` that what came from `old` now comes from `new`.
    fn rename_incoming(&mut self, block: BlockId, old: BlockId, new: BlockId) {
        for phi in self.phis(block).collect::<SmallVec<InstId, 8>>() {
            for operand in
                self.operands_mut(phi).iter_mut().filter(|operand| **operand == old.into())
            {
                *operand = new.into();
            }
        }
    }

    /// Keeps the inputs of a phi that come from blocks which `keep` accepts.
    fn retain_incoming(&mut self, phi: InstId, mut keep: impl FnMut(BlockId) -> bool) {
        let kept = self.incoming(phi).filter(|&(_, block)| keep(block));
        let operands: SmallVec<Value, 8> =
            kept.flat_map(|(value, block)| [value, block.into()]).collect();
        self.set_operands(phi, &operands);
    }

    /// Removes the blocks that `keep` rejects, and what they give to the phis of the others.
    pub fn retain_blocks(&mut self, keep: impl Fn(BlockId) -> bool) {
        let (kept, dropped): (Vec<_>, Vec<_>) = self.blocks().partition(|&block| keep(block));
        if dropped.is_empty() {
            return;
        }
        for block in dropped {
            self.remove_block(block);
        }
        for phi in kept.iter().flat_map(|&block| self.phis(block)).collect::<Vec<_>>() {
            self.retain_incoming(phi, &keep);
        }
    }
}

impl Module {
    /// The arguments of a call, an invoke or a `callbr`; anything else has none.
    #[inline]
    pub fn call_arguments<'b>(&self, body: &'b Body, inst: InstId) -> &'b [Value] {
        let Some(site) = body[inst].op.call_site() else { return &[] };
        let operands = body.operands(inst);
        let bundled: usize =
            self.call_site(site).bundles.iter().map(|bundle| bundle.len as usize).sum();
        let targets = operands.iter().rev().take_while(|operand| operand.as_block().is_some());
        let targets = if body[inst].op.is_terminator() { targets.count() } else { 0 };
        operands.get(1..operands.len().saturating_sub(bundled + targets)).unwrap_or(&[])
    }

    /// The global that a call, an invoke or a `callbr` names as its callee.
    #[inline]
    pub fn callee(&self, body: &Body, inst: InstId) -> Option<GlobalId> {
        body[inst].op.call_site()?;
        body.operands(inst).first()?.as_global()
    }

    /// Replaces constants and globals everywhere: in code, initialisers and metadata, and inside
    /// other constants. A replacement must keep the type.
    pub fn replace_constants(
        &mut self,
        replace: impl Fn(Value) -> Option<Value> + Sync,
    ) -> Result<()> {
        self.edit_bodies(
            |_| true,
            |module, _, body| {
                let mut done = HashMap::new();
                body.map_operands(|value| {
                    if value.is_constant() {
                        module.map_constant(value, &mut done, &replace)
                    } else {
                        value
                    }
                });
                Ok(())
            },
        )?;
        let mut done = HashMap::new();
        for id in self.globals() {
            let mapped: SmallVec<Value, 3> = self
                .global(id)
                .operands()
                .map(|value| self.map_constant(value, &mut done, &replace))
                .collect();
            self.global_mut(id)
                .operands_mut()
                .zip(mapped)
                .for_each(|(operand, value)| *operand = value);
        }
        for id in (0..self.node_count()).map(NodeId::new) {
            let mut map = |operand: Md| {
                operand.as_value().map_or(operand, |value| {
                    Md::Value(self.map_constant(value, &mut done, &replace))
                })
            };
            if self.node(id).operands.iter().any(|&operand| map(operand) != operand) {
                let mut node = self.node(id).clone();
                node.operands.iter_mut().for_each(|operand| *operand = map(*operand));
                self.replace_node(id, node);
            }
        }
        Ok(())
    }
}
