//! Quicker ways to read and replace files. Each says when it does not apply.

use std::fs::File;
use std::ops::Deref;
use std::os::unix::fs::FileExt;
use std::path::Path;

use memmap2::{Advice, MmapMut};
use rayon::prelude::*;
use rustix::fs::{CWD, RenameFlags, renameat_with};

use super::heap::takes_huge_pages;

const HUGE_PAGE: usize = 2 << 20;

/// A file's bytes, at the start of a whole number of huge pages.
pub struct Pages {
    bytes: MmapMut,
    len: usize,
}

impl Deref for Pages {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.bytes[..self.len]
    }
}

/// Reads on all threads, since faulting in the pages takes longer than the reading.
pub fn read_large(file: &File, len: usize) -> Option<Pages> {
    if len < HUGE_PAGE {
        return None;
    }
    let mut bytes = MmapMut::map_anon(len.next_multiple_of(HUGE_PAGE)).ok()?;
    let whole = len - len % HUGE_PAGE;
    let is_huge = takes_huge_pages() && bytes.advise_range(Advice::HugePage, 0, whole).is_ok();
    let piece = if is_huge { HUGE_PAGE } else { HUGE_PAGE / 8 };
    let read =
        |(place, chunk): (usize, &mut [u8])| file.read_exact_at(chunk, (place * piece) as u64);
    bytes[..len].par_chunks_mut(piece).enumerate().try_for_each(read).ok()?;
    Some(Pages { bytes, len })
}

/// Swaps two files in one step. Renaming one over the other makes ext4 write it to disk first.
pub fn exchange(first: &Path, second: &Path) -> bool {
    renameat_with(CWD, first, CWD, second, RenameFlags::EXCHANGE).is_ok()
}
