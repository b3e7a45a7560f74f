//! The instructions whose operands must agree in more than a [`Shape`] can say.

use super::shapes::Shape::*;
use super::shapes::*;
use super::{Validator, Verdict, require};
use crate::spirv::spec::{Capability, GlslStd450Op, GroupOperation, Op, TensorOperands};
use crate::spirv::{Type, Version};

/// A member of any composite, and how many it has, if that is known.
pub fn member_of(ty: Type, index: u32) -> Option<(Type, Option<u64>)> {
    let count = match (ty.op()?, ty.arguments()) {
        (Op::TypeStruct, members) => return Some((ty.member(index)?, Some(members.len() as u64))),
        (Op::TypeVector | Op::TypeMatrix, &[_, count]) => Some(count.into()),
        (Op::TypeArray | Op::TypeVectorIdEXT, _) => parameter(ty, 1),
        (Op::TypeRuntimeArray | Op::TypeCooperativeMatrixKHR | Op::TypeCooperativeMatrixNV, _) => {
            None
        }
        _ => return None,
    };
    Some((ty.module().ty(*ty.arguments().first()?)?, count))
}

/// Whether each member of a composite has this type.
pub fn is_replicated(ty: Type, member: Option<Type>) -> bool {
    let count = if ty.is(Op::TypeStruct) { ty.arguments().len() as u32 } else { 1 };
    ty.is(Op::TypeTensorARM) || (0..count).all(|at| member_of(ty, at).map(|it| it.0) == member)
}

fn part_of<'m>(whole: Option<Type<'m>>, indices: &[u32]) -> Option<Type<'m>> {
    indices.iter().try_fold(whole.filter(|_| !indices.is_empty())?, |ty, &index| {
        let (member, count) = member_of(ty, index)?;
        count.is_none_or(|count| u64::from(index) < count).then_some(member)
    })
}

/// The element, the rows and the columns of a matrix of floats; a vector is one column.
fn grid<'m>(call: Call<'m>, place: usize, op: Op) -> Option<(Type<'m>, u32, u32)> {
    let ty = call.ty(place).filter(|ty| ty.is(op))?;
    let (column, columns) =
        if op == Op::TypeMatrix { (ty.member(0)?, *ty.arguments().get(1)?) } else { (ty, 1) };
    let column = Numbers::of(column).filter(|it| it.kind == FLOAT)?;
    Some((column.element, column.lanes, columns))
}

fn matrices_agree(call: Call) -> Option<bool> {
    let matrix = |place| grid(call, place, Op::TypeMatrix);
    let column = |place| grid(call, place, Op::TypeVector);
    let flipped = |(element, rows, columns)| (element, columns, rows);
    let (result, left, right) = match call.info.op {
        Op::Transpose => return Some(matrix(0)? == flipped(matrix(1)?)),
        Op::MatrixTimesScalar => {
            let cooperative = call.numbers(0).filter(|it| it.is_matrix).map(|it| it.element);
            let element = cooperative.or_else(|| Some(matrix(0)?.0))?;
            return Some(call.ty(1) == call.ty(0) && call.ty(2)? == element);
        }
        Op::MatrixTimesVector => (column(0)?, matrix(1)?, column(2)?),
        Op::VectorTimesMatrix => (flipped(column(0)?), flipped(column(1)?), matrix(2)?),
        Op::OuterProduct => (matrix(0)?, column(1)?, flipped(column(2)?)),
        _ => (matrix(0)?, matrix(1)?, matrix(2)?),
    };
    Some(result == (left.0, left.1, right.2) && (left.0, left.2) == (right.0, right.1))
}

/// The operands of a cooperative matrix's type.
const SCOPE: usize = 1;
const ROWS: usize = 2;
const COLUMNS: usize = 3;
const USE: usize = 4;

fn parameter_at(call: Call, (place, index): (usize, usize)) -> Option<u64> {
    parameter(call.ty(place)?, index)
}

fn cooperative_matrices_agree(call: Call) -> bool {
    let equal: [&[(usize, usize)]; 4] = [
        &[(0, SCOPE), (1, SCOPE), (2, SCOPE), (3, SCOPE)],
        &[(0, ROWS), (1, ROWS), (3, ROWS)],
        &[(0, COLUMNS), (2, COLUMNS), (3, COLUMNS)],
        &[(1, COLUMNS), (2, ROWS)],
    ];
    let are_equal = |set: &&[(usize, usize)]| {
        let known = || set.iter().filter_map(|&each| parameter_at(call, each));
        known().min() == known().max()
    };
    let has_use = |(place, wanted)| may_be_equal(parameter_at(call, (place, USE)), Some(wanted));
    equal.iter().all(are_equal) && (0..).zip([2, 0, 1, 2]).all(has_use)
}

