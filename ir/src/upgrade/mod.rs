//! Turns old intrinsics and forms into today's.

pub(crate) mod handles;

pub use handles::opaque_handle_type;
