//! The command line.

use std::ffi::OsString;
use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::{ArgGroup, Parser};
use spv_translate::spirv::{ExtensionRules, Version};
use spv_translate::{
    Action, BuiltinForm, DebugFormat, Format, FpContract, LlvmVersion, Options, TargetEnv,
};

const EXAMPLES: &str = "\
Examples:
  spv-translate --to-spirv kernel.ll -o kernel.spv
  spv-translate --from-spirv kernel.spv -o kernel.bc --llvm-version=17 --spirv-target-env=CL2.0
  spv-translate --rewrite kernel.spv --emit=spvasm

The exit status is 0 when done, 1 for a refusal, and 2 for a wrong call.";

/// Translates between LLVM IR of any version and SPIR-V.
#[derive(Parser)]
#[command(version, after_help = EXAMPLES, args_override_self = true, group(ArgGroup::new("action").required(true)))]
#[command(override_usage = "spv-translate <ACTION> INPUT [-o OUTPUT] [OPTIONS]")]
pub struct Arguments {
    /// IR as text or bitcode, or SPIR-V as a binary or assembly; `-` is standard input
    #[arg(required_unless_present = "list_passes")]
    pub input: Option<PathBuf>,
    /// Where the result goes [default: standard output]
    #[arg(short, value_name = "FILE")]
    pub output: Option<PathBuf>,
    /// ll, bc, spv, spvasm or ron [default: the output's extension]
    #[arg(long, value_name = "FORM", value_parser = format)]
    emit: Option<Format>,
    /// Read options from a RON file; flags overrule it
    #[arg(long, value_name = "FILE")]
    pub options: Option<PathBuf>,
    /// How many threads large inputs may use [default: one for each core]
    #[arg(long, value_name = "N")]
    pub threads: Option<NonZeroUsize>,

    /// Translate IR to SPIR-V
    #[arg(long, group = "action", help_heading = "Actions")]
    to_spirv: bool,
    /// Translate SPIR-V to IR
    #[arg(long, group = "action", help_heading = "Actions")]
    from_spirv: bool,
    /// Read and write the same language: upgrade IR, or decode and encode SPIR-V
    #[arg(long, group = "action", help_heading = "Actions")]
    rewrite: bool,
    /// Translate there and back, and show both results as text
    #[arg(long, group = "action", help_heading = "Actions")]
    round_trip: bool,
    /// Report on IR
    #[arg(long, group = "action", value_name = "NAME", help_heading = "Actions")]
    analyze: Option<String>,
    /// List the passes and analyses
    #[arg(long, group = "action", help_heading = "Actions")]
    list_passes: bool,

