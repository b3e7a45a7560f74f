//! Translates between LLVM IR of any version and SPIR-V, without linking LLVM.
//!
//! ```
//! let ir = br#"
//!     target triple = "spir64"
//!     define spir_kernel void @clear(ptr addrspace(1) %out) {
//!       store i32 0, ptr addrspace(1) %out
//!       ret void
//!     }"#;
//! let options = spv_translate::Options::default();
//! let spirv = spv_translate::to_spirv(ir, &options)?;
//! let lifted = spv_translate::from_spirv(&spirv, &options)?;
//! assert!(String::from_utf8_lossy(&lifted).contains("define spir_kernel void @clear"));
//! # Ok::<(), spv_translate::Error>(())
//! ```
//!
//! [`Job`] has the rest of what the command does. [`ir`] and [`spirv`] are the two models.

#![warn(missing_docs)]

mod job;
mod reports;

pub use job::{Action, Format, Job, Output};
pub use spv_ir::{self as ir, Error, ErrorKind, LlvmVersion, Location, Result};
pub use spv_translator::legalize::{PASSES, Pass};
pub use spv_translator::{
    BuiltinForm, BuiltinFormat, DebugFormat, FpContract, Options, TargetEnv, Trace, spirv,
};

/// Turns LLVM IR, as text or bitcode, into a SPIR-V binary.
pub fn to_spirv(ir: &[u8], options: &Options) -> Result<Vec<u8>> {
    Job::new(options).run(&Action::ToSpirv, ir, None).map(Output::into_bytes)
}

/// Turns a SPIR-V binary into LLVM IR, as text.
pub fn from_spirv(spirv: &[u8], options: &Options) -> Result<Vec<u8>> {
    Job::new(options).run(&Action::FromSpirv, spirv, None).map(Output::into_bytes)
}

/// Translates IR or SPIR-V there and back, and gives both results as text that suits snapshots.
pub fn round_trip(input: &[u8], options: &Options) -> Result<String> {
    let bytes = Job::new(options).run(&Action::RoundTrip, input, None)?.into_bytes();
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}
