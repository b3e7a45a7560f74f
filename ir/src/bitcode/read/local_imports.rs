//! Moves a function's own imports from its compile unit, where LLVM kept them before 17, to its
//! subprogram. LLVM does this only when it reads bitcode, so it is not among the upgrades.

use hashbrown::HashMap;

use crate::{Field, Md, Module, Node, NodeId, NodeKind, limits};

fn enclosing_subprogram(module: &Module, import: Md) -> Option<NodeId> {
    let scope_of = |node: &NodeId| module.node(*node).field(Field::Scope).as_node();
    let is_block = |scope: &NodeId| {
        matches!(module.node(*scope).kind, NodeKind::LexicalBlock | NodeKind::LexicalBlockFile)
    };
    let scopes = std::iter::successors(scope_of(&import.as_node()?), scope_of);
    let scope = scopes.take(limits::NESTING).find(|scope| !is_block(scope))?;
    (module.node(scope).kind == NodeKind::Subprogram).then_some(scope)
}

fn set_list(module: &mut Module, id: NodeId, field: Field, members: Vec<Md>) {
    let (node, list) = (module.node(id), Md::Node(module.add_tuple(members)));
    let value = |&(each, _): &(Field, _)| if each == field { list } else { node.field(each) };
    let operands: Vec<Md> = node.kind.fields().iter().map(value).collect();
    module.replace_node(id, Node::specialised(node.kind, node.distinct, &operands));
}

pub fn move_local_imports(module: &mut Module) {
    for unit in module.named_nodes("llvm.dbg.cu").to_vec() {
        let (mut kept, mut moved) = (Vec::new(), HashMap::<NodeId, Vec<Md>>::new());
        for &import in module.md_operands(module.node(unit).field(Field::Imports)) {
            match enclosing_subprogram(module, import) {
                Some(subprogram) => moved.entry(subprogram).or_default().push(import),
                None => kept.push(import),
            }
        }
        if !moved.is_empty() {
            set_list(module, unit, Field::Imports, kept);
        }
        for (subprogram, imports) in moved {
            let retained = module.md_operands(module.node(subprogram).field(Field::RetainedNodes));
            set_list(module, subprogram, Field::RetainedNodes, [retained, &imports].concat());
        }
    }
}
