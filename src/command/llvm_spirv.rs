//! The command line of Khronos's `llvm-spirv`, for when we are started under its name.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow};
use clap::{ArgAction, Parser};
use spv_translate::{Action, BuiltinForm, Format, LlvmVersion, Options};

use super::choices::Choices;
use super::task::Task;
use super::{files, heap, tell, threads};

const NAME: &str = "llvm-spirv";

/// Flags that ask for what we always do, or that only steer llvm-spirv's own checks.
const ALWAYS_SO: [&str; 7] = [
    "opaque-pointers",
    "emit-opaque-pointers",
    "spirv-lower-const-expr",
    "spirv-allow-extra-diexpressions",
    "spirv-replace-fmuladd-with-ocl-mad",
    "spirv-verify-regularize-passes",
    "spirv-gen-kernel-arg-name-md",
];

/// Flags that are on or off, and that LLVM's parser also takes with `=true` or `=false`.
const SWITCHES: [&str; 5] = [
    "spirv-preserve-auxdata",
    "spirv-tools-dis",
    "spirv-print-report",
    "spec-const-info",
    "preserve-ocl-kernel-arg-type-metadata-through-string",
];

/// spv-translate, with the command line of llvm-spirv.
#[derive(Parser)]
#[command(name = "llvm-spirv (spv-translate)", version, args_override_self = true)]
struct Arguments {
    /// IR, or with -r SPIR-V
    #[arg(default_value = "-")]
    input: PathBuf,
    /// Where the result goes [default: the input, as .spv or .bc]
    #[arg(short, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Translate SPIR-V to bitcode
    #[arg(short, action = ArgAction::SetTrue)]
    reverse: bool,
    /// Write SPIR-V as assembly
    #[arg(long, conflicts_with = "reverse")]
    spirv_tools_dis: bool,
    /// List the specialisation constants of SPIR-V
    #[arg(long)]
    spec_const_info: bool,
    /// List the version, capabilities and extensions of SPIR-V
    #[arg(long)]
    spirv_print_report: bool,
    #[command(flatten)]
    choices: Choices,
}

/// What follows `llvm-spirv` in the name that we were started under, if that starts so.
pub fn name_suffix() -> Option<String> {
    let program = PathBuf::from(std::env::args_os().next()?);
    Some(program.file_name()?.to_str()?.strip_prefix(NAME)?.to_owned())
}

pub fn run(suffix: &str) -> Result<()> {
    let arguments = Arguments::parse_from(in_our_spelling(std::env::args_os()));
    heap::restart_with_huge_pages(std::slice::from_ref(&arguments.input));
    let defaults = Options {
        builtins: BuiltinForm::OpenCl1_2,
        llvm_version: if arguments.reverse { version_in(suffix)? } else { LlvmVersion::default() },
        fix_spec_constants: true,
        ..Options::default()
    };
    let options = arguments.choices.options(defaults)?;
    let input = &arguments.input;
    let (action, format) = match arguments {
        Arguments { spec_const_info: true, .. } => (Action::ListSpecConstants, None),
        Arguments { spirv_print_report: true, .. } => (Action::Report, None),
        Arguments { reverse: true, .. } => (Action::FromSpirv, Some(Format::Bitcode)),
        Arguments { spirv_tools_dis: true, .. } => (Action::ToSpirv, Some(Format::Assembly)),
        _ => (Action::ToSpirv, Some(Format::Binary)),
    };
    // Reports go to standard output, whatever `-o` says.
    let output =
        format.and_then(|it| arguments.output.clone().or_else(|| default_output(input, it)));
    threads::start(None, input)?;
    Task::new(action, options).run(input, format, |it| files::write(output.as_deref(), it), tell)
}

fn default_output(input: &Path, format: Format) -> Option<PathBuf> {
    let is_file = input.as_os_str() != "-" && format != Format::Assembly;
    is_file.then(|| input.with_extension(format.name()))
}

/// The number in a suffix such as `-19`, `-19.1` or `19.exe`.
fn version_in(suffix: &str) -> Result<LlvmVersion> {
    let mut parts = suffix.trim_start_matches('-').split(|it: char| !it.is_ascii_digit());
    match parts.next().unwrap_or_default() {
        "" => Ok(LlvmVersion::default()),
        digits => digits.parse().map_err(|why| anyhow!("started as {NAME}{suffix}, but {why}")),
    }
}

/// LLVM's parser takes any flag with one dash or two.
fn in_our_spelling(mut arguments: impl Iterator<Item = OsString>) -> Vec<OsString> {
    let mut ours: Vec<OsString> = arguments.next().into_iter().collect();
    while let Some(argument) = arguments.next() {
        let flag = argument.to_str().and_then(|text| text.strip_prefix('-'));
        let Some(flag) = flag.map(|it| it.strip_prefix('-').unwrap_or(it)) else {
            ours.push(argument);
            continue;
        };
        let (name, value) = flag.split_once('=').map_or((flag, None), |it| (it.0, Some(it.1)));
        let (is_on, is_off) =
            (matches!(value, None | Some("true" | "1")), matches!(value, Some("false" | "0")));
        let spelled =
            |text: &str| format!("{}{text}", if name.len() == 1 { "-" } else { "--" }).into();
        match name {
            "" => {
                let ends_flags = argument == "--";
                ours.push(argument);
                if ends_flags {
                    ours.extend(arguments.by_ref());
                }
            }
            // Their values may start with a dash.
            "o" | "spirv-ext" if value.is_none() => {
                ours.push(spelled(name));
                ours.extend(arguments.next());
            }
            _ if is_on && ALWAYS_SO.contains(&name) => {}
            _ if is_on && SWITCHES.contains(&name) => ours.push(spelled(name)),
            _ if is_off && SWITCHES.contains(&name) => ours.retain(|it| *it != spelled(name)),
            _ => ours.push(spelled(flag)),
        }
    }
    ours
}
