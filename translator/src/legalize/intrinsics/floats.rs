//! Expands the intrinsics on floats.

use spv_ir::intrinsics::Intrinsic;
use spv_ir::{
    BinaryOp, Builder, CastOp, Flags, FloatKind, FloatPredicate, IntPredicate, Op, Position,
    TypeId, Value,
};

use super::Call;
use super::integers::{clamp, maximum, minimum};
use crate::legalize::expand::{BuildMore, Values, int_range, is_native_length, is_native_width};
use crate::mapping::friendly::{BuildFriendly, Friendly, Operation};
use crate::mapping::intrinsics::lower_intrinsic;
use crate::mapping::operations::{lower_cast, widening};
use crate::spirv::spec::{self, FPRoundingMode, OpenclStd100Op as Cl};

pub(super) fn expand(b: &mut Builder, call: &Call) -> Option<Value> {
    use Intrinsic as I;
    let (module, ty) = (b.module, call.ty);
    if let Some(name) = call.intrinsic.name().strip_prefix("llvm.experimental.constrained.") {
        return constrained(b, call, name);
    }
    Some(match (call.intrinsic, call.arguments) {
        (I::Minimum | I::Minimumnum, &[x, y]) => extreme(b, call, I::Minnum, x, y),
        (I::Maximum | I::Maximumnum, &[x, y]) => extreme(b, call, I::Maxnum, x, y),
        (I::IsFpclass, &[x, _]) => is_class(b, x, call.number(b, 1))?,
        (I::FptosiSat | I::FptouiSat, &[x]) if call.target.is_shader => {
            saturate_by_comparing(b, x, ty, call.intrinsic == I::FptosiSat)?
        }
        (I::FptosiSat, &[x]) => saturating_cast(b, x, ty, true)?,
        (I::FptouiSat, &[x]) => saturating_cast(b, x, ty, false)?,
        (I::Canonicalize, &[x]) => b.binary(BinaryOp::FMul, x, module.const_float(ty, 1.0)?),
        (I::Lround | I::Llround, &[x]) => round_to_int(b, I::Round, x, ty),
        (I::Lrint | I::Llrint, &[x]) => round_to_int(b, I::Rint, x, ty),
        (I::Ldexp, &[x, exponent]) => with_exponent(b, Cl::ldexp, x, exponent),
        (I::Powi, &[x, exponent]) => with_exponent(b, Cl::pown, x, exponent),
        (I::Frexp, &[x]) => {
            let [fraction, exponent] = two_results(b, Cl::frexp, x, b.ints_like(x, 32))?;
            let exponent = b.resize(exponent, module.member_type(ty, 1)?, true);
            b.composite(ty, &[fraction, exponent])
        }
        (I::Modf, &[x]) => {
            let parts = two_results(b, Cl::modf, x, b.type_of(x))?;
            b.composite(ty, &parts)
        }
        (I::Sincos, &[x]) => {
            let pair = [Cl::sin, Cl::cos].map(|op| library(b, op, &[x]));
            b.composite(ty, &pair)
        }
        (I::Sincospi, &[x]) => {
            let pair = [Cl::sinpi, Cl::cospi].map(|op| library(b, op, &[x]));
            b.composite(ty, &pair)
        }
        (I::FptruncRound, &[x, mode]) => {
            rounded_cast(b, call, CastOp::FpTrunc, x, rounding_mode(b, mode)?)?
        }
        (I::ConvertToFp16, &[x]) => {
            let half = b.cast(CastOp::FpTrunc, x, TypeId::HALF);
            b.bitcast(half, ty)
        }
        (I::ConvertFromFp16, &[x]) => {
            let half = b.bitcast(x, TypeId::HALF);
            b.cast(CastOp::FpExt, half, ty)
        }
        // A device always rounds to the nearest.
        (I::GetRounding, _) => module.const_int(ty, 1),
        (intrinsic, arguments) if is_bfloat(b, ty) && lower_intrinsic(intrinsic).is_some() => {
            in_float(b, arguments, |b, wide| b.intrinsic(intrinsic, b.type_of(wide[0]), wide))
        }
        _ => return None,
    })
}

