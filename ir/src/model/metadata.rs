//! Metadata: a graph of nodes, which may have cycles, and their attachments to code.
//!
//! Nodes are not uniqued. Two equal nodes that are not `distinct` mean the same, and LLVM merges
//! them when it reads our output.

use std::sync::OnceLock;

use hashbrown::HashMap;
use smallvec::SmallVec;

use super::{Field, Module, NodeKind, Symbol, TypeId, Value};
use crate::{entity, parallel};

entity! {
    pub struct NodeId;
    /// A list of attachments, such as `!tbaa !5, !range !6`.
    pub struct AttachmentsId;
}

/// An operand of a node.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Md {
    /// `null`, or a field that was left out.
    #[default]
    Null,
    Node(NodeId),
    String(Symbol),
    /// A constant or a global.
    Value(Value),
    /// A number, flag set, boolean or DWARF constant in a specialised node. Make it with
    /// [`Module::md_number`], which holds larger ones as `i64` constants.
    Number(u32),
}

impl Md {
    pub fn as_node(self) -> Option<NodeId> {
        match self {
            Self::Node(node) => Some(node),
            _ => None,
        }
    }

    pub fn as_value(self) -> Option<Value> {
        match self {
            Self::Value(value) => Some(value),
            _ => None,
        }
    }
}

/// Most nodes are locations, whose four operands then need no allocation.
pub type NodeOperands = SmallVec<Md, 4>;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Node {
    pub kind: NodeKind,
    pub distinct: bool,
    /// For a specialised node, its fields in the order of [`NodeKind::fields`]; those missing
    /// from the end are left out.
    pub operands: NodeOperands,
}

impl Node {
    pub fn tuple(operands: impl IntoIterator<Item = Md>) -> Self {
        Self { kind: NodeKind::Tuple, distinct: false, operands: operands.into_iter().collect() }
    }

    /// A specialised node. Fields that its kind does not have are a bug in the caller.
    pub fn with_fields(kind: NodeKind, distinct: bool, fields: &[(Field, Md)]) -> Self {
        let mut operands =
            SmallVec::<Md, 24>::from_iter(std::iter::repeat_n(Md::Null, kind.fields().len()));
        for &(field, value) in fields {
            debug_assert!(kind.position(field).is_some(), "{kind} has no {field}");
            if let Some(position) = kind.position(field) {
                operands[position] = value;
            }
        }
        Self::specialised(kind, distinct, &operands)
    }

    /// A specialised node from operands that are in the order of its kind's fields.
    pub fn specialised(kind: NodeKind, distinct: bool, operands: &[Md]) -> Self {
        let len = operands.iter().rposition(|&md| md != Md::Null).map_or(0, |last| last + 1);
        Self { kind, distinct, operands: NodeOperands::from(&operands[..len]) }
    }

    pub fn operand(&self, position: usize) -> Md {
        self.operands.get(position).copied().unwrap_or_default()
    }

    /// `Null` if the field was left out, or if this kind of node has none such.
    pub fn field(&self, field: Field) -> Md {
        self.kind.position(field).map_or(Md::Null, |position| self.operand(position))
    }

    /// Whether it is a subprogram that has code.
    #[inline]
    pub fn is_definition(&self) -> bool {
        const DEFINITION: u32 = 8;
        self.kind == NodeKind::Subprogram
            && matches!(self.field(Field::SpFlags), Md::Number(flags) if flags & DEFINITION != 0)
    }

    /// A field without which text cannot spell the node.
    #[inline]
    pub fn lacking_field(&self) -> Option<Field> {
        let is_missing = |set: &&&[Field]| set.iter().all(|&field| self.field(field) == Md::Null);
        self.kind.needed_fields().iter().find(is_missing).map(|set| set[0])
    }
}

/// `!name = !{…}`.
#[derive(Clone, Debug)]
pub struct NamedMetadata {
    pub name: Symbol,
    pub nodes: Vec<NodeId>,
}

