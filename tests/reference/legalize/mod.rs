//! Runs each legalisation on the same seeded inputs through LLVM on the host and through PoCL.
//!
//! A case is a few lines of IR that compute `%r` from `%a`, `%b` and `%c`, with `%p` pointing to
//! its own zeroed memory. The lines are parted by `;`, and `$` stands for the type of the inputs.

mod floats;
mod integers;
mod memory;
mod vectors;

use std::fmt::Write;

use crate::tools::{Launch, filter, llvm, run_on_pocl, translate, validate, verify};

const ROUNDS: usize = 48;
/// The room for one input, for one result, and for what `%p` points to.
const WORDS: usize = 32;

#[derive(Default)]
struct Cases {
    globals: String,
    cases: Vec<Case>,
}

struct Case {
    input: String,
    result: String,
    code: String,
}

impl Cases {
    fn add(&mut self, input: &str, result: &str, code: &str) {
        let [result, code] = [result, code].map(|text| text.replace('$', input));
        self.cases.push(Case { input: input.into(), result, code });
    }

    /// Cases whose results have the type of their inputs.
    fn add_all(&mut self, input: &str, codes: &[&str]) {
        codes.iter().for_each(|code| self.add(input, "$", code));
    }

    /// `@round(out, in)` runs every case once.
    fn text(&self) -> String {
        let mut text = self.globals.clone();
        let mut round = String::from("define void @round(GLOBAL %out, GLOBAL %in) noinline {\n");
        for (number, case) in self.cases.iter().enumerate() {
            writeln!(text, "define void @case{number}(GLOBAL %out, GLOBAL %in) noinline {{")
                .unwrap();
            writeln!(text, "entry:\n{}\nret void\n}}", case.body()).unwrap();
            let start = 2 * WORDS * number;
            writeln!(round, "%o{number} = getelementptr i32, GLOBAL %out, i64 {start}").unwrap();
            writeln!(round, "call void @case{number}(GLOBAL %o{number}, GLOBAL %in)").unwrap();
        }
        let (out, input) = (2 * WORDS * self.cases.len(), 3 * WORDS);
        format!(
            "{text}{round}ret void\n}}
            define KERNEL void @test(GLOBAL %out, GLOBAL %in) {{
            entry:
              br label %loop
            loop:
              %n = phi i64 [0, %entry], [%next, %loop]
              %o = getelementptr [{out} x i32], GLOBAL %out, i64 %n
              %i = getelementptr [{input} x i32], GLOBAL %in, i64 %n
              call void @round(GLOBAL %o, GLOBAL %i)
              %next = add i64 %n, 1
              %more = icmp ult i64 %next, {ROUNDS}
              br i1 %more, label %loop, label %done
            done:
              ret void
            }}\n"
        )
        .replace("GLOBAL", "ptr addrspace(1)")
    }

    fn on_host(&self, input: &[u32], output_len: usize) -> Vec<u32> {
        let words: Vec<String> = input.iter().map(|word| format!("i32 {word}")).collect();
        let program = format!(
            "{}@in = addrspace(1) global [{} x i32] [{}], align 128
            @out = addrspace(1) global [{output_len} x i32] zeroinitializer, align 128
            declare i64 @write(i32, ptr addrspace(1), i64)
            define i32 @main() {{
              call void @test(ptr addrspace(1) @out, ptr addrspace(1) @in)
              call i64 @write(i32 1, ptr addrspace(1) @out, i64 {})
              ret i32 0
            }}",
            self.text().replace("KERNEL", ""),
            input.len(),
            words.join(", "),
            4 * output_len
        );
        let bytes = filter(llvm(22, "lli").args(["-O0", "-"]), program.as_bytes());
        bytes.chunks(4).map(|word| u32::from_le_bytes(word.try_into().unwrap())).collect()
    }

