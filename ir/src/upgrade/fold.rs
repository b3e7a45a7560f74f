//! Works out operations on scalar numbers of at most 64 bits.

use std::cmp::Ordering;

use crate::{BinaryOp, CastOp, FloatPredicate, IntPredicate, Module, Op, Type, TypeId, Value};

/// The result of an operation; `None` if an operand is no such number, or the result is undefined.
pub fn operation(module: &Module, op: Op, ty: TypeId, operands: &[Value]) -> Option<Value> {
    let type_of = |value| module.constant_type(value);
    match (op, operands) {
        (Op::Select, &[condition, then, otherwise]) if type_of(condition) == TypeId::I1 => {
            Some(if module.as_bits(condition)? == 1 { then } else { otherwise })
        }
        (Op::ExtractValue, [whole, indices @ ..]) => indices
            .iter()
            .try_fold(*whole, |part, index| module.const_member(part, index.as_index()?.into())),
        (Op::ExtractElement, &[vector, lane]) => module.const_member(vector, module.as_bits(lane)?),
        (Op::FNeg, &[value]) => module.const_float(type_of(value), -float(module, value)?),
        (Op::Cast(op), &[value]) => cast(module, op, value, ty),
        (_, &[left, right]) if type_of(left) != type_of(right) => None,
        (Op::Binary(op), &[left, right]) if op.is_float() => module.const_float(
            type_of(left),
            float_arithmetic(op, float(module, left)?, float(module, right)?),
        ),
        (Op::Binary(op), &[left, right]) => {
            let (left_int, right_int) = (Int::of(module, left)?, Int::of(module, right)?);
            Some(module.const_bits(type_of(left), int_arithmetic(op, left_int, right_int)?))
        }
        (Op::ICmp(predicate), &[left, right]) => Some(module.const_bool(int_compare(
            predicate,
            Int::of(module, left)?,
            Int::of(module, right)?,
        ))),
        (Op::FCmp(predicate), &[left, right]) => Some(module.const_bool(float_compare(
            predicate,
            float(module, left)?,
            float(module, right)?,
        ))),
        _ => None,
    }
    .filter(|&result| type_of(result) == ty)
}

#[derive(Clone, Copy)]
struct Int {
    unsigned: u64,
    signed: i64,
    width: u32,
}

impl Int {
    fn of(module: &Module, value: Value) -> Option<Self> {
        let Type::Int(width @ 1..=64) = *module.ty(module.constant_type(value)) else {
            return None;
        };
        Some(Self { unsigned: module.as_bits(value)?, signed: module.as_signed(value)?, width })
    }
}

/// A double has enough bits that rounding its result again gives a narrower type's own result.
fn float(module: &Module, value: Value) -> Option<f64> {
    let bits = module.as_bits(value)?;
    match module.constant_type(value) {
        TypeId::HALF => Some(half::f16::from_bits(bits as u16).to_f64()),
        TypeId::FLOAT => Some(f32::from_bits(bits as u32).into()),
        TypeId::DOUBLE => Some(f64::from_bits(bits)),
        _ => None,
    }
}

fn float_arithmetic(op: BinaryOp, left: f64, right: f64) -> f64 {
    match op {
        BinaryOp::FAdd => left + right,
        BinaryOp::FSub => left - right,
        BinaryOp::FMul => left * right,
        BinaryOp::FDiv => left / right,
        _ => left % right,
    }
}

fn int_arithmetic(op: BinaryOp, left: Int, right: Int) -> Option<u64> {
    let (a, b) = (left.unsigned, right.unsigned);
    let shift = Some(b).filter(|&count| count < left.width.into());
    Some(match op {
        BinaryOp::Add => a.wrapping_add(b),
        BinaryOp::Sub => a.wrapping_sub(b),
        BinaryOp::Mul => a.wrapping_mul(b),
        BinaryOp::UDiv => a.checked_div(b)?,
        BinaryOp::URem => a.checked_rem(b)?,
        BinaryOp::SDiv => left.signed.checked_div(right.signed)? as u64,
        BinaryOp::SRem => left.signed.checked_rem(right.signed)? as u64,
        BinaryOp::Shl => a << shift?,
        BinaryOp::LShr => a >> shift?,
        BinaryOp::AShr => (left.signed >> shift?) as u64,
        BinaryOp::And => a & b,
        BinaryOp::Or => a | b,
        _ => a ^ b,
    })
}

fn int_compare(predicate: IntPredicate, left: Int, right: Int) -> bool {
    use IntPredicate::*;
    let order = if predicate.is_signed() {
        left.signed.cmp(&right.signed)
    } else {
        left.unsigned.cmp(&right.unsigned)
    };
    match predicate {
        Eq => order.is_eq(),
        Ne => order.is_ne(),
        Ugt | Sgt => order.is_gt(),
        Uge | Sge => order.is_ge(),
        Ult | Slt => order.is_lt(),
        Ule | Sle => order.is_le(),
    }
}

/// A predicate's number has a bit for each outcome that satisfies it.
fn float_compare(predicate: FloatPredicate, left: f64, right: f64) -> bool {
    let outcome = match left.partial_cmp(&right) {
        Some(Ordering::Equal) => 1,
        Some(Ordering::Greater) => 2,
        Some(Ordering::Less) => 4,
        None => 8,
    };
    predicate as u32 & outcome != 0
}

fn cast(module: &Module, op: CastOp, value: Value, ty: TypeId) -> Option<Value> {
    let from_int = |number: i128| match ty {
        // Going through a double would round twice.
        TypeId::FLOAT => module.const_float(ty, (number as f32).into()),
        TypeId::HALF | TypeId::DOUBLE => module.const_float(ty, number as f64),
        _ => None,
    };
    let int = Int::of(module, value);
    match (op, module.ty(ty)) {
        (CastOp::Trunc, &Type::Int(width)) if width < int?.width => {
            Some(module.const_bits(ty, int?.unsigned))
        }
        (CastOp::ZExt, &Type::Int(width)) if width > int?.width => {
            Some(module.const_bits(ty, int?.unsigned))
        }
        (CastOp::SExt, &Type::Int(width)) if width > int?.width => {
            Some(module.const_int(ty, int?.signed))
        }
        (CastOp::FpToUi, Type::Int(..=64)) => {
            Some(module.const_bits(ty, float(module, value)? as u64))
        }
        (CastOp::FpToSi, Type::Int(..=64)) => {
            Some(module.const_int(ty, float(module, value)? as i64))
        }
        (CastOp::UiToFp, _) => from_int(int?.unsigned.into()),
        (CastOp::SiToFp, _) => from_int(int?.signed.into()),
        (CastOp::FpTrunc | CastOp::FpExt, Type::Float(_)) => {
            module.const_float(ty, float(module, value)?)
        }
        _ => None,
    }
}
