//! A kernel in ordinary `no_std` Rust. `docs/kernels-from-any-language.md` says how to build it.

#![no_std]

unsafe extern "C" {
    safe fn get_global_id(dimension: u32) -> usize;
}

trait Walk {
    fn next(&self, number: u32) -> u32;
}

struct Halve;
struct Climb(u32);

impl Walk for Halve {
    fn next(&self, number: u32) -> u32 {
        number / 2
    }
}

impl Walk for Climb {
    fn next(&self, number: u32) -> u32 {
        number.checked_mul(self.0).expect("the walk leaves 32 bits") + 1
    }
}

/// How many steps the Collatz walk takes from `start` to one.
fn steps_from(start: u32) -> u32 {
    assert!(start != 0, "the walk from zero never ends");
    let walks: [&dyn Walk; 2] = [&Halve, &Climb(3)];
    let numbers = core::iter::successors(Some(start), |&number| {
        (number != 1).then(|| walks[number as usize % 2].next(number))
    });
    numbers.count() as u32 - 1
}

/// Each work-item handles one number. One that panics leaves its result as it was.
#[unsafe(no_mangle)]
pub extern "C" fn collatz(steps: &mut [u32; 256], starts: &[u32; 256]) {
    let id = get_global_id(0);
    steps[id] = steps_from(starts[id]);
}
