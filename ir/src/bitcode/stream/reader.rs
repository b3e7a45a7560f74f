//! Decodes blocks and records.
//!
//! Bits past the end read as zero, and each record is checked against its block's end only once
//! it is whole, so the loops over operands have no way to fail.

use super::{
    DEFINE_ABBREVIATION, END_BLOCK, ENTER_BLOCK, FIRST_ABBREVIATION, Fields, SET_BLOCK_ID,
    TOP_LEVEL_WIDTH, UNABBREVIATED, encoding, undefined, unknown,
};
use crate::limits::ABBREVIATED_OPERANDS;
use crate::{Error, Location, Result};

const CHAR6: &[u8; 64] = b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._";

const VBR6_MORE: u64 = 1 << 5;

/// A place from which every check against a block's end fails.
const BROKEN: u64 = 1 << 62;

#[derive(Clone, Copy)]
pub struct Cursor<'a> {
    bytes: &'a [u8],
    bit: u64,
}

#[cold]
fn padded_word(bytes: &[u8], at: usize) -> u64 {
    let tail = bytes.get(at..).unwrap_or_default();
    tail.iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte))
}

/// A number of several chunks, and the place after it.
#[inline(never)]
fn long_vbr(mut cursor: Cursor<'_>, width: u32) -> (u64, u64) {
    let more = 1 << (width - 1);
    let (mut number, mut shift) = (0, 0);
    while shift < 64 {
        let chunk = cursor.fixed(width);
        number |= (chunk & (more - 1)) << shift;
        if chunk & more == 0 {
            return (number, cursor.bit);
        }
        shift += width - 1;
    }
    (0, BROKEN)
}

/// The number that up to four chunks make. Their count is hard to predict, so nothing branches.
#[inline(always)]
fn join_chunks(chunks: u64, width: u32) -> u64 {
    let payload = (1 << (width - 1)) - 1;
    (0..4).fold(0, |number, chunk| number | chunks >> chunk & payload << (chunk * (width - 1)))
}

impl<'a> Cursor<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Self { bytes, bit: 0 }
    }

    /// At least the next 57 bits.
    #[inline(always)]
    fn peek(&self) -> u64 {
        let at = (self.bit / 8) as usize;
        let word = match self.bytes.get(at..at.wrapping_add(8)).and_then(<[u8]>::first_chunk) {
            Some(word) => u64::from_le_bytes(*word),
            None => padded_word(self.bytes, at),
        };
        word >> (self.bit % 8)
    }

    #[inline(always)]
    fn fixed(&mut self, width: u32) -> u64 {
        let number = self.peek() & ((1 << width) - 1);
        self.bit += u64::from(width);
        number
    }

    /// A number in chunks of `width` bits, the top bit of each saying that another follows.
    #[inline(always)]
    pub fn vbr(&mut self, width: u32) -> u64 {
        let more = 1u64 << (width - 1);
        if width <= 14 {
            let word = self.peek();
            let ends = !word & (0..4).fold(0, |all, chunk| all | more << (chunk * width));
            if ends != 0 {
                self.bit += u64::from(ends.trailing_zeros() + 1);
                return join_chunks(word & (ends ^ (ends - 1)), width);
            }
        }
        let number;
        (number, self.bit) = long_vbr(*self, width);
        number
    }

    /// Fills `numbers` from chunks of six bits, the commonest kind, taking many from each word.
    #[inline(always)]
    fn vbr6_run(&mut self, numbers: &mut [u64]) {
        const MORE: u64 = 0o40_40_40_40_40_40_40_40_40;
        let (mut word, mut ends, mut used) = (0, 0u64, 0u32);
        for number in numbers {
            if ends == 0 {
                self.bit += u64::from(used);
                (word, used) = (self.peek(), 0);
                ends = !word & MORE;
            }
            let end = ends.trailing_zeros() + 1;
            if end - used > 24 {
                self.bit += u64::from(used);
                (*number, self.bit) = long_vbr(*self, 6);
                (ends, used) = (0, 0);
                continue;
            }
            *number = join_chunks((word & (ends ^ (ends - 1))) >> used, 6);
            (ends, used) = (ends & (ends - 1), end);
        }
        self.bit += u64::from(used);
    }

    #[inline(always)]
    fn scalar(&mut self, scalar: &Scalar) -> u64 {
        let chunk = self.peek() & scalar.mask;
        if chunk & scalar.more != 0 {
            return if scalar.more == VBR6_MORE { self.vbr(6) } else { self.vbr(scalar.width) };
        }
        self.bit += u64::from(scalar.width);
        if scalar.char6 { CHAR6[chunk as usize % 64].into() } else { chunk | scalar.literal }
    }

    fn align(&mut self) {
        self.bit = self.bit.next_multiple_of(32);
    }
}

