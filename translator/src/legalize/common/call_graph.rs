//! Which functions call which, and which have their address taken.

use spv_ir::analysis::Graph;
use spv_ir::entity::{IdSet, SideTable};
use spv_ir::{Body, CastOp, ConstantKind, GlobalId, InstId, Module, Op, Opcode, Result, Value};

use super::mentions::Mentions;
use crate::mapping::friendly::PREFIX;
use crate::mapping::mangling;

/// What one function does with functions, and with its stack.
#[derive(Clone, Default, PartialEq)]
pub struct Uses {
    /// The direct calls that fit their callee, in order.
    pub calls: Vec<(InstId, GlobalId)>,
    /// The direct calls that cast the callee or give it other types.
    pub misfits: Vec<(InstId, GlobalId)>,
    pub indirect_calls: Vec<InstId>,
    /// The operands that hold the address of a function, and do not just call it.
    pub addresses: Vec<(InstId, usize)>,
    /// The `alloca`s of constant size that are outside the entry block.
    pub late_allocas: Vec<InstId>,
}

static NO_USES: Uses = Uses {
    calls: Vec::new(),
    misfits: Vec::new(),
    indirect_calls: Vec::new(),
    addresses: Vec::new(),
    late_allocas: Vec::new(),
};

pub struct CallGraph {
    pub defined: Vec<GlobalId>,
    uses: SideTable<GlobalId, Option<Box<Uses>>>,
    /// In the order of their first use.
    pub address_taken: Vec<GlobalId>,
    edges: Graph<GlobalId>,
}

impl CallGraph {
    pub fn of(module: &Module) -> Result<Self> {
        let mut functions = Mentions::of(module, |id| module.global(id).as_function().is_some());
        let surveyed = module.map_bodies(
            || (),
            |(), id, body| {
                let found = survey(module, &functions, body);
                Ok((id, (found != NO_USES).then(|| Box::new(found))))
            },
        )?;
        let mut uses = SideTable::with_len(module.global_count());
        let (mut defined, mut edges, mut address_taken) = (Vec::new(), Vec::new(), Vec::new());
        for (id, found) in surveyed {
            defined.push(id);
            let (Some(found), Some(body)) = (found, module.body(id)) else { continue };
            edges.extend(found.calls.iter().map(|&(_, callee)| (id, callee)));
            for &(inst, position) in &found.addresses {
                functions.take(module, body.operands(inst)[position], &mut address_taken);
            }
            uses[id] = Some(found);
        }
        for id in module.globals().into_iter().filter(|&id| !is_for_llvm(module, id)) {
            for operand in module.global(id).operands() {
                functions.take(module, operand, &mut address_taken);
            }
        }
        let edges = Graph::from_edges(module.global_count(), None, &edges);
        Ok(Self { defined, uses, address_taken, edges })
    }

    pub fn uses(&self, function: GlobalId) -> &Uses {
        self.uses[function].as_deref().unwrap_or(&NO_USES)
    }

    pub fn is_called(&self, function: GlobalId) -> bool {
        !self.edges.predecessors(function).is_empty()
    }

    /// These functions, and all that call them at any depth.
    pub fn with_callers(&self, mut work: Vec<GlobalId>) -> IdSet<GlobalId> {
        let mut found = IdSet::new();
        while let Some(function) = work.pop() {
            if found.insert(function) {
                work.extend(self.edges.predecessors(function));
            }
        }
        found
    }

    pub fn any(&self, has_work: impl Fn(&Uses) -> bool) -> bool {
        self.defined.iter().any(|&id| has_work(self.uses(id)))
    }
}

fn survey(module: &Module, functions: &Mentions, body: &Body) -> Uses {
    body.fetch();
    let mut uses = Uses::default();
    let mut named_callees = 0;
    let has_work = body.may_hold(Opcode::Call) || body.may_hold(Opcode::Alloca);
    for inst in body.insts().take_while(|_| has_work) {
        match body[inst].op {
            Op::Call(site) => {
                let target = body.operands(inst)[0];
                let Some(callee) = function_behind(module, target) else {
                    uses.indirect_calls.extend((!is_assembly(module, target)).then_some(inst));
                    uses.addresses.extend(functions.leads(target).then_some((inst, 0)));
                    continue;
                };
                named_callees += 1;
                if target == callee.into()
                    && module.call_site(site).signature == module.global(callee).value_type
                {
                    uses.calls.push((inst, callee));
                } else {
                    uses.misfits.push((inst, callee));
                }
            }
            Op::Alloca { .. } if body.block_of(inst) != body.entry() => {
                uses.late_allocas.extend(module.as_bits(body.operands(inst)[0]).map(|_| inst));
            }
            _ => {}
        }
    }
    // Nearly every body names functions only to call them, which one flat scan shows.
    if body.operand_pool().iter().filter(|&&it| functions.leads(it)).count() > named_callees {
        for inst in body.insts() {
            let skipped = usize::from(matches!(body[inst].op, Op::Call(_)));
            for (position, &operand) in body.operands(inst).iter().enumerate().skip(skipped) {
                if functions.leads(operand) && !names_a_block(module, body, inst, operand) {
                    uses.addresses.push((inst, position));
                }
            }
        }
    }
    uses
}

fn is_assembly(module: &Module, callee: Value) -> bool {
    matches!(module.constant_kind(callee), Some(ConstantKind::InlineAsm(_)))
}

/// Whether an operand is a function that a builtin takes as itself, and not by its address.
fn names_a_block(module: &Module, body: &Body, inst: InstId, operand: Value) -> bool {
    let name =
        module.callee(body, inst).and_then(|id| mangling::source_name(module.global_name(id)));
    let takes_functions = |name: &str| {
        [PREFIX, "__enqueue_kernel", "__get_kernel_"].iter().any(|start| name.starts_with(start))
    };
    name.is_some_and(takes_functions) && function_behind(module, operand).is_some()
}

/// The function whose address this is, behind any casts.
#[inline]
pub fn function_behind(module: &Module, value: Value) -> Option<GlobalId> {
    without_casts(module, value).as_global().filter(|&id| module.global(id).as_function().is_some())
}

#[inline]
pub fn without_casts(module: &Module, mut value: Value) -> Value {
    while let Some(expr) = module.as_expr(value)
        && matches!(expr.op, Op::Cast(CastOp::BitCast | CastOp::AddrSpaceCast))
    {
        value = expr.operands[0];
    }
    value
}

/// Whether a global only tells the compiler something, and is no part of the program.
pub fn is_for_llvm(module: &Module, id: GlobalId) -> bool {
    module.global_name(id).starts_with(b"llvm.")
        || module.global(id).section.is_some_and(|name| module.bytes(name) == b"llvm.metadata")
}
