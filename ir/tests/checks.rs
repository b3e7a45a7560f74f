//! Upgrading, verifying, downgrading and the recurrence report, on small modules as text.

use spv_ir::upgrade::{Rules, upgrade};
use spv_ir::{Location, Module, Result, analysis, downgrade, text, verify};

fn read(source: &str, rules: &Rules) -> Result<Module> {
    let mut module = text::parse(source.as_bytes())?;
    upgrade(&mut module, rules)?;
    verify::verify(&module)?;
    Ok(module)
}

fn rewrite(source: &str, rules: &Rules, major: u32) -> Result<String> {
    let (mut module, version) = (read(source, rules)?, major.try_into().unwrap());
    downgrade::downgrade(&mut module, version)?;
    Ok(String::from_utf8(text::print(&module, version)?.concat()).unwrap())
}

#[track_caller]
fn assert_gives(source: &str, major: u32, wanted: &[&str]) {
    let printed = rewrite(source, &Rules::default(), major).unwrap();
    for part in wanted {
        assert!(printed.contains(part), "no `{part}` in:\n{printed}");
    }
}

#[track_caller]
fn assert_refused(source: &str, major: u32, wanted: &str) {
    let error = rewrite(source, &Rules::default(), major).unwrap_err().to_string();
    assert!(error.contains(wanted), "no `{wanted}` in: {error}");
}

#[test]
fn faulty_code_is_refused() {
    let cases = [
        ("%a = add i32 %b, 1\n%b = add i32 1, 1", "does not dominate"),
        (
            "br i1 %c, label %l, label %r\nl: %a = add i32 1, 1\nbr label %r\nr: %b = add i32 %a, 1",
            "`%a`",
        ),
        ("br i1 %c, label %l, label %r\nl: br label %r\nr: %a = phi i32 [1, %l]", "2 edges"),
        ("br i1 %c, label %r, label %r\nr: %a = phi i32 [1, %0], [2, %0]", "two values"),
        ("switch i1 %c, label %r [i1 0, label %r i1 0, label %r]\nr:", "same value"),
        ("%a = zext i32 1 to i8", "`i32` cannot become `i8`"),
        ("%a = load atomic i32, ptr %p release, align 4", "cannot be `release`"),
        ("%a = atomicrmw add ptr %p, i24 1 seq_cst, align 4", "power of two"),
        ("%a = call i32 @llvm.ctlz.i32(i32 1, i1 %c)", "must be a constant"),
        ("store ptr @llvm.ctlz.i32, ptr %p", "can only be called"),
        ("call void %p(i32 nonnull 1)", "`nonnull` does not fit"),
    ];
    for (code, wanted) in cases {
        let header = "declare i32 @llvm.ctlz.i32(i32, i1)\ndefine void @f(i1 %c, ptr %p)";
        assert_refused(&format!("{header} {{\n{code}\nret void\n}}"), 22, wanted);
    }
}

#[test]
fn unreachable_code_may_use_itself() {
    let source = "define void @f() {\nret void\ndead: %a = add i32 %a, 1\nbr label %dead\n}";
    assert_gives(source, 22, &["%a = add i32 %a, 1"]);
}

#[test]
fn cycles_and_long_chains_are_refused() {
    assert_refused("@a = alias i8, ptr @b\n@b = alias i8, ptr @a", 22, "cycle");
    assert_refused("%t = type { [2 x %t] }\n@g = external global %t", 22, "itself");
    let chain: String = (0..20_000).map(|n| format!("%t{n} = type {{ %t{} }}\n", n + 1)).collect();
    assert_refused(&(chain + "%t20000 = type { i8 }\n@g = external global %t0"), 22, "limit");
}

#[test]
fn memory_intrinsics_go_both_ways() {
    let source = "
        declare void @llvm.lifetime.start(i64, i8* nocapture)
        declare void @llvm.masked.store.v2i32.p0v2i32(<2 x i32>, <2 x i32>*, i32, <2 x i1>)
        define void @f(<2 x i1> %m, i8* nocapture %q) argmemonly writeonly {
          %slot = alloca <2 x i32>
          %p = bitcast <2 x i32>* %slot to i8*
          call void @llvm.lifetime.start(i64 8, i8* %p)
          call void @llvm.masked.store.v2i32.p0v2i32(<2 x i32> undef, <2 x i32>* %slot, i32 8, <2 x i1> %m)
          ret void
        }";
    let new = [
        "start.p0(ptr %slot)",
        "ptr align 8 %slot, <2 x i1> %m",
        "captures(none) %q",
        "{ memory(argmem: write) }",
    ];
    assert_gives(source, 22, &new);
    let old = [
        "start.p0(i64 -1, ptr %slot)",
        "%slot, i32 8, <2 x i1> %m",
        "nocapture %q",
        "{ argmemonly writeonly }",
    ];
    assert_gives(source, 15, &old);
}

#[test]
fn byte_shifts_stay_within_their_128_bits() {
    let source = "
        declare <2 x i64> @llvm.x86.sse2.psrl.dq(<2 x i64>, i32)
        define <2 x i64> @f(<2 x i64> %a) {
          %r = call <2 x i64> @llvm.x86.sse2.psrl.dq(<2 x i64> %a, i32 112)
          ret <2 x i64> %r
        }";
    assert_gives(source, 22, &["zeroinitializer, <16 x i32> <i32 14, i32 15, i32 18,"]);
}

