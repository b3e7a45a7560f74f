//! Splits assembly into tokens, and groups those into instructions.

use spv_ir::{Error, Location, Result};

pub const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

#[derive(Clone, Copy)]
pub struct Token<'a> {
    pub text: &'a [u8],
    pub byte: u32,
}

impl<'a> Token<'a> {
    #[cold]
    pub fn error(self, expected: &str) -> Error {
        let found = String::from_utf8_lossy(&self.text[..self.text.len().min(60)]);
        Error::malformed(format!("expected {expected}, found `{found}`"))
            .at(Location::Text { byte: self.byte })
    }

    pub fn as_str(self) -> &'a str {
        str::from_utf8(self.text).unwrap_or_default()
    }

    pub fn is_opcode(self) -> bool {
        matches!(self.text, [b'O', b'p', b'A'..=b'Z', ..])
    }

    pub fn is_equals(self) -> bool {
        matches!(self.text, [b'='])
    }

    pub fn is_raw(self) -> bool {
        matches!(self.text, [b'!', ..])
    }

    fn starts_line(self, source: &[u8]) -> bool {
        let before = source[..self.byte as usize].iter().rfind(|byte| !b" \t".contains(byte));
        before.is_some_and(|&byte| ends_line(byte))
    }
}

fn ends_line(byte: u8) -> bool {
    matches!(byte, b'\n' | b'\r')
}

fn len_until(text: &[u8], is_end: impl Fn(u8) -> bool) -> usize {
    text.iter().position(|&byte| is_end(byte)).unwrap_or(text.len())
}

/// With both its quotes; `None` if it has no end.
fn string_len(text: &[u8]) -> Option<usize> {
    let mut len = 1;
    loop {
        match text.get(len)? {
            b'"' => return Some(len + 1),
            b'\\' => len += 2,
            _ => len += 1,
        }
    }
}

/// Times a byte, this is that byte eight times.
const EACH_BYTE: u64 = u64::MAX / 0xff;

/// How many bytes come before the first in which `marks` sets a bit, or before the last seven.
/// Looking at eight at a time spares most tokens a mispredicted branch.
#[inline]
fn unmarked_len(text: &[u8], marks: impl Fn(u64) -> u64) -> usize {
    let mut len = 0;
    for &bytes in text.as_chunks().0 {
        let marks = marks(u64::from_le_bytes(bytes));
        len += marks.trailing_zeros() as usize / 8;
        if marks != 0 {
            break;
        }
    }
    len
}

#[inline]
fn word_len(text: &[u8]) -> usize {
    // The lowest bit that this sets is in the first byte that is less than `limit`.
    let below = |bytes: u64, limit: u8| {
        bytes.wrapping_sub(EACH_BYTE * u64::from(limit)) & !bytes & (EACH_BYTE << 7)
    };
    let semicolons = EACH_BYTE * u64::from(b';');
    let len = unmarked_len(text, |bytes| below(bytes, b'!') | below(bytes ^ semicolons, 1));
    len + len_until(&text[len..], |byte| byte.is_ascii_whitespace() || byte == b';')
}

/// A number of up to nine digits. None has a leading zero, so no two texts give the same.
#[inline]
pub fn small_decimal(text: &[u8]) -> Option<u32> {
    if !matches!(text, [b'1'..=b'9', rest @ ..] if rest.len() < 9) {
        return None;
    }
    text.iter().try_fold(0, |number, &digit| {
        digit.is_ascii_digit().then(|| number * 10 + u32::from(digit - b'0'))
    })
}

pub fn tokens(source: &[u8]) -> impl Iterator<Item = Token<'_>> {
    let mut rest = source.strip_prefix(BYTE_ORDER_MARK).unwrap_or(source);
    std::iter::from_fn(move || {
        let len = loop {
            rest = &rest[unmarked_len(rest, |bytes| bytes ^ (EACH_BYTE * u64::from(b' ')))..];
            match rest.first()? {
                byte if byte.is_ascii_whitespace() => rest = &rest[1..],
                b';' => rest = &rest[len_until(rest, ends_line)..],
                b'"' if let Some(len) = string_len(rest) => break len,
                _ => break word_len(rest),
            }
        };
        let (byte, text) = ((source.len() - rest.len()) as u32, &rest[..len]);
        rest = &rest[len..];
        Some(Token { text, byte })
    })
}

/// Gives `take` the tokens of each instruction, of which there is at least one.
pub fn for_each_instruction<'a>(
    source: &'a [u8],
    mut take: impl FnMut(&[Token<'a>]) -> Result<()>,
) -> Result<()> {
    let mut pending: Vec<Token> = Vec::new();
    for token in tokens(source) {
        // A raw word at the start of a line starts an instruction that the grammar does not have.
        let is_name = token.is_opcode() || token.is_raw() && token.starts_line(source);
        if is_name || token.is_equals() {
            let head_len = if pending.get(1).is_some_and(|it| it.is_equals()) { 3 } else { 1 };
            let end = pending.len().saturating_sub(usize::from(!is_name));
            if end >= head_len {
                take(&pending[..end])?;
                let result = pending.get(end).copied();
                pending.clear();
                pending.extend(result);
            }
        }
        pending.push(token);
    }
    if pending.is_empty() { Ok(()) } else { take(&pending) }
}

#[cfg(test)]
mod tests {
    #[test]
    fn instructions_need_not_keep_to_lines() {
        let source = "%long_name\u{1}é=x =\nOpA \"a\\\" ;b\"!1;OpNo\r !2 %b = OpB OpC \"open end";
        let mut found = Vec::new();
        super::for_each_instruction(source.as_bytes(), |tokens| {
            found.push(tokens.iter().map(|it| it.as_str()).collect::<Vec<_>>().join("|"));
            Ok(())
        })
        .unwrap();
        let first = "%long_name\u{1}é=x|=|OpA|\"a\\\" ;b\"|!1";
        assert_eq!(found, [first, "!2", "%b|=|OpB", "OpC|\"open|end"]);
    }
}
