//! Turns the intrinsics that a kernel would take from OpenCL.std into GLSL.std.450, and keeps
//! arithmetic away from the operands for which only Vulkan leaves it undefined.
//!
//! Requires: types are legal. The expansions that ran before may have called OpenCL.std too.

use std::f64::consts::{LOG2_10, LOG10_2, PI};

use spv_ir::entity::SideTable;
use spv_ir::{
    BinaryOp, Builder, CastOp, Error, Flags, FloatPredicate, GlobalId, InstId, IntPredicate,
    Module, Result, TypeId, Value,
};

use super::intrinsics::first_bit;
use super::names::Spv;
use crate::Target;
use crate::legalize::expand::{BuildMore, LaneJob, expand_instructions};
use crate::mapping::callees::{Callee, Callees};
use crate::mapping::friendly::{BuildFriendly, Operation, Set};
use crate::mapping::intrinsics::lower_intrinsic;
use crate::spirv::spec::{GlslStd450Op as Glsl, Op, OpenclStd100Op as Cl};

pub fn operation(op: Glsl) -> Operation {
    Operation::Extended(Set::Glsl, op as u32)
}

/// Computes a result all at once if Vulkan has its type, and otherwise lane by lane.
pub fn each_vector(b: &mut Builder, ty: TypeId, operands: &[Value], each: LaneJob) -> Value {
    match b.module.vector_len(ty) {
        None | Some(2..=4) => each(b, ty, operands),
        Some(_) => b.by_lane(ty, operands, each),
    }
}

/// An instruction that works on each lane, and whose result has the type of its first operand.
pub fn glsl(b: &mut Builder, op: Glsl, operands: &[Value]) -> Value {
    let ty = operands.first().map_or(TypeId::VOID, |&first| b.type_of(first));
    each_vector(b, ty, operands, &|b, ty, lanes| b.friendly(operation(op), ty, lanes))
}

pub fn lower_maths(module: &mut Module, target: &Target) -> Result<()> {
    let (callees, mut plans) = (Callees::of(module), SideTable::<GlobalId, Option<Cl>>::new());
    for id in module.globals() {
        let operation = match callees.get(id) {
            Callee::Builtin(builtin) => Some(builtin.name.operation),
            _ => module.intrinsic_of(id).and_then(lower_intrinsic),
        };
        if let Some(Operation::Extended(Set::OpenCl, number)) = operation {
            plans[id] = Cl::from_u32(number);
        }
    }
    let needs_guard = |op| {
        use spv_ir::Op::{Binary, Cast};
        matches!(op, Binary(BinaryOp::SRem) | Cast(CastOp::FpToSi | CastOp::FpToUi))
    };
    expand_instructions(
        module,
        |_| !plans.is_empty() || !target.is_lifted,
        |module, body, inst| {
            needs_guard(body[inst].op) && !target.is_lifted
                || module.callee(body, inst).is_some_and(|id| plans[id].is_some())
        },
        |b, _, inst, operands| {
            let Some(op) = operands[0].as_global().and_then(|id| plans[id]) else {
                return Ok(guard(b, inst, operands));
            };
            let arguments = &operands[1..=b.module.call_arguments(b.body, inst).len()];
            let result = integers(b, op, arguments)
                .or_else(|| floats(b, op, arguments))
                .or_else(|| transcendental(b, inst, op, arguments));
            result.map(Some).ok_or_else(|| {
                let ty = spv_ir::text::type_name(b.module, b.body[inst].ty);
                Error::unsupported(format!("Vulkan cannot compute `{op:?}` of `{ty}`"))
                    .with_help("compute it in `float`, or from simpler operations")
            })
        },
    )
}

/// What replaces the instruction, unless it is mended in place.
fn guard(b: &mut Builder, inst: InstId, operands: &[Value]) -> Option<Value> {
    // Vulkan leaves the remainder of a negative number undefined.
    if let &[left, right] = operands {
        let quotient = b.binary(BinaryOp::SDiv, left, right);
        let whole = b.mul(quotient, right);
        return Some(b.sub(left, whole));
    }
    let is_signed = b.body[inst].op == spv_ir::Op::Cast(CastOp::FpToSi);
    b.body.operands_mut(inst)[0] =
        within_integers(b, operands[0], b.width(inst.into()), is_signed)?;
    None
}

