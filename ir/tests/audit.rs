//! IR that LLVM's verifier refuses is refused before it is written.

use spv_ir::upgrade::{Rules, upgrade};
use spv_ir::{LlvmVersion, Result, audit, text, verify};

fn check(source: &str) -> Result<()> {
    let mut module = text::parse(source.as_bytes())?;
    upgrade(&mut module, &Rules::default())?;
    verify::verify(&module)?;
    audit::audit(&module, LlvmVersion::default())
}

/// `sound` is accepted, and each edit of it is refused with these words.
#[track_caller]
fn refuses(sound: &str, edits: &[[&str; 3]]) {
    check(sound).unwrap();
    for [old, new, words] in edits {
        assert!(sound.contains(old), "{old}");
        let error = check(&sound.replace(old, new)).expect_err(new).to_string();
        assert!(error.contains(words), "{new}: {error}");
    }
}

#[test]
fn intrinsics_keep_their_own_rules() {
    let sound = r#"
        @local = thread_local global i8 0
        define void @f(ptr %p, <4 x float> %v, float %x) strictfp {
          call i16 @llvm.bswap(i16 1)
          call i8 @llvm.scmp(i32 1, i32 2)
          call i8 @llvm.smul.fix(i8 1, i8 1, i32 7)
          call i1 @llvm.is.fpclass(float %x, i32 1023)
          call half @llvm.fptrunc.round(float %x, metadata !"round.upward")
          call void @llvm.prefetch(ptr %p, i32 1, i32 3, i32 1)
          call ptr @llvm.invariant.start(i64 -1, ptr %p)
          call void @llvm.memset.element.unordered.atomic(ptr align 4 %p, i8 0, i64 8, i32 4)
          call ptr @llvm.threadlocal.address(ptr @local)
          call <2 x i8> @llvm.stepvector()
          call <2 x float> @llvm.vector.extract(<4 x float> %v, i64 2)
          call <4 x float> @llvm.matrix.transpose(<4 x float> %v, i32 2, i32 2)
          call <1 x float> @llvm.matrix.multiply(<4 x float> %v, <4 x float> %v, i32 1, i32 4, i32 1)
          call void @llvm.assume(i1 true) ["align"(ptr %p, i64 4), "nonnull"(ptr %p), "cold"()]
          call double @llvm.experimental.constrained.fpext(float %x, metadata !"fpexcept.strict")
          call float @llvm.experimental.constrained.sqrt(float %x, metadata !"round.dynamic", metadata !"fpexcept.ignore")
          call i1 @llvm.experimental.constrained.fcmp(float %x, float %x, metadata !"oeq", metadata !"fpexcept.ignore")
          ret void
        }"#;
    let edits = [
        ["i16", "i24", "even number of bytes"],
        ["i8 @llvm.scmp", "i1 @llvm.scmp", "two bits"],
        ["i32 7", "i32 8", "a scale below"],
        ["1023", "1024", "ten classes"],
        ["round.upward", "round.dynamic", "fixed rounding"],
        ["i32 3, i32 1", "i32 4, i32 1", "locality"],
        ["i64 -1", "i64 -2", "a size, or -1"],
        ["align 4 %p", "align 2 %p", "aligned to it"],
        ["thread_local ", "", "`thread_local`"],
        ["<2 x i8>", "<2 x i4>", "8 bits"],
        ["%v, i64 2", "%v, i64 1", "a multiple"],
        ["%v, i64 2", "%v, i64 4", "lies in the vector"],
        ["i32 2, i32 2", "i32 2, i32 3", "as large as the matrix"],
        ["i32 1, i32 4, i32 1", "i32 2, i32 2, i32 2", "as large as the matrices"],
        ["\"cold\"", "\"chilly\"", "name attributes"],
        ["\"nonnull\"(ptr %p)", "\"nonnull\"()", "name attributes"],
        ["%p, i64 4)", "%p)", "name attributes"],
        ["double", "half", "suits its operand"],
        ["round.dynamic", "round.off", "modes that LLVM knows"],
        ["fpexcept.strict", "strict", "modes that LLVM knows"],
        ["oeq", "eq", "modes that LLVM knows"],
    ];
    refuses(sound, &edits);
}

