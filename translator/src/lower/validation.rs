//! Chooses what of the finished module is validated, and words what is wrong with it.
//!
//! What lowering makes of LLVM's own instructions is valid by its design. Only what the IR spelled
//! itself is checked, so an ordinary kernel pays nothing.

use std::sync::atomic::Ordering;

use spv_ir::{Error, GlobalId, Result, Value};

use super::Lowering;
use super::code::instructions;
use super::emitter::Emitter;
use super::function::LoweredFunction;
use crate::TargetEnv;
use crate::mapping::callees::Builtin;
use crate::mapping::friendly::{Operation, Set};
use crate::mapping::signatures::Shape;
use crate::mapping::{metadata, signatures};
use crate::spirv::grammar::{self, Class};
use crate::spirv::spec::{Capability, Op};
use crate::spirv::{self, Id, Violation};

impl Emitter<'_> {
    /// Has the function validated, unless the builtin's signature says all that there is to check.
    pub fn note_builtin(&mut self, builtin: &Builtin, arguments: &[Value]) {
        use Op::*;
        let is_foreign = |ty| signatures::is_foreign_number(self.module, ty);
        let is_open = match builtin.name.operation {
            _ if self.needs_validation => return,
            _ if self.cx.target.is_shader => true,
            Operation::BuiltIn(_) | Operation::Extended(Set::OpenCl, _) => false,
            Operation::Core(
                Load
                | Store
                | Select
                | SDot
                | UDot
                | SUDot
                | SDotAccSat
                | UDotAccSat
                | SUDotAccSat
                | GroupNonUniformAllEqual,
            ) => true,
            Operation::Core(op) if builtin.shapes.is_some() => {
                // The signature leaves open which further operands there must be.
                let has_more = builtin.shapes.and_then(<[_]>::last) == Some(&Shape::More);
                let class = grammar::info(op).class;
                class == Class::Image
                    || class == Class::Group
                        && (has_more
                            || self.module.is_pointer(builtin.result)
                            || self.module.is_aggregate(builtin.result))
                    || is_foreign(builtin.result)
                    || arguments.iter().any(|&it| is_foreign(self.type_of(it)))
            }
            _ => true,
        };
        if is_open {
            self.needs_validation = true;
            self.cx.note_spelled_spirv();
        }
    }

    /// Has the function validated if it decorates what must be a pointer, from this note on.
    pub fn note_decorations(&mut self, first: usize) {
        self.needs_validation |= instructions(&self.out.notes.words[first..]).any(|(op, words)| {
            matches!(op, Op::Decorate | Op::DecorateId)
                && spirv::looks_into_functions(u32::from_le_bytes(words[2]))
        });
    }
}

impl Lowering<'_> {
    /// `head` and `sections` are all that stands before the functions.
    pub(super) fn validate<'w>(
        &self,
        head: &'w [[u8; 4]],
        sections: impl Iterator<Item = &'w [[u8; 4]]>,
        functions: impl Iterator<Item = (&'w LoweredFunction, &'w [[u8; 4]])>,
        global_of: impl Fn(Id) -> Option<GlobalId>,
    ) -> Result<()> {
        let target = self.target;
        // In a lifted shader, even a load may have its types from metadata. A kernel that has gained
        // the capability `Shader` is under further rules throughout.
        let shader =
            [2 << 16 | Op::Capability as u32, Capability::Shader as u32].map(u32::to_le_bytes);
        let checks_all = if target.is_shader {
            target.is_lifted || !self.entry_points.is_empty()
        } else {
            head.array_windows().any(|it| *it == shader)
        };
        if !checks_all && !self.has_spelled_spirv.load(Ordering::Relaxed) {
            return Ok(());
        }
        let checked = functions.filter(|(it, _)| checks_all || it.needs_validation);
        let mut words = Vec::new();
        for part in [head].into_iter().chain(sections).chain(checked.map(|(_, code)| code)) {
            words.extend(part.iter().map(|&word| u32::from_le_bytes(word)));
        }
        let is_for_vulkan = target.is_shader
            && (!target.is_lifted && !self.is_library()
                || metadata::records_vulkan(self.module)
                || target.options.target_env.is_some_and(TargetEnv::is_vulkan));
        let verdict = spirv::Module::from_words(words)?.validate(is_for_vulkan);
        verdict.map_err(|Violation { message, subject, name }| {
            let error = Error::malformed(format!("the SPIR-V would be invalid: {message}"))
                .with_help("correct the call, the metadata or the target type that spells it");
            match (subject.and_then(global_of), name) {
                (Some(global), _) => self.module.blame_global(error, global),
                (None, Some(name)) => error.within(format!("`{}`", name.escape_ascii())),
                (None, None) => error,
            }
        })
    }
}
