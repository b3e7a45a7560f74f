//! LLVM IR as text: a parser for that of any version, and a printer for a chosen one.

mod float;
mod parse;
mod print;
pub(crate) mod spelling;

pub use parse::parse;
pub use print::{attribute_text, print, stream, type_name};

/// A table that says of each byte whether it fits a pattern. Asking it takes no branch.
macro_rules! byte_set {
    ($pattern:pat) => {{
        let (mut table, mut byte) = ([false; 256], 0);
        while byte < table.len() {
            table[byte] = matches!(byte as u8, $pattern);
            byte += 1;
        }
        table
    }};
}
use byte_set;

/// Which bytes a keyword or a name without quotes may hold.
static NAME_BYTES: [bool; 256] =
    byte_set!(b'0'..=b'9' | b'A'..=b'Z' | b'a'..=b'z' | b'_' | b'.' | b'$' | b'-');

#[inline]
fn is_name_byte(byte: u8) -> bool {
    NAME_BYTES[usize::from(byte)]
}

/// Whether a global is `dso_local` without the text saying so.
fn implies_dso_local(global: &crate::Global) -> bool {
    global.linkage.is_local()
        || global.visibility.is_some() && global.linkage != crate::Linkage::ExternWeak
}
