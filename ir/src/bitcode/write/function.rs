//! One function's block: its own values and metadata, its debug records, names and attachments.

use super::metadata::is_local;
use super::numbering::{DebugForm, Numbering, Ordered, metadata_arguments, split_debug_operands};
use super::one_based;
use crate::bitcode::codes::{self, block, call, inst as code, metadata, name};
use crate::bitcode::stream::{BlockWriter, Form, Rest};
use crate::entity::SideTable;
use crate::{
    Body, DebugRecord, Field, Flags, GlobalId, InstId, LocalTable, Md, NodeId, Op, Result, TypeId,
    Value,
};

pub const FORMS: &[Form] = &[
    Form { code: code::LOAD, widths: &[6, 6, 4, 2], rest: Rest::None },
    Form { code: code::STORE, widths: &[6, 6, 4, 2], rest: Rest::None },
    Form { code: code::BINARY, widths: &[6, 6, 5], rest: Rest::None },
    Form { code: code::CAST, widths: &[6, 6, 5], rest: Rest::None },
    Form { code: code::GEP, widths: &[3, 6], rest: Rest::Numbers },
    Form { code: code::CALL, widths: &[6, 17, 6], rest: Rest::Numbers },
    Form { code: code::LOCATION, widths: &[8, 6, 8, 6, 2], rest: Rest::None },
    Form { code: code::SAME_LOCATION, widths: &[], rest: Rest::None },
];

pub const NAME_FORMS: &[Form] = &[
    Form { code: name::VALUE, widths: &[8], rest: Rest::Bytes },
    Form { code: name::BLOCK, widths: &[8], rest: Rest::Bytes },
];

/// What one function after another reuses.
#[derive(Default)]
pub struct Buffers {
    pub operands: Vec<u64>,
    /// The number of each parameter and instruction, and the position of each block.
    numbers: LocalTable<u32>,
    /// The function's own values that it wraps as metadata.
    wrapped: Ordered<Value>,
    /// The metadata number of each record's `!DIArgList`.
    arg_lists: SideTable<InstId, u32>,
}

pub struct FunctionWriter<'a> {
    pub numbering: &'a Numbering<'a>,
    pub body: &'a Body,
    pub buffers: &'a mut Buffers,
    pub out: BlockWriter,
    /// The number of the next value.
    pub next_value: u32,
    last_location: Option<NodeId>,
}

pub fn write(
    numbering: &Numbering<'_>,
    id: GlobalId,
    body: &Body,
    buffers: &mut Buffers,
) -> Result<BlockWriter> {
    let mut writer = FunctionWriter {
        numbering,
        body,
        buffers,
        out: BlockWriter::with_shared_forms(block::FUNCTION, FORMS).with_room(likely_bytes(body)),
        next_value: numbering.value_count() as u32,
        last_location: None,
    };
    writer.number_locals();
    writer.write_local_metadata()?;
    let attachments = writer.write_instructions(id)?;
    writer.write_names();
    writer.out.block(attachments);
    Ok(writer.out)
}

fn likely_bytes(body: &Body) -> usize {
    64 + 8 * body.inst_count()
}

