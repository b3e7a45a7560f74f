//! What keeps each type out of SPIR-V.

use spv_ir::{Module, Type, TypeId, limits};

use crate::Target;
use crate::legalize::expand::{is_native_length, is_native_width};

bitflags::bitflags! {
    /// What a type is or holds.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Flaw: u8 {
        /// An `i1`, which is legal as a value but has no size.
        const BOOL = 1;
        /// An integer of a width that the target lacks.
        const WIDTH = 2;
        /// A vector of pointers, of such integers, or of a length that SPIR-V lacks.
        const VECTOR = 4;
    }
}

pub struct Flaws {
    known: Vec<Option<Flaw>>,
    has_any_width: bool,
    has_four_bits: bool,
    longest_vector: u32,
}

impl Flaws {
    pub fn new(module: &Module, target: &Target) -> Self {
        let mut flaws = Self {
            known: vec![None; module.type_count()],
            has_any_width: target.has_any_int_width(),
            has_four_bits: target.allowance.extensions.names("SPV_INTEL_int4"),
            longest_vector: if target.is_shader { 4 } else { u32::MAX },
        };
        for index in 0..flaws.known.len() {
            flaws.learn(module, TypeId::new(index), 0);
        }
        flaws
    }

    fn learn(&mut self, module: &Module, ty: TypeId, depth: usize) {
        if self.known[ty.index()].is_none() && depth <= limits::NESTING {
            // A struct may point to itself.
            self.known[ty.index()] = Some(Flaw::empty());
            module.contained_types(ty).for_each(|part| self.learn(module, part, depth + 1));
            self.known[ty.index()] = Some(self.work_out(module, ty));
        }
    }

    #[inline]
    pub fn of(&self, module: &Module, ty: TypeId) -> Flaw {
        match self.known.get(ty.index()) {
            Some(known) => known.unwrap_or_default(),
            None => self.work_out(module, ty),
        }
    }

    /// Whether a type cannot describe memory.
    #[inline]
    pub fn in_memory(&self, module: &Module, ty: TypeId) -> bool {
        !self.of(module, ty).is_empty()
    }

    /// Whether any type that the module had has this flaw.
    pub fn any(&self, flaw: Flaw) -> bool {
        self.known.iter().flatten().any(|each| each.intersects(flaw))
    }

    pub fn lacks_width(&self, bits: u32) -> bool {
        !(is_native_width(bits)
            || bits == 1
            || self.has_any_width
            || bits == 4 && self.has_four_bits)
    }

    fn work_out(&self, module: &Module, ty: TypeId) -> Flaw {
        let parts = module.contained_types(ty);
        match *module.ty(ty) {
            Type::Int(1) => Flaw::BOOL,
            Type::Int(bits) if self.lacks_width(bits) => Flaw::WIDTH,
            Type::Vector { element, len, .. }
                if !is_native_length(len)
                    || len > self.longest_vector
                    || module.is_pointer(element)
                    || self.of(module, element) == Flaw::WIDTH =>
            {
                Flaw::VECTOR | self.of(module, element)
            }
            Type::Target(_) => Flaw::empty(),
            Type::Function(_) => {
                parts.filter(|&part| part != TypeId::I1).map(|it| self.of(module, it)).collect()
            }
            _ => parts.map(|part| self.of(module, part)).collect(),
        }
    }
}
