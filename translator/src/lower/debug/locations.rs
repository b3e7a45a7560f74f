//! Writes the lines, scopes and variable records within one function.

use hashbrown::HashSet;
use spv_ir::analysis::{Cfg, Dominators};
use spv_ir::{
    BlockId, Body, DebugRecord, Field, GlobalId, InstId, Md, Module, NodeId, NodeKind, Op as Ir,
    TypeId, Value, limits,
};

use super::RunInfo;
use crate::lower::Lowering;
use crate::lower::emitter::Emitter;
use crate::lower::fragment::{Ref, Word, words};
use crate::mapping::debug::{DebugOp, Dialect};
use crate::spirv::spec::Op;

/// A function that lost its `!dbg` has the subprogram that its first location is in.
pub fn subprogram_of(module: &Module, function: GlobalId) -> Option<NodeId> {
    let start = module.attachment(module.global(function).metadata, "dbg").or_else(|| {
        let body = module.body(function).filter(|body| !body.debug_locations.is_empty())?;
        body.insts().find_map(|inst| body.debug_locations[inst])
    });
    let outwards = std::iter::successors(start, |&id| {
        let node = module.node(id);
        node.field(Field::InlinedAt).as_node().or(node.field(Field::Scope).as_node())
    });
    outwards.take(limits::NESTING).find(|&id| module.node(id).kind == NodeKind::Subprogram)
}

#[derive(Clone, Copy)]
struct Place {
    line: u32,
    column: u32,
    scope: NodeId,
    inlined_at: Option<NodeId>,
}

impl Place {
    #[inline]
    fn of(module: &Module, location: NodeId) -> Option<Self> {
        let node = Some(module.node(location)).filter(|node| node.kind == NodeKind::Location)?;
        let field =
            |field| NodeKind::Location.position(field).map_or(Md::Null, |at| node.operand(at));
        let number = |name| if let Md::Number(number) = field(name) { number } else { 0 };
        Some(Self {
            line: number(Field::Line),
            column: number(Field::Column),
            scope: field(Field::Scope).as_node()?,
            inlined_at: field(Field::InlinedAt).as_node(),
        })
    }

    /// In the 200 set no `DebugInlinedAt` suits both the validator and Khronos's reader, so
    /// inlined code stands at its outermost call.
    #[inline]
    fn written_as(mut self, module: &Module, dialect: Dialect) -> Option<Self> {
        for _ in 0..limits::NESTING {
            match self.inlined_at.filter(|_| dialect == Dialect::Shader200) {
                Some(call) => self = Self::of(module, call)?,
                None => return Some(self),
            }
        }
        None
    }
}

struct Record {
    op: DebugOp,
    variable: NodeId,
    /// With whether it must also read through the location.
    expression: (NodeId, bool),
    location: Option<Value>,
}

impl Record {
    fn of(cx: &Lowering, body: &Body, inst: InstId, kind: DebugRecord) -> Option<Self> {
        let (fixed, locations) = body.operands(inst).split_at_checked(kind.fixed_operands())?;
        let node = |at: usize| cx.module.as_metadata(*fixed.get(at)?)?.as_node();
        let location = locations.first().copied().filter(|_| locations.len() == 1);
        // Only a variable or a parameter can be declared. Any other address is read through.
        let is_variable = |inst: InstId| {
            matches!(body[inst].op, Ir::Alloca { .. })
                && body.block_of(inst) == body.entry()
                && cx.module.as_bits(body.operands(inst)[0]) == Some(1)
                && !cx.target.untyped_pointers
        };
        let is_address = kind == DebugRecord::Declare;
        let declares = is_address
            && location
                .is_some_and(|it| it.as_param().is_some() || it.as_inst().is_some_and(is_variable));
        Some(Self {
            op: if declares { DebugOp::Declare } else { DebugOp::Value },
            variable: node(0).filter(|&it| cx.module.node(it).kind == NodeKind::LocalVariable)?,
            expression: (node(1)?, is_address && !declares),
            location,
        })
    }
}

