//! Walks the graph of debug nodes, and writes each after those that it uses.
//!
//! The walk does not recurse. An attempt at a node lists the operands that are not yet written,
//! and writes nothing if there are any; it is repeated once they are.

use std::collections::BTreeMap;
use std::sync::OnceLock;

use hashbrown::{HashMap, HashSet};
use smallvec::SmallVec;
use spv_ir::entity::SideTable;
use spv_ir::{Field, GlobalId, Md, Module, Node, NodeId, NodeKind, Origin, Symbol, TypeId};

use super::locations::Uses;
use super::{Described, Encoding, Expressions};
use crate::lower::Lowering;
use crate::lower::fragment::{Fragment, Ref, Word, Words, lossy, words};
use crate::mapping::debug::{DebugOp, Dialect, FLAGS, Slot, flag};
use crate::spirv::MAX_WORD_COUNT;
use crate::spirv::spec::Op;

/// How many repeated operands an instruction has room for. It is even, so pairs stay whole.
pub const LONGEST_LIST: usize = MAX_WORD_COUNT - 31;

#[derive(Clone, Copy)]
pub struct Written {
    pub id: Ref,
    pub op: DebugOp,
}

#[derive(Clone, Copy)]
pub struct File {
    pub path: Ref,
    pub source: Ref,
    /// A `DebugSource` whose text is the checksum, if there is one. Nothing that has a line may
    /// name it, as the validator checks lines against the text.
    pub summed: Ref,
}

#[derive(Clone, Copy, Default)]
enum State {
    #[default]
    New,
    /// Waits for its operands, under this many structures that do so too.
    Open(u32),
    Done(Option<Written>),
}

/// Work that need not precede the node that leads to it.
#[derive(Clone, Copy)]
pub enum Later {
    Member { node: NodeId, id: Ref, holder: (NodeId, Ref) },
    Template { node: NodeId, target: Ref },
    Node(NodeId),
}

pub struct Graph<'a> {
    pub cx: &'a Lowering<'a>,
    pub module: &'a Module,
    pub encoding: &'a Encoding,
    pub out: Fragment,
    /// The parent of whatever names none that SPIR-V allows, and its file.
    pub unit: Option<(Ref, Md)>,
    /// The function or variable that each subprogram or variable describes.
    pub holders: HashMap<NodeId, GlobalId>,
    pub members: HashMap<NodeId, Ref>,
    /// The value of each variable that was folded away.
    pub constants: HashMap<NodeId, u64>,
    pub later: Vec<Later>,
    /// By directory and name.
    pub files: HashMap<[Md; 2], File>,
    states: SideTable<NodeId, State>,
    missing: Vec<NodeId>,
    open_structures: u32,
    forward_declarations: HashMap<NodeId, Written>,
    strings: SideTable<Symbol, Option<Ref>>,
    plain: HashMap<(u32, SmallVec<u32, 4>), Ref>,
    /// By node, and by whether a dereference was added.
    expressions: HashMap<(NodeId, bool), Option<Ref>>,
    left_out: BTreeMap<&'static str, HashSet<NodeId>>,
    /// How many lists of operands were longer than an instruction.
    cut_lists: usize,
}

impl<'a> Graph<'a> {
    pub fn new(cx: &'a Lowering<'a>, encoding: &'a Encoding, uses: &[Uses]) -> Self {
        let holder = |uses: &Uses| Some((*uses.nodes.first()?, uses.function));
        // The last entry wins, which is the first function that has the subprogram attached.
        let mut holders: Vec<_> = uses.iter().rev().filter_map(holder).collect();
        holders.sort_by_key(|&(_, id)| {
            cx.module.attachment(cx.module.global(id).metadata, "dbg").is_some()
        });
        Self {
            cx,
            module: cx.module,
            encoding,
            out: Fragment::new(Origin::UNKNOWN),
            unit: None,
            holders: holders.into_iter().collect(),
            members: HashMap::new(),
            constants: HashMap::new(),
            later: Vec::new(),
            files: HashMap::new(),
            states: SideTable::with_len(cx.module.node_count()),
            missing: Vec::new(),
            open_structures: 0,
            forward_declarations: HashMap::new(),
            strings: SideTable::new(),
            plain: HashMap::new(),
            expressions: HashMap::new(),
            left_out: BTreeMap::new(),
            cut_lists: 0,
        }
    }

    pub fn dialect(&self) -> Dialect {
        self.encoding.dialect
    }

    pub fn leave_out(&mut self, what: &'static str, node: NodeId) {
        self.left_out.entry(what).or_default().insert(node);
    }

