//! Expands the intrinsics on integers, of any width.

use spv_ir::BinaryOp::{self, Add, And, LShr, Mul, Shl, Sub, URem};
use spv_ir::IntPredicate::{Ne, Slt, Ult};
use spv_ir::intrinsics::Intrinsic;
use spv_ir::{Builder, TypeId, Value};

use super::{Call, is_native_int};
use crate::legalize::expand::{BuildMore, const_pattern, int_range, less_than};
use crate::mapping::friendly::BuildFriendly;
use crate::spirv::spec::OpenclStd100Op as Cl;

pub(super) fn expand(b: &mut Builder, call: &Call) -> Option<Value> {
    use Intrinsic as I;
    // Each of these has a twin whose name starts with `u`.
    let signed = call.intrinsic.name().starts_with("llvm.s");
    let with_overflow = |b: &mut Builder, op, x, y| {
        let (value, overflows) = checked(b, op, signed, x, y);
        b.composite(call.ty, &[value, overflows])
    };
    Some(match (call.intrinsic, call.arguments) {
        (I::Fshl | I::Fshr, &[high, low, by]) => funnel_shift(b, call, high, low, by),
        (I::Bswap, &[x]) => reverse(b, x, 8),
        (I::Bitreverse, &[x]) => reverse(b, x, 1),
        (I::Ctlz | I::Cttz | I::Ctpop, &[x, ..]) => {
            let count = count_bits(b, call.intrinsic, x);
            b.resize(count, call.ty, false)
        }
        (I::Abs, &[x, _]) => {
            let is_negative = b.compare_with(Slt, x, 0);
            b.negate_if(is_negative, x)
        }
        (I::Smin | I::Umin, &[x, y]) => minimum(b, signed, x, y),
        (I::Smax | I::Umax, &[x, y]) => maximum(b, signed, x, y),
        (I::Scmp | I::Ucmp, &[x, y]) => {
            let [above, below] = [(y, x), (x, y)].map(|(left, right)| {
                let holds = b.icmp(less_than(signed), left, right);
                b.resize(holds, call.ty, false)
            });
            b.sub(above, below)
        }
        (I::SaddWithOverflow | I::UaddWithOverflow, &[x, y]) => with_overflow(b, Add, x, y),
        (I::SsubWithOverflow | I::UsubWithOverflow, &[x, y]) => with_overflow(b, Sub, x, y),
        (I::SmulWithOverflow | I::UmulWithOverflow, &[x, y]) => with_overflow(b, Mul, x, y),
        (I::SaddSat | I::UaddSat, &[x, y]) => saturating(b, Add, signed, x, y),
        (I::SsubSat | I::UsubSat, &[x, y]) => saturating(b, Sub, signed, x, y),
        (I::SshlSat | I::UshlSat, &[x, y]) => saturating(b, Shl, signed, x, y),
        (I::SmulFix | I::UmulFix | I::SmulFixSat | I::UmulFixSat, &[x, y, _]) => {
            let [x, y] = [x, y].map(|it| b.resize_to(it, 2 * b.width(it), signed));
            let product = b.mul(x, y);
            let scaled = b.with_number(shift_right(signed), product, call.number(b, 2));
            narrow_fixed(b, call, signed, scaled)
        }
        (I::SdivFix | I::UdivFix | I::SdivFixSat | I::UdivFixSat, &[x, y, _]) => {
            let [x, y] = [x, y].map(|it| b.resize_to(it, 2 * b.width(it), signed));
            let scaled = b.with_number(Shl, x, call.number(b, 2));
            let quotient = floor_divide(b, signed, scaled, y);
            narrow_fixed(b, call, signed, quotient)
        }
        (I::Clmul, &[x, y]) => (0..b.width(x)).fold(b.int_like(x, 0), |sum, bit| {
            let factor = b.and(y, const_pattern(b.module, call.ty, |each| each == bit));
            let (is_set, term) = (b.compare_with(Ne, factor, 0), b.with_number(Shl, x, bit.into()));
            let term = b.select(is_set, term, b.int_like(x, 0));
            b.xor(sum, term)
        }),
        _ => return None,
    })
}

