use super::integers::{add_intrinsics, add_operators};
use super::{Cases, lane_of};

#[test]
fn vectors_of_any_length() {
    let mut cases = Cases::default();
    for ty in ["<1 x i32>", "<5 x i16>", "<4 x i1>", "<2 x i24>"] {
        add_operators(&mut cases, ty);
    }
    add_intrinsics(&mut cases, "<5 x i16>");
    add_intrinsics(&mut cases, "<2 x i32>");
    for (from, to) in [
        ("<8 x i1>", "i8"),
        ("i32", "<32 x i1>"),
        ("<5 x i24>", "<3 x i40>"),
        ("<2 x i64>", "i128"),
        ("i96", "<3 x float>"),
        ("<6 x i16>", "<3 x i32>"),
        ("<1 x double>", "i64"),
    ] {
        cases.add(from, to, &format!("%r = bitcast $ %a to {to}"));
    }
    for ty in ["<7 x i16>", "<8 x i1>", "<32 x i8>"] {
        let lane = lane_of(ty);
        for name in ["add", "mul", "and", "or", "xor", "smax", "smin", "umax", "umin"] {
            cases.add(ty, lane, &format!("%r = call {lane} @llvm.vector.reduce.{name}($ %a)"));
        }
        let index = "%any = load i8, GLOBAL %c.at; %at = urem i8 %any, 7";
        cases.add(
            ty,
            "$",
            &format!("{index}; %x = extractelement $ %b, i8 %at; %r = insertelement $ %a, {lane} %x, i8 %at"),
        );
        cases.add(ty, "$", "%r = call $ @llvm.vector.reverse($ %a)");
    }
    for call in ["fadd(float 1.0, $ %a)", "fmul(float 2.0, $ %a)", "fmaximum($ %a)"] {
        cases.add("<5 x float>", "float", &format!("%r = call float @llvm.vector.reduce.{call}"));
    }
    let six = "<6 x i32>";
    cases.add("<3 x i32>", six, "%r = call <6 x i32> @llvm.vector.interleave2($ %a, $ %b)");
    cases.add(six, "<3 x i32>", "%r = call <3 x i32> @llvm.vector.extract($ %a, i64 3)");
    cases.add(six, "<2 x i32>", "%r = shufflevector $ %a, $ %b, <2 x i32> <i32 11, i32 2>");
    cases.add_all(
        "<4 x i32>",
        &[
            "%r = call $ @llvm.vector.splice.left($ %a, $ %b, i32 1)",
            "%r = call $ @llvm.vector.splice.right($ %a, $ %b, i32 1)",
            "%m = icmp ult $ %a, %b; %r = call $ @llvm.experimental.vector.compress($ %a, <4 x i1> %m, $ %c)",
            "%at = and $ %a, splat (i32 15); %ps = getelementptr i32, GLOBAL %in, $ %at; %m = icmp slt $ %b, %c
            %r = call $ @llvm.masked.gather(<4 x GLOBAL> align 4 %ps, <4 x i1> %m, $ %c)",
            "%at = and $ %a, splat (i32 3); %ps = getelementptr i32, GLOBAL %p, $ %at; %m = icmp slt $ %b, %c
            call void @llvm.masked.scatter($ %b, <4 x GLOBAL> align 4 %ps, <4 x i1> %m); %r = freeze $ %a",
            "%m = icmp slt $ %b, %c; call void @llvm.masked.store($ %a, GLOBAL align 4 %p, <4 x i1> %m)
            %r = call $ @llvm.masked.load(GLOBAL align 4 %in, <4 x i1> %m, $ %c)",
        ],
    );
    cases.add("i32", "<8 x i1>", "%r = call <8 x i1> @llvm.get.active.lane.mask($ %a, $ %b)");
    cases.add("<8 x i1>", "i32", "%r = call i32 @llvm.experimental.cttz.elts($ %a, i1 false)");
    cases.add(
        "<4 x i32>",
        "$",
        "%slot = alloca $; store $ %b, ptr %slot; %m = icmp slt $ %b, %c
        call void @llvm.masked.compressstore($ %a, ptr %slot, <4 x i1> %m)
        %r = call $ @llvm.masked.expandload(ptr %slot, <4 x i1> %m, $ %c)",
    );
    cases.check();
}
