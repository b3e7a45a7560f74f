//! IR that spells SPIR-V itself gives a valid module or an error.

use spv_translate::spirv::{Module, Version, assemble};
use spv_translate::{Options, TargetEnv, from_spirv, to_spirv};

/// `sound` is accepted, and each edit of it is refused with these words.
#[track_caller]
fn refuses(job: impl Fn(&str) -> Result<(), String>, sound: &str, edits: &[[&str; 3]]) {
    job(sound).unwrap();
    for [old, new, words] in edits {
        assert!(sound.contains(old), "{old}");
        let error = job(&sound.replace(old, new)).expect_err(&format!("{old} as {new}"));
        assert!(error.contains(words), "{old} as {new}: {error}");
    }
}

fn module(assembly: &str) -> Module {
    assemble(assembly.as_bytes(), Version::V1_5).unwrap().module
}

fn for_vulkan(assembly: &str) -> Result<(), String> {
    module(assembly).validate(true).map_err(|it| it.message)
}

fn for_any(assembly: &str) -> Result<(), String> {
    module(assembly).validate(false).map_err(|it| it.message)
}

fn lift(assembly: &str) -> String {
    let lifted = from_spirv(&module(assembly).encode(), &Options::default()).unwrap();
    String::from_utf8(lifted).unwrap()
}

fn lower(ir: &str) -> Result<(), String> {
    to_spirv(ir.as_bytes(), &Options::default()).map(drop).map_err(|it| it.to_string())
}

const FRAGMENT: &str = include_str!("spelled/fragment.spvasm");
const COMPUTE: &str = include_str!("spelled/compute.spvasm");

#[test]
fn a_lifted_shader_goes_on_keeping_vulkans_rules() {
    let edits = [
        ["!{i32 33, i32 7}", "!{i32 24}", "needs a DescriptorSet and a Binding"],
        ["i32 35, i32 16}", "i32 35, i32 18}", "in @settings"],
        ["float, 1, 0, 0, 0, 1, 0)", "float, 0, 0, 0, 0, 1, 0)", "capability Sampled1D"],
        ["float, 1, 0, 0, 0, 1, 0)", "float, 2, 0, 0, 0, 1, 0)", "needs 3 coordinates"],
    ];
    refuses(lower, &lift(FRAGMENT), &edits);
}

#[test]
fn a_shader_for_opengl_is_held_to_vulkans_rules_only_on_request() {
    let ir = lift(&FRAGMENT.replace("OriginUpperLeft", "OriginLowerLeft"));
    assert!(!ir.contains("spirv.Environment"));
    lower(&ir).unwrap();
    let options = Options { target_env: Some(TargetEnv::Vulkan1_3), ..Options::default() };
    let error = to_spirv(ir.as_bytes(), &options).unwrap_err();
    assert!(error.message().contains("an origin that Vulkan lacks"), "{error}");
}

#[test]
fn buffers_keep_the_scalar_layout() {
    let edits = [
        ["1 Offset 16", "1 Offset 8", "member 1 of `%"],
        ["1 Offset 16", "1 Offset 8", "an Offset within another member"],
        ["2 Offset 80", "2 Offset 76", "an Offset within another member"],
        ["2 Offset 80", "2 Offset 82", "unaligned"],
        ["2 Offset 80", "2 NonWritable", "needs an Offset"],
        ["ArrayStride 32", "ArrayStride 28", "less than the size of an element"],
        ["ArrayStride 32", "ArrayStride 0", "not zero"],
        ["MatrixStride 16", "MatrixStride 12", "has room for a row or a column"],
        ["ColMajor", "NonWritable", "needs RowMajor or ColMajor"],
        ["OpDecorate %Settings Block", "", "a struct that is a Block"],
    ];
    refuses(for_vulkan, FRAGMENT, &edits);
    for_vulkan(&FRAGMENT.replace("1 Offset 16", "1 Offset 12")).unwrap();
    for_any(&FRAGMENT.replace("1 Offset 16", "1 Offset 8")).unwrap();
}

