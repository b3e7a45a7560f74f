//! Programs that are large in one way: what SPIR-V allows is written, and the rest is refused.

use spv_translate::spirv::Module;
use spv_translate::spirv::spec::Op;
use spv_translate::{Action, ErrorKind, Format, Job, Options, Result};

const KERNEL: &str = "target triple = \"spir64\"\ndefine spir_kernel void @main()";
const SHADER: &str = r#"target triple = "spirv-unknown-vulkan1.3-compute"
    define void @main() "hlsl.numthreads"="1,1,1" "hlsl.shader"="compute""#;

/// `code` computes `%r` from `%v0`.
fn program(head: &str, code: &str, rest: &str) -> String {
    format!(
        "{head} {{\nentry: %v0 = load i32, ptr addrspace(3) @io\n{code}
        store i32 %r, ptr addrspace(3) @io\nret void\n}}
        @io = internal addrspace(3) global i32 poison\n{rest}"
    )
}

/// `text` with each number below `count` for `{i}`, and the next for `{j}`.
fn each(count: usize, text: &str, between: &str) -> String {
    let one = |i: usize| text.replace("{i}", &i.to_string()).replace("{j}", &(i + 1).to_string());
    (0..count).map(one).collect::<Vec<_>>().join(between)
}

fn run(action: Action, input: &[u8], format: Option<Format>) -> Result<Vec<u8>> {
    Ok(Job::new(&Options::default()).run(&action, input, format)?.into_bytes())
}

fn lowered(ir: &str) -> Module {
    Module::decode(&run(Action::ToSpirv, ir.as_bytes(), None).unwrap()).unwrap()
}

fn argument_counts(module: &Module, op: Op) -> Vec<usize> {
    module.entries().filter(|it| it.is(op)).map(|it| it.arguments().len()).collect()
}

#[track_caller]
fn assert_refused(ir: &str, limit: &str) {
    let error = run(Action::ToSpirv, ir.as_bytes(), None).map(drop).unwrap_err();
    assert!(error.kind() == ErrorKind::Limit && error.message().contains(limit), "{error}");
}

#[test]
fn a_wide_switch_and_a_wide_phi_are_split() {
    let code = format!(
        "switch i32 %v0, label %end [{}]\n{}\nend: %r = phi i32 [0, %entry], {}",
        each(33_000, "i32 {i}, label %b{i}", "\n"),
        each(33_000, "b{i}: br label %end", "\n"),
        each(33_000, "[{j}, %b{i}]", ", ")
    );
    let module = lowered(&program(KERNEL, &code, ""));
    let cases = argument_counts(&module, Op::Switch).into_iter().map(|count| count / 2 - 1);
    assert_eq!(cases.collect::<Vec<_>>(), [16_383, 16_383, 234]);
    let mut inputs = argument_counts(&module, Op::Phi);
    inputs.sort_unstable();
    assert_eq!(inputs, [2 * 2, 2 * 235, 2 * 32_766]);
}

#[test]
fn lists_that_cannot_be_split_are_refused_just_past_their_limits() {
    let parameters = |count| {
        let code = format!("%r = call i32 @f({})", each(count, "i32 %v0", ", "));
        (code, format!("define i32 @f({}) {{ ret i32 0 }}", each(count, "i32", ", ")))
    };
    let with_type = |ty: String| {
        (
            format!("%m = alloca {ty}\nstore volatile {ty} poison, ptr %m\n%r = add i32 %v0, 1"),
            "".into(),
        )
    };
    let members = |count| with_type(format!("{{{}}}", each(count, "i32", ", ")));
    let levels = |count| with_type(format!("{}i32{}", "{".repeat(count), "}".repeat(count)));
    let name = |count| {
        (
            "%r = add i32 %v0, 1".into(),
            format!("@\"{}\" = addrspace(1) global i8 0", "é".repeat(count)),
        )
    };
    let indices = |count: usize| {
        let types = each(count, "%t{j} = type {%t{i}}", "\n").replace("{%t0}", "{i32}");
        (format!("%r = extractvalue %t{count} poison, {}", each(count, "0", ", ")), types)
    };
    type Make<'a> = &'a dyn Fn(usize) -> (String, String);
    let cases: [(Make, usize, &str); 5] = [
        (&parameters, 255, "255 "),
        (&members, 16_383, "16383 members"),
        (&levels, 255, "25"),
        (&name, 65_535, "65535 characters"),
        (&indices, 255, "255 indices"),
    ];
    for (make, most, limit) in cases {
        let [within, past] = [most, most + 1].map(make).map(|it| program(KERNEL, &it.0, &it.1));
        lowered(&within);
        assert_refused(&past, limit);
    }
}

