//! Checks what LLVM insists on but translation does not rest on: debug info, other metadata and
//! the details of linking. It runs only before IR is written, so a translation to SPIR-V never pays for it.
//!
//! Requires: the module is verified.

mod attachments;
mod attributes;
mod code;
mod data_layout;
mod debug_nodes;
mod debug_sense;
mod expressions;
mod globals;
mod module_flags;
mod scopes;
mod tbaa;
mod types;

use crate::entity::IdSet;
use crate::{LlvmVersion, Md, Module, NodeId, NodeKind, Op, Result, SourceForm, parallel};

/// How many nodes one thread checks at a time.
const RUN_OF_NODES: usize = 4096;

pub fn audit(module: &Module, version: LlvmVersion) -> Result<()> {
    types::check(module, version)?;
    attributes::check_values(module)?;
    globals::check(module)?;
    // Lifting builds the rest itself, and only well formed.
    if module.source_form == SourceForm::Spirv {
        return Ok(());
    }
    data_layout::check(module)?;
    let keeps_debug_info = module_flags::check(module)?;
    let units = module.named_nodes("llvm.dbg.cu").iter().copied().collect();
    let auditor = Auditor { module, scopes: scopes::survey(module), units, keeps_debug_info };
    auditor.check_nodes()?;
    auditor.check_code()
}

struct Auditor<'m> {
    module: &'m Module,
    scopes: Vec<scopes::Facts>,
    /// Those that `!llvm.dbg.cu` lists.
    units: IdSet<NodeId>,
    /// Otherwise LLVM drops it unseen from the places that are made for it, where it only has to
    /// parse.
    keeps_debug_info: bool,
}

impl Auditor<'_> {
    #[inline]
    fn kind(&self, node: NodeId) -> NodeKind {
        self.scopes[node.index()].kind
    }

    /// A faulty node matters only if something uses it, which is slow to tell and seldom asked.
    fn check_nodes(&self) -> Result<()> {
        let count = self.module.node_count();
        let is_sound = |(): &mut (), start: usize| {
            let mut run = (start..count.min(start + RUN_OF_NODES)).map(NodeId::new);
            run.all(|id| self.kind(id) == NodeKind::Tuple || self.check_node(id, true).is_ok())
        };
        let starts = (0..count).step_by(RUN_OF_NODES).collect();
        if parallel::map(count, starts, || (), is_sound).into_iter().all(|sound| sound) {
            return Ok(());
        }
        let mut seen = IdSet::new();
        for (mut work, is_kept) in self.roots().into_iter().zip([true, self.keeps_debug_info]) {
            while let Some(id) = work.pop() {
                if seen.insert(id) {
                    self.check_node(id, is_kept)?;
                    work.extend(self.module.node(id).operands.iter().filter_map(|it| it.as_node()));
                }
            }
        }
        Ok(())
    }

    /// The nodes that are in use: in any other place, and in one that is made for debug info.
    fn roots(&self) -> [Vec<NodeId>; 2] {
        let (module, mut roots) = (self.module, [Vec::new(), Vec::new()]);
        let attached = |list| {
            module.attachments(list).iter().map(|it| {
                let kind = module.bytes(it.kind);
                (it.node, matches!(kind, b"dbg" | b"llvm.loop" | b"heapallocsite" | b"DIAssignID"))
            })
        };
        let mut add = |(node, is_debug): (NodeId, bool)| roots[usize::from(is_debug)].push(node);
        for named in &module.named_metadata {
            let name = module.bytes(named.name);
            let is_debug = name.starts_with(b"llvm.dbg.") || name == b"llvm.gcov";
            named.nodes.iter().for_each(|&node| add((node, is_debug)));
        }
        module
            .globals()
            .iter()
            .flat_map(|&id| attached(module.global(id).metadata))
            .for_each(&mut add);
        for (_, body) in module.bodies() {
            for inst in body.insts() {
                let is_record = matches!(body[inst].op, Op::Debug(_));
                let operands = body.operands(inst).iter();
                let nodes = operands
                    .filter_map(|&it| Some((module.as_metadata(it)?.as_node()?, is_record)));
                let location = body.debug_locations[inst].map(|node| (node, true));
                attached(body.attachments[inst]).chain(location).chain(nodes).for_each(&mut add);
            }
        }
        roots
    }
}

/// An integer constant, with its sign.
fn integer(module: &Module, operand: Md) -> Option<i64> {
    let value = operand.as_value()?;
    module.int_width(module.constant_type(value)).and(module.as_signed(value))
}

/// Whether LLVM would merge the two, as far as this many levels of them tell.
fn are_equal(module: &Module, one: Md, other: Md, depth: u32) -> bool {
    let (Md::Node(left), Md::Node(right), false) = (one, other, one == other) else {
        let is_unset = |it| matches!(it, Md::Null | Md::Number(0));
        return one == other || is_unset(one) && is_unset(other);
    };
    let [left, right] = [left, right].map(|id| module.node(id));
    let count = if depth == 0 { 0 } else { left.operands.len().max(right.operands.len()) };
    left.kind == right.kind
        && !left.distinct
        && !right.distinct
        && (0..count).all(|at| are_equal(module, left.operand(at), right.operand(at), depth - 1))
}
