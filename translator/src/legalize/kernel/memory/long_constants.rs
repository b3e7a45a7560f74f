//! Regroups the initialisers that hold more members than one instruction can. Code is not
//! affected, since each access names its own type.

use hashbrown::HashMap;
use spv_ir::{ConstantKind, Module, TypeId, Value};

use crate::spirv::MAX_WORD_COUNT;
use crate::spirv::limits::STRUCT_MEMBERS;

const LONGEST_ARRAY: u64 = MAX_WORD_COUNT as u64 - 3;

/// Only a packed struct can be cut anywhere.
fn is_long(module: &Module, ty: TypeId) -> bool {
    match module.struct_body(ty) {
        Some(body) => body.packed && body.fields.len() > STRUCT_MEMBERS,
        None => module.is_aggregate(ty) && module.member_count(ty) > Some(LONGEST_ARRAY),
    }
}

pub fn split_initializers(module: &mut Module) {
    if !module.all_types().any(|(ty, _)| is_long(module, ty)) {
        return;
    }
    let mut done = HashMap::new();
    for id in module.globals() {
        let global = module.global(id);
        let Some(old) = global.as_variable().and_then(|it| it.initializer) else { continue };
        let align = global.align.or(module.layout_of(global.value_type).map(|layout| layout.align));
        if let Some(new) = regrouped(module, old, &mut done) {
            let ty = module.constant_type(new);
            let global = module.global_mut(id);
            (global.value_type, global.align) = (ty, align);
            global.operands_mut().for_each(|initializer| *initializer = new);
        }
    }
}

/// The same bytes with the same alignment, in shorter runs; `None` if the constant can stay.
fn regrouped(
    module: &Module,
    value: Value,
    done: &mut HashMap<Value, Option<Value>>,
) -> Option<Value> {
    let ty = module.constant_type(value);
    let has_members =
        matches!(module.constant_kind(value)?, ConstantKind::Aggregate(_) | ConstantKind::Bytes(_));
    if !has_members
        || !module.is_aggregate(ty)
        || module.layout_of(ty)?.size <= STRUCT_MEMBERS as u64
    {
        return None;
    }
    if let Some(&known) = done.get(&value) {
        return known;
    }
    let old: Vec<Value> = module.const_members(value).collect();
    let mut members: Vec<Value> =
        old.iter().map(|&it| regrouped(module, it, done).unwrap_or(it)).collect();
    let body = module.struct_body(ty);
    let as_struct = |members: &[Value]| {
        let fields: Vec<TypeId> = members.iter().map(|&it| module.constant_type(it)).collect();
        module
            .const_aggregate(module.struct_type(&fields, body.is_some_and(|it| it.packed)), members)
    };
    let as_array = |run: &[Value]| {
        module
            .const_aggregate(module.array_type(module.constant_type(run[0]), run.len() as u64), run)
    };
    if is_long(module, ty) {
        let is_uniform = body.is_none() && members == old;
        let piece = |run| if is_uniform { as_array(run) } else { as_struct(run) };
        members = members.chunks(STRUCT_MEMBERS).map(piece).collect();
    }
    let new = (members != old).then(|| as_struct(&members));
    done.insert(value, new);
    new
}
