//! Runs what the command line asks for.

mod arguments;
mod batch;
mod choices;
mod diagnostics;
mod files;
mod heap;
#[cfg(unix)]
mod interrupts;
#[cfg(target_os = "linux")]
mod linux;
mod llvm_spirv;
mod task;
mod threads;

use std::io::Write;
use std::process::ExitCode;

use anyhow::Result;
use clap::CommandFactory;
use spv_translate::ir::upgrade::Rules;
use spv_translate::{Action, Options, PASSES};

use self::arguments::Arguments;
use self::task::Task;

pub fn main() -> ExitCode {
    let outcome = match llvm_spirv::name_suffix() {
        Some(suffix) => llvm_spirv::run(&suffix),
        None => run(&Arguments::from_environment()),
    };
    let Err(error) = outcome else { return ExitCode::SUCCESS };
    tell(complaint(&error));
    ExitCode::FAILURE
}

fn complaint(error: &anyhow::Error) -> String {
    match error.downcast_ref::<diagnostics::Refusal>() {
        Some(refusal) => refusal.to_string(),
        None => format!("error: {error:#}"),
    }
}

/// Writes a line to standard error. There is nobody to tell if that fails.
fn tell(line: String) {
    let _ = writeln!(std::io::stderr(), "{line}");
}

fn run(arguments: &Arguments) -> Result<()> {
    // Only a translation does enough with its memory to repay huge pages.
    if matches!(arguments.action(&[]), Some(Action::ToSpirv | Action::FromSpirv)) {
        heap::restart_with_huge_pages(&arguments.inputs);
    }
    let mut options = arguments.choices.options(Options::default())?;
    options.passes.extend_from_slice(&arguments.passes);
    let (Some(action), [first, ..]) = (arguments.action(&options.passes), &arguments.inputs[..])
    else {
        return files::write(arguments.output.as_deref(), &mut listing(arguments).into());
    };
    let task = Task {
        rules: files::read_ron(&arguments.upgrade_rules, Rules::from_ron)?.unwrap_or_default(),
        print_after: arguments.print_after.clone(),
        shows_notes: arguments.verbose,
        shows_times: arguments.time_passes,
        is_only_one: arguments.out_dir.is_none(),
        ..Task::new(action, options)
    };
    if let Some(folder) = &arguments.out_dir {
        #[cfg(unix)]
        interrupts::watch()?;
        threads::start_pool(arguments.threads)?;
        return batch::run(&task, &arguments.inputs, folder, arguments.format());
    }
    threads::start(arguments.threads, first)?;
    task.run(first, arguments.format(), |it| files::write(arguments.output.as_deref(), it), tell)
}

/// The result of an action that takes no input.
fn listing(arguments: &Arguments) -> Vec<u8> {
    let mut text = Vec::new();
    if let Some(shell) = arguments.completions {
        clap_complete::generate(shell, &mut Arguments::command(), "spv-translate", &mut text);
        return text;
    }
    for pass in PASSES {
        text.extend(
            format!("{:<32} {:<11} {}\n", pass.name, pass.kind.place(), pass.description).bytes(),
        );
    }
    text
}
