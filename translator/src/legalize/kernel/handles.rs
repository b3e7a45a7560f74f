//! Gives images, samplers and other handles their target types, where the input has them as plain
//! pointers (clang 15 and 16) or, for samplers, as integers (SPIR 1.2).
//!
//! Mangled names and kernels' metadata tell which values are handles. That spreads through phis,
//! selects, calls, returns and memory.

use hashbrown::HashMap;
use smallvec::SmallVec;
use spv_ir::analysis::Graph;
use spv_ir::entity::IdSet;
use spv_ir::{
    Body, Builder, CallSite, CallingConv, GlobalId, InstId, Module, Op, Opcode, Result, Type,
    TypeId, Value,
};
use spv_ir::{opaque_handle_type, parallel};

use crate::mapping::friendly::{Friendly, Operation, declare_builtin};
use crate::mapping::mangling::{self, CType};
use crate::mapping::opencl::{self, Arg, SAMPLER_INITIALIZER};
use crate::mapping::signatures::{self, Shape};
use crate::spirv::spec::Op as Spirv;

/// Something in a function that has a type.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Place {
    Value(Value),
    /// The memory that a pointer leads to.
    Behind(Value),
    Result,
}

type Node = (GlobalId, Place);

pub fn recover_handles(module: &mut Module) -> Result<()> {
    let ids = module.globals();
    let mut work = parallel::map(ids.len(), ids, || (), |(), id| seeds(module, id)).concat();
    if work.is_empty() {
        return Ok(());
    }
    let calls = calls(module)?;
    // Few functions of a library meet a handle, so each is looked into only when one reaches it.
    let (mut reached, mut crossed) = (IdSet::<GlobalId>::new(), IdSet::<GlobalId>::new());
    let mut neighbours = HashMap::<Node, SmallVec<Node, 2>>::new();
    let mut handles = HashMap::<Node, TypeId>::new();
    // Depth first from the last seed would let it overrule the earlier ones.
    work.reverse();
    while let Some((node, ty)) = work.pop() {
        if handles.try_insert(node, ty).is_err() {
            continue;
        }
        let is_inner =
            matches!(node.1, Place::Value(it) | Place::Behind(it) if it.as_param().is_none());
        let users =
            if !is_inner && crossed.insert(node.0) { calls.predecessors(node.0) } else { &[] };
        for &id in [&node.0].into_iter().chain(users).filter(|&&id| reached.insert(id)) {
            let Some(body) = module.body(id) else { continue };
            for (first, second) in body.insts().flat_map(|inst| links(module, id, body, inst)) {
                neighbours.entry(first).or_default().push(second);
                neighbours.entry(second).or_default().push(first);
            }
        }
        work.extend(neighbours.get(&node).into_iter().flatten().map(|&other| (other, ty)));
    }

    for id in module.globals().into_iter().filter(|&id| reached.contains(id)) {
        let Some(old) = module.signature_of(id) else { continue };
        let typed = |place, ty| handles.get(&(id, place)).copied().unwrap_or(ty);
        let parameters: Vec<_> = (0..)
            .zip(&old.params)
            .map(|(at, &ty)| typed(Place::Value(Value::param(at)), ty))
            .collect();
        let signature =
            module.function_type(typed(Place::Result, old.result), &parameters, old.variadic);
        let attributes = module
            .global(id)
            .as_function()
            .map(|function| without_pointer_attributes(module, function.attributes, signature));
        let global = module.global_mut(id);
        global.value_type = signature;
        global
            .as_function_mut()
            .into_iter()
            .zip(attributes)
            .for_each(|(function, attributes)| function.attributes = attributes);
    }
    module.edit_bodies(
        |_| true,
        |module, id, body| {
            if reached.contains(id) {
                retype(module, id, body, &handles);
            }
            Ok(())
        },
    )?;
    spv_ir::verify::verify_changed(module, |id| reached.contains(id)).map_err(|error| {
        error.with_help("an image, a sampler or an event is also used as an ordinary value")
    })
}

