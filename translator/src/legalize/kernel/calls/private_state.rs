//! Gives each work-item its own copy of some globals, which a kernel module has no storage for.
//!
//! Each way into the module allocates them, and a last parameter hands them down the calls.

use hashbrown::HashMap;
use spv_ir::entity::{IdSet, SideTable};
use spv_ir::upgrade::ConstantExpander;
use spv_ir::{
    Align, AttrKind, Body, Builder, CastOp, Error, GlobalId, Module, Result, TypeId, Value,
};

use crate::Target;
use crate::legalize::common::call_graph::CallGraph;
use crate::legalize::common::calls::remove_unused_declarations;
use crate::legalize::common::functions::{
    edit_attributes, is_kernel, redirect, start_of, without_attrs,
};
use crate::legalize::common::mentions::Mentions;

/// A work-item is a thread.
pub fn lower_thread_locals(
    module: &mut Module,
    target: &Target,
    graph: &CallGraph,
) -> Result<bool> {
    let mut variables = Vec::new();
    for id in module.globals() {
        let global = module.global_mut(id);
        match global.as_variable().filter(|_| global.thread_local.is_some()) {
            Some(variable) if variable.constant => global.thread_local = None,
            Some(variable) if variable.initializer.is_some() => variables.push(id),
            _ => {}
        }
    }
    if variables.is_empty() {
        return Ok(false);
    }
    // Another module's kernel could not keep the values from one call to the next.
    let taken: IdSet<GlobalId> = graph.address_taken.iter().copied().collect();
    make_private(module, graph, &variables, |module, id| {
        if !taken.contains(id) && !target.options.kernels.is_empty() {
            module.global_mut(id).make_internal();
            return Ok(());
        }
        Err(Error::unsupported("only kernels and their own callees can use thread-local variables")
            .with_help("make this function `static`, or name the kernels with --kernel"))
    })?;
    Ok(true)
}

/// Where each variable is in the state of a work-item.
struct State {
    offsets: SideTable<GlobalId, Option<u64>>,
    size: u64,
    align: Align,
}

/// `on_export` is shown each function that needs the variables, is no kernel, and can be called
/// from outside. If it is still so afterwards, each such call starts with fresh variables.
pub fn make_private(
    module: &mut Module,
    graph: &CallGraph,
    variables: &[GlobalId],
    on_export: impl Fn(&mut Module, GlobalId) -> Result<()>,
) -> Result<()> {
    let state = State::of(module, variables)?;
    let mentions = Mentions::of(module, |id| state.offsets[id].is_some());
    let mut users = graph.defined.clone();
    users.retain(|&id| {
        module.body(id).is_some_and(|it| it.operand_pool().iter().any(|&it| mentions.leads(it)))
    });
    let (needy, taken) =
        (graph.with_callers(users), IdSet::from_iter(graph.address_taken.iter().copied()));
    let is_exported =
        |module: &Module, id| taken.contains(id) || !module.global(id).linkage.is_local();

    // For each function that is called, the one that has its body and takes the state.
    let mut takers = SideTable::<GlobalId, Option<GlobalId>>::new();
    let mut edits = Vec::new();
    for &id in graph.defined.iter().filter(|&&id| needy.contains(id)) {
        if !is_kernel(module, id) && is_exported(module, id) {
            on_export(module, id).map_err(|error| module.blame_global(error, id))?;
        }
        let mut holder = id;
        if graph.is_called(id) {
            if is_exported(module, id) {
                holder = module.outline(id);
                let call = module.body(id).and_then(|body| body.insts().next());
                edits.push((id, call.map(|call| (call, holder)).into_iter().collect()));
            }
            take_state(module, holder);
            (takers[id], takers[holder]) = (Some(holder), Some(holder));
        }
        edits.push((holder, graph.uses(id).calls.clone()));
    }

    let expander =
        ConstantExpander::new(module, |it| it.operands.iter().any(|&it| mentions.leads(it)));
    for (id, calls) in edits {
        let Some(mut body) = module.take_body(id) else { continue };
        expander.expand(module, &mut body);
        if let Some(base) = state.bind(module, &mut body, variables, takers[id] == Some(id)) {
            for (call, callee) in calls {
                let Some(taker) = takers[callee] else { continue };
                let arguments = [module.call_arguments(&body, call), &[base]].concat();
                redirect(module, &mut body, call, taker, &arguments);
            }
        }
        module.set_body(id, body);
    }
    remove_unused_declarations(module, variables)
}

fn take_state(module: &mut Module, id: GlobalId) {
    let Some(signature) = module.signature_of(id) else { return };
    let params = [&signature.params[..], &[TypeId::PTR]].concat();
    module.global_mut(id).value_type =
        module.function_type(signature.result, &params, signature.variadic);
    module.global_mut(id).type_hint = None;
    edit_attributes(module, id, |module, list| {
        list.function = without_attrs(
            module,
            list.function,
            &[AttrKind::Memory, AttrKind::NoReturn, AttrKind::Speculatable],
        );
    });
}

impl State {
    fn of(module: &Module, variables: &[GlobalId]) -> Result<Self> {
        let mut state = Self { offsets: SideTable::new(), size: 0, align: Align::ONE };
        for &id in variables {
            let global = module.global(id);
            let placed = module.layout_of(global.value_type).and_then(|layout| {
                let align = global.align.map_or(layout.align, |given| given.max(layout.align));
                let offset = state.size.checked_next_multiple_of(align.bytes())?;
                Some((offset, offset.checked_add(layout.size)?, align))
            });
            let (offset, end, align) = placed.ok_or_else(|| {
                module.blame_global(Error::limit("the variable is too large"), id)
            })?;
            (state.offsets[id], state.size, state.align) =
                (Some(offset), end, state.align.max(align));
        }
        Ok(state)
    }

    /// Makes a body use the state, which it is given or else allocates. Returns its address.
    fn bind(
        &self,
        module: &Module,
        body: &mut Body,
        variables: &[GlobalId],
        is_given: bool,
    ) -> Option<Value> {
        let start = start_of(body)?;
        let mut b = Builder::new(module, body, start);
        let base = if is_given {
            let params = [b.body.params(), &[TypeId::PTR]].concat();
            b.body.set_params(&params);
            Value::param(params.len() as u32 - 1)
        } else if self.size <= 1 {
            b.alloca(TypeId::I8, self.align)
        } else {
            b.alloca(module.array_type(TypeId::I8, self.size), self.align)
        };
        let used = b.body.operand_pool().iter().filter_map(|operand| operand.as_global());
        let wanted = if is_given { used.collect() } else { variables.to_vec() };
        let mut places = HashMap::<Value, Value>::new();
        for id in wanted {
            let Some(offset) = self.offsets[id].filter(|_| !places.contains_key(&Value::from(id)))
            else {
                continue;
            };
            let place = b.offset(base, offset);
            places.insert(
                id.into(),
                b.cast(CastOp::AddrSpaceCast, place, module.constant_type(id.into())),
            );
            if let Some(initializer) = module.global(id).operands().next().filter(|_| !is_given) {
                b.store(initializer, place, self.align.at_offset(offset));
            }
        }
        body.map_operands(|value| {
            value.as_global().and_then(|_| places.get(&value).copied()).unwrap_or(value)
        });
        Some(base)
    }
}
