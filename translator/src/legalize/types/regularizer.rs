//! Rewrites the operations that no change of type would make legal.
//!
//! Ensures: `i1` is only compared for equality, combined by `and`, `or` and `xor`, selected, and
//! cast from an integer or to a number. A bitcast that involves a type which SPIR-V lacks keeps
//! its number of lanes. No integer wider than a word is divided, switched on, or converted from
//! or to a float. No aggregate is selected before SPIR-V 1.4. No function uses a constant
//! expression on a type that SPIR-V lacks. An index into a vector is within it, and a kernel has
//! no `frem`. A `bfloat` is only moved and converted.

use hashbrown::HashSet;
use spv_ir::upgrade::ConstantExpander;
use spv_ir::{
    BinaryOp, Body, Builder, CastOp, ConstantExpr, ConstantKind, FloatKind, InstId, IntPredicate,
    Module, Op, Result, Type, TypeId, Value,
};

use super::flaws::{Flaw, Flaws};
use super::wide;
use crate::Target;
use crate::legalize::expand::{
    BuildMore, Helpers, Values, check_growth, expand_instructions, members_to_expand,
};
use crate::legalize::intrinsics::library;
use crate::legalize::poison::{confine_last, is_below};
use crate::spirv::Version;
use crate::spirv::spec::OpenclStd100Op;

pub fn regularize(module: &mut Module, target: &Target) -> Result<()> {
    let flaws = Flaws::new(module, target);
    expand_expressions(module, &flaws)?;
    let rules = Rules {
        flaws,
        selects_aggregates: target.allowance.min_version >= Version::V1_4,
        has_fmod: !target.is_shader,
        has_bfloat: module.all_types().any(|(_, ty)| *ty == Type::Float(FloatKind::BFloat)),
    };
    expand_instructions(
        module,
        |_| true,
        |module, body, inst| {
            let is_access = matches!(
                body[inst].op,
                Op::Load(_) | Op::Store(_) | Op::Alloca { .. } | Op::Call(_)
            );
            !is_access && rules.fault(module, body, inst).is_some()
        },
        |b, helpers, inst, operands| match rules.fault(b.module, b.body, inst) {
            Some(fault) => mend(b, helpers, fault, inst, operands),
            None => Ok(None),
        },
    )
}

fn expand_expressions(module: &mut Module, flaws: &Flaws) -> Result<()> {
    let chosen: HashSet<&ConstantExpr> = (module.symbolic_constants())
        .filter_map(|(_, constant)| {
            let ConstantKind::Expr(expr) = &constant.kind else { return None };
            let source = if let Op::Gep { source } = expr.op { Some(source) } else { None };
            let operands = expr.operands.iter().map(|&operand| module.constant_type(operand));
            let mut types = operands.chain(source).chain([constant.ty]);
            types.any(|ty| flaws.in_memory(module, ty)).then_some(&**expr)
        })
        .collect();
    if chosen.is_empty() {
        return Ok(());
    }
    let expander = ConstantExpander::new(module, |expr| chosen.contains(expr));
    drop(chosen);
    expander.expand_module(module)
}

struct Rules {
    flaws: Flaws,
    selects_aggregates: bool,
    has_fmod: bool,
    has_bfloat: bool,
}

#[derive(Clone, Copy)]
enum Fault {
    BoolArithmetic(BinaryOp),
    BoolOrder(IntPredicate),
    /// An `i1` where a number is wanted.
    BoolOperand,
    BoolResult(CastOp),
    Reshaping,
    AggregateSelect,
    WideDivision(BinaryOp),
    WideConversion(CastOp),
    WideSwitch,
    /// An index that may be past this many lanes, which in LLVM only gives poison.
    LaneIndex(u64),
    /// `OpFRem` is undefined for a divisor of zero.
    Remainder,
    BFloatArithmetic,
}

