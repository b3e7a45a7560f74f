//! Input that is nearly right is refused clearly, or else gives output that can be read.

use spv_translate::ir::{self, AttrKind, Attribute, LlvmVersion, Md, Module, Node, NodeKind};
use spv_translate::{Action, Format, Job, Options, from_spirv, spirv, to_spirv};

fn run(action: Action, input: impl AsRef<[u8]>, format: Format) -> Result<String, String> {
    let output = Job::new(&Options::default()).run(&action, input.as_ref(), Some(format));
    output.map(|it| String::from_utf8(it.into_bytes()).unwrap()).map_err(|it| it.to_string())
}

fn rewrite(ir: impl AsRef<[u8]>) -> Result<String, String> {
    run(Action::Rewrite(Vec::new()), ir, Format::Text)
}

fn lower(ir: &str) -> Result<String, String> {
    run(Action::ToSpirv, ir, Format::Assembly)
}

/// `sound` is accepted, and each edit of it is refused with these words.
#[track_caller]
fn refuses(job: impl Fn(&str) -> Result<String, String>, sound: &str, edits: &[[&str; 3]]) {
    job(sound).unwrap();
    for [old, new, words] in edits {
        assert!(sound.contains(old), "{old}");
        let error = job(&sound.replace(old, new)).expect_err(new);
        assert!(error.contains(words), "{new}: {error}");
    }
}

const DEBUG_INFO: &str = r#"
    target triple = "spir64"
    define spir_func void @inner() !dbg !4 { ret void, !dbg !6 }
    define spir_kernel void @outer(i32 %n) !dbg !3 {
      #dbg_value(i32 %n, !8, !DIExpression(DW_OP_plus_uconst, 1), !5)
      call spir_func void @inner(), !dbg !5
      ret void, !dbg !10
    }
    !llvm.module.flags = !{!0}
    !llvm.dbg.cu = !{!1}
    !0 = !{i32 2, !"Debug Info Version", i32 3}
    !1 = distinct !DICompileUnit(language: DW_LANG_C99, file: !2, emissionKind: FullDebug)
    !2 = !DIFile(filename: "a.c", directory: "/")
    !3 = distinct !DISubprogram(name: "outer", file: !2, type: !11, spFlags: DISPFlagDefinition, unit: !1)
    !4 = distinct !DISubprogram(name: "inner", file: !2, type: !11, spFlags: DISPFlagDefinition, unit: !1)
    !5 = !DILocation(line: 1, scope: !7)
    !6 = !DILocation(line: 2, scope: !4)
    !7 = distinct !DILexicalBlock(scope: !3, file: !2)
    !8 = !DILocalVariable(name: "n", scope: !3, file: !2, type: !9)
    !9 = !DIBasicType(name: "int", size: 32, encoding: DW_ATE_signed)
    !10 = !DILocation(line: 3, scope: !3)
    !11 = !DISubroutineType(types: !{null})"#;

#[test]
fn debug_info_that_llvm_would_refuse_is_not_written() {
    let edits = [
        ["() !dbg !4 {", "() !dbg !4 !other !{!6} {", "cannot hold a `DILocation`"],
        ["type: !9", "type: !2", "a `DILocalVariable` named `n` has a `type`"],
        ["types: !{null}", "types: !{!2}", "has a `types`"],
        ["Block(scope: !3", "Block(scope: !7", "lead to no function"],
        ["line: 3, scope: !3", "line: 3, scope: !3, inlinedAt: !10", "lead to no function"],
        ["line: 3, scope: !3", "line: 3, scope: !4", "in another function"],
        ["\"n\", scope: !3", "\"n\", scope: !4", "`#dbg_value` must describe"],
        ["@inner(), !dbg !5", "@inner()", "needs a `!dbg`"],
        ["(i32 %n) !dbg !3", "(i32 %n) !dbg !4", "another function's too"],
        ["DW_OP_plus_uconst, 1", "DW_OP_plus_uconst", "operations that do not fit"],
        ["(name: \"int\"", "(tag: DW_TAG_member, name: \"int\"", "has a `tag`"],
        ["directory: \"/\"", "directory: \"/\", checksum: \"0\"", "needs a `checksumkind`"],
        ["!llvm.dbg.cu = !{!1}", "", "missing from `!llvm.dbg.cu`"],
        ["!{i32 2, !\"Debug", "!{i32 9, !\"Debug", "no behaviour"],
        ["flags = !{!0}", "flags = !{!0, !0}", "two module flags"],
    ];
    refuses(|ir| rewrite(ir), DEBUG_INFO, &edits);
}