/// Literal, fixed and variable operands in one shape, so that reading one needs no dispatch.
#[derive(Clone, Copy, Default)]
struct Scalar {
    literal: u64,
    mask: u64,
    /// The bit that says another chunk follows, if there can be one.
    more: u64,
    width: u32,
    char6: bool,
}

impl Scalar {
    const VBR6: Self = Self { literal: 0, mask: 63, more: VBR6_MORE, width: 6, char6: false };

    fn fixed(width: u32) -> Self {
        Self { mask: (1 << width) - 1, width, ..Self::default() }
    }
}

enum Tail {
    None,
    Array(Scalar),
    Blob,
    /// Zig defines abbreviations that no record can have, which is a fault only if one does.
    Unusable,
}

struct Abbreviation {
    code: Scalar,
    scalars: Vec<Scalar>,
    tail: Tail,
}

impl Abbreviation {
    fn read(cursor: &mut Cursor<'_>) -> Result<Self> {
        let bad = ill_formed_abbreviation;
        let count = cursor.vbr(5);
        if count > ABBREVIATED_OPERANDS {
            return Err(Error::limit(format!(
                "an abbreviation has more than {ABBREVIATED_OPERANDS} operands"
            )));
        }
        let (mut scalars, mut tail) = (Vec::with_capacity(count as usize), Tail::None);
        let (mut is_array, mut is_usable) = (false, true);
        for left in (0..count).rev() {
            if cursor.fixed(1) == 1 {
                scalars.push(Scalar { literal: cursor.vbr(8), ..Scalar::default() });
                continue;
            }
            match cursor.fixed(3) {
                kind @ (encoding::FIXED | encoding::VBR) => {
                    let width @ 0..=32 = cursor.vbr(5) else { return Err(bad()) };
                    let more = if kind == encoding::VBR { (1 << width) >> 1 } else { 0 };
                    if more == 1 {
                        return Err(bad());
                    }
                    scalars.push(Scalar { more, ..Scalar::fixed(width as u32) });
                }
                encoding::CHAR6 => scalars.push(Scalar { char6: true, ..Scalar::fixed(6) }),
                encoding::ARRAY if left == 1 => is_array = true,
                encoding::BLOB if left == 0 && !is_array => tail = Tail::Blob,
                encoding::ARRAY | encoding::BLOB => is_usable = false,
                _ => return Err(bad()),
            }
        }
        if is_array {
            tail = scalars
                .pop()
                .filter(|element| element.width > 0)
                .map_or(Tail::Unusable, Tail::Array);
        }
        if scalars.is_empty() || !is_usable {
            (scalars, tail) = (vec![Scalar::default()], Tail::Unusable);
        }
        Ok(Self { code: scalars.remove(0), scalars, tail })
    }
}

/// Where a block lies. It can be entered later, and on any thread.
#[derive(Clone, Copy)]
pub struct BlockSpan {
    pub id: u32,
    width: u32,
    pub start: u64,
    end: u64,
}

impl BlockSpan {
    pub fn byte_len(&self) -> usize {
        ((self.end - self.start) / 8) as usize
    }

    pub fn location(&self) -> Location {
        Location::Bitcode { bit: self.start }
    }
}

pub struct Record<'a> {
    pub code: u32,
    pub bit: u64,
    pub fields: Fields<'a>,
    pub blob: &'a [u8],
}

