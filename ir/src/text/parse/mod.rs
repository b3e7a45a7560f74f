//! Reads IR text of any LLVM version.
//!
//! The file is first split into items, which gives every global and node its id. Types and
//! attribute groups are read next, then globals and metadata, and last the bodies; threads share
//! the work of the last two steps.
//!
//! Ensures: each name that is used is defined once, and has the type that is written at each use.
//! Typed pointers are opaque, with hints, and calls of `llvm.dbg.*` are debug records.

mod attributes;
mod body;
mod calls;
mod constants;
mod globals;
mod instructions;
mod lexer;
mod metadata;
mod outline;
mod scope;
mod types;

use std::mem::take;

use hashbrown::HashMap;

use self::body::{Header, Locals};
use self::lexer::{Lexer, Name, Unescaped, error_at};
use self::outline::{Item, ItemKind, outline};
use self::scope::Scope;
use crate::limits::{INPUT_BYTES, NESTING};
use crate::{
    AttrSetId, CallSiteId, Error, Global, GlobalId, Location, Md, Module, NamedMetadata, Result,
    TypeId, Value, parallel,
};

/// About how much text one instruction takes.
const INSTRUCTION_BYTES: usize = 50;

/// How much text of small items makes one job.
const JOB_BYTES: u32 = 16 << 10;

/// Reads a module. Old intrinsics, attributes and constant expressions stay as they are written.
pub fn parse(bytes: &[u8]) -> Result<Module> {
    if bytes.len() > INPUT_BYTES {
        return Err(Error::limit(format!("the input is larger than {INPUT_BYTES} bytes")));
    }
    let unescaped = Unescaped::new();
    let start = if bytes.starts_with("\u{feff}".as_bytes()) { 3 } else { 0 };
    let outline = outline(Lexer::new(bytes, start, bytes.len() as u32, &unescaped))?;
    let mut module = Module::new();
    let mut scope = Scope::new(bytes, &unescaped);
    scope.read_preamble(&mut module, &outline)?;
    let mut parts = read_definitions(&module, &scope, &outline.items);
    let (mut named, mut uses, mut error) = (Vec::new(), EarlyUses::default(), None);
    module.reserve_globals(outline.globals.len());
    drop(outline);
    for part in &mut parts {
        take(&mut part.globals).into_iter().for_each(|global| _ = module.add_global(global));
        named.append(&mut part.named_metadata);
        uses.globals.append(&mut part.uses.globals);
        uses.blocks.append(&mut part.uses.blocks);
        error = error.or(part.error.take());
    }
    module.named_metadata = NamedMetadata::merged(named);
    (scope.has_globals, scope.lacks_globals) = (true, error.is_some());
    module.settle();
    let checker = Parser::new(&module, &scope, &mut Scratch::default()).check_uses(&uses);
    let headers: Vec<_> = parts.iter().flat_map(|part| &part.headers).collect();
    let bodies = read_bodies(&mut module, &scope, &headers, uses.blocks);
    let errors = [error, checker.err(), bodies.err()].into_iter().flatten();
    errors.min_by_key(offset_of).map_or(Ok(module), Err)
}

fn offset_of(error: &Error) -> u32 {
    match error.location() {
        Some(Location::Text { byte }) => byte,
        _ => u32::MAX,
    }
}

/// What some of the items outside function bodies define.
#[derive(Default)]
struct Definitions<'a> {
    globals: Vec<Global>,
    headers: Vec<Header<'a>>,
    named_metadata: Vec<NamedMetadata>,
    uses: EarlyUses<'a>,
    /// The first one. Reading goes on, as a body may hold an earlier one.
    error: Option<Error>,
}

/// Uses that cannot be settled when they are read.
#[derive(Default)]
struct EarlyUses<'a> {
    /// Globals, with the types that are written for them, and their offsets.
    globals: Vec<(GlobalId, TypeId, u32)>,
    blocks: Vec<BlockUse<'a>>,
    /// The function's personality, where a `landingpad` gives it.
    personality: Option<Value>,
}

/// A `blockaddress`.
#[derive(Clone, Copy)]
struct BlockUse<'a> {
    function: GlobalId,
    label: Name<'a>,
    at: u32,
}

fn read_definitions<'a>(
    module: &Module,
    scope: &Scope<'a>,
    items: &[Item],
) -> Vec<Definitions<'a>> {
    // A definition's body is not read here. Variables make one job, as threads that take turns at
    // adding constants slow each other.
    let size = |item: &Item| match item.kind {
        ItemKind::Variable => 0,
        ItemKind::Definition => (item.end - item.start).min(256),
        _ => item.end - item.start,
    };
    let mut filled = 0;
    let jobs = items.split_inclusive(|item| {
        filled = if filled >= JOB_BYTES { size(item) } else { filled + size(item) };
        filled >= JOB_BYTES
    });
    let work = scope.source.len() / INSTRUCTION_BYTES;
    parallel::map(work, jobs.collect(), Scratch::default, |scratch, items| {
        let count = items.iter().filter(|it| matches!(it.kind, ItemKind::Definition)).count();
        let (globals, headers) = (Vec::with_capacity(count), Vec::with_capacity(count));
        let mut found = Definitions { globals, headers, ..Definitions::default() };
        let mut parser = Parser::new(module, scope, scratch);
        for item in items {
            if let Err(error) = parser.definition(item, &mut found) {
                found.error.get_or_insert(error);
            }
        }
        Definitions { uses: parser.uses, ..found }
    })
}

