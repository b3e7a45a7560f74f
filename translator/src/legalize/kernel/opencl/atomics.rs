//! The atomic builtins that differ from their instructions by more than the operands' order.

use spv_ir::{Builder, CastOp, IntPredicate, Position, TypeId, Value};

use super::from_friendly::{by_rows, order_parameter, parameter, rows_of};
use super::{Backward, Forward, FriendlyCall, OpenClCall, call_opencl, numbers, spill, typed};
use crate::BuiltinForm;
use crate::mapping::callees::Builtin;
use crate::mapping::friendly::{BuildFriendly, Operation};
use crate::mapping::mangling::CType;
use crate::mapping::opencl::{Arg, STRONGEST_ORDER};
use crate::spirv::grammar::{self, Class};
use crate::spirv::spec::Op;

pub fn forward(name: &str, _arity: usize) -> Option<Forward> {
    match name.strip_suffix("_explicit").unwrap_or(name) {
        "atomic_init" => Some(initialise),
        "atomic_compare_exchange_strong" | "atomic_compare_exchange_weak" => Some(compare_exchange),
        _ => None,
    }
}

pub fn backward(operation: Operation) -> Option<Backward> {
    matches!(operation, Operation::Core(op) if grammar::info(op).class == Class::Atomic)
        .then_some(lift_atomic)
}

fn initialise(b: &mut Builder, call: &OpenClCall) -> Option<Value> {
    let &[object, value] = call.arguments else { return None };
    b.module.is_pointer(b.type_of(object)).then(|| b.store(value, object, None).into())
}

/// The builtin takes the expected value by its address, and writes there what it found.
fn compare_exchange(b: &mut Builder, call: &OpenClCall) -> Option<Value> {
    const DEVICE: u32 = 2;
    let (module, &[object, expected, desired, ref rest @ ..]) = (b.module, call.arguments) else {
        return None;
    };
    let strongest = module.const_i32(STRONGEST_ORDER);
    let [success, failure, scope] = match *rest {
        [] => [strongest, strongest, module.const_i32(DEVICE)],
        [success, failure] => [success, failure, module.const_i32(DEVICE)],
        _ => rest.try_into().ok()?,
    };
    let bits = module.bit_size(b.type_of(desired)).filter(|_| {
        module.is_pointer(b.type_of(expected)) && module.int_width(call.result).is_some()
    })?;
    let ty = module.int_type(u32::try_from(bits).ok()?);
    let wanted = b.load(ty, expected, None);
    let desired = b.cast(
        if module.is_pointer(b.type_of(desired)) { CastOp::PtrToInt } else { CastOp::BitCast },
        desired,
        ty,
    );
    let operands = [
        object,
        numbers::lower_scope(b, scope)?,
        numbers::lower_order(b, success)?,
        numbers::lower_order(b, failure)?,
        desired,
        wanted,
    ];
    let found = b.friendly(Op::AtomicCompareExchange, ty, &operands);
    let swapped = b.icmp(IntPredicate::Eq, found, wanted);

    // Only a failure may write: after a success, another work-item may own that memory.
    let Position::Before(next) = b.position else { return None };
    let (head, tail) = (b.body.block_of(next)?, b.body.split_before(next)?);
    let failed = b.body.add_block_after(head);
    b.position = Position::End(head);
    b.cond_br(swapped, tail, failed);
    b.position = Position::End(failed);
    b.store(found, expected, None);
    b.br(tail);
    b.position = Position::Before(next);
    Some(b.resize(swapped, call.result, false))
}

/// Lifts a call as though it were of another instruction.
fn lift_as(
    b: &mut Builder,
    call: &FriendlyCall,
    op: Op,
    result: TypeId,
    arguments: &[Value],
) -> Option<Value> {
    let pointees = [Some(result)].into_iter().collect();
    let builtin = Builtin { name: op.into(), result, pointees, ..call.builtin.clone() };
    by_rows(
        b,
        &FriendlyCall { builtin: &builtin, arguments, form: call.form },
        &rows_of(op.into(), call.form),
    )
}