/// An edge from each function to each global that it may call.
fn calls(module: &Module) -> Result<Graph<GlobalId>> {
    let edges = |(): &mut (), id, body: &Body| {
        let named = body.operand_pool().iter().filter_map(|operand| operand.as_global());
        Ok(named.map(|callee| (id, callee)).collect::<Vec<_>>())
    };
    Ok(Graph::from_edges(module.global_count(), None, &module.map_bodies(|| (), edges)?.concat()))
}

fn may_be_handle(module: &Module, ty: TypeId) -> bool {
    ty == TypeId::I32 || module.is_pointer(ty)
}

/// The target type that OpenCL C's name for a handle stands for, such as `image2d_ro`.
fn named(module: &Module, name: &str) -> Option<TypeId> {
    let name = [("clkevent", "clk_event"), ("reserveid", "reserve_id")]
        .iter()
        .find(|row| row.0 == name)
        .map_or(name, |row| row.1);
    opaque_handle_type(module, format!("opencl.{name}_t").as_bytes())
}

/// The parameters and the result of a function that are known to be handles, but lack the type.
fn seeds(module: &Module, id: GlobalId) -> Vec<(Node, TypeId)> {
    let (Some(signature), name) = (module.signature_of(id), module.global_name(id)) else {
        return Vec::new();
    };
    let mut found = Vec::new();
    if module
        .global(id)
        .as_function()
        .is_some_and(|function| function.convention == CallingConv::SPIR_KERNEL)
    {
        found.extend(from_metadata(module, id));
    }
    let has_pointers =
        signature.params.iter().chain([&signature.result]).any(|&ty| module.is_pointer(ty));
    if (has_pointers || signature.params.contains(&TypeId::I32))
        && memchr::memchr_iter(b'_', name).any(|at| name[..at].ends_with(b"ocl"))
    {
        let listed = mangling::parameters(name).filter(|list| list.len() == signature.params.len());
        found.extend(listed.into_iter().flatten().enumerate().filter_map(|(at, ty)| match ty {
            CType::Named(name) => Some((Some(at), named(module, name.strip_prefix("ocl_")?)?)),
            _ => None,
        }));
    }
    if has_pointers && module.is_declaration(id) {
        let image = found.first().map(|&(_, ty)| ty);
        found.extend(from_builtin(module, id, image));
    }
    let node = |(at, handle): (Option<usize>, TypeId)| {
        let ty = at.map_or(Some(signature.result), |at| signature.params.get(at).copied())?;
        let is_sampler = ty == TypeId::I32 && Some(handle) == named(module, "sampler");
        (module.is_pointer(ty) || is_sampler).then(|| {
            ((id, at.map_or(Place::Result, |at| Place::Value(Value::param(at as u32)))), handle)
        })
    };
    found.into_iter().filter_map(node).collect()
}

fn from_metadata(module: &Module, kernel: GlobalId) -> Vec<(Option<usize>, TypeId)> {
    let text = |kind: &str, at: usize| {
        let node = module.attachment(module.global(kernel).metadata, kind)?;
        str::from_utf8(module.md_as_bytes(module.node(node).operand(at))?).ok()
    };
    let handle = |at: usize| {
        let access = match text("kernel_arg_access_qual", at) {
            Some("write_only") => "wo",
            Some("read_write") => "rw",
            _ => "ro",
        };
        if text("kernel_arg_type_qual", at).is_some_and(|words| words.contains("pipe")) {
            return named(module, &format!("pipe_{access}"));
        }
        let name = text("kernel_arg_base_type", at)
            .or_else(|| text("kernel_arg_type", at))?
            .strip_suffix("_t")?;
        if name.starts_with("image") {
            named(module, &format!("{name}_{access}"))
        } else {
            named(module, name)
        }
    };
    (0..module.signature_of(kernel).map_or(0, |signature| signature.params.len()))
        .filter_map(|at| Some((Some(at), handle(at)?)))
        .collect()
}

