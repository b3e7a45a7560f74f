//! Lifts a function's body: its values, its blocks and its control flow.

use hashbrown::HashMap;
use smallvec::SmallVec;
use spv_ir::analysis::{Cfg, Dominators};
use spv_ir::{
    BlockId, Body, Builder, Error, Flags, GlobalId, InstId, Md, Node, NodeKind, Op as Ir, Origin,
    Position, Replacements, Result, TypeId, Value, limits,
};

use super::debug::{Locations, Locator};
use super::{Lifter, Meaning};
use crate::mapping::friendly::Operation;
use crate::mapping::metadata::LOOP_CONTROLS;
use crate::spirv::grammar::{Enumerants, LogicalOperand, OperandKind};
use crate::spirv::spec::Op;
use crate::spirv::{Entry, Function, Id};

pub type Values = SmallVec<Value, 8>;

/// What one thread keeps from function to function.
#[derive(Default)]
pub struct Scratch {
    /// The value of each of the function's entries, which are numbered in a row.
    locals: Vec<Option<Value>>,
    /// What the grammar lists for each operation that was met, since finding it is slow.
    pub operands: HashMap<Operation, &'static [LogicalOperand]>,
}

pub struct BodyLifter<'l, 'a> {
    pub cx: &'l Lifter<'a>,
    pub scratch: &'l mut Scratch,
    pub body: Body,
    pub position: Position,
    pub origin: Origin,
    pub function: Option<GlobalId>,
    /// The blocks whose address is taken.
    pub taken: spv_ir::entity::IdSet<BlockId>,
    first_entry: usize,
    /// From the stand-ins for values that are used before their definition.
    forward: Replacements,
    /// The module-level values that were computed here, all before one marker in the entry block.
    computed: HashMap<Id, Value>,
    marker: Option<InstId>,
    depth: usize,
    /// Each loop header with the properties of its `!llvm.loop`.
    loops: Vec<(BlockId, Vec<Md>)>,
    has_parallel_edges: bool,
}

impl<'a> Lifter<'a> {
    pub(super) fn body(
        &self,
        scratch: &mut Scratch,
        function: Function<'a>,
    ) -> Result<(GlobalId, Box<Body>, Option<Locations>)> {
        let id = self.functions[&function.result().unwrap_or(0)].global;
        let parameters =
            self.module.signature_of(id).map_or(&[][..], |signature| &signature.params);
        let mut lifter = BodyLifter::new(self, scratch, *function, parameters);
        let mut locator = Locator::new(self, id);
        let body = lifter.blocks(function, &mut locator).and_then(|()| lifter.finish());
        let mut body = body.map_err(|error| self.module.blame_global(error, id))?;
        body.trim();
        Ok((id, Box::new(body), locator.map(Locator::finish)))
    }
}

impl<'l, 'a> BodyLifter<'l, 'a> {
    /// `holder` is a function, or a constant that is to be computed.
    pub fn new(
        cx: &'l Lifter<'a>,
        scratch: &'l mut Scratch,
        holder: Entry<'a>,
        parameters: &[TypeId],
    ) -> Self {
        let first_entry = holder.id().index();
        let count =
            holder.next().map_or(cx.spirv.entry_count(), |next| next.id().index()) - first_entry;
        scratch.locals.clear();
        scratch.locals.resize(count, None);
        let mut body = Body::new(parameters);
        body.reserve(count, 2 * count);
        Self {
            position: Position::End(body.add_block()),
            origin: Origin(holder.offset()),
            function: holder.result().and_then(|id| cx.functions.get(&id)).map(|it| it.global),
            taken: spv_ir::entity::IdSet::new(),
            forward: Replacements::new(),
            computed: HashMap::new(),
            marker: None,
            depth: 0,
            loops: Vec::new(),
            has_parallel_edges: false,
            cx,
            scratch,
            body,
            first_entry,
        }
    }

