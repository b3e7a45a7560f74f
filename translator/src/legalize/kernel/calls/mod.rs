//! Leaves only the calls that a device can make.

mod allocas;
pub mod exceptions;
mod indirect;
mod private_state;
mod signatures;
mod thunks;
mod traps;

pub use thunks::add_lifted_thunks;

use spv_ir::{Module, Result};

use super::entry_points;
use crate::Target;
use crate::legalize::common::call_graph::CallGraph;

/// Leaves only direct calls that return, with the callee's own types, and none of a kernel.
pub fn legalize_calls(module: &mut Module, target: &Target) -> Result<()> {
    type Step = fn(&mut Module, &Target, &CallGraph) -> Result<bool>;
    const STEPS: [Step; 8] = [
        signatures::bridge,
        allocas::hoist,
        indirect::dispatch,
        thunks::stand_in,
        entry_points::wrap_called,
        traps::end_work_items,
        traps::return_from_unreachable,
        private_state::lower_thread_locals,
    ];
    exceptions::remove(module)?;
    // The steps share one walk over the code, which is repeated only after one that had work.
    let mut graph = CallGraph::of(module)?;
    for step in STEPS {
        if step(module, target, &graph)? {
            graph = CallGraph::of(module)?;
        }
    }
    Ok(())
}
