//! What the fuzz targets share: the pipelines that they drive, and mutators that know each form.

pub mod pipeline;
pub mod records;
#[path = "../../ir/src/bitcode/stream/mod.rs"]
pub mod stream;
pub mod tokens;
pub mod words;

use fastrand::Rng;
// The container of bitcode names these from the root of its crate.
use spv_translate::ir::{Error, Location, Result, limits};

/// Changes an input, with parts of a donor. `None` leaves the input to libFuzzer's own mutations.
pub type Mutator = fn(input: &[u8], donor: &[u8], &mut Rng) -> Option<Vec<u8>>;

/// Defines a target from the pipeline that it drives and the mutator of its form.
#[macro_export]
macro_rules! target {
    ($pipeline:path, $mutator:path) => {
        libfuzzer_sys::fuzz_target!(|input: &[u8]| $pipeline(input));
        libfuzzer_sys::fuzz_mutator!(|data: &mut [u8], size: usize, most: usize, seed: u32| {
            let input = data[..size].to_vec();
            // One time in eight, bytes are damaged with no regard for the form.
            let mutated = seed.is_multiple_of(8).then_some(None);
            mutated
                .unwrap_or_else(|| {
                    $crate::mutate($mutator, &input, &input, &mut data[..most], seed)
                })
                .unwrap_or_else(|| libfuzzer_sys::fuzzer_mutate(data, size, most))
        });
        libfuzzer_sys::fuzz_crossover!(|input: &[u8], donor: &[u8], out: &mut [u8], seed: u32| {
            $crate::mutate($mutator, input, donor, out, seed).unwrap_or(0)
        });
    };
}

/// Writes a mutated input to `out` and gives its length, if it fits.
pub fn mutate(
    mutator: Mutator,
    input: &[u8],
    donor: &[u8],
    out: &mut [u8],
    seed: u32,
) -> Option<usize> {
    let mutated = mutator(input, donor, &mut Rng::with_seed(seed.into()))?;
    out.get_mut(..mutated.len())?.copy_from_slice(&mutated);
    Some(mutated.len())
}

/// A number near this one, a small one, or one at the edge of some width.
fn other_number(number: u64, rng: &mut Rng) -> u64 {
    match rng.u8(..6) {
        0 => number.wrapping_add_signed(rng.i64(-3..=3)),
        1 => number ^ 1 << rng.u8(..20),
        2 => rng.u64(..5),
        3 => rng.u64(..70),
        4 => 1 << rng.u8(..8),
        _ => (1u64 << [8, 10, 12, 16, 22, 29, 31, 32, 32, 61, 63][rng.usize(..11)])
            .wrapping_mul(rng.u64(1..=2))
            .wrapping_sub(rng.u64(..2)),
    }
}

/// Deletes, moves, inserts or replaces one of the items.
fn rearrange<T: Clone>(items: &mut Vec<T>, donor: &[T], rng: &mut Rng) -> Option<()> {
    let (at, other) = (rng.choice(0..items.len())?, rng.usize(..items.len()));
    match rng.u8(..5) {
        0 | 1 => drop(items.remove(at)),
        2 => items.swap(at, other),
        3 => items.insert(at, rng.choice(donor)?.clone()),
        _ => items[at] = rng.choice(donor)?.clone(),
    }
    Some(())
}

/// Changes the operands of a record or an instruction.
fn change_operands(operands: &mut Vec<u64>, donor: &[u64], rng: &mut Rng) -> Option<()> {
    match (rng.choice(0..operands.len()), rng.u8(..8)) {
        (None, _) | (_, 0) => operands.push(other_number(*donor.last().unwrap_or(&0), rng)),
        (_, 1) => rearrange(operands, donor, rng)?,
        (Some(at), 2..5) => operands[at] = *donor.get(at).or(donor.last())?,
        (Some(at), _) => operands[at] = other_number(operands[at], rng),
    }
    Some(())
}
