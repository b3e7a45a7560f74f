//! Shorthands for expansions. Unless they say otherwise, they serve scalars and vectors alike.

use spv_ir::{BinaryOp, Builder, CastOp, ConstantKind, Flags, IntPredicate, Module, TypeId, Value};

use super::{Values, is_native_length};

/// The integer of type `ty` whose set bits are those that `is_set` accepts.
pub fn const_pattern(module: &Module, ty: TypeId, is_set: impl Fn(u32) -> bool) -> Value {
    let bits = module.int_width(ty).unwrap_or(0);
    let mut words = vec![0u64; bits.div_ceil(64) as usize];
    for bit in (0..bits).filter(|&bit| is_set(bit)) {
        words[bit as usize / 64] |= 1 << (bit % 64);
    }
    module.const_words(ty, &words)
}

/// The least and the greatest integer of type `ty`.
pub fn int_range(module: &Module, ty: TypeId, signed: bool) -> (Value, Value) {
    let sign = module.int_width(ty).filter(|_| signed).map(|bits| bits - 1);
    (
        const_pattern(module, ty, |bit| Some(bit) == sign),
        const_pattern(module, ty, |bit| Some(bit) != sign),
    )
}

/// The bits of a scalar constant, low word first, with zero words at the end left out. An
/// undefined one counts as zero; an expression has none.
pub fn const_words(module: &Module, value: Value) -> Option<&[u64]> {
    match module.constant_kind(value)? {
        ConstantKind::Bits(bits) => Some(std::slice::from_ref(bits)),
        ConstantKind::WideBits(words) => Some(words),
        ConstantKind::Undef | ConstantKind::Poison => Some(&[]),
        _ => None,
    }
}

pub fn less_than(signed: bool) -> IntPredicate {
    if signed { IntPredicate::Slt } else { IntPredicate::Ult }
}

pub trait BuildMore {
    /// The width of a scalar, or of one lane.
    fn width(&self, value: Value) -> u32;
    /// Integers of this width, in the shape of `model`.
    fn ints_like(&self, model: Value, bits: u32) -> TypeId;
    fn resize_to(&mut self, value: Value, bits: u32, signed: bool) -> Value;
    /// An operation whose right operand is a number. One that changes nothing is left out.
    fn with_number(&mut self, op: BinaryOp, value: Value, number: u64) -> Value;
    fn compare_with(&mut self, predicate: IntPredicate, value: Value, number: i64) -> Value;
    /// `or`, which is left out if either side is zero.
    fn merge(&mut self, left: Value, right: Value) -> Value;
    fn negate(&mut self, value: Value) -> Value;
    fn negate_if(&mut self, condition: Value, value: Value) -> Value;
    /// The bits of a float or a pointer, as an integer.
    fn bits_of(&mut self, value: Value) -> Value;
    /// Undoes [`BuildMore::bits_of`].
    fn bits_as(&mut self, bits: Value, ty: TypeId) -> Value;
    /// A scalar is its own one lane.
    fn lanes(&mut self, value: Value) -> Values;
    fn join_lanes(&mut self, ty: TypeId, lanes: &[Value]) -> Value;
    /// Computes a result of type `ty` one lane at a time. Scalar operands go to every lane.
    fn by_lane(&mut self, ty: TypeId, operands: &[Value], each: LaneJob) -> Value;
    /// As [`BuildMore::by_lane`], but all at once if SPIR-V has vectors of that length.
    fn by_native_vector(&mut self, ty: TypeId, operands: &[Value], each: LaneJob) -> Value;
    /// Gives a float instruction that was just made these fast-math flags.
    fn relaxed(&mut self, value: Value, flags: Flags) -> Value;
}

/// Makes a result of the given type from the given operands.
pub type LaneJob<'a> = &'a dyn Fn(&mut Builder, TypeId, &[Value]) -> Value;