/// The nearest float that an integer can hold. Converting any other only gives poison in LLVM,
/// but leaves all of a shader's behaviour undefined.
fn within_integers(b: &mut Builder, x: Value, bits: u32, is_signed: bool) -> Option<Value> {
    let ty = b.type_of(x);
    let (greatest, epsilon) = match b.module.scalar_type(ty) {
        TypeId::HALF => (65504.0, 2f64.powi(-10)),
        TypeId::FLOAT => (f32::MAX.into(), f32::EPSILON.into()),
        TypeId::DOUBLE => (f64::MAX, f64::EPSILON),
        _ => return None,
    };
    let bound = 2f64.powi((bits - u32::from(is_signed)) as i32);
    let low = b.module.const_float(ty, if is_signed { -bound.min(greatest) } else { 0.0 })?;
    let high = b.module.const_float(ty, (bound * (1.0 - epsilon / 2.0)).min(greatest))?;
    Some(glsl(b, Glsl::NClamp, &[x, low, high]))
}

fn integers(b: &mut Builder, op: Cl, arguments: &[Value]) -> Option<Value> {
    let (&x, rest) = arguments.split_first()?;
    let (ty, bits) = (b.type_of(x), b.width(x));
    let count = match (op, rest) {
        (Cl::s_abs, _) => return Some(glsl(b, Glsl::SAbs, &[x])),
        (Cl::s_max, _) => return Some(glsl(b, Glsl::SMax, arguments)),
        (Cl::s_min, _) => return Some(glsl(b, Glsl::SMin, arguments)),
        (Cl::u_max, _) => return Some(glsl(b, Glsl::UMax, arguments)),
        (Cl::u_min, _) => return Some(glsl(b, Glsl::UMin, arguments)),
        (Cl::s_mul_hi | Cl::u_mul_hi, [_]) => {
            let op = if op == Cl::s_mul_hi { Op::SMulExtended } else { Op::UMulExtended };
            let halves = b.friendly(op, b.module.struct_type(&[ty, ty], false), arguments);
            return Some(b.member(halves, 1));
        }
        (Cl::clz, _) => {
            let highest = first_bit(b, Spv::FirstBitUHigh, x);
            b.sub(b.int_like(highest, (bits - 1).into()), highest)
        }
        (Cl::ctz, _) => {
            let lowest = first_bit(b, Spv::FirstBitLow, x);
            glsl(b, Glsl::UMin, &[lowest, b.int_like(lowest, bits.into())])
        }
        (Cl::popcount, _) => {
            let counts: Vec<Value> = (0..bits.into())
                .step_by(32)
                .map(|start| {
                    let word = b.with_number(BinaryOp::LShr, x, start);
                    let word = b.resize_to(word, 32, false);
                    b.friendly(Op::BitCount, b.type_of(word), &[word])
                })
                .collect();
            counts.into_iter().reduce(|sum, count| b.add(sum, count))?
        }
        _ => return None,
    };
    Some(b.resize(count, ty, false))
}

