//! Lowers functions in runs of neighbours, which share their buffers and make one job.

use spv_ir::{Body, GlobalId, Origin, Result};

use super::Lowering;
use super::debug::RunInfo;
use super::fragment::Fragment;
use super::function::LoweredFunction;

/// About how many instructions make a run.
const RUN_WORK: usize = 1500;

pub type Functions<'m> = [(GlobalId, &'m Body)];

/// The ids of its locals count on from one function to the next.
pub struct Run {
    pub fragment: Fragment,
    pub functions: Vec<LoweredFunction>,
}

/// The size of some functions, as a count of instructions.
pub fn work_of(functions: &Functions) -> usize {
    const HEADER: usize = 8;
    functions.iter().map(|(_, body)| HEADER + body.inst_count()).sum()
}

pub fn split<'f, 'm>(functions: &'f Functions<'m>) -> Vec<&'f Functions<'m>> {
    let mut filled = 0;
    let is_last = |&function: &(GlobalId, &Body)| {
        filled = work_of(&[function]) + if filled >= RUN_WORK { 0 } else { filled };
        filled >= RUN_WORK
    };
    functions.split_inclusive(is_last).collect()
}

impl Lowering<'_> {
    pub(super) fn run(&self, functions: &Functions, debug: Option<RunInfo>) -> Result<Run> {
        let words = |body: &Body| 16 + 2 * body.inst_count() + 3 * body.operand_pool().len() / 2;
        let mut fragment = Fragment::new(Origin::UNKNOWN);
        fragment.code.words.reserve(functions.iter().map(|(_, body)| words(body)).sum());
        let mut run = Run { fragment, functions: Vec::with_capacity(functions.len()) };
        for &(id, body) in functions {
            let lowered = self.function(&mut run.fragment, id, body, debug);
            run.functions.push(lowered.map_err(|error| self.module.blame_global(error, id))?);
        }
        run.fragment.code.words.shrink_to_fit();
        Ok(run)
    }
}
