//! What a translation tells about itself, besides its result.

use std::time::{Duration, Instant};

use spv_ir::{LlvmVersion, Module, Result};

/// What to record of a job, and what was recorded.
#[derive(Clone, Debug, Default)]
pub struct Trace {
    /// The passes after which to keep the IR.
    pub print_after: Vec<String>,
    /// Each of those passes, with the IR as text.
    pub printed: Vec<(&'static str, Vec<u8>)>,
    /// Each step that ran, in order.
    pub timings: Vec<(&'static str, Duration)>,
    /// What was upgraded, and which hints were left out.
    pub notes: Vec<String>,
    /// What the user should hear of, though the job went on.
    pub warnings: Vec<String>,
}

impl Trace {
    /// Runs a step, and records how long it took.
    pub fn time<T>(&mut self, step: &'static str, run: impl FnOnce() -> T) -> T {
        let start = Instant::now();
        let result = run();
        self.timings.push((step, start.elapsed()));
        result
    }

    pub(crate) fn after_pass(
        &mut self,
        pass: &'static str,
        module: &Module,
        version: LlvmVersion,
    ) -> Result<()> {
        if self.print_after.iter().any(|name| name == pass) {
            self.printed.push((pass, spv_ir::text::print(module, version)?.concat()));
        }
        Ok(())
    }
}
