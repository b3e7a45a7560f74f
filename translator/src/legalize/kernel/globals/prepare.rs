//! Clears away the kinds of global that SPIR-V lacks.
//!
//! Ensures: no alias or `llvm.used` is left, no variable is generic, and no constant casts the
//! address of a variable out of constant memory.

use std::sync::Arc;

use hashbrown::HashMap;
use spv_ir::entity::SideTable;
use spv_ir::{
    Align, AttachmentsId, Builder, CastOp, Flags, GlobalId, Linkage, Module, Op, Opcode, Result,
    Type, TypeId, Value,
};

use crate::Target;
use crate::legalize::common::aliases;
use crate::legalize::common::call_graph::without_casts;
use crate::legalize::common::calls::rewrite_calls;
use crate::legalize::expand::cast_constant;
use crate::legalize::kernel::entry_points::is_unexported;
use crate::legalize::show_pointees::ASSIGN_TYPE;
use crate::mapping::friendly::Friendly;
use crate::mapping::memory::space;

pub fn prepare_globals(module: &mut Module, target: &Target) -> Result<()> {
    aliases::resolve_keeping(module, |module, id| !is_unexported(module, target.options, id))?;
    remove_used_lists(module);
    if module.triple.split('-').nth(1) == Some("amd") {
        size_for_amd(module);
    }
    expose_pointers(module)?;
    move_generic_variables(module)?;
    copy_cast_constants(module)
}

fn remove_used_lists(module: &mut Module) {
    for name in ["llvm.used", "llvm.compiler.used"] {
        let Some(list) = module.find_global(name) else { continue };
        let Some(members) = module.global(list).operands().next() else { continue };
        let listed = module.constant_kind(members).into_iter().flat_map(|kind| kind.operands());
        let listed: Vec<GlobalId> =
            listed.filter_map(|member| without_casts(module, member).as_global()).collect();
        for id in listed {
            // Lowering leaves out what is private and unused.
            if module.global(id).linkage == Linkage::Private {
                module.global_mut(id).linkage = Linkage::Internal;
            }
        }
        module.remove_global(list);
    }
}

/// AMD's runtime knows these two kinds of empty array by their stand-ins.
fn size_for_amd(module: &mut Module) {
    for id in module.globals() {
        let global = module.global(id);
        let Type::Array { element, len: 0 } = *module.ty(global.value_type) else { continue };
        if module.global_name(id) == b"llvm.embedded.module" {
            let byte = module.const_bytes(&[0]);
            module.global_mut(id).value_type = module.constant_type(byte);
            module.global_mut(id).operands_mut().for_each(|initializer| *initializer = byte);
        } else if global.address_space == space::LOCAL && module.is_declaration(id) {
            module.global_mut(id).value_type = module.array_type(element, u32::MAX.into());
        }
    }
}

/// Replaces the calls that would hide where a pointer comes from.
fn expose_pointers(module: &mut Module) -> Result<()> {
    type Rewrite = fn(&mut Builder, TypeId, &[Value]) -> Option<Value>;
    const REWRITES: [(&str, Rewrite); 3] = [
        (ASSIGN_TYPE, |_, result, given| given.first().copied().filter(|_| result == TypeId::VOID)),
        ("llvm.threadlocal.address.", |b, result, given| {
            given.first().copied().filter(|&it| b.type_of(it) == result)
        }),
        ("llvm.load.relative.", load_relative),
    ];
    let mut plans = SideTable::<GlobalId, Option<Arc<Rewrite>>>::new();
    for id in module.globals() {
        let name = module.global_name(id);
        if let Some(&(_, rewrite)) = REWRITES.iter().find(|row| name.starts_with(row.0.as_bytes()))
        {
            plans[id] = Some(Arc::new(rewrite));
        }
    }
    rewrite_calls(module, &plans, |b, rewrite, _, call, given| {
        Ok(rewrite(b, b.body[call].ty, given))
    })
}

/// The result is in another variable than the table, so no GEP may lead to it.
fn load_relative(b: &mut Builder, result: TypeId, given: &[Value]) -> Option<Value> {
    let (&[table, offset], number) = (given, b.module.pointer_sized_int(0)) else { return None };
    let entry = b.gep(TypeId::I8, table, &[offset], Flags::empty());
    let distance = b.load(TypeId::I32, entry, Align::from_bytes(4));
    let (start, distance) =
        (b.cast(CastOp::PtrToInt, table, number), b.resize(distance, number, true));
    let address = b.add(start, distance);
    Some(b.cast(CastOp::IntToPtr, address, result))
}

