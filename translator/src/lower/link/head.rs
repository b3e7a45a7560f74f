//! The version, capabilities and extensions that meet a module's needs.

use std::borrow::Cow;

use spv_ir::{Error, Result};

use super::Linker;
use crate::mapping::metadata::recorded_extensions;
use crate::spirv::spec::{Capability, Op};
use crate::spirv::{Declarations, Header, limits, string_words};

impl Linker<'_> {
    pub(super) fn declarations(&self) -> Result<Declarations> {
        Declarations::meeting(&self.needs, &self.cx.target.allowance).map_err(|(place, error)| {
            let (origin, holder) = self.blame[&self.needs[place]];
            self.blamed(error, origin, holder)
        })
    }

    /// Blames the first need that takes the module beyond its environment.
    fn refuse_foreign_features(&self, capabilities: &[u32]) -> Result<()> {
        let target = self.cx.target;
        let (foreign, help) = target.foreign_capabilities();
        let first_foreign = |all: &[u32]| foreign.iter().find(|&&it| all.contains(&(it as u32)));
        if first_foreign(capabilities).is_none() {
            return Ok(());
        }
        let own = if target.is_shader { Capability::Shader } else { Capability::Kernel };
        let blame = |need| {
            let alone = Declarations::meeting(&[own.into(), need], &target.allowance).ok()?;
            Some((need, first_foreign(&alone.capabilities)?))
        };
        let Some((ref need, capability)) = self.needs.iter().copied().find_map(blame) else {
            return Ok(());
        };
        let error = Error::unsupported(format!(
            "this needs the capability {capability:?}, which the target environment lacks"
        ))
        .with_help(help);
        Err(self.blamed(error, self.blame[need].0, self.blame[need].1))
    }

    /// The header, the capabilities and the extensions.
    pub(super) fn head(&self) -> Result<Vec<[u8; 4]>> {
        let Declarations { version, capabilities, extensions } = self.declarations()?;
        self.refuse_foreign_features(&capabilities)?;
        let mut words =
            Header { version, generator: 0, bound: self.bound, schema: 0 }.words().to_vec();
        for capability in capabilities {
            words.extend([2 << 16 | Op::Capability as u32, capability]);
        }
        // Those that a lifted module had are declared again, as we may not know what needs them.
        let mut extensions: Vec<_> = extensions
            .into_iter()
            .map(Cow::from)
            .chain(recorded_extensions(self.cx.module))
            .collect();
        extensions.retain(|name| {
            !self.cx.target.allowance.forbids(name)
                && name.len() <= limits::STRING_CHARACTERS
                && !name.contains('\0')
        });
        extensions.sort_unstable();
        extensions.dedup();
        for extension in extensions {
            words.push((extension.len() as u32 / 4 + 2) << 16 | Op::Extension as u32);
            words.extend(string_words(extension.as_bytes()));
        }
        Ok(words.into_iter().map(u32::to_le_bytes).collect())
    }
}
