//! Attributes, their groups, and calling conventions.

use smallvec::SmallVec;

use super::Parser;
use super::lexer::error_at;
use super::types::Written;
use crate::text::spelling::{
    ALLOC_KINDS, CALLING_CONVENTIONS, CAPTURES, DENORMAL_MODES, FLOAT_CLASSES, RISCV_VLS_32,
};
use crate::{
    Align, AttrKind, AttrSetId, AttrShape, Attribute, CallingConv, MemoryAccess, MemoryEffects,
    MemoryPlace, Result, Symbol, TypeId,
};

/// The attributes that are written in one place.
#[derive(Default)]
struct Listed {
    attributes: SmallVec<Attribute, 4>,
    groups: SmallVec<u32, 2>,
    /// Whether some attribute took its type from the parameter.
    uses_pointee: bool,
}

impl Parser<'_, '_> {
    pub fn convention(&mut self) -> Result<CallingConv> {
        if self.lex.eat_word("spir_func") {
            return Ok(CallingConv::SPIR_FUNC);
        }
        if let Some(number) = self.lex.eat_known(|word| CALLING_CONVENTIONS.number(word)) {
            return Ok(CallingConv(number as u16));
        }
        if self.lex.rest.starts_with(b"cc") && self.lex.peek_digits(2).is_some() {
            return self.lex.number_after(2).map(CallingConv);
        }
        if self.lex.eat_word("cc") {
            return self.lex.number().map(CallingConv);
        }
        if !self.lex.eat_word("riscv_vls_cc") {
            return Ok(CallingConv::C);
        }
        let at = self.lex.offset();
        match if self.lex.peek() == b'(' { self.lex.number_in_parens()? } else { 128u32 } {
            bits @ 32..=65536 if bits.is_power_of_two() => {
                Ok(CallingConv(RISCV_VLS_32 + bits.ilog2() as u16 - 5))
            }
            _ => Err(error_at(at, "expected a power of two from 32 to 65536")),
        }
    }

    /// The number after `align`.
    #[inline(always)]
    pub fn alignment(&mut self) -> Result<Align> {
        let at = self.lex.offset();
        let bytes =
            if self.lex.peek() == b'(' { self.lex.number_in_parens() } else { self.lex.number() }?;
        Align::from_bytes(bytes)
            .ok_or_else(|| error_at(at, "an alignment must be a power of two, up to 4294967296"))
    }

    /// Any attributes that are next. `owner` is the type of their parameter, if they have one.
    #[inline]
    pub fn attributes(&mut self, owner: Option<Written>) -> Result<AttrSetId> {
        match self.lex.peek() {
            b'a'..=b'z' | b'"' | b'#' => self.attribute_set(owner),
            _ => Ok(AttrSetId::EMPTY),
        }
    }

    fn attribute_set(&mut self, owner: Option<Written>) -> Result<AttrSetId> {
        let (start, mut listed) = (self.lex.rest, Listed::default());
        self.list_attributes(owner, &mut listed)?;
        let text = self.lex.since(start);
        if text.is_empty() {
            return Ok(AttrSetId::EMPTY);
        }
        if let Some(&known) = self.scratch.attribute_sets.get(text).filter(|_| !listed.uses_pointee)
        {
            return Ok(known);
        }
        // LLVM takes a group that is not defined to be empty.
        let groups = listed.groups.iter().filter_map(|number| self.scope.groups.get(number));
        let set = self
            .module
            .intern_attr_set(listed.attributes.into_iter().chain(groups.flatten().cloned()));
        self.scratch.attribute_sets.insert(text, set);
        Ok(set)
    }

    /// `attributes #N = {…}`
    pub fn attribute_group(&mut self) -> Result<(u32, SmallVec<Attribute, 4>)> {
        self.lex.expect_word("attributes")?;
        self.lex.expect(b'#')?;
        let (number, mut listed) = (self.lex.number()?, Listed::default());
        self.lex.expect(b'=')?;
        self.lex.expect(b'{')?;
        self.list_attributes(None, &mut listed)?;
        if !listed.groups.is_empty() {
            return Err(self.lex.error("an attribute group cannot hold another"));
        }
        if !self.lex.eat(b'}') {
            return Err(self.lex.expected("an attribute or `}`"));
        }
        Ok((number, listed.attributes))
    }

    fn list_attributes(&mut self, owner: Option<Written>, listed: &mut Listed) -> Result<()> {
        loop {
            let attribute = match self.lex.peek() {
                b'#' if self.lex.peek_second().is_ascii_digit() => {
                    listed.groups.push(self.lex.number_after(1)?);
                    continue;
                }
                b'"' => {
                    let key = self.module.symbol(self.lex.string()?);
                    let value = if self.lex.eat(b'=') { Some(self.lex.string()?) } else { None };
                    Attribute::String(key, value.map_or(Symbol::EMPTY, |v| self.module.symbol(v)))
                }
                b'a'..=b'z' => match self.lex.eat_known(AttrKind::from_name) {
                    Some(kind) if kind.shape() == AttrShape::Type && self.lex.peek() != b'(' => {
                        let pointee = owner.and_then(|owner| self.pointee(owner));
                        let pointee =
                            pointee.ok_or_else(|| self.lex.expected("a type in `(…)`"))?;
                        listed.uses_pointee = true;
                        Attribute::Type(kind, pointee.ty)
                    }
                    Some(kind) => self.attribute(kind)?,
                    None => return Ok(()),
                },
                _ => return Ok(()),
            };
            listed.attributes.push(attribute);
        }
    }

