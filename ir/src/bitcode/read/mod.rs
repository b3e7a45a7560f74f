//! Reads bitcode into the model.
//!
//! What the module's own blocks define is read first, in order. Function blocks are skipped by
//! their length, and then read in parallel against those tables, which no longer change.

mod attributes;
mod calls;
mod constants;
mod debug_info;
mod function;
mod globals;
mod instructions;
mod local_imports;
mod metadata;
mod recent;
mod types;
mod values;

use std::sync::{Mutex, PoisonError};

use hashbrown::HashMap;

use self::constants::PendingConstants;
use self::globals::GlobalReader;
use self::metadata::{MetadataScope, MetadataSlot};
use self::types::{TypePair, TypeTable};
use self::values::{Slot, ValueScope};
use super::codes::{self, block, identification};
use super::stream::{BlockSpan, Entry, Records, Stream, unknown, unknown_block};
use super::{MAGIC, WRAPPER_MAGIC};
use crate::entity::SideTable;
use crate::{
    AttrListId, AttrSetId, BlockId, DebugIntrinsic, Error, ErrorKind, GlobalId, LlvmVersion,
    Location, Module, NamedMetadata, Result, SourceForm, Symbol, SyncScope, limits, parallel,
};

/// About what an instruction takes, with its share of names and constants.
const BYTES_PER_INSTRUCTION: usize = 6;

/// Reads a module as it was written: old intrinsics and attributes are left for the upgrade.
pub fn read(bytes: &[u8]) -> Result<Module> {
    let mut producer = None;
    let mut module = read_file(bytes, &mut producer).map_err(|error| {
        let writer = producer.as_deref().unwrap_or("an unnamed producer");
        let advice = match error.kind() {
            ErrorKind::Malformed => "it is cut off or damaged, so make it again".to_owned(),
            ErrorKind::Unsupported => {
                format!(
                    "unless it is damaged, write it with LLVM 8 to {}",
                    LlvmVersion::NEWEST.major()
                )
            }
            _ => "make the module smaller or simpler".to_owned(),
        };
        let help = format!("the bitcode is from {writer}; {}", error.help().unwrap_or(&advice));
        error.with_help(help).at(Location::Bitcode { bit: 0 })
    })?;
    module.named_metadata = NamedMetadata::merged(std::mem::take(&mut module.named_metadata));
    Ok(module)
}

/// The file up to the end of its bitcode, and the byte at which that starts.
fn unwrap(bytes: &[u8]) -> Result<(&[u8], usize)> {
    if !bytes.starts_with(WRAPPER_MAGIC) {
        return Ok((bytes, 0));
    }
    let word = |index: usize| Some(u32::from_le_bytes(*bytes.as_chunks().0.get(index)?) as usize);
    let inner = || Some((bytes.get(..word(2)?.checked_add(word(3)?)?)?, word(2)?));
    inner().ok_or_else(|| Error::malformed("the wrapper points past the end of the file"))
}

fn read_file(bytes: &[u8], producer: &mut Option<String>) -> Result<Module> {
    if bytes.len() > limits::INPUT_BYTES {
        return Err(Error::limit(format!("the input is over {} bytes", limits::INPUT_BYTES)));
    }
    let (bytes, start) = unwrap(bytes)?;
    if start % 4 != 0 || !bytes[start..].starts_with(MAGIC) {
        return Err(Error::malformed("this is not LLVM bitcode"));
    }
    let (stream, mut buffer) = (Stream::new(bytes), Vec::with_capacity(256));
    let (mut module_span, mut names) = (None, Vec::new());
    let mut at = start + MAGIC.len();
    while let Some((span, next)) = stream.top_level_block(at)? {
        at = next;
        match span.id {
            block::IDENTIFICATION => stream.for_each_record(span, &mut buffer, |mut record| {
                match (record.code, record.fields.0) {
                    (identification::PRODUCER, _) => {
                        let name = record.fields.text();
                        *producer = Some(name.escape_ascii().to_string());
                    }
                    (identification::EPOCH, &[epoch]) if epoch > 0 => {
                        return Err(unknown("epoch", epoch));
                    }
                    _ => {}
                }
                Ok(())
            })?,
            block::MODULE if module_span.is_some() => {
                let error = Error::unsupported("the file holds more than one module");
                return Err(error.with_help("split it with llvm-modextract").at(span.location()));
            }
            block::MODULE => module_span = Some(span),
            block::STRING_TABLE => stream.for_each_record(span, &mut buffer, |record| {
                names = record.blob.to_vec();
                Ok(())
            })?,
            _ => {}
        }
    }
    let end = Location::Bitcode { bit: at as u64 * 8 };
    if bytes[at..].starts_with(MAGIC) {
        let error = Error::unsupported("a second bitcode file follows the first");
        return Err(error.with_help("join them with llvm-link").at(end));
    }
    let span = module_span.ok_or_else(|| Error::malformed("the file holds no module").at(end))?;
    let llvm = producer.as_deref().and_then(|name| name.split_once("LLVM")?.1.split('.').next());
    let tables = Tables::new(stream, llvm.and_then(|major| major.parse().ok()));
    ModuleReader::new(tables, &names, buffer).read(span)
}

