//! Snapshots of what the command writes. `tools/reference` checks that they are also right.

mod common;

use std::path::Path;

use common::{files, run_case, success};
use spv_translate::{Options, spirv};

fn snapshot(path: &Path, text: &[u8]) {
    let mut settings = insta::Settings::clone_current();
    settings.set_snapshot_path(path.parent().unwrap());
    settings.set_prepend_module_to_snapshot(false);
    settings.set_omit_expression(true);
    let name = path.file_stem().unwrap().to_str().unwrap();
    settings.bind(|| insta::assert_snapshot!(name, String::from_utf8_lossy(text)));
}

#[test]
fn to_spirv() {
    for path in files("golden/to_spirv", &["ll"]) {
        let binary = success(run_case(&path, &["--to-spirv"]), &path);
        let module = spirv::Module::decode(&binary).unwrap();
        assert_eq!(module.encode(), binary, "{path:?}");
        snapshot(&path, &module.disassemble().unwrap());

        let lifted = spv_translate::from_spirv(&binary, &Options::default());
        let again = lifted.and_then(|lifted| spv_translate::to_spirv(&lifted, &Options::default()));
        let again = again.unwrap_or_else(|error| panic!("{path:?} has no round trip: {error}"));
        assert_eq!(
            spirv::Module::decode(&again).unwrap().header.version,
            module.header.version,
            "{path:?}"
        );
    }
}

#[test]
fn from_spirv() {
    for path in files("golden/from_spirv", &["spvasm"]) {
        snapshot(&path, &success(run_case(&path, &["--from-spirv"]), &path));
    }
}

#[test]
fn rewrite() {
    for path in files("golden/rewrite", &["ll", "spvasm"]) {
        snapshot(&path, &success(run_case(&path, &["--rewrite"]), &path));
    }
}

#[test]
fn refusals() {
    for path in files("golden/refusals", &["ll", "spvasm"]) {
        let action = if path.extension().unwrap() == "ll" { "--to-spirv" } else { "--from-spirv" };
        let output = run_case(&path, &[action]);
        assert_eq!((output.status.code(), output.stdout.len()), (Some(1), 0), "{path:?}");
        snapshot(&path, &output.stderr);
    }
}
