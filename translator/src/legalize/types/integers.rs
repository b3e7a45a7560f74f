//! Splits an integer whose width SPIR-V lacks into words, low word first: one `i32` if that holds
//! it, and otherwise `i64`s.
//!
//! Requires: no vector holds such an integer, and no intrinsic takes one.
//! Invariant: the bits of the top word that lie beyond the width are zero.

use spv_ir::BinaryOp::{
    self, AShr, Add, And, LShr, Mul, Or, SDiv, SRem, Shl, Sub, UDiv, URem, Xor,
};
use spv_ir::{Builder, CastOp, InstId, IntPredicate, Module, Op, Result, TypeId, Value};

use super::flaws::Flaw;
use super::split::{Operand, Splitting, split};
use crate::Target;
use crate::legalize::expand::{BuildMore, Values, const_words};
use crate::mapping::friendly::BuildFriendly;
use crate::spirv::spec::OpenclStd100Op as Cl;

pub fn split_integers(module: &mut Module, target: &Target) -> Result<()> {
    split::<Words>(module, target)
}

struct Words;

impl Splitting for Words {
    const FLAW: Flaw = Flaw::WIDTH;

    fn shape(module: &Module, ty: TypeId) -> Option<(TypeId, u32)> {
        let bits = module.int_width(ty)?;
        Some(if bits <= 32 { (TypeId::I32, 1) } else { (TypeId::I64, bits.div_ceil(64)) })
    }

    fn split_constant(module: &Module, value: Value, shape: (TypeId, u32)) -> Option<Values> {
        let words = const_words(module, value)?.iter().copied().chain(std::iter::repeat(0));
        Some(words.take(shape.1 as usize).map(|word| module.const_bits(shape.0, word)).collect())
    }

    fn admit(b: &mut Builder, ty: TypeId, words: &mut [Value]) {
        clear_excess(b, ty, words);
    }

    fn compute(
        b: &mut Builder,
        inst: InstId,
        operands: &[Operand],
        splits: bool,
    ) -> Option<Values> {
        let spv_ir::Inst { op, ty, flags, .. } = b.body[inst];
        let mut words = match (op, operands) {
            (Op::Binary(op), [x, y]) => return binary(b, op, x, y),
            (Op::Cast(op), [x]) => return cast(b, op, x, ty, splits),
            (Op::ICmp(predicate), [x, y]) => return Some([compare(b, predicate, x, y)].into()),
            (Op::Select, [condition, x, y]) => {
                return Some(select(b, condition.parts[0], &x.parts, &y.parts));
            }
            (Op::Freeze, [x]) => x
                .parts
                .iter()
                .map(|&word| b.value(op, b.type_of(word), &[word]))
                .collect::<Values>(),
            // These take an index or a count, of which the low word is all that can matter.
            (Op::Gep { .. } | Op::ExtractElement | Op::InsertElement | Op::Alloca { .. }, _) => {
                let signed = matches!(op, Op::Gep { .. });
                let low: Values = operands.iter().map(|it| extended(b, it, signed)[0]).collect();
                return Some([b.inst(op, ty, flags, &low).into()].into());
            }
            _ => return None,
        };
        clear_excess(b, ty, &mut words);
        Some(words)
    }
}

/// How many bits of these words lie beyond the width of `ty`.
fn excess(b: &Builder, ty: TypeId, words: &[Value]) -> u64 {
    let held = b.width(words[0]) * words.len() as u32;
    (held - b.module.int_width(ty).unwrap_or(held)).into()
}

fn clear_excess(b: &mut Builder, ty: TypeId, words: &mut [Value]) {
    let excess = excess(b, ty, words);
    if let Some(top) = words.last_mut().filter(|_| excess > 0) {
        *top = b.with_number(And, *top, u64::MAX >> (64 - b.width(*top)) >> excess);
    }
}

