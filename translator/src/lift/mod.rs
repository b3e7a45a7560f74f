//! Turns a SPIR-V module into IR, with `__spirv_*` calls for what LLVM lacks.
//!
//! Module-level entries are read in order on one thread; then functions are lifted side by side.
//! The input is not trusted, so what is built is typed only as well as the input was until the
//! verifier has seen it.
//!
//! Ensures: the result is verified.

mod composites;
mod constants;
mod debug;
mod decorations;
mod exact_types;
mod extensions;
mod friendly;
mod function;
mod globals;
mod instructions;
mod kernels;
mod memory;
mod recorded;
mod shaders;
mod types;
mod volatile;

use std::iter::from_fn;

use hashbrown::HashMap;
use spv_ir::entity::SideTable;
use spv_ir::{Error, Module, Result, SourceForm, Value, parallel};

use self::globals::{Callable, Linkages};
use self::types::LiftedType;
use crate::legalize::{add_lifted_thunks, opencl};
use crate::mapping::debug::SETS;
use crate::mapping::friendly::Set;
use crate::mapping::signatures::is_foreign_number;
use crate::spirv::grammar::Class;
use crate::spirv::spec::{Capability, Op};
use crate::spirv::{self, Annotations, Entry, EntryId, Id, split_string};
use crate::{BuiltinForm, Options};

pub fn lift(spirv: &spirv::Module, options: &Options, notes: &mut Vec<String>) -> Result<Module> {
    if spirv.is_edited() {
        return lift(&spirv::Module::from_words(spirv.to_words())?, options, notes);
    }
    let mut lifter = Lifter {
        spirv,
        options,
        annotations: Annotations::of(spirv),
        module: Module::new(),
        meanings: SideTable::new(),
        functions: HashMap::with_capacity(spirv.functions().count()),
        linkages: Linkages::default(),
        argument_strings: kernels::argument_strings(spirv),
        debug: None,
        debug_losses: debug::Losses::default(),
        has_expressions: false,
        has_foreign_numbers: false,
        has_volatile_objects: false,
        keeps_fast_math_modes: false,
        is_shader: false,
        recorded: Default::default(),
        forward_pointers: Default::default(),
    };
    lifter.module.source_form = SourceForm::Spirv;
    lifter.choose_triple()?;
    lifter.linkages = lifter.gather_linkages()?;
    let mut entries = spirv.top_level().peekable();
    while let Some(entry) = entries.next() {
        if entry.is(Op::Function) {
            let others = from_fn(|| entries.next_if(|it| it.is(Op::Function)));
            lifter.declare_functions([entry].into_iter().chain(others).collect())?;
        } else {
            lifter.top_level(entry).map_err(|error| error.at(entry.location()))?;
        }
    }
    lifter.describe_module()?;
    if lifter.is_shader {
        lifter.describe_shader()?;
    }
    let mut debug_nodes = lifter.start_debug_info(notes);
    lifter.module.settle();

    let mut defined: Vec<_> =
        spirv.functions().filter(|function| function.blocks().next().is_some()).collect();
    defined.retain(|function| {
        function.result().is_some_and(|id| !lifter.linkages.wrapped.contains_key(&id))
    });
    let work = spirv.entry_count();
    let ((), bodies) = parallel::both(
        work,
        || debug_nodes.iter_mut().for_each(|nodes| lifter.define_debug_nodes(nodes)),
        || {
            parallel::try_map(work, defined, Default::default, |scratch, it| {
                lifter.body(scratch, it)
            })
        },
    );
    let mut bodies = bodies?;
    debug_nodes.into_iter().for_each(|nodes| lifter.finish_debug_info(nodes, notes));
    let Lifter { mut module, has_expressions, is_shader, .. } = lifter;
    let located = bodies.iter_mut().filter_map(|(_, body, own)| Some((&mut **body, own.take()?)));
    debug::Locations::add_all(&mut module, located.collect());
    for (id, body, _) in bodies {
        module.set_body(id, body);
    }
    module.settle();
    if has_expressions {
        // Most of the operations of `OpSpecConstantOp` are ones that LLVM's constants have lost.
        spv_ir::upgrade::upgrade(&mut module, &Default::default())?;
    }
    spv_ir::verify::verify(&module)?;
    let mut capabilities = spirv.top_level().take_while(|entry| entry.is(Op::Capability));
    if capabilities.any(|it| it.arguments() == [Capability::FunctionPointersINTEL as u32]) {
        add_lifted_thunks(&mut module)?;
    }
    if !is_shader && !options.keeps_built_in_variables() {
        opencl::read_built_ins_by_calls(&mut module)?;
    }
    if !is_shader && options.builtins != BuiltinForm::Friendly {
        opencl::from_friendly(&mut module, options.builtins)?;
        spv_ir::verify::verify(&module)?;
    }
    crate::mapping::friendly::reclaim_builtin_names(&mut module);
    Ok(module)
}

/// What a module-level id stands for.
#[derive(Clone, Copy, Default)]
enum Meaning {
    #[default]
    Nothing,
    Type(LiftedType),
    /// A constant or a global, and how deep it nests.
    Value(Value, u16),
    /// A value that IR can only compute, which each function that uses it does on entry.
    Computed,
    Node(spv_ir::NodeId),
    Set(Set),
    /// A set whose instructions can be dropped with no change of behaviour.
    NonSemanticSet,
}