fn read_bodies<'a>(
    module: &mut Module,
    scope: &Scope<'a>,
    headers: &[&Header<'a>],
    mut block_uses: Vec<BlockUse<'a>>,
) -> Result<()> {
    let read = |module: &Module, scratch: &mut Scratch<'a>, header: &Header<'a>, taken: &[_]| {
        let mut parser = Parser::new(module, scope, scratch);
        let body = parser.body(header, taken).map(Box::new);
        let EarlyUses { blocks, personality, .. } = parser.uses;
        let uses =
            (!blocks.is_empty() || personality.is_some()).then(|| Box::new((blocks, personality)));
        Ok::<_, Error>((body.map_err(|error| module.blame_global(error, header.id))?, uses))
    };
    let work = headers.iter().map(|header| header.text.rest.len() / INSTRUCTION_BYTES).sum();
    let bodies = parallel::try_map(work, headers.to_vec(), Scratch::default, |s, header| {
        read(module, s, header, &[])
    });
    for (header, (body, uses)) in headers.iter().zip(bodies?) {
        module.set_body(header.id, body);
        let Some((blocks, personality)) = uses.map(|it| *it) else { continue };
        block_uses.extend(blocks);
        if let Some(function) = module.global_mut(header.id).as_function_mut() {
            function.personality = function.personality.or(personality);
        }
    }
    // Few functions have a block's address taken. Reading those again spares all the others from
    // keeping their labels.
    block_uses.sort_by_key(|used| used.function.index());
    for uses in block_uses.chunk_by(|a, b| a.function == b.function) {
        let BlockUse { function, at, .. } = uses[0];
        let place = headers.binary_search_by_key(&function.index(), |header| header.id.index());
        let place = place.map_err(|_| error_at(at, "`blockaddress` needs a defined function"))?;
        let (body, _) = read(module, &mut Scratch::default(), headers[place], uses)?;
        module.set_body(function, body);
    }
    Ok(())
}

/// One thread's buffers, and its memory of what recent text meant.
#[derive(Default)]
struct Scratch<'a> {
    locals: Locals<'a>,
    operands: Vec<Value>,
    node_operands: Vec<Md>,
    numbers: constants::RecentNumbers,
    vectors: HashMap<(TypeId, &'a [u8]), Value>,
    attribute_sets: HashMap<&'a [u8], AttrSetId>,
    expressions: HashMap<&'a [u8], crate::NodeId>,
    attachments: HashMap<&'a [u8], crate::AttachmentsId>,
    call_heads: HashMap<&'a [u8], calls::Head<'a>>,
    call_key: Vec<u32>,
    call_sites: HashMap<Box<[u32]>, CallSiteId>,
}

/// `'a` is the life of the text, and `'m` that of one step's view of the module.
struct Parser<'a, 'm> {
    lex: Lexer<'a>,
    module: &'m Module,
    scope: &'m Scope<'a>,
    scratch: &'m mut Scratch<'a>,
    uses: EarlyUses<'a>,
    depth: usize,
    /// How much text the type aliases that were used stand for.
    alias_bytes: usize,
}

impl<'a, 'm> Parser<'a, 'm> {
    fn new(module: &'m Module, scope: &'m Scope<'a>, scratch: &'m mut Scratch<'a>) -> Self {
        let (lex, uses) = (scope.lexer(0, 0), EarlyUses::default());
        Self { lex, module, scope, scratch, uses, depth: 0, alias_bytes: 0 }
    }

    /// Runs `read` one level of nesting further in.
    #[inline]
    fn nested<T>(&mut self, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.depth >= NESTING {
            return Err(self.too_deep());
        }
        self.depth += 1;
        let result = read(self);
        self.depth -= 1;
        result
    }

    #[cold]
    fn too_deep(&self) -> Error {
        self.over_limit(format!("types, constants and metadata may nest {NESTING} deep at most"))
    }

    #[cold]
    fn over_limit(&self, message: String) -> Error {
        Error::limit(message).at(Location::Text { byte: self.lex.offset() })
    }

    /// Reads members with `member` up to `close`. The opening bracket is already passed.
    #[inline]
    fn list(&mut self, close: u8, mut member: impl FnMut(&mut Self) -> Result<()>) -> Result<()> {
        let mut first = true;
        while self.lex.list_goes_on(&mut first, close)? {
            member(self)?;
        }
        Ok(())
    }

    fn expect_end(&self) -> Result<()> {
        self.lex.rest.is_empty().ok_or_else(|| self.lex.expected("a new definition"))
    }

    fn check_uses(&self, uses: &EarlyUses<'a>) -> Result<()> {
        uses.globals.iter().try_for_each(|&(id, ty, at)| self.check_global(id, ty, at))
    }

    #[cold]
    fn mismatch(
        &self,
        at: u32,
        what: impl std::fmt::Display,
        has: TypeId,
        wanted: TypeId,
    ) -> Error {
        let [has, wanted] = [has, wanted].map(|ty| super::type_name(self.module, ty));
        error_at(at, format!("{what} has type `{has}`, but is used as `{wanted}`"))
    }
}
