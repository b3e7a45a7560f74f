//! What each operand of a debug-info record holds, for reading and writing alike.
//!
//! A record opens with a header, whose lowest bit is `distinct`. Each LLVM adds its fields at the
//! end, so older records are shorter.

use crate::{Field, NodeKind};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Slot {
    /// A metadata id plus one, or 0 for none.
    Ref(Field),
    /// A metadata id.
    Required(Field),
    Number(Field),
    /// A signed number of 32 bits.
    Signed(Field),
    /// A number plus one, or 0 for none.
    Biased(Field),
    /// A number, or this one for none.
    Unless(Field, u64),
    /// A number, or a `Ref` if the header has the layout's `sizes_are_refs`.
    Size(Field),
    /// Takes no operand: this bit of the header.
    HeaderBit(Field, u32),
    /// A count of words and a width in one operand, then those words.
    Integer(Field),
    /// An enumerator's width, its name, and the words of its value.
    Enumerator,
    /// A language, or with the top bit set a language's name.
    Language,
    /// All of [`PTR_AUTH_FIELDS`].
    PtrAuth,
    /// As `Ref`, but not written if there is none.
    LastRef(Field),
    Unused,
    /// Takes no operand: those that follow came with this LLVM.
    Since(u32),
}

pub struct Layout {
    pub code: u32,
    pub kind: NodeKind,
    /// The bits of the header that give the record's version.
    pub header: u64,
    pub sizes_are_refs: u64,
    pub slots: &'static [Slot],
}

pub const NAMED_LANGUAGE: u64 = 1 << 63;

/// Each field's lowest bit and its width.
pub const PTR_AUTH_FIELDS: [(Field, u32, u32); 5] = [
    (Field::PtrAuthKey, 0, 4),
    (Field::PtrAuthIsAddressDiscriminated, 4, 1),
    (Field::PtrAuthExtraDiscriminator, 5, 16),
    (Field::PtrAuthIsaPointer, 21, 1),
    (Field::PtrAuthAuthenticatesNullValues, 22, 1),
];

macro_rules! layouts {
    ($($code:literal $kind:ident, header $header:literal $(, sizes $sizes:literal)?:
        $($slot:ident $(($($field:ident)? $(,)? $($number:literal)?))?)*;)*) => {
        impl Layout {
            pub fn of_code(code: u32) -> Option<&'static Self> {
                Self::of_kind(match code {
                    $($code => NodeKind::$kind,)*
                    _ => return None,
                })
            }

            /// `None` for the kinds that are lists.
            pub fn of_kind(kind: NodeKind) -> Option<&'static Self> {
                match kind {
                    $(NodeKind::$kind => Some(&Self {
                        code: $code,
                        kind: NodeKind::$kind,
                        header: $header,
                        sizes_are_refs: 0 $(| $sizes)?,
                        slots: &[$(Slot::$slot $(($(Field::$field,)? $($number)?))?),*],
                    }),)*
                    NodeKind::Tuple | NodeKind::Expression | NodeKind::Generic => None,
                }
            }
        }
    };
}

