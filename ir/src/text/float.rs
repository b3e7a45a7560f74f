//! Float literals, in every form that LLVM has had, to and from their bits.

use nom::branch::alt;
use nom::bytes::complete::tag;
use nom::character::complete::{digit0, digit1, hex_digit0, hex_digit1, i32, one_of};
use nom::combinator::{opt, recognize};
use nom::sequence::{delimited, preceded};
use nom::{IResult, Parser};
use num_bigint::BigUint;

use crate::FloatKind;
use crate::limits::LITERAL_DIGITS;

type Parsed<'a, T> = IResult<&'a [u8], T, ()>;

/// The text after a literal, and its bits: `None` if the type cannot hold it.
pub fn literal(text: &[u8], kind: FloatKind) -> Option<(&[u8], Option<u128>)> {
    let parsed = match text {
        [b'f', ..] => raw_bits(text, kind),
        [b'0', b'x', digits @ ..] if let Some((bits, rest)) = whole_double(digits) => {
            return Some((rest, from_double(kind, bits)));
        }
        [b'0', b'x', ..] => number(text, kind).or_else(|_| old_bits(text, kind)),
        _ => number(text, kind).or_else(|_| special(text, kind)),
    };
    parsed.ok()
}

/// The letter after `0x` before LLVM 23. Floats and doubles have none, and a double's bits.
pub fn old_letter(kind: FloatKind) -> Option<char> {
    match kind {
        FloatKind::Half => Some('H'),
        FloatKind::BFloat => Some('R'),
        FloatKind::X86Fp80 => Some('K'),
        FloatKind::Fp128 => Some('L'),
        FloatKind::PpcFp128 => Some('M'),
        FloatKind::Float | FloatKind::Double => None,
    }
}

/// The old form writes the low half of a 128-bit float first. Undoes itself.
pub fn old_order(kind: FloatKind, bits: u128) -> u128 {
    if kind.bits() == 128 { bits.rotate_left(64) } else { bits }
}

fn hexadecimal(digits: &[u8], width: u32) -> Option<u128> {
    let append = |bits: u128, &digit: &u8| {
        let digit = u128::from(char::from(digit).to_digit(16)?);
        (bits >> 124 == 0).then_some(bits << 4 | digit)
    };
    let bits = digits.iter().try_fold(0, append)?;
    (bits.unbounded_shr(width) == 0).then_some(bits)
}

/// Sixteen digits and the text after them: what [`old_bits`] is nearly always given.
fn whole_double(text: &[u8]) -> Option<(u64, &[u8])> {
    let (digits, rest) = text.split_first_chunk::<16>()?;
    let is_whole = digits.iter().fold(true, |all, digit| all & digit.is_ascii_hexdigit())
        && rest.first().is_none_or(|next| !next.is_ascii_hexdigit() && *next != b'.');
    let append = |bits: u64, &digit: &u8| bits << 4 | u64::from((digit & 15) + 9 * (digit >> 6));
    is_whole.then(|| (digits.iter().fold(0, append), rest))
}

/// `f0x3F800000`
fn raw_bits(text: &[u8], kind: FloatKind) -> Parsed<'_, Option<u128>> {
    preceded(tag("f0x"), hex_digit1).map(|digits| hexadecimal(digits, kind.bits())).parse(text)
}

/// `0x3FF0000000000000` or `0xH3C00`
fn old_bits(text: &[u8], kind: FloatKind) -> Parsed<'_, Option<u128>> {
    let (rest, (letter, digits)) =
        preceded(tag("0x"), (opt(one_of("HRKLM")), hex_digit1)).parse(text)?;
    let bits = match letter {
        None => hexadecimal(digits, 64).and_then(|double| from_double(kind, double as u64)),
        _ if letter != old_letter(kind) => None,
        _ => hexadecimal(digits, kind.bits()).map(|bits| old_order(kind, bits)),
    };
    Ok((rest, bits))
}

/// `+inf`, `-qnan`, `+nan(0x5)` or `+snan(0x1)`
fn special(text: &[u8], kind: FloatKind) -> Parsed<'_, Option<u128>> {
    let name = alt((tag("inf"), tag("qnan"), tag("snan"), tag("nan")));
    let payload = opt(delimited(tag("(0x"), hex_digit1, tag(")")));
    let (rest, (sign, name, payload)) = (one_of("+-"), name, payload).parse(text)?;
    let format = Format::of(kind);
    let quiet = 1 << (format.fraction - 1);
    let payload = payload.map(|digits| hexadecimal(digits, format.fraction - 1));
    let fraction = match (name, payload) {
        (b"inf", None) => Some(0),
        (b"qnan", None) => Some(quiet),
        (b"nan", Some(Some(payload))) => Some(quiet | payload),
        (b"snan", Some(Some(payload @ 1..))) => Some(payload),
        _ => None,
    };
    Ok((rest, fraction.map(|fraction| format.pack(sign == '-', format.top_exponent(), fraction))))
}

