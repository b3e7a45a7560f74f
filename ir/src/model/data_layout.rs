//! The data layout, and the sizes, alignments and field offsets that it gives types.

use std::num::NonZeroU8;

use super::{Module, Type, TypeId};
use crate::{Error, Result, limits};

/// An alignment in bytes: a power of two, up to 2³².
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Align(NonZeroU8);

impl Align {
    pub const ONE: Self = Self(NonZeroU8::MIN);

    pub fn from_bytes(bytes: u64) -> Option<Self> {
        bytes.is_power_of_two().then(|| Self::from_log2(bytes.ilog2())).flatten()
    }

    pub fn from_log2(log2: u32) -> Option<Self> {
        (log2 <= 32).then(|| Self(NonZeroU8::MIN.saturating_add(log2 as u8)))
    }

    pub const fn log2(self) -> u32 {
        self.0.get() as u32 - 1
    }

    pub const fn bytes(self) -> u64 {
        1 << self.log2()
    }

    /// What is left of this alignment `offset` bytes further on.
    pub fn at_offset(self, offset: u64) -> Self {
        Self::from_log2(offset.trailing_zeros()).map_or(self, |left| left.min(self))
    }

    /// The alignment of a type that is aligned to its size.
    fn natural(bytes: u64) -> Self {
        Self::from_log2(bytes.next_power_of_two().ilog2().min(32)).unwrap_or(Self::ONE)
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TypeLayout {
    /// The bytes that a load or a store touches.
    pub store_size: u64,
    /// The distance between elements of an array.
    pub size: u64,
    pub align: Align,
    /// Where each field of a struct starts.
    pub offsets: Box<[u64]>,
}

/// One entry of the layout string, for types of `letter` (`i`, `f` or `v`) and a width, or for
/// pointers (`p`) of an address space.
#[derive(Clone, Copy, Debug)]
struct Rule {
    letter: u8,
    key: u32,
    bits: u32,
    align: Align,
}

/// A parsed `target datalayout`.
#[derive(Clone, Debug)]
pub struct DataLayout {
    text: String,
    rules: Vec<Rule>,
    aggregate_align: Align,
    pub big_endian: bool,
    pub alloca_space: u32,
    pub program_space: u32,
    pub global_space: u32,
}

impl Default for DataLayout {
    fn default() -> Self {
        let rule =
            |letter, key, bits, bytes| Rule { letter, key, bits, align: Align::natural(bytes) };
        let integers = [(8, 1), (16, 2), (32, 4), (64, 4)];
        let mut rules = vec![rule(b'p', 0, 64, 8)];
        rules.extend(integers.map(|(bits, bytes)| rule(b'i', bits, bits, bytes)));
        Self {
            text: String::new(),
            rules,
            aggregate_align: Align::ONE,
            big_endian: false,
            alloca_space: 0,
            program_space: 0,
            global_space: 0,
        }
    }
}

impl DataLayout {
    pub fn parse(text: &str) -> Result<Self> {
        let mut layout = Self { text: text.into(), ..Self::default() };
        for entry in text.split('-').filter(|_| !text.is_empty()) {
            layout.apply(entry).ok_or_else(|| {
                Error::malformed(format!("`{entry}` is not a valid entry of a data layout"))
            })?;
        }
        Ok(layout)
    }

    fn apply(&mut self, entry: &str) -> Option<()> {
        let (letter, rest) = entry.split_at_checked(1)?;
        let letter = letter.as_bytes()[0];
        // A pointer's entry may have flags and a name around its address space: `pu2(name):…`.
        let mut fields = rest.split(':').map(|field| {
            let digits = field.split('(').next()?.trim_start_matches(['u', 'e']);
            if digits.is_empty() {
                Some(0)
            } else {
                digits.parse::<u32>().ok().filter(|n| n >> 24 == 0)
            }
        });
        let mut number = || fields.next().flatten();
        let align =
            |bits: u32| Align::from_bytes(u64::from(bits / 8)).filter(|_| bits.is_multiple_of(8));
        match letter {
            b'e' | b'E' if rest.is_empty() => self.big_endian = letter == b'E',
            b'A' => self.alloca_space = number()?,
            b'P' => self.program_space = number()?,
            b'G' => self.global_space = number()?,
            b'a' => self.aggregate_align = number().and_then(|_| align(number()?.max(8)))?,
            b'p' | b'i' | b'f' | b'v' => {
                let key = number()?;
                let bits = if letter == b'p' { number()? } else { key };
                let rule =
                    Rule { letter, key, bits, align: align(number()?).filter(|_| bits > 0)? };
                self.rules.retain(|old| (old.letter, old.key) != (letter, key));
                self.rules.push(rule);
            }
            // Stack and function alignment, mangling and native widths place nothing in memory.
            b'S' | b'F' | b'm' | b'n' | b's' => {}
            _ => return None,
        }
        Some(())
    }

    /// The string as it was written.
    pub fn text(&self) -> &str {
        &self.text
    }

    fn rule(&self, letter: u8, key: u32) -> Option<&Rule> {
        self.rules.iter().find(|rule| (rule.letter, rule.key) == (letter, key))
    }

    fn pointer_rule(&self, space: u32) -> Option<&Rule> {
        self.rule(b'p', space).or_else(|| self.rule(b'p', 0))
    }

    pub fn pointer_bits(&self, space: u32) -> u32 {
        self.pointer_rule(space).map_or(64, |rule| rule.bits)
    }

    /// That of the narrowest listed integer that is wide enough, or else of the widest.
    fn int_align(&self, bits: u32) -> Align {
        let integers = || self.rules.iter().filter(|rule| rule.letter == b'i');
        let wide_enough = integers().filter(|rule| rule.bits >= bits).min_by_key(|rule| rule.bits);
        wide_enough
            .or(integers().max_by_key(|rule| rule.bits))
            .map_or(Align::ONE, |rule| rule.align)
    }

    fn listed_or_natural(&self, letter: u8, bits: u64) -> Align {
        let listed = u32::try_from(bits).ok().and_then(|bits| self.rule(letter, bits));
        listed.map_or_else(|| Align::natural(bits.div_ceil(8)), |rule| rule.align)
    }
}

impl Module {
    pub fn data_layout(&self) -> &DataLayout {
        &self.data_layout
    }

    pub fn set_data_layout(&mut self, layout: DataLayout) {
        self.data_layout = layout;
        for index in 0..self.types.count() {
            if let Some(entry) = self.types.get_mut(TypeId::new(index)) {
                entry.layout.take();
            }
        }
    }

    /// The width of an integer, a float, a pointer or a vector (at its least, if scalable).
    pub fn bit_size(&self, ty: TypeId) -> Option<u64> {
        let scalar = match *self.ty(self.scalar_type(ty)) {
            Type::Int(bits) | Type::Byte(bits) => bits,
            Type::Float(kind) => kind.bits(),
            Type::Pointer(space) | Type::TypedPointer { space, .. } => {
                self.data_layout.pointer_bits(space)
            }
            _ => return None,
        };
        Some(u64::from(scalar) * u64::from(self.vector_len(ty).unwrap_or(1)))
    }

    /// `None` for a type with no size: an opaque struct, one that holds itself, or one too large.
    #[inline]
    pub fn layout_of(&self, ty: TypeId) -> Option<&TypeLayout> {
        self.cached_layout(ty, 0)
    }

    fn cached_layout(&self, ty: TypeId, depth: usize) -> Option<&TypeLayout> {
        let cell = &self.types[ty].layout;
        if cell.get().is_none() && depth <= limits::NESTING {
            // Not `get_or_init`: a struct that holds itself would wait for itself.
            let layout = self.compute_layout(ty, depth);
            cell.get_or_init(|| layout);
        }
        cell.get()?.as_ref()
    }

    fn compute_layout(&self, ty: TypeId, depth: usize) -> Option<TypeLayout> {
        let rules = &self.data_layout;
        let padded = |store_size: u64, align: Align| {
            let size = store_size.checked_next_multiple_of(align.bytes())?;
            Some(TypeLayout { store_size, size, align, offsets: Box::default() })
        };
        let scalar = |align: Align| padded(self.bit_size(ty)?.div_ceil(8), align);
        match *self.ty(ty) {
            Type::Int(bits) | Type::Byte(bits) => scalar(rules.int_align(bits)),
            Type::Float(kind) => scalar(rules.listed_or_natural(b'f', kind.bits().into())),
            Type::Pointer(space) | Type::TypedPointer { space, .. } => {
                scalar(rules.pointer_rule(space)?.align)
            }
            Type::Vector { .. } => scalar(rules.listed_or_natural(b'v', self.bit_size(ty)?)),
            Type::X86Amx => padded(1024, Align::natural(64)),
            Type::Array { element, len } => {
                let element = self.cached_layout(element, depth + 1)?;
                padded(element.size.checked_mul(len)?, element.align)
            }
            Type::Target(ref target) => match (self.bytes(target.name), &*target.ints) {
                (b"spirv.Padding", &[bytes]) => padded(bytes.into(), Align::ONE),
                (b"spirv.Type", &[_, size, align]) if size > 0 && align > 0 => {
                    padded(size.into(), Align::natural(align.into()))
                }
                _ => self.cached_layout(TypeId::PTR, depth + 1).cloned(),
            },
            _ => self.struct_layout(ty, depth),
        }
    }

    fn struct_layout(&self, ty: TypeId, depth: usize) -> Option<TypeLayout> {
        let body = self.struct_body(ty)?;
        let (mut end, mut align) = (0_u64, Align::ONE);
        let mut offsets = Vec::with_capacity(body.fields.len());
        for &field in &body.fields {
            let field = self.cached_layout(field, depth + 1)?;
            let field_align = if body.packed { Align::ONE } else { field.align };
            let offset = end.checked_next_multiple_of(field_align.bytes())?;
            offsets.push(offset);
            end = offset.checked_add(field.size)?;
            align = align.max(field_align);
        }
        let store_size = end.checked_next_multiple_of(align.bytes())?;
        if !body.packed {
            align = align.max(self.data_layout.aggregate_align);
        }
        let size = store_size.checked_next_multiple_of(align.bytes())?;
        Some(TypeLayout { store_size, size, align, offsets: offsets.into() })
    }

    /// Where a member of an array, a vector or a struct starts.
    pub fn member_offset(&self, ty: TypeId, index: u64) -> Option<u64> {
        match *self.ty(ty) {
            Type::Array { element, .. } | Type::Vector { element, .. } => {
                self.layout_of(element)?.size.checked_mul(index)
            }
            _ => self.layout_of(ty)?.offsets.get(usize::try_from(index).ok()?).copied(),
        }
    }

    /// The integer type that is as wide as a pointer into this address space.
    pub fn pointer_sized_int(&self, space: u32) -> TypeId {
        self.int_type(self.data_layout.pointer_bits(space))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{StructBody, Symbol};

    fn module(layout: &str) -> Module {
        let mut module = Module::new();
        module.set_data_layout(DataLayout::parse(layout).unwrap());
        module
    }

    #[test]
    fn fields_follow_the_layout_string() {
        for (layout, offsets, size) in [("", [0, 4, 16], 24), ("e-p:32:32-i64:64", [0, 8, 16], 24)]
        {
            let module = module(layout);
            let ty = module.struct_type(&[TypeId::I8, TypeId::I64, TypeId::PTR], false);
            let found = module.layout_of(ty).unwrap();
            assert_eq!((&*found.offsets, found.size), (&offsets[..], size));
        }
    }

    #[test]
    fn three_element_vectors_are_padded_even_in_packed_structs() {
        let module = module("e-i64:64-v96:128");
        let ty = module.struct_type(&[module.vector_type(TypeId::FLOAT, 3), TypeId::FLOAT], true);
        assert_eq!(module.member_offset(ty, 1), Some(16));
    }

    #[test]
    fn a_struct_that_holds_itself_has_no_size() {
        let module = module("");
        let ty = module.add_named_struct(Symbol::EMPTY);
        module.define_struct(ty, StructBody { fields: [ty, ty].into(), packed: false });
        assert_eq!(module.layout_of(ty), None);
    }

    #[test]
    fn a_bad_entry_is_named() {
        assert!(DataLayout::parse("e-i64:63").unwrap_err().message().contains("`i64:63`"));
    }
}
