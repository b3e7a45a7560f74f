//! The names that text gives to numbers: DWARF constants, flags, conventions and attribute values.
//!
//! Each table serves reading and printing alike.

use crate::{FieldType, Flags};

/// Numbers and their names. In a set of flags, a name comes before those of its own bits.
pub struct Spelling {
    pub prefix: &'static str,
    rows: &'static [(u32, &'static [u8])],
    lookup: fn(&[u8]) -> Option<u32>,
}

impl Spelling {
    #[inline]
    pub fn number(&self, name: &[u8]) -> Option<u32> {
        (self.lookup)(name.strip_prefix(self.prefix.as_bytes())?)
    }

    /// The name, without its prefix.
    pub fn name(&self, number: u64) -> Option<&'static [u8]> {
        self.rows.iter().find(|row| u64::from(row.0) == number).map(|row| row.1)
    }

    /// Takes from `bits` each flag that has a name, and gives those names.
    pub fn take_flags(&self, bits: &mut u64) -> impl Iterator<Item = &'static [u8]> {
        self.rows.iter().filter_map(move |&(mask, name)| {
            let mask = u64::from(mask);
            (mask != 0 && *bits & mask == mask).then(|| {
                *bits &= !mask;
                name
            })
        })
    }

    /// The names that a field of a specialised node may use.
    pub fn of_field(ty: FieldType) -> Option<&'static Self> {
        Some(match ty {
            FieldType::Tag => &TAGS,
            FieldType::Encoding => &ENCODINGS,
            FieldType::Language => &LANGUAGES,
            FieldType::LanguageName => &LANGUAGE_NAMES,
            FieldType::Dialect => &DIALECTS,
            FieldType::Convention => &CONVENTIONS,
            FieldType::Flags => &FLAGS,
            FieldType::SubprogramFlags => &SUBPROGRAM_FLAGS,
            FieldType::EmissionKind => &EMISSION_KINDS,
            FieldType::NameTableKind => &NAME_TABLE_KINDS,
            FieldType::ChecksumKind => &CHECKSUM_KINDS,
            FieldType::MacroKind => &MACRO_KINDS,
            FieldType::EnumKind => &ENUM_KINDS,
            FieldType::FixedPointKind => &FIXED_POINT_KINDS,
            _ => return None,
        })
    }
}

pub const DW_OP_LLVM_CONVERT: u64 = 0x1001;

/// How many numbers follow a DWARF operation in an expression.
pub fn argument_count(operation: u64) -> usize {
    match operation {
        0x92 | 0x1000 | DW_OP_LLVM_CONVERT | 0x1006 | 0x1007 => 2,
        0x10 | 0x11 | 0x23 | 0x70..=0x90 | 0x94 | 0x95 | 0x1002 | 0x1003 | 0x1005 => 1,
        _ => 0,
    }
}

/// The first of the twelve conventions that are written `riscv_vls_cc(32)`, `(64)` and so on.
pub const RISCV_VLS_32: u16 = 112;

macro_rules! instruction_flags {
    ($($flag:ident $name:literal)*) => {
        /// The flags that follow an opcode, in the order that LLVM prints them.
        pub const INSTRUCTION_FLAGS: &[(Flags, &[u8])] = &[$((Flags::$flag, $name),)*];

        /// The one of `allowed` that `text` starts with, and its length. Where `allowed` is a
        /// constant, only a few comparisons are left of this.
        #[inline(always)]
        pub fn leading_flag(text: &[u8], allowed: Flags) -> Option<(Flags, usize)> {
            $(if allowed.contains(Flags::$flag)
                && let Some(($name, after)) = text.split_first_chunk()
                && !after.first().is_some_and(|&byte| super::is_name_byte(byte))
            {
                return Some((Flags::$flag, $name.len()));
            })*
            None
        }
    };
}