/// `1.5e+00` or `0x1.8p0`
fn number(text: &[u8], kind: FloatKind) -> Parsed<'_, Option<u128>> {
    let (unsigned, sign) = opt(one_of("+-")).parse(text)?;
    let is_hex = unsigned.starts_with(b"0x");
    let (rest, (digits, exponent)) = if is_hex {
        let digits = preceded(tag("0x"), recognize((hex_digit1, tag("."), hex_digit0)));
        (digits, preceded(one_of("pP"), i32)).parse(unsigned)?
    } else {
        let exponent = opt(preceded(one_of("eE"), i32)).map(Option::unwrap_or_default);
        (recognize((digit1, tag("."), digit0)), exponent).parse(unsigned)?
    };
    let written = str::from_utf8(&text[..text.len() - rest.len()]).unwrap_or_default();
    let bits = match kind {
        FloatKind::Float if !is_hex => {
            written.parse().ok().filter(|n: &f32| n.is_finite()).map(|n| n.to_bits().into())
        }
        FloatKind::Double if !is_hex => written.parse().ok().map(|n: f64| n.to_bits().into()),
        _ => exact_number(kind, sign == Some('-'), digits, exponent, is_hex),
    };
    Ok((rest, bits))
}

fn exact_number(
    kind: FloatKind,
    negative: bool,
    digits: &[u8],
    exponent: i32,
    is_hex: bool,
) -> Option<u128> {
    if digits.len().max(exponent.unsigned_abs() as usize) > LITERAL_DIGITS {
        return None;
    }
    let places = digits.iter().rev().take_while(|&&digit| digit != b'.').count() as i64;
    let digits: Vec<u8> = digits.iter().copied().filter(|&digit| digit != b'.').collect();
    let mut numerator = BigUint::parse_bytes(&digits, if is_hex { 16 } else { 10 })?;
    let mut denominator = BigUint::from(1_u8);
    let twos = i64::from(exponent) - places * if is_hex { 4 } else { 1 };
    if !is_hex {
        let scaled = if twos < 0 { &mut denominator } else { &mut numerator };
        *scaled *= BigUint::from(5_u8).pow(twos.unsigned_abs() as u32);
    }
    let (significand, shift) = divide(numerator, denominator)?;
    let high = Format::of(kind).round(negative, significand, twos + shift)?;
    if kind != FloatKind::PpcFp128 || significand == 0 {
        return Some(high);
    }
    // The second double holds what rounding took from the first.
    let lost = significand as i128 - (significand as f64) as i128;
    let low_is_negative = lost != 0 && negative != (lost < 0);
    Some(Format::of(kind).round(low_is_negative, lost.unsigned_abs(), twos + shift)? << 64 | high)
}

/// The quotient as about 120 bits and a power of two. The last bit is set if any later one is.
fn divide(mut numerator: BigUint, mut denominator: BigUint) -> Option<(u128, i64)> {
    const BITS: i64 = 120;
    let power = numerator.bits() as i64 - denominator.bits() as i64 - BITS;
    *(if power < 0 { &mut numerator } else { &mut denominator }) <<= power.unsigned_abs();
    let quotient = u128::try_from(&numerator / &denominator).ok()?;
    Some((quotient | u128::from(numerator % denominator != BigUint::ZERO), power))
}

/// The same value, if the type holds it exactly.
fn from_double(kind: FloatKind, bits: u64) -> Option<u128> {
    if kind == FloatKind::Double {
        return Some(bits.into());
    }
    let narrow = (kind.bits() < 64).then(|| convert(FloatKind::Double, kind, bits.into()))??;
    (to_double(kind, narrow as u64) == bits).then_some(narrow)
}

/// The double that equals a float of at most 64 bits. A NaN keeps its payload.
pub fn to_double(kind: FloatKind, bits: u64) -> u64 {
    convert(kind, FloatKind::Double, bits.into()).map_or(bits, |bits| bits as u64)
}

