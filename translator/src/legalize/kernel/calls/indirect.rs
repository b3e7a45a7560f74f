//! Does without function pointers, where their extension is not permitted.
//!
//! The address of a function becomes a small number. A call through a pointer goes to a function
//! that switches on that number among the functions of its type, and traps on any other.

use hashbrown::HashMap;
use spv_ir::entity::{IdSet, SideTable};
use spv_ir::intrinsics::Intrinsic;
use spv_ir::{
    Body, Builder, CastOp, Error, Flags, GlobalId, InstId, Module, Op, Position, Replacements,
    Result, TypeId, Value,
};

use super::traps::ends_work_item;
use crate::Target;
use crate::legalize::common::call_graph::{CallGraph, function_behind, is_for_llvm};
use crate::legalize::common::functions::add_function;

pub const FUNCTION_POINTERS: &str = "SPV_INTEL_function_pointers";
/// Programs may keep flags in the low bits of an address, as C++'s member pointers do.
const SPACING: u32 = 16;

type Numbers = SideTable<GlobalId, u32>;

pub fn dispatch(module: &mut Module, target: &Target, graph: &CallGraph) -> Result<bool> {
    let has_calls = graph.any(|uses| !uses.indirect_calls.is_empty());
    if !has_calls && graph.address_taken.is_empty() || target.allowance.permits(FUNCTION_POINTERS) {
        return Ok(false);
    }
    let mut numbers = Numbers::new();
    let candidates = Candidates::of(module, graph);
    for (place, &function) in (1_u32..).zip(&graph.address_taken) {
        // A block's literal names its function, but calls of a block are direct.
        let is_idle =
            !has_calls && module.text(module.global(function).name()).contains("_block_invoke");
        numbers[function] = if is_idle { 0 } else { place.saturating_mul(SPACING) };
    }

    let mut dispatchers = HashMap::<TypeId, GlobalId>::new();
    for &id in &graph.defined {
        for &call in &graph.uses(id).indirect_calls {
            let Some(body) = module.body(id) else { continue };
            let Some(site) = body[call].op.call_site() else { continue };
            let signature = module.call_site(site).signature;
            let Some(callees) = candidates.callees(module, graph, id, call) else {
                let error =
                    needs_extension("this calls a function that is not known to be in the module");
                return Err(module.blame_global(module.blame_inst(error, body, call), id));
            };
            if !dispatchers.contains_key(&signature) {
                dispatchers.insert(signature, add_dispatcher(module, signature, callees, &numbers));
            }
        }
    }
    refuse_handing_over(module, graph)?;
    replace_addresses(module, graph, |module, value| numbered(module, &numbers, value))?;
    module.edit_bodies(
        |_| true,
        |module, id, body| {
            call_dispatchers(module, body, &graph.uses(id).indirect_calls, &dispatchers);
            Ok(())
        },
    )?;
    Ok(true)
}

/// The functions whose address is taken.
pub struct Candidates {
    all: IdSet<GlobalId>,
    by_type: HashMap<TypeId, Vec<GlobalId>>,
}

impl Candidates {
    pub fn of(module: &Module, graph: &CallGraph) -> Self {
        let mut by_type = HashMap::<_, Vec<_>>::new();
        for &function in &graph.address_taken {
            by_type.entry(module.global(function).value_type).or_default().push(function);
        }
        Self { all: graph.address_taken.iter().copied().collect(), by_type }
    }

    /// What a call through a pointer may reach; `None` if that seems to lie in another module.
    pub fn callees(
        &self,
        module: &Module,
        graph: &CallGraph,
        caller: GlobalId,
        call: InstId,
    ) -> Option<&[GlobalId]> {
        let body = module.body(caller)?;
        let signature = module.call_site(body[call].op.call_site()?).signature;
        let is_given = body.operands(call)[0].as_param().is_some()
            && !graph.is_called(caller)
            && !self.all.contains(caller)
            && !module.global(caller).linkage.is_local();
        let is_fixed = !module.signature(signature)?.variadic;
        self.by_type.get(&signature).filter(|_| is_fixed && !is_given).map(Vec::as_slice)
    }
}

