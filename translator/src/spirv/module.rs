//! The object model's storage, and the edits that it allows.
//!
//! A module is a tree of entries, one for each instruction. A function holds its parameters, its
//! blocks and its `OpFunctionEnd`; a block, which is its `OpLabel`, holds what follows that.
//!
//! Invariant: an entry's words are never decoded and written again, so nothing is lost, whether
//! the grammar knows the opcode or not.

use std::sync::OnceLock;

use hashbrown::HashMap;
use spv_ir::{Error, Result, entity};

use super::spec::Op;
use super::{Entry, Version};

entity! { pub struct EntryId; }

/// A SPIR-V `<id>`.
pub type Id = u32;

/// The most words that one instruction can have.
pub const MAX_WORD_COUNT: usize = 0xffff;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Header {
    pub version: Version,
    pub generator: u32,
    /// Every id is less than this.
    pub bound: u32,
    pub schema: u32,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Record {
    pub offset: u32,
    pub previous: Option<EntryId>,
    pub next: Option<EntryId>,
    pub parent: Option<EntryId>,
}

/// The first and the last of the entries that a module, a function or a block holds.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Children {
    pub first: Option<EntryId>,
    pub last: Option<EntryId>,
}

/// Where a new entry goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    /// At the end of the module.
    End,
    /// At the end of a function or a block.
    EndOf(EntryId),
    Before(EntryId),
    After(EntryId),
}

#[derive(Clone, Debug)]
pub struct Module {
    pub header: Header,
    /// The words as they were read, header included, and then those of each later entry.
    pub(super) words: Vec<u32>,
    pub(super) records: Vec<Record>,
    /// By parent; `None` is the module.
    pub(super) children: HashMap<Option<EntryId>, Children>,
    pub(super) definitions: Vec<Option<EntryId>>,
    /// The top level with its opcodes, which is searched without a visit to each entry.
    outline: OnceLock<Vec<(u16, EntryId)>>,
    is_edited: bool,
    /// Until then, each function is one run of `words`.
    pub(super) has_edited_function: bool,
}

/// An iterator of its own, as adapters are not inlined and would build each entry whole.
struct Siblings<'m> {
    module: &'m Module,
    next: Option<EntryId>,
}

impl<'m> Iterator for Siblings<'m> {
    type Item = Entry<'m>;

    #[inline(always)]
    fn next(&mut self) -> Option<Entry<'m>> {
        let id = self.next?;
        self.next = self.module.records[id.index()].next;
        Some(self.module.entry(id))
    }
}

impl Module {
    pub fn new(version: Version) -> Self {
        Self::with_words(Header { version, generator: 0, bound: 1, schema: 0 }, Vec::new())
    }

    pub(super) fn with_words(header: Header, words: Vec<u32>) -> Self {
        let definitions = vec![None; header.bound as usize];
        Self {
            header,
            words,
            records: Vec::new(),
            children: HashMap::new(),
            definitions,
            outline: OnceLock::new(),
            is_edited: false,
            has_edited_function: false,
        }
    }

