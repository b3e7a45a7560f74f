//! A function's body: its blocks, and the names of its values.

use hashbrown::{HashMap, HashSet};
use smallvec::SmallVec;

use super::constants::block_key;
use super::lexer::{Lexer, Name, error_at};
use super::outline::skip_group;
use super::scope::Numbered;
use super::types::Written;
use super::{BlockUse, Parser};
use crate::{
    Attachment, AttachmentsId, BlockId, Body, Flags, GlobalId, InstId, Op, Origin, Result, Type,
    TypeId, Value,
};

/// A definition whose body is still to be read.
pub struct Header<'a> {
    pub id: GlobalId,
    /// Each parameter's type, name and offset.
    pub params: SmallVec<(Written, Option<Name<'a>>, u32), 3>,
    pub text: Lexer<'a>,
}

#[derive(Clone, Copy)]
struct Local {
    value: Value,
    ty: TypeId,
}

/// A name that was used before its definition.
struct Forward<'a> {
    name: Name<'a>,
    written: Written,
    at: u32,
    defined: Option<Value>,
}

/// The body that is being read.
///
/// Until it is defined, a value stands as a parameter past the last: the place of its entry in
/// `forward`. A block is simply made at its first mention, and placed at its label.
#[derive(Default)]
pub struct Locals<'a> {
    body: Body,
    numbered: Numbered<Local>,
    named: HashMap<&'a [u8], Local>,
    next_number: u32,
    forward: Vec<Forward<'a>>,
    /// Each block's name, and the offset of its first mention.
    blocks: Vec<(Name<'a>, u32)>,
    text_len: usize,
}

impl<'a> Locals<'a> {
    #[inline(always)]
    fn get(&self, name: Name<'a>) -> Option<Local> {
        match name {
            Name::Number(number) => self.numbered.get(number),
            Name::Text(text) => self.named.get(text).copied(),
        }
    }

    #[inline(always)]
    fn set(&mut self, name: Name<'a>, local: Local) {
        match name {
            Name::Number(number) => self.numbered.set(number, local, self.text_len),
            Name::Text(text) => drop(self.named.insert(text, local)),
        }
    }

