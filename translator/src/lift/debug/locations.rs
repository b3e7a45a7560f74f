//! Lifts the lines, scopes and variable records within one function.

use hashbrown::HashMap;
use spv_ir::{
    Body, DebugRecord, Field, Flags, GlobalId, InstId, Md, Module, Node, NodeId, NodeKind,
    Op as Ir, Opcode, TypeId, Value, parallel,
};

use super::classes::{Class, Fact};
use super::entities::column;
use super::{DebugInfo, Instruction, Losses};
use crate::lift::Lifter;
use crate::lift::function::BodyLifter;
use crate::mapping::debug::{DebugOp, Slot};
use crate::spirv::spec::Op;
use crate::spirv::{Entry, Id};

struct Location {
    line: u32,
    column: u32,
    scope: NodeId,
    call: Option<NodeId>,
}

/// The locations of one function. Its body names them by their places here, until they are nodes.
#[derive(Default)]
pub struct Locations(Vec<Location>);

impl Locations {
    /// Makes all the nodes at once, since threads that add them by turns slow each other.
    pub fn add_all<'b>(module: &mut Module, functions: Vec<(&'b mut Body, Self)>) {
        let count = functions.iter().map(|(_, locations)| locations.0.len()).sum();
        let mut first = module.reserve_nodes(count).next().map_or(0, NodeId::index);
        let mut take_ids = |count| {
            first += count;
            first - count
        };
        let jobs = functions.into_iter().map(|(body, own)| (take_ids(own.0.len()), body, own));
        let add = |(): &mut (), (first, body, own): (usize, &'b mut Body, Self)| {
            own.add(module, body, first)
        };
        parallel::map(count, jobs.collect(), || (), add);
    }

    fn add(self, module: &Module, body: &mut Body, first: usize) {
        for (id, it) in (first..).map(NodeId::new).zip(self.0) {
            let call = it.call.map_or(Md::Null, Md::Node);
            // In the order of the kind's fields.
            let operands = [Md::Number(it.line), column(it.column), Md::Node(it.scope), call];
            module.define_node(id, Node::specialised(NodeKind::Location, false, &operands));
        }
        for inst in (0..body.inst_count()).map(InstId::new) {
            if let Some(place) = body.debug_locations[inst] {
                body.debug_locations[inst] = Some(NodeId::new(first + place.index()));
            }
        }
    }
}

/// The line and the scope that are in force.
pub struct Locator<'l> {
    info: &'l DebugInfo,
    losses: &'l Losses,
    module: &'l Module,
    function: Fact,
    /// With the call that it was inlined at.
    scope: Option<(Fact, Option<NodeId>)>,
    /// The file's id, the line and the column.
    line: Option<[u32; 3]>,
    /// Which of `locations` stands for both, once an instruction has needed it.
    location: Option<NodeId>,
    locations: Locations,
    last_file: (Id, Option<NodeId>),
    /// For each scope and other file, the scope that stands for their pair.
    included: HashMap<(NodeId, NodeId), NodeId>,
}

impl<'l> Locator<'l> {
    /// `None` for a function that has no subprogram.
    pub fn new(cx: &'l Lifter, function: GlobalId) -> Option<Self> {
        let info = cx.debug.as_ref()?;
        let function = *info.subprograms.get(&function)?;
        let (scope, line, location, last_file, included) = Default::default();
        Some(Self {
            info,
            losses: &cx.debug_losses,
            module: &cx.module,
            function,
            scope,
            line,
            location,
            locations: Locations::default(),
            last_file,
            included,
        })
    }

    pub fn finish(self) -> Locations {
        self.locations
    }

    pub fn start_block(&mut self) {
        (self.scope, self.line, self.location) = (None, None, None);
    }

    /// Whether the entry was debug info, and so needs no other lifting.
    #[inline]
    pub fn take(&mut self, lifter: &mut BodyLifter, entry: Entry) -> bool {
        if entry.is(Op::Line) || entry.is(Op::NoLine) {
            (self.line, self.location) = (entry.arguments().first_chunk().copied(), None);
            return true;
        }
        let Some(it) = Instruction::of(&self.info.sets, entry) else { return false };
        match it.op {
            DebugOp::Line => {
                self.line =
                    Some([it.word(Slot::Source), it.number(Slot::Line), it.number(Slot::Column)]);
            }
            DebugOp::NoLine => self.line = None,
            DebugOp::NoScope => self.scope = None,
            DebugOp::Scope => {
                let fact = |id| self.info.fact(entry.module(), id);
                let scope = fact(it.word(Slot::Parent));
                let call =
                    it.rest().first().map(|&id| fact(id)).filter(|it| it.class == Class::Call);
                let is_ours =
                    scope.is_local_scope() && call.unwrap_or(scope).owner == self.function.node;
                if !is_ours {
                    self.losses.count();
                }
                self.scope = is_ours.then_some((scope, call.and_then(|call| call.node)));
            }
            DebugOp::Declare | DebugOp::Value => {
                if self.record(lifter, it).is_none() {
                    self.losses.count();
                }
                return true;
            }
            _ => return true,
        }
        self.location = None;
        true
    }

