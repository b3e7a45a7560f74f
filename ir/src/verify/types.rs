//! Checks every type, and notes what the other checks ask about it.

use std::cell::LazyCell;

use super::walk::parts_first;
use super::{Checker, ensure};
use crate::{Error, Module, Result, Type, TypeId, limits, text};

/// LLVM gives no size to the target types that start otherwise.
const SIZED_HANDLES: [&str; 6] = ["spirv.", "dx.", "aarch64.", "amdgcn.", "riscv.", "llvm."];

/// The sort of a type, or of a vector's elements.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Class {
    Int,
    Byte,
    Float,
    Pointer,
    Aggregate,
    /// A target type, or `x86_amx`.
    Handle,
    Token,
    /// A typed pointer, which only hints may hold.
    Hint,
    /// `void`, `label`, `metadata` or a function.
    NoValue,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Facts {
    pub class: Class,
    /// A vector's element type; any other type is its own.
    pub scalar: TypeId,
    /// A vector's length, or zero.
    pub lanes: u32,
    pub scalable: bool,
    /// Whether it is a scalable vector, or has one at any depth.
    pub holds_scalable: bool,
    pub sized: bool,
    depth: u16,
    /// Its parts at any depth, with a shared one counted each time.
    unfolded: u32,
}

impl Facts {
    /// Whether an operand or a result may have this type.
    #[inline]
    pub fn is_value(self) -> bool {
        !matches!(self.class, Class::Hint | Class::NoValue)
    }

    #[inline]
    pub fn is_scalar(self, class: Class) -> bool {
        self.class == class && self.lanes == 0
    }

    #[inline]
    pub fn shape(self) -> (u32, bool) {
        (self.lanes, self.scalable)
    }
}

impl Checker<'_> {
    #[inline]
    pub(super) fn facts(&self, ty: TypeId) -> Facts {
        self.types[ty.index()]
    }
}

pub(super) fn survey(module: &Module) -> Result<Vec<Facts>> {
    let count = module.type_count();
    let parts = |ty| {
        let points = matches!(module.ty(ty), Type::TypedPointer { .. });
        module.contained_types(ty).filter(move |_| !points)
    };
    let order =
        parts_first(count, TypeId::index, (0..count).map(TypeId::new), parts).map_err(|_| {
            Error::malformed("a struct type holds itself").with_help("hold a pointer to it instead")
        })?;
    let (class, scalar) = (Class::NoValue, TypeId::VOID);
    let blank = Facts {
        class,
        scalar,
        lanes: 0,
        scalable: false,
        holds_scalable: false,
        sized: false,
        depth: 0,
        unfolded: 0,
    };
    let spelled =
        LazyCell::new(|| (0..count).map(|ty| parts(TypeId::new(ty)).count() as u64).sum::<u64>());
    let mut table = vec![blank; count];
    for ty in order {
        let (depth, unfolded) = parts(ty).fold((0, 1u32), |(depth, unfolded), part| {
            let part: &Facts = &table[part.index()];
            (depth.max(part.depth + 1), unfolded.saturating_add(part.unfolded))
        });
        let excess = u64::from(unfolded).saturating_sub(limits::UNFOLDED_TYPE_PARTS);
        if excess > 0 && (unfolded == u32::MAX || excess > limits::UNFOLDING * *spelled) {
            let limit = limits::UNFOLDED_TYPE_PARTS;
            return Err(Error::limit(format!("a type unfolds past the limit of {limit} parts"))
                .with_help("use an array in place of repeated members"));
        }
        if usize::from(depth) > limits::NESTING {
            let limit = limits::NESTING;
            return Err(Error::limit(format!("types nest deeper than the limit of {limit}")));
        }
        let plain = |class, sized| Facts { class, scalar: ty, sized, depth, unfolded, ..blank };
        table[ty.index()] = match *module.ty(ty) {
            Type::Void | Type::Label | Type::Metadata | Type::Function(_) => plain(class, false),
            Type::Token => plain(Class::Token, false),
            Type::X86Amx => plain(Class::Handle, true),
            Type::Target(ref handle) => {
                let is_named =
                    |prefix: &&str| module.bytes(handle.name).starts_with(prefix.as_bytes());
                plain(Class::Handle, SIZED_HANDLES.iter().any(is_named))
            }
            Type::Int(_) => plain(Class::Int, true),
            Type::Byte(_) => plain(Class::Byte, true),
            Type::Float(_) => plain(Class::Float, true),
            Type::Pointer(_) => plain(Class::Pointer, true),
            Type::TypedPointer { .. } => plain(Class::Hint, true),
            Type::Vector { element, len, scalable } => Facts {
                lanes: len,
                scalable,
                holds_scalable: scalable,
                depth,
                unfolded,
                ..table[element.index()]
            },
            Type::Named(_) if module.struct_body(ty).is_none() => plain(Class::Aggregate, false),
            Type::Array { .. } | Type::Struct(_) | Type::Named(_) => {
                let sized = parts(ty).all(|part| table[part.index()].sized);
                let holds_scalable = parts(ty).any(|part| table[part.index()].holds_scalable);
                Facts { holds_scalable, ..plain(Class::Aggregate, sized) }
            }
        };
        check_parts(module, ty, &table)?;
    }
    Ok(table)
}

fn check_parts(module: &Module, ty: TypeId, table: &[Facts]) -> Result<()> {
    let unfit = match module.ty(ty) {
        Type::Int(bits) | Type::Byte(bits) => {
            ensure!((1..=limits::INTEGER_BITS).contains(bits), "no type can have {bits} bits");
            None
        }
        Type::Pointer(space) => {
            ensure!(*space < 1 << 24, "address space {space} does not fit in 24 bits");
            None
        }
        Type::Vector { element, len, .. } => {
            ensure!(*len > 0, "a vector type has no elements");
            let lane = table[element.index()];
            let is_scalar = !matches!(lane.class, Class::Aggregate | Class::Token | Class::NoValue);
            (lane.lanes > 0 || !is_scalar).then_some(*element)
        }
        Type::Function(signature) => {
            let fits =
                |ty: TypeId| table[ty.index()].class != Class::NoValue || ty == TypeId::METADATA;
            let result = signature.result;
            let is_value = result == TypeId::VOID || table[result.index()].class != Class::NoValue;
            let params = signature.params.iter().copied().filter(|&part| !fits(part));
            (!is_value).then_some(result).into_iter().chain(params).next()
        }
        Type::Array { .. } | Type::Struct(_) | Type::Named(_) => (module.contained_types(ty))
            .find(|part| matches!(table[part.index()].class, Class::NoValue | Class::Token)),
        _ => None,
    };
    unfit.map_or(Ok(()), |part| {
        let [whole, part] = [ty, part].map(|ty| text::type_name(module, ty));
        Err(Error::malformed(format!("`{part}` cannot be part of the type `{whole}`")))
    })
}
