//! Instructions other than calls. Each reader leaves the operands in the parser's scratch list.

use super::Parser;
use super::body::Parsed;
use super::lexer::error_at;
use super::types::Written;
use crate::text::spelling::leading_flag;
use crate::{
    Access, Align, AtomicOrdering, BinaryOp, CastOp, Flags, FloatPredicate, IntPredicate, Op,
    Result, RmwOp, Type, TypeId, Value,
};

/// The flags that may follow an opcode.
#[inline(always)]
fn allowed_flags(op: Op) -> Flags {
    use BinaryOp::*;
    match op {
        Op::Binary(Add | Sub | Mul | Shl) | Op::Cast(CastOp::Trunc) => Flags::NUW | Flags::NSW,
        Op::Binary(UDiv | SDiv | LShr | AShr) => Flags::EXACT,
        Op::Binary(Or) => Flags::DISJOINT,
        Op::Binary(op) if op.is_float() => Flags::FAST,
        Op::Cast(CastOp::ZExt) => Flags::NNEG,
        Op::Cast(CastOp::UiToFp) => Flags::NNEG | Flags::FAST,
        Op::Cast(CastOp::FpTrunc | CastOp::FpExt | CastOp::SiToFp) => Flags::FAST,
        Op::FNeg | Op::FCmp(_) | Op::Phi | Op::Select | Op::Call(_) => Flags::FAST,
        Op::ICmp(_) => Flags::SAMESIGN,
        Op::Gep { .. } => Flags::INBOUNDS | Flags::NUSW | Flags::NUW,
        Op::Alloca { .. } => Flags::INALLOCA | Flags::SWIFTERROR,
        Op::CmpXchg { .. } => Flags::WEAK | Flags::VOLATILE,
        Op::AtomicRmw(..) => Flags::VOLATILE | Flags::ELEMENTWISE,
        _ => Flags::empty(),
    }
}

#[inline]
fn plain(op: Op, result: impl Into<Written>) -> Parsed {
    Parsed { op, result: result.into(), flags: Flags::empty() }
}

impl Parser<'_, '_> {
    #[inline]
    pub fn instruction(&mut self) -> Result<Parsed> {
        if self.lex.eat_word("load") {
            return self.load();
        } else if self.lex.eat_word("store") {
            return self.store();
        } else if self.lex.eat_word("getelementptr") {
            return self.gep();
        }
        let (start, word) = (self.lex, self.lex.peek_word());
        self.lex.advance(word.len());
        match word {
            b"call" => self.call(Flags::empty()),
            b"tail" => self.tail_call(Flags::TAIL),
            b"musttail" => self.tail_call(Flags::MUSTTAIL),
            b"notail" => self.tail_call(Flags::NOTAIL),
            b"invoke" => self.invoke(),
            b"callbr" => self.callbr(),
            b"br" => self.branch(),
            b"ret" => self.ret(),
            b"switch" => self.switch(),
            b"unreachable" => Ok(plain(Op::Unreachable, TypeId::VOID)),
            b"resume" => self.operand().map(|_| plain(Op::Resume, TypeId::VOID)),
            b"indirectbr" => self.indirect_branch(),
            b"alloca" => self.alloca(),
            b"phi" => self.phi(),
            b"icmp" => self.compare(Op::ICmp(IntPredicate::Eq)),
            b"fcmp" => self.compare(Op::FCmp(FloatPredicate::Oeq)),
            b"fneg" => self.simple(Op::FNeg, 1),
            b"freeze" => self.simple(Op::Freeze, 1),
            b"select" => self.simple(Op::Select, 3),
            b"extractelement" => self.simple(Op::ExtractElement, 2),
            b"insertelement" => self.simple(Op::InsertElement, 3),
            b"shufflevector" => self.simple(Op::ShuffleVector, 3),
            b"extractvalue" => self.simple(Op::ExtractValue, 1),
            b"insertvalue" => self.simple(Op::InsertValue, 2),
            b"fence" => Ok(plain(Op::Fence(self.atomic_access()?), TypeId::VOID)),
            b"cmpxchg" => self.cmpxchg(),
            b"atomicrmw" => self.atomicrmw(),
            b"va_arg" => {
                self.operand_and_comma().and_then(|_| Ok(plain(Op::VaArg, self.written()?)))
            }
            b"landingpad" => self.landing_pad(),
            b"catchswitch" => self.catch_switch(),
            b"catchpad" => self.pad(Op::CatchPad),
            b"cleanuppad" => self.pad(Op::CleanupPad),
            b"catchret" => self.pad_return(Op::CatchRet),
            b"cleanupret" => self.pad_return(Op::CleanupRet),
            _ => match (BinaryOp::from_name(word), || CastOp::from_name(word)) {
                (Some(op), _) => self.binary(Op::Binary(op)),
                (None, cast) => {
                    self.cast(Op::Cast(cast().ok_or_else(|| start.expected("an instruction"))?))
                }
            },
        }
    }

