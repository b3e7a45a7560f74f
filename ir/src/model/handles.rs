//! The opaque structs that stood for images, samplers and other handles before target types.

use crate::{Module, TypeId};

/// `opencl.NAME_t`, and the `spirv.` target type's name and numbers.
const OPENCL_HANDLES: &[(&str, &str, &[u32])] = &[
    ("sampler", "Sampler", &[]),
    ("event", "Event", &[]),
    ("clk_event", "DeviceEvent", &[]),
    ("queue", "Queue", &[]),
    ("reserve_id", "ReserveId", &[]),
    ("pipe_ro", "Pipe", &[0]),
    ("pipe_wo", "Pipe", &[1]),
    ("pipe_rw", "Pipe", &[2]),
    ("pipe", "Pipe", &[0]),
];

/// `opencl.intel_sub_group_avc_NAME_t`, and the middle of `spirv.Avc…INTEL`.
const AVC_HANDLES: &[(&str, &str)] = &[
    ("mce_payload", "McePayload"),
    ("ime_payload", "ImePayload"),
    ("ref_payload", "RefPayload"),
    ("sic_payload", "SicPayload"),
    ("mce_result", "MceResult"),
    ("ime_result", "ImeResult"),
    ("ref_result", "RefResult"),
    ("sic_result", "SicResult"),
    ("ime_result_single_reference_streamout", "ImeResultSingleReferenceStreamout"),
    ("ime_result_dual_reference_streamout", "ImeResultDualReferenceStreamout"),
    ("ime_single_reference_streamin", "ImeSingleReferenceStreamin"),
    ("ime_dual_reference_streamin", "ImeDualReferenceStreamin"),
];

/// `opencl.imageNAME_ACCESS_t`, and the dim, depth, arrayed and multisampled operands.
const IMAGE_SHAPES: &[(&str, [u32; 4])] = &[
    ("1d", [0, 0, 0, 0]),
    ("1d_array", [0, 0, 1, 0]),
    ("1d_buffer", [5, 0, 0, 0]),
    ("2d", [1, 0, 0, 0]),
    ("2d_array", [1, 0, 1, 0]),
    ("2d_depth", [1, 1, 0, 0]),
    ("2d_array_depth", [1, 1, 1, 0]),
    ("2d_msaa", [1, 0, 0, 1]),
    ("2d_array_msaa", [1, 0, 1, 1]),
    ("2d_msaa_depth", [1, 1, 0, 1]),
    ("2d_array_msaa_depth", [1, 1, 1, 1]),
    ("3d", [2, 0, 0, 0]),
];

/// SPIR 1.2 leaves the access out of the name; such an image is read-only unless metadata differs.
const ACCESSES: &[(&str, u32)] = &[("_ro", 0), ("_wo", 1), ("_rw", 2), ("", 0)];

/// How Khronos's `spirv.NAME._TYPE_NUMBER…` spells a type operand.
const OPERAND_TYPES: &[(&str, TypeId)] = &[
    ("void", TypeId::VOID),
    ("half", TypeId::HALF),
    ("float", TypeId::FLOAT),
    ("double", TypeId::DOUBLE),
    ("char", TypeId::I8),
    ("short", TypeId::I16),
    ("int", TypeId::I32),
    ("long", TypeId::I64),
    ("uchar", TypeId::I8),
    ("ushort", TypeId::I16),
    ("uint", TypeId::I32),
    ("ulong", TypeId::I64),
];

/// Handles that have no operands and no OpenCL name.
const OTHER_PLAIN_HANDLES: &[&str] = &["PipeStorage", "TaskSequenceINTEL"];

/// The target type for a pointer to the opaque struct of this name, if that is a handle.
pub fn opaque_handle_type(module: &Module, struct_name: &[u8]) -> Option<TypeId> {
    let mut parts = str::from_utf8(struct_name).ok()?.split('.');
    match (parts.next()?, parts.next()?) {
        ("opencl", name) => opencl_handle(module, name.strip_suffix("_t")?),
        ("spirv", name) => {
            let operands = parts.next().and_then(|operands| operands.strip_prefix('_'));
            khronos_handle(module, name, operands)
        }
        _ => None,
    }
}

