//! Passes that turn any IR into IR that lowering takes, and the registry that names and orders them.

mod atomics;
mod calls;
mod debug_records;
mod edges;
mod expand;
mod flow;
mod handles;
mod intrinsics;
pub(crate) mod opencl;
pub(crate) mod pointees;
mod poison;
mod registry;
mod shader;
mod show_pointees;
mod sites;
mod types;
mod vendor;
mod whole;
mod wide_branches;

pub use flow::draw;
pub use registry::*;
pub(crate) use whole::add_lifted_thunks;
