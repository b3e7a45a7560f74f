//! A whole module: its globals, their bodies, and the tables that they share.

use std::borrow::Cow;
use std::sync::{Mutex, MutexGuard, OnceLock};

use super::constants::Symbolic;
use super::types::{COMMON_TYPES, NamedStruct, TypeEntry};
use super::{
    Attachment, AttachmentsId, AttrList, AttrListId, AttrSetId, Attribute, Body, CallSite,
    CallSiteId, Comdat, ConstId, Constant, DataLayout, FunctionType, Global, GlobalId, InstId,
    NamedMetadata, Node, TypeId, Value, ValueKind,
};
use crate::entity::{IdSet, SideTable};
use crate::interner::{Interner, Shortcuts};
use crate::parallel::locked;
use crate::shelf::Shelf;
use crate::{Error, Location, Result, entity, parallel};

entity! {
    /// An interned string of bytes. LLVM's names need not be UTF-8.
    pub struct Symbol;
    pub(super) struct ScopeId;
    struct MemoId;
}

impl Symbol {
    pub const EMPTY: Self = Self::new(0);
}

/// Where in the input something came from: a byte of text or bitcode, or a word of SPIR-V.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Origin(pub u32);

impl Origin {
    pub const UNKNOWN: Self = Self(u32::MAX);
}

/// What a module was read from, which gives its [`Origin`]s their unit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SourceForm {
    Text,
    Bitcode,
    Spirv,
}

/// A key, and the global that was found for it.
type Memo = (Box<[u32]>, OnceLock<GlobalId>);

pub struct Module {
    pub source_form: SourceForm,
    pub source_filename: Option<Symbol>,
    pub triple: String,
    /// `module asm`, each line with its newline.
    pub assembly: Vec<u8>,
    pub comdats: Vec<Comdat>,
    pub named_metadata: Vec<NamedMetadata>,

    pub(super) data_layout: DataLayout,
    symbols: Interner<Symbol, Box<[u8]>>,
    pub(super) types: Interner<TypeId, TypeEntry>,
    pub(super) short_vectors: Shortcuts<TypeId, { 32 * TypeId::COMMON_SCALARS }>,
    pub(super) structs: Shelf<NamedStruct>,
    pub(super) constants: Interner<ConstId, Constant>,
    pub(super) small_numbers: Shortcuts<ConstId, { 64 * TypeId::COMMON_SCALARS }>,
    pub(super) symbolic: Symbolic,
    pub(super) attr_sets: Interner<AttrSetId, Box<[Attribute]>>,
    pub(super) attr_lists: Interner<AttrListId, AttrList>,
    pub(super) call_sites: Interner<CallSiteId, CallSite>,
    pub(super) sync_scopes: Interner<ScopeId, Symbol>,
    pub(super) nodes: Shelf<OnceLock<Node>>,
    pub(super) empty_node: Node,
    pub(super) attachments: Interner<AttachmentsId, Box<[Attachment]>>,

    globals: Shelf<Global>,
    by_name: Mutex<SideTable<Symbol, Option<GlobalId>>>,
    /// See [`Module::memoized_global`]. It is made on first use.
    memo: OnceLock<Interner<MemoId, Memo>>,
    /// Those that [`Module::add_global`] made. Threads make the others, in any order.
    in_order: IdSet<GlobalId>,
    /// What [`Module::globals`] last gave, and for how many globals.
    listed: Mutex<(usize, Vec<GlobalId>)>,
    removed: IdSet<GlobalId>,
    /// Stays true of a function while a job has its body.
    has_body: IdSet<GlobalId>,
    bodies: SideTable<GlobalId, Option<Box<Body>>>,
}

impl Default for Module {
    fn default() -> Self {
        Self::new()
    }
}

