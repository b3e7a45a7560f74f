//! Passes over a module as a whole: its globals, its call graph and its memory.

mod aliases;
mod allocas;
mod c_library;
mod call_graph;
mod constructors;
mod evaluate;
mod exceptions;
mod functions;
mod globals;
mod indirect;
mod initializers;
mod kernels;
mod layout;
mod long_constants;
mod private_state;
mod prune;
mod references;
mod retype;
mod signatures;
mod space_flow;
mod spaces;
mod specialize;
mod thunks;
mod traps;

pub use aliases::resolve as resolve_aliases;
pub use constructors::lower_constructors;
pub use functions::{attributes_of, move_to_start, remove_unreachable_blocks};
pub use globals::prepare_globals;
pub use initializers::legalize_initializers;
pub use kernels::select_kernels;
pub use layout::keep_layout;
pub use prune::{prune_to, reached_from};
pub use spaces::infer_address_spaces;
pub use thunks::add_lifted_thunks;

use spv_ir::{Module, Result};

use self::call_graph::CallGraph;
use crate::Target;

/// Leaves only direct calls that return, with the callee's own types, and none of a kernel.
pub fn legalize_calls(module: &mut Module, target: &Target) -> Result<()> {
    type Step = fn(&mut Module, &Target, &CallGraph) -> Result<bool>;
    const STEPS: [Step; 8] = [
        signatures::bridge,
        allocas::hoist,
        indirect::dispatch,
        thunks::stand_in,
        kernels::wrap_called,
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
