//! A vocabulary for the types that an operand or a variable may have.

use std::fmt;

use super::Verdict;
use crate::spirv::grammar::{Class, OpInfo};
use crate::spirv::spec::{Op, Scope, StorageClass};
use crate::spirv::{Entry, Id, Type, Value};

/// Some kinds of scalar, as bits.
pub type Kinds = u8;
pub const BOOL: Kinds = 1;
pub const SIGNED: Kinds = 2;
pub const UNSIGNED: Kinds = 4;
pub const FLOAT: Kinds = 8;
/// Floats that are not IEEE 754's, such as `bfloat`.
pub const ENCODED: Kinds = 16;
pub const INT: Kinds = SIGNED | UNSIGNED;
pub const ANY_FLOAT: Kinds = FLOAT | ENCODED;
pub const NUMBER: Kinds = INT | ANY_FLOAT;

/// A scalar, a vector or a cooperative matrix.
#[derive(Clone, Copy)]
pub struct Numbers<'m> {
    pub element: Type<'m>,
    pub kind: Kinds,
    pub bits: u32,
    /// Zero for a cooperative matrix, and for a vector whose length is specialised.
    pub lanes: u32,
    pub is_matrix: bool,
}

impl<'m> Numbers<'m> {
    pub fn of(ty: Type<'m>) -> Option<Self> {
        let module = ty.module();
        let (element, lanes, is_matrix) = match (ty.op()?, ty.arguments()) {
            (Op::TypeVector, &[element, lanes]) => (module.ty(element)?, lanes, false),
            (Op::TypeVectorIdEXT, &[element, _]) => {
                (module.ty(element)?, parameter(ty, 1).unwrap_or(0) as u32, false)
            }
            (Op::TypeCooperativeMatrixKHR | Op::TypeCooperativeMatrixNV, &[element, ..]) => {
                (module.ty(element)?, 0, true)
            }
            _ => (ty, 1, false),
        };
        let (kind, bits) = match (element.op()?, element.arguments()) {
            (Op::TypeBool, _) => (BOOL, 1),
            (Op::TypeInt, &[bits, 0]) => (UNSIGNED, bits),
            (Op::TypeInt, &[bits, _]) => (SIGNED, bits),
            (Op::TypeFloat, &[bits]) => (FLOAT, bits),
            (Op::TypeFloat, &[bits, _]) => (ENCODED, bits),
            _ => return None,
        };
        Some(Self { element, kind, bits, lanes, is_matrix })
    }
}

/// The value of the constant that is one of a type's operands, unless it is specialised.
pub fn parameter(ty: Type, index: usize) -> Option<u64> {
    ty.module().value(*ty.arguments().get(index)?)?.constant_bits()
}

/// Whether two numbers are equal, if both are known.
pub fn may_be_equal(left: Option<u64>, right: Option<u64>) -> bool {
    left.zip(right).is_none_or(|(left, right)| left == right)
}

pub fn is_array(ty: Type) -> bool {
    ty.is(Op::TypeArray) || ty.is(Op::TypeRuntimeArray)
}

/// Whether a heap of descriptors can hold it.
pub fn is_descriptor(ty: Type) -> bool {
    use Op::*;
    let kinds =
        [TypeImage, TypeSampler, TypeBufferEXT, TypeAccelerationStructureKHR, TypeTensorARM];
    kinds.into_iter().any(|op| ty.is(op))
}

pub fn is_group_scope(scope: u64) -> bool {
    scope == Scope::Subgroup as u64 || scope == Scope::Workgroup as u64
}

pub fn class_of(pointer: Type) -> Option<StorageClass> {
    StorageClass::from_u32(pointer.storage_class()?)
}

