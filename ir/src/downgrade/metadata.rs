//! Metadata that an older verifier would refuse, though its writer can spell it.

use crate::{Field, Md, Module, Node, NodeId, NodeKind};

const DW_TAG_MEMBER: u32 = 0x0d;
const DW_TAG_VARIABLE: u32 = 0x34;

pub(super) fn downgrade(module: &mut Module, major: u32) {
    let marked_weights = [module.md_string("branch_weights"), module.md_string("expected")];
    for id in (0..module.node_count()).map(NodeId::new) {
        let node = module.node(id);
        let older = match node.kind {
            NodeKind::Tuple if major < 19 && node.operands.starts_with(&marked_weights) => {
                let operands = [&node.operands[..1], &node.operands[2..]].concat().into();
                Some(Node { operands, ..*node })
            }
            // A static member was a member before it was a variable.
            NodeKind::DerivedType
                if major < 18 && node.field(Field::Tag) == Md::Number(DW_TAG_VARIABLE) =>
            {
                with_field(node, Field::Tag, Md::Number(DW_TAG_MEMBER))
            }
            NodeKind::Subprogram if major < 23 => retaining_less(module, node, major),
            _ => None,
        };
        if let Some(older) = older {
            module.replace_node(id, older);
        }
    }
}

fn with_field(node: &Node, field: Field, value: Md) -> Option<Node> {
    let mut changed = node.clone();
    *changed.operands.get_mut(node.kind.position(field)?)? = value;
    Some(changed)
}

/// The subprogram without the kinds of retained node that came later; `None` if it has none.
fn retaining_less(module: &Module, subprogram: &Node, major: u32) -> Option<Node> {
    let may_stay = |retained: &Md| match retained.as_node().map(|id| module.node(id).kind) {
        Some(NodeKind::LocalVariable | NodeKind::Label) => true,
        Some(NodeKind::ImportedEntity) => major >= 17,
        _ => false,
    };
    let retained = module.md_operands(subprogram.field(Field::RetainedNodes));
    if retained.iter().all(may_stay) {
        return None;
    }
    let kept = module.add_tuple(retained.iter().copied().filter(may_stay));
    with_field(subprogram, Field::RetainedNodes, Md::Node(kept))
}
