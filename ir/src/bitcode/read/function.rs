//! One function's block: its values, its inner blocks, and where its instructions go.

use super::metadata::{MetadataScope, MetadataSlot};
use super::recent::Recent;
use super::types::TypePair;
use super::values::{Slot, ValueScope};
use super::{BYTES_PER_INSTRUCTION, Scratch, Tables, constants};
use crate::bitcode::codes::{block, metadata, name};
use crate::bitcode::stream::{BlockSpan, Entry, Fields, entry, undefined, unknown_block};
use crate::entity::SideTable;
use crate::model::checked_name;
use crate::{
    AttachmentsId, BlockId, Body, Bundle, CallSiteId, Error, Flags, InstId, Module, NodeId, Op,
    Origin, Position, Result, TypeId, Value,
};

/// What one function after another reuses.
#[derive(Default)]
pub struct Buffers {
    record: Vec<u64>,
    values: Vec<Slot>,
    metadata: Vec<MetadataSlot>,
    lists: Lists,
    inner: Scratch,
}

#[derive(Default)]
pub struct Lists {
    /// The operands of an instruction that may have many.
    pub operands: Vec<Value>,
    /// The instructions by their numbers, which debug records do not have.
    numbered: Vec<InstId>,
    /// Those that hold placeholders.
    unfinished: Vec<InstId>,
    /// The bundles of the next call, and their operands.
    pub bundles: Vec<Bundle>,
    pub bundled: Vec<Value>,
    /// The arguments of a call, as their types were written.
    pub argument_hints: Vec<TypeId>,
    /// By the record's attributes, calling convention and type.
    pub sites: Recent<3, CallSiteId>,
    /// Lists of one attachment, by its kind and the node's own id, as numbers differ by function.
    attachments: Recent<2, AttachmentsId>,
}

pub struct FunctionReader<'a> {
    pub module: &'a Module,
    pub tables: &'a Tables<'a>,
    pub body: Body,
    pub values: ValueScope<'a>,
    pub metadata: MetadataScope<'a>,
    pub lists: &'a mut Lists,
    /// The index of the block that the next instruction goes into.
    current_block: usize,
    /// Whether the next instruction has a placeholder among its operands.
    pub looks_ahead: bool,
    origin: Origin,
    last_location: Option<NodeId>,
    attachments: AttachmentsId,
    byte_len: usize,
}

/// Returns the body, and the function's own attachments.
pub fn read(
    module: &Module,
    tables: &Tables<'_>,
    signature: TypePair,
    span: BlockSpan,
    buffers: &mut Buffers,
) -> Result<(Body, AttachmentsId)> {
    let params = |ty| module.signature(ty).map_or(&[][..], |signature| &signature.params);
    let Buffers { record: buffer, values, metadata, lists, inner } = buffers;
    values.clear();
    metadata.clear();
    lists.numbered.clear();
    lists.unfinished.clear();
    lists.bundles.clear();
    lists.bundled.clear();
    let mut reader = FunctionReader {
        module,
        tables,
        body: Body::new(params(signature.id)),
        values: ValueScope::new(&tables.values, std::mem::take(values)),
        metadata: MetadataScope::new(&tables.metadata, std::mem::take(metadata)),
        lists,
        current_block: 0,
        looks_ahead: false,
        origin: Origin::UNKNOWN,
        last_location: None,
        attachments: AttachmentsId::EMPTY,
        byte_len: span.byte_len(),
    };
    let expected = span.byte_len() / BYTES_PER_INSTRUCTION;
    reader.body.reserve(expected, expected * 2);
    for (position, (&id, &hint)) in
        (0..).zip(params(signature.id).iter().zip(params(signature.hint)))
    {
        reader.define(Value::param(position), TypePair { id, hint });
    }
    let mut block = tables.stream.enter(span);
    while let Some(entry) = block.next(buffer)? {
        match entry {
            Entry::Record(record) => {
                reader.origin = Origin((record.bit / 8) as u32);
                reader.record(&record).map_err(|error| error.at(record.location()))?;
            }
            Entry::Block(span) => reader.inner_block(span, inner)?,
        }
    }
    reader.finish()?;
    (*values, *metadata) = (reader.values.own, reader.metadata.own);
    Ok((reader.body, reader.attachments))
}

/// Operands.
impl FunctionReader<'_> {
    /// An operand counts back from the next value, in 32 bits.
    #[inline(always)]
    pub fn absolute(&self, relative: u64) -> u64 {
        (self.values.len() as u32).wrapping_sub(relative as u32).into()
    }

    #[inline(always)]
    pub fn value_numbered(&mut self, id: u64) -> Result<Value> {
        match self.values.find(id) {
            Some(slot) => Ok(slot.value),
            None => {
                self.looks_ahead = true;
                ValueScope::placeholder(id)
            }
        }
    }

    /// An operand whose type is known.
    #[inline(always)]
    pub fn value(&mut self, fields: &mut Fields<'_>) -> Result<Value> {
        self.value_numbered(self.absolute(fields.required()?))
    }

    /// An operand that is followed by its type if it is not defined yet.
    #[inline(always)]
    pub fn typed_value(&mut self, fields: &mut Fields<'_>) -> Result<Slot> {
        let id = self.absolute(fields.required()?);
        match self.values.find(id) {
            Some(slot) => Ok(slot),
            None => Ok(Slot { value: self.value_numbered(id)?, ty: self.ty(fields)? }),
        }
    }

    #[inline(always)]
    pub fn ty(&self, fields: &mut Fields<'_>) -> Result<TypePair> {
        self.tables.types.get(fields.required()?)
    }

    #[inline]
    pub fn block(&self, fields: &mut Fields<'_>) -> Result<Value> {
        match fields.required()? {
            index if index < self.body.block_count() as u64 => {
                Ok(BlockId::new(index as usize).into())
            }
            index => Err(undefined("basic block", index)),
        }
    }
}