/// A place is 0 for the result, and counts the operands from 1.
#[derive(Clone, Copy)]
pub enum Shape {
    Free,
    /// Scalars of so many bits, in so many lanes. Zero leaves either open.
    Of(Kinds, u32, u32),
    Vector(Kinds),
    /// A scalar, a vector or a cooperative matrix.
    Wide(Kinds),
    /// The type at another place.
    Like(usize),
    ElementOf(usize),
    /// As many as the type at another place has.
    LanesOf(Kinds, usize),
    /// Likewise, and each as wide.
    BitsOf(Kinds, usize),
    Is(Op),
    Pointer(&'static Shape),
    /// Of so many elements, or with zero of any number.
    Array(u64, &'static Shape),
    Matrix(u32, &'static Shape),
    Pair(&'static Shape, &'static Shape),
    Either(&'static Shape, &'static Shape),
    Fixed(&'static Shape),
    VariableIn(&'static [StorageClass]),
}

use Shape::*;

pub const A_BOOL: Shape = Of(BOOL, 0, 1);
pub const AN_INT: Shape = Of(INT, 0, 1);
pub const I32: Shape = Of(INT, 32, 1);
pub const U32: Shape = Of(UNSIGNED, 32, 1);
pub const F32: Shape = Of(FLOAT, 32, 1);
pub const VEC2: Shape = Of(FLOAT, 32, 2);
pub const VEC3: Shape = Of(FLOAT, 32, 3);
pub const VEC4: Shape = Of(FLOAT, 32, 4);

/// An instruction, with its result and its operands by their places.
#[derive(Clone, Copy)]
pub struct Call<'m> {
    pub entry: Entry<'m>,
    pub info: &'static OpInfo,
    pub operands: &'m [Id],
}

impl<'m> Call<'m> {
    #[inline]
    pub fn of(entry: Entry<'m>) -> Option<Self> {
        Some(Self { entry, info: entry.info()?, operands: entry.arguments() })
    }

    #[inline]
    pub fn value(self, place: usize) -> Option<Value<'m>> {
        match place.checked_sub(1) {
            Some(index) => self.entry.module().value(*self.operands.get(index)?),
            None => self.entry.as_value(),
        }
    }

    #[inline]
    pub fn ty(self, place: usize) -> Option<Type<'m>> {
        self.value(place)?.ty()
    }

    pub fn numbers(self, place: usize) -> Option<Numbers<'m>> {
        Numbers::of(self.ty(place)?)
    }

    pub fn number(self, place: usize) -> Option<u64> {
        self.value(place)?.constant_bits()
    }

    pub fn class(self, place: usize) -> Option<StorageClass> {
        class_of(self.ty(place)?)
    }

    /// The variable that a short run of loads and access chains leads from.
    pub fn variable_behind(self, place: usize) -> Option<Value<'m>> {
        const LONGEST_RUN: usize = 16;
        let source = |it: &Value<'m>| Call::of(**it).and_then(|it| it.value(1).or(it.value(2)));
        let run = std::iter::successors(self.value(place), source);
        run.take(LONGEST_RUN).find(|it| it.is_variable())
    }

    pub fn has(self, place: usize, shape: Shape) -> bool {
        self.value(place).is_some_and(|value| match shape {
            Fixed(&inner) => {
                value.info().is_some_and(|it| it.class == Class::Constant) && self.has(place, inner)
            }
            VariableIn(classes) => {
                value.is_variable() && self.class(place).is_some_and(|it| classes.contains(&it))
            }
            _ => value.ty().is_some_and(|ty| shape.admits(ty, &|place| self.ty(place))),
        })
    }

    pub fn require(self, place: usize, shape: Shape) -> Verdict {
        match place {
            _ if matches!(shape, Free) || self.has(place, shape) => Ok(()),
            0 => Err(format!("must give {shape}").into()),
            _ => Err(format!("needs {shape} as operand {place}").into()),
        }
    }

    /// The result's shape comes first. Operands that are left out pass.
    pub fn require_all(self, shapes: &[Shape]) -> Verdict {
        (0..=self.operands.len()).zip(shapes).try_for_each(|(at, &shape)| self.require(at, shape))
    }
}

impl Shape {
    /// For a shape that names no other place.
    pub fn fits(self, ty: Type) -> bool {
        self.admits(ty, &|_| None)
    }

