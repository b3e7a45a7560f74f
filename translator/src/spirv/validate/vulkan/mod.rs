//! The rules that Vulkan adds to SPIR-V's.

mod built_ins;
mod interfaces;
mod layout;
mod variables;

pub(super) use self::layout::Layout;
use super::decorations::Notes;
use super::facts::Holds;
use super::images::{FOR_SAMPLING, FOR_STORAGE, Image};
use super::shapes::Shape::*;
use super::shapes::*;
use super::{Validator, Verdict, require};
use crate::spirv::grammar::{Class, OperandKind, find_enumerant};
use crate::spirv::spec::{
    AddressingModel, Capability, Decoration, Dim, MemorySemantics as Semantics, Op, Scope,
    StorageClass,
};
use crate::spirv::{Entry, Type};

const ORDER: Semantics =
    Semantics::ACQUIRE.union(Semantics::RELEASE).union(Semantics::ACQUIRE_RELEASE);

const LACKING: &str = "is not for Vulkan";

/// The capabilities of core SPIR-V that Vulkan lacks, but for those that imply `Kernel`.
const FOREIGN: [Capability; 8] = {
    use Capability::*;
    [
        Addresses,
        Linkage,
        Kernel,
        AtomicStorage,
        ImageRect,
        SampledRect,
        GenericPointer,
        AtomicStorageOps,
    ]
};

/// The scalars that an image's format converts to, and their bits.
pub(super) fn texel_of_format(format: u32) -> (Kinds, u32) {
    let name = find_enumerant(OperandKind::ImageFormat, format).map_or("", |it| it.name());
    let kind = [("ui", UNSIGNED), ("i", SIGNED)].into_iter().find(|row| name.ends_with(row.0));
    (kind.map_or(FLOAT, |row| row.1), if name.starts_with("R64") { 64 } else { 32 })
}

impl<'m> Validator<'m> {
    pub(super) fn check_declaration_for_vulkan(&self, entry: Entry<'m>, op: Op) -> Verdict {
        use StorageClass::*;
        match (op, entry.arguments(), entry.as_type()) {
            (Op::Capability, &[given], _) => {
                require(FOREIGN.iter().all(|&it| it as u32 != given), LACKING)
            }
            (Op::MemoryModel, &[addressing, _], _) => {
                require(
                    !self.has(Capability::Groups) || self.has_extension("SPV_AMD_shader_ballot"),
                    "comes with the capability Groups, which Vulkan lacks",
                )?;
                let models = [AddressingModel::Logical, AddressingModel::PhysicalStorageBuffer64];
                require(models.iter().any(|&it| it as u32 == addressing), LACKING)
            }
            (Op::TypeUntypedPointerKHR, _, Some(ty)) => match class_of(ty) {
                Some(Workgroup) => {
                    self.require_capability(Capability::WorkgroupMemoryExplicitLayoutKHR)
                }
                Some(UniformConstant | StorageClass::Image) => {
                    self.require_capability(Capability::DescriptorHeapEXT)
                }
                Some(StorageBuffer | Uniform | PushConstant | PhysicalStorageBuffer) => Ok(()),
                _ => Err("is in a storage class that has no layout".into()),
            },
            (Op::Decorate, &[_, decoration, ..], _) => require(
                ![Decoration::GLSLShared as u32, Decoration::GLSLPacked as u32]
                    .contains(&decoration),
                LACKING,
            ),
            (Op::DecorationGroup, ..) => Err("hides its decorations from these checks".into()),
            (Op::Variable | Op::UntypedVariableKHR, ..) => self.check_variable_for_vulkan(entry),
            (Op::TypeImage, _, Some(ty)) => self::Image::of(ty).map_or(Ok(()), check_image),
            (Op::TypeStruct, _, Some(ty)) => self.check_struct(ty),
            (Op::TypeArray | Op::TypeRuntimeArray, _, Some(ty)) => require(
                ty.member(0).is_none_or(|it| !it.is(Op::TypeRuntimeArray)),
                "is an array of runtime arrays",
            ),
            (Op::TypePointer, _, Some(ty)) if class_of(ty) == Some(PhysicalStorageBuffer) => {
                let Some(pointee) = ty.pointee() else { return Ok(()) };
                require(!self.holds(pointee, Holds::BUILT_IN), "points to built-ins")?;
                self.require_layout(pointee)
            }
            _ => Ok(()),
        }
    }

    fn check_struct(&self, ty: Type<'m>) -> Verdict {
        let is_block = self.notes.of(*ty).has_any(&[Decoration::Block, Decoration::BufferBlock]);
        for (count, (member, notes)) in (1..).zip(self.members(ty)) {
            require(
                !member.is(Op::TypeRuntimeArray) || is_block && count == ty.arguments().len(),
                "has a runtime array that is not the last member of a Block",
            )?;
            self.check_component(member, notes)?;
        }
        require(
            !self.holds(ty, Holds::HANDLE)
                || self.has(Capability::BindlessTextureNV)
                || self.has(Capability::DescriptorHeapEXT),
            "holds an image, a sampler or the like",
        )
    }

    fn check_component(&self, ty: Type<'m>, notes: Notes) -> Verdict {
        let fits = |it: Numbers| {
            let words = it.bits.div_ceil(32).max(1);
            notes.component.is_multiple_of(words)
                && notes.component.saturating_add(words.saturating_mul(it.lanes)) <= 4
        };
        require(
            !notes.has(Decoration::Component) || Numbers::of(self.core_of(ty)).is_some_and(fits),
            "has a Component from which it does not fit into a location",
        )
    }

