//! Makes a trap or a panic end its work-item.
//!
//! SPIR-V has no instruction for that, and `OpUnreachable` lets a driver delete the check that
//! leads to it. So the function sets a private flag and returns, and so does each caller in turn.

use spv_ir::entity::IdSet;
use spv_ir::intrinsics::Intrinsic;
use spv_ir::{
    Align, AttrKind, Body, Builder, Error, GlobalId, InstId, IntPredicate, Module, Op, Opcode,
    Position, Result, TypeId, Value,
};

use super::exceptions::THROWERS;
use super::private_state::make_private;
use crate::Target;
use crate::legalize::common::call_graph::CallGraph;
use crate::legalize::common::calls::remove_unused_declarations;
use crate::legalize::common::functions::{
    add_variable, attributes_of, is_kernel, move_to_start, remove_unreachable_blocks,
};
use crate::legalize::kernel::entry_points::is_foreign;
use crate::mapping::friendly::Friendly;
use crate::mapping::memory::space;

/// Whether a function is a trap, or is undefined and never returns.
pub fn ends_work_item(module: &Module, id: GlobalId) -> bool {
    let never_returns = || {
        module.has_attr(module.attr_list(attributes_of(module, id)).function, AttrKind::NoReturn)
    };
    module.is_declaration(id)
        && match module.intrinsic_of(id) {
            Some(it) => matches!(it, Intrinsic::Trap | Intrinsic::Debugtrap | Intrinsic::Ubsantrap),
            None => {
                (never_returns()
                    || matches!(module.global_name(id), b"abort" | b"__cxa_pure_virtual"))
                    && Friendly::of(module, id).is_none()
            }
        }
}

pub fn end_work_items(module: &mut Module, target: &Target, graph: &CallGraph) -> Result<bool> {
    refuse_throws(module, graph)?;
    let mut enders = module.globals();
    enders.retain(|&id| graph.is_called(id) && ends_work_item(module, id));
    if enders.is_empty() {
        return Ok(false);
    }
    let may_end = graph.with_callers(enders.clone());
    warn_of_exports(module, target, graph, &may_end);
    let flag = add_variable(module, "trapped", module.zero(TypeId::I8), space::FUNCTION);
    module.edit_bodies(
        |_| true,
        |module, id, body| {
            if may_end.contains(id) {
                let ending = Ending { module, may_end: &may_end, flag: flag.into() };
                ending.rewrite(id, body, graph);
            }
            Ok(())
        },
    )?;
    make_private(module, &CallGraph::of(module)?, &[flag], |_, _| Ok(()))?;
    remove_unused_declarations(module, &enders)?;
    Ok(true)
}

/// The flag cannot cross into another module, and a library's callers are all there.
fn warn_of_exports(module: &Module, target: &Target, graph: &CallGraph, may_end: &IdSet<GlobalId>) {
    let is_export =
        |&&id: &&GlobalId| may_end.contains(id) && !module.global(id).linkage.is_local();
    let is_library = !graph.defined.iter().any(|&id| is_kernel(module, id));
    if let Some(&id) = graph.defined.iter().find(is_export).filter(|_| is_library) {
        let name = module.text(module.global(id).name());
        target.warn(format!("exports such as `@{name}` may trap, which does not stop a caller in another module; to stop it, link the modules as IR"));
    }
}

/// PoCL crashes on some of the `unreachable`s that other languages put under a `switch`, and any
/// behaviour is right there.
pub fn return_from_unreachable(
    module: &mut Module,
    target: &Target,
    _: &CallGraph,
) -> Result<bool> {
    module.edit_bodies(
        |body| is_foreign(target) && body.may_hold(Opcode::Unreachable),
        |module, id, body| {
            let ends: Vec<InstId> = body.blocks().filter_map(|it| body.terminator(it)).collect();
            for end in ends {
                if body[end].op == Op::Unreachable {
                    body.rewrite(end, Op::Ret, TypeId::VOID, any_result(module, id).as_slice());
                }
            }
            Ok(())
        },
    )?;
    Ok(false)
}

fn any_result(module: &Module, function: GlobalId) -> Option<Value> {
    let result = module.signature_of(function)?.result;
    (result != TypeId::VOID).then(|| module.undef(result))
}

fn refuse_throws(module: &Module, graph: &CallGraph) -> Result<()> {
    let throwers = THROWERS.iter().filter_map(|name| module.find_global(name));
    for thrower in throwers.filter(|&id| module.is_declaration(id) && graph.is_called(id)) {
        for (id, body) in module.bodies() {
            if let Some(&(call, _)) = graph.uses(id).calls.iter().find(|call| call.1 == thrower) {
                let name = module.text(module.global(thrower).name());
                let error = Error::unsupported(format!("a device cannot unwind, as `{name}` does"))
                    .with_help("return the error as a value, or call `abort`");
                return Err(module.blame_global(module.blame_inst(error, body, call), id));
            }
        }
    }
    Ok(())
}

struct Ending<'a> {
    module: &'a Module,
    may_end: &'a IdSet<GlobalId>,
    flag: Value,
}

impl Ending<'_> {
    fn rewrite(&self, id: GlobalId, body: &mut Body, graph: &CallGraph) {
        let module = self.module;
        // Splitting the entry block must not take its variables out of it.
        let is_variable = |&inst: &InstId| {
            matches!(body[inst].op, Op::Alloca { .. }) && body.operands(inst)[0].is_constant()
        };
        let variables: Vec<InstId> =
            body.entry().into_iter().flat_map(|it| body.insts_of(it)).filter(is_variable).collect();
        move_to_start(body, &variables);

        let exit = body.add_block();
        let mut b = Builder::new(module, body, Position::End(exit));
        if graph.is_called(id) {
            b.store(module.const_int(TypeId::I8, 1), self.flag, Align::ONE);
        }
        b.ret(any_result(module, id));

        // From the last call to the first, so that each instruction moves once.
        let calls = graph.uses(id).calls.iter().rev();
        for &(call, callee) in calls.filter(|call| self.may_end.contains(call.1)) {
            let is_certain = module.is_declaration(callee);
            let first_after = if is_certain { Some(call) } else { body.next_inst(call) };
            let Some(head) = body.block_of(call) else { continue };
            let Some(rest) = first_after.and_then(|it| body.split_before(it)) else { continue };
            let mut b = Builder::before(module, body, call);
            b.position = Position::End(head);
            if is_certain {
                b.br(exit);
            } else {
                let flag = b.load(TypeId::I8, self.flag, Align::ONE);
                let has_ended = b.icmp(IntPredicate::Ne, flag, module.zero(TypeId::I8));
                b.cond_br(has_ended, exit, rest);
            }
        }
        remove_unreachable_blocks(module, body);
    }
}
