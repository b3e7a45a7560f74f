//! Reads assembly in the syntax of `spirv-as`.
//!
//! Ids are numbered as they first appear. `!N` is a raw word, after which the grammar no longer
//! guides the instruction. A `; Version: 1.N` comment, as disassemblers write it, sets the version.

use hashbrown::HashMap;
use nom::branch::alt;
use nom::bytes::complete::{is_not, tag, take, take_till, take_till1, take_while1};
use nom::combinator::recognize;
use nom::multi::many0_count;
use nom::{IResult, Parser};
use spv_ir::{Error, Location, Result};

use super::grammar::{self, Enumerants, ExtendedSet, OperandKind};
use super::numbers::NumberType;
use super::spec::Op;
use super::{
    Expectation, HEADER_WORDS, Header, Id, MAX_WORD_COUNT, Module, Version, is_id, string_words,
};

const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

/// A module, and where in its text each instruction stood.
pub struct Assembled {
    pub module: Module,
    /// Each instruction's word offset and byte offset.
    places: Vec<(u32, u32)>,
}

impl Assembled {
    /// Runs a job, and moves its error to the text of the instruction that it is about.
    pub fn run<T>(mut self, job: impl FnOnce(&mut Module) -> Result<T>) -> Result<T> {
        job(&mut self.module).map_err(|error| locate(&self.places, error))
    }
}

fn locate(places: &[(u32, u32)], error: Error) -> Error {
    let Some(Location::Spirv { word }) = error.location() else { return error };
    let byte = places[..places.partition_point(|&(offset, _)| offset <= word)]
        .last()
        .map_or(0, |&(_, byte)| byte);
    error.moved_to(Location::Text { byte })
}

#[derive(Clone, Copy)]
struct Token<'a> {
    text: &'a [u8],
    byte: u32,
    is_raw_opcode: bool,
}

impl Token<'_> {
    fn error(self, expected: &str) -> Error {
        let found = String::from_utf8_lossy(&self.text[..self.text.len().min(60)]);
        Error::malformed(format!("expected {expected}, found `{found}`"))
            .at(Location::Text { byte: self.byte })
    }

    fn as_str(&self) -> &str {
        str::from_utf8(self.text).unwrap_or_default()
    }

    fn is_opcode(self) -> bool {
        matches!(self.text, [b'O', b'p', b'A'..=b'Z', ..])
    }
}

fn ends_line(byte: u8) -> bool {
    matches!(byte, b'\n' | b'\r')
}

fn token(input: &[u8]) -> IResult<&[u8], &[u8]> {
    let comment = recognize((tag(";"), take_till(ends_line)));
    let (input, _) =
        many0_count(alt((take_while1(|byte: u8| byte.is_ascii_whitespace()), comment)))
            .parse(input)?;
    let content = many0_count(alt((is_not("\"\\"), recognize((tag("\\"), take(1_usize))))));
    let word = take_till1(|byte: u8| byte.is_ascii_whitespace() || byte == b';');
    alt((recognize((tag("\""), content, tag("\""))), word)).parse(input)
}

fn tokens(source: &[u8]) -> impl Iterator<Item = Token<'_>> {
    let mut rest = source.strip_prefix(BYTE_ORDER_MARK).unwrap_or(source);
    std::iter::from_fn(move || {
        let text;
        (rest, text) = token(rest).ok()?;
        let byte = source.len() - rest.len() - text.len();
        let before = || source[..byte].iter().rfind(|&&byte| byte != b' ' && byte != b'\t');
        let is_raw_opcode = text.starts_with(b"!") && before().is_some_and(|&byte| ends_line(byte));
        Some(Token { text, byte: byte as u32, is_raw_opcode })
    })
}

fn starts_instruction(tokens: &[Token]) -> bool {
    match tokens {
        [first, ..] if first.is_opcode() => true,
        [_, equals, ..] => equals.text == b"=",
        _ => false,
    }
}

/// Whether this text starts as assembly does, and not as LLVM IR.
pub fn is_assembly(source: &[u8]) -> bool {
    const LONGEST_HEAD: usize = 1 << 20;
    if super::is_binary(source) {
        return false;
    }
    let first: Vec<Token> = tokens(&source[..source.len().min(LONGEST_HEAD)]).take(3).collect();
    // In IR, `=` follows the number of a node.
    let is_raw = matches!(&first[..], [Token { text: [b'!', digits @ ..], .. }, rest @ ..]
        if digits.iter().all(u8::is_ascii_digit)
            && rest.first().is_none_or(|next| !next.text.starts_with(b"=")));
    is_raw || starts_instruction(&first) && first.iter().any(|token| token.is_opcode())
}