fn lift_atomic(b: &mut Builder, call: &FriendlyCall) -> Option<Value> {
    let (Operation::Core(op), &[object, scope, order, ref rest @ ..]) =
        (call.builtin.name.operation, call.arguments)
    else {
        return None;
    };
    let ty = call.builtin.result;
    if call.form == BuiltinForm::OpenCl1_2 {
        return lift_old_atomic(b, call, op, [object, scope, order], rest);
    }
    match (op, rest) {
        (Op::AtomicIIncrement, _) => {
            lift_as(b, call, Op::AtomicIAdd, ty, &[object, scope, order, b.module.const_int(ty, 1)])
        }
        (Op::AtomicIDecrement, _) => {
            lift_as(b, call, Op::AtomicISub, ty, &[object, scope, order, b.module.const_int(ty, 1)])
        }
        (
            Op::AtomicCompareExchange | Op::AtomicCompareExchangeWeak,
            &[failure, desired, wanted],
        ) => {
            let slot = spill(b, wanted)?;
            let generic = b.cast(CastOp::AddrSpaceCast, slot, TypeId::PTR4);
            let arguments: [(Value, CType); 6] = [
                parameter(b, Arg::Atomic(0), object, Some(ty), false)?,
                parameter(b, Arg::P(1), generic, Some(ty), false)?,
                typed(b, desired, false),
                order_parameter(b, order)?,
                order_parameter(b, failure)?,
                parameter(b, Arg::ScopeOf(5), scope, None, false)?,
            ];
            call_opencl(
                b,
                "atomic_compare_exchange_strong_explicit",
                TypeId::I1,
                &arguments,
                false,
            );
            Some(b.load(ty, slot, None))
        }
        _ => by_rows(b, call, &rows_of(op.into(), call.form)),
    }
}

/// OpenCL 1.2 has only relaxed operations that read and write, so fences must give the order.
fn lift_old_atomic(
    b: &mut Builder,
    call: &FriendlyCall,
    op: Op,
    head: [Value; 3],
    rest: &[Value],
) -> Option<Value> {
    let (module, ty) = (b.module, call.builtin.result);
    let is_ordered = module.as_bits(head[2]).is_none_or(|semantics| semantics & 0x1e != 0);
    let fence = |b: &mut Builder| {
        const LOCAL_AND_GLOBAL: u32 = 3;
        is_ordered.then(|| {
            call_opencl(
                b,
                "mem_fence",
                TypeId::VOID,
                &[typed(b, module.const_i32(LOCAL_AND_GLOBAL), true)],
                false,
            )
        });
    };
    let with = |value: Value| [&head[..], &[value]].concat();
    fence(b);
    let value = match (op, rest) {
        (Op::AtomicLoad, _) => {
            let bits = module.int_type(u32::try_from(module.bit_size(ty)?).ok()?);
            let found = lift_as(b, call, Op::AtomicIAdd, bits, &with(module.zero(bits)))?;
            b.bitcast(found, ty)
        }
        (Op::AtomicStore, &[value]) => {
            lift_as(b, call, Op::AtomicExchange, b.type_of(value), call.arguments)?
        }
        (Op::AtomicFlagClear, _) => {
            lift_as(b, call, Op::AtomicExchange, TypeId::I32, &with(module.const_i32(0)))?
        }
        (Op::AtomicFlagTestAndSet, _) => {
            let found =
                lift_as(b, call, Op::AtomicExchange, TypeId::I32, &with(module.const_i32(1)))?;
            b.icmp(IntPredicate::Ne, found, module.const_i32(0))
        }
        (Op::AtomicCompareExchangeWeak, _) => {
            lift_as(b, call, Op::AtomicCompareExchange, ty, call.arguments)?
        }
        _ => by_rows(b, call, &rows_of(op.into(), call.form))?,
    };
    fence(b);
    Some(value)
}
