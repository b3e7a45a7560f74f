//! The builtins that need no row, as their names alone lead to their instructions.

use super::Choice;
use crate::mapping::friendly::{Operation, Set};
use crate::spirv::spec::{BuiltIn, Op};

/// The work-item functions, each with its variable and its result for a dimension past the third.
pub const WORK_ITEM: [(&str, BuiltIn, u64); 22] = [
    ("get_global_id", BuiltIn::GlobalInvocationId, 0),
    ("get_local_id", BuiltIn::LocalInvocationId, 0),
    ("get_group_id", BuiltIn::WorkgroupId, 0),
    ("get_global_offset", BuiltIn::GlobalOffset, 0),
    ("get_global_size", BuiltIn::GlobalSize, 1),
    ("get_local_size", BuiltIn::WorkgroupSize, 1),
    ("get_enqueued_local_size", BuiltIn::EnqueuedWorkgroupSize, 1),
    ("get_num_groups", BuiltIn::NumWorkgroups, 1),
    ("get_work_dim", BuiltIn::WorkDim, 0),
    ("get_global_linear_id", BuiltIn::GlobalLinearId, 0),
    ("get_local_linear_id", BuiltIn::LocalInvocationIndex, 0),
    ("get_sub_group_size", BuiltIn::SubgroupSize, 0),
    ("get_max_sub_group_size", BuiltIn::SubgroupMaxSize, 0),
    ("get_num_sub_groups", BuiltIn::NumSubgroups, 0),
    ("get_enqueued_num_sub_groups", BuiltIn::NumEnqueuedSubgroups, 0),
    ("get_sub_group_id", BuiltIn::SubgroupId, 0),
    ("get_sub_group_local_id", BuiltIn::SubgroupLocalInvocationId, 0),
    ("get_sub_group_eq_mask", BuiltIn::SubgroupEqMask, 0),
    ("get_sub_group_ge_mask", BuiltIn::SubgroupGeMask, 0),
    ("get_sub_group_gt_mask", BuiltIn::SubgroupGtMask, 0),
    ("get_sub_group_le_mask", BuiltIn::SubgroupLeMask, 0),
    ("get_sub_group_lt_mask", BuiltIn::SubgroupLtMask, 0),
];

/// The float builtins whose instruction has another name.
const RENAMED: [(&str, &str); 3] =
    [("max", "fmax_common"), ("min", "fmin_common"), ("clamp", "fclamp")];

/// The instructions of `OpenCL.std` for a builtin that has no row.
pub fn standard_instructions(name: &str) -> Option<Choice> {
    let mut found = [None; 3];
    for instruction in Set::OpenCl.grammar()?.all() {
        let operation = Some(Operation::Extended(Set::OpenCl, instruction.opcode.into()));
        match instruction.opname.as_bytes() {
            _ if standard_name(instruction.opname) != name => {}
            [b's', b'_', ..] => found[0] = operation,
            [b'u', b'_', ..] => found[1] = operation,
            _ if instruction.opname == name => found = [operation; 3],
            _ => found[2] = operation,
        }
    }
    found.iter().any(Option::is_some).then_some(Choice(found))
}

/// The builtin for an instruction of `OpenCL.std` that has no row.
pub fn standard_name(instruction: &str) -> &str {
    match instruction.as_bytes() {
        [b's' | b'u', b'_', ..] => &instruction[2..],
        [b'f', ..] => RENAMED
            .iter()
            .find(|&&(_, each)| each == instruction)
            .map_or(instruction, |&(name, _)| name),
        _ => instruction,
    }
}

/// The instruction for what follows `intel_sub_group_avc_`, if it takes the builtin's arguments.
pub fn motion_instruction(name: &str) -> Option<Op> {
    let words = name.split('_').flat_map(|word| {
        word.chars().take(1).map(|first| first.to_ascii_uppercase()).chain(word.chars().skip(1))
    });
    let info =
        crate::spirv::grammar::op_named(&format!("SubgroupAvc{}INTEL", words.collect::<String>()))?;
    // These pair an image with a sampler first.
    (!name.contains("_evaluate_")).then_some(info.op)
}

pub const SAMPLER_INITIALIZER: &str = "__translate_sampler_initializer";

/// The builtins that take scalars beside vectors, where their instructions take only vectors.
pub fn widens_scalars(name: &str) -> bool {
    matches!(
        name,
        "fmax" | "fmin" | "max" | "min" | "clamp" | "mix" | "step" | "smoothstep" | "ldexp"
    )
}

/// The instruction of `convert_*`, by whether the source and the result are signed, unsigned or
/// floats. Lifting takes the first row of an instruction.
pub const CONVERSIONS: [(usize, usize, Op); 9] = [
    (0, 0, Op::SConvert),
    (1, 1, Op::UConvert),
    (2, 2, Op::FConvert),
    (0, 1, Op::SatConvertSToU),
    (1, 0, Op::SatConvertUToS),
    (0, 2, Op::ConvertSToF),
    (1, 2, Op::ConvertUToF),
    (2, 0, Op::ConvertFToS),
    (2, 1, Op::ConvertFToU),
];