#[test]
fn debug_info_that_llvm_never_looks_at_is_no_fault() {
    rewrite(format!("{DEBUG_INFO} !20 = !DILocation(scope: !2)")).unwrap();
    rewrite(DEBUG_INFO.replace("type: !9", "type: !2").replace("i32 3}", "i32 2}")).unwrap();
}

#[test]
fn a_scope_that_is_none_is_left_out_of_spirv() {
    let scopes = |ir: &str| lower(ir).unwrap().matches("DebugScope").count();
    for wrong in ["scope: !5", "scope: !8", "scope: !3, inlinedAt: !7"] {
        let damaged = DEBUG_INFO.replace("line: 3, scope: !3", &format!("line: 3, {wrong}"));
        assert_eq!(scopes(&damaged), scopes(DEBUG_INFO) - 1, "{wrong}");
    }
}

#[test]
fn code_that_llvm_would_refuse_is_not_written() {
    let sound = r#"
        target datalayout = "e-m:e-p:64:64-i8:8:32-n8:32-S128"
        %opaque = type opaque
        @llvm.used = appending global [1 x ptr] [ptr @f]
        declare amdgpu_kernel void @kernel() "no-jump-tables"="true"
        declare i8 @llvm.vector.reduce.add.v2i8(<2 x i8>)
        define i32 @f(ptr dereferenceable(4) initializes((0, 4)) %p, i8 %n) {
          %a = load i32, ptr %p, !tbaa !0
          %b = call i32 asm "mov", "=r,r,~{memory}"(i32 %a)
          store target("spirv.Image", void, 1) poison, ptr %p
          %c = call i8 @llvm.vector.reduce.add.v2i8(<2 x i8> poison)
          call void @kernel()
          ret i32 %b
        }
        !0 = !{!1, !2, i64 4}
        !1 = !{!"pair", !3, i64 0, !2, i64 4}
        !2 = !{!"int", !3, i64 0}
        !3 = !{!"char", !{!"root"}, i64 0}"#;
    let edits = [
        ["!2, i64 4}\n        !1", "!2, i64 0}\n        !1", "no access to a scalar"],
        ["\"int\", !3", "\"int\", !2", "no access to a scalar"],
        ["ret i32 %b", "ret i32 %b, !tbaa !0", "cannot have a `!tbaa`"],
        ["i8:8:32", "i8:16", "data layout"],
        ["p:64:64", "p:64:64:32", "data layout"],
        ["n8:32", "n8:0", "data layout"],
        ["appending", "internal", "must be `appending`"],
        ["kernel void", "kernel i8", "must return `void`"],
        ["call void", "call amdgpu_kernel void", "a call cannot have the convention"],
        ["\"true\"", "\"yes\"", "no-jump-tables"],
        ["reduce.add", "reduce.fmin", "cannot have type"],
        ["=r,r,", "r,", "constraints"],
        ["=r,r,", "=r,", "constraints"],
        ["=r,r,", "r,=r,", "constraints"],
        ["spirv.Image", "spirv.\\00", "has a NUL"],
        ["ret i32 %b", "ret i32 %b, !dbg !0", "must be a `DILocation`"],
        ["spirv.Image", "unknown", "a type with a size"],
        ["1) poison", "1) zeroinitializer", "has no zero"],
        ["i8 %n", "%opaque %n", "has no parameter"],
        ["(0, 4)", "(0, 4), (2, 8)", "in order and apart"],
        ["i8 %n)", "i8 %n) allocsize(0)", "`allocsize`"],
    ];
    refuses(|ir| rewrite(ir), sound, &edits);
}

