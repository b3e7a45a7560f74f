//! Literal numbers in assembly, in both directions.

use std::fmt;

use smallvec::SmallVec;

use super::Type;
use super::spec::Op;

/// A type whose literals assembly can spell, with its width.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum NumberType {
    Unsigned(u32),
    Signed(u32),
    Float(u32),
}

impl fmt::Display for NumberType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unsigned(width) => write!(f, "u{width}"),
            Self::Signed(width) => write!(f, "i{width}"),
            Self::Float(width) => write!(f, "f{width}"),
        }
    }
}

/// A literal of this type. What assembly has no spelling for is given word by word.
pub(super) fn spell(ty: Option<Type>, words: &[u32]) -> String {
    let ty = ty.and_then(|ty| NumberType::declared(ty.op()?, ty.arguments()));
    let spelled = ty.and_then(|ty| {
        Some(ty.spell(words)).filter(|text| ty.parse(text).as_deref() == Some(words))
    });
    spelled.unwrap_or_else(|| {
        words.iter().map(|word| format!("!{word}")).collect::<Vec<_>>().join(" ")
    })
}

impl NumberType {
    pub fn declared(op: Op, arguments: &[u32]) -> Option<Self> {
        match (op, arguments) {
            (Op::TypeInt, &[width @ 1..=64, 0]) => Some(Self::Unsigned(width)),
            (Op::TypeInt, &[width @ 1..=64, _]) => Some(Self::Signed(width)),
            (Op::TypeFloat, &[width @ (16 | 32 | 64)]) => Some(Self::Float(width)),
            _ => None,
        }
    }

    pub fn spell(self, words: &[u32]) -> String {
        let bits = words.iter().rev().fold(0_u64, |bits, &word| bits << 32 | u64::from(word));
        let (single, double) = (f32::from_bits(bits as u32), f64::from_bits(bits));
        match self {
            Self::Unsigned(_) => bits.to_string(),
            Self::Signed(width) => sign_extended(bits, width).to_string(),
            Self::Float(32) if single.is_normal() || single == 0.0 => format!("{single:?}"),
            Self::Float(64) if double.is_normal() || double == 0.0 => format!("{double:?}"),
            Self::Float(width) => FloatFormat::of(width).spell(bits),
        }
    }

    pub fn parse(self, text: &str) -> Option<SmallVec<u32, 2>> {
        let (is_negative, magnitude) =
            text.strip_prefix('-').map_or((false, text), |rest| (true, rest));
        let hexadecimal = magnitude.strip_prefix("0x").or_else(|| magnitude.strip_prefix("0X"));
        let (Self::Unsigned(width) | Self::Signed(width) | Self::Float(width)) = self;
        let bits = match (self, hexadecimal) {
            (Self::Float(_), Some(digits)) => {
                FloatFormat::of(width).parse(digits)? | u64::from(is_negative) << (width - 1)
            }
            (Self::Float(16), None) => Some(half::f16::from_f64(text.parse().ok()?))
                .filter(|n| n.is_finite())?
                .to_bits()
                .into(),
            (Self::Float(32), None) => {
                text.parse::<f32>().ok().filter(|n| n.is_finite())?.to_bits().into()
            }
            (Self::Float(_), None) => text.parse::<f64>().ok().filter(|n| n.is_finite())?.to_bits(),
            _ => {
                let magnitude = hexadecimal
                    .map_or_else(|| magnitude.parse(), |digits| u64::from_str_radix(digits, 16))
                    .ok()?;
                let bits = if is_negative { magnitude.wrapping_neg() } else { magnitude };
                let is_signed = matches!(self, Self::Signed(_));
                let fits = match (is_negative, is_signed && hexadecimal.is_none()) {
                    (true, _) => is_signed && magnitude <= 1 << (width - 1),
                    (false, has_sign_bit) => {
                        magnitude.checked_shr(width - u32::from(has_sign_bit)).unwrap_or(0) == 0
                    }
                };
                fits.then_some(if is_signed { sign_extended(bits, width) as u64 } else { bits })?
            }
        };
        let words = [bits as u32, (bits >> 32) as u32];
        Some(words[..width.div_ceil(32) as usize].into())
    }
}

fn sign_extended(bits: u64, width: u32) -> i64 {
    (bits << (64 - width)) as i64 >> (64 - width)
}

/// Hexadecimal floats. One past the largest exponent, they spell infinities and each NaN.
struct FloatFormat {
    width: u32,
    fraction_bits: u32,
    bias: i32,
}

impl FloatFormat {
    fn of(width: u32) -> Self {
        let fraction_bits = match width {
            16 => 10,
            32 => 23,
            _ => 52,
        };
        Self { width, fraction_bits, bias: (1 << (width - fraction_bits - 2)) - 1 }
    }

    fn spell(&self, bits: u64) -> String {
        let sign = if bits >> (self.width - 1) & 1 == 0 { "" } else { "-" };
        let mut fraction = bits << (64 - self.fraction_bits);
        let biased = (bits >> self.fraction_bits) as i32 & (2 * self.bias + 1);
        let mut exponent = biased - self.bias;
        if biased == 0 {
            if fraction == 0 {
                return format!("{sign}0x0p+0");
            }
            exponent -= fraction.leading_zeros() as i32;
            fraction <<= fraction.leading_zeros() + 1;
        }
        let digits = format!(".{fraction:016x}");
        format!("{sign}0x1{}p{exponent:+}", digits.trim_end_matches('0').trim_end_matches('.'))
    }

    /// What follows `0x`, such as `1.8p+3`. Digits that do not fit are cut off.
    fn parse(&self, text: &str) -> Option<u64> {
        let (digits, exponent) = text.split_once(['p', 'P'])?;
        let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
        let significand = u128::from_str_radix(&[whole, fraction].concat(), 16).ok()?;
        let Some(top) = significand.checked_ilog2() else { return Some(0) };
        let exponent = i32::from(exponent.parse::<i16>().ok()?) + top as i32
            - 4 * i32::try_from(fraction.len()).ok().filter(|&len| len < 1024)?;
        let biased = Some(exponent + self.bias).filter(|&biased| biased <= 2 * self.bias + 1)?;
        let lost_to_underflow = (1 - biased).max(0) as u32;
        let kept = (significand << (127 - top))
            .checked_shr(127 - self.fraction_bits + lost_to_underflow)
            .unwrap_or(0) as u64;
        Some((biased.max(0) as u64) << self.fraction_bits | kept & ((1 << self.fraction_bits) - 1))
    }
}

#[cfg(test)]
mod tests {
    use super::NumberType::*;

    #[test]
    fn literals_are_read_and_written_alike() {
        let cases: [(_, &[u32], _); 9] = [
            (Float(32), &[0x3fc0_0000], "1.5"),
            (Float(32), &[0xff80_0000], "-0x1p+128"),
            (Float(32), &[0x7fc0_0001], "0x1.800002p+128"),
            (Float(32), &[3], "0x1.8p-148"),
            (Float(16), &[0x3e00], "0x1.8p+0"),
            (Float(16), &[0x8000], "-0x0p+0"),
            (Float(64), &[1, 0], "0x1p-1074"),
            (Signed(8), &[0xffff_ff80], "-128"),
            (Unsigned(64), &[1, 2], "8589934593"),
        ];
        for (ty, words, text) in cases {
            assert_eq!(ty.spell(words), text);
            assert_eq!(ty.parse(text).as_deref(), Some(words));
        }
        assert_eq!(
            [Signed(8).parse("128"), Unsigned(8).parse("-1"), Float(32).parse("1e40")],
            [None, None, None]
        );
    }
}
