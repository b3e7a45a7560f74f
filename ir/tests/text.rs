//! Reading and printing IR text.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use spv_ir::{Error, ErrorKind, Location, Value, text};

/// Most of the language, written just as the printer writes it.
const EVERYTHING: &str = include_str!("text/everything.ll");

fn print_for(version: u32, source: impl AsRef<[u8]>) -> Result<String, Error> {
    let chunks = text::print(&text::parse(source.as_ref())?, version.try_into().unwrap())?;
    Ok(String::from_utf8(chunks.concat()).unwrap())
}

fn reprint(source: impl AsRef<[u8]>) -> String {
    print_for(22, source).unwrap()
}

/// The message, and the text that it points at.
fn refusal(source: &str) -> String {
    let error = print_for(22, source).unwrap_err();
    let Some(Location::Text { byte }) = error.location() else { panic!("{error} has no place") };
    let place: String = source[byte as usize..].chars().take(8).collect();
    format!("{} @ {place}", error.message())
}

#[test]
fn every_construct_prints_as_it_was_written() {
    assert_eq!(reprint(EVERYTHING), EVERYTHING);
}

#[test]
fn layout_does_not_matter() {
    for line_end in [" ", "\r\n", " ; } \" define @x = (\n", " /* { \" ; */ "] {
        let source = format!("\u{feff}{}", EVERYTHING.replace('\n', line_end));
        assert_eq!(reprint(source), EVERYTHING, "{line_end:?}");
    }
}

#[test]
fn old_text_becomes_todays() {
    let source = r#"
        %s = type { i32, %s* }
        %opencl.event_t = type opaque
        @t = global [2 x i8*] zeroinitializer
        @a = alias i8** getelementptr ([2 x i8*]* @t, i32 0, inrange i32 1)
        declare i32 @printf(i8*, ...)
        define void @f(%s* byval %p, %opencl.event_t* %e) {
          %q = getelementptr %s* %p, i32 0, i32 0
          %x = load i32* %q, align 0
          call i32 (i8*, ...)* @printf(i8* bitcast ([2 x i8*]* @t to i8*))
          call void @llvm.dbg.value(metadata i32 %x, i64 0, metadata !1, metadata !2), !dbg !3
          call void @llvm.dbg.addr(metadata i32* %q, metadata !1, metadata !2), !dbg !3
          ret void
        }
        !0 = distinct !DISubprogram(isLocal: true, virtuality: DW_VIRTUALITY_virtual)
        !1 = !DILocalVariable(scope: !0)
        !2 = !DIExpression(DW_OP_LLVM_fragment, 0, 8)
        !3 = !DILocation(line: 1, scope: !0)"#;
    insta::assert_snapshot!(reprint(source));
    let module = text::parse(source.as_bytes()).unwrap();
    let body = module.body(module.find_global("f").unwrap()).unwrap();
    assert_eq!(text::type_name(&module, body.type_hints.get(Value::param(0)).unwrap()), "%s*");
}

#[test]
fn spelling_follows_the_chosen_version() {
    let source = "
        @v = global <2 x float> splat (float 0.1)
        define void @f() memory(read, errnomem: write, target_mem: none) {
          #dbg_label(!0, !DILocation(line: 1, scope: !0, atomGroup: 1))
          ret void
        }
        !0 = !DISubroutineType(cc: DW_CC_LLVM_OpenCLKernel, types: null)";
    insta::assert_snapshot!([17, 23].map(|it| print_for(it, source).unwrap()).join("\n-----\n"));
    let newest = "@b = global b8 1 declare void @f(ptr dead_on_return(4)) denormal_fpenv(float: dynamic|ieee)";
    let printed = print_for(23, newest).unwrap();
    assert!(printed.contains("b8 1") && printed.contains("denormal_fpenv(float: dynamic|ieee)"));
    assert_eq!(print_for(22, newest).unwrap_err().kind(), ErrorKind::Unsupported);
}