#[test]
fn attachments_have_their_shapes() {
    let sound = r#"
        @g = global i8 0, !associated !{ptr @f}, !absolute_symbol !{i64 0, i64 8}
        define void @f(ptr %p, i1 %c) !prof !{!"function_entry_count", i64 1} {
          %a = load i8, ptr %p, !range !{i8 0, i8 2, i8 4, i8 -100}, !noalias !{!0}
          %b = load ptr, ptr %p, !nonnull !{}, !align !{i64 8}, !llvm.access.group !2
          %x = fadd float 1.0, 1.0, !fpmath !{float 2.5}, !annotation !{!"a"}
          store i8 0, ptr %p, !invariant.group !{}, !mmra !{!"a", !"b"}
          br i1 %c, label %end, label %end, !prof !{!"branch_weights", i32 1, i32 2}
        end:
          ret void
        }
        !llvm.module.flags = !{!3, !4}
        !0 = distinct !{!0, !1, !"scope"}
        !1 = distinct !{!1}
        !2 = distinct !{}
        !3 = !{i32 8, !"least", i32 2}
        !4 = !{i32 3, !"needs", !{!"least", i32 2}}"#;
    let edits = [
        ["!{ptr @f}", "!{ptr @g}", "its `!associated`"],
        ["i64 0, i64 8", "i64 8, i64 8", "its `!absolute_symbol`"],
        ["function_entry_count", "count", "its `!prof`"],
        ["i8 2, i8 4", "i8 2, i8 2", "ranges in order"],
        ["i8 -100", "i8 1", "ranges in order"],
        ["!noalias !{!0}", "!noalias !0", "list of scopes"],
        ["!{!1}", "!{!0}", "list of scopes"],
        ["!nonnull !{}", "!nonnull !1", "empty node"],
        ["!{i64 8}", "!{i64 6}", "no alignment"],
        ["distinct !{}", "!{!1}", "list of groups"],
        ["2.5", "-2.5", "above zero"],
        ["!{!\"a\"}", "!{i8 0}", "list of strings"],
        ["!annotation", "!invariant.group", "`fadd` cannot have"],
        ["!\"a\", !\"b\"", "!\"a\"", "list of tags"],
        ["i32 1, i32 2}", "i32 1}", "`!prof` does not fit a `br`"],
        ["\"least\", i32 2}}", "\"least\", i32 1}}", "the module flag `needs`"],
        ["\"least\", i32 2", "\"least\", i32 -2", "the module flag `least`"],
    ];
    refuses(sound, &edits);
}

#[test]
fn globals_suit_a_linker_and_a_code_generator() {
    let sound = r#"
        $c = comdat any
        @v = weak global i8 0, comdat($c)
        @far = external dllimport global i8
        @first = alias i8, ptr @v
        @second = alias i8, ptr @first
        @chosen = ifunc void (), ptr @choose
        @llvm.used = appending global [1 x ptr] [ptr @second]
        define ptr @choose() nounwind { ret ptr null }
        declare fastcc void @fill(ptr sret(i8), ptr nest) vscale_range(1, 4) "warn-stack-size"="8"
        declare ptr @grow(ptr returned writable, i8 signext) allockind("realloc") memory(write)"#;
    let edits = [
        ["weak global", "common global", "takes no comdat"],
        ["external dllimport", "external hidden dllimport", "`dllimport`"],
        ["i8, ptr @v", "i8, ptr @far", "must name a definition"],
        ["@first = ", "@first = weak ", "may be replaced"],
        ["(), ptr @choose", "(), ptr @grow", "needs a resolver"],
        ["[ptr @second]", "[ptr null]", "named globals"],
        ["nounwind", "jumptable", "needs `unnamed_addr`"],
        ["nounwind", "builtin", "only a call"],
        ["fastcc void", "fastcc i8", "must return `void`"],
        ["nest)", "nest, ...)", "calling convention"],
        ["fastcc", "spir_kernel", "calling convention"],
        ["ptr nest", "ptr sret(i8)", "only one parameter"],
        ["ptr nest", "ptr nest inreg", "exclude each other"],
        ["ptr nest", "ptr byval([4294967296 x i8])", "`byval` has a value"],
        ["(1, 4)", "(1, 3)", "`vscale_range` has a value"],
        ["\"8\"", "\"-8\"", "warn-stack-size"],
        ["declare ptr", "declare i64", "the type of the result"],
        ["memory(write)", "memory(read)", "may write"],
        ["\"realloc\"", "\"realloc,free\"", "`allockind` has a value"],
    ];
    refuses(sound, &edits);
}

