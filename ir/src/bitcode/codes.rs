//! The numbers that bitcode gives to blocks, records, flags and enums.

use crate::{
    BinaryOp, CastOp, DebugRecord, Flags, FloatKind, Linkage, MemoryAccess, MemoryEffects,
    MemoryPlace, Op, Type,
};

macro_rules! codes {
    ($($group:ident { $($name:ident = $code:literal),* $(,)? })*) => {$(
        pub mod $group {
            $(pub const $name: u32 = $code;)*
        }
    )*};
}

codes! {
    block {
        INFO = 0, MODULE = 8, ATTRIBUTE_LISTS = 9, ATTRIBUTE_GROUPS = 10, CONSTANTS = 11,
        FUNCTION = 12, IDENTIFICATION = 13, VALUE_NAMES = 14, METADATA = 15, ATTACHMENTS = 16,
        TYPES = 17, USE_LISTS = 18, THIN_SUMMARY = 20, BUNDLE_TAGS = 21, METADATA_KINDS = 22,
        STRING_TABLE = 23, FULL_SUMMARY = 24, SYNC_SCOPES = 26,
    }
    identification { PRODUCER = 1, EPOCH = 2 }
    module {
        VERSION = 1, TRIPLE = 2, DATA_LAYOUT = 3, ASSEMBLY = 4, SECTION = 5, VARIABLE = 7,
        FUNCTION = 8, GC = 11, COMDAT = 12, NAMES_OFFSET = 13, ALIAS = 14, IFUNC = 18,
        SOURCE_FILENAME = 16, HASH = 17, ASSEMBLY_PROPERTY = 19, GUIDS = 20,
    }
    attribute { LIST = 2, GROUP = 3 }
    attribute_form {
        FLAG = 0, INT = 1, KEY = 3, KEY_AND_VALUE = 4, BARE_TYPE = 5, TYPE = 6, RANGE = 7,
        RANGE_LIST = 8,
    }
    ty {
        COUNT = 1, OPAQUE = 6, INT = 7, TYPED_POINTER = 8, ARRAY = 11, VECTOR = 12, X86_MMX = 17,
        STRUCT = 18, NAME = 19, NAMED_STRUCT = 20, FUNCTION = 21, POINTER = 25, TARGET = 26,
        BYTE = 27,
    }
    constant {
        SET_TYPE = 1, ZERO = 2, UNDEF = 3, INT = 4, WIDE_INT = 5, FLOAT = 6, AGGREGATE = 7,
        STRING = 8, C_STRING = 9, BINARY = 10, CAST = 11, PLAIN_GEP = 12, SELECT = 13,
        EXTRACT_ELEMENT = 14, INSERT_ELEMENT = 15, SHUFFLE = 16, COMPARE = 17,
        RESIZING_SHUFFLE = 19, INBOUNDS_GEP = 20, BLOCK_ADDRESS = 21, DATA = 22,
        ASM_WITH_DIALECT = 23, GEP_WITH_RANGE_INDEX = 24, UNARY = 25, POISON = 26,
        DSO_LOCAL_EQUIVALENT = 27, ASM_WITH_UNWIND = 28, NO_CFI = 29, ASM = 30,
        GEP_WITH_RANGE = 31, GEP = 32, PTR_AUTH = 33, PTR_AUTH_WITH_SYMBOL = 34, BYTE = 35,
        WIDE_BYTE = 36,
    }
    metadata {
        VALUE = 2, TUPLE = 3, NAME = 4, DISTINCT_TUPLE = 5, KIND = 6, NAMED = 10, ATTACHMENT = 11,
        GENERIC = 12, EXPRESSION = 29, STRINGS = 35, GLOBAL_ATTACHMENT = 36, INDEX_OFFSET = 38,
        INDEX = 39, ARG_LIST = 46,
    }
    inst {
        BLOCK_COUNT = 1, BINARY = 2, CAST = 3, EXTRACT_ELEMENT = 6, INSERT_ELEMENT = 7, SHUFFLE = 8,
        RET = 10, BR = 11, SWITCH = 12, INVOKE = 13, UNREACHABLE = 15, PHI = 16, ALLOCA = 19,
        LOAD = 20, VA_ARG = 23, EXTRACT_VALUE = 26, INSERT_VALUE = 27, COMPARE = 28, SELECT = 29,
        INDIRECT_BR = 31, SAME_LOCATION = 33, CALL = 34, LOCATION = 35, FENCE = 36,
        UNTYPED_RMW = 38, RESUME = 39, ATOMIC_LOAD = 41, GEP = 43, STORE = 44, ATOMIC_STORE = 45,
        CMPXCHG = 46, LANDING_PAD = 47, CLEANUP_RET = 48, CATCH_RET = 49, CATCH_PAD = 50,
        CLEANUP_PAD = 51, CATCH_SWITCH = 52, BUNDLE = 55, UNARY = 56, CALL_BR = 57, FREEZE = 58,
        RMW = 59, BLOCK_ADDRESS_USERS = 60, DEBUG_SIMPLE_VALUE = 64,
    }
    name { VALUE = 1, BLOCK = 2 }
}