fn is_bfloat(b: &Builder, ty: TypeId) -> bool {
    b.module.float_kind(ty) == Some(FloatKind::BFloat)
}

/// OpenCL.std has no `bfloat`, so those operands go through `float`.
fn in_float(
    b: &mut Builder,
    operands: &[Value],
    compute: impl FnOnce(&mut Builder, &[Value]) -> Value,
) -> Value {
    let wide: Values = operands.iter().map(|&operand| widen_bfloat(b, operand)).collect();
    let result = compute(b, &wide);
    b.cast(CastOp::FpTrunc, result, b.type_of(operands[0]))
}

fn without_bfloat(b: &Builder, ty: TypeId) -> TypeId {
    if is_bfloat(b, ty) { b.module.with_scalar(ty, TypeId::FLOAT) } else { ty }
}

fn widen_bfloat(b: &mut Builder, value: Value) -> Value {
    b.cast(CastOp::FpExt, value, without_bfloat(b, b.type_of(value)))
}

/// An instruction of OpenCL.std whose result has the type of its first operand.
pub fn library(b: &mut Builder, op: Cl, operands: &[Value]) -> Value {
    in_float(b, operands, |b, wide| {
        b.by_native_vector(b.type_of(wide[0]), wide, &|b, ty, lanes| b.friendly(op, ty, lanes))
    })
}

/// `fmin` and `fmax` ignore a NaN, and may take either zero for the lesser.
fn extreme(b: &mut Builder, call: &Call, base: Intrinsic, x: Value, y: Value) -> Value {
    let mut result = b.intrinsic(base, call.ty, &[x, y]);
    if !call.flags.contains(Flags::NSZ) {
        let op = if base == Intrinsic::Minnum { BinaryOp::Or } else { BinaryOp::And };
        let (x_bits, y_bits) = (b.bits_of(x), b.bits_of(y));
        let signed = b.binary(op, x_bits, y_bits);
        let (signed, are_equal) = (b.bitcast(signed, call.ty), b.fcmp(FloatPredicate::Oeq, x, y));
        result = b.select(are_equal, signed, result);
    }
    if matches!(call.intrinsic, Intrinsic::Minimum | Intrinsic::Maximum)
        && !call.flags.contains(Flags::NNAN)
        && let Some(nan) = b.module.const_float(call.ty, f64::NAN)
    {
        let has_nan = b.fcmp(FloatPredicate::Uno, x, y);
        result = b.select(has_nan, nan, result);
    }
    result
}

/// Tests the bits, so that a device which flushes subnormals gives the same answer.
fn is_class(b: &mut Builder, x: Value, classes: u64) -> Option<Value> {
    let infinity = b.module.const_float(b.type_of(x), f64::INFINITY)?;
    let infinity = b.module.as_splat_bits(infinity)?;
    let (sign, normal) = (1 << (b.width(x) - 1), 1 << infinity.trailing_zeros());
    let quiet = infinity | normal >> 1;
    // The bits of the test for a class's negative and positive halves, and its magnitudes.
    let rows = [
        (5, 6, 0, 0),
        (4, 7, 1, normal - 1),
        (3, 8, normal, infinity - 1),
        (2, 9, infinity, infinity),
        (0, 0, infinity + 1, quiet - 1),
        (1, 1, quiet, sign - 1),
    ];
    let bits = b.bits_of(x);
    let magnitude = b.with_number(BinaryOp::And, bits, sign - 1);
    let mut result = b.module.zero(b.ints_like(x, 1));
    for (negative, positive, least, greatest) in rows {
        let (tested, start) = match [negative, positive].map(|bit| classes >> bit & 1 != 0) {
            [false, false] => continue,
            [true, true] => (magnitude, least),
            [false, true] => (bits, least),
            [true, false] => (bits, sign | least),
        };
        let distance = b.with_number(BinaryOp::Sub, tested, start);
        let is_within = b.compare_with(IntPredicate::Ule, distance, (greatest - least) as i64);
        result = b.merge(result, is_within);
    }
    Some(result)
}

