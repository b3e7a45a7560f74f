//! The golden cases, which the plain tests snapshot and the reference tests check.
//!
//! A case is a file in a folder of `tests/golden`. A `.ron` file beside it holds its options, and
//! a `.flags` file further arguments.

use std::path::{Path, PathBuf};
use std::process::{Command, Output};

pub fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

pub fn product() -> Command {
    Command::new(env!("CARGO_BIN_EXE_spv-translate"))
}

/// The files in a folder of `tests` that have one of these extensions. There must be some.
pub fn files(folder: &str, extensions: &[&str]) -> Vec<PathBuf> {
    let entries = std::fs::read_dir(root().join("tests").join(folder)).unwrap();
    let mut paths: Vec<_> = entries.map(|entry| entry.unwrap().path()).collect();
    paths.retain(|path| {
        path.extension().is_some_and(|it| extensions.iter().any(|each| it == *each))
    });
    paths.sort();
    assert!(!paths.is_empty(), "no cases in {folder}");
    paths
}

/// Runs the command on a case from its own folder, so that messages hold no machine's paths.
pub fn run_case(path: &Path, arguments: &[&str]) -> Output {
    let mut command = product();
    command.current_dir(path.parent().unwrap()).args(arguments).arg(path.file_name().unwrap());
    let options = path.with_extension("ron");
    if options.exists() {
        command.arg("--options").arg(options);
    }
    let flags = std::fs::read_to_string(path.with_extension("flags")).unwrap_or_default();
    command.args(flags.split_whitespace()).output().unwrap()
}

/// The standard output of a run that must have succeeded.
#[track_caller]
pub fn success(output: Output, about: impl std::fmt::Debug) -> Vec<u8> {
    let complaint = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "{about:?} ended with {}:\n{complaint}", output.status);
    output.stdout
}
