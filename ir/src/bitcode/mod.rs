//! LLVM bitcode: read from LLVM 8 on, and written for a chosen [`LlvmVersion`](crate::LlvmVersion).
//!
//! `stream` is the container of blocks and records, and knows nothing of IR. `codes` and
//! `debug_layout` say what the records hold, for both directions.

mod codes;
mod debug_layout;
mod read;
mod stream;
#[cfg(test)]
mod tests;
mod write;

pub use read::read;
pub use write::write;

const MAGIC: &[u8] = b"BC\xc0\xde";
const WRAPPER_MAGIC: &[u8] = b"\xde\xc0\x17\x0b";

/// Whether a file starts as bitcode does, wrapped or not.
pub fn is_bitcode(bytes: &[u8]) -> bool {
    bytes.starts_with(MAGIC) || bytes.starts_with(WRAPPER_MAGIC)
}
