//! Passes that turn any IR into IR that lowering takes, and the registry that names and orders them.

mod calls;
mod handles;
pub mod opencl;
pub mod pointees;
mod registry;
mod show_pointees;
mod vendor;
mod whole;

pub use registry::*;