/// The version of the module block: operands are relative, and names are in a string table.
pub const MODULE_VERSION: u64 = 2;

/// The position in an attribute group that stands for the function itself.
pub const FUNCTION_POSITION: u64 = u32::MAX as u64;

/// Says that the next operand of a bundle is metadata.
pub const METADATA_OPERAND: u64 = 0x8000_0000;

/// The size of a `dead_on_return` that gives none.
pub const UNSIZED: u64 = u64::MAX;

/// The bit of an `atomicrmw`'s operation that makes it `elementwise`.
pub const ELEMENTWISE: u64 = 1 << 5;

pub const FIRST_INT_PREDICATE: u64 = 32;

pub const SINGLE_THREAD: &[u8] = b"singlethread";

/// Types whose records have no operands.
pub const PLAIN_TYPES: &[(u32, Type)] = &[
    (2, Type::Void),
    (3, Type::Float(FloatKind::Float)),
    (4, Type::Float(FloatKind::Double)),
    (5, Type::Label),
    (10, Type::Float(FloatKind::Half)),
    (13, Type::Float(FloatKind::X86Fp80)),
    (14, Type::Float(FloatKind::Fp128)),
    (15, Type::Float(FloatKind::PpcFp128)),
    (16, Type::Metadata),
    (22, Type::Token),
    (23, Type::Float(FloatKind::BFloat)),
    (24, Type::X86Amx),
];

/// The first row for a linkage is the one to write.
pub const LINKAGES: &[(u64, Linkage)] = &[
    (0, Linkage::External),
    (2, Linkage::Appending),
    (3, Linkage::Internal),
    (7, Linkage::ExternWeak),
    (8, Linkage::Common),
    (9, Linkage::Private),
    (12, Linkage::AvailableExternally),
    (16, Linkage::Weak),
    (17, Linkage::WeakOdr),
    (18, Linkage::LinkOnce),
    (19, Linkage::LinkOnceOdr),
    // Zig writes these older numbers.
    (1, Linkage::Weak),
    (4, Linkage::LinkOnce),
    (10, Linkage::WeakOdr),
    (11, Linkage::LinkOnceOdr),
];

pub const DEBUG_RECORDS: &[(u32, DebugRecord)] = &[
    (61, DebugRecord::Value),
    (62, DebugRecord::Declare),
    (63, DebugRecord::Assign),
    (65, DebugRecord::Label),
    (66, DebugRecord::DeclareValue),
];

/// Integer operations are numbered in their own order; float ones borrow their twins' numbers.
pub const FLOAT_OPS: &[(u64, BinaryOp)] = &[
    (0, BinaryOp::FAdd),
    (1, BinaryOp::FSub),
    (2, BinaryOp::FMul),
    (4, BinaryOp::FDiv),
    (6, BinaryOp::FRem),
];

#[inline]
pub fn decode<C: PartialEq, T: Clone>(table: &[(C, T)], code: C) -> Option<T> {
    table.iter().find(|row| row.0 == code).map(|row| row.1.clone())
}

#[inline]
pub fn encode<C: Copy, T: PartialEq>(table: &[(C, T)], item: &T) -> Option<C> {
    table.iter().find(|row| row.1 == *item).map(|row| row.0)
}

/// The flag of each bit of a record's flags, lowest first.
type FlagBits = &'static [Flags];

const FAST_MATH: FlagBits = NNEG_AND_FAST_MATH.split_at(1).1;

const NNEG_AND_FAST_MATH: FlagBits = &[
    Flags::NNEG,
    Flags::FAST,
    Flags::NNAN,
    Flags::NINF,
    Flags::NSZ,
    Flags::ARCP,
    Flags::CONTRACT,
    Flags::AFN,
    Flags::REASSOC,
];

#[inline(always)]
fn flag_bits(op: Op) -> FlagBits {
    use BinaryOp::{AShr, Add, LShr, Mul, Or, SDiv, Shl, Sub, UDiv};
    match op {
        Op::Binary(Add | Sub | Mul | Shl) | Op::Cast(CastOp::Trunc) => &[Flags::NUW, Flags::NSW],
        Op::Binary(UDiv | SDiv | LShr | AShr) => &[Flags::EXACT],
        Op::Binary(Or) => &[Flags::DISJOINT],
        Op::Binary(op) if op.is_float() => FAST_MATH,
        Op::Cast(CastOp::ZExt) => &[Flags::NNEG],
        Op::Cast(CastOp::UiToFp) => NNEG_AND_FAST_MATH,
        Op::Cast(CastOp::FpTrunc | CastOp::FpExt | CastOp::SiToFp) => FAST_MATH,
        Op::ICmp(_) => &[Flags::SAMESIGN],
        Op::Gep { .. } => &[Flags::INBOUNDS, Flags::NUSW, Flags::NUW],
        Op::FNeg | Op::FCmp(_) | Op::Phi | Op::Select | Op::Call(_) => FAST_MATH,
        _ => &[],
    }
}