    #[inline(always)]
    pub fn flags(&mut self, op: Op) -> Flags {
        self.flags_among(allowed_flags(op))
    }

    #[inline(always)]
    pub fn flags_among(&mut self, allowed: Flags) -> Flags {
        let mut flags = Flags::empty();
        // No flag has a digit, so this passes over integer types at once.
        while !self.lex.peek_second().is_ascii_digit()
            && let Some((flag, len)) = leading_flag(self.lex.rest, allowed)
        {
            self.lex.advance(len);
            flags |= flag;
        }
        if flags.contains(Flags::INBOUNDS) { flags - Flags::NUSW } else { flags }
    }

    /// Reads an operand whose type is known.
    #[inline(always)]
    pub fn operand_of(&mut self, written: impl Into<Written>) -> Result<()> {
        self.value(written.into()).map(|value| self.scratch.operands.push(value))
    }

    /// Reads an operand with its type.
    #[inline(always)]
    pub fn operand(&mut self) -> Result<Written> {
        let written = self.written()?;
        self.operand_of(written).map(|()| written)
    }

    #[inline(always)]
    fn operand_and_comma(&mut self) -> Result<Written> {
        let written = self.operand()?;
        self.lex.expect(b',').map(|()| written)
    }

    /// `label %name`
    pub fn target(&mut self) -> Result<()> {
        self.lex.expect_word("label")?;
        self.operand_of(TypeId::LABEL)
    }

    /// `[label %a, label %b]`
    pub fn targets(&mut self) -> Result<()> {
        self.lex.expect(b'[')?;
        self.list(b']', Self::target)
    }

    /// Takes a comma, unless attachments follow it.
    #[inline(always)]
    fn goes_on(&mut self) -> bool {
        let before = self.lex.rest;
        let goes_on = self.lex.eat(b',') && self.lex.peek() != b'!';
        if !goes_on {
            self.lex.rest = before;
        }
        goes_on
    }

    pub fn literal_index(&mut self) -> Result<Value> {
        match self.lex.number()? {
            index @ ..Value::MAX_INDEX => Ok(Value::index(index)),
            _ => Err(self.over_limit(format!("an index must be below {}", Value::MAX_INDEX))),
        }
    }

    /// The result of an operation whose operands, of these types, are all written with theirs.
    pub fn result_type(
        &self,
        op: Op,
        types: &[TypeId],
        operands: &[Value],
        at: u32,
    ) -> Result<TypeId> {
        let module = self.module;
        let indices = &operands[types.len()..];
        let member = |ty| {
            indices.iter().try_fold(ty, |ty, index| {
                let index = u64::from(index.as_index()?);
                module
                    .member_count(ty)
                    .filter(|&count| index < count && module.is_aggregate(ty))?;
                module.member_type(ty, index)
            })
        };
        let ty = match (op, types) {
            (Op::FNeg | Op::Freeze, &[ty]) | (Op::InsertElement, &[ty, _, _]) => Some(ty),
            (Op::Binary(_), &[ty, other]) | (Op::Select, &[_, ty, other]) => {
                (ty == other).then_some(ty)
            }
            (Op::ICmp(_) | Op::FCmp(_), &[ty, _]) => Some(module.with_scalar(ty, TypeId::I1)),
            (Op::ExtractElement, &[ty, _]) => module.vector_len(ty).map(|_| module.scalar_type(ty)),
            (Op::ShuffleVector, &[ty, _, mask]) => {
                Some(module.with_scalar(mask, module.scalar_type(ty)))
            }
            (Op::ExtractValue, &[ty]) if !indices.is_empty() => member(ty),
            (Op::InsertValue, &[ty, new]) if !indices.is_empty() => {
                (member(ty) == Some(new)).then_some(ty)
            }
            _ => None,
        };
        ty.ok_or_else(|| error_at(at, format!("these operands do not fit `{}`", op.name())))
    }