    fn check(&self) {
        let (input, output_len) = (inputs(), ROUNDS * 2 * WORDS * self.cases.len());
        let expected = self.on_host(&input, output_len);
        let kernel = self.text().replace("KERNEL", "spir_kernel");
        // LLVM supplies the suffixes and the declarations of the intrinsics.
        let ir = verify(22, format!("target triple = \"spir64\"\n{kernel}").as_bytes());
        let lower = |flags: &[&str]| translate(&[&["--to-spirv"], flags].concat(), ir.as_bytes());
        // PoCL has none of these extensions, so what uses them is only validated.
        validate(&lower(&["--spirv-ext=+all,+SPV_INTEL_arbitrary_precision_integers"]));
        let spirv = lower(&["--spirv-max-version=1.2", "--spirv-ext=-all"]);
        verify(22, &translate(&["--from-spirv"], &spirv));
        let launch = Launch { kernel: "test", items: 1, group: 1, input: &input, output_len };
        let found = run_on_pocl(&spirv, &launch);
        assert_eq!(found.len(), expected.len());
        let mut faults = String::new();
        for (number, case) in self.cases.iter().enumerate() {
            let slot = |round| (round * self.cases.len() + number) * 2 * WORDS;
            let mut words = (0..ROUNDS).flat_map(|round| (0..2 * WORDS).map(move |at| (round, at)));
            let differs = |&(round, at): &_| found[slot(round) + at] != expected[slot(round) + at];
            if let Some((round, at)) = words.find(differs) {
                let [found, expected] = [&found, &expected].map(|all| all[slot(round) + at]);
                let given = [0, 1, 2].map(|operand| &input[(3 * round + operand) * WORDS..][..4]);
                let code = &case.code;
                writeln!(
                    faults,
                    "{code}\n  word {at} is {found:#x}, not {expected:#x}, on {given:x?}"
                )
                .unwrap();
            }
        }
        assert!(faults.is_empty(), "{faults}");
    }
}

impl Case {
    fn body(&self) -> String {
        let Self { input, result, code } = self;
        let mut text = format!("%p = getelementptr i32, GLOBAL %out, i64 {WORDS}\n");
        for (position, name) in ["a", "b", "c"].iter().enumerate() {
            let start = position * WORDS;
            writeln!(text, "%{name}.at = getelementptr i32, GLOBAL %in, i64 {start}").unwrap();
            text += &match whole_bytes(input) {
                Some(stored) => format!(
                    "%{name}.all = load {stored}, GLOBAL %{name}.at, align 4
                    %{name} = trunc {stored} %{name}.all to {input}\n"
                ),
                None => format!("%{name} = load {input}, GLOBAL %{name}.at, align 4\n"),
            };
        }
        text += &code.replace(';', "\n");
        // Neither the padding of an integer nor the payload of a NaN is defined.
        text + &match whole_bytes(result) {
            Some(stored) => format!(
                "\n%r.all = zext {result} %r to {stored}\nstore {stored} %r.all, GLOBAL %out, align 4"
            ),
            None if matches!(lane_of(result), "float" | "double") => format!(
                "\n%r.nan = fcmp uno {result} %r, %r
                %r.all = select {} %r.nan, {result} {}, {result} %r
                store {result} %r.all, GLOBAL %out, align 4",
                with_lane(result, "i1"),
                splat(result, "-777.0"),
            ),
            None => format!("\nstore {result} %r, GLOBAL %out, align 4"),
        }
    }
}

fn lane_of(ty: &str) -> &str {
    ty.rsplit(' ').next().unwrap().trim_end_matches('>')
}

fn with_lane(ty: &str, lane: &str) -> String {
    ty.replace(lane_of(ty), lane)
}

fn width_of(ty: &str) -> Option<u32> {
    lane_of(ty).strip_prefix('i')?.parse().ok()
}

fn splat(ty: &str, number: &str) -> String {
    if ty.starts_with('<') { format!("splat ({} {number})", lane_of(ty)) } else { number.into() }
}

/// The type that holds an integer type's lanes in whole bytes, unless that does so itself.
fn whole_bytes(ty: &str) -> Option<String> {
    let bits = width_of(ty).filter(|bits| bits % 8 != 0)?;
    Some(with_lane(ty, &format!("i{}", bits.next_multiple_of(8))))
}

/// Random words, among many of those that are special to integers and to floats.
fn inputs() -> Vec<u32> {
    const SPECIAL: [u32; 12] = [
        0,
        0,
        1,
        !0,
        !0,
        0x8000_0000,
        0x7fff_ffff,
        0x7f80_0000,
        0xff80_0000,
        0x7ff0_0000,
        0x3fc0_0000,
        0x0080_0000,
    ];
    let mut state = 0x5eed_u64;
    let mut random = move || {
        state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (state >> 32) as u32
    };
    let mut words: Vec<u32> = Vec::new();
    for operand in 0..3 * ROUNDS {
        let style = random() % 10;
        for at in 0..WORDS {
            words.push(match style {
                0 if at == 0 => random() % 70,
                0 => 0,
                1 if at == 0 => !(random() % 4),
                1 => !0,
                2 if operand > 0 => words[words.len() - WORDS],
                3 => random() & 0x83ff_ffff | 0x4000_0000,
                4 => random() & 0x80ff_ffff | 0x4000_0000,
                5..=7 => SPECIAL[random() as usize % SPECIAL.len()],
                _ => random(),
            });
        }
    }
    words
}
