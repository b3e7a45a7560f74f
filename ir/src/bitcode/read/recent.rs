//! Remembers what the last few records of a kind became, as programs repeat them very often.

const SLOT_BITS: u32 = 6;

pub struct Recent<const KEY: usize, V>([Option<([u64; KEY], V)>; 1 << SLOT_BITS]);

impl<const KEY: usize, V: Copy> Default for Recent<KEY, V> {
    fn default() -> Self {
        Self([None; 1 << SLOT_BITS])
    }
}

impl<const KEY: usize, V: Copy> Recent<KEY, V> {
    #[inline]
    fn slot(key: &[u64; KEY]) -> usize {
        const MIXER: u64 = 0x9e37_79b9_7f4a_7c15;
        let hash = key.iter().fold(0, |hash: u64, part| hash.rotate_left(13) ^ part);
        (hash.wrapping_mul(MIXER) >> (64 - SLOT_BITS)) as usize
    }

    #[inline]
    pub fn get(&self, key: &[u64; KEY]) -> Option<V> {
        let (known, value) = self.0[Self::slot(key)].as_ref()?;
        known.iter().zip(key).all(|(known, part)| known == part).then_some(*value)
    }

    #[inline]
    pub fn insert(&mut self, key: [u64; KEY], value: V) -> V {
        self.0[Self::slot(&key)] = Some((key, value));
        value
    }
}
