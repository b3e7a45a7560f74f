//! Words of SPIR-V, with a note of which are symbolic ids.

use std::hint::select_unpredictable;
use std::iter::from_fn;

use super::fragment::Ref;
use crate::spirv::grammar;
use crate::spirv::spec::Op;

/// Instructions, as the bytes that they will be once each id is overwritten with its number.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Code {
    pub words: Vec<[u8; 4]>,
    pub ids: IdPlaces,
}

/// A bit for each word. The last 64 are kept apart, so that short code allocates nothing.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct IdPlaces {
    full: Vec<u64>,
    last: u64,
}

const GROUP: usize = u64::BITS as usize;

impl IdPlaces {
    #[inline(never)]
    fn start_group(&mut self, first: u64) {
        self.full.push(std::mem::replace(&mut self.last, first));
    }

    #[inline]
    fn group(&self, index: usize) -> u64 {
        self.full.get(index).copied().unwrap_or(self.last)
    }

    /// The places of the ids, from a word on.
    #[inline]
    pub fn from(&self, start: usize) -> impl Iterator<Item = usize> {
        let (mut index, skipped) = (start / GROUP, start % GROUP);
        let mut rest = if index > self.full.len() { 0 } else { self.group(index) };
        rest = rest >> skipped << skipped;
        from_fn(move || {
            while rest == 0 {
                index += 1;
                rest = (index <= self.full.len()).then(|| self.group(index))?;
            }
            let place = GROUP * index + rest.trailing_zeros() as usize;
            rest &= rest - 1;
            Some(place)
        })
    }
}

impl Code {
    /// Appends words, each with whether it is an id.
    #[inline(always)]
    pub fn extend(
        &mut self,
        words: impl IntoIterator<IntoIter: ExactSizeIterator<Item = (u32, bool)>>,
    ) {
        let mut words = words.into_iter();
        while words.len() > GROUP {
            self.extend_by_group(words.by_ref().take(GROUP));
        }
        self.extend_by_group(words);
    }

    /// Requires: there are no more words than a group has.
    #[inline(always)]
    pub fn extend_by_group(&mut self, words: impl Iterator<Item = (u32, bool)>) {
        let (start, mut ids, mut bit) = (self.words.len(), 0, 1_u64);
        self.words.extend(words.map(|(word, is_id)| {
            ids |= select_unpredictable(is_id, bit, 0);
            bit <<= 1;
            word.to_le_bytes()
        }));
        self.ids.last |= ids << (start % GROUP);
        if start / GROUP != self.words.len() / GROUP {
            self.ids.start_group(ids.unbounded_shr((GROUP - start % GROUP) as u32));
        }
    }

    pub fn truncate(&mut self, len: usize) {
        self.words.truncate(len);
        self.ids.last = self.ids.group(len / GROUP) & ((1 << (len % GROUP)) - 1);
        self.ids.full.truncate(len / GROUP);
    }

    #[inline]
    pub fn word(&self, at: usize) -> u32 {
        u32::from_le_bytes(self.words[at])
    }

    pub fn is_id(&self, at: usize) -> bool {
        self.ids.group(at / GROUP) >> (at % GROUP) & 1 != 0
    }

    pub fn set_id(&mut self, at: usize, id: Ref) {
        self.words[at] = id.bits().to_le_bytes();
    }

    /// The ids from a word on, each with its place.
    pub fn ids_from(&self, start: usize) -> impl Iterator<Item = (usize, Ref)> {
        self.ids.from(start).filter_map(|at| Some((at, Ref::from_bits(self.word(at))?)))
    }
}

/// Each instruction's opcode, and all its words.
pub fn instructions(mut words: &[[u8; 4]]) -> impl Iterator<Item = (Op, &[[u8; 4]])> {
    from_fn(move || {
        let first = u32::from_le_bytes(*words.first()?);
        Some((grammar::opcode(first as u16)?.op, words.split_off(..first as usize >> 16)?))
    })
}

pub fn replace_opcode(mut words: &mut [[u8; 4]], old: Op, new: Op) {
    while let Some(first) = words.first_mut() {
        let word = u32::from_le_bytes(*first);
        if word & 0xffff == old as u32 {
            *first = (word & !0xffff | new as u32).to_le_bytes();
        }
        words = &mut words[word as usize >> 16..];
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ids_are_found_across_groups_and_after_a_cut() {
        let mut code = Code::default();
        code.extend((0..200).map(|at| (1, at % 63 == 0)));
        assert_eq!(code.ids.from(1).collect::<Vec<_>>(), [63, 126, 189]);
        code.truncate(127);
        code.extend([(1, false), (1, true)]);
        assert_eq!(code.ids.from(64).collect::<Vec<_>>(), [126, 128]);
    }
}
