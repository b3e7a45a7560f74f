//! Metadata. A field that the chosen LLVM lacks is left out, as debug information is a hint.

use super::Writer;
use crate::text::is_name_byte;
use crate::text::spelling::{DW_OP_LLVM_CONVERT, ENCODINGS, OPERATIONS, Spelling, argument_count};
use crate::{AttachmentsId, ConstantKind, Field, FieldType, Md, Node, NodeId, NodeKind, Symbol};

/// The first LLVM that has a field, or 15 for any up to that.
fn field_since(kind: NodeKind, field: Field) -> u32 {
    use Field::*;
    match (kind, field) {
        (_, Dialect) | (NodeKind::BasicType | NodeKind::FixedPointType, Scope | File | Line) => 23,
        (_, DataSize | SourceLanguageName | SourceLanguageVersion) => 22,
        (_, AtomGroup | AtomRank | KeyInstructions | EnumKind | BitStride) => 21,
        (NodeKind::Label, Column | IsArtificial | CoroSuspendIdx) => 21,
        (_, NumExtraInhabitants | Specification) => 20,
        (_, PtrAuthKey | PtrAuthIsAddressDiscriminated | PtrAuthExtraDiscriminator) => 19,
        (_, PtrAuthIsaPointer | PtrAuthAuthenticatesNullValues) => 19,
        _ => 15,
    }
}

/// Whether LLVM writes a field even when it has the value that leaving it out would give.
fn is_always_written(kind: NodeKind, field: Field) -> bool {
    use Field::*;
    use NodeKind as Kind;
    matches!(
        (kind, field),
        (Kind::Location, Line | Scope)
            | (Kind::GlobalVariableExpression, Var | Expr)
            | (Kind::Generic | Kind::CompositeType, Tag)
            | (Kind::Enumerator, Name | Value)
            | (Kind::DerivedType, Tag | BaseType)
            | (Kind::SubroutineType, Types)
            | (Kind::File, Filename | Directory)
            | (Kind::CompileUnit, File | IsOptimized | RuntimeVersion | EmissionKind)
            | (Kind::Subprogram, Scope | SpFlags)
            | (Kind::LexicalBlock | Kind::Namespace | Kind::CommonBlock, Scope)
            | (Kind::LexicalBlockFile, Scope | Discriminator)
            | (Kind::Macro, Type | Name)
            | (Kind::MacroFile, File)
            | (Kind::Module, Scope | Name)
            | (Kind::TemplateTypeParameter, Type)
            | (Kind::TemplateValueParameter, Value)
            | (Kind::GlobalVariable, Scope | IsLocal | IsDefinition)
            | (Kind::LocalVariable, Scope)
            | (Kind::Label, Scope | Name | File | Line)
            | (Kind::ImportedEntity, Tag | Scope)
    )
}

/// The first LLVM that is sure to know a constant's name. Any reads its number.
fn name_since(ty: FieldType, number: u64) -> u32 {
    match (ty, number) {
        (FieldType::Tag, 0x4300) | (FieldType::Language, 0x26..0x8000) => 22,
        (FieldType::Convention, 0xc7 | 0xcc..0xff) => 22,
        (FieldType::LanguageName, 0x1d) => 23,
        _ => 15,
    }
}

