//! Checks that the fields of a specialised node agree with one another.

use super::{Auditor, expressions};
use crate::Field::{self, *};
use crate::{Md, Node, NodeId, NodeKind};

mod tag {
    pub const ARRAY: u64 = 0x1;
    pub const ENUMERATION: u64 = 0x4;
    pub const MEMBER: u64 = 0xd;
    pub const POINTER: u64 = 0xf;
    pub const REFERENCE: u64 = 0x10;
    pub const INHERITANCE: u64 = 0x1c;
    pub const POINTER_TO_MEMBER: u64 = 0x1f;
    pub const SET: u64 = 0x20;
    pub const VARIANT_PART: u64 = 0x33;
    pub const VARIABLE: u64 = 0x34;
    pub const RVALUE_REFERENCE: u64 = 0x42;
    pub const TEMPLATE_ALIAS: u64 = 0x43;
}

mod flag {
    pub const RESERVED: u64 = 0x10;
    pub const VECTOR: u64 = 0x800;
    pub const STATIC_MEMBER: u64 = 0x1000;
    pub const BOTH_REFERENCES: u64 = 0x6000;
    pub const BOTH_PASSINGS: u64 = 0xc0_0000;
    pub const ALL_CALLS_DESCRIBED: u64 = 0x2000_0000;
}

/// The digits of an MD5, a SHA-1 and a SHA-256.
const CHECKSUM_DIGITS: [usize; 4] = [0, 32, 40, 64];

