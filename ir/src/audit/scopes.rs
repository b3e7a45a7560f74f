//! Finds the function that each scope, variable and location belongs to, and what each list holds.

use crate::{Field, Md, Module, NodeId, NodeKind};

/// A set of kinds of node, as bits.
pub(super) type Kinds = u64;

/// A subprogram that has no code, and a composite type that is an enumeration, count apart.
pub(super) const DECLARATION: Kinds = 1 << 60;
pub(super) const ENUMERATION: Kinds = 1 << 61;
pub(super) const NULL: Kinds = 1 << 62;
const NO_NODE: Kinds = 1 << 63;

const DW_TAG_ENUMERATION_TYPE: u32 = 4;

#[derive(Clone, Copy)]
pub(super) struct Facts {
    pub kind: NodeKind,
    /// Its place in a set of [`Kinds`].
    bit: u8,
    /// The subprogram that its scopes lead to; `None` if they lead elsewhere, or in a circle.
    pub subprogram: Option<NodeId>,
    /// For a location, the outermost call that it was inlined at, or else itself.
    pub outermost: Option<NodeId>,
    /// What a tuple holds. Many nodes may share one long list.
    pub members: Kinds,
}

pub(super) fn survey(module: &Module) -> Vec<Facts> {
    use NodeKind::*;
    let first_steps = |id| {
        let node = module.node(id);
        let (subprogram, outermost) = match node.kind {
            Subprogram => (Some(id), None),
            Location => (
                node.field(Field::Scope).as_node(),
                node.field(Field::InlinedAt)
                    .as_node()
                    .map_or(Some(id), |call| (call != id).then_some(call)),
            ),
            LexicalBlock | LexicalBlockFile | LocalVariable | Label => {
                (node.field(Field::Scope).as_node(), None)
            }
            _ => (None, None),
        };
        let bit = match node.kind {
            Subprogram if !node.is_definition() => DECLARATION.ilog2() as u8,
            CompositeType if node.field(Field::Tag) == Md::Number(DW_TAG_ENUMERATION_TYPE) => {
                ENUMERATION.ilog2() as u8
            }
            kind => kind as u8,
        };
        Facts { kind: node.kind, bit, subprogram, outermost, members: 0 }
    };
    let mut table: Vec<_> = (0..module.node_count()).map(NodeId::new).map(first_steps).collect();
    follow(&mut table, Subprogram, |facts| &mut facts.subprogram);
    follow(&mut table, Location, |facts| &mut facts.outermost);
    for index in 0..table.len() {
        if table[index].kind == Tuple {
            let members = module.node(NodeId::new(index)).operands.iter();
            table[index].members = members.fold(0, |all, &member| all | kind_of(&table, member));
        }
    }
    table
}

#[inline]
pub(super) fn kind_of(table: &[Facts], operand: Md) -> Kinds {
    match operand {
        Md::Node(node) => 1 << table[node.index()].bit,
        Md::Null => NULL,
        _ => NO_NODE,
    }
}

/// Makes each link name the end of its chain, which is a node of this kind that links to itself.
fn follow(table: &mut [Facts], last: NodeKind, link: impl Fn(&mut Facts) -> &mut Option<NodeId>) {
    let mut path = Vec::new();
    for start in (0..table.len()).map(NodeId::new) {
        let mut at = start;
        // A link is taken as it is passed, so a circle ends at a node that has none.
        let end = loop {
            let facts = &mut table[at.index()];
            let Some(next) = link(facts).take() else { break None };
            path.push(at);
            if next == at {
                break (facts.kind == last).then_some(at);
            }
            at = next;
        };
        path.drain(..).for_each(|passed| *link(&mut table[passed.index()]) = end);
    }
}
