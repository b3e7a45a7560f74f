//! Lowers the IR that only Intel's extensions express: inline assembly, arrays of variable
//! length, vectors of pointers, and alias scopes.

use spv_ir::{
    AttachmentsId, Error, InlineAsm, InstId, Md, NodeId, Op as Ir, Result, TypeId, Value,
};

use super::Lowering;
use super::emitter::{Emitter, Lowered};
use super::fragment::{Fragment, Ref, Words, string, words};
use super::memory::alignment_word;
use crate::mapping::metadata::ALIAS_LISTS;
use crate::spirv::Need;
use crate::spirv::spec::{Decoration, MemoryAccess, Op};

impl Emitter<'_> {
    pub fn call_assembly(
        &mut self,
        ty: TypeId,
        assembly: &InlineAsm,
        arguments: &[Value],
    ) -> Result<Lowered> {
        let (cx, module) = (self.cx, self.module);
        if !cx.target.allowance.is_free(Need::Op(Op::AsmINTEL)) {
            return Err(Error::unsupported("a device cannot run inline assembly")
                .with_help("if it is written for the device, allow it with --spirv-ext=+SPV_INTEL_inline_assembly"));
        }
        let parameters: Vec<TypeId> =
            arguments.iter().map(|&argument| self.type_of(argument)).collect();
        let target = cx.declare(Fragment::declaration(
            Op::AsmTargetINTEL,
            None,
            &string(module.triple.as_bytes())?,
        ));
        let head = words![cx.ty(module.function_type(ty, &parameters, false))?, target];
        let operands = [
            &head[..],
            &string(module.bytes(assembly.text))?[..],
            &string(module.bytes(assembly.constraints))?[..],
        ]
        .concat();
        let mut declared = Fragment::declaration(Op::AsmINTEL, Some(cx.ty(ty)?), &operands);
        if assembly.side_effects {
            declared.decorate(Ref::OWN, Decoration::SideEffectsINTEL, &[]);
        }
        let mut operands = Words::from(words![cx.declare(declared)]);
        for &argument in arguments {
            operands.push(self.member(argument)?.into());
        }
        self.compute(Op::AsmCallINTEL, ty, &operands)
    }

    /// An array of pointers, as a vector of pointers to `pointee`.
    pub fn pointer_vector(&mut self, array: Value, pointee: TypeId) -> Result<Ref> {
        let spv_ir::Type::Array { element, len } = *self.module.ty(self.type_of(array)) else {
            return self.id(array);
        };
        let (lane_type, mut lanes) = (self.ty_to(element, pointee)?, Words::new());
        for lane in 0..len as u32 {
            let pointer =
                self.apply(Op::CompositeExtract, element, &[array, Value::index(lane)])?;
            lanes.push(self.recast(pointer, lane_type)?.into());
        }
        let ty = Fragment::declaration(Op::TypeVector, None, &words![lane_type, len as u32]);
        self.emit(Op::CompositeConstruct, self.cx.declare(ty), &lanes)
    }

    /// An `alloca` that cannot be a variable.
    pub fn variable_length_array(&mut self, inst: InstId) -> Result<Lowered> {
        let (Ir::Alloca { ty, align }, TypeId::PTR) = (self.body[inst].op, self.body[inst].ty)
        else {
            return Err(Error::unsupported(
                "an `alloca` of variable size must be in address space 0",
            ));
        };
        let len = self.id(self.body.operands(inst)[0])?;
        let array = if self.cx.target.untyped_pointers {
            self.compute_to(
                Op::UntypedVariableLengthArrayINTEL,
                TypeId::PTR,
                ty,
                &words![self.cx.ty(ty)?, len],
            )?
        } else {
            self.compute_to(Op::VariableLengthArrayINTEL, TypeId::PTR, ty, &words![len])?
        };
        align.into_iter().for_each(|align| {
            self.out.decorate(array.id, Decoration::Alignment, &[alignment_word(align)])
        });
        Ok(array)
    }
}

impl Lowering<'_> {
    /// The lists of alias scopes among some attachments, as an access and as a call would name them.
    pub(super) fn alias_lists(
        &self,
        attached: AttachmentsId,
    ) -> impl Iterator<Item = (MemoryAccess, Decoration, Ref)> {
        let kinds = ALIAS_LISTS
            .into_iter()
            .filter(move |_| self.target.has_alias_scopes && attached != AttachmentsId::EMPTY);
        kinds.filter_map(move |(kind, bit, decoration)| {
            Some((bit, decoration, self.alias_list(self.module.attachment(attached, kind)?)?))
        })
    }

    fn alias_list(&self, list: NodeId) -> Option<Ref> {
        // Scopes and domains differ by their nodes alone.
        let unique = |op, node: NodeId, operands: &[_]| {
            self.declare(Fragment {
                identity: Some(node),
                ..Fragment::declaration(op, None, operands)
            })
        };
        let scope = |&scope: &Md| {
            let domain = unique(
                Op::AliasDomainDeclINTEL,
                self.module.md_operands(scope).get(1)?.as_node()?,
                &[],
            );
            Some(unique(Op::AliasScopeDeclINTEL, scope.as_node()?, &words![domain]).into())
        };
        let scopes: Words =
            self.module.node(list).operands.iter().map(scope).collect::<Option<_>>()?;
        (!scopes.is_empty()).then(|| {
            self.declare(Fragment::declaration(Op::AliasScopeListDeclINTEL, None, &scopes))
        })
    }
}
