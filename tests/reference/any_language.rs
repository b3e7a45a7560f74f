//! Runs Rust and C that were compiled for a CPU on PoCL.

use std::process::Command;

use crate::common::{files, root};
use crate::kernels::Program;
use crate::tools::{Launch, filter, llvm, run_on_pocl, translate};

fn rustc(source: &[u8], level: &str) -> Vec<u8> {
    let flags = ["-", "--edition=2024", "--crate-type=lib", "--emit=llvm-ir=-", level];
    filter(Command::new("rustc").args(flags), source)
}

/// `None` where the example panics.
fn collatz_steps(start: u32) -> Option<u32> {
    let (mut number, mut steps) = (Some(start).filter(|&start| start != 0)?, 0);
    while number != 1 {
        number = if number % 2 == 0 { number / 2 } else { number.checked_mul(3)? + 1 };
        steps += 1;
    }
    Some(steps)
}

#[test]
fn the_rust_example_runs_and_a_panic_ends_only_its_work_item() {
    let source = std::fs::read(root().join("examples/rust_kernel/kernel.rs")).unwrap();
    let mut starts: Vec<u32> = (0..256).collect();
    starts[100] = u32::MAX;
    let expected: Vec<u32> = starts.iter().map(|&it| collatz_steps(it).unwrap_or(0)).collect();
    assert_eq!([expected[27], expected[100]], [111, 0]);
    for level in ["-Copt-level=0", "-Copt-level=3"] {
        let ir = rustc(&source, level);
        let spirv = translate(&["--to-spirv", "--kernel=collatz"], &ir);
        // The work-items past the end of the buffers fail their bounds checks.
        let launch =
            Launch { kernel: "collatz", items: 320, group: 16, input: &starts, output_len: 320 };
        assert_eq!(run_on_pocl(&spirv, &launch), [&expected[..], &[0; 64]].concat(), "{level}");
    }
}

#[test]
fn rust_runs() {
    for path in files("kernels", &["rs"]) {
        let (program, source) = (Program::load(&path), std::fs::read(&path).unwrap());
        for level in ["-Copt-level=0", "-Copt-level=3"] {
            program.check(&program.lower(&rustc(&source, level)), level);
        }
    }
}

#[test]
fn c_runs() {
    for path in files("kernels", &["c"]) {
        let program = Program::load(&path);
        for level in ["-O0", "-O3"] {
            let flags = ["--target=x86_64-linux-gnu", "-S", "-emit-llvm", "-o", "-", level];
            let ir = filter(llvm(22, "clang").args(flags).arg(&path), b"");
            program.check(&program.lower(&ir), level);
        }
    }
}

#[test]
fn a_table_too_long_for_one_instruction_needs_no_extension() {
    let squares: Vec<String> = (0..70_000_u32).map(|n| n.wrapping_mul(n).to_string()).collect();
    let source = format!(
        "static const unsigned table[] = {{{}}};
         void test(unsigned *out, unsigned *in) {{ out[0] = table[in[0]]; out[1] = table[in[1]]; }}",
        squares.join(",")
    );
    let flags = ["-x", "c", "--target=x86_64-linux-gnu", "-S", "-emit-llvm", "-", "-o", "-"];
    let ir = filter(llvm(22, "clang").args(flags), source.as_bytes());
    let spirv = translate(&["--to-spirv", "--kernel=test", "--spirv-ext=-all"], &ir);
    let launch = Launch { kernel: "test", items: 1, group: 1, input: &[3, 65_535], output_len: 2 };
    assert_eq!(run_on_pocl(&spirv, &launch), [9, 65_535 * 65_535]);
}
