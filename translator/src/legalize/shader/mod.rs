//! Turns a front end's IR for Vulkan into the form that lowering takes, and that lifting gives.

mod addressing;

mod bindings;
mod dead_code;
mod entry_points;
mod inline;
mod intrinsics;
mod maths;
mod names;
mod promote;
mod stages;

pub use addressing::legalize_pointers;

pub use bindings::{access_constant_buffers, access_push_constants, assign_bindings};
pub use entry_points::declare_entry_points;
pub use inline::inline_calls;
pub use intrinsics::lower_intrinsics;
pub use maths::lower_maths;
pub use promote::promote_variables;

use spv_ir::{AttachmentsId, Md, Module, Type, TypeId};

use crate::mapping::metadata::{self, CAPABILITY, DECORATIONS};
use crate::spirv::spec::{Capability, Decoration};

/// The name of a target type, without `spirv.`.
fn target_name(module: &Module, ty: TypeId) -> Option<&[u8]> {
    let Type::Target(target) = module.ty(ty) else { return None };
    module.bytes(target.name).strip_prefix(b"spirv.")
}

fn is_padding(module: &Module, ty: TypeId) -> bool {
    target_name(module, ty) == Some(b"Padding")
}

/// Whether values of this type stand for a resource.
fn is_handle(module: &Module, ty: TypeId) -> bool {
    matches!(
        target_name(module, ty),
        Some(b"VulkanBuffer" | b"Image" | b"SignedImage" | b"SampledImage" | b"Sampler")
    )
}

/// Whether a type is or holds a pointer or a handle, which a shader's memory cannot.
fn holds_reference(module: &Module, ty: TypeId) -> bool {
    module.is_pointer(ty)
        || is_handle(module, ty)
        || module.is_aggregate(ty)
            && module.contained_types(ty).any(|part| holds_reference(module, part))
}

/// `attached`, with one more decoration.
fn decorated(
    module: &Module,
    attached: AttachmentsId,
    decoration: Decoration,
    operands: &[u32],
) -> AttachmentsId {
    let words = [decoration as u32].into_iter().chain(operands.iter().copied());
    let added = Md::Node(module.add_tuple(words.map(|word| module.md_i32(word))));
    metadata::with_decorations(module, attached, &[added])
}

/// The operands of a decoration.
fn decoration(module: &Module, attached: AttachmentsId, wanted: Decoration) -> Option<&[Md]> {
    module.node(module.attachment(attached, DECORATIONS)?).operands.iter().find_map(|&row| {
        let (&kind, operands) = module.md_operands(row).split_first()?;
        (metadata::word(module, kind) == Some(wanted as u32)).then_some(operands)
    })
}

/// Declares a capability that Vulkan asks for and the grammar does not.
fn require(module: &mut Module, capability: Capability) {
    let row = module.add_tuple([module.md_i32(capability as u32)]);
    module.add_named_node(CAPABILITY, row);
}