impl Module {
    pub fn new() -> Self {
        let mut module = Self {
            source_form: SourceForm::Text,
            source_filename: None,
            triple: String::new(),
            assembly: Vec::new(),
            comdats: Vec::new(),
            named_metadata: Vec::new(),
            data_layout: DataLayout::default(),
            symbols: Interner::default(),
            types: Interner::default(),
            short_vectors: Shortcuts::default(),
            structs: Shelf::default(),
            constants: Interner::default(),
            small_numbers: Shortcuts::default(),
            symbolic: Symbolic::default(),
            attr_sets: Interner::default(),
            attr_lists: Interner::default(),
            call_sites: Interner::default(),
            sync_scopes: Interner::default(),
            nodes: Shelf::default(),
            empty_node: Node::tuple([]),
            attachments: Interner::default(),
            globals: Shelf::default(),
            by_name: Mutex::default(),
            memo: OnceLock::new(),
            in_order: IdSet::new(),
            listed: Mutex::default(),
            removed: IdSet::new(),
            has_body: IdSet::new(),
            bodies: SideTable::new(),
        };
        // Whatever has a fixed id is interned first.
        module.sync_scope("");
        module.intern_attr_set([]);
        module.intern_attr_list(AttrList::default());
        module.intern_attachments(&[]);
        for ty in COMMON_TYPES {
            module.intern_type(ty.clone());
        }
        module.types.settle();
        module
    }

    /// Makes the types, constants and globals so far quicker to reach. It changes no id.
    pub fn settle(&mut self) {
        self.symbols.settle();
        self.types.settle();
        self.structs.settle();
        self.constants.settle();
        self.sort_out_constants();
        self.attr_sets.settle();
        self.attr_lists.settle();
        self.call_sites.settle();
        self.globals.settle();
    }

    #[inline]
    pub fn symbol(&self, text: impl AsRef<[u8]>) -> Symbol {
        self.symbols.intern_with(text.as_ref(), |text, known| **text == **known, Box::from)
    }

    #[inline]
    pub fn bytes(&self, symbol: Symbol) -> &[u8] {
        &self.symbols[symbol]
    }

    /// A symbol as text for a message.
    pub fn text(&self, symbol: Symbol) -> Cow<'_, str> {
        String::from_utf8_lossy(self.bytes(symbol))
    }

    /// The type of a value that `body` may use.
    #[inline(always)]
    pub fn type_of(&self, body: &Body, value: Value) -> TypeId {
        value.as_inst().map_or_else(|| self.type_of_other(body, value), |inst| body[inst].ty)
    }

    #[inline(never)]
    fn type_of_other(&self, body: &Body, value: Value) -> TypeId {
        match value.kind() {
            ValueKind::Param(position) => body.params()[position as usize],
            ValueKind::Block(_) => TypeId::LABEL,
            _ => self.constant_type(value),
        }
    }

    /// The type of a constant or of a global's address; `void` for any other value.
    #[inline]
    pub fn constant_type(&self, value: Value) -> TypeId {
        match value.kind() {
            ValueKind::Const(id) => self.constant(id).ty,
            ValueKind::Global(id) => self.pointer_type(self.global(id).address_space),
            _ => TypeId::VOID,
        }
    }

    pub fn location(&self, origin: Origin) -> Option<Location> {
        (origin != Origin::UNKNOWN).then_some(match self.source_form {
            SourceForm::Text => Location::Text { byte: origin.0 },
            SourceForm::Bitcode => Location::Bitcode { bit: u64::from(origin.0) * 8 },
            SourceForm::Spirv => Location::Spirv { word: origin.0 },
        })
    }

    /// Places an error at a global, unless it has a nearer place.
    #[cold]
    pub fn blame_global(&self, error: Error, id: GlobalId) -> Error {
        let global = self.global(id);
        let error = error.at(self.location(global.origin));
        if global.name == Symbol::EMPTY {
            error
        } else {
            error.within(format!("@{}", self.text(global.name)))
        }
    }

    /// Places an error at an instruction, unless it has a nearer place.
    #[cold]
    pub fn blame_inst(&self, error: Error, body: &Body, inst: InstId) -> Error {
        error.at(self.location(body.origin(inst)))
    }
}