/// What floats of any width have.
fn floats(b: &mut Builder, op: Cl, arguments: &[Value]) -> Option<Value> {
    let direct = match (op, arguments) {
        (Cl::ceil, _) => Glsl::Ceil,
        (Cl::fabs, _) => Glsl::FAbs,
        (Cl::floor, _) => Glsl::Floor,
        (Cl::fma | Cl::mad, _) => Glsl::Fma,
        (Cl::fmax, _) => Glsl::NMax,
        (Cl::fmin, _) => Glsl::NMin,
        // GLSL's is undefined for an infinity and for NaN, which C's returns.
        (Cl::frexp, &[x, _]) => {
            let (split, size) = (glsl(b, Glsl::Frexp, arguments), glsl(b, Glsl::FAbs, &[x]));
            let infinity = b.module.const_float(b.type_of(x), f64::INFINITY)?;
            let is_finite = b.fcmp(FloatPredicate::Olt, size, infinity);
            return Some(b.select(is_finite, split, x));
        }
        (Cl::ldexp, &[x, exponent]) => return scale(b, x, exponent),
        (Cl::modf, _) => Glsl::Modf,
        (Cl::rint, _) => Glsl::RoundEven,
        (Cl::sqrt, _) => Glsl::Sqrt,
        (Cl::trunc, _) => Glsl::Trunc,
        (Cl::copysign, &[x, sign]) => return Some(copy_sign(b, x, sign)),
        // GLSL's `Round` may take a half either way.
        (Cl::round, &[x]) => {
            let float = |number| b.module.const_float(b.type_of(x), number);
            let (zero, half, one) = (float(0.0)?, float(0.5)?, float(1.0)?);
            let size = glsl(b, Glsl::FAbs, &[x]);
            let whole = glsl(b, Glsl::Trunc, &[size]);
            let rest = b.binary(BinaryOp::FSub, size, whole);
            let goes_up = b.fcmp(FloatPredicate::Oge, rest, half);
            let step = b.select(goes_up, one, zero);
            let rounded = b.binary(BinaryOp::FAdd, whole, step);
            return Some(copy_sign(b, rounded, x));
        }
        _ => return None,
    };
    Some(glsl(b, direct, arguments))
}

/// C's `ldexp`. GLSL's is undefined once the factor or the product is out of range, so this takes
/// three steps, which span all floats.
fn scale(b: &mut Builder, mut x: Value, mut exponent: Value) -> Option<Value> {
    let one = b.module.const_float(b.type_of(x), 1.0)?;
    let most = match b.width(x) {
        16 => 14,
        32 => 126,
        _ => 1022,
    };
    let [least, most] = [-most, most].map(|it| b.int_like(exponent, it));
    for _ in 0..3 {
        let step = glsl(b, Glsl::SClamp, &[exponent, least, most]);
        let factor = glsl(b, Glsl::Ldexp, &[one, step]);
        (x, exponent) = (b.binary(BinaryOp::FMul, x, factor), b.sub(exponent, step));
    }
    Some(x)
}

fn copy_sign(b: &mut Builder, x: Value, sign: Value) -> Value {
    let (size, bits) = (glsl(b, Glsl::FAbs, &[x]), b.bits_of(sign));
    let (is_negative, negated) = (b.compare_with(IntPredicate::Slt, bits, 0), b.fneg(size));
    b.select(is_negative, negated, size)
}

