//! Removes what handles exceptions. Nothing unwinds on a device: a panic ends its work-item, and a
//! `throw` is refused.

use spv_ir::{Builder, InstId, Module, Op, Opcode, Position, Result};

use crate::legalize::common::functions::remove_unreachable_blocks;

/// The functions by which a program leaves a function and expects to go on in a caller.
pub const THROWERS: [&str; 8] = [
    "__cxa_throw",
    "__cxa_rethrow",
    "_CxxThrowException",
    "_Unwind_RaiseException",
    "longjmp",
    "_longjmp",
    "siglongjmp",
    "__longjmp_chk",
];

pub fn remove(module: &mut Module) -> Result<()> {
    let mut has_handlers = false;
    for id in module.globals() {
        if let Some(function) = module.global_mut(id).as_function_mut() {
            has_handlers |= function.personality.take().is_some();
        }
    }
    if !has_handlers {
        return Ok(());
    }
    module.edit_bodies(
        |body| body.may_hold(Opcode::Invoke) || body.may_hold(Opcode::LandingPad),
        |module, _, body| {
            let ends: Vec<InstId> = body.blocks().filter_map(|it| body.terminator(it)).collect();
            for inst in ends {
                let (Op::Invoke(site), [call @ .., normal, _], Some(block)) =
                    (body[inst].op, body.operands(inst), body.block_of(inst))
                else {
                    continue;
                };
                let (call, Some(normal)) = (call.to_vec(), normal.as_block()) else { continue };
                body.rewrite(inst, Op::Call(site), body[inst].ty, &call);
                Builder::new(module, body, Position::End(block)).br(normal);
            }
            remove_unreachable_blocks(module, body);
            Ok(())
        },
    )?;
    Ok(())
}