fn shift_right(signed: bool) -> BinaryOp {
    if signed { BinaryOp::AShr } else { LShr }
}

pub(super) fn minimum(b: &mut Builder, signed: bool, x: Value, y: Value) -> Value {
    let is_less = b.icmp(less_than(signed), x, y);
    b.select(is_less, x, y)
}

pub(super) fn maximum(b: &mut Builder, signed: bool, x: Value, y: Value) -> Value {
    let is_less = b.icmp(less_than(signed), x, y);
    b.select(is_less, y, x)
}

/// The wrapped result of an operation, and whether that is not the true one.
fn checked(b: &mut Builder, op: BinaryOp, signed: bool, x: Value, y: Value) -> (Value, Value) {
    let (value, ty, bits) = (b.binary(op, x, y), b.type_of(x), b.width(x));
    let overflows = match (op, signed) {
        (Add, false) => b.icmp(Ult, value, x),
        (Sub, false) => b.icmp(Ult, x, y),
        (Add | Sub, true) => {
            let other = if op == Add { value } else { x };
            let (changed, agreed) = (b.xor(value, x), b.xor(other, y));
            let both = b.and(changed, agreed);
            b.compare_with(Slt, both, 0)
        }
        (Shl, _) => {
            let back = b.binary(shift_right(signed), value, y);
            b.icmp(Ne, back, x)
        }
        _ if bits >= 32 && is_native_int(b.module, ty) => {
            let high = b.friendly(if signed { Cl::s_mul_hi } else { Cl::u_mul_hi }, ty, &[x, y]);
            let fill = if signed {
                b.with_number(BinaryOp::AShr, value, (bits - 1).into())
            } else {
                b.int_like(x, 0)
            };
            b.icmp(Ne, high, fill)
        }
        _ => {
            let [x, y, wrapped] = [x, y, value].map(|it| b.resize_to(it, 2 * bits, signed));
            let exact = b.mul(x, y);
            b.icmp(Ne, exact, wrapped)
        }
    };
    (value, overflows)
}

fn saturating(b: &mut Builder, op: BinaryOp, signed: bool, x: Value, y: Value) -> Value {
    let (value, overflows) = checked(b, op, signed, x, y);
    let (least, greatest) = int_range(b.module, b.type_of(x), signed);
    let limit = match (signed, op) {
        (false, Sub) => least,
        (false, _) => greatest,
        (true, _) => {
            let is_negative = b.compare_with(Slt, x, 0);
            b.select(is_negative, least, greatest)
        }
    };
    b.select(overflows, limit, value)
}

/// LLVM leaves the direction open, and its back ends round down.
fn floor_divide(b: &mut Builder, signed: bool, x: Value, y: Value) -> Value {
    if !signed {
        return b.binary(BinaryOp::UDiv, x, y);
    }
    let quotient = b.binary(BinaryOp::SDiv, x, y);
    let (product, signs) = (b.mul(quotient, y), b.xor(x, y));
    let (is_inexact, is_negative) = (b.icmp(Ne, product, x), b.compare_with(Slt, signs, 0));
    let went_up = b.and(is_inexact, is_negative);
    let correction = b.resize(went_up, b.type_of(x), false);
    b.sub(quotient, correction)
}

fn narrow_fixed(b: &mut Builder, call: &Call, signed: bool, mut wide: Value) -> Value {
    if call.intrinsic.name().ends_with(".sat") {
        wide = clamp(b, signed, wide, call.ty);
    }
    b.resize(wide, call.ty, false)
}

