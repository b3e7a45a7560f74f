//! Shows an error with the part of the input that it is about.

use std::fmt;
use std::path::Path;

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};
use spv_translate::spirv::Module;
use spv_translate::{Error, Location};

/// An instruction is cut to this many characters.
const LONGEST_SHOWN: usize = 200;

/// An error in the input, ready to print.
#[derive(Debug)]
pub struct Refusal(String);

impl Refusal {
    pub fn new(error: &Error, path: &Path, input: &[u8]) -> Self {
        let name = if path.as_os_str() == "-" { "<stdin>".into() } else { path.to_string_lossy() };
        let holder = error.holder().map(|holder| format!("in {holder}"));
        let mut report = Group::with_title(Level::ERROR.primary_title(error.message()));
        if let Some(Location::Text { byte }) = error.location() {
            let (number, line, span) = source_line(input, byte);
            let mark = AnnotationKind::Primary.span(span).label(holder);
            report = report
                .element(Snippet::source(line).line_start(number).path(name).annotation(mark));
        } else {
            let parts =
                [Some(name.into_owned()), error.location().map(|place| place.to_string()), holder];
            report = report
                .element(Origin::path(parts.into_iter().flatten().collect::<Vec<_>>().join(", ")));
            report = report.elements(
                instruction(error, input)
                    .map(|text| Level::NOTE.with_name("instruction").message(text)),
            );
        }
        report = report.elements(error.help().map(|help| Level::HELP.message(help)));
        Self(Renderer::plain().render(&[report]))
    }
}

/// The number and the text of the line that holds a byte, and the word that starts there.
fn source_line(input: &[u8], byte: u32) -> (usize, String, std::ops::Range<usize>) {
    let (before, after) = input.split_at(input.len().min(byte as usize));
    let (number, _) = Location::Text { byte }.line_and_column(input).unwrap_or_default();
    let ends_line = |byte: &u8| matches!(byte, b'\n' | b'\r');
    let head = String::from_utf8_lossy(before.rsplit(ends_line).next().unwrap_or_default());
    let tail = String::from_utf8_lossy(after.split(ends_line).next().unwrap_or_default());
    let (head, tail) = (head.trim_start_matches('\u{feff}'), tail.trim_end());
    let word = tail.find([' ', ',', '(', ')']).unwrap_or(tail.len());
    (number, [head, tail].concat(), head.len()..head.len() + word)
}

fn instruction(error: &Error, input: &[u8]) -> Option<String> {
    let Location::Spirv { word } = error.location()? else { return None };
    let module = Module::decode(input).ok()?;
    let text = module.entries().find(|entry| entry.offset() == word)?.to_string();
    Some(text.chars().take(LONGEST_SHOWN).collect())
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Refusal {}
