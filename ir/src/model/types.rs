//! Types. They are interned, so two types are the same exactly when their ids are.

use std::sync::OnceLock;

use super::{Module, Symbol, TypeLayout};
use crate::{entity, named_enum};

entity! {
    pub struct TypeId;
    /// A struct that has an identity of its own, as `%name = type {…}` gives it.
    pub struct StructId;
}

named_enum! {
    pub enum FloatKind {
        Half = "half",
        BFloat = "bfloat",
        Float = "float",
        Double = "double",
        X86Fp80 = "x86_fp80",
        Fp128 = "fp128",
        PpcFp128 = "ppc_fp128",
    }
}

impl FloatKind {
    pub const fn bits(self) -> u32 {
        match self {
            Self::Half | Self::BFloat => 16,
            Self::Float => 32,
            Self::Double => 64,
            Self::X86Fp80 => 80,
            Self::Fp128 | Self::PpcFp128 => 128,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Type {
    Void,
    Label,
    Metadata,
    Token,
    X86Amx,
    Int(u32),
    /// LLVM 23's `bN`: this many bits of raw memory. Its constants are those of an integer.
    Byte(u32),
    Float(FloatKind),
    /// An opaque pointer into this address space.
    Pointer(u32),
    /// Never the type of a value: it describes pointees, in hints and in inference.
    TypedPointer {
        pointee: TypeId,
        space: u32,
    },
    Vector {
        element: TypeId,
        len: u32,
        scalable: bool,
    },
    Array {
        element: TypeId,
        len: u64,
    },
    /// A literal struct. [`Module::struct_body`] serves this and `Named` alike.
    Struct(StructBody),
    Named(StructId),
    Function(FunctionType),
    Target(Box<TargetType>),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct StructBody {
    pub fields: Box<[TypeId]>,
    pub packed: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct FunctionType {
    pub result: TypeId,
    pub params: Box<[TypeId]>,
    pub variadic: bool,
}

/// `target("name", types…, ints…)`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct TargetType {
    pub name: Symbol,
    pub types: Box<[TypeId]>,
    pub ints: Box<[u32]>,
}

pub(super) struct NamedStruct {
    name: Symbol,
    body: OnceLock<StructBody>,
}

pub(super) struct TypeEntry {
    ty: Type,
    pub(super) layout: OnceLock<Option<TypeLayout>>,
}

macro_rules! common_types {
    ($($index:literal $name:ident = $ty:expr,)*) => {
        impl TypeId {
            $(pub const $name: Self = Self::new($index);)*
        }

        /// Every module interns these first, which gives them fixed ids.
        pub(super) const COMMON_TYPES: &[Type] = &[$($ty,)*];
    };
}

common_types! {
    0 VOID = Type::Void,
    1 LABEL = Type::Label,
    2 METADATA = Type::Metadata,
    3 TOKEN = Type::Token,
    4 I1 = Type::Int(1),
    5 I8 = Type::Int(8),
    6 I16 = Type::Int(16),
    7 I32 = Type::Int(32),
    8 I64 = Type::Int(64),
    9 HALF = Type::Float(FloatKind::Half),
    10 FLOAT = Type::Float(FloatKind::Float),
    11 DOUBLE = Type::Float(FloatKind::Double),
    12 PTR = Type::Pointer(0),
    13 PTR1 = Type::Pointer(1),
    14 PTR2 = Type::Pointer(2),
    15 PTR3 = Type::Pointer(3),
    16 PTR4 = Type::Pointer(4),
}

impl TypeId {
    /// The ids below this include the common integers and floats.
    pub(super) const COMMON_SCALARS: usize = Self::PTR.index();
}

/// Making types.
impl Module {
    pub fn intern_type(&self, ty: Type) -> TypeId {
        let entry = |ty| TypeEntry { ty, layout: OnceLock::new() };
        self.types.intern_with(ty, |ty, known| *ty == known.ty, entry)
    }

    #[inline]
    pub fn int_type(&self, bits: u32) -> TypeId {
        match bits {
            1 => TypeId::I1,
            8 => TypeId::I8,
            16 => TypeId::I16,
            32 => TypeId::I32,
            64 => TypeId::I64,
            _ => self.intern_type(Type::Int(bits)),
        }
    }

    #[inline]
    pub fn pointer_type(&self, space: u32) -> TypeId {
        match space {
            0..=4 => TypeId::new(TypeId::PTR.index() + space as usize),
            _ => self.intern_type(Type::Pointer(space)),
        }
    }

    pub fn typed_pointer_type(&self, pointee: TypeId, space: u32) -> TypeId {
        self.intern_type(Type::TypedPointer { pointee, space })
    }

    #[inline]
    pub fn vector_type(&self, element: TypeId, len: u32) -> TypeId {
        let intern = || self.intern_type(Type::Vector { element, len, scalable: false });
        let shortcut = (len < 32).then(|| 32 * element.index() + len as usize);
        self.short_vectors.get_or_intern(shortcut, intern)
    }

    pub fn array_type(&self, element: TypeId, len: u64) -> TypeId {
        self.intern_type(Type::Array { element, len })
    }

    pub fn struct_type(&self, fields: &[TypeId], packed: bool) -> TypeId {
        self.intern_type(Type::Struct(StructBody { fields: fields.into(), packed }))
    }

    pub fn function_type(&self, result: TypeId, params: &[TypeId], variadic: bool) -> TypeId {
        self.intern_type(Type::Function(FunctionType { result, params: params.into(), variadic }))
    }

    pub fn target_type(&self, name: &str, types: &[TypeId], ints: &[u32]) -> TypeId {
        let ty = TargetType { name: self.symbol(name), types: types.into(), ints: ints.into() };
        self.intern_type(Type::Target(Box::new(ty)))
    }

    /// A new struct, opaque until [`Module::define_struct`]. Writers number those with an empty
    /// name, and tell apart those that share one.
    pub fn add_named_struct(&self, name: Symbol) -> TypeId {
        let index = self.structs.push(NamedStruct { name, body: OnceLock::new() });
        self.intern_type(Type::Named(StructId::new(index)))
    }

    /// Returns false, changing nothing, unless `ty` is a named struct that is still opaque.
    pub fn define_struct(&self, ty: TypeId, body: StructBody) -> bool {
        matches!(self.ty(ty), Type::Named(id) if self.structs[id.index()].body.set(body).is_ok())
    }

    /// `shape` with `scalar` in place of its scalar type: a vector keeps its length.
    pub fn with_scalar(&self, shape: TypeId, scalar: TypeId) -> TypeId {
        match *self.ty(shape) {
            Type::Vector { len, scalable: false, .. } => self.vector_type(scalar, len),
            Type::Vector { len, scalable, .. } => {
                self.intern_type(Type::Vector { element: scalar, len, scalable })
            }
            _ => scalar,
        }
    }
}

/// Asking about types.
impl Module {
    #[inline]
    pub fn ty(&self, id: TypeId) -> &Type {
        &self.types[id].ty
    }

    /// Every type that was ever made, used or not, in no fixed order.
    pub fn all_types(&self) -> impl Iterator<Item = (TypeId, &Type)> {
        self.types.iter().map(|(id, entry)| (id, &entry.ty))
    }

    pub fn type_count(&self) -> usize {
        self.types.count()
    }

    pub fn struct_name(&self, id: StructId) -> Symbol {
        self.structs[id.index()].name
    }

    /// The fields of a literal or named struct that is not opaque.
    pub fn struct_body(&self, ty: TypeId) -> Option<&StructBody> {
        match self.ty(ty) {
            Type::Struct(body) => Some(body),
            Type::Named(id) => self.structs[id.index()].body.get(),
            _ => None,
        }
    }

    #[inline]
    pub fn signature(&self, ty: TypeId) -> Option<&FunctionType> {
        match self.ty(ty) {
            Type::Function(signature) => Some(signature),
            _ => None,
        }
    }

    /// A vector's element type; any other type is its own.
    #[inline]
    pub fn scalar_type(&self, ty: TypeId) -> TypeId {
        match *self.ty(ty) {
            Type::Vector { element, .. } => element,
            _ => ty,
        }
    }

    #[inline]
    pub fn vector_len(&self, ty: TypeId) -> Option<u32> {
        match *self.ty(ty) {
            Type::Vector { len, .. } => Some(len),
            _ => None,
        }
    }

    /// The width of an integer type, or of a vector's integer elements.
    #[inline]
    pub fn int_width(&self, ty: TypeId) -> Option<u32> {
        match *self.ty(self.scalar_type(ty)) {
            Type::Int(bits) => Some(bits),
            _ => None,
        }
    }

    /// The kind of a float type, or of a vector's float elements.
    #[inline]
    pub fn float_kind(&self, ty: TypeId) -> Option<FloatKind> {
        match *self.ty(self.scalar_type(ty)) {
            Type::Float(kind) => Some(kind),
            _ => None,
        }
    }

    /// The address space of a pointer type, or of a vector's pointer elements.
    #[inline]
    pub fn address_space(&self, ty: TypeId) -> Option<u32> {
        match *self.ty(self.scalar_type(ty)) {
            Type::Pointer(space) | Type::TypedPointer { space, .. } => Some(space),
            _ => None,
        }
    }

    #[inline]
    pub fn is_pointer(&self, ty: TypeId) -> bool {
        matches!(self.ty(ty), Type::Pointer(_))
    }

    pub fn is_aggregate(&self, ty: TypeId) -> bool {
        matches!(self.ty(ty), Type::Array { .. } | Type::Struct(_) | Type::Named(_))
    }

    /// How many members a vector, an array or a struct has.
    pub fn member_count(&self, ty: TypeId) -> Option<u64> {
        match *self.ty(ty) {
            Type::Vector { len, .. } => Some(len.into()),
            Type::Array { len, .. } => Some(len),
            _ => self.struct_body(ty).map(|body| body.fields.len() as u64),
        }
    }

    /// The type of a member. Only a struct's index is checked, since a GEP may overrun an array.
    pub fn member_type(&self, ty: TypeId, index: u64) -> Option<TypeId> {
        match *self.ty(ty) {
            Type::Vector { element, .. } | Type::Array { element, .. } => Some(element),
            _ => self.struct_body(ty)?.fields.get(usize::try_from(index).ok()?).copied(),
        }
    }

    /// The types that this one is made of, one level down.
    pub fn contained_types(&self, ty: TypeId) -> impl Iterator<Item = TypeId> {
        let (first, rest): (_, &[TypeId]) = match self.ty(ty) {
            Type::Vector { element, .. } | Type::Array { element, .. } => (Some(*element), &[]),
            Type::TypedPointer { pointee, .. } => (Some(*pointee), &[]),
            Type::Function(signature) => (Some(signature.result), &signature.params),
            Type::Target(target) => (None, &target.types),
            _ => (None, self.struct_body(ty).map_or(&[], |body| &body.fields)),
        };
        first.into_iter().chain(rest.iter().copied())
    }
}