#[test]
fn too_many_variables_are_refused() {
    let variables = each(65_535, "@g{i} = addrspace(1) global i8 0", "\n");
    assert_refused(&program(KERNEL, "%r = add i32 %v0, 1", &variables), "65535 global variables");
}

#[test]
fn a_shader_gets_no_extension_for_a_long_constant() {
    let code = "%p = getelementptr i32, ptr addrspace(10) @t, i32 %v0\n%r = load i32, ptr addrspace(10) %p";
    let table =
        format!("@t = addrspace(10) constant [65533 x i32] [{}]", each(65_533, "i32 1", ", "));
    assert_refused(&program(SHADER, code, &table), "65535 words");
}

#[test]
fn a_name_that_only_people_read_is_cut_between_characters() {
    let name = "é".repeat(40_000);
    let code = format!("%r = call i32 @\"{name}\"()");
    let ir = program(KERNEL, &code, &format!("define internal i32 @\"{name}\"() {{ ret i32 0 }}"));
    let assembly = String::from_utf8(lowered(&ir).disassemble().unwrap()).unwrap();
    assert_eq!(assembly.matches('é').count(), 32_767);
}

#[test]
fn steps_along_a_pointer_are_summed_once() {
    let steps =
        each(200, "%p{j} = getelementptr i32, ptr %p{i}, i32 %v0\nstore i32 1, ptr %p{j}", "\n");
    let code = format!("%p0 = alloca [999 x i32]\n{steps}\n%r = load i32, ptr %p0");
    assert!(argument_counts(&lowered(&program(SHADER, &code, "")), Op::IAdd).len() < 200 * 8);
}

#[test]
fn a_chain_of_calls_and_aliases_is_inlined_once() {
    let link = "@a{i} = internal alias i32 (ptr), ptr @f{i}
        define internal i32 @f{i}(ptr %p) {\n%a = call i32 @a{j}(ptr %p)\n%b = xor i32 %a, {j}\nret i32 %b\n}";
    let last = "define internal i32 @a2000(ptr %p) {\n%a = load i32, ptr %p\nret i32 %a\n}";
    let code = "%m = alloca i32\nstore i32 %v0, ptr %m\n%r = call i32 @a0(ptr %m)";
    let module = lowered(&program(SHADER, code, &(each(2000, link, "\n") + last)));
    let counts =
        [Op::Function, Op::BitwiseXor, Op::Load].map(|op| argument_counts(&module, op).len());
    assert_eq!(counts, [1, 2000, 1]);
}

#[test]
fn each_of_many_entry_points_lists_what_it_reaches() {
    let entry = r#"@g{i} = internal addrspace(3) global i32 poison
        define void @k{i}() "hlsl.numthreads"="1,1,1" "hlsl.shader"="compute" {
        call void @f{i}()\nret void\n}
        define internal void @f{i}() {\nstore i32 0, ptr addrspace(3) @g{i}\ncall void @f{j}()\nret void\n}"#;
    let rest =
        each(50, &entry.replace("\\n", "\n"), "\n") + "define internal void @f50() { ret void }";
    let module = lowered(&program(SHADER, "%r = add i32 %v0, 1", &rest));
    let listed =
        argument_counts(&module, Op::EntryPoint).into_iter().skip(1).map(|count| count - 3);
    assert_eq!(listed.collect::<Vec<_>>(), (1..=50).rev().collect::<Vec<_>>());
}

