//! Operations and flags that a version lacks.

use super::too_new;
use crate::intrinsics::Intrinsic;
use crate::{
    BinaryOp, Body, CallingConv, CastOp, DebugRecord, Error, Flags, GlobalId, InstId, LlvmVersion,
    Module, Op, Result, RmwOp,
};

/// The flags that the operation gained after this version. All are hints.
#[inline]
pub(super) fn newer_flags(op: Op, major: u32) -> Flags {
    let since = |first: u32, flags: Flags| if first > major { flags } else { Flags::empty() };
    match op {
        Op::Binary(BinaryOp::Or) => since(18, Flags::DISJOINT),
        Op::Cast(CastOp::ZExt) => since(18, Flags::NNEG),
        Op::Cast(CastOp::Trunc) => since(19, Flags::NUW | Flags::NSW),
        Op::Cast(CastOp::UiToFp | CastOp::SiToFp) => {
            since(19, Flags::NNEG) | since(23, Flags::FAST)
        }
        Op::Cast(CastOp::FpExt | CastOp::FpTrunc) => since(20, Flags::FAST),
        Op::Gep { .. } => since(19, Flags::NUSW | Flags::NUW),
        Op::ICmp(_) => since(20, Flags::SAMESIGN),
        _ => Flags::empty(),
    }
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
            body.fetch();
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
    if major < 16 && module.attachment(body.attachments[inst], "DIAssignID").is_some() {
        body.attachments[inst] = module.with_attachment(body.attachments[inst], "DIAssignID", None);
    }
    match data.op {
        Op::Cast(CastOp::PtrToAddr) => body.set_op(inst, older_op(data.op, major)),
        Op::Debug(DebugRecord::DeclareValue) if major < 22 => body.remove(inst),
        Op::Debug(DebugRecord::Assign) if major < 16 => body.remove(inst),
        Op::Call(site) | Op::Invoke(site)
            if module.call_site(site).convention == CallingConv::SPIR_KERNEL =>
        {
            let callee = body.block_of(inst).map(|_| module.callee(body, inst));
            if callee == Some(None) && major >= 21 {
                let message = format!("{version} allows no call of a kernel through a pointer");
                return Err(Error::unsupported(message).with_help("use --llvm-version=20"));
            }
            kernels.extend(callee.flatten());
        }
        Op::Call(_) if major < 19 && is_inline_of_any_length(module, body, inst) => {
            return Err(too_new("an inline copy or fill of a variable length", 19, version));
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

fn is_inline_of_any_length(module: &Module, body: &Body, call: InstId) -> bool {
    let intrinsic = module.callee(body, call).and_then(|callee| module.intrinsic_of(callee));
    matches!(intrinsic, Some(Intrinsic::MemcpyInline | Intrinsic::MemsetInline))
        && body.block_of(call).is_some()
        && module.as_bits(body.operands(call)[3]).is_none()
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