    /// An instruction of `count` operands that are all written with their types.
    fn simple(&mut self, op: Op, count: usize) -> Result<Parsed> {
        let (flags, at) = (self.flags(op), self.lex.offset());
        let mut types = [TypeId::VOID; 3];
        for (place, ty) in types[..count].iter_mut().enumerate() {
            if place > 0 {
                self.lex.expect(b',')?;
            }
            *ty = self.operand()?.ty;
        }
        while matches!(op, Op::ExtractValue | Op::InsertValue) && self.goes_on() {
            self.literal_index().map(|index| self.scratch.operands.push(index))?;
        }
        let ty = self.result_type(op, &types[..count], &self.scratch.operands, at)?;
        Ok(Parsed { op, result: ty.into(), flags })
    }

    #[inline]
    fn pair(&mut self) -> Result<Written> {
        let written = self.operand_and_comma()?;
        self.operand_of(written).map(|()| written)
    }

    fn binary(&mut self, op: Op) -> Result<Parsed> {
        Ok(Parsed { op, flags: self.flags(op), result: self.pair()? })
    }

    fn compare(&mut self, family: Op) -> Result<Parsed> {
        let flags = self.flags(family);
        let op = match family {
            Op::ICmp(_) => Op::ICmp(self.lex.known("a predicate", IntPredicate::from_name)?),
            _ => Op::FCmp(self.lex.known("a predicate", FloatPredicate::from_name)?),
        };
        let shape = self.pair()?.ty;
        Ok(Parsed { op, flags, result: self.module.with_scalar(shape, TypeId::I1).into() })
    }

    fn cast(&mut self, op: Op) -> Result<Parsed> {
        let flags = self.flags(op);
        self.operand()?;
        self.lex.expect_word("to")?;
        Ok(Parsed { op, flags, result: self.written()? })
    }

    fn phi(&mut self) -> Result<Parsed> {
        let (flags, result) = (self.flags(Op::Phi), self.written()?);
        let mut more = self.lex.peek() == b'[';
        while more {
            self.lex.expect(b'[')?;
            self.operand_of(result)?;
            self.lex.expect(b',')?;
            self.operand_of(TypeId::LABEL)?;
            self.lex.expect(b']')?;
            more = self.goes_on();
        }
        Ok(Parsed { op: Op::Phi, result, flags })
    }

    fn ret(&mut self) -> Result<Parsed> {
        let written = self.written()?;
        if written.ty != TypeId::VOID {
            self.operand_of(written)?;
        }
        Ok(plain(Op::Ret, TypeId::VOID))
    }

    fn branch(&mut self) -> Result<Parsed> {
        if self.lex.eat_word("label") {
            return self.operand_of(TypeId::LABEL).map(|()| plain(Op::Br, TypeId::VOID));
        }
        self.operand_and_comma()?;
        self.target()?;
        self.lex.expect(b',')?;
        self.target().map(|()| plain(Op::CondBr, TypeId::VOID))
    }

    fn switch(&mut self) -> Result<Parsed> {
        self.operand_and_comma()?;
        self.target()?;
        self.lex.expect(b'[')?;
        while !self.lex.eat(b']') {
            self.operand_and_comma()?;
            self.target()?;
        }
        Ok(plain(Op::Switch, TypeId::VOID))
    }

