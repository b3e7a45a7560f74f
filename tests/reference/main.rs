//! Checks the product's output with the tools that its users will hand it to.
//!
//! Run by `tools/reference`, which installs those. A missing tool fails the test that needs it.

mod any_language;
mod callers;
#[path = "../common/mod.rs"]
mod common;
mod debug_info;
#[path = "../extensions/mod.rs"]
mod extensions;
mod golden;
mod kernels;
mod legalize;
mod lifted_shaders;
mod llvm_versions;
mod shaders;
mod tools;
