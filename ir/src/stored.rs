//! Reads what users keep in RON: options, profiles and upgrade rules.

use serde::de::DeserializeOwned;

use crate::{Error, Location, Result};

/// `Some` may be left out. An error starts with `bad {what}`, and its location is a byte of `text`.
pub fn from_ron<T: DeserializeOwned>(what: &str, text: &str) -> Result<T> {
    let content = text.trim_start_matches('\u{feff}');
    let options =
        ron::Options::default().with_default_extension(ron::extensions::Extensions::IMPLICIT_SOME);
    options.from_str(content).map_err(|error| {
        let ron::error::Position { line, col } = error.span.start;
        let above: usize =
            content.split_inclusive('\n').take(line.saturating_sub(1)).map(str::len).sum();
        let before: usize =
            content[above..].chars().take(col.saturating_sub(1)).map(char::len_utf8).sum();
        let byte = (text.len() - content.len() + above + before) as u32;
        Error::malformed(format!("bad {what}: {}", error.code)).at(Location::Text { byte })
    })
}
