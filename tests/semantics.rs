//! Where LLVM, SPIR-V and its environments differ, in ways that a CPU's runtime forgives.

use spv_translate::{Options, from_spirv, spirv, to_spirv};

fn options(ron: &str) -> Options {
    Options::from_ron(&format!("({ron})")).unwrap()
}

fn assembly(ir: &str, ron: &str) -> String {
    let binary = to_spirv(ir.as_bytes(), &options(ron)).unwrap();
    String::from_utf8(spirv::Module::decode(&binary).unwrap().disassemble().unwrap()).unwrap()
}

fn refusal(ir: &str, ron: &str) -> String {
    to_spirv(ir.as_bytes(), &options(ron)).unwrap_err().message().into()
}

fn lifted(assembly: &str) -> String {
    String::from_utf8(from_spirv(assembly.as_bytes(), &options("")).unwrap()).unwrap()
}

fn kernel(body: &str) -> String {
    format!(
        "target triple = \"spir64\"
         define spir_kernel void @k(ptr addrspace(1) %p, i32 %n, float %x, <4 x i32> %v) {{
           {body}
           ret void
         }}"
    )
}

fn shader(body: &str) -> String {
    format!(
        r#"target triple = "spirv-unknown-vulkan1.3"
           @shared = addrspace(3) global i32 undef
           @narrow = addrspace(3) global i16 undef
           define void @main() "hlsl.shader"="compute" "hlsl.numthreads"="1,1,1" {{
             %n = load i32, ptr addrspace(3) @shared
             {body}
             store i32 %r, ptr addrspace(3) @shared
             ret void
           }}"#
    )
}

/// For each instruction of this kind, what defines its operands: a constant's number, or else the
/// opcode.
fn operands(text: &str, op: &str) -> Vec<Vec<String>> {
    let lines: Vec<Vec<&str>> = text.lines().map(|it| it.split_whitespace().collect()).collect();
    let origin = |id: &&str| match lines.iter().find(|line| line.starts_with(&[id, "="])) {
        Some(line) if line[2] == "OpConstant" => line[4].into(),
        Some(line) => line[2].into(),
        None => id.to_string(),
    };
    let after = |line: &Vec<&str>| {
        let at = line.iter().position(|&word| word == op)?;
        Some(line[at + 1..].iter().map(origin).collect())
    };
    lines.iter().filter_map(after).collect()
}

#[test]
fn an_index_stays_within_its_vector() {
    let text = assembly(
        &kernel(
            "%a = extractelement <4 x i32> %v, i32 %n
             %b = insertelement <3 x i32> zeroinitializer, i32 %a, i32 %n
             %c = extractelement <4 x i32> %v, i32 9
             %low = and i32 %n, 1
             %d = extractelement <4 x i32> %v, i32 %low",
        ),
        "",
    );
    let masks: Vec<_> =
        operands(&text, "OpBitwiseAnd").into_iter().map(|it| it[2].clone()).collect();
    assert_eq!(masks, ["3", "1"]);
    let reads = operands(&text, "OpVectorExtractDynamic");
    assert_eq!(reads.iter().map(|it| &it[2]).collect::<Vec<_>>(), ["OpBitwiseAnd"; 2]);
    assert_eq!(operands(&text, "OpVectorInsertDynamic")[0][3], "OpUMod");
}

#[test]
fn what_is_frozen_has_a_value() {
    let text = assembly(
        &kernel(
            "%kept = add nsw i32 %n, 2
             %sum = add nuw i32 %n, 1
             %moved = shl i32 %sum, %n
             %either = select i1 true, i32 %moved, i32 undef
             %frozen = freeze i32 %either",
        ),
        r#"extensions: "+SPV_KHR_no_integer_wrap_decoration""#,
    );
    assert!(text.contains("NoSignedWrap") && !text.contains("NoUnsignedWrap"), "{text}");
    assert_eq!(operands(&text, "OpShiftLeftLogical")[0][2], "OpBitwiseAnd");
    assert!(!text.contains("OpUndef"), "{text}");
}

#[test]
fn wrapping_is_not_made_undefined_unasked() {
    assert!(!assembly(&shader("%r = add nsw i32 %n, 1"), "").contains("NoSignedWrap"));
}

#[test]
fn a_remainder_by_zero_is_defined() {
    let text = assembly(&kernel("%r = frem float %x, 0.0"), "");
    assert!(text.contains(" fmod ") && !text.contains("OpFRem"), "{text}");
}

