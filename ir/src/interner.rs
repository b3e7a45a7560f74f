//! Gives equal values one id, from any number of threads at once.
//!
//! Invariant: which id a value gets depends on timing, so no output may depend on ids' order.

use std::hash::{BuildHasher, Hash};
use std::iter::repeat_with;
use std::marker::PhantomData;
use std::ops::Index;
use std::sync::atomic::{AtomicU32, AtomicUsize, Ordering};
use std::sync::{Mutex, OnceLock};

use foldhash::fast::RandomState;

use crate::entity::Entity;
use crate::parallel::locked;
use crate::shelf::Shelf;

/// Each table has twice the slots of the one before it.
const FIRST_SLOTS: usize = 64;
const TABLES: usize = 26;

/// Finding an item writes nothing. A write to what another core has read costs as much as a
/// thousand instructions, and most items are asked for many times.
pub struct Interner<K, T> {
    items: Shelf<T>,
    /// A table that is outgrown stays, as another thread may be reading it.
    tables: Box<[OnceLock<Table>; TABLES]>,
    newest: AtomicUsize,
    /// Each item's hash, so that growing reads no item. Whoever adds an item holds this lock.
    hashes: Box<Apart<Mutex<Vec<u32>>>>,
    hasher: RandomState,
    key: PhantomData<fn(K)>,
}

/// Shares no cache line with what is only read.
#[derive(Default)]
#[repr(align(64))]
struct Apart<T>(T);

/// Open addressing. A slot holds one more than an index, and above that the rest of the hash.
struct Table(Box<[AtomicU32]>);

impl Table {
    fn new(len: usize, hashes: &[u32]) -> Self {
        let table = Self(repeat_with(AtomicU32::default).take(len).collect());
        hashes.iter().enumerate().for_each(|(index, &hash)| table.insert(hash, index));
        table
    }

    #[inline]
    fn mask(&self) -> u32 {
        self.0.len() as u32 - 1
    }

    /// The first index that `matches`, or else the free slot at which the search ends.
    #[inline]
    fn find(&self, hash: u32, matches: impl Fn(usize) -> bool) -> Result<usize, &AtomicU32> {
        let (mask, mut at) = (self.mask(), hash);
        loop {
            let slot = &self.0[(at & mask) as usize];
            let held = slot.load(Ordering::Acquire);
            let index = ((held & mask) as usize).checked_sub(1).ok_or(slot)?;
            if (held ^ hash) & !mask == 0 && matches(index) {
                return Ok(index);
            }
            at = at.wrapping_add(1);
        }
    }

    fn insert(&self, hash: u32, index: usize) {
        if let Err(free) = self.find(hash, |_| false) {
            free.store(hash & !self.mask() | (index as u32 + 1), Ordering::Release);
        }
    }
}

impl<K, T> Default for Interner<K, T> {
    fn default() -> Self {
        Self {
            items: Shelf::default(),
            tables: Box::default(),
            newest: AtomicUsize::new(0),
            hashes: Box::default(),
            hasher: RandomState::default(),
            key: PhantomData,
        }
    }
}

impl<K: Entity, T> Interner<K, T> {
    #[inline]
    pub fn intern(&self, item: T) -> K
    where
        T: Hash + Eq,
    {
        self.intern_with(item, |item, known| item == known, |item| item)
    }

    /// Interns by a key that stands for the item, which `make` builds only if it is new.
    /// One interner must be given one type of key.
    #[inline]
    pub fn intern_with<Q: Hash>(
        &self,
        key: Q,
        matches: impl Fn(&Q, &T) -> bool,
        make: impl FnOnce(Q) -> T,
    ) -> K {
        let hash = self.hasher.hash_one(&key) as u32;
        let find = |key: &Q| {
            let table = self.tables[self.newest.load(Ordering::Acquire)].get()?;
            table.find(hash, |index| matches(key, &self.items[index])).ok()
        };
        K::new(find(&key).unwrap_or_else(|| {
            let mut hashes = locked(&self.hashes.0);
            find(&key).unwrap_or_else(|| {
                let index = self.items.push(make(key));
                self.table_with_room(&hashes).insert(hash, index);
                hashes.push(hash);
                index
            })
        }))
    }

    /// The newest table, after making another if it is half full.
    fn table_with_room(&self, hashes: &[u32]) -> &Table {
        let newest = self.newest.load(Ordering::Acquire);
        let wanted = newest + usize::from(2 * hashes.len() >= FIRST_SLOTS << newest);
        let table = self.tables[wanted].get_or_init(|| Table::new(FIRST_SLOTS << wanted, hashes));
        if wanted != newest {
            self.newest.store(wanted, Ordering::Release);
        }
        table
    }

    /// How many items there are. Ids run from zero up to this.
    pub fn count(&self) -> usize {
        self.items.count()
    }

    pub fn iter(&self) -> impl Iterator<Item = (K, &T)> {
        self.items.iter().map(|(index, item)| (K::new(index), item))
    }

    /// Makes the items so far quicker to reach.
    pub fn settle(&mut self) {
        self.items.settle();
    }

    /// The caller may change only what takes no part in hashing.
    pub(crate) fn get_mut(&mut self, key: K) -> Option<&mut T> {
        self.items.settle().get_mut(key.index())
    }
}

/// The ids of items that small numbers stand for, which spares hashing the commonest ones.
pub struct Shortcuts<K, const N: usize>(Box<[AtomicU32; N]>, PhantomData<fn(K)>);

impl<K, const N: usize> Default for Shortcuts<K, N> {
    fn default() -> Self {
        Self(Box::new([const { AtomicU32::new(0) }; N]), PhantomData)
    }
}

impl<K: Entity, const N: usize> Shortcuts<K, N> {
    #[inline]
    pub fn get_or_intern(&self, number: Option<usize>, intern: impl FnOnce() -> K) -> K {
        let slot = number.and_then(|number| self.0.get(number));
        if let Some(known @ 1..) = slot.map(|slot| slot.load(Ordering::Acquire)) {
            return K::new(known as usize - 1);
        }
        let id = intern();
        slot.into_iter().for_each(|slot| slot.store(id.index() as u32 + 1, Ordering::Release));
        id
    }
}

impl<K: Entity, T> Index<K> for Interner<K, T> {
    type Output = T;

    #[inline]
    fn index(&self, key: K) -> &T {
        &self.items[key.index()]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    crate::entity! { struct Id; }

    #[test]
    fn threads_agree_on_ids() {
        let interner = Interner::<Id, u32>::default();
        let intern_all = || (0..5000).map(|n| interner.intern(n)).collect::<Vec<_>>();
        let (first, second) = std::thread::scope(|scope| {
            let other = scope.spawn(intern_all);
            (intern_all(), other.join().unwrap())
        });
        assert_eq!(first, second);
        assert_eq!(interner.count(), 5000);
        assert_eq!(interner[first[4321]], 4321);
    }
}