    /// The name that a definition gets: the next number, if it has none of its own.
    #[inline(always)]
    fn claim(&mut self, name: Option<Name<'a>>, at: u32) -> Result<Name<'a>> {
        let number = match name {
            Some(Name::Text([])) | None => self.next_number,
            Some(Name::Number(number)) => number,
            Some(name) => return Ok(name),
        };
        if number < self.next_number {
            return Err(out_of_order(at, number, self.next_number));
        }
        self.next_number = number.saturating_add(1);
        Ok(Name::Number(number))
    }

    fn new_block(&mut self, name: Name<'a>, at: u32) -> BlockId {
        let block = self.body.create_block();
        self.blocks.push((name, at));
        self.set(name, Local { value: block.into(), ty: TypeId::LABEL });
        block
    }
}

#[cold]
fn out_of_order(at: u32, number: u32, next: u32) -> crate::Error {
    error_at(at, format!("`%{number}` is out of order: the next number is at least {next}"))
}

#[cold]
fn redefined(at: u32, name: Name<'_>) -> crate::Error {
    error_at(at, format!("`%{name}` is defined twice"))
}

/// An instruction, but for its operands, which are in the parser's scratch list.
pub struct Parsed {
    pub op: Op,
    pub result: Written,
    pub flags: Flags,
}

impl<'a> Parser<'a, '_> {
    /// `taken` lists the `blockaddress` constants that name this function.
    pub fn body(&mut self, header: &Header<'a>, taken: &[BlockUse<'a>]) -> Result<Body> {
        self.lex = header.text;
        self.start_body(header)?;
        self.lex.expect(b'{')?;
        loop {
            self.block()?;
            while self.lex.eat_word("uselistorder") {
                self.typed_value()?;
                self.lex.expect(b',')?;
                skip_group(&mut self.lex)?;
            }
            if self.lex.eat(b'}') {
                break;
            }
        }
        self.expect_end()?;
        self.resolve_forward_uses()?;
        let (locals, mut seen) = (&mut self.scratch.locals, HashSet::new());
        for &BlockUse { label, at, .. } in taken.iter().filter(|used| seen.insert(used.label)) {
            let block = locals.get(label).and_then(|local| local.value.as_block());
            let block = block.ok_or_else(|| error_at(at, format!("no block is `%{label}`")))?;
            locals.body.address_taken.push((block_key(self.module, label), block));
        }
        Ok(std::mem::take(&mut locals.body))
    }

    fn start_body(&mut self, header: &Header<'a>) -> Result<()> {
        let types: SmallVec<TypeId, 16> = header.params.iter().map(|param| param.0.ty).collect();
        let (locals, text) = (&mut self.scratch.locals, self.lex.rest);
        let lines = memchr::memchr_iter(b'\n', text).count().min(text.len() / 16);
        locals.body = Body::new(&types);
        locals.body.reserve(lines, 2 * lines);
        locals.numbered.clear();
        // Clearing takes as long as the table is large, which one huge function can make it.
        if locals.named.capacity() > text.len() {
            locals.named = HashMap::new();
        }
        locals.named.clear();
        locals.forward.clear();
        locals.blocks.clear();
        (locals.next_number, locals.text_len) = (0, text.len());
        for (position, &(written, name, at)) in header.params.iter().enumerate() {
            self.define(name, Value::param(position as u32), written, at)?;
        }
        Ok(())
    }

    fn resolve_forward_uses(&mut self) -> Result<()> {
        let Locals { body, forward, blocks, .. } = &mut self.scratch.locals;
        let value = forward.iter().find(|used| used.defined.is_none()).map(|it| (it.name, it.at));
        let block = (0..blocks.len()).find(|&block| !body.is_placed(BlockId::new(block)));
        let undefined = value.into_iter().chain(block.map(|block| blocks[block]));
        if let Some((name, at)) = undefined.min_by_key(|&(_, at)| at) {
            return Err(error_at(at, format!("`%{name}` is not defined")));
        }
        if !forward.is_empty() {
            let params = body.params().len() as u32;
            body.map_operands(|value| match value.as_param().and_then(|n| n.checked_sub(params)) {
                Some(place) => forward[place as usize].defined.unwrap_or(value),
                None => value,
            });
        }
        Ok(())
    }

    fn block(&mut self) -> Result<()> {
        let (at, label) = (self.lex.offset(), self.label()?);
        let locals = &mut self.scratch.locals;
        let name = locals.claim(label, at)?;
        let block = match locals.get(name).map(|local| local.value.as_block()) {
            None => locals.new_block(name, at),
            Some(Some(block)) if !locals.body.is_placed(block) => block,
            Some(_) => return Err(error_at(at, format!("`%{name}` already names something else"))),
        };
        locals.body.append_block(block);
        if let Name::Text(text) = name {
            locals.body.set_name(block, text);
        }
        while !self.statement(block)? {}
        Ok(())
    }

    fn label(&mut self) -> Result<Option<Name<'a>>> {
        let (mut ahead, word) = (self.lex, self.lex.peek_word());
        let label = if ahead.peek() == b'"' {
            Name::Text(ahead.quoted_name(0)?)
        } else if self.lex.rest.get(word.len()) != Some(&b':') || word.is_empty() {
            return Ok(None);
        } else if word.iter().all(u8::is_ascii_digit) {
            Name::Number(ahead.number()?)
        } else {
            ahead.advance(word.len());
            Name::Text(word)
        };
        ahead.expect(b':')?;
        self.lex = ahead;
        Ok(Some(label))
    }

    /// Reads an instruction or a debug record, and says whether it ends the block.
    #[inline]
    fn statement(&mut self, block: BlockId) -> Result<bool> {
        let at = self.lex.offset();
        self.scratch.operands.clear();
        let mut name = None;
        if self.lex.peek() == b'%' {
            name = Some(self.lex.name()?);
            self.lex.expect(b'=')?;
        }
        let mut location = None;
        let Parsed { op, result, flags } = match self.lex.peek() {
            b'#' => self.debug_record(&mut location)?,
            _ => self.instruction()?,
        };
        let (body, operands) = (&mut self.scratch.locals.body, &self.scratch.operands);
        let inst = body.append(block, (op, result.ty, flags), operands, Origin(at));
        if location.is_some() {
            body.debug_locations[inst] = location;
        }
        if self.lex.peek() == b',' {
            self.attachments(inst)?;
        }
        if result.ty != TypeId::VOID {
            self.define(name, inst.into(), result, at)?;
        } else if name.is_some() {
            return Err(error_at(at, "this instruction has no result to name"));
        }
        Ok(op.is_terminator())
    }

    fn attachments(&mut self, inst: InstId) -> Result<()> {
        if self.lex.rest.starts_with(b", !dbg ") {
            self.lex.advance(7);
            self.scratch.locals.body.debug_locations[inst] = Some(self.node()?);
        }
        if self.lex.peek() == b',' {
            self.scratch.locals.body.attachments[inst] = self.attachment_list(inst)?;
        }
        Ok(())
    }

    /// A few lists recur very often, so those that fill the rest of a line are remembered.
    fn attachment_list(&mut self, inst: InstId) -> Result<AttachmentsId> {
        let start = self.lex;
        let near = &start.rest[..start.rest.len().min(128)];
        let line = &near[..memchr::memchr(b'\n', near).unwrap_or(0)];
        if let Some(&known) = self.scratch.attachments.get(line) {
            self.lex.advance(line.len());
            if self.lex.peek() != b',' {
                return Ok(known);
            }
            self.lex = start;
        }
        let (mut list, mut is_plain) = (SmallVec::<Attachment, 4>::new(), true);
        while self.lex.eat(b',') {
            if self.lex.eat_word("!dbg") {
                self.scratch.locals.body.debug_locations[inst] = Some(self.node()?);
                is_plain = false;
            } else {
                let attachment = self.attachment()?;
                list.retain(|earlier| earlier.kind != attachment.kind);
                list.push(attachment);
            }
        }
        let id = self.module.intern_attachments(&list);
        if is_plain
            && self.lex.since(start.rest).trim_ascii_end() == line.trim_ascii_end()
            && memchr::memchr2(b'{', b'(', line).is_none()
        {
            self.scratch.attachments.insert(line, id);
        }
        Ok(id)
    }

    #[inline(always)]
    fn define(&mut self, name: Option<Name<'a>>, value: Value, of: Written, at: u32) -> Result<()> {
        let locals = &mut self.scratch.locals;
        let (name, local) = (locals.claim(name, at)?, Local { value, ty: of.ty });
        let earlier = match name {
            Name::Text(text) => {
                locals.body.set_name(value, text);
                locals.named.insert(text, local)
            }
            Name::Number(_) => {
                let earlier = locals.get(name);
                locals.set(name, local);
                earlier
            }
        };
        self.note_hint(value, of);
        let Some(earlier) = earlier else { return Ok(()) };
        self.define_forward(name, earlier, local, at)
    }

    #[inline(never)]
    fn define_forward(
        &mut self,
        name: Name<'a>,
        earlier: Local,
        now: Local,
        at: u32,
    ) -> Result<()> {
        let locals = &mut self.scratch.locals;
        let params = locals.body.params().len() as u32;
        let place = earlier.value.as_param().and_then(|position| position.checked_sub(params));
        let used = &mut locals.forward[place.ok_or_else(|| redefined(at, name))? as usize];
        used.defined = Some(now.value);
        let (written, used_at) = (used.written, used.at);
        if written.ty != now.ty {
            return Err(self.mismatch(used_at, format_args!("`%{name}`"), now.ty, written.ty));
        }
        self.note_hint(now.value, written);
        Ok(())
    }

    #[inline(always)]
    fn note_hint(&mut self, value: Value, written: Written) {
        if let Some(hint) = written.typed()
            && matches!(self.module.ty(hint), Type::TypedPointer { .. })
        {
            let body = &mut self.scratch.locals.body;
            if value.as_param().is_none_or(|position| (position as usize) < body.params().len()) {
                body.type_hints.set(value, Some(hint));
            }
        }
    }

    /// A value whose type is known.
    #[inline(never)]
    pub fn value(&mut self, written: Written) -> Result<Value> {
        if self.lex.peek() != b'%' {
            return self.constant(written.ty);
        }
        // The usual operand needs no call, and so no frame on the stack.
        if let Some((number, len)) = self.lex.peek_few_digits(1)
            && let Some(local) = self.scratch.locals.numbered.get_dense(number)
            && written == local.ty.into()
            && self.lex.pass_plainly(len)
        {
            return Ok(local.value);
        }
        self.local(written)
    }

    #[inline(never)]
    fn local(&mut self, written: Written) -> Result<Value> {
        let (at, name) = (self.lex.offset(), self.lex.name()?);
        match self.scratch.locals.get(name) {
            Some(local) if local.ty == written.ty => {
                self.note_hint(local.value, written);
                Ok(local.value)
            }
            Some(local) => Err(self.mismatch(at, format_args!("`%{name}`"), local.ty, written.ty)),
            None => Ok(self.first_mention(name, written, at)),
        }
    }

    #[inline(never)]
    fn first_mention(&mut self, name: Name<'a>, written: Written, at: u32) -> Value {
        let locals = &mut self.scratch.locals;
        if written.ty == TypeId::LABEL {
            return locals.new_block(name, at).into();
        }
        let value = Value::param((locals.body.params().len() + locals.forward.len()) as u32);
        locals.forward.push(Forward { name, written, at, defined: None });
        locals.set(name, Local { value, ty: written.ty });
        value
    }

    #[inline]
    pub fn typed_value(&mut self) -> Result<(Written, Value)> {
        let written = self.written()?;
        Ok((written, self.value(written)?))
    }
}