fn is_made_of_operands(call: Call) -> Option<bool> {
    let (ty, given) = (call.ty(0)?, call.operands.len());
    if ty.is(Op::TypeVector) || ty.is(Op::TypeVectorIdEXT) {
        let whole = Numbers::of(ty)?;
        let part = |place| call.numbers(place).filter(|it| it.element == whole.element);
        let lanes = (1..=given).map(|place| Some(u64::from(part(place)?.lanes)));
        let lanes = lanes.sum::<Option<u64>>()?;
        let has_parts = given > 1 || ty.is(Op::TypeVectorIdEXT);
        return Some(has_parts && [0, lanes].contains(&whole.lanes.into()));
    }
    let is_continued = call.entry.next()?.is(Op::CompositeConstructContinuedINTEL);
    if is_continued || ty.is(Op::TypeStruct) && ty.arguments().is_empty() && given == 0 {
        return Some(true);
    }
    let is_filled = Numbers::of(ty).is_some_and(|it| it.is_matrix);
    let count = if is_filled { Some(1) } else { member_of(ty, 0)?.1 };
    let fits = |index: usize| member_of(ty, index as u32).map(|it| it.0) == call.ty(index + 1);
    Some(may_be_equal(count, Some(given as u64)) && (0..given).all(fits))
}

fn can_be_shuffled(call: Call) -> Option<bool> {
    let vector = |place| call.numbers(place).filter(|_| call.has(place, Vector(NUMBER | BOOL)));
    let (result, first, second) = (vector(0)?, vector(1)?, vector(2)?);
    let lanes = call.operands.get(2..)?;
    let total = first.lanes.saturating_add(second.lanes);
    Some(
        [first.element, second.element] == [result.element; 2]
            && lanes.len() == result.lanes as usize
            && lanes.iter().all(|&lane| lane < total || lane == u32::MAX),
    )
}

fn can_be_bitcast(call: Call) -> Option<bool> {
    let side = |place| call.numbers(place).filter(|it| it.kind & NUMBER != 0);
    let holds_address = |place| call.has(place, Either(&AN_INT, &Of(INT, 32, 0)));
    Some(match (call.class(0), call.class(1)) {
        (Some(_), Some(_)) => true,
        (Some(_), None) => holds_address(1),
        (None, Some(_)) => holds_address(0),
        (None, None) if side(0)?.is_matrix || side(1)?.is_matrix => call.has(1, BitsOf(NUMBER, 0)),
        (None, None) => {
            let size = |it: Numbers| u64::from(it.bits) * u64::from(it.lanes);
            size(side(0)?) == size(side(1)?)
        }
    })
}

fn suits_dot_product(call: Call) -> Option<bool> {
    use Op::*;
    let (result, left, right) = (call.numbers(0)?, call.numbers(1)?, call.numbers(2)?);
    let op = call.info.op;
    let has_format = call.operands.len() > if matches!(op, SDot | UDot | SUDot) { 2 } else { 3 };
    let is_packed = left.lanes == 1;
    let signs_fit = match op {
        UDot | UDotAccSat => {
            result.kind == UNSIGNED && (is_packed || [left.kind, right.kind] == [UNSIGNED; 2])
        }
        SUDot | SUDotAccSat => is_packed || right.kind == UNSIGNED,
        _ => true,
    };
    Some(
        signs_fit
            && has_format >= is_packed
            && result.bits >= if is_packed { 8 } else { left.bits },
    )
}

/// Whether a read of a tensor names the value that lies out of its bounds.
fn has_fallback(operands: &[u32]) -> bool {
    operands.get(2).is_some_and(|mask| mask & TensorOperands::OUT_OF_BOUNDS_VALUE_ARM.bits() != 0)
}

fn suits_tensor(call: Call, data: usize) -> Option<bool> {
    let (tensor, data) = (call.ty(1)?, call.ty(data)?);
    let element = if is_array(data) { data.member(0)? } else { data };
    let has_rank = may_be_equal(Some(parameter(tensor, 1)?), parameter(call.ty(2)?, 1));
    Some(has_rank && element.result()? == *tensor.arguments().first()?)
}

/// Whether the matrix is as large as the vectors that it stands between.
fn suits_cooperative_vectors(call: Call, rows: usize) -> bool {
    const PACKED: std::ops::RangeInclusive<u64> = 1000491000..=1000491001;
    let lanes = |place| parameter_at(call, (place, 1));
    let is_packed = call.number(2).is_none_or(|it| PACKED.contains(&it));
    may_be_equal(lanes(0), call.number(rows))
        && (is_packed || may_be_equal(lanes(1), call.number(rows + 1)))
}

