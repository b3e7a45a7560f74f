//! Checks a module against SPIR-V's rules, and a shader against Vulkan's.
//!
//! IR can spell decorations, modes, types, constants and instructions itself, and the grammar alone
//! cannot tell whether they belong together. What lowering ensures by its design is not checked:
//! the order of sections, dominance and the structure of control flow. Where a device's features
//! can relax a rule, it is checked in its most relaxed form.
//!
//! Any of the functions may be left out.

mod composites;
mod constants;
mod decorations;
mod facts;
mod images;
mod memory;
mod modes;
mod operands;
mod pointers;
mod shapes;
mod signatures;
mod stages;
mod targets;
mod types;
mod variables;
mod vulkan;

use std::borrow::Cow;

use hashbrown::{HashMap, HashSet};

pub use self::constants::{has_constant_form, has_null};
use self::shapes::Call;
pub use self::targets::looks_into_functions;
use super::grammar::Class;
use super::spec::{Capability, Op, Scope};
use super::{Entry, Id, Module, Type, Version, implied_by, split_string};

/// What is wrong with an instruction, to follow it in a message.
type Verdict = Result<(), Cow<'static, str>>;

#[inline]
fn require(holds: bool, fault: &'static str) -> Verdict {
    holds.ok_or_else(|| fault.into())
}

/// A rule that a module breaks.
#[derive(Debug)]
pub struct Violation {
    pub message: String,
    /// The function that holds the fault, or else the id that has it.
    pub subject: Option<Id>,
    /// The subject's name in the module.
    pub name: Option<Vec<u8>>,
}

#[cold]
fn violation(entry: Entry, fault: Cow<str>) -> Violation {
    let function = entry.block().and_then(|block| block.function()?.result());
    let target = entry.arguments().get(usize::from(entry.is(Op::EntryPoint))).copied();
    let subject = function.or(entry.result()).or(target);
    let name = entry.module().top_level_of([Op::Name]).find_map(|it| {
        let ([named], text) = it.split().ok()?;
        Some(split_string(text).filter(|_| Some(named) == subject)?.0)
    });
    Violation { message: format!("`{entry}` {fault}"), subject, name }
}

/// The extensions that rest on a later version than the first.
const LATE_EXTENSIONS: [(&[u8], Version); 7] = [
    (b"SPV_KHR_vulkan_memory_model", Version::V1_3),
    (b"SPV_EXT_mesh_shader", Version::V1_4),
    (b"SPV_EXT_shader_invocation_reorder", Version::V1_4),
    (b"SPV_KHR_workgroup_memory_explicit_layout", Version::V1_4),
    (b"SPV_NV_shader_invocation_reorder", Version::V1_4),
    (b"SPV_QCOM_image_processing", Version::V1_4),
    (b"SPV_QCOM_image_processing2", Version::V1_4),
];

struct Validator<'m> {
    module: &'m Module,
    is_for_vulkan: bool,
    is_shader: bool,
    /// Whether the types of all instructions' operands are checked.
    checks_operands: bool,
    /// With those that they imply.
    capabilities: Vec<u32>,
    extensions: Vec<Vec<u8>>,
    /// The declarations of the types that must be declared only once.
    plain_types: HashSet<(Op, &'m [u32])>,
    is_logical: bool,
    glsl_set: Option<Id>,
    notes: decorations::AllNotes<'m>,
    /// Of each type of a shader.
    facts: HashMap<Id, facts::Facts<'m>>,
    /// Whether a shader has narrow numbers that it may only load, store and convert.
    has_stored_only: bool,
    has_workgroup_matrices: bool,
    entry_points: modes::EntryPoints<'m>,
}

impl Module {
    pub fn validate(&self, is_for_vulkan: bool) -> Result<(), Violation> {
        Validator::new(self, is_for_vulkan, true).run()
    }

    /// Whether a shader that is taken to be valid SPIR-V keeps Vulkan's further rules.
    pub fn suits_vulkan(&self) -> bool {
        Validator::new(self, true, false).run().is_ok()
    }
}

impl<'m> Validator<'m> {
    fn new(module: &'m Module, is_for_vulkan: bool, checks_operands: bool) -> Self {
        let (capabilities, extensions, plain_types, notes, facts, entry_points) =
            Default::default();
        Self {
            module,
            is_for_vulkan,
            is_shader: false,
            checks_operands,
            capabilities,
            extensions,
            plain_types,
            is_logical: false,
            glsl_set: None,
            notes,
            facts,
            has_stored_only: false,
            has_workgroup_matrices: false,
            entry_points,
        }
    }

