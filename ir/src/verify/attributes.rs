//! Checks that attributes stand where they may, on types that they fit.

use super::{Checker, ensure};
use crate::AttrKind::{self, *};
use crate::{AttrListId, AttrSetId, Attribute, Module, Result, Type, TypeId};

/// What an attribute describes.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Subject {
    Function,
    Value,
    Integer,
    Integers,
    Floats,
    Pointer,
    Pointers,
}

fn subject(kind: AttrKind) -> Subject {
    match kind {
        NoUndef | InReg | Returned | ImmArg | NoFree | AlignStack | SwiftSelf | SwiftAsync => {
            Subject::Value
        }
        Range => Subject::Integers,
        SignExt | ZeroExt | NoExt | AllocAlign => Subject::Integer,
        NoFpClass => Subject::Floats,
        Align => Subject::Pointers,
        AllocPtr
        | DeadOnReturn
        | DeadOnUnwind
        | Nest
        | NoAlias
        | NoCapture
        | NonNull
        | ReadNone
        | ReadOnly
        | SwiftError
        | Writable
        | WriteOnly
        | ByRef
        | ByVal
        | ElementType
        | InAlloca
        | Preallocated
        | StructRet
        | Captures
        | Dereferenceable
        | DereferenceableOrNull
        | Initializes => Subject::Pointer,
        _ => Subject::Function,
    }
}

pub(super) fn is_for_values(kind: AttrKind) -> bool {
    subject(kind) != Subject::Function
}

const ALSO_FOR_FUNCTIONS: &[AttrKind] = &[NoFree, AlignStack, Preallocated, Align];

const NOT_FOR_RESULTS: &[AttrKind] = &[
    ByVal,
    ByRef,
    InAlloca,
    Preallocated,
    StructRet,
    Nest,
    Captures,
    Returned,
    ImmArg,
    ReadNone,
    ReadOnly,
    WriteOnly,
    Writable,
    Initializes,
    DeadOnReturn,
    DeadOnUnwind,
    NoFree,
    AllocAlign,
    AllocPtr,
    ElementType,
    SwiftAsync,
    SwiftError,
    SwiftSelf,
];

/// What `allocsize` has in place of a second parameter.
const NO_COUNT: u64 = 0xffff_ffff;

const FRAME_POINTERS: [&str; 5] = ["all", "non-leaf", "non-leaf-no-reserve", "reserved", "none"];

/// A set may hold at most one of each row.
const EXCLUSIVE: &[&[AttrKind]] = &[
    &[ByVal, ByRef, InAlloca, Preallocated, StructRet, Nest],
    &[ByVal, ByRef, InAlloca, Preallocated, InReg, Nest],
    &[StructRet, Returned],
    &[InAlloca, ReadOnly],
    &[ReadNone, ReadOnly, Writable],
    &[SanitizeRealtime, SanitizeRealtimeBlocking],
    &[ReadNone, ReadOnly, WriteOnly],
    &[SignExt, ZeroExt, NoExt],
    &[AlwaysInline, NoInline],
    &[OptNone, OptDebug, OptSize],
    &[OptNone, OptDebug, MinSize],
];

/// Whether fast-math flags and `nofpclass` apply to this type.
pub(super) fn holds_floats(module: &Module, mut ty: TypeId) -> bool {
    while let Type::Array { element, .. } = *module.ty(ty) {
        ty = element;
    }
    if let Type::Struct(body) = module.ty(ty) {
        let is_uniform = body.fields.iter().all(|&field| field == body.fields[0]);
        ty = body.fields.first().copied().filter(|_| is_uniform).unwrap_or(ty);
    }
    module.float_kind(ty).is_some()
}

/// Whether a parameter or result of this type may have the attribute.
pub(crate) fn attribute_fits(module: &Module, attribute: &Attribute, ty: TypeId) -> bool {
    if let Attribute::Range(low, _) = *attribute {
        return module.constant_type(low) == module.scalar_type(ty);
    }
    attribute.kind().is_none_or(|kind| match subject(kind) {
        Subject::Function => false,
        Subject::Value => ty != TypeId::VOID || kind != NoUndef,
        Subject::Integer => matches!(module.ty(ty), Type::Int(_) | Type::Byte(_)),
        Subject::Integers => module.int_width(ty).is_some(),
        Subject::Floats => holds_floats(module, ty),
        Subject::Pointer => module.is_pointer(ty),
        Subject::Pointers => module.address_space(ty).is_some(),
    })
}

