//! SPIR-V by itself: the object model, its binary and text forms, and what the grammar says.
//!
//! Nothing here knows the IR. From that crate it takes only ids, errors and graph algorithms.

mod analyses;
mod annotations;
mod assemble;
mod binary;
mod disassemble;
mod dump;
mod extension_rules;
pub mod grammar;
pub(crate) mod limits;
mod module;
mod naming;
mod needs;
mod numbers;
mod operands;
pub mod passes;
mod profile;
mod specialize;
mod stable_names;
mod validate;
mod version;
mod views;

pub use analyses::*;
pub use annotations::*;
pub use assemble::*;
pub use binary::*;
pub use extension_rules::*;
pub use module::*;
pub use needs::*;
pub use operands::*;
pub use profile::*;
/// SPIR-V's enums.
pub use rspirv::spirv as spec;
pub use specialize::*;
pub use validate::Violation;
pub(crate) use validate::{has_constant_form, has_null, looks_into_functions};
pub use version::*;
pub use views::*;

/// What the name of each set starts with whose instructions can be left out.
pub(crate) const NON_SEMANTIC_SETS: &[u8] = b"NonSemantic.";
/// What such a set needs before SPIR-V 1.6.
pub(crate) const NON_SEMANTIC_EXTENSION: &str = "SPV_KHR_non_semantic_info";
