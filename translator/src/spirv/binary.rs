//! The binary form: decoding, encoding, and conversions with `rspirv::dr::Module`.
//!
//! Ensures: encoding what was decoded gives the same words.

use hashbrown::HashMap;
use rspirv::binary::Assemble;
use spv_ir::limits::ID_BOUND;
use spv_ir::{Error, Location, Result, parallel};

use super::module::{Children, Record};
use super::spec::{MAGIC_NUMBER, Op};
use super::{Entry, EntryId, Header, Module, Version};

pub const HEADER_WORDS: usize = 5;

/// Whether these bytes start as SPIR-V does, in either byte order.
pub fn is_binary(bytes: &[u8]) -> bool {
    bytes.starts_with(&MAGIC_NUMBER.to_le_bytes()) || bytes.starts_with(&MAGIC_NUMBER.to_be_bytes())
}

/// Words as a file holds them, low byte first.
pub fn to_bytes(words: &[u32]) -> Vec<u8> {
    words.iter().map(|word| word.to_le_bytes()).collect::<Vec<_>>().into_flattened()
}

/// A literal string as words, with its closing zero.
pub fn string_words(text: &[u8]) -> impl ExactSizeIterator<Item = u32> {
    let (whole, rest) = text.as_chunks::<4>();
    let last = rest.iter().rev().fold(0, |word, &byte| word << 8 | u32::from(byte));
    (0..whole.len() + 1)
        .map(move |at| whole.get(at).map_or(last, |&bytes| u32::from_le_bytes(bytes)))
}

/// The literal string that these words start with, and the words after it.
pub fn split_string(words: &[u32]) -> Option<(Vec<u8>, &[u32])> {
    let len = string_len(words)?;
    let mut text = to_bytes(&words[..len]);
    text.truncate(text.iter().position(|&byte| byte == 0)?);
    Some((text, &words[len..]))
}

/// How many words the literal string at the start takes.
pub(super) fn string_len(words: &[u32]) -> Option<usize> {
    words.iter().position(|word| word.to_le_bytes().contains(&0)).map(|last| last + 1)
}

impl Header {
    pub fn words(self) -> [u32; HEADER_WORDS] {
        [MAGIC_NUMBER, self.version.word(), self.generator, self.bound, self.schema]
    }

    fn decode(words: &[u32]) -> Result<Self> {
        let Some(&[MAGIC_NUMBER, version, generator, bound, schema]) = words.first_chunk() else {
            return Err(malformed_at(0, "this is not a SPIR-V module: it lacks the header"));
        };
        let version = Version::from_word(version).ok_or_else(|| {
            let message =
                format!("the version is {version:#010x}, and we read 1.0 to {}", Version::NEWEST);
            Error::unsupported(message).at(Location::Spirv { word: 1 })
        })?;
        if bound > ID_BOUND {
            let message = format!("the id bound is {bound}, and the limit is {ID_BOUND}");
            return Err(Error::limit(message).at(Location::Spirv { word: 3 }));
        }
        Ok(Self { version, generator, bound, schema })
    }
}

fn malformed_at(word: usize, message: impl Into<String>) -> Error {
    Error::malformed(message).at(Location::Spirv { word: word as u32 })
}

/// A module, a function or a block that decoding is still adding to.
struct Open {
    owner: Option<EntryId>,
    children: Children,
}

/// Which entry holds which.
struct Tree {
    records: Vec<Record>,
    children: HashMap<Option<EntryId>, Children>,
    open: Vec<Open>,
}

impl Tree {
    fn of<W: Copy>(words: &[W], value: impl Fn(W) -> u32) -> Result<Self> {
        const FUNCTION: u16 = Op::Function as u16;
        const LABEL: u16 = Op::Label as u16;
        const FUNCTION_END: u16 = Op::FunctionEnd as u16;
        const IN_MODULE: usize = 1;
        const IN_FUNCTION: usize = 2;

        let records = Vec::with_capacity(words.len() / 3);
        let mut tree = Self { records, children: HashMap::new(), open: Vec::new() };
        tree.open(None);
        let mut offset = HEADER_WORDS;
        while let Some(first) = words.get(offset).map(|&word| value(word)) {
            let (count, opcode) = ((first >> 16) as usize, first as u16);
            if count == 0 {
                return Err(malformed_at(offset, "an instruction has a word count of zero"));
            }
            if offset + count > words.len() {
                return Err(malformed_at(offset, "the file ends in the middle of an instruction"));
            }
            match (opcode, tree.open.len()) {
                (FUNCTION, IN_FUNCTION..) => {
                    return Err(malformed_at(offset, "a function starts inside another"));
                }
                (LABEL | FUNCTION_END, IN_MODULE) => {
                    return Err(malformed_at(offset, "this instruction belongs inside a function"));
                }
                (LABEL | FUNCTION_END, _) => tree.close(IN_FUNCTION),
                _ => {}
            }
            let id = tree.append(offset);
            match opcode {
                FUNCTION | LABEL => tree.open(Some(id)),
                FUNCTION_END => tree.close(IN_MODULE),
                _ => {}
            }
            offset += count;
        }
        if tree.open.len() > IN_MODULE {
            return Err(malformed_at(offset, "the file ends in the middle of a function"));
        }
        tree.close(0);
        Ok(tree)
    }

