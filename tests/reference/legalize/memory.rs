use super::Cases;

#[test]
fn memory_keeps_its_layout() {
    let mut cases = Cases::default();
    cases.globals += "%mixed = type {i8, i24, i1, <5 x i16>, [2 x i48], <8 x i1>}
        @table = internal addrspace(1) global [2 x %mixed] [%mixed zeroinitializer, %mixed {
            i8 1, i24 -2, i1 true, <5 x i16> <i16 3, i16 4, i16 5, i16 6, i16 7>,
            [2 x i48] [i48 -8, i48 9], <8 x i1> <i1 1, i1 0, i1 0, i1 1, i1 1, i1 0, i1 0, i1 0>}]\n";
    let row = "%n = and $ %a, 1; %row = getelementptr [2 x %mixed], GLOBAL @table, i64 0, $ %n";
    for (result, offset) in [("i24", 4), ("i1", 8), ("<5 x i16>", 16), ("i48", 40), ("i8", 48)] {
        let field = format!("%at = getelementptr i8, GLOBAL %row, i64 {offset}");
        cases.add("i5", result, &format!("{row}; {field}; %r = load {result}, GLOBAL %at"));
    }
    cases.add(
        "i5",
        "i48",
        &format!(
            "%slot = alloca %mixed; {row}; %all = load %mixed, GLOBAL %row; store %mixed %all, ptr %slot
            %at = getelementptr %mixed, ptr %slot, i64 0, i32 4, $ %n; %r = load i48, ptr %at"
        ),
    );
    cases.add(
        "i8",
        "i24",
        "store {i1, i24} {i1 true, i24 -3}, GLOBAL %p; %at = getelementptr i8, GLOBAL %p, i64 4
        %r = load i24, GLOBAL %at",
    );
    let filled = "call void @llvm.memcpy(GLOBAL %p, GLOBAL %in, i64 128, i1 false)";
    for ty in ["i24", "i56", "i72", "<3 x i24>", "<5 x i8>", "<16 x i1>"] {
        cases.add(
            ty,
            "$",
            &format!("{filled}; store $ %b, GLOBAL %p, align 1; %r = load $, GLOBAL %p, align 1"),
        );
    }
    let setup = "%r = and $ %a, 31; %k = and $ %b, 31; %byte = trunc $ %c to i8
        %q = getelementptr i8, GLOBAL %p, $ %k; %s = getelementptr i8, GLOBAL %p, i64 16";
    for call in [
        "memset(GLOBAL %q, i8 %byte, $ %r, i1 false)",
        "memset(GLOBAL align 8 %s, i8 %byte, i64 24, i1 false)",
        "memset(GLOBAL align 4 %s, i8 171, i64 100, i1 true)",
        "memmove(GLOBAL %q, GLOBAL %s, $ %r, i1 false)",
        "memmove(GLOBAL align 4 %s, GLOBAL align 4 %p, i64 44, i1 false)",
    ] {
        cases.add("i32", "$", &format!("{filled}; {setup}; call void @llvm.{call}"));
    }
    cases.check();
}

#[test]
fn atomics_of_any_size() {
    let mut cases = Cases::default();
    let place = "%q = getelementptr $, GLOBAL %p, i64 3; store <4 x i32> splat (i32 -2), GLOBAL %p
        store $ %a, GLOBAL %q";
    for ty in ["i8", "i16", "i32", "i64"] {
        for op in [
            "xchg",
            "add",
            "nand",
            "max",
            "umin",
            "uinc_wrap",
            "udec_wrap",
            "usub_cond",
            "usub_sat",
        ] {
            cases.add(ty, "$", &format!("{place}; %r = atomicrmw {op} GLOBAL %q, $ %b acq_rel"));
        }
        let exchange = format!("{place}; %pair = cmpxchg GLOBAL %q, $ %b, $ %c seq_cst acquire");
        cases.add(ty, "$", &format!("{exchange}; %r = extractvalue {{$, i1}} %pair, 0"));
        cases.add(ty, "i1", &format!("{exchange}; %r = extractvalue {{$, i1}} %pair, 1"));
        cases.add(
            ty,
            "$",
            &format!("{place}; store atomic $ %b, GLOBAL %q release, align 8; %r = load atomic $, GLOBAL %q acquire, align 8")
                .replace("align 8", &format!("align {}", super::width_of(ty).unwrap() / 8)),
        );
    }
    for ty in ["float", "double", "<2 x float>"] {
        for op in ["fadd", "fsub", "fmaximum", "fminimum"] {
            let update = format!("{place}; %old = atomicrmw {op} GLOBAL %q, $ %b monotonic");
            cases.add(
                ty,
                "$",
                &format!("{update}; %r = load $, GLOBAL %q; store $ %old, GLOBAL %q"),
            );
        }
    }
    cases.add(
        "i64",
        "$",
        "%x = inttoptr $ %a to GLOBAL; %y = inttoptr $ %b to GLOBAL; atomicrmw xchg GLOBAL %p, GLOBAL %x seq_cst
        cmpxchg GLOBAL %p, GLOBAL %y, GLOBAL null seq_cst seq_cst
        %z = load atomic GLOBAL, GLOBAL %p seq_cst, align 8; %r = ptrtoint GLOBAL %z to $",
    );
    cases.check();
}
