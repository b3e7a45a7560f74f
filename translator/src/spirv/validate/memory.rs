//! Loads, stores and access chains, and the narrow numbers that a shader may only store.

use super::composites::member_of;
use super::facts::Holds;
use super::pointers::NO_ADDRESSES;
use super::shapes::Shape::*;
use super::shapes::{AN_INT, Call, NUMBER, Numbers, class_of};
use super::{Validator, Verdict, require};
use crate::spirv::Type;
use crate::spirv::grammar::{Class, OperandKind};
use crate::spirv::spec::{Capability, MemoryAccess, Op, StorageClass};

pub const NARROW: &str = "needs the capability Int8, Int16 or Float16 for its narrow numbers";

impl<'m> Validator<'m> {
    pub(super) fn check_memory(&self, call: Call<'m>) -> Verdict {
        use Op::*;
        let given_type = || self.module.ty(*call.operands.first()?);
        let pointee = || call.ty(1)?.pointee();
        match call.info.op {
            Variable | UntypedVariableKHR => self.check_variable(call.entry),
            Load => self.check_access(call, 1, false),
            Store => self.check_access(call, 2, true),
            CooperativeVectorLoadNV => self.check_access(call, 2, false),
            CooperativeVectorStoreNV => self.check_access(call, 3, true),
            CooperativeMatrixLoadKHR | CooperativeMatrixStoreKHR => {
                let writes = call.info.op == CooperativeMatrixStoreKHR;
                let layout = 2 + usize::from(writes);
                let has_stride = call.operands.len() > layout;
                require(has_stride || call.number(layout) > Some(1), "needs a stride")?;
                self.check_access(call, layout + 1, writes)
            }
            AccessChain | InBoundsAccessChain => self.check_chain(call, pointee(), 1, 2),
            PtrAccessChain | InBoundsPtrAccessChain => self.check_chain(call, pointee(), 1, 3),
            UntypedAccessChainKHR | UntypedInBoundsAccessChainKHR => {
                self.check_chain(call, given_type(), 2, 3)
            }
            UntypedPtrAccessChainKHR | UntypedInBoundsPtrAccessChainKHR => {
                self.check_chain(call, given_type(), 2, 4)
            }
            ArrayLength => check_length(call, pointee()),
            UntypedArrayLengthKHR => {
                call.require(2, Is(TypeUntypedPointerKHR))?;
                require(call.class(2) != Some(StorageClass::Uniform), "needs a storage buffer")?;
                check_length(call, given_type())
            }
            _ if call.info.class == Class::Atomic && self.has(self::Capability::Shader) => {
                use StorageClass::*;
                let is_shared = !matches!(
                    call.class(1),
                    Some(UniformConstant | Input | Output | Private | Function | PushConstant)
                );
                require(is_shared, "is on memory that has no atomics")
            }
            _ => Ok(()),
        }
    }

    /// The pointer comes first, and the memory operands after `count` others.
    fn check_access(&self, call: Call<'m>, count: usize, writes: bool) -> Verdict {
        use StorageClass::*;
        let class = call.class(1);
        let is_constant = matches!(class, Some(UniformConstant | Input | PushConstant));
        require(!(writes && is_constant), "writes to memory that can only be read")?;
        require(!self.is_logical || class != Some(PhysicalStorageBuffer), NO_ADDRESSES)?;
        let moved = call.ty(if writes { 2 } else { 0 });
        require(
            !moved.is_some_and(|ty| self.holds(ty, Holds::RUNTIME_ARRAY)),
            "moves an array that has no length",
        )?;
        let word = |index: usize| call.operands.get(count + index).copied().unwrap_or(0);
        let access = MemoryAccess::from_bits_retain(word(0));
        if access.contains(MemoryAccess::ALIGNED) {
            require(word(1).is_power_of_two(), "has an alignment that is no power of two")?;
            let least = moved.filter(|_| class == Some(PhysicalStorageBuffer));
            let bytes = |ty: Type| {
                Numbers::of(ty).map_or(8 * u32::from(class_of(ty).is_some()), |it| it.bits / 8)
            };
            let scalar = least.map_or(0, bytes).into();
            let least =
                least.and_then(|ty| self.facts(ty)).map_or(0, |it| it.layout.align).max(scalar);
            require(u64::from(word(1)) >= least, "has an alignment below that of its scalars")?;
        } else if matches!(call.info.op, Op::Load | Op::Store) {
            require(class != Some(PhysicalStorageBuffer), "needs an alignment")?;
        }
        let (available, visible) =
            (MemoryAccess::MAKE_POINTER_AVAILABLE, MemoryAccess::MAKE_POINTER_VISIBLE);
        require(
            !access.contains(if writes { visible } else { available }),
            "can make only a store available, and only a load visible",
        )?;
        if access.contains(MemoryAccess::NON_PRIVATE_POINTER) {
            let is_own = matches!(class, Some(Function | Private | Input | Output | PushConstant));
            require(!is_own, "has NonPrivatePointer on memory that is not shared")?;
        }
        if access.intersects(available | visible) {
            let is_shared = access.contains(MemoryAccess::NON_PRIVATE_POINTER);
            require(is_shared, "needs NonPrivatePointer beside its scope")?;
            self.check_memory_scope(
                call,
                count + 2 + access.contains(MemoryAccess::ALIGNED) as usize,
            )?;
        }
        Ok(())
    }

