//! Gives the pointers of address space 0 the address spaces that [`super::space_flow`] finds.
//!
//! A CPU's IR has all its pointers there. A device's has only private ones, unless it has a
//! variable there or its kernels are named by the options.

use spv_ir::{
    AttrListId, Body, Builder, CallSite, CastOp, ConstantKind, GlobalId, InstId, Module, Op,
    Position, Result, Type, TypeId, Value,
};

use super::retype::{TypeMap, listed, map_attributes};
use super::space_flow::{Demand, Flow, MEMORY, Node, is_overloaded, is_placeless};
use super::specialize::specialize;
use crate::Target;
use crate::legalize::common::functions::{start_of, without_attrs};
use crate::legalize::common::prune::prune;
use crate::legalize::expand::cast_constant;
use crate::legalize::kernel::entry_points::{is_foreign, unexport_host_code};
use crate::mapping::memory::space;

pub fn infer_address_spaces(module: &mut Module, target: &Target) -> Result<()> {
    if !target.options.kernels.is_empty() {
        unexport_host_code(module);
    }
    if is_foreign(target) {
        prune(module);
    } else if !module.globals().iter().any(|&id| is_placeless(module, id)) {
        return Ok(());
    }
    let flow =
        if is_foreign(target) { specialize(module, target)? } else { Flow::of(module, target)? };
    let held = module.pointer_type(flow.space(MEMORY));
    let types = TypeMap::new(module, |ty| (*ty == Type::Pointer(space::FUNCTION)).then_some(held));
    let rewriter = Rewriter { flow, types, held };
    let mut variables = module.globals();
    variables.retain(|&id| module.global(id).as_variable().is_some());

    // The old type of an expression's operand is asked for after its variable has moved.
    let was_flat: spv_ir::entity::IdSet<GlobalId> = module
        .globals()
        .into_iter()
        .filter(|&id| module.global(id).address_space == space::FUNCTION)
        .collect();
    module.globals().into_iter().for_each(|id| rewriter.rewrite_global(module, id));
    rewriter.types.replace_constants(module, |module, old, ty, operands| {
        let originals = module.constant_kind(old)?.operands();
        let is_flat = |it: Value| {
            it.as_global()
                .map_or(module.constant_type(it) == TypeId::PTR, |id| was_flat.contains(id))
        };
        rewriter.rebuild(module, old, ty, operands.iter_mut().zip(originals.map(is_flat)).collect())
    })?;
    for id in variables {
        let global = module.global(id);
        if let Some(value) =
            global.operands().next().filter(|_| module.is_pointer(global.value_type))
        {
            let value = constant_as(module, value, global.value_type);
            module.global_mut(id).operands_mut().for_each(|initializer| *initializer = value);
        }
    }
    module.edit_bodies(
        |_| true,
        |module, id, body| {
            rewriter.rewrite_body(module, id, body);
            Ok(())
        },
    )?;
    if is_foreign(target) {
        prune(module);
    }
    Ok(())
}

fn constant_as(module: &Module, pointer: Value, ty: TypeId) -> Value {
    match module.constant_kind(pointer) {
        Some(kind @ (ConstantKind::Zero | ConstantKind::Undef | ConstantKind::Poison)) => {
            module.intern_constant(ty, kind.clone())
        }
        _ => cast_constant(module, pointer, ty),
    }
}

struct Rewriter {
    flow: Flow,
    types: TypeMap,
    /// The type of the pointers in memory.
    held: TypeId,
}

impl Rewriter {
    /// What a type becomes, for a value that has this node.
    fn type_at(&self, module: &Module, ty: TypeId, node: Node) -> TypeId {
        if ty == TypeId::PTR {
            module.pointer_type(self.flow.space(node))
        } else {
            self.types.get(ty)
        }
    }

