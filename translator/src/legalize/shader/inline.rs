//! Inlines the calls across which logical addressing could not follow a pointer or a handle.
//!
//! Ensures: there is no recursion, and in a front end's IR only entry points touch handles.

use hashbrown::HashMap;
use spv_ir::entity::IdSet;
use spv_ir::intrinsics::Intrinsic;
use spv_ir::{
    AttrKind, Body, Builder, CastOp, ConstantKind, Error, GlobalId, InstId, LocalTable, Module, Op,
    Position, Replacements, Result, TypeId, Value,
};

use super::addressing::Expectations;
use super::entry_points::{entry_points, prune};
use super::holds_reference;
use super::names::Spv;
use crate::Target;
use crate::legalize::common::functions::{attributes_of, move_to_start, remove_unreachable_blocks};
use crate::legalize::expand::{Values, check_growth};

pub fn inline_calls(module: &mut Module, target: &Target) -> Result<()> {
    let entries = entry_points(module);
    let order = callees_first(module, &entries)?;
    let entries: IdSet<GlobalId> = entries.into_iter().collect();
    if target.is_lifted {
        return inline_mismatched(module, &order, &entries);
    }
    // What is inlined stays as it is, or a chain of calls would be copied once for each link.
    let (mut bound, mut with_handles) = (IdSet::new(), IdSet::new());
    for id in order {
        let Some(mut body) = module.take_body(id) else { continue };
        let is_entry = entries.contains(id);
        if !is_entry
            && (touches_handles(module, &body)
                || defined_callees(module, &body).any(|(_, it)| with_handles.contains(it)))
        {
            with_handles.insert(id);
        }
        if with_handles.contains(id) || !is_entry && is_bound_to_caller(module, id) {
            bound.insert(id);
        } else {
            let calls = defined_callees(module, &body).filter(|&(_, it)| bound.contains(it));
            let calls = calls.collect();
            inline_all(module, &mut body, calls, &bound)
                .map_err(|it| module.blame_global(it, id))?;
        }
        if is_entry {
            localize_handles(module, &mut body);
        }
        module.set_body(id, body);
    }
    prune(module);
    Ok(())
}

/// In a lifted shader, inlines only the calls whose pointers are not what the callee expects.
fn inline_mismatched(
    module: &mut Module,
    order: &[GlobalId],
    entries: &IdSet<GlobalId>,
) -> Result<()> {
    let (mut expectations, mut inlined) = (Expectations::default(), Vec::new());
    for &id in order {
        let Some(mut body) = module.take_body(id) else { continue };
        let is_chosen = |&(inst, callee): &(InstId, GlobalId)| {
            !expectations.are_met(module, &body, inst, callee)
        };
        let calls: Vec<_> = defined_callees(module, &body).filter(is_chosen).collect();
        inlined.extend(calls.iter().map(|&(_, callee)| callee));
        inline_all(module, &mut body, calls, &IdSet::new())
            .map_err(|it| module.blame_global(it, id))?;
        expectations.learn(module, id, &body);
        module.set_body(id, body);
    }
    let called: IdSet<GlobalId> = (module.bodies().into_iter())
        .take_while(|_| !inlined.is_empty())
        .flat_map(|(_, body)| defined_callees(module, body).map(|(_, callee)| callee))
        .collect();
    for id in inlined.into_iter().filter(|&id| !called.contains(id) && !entries.contains(id)) {
        module.remove_global(id);
    }
    Ok(())
}

fn defined_callees(module: &Module, body: &Body) -> impl Iterator<Item = (InstId, GlobalId)> {
    let calls = body.insts().filter_map(|inst| Some((inst, module.callee(body, inst)?)));
    calls.filter(|&(_, callee)| module.body(callee).is_some())
}