#[test]
fn bitcode_that_text_cannot_spell_is_refused() {
    let refusal = |damage: fn(&mut Module)| {
        let mut module = ir::text::parse(b"declare void @f(ptr)").unwrap();
        damage(&mut module);
        rewrite(ir::bitcode::write(&module, LlvmVersion::default()).unwrap()).unwrap_err()
    };
    let unnamed = refusal(|module| module.add_named_node("", module.add_tuple([])));
    assert!(unnamed.contains("no name"), "{unnamed}");
    let unnamed = refusal(|module| {
        let list = module.with_attachment(Default::default(), "", module.add_tuple([]));
        module.global_mut(module.globals()[0]).metadata = list;
    });
    assert!(unnamed.contains("no name"), "{unnamed}");
    let second = refusal(|module| {
        let name = module.symbol("llvm.ident");
        let lists = [Vec::new(), vec![module.add_tuple([])]];
        module.named_metadata.extend(lists.map(|nodes| ir::NamedMetadata { name, nodes }));
    });
    assert!(second.contains("must be one string"), "{second}");
    let unnamed = refusal(|module| {
        let (name, selection) = (module.symbol(""), ir::ComdatSelection::Any);
        module.comdats.push(ir::Comdat { name, selection });
    });
    assert!(unnamed.contains("a comdat has no name"), "{unnamed}");
    let lacking = refusal(|module| {
        let block = Node::specialised(NodeKind::LexicalBlock, false, &[Md::Null]);
        module.add_named_node("blocks", module.add_node(block));
    });
    assert!(lacking.contains("needs a `scope`"), "{lacking}");
    let captures = refusal(|module| {
        let mut list = ir::AttrList::default();
        list.set_param(0, module.intern_attr_set([Attribute::Int(AttrKind::Captures, 2)]));
        let (id, list) = (module.globals()[0], module.intern_attr_list(list));
        module.global_mut(id).as_function_mut().unwrap().attributes = list;
    });
    assert!(captures.contains("what a pointer captures"), "{captures}");
}

#[test]
fn bitcode_that_lists_a_location_among_attachments_is_refused() {
    let mut module = ir::text::parse(b"define void @f() { ret void }").unwrap();
    let id = module.globals()[0];
    let mut body = module.take_body(id).unwrap();
    body.attachments[ir::InstId::new(0)] =
        module.with_attachment(Default::default(), "dbg", module.add_tuple([]));
    module.set_body(id, body);
    let bitcode = ir::bitcode::write(&module, LlvmVersion::default()).unwrap();
    assert!(rewrite(bitcode).unwrap_err().contains("given as its location"));
}

#[test]
fn bitcode_with_two_comdats_of_one_name_is_refused() {
    let module = ir::text::parse(b"$group1 = comdat any $group2 = comdat any").unwrap();
    let mut bitcode = ir::bitcode::write(&module, LlvmVersion::default()).unwrap();
    let name = bitcode.array_windows().position(|it| it == b"group2").unwrap();
    bitcode[name + 5] = b'1';
    assert!(rewrite(bitcode).unwrap_err().contains("two comdats are `$group1`"));
}

#[test]
fn metadata_that_names_an_upgraded_intrinsic_names_no_other_global() {
    let ir = b"@first = global i8 0
        declare void @llvm.lifetime.start.p0(i64, ptr)
        !list = !{!0}
        !0 = !{ptr @llvm.lifetime.start.p0}";
    let written =
        Job::new(&Options::default()).run(&Action::Rewrite(Vec::new()), ir, Some(Format::Bitcode));
    let text = rewrite(written.unwrap().into_bytes()).unwrap();
    assert_eq!(text, rewrite(ir).unwrap());
    assert!(!text.contains("!{ptr @first}"), "{text}");
}

