//! Checks the fields of the specialised nodes.

use super::Auditor;
use super::scopes::{DECLARATION, ENUMERATION, Kinds, NULL, kind_of};
use crate::NodeKind::{self, *};
use crate::{Error, Field, FieldType, Md, Node, NodeId, Result};

macro_rules! kinds {
    ($($kind:ident)*) => { $(1u64 << $kind as u32)|* };
}

const TYPES: Kinds = ENUMERATION
    | kinds!(BasicType FixedPointType StringType SubrangeType DerivedType CompositeType SubroutineType);
const LOCAL_SCOPES: Kinds = kinds!(Subprogram LexicalBlock LexicalBlockFile);
const SCOPES: Kinds =
    TYPES | LOCAL_SCOPES | DECLARATION | kinds!(File CompileUnit Namespace CommonBlock Module);
const COMPUTED: Kinds = kinds!(LocalVariable GlobalVariable Expression);
const ANY: Kinds = Kinds::MAX;

enum Wanted {
    One(Kinds),
    Tuple(Kinds),
}

fn wanted(kind: NodeKind, field: Field) -> Wanted {
    use Field as F;
    Wanted::One(match (kind, field) {
        (Location | LexicalBlock | LexicalBlockFile, F::Scope) => LOCAL_SCOPES,
        (LocalVariable | Label, F::Scope) => LOCAL_SCOPES | DECLARATION,
        (LocalVariable, F::Type) => TYPES & !kinds!(SubroutineType),
        (_, F::Scope) => SCOPES,
        (_, F::File) => kinds!(File),
        (_, F::InlinedAt) => kinds!(Location),
        (Subprogram, F::Type) => kinds!(SubroutineType),
        (_, F::Type | F::BaseType | F::ContainingType | F::VtableHolder) => TYPES,
        (_, F::Var) => kinds!(GlobalVariable),
        (_, F::Expr) => kinds!(Expression),
        (_, F::Unit) => kinds!(CompileUnit),
        (Subprogram, F::Declaration) => DECLARATION,
        (GlobalVariable, F::Declaration) | (_, F::Discriminator) => kinds!(DerivedType),
        (CommonBlock, F::Declaration) => kinds!(GlobalVariable),
        (_, F::Entity) => {
            SCOPES | kinds!(GlobalVariable LocalVariable Label ImportedEntity Enumerator)
        }
        (BasicType | FixedPointType, F::Size) => 0,
        (SubrangeType, F::LowerBound | F::UpperBound) => COMPUTED | kinds!(DerivedType),
        (_, F::Count | F::LowerBound | F::UpperBound | F::Stride | F::Bias | F::Size) => COMPUTED,
        _ => {
            return Wanted::Tuple(match field {
                F::Elements if kind == CompositeType => !NULL,
                F::Elements => ANY,
                // `null` stands for `void`.
                F::Types => TYPES | NULL,
                F::ThrownTypes => TYPES,
                F::TemplateParams => kinds!(TemplateTypeParameter TemplateValueParameter),
                F::Enums => ENUMERATION,
                F::RetainedTypes => TYPES | DECLARATION,
                F::Globals => kinds!(GlobalVariableExpression),
                F::Imports => kinds!(ImportedEntity),
                F::Macros | F::Nodes => kinds!(Macro MacroFile),
                F::RetainedNodes => {
                    TYPES | kinds!(LocalVariable Label ImportedEntity GlobalVariableExpression)
                }
                _ => return Wanted::One(ANY),
            });
        }
    })
}

/// The numbers of the `DW_TAG_…` that a kind may have.
fn has_tag(kind: NodeKind, tag: u64) -> bool {
    match kind {
        BasicType => matches!(tag, 0x12 | 0x24 | 0x3b),
        FixedPointType => tag == 0x24,
        StringType => tag == 0x12,
        DerivedType => matches!(
            tag,
            0xd | 0xf
                | 0x10
                | 0x16
                | 0x1c
                | 0x1f
                | 0x20
                | 0x26
                | 0x2a
                | 0x34
                | 0x35
                | 0x37
                | 0x42
                | 0x43
                | 0x47
                | 0x4b
                | 0x4300
        ),
        CompositeType => matches!(tag, 0x1 | 0x2 | 0x4 | 0x13 | 0x17 | 0x19 | 0x2b | 0x33),
        TemplateValueParameter => matches!(tag, 0x30 | 0x4106 | 0x4107),
        ImportedEntity => matches!(tag, 0x8 | 0x3a),
        Generic => tag != 0,
        _ => true,
    }
}

