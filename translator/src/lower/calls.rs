//! Lowers calls of functions: the module's own, imported ones, and those behind pointers.

use smallvec::SmallVec;
use spv_ir::{ConstantKind, Error, GlobalId, InstId, Result, TypeId, Value};

use super::Lowering;
use super::emitter::{Emitter, Lowered};
use super::fragment::{Fragment, Ref, Words, words};
use crate::mapping::callees::Callee;
use crate::mapping::metadata;
use crate::spirv::Need;
use crate::spirv::spec::Op;

impl Lowering<'_> {
    /// The id of a function, which is imported if the module does not define it.
    pub(super) fn function_id(&self, function: GlobalId) -> Result<Ref> {
        if !self.module.is_declaration(function) {
            return Ok(function.into());
        }
        self.imports.get_or_make(function.index(), || {
            let mut fragment = Fragment::new(self.module.global(function).origin);
            let id = fragment.fresh();
            self.function_head(&mut fragment, function, id)?;
            fragment.push(Op::FunctionEnd, &[]);
            Ok(self.declare(fragment))
        })
    }

    fn check_importable(&self, function: GlobalId) -> Result<()> {
        let name = self.module.text(self.module.global(function).name());
        let recorded = spv_ir::Md::String(self.module.global(function).name());
        let is_recorded = || {
            metadata::rows(self.module, metadata::IMPORTED_INTRINSIC).any(|row| row == [recorded])
        };
        if self.target.is_shader && !self.is_library() {
            return Err(Error::unsupported(format!(
                "a shader cannot call `@{name}`, which the module does not define"
            ))
            .with_help("link its definition in first"));
        }
        let allowed = &self.target.options.unknown_intrinsics;
        if name.starts_with("llvm.")
            && !is_recorded()
            && !allowed.iter().any(|prefix| name.starts_with(prefix))
        {
            return Err(Error::unsupported(format!(
                "SPIR-V has no form for the intrinsic `{name}`"
            ))
            .with_help(
                "if the driver supplies it, import it with --spirv-allow-unknown-intrinsics",
            ));
        }
        Ok(())
    }
}

impl Emitter<'_> {
    #[inline]
    pub fn call(&mut self, inst: InstId) -> Result<Option<Lowered>> {
        let (target, arguments) =
            (self.body.operands(inst)[0], self.module.call_arguments(self.body, inst));
        let Some(function) =
            target.as_global().filter(|&id| self.module.global(id).as_function().is_some())
        else {
            return self.call_pointer(inst, target, arguments);
        };
        if self.body[inst].op.call_site().is_some_and(|site| {
            self.module.call_site(site).signature != self.module.global(function).value_type
        }) {
            if self.cx.target.allowance.is_free(Need::Op(Op::FunctionPointerCallINTEL)) {
                return self.call_pointer(inst, target, arguments);
            }
            let name = self.module.text(self.module.global(function).name());
            return Err(Error::unsupported(format!(
                "`@{name}` is called with other types than it has"
            ))
            .with_help("declare it with the prototype that it is defined with"));
        }
        match self.cx.callees.get(function) {
            Callee::Builtin(builtin) => self.builtin(inst, function, builtin, arguments),
            Callee::Intrinsic(intrinsic) => match self.intrinsic(inst, *intrinsic, arguments) {
                Some(result) => result,
                None => self.call_function(inst, function, arguments),
            },
            Callee::Function => self.call_function(inst, function, arguments),
        }
    }

    fn call_function(
        &mut self,
        inst: InstId,
        function: GlobalId,
        arguments: &[Value],
    ) -> Result<Option<Lowered>> {
        if self.module.is_declaration(function) {
            self.cx.check_importable(function)?;
            self.forbids_fusing = true;
        } else if self.cx.is_kernel(function) {
            return Err(Error::unsupported("SPIR-V cannot call an entry point"));
        }
        let signature = self.cx.signature(function)?;
        let mut operands = Words::new();
        operands.push(self.cx.function_id(function)?.into());
        for (&argument, &(ty, _)) in arguments.iter().zip(&signature.parameters) {
            operands.push(self.value_as(argument, ty)?.into());
        }
        let (ty, pointee) = signature.result;
        self.ty(self.body[inst].ty)?;
        let result = Lowered { id: self.emit(Op::FunctionCall, ty, &operands)?, ty, pointee };
        for (_, decoration, list) in self.cx.alias_lists(self.body.attachments[inst]) {
            self.out.note(Op::DecorateId, &words![result.id, decoration, list], &[]);
        }
        Ok(Some(result))
    }

    fn call_pointer(
        &mut self,
        inst: InstId,
        target: Value,
        arguments: &[Value],
    ) -> Result<Option<Lowered>> {
        if let Some(ConstantKind::InlineAsm(assembly)) = self.module.constant_kind(target) {
            self.forbids_fusing = true;
            return self.call_assembly(self.body[inst].ty, assembly, arguments).map(Some);
        }
        self.forbids_fusing = true;
        let (ty, mut operands) = (self.body[inst].ty, Words::new());
        let parameters: SmallVec<TypeId, 8> =
            arguments.iter().map(|&argument| self.type_of(argument)).collect();
        operands
            .push(self.value_to(target, self.module.function_type(ty, &parameters, false))?.into());
        for &argument in arguments {
            operands.extend(words![self.member(argument)?]);
        }
        self.compute(Op::FunctionPointerCallINTEL, ty, &operands).map(Some)
    }
}