#[test]
fn assembly_of_a_disordered_module_is_read_back() {
    let cases = [
        "OpNop %c = OpConstant %int !5 %int = OpTypeInt 32 1",
        "OpNop %v = OpExtInst %t %set !0 %v %set = OpExtInstImport \"OpenCL.std\"",
        "%t = OpTypeInt 8 1 %v = OpUndef %t OpSwitch %v %l !256 %l !4294967295 %l",
        "!196607 !0 OpNop",
    ];
    let words =
        |text: &[u8]| spirv::assemble(text, spirv::Version::NEWEST).unwrap().module.to_words();
    for case in cases {
        let text = run(Action::Rewrite(Vec::new()), case, Format::Assembly).unwrap();
        assert_eq!(words(text.as_bytes()), words(case.as_bytes()), "{text}");
    }
}

#[test]
fn a_shader_that_spells_invalid_spirv_is_refused() {
    let sound = r#"
        target triple = "spirv-unknown-vulkan"
        @out = external addrspace(8) global { float }, !spirv.Type !5, !spirv.Decorations !{!{i32 30, i32 0}}
        @own = internal addrspace(10) global i32 undef
        define spir_func void @main() {
          %member = getelementptr { float }, ptr addrspace(8) @out, i32 0, i32 0
          store float 1.0, ptr addrspace(8) %member
          ret void
        }
        !spirv.Version = !{!0}
        !spirv.MemoryModel = !{!1}
        !spirv.EntryPoint = !{!2}
        !spirv.ExecutionMode = !{!3}
        !spirv.Constants = !{!4}
        !0 = !{i32 1, i32 3}
        !1 = !{i32 0, i32 1}
        !2 = !{i32 4, ptr @main, !"main", ptr addrspace(8) @out}
        !3 = !{ptr @main, i32 7}
        !4 = !{!"SpecConstant", !{!{!"Decorate", i32 1, i32 9}}, !7, i32 5}
        !5 = !{!"TypeStruct", !{!{!"Decorate", i32 2}, !{!"MemberName", i32 0, !"x"}}, !6}
        !6 = !{!"type", float poison}
        !7 = !{!"TypeInt", !{}, i32 32, i32 1}"#;
    let edits = [
        ["!1 = !{i32 0, i32 1}", "!1 = !{i32 0, i32 77}", "MemoryModel 77"],
        ["!{i32 4, ptr", "!{i32 44, ptr", "ExecutionModel 44"],
        ["!{i32 4, ptr", "!{i32 0, ptr", "not for this stage"],
        ["@main, i32 7}", "@main, i32 9}", "lacks an execution mode"],
        ["@out}", "@out, ptr addrspace(10) @own}", "not of its interface"],
        ["!{!2}", "!{!2, !2}", "name of another"],
        ["\"MemberName\", i32 0", "\"MemberName\", i32 1", "no member"],
        ["\"Decorate\", i32 2}", "\"Decorate\", i32 2, i32 0}", "should spell out"],
        ["\"Decorate\", i32 2}", "\"Decorate\", i32 6}", "should spell out"],
        ["\"Decorate\", i32 2}", "\"Decorate\", i32 9999}", "should spell out"],
        ["\"Decorate\", i32 2}", "\"Decorate\", i32 6, i32 4}", "cannot have it"],
        ["{i32 30, i32 0}", "{i32 30, i32 0}, !{i32 30, i32 1}", "conflicts"],
        ["i32 32, i32 1}", "i32 31, i32 1}", "no type that SPIR-V has"],
        ["!7, i32 5}", "!7, i32 5, i32 0}", "does not fit its type"],
        ["float poison", "double poison", "shape of the SPIR-V type"],
    ];
    refuses(lower, sound, &edits);
}

