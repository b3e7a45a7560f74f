//! The flags that stand for [`Options`], under our own name and under llvm-spirv's.

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use spv_translate::spirv::{ExtensionRules, Profile, SpecValue, Version};
use spv_translate::{
    BuiltinForm, BuiltinFormat, DebugFormat, FpContract, LlvmVersion, Options, TargetEnv,
};

use super::files;

const LOWERING: &str = "Writing SPIR-V";
pub const LIFTING: &str = "Reading and writing IR";

#[derive(Args, Debug, Default)]
pub struct Choices {
    /// Read options from a RON file; flags overrule it
    #[arg(long, value_name = "FILE")]
    options: Option<PathBuf>,
    /// Carry globals' attributes and metadata through SPIR-V
    #[arg(long)]
    spirv_preserve_auxdata: bool,

    /// opencl1.2, 2.0 or 3.0; vulkan1.1, 1.2 or 1.3; spv1.N
    #[arg(long, value_name = "ENV", help_heading = LOWERING)]
    target_env: Option<TargetEnv>,
    /// Stay within the device that a RON file describes
    #[arg(long, value_name = "FILE", help_heading = LOWERING)]
    profile: Option<PathBuf>,
    /// The newest version allowed; the oldest that serves is written
    #[arg(long, value_name = "1.N", help_heading = LOWERING)]
    spirv_max_version: Option<Version>,
    /// Permit (+NAME, +all) or forbid (-NAME, -all) extensions
    #[arg(long, value_name = "LIST", allow_hyphen_values = true, help_heading = LOWERING)]
    spirv_ext: Vec<ExtensionRules>,
    /// Make a function an entry point, with global buffers as its pointers
    #[arg(long, value_name = "NAME", help_heading = LOWERING)]
    kernel: Vec<String>,
    /// Let drivers fuse float operations: on (as the IR says), off or fast
    #[arg(long, value_name = "MODE", help_heading = LOWERING)]
    spirv_fp_contract: Option<FpContract>,
    /// ocl-100, nonsemantic-shader-100 or nonsemantic-shader-200
    #[arg(long, value_name = "FORM", help_heading = LOWERING)]
    spirv_debug_info_version: Option<DebugFormat>,
    /// Import unknown intrinsics, or those with these prefixes
    #[arg(long, value_name = "LIST", num_args = 0..=1, require_equals = true, value_delimiter = ',')]
    #[arg(default_missing_value = "llvm.", help_heading = LOWERING)]
    spirv_allow_unknown_intrinsics: Vec<String>,
    /// Keep the OpenCL C types of kernels' arguments
    #[arg(long, alias = "preserve-ocl-kernel-arg-type-metadata-through-string")]
    #[arg(help_heading = LOWERING)]
    keep_argument_types: bool,

    /// The LLVM that must read the result, from 15 to 23 [default: 22]
    #[arg(long, value_name = "N", help_heading = LIFTING)]
    llvm_version: Option<LlvmVersion>,
    /// How lifted IR names builtins: CL1.2, CL2.0 or SPV-IR
    #[arg(long, value_name = "FORM", help_heading = LIFTING)]
    spirv_target_env: Option<BuiltinForm>,
    /// How SPV-IR reads built-in variables: function or global
    #[arg(long, value_name = "FORM", help_heading = LIFTING)]
    spirv_builtin_format: Option<BuiltinFormat>,
    /// Fix specialisation constants, as in "1:i32:64 2:f32:0.5"
    #[arg(long, value_name = "LIST", value_parser = spec_values, help_heading = LIFTING)]
    spec_const: Vec<SpecValues>,
}

#[derive(Clone, Debug)]
struct SpecValues(Vec<SpecValue>);

fn spec_values(text: &str) -> Result<SpecValues, String> {
    text.split_whitespace().map(str::parse).collect::<Result<_, _>>().map(SpecValues)
}

impl Choices {
    /// The flags, over the file of options or else over `defaults`.
    pub fn options(&self, defaults: Options) -> Result<Options> {
        let mut options = files::read_ron(&self.options, Options::from_ron)?.unwrap_or(defaults);
        self.spirv_ext.iter().for_each(|rules| options.extensions.extend(rules));
        options.kernels.extend_from_slice(&self.kernel);
        options.unknown_intrinsics.extend_from_slice(&self.spirv_allow_unknown_intrinsics);
        options.spec_constants.extend(self.spec_const.iter().flat_map(|list| list.0.clone()));
        Ok(Options {
            target_env: self.target_env.or(options.target_env),
            profile: files::read_ron(&self.profile, Profile::from_ron)?.or(options.profile),
            max_version: self.spirv_max_version.or(options.max_version),
            fp_contract: self.spirv_fp_contract.unwrap_or(options.fp_contract),
            debug_format: self.spirv_debug_info_version.or(options.debug_format),
            keep_argument_types: self.keep_argument_types || options.keep_argument_types,
            preserve_auxdata: self.spirv_preserve_auxdata || options.preserve_auxdata,
            builtins: self.spirv_target_env.unwrap_or(options.builtins),
            builtin_format: self.spirv_builtin_format.unwrap_or(options.builtin_format),
            llvm_version: self.llvm_version.unwrap_or(options.llvm_version),
            ..options
        })
    }
}