/// The nodes that one function needs at module level, in the order of use.
pub struct Uses {
    pub function: GlobalId,
    /// The first is its subprogram.
    pub nodes: Vec<NodeId>,
    pub expressions: Vec<(NodeId, bool)>,
    pub left_out: Vec<(&'static str, NodeId)>,
}

impl Uses {
    pub fn of(cx: &Lowering, dialect: Dialect, function: GlobalId, body: &Body) -> Self {
        let (nodes, expressions, left_out) = Default::default();
        let (module, mut uses) = (cx.module, Self { function, nodes, expressions, left_out });
        let Some(subprogram) = subprogram_of(module, function) else { return uses };
        uses.nodes.push(subprogram);
        let (mut seen, mut last_location, mut last_scope) = (HashSet::new(), None, None);
        for inst in body.insts() {
            let Some(location) = body.debug_locations[inst] else { continue };
            if let Ir::Debug(kind) = body[inst].op {
                match Record::of(cx, body, inst, kind) {
                    Some(record) => {
                        let is_number = |it| {
                            module.as_bits(it).is_some()
                                || module.is_zero(it)
                                || module.is_undef_or_poison(it)
                        };
                        if record.location.is_none_or(|it| it.is_constant() && !is_number(it))
                            && body.operands(inst).len() > kind.fixed_operands()
                        {
                            uses.left_out.push((
                                "values with several locations, and constants that are not numbers",
                                record.variable,
                            ));
                        }
                        uses.nodes.push(record.variable);
                        uses.expressions.push(record.expression);
                    }
                    None => uses.left_out.push(("labels", location)),
                }
            }
            if last_location.replace(location) == Some(location) {
                continue;
            }
            let Some(place) = Place::of(module, location) else { continue };
            let scope = (place.scope, place.inlined_at);
            if last_scope.replace(scope) == Some(scope) || !seen.insert(scope) {
                continue;
            }
            if let Some(call) = place.inlined_at.filter(|_| dialect == Dialect::Shader200) {
                uses.left_out.push(("inlined calls", call));
            }
            if let Some(place) = place.written_as(module, dialect) {
                uses.nodes.push(place.scope);
                uses.nodes.extend(place.inlined_at);
            }
        }
        uses.expressions.dedup();
        uses
    }
}

/// What is in force at the end of the code so far.
pub struct Locator<'a> {
    info: RunInfo<'a>,
    /// Until the function is tied to its description.
    definition: Option<[Word; 2]>,
    block: Option<BlockId>,
    location: Option<NodeId>,
    scope: Option<(Ref, Option<Ref>)>,
    line: Option<(Ref, u32, u32)>,
    dominators: Option<Dominators>,
}

impl<'a> Locator<'a> {
    /// `None` for a function that has no debug info.
    pub fn new(emitter: &Emitter, info: RunInfo<'a>) -> Option<Self> {
        let function = emitter.function?;
        let described = info.node(subprogram_of(emitter.module, function)?)?;
        let definition = info
            .encoding
            .dialect
            .is_non_semantic()
            .then_some(words![described.id, Ref::from(function)]);
        let (block, location, scope, line, dominators) = Default::default();
        Some(Self { info, definition, block, location, scope, line, dominators })
    }

    #[inline]
    fn write(&self, emitter: &mut Emitter, op: DebugOp, operands: &[Word]) {
        let id = emitter.out.fresh();
        self.info.encoding.write(&mut emitter.out, id, op, operands);
    }

    /// Writes what goes before an instruction. Nothing may stand before a phi.
    pub fn locate(&mut self, emitter: &mut Emitter, block: BlockId, inst: InstId) {
        let op = emitter.body[inst].op;
        if op == Ir::Phi {
            return;
        }
        if self.block.replace(block) != Some(block) {
            (self.location, self.scope, self.line) = (None, None, None);
            if let Some(operands) = self.definition.take() {
                self.write(emitter, DebugOp::Definition, &operands);
            }
        }
        let location = emitter.body.debug_locations[inst];
        if std::mem::replace(&mut self.location, location) != location {
            self.move_to(emitter, location);
        }
        if let Ir::Debug(kind) = op {
            self.record(emitter, inst, kind);
        }
    }

