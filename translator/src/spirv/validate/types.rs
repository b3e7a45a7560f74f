//! What types may be made of.

use super::images::{FOR_STORAGE, Image};
use super::shapes::{AN_INT, Shape, is_group_scope};
use super::{Validator, Verdict, require};
use crate::spirv::grammar::{OperandKind, enumerant_name};
use crate::spirv::spec::{Capability, Dim, Op, StorageClass};
use crate::spirv::{Entry, Id, Version};

const NUMBERS: &[Op] = &[Op::TypeInt, Op::TypeFloat];
const SCALARS: &[Op] = &[Op::TypeInt, Op::TypeFloat, Op::TypeBool];

impl<'m> Validator<'m> {
    fn is(&self, id: Id, ops: &[Op]) -> bool {
        self.module.definition(id).and_then(Entry::op).is_some_and(|op| ops.contains(&op))
    }

    fn can_be_held(&self, id: Id) -> bool {
        self.module.ty(id).is_some() && !self.is(id, &[Op::TypeVoid, Op::TypeFunction])
    }

    pub(super) fn check_type(&self, entry: Entry, op: Op) -> Verdict {
        let module = self.module;
        self.check_size(op, entry.arguments())?;
        let fits = match (op, entry.arguments()) {
            (Op::TypeInt, &[width, sign]) => {
                let is_known = matches!(width, 8 | 16 | 32 | 64)
                    || width == 4 && self.has(Capability::Int4TypeINTEL)
                    || width > 0 && self.has(Capability::ArbitraryPrecisionIntegersALTERA);
                is_known && sign <= 1
            }
            (Op::TypeFloat, &[width]) => matches!(width, 16 | 32 | 64),
            (Op::TypeFloat, &[width, encoding]) => {
                let name = enumerant_name(OperandKind::FPEncoding, encoding);
                // Each name says its width, as `Float8E4M3EXT` does.
                name.contains(&format!("Float{width}"))
                    || !name.contains("Float") && matches!(width, 4 | 6 | 8)
            }
            (Op::TypeVector, &[element, len]) => {
                let is_gathered = self.has(Capability::MaskedGatherScatterINTEL)
                    && self.is(element, &[Op::TypePointer, Op::TypeUntypedPointerKHR]);
                len > 1 && (is_gathered || self.is(element, SCALARS))
            }
            (Op::TypeMatrix, &[column, count]) => {
                let column = module.ty(column).filter(|it| it.is(Op::TypeVector));
                (2..=4).contains(&count)
                    && column.and_then(|it| it.member(0)).is_some_and(|it| it.is(Op::TypeFloat))
            }
            (Op::TypeArray, &[element, len]) => {
                self.can_be_held(element) && self.is_setting(len) && self.number(len) != Some(0)
            }
            (Op::TypeRuntimeArray | Op::TypeStruct, parts) => {
                parts.iter().all(|&id| self.can_be_held(id))
            }
            (Op::TypePointer, &[_, pointee]) => module.ty(pointee).is_some(),
            (Op::TypeForwardPointer, &[pointer, _]) => {
                let pointee = module.ty(pointer).and_then(|it| it.pointee());
                pointee.is_some_and(|it| it.is(Op::TypeStruct))
            }
            (Op::TypeImage, &[texel, _, depth, arrayed, multisampled, sampled, ..]) => {
                let image = entry.as_type().and_then(Image::of).filter(|_| self.is_shader);
                image.map_or(Ok(()), |it| self.check_image_type(it))?;
                (self.is(texel, NUMBERS) || self.is(texel, &[Op::TypeVoid]))
                    && depth.max(sampled) <= 2
                    && arrayed.max(multisampled) <= 1
            }
            (Op::TypeSampledImage, &[image]) => {
                let can_be_sampled = |it: Image| {
                    it.purpose != FOR_STORAGE
                        && (it.dim != Dim::DimBuffer || module.header.version < Version::V1_6)
                };
                self.is(image, &[Op::TypeImage])
                    && module.ty(image).and_then(Image::of).is_some_and(can_be_sampled)
            }
            (Op::TypeBufferEXT, &[class]) => {
                [StorageClass::Uniform as u32, StorageClass::StorageBuffer as u32].contains(&class)
            }
            (Op::TypeVectorIdEXT, &[element, len]) => {
                self.is(element, SCALARS) && self.is_setting(len) && self.number(len) != Some(0)
            }
            (Op::TypeTensorARM, &[element, ref rest @ ..]) => {
                let rank = rest.first().and_then(|&rank| self.number(rank));
                let sizes = Shape::Array(rank.unwrap_or(0), &AN_INT);
                self.is(element, SCALARS)
                    && rank != Some(0)
                    && rest
                        .get(1)
                        .is_none_or(|&it| self.type_of(it).is_some_and(|it| sizes.fits(it)))
            }
            (
                Op::TypeCooperativeMatrixKHR | Op::TypeCooperativeMatrixNV,
                &[component, scope, ref rest @ ..],
            ) => {
                self.is(component, NUMBERS)
                    && [scope].iter().chain(rest).all(|&it| self.is_setting(it))
                    && self.number(scope).is_none_or(is_group_scope)
            }
            _ => true,
        };
        require(fits, "is no type that SPIR-V has")
    }

    /// A type's size, scope or the like.
    fn is_setting(&self, id: Id) -> bool {
        self.is_constant(id) && self.type_of(id).is_some_and(|it| it.is(Op::TypeInt))
    }

    /// The capabilities, any of which allows a number or a vector of this size.
    fn check_size(&self, op: Op, operands: &[u32]) -> Verdict {
        use Capability::*;
        let allowing: &[Capability] = match (op, operands) {
            (Op::TypeInt, [64, _]) => &[Int64],
            (Op::TypeFloat, [64]) => &[Float64],
            (Op::TypeVector, [_, 8 | 16]) => &[Vector16, VectorAnyINTEL, LongVectorEXT],
            (Op::TypeVector, [_, (5..)]) => &[VectorAnyINTEL, LongVectorEXT],
            _ => return Ok(()),
        };
        if allowing.iter().any(|&it| self.has(it)) {
            Ok(())
        } else {
            self.require_capability(allowing[0])
        }
    }
}

/// Whether two declarations with the same operands are different types.
pub fn may_repeat(op: Op) -> bool {
    use Op::*;
    matches!(
        op,
        TypeArray
            | TypeRuntimeArray
            | TypeNodePayloadArrayAMDX
            | TypeStruct
            | TypeStructContinuedINTEL
            | TypePointer
            | TypeUntypedPointerKHR
            | TypeForwardPointer
    )
}