    fn run(mut self) -> Result<(), Violation> {
        let mut reach = stages::Reach::default();
        for entry in self.module.top_level() {
            self.check_declaration(entry).map_err(|fault| violation(entry, fault))?;
            if let Some(function) = entry.result().filter(|_| entry.is(Op::Function)) {
                for entry in entry.children().flat_map(Entry::children) {
                    let Some(call) = Call::of(entry) else { continue };
                    self.check_instruction(call).map_err(|fault| violation(entry, fault))?;
                    reach.note(&self, function, call);
                }
            }
        }
        for &entry in &self.notes.late {
            self.check_late(entry).map_err(|fault| violation(entry, fault))?;
        }
        for point in &self.entry_points.all {
            self.check_entry_point(point).map_err(|fault| violation(point.entry, fault))?;
        }
        if self.is_for_vulkan {
            self.check_interfaces(&reach)?;
        }
        reach.check(&self)
    }

    fn has(&self, capability: Capability) -> bool {
        self.capabilities.contains(&(capability as u32))
    }

    fn has_extension(&self, name: &str) -> bool {
        self.extensions.iter().any(|it| it == name.as_bytes())
    }

    fn require_capability(&self, capability: Capability) -> Verdict {
        self.require_any_capability(&[capability as u32])
    }

    /// None at all are met by any module.
    fn require_any_capability(&self, capabilities: &[u32]) -> Verdict {
        match capabilities.first() {
            Some(&first) if !capabilities.iter().any(|it| self.capabilities.contains(it)) => {
                let kind = super::grammar::OperandKind::Capability;
                let name = super::grammar::enumerant_name(kind, first);
                Err(format!("needs the capability {name} ({first})").into())
            }
            _ => Ok(()),
        }
    }

    fn type_of(&self, id: Id) -> Option<Type<'m>> {
        self.module.value(id)?.ty()
    }

    /// The value of a constant that cannot be specialised.
    fn number(&self, id: Id) -> Option<u64> {
        self.module.value(id)?.constant_bits()
    }

    #[inline]
    fn check_declaration(&mut self, entry: Entry<'m>) -> Verdict {
        let Some(info) = entry.info() else { return Ok(()) };
        let text = || split_string(entry.arguments()).unwrap_or_default().0;
        match (info.op, info.class) {
            (Op::Capability, _) => self.add_capabilities(entry.arguments()),
            (Op::Extension, _) => {
                let (name, version) = (text(), self.module.header.version);
                let is_early = LATE_EXTENSIONS.iter().any(|row| row.0 == name && version < row.1);
                require(!is_early, "needs a later version of SPIR-V")?;
                self.extensions.push(name);
            }
            (Op::ExtInstImport, _) if text() == b"GLSL.std.450" => self.glsl_set = entry.result(),
            (_, Class::Mode) => self.check_mode(entry, info.op)?,
            (Op::MemberName, _) | (_, Class::Annotation) => {
                self.check_annotation(entry, info.op)?
            }
            (_, Class::Type) => {
                self.check_type(entry, info.op)?;
                self.has_workgroup_matrices |= info.op == Op::TypeCooperativeMatrixKHR
                    && entry.as_type().and_then(|it| shapes::parameter(it, 1))
                        == Some(Scope::Workgroup as u64);
                let is_unique = types::may_repeat(info.op)
                    || self.plain_types.insert((info.op, entry.arguments()));
                require(is_unique, "is declared twice, as it is decorated in one place")?;
                if let Some(ty) = entry.as_type().filter(|_| self.is_shader) {
                    self.add_facts(ty)?;
                }
            }
            (Op::Variable | Op::UntypedVariableKHR, _) => self.check_variable(entry)?,
            (_, Class::Constant) => self.check_constant(entry, info.op)?,
            _ => {}
        }
        if self.is_for_vulkan { self.check_declaration_for_vulkan(entry, info.op) } else { Ok(()) }
    }

    fn add_capabilities(&mut self, declared: &[u32]) {
        for &each in declared.iter().filter(|&&it| Capability::from_u32(it).is_some()) {
            if !self.capabilities.contains(&each) {
                self.capabilities.extend([each].into_iter().chain(implied_by(each)));
            }
        }
        self.is_shader = self.has(Capability::Shader) && !self.has(Capability::Kernel);
    }

    #[inline]
    fn check_instruction(&self, call: Call<'m>) -> Verdict {
        if self.checks_operands {
            self.check_signature(call)?;
            self.check_composite(call)?;
            self.check_operands(call)?;
            self.check_memory(call)?;
            self.check_pointers(call)?;
            self.check_against_modes(call)?;
            if self.has_stored_only {
                self.check_stored_only(call)?;
            }
        }
        self.check_image_use(call)?;
        if self.is_for_vulkan { self.check_instruction_for_vulkan(call) } else { Ok(()) }
    }
}
