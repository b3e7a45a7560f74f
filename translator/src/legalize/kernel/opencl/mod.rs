//! Turns calls of OpenCL C's builtins into `__spirv_*` calls, and back.
//!
//! The rows of [`crate::mapping::opencl`] drive both directions. Each family that no row can
//! describe has a file with its two directions side by side.

mod atomics;
mod conversions;
mod enqueue;
mod from_friendly;
mod images;
mod numbers;
mod to_friendly;
mod variables;

pub use from_friendly::from_friendly;
pub use to_friendly::to_friendly;
pub use variables::{read_built_ins_by_calls, read_dimension};

use smallvec::SmallVec;
use spv_ir::{Builder, Module, Type, TypeId, Value};

use crate::mapping::callees::Builtin;
use crate::mapping::friendly::declare_builtin;
use crate::mapping::mangling::{self, CType, Qualifiers};
use crate::mapping::opencl::{ACCESS, ELEMENT, LANES, SHORT_ELEMENT};
use crate::{BuiltinForm, Target};

type Values = SmallVec<Value, 8>;

/// A call of an OpenCL C builtin.
struct OpenClCall<'a> {
    name: &'a str,
    /// Empty if the name is not mangled.
    parameters: &'a [CType],
    arguments: &'a [Value],
    result: TypeId,
    target: &'a Target<'a>,
}

/// A `__spirv_*` call that is to become OpenCL C.
struct FriendlyCall<'a> {
    builtin: &'a Builtin,
    arguments: &'a [Value],
    form: BuiltinForm,
}

/// Replaces a call, and gives its result; `None`, having built nothing of note, if it cannot.
type Forward = fn(&mut Builder, &OpenClCall) -> Option<Value>;
type Backward = fn(&mut Builder, &FriendlyCall) -> Option<Value>;

/// The C type for an IR type, with handles under OpenCL C's names.
fn c_type(module: &Module, ty: TypeId, unsigned: bool) -> CType {
    if let Type::TypedPointer { pointee, space } = *module.ty(ty) {
        return CType::pointer(
            c_type(module, pointee, unsigned),
            Qualifiers { space, ..Qualifiers::default() },
        );
    }
    let handle = spv_ir::opaque_struct_name(module, ty);
    match handle.as_ref().and_then(|name| name.strip_prefix("opencl.")?.strip_suffix("_t")) {
        Some(name) if name.starts_with("pipe") => CType::Named("ocl_pipe".into()),
        Some(name @ ("clk_event" | "reserve_id")) => {
            CType::Named(format!("ocl_{}", name.replace('_', "")))
        }
        Some(name) => CType::Named(format!("ocl_{name}")),
        None => CType::of(module, ty, unsigned),
    }
}

fn declare_opencl(
    b: &Builder,
    name: &str,
    result: TypeId,
    arguments: &[(Value, CType)],
    pure: bool,
) -> spv_ir::GlobalId {
    let types: Vec<TypeId> = arguments.iter().map(|&(argument, _)| b.type_of(argument)).collect();
    let parameters: Vec<CType> = arguments.iter().map(|(_, ty)| ty.clone()).collect();
    let name =
        if name.starts_with("__") { name.into() } else { mangling::mangle(name, &parameters) };
    declare_builtin(b.module, &name, result, &types, false, pure)
}

/// Calls an OpenCL C builtin with arguments of these C types.
fn call_opencl(
    b: &mut Builder,
    name: &str,
    result: TypeId,
    arguments: &[(Value, CType)],
    pure: bool,
) -> Value {
    let callee = declare_opencl(b, name, result, arguments, pure);
    b.call(callee, &arguments.iter().map(|&(argument, _)| argument).collect::<Values>()).into()
}

/// A value with the C type that its IR type suggests.
fn typed(b: &Builder, value: Value, unsigned: bool) -> (Value, CType) {
    (value, c_type(b.module, b.type_of(value), unsigned))
}

/// A row's name for a call with these types: the result's, and then the builtin's parameters'.
/// `None` if the name tells of data that the call does not have.
fn spell(module: &Module, parts: &[&str], types: &[TypeId]) -> Option<String> {
    let is_data =
        |&&ty: &&TypeId| module.int_width(ty).is_some() || module.float_kind(ty).is_some();
    // A builtin that returns no data takes it first, or in Intel's extensions last.
    let data = || match types.split_first()? {
        (&TypeId::VOID, rest) if parts.first()?.starts_with("intel") => {
            rest.iter().rfind(is_data).copied()
        }
        _ => types.iter().find(is_data).copied(),
    };
    let mut name = String::new();
    for &part in parts {
        match part {
            LANES => name.extend(module.vector_len(data()?).map(|len| len.to_string())),
            ELEMENT | SHORT_ELEMENT => {
                name += match module.int_width(data()?)? {
                    8 => "_uc",
                    16 => "_us",
                    32 if part == SHORT_ELEMENT => "",
                    32 => "_ui",
                    _ => "_ul",
                };
            }
            ACCESS => {
                name += if matches!(module.ty(*types.get(1)?), Type::Target(pipe) if *pipe.ints == [1])
                {
                    "_wo"
                } else {
                    "_ro"
                }
            }
            _ => name += part,
        }
    }
    Some(name)
}

/// A local variable for a value that a builtin takes by its address.
fn spill(b: &mut Builder, value: Value) -> Option<Value> {
    let (ty, resume) = (b.type_of(value), b.position);
    b.position = b.body.after_phis(b.body.entry()?);
    let slot = b.alloca(ty, None);
    b.position = resume;
    b.store(value, slot, None);
    Some(slot)
}