impl Writer<'_> {
    fn metadata_name(&mut self, name: Symbol) -> &mut Self {
        let name = self.module.bytes(name);
        let (digit, rest) = name.split_at(name.first().is_some_and(u8::is_ascii_digit).into());
        self.put("!").escaped(digit, |_| false).escaped(rest, is_name_byte)
    }

    /// Each attachment, after `separator`.
    #[inline]
    pub fn attachments(&mut self, id: AttachmentsId, separator: &str) -> &mut Self {
        if id != AttachmentsId::EMPTY {
            for attached in self.module.attachments(id) {
                self.put(separator).metadata_name(attached.kind).put(" ").node(attached.node);
            }
        }
        self
    }

    pub fn named_metadata(&mut self) {
        let module = self.module;
        self.put_if(!module.named_metadata.is_empty(), "\n");
        for named in &module.named_metadata {
            self.metadata_name(named.name).put(" = !{");
            self.separated(", ", &named.nodes, |writer, &node| _ = writer.node(node)).put("}\n");
        }
        self.put_if(!self.numbering.nodes.order.is_empty(), "\n");
    }

    /// A node's number, or an expression itself.
    #[inline]
    pub fn node(&mut self, id: NodeId) -> &mut Self {
        // Only the first node and those without a number have zero, so few are looked at.
        match self.numbering.node_numbers[id] {
            0 if self.module.node(id).kind == NodeKind::Expression => {
                self.dwarf_expression(self.module.node(id))
            }
            number => self.put("!").serial(number),
        }
    }

    pub fn metadata(&mut self, md: Md) -> &mut Self {
        let module = self.module;
        match md {
            Md::Null => self.put("null"),
            Md::Node(node) => self.node(node),
            Md::String(text) => self.put("!").string(module.bytes(text)),
            Md::Value(value) if value.as_global().is_some_and(|id| module.is_removed(id)) => {
                self.put("null")
            }
            Md::Value(value) => self.typed_constant(value),
            Md::Number(number) => self.put("i64 ").number(number),
        }
    }

    fn members(&mut self, members: &[Md]) -> &mut Self {
        self.put("{").separated(", ", members, |writer, &md| _ = writer.metadata(md)).put("}")
    }

    pub fn node_definition(&mut self, id: NodeId) {
        let node = self.module.node(id);
        self.node(id).put(if node.distinct { " = distinct !" } else { " = !" });
        match node.kind {
            NodeKind::Tuple => self.members(&node.operands),
            NodeKind::AssignId if self.version < 16 => self.members(&[]),
            kind => {
                if matches!(kind, NodeKind::SubrangeType | NodeKind::FixedPointType) {
                    self.require(21, kind.name());
                }
                self.put(kind.name()).put("(").fields(node).put(")")
            }
        };
        self.put("\n");
    }

    fn dwarf_expression(&mut self, node: &Node) -> &mut Self {
        let module = self.module;
        let (mut operation, mut arguments_left) = (0, 0);
        self.put("!DIExpression(").separated(", ", &node.operands, |writer, &operand| {
            let number = module.md_as_number(operand).unwrap_or(0);
            let spelling = if arguments_left == 0 {
                (operation, arguments_left) = (number, argument_count(number));
                if matches!(number, 0x1006 | 0x1007) {
                    writer.require(19, "DW_OP_LLVM_extract_bits");
                }
                Some(&OPERATIONS)
            } else {
                arguments_left -= 1;
                (operation == DW_OP_LLVM_CONVERT && arguments_left == 0).then_some(&ENCODINGS)
            };
            writer.named_number(spelling, number);
        });
        self.put(")")
    }

    fn named_number(&mut self, spelling: Option<&Spelling>, number: u64) -> &mut Self {
        match spelling.and_then(|spelling| Some((spelling.prefix, spelling.name(number)?))) {
            Some((prefix, name)) => self.put(prefix).put(name),
            None => self.number(number),
        }
    }

    fn fields(&mut self, node: &Node) -> &mut Self {
        let (kind, mut first) = (node.kind, true);
        for (place, &(field, ty)) in kind.fields().iter().enumerate() {
            let value = node.operand(place);
            let is_implied = match value {
                Md::Null => true,
                Md::Number(number) => {
                    number == kind.implied(field)
                        && !matches!(field, Field::DwarfAddressSpace | Field::CoroSuspendIdx)
                        && !matches!(field, Field::EnumKind | Field::Kind)
                        && !kind.needs(field)
                        && ty != FieldType::Bound
                }
                Md::Node(_) => ty == FieldType::Size && self.version < 21,
                _ => false,
            };
            if is_implied && !is_always_written(kind, field) {
                continue;
            }
            if field == Field::SourceLanguageName {
                self.require(22, field.name());
            }
            if field_since(kind, field) <= self.version {
                self.put_if(!std::mem::take(&mut first), ", ").put(field.name()).put(": ");
                self.field(node, (field, ty), value);
            }
        }
        self
    }

    fn field(&mut self, node: &Node, (field, ty): (Field, FieldType), value: Md) -> &mut Self {
        let module = self.module;
        let number = module.md_as_number(value).unwrap_or_else(|| node.kind.implied(field).into());
        match (ty, value) {
            (FieldType::Unsigned, _) => self.number(number),
            (FieldType::Ref, _) | (FieldType::Bound | FieldType::Size, Md::Node(_)) => {
                self.metadata(value)
            }
            (FieldType::String, _) => self.string(module.md_as_bytes(value).unwrap_or_default()),
            (FieldType::List, _) => self.members(module.md_operands(value)),
            (FieldType::Bool, _) => self.put(if number == 0 { "false" } else { "true" }),
            (FieldType::Integer, Md::Value(constant)) => {
                let signed = module.md_as_number(node.field(Field::IsUnsigned)).unwrap_or(0) == 0;
                let width = module.int_width(module.constant_type(constant)).unwrap_or(64);
                match module.constant_kind(constant) {
                    Some(ConstantKind::WideBits(words)) => self.wide_integer(words, width, signed),
                    _ => self.wide_integer(&[number], width, signed),
                }
            }
            (FieldType::Bound, Md::Value(bound)) => {
                self.number(module.as_signed(bound).unwrap_or(0))
            }
            (FieldType::Signed, _) => self.number(number as i64),
            (FieldType::Flags | FieldType::SubprogramFlags, _) if number != 0 => {
                self.debug_flags(ty, number)
            }
            (FieldType::SubprogramFlags, _) => self.put("0"),
            // LLVM 16 and before know no more kinds than `None`.
            (FieldType::NameTableKind, _) if number > 2 && self.version < 17 => self.put("Default"),
            _ => {
                let is_known = name_since(ty, number) <= self.version;
                self.named_number(Spelling::of_field(ty).filter(|_| is_known), number)
            }
        }
    }

    fn debug_flags(&mut self, ty: FieldType, mut bits: u64) -> &mut Self {
        const NAME_IS_SIMPLIFIED: u64 = 1 << 30;
        let start = self.out.len();
        if self.version < 22 {
            bits &= !NAME_IS_SIMPLIFIED;
        }
        if let Some(spelling) = Spelling::of_field(ty) {
            let names = spelling.take_flags(&mut bits);
            self.separated(" | ", names, |writer, name| _ = writer.put(spelling.prefix).put(name));
        }
        let has_names = self.out.len() > start;
        if bits == 0 && has_names { self } else { self.put_if(has_names, " | ").number(bits) }
    }
}