/// Instructions and what is noted about them.
impl FunctionReader<'_> {
    pub fn declare_blocks(&mut self, count: u64) -> Result<()> {
        // Each block has a terminator, and no record is shorter than two bits.
        if count > self.byte_len as u64 * 4 || self.body.block_count() > 0 {
            return Err(Error::malformed(format!("the function cannot have {count} blocks")));
        }
        for _ in 0..count {
            self.body.add_block();
        }
        Ok(())
    }

    #[inline(always)]
    fn define(&mut self, value: Value, ty: TypePair) {
        self.values.own.push(Slot { value, ty });
        if ty.hint != ty.id && self.module.address_space(ty.hint).is_some() {
            self.body.type_hints.set(value, Some(ty.hint));
        }
    }

    #[inline(always)]
    fn note_placeholders(&mut self, inst: InstId) {
        if self.looks_ahead {
            self.looks_ahead = false;
            self.lists.unfinished.push(inst);
        }
    }

    /// Puts a debug record before the last instruction.
    pub fn emit_record(&mut self, op: Op, flags: Flags, operands: &[Value]) -> Result<InstId> {
        let inst = self.body.create(op, TypeId::VOID, flags, operands, self.origin);
        self.body.place(inst, Position::Before(self.last_inst()?));
        self.note_placeholders(inst);
        Ok(inst)
    }

    /// Appends an instruction.
    #[inline(always)]
    pub fn emit(&mut self, op: Op, ty: TypePair, flags: Flags, operands: &[Value]) -> Result<()> {
        if self.current_block >= self.body.block_count() {
            return Err(Error::malformed("an instruction follows the last block"));
        }
        let block = BlockId::new(self.current_block);
        let inst = self.body.append(block, (op, ty.id, flags), operands, self.origin);
        self.note_placeholders(inst);
        self.lists.numbered.push(inst);
        self.current_block += usize::from(op.is_terminator());
        if ty.id != TypeId::VOID {
            self.define(inst.into(), ty);
        }
        Ok(())
    }

    /// The instruction that locations and debug records belong to.
    #[inline]
    fn last_inst(&self) -> Result<InstId> {
        let last = self.lists.numbered.last().copied();
        last.ok_or_else(|| Error::malformed("debug information comes before any instruction"))
    }

    /// Gives the last instruction a location; without fields, the one before it.
    #[inline]
    pub fn locate(&mut self, fields: Option<Fields<'_>>) -> Result<()> {
        if let Some(fields) = fields {
            let node = self.metadata.inline_location(self.module, fields)?;
            self.last_location = Some(self.module.add_node(node));
        }
        let inst = self.last_inst()?;
        self.body.debug_locations[inst] = self.last_location;
        Ok(())
    }

    fn inner_block(&mut self, span: BlockSpan, scratch: &mut Scratch) -> Result<()> {
        let (module, tables) = (self.module, self.tables);
        match span.id {
            block::CONSTANTS => {
                constants::read_block(module, tables, &mut self.values, span, scratch)
            }
            block::METADATA => {
                self.metadata.read_block(module, tables, &self.values, span, scratch)
            }
            block::VALUE_NAMES => {
                tables.stream.for_each_record(span, &mut scratch.buffer, |record| {
                    let mut fields = record.fields;
                    let value = match record.code {
                        name::VALUE => self.values.get(fields.required()?)?.value,
                        name::BLOCK => self.block(&mut fields)?,
                        _ => return Err(record.unknown("name")),
                    };
                    self.body.set_name(value, checked_name(&fields.text())?);
                    Ok(())
                })
            }
            block::ATTACHMENTS => {
                tables.stream.for_each_record(span, &mut scratch.buffer, |record| {
                    match record.code {
                        metadata::ATTACHMENT => self.attach(record.fields),
                        _ => Err(record.unknown("attachment")),
                    }
                })
            }
            block::USE_LISTS => Ok(()),
            _ => Err(unknown_block(span)),
        }
    }

    /// Pairs of a kind and a node, after an instruction's number unless they are the function's.
    #[inline]
    fn attach(&mut self, mut fields: Fields<'_>) -> Result<()> {
        let number = (fields.len() % 2 == 1).then(|| fields.or_zero());
        let key = match *fields.0 {
            [kind, node] => Some([kind, self.metadata.node(node)?.index() as u64]),
            _ => None,
        };
        let list = match key.and_then(|key| self.lists.attachments.get(&key)) {
            Some(list) => list,
            None => {
                let list = self
                    .module
                    .intern_attachments(&self.metadata.attachments(self.tables, fields)?);
                key.map_or(list, |key| self.lists.attachments.insert(key, list))
            }
        };
        match number {
            Some(number) => {
                if self.body.attachments.is_empty() {
                    self.body.attachments = SideTable::with_len(self.body.inst_count());
                }
                self.body.attachments[entry(&self.lists.numbered, number, "instruction")?] = list;
            }
            None => self.attachments = list,
        }
        Ok(())
    }

    fn finish(&mut self) -> Result<()> {
        if self.current_block != self.body.block_count() || self.current_block == 0 {
            return Err(Error::malformed("the function ends before its last block does"));
        }
        let params = self.body.params().len() as u32;
        for &inst in &self.lists.unfinished {
            let location = self.module.location(self.body.origin(inst));
            for operand in self.body.operands_mut(inst) {
                if let Some(id) = operand.as_param().filter(|&id| id >= params) {
                    *operand =
                        self.values.get(id.into()).map_err(|error| error.at(location))?.value;
                }
            }
        }
        Ok(())
    }
}