    fn indirect_branch(&mut self) -> Result<Parsed> {
        self.operand_and_comma()?;
        self.targets().map(|()| plain(Op::IndirectBr, TypeId::VOID))
    }
}

/// Memory.
impl Parser<'_, '_> {
    /// `T, ptr`, or only `T*` as before LLVM 3.7.
    #[inline(always)]
    pub fn element_and_pointer(&mut self) -> Result<(Written, Written)> {
        let first = self.written()?;
        if self.lex.eat(b',') {
            return Ok((first, self.written()?));
        }
        Ok((self.pointee(first).ok_or_else(|| self.lex.expected("`,`"))?, first))
    }

    /// `, align N`, if that is next. Old text has `align 0` for none.
    #[inline(always)]
    fn trailing_align(&mut self) -> Result<Option<Align>> {
        if let Some([b'1'..=b'9', ..]) = self.lex.rest.strip_prefix(b", align ") {
            self.lex.advance(8);
        } else if !self.goes_on()
            || self.lex.expect_word("align").map(|()| self.lex.eat_word("0"))?
        {
            return Ok(None);
        }
        self.alignment().map(Some)
    }

    fn ordering(&mut self) -> Result<AtomicOrdering> {
        self.lex.known("an ordering, such as `seq_cst`", AtomicOrdering::from_name)
    }

    fn atomic_access(&mut self) -> Result<Access> {
        let name = if self.lex.eat_word("syncscope") {
            self.lex.string_in_parens()?
        } else if self.lex.eat_word("singlethread") {
            b"singlethread"
        } else {
            &b""[..]
        };
        let too_many = || self.over_limit("a module may have 65536 sync scopes at most".into());
        let scope = self.module.sync_scope(name).ok_or_else(too_many)?;
        Ok(Access { align: None, ordering: Some(self.ordering()?), scope })
    }

    /// Whether a load or a store is atomic, and its flags.
    #[inline(always)]
    fn access_prefix(&mut self) -> (bool, Flags) {
        let atomic = self.lex.eat_word("atomic");
        (atomic, if self.lex.eat_word("volatile") { Flags::VOLATILE } else { Flags::empty() })
    }

    #[inline(always)]
    fn access_suffix(&mut self, atomic: bool) -> Result<Access> {
        let access = if atomic { self.atomic_access()? } else { Access::default() };
        Ok(Access { align: self.trailing_align()?, ..access })
    }

    #[inline]
    fn load(&mut self) -> Result<Parsed> {
        let (atomic, flags) = self.access_prefix();
        let (result, pointer) = self.element_and_pointer()?;
        self.operand_of(pointer)?;
        Ok(Parsed { op: Op::Load(self.access_suffix(atomic)?), result, flags })
    }

    #[inline]
    fn store(&mut self) -> Result<Parsed> {
        let (atomic, flags) = self.access_prefix();
        self.operand_and_comma()?;
        self.operand()?;
        Ok(Parsed { flags, ..plain(Op::Store(self.access_suffix(atomic)?), TypeId::VOID) })
    }

    fn cmpxchg(&mut self) -> Result<Parsed> {
        let flags =
            self.flags(Op::CmpXchg { access: Access::default(), failure: AtomicOrdering::SeqCst });
        self.operand_and_comma()?;
        self.operand_and_comma()?;
        let ty = self.module.struct_type(&[self.operand()?.ty, TypeId::I1], false);
        let (access, failure) = (self.atomic_access()?, self.ordering()?);
        let access = Access { align: self.trailing_align()?, ..access };
        Ok(Parsed { flags, ..plain(Op::CmpXchg { access, failure }, ty) })
    }

    fn atomicrmw(&mut self) -> Result<Parsed> {
        let flags = self.flags(Op::AtomicRmw(RmwOp::Xchg, Access::default()));
        let operation = self.lex.known("an atomic operation, such as `add`", RmwOp::from_name)?;
        self.operand_and_comma()?;
        let result = self.operand()?;
        Ok(Parsed { op: Op::AtomicRmw(operation, self.access_suffix(true)?), result, flags })
    }