/// What only floats of 16 and 32 bits have.
fn transcendental(b: &mut Builder, call: InstId, op: Cl, arguments: &[Value]) -> Option<Value> {
    let x = *arguments.first().filter(|&&x| b.width(x) <= 32)?;
    let (ty, is_approximate) = (b.type_of(x), b.body[call].flags.contains(Flags::AFN));
    let scale = |b: &mut Builder, value, factor| {
        Some(b.binary(BinaryOp::FMul, value, b.module.const_float(b.type_of(value), factor)?))
    };
    // A factor in half precision would spoil the result.
    let in_float = |b: &mut Builder, before: f64, op, after: f64| {
        let mut value = b.cast(CastOp::FpExt, x, b.module.with_scalar(ty, TypeId::FLOAT));
        value = if before == 1.0 { value } else { scale(b, value, before)? };
        value = glsl(b, op, &[value]);
        value = if after == 1.0 { value } else { scale(b, value, after)? };
        Some(b.cast(CastOp::FpTrunc, value, ty))
    };
    let direct = match (op, arguments) {
        (Cl::acos, _) => Glsl::Acos,
        (Cl::asin, _) => Glsl::Asin,
        (Cl::atan, _) => Glsl::Atan,
        (Cl::atan2, _) if is_approximate => Glsl::Atan2,
        (Cl::atan2, &[_, across]) => return angle(b, x, across),
        (Cl::cos, _) => Glsl::Cos,
        (Cl::cosh, _) => Glsl::Cosh,
        (Cl::exp, _) => Glsl::Exp,
        (Cl::exp2, _) => Glsl::Exp2,
        (Cl::log, _) => Glsl::Log,
        (Cl::log2, _) => Glsl::Log2,
        (Cl::sin, _) => Glsl::Sin,
        (Cl::sinh, _) => Glsl::Sinh,
        (Cl::tan, _) => Glsl::Tan,
        (Cl::tanh, _) => Glsl::Tanh,
        (Cl::pow, _) if is_approximate => Glsl::Pow,
        (Cl::pow, &[_, y]) => return power(b, x, y, None),
        (Cl::pown, &[_, count]) => {
            let y = b.cast(CastOp::SiToFp, count, ty);
            // A large count rounds to an even float.
            let parity = b.with_number(BinaryOp::And, count, 1);
            let is_odd = b.compare_with(IntPredicate::Ne, parity, 0);
            return power(b, x, y, Some(is_odd));
        }
        (Cl::log10, _) => return in_float(b, 1.0, Glsl::Log2, LOG10_2),
        (Cl::exp10, _) => return in_float(b, LOG2_10, Glsl::Exp2, 1.0),
        (Cl::sinpi, _) => return in_float(b, PI, Glsl::Sin, 1.0),
        (Cl::cospi, _) => return in_float(b, PI, Glsl::Cos, 1.0),
        _ => return None,
    };
    Some(glsl(b, direct, arguments))
}

/// C's `atan2`. GLSL's is undefined at the origin, where C takes `x` for a one of its sign.
fn angle(b: &mut Builder, y: Value, x: Value) -> Option<Value> {
    let (zero, one) = (b.module.zero(b.type_of(x)), b.module.const_float(b.type_of(x), 1.0)?);
    let (is_level, unit) = (b.fcmp(FloatPredicate::Oeq, y, zero), copy_sign(b, one, x));
    let is_centred = b.fcmp(FloatPredicate::Oeq, x, zero);
    let is_origin = b.and(is_level, is_centred);
    let x = b.select(is_origin, unit, x);
    Some(glsl(b, Glsl::Atan2, &[y, x]))
}

/// C's `pow`. GLSL's is undefined for a negative base, and for zero to a power that is not positive.
fn power(b: &mut Builder, x: Value, y: Value, is_odd: Option<Value>) -> Option<Value> {
    let (module, ty) = (b.module, b.type_of(x));
    let float = |number| module.const_float(ty, number);
    let (zero, half, one, nan) = (float(0.0)?, float(0.5)?, float(1.0)?, float(f64::NAN)?);
    let has_fraction = |b: &mut Builder, value| {
        let whole = glsl(b, Glsl::Trunc, &[value]);
        b.fcmp(FloatPredicate::One, whole, value)
    };
    let size = glsl(b, Glsl::FAbs, &[x]);
    let (raised, infinity) = (glsl(b, Glsl::Pow, &[size, y]), float(f64::INFINITY)?);
    let (is_zero, is_inverse) =
        (b.fcmp(FloatPredicate::Oeq, x, zero), b.fcmp(FloatPredicate::Olt, y, zero));
    let is_pole = b.and(is_zero, is_inverse);
    let plain = b.select(is_pole, infinity, raised);
    let is_odd = is_odd.unwrap_or_else(|| {
        let halved = b.binary(BinaryOp::FMul, y, half);
        has_fraction(b, halved)
    });
    let (is_root, negated) = (has_fraction(b, y), b.fneg(plain));
    let signed = b.select(is_odd, negated, plain);
    let of_negative = b.select(is_root, nan, signed);
    let is_negative = b.fcmp(FloatPredicate::Olt, x, zero);
    let result = b.select(is_negative, of_negative, plain);
    let is_one = b.fcmp(FloatPredicate::Oeq, y, zero);
    Some(b.select(is_one, one, result))
}
