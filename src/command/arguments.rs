//! The command line.

use std::ffi::OsString;
use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::error::ErrorKind;
use clap::{ArgGroup, CommandFactory, Parser};
use clap_complete::Shell;
use spv_translate::{Action, Format};

use super::choices::{Choices, LIFTING};

const EXAMPLES: &str = "\
Examples:
  spv-translate --to-spirv kernel.ll -o kernel.spv
  spv-translate --to-spirv kernels/ --out-dir spirv/ --profile device.ron
  spv-translate --from-spirv kernel.spv -o kernel.bc --llvm-version=17 --spirv-target-env=CL2.0
  spv-translate --rewrite shader.spv --passes=strip-reflect --emit=spvasm

The exit status is 0 when done, 1 for a refusal, and 2 for a wrong call.";

const ACTIONS: &str = "Actions";
const INSIDE: &str = "Looking inside";

/// Translates between LLVM IR of any version and SPIR-V.
#[derive(Parser, Debug, Default)]
#[command(version, after_help = EXAMPLES, args_override_self = true, group(ArgGroup::new("action").required(true)))]
#[command(override_usage = "spv-translate <ACTION> INPUT [-o OUTPUT] [OPTIONS]
       spv-translate <ACTION> INPUT... --out-dir FOLDER [OPTIONS]")]
pub struct Arguments {
    /// IR as text or bitcode, SPIR-V as a binary or assembly, or a folder; `-` is standard input
    #[arg(value_name = "INPUT", required_unless_present_any = ["list_passes", "completions"])]
    pub inputs: Vec<PathBuf>,
    /// Where the result goes [default: standard output]
    #[arg(short, value_name = "FILE")]
    pub output: Option<PathBuf>,
    /// Translate all the inputs, in parallel, into this folder
    #[arg(long, value_name = "FOLDER", conflicts_with = "output")]
    pub out_dir: Option<PathBuf>,
    /// ll, bc, spv, spvasm, ron or dot [default: the output's extension]
    #[arg(long, value_name = "FORM", value_parser = format)]
    emit: Option<Format>,
    /// The passes that --rewrite runs, or that end --to-spirv
    #[arg(long, value_name = "LIST", value_delimiter = ',')]
    #[arg(conflicts_with_all = ["from_spirv", "analyze"])]
    pub passes: Vec<String>,
    /// How many threads to use [default: one for each core]
    #[arg(long, value_name = "N")]
    pub threads: Option<NonZeroUsize>,

    /// Translate IR to SPIR-V
    #[arg(long, group = "action", help_heading = ACTIONS)]
    to_spirv: bool,
    /// Translate SPIR-V to IR
    #[arg(long, group = "action", help_heading = ACTIONS)]
    from_spirv: bool,
    /// Read and write the same language: upgrade IR, or decode and encode SPIR-V
    #[arg(long, group = "action", help_heading = ACTIONS)]
    rewrite: bool,
    /// Translate there and back, and show both results as text
    #[arg(long, group = "action", help_heading = ACTIONS)]
    round_trip: bool,
    /// Report on IR
    #[arg(long, group = "action", value_name = "NAME", help_heading = ACTIONS)]
    analyze: Option<String>,
    /// List the specialisation constants of SPIR-V
    #[arg(long, group = "action", help_heading = ACTIONS)]
    spec_const_info: bool,
    /// List the version, capabilities and extensions of SPIR-V
    #[arg(long, group = "action", help_heading = ACTIONS)]
    spirv_print_report: bool,
    /// List the passes and analyses
    #[arg(long, group = "action", help_heading = ACTIONS)]
    list_passes: bool,
    /// Write completions for bash, elvish, fish, powershell or zsh
    #[arg(long, group = "action", value_name = "SHELL", hide_possible_values = true)]
    #[arg(help_heading = ACTIONS)]
    pub completions: Option<Shell>,

