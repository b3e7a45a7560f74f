//! Passes on the object model. Each tells whether it changed the module, and what it kept.

mod compact_ids;
mod strip;

pub use compact_ids::compact_ids;
pub use strip::{strip_debug, strip_reflect};

use spv_ir::Result;

use super::{Analyses, Module, Outcome};

pub type Rewrite = fn(&mut Module, &mut Analyses) -> Result<Outcome>;
