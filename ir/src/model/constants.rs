//! Constants. They are interned in one canonical form, so equal constants are equal [`Value`]s.

use hashbrown::HashMap;

use super::{Flags, FloatKind, GlobalId, Md, Module, Op, Symbol, Type, TypeId, Value};
use crate::entity;
use crate::entity::IdSet;

entity! { pub struct ConstId; }

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Constant {
    pub ty: TypeId,
    pub kind: ConstantKind,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum ConstantKind {
    /// The bits of an integer or a float of at most 64 bits, zero-extended.
    Bits(u64),
    /// The bits of a wider one: low word first, with no zero words at the end.
    WideBits(Box<[u64]>),
    /// `null`, `none`, or `zeroinitializer` of what is neither an integer nor a float.
    Zero,
    Undef,
    Poison,
    /// The members of a struct, an array or a vector.
    Aggregate(Box<[Value]>),
    /// An array of `i8` whose members are all numbers.
    Bytes(Box<[u8]>),
    /// A vector whose lanes are all this.
    Splat(Value),
    Expr(Box<ConstantExpr>),
    /// The block that the function's [`Body::address_taken`](super::Body) lists under `key`.
    BlockAddress {
        function: GlobalId,
        key: Symbol,
    },
    DsoLocalEquivalent(GlobalId),
    NoCfi(GlobalId),
    PtrAuth(Box<[Value]>),
    InlineAsm(Box<InlineAsm>),
    /// A node or a string, as an operand of type `metadata`.
    Metadata(Md),
}

/// An operation on constants. Its operands are laid out as the instruction's are.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct ConstantExpr {
    pub op: Op,
    pub flags: Flags,
    pub operands: Box<[Value]>,
    /// A GEP's `inrange(start, end)`.
    pub in_range: Option<(i64, i64)>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct InlineAsm {
    pub text: Symbol,
    pub constraints: Symbol,
    pub side_effects: bool,
    pub align_stack: bool,
    pub intel_dialect: bool,
    pub can_unwind: bool,
}

impl ConstantKind {
    /// The constants and globals that this one is made of, one level down.
    pub fn operands(&self) -> impl Iterator<Item = Value> {
        let (first, rest): (Option<Value>, &[Value]) = match self {
            Self::Aggregate(operands) | Self::PtrAuth(operands) => (None, operands),
            Self::Expr(expr) => (None, &expr.operands),
            Self::Splat(lane) => (Some(*lane), &[]),
            Self::BlockAddress { function: global, .. }
            | Self::DsoLocalEquivalent(global)
            | Self::NoCfi(global) => (Some((*global).into()), &[]),
            _ => (None, &[]),
        };
        first.into_iter().chain(rest.iter().copied())
    }
}

/// The constants that hold an expression or a global, among the first `sorted`.
#[derive(Default)]
pub(super) struct Symbolic {
    listed: Vec<ConstId>,
    set: IdSet<ConstId>,
    sorted: usize,
}

/// Making constants. Given a vector type, the makers of scalars make a splat.
impl Module {
    /// Interns a constant as it is. Numbers, aggregates and zeroes have makers of their own,
    /// which choose the canonical form.
    #[inline]
    pub fn intern_constant(&self, ty: TypeId, kind: ConstantKind) -> Value {
        self.intern_id(ty, kind).into()
    }

    fn intern_id(&self, ty: TypeId, kind: ConstantKind) -> ConstId {
        self.constants.intern(Constant { ty, kind })
    }

    /// An integer or a float from its bits, low word first, cut or zero-extended to fit.
    pub fn const_words(&self, ty: TypeId, words: &[u64]) -> Value {
        let bits = match *self.ty(ty) {
            Type::Vector { element, .. } => {
                return self.splat(ty, self.const_words(element, words));
            }
            Type::Int(bits) | Type::Byte(bits) => bits,
            Type::Float(kind) => kind.bits(),
            _ => 64,
        };
        let top_mask = u64::MAX >> (bits.wrapping_neg() % 64);
        if bits <= 64 {
            return self.scalar(ty, words.first().map_or(0, |word| word & top_mask));
        }
        let count = bits.div_ceil(64) as usize;
        let mut words = words[..words.len().min(count)].to_vec();
        if let Some(top) = words.get_mut(count - 1) {
            *top &= top_mask;
        }
        words.truncate(words.iter().rposition(|&word| word != 0).map_or(0, |last| last + 1));
        self.intern_constant(ty, ConstantKind::WideBits(words.into()))
    }

    /// An integer or a float from its bits, cut or zero-extended to fit.
    #[inline]
    pub fn const_bits(&self, ty: TypeId, bits: u64) -> Value {
        match ty {
            TypeId::I1 => self.scalar(ty, bits & 1),
            TypeId::I32 | TypeId::FLOAT => self.scalar(ty, bits & u64::from(u32::MAX)),
            TypeId::I64 | TypeId::DOUBLE => self.scalar(ty, bits),
            _ => self.const_words(ty, &[bits]),
        }
    }

    /// A number of at most 64 bits, which fit its type.
    #[inline]
    fn scalar(&self, ty: TypeId, bits: u64) -> Value {
        let intern = || self.intern_id(ty, ConstantKind::Bits(bits));
        let shortcut = (bits < 64).then(|| 64 * ty.index() + bits as usize);
        self.small_numbers.get_or_intern(shortcut, intern).into()
    }

    /// An integer, cut or sign-extended to fit.
    #[inline]
    pub fn const_int(&self, ty: TypeId, value: i64) -> Value {
        match self.int_width(ty) {
            Some(bits @ 65..) if value < 0 => {
                let mut words = vec![u64::MAX; bits.div_ceil(64) as usize];
                words[0] = value as u64;
                self.const_words(ty, &words)
            }
            _ => self.const_bits(ty, value as u64),
        }
    }

    pub fn const_i32(&self, value: u32) -> Value {
        self.const_bits(TypeId::I32, value.into())
    }

    pub fn const_bool(&self, value: bool) -> Value {
        self.const_bits(TypeId::I1, value.into())
    }

    /// The nearest float; `None` unless the type is a float of at most 64 bits.
    pub fn const_float(&self, ty: TypeId, value: f64) -> Option<Value> {
        let bits = match self.float_kind(ty)? {
            FloatKind::Half => half::f16::from_f64(value).to_bits().into(),
            FloatKind::BFloat => half::bf16::from_f64(value).to_bits().into(),
            FloatKind::Float => (value as f32).to_bits().into(),
            FloatKind::Double => value.to_bits(),
            _ => return None,
        };
        Some(self.const_bits(ty, bits))
    }

    pub fn zero(&self, ty: TypeId) -> Value {
        match self.ty(ty) {
            Type::Int(_) | Type::Byte(_) | Type::Float(_) => self.const_bits(ty, 0),
            _ => self.intern_constant(ty, ConstantKind::Zero),
        }
    }

    pub fn undef(&self, ty: TypeId) -> Value {
        self.intern_constant(ty, ConstantKind::Undef)
    }

    pub fn poison(&self, ty: TypeId) -> Value {
        self.intern_constant(ty, ConstantKind::Poison)
    }

    /// A vector of type `ty` with `lane` in each lane.
    pub fn splat(&self, ty: TypeId, lane: Value) -> Value {
        let kind = self.uniform_kind(&[lane]).unwrap_or(ConstantKind::Splat(lane));
        self.intern_constant(ty, kind)
    }

    /// A struct, an array or a vector of these constants.
    pub fn const_aggregate(&self, ty: TypeId, members: &[Value]) -> Value {
        let kind = self.uniform_kind(members).unwrap_or_else(|| {
            let compact = match *self.ty(ty) {
                Type::Vector { .. } if members.iter().all(|&lane| lane == members[0]) => {
                    Some(ConstantKind::Splat(members[0]))
                }
                Type::Array { element: TypeId::I8, .. } => {
                    let bytes = members.iter().map(|&byte| Some(self.as_bits(byte)? as u8));
                    bytes.collect::<Option<_>>().map(ConstantKind::Bytes)
                }
                _ => None,
            };
            compact.unwrap_or_else(|| ConstantKind::Aggregate(members.into()))
        });
        self.intern_constant(ty, kind)
    }

    fn uniform_kind(&self, members: &[Value]) -> Option<ConstantKind> {
        if members.iter().all(|&member| self.is_zero(member)) {
            return Some(ConstantKind::Zero);
        }
        [ConstantKind::Undef, ConstantKind::Poison]
            .into_iter()
            .find(|kind| members.iter().all(|&member| self.constant_kind(member) == Some(kind)))
    }

    /// An array of `i8`.
    pub fn const_bytes(&self, bytes: &[u8]) -> Value {
        let ty = self.array_type(TypeId::I8, bytes.len() as u64);
        if bytes.iter().all(|&byte| byte == 0) {
            return self.zero(ty);
        }
        self.intern_constant(ty, ConstantKind::Bytes(bytes.into()))
    }

    pub fn const_expr(&self, ty: TypeId, op: Op, flags: Flags, operands: &[Value]) -> Value {
        let expr = ConstantExpr { op, flags, operands: operands.into(), in_range: None };
        self.intern_constant(ty, ConstantKind::Expr(Box::new(expr)))
    }

    /// Metadata as an operand. A wrapped constant is its own operand.
    pub fn metadata_value(&self, metadata: Md) -> Value {
        match metadata {
            Md::Value(value) => value,
            _ => self.intern_constant(TypeId::METADATA, ConstantKind::Metadata(metadata)),
        }
    }
}

/// Asking about constants.
impl Module {
    #[inline]
    pub fn constant(&self, id: ConstId) -> &Constant {
        &self.constants[id]
    }

    /// Every constant that was ever made, used or not; each comes after its operands.
    pub fn all_constants(&self) -> impl Iterator<Item = (ConstId, &Constant)> {
        self.constants.iter()
    }

    /// As [`Module::all_constants`], but it may leave out those that hold no expression and no
    /// global at any depth. Tables of numbers are most of a module's constants.
    pub fn symbolic_constants(&self) -> impl Iterator<Item = (ConstId, &Constant)> {
        let Symbolic { listed, sorted, .. } = &self.symbolic;
        let unsorted = (*sorted..self.constant_count()).map(ConstId::new);
        listed.iter().copied().chain(unsorted).map(|id| (id, self.constant(id)))
    }

    pub(super) fn sort_out_constants(&mut self) {
        let Symbolic { listed, set, sorted } = &mut self.symbolic;
        let count = self.constants.count();
        for id in (std::mem::replace(sorted, count)..count).map(ConstId::new) {
            let kind = &self.constants[id].kind;
            let is_symbolic = |part: Value| part.as_const().is_none_or(|id| set.contains(id));
            if matches!(kind, ConstantKind::Expr(_)) || kind.operands().any(is_symbolic) {
                set.insert(id);
                listed.push(id);
            }
        }
    }

    pub fn constant_count(&self) -> usize {
        self.constants.count()
    }

    #[inline]
    pub fn constant_kind(&self, value: Value) -> Option<&ConstantKind> {
        Some(&self.constant(value.as_const()?).kind)
    }

    /// The bits of a scalar number, zero-extended, if they fit.
    #[inline]
    pub fn as_bits(&self, value: Value) -> Option<u64> {
        match self.constant_kind(value)? {
            ConstantKind::Bits(bits) => Some(*bits),
            ConstantKind::WideBits(words) if words.len() <= 1 => words.first().copied().or(Some(0)),
            _ => None,
        }
    }

    /// A scalar integer, sign-extended, if it fits.
    pub fn as_signed(&self, value: Value) -> Option<i64> {
        let constant = self.constant(value.as_const()?);
        let bits = self.int_width(constant.ty)?;
        match &constant.kind {
            ConstantKind::Bits(low) => Some(((low << (64 - bits)) as i64) >> (64 - bits)),
            ConstantKind::WideBits(words) => {
                let low = words.first().map_or(0, |&word| word as i64);
                (self.const_int(constant.ty, low) == value).then_some(low)
            }
            _ => None,
        }
    }

    /// The bits of a scalar number, or of each lane of a vector whose lanes are the same.
    pub fn as_splat_bits(&self, value: Value) -> Option<u64> {
        let constant = self.constant(value.as_const()?);
        match constant.kind {
            ConstantKind::Splat(lane) => self.as_bits(lane),
            ConstantKind::Zero => self.vector_len(constant.ty).map(|_| 0),
            _ => self.as_bits(value),
        }
    }

    pub fn as_expr(&self, value: Value) -> Option<&ConstantExpr> {
        match self.constant_kind(value)? {
            ConstantKind::Expr(expr) => Some(expr),
            _ => None,
        }
    }

    pub fn as_metadata(&self, value: Value) -> Option<Md> {
        match self.constant_kind(value)? {
            ConstantKind::Metadata(metadata) => Some(*metadata),
            _ => None,
        }
    }

    /// Whether this is a constant with no bit set.
    pub fn is_zero(&self, value: Value) -> bool {
        self.constant_kind(value) == Some(&ConstantKind::Zero) || self.as_bits(value) == Some(0)
    }

    pub fn is_undef_or_poison(&self, value: Value) -> bool {
        matches!(self.constant_kind(value), Some(ConstantKind::Undef | ConstantKind::Poison))
    }

    /// Each member of a constant struct, array or vector; nothing for any other value.
    pub fn const_members(&self, value: Value) -> impl Iterator<Item = Value> {
        let listed = match self.constant_kind(value) {
            Some(ConstantKind::Aggregate(members)) => &**members,
            _ => &[],
        };
        let others = (listed.len() as u64..).map_while(move |at| self.const_member(value, at));
        listed.iter().copied().chain(others)
    }

    /// A member of a constant struct, array or vector, in whichever form that is stored.
    pub fn const_member(&self, value: Value, index: u64) -> Option<Value> {
        let constant = self.constant(value.as_const()?);
        self.member_count(constant.ty).filter(|&count| index < count)?;
        let ty = self.member_type(constant.ty, index)?;
        match &constant.kind {
            ConstantKind::Zero => Some(self.zero(ty)),
            ConstantKind::Undef => Some(self.undef(ty)),
            ConstantKind::Poison => Some(self.poison(ty)),
            ConstantKind::Splat(lane) => Some(*lane),
            ConstantKind::Aggregate(members) => members.get(index as usize).copied(),
            ConstantKind::Bytes(bytes) => {
                Some(self.const_bits(ty, (*bytes.get(index as usize)?).into()))
            }
            _ => None,
        }
    }

    /// Rebuilds a constant with `replace` applied to it or else, in turn, to its parts.
    /// A replacement must keep the type. `done` remembers results between calls.
    pub fn map_constant(
        &self,
        value: Value,
        done: &mut HashMap<Value, Value>,
        replace: &impl Fn(Value) -> Option<Value>,
    ) -> Value {
        if let Some(replacement) = replace(value) {
            return replacement;
        }
        let Some(Constant { ty, kind }) = value.as_const().map(|id| self.constant(id)) else {
            return value;
        };
        if kind.operands().next().is_none() {
            return value;
        }
        if let Some(&mapped) = done.get(&value) {
            return mapped;
        }
        let parts: Box<[Value]> =
            kind.operands().map(|part| self.map_constant(part, done, replace)).collect();
        let global = parts[0].as_global();
        let rebuilt =
            |kind: Option<ConstantKind>| kind.map_or(value, |kind| self.intern_constant(*ty, kind));
        let mapped = match kind {
            ConstantKind::Aggregate(_) => self.const_aggregate(*ty, &parts),
            ConstantKind::Splat(_) => self.splat(*ty, parts[0]),
            ConstantKind::Expr(expr) => rebuilt(Some(ConstantKind::Expr(Box::new(ConstantExpr {
                operands: parts,
                ..**expr
            })))),
            ConstantKind::PtrAuth(_) => rebuilt(Some(ConstantKind::PtrAuth(parts))),
            ConstantKind::NoCfi(_) => rebuilt(global.map(ConstantKind::NoCfi)),
            ConstantKind::DsoLocalEquivalent(_) => {
                rebuilt(global.map(ConstantKind::DsoLocalEquivalent))
            }
            _ => value,
        };
        done.insert(value, mapped);
        mapped
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_constant_has_one_form() {
        let module = Module::new();
        let [zero, one] = [0, 1].map(|n| module.const_int(TypeId::I8, n));
        let (vector, array) = (module.vector_type(TypeId::I8, 2), module.array_type(TypeId::I8, 2));
        assert_eq!(module.const_aggregate(vector, &[zero, zero]), module.zero(vector));
        assert_eq!(module.const_aggregate(vector, &[one, one]), module.const_int(vector, 257));
        assert_eq!(module.const_aggregate(array, &[one, zero]), module.const_bytes(&[1, 0]));
    }

    #[test]
    fn wide_integers_keep_their_sign() {
        let module = Module::new();
        let minus_two = module.const_int(module.int_type(65), -2);
        assert_eq!(module.constant_kind(minus_two), Some(&ConstantKind::WideBits([!1, 1].into())));
        assert_eq!(module.as_signed(minus_two), Some(-2));
        assert_eq!(module.as_signed(module.const_bits(module.int_type(65), u64::MAX)), None);
    }
}