#[test]
fn an_interface_has_its_locations_and_built_ins() {
    let edits = [
        ["OpDecorate %uv Location 0", "", "needs a Location"],
        ["%layer Location 1", "%layer Location 0", "Location 0 that is taken"],
        ["%layer Component 1", "%layer Component 4", "does not fit into a location"],
        ["OpDecorate %layer Flat", "", "needs Flat"],
        ["%layer Flat", "%layer Flat\nOpDecorate %colour Flat", "is not interpolated"],
        ["BuiltIn FragCoord", "BuiltIn PointCoord", "a vector of 2 floats of 32 bits"],
        ["BuiltIn FragCoord", "BuiltIn Position", "no input of this stage"],
        ["BuiltIn FragCoord", "BuiltIn SampleId", "capability SampleRateShading"],
        ["%uv Location 0", "%uv Binding 0", "cannot have Binding"],
    ];
    refuses(for_vulkan, FRAGMENT, &edits);
    let shared = FRAGMENT.replace("Location 1", "Location 0").replace("Component 1", "Component 2");
    for_vulkan(&shared).unwrap();
}

#[test]
fn three_doubles_take_a_location_and_a_half() {
    let sound = FRAGMENT
        .replace("OpCapability Shader", "OpCapability Shader OpCapability Float64")
        .replace("%uv Location 0", "%uv Location 0 OpDecorate %uv Flat")
        .replace("Component 1", "Component 2")
        .replace("%two =", "%double = OpTypeFloat 64 %dvec3 = OpTypeVector %double 3 %two =")
        .replace("Input %vec2", "Input %dvec3")
        .replace("OpLoad %vec2 %uv", "OpUndef %vec2");
    refuses(for_vulkan, &sound, &[["%layer Location 1", "%layer Location 0", "that is taken"]]);
}

#[test]
fn a_buffer_has_no_invariant_member() {
    let edit = ["1 ColMajor", "1 ColMajor OpMemberDecorate %Settings 0 Invariant", "Invariant"];
    refuses(for_vulkan, FRAGMENT, &[edit]);
}

#[test]
fn a_kernels_group_operations_have_all_their_operands() {
    let sound = r#"
        target triple = "spir64"
        declare i32 @__spirv_GroupNonUniformIAdd(i32, i32, i32)
        declare i1 @__spirv_GroupNonUniformAllEqual(i32, i32)
        define spir_kernel void @k(i32 %x) {
          call i32 @__spirv_GroupNonUniformIAdd(i32 3, i32 0, i32 %x)
          call i1 @__spirv_GroupNonUniformAllEqual(i32 3, i32 poison)
          ret void
        }"#;
    refuses(lower, sound, &[["i32 0, i32 %x", "i32 3, i32 %x", "as operand 4"]]);
    let of_pointers =
        sound.replace("Equal(i32, i32", "Equal(i32, ptr").replace("i32 poison", "ptr null");
    assert!(lower(&of_pointers).unwrap_err().contains("as operand 2"));
}

#[test]
fn image_operands_fit_their_image() {
    let edits = [
        ["Bias %x", "Lod %x", "cannot have the operand Lod"],
        ["Bias %x", "Bias %one", "one float of 32 bits as operand 4"],
        ["Bias %x", "Sample %one", "has one too many"],
        ["Bias %x", "ConstOffset %one", "a vector of 2 integers"],
        ["ImplicitLod %vec4", "ImplicitLod %vec2", "needs a texel"],
        ["%sampled %at", "%sampled %x", "needs 2 coordinates"],
        ["2D 0 0 0 1", "2D 0 0 1 1", "this kind of image"],
    ];
    refuses(for_any, FRAGMENT, &edits);
    let edits = [
        ["OpCapability ImageBuffer", "OpCapability SampledBuffer", "capability ImageBuffer"],
        ["2 R32ui", "2 R32f", "does not fit its sampled type"],
        ["2 R32ui", "2 R32i", "another sign"],
        ["2 R32ui", "2 Unknown", "StorageImageWriteWithoutFormat"],
    ];
    refuses(for_vulkan, COMPUTE, &edits);
}

#[test]
fn operands_have_the_types_of_their_instruction() {
    let edits = [
        ["Sin %x", "Sin %one", "the type of the result as operand 1"],
        ["Sin %x", "FindSMsb %x", "must give integers"],
        ["%matrix %at", "%matrix %texel", "do not fit"],
        ["%position 0", "%position 4", "do not fit"],
        ["%settings %one %one", "%settings %one", "do not lead to the type"],
        ["OpStore %colour", "OpStore %coord", "can only be read"],
    ];
    refuses(for_any, FRAGMENT, &edits);
    let edits = [
        ["%uint %sub %c16 %c16 %c1", "%uint %sub %c2 %c16 %c1", "do not fit"],
        ["%a %b %c", "%b %a %c", "do not fit"],
        [" PackedVectorFormat4x8Bit", "", "do not fit"],
        ["Reduce %dot", "ClusteredReduce %dot", "a constant"],
    ];
    refuses(for_any, COMPUTE, &edits);
}