    fn alloca(&mut self) -> Result<Parsed> {
        let flags = self.flags(Op::Alloca { ty: TypeId::VOID, align: None });
        let (written, mut align, mut space) = (self.parameter_type()?, None, 0);
        while self.goes_on() {
            if self.lex.eat_word("align") {
                align = Some(self.alignment()?);
            } else if let Some(given) = self.address_space()? {
                space = given;
            } else if self.scratch.operands.is_empty() {
                self.operand()?;
            } else {
                return Err(self.lex.expected("`align` or `addrspace`"));
            }
        }
        if self.scratch.operands.is_empty() {
            let one = self.number_constant(TypeId::I32, 1);
            self.scratch.operands.push(one);
        }
        let ty = self.module.pointer_type(space);
        let hint = written.typed().map_or(ty, |hint| self.module.typed_pointer_type(hint, space));
        Ok(Parsed { op: Op::Alloca { ty: written.ty, align }, result: Written { ty, hint }, flags })
    }

    #[inline]
    fn gep(&mut self) -> Result<Parsed> {
        let flags = self.flags(Op::Gep { source: TypeId::VOID });
        let (source, base) = self.element_and_pointer()?;
        self.operand_of(base)?;
        let mut ty = base.ty;
        while self.goes_on() {
            let index = self.operand()?.ty;
            if index != TypeId::I64 && index != TypeId::I32 {
                ty = self.module.gep_type([ty, index]);
            }
        }
        Ok(Parsed { flags, ..plain(Op::Gep { source: source.ty }, ty) })
    }
}

/// Exceptions.
impl Parser<'_, '_> {
    fn landing_pad(&mut self) -> Result<Parsed> {
        let mut parsed = plain(Op::LandingPad, self.written()?);
        // Before LLVM 3.7 each pad named the function's personality.
        if self.lex.eat_word("personality") {
            self.uses.personality = Some(self.typed_constant()?.1);
        }
        parsed.flags.set(Flags::CLEANUP, self.lex.eat_word("cleanup"));
        loop {
            let (at, is_filter) = (self.lex.offset(), self.lex.eat_word("filter"));
            if !is_filter && !self.lex.eat_word("catch") {
                return Ok(parsed);
            }
            if is_filter != matches!(self.module.ty(self.operand()?.ty), Type::Array { .. }) {
                return Err(error_at(at, "a `filter` takes an array, and a `catch` does not"));
            }
        }
    }

    /// `unwind to caller` or `unwind label %name`; true for the latter.
    fn unwind(&mut self) -> Result<bool> {
        self.lex.expect_word("unwind")?;
        if self.lex.eat_word("to") {
            return self.lex.expect_word("caller").map(|()| false);
        }
        self.target().map(|()| true)
    }

    fn catch_switch(&mut self) -> Result<Parsed> {
        self.lex.expect_word("within")?;
        self.operand_of(TypeId::TOKEN)?;
        self.targets()?;
        let flags = if self.unwind()? { Flags::UNWINDS } else { Flags::empty() };
        Ok(Parsed { flags, ..plain(Op::CatchSwitch, TypeId::TOKEN) })
    }

    fn pad(&mut self, op: Op) -> Result<Parsed> {
        self.lex.expect_word("within")?;
        self.operand_of(TypeId::TOKEN)?;
        self.lex.expect(b'[')?;
        self.list(b']', |parser| parser.operand().map(drop))?;
        Ok(plain(op, TypeId::TOKEN))
    }

    fn pad_return(&mut self, op: Op) -> Result<Parsed> {
        self.lex.expect_word("from")?;
        self.operand_of(TypeId::TOKEN)?;
        if op == Op::CatchRet {
            self.lex.expect_word("to")?;
            self.target()?;
        } else {
            self.unwind()?;
        }
        Ok(plain(op, TypeId::VOID))
    }
}
