//! The reference tools, and the product beside them, as filters from bytes to bytes.

use std::io::{Seek, Write};
use std::path::PathBuf;
use std::process::Command;

use crate::common::{product, root, success};

pub fn folder() -> PathBuf {
    std::env::var_os("SPV_TOOLS").expect("run these tests with tools/reference").into()
}

/// A program of one of the environments that `tools/install` makes.
pub fn tool(environment: &str, name: &str) -> Command {
    Command::new(folder().join(environment).join("bin").join(name))
}

pub fn llvm(version: u32, name: &str) -> Command {
    tool(&format!("llvm-{version}"), name)
}

/// The standard output of a command that must succeed on this standard input, and not warn.
#[track_caller]
pub fn filter(command: &mut Command, input: &[u8]) -> Vec<u8> {
    let mut file = tempfile::tempfile().unwrap();
    file.write_all(input).unwrap();
    file.rewind().unwrap();
    let output = command
        .stdin(file)
        .output()
        .unwrap_or_else(|error| panic!("cannot run {command:?}: {error}"));
    let complaint = String::from_utf8_lossy(&output.stderr);
    assert!(!complaint.contains("invalid debug info"), "{command:?}: {complaint}");
    success(output, command)
}

#[track_caller]
pub fn translate(arguments: &[&str], input: &[u8]) -> Vec<u8> {
    filter(product().arg("-").args(arguments), input)
}

#[track_caller]
pub fn validate(spirv: &[u8]) {
    filter(tool("spirv", "spirv-val").arg("-"), spirv);
}

/// Translates IR for one OpenCL environment, and validates it by the rules of that.
#[track_caller]
pub fn validate_for_opencl(environment: &str, arguments: &[&str], ir: &[u8]) {
    let target = format!("--target-env={environment}");
    let spirv = translate(&[&["--to-spirv", &target], arguments].concat(), ir);
    // The validator has no OpenCL 3.0, which allows no more than 2.2 does.
    let rules = environment.replace("3.0", "2.2");
    filter(tool("spirv", "spirv-val").args(["--target-env", &rules, "-"]), &spirv);
}

/// The module as that LLVM prints it, once it has verified it.
#[track_caller]
pub fn verify(version: u32, ir: &[u8]) -> String {
    String::from_utf8_lossy(&filter(llvm(version, "opt").args(["-passes=verify", "-S"]), ir)).into()
}

/// OpenCL C as IR text.
#[track_caller]
pub fn compile(version: u32, flags: &[&str], source: &[u8]) -> Vec<u8> {
    filter(
        llvm(version, "clang").args(["-x", "cl", "-S", "-emit-llvm", "-", "-o", "-"]).args(flags),
        source,
    )
}

/// How to run a kernel whose parameters are an output buffer and an input buffer.
pub struct Launch<'a> {
    pub kernel: &'a str,
    pub items: usize,
    pub group: usize,
    pub input: &'a [u32],
    pub output_len: usize,
}

/// The words that a kernel writes on PoCL. The module must be valid.
#[track_caller]
pub fn run_on_pocl(spirv: &[u8], launch: &Launch) -> Vec<u32> {
    validate(spirv);
    let mut module = tempfile::NamedTempFile::new().unwrap();
    module.write_all(spirv).unwrap();
    let mut command = Command::new(root().join("tools/run_kernel.py"));
    command.arg(module.path()).arg(launch.kernel).arg("--tools").arg(folder());
    command.args(
        [("words", launch.output_len), ("items", launch.items), ("group", launch.group)]
            .map(|(flag, n)| format!("--{flag}={n}")),
    );
    let input: Vec<String> = launch.input.iter().map(u32::to_string).collect();
    let output = String::from_utf8(filter(&mut command, input.join(" ").as_bytes())).unwrap();
    output.split_whitespace().map(|word| word.parse().unwrap()).collect()
}