/// The address space of the pointer that stood for this target type; `None` if none did.
pub(crate) fn handle_address_space(target_name: &[u8]) -> Option<u32> {
    match str::from_utf8(target_name).ok()?.strip_prefix("spirv.")? {
        "Image" | "SampledImage" | "Pipe" | "PipeStorage" | "VmeImageINTEL" => Some(1),
        "Sampler" => Some(2),
        name => {
            (name.starts_with("Avc") || OPENCL_HANDLES.iter().any(|row| row.1 == name)).then_some(0)
        }
    }
}

/// The name that OpenCL C's struct for a handle had, such as `opencl.image2d_ro_t`.
pub fn opaque_struct_name(module: &Module, ty: TypeId) -> Option<String> {
    let crate::Type::Target(handle) = module.ty(ty) else { return None };
    let kind = str::from_utf8(module.bytes(handle.name)).ok()?.strip_prefix("spirv.")?;
    let name = match (kind, &*handle.ints, kind.strip_prefix("Avc")) {
        ("Image", &[dim, depth, arrayed, samples, _, _, access], _) => {
            let operands = [dim, u32::from(depth == 1), arrayed, samples];
            let (shape, _) = IMAGE_SHAPES.iter().find(|row| row.1 == operands)?;
            format!("image{shape}{}", ACCESSES.iter().find(|row| row.1 == access)?.0)
        }
        (.., Some(avc)) => {
            let middle = avc.strip_suffix("INTEL")?;
            format!("intel_sub_group_avc_{}", AVC_HANDLES.iter().find(|row| row.1 == middle)?.0)
        }
        (_, numbers, _) => {
            OPENCL_HANDLES.iter().find(|row| (row.1, row.2) == (kind, numbers))?.0.into()
        }
    };
    Some(format!("opencl.{name}_t"))
}

fn opencl_handle(module: &Module, name: &str) -> Option<TypeId> {
    if let Some(image) = name.strip_prefix("image") {
        let (shape, access) =
            ACCESSES.iter().find_map(|&(end, access)| Some((image.strip_suffix(end)?, access)))?;
        let &(_, [dim, depth, arrayed, samples]) =
            IMAGE_SHAPES.iter().find(|row| row.0 == shape)?;
        let numbers = [dim, depth, arrayed, samples, 0, 0, access];
        return Some(module.target_type("spirv.Image", &[TypeId::VOID], &numbers));
    }
    if let Some(avc) = name.strip_prefix("intel_sub_group_avc_") {
        let (_, middle) = AVC_HANDLES.iter().find(|row| row.0 == avc)?;
        return Some(module.target_type(&format!("spirv.Avc{middle}INTEL"), &[], &[]));
    }
    let (_, target, numbers) = OPENCL_HANDLES.iter().find(|row| row.0 == name)?;
    Some(module.target_type(&format!("spirv.{target}"), &[], numbers))
}

fn khronos_handle(module: &Module, name: &str, operands: Option<&str>) -> Option<TypeId> {
    let is_plain = OTHER_PLAIN_HANDLES.contains(&name)
        || OPENCL_HANDLES.iter().any(|row| row.1 == name && row.2.is_empty())
        || name.ends_with("INTEL");
    if operands.is_none() && !is_plain {
        return None;
    }
    let (mut types, mut numbers) = (Vec::new(), Vec::new());
    for operand in operands.into_iter().flat_map(|operands| operands.split('_')) {
        match operand.parse() {
            Ok(number) => numbers.push(number),
            Err(_) => types.push(OPERAND_TYPES.iter().find(|row| row.0 == operand)?.1),
        }
    }
    Some(module.target_type(&format!("spirv.{name}"), &types, &numbers))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_spellings_of_a_handle_give_one_type() {
        let module = Module::new();
        let handle = |name: &str| opaque_handle_type(&module, name.as_bytes());
        let image = module.target_type("spirv.Image", &[TypeId::VOID], &[1, 1, 1, 0, 0, 0, 1]);
        assert_eq!(handle("opencl.image2d_array_depth_wo_t.3"), Some(image));
        assert_eq!(handle("spirv.Image._void_1_1_1_0_0_0_1"), Some(image));
        assert_eq!(handle("spirv.DeviceEvent.0"), handle("opencl.clk_event_t"));
        assert_eq!(handle("spirv.ConstantSampler"), None);
    }
}
