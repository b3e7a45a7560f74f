//! Runs of SPIR-V instructions whose ids are still symbolic.

use std::hash::{Hash, Hasher};
use std::hint::select_unpredictable;
use std::num::NonZeroU32;

use smallvec::SmallVec;
use spv_ir::{Error, GlobalId, NodeId, Origin, Result, entity};

use super::code::Code;
use crate::spirv::grammar::{self, OperandKind};
use crate::spirv::spec::{self, Op};
use crate::spirv::{Need, limits, string_words};

entity! {
    /// An interned fragment that stands at module level: a type, a constant, an import.
    pub struct DeclId;
}

/// An id that linking has yet to number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Ref(NonZeroU32);

pub enum RefKind {
    /// Counted within its fragment.
    Local(u32),
    Decl(DeclId),
    /// A variable, or a function that the module defines.
    Global(GlobalId),
    /// Counted within the module-level debug info.
    Debug(u32),
}

impl Ref {
    /// The id that a module-level fragment declares.
    pub const OWN: Self = Self::local(0);

    const DECL: u32 = 0;
    const LOCAL: u32 = 1;
    const GLOBAL: u32 = 2;
    const DEBUG: u32 = 3;

    const fn tagged(tag: u32, index: u32) -> Self {
        Self(NonZeroU32::MIN.saturating_add((index << 2 | tag) + 3))
    }

    const fn local(number: u32) -> Self {
        Self::tagged(Self::LOCAL, number)
    }

    /// A local id of the module-level debug info, as functions name it.
    pub fn shared(self) -> Self {
        Self::tagged(Self::DEBUG, self.index())
    }

    /// Its place among those of its kind.
    #[inline]
    fn index(self) -> u32 {
        self.bits() / 4 - 1
    }

    /// A place in a table of numbers, and what to add to the number there. A declaration or a global
    /// has a place of its own. Locals count from place 0, and those of debug info from place 1.
    #[inline]
    pub fn slot(self) -> (usize, u32) {
        // Which kind of id comes next cannot be guessed, so no branch depends on it.
        let (is_counted, half) = (self.bits() & 1 != 0, self.bits() as usize / 2);
        (
            select_unpredictable(is_counted, half & 1, half),
            select_unpredictable(is_counted, self.index(), 0),
        )
    }

    #[inline]
    pub fn kind(self) -> RefKind {
        let index = self.index();
        match self.bits() % 4 {
            Self::LOCAL => RefKind::Local(index),
            Self::DECL => RefKind::Decl(DeclId::new(index as usize)),
            Self::GLOBAL => RefKind::Global(GlobalId::new(index as usize)),
            _ => RefKind::Debug(index),
        }
    }

    #[inline]
    pub fn bits(self) -> u32 {
        self.0.get()
    }

    #[inline]
    pub fn from_bits(bits: u32) -> Option<Self> {
        NonZeroU32::new(bits).map(Self)
    }
}

impl From<DeclId> for Ref {
    fn from(id: DeclId) -> Self {
        Self::tagged(Self::DECL, id.index() as u32)
    }
}

impl From<GlobalId> for Ref {
    fn from(id: GlobalId) -> Self {
        Self::tagged(Self::GLOBAL, id.index() as u32)
    }
}

/// One word of an operand. Writing an enumerant notes what it needs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Word {
    Id(Ref),
    Literal(u32),
    Enum(OperandKind, u32),
}

impl Word {
    /// Its bits, and whether it is an id.
    #[inline(always)]
    fn encoded(self) -> (u32, bool) {
        match self {
            Self::Id(id) => (id.bits(), true),
            Self::Literal(value) | Self::Enum(_, value) => (value, false),
        }
    }
}

pub type Words = SmallVec<Word, 8>;

impl From<Ref> for Word {
    #[inline]
    fn from(id: Ref) -> Self {
        Self::Id(id)
    }
}

impl From<u32> for Word {
    #[inline]
    fn from(literal: u32) -> Self {
        Self::Literal(literal)
    }
}

macro_rules! enumerant_words {
    ($($kind:ident),*) => {$(
        impl From<spec::$kind> for Word {
            fn from(value: spec::$kind) -> Self {
                Self::Enum(OperandKind::$kind, value as u32)
            }
        }
    )*};
}

enumerant_words!(
    AddressingModel,
    BuiltIn,
    Decoration,
    ExecutionMode,
    ExecutionModel,
    FPEncoding,
    FPRoundingMode,
    FunctionParameterAttribute,
    LinkageType,
    MemoryModel,
    StorageClass
);

