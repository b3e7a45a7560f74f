//! Checks the types, and the uses of types, that LLVM refuses but that translation can take.

use crate::{ConstantKind, Error, LlvmVersion, Module, Result, Type, TypeId, text};

/// A vector is aligned to its size, and this is the most that LLVM aligns to.
const VECTOR_BITS: u64 = 8 << 32;

pub(super) fn check(module: &Module, version: LlvmVersion) -> Result<()> {
    let is_unfit = |&(ty, form): &(TypeId, &Type)| match *form {
        Type::Array { element, .. } => *module.ty(element) == Type::X86Amx,
        Type::Vector { element, .. } => match module.ty(element) {
            Type::Target(handle) => !module.bytes(handle.name).starts_with(b"llvm."),
            other => {
                *other == Type::X86Amx || module.bit_size(ty).is_some_and(|it| it > VECTOR_BITS)
            }
        },
        _ => false,
    };
    // The order of types depends on timing.
    let unfit =
        module.all_types().filter(is_unfit).map(|(ty, _)| text::type_name(module, ty)).min();
    unfit.map_or(Ok(()), |name| Err(Error::malformed(format!("LLVM has no type `{name}`"))))?;
    check_handles(module, version)
}

/// LLVM has narrowed the uses of opaque structs and of images over time.
fn check_handles(module: &Module, version: LlvmVersion) -> Result<()> {
    let is_opaque =
        |ty| matches!(module.ty(ty), Type::Named(_)) && module.struct_body(ty).is_none();
    let is_image = |ty| {
        matches!(module.ty(ty), Type::Target(handle)
            if matches!(module.bytes(handle.name), b"spirv.Image" | b"spirv.SignedImage"))
    };
    let is_narrowed =
        |ty| version.major() >= 21 && is_opaque(ty) || version.major() >= 18 && is_image(ty);
    if !module.all_types().any(|(ty, _)| is_narrowed(ty)) {
        return Ok(());
    }
    let fault = |what: &str, ty: TypeId| {
        Error::unsupported(format!(
            "{version} has no {what} of type `{}`",
            text::type_name(module, ty)
        ))
    };
    for id in module.globals() {
        let mut params = module.signature_of(id).into_iter().flat_map(|it| &it.params);
        if let Some(&ty) = params.find(|&&ty| is_opaque(ty) && is_narrowed(ty)) {
            return Err(module.blame_global(fault("parameter", ty), id));
        }
    }
    let faults = module.all_constants().filter_map(|(_, constant)| {
        let what = match constant.kind {
            ConstantKind::Zero => "zero",
            ConstantKind::Undef | ConstantKind::Poison if is_opaque(constant.ty) => "constant",
            _ => return None,
        };
        is_narrowed(constant.ty).then(|| fault(what, constant.ty))
    });
    // The order of constants depends on timing.
    faults.min_by_key(|error| error.message().to_owned()).map_or(Ok(()), Err)
}