    #[command(flatten)]
    pub choices: Choices,
    /// Upgrade a compiler's own intrinsics by the rules in a RON file
    #[arg(long, value_name = "FILE", help_heading = LIFTING)]
    pub upgrade_rules: Option<PathBuf>,

    /// Show the module after a pass
    #[arg(long, value_name = "NAME", value_delimiter = ',', help_heading = INSIDE)]
    pub print_after: Vec<String>,
    /// Show how long each step takes
    #[arg(long, help_heading = INSIDE)]
    pub time_passes: bool,
    /// List what was upgraded or left out
    #[arg(long, short, help_heading = INSIDE)]
    pub verbose: bool,
}

fn format(name: &str) -> Result<Format, String> {
    let names = || Format::ALL.iter().map(|each| each.name()).collect::<Vec<_>>().join(", ");
    Format::from_name(name.as_bytes()).ok_or_else(|| format!("expected one of {}", names()))
}

/// llvm-spirv takes its flags with one dash too, and drivers pass them so.
fn with_two_dashes(argument: OsString) -> OsString {
    let starts = ["-spirv-", "-spec-const", "-preserve-ocl-"];
    match argument.to_str() {
        Some(flag) if starts.iter().any(|start| flag.starts_with(start)) => {
            format!("-{flag}").into()
        }
        _ => argument,
    }
}

impl Arguments {
    /// Exits with status 2 on a wrong call.
    pub fn from_environment() -> Self {
        let words: Vec<_> = std::env::args_os().map(with_two_dashes).collect();
        let arguments = Self::plain(&words).unwrap_or_else(|| Self::parse_from(words));
        let complaint = match (&arguments.inputs[..], &arguments.out_dir) {
            ([_, _, ..], None) => "several inputs need --out-dir",
            ([input], None) if input.is_dir() => "a folder as input needs --out-dir",
            (inputs, Some(_)) if inputs.iter().any(|input| input.as_os_str() == "-") => {
                "standard input has no name to give a file in --out-dir"
            }
            _ => return arguments,
        };
        Self::command().error(ErrorKind::ArgumentConflict, complaint).exit()
    }

    /// A translation with no options. Setting clap up would be a tenth of a small one's time.
    fn plain(words: &[OsString]) -> Option<Self> {
        let [_, action, input, flag, output] = words else { return None };
        let is_path =
            |word: &OsString| word.as_encoded_bytes().first().is_some_and(|&it| it != b'-');
        let (to_spirv, from_spirv) = (action == "--to-spirv", action == "--from-spirv");
        ((to_spirv || from_spirv) && flag == "-o" && is_path(input) && is_path(output)).then(|| {
            let (inputs, output) = (vec![input.into()], Some(output.into()));
            Self { inputs, output, to_spirv, from_spirv, ..Self::default() }
        })
    }

    /// `None` for the actions that take no input.
    pub fn action(&self, passes: &[String]) -> Option<Action> {
        let flagged = [
            (self.to_spirv, Action::ToSpirv),
            (self.from_spirv, Action::FromSpirv),
            (self.rewrite, Action::Rewrite(passes.to_vec())),
            (self.round_trip, Action::RoundTrip),
            (self.spec_const_info, Action::ListSpecConstants),
            (self.spirv_print_report, Action::Report),
        ];
        let action =
            flagged.into_iter().find_map(|(is_chosen, action)| is_chosen.then_some(action));
        action.or_else(|| self.analyze.clone().map(Action::Analyze))
    }

    pub fn format(&self) -> Option<Format> {
        self.emit.or_else(|| super::files::format_of(self.output.as_ref()?))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_plain_call_means_what_clap_makes_of_it() {
        for action in ["--to-spirv", "--from-spirv"] {
            let words = ["spv-translate", action, "in", "-o", "out"].map(OsString::from);
            let (plain, parsed) = (Arguments::plain(&words).unwrap(), Arguments::parse_from(words));
            assert_eq!(format!("{plain:?}"), format!("{parsed:?}"));
        }
    }
}
