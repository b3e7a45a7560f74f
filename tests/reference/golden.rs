//! Every golden output is valid, and stays so on the way back.

use crate::common::{files, run_case, success};
use crate::tools::{filter, tool, translate, validate, verify};

#[test]
fn spirv_is_valid_and_lifts_to_valid_ir() {
    for path in files("golden/to_spirv", &["ll"]) {
        println!("{path:?}");
        let binary = success(run_case(&path, &["--to-spirv"]), &path);
        validate(&binary);
        for form in ["--spirv-target-env=CL1.2", "--spirv-target-env=CL2.0"] {
            verify(22, &translate(&["--from-spirv", form], &binary));
        }
        let reprinted = verify(22, &translate(&["--from-spirv"], &binary));
        validate(&translate(&["--to-spirv"], reprinted.as_bytes()));
    }
}

#[test]
fn spirv_as_reads_our_assembly_as_we_do() {
    for path in files("golden/to_spirv", &["ll"]) {
        let text = success(run_case(&path, &["--to-spirv", "--emit=spvasm"]), &path);
        let theirs = filter(tool("spirv", "spirv-as").args(["-", "-o", "-"]), &text);
        let shown = |binary: &[u8]| {
            let text =
                String::from_utf8(translate(&["--rewrite", "--emit=spvasm"], binary)).unwrap();
            text.lines().filter(|line| !line.starts_with(';')).collect::<Vec<_>>().join("\n")
        };
        assert_eq!(shown(&theirs), shown(&translate(&["--rewrite"], &text)), "{path:?}");
    }
}

#[test]
fn ir_is_valid() {
    for path in files("golden/from_spirv", &["spvasm"]) {
        println!("{path:?}");
        verify(22, &success(run_case(&path, &["--from-spirv"]), &path));
    }
    for path in files("golden/rewrite", &["ll"]) {
        println!("{path:?}");
        verify(22, &success(run_case(&path, &["--rewrite"]), &path));
    }
}

#[test]
fn each_extension_gives_valid_spirv() {
    for case in crate::extensions::cases() {
        println!("{} for {}", case.mark, case.extension);
        let flag = format!("--spirv-ext=+{}", case.extension);
        validate(&translate(&["--to-spirv", &flag], case.ir.as_bytes()));
    }
}
