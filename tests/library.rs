//! The Rust API, and the options that users store.

use spv_translate::spirv::Profile;
use spv_translate::{ErrorKind, Options, round_trip, to_spirv};

const PROFILE: &str = include_str!("../examples/profiles/opencl_1_2.ron");

fn kernel(body: &str) -> Vec<u8> {
    let head =
        "target triple = \"spir64\"\ndefine spir_kernel void @k(ptr addrspace(1) %p, i32 %n)";
    format!("{head} {{\n{body}\nret void\n}}\ndeclare i32 @llvm.bitreverse.i32(i32)").into_bytes()
}

fn within(profile: &str, extensions: &str) -> Options {
    let profile = Some(Profile::from_ron(profile).unwrap());
    Options { profile, extensions: extensions.parse().unwrap(), ..Options::default() }
}

#[test]
fn a_profile_overrules_a_permitted_extension() {
    let ir =
        kernel("%r = call i32 @llvm.bitreverse.i32(i32 %n)\nstore i32 %r, ptr addrspace(1) %p");
    assert!(!round_trip(&ir, &within(PROFILE, "+all")).unwrap().contains("OpExtension"));
    let richer = (PROFILE.replace("[]", r#"["SPV_KHR_bit_instructions"]"#))
        .replace("\"Int8\"", "\"BitInstructions\"");
    assert!(round_trip(&ir, &within(&richer, "+all")).unwrap().contains("OpBitReverse"));
}

#[test]
fn all_that_a_profile_lacks_is_named() {
    let ir = kernel(
        "store double 1.0, ptr addrspace(1) %p\n%old = atomicrmw add ptr addrspace(1) %p, i64 1 monotonic",
    );
    let error = to_spirv(&ir, &within(PROFILE, "")).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Forbidden);
    assert_eq!(
        error.message(),
        "the profile lacks the capability Float64, the capability Int64Atomics"
    );
}

#[test]
fn a_profile_is_read_as_it_is_saved_and_its_faults_are_named() {
    let saved = format!("\u{feff}{}", PROFILE.replace('\n', "\r\n"));
    assert_eq!(Profile::from_ron(&saved).unwrap(), Profile::from_ron(PROFILE).unwrap());
    for (right, wrong, told) in
        [("format: 1", "format: 2", "format 2"), ("Int64", "Int46", "nearest")]
    {
        let error = Profile::from_ron(&PROFILE.replace(right, wrong)).unwrap_err();
        assert!(error.message().contains(told), "{error}");
    }
}

#[test]
fn options_survive_being_stored() {
    let values = r#"["1:i1:1", "2:i8:-1", "3:f16:0.5", "4:f32:0x7fc00001", "5:f64:-2.5"]"#;
    let options =
        Options::from_ron(&format!("(spec_constants: {values}, profile: {PROFILE})")).unwrap();
    assert_eq!(Options::from_ron(&ron::to_string(&options).unwrap()).unwrap(), options);
}

#[test]
fn a_new_instruction_renames_few_others() {
    let text = |factors: &[u32]| {
        let step = |(at, by)| format!("%{} = mul i32 %{at}, {by}\n", at + 1);
        let steps: String = (1..).zip(factors).map(step).collect();
        let last = factors.len() + 1;
        let body = format!("%1 = add i32 %n, 1\n{steps}store i32 %{last}, ptr addrspace(1) %p");
        round_trip(&kernel(&body), &Options::default()).unwrap()
    };
    let factors: Vec<u32> = (100..200).collect();
    let (before, after) = (text(&factors), text(&[&factors[..5], &[7], &factors[5..]].concat()));
    let changed: Vec<_> = before.lines().filter(|line| !after.contains(line)).collect();
    assert_eq!(changed.len(), 2, "{changed:#?}");
}

#[test]
fn threads_get_the_same_text_at_once() {
    let text =
        || round_trip(include_bytes!("golden/to_spirv/saxpy.ll"), &Options::default()).unwrap();
    let threads: Vec<_> = (0..8).map(|_| std::thread::spawn(text)).collect();
    threads.into_iter().for_each(|thread| assert_eq!(thread.join().unwrap(), text()));
}