layouts! {
    7 Location, header 0: Number(Line) Number(Column) Required(Scope) Ref(InlinedAt)
        Number(IsImplicitCode) Since(21) Number(AtomGroup) Number(AtomRank);
    13 Subrange, header 4: Ref(Count) Ref(LowerBound) Ref(UpperBound) Ref(Stride);
    14 Enumerator, header 4: HeaderBit(IsUnsigned, 1) Enumerator;
    15 BasicType, header 0, sizes 2: Number(Tag) Ref(Name) Size(Size) Number(Align)
        Number(Encoding) Number(Flags) Since(20) Number(NumExtraInhabitants)
        Since(22) Number(DataSize) Since(23) Ref(File) Number(Line) Ref(Scope);
    16 File, header 0: Ref(Filename) Ref(Directory) Number(ChecksumKind) Ref(Checksum)
        LastRef(Source);
    17 DerivedType, header 0, sizes 2: Number(Tag) Ref(Name) Ref(File) Number(Line) Ref(Scope)
        Ref(BaseType) Size(Size) Number(Align) Size(Offset) Number(Flags) Ref(ExtraData)
        Biased(DwarfAddressSpace) Ref(Annotations) Since(19) PtrAuth;
    18 CompositeType, header 2, sizes 4: Number(Tag) Ref(Name) Ref(File) Number(Line) Ref(Scope)
        Ref(BaseType) Size(Size) Number(Align) Size(Offset) Number(Flags) Ref(Elements)
        Number(RuntimeLang) Ref(VtableHolder) Ref(TemplateParams) Ref(Identifier)
        Ref(Discriminator) Ref(DataLocation) Ref(Associated) Ref(Allocated) Ref(Rank)
        Ref(Annotations) Since(20) Number(NumExtraInhabitants) Ref(Specification)
        Since(21) Unless(EnumKind, 0xffff_ffff) Ref(BitStride);
    19 SubroutineType, header 2: Number(Flags) Ref(Types) Number(Cc);
    20 CompileUnit, header 0: Language Ref(File) Ref(Producer) Number(IsOptimized) Ref(Flags)
        Number(RuntimeVersion) Ref(SplitDebugFilename) Number(EmissionKind) Ref(Enums)
        Ref(RetainedTypes) Unused Ref(Globals) Ref(Imports) Number(DwoId) Ref(Macros)
        Number(SplitDebugInlining) Number(DebugInfoForProfiling) Number(NameTableKind)
        Number(RangesBaseAddress) Ref(Sysroot) Ref(Sdk) Since(22) Number(SourceLanguageVersion)
        Since(23) Number(Dialect);
    21 Subprogram, header 6: Ref(Scope) Ref(Name) Ref(LinkageName) Ref(File) Number(Line) Ref(Type)
        Number(ScopeLine) Ref(ContainingType) Number(SpFlags) Number(VirtualIndex) Number(Flags)
        Ref(Unit) Ref(TemplateParams) Ref(Declaration) Ref(RetainedNodes) Signed(ThisAdjustment)
        Ref(ThrownTypes) Ref(Annotations) Ref(TargetFuncName) Since(21) Number(KeyInstructions);
    22 LexicalBlock, header 0: Ref(Scope) Ref(File) Number(Line) Number(Column);
    23 LexicalBlockFile, header 0: Ref(Scope) Ref(File) Number(Discriminator);
    24 Namespace, header 0: HeaderBit(ExportSymbols, 1) Ref(Scope) Ref(Name);
    25 TemplateTypeParameter, header 0: Ref(Name) Ref(Type) Number(Defaulted);
    26 TemplateValueParameter, header 0: Number(Tag) Ref(Name) Ref(Type) Number(Defaulted)
        Ref(Value);
    27 GlobalVariable, header 4: Ref(Scope) Ref(Name) Ref(LinkageName) Ref(File) Number(Line)
        Ref(Type) Number(IsLocal) Number(IsDefinition) Ref(Declaration) Ref(TemplateParams)
        Number(Align) Ref(Annotations);
    28 LocalVariable, header 2: Ref(Scope) Ref(Name) Ref(File) Number(Line) Ref(Type) Number(Arg)
        Number(Flags) Number(Align) Ref(Annotations);
    30 ObjCProperty, header 0: Ref(Name) Ref(File) Number(Line) Ref(Setter) Ref(Getter)
        Number(Attributes) Ref(Type);
    31 ImportedEntity, header 0: Number(Tag) Ref(Scope) Ref(Entity) Number(Line) Ref(Name)
        Ref(File) Ref(Elements);
    32 Module, header 0: Ref(File) Ref(Scope) Ref(Name) Ref(ConfigMacros) Ref(IncludePath)
        Ref(Apinotes) Number(Line) Number(IsDecl);
    33 Macro, header 0: Number(Type) Number(Line) Ref(Name) Ref(Value);
    34 MacroFile, header 0: Number(Type) Number(Line) Ref(File) Ref(Nodes);
    37 GlobalVariableExpression, header 0: Ref(Var) Ref(Expr);
    40 Label, header 0: Ref(Scope) Ref(Name) Ref(File) Number(Line)
        Since(21) HeaderBit(IsArtificial, 1) Number(Column)
        Unless(CoroSuspendIdx, 0xffff_ffff_ffff_ffff);
    41 StringType, header 0, sizes 2: Number(Tag) Ref(Name) Ref(StringLength)
        Ref(StringLengthExpression) Ref(StringLocationExpression) Size(Size) Number(Align)
        Number(Encoding);
    44 CommonBlock, header 0: Ref(Scope) Ref(Declaration) Ref(Name) Ref(File) Number(Line);
    45 GenericSubrange, header 0: Ref(Count) Ref(LowerBound) Ref(UpperBound) Ref(Stride);
    47 AssignId, header 0: Since(16);
    48 SubrangeType, header 0, sizes 2: Since(21) Ref(Name) Ref(File) Number(Line) Ref(Scope)
        Size(Size) Number(Align) Number(Flags) Ref(BaseType) Ref(LowerBound) Ref(UpperBound)
        Ref(Stride) Ref(Bias);
    49 FixedPointType, header 0, sizes 2: Since(21) Number(Tag) Ref(Name) Size(Size) Number(Align)
        Number(Encoding) Number(Flags) Number(Kind) Signed(Factor) Integer(Numerator)
        Integer(Denominator) Since(23) Ref(File) Number(Line) Ref(Scope);
}

/// The header of a `DIExpression`.
pub const EXPRESSION_HEADER: u64 = 3 << 1;