/// The nearest value that the `narrow` type can hold.
pub(super) fn clamp(b: &mut Builder, signed: bool, wide: Value, narrow: TypeId) -> Value {
    let (least, greatest) = int_range(b.module, narrow, signed);
    let [least, greatest] = [least, greatest].map(|it| b.resize_to(it, b.width(wide), signed));
    let lowered = minimum(b, signed, wide, greatest);
    if signed { maximum(b, signed, lowered, least) } else { lowered }
}

/// No shift here is by the full width, which SPIR-V leaves undefined.
fn funnel_shift(b: &mut Builder, call: &Call, high: Value, low: Value, by: Value) -> Value {
    let leftward = call.intrinsic == Intrinsic::Fshl;
    let (ty, bits) = (b.type_of(high), u64::from(b.width(high)));
    if high == low && !call.target.is_shader && is_native_int(b.module, ty) {
        let by = if leftward { by } else { b.negate(by) };
        return b.intrinsic(Intrinsic::Fshl, ty, &[high, high, by]);
    }
    let (kept, toward, filler, away) =
        if leftward { (high, Shl, low, LShr) } else { (low, LShr, high, Shl) };
    let known = if bits == 1 { Some(0) } else { b.module.as_splat_bits(by) };
    let (moved, fill) = match known.map(|by| by % bits) {
        Some(0) => return kept,
        Some(by) => (b.with_number(toward, kept, by), b.with_number(away, filler, bits - by)),
        None => {
            let (op, number) = if bits.is_power_of_two() { (And, bits - 1) } else { (URem, bits) };
            let by = b.with_number(op, by, number);
            let rest = b.sub(b.module.const_bits(ty, bits - 1), by);
            let filler = b.with_number(away, filler, 1);
            (b.binary(toward, kept, by), b.binary(away, filler, rest))
        }
    };
    b.or(moved, fill)
}

/// Reverses the order of a value's groups of `unit` bits, by swapping ever smaller halves.
fn reverse(b: &mut Builder, value: Value, unit: u32) -> Value {
    let bits = b.width(value);
    let full = bits.next_power_of_two().max(8);
    let mut x = b.resize_to(value, full, false);
    for half in (unit.ilog2()..full.ilog2()).rev().map(|power| 1 << power) {
        let (mut low, mut high) = (x, b.with_number(LShr, x, u64::from(half)));
        if 2 * half < full {
            let mask = const_pattern(b.module, b.type_of(x), |bit| bit & half == 0);
            (low, high) = (b.and(low, mask), b.and(high, mask));
        }
        let raised = b.with_number(Shl, low, half.into());
        x = b.or(raised, high);
    }
    let lowered = b.with_number(LShr, x, (full - bits).into());
    b.resize_to(lowered, bits, false)
}

/// `llvm.ctlz`, `cttz` or `ctpop` of any width, a word at a time. The count is such a word.
pub fn count_bits(b: &mut Builder, kind: Intrinsic, value: Value) -> Value {
    let bits = b.width(value);
    let step = if bits <= 32 { 32 } else { 64 };
    let ty = b.ints_like(value, step);
    let mut starts: Vec<u32> = (0..bits).step_by(step as usize).collect();
    if kind == Intrinsic::Cttz {
        starts.reverse();
    }
    let of_zero = b.module.const_bits(ty, if kind == Intrinsic::Ctpop { 0 } else { bits.into() });
    starts.into_iter().fold(of_zero, |count, start| {
        let shifted = b.with_number(LShr, value, start.into());
        let word = b.resize_to(shifted, step, false);
        if kind == Intrinsic::Ctpop {
            let within = b.intrinsic(kind, ty, &[word]);
            return b.add(count, within);
        }
        let within = b.intrinsic(kind, ty, &[word, b.module.const_bool(false)]);
        let beyond = match kind {
            Intrinsic::Cttz => start.into(),
            _ => u64::from(bits).wrapping_sub((start + step).into()),
        };
        let (total, has_bit) = (b.with_number(Add, within, beyond), b.compare_with(Ne, word, 0));
        b.select(has_bit, total, count)
    })
}