/// Operands of any types that make a [`Word`].
macro_rules! words {
    ($($word:expr),* $(,)?) => { [$($crate::lower::fragment::Word::from($word)),*] };
}
pub(super) use words;

/// A literal string.
pub fn string(text: &[u8]) -> Result<Words> {
    Ok(string_words(exact(text)?).map(Word::Literal).collect())
}

/// A text that a string must hold whole. It may have any byte but zero.
pub fn exact(text: &[u8]) -> Result<&[u8]> {
    if text.contains(&0) {
        let shown = text.escape_ascii();
        return Err(Error::unsupported(format!("`{shown}` has a NUL, which no SPIR-V string can"))
            .with_help("rename it"));
    }
    let most = limits::STRING_CHARACTERS;
    if text.len() > most && text.iter().filter(|&&byte| starts_character(byte)).count() > most {
        return Err(
            limits::exceeded("a name or a string", most, "characters").with_help("shorten it")
        );
    }
    Ok(text)
}

fn starts_character(byte: u8) -> bool {
    byte & 0xc0 != 0x80
}

/// As much of a text as a string can hold, for what only people read.
pub fn lossy(text: &[u8]) -> &[u8] {
    let most = limits::STRING_CHARACTERS;
    let fits = || text[..=most].iter().rposition(|&byte| starts_character(byte)).unwrap_or(0);
    let text = if text.len() > most { &text[..fits()] } else { text };
    &text[..memchr::memchr(0, text).unwrap_or(text.len())]
}

/// How much a fragment held at some time.
#[derive(Clone, Copy)]
pub struct Mark {
    pub code: usize,
    pub notes: usize,
    pub needs: usize,
    pub locals: u32,
}

#[derive(Clone, Debug)]
pub struct Fragment {
    pub code: Code,
    /// Names, decorations and the like, which go to other sections than the code.
    pub notes: Code,
    /// Each with the first place in the input that needs it.
    pub needs: Vec<(Need, Origin)>,
    /// How many local ids there are.
    pub locals: u32,
    /// The place in the input that is being lowered.
    pub origin: Origin,
    /// The first instruction that has more words than SPIR-V allows.
    pub too_long: Option<(Op, Origin)>,
    /// Tells apart declarations that are equal but must not be merged.
    pub identity: Option<NodeId>,
}

impl PartialEq for Fragment {
    fn eq(&self, other: &Self) -> bool {
        (&self.code, &self.notes, self.identity) == (&other.code, &other.notes, other.identity)
    }
}

impl Eq for Fragment {}

impl Hash for Fragment {
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write(self.code.words.as_flattened());
        state.write(self.notes.words.as_flattened());
        self.identity.hash(state);
    }
}

impl Fragment {
    pub fn new(origin: Origin) -> Self {
        let (code, notes) = Default::default();
        Self { code, notes, needs: Vec::new(), locals: 0, origin, too_long: None, identity: None }
    }

    /// One instruction at module level, whose result is [`Ref::OWN`].
    pub fn declaration(op: Op, ty: Option<Ref>, operands: &[Word]) -> Self {
        let mut fragment = Self::new(Origin::UNKNOWN);
        fragment.result(op, ty, operands);
        fragment
    }

    /// The opcode that the code starts with.
    pub fn first_op(&self) -> Option<Op> {
        grammar::opcode(u32::from_le_bytes(*self.code.words.first()?) as u16).map(|info| info.op)
    }

    /// `None` unless it declares a variable.
    pub fn storage_class(&self) -> Option<u32> {
        matches!(self.first_op()?, Op::Variable | Op::UntypedVariableKHR).then(|| self.code.word(3))
    }

    pub fn mark(&self) -> Mark {
        let (code, notes) = (self.code.words.len(), self.notes.words.len());
        Mark { code, notes, needs: self.needs.len(), locals: self.locals }
    }

    #[inline]
    pub fn fresh(&mut self) -> Ref {
        self.locals += 1;
        Ref::local(self.locals - 1)
    }

    pub fn need(&mut self, need: impl Into<Need>) {
        let need = need.into();
        if self.needs.iter().all(|&(known, _)| known != need) {
            self.needs.push((need, self.origin));
        }
    }

    /// Writes an instruction, all of whose words after the first are given.
    #[inline]
    pub fn push(&mut self, op: Op, operands: &[Word]) {
        self.write(op, [], operands);
    }

