//! Prints the milliseconds that one translation of an IR file takes through the Rust API.

use std::hint::black_box;
use std::time::{Duration, Instant};

const LEAST_TIME: Duration = Duration::from_millis(300);

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let input = std::fs::read(std::env::args_os().nth(1).ok_or("usage: time_call FILE")?)?;
    let options = spv_translate::Options::default();
    let (start, mut calls) = (Instant::now(), 0);
    while start.elapsed() < LEAST_TIME {
        black_box(spv_translate::to_spirv(black_box(&input), &options)?);
        calls += 1;
    }
    println!("{}", (start.elapsed() / calls).as_secs_f64() * 1e3);
    Ok(())
}
