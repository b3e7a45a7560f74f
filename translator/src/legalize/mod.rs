//! Passes that turn any IR into IR that lowering takes, and the registry that names and orders them.
//!
//! `kernel` and `shader` hold the passes for one kind of module, and know nothing of each other.

mod atomics;
mod common;
mod debug_records;
mod edges;
mod expand;
mod flow;
mod intrinsics;
mod kernel;
pub(crate) mod pointees;
mod poison;
mod registry;
mod shader;
mod show_pointees;
mod types;
mod wide_branches;

pub(crate) use expand::members_to_expand;
pub use flow::draw;
pub(crate) use kernel::{add_lifted_thunks, opencl};
pub use registry::*;
