//! Expands each intrinsic that no one SPIR-V instruction does exactly.
//!
//! An expansion is plain IR on whatever types it needs; the passes that follow make those legal.
//! It may call other intrinsics, which are expanded in turn.
//!
//! Ensures: an intrinsic that is left has an instruction for each of its lanes, or has no meaning
//! on a device and is refused by lowering.

mod floats;
mod foreign;
mod integers;
mod masked;
mod memory;
mod vectors;

use spv_ir::entity::SideTable;
use spv_ir::intrinsics::Intrinsic;
use spv_ir::{
    Align, Builder, Flags, FloatKind, GlobalId, InstId, Module, Op, Opcode, Result, TypeId, Value,
};

use self::foreign::Foreign;
use super::edges::legalize_edges;
use super::expand::{
    HEADROOM, Helpers, check_type_limits, const_words, expand_instructions, is_native_length,
    is_native_width, nothing, past_limit,
};
use crate::Target;
use crate::mapping::intrinsics::{funnel_remainder, lower_intrinsic};

pub use floats::library;
pub use integers::count_bits;

#[derive(Clone, Copy)]
enum Plan {
    Expand(Intrinsic),
    /// `llvm.fshl` on a native type, which lowering takes if it rotates or shifts by a constant.
    FunnelShift,
    Foreign(Foreign),
}

/// A call that is being expanded.
struct Call<'a> {
    intrinsic: Intrinsic,
    inst: InstId,
    ty: TypeId,
    flags: Flags,
    arguments: &'a [Value],
    helpers: &'a Helpers,
    target: &'a Target<'a>,
}

impl Call<'_> {
    /// The alignment that the call promises of a pointer argument.
    fn align(&self, b: &Builder, position: usize) -> Align {
        let site = b.body[self.inst].op.call_site().map(|site| b.module.call_site(site));
        let set = site.map(|site| b.module.attr_list(site.attributes).param(position));
        set.and_then(|set| b.module.align_attr(set)).unwrap_or(Align::ONE)
    }

    /// An argument that the verifier has seen to be a constant.
    fn number(&self, b: &Builder, position: usize) -> u64 {
        self.arguments.get(position).and_then(|&value| b.module.as_bits(value)).unwrap_or(0)
    }
}

pub fn prepare_functions(module: &mut Module, target: &Target) -> Result<()> {
    check_type_limits(module, target, 1)?;
    legalize_edges(module)?;
    let known = module.global_count();
    let mut plans = SideTable::<GlobalId, Option<Plan>>::new();
    for id in (0..known).map(GlobalId::new) {
        if let Some(plan) = plan(module, target, id) {
            plans[id] = Some(plan);
        }
    }
    if plans.is_empty() {
        return Ok(());
    }
    let plan_of = |module: &Module, callee: Value| {
        let id = callee.as_global()?;
        if id.index() < known { plans[id] } else { plan(module, target, id) }
    };
    expand_instructions(
        module,
        |body| body.may_hold(Opcode::Call),
        |module, body, inst| {
            matches!(body[inst].op, Op::Call(_))
                && match (plan_of(module, body.operands(inst)[0]), body.operands(inst)) {
                    (Some(Plan::FunnelShift), &[_, high, low, by]) => {
                        high != low && funnel_remainder(module, by).is_none()
                    }
                    (plan, _) => plan.is_some(),
                }
        },
        |b, helpers, inst, operands| {
            let arguments = &operands[1..=b.module.call_arguments(b.body, inst).len()];
            let spv_ir::Inst { ty, flags, .. } = b.body[inst];
            let intrinsic = match plan_of(b.module, operands[0]) {
                Some(Plan::Expand(intrinsic)) => intrinsic,
                Some(Plan::Foreign(it)) => return Ok(it.expand(b, target, inst, arguments)),
                _ => Intrinsic::Fshl,
            };
            expand(b, &Call { intrinsic, inst, ty, flags, arguments, helpers, target })
        },
    )
}

/// Whether a type is an integer or a vector of them that SPIR-V has.
fn is_native_int(module: &Module, ty: TypeId) -> bool {
    module.int_width(ty).is_some_and(is_native_width)
        && module.vector_len(ty).is_none_or(is_native_length)
}

