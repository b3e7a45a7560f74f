//! Joins fragments into a module: numbers their ids, and orders their instructions.
//!
//! Ensures: only what is used is declared, each declaration follows those that it uses, and ids
//! are numbered by first use.

mod head;
mod placing;
mod sections;

use std::mem::take;
use std::ops::Range;
use std::sync::OnceLock;

use hashbrown::HashMap;
use spv_ir::entity::{IdSet, SideTable};
use spv_ir::{Error, GlobalId, Origin, Result};

use self::sections::{Section, Sections, distribute};
use super::code::replace_opcode;
use super::fragment::{DeclId, Fragment, Ref, RefKind};
use super::function::LoweredFunction;
use super::reach::{self, Reach};
use super::runs::{Functions, Run};
use super::{Lowering, totals};
use crate::spirv::spec::{Op, StorageClass};
use crate::spirv::{Id, Need, Version};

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
            numbers: vec![0; 2],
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

        self.replace_retired(version);

        let bodies = self.runs.iter().map(|(code, _)| &code[..]);
        totals::check(self.bound, &self.sections[Section::Declarations as usize], bodies)?;
        let head = self.head()?;
        self.validate(&head)?;
        let bodies = self.runs.drain(..).map(|(code, _)| code);
        let code = take(&mut self.sections).into_iter().chain(bodies);
        Ok([head].into_iter().chain(code).map(Vec::into_flattened).collect())
    }
}

impl<'a> Linker<'a> {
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
                let class = self.fragment_of(id).ok().and_then(Fragment::storage_class);
                let ends = [StorageClass::Input as u32, StorageClass::Output as u32];
                let variables = Vec::from_iter(class.map(|class| (id, ends.contains(&class))));
                Reach { variables, ..Reach::default() }
            }
        };
        let kernels = functions().map(|it| it.id).filter(|&id| self.cx.is_kernel(id));
        let roots: Vec<Ref> = kernels.clone().map(Ref::from).collect();
        kernels.zip(reach::of_each(&roots, &self.uses, own)).collect()
    }

    /// Each of these instructions ended with some version, and has a successor that does the same.
    fn replace_retired(&mut self, version: Version) {
        let rows = [
            (Op::AtomicCompareExchangeWeak, Version::V1_3, Op::AtomicCompareExchange),
            (Op::LessOrGreater, Version::V1_5, Op::FOrdNotEqual),
        ];
        for (old, last, new) in rows {
            if version > last && self.blame.contains_key(&Need::Op(old)) {
                self.runs.iter_mut().for_each(|(code, _)| replace_opcode(code, old, new));
            }
        }
    }

    fn blamed(&self, error: Error, origin: Origin, holder: Option<GlobalId>) -> Error {
        let error = error.at(self.cx.module.location(origin));
        holder.into_iter().fold(error, |error, id| self.cx.module.blame_global(error, id))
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
}