impl<'m> Validator<'m> {
    pub(super) fn check_composite(&self, call: Call<'m>) -> Verdict {
        use Op::*;
        let fits = match (call.info.op, call.operands) {
            (CompositeExtract, [_, indices @ ..]) => {
                Some(part_of(call.ty(1), indices) == call.ty(0))
            }
            (CompositeInsert, [_, _, indices @ ..]) => {
                Some(call.ty(2) == call.ty(0) && part_of(call.ty(0), indices) == call.ty(1))
            }
            (CompositeConstruct, _) => is_made_of_operands(call),
            (CompositeConstructReplicateEXT, _) => {
                call.ty(0).map(|ty| is_replicated(ty, call.ty(1)))
            }
            (VectorShuffle, _) => can_be_shuffled(call),
            (Bitcast, _) => can_be_bitcast(call),
            (CopyLogical, _) => call.ty(0).zip(call.ty(1)).map(|(to, from)| {
                let size = |ty| member_of(ty, 0).map(|it| it.1);
                to != from && to.op() == from.op() && size(to) == size(from)
            }),
            (Transpose | MatrixTimesScalar | VectorTimesMatrix, _)
            | (MatrixTimesVector | MatrixTimesMatrix | OuterProduct, _) => matrices_agree(call),
            (CooperativeMatrixMulAddKHR | CooperativeMatrixMulAddNV, _) => {
                Some(cooperative_matrices_agree(call))
            }
            (CooperativeMatrixLengthKHR | CooperativeMatrixLengthNV, &[ty]) => {
                self.module.ty(ty).and_then(Numbers::of).map(|it| it.is_matrix)
            }
            (CooperativeVectorMatrixMulNV, _) => Some(suits_cooperative_vectors(call, 6)),
            (CooperativeVectorMatrixMulAddNV, _) => Some(suits_cooperative_vectors(call, 9)),
            (SDot | UDot | SUDot | SDotAccSat | UDotAccSat | SUDotAccSat, _) => {
                suits_dot_product(call)
            }
            (TensorReadARM, operands) => {
                let element = call.ty(1).and_then(|it| self.module.ty(*it.arguments().first()?));
                suits_tensor(call, 0).filter(|_| !has_fallback(operands) || call.ty(4) == element)
            }
            (TensorWriteARM, _) => suits_tensor(call, 3),
            (TensorQuerySizeARM, _) => Some(call.number(2) < parameter_at(call, (1, 1))),
            (ConvertFToU | ConvertFToS | ConvertSToF | ConvertUToF, _) => {
                Some(self.keeps_use(call))
            }
            (UConvert | SConvert | FConvert, _) => {
                let scalar = |place| call.numbers(place).map(|it| (it.bits, it.element));
                let changes = scalar(0).zip(scalar(1)).is_some_and(|(to, from)| {
                    to.0 != from.0 || call.info.op == FConvert && to.1 != from.1
                });
                Some(changes && self.keeps_use(call))
            }
            (Select, _) => {
                let is_simple = call.numbers(0).is_some() || call.class(0).is_some();
                let is_composite = call.ty(0).and_then(|ty| member_of(ty, 0)).is_some();
                Some(is_simple || !is_composite || self.module.header.version >= Version::V1_4)
            }
            (Phi, inputs) => {
                Some((1..=inputs.len()).step_by(2).all(|place| call.ty(place) == call.ty(0)))
            }
            (FunctionCall, _) => Some(self.suits_callee(call).unwrap_or(true)),
            (Return | ReturnValue, _) => {
                let result = call.entry.block().and_then(|it| it.function()?.as_value()?.ty());
                Some(result.filter(|ty| !ty.is(TypeVoid)) == call.ty(1))
            }
            (op, &[_, operation, _, ref cluster @ ..])
                if super::signatures::is_among(
                    op,
                    GroupNonUniformIAdd,
                    GroupNonUniformLogicalXor,
                ) =>
            {
                return match GroupOperation::from_u32(operation) {
                    Some(GroupOperation::ClusteredReduce) => call.require(4, Fixed(&AN_INT)),
                    _ if operation > 3 => call.require(4, Of(INT, 32, 4)),
                    _ if cluster.is_empty() => Ok(()),
                    _ => call.require(4, Fixed(&AN_INT)),
                };
            }
            (GroupNonUniformQuadBroadcast, _) if self.module.header.version < Version::V1_5 => {
                return call.require(3, Fixed(&AN_INT));
            }
            _ => return Ok(()),
        };
        require(fits == Some(true), "has operands whose types do not fit its result or each other")
    }

    fn keeps_use(&self, call: Call) -> bool {
        may_be_equal(parameter_at(call, (0, USE)), parameter_at(call, (1, USE)))
            || self.has(Capability::CooperativeMatrixConversionsNV)
    }

    /// `None` if the callee was left out.
    fn suits_callee(&self, call: Call<'m>) -> Option<bool> {
        let ty = self.module.ty(*call.value(1)?.arguments().get(1)?)?;
        let places = [0].into_iter().chain(2..=call.operands.len());
        // Shaders that await inlining may pass a pointer of another class or layout.
        let fits = |(place, &wanted)| {
            call.ty(place) == self.module.ty(wanted) || place > 0 && call.class(place).is_some()
        };
        Some(ty.arguments().len() == call.operands.len() && places.zip(ty.arguments()).all(fits))
    }

    pub(super) fn check_square(&self, op: GlslStd450Op, call: Call<'m>) -> Verdict {
        let is_square = |(element, rows, columns)| {
            rows == columns && (op == GlslStd450Op::MatrixInverse || call.ty(0) == Some(element))
        };
        require(
            !matches!(op, GlslStd450Op::Determinant | GlslStd450Op::MatrixInverse)
                || grid(call, 1, Op::TypeMatrix).is_some_and(is_square),
            "needs a square matrix of its result's floats",
        )
    }
}
