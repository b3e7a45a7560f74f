//! What the variables of each storage class may hold, and the decorations that they need.

use super::built_ins::{self, Row};
use crate::spirv::spec::StorageClass::{self, *};
use crate::spirv::spec::{BuiltIn, Capability, Decoration, Dim, Op};
use crate::spirv::validate::facts::Holds;
use crate::spirv::validate::images::Image;
use crate::spirv::validate::shapes::{class_of, is_array};
use crate::spirv::validate::{Validator, Verdict, require};
use crate::spirv::{Entry, Type, Version};

const RESOURCES: &[StorageClass] = &[UniformConstant, Uniform, StorageBuffer, TileAttachmentQCOM];

/// The storage classes whose variables may have these decorations.
const DECORATED: [(&[Decoration], &[StorageClass]); 6] = {
    use Decoration::{Binding, Centroid, DescriptorSet, Flat, Index, InputAttachmentIndex};
    use Decoration::{Invariant, Location, NoPerspective, PerVertexKHR, Sample};
    [
        (&[Binding, DescriptorSet], RESOURCES),
        (&[InputAttachmentIndex], &[UniformConstant]),
        (&[Flat, NoPerspective, Centroid, Sample, Invariant], &[Input, Output]),
        (&[Index], &[Output]),
        (&[PerVertexKHR], &[Input]),
        (
            &[Location],
            &[
                Input,
                Output,
                RayPayloadKHR,
                IncomingRayPayloadKHR,
                HitAttributeKHR,
                CallableDataKHR,
                IncomingCallableDataKHR,
                ShaderRecordBufferKHR,
                HitObjectAttributeNV,
                HitObjectAttributeEXT,
                TileImageEXT,
            ],
        ),
    ]
};

impl<'m> Validator<'m> {
    pub(super) fn check_variable_for_vulkan(&self, variable: Entry<'m>) -> Verdict {
        let Some(pointer) = variable.as_value().and_then(|it| it.ty()) else { return Ok(()) };
        let (Some(class), notes) = (class_of(pointer), self.notes.of(variable)) else {
            return Ok(());
        };
        for (decorations, classes) in DECORATED {
            if let Some(it) =
                decorations.iter().find(|&&it| notes.has(it) && !classes.contains(&class))
            {
                return Err(format!("is in a storage class that cannot have {it:?}").into());
            }
        }
        let is_heap =
            matches!(notes.built_in(), Some(BuiltIn::SamplerHeapEXT | BuiltIn::ResourceHeapEXT));
        require(
            !is_heap || class == UniformConstant && variable.is(Op::UntypedVariableKHR),
            "is a heap, and must be an untyped variable in UniformConstant",
        )?;
        require(
            is_heap || !notes.has(Decoration::BuiltIn) || matches!(class, Input | Output),
            "is a built-in, and must be an input or an output",
        )?;
        require(
            is_heap
                || !RESOURCES.contains(&class)
                || notes.has(Decoration::DescriptorSet) && notes.has(Decoration::Binding),
            "needs a DescriptorSet and a Binding",
        )?;
        let given = || self.module.ty(*variable.arguments().get(1)?);
        let Some(ty) = pointer.pointee().or_else(given) else {
            return require(is_heap || class != UniformConstant, "needs a data type");
        };
        require(
            matches!(class, Input | Output)
                || !ty.is(Op::TypeStruct)
                || !self.holds(ty, Holds::INVARIANT),
            "is in a storage class whose members cannot have Invariant",
        )?;
        require(
            variable.is(Op::UntypedVariableKHR)
                || variable.arguments().len() == 1
                || matches!(class, Output | Private | Function | Workgroup),
            "is in a storage class that can have no initialiser",
        )?;
        if let Some(built_in) = notes.built_in()
            && let Some(Row(shape, ..)) = built_ins::row(built_in)
        {
            let is_repeated = built_ins::is_repeated(built_in, self.entry_points.any_stage)
                && is_array(ty)
                && ty.member(0).is_some_and(|it| shape.fits(it));
            if !is_repeated && !shape.fits(ty) {
                return Err(format!("is the built-in {built_in:?}, which must be {shape}").into());
            }
        }
        self.check_component(ty, notes)?;
        self.check_content(class, ty)?;
        let is_attachment =
            Image::of(self.core_of(ty)).is_some_and(|it| it.dim == Dim::DimSubpassData);
        require(
            is_attachment || !notes.has(Decoration::InputAttachmentIndex),
            "is no input attachment",
        )
    }

    fn check_content(&self, class: StorageClass, ty: Type<'m>) -> Verdict {
        let is_listed = RESOURCES.contains(&class) && is_array(ty);
        let one = ty.member(0).filter(|_| is_listed).unwrap_or(ty);
        if is_listed && ty.is(Op::TypeRuntimeArray) {
            self.require_capability(Capability::RuntimeDescriptorArray)?;
        }
        let notes = self.notes.of(*one);
        let (is_block, is_buffer) =
            (notes.has(Decoration::Block), notes.has(Decoration::BufferBlock));
        let may_be_open = matches!(class, StorageBuffer | Uniform);
        require(
            may_be_open || !self.holds(one, Holds::RUNTIME_ARRAY),
            "is in a storage class that cannot hold a runtime array",
        )?;
        require(
            !self.holds(ty, Holds::COOPERATIVE) || matches!(class, Function | Private),
            "is in a storage class that cannot hold a cooperative matrix",
        )?;
        require(
            !self.holds(ty, Holds::BUILT_IN) || matches!(class, Input | Output),
            "holds built-ins, and must be an input or an output",
        )?;
        match class {
            Uniform | StorageBuffer | PushConstant | ShaderRecordBufferKHR => {
                require(
                    is_block || is_buffer && class == Uniform,
                    "must hold a struct that is a Block",
                )?;
                self.require_layout(one)
            }
            Workgroup if is_block => {
                self.require_capability(Capability::WorkgroupMemoryExplicitLayoutKHR)?;
                self.require_layout(one)
            }
            UniformConstant => require(
                self.holds(one, Holds::HANDLE)
                    && one.member(0).is_none()
                    && !self.holds(ty, Holds::LAYOUT),
                "must hold an image, a sampler or the like, or one array of them with no stride",
            ),
            Private | Function if self.module.header.version <= Version::V1_4 => Ok(()),
            Workgroup | Private | Function => require(
                !self.holds(ty, Holds::LAYOUT),
                "is in a storage class whose types can have no offsets, strides or Block",
            ),
            CrossWorkgroup | Generic | AtomicCounter => {
                Err("is in a storage class that Vulkan lacks".into())
            }
            _ => Ok(()),
        }
    }
}
