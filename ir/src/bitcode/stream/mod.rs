//! The bitstream container: nested blocks of records, each a code and a list of numbers.

mod fields;
mod reader;
mod writer;

pub use fields::*;
pub use reader::*;
pub use writer::*;

const END_BLOCK: u64 = 0;
const ENTER_BLOCK: u64 = 1;
const DEFINE_ABBREVIATION: u64 = 2;
const UNABBREVIATED: u64 = 3;
const FIRST_ABBREVIATION: u64 = 4;

/// How an abbreviation names the encoding of an operand.
mod encoding {
    pub const FIXED: u64 = 1;
    pub const VBR: u64 = 2;
    pub const ARRAY: u64 = 3;
    pub const CHAR6: u64 = 4;
    pub const BLOB: u64 = 5;
}

const TOP_LEVEL_WIDTH: u32 = 2;
const SET_BLOCK_ID: u32 = 1;
