//! The body of one function: its instructions, their order, and what is noted about them.
//!
//! Invariant: ids stay valid. Removing an instruction or a block only unlinks it.

use std::iter::successors;
use std::ops::{Index, Range};

use smallvec::SmallVec;

use super::{
    AttachmentsId, CastOp, Flags, NodeId, Op, Opcode, Origin, Symbol, TypeId, Value, ValueKind,
};
use crate::entity;
use crate::entity::SideTable;

entity! {
    pub struct InstId;
    pub struct BlockId;
    struct ParamId;
}

#[derive(Clone, Copy, Debug)]
pub struct Inst {
    pub op: Op,
    /// The type of its result.
    pub ty: TypeId,
    pub flags: Flags,
    operands: Span,
}

const _: () = assert!(size_of::<Inst>() == 24);

/// A run of the operand pool, or of the buffer of names.
#[derive(Clone, Copy, Debug, Default)]
struct Span {
    start: u32,
    len: u32,
}

impl Span {
    #[inline]
    fn append<T: Copy>(pool: &mut Vec<T>, items: &[T]) -> Self {
        let span = Self { start: pool.len() as u32, len: items.len() as u32 };
        pool.extend_from_slice(items);
        span
    }

    #[inline]
    fn range(self) -> Range<usize> {
        self.start as usize..self.start as usize + self.len as usize
    }
}

#[derive(Clone, Copy, Debug)]
struct InstLink {
    previous: Option<InstId>,
    next: Option<InstId>,
    block: Option<BlockId>,
    origin: Origin,
}

#[derive(Clone, Copy, Debug, Default)]
struct BlockLink {
    previous: Option<BlockId>,
    next: Option<BlockId>,
    first: Option<InstId>,
    last: Option<InstId>,
    placed: bool,
}

/// Where an instruction goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Position {
    Before(InstId),
    End(BlockId),
}

/// A fact about each parameter, instruction or block.
#[derive(Clone, Debug, Default)]
pub struct LocalTable<V> {
    insts: SideTable<InstId, V>,
    params: SideTable<ParamId, V>,
    blocks: SideTable<BlockId, V>,
}

impl<V: Copy + Default> LocalTable<V> {
    /// A table that takes each instruction of a body without growing.
    pub fn for_insts(body: &Body) -> Self {
        Self { insts: SideTable::with_len(body.inst_count()), ..Self::default() }
    }

    /// The default for a value that was never set, and for any constant.
    #[inline]
    pub fn get(&self, value: Value) -> V {
        match value.kind() {
            ValueKind::Inst(inst) => self.insts[inst],
            ValueKind::Param(position) => self.params[ParamId::new(position as usize)],
            ValueKind::Block(block) => self.blocks[block],
            _ => V::default(),
        }
    }

    /// Does nothing for a constant.
    #[inline(always)]
    pub fn set(&mut self, value: Value, fact: V) {
        match value.kind() {
            ValueKind::Inst(inst) => self.insts[inst] = fact,
            ValueKind::Param(position) => self.params[ParamId::new(position as usize)] = fact,
            ValueKind::Block(block) => self.blocks[block] = fact,
            _ => {}
        }
    }

    /// Whether nothing has been set.
    pub fn is_empty(&self) -> bool {
        self.insts.is_empty() && self.params.is_empty() && self.blocks.is_empty()
    }

    pub fn clear(&mut self) {
        self.insts.clear();
        self.params.clear();
        self.blocks.clear();
    }
}

#[derive(Clone, Debug, Default)]
pub struct Body {
    params: SmallVec<TypeId, 4>,
    insts: Vec<Inst>,
    links: Vec<InstLink>,
    pub(super) pool: Vec<Value>,
    blocks: Vec<BlockLink>,
    first_block: Option<BlockId>,
    last_block: Option<BlockId>,
    /// A bit for each opcode that was ever here, so that passes can skip the body.
    opcodes: u64,
    names: LocalTable<Span>,
    name_bytes: Vec<u8>,
    /// Each instruction's `!dbg`.
    pub debug_locations: SideTable<InstId, Option<NodeId>>,
    /// Each instruction's other attachments.
    pub attachments: SideTable<InstId, AttachmentsId>,
    /// Each pointer's `TypedPointer` type, where the input had typed pointers.
    pub type_hints: LocalTable<Option<TypeId>>,
    /// The blocks that `blockaddress` constants name, by their keys.
    pub address_taken: Vec<(Symbol, BlockId)>,
}

impl Index<InstId> for Body {
    type Output = Inst;

    #[inline]
    fn index(&self, inst: InstId) -> &Inst {
        &self.insts[inst.index()]
    }
}

