//! Typed `u32` ids, and the tables that they index.

use std::hash::Hash;
use std::marker::PhantomData;
use std::ops::{Index, IndexMut};

/// A dense index with a type of its own.
pub trait Entity: Copy + Eq + Hash {
    fn new(index: usize) -> Self;
    fn index(self) -> usize;
}

/// Declares id types. An `Option` of one is as small as the id.
///
/// Ids have no order: threads intern in any order, so an output sorted by id would vary.
#[macro_export]
macro_rules! entity {
    ($($(#[$doc:meta])* $vis:vis struct $name:ident;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, PartialEq, Eq, Hash)]
        $vis struct $name(std::num::NonZeroU32);

        impl $name {
            #[inline]
            $vis const fn new(index: usize) -> Self {
                Self(std::num::NonZeroU32::MIN.saturating_add(index as u32))
            }

            #[inline]
            $vis const fn index(self) -> usize {
                self.0.get() as usize - 1
            }
        }

        impl $crate::entity::Entity for $name {
            #[inline]
            fn new(index: usize) -> Self {
                Self::new(index)
            }

            #[inline]
            fn index(self) -> usize {
                self.index()
            }
        }

        impl std::fmt::Debug for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                write!(f, "{}({})", stringify!($name), self.index())
            }
        }
    )*};
}

/// What is known about each entity. One that was never written has the default value, and a
/// table that was never written allocates nothing.
#[derive(Clone, Debug)]
pub struct SideTable<K, V> {
    values: Vec<V>,
    default: V,
    key: PhantomData<fn(K)>,
}

impl<K, V: Default> Default for SideTable<K, V> {
    fn default() -> Self {
        Self { values: Vec::new(), default: V::default(), key: PhantomData }
    }
}

impl<K: Entity, V: Clone + Default> SideTable<K, V> {
    pub fn new() -> Self {
        Self::default()
    }

    /// A table that takes `len` entities without growing.
    pub fn with_len(len: usize) -> Self {
        Self { values: vec![V::default(); len], ..Self::default() }
    }

    /// Whether nothing has been written.
    pub fn is_empty(&self) -> bool {
        self.values.is_empty()
    }

    pub fn clear(&mut self) {
        self.values.clear();
    }

    #[cold]
    fn grow_past(&mut self, index: usize) {
        // A table that grows by little at a time would be here far more often.
        let len = self.values.len();
        self.values.resize((index + 1).max(len + len.clamp(4, 256)), self.default.clone());
    }
}

impl<K: Entity, V> Index<K> for SideTable<K, V> {
    type Output = V;

    #[inline]
    fn index(&self, key: K) -> &V {
        self.values.get(key.index()).unwrap_or(&self.default)
    }
}

impl<K: Entity, V: Clone + Default> IndexMut<K> for SideTable<K, V> {
    #[inline]
    fn index_mut(&mut self, key: K) -> &mut V {
        if key.index() >= self.values.len() {
            self.grow_past(key.index());
        }
        &mut self.values[key.index()]
    }
}

/// A set of entities, as bits.
#[derive(Clone, Debug)]
pub struct IdSet<K> {
    words: Vec<u64>,
    key: PhantomData<fn(K)>,
}

impl<K> Default for IdSet<K> {
    fn default() -> Self {
        Self { words: Vec::new(), key: PhantomData }
    }
}

impl<K: Entity> IdSet<K> {
    pub fn new() -> Self {
        Self::default()
    }

    #[inline]
    pub fn contains(&self, key: K) -> bool {
        self.words.get(key.index() / 64).is_some_and(|word| word >> (key.index() % 64) & 1 != 0)
    }

    /// Returns whether the key is new.
    #[inline]
    pub fn insert(&mut self, key: K) -> bool {
        let (at, bit) = (key.index() / 64, 1 << (key.index() % 64));
        if at >= self.words.len() {
            self.words.resize(at + 1, 0);
        }
        let new = self.words[at] & bit == 0;
        self.words[at] |= bit;
        new
    }

    pub fn remove(&mut self, key: K) {
        if let Some(word) = self.words.get_mut(key.index() / 64) {
            *word &= !(1 << (key.index() % 64));
        }
    }

    pub fn is_empty(&self) -> bool {
        self.words.iter().all(|&word| word == 0)
    }

    pub fn clear(&mut self) {
        self.words.clear();
    }
}

impl<K: Entity> FromIterator<K> for IdSet<K> {
    fn from_iter<I: IntoIterator<Item = K>>(keys: I) -> Self {
        let mut set = Self::new();
        set.extend(keys);
        set
    }
}

impl<K: Entity> Extend<K> for IdSet<K> {
    fn extend<I: IntoIterator<Item = K>>(&mut self, keys: I) {
        for key in keys {
            self.insert(key);
        }
    }
}
