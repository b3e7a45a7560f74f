//! Turns LLVM's atomics and fences into instructions with Vulkan's scopes and semantics.

use spv_ir::{
    Access, AtomicOrdering, Builder, Error, IntPredicate, Module, Op as Ir, Opcode, Result, RmwOp,
    TypeId, Value,
};

use crate::Target;
use crate::legalize::expand::{BuildMore, expand_instructions};
use crate::mapping::friendly::BuildFriendly;
use crate::mapping::memory::{lower_rmw, lower_scope, space};
use crate::spirv::spec::{MemorySemantics, Op, Scope};

/// Vulkan has no sequential consistency. `allowed` are the directions that the operation can order.
fn semantics(module: &Module, ordering: Option<AtomicOrdering>, allowed: MemorySemantics) -> Value {
    use MemorySemantics as S;
    let order = match ordering {
        None | Some(AtomicOrdering::Unordered | AtomicOrdering::Monotonic) => {
            return module.const_i32(0);
        }
        Some(AtomicOrdering::Acquire) => S::ACQUIRE,
        Some(AtomicOrdering::Release) => S::RELEASE,
        Some(AtomicOrdering::AcqRel | AtomicOrdering::SeqCst) => allowed,
    };
    module.const_i32((order | S::UNIFORM_MEMORY | S::WORKGROUP_MEMORY | S::IMAGE_MEMORY).bits())
}

fn scope(b: &Builder, access: Access, pointer: Option<Value>) -> Value {
    let is_shared =
        pointer.is_some_and(|it| b.module.address_space(b.type_of(it)) == Some(space::LOCAL));
    b.module.const_i32(match lower_scope(b.module.sync_scope_name(access.scope)) {
        Scope::Subgroup => Scope::Subgroup,
        Scope::Workgroup => Scope::Workgroup,
        _ if is_shared => Scope::Workgroup,
        _ => Scope::Device,
    } as u32)
}

pub fn lower_atomics(module: &mut Module, _: &Target) -> Result<()> {
    use MemorySemantics as S;
    let kinds = [Opcode::Load, Opcode::Store, Opcode::Fence, Opcode::CmpXchg, Opcode::AtomicRmw];
    expand_instructions(
        module,
        |body| kinds.iter().any(|&kind| body.may_hold(kind)),
        |_, body, inst| body[inst].op.access().is_some_and(|access| access.ordering.is_some()),
        |b, _, inst, operands| {
            let (module, spv_ir::Inst { op, ty, .. }) = (b.module, b.body[inst]);
            let Some(access) = op.access() else { return Ok(None) };
            let pointer = operands.get(usize::from(matches!(op, Ir::Store(_)))).copied();
            let space = pointer.and_then(|it| module.address_space(b.type_of(it)));
            if space.is_some_and(|it| {
                ![space::LOCAL, space::STORAGE_BUFFER, space::UNIFORM, space::PHYSICAL]
                    .contains(&it)
            }) {
                return Err(Error::unsupported(
                    "Vulkan has atomics only in buffers and group-shared memory",
                )
                .with_help("use a plain access"));
            }
            let scope = scope(b, access, pointer);
            let order = |allowed| semantics(module, access.ordering, allowed);
            let both = order(S::ACQUIRE_RELEASE);
            Ok(Some(match (op, operands) {
                (Ir::Load(_), &[pointer]) => {
                    b.friendly(Op::AtomicLoad, ty, &[pointer, scope, order(S::ACQUIRE)])
                }
                (Ir::Store(_), &[value, pointer]) => {
                    b.friendly(Op::AtomicStore, ty, &[pointer, scope, order(S::RELEASE), value])
                }
                (Ir::AtomicRmw(RmwOp::FSub, _), &[pointer, value]) => {
                    let negated = b.fneg(value);
                    b.friendly(Op::AtomicFAddEXT, ty, &[pointer, scope, both, negated])
                }
                (Ir::AtomicRmw(rmw, _), &[pointer, value]) => {
                    let op = lower_rmw(rmw)
                        .filter(|_| b.width(value) >= 32 || module.float_kind(ty).is_some());
                    let op = op.ok_or_else(|| {
                        Error::unsupported(format!(
                            "Vulkan has no atomic `{}` of this type",
                            rmw.name()
                        ))
                        .with_help("write it as a loop of 32-bit `cmpxchg`")
                    })?;
                    b.friendly(op, ty, &[pointer, scope, both, value])
                }
                (Ir::CmpXchg { failure, .. }, &[pointer, expected, new]) => {
                    let unequal = semantics(module, Some(failure), S::ACQUIRE);
                    // Success may not order less than failure does.
                    let equal = if module.is_zero(unequal) {
                        both
                    } else {
                        semantics(module, Some(AtomicOrdering::AcqRel), S::ACQUIRE_RELEASE)
                    };
                    let old = b.friendly(
                        Op::AtomicCompareExchange,
                        b.type_of(new),
                        &[pointer, scope, equal, unequal, new, expected],
                    );
                    let has_swapped = b.icmp(IntPredicate::Eq, old, expected);
                    b.composite(ty, &[old, has_swapped])
                }
                _ => b.friendly(Op::MemoryBarrier, TypeId::VOID, &[scope, both]),
            }))
        },
    )
}
