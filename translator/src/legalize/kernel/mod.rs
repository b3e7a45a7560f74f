//! Turns any producer's IR into a program that OpenCL can run.

mod c_library;
mod calls;
mod entry_points;
mod globals;
mod handles;
mod memory;
pub mod opencl;
pub mod vendor;

pub use calls::{add_lifted_thunks, legalize_calls};
pub use entry_points::select_kernels;
pub use globals::{legalize_initializers, lower_constructors, prepare_globals};
pub use handles::recover_handles;
pub use memory::{infer_address_spaces, keep_layout};