/// Saturates to the next width that SPIR-V has, and clamps that.
fn saturating_cast(b: &mut Builder, x: Value, ty: TypeId, signed: bool) -> Option<Value> {
    let bits = b.module.int_width(ty)?;
    if bits > 64 {
        return saturate_by_comparing(b, x, ty, signed);
    }
    let native = if is_native_width(bits) { bits } else { bits.next_multiple_of(32) };
    let op = if signed { spec::Op::ConvertFToS } else { spec::Op::ConvertFToU };
    let (conversion, x) = (Friendly { saturated: true, ..op.into() }, widen_bfloat(b, x));
    let mut result = b.by_native_vector(b.ints_like(x, native), &[x], &|b, ty, lanes| {
        b.friendly(conversion.clone(), ty, lanes)
    });
    if native != bits {
        result = clamp(b, signed, result, ty);
    }
    Some(b.resize(result, ty, false))
}

/// Only a value in range is converted, since any other gives poison.
fn saturate_by_comparing(b: &mut Builder, x: Value, ty: TypeId, signed: bool) -> Option<Value> {
    let float = |number| b.module.const_float(b.type_of(x), number);
    let bound = 2f64.powi((b.module.int_width(ty)? - u32::from(signed)) as i32);
    let (zero, top, bottom) =
        (float(0.0)?, float(bound)?, float(if signed { -bound } else { 0.0 })?);
    let (least, greatest) = int_range(b.module, ty, signed);
    let is_high = b.fcmp(FloatPredicate::Oge, x, top);
    let is_low = b.fcmp(FloatPredicate::Ole, x, bottom);
    let is_high_or_nan = b.fcmp(FloatPredicate::Uge, x, top);
    let is_outside = b.or(is_low, is_high_or_nan);
    let inside = b.select(is_outside, zero, x);
    let converted = b.cast(if signed { CastOp::FpToSi } else { CastOp::FpToUi }, inside, ty);
    let raised = b.select(is_low, least, converted);
    Some(b.select(is_high, greatest, raised))
}

fn round_to_int(b: &mut Builder, rounding: Intrinsic, x: Value, ty: TypeId) -> Value {
    let whole = b.intrinsic(rounding, b.type_of(x), &[x]);
    b.cast(CastOp::FpToSi, whole, ty)
}

/// OpenCL.std takes an `i32` exponent for each lane.
pub(super) fn with_exponent(b: &mut Builder, op: Cl, x: Value, mut exponent: Value) -> Value {
    if b.width(exponent) > 32 {
        let parity = b.with_number(BinaryOp::And, exponent, 1);
        exponent = minimum(b, true, exponent, b.int_like(exponent, (i32::MAX - 1).into()));
        exponent = maximum(b, true, exponent, b.int_like(exponent, i32::MIN.into()));
        // The sign of a power rests on it.
        exponent = b.or(exponent, parity);
    }
    exponent = b.resize_to(exponent, 32, true);
    if let Some(len) = b.module.vector_len(b.type_of(x))
        && b.type_of(exponent) == TypeId::I32
    {
        exponent = b.splat(exponent, len);
    }
    library(b, op, &[x, exponent])
}

/// An instruction of OpenCL.std that returns one result, and stores another of type `second`.
fn two_results(b: &mut Builder, op: Cl, x: Value, second: TypeId) -> Option<[Value; 2]> {
    let ty = b.type_of(x);
    if !b.module.vector_len(ty).is_none_or(is_native_length) {
        let lane = b.module.scalar_type(second);
        let pairs = b.lanes(x).into_iter().map(|x| two_results(b, op, x, lane).map(Into::into));
        let (firsts, seconds): (Values, Values) =
            pairs.collect::<Option<Vec<(_, _)>>>()?.into_iter().unzip();
        return Some([b.composite(ty, &firsts), b.composite(second, &seconds)]);
    }
    let (stored, start) = (without_bfloat(b, second), b.body.first_inst(b.body.entry()?)?);
    let align = b.module.layout_of(stored)?.align;
    let slot = Builder::new(b.module, b.body, Position::Before(start)).alloca(stored, align);
    let first = library(b, op, &[x, slot]);
    let loaded = b.load(stored, slot, align);
    Some([first, b.cast(CastOp::FpTrunc, loaded, second)])
}

