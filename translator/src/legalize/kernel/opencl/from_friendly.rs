//! Turns `__spirv_*` calls into calls of OpenCL C's builtins, with their exact mangled names.
//!
//! An instruction that OpenCL C has no builtin for keeps its `__spirv_*` call.

use std::sync::Arc;

use spv_ir::entity::SideTable;
use spv_ir::{Builder, CastOp, GlobalId, IntPredicate, Module, Result, TypeId, Value};

use super::to_friendly::PRINTF;
use super::{
    Backward, FriendlyCall, atomics, c_type, call_opencl, conversions, enqueue, images, numbers,
    spell, typed, variables,
};
use crate::BuiltinForm;
use crate::legalize::common::calls::rewrite_calls;
use crate::legalize::kernel::handles::recover_handles;
use crate::mapping::callees::Builtin;
use crate::mapping::friendly::{Operation, Set, declare_builtin};
use crate::mapping::mangling::{self, CType, Qualifiers};
use crate::mapping::memory::space;
use crate::mapping::opencl::{self, Arg, Order, Outcome, Row};
use crate::mapping::signatures;
use crate::spirv::spec::Op;

struct Plan {
    builtin: Builtin,
    code: Option<Backward>,
    rows: Vec<Row>,
}

pub fn from_friendly(module: &mut Module, form: BuiltinForm) -> Result<()> {
    recover_handles(module)?;
    let mut plans = SideTable::<GlobalId, Option<Arc<Plan>>>::new();
    for id in module.globals() {
        let Some(builtin) = Builtin::of(module, id)
            .filter(|builtin| builtin.is_well_typed && !builtin.returns_in_memory)
        else {
            continue;
        };
        let operation = builtin.name.operation;
        let families = [
            variables::backward,
            conversions::backward,
            atomics::backward,
            images::backward,
            enqueue::backward,
        ];
        let code = families.iter().find_map(|family| family(operation));
        let rows = rows_of(operation, form);
        if let Some(name) = standard_name(module, id, &builtin)
            .filter(|name| rows.is_empty() && module.find_global(name).is_none())
        {
            module.rename_global(id, module.symbol(name));
        } else if code.is_some()
            || !rows.is_empty()
            || matches!(operation, Operation::Extended(Set::OpenCl, _))
        {
            plans[id] = Some(Plan { builtin, code, rows }.into());
        }
    }
    rewrite_calls(module, &plans, |b, plan, callee, _, arguments| {
        let call = FriendlyCall { builtin: &plan.builtin, arguments, form };
        let by_name = |b: &mut Builder| {
            let (name, signature) =
                (standard_name(b.module, callee, &plan.builtin)?, b.module.signature_of(callee)?);
            let callee = declare_builtin(
                b.module,
                &name,
                signature.result,
                &signature.params,
                signature.variadic,
                false,
            );
            Some(b.call(callee, arguments).into())
        };
        Ok(match plan.code {
            Some(rewrite) => rewrite(b, &call),
            None if plan.rows.is_empty() => by_name(b),
            None => by_rows(b, &call, &plan.rows),
        })
    })?;
    images::remove_unused_pairs(module)
}

pub(super) fn rows_of(operation: Operation, form: BuiltinForm) -> Vec<Row> {
    opencl::rows(form == BuiltinForm::OpenCl1_2, |_, choice| {
        choice.is_unsigned(operation).is_some()
    })
}

/// The mangled name for an instruction of `OpenCL.std` whose builtin takes the same arguments.
fn standard_name(module: &Module, id: GlobalId, builtin: &Builtin) -> Option<String> {
    let operation @ Operation::Extended(Set::OpenCl, number) = builtin.name.operation else {
        return None;
    };
    if operation == PRINTF {
        return Some("printf".into());
    }
    let name = opencl::standard_name(Set::OpenCl.grammar()?.find(number)?.opname);
    let parameter = |(position, &ty)| {
        c_type(
            module,
            with_pointee(module, builtin, position, ty),
            signatures::is_unsigned(operation, Some(position)),
        )
    };
    Some(mangling::mangle(
        name,
        &module.signature_of(id)?.params.iter().enumerate().map(parameter).collect::<Vec<_>>(),
    ))
}

fn with_pointee(module: &Module, builtin: &Builtin, position: usize, ty: TypeId) -> TypeId {
    let pointer = builtin.pointees.get(position).copied().flatten().zip(module.address_space(ty));
    pointer.map_or(ty, |(pointee, space)| module.typed_pointer_type(pointee, space))
}