#[test]
fn a_stage_runs_only_what_it_can() {
    let edits = [
        ["OpNop", "%d = OpDPdx %float %half", "groups invocations for derivatives"],
        ["OpNop", "%h = OpIsHelperInvocationEXT %bool", "a stage that cannot run it"],
        ["OpExecutionMode %main LocalSize 32 1 1", "", "needs the execution mode LocalSize"],
        ["Barrier %c2 %c2 %order", "Barrier %c2 %c0 %order", "CrossDevice"],
        ["Barrier %c2 %c2 %order", "Barrier %c2 %c2 %c2", "or neither"],
    ];
    refuses(for_vulkan, COMPUTE, &edits);
}

#[test]
fn a_kernel_that_spells_too_much_is_refused() {
    let sound = r#"
        target triple = "spir64"
        declare i32 @__spirv_AtomicLoad(ptr addrspace(1), i32, i32)
        declare i32 @__spirv_AtomicCompareExchange(ptr addrspace(1), i32, i32, i32, i32, i32)
        declare float @__spirv_glsl_Sin(float)
        declare void @__spirv_ocl_vstore_half(float, i64, ptr addrspace(3))
        define spir_kernel void @k(ptr addrspace(1) %p, ptr addrspace(3) %q, float %x) {
          %a = getelementptr i32, ptr addrspace(1) %p, i64 1, !spirv.Decorations !{!0, !1}
          %b = call i32 @__spirv_AtomicLoad(ptr addrspace(1) %a, i32 1, i32 514)
          %c = call i32 @__spirv_AtomicCompareExchange(ptr addrspace(1) %p, i32 1, i32 4, i32 0, i32 %b, i32 7)
          %y = call float @__spirv_glsl_Sin(float %x)
          call void @__spirv_ocl_vstore_half(float %y, i64 0, ptr addrspace(3) %q)
          ret void
        }
        !0 = !{i32 6442, i32 0, i32 1}
        !1 = !{i32 6442, i32 1, i32 0}"#;
    let edits = [
        ["i32 1, i32 514", "i32 1, i32 516", "an access that it does not make"],
        ["i32 1, i32 514", "i32 5, i32 514", "Vulkan's memory model"],
        ["i32 4, i32 0", "i32 4, i32 2", "orders more when it fails"],
        ["float", "double", "in @k"],
        ["addrspace(3)", "addrspace(2)", "can only be read"],
        ["6442, i32 1", "6442, i32 0", "conflicts with another decoration"],
        ["6442, i32 1, i32 0", "24", "cannot have it"],
        [
            "%x)\n          call void",
            "%x), !spirv.Decorations !{!{i32 19}} call void",
            "cannot have it",
        ],
    ];
    refuses(lower, sound, &edits);
}

#[test]
fn a_subgroup_shuffles_no_pointer() {
    let sound = r#"
        target triple = "spir64"
        declare i64 @__spirv_GroupNonUniformShuffle(i32, i64, i32)
        define spir_kernel void @k(i64 %x) {
          %y = call i64 @__spirv_GroupNonUniformShuffle(i32 3, i64 %x, i32 1)
          ret void
        }"#;
    refuses(lower, sound, &[["i64", "ptr addrspace(1)", "@k"]]);
}

#[test]
fn addresses_keep_vulkans_rules() {
    let sound = r#"
        OpCapability Shader
        OpCapability Int64
        OpCapability PhysicalStorageBufferAddresses
        OpMemoryModel PhysicalStorageBuffer64 GLSL450
        OpEntryPoint GLCompute %main "main"
        OpExecutionMode %main LocalSize 1 1 1
        %void = OpTypeVoid
        %action = OpTypeFunction %void
        %uint = OpTypeInt 32 0
        %ulong = OpTypeInt 64 0
        %address = OpTypePointer PhysicalStorageBuffer %uint
        %zero = OpConstantNull %ulong
        %spare = OpUndef %address
        %main = OpFunction %void None %action
        %start = OpLabel
        %p = OpConvertUToPtr %address %zero
        %n = OpConvertPtrToU %ulong %p
        %x = OpLoad %uint %p Aligned 4
        OpReturn
        OpFunctionEnd"#;
    let edits = [
        ["OpUndef", "OpConstantNull", "a null address"],
        ["OpUndef %address", "OpConstantComposite %address %zero", "not of a composite type"],
        ["PtrToU %ulong", "PtrToU %uint", "64 bits"],
        ["Aligned 4", "Aligned 2", "below that of its scalars"],
    ];
    refuses(for_vulkan, sound, &edits);

    // An optimiser folds the conversion of zero to `null`.
    let ir = lift(sound);
    assert!(ir.contains(" %1, align"), "{ir}");
    lower(&ir.replace(" %1 to i64", " null to i64").replace(" %1, align", " null, align")).unwrap();
}