impl Checker<'_> {
    pub(super) fn check_attribute_list(
        &self,
        id: AttrListId,
        result: TypeId,
        params: &[TypeId],
    ) -> Result<()> {
        let (module, list) = (self.module, self.module.attr_list(id));
        ensure!(list.params.len() <= params.len(), "there are attributes past the last parameter");
        for kind in self.kinds(list.function) {
            let fits = !is_for_values(kind) || ALSO_FOR_FUNCTIONS.contains(&kind);
            ensure!(fits, "`{kind}` is no attribute of a function");
        }
        let is_bare = module.attr_set(list.function).contains(&Attribute::Flag(Preallocated));
        ensure!(!is_bare, "`preallocated` needs a type");
        self.check_exclusive(list.function)?;
        if let Some(positions) = module.int_attr(list.function, AllocSize) {
            let named =
                [positions >> 32, positions & NO_COUNT].into_iter().filter(|&at| at != NO_COUNT);
            for ty in named.map(|at| params.get(at as usize).copied().unwrap_or(TypeId::VOID)) {
                self.integer("a parameter that `allocsize` names", ty)?;
            }
        }
        let kept = module.string_attr(list.function, "frame-pointer");
        let is_known = |kept: &[u8]| FRAME_POINTERS.iter().any(|known| known.as_bytes() == kept);
        ensure!(kept.is_none_or(is_known), "`\"frame-pointer\"` must be one of {FRAME_POINTERS:?}");
        let lacks_no_inline =
            module.has_attr(list.function, OptNone) && !module.has_attr(list.function, NoInline);
        ensure!(!lacks_no_inline, "`optnone` needs `noinline`");
        for kind in self.kinds(list.result) {
            ensure!(!NOT_FOR_RESULTS.contains(&kind), "`{kind}` is no attribute of a result");
        }
        self.check_value_attributes(list.result, result)?;
        for (position, (&set, &ty)) in list.params.iter().zip(params).enumerate() {
            self.check_value_attributes(set, ty)?;
            ensure!(
                position < 2 || !module.has_attr(set, StructRet),
                "only the first two parameters may be `sret`"
            );
        }
        Ok(())
    }

    fn kinds(&self, set: AttrSetId) -> impl Iterator<Item = AttrKind> {
        self.module.attr_set(set).iter().map_while(Attribute::kind)
    }

    fn check_exclusive(&self, set: AttrSetId) -> Result<()> {
        if self.module.attr_set(set).len() < 2 {
            return Ok(());
        }
        let present = self.kinds(set).fold(0u128, |bits, kind| bits | 1 << (kind as u32 % 128));
        for row in EXCLUSIVE {
            let mut held = row.iter().filter(|&&kind| present >> (kind as u32 % 128) & 1 != 0);
            if let (Some(first), Some(second)) = (held.next(), held.next()) {
                return Err(crate::Error::malformed(format!(
                    "`{first}` and `{second}` exclude each other"
                )));
            }
        }
        Ok(())
    }

    fn check_value_attributes(&self, set: AttrSetId, ty: TypeId) -> Result<()> {
        for attribute in self.module.attr_set(set) {
            let Some(kind) = attribute.kind() else { continue };
            ensure!(
                attribute_fits(self.module, attribute, ty),
                "`{kind}` does not fit a value of type {}",
                self.show(ty)
            );
            match *attribute {
                Attribute::Type(ByVal | ByRef | InAlloca | Preallocated, content) => {
                    self.sized("what a parameter passes in memory", content)?;
                }
                Attribute::Int(Align | AlignStack, bytes) => {
                    ensure!(bytes.is_power_of_two() && bytes <= 1 << 32, "{bytes} is no alignment");
                }
                Attribute::Int(Captures, parts) => {
                    // All of an address, or of a provenance, takes in the part of it.
                    let fits = parts < 1 << 8 && parts >> 1 & !parts & 0x55 == 0;
                    ensure!(fits, "{parts} is no set of what a pointer captures");
                }
                Attribute::Int(NoFpClass, classes) => {
                    ensure!(
                        (1..1 << 10).contains(&classes),
                        "{classes} is no set of float classes"
                    );
                }
                Attribute::Int(Dereferenceable | DereferenceableOrNull, bytes) => {
                    ensure!(bytes > 0, "`{kind}` needs a size above zero");
                }
                Attribute::Range(low, high) => {
                    let fits = low != high || self.module.is_zero(low);
                    ensure!(fits, "a `range` cannot end where it starts");
                }
                Attribute::Initializes(ref ranges) => {
                    let bounds = ranges.iter().flat_map(|&(low, high)| [low, high]);
                    let fits =
                        !ranges.is_empty() && bounds.is_sorted_by(|left, right| left < right);
                    ensure!(fits, "`initializes` needs ranges that are in order and apart");
                }
                _ => {}
            }
        }
        self.check_exclusive(set)
    }
}