#[test]
fn a_header_that_llvm_would_refuse_is_not_lifted() {
    let sound = r#"
        OpCapability Addresses
        OpCapability Kernel
        OpMemoryModel Physical64 OpenCL
        OpEntryPoint Kernel %k "k"
        OpDecorate %p FuncParamAttr NoAlias
        %void = OpTypeVoid
        %int = OpTypeInt 32 0
        %pointer = OpTypePointer CrossWorkgroup %int
        %action = OpTypeFunction %void %pointer
        %k = OpFunction %void None %action
        %p = OpFunctionParameter %pointer
        %start = OpLabel
        OpReturn
        OpFunctionEnd"#;
    let lift = |assembly: &str| run(Action::FromSpirv, assembly, Format::Text);
    refuses(lift, sound, &[["NoAlias", "Sret", "cannot pass these parameters"]]);
}

#[test]
fn a_kernel_that_misuses_a_builtin_is_refused() {
    let sound = r#"
        target triple = "spir64"
        define spir_kernel void @k(i32 %n, float %x) !reqd_work_group_size !{i32 8, i32 1, i32 1} {
          call spir_func void @__spirv_MemoryBarrier(i32 2, i32 272)
          %all = call spir_func i1 @__spirv_GroupNonUniformElect(i32 3)
          %sum = call spir_func { i32, i32 } @__spirv_IAddCarry(i32 %n, i32 %n)
          %sine = call spir_func float @__spirv_ocl_sin(float %x)
          ret void
        }
        declare spir_func void @__spirv_MemoryBarrier(i32, i32)
        declare spir_func i1 @__spirv_GroupNonUniformElect(i32)
        declare spir_func { i32, i32 } @__spirv_IAddCarry(i32, i32)
        declare spir_func float @__spirv_ocl_sin(float)"#;
    let edits = [
        ["(i32 2, ", "(i32 99, ", "a scope that SPIR-V does not have"],
        ["i32 272", "i32 274", "two memory orders"],
        ["Elect(i32 3)", "Elect(i32 1)", "the scope Subgroup"],
        ["{ i32, i32 }", "{ i32, i8 }", "a struct of two numbers"],
        ["float", "bfloat", "does not take `bfloat`"],
        ["i32 8", "i32 0", "a size of zero"],
    ];
    refuses(lower, sound, &edits);
}

#[test]
fn arithmetic_on_bfloat_goes_through_float() {
    let ir = r#"
        target triple = "spir64"
        define spir_func i1 @f(bfloat %x) {
          %sum = fadd bfloat %x, %x
          %negated = fneg bfloat %sum
          %less = fcmp olt bfloat %negated, %x
          ret i1 %less
        }"#;
    let options = Options::default();
    let lifted = from_spirv(&to_spirv(ir.as_bytes(), &options).unwrap(), &options).unwrap();
    let lifted = String::from_utf8(lifted).unwrap();
    for wanted in ["fadd float", "fneg float", "fcmp olt float"] {
        assert!(lifted.contains(wanted), "{lifted}");
    }
    assert_eq!(lifted.matches("to bfloat").count(), 2);
}

#[test]
fn sharing_that_doubles_at_each_level_is_refused() {
    let doubled = |level: fn(usize) -> String| {
        let levels: String = (1..50).map(level).collect();
        let text = format!(
            "OpCapability Addresses OpCapability Kernel OpMemoryModel Physical64 OpenCL
            %t0 = OpTypeInt 32 0 %c0 = OpConstant %t0 2 {levels}
            %p = OpTypePointer CrossWorkgroup %t49 %v = OpVariable %p CrossWorkgroup %c49"
        );
        run(Action::FromSpirv, text, Format::Text).unwrap_err()
    };
    let structs =
        doubled(|n| format!("%t{n} = OpTypeStruct %t{0} %t{0} %c{n} = OpUndef %t{n} ", n - 1));
    assert!(structs.contains("a type unfolds past the limit"), "{structs}");
    let arrays = doubled(|n| {
        format!(
            "%t{n} = OpTypeArray %t{0} %c0 %c{n} = OpConstantComposite %t{n} %c{0} %c{0} ",
            n - 1
        )
    });
    assert!(arrays.contains("unfold past that of"), "{arrays}");
}

