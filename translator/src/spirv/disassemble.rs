//! Writes a module as assembly that `spirv-as` reads back.

use std::fmt;

use spv_ir::Result;

use super::grammar::{self, Enumerants, OperandKind};
use super::naming::Names;
use super::numbers::{self, NumberType};
use super::spec::Op;
use super::{Entry, Id, Module, Operand, Type, split_string};

impl Module {
    /// Bytes, since strings in a module need not be UTF-8.
    pub fn disassemble(&self) -> Result<Vec<u8>> {
        self.write_assembly(Names::of(self, false))
    }

    /// With longer names, which a small change to the module leaves nearly all as they were.
    pub fn disassemble_for_snapshot(&self) -> Result<Vec<u8>> {
        self.write_assembly(Names::of(self, true))
    }

    fn write_assembly(&self, names: Names) -> Result<Vec<u8>> {
        let mut text = format!("; SPIR-V\n; Version: {}\n", self.header.version).into_bytes();
        for entry in self.entries() {
            let indent = match entry.parent() {
                None if entry.is(Op::Function) => "\n",
                Some(_) if !entry.is(Op::Label) && !entry.is(Op::FunctionEnd) => "  ",
                _ => "",
            };
            text.extend(indent.bytes());
            Line { text: &mut text, names: Some(&names), entry }.write(&entry.operands()?);
            text.push(b'\n');
        }
        Ok(text)
    }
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
        match self.names.and_then(|names| names.get(id)) {
            Some(name) => {
                self.put("%");
                self.put(name);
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
