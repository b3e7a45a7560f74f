//! Quicker ways to read and replace files. Each says when it does not apply.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::Path;

use memmap2::{Advice, MmapMut};
use rayon::prelude::*;
use rustix::fs::{CWD, RenameFlags, renameat_with};

const HUGE_PAGE: usize = 2 << 20;

/// Reads into huge pages, on all threads. Faulting in small ones takes longer than the reading.
pub fn read_large(file: &File, len: usize) -> Option<MmapMut> {
    if len < HUGE_PAGE {
        return None;
    }
    let mut bytes = MmapMut::map_anon(len).ok()?;
    // Without huge pages the memory works all the same.
    let _ = bytes.advise(Advice::HugePage);
    let read =
        |(place, chunk): (usize, &mut [u8])| file.read_exact_at(chunk, (place * HUGE_PAGE) as u64);
    bytes.par_chunks_mut(HUGE_PAGE).enumerate().try_for_each(read).ok()?;
    Some(bytes)
}

/// Swaps two files in one step. Renaming one over the other makes ext4 write it to disk first.
pub fn exchange(first: &Path, second: &Path) -> bool {
    renameat_with(CWD, first, CWD, second, RenameFlags::EXCHANGE).is_ok()
}