impl BuildMore for Builder<'_> {
    fn width(&self, value: Value) -> u32 {
        self.module.bit_size(self.module.scalar_type(self.type_of(value))).unwrap_or(0) as u32
    }

    fn ints_like(&self, model: Value, bits: u32) -> TypeId {
        self.module.with_scalar(self.type_of(model), self.module.int_type(bits))
    }

    fn resize_to(&mut self, value: Value, bits: u32, signed: bool) -> Value {
        let ty = self.ints_like(value, bits);
        let folded = if signed {
            self.module.as_signed(value).map(|number| self.module.const_int(ty, number))
        } else {
            self.module.as_splat_bits(value).map(|number| self.module.const_bits(ty, number))
        };
        folded.unwrap_or_else(|| self.resize(value, ty, signed))
    }

    fn with_number(&mut self, op: BinaryOp, value: Value, number: u64) -> Value {
        use BinaryOp::*;
        let keeps_zero = matches!(op, Shl | LShr | AShr | And | Mul);
        match (op, number) {
            (Add | Sub | Or | Xor | Shl | LShr | AShr, 0) | (Mul, 1) => value,
            _ if keeps_zero && self.module.is_zero(value) => value,
            _ => self.binary(op, value, self.module.const_bits(self.type_of(value), number)),
        }
    }

    fn compare_with(&mut self, predicate: IntPredicate, value: Value, number: i64) -> Value {
        self.icmp(predicate, value, self.int_like(value, number))
    }

    fn merge(&mut self, left: Value, right: Value) -> Value {
        match (self.module.is_zero(left), self.module.is_zero(right)) {
            (true, _) => right,
            (_, true) => left,
            _ => self.or(left, right),
        }
    }

    fn negate(&mut self, value: Value) -> Value {
        match self.module.as_signed(value).and_then(i64::checked_neg) {
            Some(negated) => self.int_like(value, negated),
            None => self.sub(self.int_like(value, 0), value),
        }
    }

    fn negate_if(&mut self, condition: Value, value: Value) -> Value {
        let negated = self.negate(value);
        self.select(condition, negated, value)
    }

    fn bits_of(&mut self, value: Value) -> Value {
        let is_pointer = self.module.address_space(self.type_of(value)).is_some();
        let op = if is_pointer { CastOp::PtrToInt } else { CastOp::BitCast };
        self.cast(op, value, self.ints_like(value, self.width(value)))
    }

    fn bits_as(&mut self, bits: Value, ty: TypeId) -> Value {
        let is_pointer = self.module.address_space(ty).is_some();
        self.cast(if is_pointer { CastOp::IntToPtr } else { CastOp::BitCast }, bits, ty)
    }

    fn lanes(&mut self, value: Value) -> Values {
        match self.module.vector_len(self.type_of(value)) {
            Some(len) => (0..len).map(|lane| self.member(value, lane)).collect(),
            None => [value].into_iter().collect(),
        }
    }

    fn join_lanes(&mut self, ty: TypeId, lanes: &[Value]) -> Value {
        match lanes {
            &[scalar] if self.module.vector_len(ty).is_none() => scalar,
            _ => self.composite(ty, lanes),
        }
    }

    fn by_lane(&mut self, ty: TypeId, operands: &[Value], each: LaneJob) -> Value {
        let columns: Vec<Values> = operands.iter().map(|&operand| self.lanes(operand)).collect();
        let results: Values = (0..self.module.vector_len(ty).unwrap_or(1) as usize)
            .map(|lane| each(self, self.module.scalar_type(ty), &row(&columns, lane)))
            .collect();
        self.join_lanes(ty, &results)
    }

    fn by_native_vector(&mut self, ty: TypeId, operands: &[Value], each: LaneJob) -> Value {
        if self.module.vector_len(ty).is_none_or(is_native_length) {
            each(self, ty, operands)
        } else {
            self.by_lane(ty, operands, each)
        }
    }

    fn relaxed(&mut self, value: Value, flags: Flags) -> Value {
        if let Some(inst) = value.as_inst() {
            self.body.set_flags(inst, flags & Flags::FAST);
        }
        value
    }
}

/// One lane of each operand. An operand with a single lane gives that to every row.
pub fn row(columns: &[Values], lane: usize) -> Values {
    columns.iter().map(|column| column[lane % column.len()]).collect()
}

/// A constant pointer, in the address space of `ty`.
pub fn cast_constant(module: &Module, pointer: Value, ty: TypeId) -> Value {
    if module.constant_type(pointer) == ty {
        return pointer;
    }
    module.const_expr(ty, spv_ir::Op::Cast(CastOp::AddrSpaceCast), Flags::empty(), &[pointer])
}