    #[inline(always)]
    pub fn entry(&self, id: EntryId) -> Entry<'_> {
        Entry::new(self, id)
    }

    /// The entry whose result is `id`.
    #[inline]
    pub fn definition(&self, id: Id) -> Option<Entry<'_>> {
        self.definition_id(id).map(|entry| self.entry(entry))
    }

    #[inline]
    pub fn definition_id(&self, id: Id) -> Option<EntryId> {
        self.definitions.get(id as usize).copied().flatten()
    }

    /// The entries outside any function, and the functions themselves.
    pub fn top_level(&self) -> impl Iterator<Item = Entry<'_>> {
        self.children_of(None)
    }

    /// The entries of the top level that have one of these opcodes.
    pub fn top_level_of<const N: usize>(&self, ops: [Op; N]) -> impl Iterator<Item = Entry<'_>> {
        let list = || self.top_level().map(|entry| (entry.opcode(), entry.id())).collect();
        let opcodes = ops.map(|op| op as u16);
        let found = self.outline.get_or_init(list).iter().filter(move |it| opcodes.contains(&it.0));
        found.map(|&(_, id)| self.entry(id))
    }

    /// Every entry, in the order of the binary form.
    pub fn entries(&self) -> impl Iterator<Item = Entry<'_>> {
        let following = |&id: &EntryId| match id.index() + 1 {
            _ if self.is_edited => self.entry(id).following().map(Entry::id),
            next => (next < self.records.len()).then(|| EntryId::new(next)),
        };
        std::iter::successors(self.ends_of(None).first, following).map(|id| self.entry(id))
    }

    /// Until entries are added, moved or removed, their ids count up in the order of the binary.
    pub fn is_edited(&self) -> bool {
        self.is_edited
    }

    /// How many entries were ever made.
    pub fn entry_count(&self) -> usize {
        self.records.len()
    }

    pub(super) fn ends_of(&self, parent: Option<EntryId>) -> Children {
        self.children.get(&parent).copied().unwrap_or_default()
    }

    #[inline]
    pub(super) fn children_of(&self, parent: Option<EntryId>) -> impl Iterator<Item = Entry<'_>> {
        let first = match parent {
            Some(owner) if !self.has_edited_function => {
                let next = owner.index() + 1;
                self.records.get(next).filter(|it| it.parent == parent).map(|_| EntryId::new(next))
            }
            _ => self.ends_of(parent).first,
        };
        Siblings { module: self, next: first }
    }

    pub fn fresh_id(&mut self) -> Id {
        self.header.bound += 1;
        self.header.bound - 1
    }

    /// Adds an instruction. `operands` are all its words but the first, result included.
    pub fn insert(&mut self, place: Place, op: Op, operands: &[u32]) -> Result<EntryId> {
        let offset = self.push_words(op as u16, operands)?;
        let id = EntryId::new(self.records.len());
        self.records.push(Record { offset, previous: None, next: None, parent: None });
        if let Err(error) = self.define(id) {
            self.records.pop();
            return Err(error);
        }
        self.link(id, place);
        Ok(id)
    }

    /// Adds an instruction with a fresh result, which is returned with the entry.
    pub fn insert_result(
        &mut self,
        place: Place,
        op: Op,
        ty: Option<Id>,
        operands: &[u32],
    ) -> Result<(EntryId, Id)> {
        let result = self.fresh_id();
        let words = [ty.as_slice(), &[result], operands].concat();
        Ok((self.insert(place, op, &words)?, result))
    }

    /// Gives an entry other operands, and keeps its opcode and its place.
    pub fn set_operands(&mut self, id: EntryId, operands: &[u32]) -> Result<()> {
        let offset = self.push_words(self.entry(id).opcode(), operands)?;
        self.has_edited_function |=
            self.entry(id).is(Op::Function) || self.entry(id).parent().is_some();
        self.undefine(id);
        let old = std::mem::replace(&mut self.records[id.index()].offset, offset);
        self.define(id).or_else(|error| {
            self.records[id.index()].offset = old;
            self.define(id).and(Err(error))
        })
    }

    /// Takes an entry out of the module, with all that it holds.
    pub fn remove(&mut self, id: EntryId) {
        self.unlink(id);
        let mut work = vec![id];
        while let Some(id) = work.pop() {
            self.undefine(id);
            work.extend(self.entry(id).children().map(Entry::id));
        }
    }

    /// Moves an entry, with all that it holds, to a place outside itself.
    pub fn move_to(&mut self, id: EntryId, place: Place) {
        self.unlink(id);
        self.link(id, place);
    }

    fn push_words(&mut self, opcode: u16, operands: &[u32]) -> Result<u32> {
        let count = operands.len() + 1;
        if count > MAX_WORD_COUNT {
            return Err(Error::limit(format!(
                "an instruction has {count} words, and SPIR-V allows {MAX_WORD_COUNT}"
            )));
        }
        let offset = self.words.len() as u32;
        self.words.push((count as u32) << 16 | u32::from(opcode));
        self.words.extend_from_slice(operands);
        Ok(offset)
    }

    /// Notes the result of an entry whose words are in the buffer.
    #[inline(always)]
    pub(super) fn define(&mut self, id: EntryId) -> Result<()> {
        let entry = self.entry(id);
        let Some(info) = entry.info().filter(|info| info.has_result) else {
            return Ok(());
        };
        let result = match entry.words().get(info.head_len() - 1) {
            None => return Err(entry.malformed("has no room for its result")),
            Some(&result) if result == 0 || result >= self.header.bound => {
                return Err(
                    entry.malformed(format!("defines %{result}, which is outside the id bound"))
                );
            }
            Some(&result) if self.definition_id(result).is_some() => {
                return Err(entry.malformed(format!("defines %{result} a second time")));
            }
            Some(&result) => result as usize,
        };
        if result >= self.definitions.len() {
            self.definitions.resize(self.header.bound as usize, None);
        }
        self.definitions[result] = Some(id);
        Ok(())
    }

    fn undefine(&mut self, id: EntryId) {
        if let Some(result) = self.entry(id).result() {
            self.definitions[result as usize].take_if(|defined| *defined == id);
        }
    }

    fn link(&mut self, id: EntryId, place: Place) {
        let beside = |other: EntryId| self.records[other.index()];
        let (parent, previous, next) = match place {
            Place::End => (None, self.ends_of(None).last, None),
            Place::EndOf(parent) => (Some(parent), self.ends_of(Some(parent)).last, None),
            Place::Before(next) => (beside(next).parent, beside(next).previous, Some(next)),
            Place::After(previous) => {
                (beside(previous).parent, Some(previous), beside(previous).next)
            }
        };
        self.records[id.index()].parent = parent;
        self.join(parent, previous, Some(id));
        self.join(parent, Some(id), next);
    }

    fn unlink(&mut self, id: EntryId) {
        let Record { offset, previous, next, parent } = self.records[id.index()];
        if previous.is_some() || self.ends_of(parent).first == Some(id) {
            self.join(parent, previous, next);
            self.records[id.index()] = Record { offset, previous: None, next: None, parent: None };
        }
    }

    /// Makes two entries neighbours; `None` is their parent's edge.
    fn join(&mut self, parent: Option<EntryId>, before: Option<EntryId>, after: Option<EntryId>) {
        self.is_edited = true;
        self.outline.take();
        self.has_edited_function |= parent.is_some();
        match before {
            Some(before) => self.records[before.index()].next = after,
            None => self.children.entry(parent).or_default().first = after,
        }
        match after {
            Some(after) => self.records[after.index()].previous = before,
            None => self.children.entry(parent).or_default().last = before,
        }
    }
}
