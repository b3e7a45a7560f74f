//! What debug info loses is counted, and the old name of a set reads as the new one does.

use spv_translate::{Options, from_spirv, to_spirv};

fn stderr(arguments: &[&str], input: &[u8]) -> String {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, input).unwrap();
    let mut command = std::process::Command::new(env!("CARGO_BIN_EXE_spv-translate"));
    let output = command.args(arguments).arg("--verbose").arg(file.path()).output().unwrap();
    let text = String::from_utf8(output.stderr).unwrap();
    assert!(output.status.success(), "{text}");
    text
}

#[test]
fn lowering_counts_each_loss() {
    let notes = stderr(&["--to-spirv"], include_bytes!("debug_info/losses.ll"));
    let losses = [
        "alignments: 1",
        "that an array is a vector: 1",
        "the bounds of arrays: 1",
        "the languages of units: 1",
        "constants that are not numbers: 2",
        "variables that were removed, inlined or split: 1",
    ];
    for loss in losses {
        assert!(notes.contains(loss), "no {loss} in {notes}");
    }
}

#[test]
fn lifting_counts_each_loss() {
    let whole = include_str!("golden/from_spirv/first_debug_set.spvasm");
    assert!(!stderr(&["--from-spirv"], whole.as_bytes()).contains("leaves out"));
    let damaged = whole.replace("DebugDeclare %local", "DebugDeclare %int");
    let notes = stderr(&["--from-spirv"], damaged.as_bytes());
    assert!(notes.contains("instructions in functions: 1"), "{notes}");
}

#[test]
fn spirv_debug_is_the_opencl_set_by_another_name() {
    let options = Options::default();
    let binary = to_spirv(include_bytes!("golden/to_spirv/debug_info.ll"), &options).unwrap();
    let (new, old) = (b"OpenCL.DebugInfo.100\0\0\0\0", b"SPIRV.debug\0");
    let at = binary.windows(new.len()).position(|it| it == new).unwrap();
    let mut renamed = [&binary[..at], old, &binary[at + new.len()..]].concat();
    // The instruction's count of words.
    renamed[at - 6] = 2 + old.len() as u8 / 4;
    let lifted = String::from_utf8(from_spirv(&renamed, &options).unwrap()).unwrap();
    assert!(lifted.contains("DILocalVariable"), "{lifted}");
    assert_eq!(lifted.as_bytes(), from_spirv(&binary, &options).unwrap());
}