fn plan(module: &Module, target: &Target, function: GlobalId) -> Option<Plan> {
    use Intrinsic as I;
    let name = module.global_name(function).strip_prefix(b"llvm.")?;
    let signature = module.signature_of(function)?;
    let Some(intrinsic) = module.intrinsic_of(function) else {
        return Foreign::named(str::from_utf8(name).ok()?).map(Plan::Foreign);
    };
    let ty = signature.result;
    let has_native_lanes = module.int_width(ty).is_none_or(is_native_width)
        && module.float_kind(ty) != Some(FloatKind::BFloat);
    let is_direct = match intrinsic {
        // The structurizer reads these.
        I::ExperimentalConvergenceEntry
        | I::ExperimentalConvergenceAnchor
        | I::ExperimentalConvergenceLoop => target.is_shader,
        I::Fshl | I::SaddSat | I::UaddSat | I::SsubSat | I::UsubSat if target.is_shader => false,
        I::Bitreverse if target.is_shader => module.int_width(ty) == Some(32),
        I::Fshl if is_native_int(module, ty) => return Some(Plan::FunnelShift),
        I::Memcpy | I::MemcpyInline => {
            signature.params.get(2).is_some_and(|&len| len == TypeId::I32 || len == TypeId::I64)
        }
        I::LifetimeStart | I::LifetimeEnd => true,
        I::Stacksave | I::Stackrestore => {
            target.allowance.permits("SPV_INTEL_variable_length_array") || grows_stack(module)
        }
        I::Expect => ty == TypeId::I1 || is_native_int(module, ty),
        I::Bitreverse => has_native_lanes && target.allowance.permits("SPV_KHR_bit_instructions"),
        _ => has_native_lanes && lower_intrinsic(intrinsic).is_some(),
    };
    (!is_direct).then_some(Plan::Expand(intrinsic))
}

/// Whether any `alloca` takes its room as the code runs, so that there is room to give back.
fn grows_stack(module: &Module) -> bool {
    module.bodies().into_iter().any(|(_, body)| {
        body.insts().filter(|&inst| matches!(body[inst].op, Op::Alloca { .. })).any(|inst| {
            body.block_of(inst) != body.entry() || module.as_bits(body.operands(inst)[0]).is_none()
        })
    })
}

fn expand(b: &mut Builder, call: &Call) -> Result<Option<Value>> {
    // An extension lets wider integers through, but has no intrinsics for them.
    let mut types = call.arguments.iter().map(|&argument| b.type_of(argument)).chain([call.ty]);
    if let Some(error) = types.find_map(|ty| past_limit(b.module, ty, HEADROOM)) {
        return Err(error);
    }
    let value = integers::expand(b, call)
        .or_else(|| floats::expand(b, call))
        .or_else(|| vectors::expand(b, call))
        .or_else(|| memory::expand(b, call))
        .or_else(|| resolve_hint(b, call));
    if value.is_some() { Ok(value) } else { masked::expand(b, call) }
}

/// What is left of an intrinsic that speaks only to an optimiser.
fn resolve_hint(b: &mut Builder, call: &Call) -> Option<Value> {
    use Intrinsic as I;
    let module = b.module;
    Some(match call.intrinsic {
        I::Expect
        | I::ExpectWithProbability
        | I::SsaCopy
        | I::LaunderInvariantGroup
        | I::StripInvariantGroup
        | I::ThreadlocalAddress => *call.arguments.first()?,
        I::Donothing
        | I::Sideeffect
        | I::FakeUse
        | I::Pseudoprobe
        | I::Prefetch
        | I::InvariantEnd
        | I::Stackrestore
        | I::CodeviewAnnotation
        | I::ExperimentalNoaliasScopeDecl => nothing(module),
        // Lowering keeps a plain condition where an extension lets it.
        I::Assume if b.body.operands(call.inst).len() > 2 => nothing(module),
        // A kernel has no way to name the work-items that a token stands for.
        I::ExperimentalConvergenceEntry
        | I::ExperimentalConvergenceAnchor
        | I::ExperimentalConvergenceLoop => module.zero(call.ty),
        I::InvariantStart | I::Stacksave => module.zero(call.ty),
        I::AllowRuntimeCheck | I::AllowUbsanCheck | I::ExperimentalWidenableCondition => {
            module.const_bool(true)
        }
        I::IsConstant => module.const_bool(is_manifest(module, *call.arguments.first()?)),
        I::Objectsize => module.const_int(call.ty, if call.number(b, 1) == 0 { -1 } else { 0 }),
        _ => return None,
    })
}

/// Whether a value is known in full before linking.
fn is_manifest(module: &Module, value: Value) -> bool {
    let is_plain = |part| const_words(module, part).is_some() || module.is_zero(part);
    module.constant_kind(value).is_some_and(|kind| kind.operands().all(is_plain))
}
