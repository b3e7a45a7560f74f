//! The metadata in which IR keeps what SPIR-V says with instructions of their own.

use spv_ir::{AttachmentsId, Md, Module, NodeId};

use crate::spirv::Version;
use crate::spirv::spec::{Decoration, ExecutionMode, LoopControl, MemoryAccess};

/// `!{i32 1, i32 minor}`: the version that the module was lifted from.
pub const VERSION: &str = "spirv.Version";
/// `!{!"name"}` for each extension that may be used.
pub const EXTENSION: &str = "spirv.Extension";
/// `!{i32 capability}` for each capability to declare, whether or not anything needs it.
pub const CAPABILITY: &str = "spirv.Capability";
/// `!{!"name"}` for each function named like an intrinsic that is a plain import.
pub const IMPORTED_INTRINSIC: &str = "spirv.ImportedIntrinsic";
/// `!{!"Vulkan"}`: the lifted shader kept Vulkan's rules, and must go on keeping them.
pub const ENVIRONMENT: &str = "spirv.Environment";
pub const VULKAN: &str = "Vulkan";
/// `!{i32 language, i32 version}`.
pub const SOURCE: &str = "spirv.Source";
/// `!{i32 addressing, i32 memory}`.
pub const MEMORY_MODEL: &str = "spirv.MemoryModel";
/// `!{ptr @kernel, i32 mode, operands…}` for each mode that [`KERNEL_MODES`] does not have.
pub const EXECUTION_MODE: &str = "spirv.ExecutionMode";
/// On a global or an instruction: a list of `!{i32 decoration, operands…}`.
pub const DECORATIONS: &str = "spirv.Decorations";
/// On a function: for each parameter, a list of decorations.
pub const PARAMETER_DECORATIONS: &str = "spirv.ParameterDecorations";
/// `!{TYPE poison, i32 member, !{decoration}}` for each decoration of a struct's member, or with
/// the member -1 of a type.
pub const TYPE_DECORATIONS: &str = "spirv.TypeDecorations";
/// On a shader's variable, the type that it holds; on an instruction, that of its result or of
/// the buffer pointer that it uses, or what it finds behind an untyped pointer.
///
/// A type or a constant is spelled `!{!"TypeStruct", !{notes}, operands…}`, where a constant's first
/// operand is its type, and an id is another such node. A note is a name or a decoration without its
/// target, such as `!{!"Decorate", i32 2}`. A `distinct` pointer is declared ahead of its pointee,
/// and a `distinct` aggregate is kept apart from its equals.
pub const TYPE: &str = "spirv.Type";
/// `!{!"type", TYPE poison}` spells the type that IR's own gives.
pub const OF_TYPE: &str = "type";
/// `!{!"value", CONSTANT}` spells a constant that IR can express.
pub const OF_VALUE: &str = "value";
/// On a shader's function, call or GEP: for its result and each operand, `null` or its type as
/// [`TYPE`] spells it. [`OF_TYPE`] gives what a pointer parameter points to.
pub const SIGNATURE: &str = "spirv.Signature";
/// `!{i32 model, ptr @function, !"name", variables…}` for each entry point of a shader.
pub const ENTRY_POINT: &str = "spirv.EntryPoint";
/// The constants that a shader declares whether or not it uses them, as [`TYPE`] spells them.
pub const CONSTANTS: &str = "spirv.Constants";
/// `!{TYPE poison, …}`: a shader's named structs. LLVM does not print the definition of one that
/// only a global's attachments name.
pub const STRUCTS: &str = "spirv.Structs";
/// On a load or a store: `!{i32 mask, scopes…}` for the operands of Vulkan's memory model.
pub const MEMORY_ACCESS: &str = "spirv.MemoryAccess";
/// On a variable whose initialiser IR cannot express, that constant, as [`TYPE`] spells it.
pub const INITIALIZER: &str = "spirv.Initializer";
/// `!{i32 major, i32 minor}`.
pub const OPENCL_VERSION: &str = "opencl.ocl.version";
/// `!{!"name", …}`: the operands of `OpSourceExtension`.
pub const OPENCL_EXTENSIONS: &str = "opencl.used.extensions";

/// A kernel's attachments whose operands are those of an execution mode.
pub const KERNEL_MODES: [(&str, ExecutionMode); 8] = [
    ("reqd_work_group_size", ExecutionMode::LocalSize),
    ("work_group_size_hint", ExecutionMode::LocalSizeHint),
    ("intel_reqd_sub_group_size", ExecutionMode::SubgroupSize),
    ("max_work_group_size", ExecutionMode::MaxWorkgroupSizeINTEL),
    ("max_global_work_dim", ExecutionMode::MaxWorkDimINTEL),
    ("no_global_work_offset", ExecutionMode::NoGlobalOffsetINTEL),
    ("num_simd_work_items", ExecutionMode::NumSIMDWorkitemsINTEL),
    ("scheduler_target_fmax_mhz", ExecutionMode::SchedulerTargetFmaxMhzINTEL),
];

