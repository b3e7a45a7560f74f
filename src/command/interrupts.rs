//! Holds back the signals that end the process while a temporary file exists.
//!
//! No handler is installed, so a signal keeps the effect that our parent chose for it.

use std::io;
use std::sync::RwLock;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::Result;
use nix::sys::signal::{SigSet, SigmaskHow, Signal, raise};

/// Each writer shares it, and the watcher takes it whole.
static WRITING: RwLock<()> = RwLock::new(());
static IS_WATCHED: AtomicBool = AtomicBool::new(false);

/// With `SIGXFSZ` blocked, a write past the limit on file sizes fails as on a full disk.
fn signals() -> SigSet {
    Signal::SIGINT | Signal::SIGTERM | Signal::SIGHUP | Signal::SIGQUIT | Signal::SIGXFSZ
}

/// For threads that write side by side: one more takes all the signals, and acts between writes.
/// It must come before the others, which inherit what is blocked.
pub fn watch() -> io::Result<()> {
    let before = signals().thread_swap_mask(SigmaskHow::SIG_BLOCK)?;
    IS_WATCHED.store(true, Ordering::Relaxed);
    let watcher = move || -> io::Result<()> {
        loop {
            let signal = signals().wait()?;
            let _alone = WRITING.write();
            before.thread_set_mask()?;
            raise(signal)?;
            signals().thread_block()?;
        }
    };
    std::thread::Builder::new().spawn(watcher).map(drop)
}

pub fn held_back(output_len: usize, write: impl FnOnce() -> Result<()>) -> Result<()> {
    if IS_WATCHED.load(Ordering::Relaxed) {
        let _shared = WRITING.read();
        return write();
    }
    let mut before = signals().thread_swap_mask(SigmaskHow::SIG_BLOCK)?;
    // Any idle thread could take a signal.
    if has_threads(output_len) {
        rayon::broadcast(|_| signals().thread_block());
    }
    let outcome = write();
    before.add(Signal::SIGXFSZ);
    outcome.and(before.thread_set_mask().map_err(Into::into))
}

/// The libraries start threads by themselves, though not for a small result. Building a pool of
/// this thread alone starts none, and fails if there is a pool already.
fn has_threads(output_len: usize) -> bool {
    const SMALL_OUTPUT: usize = 16 << 10;
    let alone =
        || rayon::ThreadPoolBuilder::new().num_threads(1).use_current_thread().build_global();
    rayon::current_thread_index().is_some() || output_len > SMALL_OUTPUT && alone().is_err()
}
