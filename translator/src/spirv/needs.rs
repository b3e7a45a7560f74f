//! Works out a module's version, capabilities and extensions from what it uses.
//!
//! Ensures: the version is the lowest that serves. An extension is declared only where no allowed
//! version has the feature, or where the user has permitted it and it keeps the version lower.

use std::fmt;

use smallvec::SmallVec;
use spv_ir::{Error, Result};

use super::grammar::{self, Enumerant, Enumerants, OperandKind};
use super::spec::{Capability, Op};
use super::{ExtensionRules, Profile, Version};

/// Something that a module uses.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Need {
    Op(Op),
    /// One value of an enum, or any bits of a mask.
    Enum(OperandKind, u32),
    /// An extension that the grammar does not tie to the feature, and the feature's name.
    Extension(&'static str, &'static str),
    /// Likewise a minor version.
    Version(u8, &'static str),
}

impl From<Capability> for Need {
    fn from(capability: Capability) -> Self {
        Self::Enum(OperandKind::Capability, capability as u32)
    }
}

/// What a module may use.
#[derive(Clone, Debug)]
pub struct Allowance {
    pub min_version: Version,
    pub max_version: Version,
    pub extensions: ExtensionRules,
    /// What it lacks is forbidden, whatever the rules say.
    pub profile: Option<Profile>,
}

impl Allowance {
    /// Whether the user has asked for the extension, so that it may serve mere convenience.
    pub fn permits(&self, extension: &str) -> bool {
        self.extensions.verdict(extension) == Some(true) && !self.device_lacks(extension)
    }

    pub fn forbids(&self, extension: &str) -> bool {
        self.extensions.verdict(extension) == Some(false) || self.device_lacks(extension)
    }

    fn device_lacks(&self, extension: &str) -> bool {
        self.profile.as_ref().is_some_and(|profile| !profile.has_extension(extension))
    }

    /// False only for a capability that the profile lacks.
    fn device_has(&self, feature: &Feature) -> bool {
        match (feature.name, &self.profile) {
            (FeatureName::Enumerant(OperandKind::Capability, it), Some(profile)) => {
                profile.has_capability(it.value)
            }
            _ => true,
        }
    }

    /// All that the profile lacks for these needs, if it is the profile that is in the way.
    fn profile_refusal(&self, needs: &[Need]) -> Option<Error> {
        let profile = self.profile.as_ref()?;
        let open = Self { profile: None, max_version: Version::NEWEST, ..self.clone() };
        let wanted = Declarations::meeting(needs, &open).ok()?;
        profile.check_parts(wanted.version, &wanted.capabilities, &wanted.extensions).err()
    }

    /// Whether a need can be met at all.
    pub fn allows(&self, need: Need) -> bool {
        features(need).all(|feature| self.can_have(&feature))
    }

    /// Whether a need can be met with no higher version and no extension that was not asked for.
    /// A hint is worth writing only then.
    pub fn is_free(&self, need: Need) -> bool {
        let free = |feature: &Feature| {
            feature.since.is_some_and(|since| since <= self.min_version)
                || feature.extensions.iter().any(|name| self.permits(name))
        };
        features(need).all(|feature| feature.is_met_if(|it| free(it) && self.device_has(it)))
    }

    fn can_have(&self, feature: &Feature) -> bool {
        feature.is_met_if(|feature| {
            self.device_has(feature)
                && (feature.since.is_some_and(|since| since <= self.max_version)
                    || feature.extensions.iter().any(|name| !self.forbids(name)))
        })
    }
}

/// One row of the grammar, whatever it is a row of.
#[derive(Clone)]
struct Feature {
    name: FeatureName,
    since: Option<Version>,
    /// Any one of these enables it.
    capabilities: SmallVec<u32, 4>,
    extensions: SmallVec<&'static str, 2>,
}

#[derive(Clone, Copy)]
enum FeatureName {
    Op(&'static str),
    Enumerant(OperandKind, &'static Enumerant),
    Other(&'static str),
}

impl fmt::Display for FeatureName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Op(name) => write!(f, "Op{name}"),
            Self::Enumerant(kind, enumerant) => write!(f, "{kind:?} {}", enumerant.name()),
            Self::Other(name) => f.write_str(name),
        }
    }
}

impl Feature {
    fn of_enumerant(kind: OperandKind, enumerant: &'static Enumerant) -> Self {
        let capabilities = if kind == OperandKind::Capability {
            &[enumerant.value][..]
        } else {
            enumerant.capabilities
        };
        Self {
            name: FeatureName::Enumerant(kind, enumerant),
            since: enumerant.since(),
            capabilities: capabilities.into(),
            extensions: enumerant.extensions.into(),
        }
    }

    fn of_capability(value: u32) -> Option<Self> {
        let kind = OperandKind::Capability;
        grammar::find_enumerant(kind, value).map(|found| Self::of_enumerant(kind, found))
    }

