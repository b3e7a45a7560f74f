//! Values by their numbers: the module's come first, then those of one function.

use super::types::TypePair;
use crate::bitcode::codes;
use crate::bitcode::stream::{undefined, unknown, variant};
use crate::{
    Align, BinaryOp, Flags, FloatPredicate, IntPredicate, Module, Op, Result, TypeId, Value,
};

#[derive(Clone, Copy)]
pub struct Slot {
    pub value: Value,
    pub ty: TypePair,
}

pub struct ValueScope<'a> {
    outer: &'a [Slot],
    pub own: Vec<Slot>,
}

impl<'a> ValueScope<'a> {
    pub fn new(outer: &'a [Slot], own: Vec<Slot>) -> Self {
        Self { outer, own }
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.outer.len() + self.own.len()
    }

    #[inline]
    pub fn find(&self, id: u64) -> Option<Slot> {
        let id = usize::try_from(id).ok()?;
        match id.checked_sub(self.outer.len()) {
            Some(own) => self.own.get(own).copied(),
            None => self.outer.get(id).copied(),
        }
    }

    #[inline]
    pub fn get(&self, id: u64) -> Result<Slot> {
        self.find(id).ok_or_else(|| undefined("value", id))
    }

    /// Stands for a value of the function that comes later: a parameter past the real ones.
    pub fn placeholder(id: u64) -> Result<Value> {
        if id > Value::MAX_INDEX.into() {
            return Err(undefined("value", id));
        }
        Ok(Value::param(id as u32))
    }
}

/// An alignment is stored as its logarithm plus one, or as 0 for none.
#[inline]
pub fn alignment(number: u64) -> Result<Option<Align>> {
    let Some(log2) = number.checked_sub(1) else { return Ok(None) };
    let align = u32::try_from(log2).ok().and_then(Align::from_log2);
    align.map(Some).ok_or_else(|| unknown("alignment", number))
}

#[inline(always)]
pub fn flags(op: Op, bits: u64) -> Result<Flags> {
    codes::decode_flags(op, bits).ok_or_else(|| unknown_flags(op, bits))
}

#[cold]
fn unknown_flags(op: Op, bits: u64) -> crate::Error {
    unknown(&format!("`{}` flags", op.name()), bits)
}

#[inline]
pub fn binary_op(module: &Module, ty: TypeId, code: u64) -> Result<Op> {
    let is_common_int = ty == TypeId::I32 || ty == TypeId::I64;
    let op = if is_common_int || module.float_kind(ty).is_none() {
        variant(&BinaryOp::ALL[..BinaryOp::FAdd as usize], code, "integer operation")?
    } else {
        codes::decode(codes::FLOAT_OPS, code).ok_or_else(|| unknown("float operation", code))?
    };
    Ok(Op::Binary(op))
}

pub fn unary_op(code: u64) -> Result<Op> {
    variant(&[Op::FNeg], code, "unary operation")
}

#[inline]
pub fn comparison(predicate: u64) -> Result<Op> {
    match predicate.checked_sub(codes::FIRST_INT_PREDICATE) {
        Some(index) => variant(IntPredicate::ALL, index, "integer predicate").map(Op::ICmp),
        None => variant(FloatPredicate::ALL, predicate, "float predicate").map(Op::FCmp),
    }
}
