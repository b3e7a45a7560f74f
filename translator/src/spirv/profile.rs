//! What one device takes.

use serde::{Deserialize, Serialize};
use spv_ir::{Error, Result};

use super::grammar::{self, Enumerants, OperandKind};
use super::needs::implied_by;
use super::spec::Op;
use super::{Module, Version, split_string};

/// The number of the stored form. A change to that form raises it, and still reads the older ones.
const FORMAT: u32 = 1;

/// The newest version, the capabilities and the extensions that a device has.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "Stored", into = "Stored")]
pub struct Profile {
    version: Version,
    /// With all that they imply.
    capabilities: Vec<u32>,
    extensions: Vec<String>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename = "Profile", deny_unknown_fields)]
struct Stored {
    format: u32,
    version: Version,
    capabilities: Vec<String>,
    #[serde(default)]
    extensions: Vec<String>,
}

impl TryFrom<Stored> for Profile {
    type Error = String;

    fn try_from(stored: Stored) -> Result<Self, String> {
        if stored.format != FORMAT {
            return Err(format!("the profile has format {}, and we read {FORMAT}", stored.format));
        }
        let known = Enumerants::of(OperandKind::Capability).map_or(&[][..], |kind| kind.all);
        let mut capabilities = Vec::new();
        for name in &stored.capabilities {
            let Some(found) = known.iter().find(|it| it.names.contains(&name.as_str())) else {
                let names = known.iter().map(|it| it.name());
                let nearest =
                    names.min_by_key(|it| strsim::levenshtein(it, name)).unwrap_or_default();
                return Err(format!("there is no capability {name}; the nearest is {nearest}"));
            };
            capabilities.push(found.value);
            capabilities.extend(implied_by(found.value));
        }
        capabilities.sort_unstable();
        capabilities.dedup();
        Ok(Self { version: stored.version, capabilities, extensions: stored.extensions })
    }
}

impl From<Profile> for Stored {
    fn from(Profile { version, capabilities, extensions }: Profile) -> Self {
        let capabilities = capabilities.into_iter().map(capability_name).collect();
        Self { format: FORMAT, version, capabilities, extensions }
    }
}

fn capability_name(value: u32) -> String {
    grammar::enumerant_name(OperandKind::Capability, value)
}

impl Profile {
    /// Reads `(format: 1, version: "1.2", capabilities: ["Kernel"], extensions: ["SPV_…"])`.
    pub fn from_ron(text: &str) -> Result<Self> {
        spv_ir::stored::from_ron("profile", text)
    }

    pub fn version(&self) -> Version {
        self.version
    }

    pub fn has_capability(&self, capability: u32) -> bool {
        self.capabilities.contains(&capability)
    }

    pub fn has_extension(&self, extension: &str) -> bool {
        self.extensions.iter().any(|name| name == extension)
    }

    /// Fails with all that a module declares and the device lacks.
    pub fn check(&self, module: &Module) -> Result<()> {
        let declared = |op| module.top_level().filter(move |it| it.is(op)).map(|it| it.arguments());
        let capabilities: Vec<u32> = declared(Op::Capability).flatten().copied().collect();
        let extensions: Vec<String> = (declared(Op::Extension).filter_map(split_string))
            .map(|(name, _)| String::from_utf8_lossy(&name).into())
            .collect();
        self.check_parts(module.header.version, &capabilities, &extensions)
    }

    pub(super) fn check_parts(
        &self,
        version: Version,
        capabilities: &[u32],
        extensions: &[impl AsRef<str>],
    ) -> Result<()> {
        let version = (version > self.version).then(|| format!("SPIR-V {version}"));
        let capabilities = (capabilities.iter().filter(|&&value| !self.has_capability(value)))
            .map(|&value| format!("the capability {}", capability_name(value)));
        let extensions = (extensions.iter().map(AsRef::as_ref))
            .filter(|name| !self.has_extension(name))
            .map(|name| format!("the extension {name}"));
        let missing: Vec<_> = version.into_iter().chain(capabilities).chain(extensions).collect();
        if missing.is_empty() {
            return Ok(());
        }
        Err(Error::forbidden(format!("the profile lacks {}", missing.join(", "))).with_help(
            "add to the profile what the device has, or change the program to do without",
        ))
    }
}
