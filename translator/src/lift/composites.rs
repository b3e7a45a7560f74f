//! Lifts the instructions that build vectors, arrays and structs, and take them apart.

use spv_ir::limits::SPLIT_SCALARS;
use spv_ir::{Builder, Result, TypeId, Value};

use super::continued_arguments;
use super::function::{BodyLifter, Values};
use crate::mapping::signatures::are_members_of;
use crate::spirv::Entry;
use crate::spirv::spec::Op;

impl BodyLifter<'_, '_> {
    pub fn composite(
        &mut self,
        entry: Entry,
        op: Op,
        ty: TypeId,
        arguments: &[u32],
    ) -> Result<Value> {
        let value = match (op, arguments) {
            (Op::CompositeExtract, [whole, path @ ..]) => {
                let whole = self.value(*whole)?;
                extract(&mut self.build(), whole, path)
            }
            (Op::CompositeInsert, [part, whole, path @ ..]) => {
                let (part, whole) = (self.value(*part)?, self.value(*whole)?);
                insert(&mut self.build(), whole, part, path)
            }
            (Op::CompositeConstruct, _) => {
                let parts =
                    self.values(&continued_arguments(entry, Op::CompositeConstructContinuedINTEL))?;
                construct(&mut self.build(), ty, &parts)
            }
            (Op::VectorShuffle, [first, second, lanes @ ..]) => {
                let (first, second) = (self.value(*first)?, self.value(*second)?);
                shuffle(&mut self.build(), first, second, lanes)
            }
            (Op::CopyLogical, [source]) => {
                let source = self.value(*source)?;
                copy(&mut self.build(), source, ty, &mut { SPLIT_SCALARS as usize })
            }
            _ => None,
        };
        value.ok_or_else(|| entry.malformed("has operands that do not fit their types"))
    }
}

/// Parts a path into its indices into aggregates, and a last one into a vector.
fn split_path<'p>(
    b: &Builder,
    whole: Value,
    path: &'p [u32],
) -> Option<(&'p [u32], Option<Value>)> {
    let mut ty = b.type_of(whole);
    for (place, &index) in path.iter().enumerate() {
        b.module
            .member_count(ty)
            .filter(|&count| u64::from(index) < count && index <= Value::MAX_INDEX)?;
        if b.module.vector_len(ty).is_some() {
            return (place + 1 == path.len())
                .then(|| (&path[..place], Some(b.module.const_i32(index))));
        }
        ty = b.module.member_type(ty, index.into())?;
    }
    Some((path, None))
}

fn extract(b: &mut Builder, whole: Value, path: &[u32]) -> Option<Value> {
    let (outer, lane) = split_path(b, whole, path)?;
    if let Some(constant) =
        path.iter().try_fold(whole, |part, &index| b.module.const_member(part, index.into()))
    {
        return Some(constant);
    }
    let part = if outer.is_empty() { whole } else { b.extract_value(whole, outer) };
    Some(lane.map_or(part, |lane| b.extract_element(part, lane)))
}

fn insert(b: &mut Builder, whole: Value, mut part: Value, path: &[u32]) -> Option<Value> {
    let (outer, lane) = split_path(b, whole, path)?;
    if let Some(lane) = lane {
        let vector = extract(b, whole, outer)?;
        part = b.insert_element(vector, part, lane);
    }
    Some(if outer.is_empty() { part } else { b.insert_value(whole, part, outer) })
}

/// A vector may be made of shorter vectors.
fn construct(b: &mut Builder, ty: TypeId, parts: &[Value]) -> Option<Value> {
    let count = b.module.member_count(ty)?;
    let mut members = Values::new();
    for &part in parts {
        match b.module.vector_len(b.type_of(part)).filter(|_| b.module.vector_len(ty).is_some()) {
            Some(lanes) if members.len() as u64 + u64::from(lanes) <= count => {
                members.extend((0..lanes).map(|lane| b.member(part, lane)))
            }
            _ => members.push(part),
        }
    }
    are_members_of(b.module, ty, members.iter().map(|&it| b.type_of(it)))
        .then(|| b.composite(ty, &members))
}

/// LLVM shuffles only vectors of one length, so a shorter one is widened first.
fn shuffle(b: &mut Builder, first: Value, second: Value, lanes: &[u32]) -> Option<Value> {
    let (first_len, second_len) =
        (b.module.vector_len(b.type_of(first))?, b.module.vector_len(b.type_of(second))?);
    let len = first_len.max(second_len);
    if lanes.is_empty()
        || lanes.iter().any(|&lane| lane != u32::MAX && lane >= first_len + second_len)
    {
        return None;
    }
    let [first, second] = [(first, first_len), (second, second_len)].map(|(vector, own)| {
        if own == len {
            vector
        } else {
            b.shuffle(
                vector,
                b.module.poison(b.type_of(vector)),
                (0..len).map(|lane| (lane < own).then_some(lane)),
            )
        }
    });
    let moved = |&lane: &u32| {
        (lane != u32::MAX).then(|| if lane < first_len { lane } else { lane - first_len + len })
    };
    Some(b.shuffle(first, second, lanes.iter().map(moved)))
}

fn copy(b: &mut Builder, source: Value, ty: TypeId, budget: &mut usize) -> Option<Value> {
    if b.type_of(source) == ty {
        return Some(source);
    }
    let count = b
        .module
        .member_count(ty)
        .filter(|&count| b.module.member_count(b.type_of(source)) == Some(count))?;
    *budget = budget.checked_sub(usize::try_from(count).ok()?)?;
    let members = (0..count as u32).map(|index| {
        let member = b.member(source, index);
        copy(b, member, b.module.member_type(ty, index.into())?, budget)
    });
    let members = members.collect::<Option<Values>>()?;
    Some(b.composite(ty, &members))
}
