//! The operands of a record, taken in order.

use crate::{Error, Result};

#[derive(Clone, Copy)]
pub struct Fields<'a>(pub &'a [u64]);

#[cold]
fn too_short() -> Error {
    Error::malformed("a record has too few operands")
}

/// The error for a number that has no meaning that we know.
#[cold]
pub fn unknown(what: &str, number: u64) -> Error {
    Error::unsupported(format!("unknown {what} {number}"))
}

/// The error for an index past the end of its table.
#[cold]
pub fn undefined(what: &str, number: u64) -> Error {
    Error::malformed(format!("{what} {number} is used but not defined"))
}

/// An entry of a table that the file has defined.
#[inline]
pub fn entry<T: Copy>(table: &[T], index: u64, what: &str) -> Result<T> {
    let found = usize::try_from(index).ok().and_then(|index| table.get(index));
    found.copied().ok_or_else(|| undefined(what, index))
}

/// As [`entry`], where they are numbered from 1, and 0 is none.
#[inline]
pub fn optional_entry<T: Copy>(table: &[T], number: u64, what: &str) -> Result<Option<T>> {
    number.checked_sub(1).map(|index| entry(table, index, what)).transpose()
}

/// The variant that has this position in an enum's list.
#[inline]
pub fn variant<T: Copy>(all: &[T], index: u64, what: &str) -> Result<T> {
    let found = usize::try_from(index).ok().and_then(|index| all.get(index));
    found.copied().ok_or_else(|| unknown(what, index))
}

/// As [`variant`], where they are numbered from 1, and 0 is none.
#[inline]
pub fn optional_variant<T: Copy>(all: &[T], number: u64, what: &str) -> Result<Option<T>> {
    let found = number.checked_sub(1).map(|index| variant(all, index, what));
    found.transpose().map_err(|_| unknown(what, number))
}

#[inline]
pub fn narrow<T: TryFrom<u64>>(number: u64) -> Result<T> {
    T::try_from(number).map_err(|_| Error::malformed(format!("{number} is too large here")))
}

impl<'a> Fields<'a> {
    #[inline]
    pub fn required(&mut self) -> Result<u64> {
        self.optional().ok_or_else(too_short)
    }

    #[inline]
    pub fn optional(&mut self) -> Option<u64> {
        self.0.split_off_first().copied()
    }

    /// An operand that older or shorter records leave out.
    #[inline]
    pub fn or_zero(&mut self) -> u64 {
        self.optional().unwrap_or(0)
    }

    pub fn take(&mut self, count: u64) -> Result<Fields<'a>> {
        self.0.split_off(..narrow::<usize>(count)?).map(Fields).ok_or_else(too_short)
    }

    #[inline]
    pub fn rest(&mut self) -> &'a [u64] {
        std::mem::take(&mut self.0)
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.0.len()
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The remaining operands, as the bytes of a string.
    #[inline]
    pub fn text(&mut self) -> smallvec::SmallVec<u8, 64> {
        self.rest().iter().map(|&byte| byte as u8).collect()
    }

    /// LLVM grows a record at its end, and gives 0 the old meaning; anything else there is news.
    #[inline]
    pub fn finish(self) -> Result<()> {
        if self.0.iter().all(|&extra| extra == 0) {
            return Ok(());
        }
        Err(Error::unsupported("a record has more operands than are known"))
    }
}

/// Records kept for a second pass, since they may refer to later ones.
#[derive(Default)]
pub struct Records {
    operands: Vec<u64>,
    /// Each one's code, its place in the file, and where its operands end.
    heads: Vec<(u32, u64, usize)>,
}

impl Records {
    pub fn clear(&mut self) {
        self.operands.clear();
        self.heads.clear();
    }

    pub fn push(&mut self, record: &super::Record<'_>) {
        self.operands.extend_from_slice(record.fields.0);
        self.heads.push((record.code, record.bit, self.operands.len()));
    }

    pub fn count(&self) -> usize {
        self.heads.len()
    }

    pub fn get(&self, index: usize) -> super::Record<'_> {
        let start = index.checked_sub(1).map_or(0, |previous| self.heads[previous].2);
        let (code, bit, end) = self.heads[index];
        super::Record { code, bit, fields: Fields(&self.operands[start..end]), blob: &[] }
    }
}