#[test]
fn the_fields_of_debug_info_agree() {
    let sound = r#"
        define void @f(i32 %n, ptr %p) !dbg !3 {
          #dbg_value(i32 %n, !5, !DIExpression(DW_OP_deref, DW_OP_LLVM_fragment, 0, 16), !4)
          #dbg_declare(ptr %p, !6, !DIExpression(), !4)
          ret void, !llvm.loop !{null, !4}
        }
        !llvm.module.flags = !{!0}
        !llvm.dbg.cu = !{!1}
        !0 = !{i32 2, !"Debug Info Version", i32 3}
        !1 = distinct !DICompileUnit(language: DW_LANG_C99, file: !2, retainedTypes: !{!8, !9, !10, !11})
        !2 = !DIFile(filename: "a.c", directory: "/", checksumkind: CSK_MD5, checksum: "0123456789abcdef0123456789abcdef")
        !3 = distinct !DISubprogram(name: "f", file: !2, line: 1, spFlags: DISPFlagDefinition, unit: !1, retainedNodes: !{!5})
        !4 = !DILocation(line: 1, scope: !12)
        !5 = !DILocalVariable(name: "n", arg: 1, scope: !3, type: !7)
        !6 = !DILocalVariable(name: "p", arg: 2, scope: !3, type: !8)
        !7 = !DIBasicType(name: "int", size: 32, encoding: DW_ATE_signed)
        !8 = !DIDerivedType(tag: DW_TAG_pointer_type, baseType: !7, dwarfAddressSpace: 0)
        !9 = !DICompositeType(tag: DW_TAG_array_type, baseType: !7, flags: DIFlagVector, elements: !{!13})
        !10 = !DIDerivedType(tag: DW_TAG_set_type, baseType: !7)
        !11 = !DISubprogram(name: "g", flags: DIFlagLValueReference, spFlags: 0)
        !12 = distinct !DILexicalBlock(scope: !3, line: 2, column: 3)
        !13 = !DISubrange(count: 4)"#;
    let edits = [
        ["DW_OP_deref", "DW_OP_nop", "operations that do not fit"],
        ["0, 16", "0, 32", "a part of its variable"],
        ["0, 16", "24, 16", "a part of its variable"],
        ["declare(ptr %p", "declare(float 1.0", "operands that do not fit"],
        ["declare(ptr %p", "declare(!7", "operands that do not fit"],
        ["!llvm.loop", "!other", "cannot hold a `DILocation`"],
        ["!llvm.dbg.cu = !{!1}", "", "missing from `!llvm.dbg.cu`"],
        ["!llvm.dbg.cu = ", "!llvm.dbg.sp = !{} !llvm.dbg.cu = ", "reserves the name"],
        ["retainedTypes", "enums", "has a `enums`"],
        ["!10, !11}", "!10, !3}", "has a `retainedTypes`"],
        ["\"a.c\"", "\"\"", "with no name"],
        ["CSK_MD5", "CSK_SHA1", "not of its kind"],
        ["file: !2, line: 1", "line: 1", "but no `file`"],
        ["spFlags: 0", "spFlags: 0, retainedNodes: !{!6}", "not its own"],
        ["spFlags: 0", "spFlags: 0, declaration: !11", "is a declaration"],
        ["arg: 2", "arg: 1", "two variables describe parameter 1"],
        ["pointer_type", "const_type", "`dwarfAddressSpace`"],
        ["array_type, baseType: !7", "array_type", "needs a `baseType`"],
        ["!{!13}", "!{!13, !13}", "needs one range"],
        ["!{!13}", "!{null}", "has a `elements`"],
        ["DW_ATE_signed", "DW_ATE_float", "cannot be counted"],
        ["DIFlagLValueReference", "DIFlagLValueReference | DIFlagRValueReference", "exclude"],
        ["line: 2, ", "", "but no `line`"],
        ["count: 4", "count: -2", "below -1"],
        ["count: 4", "count: 4, upperBound: 4", "has both"],
    ];
    refuses(sound, &edits);
}