    /// Writes an instruction with a fresh result.
    #[inline]
    pub fn result(&mut self, op: Op, ty: Option<Ref>, operands: &[Word]) -> Ref {
        let id = self.fresh();
        match ty {
            Some(ty) => self.write(op, [ty, id], operands),
            None => self.write(op, [id], operands),
        }
        id
    }

    pub fn note(&mut self, op: Op, head: &[Word], operands: &[Word]) {
        let first = self.first_word(op, head.len() + operands.len());
        self.notes.extend([(first, false)]);
        for part in [head, operands] {
            self.notes.extend(part.iter().map(|word| word.encoded()));
            self.need_enumerants(part);
        }
    }

    /// As [`Fragment::note`], with a string after the head. The text is [`exact`] or [`lossy`].
    pub fn note_text(&mut self, op: Op, head: &[Word], text: &[u8], rest: &[Word]) {
        let first = self.first_word(op, head.len() + text.len() / 4 + 1 + rest.len());
        self.notes.extend([(first, false)]);
        self.notes.extend(head.iter().map(|word| word.encoded()));
        self.notes.extend(string_words(text).map(|word| (word, false)));
        self.notes.extend(rest.iter().map(|word| word.encoded()));
        [head, rest].into_iter().for_each(|part| self.need_enumerants(part));
    }

    /// As [`Fragment::note`], unless the same was noted just before, among those of its target.
    pub fn note_once(&mut self, op: Op, head: &[Word], operands: &[Word]) {
        const LOOK_BACK: usize = 256;
        let start = self.notes.words.len();
        self.note(op, head, operands);
        let (earlier, new) = self.notes.words.split_at(start);
        if earlier.windows(new.len()).rev().take(LOOK_BACK).any(|window| window == new) {
            self.notes.truncate(start);
        }
    }

    pub fn name(&mut self, id: Ref, name: &[u8]) {
        if !name.is_empty() {
            self.note_text(Op::Name, &words![id], lossy(name), &[]);
        }
    }

    pub fn link(&mut self, id: Ref, name: &[u8], linkage: spec::LinkageType) {
        let head = words![id, spec::Decoration::LinkageAttributes];
        self.note_text(Op::Decorate, &head, name, &words![linkage]);
    }

    pub fn decorate(&mut self, id: Ref, decoration: spec::Decoration, operands: &[Word]) {
        self.note(Op::Decorate, &words![id, decoration], operands);
    }

    #[inline(never)]
    fn write<const N: usize>(&mut self, op: Op, ids: [Ref; N], operands: &[Word]) {
        let first = self.first_word(op, N + operands.len());
        let head = [(first, false)].into_iter().chain(ids.map(|id| (id.bits(), true)));
        // A length that the compiler knows halves the work.
        match *operands {
            [] => self.write_few(head, []),
            [a] => self.write_few(head, [a]),
            [a, b] => self.write_few(head, [a, b]),
            [a, b, c] => self.write_few(head, [a, b, c]),
            [a, b, c, d] => self.write_few(head, [a, b, c, d]),
            _ => self.write_many(head, operands),
        }
    }

    #[inline(always)]
    fn write_few<const N: usize>(
        &mut self,
        head: impl Iterator<Item = (u32, bool)>,
        operands: [Word; N],
    ) {
        self.code.extend_by_group(head.chain(operands.map(Word::encoded)));
        if operands.iter().fold(false, |any, word| any | matches!(word, Word::Enum(..))) {
            self.need_enumerants(&operands);
        }
    }

    #[inline(never)]
    fn write_many(&mut self, head: impl Iterator<Item = (u32, bool)>, operands: &[Word]) {
        self.code.words.reserve(head.size_hint().0 + operands.len());
        self.code.extend_by_group(head);
        self.code.extend(operands.iter().map(|word| word.encoded()));
        self.need_enumerants(operands);
    }

    /// The first word of an instruction that has this many more. It notes what that needs.
    #[inline(always)]
    fn first_word(&mut self, op: Op, others: usize) -> u32 {
        let count = 1 + others;
        if count > limits::SHORT_LIST && count > limits::most_words(op) {
            self.too_long.get_or_insert((op, self.origin));
        }
        if !grammar::info(op).needs_nothing {
            self.need(Need::Op(op));
        }
        (count as u32) << 16 | op as u32
    }

    fn need_enumerants(&mut self, words: &[Word]) {
        for word in words {
            if let Word::Enum(kind, value) = *word {
                self.need(Need::Enum(kind, value));
            }
        }
    }
}
