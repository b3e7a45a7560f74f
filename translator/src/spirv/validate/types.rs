//! What types, constants and variables may be made of.

use super::facts::Holds;
use super::images::{FOR_STORAGE, Image};
use super::memory::NARROW;
use super::shapes::{AN_INT, INT, Shape, class_of};
use super::{Validator, Verdict, require};
use crate::spirv::spec::{BuiltIn, Capability, Decoration, Dim, Op, Scope, StorageClass};
use crate::spirv::{Entry, Id, Type, Version};

const NUMBERS: &[Op] = &[Op::TypeInt, Op::TypeFloat];

impl<'m> Validator<'m> {
    fn is(&self, id: Id, ops: &[Op]) -> bool {
        self.module.definition(id).and_then(Entry::op).is_some_and(|op| ops.contains(&op))
    }

    fn can_be_held(&self, id: Id) -> bool {
        self.module.ty(id).is_some() && !self.is(id, &[Op::TypeVoid, Op::TypeFunction])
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
                self.is(element, &[Op::TypeInt, Op::TypeFloat, Op::TypeBool])
                    && self.number(len) != Some(0)
            }
            (Op::TypeTensorARM, &[element, ref rest @ ..]) => {
                let rank = rest.first().and_then(|&rank| self.number(rank));
                let sizes = Shape::Array(rank.unwrap_or(0), &AN_INT);
                self.is(element, &[Op::TypeInt, Op::TypeFloat, Op::TypeBool])
                    && rank != Some(0)
                    && rest
                        .get(1)
                        .is_none_or(|&it| self.type_of(it).is_some_and(|it| sizes.fits(it)))
            }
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
    pub(super) fn check_value(&self, entry: Entry<'m>, op: Op) -> Verdict {
        let Some(value) = entry.as_value() else { return Ok(()) };
        let ty = value.ty().ok_or("has no type")?;
        let type_of = |&id: &Id| self.type_of(id);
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
                    _ => {
                        let is_single = ty.width().is_some() || ty.storage_class().is_some();
                        return require(
                            !is_single && !ty.is(Op::TypeBool),
                            "is not of a composite type",
                        );
                    }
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
        require(fits, "does not fit its type")?;
        match (class_of(ty).filter(|_| entry.is_variable()), ty.pointee()) {
            _ if !self.is_shader => Ok(()),
            (Some(class), Some(held)) => self.check_shader_variable(entry, class, held),
            (Some(_), None) => Ok(()),
            (None, _) => self.check_shader_constant(entry, ty),
        }
    }

    fn check_shader_constant(&self, constant: Entry, ty: Type) -> Verdict {
        require(!self.holds(ty, Holds::STORED_ONLY), NARROW)?;
        require(
            !constant.is(Op::ConstantNull)
                || class_of(ty) != Some(StorageClass::PhysicalStorageBuffer),
            "is a null address, which must be converted from an integer",
        )?;
        let is_size = self.notes.of(constant).built_in() == Some(BuiltIn::WorkgroupSize);
        let has_zero = || {
            constant.is(Op::ConstantNull)
                || constant.arguments().iter().any(|&it| self.number(it) == Some(0))
        };
        require(
            !is_size || Shape::Of(INT, 32, 3).fits(ty) && !has_zero(),
            "is no size of a workgroup",
        )
    }

    fn check_shader_variable(
        &self,
        variable: Entry,
        class: StorageClass,
        held: Type<'m>,
    ) -> Verdict {
        use StorageClass::*;
        let notes = self.notes.of(variable);
        let is_end = matches!(class, Input | Output);
        require(
            is_end || !notes.has(Decoration::Component),
            "is no input or output, and can have no Component",
        )?;
        let is_built_in = notes.has(Decoration::BuiltIn) || self.holds(held, Holds::BUILT_IN);
        let is_in_buffer = matches!(
            class,
            Uniform | StorageBuffer | PushConstant | ShaderRecordBufferKHR | UniformConstant
        );
        require(
            !self.holds(held, Holds::BOOL) || !is_in_buffer && (!is_end || is_built_in),
            "is seen from outside, and cannot hold a boolean",
        )?;
        require(
            !matches!(class, Generic | PhysicalStorageBuffer),
            "is in a storage class that has no variables",
        )?;
        let of_struct = self.notes.of(*self.core_of(held));
        require(
            !self.holds(held, Holds::BUILT_IN) || of_struct.has(Decoration::Block),
            "holds built-ins in a struct that is no Block",
        )?;
        let is_buffer = of_struct.has(Decoration::BufferBlock);
        let by_width = {
            use Capability::*;
            match class {
                StorageBuffer => [StorageBuffer8BitAccess, StorageBuffer16BitAccess],
                StorageClass::Uniform if is_buffer => {
                    [UniformAndStorageBuffer8BitAccess, StorageBuffer16BitAccess]
                }
                StorageClass::Uniform => {
                    [UniformAndStorageBuffer8BitAccess, UniformAndStorageBuffer16BitAccess]
                }
                PushConstant => [StoragePushConstant8, StoragePushConstant16],
                Input | Output => [Int8, StorageInputOutput16],
                Workgroup => [
                    WorkgroupMemoryExplicitLayout8BitAccessKHR,
                    WorkgroupMemoryExplicitLayout16BitAccessKHR,
                ],
                // Nothing lets it be only stored here.
                _ => return require(!self.holds(held, Holds::STORED_ONLY), NARROW),
            }
        };
        let mut needed = [Holds::STORED_8, Holds::STORED_16].into_iter().zip(by_width);
        needed.try_for_each(|(width, capability)| {
            if self.holds(held, width) { self.require_capability(capability) } else { Ok(()) }
        })
    }
}
