//! An output appears whole or not at all, and what is not a plain file stays what it is.
#![cfg(unix)]

use std::fs;
use std::os::unix::fs::{FileTypeExt, MetadataExt, PermissionsExt};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::Path;
use std::process::{Command, Stdio};

use nix::sys::signal::{Signal, kill};
use tempfile::TempDir;

const PRODUCT: &str = env!("CARGO_BIN_EXE_spv-translate");
const KERNEL: &str = include_str!("golden/to_spirv/saxpy.ll");

fn expected() -> Vec<u8> {
    spv_translate::to_spirv(KERNEL.as_bytes(), &Default::default()).unwrap()
}

/// It holds `in.ll`, and the folder `out` with an old `in.spv`.
fn folder() -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("in.ll"), KERNEL).unwrap();
    fs::create_dir(folder.path().join("out")).unwrap();
    fs::write(folder.path().join("out/in.spv"), "old").unwrap();
    folder
}

/// `lower` in the script translates `in.ll`.
fn shell(folder: &TempDir, script: &str) -> Command {
    let mut command = Command::new("sh");
    let script = format!("lower() {{ \"$0\" --to-spirv in.ll \"$@\"; }}; {script}");
    command.current_dir(folder).args(["-c", &script, PRODUCT]);
    command
}

fn names(folder: &Path) -> Vec<String> {
    let entries = fs::read_dir(folder).unwrap();
    let mut names: Vec<_> =
        entries.map(|it| it.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    names
}

#[track_caller]
fn assert_refused_and_untouched(folder: &TempDir, command: &mut Command, cause: &str) {
    let output = command.output().unwrap();
    let told = String::from_utf8(output.stderr).unwrap();
    assert!(output.status.code() == Some(1) && told.contains(cause), "{}: {told}", output.status);
    assert_eq!(names(&folder.path().join("out")), ["in.spv"]);
    assert_eq!(fs::read(folder.path().join("out/in.spv")).unwrap(), b"old");
}

/// A limit on the size of files stands for the full disk: the write fails partway.
#[test]
fn a_full_disk_leaves_nothing() {
    let folder = folder();
    for output in ["-o out/in.spv", "-o out/new.spv", "--out-dir out"] {
        let script = format!("ulimit -f 1; lower --emit=spvasm {output}");
        assert_refused_and_untouched(&folder, &mut shell(&folder, &script), "too large");
    }
}

#[test]
fn a_read_only_folder_is_left_alone() {
    const NOBODY: u32 = 65_534;
    let folder = folder();
    let allow =
        |name, mode| fs::set_permissions(folder.path().join(name), PermissionsExt::from_mode(mode));
    allow(".", 0o755).and(allow("out", 0o555)).unwrap();
    // Another user may not reach the build folder. `cp` keeps other tests from inheriting the open copy.
    assert!(shell(&folder, "cp \"$0\" product").status().unwrap().success());
    for output in [["-o", "out/in.spv"], ["-o", "out/new.spv"], ["--out-dir", "out"]] {
        let mut command = Command::new(folder.path().join("product"));
        command.current_dir(&folder).args(["--to-spirv", "in.ll"]).args(output);
        if fs::metadata(&folder).unwrap().uid() == 0 {
            command.uid(NOBODY);
        }
        assert_refused_and_untouched(&folder, &mut command, "Permission denied");
    }
    allow("out", 0o755).unwrap();
}

#[test]
fn a_closed_pipe_is_an_error() {
    let (folder, (_, writer)) = (folder(), std::io::pipe().unwrap());
    // More than a pipe holds, since another test's child may have the other end for a moment.
    let large = format!("@a = global [100000 x i8] c\"{}\"", "a".repeat(100_000));
    fs::write(folder.path().join("in.ll"), large).unwrap();
    assert_refused_and_untouched(
        &folder,
        shell(&folder, "\"$0\" --rewrite in.ll").stdout(writer),
        "Broken pipe",
    );
}

#[test]
fn a_link_a_fifo_and_a_device_stay_what_they_are() {
    let folder = folder();
    let script = "ln -s out/in.spv link && lower -o link && ln -s made dangling && lower -o dangling \
        && lower -o /dev/null && mkfifo fifo && { cat fifo > piped & lower -o fifo && wait; }";
    assert!(shell(&folder, script).status().unwrap().success());
    let kind = |name| fs::symlink_metadata(folder.path().join(name)).unwrap().file_type();
    assert!(kind("link").is_symlink() && kind("dangling").is_symlink());
    assert!(kind("fifo").is_fifo() && kind("/dev/null").is_char_device());
    for name in ["out/in.spv", "made", "piped"] {
        assert_eq!(fs::read(folder.path().join(name)).unwrap(), expected(), "{name}");
    }
    let mut circle = shell(&folder, "ln -s circle circle; lower -o circle 2>/dev/null");
    assert_eq!(circle.status().unwrap().code(), Some(1));
    assert!(kind("circle").is_symlink());
}

#[test]
fn a_file_that_the_caller_holds_open_is_written_and_not_replaced() {
    let folder = folder();
    let script = "lower -o /dev/stdout >> out/in.spv && exec 3> gone 4< gone && rm gone \
        && lower -o /dev/fd/3 && cat <&4 >> out/in.spv";
    assert!(shell(&folder, script).status().unwrap().success());
    let written = fs::read(folder.path().join("out/in.spv")).unwrap();
    assert_eq!(written, [b"old".to_vec(), expected(), expected()].concat());
    assert_eq!(names(folder.path()), ["in.ll", "out"]);
}

#[test]
fn an_input_past_the_limit_is_not_read() {
    let folder = folder();
    fs::File::create(folder.path().join("in.ll")).unwrap().set_len(1 << 36).unwrap();
    assert_refused_and_untouched(&folder, &mut shell(&folder, "lower -o out/in.spv"), "limit");
}

/// The last input is a FIFO that never ends, so the run lasts until the signal, which is sent as
/// soon as a temporary file or the last output is seen.
#[test]
fn an_interrupt_leaves_only_whole_files() {
    const FILES: usize = 200;
    for signal in [Signal::SIGTERM; 3] {
        let folder = folder();
        let inputs = format!(
            "mkdir in && for i in $(seq {FILES}); do ln in.ll in/$i.ll; done && mkfifo z.ll"
        );
        assert!(shell(&folder, &inputs).status().unwrap().success());
        let mut command = Command::new(PRODUCT);
        command.args(["--to-spirv", "in", "z.ll", "--out-dir", "new", "--threads=2"]);
        let (mut child, out) = (
            command.current_dir(&folder).stderr(Stdio::null()).spawn().unwrap(),
            folder.path().join("new"),
        );
        let is_due = |names: Vec<String>| {
            names.len() > FILES / 2 || names.iter().any(|it| it.starts_with('.'))
        };
        while !(out.exists() && is_due(names(&out))) {
            assert_eq!(child.try_wait().unwrap(), None);
        }
        let id = nix::unistd::Pid::from_raw(child.id() as i32);
        kill(id, signal).unwrap();
        assert_eq!(child.wait().unwrap().signal(), Some(signal as i32));
        let whole = expected();
        for name in names(&out) {
            assert!(
                name.ends_with(".spv") && fs::read(out.join(&name)).unwrap() == whole,
                "{name}"
            );
        }
    }
}
