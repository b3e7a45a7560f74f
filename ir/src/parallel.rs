//! Runs independent jobs, such as one for each function, on one thread or many.
//!
//! Ensures: results keep the order of their inputs, and the error reported is the first in that
//! order, so the outcome ignores the thread count.

use rayon::prelude::*;

/// Starting threads costs about as much as handling this many instructions.
const INSTRUCTIONS_WORTH_THREADS: usize = 10_000;

/// Applies `job` to each item. `work` is the total size, as a rough count of instructions.
///
/// `scratch` makes buffers that jobs may reuse; a result must not depend on what they hold.
pub fn map<T: Send, S, R: Send>(
    work: usize,
    items: Vec<T>,
    scratch: impl Fn() -> S + Sync + Send,
    job: impl Fn(&mut S, T) -> R + Sync + Send,
) -> Vec<R> {
    if items.len() < 2 || work < INSTRUCTIONS_WORTH_THREADS {
        let mut scratch = scratch();
        return items.into_iter().map(|item| job(&mut scratch, item)).collect();
    }
    // Functions differ in size a thousandfold, so rayon's few long runs would leave threads idle.
    let longest_run = items.len().div_ceil(32 * rayon::current_num_threads());
    items.into_par_iter().with_max_len(longest_run).map_init(scratch, job).collect()
}

/// As [`map`], for jobs that can fail.
pub fn try_map<T: Send, S, R: Send, E: Send>(
    work: usize,
    items: Vec<T>,
    scratch: impl Fn() -> S + Sync + Send,
    job: impl Fn(&mut S, T) -> Result<R, E> + Sync + Send,
) -> Result<Vec<R>, E> {
    map(work, items, scratch, job).into_iter().collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_first_error_in_input_order_wins() {
        let job = |_: &mut (), n: u32| if n % 1000 == 7 { Err(n) } else { Ok(n) };
        assert_eq!(super::try_map(usize::MAX, (0..9000).collect(), || (), job), Err(7));
    }
}
