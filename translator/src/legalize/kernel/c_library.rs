//! Defines the functions of the C library that compilers call of their own accord, and those of
//! libm that OpenCL lacks.

use spv_ir::intrinsics::Intrinsic;
use spv_ir::{Align, Builder, CastOp, Flags, IntPredicate, Module, Position, TypeId, Value};

use crate::legalize::expand::return_if;

/// A name, a signature and a body. The signature has the result first: `p` is a pointer, `i` an
/// integer of more than eight bits, `f` a float, and `v` is void.
type Definition = (&'static str, &'static [u8], fn(&mut Builder, TypeId, &[Value]));

const DEFINITIONS: [Definition; 18] = [
    ("memcmp", b"ippi", compare),
    ("bcmp", b"ippi", compare),
    ("strlen", b"ip", length),
    ("memcpy", b"pppi", |b, ty, given| by_intrinsic(b, Intrinsic::Memcpy, ty, given)),
    ("memmove", b"pppi", |b, ty, given| by_intrinsic(b, Intrinsic::Memmove, ty, given)),
    ("memset", b"ppii", |b, ty, given| by_intrinsic(b, Intrinsic::Memset, ty, given)),
    ("lround", b"if", |b, ty, given| rounded(b, Intrinsic::Round, ty, given[0])),
    ("lroundf", b"if", |b, ty, given| rounded(b, Intrinsic::Round, ty, given[0])),
    ("llround", b"if", |b, ty, given| rounded(b, Intrinsic::Round, ty, given[0])),
    ("llroundf", b"if", |b, ty, given| rounded(b, Intrinsic::Round, ty, given[0])),
    ("lrint", b"if", |b, ty, given| rounded(b, Intrinsic::Rint, ty, given[0])),
    ("lrintf", b"if", |b, ty, given| rounded(b, Intrinsic::Rint, ty, given[0])),
    ("llrint", b"if", |b, ty, given| rounded(b, Intrinsic::Rint, ty, given[0])),
    ("llrintf", b"if", |b, ty, given| rounded(b, Intrinsic::Rint, ty, given[0])),
    ("labs", b"ii", magnitude),
    ("llabs", b"ii", magnitude),
    ("sincos", b"vfpp", sine_and_cosine),
    ("sincosf", b"vfpp", sine_and_cosine),
];

pub fn supply(module: &mut Module) {
    // Each C++ class's type info points to one of these, which only the C++ runtime looks into.
    for id in module.globals() {
        if module.is_declaration(id) && module.global_name(id).starts_with(b"_ZTVN10__cxxabiv1") {
            let ty = module.array_type(TypeId::I64, 4);
            let blank = spv_ir::Variable::new(Some(module.zero(ty)), true);
            let global = module.global_mut(id);
            if global.as_variable().is_some() {
                (global.value_type, global.kind) = (ty, spv_ir::GlobalKind::Variable(blank));
                global.make_internal();
            }
        }
    }
    for (name, shape, build) in DEFINITIONS {
        let Some(id) = module.find_global(name).filter(|&id| module.is_declaration(id)) else {
            continue;
        };
        let Some(signature) = module.signature_of(id).filter(|it| !it.variadic) else { continue };
        let letter = |&ty: &TypeId| match ty {
            TypeId::I16 | TypeId::I32 | TypeId::I64 => b'i',
            TypeId::FLOAT | TypeId::DOUBLE => b'f',
            TypeId::VOID => b'v',
            _ if module.is_pointer(ty) => b'p',
            _ => b'?',
        };
        let result = signature.result;
        if [result].iter().chain(&signature.params).map(letter).eq(shape.iter().copied()) {
            module.global_mut(id).make_internal();
            module.global_mut(id).metadata = spv_ir::AttachmentsId::EMPTY;
            module.define(id, |b, given| build(b, result, given));
        }
    }
}

fn by_intrinsic(b: &mut Builder, intrinsic: Intrinsic, result: TypeId, given: &[Value]) {
    let source = if intrinsic == Intrinsic::Memset {
        b.resize(given[1], TypeId::I8, false)
    } else {
        given[1]
    };
    b.intrinsic(intrinsic, TypeId::VOID, &[given[0], source, given[2], b.module.const_bool(false)]);
    let start = b.cast(CastOp::AddrSpaceCast, given[0], result);
    b.ret(Some(start));
}

fn rounded(b: &mut Builder, rounding: Intrinsic, result: TypeId, number: Value) {
    let whole = b.intrinsic(rounding, b.type_of(number), &[number]);
    let integer = b.cast(CastOp::FpToSi, whole, result);
    b.ret(Some(integer));
}

fn magnitude(b: &mut Builder, result: TypeId, given: &[Value]) {
    let number = b.resize(given[0], result, true);
    let magnitude = b.intrinsic(Intrinsic::Abs, result, &[number, b.module.const_bool(false)]);
    b.ret(Some(magnitude));
}

fn sine_and_cosine(b: &mut Builder, _: TypeId, given: &[Value]) {
    for (function, place) in [(Intrinsic::Sin, given[1]), (Intrinsic::Cos, given[2])] {
        let value = b.intrinsic(function, b.type_of(given[0]), &[given[0]]);
        b.store(value, place, None);
    }
    b.ret(None);
}

/// Makes a loop that counts from zero until `step` returns.
fn count_up(b: &mut Builder, ty: TypeId, step: impl FnOnce(&mut Builder, Value)) {
    let (Some(entry), header) = (b.body.entry(), b.body.add_block()) else { return };
    b.br(header);
    b.position = Position::End(header);
    let index = b.phi(ty, &[]);
    step(b, index.into());
    let next = b.add(index.into(), b.module.const_int(ty, 1));
    let latch = b.body.block_at(b.position).unwrap_or(header);
    b.body.set_operands(index, &[b.module.zero(ty), entry.into(), next, latch.into()]);
    b.br(header);
}

fn return_when(b: &mut Builder, predicate: IntPredicate, [left, right]: [Value; 2], result: Value) {
    let condition = b.icmp(predicate, left, right);
    return_if(b, condition, Some(result));
}

fn byte_at(b: &mut Builder, start: Value, index: Value) -> Value {
    let address = b.gep(TypeId::I8, start, &[index], Flags::INBOUNDS);
    b.load(TypeId::I8, address, Align::ONE)
}

fn compare(b: &mut Builder, result: TypeId, given: &[Value]) {
    let zero = b.module.zero(result);
    count_up(b, b.type_of(given[2]), |b, index| {
        return_when(b, IntPredicate::Eq, [index, given[2]], zero);
        let [left, right] = [given[0], given[1]].map(|start| {
            let byte = byte_at(b, start, index);
            b.resize(byte, result, false)
        });
        let difference = b.sub(left, right);
        return_when(b, IntPredicate::Ne, [difference, zero], difference);
    });
}

fn length(b: &mut Builder, result: TypeId, given: &[Value]) {
    count_up(b, result, |b, index| {
        let byte = byte_at(b, given[0], index);
        return_when(b, IntPredicate::Eq, [byte, b.module.zero(TypeId::I8)], index);
    });
}
