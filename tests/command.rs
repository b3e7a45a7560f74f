//! The command as its users meet it: files, streams, exit statuses and threads.

use std::fs;
use std::path::Path;
use std::process::{Command, Output};

const KERNEL: &str = include_str!("golden/to_spirv/saxpy.ll");

fn run(folder: &Path, arguments: &[&str]) -> Output {
    Command::new(env!("CARGO_BIN_EXE_spv-translate"))
        .current_dir(folder)
        .args(arguments)
        .output()
        .unwrap()
}

/// The result of a run on an input called `in`.
fn translated(input: &[u8], arguments: &[&str]) -> Vec<u8> {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("in"), input).unwrap();
    let output = run(folder.path(), &[&["in"], arguments].concat());
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    output.stdout
}

#[test]
fn a_refusal_leaves_the_output_as_it_was() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("in.ll"), KERNEL.replace("ret void", "ret i32 0")).unwrap();
    fs::write(folder.path().join("out.spv"), "kept").unwrap();
    assert_eq!(
        run(folder.path(), &["--to-spirv", "in.ll", "-o", "out.spv"]).status.code(),
        Some(1)
    );
    assert_eq!(fs::read(folder.path().join("out.spv")).unwrap(), b"kept");
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 2);
}

#[test]
fn a_wrong_call_has_status_two() {
    for arguments in [
        &["in.ll"][..],
        &["--to-spirv"],
        &["--to-spirv", "--rewrite", "in.ll"],
        &["--to-spirv", "in.ll", "--llvm-version=9"],
    ] {
        assert_eq!(run(Path::new("."), arguments).status.code(), Some(2), "{arguments:?}");
    }
}

#[test]
fn the_output_may_be_the_input_and_its_extension_chooses_the_form() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("größe.bc"), KERNEL).unwrap();
    assert!(run(folder.path(), &["--rewrite", "größe.bc", "-o", "größe.bc"]).status.success());
    let bitcode = fs::read(folder.path().join("größe.bc")).unwrap();
    assert!(bitcode.starts_with(b"BC"));
    assert_eq!(
        translated(&bitcode, &["--to-spirv"]),
        translated(KERNEL.as_bytes(), &["--to-spirv"])
    );
}

#[test]
fn text_gives_the_same_module_whatever_ends_its_lines() {
    let assembly =
        String::from_utf8(translated(KERNEL.as_bytes(), &["--to-spirv", "--emit=spvasm"])).unwrap();
    for (text, action) in [(KERNEL, "--to-spirv"), (&assembly, "--rewrite")] {
        for end in ["\r\n", "\r"] {
            let saved =
                format!("\u{feff}{}", text.trim_start_matches("; SPIR-V\n").replace('\n', end));
            assert_eq!(
                translated(saved.as_bytes(), &[action]),
                translated(text.as_bytes(), &[action])
            );
            let error = spv_translate::Location::Text { byte: 2 + 2 * end.len() as u32 };
            assert_eq!(error.line_and_column(format!("a{end}b{end}c").as_bytes()), Some((3, 1)));
        }
    }
}

#[test]
fn flags_of_llvm_spirv_take_one_dash_and_may_repeat() {
    let flags = [
        "--to-spirv",
        "-spirv-max-version=1.5",
        "-spirv-ext=-all",
        "-spirv-ext=+SPV_KHR_fma",
        "-spirv-max-version=1.1",
    ];
    assert_eq!(
        translated(KERNEL.as_bytes(), &flags),
        translated(KERNEL.as_bytes(), &["--to-spirv"])
    );
}

/// Large enough to start threads, and with types, constants and builtins that each function adds.
#[test]
fn the_bytes_ignore_the_thread_count() {
    let mut ir =
        String::from("target triple = \"spir64\"\ndeclare spir_func i64 @_Z12get_local_idj(i32)\n");
    for function in 0..300 {
        ir += &format!(
            "define spir_kernel void @k{function}(ptr addrspace(1) %p) {{\n%v0 = call spir_func i64 @_Z12get_local_idj(i32 1)\n"
        );
        for step in 0..40 {
            ir += &format!(
                "%v{} = xor i64 %v{step}, {}\n",
                step + 1,
                (function * 31 + step * 17) % 997
            );
        }
        ir += &format!(
            "%q = getelementptr [{} x i16], ptr addrspace(1) %p, i64 %v40\nstore i64 %v40, ptr addrspace(1) %q\nret void\n}}\n",
            function % 50 + 1
        );
    }
    let spirv = translated(ir.as_bytes(), &["--to-spirv", "--threads=1"]);
    assert_eq!(translated(ir.as_bytes(), &["--to-spirv", "--threads=4"]), spirv);
    for form in
        [["--emit=ll", "--spirv-target-env=SPV-IR"], ["--emit=bc", "--spirv-target-env=CL2.0"]]
    {
        let [alone, together] = ["--threads=1", "--threads=4"]
            .map(|threads| translated(&spirv, &["--from-spirv", form[0], form[1], threads]));
        assert!(alone == together, "{form:?}");
    }
}

/// A large input makes the command start itself again.
#[cfg(unix)]
#[test]
fn options_from_a_pipe_apply_to_a_large_input() {
    use std::io::Write;

    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("in.ll"), KERNEL.to_owned() + &"; padding\n".repeat(60_000))
        .unwrap();
    let (reader, mut writer) = std::io::pipe().unwrap();
    writer.write_all(br#"(passes: ["strip-debug"])"#).unwrap();
    drop(writer);
    let mut command = Command::new(env!("CARGO_BIN_EXE_spv-translate"));
    command.current_dir(folder.path()).args(["--to-spirv", "in.ll", "--options", "/dev/stdin"]);
    let stripped = translated(KERNEL.as_bytes(), &["--to-spirv", "--passes=strip-debug"]);
    assert_ne!(stripped, translated(KERNEL.as_bytes(), &["--to-spirv"]));
    assert_eq!(command.stdin(reader).output().unwrap().stdout, stripped);
}
