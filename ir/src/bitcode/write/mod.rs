//! Writes bitcode for a chosen LLVM.
//!
//! Requires: the module verifies, and `downgrade` has rewritten what that LLVM spells otherwise.
//! Ensures: everything is numbered in the order of first use, so the bytes depend neither on the
//! order of interned ids nor on the thread count.
//!
//! Constants and nodes are all numbered for the whole module, which leaves function blocks
//! independent of one another, to be written in parallel.

mod attributes;
mod constants;
mod function;
mod globals;
mod instructions;
mod metadata;
mod numbering;
mod types;

use self::numbering::Numbering;
use super::MAGIC;
use super::codes::{self, block, identification, metadata as metadata_code};
use super::stream::{self, BlockWriter, Form, Rest};
use crate::{Error, LlvmVersion, Module, Result, parallel};

/// The one code of the blocks that list strings.
const STRING_ENTRY: u32 = 1;

const STRING_TABLE_FORMS: &[Form] = &[Form { code: STRING_ENTRY, widths: &[], rest: Rest::Blob }];

pub fn write(module: &Module, version: LlvmVersion) -> Result<Vec<u8>> {
    let numbering = Numbering::of(module, version)?;

    let mut producer = BlockWriter::new(block::IDENTIFICATION);
    let name = format!("spv-translate {} for LLVM{}", env!("CARGO_PKG_VERSION"), version.major());
    producer.record_with_bytes(identification::PRODUCER, &[], name.as_bytes());
    producer.record(identification::EPOCH, &[0]);

    let mut out = BlockWriter::new(block::MODULE);
    out.record(codes::module::VERSION, &[codes::MODULE_VERSION]);
    let mut info = BlockWriter::new(block::INFO);
    info.share_forms(block::FUNCTION, function::FORMS);
    info.share_forms(block::VALUE_NAMES, function::NAME_FORMS);
    out.block(info);
    out.block(numbering.type_block()?);
    out.block(numbering.attribute_group_block()?);
    out.block(numbering.attribute_list_block());
    let names = numbering.write_globals(&mut out)?;
    out.block(numbering.constant_block()?);
    let mut kinds = BlockWriter::new(block::METADATA_KINDS);
    for (id, &kind) in (0..).zip(numbering.metadata_kinds.items()) {
        kinds.record_with_bytes(metadata_code::KIND, &[id], module.bytes(kind));
    }
    out.block(kinds);
    let write_body = |buffers: &mut _, id, body: &_| function::write(&numbering, id, body, buffers);
    let (metadata, bodies) = parallel::both(
        numbering.nodes.len(),
        || numbering.metadata_block(),
        || module.map_bodies(function::Buffers::default, write_body),
    );
    out.block(metadata?);
    let tags = numbering.bundle_tags.items().iter().map(|&tag| module.bytes(tag));
    out.block(string_block(block::BUNDLE_TAGS, tags));
    let scopes = numbering.sync_scopes.items().iter().map(|&scope| module.sync_scope_name(scope));
    out.block(string_block(block::SYNC_SCOPES, scopes));
    for body in bodies? {
        out.block(body);
    }

    let mut string_table = BlockWriter::with_own_forms(block::STRING_TABLE, STRING_TABLE_FORMS);
    string_table.record_with_bytes(STRING_ENTRY, &[], &names);
    Ok(stream::file(MAGIC, [producer, out, string_table]))
}

fn string_block<'a>(id: u32, strings: impl Iterator<Item = &'a [u8]>) -> BlockWriter {
    let mut block = BlockWriter::new(id);
    strings.for_each(|string| block.record_with_bytes(STRING_ENTRY, &[], string));
    block
}

impl Numbering<'_> {
    /// Refuses what the chosen LLVM has no record for.
    fn require(&self, since: u32, what: impl std::fmt::Display) -> Result<()> {
        if self.llvm >= since {
            return Ok(());
        }
        let error = Error::forbidden(format!("LLVM {} has no {what}", self.llvm));
        Err(error.with_help(format!("write for LLVM {since} or later")))
    }
}

/// The number of a variant that is counted from 1, or 0 for none.
fn one_based(position: Option<u64>) -> u64 {
    position.map_or(0, |position| position + 1)
}

fn alignment(align: Option<crate::Align>) -> u64 {
    one_based(align.map(|align| align.log2().into()))
}
