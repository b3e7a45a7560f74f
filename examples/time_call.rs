//! Prints the milliseconds that one translation of a small IR file takes through the Rust API.

use std::hint::black_box;
use std::time::Instant;

const CALLS: u32 = 2000;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let input = std::fs::read(std::env::args_os().nth(1).ok_or("usage: time_call FILE")?)?;
    let options = spv_translate::Options::default();
    let start = Instant::now();
    for _ in 0..CALLS {
        black_box(spv_translate::to_spirv(black_box(&input), &options)?);
    }
    println!("{}", (start.elapsed() / CALLS).as_secs_f64() * 1e3);
    Ok(())
}
