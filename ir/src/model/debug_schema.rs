//! The kinds of metadata node, and the fields of the specialised ones.
//!
//! A field that is `Null` was left out, and means what it does when LLVM's text leaves it out:
//! zero, false or empty, but for the few that [`NodeKind::implied`] lists.

use crate::named_enum;

/// What a field holds. All that are not described hold an [`Md::Number`](super::Md), and differ
/// in how text spells it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FieldType {
    /// Any metadata.
    Ref,
    String,
    /// A tuple whose members are written in place.
    List,
    /// An integer constant of any width.
    Integer,
    /// An `i64` constant, or a variable or an expression.
    Bound,
    /// A number, or a variable or an expression.
    Size,
    Unsigned,
    Signed,
    Bool,
    Tag,
    Encoding,
    Language,
    LanguageName,
    Dialect,
    Convention,
    Flags,
    SubprogramFlags,
    EmissionKind,
    NameTableKind,
    ChecksumKind,
    MacroKind,
    EnumKind,
    FixedPointKind,
}

macro_rules! node_kinds {
    ($($(#[$doc:meta])* $kind:ident = $name:literal [$($field:ident: $ty:ident),*])*) => {
        named_enum! {
            pub enum NodeKind {
                $($(#[$doc])* $kind = $name,)*
            }
        }

        impl NodeKind {
            /// In the order that LLVM prints them.
            pub const fn fields(self) -> &'static [(Field, FieldType)] {
                match self {
                    $(Self::$kind => &[$((Field::$field, FieldType::$ty)),*],)*
                }
            }
        }
    };
}

node_kinds! {
    /// `!{…}`: any number of operands.
    Tuple = "" []
    /// Its operands are numbers: DWARF operations, each followed by its arguments.
    Expression = "DIExpression" []
    AssignId = "DIAssignID" []
    Location = "DILocation" [
        Line: Unsigned, Column: Unsigned, Scope: Ref, InlinedAt: Ref, IsImplicitCode: Bool,
        AtomGroup: Unsigned, AtomRank: Unsigned
    ]
    GlobalVariableExpression = "DIGlobalVariableExpression" [Var: Ref, Expr: Ref]
    Generic = "GenericDINode" [Tag: Tag, Header: String, Operands: List]
    Subrange = "DISubrange" [Count: Bound, LowerBound: Bound, UpperBound: Bound, Stride: Bound]
    GenericSubrange = "DIGenericSubrange" [
        Count: Ref, LowerBound: Ref, UpperBound: Ref, Stride: Ref
    ]
    SubrangeType = "DISubrangeType" [
        Name: String, Scope: Ref, File: Ref, Line: Unsigned, Size: Size, Align: Unsigned,
        Flags: Flags, BaseType: Ref, LowerBound: Bound, UpperBound: Bound, Stride: Bound,
        Bias: Bound
    ]
    Enumerator = "DIEnumerator" [Name: String, Value: Integer, IsUnsigned: Bool]
    BasicType = "DIBasicType" [
        Tag: Tag, Name: String, Scope: Ref, File: Ref, Line: Unsigned, Size: Size, Align: Unsigned,
        DataSize: Unsigned, Encoding: Encoding, NumExtraInhabitants: Unsigned, Flags: Flags
    ]
    FixedPointType = "DIFixedPointType" [
        Tag: Tag, Name: String, Scope: Ref, File: Ref, Line: Unsigned, Size: Size, Align: Unsigned,
        Encoding: Encoding, Flags: Flags, Kind: FixedPointKind, Factor: Signed,
        Numerator: Integer, Denominator: Integer
    ]
    StringType = "DIStringType" [
        Tag: Tag, Name: String, StringLength: Ref, StringLengthExpression: Ref,
        StringLocationExpression: Ref, Size: Size, Align: Unsigned, Encoding: Encoding
    ]
    DerivedType = "DIDerivedType" [
        Tag: Tag, Name: String, Scope: Ref, File: Ref, Line: Unsigned, BaseType: Ref, Size: Size,
        Align: Unsigned, Offset: Size, Flags: Flags, ExtraData: Ref, DwarfAddressSpace: Unsigned,
        Annotations: Ref, PtrAuthKey: Unsigned, PtrAuthIsAddressDiscriminated: Bool,
        PtrAuthExtraDiscriminator: Unsigned, PtrAuthIsaPointer: Bool,
        PtrAuthAuthenticatesNullValues: Bool
    ]
    CompositeType = "DICompositeType" [
        Tag: Tag, Name: String, Scope: Ref, File: Ref, Line: Unsigned, BaseType: Ref, Size: Size,
        Align: Unsigned, Offset: Size, NumExtraInhabitants: Unsigned, Flags: Flags, Elements: Ref,
        RuntimeLang: Language, VtableHolder: Ref, TemplateParams: Ref, Identifier: String,
        Discriminator: Ref, DataLocation: Ref, Associated: Ref, Allocated: Ref, Rank: Bound,
        Annotations: Ref, Specification: Ref, EnumKind: EnumKind, BitStride: Ref
    ]
    SubroutineType = "DISubroutineType" [Flags: Flags, Cc: Convention, Types: Ref]
    File = "DIFile" [
        Filename: String, Directory: String, ChecksumKind: ChecksumKind, Checksum: String,
        Source: String
    ]
    CompileUnit = "DICompileUnit" [
        Language: Language, SourceLanguageName: LanguageName, SourceLanguageVersion: Unsigned,
        File: Ref, Producer: String, IsOptimized: Bool, Flags: String, RuntimeVersion: Unsigned,
        SplitDebugFilename: String, EmissionKind: EmissionKind, Enums: Ref, RetainedTypes: Ref,
        Globals: Ref, Imports: Ref, Macros: Ref, DwoId: Unsigned, SplitDebugInlining: Bool,
        DebugInfoForProfiling: Bool, NameTableKind: NameTableKind, RangesBaseAddress: Bool,
        Sysroot: String, Sdk: String, Dialect: Dialect
    ]
    Subprogram = "DISubprogram" [
        Name: String, LinkageName: String, Scope: Ref, File: Ref, Line: Unsigned, Type: Ref,
        ScopeLine: Unsigned, ContainingType: Ref, VirtualIndex: Unsigned, ThisAdjustment: Signed,
        Flags: Flags, SpFlags: SubprogramFlags, Unit: Ref, TemplateParams: Ref, Declaration: Ref,
        RetainedNodes: Ref, ThrownTypes: Ref, Annotations: Ref, TargetFuncName: String,
        KeyInstructions: Bool
    ]
    LexicalBlock = "DILexicalBlock" [Scope: Ref, File: Ref, Line: Unsigned, Column: Unsigned]
    LexicalBlockFile = "DILexicalBlockFile" [Scope: Ref, File: Ref, Discriminator: Unsigned]
    Namespace = "DINamespace" [Name: String, Scope: Ref, ExportSymbols: Bool]
    CommonBlock = "DICommonBlock" [
        Scope: Ref, Declaration: Ref, Name: String, File: Ref, Line: Unsigned
    ]
    Macro = "DIMacro" [Type: MacroKind, Line: Unsigned, Name: String, Value: String]
    MacroFile = "DIMacroFile" [Type: MacroKind, Line: Unsigned, File: Ref, Nodes: Ref]
    Module = "DIModule" [
        Scope: Ref, Name: String, ConfigMacros: String, IncludePath: String, Apinotes: String,
        File: Ref, Line: Unsigned, IsDecl: Bool
    ]
    TemplateTypeParameter = "DITemplateTypeParameter" [Name: String, Type: Ref, Defaulted: Bool]
    TemplateValueParameter = "DITemplateValueParameter" [
        Tag: Tag, Name: String, Type: Ref, Defaulted: Bool, Value: Ref
    ]
    GlobalVariable = "DIGlobalVariable" [
        Name: String, LinkageName: String, Scope: Ref, File: Ref, Line: Unsigned, Type: Ref,
        IsLocal: Bool, IsDefinition: Bool, Declaration: Ref, TemplateParams: Ref, Align: Unsigned,
        Annotations: Ref
    ]
    LocalVariable = "DILocalVariable" [
        Name: String, Arg: Unsigned, Scope: Ref, File: Ref, Line: Unsigned, Type: Ref, Flags: Flags,
        Align: Unsigned, Annotations: Ref
    ]
    Label = "DILabel" [
        Scope: Ref, Name: String, File: Ref, Line: Unsigned, Column: Unsigned, IsArtificial: Bool,
        CoroSuspendIdx: Unsigned
    ]
    ObjCProperty = "DIObjCProperty" [
        Name: String, File: Ref, Line: Unsigned, Setter: String, Getter: String,
        Attributes: Unsigned, Type: Ref
    ]
    ImportedEntity = "DIImportedEntity" [
        Tag: Tag, Name: String, Scope: Ref, Entity: Ref, File: Ref, Line: Unsigned, Elements: Ref
    ]
}

/// Where each field stands in each kind of node.
static POSITIONS: [[Option<u8>; Field::ALL.len()]; NodeKind::ALL.len()] = {
    let (mut positions, mut kind) = ([[None; Field::ALL.len()]; NodeKind::ALL.len()], 0);
    while kind < NodeKind::ALL.len() {
        let (fields, mut at) = (NodeKind::ALL[kind].fields(), 0);
        while at < fields.len() {
            positions[kind][fields[at].0 as usize] = Some(at as u8);
            at += 1;
        }
        kind += 1;
    }
    positions
};

impl NodeKind {
    #[inline]
    pub fn position(self, field: Field) -> Option<usize> {
        POSITIONS[self as usize][field as usize].map(usize::from)
    }

    /// Sets of fields. LLVM refuses a node of this kind unless it has one of each set.
    pub(super) fn needed_fields(self) -> &'static [&'static [Field]] {
        use NodeKind::*;
        match self {
            Location | LexicalBlock | LexicalBlockFile | LocalVariable | Label => {
                &[&[Field::Scope]]
            }
            CompileUnit => &[&[Field::File], &[Field::Language, Field::SourceLanguageName]],
            Generic | DerivedType | CompositeType | ImportedEntity => &[&[Field::Tag]],
            GlobalVariableExpression => &[&[Field::Var], &[Field::Expr]],
            _ => &[],
        }
    }

    /// Whether the field is in one of those sets, and so stays even where it is zero.
    #[inline]
    pub(crate) fn needs(self, field: Field) -> bool {
        self.needed_fields().iter().any(|set| set.contains(&field))
    }

    /// The number that a field has when it is left out.
    pub fn implied(self, field: Field) -> u32 {
        match (self, field) {
            (Self::BasicType | Self::FixedPointType, Field::Tag) => 0x24,
            (Self::StringType, Field::Tag) => 0x12,
            (Self::TemplateValueParameter, Field::Tag) => 0x30,
            (Self::MacroFile, Field::Type) => 3,
            (Self::CompileUnit, Field::SplitDebugInlining) => 1,
            (Self::GlobalVariable, Field::IsDefinition) => 1,
            _ => 0,
        }
    }
}

impl Field {
    /// How many bits LLVM keeps of it, where it holds an unsigned number.
    #[inline]
    pub fn bits(self) -> u32 {
        match self {
            Self::DwoId | Self::AtomGroup => 64,
            Self::Column | Self::Arg | Self::PtrAuthExtraDiscriminator => 16,
            Self::AtomRank => 8,
            Self::PtrAuthKey => 3,
            _ => 32,
        }
    }
}

named_enum! {
    pub enum Field {
        Align = "align",
        Allocated = "allocated",
        Annotations = "annotations",
        Apinotes = "apinotes",
        Arg = "arg",
        Associated = "associated",
        AtomGroup = "atomGroup",
        AtomRank = "atomRank",
        Attributes = "attributes",
        BaseType = "baseType",
        Bias = "bias",
        BitStride = "bitStride",
        Cc = "cc",
        Checksum = "checksum",
        ChecksumKind = "checksumkind",
        Column = "column",
        ConfigMacros = "configMacros",
        ContainingType = "containingType",
        CoroSuspendIdx = "coroSuspendIdx",
        Count = "count",
        DataLocation = "dataLocation",
        DataSize = "dataSize",
        DebugInfoForProfiling = "debugInfoForProfiling",
        Declaration = "declaration",
        Defaulted = "defaulted",
        Denominator = "denominator",
        Dialect = "dialect",
        Directory = "directory",
        Discriminator = "discriminator",
        DwarfAddressSpace = "dwarfAddressSpace",
        DwoId = "dwoId",
        Elements = "elements",
        EmissionKind = "emissionKind",
        Encoding = "encoding",
        Entity = "entity",
        EnumKind = "enumKind",
        Enums = "enums",
        ExportSymbols = "exportSymbols",
        Expr = "expr",
        ExtraData = "extraData",
        Factor = "factor",
        File = "file",
        Filename = "filename",
        Flags = "flags",
        Getter = "getter",
        Globals = "globals",
        Header = "header",
        Identifier = "identifier",
        Imports = "imports",
        IncludePath = "includePath",
        InlinedAt = "inlinedAt",
        IsArtificial = "isArtificial",
        IsDecl = "isDecl",
        IsDefinition = "isDefinition",
        IsImplicitCode = "isImplicitCode",
        IsLocal = "isLocal",
        IsOptimized = "isOptimized",
        IsUnsigned = "isUnsigned",
        KeyInstructions = "keyInstructions",
        Kind = "kind",
        Language = "language",
        Line = "line",
        LinkageName = "linkageName",
        LowerBound = "lowerBound",
        Macros = "macros",
        Name = "name",
        NameTableKind = "nameTableKind",
        Nodes = "nodes",
        NumExtraInhabitants = "num_extra_inhabitants",
        Numerator = "numerator",
        Offset = "offset",
        Operands = "operands",
        Producer = "producer",
        PtrAuthAuthenticatesNullValues = "ptrAuthAuthenticatesNullValues",
        PtrAuthExtraDiscriminator = "ptrAuthExtraDiscriminator",
        PtrAuthIsAddressDiscriminated = "ptrAuthIsAddressDiscriminated",
        PtrAuthIsaPointer = "ptrAuthIsaPointer",
        PtrAuthKey = "ptrAuthKey",
        RangesBaseAddress = "rangesBaseAddress",
        Rank = "rank",
        RetainedNodes = "retainedNodes",
        RetainedTypes = "retainedTypes",
        RuntimeLang = "runtimeLang",
        RuntimeVersion = "runtimeVersion",
        Scope = "scope",
        ScopeLine = "scopeLine",
        Sdk = "sdk",
        Setter = "setter",
        Size = "size",
        Source = "source",
        SourceLanguageName = "sourceLanguageName",
        SourceLanguageVersion = "sourceLanguageVersion",
        Specification = "specification",
        SpFlags = "spFlags",
        SplitDebugFilename = "splitDebugFilename",
        SplitDebugInlining = "splitDebugInlining",
        Stride = "stride",
        StringLength = "stringLength",
        StringLengthExpression = "stringLengthExpression",
        StringLocationExpression = "stringLocationExpression",
        Sysroot = "sysroot",
        Tag = "tag",
        TargetFuncName = "targetFuncName",
        TemplateParams = "templateParams",
        ThisAdjustment = "thisAdjustment",
        ThrownTypes = "thrownTypes",
        Type = "type",
        Types = "types",
        Unit = "unit",
        UpperBound = "upperBound",
        Value = "value",
        Var = "var",
        VirtualIndex = "virtualIndex",
        VtableHolder = "vtableHolder",
    }
}
