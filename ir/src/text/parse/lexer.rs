//! Tokens. They are read on demand, and no list of them is ever made.
//!
//! Invariant: the lexer always stands at the start of a token, or at the end of its text.

use memchr::{memchr, memchr2, memmem};
use nom::Parser;
use nom::bytes::complete::take_while;

use crate::model::checked_name;
use crate::text::{byte_set, is_name_byte};
use crate::{Error, Location, Result};

/// Holds the strings that had escapes, so that all strings can be borrowed alike.
pub type Unescaped = boxcar::Vec<Box<[u8]>>;

/// What follows `%` or `@`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Name<'a> {
    Number(u32),
    Text(&'a [u8]),
}

impl std::hash::Hash for Name<'_> {
    #[inline]
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        match self {
            Self::Number(number) => state.write_u32(*number),
            Self::Text(text) => state.write(text),
        }
    }
}

impl<'a> Name<'a> {
    /// Empty for a number.
    pub fn text(self) -> &'a [u8] {
        match self {
            Self::Text(text) => text,
            Self::Number(_) => &[],
        }
    }
}

impl std::fmt::Display for Name<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Number(number) => number.fmt(f),
            Self::Text(text) => String::from_utf8_lossy(text).fmt(f),
        }
    }
}

#[cold]
pub fn error_at(byte: u32, message: impl Into<String>) -> Error {
    Error::malformed(message).at(Location::Text { byte })
}

#[derive(Clone, Copy)]
pub struct Lexer<'a> {
    pub rest: &'a [u8],
    /// The offset in the file at which `rest` ends.
    end: u32,
    unescaped: &'a Unescaped,
}

#[inline]
fn run_of(text: &[u8], wanted: impl Fn(u8) -> bool) -> &[u8] {
    take_while::<_, _, ()>(wanted).parse(text).map_or(&[], |(_, run)| run)
}

/// Whether a byte may start white space or a comment.
static STARTS_SPACE: [bool; 256] = byte_set!(0..=b' ' | b';' | b'/');

/// Whether a byte starts a token that cannot go on with a type, as `addrspace` would.
static STARTS_VALUE: [bool; 256] = byte_set!(b'%' | b'@' | b'<' | b'-' | b'0'..=b'9' | b'b'..=b'z');

/// The length of the comment that `text` starts with.
pub fn comment_len(text: &[u8]) -> Option<usize> {
    match text {
        [b';', ..] => Some(memchr2(b'\n', b'\r', text).unwrap_or(text.len())),
        [b'/', b'*', inside @ ..] => memmem::find(inside, b"*/").map(|len| len + 4),
        _ => None,
    }
}

impl<'a> Lexer<'a> {
    pub fn new(source: &'a [u8], start: u32, end: u32, unescaped: &'a Unescaped) -> Self {
        let mut lexer = Self { rest: &source[start as usize..end as usize], end, unescaped };
        lexer.advance(0);
        lexer
    }

    #[inline]
    pub fn offset(&self) -> u32 {
        self.end - self.rest.len() as u32
    }

    /// The text from where `earlier` stood up to here.
    #[inline]
    pub fn since(&self, earlier: &'a [u8]) -> &'a [u8] {
        &earlier[..earlier.len() - self.rest.len()]
    }

    /// The next byte, or zero at the end.
    #[inline]
    pub fn peek(&self) -> u8 {
        self.rest.first().copied().unwrap_or(0)
    }

    #[inline]
    pub fn peek_second(&self) -> u8 {
        self.rest.get(1).copied().unwrap_or(0)
    }

    /// Passes a token of this length, and any space after it.
    #[inline(always)]
    pub fn advance(&mut self, len: usize) {
        let mut rest = &self.rest[len..];
        if let [b' ', after @ ..] = rest {
            rest = after;
        }
        self.rest = rest;
        if rest.first().is_some_and(|&byte| STARTS_SPACE[usize::from(byte)]) {
            self.skip_space();
        }
    }

    /// As [`Lexer::advance`], but only in the usual cases, and never before a suffix of a type.
    #[inline(always)]
    pub fn pass_plainly(&mut self, len: usize) -> bool {
        self.rest = match &self.rest[len..] {
            rest @ [b',' | b')', ..] => rest,
            [b' ', rest @ ..] | [b'\n', b' ', b' ', rest @ ..]
                if rest.first().is_some_and(|&byte| STARTS_VALUE[usize::from(byte)]) =>
            {
                rest
            }
            _ => return false,
        };
        true
    }

    #[inline(never)]
    fn skip_space(&mut self) {
        match self.rest {
            [b'\n', b' ', b' ', next @ ..] if matches!(next, [b'%' | b'a'..=b'z', ..]) => {
                self.rest = next
            }
            _ => self.skip_any_space(),
        }
    }

    #[inline(never)]
    fn skip_any_space(&mut self) {
        let mut rest = self.rest;
        loop {
            rest = match rest {
                _ if let Some(after) = rest.strip_prefix(&[b' '; 8]) => after,
                [b' ' | b'\n' | b'\r' | b'\t' | 0, after @ ..] => after,
                _ => match comment_len(rest) {
                    Some(len) => &rest[len..],
                    None => break,
                },
            };
        }
        self.rest = rest;
    }

    #[inline(always)]
    pub fn eat(&mut self, byte: u8) -> bool {
        let found = self.peek() == byte;
        if found {
            self.advance(1);
        }
        found
    }

    #[inline(always)]
    pub fn expect(&mut self, byte: u8) -> Result<()> {
        self.eat(byte).ok_or_else(|| self.expected_token(&[byte]))
    }

    /// The keyword here, or nothing.
    #[inline]
    pub fn peek_word(&self) -> &'a [u8] {
        run_of(self.rest, is_name_byte)
    }

