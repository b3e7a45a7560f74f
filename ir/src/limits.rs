//! Bounds on input, far above what real programs need. They keep stack, time and memory in check.

/// How deep types, constants and inline metadata may nest. Code may recurse over those.
pub const NESTING: usize = 256;

/// The widest integer type that LLVM has.
pub const INTEGER_BITS: u32 = 1 << 23;

/// The size of an input in bytes. It keeps every offset in a `u32`, and every id in a `Value`.
pub const INPUT_BYTES: usize = 1 << 30;