    pub(super) fn check_memory_scope(&self, call: Call<'m>, place: usize) -> Verdict {
        use crate::spirv::spec::Scope;
        self.check_scope(call, place)?;
        match call.number(place).and_then(|it| Scope::from_u32(it as u32)) {
            Some(Scope::Device) if self.has(Capability::VulkanMemoryModel) => {
                self.require_capability(Capability::VulkanMemoryModelDeviceScope)
            }
            Some(Scope::CrossDevice) if self.is_for_vulkan => {
                Err("has the scope CrossDevice, which Vulkan lacks".into())
            }
            _ => Ok(()),
        }
    }

    /// `base` and `first` are the places of the pointer and of the first index into `whole`.
    fn check_chain(
        &self,
        call: Call<'m>,
        whole: Option<Type<'m>>,
        base: usize,
        first: usize,
    ) -> Verdict {
        let is_untyped = call.has(0, Is(Op::TypeUntypedPointerKHR));
        require(
            call.class(0).is_some()
                && call.class(0) == call.class(base)
                && is_untyped == (base == 2),
            "must give a pointer of its own kind, in the storage class of its base",
        )?;
        (base + 1..=call.operands.len()).try_for_each(|place| call.require(place, AN_INT))?;
        let step = |ty: Type<'m>, place| {
            let is_struct = ty.is(Op::TypeStruct);
            let index = if is_struct { call.number(place)?.try_into().ok()? } else { 0 };
            Some(member_of(ty, index)?.0)
        };
        let part = whole.and_then(|whole| (first..=call.operands.len()).try_fold(whole, step));
        require(
            part.is_some() && (is_untyped || part == call.ty(0).and_then(Type::pointee))
                || self.has(Capability::LongCompositesINTEL),
            "has indices that do not lead to the type that it points to",
        )
    }

    /// The capabilities for narrow numbers in buffers allow no more than moving and converting them.
    pub(super) fn check_stored_only(&self, call: Call<'m>) -> Verdict {
        use Op::*;
        let is_narrow = |ty: Option<Type>| ty.is_some_and(|ty| self.holds(ty, Holds::STORED_ONLY));
        let fits = match call.info.op {
            Load | Store => {
                let place = if call.info.op == Load { 0 } else { 2 };
                !is_narrow(call.ty(place))
                    || call.has(place, Either(&Wide(NUMBER), &Is(TypeMatrix)))
            }
            CopyObject | FConvert | UConvert | SConvert => true,
            _ => {
                let operands = call.entry.operands().unwrap_or_default();
                let mut ids = operands.iter().filter(|it| it.kind == Some(OperandKind::IdRef));
                !is_narrow(call.ty(0)) && !ids.any(|it| is_narrow(self.type_of(it.words[0])))
            }
        };
        require(fits, NARROW)
    }
}

fn check_length(call: Call, block: Option<Type>) -> Verdict {
    let is_last = |(block, &index): (Type, &u32)| {
        block.is(Op::TypeStruct)
            && block.arguments().len() == index as usize + 1
            && block.member(index).is_some_and(|it| it.is(Op::TypeRuntimeArray))
    };
    require(
        block.zip(call.operands.last()).is_some_and(is_last),
        "must name the runtime array that ends a struct",
    )
}
