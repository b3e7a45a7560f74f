//! Constants, constant expressions of every LLVM version, and the names of globals.

use num_bigint::BigInt;
use smallvec::SmallVec;

use super::lexer::{Name, error_at};
use super::types::Written;
use super::{BlockUse, Parser};
use crate::limits::LITERAL_DIGITS;
use crate::text::{float, type_name};
use crate::{
    BinaryOp, CastOp, ConstantExpr, ConstantKind, Error, Flags, FloatKind, FloatPredicate,
    GlobalId, IntPredicate, Op, Result, Symbol, Type, TypeId, Value,
};

/// The numbers last seen, by a hash. Asking here is several times quicker than interning.
#[derive(Default)]
pub struct RecentNumbers(Vec<Option<(u64, TypeId, Value)>>);

const RECENT_BITS: u32 = 9;

/// The key by which a `blockaddress` and a body agree on a block.
pub fn block_key(module: &crate::Module, label: Name<'_>) -> Symbol {
    match label {
        Name::Text(text) => module.symbol(text),
        Name::Number(number) => module.symbol(format!("\0{number}")),
    }
}

type Operands = SmallVec<(Written, Value), 4>;

impl<'a> Parser<'a, '_> {
    /// A scalar of at most 64 bits, or a wider one that is not negative.
    #[inline]
    pub fn number_constant(&mut self, ty: TypeId, bits: u64) -> Value {
        let recent = &mut self.scratch.numbers.0;
        if recent.is_empty() {
            recent.resize(1 << RECENT_BITS, None);
        }
        let hash = (bits ^ (ty.index() as u64) << 32).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        match &mut recent[(hash >> (64 - RECENT_BITS)) as usize] {
            Some(known) if (known.0, known.1) == (bits, ty) => known.2,
            slot => slot.insert((bits, ty, self.module.const_bits(ty, bits))).2,
        }
    }

    pub fn typed_constant(&mut self) -> Result<(Written, Value)> {
        let written = self.written()?;
        Ok((written, self.constant(written.ty)?))
    }

    pub fn constant(&mut self, ty: TypeId) -> Result<Value> {
        match (self.lex.peek(), self.module.ty(ty)) {
            (b'0'..=b'9' | b'-', &(Type::Int(bits) | Type::Byte(bits))) => self.integer(ty, bits),
            (b'0'..=b'9' | b'-' | b'+' | b'f', &Type::Float(kind))
                if !self.lex.peek_second().is_ascii_lowercase() || self.lex.peek() != b'f' =>
            {
                self.float(ty, kind)
            }
            (b'@', _) => {
                let (at, id) = (self.lex.offset(), self.global()?);
                self.use_global(id, ty, at)
            }
            (b'<', Type::Vector { .. }) => self.nested(|parser| parser.vector(ty)),
            (b'[' | b'<' | b'{', _) => self.nested(|parser| parser.aggregate(ty)),
            (b'!', Type::Metadata) => self.metadata().map(|md| self.module.metadata_value(md)),
            _ => {
                let (at, value) = (self.lex.offset(), self.nested(|p| p.keyword_constant(ty))?);
                match value.as_const().map(|id| self.module.constant(id).ty) {
                    Some(has) if has != ty => Err(self.mismatch(at, "this constant", has, ty)),
                    _ => Ok(value),
                }
            }
        }
    }

    pub fn global(&mut self) -> Result<GlobalId> {
        let (at, name) = (self.lex.offset(), self.lex.name_with(b'@', "a global's name")?);
        let found = self.scope.globals.get(&name).copied();
        found.ok_or_else(|| error_at(at, format!("`@{name}` is not defined")))
    }

    fn use_global(&mut self, id: GlobalId, ty: TypeId, at: u32) -> Result<Value> {
        if self.scope.has_globals {
            self.check_global(id, ty, at)?;
        } else {
            self.uses.globals.push((id, ty, at));
        }
        Ok(id.into())
    }

    pub fn check_global(&self, id: GlobalId, ty: TypeId, at: u32) -> Result<()> {
        let has = self.module.constant_type(id.into());
        if has == ty || self.scope.lacks_globals {
            return Ok(());
        }
        let (name, _) = self.scope.global_names[id.index()];
        Err(self.mismatch(at, format_args!("`@{name}`"), has, ty))
    }

    #[inline]
    fn integer(&mut self, ty: TypeId, bits: u32) -> Result<Value> {
        let negative = self.lex.peek() == b'-';
        match self.lex.peek_digits(negative.into()) {
            Some((size, len)) if bits <= 64 || !negative => {
                if matches!(self.lex.rest.get(len), Some(b'.' | b'x')) {
                    return Err(self.not_a_constant(ty));
                }
                self.lex.advance(len);
                Ok(self.number_constant(ty, if negative { size.wrapping_neg() } else { size }))
            }
            _ => {
                let number = self.big_integer()?;
                Ok(self.wide_constant(ty, bits, number))
            }
        }
    }

    pub fn wide_constant(&self, ty: TypeId, bits: u32, mut number: BigInt) -> Value {
        if let Ok(narrow) = i64::try_from(&number) {
            return self.module.const_int(ty, narrow);
        }
        if number < BigInt::ZERO {
            number &= (BigInt::from(1) << bits) - 1;
        }
        self.module.const_words(ty, &number.magnitude().to_u64_digits())
    }

    /// An integer of any size.
    pub fn big_integer(&mut self) -> Result<BigInt> {
        let word = self.lex.peek_word();
        let (digits, radix) = match word {
            [b'u' | b's', b'0', b'x', digits @ ..] => (digits, 16),
            [b'-', digits @ ..] | digits => (digits, 10),
        };
        if digits.is_empty() || !digits.iter().all(|&digit| char::from(digit).is_digit(radix)) {
            return Err(self.lex.expected("an integer"));
        }
        if radix == 10 && digits.len() > LITERAL_DIGITS {
            let error = self.over_limit(format!("a number may have {LITERAL_DIGITS} digits"));
            return Err(error.with_help("write it in hexadecimal, after `u0x`"));
        }
        self.lex.advance(word.len());
        let size = BigInt::parse_bytes(digits, radix).unwrap_or_default();
        Ok(match word[0] {
            // To LLVM, the highest bit that is set in an `s0x` number is its sign.
            b's' if size != BigInt::ZERO => &size - (BigInt::from(1) << size.bits()),
            b'-' => -size,
            _ => size,
        })
    }

    fn float(&mut self, ty: TypeId, kind: FloatKind) -> Result<Value> {
        let (rest, bits) =
            float::literal(self.lex.rest, kind).ok_or_else(|| self.not_a_constant(ty))?;
        let bits =
            bits.ok_or_else(|| self.lex.error(format!("`{kind}` cannot hold this value")))?;
        self.lex.advance(self.lex.rest.len() - rest.len());
        Ok(match u64::try_from(bits) {
            Ok(bits) => self.number_constant(ty, bits),
            Err(_) => self.module.const_words(ty, &[bits as u64, (bits >> 64) as u64]),
        })
    }

    #[cold]
    fn not_a_constant(&self, ty: TypeId) -> Error {
        self.lex.expected(&format!("a value of type `{}`", type_name(self.module, ty)))
    }

    /// Shuffles repeat a few masks very often, so short vectors that name nothing are remembered.
    fn vector(&mut self, ty: TypeId) -> Result<Value> {
        let start = self.lex.rest;
        let near = &start[..start.len().min(256)];
        let text = &near[..memchr::memchr(b'>', near).map_or(0, |close| close + 1)];
        if let Some(&known) = self.scratch.vectors.get(&(ty, text)) {
            self.lex.advance(text.len());
            return Ok(known);
        }
        let value = self.aggregate(ty)?;
        if self.lex.since(start).trim_ascii_end() == text
            && memchr::memchr2(b'@', b'(', text).is_none()
        {
            self.scratch.vectors.insert((ty, text), value);
        }
        Ok(value)
    }

    fn aggregate(&mut self, ty: TypeId) -> Result<Value> {
        let (module, start) = (self.module, self.lex);
        let (open, close): (&[u8], &[u8]) = match (module.ty(ty), module.struct_body(ty)) {
            (Type::Array { .. }, _) => (b"[", b"]"),
            (Type::Vector { scalable: false, .. }, _) => (b"<", b">"),
            (_, Some(body)) if body.packed => (b"<{", b"}>"),
            (_, Some(_)) => (b"{", b"}"),
            _ => return Err(self.not_a_constant(ty)),
        };
        open.iter().try_for_each(|&byte| self.lex.expect(byte))?;
        let mut members = SmallVec::<Value, 16>::new();
        self.list(close[0], |parser| {
            let (at, (written, member)) = (parser.lex.offset(), parser.typed_constant()?);
            match module.member_type(ty, members.len() as u64) {
                Some(wanted) if wanted != written.ty => {
                    return Err(parser.mismatch(at, "this member", written.ty, wanted));
                }
                _ => members.push(member),
            }
            Ok(())
        })?;
        close[1..].iter().try_for_each(|&byte| self.lex.expect(byte))?;
        let (count, wanted) = (members.len() as u64, module.member_count(ty).unwrap_or(0));
        if count != wanted {
            return Err(start.error(format!("this has {count} members, but its type has {wanted}")));
        }
        Ok(module.const_aggregate(ty, &members))
    }

    /// The result may have another type than `ty`.
    fn keyword_constant(&mut self, ty: TypeId) -> Result<Value> {
        let (module, start, word) = (self.module, self.lex, self.lex.peek_word());
        if let ([b'u' | b's', b'0', b'x', ..], &(Type::Int(bits) | Type::Byte(bits))) =
            (word, module.ty(ty))
        {
            let number = self.big_integer()?;
            return Ok(self.wide_constant(ty, bits, number));
        }
        self.lex.advance(word.len());
        let value = match (word, module.ty(ty)) {
            (_, Type::Void | Type::Label | Type::Metadata | Type::Function(_)) => None,
            (b"true", _) => Some(self.number_constant(TypeId::I1, 1)),
            (b"false", _) => Some(self.number_constant(TypeId::I1, 0)),
            (b"undef", _) => Some(module.undef(ty)),
            (b"poison", _) => Some(module.poison(ty)),
            (b"zeroinitializer", _)
            | (b"null", Type::Pointer(_) | Type::Target(_))
            | (b"none", Type::Token) => Some(module.zero(ty)),
            (b"c", _) => Some(module.const_bytes(self.lex.string()?)),
            (b"splat", Type::Vector { .. }) => match self.constant_operands()?[..] {
                [(lane, value)] => Some(module.splat(module.with_scalar(ty, lane.ty), value)),
                _ => None,
            },
            (b"blockaddress", Type::Pointer(_)) => Some(self.block_address(ty)?),
            (b"dso_local_equivalent", Type::Pointer(_)) => {
                Some(module.intern_constant(ty, ConstantKind::DsoLocalEquivalent(self.global()?)))
            }
            (b"no_cfi", Type::Pointer(_)) => {
                Some(module.intern_constant(ty, ConstantKind::NoCfi(self.global()?)))
            }
            (b"ptrauth", Type::Pointer(_)) => {
                let operands = self.constant_operands()?.iter().map(|it| it.1).collect();
                Some(module.intern_constant(ty, ConstantKind::PtrAuth(operands)))
            }
            _ => self.expression(word)?,
        };
        value.ok_or_else(|| {
            self.lex = start;
            self.not_a_constant(ty)
        })
    }

    fn block_address(&mut self, ty: TypeId) -> Result<Value> {
        self.lex.expect(b'(')?;
        let function = self.global()?;
        self.lex.expect(b',')?;
        let (at, label) = (self.lex.offset(), self.lex.name_with(b'%', "a label")?);
        self.lex.expect(b')')?;
        self.uses.blocks.push(BlockUse { function, label, at });
        let key = block_key(self.module, label);
        Ok(self.module.intern_constant(ty, ConstantKind::BlockAddress { function, key }))
    }

    fn constant_operands(&mut self) -> Result<Operands> {
        self.lex.expect(b'(')?;
        let mut operands = Operands::new();
        self.list(b')', |parser| parser.typed_constant().map(|it| operands.push(it)))?;
        Ok(operands)
    }

    /// The rest of the expression that `word` starts; `None` if it starts none.
    fn expression(&mut self, word: &[u8]) -> Result<Option<Value>> {
        let op = match word {
            b"getelementptr" => return self.gep_expression().map(Some),
            b"icmp" => Op::ICmp(self.lex.known("a predicate", IntPredicate::from_name)?),
            b"fcmp" => Op::FCmp(self.lex.known("a predicate", FloatPredicate::from_name)?),
            b"fneg" => Op::FNeg,
            b"select" => Op::Select,
            b"extractelement" => Op::ExtractElement,
            b"insertelement" => Op::InsertElement,
            b"shufflevector" => Op::ShuffleVector,
            b"extractvalue" => Op::ExtractValue,
            b"insertvalue" => Op::InsertValue,
            _ => match BinaryOp::from_name(word).map(Op::Binary) {
                Some(op) => op,
                None => {
                    return CastOp::from_name(word)
                        .map(|op| Ok(self.cast_expression(op)?.1))
                        .transpose();
                }
            },
        };
        let (at, flags) = (self.lex.offset(), self.flags(op));
        self.lex.expect(b'(')?;
        let (mut types, mut operands) = (Vec::new(), Vec::new());
        self.list(b')', |parser| {
            if matches!(op, Op::ExtractValue | Op::InsertValue)
                && parser.lex.peek().is_ascii_digit()
            {
                return parser.literal_index().map(|index| operands.push(index));
            }
            let (written, value) = parser.typed_constant()?;
            types.push(written.ty);
            operands.push(value);
            Ok(())
        })?;
        let ty = self.result_type(op, &types, &operands, at)?;
        let splat = self.splat_lane(op, &operands).map(|lane| self.module.splat(ty, lane));
        Ok(Some(splat.unwrap_or_else(|| self.module.const_expr(ty, op, flags, &operands))))
    }

    /// Before LLVM 18, text spells a splat as a shuffle of one inserted lane.
    fn splat_lane(&self, op: Op, operands: &[Value]) -> Option<Value> {
        let (Op::ShuffleVector, &[source, _, mask]) = (op, operands) else { return None };
        let module = self.module;
        let inserted = module.as_expr(source).filter(|it| it.op == Op::InsertElement)?;
        let &[_, lane, index] = &inserted.operands[..] else { return None };
        let fits = module.constant_type(lane) == module.scalar_type(module.constant_type(source));
        (fits && module.is_zero(index) && module.is_zero(mask)).then_some(lane)
    }

    /// A cast or a GEP that has no type before it, with the type that it gives.
    pub fn untyped_expression(&mut self) -> Result<(Written, Value)> {
        match self.lex.eat_known(CastOp::from_name) {
            Some(cast) => self.cast_expression(cast),
            None => {
                self.lex.expect_word("getelementptr")?;
                let value = self.gep_expression()?;
                Ok((self.module.constant_type(value).into(), value))
            }
        }
    }

    fn cast_expression(&mut self, cast: CastOp) -> Result<(Written, Value)> {
        self.lex.expect(b'(')?;
        let (from, value) = self.typed_constant()?;
        self.lex.expect_word("to")?;
        let to = self.written()?;
        self.lex.expect(b')')?;
        // LLVM has no constant for a cast that changes nothing, as those of typed pointers now do.
        if cast == CastOp::BitCast && from.ty == to.ty {
            return Ok((to, value));
        }
        Ok((to, self.module.const_expr(to.ty, Op::Cast(cast), Flags::empty(), &[value])))
    }

    fn gep_expression(&mut self) -> Result<Value> {
        let flags = self.flags(Op::Gep { source: TypeId::VOID });
        let in_range = if self.lex.eat_word("inrange") { Some(self.offset_range()?) } else { None };
        self.lex.expect(b'(')?;
        let (source, base) = self.element_and_pointer()?;
        let (mut types, mut operands) = (vec![base.ty], vec![self.constant(base.ty)?]);
        while self.lex.eat(b',') {
            self.lex.eat_word("inrange");
            let (written, index) = self.typed_constant()?;
            types.push(written.ty);
            operands.push(index);
        }
        self.lex.expect(b')')?;
        let op = Op::Gep { source: source.ty };
        let expr = Box::new(ConstantExpr { op, flags, operands: operands.into(), in_range });
        Ok(self.module.intern_constant(self.module.gep_type(types), ConstantKind::Expr(expr)))
    }

    /// `(start, end)`
    pub fn offset_range(&mut self) -> Result<(i64, i64)> {
        self.lex.expect(b'(')?;
        let start = self.lex.signed()?;
        self.lex.expect(b',')?;
        let end = self.lex.signed()?;
        self.lex.expect(b')').map(|()| (start, end))
    }
}
