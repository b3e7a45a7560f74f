//! LLVM IR without LLVM: a model built for speed, with its readers, writers and checks.
//!
//! This crate knows nothing of SPIR-V. Every module builds on [`model`], whose items are
//! re-exported here.

pub mod analysis;
pub mod audit;
pub mod bitcode;
pub mod downgrade;
pub mod entity;
mod error;
pub mod interner;
pub mod intrinsics;
pub mod limits;
pub mod model;
pub mod parallel;
mod shelf;
pub mod stored;
mod table;
pub mod text;
pub mod upgrade;
pub mod verify;
mod version;

pub use error::{Error, ErrorKind, Location, Result};
pub use model::*;
pub use version::LlvmVersion;
