//! The product in other programs' hands: clang's, and those of a C program.

use std::fs;
use std::process::Command;

use crate::common::{root, success};
use crate::tools::{Launch, filter, llvm, run_on_pocl, tool, translate, validate, verify};

#[test]
fn clang_drives_us_as_llvm_spirv() {
    let folder = tempfile::tempdir().unwrap();
    let link = folder.path().join("llvm-spirv-19");
    std::os::unix::fs::symlink(env!("CARGO_BIN_EXE_spv-translate"), &link).unwrap();
    let compile = |mode: &str| {
        let (mut clang, output) = (llvm(19, "clang"), folder.path().join("out"));
        clang.env("PATH", folder.path()).args(["--target=spirv64", "-O2", mode]);
        success(
            clang.arg(root().join("examples/squares.cl")).arg("-o").arg(&output).output().unwrap(),
            mode,
        );
        fs::read(output).unwrap()
    };
    let spirv = compile("-c");
    assert_eq!(spirv[8..12], [0; 4], "another generator made it");
    let launch =
        Launch { kernel: "squares", items: 4, group: 1, input: &[1, 2, 3, 4], output_len: 4 };
    assert_eq!(run_on_pocl(&spirv, &launch), [1, 4, 9, 16]);
    validate(&filter(tool("spirv", "spirv-as").args(["-", "-o", "-"]), &compile("-S")));
    assert!(verify(19, &filter(Command::new(link).arg("-r"), &spirv)).contains("get_global_id"));
}

#[test]
fn auxiliary_data_passes_to_and_from_llvm_spirv() {
    const FLAG: &str = "--spirv-preserve-auxdata";
    let ir = br#"target triple = "spir64"
        define spir_kernel void @k() norecurse "a"="b" !owner !{!"me", i64 5} { ret void }"#;
    let khronos = |flags: &[&str], input: &[u8]| {
        let file = tempfile::NamedTempFile::new().unwrap();
        fs::write(&file, input).unwrap();
        let mut command = tool("pocl", "llvm-spirv-19");
        filter(command.args([FLAG, "-o", "-"]).args(flags).arg(file.path()), b"")
    };
    let ours = translate(&["--to-spirv", FLAG], ir);
    validate(&ours);
    let theirs = khronos(&[], &filter(&mut llvm(19, "llvm-as"), ir));
    for lifted in [khronos(&["-r"], &ours), translate(&["--from-spirv", FLAG], &theirs)] {
        let text = verify(22, &lifted);
        assert!(
            ["norecurse", r#""a"="b""#, r#"!{!"me", i64 5}"#].iter().all(|it| text.contains(it)),
            "{text}"
        );
    }
}

#[test]
fn stripped_and_compacted_modules_stay_valid() {
    let source = fs::read(root().join("examples/squares.cl")).unwrap();
    let ir = crate::tools::compile(19, &["--target=spir64", "-g"], &source);
    for form in ["ocl-100", "nonsemantic-shader-100"] {
        for passes in ["compact-ids", "strip-reflect,compact-ids", "strip-debug,compact-ids"] {
            let flags = ["--to-spirv", "--spirv-debug-info-version", form, "--passes", passes];
            validate(&translate(&flags, &ir));
        }
    }
}

#[test]
fn a_c_program_is_clean_under_valgrind() {
    let mut build = Command::new(env!("CARGO"));
    success(
        build.current_dir(root()).args(["build", "-p", "spv-translate-c"]).output().unwrap(),
        "cargo",
    );
    let libraries = std::path::Path::new(env!("CARGO_TARGET_TMPDIR")).with_file_name("debug");
    let folder = tempfile::tempdir().unwrap();
    for library in ["libspvt.so", "libspvt.a"] {
        let (mut cc, program) = (Command::new("cc"), folder.path().join("use"));
        cc.current_dir(root().join("capi")).args(["-std=c99", "-Wall", "-Wextra", "-Werror"]);
        cc.args(["-Iinclude", "tests/use.c"])
            .arg(libraries.join(library))
            .args(["-pthread", "-lm"]);
        success(cc.arg("-o").arg(&program).output().unwrap(), library);
        let mut valgrind = Command::new("valgrind");
        valgrind.args(["--quiet", "--error-exitcode=9", "--leak-check=full"]);
        // The grammar's indices live as long as the process, behind pointers into their middle.
        valgrind.args(["--errors-for-leak-kinds=definite,indirect", "--show-possibly-lost=no"]);
        let version = filter(valgrind.arg(program), b"");
        assert_eq!(version.trim_ascii(), env!("CARGO_PKG_VERSION").as_bytes());
    }
}