impl Record<'_> {
    #[inline]
    pub fn location(&self) -> Location {
        Location::Bitcode { bit: self.bit }
    }

    #[cold]
    pub fn unknown(&self, kind: &str) -> Error {
        unknown(&format!("{kind} record"), self.code.into())
    }
}

pub enum Entry<'a> {
    Record(Record<'a>),
    Block(BlockSpan),
}

/// A file, and the abbreviations that it gives to all blocks of a kind.
pub struct Stream<'a> {
    bytes: &'a [u8],
    /// By block id.
    shared: [Vec<Abbreviation>; 32],
}

impl<'a> Stream<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Self { bytes, shared: Default::default() }
    }

    /// The outermost block that starts at this byte, if one does, and the byte after it.
    pub fn top_level_block(&self, byte: usize) -> Result<Option<(BlockSpan, usize)>> {
        let (bit, end) = (byte as u64 * 8, self.bytes.len() as u64 * 8);
        let mut cursor = Cursor { bytes: self.bytes, bit };
        if cursor.fixed(TOP_LEVEL_WIDTH) != ENTER_BLOCK {
            return Ok(None);
        }
        let span = skip_block(&mut cursor, end).map_err(|_| {
            Error::malformed("the file ends inside a block").at(Location::Bitcode { bit })
        })?;
        Ok(Some((span, (span.end / 8) as usize)))
    }

    pub fn bytes(&self) -> &'a [u8] {
        self.bytes
    }

    #[inline]
    pub fn enter(&self, span: BlockSpan) -> Block<'_> {
        Block {
            cursor: Cursor { bytes: self.bytes, bit: span.start },
            span,
            shared: self.shared.get(span.id as usize).map_or(&[], Vec::as_slice),
            own: Vec::new(),
        }
    }

    /// Gives `visit` each record of a block that holds no other blocks, and places its errors.
    #[inline]
    pub fn for_each_record(
        &self,
        span: BlockSpan,
        buffer: &mut Vec<u64>,
        mut visit: impl FnMut(Record<'_>) -> Result<()>,
    ) -> Result<()> {
        let mut block = self.enter(span);
        while let Some(entry) = block.next(buffer)? {
            match entry {
                Entry::Record(record) => {
                    let location = record.location();
                    visit(record).map_err(|error| error.at(location))?;
                }
                Entry::Block(inner) => return Err(unknown_block(inner)),
            }
        }
        Ok(())
    }

    pub fn read_block_info(&mut self, span: BlockSpan, buffer: &mut Vec<u64>) -> Result<()> {
        let outer = Stream::new(self.bytes);
        let mut block = outer.enter(span);
        let mut target = u64::MAX;
        loop {
            let next_target = match block.next(buffer)? {
                Some(Entry::Record(mut record)) if record.code == SET_BLOCK_ID => {
                    Some(record.fields.required()?)
                }
                Some(_) => Some(target),
                None => None,
            };
            let defined = std::mem::take(&mut block.own);
            if let Some(shared) =
                usize::try_from(target).ok().and_then(|id| self.shared.get_mut(id))
            {
                shared.extend(defined);
            }
            let Some(next_target) = next_target else { return Ok(()) };
            target = next_target;
        }
    }
}

#[cold]
pub fn unknown_block(span: BlockSpan) -> Error {
    unknown("block", span.id.into()).at(span.location())
}

#[cold]
fn ill_formed_abbreviation() -> Error {
    Error::malformed("an abbreviation is ill-formed")
}

#[cold]
fn overrun() -> Error {
    Error::malformed("a record runs past the end of its block")
}

fn skip_block(cursor: &mut Cursor<'_>, outer_end: u64) -> Result<BlockSpan> {
    let (id, width) = (cursor.vbr(8), cursor.vbr(4));
    cursor.align();
    let words = cursor.fixed(32);
    let start = cursor.bit;
    cursor.bit += words * 32;
    match u32::try_from(id) {
        Ok(id) if cursor.bit <= outer_end && (2..=32).contains(&width) => {
            Ok(BlockSpan { id, width: width as u32, start, end: cursor.bit })
        }
        _ => Err(Error::malformed("a block has an ill-formed header")),
    }
}

