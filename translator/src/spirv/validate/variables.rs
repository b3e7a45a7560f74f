//! What variables may hold and start with.

use super::facts::Holds;
use super::memory::NARROW;
use super::shapes::{class_of, is_array};
use super::stages::MESH_EXT;
use super::{Validator, Verdict, require};
use crate::spirv::spec::{Capability, Decoration, Op, StorageClass};
use crate::spirv::{Entry, Type};

impl<'m> Validator<'m> {
    pub(super) fn check_variable(&self, variable: Entry<'m>) -> Verdict {
        use StorageClass::*;
        let ty = variable.as_value().and_then(|it| it.ty()).ok_or("has no type")?;
        let ([class], rest) = variable.split().map_err(|_| "has no storage class")?;
        let (held, initializer) = match variable.is(Op::Variable) {
            true => (ty.pointee(), rest.first()),
            false => (rest.first().and_then(|&id| self.module.ty(id)), rest.get(1)),
        };
        require(
            ty.storage_class() == Some(class)
                && initializer.is_none_or(|&it| self.type_of(it) == held),
            "does not fit its type",
        )?;
        let Some(class) = class_of(ty) else { return Ok(()) };
        require(
            initializer.is_none()
                || !matches!(
                    class,
                    Input | TaskPayloadWorkgroupEXT | HitObjectAttributeNV | HitObjectAttributeEXT
                ),
            "is in a storage class that can have no initialiser",
        )?;
        let is_fixed = |&id: &_| {
            self.is_constant(id)
                || self
                    .module
                    .definition(id)
                    .is_some_and(|it| it.is_variable() && it.is_top_level())
        };
        require(initializer.is_none_or(is_fixed), "needs a constant as its initialiser")?;
        let held = held.filter(|_| self.is_shader && variable.is(Op::Variable));
        held.map_or(Ok(()), |held| self.check_shader_variable(variable, class, held))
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
        if self.holds(held, Holds::POINTER) {
            require(matches!(class, Function | Private), "is in memory that can hold no pointer")?;
            self.check_varying_pointer(class_of(self.core_of(held)).or(Some(StorageBuffer)))?;
        }
        require(
            !is_end || !self.holds(held, Holds::ENCODED),
            "is an input or an output, whose floats must be IEEE 754's",
        )?;
        require(
            !is_end
                || !self.holds(held, Holds::OFFSET)
                || class == Output && self.has(Capability::TransformFeedback),
            "has members with an Offset, which only transform feedback can have",
        )?;
        let is_mesh = self.entry_points.any_stage == MESH_EXT;
        require(
            !(is_mesh && class == Output) || is_array(held),
            "is a mesh's output, and no array",
        )?;
        require(
            !notes.has(Decoration::PerPrimitiveEXT) || is_end,
            "is no input or output, and cannot be PerPrimitiveEXT",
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