#[test]
fn no_atomic_has_the_scope_of_one_invocation() {
    let body = r#"%a = atomicrmw add ptr addrspace(1) %p, i32 1 syncscope("singlethread") acquire
                  fence syncscope("singlethread") release"#;
    let text = assembly(&kernel(body), "");
    assert_eq!(operands(&text, "OpAtomicIAdd")[0][2..4], ["2", "770"]);
    assert_eq!(operands(&text, "OpMemoryBarrier"), [["2", "772"]]);
}

#[test]
fn opencl_1_2_has_one_scope_and_order_for_atomics_and_one_for_fences() {
    let ir = kernel(
        "%a = cmpxchg ptr addrspace(1) %p, i32 0, i32 %n acq_rel acquire
         call void @_Z14read_mem_fencej(i32 2)",
    ) + "declare void @_Z14read_mem_fencej(i32)";
    let text = assembly(&ir, r#"target_env: "opencl1.2""#);
    assert_eq!(operands(&text, "OpAtomicCompareExchange")[0][2..5], ["1", "0", "0"]);
    assert_eq!(operands(&text, "OpMemoryBarrier"), [["2", "784"], ["2", "784"], ["2", "528"]]);
}

#[test]
fn opencl_1_2_has_no_generic_pointers() {
    let ir = kernel("%g = addrspacecast ptr addrspace(1) %p to ptr addrspace(4)");
    assert!(refusal(&ir, r#"target_env: "opencl1.2""#).contains("GenericPointer"));
    assert!(assembly(&ir, r#"target_env: "opencl2.0""#).contains("OpPtrCastToGeneric"));
}

#[test]
fn a_cpu_s_atomics_on_private_and_constant_memory_are_plain() {
    let ir = r#"target triple = "x86_64-unknown-linux-gnu"
        @limit = internal addrspace(2) constant i32 7
        define void @k(ptr %out) {
          %count = alloca i32
          %limit = load atomic i32, ptr addrspace(2) @limit acquire, align 4
          store atomic i32 %limit, ptr %count release, align 4
          %a = atomicrmw nand ptr %count, i32 1 seq_cst
          %b = cmpxchg ptr %count, i32 %a, i32 2 seq_cst seq_cst
          %c = atomicrmw add ptr %out, i32 %a seq_cst
          ret void
        }"#;
    assert_eq!(assembly(ir, r#"kernels: ["k"]"#).matches("OpAtomic").count(), 1);
}

#[test]
fn a_kernel_takes_a_boolean_as_a_byte() {
    let ir = r#"target triple = "spir64"
        define spir_kernel void @k(i1 %on) { ret void }
        !spirv.ExecutionMode = !{!0}
        !0 = !{ptr @k, i32 17, i32 4, i32 1, i32 1}"#;
    let text = assembly(ir, "");
    assert_eq!(operands(&text, "OpFunctionParameter")[0], ["OpTypeInt"]);
    assert!(text.contains("LocalSize 4 1 1"), "{text}");
}

#[test]
fn what_vulkan_lacks_is_refused() {
    assert!(
        refusal(&shader("%r = add i32 %n, 1"), r#"target_env: "opencl3.0""#)
            .contains("Vulkan shader")
    );
    let atomic = "%a = load atomic i16, ptr addrspace(3) @narrow monotonic, align 2
                  %r = zext i16 %a to i32";
    assert!(refusal(&shader(atomic), "").contains("no atomic `load`"));
    let rounded = r#"%a = call half @llvm.fptrunc.round.f16.f32(float 0.5, metadata !"round.upward")
                     %r = fptoui half %a to i32"#;
    assert!(refusal(&shader(rounded), "").contains("llvm.fptrunc.round"));
}

#[test]
fn glsl_is_not_asked_for_the_angle_of_the_origin() {
    let across = |flags: &str| {
        let body = format!(
            "%x = bitcast i32 %n to float
             %a = call {flags} float @llvm.atan2.f32(float %x, float %x)
             %r = bitcast float %a to i32"
        );
        let calls = operands(&assembly(&shader(&body), ""), "OpExtInst");
        calls.into_iter().find(|it| it[2] == "Atan2").unwrap().remove(4)
    };
    assert_eq!([across(""), across("afn")], ["OpSelect", "OpBitcast"]);
}

#[test]
fn an_export_is_never_lost() {
    let ir = |linkage: &str| {
        format!(
            "target triple = \"spir64\"
             @first = {linkage} addrspace(1) global i32 1
             @second = alias i32, ptr addrspace(1) @first"
        )
    };
    let error = to_spirv(ir("").as_bytes(), &options("")).unwrap_err().to_string();
    assert!(error.contains("cannot export this alias") && error.contains("second"), "{error}");
    assert!(assembly(&ir("internal"), "").contains(r#""second" Export"#));
}

#[test]
fn a_library_that_may_trap_says_so() {
    let warnings = |convention: &str| {
        let ir = format!(
            "target triple = \"spir64\"\ndefine {convention} void @f() {{\ncall void @llvm.trap()\nunreachable\n}}"
        );
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, ir).unwrap();
        let mut command = std::process::Command::new(env!("CARGO_BIN_EXE_spv-translate"));
        String::from_utf8(command.arg("--to-spirv").arg(file.path()).output().unwrap().stderr)
            .unwrap()
    };
    assert!(warnings("spir_func").contains("`@f` may trap"));
    assert_eq!(warnings("spir_kernel"), "");
}

fn kernel_module(notes: &str, body: &str) -> String {
    format!(
        r#"OpCapability Addresses
           OpCapability Kernel
           OpCapability Int8
           OpCapability FloatControls2
           OpExtension "SPV_KHR_float_controls2"
           OpMemoryModel Physical64 OpenCL
           OpEntryPoint Kernel %k "k"
           {notes}
           %void = OpTypeVoid
           %u8 = OpTypeInt 8 0
           %u32 = OpTypeInt 32 0
           %f32 = OpTypeFloat 32
           %zero = OpConstant %u32 0
           %fast = OpConstant %u32 15
           %pair = OpTypeStruct %f32 %f32
           %to_pair = OpTypePointer Function %pair
           %to_f32 = OpTypePointer Function %f32
           %to_u8 = OpTypePointer Function %u8
           %signature = OpTypeFunction %void %f32
           %k = OpFunction %void None %signature
           %x = OpFunctionParameter %f32
           %entry = OpLabel
           %both = OpVariable %to_pair Function
           {body}
           OpReturn
           OpFunctionEnd"#
    )
}

#[test]
fn each_access_to_a_volatile_object_is_volatile() {
    let body = "%first = OpAccessChain %to_f32 %both %zero
                OpStore %first %x
                %read = OpLoad %f32 %first";
    let count = |notes| lifted(&kernel_module(notes, body)).matches(" volatile float").count();
    assert_eq!(
        ["", "OpDecorate %both Volatile", "OpMemberDecorate %pair 0 Volatile"].map(count),
        [0, 2, 2]
    );
}

#[test]
fn the_end_of_a_part_is_not_that_of_the_whole() {
    let ends = |size: u32| {
        let body = format!("%bytes = OpBitcast %to_u8 %both\nOpLifetimeStop %bytes {size}");
        lifted(&kernel_module("", &body)).contains("llvm.lifetime.end")
    };
    assert_eq!([0, 4, 8].map(ends), [true, false, true]);
}

#[test]
fn an_exception_to_default_fast_math_comes_back() {
    let notes = "OpExecutionModeId %k FPFastMathDefault %f32 %fast
                 OpDecorate %sum FPFastMathMode None";
    let text = assembly(&lifted(&kernel_module(notes, "%sum = OpFAdd %f32 %x %x")), "");
    assert!(text.contains("FPFastMathDefault") && text.contains("FPFastMathMode None"), "{text}");
    assert!(!text.contains("ContractionOff"), "{text}");
}

#[test]
fn a_shader_converts_only_floats_that_fit() {
    let bounds = |from: &str, cast: &str| {
        let body = format!("%x = uitofp i32 %n to {from}\n%r = {cast} {from} %x to i32");
        let text = assembly(&shader(&body), "");
        let clamp = operands(&text, "OpExtInst").remove(0);
        assert_eq!(clamp[2], "NClamp");
        [4, 5].map(|at| clamp[at].parse::<f64>().unwrap())
    };
    assert_eq!(bounds("float", "fptosi").map(|it| it as f32), [-2147483648.0, 2147483520.0]);
    assert_eq!(bounds("float", "fptoui").map(|it| it as f32), [0.0, 4294967040.0]);
    assert_eq!(bounds("double", "fptosi").map(f64::trunc), [-2147483648.0, 2147483647.0]);
}

#[test]
fn glsl_s_undefined_results_are_replaced() {
    let choices = |call: &str| {
        let body = format!("%x = bitcast i32 %n to float\n{call}\n%r = bitcast float %a to i32");
        operands(&assembly(&shader(&body), ""), "OpSelect")
    };
    let power = choices("%a = call float @llvm.pow.f32(float %x, float %x)");
    assert_eq!(power[0][1..], ["OpLogicalAnd", "0x1p+128", "OpExtInst"]);
    let split = choices(
        "%both = call {float, i32} @llvm.frexp.f32.i32(float %x)
         %a = extractvalue {float, i32} %both, 0",
    );
    assert_eq!(split[0][1..], ["OpFOrdLessThan", "OpExtInst", "OpBitcast"]);
}

#[test]
fn a_pointer_before_its_variable_is_the_lesser() {
    let body = "%base = alloca [4 x i32]
                %p = getelementptr i32, ptr %base, i32 %n
                %before = getelementptr i32, ptr %base, i32 -1
                %is_past = icmp ugt ptr %p, %before
                %r = zext i1 %is_past to i32";
    let text = assembly(&shader(body), "");
    assert_eq!(operands(&text, "OpSGreaterThan")[0][1..], ["OpLoad", "4294967295"]);
}

const POINTERS: &str = r#"extensions: "+SPV_INTEL_function_pointers""#;

#[test]
fn a_call_through_a_pointer_passes_by_value() {
    let ir = kernel(
        "%pair = alloca [2 x i32]
         %slot = alloca ptr
         store ptr @change, ptr %slot
         %callee = load ptr, ptr %slot
         call void %callee(ptr byval([2 x i32]) %pair)",
    ) + "define internal void @change(ptr byval([2 x i32]) %pair) {
           store i32 1, ptr %pair
           ret void
         }";
    let text = assembly(&ir, POINTERS);
    let pointer = text.lines().find(|it| it.contains("OpConstantFunctionPointerINTEL")).unwrap();
    assert!(pointer.ends_with("%change_thunk"), "{text}");
    // Another producer takes the address of the function itself.
    let ir = lifted(&text.replace(pointer, pointer.trim_end_matches("_thunk")));
    assert!(ir.contains("@change.thunk") && !ir.contains("ptr @change,"), "{ir}");
    assert!(ir.contains("@change(ptr byval([2 x i32]) "), "{ir}");
}

#[test]
fn an_unknown_callee_cannot_be_passed_a_value_in_memory() {
    for attribute in ["byval", "sret"] {
        let ir = kernel(&format!(
            "%slot = alloca i32
             %callee = load ptr, ptr addrspace(1) %p
             call void %callee(ptr {attribute}(i32) %slot)"
        ));
        assert!(refusal(&ir, POINTERS).contains("cannot pass `byval` or `sret`"));
    }
}

#[test]
fn a_kind_of_auxiliary_data_must_be_utf_8() {
    let ir = |kind: &str| {
        format!("target triple = \"spir64\"\ndefine void @f() !{kind} !{{}} {{ ret void }}")
    };
    let auxdata = "preserve_auxdata: true";
    assert!(refusal(&ir(r"odd\FF"), auxdata).contains("no string that SPIR-V can hold"));
    let mut binary = to_spirv(ir("odd").as_bytes(), &options(auxdata)).unwrap();
    let at = binary.windows(3).position(|it| it == b"odd").unwrap();
    binary[at] = 0xff;
    let error = from_spirv(&binary, &options(auxdata)).unwrap_err();
    assert!(error.message().contains("no auxiliary data that we know"), "{error}");
}

#[test]
fn a_lower_bound_on_size_is_no_upper_bound_on_offsets() {
    let bounded = |body: &str| {
        let ir = kernel(body).replacen("%p,", "dereferenceable(4) %p,", 1);
        assembly(&(ir + "declare void @other(ptr addrspace(1))"), "")
    };
    for body in [
        "%far = getelementptr i8, ptr addrspace(1) %p, i32 %n",
        "%address = ptrtoint ptr addrspace(1) %p to i64",
        "call void @other(ptr addrspace(1) %p)",
        "store ptr addrspace(1) %p, ptr addrspace(1) null",
    ] {
        assert!(!bounded(body).contains("MaxByteOffset"), "{body}");
    }
    let ir = lifted(&bounded("%read = load i32, ptr addrspace(1) %p"));
    assert!(!ir.contains("dereferenceable"), "{ir}");
    assert!(assembly(&ir, "").contains("MaxByteOffset 4"));
}
