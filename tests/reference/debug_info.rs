//! Debug info in each form is valid, is read by drivers, and survives the way back.

use crate::common::root;
use crate::kernels::Program;
use crate::tools::{filter, llvm, tool, translate, validate, verify};

const FORMS: [&str; 3] = ["ocl-100", "nonsemantic-shader-100", "nonsemantic-shader-200"];
const SOURCE: &str = "tests/debug_info/shapes.clcpp";

fn compile(flags: &[&str]) -> Vec<u8> {
    let mut clang = llvm(19, "clang");
    clang.args(["--target=spir64", "-cl-std=clc++2021", "-g", "-gdwarf-5", "-c", "-emit-llvm"]);
    filter(clang.args(flags).arg(root().join(SOURCE)).args(["-o", "-"]), &[])
}

fn lower(ir: &[u8], form: &str) -> Vec<u8> {
    let spirv = translate(&["--to-spirv", &format!("--spirv-debug-info-version={form}")], ir);
    validate(&spirv);
    spirv
}

fn llvm_spirv(flags: &[&str], input: &[u8]) -> Vec<u8> {
    // It cannot read SPIR-V from its standard input.
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, input).unwrap();
    filter(tool("pocl", "llvm-spirv-19").args(flags).arg(file.path()).args(["-o", "-"]), &[])
}

#[track_caller]
fn assert_describes_the_program(ir: &str, route: &str) {
    let parts = [
        r#"DISubprogram(name: "test""#,
        r#"DILocalVariable(name: "out", arg: 1"#,
        r#"DILocalVariable(name: "second""#,
        r#"DIEnumerator(name: "Left", value: -1"#,
        r#"DINamespace(name: "shapes""#,
        r#"DITemplateValueParameter(name: "Rows""#,
        r#"DW_TAG_member, name: "next""#,
        r#"DW_TAG_union_type, name: "Bits""#,
        r#"DIFile(filename: "shapes.clcpp""#,
        "checksumkind: CSK_MD5",
        "DILocation(line: 50, column: 10",
    ];
    for part in parts {
        assert!(ir.contains(part), "{route} lost {part}");
    }
}

#[test]
fn each_form_is_read_by_drivers_and_comes_back() {
    let program = Program::load(&root().join(SOURCE));
    for level in ["-O0", "-O2"] {
        let ir = compile(&[level]);
        for form in FORMS {
            let (spirv, route) = (lower(&ir, form), format!("{level} {form}"));
            program.check(&spirv, &route);
            verify(19, &llvm_spirv(&["-r"], &spirv));
            for version in [15, 19] {
                let flag = format!("--llvm-version={version}");
                verify(version, &translate(&["--from-spirv", &flag], &spirv));
            }
            let lifted = verify(22, &translate(&["--from-spirv"], &spirv));
            assert_describes_the_program(&lifted, &route);
            let again = translate(&["--to-spirv"], lifted.as_bytes());
            validate(&again);
            let lifted = verify(22, &translate(&["--from-spirv"], &again));
            assert_describes_the_program(&lifted, &route);
            assert!(lifted.contains(&format!("!{{!\"{form}\"}}")), "{route} changed its form");
        }
    }
}

#[test]
fn what_llvm_spirv_writes_is_lifted() {
    let ir = compile(&["-O0"]);
    for form in ["ocl-100", "nonsemantic-shader-200"] {
        let flag = format!("--spirv-debug-info-version={form}");
        let spirv = llvm_spirv(&[&flag, "--spirv-ext=+SPV_KHR_non_semantic_info"], &ir);
        let lifted = verify(22, &translate(&["--from-spirv"], &spirv));
        assert_describes_the_program(&lifted, form);
        assert!(lifted.contains("DISubrange(count: 3)") && lifted.contains("DW_TAG_inheritance"));
    }
}

#[test]
fn macros_come_back() {
    let spirv = lower(&compile(&["-O0", "-fdebug-macro"]), "ocl-100");
    let lifted = verify(22, &translate(&["--from-spirv"], &spirv));
    assert!(lifted.contains(r#"DW_MACINFO_define, line: 5, name: "LANES", value: "4""#));
}

/// Each copy has many of its debug operands changed to those of other debug instructions.
#[test]
fn damaged_debug_info_lifts_to_valid_ir() {
    const EXT_INST: u32 = 12;
    const FIRST_OPERAND: usize = 5;
    for form in FORMS {
        let spirv = lower(&compile(&["-O2"]), form);
        let words: Vec<u32> =
            spirv.as_chunks().0.iter().map(|&it| u32::from_le_bytes(it)).collect();
        let (mut operands, mut at) = (Vec::new(), 5);
        while let Some(first) = words.get(at) {
            let end = at + (first >> 16) as usize;
            operands.extend((at + FIRST_OPERAND..end).filter(|_| first & 0xffff == EXT_INST));
            at = end;
        }
        for seed in 1..=20_usize {
            println!("{form}, seed {seed}");
            let (mut damaged, mut state) = (words.clone(), seed);
            let mut pick = || {
                state = (state * 48_271) % 0x7fff_ffff;
                operands[state % operands.len()]
            };
            for _ in 0..4 * seed {
                damaged[pick()] = words[pick()];
            }
            let bytes: Vec<u8> = damaged.into_iter().flat_map(u32::to_le_bytes).collect();
            let lifted = verify(22, &translate(&["--from-spirv"], &bytes));
            validate(&translate(&["--to-spirv"], lifted.as_bytes()));
        }
    }
}