/// `version` serves if the text names none.
pub fn assemble(source: &[u8], version: Version) -> Result<Assembled> {
    let all: Vec<Token> = tokens(source).collect();
    let mut assembler = Assembler { words: vec![0; HEADER_WORDS], ..Assembler::default() };
    let (mut rest, mut places) = (&all[..], Vec::new());
    while let Some(first) = rest.first() {
        places.push((assembler.words.len() as u32, first.byte));
        rest = assembler.instruction(rest)?;
    }
    let head = &source[..all.first().map_or(0, |first| first.byte as usize)];
    let head = String::from_utf8_lossy(head.strip_prefix(BYTE_ORDER_MARK).unwrap_or(head));
    let named = head
        .split(['\n', '\r'])
        .find_map(|line| line.strip_prefix("; Version:")?.trim().parse().ok());
    let header = Header {
        version: named.unwrap_or(version),
        generator: 0,
        bound: assembler.ids.len() as u32 + 1,
        schema: 0,
    };
    assembler.words[..HEADER_WORDS].copy_from_slice(&header.words());
    let module = Module::from_words(assembler.words).map_err(|error| locate(&places, error))?;
    Ok(Assembled { module, places })
}

#[derive(Default)]
struct Assembler<'a> {
    words: Vec<u32>,
    ids: HashMap<&'a [u8], Id>,
    /// Of each scalar type, and of each value that has one.
    number_types: HashMap<Id, NumberType>,
    sets: HashMap<Id, ExtendedSet>,
}

impl<'a> Assembler<'a> {
    fn id(&mut self, token: Token<'a>) -> Result<Id> {
        let name = token
            .text
            .strip_prefix(b"%")
            .filter(|name| !name.is_empty())
            .ok_or_else(|| token.error("an id"))?;
        let next = self.ids.len() as Id + 1;
        Ok(*self.ids.entry(name).or_insert(next))
    }

