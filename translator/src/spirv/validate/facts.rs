//! What each of a shader's types holds, however deeply.
//!
//! A type follows its parts, so one pass finds it all, and no check walks a type again.

use super::decorations::Notes;
use super::shapes::{BOOL, ENCODED, FLOAT, INT, Numbers, is_array, parameter};
use super::vulkan::Layout;
use super::{Validator, Verdict, require};
use crate::spirv::Type;
use crate::spirv::spec::{Capability, Decoration, Op, StorageClass};

bitflags::bitflags! {
    #[derive(Clone, Copy, Default)]
    pub struct Holds: u16 {
        const BOOL = 1;
        /// An image, a sampler or the like.
        const HANDLE = 1 << 1;
        const RUNTIME_ARRAY = 1 << 2;
        /// An integer or a `double`.
        const UNINTERPOLATED = 1 << 3;
        /// Numbers of this width, without the capability to compute with them.
        const STORED_8 = 1 << 4;
        const STORED_16 = 1 << 5;
        const STORED_ONLY = Self::STORED_8.bits() | Self::STORED_16.bits();
        /// A decoration that lays memory out.
        const LAYOUT = 1 << 6;
        const OFFSET = 1 << 7;
        const BLOCK = 1 << 8;
        const BUILT_IN = 1 << 9;
        const LOCATION = 1 << 10;
        const COOPERATIVE = 1 << 11;
        /// A pointer that is no buffer's address.
        const POINTER = 1 << 12;
        /// A float that is not IEEE 754's.
        const ENCODED = 1 << 13;
        const INVARIANT = 1 << 14;
    }
}

#[derive(Clone, Copy)]
pub struct Facts<'m> {
    pub holds: Holds,
    /// The type itself, or the element of its innermost array.
    pub core: Type<'m>,
    /// How many locations of an interface it takes.
    pub locations: u32,
    pub layout: Layout<'m>,
}

fn held_by_notes(notes: Notes) -> Holds {
    use Decoration::*;
    let rows: [(&[Decoration], _); 6] = [
        (&[ArrayStride, MatrixStride, RowMajor, ColMajor], Holds::LAYOUT),
        (&[Offset], Holds::LAYOUT | Holds::OFFSET),
        (&[Block, BufferBlock], Holds::LAYOUT | Holds::BLOCK),
        (&[BuiltIn], Holds::BUILT_IN),
        (&[Location], Holds::LOCATION),
        (&[Invariant], Holds::INVARIANT),
    ];
    rows.into_iter().filter(|row| notes.has_any(row.0)).map(|row| row.1).collect()
}

impl<'m> Validator<'m> {
    /// `None` in a kernel, and for a pointer that is declared ahead.
    pub(super) fn facts(&self, ty: Type) -> Option<&Facts<'m>> {
        self.facts.get(&ty.result()?)
    }

    pub(super) fn holds(&self, ty: Type, any: Holds) -> bool {
        self.facts(ty).is_some_and(|it| it.holds.intersects(any))
    }

    pub(super) fn core_of(&self, ty: Type<'m>) -> Type<'m> {
        self.facts(ty).map_or(ty, |it| it.core)
    }

    pub(super) fn locations(&self, ty: Type) -> u32 {
        self.facts(ty).map_or(1, |it| it.locations)
    }

    /// A struct's members, each with its decorations.
    pub(super) fn members(&self, ty: Type<'m>) -> impl Iterator<Item = (Type<'m>, Notes)> {
        let count = if ty.is(Op::TypeStruct) { ty.arguments().len() as u32 } else { 0 };
        (0..count).filter_map(move |at| Some((ty.member(at)?, self.notes.of_member(*ty, at))))
    }

    fn held_by_numbers(&self, numbers: Numbers) -> Holds {
        let stored = match (numbers.kind, numbers.bits) {
            (BOOL, _) => return Holds::BOOL,
            (FLOAT, 16) if !self.has(Capability::Float16) => Holds::STORED_16,
            (kind, 16) if kind & INT != 0 && !self.has(Capability::Int16) => Holds::STORED_16,
            (kind, 8) if kind & INT != 0 && !self.has(Capability::Int8) => Holds::STORED_8,
            _ => Holds::empty(),
        };
        let mut holds = stored;
        holds.set(Holds::UNINTERPOLATED, numbers.kind & INT != 0 || numbers.bits == 64);
        holds.set(Holds::ENCODED, numbers.kind == ENCODED);
        holds.set(Holds::COOPERATIVE, numbers.is_matrix);
        holds
    }

    pub(super) fn add_facts(&mut self, ty: Type<'m>) -> Verdict {
        let held = |ty| self.facts(ty).map_or(Holds::empty(), |it| it.holds);
        let (mut holds, mut core, mut locations) = (held_by_notes(self.notes.of(*ty)), ty, 1);
        if let Some(numbers) = Numbers::of(ty) {
            holds |= self.held_by_numbers(numbers);
            locations += u32::from(numbers.bits == 64 && numbers.lanes > 2);
        } else if ty.is(Op::TypeStruct) {
            let mut built_ins = 0;
            locations = 0;
            for (member, notes) in self.members(ty) {
                require(
                    !self.holds(member, Holds::BUILT_IN) || is_array(member),
                    "holds a struct of built-ins",
                )?;
                require(
                    !(holds.contains(Holds::BLOCK) && self.holds(member, Holds::BLOCK)),
                    "is a block within which there is another",
                )?;
                holds |= held_by_notes(notes) | held(member) & !Holds::BLOCK;
                locations = self.locations(member).saturating_add(locations);
                built_ins += usize::from(notes.has(Decoration::BuiltIn));
            }
            holds |= self.members(ty).map(|it| held(it.0) & Holds::BLOCK).collect();
            require(
                [0, ty.arguments().len()].contains(&built_ins),
                "mixes built-ins with other members",
            )?;
        } else if let Some(element) = ty.member(0) {
            let count = if is_array(ty) {
                parameter(ty, 1)
            } else {
                ty.arguments().get(1).map(|&it| it.into())
            };
            holds |= held(element);
            if ty.is(Op::TypeRuntimeArray) {
                holds |= Holds::RUNTIME_ARRAY;
            }
            core = if is_array(ty) { self.core_of(element) } else { ty };
            locations = self.locations(element).saturating_mul(count.unwrap_or(1) as u32);
            require(
                !(self.notes.of(*ty).has(Decoration::ArrayStride)
                    && self
                        .notes
                        .of(*element)
                        .has_any(&[Decoration::Block, Decoration::BufferBlock])),
                "is an array of blocks, which can have no ArrayStride",
            )?;
        } else if let Some(class) = ty.storage_class() {
            let is_address = class == StorageClass::PhysicalStorageBuffer as u32;
            holds = if is_address { Holds::empty() } else { Holds::POINTER };
        } else {
            holds |= Holds::HANDLE;
        }
        require(
            !self.notes.of(*ty).has(Decoration::ArrayStrideIdEXT)
                || is_array(ty) && holds.contains(Holds::HANDLE),
            "has ArrayStrideIdEXT, and is no array of descriptors",
        )?;
        let layout =
            if self.is_for_vulkan { self.layout_from_parts(ty) } else { Layout::default() };
        self.has_stored_only |= holds.intersects(Holds::STORED_ONLY);
        self.facts.extend(ty.result().map(|id| (id, Facts { holds, core, locations, layout })));
        Ok(())
    }
}
