//! LLVM IR as text: a parser for that of any version, and a printer for a chosen one.

mod float;
mod parse;
mod print;
pub(crate) mod spelling;

pub use parse::parse;
pub use print::{attribute_text, print, stream, type_name};

/// Which bytes a keyword or a name without quotes may hold.
static NAME_BYTES: [bool; 256] = {
    let mut table = [false; 256];
    let mut byte = 0u8;
    while byte < 128 {
        table[byte as usize] =
            byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'.' | b'$' | b'-');
        byte += 1;
    }
    table
};

#[inline]
fn is_name_byte(byte: u8) -> bool {
    NAME_BYTES[usize::from(byte)]
}

/// Whether a global is `dso_local` without the text saying so.
fn implies_dso_local(global: &crate::Global) -> bool {
    global.linkage.is_local()
        || global.visibility.is_some() && global.linkage != crate::Linkage::ExternWeak
}
