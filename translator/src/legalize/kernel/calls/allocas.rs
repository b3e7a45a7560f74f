//! Moves `alloca`s of constant size to the entry block, where SPIR-V has its variables.
//!
//! In a loop, an `alloca` gives new memory each time round. One whose address may be kept from one
//! round to the next therefore stays where it is.

use hashbrown::{HashMap, HashSet};
use spv_ir::analysis::Cfg;
use spv_ir::entity::{IdSet, SideTable};
use spv_ir::intrinsics::Intrinsic;
use spv_ir::{BlockId, Body, CastOp, GlobalId, LocalTable, Module, Op, Result, Value};

use crate::Target;
use crate::legalize::common::call_graph::CallGraph;
use crate::legalize::common::functions::move_to_start;

/// How many calls deep an address is followed before it counts as kept.
const DEEPEST_CALL: usize = 16;

pub fn hoist(module: &mut Module, _: &Target, graph: &CallGraph) -> Result<bool> {
    let mut known = HashMap::new();
    for &id in &graph.defined {
        let mut allocas = graph.uses(id).late_allocas.clone();
        let Some(body) = module.body(id).filter(|_| !allocas.is_empty()) else { continue };
        let frees =
            |&(_, callee): &(_, _)| module.intrinsic_of(callee) == Some(Intrinsic::Stackrestore);
        if !graph.uses(id).calls.iter().any(frees) {
            let (repeated, kept) =
                (maybe_in_cycles(body), kept_pointers(module, body, &mut known, 0));
            allocas.retain(|&inst| {
                !kept.contains(&Value::from(inst))
                    || body.block_of(inst).is_none_or(|it| !repeated.contains(it))
            });
        }
        if let Some(mut body) = module.take_body(id) {
            move_to_start(&mut body, &allocas);
            module.set_body(id, body);
        }
    }
    // No call has changed.
    Ok(false)
}

/// The blocks that an edge leads back over. Each block of each cycle is among them.
fn maybe_in_cycles(body: &Body) -> IdSet<BlockId> {
    let cfg = Cfg::new(body);
    let mut places = SideTable::<BlockId, usize>::new();
    cfg.reverse_postorder().iter().enumerate().for_each(|(place, &block)| places[block] = place);
    let mut earliest = usize::MAX;
    let is_spanned = |block: &BlockId| {
        earliest =
            cfg.successors(*block).iter().map(|&next| places[next]).fold(earliest, usize::min);
        earliest <= places[*block]
    };
    cfg.reverse_postorder().iter().rev().copied().filter(is_spanned).collect()
}

/// The `alloca`s and parameters whose address may be stored, returned or passed round a loop.
fn kept_pointers(
    module: &Module,
    body: &Body,
    known: &mut HashMap<GlobalId, HashSet<Value>>,
    depth: usize,
) -> HashSet<Value> {
    let mut kept = HashSet::new();
    let mut sources = LocalTable::<[Option<Value>; 2]>::default();
    for inst in body.insts() {
        let operands = body.operands(inst);
        let pointers = operands.iter().enumerate();
        for (position, &pointer) in
            pointers.filter(|(_, it)| module.is_pointer(module.type_of(body, **it)))
        {
            let keeps = match body[inst].op {
                Op::Gep { .. } | Op::Select | Op::Cast(CastOp::BitCast | CastOp::AddrSpaceCast) => {
                    sources.set(inst.into(), [Some(pointer), sources.get(inst.into())[0]]);
                    false
                }
                Op::Load(_) | Op::ICmp(_) | Op::Debug(_) => false,
                Op::Store(_) => position == 0,
                Op::AtomicRmw(..) | Op::CmpXchg { .. } => position > 0,
                Op::Call(_) => module.callee(body, inst).is_none_or(|callee| {
                    position > 0 && callee_keeps(module, callee, position - 1, known, depth)
                }),
                _ => true,
            };
            if keeps {
                kept.insert(pointer);
            }
        }
    }
    let mut work: Vec<Value> = kept.iter().copied().collect();
    while let Some(pointer) = work.pop() {
        work.extend(sources.get(pointer).into_iter().flatten().filter(|&it| kept.insert(it)));
    }
    kept
}

fn callee_keeps(
    module: &Module,
    callee: GlobalId,
    position: usize,
    known: &mut HashMap<GlobalId, HashSet<Value>>,
    depth: usize,
) -> bool {
    let Some(body) = module.body(callee) else {
        return module.signature_of(callee).is_none_or(|it| module.is_pointer(it.result));
    };
    if !known.contains_key(&callee) && depth < DEEPEST_CALL {
        // A recursive call is taken to keep everything.
        known.insert(callee, (0..body.params().len() as u32).map(Value::param).collect());
        let kept = kept_pointers(module, body, known, depth + 1);
        known.insert(callee, kept);
    }
    known.get(&callee).is_none_or(|kept| kept.contains(&Value::param(position as u32)))
}