    fn admits<'m>(self, ty: Type<'m>, at: &dyn Fn(usize) -> Option<Type<'m>>) -> bool {
        let numbers = |kinds: Kinds| Numbers::of(ty).filter(|it| it.kind & kinds != 0);
        let member = |index, shape: Shape| ty.member(index).is_some_and(|it| shape.admits(it, at));
        match self {
            Free | VariableIn(_) => true,
            Of(kinds, bits, lanes) => numbers(kinds).is_some_and(|it| {
                !it.is_matrix && [0, it.bits].contains(&bits) && [0, it.lanes].contains(&lanes)
            }),
            Vector(kinds) => numbers(kinds).is_some_and(|it| !it.is_matrix && it.element != ty),
            Wide(kinds) => numbers(kinds).is_some(),
            Like(place) => at(place) == Some(ty),
            ElementOf(place) => at(place).and_then(Numbers::of).is_some_and(|it| it.element == ty),
            LanesOf(kinds, place) | BitsOf(kinds, place) => {
                let (Some(own), Some(other)) = (numbers(kinds), at(place)) else { return false };
                // These are a cooperative matrix's scope, rows and columns.
                let agrees = |index| may_be_equal(parameter(ty, index), parameter(other, index));
                Numbers::of(other).is_some_and(|other| {
                    (own.lanes, own.is_matrix) == (other.lanes, other.is_matrix)
                        && (own.bits == other.bits || matches!(self, LanesOf(..)))
                        && (!own.is_matrix || (1..=3).all(agrees))
                })
            }
            Is(op) => ty.is(op),
            Pointer(shape) => match ty.pointee() {
                Some(pointee) => shape.admits(pointee, at),
                None => ty.storage_class().is_some(),
            },
            Array(len, &element) => {
                ty.is(Op::TypeArray)
                    && (len == 0 || may_be_equal(parameter(ty, 1), Some(len)))
                    && member(0, element)
            }
            Matrix(count, &column) => {
                ty.is(Op::TypeMatrix) && ty.arguments().get(1) == Some(&count) && member(0, column)
            }
            Pair(&first, &second) => {
                ty.is(Op::TypeStruct)
                    && ty.arguments().len() == 2
                    && member(0, first)
                    && member(1, second)
            }
            Either(first, second) => first.admits(ty, at) || second.admits(ty, at),
            Fixed(shape) => shape.admits(ty, at),
        }
    }
}

impl fmt::Display for Shape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = |kinds| match kinds {
            BOOL => "boolean",
            UNSIGNED => "unsigned integer",
            SIGNED => "signed integer",
            INT => "integer",
            FLOAT | ANY_FLOAT => "float",
            _ if kinds & BOOL != 0 => "boolean or number",
            _ => "number",
        };
        let other = |place| match place {
            0 => "the result".into(),
            _ => format!("operand {place}"),
        };
        match *self {
            Free => f.write_str("a value"),
            Of(kinds, bits, lanes) => {
                match lanes {
                    0 => write!(f, "{}s", name(kinds)),
                    1 => write!(f, "one {}", name(kinds)),
                    _ => write!(f, "a vector of {lanes} {}s", name(kinds)),
                }?;
                if bits == 0 { Ok(()) } else { write!(f, " of {bits} bits") }
            }
            Vector(kinds) => write!(f, "a vector of {}s", name(kinds)),
            Wide(kinds) => write!(f, "{}s", name(kinds)),
            Like(place) => write!(f, "the type of {}", other(place)),
            ElementOf(place) => write!(f, "the element type of {}", other(place)),
            LanesOf(kinds, place) => write!(f, "as many {}s as {} has", name(kinds), other(place)),
            BitsOf(kinds, place) => write!(f, "{}s of the size of {}", name(kinds), other(place)),
            Is(op) => write!(f, "a value of an Op{op:?}"),
            Pointer(shape) => write!(f, "a pointer to {shape}"),
            Array(0, shape) => write!(f, "an array whose elements are each {shape}"),
            Array(len, shape) => write!(f, "an array whose {len} elements are each {shape}"),
            Matrix(count, shape) => write!(f, "a matrix whose {count} columns are each {shape}"),
            Pair(first, second) => write!(f, "a struct of {first} and {second}"),
            Either(first, second) => write!(f, "{first}, or {second}"),
            Fixed(shape) => write!(f, "a constant that is {shape}"),
            VariableIn(classes) => write!(f, "a variable in one of {classes:?}"),
        }
    }
}
