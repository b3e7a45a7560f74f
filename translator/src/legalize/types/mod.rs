//! Leaves only the types that core SPIR-V has, and keeps the layout of memory.
//!
//! The steps run in this order, and each may use what the later ones remove: [`regularize`]
//! rewrites the operations that no change of type would make legal, [`legalize_memory`] makes
//! every access one of a native type, [`split_vectors`] turns other vectors into their lanes, and
//! [`split_integers`] turns other integers into words.

mod flaws;
mod integers;
mod memory;
mod regularizer;
mod split;
mod storage;
mod vectors;
mod wide;

pub use integers::split_integers;
pub use memory::legalize_memory;
pub use regularizer::regularize;
pub use vectors::split_vectors;
