use super::codes::{attribute, block, constant, identification, inst, module, ty};
use super::stream::{self, BlockWriter, Form, Rest};
use super::{MAGIC, WRAPPER_MAGIC, is_bitcode, read, write};
use crate::{ErrorKind, Field, LlvmVersion, Location, Module, Type, TypeId, Value, text};

const SAMPLE: &str = include_str!("sample.ll");

fn llvm(major: u32) -> LlvmVersion {
    major.try_into().unwrap()
}

fn parse(source: &str) -> Module {
    text::parse(source.as_bytes()).unwrap()
}

fn print(module: &Module) -> String {
    String::from_utf8(text::print(module, LlvmVersion::NEWEST).unwrap().concat()).unwrap()
}

fn there_and_back(source: &str, major: u32) -> String {
    print(&read(&write(&parse(source), llvm(major)).unwrap()).unwrap())
}

fn sample_bytes() -> Vec<u8> {
    write(&parse(SAMPLE), LlvmVersion::default()).unwrap()
}

#[test]
fn every_version_keeps_the_sample() {
    let expected = print(&parse(SAMPLE));
    for major in 15..=23 {
        assert_eq!(there_and_back(SAMPLE, major), expected, "for LLVM {major}");
    }
}

#[test]
fn newer_records_survive_from_their_first_version() {
    let cases = [
        (16, r#"declare void @f(target("t", i8, 3)) memory(read, argmem: write)"#),
        (19, "declare range(i8 -1, 5) i8 @f(i65 range(i65 2, -1), ptr initializes((-4, 8)))"),
        (19, "@g = global ptr ptrauth (ptr @g, i32 2, i64 5)"),
        (19, "@g = global ptr getelementptr nuw inrange(-8, 8) (i8, ptr @g, i64 8)"),
        (21, "declare void @f(ptr dead_on_return) memory(errnomem: write)"),
        (21, "!n = !{!0}\n!0 = !DISubrangeType(name: \"r\", size: !DIExpression(), bias: 3)"),
        (22, "@g = global i64 ptrtoaddr (ptr @g to i64)"),
        (23, "@g = global { b8, b128, [1 x b16] } { b8 -1, b128 2, [1 x b16] [b16 3] }"),
        (23, "declare void @f(ptr dead_on_return(8)) memory(target_mem1: read)"),
        (15, "define <vscale x 2 x i8> @f() {\n ret <vscale x 2 x i8> splat (i8 3)\n}"),
    ];
    for (first, source) in cases {
        for major in first..=23 {
            assert_eq!(there_and_back(source, major), print(&parse(source)), "for LLVM {major}");
        }
    }
}

#[test]
fn what_a_version_lacks_is_refused() {
    let module =
        parse("define void @f(ptr %p) {\n atomicrmw usub_sat ptr %p, i8 1 seq_cst\n ret void\n}");
    let error = write(&module, llvm(19)).unwrap_err();
    assert_eq!(error.message(), "LLVM 19 has no such `atomicrmw usub_sat`");
    assert_eq!((error.help(), error.holder()), (Some("write for LLVM 20 or later"), Some("@f")));
}

#[test]
fn bytes_ignore_the_order_of_ids() {
    let first = sample_bytes();
    assert_eq!(write(&read(&first).unwrap(), LlvmVersion::default()).unwrap(), first);
}

#[test]
fn local_imports_move_to_their_subprogram() {
    let source = r#"!llvm.dbg.cu = !{!0}
        !0 = distinct !DICompileUnit(language: DW_LANG_C, file: !1, imports: !{!2})
        !1 = !DIFile(filename: "a", directory: "")
        !2 = !DIImportedEntity(tag: DW_TAG_imported_module, scope: !3)
        !3 = distinct !DILexicalBlock(scope: !4)
        !4 = distinct !DISubprogram(name: "f", unit: !0)
        !functions = !{!4}"#;
    let module = read(&write(&parse(source), llvm(15)).unwrap()).unwrap();
    let len = |name, field| {
        module.md_operands(module.node(module.named_nodes(name)[0]).field(field)).len()
    };
    assert_eq!(
        (len("llvm.dbg.cu", Field::Imports), len("functions", Field::RetainedNodes)),
        (0, 1)
    );
}

#[test]
fn a_wrapper_is_looked_through() {
    let inner = sample_bytes();
    let header = [0, 20, inner.len() as u32, 0].map(u32::to_le_bytes).concat();
    let wrapped = [WRAPPER_MAGIC, &header, &inner, &[0; 12]].concat();
    assert!(is_bitcode(&wrapped));
    assert_eq!(print(&read(&wrapped).unwrap()), print(&read(&inner).unwrap()));
}

#[test]
fn every_cut_is_an_error_with_a_place() {
    let bytes = sample_bytes();
    for len in (0..bytes.len()).step_by(7) {
        let error = read(&bytes[..len]).err().unwrap_or_else(|| panic!("{len} bytes were read"));
        assert!(matches!(error.location(), Some(Location::Bitcode { .. })), "{error}");
    }
}

#[test]
fn damage_never_panics() {
    let (bytes, mut state) = (sample_bytes(), 1u64);
    let mut random = |bound: usize| {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (state >> 33) as usize % bound
    };
    let damaged = std::iter::repeat_with(|| {
        let mut copy = bytes.clone();
        copy[random(bytes.len())] ^= 1 << random(8);
        read(&copy)
    });
    let errors: Vec<_> = damaged.take(500).filter_map(Result::err).collect();
    assert!(errors.len() > 100);
    assert!(errors.iter().all(|error| error.location().is_some() && error.help().is_some()));
}

type Records<'a> = &'a [(u32, &'a [u64])];

fn block_of(id: u32, records: Records<'_>) -> BlockWriter {
    let mut block = BlockWriter::new(id);
    records.iter().for_each(|&(code, operands)| block.record(code, operands));
    block
}

/// A file from "LLVM8.0.1" whose string table is `fg`.
fn handmade(fill: impl FnOnce(&mut BlockWriter)) -> Vec<u8> {
    let mut producer = BlockWriter::new(block::IDENTIFICATION);
    producer.record_with_bytes(identification::PRODUCER, &[], b"LLVM8.0.1");
    let mut content = block_of(block::MODULE, &[(module::VERSION, &[2])]);
    fill(&mut content);
    let forms = &[Form { code: 1, widths: &[], rest: Rest::Blob }];
    let mut names = BlockWriter::with_own_forms(block::STRING_TABLE, forms);
    names.record_with_bytes(1, &[], b"fg");
    stream::file(MAGIC, [producer, content, names])
}

#[test]
fn typed_pointers_become_hints_and_handles() {
    let name = b"opencl.event_t".map(u64::from);
    let bytes = handmade(|out| {
        out.block(block_of(block::ATTRIBUTE_GROUPS, &[(attribute::GROUP, &[1, 1, 0, 3])]));
        out.block(block_of(block::ATTRIBUTE_LISTS, &[(attribute::LIST, &[1])]));
        let types: Records<'_> = &[
            (ty::INT, &[16]),
            (ty::TYPED_POINTER, &[0, 1]),
            (ty::NAME, &name),
            (ty::OPAQUE, &[0]),
            (ty::TYPED_POINTER, &[2, 0]),
            (ty::FUNCTION, &[0, 0, 1, 3]),
        ];
        out.block(block_of(block::TYPES, types));
        out.record(module::FUNCTION, &[0, 1, 4, 0, 0, 0, 1, 0, 0, 0]);
        let body: Records<'_> =
            &[(inst::BLOCK_COUNT, &[1]), (inst::LOAD, &[2, 0, 2, 0]), (inst::RET, &[1])];
        out.block(block_of(block::FUNCTION, body));
    });
    let module = read(&bytes).unwrap();
    let header = r#"define i16 @f(ptr addrspace(1) byval(i16) %0, target("spirv.Event") %1)"#;
    assert!(print(&module).contains(header), "{}", print(&module));
    let hint = module.bodies()[0].1.type_hints.get(Value::param(0)).unwrap();
    assert_eq!(module.ty(hint), &Type::TypedPointer { pointee: TypeId::I16, space: 1 });
}

#[test]
fn a_short_record_of_a_wide_integer_is_unsigned() {
    let bytes = handmade(|out| {
        out.block(block_of(block::TYPES, &[(ty::INT, &[128])]));
        out.record(module::VARIABLE, &[1, 1, 0, 2, 2, 0, 0, 0]);
        out.block(block_of(block::CONSTANTS, &[(constant::SET_TYPE, &[0]), (constant::INT, &[3])]));
    });
    assert!(print(&read(&bytes).unwrap()).contains("@g = global i128 18446744073709551615"));
}

#[test]
fn an_unknown_record_names_the_producer() {
    let error =
        read(&handmade(|out| out.block(block_of(block::TYPES, &[(99, &[])])))).err().unwrap();
    assert_eq!((error.kind(), error.message()), (ErrorKind::Unsupported, "unknown type record 99"));
    assert!(error.help().unwrap().starts_with("the bitcode is from LLVM8.0.1;"));
}

#[test]
fn what_holds_itself_is_refused() {
    let own_member =
        handmade(|out| out.block(block_of(block::TYPES, &[(ty::NAMED_STRUCT, &[0, 0])])));
    let own_operand =
        handmade(|out| out.block(block_of(block::CONSTANTS, &[(constant::BINARY, &[0, 0, 0])])));
    for bytes in [own_member, own_operand] {
        assert_eq!(read(&bytes).err().unwrap().kind(), ErrorKind::Limit);
    }
}
