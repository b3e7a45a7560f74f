//! The names that a whole file shares, and the items that must be read before all others.

use std::sync::{Mutex, OnceLock};

use hashbrown::{HashMap, HashSet};

use super::lexer::{Lexer, Name, Unescaped, error_at};
use super::outline::{Item, ItemKind, Outline};
use super::types::Written;
use super::{Parser, Scratch};
use crate::limits::ALIAS_EXPANSION;
use crate::{
    Attribute, Comdat, ComdatSelection, DataLayout, DebugIntrinsic, Error, GlobalId, Location,
    Module, Node, NodeId, Result, Symbol, TypeId,
};

/// Values by number. Numbers may have gaps, but small ones are the rule.
pub struct Numbered<T> {
    dense: Vec<Option<T>>,
    sparse: HashMap<u32, T>,
}

impl<T> Default for Numbered<T> {
    fn default() -> Self {
        Self { dense: Vec::new(), sparse: HashMap::new() }
    }
}

impl<T: Copy> Numbered<T> {
    #[inline(always)]
    pub fn get(&self, number: u32) -> Option<T> {
        let is_sparse = || !self.sparse.is_empty();
        self.get_dense(number).or_else(|| is_sparse().then(|| self.sparse.get(&number).copied())?)
    }

    /// May miss a number that is far beyond the others.
    #[inline(always)]
    pub fn get_dense(&self, number: u32) -> Option<T> {
        *self.dense.get(number as usize)?
    }

    /// `bound` is the size of the text, so that a lone huge number costs no memory.
    #[inline(always)]
    pub fn set(&mut self, number: u32, value: T, bound: usize) {
        match self.dense.get_mut(number as usize) {
            Some(slot) => *slot = Some(value),
            None => self.set_beyond(number, value, bound),
        }
    }

    fn set_beyond(&mut self, number: u32, value: T, bound: usize) {
        if number as usize > bound / 8 {
            self.sparse.insert(number, value);
        } else {
            self.dense.resize(number as usize + 64, None);
            self.dense[number as usize] = Some(value);
        }
    }

    pub fn clear(&mut self) {
        self.dense.clear();
        self.sparse.clear();
    }
}

pub struct Scope<'a> {
    pub source: &'a [u8],
    unescaped: &'a Unescaped,
    /// Each named type, and for an alias the length of the text that it stands for.
    pub types: HashMap<Name<'a>, (Written, usize)>,
    /// Each opaque struct, and the handle that a pointer to it is, once that was asked.
    pub opaque: HashMap<TypeId, OnceLock<Option<TypeId>>>,
    pub groups: HashMap<u32, Vec<Attribute>>,
    pub comdats: HashSet<Symbol>,
    pub globals: HashMap<Name<'a>, GlobalId>,
    pub global_names: Vec<(Name<'a>, Symbol)>,
    pub debug_intrinsics: Vec<(GlobalId, DebugIntrinsic)>,
    pub nodes: Numbered<NodeId>,
    /// One node for all equal expressions that are written in place, whichever thread meets them.
    pub expressions: Mutex<HashMap<Node, NodeId>>,
    /// Whether the globals are in the module yet.
    pub has_globals: bool,
    /// Whether some global may have failed to parse, so that its type is unknown.
    pub lacks_globals: bool,
}

fn redefined(at: u32, name: impl std::fmt::Display) -> Error {
    error_at(at, format!("`{name}` is defined twice"))
}

impl<'a> Scope<'a> {
    pub fn new(source: &'a [u8], unescaped: &'a Unescaped) -> Self {
        Self {
            source,
            unescaped,
            types: HashMap::new(),
            opaque: HashMap::new(),
            groups: HashMap::new(),
            comdats: HashSet::new(),
            globals: HashMap::new(),
            global_names: Vec::new(),
            debug_intrinsics: Vec::new(),
            nodes: Numbered::default(),
            expressions: Mutex::default(),
            has_globals: false,
            lacks_globals: false,
        }
    }

