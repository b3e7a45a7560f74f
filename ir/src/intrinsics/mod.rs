//! LLVM's intrinsics: their names, signatures and attributes.
//!
//! An `llvm.*` function that the table lacks, such as a target's own, passes through unchecked.

mod attributes;
mod mangle;
mod signature;
mod table;

use smallvec::SmallVec;

pub use mangle::push_type_suffix;
pub use signature::Overloads;
pub use table::Intrinsic;

use crate::{Builder, CallingConv, Function, Global, GlobalId, GlobalKind, Module, TypeId, Value};

impl Intrinsic {
    /// The intrinsic that a function of this name is, whatever its suffix.
    pub fn from_name(name: &[u8]) -> Option<Self> {
        if !name.starts_with(b"llvm.") {
            return None;
        }
        if let Some(exact) = Self::from_base_name(name) {
            return Some(exact);
        }
        let longest =
            memchr::memrchr_iter(b'.', name).find_map(|dot| Self::from_base_name(&name[..dot]))?;
        // `llvm.memcpy.element.unordered.atomic.p0` must not pass for a `memcpy`.
        let suffix = &name[longest.name().len() + 1..];
        (longest.is_overloaded() && mangle::may_be_suffix(suffix)).then_some(longest)
    }

    /// The name with the suffix for these overloaded types.
    pub fn full_name(self, module: &Module, overloads: &[TypeId]) -> Vec<u8> {
        let mut name = self.name().as_bytes().to_vec();
        for &ty in overloads {
            name.push(b'.');
            push_type_suffix(module, ty, &mut name);
        }
        name
    }
}

impl Module {
    /// The intrinsic that a global is.
    pub fn intrinsic_of(&self, id: GlobalId) -> Option<Intrinsic> {
        Intrinsic::from_name(self.global_name(id))
    }

    /// The declaration of an intrinsic with these types, which is added if need be. Types that do
    /// not fit the intrinsic are left for the verifier to find.
    pub fn declare_intrinsic(
        &self,
        intrinsic: Intrinsic,
        result: TypeId,
        params: &[TypeId],
    ) -> GlobalId {
        let types = [result].into_iter().chain(params.iter().copied()).map(|ty| ty.index() as u32);
        let key: SmallVec<u32, 8> = [0, intrinsic as u32].into_iter().chain(types).collect();
        self.memoized_global(&key, || self.intrinsic_by_name(intrinsic, result, params))
    }

    fn intrinsic_by_name(
        &self,
        intrinsic: Intrinsic,
        result: TypeId,
        params: &[TypeId],
    ) -> GlobalId {
        let overloads = intrinsic.overloads(self, result, params).unwrap_or_default();
        let name = self.symbol(intrinsic.full_name(self, &overloads));
        self.global_or_insert_with(name, || {
            let fixed = &params[..params.len().min(intrinsic.param_count())];
            let ty = self.function_type(result, fixed, intrinsic.is_variadic());
            let function = Function::new(CallingConv::C, intrinsic.attributes(self));
            let mut global = Global::new(name, ty, GlobalKind::Function(function));
            global.address_space = self.data_layout().program_space;
            global
        })
    }
}

impl Builder<'_> {
    /// Calls an intrinsic, which is declared if need be.
    pub fn intrinsic(
        &mut self,
        intrinsic: Intrinsic,
        result: TypeId,
        arguments: &[Value],
    ) -> Value {
        let params: SmallVec<TypeId, 8> =
            arguments.iter().map(|&argument| self.type_of(argument)).collect();
        self.call(self.module.declare_intrinsic(intrinsic, result, &params), arguments).into()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_longest_name_wins_and_only_types_may_follow_it() {
        let of = |name: &str| Intrinsic::from_name(name.as_bytes());
        assert_eq!(of("llvm.memcpy.inline.p0.p0.i64"), Some(Intrinsic::MemcpyInline));
        assert_eq!(of("llvm.memcpy.p0i8.p1i8.i64"), Some(Intrinsic::Memcpy));
        assert_eq!(of("llvm.memcpy.of.tomorrow.p0"), None);
        assert_eq!(of("llvm.trap.i32"), None);
    }

    #[test]
    fn a_declaration_takes_its_suffix_from_its_types() {
        let module = Module::new();
        let name = |intrinsic, result, params: &[TypeId]| {
            module.text(module.global(module.declare_intrinsic(intrinsic, result, params)).name())
        };
        let [floats, ints] = [TypeId::FLOAT, TypeId::I32].map(|lane| module.vector_type(lane, 3));
        let pair = module.struct_type(&[floats, ints], false);
        assert_eq!(name(Intrinsic::Frexp, pair, &[floats]), "llvm.frexp.v3f32.v3i32");
        assert_eq!(
            name(Intrinsic::VectorReduceAdd, TypeId::I32, &[ints]),
            "llvm.vector.reduce.add.v3i32"
        );
        assert_eq!(Intrinsic::Smax.overloads(&module, ints, &[ints, TypeId::I32]), None);
    }
}