    /// Writes what some functions use, and tells `nodes` what each became.
    pub fn describe_functions(
        &mut self,
        run: &[Uses],
        nodes: &[OnceLock<Described>],
    ) -> Expressions {
        let mut expressions = Expressions::default();
        for uses in run {
            for &node in uses.nodes.iter().filter(|node| nodes[node.index()].get().is_none()) {
                self.used_node(node).map(|described| nodes[node.index()].set(described));
            }
            for &key in &uses.expressions {
                expressions.empty = self.plain(DebugOp::Expression, &[]).map(Ref::shared);
                let known = self.expressions.get(&key).copied();
                let id = known.unwrap_or_else(|| self.expression(key.0, key.1));
                self.expressions.insert(key, id);
                expressions.listed.extend(id.map(|id| (key, id.shared())));
            }
            uses.left_out.iter().for_each(|&(what, node)| self.leave_out(what, node));
            self.entry_point(uses.function);
        }
        expressions
    }

    /// How much of each kind was left out.
    pub fn losses(&self) -> impl Iterator<Item = (&'static str, usize)> {
        let cut = ("ends of lists past the longest instruction", self.cut_lists);
        let kinds = self.left_out.iter().map(|(&what, nodes)| (what, nodes.len()));
        kinds.chain([cut]).filter(|&(_, count)| count > 0)
    }

    fn used_node(&mut self, id: NodeId) -> Option<Described> {
        use DebugOp::{Block, Function, InlinedAt, Local};
        let node = self.module.node(id);
        let written = self.write(id).filter(|it| match node.kind {
            NodeKind::LocalVariable => it.op == Local,
            NodeKind::Location => it.op == InlinedAt,
            NodeKind::Namespace | NodeKind::Module | NodeKind::CommonBlock => false,
            _ => matches!(it.op, Function | Block),
        })?;
        let File { path, source, .. } = self.file(node.field(Field::File))?;
        let file = if self.dialect().is_non_semantic() { source } else { path };
        Some(Described { id: written.id.shared(), op: written.op, file: file.shared() })
    }

    /// Writes a node and all that it leads to.
    pub fn write(&mut self, root: NodeId) -> Option<Written> {
        self.later.push(Later::Node(root));
        while let Some(work) = self.later.pop() {
            loop {
                match work {
                    Later::Node(node) => self.get(Md::Node(node)),
                    Later::Member { node, id, holder } => self.member(node, id, Some(holder)),
                    Later::Template { node, target } => self.template(node, target),
                };
                if self.is_ready() {
                    break;
                }
                self.write_missing();
            }
        }
        self.peek(Md::Node(root))
    }

    fn write_missing(&mut self) {
        let mut stack: Vec<_> = self.missing.drain(..).map(|node| (node, false)).collect();
        while let Some((node, is_repeat)) = stack.pop() {
            let is_structure = u32::from(self.is_structure(node));
            match self.states[node] {
                _ if is_repeat => {}
                State::Done(_) => continue,
                _ => {
                    self.open_structures += is_structure;
                    self.states[node] = State::Open(self.open_structures);
                }
            }
            let written = self.attempt(node);
            if self.is_ready() {
                self.open_structures -= is_structure;
                self.states[node] = State::Done(written);
            } else {
                stack.push((node, true));
                stack.extend(self.missing.drain(..).map(|node| (node, false)));
            }
        }
    }

    /// Whether the attempt that is under way has all its operands so far.
    pub fn is_ready(&self) -> bool {
        self.missing.is_empty()
    }

    /// A node only if it is already written.
    pub fn peek(&self, operand: Md) -> Option<Written> {
        match self.states[operand.as_node()?] {
            State::Done(written) => written,
            _ => None,
        }
    }

    /// An operand. A structure that leads back to itself meets a forward declaration.
    pub fn get(&mut self, operand: Md) -> Option<Written> {
        let id = operand.as_node()?;
        let is_type = || {
            use NodeKind::{CompositeType, DerivedType, SubroutineType};
            matches!(self.module.node(id).kind, DerivedType | CompositeType | SubroutineType)
        };
        match self.states[id] {
            State::Done(written) => return written,
            State::New => self.missing.push(id),
            State::Open(_) if self.is_structure(id) => return self.forward_declaration(id),
            // A structure lies on this cycle, so going round again ends at that.
            State::Open(depth) if depth < self.open_structures && is_type() => {
                self.missing.push(id)
            }
            State::Open(_) => {}
        }
        None
    }

    fn forward_declaration(&mut self, id: NodeId) -> Option<Written> {
        if let Some(&known) = self.forward_declarations.get(&id) {
            return Some(known);
        }
        let node = self.module.node(id);
        let parent = self.peek(node.field(Field::Scope)).filter(|it| is_parent(it.op));
        let given = [
            (Slot::Parent, parent.map_or(self.unit?.0, |it| it.id).into()),
            (Slot::Flags, self.number(flag::FORWARD)),
            (Slot::Size, self.size(0)),
        ];
        let written = self.structure_head(node, &given, &[])?;
        self.forward_declarations.insert(id, written);
        if self.dialect().is_non_semantic() {
            self.leave_out("the members of structures where they lead back to themselves", id);
        }
        Some(written)
    }

    pub fn field(&self, node: &Node, field: Field) -> u32 {
        let number = self.module.md_as_number(node.field(field));
        number.map_or(node.kind.implied(field), |number| u32::try_from(number).unwrap_or(0))
    }

