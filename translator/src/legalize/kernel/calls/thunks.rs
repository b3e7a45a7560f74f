//! Keeps `byval` and `sret` true across calls through pointers.
//!
//! Both change how an argument is passed, and SPIR-V can say them of a function but not of a call.
//!
//! Ensures: where there are such calls, no function with either has its address taken. A thunk
//! with plain parameters stands in for it, and calls it directly.

use spv_ir::entity::SideTable;
use spv_ir::{AttrListId, Error, GlobalId, Module, Result, Value};

use super::indirect::{Candidates, replace_addresses};
use crate::Target;
use crate::legalize::common::call_graph::CallGraph;
use crate::legalize::common::functions::{add_function, attributes_of};
use crate::mapping::attributes::passed_type;

fn passes_in_memory(module: &Module, list: AttrListId) -> bool {
    module.attr_list(list).params.iter().any(|&set| passed_type(module, set).is_some())
}

/// Also refuses such a call if it may reach a function that no thunk stands in for.
pub fn stand_in(module: &mut Module, _: &Target, graph: &CallGraph) -> Result<bool> {
    if !graph.any(|uses| !uses.indirect_calls.is_empty() || !uses.misfits.is_empty()) {
        return Ok(false);
    }
    let candidates = Candidates::of(module, graph);
    for &id in &graph.defined {
        let uses = graph.uses(id);
        let misfits = uses.misfits.iter().map(|&(call, _)| call);
        for call in uses.indirect_calls.iter().copied().chain(misfits) {
            if let Some(body) = module.body(id)
                && let Some(site) = body[call].op.call_site()
                && passes_in_memory(module, module.call_site(site).attributes)
                && candidates.callees(module, graph, id, call).is_none()
            {
                let error = Error::unsupported(
                    "SPIR-V cannot pass `byval` or `sret` to a function that is not known to be in the module",
                )
                .with_help("link the whole program first, or pass a plain pointer");
                return Err(module.blame_global(module.blame_inst(error, body, call), id));
            }
        }
    }
    add_thunks(module, graph)
}

/// For lifted IR, whose calls through pointers have no attributes.
pub fn add_lifted_thunks(module: &mut Module) -> Result<()> {
    add_thunks(module, &CallGraph::of(module)?).map(drop)
}

fn add_thunks(module: &mut Module, graph: &CallGraph) -> Result<bool> {
    let mut chosen = graph.address_taken.clone();
    chosen.retain(|&id| passes_in_memory(module, attributes_of(module, id)));
    if chosen.is_empty() || !graph.any(|uses| !uses.indirect_calls.is_empty()) {
        return Ok(false);
    }
    let mut thunks = SideTable::<GlobalId, Option<Value>>::new();
    for &id in &chosen {
        let name = [module.global_name(id), b".thunk"].concat();
        let thunk = add_function(module, &name, module.global(id).value_type);
        module.global_mut(thunk).address_space = module.global(id).address_space;
        module.define(thunk, |b, params| b.forward(id, params));
        thunks[id] = Some(thunk.into());
    }
    replace_addresses(module, graph, |_, value| thunks[value.as_global()?])?;
    Ok(true)
}
