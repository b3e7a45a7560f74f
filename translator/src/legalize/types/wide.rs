//! Division and float conversion of a scalar integer wider than a word, by simpler operations.

use spv_ir::BinaryOp::{self, Add, And, LShr, Or, SDiv, SRem, Shl, Sub, UDiv};
use spv_ir::IntPredicate::{Eq, Ne, Slt, Uge, Ult};
use spv_ir::intrinsics::Intrinsic;
use spv_ir::{Builder, CastOp, TypeId, Value};

use crate::legalize::expand::{BuildMore, Helpers, Turn, repeat, return_if};
use crate::legalize::intrinsics::count_bits;
use crate::mapping::friendly::BuildFriendly;
use crate::spirv::spec::OpenclStd100Op as Cl;

pub fn divide(b: &mut Builder, helpers: &Helpers, op: BinaryOp, x: Value, y: Value) -> Value {
    if !matches!(op, SDiv | SRem) {
        return helpers.call(b, op.name(), b.type_of(x), &[x, y], |b, parameters| {
            Some(long_division(b, op, parameters[0], parameters[1]))
        });
    }
    let [(x_is_negative, x), (y_is_negative, y)] = [x, y].map(|it| sign_and_magnitude(b, it));
    let magnitude = divide(b, helpers, if op == SDiv { UDiv } else { BinaryOp::URem }, x, y);
    let is_negative = if op == SDiv { b.xor(x_is_negative, y_is_negative) } else { x_is_negative };
    b.negate_if(is_negative, magnitude)
}

fn sign_and_magnitude(b: &mut Builder, x: Value) -> (Value, Value) {
    let is_negative = b.compare_with(Slt, x, 0);
    (is_negative, b.negate_if(is_negative, x))
}

/// The body of `udiv` or `urem`. Each turn moves a bit of the dividend into the remainder, and a
/// bit of the quotient into the room that this leaves.
fn long_division(b: &mut Builder, op: BinaryOp, x: Value, y: Value) -> Value {
    let (ty, bits) = (b.type_of(x), b.width(x));
    let either = b.or(x, y);
    let high = b.with_number(LShr, either, 64);
    let is_small = b.compare_with(Eq, high, 0);
    let [low_x, low_y] = [x, y].map(|it| b.resize_to(it, 64, false));
    let low_y = b.select(is_small, low_y, b.int_like(low_y, 1));
    let quick = b.binary(op, low_x, low_y);
    let quick = b.resize(quick, ty, false);
    return_if(b, is_small, Some(quick));

    let last = repeat(b, &[x, b.module.zero(ty), b.module.const_i32(bits)], |b, carried| {
        let (digits, rest, turns) = (carried[0], carried[1], carried[2]);
        let next = b.with_number(LShr, digits, (bits - 1).into());
        let doubled = b.with_number(Shl, rest, 1);
        let rest = b.or(doubled, next);
        let (fits, reduced) = (b.icmp(Uge, rest, y), b.sub(rest, y));
        let (digit, room) = (b.resize(fits, ty, false), b.with_number(Shl, digits, 1));
        let turns = b.with_number(Sub, turns, 1);
        let carried = [b.or(room, digit), b.select(fits, reduced, rest), turns].into();
        Turn { again: b.compare_with(Ne, turns, 0), carried }
    });
    last[usize::from(op != UDiv)]
}

pub fn convert(b: &mut Builder, cast: CastOp, x: Value, ty: TypeId) -> Value {
    match cast {
        CastOp::UiToFp => to_float(b, x, ty),
        CastOp::SiToFp => {
            let (is_negative, magnitude) = sign_and_magnitude(b, x);
            let float = to_float(b, magnitude, ty);
            let negated = b.fneg(float);
            b.select(is_negative, negated, float)
        }
        _ => from_float(b, x, ty),
    }
}

/// Converts the top word of significant bits, whose last one says whether any below it is set, so
/// that there is one rounding, and the right one.
fn to_float(b: &mut Builder, x: Value, ty: TypeId) -> Value {
    let room = b.module.const_bits(TypeId::I64, (b.width(x) - 64).into());
    let zeros = count_bits(b, Intrinsic::Ctlz, x);
    let excess = b.intrinsic(Intrinsic::UsubSat, TypeId::I64, &[room, zeros]);
    let by = b.resize(excess, b.type_of(x), false);
    let top = b.lshr(x, by);
    let kept = b.shl(top, by);
    let is_inexact = b.icmp(Ne, kept, x);
    let [top, sticky] = [top, is_inexact].map(|it| b.resize_to(it, 64, false));
    let word = b.or(top, sticky);
    let (float, exponent) = (b.cast(CastOp::UiToFp, word, ty), b.resize_to(excess, 32, false));
    let scaled_type = if ty == TypeId::DOUBLE { ty } else { TypeId::FLOAT };
    let float = b.cast(CastOp::FpExt, float, scaled_type);
    let scaled = b.friendly(Cl::ldexp, scaled_type, &[float, exponent]);
    b.cast(CastOp::FpTrunc, scaled, ty)
}

/// Shifts the significand by the exponent.
fn from_float(b: &mut Builder, x: Value, ty: TypeId) -> Value {
    let (float, fraction_bits, bias) = match b.type_of(x) {
        TypeId::DOUBLE => (TypeId::DOUBLE, 52, 1023),
        _ => (TypeId::FLOAT, 23, 127),
    };
    let x = b.cast(CastOp::FpExt, x, float);
    let bits = b.bits_of(x);
    let is_negative = b.compare_with(Slt, bits, 0);
    let fraction = b.with_number(And, bits, (1 << fraction_bits) - 1);
    let significand = b.with_number(Or, fraction, 1 << fraction_bits);
    let exponent = b.with_number(LShr, bits, fraction_bits);
    let exponent = b.with_number(And, exponent, 2 * bias + 1);
    let up = b.with_number(Add, exponent, (bias + fraction_bits).wrapping_neg());
    let (is_small, down) = (b.compare_with(Slt, up, 0), b.negate(up));
    let has_units = b.compare_with(Ult, down, fraction_bits as i64 + 1);
    let down = b.select(has_units, down, b.int_like(down, fraction_bits as i64 + 1));
    let small = b.lshr(significand, down);
    let [small, significand, up] = [small, significand, up].map(|it| b.resize(it, ty, false));
    let large = b.shl(significand, up);
    let magnitude = b.select(is_small, small, large);
    b.negate_if(is_negative, magnitude)
}
