//! The debug instruction sets: their operand layouts, and their enumerations beside DWARF's.

use spv_ir::Field;

use crate::DebugFormat;

/// `!{!"ocl-100"}`: the form of debug info that the module was lifted from.
pub const RECORDED_FORMAT: &str = "spirv.DebugFormat";
/// In `OpenCL.DebugInfo.100` a file's text may be this, a name of [`CHECKSUMS`], `:` and digits.
pub const CHECKSUM_PREFIX: &str = "//__CSK_";
/// By LLVM's number less one: each kind's name, and how many digits it has.
pub const CHECKSUMS: [(&str, usize); 3] = [("MD5", 32), ("SHA1", 40), ("SHA256", 64)];
/// In place of a pointer's storage class.
pub const NO_STORAGE_CLASS: u32 = u32::MAX;

/// A set that can be read. All but the first can be written.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Dialect {
    First,
    OpenCl,
    Shader100,
    Shader200,
}

/// Writing takes the first row of a format.
pub const SETS: [(&str, Dialect, DebugFormat); 5] = [
    ("OpenCL.DebugInfo.100", Dialect::OpenCl, DebugFormat::OpenCl100),
    ("NonSemantic.Shader.DebugInfo.100", Dialect::Shader100, DebugFormat::Shader100),
    ("NonSemantic.Shader.DebugInfo.200", Dialect::Shader200, DebugFormat::Shader200),
    ("SPIRV.debug", Dialect::OpenCl, DebugFormat::OpenCl100),
    ("DebugInfo", Dialect::First, DebugFormat::OpenCl100),
];

impl Dialect {
    /// Whether each number is the id of a constant, and nothing may be used before it is defined.
    pub fn is_non_semantic(self) -> bool {
        self >= Self::Shader100
    }
}

/// What an operand is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Slot {
    Name,
    LinkageName,
    Source,
    Parent,
    Type,
    /// The id of a constant in every set, as is `Offset`.
    Size,
    Offset,
    Line,
    Column,
    ScopeLine,
    Flags,
    /// The enumerant or the count that is particular to the instruction.
    Code,
    Version,
    DwarfVersion,
    /// What the instruction describes or refers to.
    Target,
    Value,
}

impl Slot {
    /// The field that holds the same in every node that has it.
    pub fn field(self) -> Option<Field> {
        Some(match self {
            Self::Name => Field::Name,
            Self::LinkageName => Field::LinkageName,
            Self::Source => Field::File,
            Self::Parent => Field::Scope,
            Self::Size => Field::Size,
            Self::Offset => Field::Offset,
            Self::Line => Field::Line,
            Self::Column => Field::Column,
            Self::ScopeLine => Field::ScopeLine,
            Self::Flags => Field::Flags,
            _ => return None,
        })
    }
}

macro_rules! instructions {
    ($($name:ident = $number:literal $($dialects:pat => [$($slot:ident)*])+;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum DebugOp {
            $($name = $number,)*
        }

        impl DebugOp {
            #[inline]
            pub fn from_number(number: u32) -> Option<Self> {
                match number {
                    $($number => Some(Self::$name),)*
                    _ => None,
                }
            }

            /// The operands that it always has. Optional and repeated ones follow.
            #[inline]
            pub fn layout(self, dialect: Dialect) -> &'static [Slot] {
                use Dialect::*;
                match self {
                    $(Self::$name => match dialect {
                        $($dialects => &[$(Slot::$slot),*],)+
                    },)*
                }
            }
        }
    };
}

instructions! {
    InfoNone = 0 _ => [];
    Unit = 1 First => [Source Version DwarfVersion] _ => [Version DwarfVersion Source Code];
    Basic = 2 First | OpenCl => [Name Size Code] _ => [Name Size Code Flags];
    Pointer = 3 _ => [Type Code Flags];
    Qualifier = 4 _ => [Type Code];
    Array = 5 _ => [Type];
    Vector = 6 _ => [Type Code];
    Typedef = 7 _ => [Name Type Source Line Column Parent];
    FunctionType = 8 First => [] _ => [Flags];
    Enum = 9 _ => [Name Type Source Line Column Parent Size Flags];
    Composite = 10
        First => [Name Code Source Line Column Parent Size Flags]
        _ => [Name Code Source Line Column Parent LinkageName Size Flags];
    Member = 11
        First | OpenCl => [Name Type Source Line Column Parent Offset Size Flags]
        _ => [Name Type Source Line Column Offset Size Flags];
    Inheritance = 12
        First | OpenCl => [Parent Type Offset Size Flags]
        _ => [Type Offset Size Flags];
    MemberPointer = 13 _ => [Type Target];
    Template = 14 _ => [Target];
    TemplateParameter = 15 _ => [Name Type Value Source Line Column];
    TemplateTemplate = 16 _ => [Name Value Source Line Column];
    TemplatePack = 17 _ => [Name Source Line Column];
    Global = 18 _ => [Name Type Source Line Column Parent LinkageName Target Flags];
    Declaration = 19 _ => [Name Type Source Line Column Parent LinkageName Flags];
    Function = 20
        First | OpenCl => [Name Type Source Line Column Parent LinkageName Flags ScopeLine Target]
        _ => [Name Type Source Line Column Parent LinkageName Flags ScopeLine];
    Block = 21 _ => [Source Line Column Parent];
    Discriminator = 22 _ => [Source Code Parent];
    Scope = 23 _ => [Parent];
    NoScope = 24 _ => [];
    InlinedAt = 25 _ => [Line Parent];
    Local = 26
        First => [Name Type Source Line Column Parent]
        _ => [Name Type Source Line Column Parent Flags];
    Declare = 28 _ => [Target Value];
    Value = 29 _ => [Target Value];
    Operation = 30 _ => [Code];
    Expression = 31 _ => [];
    Define = 32 _ => [Source Line Name];
    Undefine = 33 _ => [Source Line Target];
    Import = 34 _ => [Name Code Source Target Line Column Parent];
    Source = 35 _ => [Name];
    ModuleIntel = 36 _ => [Name Source Parent Line];
    Definition = 101 _ => [Target Value];
    Line = 103 _ => [Source Line ScopeLine Column Code];
    NoLine = 104 _ => [];
    BuildIdentifier = 105 _ => [Name Flags];
    StoragePath = 106 _ => [Name];
    EntryPoint = 107 _ => [Target Parent Name Value];
    Module = 200 _ => [Name Source Parent Line];
    Subrange = 201 _ => [];
    DynamicArray = 202 _ => [Type];
    String = 203 _ => [Name Type Target Size Value];
}

