//! What lowering does differently for Vulkan shaders.
//!
//! IR's types have no signedness, layout or matrices, so each has one plain SPIR-V type, which
//! arithmetic, phis and calls use. Memory keeps the types that `!spirv.Type` gives it. A value
//! stays as it was loaded until a use needs another type, and is converted then.
//!
//! Requires: each pointer is a variable, a parameter or a GEP that starts with a zero index and
//! follows its base's type; each access has the type that its pointer points to; and control flow
//! is structured, with its merges marked by `__spirv_LoopMerge` and `__spirv_SelectionMerge`.

mod builtins;
mod conversions;
mod features;
mod interface;
mod memory;
mod structure;

pub use features::storage_class;
pub use interface::by_spec_id;
pub use structure::Structure;