/// The bits of [`Body::opcodes`] that follow those of the opcodes.
const ATOMIC: u64 = 1 << Opcode::COUNT;
const CAST_OF_SPACE: u64 = 1 << (Opcode::COUNT + 1);

#[inline(always)]
fn summary(op: Op) -> u64 {
    1 << op.opcode() as u32
        | match op {
            Op::Load(access) | Op::Store(access) if access.ordering.is_none() => 0,
            Op::Load(_) | Op::Store(_) | Op::Fence(_) | Op::AtomicRmw(..) | Op::CmpXchg { .. } => {
                ATOMIC
            }
            Op::Cast(CastOp::AddrSpaceCast) => CAST_OF_SPACE,
            _ => 0,
        }
}

/// Parameters, names and summaries.
impl Body {
    /// A body with no blocks yet.
    pub fn new(params: &[TypeId]) -> Self {
        Self { params: params.into(), ..Self::default() }
    }

    /// Makes room for this many more instructions and operands.
    pub fn reserve(&mut self, insts: usize, operands: usize) {
        self.insts.reserve(insts);
        self.links.reserve(insts);
        self.pool.reserve(operands);
    }

    /// Gives back the room that was reserved in vain, if there is much.
    pub fn trim(&mut self) {
        if self.insts.capacity() - self.insts.len() > 64 {
            self.insts.shrink_to_fit();
            self.links.shrink_to_fit();
            self.pool.shrink_to_fit();
        }
    }

    /// Brings a small body into the cache. A walk would wait for each line of it in turn.
    #[inline]
    pub fn fetch(&self) {
        const LINE_BYTES: usize = 64;
        const LINES: usize = 64;
        fn touch<T>(items: &[T], read: impl Fn(&T) -> u32) -> u32 {
            let per_line = LINE_BYTES / size_of::<T>();
            items.iter().step_by(per_line).take(LINES).map(read).fold(0, u32::wrapping_add)
        }
        std::hint::black_box([
            touch(&self.links, |link| link.origin.0),
            touch(&self.insts, |inst| inst.operands.len),
            touch(&self.pool, |value| value.is_constant().into()),
        ]);
    }

    #[inline]
    pub fn params(&self) -> &[TypeId] {
        &self.params
    }

    /// The function's type must be changed to match.
    pub fn set_params(&mut self, params: &[TypeId]) {
        self.params = params.into();
    }

    /// Empty for a numbered value. Names may repeat: writers tell them apart.
    #[inline]
    pub fn name(&self, value: impl Into<Value>) -> &[u8] {
        &self.name_bytes[self.names.get(value.into()).range()]
    }

    #[inline]
    pub fn set_name(&mut self, value: impl Into<Value>, name: &[u8]) {
        self.names.set(value.into(), Span::append(&mut self.name_bytes, name));
    }

    /// Gives `to` the name of `from`, if it has none.
    pub fn inherit_name(&mut self, to: Value, from: Value) {
        if self.has_names() && self.name(to).is_empty() {
            self.names.set(to, self.names.get(from));
        }
    }

    pub fn has_names(&self) -> bool {
        !self.name_bytes.is_empty()
    }

    /// False only if the body has no such instruction.
    #[inline]
    pub fn may_hold(&self, opcode: Opcode) -> bool {
        self.opcodes >> opcode as u32 & 1 != 0
    }

    #[inline]
    pub fn may_hold_atomics(&self) -> bool {
        self.opcodes & ATOMIC != 0
    }

    #[inline]
    pub fn may_cast_address_spaces(&self) -> bool {
        self.opcodes & CAST_OF_SPACE != 0
    }
}

/// Instructions.
impl Body {
    /// Ids run from zero up to this, in the order of making, and include removed instructions.
    #[inline]
    pub fn inst_count(&self) -> usize {
        self.insts.len()
    }

    /// Makes an instruction that is in no block yet.
    #[inline]
    pub fn create(
        &mut self,
        op: Op,
        ty: TypeId,
        flags: Flags,
        operands: &[Value],
        origin: Origin,
    ) -> InstId {
        self.links.push(InstLink { previous: None, next: None, block: None, origin });
        self.push(op, ty, flags, operands)
    }

    /// The caller adds its link.
    #[inline(always)]
    fn push(&mut self, op: Op, ty: TypeId, flags: Flags, operands: &[Value]) -> InstId {
        self.opcodes |= summary(op);
        self.insts.push(Inst { op, ty, flags, operands: Span::append(&mut self.pool, operands) });
        InstId::new(self.insts.len() - 1)
    }