/// `None` if a bit is set that `op` has no flag for.
#[inline(always)]
pub fn decode_flags(op: Op, bits: u64) -> Option<Flags> {
    if bits == 0 {
        return Some(Flags::empty());
    }
    let table = flag_bits(op);
    let mut flags = Flags::empty();
    for (bit, &flag) in table.iter().enumerate() {
        if bits >> bit & 1 != 0 {
            flags |= flag;
        }
    }
    if flags.contains(Flags::INBOUNDS) {
        flags.remove(Flags::NUSW);
    }
    (bits >> table.len() == 0).then_some(flags)
}

#[inline]
pub fn encode_flags(op: Op, mut flags: Flags) -> u64 {
    if flags.is_empty() {
        return 0;
    }
    if flags.contains(Flags::INBOUNDS) {
        flags.insert(Flags::NUSW);
    }
    // One bit once stood for all of fast-math; it is still read, but no longer written.
    let is_set = |flag: Flags| flag != Flags::FAST && flags.contains(flag);
    flag_bits(op).iter().rev().fold(0, |bits, &flag| bits << 1 | u64::from(is_set(flag)))
}

/// The bits of a call's second operand, around its calling convention.
pub mod call {
    use crate::Flags;

    pub const CONVENTION_MASK: u64 = 0x3ff;
    pub const EXPLICIT_INVOKE_TYPE: u64 = 1 << 13;
    pub const EXPLICIT_TYPE: u64 = 1 << 15;
    pub const HAS_FAST_MATH: u64 = 1 << 17;
    pub const TAIL_MASK: u64 = 1 | 1 << 14 | 1 << 16;
    pub const TAIL_KINDS: &[(u64, Flags)] = &[
        (0, Flags::empty()),
        (1, Flags::TAIL),
        (1 | 1 << 14, Flags::MUSTTAIL),
        (1 << 14, Flags::MUSTTAIL),
        (1 << 16, Flags::NOTAIL),
    ];
}

/// The bits of an `alloca`'s fourth operand, which split its alignment in two.
pub mod alloca {
    pub const LOW_ALIGN_BITS: u32 = 5;
    pub const INALLOCA: u64 = 1 << 5;
    pub const EXPLICIT_TYPE: u64 = 1 << 6;
    pub const SWIFTERROR: u64 = 1 << 7;
    pub const HIGH_ALIGN_SHIFT: u32 = 8;
}

/// Signed numbers keep their sign in the lowest bit; "minus zero" is the least one.
#[inline]
pub fn decode_signed(number: u64) -> i64 {
    match number {
        1 => i64::MIN,
        _ if number & 1 == 0 => (number >> 1) as i64,
        _ => -((number >> 1) as i64),
    }
}

#[inline]
pub fn encode_signed(number: i64) -> u64 {
    number.unsigned_abs() << 1 | u64::from(number < 0)
}

/// The top byte of `memory(…)` gives the version of its layout.
pub const MEMORY_VERSION_SHIFT: u32 = 56;

/// The places of `memory(…)` that an LLVM has, in the order of their bits.
fn memory_places(llvm: u32) -> &'static [MemoryPlace] {
    match llvm {
        ..=20 => &[MemoryPlace::Arguments, MemoryPlace::Inaccessible, MemoryPlace::Other],
        21 => &MemoryPlace::ALL[..4],
        _ => MemoryPlace::ALL,
    }
}

/// A place that the writer did not know is other memory, as it is in text.
pub fn decode_memory(bits: u64, llvm: u32) -> MemoryEffects {
    let access = |position: usize| MemoryAccess::ALL[(bits >> (2 * position) & 3) as usize];
    let places = memory_places(llvm).iter().enumerate();
    let other = places.clone().find(|(_, place)| **place == MemoryPlace::Other);
    let start = MemoryEffects::everywhere(access(other.map_or(0, |(position, _)| position)));
    places.fold(start, |effects, (position, &place)| effects.with(place, access(position)))
}

pub fn encode_memory(mut effects: MemoryEffects, llvm: u32) -> u64 {
    let places = memory_places(llvm);
    if !places.contains(&MemoryPlace::Errno) {
        effects.0 |= MemoryEffects::NONE.with(MemoryPlace::Other, effects.at(MemoryPlace::Errno)).0;
    }
    let version = u64::from(llvm >= 21) + u64::from(llvm >= 23);
    let bits = places.iter().rev().fold(0, |bits, &place| bits << 2 | effects.at(place) as u64);
    version << MEMORY_VERSION_SHIFT | bits
}

#[inline]
pub fn encode_binary(op: BinaryOp) -> u64 {
    if op.is_float() { encode(FLOAT_OPS, &op).unwrap_or(0) } else { op as u64 }
}

#[inline]
pub fn encode_predicate(comparison: Op) -> u64 {
    match comparison {
        Op::ICmp(predicate) => FIRST_INT_PREDICATE + predicate as u64,
        Op::FCmp(predicate) => predicate as u64,
        _ => 0,
    }
}