fn text_of<'a>(b: &Builder<'a>, argument: Value) -> Option<&'a [u8]> {
    b.module.md_as_bytes(b.module.as_metadata(argument)?)
}

fn rounding_mode(b: &Builder, argument: Value) -> Option<FPRoundingMode> {
    Some(match text_of(b, argument)? {
        b"round.tonearest" | b"round.dynamic" => FPRoundingMode::RTE,
        b"round.towardzero" => FPRoundingMode::RTZ,
        b"round.upward" => FPRoundingMode::RTP,
        b"round.downward" => FPRoundingMode::RTN,
        _ => return None,
    })
}

/// A conversion to a float.
fn rounded_cast(
    b: &mut Builder,
    call: &Call,
    cast: CastOp,
    mut x: Value,
    mode: FPRoundingMode,
) -> Option<Value> {
    let ty = call.ty;
    if mode == FPRoundingMode::RTE {
        return Some(b.cast(cast, x, ty));
    }
    // A shader may name a rounding mode only for what it stores as 16 bits.
    if call.target.is_shader {
        return None;
    }
    if b.module.int_width(b.type_of(x)).is_some_and(|bits| bits < 64 && !is_native_width(bits)) {
        x = b.resize_to(x, 64, cast == CastOp::SiToFp);
    }
    let conversion = Friendly { rounding: Some(mode), ..lower_cast(widening(cast))?.into() };
    Some(b.by_native_vector(ty, &[x], &|b, ty, lanes| b.friendly(conversion.clone(), ty, lanes)))
}

/// A device has no exception flags. The rounding argument does not set a mode: it tells the
/// optimiser which one is in force. It is passed on where SPIR-V can name one.
fn constrained(b: &mut Builder, call: &Call, name: &str) -> Option<Value> {
    let count = call.arguments.iter().take_while(|&&it| b.type_of(it) != TypeId::METADATA).count();
    let (values, notes) = call.arguments.split_at(count);
    let rounded: Option<Operation> = match name {
        "fdiv" => Some(spec::Op::FDiv.into()),
        "sqrt" => Some(Cl::sqrt.into()),
        _ => None,
    };
    if let Some(operation) = rounded
        && call.target.allowance.permits("SPV_INTEL_rounded_divide_sqrt")
        && text_of(b, *notes.first()?) != Some(b"round.dynamic")
    {
        let what = Friendly { rounding: Some(rounding_mode(b, notes[0])?), ..operation.into() };
        return Some(
            b.by_native_vector(call.ty, values, &|b, ty, it| b.friendly(what.clone(), ty, it)),
        );
    }
    if let Some(op) = BinaryOp::from_name(name.as_bytes()) {
        let result = b.value(Op::Binary(op), call.ty, values);
        return Some(b.relaxed(result, call.flags));
    }
    if let Some(cast) = CastOp::from_name(name.as_bytes()) {
        let mode = rounding_mode(b, *notes.first()?).unwrap_or(FPRoundingMode::RTE);
        return rounded_cast(b, call, cast, *values.first()?, mode);
    }
    if name.starts_with("fcmp") {
        let predicate = FloatPredicate::from_name(text_of(b, *notes.first()?)?)?;
        return Some(b.value(Op::FCmp(predicate), call.ty, values));
    }
    let plain = Intrinsic::from_name(format!("llvm.{name}").as_bytes())?;
    Some(b.intrinsic(plain, call.ty, values))
}
