//! Lowers debug info.
//!
//! The nodes that functions use are gathered side by side, and written as one module-level
//! fragment on one thread. Each function then writes its own lines, scopes and records.
//!
//! Ensures: nothing here refuses a module. What is written is both valid and readable by Khronos's
//! translator, which most drivers embed; whatever cannot be both is left out, and counted.

mod entities;
mod graph;
mod locations;
mod types;

use hashbrown::HashMap;
use spv_ir::entity::SideTable;
use spv_ir::{GlobalId, NodeId, Result, TypeId};

use self::graph::Graph;
pub use self::locations::Locator;
use self::locations::Uses;
use super::fragment::{Fragment, Ref, Word};
use super::{Cache, Lowering};
use crate::DebugFormat;
use crate::mapping::debug::{DebugOp, Dialect, RECORDED_FORMAT, SETS};
use crate::mapping::metadata;
use crate::spirv::{Need, Version};

const NON_SEMANTIC: &str = "SPV_KHR_non_semantic_info";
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
}

/// What a node that functions use became.
#[derive(Clone, Copy)]
struct Described {
    id: Ref,
    op: DebugOp,
    /// For a scope, what a line in it names as its file.
    file: Ref,
}

pub struct DebugInfo {
    /// The module-level instructions, whose ids functions use by [`Ref::shared`].
    pub fragment: Fragment,
    encoding: Encoding,
    nodes: SideTable<NodeId, Option<Described>>,
    /// By node, and by whether a dereference was added.
    expressions: HashMap<(NodeId, bool), Ref>,
    empty_expression: Option<Ref>,
}

impl Lowering<'_> {
    /// `None` if the module has no debug info.
    pub(super) fn debug_info(&self, notes: &mut Vec<String>) -> Result<Option<DebugInfo>> {
        let (module, allowance) = (self.module, &self.target.allowance);
        let units = module.named_nodes("llvm.dbg.cu");
        if units.is_empty() {
            return Ok(None);
        }
        let recorded = || {
            let name = *metadata::rows(module, RECORDED_FORMAT).next()?.first()?;
            DebugFormat::from_name(module.md_as_bytes(name)?)
        };
        let chosen = self.target.options.debug_format.or_else(recorded);
        let mut row = SETS.into_iter().find(|row| Some(row.2) == chosen).unwrap_or(SETS[0]);
        let needs_extension = allowance.min_version < Version::V1_6;
        if row.1.is_non_semantic() && needs_extension && allowance.forbids(NON_SEMANTIC) {
            notes.push(format!("debug info is written as ocl-100, as {NON_SEMANTIC} is forbidden"));
            row = SETS[0];
        }
        let (name, dialect, format) = row;
        let encoding = Encoding {
            dialect,
            set: self.extended_set(name)?,
            void: self.ty(TypeId::VOID)?,
            constants: Cache::new(CACHED_NUMBERS),
        };
        let uses: Vec<(GlobalId, Uses)> =
            module.map_bodies(|| (), |(), id, body| Ok((id, Uses::of(self, dialect, id, body))))?;
        let mut graph = Graph::new(self, encoding, &uses);
        if dialect.is_non_semantic() && needs_extension {
            graph.out.need(Need::Extension(NON_SEMANTIC, "this form of debug info"));
        }
        graph.describe_units(units, chosen.is_some());
        let info = graph.describe_functions(&uses, |what, count| {
            notes.push(format!("debug info in {} leaves out {what}: {count}", format.name()));
        });
        Ok(Some(info))
    }
}