/// What a builtin's instruction says of it. `image` is its first handle.
fn from_builtin(
    module: &Module,
    id: GlobalId,
    image: Option<TypeId>,
) -> Vec<(Option<usize>, TypeId)> {
    let Some(name) = mangling::source_name(module.global_name(id)) else { return Vec::new() };
    if name == SAMPLER_INITIALIZER {
        return named(module, "sampler").map(|sampler| (None, sampler)).into_iter().collect();
    }
    let plain = name.replace("events_varargs", "basic_events").replace("varargs", "basic");
    let row = opencl::rows(false, |parts, _| opencl::may_spell(parts, &plain)).pop();
    let operation = Friendly::parse(name)
        .map(|name| name.operation)
        .or_else(|| row.as_ref()?.choice.for_scalar(None));
    let Some(shapes) = operation.and_then(signatures::of) else { return Vec::new() };
    let handle = |shape: &Shape| match (*shape, image.map(|image| module.ty(image))) {
        (Shape::Handle("SampledImage"), Some(Type::Target(image)))
            if operation == Some(Operation::Core(Spirv::SampledImage)) =>
        {
            Some(module.target_type("spirv.SampledImage", &image.types, &image.ints))
        }
        (Shape::Handle("Pipe"), _) => named(
            module,
            if name.contains("write") || name.ends_with("_wo") { "pipe_wo" } else { "pipe_ro" },
        ),
        (Shape::Handle(kind), _) if !kind.ends_with("Image") => {
            Some(module.target_type(&format!("spirv.{kind}"), &[], &[]))
        }
        _ => None,
    };
    let parameter = |operand: usize| {
        row.as_ref().map_or(Some(operand), |row| {
            row.operands.get(operand).copied().and_then(Arg::parameter)
        })
    };
    let operands = shapes[1..]
        .iter()
        .enumerate()
        .filter_map(|(operand, shape)| Some((Some(parameter(operand)?), handle(shape)?)));
    handle(&shapes[0]).map(|ty| (None, ty)).into_iter().chain(operands).collect()
}

/// The pairs of places that an instruction gives one type.
fn links(module: &Module, id: GlobalId, body: &Body, inst: InstId) -> SmallVec<(Node, Node), 2> {
    let (own, operands) = ((id, Place::Value(inst.into())), body.operands(inst));
    let node = |value: Value| {
        (!value.is_constant() && may_be_handle(module, module.type_of(body, value)))
            .then_some((id, Place::Value(value)))
    };
    let behind = |mut pointer: Value| {
        while let Some(cast) =
            pointer.as_inst().filter(|&cast| body[cast].op.opcode() == Opcode::Cast)
        {
            pointer = body.operands(cast)[0];
        }
        (id, Place::Behind(pointer))
    };
    match (body[inst].op, operands, module.callee(body, inst)) {
        (Op::Phi | Op::Select | Op::Freeze, ..) => {
            operands.iter().filter_map(|&value| Some((own, node(value)?))).collect()
        }
        (Op::Cast(_), &[value], _)
            if module.is_pointer(body[inst].ty)
                && module.is_pointer(module.type_of(body, value)) =>
        {
            node(value).map(|value| (own, value)).into_iter().collect()
        }
        (Op::Load(_), &[pointer], _) if pointer.as_global().is_none() => {
            node(inst.into()).map(|own| (own, behind(pointer))).into_iter().collect()
        }
        (Op::Store(_), &[value, pointer], _) => {
            node(value).map(|value| (value, behind(pointer))).into_iter().collect()
        }
        (Op::Ret, &[value], _) => {
            node(value).map(|value| (value, (id, Place::Result))).into_iter().collect()
        }
        (Op::Call(_), _, Some(callee)) => {
            let passed = (0..).zip(module.call_arguments(body, inst)).filter_map(|(at, &value)| {
                Some((node(value)?, (callee, Place::Value(Value::param(at)))))
            });
            passed.chain(node(inst.into()).map(|own| (own, (callee, Place::Result)))).collect()
        }
        _ => SmallVec::new(),
    }
}