    /// opencl1.2, opencl2.0, opencl3.0 or spv1.N
    #[arg(long, value_name = "ENV", help_heading = "Writing SPIR-V")]
    target_env: Option<TargetEnv>,
    /// The newest version allowed; the oldest that serves is written
    #[arg(long, value_name = "1.N", help_heading = "Writing SPIR-V")]
    spirv_max_version: Option<Version>,
    /// Permit (+NAME, +all) or forbid (-NAME, -all) extensions
    #[arg(long, value_name = "LIST", allow_hyphen_values = true, help_heading = "Writing SPIR-V")]
    spirv_ext: Vec<ExtensionRules>,
    /// Make a function an entry point, with global buffers as its pointers
    #[arg(long, value_name = "NAME", help_heading = "Writing SPIR-V")]
    kernel: Vec<String>,
    /// Let drivers fuse float operations: on (as the IR says), off or fast
    #[arg(long, value_name = "MODE", help_heading = "Writing SPIR-V")]
    spirv_fp_contract: Option<FpContract>,
    /// ocl-100 (or legacy), nonsemantic-shader-100 or nonsemantic-shader-200
    #[arg(long, value_name = "FORM", help_heading = "Writing SPIR-V")]
    spirv_debug_info_version: Option<DebugFormat>,
    /// Import unknown intrinsics, or those with these prefixes
    #[arg(long, value_name = "LIST", num_args = 0.., require_equals = true, value_delimiter = ',')]
    #[arg(default_missing_value = "llvm.", help_heading = "Writing SPIR-V")]
    spirv_allow_unknown_intrinsics: Vec<String>,
    /// Keep the OpenCL C types of kernels' arguments
    #[arg(
        long,
        alias = "preserve-ocl-kernel-arg-type-metadata-through-string",
        help_heading = "Writing SPIR-V"
    )]
    keep_argument_types: bool,

    /// The LLVM that must read the result, from 15 to 23 [default: 22]
    #[arg(long, value_name = "N", help_heading = "Reading and writing IR")]
    llvm_version: Option<LlvmVersion>,
    /// How lifted IR names builtins: CL1.2, CL2.0 or SPV-IR [default: SPV-IR]
    #[arg(long, value_name = "FORM", help_heading = "Reading and writing IR")]
    spirv_target_env: Option<BuiltinForm>,
    /// Upgrade a compiler's own intrinsics by the rules in a RON file
    #[arg(long, value_name = "FILE", help_heading = "Reading and writing IR")]
    pub upgrade_rules: Option<PathBuf>,

    /// The passes that --rewrite runs
    #[arg(long, value_name = "LIST", value_delimiter = ',', help_heading = "Looking inside")]
    #[arg(conflicts_with_all = ["to_spirv", "from_spirv", "round_trip", "analyze"])]
    passes: Vec<String>,
    /// Show the IR after a pass
    #[arg(long, value_name = "NAME", value_delimiter = ',', help_heading = "Looking inside")]
    pub print_after: Vec<String>,
    /// Show how long each step takes
    #[arg(long, help_heading = "Looking inside")]
    pub time_passes: bool,
    /// List what was upgraded or left out
    #[arg(long, short, help_heading = "Looking inside")]
    pub verbose: bool,
}

fn format(name: &str) -> Result<Format, &'static str> {
    Format::from_name(name.as_bytes()).ok_or("expected ll, bc, spv, spvasm or ron")
}

/// llvm-spirv takes its flags with one dash too, and drivers pass them so.
fn with_two_dashes(argument: OsString) -> OsString {
    match argument.to_str() {
        Some(flag) if flag.starts_with("-spirv-") || flag.starts_with("-preserve-ocl-") => {
            format!("-{flag}").into()
        }
        _ => argument,
    }
}

impl Arguments {
    /// Exits with status 2 on a wrong call.
    pub fn from_environment() -> Self {
        Self::parse_from(std::env::args_os().map(with_two_dashes))
    }

    /// `None` for the action that takes no input.
    pub fn action(&self) -> Option<Action> {
        let flagged = [
            (self.to_spirv, Action::ToSpirv),
            (self.from_spirv, Action::FromSpirv),
            (self.rewrite, Action::Rewrite(self.passes.clone())),
            (self.round_trip, Action::RoundTrip),
        ];
        let action =
            flagged.into_iter().find_map(|(is_chosen, action)| is_chosen.then_some(action));
        action.or_else(|| self.analyze.clone().map(Action::Analyze))
    }

    pub fn format(&self) -> Option<Format> {
        self.emit
            .or_else(|| Format::from_name(self.output.as_ref()?.extension()?.as_encoded_bytes()))
    }

    pub fn applied_to(&self, mut options: Options) -> Options {
        self.spirv_ext.iter().for_each(|rules| options.extensions.extend(rules));
        options.kernels.extend_from_slice(&self.kernel);
        options.unknown_intrinsics.extend_from_slice(&self.spirv_allow_unknown_intrinsics);
        Options {
            target_env: self.target_env.or(options.target_env),
            max_version: self.spirv_max_version.or(options.max_version),
            fp_contract: self.spirv_fp_contract.unwrap_or(options.fp_contract),
            debug_format: self.spirv_debug_info_version.or(options.debug_format),
            keep_argument_types: self.keep_argument_types || options.keep_argument_types,
            builtins: self.spirv_target_env.unwrap_or(options.builtins),
            llvm_version: self.llvm_version.unwrap_or(options.llvm_version),
            ..options
        }
    }
}
