//! Shows what each pointer is taken to point to, as calls of `llvm.spv.assign.ptr.type`.

use spv_ir::{
    Body, Builder, Function, Global, GlobalId, GlobalKind, Module, Op, Position, Result, TypeId,
    Value,
};

use super::pointees::Pointees;
use crate::mapping::callees::Callees;
use crate::mapping::friendly::value_type;

pub const ASSIGN_TYPE: &str = "llvm.spv.assign.ptr.type";

pub fn show_pointees(module: &mut Module) -> Result<()> {
    let pointees = Pointees::infer(module, &Callees::of(module))?;
    module.edit_bodies(
        |_| true,
        |module, id, body| {
            for (pointer, position) in definitions(body) {
                let Some(space) = module.address_space(module.type_of(body, pointer)) else {
                    continue;
                };
                if module.is_pointer(module.type_of(body, pointer)) {
                    let pointee = Some(value_type(module, pointees.of(id, pointer)));
                    let pointee =
                        pointee.filter(|&ty| module.layout_of(ty).is_some()).unwrap_or(TypeId::I8);
                    let arguments = [pointer, module.poison(pointee), module.const_i32(space)];
                    Builder::new(module, body, position).call(declare(module, space), &arguments);
                }
            }
            Ok(())
        },
    )?;
    Ok(())
}

/// Each parameter and result, with the first place where it can be used.
fn definitions(body: &Body) -> Vec<(Value, Position)> {
    let mut found = Vec::new();
    for block in body.blocks() {
        let start = body.after_phis(block);
        let params = (0..body.params().len() as u32).filter(|_| Some(block) == body.entry());
        let results = body.insts_of(block).filter(|&inst| !body[inst].op.is_terminator());
        let results = results.filter_map(|inst| {
            Some((inst.into(), if body[inst].op == Op::Phi { start } else { body.after(inst)? }))
        });
        found.extend(params.map(|position| (Value::param(position), start)).chain(results));
    }
    found
}

fn declare(module: &Module, space: u32) -> GlobalId {
    let name = module.symbol(format!("{ASSIGN_TYPE}.p{space}"));
    module.global_or_insert_with(name, || {
        let params = [module.pointer_type(space), TypeId::METADATA, TypeId::I32];
        let signature = module.function_type(TypeId::VOID, &params, false);
        Global::new(name, signature, GlobalKind::Function(Function::default()))
    })
}