/// Globals.
impl Module {
    fn names(&self) -> MutexGuard<'_, SideTable<Symbol, Option<GlobalId>>> {
        locked(&self.by_name)
    }

    /// Appends a global. If its name is taken, it gets a numbered variant of it.
    pub fn add_global(&mut self, global: Global) -> GlobalId {
        let name = global.name;
        let id = GlobalId::new(self.global_count());
        self.globals.settle().push(Global { name: Symbol::EMPTY, ..global });
        self.in_order.insert(id);
        self.rename_global(id, name);
        id
    }

    /// Makes room for this many more, and for the few that passes add.
    pub(crate) fn reserve_globals(&mut self, count: usize) {
        self.globals.settle().reserve(count + count / 8);
    }

    /// The global of this name, which `make` supplies if there is none. Jobs on any thread may
    /// call this, provided that they all would make the same global for one name.
    pub fn global_or_insert_with(&self, name: Symbol, make: impl FnOnce() -> Global) -> GlobalId {
        if let Some(id) = self.global_named(name) {
            return id;
        }
        let global = Global { name, ..make() };
        *self.names()[name].get_or_insert_with(|| GlobalId::new(self.globals.push(global)))
    }

    /// What `find` gave for this key before, since working out a builtin's name takes far longer
    /// than building a call. A key's first number should tell whose it is.
    pub fn memoized_global(&self, key: &[u32], find: impl FnOnce() -> GlobalId) -> GlobalId {
        let memo = self.memo.get_or_init(Interner::default);
        let id = memo.intern_with(
            key,
            |key, known| **key == *known.0,
            |key| (key.into(), OnceLock::new()),
        );
        *memo[id].1.get_or_init(find)
    }

    pub fn global_named(&self, name: Symbol) -> Option<GlobalId> {
        self.names()[name]
    }

    pub fn find_global(&self, name: impl AsRef<[u8]>) -> Option<GlobalId> {
        self.global_named(self.symbol(name))
    }

    /// Renames a global. If the name is taken, it gets a numbered variant of it.
    pub fn rename_global(&mut self, id: GlobalId, wanted: Symbol) {
        let mut names = self.names();
        names[self.global(id).name] = None;
        let mut name = wanted;
        let mut number = id.index();
        while names[name].is_some() {
            name = self.symbol([self.bytes(wanted), format!(".{number}").as_bytes()].concat());
            number += 1;
        }
        if name != Symbol::EMPTY {
            names[name] = Some(id);
        }
        drop(names);
        self.listed = Mutex::default();
        self.global_mut(id).name = name;
    }

    /// Takes a global out of the module, with its body. Nothing may still use it.
    pub fn remove_global(&mut self, id: GlobalId) {
        self.rename_global(id, Symbol::EMPTY);
        self.removed.insert(id);
        self.take_body(id);
    }

    pub fn is_removed(&self, id: GlobalId) -> bool {
        self.removed.contains(id)
    }

    #[inline]
    pub fn global(&self, id: GlobalId) -> &Global {
        &self.globals[id.index()]
    }

    pub fn global_mut(&mut self, id: GlobalId) -> &mut Global {
        self.memo.take();
        &mut self.globals.settle()[id.index()]
    }

    /// Gives a global new content, and keeps its name and its place.
    pub fn replace_global(&mut self, id: GlobalId, global: Global) {
        let slot = self.global_mut(id);
        *slot = Global { name: slot.name, ..global };
    }

    #[inline]
    pub fn global_name(&self, id: GlobalId) -> &[u8] {
        self.bytes(self.global(id).name)
    }

    /// Ids run from zero up to this, and include those of removed globals.
    pub fn global_count(&self) -> usize {
        self.globals.count()
    }

    /// The globals in the order that they were added; those inserted on demand follow, by name.
    pub fn globals(&self) -> Vec<GlobalId> {
        let mut listed = locked(&self.listed);
        let count = self.global_count();
        if listed.0 != count {
            let present = (0..count).map(GlobalId::new).filter(|&id| !self.is_removed(id));
            let (mut ordered, mut on_demand): (Vec<_>, Vec<_>) =
                present.partition(|&id| self.in_order.contains(id));
            on_demand.sort_by_cached_key(|&id| self.global_name(id));
            ordered.append(&mut on_demand);
            *listed = (count, ordered);
        }
        listed.1.clone()
    }

    /// The type of a function; `None` for any other global.
    pub fn signature_of(&self, id: GlobalId) -> Option<&FunctionType> {
        let global = self.global(id);
        global.as_function().and_then(|_| self.signature(global.value_type))
    }

    /// Whether this is a function with no body or a variable with no initialiser.
    pub fn is_declaration(&self, id: GlobalId) -> bool {
        match self.global(id) {
            global if global.as_function().is_some() => !self.has_body.contains(id),
            global => global.operands().next().is_none(),
        }
    }
}