#[test]
fn a_shader_refuses_types_that_its_offsets_cannot_span() {
    let sound = r#"
        target triple = "spirv-unknown-vulkan1.3-compute"
        @shared = addrspace(3) global [4 x i64] undef
        define void @main() "hlsl.numthreads"="1,1,1" "hlsl.shader"="compute" {
          %place = getelementptr i8, ptr addrspace(3) @shared, i32 2
          store <2 x i8> zeroinitializer, ptr addrspace(3) %place
          ret void
        }"#;
    let edits = [
        ["[4 x i64]", "[536870912 x i64]", "4 GiB"],
        ["[4 x i64]", "[18446744073709551615 x i64]", "4 GiB"],
        ["<2 x i8>", "<4294967295 x i7>", "1024 lanes"],
    ];
    refuses(lower, sound, &edits);
    let wide = sound.replace("[4 x i64]", "[4 x fp128]").replace("<2 x i8>", "i64");
    assert!(lower(&wide).unwrap_err().contains("no form"));
}

#[test]
fn metadata_that_leads_back_to_its_holder_is_refused() {
    let shader = r#"
        target triple = "spirv-unknown-vulkan"
        @g = external addrspace(8) global [1 x i32], !spirv.Type !{!"TypeArray", !{}, !2, !3}
        define spir_func void @main() { ret void }
        !spirv.Version = !{!0}
        !spirv.EntryPoint = !{!1}
        !0 = !{i32 1, i32 3}
        !1 = !{i32 0, ptr @main, !"main"}
        !2 = !{!"type", i32 poison}
        !3 = !{!"value", i32 1}"#;
    refuses(lower, shader, &[["e\", i32 1}", "e\", ptr addrspace(8) @g}", "leads back"]]);
    let kernel = r#"
        target triple = "spir64"
        declare !spirv.Decorations !{!{i32 46, i16 4}} spir_func void @f({ i8 })
        define spir_kernel void @k() {
          call spir_func void @f({ i8 } poison)
          ret void
        }
        !spirv.TypeDecorations = !{!0}
        !0 = !{{ i8 } poison, i32 -1, !{i32 46, i32 8}}"#;
    let edits = [["i16 4", "ptr @f", "leads back"], ["i32 8", "{ i8 } poison", "leads back"]];
    refuses(lower, kernel, &edits);
}

#[test]
fn an_attribute_whose_number_has_no_spelling_is_refused() {
    use AttrKind::{Align, AllocKind, UwTable};
    for (kind, number) in [(AllocKind, 0), (AllocKind, 65), (UwTable, 3), (Align, 1 << 33)] {
        let mut module = ir::text::parse(b"declare void @f(ptr)").unwrap();
        let function = module.intern_attr_set([Attribute::Int(kind, number)]);
        let list = module.intern_attr_list(ir::AttrList { function, ..Default::default() });
        module.global_mut(module.globals()[0]).as_function_mut().unwrap().attributes = list;
        let bitcode = ir::bitcode::write(&module, LlvmVersion::default()).unwrap();
        let error = rewrite(bitcode).unwrap_err();
        assert!(error.contains(&format!("value of `{kind}`")), "{error}");
    }
}

#[test]
fn types_that_must_agree_with_an_operation_are_checked() {
    let sound = r#"
        target triple = "spir64"
        define spir_func void @f(ptr addrspace(1) %p, <3 x float> %x) {
          %pair = call spir_func <2 x float> @__spirv_ocl_vloadn_Rfloat2(i64 0, ptr addrspace(1) %p, i32 2)
          %time = call spir_func <2 x i32> @__spirv_ReadClockKHR(i32 1)
          %near = call <3 x i32> @llvm.lround.v3i32.v3f32(<3 x float> %x)
          ret void
        }
        declare spir_func <2 x float> @__spirv_ocl_vloadn_Rfloat2(i64, ptr addrspace(1), i32)
        declare spir_func <2 x i32> @__spirv_ReadClockKHR(i32)"#;
    let edits = [
        ["%p, i32 2", "%p, i32 4", "how many lanes"],
        ["<2 x i32>", "<4 x i32>", "gives an `i64`"],
        ["<3 x i32> @llvm.lround.v3i32", "i32 @llvm.lround.i32", "llvm.lround"],
    ];
    refuses(lower, sound, &edits);
}