    /// Returns the tokens that follow it.
    fn instruction<'t>(&mut self, tokens: &'t [Token<'a>]) -> Result<&'t [Token<'a>]> {
        let (result, name, rest) = match *tokens {
            [result, equals, name, ..] if equals.text == b"=" => (Some(result), name, &tokens[3..]),
            _ => (None, tokens[0], &tokens[1..]),
        };
        // A raw word at the start of a line starts an instruction that the grammar does not have.
        let end = (0..rest.len())
            .find(|&at| rest[at].is_raw_opcode || starts_instruction(&rest[at..]))
            .unwrap_or(rest.len());
        let (mut operands, rest) = rest.split_at(end);
        if name.text.starts_with(b"!") && result.is_none() {
            return [name]
                .iter()
                .chain(operands)
                .try_for_each(|&token| self.untyped(token))
                .map(|()| rest);
        }
        let info = name
            .as_str()
            .strip_prefix("Op")
            .and_then(grammar::op_named)
            .ok_or_else(|| name.error("an instruction"))?;
        if info.has_result != result.is_some() {
            return Err(name.error(if info.has_result {
                "`%name =` before this instruction"
            } else {
                "an instruction that has a result"
            }));
        }
        let start = self.words.len();
        self.words.push(0);
        let result = result.map(|token| self.id(token)).transpose()?;
        if info.has_type {
            let ty = self.id(*operands
                .split_off_first()
                .ok_or_else(|| name.error("a result type after the instruction"))?)?;
            self.words.push(ty);
            self.number_types.extend(result.zip(self.number_types.get(&ty).copied()));
        }
        self.words.extend(result);

        let mut expected = Some(Expectation::new(info.operands()));
        for &token in operands {
            expected = expected.filter(|_| !token.text.starts_with(b"!"));
            match &mut expected {
                Some(expected) => self.operand(token, expected, start)?,
                None => self.untyped(token)?,
            }
        }
        if expected.is_some_and(|expected| !expected.is_met()) && info.op != Op::ExtInst {
            return Err(Error::malformed(format!("{} lacks an operand", name.as_str()))
                .at(Location::Text { byte: name.byte }));
        }
        let count = self.words.len() - start;
        if count > MAX_WORD_COUNT {
            return Err(name.error(&format!("an instruction of at most {MAX_WORD_COUNT} words")));
        }
        self.words[start] = (count as u32) << 16 | info.op as u32;
        if let Some(result) = result {
            let arguments = &self.words[start + info.head_len()..];
            self.number_types
                .extend(NumberType::declared(info.op, arguments).map(|ty| (result, ty)));
            let imported = super::split_string(arguments).filter(|_| info.op == Op::ExtInstImport);
            self.sets.extend(
                imported.and_then(|(name, _)| ExtendedSet::named(&name)).map(|set| (result, set)),
            );
        }
        Ok(rest)
    }

    fn operand(
        &mut self,
        token: Token<'a>,
        expected: &mut Expectation,
        start: usize,
    ) -> Result<()> {
        let (text, previous) = (token.as_str(), self.words[self.words.len() - 1]);
        let word = match expected.next_kind() {
            Some(kind) if is_id(kind) => self.id(token)?,
            Some(OperandKind::LiteralString) => return self.string(token),
            // The word after the opcode is a constant's type, or a switch's selector.
            Some(OperandKind::LiteralContextDependentNumber) => {
                let ty = self.number_types.get(&self.words[start + 1]).copied();
                return self.number(
                    token,
                    ty.ok_or_else(|| {
                        token.error("a literal of a scalar type that is declared earlier")
                    })?,
                );
            }
            Some(OperandKind::LiteralFloat) => return self.number(token, NumberType::Float(32)),
            Some(OperandKind::LiteralExtInstInteger)
                if !text.starts_with(|c: char| c.is_ascii_digit()) =>
            {
                let found = self
                    .sets
                    .get(&previous)
                    .and_then(|set| set.find_named(text))
                    .ok_or_else(|| token.error("an instruction of that set"))?;
                expected.continue_with(found.operands);
                found.opcode.into()
            }
            Some(OperandKind::LiteralSpecConstantOpInteger) => {
                let info = grammar::op_named(text)
                    .ok_or_else(|| token.error("an instruction's name without `Op`"))?;
                expected.continue_with(info.operands());
                info.op as u32
            }
            Some(kind) if let Some(enumerants) = Enumerants::of(kind) => {
                let parts: Option<Vec<u32>> =
                    text.split('|').map(|name| Some(enumerants.named(name)?.value)).collect();
                let parts = parts.filter(|parts| enumerants.is_mask || parts.len() == 1);
                let word = parts
                    .ok_or_else(|| token.error(&format!("a value of {kind:?}")))?
                    .iter()
                    .fold(0, |word, part| word | part);
                expected.saw(kind, word);
                word
            }
            Some(_) => return self.number(token, NumberType::Unsigned(32)),
            // A decoration may end in a run of numbers, and debug instructions grow new operands.
            None if text.starts_with(|c: char| c == '%' || c.is_ascii_digit())
                && self.is_open_ended(start) =>
            {
                return self.untyped(token);
            }
            None => return Err(token.error("the next instruction")),
        };
        self.words.push(word);
        Ok(())
    }

    fn is_open_ended(&self, start: usize) -> bool {
        let is_extended = self.words.get(start + 3).is_some_and(|set| self.sets.contains_key(set));
        is_extended
            || self.words[start..]
                .iter()
                .take(4)
                .any(|&word| word == super::spec::Decoration::BankBitsALTERA as u32)
    }

    /// An operand that is told by its spelling alone.
    fn untyped(&mut self, token: Token<'a>) -> Result<()> {
        match token.text {
            [b'%', ..] => self.id(token).map(|id| self.words.push(id)),
            [b'"', ..] => self.string(token),
            [b'!', digits @ ..] => {
                self.number(Token { text: digits, ..token }, NumberType::Unsigned(32))
            }
            _ => self.number(token, NumberType::Unsigned(32)),
        }
    }

    fn string(&mut self, token: Token) -> Result<()> {
        let [b'"', content @ .., b'"'] = token.text else { return Err(token.error("a string")) };
        let mut bytes = content.iter().copied();
        let text: Vec<u8> = std::iter::from_fn(|| {
            bytes.next().and_then(|byte| if byte == b'\\' { bytes.next() } else { Some(byte) })
        })
        .collect();
        if text.contains(&0) {
            return Err(token.error("a string with no NUL"));
        }
        self.words.extend(string_words(&text));
        Ok(())
    }

    fn number(&mut self, token: Token, ty: NumberType) -> Result<()> {
        self.words.extend(
            ty.parse(token.as_str())
                .ok_or_else(|| token.error(&format!("a number that fits {ty}")))?,
        );
        Ok(())
    }
}
