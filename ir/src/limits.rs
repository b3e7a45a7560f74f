//! Bounds on input, far above what real programs need. They keep stack, time and memory in check.

/// How deep types, constants and inline metadata may nest. Code may recurse over those.
pub const NESTING: usize = 256;

/// The widest integer type that LLVM has.
pub const INTEGER_BITS: u32 = 1 << 23;

/// The size of an input in bytes. It keeps every offset in a `u32`, and every id in a `Value`.
pub const INPUT_BYTES: usize = 1 << 30;

/// The digits of one decimal number in text. Converting them takes quadratic time.
pub const LITERAL_DIGITS: usize = 20_000;

/// How many bytes of other aliases' text one type alias, such as `%a = type [2 x %b]`, may stand for.
pub const ALIAS_EXPANSION: usize = 1024;

/// The widest integer that is translated. The code for a product grows with the square of this.
pub const TRANSLATED_INTEGER_BITS: u32 = 4096;

/// The longest vector that is translated.
pub const TRANSLATED_VECTOR_LANES: u32 = 1024;

/// How many instructions a function may have once what SPIR-V lacks has been expanded in it.
pub const EXPANDED_INSTRUCTIONS: usize = 1 << 22;
