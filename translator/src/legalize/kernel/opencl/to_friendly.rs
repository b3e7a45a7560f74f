//! Turns calls of OpenCL C's builtins into `__spirv_*` calls.
//!
//! Ensures: no call of a builtin is left as an import. One that fits no instruction is refused.

use spv_ir::entity::SideTable;
use spv_ir::{Builder, Error, GlobalId, IntPredicate, Module, Result, TypeId, Value};

use super::{
    Forward, OpenClCall, Values, atomics, conversions, enqueue, images, numbers, spell, variables,
};
use crate::legalize::common::calls::rewrite_calls;
use crate::mapping::friendly::{BuildFriendly, Friendly, Operation, may_be_builtin};
use crate::mapping::mangling::{self, CType, Scalar};
use crate::mapping::opencl::{self, Arg, Order, Outcome, Row};
use crate::spirv::spec::OpenclStd100Op;
use crate::{Target, TargetEnv};

/// How the calls of one declaration are rewritten.
enum Way {
    Row(Box<Row>, Operation),
    /// An instruction that takes the same arguments, once scalars are widened to vectors.
    Widened(Operation),
    Code(Forward),
    /// It has a builtin's name, but not its types.
    Misfit,
}

struct Plan {
    name: String,
    parameters: Vec<CType>,
    way: Way,
}

/// What each name may be. Overloads share a name, and searching the tables is slow.
type Candidates = hashbrown::HashMap<String, (Vec<Row>, Option<opencl::Choice>)>;

pub fn to_friendly(module: &mut Module, target: &Target) -> Result<()> {
    let mut plans = SideTable::<GlobalId, Option<std::sync::Arc<Plan>>>::new();
    let mut candidates = Candidates::new();
    for id in module.globals() {
        let Some((name, parameters)) = builtin_name(module, target, id) else { continue };
        let Some(way) = choose(module, id, &name, &parameters, &mut candidates) else { continue };
        match way {
            // Most builtins differ from their instruction only by name, so no call need change.
            Way::Widened(operation) if !needs_widening(module, id, &name) => {
                let name = mangling::mangle(&Friendly::from(operation).name(), &parameters);
                module.rename_global(id, module.symbol(name));
            }
            _ => plans[id] = Some(Plan { name, parameters, way }.into()),
        }
    }
    rewrite_calls(module, &plans, |b, plan, callee, inst, arguments| {
        let call = OpenClCall {
            name: &plan.name,
            parameters: &plan.parameters,
            arguments,
            result: b.body[inst].ty,
            target,
        };
        let is_sound = b.body[inst].op.call_site().is_some_and(|site| {
            b.module.call_site(site).signature == b.module.global(callee).value_type
        });
        let value = match &plan.way {
            _ if !is_sound => None,
            Way::Row(row, operation) => by_row(b, &call, row, *operation),
            Way::Widened(operation) => widened(b, &call, *operation),
            Way::Code(rewrite) => rewrite(b, &call),
            Way::Misfit => None,
        };
        let value =
            value.filter(|&value| call.result == TypeId::VOID || b.type_of(value) == call.result);
        value.map(Some).ok_or_else(|| {
            let ty = spv_ir::text::type_name(b.module, b.module.global(callee).value_type);
            Error::malformed(format!(
                "the builtin `{}` cannot be called as `{ty}` with these arguments",
                plan.name
            ))
            .with_help("check its declaration against the OpenCL C specification")
        })
    })
}

/// The name and the C parameters of a declaration that may be a builtin.
fn builtin_name(module: &Module, target: &Target, id: GlobalId) -> Option<(String, Vec<CType>)> {
    let signature = module.signature_of(id).filter(|_| may_be_builtin(module, id))?;
    let full = module.global_name(id);
    let name = mangling::source_name(full)
        .filter(|name| !name.starts_with(crate::mapping::friendly::PREFIX) && *name != "llvm")?;
    if mangling::split(full).is_some() {
        return Some((name.into(), mangling::parameters(full)?));
    }
    // Other languages reach builtins by plain names, and call libm for their maths.
    let in_libm = name
        .strip_suffix('f')
        .filter(|_| signature.params.contains(&TypeId::FLOAT) && !matches!(name, "erf" | "modf"));
    let name = if target.is_device_triple {
        Some(name).filter(|name| name.starts_with("__") || *name == "printf")?
    } else {
        in_libm.unwrap_or(name)
    };
    let name = [("nearbyint", "rint"), ("roundeven", "rint"), ("scalbn", "ldexp")]
        .iter()
        .find(|row| row.0 == name)
        .map_or(name, |row| row.1);
    Some((name.into(), signature.params.iter().map(|&ty| CType::of(module, ty, false)).collect()))
}

/// `None` if no builtin has this name.
fn choose(
    module: &Module,
    id: GlobalId,
    name: &str,
    parameters: &[CType],
    candidates: &mut Candidates,
) -> Option<Way> {
    let signature = module.signature_of(id)?;
    let families = [
        variables::forward,
        conversions::forward,
        atomics::forward,
        images::forward,
        enqueue::forward,
    ];
    if let Some(code) = families.iter().find_map(|family| family(name, signature.params.len())) {
        return Some(Way::Code(code));
    }
    let scalar = parameters.first().and_then(CType::scalar);
    let (rows, standard) = candidates.entry_ref(name).or_insert_with(|| {
        let rows = opencl::rows(false, |parts, _| {
            parts[0].as_bytes().first() == name.as_bytes().first() && opencl::may_spell(parts, name)
        });
        (rows, opencl::standard_instructions(name))
    });
    if let Some(rest) = name.strip_prefix("intel_sub_group_avc_") {
        return opencl::motion_instruction(rest).map(|op| Way::Widened(op.into()));
    }
    if rows.is_empty() {
        return Some(standard.as_ref()?.for_scalar(scalar).map_or(Way::Misfit, Way::Widened));
    }
    let types: Vec<TypeId> = [signature.result].iter().chain(&signature.params).copied().collect();
    let fits = |row: &Row| {
        row.arity() == signature.params.len()
            && spell(module, &row.name, &types).as_deref() == Some(name)
    };
    let chosen = rows
        .iter()
        .filter(|row| fits(row))
        .find_map(|row| Some((row.choice.for_scalar(scalar)?, row)));
    Some(chosen.map_or(Way::Misfit, |(operation, row)| Way::Row(row.clone().into(), operation)))
}