impl Auditor<'_> {
    /// A node that LLVM does not keep only has to parse.
    pub(super) fn check_node(&self, id: NodeId, is_kept: bool) -> Result<()> {
        let node = self.module.node(id);
        for (&operand, &(field, ty)) in node.operands.iter().zip(node.kind.fields()) {
            let fits = operand == Md::Null
                || self.can_be_spelled(field, ty, operand)
                    && (!is_kept || self.makes_sense(node.kind, field, ty, operand));
            if !fits {
                return Err(self.fault(node, &format!("has a `{field}` that it cannot have")));
            }
        }
        let lacking = node.lacking_field().or_else(|| Self::lacking_field(node, is_kept));
        if let Some(field) = lacking {
            return Err(self.fault(node, &format!("needs a `{field}`")));
        }
        let facts = self.scopes[id.index()];
        let is_local = kinds!(Location LexicalBlock LexicalBlockFile) >> node.kind as u32 & 1 != 0;
        let is_placed =
            facts.subprogram.is_some() && (node.kind != Location || facts.outermost.is_some());
        let fault = match node.kind {
            AssignId | CompileUnit if !node.distinct => "must be `distinct`",
            Subprogram if node.is_definition() && !node.distinct => "must be `distinct`",
            Subrange if (self.number(node, Field::Count) as i64) < -1 => "has a `count` below -1",
            _ if !is_kept => return Ok(()),
            _ if is_local && !is_placed => "has scopes that lead to no function",
            // Most have only a line, a column, a scope and a call.
            Location if node.operands.len() <= 4 => return Ok(()),
            _ => match self.mismatch(id, node) {
                Some(fault) => fault,
                None => return Ok(()),
            },
        };
        Err(self.fault(node, fault))
    }

    /// A field that the node's other fields, or LLVM's verifier, ask for.
    #[inline]
    fn lacking_field(node: &Node, is_kept: bool) -> Option<Field> {
        let has = |field| node.field(field) != Md::Null;
        let needed: &[Field] = match node.kind {
            File if has(Field::Checksum) || has(Field::ChecksumKind) => {
                &[Field::Checksum, Field::ChecksumKind]
            }
            CompileUnit if has(Field::SourceLanguageVersion) => &[Field::SourceLanguageName],
            _ if !is_kept => &[],
            Subprogram if node.is_definition() => &[Field::Unit],
            GenericSubrange => &[Field::LowerBound, Field::Stride],
            _ => &[],
        };
        needed.iter().copied().find(|&field| !has(field))
    }

    #[inline]
    fn can_be_spelled(&self, field: Field, ty: FieldType, operand: Md) -> bool {
        let module = self.module;
        let largest = match (ty, operand) {
            (FieldType::Ref | FieldType::List | FieldType::Integer | FieldType::Signed, _)
            | (FieldType::Bound | FieldType::Size, Md::Node(_))
            | (FieldType::String, Md::String(_)) => return true,
            (FieldType::String, _) => return false,
            (FieldType::Bound | FieldType::Size | FieldType::Bool, _) => u64::MAX,
            (FieldType::Unsigned, _) => u64::MAX >> (64 - field.bits()),
            (FieldType::Flags | FieldType::SubprogramFlags | FieldType::EnumKind, _) => {
                u32::MAX.into()
            }
            (
                FieldType::Tag | FieldType::Language | FieldType::LanguageName | FieldType::Dialect,
                _,
            ) => 0xffff,
            (FieldType::Encoding | FieldType::Convention | FieldType::MacroKind, _) => 0xff,
            (FieldType::EmissionKind | FieldType::NameTableKind | FieldType::ChecksumKind, _) => 3,
            (FieldType::FixedPointKind, _) => 2,
        };
        module.md_as_number(operand).is_some_and(|number| number <= largest)
    }

    #[inline]
    fn makes_sense(&self, kind: NodeKind, field: Field, ty: FieldType, operand: Md) -> bool {
        match (ty, operand) {
            (FieldType::Tag, Md::Number(tag)) => has_tag(kind, tag.into()),
            (FieldType::Ref, _) | (FieldType::Bound | FieldType::Size, Md::Node(_)) => {
                match wanted(kind, field) {
                    Wanted::One(kinds) => kind_of(&self.scopes, operand) & kinds != 0,
                    Wanted::Tuple(kinds) => operand.as_node().is_some_and(|list| {
                        self.kind(list) == Tuple && self.scopes[list.index()].members & !kinds == 0
                    }),
                }
            }
            _ => true,
        }
    }

    pub(super) fn is_type(&self, operand: Md) -> bool {
        kind_of(&self.scopes, operand) & TYPES != 0
    }

    /// Nodes do not know their place in the input, so they are told by their own name and line.
    #[cold]
    fn fault(&self, node: &Node, what: &str) -> Error {
        let name = self.module.md_as_bytes(node.field(Field::Name));
        let name = name.map(|name| format!(" named `{}`", String::from_utf8_lossy(name)));
        let line = self.module.md_as_number(node.field(Field::Line));
        let line = line.map(|line| format!(" with `line: {line}`"));
        let (kind, name, line) = (node.kind, name.unwrap_or_default(), line.unwrap_or_default());
        Error::malformed(format!("a `{kind}`{name}{line} {what}"))
            .with_help("correct the debug info, or compile without it")
    }
}