/// A test's thread has the 2 MiB of any Rust thread, and unoptimised code needs the most.
#[test]
fn the_deepest_input_and_long_chains_fit_an_ordinary_stack() {
    let types = each(60, "%t{j} = type {%t{i}}", "\n") + "\n%t0 = type {i32}\n";
    let constant = (0..=60).rev().map(|at| format!("%t{at} {{")).collect::<String>()
        + "i32 1"
        + &"}".repeat(61);
    let deep = format!("{}i32{}", "[1 x ".repeat(250), "]".repeat(250));
    let rest = format!(
        "{types}@c = internal addrspace(1) global {constant}\n!named = !{{!0}}\n{}\n!9000 = {}{}",
        each(9000, "!{i} = !{!{j}}", "\n"),
        "!{".repeat(250),
        "}".repeat(250)
    );
    let code = format!(
        "%m = alloca {deep}\nstore volatile {deep} zeroinitializer, ptr %m\n%r = load i32, ptr %m"
    );
    let ir = program(KERNEL, &code, &rest);
    let bitcode = run(Action::Rewrite(Vec::new()), ir.as_bytes(), Some(Format::Bitcode)).unwrap();
    run(Action::Rewrite(Vec::new()), &bitcode, Some(Format::Text)).unwrap();
    run(Action::RoundTrip, &bitcode, None).unwrap();
}

#[test]
fn a_long_chain_of_pointers_to_local_pointers_is_refused() {
    let stores = each(300, "%m{j} = alloca ptr\nstore ptr %m{i}, ptr %m{j}", "\n");
    let loads = each(300, "%l{j} = load ptr, ptr %l{i}", "\n").replace("%l0", "%m300");
    let code = format!("%m0 = alloca i32\n{stores}\n{loads}\n%r = load i32, ptr %l300");
    assert_refused(&program(SHADER, &code, ""), "256 local variables");
}

#[test]
fn each_arm_of_a_wide_switch_keeps_its_own_inlined_value() {
    let code = format!(
        "%m = alloca i32\nswitch i32 %v0, label %end [{}]\n{}\nend: %r = phi i32 [0, %entry], {}",
        each(1100, "i32 {i}, label %b{i}", "\n"),
        each(1100, "b{i}: %t{i} = call i32 @second(ptr %m, i32 {j})\nbr label %end", "\n"),
        each(1100, "[%t{i}, %b{i}]", ", ")
    );
    let callee = "define internal i32 @second(ptr %p, i32 %a) { ret i32 %a }";
    let module = lowered(&program(SHADER, &code, callee));
    assert_eq!(argument_counts(&module, Op::Phi), [2 * 1101]);
    assert!(argument_counts(&module, Op::Constant).len() >= 1100);
}

#[test]
fn too_many_local_variables_are_refused() {
    let code = format!("{}%r = add i32 %v0, 1", "alloca i32\n".repeat(524_288));
    assert_refused(&program(KERNEL, &code, ""), "524287 local variables");
}

#[test]
fn too_many_execution_modes_are_refused() {
    let with_modes = |count| {
        let rows = each(count, "!{i} = !{ptr @main, i32 4459, i32 {j}}", "\n");
        let modes = format!("!spirv.ExecutionMode = !{{{}}}\n{rows}", each(count, "!{i}", ", "));
        program(KERNEL, "%r = add i32 %v0, 1", &modes)
    };
    lowered(&with_modes(255));
    assert_refused(&with_modes(256), "255 execution modes");
}

#[test]
fn the_deepest_constants_lift_back() {
    let step = "getelementptr (i32, ptr addrspace(1) ";
    let address = format!("{}@first{}", step.repeat(250), ", i64 1)".repeat(250));
    let rest = format!(
        "%t0 = type {{i32}}\n{}\n@deep = addrspace(1) global {}i32 7{}
         @first = addrspace(1) global i32 0\n@far = addrspace(1) global ptr addrspace(1) {address}",
        each(250, "%t{j} = type {%t{i}}", "\n"),
        (0..=250).rev().map(|at| format!("%t{at} {{")).collect::<String>(),
        "}".repeat(251)
    );
    let spirv =
        run(Action::ToSpirv, program(KERNEL, "%r = add i32 %v0, 1", &rest).as_bytes(), None);
    let ir = String::from_utf8(run(Action::FromSpirv, &spirv.unwrap(), None).unwrap()).unwrap();
    assert!(ir.contains(&format!("i32 7{}", " }".repeat(251))), "{ir}");
}
