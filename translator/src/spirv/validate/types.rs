//! What types, constants and variables may be made of.

use super::{Validator, Verdict, require};
use crate::spirv::spec::{Capability, Op, Scope};
use crate::spirv::{Entry, Id};

const NUMBERS: &[Op] = &[Op::TypeInt, Op::TypeFloat];

impl Validator<'_> {
    fn is(&self, id: Id, ops: &[Op]) -> bool {
        self.module.definition(id).and_then(Entry::op).is_some_and(|op| ops.contains(&op))
    }

    fn can_be_held(&self, id: Id) -> bool {
        self.module.ty(id).is_some() && !self.is(id, &[Op::TypeVoid, Op::TypeFunction])
    }

    fn number(&self, id: Id) -> Option<u64> {
        self.module.value(id)?.constant_bits()
    }

    pub(super) fn check_type(&self, entry: Entry, op: Op) -> Verdict {
        let module = self.module;
        let fits = match (op, entry.arguments()) {
            (Op::TypeInt, &[width, sign]) => {
                let is_known = matches!(width, 8 | 16 | 32 | 64)
                    || width == 4 && self.has(Capability::Int4TypeINTEL)
                    || width > 0 && self.has(Capability::ArbitraryPrecisionIntegersALTERA);
                is_known && sign <= 1
            }
            (Op::TypeFloat, &[width]) => matches!(width, 16 | 32 | 64),
            (Op::TypeFloat, &[width, _]) => matches!(width, 4 | 6 | 8 | 16),
            (Op::TypeVector, &[element, len]) => {
                len > 1 && (self.is(element, NUMBERS) || self.is(element, &[Op::TypeBool]))
            }
            (Op::TypeMatrix, &[column, count]) => {
                let column = module.ty(column).filter(|it| it.is(Op::TypeVector));
                (2..=4).contains(&count)
                    && column.and_then(|it| it.member(0)).is_some_and(|it| it.is(Op::TypeFloat))
            }
            (Op::TypeArray, &[element, len]) => {
                let counter = module.value(len).and_then(|len| len.ty());
                self.can_be_held(element)
                    && counter.is_some_and(|it| it.is(Op::TypeInt))
                    && self.number(len) != Some(0)
            }
            (Op::TypeRuntimeArray | Op::TypeStruct, parts) => {
                parts.iter().all(|&id| self.can_be_held(id))
            }
            (Op::TypePointer, &[_, pointee]) => module.ty(pointee).is_some(),
            (Op::TypeImage, &[texel, _, depth, arrayed, multisampled, sampled, ..]) => {
                (self.is(texel, NUMBERS) || self.is(texel, &[Op::TypeVoid]))
                    && depth.max(sampled) <= 2
                    && arrayed.max(multisampled) <= 1
            }
            (Op::TypeSampledImage, &[image]) => self.is(image, &[Op::TypeImage]),
            (Op::TypeCooperativeMatrixKHR, &[component, scope, ..]) => {
                let is_group =
                    |scope| scope == Scope::Subgroup as u64 || scope == Scope::Workgroup as u64;
                self.is(component, NUMBERS) && self.number(scope).is_none_or(is_group)
            }
            _ => true,
        };
        require(fits, "is no type that SPIR-V has")
    }

    #[inline]
    pub(super) fn check_value(&self, entry: Entry, op: Op) -> Verdict {
        let Some(value) = entry.as_value() else { return Ok(()) };
        let ty = value.ty().ok_or("has no type")?;
        let type_of = |&id: &Id| self.module.value(id).and_then(|it| it.ty());
        let fits = match (op, entry.arguments()) {
            (
                Op::ConstantTrue | Op::ConstantFalse | Op::SpecConstantTrue | Op::SpecConstantFalse,
                _,
            ) => ty.is(Op::TypeBool),
            (Op::Constant | Op::SpecConstant, words) => {
                ty.width().is_some_and(|width| width.div_ceil(32) as usize == words.len())
            }
            (Op::ConstantComposite | Op::SpecConstantComposite, members) => {
                let count = match (ty.op(), ty.arguments()) {
                    (Some(Op::TypeVector | Op::TypeMatrix), &[_, count]) => Some(count.into()),
                    (Some(Op::TypeArray), &[_, len]) => self.number(len),
                    (Some(Op::TypeStruct), fields) => Some(fields.len() as u64),
                    _ => return require(ty.width().is_none(), "is not of a composite type"),
                };
                let is_continued = entry.next().is_some_and(|it| {
                    it.is(Op::ConstantCompositeContinuedINTEL)
                        || it.is(Op::SpecConstantCompositeContinuedINTEL)
                });
                (is_continued || count.is_none_or(|count| count == members.len() as u64))
                    && (0..).zip(members).all(|(at, member)| type_of(member) == ty.member(at))
            }
            (Op::UntypedVariableKHR, [class, ..]) => ty.storage_class() == Some(*class),
            (Op::Variable, [class, initializer @ ..]) => {
                ty.storage_class() == Some(*class)
                    && initializer.iter().all(|it| type_of(it) == ty.pointee())
            }
            _ => true,
        };
        require(fits, "does not fit its type")
    }
}
