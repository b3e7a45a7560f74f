//! Joins fragments into a module: numbers their ids, and orders their instructions.
//!
//! Ensures: only what is used is declared, each declaration follows those that it uses, and ids
//! are numbered by first use.

use std::borrow::Cow;
use std::hint::select_unpredictable;
use std::mem::take;
use std::ops::Range;
use std::sync::OnceLock;
use std::sync::atomic::Ordering;

use hashbrown::HashMap;
use smallvec::SmallVec;
use spv_ir::entity::{IdSet, SideTable};
use spv_ir::{Error, GlobalId, Origin, Result};

use super::code::{Code, instructions};
use super::fragment::{DeclId, Fragment, Ref, RefKind, words};
use super::function::LoweredFunction;
use super::reach::{self, Reach};
use super::runs::{Functions, Run};
use super::{Lowering, totals};
use crate::mapping::metadata::recorded_extensions;
use crate::spirv::grammar::{self, Class};
use crate::spirv::spec::{Capability, Op, StorageClass};
use crate::spirv::{Declarations, Header, Id, Need, Version, limits, string_words};

/// The parts of a module after its extensions, in their order.
#[derive(Clone, Copy)]
enum Section {
    Sets,
    MemoryModel,
    EntryPoints,
    Modes,
    Strings,
    Names,
    AliasScopes,
    Decorations,
    Declarations,
    Imports,
}

impl Section {
    fn of(op: Op) -> Self {
        match op {
            Op::ExtInstImport => Self::Sets,
            Op::MemoryModel => Self::MemoryModel,
            Op::EntryPoint => Self::EntryPoints,
            Op::ExecutionMode | Op::ExecutionModeId => Self::Modes,
            Op::Name | Op::MemberName => Self::Names,
            Op::AliasDomainDeclINTEL | Op::AliasScopeDeclINTEL | Op::AliasScopeListDeclINTEL => {
                Self::AliasScopes
            }
            Op::Function | Op::FunctionParameter | Op::FunctionEnd => Self::Imports,
            _ => match grammar::info(op).class {
                Class::Debug => Self::Strings,
                Class::Annotation => Self::Decorations,
                _ => Self::Declarations,
            },
        }
    }
}

#[derive(Clone, Copy, Default)]
struct Slot {
    /// Zero until it is numbered.
    id: Id,
    is_open: bool,
    /// Whether it is a function or a variable, or leads to one.
    is_traced: bool,
    /// The function that was last seen to use it.
    last_user: Option<Ref>,
}

type Sections = [Vec<[u8; 4]>; Section::Imports as usize + 1];
type Variables = HashMap<GlobalId, Result<Fragment>>;

pub struct Linker<'a> {
    cx: &'a Lowering<'a>,
    /// Set at the start. They lie outside, so that placing one does not borrow the linker.
    variables: &'a OnceLock<Variables>,
    debug: Fragment,
    decls: SideTable<DeclId, Slot>,
    globals: SideTable<GlobalId, Slot>,
    /// By [`Ref::slot`], the number of each id that a function has used, unless it is traced.
    numbers: Vec<Id>,
    bound: Id,
    /// The first id of the module-level debug info.
    debug_base: Id,
    sections: Sections,
    /// What functions add to the sections, after all that they declare.
    function_notes: Sections,
    /// The finished code of each run, and its functions.
    runs: Vec<(Vec<[u8; 4]>, Vec<LoweredFunction>)>,
    /// What each function, variable or constant uses that is traced.
    uses: HashMap<Ref, Vec<Ref>>,
    needs: Vec<Need>,
    /// For each need, the first place and global that has it.
    blame: HashMap<Need, (Origin, Option<GlobalId>)>,
    /// The global that is being linked.
    holder: Option<GlobalId>,
    /// The pointers that are declared ahead, and whose pointees are still to come.
    forward_pointers: Vec<Ref>,
    is_resolving: bool,
    /// Only entry points ask what a function reaches.
    has_kernels: bool,
}