fn callees_first(module: &Module, entries: &[GlobalId]) -> Result<Vec<GlobalId>> {
    let (mut order, mut seen, mut open) = (Vec::new(), IdSet::new(), IdSet::new());
    let mut stack: Vec<(GlobalId, bool)> = entries.iter().map(|&id| (id, false)).collect();
    while let Some((id, is_done)) = stack.pop() {
        if is_done {
            open.remove(id);
            order.push(id);
        } else if let Some(body) = module.body(id).filter(|_| seen.insert(id)) {
            open.insert(id);
            stack.push((id, true));
            for (inst, callee) in defined_callees(module, body) {
                if open.contains(callee) {
                    let error = Error::unsupported("this call is recursive, which Vulkan forbids")
                        .with_help("write the recursion as a loop");
                    return Err(module.blame_global(module.blame_inst(error, body, inst), id));
                }
                stack.push((callee, false));
            }
        }
    }
    Ok(order)
}

/// Whether a function only has a meaning in its caller.
fn is_bound_to_caller(module: &Module, id: GlobalId) -> bool {
    let signature = module.global(id).value_type;
    let attributes = module.attr_list(attributes_of(module, id)).function;
    module.has_attr(attributes, AttrKind::AlwaysInline)
        || module.contained_types(signature).any(|ty| holds_reference(module, ty))
}

/// Whether code uses a handle, or anything else that only its entry point knows.
fn touches_handles(module: &Module, body: &Body) -> bool {
    let is_bound = |inst: InstId| {
        let uses_handles = |value: &Value| {
            let variable =
                value.as_global().filter(|&id| module.global(id).as_variable().is_some());
            variable.is_some_and(|id| holds_reference(module, module.global(id).value_type))
        };
        super::is_handle(module, body[inst].ty)
            || body.operands(inst).iter().any(uses_handles)
            || matches!(
                Spv::called_by(module, body, inst),
                Some(Spv::WorkgroupSize | Spv::GlobalSize | Spv::NonUniform)
            )
    };
    body.insts().any(is_bound)
}

/// Each invocation has its own copy of a variable that holds handles, so that can be local.
fn localize_handles(module: &Module, body: &mut Body) {
    let Some(first) = body.entry().and_then(|entry| body.first_inst(entry)) else { return };
    let used: Vec<GlobalId> = body.operand_pool().iter().filter_map(|it| it.as_global()).collect();
    let mut locals = HashMap::new();
    let mut b = Builder::before(module, body, first);
    for id in used {
        let global = module.global(id);
        let initializer = global.as_variable().and_then(|variable| variable.initializer);
        if let Some(initializer) = initializer
            && global.address_space != crate::mapping::memory::space::LOCAL
            && holds_reference(module, global.value_type)
        {
            locals.entry(Value::from(id)).or_insert_with(|| {
                let local = b.alloca(global.value_type, global.align);
                if !module.is_undef_or_poison(initializer) && !module.is_zero(initializer) {
                    b.store(initializer, local, global.align);
                }
                b.cast(CastOp::AddrSpaceCast, local, module.constant_type(id.into()))
            });
        }
    }
    body.map_operands(|value| {
        value.as_global().and_then(|_| locals.get(&value)).map_or(value, |&it| it)
    });
}

/// Inlines these calls, and the calls of `bound` functions that they bring in.
fn inline_all(
    module: &Module,
    body: &mut Body,
    mut calls: Vec<(InstId, GlobalId)>,
    bound: &IdSet<GlobalId>,
) -> Result<()> {
    if calls.is_empty() {
        return Ok(());
    }
    let (mut replacements, mut allocas) = (Replacements::new(), Vec::new());
    // From the last call back, each split moves only what lies before the previous one.
    while let Some((call, callee)) = calls.pop() {
        let known = body.inst_count();
        let result = inline(module, body, call, callee, &mut allocas)
            .and_then(|result| check_growth(body).map(|()| result))
            .map_err(|error| module.blame_inst(error, body, call))?;
        body.replace(call, result, &mut replacements);
        let copied = (known..body.inst_count()).map(InstId::new);
        let called = copied.filter_map(|inst| Some((inst, module.callee(body, inst)?)));
        calls.extend(called.filter(|&(_, callee)| bound.contains(callee)));
    }
    body.apply(&replacements);
    move_to_start(body, &allocas);
    remove_unreachable_blocks(module, body);
    Ok(())
}

