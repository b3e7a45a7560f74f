//! Inline assembly can be called, but has no address. Only bitcode can say otherwise.

use crate::entity::IdSet;
use crate::{ConstId, ConstantKind, Error, Module, NodeId, Result, Value};

pub(super) fn check_uses(module: &Module) -> Result<()> {
    let assembly: IdSet<ConstId> = (module.all_constants())
        .filter_map(|(id, it)| matches!(it.kind, ConstantKind::InlineAsm(_)).then_some(id))
        .collect();
    if assembly.is_empty() {
        return Ok(());
    }
    let is_assembly = |value: Value| value.as_const().is_some_and(|id| assembly.contains(id));
    let fault = || Error::malformed("inline assembly is used as a value, but can only be called");
    for (function, body) in module.bodies() {
        for inst in body.insts() {
            let callees = usize::from(body[inst].op.call_site().is_some());
            if body.operands(inst).iter().skip(callees).copied().any(is_assembly) {
                return Err(module.blame_global(module.blame_inst(fault(), body, inst), function));
            }
        }
    }
    let in_constants = module.all_constants().flat_map(|(_, constant)| constant.kind.operands());
    let in_globals = module.globals().into_iter().flat_map(|id| module.global(id).operands());
    let nodes = (0..module.node_count()).map(|index| module.node(NodeId::new(index)));
    let in_nodes = nodes.flat_map(|node| &node.operands).filter_map(|it| it.as_value());
    if in_constants.chain(in_globals).chain(in_nodes).any(is_assembly) {
        Err(fault())
    } else {
        Ok(())
    }
}
