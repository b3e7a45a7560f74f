//! `convert_*`, and the builtins whose instruction depends on the shapes or signs of their
//! arguments: `any`, `all`, `dot` and `work_group_broadcast`.

use spv_ir::{BinaryOp, Builder, IntPredicate, TypeId, Value};

use super::from_friendly::{by_rows, rows_of};
use super::{Backward, Forward, FriendlyCall, OpenClCall, call_opencl, typed};
use crate::mapping::friendly::{BuildFriendly, Friendly, Operation, ROUNDING_MODES};
use crate::mapping::mangling::{CType, Scalar};
use crate::mapping::opencl::CONVERSIONS;
use crate::spirv::spec::{Op, Scope};

const SIGNED: usize = 0;
const UNSIGNED: usize = 1;
const FLOAT: usize = 2;

/// The instructions of integer `dot` and `dot_acc_sat`, by which factors are unsigned.
const DOTS: [([bool; 2], Op, Op); 3] = [
    ([false, false], Op::SDot, Op::SDotAccSat),
    ([true, true], Op::UDot, Op::UDotAccSat),
    ([false, true], Op::SUDot, Op::SUDotAccSat),
];

pub fn forward(name: &str, arity: usize) -> Option<Forward> {
    match name {
        "any" | "all" => Some(any_or_all),
        "dot" | "dot_acc_sat" => Some(dot),
        "work_group_broadcast" if arity > 2 => Some(broadcast),
        _ => CType::from_spelling(name.strip_prefix("convert_")?.split('_').next()?)
            .map(|_| convert as Forward),
    }
}

pub fn backward(operation: Operation) -> Option<Backward> {
    let Operation::Core(op) = operation else { return None };
    match op {
        Op::Any | Op::All => Some(lift_any_or_all),
        Op::Dot => Some(lift_dot),
        Op::GroupBroadcast => Some(lift_broadcast),
        _ if DOTS.iter().any(|&(_, plain, saturating)| op == plain || op == saturating) => {
            Some(lift_dot)
        }
        _ => CONVERSIONS.iter().any(|row| row.2 == op).then_some(lift_conversion),
    }
}

fn class_of(ty: &CType) -> Option<usize> {
    ty.scalar()
        .map(|scalar| if scalar >= Scalar::Half { FLOAT } else { scalar.is_unsigned().into() })
}

fn convert(b: &mut Builder, call: &OpenClCall) -> Option<Value> {
    let (module, &[value], [source]) = (b.module, call.arguments, call.parameters) else {
        return None;
    };
    let mut parts = call.name.split('_').skip(1).peekable();
    let named = CType::from_spelling(parts.next()?)?;
    let saturated = parts.next_if_eq(&"sat").is_some();
    let rounding = ROUNDING_MODES
        .iter()
        .find(|(suffix, _)| parts.next_if_eq(suffix).is_some())
        .map(|&(_, mode)| mode);
    let (from, to) = (class_of(source)?, class_of(&named)?);
    let is_sound = parts.next().is_none()
        && CType::of(module, call.result, to == UNSIGNED) == named
        && module.vector_len(b.type_of(value)) == module.vector_len(call.result)
        && (from == FLOAT) == module.float_kind(b.type_of(value)).is_some()
        && (from == FLOAT || module.int_width(b.type_of(value)).is_some());
    let op = CONVERSIONS.iter().find(|row| (row.0, row.1) == (from, to)).filter(|_| is_sound)?.2;
    let widens = module.bit_size(call.result) >= module.bit_size(b.type_of(value));
    Some(match (from, to) {
        _ if from == to && b.type_of(value) == call.result => value,
        (SIGNED | UNSIGNED, SIGNED | UNSIGNED) if !saturated || from == to && widens => {
            b.resize(value, call.result, from == SIGNED)
        }
        _ => {
            let rounding = rounding.filter(|_| from == FLOAT || to == FLOAT);
            let saturated = saturated && to != FLOAT && (from == to || from == FLOAT);
            b.friendly(Friendly { saturated, rounding, ..op.into() }, call.result, &[value])
        }
    })
}

fn lift_conversion(b: &mut Builder, call: &FriendlyCall) -> Option<Value> {
    let (name, result) = (&call.builtin.name, call.builtin.result);
    let &(from, to, _) = CONVERSIONS.iter().find(|row| Operation::Core(row.2) == name.operation)?;
    let target = Some(CType::of(b.module, result, to == UNSIGNED))
        .filter(|ty| matches!(ty, CType::Scalar(_) | CType::Vector(..)))?;
    let saturation =
        if name.saturated && to != FLOAT || from + to == SIGNED + UNSIGNED { "_sat" } else { "" };
    let rounding = ROUNDING_MODES
        .iter()
        .find(|&&(_, mode)| Some(mode) == name.rounding)
        .map(|(suffix, _)| format!("_{suffix}"));
    let name = format!("convert_{}{saturation}{}", target.spelling(), rounding.unwrap_or_default());
    Some(call_opencl(
        b,
        &name,
        result,
        &[typed(b, *call.arguments.first()?, from == UNSIGNED)],
        true,
    ))
}

