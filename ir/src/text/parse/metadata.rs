//! Metadata: tuples, specialised nodes with their old fields, and attachments.

use smallvec::SmallVec;

use super::Parser;
use super::lexer::error_at;
use crate::limits::INTEGER_BITS;
use crate::parallel::locked;
use crate::text::spelling::{ENCODINGS, OPERATIONS, SUBPROGRAM_FLAGS, Spelling, VIRTUALITIES};
use crate::{
    Attachment, Field, FieldType, Md, NamedMetadata, Node, NodeId, NodeKind, NodeOperands, Result,
    TypeId,
};

const SUBPROGRAM_IS_DEFINITION: u32 = 8;

/// The number of a DWARF constant or a flag that LLVM has since renamed.
fn old_spelling(word: &[u8]) -> Option<u32> {
    match word {
        b"DW_CC_LLVM_OpenCLKernel" => Some(0xc7),
        b"DIFlagBlockByrefStruct" => Some(1 << 4),
        b"DIFlagFixedEnum" => Some(1 << 24),
        // These said nothing that today's flags can.
        b"DIFlagTrivial" | b"DIFlagMainSubprogram" | b"DIFlagArgumentNotModified" => Some(0),
        _ => None,
    }
}

impl Parser<'_, '_> {
    /// `!N = …`
    pub fn node_definition(&mut self) -> Result<()> {
        let id = self.numbered_node()?;
        self.lex.expect(b'=')?;
        self.lex.eat_word("metadata");
        let distinct = self.lex.eat_word("distinct");
        self.module.define_node(id, self.node_content(distinct)?);
        Ok(())
    }

    /// `!name = !{…}`
    pub fn named_metadata(&mut self) -> Result<NamedMetadata> {
        let (name, mut nodes) = (self.module.symbol(self.lex.metadata_name()?), Vec::new());
        b"=!{".iter().try_for_each(|&byte| self.lex.expect(byte))?;
        self.list(b'}', |parser| parser.node().map(|node| nodes.push(node)))?;
        Ok(NamedMetadata { name, nodes })
    }

    /// `!kind !node`
    pub fn attachment(&mut self) -> Result<Attachment> {
        Ok(Attachment { kind: self.module.symbol(self.lex.metadata_name()?), node: self.node()? })
    }

    #[inline(always)]
    fn numbered_node(&mut self) -> Result<NodeId> {
        let (at, number) = (self.lex.offset(), self.lex.number_after(1)?);
        self.scope
            .nodes
            .get(number)
            .ok_or_else(|| error_at(at, format!("`!{number}` is not defined")))
    }

    /// A node's number, or a node that is written in place.
    #[inline]
    pub fn node(&mut self) -> Result<NodeId> {
        match self.lex.rest {
            [b'!', b'0'..=b'9', ..] => self.numbered_node(),
            _ => self.nested(Self::inline_node),
        }
    }

    fn inline_node(&mut self) -> Result<NodeId> {
        let start = self.lex.rest;
        if start.starts_with(b"!DIExpression(")
            && let Some(close) = memchr::memchr(b')', start)
            && let Some(&known) = self.scratch.expressions.get(&start[..=close])
        {
            self.lex.advance(close + 1);
            return Ok(known);
        }
        let node = self.node_content(false)?;
        if node.kind != NodeKind::Expression {
            return Ok(self.module.add_node(node));
        }
        let mut shared = locked(&self.scope.expressions);
        let id = *shared.entry(node).or_insert_with_key(|node| self.module.add_node(node.clone()));
        let text = self.lex.since(start).trim_ascii_end();
        self.scratch.expressions.insert(text, id);
        Ok(id)
    }

    /// Any operand of a tuple.
    pub fn metadata(&mut self) -> Result<Md> {
        let rest = self.lex.rest;
        match rest {
            [b'!', b'"', ..] => Ok(self.module.md_string(self.lex.string_after(1)?)),
            [b'!', ..] => self.node().map(Md::Node),
            _ if self.lex.eat_word("null") => Ok(Md::Null),
            _ if self.lex.eat_word("metadata") => self.nested(Self::metadata),
            _ => Ok(Md::Value(self.typed_constant()?.1)),
        }
    }