#[test]
fn a_decoration_is_on_what_can_have_it() {
    let edits = [
        ["%layer Flat", "%layer Flat\nOpDecorate %wave Constant", "cannot have it"],
        ["%layer Flat", "%layer Flat\nOpDecorate %sum NoSignedWrap", "cannot have it"],
        ["%layer Flat", "%layer Flat\nOpDecorate %sum FPRoundingMode RTZ", "cannot have it"],
        ["%layer Flat", "%layer Flat\nOpDecorate %place Restrict", "cannot have it"],
        ["%layer Flat", "%layer Flat\nOpDecorate %Settings Uniform", "cannot have it"],
        ["%layer Flat", "%layer Flat\nOpDecorate %texture NonWritable", "memory that cannot"],
        ["%layer Flat", "%layer Flat\nOpDecorateId %x UniformId %x", "a constant"],
        ["OpDecorate %matrices", "OpDecorateId %matrices", "not the instruction for this"],
    ];
    refuses(for_any, FRAGMENT, &edits);
    for_any(&FRAGMENT.replace("%layer Flat", "%layer Flat\nOpDecorate %settings NonWritable"))
        .unwrap();
}

#[test]
fn declarations_are_ones_that_spirv_has() {
    let with = |added: &str| FRAGMENT.replace("%main = ", &format!("{added}\n%main = "));
    let rows = [
        ("%t = OpTypeInt 64 1", "Int64"),
        ("%t = OpTypeVector %float 12", "VectorAnyINTEL"),
        ("%t = OpTypeVector %float 4", "declared twice"),
        ("%t = OpTypeFloat 8 BFloat16KHR", "no type that SPIR-V has"),
        ("%c = OpConstantComposite %image", "not of a composite type"),
        ("%c = OpConstantNull %in_uint", "where none may vary"),
        ("%c = OpSpecConstantOp %float ConvertUToF %one", "cannot compute a constant"),
        ("%c = OpSpecConstantOp %float IAdd %one %two", "must give integers"),
        ("%s = OpSpecConstant %float 1\n%c = OpConstantComposite %vec2 %s %s", "specialised"),
        ("%v = OpVariable %in_uint Input %one", "no initialiser"),
        ("%p = OpTypePointer Input %Settings\n%v = OpVariable %p Input", "transform feedback"),
        ("%p = OpTypePointer Private %in_uint\n%v = OpVariable %p Private", "none may vary"),
    ];
    for (added, words) in rows {
        let error = for_any(&with(added)).expect_err(added);
        assert!(error.contains(words), "{added}: {error}");
    }
    for_any(&with("%c = OpSpecConstantOp %uint IAdd %one %two")).unwrap();
}

#[test]
fn a_shader_computes_no_scope_and_no_pointer() {
    let edits = [
        ["OpNop", "%s = OpIAdd %uint %c1 %c1\nOpMemoryBarrier %s %order", "a constant"],
        ["OpNop", "%p = OpUndef %to_image\n%i = OpLoad %image %p", "that is defined"],
        ["OpNop", "%p = OpBitcast %to_image %c1", "a buffer pointer"],
        ["%uint %sub %c16 %c16 %c0", "%uint %sub %half %c16 %c0", "no type that SPIR-V has"],
    ];
    refuses(for_any, COMPUTE, &edits);
}

