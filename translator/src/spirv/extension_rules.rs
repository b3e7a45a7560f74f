//! The extensions that a user permits and forbids.

use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::grammar;

/// What the user has said of extensions, as `--spirv-ext` spells it: `-all,+SPV_KHR_a,-SPV_b`.
/// The last word on an extension counts.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct ExtensionRules(Vec<(bool, String)>);

impl ExtensionRules {
    /// Whether the extension is permitted; `None` if nothing was said of it.
    pub fn verdict(&self, extension: &str) -> Option<bool> {
        let last = self.0.iter().rfind(|(_, name)| name == extension || name == "all");
        last.map(|&(permitted, _)| permitted)
    }

    /// Whether it is permitted by its own name, and not only by `+all`.
    pub fn names(&self, extension: &str) -> bool {
        self.verdict(extension) == Some(true)
            && self.0.iter().any(|(plus, name)| *plus && name == extension)
    }

    pub(crate) fn permits_any(&self) -> bool {
        self.0.iter().any(|&(permitted, _)| permitted)
    }

    /// A warning for each name that the grammar does not have, with the nearest that it does.
    pub fn warnings(&self) -> Vec<String> {
        let unknown =
            self.mentioned().filter(|&name| grammar::all_extensions().all(|known| known != name));
        let warning = |name| {
            let nearest =
                grammar::all_extensions().min_by_key(|known| strsim::levenshtein(known, name));
            format!(
                "--spirv-ext names {name}, which we do not know and will not use; the nearest is {}",
                nearest.unwrap_or_default()
            )
        };
        unknown.map(warning).collect()
    }

    pub fn push(&mut self, permitted: bool, extension: &str) {
        self.0.push((permitted, extension.into()));
    }

    /// Adds rules that overrule these.
    pub fn extend(&mut self, later: &Self) {
        self.0.extend_from_slice(&later.0);
    }

    /// The names that the rules use, apart from `all`.
    fn mentioned(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(|(_, name)| name.as_str()).filter(|&name| name != "all")
    }
}

impl FromStr for ExtensionRules {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let rule = |word: &str| match word.split_at_checked(1) {
            Some((sign @ ("+" | "-"), name)) if !name.is_empty() => Ok((sign == "+", name.into())),
            _ => Err(format!("expected +NAME or -NAME, not `{word}`")),
        };
        text.split(',')
            .map(str::trim)
            .filter(|word| !word.is_empty())
            .map(rule)
            .collect::<Result<_, _>>()
            .map(Self)
    }
}

impl TryFrom<String> for ExtensionRules {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl From<ExtensionRules> for String {
    fn from(rules: ExtensionRules) -> String {
        let words =
            rules.0.iter().map(|(plus, name)| format!("{}{name}", if *plus { '+' } else { '-' }));
        words.collect::<Vec<_>>().join(",")
    }
}
