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
//! Any thread may call these at any time: a call leaves nothing behind that another can see. Bad
//! input gives an [`Error`]. A large module is spread over the rayon pool that the call runs in.
//!
//! [`Job`] has the rest of what the command does. [`ir`] and [`spirv`] are the two models.

#![warn(missing_docs)]

mod job;
mod output;
mod reports;

pub use job::{Action, Format, Job};
pub use output::{Draft, Output};
pub use spv_ir::{self as ir, Error, ErrorKind, LlvmVersion, Location, Result};
pub use spv_translator::legalize::{PASSES, Pass};
pub use spv_translator::{
    BuiltinForm, BuiltinFormat, DebugFormat, FpContract, Options, TargetEnv, Trace, spirv,
};

/// Turns LLVM IR, as text or bitcode, into a SPIR-V binary.
///
/// An error has a kind and a place:
///
/// ```
/// use spv_translate::{ErrorKind, Options, to_spirv};
///
/// let ir = b"define void @f() {\n  jump\n}";
/// let error = to_spirv(ir, &Options::default()).unwrap_err();
/// assert_eq!(error.kind(), ErrorKind::Malformed);
/// assert_eq!(error.location().and_then(|place| place.line_and_column(ir)), Some((2, 3)));
/// ```
pub fn to_spirv(ir: &[u8], options: &Options) -> Result<Vec<u8>> {
    Job::new(options).run(&Action::ToSpirv, ir, None).map(Output::into_bytes)
}

/// As [`to_spirv`], for a module that was built in memory. It is verified first.
pub fn module_to_spirv(module: ir::Module, options: &Options) -> Result<Vec<u8>> {
    Job::new(options).lower_built(module).map(Output::into_bytes)
}

/// Turns SPIR-V, as a binary or assembly, into LLVM IR as text. A [`Job`] can write bitcode.
///
/// ```
/// use spv_translate::{Options, from_spirv};
///
/// let assembly = br#"
///     OpCapability Addresses
///     OpCapability Kernel
///     OpMemoryModel Physical64 OpenCL
///     OpEntryPoint Kernel %main "idle"
///     %void = OpTypeVoid
///     %type = OpTypeFunction %void
///     %main = OpFunction %void None %type
///     %entry = OpLabel
///     OpReturn
///     OpFunctionEnd"#;
/// let options = Options::from_ron("(llvm_version: 17)")?;
/// let ir = from_spirv(assembly, &options)?;
/// assert!(String::from_utf8_lossy(&ir).contains("define spir_kernel void @idle()"));
/// # Ok::<(), spv_translate::Error>(())
/// ```
pub fn from_spirv(spirv: &[u8], options: &Options) -> Result<Vec<u8>> {
    Job::new(options).run(&Action::FromSpirv, spirv, None).map(Output::into_bytes)
}

/// Translates IR or SPIR-V there and back, and gives both results as text that suits snapshots.
///
/// ```
/// let ir = b"target triple = \"spir64\" define spir_kernel void @idle() { ret void }";
/// let text = spv_translate::round_trip(ir, &Default::default())?;
/// assert!(text.contains("OpEntryPoint Kernel %idle") && text.contains("@idle()"));
/// # Ok::<(), spv_translate::Error>(())
/// ```
pub fn round_trip(input: &[u8], options: &Options) -> Result<String> {
    let bytes = Job::new(options).run(&Action::RoundTrip, input, None)?.into_bytes();
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}