impl Auditor<'_> {
    /// What is wrong with a node whose fields are each right on their own.
    pub(super) fn mismatch(&self, id: NodeId, node: &Node) -> Option<&'static str> {
        use NodeKind as K;
        let module = self.module;
        let has = |field| node.field(field) != Md::Null;
        let number = |field| self.number(node, field);
        let text = |node: &Node, field| module.md_as_bytes(node.field(field)).unwrap_or(&[]);
        let named = |field| node.field(field).as_node().map(|id| module.node(id));
        let is_flagged = |bits| number(Flags) & bits == bits;
        Some(match node.kind {
            K::CompositeType | K::SubroutineType | K::Subprogram
                if is_flagged(flag::BOTH_REFERENCES) || is_flagged(flag::BOTH_PASSINGS) =>
            {
                "has flags that exclude each other"
            }
            K::CompositeType => return self.composite_mismatch(node),
            K::DerivedType => return self.derived_mismatch(node),
            K::Subprogram if number(Line) != 0 && !has(File) => "has a `line` but no `file`",
            K::Subprogram
                if !node.is_definition()
                    && (has(Unit) || has(Declaration) || is_flagged(flag::ALL_CALLS_DESCRIBED)) =>
            {
                "is a declaration, but has a `unit` or something else of a definition"
            }
            K::Subprogram if !self.owns_retained_nodes(id, node) => {
                "retains a node that is not its own"
            }
            K::LexicalBlock if number(Column) != 0 && number(Line) == 0 => {
                "has a `column` but no `line`"
            }
            K::Subrange | K::GenericSubrange if has(Count) && has(UpperBound) => {
                "has both a `count` and an `upperBound`"
            }
            K::GenericSubrange
                if !(has(Count) || has(UpperBound)) || !has(LowerBound) || !has(Stride) =>
            {
                "needs both its bounds and a `stride`"
            }
            // The signed and the unsigned one.
            K::FixedPointType if !matches!(number(Encoding), 0xd | 0xe) => {
                "needs a fixed-point `encoding`"
            }
            K::Location if number(AtomGroup) != 0 => {
                let function = self.scopes[id.index()].subprogram.map(|it| module.node(it))?;
                let has_keys = self.number(function, KeyInstructions) != 0;
                return (!has_keys)
                    .then_some("has an `atomGroup`, but its function no `keyInstructions`");
            }
            K::File if has(Checksum) => {
                let (digits, kind) = (text(node, Checksum), number(ChecksumKind) as usize);
                let fits = kind > 0
                    && digits.len() == CHECKSUM_DIGITS[kind]
                    && digits.iter().all(u8::is_ascii_hexdigit);
                return (!fits).then_some("has a `checksum` that is not of its kind");
            }
            K::CompileUnit if !self.keeps_debug_info => {
                "needs the module flag `Debug Info Version`"
            }
            K::CompileUnit if !self.units.contains(id) => "is missing from `!llvm.dbg.cu`",
            K::CompileUnit if named(File).is_some_and(|file| text(file, Filename).is_empty()) => {
                "has a `file` with no name"
            }
            K::Module | K::Macro if text(node, Name).is_empty() => "needs a `name`",
            K::Macro if !matches!(number(Type), 1 | 2) => "neither defines nor undefines",
            K::MacroFile if number(Type) != 3 => "does not start a file",
            K::GlobalVariable if number(IsDefinition) != 0 && !has(Type) => "needs a `type`",
            K::GlobalVariableExpression
                if !expressions::fits_variable(module, named(Expr)?, named(Var)?) =>
            {
                "has a fragment that is no part of its variable"
            }
            K::Expression if !expressions::is_sound(module, node) => {
                "has operations that do not fit"
            }
            _ => return None,
        })
    }

    pub(super) fn number(&self, node: &Node, field: Field) -> u64 {
        self.module.md_as_number(node.field(field)).unwrap_or(node.kind.implied(field).into())
    }

    fn composite_mismatch(&self, node: &Node) -> Option<&'static str> {
        let (tag, flags) = (self.number(node, Tag), self.number(node, Flags));
        let has = |field| node.field(field) != Md::Null;
        let is_one_range = || {
            matches!(self.module.md_operands(node.field(Elements)), &[Md::Node(only)]
                if matches!(self.kind(only), NodeKind::Subrange | NodeKind::SubrangeType))
        };
        Some(match tag {
            _ if flags & flag::RESERVED != 0 => "has a flag that is reserved",
            _ if flags & flag::VECTOR != 0 && !is_one_range() => "is a vector, so needs one range",
            _ if tag != tag::VARIANT_PART && has(Discriminator) => "can have no `discriminator`",
            tag::ARRAY if !has(BaseType) => "needs a `baseType`",
            tag::ARRAY => return None,
            _ if [DataLocation, Associated, Allocated, Rank].into_iter().any(has) => {
                "has a field that only an array can have"
            }
            _ => return None,
        })
    }

    fn derived_mismatch(&self, node: &Node) -> Option<&'static str> {
        let (module, tag, extra) = (self.module, self.number(node, Tag), node.field(ExtraData));
        let extra_kind = extra.as_node().map(|id| self.kind(id));
        let takes_extra = match tag {
            _ if extra == Md::Null => true,
            tag::POINTER_TO_MEMBER => self.is_type(extra),
            tag::TEMPLATE_ALIAS => extra_kind == Some(NodeKind::Tuple),
            tag::MEMBER | tag::INHERITANCE | tag::VARIABLE => {
                matches!(extra_kind, None | Some(NodeKind::ObjCProperty | NodeKind::Tuple))
            }
            _ => true,
        };
        let is_countable = |base: &Node| match base.kind {
            // Booleans, characters and integers.
            NodeKind::BasicType => matches!(self.number(base, Encoding), 2 | 5..=8),
            kind => kind == NodeKind::SubrangeType || self.number(base, Tag) == tag::ENUMERATION,
        };
        let base = || node.field(BaseType).as_node().map(|id| module.node(id));
        Some(match tag {
            _ if !takes_extra => "has an `extraData` that it cannot have",
            tag::POINTER | tag::REFERENCE | tag::RVALUE_REFERENCE => return None,
            _ if node.field(DwarfAddressSpace) != Md::Null => "can have no `dwarfAddressSpace`",
            tag::VARIABLE if self.number(node, Flags) & flag::STATIC_MEMBER == 0 => {
                "is a variable, but no static member"
            }
            tag::SET if !base().is_none_or(is_countable) => "is a set of what cannot be counted",
            _ => return None,
        })
    }

    fn owns_retained_nodes(&self, id: NodeId, subprogram: &Node) -> bool {
        let retained = self.module.md_operands(subprogram.field(RetainedNodes)).iter();
        retained.filter_map(|it| it.as_node()).all(|node| match self.kind(node) {
            NodeKind::LocalVariable | NodeKind::Label => {
                self.scopes[node.index()].subprogram == Some(id)
            }
            NodeKind::ImportedEntity => (self.module.node(node).field(Scope).as_node())
                .is_some_and(|scope| self.scopes[scope.index()].subprogram == Some(id)),
            _ => true,
        })
    }
}
