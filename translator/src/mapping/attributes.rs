//! Attributes of functions and parameters, and the decorations and controls that match them.

use spv_ir::{AttrKind, AttrSetId, Attribute, Module};

use super::two_way;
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
    /// Attributes and decorations that hold the same number.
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
pub fn passed_type(module: &Module, set: AttrSetId) -> Option<spv_ir::TypeId> {
    module.attr_set(set).iter().find_map(|attribute| match *attribute {
        Attribute::Type(AttrKind::ByVal | AttrKind::StructRet | AttrKind::ByRef, ty) => Some(ty),
        _ => None,
    })
}
