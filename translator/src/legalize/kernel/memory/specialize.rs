//! Gives a function a copy for each mix of address spaces that its callers pass, so that its
//! parameters need not be generic.

use hashbrown::HashMap;
use smallvec::SmallVec;
use spv_ir::{GlobalId, InstId, Module, Result, TypeId};

use super::space_flow::Flow;
use crate::Target;
use crate::legalize::common::functions::is_kernel;
use crate::legalize::common::prune::prune;
use crate::mapping::memory::space;

/// Each round reaches one call deeper, and solves the whole module again.
const MOST_ROUNDS: usize = 4;
/// Larger functions are not copied.
const MOST_INSTRUCTIONS: usize = 2000;
/// The instructions that may be added to any module. A larger one may double.
const FREE_GROWTH: usize = 10_000;

/// The address space of each argument, where that decides the parameter's.
type Mix = SmallVec<Option<u32>, 8>;

/// Returns the flow of the module as it is afterwards.
pub fn specialize(module: &mut Module, target: &Target) -> Result<Flow> {
    let mut budget =
        FREE_GROWTH + module.bodies().iter().map(|(_, body)| body.inst_count()).sum::<usize>();
    let mut flow = Flow::of(module, target)?;
    for _ in 0..MOST_ROUNDS {
        let mut copies = HashMap::<(GlobalId, Mix), GlobalId>::new();
        for (caller, call, callee, mix) in narrower_calls(module, target, &flow) {
            let size = module.body(callee).map_or(0, |body| body.inst_count());
            let key = (callee, mix);
            if !copies.contains_key(&key) {
                let Some(left) = budget.checked_sub(size) else { continue };
                budget = left;
            }
            let copy = *copies.entry(key).or_insert_with(|| copy_of(module, callee));
            if let Some(mut body) = module.take_body(caller) {
                body.operands_mut(call)[0] = copy.into();
                module.set_body(caller, body);
            }
        }
        if copies.is_empty() {
            break;
        }
        prune(module);
        flow = Flow::of(module, target)?;
    }
    Ok(flow)
}

/// The calls that know more of a pointer than their callee does, each with its caller first.
fn narrower_calls(
    module: &Module,
    target: &Target,
    flow: &Flow,
) -> Vec<(GlobalId, InstId, GlobalId, Mix)> {
    // Debug info describes one function, and cannot be shared with a copy.
    let can_be_copied = |&id: &GlobalId| {
        module.body(id).is_some_and(|body| body.inst_count() <= MOST_INSTRUCTIONS)
            && !is_kernel(module, id)
            && module.attachment(module.global(id).metadata, "dbg").is_none()
    };
    let mut found = Vec::new();
    for (caller, body) in module.bodies().into_iter().filter(|_| flow.has_generic) {
        for call in body.insts() {
            let Some(callee) = module.callee(body, call).filter(can_be_copied) else { continue };
            let params = module.signature_of(callee).map_or(&[][..], |signature| &signature.params);
            let known = |(at, (&argument, &ty))| {
                let is_generic =
                    ty == TypeId::PTR && flow.space(flow.of_param(callee, at)) == space::GENERIC;
                let node =
                    flow.of_value(module, target, caller, body, argument).filter(|_| is_generic)?;
                Some(flow.space(node))
                    .filter(|&it| it != space::GENERIC && module.type_of(body, argument) == ty)
            };
            let mix: Mix = module
                .call_arguments(body, call)
                .iter()
                .zip(params)
                .enumerate()
                .map(known)
                .collect();
            if mix.iter().any(Option::is_some) {
                found.push((caller, call, callee, mix));
            }
        }
    }
    found
}

fn copy_of(module: &mut Module, function: GlobalId) -> GlobalId {
    let mut global = module.global(function).clone();
    global.make_internal();
    let copy = module.add_global(global);
    if let Some(body) = module.body(function).cloned() {
        module.set_body(copy, body);
    }
    copy
}