/// `!{TYPE undef, i32 is_signed}` on a kernel, for the mode `VecTypeHint`.
pub const VEC_TYPE_HINT: &str = "vec_type_hint";

/// The scalar types of `VecTypeHint`, by their numbers.
pub const HINTED_TYPES: [spv_ir::TypeId; 7] = {
    use spv_ir::TypeId as T;
    [T::I8, T::I16, T::I32, T::I64, T::HALF, T::FLOAT, T::DOUBLE]
};

/// A kernel's attachments that can be kept in an `OpString`, as `ATTACHMENT.KERNEL.first,second,`.
pub const ARGUMENT_STRINGS: [&str; 2] = ["kernel_arg_type", "kernel_arg_type_qual"];

/// The properties of `!llvm.loop` that are loop controls. A control's parameter is the number
/// that follows the name. Lifting takes the first row of a control.
pub const LOOP_CONTROLS: [(&str, LoopControl); 15] = [
    ("llvm.loop.unroll.enable", LoopControl::UNROLL),
    ("llvm.loop.unroll.full", LoopControl::UNROLL),
    ("llvm.loop.unroll.disable", LoopControl::DONT_UNROLL),
    ("llvm.loop.unroll.count", LoopControl::PARTIAL_COUNT),
    ("llvm.loop.ivdep.enable", LoopControl::DEPENDENCY_INFINITE),
    ("llvm.loop.ivdep.safelen", LoopControl::DEPENDENCY_LENGTH),
    ("llvm.loop.ii.count", LoopControl::INITIATION_INTERVAL_ALTERA),
    ("llvm.loop.max_concurrency.count", LoopControl::MAX_CONCURRENCY_ALTERA),
    ("llvm.loop.intel.pipelining.enable", LoopControl::PIPELINE_ENABLE_ALTERA),
    ("llvm.loop.coalesce.count", LoopControl::LOOP_COALESCE_ALTERA),
    ("llvm.loop.coalesce.enable", LoopControl::LOOP_COALESCE_ALTERA),
    ("llvm.loop.max_interleaving.count", LoopControl::MAX_INTERLEAVING_ALTERA),
    ("llvm.loop.intel.speculated.iterations.count", LoopControl::SPECULATED_ITERATIONS_ALTERA),
    ("llvm.loop.fusion.disable", LoopControl::NO_FUSION_ALTERA),
    ("llvm.loop.intel.max_reinvocation_delay.count", LoopControl::MAX_REINVOCATION_DELAY_ALTERA),
];

/// The attachments that list alias scopes, and how an access and a call name such a list.
pub const ALIAS_LISTS: [(&str, MemoryAccess, Decoration); 2] = [
    ("alias.scope", MemoryAccess::ALIAS_SCOPE_INTEL_MASK, Decoration::AliasScopeINTEL),
    ("noalias", MemoryAccess::NO_ALIAS_INTEL_MASK, Decoration::NoAliasINTEL),
];

/// The operands of each node of `!name`.
pub fn rows<'m>(module: &'m Module, name: &str) -> impl Iterator<Item = &'m [Md]> + use<'m> {
    module.named_nodes(name).iter().map(|&node| &*module.node(node).operands)
}

/// An operand that is a number of at most 32 bits.
pub fn word(module: &Module, operand: Md) -> Option<u32> {
    u32::try_from(module.md_as_number(operand)?).ok()
}

/// The two numbers that the first node of `!name` starts with.
pub fn pair(module: &Module, name: &str) -> Option<(u32, u32)> {
    match *rows(module, name).next()? {
        [first, second, ..] => Some((word(module, first)?, word(module, second)?)),
        _ => None,
    }
}

pub fn recorded_version(module: &Module) -> Option<Version> {
    Version::from_minor(pair(module, VERSION)?.1)
}

pub fn records_vulkan(module: &Module) -> bool {
    rows(module, ENVIRONMENT).flatten().any(|&it| module.md_as_bytes(it) == Some(VULKAN.as_bytes()))
}

pub fn recorded_capabilities(module: &Module) -> impl Iterator<Item = u32> {
    rows(module, CAPABILITY).flatten().filter_map(|&operand| word(module, operand))
}

pub fn recorded_extensions(module: &Module) -> impl Iterator<Item = std::borrow::Cow<'_, str>> {
    let names = rows(module, EXTENSION).flatten().filter_map(|&name| module.md_as_bytes(name));
    names.map(String::from_utf8_lossy)
}

/// A list with more entries at its end.
pub fn extended(module: &Module, list: Md, entries: &[Md]) -> NodeId {
    module.add_tuple(module.md_operands(list).iter().chain(entries).copied())
}

/// `attached`, with more entries in its [`DECORATIONS`].
pub fn with_decorations(module: &Module, attached: AttachmentsId, entries: &[Md]) -> AttachmentsId {
    let list = module.attachment(attached, DECORATIONS).map_or(Md::Null, Md::Node);
    if entries.is_empty() {
        attached
    } else {
        module.with_attachment(attached, DECORATIONS, extended(module, list, entries))
    }
}