    #[inline]
    pub(super) fn check_instruction_for_vulkan(&self, call: Call<'m>) -> Verdict {
        use Op::*;
        use StorageClass::*;
        match (call.info.op, call.info.class) {
            (Op::Variable, _) => self.check_variable_for_vulkan(call.entry),
            (Store, _) => self.check_writable(call),
            (ConvertPtrToU, _) => call.require(0, Of(INT, 64, 1)),
            (ConvertUToPtr, _) => call.require(1, Of(INT, 64, 1)),
            (ControlBarrier, _) => {
                require(call.number(1).is_some_and(is_group_scope), "needs the scope of a group")?;
                self.check_ordering(call, 2)
            }
            (MemoryBarrier, _) => {
                let is_relaxed = |bits| !Semantics::from_bits_retain(bits as u32).intersects(ORDER);
                require(!call.number(2).is_some_and(is_relaxed), "orders nothing")?;
                self.check_ordering(call, 1)
            }
            (op, Class::Atomic) => {
                let data = if op == AtomicStore { 4 } else { 0 };
                let is_narrow =
                    call.numbers(data).is_some_and(|it| it.kind & INT != 0 && it.bits < 32);
                require(!is_narrow, "is on an integer too narrow for Vulkan's atomics")?;
                self.check_ordering(call, 2)
            }
            (GroupNonUniformBallotBitCount, _) => {
                require(call.operands.get(1) < Some(&3), "can only reduce or scan")
            }
            (ReadClockKHR, _) => require(
                [Scope::Subgroup, Scope::Device]
                    .iter()
                    .any(|&it| call.number(1) == Some(it as u64)),
                "needs the scope Subgroup or Device",
            ),
            (
                CooperativeMatrixLoadKHR
                | CooperativeMatrixStoreKHR
                | CooperativeVectorLoadNV
                | CooperativeVectorStoreNV,
                _,
            ) => require(
                matches!(call.class(1), Some(Workgroup | StorageBuffer | PhysicalStorageBuffer)),
                "needs a storage buffer or workgroup memory",
            ),
            (BufferPointerEXT, _) => {
                call.ty(0).and_then(Type::pointee).map_or(Ok(()), |it| self.require_layout(it))
            }
            (
                UntypedAccessChainKHR
                | UntypedInBoundsAccessChainKHR
                | UntypedPtrAccessChainKHR
                | UntypedArrayLengthKHR,
                _,
            ) => {
                let given = call.operands.first().and_then(|&id| self.module.ty(id));
                let is_bound = call
                    .variable_behind(2)
                    .is_some_and(|it| self.notes.of(*it).has(Decoration::Binding));
                // An array of bindings has no stride.
                let is_laid_out = |&ty: &Type| {
                    !(is_bound && is_array(ty) && self.holds(ty, Holds::HANDLE | Holds::BLOCK))
                };
                given.filter(is_laid_out).map_or(Ok(()), |ty| self.require_layout(ty))
            }
            _ => Ok(()),
        }
    }

    /// Of the class `Uniform`, only a `BufferBlock` can be written.
    fn check_writable(&self, call: Call<'m>) -> Verdict {
        if call.class(1) != Some(StorageClass::Uniform) {
            return Ok(());
        }
        let variable = call.variable_behind(1);
        let block = variable.and_then(|it| it.ty()?.pointee()).map(|ty| self.core_of(ty));
        require(
            block.is_none_or(|it| !self.notes.of(*it).has(Decoration::Block)),
            "writes to a uniform buffer",
        )
    }

    /// The memory scope is at `place`, and the semantics follow it.
    fn check_ordering(&self, call: Call<'m>, place: usize) -> Verdict {
        const MEMORY: Semantics = Semantics::UNIFORM_MEMORY
            .union(Semantics::WORKGROUP_MEMORY)
            .union(Semantics::IMAGE_MEMORY)
            .union(Semantics::OUTPUT_MEMORY);
        self.check_memory_scope(call, place)?;
        let last = place + 1 + usize::from(call.info.op == Op::AtomicCompareExchange);
        (place..=last).try_for_each(|place| call.require(place, Fixed(&I32)))?;
        let at = |place| Semantics::from_bits_retain(call.number(place).unwrap_or(0) as u32);
        let (first, unequal) = (at(place + 1), at(last));
        for semantics in [first, unequal] {
            require(
                !semantics.contains(Semantics::SEQUENTIALLY_CONSISTENT),
                "is sequentially consistent, which Vulkan lacks",
            )?;
            require(
                semantics.intersects(ORDER) == semantics.intersects(MEMORY),
                "must have both a memory order and memory that it is for, or neither",
            )?;
        }
        require(
            !first.intersects(ORDER) || call.number(place) != Some(Scope::Invocation as u64),
            "orders memory within one invocation",
        )?;

        require(first.contains(unequal & MEMORY), "orders more when it fails than when it succeeds")
    }
}

fn check_image(image: Image) -> Verdict {
    let texels = Either(&Either(&F32, &I32), &Of(INT, 64, 1));
    require(texels.fits(image.texel), "needs a sampled type of 32 bits, or a 64-bit integer")?;
    require(
        [FOR_SAMPLING, FOR_STORAGE].contains(&image.purpose),
        "must say whether it is sampled",
    )?;
    require(
        !(image.dim == Dim::DimSubpassData && image.is_arrayed) && image.dim != Dim::DimRect,
        LACKING,
    )?;
    let (kinds, bits) = texel_of_format(image.format);
    require(
        image.format == 0
            || Of(if kinds == FLOAT { FLOAT } else { INT }, bits, 1).fits(image.texel),
        "has a format that does not fit its sampled type",
    )
}
