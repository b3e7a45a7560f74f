//! The passes of the object model, and the analyses that they keep.

use spv_translator::Trace;
use spv_translator::legalize::{PASSES, Pass, PassKind};
use spv_translator::spirv::{
    Analyses, BlockIndex, Module, Outcome, Place, Version, assemble, spec,
};

const SHADER: &str = r#"
    OpCapability Shader
    OpExtension "SPV_GOOGLE_decorate_string"
    OpExtension "SPV_GOOGLE_hlsl_functionality1"
    OpExtension "SPV_KHR_non_semantic_info"
    %glsl = OpExtInstImport "GLSL.std.450"
    %print = OpExtInstImport "NonSemantic.DebugPrintf"
    OpMemoryModel Logical GLSL450
    OpEntryPoint GLCompute %main "main"
    %file = OpString "a.hlsl"
    %format = OpString "hello"
    OpSource HLSL 600 %file
    OpName %printed "printed"
    OpName %root "root"
    OpDecorateString %cell UserSemantic "COLOR"
    OpDecorate %printed RelaxedPrecision
    %void = OpTypeVoid
    %signature = OpTypeFunction %void
    %float = OpTypeFloat 32
    %long = OpTypeInt 64 0
    %pointer = OpTypePointer Private %float
    %cell = OpVariable %pointer Private
    %two = OpConstant %float 2
    %wide = OpConstant %long 3
    %main = OpFunction %void None %signature
    %entry = OpLabel
    OpLine %file 3 1
    %printed = OpExtInst %void %print 1 %format
    %root = OpExtInst %float %glsl Sqrt %two
    %part = OpExtInst %float %glsl Modf %two %cell
    OpBranch %head
    %head = OpLabel
    OpSwitch %wide %exit 4294967297 %body
    %body = OpLabel
    OpBranch %head
    %exit = OpLabel
    OpReturn
    OpFunctionEnd"#;

fn assembled(text: &str) -> Module {
    assemble(text.as_bytes(), Version::V1_3).unwrap().module
}

fn run(pass: &str, module: &mut Module) -> spv_ir::Result<Outcome> {
    Pass::named(pass)?.rewrite_spirv(module, &mut Analyses::default(), &mut Trace::default())
}

fn text(module: &Module) -> String {
    String::from_utf8(module.disassemble().unwrap()).unwrap()
}

#[track_caller]
fn assert_strips(pass: &str, gone: &[&str], kept: &[&str]) {
    let mut module = assembled(SHADER);
    run(pass, &mut module).unwrap();
    let text = text(&module);
    gone.iter().for_each(|part| assert!(!text.contains(part), "{part} is in\n{text}"));
    kept.iter().for_each(|part| assert!(text.contains(part), "{part} is not in\n{text}"));
}

#[test]
fn reflection_goes_with_its_names_and_decorations() {
    let gone = ["OpExtension", "COLOR", "NonSemantic", "printed", "RelaxedPrecision"];
    assert_strips("strip-reflect", &gone, &["OpName %root", "OpLine", "Sqrt"]);
}

#[test]
fn debug_info_goes_but_not_a_string_that_is_printed() {
    let gone = ["OpName", "OpLine", "OpSource", "a.hlsl"];
    assert_strips("strip-debug", &gone, &["\"hello\"", "COLOR", "SPV_KHR_non_semantic_info"]);
}

#[test]
fn compacting_changes_only_the_numbers() {
    let mut module = assembled(SHADER);
    run("strip-reflect", &mut module).unwrap();
    let (before, bound) = (text(&module), module.header.bound);
    run("compact-ids", &mut module).unwrap();
    assert_eq!((text(&module), module.header.bound), (before.clone(), bound - 2));
    assert_eq!(text(&Module::decode(&module.encode()).unwrap()), before);
}

#[test]
fn an_edit_is_encoded_whether_it_is_in_a_function_or_not() {
    let count = assembled(SHADER).entries().count();
    for place in 0..count {
        let mut module = assembled(SHADER);
        let before = module.encode();
        let entry = module.entries().nth(place).unwrap();
        let (id, operands) = (entry.id(), entry.words()[1..].to_vec());
        module.set_operands(id, &operands).unwrap();
        assert_eq!(module.encode(), before);
        module.insert(Place::After(id), spec::Op::Nop, &[]).unwrap();
        assert_eq!(module.encode().len(), before.len() + 4);
    }
}

#[test]
fn compacting_refuses_words_that_may_be_ids() {
    let mut module = assembled(
        &SHADER.replace("GLSL.std.450", "Vendor").replace("Sqrt", "1").replace("Modf", "2"),
    );
    let before = module.encode();
    assert!(run("compact-ids", &mut module).unwrap_err().message().contains("which words"));
    assert_eq!(module.encode(), before);
}

#[test]
fn analyses_find_loops_blocks_and_side_effects() {
    let (module, mut analyses) = (assembled(SHADER), Analyses::default());
    let function = module.functions().next().unwrap();
    let [head, body, exit] = [1, 2, 3].map(BlockIndex::new);
    assert_eq!(analyses.flow(function).unwrap().graph.successors(head), [exit, body]);
    assert_eq!(analyses.dominators(function).unwrap().immediate(exit), Some(head));
    let loops = analyses.loops(function).unwrap();
    assert_eq!(loops.nodes(loops.headed_by(head).unwrap()), [head, body]);

    let first = function.blocks().next().unwrap();
    assert!(first.instructions().all(|entry| entry.block() == Some(first)));
    let is_free = |entry| analyses.side_effect_free(&module).holds(entry);
    assert_eq!(
        first.instructions().map(is_free).collect::<Vec<_>>(),
        [false, false, true, false, false]
    );
}

#[test]
fn what_a_pass_keeps_equals_a_fresh_analysis() {
    fn compare(kept: &mut Analyses, module: &Module, pass: &str) {
        let mut fresh = Analyses::default();
        assert_eq!(kept.names(module), fresh.names(module), "{pass}");
        assert_eq!(kept.side_effect_free(module), fresh.side_effect_free(module), "{pass}");
        for function in module.functions() {
            assert_eq!(kept.flow(function).unwrap(), fresh.flow(function).unwrap(), "{pass}");
            assert_eq!(kept.dominators(function).unwrap(), fresh.dominators(function).unwrap());
            assert_eq!(kept.loops(function).unwrap(), fresh.loops(function).unwrap(), "{pass}");
        }
    }
    for pass in PASSES.iter().filter(|pass| matches!(pass.kind, PassKind::Spirv(_))) {
        let (mut module, mut analyses) = (assembled(SHADER), Analyses::default());
        // An id that is out of order gives compaction something to do.
        let first = module.top_level().next().unwrap().id();
        module.insert_result(Place::After(first), spec::Op::String, None, &[0]).unwrap();
        compare(&mut analyses, &module, "nothing");
        for should_change in [true, false] {
            let before = module.encode();
            let outcome = pass.rewrite_spirv(&mut module, &mut analyses, &mut Trace::default());
            assert_eq!(outcome.unwrap() != Outcome::Unchanged, should_change, "{}", pass.name);
            assert_eq!(module.encode() != before, should_change, "{}", pass.name);
            compare(&mut analyses, &module, pass.name);
        }
    }
}