/// What the module's own blocks define, by the numbers that records use.
struct Tables<'a> {
    stream: Stream<'a>,
    /// The major version of the producer, if it is LLVM.
    llvm: Option<u32>,
    types: TypeTable,
    attribute_groups: HashMap<u64, (u64, AttrSetId)>,
    attribute_lists: Vec<AttrListId>,
    /// Whether some `byval` or the like has no type of its own.
    has_bare_type_attributes: bool,
    values: Vec<Slot>,
    metadata: Vec<MetadataSlot>,
    metadata_kinds: HashMap<u64, Symbol>,
    bundle_tags: Vec<Symbol>,
    sync_scopes: Vec<SyncScope>,
    debug_intrinsics: SideTable<GlobalId, Option<DebugIntrinsic>>,
    /// The blocks that `blockaddress` constants name. Any function may name another's.
    block_addresses: Mutex<Vec<(GlobalId, u32)>>,
}

impl<'a> Tables<'a> {
    fn new(stream: Stream<'a>, llvm: Option<u32>) -> Self {
        Self {
            stream,
            llvm,
            types: TypeTable::default(),
            attribute_groups: HashMap::new(),
            attribute_lists: Vec::new(),
            has_bare_type_attributes: false,
            values: Vec::new(),
            metadata: Vec::new(),
            metadata_kinds: HashMap::new(),
            bundle_tags: Vec::new(),
            sync_scopes: Vec::new(),
            debug_intrinsics: SideTable::new(),
            block_addresses: Mutex::default(),
        }
    }
}

/// Buffers that one block after another reuses.
#[derive(Default)]
struct Scratch {
    buffer: Vec<u64>,
    records: Records,
    constants: PendingConstants,
}

struct ModuleReader<'a> {
    module: Module,
    tables: Tables<'a>,
    globals: GlobalReader<'a>,
    scratch: Scratch,
    function_blocks: Vec<BlockSpan>,
}

fn block_key(module: &Module, index: u32) -> Symbol {
    module.symbol(itoa::Buffer::new().format(index))
}

impl<'a> ModuleReader<'a> {
    fn new(mut tables: Tables<'a>, names: &'a [u8], buffer: Vec<u64>) -> Self {
        let mut module = Module::new();
        module.source_form = SourceForm::Bitcode;
        tables.sync_scopes.extend(module.sync_scope(codes::SINGLE_THREAD));
        tables.sync_scopes.push(SyncScope::SYSTEM);
        let globals = GlobalReader::new(names, tables.stream.bytes().len());
        let scratch = Scratch { buffer, ..Scratch::default() };
        Self { module, tables, globals, scratch, function_blocks: vec![] }
    }

    fn read(mut self, span: BlockSpan) -> Result<Module> {
        let outer = Stream::new(self.tables.stream.bytes());
        let (mut block, mut buffer) = (outer.enter(span), Vec::new());
        while let Some(entry) = block.next(&mut buffer)? {
            match entry {
                Entry::Record(record) => {
                    let location = record.location();
                    self.module_record(record).map_err(|error| error.at(location))?;
                }
                Entry::Block(inner) => {
                    self.inner_block(inner).map_err(|error| error.at(inner.location()))?;
                }
            }
        }
        self.resolve_global_operands()?;
        self.read_bodies().map_err(|error| error.at(span.location()))?;
        local_imports::move_local_imports(&mut self.module);
        Ok(self.module)
    }