/// Rewrites a call by the first of these rows that fits it.
pub(super) fn by_rows(b: &mut Builder, call: &FriendlyCall, rows: &[Row]) -> Option<Value> {
    let module = b.module;
    let row = rows.iter().find(|row| fits(b, call, row))?;
    let is_unsigned = row.choice.is_unsigned(call.builtin.name.operation)?;
    let mut parameters = vec![None; row.arity()];
    for (position, (&arg, &value)) in row.operands.iter().zip(call.arguments).enumerate() {
        let Some(at) = arg.parameter() else { continue };
        if let Arg::Fence(_, Order::Parameter(order)) = arg {
            parameters[usize::from(order)] = Some(order_parameter(b, value)?);
        }
        let pointee = call.builtin.pointees.get(position).copied().flatten();
        parameters[at] = Some(parameter(b, arg, value, pointee, is_unsigned)?);
    }
    let parameters: Vec<(Value, CType)> = parameters.into_iter().collect::<Option<_>>()?;

    let result = match (row.outcome, call.arguments.first()) {
        (Outcome::Truth, Some(&first)) if module.vector_len(call.builtin.result).is_some() => {
            let bits = module.bit_size(module.scalar_type(b.type_of(first)))?;
            module.with_scalar(call.builtin.result, module.int_type(bits as u32))
        }
        (Outcome::Truth, _) => TypeId::I32,
        _ => call.builtin.result,
    };
    let types: Vec<TypeId> =
        [result].into_iter().chain(parameters.iter().map(|&(value, _)| b.type_of(value))).collect();
    let value = call_opencl(
        b,
        &spell(module, &row.name, &types)?,
        result,
        &parameters,
        call.builtin.name.operation.is_pure(),
    );
    match row.outcome {
        Outcome::Same => Some(value),
        Outcome::Truth => Some(b.icmp(IntPredicate::Ne, value, module.zero(result))),
        Outcome::From(first) => Some(b.sub(value, b.int_like(value, first.into()))),
        Outcome::FenceFlags => numbers::lower_fence_flags(b, value),
    }
}

fn fits(b: &Builder, call: &FriendlyCall, row: &Row) -> bool {
    let module = b.module;
    let operand_fits = |(&arg, &value): (&Arg, &Value)| match arg {
        Arg::Is(number) => module.as_bits(value) == Some(number.into()),
        Arg::Null => module.is_zero(value),
        Arg::Negated(_) | Arg::One => false,
        _ => true,
    };
    let (name, result) = (row.name[0], call.builtin.result);
    // Builtins that share an instruction and differ by the types alone.
    let types_fit = match call.builtin.name.operation {
        Operation::Core(Op::ReadClockKHR) => {
            name.contains("hilo") == module.vector_len(result).is_some()
        }
        Operation::Core(Op::GroupBroadcast) => {
            call.arguments.last().is_some_and(|&id| module.vector_len(b.type_of(id)).is_none())
        }
        _ if name == "atomic_" && matches!(row.operands.first(), Some(Arg::Volatile(_))) => {
            module.bit_size(result) == Some(32)
        }
        _ => true,
    };
    types_fit
        && row.operands.len() == call.arguments.len()
        && row.operands.iter().zip(call.arguments).all(operand_fits)
}

pub(super) fn order_parameter(b: &mut Builder, semantics: Value) -> Option<(Value, CType)> {
    Some((numbers::lift_order(b, semantics)?, CType::Named("memory_order".into())))
}

/// The builtin's argument for an operand, with its C type.
pub(super) fn parameter(
    b: &mut Builder,
    arg: Arg,
    value: Value,
    pointee: Option<TypeId>,
    is_unsigned: bool,
) -> Option<(Value, CType)> {
    let (module, own_space) = (b.module, b.module.address_space(b.type_of(value)));
    let pointer = |space, is_const, is_volatile, wrap: fn(CType) -> CType| {
        Some(CType::pointer(
            wrap(c_type(module, pointee.unwrap_or(TypeId::VOID), is_unsigned)),
            Qualifiers { space, is_const, is_volatile },
        ))
    };
    Some(match (arg, own_space) {
        (Arg::P(_), Some(space)) => (value, pointer(space, false, false, |ty| ty)?),
        (Arg::Input(_), Some(space)) => (value, pointer(space, true, false, |ty| ty)?),
        (Arg::Volatile(_), Some(space)) => (value, pointer(space, false, true, |ty| ty)?),
        (Arg::Atomic(_), Some(_)) => {
            let generic = b.cast(CastOp::AddrSpaceCast, value, TypeId::PTR4);
            (generic, pointer(space::GENERIC, false, true, |ty| CType::Atomic(Box::new(ty)))?)
        }
        (Arg::Condition(_), _) => {
            let number = b.resize(value, module.with_scalar(b.type_of(value), TypeId::I32), false);
            typed(b, number, false)
        }
        (Arg::ScopeOf(_), _) => {
            (numbers::lift_scope(b, value)?, CType::Named("memory_scope".into()))
        }
        (Arg::OrderOf(_), _) => order_parameter(b, value)?,
        (Arg::Fence(..), _) => {
            let flags = numbers::lift_fence_flags(b, value)?;
            typed(b, flags, true)
        }
        (Arg::Signed(_), _) => typed(b, value, false),
        (Arg::Unsigned(_), _) => typed(b, value, true),
        _ => typed(b, value, is_unsigned),
    })
}