#[test]
fn faults_are_named_and_placed() {
    let in_body = |code: &str| format!("define void @f(i32 %a) {{ {code} ret void }}");
    let sources = [
        in_body("%b = add i32 %a, %never"),
        in_body("%b = add i64 %a, 1"),
        in_body("%b = add i32 %c, 1 %c = add i8 1, 1"),
        in_body("%a = add i32 1, 1"),
        in_body("%0 = add i32 1, 1"),
        in_body("br label %nowhere"),
        in_body("%b = xor nsw i32 1, 1"),
        in_body("call void @g()"),
        in_body("call void (i8) @f(i32 1)"),
        in_body("store i8 0, ptr addrspace(1) @f"),
        in_body("fly") + " @later = global wrong",
        "@g = global [2 x i8] [i8 1]".into(),
        "@g = global float 0x3FB999999999999A".into(),
        "@g = global %t undef".into(),
        "@g = global i8 0 @g = global i8 1".into(),
        "!0 = !{!1}".into(),
        "!0 = !DIFile(colour: 1)".into(),
        "define void @f() { ret void".into(),
        format!("@g = global {}i8{} undef", "[1 x ".repeat(300), "]".repeat(300)),
    ];
    insta::assert_snapshot!(sources.map(|source| refusal(&source)).join("\n"));
}

#[test]
fn repeated_names_are_told_apart() {
    let mut module = text::parse(b"define void @f(i8 %x, i8 %y, i8 %x.1) { ret void }").unwrap();
    let rename = |_: &_, _, body: &mut spv_ir::Body| {
        body.set_name(Value::param(1), b"x");
        Ok(())
    };
    module.edit_bodies(|_| true, rename).unwrap();
    let printed = text::print(&module, Default::default()).unwrap().concat();
    assert!(String::from_utf8(printed).unwrap().contains("(i8 %x, i8 %x.2, i8 %x.1)"));
}

#[test]
fn threads_change_nothing() {
    let function = |n| {
        let uses = format!("  store <{n} x i8> undef, ptr @f1, !note !{n}\n").repeat(20);
        format!(
            "%t{n} = type {{}}\ndefine void @f{n}(%t{n}) {{\n{uses}ret void }}\n!{n} = !{{i32 {n}}}\n"
        )
    };
    let source: String = (1..800).map(function).collect();
    let [one, many] = [1, 4].map(|threads| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| reprint(&source))
    });
    assert!(one == many && one.ends_with("!798 = !{i32 799}\n"));
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(2),
        failure_persistence: None,
        cases: 128,
        ..ProptestConfig::default()
    })]

    #[test]
    fn printed_names_and_numbers_parse_to_the_same(
        name in prop::collection::vec(1..=u8::MAX, 1..9),
        words: [u64; 3],
        ty in "i[1-9][0-9]?|i1[0-9][0-9]|half|bfloat|float|double|x86_fp80|fp128|ppc_fp128",
        version in 15..=23u32,
    ) {
        let mut module = text::parse(format!("@g = global {ty} undef").as_bytes()).unwrap();
        let id = module.find_global("g").unwrap();
        let value = module.const_words(module.global(id).value_type, &words);
        module.global_mut(id).as_variable_mut().unwrap().initializer = Some(value);
        module.rename_global(id, module.symbol(&name));
        let printed = text::print(&module, version.try_into().unwrap()).unwrap().concat();
        let again = text::parse(&printed).unwrap();
        let found = again.global(again.find_global(&name).unwrap()).operands().next().unwrap();
        prop_assert_eq!(again.constant_kind(found), module.constant_kind(value));
    }

    #[test]
    fn damaged_text_is_refused_or_prints_stably(
        at in 0..EVERYTHING.len() - 40,
        cut in 0..12usize,
        from in 0..EVERYTHING.len() - 40,
        copied in 0..12usize,
    ) {
        let source = [&EVERYTHING[..at], &EVERYTHING[from..from + copied], &EVERYTHING[at + cut..]];
        match print_for(22, source.concat()) {
            Ok(printed) => prop_assert_eq!(&reprint(&printed), &printed),
            Err(error) => prop_assert!(error.location().is_some(), "{}", error),
        }
    }
}

#[test]
fn an_intrinsic_with_no_suffix_may_be_called_at_two_types() {
    let text = reprint(
        "define void @f() {
           %a = call i32 @llvm.smax(i32 1, i32 2)
           %b = call i64 @llvm.smax(i64 1, i64 2)
           ret void
         }",
    );
    for call in ["call i32 @llvm.smax.i32(", "call i64 @llvm.smax.i64("] {
        assert!(text.contains(call), "{text}");
    }
}

#[test]
fn a_triple_must_be_utf_8() {
    assert!(refusal(r#"target triple = "spir\FF""#).starts_with("the triple is not UTF-8"));
}