    /// Makes an instruction at the end of a block: [`Body::create`] and [`Body::place`] at once.
    #[inline(always)]
    pub fn append(
        &mut self,
        block: BlockId,
        (op, ty, flags): (Op, TypeId, Flags),
        operands: &[Value],
        origin: Origin,
    ) -> InstId {
        let (inst, ends) = (self.push(op, ty, flags, operands), &mut self.blocks[block.index()]);
        let previous = ends.last.replace(inst);
        match previous {
            Some(previous) => self.links[previous.index()].next = Some(inst),
            None => ends.first = Some(inst),
        }
        self.links.push(InstLink { previous, next: None, block: Some(block), origin });
        inst
    }

    /// Puts an instruction that is in no block at a position that is in one.
    #[inline]
    pub fn place(&mut self, inst: InstId, position: Position) {
        debug_assert!(self.block_of(inst).is_none());
        let (block, previous, next) = match position {
            Position::End(block) => (Some(block), self.last_inst(block), None),
            Position::Before(next) => (self.block_of(next), self.previous_inst(next), Some(next)),
        };
        let link = &mut self.links[inst.index()];
        *link = InstLink { previous, next, block, ..*link };
        if let Some(block) = block {
            self.join(block, previous, Some(inst));
            self.join(block, Some(inst), next);
        }
    }

    /// Makes two instructions neighbours; `None` is the block's edge.
    #[inline]
    fn join(&mut self, block: BlockId, before: Option<InstId>, after: Option<InstId>) {
        match before {
            Some(before) => self.links[before.index()].next = after,
            None => self.blocks[block.index()].first = after,
        }
        match after {
            Some(after) => self.links[after.index()].previous = before,
            None => self.blocks[block.index()].last = before,
        }
    }

    /// Takes an instruction out of its block. It can be placed again.
    pub fn remove(&mut self, inst: InstId) {
        let link = &mut self.links[inst.index()];
        if let Some(block) = link.block.take() {
            let (previous, next) = (link.previous.take(), link.next.take());
            self.join(block, previous, next);
        }
    }

    /// Changes what an instruction is, and keeps its id, place, name and metadata.
    pub fn rewrite(&mut self, inst: InstId, op: Op, ty: TypeId, operands: &[Value]) {
        self.set_op(inst, op);
        self.set_type(inst, ty);
        self.set_operands(inst, operands);
    }

    pub fn set_op(&mut self, inst: InstId, op: Op) {
        self.opcodes |= summary(op);
        self.insts[inst.index()].op = op;
    }

    pub fn set_type(&mut self, inst: InstId, ty: TypeId) {
        self.insts[inst.index()].ty = ty;
    }

    pub fn set_flags(&mut self, inst: InstId, flags: Flags) {
        self.insts[inst.index()].flags = flags;
    }

    #[inline]
    pub fn operands(&self, inst: InstId) -> &[Value] {
        &self.pool[self[inst].operands.range()]
    }

    #[inline]
    pub fn operands_mut(&mut self, inst: InstId) -> &mut [Value] {
        let range = self[inst].operands.range();
        &mut self.pool[range]
    }

    pub fn set_operands(&mut self, inst: InstId, operands: &[Value]) {
        let span = &mut self.insts[inst.index()].operands;
        if operands.len() > span.len as usize {
            *span = Span::append(&mut self.pool, operands);
        } else {
            span.len = operands.len() as u32;
            self.pool[span.range()].copy_from_slice(operands);
        }
    }

    /// Every operand that any instruction has or had: a quick, cautious answer to "is it used?".
    pub fn operand_pool(&self) -> &[Value] {
        &self.pool
    }

    #[inline]
    pub fn origin(&self, inst: InstId) -> Origin {
        self.links[inst.index()].origin
    }

    /// `None` once it is removed.
    #[inline]
    pub fn block_of(&self, inst: InstId) -> Option<BlockId> {
        self.links[inst.index()].block
    }

    #[inline]
    pub fn next_inst(&self, inst: InstId) -> Option<InstId> {
        self.links[inst.index()].next
    }

    #[inline]
    pub fn previous_inst(&self, inst: InstId) -> Option<InstId> {
        self.links[inst.index()].previous
    }

    /// The next instruction in the whole function, for walks that edit as they go.
    #[inline]
    pub fn following(&self, inst: InstId) -> Option<InstId> {
        self.next_inst(inst).or_else(|| self.first_from(self.next_block(self.block_of(inst)?)))
    }

    /// The first instruction of this block or of a later one.
    fn first_from(&self, block: Option<BlockId>) -> Option<InstId> {
        successors(block, |&it| self.next_block(it)).find_map(|block| self.first_inst(block))
    }

