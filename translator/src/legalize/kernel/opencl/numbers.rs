//! Scopes, orders and fence flags, which OpenCL C and SPIR-V number differently.
//!
//! They are nearly always constants, and then stay so.

use spv_ir::{Builder, IntPredicate, TypeId, Value};

use crate::mapping::opencl::{FENCE_FLAGS, ORDERS, SCOPES, atomic_semantics};

/// The bits of memory semantics that give an order.
const ORDER_BITS: u32 = 0x1e;

fn reversed<const N: usize>(pairs: [(u32, u32); N]) -> [(u32, u32); N] {
    pairs.map(|(from, to)| (to, from))
}

/// Looks a number up. One that is not listed gives what the last pair does.
fn look_up(b: &mut Builder, number: Value, pairs: &[(u32, u32)]) -> Option<Value> {
    let (&(_, fallback), others) =
        pairs.split_last().filter(|_| b.type_of(number) == TypeId::I32)?;
    if let Some(known) = b.module.as_bits(number) {
        let found = others.iter().find(|&&(from, _)| u64::from(from) == known);
        return Some(b.module.const_i32(found.map_or(fallback, |&(_, to)| to)));
    }
    Some(others.iter().fold(b.module.const_i32(fallback), |otherwise, &(from, to)| {
        let matches = b.icmp(IntPredicate::Eq, number, b.module.const_i32(from));
        b.select(matches, b.module.const_i32(to), otherwise)
    }))
}

fn masked(b: &mut Builder, number: Value, mask: u32) -> Value {
    match b.module.as_bits(number) {
        Some(known) => b.int_like(number, (known & u64::from(mask)) as i64),
        None => b.and(number, b.int_like(number, mask.into())),
    }
}

fn joined(b: &mut Builder, first: Value, second: Value) -> Value {
    match b.module.as_bits(first).zip(b.module.as_bits(second)) {
        Some((first, second)) => b.module.const_bits(TypeId::I32, first | second),
        None => b.or(first, second),
    }
}

fn move_bits(b: &mut Builder, number: Value, pairs: [(u32, u32); 3]) -> Option<Value> {
    pairs.into_iter().try_fold(b.module.const_i32(0), |all, (from, to)| {
        let bit = masked(b, number, from);
        let moved = look_up(b, bit, &[(0, 0), (from, to)])?;
        Some(joined(b, all, moved))
    })
}

pub fn lower_scope(b: &mut Builder, scope: Value) -> Option<Value> {
    look_up(b, scope, &SCOPES)
}

pub fn lift_scope(b: &mut Builder, scope: Value) -> Option<Value> {
    look_up(b, scope, &reversed(SCOPES))
}

/// The semantics of an atomic operation.
pub fn lower_order(b: &mut Builder, order: Value) -> Option<Value> {
    look_up(b, order, &ORDERS.map(|(order, bits)| (order, atomic_semantics(bits))))
}

pub fn lift_order(b: &mut Builder, semantics: Value) -> Option<Value> {
    let bits = masked(b, semantics, ORDER_BITS);
    look_up(b, bits, &reversed(ORDERS))
}

/// The semantics of a fence with a `memory_order`, or else with these ordering bits.
pub fn lower_fence(b: &mut Builder, flags: Value, order: Result<Value, u32>) -> Option<Value> {
    let order = match order {
        Ok(order) => look_up(b, order, &ORDERS)?,
        Err(bits) => look_up(b, flags, &[(0, 0), (1, bits)])?,
    };
    let memory = move_bits(b, flags, FENCE_FLAGS)?;
    Some(joined(b, order, memory))
}

pub fn lift_fence_flags(b: &mut Builder, semantics: Value) -> Option<Value> {
    move_bits(b, semantics, reversed(FENCE_FLAGS))
}

pub fn lower_fence_flags(b: &mut Builder, flags: Value) -> Option<Value> {
    move_bits(b, flags, FENCE_FLAGS)
}
