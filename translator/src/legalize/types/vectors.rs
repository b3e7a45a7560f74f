//! Splits a vector into its lanes if SPIR-V lacks its length or its element type.

use spv_ir::intrinsics::Intrinsic;
use spv_ir::{Builder, InstId, IntPredicate, Module, Op, Result, Type, TypeId, Value};

use super::flaws::Flaw;
use super::split::{Operand, Splitting, split};
use crate::Target;
use crate::legalize::expand::{BuildMore, Values, row};
use crate::mapping::intrinsics::lower_intrinsic;

pub fn split_vectors(module: &mut Module, target: &Target) -> Result<()> {
    split::<Lanes>(module, target)
}

struct Lanes;

impl Splitting for Lanes {
    const FLAW: Flaw = Flaw::VECTOR;

    fn shape(module: &Module, ty: TypeId) -> Option<(TypeId, u32)> {
        match *module.ty(ty) {
            Type::Vector { element, len, .. } => Some((element, len)),
            _ => None,
        }
    }

    fn split_constant(module: &Module, value: Value, (_, len): (TypeId, u32)) -> Option<Values> {
        (0..len).map(|lane| module.const_member(value, lane.into())).collect()
    }

    fn compute(
        b: &mut Builder,
        inst: InstId,
        operands: &[Operand],
        splits: bool,
    ) -> Option<Values> {
        let (op, ty) = (b.body[inst].op, b.body[inst].ty);
        let lanes = match (op, operands) {
            (Op::ExtractElement, [vector, index]) => {
                return Some([extract(b, &vector.parts, index.parts[0])].into());
            }
            (Op::InsertElement, [vector, element, index]) => {
                insert(b, vector.parts.clone(), element.parts[0], index.parts[0])
            }
            (Op::ShuffleVector, [first, second, mask]) => shuffle(b, [first, second], mask)?,
            _ => by_lane(b, inst, operands)?,
        };
        Some(if splits { lanes } else { [b.join_lanes(ty, &lanes)].into() })
    }
}

fn lanes_of(b: &mut Builder, operand: &Operand) -> Values {
    if operand.is_split { operand.parts.clone() } else { b.lanes(operand.parts[0]) }
}

/// Whether a variable index names this lane. A narrow one cannot name them all.
fn names_lane(b: &mut Builder, index: Value, lane: usize) -> Value {
    if (lane as u64).checked_shr(b.width(index)).is_some_and(|beyond| beyond != 0) {
        return b.module.const_bool(false);
    }
    b.compare_with(IntPredicate::Eq, index, lane as i64)
}

/// An index past the end gives poison, for which any lane will do.
fn extract(b: &mut Builder, lanes: &[Value], index: Value) -> Value {
    if let Some(known) = b.module.as_bits(index) {
        return *lanes.get(known as usize).unwrap_or(&lanes[0]);
    }
    (1..lanes.len()).fold(lanes[0], |other, lane| {
        let is_named = names_lane(b, index, lane);
        b.select(is_named, lanes[lane], other)
    })
}

fn insert(b: &mut Builder, mut lanes: Values, element: Value, index: Value) -> Values {
    if let Some(known) = b.module.as_bits(index) {
        lanes.get_mut(known as usize).into_iter().for_each(|lane| *lane = element);
        return lanes;
    }
    for (at, lane) in lanes.iter_mut().enumerate() {
        let is_named = names_lane(b, index, at);
        *lane = b.select(is_named, element, *lane);
    }
    lanes
}

fn shuffle(b: &mut Builder, sources: [&Operand; 2], mask: &Operand) -> Option<Values> {
    let (module, ty) = (b.module, sources[0].ty);
    let len = u64::from(module.vector_len(ty)?);
    let lane = |index: Value| {
        let Some(index) = module.as_bits(index) else {
            return Some(module.poison(module.scalar_type(ty)));
        };
        let (source, lane) = (sources.get((index / len) as usize)?, index % len);
        Some(match source.is_split {
            true => source.parts[lane as usize],
            false => b.member(source.parts[0], lane as u32),
        })
    };
    let indices = if mask.is_split { mask.parts.clone() } else { constant_lanes(module, mask)? };
    indices.into_iter().map(lane).collect()
}

fn constant_lanes(module: &Module, operand: &Operand) -> Option<Values> {
    Lanes::split_constant(module, operand.parts[0], Lanes::shape(module, operand.ty)?)
}

/// Repeats an instruction for each lane.
fn by_lane(b: &mut Builder, inst: InstId, operands: &[Operand]) -> Option<Values> {
    let (module, spv_ir::Inst { op, ty, flags, .. }) = (b.module, b.body[inst]);
    let intrinsic = match op {
        Op::Call(_) => module
            .intrinsic_of(module.callee(b.body, inst)?)
            .filter(|&it| {
                lower_intrinsic(it).is_some()
                    || matches!(it, Intrinsic::Bitreverse | Intrinsic::ArithmeticFence)
            })
            .map(Some)?,
        Op::FNeg | Op::Binary(_) | Op::Cast(_) | Op::ICmp(_) | Op::FCmp(_) => None,
        Op::Select | Op::Freeze | Op::Gep { .. } => None,
        _ => return None,
    };
    let arguments = &operands[usize::from(intrinsic.is_some())..];
    let columns: Vec<Values> = arguments.iter().map(|operand| lanes_of(b, operand)).collect();
    let (element, attached) = (module.scalar_type(ty), b.body.attachments[inst]);
    let lane = |lane| {
        let operands = row(&columns, lane as usize);
        let made = match intrinsic {
            Some(intrinsic) => b.intrinsic(intrinsic, element, &operands),
            None => b.inst(op, element, flags, &operands).into(),
        };
        if let Some(made) = made.as_inst().filter(|_| attached != Default::default()) {
            b.body.attachments[made] = attached;
        }
        made
    };
    Some((0..module.vector_len(ty)?).map(lane).collect())
}
