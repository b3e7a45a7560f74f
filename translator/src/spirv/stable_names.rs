//! Names for snapshots, which an edit elsewhere in a function does not change.
//!
//! A count would rename all that follows a new instruction. So a value is named after its opcode,
//! and where a function has several such, after a digest of what is next to it.

use hashbrown::HashMap;
use spv_ir::Result;

use super::grammar::Class;
use super::spec::Op;
use super::{Annotations, Entry, Id, Module, Place, string_words};

/// Starts a digest, which [`digest`] goes on with.
pub(super) const SEED: u32 = 0x811c_9dc5;

/// FNV-1a. Hashers from libraries may change between releases, and with them every snapshot.
pub(super) fn digest(state: u32, words: impl IntoIterator<Item = u32>) -> u32 {
    let bytes = words.into_iter().flat_map(u32::to_le_bytes);
    bytes.fold(state, |state, byte| (state ^ u32::from(byte)).wrapping_mul(0x0100_0193))
}

pub(super) fn with_digest(stem: &str, digest: u32) -> String {
    format!("{stem}_{:03x}", (digest ^ digest >> 12 ^ digest >> 24) & 0xfff)
}

/// A name, unique in its function, for each block and instruction that has none.
pub(super) fn local_names(module: &Module, annotations: &Annotations) -> Vec<(Id, String)> {
    let is_unnamed = |id| annotations.name(id).is_none_or(|name| name.is_empty());
    let mut names = Vec::new();
    for function in module.functions() {
        let entries = function.blocks().flat_map(|it| [*it].into_iter().chain(it.instructions()));
        let unnamed: Vec<(Id, Entry, String)> = entries
            .filter_map(|it| Some((it.result().filter(|&id| is_unnamed(id))?, it, stem(it))))
            .collect();
        let (mut sharing, mut taken) = (HashMap::<&str, u32>::new(), HashMap::<String, u32>::new());
        unnamed.iter().for_each(|(_, _, stem)| *sharing.entry(stem).or_default() += 1);
        for (id, entry, stem) in &unnamed {
            let name = match sharing[stem.as_str()] {
                1 => stem.clone(),
                _ => with_digest(stem, surroundings(*entry, annotations)),
            };
            let count = taken.entry_ref(&name).or_default();
            *count += 1;
            names.push((*id, if *count == 1 { name } else { format!("{name}_{count}") }));
        }
    }
    names
}

fn stem(entry: Entry) -> String {
    let extended = || Some(entry.extended_set()?.find(*entry.arguments().get(1)?)?.opname);
    extended().or(entry.info().map(|info| info.name())).unwrap_or("value").to_lowercase()
}

/// Looks only one step away, so that a change does not spread to all that depends on it.
fn surroundings(entry: Entry, annotations: &Annotations) -> u32 {
    if entry.is(Op::Label) {
        return digest(SEED, entry.children().map(|child| child.opcode().into()));
    }
    let of_id = |state, id: Id| match (annotations.name(id), entry.module().definition(id)) {
        (Some(name), _) => digest(state, string_words(&name)),
        (_, Some(it)) if matches!(it.op(), Some(Op::Constant | Op::TypeInt | Op::TypeFloat)) => {
            digest(state, it.arguments().iter().copied())
        }
        (_, definition) => digest(state, definition.map(|it| it.opcode().into())),
    };
    let start = entry.result_type().map_or(SEED, |ty| of_id(SEED, ty));
    entry.operands().unwrap_or_default().iter().fold(start, |state, operand| {
        match operand.is_id() {
            true => of_id(state, operand.words[0]),
            false => digest(state, operand.words.iter().copied()),
        }
    })
}

impl Module {
    /// Gives those names with `OpName`, so that IR which is lifted from the module has them too.
    pub fn name_locals(&mut self) -> Result<()> {
        let names = local_names(self, &Annotations::of(self));
        let follows_names = |entry: &Entry| {
            entry.is(Op::ModuleProcessed)
                || entry
                    .info()
                    .is_some_and(|it| matches!(it.class, Class::Annotation | Class::Type))
        };
        let next = self.top_level().find(follows_names).map(Entry::id);
        for (id, name) in names {
            let operands: Vec<u32> =
                [id].into_iter().chain(string_words(name.as_bytes())).collect();
            self.insert(next.map_or(Place::End, Place::Before), Op::Name, &operands)?;
        }
        Ok(())
    }
}