fn without_pointer_attributes(
    module: &Module,
    list: spv_ir::AttrListId,
    signature: TypeId,
) -> spv_ir::AttrListId {
    let (mut list, Some(signature)) = (module.attr_list(list).clone(), module.signature(signature))
    else {
        return list;
    };
    let typed = list
        .params
        .iter_mut()
        .zip(&signature.params)
        .chain([(&mut list.result, &signature.result)]);
    typed
        .filter(|&(_, &ty)| matches!(module.ty(ty), Type::Target(_)))
        .for_each(|(set, _)| *set = spv_ir::AttrSetId::EMPTY);
    module.intern_attr_list(list)
}

fn retype(module: &Module, id: GlobalId, body: &mut Body, handles: &HashMap<Node, TypeId>) {
    let handle = |place| handles.get(&(id, place)).copied();
    let Some(signature) = module.signature_of(id) else { return };
    body.set_params(&signature.params);
    let insts: Vec<InstId> = body.insts().collect();
    for &inst in &insts {
        if !may_be_handle(module, body[inst].ty) {
            continue;
        }
        match (body[inst].op, handle(Place::Value(inst.into())), handle(Place::Behind(inst.into())))
        {
            (Op::Alloca { ty, align }, _, Some(held)) if may_be_handle(module, ty) => {
                body.set_op(inst, Op::Alloca { ty: held, align })
            }
            // A sampler's number in a constant stays a number, and is converted where it is used.
            (Op::Load(_), Some(_), _)
                if body.operands(inst)[0].as_global().is_some() && body[inst].ty == TypeId::I32 => {
            }
            (Op::Cast(_), Some(ty), _) => {
                body.set_op(inst, Op::Freeze);
                body.set_type(inst, ty);
            }
            (_, Some(ty), _) => {
                body.set_type(inst, ty);
                body.attachments[inst] = Default::default();
            }
            _ => {}
        }
    }
    for inst in insts {
        let callee =
            module.callee(body, inst).filter(|&callee| module.signature_of(callee).is_some());
        if let (Op::Call(site), Some(callee)) = (body[inst].op, callee)
            && module.call_site(site).signature != module.global(callee).value_type
        {
            let (old, signature) = (module.call_site(site), module.global(callee).value_type);
            let site = CallSite {
                signature,
                attributes: without_pointer_attributes(module, old.attributes, signature),
                ..old.clone()
            };
            body.set_op(inst, Op::Call(module.intern_call_site(site)));
        }
        for position in 0..body.operands(inst).len() {
            let wanted = match (body[inst].op, position) {
                (Op::Call(_), 1..) => callee.and_then(|callee| {
                    module.signature_of(callee)?.params.get(position - 1).copied()
                }),
                (Op::Store(_), 0) => handle(Place::Behind(body.operands(inst)[1])),
                (Op::Ret, _) => Some(signature.result),
                (Op::Phi, _) | (Op::Select, 1..) => Some(body[inst].ty),
                _ => None,
            };
            wanted.into_iter().for_each(|ty| convert_operand(module, body, inst, position, ty));
        }
    }
}

/// Makes a handle of a null, or of a sampler's number.
fn convert_operand(module: &Module, body: &mut Body, inst: InstId, position: usize, ty: TypeId) {
    let value = body.operands(inst)[position];
    let own = module.type_of(body, value);
    if !matches!(module.ty(ty), Type::Target(_)) || !may_be_handle(module, own) {
        return;
    }
    let source =
        body.operands(inst).get(position + 1).and_then(|block| body.terminator(block.as_block()?));
    body.operands_mut(inst)[position] = match own {
        _ if module.is_undef_or_poison(value) => module.poison(ty),
        TypeId::I32 => {
            let initializer = declare_builtin(
                module,
                &format!("{SAMPLER_INITIALIZER}.handle"),
                ty,
                &[own],
                false,
                true,
            );
            Builder::before(module, body, source.unwrap_or(inst)).call(initializer, &[value]).into()
        }
        _ if module.is_zero(value) => module.zero(ty),
        _ => value,
    };
}
