//! What one module is being translated for, from the options and from what its IR records.

use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};

use spv_ir::parallel::locked;
use spv_ir::{DataLayout, Error, Module, Result};

use crate::mapping::metadata;
use crate::spirv::grammar::OperandKind;
use crate::spirv::spec::{Capability, Decoration, FunctionControl, Op};
use crate::spirv::{Allowance, ExtensionRules, Need, Version};
use crate::{Options, TargetEnv};

const KERNEL_ALIGNMENTS: &str =
    "i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024";

/// The data layout that OpenCL gives SPIR-V's types.
pub(crate) fn kernel_layout(pointer_bits: u32) -> Result<DataLayout> {
    let pointers = if pointer_bits == 32 { "p:32:32-" } else { "" };
    DataLayout::parse(&format!("e-{pointers}{KERNEL_ALIGNMENTS}"))
}

/// The data layout of the triple `spirv-unknown-vulkan`.
pub(crate) fn shader_layout() -> Result<DataLayout> {
    DataLayout::parse(&format!("e-{KERNEL_ALIGNMENTS}-n8:16:32:64-G10"))
}

pub struct Target<'a> {
    pub options: &'a Options,
    pub allowance: Allowance,
    pub pointer_bits: u32,
    /// Whether the triple is one of SPIR's or SPIR-V's, and not a CPU's.
    pub is_device_triple: bool,
    /// Whether it is for Vulkan, and not for OpenCL.
    pub is_shader: bool,
    /// Whether it was lifted from SPIR-V, and so records what that declared.
    pub is_lifted: bool,
    pub untyped_pointers: bool,
    /// Whether `nsw` and `nuw` are kept. In SPIR-V they make wrapping undefined even where its result
    /// is not used, so they are only for who asks, and for a module that came with them.
    pub has_wrap_flags: bool,
    pub has_opt_none: bool,
    pub has_alias_scopes: bool,
    /// What the pass that is running has to tell the user.
    warnings: Mutex<Vec<String>>,
    seen_types: AtomicUsize,
}

impl<'a> Target<'a> {
    /// Also gives a device module that names no data layout that of its triple, as LLVM does.
    pub fn of(module: &mut Module, options: &'a Options) -> Result<Self> {
        let architecture = module.triple.split('-').next().unwrap_or_default();
        let device_bits = match architecture {
            "spir" => Some(32),
            "spir64" => Some(64),
            _ if architecture.starts_with("spirv32") => Some(32),
            _ if architecture.starts_with("spirv64") => Some(64),
            _ => None,
        };
        let is_shader = options.target_env.is_some_and(TargetEnv::is_vulkan)
            || module.triple.contains("vulkan");
        if is_shader
            && matches!(
                options.target_env,
                Some(TargetEnv::OpenCl1_2 | TargetEnv::OpenCl2_0 | TargetEnv::OpenCl3_0)
            )
        {
            return Err(Error::unsupported("the IR is a Vulkan shader, and the target is OpenCL")
                .with_help("choose a --target-env of Vulkan, or compile for spir64"));
        }
        if module.data_layout().text().is_empty() {
            let layout =
                if is_shader { shader_layout() } else { kernel_layout(device_bits.unwrap_or(64)) };
            module.set_data_layout(layout?);
        }
        let pointer_bits = module.data_layout().pointer_bits(0);
        if module.data_layout().big_endian || !matches!(pointer_bits, 32 | 64) {
            return Err(Error::unsupported(
                "the data layout is not little-endian with pointers of 32 or 64 bits",
            )
            .with_help("compile for spir64 or spirv64"));
        }

        let mut extensions = ExtensionRules::default();
        for extension in metadata::recorded_extensions(module) {
            extensions.push(true, &extension);
        }
        let recorded = metadata::recorded_version(module);
        let (mut min_version, mut max_version) = (Version::V1_0, options.newest_version());
        if is_shader && recorded.is_none() {
            let named = options.target_env.or_else(|| {
                module.triple.split('-').find_map(|part| TargetEnv::from_name(part.as_bytes()))
            });
            min_version = named.unwrap_or(TargetEnv::Vulkan1_1).max_version();
            max_version = named.map_or(max_version, |_| max_version.min(min_version));
        }
        extensions.extend(&options.extensions);
        let min_version = recorded.unwrap_or(min_version).min(max_version);
        let profile = options.profile.clone();
        let allowance = Allowance { min_version, max_version, extensions, profile };
        let is_free = |kind, value| allowance.is_free(Need::Enum(kind, value));
        Ok(Self {
            options,
            is_shader,
            is_lifted: recorded.is_some(),
            untyped_pointers: !is_shader && allowance.extensions.names("SPV_KHR_untyped_pointers"),
            has_wrap_flags: is_free(OperandKind::Decoration, Decoration::NoSignedWrap as u32)
                && (recorded.is_some() || allowance.permits("SPV_KHR_no_integer_wrap_decoration")),
            has_opt_none: is_free(
                OperandKind::FunctionControl,
                FunctionControl::OPT_NONE_EXT.bits(),
            ),
            has_alias_scopes: allowance.is_free(Need::Op(Op::AliasScopeDeclINTEL)),
            allowance,
            pointer_bits,
            is_device_triple: device_bits.is_some(),
            warnings: Mutex::default(),
            seen_types: AtomicUsize::new(0),
        })
    }

    /// Whether the module has gained a type since this was last asked.
    pub(crate) fn has_new_types(&self, module: &Module) -> bool {
        self.seen_types.swap(module.type_count(), Ordering::Relaxed) != module.type_count()
    }

    pub(crate) fn warn(&self, warning: String) {
        locked(&self.warnings).push(warning);
    }

    pub(crate) fn take_warnings(&self) -> Vec<String> {
        std::mem::take(&mut locked(&self.warnings))
    }

    /// The capabilities that no device of the environment has, and what to do about needing one.
    pub(crate) fn foreign_capabilities(&self) -> (&'static [Capability], &'static str) {
        use Capability::*;
        match self.options.target_env {
            _ if self.is_shader => (
                &[
                    Kernel,
                    Addresses,
                    Vector16,
                    GenericPointer,
                    FunctionPointersINTEL,
                    VariableLengthArrayINTEL,
                ],
                "compile it as an OpenCL kernel, or leave it out of the shader",
            ),
            Some(TargetEnv::OpenCl1_2) => (
                &[Shader, GenericPointer, Pipes, DeviceEnqueue, ImageReadWrite],
                "choose --target-env=opencl2.0 or later, or leave it out of the kernel",
            ),
            Some(TargetEnv::OpenCl2_0 | TargetEnv::OpenCl3_0) => {
                (&[Shader], "leave it out of the kernel")
            }
            _ => (&[], ""),
        }
    }

    /// Whether integers of any width may be written as they are.
    pub(crate) fn has_any_int_width(&self) -> bool {
        ["SPV_ALTERA_arbitrary_precision_integers", "SPV_INTEL_arbitrary_precision_integers"]
            .iter()
            .any(|name| self.allowance.extensions.names(name))
    }
}
