//! Types, with the typed pointers of LLVM 14 and before.

use smallvec::SmallVec;

use super::Parser;
use super::lexer::error_at;
use crate::limits::{INTEGER_BITS, NESTING};
use crate::text::is_name_byte;
use crate::{FloatKind, Module, Result, StructBody, TargetType, Type, TypeId, opaque_handle_type};

/// A type as the text has it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Written {
    pub ty: TypeId,
    /// The same with its pointers typed; `ty` itself if it has none such.
    pub hint: TypeId,
}

impl From<TypeId> for Written {
    #[inline]
    fn from(ty: TypeId) -> Self {
        Self { ty, hint: ty }
    }
}

impl Written {
    #[inline]
    pub fn typed(self) -> Option<TypeId> {
        (self.hint != self.ty).then_some(self.hint)
    }

    /// The type that `make` builds of these parts.
    pub fn compose(parts: &[Self], make: impl Fn(&[TypeId]) -> TypeId) -> Self {
        let of =
            |pick: fn(&Self) -> TypeId| make(&parts.iter().map(pick).collect::<SmallVec<_, 16>>());
        let ty = of(|part| part.ty);
        let is_typed = parts.iter().any(|part| part.typed().is_some());
        Self { ty, hint: if is_typed { of(|part| part.hint) } else { ty } }
    }
}

pub type WrittenList = SmallVec<Written, 8>;

impl Parser<'_, '_> {
    #[inline]
    pub fn ty(&mut self) -> Result<TypeId> {
        self.written().map(|written| written.ty)
    }

    #[inline(always)]
    pub fn written(&mut self) -> Result<Written> {
        // Most types are one of these, before the name of a value.
        let (ty, len) = match self.lex.rest.first_chunk() {
            Some(b"i32 %") => (TypeId::I32, 4),
            Some(b"ptr %") => (TypeId::PTR, 4),
            _ if self.lex.rest.starts_with(b"float %") => (TypeId::FLOAT, 6),
            _ => return self.any_type(),
        };
        self.lex.rest = &self.lex.rest[len..];
        Ok(ty.into())
    }

    /// The usual types need no call, and so no frame on the stack.
    #[inline(never)]
    fn any_type(&mut self) -> Result<Written> {
        let text = self.lex.rest;
        if let [b'<', ..] = text {
            return self.vector_type();
        }
        match common_scalar(text) {
            Some((ty, len)) if self.lex.pass_plainly(len) => Ok(ty.into()),
            _ => self.rare_type(),
        }
    }

    #[inline(never)]
    fn vector_type(&mut self) -> Result<Written> {
        match common_vector(self.module, &self.lex.rest[1..]) {
            Some((ty, len)) if self.lex.pass_plainly(len) => Ok(ty.into()),
            _ => self.rare_type(),
        }
    }

    #[inline(never)]
    fn rare_type(&mut self) -> Result<Written> {
        let base = self.base_type()?;
        self.with_suffixes(base)
    }

    #[inline(always)]
    fn with_suffixes(&mut self, base: Written) -> Result<Written> {
        match self.lex.rest {
            [b'*' | b'(', ..] | [b'a', b'd', b'd', b'r', b's', ..] => self.suffixes(base),
            _ => Ok(base),
        }
    }

    fn base_type(&mut self) -> Result<Written> {
        let ty = match self.lex.peek() {
            b'%' => return self.named_type(),
            b'[' | b'<' | b'{' => return self.nested(Self::composite_type),
            b'i' | b'b' if self.lex.peek_second().is_ascii_digit() => self.sized_type()?,
            b'p' if self.lex.eat_word("ptr") => {
                let space = self.address_space()?.unwrap_or(0);
                self.module.pointer_type(space)
            }
            b't' if self.lex.eat_word("target") => self.nested(Self::target_type)?,
            _ => self.lex.known("a type", |word| match word {
                b"float" => Some(TypeId::FLOAT),
                b"double" => Some(TypeId::DOUBLE),
                b"void" => Some(TypeId::VOID),
                b"label" => Some(TypeId::LABEL),
                b"metadata" => Some(TypeId::METADATA),
                b"token" => Some(TypeId::TOKEN),
                b"x86_amx" => Some(self.module.intern_type(Type::X86Amx)),
                b"x86_mmx" => Some(self.module.vector_type(TypeId::I64, 1)),
                _ => Some(self.module.intern_type(Type::Float(FloatKind::from_name(word)?))),
            })?,
        };
        Ok(ty.into())
    }

