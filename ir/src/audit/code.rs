//! Checks that the metadata and the hints of globals and instructions suit them.

use super::attachments::{self, Opcodes};
use super::tbaa::Tags;
use super::{Auditor, are_equal, expressions};
use crate::entity::{IdSet, SideTable};
use crate::verify::ensure;
use crate::{
    AttachmentsId, Body, CastOp, DebugRecord, Field, Flags, GlobalId, InstId, Md, NodeId, NodeKind,
    Op, Result, Type, Value,
};

const DI_FLAG_ARTIFICIAL: u32 = 0x40;

#[derive(Default)]
struct Scratch {
    /// The opcodes that each list is known to fit. It lasts from one function to the next.
    places: SideTable<AttachmentsId, Opcodes>,
    sound_types: IdSet<NodeId>,
    /// The variable that describes each of the function's parameters.
    parameters: hashbrown::HashMap<u32, NodeId>,
}

impl Auditor<'_> {
    pub(super) fn check_code(&self) -> Result<()> {
        let module = self.module;
        if self.keeps_debug_info {
            let mut taken = IdSet::new();
            for id in module.globals() {
                self.check_global(id, &mut taken)
                    .map_err(|error| module.blame_global(error, id))?;
            }
        }
        let check_body = |scratch: &mut Scratch, id, body: &Body| {
            self.check_tail_calls(id, body)?;
            let subprogram = self.subprogram_of(id);
            if body.attachments.is_empty()
                && body.debug_locations.is_empty()
                && !self.keeps_debug_info
            {
                return Ok(());
            }
            scratch.parameters.clear();
            body.insts().try_for_each(|inst| {
                self.check_attachments(scratch, body, inst, subprogram)
                    .and_then(|()| self.check_place(scratch, body, inst, subprogram))
                    .map_err(|error| module.blame_inst(error, body, inst))
            })
        };
        module.map_bodies(Scratch::default, check_body).map(drop)
    }

    fn check_tail_calls(&self, function: GlobalId, body: &Body) -> Result<()> {
        let module = self.module;
        let is_returned = |call: InstId| {
            let mut later = std::iter::successors(body.next_inst(call), |&it| body.next_inst(it));
            let end =
                later.find(|&it| !matches!(body[it].op, Op::Debug(_) | Op::Cast(CastOp::BitCast)));
            module.signature_of(function).is_some_and(|it| it.result == body[call].ty)
                && end.is_some_and(|it| body[it].op == Op::Ret)
        };
        let mut calls = (0..body.inst_count())
            .map(InstId::new)
            .filter(|&it| body[it].flags.contains(Flags::MUSTTAIL) && body.block_of(it).is_some());
        calls.find(|&call| !is_returned(call)).map_or(Ok(()), |call| {
            let error = crate::Error::malformed(
                "a `musttail` call must be followed by a `ret` of its result",
            );
            Err(module.blame_inst(error, body, call))
        })
    }

    fn subprogram_of(&self, function: GlobalId) -> Option<NodeId> {
        self.module.attachment(self.module.global(function).metadata, "dbg")
    }

    fn check_global(&self, id: GlobalId, taken: &mut IdSet<NodeId>) -> Result<()> {
        let (module, global) = (self.module, self.module.global(id));
        let is_function = global.as_function().is_some();
        let wanted =
            if is_function { NodeKind::Subprogram } else { NodeKind::GlobalVariableExpression };
        for attached in module.attachments(global.metadata) {
            if module.bytes(attached.kind) != b"dbg" {
                let kind = module.text(attached.kind);
                ensure!(
                    !self.holds_location(attached.node),
                    "a `!{kind}` cannot hold a `DILocation`"
                );
                continue;
            }
            let node = module.node(attached.node);
            ensure!(node.kind == wanted, "its `!dbg` must be a `{wanted}`");
            let is_defined = module.body(id).is_some();
            ensure!(
                !is_function || node.distinct == is_defined,
                "its `!dbg` must be `distinct` just if it is defined"
            );
            let is_own = !is_defined || taken.insert(attached.node);
            ensure!(is_own, "its `!dbg` is another function's too");
        }
        Ok(())
    }

    #[inline]
    fn check_attachments(
        &self,
        scratch: &mut Scratch,
        body: &Body,
        inst: InstId,
        subprogram: Option<NodeId>,
    ) -> Result<()> {
        let (module, list) = (self.module, body.attachments[inst]);
        if list == AttachmentsId::EMPTY
            || attachments::holds(scratch.places[list], body[inst].op.opcode())
        {
            return Ok(());
        }
        let tags = Tags { module, sound_types: &mut scratch.sound_types };
        let mut places = attachments::check(tags, body, inst)?;
        for attached in module.attachments(list).iter().filter(|_| self.keeps_debug_info) {
            if !self.holds_location(attached.node) {
                continue;
            }
            let kind = module.text(attached.kind);
            ensure!(kind == "llvm.loop", "a `!{kind}` cannot hold a `DILocation`");
            let nodes = module.node(attached.node).operands.iter().filter_map(|it| it.as_node());
            let mut locations = nodes.filter(|&node| self.kind(node) == NodeKind::Location);
            ensure!(
                locations.all(|it| self.is_in(it, subprogram)),
                "this loop is in another function"
            );
            places = 0;
        }
        scratch.places[list] = places;
        Ok(())
    }

    fn holds_location(&self, node: NodeId) -> bool {
        match self.kind(node) {
            NodeKind::Location => self.module.node(node).field(Field::InlinedAt) != Md::Null,
            _ => self.scopes[node.index()].members >> NodeKind::Location as u32 & 1 != 0,
        }
    }

    #[inline]
    fn is_in(&self, location: NodeId, subprogram: Option<NodeId>) -> bool {
        let outermost = self.scopes[location.index()].outermost;
        subprogram.is_none()
            || outermost.and_then(|call| self.scopes[call.index()].subprogram) == subprogram
    }

    #[inline]
    fn check_place(
        &self,
        scratch: &mut Scratch,
        body: &Body,
        inst: InstId,
        subprogram: Option<NodeId>,
    ) -> Result<()> {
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
        ensure!(self.is_in(location, subprogram), "this `!dbg` is in another function");
        let Op::Debug(record) = op else { return Ok(()) };
        let facts = self.scopes[location.index()];
        let kind =
            if record == DebugRecord::Label { NodeKind::Label } else { NodeKind::LocalVariable };
        let subject = self.node_of(operands[0], kind);
        let subject = subject.filter(|it| self.scopes[it.index()].subprogram == facts.subprogram);
        let Some(subject) = subject else {
            return Err(crate::Error::malformed(format!(
                "`#{record}` must describe something of the function that its `!dbg` is in"
            )));
        };
        if record == DebugRecord::Label {
            return Ok(());
        }
        if let Md::Number(position @ 1..) = self.module.node(subject).field(Field::Arg)
            && subprogram.is_some()
            && facts.outermost == Some(location)
        {
            let first = *scratch.parameters.entry(position).or_insert(subject);
            let fits = are_equal(self.module, Md::Node(first), Md::Node(subject), 2);
            ensure!(fits, "two variables describe parameter {position}");
        }
        self.check_record(body, inst, record, subject)
    }

    #[inline]
    fn node_of(&self, operand: Value, kind: NodeKind) -> Option<NodeId> {
        self.module.as_metadata(operand)?.as_node().filter(|&node| self.kind(node) == kind)
    }

    fn check_record(
        &self,
        body: &Body,
        inst: InstId,
        record: DebugRecord,
        variable: NodeId,
    ) -> Result<()> {
        let (module, operands) = (self.module, body.operands(inst));
        let is_place = |&place: &Value| match module.as_metadata(place) {
            Some(Md::Node(node)) => module.node(node).operands.is_empty(),
            other => other.is_none(),
        };
        let (fixed, places) = operands.split_at(record.fixed_operands());
        let expression = self.node_of(operands[1], NodeKind::Expression).map(|it| module.node(it));
        let fits = places.iter().all(is_place)
            && match (record, fixed, places) {
                (DebugRecord::Assign, &[.., id, address, path], _) => {
                    self.node_of(id, NodeKind::AssignId).is_some()
                        && is_place(&address)
                        && self.node_of(path, NodeKind::Expression).is_some()
                }
                (DebugRecord::Declare, _, &[address]) if body[inst].flags != Flags::ARG_LIST => {
                    let ty = module.ty(module.type_of(body, address));
                    matches!(ty, Type::Pointer(_) | Type::Int(_) | Type::Metadata)
                }
                _ => true,
            };
        let Some(expression) = expression.filter(|_| fits) else {
            return Err(crate::Error::malformed(format!(
                "`#{record}` has operands that do not fit it"
            )));
        };
        if expression.operands.is_empty() {
            return Ok(());
        }
        let is_parameter = matches!(places, [place] if place.as_param().is_some());
        let fits = is_parameter || !expressions::is_entry_value(module, expression);
        ensure!(fits, "only a parameter has an entry value");
        let variable = module.node(variable);
        let is_artificial =
            matches!(variable.field(Field::Flags), Md::Number(it) if it & DI_FLAG_ARTIFICIAL != 0);
        let fits = is_artificial || expressions::fits_variable(module, expression, variable);
        ensure!(fits, "this fragment must be a part of its variable, and not all of it");
        Ok(())
    }
}