/// Between floats of at most 64 bits. The processor's conversions would quieten a signalling NaN.
fn convert(from: FloatKind, to: FloatKind, bits: u128) -> Option<u128> {
    let (from, to) = (Format::of(from), Format::of(to));
    let negative = bits >> (from.exponent + from.fraction) != 0;
    let exponent = bits >> from.fraction & from.top_exponent();
    let fraction = bits & ((1 << from.fraction) - 1);
    if exponent == from.top_exponent() {
        return Some(to.pack(
            negative,
            to.top_exponent(),
            fraction << to.fraction >> from.fraction,
        ));
    }
    let significand = fraction | u128::from(exponent != 0) << from.fraction;
    to.round(negative, significand, from.least_power() + exponent.max(1) as i64 - 1)
}

/// The widths of a float's fields. A `ppc_fp128` is two doubles, of which this is one.
#[derive(Clone, Copy)]
struct Format {
    exponent: u32,
    fraction: u32,
    stores_leading_one: bool,
}

impl Format {
    fn of(kind: FloatKind) -> Self {
        let (exponent, fraction) = match kind {
            FloatKind::Half => (5, 10),
            FloatKind::BFloat => (8, 7),
            FloatKind::Float => (8, 23),
            FloatKind::Double | FloatKind::PpcFp128 => (11, 52),
            FloatKind::X86Fp80 => (15, 63),
            FloatKind::Fp128 => (15, 112),
        };
        Self { exponent, fraction, stores_leading_one: kind == FloatKind::X86Fp80 }
    }

    fn top_exponent(self) -> u128 {
        (1 << self.exponent) - 1
    }

    /// The smallest subnormal is two to this power.
    fn least_power(self) -> i64 {
        2 - (1 << (self.exponent - 1)) - i64::from(self.fraction)
    }

    fn pack(self, negative: bool, exponent: u128, fraction: u128) -> u128 {
        let mut head = u128::from(negative) << self.exponent | exponent;
        if self.stores_leading_one {
            head = head << 1 | u128::from(exponent != 0);
        }
        head << self.fraction | fraction
    }

    /// The float nearest to `significand × 2^power`, ties to even; `None` if that is too large.
    fn round(self, negative: bool, significand: u128, power: i64) -> Option<u128> {
        let Some(top) = significand.checked_ilog2() else { return Some(self.pack(negative, 0, 0)) };
        let unit = (power + i64::from(top) - i64::from(self.fraction)).max(self.least_power());
        let steps = if unit <= power {
            significand << (power - unit)
        } else {
            let dropped = (unit - power).min(127);
            let odd = significand >> dropped & 1;
            (significand + (1 << (dropped - 1)) - 1 + odd) >> dropped
        };
        let exponent = (unit - self.least_power()) as u128 + (steps >> self.fraction);
        let fraction = steps & ((1 << self.fraction) - 1);
        (exponent < self.top_exponent()).then(|| self.pack(negative, exponent, fraction))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use FloatKind::*;

    #[test]
    fn literals_have_their_bits() {
        for (kind, text, bits) in [
            (Half, "9.997550e-02", Some(0x2e66)),
            (Half, "5.960460e-08", Some(1)),
            (Half, "2047.5", Some(0x6800)),
            (Half, "65520.0", None),
            (BFloat, "0xR3F80", Some(0x3f80)),
            (BFloat, "0xH3C00", None),
            (Float, "0x3FB99999A0000000", Some(0x3dcc_cccd)),
            (Float, "0x3FB999999999999A", None),
            (Float, "0x7FF0000020000000", Some(0x7f80_0001)),
            (Float, "-0x1.8p1", Some(0xc040_0000)),
            (Float, "+nan(0x5)", Some(0x7fc0_0005)),
            (Double, "f0x3FD5555555555555", Some(0x3fd5_5555_5555_5555)),
            (X86Fp80, "1.000000e-01", Some(0x3ffb_cccc_cccc_cccc_cccd)),
            (X86Fp80, "-inf", Some(0xffff_8000_0000_0000_0000)),
            (Fp128, "0.1", Some(0x3ffb_9999_9999_9999_9999_9999_9999_999a)),
            (Fp128, "0xL00000000000000013FFF000000000000", Some(0x3fff << 112 | 1)),
            (PpcFp128, "0.1", Some(0xbc59_9999_9999_999a_3fb9_9999_9999_999a)),
        ] {
            assert_eq!(literal(text.as_bytes(), kind), Some((&[][..], bits)), "{kind} {text}");
        }
    }
}