    fn inner_block(&mut self, span: BlockSpan) -> Result<()> {
        let Self { module, tables, scratch, .. } = self;
        match span.id {
            block::INFO => tables.stream.read_block_info(span, &mut scratch.buffer)?,
            block::TYPES => tables.types = TypeTable::read(module, &tables.stream, span, scratch)?,
            block::ATTRIBUTE_GROUPS => attributes::read_groups(module, tables, span, scratch)?,
            block::ATTRIBUTE_LISTS => attributes::read_lists(module, tables, span, scratch)?,
            block::CONSTANTS => {
                let mut values = ValueScope::new(&[], std::mem::take(&mut tables.values));
                constants::read_block(module, tables, &mut values, span, scratch)?;
                tables.values = values.own;
            }
            block::METADATA => {
                let mut scope = MetadataScope::new(&[], std::mem::take(&mut tables.metadata));
                let values = ValueScope::new(&tables.values, Vec::new());
                scope.read_block(module, tables, &values, span, scratch)?;
                scope.read_module_records(module, tables, &scratch.records)?;
                tables.metadata = scope.own;
            }
            block::METADATA_KINDS => {
                tables.stream.for_each_record(span, &mut scratch.buffer, |mut record| {
                    let id = record.fields.required()?;
                    if record.fields.is_empty() {
                        return Err(Error::malformed("a kind of attachment has no name"));
                    }
                    tables.metadata_kinds.insert(id, module.symbol(record.fields.text()));
                    Ok(())
                })?;
            }
            block::BUNDLE_TAGS => {
                tables.stream.for_each_record(span, &mut scratch.buffer, |mut record| {
                    tables.bundle_tags.push(module.symbol(record.fields.text()));
                    Ok(())
                })?;
            }
            block::SYNC_SCOPES => {
                tables.sync_scopes.clear();
                tables.stream.for_each_record(span, &mut scratch.buffer, |mut record| {
                    let scope = module.sync_scope(record.fields.text());
                    tables.sync_scopes.push(scope.ok_or_else(|| Error::limit("too many scopes"))?);
                    Ok(())
                })?;
            }
            block::FUNCTION => self.function_blocks.push(span),
            // Indexes and orders that can be worked out again from the module.
            block::VALUE_NAMES | block::USE_LISTS | block::THIN_SUMMARY | block::FULL_SUMMARY => {}
            _ => return Err(unknown_block(span)),
        }
        Ok(())
    }

    fn read_bodies(&mut self) -> Result<()> {
        let Self { module, tables, globals, function_blocks, .. } = self;
        if globals.defined.len() != function_blocks.len() {
            let (functions, bodies) = (globals.defined.len(), function_blocks.len());
            return Err(Error::malformed(format!("{functions} functions have {bodies} bodies")));
        }
        let bytes: usize = function_blocks.iter().map(BlockSpan::byte_len).sum();
        let jobs: Vec<((GlobalId, TypePair), BlockSpan)> =
            globals.defined.iter().copied().zip(function_blocks.iter().copied()).collect();
        let mut bodies = parallel::try_map(
            bytes / BYTES_PER_INSTRUCTION,
            jobs,
            function::Buffers::default,
            |buffers, ((id, signature), span)| {
                function::read(module, tables, signature, span, buffers)
                    .map(|(body, attachments)| (Box::new(body), attachments))
                    .map_err(|error| module.blame_global(error.at(span.location()), id))
            },
        )?;
        let taken = tables.block_addresses.get_mut().unwrap_or_else(PoisonError::into_inner);
        taken.sort_unstable_by_key(|&(function, index)| (function.index(), index));
        taken.dedup();
        for &(function, index) in taken.iter() {
            let position = globals.defined.binary_search_by_key(&function.index(), |f| f.0.index());
            let body = position.ok().map(|position| &mut bodies[position].0);
            let body =
                body.filter(|body| (index as usize) < body.block_count()).ok_or_else(|| {
                    module.blame_global(Error::malformed("a blockaddress names no block"), function)
                })?;
            body.address_taken.push((block_key(module, index), BlockId::new(index as usize)));
        }
        for (&(id, _), (body, attachments)) in globals.defined.iter().zip(bodies) {
            module.set_body(id, body);
            module.global_mut(id).metadata = attachments;
        }
        Ok(())
    }
}
