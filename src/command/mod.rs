//! Runs one job from the command line.

mod arguments;
mod diagnostics;
mod files;
#[cfg(target_os = "linux")]
mod linux;
mod threads;

use std::io::Write;
use std::path::Path;
use std::process::ExitCode;

use anyhow::Result;
use spv_translate::ir::upgrade::Rules;
use spv_translate::{Job, Options, PASSES, Trace};

use self::arguments::Arguments;

pub fn main() -> ExitCode {
    let Err(error) = run(&Arguments::from_environment()) else { return ExitCode::SUCCESS };
    match error.downcast_ref::<diagnostics::Refusal>() {
        Some(refusal) => tell(format_args!("{refusal}")),
        None => tell(format_args!("error: {error:#}")),
    }
    ExitCode::FAILURE
}

/// Writes a line to standard error. There is nobody to tell if that fails.
fn tell(line: std::fmt::Arguments) {
    let _ = writeln!(std::io::stderr(), "{line}");
}

fn run(arguments: &Arguments) -> Result<()> {
    let (Some(action), Some(path)) = (arguments.action(), &arguments.input) else {
        let rows = PASSES.iter().map(|pass| {
            format!("{:<32} {:<11} {}\n", pass.name, pass.kind.place(), pass.description)
        });
        return files::write(None, &[rows.collect::<String>().into_bytes()]);
    };
    threads::start(arguments.threads, path)?;
    let stored = arguments.options.as_deref().map(read_options).transpose()?;
    let options = arguments.applied_to(stored.unwrap_or_default());
    let mut job = Job::new(&options);
    job.trace.print_after.clone_from(&arguments.print_after);
    if let Some(path) = &arguments.upgrade_rules {
        let text = files::read_text(path)?;
        job.rules = Rules::from_ron(&text)
            .map_err(|error| diagnostics::Refusal::new(&error, path, text.as_bytes()))?;
    }

    let input = job.trace.time("load", || files::read(path))?;
    let result = job
        .run(&action, &input, arguments.format())
        .map_err(|error| diagnostics::Refusal::new(&error, path, &input));
    let written = result.map_err(anyhow::Error::from).and_then(|output| {
        job.trace.time("save", || files::write(arguments.output.as_deref(), &output.pieces))?;
        // The process is about to end, which frees these far more quickly.
        std::mem::forget((output, input));
        Ok(())
    });
    show(&job.trace, arguments);
    written
}

fn read_options(path: &Path) -> Result<Options> {
    let reader =
        ron::Options::default().with_default_extension(ron::extensions::Extensions::IMPLICIT_SOME);
    reader
        .from_str(&files::read_text(path)?)
        .map_err(|error| anyhow::anyhow!("{}:{error}", path.display()))
}

fn show(trace: &Trace, arguments: &Arguments) {
    for warning in &trace.warnings {
        tell(format_args!("warning: {warning}"));
    }
    for note in trace.notes.iter().filter(|_| arguments.verbose) {
        tell(format_args!("note: {note}"));
    }
    for (pass, text) in &trace.printed {
        tell(format_args!("; after {pass}\n{}", String::from_utf8_lossy(text)));
    }
    for (step, time) in trace.timings.iter().filter(|_| arguments.time_passes) {
        tell(format_args!("{:>10.3} ms  {step}", time.as_secs_f64() * 1e3));
    }
}
