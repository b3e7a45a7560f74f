//! Leaves only the atomic operations that OpenCL drivers have.
//!
//! Ensures: each is on an `i32` or an `i64`, or is a load, a store or an exchange of a `float` or
//! a `double`, or is one that a permitted extension has. The rest are compare-exchange loops, and
//! what is smaller than a word is reached through the word that holds it.

use spv_ir::intrinsics::Intrinsic;
use spv_ir::text::type_name;
use spv_ir::{
    Access, Align, AtomicOrdering, BinaryOp, Builder, Error, Flags, InstId, IntPredicate, Module,
    Op, Result, RmwOp, TypeId, Value,
};

use super::accessed;
use crate::Target;
use crate::legalize::expand::{BuildMore, Helpers, Turn, nothing, repeat};
use crate::mapping::memory::{lower_rmw, space};

/// What replaces an atomic instruction; `None` if drivers have it.
pub fn expand(
    b: &mut Builder,
    helpers: &Helpers,
    target: &Target,
    inst: InstId,
    operands: &[Value],
) -> Result<Option<Value>> {
    let Some((space, ty)) = accessed(b.module, b.body, inst) else { return Ok(None) };
    // OpenCL defines no atomics in these, and other languages do. Nothing there can race.
    if space == space::CONSTANT || space == space::FUNCTION && !target.is_device_triple {
        return Ok(plain_access(b, inst, ty, operands));
    }
    if is_native(target, b.body[inst].op, ty) {
        return Ok(None);
    }
    emulate(b, helpers, target, inst, ty, operands).map(Some)
}

fn plain_access(b: &mut Builder, inst: InstId, ty: TypeId, operands: &[Value]) -> Option<Value> {
    let spv_ir::Inst { op, ty: result, flags, .. } = b.body[inst];
    let (plain, flags) = (Access::aligned(op.access()?.align), flags & Flags::VOLATILE);
    let load = |b: &mut Builder| Value::from(b.inst(Op::Load(plain), ty, flags, &operands[..1]));
    let (pointer, stored, value) = match (op, operands) {
        (Op::Store(_), &[value, pointer]) => (pointer, value, nothing(b.module)),
        (Op::AtomicRmw(rmw, _), &[pointer, value]) => {
            let old = load(b);
            (pointer, apply(b, rmw, old, value), old)
        }
        (Op::CmpXchg { .. }, &[pointer, expected, new]) => {
            let old = load(b);
            let swaps = b.icmp(IntPredicate::Eq, old, expected);
            (pointer, b.select(swaps, new, old), b.composite(result, &[old, swaps]))
        }
        _ => return Some(load(b)),
    };
    b.inst(Op::Store(plain), TypeId::VOID, flags, &[stored, pointer]);
    Some(value)
}

fn is_native(target: &Target, op: Op, ty: TypeId) -> bool {
    let permits = |name| target.allowance.permits(name);
    let is_int = matches!(ty, TypeId::I32 | TypeId::I64);
    let is_float = matches!(ty, TypeId::FLOAT | TypeId::DOUBLE);
    match op {
        Op::AtomicRmw(RmwOp::FAdd, _) if ty == TypeId::HALF => {
            permits("SPV_EXT_shader_atomic_float16_add")
        }
        Op::AtomicRmw(RmwOp::FAdd, _) => is_float && permits("SPV_EXT_shader_atomic_float_add"),
        Op::AtomicRmw(RmwOp::FMin | RmwOp::FMax, _) => {
            (is_float || ty == TypeId::HALF) && permits("SPV_EXT_shader_atomic_float_min_max")
        }
        Op::AtomicRmw(rmw, _) if lower_rmw(rmw).is_none() => false,
        _ => is_int || is_float,
    }
}