/// The steps, in their order.
impl<'a> Linker<'a> {
    pub fn new(
        cx: &'a Lowering,
        functions: &Functions,
        variables: &'a OnceLock<Variables>,
    ) -> Self {
        let mut linker = Self {
            cx,
            variables,
            debug: Fragment::new(Origin::UNKNOWN),
            decls: SideTable::new(),
            globals: SideTable::with_len(cx.module.global_count()),
            numbers: Vec::new(),
            bound: 1,
            debug_base: 0,
            sections: Sections::default(),
            function_notes: Sections::default(),
            runs: Vec::new(),
            uses: HashMap::new(),
            needs: Vec::new(),
            blame: HashMap::new(),
            holder: None,
            forward_pointers: Vec::new(),
            is_resolving: false,
            has_kernels: functions.iter().any(|&(id, _)| cx.is_kernel(id)),
        };
        let is_traced = linker.has_kernels;
        for &(id, _) in functions {
            linker.globals[id] = Slot { id: linker.take_ids(1), is_traced, ..Slot::default() };
        }
        linker
    }

    /// Lowers the variables, and places all that is kept whether functions use it or not.
    pub fn start(&mut self, debug: Option<Fragment>) -> Result<()> {
        let cx = self.cx;
        let mut ids = cx.module.globals();
        ids.retain(|&id| cx.module.global(id).as_variable().is_some());
        self.variables.get_or_init(|| ids.iter().map(|&id| (id, cx.variable(id))).collect());
        self.place(&cx.preamble(self.has_kernels)?)?;
        for id in ids.into_iter().filter(|&id| cx.is_kept_unused(id)) {
            self.holder = Some(id);
            self.resolve(id.into())?;
        }
        for constant in cx.kept_constants() {
            self.resolve(constant?)?;
        }
        if let Some(debug) = debug {
            (self.debug_base, self.debug) = (self.admit(&debug)?, debug);
        }
        Ok(())
    }

    /// Places what a run names, and overwrites its ids with their numbers.
    pub fn add(&mut self, Run { mut fragment, functions }: Run) -> Result<()> {
        for &LoweredFunction { id, extent: Range { start, end }, .. } in &functions {
            self.holder = Some(id);
            self.note_needs(&fragment.needs[start.needs..end.needs]);
            let base = self.take_ids(end.locals - start.locals).wrapping_sub(start.locals);
            self.overwrite(&mut fragment.code, start.code..end.code, base, Some(id.into()))?;
            self.overwrite(&mut fragment.notes, start.notes..end.notes, base, Some(id.into()))?;
        }
        distribute(&fragment.notes, &mut self.function_notes);
        self.runs.push((fragment.code.words, functions));
        Ok(())
    }

    /// The whole module, as pieces to be written in order.
    pub fn finish(&mut self) -> Result<Vec<Vec<u8>>> {
        let cx = self.cx;
        self.sections.iter_mut().zip(&mut self.function_notes).for_each(|(all, it)| all.append(it));
        let Fragment { code, notes, .. } = &mut self.debug;
        for mut code in [take(notes), take(code)] {
            let whole = 0..code.words.len();
            self.overwrite(&mut code, whole, self.debug_base, None)?;
            distribute(&code, &mut self.sections);
        }

        let kernels = self.kernels();
        for (kernel, reach) in &kernels {
            self.holder = Some(*kernel);
            self.place(&cx.execution_modes(*kernel, reach)?)?;
        }
        // Which variables an entry point lists depends on the version.
        let version = self.declarations()?.version;
        for (kernel, reach) in &kernels {
            let listed = reach
                .variables
                .iter()
                .filter(|&&(_, is_input)| is_input || version >= Version::V1_4);
            self.place(&cx.entry_point(*kernel, listed.map(|&(variable, _)| variable))?)?;
        }

        let bodies = self.runs.iter().map(|(code, _)| &code[..]);
        totals::check(self.bound, &self.sections[Section::Declarations as usize], bodies)?;
        let head = self.head()?;
        if cx.has_spelled_spirv.load(Ordering::Relaxed) {
            self.validate(&head)?;
        }
        let bodies = self.runs.drain(..).map(|(code, _)| code);
        let code = take(&mut self.sections).into_iter().chain(bodies);
        Ok([head].into_iter().chain(code).map(Vec::into_flattened).collect())
    }
}