    #[inline(always)]
    pub fn at_word(&self, word: &str) -> bool {
        let after = self.rest.strip_prefix(word.as_bytes());
        after.is_some_and(|after| !after.first().is_some_and(|&byte| is_name_byte(byte)))
    }

    #[inline(always)]
    pub fn eat_word(&mut self, word: &str) -> bool {
        let found = self.at_word(word);
        if found {
            self.advance(word.len());
        }
        found
    }

    #[inline(always)]
    pub fn expect_word(&mut self, word: &str) -> Result<()> {
        self.eat_word(word).ok_or_else(|| self.expected_token(word.as_bytes()))
    }

    /// Takes the keyword here if `lookup` knows it.
    #[inline]
    pub fn eat_known<T>(&mut self, lookup: impl FnOnce(&[u8]) -> Option<T>) -> Option<T> {
        let word = self.peek_word();
        let known = lookup(word)?;
        self.advance(word.len());
        Some(known)
    }

    #[inline]
    pub fn known<T>(&mut self, what: &str, lookup: impl FnOnce(&[u8]) -> Option<T>) -> Result<T> {
        self.eat_known(lookup).ok_or_else(|| self.expected(what))
    }

    /// The number that starts `skip` bytes on, with the length up to its end.
    #[inline(always)]
    pub fn peek_digits(&self, skip: usize) -> Option<(u64, usize)> {
        match self.peek_few_digits(skip) {
            Some((number, len)) => Some((number.into(), len)),
            None => self.peek_many_digits(skip),
        }
    }

    /// Up to seven digits at once: a loop's end would be mispredicted for most numbers.
    #[inline(always)]
    pub fn peek_few_digits(&self, skip: usize) -> Option<(u32, usize)> {
        const ONES: u64 = u64::MAX / 0xff;
        let values = u64::from_le_bytes(*self.rest.get(skip..)?.first_chunk()?) ^ (ONES * 0x30);
        let others = (values.wrapping_add(ONES * 0x76) | values) & (ONES * 0x80);
        if others == 0 || others & 0x80 != 0 {
            return None;
        }
        let len = others.trailing_zeros() / 8;
        let digits = values << (64 - 8 * len);
        let pairs = (digits.wrapping_mul(10 << 8 | 1) >> 8) & 0x00ff_00ff_00ff_00ff;
        let fours = (pairs.wrapping_mul(100 << 16 | 1) >> 16) & 0x0000_ffff_0000_ffff;
        Some(((fours.wrapping_mul(10_000 << 32 | 1) >> 32) as u32, skip + len as usize))
    }

    #[inline(never)]
    fn peek_many_digits(&self, skip: usize) -> Option<(u64, usize)> {
        let digits = run_of(self.rest.get(skip..)?, |byte| byte.is_ascii_digit());
        let (_, number) = nom::character::complete::u64::<_, ()>(digits).ok()?;
        Some((number, skip + digits.len()))
    }

    /// A number after a sigil of `skip` bytes.
    #[inline(always)]
    pub fn number_after<T: TryFrom<u64>>(&mut self, skip: usize) -> Result<T> {
        if let Some((number, len)) = self.peek_digits(skip)
            && let Ok(number) = T::try_from(number)
        {
            self.advance(len);
            return Ok(number);
        }
        Err(self.expected_number(size_of::<T>() * 8))
    }

    #[inline(always)]
    pub fn number<T: TryFrom<u64>>(&mut self) -> Result<T> {
        self.number_after(0)
    }

    /// A signed number. An unsigned one that is larger gives its bits.
    pub fn signed(&mut self) -> Result<i64> {
        let negative = self.peek() == b'-';
        let (at, size) = (self.offset(), self.number_after::<u64>(negative.into())?);
        if !negative {
            return Ok(size as i64);
        }
        0i64.checked_sub_unsigned(size).ok_or_else(|| error_at(at, "this needs more than 64 bits"))
    }

    /// `(number)`
    pub fn number_in_parens<T: TryFrom<u64>>(&mut self) -> Result<T> {
        self.expect(b'(')?;
        let number = self.number()?;
        self.expect(b')').map(|()| number)
    }

