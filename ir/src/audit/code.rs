//! Checks that the metadata of globals and instructions suits them.

use super::{Auditor, tbaa};
use crate::entity::IdSet;
use crate::verify::ensure;
use crate::{
    AttachmentsId, Body, DebugRecord, Field, GlobalId, InstId, Linkage, Md, NodeId, NodeKind, Op,
    Result, Value,
};

impl Auditor<'_> {
    pub(super) fn check_code(&self) -> Result<()> {
        let module = self.module;
        for name in ["llvm.used", "llvm.compiler.used", "llvm.global_ctors", "llvm.global_dtors"] {
            let list = module.find_global(name).filter(|&id| !module.is_declaration(id));
            let fits = list.is_none_or(|id| module.global(id).linkage == Linkage::Appending);
            ensure!(fits, "`@{name}` must be `appending`");
        }
        if self.keeps_debug_info {
            let units = module.named_nodes("llvm.dbg.cu").iter().copied().collect();
            let mut taken = IdSet::new();
            for id in module.globals() {
                let checked = self.check_global(id, &units, &mut taken);
                checked.map_err(|error| module.blame_global(error, id))?;
            }
        }
        let check_body = |sound: &mut IdSet<AttachmentsId>, id, body: &Body| {
            let subprogram = self.subprogram_of(id);
            if body.attachments.is_empty()
                && body.debug_locations.is_empty()
                && !self.keeps_debug_info
            {
                return Ok(());
            }
            body.insts().try_for_each(|inst| {
                self.check_tag(body, inst, sound)
                    .and_then(|()| self.check_place(body, inst, subprogram))
                    .map_err(|error| module.blame_inst(error, body, inst))
            })
        };
        module.map_bodies(IdSet::new, check_body).map(drop)
    }

    fn subprogram_of(&self, function: GlobalId) -> Option<NodeId> {
        self.module.attachment(self.module.global(function).metadata, "dbg")
    }

    fn check_global(
        &self,
        id: GlobalId,
        units: &IdSet<NodeId>,
        taken: &mut IdSet<NodeId>,
    ) -> Result<()> {
        let module = self.module;
        let Some(attached) = self.subprogram_of(id) else { return Ok(()) };
        let (node, is_function) =
            (module.node(attached), module.global(id).as_function().is_some());
        let wanted =
            if is_function { NodeKind::Subprogram } else { NodeKind::GlobalVariableExpression };
        ensure!(node.kind == wanted, "its `!dbg` must be a `{wanted}`");
        if is_function {
            let is_defined = module.body(id).is_some();
            ensure!(
                node.distinct == is_defined,
                "its `!dbg` must be `distinct` just if it is defined"
            );
            ensure!(!is_defined || taken.insert(attached), "its `!dbg` is another function's too");
            let unit = node.field(Field::Unit).as_node();
            ensure!(unit.is_none_or(|unit| units.contains(unit)), "`!llvm.dbg.cu` lacks its unit");
        }
        Ok(())
    }

    #[inline]
    fn check_tag(&self, body: &Body, inst: InstId, sound: &mut IdSet<AttachmentsId>) -> Result<()> {
        let (list, op) = (body.attachments[inst], body[inst].op);
        let may_have_one = matches!(
            op,
            Op::Load(_)
                | Op::Store(_)
                | Op::Call(_)
                | Op::AtomicRmw(..)
                | Op::CmpXchg { .. }
                | Op::VaArg
        );
        if list == AttachmentsId::EMPTY || may_have_one && sound.contains(list) {
            return Ok(());
        }
        if let Some(tag) = self.module.attachment(list, "tbaa") {
            ensure!(may_have_one, "`{}` cannot have a `!tbaa`", op.name());
            ensure!(tbaa::is_tag(self.module, tag), "this `!tbaa` is no access to a scalar type");
        }
        sound.insert(list);
        Ok(())
    }

    #[inline]
    fn check_place(&self, body: &Body, inst: InstId, subprogram: Option<NodeId>) -> Result<()> {
        let is_location =
            body.debug_locations[inst].is_none_or(|it| self.kind(it) == NodeKind::Location);
        ensure!(is_location, "this `!dbg` must be a `DILocation`");
        if !self.keeps_debug_info {
            return Ok(());
        }
        let (op, operands) = (body[inst].op, body.operands(inst));
        let Some(location) = body.debug_locations[inst] else {
            let is_inlinable =
                |callee| self.module.body(callee).and(self.subprogram_of(callee)).is_some();
            let needs_one = matches!(op, Op::Debug(_))
                || subprogram
                    .and(op.call_site())
                    .and_then(|_| operands[0].as_global())
                    .is_some_and(is_inlinable);
            ensure!(!needs_one, "this `{}` needs a `!dbg`", op.name());
            return Ok(());
        };
        let facts = self.scopes[location.index()];
        let holder = facts.outermost.and_then(|call| self.scopes[call.index()].subprogram);
        ensure!(subprogram.is_none() || holder == subprogram, "this `!dbg` is in another function");
        let Op::Debug(record) = op else { return Ok(()) };
        let node = |operand: &Value, kind| {
            let node = self.module.as_metadata(*operand).and_then(Md::as_node);
            node.filter(|&node| self.kind(node) == kind)
        };
        let subject = match record {
            DebugRecord::Label => node(&operands[0], NodeKind::Label),
            _ => node(&operands[1], NodeKind::Expression)
                .and(node(&operands[0], NodeKind::LocalVariable)),
        };
        let fits = subject.is_some_and(|it| self.scopes[it.index()].subprogram == facts.subprogram);
        ensure!(
            fits,
            "`#{}` must describe something of the function that its `!dbg` is in",
            op.name()
        );
        Ok(())
    }
}