    fn rewrite_global(&self, module: &mut Module, id: GlobalId) {
        let (mut global, own) = (module.global(id).clone(), Flow::of_global(id));
        match module.signature_of(id) {
            Some(_) if is_overloaded(module, id) => return,
            Some(old) => {
                let param = |(at, &ty)| self.type_at(module, ty, self.flow.of_param(id, at));
                let params: Vec<TypeId> = old.params.iter().enumerate().map(param).collect();
                global.value_type = module.function_type(
                    self.type_at(module, old.result, own),
                    &params,
                    old.variadic,
                );
            }
            None => global.value_type = self.types.get(global.value_type),
        }
        if let Some(function) = global.as_function_mut() {
            function.attributes = self.attributes(module, function.attributes);
        } else if is_placeless(module, id) {
            global.address_space = self.flow.space(own);
        }
        module.replace_global(id, global);
    }

    /// `returned` goes, since it needs the parameter and the result to keep one type.
    fn attributes(&self, module: &Module, list: AttrListId) -> AttrListId {
        let is_returned = |&set: &_| module.has_attr(set, spv_ir::AttrKind::Returned);
        let list = map_attributes(module, list, |ty| self.types.get(ty));
        let Some(position) = module.attr_list(list).params.iter().position(is_returned) else {
            return list;
        };
        let mut list = module.attr_list(list).clone();
        list.params[position] =
            without_attrs(module, list.params[position], &[spv_ir::AttrKind::Returned]);
        module.intern_attr_list(list)
    }

    /// Each operand comes with whether it was in address space 0.
    fn rebuild(
        &self,
        module: &Module,
        old: Value,
        ty: TypeId,
        operands: Vec<(&mut Value, bool)>,
    ) -> Option<Value> {
        let values: Vec<Value> = operands.iter().map(|(value, _)| **value).collect();
        let first = module.constant_type(*values.first()?);
        let is_flat = module.constant_type(old) == TypeId::PTR;
        match module.as_expr(old).map(|expr| (expr, expr.op)) {
            Some((expr, Op::Gep { .. })) if is_flat => {
                return Some(self.types.expression(module, first, expr, &values));
            }
            Some((_, Op::Cast(CastOp::BitCast))) if is_flat && module.is_pointer(first) => {
                return Some(values[0]);
            }
            Some((_, Op::Cast(CastOp::AddrSpaceCast))) => {
                let stays = is_flat && matches!(first, TypeId::PTR1 | TypeId::PTR3);
                return Some(if stays { values[0] } else { constant_as(module, values[0], ty) });
            }
            Some((_, Op::Cast(CastOp::PtrToInt | CastOp::PtrToAddr))) if !self.flow.has_generic => {
                return None;
            }
            _ => {}
        }
        for (operand, _) in operands.into_iter().filter(|&(_, was_flat)| was_flat) {
            *operand = constant_as(module, *operand, self.held);
        }
        None
    }

    fn rewrite_body(&self, module: &Module, id: GlobalId, body: &mut Body) {
        let (flow, insts) = (&self.flow, listed(body));
        body.set_params(module.signature_of(id).map_or(&[], |signature| &signature.params));
        for &inst in &insts {
            let op = match body[inst].op {
                Op::Alloca { align, .. } if flow.functions[id].slots.contains(inst) => Op::Alloca {
                    ty: module.pointer_type(flow.space(flow.within(id, body, inst))),
                    align,
                },
                op @ Op::Call(_) => op,
                op => self.types.op(module, op, |ty| ty),
            };
            body.set_op(inst, op);
            body.set_type(inst, self.type_at(module, body[inst].ty, flow.of_inst(id, body, inst)));
        }
        // A phi must have one value for all the edges from a block.
        let mut on_edges = hashbrown::HashMap::new();
        for &(inst, position, demand) in &flow.functions[id].demands {
            let operand = body.operands(inst)[position];
            let from = body.operands(inst).get(position + 1).and_then(|it| it.as_block());
            let mut b = Builder::before(module, body, inst);
            let value = match from.filter(|_| b.body[inst].op == Op::Phi) {
                Some(from) => {
                    b.position = b.body.before_terminator(from);
                    *on_edges
                        .entry((inst, from))
                        .or_insert_with(|| self.meet(&mut b, operand, demand))
                }
                None => self.meet(&mut b, operand, demand),
            };
            body.operands_mut(inst)[position] = value;
        }
        for inst in insts {
            match body[inst].op {
                Op::Call(_) => self.rewrite_call(module, body, inst),
                Op::Cast(CastOp::AddrSpaceCast)
                    if module.type_of(body, body.operands(inst)[0]) == body[inst].ty =>
                {
                    body.set_op(inst, Op::Cast(CastOp::BitCast));
                }
                _ => {}
            }
        }
    }

