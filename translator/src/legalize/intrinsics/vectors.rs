//! Expands the intrinsics that reduce vectors or move their lanes.

use spv_ir::analysis::recurrences::RecurrenceKind;
use spv_ir::intrinsics::Intrinsic;
use spv_ir::{BinaryOp, Builder, Flags, IntPredicate, Value};

use super::Call;
use crate::legalize::expand::{BuildMore, Values};

pub(super) fn expand(b: &mut Builder, call: &Call) -> Option<Value> {
    use Intrinsic as I;
    let (module, ty) = (b.module, call.ty);
    if let Some(kind) = RecurrenceKind::of_reduction(call.intrinsic) {
        let parts = call.arguments.iter().flat_map(|&argument| b.lanes(argument)).collect();
        return reduce(b, kind, call.flags, parts);
    }
    let len_of = |b: &Builder, value| module.vector_len(b.type_of(value));
    let len = module.vector_len(ty).unwrap_or(0);
    let pick = |b: &mut Builder, x, y, len: u32, source: &dyn Fn(u32) -> u32| {
        b.shuffle(x, y, (0..len).map(|lane| Some(source(lane))))
    };
    Some(match (call.intrinsic, call.arguments) {
        (I::VectorReverse, &[x]) => pick(b, x, x, len, &|lane| len - 1 - lane),
        (I::VectorInterleave2, &[x, y]) => {
            pick(b, x, y, len, &|lane| lane / 2 + lane % 2 * (len / 2))
        }
        (I::VectorDeinterleave2, &[x]) => {
            let half = len_of(b, x)? / 2;
            let halves = [0, 1].map(|first| pick(b, x, x, half, &|lane| first + 2 * lane));
            b.composite(ty, &halves)
        }
        (I::VectorExtract, &[x, _]) => {
            let lanes = b.lanes(x);
            b.composite(ty, lanes.get(call.number(b, 1) as usize..)?.get(..len as usize)?)
        }
        (I::VectorInsert, &[x, part, _]) => {
            let (mut lanes, part) = (b.lanes(x), b.lanes(part));
            let start = call.number(b, 2) as usize;
            lanes.get_mut(start..)?.get_mut(..part.len())?.copy_from_slice(&part);
            b.composite(ty, &lanes)
        }
        (I::VectorSpliceLeft | I::VectorSpliceRight, &[x, y, by]) => {
            splice(b, call.intrinsic == I::VectorSpliceLeft, x, y, by)?
        }
        (I::Stepvector, _) => {
            let step = |lane: u32| module.const_bits(module.scalar_type(ty), lane.into());
            module.const_aggregate(ty, &(0..len).map(step).collect::<Values>())
        }
        (I::GetActiveLaneMask, &[base, count]) => {
            let left = b.intrinsic(I::UsubSat, b.type_of(base), &[count, base]);
            let left = b.resize_to(left, b.width(left).max(32), false);
            let is_active = |lane: u32| b.compare_with(IntPredicate::Ugt, left, lane.into());
            let lanes: Values = (0..len).map(is_active).collect();
            b.composite(ty, &lanes)
        }
        (I::ExperimentalCttzElts, &[x, _]) => {
            let lanes = b.lanes(x);
            let number = |lane: usize| module.const_bits(ty, lane as u64);
            lanes.iter().enumerate().rev().fold(number(lanes.len()), |later, (at, &lane)| {
                let is_set = b.compare_with(IntPredicate::Ne, lane, 0);
                b.select(is_set, number(at), later)
            })
        }
        (I::ExperimentalVectorCompress, &[x, mask, rest]) => compress(b, x, mask, rest),
        (I::MatrixTranspose, &[x, _, _]) => {
            let (rows, columns) = (call.number(b, 1) as u32, call.number(b, 2) as u32);
            rows.checked_mul(columns).filter(|&count| count == len)?;
            pick(b, x, x, len, &|lane| lane % columns * rows + lane / columns)
        }
        (I::MatrixMultiply, &[x, y, ..]) => multiply_matrices(b, call, x, y)?,
        _ => return None,
    })
}

/// Joins the parts in a chain where their order matters, and otherwise in a tree.
fn reduce(b: &mut Builder, kind: RecurrenceKind, flags: Flags, mut parts: Values) -> Option<Value> {
    let mut join = |left, right| {
        let joined = kind.combine(b, left, right);
        b.relaxed(joined, flags)
    };
    while !kind.is_ordered(flags) && parts.len() > 2 {
        parts = parts.chunks(2).filter_map(|pair| pair.iter().copied().reduce(&mut join)).collect();
    }
    parts.into_iter().reduce(join)
}

fn splice(b: &mut Builder, leftward: bool, x: Value, y: Value, by: Value) -> Option<Value> {
    let len = b.module.vector_len(b.type_of(x))?;
    if let Some(by) = b.module.as_bits(by) {
        let by = by.min(len.into()) as u32;
        let start = if leftward { by } else { len - by };
        return Some(b.shuffle(x, y, (start..start + len).map(Some)));
    }
    let start = if leftward { by } else { b.sub(b.module.const_i32(len), by) };
    let both = b.shuffle(x, y, (0..2 * len).map(Some));
    let lanes: Values = (0..len)
        .map(|lane| {
            let index = b.with_number(BinaryOp::Add, start, lane.into());
            b.extract_element(both, index)
        })
        .collect();
    Some(b.composite(b.type_of(x), &lanes))
}

/// Moves the chosen lanes to the front of `packed`.
fn compress(b: &mut Builder, x: Value, mask: Value, mut packed: Value) -> Value {
    let mut next = b.module.const_i32(0);
    for (lane, is_chosen) in b.lanes(x).into_iter().zip(b.lanes(mask)) {
        let with_lane = b.insert_element(packed, lane, next);
        packed = b.select(is_chosen, with_lane, packed);
        let step = b.resize_to(is_chosen, 32, false);
        next = b.add(next, step);
    }
    packed
}

/// Matrices are stored column by column.
fn multiply_matrices(b: &mut Builder, call: &Call, x: Value, y: Value) -> Option<Value> {
    let [rows, inner, columns] = [2, 3, 4].map(|position| call.number(b, position) as usize);
    let (left, right) = (b.lanes(x), b.lanes(y));
    let fits = |ty, count| ty == b.module.vector_type(b.module.scalar_type(call.ty), count as u32);
    if [rows, inner, columns].iter().any(|&side| side > left.len().max(right.len()))
        || !fits(b.type_of(x), rows * inner)
        || !fits(b.type_of(y), inner * columns)
        || !fits(call.ty, rows * columns)
    {
        return None;
    }
    let (times, plus) = match b.module.float_kind(call.ty) {
        Some(_) => (RecurrenceKind::FMul, RecurrenceKind::FAdd),
        None => (RecurrenceKind::Mul, RecurrenceKind::Add),
    };
    let entry = |at: usize| {
        let (row, column) = (at % rows, at / rows);
        let term = |k| times.combine(b, left[k * rows + row], right[column * inner + k]);
        let terms = (0..inner).map(term).collect();
        reduce(b, plus, call.flags, terms)
    };
    let entries: Values = (0..rows * columns).map(entry).collect::<Option<_>>()?;
    Some(b.composite(call.ty, &entries))
}