/// The words of a value; with `signed`, its sign fills the top one.
fn extended(b: &mut Builder, x: &Operand, signed: bool) -> Values {
    let mut words = x.parts.clone();
    if signed && x.is_split {
        let excess = excess(b, x.ty, &words);
        let top = words.len() - 1;
        words[top] = match b.module.as_bits(words[top]) {
            Some(known) => {
                let unused = excess + u64::from(64 - b.width(words[top]));
                b.int_like(words[top], (known << unused) as i64 >> unused)
            }
            None => {
                let raised = b.with_number(Shl, words[top], excess);
                b.with_number(AShr, raised, excess)
            }
        };
    }
    words
}

/// What lies above these extended words.
fn filler(b: &mut Builder, words: &[Value], signed: bool) -> Value {
    let top = words[words.len() - 1];
    if signed { b.with_number(AShr, top, (b.width(top) - 1).into()) } else { b.int_like(top, 0) }
}

fn select(b: &mut Builder, condition: Value, then: &[Value], otherwise: &[Value]) -> Values {
    let word = |(&x, &y)| if x == y { x } else { b.select(condition, x, y) };
    then.iter().zip(otherwise).map(word).collect()
}

fn cast(b: &mut Builder, op: CastOp, x: &Operand, ty: TypeId, splits: bool) -> Option<Values> {
    use CastOp::*;
    let signed = matches!(op, SExt | SiToFp);
    let (word, count) = if splits { Words::shape(b.module, ty)? } else { (ty, 1) };
    let mut words = extended(b, x, signed);
    match op {
        BitCast if x.ty == ty => return Some(words),
        Trunc | ZExt | SExt => words[0] = b.resize_to(words[0], b.module.int_width(word)?, signed),
        BitCast => return None,
        _ => words[0] = b.value(Op::Cast(op), word, &words[..1]),
    }
    words.truncate(count as usize);
    if words.len() < count as usize {
        words.resize(count as usize, filler(b, &words, signed));
    }
    if splits && op != ZExt {
        clear_excess(b, ty, &mut words);
    }
    Some(words)
}

/// The highest word that differs decides.
fn compare(b: &mut Builder, predicate: IntPredicate, x: &Operand, y: &Operand) -> Value {
    use IntPredicate::*;
    let unsigned = match predicate {
        Sgt => Ugt,
        Sge => Uge,
        Slt => Ult,
        Sle => Ule,
        other => other,
    };
    let [x, y] = [x, y].map(|operand| extended(b, operand, predicate.is_signed()));
    let verdict = |b: &mut Builder, at: usize| {
        b.icmp(if at + 1 == x.len() { predicate } else { unsigned }, x[at], y[at])
    };
    (1..x.len()).fold(verdict(b, 0), |lower, at| {
        let this = verdict(b, at);
        match predicate {
            Eq => b.and(lower, this),
            Ne => b.or(lower, this),
            _ => {
                let is_tied = b.icmp(Eq, x[at], y[at]);
                b.select(is_tied, lower, this)
            }
        }
    })
}

fn binary(b: &mut Builder, op: BinaryOp, left: &Operand, right: &Operand) -> Option<Values> {
    let x = extended(b, left, matches!(op, SDiv | SRem | AShr));
    let y = extended(b, right, matches!(op, SDiv | SRem));
    let pairs = x.iter().copied().zip(y.iter().copied());
    let mut words: Values = match op {
        Or => pairs.map(|(x, y)| b.merge(x, y)).collect(),
        And | Xor => pairs.map(|(x, y)| b.binary(op, x, y)).collect(),
        _ if x.len() == 1 => [b.binary(op, x[0], y[0])].into(),
        Add | Sub => add_or_subtract(b, op, &x, &y),
        Mul => multiply(b, &x, &y),
        Shl | LShr | AShr => shift(b, op, x, y[0]),
        _ => return None,
    };
    if !matches!(op, And | Or | Xor | LShr | UDiv | URem) {
        clear_excess(b, left.ty, &mut words);
    }
    Some(words)
}

