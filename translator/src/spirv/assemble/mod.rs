//! Reads assembly in the syntax of `spirv-as`.
//!
//! Ids are numbered as they first appear. `!N` is a raw word, after which the grammar no longer
//! guides the instruction. A `; Version: 1.N` comment, as disassemblers write it, sets the version.

mod ids;
mod tokens;

use hashbrown::HashMap;
use spv_ir::{Error, Location, Result};

use self::ids::Ids;
use self::tokens::{BYTE_ORDER_MARK, Token, for_each_instruction, small_decimal, tokens};
use super::grammar::{self, Enumerants, ExtendedSet, OpInfo, OperandKind};
use super::numbers::NumberType;
use super::spec::Op;
use super::{
    Expectation, HEADER_WORDS, Header, Id, MAX_WORD_COUNT, Module, Version, is_id, string_words,
};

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
    is_raw
        || match first[..] {
            [name, ..] if name.is_opcode() => true,
            [_, equals, name] => equals.is_equals() && name.is_opcode(),
            _ => false,
        }
}

/// `version` serves if the text names none.
pub fn assemble(source: &[u8], version: Version) -> Result<Assembled> {
    let mut assembler = Assembler {
        words: vec![0; HEADER_WORDS],
        ids: Ids::new(source),
        instructions: HashMap::new(),
        number_types: Vec::new(),
        sets: HashMap::new(),
    };
    let mut places = Vec::new();
    for_each_instruction(source, |tokens| {
        places.push((assembler.words.len() as u32, tokens[0].byte));
        assembler.instruction(tokens)
    })?;
    let head = &source[..places.first().map_or(0, |&(_, byte)| byte as usize)];
    let head = String::from_utf8_lossy(head.strip_prefix(BYTE_ORDER_MARK).unwrap_or(head));
    let named = head
        .split(['\n', '\r'])
        .find_map(|line| line.strip_prefix("; Version:")?.trim().parse().ok());
    let header = Header {
        version: named.unwrap_or(version),
        generator: 0,
        bound: assembler.ids.count + 1,
        schema: 0,
    };
    assembler.words[..HEADER_WORDS].copy_from_slice(&header.words());
    let module = Module::from_words(assembler.words).map_err(|error| locate(&places, error))?;
    Ok(Assembled { module, places })
}

struct Assembler<'a> {
    words: Vec<u32>,
    ids: Ids<'a>,
    /// Those met so far, since the grammar can only search for a name.
    instructions: HashMap<&'a [u8], &'static OpInfo>,
    /// By id: of each scalar type, and of each value that has one.
    number_types: Vec<Option<NumberType>>,
    sets: HashMap<Id, ExtendedSet>,
}

impl<'a> Assembler<'a> {
    #[inline]
    fn id(&mut self, token: Token<'a>) -> Result<Id> {
        match token.text {
            [b'%', name @ ..] if !name.is_empty() => Ok(self.ids.get(name)),
            _ => Err(token.error("an id")),
        }
    }

    fn info(&mut self, name: Token<'a>) -> Result<&'static OpInfo> {
        if let Some(&known) = self.instructions.get(name.text) {
            return Ok(known);
        }
        let found = name.as_str().strip_prefix("Op").and_then(grammar::op_named);
        let info = found.ok_or_else(|| name.error("an instruction"))?;
        self.instructions.insert(name.text, info);
        Ok(info)
    }

    fn number_type(&self, id: Id) -> Option<NumberType> {
        *self.number_types.get(id as usize)?
    }

    fn set_number_type(&mut self, id: Option<Id>, ty: Option<NumberType>) {
        if let (Some(id), Some(_)) = (id, ty) {
            self.number_types.resize(self.ids.count as usize + 1, None);
            self.number_types[id as usize] = ty;
        }
    }

    fn instruction(&mut self, tokens: &[Token<'a>]) -> Result<()> {
        let (result, name, mut operands) = match *tokens {
            [result, equals, name, ..] if equals.is_equals() => (Some(result), name, &tokens[3..]),
            _ => (None, tokens[0], &tokens[1..]),
        };
        if name.is_raw() && result.is_none() {
            return tokens.iter().try_for_each(|&token| self.untyped(token));
        }
        let info = self.info(name)?;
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
            self.set_number_type(result, self.number_type(ty));
        }
        self.words.extend(result);

        let guided = operands.iter().take_while(|token| !token.is_raw()).count();
        let (guided, raw) = operands.split_at(guided);
        let mut expected = Expectation::new(info.operands());
        guided.iter().try_for_each(|&token| self.operand(token, &mut expected, start))?;
        raw.iter().try_for_each(|&token| self.untyped(token))?;
        if raw.is_empty() && !expected.is_met() && info.op != Op::ExtInst {
            return Err(Error::malformed(format!("{} lacks an operand", name.as_str()))
                .at(Location::Text { byte: name.byte }));
        }
        let count = self.words.len() - start;
        if count > MAX_WORD_COUNT {
            return Err(name.error(&format!("an instruction of at most {MAX_WORD_COUNT} words")));
        }
        self.words[start] = (count as u32) << 16 | info.op as u32;
        let arguments = &self.words[start + info.head_len()..];
        if let (Op::ExtInstImport, Some(result)) = (info.op, result) {
            let set = super::split_string(arguments).and_then(|it| ExtendedSet::named(&it.0));
            self.sets.extend(set.map(|set| (result, set)));
        }
        self.set_number_type(result, NumberType::declared(info.op, arguments));
        Ok(())
    }

    fn operand(
        &mut self,
        token: Token<'a>,
        expected: &mut Expectation,
        start: usize,
    ) -> Result<()> {
        let previous = self.words[self.words.len() - 1];
        let word = match expected.next_kind() {
            Some(kind) if is_id(kind) => self.id(token)?,
            Some(OperandKind::LiteralString) => return self.string(token),
            // The word after the opcode is a constant's type, or a switch's selector.
            Some(OperandKind::LiteralContextDependentNumber) => {
                let ty = self.number_type(self.words[start + 1]);
                return self.number(
                    token,
                    ty.ok_or_else(|| {
                        token.error("a literal of a scalar type that is declared earlier")
                    })?,
                );
            }
            Some(OperandKind::LiteralFloat) => return self.number(token, NumberType::Float(32)),
            Some(OperandKind::LiteralExtInstInteger)
                if !matches!(token.text, [b'0'..=b'9', ..]) =>
            {
                let found = self
                    .sets
                    .get(&previous)
                    .and_then(|set| set.find_named(token.as_str()))
                    .ok_or_else(|| token.error("an instruction of that set"))?;
                expected.continue_with(found.operands);
                found.opcode.into()
            }
            Some(OperandKind::LiteralSpecConstantOpInteger) => {
                let info = grammar::op_named(token.as_str())
                    .ok_or_else(|| token.error("an instruction's name without `Op`"))?;
                expected.continue_with(info.operands());
                info.op as u32
            }
            Some(kind) if let Some(enumerants) = Enumerants::of(kind) => {
                let word = (token.text.split(|&byte| byte == b'|' && enumerants.is_mask))
                    .try_fold(0, |word, name| Some(word | enumerants.named(name)?.value))
                    .ok_or_else(|| token.error(&format!("a value of {kind:?}")))?;
                expected.saw(kind, word);
                word
            }
            Some(_) if let Some(number) = small_decimal(token.text) => number,
            Some(_) => return self.number(token, NumberType::Unsigned(32)),
            // A decoration may end in a run of numbers, and debug instructions grow new operands.
            None if matches!(token.text, [b'%' | b'0'..=b'9', ..]) && self.is_open_ended(start) => {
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