/// Sends each instruction of numbered code to its section.
fn distribute(code: &Code, sections: &mut Sections) {
    for (op, words) in instructions(&code.words) {
        sections[Section::of(op) as usize].extend_from_slice(words);
    }
}

impl<'a> Linker<'a> {
    fn take_ids(&mut self, count: u32) -> Id {
        let first = self.bound;
        self.bound = first.saturating_add(count).min(limits::ID_BOUND + 1);
        first
    }

    #[inline]
    fn slot(&mut self, id: Ref) -> Option<&mut Slot> {
        match id.kind() {
            RefKind::Local(_) | RefKind::Debug(_) => None,
            RefKind::Decl(decl) => Some(&mut self.decls[decl]),
            RefKind::Global(global) => Some(&mut self.globals[global]),
        }
    }

    fn fragment_of(&self, id: Ref) -> Result<&'a Fragment> {
        let missing = || Error::unsupported("an alias or an ifunc has no SPIR-V form");
        match id.kind() {
            RefKind::Decl(decl) => Ok(&self.cx.decls[decl]),
            RefKind::Global(global) => {
                match self.variables.get().and_then(|all| all.get(&global)) {
                    Some(variable) => variable.as_ref().map_err(Error::clone),
                    None => Err(self.cx.module.blame_global(missing(), global)),
                }
            }
            RefKind::Local(_) | RefKind::Debug(_) => Err(missing()),
        }
    }

    /// Places a declaration, and completes the pointers that it declares ahead.
    fn resolve(&mut self, root: Ref) -> Result<()> {
        let is_nested = std::mem::replace(&mut self.is_resolving, true);
        self.place_after_parts(root)?;
        while let Some(pointer) = self.forward_pointers.pop_if(|_| !is_nested) {
            let (class, pointee) = self.cx.target_of(pointer)?;
            let mut rest = Fragment::new(Origin::UNKNOWN);
            rest.push(Op::TypePointer, &words![pointer, class, pointee]);
            self.place(&rest)?;
        }
        self.is_resolving = is_nested;
        Ok(())
    }

    fn place_after_parts(&mut self, root: Ref) -> Result<()> {
        // Each entry is a declaration and the word from which its code is still to be read.
        let mut open = SmallVec::<[(Ref, usize); 8]>::from_slice(&[(root, 0)]);
        while let Some((id, from)) = open.pop() {
            let Some(slot) = self.slot(id).filter(|slot| slot.id == 0) else { continue };
            slot.is_open = true;
            let fragment = self.fragment_of(id)?;
            let unplaced = fragment
                .code
                .ids_from(from)
                .find(|&(_, used)| self.slot(used).is_some_and(|slot| slot.id == 0));
            // What a decoration names must come first too, unless that leads back here.
            let unplaced = unplaced.or_else(|| {
                let mut named = fragment.notes.ids_from(0).map(|(_, used)| used);
                let used = named.find(|&used| {
                    self.slot(used).is_some_and(|slot| slot.id == 0 && !slot.is_open)
                });
                Some((fragment.code.words.len(), used?))
            });
            let Some((at, used)) = unplaced else {
                self.place_declaration(id, fragment)?;
                continue;
            };
            if self.slot(used).is_some_and(|slot| slot.is_open) {
                let error = Error::unsupported(
                    "an initialiser leads back to its own variable, which SPIR-V cannot express",
                )
                .with_help("fill in that pointer at run time");
                return Err(self.blamed(error, Origin::UNKNOWN, self.holder));
            }
            open.extend([(id, at), (used, 0)]);
        }
        Ok(())
    }

    fn place_declaration(&mut self, id: Ref, fragment: &Fragment) -> Result<()> {
        let mut traced = Vec::new();
        if self.has_kernels {
            let used = fragment.code.ids_from(0).map(|(_, used)| used);
            traced.extend(used.filter(|&used| self.slot(used).is_some_and(|slot| slot.is_traced)));
        }
        let is_traced = !traced.is_empty() || self.has_kernels && storage_class(fragment).is_some();
        let placed = Slot { id: self.bound, is_traced, ..Slot::default() };
        self.slot(id).into_iter().for_each(|slot| *slot = placed);
        if fragment.first_op() == Some(Op::TypeForwardPointer) {
            self.forward_pointers.push(id);
        }
        if !traced.is_empty() {
            self.uses.insert(id, traced);
        }
        self.place(fragment)
    }

    /// Sends each instruction of a fragment to its section.
    fn place(&mut self, fragment: &Fragment) -> Result<()> {
        let base = self.admit(fragment)?;
        self.route(&fragment.code, base)?;
        if fragment.notes.words.is_empty() { Ok(()) } else { self.route(&fragment.notes, base) }
    }

    /// Takes note of what a fragment needs, and returns the number of its first local id.
    fn admit(&mut self, fragment: &Fragment) -> Result<Id> {
        if let Some((op, origin)) = fragment.too_long {
            return Err(self.blamed(limits::too_long(op), origin, self.holder));
        }
        self.note_needs(&fragment.needs);
        Ok(self.take_ids(fragment.locals))
    }

    fn note_needs(&mut self, needs: &[(Need, Origin)]) {
        for &(need, origin) in needs {
            if self.blame.try_insert(need, (origin, self.holder)).is_ok() {
                self.needs.push(need);
            }
        }
    }

    fn route(&mut self, code: &Code, base: Id) -> Result<()> {
        let mut words = SmallVec::<[[u8; 4]; 64]>::new();
        let (mut start, mut ids) = (0, code.ids.from(0).peekable());
        for (op, symbolic) in instructions(&code.words) {
            words.clear();
            words.extend_from_slice(symbolic);
            while let Some(at) = ids.next_if(|&at| at < start + words.len()) {
                words[at - start] = self.number(code.word(at), base, None)?.to_le_bytes();
            }
            self.sections[Section::of(op) as usize].extend_from_slice(&words);
            start += words.len();
        }
        Ok(())
    }

    #[inline(always)]
    fn number(&mut self, bits: u32, base: Id, user: Option<Ref>) -> Result<Id> {
        let Some(id) = Ref::from_bits(bits) else { return Ok(0) };
        let slot = match id.kind() {
            RefKind::Local(number) => return Ok(base.wrapping_add(number)),
            RefKind::Debug(number) => return Ok(self.debug_base + number),
            RefKind::Decl(decl) => self.decls[decl],
            RefKind::Global(global) => self.globals[global],
        };
        if slot.id != 0 && (!slot.is_traced || slot.last_user == user) {
            Ok(slot.id)
        } else {
            self.first_use(id, user)
        }
    }

    /// The number of an id that is new to the module, or that must be traced to a new user.
    fn first_use(&mut self, id: Ref, user: Option<Ref>) -> Result<Id> {
        self.resolve(id)?;
        let Some(slot) = self.slot(id) else { return Ok(0) };
        let (number, is_traced) = (slot.id, slot.is_traced);
        if let Some(user) =
            user.filter(|&user| is_traced && slot.last_user.replace(user) != Some(user))
        {
            self.uses.entry(user).or_default().push(id);
        }
        Ok(number)
    }

    /// Numbers the ids among some words, in place. `base` is the number of local zero.
    fn overwrite(
        &mut self,
        code: &mut Code,
        part: Range<usize>,
        base: Id,
        user: Option<Ref>,
    ) -> Result<()> {
        for at in code.ids.from(part.start).take_while(|&at| at < part.end) {
            let word = &mut code.words[at];
            let Some(id) = Ref::from_bits(u32::from_le_bytes(*word)) else { continue };
            // Which kind of id comes next cannot be guessed, so no branch depends on it.
            let counted = select_unpredictable(id.is_local(), base, self.debug_base);
            let known = self.numbers.get(id.slot()).copied().unwrap_or(0);
            *word =
                match select_unpredictable(id.slot() == 0, counted.wrapping_add(id.index()), known)
                {
                    0 => self.learn(id, user)?,
                    number => number,
                }
                .to_le_bytes();
        }
        Ok(())
    }

    #[inline(never)]
    fn learn(&mut self, id: Ref, user: Option<Ref>) -> Result<Id> {
        let number = self.number(id.bits(), 0, user)?;
        if self.slot(id).is_some_and(|slot| !slot.is_traced) {
            self.numbers.resize(self.numbers.len().max(id.slot() + 1), 0);
            self.numbers[id.slot()] = number;
        }
        Ok(number)
    }

    /// Each kernel, with what it reaches through calls and initialisers.
    fn kernels(&self) -> Vec<(GlobalId, Reach)> {
        let functions = || self.runs.iter().flat_map(|(_, functions)| functions);
        let unfused: IdSet<GlobalId> =
            functions().filter(|it| it.forbids_fusing).map(|it| it.id).collect();
        let own = |id: Ref| match id.kind() {
            RefKind::Global(id) if self.cx.module.global(id).as_function().is_some() => {
                Reach { forbids_fusing: unfused.contains(id), ..Reach::default() }
            }
            _ => {
                let class = self.fragment_of(id).ok().and_then(storage_class);
                let ends = [StorageClass::Input as u32, StorageClass::Output as u32];
                let variables = Vec::from_iter(class.map(|class| (id, ends.contains(&class))));
                Reach { variables, ..Reach::default() }
            }
        };
        let kernels = functions().map(|it| it.id).filter(|&id| self.cx.is_kernel(id));
        let roots: Vec<Ref> = kernels.clone().map(Ref::from).collect();
        kernels.zip(reach::of_each(&roots, &self.uses, own)).collect()
    }

    fn declarations(&self) -> Result<Declarations> {
        Declarations::meeting(&self.needs, &self.cx.target.allowance).map_err(|(place, error)| {
            let (origin, holder) = self.blame[&self.needs[place]];
            self.blamed(error, origin, holder)
        })
    }

    fn blamed(&self, error: Error, origin: Origin, holder: Option<GlobalId>) -> Error {
        let error = error.at(self.cx.module.location(origin));
        holder.into_iter().fold(error, |error, id| self.cx.module.blame_global(error, id))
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

    fn validate(&self, head: &[[u8; 4]]) -> Result<()> {
        // A kernel's many names are left out, as only shaders name members.
        let is_wanted =
            |&(at, _): &(usize, _)| self.cx.target.is_shader || at != Section::Names as usize;
        let sections = self.sections.iter().enumerate().filter(is_wanted).map(|it| &it.1[..]);
        let global_of =
            |id| self.cx.module.globals().into_iter().find(|&it| self.globals[it].id == id);
        let functions = self.runs.iter().flat_map(|(code, functions)| {
            functions.iter().map(|it| (it, &code[it.extent.start.code..it.extent.end.code]))
        });
        self.cx.validate(head, sections, functions, global_of)
    }

    /// The header, the capabilities and the extensions.
    fn head(&self) -> Result<Vec<[u8; 4]>> {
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

/// `None` unless the fragment declares a variable.
fn storage_class(fragment: &Fragment) -> Option<u32> {
    matches!(fragment.first_op()?, Op::Variable | Op::UntypedVariableKHR)
        .then(|| fragment.code.word(3))
}
