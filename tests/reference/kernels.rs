//! Runs the programs of `tests/kernels` on PoCL.
//!
//! Each has a kernel `test(out, in)`, and says in comments how to run it: `input:` and `output:`
//! list 32-bit words, as integers or floats; `items:` and `group:` give sizes other than one;
//! `flags:` go to the product; `needs:` names an extension of OpenCL.

use std::path::Path;

use crate::common::files;
use crate::tools::{
    Launch, compile, filter, llvm, run_on_pocl, tool, translate, validate_for_opencl, verify,
};

pub struct Program {
    text: String,
}

impl Program {
    pub fn load(path: &Path) -> Self {
        println!("{path:?}");
        Self { text: std::fs::read_to_string(path).unwrap() }
    }

    fn field(&self, key: &str) -> Vec<&str> {
        let lines = self.text.lines().filter_map(|line| {
            line.trim_start_matches([';', '/', ' ']).strip_prefix(key)?.strip_prefix(':')
        });
        lines.flat_map(str::split_whitespace).collect()
    }

    fn words(&self, key: &str) -> Vec<u32> {
        let word = |text: &str| match text.strip_prefix("0x") {
            Some(digits) => u32::from_str_radix(digits, 16).unwrap(),
            None => text
                .parse::<i64>()
                .map_or_else(|_| text.parse::<f32>().unwrap().to_bits(), |number| number as u32),
        };
        self.field(key).into_iter().map(word).collect()
    }

    pub fn lower(&self, ir: &[u8]) -> Vec<u8> {
        translate(
            &[&["--to-spirv", "--spirv-max-version=1.4"], &self.field("flags")[..]].concat(),
            ir,
        )
    }

    #[track_caller]
    pub fn check(&self, spirv: &[u8], route: &str) {
        let size = |key| self.words(key).first().map_or(1, |&size| size as usize);
        let (input, output) = (self.words("input"), self.words("output"));
        assert!(!output.is_empty(), "the program expects nothing");
        let launch = Launch {
            kernel: "test",
            items: size("items"),
            group: size("group"),
            input: &input,
            output_len: output.len(),
        };
        assert_eq!(run_on_pocl(spirv, &launch), output, "{route}");
    }

    fn check_both_ways(&self, ir: &[u8], route: &str) {
        let spirv = self.lower(ir);
        self.check(&spirv, route);
        let lifted = verify(22, &translate(&["--from-spirv"], &spirv));
        self.check(
            &translate(&["--to-spirv"], lifted.as_bytes()),
            &format!("{route}, there and back"),
        );
    }
}

#[test]
fn opencl_c_runs() {
    for path in files("kernels", &["cl"]) {
        let program = Program::load(&path);
        program.check_both_ways(
            &compile(22, &["--target=spirv64", "-cl-std=CL2.0", "-O2"], program.text.as_bytes()),
            "-O2",
        );
        program.check(
            &program.lower(&compile(
                22,
                &["--target=spir64", "-cl-std=CL2.0", "-O0"],
                program.text.as_bytes(),
            )),
            "-O0",
        );
    }
}

#[test]
fn kernels_keep_the_rules_of_their_environment() {
    for path in files("kernels", &["cl", "ll"]) {
        let program = Program::load(&path);
        let ir = match path.extension().unwrap() == "cl" {
            true => {
                compile(22, &["--target=spir64", "-cl-std=CL2.0", "-O2"], program.text.as_bytes())
            }
            false => program.text.clone().into_bytes(),
        };
        // The validator's environments have none of OpenCL's extensions.
        if let [extension] = program.field("needs")[..] {
            println!("left out, since it needs {extension}");
            continue;
        }
        for environment in ["opencl2.0", "opencl3.0"] {
            validate_for_opencl(environment, &program.field("flags"), &ir);
        }
    }
    let old = compile(22, &["--target=spir64", "-cl-std=CL1.2", "-O2"], OPENCL_1_2.as_bytes());
    validate_for_opencl("opencl1.2", &[], &old);
}

const OPENCL_1_2: &str = "
    kernel void k(global int *out, read_only image2d_t in, write_only image2d_t to, sampler_t how) {
        local int seen[4];
        event_t copied = async_work_group_copy(seen, out, 4, 0);
        wait_group_events(1, &copied);
        barrier(CLK_LOCAL_MEM_FENCE);
        atomic_add(out, __atomic_fetch_nand(out + 1, seen[get_local_id(0)], __ATOMIC_SEQ_CST));
        mem_fence(CLK_GLOBAL_MEM_FENCE);
        write_imageui(to, (int2)(0), read_imageui(in, how, (int2)(get_image_width(in))));
    }";

/// llvm-spirv makes the input and takes the output, so only our lifting is under test.
#[test]
fn lifted_opencl_c_runs() {
    let khronos = |bitcode: &[u8]| {
        filter(
            tool("pocl", "llvm-spirv-19").args(["--spirv-max-version=1.4", "-", "-o", "-"]),
            bitcode,
        )
    };
    for path in files("kernels", &["cl"]) {
        let program = Program::load(&path);
        let text =
            compile(19, &["--target=spir64", "-cl-std=CL2.0", "-O0"], program.text.as_bytes());
        let spirv = khronos(&filter(llvm(19, "llvm-as").args(["-", "-o", "-"]), &text));
        let lifted = translate(
            &["--from-spirv", "--spirv-target-env=CL2.0", "--llvm-version=19", "--emit=bc"],
            &spirv,
        );
        program.check(&khronos(&lifted), "lifted");
    }
}

#[test]
fn ir_runs() {
    for path in files("kernels", &["ll"]) {
        let program = Program::load(&path);
        program.check_both_ways(program.text.as_bytes(), "as written");
    }
}
