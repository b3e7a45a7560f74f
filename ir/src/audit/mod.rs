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
mod handles;
mod module_flags;
mod scopes;
mod tbaa;

use crate::entity::IdSet;
use crate::{
    ConstantKind, LlvmVersion, Md, Module, NodeId, NodeKind, Result, SourceForm, parallel,
};

/// How many nodes one thread checks at a time.
const RUN_OF_NODES: usize = 4096;

pub fn audit(module: &Module, version: LlvmVersion) -> Result<()> {
    handles::check(module, version)?;
    // Lifting builds this metadata itself, and only well formed.
    if module.source_form == SourceForm::Spirv {
        return Ok(());
    }
    data_layout::check(module)?;
    attributes::check_values(module)?;
    globals::check(module)?;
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
    /// Otherwise LLVM drops the debug info unseen, and it only has to parse.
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
            run.all(|id| self.kind(id) == NodeKind::Tuple || self.check_node(id).is_ok())
        };
        let starts = (0..count).step_by(RUN_OF_NODES).collect();
        if parallel::map(count, starts, || (), is_sound).into_iter().all(|sound| sound) {
            return Ok(());
        }
        let (mut work, mut seen) = (self.roots(), IdSet::new());
        while let Some(id) = work.pop() {
            if seen.insert(id) {
                self.check_node(id)?;
                work.extend(self.module.node(id).operands.iter().filter_map(|it| it.as_node()));
            }
        }
        Ok(())
    }

    fn roots(&self) -> Vec<NodeId> {
        let module = self.module;
        let mut roots: Vec<_> =
            module.named_metadata.iter().flat_map(|named| &named.nodes).copied().collect();
        let attached = |list| module.attachments(list).iter().map(|attached| attached.node);
        roots.extend(module.globals().iter().flat_map(|&id| attached(module.global(id).metadata)));
        for (_, body) in module.bodies() {
            for inst in body.insts() {
                roots.extend(attached(body.attachments[inst]).chain(body.debug_locations[inst]));
                roots.extend(body.operands(inst).iter().filter_map(|&operand| {
                    match module.constant_kind(operand)? {
                        &ConstantKind::Metadata(Md::Node(node)) => Some(node),
                        _ => None,
                    }
                }));
            }
        }
        roots
    }
}