/// What is lost with a field that no set has a slot for.
pub fn lost_field(field: Field) -> Option<&'static str> {
    use Field::*;
    Some(match field {
        Align => "alignments",
        Annotations => "annotations",
        Cc => "calling conventions",
        ContainingType | VirtualIndex | ThisAdjustment | VtableHolder => "virtual tables",
        DataLocation | Associated | Allocated | Rank | BitStride => "the descriptors of arrays",
        Defaulted => "that a template's argument is its default",
        ThrownTypes => "thrown types",
        DataSize | NumExtraInhabitants | RuntimeLang | Specification | EnumKind | PtrAuthKey
        | TargetFuncName => "details for other languages and targets",
        _ => return None,
    })
}

/// The strings that follow the fixed operands of a module.
pub const MODULE_STRINGS: [Field; 3] = [Field::ConfigMacros, Field::IncludePath, Field::Apinotes];

/// DWARF's tags.
pub mod tag {
    pub const ARRAY: u32 = 0x01;
    pub const CLASS: u32 = 0x02;
    pub const ENUMERATION: u32 = 0x04;
    pub const IMPORTED_DECLARATION: u32 = 0x08;
    pub const MEMBER: u32 = 0x0d;
    pub const POINTER: u32 = 0x0f;
    pub const REFERENCE: u32 = 0x10;
    pub const STRUCTURE: u32 = 0x13;
    pub const TYPEDEF: u32 = 0x16;
    pub const UNION: u32 = 0x17;
    pub const INHERITANCE: u32 = 0x1c;
    pub const MEMBER_POINTER: u32 = 0x1f;
    pub const VARIABLE: u32 = 0x34;
    pub const IMPORTED_MODULE: u32 = 0x3a;
    pub const UNSPECIFIED: u32 = 0x3b;
    pub const RVALUE_REFERENCE: u32 = 0x42;
    pub const TEMPLATE_TEMPLATE: u32 = 0x4106;
    pub const TEMPLATE_PACK: u32 = 0x4107;
}

/// Flags of the debug sets.
pub mod flag {
    pub const LOCAL: u32 = 1 << 2;
    pub const DEFINITION: u32 = 1 << 3;
    pub const FORWARD: u32 = 1 << 4;
    pub const STATIC: u32 = 1 << 9;
    pub const LVALUE: u32 = 1 << 11;
    pub const RVALUE: u32 = 1 << 12;
    pub const BIT_FIELD: u32 = 1 << 18;
}

pub const VECTOR_FLAG: u32 = 1 << 11;
pub const DEFINITION_SP_FLAG: u32 = 8;
pub const MAIN_SP_FLAG: u32 = 256;
pub const DEFINE_MACRO: u32 = 1;
pub const UNDEFINE_MACRO: u32 = 2;