    #[inline]
    fn append(&mut self, offset: usize) -> EntryId {
        let (id, innermost) = (EntryId::new(self.records.len()), self.open.len() - 1);
        let Open { owner, children } = &mut self.open[innermost];
        let previous = children.last.replace(id);
        match previous {
            Some(previous) => self.records[previous.index()].next = Some(id),
            None => children.first = Some(id),
        }
        self.records.push(Record { offset: offset as u32, previous, next: None, parent: *owner });
        id
    }

    fn open(&mut self, owner: Option<EntryId>) {
        self.open.push(Open { owner, children: Children::default() });
    }

    fn close(&mut self, depth: usize) {
        self.children.extend(self.open.drain(depth..).map(|done| (done.owner, done.children)));
    }
}

impl Module {
    /// Reads a module in either byte order.
    pub fn decode(bytes: &[u8]) -> Result<Self> {
        /// Copying this many takes as long as translating an instruction.
        const WORDS_PER_WORK: usize = 16;
        let (words, rest) = bytes.as_chunks::<4>();
        if !rest.is_empty() && is_binary(bytes) {
            return Err(malformed_at(words.len(), "the file ends in the middle of a word"));
        }
        if bytes.starts_with(&MAGIC_NUMBER.to_be_bytes()) {
            return Self::from_words(words.iter().map(|&word| u32::from_be_bytes(word)).collect());
        }
        let (tree, words) = parallel::both(
            words.len() / WORDS_PER_WORK,
            || Tree::of(words, u32::from_le_bytes),
            || words.iter().map(|&word| u32::from_le_bytes(word)).collect(),
        );
        Self::with_tree(tree, words)
    }

    pub fn from_words(words: Vec<u32>) -> Result<Self> {
        Self::with_tree(Tree::of(&words, |word| word), words)
    }

    fn with_tree(tree: Result<Tree>, words: Vec<u32>) -> Result<Self> {
        let mut module = Self::with_words(Header::decode(&words)?, words);
        Tree { records: module.records, children: module.children, .. } = tree?;
        (0..module.records.len()).try_for_each(|place| module.define(EntryId::new(place)))?;
        Ok(module)
    }

    /// The binary form after its header. Neighbours mostly still lie side by side in the buffer,
    /// and come as one run.
    fn runs(&self) -> Vec<&[u32]> {
        let (mut runs, mut run) = (Vec::new(), 0..0);
        let mut add = |first: Entry, last: Entry| {
            if first.offset() as usize != run.end {
                runs.push(&self.words[run.clone()]);
                run.start = first.offset() as usize;
            }
            run.end = last.offset() as usize + last.words().len();
        };
        if self.has_edited_function {
            self.entries().for_each(|entry| add(entry, entry));
        } else {
            for entry in self.top_level() {
                let end = entry.as_function().and_then(|it| self.ends_of(Some(it.id())).last);
                add(entry, end.map_or(entry, |end| self.entry(end)));
            }
        }
        runs.push(&self.words[run]);
        runs
    }

    fn written_as<T>(&self, convert: impl Fn(u32) -> T) -> Vec<T> {
        let mut words = Vec::with_capacity(HEADER_WORDS + self.words.len());
        for run in [&self.header.words()[..]].into_iter().chain(self.runs()) {
            words.extend(run.iter().map(|&word| convert(word)));
        }
        words
    }

    pub fn to_words(&self) -> Vec<u32> {
        self.written_as(|word| word)
    }

    pub fn encode(&self) -> Vec<u8> {
        self.written_as(u32::to_le_bytes).into_flattened()
    }
}

impl TryFrom<&rspirv::dr::Module> for Module {
    type Error = Error;

    fn try_from(module: &rspirv::dr::Module) -> Result<Self> {
        Self::from_words(module.assemble())
    }
}

/// Fails for valid modules that rspirv cannot hold, such as those with a module-level `OpExtInst`.
impl TryFrom<&Module> for rspirv::dr::Module {
    type Error = Error;

    fn try_from(module: &Module) -> Result<Self> {
        rspirv::dr::load_words(module.to_words())
            .map_err(|error| Error::unsupported(format!("rspirv cannot load the module: {error}")))
    }
}