/// Replaces the addresses of functions, in code and in initialisers.
pub fn replace_addresses(
    module: &mut Module,
    graph: &CallGraph,
    replace: impl Fn(&Module, Value) -> Option<Value> + Sync,
) -> Result<()> {
    module.edit_bodies(
        |_| true,
        |module, id, body| {
            let mut done = HashMap::new();
            for &(inst, position) in &graph.uses(id).addresses {
                let operand = &mut body.operands_mut(inst)[position];
                *operand = module.map_constant(*operand, &mut done, &|it| replace(module, it));
            }
            Ok(())
        },
    )?;
    let mut done = HashMap::new();
    for id in module.globals() {
        let variable = module.global(id).as_variable().filter(|_| !is_for_llvm(module, id));
        if let Some(old) = variable.and_then(|variable| variable.initializer) {
            let new = module.map_constant(old, &mut done, &|it| replace(module, it));
            module.global_mut(id).operands_mut().for_each(|initializer| *initializer = new);
        }
    }
    Ok(())
}

fn needs_extension(message: &str) -> Error {
    Error::unsupported(message).with_help(format!(
        "link the whole program first, or allow function pointers with --spirv-ext=+{FUNCTION_POINTERS}"
    ))
}

/// What stands for a constant, if that is the address of a function.
fn numbered(module: &Module, numbers: &Numbers, value: Value) -> Option<Value> {
    let (number, ty) = (numbers[function_behind(module, value)?], module.constant_type(value));
    let bits = module.const_bits(module.pointer_sized_int(0), number.into());
    let pointer = || module.const_expr(ty, Op::Cast(CastOp::IntToPtr), Flags::empty(), &[bits]);
    Some(if number == 0 { module.zero(ty) } else { pointer() })
}

fn refuse_handing_over(module: &Module, graph: &CallGraph) -> Result<()> {
    let is_import =
        |id| module.is_declaration(id) && !is_for_llvm(module, id) && !ends_work_item(module, id);
    for (id, body) in module.bodies() {
        let mut users = graph.uses(id).addresses.iter().map(|&(inst, _)| inst);
        if let Some(call) = users.find(|&inst| module.callee(body, inst).is_some_and(is_import)) {
            let error = needs_extension("this hands a function's address to another module");
            return Err(module.blame_global(module.blame_inst(error, body, call), id));
        }
    }
    Ok(())
}

fn call_dispatchers(
    module: &Module,
    body: &mut Body,
    calls: &[InstId],
    dispatchers: &HashMap<TypeId, GlobalId>,
) {
    let mut replacements = Replacements::new();
    for &call in calls {
        let signature = body[call].op.call_site().map(|site| module.call_site(site).signature);
        let Some(&dispatcher) = signature.and_then(|it| dispatchers.get(&it)) else { continue };
        let (pointer, mut arguments) =
            (body.operands(call)[0], module.call_arguments(body, call).to_vec());
        let mut b = Builder::before(module, body, call);
        arguments.push(b.cast(CastOp::PtrToInt, pointer, module.pointer_sized_int(0)));
        let result = b.call(dispatcher, &arguments);
        body.replace(call, result.into(), &mut replacements);
    }
    body.apply(&replacements);
}

/// A function that takes the arguments of a call, and then the number of its callee.
fn add_dispatcher(
    module: &mut Module,
    ty: TypeId,
    callees: &[GlobalId],
    numbers: &Numbers,
) -> GlobalId {
    let number = module.pointer_sized_int(0);
    let extended = module.signature(ty).map_or(ty, |signature| {
        module.function_type(signature.result, &[&signature.params[..], &[number]].concat(), false)
    });
    let id = add_function(module, b"call.by.number", extended);
    module.define(id, |b, params| {
        let Some((&selector, arguments)) = params.split_last() else { return };
        let (entry, unknown) = (b.position, b.body.add_block());
        let mut operands = vec![selector, unknown.into()];
        for &callee in callees {
            let block = b.body.add_block();
            operands.extend([b.module.const_bits(number, numbers[callee].into()), block.into()]);
            b.position = Position::End(block);
            b.forward(callee, arguments);
        }
        b.position = Position::End(unknown);
        b.intrinsic(Intrinsic::Trap, TypeId::VOID, &[]);
        b.unreachable();
        b.position = entry;
        b.value(Op::Switch, TypeId::VOID, &operands);
    });
    id
}
