//! Tunes glibc's allocator for large jobs. Faulting in small pages takes a fifth of their time.

use std::env;
use std::fs;
use std::hint::black_box;
use std::path::{Path, PathBuf};
use std::process::Command;

use spv_translate::Format;

use super::files;

/// glibc takes huge pages only when told so at the start of a process. It asks for them as it
/// grows a heap, so it must grow by much and seldom; what is not touched costs nothing.
const TUNABLES: &str = "glibc.malloc.hugetlb=1:glibc.malloc.top_pad=0x3c00000:\
    glibc.malloc.mmap_threshold=0x200000:glibc.malloc.trim_threshold=0x10000000";

/// Set in the second process, so that there is no third.
const IS_TUNED: &str = "SPV_TRANSLATE_TUNED";

/// Starting again takes nearly a millisecond, which a smaller input does not win back.
const LARGE_INPUT: u64 = 512 << 10;

/// The size, as a power of two of pages, from which free blocks go back to a virtual machine's host.
const RETURNED_ORDER: &str = "/sys/module/page_reporting/parameters/page_reporting_order";

/// Where the host does so, a job that needs more than this is left with small pages. A smaller one
/// mostly gets huge pages that were freed just before, and loses little if it does not.
const MODEST_HEAP: u64 = 24 << 20;

/// A huge page that the host has taken back costs six times as much as its small pages do.
fn host_takes_pages_back() -> bool {
    const LARGEST_BLOCK: u32 = 10;
    let order = fs::read_to_string(RETURNED_ORDER).ok().and_then(|it| it.trim().parse().ok());
    order.is_some_and(|order: u32| order <= LARGEST_BLOCK)
}

/// Whether huge pages are cheap here, or were chosen for this job already.
pub fn takes_huge_pages() -> bool {
    env::var_os(IS_TUNED).is_some() || !host_takes_pages_back()
}

fn gains_from_huge_pages(input: &Path) -> bool {
    let heap_per_byte = match files::format_of(input) {
        Some(Format::Bitcode) => 24,
        Some(Format::Binary) => 8,
        _ => 4,
    };
    let is_safe = |len: u64| len <= MODEST_HEAP / heap_per_byte || !host_takes_pages_back();
    input.metadata().is_ok_and(|it| it.is_dir() || it.len() >= LARGE_INPUT && is_safe(it.len()))
}

/// Starts this process again with [`TUNABLES`], if any input gains from them. It returns if
/// that was done before, if the user has tuned glibc, or if it fails.
///
/// Requires: nothing has been read that cannot be read twice.
pub fn restart_with_huge_pages(inputs: &[PathBuf]) {
    let is_tuned = [IS_TUNED, "GLIBC_TUNABLES"].iter().any(|name| env::var_os(name).is_some());
    // A dynamic binary may have been started through its loader, which would then be `program`.
    if is_tuned || !cfg!(static_glibc) || !inputs.iter().any(|input| gains_from_huge_pages(input)) {
        return;
    }
    let Ok(program) = env::current_exe() else { return };
    let mut command = Command::new(program);
    command.args(env::args_os().skip(1)).env(IS_TUNED, "1").env("GLIBC_TUNABLES", TUNABLES);
    #[cfg(unix)]
    {
        use std::os::unix::process::CommandExt;
        let _ = command.arg0(env::args_os().next().unwrap_or_default()).exec();
    }
}

/// Untuned, glibc grows a thread's heap by a system call for each page. Once it has seen a large
/// block freed, it serves the next from the heap and keeps the room. No page is touched.
pub fn grow() {
    if env::var_os(IS_TUNED).is_none() {
        for megabytes in [31, 30] {
            drop(black_box(Vec::<u8>::with_capacity(megabytes << 20)));
        }
    }
}
