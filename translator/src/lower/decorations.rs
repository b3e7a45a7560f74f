//! Names, linkage and decorations, from attributes and metadata.

use std::cell::LazyCell;

use hashbrown::HashMap;
use spv_ir::{
    AttachmentsId, AttrKind, AttrSetId, Attribute, Body, Error, GlobalId, InstId, Linkage, Md,
    MemoryEffects, Module, Result, TypeId, Value,
};

use super::Lowering;
use super::emitter::{Emitter, Lowered};
use super::fragment::{Fragment, Ref, RefKind, Word, Words, exact, string, words};
use crate::mapping::attributes::{
    FUNCTION_CONTROLS, lower_numeric_attribute, lower_parameter_attribute, moves_no_pointer,
};
use crate::mapping::metadata;
use crate::spirv::grammar::{LogicalOperand, OperandKind};
use crate::spirv::spec::{Decoration, FunctionControl, LinkageType, Op};
use crate::spirv::{Expectation, Need, grammar, is_id};

/// The rows of `!spirv.TypeDecorations`, by the type that each is about.
pub fn by_type(module: &Module) -> HashMap<TypeId, Vec<&[Md]>> {
    let mut rows = HashMap::<_, Vec<_>>::new();
    for row in metadata::rows(module, metadata::TYPE_DECORATIONS) {
        if let Some(Md::Value(typed)) = row.first() {
            rows.entry(module.constant_type(*typed)).or_default().push(row);
        }
    }
    rows
}