#[test]
fn dropped_expressions_are_folded_or_computed() {
    assert_gives("@g = global i32 ashr (i32 sext (i8 -8 to i32), i32 1)", 22, &["global i32 -4"]);
    let scaled = "@g = global i64 mul (i64 ptrtoint (ptr @g to i64), i64 3)";
    assert_gives(scaled, 20, &["global i64 mul ("]);
    assert_refused(scaled, 21, "initialiser");
    let nested = "@g = external global i8
        define <2 x i64> @f() { ret <2 x i64> <i64 1, i64 udiv (i64 7, i64 ptrtoint (ptr @g to i64))> }";
    assert_gives(nested, 22, &["udiv i64 7,", "insertelement <2 x i64> <i64 1, i64 poison>"]);
}

#[test]
fn the_documented_rules_work() {
    let manual = include_str!("../../docs/upgrades.md");
    let rules =
        Rules::from_ron(manual.split("```").nth(1).unwrap().trim_start_matches("ron")).unwrap();
    let source = "
        declare i8 @acme.popcount.byte(i8)
        declare i8 @acme.shuffle(i8, i64)
        define i8 @f(i8 %a) {
          %n = call i8 @acme.popcount.byte(i8 %a)
          %r = call i8 @acme.shuffle(i8 signext %n, i64 3)
          ret i8 %r
        }";
    let printed = rewrite(source, &rules, 22).unwrap();
    assert!(printed.contains("%n = call i8 @llvm.ctpop.i8(i8 %a)"), "{printed}");
    assert!(printed.contains("@acme.shuffle.v2(i32 3, i8 signext %n, i1 false)"), "{printed}");
    let taken = rewrite(&format!("{source} @p = global ptr @acme.shuffle"), &rules, 22);
    assert!(taken.unwrap_err().message().contains("address is taken"));
}

#[test]
fn a_bad_rule_is_placed() {
    for (rule, wanted) in
        [(r#"["i0"], operands: []"#, "no type"), ("[], operands: [Old(0)]", "operand 0")]
    {
        let file =
            format!("\u{feff}(version: 1, rules: [ // é\r\n(from: \"f\", takes: {rule})\r\n])");
        let error = Rules::from_ron(&file).unwrap_err();
        let Some(Location::Text { byte }) = error.location() else { panic!("{error}") };
        assert_eq!(file[..byte as usize].matches('\n').count(), 1, "{error}");
        assert!(error.message().contains(wanted), "{error}");
    }
}

#[test]
fn hints_are_dropped_and_meanings_are_not() {
    let function = |code: &str| format!("define void @f(ptr %p, i32 %a) {{\n{code}\nret void\n}}");
    assert_gives(&function("%r = or disjoint i32 %a, 1"), 17, &["or i32 %a, 1"]);
    assert_refused(
        &function("%r = atomicrmw usub_sat ptr %p, i32 1 seq_cst"),
        19,
        "--llvm-version=20",
    );
    let weights = r#"!n = !{!0} !0 = !{!"branch_weights", !"expected", i32 1, i32 2}"#;
    assert_gives(weights, 18, &[r#"!{!"branch_weights", i32 1, i32 2}"#]);
    let local_type = "!n = !{!0} !0 = distinct !DISubprogram(retainedNodes: !1) !1 = !{!2}
        !2 = !DIBasicType(name: \"local\")";
    assert!(!rewrite(local_type, &Rules::default(), 22).unwrap().contains("local"));
    let frame = r#"declare void @f() "frame-pointer"="non-leaf-no-reserve""#;
    assert_gives(frame, 21, &[r#""frame-pointer"="non-leaf""#]);
    let handles = "%s = type { target(\"spirv.Sampler\") }\n@g = global %s zeroinitializer";
    assert_gives(handles, 15, &["%s = type { ptr addrspace(2) }"]);
}

#[test]
fn a_called_kernel_is_split() {
    let source = "define spir_kernel void @k(i32 %a) { ret void }
        define spir_kernel void @outer() { call spir_kernel void @k(i32 1) ret void }";
    assert_gives(
        source,
        22,
        &["call spir_func void @k.body(i32 %a)", "call spir_func void @k.body(i32 1)"],
    );
    assert_gives(source, 20, &["call spir_kernel void @k(i32 1)"]);
}

#[test]
fn reductions_are_told_from_counters() {
    let source = "
        define float @f(float %x, i32 %n, ptr %out) {
          br label %loop
        loop:
          %i = phi i32 [0, %0], [%next, %loop]
          %sum = phi float [0.0, %0], [%added, %loop]
          %1 = phi i32 [0, %0], [%most, %loop]
          %added = fadd float %sum, %x
          %less = icmp ult i32 %1, %n
          %most = select i1 %less, i32 %n, i32 %1
          store i32 %most, ptr %out
          %next = add i32 %i, 1
          %done = icmp eq i32 %next, %n
          br i1 %done, label %exit, label %loop
        exit:
          ret float %added
        }";
    let report = analysis::recurrences::report(&read(source, &Rules::default()).unwrap());
    assert_eq!(report.unwrap(), "@f %sum FAdd ordered\n@f %1 UMax\n");
}

#[test]
fn llvm_15_gets_no_ids_of_assignments() {
    let source = "define void @f() {\n%a = alloca i8, !DIAssignID !0\nret void\n}\n!0 = distinct !DIAssignID()";
    assert_gives(source, 16, &["!DIAssignID !0"]);
    assert!(!rewrite(source, &Rules::default(), 15).unwrap().contains("DIAssignID"));
}

#[test]
fn a_long_splat_is_read_back_from_llvm_17() {
    let source = "define <8192 x i8> @f(<8192 x i8> %v) {
        %r = shufflevector <8192 x i8> %v, <8192 x i8> %v, <8192 x i32> splat (i32 1)
        ret <8192 x i8> %r
    }";
    assert_gives(&rewrite(source, &Rules::default(), 17).unwrap(), 22, &["splat (i32 1)"]);
}