/// Adds or subtracts one word, and counts in `carry` whether that wrapped, if a carry is wanted.
fn step(b: &mut Builder, op: BinaryOp, x: Value, y: Value, carry: &mut Option<Value>) -> Value {
    if b.module.is_zero(y) {
        return x;
    }
    if op == Add && b.module.is_zero(x) {
        return y;
    }
    let result = b.binary(op, x, y);
    if let Some(carry) = carry {
        let wrapped = b.icmp(IntPredicate::Ult, if op == Add { result } else { x }, y);
        let wrapped = b.resize(wrapped, TypeId::I64, false);
        *carry = step(b, Add, *carry, wrapped, &mut None);
    }
    result
}

fn add_or_subtract(b: &mut Builder, op: BinaryOp, x: &[Value], y: &[Value]) -> Values {
    let zero = b.module.zero(TypeId::I64);
    let mut carry_in = zero;
    let word = |at: usize| {
        let mut carry = (at + 1 < x.len()).then_some(zero);
        let partial = step(b, op, x[at], y[at], &mut carry);
        let word = step(b, op, partial, carry_in, &mut carry);
        carry_in = carry.unwrap_or(zero);
        word
    };
    (0..x.len()).map(word).collect()
}

/// Long multiplication. The high half of a product has room for both of the carries that it takes.
fn multiply(b: &mut Builder, x: &[Value], y: &[Value]) -> Values {
    let (module, zero) = (b.module, b.module.zero(TypeId::I64));
    let mut sum: Values = std::iter::repeat_n(zero, x.len()).collect();
    for (row, &factor) in x.iter().enumerate().filter(|&(_, &it)| !module.is_zero(it)) {
        let mut carry_in = zero;
        for (at, &other) in (row..x.len()).zip(y) {
            let is_zero = module.is_zero(other);
            let low = if is_zero { zero } else { b.mul(factor, other) };
            let mut carry = (at + 1 < x.len()).then(|| match is_zero {
                true => zero,
                false => b.friendly(Cl::u_mul_hi, TypeId::I64, &[factor, other]),
            });
            let partial = step(b, Add, sum[at], low, &mut carry);
            sum[at] = step(b, Add, partial, carry_in, &mut carry);
            carry_in = carry.unwrap_or(zero);
        }
    }
    sum
}

/// Moves whole words, and then bits. A shift to the left is the mirror of one to the right.
fn shift(b: &mut Builder, op: BinaryOp, mut words: Values, by: Value) -> Values {
    let fill = filler(b, &words, op == AShr);
    let (toward, away) = if op == Shl { (Shl, LShr) } else { (LShr, Shl) };
    if op == Shl {
        words.reverse();
    }
    let moved = |words: &[Value], count: u64| -> Values {
        let rest = words.iter().copied().skip(count as usize).chain(std::iter::repeat(fill));
        rest.take(words.len()).collect()
    };
    let mut result: Values = if let Some(by) = b.module.as_bits(by) {
        let (words, bits) = (moved(&words, by / 64), by % 64);
        let word = |(&own, next)| {
            let own = b.with_number(toward, own, bits);
            let entering =
                if bits == 0 { b.int_like(own, 0) } else { b.with_number(away, next, 64 - bits) };
            b.merge(own, entering)
        };
        words.iter().zip(moved(&words, 1)).map(word).collect()
    } else {
        for count in (0..words.len().next_power_of_two().ilog2()).map(|power| 1 << power) {
            let bit = b.with_number(And, by, 64 * count);
            let moves = b.compare_with(IntPredicate::Ne, bit, 0);
            words = select(b, moves, &moved(&words, count), &words);
        }
        let bits = b.with_number(And, by, 63);
        let rest = b.with_number(Xor, bits, 63);
        let word = |(&own, next)| {
            // Two steps, since the whole distance may be the full width.
            let (own, entering) = (b.binary(toward, own, bits), b.with_number(away, next, 1));
            if b.module.is_zero(entering) {
                return own;
            }
            let entering = b.binary(away, entering, rest);
            b.or(own, entering)
        };
        words.iter().zip(moved(&words, 1)).map(word).collect()
    };
    if op == Shl {
        result.reverse();
    }
    result
}