#[test]
fn a_builtin_of_a_kernel_gets_the_operands_that_it_can_take() {
    let sound = r#"
        target triple = "spir64"
        declare void @__spirv_ocl_vstore_halfn(<2 x float>, i64, ptr addrspace(3))
        declare half @__spirv_FConvert(double)
        declare i32 @__spirv_AtomicLoad(ptr addrspace(1), i32, i32)
        declare i16 @__spirv_GroupNonUniformShuffle(i32, i16, i32)
        define spir_kernel void @k(ptr addrspace(1) %p, ptr addrspace(3) %q, double %x) {
          %v = load <2 x float>, ptr addrspace(3) %q, !spirv.Decorations !{!{i32 44, i32 8}}
          call void @__spirv_ocl_vstore_halfn(<2 x float> %v, i64 0, ptr addrspace(3) %q)
          %y = call half @__spirv_FConvert(double %x)
          %n = call i32 @__spirv_AtomicLoad(ptr addrspace(1) %p, i32 1, i32 0)
          %s = call i16 @__spirv_GroupNonUniformShuffle(i32 3, i16 undef, i32 1)
          ret void
        }"#;
    let edits = [
        ["<2 x float>", "float", "just if its name ends in `n`"],
        ["<2 x float>", "<2 x half>", "between `half` and `float`"],
        ["addrspace(3)", "addrspace(7)", "cannot reach this address space"],
        ["half @", "double @", "must change the width"],
        ["addrspace(1)", "addrspace(2)", "has no atomics"],
        ["i16", "bfloat", "does not take `bfloat`"],
        ["i32 44, i32 8", "i32 37, i32 8", "only for shaders"],
    ];
    refuses(lower, sound, &edits);
}

fn lowered(ir: &str) -> String {
    let binary = to_spirv(ir.as_bytes(), &Options::default()).unwrap();
    String::from_utf8(Module::decode(&binary).unwrap().disassemble().unwrap()).unwrap()
}

#[test]
fn an_instruction_that_its_version_has_lost_gives_way_to_its_successor() {
    let ir = r#"
        target triple = "spir64"
        declare i32 @__spirv_AtomicCompareExchangeWeak(ptr addrspace(1), i32, i32, i32, i32, i32)
        define spir_kernel void @k(ptr addrspace(1) %p) {
          call i32 @__spirv_AtomicCompareExchangeWeak(ptr addrspace(1) %p, i32 1, i32 0, i32 0, i32 1, i32 0)
          ret void
        }
        !spirv.Version = !{!{i32 1, i32 3}}"#;
    assert!(lowered(ir).contains("OpAtomicCompareExchangeWeak "));
    assert!(lowered(&ir.replace("i32 3}", "i32 4}")).contains("OpAtomicCompareExchange "));
}

#[test]
fn an_atomic_load_of_constant_memory_is_a_plain_one() {
    let ir = r#"
        target triple = "spir64"
        define spir_func i32 @f(ptr addrspace(2) %p) {
          %x = load atomic i32, ptr addrspace(2) %p acquire, align 4
          ret i32 %x
        }"#;
    assert!(lowered(ir).contains("= OpLoad %u32 %p Aligned 4"), "{}", lowered(ir));
}

#[test]
fn printing_from_a_shader_declares_its_extension() {
    let ir = r#"
        target triple = "spirv-unknown-vulkan1.2-compute"
        @text = private addrspace(10) constant [3 x i8] c"hi\00"
        declare void @__spirv_debug_DebugPrintf(ptr addrspace(10))
        define void @main() #0 {
          call void @__spirv_debug_DebugPrintf(ptr addrspace(10) @text)
          ret void
        }
        attributes #0 = { "hlsl.shader"="compute" "hlsl.numthreads"="1,1,1" }"#;
    assert!(lowered(ir).contains(r#"OpExtension "SPV_KHR_non_semantic_info""#));
}

#[test]
fn a_selection_whose_sides_meet_at_once_is_a_switch() {
    let branch = "%yes = OpIEqual %bool %c0 %c1
        OpSelectionMerge %end None
        OpBranchConditional %yes %end %end
        %end = OpLabel";
    let text = lowered(&lift(&COMPUTE.replace("OpNop", branch)));
    assert!(text.contains("OpSwitch") && !text.contains("OpBranchConditional"), "{text}");
}

#[test]
fn a_zero_that_holds_a_sampler_is_spelled_by_its_members() {
    let ir = r#"
        target triple = "spir64"
        define spir_func { i32, target("spirv.Sampler") } @f() {
          ret { i32, target("spirv.Sampler") } zeroinitializer
        }"#;
    let text = lowered(ir);
    assert!(text.contains("OpConstantComposite") && !text.contains("OpConstantNull"), "{text}");
}

#[test]
fn a_mode_takes_only_constants() {
    let sound =
        COMPUTE.replace("Mode %main LocalSize 32 1 1", "ModeId %main LocalSizeId %c1 %c1 %c1");
    refuses(for_any, &sound, &[["%c1 %c1 %c1", "%c1 %main %c1", "needs constants"]]);
}
