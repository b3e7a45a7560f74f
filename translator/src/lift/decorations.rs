//! Lifts decorations: to attributes where LLVM has one, and otherwise to `!spirv.Decorations`.

use spv_ir::{
    AttachmentsId, AttrKind, AttrList, AttrSetId, Attribute, Error, Md, MemoryAccess,
    MemoryEffects, NodeId, Result,
};

use super::types::LiftedType;
use super::{Lifter, Meaning};
use crate::mapping::attributes::{
    FUNCTION_CONTROLS, lift_numeric_attribute, lift_parameter_attribute,
};
use crate::mapping::metadata;
use crate::spirv::grammar::{self, OperandKind};
use crate::spirv::spec::{Decoration, FunctionControl, FunctionParameterAttribute};
use crate::spirv::{self, Entry, Function, Id, Operand, split_string};

impl Lifter<'_> {
    /// The attributes and the metadata of a function.
    pub(super) fn describe_function(
        &self,
        function: Function,
        control: u32,
    ) -> Result<(AttrList, AttachmentsId)> {
        let (module, id) = (&self.module, function.result().unwrap_or(0));
        let mut attributes = AttrList {
            function: self.function_attributes(FunctionControl::from_bits_retain(control)),
            ..AttrList::default()
        };
        // An import stays one, whatever builtin its name recalls.
        if function.blocks().next().is_none() {
            attributes.function =
                module.with_attrs(attributes.function, [Attribute::Flag(AttrKind::NoBuiltin)]);
        }
        let mut others;
        (attributes.result, others) = self.attributes_of(id, self.type_of(*function)?, true)?;
        let mut attached =
            module.with_attachment(AttachmentsId::EMPTY, metadata::DECORATIONS, self.list(others));
        let mut lists = Vec::new();
        for (position, parameter) in function.parameters().enumerate() {
            let set;
            (set, others) = self.attributes_of(
                parameter.result().unwrap_or(0),
                self.type_of(*parameter)?,
                false,
            )?;
            attributes.set_param(position, set);
            lists.push(others);
        }
        if lists.iter().any(|list| !list.is_empty()) {
            let lists =
                module.add_tuple(lists.into_iter().map(|list| Md::Node(module.add_tuple(list))));
            attached = module.with_attachment(attached, metadata::PARAMETER_DECORATIONS, lists);
        }
        if self.linkages.kernels.contains_key(&id) {
            attached = self.describe_arguments(function, attached)?;
        }
        if self.is_shader {
            attached = module.with_attachment(
                attached,
                metadata::SIGNATURE,
                self.recorded_signature(function)?,
            );
        }
        Ok((attributes, attached))
    }

    fn function_attributes(&self, mut control: FunctionControl) -> AttrSetId {
        if control.intersects(FunctionControl::OPT_NONE_EXT | FunctionControl::DONT_INLINE) {
            control = (control | FunctionControl::DONT_INLINE) - FunctionControl::INLINE;
        }
        let controls = FUNCTION_CONTROLS
            .into_iter()
            .filter(|&(_, bit)| control.contains(bit))
            .map(|(kind, _)| kind);
        // llvm-spirv swaps the meanings of these two, so only what both promise is sure.
        let only_reads = control.intersects(FunctionControl::PURE | FunctionControl::CONST);
        let memory = only_reads.then(|| {
            Attribute::Int(AttrKind::Memory, MemoryEffects::everywhere(MemoryAccess::Read).0)
        });
        let flags = controls.chain([AttrKind::Convergent, AttrKind::NoUnwind]).map(Attribute::Flag);
        self.module.intern_attr_set(flags.chain(memory))
    }

    /// The attributes of a parameter or of a function's result, and its other decorations.
    fn attributes_of(
        &self,
        id: Id,
        ty: LiftedType,
        is_result: bool,
    ) -> Result<(AttrSetId, Vec<Md>)> {
        let (mut attributes, mut others) = (Vec::new(), Vec::new());
        let is_pointer = self.module.is_pointer(ty.ty);
        for decoration in self.annotations.decorations(id) {
            let (kind, number) =
                (Decoration::from_u32(decoration.kind), decoration.operands.first().copied());
            let parameter = number
                .filter(|_| kind == Some(Decoration::FuncParamAttr))
                .and_then(FunctionParameterAttribute::from_u32);
            attributes.push(
                match (
                    parameter
                        .and_then(lift_parameter_attribute)
                        .or(kind.and_then(lift_numeric_attribute)),
                    ty.pointee,
                    number,
                ) {
                    _ if kind == Some(Decoration::LinkageAttributes) => continue,
                    _ if kind == Some(Decoration::Constant) && is_pointer && !is_result => {
                        Attribute::Flag(AttrKind::ReadOnly)
                    }
                    (Some(kind @ (AttrKind::ZeroExt | AttrKind::SignExt)), ..)
                        if self.module.int_width(ty.ty).is_some() =>
                    {
                        Attribute::Flag(kind)
                    }
                    (Some(kind @ (AttrKind::ByVal | AttrKind::StructRet)), Some(pointee), _)
                        if !is_result =>
                    {
                        Attribute::Type(kind, pointee)
                    }
                    (Some(AttrKind::Captures), ..) if is_pointer && !is_result => {
                        Attribute::Int(AttrKind::Captures, 0)
                    }
                    (
                        Some(kind @ (AttrKind::NoAlias | AttrKind::ReadOnly | AttrKind::ReadNone)),
                        ..,
                    ) if is_pointer && !is_result => Attribute::Flag(kind),
                    (Some(AttrKind::Align), _, Some(bytes))
                        if is_pointer && bytes.is_power_of_two() =>
                    {
                        Attribute::Int(AttrKind::Align, bytes.into())
                    }
                    // `dereferenceable` would promise that the bytes exist, which the decoration does not.
                    _ => {
                        others.push(self.decoration_node(decoration)?);
                        continue;
                    }
                },
            );
        }
        if attributes.contains(&Attribute::Flag(AttrKind::ReadNone)) {
            attributes.retain(|attribute| *attribute != Attribute::Flag(AttrKind::ReadOnly));
        }
        Ok((
            if attributes.is_empty() {
                AttrSetId::EMPTY
            } else {
                self.module.intern_attr_set(attributes)
            },
            others,
        ))
    }

    fn list(&self, decorations: Vec<Md>) -> Option<NodeId> {
        (!decorations.is_empty()).then(|| self.module.add_tuple(decorations))
    }

    /// `attached`, with those decorations of an id that are not `handled` in some other way.
    pub(super) fn with_other_decorations(
        &self,
        attached: AttachmentsId,
        id: Id,
        handled: &[Decoration],
    ) -> Result<AttachmentsId> {
        let others = self
            .annotations
            .decorations(id)
            .iter()
            .filter(|each| !handled.iter().any(|&kind| each.is(kind)));
        let list = self.list(others.map(|each| self.decoration_node(each)).collect::<Result<_>>()?);
        Ok(list.map_or(attached, |list| {
            self.module.with_attachment(attached, metadata::DECORATIONS, list)
        }))
    }

    fn decoration_node(&self, decoration: &spirv::Decoration) -> Result<Md> {
        let operands = self.spirv.entry(decoration.entry).operands()?;
        let from_kind = operands
            .iter()
            .skip_while(|operand| operand.kind.is_some_and(|kind| kind != OperandKind::Decoration));
        let operands = self
            .metadata_operands(from_kind)
            .map_err(|error| error.at(self.spirv.entry(decoration.entry).location()))?;
        Ok(Md::Node(self.module.add_tuple(operands)))
    }

    /// Operands as metadata holds them: numbers, strings and constants.
    pub(super) fn metadata_operands<'o>(
        &self,
        operands: impl Iterator<Item = &'o Operand<'o>>,
    ) -> Result<Vec<Md>> {
        let is_spelled_out = |meaning| match meaning {
            Meaning::Value(..) => false,
            Meaning::Type(_) => true,
            _ => self.is_shader,
        };
        let lift = |operand: &Operand| match operand.kind {
            Some(OperandKind::LiteralString) => {
                Ok(self.module.md_string(split_string(operand.words).unwrap_or_default().0))
            }
            _ if operand.is_id() && is_spelled_out(self.meaning(operand.words[0])?) => {
                self.record(operand.words[0]).map(Md::Node)
            }
            _ if operand.is_id() => {
                self.constant(operand.words[0], "a decoration or a mode").map(Md::Value)
            }
            _ => Ok(self.module.md_i32(operand.words[0])),
        };
        operands.map(lift).collect()
    }

    /// Keeps the decorations of a struct and of its members. Other types may share an IR type
    /// with ones that lack the decoration, so there it is refused.
    pub(super) fn record_type_decorations(
        &mut self,
        entry: Entry,
        ty: spv_ir::TypeId,
    ) -> Result<()> {
        // A kernel's types have their natural layout, which these can only repeat.
        let implied = [Decoration::CPacked, Decoration::Alignment, Decoration::ArrayStride];
        let decorations = self.annotations.decorations(entry.result().unwrap_or(0)).to_vec();
        for decoration in
            decorations.iter().filter(|each| !implied.iter().any(|&kind| each.is(kind)))
        {
            if !entry.is(spirv::spec::Op::TypeStruct) {
                let name = grammar::enumerant_name(OperandKind::Decoration, decoration.kind);
                let message =
                    format!("the decoration {name} of an {} cannot be lifted", entry.name());
                return Err(
                    Error::unsupported(message).at(self.spirv.entry(decoration.entry).location())
                );
            }
            let member = self.module.md_i32(decoration.member.unwrap_or(u32::MAX));
            let row = self.module.add_tuple([
                Md::Value(self.module.poison(ty)),
                member,
                self.decoration_node(decoration)?,
            ]);
            self.module.add_named_node(metadata::TYPE_DECORATIONS, row);
        }
        Ok(())
    }
}