impl Lowering<'_> {
    /// Gives a function or a variable its name, its linkage and what its metadata lists.
    pub(super) fn describe_global(
        &self,
        out: &mut Fragment,
        global: GlobalId,
        id: Ref,
    ) -> Result<()> {
        let name = self.module.global_name(global);
        match self.linkage(global) {
            Some(linkage) => out.link(id, exact(name)?, linkage),
            None => out.name(id, name),
        }
        self.apply_listed(out, id, self.module.global(global).metadata)
    }

    fn linkage(&self, global: GlobalId) -> Option<LinkageType> {
        let merges = || {
            self.target
                .allowance
                .is_free(Need::Enum(OperandKind::LinkageType, LinkageType::LinkOnceODR as u32))
        };
        match self.module.global(global).linkage {
            _ if self.target.is_shader && self.module.global(global).as_variable().is_some() => {
                None
            }
            _ if self.module.is_declaration(global) => Some(LinkageType::Import),
            _ if self.is_kernel(global) || self.module.global_name(global).is_empty() => None,
            _ if self.target.is_shader && !self.is_library() => None,
            Linkage::Internal | Linkage::Private | Linkage::AvailableExternally => None,
            Linkage::LinkOnceOdr | Linkage::WeakOdr if merges() => Some(LinkageType::LinkOnceODR),
            _ => Some(LinkageType::Export),
        }
    }

    pub(super) fn function_control(&self, function: GlobalId) -> Word {
        let module = self.module;
        let set = module
            .global(function)
            .as_function()
            .map_or(AttrSetId::EMPTY, |it| module.attr_list(it.attributes).function);
        let is_free = |control: FunctionControl| {
            control != FunctionControl::OPT_NONE_EXT || self.target.has_opt_none
        };
        let wanted = FUNCTION_CONTROLS
            .into_iter()
            .filter(|&(kind, _)| module.has_attr(set, kind))
            .map(|(_, control)| control);
        let mut control: FunctionControl = wanted.filter(|&control| is_free(control)).collect();
        // `Pure` is never written: llvm-spirv, in many drivers, takes it to mean "reads no memory".
        let is_const = module.int_attr(set, AttrKind::Memory) == Some(MemoryEffects::NONE.0);
        control
            .set(FunctionControl::CONST, is_const && !module.has_attr(set, AttrKind::Convergent));
        Word::Enum(OperandKind::FunctionControl, control.bits())
    }

    pub(super) fn describe_function(
        &self,
        out: &mut Fragment,
        function: GlobalId,
        id: Ref,
        parameters: &[Lowered],
    ) -> Result<()> {
        let (module, global) = (self.module, self.module.global(function));
        self.describe_global(out, function, id)?;
        let Some(attributes) =
            global.as_function().map(|function| module.attr_list(function.attributes))
        else {
            return Ok(());
        };
        for kind in [AttrKind::ZeroExt, AttrKind::SignExt]
            .into_iter()
            .filter(|&kind| module.has_attr(attributes.result, kind))
        {
            self.apply_attribute(out, id, &Attribute::Flag(kind));
        }
        let listed = self.per_parameter(function, metadata::PARAMETER_DECORATIONS);
        let qualifiers = self.per_parameter(function, "kernel_arg_type_qual");
        let has_bounds = LazyCell::new(|| {
            module.body(function).is_some_and(|it| moves_no_pointer(module, &self.callees, it))
        });
        for (position, parameter) in parameters.iter().enumerate() {
            for attribute in module.attr_set(attributes.param(position)) {
                if attribute.kind() != Some(AttrKind::Dereferenceable) || *has_bounds {
                    self.apply_attribute(out, parameter.id, attribute);
                }
            }
            let qualifiers = qualifiers
                .get(position)
                .and_then(|&text| module.md_as_bytes(text))
                .unwrap_or_default();
            let is_pointer = || {
                self.declared_op(parameter.ty).is_some_and(|op| {
                    matches!(
                        op,
                        Op::TypePointer | Op::TypeUntypedPointerKHR | Op::TypeForwardPointer
                    )
                })
            };
            if qualifiers.split(|&byte| byte == b' ').any(|word| word == b"volatile")
                && is_pointer()
            {
                out.decorate(parameter.id, Decoration::Volatile, &[]);
            }
            self.apply_list(out, parameter.id, listed.get(position).copied().unwrap_or_default())?;
        }
        Ok(())
    }

    /// The operands of an attachment that has one for each parameter.
    pub(super) fn per_parameter(&self, function: GlobalId, kind: &str) -> &[Md] {
        let node = self.module.attachment(self.module.global(function).metadata, kind);
        node.map_or(&[], |node| &self.module.node(node).operands)
    }

    pub(super) fn parameter_name<'n>(
        &'n self,
        function: GlobalId,
        body: &'n Body,
        position: u32,
    ) -> &'n [u8] {
        let declared = self.per_parameter(function, "kernel_arg_name").get(position as usize);
        declared
            .and_then(|&name| self.module.md_as_bytes(name))
            .unwrap_or(body.name(Value::param(position)))
    }

    fn apply_attribute(&self, out: &mut Fragment, id: Ref, attribute: &Attribute) {
        let Some(kind) = attribute.kind().filter(|_| !self.target.is_shader) else { return };
        match (attribute, lower_numeric_attribute(kind), lower_parameter_attribute(kind)) {
            (&Attribute::Int(_, number), Some(decoration), _) => {
                let is_allowed = decoration == Decoration::Alignment
                    || self
                        .target
                        .allowance
                        .allows(Need::Enum(OperandKind::Decoration, decoration as u32));
                if let Some(number) = u32::try_from(number).ok().filter(|_| is_allowed) {
                    out.decorate(id, decoration, &words![number]);
                }
            }
            (Attribute::Int(AttrKind::Captures, 1..), ..) | (_, _, None) => {}
            (_, _, Some(parameter)) => {
                out.decorate(id, Decoration::FuncParamAttr, &words![parameter])
            }
        }
    }

    /// Applies the decorations that `!spirv.Decorations` lists.
    fn apply_listed(&self, out: &mut Fragment, id: Ref, attached: AttachmentsId) -> Result<()> {
        let list = self.module.attachment(attached, metadata::DECORATIONS);
        list.map_or(Ok(()), |list| self.apply_list(out, id, Md::Node(list)))
    }

    fn apply_list(&self, out: &mut Fragment, id: Ref, list: Md) -> Result<()> {
        self.module.md_operands(list).iter().try_for_each(|&it| self.apply_one(out, id, it))
    }

    fn apply_one(&self, out: &mut Fragment, id: Ref, decoration: Md) -> Result<()> {
        let operands = self.decoration_operands(decoration)?;
        let has_ids = operands.iter().any(|operand| matches!(operand, Word::Id(_)));
        let is_text = self.target.is_shader
            && matches!(self.module.md_operands(decoration), [_, Md::String(_)]);
        let op = if is_text { Op::DecorateString } else { Op::Decorate };
        out.note_once(if has_ids { Op::DecorateId } else { op }, &words![id], &operands);
        Ok(())
    }

    fn decoration_operands(&self, decoration: Md) -> Result<Words> {
        let listed = &grammar::info(Op::Decorate).operands()[1..];
        self.metadata_operands(listed, self.module.md_operands(decoration), metadata::DECORATIONS)
    }

    pub(super) fn describe_type(&self, out: &mut Fragment, ty: TypeId) -> Result<()> {
        for &row in self.type_decorations.get(&ty).into_iter().flatten() {
            let &[_, member, decoration] = row else { continue };
            match metadata::word(self.module, member).filter(|&member| {
                Some(member.into())
                    < self.module.struct_body(ty).map(|body| body.fields.len() as u64)
            }) {
                Some(member) => {
                    let operands = self.decoration_operands(decoration)?;
                    out.note_once(Op::MemberDecorate, &words![Ref::OWN, member], &operands)
                }
                None => self.apply_one(out, Ref::OWN, decoration)?,
            }
        }
        Ok(())
    }

    /// The operands of an instruction, from numbers, strings and constants in metadata.
    pub(super) fn metadata_operands(
        &self,
        listed: &'static [LogicalOperand],
        given: &[Md],
        name: &str,
    ) -> Result<Words> {
        self.spelling(|| self.listed_operands(listed, given, name))
    }

    fn listed_operands(
        &self,
        listed: &'static [LogicalOperand],
        given: &[Md],
        name: &str,
    ) -> Result<Words> {
        let wrong = || {
            Error::malformed(format!(
                "an entry of `!{name}` does not have the operands that SPIR-V's grammar gives it"
            ))
        };
        let (mut expected, mut operands) = (Expectation::new(listed), Words::new());
        for &operand in given {
            match (expected.next_kind(), operand) {
                (Some(OperandKind::LiteralString), Md::String(text)) => {
                    operands.extend(string(self.module.bytes(text))?)
                }
                (Some(kind), Md::Value(value)) if is_id(kind) => {
                    let variable = value.as_global().filter(|_| self.target.is_shader);
                    operands.push(
                        variable.map_or_else(|| self.constant(value), |id| Ok(id.into()))?.into(),
                    )
                }
                (Some(kind), Md::Node(node)) if is_id(kind) => {
                    operands.push(self.recorded(node)?.into())
                }
                (Some(OperandKind::LiteralString), _) => return Err(wrong()),
                (kind, _) => {
                    // A decoration may end in a run of numbers, where the grammar lists one.
                    let repeats = operands.first() == Some(&Decoration::BankBitsALTERA.into());
                    let kind = kind
                        .or(repeats.then_some(OperandKind::LiteralInteger))
                        .ok_or_else(wrong)?;
                    let number = metadata::word(self.module, operand)
                        .filter(|&number| expected.saw(kind, number));
                    operands.push(self.enumerant(kind, number.ok_or_else(wrong)?));
                }
            }
        }
        if expected.is_met() { Ok(operands) } else { Err(wrong()) }
    }
}

impl Emitter<'_> {
    /// Names and decorates an instruction's result, unless that is an older value passed on.
    #[inline(always)]
    pub fn describe_result(&mut self, inst: InstId, id: Ref, first_new: u32) -> Result<()> {
        let attached = self.body.attachments[inst];
        if (!self.body.has_names() && attached == AttachmentsId::EMPTY)
            || !matches!(id.kind(), RefKind::Local(number) if number >= first_new)
        {
            return Ok(());
        }
        self.describe(inst, id, attached)
    }

    fn describe(&mut self, inst: InstId, id: Ref, attached: AttachmentsId) -> Result<()> {
        self.out.name(id, self.body.name(inst));
        self.cx.apply_listed(&mut self.out, id, attached)
    }
}
