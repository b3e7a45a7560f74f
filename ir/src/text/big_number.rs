//! Just enough arithmetic on unsigned numbers of any size to convert wide literals.

use std::cmp::Ordering;

/// Low word first, with no zero words at the end.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct BigNumber(Vec<u64>);

impl BigNumber {
    pub fn from_words(words: &[u64]) -> Self {
        let mut number = Self(words.to_vec());
        number.trim();
        number
    }

    /// The number that these digits spell. Bytes that are no digits are passed over.
    pub fn from_digits(digits: &[u8], radix: u32) -> Self {
        let values = digits.iter().filter_map(|&digit| char::from(digit).to_digit(radix));
        let mut number = Self::default();
        if radix == 16 {
            number.0.resize(digits.len().div_ceil(16), 0);
            for (place, value) in values.rev().enumerate() {
                number.0[place / 16] |= u64::from(value) << (place % 16 * 4);
            }
            number.trim();
        } else {
            values.for_each(|value| number.multiply_add(radix.into(), value.into()));
        }
        number
    }

    fn trim(&mut self) {
        while self.0.pop_if(|word| *word == 0).is_some() {}
    }

    pub fn words(&self) -> &[u64] {
        &self.0
    }

    pub fn bit_len(&self) -> u64 {
        self.0.last().map_or(0, |top| 64 * self.0.len() as u64 - u64::from(top.leading_zeros()))
    }

    pub fn multiply_add(&mut self, factor: u64, addend: u64) {
        let mut carry = addend;
        for word in &mut self.0 {
            (*word, carry) = word.carrying_mul(factor, carry);
        }
        self.0.extend((carry != 0).then_some(carry));
    }

    pub fn shift_left(&mut self, bits: u64) {
        self.multiply_add(1 << (bits % 64), 0);
        self.0.splice(..0, std::iter::repeat_n(0, bits as usize / 64));
        self.trim();
    }

    /// Subtracts `other` unless it is larger, and says whether it did.
    pub fn try_subtract(&mut self, other: &Self) -> bool {
        let by_words = || self.0.iter().rev().cmp(other.0.iter().rev());
        if self.0.len().cmp(&other.0.len()).then_with(by_words) == Ordering::Less {
            return false;
        }
        let mut borrow = false;
        for (place, word) in self.0.iter_mut().enumerate() {
            (*word, borrow) = word.borrowing_sub(other.0.get(place).copied().unwrap_or(0), borrow);
        }
        self.trim();
        true
    }

    /// The two's complement in an integer of this width.
    pub fn negated(&self, bits: u32) -> Self {
        let mut words = self.0.clone();
        words.resize(bits.div_ceil(64) as usize, 0);
        let mut borrow = false;
        for word in &mut words {
            (*word, borrow) = 0u64.borrowing_sub(*word, borrow);
        }
        if let Some(top) = words.last_mut() {
            *top &= u64::MAX >> (bits.wrapping_neg() % 64);
        }
        Self::from_words(&words)
    }

    pub fn into_decimal(mut self) -> String {
        const GROUP: u128 = 10u128.pow(19);
        let mut groups = Vec::new();
        while !self.0.is_empty() {
            let mut remainder = 0;
            for word in self.0.iter_mut().rev() {
                let wide = remainder << 64 | u128::from(*word);
                (*word, remainder) = ((wide / GROUP) as u64, wide % GROUP);
            }
            self.trim();
            groups.push(remainder);
        }
        let first = groups.pop().unwrap_or(0).to_string();
        groups.iter().rev().fold(first, |text, group| text + &format!("{group:019}"))
    }
}