instruction_flags! {
    FAST b"fast" REASSOC b"reassoc" NNAN b"nnan" NINF b"ninf" NSZ b"nsz" ARCP b"arcp"
    CONTRACT b"contract" AFN b"afn" INBOUNDS b"inbounds" NUSW b"nusw" NUW b"nuw" NSW b"nsw"
    EXACT b"exact" DISJOINT b"disjoint" NNEG b"nneg" SAMESIGN b"samesign" WEAK b"weak"
    VOLATILE b"volatile" ELEMENTWISE b"elementwise" INALLOCA b"inalloca" SWIFTERROR b"swifterror"
}

macro_rules! spellings {
    ($($table:ident $prefix:literal { $($number:literal $name:literal)* })*) => {$(
        pub static $table: Spelling = Spelling {
            prefix: $prefix,
            rows: &[$(($number, $name),)*],
            lookup: |name| match name {
                $($name => Some($number),)*
                _ => None,
            },
        };
    )*};
}

spellings! {
    TAGS "DW_TAG_" {
        0x0 b"null" 0x1 b"array_type" 0x2 b"class_type" 0x3 b"entry_point" 0x4 b"enumeration_type"
        0x5 b"formal_parameter" 0x8 b"imported_declaration" 0xa b"label" 0xb b"lexical_block"
        0xd b"member" 0xf b"pointer_type" 0x10 b"reference_type" 0x11 b"compile_unit"
        0x12 b"string_type" 0x13 b"structure_type" 0x15 b"subroutine_type" 0x16 b"typedef"
        0x17 b"union_type" 0x18 b"unspecified_parameters" 0x19 b"variant" 0x1a b"common_block"
        0x1b b"common_inclusion" 0x1c b"inheritance" 0x1d b"inlined_subroutine" 0x1e b"module"
        0x1f b"ptr_to_member_type" 0x20 b"set_type" 0x21 b"subrange_type" 0x22 b"with_stmt"
        0x23 b"access_declaration" 0x24 b"base_type" 0x25 b"catch_block" 0x26 b"const_type"
        0x27 b"constant" 0x28 b"enumerator" 0x29 b"file_type" 0x2a b"friend" 0x2b b"namelist"
        0x2c b"namelist_item" 0x2d b"packed_type" 0x2e b"subprogram" 0x2f b"template_type_parameter"
        0x30 b"template_value_parameter" 0x31 b"thrown_type" 0x32 b"try_block" 0x33 b"variant_part"
        0x34 b"variable" 0x35 b"volatile_type" 0x36 b"dwarf_procedure" 0x37 b"restrict_type"
        0x38 b"interface_type" 0x39 b"namespace" 0x3a b"imported_module" 0x3b b"unspecified_type"
        0x3c b"partial_unit" 0x3d b"imported_unit" 0x3f b"condition" 0x40 b"shared_type"
        0x41 b"type_unit" 0x42 b"rvalue_reference_type" 0x43 b"template_alias" 0x44 b"coarray_type"
        0x45 b"generic_subrange" 0x46 b"dynamic_type" 0x47 b"atomic_type" 0x48 b"call_site"
        0x49 b"call_site_parameter" 0x4a b"skeleton_unit" 0x4b b"immutable_type" 0x4081 b"MIPS_loop"
        0x4101 b"format_label" 0x4102 b"function_template" 0x4103 b"class_template"
        0x4104 b"GNU_BINCL" 0x4105 b"GNU_EINCL" 0x4106 b"GNU_template_template_param"
        0x4107 b"GNU_template_parameter_pack" 0x4108 b"GNU_formal_parameter_pack"
        0x4109 b"GNU_call_site" 0x410a b"GNU_call_site_parameter" 0x4200 b"APPLE_property"
        0x4201 b"SUN_function_template" 0x4202 b"SUN_class_template" 0x4203 b"SUN_struct_template"
        0x4204 b"SUN_union_template" 0x4205 b"SUN_indirect_inheritance" 0x4206 b"SUN_codeflags"
        0x4207 b"SUN_memop_info" 0x4208 b"SUN_omp_child_func" 0x4209 b"SUN_rtti_descriptor"
        0x420a b"SUN_dtor_info" 0x420b b"SUN_dtor" 0x420c b"SUN_f90_interface"
        0x420d b"SUN_fortran_vax_structure" 0x42ff b"SUN_hi" 0x4300 b"LLVM_ptrauth_type"
        0x5101 b"ALTIUM_circ_type" 0x5102 b"ALTIUM_mwa_circ_type" 0x5103 b"ALTIUM_rev_carry_type"
        0x5111 b"ALTIUM_rom" 0x6000 b"LLVM_annotation" 0x8004 b"GHS_namespace"
        0x8005 b"GHS_using_namespace" 0x8006 b"GHS_using_declaration"
        0x8007 b"GHS_template_templ_param" 0x8765 b"UPC_shared_type" 0x8766 b"UPC_strict_type"
        0x8767 b"UPC_relaxed" 0xa000 b"PGI_kanji_type" 0xa020 b"PGI_interface_block"
        0xb000 b"BORLAND_property" 0xb001 b"BORLAND_Delphi_string"
        0xb002 b"BORLAND_Delphi_dynamic_array" 0xb003 b"BORLAND_Delphi_set"
        0xb004 b"BORLAND_Delphi_variant"
    }
    ENCODINGS "DW_ATE_" {
        0x1 b"address" 0x2 b"boolean" 0x3 b"complex_float" 0x4 b"float" 0x5 b"signed"
        0x6 b"signed_char" 0x7 b"unsigned" 0x8 b"unsigned_char" 0x9 b"imaginary_float"
        0xa b"packed_decimal" 0xb b"numeric_string" 0xc b"edited" 0xd b"signed_fixed"
        0xe b"unsigned_fixed" 0xf b"decimal_float" 0x10 b"UTF" 0x11 b"UCS" 0x12 b"ASCII"
        0x81 b"HP_complex_float" 0x82 b"HP_float128" 0x83 b"HP_complex_float128"
        0x84 b"HP_floathpintel" 0x85 b"HP_imaginary_float90" 0x86 b"HP_imaginary_float128"
    }
    LANGUAGES "DW_LANG_" {
        0x1 b"C89" 0x2 b"C" 0x3 b"Ada83" 0x4 b"C_plus_plus" 0x5 b"Cobol74" 0x6 b"Cobol85"
        0x7 b"Fortran77" 0x8 b"Fortran90" 0x9 b"Pascal83" 0xa b"Modula2" 0xb b"Java" 0xc b"C99"
        0xd b"Ada95" 0xe b"Fortran95" 0xf b"PLI" 0x10 b"ObjC" 0x11 b"ObjC_plus_plus" 0x12 b"UPC"
        0x13 b"D" 0x14 b"Python" 0x15 b"OpenCL" 0x16 b"Go" 0x17 b"Modula3" 0x18 b"Haskell"
        0x19 b"C_plus_plus_03" 0x1a b"C_plus_plus_11" 0x1b b"OCaml" 0x1c b"Rust" 0x1d b"C11"
        0x1e b"Swift" 0x1f b"Julia" 0x20 b"Dylan" 0x21 b"C_plus_plus_14" 0x22 b"Fortran03"
        0x23 b"Fortran08" 0x24 b"RenderScript" 0x25 b"BLISS" 0x26 b"Kotlin" 0x27 b"Zig"
        0x28 b"Crystal" 0x2a b"C_plus_plus_17" 0x2b b"C_plus_plus_20" 0x2c b"C17" 0x2d b"Fortran18"
        0x2e b"Ada2005" 0x2f b"Ada2012" 0x30 b"HIP" 0x31 b"Assembly" 0x32 b"C_sharp" 0x33 b"Mojo"
        0x34 b"GLSL" 0x35 b"GLSL_ES" 0x36 b"HLSL" 0x37 b"OpenCL_CPP" 0x38 b"CPP_for_OpenCL"
        0x39 b"SYCL" 0x3d b"Metal" 0x40 b"Ruby" 0x41 b"Move" 0x42 b"Hylo" 0x8001 b"Mips_Assembler"
        0x8e57 b"GOOGLE_RenderScript" 0xb000 b"BORLAND_Delphi"
    }
    LANGUAGE_NAMES "DW_LNAME_" {
        0x1 b"Ada" 0x2 b"BLISS" 0x3 b"C" 0x4 b"C_plus_plus" 0x5 b"Cobol" 0x6 b"Crystal" 0x7 b"D"
        0x8 b"Dylan" 0x9 b"Fortran" 0xa b"Go" 0xb b"Haskell" 0xc b"Java" 0xd b"Julia" 0xe b"Kotlin"
        0xf b"Modula2" 0x10 b"Modula3" 0x11 b"ObjC" 0x12 b"ObjC_plus_plus" 0x13 b"OCaml"
        0x14 b"OpenCL_C" 0x15 b"Pascal" 0x16 b"PLI" 0x17 b"Python" 0x18 b"RenderScript" 0x19 b"Rust"
        0x1a b"Swift" 0x1b b"UPC" 0x1c b"Zig" 0x1d b"Assembly" 0x1e b"C_sharp" 0x1f b"Mojo"
        0x20 b"GLSL" 0x21 b"GLSL_ES" 0x22 b"HLSL" 0x23 b"OpenCL_CPP" 0x24 b"CPP_for_OpenCL"
        0x25 b"SYCL" 0x26 b"Ruby" 0x27 b"Move" 0x28 b"Hylo" 0x2c b"Metal"
    }
    DIALECTS "DW_LLVM_LANG_DIALECT_" {
        0x1 b"simt" 0x2 b"tile"
    }
    CONVENTIONS "DW_CC_" {
        0x1 b"normal" 0x2 b"program" 0x3 b"nocall" 0x4 b"pass_by_reference" 0x5 b"pass_by_value"
        0x40 b"GNU_renesas_sh" 0x41 b"GNU_borland_fastcall_i386" 0xb0 b"BORLAND_safecall"
        0xb1 b"BORLAND_stdcall" 0xb2 b"BORLAND_pascal" 0xb3 b"BORLAND_msfastcall"
        0xb4 b"BORLAND_msreturn" 0xb5 b"BORLAND_thiscall" 0xb6 b"BORLAND_fastcall"
        0xc0 b"LLVM_vectorcall" 0xc1 b"LLVM_Win64" 0xc2 b"LLVM_X86_64SysV" 0xc3 b"LLVM_AAPCS"
        0xc4 b"LLVM_AAPCS_VFP" 0xc5 b"LLVM_IntelOclBicc" 0xc6 b"LLVM_SpirFunction"
        0xc7 b"LLVM_DeviceKernel" 0xc8 b"LLVM_Swift" 0xc9 b"LLVM_PreserveMost"
        0xca b"LLVM_PreserveAll" 0xcb b"LLVM_X86RegCall" 0xcc b"LLVM_M68kRTD"
        0xcd b"LLVM_PreserveNone" 0xce b"LLVM_RISCVVectorCall" 0xcf b"LLVM_SwiftTail"
        0xd0 b"LLVM_RISCVVLSCall" 0xff b"GDB_IBM_OpenCL"
    }
    OPERATIONS "DW_OP_" {
        0x3 b"addr" 0x6 b"deref" 0x8 b"const1u" 0x9 b"const1s" 0xa b"const2u" 0xb b"const2s"
        0xc b"const4u" 0xd b"const4s" 0xe b"const8u" 0xf b"const8s" 0x10 b"constu" 0x11 b"consts"
        0x12 b"dup" 0x13 b"drop" 0x14 b"over" 0x15 b"pick" 0x16 b"swap" 0x17 b"rot" 0x18 b"xderef"
        0x19 b"abs" 0x1a b"and" 0x1b b"div" 0x1c b"minus" 0x1d b"mod" 0x1e b"mul" 0x1f b"neg"
        0x20 b"not" 0x21 b"or" 0x22 b"plus" 0x23 b"plus_uconst" 0x24 b"shl" 0x25 b"shr" 0x26 b"shra"
        0x27 b"xor" 0x28 b"bra" 0x29 b"eq" 0x2a b"ge" 0x2b b"gt" 0x2c b"le" 0x2d b"lt" 0x2e b"ne"
        0x2f b"skip" 0x30 b"lit0" 0x31 b"lit1" 0x32 b"lit2" 0x33 b"lit3" 0x34 b"lit4" 0x35 b"lit5"
        0x36 b"lit6" 0x37 b"lit7" 0x38 b"lit8" 0x39 b"lit9" 0x3a b"lit10" 0x3b b"lit11"
        0x3c b"lit12" 0x3d b"lit13" 0x3e b"lit14" 0x3f b"lit15" 0x40 b"lit16" 0x41 b"lit17"
        0x42 b"lit18" 0x43 b"lit19" 0x44 b"lit20" 0x45 b"lit21" 0x46 b"lit22" 0x47 b"lit23"
        0x48 b"lit24" 0x49 b"lit25" 0x4a b"lit26" 0x4b b"lit27" 0x4c b"lit28" 0x4d b"lit29"
        0x4e b"lit30" 0x4f b"lit31" 0x50 b"reg0" 0x51 b"reg1" 0x52 b"reg2" 0x53 b"reg3" 0x54 b"reg4"
        0x55 b"reg5" 0x56 b"reg6" 0x57 b"reg7" 0x58 b"reg8" 0x59 b"reg9" 0x5a b"reg10" 0x5b b"reg11"
        0x5c b"reg12" 0x5d b"reg13" 0x5e b"reg14" 0x5f b"reg15" 0x60 b"reg16" 0x61 b"reg17"
        0x62 b"reg18" 0x63 b"reg19" 0x64 b"reg20" 0x65 b"reg21" 0x66 b"reg22" 0x67 b"reg23"
        0x68 b"reg24" 0x69 b"reg25" 0x6a b"reg26" 0x6b b"reg27" 0x6c b"reg28" 0x6d b"reg29"
        0x6e b"reg30" 0x6f b"reg31" 0x70 b"breg0" 0x71 b"breg1" 0x72 b"breg2" 0x73 b"breg3"
        0x74 b"breg4" 0x75 b"breg5" 0x76 b"breg6" 0x77 b"breg7" 0x78 b"breg8" 0x79 b"breg9"
        0x7a b"breg10" 0x7b b"breg11" 0x7c b"breg12" 0x7d b"breg13" 0x7e b"breg14" 0x7f b"breg15"
        0x80 b"breg16" 0x81 b"breg17" 0x82 b"breg18" 0x83 b"breg19" 0x84 b"breg20" 0x85 b"breg21"
        0x86 b"breg22" 0x87 b"breg23" 0x88 b"breg24" 0x89 b"breg25" 0x8a b"breg26" 0x8b b"breg27"
        0x8c b"breg28" 0x8d b"breg29" 0x8e b"breg30" 0x8f b"breg31" 0x90 b"regx" 0x91 b"fbreg"
        0x92 b"bregx" 0x93 b"piece" 0x94 b"deref_size" 0x95 b"xderef_size" 0x96 b"nop"
        0x97 b"push_object_address" 0x98 b"call2" 0x99 b"call4" 0x9a b"call_ref"
        0x9b b"form_tls_address" 0x9c b"call_frame_cfa" 0x9d b"bit_piece" 0x9e b"implicit_value"
        0x9f b"stack_value" 0xa0 b"implicit_pointer" 0xa1 b"addrx" 0xa2 b"constx"
        0xa3 b"entry_value" 0xa4 b"const_type" 0xa5 b"regval_type" 0xa6 b"deref_type"
        0xa7 b"xderef_type" 0xa8 b"convert" 0xa9 b"reinterpret" 0xe0 b"GNU_push_tls_address"
        0xe1 b"HP_is_value" 0xe2 b"HP_fltconst4" 0xe3 b"HP_fltconst8" 0xe4 b"HP_mod_range"
        0xe5 b"HP_unmod_range" 0xe6 b"HP_tls" 0xe8 b"INTEL_bit_piece" 0xed b"WASM_location"
        0xee b"WASM_location_int" 0xf0 b"APPLE_uninit" 0xf2 b"GNU_implicit_pointer"
        0xf3 b"GNU_entry_value" 0xf8 b"PGI_omp_thread_num" 0xfb b"GNU_addr_index"
        0xfc b"GNU_const_index" 0xe9 b"LLVM_user" 0x1000 b"LLVM_fragment" 0x1001 b"LLVM_convert"
        0x1002 b"LLVM_tag_offset" 0x1003 b"LLVM_entry_value" 0x1004 b"LLVM_implicit_pointer"
        0x1005 b"LLVM_arg" 0x1006 b"LLVM_extract_bits_sext" 0x1007 b"LLVM_extract_bits_zext"
    }
    VIRTUALITIES "DW_VIRTUALITY_" {
        0x0 b"none" 0x1 b"virtual" 0x2 b"pure_virtual"
    }
    MACRO_KINDS "DW_MACINFO_" {
        0x1 b"define" 0x2 b"undef" 0x3 b"start_file" 0x4 b"end_file" 0xff b"vendor_ext"
    }
    ENUM_KINDS "DW_APPLE_ENUM_KIND_" {
        0x0 b"Closed" 0x1 b"Open"
    }
    CHECKSUM_KINDS "CSK_" {
        0x1 b"MD5" 0x2 b"SHA1" 0x3 b"SHA256"
    }
    EMISSION_KINDS "" {
        0x0 b"NoDebug" 0x1 b"FullDebug" 0x2 b"LineTablesOnly" 0x3 b"DebugDirectivesOnly"
    }
    NAME_TABLE_KINDS "" {
        0x0 b"Default" 0x1 b"GNU" 0x2 b"None" 0x3 b"Apple"
    }
    FIXED_POINT_KINDS "" {
        0x0 b"Binary" 0x1 b"Decimal" 0x2 b"Rational"
    }
    FLAGS "DIFlag" {
        0x0 b"Zero" 0x3 b"Public" 0x1 b"Private" 0x2 b"Protected" 0x30000 b"VirtualInheritance"
        0x10000 b"SingleInheritance" 0x20000 b"MultipleInheritance" 0x24 b"IndirectVirtualBase"
        0x4 b"FwdDecl" 0x8 b"AppleBlock" 0x10 b"ReservedBit4" 0x20 b"Virtual" 0x40 b"Artificial"
        0x80 b"Explicit" 0x100 b"Prototyped" 0x200 b"ObjcClassComplete" 0x400 b"ObjectPointer"
        0x800 b"Vector" 0x1000 b"StaticMember" 0x2000 b"LValueReference" 0x4000 b"RValueReference"
        0x8000 b"ExportSymbols" 0x40000 b"IntroducedVirtual" 0x80000 b"BitField"
        0x100000 b"NoReturn" 0x400000 b"TypePassByValue" 0x800000 b"TypePassByReference"
        0x1000000 b"EnumClass" 0x2000000 b"Thunk" 0x4000000 b"NonTrivial" 0x8000000 b"BigEndian"
        0x10000000 b"LittleEndian" 0x20000000 b"AllCallsDescribed" 0x40000000 b"NameIsSimplified"
    }
    SUBPROGRAM_FLAGS "DISPFlag" {
        0x0 b"Zero" 0x1 b"Virtual" 0x2 b"PureVirtual" 0x4 b"LocalToUnit" 0x8 b"Definition"
        0x10 b"Optimized" 0x20 b"Pure" 0x40 b"Elemental" 0x80 b"Recursive" 0x100 b"MainSubprogram"
        0x200 b"Deleted" 0x800 b"ObjCDirect"
    }
    CALLING_CONVENTIONS "" {
        0x0 b"ccc" 0x8 b"fastcc" 0x9 b"coldcc" 0xa b"ghccc" 0xd b"anyregcc" 0xe b"preserve_mostcc"
        0xf b"preserve_allcc" 0x10 b"swiftcc" 0x11 b"cxx_fast_tlscc" 0x12 b"tailcc"
        0x13 b"cfguard_checkcc" 0x14 b"swifttailcc" 0x15 b"preserve_nonecc" 0x40 b"x86_stdcallcc"
        0x41 b"x86_fastcallcc" 0x42 b"arm_apcscc" 0x43 b"arm_aapcscc" 0x44 b"arm_aapcs_vfpcc"
        0x45 b"msp430_intrcc" 0x46 b"x86_thiscallcc" 0x47 b"ptx_kernel" 0x48 b"ptx_device"
        0x4b b"spir_func" 0x4c b"spir_kernel" 0x4d b"intel_ocl_bicc" 0x4e b"x86_64_sysvcc"
        0x4f b"win64cc" 0x50 b"x86_vectorcallcc" 0x51 b"hhvmcc" 0x52 b"hhvm_ccc" 0x53 b"x86_intrcc"
        0x54 b"avr_intrcc" 0x55 b"avr_signalcc" 0x57 b"amdgpu_vs" 0x58 b"amdgpu_gs"
        0x59 b"amdgpu_ps" 0x5a b"amdgpu_cs" 0x5b b"amdgpu_kernel" 0x5c b"x86_regcallcc"
        0x5d b"amdgpu_hs" 0x5f b"amdgpu_ls" 0x60 b"amdgpu_es" 0x61 b"aarch64_vector_pcs"
        0x62 b"aarch64_sve_vector_pcs" 0x64 b"amdgpu_gfx" 0x66 b"aarch64_sme_preservemost_from_x0"
        0x67 b"aarch64_sme_preservemost_from_x2" 0x68 b"amdgpu_cs_chain"
        0x69 b"amdgpu_cs_chain_preserve" 0x6a b"m68k_rtdcc" 0x6b b"graalcc" 0x6e b"riscv_vector_cc"
        0x6f b"aarch64_sme_preservemost_from_x1" 0x7c b"amdgpu_gfx_whole_wave"
        0x7d b"cheriot_compartmentcallcc" 0x7e b"cheriot_compartmentcalleecc"
        0x7f b"cheriot_librarycallcc"
    }
    ALLOC_KINDS "" {
        0x1 b"alloc" 0x2 b"realloc" 0x4 b"free" 0x8 b"uninitialized" 0x10 b"zeroed" 0x20 b"aligned"
    }
    FLOAT_CLASSES "" {
        0x3ff b"all" 0x3 b"nan" 0x1 b"snan" 0x2 b"qnan" 0x204 b"inf" 0x4 b"ninf" 0x200 b"pinf"
        0x60 b"zero" 0x20 b"nzero" 0x40 b"pzero" 0x90 b"sub" 0x10 b"nsub" 0x80 b"psub" 0x108 b"norm"
        0x8 b"nnorm" 0x100 b"pnorm"
    }
    CAPTURES "" {
        0x0 b"none" 0x3 b"address" 0x1 b"address_is_null" 0xc b"provenance" 0x4 b"read_provenance"
    }
    DENORMAL_MODES "" {
        0x0 b"ieee" 0x1 b"preservesign" 0x2 b"positivezero" 0x3 b"dynamic"
    }
    SANITIZERS "" {
        0x1 b"no_sanitize_address" 0x2 b"no_sanitize_hwaddress" 0x4 b"sanitize_memtag"
        0x8 b"sanitize_address_dyninit"
    }
}
