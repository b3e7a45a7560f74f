//! The in-memory form of LLVM IR.
//!
//! A [`Module`] interns types, constants, strings, attributes and metadata through `&self`, so
//! threads share it while each edits one function's [`Body`]. There are no use-lists: a pass
//! gathers [`Replacements`] and applies them in one sweep.

mod attributes;
mod body;
mod builder;
mod constants;
mod data_layout;
mod debug_calls;
mod debug_schema;
mod edit;
mod globals;
mod handles;
mod instruction;
mod metadata;
mod module;
mod types;
mod value;
mod wrappers;

pub use attributes::*;
pub use body::*;
pub use builder::*;
pub use constants::*;
pub use data_layout::*;
pub use debug_calls::*;
pub use debug_schema::*;
pub use edit::*;
pub use globals::*;
pub use handles::*;
pub use instruction::*;
pub use metadata::*;
pub use module::*;
pub use types::*;
pub use value::*;
