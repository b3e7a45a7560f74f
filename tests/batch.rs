//! Many files at once.

use std::fs;
use std::path::Path;
use std::process::Command;

const KERNEL: &str = include_str!("golden/to_spirv/saxpy.ll");

/// Writes the files, runs the command beside them, and gives its status and standard error.
fn run(folder: &Path, files: &[(&str, &str)], arguments: &str) -> (i32, String) {
    for (name, text) in files {
        fs::create_dir_all(folder.join(name).parent().unwrap()).unwrap();
        fs::write(folder.join(name), text).unwrap();
    }
    let mut command = Command::new(env!("CARGO_BIN_EXE_spv-translate"));
    let output = command.current_dir(folder).args(arguments.split(' ')).output().unwrap();
    (output.status.code().unwrap(), String::from_utf8(output.stderr).unwrap())
}

#[test]
fn a_bad_file_stops_no_other() {
    let folder = tempfile::tempdir().unwrap();
    let files =
        [("in/a.ll", KERNEL), ("in/b.ll", "oops"), ("in/süd/a.ll", KERNEL), ("in/x.md", "")];
    let (status, told) = run(folder.path(), &files, "--to-spirv in gone.ll --out-dir out");
    assert_eq!(status, 1);
    for part in ["b.ll:1:1", "cannot read gone.ll", "2 failed; 2 of 4 files written to out"] {
        assert!(told.contains(part), "{told}");
    }
    let alone = spv_translate::to_spirv(KERNEL.as_bytes(), &Default::default()).unwrap();
    for name in ["out/a.spv", "out/süd/a.spv"] {
        assert_eq!(fs::read(folder.path().join(name)).unwrap(), alone);
    }
    let back = run(folder.path(), &[], "--from-spirv out out/a.spv --out-dir out/ir --emit=bc");
    assert_eq!(back, (0, "2 of 2 files written to out/ir\n".into()));
    assert!(folder.path().join("out/ir/süd/a.bc").exists());
}

#[test]
fn two_inputs_never_share_an_output() {
    let folder = tempfile::tempdir().unwrap();
    let files = [("x/k.ll", KERNEL), ("y/k.ll", KERNEL), ("y/other.ll", KERNEL)];
    let (status, told) = run(folder.path(), &files, "--to-spirv x y --out-dir out");
    assert!(status == 1 && told.contains("which y/k.ll needs too"), "{told}");
    assert!(
        !folder.path().join("out/k.spv").exists() && folder.path().join("out/other.spv").exists()
    );
}

#[test]
fn an_output_may_replace_its_own_input_but_no_other() {
    let folder = tempfile::tempdir().unwrap();
    let files = [("in/k.ll", KERNEL), ("in/sub/k.ll", KERNEL)];
    let (status, told) = run(folder.path(), &files, "--rewrite in/k.ll in/sub/k.ll --out-dir in");
    assert_eq!(status, 1, "{told}");
    assert_eq!(fs::read_to_string(folder.path().join("in/k.ll")).unwrap(), KERNEL);
    assert_eq!(run(folder.path(), &[], "--rewrite in --out-dir in").0, 0);
}

#[test]
fn several_inputs_need_a_folder_for_the_outputs() {
    let folder = tempfile::tempdir().unwrap();
    for arguments in ["--to-spirv a.ll b.ll", "--to-spirv .", "--to-spirv - --out-dir out"] {
        assert_eq!(run(folder.path(), &[], arguments).0, 2, "{arguments}");
    }
}

#[test]
fn a_bad_file_leaves_no_folder() {
    let folder = tempfile::tempdir().unwrap();
    let (status, _) = run(folder.path(), &[("in/a/b/k.ll", "oops")], "--to-spirv in --out-dir out");
    assert_eq!((status, fs::read_dir(folder.path().join("out")).unwrap().count()), (1, 0));
}