    /// `iN` or `bN`
    fn sized_type(&mut self) -> Result<TypeId> {
        let (at, is_byte) = (self.lex, self.lex.peek() == b'b');
        match self.lex.number_after(1)? {
            0 => Err(at.error("a type needs at least one bit")),
            bits @ ..=INTEGER_BITS if is_byte => Ok(self.module.intern_type(Type::Byte(bits))),
            bits @ ..=INTEGER_BITS => Ok(self.module.int_type(bits)),
            _ => {
                self.lex = at;
                Err(self.over_limit(format!("an integer may have {INTEGER_BITS} bits at most")))
            }
        }
    }

    fn named_type(&mut self) -> Result<Written> {
        let (at, name) = (self.lex.offset(), self.lex.name()?);
        let undefined = || error_at(at, format!("the type `%{name}` is not defined"));
        let &(written, alias_bytes) = self.scope.types.get(&name).ok_or_else(undefined)?;
        self.alias_bytes += alias_bytes;
        Ok(written)
    }

    /// `addrspace(N)`, if that is next.
    #[inline]
    pub fn address_space(&mut self) -> Result<Option<u32>> {
        if !self.lex.eat_word("addrspace") {
            return Ok(None);
        }
        self.lex.expect(b'(')?;
        let at = self.lex.offset();
        let space = if self.lex.peek() == b'"' {
            let layout = self.module.data_layout();
            match self.lex.string()? {
                b"A" => layout.alloca_space,
                b"G" => layout.global_space,
                b"P" => layout.program_space,
                name => named_space(layout.text(), name)
                    .ok_or_else(|| error_at(at, "the data layout names no such address space"))?,
            }
        } else {
            self.lex.number()?
        };
        if space >> 24 != 0 {
            return Err(error_at(at, "an address space has at most 24 bits"));
        }
        self.lex.expect(b')').map(|()| Some(space))
    }

    /// The type of something that memory or an aggregate can hold.
    fn member(&mut self) -> Result<Written> {
        let (at, written) = (self.lex.offset(), self.written()?);
        match self.module.ty(written.ty) {
            Type::Void | Type::Label | Type::Metadata | Type::Token | Type::Function(_) => {
                Err(error_at(at, "this type cannot be part of another"))
            }
            _ => Ok(written),
        }
    }

    fn composite_type(&mut self) -> Result<Written> {
        let (module, mut ahead) = (self.module, self.lex);
        let is_vector = ahead.eat(b'<');
        if ahead.peek() == b'{' {
            let (fields, packed) = self.struct_fields()?;
            return Ok(Written::compose(&fields, |fields| module.struct_type(fields, packed)));
        }
        self.lex.advance(1);
        let scalable = is_vector && self.lex.eat_word("vscale");
        if scalable {
            self.lex.expect(b'x')?;
        }
        let (at, len) = (self.lex.offset(), self.lex.number::<u64>()?);
        self.lex.expect(b'x')?;
        let element = self.member()?;
        self.lex.expect(if is_vector { b'>' } else { b']' })?;
        if is_vector && !matches!(u32::try_from(len), Ok(1..)) {
            return Err(error_at(at, "a vector's length must be above zero and fit 32 bits"));
        }
        if is_vector && module.member_count(element.ty).is_some() {
            return Err(error_at(at, "a vector's elements must be scalars"));
        }
        let make = |element| match is_vector {
            true => module.intern_type(Type::Vector { element, len: len as u32, scalable }),
            false => module.array_type(element, len),
        };
        let ty = make(element.ty);
        Ok(Written { ty, hint: element.typed().map_or(ty, make) })
    }

