//! Translation between LLVM IR and SPIR-V.
//!
//! Imports run one way, as `docs/architecture.md` lists them.

mod auxdata;
pub mod legalize;
mod lift;
mod lower;
mod mapping;
mod options;
pub mod spirv;
mod target;
mod trace;

pub use auxdata::{read_auxdata, write_auxdata};
pub use lift::lift;
pub use lower::{Binary, lower};
pub use options::*;
pub use target::*;
pub use trace::Trace;
