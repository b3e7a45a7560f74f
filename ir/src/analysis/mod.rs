//! What can be learnt about a function without changing it.

mod dominators;
mod graph;
mod loops;
mod names;
pub mod recurrences;

pub use dominators::Dominators;
pub use graph::{Cfg, Graph};
pub use loops::{LoopId, Loops};
pub use names::{GlobalNames, LocalNames};