fn needs_widening(module: &Module, id: GlobalId, name: &str) -> bool {
    module.signature_of(id).filter(|_| opencl::widens_scalars(name)).is_some_and(|signature| {
        module.vector_len(signature.result).is_some()
            && signature.params.iter().any(|&ty| module.vector_len(ty).is_none())
    })
}

fn widened(b: &mut Builder, call: &OpenClCall, operation: Operation) -> Option<Value> {
    let lanes = b.module.vector_len(call.result)?;
    let mut widen = |&argument: &Value| match b.module.ty(b.type_of(argument)) {
        spv_ir::Type::Int(_) | spv_ir::Type::Float(_) => b.splat(argument, lanes),
        _ => argument,
    };
    let operands: Values = call.arguments.iter().map(&mut widen).collect();
    Some(b.friendly(operation, call.result, &operands))
}

/// The operands of a row's instruction.
pub(super) fn row_operands(b: &mut Builder, call: &OpenClCall, row: &Row) -> Option<Values> {
    let module = b.module;
    let given = |at: u8| call.arguments.get(usize::from(at)).copied();
    let operand = |&arg: &Arg| match arg {
        Arg::Condition(at) => {
            let number =
                given(at).filter(|&number| module.int_width(b.type_of(number)).is_some())?;
            Some(b.icmp(IntPredicate::Ne, number, b.int_like(number, 0)))
        }
        Arg::Negated(at) => given(at)
            .filter(|&number| module.float_kind(b.type_of(number)).is_some())
            .map(|number| b.fneg(number)),
        Arg::ScopeOf(at) => numbers::lower_scope(b, given(at)?),
        Arg::OrderOf(at) => numbers::lower_order(b, given(at)?),
        Arg::Fence(at, Order::Fixed(_))
            if call.target.options.target_env == Some(TargetEnv::OpenCl1_2) =>
        {
            // Its barriers have one order, whatever memory they are for.
            numbers::lower_fence(b, given(at)?, Ok(module.const_i32(opencl::STRONGEST_ORDER)))
        }
        Arg::Fence(at, Order::Fixed(bits)) => numbers::lower_fence(b, given(at)?, Err(bits)),
        Arg::Fence(at, Order::Parameter(order)) => {
            numbers::lower_fence(b, given(at)?, Ok(given(order)?))
        }
        Arg::BlockWord(at, word) => {
            let literal = given(at).filter(|&literal| module.is_pointer(b.type_of(literal)))?;
            let address = b.offset(literal, 4 * u64::from(word));
            Some(b.load(TypeId::I32, address, None))
        }
        Arg::Is(number) | Arg::Usually(number) => Some(module.const_i32(number)),
        Arg::Lanes => module.vector_len(call.result).map(|lanes| module.const_i32(lanes)),
        Arg::One => Some(module.const_int(module.pointer_sized_int(0), 1)),
        Arg::Null => Some(module.zero(TypeId::PTR4)),
        _ => call.arguments.get(arg.parameter()?).copied(),
    };
    row.operands.iter().map(operand).collect()
}

fn by_row(b: &mut Builder, call: &OpenClCall, row: &Row, operation: Operation) -> Option<Value> {
    let (module, operands) = (b.module, row_operands(b, call, row)?);
    if row.outcome != Outcome::Same && module.int_width(call.result).is_none() {
        return None;
    }
    let result = if row.outcome == Outcome::Truth {
        module.with_scalar(call.result, TypeId::I1)
    } else {
        call.result
    };
    let callee = {
        let mut types: Vec<TypeId> = operands.iter().map(|&value| b.type_of(value)).collect();
        // The new name must tell what the old one did: how large the elements of a copy are.
        for (ty, arg) in types.iter_mut().zip(&row.operands) {
            let named = arg
                .parameter()
                .and_then(|at| call.parameters.get(at))
                .filter(|ty| ty.scalar() > Some(Scalar::Bool));
            if let Some((pointee, space)) =
                named.and_then(|named| named.pointee_type(module)).zip(module.address_space(*ty))
            {
                *ty = module.typed_pointer_type(pointee, space);
            }
        }
        Friendly::from(operation).declare(module, result, &types)
    };
    let value = b.call(callee, &operands).into();
    match row.outcome {
        Outcome::Same => Some(value),
        Outcome::Truth => {
            Some(b.resize(value, call.result, module.vector_len(call.result).is_some()))
        }
        Outcome::From(first) => Some(b.add(value, b.int_like(value, first.into()))),
        Outcome::FenceFlags => numbers::lift_fence_flags(b, value),
    }
}

pub(super) const PRINTF: Operation =
    Operation::Extended(crate::mapping::friendly::Set::OpenCl, OpenclStd100Op::printf as u32);