    /// The grammar often leaves it to a feature's capability to name the extension.
    fn comes_with_capability(&self) -> bool {
        self.since.is_none() && self.extensions.is_empty()
    }

    /// Whether `test` holds of this and of one of its capabilities.
    fn is_met_if(&self, test: impl Fn(&Feature) -> bool) -> bool {
        let mut capabilities =
            self.capabilities.iter().filter_map(|&value| Self::of_capability(value));
        (self.comes_with_capability() || test(self))
            && (self.capabilities.is_empty() || capabilities.any(|capability| test(&capability)))
    }
}

fn features(need: Need) -> impl Iterator<Item = Feature> {
    let other = |name, since, extension: Option<&'static str>| Feature {
        name: FeatureName::Other(name),
        since,
        capabilities: SmallVec::new(),
        extensions: extension.into_iter().collect(),
    };
    let (single, parts) = match need {
        Need::Op(op) => {
            let info = grammar::info(op);
            let feature = Feature {
                name: FeatureName::Op(info.name()),
                since: info.since,
                capabilities: info
                    .grammar
                    .capabilities
                    .iter()
                    .map(|&capability| capability as u32)
                    .collect(),
                extensions: match op {
                    // The grammar lists this extension only for the instruction's capability.
                    Op::DemoteToHelperInvocation => {
                        ["SPV_EXT_demote_to_helper_invocation"][..].into()
                    }
                    _ => info.grammar.extensions.into(),
                },
            };
            (Some(feature), None)
        }
        Need::Enum(kind, word) => {
            let parts =
                Enumerants::of(kind).into_iter().flat_map(move |all| all.parts(word)).flatten();
            (None, Some(parts.map(move |part| Feature::of_enumerant(kind, part))))
        }
        Need::Extension(extension, name) => (Some(other(name, None, Some(extension))), None),
        Need::Version(minor, name) => {
            (Some(other(name, Version::from_minor(minor.into()), None)), None)
        }
    };
    single.into_iter().chain(parts.into_iter().flatten())
}

/// What a module must declare.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Declarations {
    pub version: Version,
    /// By rising value.
    pub capabilities: Vec<u32>,
    pub extensions: Vec<&'static str>,
}

impl Declarations {
    /// Meets the needs, or returns the place in `needs` of the first that cannot be met, and why.
    pub fn meeting(needs: &[Need], allowance: &Allowance) -> Result<Self, (usize, Error)> {
        let mut used: Vec<(usize, Feature)> = (needs.iter().enumerate())
            .flat_map(|(place, &need)| features(need).map(move |feature| (place, feature)))
            .collect();
        if let Some((place, feature)) =
            used.iter().find(|(_, feature)| !allowance.can_have(feature))
        {
            let error = allowance.profile_refusal(needs);
            return Err((*place, error.unwrap_or_else(|| refusal(feature, allowance))));
        }
        // Those with no choice go first, as they may settle the choice of the others.
        used.sort_by_key(|(_, feature)| feature.capabilities.len() > 1);
        let (mut capabilities, mut implied) = (Vec::new(), Vec::new());
        for (_, feature) in &used {
            let enabled = |value: &u32| capabilities.contains(value) || implied.contains(value);
            if !feature.capabilities.iter().any(enabled) {
                let chosen = choose_capability(feature, allowance, enabled);
                implied.extend(chosen.into_iter().flat_map(implied_by));
                capabilities.extend(chosen);
            }
        }
        let of_capabilities =
            capabilities.iter().chain(&implied).filter_map(|&value| Feature::of_capability(value));
        let all: Vec<Feature> =
            used.into_iter().map(|(_, feature)| feature).chain(of_capabilities).collect();

        let is_permitted =
            |feature: &Feature| feature.extensions.iter().any(|name| allowance.permits(name));
        // The grammar may name an extension only for the capability that enables a feature.
        let by_capability = |feature: &Feature| {
            let mut capabilities =
                feature.capabilities.iter().filter_map(|&value| Feature::of_capability(value));
            feature.extensions.is_empty()
                && capabilities.any(|capability| {
                    capability.since == feature.since && is_permitted(&capability)
                })
        };
        let by_version =
            all.iter().filter(|feature| !is_permitted(feature) && !by_capability(feature));
        let raised = by_version
            .filter_map(|feature| feature.since)
            .filter(|&since| since <= allowance.max_version);
        let version = raised.fold(allowance.min_version, Version::max);

        let mut beyond_core: Vec<_> = all
            .iter()
            .filter(|feature| feature.since.is_none_or(|since| since > version))
            .collect();
        beyond_core.sort_by_key(|feature| feature.extensions.len());
        let mut extensions = Vec::new();
        for feature in beyond_core {
            if !feature.extensions.iter().any(|name| extensions.contains(name)) {
                let usable =
                    feature.extensions.iter().copied().filter(|name| !allowance.forbids(name));
                extensions.extend(usable.min_by_key(|name| !allowance.extensions.names(name)));
            }
        }
        // Some drivers look for a capability by itself, and miss one that is only implied.
        capabilities.extend(all.iter().filter_map(|feature| match *feature.capabilities {
            [only] => Some(only),
            _ => None,
        }));
        capabilities.sort_unstable();
        capabilities.dedup();
        extensions.sort_unstable();
        Ok(Self { version, capabilities, extensions })
    }
}