/// These test the top bit of each lane.
fn any_or_all(b: &mut Builder, call: &OpenClCall) -> Option<Value> {
    let (&[value], Some(_)) = (call.arguments, b.module.int_width(call.result)) else {
        return None;
    };
    b.module.int_width(b.type_of(value))?;
    let mut is_set = b.icmp(IntPredicate::Slt, value, b.int_like(value, 0));
    if b.type_of(is_set) != TypeId::I1 {
        is_set =
            b.friendly(if call.name == "any" { Op::Any } else { Op::All }, TypeId::I1, &[is_set]);
    }
    Some(b.resize(is_set, call.result, false))
}

fn lift_any_or_all(b: &mut Builder, call: &FriendlyCall) -> Option<Value> {
    let conditions = *call.arguments.first()?;
    let bytes = b.resize(conditions, b.module.with_scalar(b.type_of(conditions), TypeId::I8), true);
    let name = if call.builtin.name.operation == Op::Any.into() { "any" } else { "all" };
    let holds = call_opencl(b, name, TypeId::I32, &[typed(b, bytes, false)], true);
    Some(b.icmp(IntPredicate::Ne, holds, b.module.const_i32(0)))
}

fn dot(b: &mut Builder, call: &OpenClCall) -> Option<Value> {
    let (&[first, second, ..], [first_type, second_type, ..]) = (call.arguments, call.parameters)
    else {
        return None;
    };
    if b.module.float_kind(call.result).is_some() {
        let is_scalar = b.type_of(first) == call.result && b.type_of(second) == call.result;
        return Some(if is_scalar {
            b.binary(BinaryOp::FMul, first, second)
        } else {
            b.friendly(Op::Dot, call.result, call.arguments)
        });
    }
    let (mut signs, mut operands) =
        ([first_type.is_unsigned(), second_type.is_unsigned()], call.arguments.to_vec());
    if signs == [true, false] {
        signs.swap(0, 1);
        operands.swap(0, 1);
    }
    let &(_, plain, saturating) = DOTS.iter().find(|row| row.0 == signs)?;
    // Scalars are four packed bytes, and the instruction wants to be told so.
    if b.module.vector_len(b.type_of(first)).is_none()
        && operands.len() == 2 + usize::from(call.name != "dot")
    {
        operands.push(b.module.const_i32(0));
    }
    Some(b.friendly(if call.name == "dot" { plain } else { saturating }, call.result, &operands))
}

fn lift_dot(b: &mut Builder, call: &FriendlyCall) -> Option<Value> {
    let operation = call.builtin.name.operation;
    if b.module.vector_len(b.type_of(*call.arguments.first()?)).is_none() {
        return by_rows(b, call, &rows_of(operation, call.form));
    }
    let row = DOTS.iter().find(|row| operation == row.1.into() || operation == row.2.into());
    let [first, second] = row.map_or([false; 2], |row| row.0);
    let arguments: Vec<_> = call
        .arguments
        .iter()
        .zip([first, second, first])
        .map(|(&value, unsigned)| typed(b, value, unsigned))
        .collect();
    Some(call_opencl(
        b,
        if arguments.len() == 2 { "dot" } else { "dot_acc_sat" },
        call.builtin.result,
        &arguments,
        true,
    ))
}

/// The instruction takes the work-item's coordinates as one vector.
fn broadcast(b: &mut Builder, call: &OpenClCall) -> Option<Value> {
    let (&value, coordinates) = call.arguments.split_first()?;
    let ty = b.type_of(*coordinates.first()?);
    if !matches!(b.module.ty(ty), spv_ir::Type::Int(_))
        || coordinates.iter().any(|&each| b.type_of(each) != ty)
    {
        return None;
    }
    let place = b.composite(b.module.vector_type(ty, coordinates.len() as u32), coordinates);
    Some(b.friendly(
        Op::GroupBroadcast,
        call.result,
        &[b.module.const_i32(Scope::Workgroup as u32), value, place],
    ))
}

fn lift_broadcast(b: &mut Builder, call: &FriendlyCall) -> Option<Value> {
    let &[scope, value, place] = call.arguments else { return None };
    if b.module.as_bits(scope) != Some(Scope::Workgroup as u64) {
        return by_rows(b, call, &rows_of(call.builtin.name.operation, call.form));
    }
    let mut arguments = vec![typed(b, value, false)];
    let lanes = b.module.vector_len(b.type_of(place));
    for lane in 0..lanes.unwrap_or(1).min(3) {
        let coordinate = if lanes.is_some() { b.member(place, lane) } else { place };
        let coordinate = b.resize(coordinate, b.module.pointer_sized_int(0), false);
        arguments.push(typed(b, coordinate, true));
    }
    Some(call_opencl(b, "work_group_broadcast", call.builtin.result, &arguments, false))
}