#[test]
fn an_aliasing_tag_leads_to_its_scalar() {
    let sound = r#"
        define void @f(ptr %p) {
          store i8 0, ptr %p, !tbaa !{!2, !1, i64 4, i64 1}
          store i8 0, ptr %p, !tbaa !{!"bare", !0}
          store i8 0, ptr %p, !tbaa !{!4, !3, i64 2, i64 1}
          ret void
        }
        !llvm.errno.tbaa = !{!5}
        !0 = !{!"root"}
        !1 = !{!"int", !0, i64 0}
        !2 = !{!"three", !1, i64 0, !1, i64 4, !1, i64 8}
        !3 = !{!0, i64 1, !"sized"}
        !4 = !{!0, i64 3, !"holder", !3, i64 2, i64 1}
        !5 = !{!1, !1, i64 0}"#;
    let edits = [
        ["i64 4, i64 1", "i64 4, i64 2", "no access"],
        ["i64 4, i64 1", "i32 4, i64 1", "no access"],
        ["i64 8", "i64 2", "no access"],
        ["\"bare\", !0", "\"bare\"", "no access"],
        ["!3, i64 2, i64 1}\n          ret", "!3, i64 1, i64 1}\n ret", "no access"],
        ["!{!5}", "!{!1}", "`!llvm.errno.tbaa`"],
    ];
    refuses(sound, &edits);
}

#[test]
fn debug_info_with_no_version_counts_where_llvm_cannot_drop_it() {
    let sound = r#"
        !llvm.dbg.cu = !{!0}
        !0 = distinct !DICompileUnit(language: DW_LANG_C99, file: !1)
        !1 = !DIFile(filename: "a.c", directory: "/")"#;
    let edits = [["llvm.dbg.cu", "units", "needs the module flag"]];
    refuses(sound, &edits);
}

#[test]
fn an_intrinsic_of_a_target_is_only_called_as_it_is_declared() {
    let sound = r#"
        @table = global ptr getelementptr inrange(0, 8) (i8, ptr @table, i64 1)
        declare i32 @llvm.nvvm.read.ptx.sreg.tid.x()
        define void @f() {
          call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
          ret void
        }"#;
    let edits = [
        ["call i32", "call i64", "the call of an intrinsic"],
        ["ptr @table", "ptr @llvm.nvvm.read.ptx.sreg.tid.x", "can only be called"],
        ["(0, 8)", "(8, 8)", "must end after"],
    ];
    refuses(sound, &edits);
}