/// The capabilities that come with this one, however indirectly.
pub(crate) fn implied_by(capability: u32) -> Vec<u32> {
    let direct = |value| {
        grammar::find_enumerant(OperandKind::Capability, value)
            .map_or(&[][..], |found| found.capabilities)
    };
    let mut all = direct(capability).to_vec();
    let mut done = 0;
    while let Some(&next) = all.get(done) {
        all.extend(direct(next));
        done += 1;
    }
    all
}

/// Keeps a kernel from becoming a shader or the other way round, and then prefers core SPIR-V.
fn choose_capability(
    feature: &Feature,
    allowance: &Allowance,
    enabled: impl Fn(&u32) -> bool,
) -> Option<u32> {
    let foreign = |value: u32| {
        let family = [Capability::Shader as u32, Capability::Kernel as u32];
        implied_by(value).iter().chain([&value]).any(|each| family.contains(each) && !enabled(each))
    };
    let cost = |&value: &u32| {
        let capability = Feature::of_capability(value);
        let allowed = capability.as_ref().is_some_and(|capability| allowance.can_have(capability));
        let named = capability
            .as_ref()
            .is_some_and(|it| it.extensions.iter().any(|name| allowance.extensions.names(name)));
        (!allowed, foreign(value), capability.and_then(|it| it.since).is_none(), !named)
    };
    feature.capabilities.iter().copied().min_by_key(cost)
}

fn refusal(feature: &Feature, allowance: &Allowance) -> Error {
    let bare = Feature { capabilities: SmallVec::new(), ..feature.clone() };
    let capability = feature.capabilities.first().and_then(|&value| Feature::of_capability(value));
    let lacking = capability.filter(|_| allowance.can_have(&bare)).unwrap_or(bare);
    let (name, most) = (feature.name, allowance.max_version);
    match (lacking.since, lacking.extensions.first()) {
        (None, Some(extension)) => {
            Error::forbidden(format!("{name} needs {extension}, which --spirv-ext forbids"))
                .with_help(format!("allow it with --spirv-ext=+{extension}"))
        }
        (Some(since), Some(extension)) => Error::forbidden(format!(
            "{name} needs SPIR-V {since} or {extension}, and the options allow neither"
        ))
        .with_help(format!(
            "allow it with --spirv-max-version={since} or --spirv-ext=+{extension}"
        )),
        (Some(since), None) => Error::forbidden(format!(
            "{name} needs SPIR-V {since}, and the target has {most} at most"
        ))
        .with_help("raise --spirv-max-version, or choose a later --target-env"),
        (None, None) => Error::unsupported(format!("no version or extension of SPIR-V has {name}")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn meet(op: Op, max_version: Version, rules: &str) -> Result<Declarations, String> {
        let allowance = Allowance {
            min_version: Version::V1_0,
            max_version,
            extensions: rules.parse().unwrap(),
            profile: None,
        };
        let needs = [Capability::Kernel.into(), Need::Op(op)];
        Declarations::meeting(&needs, &allowance).map_err(|(_, error)| error.message().into())
    }

    #[test]
    fn a_version_is_preferred_to_an_extension_that_nobody_asked_for() {
        let summary = |found: Declarations| (found.version, found.extensions);
        let extension = vec!["SPV_KHR_integer_dot_product"];
        assert_eq!(meet(Op::SDot, Version::V1_6, "").map(summary), Ok((Version::V1_6, vec![])));
        assert_eq!(
            meet(Op::SDot, Version::V1_6, "+all").map(summary),
            Ok((Version::V1_0, extension.clone()))
        );
        assert_eq!(meet(Op::SDot, Version::V1_4, "").map(summary), Ok((Version::V1_0, extension)));
        assert!(meet(Op::SDot, Version::V1_4, "-all").unwrap_err().contains("allow neither"));
    }

    #[test]
    fn a_kernel_never_gains_the_shader_capability() {
        let found = meet(Op::BitReverse, Version::V1_6, "").unwrap();
        assert_eq!(
            found.capabilities,
            [Capability::Kernel as u32, Capability::BitInstructions as u32]
        );
        assert_eq!(found.extensions, ["SPV_KHR_bit_instructions"]);
    }
}
