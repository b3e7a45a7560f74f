//! Names the blocks whose addresses text could not spell.

use crate::entity::IdSet;
use crate::{Body, ConstId, ConstantKind, GlobalId, Module, NodeId, Result, Value};

/// LLVM's parser forgets the numbers of a function's blocks at its end. Only variables are sure to
/// stand before that.
pub(super) fn name_addressed(module: &mut Module) -> Result<()> {
    let has_unnamed = |body: &Body| body.address_taken.iter().any(|it| body.name(it.1).is_empty());
    if !module.bodies().iter().any(|(_, body)| has_unnamed(body)) || !has_distant_use(module) {
        return Ok(());
    }
    module.edit_bodies(has_unnamed, |_, _, body| {
        for (_, block) in body.address_taken.clone() {
            if body.name(block).is_empty() {
                body.set_name(block, b"addressed");
            }
        }
        Ok(())
    })?;
    Ok(())
}

/// Whether metadata or another function may use the address of a block.
fn has_distant_use(module: &Module) -> bool {
    let holds = |holders: &IdSet<ConstId>, value: Value| {
        value.as_const().is_some_and(|id| holders.contains(id))
    };
    let mut holders = IdSet::new();
    for (id, constant) in module.all_constants() {
        let is_address = matches!(constant.kind, ConstantKind::BlockAddress { .. });
        if is_address || constant.kind.operands().any(|part| holds(&holders, part)) {
            holders.insert(id);
        }
    }
    let is_own = |user: GlobalId, value| {
        matches!(module.constant_kind(value),
            Some(&ConstantKind::BlockAddress { function, .. }) if function == user)
    };
    let nodes = (0..module.node_count()).map(|at| module.node(NodeId::new(at)));
    nodes.flat_map(|it| &*it.operands).filter_map(|it| it.as_value()).any(|it| holds(&holders, it))
        || module.globals().into_iter().map(|id| module.global(id)).any(|global| {
            global.as_function().is_some() && global.operands().any(|it| holds(&holders, it))
        })
        || module.bodies().iter().any(|&(id, body)| {
            body.operand_pool().iter().any(|&it| holds(&holders, it) && !is_own(id, it))
        })
}
