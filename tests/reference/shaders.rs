//! Compute shaders give the right words on lavapipe, and other stages are valid for Vulkan.

use std::io::Write;
use std::process::Command;

use crate::common::root;
use crate::tools::{filter, folder, llvm, tool, translate};

const LEVELS: [&str; 2] = ["-O0", "-O3"];

fn source(name: &str) -> Vec<u8> {
    std::fs::read(root().join("tests/shaders").join(name)).unwrap()
}

fn compile(name: &str, stage: &str, level: &str) -> Vec<u8> {
    let triple = format!("spirv-unknown-vulkan1.3-{stage}");
    let flags = [
        "-cc1",
        "-triple",
        &triple,
        "-x",
        "hlsl",
        "-hlsl-entry",
        "main",
        "-emit-llvm",
        level,
        "-o",
        "-",
    ];
    // clang 22 sinks unused convergence tokens to where its own verifier rejects them.
    filter(llvm(22, "clang").args(flags).arg("-disable-llvm-verifier"), &source(name))
}

fn valid_shader(ir: &[u8], environment: &str) -> Vec<u8> {
    let spirv = translate(&["--to-spirv", &format!("--target-env={environment}")], ir);
    let flags = ["--target-env", environment, "--scalar-block-layout", "-"];
    filter(tool("spirv", "spirv-val").args(flags), &spirv);
    spirv
}

/// What a shader writes when each word of its input is that word's own index.
fn run(ir: &[u8], words: usize) -> Vec<u32> {
    valid_shader(ir, "vulkan1.1");
    let mut module = tempfile::NamedTempFile::new().unwrap();
    module.write_all(&valid_shader(ir, "vulkan1.3")).unwrap();
    let mut command = Command::new(root().join("tools/run_shader.py"));
    command.arg(module.path()).arg("--tools").arg(folder()).arg(format!("--words={words}"));
    let input: Vec<String> = (0..32).map(|word: u32| word.to_string()).collect();
    let output = String::from_utf8(filter(&mut command, input.join(" ").as_bytes())).unwrap();
    output.split_whitespace().map(|word| word.parse().unwrap()).collect()
}

#[test]
fn buffers_have_the_layout_of_hlsl() {
    for level in LEVELS {
        let expected =
            [[0, 3, 4, 9, 15, 16, 2, 5, 5, 10, 402], [1, 3, 8, 9, 15, 16, 3, 8, 11, 9, 1008]];
        assert_eq!(
            run(&compile("layout.hlsl", "compute", level), 22),
            expected.concat(),
            "{level}"
        );
    }
}

#[test]
fn handles_are_followed_wherever_they_go() {
    for level in LEVELS {
        let expected = [50, 51, 50_000, 1051, 111, 108, 5, 6];
        assert_eq!(run(&compile("handles.hlsl", "compute", level), 8), expected, "{level}");
    }
}

#[test]
fn memory_is_reached_as_any_type() {
    assert_eq!(run(&source("bytes.ll"), 8), [5, 0x206, 7, 0x07_0000, 100, 20, 30, 0x01_0101]);
}

#[test]
fn vertex_and_pixel_shaders_are_valid() {
    for stage in ["vertex", "pixel"] {
        for level in LEVELS {
            let ir = compile(&format!("{stage}.hlsl"), stage, level);
            for environment in ["vulkan1.1", "vulkan1.2", "vulkan1.3"] {
                valid_shader(&ir, environment);
            }
        }
    }
}

#[test]
fn intrinsics_have_their_values() {
    let float = |number: f32| number.to_bits();
    // The type of a result, an instruction that gives it, and its low 32 bits.
    let rows = [
        ("i64", "call i64 @llvm.ctlz.i64(i64 4294967296, i1 false)", 31),
        ("i16", "call i16 @llvm.ctlz.i16(i16 0, i1 false)", 16),
        ("i64", "call i64 @llvm.cttz.i64(i64 0, i1 false)", 64),
        ("i64", "call i64 @llvm.ctpop.i64(i64 -2)", 63),
        ("i16", "call i16 @llvm.bitreverse.i16(i16 3)", 0xc000),
        ("i32", "call i32 @llvm.fshl.i32(i32 -2, i32 -2, i32 4)", 0xffff_ffef),
        ("i32", "call i32 @llvm.uadd.sat.i32(i32 -2, i32 4)", u32::MAX),
        ("i32", "call i32 @llvm.fptosi.sat.i32.f32(float 1.0e10)", 0x7fff_ffff),
        ("i32", "srem i32 -7, 4", -3i32 as u32),
        ("i32", "call i32 @llvm.spv.firstbitshigh.i64(i64 -4294967297)", 32),
        ("i32", "call i32 @llvm.spv.firstbitlow.i16(i16 0)", u32::MAX),
        ("i32", "call i32 @llvm.spv.dot4add.i8packed(i32 10, i32 511, i32 770)", 11),
        ("i32", "call i32 @llvm.spv.dot4add.u8packed(i32 10, i32 511, i32 770)", 523),
        ("i32", "call i32 @llvm.spv.sign.f32(float -4.0)", u32::MAX),
        ("i32", "call i32 @llvm.spv.global.size.i32(i32 1)", 1),
        ("i32", "call i32 @llvm.spv.wave.active.countbits(i1 true)", 1),
        ("float", "call float @llvm.round.f32(float -2.5)", float(-3.0)),
        ("float", "call float @llvm.copysign.f32(float 2.0, float -0.0)", float(-2.0)),
        ("float", "call float @llvm.pow.f32(float -2.0, float 3.0)", float(-8.0)),
        ("float", "call float @llvm.ldexp.f32.i32(float 3.0, i32 2)", float(12.0)),
        (
            "float",
            "call float @llvm.ldexp.f32.i32(float 0x39B0000000000000, i32 203)",
            float(2f32.powi(103)),
        ),
        ("float", "call float @llvm.powi.f32.i32(float -1.0, i32 16777217)", float(-1.0)),
        ("float", "call float @llvm.atan2.f32(float 0.0, float 0.0)", float(0.0)),
        ("float", "call float @llvm.spv.lerp.f32(float 2.0, float 4.0, float 0.25)", float(2.5)),
        ("float", "call float @llvm.spv.step.f32(float 1.0, float 2.0)", float(1.0)),
    ];
    let buffer = r#"target("spirv.VulkanBuffer", [0 x i32], 12, 1)"#;
    let mut ir = format!(
        "target triple = \"spirv-unknown-vulkan\"
         define void @main() \"hlsl.shader\"=\"compute\" \"hlsl.numthreads\"=\"1,1,1\" {{
         %out = call {buffer} @llvm.spv.resource.handlefrombinding(i32 0, i32 0, i32 1, i32 0, ptr null)\n"
    );
    // A wide result spills into the next word, which is written later.
    for (at, (ty, instruction, _)) in rows.iter().enumerate() {
        ir += &format!(
            "%v{at} = {instruction}
             %p{at} = call ptr addrspace(11) @llvm.spv.resource.getpointer({buffer} %out, i32 {at})
             store {ty} %v{at}, ptr addrspace(11) %p{at}, align 4\n"
        );
    }
    ir += "ret void }";
    for (word, (_, instruction, expected)) in run(ir.as_bytes(), rows.len()).into_iter().zip(rows) {
        assert_eq!(word, expected, "{instruction}");
    }
}
