//! Bounds on input, far above what real programs need. They keep stack, time and memory in check.
//! `docs/limits.md` lists them for users.

/// How deep types, constants and inline metadata may nest. Code may recurse over those.
pub const NESTING: usize = 256;

/// How many parts a type may have once those that it shares are written out, beyond
/// [`UNFOLDING`] times what the module spells. Each level of sharing may double them.
pub const UNFOLDED_TYPE_PARTS: u64 = 1 << 18;

/// The same for a constant.
pub const UNFOLDED_CONSTANT_PARTS: u64 = 1 << 22;

pub const UNFOLDING: u64 = 16;

/// How deep the constants of SPIR-V that become instructions may nest. Each level takes much stack.
pub const LIFTED_CONSTANT_NESTING: usize = NESTING / 4;

/// How deep a shader's types and constants may nest in SPIR-V, where metadata must record them.
pub const LIFTED_SHADER_NESTING: usize = NESTING / 2;

/// Through how many types and globals the metadata that spells SPIR-V may lead.
pub const SPELLING_DEPTH: usize = 6;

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

/// How many scalars one load, store or copy may be split into.
pub const SPLIT_SCALARS: u64 = 1 << 16;

/// How deep loops may nest around a convergent call. Deeper ones would have to share a loop, which
/// changes the invocations that run the call together.
pub const CONVERGENT_LOOP_DEPTH: usize = 256;

/// The id bound of SPIR-V that is read: sixteen times what every consumer must take.
pub const ID_BOUND: u32 = 1 << 26;

/// The longest vector in SPIR-V that is read. No instruction could list more lanes.
pub const LIFTED_VECTOR_LANES: u32 = (1 << 16) - 1;

/// The parameters that may have attributes in bitcode. A list has an entry for each up to the last.
pub const ATTRIBUTED_PARAMETERS: u64 = 1 << 16;

/// The operands of one abbreviation in bitcode. A literal one costs no bits, so without a bound a
/// small file could decode to a huge one.
pub const ABBREVIATED_OPERANDS: u64 = 256;

/// How many times its own size the names in a bitcode file may take. They can share their bytes.
pub const NAME_BYTES_PER_FILE_BYTE: usize = 16;
