//! Says where each resource is: implicit bindings, members of constant buffers, push constants.

use std::collections::{BTreeMap, BTreeSet};

use hashbrown::HashMap;
use spv_ir::{
    Body, Builder, Error, GlobalId, InstId, Module, Replacements, Result, Type, TypeId, Value,
};

use super::names::Spv;
use super::{is_padding, target_name};
use crate::Target;
use crate::mapping::memory::space;
use crate::mapping::metadata;

const CONSTANT_BUFFERS: &str = "hlsl.cbs";

/// An argument of a call that makes a handle.
pub fn binding_number(module: &Module, body: &Body, inst: InstId, position: usize) -> Result<u32> {
    let argument = module.call_arguments(body, inst).get(position);
    argument.and_then(|&it| module.as_bits(it)).map(|bits| bits as u32).ok_or_else(|| {
        let error = Error::unsupported("a resource's set, binding and count must be constants");
        module.blame_inst(error.with_help("choose among resources by an array's index"), body, inst)
    })
}

/// By rising order, gives each implicit binding the lowest free number of its set.
pub fn assign_bindings(module: &mut Module, _: &Target) -> Result<()> {
    let is_implicit =
        |id| matches!(Spv::of(module, id), Some(Spv::ImplicitHandle | Spv::ImplicitCounter));
    if !module.globals().into_iter().any(is_implicit) {
        return Ok(());
    }
    let (mut taken, mut wanted) = (BTreeSet::new(), BTreeMap::new());
    for (_, body) in module.bodies() {
        for inst in body.insts() {
            let pair = |at| {
                Ok::<_, Error>((
                    binding_number(module, body, inst, at)?,
                    binding_number(module, body, inst, at + 1)?,
                ))
            };
            match Spv::called_by(module, body, inst) {
                Some(Spv::Handle) => taken.extend([pair(0)?]),
                Some(Spv::Counter) => taken.extend([pair(1)?]),
                Some(Spv::ImplicitHandle) => wanted.extend([((pair(0)?, false), 0)]),
                Some(Spv::ImplicitCounter) => wanted.extend([((pair(1)?, true), 0)]),
                _ => {}
            }
        }
    }
    let mut untried = BTreeMap::new();
    for (&((_, set), _), binding) in &mut wanted {
        let numbers = untried.entry(set).or_insert(0..u32::MAX);
        *binding = numbers.find(|&free| !taken.contains(&(set, free))).unwrap_or(u32::MAX);
    }
    rewrite_each(module, |b, inst| {
        let (explicit, at) = match Spv::called_by(b.module, b.body, inst)? {
            Spv::ImplicitHandle => (Spv::Handle, 0),
            Spv::ImplicitCounter => (Spv::Counter, 1),
            _ => return None,
        };
        let mut arguments = b.module.call_arguments(b.body, inst).to_vec();
        let [order, set] = [at, at + 1].map(|at| binding_number(b.module, b.body, inst, at).ok());
        let binding = wanted[&((order?, set?), explicit == Spv::Counter)];
        (arguments[at], arguments[at + 1]) = (arguments[at + 1], b.module.const_i32(binding));
        Some(explicit.call(b, b.body[inst].ty, &arguments))
    })
}

/// Offers each instruction to `rewrite`, which may return what replaces it.
fn rewrite_each(
    module: &mut Module,
    rewrite: impl Fn(&mut Builder, InstId) -> Option<Value> + Sync + Send,
) -> Result<()> {
    let job = |module: &Module, _, body: &mut Body| {
        let mut replacements = Replacements::new();
        for inst in body.insts().collect::<Vec<_>>() {
            if let Some(value) = rewrite(&mut Builder::before(module, body, inst), inst) {
                body.replace(inst, value, &mut replacements);
            }
        }
        body.apply(&replacements);
        Ok(())
    };
    module.edit_bodies(|_| true, job).map(drop)
}

/// The first type among a target type's parameters.
pub fn content_of(module: &Module, handle: TypeId) -> Option<TypeId> {
    let Type::Target(target) = module.ty(handle) else { return None };
    target.types.first().copied()
}

/// Reaches each member of a constant buffer through the buffer's handle.
pub fn access_constant_buffers(module: &mut Module, _: &Target) -> Result<()> {
    let mut members = HashMap::<Value, (GlobalId, u32)>::new();
    for row in metadata::rows(module, CONSTANT_BUFFERS) {
        let Some(handle) = row.first().and_then(|it| it.as_value()?.as_global()) else { continue };
        let content = content_of(module, module.global(handle).value_type);
        let fields = content.and_then(|ty| module.struct_body(ty)).map_or(&[][..], |it| &it.fields);
        let mut fields = (0..).zip(fields).filter(|&(_, &ty)| !is_padding(module, ty));
        for member in &row[1..] {
            let (field, _) = fields.next().ok_or_else(|| {
                let error = Error::malformed("`!hlsl.cbs` lists more members than the buffer has");
                module.blame_global(error, handle)
            })?;
            let member = member.as_value().filter(|member| member.as_global().is_some());
            members.extend(member.map(|member| (member, (handle, field))));
        }
    }
    if members.is_empty() {
        return Ok(());
    }
    let name = module.symbol(CONSTANT_BUFFERS);
    module.named_metadata.retain(|named| named.name != name);
    rewrite_each(module, |b, inst| {
        for position in 0..b.body.operands(inst).len() {
            let operands = b.body.operands(inst);
            let Some(&(buffer, field)) = members.get(&operands[position]) else { continue };
            let (ty, module) = (b.type_of(operands[position]), b.module);
            if b.body[inst].op == spv_ir::Op::Phi {
                b.position = b.body.before_terminator(operands[position + 1].as_block()?);
            }
            let handle = b.load(module.global(buffer).value_type, buffer.into(), None);
            let pointer = Spv::Pointer.call(b, ty, &[handle, module.const_i32(field)]);
            b.body.operands_mut(inst)[position] = pointer;
        }
        None
    })
}

/// Leaves the push constants as one plain variable, which addressing then lays out as a block.
pub fn access_push_constants(module: &mut Module, target: &Target) -> Result<()> {
    let mut blocks = module.globals();
    blocks
        .retain(|&id| !target.is_lifted && module.global(id).address_space == space::PUSH_CONSTANT);
    if let [_, second, ..] = blocks[..]
        && super::entry_points::entry_points(module).len() == 1
    {
        let error = Error::unsupported("a shader can have only one block of push constants");
        return Err(module.blame_global(error.with_help("put them all in one struct"), second));
    }
    blocks.retain(|&id| target_name(module, module.global(id).value_type) == Some(b"PushConstant"));
    for &id in &blocks {
        let ty = module.global(id).value_type;
        module.global_mut(id).value_type = content_of(module, ty).unwrap_or(ty);
    }
    if blocks.is_empty() {
        return Ok(());
    }
    rewrite_each(module, |b, inst| {
        let is_chosen = Spv::called_by(b.module, b.body, inst) == Some(Spv::PushConstantPointer);
        b.module.call_arguments(b.body, inst).first().copied().filter(|_| is_chosen)
    })
}