    fn struct_fields(&mut self) -> Result<(WrittenList, bool)> {
        let packed = self.lex.eat(b'<');
        self.lex.expect(b'{')?;
        let mut fields = WrittenList::new();
        self.list(b'}', |parser| parser.member().map(|field| fields.push(field)))?;
        if packed {
            self.lex.expect(b'>')?;
        }
        Ok((fields, packed))
    }

    /// What follows `%name = type`.
    pub fn struct_definition(&mut self, ty: TypeId) -> Result<()> {
        if !self.lex.eat_word("opaque") {
            let (fields, packed) = self.struct_fields()?;
            let fields = fields.iter().map(|field| field.ty).collect();
            self.module.define_struct(ty, StructBody { fields, packed });
        }
        Ok(())
    }

    fn target_type(&mut self) -> Result<TypeId> {
        self.lex.expect(b'(')?;
        let name = self.module.symbol(self.lex.quoted_name(0)?);
        let (mut types, mut ints) = (Vec::new(), Vec::new());
        while self.lex.eat(b',') {
            if self.lex.peek().is_ascii_digit() || !ints.is_empty() {
                ints.push(self.lex.number()?);
            } else {
                types.push(self.ty()?);
            }
        }
        self.lex.expect(b')')?;
        let target = TargetType { name, types: types.into(), ints: ints.into() };
        Ok(self.module.intern_type(Type::Target(Box::new(target))))
    }

    /// `*`, `addrspace(N)*` and lists of parameters.
    fn suffixes(&mut self, mut written: Written) -> Result<Written> {
        for _ in self.depth..NESTING {
            written = if self.lex.eat(b'(') {
                self.nested(|parser| parser.function_type(written))?
            } else if self.lex.eat(b'*') {
                self.pointer_to(written, 0)
            } else if let Some(space) = self.address_space()? {
                self.lex.expect(b'*')?;
                self.pointer_to(written, space)
            } else {
                return Ok(written);
            };
        }
        Err(self.too_deep())
    }

    fn function_type(&mut self, result: Written) -> Result<Written> {
        let (mut parts, mut variadic) = (WrittenList::from([result]), false);
        if self.module.signature(result.ty).is_some() {
            return Err(self.lex.error("a function cannot return a function"));
        }
        self.list(b')', |parser| {
            if !parser.ellipsis(&mut variadic)? {
                parts.push(parser.parameter_type()?);
            }
            Ok(())
        })?;
        Ok(self.signature(&parts, variadic))
    }

    /// Takes the `...` that ends a list of parameters, if that is next.
    pub fn ellipsis(&mut self, variadic: &mut bool) -> Result<bool> {
        *variadic = self.lex.eat_word("...");
        if *variadic && self.lex.peek() != b')' {
            return Err(self.lex.expected("`)`"));
        }
        Ok(*variadic)
    }

    pub fn parameter_type(&mut self) -> Result<Written> {
        let (at, written) = (self.lex.offset(), self.written()?);
        match self.module.ty(written.ty) {
            Type::Void | Type::Function(_) => Err(error_at(at, "no value has this type")),
            _ => Ok(written),
        }
    }

    /// A function type from its result and then its parameters.
    pub fn signature(&self, parts: &[Written], variadic: bool) -> Written {
        Written::compose(parts, |parts| self.module.function_type(parts[0], &parts[1..], variadic))
    }

    fn pointer_to(&self, pointee: Written, space: u32) -> Written {
        let module = self.module;
        if let Type::Named(id) = *module.ty(pointee.ty)
            && let Some(known) = self.scope.opaque.get(&pointee.ty)
            && let name = module.bytes(module.struct_name(id))
            && let Some(handle) = known.get_or_init(|| opaque_handle_type(module, name))
        {
            return (*handle).into();
        }
        let hint = module.typed_pointer_type(pointee.hint, space);
        Written { ty: module.pointer_type(space), hint }
    }