pub struct Block<'a> {
    cursor: Cursor<'a>,
    span: BlockSpan,
    shared: &'a [Abbreviation],
    own: Vec<Abbreviation>,
}

impl<'a> Block<'a> {
    /// The next record, with its operands in `buffer`, or the next inner block, which is skipped.
    #[inline(always)]
    pub fn next<'b>(&mut self, buffer: &'b mut Vec<u64>) -> Result<Option<Entry<'b>>>
    where
        'a: 'b,
    {
        loop {
            let bit = self.cursor.bit;
            let place = |error: Error| error.at(Location::Bitcode { bit });
            match self.cursor.fixed(self.span.width) {
                END_BLOCK if self.cursor.bit.next_multiple_of(32) == self.span.end => {
                    return Ok(None);
                }
                END_BLOCK => return Err(place(Error::malformed("a block has the wrong length"))),
                ENTER_BLOCK => {
                    let span = skip_block(&mut self.cursor, self.span.end).map_err(place)?;
                    return Ok(Some(Entry::Block(span)));
                }
                DEFINE_ABBREVIATION => {
                    self.own.push(Abbreviation::read(&mut self.cursor).map_err(place)?);
                }
                id => return self.record(id, bit, buffer).map(Some).map_err(place),
            }
        }
    }

    #[inline(always)]
    fn record<'b>(&mut self, id: u64, bit: u64, buffer: &'b mut Vec<u64>) -> Result<Entry<'b>>
    where
        'a: 'b,
    {
        let (mut cursor, end) = (self.cursor, self.span.end);
        let (code, mut len);
        let mut blob: &[u8] = &[];
        if id == UNABBREVIATED {
            code = cursor.vbr(6);
            len = checked_count(&mut cursor, end, 6)?;
            cursor.vbr6_run(room(buffer, 0, len));
        } else {
            let index = (id - FIRST_ABBREVIATION) as usize;
            let found = self.shared.get(index).or_else(|| self.own.get(index - self.shared.len()));
            let abbreviation = found.ok_or_else(|| undefined("abbreviation", id))?;
            code = cursor.scalar(&abbreviation.code);
            len = abbreviation.scalars.len();
            for (operand, scalar) in room(buffer, 0, len).iter_mut().zip(&abbreviation.scalars) {
                *operand = cursor.scalar(scalar);
            }
            match &abbreviation.tail {
                Tail::None => {}
                Tail::Unusable => return Err(ill_formed_abbreviation()),
                Tail::Array(element) => {
                    let count = checked_count(&mut cursor, end, element.width)?;
                    let elements = room(buffer, len, count);
                    if element.more == VBR6_MORE {
                        cursor.vbr6_run(elements);
                    } else {
                        elements.fill_with(|| cursor.scalar(element));
                    }
                    len += count;
                }
                Tail::Blob => {
                    let count = checked_count(&mut cursor, end, 8)?;
                    cursor.align();
                    let start = (cursor.bit / 8) as usize;
                    blob = cursor.bytes.get(start..start + count).ok_or_else(overrun)?;
                    cursor.bit += count as u64 * 8;
                    cursor.align();
                }
            }
        }
        if cursor.bit > end {
            return Err(overrun());
        }
        self.cursor.bit = cursor.bit;
        let code = u32::try_from(code).unwrap_or(u32::MAX);
        Ok(Entry::Record(Record { code, bit, fields: Fields(&buffer[..len]), blob }))
    }
}

/// A count of items of `width` bits, which must fit in what is left of the block.
#[inline(always)]
fn checked_count(cursor: &mut Cursor<'_>, end: u64, width: u32) -> Result<usize> {
    let count = cursor.scalar(&Scalar::VBR6);
    if count > end || cursor.bit + count * u64::from(width) > end {
        return Err(overrun());
    }
    Ok(count as usize)
}

/// The buffer only grows, so a record costs no writes but those of its operands.
#[inline(always)]
fn room(buffer: &mut Vec<u64>, start: usize, count: usize) -> &mut [u64] {
    if buffer.len() < start + count {
        buffer.resize(start + count, 0);
    }
    &mut buffer[start..start + count]
}
