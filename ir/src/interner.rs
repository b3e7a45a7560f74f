//! Gives equal values one id, from any number of threads at once.
//!
//! Invariant: which id a value gets depends on timing, so no output may depend on ids' order.

use std::hash::{BuildHasher, Hash};
use std::marker::PhantomData;
use std::ops::Index;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Mutex, PoisonError};

use foldhash::fast::RandomState;
use hashbrown::HashTable;

use crate::entity::Entity;

const RECENT_SLOTS: usize = 1024;

pub struct Interner<K, T> {
    items: boxcar::Vec<T>,
    /// For each slot of hashes, the last index found there. Programs repeat a few values very
    /// often, so most look-ups end here and take no lock.
    recent: Box<[AtomicU32; RECENT_SLOTS]>,
    /// Each item's index, and the low half of its hash so that growing reads no item.
    all: Mutex<HashTable<(u32, u32)>>,
    hasher: RandomState,
    key: PhantomData<fn(K)>,
}

impl<K, T> Default for Interner<K, T> {
    fn default() -> Self {
        Self {
            items: boxcar::Vec::new(),
            recent: Box::new([const { AtomicU32::new(0) }; RECENT_SLOTS]),
            all: Mutex::default(),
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
        let slot = &self.recent[hash as usize % RECENT_SLOTS];
        let guess = slot.load(Ordering::Acquire) as usize;
        if self.items.get(guess).is_some_and(|known| matches(&key, known)) {
            return K::new(guess);
        }
        let mut all = self.all.lock().unwrap_or_else(PoisonError::into_inner);
        let same = |&(index, known): &(u32, u32)| {
            known == hash && matches(&key, &self.items[index as usize])
        };
        let index = match all.find(widen(hash), same) {
            Some(&(index, _)) => index,
            None => {
                let index = self.items.push(make(key)) as u32;
                all.insert_unique(widen(hash), (index, hash), |&(_, hash)| widen(hash));
                index
            }
        };
        slot.store(index, Ordering::Release);
        K::new(index as usize)
    }

    /// How many items there are. Ids run from zero up to this.
    pub fn count(&self) -> usize {
        self.items.count()
    }

    pub fn iter(&self) -> impl Iterator<Item = (K, &T)> {
        self.items.iter().map(|(index, item)| (K::new(index), item))
    }

    /// The caller may change only what takes no part in hashing.
    pub(crate) fn get_mut(&mut self, key: K) -> Option<&mut T> {
        self.items.get_mut(key.index())
    }
}

/// hashbrown reads both ends of a hash.
fn widen(hash: u32) -> u64 {
    u64::from(hash) << 32 | u64::from(hash)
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
