//! Runs independent jobs, such as one for each function, on one thread or many.
//!
//! Ensures: results keep the order of their inputs, and the error reported is the first in that
//! order, so the outcome ignores the thread count.

use std::collections::BTreeMap;
use std::iter::from_fn;
use std::sync::{Mutex, MutexGuard, PoisonError};

use rayon::prelude::*;

/// Starting threads costs about as much as handling this many instructions.
const INSTRUCTIONS_WORTH_THREADS: usize = 10_000;

/// Each job costs as much as this many, however small it is.
const INSTRUCTIONS_PER_JOB: usize = 4;

/// A sum of sizes to give [`map`], which reads only as many as it takes to choose.
pub fn work_of(sizes: impl Iterator<Item = usize>) -> usize {
    let mut sum = 0;
    for size in sizes {
        sum += size;
        if sum >= INSTRUCTIONS_WORTH_THREADS {
            break;
        }
    }
    sum
}

/// Applies `job` to each item. `work` is the total size, as a rough count of instructions.
///
/// `scratch` makes the buffers that one thread's jobs reuse; a result must not depend on what they hold.
pub fn map<T: Send, S, R: Send>(
    work: usize,
    items: Vec<T>,
    scratch: impl Fn() -> S + Sync,
    job: impl Fn(&mut S, T) -> R + Sync,
) -> Vec<R> {
    share_out(work, items, &scratch, &job)
}

/// Jobs are called indirectly, so that all those of the same types share this code.
#[inline(never)]
fn share_out<T: Send, S, R: Send>(
    work: usize,
    items: Vec<T>,
    scratch: &(dyn Fn() -> S + Sync),
    job: &(dyn Fn(&mut S, T) -> R + Sync),
) -> Vec<R> {
    let share_len = items.len().div_ceil(threads_for(work, items.len())).max(1);
    let mut slots: Vec<_> = items.into_iter().map(|item| (Some(item), None)).collect();
    // Each thread starts on the same share in every pass, and so finds it in its own cache.
    // Functions differ in size a thousandfold, so it then takes short runs off the others' ends.
    let runs_of = |share| Mutex::new(<[_]>::chunks_mut(share, share_len.div_ceil(64)));
    let shares: Vec<_> = slots.chunks_mut(share_len).map(runs_of).collect();
    on_threads(shares.len(), &|own| {
        let share = |place: usize| locked(&shares[place]);
        let others = (own + 1..shares.len()).chain(0..own);
        let taken = others.flat_map(|other| from_fn(move || share(other).next_back()));
        let mut scratch = scratch();
        for (item, result) in from_fn(|| share(own).next()).chain(taken).flatten() {
            *result = item.take().map(|item| job(&mut scratch, item));
        }
    });
    drop(shares);
    let mut results = Vec::with_capacity(slots.len());
    results.extend(slots.into_iter().filter_map(|(_, result)| result));
    results
}

/// As [`try_map`], but gives `take` each result as soon as it has had those before, so that few
/// results exist at a time.
pub fn stream<T: Send, S, R: Send, E: Send>(
    work: usize,
    items: Vec<T>,
    scratch: impl Fn() -> S + Sync,
    job: impl Fn(&mut S, T) -> Result<R, E> + Sync,
    take: impl FnMut(R) -> Result<(), E> + Send,
) -> Result<(), E> {
    let threads = threads_for(work, items.len());
    let (waiting, done) = (Mutex::new(items.into_iter().enumerate()), Mutex::new(BTreeMap::new()));
    let taker = Mutex::new((take, 0, Ok(())));
    // A thread that finds another at this goes back to its jobs.
    let hand_over = || {
        let Ok(mut taker) = taker.try_lock() else { return };
        let (take, due, outcome) = &mut *taker;
        while let Some(result) = outcome.is_ok().then(|| locked(&done).remove(due)).flatten() {
            (*outcome, *due) = (Result::and_then(result, &mut *take), *due + 1);
        }
    };
    on_threads(threads, &|_| {
        let mut scratch = scratch();
        for (place, item) in from_fn(|| locked(&waiting).next()) {
            let result = job(&mut scratch, item);
            locked(&done).insert(place, result);
            hand_over();
        }
    });
    hand_over();
    taker.into_inner().unwrap_or_else(PoisonError::into_inner).2
}

fn threads_for(work: usize, jobs: usize) -> usize {
    let work = work.saturating_add(INSTRUCTIONS_PER_JOB * jobs);
    if work < INSTRUCTIONS_WORTH_THREADS { 1 } else { rayon::current_num_threads() }
}

/// A lock is poisoned only by a panic, which reaches the caller by itself.
pub fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Runs `task` this many times at once, with a number below `count` that stays with the thread.
/// It is not generic, so rayon's code is in the binary once.
fn on_threads(count: usize, task: &(dyn Fn(usize) + Sync)) {
    let run = || task(rayon::current_thread_index().unwrap_or(0) % count);
    match count {
        0 => {}
        1 => task(0),
        _ => rayon::in_place_scope(|scope| {
            (1..count).for_each(|_| scope.spawn(|_| run()));
            run();
        }),
    }
}

/// Runs two jobs at once if that pays. The first stays on this thread.
pub fn both<A: Send, B: Send>(
    work: usize,
    first: impl FnOnce() -> A + Send,
    second: impl FnOnce() -> B + Send,
) -> (A, B) {
    if work < INSTRUCTIONS_WORTH_THREADS { (first(), second()) } else { rayon::join(first, second) }
}

/// Appends items, on many threads if they would fault in many pages.
pub fn extend<T: Send>(list: &mut Vec<T>, count: usize, make: fn() -> T) {
    if threads_for(count, 0) > 1 {
        list.par_extend((0..count).into_par_iter().map(|_| make()));
    } else {
        list.extend((0..count).map(|_| make()));
    }
}

/// As [`map`], for jobs that can fail.
pub fn try_map<T: Send, S, R: Send, E: Send>(
    work: usize,
    items: Vec<T>,
    scratch: impl Fn() -> S + Sync,
    job: impl Fn(&mut S, T) -> Result<R, E> + Sync,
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

    #[test]
    fn a_stream_keeps_its_order_and_ends_at_the_first_error() {
        let job = |_: &mut (), n: u32| if n >= 5000 { Err(n) } else { Ok(n) };
        let mut taken = Vec::new();
        let take = |n| {
            taken.push(n);
            Ok(())
        };
        assert_eq!(super::stream(usize::MAX, (0..9000).collect(), || (), job, take), Err(5000));
        assert!(taken.into_iter().eq(0..5000));
    }
}