fn emulate(
    b: &mut Builder,
    helpers: &Helpers,
    target: &Target,
    inst: InstId,
    ty: TypeId,
    operands: &[Value],
) -> Result<Value> {
    let (module, spv_ir::Inst { op, ty: result, flags, .. }) = (b.module, b.body[inst]);

    let Some(bits @ (8 | 16 | 32 | 64)) = module.bit_size(ty) else {
        return Err(Error::unsupported(format!(
            "a device has no atomic access to `{}`",
            type_name(module, ty)
        ))
        .with_help("use a value of 8, 16, 32 or 64 bits"));
    };
    if op.access().and_then(|access| access.align).is_some_and(|align| align.bytes() < bits / 8) {
        return Err(Error::unsupported("a device has no atomic access to misaligned memory")
            .with_help("align the value to its size"));
    }
    let (int, is_whole) = (module.int_type(bits as u32), bits >= 32);
    Ok(match (op, operands) {
        (Op::Load(access), &[pointer]) => {
            let field = Field::at(b, pointer, int);
            let word = field.load(b, access, flags);
            let bits = field.read(b, word);
            from_int(b, bits, ty)
        }
        (Op::Store(_), &[value, pointer]) if is_whole => {
            let bits = to_int(b, value, int);
            b.inst(op, result, flags, &[bits, pointer]).into()
        }
        (Op::Store(access), &[value, pointer]) => {
            let ordering = access.ordering.max(Some(AtomicOrdering::Monotonic));
            update(b, helpers, RmwOp::Xchg, Access { ordering, ..access }, int, [pointer, value])
        }
        (Op::AtomicRmw(RmwOp::Xchg, _), &[pointer, value]) if is_whole => {
            let bits = to_int(b, value, int);
            let old = b.inst(op, int, flags, &[pointer, bits]).into();
            from_int(b, old, ty)
        }
        (Op::AtomicRmw(RmwOp::FSub, access), &[pointer, value])
            if is_native(target, Op::AtomicRmw(RmwOp::FAdd, access), ty) =>
        {
            let negated = b.fneg(value);
            b.inst(Op::AtomicRmw(RmwOp::FAdd, access), ty, flags, &[pointer, negated]).into()
        }
        (Op::AtomicRmw(rmw, access), &[pointer, value]) => {
            update(b, helpers, rmw, access, int, [pointer, value])
        }
        (Op::CmpXchg { access, failure }, &[pointer, expected, new]) => {
            let arguments = [pointer, to_int(b, expected, int), to_int(b, new, int)];
            let pair = if is_whole {
                exchange(b, access, failure, arguments)
            } else {
                exchange_field(b, helpers, access, failure, arguments)
            };
            let old = b.member(pair, 0);
            let members = [from_int(b, old, ty), b.member(pair, 1)];
            b.composite(result, &members)
        }
        _ => return Err(Error::malformed("an atomic instruction has the wrong operands")),
    })
}

fn to_int(b: &mut Builder, value: Value, int: TypeId) -> Value {
    let bits = b.bits_of(value);
    b.bitcast(bits, int)
}

fn from_int(b: &mut Builder, bits: Value, ty: TypeId) -> Value {
    let model = b.module.poison(ty);
    let lanes = b.bitcast(bits, b.ints_like(model, b.width(model)));
    b.bits_as(lanes, ty)
}

/// An integer of type `ty`, as a part or the whole of a word that atomics can reach.
struct Field {
    ty: TypeId,
    word_type: TypeId,
    word_pointer: Value,
    /// Where its low bit is, unless it is the whole word.
    shift: Option<Value>,
}

impl Field {
    fn at(b: &mut Builder, pointer: Value, ty: TypeId) -> Self {
        if matches!(ty, TypeId::I32 | TypeId::I64) {
            return Self { ty, word_type: ty, word_pointer: pointer, shift: None };
        }
        let address = b.bits_of(pointer);
        let byte = b.with_number(BinaryOp::And, address, 3);
        let back = b.negate(byte);
        let word_pointer = b.gep(TypeId::I8, pointer, &[back], Flags::empty());
        let byte = b.resize_to(byte, 32, false);
        let shift = Some(b.with_number(BinaryOp::Shl, byte, 3));
        Self { ty, word_type: TypeId::I32, word_pointer, shift }
    }

    fn word_access(&self, access: Access) -> Access {
        let log2 = if self.word_type == TypeId::I64 { 3 } else { 2 };
        Access { align: Align::from_log2(log2), ..access }
    }

    fn load(&self, b: &mut Builder, access: Access, flags: Flags) -> Value {
        let op = Op::Load(self.word_access(access));
        b.inst(op, self.word_type, flags, &[self.word_pointer]).into()
    }

    /// A first guess at the word, which orders nothing.
    fn peek(&self, b: &mut Builder, access: Access) -> Value {
        self.load(b, Access { ordering: Some(AtomicOrdering::Monotonic), ..access }, Flags::empty())
    }

    fn read(&self, b: &mut Builder, word: Value) -> Value {
        let low = self.shift.map_or(word, |shift| b.lshr(word, shift));
        b.resize(low, self.ty, false)
    }

    /// The word with `value` in this field.
    fn write(&self, b: &mut Builder, word: Value, value: Value) -> Value {
        let Some(shift) = self.shift else { return value };
        let held = self.read(b, word);
        let change = b.xor(held, value);
        let change = b.resize(change, self.word_type, false);
        let change = b.shl(change, shift);
        b.xor(word, change)
    }
}

fn exchange(
    b: &mut Builder,
    access: Access,
    failure: AtomicOrdering,
    operands: [Value; 3],
) -> Value {
    b.value(Op::CmpXchg { access, failure }, pair_type(b, operands[1]), &operands)
}

fn pair_type(b: &Builder, value: Value) -> TypeId {
    b.module.struct_type(&[b.type_of(value), TypeId::I1], false)
}

fn job_name(module: &Module, operation: &str, access: Access) -> String {
    let scope = module.sync_scope_name(access.scope).escape_ascii();
    let ordering = access.ordering.map_or("", AtomicOrdering::name);
    format!("atomic.{operation}.{ordering}.{scope}").trim_end_matches('.').into()
}