    pub fn list(&self, node: &Node, field: Field) -> impl Iterator<Item = NodeId> + use<'a> {
        self.module.md_operands(node.field(field)).iter().filter_map(|operand| operand.as_node())
    }

    pub fn number(&self, number: u32) -> Word {
        self.encoding.number(self.cx, number)
    }

    /// A constant that is no wider than its value needs.
    pub fn size(&self, number: u64) -> Word {
        match u32::try_from(number) {
            Ok(number) => self.encoding.constant(self.cx, number),
            Err(_) => (self.cx.constant(self.module.const_bits(TypeId::I64, number)))
                .map_or_else(|_| self.encoding.constant(self.cx, 0), Word::Id),
        }
    }

    pub fn flags(&self, node: &Node) -> u32 {
        let unknown = if self.dialect() == Dialect::Shader200 { 0 } else { flag::BIT_FIELD };
        FLAGS.lower_bits(self.field(node, Field::Flags)) & !unknown
    }

    pub fn string(&mut self, text: Md) -> Ref {
        let symbol = if let Md::String(symbol) = text { symbol } else { Symbol::EMPTY };
        *self.strings[symbol].get_or_insert_with(|| {
            let id = self.out.fresh();
            self.out.note_text(Op::String, &words![id], lossy(self.module.bytes(symbol)), &[]);
            id
        })
    }

    /// An instruction that has only these numbers, and is written once.
    pub fn plain(&mut self, op: DebugOp, numbers: &[u32]) -> Option<Ref> {
        let key = (op as u32, SmallVec::from(numbers));
        if let Some(&known) = self.plain.get(&key) {
            return Some(known);
        }
        let operands: Words = numbers.iter().map(|&number| self.number(number)).collect();
        let id = self.push(op, None, &operands);
        self.plain.insert(key, id);
        Some(id)
    }

    pub fn none(&mut self) -> Option<Word> {
        self.plain(DebugOp::InfoNone, &[]).map(Word::Id)
    }

    pub fn push(&mut self, op: DebugOp, id: Option<Ref>, operands: &[Word]) -> Ref {
        let id = id.unwrap_or_else(|| self.out.fresh());
        self.encoding.write(&mut self.out, id, op, operands);
        id
    }

    pub fn emit(
        &mut self,
        op: DebugOp,
        node: &Node,
        given: &[(Slot, Word)],
        rest: &[Word],
    ) -> Option<Written> {
        self.emit_as(None, op, node, given, rest)
    }

    /// Writes an instruction. Each slot that is not given comes from the node.
    pub fn emit_as(
        &mut self,
        id: Option<Ref>,
        op: DebugOp,
        node: &Node,
        given: &[(Slot, Word)],
        rest: &[Word],
    ) -> Option<Written> {
        let mut operands = Words::new();
        for &slot in op.layout(self.dialect()) {
            operands.push(match given.iter().find(|(each, _)| *each == slot) {
                Some(&(_, word)) => word,
                None => self.slot(slot, node)?,
            });
        }
        self.cut_lists += usize::from(rest.len() > LONGEST_LIST);
        operands.extend_from_slice_copy(&rest[..rest.len().min(LONGEST_LIST)]);
        self.is_ready().then(|| Written { id: self.push(op, id, &operands), op })
    }

    fn slot(&mut self, slot: Slot, node: &Node) -> Option<Word> {
        let value = slot.field().map_or(Md::Null, |field| node.field(field));
        Some(match slot {
            Slot::Name | Slot::LinkageName => self.string(value).into(),
            Slot::Source => self.file(value)?.source.into(),
            Slot::Parent => self.parent(node)?.into(),
            Slot::Type => match node.field(Field::BaseType) {
                Md::Null => self.ty(node.field(Field::Type))?,
                base => self.ty(base)?,
            },
            Slot::Size | Slot::Offset => self.size(self.module.md_as_number(value).unwrap_or(0)),
            Slot::Flags => self.number(self.flags(node)),
            Slot::Target | Slot::Value => self.none()?,
            _ => self.number(slot.field().map_or(0, |field| self.field(node, field))),
        })
    }

    pub fn parent(&mut self, node: &Node) -> Option<Ref> {
        let scope = node.field(Field::Scope);
        // A function's type may be local to one of its blocks, which must wait for the function.
        let is_block = scope.as_node().is_some_and(|scope| {
            use NodeKind::{LexicalBlock, LexicalBlockFile};
            matches!(self.module.node(scope).kind, LexicalBlock | LexicalBlockFile)
        });
        let parent = if is_block { self.peek(scope) } else { self.get(scope) };
        let parent = parent.filter(|it| is_parent(it.op)).or(self.peek(node.field(Field::Unit)));
        parent.filter(|it| is_parent(it.op)).map(|it| it.id).or(self.unit.map(|(unit, _)| unit))
    }
}

fn is_parent(op: DebugOp) -> bool {
    matches!(op, DebugOp::Unit | DebugOp::Function | DebugOp::Block | DebugOp::Composite)
}
