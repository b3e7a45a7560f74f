//! The two walks over every id of a function. Any thread does them, so linking reads no code.
//!
//! Which kind of id comes next cannot be guessed, so neither walk takes a branch on it.

use std::hint::select_unpredictable;

use super::code::Code;
use super::fragment::{Fragment, Ref};
use crate::spirv::Id;

/// For each [`Ref::slot`], whether it is listed. All are false between fragments.
#[derive(Default)]
pub struct Seen(Vec<bool>);

impl Seen {
    /// The declarations and globals that a fragment names, each once, by first use.
    pub fn named_by(&mut self, fragment: &Fragment) -> Vec<Ref> {
        let (Self(seen), mut named) = (self, Vec::with_capacity(32));
        for code in [&fragment.code, &fragment.notes] {
            code.ids.for_each(|at| {
                let Some(id) = Ref::from_bits(code.word(at)) else { return };
                let slot = id.slot();
                if slot >= seen.len() {
                    seen.resize(2 * slot + 1, false);
                }
                if !std::mem::replace(&mut seen[slot], true) && slot != 0 {
                    named.push(id);
                }
            });
        }
        named.iter().for_each(|id| seen[id.slot()] = false);
        named
    }
}

/// The number of each id that stands at module level.
pub struct Numbers {
    debug_base: Id,
    by_slot: Vec<Id>,
}

impl Numbers {
    pub fn new(debug_base: Id, numbered: impl Iterator<Item = (Ref, Id)>) -> Self {
        let mut by_slot = vec![0];
        for (id, number) in numbered {
            by_slot.resize(by_slot.len().max(id.slot() + 1), 0);
            by_slot[id.slot()] = number;
        }
        Self { debug_base, by_slot }
    }

    /// Overwrites each id with its number. `base` is that of the first local one.
    pub fn write(&self, Code { words, ids }: &mut Code, base: Id) {
        let by_slot = &self.by_slot[..];
        ids.for_each(|at| {
            let Some(id) = Ref::from_bits(u32::from_le_bytes(words[at])) else { return };
            let counted = select_unpredictable(id.is_local(), base, self.debug_base) + id.index();
            let number = select_unpredictable(id.slot() == 0, counted, by_slot[id.slot()]);
            words[at] = number.to_le_bytes();
        });
    }
}
