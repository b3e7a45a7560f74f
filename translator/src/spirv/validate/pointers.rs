//! Where pointers may come from, and what they may be turned into.

use super::decorations::Notes;
use super::shapes::Shape::*;
use super::shapes::{AN_INT, Call, class_of, is_descriptor};
use super::{Validator, Verdict, require};
use crate::spirv::Version;
use crate::spirv::spec::{BuiltIn, Capability, Decoration, Op, StorageClass};

pub const NO_ADDRESSES: &str =
    "needs a buffer pointer, and the addressing model PhysicalStorageBuffer64";

/// The instructions that declare memory, and do not merely point into some.
pub const MEMORY: &[Op] = {
    use Op::*;
    &[Variable, UntypedVariableKHR, FunctionParameter, RawAccessChainNV, BufferPointerEXT]
};

impl<'m> Validator<'m> {
    pub(super) fn check_pointers(&self, call: Call<'m>) -> Verdict {
        use Op::*;
        let (to, from) = (call.class(0), call.class(1));
        let is_physical = |it| !self.is_shader || it == Some(StorageClass::PhysicalStorageBuffer);
        match call.info.op {
            ConvertUToPtr | ConvertPtrToU => {
                let mut shapes = [Pointer(&Free), AN_INT];
                shapes.rotate_left(usize::from(call.info.op == ConvertPtrToU));
                call.require_all(&shapes)?;
                require(!self.is_logical && is_physical(to.or(from)), NO_ADDRESSES)
            }
            Bitcast if to.is_some() || from.is_some() => {
                let has_vector = to.xor(from).is_some() && !(0..2).any(|at| call.has(at, AN_INT));
                require(
                    !has_vector
                        || self.module.header.version >= Version::V1_5
                        || self.has_extension("SPV_KHR_physical_storage_buffer"),
                    "needs SPIR-V 1.5 to hold an address in a vector",
                )?;
                require(
                    [to, from].into_iter().all(|it| it.is_none() || is_physical(it)),
                    NO_ADDRESSES,
                )
            }
            op @ (PtrCastToGeneric | GenericCastToPtr | GenericCastToPtrExplicit) => {
                let (generic, other) = if op == PtrCastToGeneric { (to, from) } else { (from, to) };
                let pointee = |place| call.ty(place)?.pointee();
                use StorageClass::{CrossWorkgroup, Function, Workgroup};
                require(
                    generic == Some(StorageClass::Generic)
                        && matches!(other, Some(Function | Workgroup | CrossWorkgroup))
                        && pointee(0).zip(pointee(1)).is_none_or(|(to, from)| to == from),
                    "must cast between a generic pointer and another to the same type",
                )
            }
            PtrEqual | PtrNotEqual | PtrDiff => {
                let is_untyped = (1..=2).any(|at| call.has(at, Is(TypeUntypedPointerKHR)));
                require(
                    from == call.class(2) && (is_untyped || call.ty(1) == call.ty(2)),
                    "needs two pointers of one type",
                )?;
                self.check_varying_pointer(from)
            }
            PtrAccessChain | UntypedPtrAccessChainKHR if self.is_shader => {
                let base = call.ty(if call.info.op == PtrAccessChain { 1 } else { 2 });
                require(
                    to == Some(StorageClass::Workgroup)
                        || base.is_some_and(|it| self.notes.of(*it).has(Decoration::ArrayStride)),
                    "needs a base whose type has an ArrayStride",
                )?;
                self.check_varying_pointer(to)
            }
            BufferPointerEXT => {
                let is_buffer =
                    matches!(to, Some(StorageClass::Uniform | StorageClass::StorageBuffer));
                require(is_buffer, "must give a pointer into a buffer")?;
                self.require_heap(call, BuiltIn::ResourceHeapEXT)
            }
            Phi | Select => self.check_varying_pointer(to),
            FunctionCall => {
                self.check_varying_pointer(to).and_then(|()| self.check_passed_pointers(call))
            }
            op @ (Load | Store) => {
                let is_defined = call.value(1).is_some_and(|it| !it.is(Undef));
                require(is_defined || is_physical(from), "needs a pointer that is defined")?;
                if op == Load
                    && self.is_shader
                    && call.has(1, Is(TypeUntypedPointerKHR))
                    && call.ty(0).is_some_and(is_descriptor)
                {
                    let is_sampler = call.has(0, Is(TypeSampler));
                    let heap =
                        if is_sampler { BuiltIn::SamplerHeapEXT } else { BuiltIn::ResourceHeapEXT };
                    self.require_heap(call, heap)?;
                }
                self.check_varying_pointer(if op == Load { to } else { call.class(2) })
            }
            _ => Ok(()),
        }
    }

    /// The first operand must point into this heap, unless it has a binding or is a parameter.
    fn require_heap(&self, call: Call<'m>, heap: BuiltIn) -> Verdict {
        let notes = call.variable_behind(1).map(|it| self.notes.of(*it));
        let is_bound = |it: Notes| it.has(Decoration::Binding) && call.info.op == Op::Load;
        require(
            notes.is_none_or(|it| is_bound(it) || it.built_in() == Some(heap)),
            "needs a place in the heap for its kind of descriptor",
        )
    }

    /// Whether a pointer may be chosen at run time, be null, or be kept in memory.
    pub(super) fn check_varying_pointer(&self, class: Option<StorageClass>) -> Verdict {
        use StorageClass::*;
        match class {
            _ if !self.is_shader => Ok(()),
            None | Some(PhysicalStorageBuffer) => Ok(()),
            Some(StorageBuffer) => {
                self.require_capability(Capability::VariablePointersStorageBuffer)
            }
            Some(Workgroup) => self.require_capability(Capability::VariablePointers),
            _ => Err("has a pointer in a storage class where none may vary".into()),
        }
    }

    fn check_passed_pointers(&self, call: Call<'m>) -> Verdict {
        use StorageClass::*;
        (2..=call.operands.len()).filter_map(|place| call.value(place)).try_for_each(|argument| {
            match argument.ty().and_then(class_of) {
                Some(UniformConstant | TileAttachmentQCOM) => Ok(()),
                Some(Function | Private | Workgroup)
                    if MEMORY.iter().any(|&op| argument.is(op)) =>
                {
                    Ok(())
                }
                class => self.check_varying_pointer(class),
            }
        })
    }
}