    /// The instructions of one block, in order.
    #[inline]
    pub fn insts_of(&self, block: BlockId) -> impl Iterator<Item = InstId> {
        successors(self.first_inst(block), |&inst| self.next_inst(inst))
    }

    /// All instructions, in order. Collect them to edit while walking.
    #[inline]
    pub fn insts(&self) -> impl Iterator<Item = InstId> {
        successors(self.first_from(self.first_block), |&inst| self.following(inst))
    }
}

/// Blocks.
impl Body {
    /// Ids run from zero up to this, and include removed blocks.
    #[inline]
    pub fn block_count(&self) -> usize {
        self.blocks.len()
    }

    /// Makes a block that is not in the function yet, so that branches can name it.
    #[inline]
    pub fn create_block(&mut self) -> BlockId {
        self.blocks.push(BlockLink::default());
        BlockId::new(self.blocks.len() - 1)
    }

    /// Makes a block at the end of the function.
    pub fn add_block(&mut self) -> BlockId {
        let block = self.create_block();
        self.append_block(block);
        block
    }

    /// Makes a block that follows `previous`.
    pub fn add_block_after(&mut self, previous: BlockId) -> BlockId {
        let block = self.create_block();
        self.place_block(block, Some(previous));
        block
    }

    /// Moves a block to the end of the function.
    pub fn append_block(&mut self, block: BlockId) {
        self.unlink_block(block);
        self.place_block(block, self.last_block);
    }

    /// Moves a block to follow another one, or with `None` to be the entry.
    pub fn place_block(&mut self, block: BlockId, previous: Option<BlockId>) {
        self.unlink_block(block);
        let next = previous.map_or(self.first_block, |previous| self.next_block(previous));
        self.blocks[block.index()].placed = true;
        self.join_blocks(previous, Some(block));
        self.join_blocks(Some(block), next);
    }

    fn join_blocks(&mut self, before: Option<BlockId>, after: Option<BlockId>) {
        match before {
            Some(before) => self.blocks[before.index()].next = after,
            None => self.first_block = after,
        }
        match after {
            Some(after) => self.blocks[after.index()].previous = before,
            None => self.last_block = before,
        }
    }

    fn unlink_block(&mut self, block: BlockId) {
        let link = &mut self.blocks[block.index()];
        if std::mem::take(&mut link.placed) {
            let (previous, next) = (link.previous.take(), link.next.take());
            self.join_blocks(previous, next);
        }
    }

    /// Takes a block out of the function, and its instructions out of it.
    pub fn remove_block(&mut self, block: BlockId) {
        self.unlink_block(block);
        while let Some(inst) = self.first_inst(block) {
            self.remove(inst);
        }
    }

    pub fn is_placed(&self, block: BlockId) -> bool {
        self.blocks[block.index()].placed
    }

    #[inline]
    pub fn entry(&self) -> Option<BlockId> {
        self.first_block
    }

    #[inline]
    pub fn next_block(&self, block: BlockId) -> Option<BlockId> {
        self.blocks[block.index()].next
    }

    /// The blocks, in order.
    #[inline]
    pub fn blocks(&self) -> impl Iterator<Item = BlockId> {
        successors(self.first_block, |&block| self.next_block(block))
    }

    #[inline]
    pub fn first_inst(&self, block: BlockId) -> Option<InstId> {
        self.blocks[block.index()].first
    }

    #[inline]
    pub fn last_inst(&self, block: BlockId) -> Option<InstId> {
        self.blocks[block.index()].last
    }

    #[inline]
    pub fn terminator(&self, block: BlockId) -> Option<InstId> {
        self.last_inst(block).filter(|&inst| self[inst].op.is_terminator())
    }

    /// One for each edge, so a block may repeat.
    #[inline]
    pub fn successors(&self, block: BlockId) -> impl DoubleEndedIterator<Item = BlockId> {
        let operands = self.terminator(block).map_or(&[][..], |inst| self.operands(inst));
        operands.iter().filter_map(|operand| operand.as_block())
    }

    pub fn phis(&self, block: BlockId) -> impl Iterator<Item = InstId> {
        self.insts_of(block).take_while(|&inst| self[inst].op == Op::Phi)
    }

    /// A phi's values, each with the block that it comes from.
    pub fn incoming(&self, phi: InstId) -> impl Iterator<Item = (Value, BlockId)> {
        self.operands(phi)
            .as_chunks::<2>()
            .0
            .iter()
            .filter_map(|pair| Some((pair[0], pair[1].as_block()?)))
    }
}