/// Rows of LLVM's number and SPIR-V's. Each direction takes the first row that fits.
pub struct Pairs(&'static [(u32, u32)]);

impl Pairs {
    pub fn lower(&self, ir: u32) -> Option<u32> {
        self.0.iter().find(|row| row.0 == ir).map(|row| row.1)
    }

    pub fn lift(&self, spirv: u32) -> Option<u32> {
        self.0.iter().find(|row| row.1 == spirv).map(|row| row.0)
    }

    pub fn lower_bits(&self, ir: u32) -> u32 {
        self.0.iter().filter(|row| ir & row.0 != 0).fold(0, |all, row| all | row.1)
    }

    pub fn lift_bits(&self, spirv: u32) -> u32 {
        self.0.iter().filter(|row| spirv & row.1 != 0).fold(0, |all, row| all | row.0)
    }
}

pub const FLAGS: Pairs = Pairs(&[
    (1, 2),
    (2, 1),
    (1 << 2, flag::FORWARD),
    (1 << 6, 1 << 5),
    (1 << 7, 1 << 6),
    (1 << 8, 1 << 7),
    (1 << 10, 1 << 8),
    (1 << 12, flag::STATIC),
    (1 << 13, flag::LVALUE),
    (1 << 14, flag::RVALUE),
    (1 << 19, flag::BIT_FIELD),
    (1 << 22, 1 << 15),
    (1 << 23, 1 << 16),
    (1 << 24, 1 << 14),
]);
/// Flags of the debug sets of which LLVM allows only one at a time.
pub const EXCLUSIVE_FLAGS: [u32; 2] = [flag::LVALUE | flag::RVALUE, 3 << 15];
pub const SUBPROGRAM_FLAGS: Pairs =
    Pairs(&[(4, flag::LOCAL), (DEFINITION_SP_FLAG, flag::DEFINITION), (16, 1 << 13)]);
/// Only the 200 set has this encoding.
pub const COMPLEX_ENCODING: u32 = 8;
pub const ENCODINGS: Pairs = Pairs(&[
    (1, 1),
    (2, 2),
    (4, 3),
    (5, 4),
    (6, 5),
    (7, 6),
    (8, 7),
    (3, COMPLEX_ENCODING),
    (0x10, 6),
]);
pub const COMPOSITES: Pairs = Pairs(&[(tag::CLASS, 0), (tag::STRUCTURE, 1), (tag::UNION, 2)]);
/// `const`, `volatile`, `restrict` and `_Atomic`.
pub const QUALIFIERS: Pairs = Pairs(&[(0x26, 0), (0x35, 1), (0x37, 2), (0x47, 3)]);
pub const IMPORTS: Pairs = Pairs(&[(tag::IMPORTED_MODULE, 0), (tag::IMPORTED_DECLARATION, 1)]);
pub const POINTERS: Pairs = Pairs(&[
    (tag::POINTER, 0),
    (tag::REFERENCE, flag::LVALUE),
    (tag::RVALUE_REFERENCE, flag::RVALUE),
]);

/// OpenCL C, which stands in for a language that the other side lacks.
pub const DEFAULT_LANGUAGE: (u32, u32) = (0x15, 3);
/// OpenCL C, and the versions of C++.
pub const LANGUAGES: Pairs =
    Pairs(&[DEFAULT_LANGUAGE, (0x21, 6), (0x21, 4), (0x21, 7), (0x04, 6), (0x19, 6), (0x1a, 6)]);
/// Those that the 200 set adds: Python, Julia, Rust, D, and the versions of Fortran, C and C++.
#[rustfmt::skip]
pub const MORE_LANGUAGES: Pairs = Pairs(&[
    (0x14, 200), (0x1f, 201), (0x1c, 202), (0x13, 203),
    (0x07, 204), (0x08, 205), (0x0e, 206), (0x22, 207), (0x23, 208), (0x23, 209),
    (0x02, 210), (0x0c, 211), (0x1d, 212), (0x1d, 213),
    (0x04, 214), (0x19, 215), (0x1a, 216), (0x21, 217), (0x21, 218), (0x21, 219),
]);

/// DWARF's operations.
pub mod operation {
    pub const DEREF: u32 = 0x06;
    pub const CONSTANT: u32 = 0x10;
    pub const SWAP: u32 = 0x16;
    pub const STACK_VALUE: u32 = 0x9f;
    pub const FRAGMENT: u32 = 0x1000;
    pub const CONVERT: u32 = 0x1001;
    pub const ARGUMENT: u32 = 0x1005;
    /// The same in the 200 set.
    pub const SPIRV_ARGUMENT: u32 = 165;
}

/// Later operations are only in the 200 set.
pub const LAST_COMMON_OPERATION: u32 = 9;
/// The operations that LLVM allows: DWARF's number, SPIR-V's, and how many arguments follow.
#[rustfmt::skip]
pub const OPERATIONS: [(u32, u32, usize); 33] = [
    (operation::DEREF, 0, 0), (0x22, 1, 0), (0x1c, 2, 0), (0x23, 3, 1), (operation::SWAP, 5, 0),
    (0x18, 6, 0), (operation::STACK_VALUE, 7, 0), (operation::CONSTANT, 8, 1), (operation::FRAGMENT, 9, 2),
    (operation::CONVERT, 10, 2), (0x11, 20, 1), (0x12, 21, 0), (0x14, 23, 0), (0x1a, 27, 0),
    (0x1b, 28, 0), (0x1d, 29, 0), (0x1e, 30, 0), (0x20, 32, 0), (0x21, 33, 0), (0x24, 34, 0),
    (0x25, 35, 0), (0x26, 36, 0), (0x27, 37, 0), (0x29, 39, 0), (0x2a, 40, 0), (0x2b, 41, 0),
    (0x2c, 42, 0), (0x2d, 43, 0), (0x2e, 44, 0), (0x30, 46, 0), (0x92, 144, 2), (0x94, 146, 1),
    (0x97, 149, 0),
];