    fn node_content(&mut self, distinct: bool) -> Result<Node> {
        if !self.lex.eat(b'!') {
            return Err(self.lex.expected("a metadata node"));
        }
        if self.lex.peek() == b'{' {
            return Ok(Node { distinct, ..self.tuple()? });
        }
        let named = |word: &[u8]| NodeKind::from_name(word).filter(|_| !word.is_empty());
        let kind = self.lex.known("`{` or a kind of node, such as `DILocation`", named)?;
        self.lex.expect(b'(')?;
        if kind == NodeKind::Expression {
            return Ok(Node {
                kind,
                distinct,
                operands: self.node_operands(b')', Self::operation)?,
            });
        }
        let (at, node) = (self.lex.offset(), self.fields(kind, distinct)?);
        match node.lacking_field() {
            Some(field) => Err(error_at(at, format!("`{kind}` needs a `{field}`"))),
            None => Ok(node),
        }
    }

    fn tuple(&mut self) -> Result<Node> {
        self.lex.expect(b'{')?;
        let operands = self.node_operands(b'}', Self::metadata)?;
        Ok(Node { kind: NodeKind::Tuple, distinct: false, operands })
    }

    fn node_operands(
        &mut self,
        close: u8,
        read: fn(&mut Self) -> Result<Md>,
    ) -> Result<NodeOperands> {
        let base = self.scratch.node_operands.len();
        self.list(close, |parser| read(parser).map(|md| parser.scratch.node_operands.push(md)))?;
        Ok(NodeOperands::from(self.scratch.node_operands.drain(base..).as_slice()))
    }

    fn operation(&mut self) -> Result<Md> {
        if self.lex.peek().is_ascii_digit() {
            return Ok(self.module.md_number(self.lex.number()?));
        }
        let lookup = |word: &[u8]| OPERATIONS.number(word).or_else(|| ENCODINGS.number(word));
        self.lex.known("a DWARF operation or a number", lookup).map(Md::Number)
    }

    fn fields(&mut self, kind: NodeKind, distinct: bool) -> Result<Node> {
        let fields = kind.fields();
        let mut operands =
            SmallVec::<Md, 32>::from_iter(std::iter::repeat_n(Md::Null, fields.len()));
        let (mut seen, mut next) = (0u64, 0);
        let mut old_flags = SUBPROGRAM_IS_DEFINITION;
        self.list(b')', |parser| {
            let (start, name_of) = (parser.lex, |place: usize| fields[place].0.name().as_bytes());
            // Fields nearly always come in order, and finding one spares a scan of its name.
            let later = (next..fields.len()).find(|&place| {
                start.rest.get(name_of(place).len()) == Some(&b':')
                    && start.rest.starts_with(name_of(place))
            });
            let word = later.map_or_else(|| start.peek_word(), name_of);
            parser.lex.advance(word.len());
            if word.is_empty() || !parser.lex.eat(b':') {
                return Err(start.expected("a field's name and `:`"));
            }
            let name: &[u8] = match word {
                b"variables" => b"retainedNodes",
                _ => word,
            };
            let Some(place) = later.or_else(|| (0..fields.len()).find(|&it| name_of(it) == name))
            else {
                let known = parser.old_field(kind, name, &mut old_flags)?;
                let unknown = || format!("`{kind}` has no field `{}`", word.escape_ascii());
                return if known { Ok(()) } else { Err(start.error(unknown())) };
            };
            if seen >> place & 1 != 0 {
                return Err(start.error("this field is given twice"));
            }
            (seen, next) = (seen | 1 << place, place + 1);
            parser.field(fields[place]).map(|value| operands[place] = value)
        })?;
        if kind == NodeKind::Subprogram
            && let Some(place) =
                kind.position(Field::SpFlags).filter(|place| seen >> place & 1 == 0)
        {
            operands[place] = Md::Number(old_flags);
        }
        Ok(Node::specialised(kind, distinct, &operands))
    }

