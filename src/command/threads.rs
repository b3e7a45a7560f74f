//! Starts the threads, for inputs that are large enough to gain from them.

use std::num::NonZeroUsize;
use std::path::Path;

use anyhow::{Context, Result};

use super::heap;

/// The libraries start threads by themselves if a smaller input turns out to need them.
const LARGE_INPUT: u64 = 128 << 10;

/// As much as the main thread has, since any thread may take a whole file.
const STACK_BYTES: usize = 8 << 20;

pub fn start(count: Option<NonZeroUsize>, input: &Path) -> Result<()> {
    if count.is_none() && std::fs::metadata(input).is_ok_and(|file| file.len() < LARGE_INPUT) {
        return Ok(());
    }
    start_pool(count)
}

pub fn start_pool(count: Option<NonZeroUsize>) -> Result<()> {
    heap::grow();
    let pool = rayon::ThreadPoolBuilder::new().num_threads(count.map_or(0, NonZeroUsize::get));
    pool.use_current_thread()
        .stack_size(STACK_BYTES)
        .start_handler(|_| heap::grow())
        .build_global()
        .context("cannot start threads")
}