/// The arguments of a call, with copies of those that are passed `byval`.
fn pass(b: &mut Builder, call: InstId, callee: GlobalId, allocas: &mut Vec<InstId>) -> Values {
    let module = b.module;
    let mut arguments = Values::from(module.call_arguments(b.body, call));
    let attributes = module.attr_list(attributes_of(module, callee));
    for (position, argument) in arguments.iter_mut().enumerate() {
        if let Some(ty) = module.type_attr(attributes.param(position), AttrKind::ByVal)
            && let Some(layout) = module.layout_of(ty)
        {
            let copy = b.alloca(ty, layout.align);
            allocas.extend(copy.as_inst());
            let len = module.const_bits(TypeId::I32, layout.size);
            let operands = [copy, *argument, len, module.const_bool(false)];
            b.intrinsic(Intrinsic::Memcpy, TypeId::VOID, &operands);
            *argument = b.cast(CastOp::AddrSpaceCast, copy, b.type_of(*argument));
        }
    }
    arguments
}

/// Copies the callee's code to before the call, and returns what stands for its result.
fn inline(
    module: &Module,
    body: &mut Body,
    call: InstId,
    callee: GlobalId,
    allocas: &mut Vec<InstId>,
) -> Result<Value> {
    let site = body[call].op.call_site().map(|site| module.call_site(site));
    let fits = site.is_some_and(|site| site.signature == module.global(callee).value_type);
    let misfit = || Error::unsupported("this call does not have the type of its callee");
    let source = module.body(callee).filter(|_| fits && !body[call].op.is_terminator());
    let source = source.ok_or_else(misfit)?;
    let has_token = |&token: &Value| module.type_of(body, token) == TypeId::TOKEN;
    let token = body.operands(call).last().copied().filter(has_token);
    let (ty, location) = (body[call].ty, body.debug_locations[call]);

    let mut copies = LocalTable::<Option<Value>>::default();
    let arguments = pass(&mut Builder::before(module, body, call), call, callee, allocas);
    (0..).zip(arguments).for_each(|(at, argument)| copies.set(Value::param(at), Some(argument)));
    let (head, tail) = body.block_of(call).zip(body.split_before(call)).ok_or_else(misfit)?;
    let (mut previous, mut made, mut results) = (head, Vec::new(), Vec::new());
    for block in source.blocks() {
        previous =
            if Some(block) == source.entry() { head } else { body.add_block_after(previous) };
        copies.set(block.into(), Some(previous.into()));
        for inst in source.insts_of(block) {
            let (spv_ir::Inst { op, ty, flags, .. }, operands) =
                (source[inst], source.operands(inst));
            let mut b = Builder::new(module, body, Position::End(previous));
            (b.origin, b.debug_location) = (source.origin(inst), location);
            let intrinsic = module.callee(source, inst).and_then(|id| module.intrinsic_of(id));
            // A recorded merge does not hold once returns have become branches.
            let is_merge = operands.iter().any(|&operand| {
                matches!(module.constant_kind(operand), Some(ConstantKind::BlockAddress { .. }))
            });
            if intrinsic == Some(Intrinsic::ExperimentalConvergenceEntry) {
                let anchor = Intrinsic::ExperimentalConvergenceAnchor;
                copies.set(inst.into(), token.or_else(|| Some(b.intrinsic(anchor, ty, &[]))));
            } else if op == Op::Ret {
                results.extend(operands.first().map(|&result| (result, previous)));
                b.br(tail);
            } else if !is_merge && !matches!(op, Op::Debug(_)) {
                let copy = b.inst(op, ty, flags, operands);
                body.attachments[copy] = source.attachments[inst];
                copies.set(inst.into(), Some(copy.into()));
                made.push(copy);
                if matches!(op, Op::Alloca { .. }) && operands[0].is_constant() {
                    allocas.push(copy);
                }
            }
        }
    }
    let copy_of = |value| copies.get(value).unwrap_or(value);
    for inst in made {
        body.operands_mut(inst).iter_mut().for_each(|operand| *operand = copy_of(*operand));
    }
    results.iter_mut().for_each(|(result, _)| *result = copy_of(*result));
    Ok(match results[..] {
        [] => module.poison(ty),
        [(result, _)] => result,
        _ => Builder::before(module, body, call).phi(ty, &results).into(),
    })
}
