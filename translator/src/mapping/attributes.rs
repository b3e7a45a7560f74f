//! Attributes of functions and parameters, and the decorations and controls that match them.

use spv_ir::intrinsics::Intrinsic;
use spv_ir::{AttrKind, AttrSetId, Attribute, Body, CastOp, Module, Op, TypeId, Value};

use super::callees::{Callee, Callees};
use super::friendly::Operation;
use super::two_way;
use crate::spirv::grammar::{self, Class};
use crate::spirv::spec::{Decoration, FunctionControl, FunctionParameterAttribute as Parameter};

two_way! {
    /// The operand of `FuncParamAttr`. `captures` counts only as `captures(none)`.
    lower_parameter_attribute, lift_parameter_attribute: AttrKind, Parameter {
        AttrKind::ZeroExt <=> Parameter::Zext,
        AttrKind::SignExt <=> Parameter::Sext,
        AttrKind::ByVal <=> Parameter::ByVal,
        AttrKind::StructRet <=> Parameter::Sret,
        AttrKind::NoAlias <=> Parameter::NoAlias,
        AttrKind::Captures <=> Parameter::NoCapture,
        AttrKind::ReadOnly <=> Parameter::NoWrite,
        AttrKind::ReadNone <=> Parameter::NoReadWrite,
    }
}

two_way! {
    /// Attributes and decorations that hold the same number. The second is only for a function
    /// that [`moves_no_pointer`].
    lower_numeric_attribute, lift_numeric_attribute: AttrKind, Decoration {
        AttrKind::Align <=> Decoration::Alignment,
        AttrKind::Dereferenceable <=> Decoration::MaxByteOffset,
    }
}

pub const FUNCTION_CONTROLS: [(AttrKind, FunctionControl); 3] = [
    (AttrKind::AlwaysInline, FunctionControl::INLINE),
    (AttrKind::NoInline, FunctionControl::DONT_INLINE),
    (AttrKind::OptNone, FunctionControl::OPT_NONE_EXT),
];

/// The type that `byval` or `sret` gives a parameter.
pub fn passed_type(module: &Module, set: AttrSetId) -> Option<TypeId> {
    module.attr_set(set).iter().find_map(|attribute| match *attribute {
        Attribute::Type(AttrKind::ByVal | AttrKind::StructRet | AttrKind::ByRef, ty) => Some(ty),
        _ => None,
    })
}

/// Whether a function plainly neither adds to a pointer nor lets one out. `dereferenceable` is a
/// lower bound on the bytes behind a parameter and `MaxByteOffset` an upper bound on its offsets,
/// so the first gives the second only there.
pub fn moves_no_pointer(module: &Module, callees: &Callees, body: &Body) -> bool {
    let may_point = |&value: &Value| {
        let ty = module.type_of(body, value);
        module.address_space(ty).is_some() || module.is_aggregate(ty)
    };
    let is_variable =
        |slot: Value| slot.as_inst().is_some_and(|it| matches!(body[it].op, Op::Alloca { .. }));
    let stays_in_place = |callee| match callees.get(callee) {
        Callee::Intrinsic(it) => matches!(it, Intrinsic::LifetimeStart | Intrinsic::LifetimeEnd),
        Callee::Builtin(it) => {
            matches!(it.name.operation, Operation::Core(op) if grammar::info(op).class == Class::Atomic)
        }
        Callee::Function => false,
    };
    body.insts().all(|inst| match (body[inst].op, body.operands(inst)) {
        (Op::Gep { .. }, [_, indices @ ..]) => indices.iter().all(|&it| module.is_zero(it)),
        (Op::Cast(CastOp::PtrToInt | CastOp::PtrToAddr | CastOp::IntToPtr), _) => false,
        (Op::Store(_), &[value, slot]) => !may_point(&value) || is_variable(slot),
        (Op::Ret, result) => !result.iter().any(may_point),
        (Op::Call(_), [_, arguments @ ..]) => {
            !arguments.iter().any(may_point)
                || module.callee(body, inst).is_some_and(stays_in_place)
        }
        _ => true,
    })
}
