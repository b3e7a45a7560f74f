use super::{Cases, splat, with_lane};

#[test]
fn float_intrinsics_and_conversions() {
    let mut cases = Cases::default();
    for ty in ["float", "double", "<4 x float>", "<5 x float>"] {
        let [flag, word, long] = ["i1", "i32", "i64"].map(|lane| with_lane(ty, lane));
        for name in ["minimum", "maximum", "minimumnum", "maximumnum"] {
            cases.add(ty, "$", &format!("%r = call $ @llvm.{name}($ %a, $ %b)"));
            cases.add(ty, "$", &format!("%n = fneg $ %a; %r = call $ @llvm.{name}($ %a, $ %n)"));
        }
        for classes in [0x155, 0x2aa, 0x3, 0x90, 0x264] {
            cases.add(
                ty,
                &flag,
                &format!("%r = call {flag} @llvm.is.fpclass($ %a, i32 {classes})"),
            );
        }
        for member in 0..2 {
            let call = "%pair = call {$, $} @llvm.modf($ %a)";
            cases.add(ty, "$", &format!("{call}; %r = extractvalue {{$, $}} %pair, {member}"));
        }
        let (pair, finite) = (format!("{{$, {word}}}"), within(ty, "0x47E0000000000000"));
        let call = format!("{finite}; %pair = call {pair} @llvm.frexp($ %x)");
        cases.add(ty, "$", &format!("{call}; %r = extractvalue {pair} %pair, 0"));
        cases.add(ty, &word, &format!("{call}; %r = extractvalue {pair} %pair, 1"));
        cases.add(ty, "$", &format!("%r = call $ @llvm.ldexp($ %a, {word} {})", splat(&word, "3")));
        for name in ["llround", "llrint"].iter().filter(|_| !ty.starts_with('<')) {
            let small = within(ty, "65536.0");
            cases.add(ty, &long, &format!("{small}; %r = call {long} @llvm.{name}($ %x)"));
        }
        for int in ["i7", "i32", "i64", "i100"].map(|lane| with_lane(ty, lane)) {
            for name in ["fptosi.sat", "fptoui.sat"] {
                cases.add(ty, &int, &format!("%r = call {int} @llvm.{name}($ %a)"));
            }
        }
    }
    for int in ["i1", "i24", "i65", "i128"] {
        for (cast, float) in [("uitofp", "float"), ("sitofp", "float"), ("sitofp", "double")] {
            cases.add(int, float, &format!("%r = {cast} $ %a to {float}"));
        }
    }
    for ty in ["float", "double"] {
        let fitting = within(ty, "0x47D0000000000000");
        cases.add(ty, "i128", &format!("{fitting}; %r = fptosi $ %x to i128"));
        cases.add_all(
            ty,
            &[
                "%r = call $ @llvm.experimental.constrained.fmul($ %a, $ %b, metadata !\"round.dynamic\", metadata !\"fpexcept.ignore\")",
                "%r = call $ @llvm.experimental.constrained.floor($ %a, metadata !\"fpexcept.ignore\")",
            ],
        );
    }
    cases.check();
}

/// Makes `%x` from `%a`, with a magnitude below the bound.
fn within(ty: &str, bound: &str) -> String {
    format!(
        "%size = call $ @llvm.fabs($ %a); %fits = fcmp olt $ %size, {}
        %x = select {} %fits, $ %a, $ zeroinitializer",
        splat(ty, bound),
        with_lane(ty, "i1")
    )
}
