//! Rewrites a module into what a chosen LLVM can read, where that takes more than spelling.
//!
//! Requires: the module is verified.
//! Ensures: hints that the version lacks are gone; anything else that it lacks is an error. The
//! result is fit only for a writer, as it may hold forms that `upgrade` would change again.

mod attributes;
mod blocks;
mod constants;
mod instructions;
mod intrinsics;
mod kernels;
mod metadata;
mod types;

use crate::{Error, GlobalId, GlobalKind, LlvmVersion, Module, Result};

pub fn downgrade(module: &mut Module, version: LlvmVersion) -> Result<()> {
    constants::downgrade(module, version)?;
    blocks::name_addressed(module)?;
    types::downgrade(module, version)?;
    let called_kernels = instructions::downgrade(module, version)?;
    kernels::split(module, &called_kernels, version)?;
    intrinsics::downgrade(module, version)?;
    // This goes last, as the steps above add declarations.
    attributes::downgrade(module, version)?;
    metadata::downgrade(module, version.major());
    drop_hints_of_globals(module, version.major());
    Ok(())
}

fn drop_hints_of_globals(module: &mut Module, major: u32) {
    for id in (0..module.global_count()).map(GlobalId::new) {
        match &mut module.global_mut(id).kind {
            GlobalKind::Function(function) if major < 23 => function.preferred_align = None,
            GlobalKind::Variable(variable) if major < 18 => variable.code_model = None,
            _ => {}
        }
    }
}

/// The error for something that first came in LLVM `since`.
#[cold]
fn too_new(what: impl std::fmt::Display, since: u32, version: LlvmVersion) -> Error {
    Error::unsupported(format!("{what} cannot be written for {version}"))
        .with_help(format!("use --llvm-version={since} or later"))
}
