//! Passes that turn any IR into IR that lowering takes, and the registry that names and orders them.

mod calls;
pub mod opencl;
pub mod pointees;
mod registry;

pub use registry::*;