    fn meet(&self, b: &mut Builder, pointer: Value, demand: Demand) -> Value {
        let module = b.module;
        let ty = match demand {
            Demand::Like(node) => module.pointer_type(self.flow.space(node)),
            // Integers from pointers of two kinds may be compared, or become generic pointers.
            Demand::Number if self.flow.has_generic => self.held,
            Demand::Copied(ty) if b.type_of(pointer) != TypeId::PTR => {
                return private_copy(b, pointer, self.types.get(ty));
            }
            Demand::Number | Demand::Copied(_) => return pointer,
        };
        if pointer.is_constant() {
            constant_as(module, pointer, ty)
        } else {
            b.cast(CastOp::AddrSpaceCast, pointer, ty)
        }
    }

    fn rewrite_call(&self, module: &Module, body: &mut Body, call: InstId) {
        let Op::Call(site) = body[call].op else { return };
        let site = module.call_site(site);
        let Some(old) = module.signature(site.signature) else { return };
        let given = module.call_arguments(body, call).iter().zip(&old.params);
        let param =
            |(&value, &ty)| if ty == TypeId::METADATA { ty } else { module.type_of(body, value) };
        let params: Vec<TypeId> = given.map(param).collect();
        let signature = module.function_type(body[call].ty, &params, old.variadic);
        let callee =
            module.callee(body, call).filter(|&id| module.global(id).value_type != signature);
        if let Some(callee) = callee.filter(|&id| is_overloaded(module, id)) {
            let variant = match module.intrinsic_of(callee) {
                Some(intrinsic) => module.declare_intrinsic(intrinsic, body[call].ty, &params),
                None => self.builtin_variant(module, callee, signature),
            };
            body.operands_mut(call)[0] = variant.into();
        }
        let attributes = self.attributes(module, site.attributes);
        body.set_op(
            call,
            Op::Call(module.intern_call_site(CallSite { signature, attributes, ..site.clone() })),
        );
    }

    /// The same builtin for other pointers. What follows a dot in its name has no meaning.
    fn builtin_variant(&self, module: &Module, builtin: GlobalId, signature: TypeId) -> GlobalId {
        let spaces = module.contained_types(signature).filter_map(|ty| module.address_space(ty));
        let suffix: String = spaces.map(|space| format!(".p{space}")).collect();
        let name = module.symbol([module.global_name(builtin), b".", suffix.as_bytes()].concat());
        module.global_or_insert_with(name, || {
            let mut variant = module.global(builtin).clone();
            variant.value_type = signature;
            if let Some(function) = variant.as_function_mut() {
                function.attributes = self.attributes(module, function.attributes);
            }
            variant
        })
    }
}

fn private_copy(b: &mut Builder, pointer: Value, ty: TypeId) -> Value {
    let module = b.module;
    let (here, layout): (Position, _) = (b.position, module.layout_of(ty));
    b.position = start_of(b.body).unwrap_or(here);
    let copy = b.alloca(ty, layout.map(|layout| layout.align));
    b.position = here;
    let len =
        module.const_bits(module.pointer_sized_int(0), layout.map_or(0, |layout| layout.size));
    b.intrinsic(
        spv_ir::intrinsics::Intrinsic::Memcpy,
        TypeId::VOID,
        &[copy, pointer, len, module.const_bool(false)],
    );
    copy
}
