//! The command under llvm-spirv's name, called as compilers and runtimes call that tool.
#![cfg(unix)]

use std::fs;
use std::os::unix::process::CommandExt;
use std::process::{Command, Output};

use spv_translate::{Action, Job, Options};

const KERNEL: &str = r#"
    target triple = "spir64"
    @table = addrspace(1) global i32 0, !owner !0 #1
    declare spir_func i64 @_Z13get_global_idj(i32)
    declare spir_func i32 @_Z20__spirv_SpecConstantii(i32, i32)
    declare spir_func float @_Z20__spirv_SpecConstantif(i32, float)
    declare spir_func i1 @_Z20__spirv_SpecConstantib(i32, i1)
    define spir_kernel void @k(ptr addrspace(1) %out, ptr addrspace(1) %real) #0 !owner !0 {
      %item = call spir_func i64 @_Z13get_global_idj(i32 0)
      %count = call spir_func i32 @_Z20__spirv_SpecConstantii(i32 7, i32 40)
      %scale = call spir_func float @_Z20__spirv_SpecConstantif(i32 8, float 1.0)
      %is_on = call spir_func i1 @_Z20__spirv_SpecConstantib(i32 9, i1 true)
      %place = getelementptr i32, ptr addrspace(1) %out, i64 %item
      %chosen = select i1 %is_on, i32 %count, i32 5
      store i32 %chosen, ptr addrspace(1) %place
      store float %scale, ptr addrspace(1) %real
      ret void
    }
    attributes #0 = { norecurse memory(argmem: write) "module-id"="é.cpp" }
    attributes #1 = { "host-access"="1" }
    !0 = !{!"me", i32 5, i16 -2}"#;

struct Folder(tempfile::TempDir);

impl Folder {
    /// It holds `k.ll`, and `k.spv` made with these flags.
    fn new(flags: &[&str]) -> Self {
        let folder = Self(tempfile::tempdir().unwrap());
        fs::write(folder.0.path().join("k.ll"), KERNEL).unwrap();
        folder.stdout(&[&["k.ll"], flags].concat());
        folder
    }

    fn run(&self, name: &str, arguments: &[&str]) -> Output {
        let mut command = Command::new(env!("CARGO_BIN_EXE_spv-translate"));
        command.arg0(name).current_dir(&self.0).args(arguments).output().unwrap()
    }

    fn stdout(&self, arguments: &[&str]) -> String {
        let output = self.run("/usr/bin/llvm-spirv", arguments);
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    }

    fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.0.path().join(name)).unwrap()
    }

    /// What `-r` writes, as text.
    fn lifted(&self, flags: &[&str]) -> String {
        self.stdout(&[&["-r", "k.spv"], flags].concat());
        let bitcode = self.read("k.bc");
        assert!(bitcode.starts_with(b"BC"));
        let text = Job::new(&Options::default()).run(&Action::Rewrite(vec![]), &bitcode, None);
        String::from_utf8(text.unwrap().into_bytes()).unwrap()
    }
}

#[track_caller]
fn assert_has(text: &str, parts: &[&str]) {
    parts.iter().for_each(|part| assert!(text.contains(part), "{part} is not in\n{text}"));
}

#[test]
fn reverse_gives_opencl_1_2_with_default_constants() {
    assert_has(&Folder::new(&[]).lifted(&[]), &["get_global_id", "select i1 true, i32 40"]);
}

#[test]
fn flags_take_one_dash_or_two_and_may_repeat() {
    let flags = "-spirv-max-version=1.5 --spirv-max-version 1.1 -spirv-ext -all --spirv-ext=+all \
        --spirv-allow-unknown-intrinsics -spirv-allow-unknown-intrinsics=llvm.genx.,llvm.x. \
        --spirv-lower-const-expr --spirv-allow-extra-diexpressions -opaque-pointers=1 \
        -spirv-preserve-auxdata -spirv-preserve-auxdata=false -spirv-tools-dis";
    let arguments: Vec<_> = flags.split_whitespace().chain(["k.ll", "-o", "-"]).collect();
    let text = Folder::new(&[]).stdout(&arguments);
    assert!(text.contains("OpEntryPoint") && !text.contains("AuxData"), "{text}");
}

#[test]
fn a_flag_that_we_lack_is_a_wrong_call() {
    for flag in ["-spirv-text", "--opaque-pointers=0", "-s"] {
        assert_eq!(Folder::new(&[]).run("llvm-spirv", &["k.ll", flag]).status.code(), Some(2));
    }
}

#[test]
fn the_suffix_picks_the_llvm() {
    let folder = Folder::new(&[]);
    let bitcode =
        |name, flags: &[&str]| folder.run(name, &[&["-r", "k.spv", "-o", "-"], flags].concat());
    assert_eq!(bitcode("llvm-spirv-15", &[]), bitcode("llvm-spirv", &["--llvm-version=15"]));
    assert_ne!(bitcode("llvm-spirv-15", &[]), bitcode("llvm-spirv", &[]));
    assert_eq!(bitcode("llvm-spirv-14", &[]).status.code(), Some(1));
    assert!(folder.run("llvm-spirv-14", &["k.ll"]).status.success());
}

#[test]
fn specialisation_constants_are_listed_and_set() {
    let folder = Folder::new(&[]);
    assert_eq!(
        folder.stdout(&["--spec-const-info", "k.spv"]),
        "Number of scalar specialization constants in the module = 3\n\
         Spec const id = 7, size in bytes = 4, type = i32\n\
         Spec const id = 8, size in bytes = 4, type = f32\n\
         Spec const id = 9, size in bytes = 1, type = i1\n"
    );
    let lifted = folder.lifted(&["--spec-const=7:i32:1 7:i32:-3 8:f32:2.5 9:i8:0 "]);
    assert_has(&lifted, &["select i1 false, i32 -3", "store float 2.5"]);
    assert_has(
        &folder.lifted(&["-spec-const", "8:i32:1077936128"]),
        &["store float 3.0", "i32 40"],
    );
    for (wrong, status) in [("3:i32:1", 1), ("7:i64:1", 1), ("7:i8:256", 2)] {
        let output = folder.run("llvm-spirv", &["-r", "k.spv", "--spec-const", wrong]);
        assert_eq!(output.status.code(), Some(status), "{wrong}");
    }
}

#[test]
fn auxiliary_data_comes_back_when_both_sides_ask() {
    let folder = Folder::new(&["--spirv-preserve-auxdata"]);
    let lifted = folder.lifted(&["--spirv-preserve-auxdata"]);
    let attributes =
        ["norecurse", "memory(argmem: write)", r#""module-id"="\C3\A9.cpp""#, "host-access"];
    assert_has(&lifted, &attributes);
    assert_has(&lifted, &[r#"!{!"me", i32 5, i16 -2}"#]);
    assert_eq!(lifted.matches("!owner").count(), 2);
    assert!(!folder.lifted(&[]).contains("module-id"));
}

#[test]
fn built_ins_can_be_globals() {
    let lifted =
        Folder::new(&[]).lifted(&["--spirv-target-env=SPV-IR", "--spirv-builtin-format=global"]);
    assert_has(&lifted, &["@__spirv_BuiltInGlobalInvocationId = external", "load <3 x i64>"]);
}

#[test]
fn the_report_lists_what_is_declared() {
    let report = Folder::new(&[]).stdout(&["--spirv-print-report", "k.spv"]);
    assert_has(&report, &[" Version: 1.0\n", "model: Physical64\n", "  Capability: Int64\n"]);
}
