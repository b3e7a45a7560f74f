//! Takes one file through a job, and tells the user about it.

use std::path::Path;

use anyhow::Result;
use spv_translate::ir::upgrade::Rules;
use spv_translate::{Action, Draft, Error, Format, Job, Options, Trace};

use super::diagnostics::Refusal;
use super::files::{self, Input};

/// What to do with each input.
pub struct Task {
    pub action: Action,
    pub options: Options,
    pub rules: Rules,
    pub print_after: Vec<String>,
    pub shows_notes: bool,
    pub shows_times: bool,
    /// Whether the process ends after one file, which frees memory far more quickly than we can.
    pub is_only_one: bool,
}

impl Task {
    pub fn new(action: Action, options: Options) -> Self {
        Self {
            action,
            options,
            rules: Rules::default(),
            print_after: Vec::new(),
            shows_notes: false,
            shows_times: false,
            is_only_one: true,
        }
    }

    /// Gives `save` the output, and `tell` each line for standard error but the error itself.
    pub fn run(
        &self,
        path: &Path,
        format: Option<Format>,
        save: impl FnOnce(&mut Draft) -> Result<()>,
        tell: impl FnMut(String),
    ) -> Result<()> {
        let mut job = Job::new(&self.options);
        job.rules = self.rules.clone();
        job.trace.print_after.clone_from(&self.print_after);
        let input = job.trace.time("load", || files::read(path))?;
        // A large file gives back its memory once it is parsed, and is read again for an error.
        let (drafted, kept) = match input {
            Input::Bytes(bytes) => (job.draft(&self.action, &bytes[..], format), Some(bytes)),
            #[cfg(target_os = "linux")]
            Input::Pages(pages) => (job.draft(&self.action, pages, format), None),
        };
        let written = drafted.map_err(anyhow::Error::from).and_then(|mut draft| {
            job.trace.time("save", || save(&mut draft))?;
            if self.is_only_one {
                std::mem::forget(draft);
            }
            Ok(())
        });
        self.show(&job.trace, tell);
        written.map_err(|error| match error.downcast_ref::<Error>() {
            Some(error) => {
                let source = kept.or_else(|| std::fs::read(path).ok()).unwrap_or_default();
                Refusal::new(error, path, &source).into()
            }
            None => error,
        })
    }

    fn show(&self, trace: &Trace, mut tell: impl FnMut(String)) {
        for warning in &trace.warnings {
            tell(format!("warning: {warning}"));
        }
        for note in trace.notes.iter().filter(|_| self.shows_notes) {
            tell(format!("note: {note}"));
        }
        for (pass, text) in &trace.printed {
            tell(format!("; after {pass}\n{}", String::from_utf8_lossy(text)));
        }
        for (step, time) in trace.timings.iter().filter(|_| self.shows_times) {
            tell(format!("{:>10.3} ms  {step}", time.as_secs_f64() * 1e3));
        }
    }
}
