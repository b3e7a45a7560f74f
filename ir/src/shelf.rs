//! A list that threads add to through a shared reference, and that reads as quickly as a slice.

use std::ops::Index;

pub struct Shelf<T> {
    /// What was there when the shelf was last borrowed mutably.
    settled: Vec<T>,
    /// Indexing this takes several times as long.
    fresh: Box<boxcar::Vec<T>>,
}

impl<T> Default for Shelf<T> {
    fn default() -> Self {
        Self { settled: Vec::new(), fresh: Box::default() }
    }
}

impl<T> Shelf<T> {
    /// Returns the item's index.
    #[inline]
    pub fn push(&self, item: T) -> usize {
        self.settled.len() + self.fresh.push(item)
    }

    /// All the items, which are quick to reach from now on.
    #[inline]
    pub fn settle(&mut self) -> &mut Vec<T> {
        if !self.fresh.is_empty() {
            self.settled.reserve(self.fresh.count());
            self.settled.extend(std::mem::take(&mut *self.fresh));
        }
        &mut self.settled
    }

    #[inline]
    pub fn count(&self) -> usize {
        self.settled.len() + self.fresh.count()
    }

    pub fn iter(&self) -> impl Iterator<Item = (usize, &T)> {
        let fresh = self.fresh.iter().map(|(index, item)| (self.settled.len() + index, item));
        self.settled.iter().enumerate().chain(fresh)
    }

    #[cold]
    #[inline(never)]
    fn fresh_item(&self, index: usize) -> &T {
        &self.fresh[index - self.settled.len()]
    }
}

impl<T> Index<usize> for Shelf<T> {
    type Output = T;

    #[inline]
    fn index(&self, index: usize) -> &T {
        self.settled.get(index).unwrap_or_else(|| self.fresh_item(index))
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn settling_keeps_each_index() {
        let mut shelf = super::Shelf::default();
        assert_eq!(shelf.push('a'), 0);
        shelf.settle().push('b');
        assert_eq!(shelf.push('c'), 2);
        assert_eq!(shelf.iter().collect::<Vec<_>>(), [(0, &'a'), (1, &'b'), (2, &'c')]);
        assert_eq!((shelf[1], shelf[2], shelf.count()), ('b', 'c', 3));
    }
}
