//! The analyses and edits that passes of every kind share. None of them is a pass.

pub mod aliases;
pub mod call_graph;
pub mod calls;
pub mod functions;
pub mod mentions;
pub mod prune;
pub mod references;
pub mod sites;
