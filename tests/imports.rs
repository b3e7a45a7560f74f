//! Imports run one way, as `docs/architecture.md` lists them.

use std::fs;
use std::path::Path;

/// Fails if a part names one of a later step, or another of its own. `from` starts a path to a part.
fn assert_order(folder: &str, from: &[&str], steps: &[&[&str]]) {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join(folder);
    for (at, step) in steps.iter().enumerate() {
        // A name in capitals is an item that the crate's root passes on.
        for part in step.iter().filter(|part| part.starts_with(char::is_lowercase)) {
            let forbidden: Vec<_> = steps[at..].concat();
            let (inner, file) = (folder.join(part), folder.join(format!("{part}.rs")));
            for_each_source(if inner.is_dir() { &inner } else { &file }, &mut |path, code| {
                for name in from.iter().flat_map(|start| names_after(code, start)) {
                    assert!(name == *part || !forbidden.contains(&name), "{path:?} uses `{name}`");
                }
            });
        }
    }
}

/// Gives `visit` each file without its comments and its tests.
fn for_each_source(path: &Path, visit: &mut dyn FnMut(&Path, &str)) {
    if path.is_dir() {
        fs::read_dir(path).unwrap().for_each(|it| for_each_source(&it.unwrap().path(), visit));
    } else if !path.ends_with("tests.rs") {
        let text = fs::read_to_string(path).unwrap();
        let lines = text.lines().take_while(|&line| line != "mod tests {");
        visit(path, &lines.filter_map(|line| line.split("//").next()).collect::<String>());
    }
}

/// The name that follows each `start`, or all those in the braces that follow it.
fn names_after<'a>(code: &'a str, start: &'a str) -> impl Iterator<Item = &'a str> {
    code.split(start).skip(1).flat_map(|rest| {
        let names =
            rest.split(';').next().unwrap().split(|it: char| !it.is_alphanumeric() && it != '_');
        names.take(if rest.starts_with('{') { usize::MAX } else { 1 })
    })
}

#[test]
fn the_ir_builds_on_its_model() {
    let steps: [&[_]; _] = [
        &["model"],
        &["intrinsics"],
        &["analysis"],
        &["text", "bitcode"],
        &["verify"],
        &["upgrade", "audit"],
        &["downgrade"],
    ];
    assert_order("ir/src", &["crate::"], &steps);
}

#[test]
fn the_translator_builds_on_spirv() {
    let steps: [&[_]; _] = [
        &["spirv"],
        &["mapping"],
        &["options"],
        &["Options"],
        &["target"],
        &["Target"],
        &["legalize"],
        &["lower", "lift"],
    ];
    assert_order("translator/src", &["crate::"], &steps);
}

#[test]
fn kernels_and_shaders_share_only_what_is_common() {
    let steps: [&[_]; _] = [&["common", "expand"], &["kernel", "shader"], &["registry"]];
    assert_order("translator/src/legalize", &["crate::legalize::", "super::"], &steps);
}
