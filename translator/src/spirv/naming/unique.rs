//! Hands out names that differ: `x`, then `x_1`, `x_2` and so on.
//!
//! Most ids share a stem with many others, so a name is a stem and a number, and only stems are
//! ever spelled out or hashed.

use std::sync::Arc;

use hashbrown::{HashMap, HashSet};
use spv_ir::entity;

entity! { pub struct StemId; }

#[derive(Clone, Copy)]
pub struct Name {
    stem: StemId,
    /// 0 for the stem by itself.
    number: u32,
}

struct Stem {
    text: Arc<str>,
    is_taken: bool,
    /// It is taken with each number up to this one.
    last_number: u32,
}

#[derive(Default)]
pub struct UniqueNames {
    stems: Vec<Stem>,
    by_text: HashMap<Arc<str>, StemId>,
    /// Stems that read as another stem with a number.
    lookalikes: HashSet<(StemId, u32)>,
}

impl UniqueNames {
    pub fn stem(&mut self, text: &str) -> StemId {
        if let Some(&stem) = self.by_text.get(text) {
            return stem;
        }
        let (stem, text) = (StemId::new(self.stems.len()), Arc::<str>::from(text));
        self.by_text.insert(text.clone(), stem);
        self.stems.push(Stem { text, is_taken: false, last_number: 0 });
        stem
    }

    /// Takes the stem by itself, and returns whether it was free.
    pub fn reserve(&mut self, stem: StemId) -> bool {
        if std::mem::replace(&mut self.stems[stem.index()].is_taken, true) {
            return false;
        }
        let text = self.stems[stem.index()].text.clone();
        let ending = text.rsplit_once('_').filter(|(_, digits)| !digits.starts_with('0'));
        let Some((base, Ok(number))) = ending.map(|(base, digits)| (base, digits.parse())) else {
            return true;
        };
        let base = self.stem(base);
        number > self.stems[base.index()].last_number && self.lookalikes.insert((base, number))
    }

    #[inline]
    pub fn claim(&mut self, stem: StemId) -> Name {
        if !self.stems[stem.index()].is_taken && self.reserve(stem) {
            return Name { stem, number: 0 };
        }
        let number = &mut self.stems[stem.index()].last_number;
        *number += 1;
        while self.lookalikes.contains(&(stem, *number)) {
            *number += 1;
        }
        Name { stem, number: *number }
    }

    #[inline]
    pub fn write(&self, name: Name, text: &mut Vec<u8>) {
        text.extend_from_slice(self.stems[name.stem.index()].text.as_bytes());
        if name.number != 0 {
            text.push(b'_');
            text.extend_from_slice(itoa::Buffer::new().format(name.number).as_bytes());
        }
    }

    pub fn text(&self, name: Name) -> String {
        let mut text = Vec::new();
        self.write(name, &mut text);
        String::from_utf8_lossy(&text).into_owned()
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_name_that_looks_numbered_is_never_given_twice() {
        let mut names = super::UniqueNames::default();
        let given = ["x_2", "x", "x", "x", "x_1", "x_01", "x_2"].map(|wanted| {
            let stem = names.stem(wanted);
            let name = names.claim(stem);
            names.text(name)
        });
        assert_eq!(given, ["x_2", "x", "x_1", "x_3", "x_1_1", "x_01", "x_2_1"]);
    }
}