    #[inline]
    pub fn build(&mut self) -> Builder<'_> {
        Builder {
            origin: self.origin,
            ..Builder::new(&self.cx.module, &mut self.body, self.position)
        }
    }

    #[inline]
    pub fn type_of(&self, value: Value) -> TypeId {
        self.cx.module.type_of(&self.body, value)
    }

    #[inline]
    fn local(&mut self, entry: Entry) -> Option<&mut Option<Value>> {
        self.scratch
            .locals
            .get_mut(entry.id().index().wrapping_sub(self.first_entry))
            .filter(|_| !entry.is_top_level())
    }

    #[inline]
    pub fn value(&mut self, id: Id) -> Result<Value> {
        if let Some(entry) = self.cx.spirv.definition_id(id) {
            match (
                self.scratch.locals.get(entry.index().wrapping_sub(self.first_entry)),
                &self.cx.meanings[entry],
            ) {
                (Some(&Some(value)), _) if value.as_block().is_none() => return Ok(value),
                (_, &Meaning::Value(value, _)) => return Ok(value),
                _ => {}
            }
        }
        self.rare_value(id, self.cx.definition(id)?)
    }

    /// A value that is already there, so that asking for it makes nothing and cannot fail.
    pub fn known_value(&mut self, id: Id) -> Option<Value> {
        let entry = self.cx.spirv.definition(id)?;
        match self.cx.meanings[entry.id()] {
            Meaning::Value(value, _) => Some(value),
            _ => (*self.local(entry)?).filter(|value| value.as_block().is_none()),
        }
    }

    pub fn values(&mut self, ids: &[Id]) -> Result<Values> {
        let mut values = Values::new();
        for &id in ids {
            values.push(self.value(id)?);
        }
        Ok(values)
    }

    #[cold]
    fn rare_value(&mut self, id: Id, entry: Entry<'a>) -> Result<Value> {
        if let Some(callable) = self.cx.functions.get(&id) {
            return Ok(callable.global.into());
        }
        if entry.is(Op::String) {
            return Ok(self.string_constant(&super::string_of(entry, entry.arguments())?));
        }
        let ty = self.cx.type_of(entry)?.ty;
        if self.local(entry).is_some() {
            let stand_in =
                self.body.create(Ir::Freeze, ty, Flags::empty(), &[], self.origin).into();
            self.local(entry).into_iter().for_each(|slot| *slot = Some(stand_in));
            return Ok(stand_in);
        }
        if let Some(&value) = self.computed.get(&id) {
            return Ok(value);
        }
        if !matches!(self.cx.meanings[entry.id()], Meaning::Computed)
            && entry.id().index() != self.first_entry
        {
            return Err(Error::malformed(format!(
                "%{id} is not a value that this function can use"
            )));
        }
        if self.depth > limits::LIFTED_CONSTANT_NESTING {
            return Err(Error::limit(format!(
                "constants nest more than {} deep",
                limits::LIFTED_CONSTANT_NESTING
            )));
        }
        let marker = self.marker.unwrap_or_else(|| {
            let marker =
                self.body.create(Ir::Unreachable, TypeId::VOID, Flags::empty(), &[], self.origin);
            self.body.place(marker, self.body.after_phis(BlockId::new(0)));
            marker
        });
        self.marker = Some(marker);
        let saved = (std::mem::replace(&mut self.position, Position::Before(marker)), self.origin);
        self.depth += 1;
        let value = self.step(entry);
        self.depth -= 1;
        (self.position, self.origin) = saved;
        let value = value?.ok_or_else(|| super::unsupported(entry))?;
        self.computed.insert(id, value);
        Ok(value)
    }

    pub fn block(&mut self, id: Id) -> Result<Value> {
        let block = self
            .local(self.cx.definition(id)?)
            .and_then(|slot| *slot)
            .filter(|value| value.as_block().is_some());
        block.ok_or_else(|| Error::malformed(format!("%{id} is not a block of this function")))
    }

    fn define(&mut self, entry: Entry, value: Value) {
        if let Some(stand_in) = self.local(entry).and_then(|slot| slot.replace(value)) {
            self.forward.insert(stand_in, value);
        }
        if let Some(name) = entry
            .result()
            .and_then(|id| self.cx.annotations.name(id))
            .filter(|_| self.body.name(value).is_empty())
        {
            self.body.set_name(value, &name);
        }
    }

    fn blocks(&mut self, function: Function<'a>, locator: &mut Option<Locator>) -> Result<()> {
        for (position, parameter) in (0..).zip(function.parameters()) {
            self.define(*parameter, Value::param(position));
        }
        for (place, block) in function.blocks().enumerate() {
            let id = if place == 0 { BlockId::new(0) } else { self.body.add_block() };
            self.define(*block, id.into());
        }
        for (place, block) in function.blocks().enumerate() {
            self.position = Position::End(BlockId::new(place));
            locator.iter_mut().for_each(Locator::start_block);
            for entry in block.instructions() {
                if locator.as_mut().is_some_and(|locator| locator.take(self, entry)) {
                    continue;
                }
                let first_new = self.body.inst_count();
                if let Some(value) = self.step(entry)? {
                    self.define(entry, value);
                }
                if let Some(locator) = locator {
                    locator.locate(self, first_new);
                }
            }
        }
        Ok(())
    }

    /// Lifts one entry, and checks that its result has the type that it declares.
    #[inline]
    fn step(&mut self, entry: Entry<'a>) -> Result<Option<Value>> {
        self.origin = Origin(entry.offset());
        let lifted = (|| {
            let info = entry.info().ok_or_else(|| super::unsupported(entry))?;
            let ty = if info.has_type { self.cx.type_of(entry)?.ty } else { TypeId::VOID };
            let first_new = self.body.inst_count();
            let mut value =
                self.instruction(entry, info.op, ty, entry.arguments())?.filter(|_| info.has_type);
            if self.cx.is_shader {
                value = self.finish_in_shader(entry, first_new, value)?;
            }
            let Some(value) = value else { return Ok(None) };
            if self.type_of(value) != ty {
                return Err(entry.malformed("has operands that do not fit its result type"));
            }
            if let Some(inst) = value.as_inst().filter(|inst| inst.index() >= first_new) {
                self.decorate(entry, inst)?;
            }
            Ok((ty != TypeId::VOID).then_some(value))
        })();
        lifted.map_err(|error: Error| error.at(entry.location()))
    }

    /// Terminators, phis and merges. Returns `None` for any other instruction.
    #[inline]
    pub fn control_flow(
        &mut self,
        entry: Entry,
        op: Op,
        ty: TypeId,
        arguments: &[u32],
    ) -> Result<Option<Value>> {
        let (op, operands): (Ir, Values) = match (op, arguments) {
            (Op::Branch, &[target]) => (Ir::Br, [self.block(target)?][..].into()),
            (Op::BranchConditional, &[condition, then, otherwise, ..]) => {
                self.has_parallel_edges |= then == otherwise;
                (
                    Ir::CondBr,
                    [self.value(condition)?, self.block(then)?, self.block(otherwise)?][..].into(),
                )
            }
            (Op::Switch, &[selector, default, ref cases @ ..]) => {
                (Ir::Switch, self.switch(entry, selector, default, cases)?)
            }
            (Op::Return, _) => (Ir::Ret, Values::new()),
            (Op::ReturnValue, &[value]) => (Ir::Ret, self.values(&[value])?),
            (Op::Unreachable, _) => (Ir::Unreachable, Values::new()),
            (Op::Phi, _) if arguments.len().is_multiple_of(2) => {
                let inputs = (0..).zip(arguments).map(|(place, &id)| {
                    if place % 2 == 0 { self.value(id) } else { self.block(id) }
                });
                (Ir::Phi, inputs.collect::<Result<_>>()?)
            }
            (Op::LoopMerge, _) if self.cx.is_shader => return self.mark_merge(op, 2, arguments),
            (Op::SelectionMerge, _) if self.cx.is_shader => {
                return self.mark_merge(op, 1, arguments);
            }
            (Op::LoopMerge, &[_, _, mask, ref parameters @ ..]) => {
                return Ok(self.loop_merge(mask, parameters));
            }
            (Op::LoopControlINTEL, &[mask, ref parameters @ ..]) => {
                return Ok(self.loop_merge(mask, parameters));
            }
            (Op::SelectionMerge, _) => return Ok(None),
            _ => return Err(entry.malformed("has the wrong number of operands")),
        };
        Ok(Some(self.build().value(op, ty, &operands)))
    }

    fn switch(&mut self, entry: Entry, selector: Id, default: Id, cases: &[u32]) -> Result<Values> {
        let mut operands = Values::from(&[self.value(selector)?, self.block(default)?][..]);
        let ty = self.type_of(operands[0]);
        let words = self
            .cx
            .module
            .int_width(ty)
            .map(|bits| bits.div_ceil(32) as usize)
            .filter(|words| cases.len().is_multiple_of(words + 1));
        let words =
            words.ok_or_else(|| entry.malformed("has cases that do not fit its selector"))?;
        for case in cases.chunks_exact(words + 1) {
            operands.extend([self.cx.literal(ty, &case[..words]), self.block(case[words])?]);
        }
        self.has_parallel_edges = true;
        Ok(operands)
    }

    /// Controls are hints, so those that we do not know are left out, with all that follow.
    fn loop_merge(&mut self, mask: u32, mut parameters: &[u32]) -> Option<Value> {
        let module = &self.cx.module;
        let mut properties = Vec::new();
        for row in Enumerants::of(OperandKind::LoopControl)?.parts(mask).map_while(|row| row) {
            let numbers = parameters
                .split_off(..row.parameters.len())?
                .iter()
                .map(|&number| module.md_i32(number));
            if let Some((name, _)) = LOOP_CONTROLS.iter().find(|(_, bit)| bit.bits() == row.value) {
                properties.push(Md::Node(
                    module.add_tuple([module.md_string(name)].into_iter().chain(numbers)),
                ));
            }
        }
        if !properties.is_empty() {
            self.loops.push((self.body.block_at(self.position)?, properties));
        }
        None
    }

    pub fn finish(mut self) -> Result<Body> {
        self.marker.into_iter().for_each(|marker| self.body.remove(marker));
        self.body.apply(&self.forward);
        let repeats_inputs = self.has_parallel_edges && self.body.may_hold(spv_ir::Opcode::Phi);
        if repeats_inputs || !self.loops.is_empty() {
            let cfg = Cfg::new(&self.body);
            self.repeat_phi_inputs(&cfg);
            self.attach_loop_controls(&cfg);
        }
        Ok(self.body)
    }

    /// SPIR-V has a phi input for each predecessor, and LLVM one for each edge.
    fn repeat_phi_inputs(&mut self, cfg: &Cfg) {
        for phi in self.body.blocks().flat_map(|block| self.body.phis(block)).collect::<Vec<_>>() {
            let predecessors =
                self.body.block_of(phi).map_or(&[][..], |block| cfg.predecessors(block));
            if 2 * predecessors.len() != self.body.operands(phi).len() {
                let given: HashMap<BlockId, Value> =
                    self.body.incoming(phi).map(|(value, block)| (block, value)).collect();
                let ty = self.body[phi].ty;
                // Optimisers leave out the inputs of blocks that never run.
                let input = |block: BlockId| {
                    given
                        .get(&block)
                        .copied()
                        .or((!cfg.is_reachable(block)).then(|| self.cx.module.poison(ty)))
                };
                let inputs =
                    predecessors.iter().filter_map(|&block| Some([input(block)?, block.into()]));
                self.body.set_operands(phi, &inputs.flatten().collect::<Vec<_>>());
            }
        }
    }

    /// LLVM has a loop's controls on the branches back to its header.
    fn attach_loop_controls(&mut self, cfg: &Cfg) {
        let module = &self.cx.module;
        let dominators = Dominators::new(cfg);
        for (header, properties) in std::mem::take(&mut self.loops) {
            let node = module.reserve_node();
            let operands = [Md::Node(node)].into_iter().chain(properties).collect();
            module.define_node(node, Node { kind: NodeKind::Tuple, distinct: true, operands });
            // `OpLoopControlINTEL` may stand in the latch, and not in the header.
            let is_back_edge = |to: &BlockId| dominators.dominates(*to, header);
            let header = self
                .body
                .successors(header)
                .find(is_back_edge)
                .filter(|_| {
                    !cfg.predecessors(header)
                        .iter()
                        .any(|&block| dominators.dominates(header, block))
                })
                .unwrap_or(header);
            let latches = cfg
                .predecessors(header)
                .iter()
                .filter(|&&block| dominators.dominates(header, block));
            for branch in
                latches.filter_map(|&latch| self.body.terminator(latch)).collect::<Vec<_>>()
            {
                self.body.attachments[branch] =
                    module.with_attachment(self.body.attachments[branch], "llvm.loop", node);
            }
        }
    }
}
