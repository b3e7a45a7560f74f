use super::{Cases, splat, width_of, with_lane};

/// Every operator, with operands for which it is defined.
pub fn add_operators(cases: &mut Cases, ty: &str) {
    let (bits, flag) = (width_of(ty).unwrap(), with_lane(ty, "i1"));
    let [zero, one] = ["0", "1"].map(|number| splat(ty, number));
    for op in ["add", "sub", "mul", "xor"] {
        cases.add(ty, "$", &format!("%r = {op} $ %a, %b"));
    }
    for predicate in ["eq", "ult", "uge", "slt", "sge"] {
        cases.add(ty, &flag, &format!("%r = icmp {predicate} $ %a, %b"));
    }
    if bits == 1 {
        return;
    }
    let amount = format!("%n = urem $ %c, {}", splat(ty, &bits.to_string()));
    for op in ["shl", "lshr", "ashr"] {
        cases.add(ty, "$", &format!("{amount}; %r = {op} $ %a, %n"));
        cases.add(ty, "$", &format!("%r = {op} $ %a, {}", splat(ty, &(bits * 2 / 3).to_string())));
    }
    let divisor = format!(
        "%up = add $ %b, {one}; %bad = icmp ule $ %up, {one}; %d = select {flag} %bad, $ {one}, $ %b"
    );
    for op in ["udiv", "sdiv", "urem", "srem"] {
        cases.add(ty, "$", &format!("{divisor}; %r = {op} $ %a, %d"));
    }
    cases.add(
        ty,
        "$",
        &format!(
            "br label %loop; loop:; %s = phi $ [{zero}, %entry], [%r, %loop]
            %k = phi i32 [0, %entry], [%next, %loop]; %t = freeze $ %s; %r = sub $ %a, %t
            %next = add i32 %k, 1; %more = icmp ult i32 %k, 2; br i1 %more, label %loop, label %end; end:"
        ),
    );
}

pub fn add_intrinsics(cases: &mut Cases, ty: &str) {
    let (bits, flag) = (width_of(ty).unwrap(), with_lane(ty, "i1"));
    for name in ["smax", "umin", "sadd.sat", "uadd.sat", "ssub.sat", "usub.sat"] {
        cases.add(ty, "$", &format!("%r = call $ @llvm.{name}($ %a, $ %b)"));
    }
    for name in ["sadd", "uadd", "ssub", "usub", "smul", "umul"] {
        let pair = format!("{{$, {flag}}}");
        let call = format!("%pair = call {pair} @llvm.{name}.with.overflow($ %a, $ %b)");
        cases.add(ty, &flag, &format!("{call}; %r = extractvalue {pair} %pair, 1"));
    }
    for name in ["scmp", "ucmp"] {
        let result = with_lane(ty, "i8");
        cases.add(ty, &result, &format!("%r = call {result} @llvm.{name}($ %a, $ %b)"));
    }
    cases.add_all(
        ty,
        &[
            "%r = call $ @llvm.abs($ %a, i1 false)",
            "%r = call $ @llvm.ctlz($ %a, i1 false)",
            "%r = call $ @llvm.cttz($ %a, i1 false)",
            "%r = call $ @llvm.ctpop($ %a)",
            "%r = call $ @llvm.bitreverse($ %a)",
            "%r = call $ @llvm.fshl($ %a, $ %b, $ %c)",
            "%r = call $ @llvm.fshr($ %a, $ %b, $ %c)",
            "%r = call $ @llvm.fshr($ %a, $ %a, $ %c)",
        ],
    );
    for by in [bits / 3, bits - 1] {
        let by = splat(ty, &by.to_string());
        cases.add(ty, "$", &format!("%r = call $ @llvm.fshl($ %a, $ %b, $ {by})"));
    }
    if bits % 16 == 0 {
        cases.add(ty, "$", "%r = call $ @llvm.bswap($ %a)");
    }
    if bits > 1 {
        let amount = format!("%n = urem $ %c, {}", splat(ty, &bits.to_string()));
        for name in ["sshl.sat", "ushl.sat"] {
            cases.add(ty, "$", &format!("{amount}; %r = call $ @llvm.{name}($ %a, $ %n)"));
        }
    }
}

#[test]
fn operators_at_any_width() {
    let mut cases = Cases::default();
    for ty in ["i1", "i5", "i24", "i48", "i65", "i128", "i200"] {
        add_operators(&mut cases, ty);
        for wider in ["i201", "i256"] {
            cases.add(ty, wider, &format!("%r = sext $ %a to {wider}"));
        }
        cases.add(
            ty,
            "i32",
            "switch $ %a, label %other [$ 0, label %end $ -1, label %end]; other:; br label %end
            end:; %r = phi i32 [1, %entry], [1, %entry], [2, %other]",
        );
    }
    cases.globals += "define {i65, i7} @swap({i7, i65} %x, i130 %y) noinline {
        %low = extractvalue {i7, i65} %x, 0
        %top = lshr i130 %y, 65
        %high = trunc i130 %top to i65
        %half = insertvalue {i65, i7} {i65 -2, i7 3}, i65 %high, 0
        %both = insertvalue {i65, i7} %half, i7 %low, 1
        ret {i65, i7} %both
    }\n";
    cases.add(
        "i130",
        "i65",
        "%s = call {i65, i7} @swap({i7, i65} {i7 -1, i65 -3}, $ %a); %less = icmp ult $ %a, %b
        %t = select i1 %less, {i65, i7} %s, {i65, i7} {i65 -5, i7 1}; %r = extractvalue {i65, i7} %t, 0",
    );
    cases.check();
}

#[test]
fn intrinsics_at_any_width() {
    let mut cases = Cases::default();
    for ty in ["i1", "i7", "i16", "i32", "i48", "i64", "i80", "i256"] {
        add_intrinsics(&mut cases, ty);
    }
    for name in ["smul.fix", "umul.fix", "smul.fix.sat", "umul.fix.sat"] {
        cases.add("i32", "$", &format!("%r = call $ @llvm.{name}($ %a, $ %b, i32 9)"));
    }
    for name in ["sdiv.fix.sat", "udiv.fix.sat"] {
        cases.add(
            "i32",
            "$",
            &format!("%d = or $ %b, 1; %r = call $ @llvm.{name}($ %a, $ %d, i32 9)"),
        );
    }
    cases.add("i16", "$", "%r = call $ @llvm.clmul($ %a, $ %b)");
    cases.check();
}