    fn attribute(&mut self, kind: AttrKind) -> Result<Attribute> {
        let has_parens = self.lex.peek() == b'(';
        let number = match kind {
            AttrKind::Align | AttrKind::AlignStack => {
                self.lex.eat(b'=');
                self.alignment()?.bytes()
            }
            AttrKind::UwTable if !has_parens => 2,
            AttrKind::DeadOnReturn if has_parens => self.lex.number_in_parens()?,
            _ if kind.shape() == AttrShape::Flag => return Ok(Attribute::Flag(kind)),
            _ => {
                self.lex.expect(b'(')?;
                let attribute = self.attribute_arguments(kind)?;
                return self.lex.expect(b')').map(|()| attribute);
            }
        };
        Ok(Attribute::Int(kind, number))
    }

    fn attribute_arguments(&mut self, kind: AttrKind) -> Result<Attribute> {
        let number = match kind {
            _ if kind.shape() == AttrShape::Type => return Ok(Attribute::Type(kind, self.ty()?)),
            AttrKind::Range => return self.range(),
            AttrKind::Initializes => {
                let mut ranges = vec![self.offset_range()?];
                while self.lex.eat(b',') {
                    ranges.push(self.offset_range()?);
                }
                return Ok(Attribute::Initializes(ranges.into()));
            }
            AttrKind::AllocSize | AttrKind::VScaleRange => {
                let first: u32 = self.lex.number()?;
                let implied = if kind == AttrKind::AllocSize { u32::MAX } else { first };
                let second = if self.lex.eat(b',') { self.lex.number()? } else { implied };
                u64::from(first) << 32 | u64::from(second)
            }
            AttrKind::UwTable if self.lex.eat_word("sync") => 1,
            AttrKind::UwTable => self.lex.expect_word("async").map(|()| 2)?,
            AttrKind::AllocKind => {
                let at = self.lex.offset();
                let mut names = self.lex.string()?.split(|&byte| byte == b',');
                let bits = names.try_fold(0, |bits, name| Some(bits | ALLOC_KINDS.number(name)?));
                bits.ok_or_else(|| error_at(at, "this is no kind of allocation"))?.into()
            }
            AttrKind::NoFpClass if !self.lex.peek().is_ascii_digit() => {
                let mut bits = 0;
                while bits == 0 || self.lex.peek() != b')' {
                    bits |= self.lex.known("a class of floats", |w| FLOAT_CLASSES.number(w))?;
                }
                bits.into()
            }
            AttrKind::Captures => self.captures()?,
            AttrKind::Memory => self.memory_effects()?.0,
            AttrKind::DenormalFpEnv => self.denormal_modes()?,
            _ => self.lex.number()?,
        };
        Ok(Attribute::Int(kind, number))
    }

    fn range(&mut self) -> Result<Attribute> {
        let (at, (written, low)) = (self.lex.offset(), self.typed_constant()?);
        let ty: TypeId = written.ty;
        self.lex.expect(b',')?;
        let high = self.constant(ty)?;
        let is_number = |value| {
            use crate::ConstantKind::{Bits, WideBits};
            matches!(self.module.constant_kind(value), Some(Bits(_) | WideBits(_)))
        };
        if self.module.int_width(ty).is_none() || !is_number(low) || !is_number(high) {
            return Err(error_at(at, "a range must be of two integers"));
        }
        Ok(Attribute::Range(low, high))
    }

    /// What the result captures is in the low four bits, and what all else does in the next four.
    fn captures(&mut self) -> Result<u64> {
        let (mut other, mut result) = (0, None);
        loop {
            if self.lex.eat_word("ret") {
                self.lex.expect(b':')?;
                result = Some(0);
            }
            *result.as_mut().unwrap_or(&mut other) |=
                self.lex.known("what is captured, such as `none`", |word| CAPTURES.number(word))?;
            if !self.lex.eat(b',') {
                return Ok((other << 4 | result.unwrap_or(other)).into());
            }
        }
    }

    fn memory_effects(&mut self) -> Result<MemoryEffects> {
        let mut effects = MemoryEffects::NONE;
        loop {
            let places = match self.lex.eat_known(MemoryPlace::from_name) {
                Some(place) => &MemoryPlace::ALL[place as usize..=place as usize],
                None if self.lex.eat_word("target_mem") => {
                    &[MemoryPlace::Target0, MemoryPlace::Target1]
                }
                None => MemoryPlace::ALL,
            };
            if places != MemoryPlace::ALL {
                self.lex.expect(b':')?;
            }
            let access = self.lex.known("an access, such as `read`", MemoryAccess::from_name)?;
            effects = places.iter().fold(effects, |effects, &place| effects.with(place, access));
            if !self.lex.eat(b',') {
                return Ok(effects);
            }
        }
    }

    /// Two bits each for output and input, in general and then for `float`.
    fn denormal_modes(&mut self) -> Result<u64> {
        let has_general = !self.lex.at_word("float");
        let general = if has_general { self.denormal_mode()? } else { 0 };
        if has_general && !self.lex.eat(b',') {
            return Ok(general << 4 | general);
        }
        self.lex.expect_word("float")?;
        self.lex.expect(b':')?;
        Ok(self.denormal_mode()? << 4 | general)
    }

    fn denormal_mode(&mut self) -> Result<u64> {
        let (what, lookup) = ("a mode, such as `ieee`", |word: &[u8]| DENORMAL_MODES.number(word));
        let output = self.lex.known(what, lookup)?;
        let input = if self.lex.eat(b'|') { self.lex.known(what, lookup)? } else { output };
        Ok((input << 2 | output).into())
    }
}