    pub fn string(&mut self) -> Result<&'a [u8]> {
        self.string_after(0)
    }

    /// A string after a sigil of `skip` bytes.
    pub fn string_after(&mut self, skip: usize) -> Result<&'a [u8]> {
        let Some([b'"', inside @ ..]) = self.rest.get(skip..) else {
            return Err(self.expected("a string"));
        };
        let len = memchr(b'"', inside).ok_or_else(|| self.error("this string has no end"))?;
        self.advance(skip + len + 2);
        Ok(self.unescape(&inside[..len]))
    }

    /// `("string")`
    pub fn string_in_parens(&mut self) -> Result<&'a [u8]> {
        self.expect(b'(')?;
        let text = self.string()?;
        self.expect(b')').map(|()| text)
    }

    fn unescape(&self, mut text: &'a [u8]) -> &'a [u8] {
        if memchr2(b'\\', b'\r', text).is_none() {
            return text;
        }
        let mut plain = Vec::with_capacity(text.len());
        let hex = |digit: &u8| char::from(*digit).to_digit(16);
        while let Some(&first) = text.first() {
            let (byte, len) = match text {
                [b'\\', b'\\', ..] => (b'\\', 2),
                [b'\r', b'\n', ..] => (b'\n', 2),
                [b'\\', high, low, ..] => {
                    hex(high).zip(hex(low)).map_or((first, 1), |(h, l)| ((h * 16 + l) as u8, 3))
                }
                _ => (first, 1),
            };
            plain.push(byte);
            text = &text[len..];
        }
        &self.unescaped[self.unescaped.push(plain.into())]
    }

    /// A name, with the sigil that the lexer stands at.
    #[inline(always)]
    pub fn name(&mut self) -> Result<Name<'a>> {
        if !self.peek_second().is_ascii_digit() {
            return self.text_name().map(Name::Text);
        }
        let Some((number, len)) = self.peek_few_digits(1) else {
            return self.long_number().map(Name::Number);
        };
        self.advance(len);
        Ok(Name::Number(number))
    }

    #[cold]
    fn long_number(&mut self) -> Result<u32> {
        self.number_after(1)
    }

    /// A name that is no number, with the sigil that the lexer stands at.
    pub fn text_name(&mut self) -> Result<&'a [u8]> {
        let name = run_of(self.rest.get(1..).unwrap_or_default(), is_name_byte);
        if !name.is_empty() {
            self.advance(1 + name.len());
            return Ok(name);
        }
        if self.peek_second() == b'"' { self.quoted_name(1) } else { Err(self.expected("a name")) }
    }

    pub fn quoted_name(&mut self, sigils: usize) -> Result<&'a [u8]> {
        let byte = self.offset();
        checked_name(self.string_after(sigils)?).map_err(|it| it.at(Location::Text { byte }))
    }

    #[inline]
    pub fn name_with(&mut self, sigil: u8, what: &str) -> Result<Name<'a>> {
        if self.peek() == sigil { self.name() } else { Err(self.expected(what)) }
    }

    /// `!name`, in which escapes need no quotes.
    pub fn metadata_name(&mut self) -> Result<&'a [u8]> {
        let after = self.rest.strip_prefix(b"!").unwrap_or_default();
        let plain = run_of(after, is_name_byte);
        let has_escapes = after.get(plain.len()) == Some(&b'\\');
        let name = if has_escapes {
            run_of(after, |byte| is_name_byte(byte) || byte == b'\\')
        } else {
            plain
        };
        if name.first().is_none_or(u8::is_ascii_digit) {
            return Err(self.expected("a metadata name, such as `!dbg`"));
        }
        self.advance(1 + name.len());
        Ok(if has_escapes { self.unescape(name) } else { name })
    }

    /// Whether a list that ends with `close` has another member; `first` starts out true.
    #[inline(always)]
    pub fn list_goes_on(&mut self, first: &mut bool, close: u8) -> Result<bool> {
        if self.eat(close) {
            return Ok(false);
        }
        if std::mem::take(first) || self.eat(b',') {
            return Ok(true);
        }
        Err(self.expected(&format!("`,` or `{}`", char::from(close))))
    }

    #[cold]
    pub fn error(&self, message: impl Into<String>) -> Error {
        error_at(self.offset(), message)
    }

    #[cold]
    fn expected_token(&self, token: &[u8]) -> Error {
        self.expected(&format!("`{}`", token.escape_ascii()))
    }

    #[cold]
    fn expected_number(&self, bits: usize) -> Error {
        self.expected(&format!("a number of at most {bits} bits"))
    }

    #[cold]
    pub fn expected(&self, what: &str) -> Error {
        let Some((first, after)) = self.rest.split_first() else {
            return self.error(format!("expected {what} before this point"));
        };
        let is_word = is_name_byte(*first) || b"%@!#".contains(first);
        let len = 1 + if is_word { run_of(after, is_name_byte).len().min(40) } else { 0 };
        let found = &self.rest[..len];
        let found = if *first == b'"' { "\"".into() } else { found.escape_ascii().to_string() };
        self.error(format!("expected {what}, found `{found}`"))
    }
}
