//! Blocks, instructions and debug records.

use super::Writer;
use crate::text::spelling::INSTRUCTION_FLAGS;
use crate::{
    Access, Align, AtomicOrdering, Body, CallSiteId, DebugIntrinsic, DebugRecord, Flags, Inst,
    InstId, Op, SyncScope, Type, TypeId, Value, ValueKind,
};

const RECORDS_SINCE: u32 = 19;

impl Writer<'_> {
    /// The lines between the braces.
    pub fn body(&mut self, body: &Body, variadic: bool) {
        for block in body.blocks() {
            self.put("\n");
            if Some(block) != body.entry() || !body.name(block).is_empty() {
                self.local(body, block.into()).put(":\n");
            }
            for inst in body.insts_of(block) {
                match body[inst].op {
                    Op::Debug(record) => self.debug_record(body, inst, record),
                    _ => self.statement(body, inst, variadic),
                }
                if self.error.is_some() {
                    self.error = self.error.take().map(|it| self.module.blame_inst(it, body, inst));
                    return;
                }
            }
        }
    }

    #[inline]
    fn statement(&mut self, body: &Body, inst: InstId, variadic: bool) {
        if body[inst].ty == TypeId::VOID {
            self.put("  ");
        } else {
            self.put("  %").local(body, inst.into()).put(" = ");
        }
        match body[inst].op.call_site() {
            Some(site) => self.call(body, inst, site, variadic),
            None => self.instruction(body, &body[inst], body.operands(inst)),
        }
        self.end_statement(body, inst);
    }

    #[inline]
    fn end_statement(&mut self, body: &Body, inst: InstId) {
        if let Some(location) = body.debug_locations[inst] {
            self.put(", !dbg ").node(location);
        }
        self.attachments(body.attachments[inst], ", ").put("\n");
    }

    #[inline]
    fn value(&mut self, body: &Body, value: Value) -> &mut Self {
        if value.is_constant() { self.constant(value) } else { self.put("%").local(body, value) }
    }

    fn typed(&mut self, body: &Body, value: Value) -> &mut Self {
        match value.kind() {
            ValueKind::Index(index) => self.number(index),
            ValueKind::Const(id) => {
                let constant = self.module.constant(id);
                self.ty(constant.ty).put(" ").listed_constant(id, constant)
            }
            _ => self.ty(self.module.type_of(body, value)).put(" ").value(body, value),
        }
    }

    #[inline]
    fn typed_list(&mut self, body: &Body, values: &[Value]) -> &mut Self {
        self.separated(", ", values, |writer, &value| _ = writer.typed(body, value))
    }

    /// Each flag that follows an opcode, after a space.
    #[inline]
    pub fn flags(&mut self, mut flags: Flags) -> &mut Self {
        for &(flag, name) in INSTRUCTION_FLAGS {
            if flags.is_empty() {
                break;
            } else if flags.contains(flag) {
                flags -= flag;
                self.put(" ").put(name);
            }
        }
        self
    }

    /// A space and what follows the flags, for the operations that have such a word.
    pub fn predicate(&mut self, op: Op) -> &mut Self {
        match op {
            Op::ICmp(predicate) => self.put(" ").put(predicate.name()),
            Op::FCmp(predicate) => self.put(" ").put(predicate.name()),
            Op::AtomicRmw(operation, _) => self.put(" ").put(operation.name()),
            _ => self,
        }
    }

    #[inline]
    fn align(&mut self, align: Option<Align>) -> &mut Self {
        match align {
            Some(align) => self.put(", align ").number(align.bytes()),
            None => self,
        }
    }

    #[inline]
    fn access(&mut self, access: Access, failure: Option<AtomicOrdering>) -> &mut Self {
        if let Some(ordering) = access.ordering {
            if access.scope != SyncScope::SYSTEM {
                let name = self.module.sync_scope_name(access.scope);
                self.put(" syncscope(").string(name).put(")");
            }
            for ordering in [ordering].into_iter().chain(failure) {
                self.put(" ").put(ordering.name());
            }
        }
        self.align(access.align)
    }

    fn instruction(&mut self, body: &Body, inst: &Inst, operands: &[Value]) {
        let &Inst { op, ty, flags, .. } = inst;
        let atomic = matches!(op, Op::Load(it) | Op::Store(it) if it.ordering.is_some());
        self.put(op.name()).put_if(atomic, " atomic").flags(flags).predicate(op);
        match (op, operands) {
            (Op::Load(access), _) => {
                self.put(" ").ty(ty).put(", ").typed_list(body, operands).access(access, None)
            }
            (Op::Store(access) | Op::AtomicRmw(_, access), _) => {
                if flags.contains(Flags::ELEMENTWISE) {
                    self.require(23, "atomicrmw elementwise");
                }
                self.put(" ").typed_list(body, operands).access(access, None)
            }
            (Op::CmpXchg { access, failure }, _) => {
                self.put(" ").typed_list(body, operands).access(access, Some(failure))
            }
            (Op::Fence(access), _) => self.access(Access { align: None, ..access }, None),
            (Op::Binary(_) | Op::ICmp(_) | Op::FCmp(_), &[left, right]) => {
                self.put(" ").typed(body, left).put(", ").value(body, right)
            }
            (Op::Cast(_), _) => self.put(" ").typed_list(body, operands).put(" to ").ty(ty),
            (Op::Gep { source }, _) => {
                self.put(" ").ty(source).put(", ").typed_list(body, operands)
            }
            (Op::Alloca { ty: content, align }, &[count]) => {
                self.put(" ").ty(content);
                if count != self.module.const_i32(1) {
                    self.put(", ").typed(body, count);
                }
                let space = self.module.address_space(ty).unwrap_or(0);
                self.align(align).put_if(space != 0, ",").address_space(space, 0)
            }
            (Op::Phi, _) => self.put(" ").ty(ty).separated(
                ",",
                operands.as_chunks().0,
                |writer, &[value, block]| {
                    writer.put(" [ ").value(body, value).put(", ").value(body, block).put(" ]");
                },
            ),
            (Op::VaArg, _) => self.put(" ").typed_list(body, operands).put(", ").ty(ty),
            (Op::Ret, []) => self.put(" void"),
            (Op::Unreachable, _) => self,
            _ => self.put(" ").other_operands(body, inst, operands),
        };
    }

    fn other_operands(&mut self, body: &Body, inst: &Inst, operands: &[Value]) -> &mut Self {
        match (inst.op, operands) {
            (Op::Switch, [_, _, cases @ ..]) => {
                self.typed_list(body, &operands[..2]).put(" [");
                for case in cases.chunks(2) {
                    self.put("\n    ").typed_list(body, case);
                }
                self.put("\n  ]")
            }
            (Op::IndirectBr, &[address, ref targets @ ..]) => {
                self.typed(body, address).put(", [").typed_list(body, targets).put("]")
            }
            (Op::LandingPad, clauses) => {
                self.ty(inst.ty).put_if(inst.flags.contains(Flags::CLEANUP), "\n          cleanup");
                for &clause in clauses {
                    let ty = self.module.ty(self.module.type_of(body, clause));
                    let kind = if matches!(ty, Type::Array { .. }) { "filter " } else { "catch " };
                    self.put("\n          ").put(kind).typed(body, clause);
                }
                self
            }
            (Op::CatchSwitch, &[parent, ref targets @ ..]) => {
                let unwinds = inst.flags.contains(Flags::UNWINDS).into();
                let (handlers, unwind) = targets.split_at(targets.len().saturating_sub(unwinds));
                self.put("within ").value(body, parent).put(" [").typed_list(body, handlers);
                self.put("]").unwind(body, unwind)
            }
            (Op::CatchPad | Op::CleanupPad, &[parent, ref arguments @ ..]) => self
                .put("within ")
                .value(body, parent)
                .put(" [")
                .typed_list(body, arguments)
                .put("]"),
            (Op::CatchRet, &[pad, target]) => {
                self.put("from ").value(body, pad).put(" to ").typed(body, target)
            }
            (Op::CleanupRet, &[pad, ref unwind @ ..]) => {
                self.put("from ").value(body, pad).unwind(body, unwind)
            }
            _ => self.typed_list(body, operands),
        }
    }

    fn unwind(&mut self, body: &Body, target: &[Value]) -> &mut Self {
        self.put(" unwind ").put_if(target.is_empty(), "to caller").typed_list(body, target)
    }

    fn call(&mut self, body: &Body, inst: InstId, site: CallSiteId, in_variadic: bool) {
        let (module, Inst { op, ty, flags, .. }) = (self.module, body[inst]);
        let (site, arguments) = (module.call_site(site), module.call_arguments(body, inst));
        let (Some(signature), [callee, after @ ..]) =
            (module.signature(site.signature), body.operands(inst))
        else {
            return self.malformed("a call needs a callee and a function type");
        };
        let (list, musttail) = (module.attr_list(site.attributes), flags.contains(Flags::MUSTTAIL));
        self.put_if(flags.contains(Flags::TAIL), "tail ").put_if(musttail, "musttail ");
        self.put_if(flags.contains(Flags::NOTAIL), "notail ").put(op.name());
        self.flags(flags & Flags::FAST).convention(site.convention).attributes(list.result);
        let space = module.address_space(module.type_of(body, *callee)).unwrap_or(0);
        self.address_space(space, module.data_layout().program_space);
        self.put(" ").ty(if signature.variadic { site.signature } else { ty });
        self.put(" ").value(body, *callee).put("(");
        self.separated(", ", arguments.iter().enumerate(), |writer, (position, &argument)| {
            let (ty, set) = (module.type_of(body, argument), list.param(position));
            if signature.params.get(position) == Some(&TypeId::METADATA) {
                writer.put("metadata").attributes(set).put(" ").wrapped(body, argument);
            } else {
                writer.ty(ty).attributes(set).put(" ").value(body, argument);
            }
        });
        self.ellipsis(musttail && in_variadic, arguments.len()).put(")").group(list.function);
        let (mut rest, has_bundles) = (&after[arguments.len()..], !site.bundles.is_empty());
        self.put_if(has_bundles, " [ ").separated(", ", &site.bundles, |writer, bundle| {
            let operands = rest.split_off(..bundle.len as usize).unwrap_or_default();
            writer.string(module.bytes(bundle.tag)).put("(").typed_list(body, operands).put(")");
        });
        self.put_if(has_bundles, " ]");
        if let &[normal, ref others @ ..] = rest {
            self.put("\n          to ").typed(body, normal);
            match op {
                Op::Invoke(_) => self.unwind(body, others),
                _ => self.put(" [").typed_list(body, others).put("]"),
            };
        }
    }

    /// A value as metadata.
    fn wrapped(&mut self, body: &Body, value: Value) -> &mut Self {
        match self.module.as_metadata(value) {
            Some(md) => self.metadata(md),
            None => self.typed(body, value),
        }
    }

    /// The nearest kind of record that this LLVM has.
    fn known_record(&self, record: DebugRecord) -> Option<DebugRecord> {
        match record {
            DebugRecord::DeclareValue if self.version < 22 => None,
            DebugRecord::Assign if self.version < 16 => Some(DebugRecord::Value),
            _ => Some(record),
        }
    }

    fn debug_record(&mut self, body: &Body, inst: InstId, written: DebugRecord) {
        let Some(record) = self.known_record(written) else { return };
        let Some((fixed, location)) =
            body.operands(inst).split_at_checked(written.fixed_operands())
        else {
            return self.malformed("a debug record lacks operands");
        };
        // LLVM refuses a record that has no place in the source, and it would say nothing.
        let Some(source_place) = body.debug_locations[inst] else { return };
        let as_call = self.version < RECORDS_SINCE;
        match as_call {
            true => self.put("  call void @").put(intrinsic_of(record).name()).put("(metadata "),
            false => self.put("    #").put(record.name()).put("("),
        };
        let separator = if as_call { ", metadata " } else { ", " };
        match location {
            _ if record == DebugRecord::Label => &mut *self,
            _ if body[inst].flags.contains(Flags::ARG_LIST) => {
                self.put("!DIArgList(").typed_list(body, location).put(")").put(separator)
            }
            [value, ..] => self.wrapped(body, *value).put(separator),
            [] => self.put("!{}").put(separator),
        };
        let fixed = &fixed[..record.fixed_operands()];
        self.separated(separator, fixed, |writer, &operand| _ = writer.wrapped(body, operand));
        if as_call {
            self.put(")").end_statement(body, inst);
        } else {
            self.put(", ").node(source_place).put(")\n");
        }
    }

    /// Declares the intrinsics that stand for records, in an LLVM that has none.
    pub fn debug_declarations(&mut self) {
        if self.version >= RECORDS_SINCE {
            return;
        }
        for &record in DebugRecord::ALL {
            let mut used = DebugRecord::ALL.iter().filter(|&&it| self.numbering.uses_record(it));
            let name = intrinsic_of(record).name();
            if used.any(|&it| self.known_record(it) == Some(record))
                && self.module.find_global(name).is_none()
            {
                let count = record.fixed_operands() + usize::from(record != DebugRecord::Label);
                self.put("\ndeclare void @").put(name).put("(");
                self.separated(", ", 0..count, |writer, _| _ = writer.put("metadata")).put(")\n");
            }
        }
    }
}

fn intrinsic_of(record: DebugRecord) -> DebugIntrinsic {
    match record {
        DebugRecord::Value => DebugIntrinsic::Value,
        DebugRecord::Declare => DebugIntrinsic::Declare,
        DebugRecord::DeclareValue => DebugIntrinsic::DeclareValue,
        DebugRecord::Assign => DebugIntrinsic::Assign,
        DebugRecord::Label => DebugIntrinsic::Label,
    }
}