    /// What a typed pointer, or each of a vector of them, points to.
    pub fn pointee(&self, pointer: Written) -> Option<Written> {
        match *self.module.ty(self.module.scalar_type(pointer.hint)) {
            Type::TypedPointer { pointee, .. } => {
                Some(Written { ty: self.erased(pointee), hint: pointee })
            }
            _ => None,
        }
    }

    /// A hint with its pointers opaque.
    fn erased(&self, hint: TypeId) -> TypeId {
        let module = self.module;
        let parts = || -> Vec<_> { module.contained_types(hint).map(|p| self.erased(p)).collect() };
        match *module.ty(hint) {
            Type::TypedPointer { space, .. } => module.pointer_type(space),
            Type::Vector { element, .. } => module.with_scalar(hint, self.erased(element)),
            Type::Array { element, len } => module.array_type(self.erased(element), len),
            Type::Struct(ref body) => module.struct_type(&parts(), body.packed),
            Type::Function(ref signature) => {
                let parts = parts();
                module.function_type(parts[0], &parts[1..], signature.variadic)
            }
            _ => hint,
        }
    }
}

/// The type that `text` starts with, and its length, if it is a common one that is spelled as
/// LLVM prints it. [`Parser::base_type`] reads these too, but a token at a time.
#[inline(always)]
fn common_scalar(text: &[u8]) -> Option<(TypeId, usize)> {
    let text: &[u8; 17] = text.first_chunk()?;
    let named = |name: &str, ty: TypeId| {
        let is_here = text.starts_with(name.as_bytes()) && !is_name_byte(text[name.len()]);
        is_here.then_some((ty, name.len()))
    };
    match text[0] {
        b'i' => named("i32", TypeId::I32)
            .or_else(|| named("i64", TypeId::I64))
            .or_else(|| named("i8", TypeId::I8))
            .or_else(|| named("i1", TypeId::I1))
            .or_else(|| named("i16", TypeId::I16)),
        b'f' => named("float", TypeId::FLOAT),
        b'd' => named("double", TypeId::DOUBLE),
        b'h' => named("half", TypeId::HALF),
        b'p' if text.starts_with(b"ptr addrspace(") && text[15] == b')' => {
            let spaces = [TypeId::PTR, TypeId::PTR1, TypeId::PTR2, TypeId::PTR3, TypeId::PTR4];
            Some((*spaces.get(usize::from(text[14].wrapping_sub(b'0')))?, 16))
        }
        b'p' if matches!(text[3..], [b',', ..] | [b' ', b'%' | b'@' | b'n', ..]) => {
            named("ptr", TypeId::PTR)
        }
        _ => None,
    }
}

/// As [`common_scalar`], for the text that follows a `<`.
#[inline(always)]
fn common_vector(module: &Module, text: &[u8]) -> Option<(TypeId, usize)> {
    let (lanes, digits) = match *text {
        [b'1', b'6', ..] => (16, 2),
        [digit @ b'1'..=b'9', ..] => (digit - b'0', 1),
        _ => return None,
    };
    let rest = text[digits..].strip_prefix(b" x ")?;
    let (element, len) = common_scalar(rest).filter(|&(_, len)| rest[len] == b'>')?;
    Some((module.vector_type(element, lanes.into()), "< x >".len() + digits + len))
}

/// The address space that an entry such as `p2(name):32:32` of a data layout names.
fn named_space(layout: &str, name: &[u8]) -> Option<u32> {
    layout.split('-').find_map(|entry| {
        let (space, rest) = entry.strip_prefix('p')?.split_once('(')?;
        rest.as_bytes().strip_prefix(name)?.strip_prefix(b")")?;
        space.trim_start_matches(['u', 'e']).parse().ok().or(Some(0))
    })
}
