//! Bridges calls whose types are not the callee's, as C makes without a prototype.

use spv_ir::{
    Builder, CastOp, GlobalId, InstId, Module, Op, Replacements, Result, Type, TypeId, Value,
};

use super::indirect::FUNCTION_POINTERS;
use crate::Target;
use crate::legalize::common::call_graph::CallGraph;
use crate::legalize::common::functions::attributes_of;

pub fn bridge(module: &mut Module, target: &Target, graph: &CallGraph) -> Result<bool> {
    if !graph.any(|uses| !uses.misfits.is_empty()) {
        return Ok(false);
    }
    let has_pointers = target.allowance.permits(FUNCTION_POINTERS);
    module.edit_bodies(
        |_| true,
        |module, id, body| {
            let mut replacements = Replacements::new();
            for &(call, callee) in &graph.uses(id).misfits {
                let mut b = Builder::before(module, body, call);
                if b.body[call].op.call_site().map(|it| module.call_site(it).signature)
                    == Some(module.global(callee).value_type)
                {
                    body.operands_mut(call)[0] = callee.into();
                } else if has_pointers && !module.is_declaration(callee) {
                    // The driver then decides what the mismatch means, as a CPU's ABI does.
                    let pointer = b.value(
                        Op::Cast(CastOp::BitCast),
                        b.type_of(callee.into()),
                        &[callee.into()],
                    );
                    body.operands_mut(call)[0] = pointer;
                } else if let Some(result) = bridge_call(&mut b, call, callee) {
                    body.replace(call, result, &mut replacements);
                }
            }
            body.apply(&replacements);
            Ok(())
        },
    )?;
    Ok(true)
}

/// `None` if it cannot be done, which lowering reports.
fn bridge_call(b: &mut Builder, call: InstId, callee: GlobalId) -> Option<Value> {
    let module = b.module;
    // What a declaration really takes is not known here.
    let signature =
        module.signature_of(callee).filter(|it| !it.variadic && !module.is_declaration(callee))?;
    let given = module.call_arguments(b.body, call).to_vec();
    let mut arguments = Vec::new();
    for (position, &ty) in signature.params.iter().enumerate() {
        arguments.push(match given.get(position) {
            Some(&value) => convert(b, value, ty)?,
            None => module.poison(ty),
        });
    }
    let wanted = b.body[call].ty;
    let ignores_result = wanted == TypeId::VOID || signature.result == TypeId::VOID;
    if !ignores_result && wanted != signature.result {
        conversion(module, signature.result, wanted)?;
    }
    let list = module.attr_list(attributes_of(module, callee)).clone();
    let list =
        module.intern_attr_list(spv_ir::AttrList { params: list.params, ..Default::default() });
    let result = b.call_with(callee, list, &arguments);
    match wanted {
        TypeId::VOID => Some(result.into()),
        _ if ignores_result => Some(module.poison(wanted)),
        _ => convert(b, result.into(), wanted),
    }
}

fn convert(b: &mut Builder, value: Value, to: TypeId) -> Option<Value> {
    let from = b.type_of(value);
    if from == to { Some(value) } else { Some(b.cast(conversion(b.module, from, to)?, value, to)) }
}

/// The cast that passes a value as a register would.
fn conversion(module: &Module, from: TypeId, to: TypeId) -> Option<CastOp> {
    let holds_pointers = module.address_space(from).or(module.address_space(to)).is_some();
    match (module.ty(from), module.ty(to)) {
        (Type::Pointer(_), Type::Pointer(_)) => Some(CastOp::AddrSpaceCast),
        (Type::Pointer(_), Type::Int(_)) => Some(CastOp::PtrToInt),
        (Type::Int(_), Type::Pointer(_)) => Some(CastOp::IntToPtr),
        (Type::Int(from), Type::Int(to)) => {
            Some(if from > to { CastOp::Trunc } else { CastOp::ZExt })
        }
        _ => (!holds_pointers && module.bit_size(from)? == module.bit_size(to)?)
            .then_some(CastOp::BitCast),
    }
}