/// Jobs are called indirectly, so that passes share the code that hands out bodies.
type Reading<'a, S, R> = dyn Fn(&mut S, GlobalId, &Body) -> Result<R> + Sync + 'a;
type Editing<'a, R> = dyn Fn(&Module, GlobalId, &mut Body) -> Result<R> + Sync + 'a;

/// Function bodies.
impl Module {
    /// `None` for a declaration, and for every function during [`Module::edit_bodies`].
    #[inline]
    pub fn body(&self, id: GlobalId) -> Option<&Body> {
        self.bodies[id].as_deref()
    }

    /// A job that makes many bodies boxes each at once, as they are large to move.
    pub fn set_body(&mut self, id: GlobalId, body: impl Into<Box<Body>>) {
        self.memo.take();
        self.has_body.insert(id);
        self.bodies[id] = Some(body.into());
    }

    /// Makes a function a declaration.
    pub fn take_body(&mut self, id: GlobalId) -> Option<Body> {
        self.has_body.remove(id);
        self.bodies[id].take().map(|body| *body)
    }

    /// The defined functions, in the order of [`Module::globals`].
    pub fn bodies(&self) -> Vec<(GlobalId, &Body)> {
        let ids = self.globals();
        let mut bodies = Vec::with_capacity(ids.len());
        bodies.extend(ids.into_iter().filter_map(|id| Some((id, self.body(id)?))));
        bodies
    }

    /// Runs `job` on each defined function, on many threads if that pays. An error is placed in
    /// its function.
    pub fn map_bodies<S, R: Send>(
        &self,
        scratch: impl Fn() -> S + Sync,
        job: impl Fn(&mut S, GlobalId, &Body) -> Result<R> + Sync,
    ) -> Result<Vec<R>> {
        self.map_each(&scratch, &job)
    }

    #[inline(never)]
    fn map_each<S, R: Send>(
        &self,
        scratch: &(dyn Fn() -> S + Sync),
        job: &Reading<S, R>,
    ) -> Result<Vec<R>> {
        let bodies = self.bodies();
        let work = parallel::work_of(bodies.iter().map(|(_, body)| body.inst_count()));
        parallel::try_map(work, bodies, scratch, |scratch, (id, body)| {
            job(scratch, id, body).map_err(|error| self.blame_global(error, id))
        })
    }

    /// As [`Module::map_bodies`], for a job that edits, and only on the bodies that it `wants`.
    pub fn edit_bodies<R: Send>(
        &mut self,
        wants: impl Fn(&Body) -> bool,
        job: impl Fn(&Module, GlobalId, &mut Body) -> Result<R> + Sync,
    ) -> Result<Vec<R>> {
        self.edit_each(&wants, &job)
    }

    #[inline(never)]
    fn edit_each<R: Send>(
        &mut self,
        wants: &dyn Fn(&Body) -> bool,
        job: &Editing<R>,
    ) -> Result<Vec<R>> {
        self.settle();
        let ids = self.globals();
        let mut bodies = std::mem::take(&mut self.bodies);
        let mut wanted: Vec<(GlobalId, Box<Body>)> = (ids.into_iter())
            .filter_map(|id| Some((id, bodies[id].take_if(|body| wants(body))?)))
            .collect();
        let work = parallel::work_of(wanted.iter().map(|(_, body)| body.inst_count()));
        let results = parallel::try_map(
            work,
            wanted.iter_mut().collect(),
            || (),
            |(), (id, body)| job(self, *id, body).map_err(|error| self.blame_global(error, *id)),
        );
        for (id, body) in wanted {
            bodies[id] = Some(body);
        }
        self.bodies = bodies;
        results
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{GlobalKind, Variable};

    #[test]
    fn globals_made_on_demand_follow_the_others_by_name() {
        let mut module = Module::new();
        let variable =
            |name| Global::new(name, TypeId::I8, GlobalKind::Variable(Variable::new(None, false)));
        for name in ["z", "a", "z"] {
            module.global_or_insert_with(module.symbol(name), || variable(Symbol::EMPTY));
        }
        for name in ["m", "a"] {
            module.add_global(variable(module.symbol(name)));
        }
        let names: Vec<_> =
            module.globals().iter().map(|&id| module.text(module.global(id).name())).collect();
        assert_eq!(names, ["m", "a.3", "a", "z"]);
    }
}