fn move_generic_variables(module: &mut Module) -> Result<()> {
    let mut moved = HashMap::<Value, Value>::new();
    for id in module.globals() {
        let global = module.global(id);
        if global.as_variable().is_some()
            && global.address_space == space::GENERIC
            && Friendly::of(module, id).is_none()
        {
            module.global_mut(id).address_space = space::GLOBAL;
            moved.insert(id.into(), cast_constant(module, id.into(), TypeId::PTR4));
        }
    }
    if moved.is_empty() { Ok(()) } else { module.replace_constants(|it| moved.get(&it).copied()) }
}

/// No other kind of pointer can point into constant memory, so a cast gets a copy in global memory.
fn copy_cast_constants(module: &mut Module) -> Result<()> {
    let in_constant_memory = |id: &GlobalId| module.global(*id).address_space == space::CONSTANT;
    if !module.globals().iter().any(in_constant_memory) {
        return Ok(());
    }
    let is_cast = |op| op == Op::Cast(CastOp::AddrSpaceCast);
    let mut copies = HashMap::new();
    let mut casts = HashMap::<Value, Value>::new();
    for id in module.symbolic_constants().map(|(id, _)| id).collect::<Vec<_>>() {
        let operand =
            module.as_expr(id.into()).filter(|it| is_cast(it.op)).map(|it| it.operands[0]);
        if let Some(copy) = operand.and_then(|pointer| in_copy(module, &mut copies, pointer)) {
            casts.insert(id.into(), cast_constant(module, copy, module.constant(id).ty));
        }
    }
    if !casts.is_empty() {
        module.replace_constants(|value| casts.get(&value).copied())?;
    }
    let found = module.map_bodies(
        || (),
        |(), id, body| {
            let casts =
                body.insts().take_while(|_| body.may_cast_address_spaces()).filter(|&inst| {
                    is_cast(body[inst].op)
                        && module.type_of(body, body.operands(inst)[0]) == TypeId::PTR2
                });
            Ok((id, casts.collect::<Vec<_>>()))
        },
    )?;
    for (id, casts) in found.into_iter().filter(|(_, casts)| !casts.is_empty()) {
        let Some(mut body) = module.take_body(id) else { continue };
        for cast in casts {
            let (mut steps, mut base) = (Vec::new(), body.operands(cast)[0]);
            while let Some(step) = base.as_inst().filter(|&it| body[it].op.opcode() == Opcode::Gep)
                && steps.len() < spv_ir::limits::NESTING
            {
                steps.push(step);
                base = body.operands(step)[0];
            }
            let Some(mut pointer) = in_copy(module, &mut copies, base) else { continue };
            let mut b = Builder::before(module, &mut body, cast);
            for &step in steps.iter().rev() {
                let operands = [&[pointer], &b.body.operands(step)[1..]].concat();
                pointer =
                    b.inst(b.body[step].op, TypeId::PTR1, b.body[step].flags, &operands).into();
            }
            body.set_operands(cast, &[pointer]);
            if body[cast].ty == TypeId::PTR1 {
                body.set_op(cast, Op::Cast(CastOp::BitCast));
            }
        }
        module.set_body(id, body);
    }
    Ok(())
}

/// The same place in a copy of the variable; `None` unless it is in one in constant memory.
fn in_copy(
    module: &mut Module,
    copies: &mut HashMap<GlobalId, GlobalId>,
    pointer: Value,
) -> Option<Value> {
    if module.constant_type(pointer) != TypeId::PTR2 {
        return None;
    }
    if let Some(id) = pointer.as_global() {
        module.global(id).as_variable()?.initializer?;
        let copy = copies.entry(id).or_insert_with(|| {
            let mut copy = module.global(id).clone();
            (copy.address_space, copy.metadata) = (space::GLOBAL, AttachmentsId::EMPTY);
            copy.make_internal();
            copy.linkage = Linkage::Private;
            module.add_global(copy)
        });
        return Some((*copy).into());
    }
    let is_step = |op| matches!(op, Op::Gep { .. } | Op::Cast(CastOp::BitCast));
    let mut step = module.as_expr(pointer).filter(|expr| is_step(expr.op))?.clone();
    step.operands[0] = in_copy(module, copies, step.operands[0])?;
    Some(module.const_expr(TypeId::PTR1, step.op, step.flags, &step.operands))
}
