//! Blocks of metadata. Every entry gets its identity first, so that nodes can name later ones.

use std::ops::Range;

use smallvec::SmallVec;

use super::values::ValueScope;
use super::{Scratch, Tables};
use crate::bitcode::codes::metadata as code;
use crate::bitcode::stream::{
    BlockSpan, Cursor, Fields, Record, Records, entry, narrow, undefined,
};
use crate::{Attachment, Error, Md, Module, NamedMetadata, NodeId, Result, Symbol, Value};

#[derive(Clone, Copy)]
pub enum MetadataSlot {
    Shared(Md),
    /// A parameter, an instruction, or a placeholder for one.
    Local(Value),
    /// A `!DIArgList`, as a run of [`MetadataScope::list_members`].
    ArgList(u32, u32),
}

pub struct MetadataScope<'a> {
    outer: &'a [MetadataSlot],
    pub own: Vec<MetadataSlot>,
    list_members: Vec<u64>,
}

impl<'a> MetadataScope<'a> {
    pub fn new(outer: &'a [MetadataSlot], own: Vec<MetadataSlot>) -> Self {
        Self { outer, own, list_members: Vec::new() }
    }

    #[inline]
    pub fn slot(&self, id: u64) -> Result<MetadataSlot> {
        match id.checked_sub(self.outer.len() as u64) {
            Some(own) => entry(&self.own, own, "metadata").map_err(|_| undefined("metadata", id)),
            None => entry(self.outer, id, "metadata"),
        }
    }

    #[inline]
    pub fn get(&self, id: u64) -> Result<Md> {
        match self.slot(id)? {
            MetadataSlot::Shared(metadata) => Ok(metadata),
            _ => Err(Error::malformed("a node holds a function's own value")),
        }
    }

    /// By its id plus one, or 0 for none.
    #[inline]
    pub fn optional(&self, number: u64) -> Result<Md> {
        number.checked_sub(1).map_or(Ok(Md::Null), |id| self.get(id))
    }

    #[inline]
    pub fn node(&self, id: u64) -> Result<NodeId> {
        self.get(id)?.as_node().ok_or_else(|| undefined("metadata node", id))
    }

    /// As an operand of an instruction.
    pub fn operand(&self, module: &Module, id: u64) -> Result<Value> {
        match self.slot(id)? {
            MetadataSlot::Shared(metadata) => Ok(module.metadata_value(metadata)),
            MetadataSlot::Local(value) => Ok(value),
            MetadataSlot::ArgList(..) => Err(Error::malformed("a !DIArgList is not a location")),
        }
    }

    pub fn list_members(&self, run: Range<u32>) -> &[u64] {
        self.list_members.get(run.start as usize..run.end as usize).unwrap_or_default()
    }

    /// Pairs of a kind and a node.
    #[inline]
    pub fn attachments(
        &self,
        tables: &Tables<'_>,
        mut fields: Fields<'_>,
    ) -> Result<SmallVec<Attachment, 8>> {
        let mut list = SmallVec::new();
        while let Some(kind) = fields.optional() {
            let name = tables.metadata_kinds.get(&kind);
            let kind = *name.ok_or_else(|| undefined("metadata kind", kind))?;
            list.push(Attachment { kind, node: self.node(fields.required()?)? });
        }
        Ok(list)
    }

    /// Leaves the block's nodes, names and attachments in the scratch records.
    pub fn read_block(
        &mut self,
        module: &Module,
        tables: &Tables<'_>,
        values: &ValueScope<'_>,
        span: BlockSpan,
        scratch: &mut Scratch,
    ) -> Result<()> {
        let records = &mut scratch.records;
        records.clear();
        let mut nodes = Vec::new();
        tables.stream.for_each_record(span, &mut scratch.buffer, |mut record| {
            match record.code {
                code::STRINGS => self.strings(module, record)?,
                code::VALUE => {
                    let (_type, id) = (record.fields.required()?, record.fields.required()?);
                    self.own.push(match values.find(id) {
                        Some(slot) if slot.value.is_constant() => {
                            MetadataSlot::Shared(Md::Value(slot.value))
                        }
                        Some(slot) => MetadataSlot::Local(slot.value),
                        None => MetadataSlot::Local(ValueScope::placeholder(id)?),
                    });
                }
                code::ARG_LIST => {
                    let start = self.list_members.len() as u32;
                    self.list_members.extend(record.fields.0);
                    self.own.push(MetadataSlot::ArgList(start, self.list_members.len() as u32));
                }
                code::INDEX | code::INDEX_OFFSET => {}
                code::NAME | code::NAMED | code::GLOBAL_ATTACHMENT => records.push(&record),
                _ => {
                    let node = module.reserve_node();
                    nodes.push((node, records.count()));
                    records.push(&record);
                    self.own.push(MetadataSlot::Shared(Md::Node(node)));
                }
            }
            Ok(())
        })?;
        for (id, index) in nodes {
            let record = records.get(index);
            let node = self.read_node(module, &record).map_err(|error| error.at(record.location()));
            module.define_node(id, node?);
        }
        Ok(())
    }

    /// The blob holds the lengths as a bitstream, and then the characters.
    fn strings(&mut self, module: &Module, mut record: Record<'_>) -> Result<()> {
        let bad = || Error::malformed("metadata strings run past their record");
        let (count, offset) = (record.fields.required()?, narrow(record.fields.required()?)?);
        let (lengths, mut text) = record.blob.split_at_checked(offset).ok_or_else(bad)?;
        if count > lengths.len() as u64 * 8 / 6 {
            return Err(bad());
        }
        let mut lengths = Cursor::new(lengths);
        for _ in 0..count {
            let string = text.split_off(..narrow::<usize>(lengths.vbr(6))?).ok_or_else(bad)?;
            self.own.push(MetadataSlot::Shared(module.md_string(string)));
        }
        Ok(())
    }

    /// Reads the named metadata and the globals' attachments that [`Self::read_block`] left.
    pub fn read_module_records(
        &self,
        module: &mut Module,
        tables: &Tables<'_>,
        records: &Records,
    ) -> Result<()> {
        if !self.own.iter().all(|slot| matches!(slot, MetadataSlot::Shared(_))) {
            return Err(Error::malformed("the module's metadata holds a function's own value"));
        }
        let mut name = Symbol::EMPTY;
        let mut read = |Record { code, mut fields, .. }| {
            match code {
                code::NAME => name = module.symbol(fields.text()),
                code::NAMED if name == Symbol::EMPTY => {
                    return Err(Error::malformed("named metadata has no name"));
                }
                code::NAMED => {
                    let nodes = fields.0.iter().map(|&id| self.node(id)).collect::<Result<_>>()?;
                    module.named_metadata.push(NamedMetadata { name, nodes });
                }
                code::GLOBAL_ATTACHMENT => {
                    let id = fields.required()?;
                    let global = entry(&tables.values, id, "value")?.value.as_global();
                    let global = global.ok_or_else(|| undefined("global", id))?;
                    let mut list = self.attachments(tables, fields)?;
                    list.insert_from_slice_copy(
                        0,
                        module.attachments(module.global(global).metadata),
                    );
                    module.global_mut(global).metadata = module.intern_attachments(&list);
                }
                _ => {}
            }
            Ok(())
        };
        (0..records.count()).try_for_each(|index| {
            read(records.get(index)).map_err(|error: Error| error.at(records.get(index).location()))
        })
    }
}