    pub fn lexer(&self, start: u32, end: u32) -> Lexer<'a> {
        Lexer::new(self.source, start, end, self.unescaped)
    }

    /// Gives everything its id, and reads settings, types and attribute groups.
    pub fn read_preamble(&mut self, module: &mut Module, outline: &Outline<'a>) -> Result<()> {
        let (mut aliases, mut structs, mut groups) = (Vec::new(), Vec::new(), Vec::new());
        let nodes = || outline.items.iter().filter(|item| item.kind == ItemKind::Node);
        for (id, item) in module.reserve_nodes(nodes().count()).zip(nodes()) {
            self.declare_node(id, item)?;
        }
        for item in &outline.items {
            let lexer = || self.lexer(item.start, item.end);
            match item.kind {
                ItemKind::Setting => self.setting(module, lexer())?,
                ItemKind::Attributes => groups.push(lexer()),
                ItemKind::Type => match self.declare_type(module, lexer())? {
                    (_, Some(ty), body) => structs.push((ty, body)),
                    (name, None, body) => aliases.push((name, body)),
                },
                _ => {}
            }
        }
        self.declare_globals(module, &outline.globals)?;
        for (name, body) in aliases {
            let (written, used) = self.read(module, body, |p| Ok((p.written()?, p.alias_bytes)))?;
            if used > ALIAS_EXPANSION {
                let message = format!("an alias may use {ALIAS_EXPANSION} bytes of others at most");
                return Err(Error::limit(message).at(Location::Text { byte: body.offset() }));
            }
            if self.types.insert(name, (written, used + body.rest.len().min(64))).is_some() {
                return Err(redefined(body.offset(), format_args!("%{name}")));
            }
        }
        for (ty, body) in structs {
            self.read(module, body, |parser| parser.struct_definition(ty))?;
        }
        for group in groups {
            let (number, attributes) = self.read(module, group, |p| p.attribute_group())?;
            self.groups.entry(number).or_default().extend(attributes);
        }
        Ok(())
    }

    fn read<T>(
        &self,
        module: &Module,
        text: Lexer<'a>,
        read: impl FnOnce(&mut Parser<'a, '_>) -> Result<T>,
    ) -> Result<T> {
        let mut scratch = Scratch::default();
        let mut parser = Parser { lex: text, ..Parser::new(module, self, &mut scratch) };
        let result = read(&mut parser)?;
        parser.expect_end().map(|()| result)
    }

    fn declare_node(&mut self, id: NodeId, item: &Item) -> Result<()> {
        if self.nodes.get(item.index).is_some() {
            return Err(redefined(item.start, format_args!("!{}", item.index)));
        }
        self.nodes.set(item.index, id, self.source.len());
        Ok(())
    }

    fn declare_globals(&mut self, module: &Module, globals: &[(Name<'a>, u32)]) -> Result<()> {
        self.globals.reserve(globals.len());
        for (index, &(name, at)) in globals.iter().enumerate() {
            let id = GlobalId::new(index);
            if self.globals.insert(name, id).is_some() && name != Name::Text(&[]) {
                return Err(redefined(at, format_args!("@{name}")));
            }
            self.global_names.push((name, module.symbol(name.text())));
            self.debug_intrinsics.extend(DebugIntrinsic::from_name(name.text()).map(|it| (id, it)));
        }
        Ok(())
    }

    /// Returns the name, the struct that it names unless it is an alias, and the text after `type`.
    fn declare_type(
        &mut self,
        module: &Module,
        mut lex: Lexer<'a>,
    ) -> Result<(Name<'a>, Option<TypeId>, Lexer<'a>)> {
        let (at, name) = (lex.offset(), lex.name()?);
        lex.expect(b'=')?;
        lex.expect_word("type")?;
        let (is_opaque, mut ahead) = (lex.at_word("opaque"), lex);
        ahead.eat(b'<');
        if !is_opaque && ahead.peek() != b'{' {
            return Ok((name, None, lex));
        }
        let ty = module.add_named_struct(module.symbol(name.text()));
        if self.types.insert(name, (ty.into(), 0)).is_some() {
            return Err(redefined(at, format_args!("%{name}")));
        }
        if is_opaque {
            self.opaque.insert(ty, OnceLock::new());
        }
        Ok((name, Some(ty), lex))
    }

    fn setting(&mut self, module: &mut Module, mut lex: Lexer<'a>) -> Result<()> {
        let at = lex.offset();
        let assigned = |lex: &mut Lexer<'a>| lex.expect(b'=').and_then(|()| lex.string());
        if lex.peek() == b'$' {
            let name = module.symbol(lex.text_name()?);
            lex.expect(b'=')?;
            lex.expect_word("comdat")?;
            let selection = lex.known("a kind of comdat, such as `any`", |word| match word {
                b"noduplicates" => Some(ComdatSelection::NoDeduplicate),
                _ => ComdatSelection::from_name(word),
            })?;
            if !self.comdats.insert(name) {
                return Err(redefined(at, format_args!("${}", module.text(name))));
            }
            module.comdats.push(Comdat { name, selection });
        } else if lex.eat_word("source_filename") {
            module.source_filename = Some(module.symbol(assigned(&mut lex)?));
        } else if lex.eat_word("module") {
            lex.expect_word("asm")?;
            module.assembly.extend(lex.string()?);
            if module.assembly.last().is_some_and(|&last| last != b'\n') {
                module.assembly.push(b'\n');
            }
        } else if lex.eat_word("target") {
            if lex.eat_word("triple") {
                let triple = str::from_utf8(assigned(&mut lex)?);
                module.triple = triple.map_err(|_| error_at(at, "the triple is not UTF-8"))?.into();
            } else {
                lex.expect_word("datalayout")?;
                let layout = DataLayout::parse(&String::from_utf8_lossy(assigned(&mut lex)?));
                module.set_data_layout(layout.map_err(|e| e.at(Location::Text { byte: at }))?);
            }
        } else if lex.peek() == b'^'
            || matches!(lex.peek_word(), b"uselistorder" | b"uselistorder_bb" | b"deplibs")
        {
            return Ok(());
        }
        lex.rest.is_empty().ok_or_else(|| lex.expected("a definition"))
    }
}
