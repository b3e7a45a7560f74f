//! Operations and flags that a version lacks.

use super::too_new;
use crate::{
    BinaryOp, Body, CallingConv, CastOp, DebugRecord, Flags, GlobalId, InstId, LlvmVersion, Module,
    Op, Result, RmwOp,
};

/// The flags that the operation gained after this version. All are hints.
#[inline]
pub(super) fn newer_flags(op: Op, major: u32) -> Flags {
    let gained: &[(Flags, u32)] = match op {
        Op::Binary(BinaryOp::Or) => &[(Flags::DISJOINT, 18)],
        Op::Cast(CastOp::ZExt) => &[(Flags::NNEG, 18)],
        Op::Cast(CastOp::Trunc) => &[(Flags::NUW, 19), (Flags::NSW, 19)],
        Op::Cast(CastOp::UiToFp | CastOp::SiToFp) => &[(Flags::NNEG, 19), (Flags::FAST, 23)],
        Op::Cast(CastOp::FpExt | CastOp::FpTrunc) => &[(Flags::FAST, 20)],
        Op::Gep { .. } => &[(Flags::NUSW, 19), (Flags::NUW, 19)],
        Op::ICmp(_) => &[(Flags::SAMESIGN, 20)],
        _ => &[],
    };
    gained.iter().filter(|&&(_, since)| since > major).map(|&(flags, _)| flags).collect()
}

/// An operation that gives the same result in this version.
pub(super) fn older_op(op: Op, major: u32) -> Op {
    match op {
        Op::Cast(CastOp::PtrToAddr) if major < 22 => Op::Cast(CastOp::PtrToInt),
        _ => op,
    }
}

/// Returns the functions that are called as kernels, with repeats.
pub(super) fn downgrade(module: &mut Module, version: LlvmVersion) -> Result<Vec<GlobalId>> {
    let called = module.edit_bodies(
        |_| true,
        |module, _, body| {
            let mut kernels = Vec::new();
            for inst in (0..body.inst_count()).map(InstId::new) {
                downgrade_inst(module, body, inst, version, &mut kernels)
                    .map_err(|error| module.blame_inst(error, body, inst))?;
            }
            Ok(kernels)
        },
    )?;
    Ok(called.concat())
}

#[inline]
fn downgrade_inst(
    module: &Module,
    body: &mut Body,
    inst: InstId,
    version: LlvmVersion,
    kernels: &mut Vec<GlobalId>,
) -> Result<()> {
    let (data, major) = (body[inst], version.major());
    if !data.flags.is_empty() {
        let on_struct = major < 20 && module.struct_body(data.ty).is_some();
        body.set_flags(
            inst,
            data.flags - if on_struct { Flags::FAST } else { newer_flags(data.op, major) },
        );
    }
    match data.op {
        Op::Cast(CastOp::PtrToAddr) => body.set_op(inst, older_op(data.op, major)),
        Op::Debug(DebugRecord::DeclareValue) if major < 22 => body.remove(inst),
        Op::Debug(DebugRecord::Assign) if major < 16 => body.remove(inst),
        Op::Call(site) | Op::Invoke(site)
            if module.call_site(site).convention == CallingConv::SPIR_KERNEL =>
        {
            kernels.extend(body.block_of(inst).and(module.callee(body, inst)));
        }
        op if op.access().is_some_and(|access| access.ordering.is_some())
            && body.block_of(inst).is_some() =>
        {
            let (what, since) = first_version_of_atomic(module, body, inst);
            if since > major {
                return Err(too_new(what, since, version));
            }
        }
        _ => {}
    }
    Ok(())
}

fn first_version_of_atomic(module: &Module, body: &Body, inst: InstId) -> (String, u32) {
    use RmwOp::*;
    let data = &body[inst];
    let ty = match (data.op, body.operands(inst)) {
        (Op::Store(_), &[value, _]) => module.type_of(body, value),
        _ => data.ty,
    };
    let is_vector = module.vector_len(ty).is_some();
    let on = if is_vector { " on a vector" } else { "" };
    let Op::AtomicRmw(op, _) = data.op else {
        return (format!("an atomic `{}`{on}", data.op.name()), if is_vector { 22 } else { 15 });
    };
    let since = match op {
        _ if data.flags.contains(Flags::ELEMENTWISE) => 23,
        FMaximumNum | FMinimumNum => 23,
        FMaximum | FMinimum => 21,
        USubCond | USubSat => 20,
        _ if is_vector => 19,
        UIncWrap | UDecWrap => 16,
        _ => 15,
    };
    (format!("`atomicrmw {op}`{on}"), since)
}
