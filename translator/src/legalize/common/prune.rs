//! Removes the globals that neither a kernel nor an export leads to.

use spv_ir::{GlobalId, Linkage, Md, Module, NodeId};

use super::functions::is_kernel;
use super::mentions::Mentions;
use super::references::References;

pub fn prune(module: &mut Module) {
    let is_root = |&id: &GlobalId| {
        use Linkage::{AvailableExternally, Internal, LinkOnce, LinkOnceOdr, Private};
        let linkage = module.global(id).linkage;
        let may_go =
            matches!(linkage, Internal | Private | LinkOnce | LinkOnceOdr | AvailableExternally);
        !module.is_declaration(id) && (!may_go || is_kernel(module, id))
    };
    let roots: Vec<GlobalId> = module.globals().into_iter().filter(is_root).collect();
    prune_to(module, &roots);
}

pub fn reached_from(module: &Module, roots: &[GlobalId]) -> Vec<GlobalId> {
    References::of(module, &module.globals(), roots).users_last().collect()
}

/// Removes the globals that none of these leads to.
pub fn prune_to(module: &mut Module, roots: &[GlobalId]) {
    let mut dead = module.globals();
    let references = References::of(module, &dead, roots);
    dead.retain(|&id| !references.is_reached(id));
    if !dead.is_empty() {
        dead.into_iter().for_each(|id| module.remove_global(id));
        forget_in_metadata(module);
    }
}

fn forget_in_metadata(module: &mut Module) {
    let gone = Mentions::of(module, |id| module.is_removed(id));
    let is_stale = |md: &Md| md.as_value().is_some_and(|value| gone.leads(value));
    for node in (0..module.node_count()).map(NodeId::new) {
        if module.node(node).operands.iter().any(is_stale) {
            let mut edited = module.node(node).clone();
            edited.operands.iter_mut().filter(|md| is_stale(md)).for_each(|md| *md = Md::Null);
            module.replace_node(node, edited);
        }
    }
}
