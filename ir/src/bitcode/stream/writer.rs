//! Encodes blocks and records. A block's content starts on a word, so each has a writer of its own.

use super::{
    DEFINE_ABBREVIATION, END_BLOCK, ENTER_BLOCK, FIRST_ABBREVIATION, SET_BLOCK_ID, TOP_LEVEL_WIDTH,
    UNABBREVIATED, encoding,
};

/// How many bits every inner block gives to an abbreviation's number.
const WIDTH: u32 = 4;

/// A shorter form for the records that have this code and this many leading operands.
pub struct Form {
    pub code: u32,
    /// The chunk width of each leading operand.
    pub widths: &'static [u32],
    pub rest: Rest,
}

#[derive(PartialEq, Eq)]
pub enum Rest {
    None,
    Numbers,
    Bytes,
    Blob,
}

#[derive(Default)]
pub struct Bits {
    bytes: Vec<u8>,
    pending: u64,
    pending_len: u32,
}

impl Bits {
    #[inline(always)]
    fn fixed(&mut self, number: u64, width: u32) {
        self.pending |= number << self.pending_len;
        self.pending_len += width;
        if self.pending_len >= 32 {
            self.bytes.extend((self.pending as u32).to_le_bytes());
            self.pending >>= 32;
            self.pending_len -= 32;
        }
    }

    #[inline(always)]
    pub fn vbr(&mut self, mut number: u64, width: u32) {
        let more = 1 << (width - 1);
        while number >= more {
            self.fixed(number & (more - 1) | more, width);
            number >>= width - 1;
        }
        self.fixed(number, width);
    }

    fn align(&mut self) {
        self.fixed(0, self.pending_len.wrapping_neg() % 32);
    }

    /// Appends bytes, padded to whole words at both ends.
    fn words(&mut self, bytes: &[u8]) {
        self.align();
        self.bytes.extend_from_slice(bytes);
        self.bytes.resize(self.bytes.len().next_multiple_of(4), 0);
    }

    pub fn finish(mut self) -> Vec<u8> {
        self.align();
        self.bytes
    }

    fn block(&mut self, outer_width: u32, mut inner: BlockWriter) {
        inner.bits.fixed(END_BLOCK, WIDTH);
        let content = inner.bits.finish();
        self.fixed(ENTER_BLOCK, outer_width);
        self.vbr(inner.id.into(), 8);
        self.vbr(WIDTH.into(), 4);
        self.words(&((content.len() / 4) as u32).to_le_bytes());
        self.words(&content);
    }
}

/// A whole file of these blocks.
pub fn file(magic: &[u8], blocks: impl IntoIterator<Item = BlockWriter>) -> Vec<u8> {
    let mut bits = Bits::default();
    bits.words(magic);
    for block in blocks {
        bits.block(TOP_LEVEL_WIDTH, block);
    }
    bits.finish()
}

pub struct BlockWriter {
    id: u32,
    bits: Bits,
    forms: &'static [Form],
    is_empty: bool,
}

impl BlockWriter {
    pub fn new(id: u32) -> Self {
        Self::with_shared_forms(id, &[])
    }

    /// For a kind of block whose forms [`BlockWriter::share_forms`] has given.
    pub fn with_shared_forms(id: u32, forms: &'static [Form]) -> Self {
        debug_assert!(FIRST_ABBREVIATION + forms.len() as u64 <= 1 << WIDTH);
        Self { id, bits: Bits::default(), forms, is_empty: true }
    }

    /// Growing a buffer from nothing makes threads wait for each other in the allocator.
    pub fn with_room(mut self, bytes: usize) -> Self {
        self.bits.bytes.reserve(bytes);
        self
    }

    pub fn with_own_forms(id: u32, forms: &'static [Form]) -> Self {
        let mut block = Self::with_shared_forms(id, forms);
        forms.iter().for_each(|form| block.define(form));
        block
    }

    /// In the block of block information, gives forms to all blocks of a kind.
    pub fn share_forms(&mut self, id: u32, forms: &[Form]) {
        self.record(SET_BLOCK_ID, &[id.into()]);
        forms.iter().for_each(|form| self.define(form));
    }

    fn define(&mut self, form: &Form) {
        let rest: &[(u64, Option<u32>)] = match form.rest {
            Rest::None => &[],
            Rest::Numbers => &[(encoding::ARRAY, None), (encoding::VBR, Some(6))],
            Rest::Bytes => &[(encoding::ARRAY, None), (encoding::FIXED, Some(8))],
            Rest::Blob => &[(encoding::BLOB, None)],
        };
        let bits = &mut self.bits;
        bits.fixed(DEFINE_ABBREVIATION, WIDTH);
        bits.vbr((1 + form.widths.len() + rest.len()) as u64, 5);
        bits.fixed(1, 1);
        bits.vbr(form.code.into(), 8);
        let leading = form.widths.iter().map(|&width| (encoding::VBR, Some(width)));
        for (encoding, width) in leading.chain(rest.iter().copied()) {
            bits.fixed(encoding << 1, 4);
            width.into_iter().for_each(|width| bits.vbr(width.into(), 5));
        }
    }

    #[inline]
    pub fn record(&mut self, code: u32, operands: &[u64]) {
        self.record_with_bytes(code, operands, &[]);
    }

    /// A record whose last operands are bytes, which its form may hold as a blob.
    pub fn record_with_bytes(&mut self, code: u32, operands: &[u64], bytes: &[u8]) {
        self.is_empty = false;
        let fits = |form: &Form| match form.rest {
            _ if form.code != code => false,
            Rest::None => operands.len() == form.widths.len() && bytes.is_empty(),
            Rest::Numbers => operands.len() >= form.widths.len() && bytes.is_empty(),
            Rest::Bytes | Rest::Blob => operands.len() == form.widths.len(),
        };
        let bits = &mut self.bits;
        let Some(index) = self.forms.iter().position(fits) else {
            bits.fixed(UNABBREVIATED, WIDTH);
            bits.vbr(code.into(), 6);
            bits.vbr((operands.len() + bytes.len()) as u64, 6);
            operands.iter().for_each(|&operand| bits.vbr(operand, 6));
            bytes.iter().for_each(|&byte| bits.vbr(byte.into(), 6));
            return;
        };
        let form = &self.forms[index];
        bits.fixed(FIRST_ABBREVIATION + index as u64, WIDTH);
        operands.iter().zip(form.widths).for_each(|(&operand, &width)| bits.vbr(operand, width));
        let numbers = &operands[form.widths.len()..];
        if form.rest != Rest::None {
            bits.vbr((numbers.len() + bytes.len()) as u64, 6);
        }
        numbers.iter().for_each(|&operand| bits.vbr(operand, 6));
        match form.rest {
            Rest::Blob => bits.words(bytes),
            _ => bytes.iter().for_each(|&byte| bits.fixed(byte.into(), 8)),
        }
    }

    /// Appends an inner block, unless it is empty.
    pub fn block(&mut self, inner: BlockWriter) {
        if !inner.is_empty {
            self.is_empty = false;
            self.bits.block(WIDTH, inner);
        }
    }
}
