//! Keeps the table in `docs/extensions.md` true.

mod extensions;

use spv_translate::{Options, from_spirv, spirv, to_spirv};

fn with(rules: &str) -> Options {
    Options { extensions: rules.parse().unwrap(), ..Options::default() }
}

fn assembly(binary: &[u8]) -> String {
    String::from_utf8(spirv::Module::decode(binary).unwrap().disassemble().unwrap()).unwrap()
}

/// Each row's extension, and what it says happens when that is forbidden.
fn rows() -> Vec<(&'static str, &'static str)> {
    let lines =
        include_str!("../docs/extensions.md").lines().filter(|line| line.starts_with("| `SPV_"));
    let cells = lines
        .map(|line| line.split('|').map(|cell| cell.trim_matches([' ', '`'])).collect::<Vec<_>>());
    cells.map(|cells| (cells[1], cells[3])).collect()
}

#[test]
fn each_row_has_a_case() {
    let tested: Vec<_> = extensions::cases().iter().map(|case| case.extension).collect();
    assert_eq!(rows().iter().map(|row| row.0).collect::<Vec<_>>(), tested);
}

#[test]
fn each_extension_is_written_and_survives_a_round_trip() {
    for extensions::Case { extension, mark, ir } in extensions::cases() {
        let binary = to_spirv(ir.as_bytes(), &with(&format!("+{extension}")))
            .unwrap_or_else(|error| panic!("{extension}: {error}"));
        let lifted = from_spirv(&binary, &Options::default())
            .unwrap_or_else(|error| panic!("{extension}: {error}"));
        let again = to_spirv(&lifted, &Options::default())
            .unwrap_or_else(|error| panic!("{extension}: {error}"));
        for text in [assembly(&binary), assembly(&again)] {
            assert!(
                text.contains(&format!("\"{extension}\"")) && text.contains(mark),
                "{extension}: {text}"
            );
        }
    }
}

#[test]
fn forbidding_an_extension_does_what_the_table_says() {
    for (case, (extension, outcome)) in extensions::cases().iter().zip(rows()) {
        let result = to_spirv(case.ir.as_bytes(), &with("-all")).map(|binary| assembly(&binary));
        assert_eq!(result.is_err(), outcome == "refused", "{extension}: {result:?}");
        if let Ok(text) = result {
            assert!(!text.contains("OpExtension"), "{extension}: {text}");
            assert_eq!(
                text.contains(case.mark),
                outcome.starts_with("SPIR-V 1."),
                "{extension}: {text}"
            );
        }
    }
}
