//! Checks what stands before a module's functions against SPIR-V's rules.
//!
//! IR can spell decorations, modes, types and constants itself, and the grammar alone cannot tell
//! whether they belong together.
//!
//! Requires: each instruction has the operands that the grammar gives it. The functions may be
//! left out.

mod decorations;
mod modes;
mod types;

use hashbrown::HashSet;
use spv_ir::{Error, Result};

use super::grammar::Class;
use super::spec::{Capability, Op};
use super::{Entry, Module, Version, split_string};

/// What is wrong with an instruction, to follow it in a message.
type Verdict = std::result::Result<(), &'static str>;

fn require(holds: bool, fault: &'static str) -> Verdict {
    if holds { Ok(()) } else { Err(fault) }
}

/// The extensions that rest on SPIR-V 1.4.
const LATE_EXTENSIONS: [&[u8]; 6] = [
    b"SPV_EXT_mesh_shader",
    b"SPV_EXT_shader_invocation_reorder",
    b"SPV_KHR_workgroup_memory_explicit_layout",
    b"SPV_NV_shader_invocation_reorder",
    b"SPV_QCOM_image_processing",
    b"SPV_QCOM_image_processing2",
];

struct Validator<'m> {
    module: &'m Module,
    capabilities: Vec<u32>,
    /// Each target, member and decoration, of those that may be given only once.
    decorated: HashSet<(u32, Option<u32>, u32)>,
    entry_points: modes::EntryPoints<'m>,
}

impl Module {
    pub fn validate_declarations(&self) -> Result<()> {
        let (capabilities, decorated, entry_points) = Default::default();
        let mut validator = Validator { module: self, capabilities, decorated, entry_points };
        for entry in self.top_level() {
            validator.check(entry).map_err(|fault| self.invalid(entry, fault))?;
        }
        validator.check_needed_modes().map_err(|(entry, fault)| self.invalid(entry, fault))
    }

    #[cold]
    fn invalid(&self, entry: Entry, fault: &str) -> Error {
        let subject = entry.result().or(entry.arguments().first().copied());
        let name = self.top_level().filter(|it| it.is(Op::Name)).find_map(|it| {
            let ([named], text) = it.split().ok()?;
            Some(split_string(text).filter(|_| Some(named) == subject)?.0)
        });
        let error = Error::malformed(format!("`{entry}` {fault}"));
        name.into_iter()
            .fold(error, |error, name| error.within(format!("`{}`", name.escape_ascii())))
    }
}

impl<'m> Validator<'m> {
    fn has(&self, capability: Capability) -> bool {
        self.capabilities.contains(&(capability as u32))
    }

    #[inline]
    fn check(&mut self, entry: Entry<'m>) -> Verdict {
        let Some(info) = entry.info() else { return Ok(()) };
        match (info.op, info.class) {
            (Op::Capability, _) => {
                self.capabilities.extend(entry.arguments());
                Ok(())
            }
            (Op::Extension, _) if self.module.header.version < Version::V1_4 => {
                let name = split_string(entry.arguments()).unwrap_or_default().0;
                require(!LATE_EXTENSIONS.contains(&&*name), "needs SPIR-V 1.4")
            }
            (_, Class::Mode) => self.check_mode(entry, info.op),
            (Op::MemberName, _) | (_, Class::Annotation) => self.check_annotation(entry, info.op),
            (_, Class::Type) => self.check_type(entry, info.op),
            (Op::Variable | Op::UntypedVariableKHR, _) | (_, Class::Constant) => {
                self.check_value(entry, info.op)
            }
            _ => Ok(()),
        }
    }
}
