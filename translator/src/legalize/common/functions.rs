//! Makes and reshapes functions.

use spv_ir::analysis::Cfg;
use spv_ir::{
    AttrKind, AttrList, AttrListId, AttrSetId, Body, Builder, CallSite, CallingConv, Flags,
    Function, Global, GlobalId, GlobalKind, InstId, Module, Op, Position, TypeId, Value, Variable,
};

pub fn is_kernel(module: &Module, id: GlobalId) -> bool {
    module.global(id).as_function().is_some_and(|it| it.convention == CallingConv::SPIR_KERNEL)
}

pub fn attributes_of(module: &Module, id: GlobalId) -> AttrListId {
    module.global(id).as_function().map_or(AttrListId::EMPTY, |function| function.attributes)
}

pub fn without_attrs(module: &Module, set: AttrSetId, kinds: &[AttrKind]) -> AttrSetId {
    let kept =
        module.attr_set(set).iter().filter(|it| it.kind().is_none_or(|k| !kinds.contains(&k)));
    module.intern_attr_set(kept.cloned())
}

pub fn edit_attributes(
    module: &mut Module,
    id: GlobalId,
    edit: impl FnOnce(&Module, &mut AttrList),
) {
    let mut list = module.attr_list(attributes_of(module, id)).clone();
    edit(module, &mut list);
    let list = module.intern_attr_list(list);
    if let Some(function) = module.global_mut(id).as_function_mut() {
        function.attributes = list;
    }
}

/// Adds an internal function, which must be given a body.
pub fn add_function(module: &mut Module, name: &[u8], signature: TypeId) -> GlobalId {
    let function = Function::new(CallingConv::SPIR_FUNC, AttrListId::EMPTY);
    let mut global = Global::new(module.symbol(name), signature, GlobalKind::Function(function));
    global.address_space = module.data_layout().program_space;
    global.make_internal();
    module.add_global(global)
}

/// Adds an internal variable.
pub fn add_variable(module: &mut Module, name: &str, initializer: Value, space: u32) -> GlobalId {
    let (ty, kind) = (
        module.constant_type(initializer),
        GlobalKind::Variable(Variable::new(Some(initializer), false)),
    );
    let mut global = Global::new(module.symbol(name), ty, kind);
    (global.address_space, global.align) = (space, module.layout_of(ty).map(|layout| layout.align));
    global.make_internal();
    module.add_global(global)
}

/// Makes a call go to another function, by that one's type and convention.
pub fn redirect(
    module: &Module,
    body: &mut Body,
    call: InstId,
    callee: GlobalId,
    arguments: &[Value],
) {
    let global = module.global(callee);
    let (Op::Call(site), Some(function)) = (body[call].op, global.as_function()) else { return };
    let site = module.call_site(site);
    let mut list = module.attr_list(site.attributes).clone();
    list.function = AttrSetId::EMPTY;
    let site = CallSite {
        signature: global.value_type,
        convention: function.convention,
        attributes: module.intern_attr_list(list),
        bundles: Box::default(),
    };
    body.set_op(call, Op::Call(module.intern_call_site(site)));
    body.set_flags(call, body[call].flags - Flags::TAIL - Flags::MUSTTAIL);
    body.set_operands(call, &[&[callee.into()], arguments].concat());
}

/// The start of the entry block.
pub fn start_of(body: &Body) -> Option<Position> {
    body.entry().map(|entry| body.after_phis(entry))
}

/// Puts what `build` makes before all of a function's code.
pub fn start_with(module: &mut Module, id: GlobalId, build: impl FnOnce(&mut Builder)) {
    let Some(mut body) = module.take_body(id) else { return };
    if let Some(Position::Before(first)) = start_of(&body) {
        let debug_location = body.insts().find_map(|inst| body.debug_locations[inst]);
        build(&mut Builder { debug_location, ..Builder::before(module, &mut body, first) });
    }
    module.set_body(id, body);
}

/// Moves these instructions to the start of the function, in order.
pub fn move_to_start(body: &mut Body, insts: &[InstId]) {
    insts.iter().for_each(|&inst| body.remove(inst));
    if let Some(start) = start_of(body) {
        insts.iter().for_each(|&inst| body.place(inst, start));
    }
}

pub fn remove_unreachable_blocks(module: &Module, body: &mut Body) {
    let cfg = Cfg::new(body);
    body.retain_blocks(|block| cfg.is_reachable(block));
    // Only debug records can still name what was there.
    let is_gone = |value: &Value| value.as_inst().is_some_and(|inst| body.block_of(inst).is_none());
    let stale: Vec<InstId> =
        body.insts().filter(|&inst| body.operands(inst).iter().any(is_gone)).collect();
    for inst in stale {
        for position in 0..body.operands(inst).len() {
            let used = body.operands(inst)[position].as_inst();
            if let Some(used) = used.filter(|&used| body.block_of(used).is_none()) {
                body.operands_mut(inst)[position] = module.poison(body[used].ty);
            }
        }
    }
}