/// Any `atomicrmw`, on a value whose bits fill an `int`.
fn update(
    b: &mut Builder,
    helpers: &Helpers,
    rmw: RmwOp,
    access: Access,
    int: TypeId,
    arguments: [Value; 2],
) -> Value {
    let (ty, job) = (b.type_of(arguments[1]), job_name(b.module, rmw.name(), access));
    helpers.call(b, &job, ty, &arguments, |b, parameters| {
        let field = Field::at(b, parameters[0], int);
        let guess = field.peek(b, access);
        let read = |b: &mut Builder, word| {
            let bits = field.read(b, word);
            from_int(b, bits, ty)
        };
        let last = repeat(b, &[guess], |b, words| {
            let old = read(b, words[0]);
            let new = apply(b, rmw, old, parameters[1]);
            let new = to_int(b, new, int);
            let operands = [field.word_pointer, words[0], field.write(b, words[0], new)];
            let pair = exchange(b, field.word_access(access), AtomicOrdering::Monotonic, operands);
            let (seen, swapped) = (b.member(pair, 0), b.member(pair, 1));
            Turn { again: b.not(swapped), carried: [seen].into() }
        });
        Some(read(b, last[0]))
    })
}

/// A `cmpxchg` of less than a word. It tries again when only the field's neighbours were in the way.
fn exchange_field(
    b: &mut Builder,
    helpers: &Helpers,
    access: Access,
    failure: AtomicOrdering,
    arguments: [Value; 3],
) -> Value {
    let job = job_name(b.module, &format!("cmpxchg.{failure}"), access);
    let result = pair_type(b, arguments[1]);
    helpers.call(b, &job, result, &arguments, |b, parameters| {
        let (expected, new) = (parameters[1], parameters[2]);
        let field = Field::at(b, parameters[0], b.type_of(expected));
        let guess = field.peek(b, access);
        let last = repeat(b, &[guess], |b, words| {
            let [expected_word, new_word] = [expected, new].map(|it| field.write(b, words[0], it));
            let operands = [field.word_pointer, expected_word, new_word];
            let pair = exchange(b, field.word_access(access), failure, operands);
            let (seen, swapped) = (b.member(pair, 0), b.member(pair, 1));
            let held = field.read(b, seen);
            let (matches, failed) = (b.icmp(IntPredicate::Eq, held, expected), b.not(swapped));
            Turn { again: b.and(failed, matches), carried: [seen].into() }
        });
        let held = field.read(b, last[0]);
        let swapped = b.icmp(IntPredicate::Eq, held, expected);
        Some(b.composite(result, &[held, swapped]))
    })
}

/// The value that an `atomicrmw` leaves in memory.
fn apply(b: &mut Builder, rmw: RmwOp, old: Value, value: Value) -> Value {
    let call = |b: &mut Builder, intrinsic| b.intrinsic(intrinsic, b.type_of(old), &[old, value]);
    match rmw {
        RmwOp::Xchg => value,
        RmwOp::Add => b.add(old, value),
        RmwOp::Sub => b.sub(old, value),
        RmwOp::And => b.and(old, value),
        RmwOp::Or => b.or(old, value),
        RmwOp::Xor => b.xor(old, value),
        RmwOp::FAdd => b.binary(BinaryOp::FAdd, old, value),
        RmwOp::FSub => b.binary(BinaryOp::FSub, old, value),
        RmwOp::Max => call(b, Intrinsic::Smax),
        RmwOp::Min => call(b, Intrinsic::Smin),
        RmwOp::UMax => call(b, Intrinsic::Umax),
        RmwOp::UMin => call(b, Intrinsic::Umin),
        RmwOp::USubSat => call(b, Intrinsic::UsubSat),
        RmwOp::FMax => call(b, Intrinsic::Maxnum),
        RmwOp::FMin => call(b, Intrinsic::Minnum),
        RmwOp::FMaximum => call(b, Intrinsic::Maximum),
        RmwOp::FMinimum => call(b, Intrinsic::Minimum),
        RmwOp::FMaximumNum => call(b, Intrinsic::Maximumnum),
        RmwOp::FMinimumNum => call(b, Intrinsic::Minimumnum),
        RmwOp::Nand => {
            let both = b.and(old, value);
            b.not(both)
        }
        RmwOp::UIncWrap => {
            let wraps = b.icmp(IntPredicate::Uge, old, value);
            let next = b.with_number(BinaryOp::Add, old, 1);
            b.select(wraps, b.int_like(old, 0), next)
        }
        RmwOp::UDecWrap => {
            // Zero wraps round to the greatest number, which no bound is less than.
            let previous = b.with_number(BinaryOp::Sub, old, 1);
            b.intrinsic(Intrinsic::Umin, b.type_of(old), &[previous, value])
        }
        RmwOp::USubCond => {
            let (fits, difference) = (b.icmp(IntPredicate::Uge, old, value), b.sub(old, value));
            b.select(fits, difference, old)
        }
    }
}