impl NamedMetadata {
    /// A second `!name = !{…}` adds to the first.
    pub(crate) fn merged(lists: Vec<Self>) -> Vec<Self> {
        let (mut merged, mut places) = (Vec::new(), HashMap::new());
        for Self { name, nodes } in lists {
            let place = *places.entry(name).or_insert_with(|| {
                merged.push(Self { name, nodes: Vec::new() });
                merged.len() - 1
            });
            merged[place].nodes.extend(nodes);
        }
        merged
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Attachment {
    pub kind: Symbol,
    pub node: NodeId,
}

impl AttachmentsId {
    pub const EMPTY: Self = Self::new(0);
}

impl Default for AttachmentsId {
    fn default() -> Self {
        Self::EMPTY
    }
}

impl Module {
    pub fn add_node(&self, node: Node) -> NodeId {
        NodeId::new(self.nodes.push(OnceLock::from(node)))
    }

    pub fn add_tuple(&self, operands: impl IntoIterator<Item = Md>) -> NodeId {
        self.add_node(Node::tuple(operands))
    }

    /// An id that other nodes can refer to before [`Module::define_node`] gives it content.
    pub fn reserve_node(&self) -> NodeId {
        NodeId::new(self.nodes.push(OnceLock::new()))
    }

    /// As [`Module::reserve_node`] for each of a run of ids, but quicker, and so is each later use.
    pub fn reserve_nodes(&mut self, count: usize) -> impl Iterator<Item = NodeId> + use<> {
        let nodes = self.nodes.settle();
        let first = nodes.len();
        parallel::extend(nodes, count, OnceLock::new);
        (first..first + count).map(NodeId::new)
    }

    /// Returns false, changing nothing, if the node already has content.
    pub fn define_node(&self, id: NodeId, node: Node) -> bool {
        self.nodes[id.index()].set(node).is_ok()
    }

    /// A node that is only reserved reads as an empty tuple.
    #[inline]
    pub fn node(&self, id: NodeId) -> &Node {
        self.nodes[id.index()].get().unwrap_or(&self.empty_node)
    }

    pub fn replace_node(&mut self, id: NodeId, node: Node) {
        if let Some(cell) = self.nodes.settle().get_mut(id.index()) {
            *cell = OnceLock::from(node);
        }
    }

    /// Ids run from zero up to this, in no fixed order, and some nodes may be unused.
    pub fn node_count(&self) -> usize {
        self.nodes.count()
    }

    pub fn md_string(&self, text: impl AsRef<[u8]>) -> Md {
        Md::String(self.symbol(text))
    }

    /// `i32 value`, as tuples hold numbers.
    pub fn md_i32(&self, value: u32) -> Md {
        Md::Value(self.const_i32(value))
    }

    /// A number for a field of a specialised node; a negative one is given as its 64 bits.
    #[inline]
    pub fn md_number(&self, number: u64) -> Md {
        u32::try_from(number)
            .map_or_else(|_| Md::Value(self.const_bits(TypeId::I64, number)), Md::Number)
    }

    /// A field's number, or the bits of a constant.
    pub fn md_as_number(&self, operand: Md) -> Option<u64> {
        match operand {
            Md::Number(number) => Some(number.into()),
            _ => self.as_bits(operand.as_value()?),
        }
    }

    pub fn md_as_bytes(&self, operand: Md) -> Option<&[u8]> {
        match operand {
            Md::String(text) => Some(self.bytes(text)),
            _ => None,
        }
    }

    /// The operands of a node; anything else has none.
    pub fn md_operands(&self, operand: Md) -> &[Md] {
        operand.as_node().map_or(&[], |node| &self.node(node).operands)
    }

    /// The nodes of `!name`; none if there is no such metadata.
    pub fn named_nodes(&self, name: &str) -> &[NodeId] {
        let found =
            self.named_metadata.iter().find(|named| self.bytes(named.name) == name.as_bytes());
        found.map_or(&[], |named| &named.nodes)
    }

    /// Appends to `!name`, which is made if need be.
    pub fn add_named_node(&mut self, name: &str, node: NodeId) {
        let name = self.symbol(name);
        match self.named_metadata.iter_mut().find(|named| named.name == name) {
            Some(named) => named.nodes.push(node),
            None => self.named_metadata.push(NamedMetadata { name, nodes: vec![node] }),
        }
    }

    #[inline]
    pub fn intern_attachments(&self, list: &[Attachment]) -> AttachmentsId {
        self.attachments.intern_with(list, |list, known| **list == **known, Box::from)
    }

    #[inline]
    pub fn attachments(&self, id: AttachmentsId) -> &[Attachment] {
        &self.attachments[id]
    }

    /// The first node attached as `!kind`.
    #[inline]
    pub fn attachment(&self, id: AttachmentsId, kind: &str) -> Option<NodeId> {
        if id == AttachmentsId::EMPTY {
            return None;
        }
        let mut list = self.attachments(id).iter();
        list.find(|attached| self.bytes(attached.kind) == kind.as_bytes())
            .map(|attached| attached.node)
    }

    /// The list with `!kind` set to `node`, or without it for `None`.
    pub fn with_attachment(
        &self,
        id: AttachmentsId,
        kind: &str,
        node: impl Into<Option<NodeId>>,
    ) -> AttachmentsId {
        let node = node.into();
        if id == AttachmentsId::EMPTY && node.is_none() {
            return id;
        }
        let kind = self.symbol(kind);
        let others = self.attachments(id).iter().copied().filter(|attached| attached.kind != kind);
        let list: SmallVec<Attachment, 8> =
            others.chain(node.map(|node| Attachment { kind, node })).collect();
        self.intern_attachments(&list)
    }
}
