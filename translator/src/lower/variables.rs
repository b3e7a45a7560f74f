//! Lowers global variables, and gives globals their addresses as values.

use spv_ir::{Error, GlobalId, Linkage, Result, TypeId};

use super::Lowering;
use super::emitter::Lowered;
use super::fragment::{Fragment, Ref, Words, words};
use super::memory::alignment_word;
use crate::mapping::friendly::{Friendly, Operation};
use crate::mapping::memory::space;
use crate::spirv::spec::{BuiltIn, Decoration, Op};

impl Lowering<'_> {
    pub(super) fn address_of(&self, id: GlobalId) -> Result<Lowered> {
        let global = self.module.global(id);
        if global.as_function().is_none() {
            if self.target.is_shader {
                return Ok(Lowered {
                    id: id.into(),
                    ty: self.shader_pointer(id)?,
                    pointee: global.value_type,
                });
            }
            if self.space_of(id) != global.address_space {
                return Err(Error::unsupported("a built-in variable can only be loaded")
                    .with_help("do not keep or pass its address"));
            }
            return Ok(Lowered {
                id: id.into(),
                ty: self.pointer(global.value_type, global.address_space)?,
                pointee: global.value_type,
            });
        }
        let pointee = self.pointees.function_type(self.module, id);
        let ty = self.pointer(pointee, global.address_space)?;
        let constant = Fragment::declaration(
            Op::ConstantFunctionPointerINTEL,
            Some(ty),
            &words![self.function_id(id)?],
        );
        Ok(Lowered { id: self.declare(constant), ty, pointee })
    }

    fn built_in(&self, id: GlobalId) -> Option<BuiltIn> {
        let is_declared = self.module.is_declaration(id);
        match is_declared.then(|| Friendly::of(self.module, id)).flatten()?.operation {
            Operation::BuiltIn(variable) => Some(variable),
            _ => None,
        }
    }

    /// Producers put built-in variables in any address space, and SPIR-V has them in one.
    fn space_of(&self, id: GlobalId) -> u32 {
        self.built_in(id).map_or(self.module.global(id).address_space, |_| space::INPUT)
    }

    /// Whether a variable is written even if nothing in the module uses it.
    pub(super) fn is_kept_unused(&self, id: GlobalId) -> bool {
        let global = self.module.global(id);
        let is_for_llvm = self.module.global_name(id).starts_with(b"llvm.")
            || global.section.is_some_and(|section| self.module.bytes(section) == b"llvm.metadata");
        let is_described = self
            .module
            .attachment(global.metadata, crate::mapping::metadata::DECORATIONS)
            .is_some();
        let is_seen = if self.target.is_shader {
            self.target.is_lifted && !global.linkage.is_local()
        } else {
            !self.module.is_declaration(id) && global.linkage != Linkage::Private
        };
        !is_for_llvm && (is_seen || is_described || self.built_in(id).is_some())
    }

    pub(super) fn variable(&self, id: GlobalId) -> Result<Fragment> {
        let made =
            if self.target.is_shader { self.shader_variable(id) } else { self.make_variable(id) };
        made.map_err(|error| self.module.blame_global(error, id))
    }

    fn make_variable(&self, id: GlobalId) -> Result<Fragment> {
        let (module, global) = (self.module, self.module.global(id));
        let (space, pointee) = (self.space_of(id), global.value_type);
        if matches!(space, space::FUNCTION | space::GENERIC) || global.thread_local.is_some() {
            return Err(Error::unsupported(
                "SPIR-V has no global variable that is private, generic or thread-local",
            )
            .with_help("put it in address space 1 (global), 2 (constant) or 3 (local)"));
        }
        let variable = global.as_variable();
        let initializer = variable
            .and_then(|variable| variable.initializer)
            .filter(|&value| !module.is_undef_or_poison(value));
        if initializer
            .is_some_and(|value| global.address_space == space::LOCAL && !module.is_zero(value))
        {
            return Err(Error::unsupported("local memory cannot have an initialiser")
                .with_help("store the values when the kernel starts"));
        }
        let ty = self.pointer(pointee, space)?;
        let mut operands = Words::from(words![self.storage_class(space)?]);
        let op = if self.target.untyped_pointers { Op::UntypedVariableKHR } else { Op::Variable };
        if self.target.untyped_pointers {
            operands.push(self.ty(pointee)?.into());
        }
        // Constant memory must have an initialiser, and any value will do for an undefined one.
        let needs_one = global.address_space == space::CONSTANT
            && !module.is_declaration(id)
            && pointee != TypeId::VOID;
        if let Some(recorded) =
            module.attachment(global.metadata, crate::mapping::metadata::INITIALIZER)
        {
            operands.push(self.recorded(recorded)?.into());
        } else if let Some(initializer) =
            initializer.or_else(|| needs_one.then(|| module.zero(pointee)))
        {
            if space == space::INPUT {
                return Err(Error::unsupported("an input cannot have an initialiser")
                    .with_help("declare it `external`"));
            }
            let value = self.constant(initializer)?;
            if self.declared_op(value) != Some(Op::Undef) {
                operands.push(value.into());
            }
        }

        let mut fragment = Fragment::new(global.origin);
        fragment.result(op, Some(ty), &operands);
        if variable.is_some_and(|variable| variable.constant) {
            fragment.decorate(Ref::OWN, Decoration::Constant, &[]);
        }
        if let Some(align) = global.align {
            fragment.decorate(Ref::OWN, Decoration::Alignment, &[alignment_word(align)]);
        }
        if let Some(built_in) = self.built_in(id) {
            fragment.decorate(Ref::OWN, Decoration::BuiltIn, &words![built_in]);
        }
        self.describe_global(&mut fragment, id, Ref::OWN)?;
        Ok(fragment)
    }
}
