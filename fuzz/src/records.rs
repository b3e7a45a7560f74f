//! Mutates bitcode by records and operands, keeping the container whole.

use fastrand::Rng;

use crate::stream::{self, BlockSpan, BlockWriter, Entry, Form, Rest, Stream};
use crate::{change_operands, rearrange};

const MAGIC: &[u8] = b"BC\xc0\xde";
const BLOCK_INFO: u32 = 0;
const MOST_NESTING: usize = 8;

/// The records that end in a blob: a string table, and the strings of metadata.
const BLOBS: &[Form] = &[
    Form { code: 1, widths: &[], rest: Rest::Blob },
    Form { code: 35, widths: &[6, 6], rest: Rest::Blob },
];

#[derive(Clone)]
enum Item {
    Enter(u32),
    Record { code: u32, operands: Vec<u64>, blob: Vec<u8> },
    Leave,
}

fn flatten(stream: &mut Stream, span: BlockSpan, depth: usize) -> Option<Vec<Item>> {
    let mut buffer = Vec::new();
    if span.id == BLOCK_INFO {
        return stream.read_block_info(span, &mut buffer).ok().map(|()| Vec::new());
    }
    let (mut block, mut entries) = (stream.enter(span), Vec::new());
    while let Some(entry) = block.next(&mut buffer).ok()? {
        entries.push(match entry {
            Entry::Block(inner) => Err(inner),
            Entry::Record(it) => Ok(Item::Record {
                code: it.code,
                operands: it.fields.0.into(),
                blob: it.blob.into(),
            }),
        });
    }
    let mut items = vec![Item::Enter(span.id)];
    for entry in entries {
        match entry {
            Ok(record) => items.push(record),
            Err(inner) => items.extend(flatten(stream, inner, depth.checked_sub(1)?)?),
        }
    }
    items.push(Item::Leave);
    Some(items)
}

fn split(bytes: &[u8]) -> Option<Vec<Item>> {
    let (mut stream, mut at, mut items) = (Stream::new(bytes), MAGIC.len(), Vec::new());
    while let Some((span, next)) = stream.top_level_block(at).ok()? {
        items.extend(flatten(&mut stream, span, MOST_NESTING)?);
        at = next;
    }
    Some(items)
}

fn join(items: &[Item]) -> Option<Vec<u8>> {
    let (mut open, mut done) = (Vec::new(), Vec::new());
    for (at, item) in items.iter().enumerate() {
        match item {
            Item::Enter(id) => {
                let mut records = items[at + 1..].iter().map_while(|item| match item {
                    Item::Record { blob, .. } => Some(blob),
                    _ => None,
                });
                let has_blob = records.any(|blob| !blob.is_empty());
                open.push(BlockWriter::with_own_forms(*id, if has_blob { BLOBS } else { &[] }));
            }
            Item::Record { code, operands, blob } => {
                open.last_mut()?.record_with_bytes(*code, operands, blob);
            }
            Item::Leave => match (open.pop()?, open.last_mut()) {
                (inner, Some(outer)) => outer.block(inner),
                (outermost, None) => done.push(outermost),
            },
        }
    }
    Some(stream::file(MAGIC, done))
}

pub fn mutate(input: &[u8], donor: &[u8], rng: &mut Rng) -> Option<Vec<u8>> {
    let (mut items, donor) = (split(input)?, split(donor)?);
    let at = rng.choice(0..items.len())?;
    match (&mut items[at], rng.choice(&donor)?, rng.u8(..10)) {
        (Item::Record { code, .. }, _, 0) => *code = rng.u32(..66),
        (Item::Record { blob, .. }, _, 1..) if !blob.is_empty() && rng.bool() => {
            let letters = blob.clone();
            *rng.choice(blob)? = *rng.choice(&letters)?;
        }
        (Item::Record { operands, .. }, Item::Record { operands: source, .. }, 3..) => {
            change_operands(operands, source, rng)?;
        }
        _ => rearrange(&mut items, &donor, rng)?,
    }
    join(&items)
}