    /// Places the instructions that one entry became.
    #[inline]
    pub fn locate(&mut self, lifter: &mut BodyLifter, first_new: usize) {
        for inst in (first_new..lifter.body.inst_count()).map(InstId::new) {
            let body = &mut lifter.body;
            let opcode = body[inst].op.opcode();
            // LLVM wants a place for each call that it could inline.
            if self.line.is_some() || self.scope.is_some() || opcode == Opcode::Call {
                body.debug_locations[inst] = self.location();
            }
            while let Some(record) = body
                .previous_inst(inst)
                .filter(|&it| opcode == Opcode::Phi && matches!(body[it].op, Ir::Debug(_)))
            {
                body.remove(record);
                self.losses.count();
            }
        }
    }

    #[inline]
    fn location(&mut self) -> Option<NodeId> {
        if self.location.is_none() {
            let (scope, call) = self.scope.unwrap_or((self.function, None));
            let node = self.scope_in_file(scope)?;
            self.location = Some(self.location_in(node, call));
        }
        self.location
    }

    fn location_in(&mut self, scope: NodeId, call: Option<NodeId>) -> NodeId {
        let [_, line, column] = self.line.unwrap_or_default();
        self.locations.0.push(Location { line, column, scope, call });
        NodeId::new(self.locations.0.len() - 1)
    }

    /// LLVM takes a line's file from its scope.
    fn scope_in_file(&mut self, scope: Fact) -> Option<NodeId> {
        let [id, ..] = self.line.unwrap_or_default();
        if self.last_file.0 != id {
            self.last_file = (id, self.info.files.get(&id).copied());
        }
        let Some(file) = self.last_file.1.filter(|&file| Some(file) != scope.file) else {
            return scope.node;
        };
        let node = scope.node?;
        let fields = [
            (Field::Scope, Md::Node(node)),
            (Field::File, Md::Node(file)),
            (Field::Discriminator, Md::Number(0)),
        ];
        let make =
            || self.module.add_node(Node::with_fields(NodeKind::LexicalBlockFile, false, &fields));
        Some(*self.included.entry((node, file)).or_insert_with(make))
    }

    fn record(&mut self, lifter: &mut BodyLifter, it: Instruction) -> Option<()> {
        let (module, spirv) = (self.module, it.entry.module());
        let variable = Some(self.info.fact(spirv, it.word(Slot::Target)))
            .filter(|it| it.class == Class::Local)?;
        // Indexes would name a part of the variable, which LLVM cannot.
        let &[expression] = it.rest() else { return None };
        let expression = Some(self.info.fact(spirv, expression))
            .filter(|it| it.class == Class::Expression)?
            .node?;
        if let Some(&[offset, size]) = self.info.fragments.get(&expression)
            && (offset + size > variable.size || size == variable.size)
        {
            return None;
        }
        let location = match self.scope {
            Some((scope, _)) if scope.owner == variable.owner => self.location()?,
            _ if variable.owner == self.function.node => self.location_in(variable.scope?, None),
            _ => return None,
        };
        if lifter.body.terminator(lifter.body.block_at(lifter.position)?).is_some() {
            return None;
        }
        let value = lifter.known_value(it.word(Slot::Value));
        let (kind, value): (_, Value) = match it.op {
            DebugOp::Declare => {
                let address = value.filter(|&value| module.is_pointer(lifter.type_of(value)));
                (DebugRecord::Declare, address.unwrap_or_else(|| module.poison(TypeId::PTR)))
            }
            _ => (DebugRecord::Value, value.unwrap_or_else(|| module.poison(TypeId::I32))),
        };
        let [variable, expression] =
            [variable.node?, expression].map(|it| module.metadata_value(Md::Node(it)));
        let inst = lifter.build().inst(
            Ir::Debug(kind),
            TypeId::VOID,
            Flags::empty(),
            &[variable, expression, value],
        );
        lifter.body.debug_locations[inst] = Some(location);
        Some(())
    }
}