impl FunctionWriter<'_> {
    fn number_locals(&mut self) {
        let (body, numbers) = (self.body, &mut self.buffers.numbers);
        numbers.clear();
        for position in 0..body.params().len() as u32 {
            numbers.set(Value::param(position), self.next_value);
            self.next_value += 1;
        }
        let (mut blocks, mut next) = (0, self.next_value);
        for block in body.blocks() {
            numbers.set(block.into(), blocks);
            blocks += 1;
            for inst in body.insts_of(block).filter(|&inst| body[inst].ty != TypeId::VOID) {
                numbers.set(inst.into(), next);
                next += 1;
            }
        }
        self.out.record(code::BLOCK_COUNT, &[blocks.into()]);
    }

    /// The number of a value, or the position of a block.
    #[inline]
    pub fn number(&self, value: Value) -> u64 {
        if value.is_constant() {
            self.numbering.value(value)
        } else {
            self.buffers.numbers.get(value).into()
        }
    }

    /// A debug record may outlive the instruction that it names.
    fn surviving(&self, operand: Value) -> Option<Value> {
        operand.as_inst().is_none_or(|inst| self.body.block_of(inst).is_some()).then_some(operand)
    }

    /// The metadata number of an operand.
    pub fn metadata(&self, operand: Value) -> Result<u64> {
        let numbering = self.numbering;
        if is_local(operand) {
            return Ok(numbering.metadata_count() + self.buffers.wrapped.number(operand));
        }
        numbering
            .required_metadata(numbering.module.as_metadata(operand).unwrap_or(Md::Value(operand)))
    }

    fn wrap_locals(&mut self, operands: impl Iterator<Item = Value>) {
        for operand in operands.filter(|&operand| is_local(operand)) {
            self.buffers.wrapped.add(operand);
        }
    }

    fn write_local_metadata(&mut self) -> Result<()> {
        let (numbering, body) = (self.numbering, self.body);
        let module = numbering.module;
        self.buffers.wrapped.clear();
        let mut lists = Vec::new();
        for inst in body.insts() {
            let operands = body.operands(inst);
            if let Op::Debug(record) = body[inst].op {
                if numbering.debug_form(record, body.debug_locations[inst]).is_some() {
                    self.wrap_locals(operands.iter().copied());
                    let is_list = body[inst].flags.contains(Flags::ARG_LIST);
                    lists.extend(is_list.then_some((inst, record)));
                }
            } else if let Some(site) = body[inst].op.call_site() {
                self.wrap_locals(metadata_arguments(module, site, operands));
            }
        }
        let mut out = BlockWriter::new(block::METADATA);
        for &value in self.buffers.wrapped.items() {
            let ty = module.type_of(body, value);
            let number = self.number(self.surviving(value).unwrap_or_else(|| module.poison(ty)));
            out.record(metadata::VALUE, &[numbering.ty(ty), number]);
        }
        let first_list = (numbering.metadata_count() + self.buffers.wrapped.len()) as u32;
        for (number, (inst, record)) in (first_list..).zip(lists) {
            let (_, members) = split_debug_operands(record, record, body.operands(inst));
            let ids = members.iter().map(|&member| self.metadata(member));
            out.record(metadata::ARG_LIST, &ids.collect::<Result<Vec<_>>>()?);
            self.buffers.arg_lists[inst] = number;
        }
        self.out.block(out);
        Ok(())
    }

    /// Returns the block of attachments.
    fn write_instructions(&mut self, id: GlobalId) -> Result<BlockWriter> {
        let (numbering, body) = (self.numbering, self.body);
        let mut attachments = BlockWriter::new(block::ATTACHMENTS);
        let mut attach = |number: Option<u64>, list, operands: &mut Vec<u64>| {
            operands.clear();
            operands.extend(number);
            numbering.push_attachments(list, operands);
            if operands.len() > 1 {
                attachments.record(metadata::ATTACHMENT, operands);
            }
        };
        attach(None, numbering.module.global(id).metadata, &mut self.buffers.operands);
        let (mut count, mut waiting) = (0, Vec::new());
        for inst in body.insts() {
            let location = body.debug_locations[inst];
            let blame = |error| numbering.module.blame_inst(error, body, inst);
            if let Op::Debug(record) = body[inst].op {
                match numbering.debug_form(record, location) {
                    None => continue,
                    Some(DebugForm::Record(_)) => {
                        waiting.push((inst, record));
                        continue;
                    }
                    Some(DebugForm::Call(intrinsic, kind)) => {
                        self.write_debug_call(inst, record, intrinsic, kind).map_err(blame)?;
                    }
                }
            } else {
                self.write_inst(inst).map_err(blame)?;
                if body.attachments[inst] != crate::AttachmentsId::EMPTY {
                    attach(Some(count), body.attachments[inst], &mut self.buffers.operands);
                }
            }
            count += 1;
            self.next_value += u32::from(body[inst].ty != TypeId::VOID);
            if let Some(location) = location {
                self.write_location(location);
            }
            // A record follows the instruction that it precedes.
            for (inst, record) in waiting.drain(..) {
                self.write_debug_record(inst, record)?;
            }
        }
        Ok(attachments)
    }

    fn write_location(&mut self, location: NodeId) {
        let numbering = self.numbering;
        let node = numbering.module.node(location);
        if self
            .last_location
            .replace(location)
            .is_some_and(|last| numbering.module.node(last) == node)
        {
            return self.out.record(code::SAME_LOCATION, &[]);
        }
        let mut numbers = [0; 7];
        for (number, (&operand, &(field, _))) in
            numbers.iter_mut().zip(node.operands.iter().zip(node.kind.fields()))
        {
            *number = match field {
                Field::Scope | Field::InlinedAt => one_based(numbering.metadata(operand)),
                _ => numbering.module.md_as_number(operand).unwrap_or(0),
            };
        }
        let has_atom = numbering.llvm >= 21 && numbers[5..] != [0, 0];
        self.out.record(code::LOCATION, &numbers[..if has_atom { 7 } else { 5 }]);
    }

    /// The metadata numbers of a record's fixed operands, and of its location if it has one.
    fn debug_operands(
        &self,
        inst: InstId,
        record: DebugRecord,
        kind: DebugRecord,
    ) -> Result<(smallvec::SmallVec<u64, 8>, Option<u64>)> {
        let (fixed, places) = split_debug_operands(record, kind, self.body.operands(inst));
        let place = if self.body[inst].flags.contains(Flags::ARG_LIST) {
            Some(self.buffers.arg_lists[inst].into())
        } else {
            places.first().map(|&place| self.metadata(place)).transpose()?
        };
        Ok((fixed.iter().map(|&operand| self.metadata(operand)).collect::<Result<_>>()?, place))
    }

    fn write_debug_record(&mut self, inst: InstId, record: DebugRecord) -> Result<()> {
        let (mut ids, place) = self.debug_operands(inst, record, record)?;
        if let [_, _, _, address, address_expression] = &mut ids[..] {
            std::mem::swap(address, address_expression);
        }
        let at = ids.len().min(2);
        ids.splice(at..at, place);
        let location = self.body.debug_locations[inst].map_or(Md::Null, Md::Node);
        ids.insert(0, self.numbering.required_metadata(location)?);
        self.out.record(codes::encode(codes::DEBUG_RECORDS, &record).unwrap_or(0), &ids);
        Ok(())
    }

    fn write_debug_call(
        &mut self,
        inst: InstId,
        record: DebugRecord,
        intrinsic: crate::DebugIntrinsic,
        kind: DebugRecord,
    ) -> Result<()> {
        let numbering = self.numbering;
        let signature = numbering.debug_signature(kind);
        let callee = match numbering.debug_intrinsics.find((intrinsic, signature)) {
            Some(added) => numbering.globals.len() + added,
            None => numbering
                .module
                .find_global(intrinsic.name())
                .map_or(0, |id| numbering.value(id.into())),
        };
        let (fixed, place) = self.debug_operands(inst, record, kind)?;
        let mut operands =
            smallvec::SmallVec::<u64, 12>::from(&[0, call::EXPLICIT_TYPE, numbering.ty(signature)]);
        operands.extend([callee].into_iter().chain(place).chain(fixed).map(|id| self.relative(id)));
        self.out.record(code::CALL, &operands);
        Ok(())
    }

    /// An operand counts back from the next value, in 32 bits.
    #[inline]
    pub fn relative(&self, number: u64) -> u64 {
        self.next_value.wrapping_sub(number as u32).into()
    }

    /// LLVM itself tells apart names that repeat.
    fn write_names(&mut self) {
        let body = self.body;
        if !body.has_names() {
            return;
        }
        let mut out = BlockWriter::with_shared_forms(block::VALUE_NAMES, NAME_FORMS)
            .with_room(likely_bytes(body));
        let params = (0..body.params().len() as u32).map(Value::param);
        let results = body.insts().filter(|&inst| body[inst].ty != TypeId::VOID).map(Value::from);
        for value in params.chain(body.blocks().map(Value::from)).chain(results) {
            let code = if value.as_block().is_some() { name::BLOCK } else { name::VALUE };
            if let text @ [_, ..] = body.name(value) {
                out.record_with_bytes(code, &[self.number(value)], text);
            }
        }
        self.out.block(out);
    }
}