impl Rules {
    #[inline]
    fn fault(&self, module: &Module, body: &Body, inst: InstId) -> Option<Fault> {
        use BinaryOp::*;
        use CastOp::*;
        let ty = body[inst].ty;
        let operand = |position: usize| module.type_of(body, body.operands(inst)[position]);
        let is_bool = |ty| self.flaws.in_memory(module, ty) && module.scalar_type(ty) == TypeId::I1;
        let is_wide =
            |ty| module.int_width(ty).is_some_and(|bits| bits > 64 && self.flaws.lacks_width(bits));
        let count = || body.operands(inst).len();
        Some(match body[inst].op {
            Op::Binary(And | Or | Xor) | Op::ICmp(IntPredicate::Eq | IntPredicate::Ne) => {
                return None;
            }
            Op::Binary(_) | Op::FNeg | Op::FCmp(_)
                if self.has_bfloat && module.float_kind(operand(0)) == Some(FloatKind::BFloat) =>
            {
                Fault::BFloatArithmetic
            }
            Op::Binary(op) if is_bool(ty) => Fault::BoolArithmetic(op),
            Op::Binary(op @ (UDiv | SDiv | URem | SRem)) if is_wide(ty) => Fault::WideDivision(op),
            Op::ICmp(predicate) if is_bool(operand(0)) => Fault::BoolOrder(predicate),
            Op::Cast(op @ (FpToUi | FpToSi | PtrToInt)) if is_bool(ty) => Fault::BoolResult(op),
            Op::Cast(op @ (FpToUi | FpToSi)) if is_wide(ty) => Fault::WideConversion(op),
            Op::Cast(op @ (UiToFp | SiToFp)) if is_wide(operand(0)) => Fault::WideConversion(op),
            Op::Cast(BitCast)
                if [ty, operand(0)].iter().any(|&ty| self.flaws.in_memory(module, ty))
                    && module.vector_len(ty) != module.vector_len(operand(0)) =>
            {
                Fault::Reshaping
            }
            Op::Cast(IntToPtr) | Op::Switch if is_bool(operand(0)) => Fault::BoolOperand,
            Op::Switch if module.int_width(operand(0)) > Some(64) => Fault::WideSwitch,
            Op::ExtractElement | Op::InsertElement if is_bool(operand(count() - 1)) => {
                Fault::BoolOperand
            }
            Op::ExtractElement | Op::InsertElement => {
                let (index, lanes) =
                    (body.operands(inst)[count() - 1], module.vector_len(operand(0))?.into());
                // A vector that is split has no lanes to index.
                if is_below(module, body, index, lanes)
                    || self.flaws.of(module, operand(0)).contains(Flaw::VECTOR)
                {
                    return None;
                }
                Fault::LaneIndex(lanes)
            }
            Op::Binary(FRem) if self.has_fmod => Fault::Remainder,
            Op::Gep { .. } if (1..count()).any(|at| is_bool(operand(at))) => Fault::BoolOperand,
            Op::Select if module.is_aggregate(ty) && !self.selects_aggregates => {
                Fault::AggregateSelect
            }
            _ => return None,
        })
    }
}

