//! Removes the globals that neither a kernel nor an export leads to.

use spv_ir::{GlobalId, Linkage, Md, Module, NodeId, Result};

use super::call_graph::Mentions;
use super::functions::is_kernel;

pub fn prune(module: &mut Module) -> Result<()> {
    let mut unseen = Mentions::of(module, |_| true);
    let is_root = |&id: &GlobalId| {
        use Linkage::{AvailableExternally, Internal, LinkOnce, LinkOnceOdr, Private};
        let may_go = matches!(
            module.global(id).linkage,
            Internal | Private | LinkOnce | LinkOnceOdr | AvailableExternally
        );
        !module.is_declaration(id) && (!may_go || is_kernel(module, id))
    };
    let mut work = Vec::new();
    for root in module.globals().into_iter().filter(is_root) {
        unseen.take(module, root.into(), &mut work);
    }
    while let Some(id) = work.pop() {
        let in_code = module
            .body(id)
            .into_iter()
            .flat_map(|body| body.insts().flat_map(move |inst| body.operands(inst)));
        for operand in in_code.copied().chain(module.global(id).operands()) {
            unseen.take(module, operand, &mut work);
        }
    }
    let mut dead = module.globals();
    dead.retain(|&id| unseen.leads(id.into()));
    if dead.is_empty() {
        return Ok(());
    }
    dead.iter().for_each(|&id| module.remove_global(id));
    // Metadata may still name them.
    let gone = Mentions::of(module, |id| module.is_removed(id));
    for node in (0..module.node_count()).map(NodeId::new) {
        let is_stale = |md: &Md| md.as_value().is_some_and(|value| gone.leads(value));
        if module.node(node).operands.iter().any(is_stale) {
            let mut edited = module.node(node).clone();
            edited.operands.iter_mut().filter(|md| is_stale(md)).for_each(|md| *md = Md::Null);
            module.replace_node(node, edited);
        }
    }
    Ok(())
}
