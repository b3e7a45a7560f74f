//! Numbers the names of ids as they first appear.

use hashbrown::HashMap;

use super::tokens::small_decimal;
use crate::spirv::Id;

pub struct Ids<'a> {
    /// Most names are numbers, which need no hashing. 0 is one that has not appeared.
    by_number: Vec<Id>,
    /// Larger numbers are hashed, so that the table stays in proportion to the text.
    number_bound: usize,
    by_name: HashMap<&'a [u8], Id>,
    pub count: u32,
}

impl<'a> Ids<'a> {
    pub fn new(source: &[u8]) -> Self {
        let number_bound = source.len() / size_of::<Id>();
        Self { by_number: Vec::new(), number_bound, by_name: HashMap::new(), count: 0 }
    }

    #[inline]
    pub fn get(&mut self, name: &'a [u8]) -> Id {
        let id =
            match small_decimal(name).map(|it| it as usize).filter(|&it| it < self.number_bound) {
                Some(number) => {
                    if number >= self.by_number.len() {
                        self.by_number.resize((number + 1).next_power_of_two(), 0);
                    }
                    &mut self.by_number[number]
                }
                None => self.by_name.entry(name).or_insert(0),
            };
        if *id == 0 {
            self.count += 1;
            *id = self.count;
        }
        *id
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn names_are_the_same_only_if_spelled_alike() {
        let mut ids = super::Ids::new(&[0; 100]);
        let found = ["7", "07", "7a", "7000", "7", "7000", "0"].map(|it| ids.get(it.as_bytes()));
        assert_eq!(found, [1, 2, 3, 4, 1, 4, 5]);
    }
}