fn mend(
    b: &mut Builder,
    helpers: &Helpers,
    fault: Fault,
    inst: InstId,
    operands: &[Value],
) -> Result<Option<Value>> {
    let (op, ty, first) = (b.body[inst].op, b.body[inst].ty, operands[0]);
    Ok(Some(match fault {
        // A divisor can only be true, and a shift can only be by zero.
        Fault::BoolArithmetic(op) => match op {
            BinaryOp::Add | BinaryOp::Sub => b.xor(first, operands[1]),
            BinaryOp::Mul => b.and(first, operands[1]),
            BinaryOp::URem | BinaryOp::SRem => b.module.zero(ty),
            _ => first,
        },
        Fault::BoolOrder(predicate) => {
            use IntPredicate::*;
            // With a sign, true is minus one.
            let is_less = matches!(predicate, Ult | Ule | Sgt | Sge);
            let (low, high) = if is_less { (first, operands[1]) } else { (operands[1], first) };
            let is_clear = b.not(low);
            let is_strict = matches!(predicate, Ult | Ugt | Slt | Sgt);
            b.binary(if is_strict { BinaryOp::And } else { BinaryOp::Or }, is_clear, high)
        }
        Fault::BoolOperand => {
            let start = if op == Op::InsertElement { 2 } else { (op == Op::ExtractElement).into() };
            for (position, &operand) in operands.iter().enumerate().skip(start) {
                if b.module.int_width(b.type_of(operand)) == Some(1) {
                    let number = b.resize_to(operand, 32, matches!(op, Op::Gep { .. }));
                    b.body.operands_mut(inst)[position] = number;
                }
            }
            return Ok(None);
        }
        Fault::BoolResult(cast) => {
            let number = b.cast(cast, first, b.ints_like(first, 32));
            b.resize(number, ty, false)
        }
        Fault::Reshaping => reshape(b, first, ty),
        Fault::AggregateSelect => select_members(b, first, operands[1], operands[2])?,
        Fault::WideDivision(op) => {
            b.by_lane(ty, operands, &|b, _, pair| wide::divide(b, helpers, op, pair[0], pair[1]))
        }
        Fault::WideConversion(cast) => {
            b.by_lane(ty, operands, &|b, ty, lane| wide::convert(b, cast, lane[0], ty))
        }
        Fault::Remainder => library(b, OpenclStd100Op::fmod, operands),
        // A `float` has over twice the digits, so rounding twice gives what rounding once would.
        Fault::BFloatArithmetic => {
            let wide = b.module.with_scalar(b.type_of(first), TypeId::FLOAT);
            let operands: Values =
                operands.iter().map(|&it| b.cast(CastOp::FpExt, it, wide)).collect();
            let flags = b.body[inst].flags;
            if let Op::FCmp(_) = op {
                b.inst(op, ty, flags, &operands).into()
            } else {
                let result = b.inst(op, wide, flags, &operands);
                b.cast(CastOp::FpTrunc, result.into(), ty)
            }
        }
        Fault::LaneIndex(lanes) => {
            confine_last(b, inst, operands[operands.len() - 1], lanes);
            return Ok(None);
        }
        Fault::WideSwitch => {
            number_cases(b, inst, operands);
            return Ok(None);
        }
    }))
}

/// A bitcast, as shifts from the lanes that each new lane overlaps.
pub(super) fn reshape(b: &mut Builder, value: Value, ty: TypeId) -> Value {
    let sources: Values = b.lanes(value).into_iter().map(|lane| b.bits_of(lane)).collect();
    let element = b.module.scalar_type(ty);
    let (from, to) = (b.width(value), b.width(b.module.poison(element)));
    let lane = |start: u32| {
        let mut bits = b.module.zero(b.module.int_type(to));
        for source in start / from..(start + to).div_ceil(from) {
            let (skipped, place) =
                (start.saturating_sub(source * from), (source * from).saturating_sub(start));
            let piece = b.with_number(BinaryOp::LShr, sources[source as usize], skipped.into());
            let piece = b.resize_to(piece, to, false);
            let piece = b.with_number(BinaryOp::Shl, piece, place.into());
            bits = b.merge(bits, piece);
        }
        b.bits_as(bits, element)
    };
    let lanes: Values = (0..from * sources.len() as u32).step_by(to as usize).map(lane).collect();
    b.join_lanes(ty, &lanes)
}

/// One level of a select. Those of its members come up in their turn.
fn select_members(b: &mut Builder, condition: Value, then: Value, other: Value) -> Result<Value> {
    let ty = b.type_of(then);
    if b.module.layout_of(ty).is_some_and(|layout| layout.size == 0) {
        return Ok(then);
    }
    let mut whole = b.module.poison(ty);
    for index in 0..members_to_expand(b.module, ty)? {
        let (then, other) = (b.member(then, index), b.member(other, index));
        let member = b.select(condition, then, other);
        whole = b.insert_value(whole, member, &[index]);
        check_growth(b.body)?;
    }
    Ok(whole)
}

/// Makes a switch choose by the number of the case that matches.
fn number_cases(b: &mut Builder, switch: InstId, operands: &[Value]) {
    let mut chosen = b.module.const_i32(0);
    for position in (2..operands.len()).step_by(2) {
        let number = b.module.const_i32(position as u32 / 2);
        let matches = b.icmp(IntPredicate::Eq, operands[0], operands[position]);
        chosen = b.select(matches, number, chosen);
        b.body.operands_mut(switch)[position] = number;
    }
    b.body.operands_mut(switch)[0] = chosen;
}