#[test]
fn inline_assembly_has_no_address() {
    let ir = b"define ptr @f() {\n call void asm \"nop\", \"\"()\n ret ptr null\n }";
    let mut module = ir::text::parse(ir).unwrap();
    let mut body = module.take_body(module.globals()[0]).unwrap();
    let [call, ret] = [0, 1].map(ir::InstId::new);
    body.operands_mut(ret)[0] = body.operands(call)[0];
    module.set_body(module.globals()[0], body);
    let error = ir::verify::verify(&module).unwrap_err();
    assert!(error.message().contains("can only be called"), "{error}");
}

#[test]
fn a_vast_vector_is_refused_before_a_builtin_goes_through_its_lanes() {
    let sound = r#"
        target triple = "spir64"
        declare <2 x i32> @_Z13get_image_dim14ocl_image2d_ro(ptr addrspace(1))
        define spir_kernel void @k(ptr addrspace(1) %image) {
          %size = call <2 x i32> @_Z13get_image_dim14ocl_image2d_ro(ptr addrspace(1) %image)
          ret void
        }"#;
    refuses(lower, sound, &[["<2 x", "<2147483647 x", "the limit of 1024 lanes"]]);
}

#[test]
fn a_block_gets_a_name_where_llvm_could_not_find_its_number() {
    let own = "define ptr @f() { br label %1 \n 1: ret ptr blockaddress(@f, %1) }";
    assert!(rewrite(own).unwrap().contains("blockaddress(@f, %1)"));
    let distant = format!("{own} define ptr @g() {{ ret ptr blockaddress(@f, %1) }}");
    assert!(rewrite(distant).unwrap().contains("blockaddress(@f, %addressed)"));
}

#[test]
fn a_kernel_is_not_called_through_a_pointer() {
    let sound = "define void @f(ptr %p) { call spir_func void %p() ret void }";
    refuses(|ir| rewrite(ir), sound, &[["spir_func", "spir_kernel", "through a pointer"]]);
}

#[test]
fn a_splat_that_llvm_17_cannot_spell_is_refused() {
    let options = Options::from_ron("(llvm_version: 17)").unwrap();
    let for_17 = |ir: &str| {
        let output = Job::new(&options).run(&Action::Rewrite(Vec::new()), ir.as_bytes(), None);
        output.map(|_| String::new()).map_err(|it| it.to_string())
    };
    let sound = "@all = global <1073741824 x i2> splat (i2 1)";
    refuses(for_17, sound, &[["824", "825", "a splat of so many lanes"]]);
}

#[test]
fn a_variable_is_not_described_as_a_function() {
    let ir = format!(
        "@count = addrspace(1) global i32 0, !dbg !12 {DEBUG_INFO}
        !12 = !DIGlobalVariableExpression(var: !13, expr: !DIExpression())
        !13 = distinct !DISubprogram(name: \"count\", type: !11, spFlags: DISPFlagDefinition)"
    );
    assert_eq!(lower(&ir).unwrap().matches(" DebugFunction ").count(), 2);
}

#[test]
fn a_language_of_zero_survives_bitcode() {
    for language in ["language: 0", "sourceLanguageName: 0"] {
        let (options, ir) =
            (Options::default(), DEBUG_INFO.replace("language: DW_LANG_C99", language));
        let action = Action::Rewrite(Vec::new());
        let bitcode =
            Job::new(&options).run(&action, ir.as_bytes(), Some(Format::Bitcode)).unwrap();
        assert!(rewrite(bitcode.into_bytes()).unwrap().contains(language));
    }
}