    /// Reads the value of a field that LLVM no longer has; false if there never was one such.
    fn old_field(&mut self, kind: NodeKind, name: &[u8], flags: &mut u32) -> Result<bool> {
        let flag: &[u8] = match (kind, name) {
            (NodeKind::Subprogram, b"isLocal") => b"DISPFlagLocalToUnit",
            (NodeKind::Subprogram, b"isDefinition") => b"DISPFlagDefinition",
            (NodeKind::Subprogram, b"isOptimized") => b"DISPFlagOptimized",
            (NodeKind::Subprogram, b"virtuality") => {
                *flags |= self.named_number(&VIRTUALITIES)? as u32 & 3;
                return Ok(true);
            }
            _ => {
                let ty = match (kind, name) {
                    (NodeKind::LocalVariable, b"tag") => {
                        self.lex.advance(self.lex.peek_word().len());
                        return Ok(true);
                    }
                    (NodeKind::Namespace, b"file") => FieldType::Ref,
                    (NodeKind::Namespace, b"line") => FieldType::Unsigned,
                    (NodeKind::Module, b"isysroot" | b"sysroot") => FieldType::String,
                    (NodeKind::CompileUnit, b"gnuPubnames") => FieldType::Bool,
                    _ => return Ok(false),
                };
                return self.field((Field::Name, ty)).map(|_| true);
            }
        };
        let bit = SUBPROGRAM_FLAGS.number(flag).unwrap_or(0);
        *flags = if self.boolean()? { *flags | bit } else { *flags & !bit };
        Ok(true)
    }

    fn boolean(&mut self) -> Result<bool> {
        self.lex.known("`true` or `false`", |word| str::from_utf8(word).ok()?.parse().ok())
    }

    fn named_number(&mut self, spelling: &Spelling) -> Result<u64> {
        if self.lex.peek().is_ascii_digit() {
            return self.lex.number();
        }
        let found = self.lex.eat_known(|word| spelling.number(word).or_else(|| old_spelling(word)));
        let expected = || self.lex.expected(&format!("a number or a known `{}…`", spelling.prefix));
        found.map(u64::from).ok_or_else(expected)
    }

    fn field(&mut self, (field, ty): (Field, FieldType)) -> Result<Md> {
        let is_number = matches!(self.lex.peek(), b'0'..=b'9' | b'-');
        let number = match ty {
            FieldType::Unsigned => {
                let (at, number) = (self.lex.offset(), self.lex.number::<u64>()?);
                if number.unbounded_shr(field.bits()) != 0 {
                    return Err(error_at(at, format!("`{field}` has {} bits", field.bits())));
                }
                number
            }
            FieldType::Size if is_number => self.lex.number()?,
            FieldType::Signed => self.lex.signed()? as u64,
            FieldType::Bool => self.boolean()?.into(),
            FieldType::Bound if is_number => {
                let bound = self.lex.signed()?;
                return Ok(Md::Value(self.number_constant(TypeId::I64, bound as u64)));
            }
            // A generic subrange's constant bound is short for an expression.
            FieldType::Ref if is_number => {
                let consts = Md::Number(OPERATIONS.number(b"DW_OP_consts").unwrap_or(0));
                let operands =
                    [consts, self.module.md_number(self.lex.signed()? as u64)][..].into();
                let node = Node { kind: NodeKind::Expression, distinct: false, operands };
                return Ok(Md::Node(self.module.add_node(node)));
            }
            FieldType::Ref | FieldType::Bound | FieldType::Size => return self.metadata(),
            FieldType::String => {
                let text = self.lex.string()?;
                let is_absent = text.is_empty() && field != Field::Source;
                return Ok(if is_absent { Md::Null } else { self.module.md_string(text) });
            }
            FieldType::List => {
                return Ok(Md::Node(self.module.add_node(self.nested(Self::tuple)?)));
            }
            FieldType::Integer => return self.integer_field(),
            _ => {
                let spelling =
                    Spelling::of_field(ty).ok_or_else(|| self.lex.expected("a value"))?;
                let mut number = self.named_number(spelling)?;
                while self.lex.eat(b'|') {
                    number |= self.named_number(spelling)?;
                }
                number
            }
        };
        Ok(self.module.md_number(number))
    }

    /// An `i64` if the number fits as a signed one, and otherwise an integer that is wide enough.
    fn integer_field(&mut self) -> Result<Md> {
        let number = self.big_integer()?;
        let bits = if i64::try_from(&number).is_ok() { 64 } else { number.bits() + 1 };
        let Some(bits) = u32::try_from(bits).ok().filter(|&bits| bits <= INTEGER_BITS) else {
            return Err(self.over_limit(format!("an integer may have {INTEGER_BITS} bits at most")));
        };
        Ok(Md::Value(self.wide_constant(self.module.int_type(bits), bits, number)))
    }
}
