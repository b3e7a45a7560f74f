//! Takes out what only describes a module: reflection, or debug info.

use hashbrown::HashSet;
use spv_ir::Result;

use crate::spirv::grammar::Class;
use crate::spirv::spec::{Decoration, Op};
use crate::spirv::{
    Analyses, Entry, EntryId, Id, Kept, Module, NON_SEMANTIC_EXTENSION, NON_SEMANTIC_SETS, Outcome,
    split_string,
};

const REFLECTION_EXTENSIONS: [&str; 3] =
    ["SPV_GOOGLE_hlsl_functionality1", "SPV_GOOGLE_user_type", NON_SEMANTIC_EXTENSION];
const REFLECTION_DECORATIONS: [Decoration; 3] =
    [Decoration::UserSemantic, Decoration::UserTypeGOOGLE, Decoration::CounterBuffer];
/// How the names of the sets of debug instructions start.
const DEBUG_SETS: [&str; 4] =
    ["DebugInfo", "OpenCL.DebugInfo.", "NonSemantic.Shader.DebugInfo.", "SPIRV.debug"];

/// Removes HLSL's semantics, type names and counter buffers, and all non-semantic instructions.
pub fn strip_reflect(module: &mut Module, analyses: &mut Analyses) -> Result<Outcome> {
    let is_reflection = |entry: Entry| {
        let kind = match (entry.op(), entry.arguments()) {
            (Some(Op::DecorateString | Op::DecorateId), &[_, kind, ..])
            | (Some(Op::MemberDecorateString), &[_, _, kind, ..]) => kind,
            _ => return false,
        };
        REFLECTION_DECORATIONS.iter().any(|&each| each as u32 == kind)
    };
    let sets = imports(module, |name| name.starts_with(NON_SEMANTIC_SETS));
    let reach = if sets.is_empty() { Reach::TopLevel } else { Reach::Everywhere };
    let mut changed =
        remove(module, analyses, reach, |entry| is_reflection(entry) || belongs_to(entry, &sets));
    let has_strings =
        module.top_level().any(|it| it.is(Op::DecorateString) || it.is(Op::MemberDecorateString));
    changed |= remove(module, analyses, Reach::TopLevel, |entry| {
        REFLECTION_EXTENSIONS.iter().any(|name| declares(entry, name))
            || !has_strings && declares(entry, "SPV_GOOGLE_decorate_string")
    });
    Ok(if changed { Outcome::Changed(Kept::all()) } else { Outcome::Unchanged })
}

/// Removes names, source text, lines and debug instructions. A string stays if it is still used.
pub fn strip_debug(module: &mut Module, analyses: &mut Analyses) -> Result<Outcome> {
    let sets = imports(module, |name| DEBUG_SETS.iter().any(|it| name.starts_with(it.as_bytes())));
    let mut changed = remove(module, analyses, Reach::Everywhere, |entry| {
        let is_debug = entry.info().is_some_and(|info| info.class == Class::Debug);
        is_debug && !entry.is(Op::String) || belongs_to(entry, &sets)
    });
    let users = module.entries().filter(|&entry| {
        set_of(entry).is_some() || entry.is(Op::DecorateId) || entry.info().is_none()
    });
    let used: HashSet<Id> = users.flat_map(Entry::arguments).copied().collect();
    let needs_extension = !imports(module, |name| name.starts_with(NON_SEMANTIC_SETS)).is_empty();
    changed |= remove(module, analyses, Reach::TopLevel, |entry| {
        entry.is(Op::String) && entry.result().is_some_and(|id| !used.contains(&id))
            || !needs_extension && declares(entry, NON_SEMANTIC_EXTENSION)
    });
    Ok(if changed { Outcome::Changed(Kept::all() - Kept::NAMES) } else { Outcome::Unchanged })
}

fn text(entry: Entry) -> Vec<u8> {
    split_string(entry.arguments()).unwrap_or_default().0
}

fn declares(entry: Entry, extension: &str) -> bool {
    entry.is(Op::Extension) && text(entry) == extension.as_bytes()
}

fn imports(module: &Module, is_wanted: impl Fn(&[u8]) -> bool) -> HashSet<Id> {
    let all = module.top_level().filter(|entry| entry.is(Op::ExtInstImport));
    all.filter(|&entry| is_wanted(&text(entry))).filter_map(Entry::result).collect()
}

fn set_of(entry: Entry) -> Option<Id> {
    let is_extended = entry.is(Op::ExtInst) || entry.is(Op::ExtInstWithForwardRefsKHR);
    entry.arguments().first().copied().filter(|_| is_extended)
}

/// Whether it imports one of these sets, or is an instruction of one.
fn belongs_to(entry: Entry, sets: &HashSet<Id>) -> bool {
    let set = if entry.is(Op::ExtInstImport) { entry.result() } else { set_of(entry) };
    set.is_some_and(|set| sets.contains(&set))
}

/// Where to look. Functions hold nearly all of a module, and are read only if they must be.
enum Reach {
    TopLevel,
    Everywhere,
}

/// Removes entries with their names and decorations, and tells whether there were any.
fn remove(
    module: &mut Module,
    analyses: &mut Analyses,
    reach: Reach,
    goes: impl Fn(Entry) -> bool,
) -> bool {
    let chosen = |entry: Entry| goes(entry).then(|| entry.id());
    let doomed: Vec<EntryId> = match reach {
        Reach::TopLevel => module.top_level().filter_map(chosen).collect(),
        Reach::Everywhere => module.entries().filter_map(chosen).collect(),
    };
    let results: HashSet<Id> = doomed.iter().filter_map(|&id| module.entry(id).result()).collect();
    doomed.iter().for_each(|&entry| module.remove(entry));
    if !results.is_empty() {
        results.iter().for_each(|&id| analyses.remove_names(module, id));
        let decorates_one = |entry: &Entry| {
            entry.info().is_some_and(|info| info.class == Class::Annotation)
                && entry.arguments().first().is_some_and(|target| results.contains(target))
        };
        let decorations: Vec<_> = module.top_level().filter(decorates_one).map(Entry::id).collect();
        decorations.into_iter().for_each(|entry| module.remove(entry));
    }
    !doomed.is_empty()
}