struct Lifter<'a> {
    spirv: &'a spirv::Module,
    options: &'a Options,
    annotations: Annotations<'a>,
    module: Module,
    meanings: SideTable<EntryId, Meaning>,
    functions: HashMap<Id, Callable>,
    linkages: Linkages,
    argument_strings: Vec<Vec<u8>>,
    debug: Option<debug::DebugInfo>,
    debug_losses: debug::Losses,
    has_expressions: bool,
    has_foreign_numbers: bool,
    has_volatile_objects: bool,
    /// Whether `FPFastMathMode` stays a decoration. It must where it overrules a default, since flags
    /// cannot say that none holds.
    keeps_fast_math_modes: bool,
    is_shader: bool,
    /// The metadata that spells each type or constant.
    recorded: std::sync::Mutex<HashMap<Id, spv_ir::NodeId>>,
    forward_pointers: hashbrown::HashSet<Id>,
}

impl<'a> Lifter<'a> {
    #[inline]
    fn definition(&self, id: Id) -> Result<Entry<'a>> {
        self.spirv
            .definition(id)
            .ok_or_else(|| Error::malformed(format!("%{id} is used, but nothing defines it")))
    }

    #[inline]
    fn meaning(&self, id: Id) -> Result<Meaning> {
        self.spirv.definition_id(id).map_or_else(
            || self.definition(id).map(|_| Meaning::Nothing),
            |entry| Ok(self.meanings[entry]),
        )
    }

    /// Whether the IR is for a driver, which takes specialisation constants at their defaults.
    fn is_for_driver(&self) -> bool {
        self.options.builtins != BuiltinForm::Friendly && !self.is_shader
    }

    fn top_level(&mut self, entry: Entry<'a>) -> Result<()> {
        let info = entry.info().ok_or_else(|| unsupported(entry))?;
        self.meanings[entry.id()] = match (info.op, info.class) {
            (Op::ExtInstImport, _) => extended_set(entry)?,
            (Op::TypeForwardPointer, _) => return self.forward_pointer(entry),
            _ if entry.is_variable() => {
                let variable =
                    if self.is_shader { self.shader_variable(entry) } else { self.variable(entry) };
                Meaning::Value(variable?.into(), 0)
            }
            (Op::ExtInst | Op::ExtInstWithForwardRefsKHR, _) if self.is_non_semantic(entry)? => {
                return Ok(());
            }
            (Op::Extension | Op::Nop, _) | (_, Class::Mode | Class::Debug | Class::Annotation) => {
                return Ok(());
            }
            // The entry that these go on from reads them.
            (
                Op::TypeStructContinuedINTEL
                | Op::ConstantCompositeContinuedINTEL
                | Op::SpecConstantCompositeContinuedINTEL,
                _,
            ) => return Ok(()),
            (Op::AsmTargetINTEL, _) => return Ok(()),
            (Op::AsmINTEL, _) => self.assembly(entry)?,
            (
                Op::AliasDomainDeclINTEL | Op::AliasScopeDeclINTEL | Op::AliasScopeListDeclINTEL,
                _,
            ) => self.alias_declaration(entry, info.op)?,
            (_, Class::Type) => {
                let lifted = self.make_type(entry, info.op)?;
                self.has_foreign_numbers |= is_foreign_number(&self.module, lifted.ty);
                if !self.is_shader {
                    self.record_type_decorations(entry, lifted.ty)?;
                }
                Meaning::Type(lifted)
            }
            (Op::Undef | Op::ConstantFunctionPointerINTEL, _) | (_, Class::Constant) => {
                self.make_constant(entry, info.op)?
            }
            _ => return Err(unsupported(entry)),
        };
        Ok(())
    }

    fn is_non_semantic(&self, entry: Entry) -> Result<bool> {
        let ([set], _) = entry.split()?;
        Ok(matches!(self.meaning(set)?, Meaning::NonSemanticSet))
    }
}

fn extended_set(entry: Entry) -> Result<Meaning> {
    let name = string_of(entry, entry.arguments())?;
    let only_describes = name.starts_with(crate::spirv::NON_SEMANTIC_SETS)
        || SETS.iter().any(|row| row.0.as_bytes() == name);
    Ok(Set::from_name(&name).map_or(
        if only_describes { Meaning::NonSemanticSet } else { Meaning::Nothing },
        Meaning::Set,
    ))
}

fn string_of(entry: Entry, words: &[u32]) -> Result<Vec<u8>> {
    split_string(words)
        .map(|(text, _)| text)
        .ok_or_else(|| entry.malformed("has a string with no end"))
}

/// The arguments of an entry, and then those of the entries that go on from it.
fn continued_arguments(entry: Entry, continuation: Op) -> Vec<u32> {
    let later = std::iter::successors(entry.next(), |entry| entry.next())
        .take_while(|entry| entry.is(continuation));
    [entry].into_iter().chain(later).flat_map(|entry| entry.arguments()).copied().collect()
}

#[cold]
fn unsupported(entry: Entry) -> Error {
    Error::unsupported(format!("{} cannot be lifted here", entry.name())).at(entry.location())
}