    fn move_to(&mut self, emitter: &mut Emitter, location: Option<NodeId>) {
        let (info, encoding) = (self.info, self.info.encoding);
        let found = location.and_then(|location| {
            let place = Place::of(emitter.module, location)?
                .written_as(emitter.module, encoding.dialect)?;
            let call = match place.inlined_at {
                Some(call) => Some(info.node(call).filter(|it| it.op == DebugOp::InlinedAt)?.id),
                None => None,
            };
            let scope = info
                .node(place.scope)
                .filter(|it| matches!(it.op, DebugOp::Function | DebugOp::Block));
            Some((place, scope?, call))
        });
        let scope = found.map(|(_, scope, call)| (scope.id, call));
        if std::mem::replace(&mut self.scope, scope) != scope {
            match scope {
                Some((id, Some(call))) => self.write(emitter, DebugOp::Scope, &words![id, call]),
                Some((id, None)) => self.write(emitter, DebugOp::Scope, &words![id]),
                None => self.write(emitter, DebugOp::NoScope, &[]),
            }
        }
        let line = found.map(|(place, scope, _)| (scope.file, place.line, place.column));
        // `DebugLine` has no line zero.
        let line = line.filter(|&(_, line, _)| line != 0 || !encoding.dialect.is_non_semantic());
        if std::mem::replace(&mut self.line, line) == line {
            return;
        }
        match (line, encoding.dialect.is_non_semantic()) {
            (Some((file, line, column)), false) => {
                emitter.out.push(Op::Line, &words![file, line, column])
            }
            (None, false) => emitter.out.push(Op::NoLine, &[]),
            (Some((file, line, column)), true) => {
                let [line, column] = [line, column].map(|it| encoding.constant(emitter.cx, it));
                self.write(emitter, DebugOp::Line, &words![file, line, line, column, column]);
            }
            (None, true) => self.write(emitter, DebugOp::NoLine, &[]),
        }
    }

    /// A value that cannot be given is written as undefined, which ends the one before it.
    fn record(&mut self, emitter: &mut Emitter, inst: InstId, kind: DebugRecord) -> Option<()> {
        let (info, module) = (self.info, emitter.module);
        let record = Record::of(emitter.cx, emitter.body, inst, kind)?;
        let place = Place::of(module, self.location?)?;
        let is_lost = place.inlined_at.is_some() && info.encoding.dialect == Dialect::Shader200;
        let variable = info.node(record.variable).filter(|_| self.scope.is_some() && !is_lost)?;
        let expression = info.expressions.listed.get(&record.expression).copied();
        let (op, value, expression) =
            match (record.location.and_then(|it| self.value(emitter, it)), expression) {
                (Some(value), Some(expression)) => (record.op, value, expression),
                _ => {
                    let unknown = emitter.cx.constant(module.undef(TypeId::I32)).ok()?;
                    (DebugOp::Value, unknown, expression.or(info.expressions.empty)?)
                }
            };
        self.write(emitter, op, &words![variable.id, value, expression]);
        Some(())
    }

    /// A record may name a value that does not reach it, and a constant of any type. A constant
    /// is written as its bits, so that it asks for no capability that the code does not.
    fn value(&mut self, emitter: &Emitter, value: Value) -> Option<Ref> {
        let (module, body) = (emitter.module, emitter.body);
        if value.is_constant() {
            let bits = module.as_bits(value).or(module.is_zero(value).then_some(0))?;
            let ty = module.constant_type(value);
            let is_wide = bits > u32::MAX.into();
            let ty = match ty {
                TypeId::I1 | TypeId::FLOAT => ty,
                _ if is_wide => TypeId::I64,
                _ => TypeId::I32,
            };
            return emitter.cx.constant(module.const_bits(ty, bits)).ok();
        }
        let lowered = emitter.values.get(value)?;
        let home = value.as_inst().map_or(body.entry(), |inst| body.block_of(inst))?;
        let reaches = Some(home) == body.entry() || Some(home) == self.block || {
            let dominators =
                self.dominators.get_or_insert_with(|| Dominators::new(&Cfg::new(body)));
            dominators.dominates(home, self.block?)
        };
        reaches.then_some(lowered.id)
    }
}
