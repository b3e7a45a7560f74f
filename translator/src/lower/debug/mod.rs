//! Lowers debug info.
//!
//! The nodes that functions use are gathered side by side, and written as one module-level
//! fragment on one thread. Once that has passed a run of functions, others lower those, and each
//! writes its own lines, scopes and records.
//!
//! Ensures: nothing here refuses a module. What is written is both valid and readable by Khronos's
//! translator, which most drivers embed; whatever cannot be both is left out, and counted.

mod entities;
mod graph;
mod locations;
mod types;

use std::iter::repeat_with;
use std::sync::OnceLock;

use hashbrown::HashMap;
use spv_ir::{NodeId, Result, TypeId};

use self::graph::Graph;
pub use self::locations::Locator;
use self::locations::Uses;
use super::fragment::{Fragment, Ref, Word, Words, words};
use super::runs::Functions;
use super::{Cache, Lowering};
use crate::DebugFormat;
use crate::mapping::debug::{DebugOp, Dialect, RECORDED_FORMAT, SETS};
use crate::mapping::metadata;
use crate::spirv::NON_SEMANTIC_EXTENSION;
use crate::spirv::spec::Op;

const UNITS: &str = "llvm.dbg.cu";
/// Enough for the lines and columns of nearly any source.
const CACHED_NUMBERS: usize = 1 << 14;

/// How the chosen set is written.
struct Encoding {
    dialect: Dialect,
    set: Ref,
    void: Ref,
    constants: Cache,
}

impl Encoding {
    #[inline]
    fn constant(&self, cx: &Lowering, number: u32) -> Word {
        // Declaring an `i32` cannot fail.
        self.constants.get_or_make(number as usize, || cx.word(number)).unwrap_or(self.void).into()
    }

    #[inline]
    fn number(&self, cx: &Lowering, number: u32) -> Word {
        if self.dialect.is_non_semantic() { self.constant(cx, number) } else { number.into() }
    }

    #[inline]
    fn write(&self, out: &mut Fragment, id: Ref, op: DebugOp, operands: &[Word]) {
        let mut all = Words::new();
        words![self.void, id, self.set, op as u32]
            .iter()
            .chain(operands)
            .for_each(|&it| all.push(it));
        out.push(Op::ExtInst, &all);
    }
}

/// What a node that functions use became.
#[derive(Clone, Copy)]
struct Described {
    id: Ref,
    op: DebugOp,
    /// For a scope, what a line in it names as its file.
    file: Ref,
}

/// What the expressions of a run became.
#[derive(Default)]
struct Expressions {
    /// By node, and by whether a dereference was added.
    listed: HashMap<(NodeId, bool), Ref>,
    empty: Option<Ref>,
}

pub struct DebugInfo {
    encoding: Encoding,
    format: DebugFormat,
    is_chosen: bool,
    /// For each function.
    uses: Vec<Uses>,
    /// By node.
    nodes: Vec<OnceLock<Described>>,
    /// Each is set once `nodes` has all that its run uses.
    runs: Vec<OnceLock<Expressions>>,
}

/// What the functions of one run need.
#[derive(Clone, Copy)]
pub struct RunInfo<'a> {
    encoding: &'a Encoding,
    nodes: &'a [OnceLock<Described>],
    expressions: &'a Expressions,
}

impl RunInfo<'_> {
    #[inline]
    fn node(self, id: NodeId) -> Option<Described> {
        self.nodes.get(id.index())?.get().copied()
    }
}

impl DebugInfo {
    /// Waits for [`DebugInfo::describe`], which must have started, to pass the run.
    pub fn of_run(&self, place: usize) -> RunInfo<'_> {
        let expressions = self.runs[place].wait();
        RunInfo { encoding: &self.encoding, nodes: &self.nodes, expressions }
    }

    /// The module-level instructions, whose ids functions use by [`Ref::shared`].
    pub fn describe(
        &self,
        cx: &Lowering,
        runs: &[&Functions],
        notes: &mut Vec<String>,
    ) -> Fragment {
        let mut graph = Graph::new(cx, &self.encoding, &self.uses);
        graph.describe_units(cx.module.named_nodes(UNITS), self.is_chosen);
        let mut uses = &self.uses[..];
        for (run, expressions) in runs.iter().zip(&self.runs) {
            let run = uses.split_off(..run.len()).unwrap_or_default();
            _ = expressions.set(graph.describe_functions(run, &self.nodes));
        }
        let format = self.format.name();
        let note = |(what, count)| format!("debug info in {format} leaves out {what}: {count}");
        notes.extend(graph.losses().map(note));
        graph.out
    }
}

impl Lowering<'_> {
    /// `None` if the module has no debug info.
    pub(super) fn debug_info(
        &self,
        runs: usize,
        notes: &mut Vec<String>,
    ) -> Result<Option<DebugInfo>> {
        let (module, allowance) = (self.module, &self.target.allowance);
        if module.named_nodes(UNITS).is_empty() {
            return Ok(None);
        }
        let recorded = || {
            let name = *metadata::rows(module, RECORDED_FORMAT).next()?.first()?;
            DebugFormat::from_name(module.md_as_bytes(name)?)
        };
        let chosen = self.target.options.debug_format.or_else(recorded);
        let mut row = SETS.into_iter().find(|row| Some(row.2) == chosen).unwrap_or(SETS[0]);
        if row.1.is_non_semantic()
            && self.lacks_non_semantic()
            && allowance.forbids(NON_SEMANTIC_EXTENSION)
        {
            notes.push(format!(
                "debug info is written as ocl-100, as {NON_SEMANTIC_EXTENSION} is forbidden"
            ));
            row = SETS[0];
        }
        let (name, dialect, format) = row;
        let encoding = Encoding {
            dialect,
            set: self.extended_set(name)?,
            void: self.ty(TypeId::VOID)?,
            constants: Cache::new(CACHED_NUMBERS),
        };
        Ok(Some(DebugInfo {
            encoding,
            format,
            is_chosen: chosen.is_some(),
            uses: module.map_bodies(|| (), |(), id, body| Ok(Uses::of(self, dialect, id, body)))?,
            nodes: repeat_with(OnceLock::new).take(module.node_count()).collect(),
            runs: repeat_with(OnceLock::new).take(runs).collect(),
        }))
    }
}
