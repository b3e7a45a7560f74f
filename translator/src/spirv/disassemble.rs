//! Writes a module as assembly that `spirv-as` reads back.

use std::fmt;

use spv_ir::{Result, parallel};

use super::grammar::{self, Enumerants, OperandKind};
use super::naming::Names;
use super::numbers::{self, NumberType};
use super::spec::Op;
use super::{Entry, EntryId, Id, Module, Operand, Type, split_string};

/// How many entries of the top level make a piece of the text, unless a function ends it sooner.
const PIECE_LEN: usize = 1024;

impl Module {
    /// Bytes, since strings in a module need not be UTF-8.
    pub fn disassemble(&self) -> Result<Vec<u8>> {
        Ok(self.disassemble_in_pieces()?.concat())
    }

    /// As threads wrote it.
    pub fn disassemble_in_pieces(&self) -> Result<Vec<Vec<u8>>> {
        self.write_assembly(&Names::of(self, false))
    }

    /// With longer names, which a small change to the module leaves nearly all as they were.
    pub fn disassemble_for_snapshot(&self) -> Result<Vec<u8>> {
        Ok(self.write_assembly(&Names::of(self, true))?.concat())
    }

    fn write_assembly(&self, names: &Names) -> Result<Vec<Vec<u8>>> {
        let top_level: Vec<EntryId> = self.top_level().map(Entry::id).collect();
        let runs = (top_level.chunks(PIECE_LEN))
            .flat_map(|run| run.split_inclusive(|&id| self.entry(id).is(Op::Function)));
        let write_run = |text: &mut Vec<u8>, run: &[EntryId]| {
            text.clear();
            run.iter().try_for_each(|&id| write_tree(self.entry(id), names, text))?;
            Ok(text.clone())
        };
        let mut pieces =
            parallel::try_map(self.entry_count(), runs.collect(), Vec::new, write_run)?;
        pieces.insert(0, format!("; SPIR-V\n; Version: {}\n", self.header.version).into_bytes());
        Ok(pieces)
    }
}

/// An entry with all that it holds.
fn write_tree(entry: Entry, names: &Names, text: &mut Vec<u8>) -> Result<()> {
    let holds_others = entry.is(Op::Function) || entry.is(Op::Label);
    if entry.is(Op::Function) {
        text.push(b'\n');
    } else if !holds_others && !entry.is_top_level() && !entry.is(Op::FunctionEnd) {
        text.extend_from_slice(b"  ");
    }
    Line { text, names: Some(names), entry }.write(&entry.operands()?);
    text.push(b'\n');
    if holds_others {
        entry.children().try_for_each(|child| write_tree(child, names, text))?;
    }
    Ok(())
}

/// One instruction with its ids as numbers, for messages.
impl fmt::Display for Entry<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let raw =
            || self.arguments().chunks(1).map(|words| Operand { kind: None, words }).collect();
        let mut text = Vec::new();
        Line { text: &mut text, names: None, entry: *self }
            .write(&self.operands().unwrap_or_else(|_| raw()));
        f.write_str(&String::from_utf8_lossy(&text))
    }
}

struct Line<'a> {
    text: &'a mut Vec<u8>,
    names: Option<&'a Names>,
    entry: Entry<'a>,
}

impl Line<'_> {
    fn put(&mut self, text: &str) {
        self.text.extend_from_slice(text.as_bytes());
    }

    fn put_number(&mut self, prefix: &str, number: u32) {
        self.put(prefix);
        self.put(itoa::Buffer::new().format(number));
    }

    fn put_id(&mut self, id: Id) {
        match self.names {
            Some(names) => {
                self.put("%");
                names.write(id, self.text);
            }
            None => self.put_number("%", id),
        }
    }

    fn write(mut self, operands: &[Operand]) {
        if let Some(result) = self.entry.result() {
            self.put_id(result);
            self.put(" = ");
        }
        match self.entry.info() {
            Some(info) => {
                self.put("Op");
                self.put(info.name());
            }
            None => self.put_number("!", self.entry.words()[0]),
        }
        if let Some(ty) = self.entry.result_type() {
            self.put(" ");
            self.put_id(ty);
        }
        // After a raw word the grammar no longer guides an assembler.
        let mut is_raw = false;
        for operand in operands {
            if is_raw && !operand.is_id() {
                operand.words.iter().for_each(|&word| self.put_number(" !", word));
                continue;
            }
            self.put(" ");
            let start = self.text.len();
            self.operand(operand);
            is_raw |= self.text.get(start) == Some(&b'!');
        }
    }

    /// Whether an assembler has read the definition of this id by now.
    fn is_earlier(&self, id: Id) -> bool {
        self.entry.module().definition(id).is_some_and(|it| it.offset() < self.entry.offset())
    }

    fn known_literal_type(&self) -> Option<Type<'_>> {
        let (ty, source) = (self.entry.literal_type()?, self.entry.words()[1]);
        let is_known = self.is_earlier(source)
            && self.entry.module().definition(source).is_some_and(|it| ty.offset() <= it.offset());
        is_known.then_some(ty)
    }

    fn operand(&mut self, operand: &Operand) {
        let word = operand.words[0];
        match operand.kind {
            None => self.put_number("!", word),
            Some(_) if operand.is_id() => self.put_id(word),
            Some(OperandKind::LiteralString) => {
                self.put("\"");
                for byte in split_string(operand.words).unwrap_or_default().0 {
                    self.text.extend(matches!(byte, b'"' | b'\\').then_some(b'\\'));
                    self.text.push(byte);
                }
                self.put("\"");
            }
            Some(OperandKind::LiteralContextDependentNumber) => {
                self.put(&numbers::spell(self.known_literal_type(), operand.words))
            }
            Some(OperandKind::LiteralFloat) => self.put(&NumberType::Float(32).spell(&[word])),
            Some(OperandKind::LiteralExtInstInteger) => {
                match self.entry.extended_set().and_then(|set| set.find(word)) {
                    Some(_) if !self.is_earlier(self.entry.arguments()[0]) => {
                        self.put_number("!", word)
                    }
                    Some(instruction) => self.put(instruction.opname),
                    None => self.put_number("", word),
                }
            }
            Some(OperandKind::LiteralSpecConstantOpInteger) => {
                match u16::try_from(word).ok().and_then(grammar::opcode) {
                    Some(info) => self.put(info.name()),
                    None => self.put_number("!", word),
                }
            }
            Some(kind) => match Enumerants::of(kind) {
                Some(enumerants) => {
                    for (place, part) in enumerants.parts(word).flatten().enumerate() {
                        self.put(if place == 0 { "" } else { "|" });
                        self.put(part.name());
                    }
                }
                None => self.put_number("", word),
            },
        }
    }
}
