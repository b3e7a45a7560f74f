//! The parts of device-side enqueue that pass arrays: ranges, and sizes of local memory.

use spv_ir::{AttrKind, AttrList, Attribute, Builder, CastOp, Flags, Position, TypeId, Value};

use super::from_friendly::{by_rows, rows_of};
use super::to_friendly::row_operands;
use super::{Backward, Forward, FriendlyCall, OpenClCall, Values, call_opencl, spill, typed};
use crate::mapping::friendly::{BuildFriendly, Operation};
use crate::mapping::mangling::{CType, Qualifiers};
use crate::mapping::opencl;
use crate::spirv::spec::Op;

/// Far more local buffers than a block can take.
const MOST_SIZES: u64 = 4096;
/// How many operands of `OpEnqueueKernel` come before the sizes.
const FIXED_OPERANDS: usize = 10;

pub fn forward(name: &str, _arity: usize) -> Option<Forward> {
    match name {
        "ndrange_1D" | "ndrange_2D" | "ndrange_3D" => Some(range),
        "__enqueue_kernel_varargs" | "__enqueue_kernel_events_varargs" => Some(enqueue_with_sizes),
        _ => None,
    }
}

pub fn backward(operation: Operation) -> Option<Backward> {
    use Op::*;
    match operation {
        Operation::Core(BuildNDRange) => Some(lift_range),
        Operation::Core(
            EnqueueKernel | GetKernelWorkGroupSize | GetKernelPreferredWorkGroupSizeMultiple,
        ) => Some(lift_with_block),
        Operation::Core(GetKernelNDrangeMaxSubGroupSize | GetKernelNDrangeSubGroupCount) => {
            Some(lift_with_block)
        }
        _ => None,
    }
}

fn range(b: &mut Builder, call: &OpenClCall) -> Option<Value> {
    let (module, Position::Before(inst), &[destination, ref given @ ..]) =
        (b.module, b.position, call.arguments)
    else {
        return None;
    };
    let attributes =
        module.attr_list(module.global(module.callee(b.body, inst)?).as_function()?.attributes);
    let result = module.type_attr(attributes.param(0), AttrKind::StructRet)?;
    let size = module.pointer_sized_int(0);
    let dimensions = u64::from(call.name.as_bytes()["ndrange_".len()] - b'0');
    let ty = if dimensions == 1 { size } else { module.array_type(size, dimensions) };
    let given: Values = given
        .iter()
        .map(
            |&sizes| {
                if module.is_pointer(b.type_of(sizes)) { b.load(ty, sizes, None) } else { sizes }
            },
        )
        .collect();
    let operands = match *given {
        [global] => [global, module.zero(ty), module.zero(ty)],
        [global, local] => [global, local, module.zero(ty)],
        [offset, global, local] => [global, local, offset],
        _ => return None,
    };
    let built = b.friendly(Op::BuildNDRange, result, &operands);
    Some(b.store(built, destination, None).into())
}

fn lift_range(b: &mut Builder, call: &FriendlyCall) -> Option<Value> {
    let (module, result, &[global, local, offset]) =
        (b.module, call.builtin.result, call.arguments)
    else {
        return None;
    };
    let dimensions = module.member_count(b.type_of(global));
    let size = CType::of(module, module.pointer_sized_int(0), true);
    let array = CType::pointer(size, Qualifiers { is_const: true, ..Qualifiers::default() });
    let pass = |value| {
        if dimensions.is_some() {
            Some((spill(b, value)?, array.clone()))
        } else {
            Some(typed(b, value, true))
        }
    };
    let given: Vec<(Value, CType)> =
        [offset, global, local].into_iter().map(pass).collect::<Option<_>>()?;

    // The result comes back through a pointer that the name does not mention.
    let slot = spill(b, module.poison(result))?;
    let name = crate::mapping::mangling::mangle(
        &format!("ndrange_{}D", dimensions.unwrap_or(1)),
        &given.iter().map(|(_, ty)| ty.clone()).collect::<Vec<_>>(),
    );
    let arguments: Values =
        [slot].into_iter().chain(given.iter().map(|&(value, _)| value)).collect();
    let types: Vec<TypeId> = arguments.iter().map(|&argument| b.type_of(argument)).collect();
    let returned = [module.intern_attr_set([Attribute::Type(AttrKind::StructRet, result)])];
    let attributes = module.intern_attr_list(AttrList {
        params: returned.into_iter().collect(),
        ..AttrList::default()
    });
    let name = module.symbol(name);
    let callee = module.global_or_insert_with(name, || {
        let function = spv_ir::Function::new(spv_ir::CallingConv::SPIR_FUNC, attributes);
        spv_ir::Global::new(
            name,
            module.function_type(TypeId::VOID, &types, false),
            spv_ir::GlobalKind::Function(function),
        )
    });
    b.call_with(callee, attributes, &arguments);
    Some(b.load(result, slot, None))
}

/// The builtin takes a count and an array. Drivers expect a pointer to each element, as
/// llvm-spirv writes it.
fn enqueue_with_sizes(b: &mut Builder, call: &OpenClCall) -> Option<Value> {
    let (module, &[ref fixed @ .., count, sizes]) = (b.module, call.arguments) else { return None };
    let plain = if call.name.contains("events") {
        "__enqueue_kernel_basic_events"
    } else {
        "__enqueue_kernel_basic"
    };
    let row = opencl::rows(false, |name, _| name == [plain])
        .pop()
        .filter(|row| row.arity() == fixed.len())?;
    let mut operands = row_operands(b, call, &row)?;
    let count = module
        .as_bits(count)
        .filter(|&count| count <= MOST_SIZES && module.is_pointer(b.type_of(sizes)))?;
    let array = module.array_type(module.pointer_sized_int(0), count);
    operands.extend((0..count as u32).map(|index| {
        b.gep(array, sizes, &[module.const_i32(0), module.const_i32(index)], Flags::empty())
    }));
    Some(b.friendly(Op::EnqueueKernel, call.result, &operands))
}

fn lift_with_block(b: &mut Builder, call: &FriendlyCall) -> Option<Value> {
    let module = b.module;
    // The builtins take the block's function as a generic pointer, and a range by its address.
    let adapt = |&value: &Value| match value.as_global() {
        Some(id) if module.global(id).as_function().is_some() => {
            Some(b.cast(CastOp::AddrSpaceCast, value, TypeId::PTR4))
        }
        _ if module.is_aggregate(b.type_of(value)) => spill(b, value),
        _ => Some(value),
    };
    let arguments: Values = call.arguments.iter().map(adapt).collect::<Option<_>>()?;
    let Some((fixed, sizes @ &[first, ..])) = arguments.split_at_checked(FIXED_OPERANDS) else {
        return by_rows(
            b,
            &FriendlyCall { arguments: &arguments, ..*call },
            &rows_of(call.builtin.name.operation, call.form),
        );
    };
    let size = module.pointer_sized_int(0);
    let array = if module.is_pointer(b.type_of(first)) {
        first
    } else {
        let sizes: Values = sizes.iter().map(|&each| b.resize(each, size, false)).collect();
        let array = b.composite(module.array_type(size, sizes.len() as u64), &sizes);
        spill(b, array)?
    };
    let all = fixed[..FIXED_OPERANDS - 2]
        .iter()
        .copied()
        .chain([module.const_i32(sizes.len() as u32), array]);
    let all: Vec<(Value, CType)> = all.map(|value| typed(b, value, false)).collect();
    Some(call_opencl(b, "__enqueue_kernel_events_varargs", call.builtin.result, &all, false))
}