#[test]
fn rare_types_lists_and_nodes_are_as_llvm_has_them() {
    let sound = r#"
        @v = global i8 0
        @llvm.used = appending global [1 x ptr] [ptr @v]
        declare void @f([2 x i16], <2 x i32>)
        define void @g(ptr %p) { call void %p(i8 0) store ptr @v, ptr %p ret void }
        !llvm.module.flags = !{!{i32 2, !"Debug Info Version", i32 3}, !{i32 8, !"least", i32 2}}
        !kept = !{!0, !1, !2, !5}
        !5 = !{i8 ptrtoint (ptr @v to i8)}
        !0 = !DIFixedPointType(encoding: DW_ATE_signed_fixed, kind: Binary)
        !1 = !DIGenericSubrange(count: 2, lowerBound: 0, stride: 1)
        !2 = !DILocation(line: 1, scope: !3, atomGroup: 1)
        !3 = distinct !DISubprogram(spFlags: DISPFlagDefinition, unit: !4, keyInstructions: true)
        !4 = distinct !DICompileUnit(language: DW_LANG_C, file: !DIFile(filename: "a", directory: ""))
        !llvm.dbg.cu = !{!4}"#;
    let edits = [
        ["x i16", "x x86_amx", "no type `[2 x x86_amx]`"],
        ["2 x i32", "2 x target(\"spirv.Event\")", "LLVM has no type"],
        ["2 x i32", "2147483647 x i32", "LLVM has no type"],
        ["%p(i8 0)", "%p(metadata !{})", "only an intrinsic"],
        ["store ptr @v", "store ptr @llvm.used", "llvm.used"],
        ["(ptr @v to", "(ptr @llvm.used to", "llvm.used"],
        ["least\", i32 2", "least\", float 2.0", "the module flag `least`"],
        ["8, !\"least", "5, !\"wchar_size", "the module flag `wchar_size`"],
        ["global i8 0", "global { <vscale x 1 x i8> } poison", "@v"],
        ["!kept", "!llvm.errno.tbaa = !{} !kept", "needs an entry"],
        ["signed_fixed", "signed", "a fixed-point `encoding`"],
        [", stride: 1", "", "a `stride`"],
        [", keyInstructions: true", "", "`atomGroup`"],
    ];
    refuses(sound, &edits);
}

#[test]
fn rare_fields_and_calls_are_as_llvm_has_them() {
    let sound = r#"
        target datalayout = "a:0:32-n8:32-G1"
        @v = external global i8, !absolute_symbol !{i64 0, i64 16}
        declare token @llvm.other(metadata)
        declare { <2 x float>, <2 x i32> } @llvm.frexp(<2 x float>)
        declare void @f(ptr byval([2 x i64]))
        define i8 @g() {
          call token @llvm.other(metadata !{}) cold
          call { <2 x float>, <2 x i32> } @llvm.frexp(<2 x float> poison)
          ret i8 0
        }
        !llvm.module.flags = !{!{i32 1, !"PIC Level", i32 2}}
        !kept = !{!0}
        !0 = !DIDerivedType(tag: DW_TAG_pointer_type, baseType: null, ptrAuthKey: 7)"#;
    let edits = [
        ["a:0:32", "a:0:0", "data layout"],
        ["a:0:32", "a8:32", "data layout"],
        ["n8:32", "n8:16777216", "data layout"],
        ["G1", "G1(", "data layout"],
        ["i64 0, i64 16", "i8 0, i8 16", "`!absolute_symbol`"],
        ["@llvm.other", "@other", "only an intrinsic"],
        ["<2 x i32>", "<3 x i32>", "an exponent for each lane"],
        ["[2 x i64]", "[9223372036854775807 x i64]", "`byval`"],
        ["cold", "jumptable", "`jumptable`"],
        ["ret i8", "resume i8", "`personality`"],
        ["Level\", i32 2", "Level\", i32 -2", "`PIC Level`"],
        ["call token", "musttail call token", "`musttail`"],
        ["global i8,", "global [2 x target(\"other\")],", "@v"],
        ["Key: 7", "Key: 8", "ptrAuthKey"],
    ];
    refuses(sound, &edits);
}
