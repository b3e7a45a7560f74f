//! glslang's shaders go to IR, through LLVM's printer and back, and keep what they promise.

use std::collections::BTreeSet;
use std::path::Path;

use crate::common::files;
use crate::tools::{filter, llvm, tool, translate, verify};

const STAGES: [&str; 6] = ["vert", "tesc", "frag", "comp", "task", "rahit"];

fn compile(source: &Path, flags: &[&str]) -> Vec<u8> {
    let output = tempfile::NamedTempFile::new().unwrap();
    let mut glslang = tool("glslang", "glslang");
    filter(
        glslang
            .args(["--target-env", "vulkan1.2", "-o"])
            .arg(output.path())
            .arg(source)
            .args(flags),
        b"",
    );
    std::fs::read(output.path()).unwrap()
}

fn there_and_back(shader: &[u8], edit: impl Fn(String) -> String) -> Vec<u8> {
    let ir = edit(verify(22, &translate(&["--from-spirv"], shader)));
    let back = translate(&["--to-spirv"], ir.as_bytes());
    filter(tool("spirv", "spirv-val").args(["--target-env", "vulkan1.2", "-"]), &back);
    back
}

/// The instructions of these kinds, without their ids.
fn facts(shader: &[u8], kinds: &[&str]) -> BTreeSet<String> {
    let text = String::from_utf8(filter(tool("spirv", "spirv-dis").arg("-"), shader)).unwrap();
    let words = |line: &str| {
        line.split_whitespace()
            .filter(|word| !word.starts_with(['%', '=']))
            .collect::<Vec<_>>()
            .join(" ")
    };
    text.lines().map(words).filter(|line| kinds.iter().any(|kind| line.starts_with(kind))).collect()
}

#[test]
fn interfaces_and_effects_survive() {
    let kinds = [
        "; Version",
        "OpEntryPoint",
        "OpExecutionMode",
        "OpMemoryModel",
        "OpDecorate",
        "OpMember",
        "OpImage",
        "OpAtomic",
        "OpGroup",
        "OpRayQuery",
        "OpKill",
        "OpIgnore",
        "OpEmit",
        "OpLoopMerge",
        "OpArrayLength",
        "OpControlBarrier",
        "OpLoad",
    ];
    for path in files("glsl", &STAGES) {
        let shader = compile(&path, &[]);
        assert_eq!(
            facts(&there_and_back(&shader, |ir| ir), &kinds),
            facts(&shader, &kinds),
            "{path:?}"
        );
    }
}

#[test]
fn optimised_shaders_and_those_with_debug_info_stay_valid() {
    for path in files("glsl", &STAGES) {
        println!("{path:?}");
        let optimised =
            filter(tool("spirv", "spirv-opt").args(["-O", "-", "-o", "-"]), &compile(&path, &[]));
        for shader in [optimised, compile(&path, &["-g"]), compile(&path, &["-gVS"])] {
            let back = there_and_back(&shader, |ir| ir);
            assert_eq!(facts(&back, &["OpEntryPoint"]), facts(&shader, &["OpEntryPoint"]));
        }
    }
}

#[test]
fn an_edit_shows() {
    let shader = compile(&files("glsl", &["vert"])[0], &[]);
    let edited = there_and_back(&shader, |ir| ir.replace("= fmul ", "= fdiv "));
    assert_eq!(facts(&edited, &["OpFMul", "OpFDiv"]), ["OpFDiv".into()].into());
}

#[test]
fn llvm_keeps_the_buffers_of_an_array_apart() {
    let shader = compile(&crate::common::root().join("tests/glsl/buffer_array.comp"), &[]);
    let optimise = |ir: String| {
        String::from_utf8(filter(llvm(22, "opt").args(["-O2", "-S"]), ir.as_bytes())).unwrap()
    };
    assert_eq!(
        facts(&there_and_back(&shader, optimise), &["OpIAdd", "OpShift"]),
        ["OpIAdd".into()].into()
    );
}
