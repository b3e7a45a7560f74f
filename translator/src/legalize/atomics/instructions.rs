//! Turns each atomic instruction into a `__spirv_*` call, with a scope and semantics that the
//! environment allows.

use spv_ir::{
    Access, AtomicOrdering, Builder, Error, InstId, IntPredicate, Op as Ir, Result, RmwOp, TypeId,
    Value,
};

use super::accessed;
use crate::legalize::expand::Values;
use crate::mapping::friendly::BuildFriendly;
use crate::mapping::memory::{lower_ordering, lower_rmw, lower_scope, space};
use crate::spirv::spec::{MemorySemantics, Op, Scope};
use crate::{Target, TargetEnv};

pub fn call(
    b: &mut Builder,
    target: &Target,
    inst: InstId,
    operands: &[Value],
) -> Result<Option<Value>> {
    let (module, spv_ir::Inst { op, ty: result, .. }) = (b.module, b.body[inst]);
    let Some(access @ Access { ordering: Some(ordering), .. }) = op.access() else {
        return Ok(None);
    };
    let Some((space, ty)) = accessed(module, b.body, inst) else {
        return Ok(Some(fence(b, target, scope(b, target, access, None), ordering)));
    };
    if target.is_shader {
        check_for_vulkan(b, op, space, ty)?;
    } else if let (Ir::Load(_), space::CONSTANT) = (op, space) {
        // Constant memory has no atomics, and no store that a load could synchronise with.
        return Ok(Some(b.load(ty, operands[0], access.align)));
    }
    let (instruction, pointer, rest): (Op, Value, Values) = match (op, operands) {
        (Ir::Load(_), &[pointer]) => (Op::AtomicLoad, pointer, Values::new()),
        (Ir::Store(_), &[value, pointer]) => (Op::AtomicStore, pointer, [value][..].into()),
        (Ir::AtomicRmw(RmwOp::FSub, _), &[pointer, value]) => {
            (Op::AtomicFAddEXT, pointer, [b.fneg(value)][..].into())
        }
        (Ir::AtomicRmw(rmw, _), &[pointer, value]) if let Some(it) = lower_rmw(rmw) => {
            (it, pointer, [value][..].into())
        }
        (Ir::CmpXchg { failure, .. }, &[pointer, expected, new]) => {
            let unequal = semantics(b, target, Op::AtomicLoad, failure);
            (Op::AtomicCompareExchange, pointer, [unequal, new, expected][..].into())
        }
        _ => return Err(no_such_atomic(op)),
    };
    // SPIR-V, unlike LLVM, lets a failure order no more than a success does.
    let ordering = match (ordering, op) {
        (AtomicOrdering::Release, Ir::CmpXchg { failure: AtomicOrdering::Acquire, .. }) => {
            AtomicOrdering::AcqRel
        }
        (_, Ir::CmpXchg { failure, .. }) => ordering.max(failure),
        _ => ordering,
    };
    let scope = module.const_i32(scope(b, target, access, Some(space)) as u32);
    let head = [pointer, scope, semantics(b, target, instruction, ordering)];
    let needs_fences = is_opencl_1_2(target) && ordering > AtomicOrdering::Monotonic;
    let order =
        |b: &mut Builder| needs_fences.then(|| fence(b, target, Scope::Workgroup, ordering));
    order(b);
    let returned = if instruction == Op::AtomicStore { TypeId::VOID } else { ty };
    let old = b.friendly(instruction, returned, &[&head[..], &rest].concat());
    if let Some(made) = old.as_inst().filter(|_| !target.is_shader) {
        b.body.attachments[made] = b.body.attachments[inst];
    }
    order(b);
    let (Ir::CmpXchg { .. }, &[_, expected, _]) = (op, operands) else { return Ok(Some(old)) };
    let has_swapped = b.icmp(IntPredicate::Eq, old, expected);
    Ok(Some(b.composite(result, &[old, has_swapped])))
}

/// Its atomics are all relaxed and of the device, and its fences all sequential and of the group.
fn is_opencl_1_2(target: &Target) -> bool {
    target.options.target_env == Some(TargetEnv::OpenCl1_2)
}

fn fence(b: &mut Builder, target: &Target, scope: Scope, ordering: AtomicOrdering) -> Value {
    let operands =
        [b.module.const_i32(scope as u32), semantics(b, target, Op::MemoryBarrier, ordering)];
    b.friendly(Op::MemoryBarrier, TypeId::VOID, &operands)
}

/// `space` is `None` for a fence.
fn scope(b: &Builder, target: &Target, access: Access, space: Option<u32>) -> Scope {
    match lower_scope(b.module.sync_scope_name(access.scope)) {
        _ if is_opencl_1_2(target) => space.map_or(Scope::Workgroup, |_| Scope::Device),
        // Neither environment allows the scope of one invocation, and every device has this one.
        Scope::Invocation => Scope::Workgroup,
        Scope::Device | Scope::CrossDevice if target.is_shader => {
            if space == Some(space::LOCAL) {
                Scope::Workgroup
            } else {
                Scope::Device
            }
        }
        scope => scope,
    }
}

/// LLVM's orderings order all memory, and SPIR-V's only the kinds that they name.
fn semantics(b: &Builder, target: &Target, op: Op, ordering: AtomicOrdering) -> Value {
    use MemorySemantics as S;
    let order = match (lower_ordering(ordering), op) {
        (_, Op::MemoryBarrier) if is_opencl_1_2(target) => S::SEQUENTIALLY_CONSISTENT,
        _ if is_opencl_1_2(target) => S::RELAXED,
        // Vulkan has no sequential consistency.
        (S::SEQUENTIALLY_CONSISTENT, _) if target.is_shader => match op {
            Op::AtomicLoad => S::ACQUIRE,
            Op::AtomicStore => S::RELEASE,
            _ => S::ACQUIRE_RELEASE,
        },
        (order, _) => order,
    };
    let memory = match order {
        S::RELAXED => S::RELAXED,
        _ if target.is_shader => S::WORKGROUP_MEMORY | S::UNIFORM_MEMORY | S::IMAGE_MEMORY,
        _ => S::WORKGROUP_MEMORY | S::CROSS_WORKGROUP_MEMORY,
    };
    b.module.const_i32((order | memory).bits())
}

fn check_for_vulkan(b: &Builder, op: Ir, space: u32, ty: TypeId) -> Result<()> {
    if ![space::LOCAL, space::STORAGE_BUFFER, space::UNIFORM, space::PHYSICAL].contains(&space) {
        return Err(Error::unsupported(
            "Vulkan has atomics only in buffers and group-shared memory",
        )
        .with_help("use a plain access"));
    }
    let is_known = matches!(ty, TypeId::I32 | TypeId::I64) || b.module.float_kind(ty).is_some();
    is_known.ok_or_else(|| no_such_atomic(op))
}

fn no_such_atomic(op: Ir) -> Error {
    let name = if let Ir::AtomicRmw(rmw, _) = op { rmw.name() } else { op.name() };
    Error::unsupported(format!("the device has no atomic `{name}` of this type"))
        .with_help("write it as a loop of 32-bit `cmpxchg`")
}
