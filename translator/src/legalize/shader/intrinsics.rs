//! Turns `llvm.spv.*` calls into instructions, and into loads of built-in inputs.

use spv_ir::entity::SideTable;
use spv_ir::intrinsics::Intrinsic;
use spv_ir::{
    BinaryOp, Builder, CastOp, Error, FloatPredicate, Global, GlobalId, GlobalKind, InstId,
    IntPredicate, Module, Opcode, Result, TypeId, Value, Variable,
};

use super::decorated;
use super::entry_points::{built_in_variable, entry_points, group_size, prune};
use super::maths::{each_vector, glsl};
use super::names::Spv;
use super::stages::{check_stages, flatten_inputs};
use crate::Target;
use crate::legalize::expand::{BuildMore, Values, expand_instructions, nothing};
use crate::mapping::friendly::BuildFriendly;
use crate::mapping::memory::space;
use crate::spirv::grammar::{self, OperandKind};
use crate::spirv::spec::{
    BuiltIn, Decoration, GlslStd450Op as Glsl, GroupOperation, MemorySemantics, Op, Scope,
};

pub fn lower_intrinsics(module: &mut Module, target: &Target) -> Result<()> {
    if target.is_lifted {
        return Ok(());
    }
    check_stages(module)?;
    let mut plans = SideTable::<GlobalId, Option<(Spv, Option<GlobalId>)>>::new();
    for id in module.globals() {
        if let Some(spv) = Spv::of(module, id) {
            plans[id] = Some((
                spv,
                input(spv).map(|(built_in, lanes)| declare_input(module, built_in, lanes)),
            ));
        }
    }
    let sizes: Vec<[u32; 3]> =
        entry_points(module).into_iter().filter_map(|id| group_size(module, id).ok()).collect();
    let size = sizes.first().copied().filter(|first| sizes.iter().all(|size| size == first));
    expand_instructions(
        module,
        |body| body.may_hold(Opcode::Call),
        |module, body, inst| module.callee(body, inst).is_some_and(|id| plans[id].is_some()),
        |b, _, inst, operands| {
            let Some((spv, input)) = operands[0].as_global().and_then(|id| plans[id]) else {
                return Ok(None);
            };
            let arguments = &operands[1..=b.module.call_arguments(b.body, inst).len()];
            let (ty, first_made) = (b.body[inst].ty, b.body.inst_count());
            let value = position(b, spv, input, size, ty, arguments)
                .or_else(|| arithmetic(b, spv, ty, arguments))
                .or_else(|| together(b, spv, ty, arguments));
            inherit(b, inst, first_made);
            value.map(Some).ok_or_else(|| {
                Error::unsupported(format!(
                    "`llvm.spv.{}` cannot be used like this in a shader",
                    spv.name()
                ))
            })
        },
    )?;
    prune(module);
    flatten_inputs(module);
    Ok(())
}

/// Gives what was made for a call its convergence token and its fast-math flags.
fn inherit(b: &mut Builder, call: InstId, first_made: usize) {
    let (module, original) = (b.module, b.body[call]);
    let Some(bundles) = original.op.call_site().map(|site| &module.call_site(site).bundles) else {
        return;
    };
    let bundled =
        Values::from(&b.body.operands(call)[1 + module.call_arguments(b.body, call).len()..]);
    for inst in (first_made..b.body.inst_count()).map(InstId::new) {
        let spv_ir::Inst { op, ty, .. } = b.body[inst];
        if matches!(op, spv_ir::Op::Binary(_) | spv_ir::Op::Call(_))
            && module.float_kind(ty).is_some()
        {
            b.relaxed(inst.into(), original.flags);
        }
        let is_plain =
            module.callee(b.body, inst).is_none_or(|id| module.intrinsic_of(id).is_some());
        if let Some(site) = op.call_site().filter(|_| !bundled.is_empty() && !is_plain) {
            let site =
                spv_ir::CallSite { bundles: bundles.clone(), ..module.call_site(site).clone() };
            let operands = [b.body.operands(inst), &bundled].concat();
            b.body.rewrite(inst, spv_ir::Op::Call(module.intern_call_site(site)), ty, &operands);
        }
    }
}

/// The input that an intrinsic reads, and how many lanes that has.
fn input(spv: Spv) -> Option<(BuiltIn, u32)> {
    Some(match spv {
        Spv::ThreadId => (BuiltIn::GlobalInvocationId, 3),
        Spv::ThreadIdInGroup => (BuiltIn::LocalInvocationId, 3),
        Spv::GroupId => (BuiltIn::WorkgroupId, 3),
        Spv::NumWorkgroups | Spv::GlobalSize => (BuiltIn::NumWorkgroups, 3),
        Spv::FlatThreadId => (BuiltIn::LocalInvocationIndex, 1),
        Spv::NumSubgroups => (BuiltIn::NumSubgroups, 1),
        Spv::SubgroupId => (BuiltIn::SubgroupId, 1),
        Spv::LaneIndex => (BuiltIn::SubgroupLocalInvocationId, 1),
        Spv::LaneCount | Spv::SubgroupSize | Spv::SubgroupMaxSize => (BuiltIn::SubgroupSize, 1),
        _ => return None,
    })
}

fn declare_input(module: &mut Module, built_in: BuiltIn, lanes: u32) -> GlobalId {
    built_in_variable(module, built_in).unwrap_or_else(|| {
        let ty = if lanes == 1 { TypeId::I32 } else { module.vector_type(TypeId::I32, lanes) };
        let name = module.symbol(grammar::enumerant_name(OperandKind::BuiltIn, built_in as u32));
        let mut global = Global::new(name, ty, GlobalKind::Variable(Variable::new(None, true)));
        global.address_space = space::INPUT;
        global.metadata =
            decorated(module, global.metadata, Decoration::BuiltIn, &[built_in as u32]);
        module.add_global(global)
    })
}

/// Where the invocation is. `size` is that of each group, if all entry points agree on one.
fn position(
    b: &mut Builder,
    spv: Spv,
    input: Option<GlobalId>,
    size: Option<[u32; 3]>,
    ty: TypeId,
    arguments: &[Value],
) -> Option<Value> {
    let module = b.module;
    let size = || {
        Some(module.const_aggregate(
            module.vector_type(TypeId::I32, 3),
            &size?.map(|it| module.const_i32(it)),
        ))
    };
    let read = input.map(|id| b.load(module.global(id).value_type, id.into(), None));
    let whole = match spv {
        Spv::GlobalOffset => return Some(module.zero(ty)),
        Spv::WorkgroupSize => size()?,
        Spv::GlobalSize => b.mul(read?, size()?),
        _ => read?,
    };
    let value = match *arguments {
        [] => whole,
        [axis] if module.vector_len(b.type_of(whole)) == Some(3) => {
            let is_count = matches!(spv, Spv::WorkgroupSize | Spv::GlobalSize | Spv::NumWorkgroups);
            let beyond = module.const_i32(is_count.into());
            match module.as_bits(axis) {
                Some(axis @ 0..3) => b.member(whole, axis as u32),
                Some(_) => beyond,
                None => {
                    let (lane, exists) = (
                        b.extract_element(whole, axis),
                        b.compare_with(IntPredicate::Ult, axis, 3),
                    );
                    b.select(exists, lane, beyond)
                }
            }
        }
        _ => return None,
    };
    Some(b.resize(value, ty, false))
}

fn arithmetic(b: &mut Builder, spv: Spv, ty: TypeId, arguments: &[Value]) -> Option<Value> {
    let module = b.module;
    let lane_wise = |b: &mut Builder, op| Some(glsl(b, op, arguments));
    let core = |b: &mut Builder, op: Op| {
        Some(each_vector(b, ty, arguments, &|b, ty, lanes| b.friendly(op, ty, lanes)))
    };
    let geometric = |b: &mut Builder, op| {
        let alone = |&value: &Value| {
            if module.vector_len(b.type_of(value)) == Some(1) { b.member(value, 0) } else { value }
        };
        let operands: Values = arguments.iter().map(alone).collect();
        let is_single = module.vector_len(ty) == Some(1);
        let result = b.friendly(
            super::maths::operation(op),
            if is_single { module.scalar_type(ty) } else { ty },
            &operands,
        );
        Some(if is_single { b.composite(ty, &[result]) } else { result })
    };
    match (spv, arguments) {
        (Spv::Degrees, _) => lane_wise(b, Glsl::Degrees),
        (Spv::Radians, _) => lane_wise(b, Glsl::Radians),
        (Spv::Frac, _) => lane_wise(b, Glsl::Fract),
        (Spv::Rsqrt, _) => lane_wise(b, Glsl::InverseSqrt),
        (Spv::Lerp, _) => lane_wise(b, Glsl::FMix),
        (Spv::Step, _) => lane_wise(b, Glsl::Step),
        (Spv::SmoothStep, _) => lane_wise(b, Glsl::SmoothStep),
        (Spv::NClamp, _) => lane_wise(b, Glsl::NClamp),
        (Spv::SClamp, _) => lane_wise(b, Glsl::SClamp),
        (Spv::UClamp, _) => lane_wise(b, Glsl::UClamp),
        (Spv::Cross, _) => geometric(b, Glsl::Cross),
        (Spv::Distance, _) => geometric(b, Glsl::Distance),
        (Spv::FaceForward, _) => geometric(b, Glsl::FaceForward),
        (Spv::Length, _) => geometric(b, Glsl::Length),
        (Spv::Normalize, _) => geometric(b, Glsl::Normalize),
        (Spv::Reflect, _) => geometric(b, Glsl::Reflect),
        (Spv::Refract, _) => geometric(b, Glsl::Refract),
        (Spv::UnpackHalves, _) => geometric(b, Glsl::UnpackHalf2x16),
        (Spv::IsInf, _) => core(b, Op::IsInf),
        (Spv::IsNan, _) => core(b, Op::IsNan),
        (Spv::NonUniform, &[index]) => Some(index),
        (Spv::Saturate, &[x]) => {
            Some(glsl(b, Glsl::NClamp, &[x, module.zero(ty), module.const_float(ty, 1.0)?]))
        }
        (Spv::Sign, &[x]) if module.float_kind(b.type_of(x)).is_some() => {
            let sign = glsl(b, Glsl::FSign, &[x]);
            Some(b.cast(CastOp::FpToSi, sign, ty))
        }
        (Spv::Sign, &[x]) => {
            let sign = glsl(b, Glsl::SSign, &[x]);
            Some(b.resize(sign, ty, true))
        }
        (Spv::All | Spv::Any, &[x]) => Some(quantify(b, spv == Spv::All, x)),
        (Spv::FDot, &[x, y]) if matches!(module.vector_len(b.type_of(x)), Some(2..=4)) => {
            Some(b.friendly(Op::Dot, ty, &[x, y]))
        }
        (Spv::FDot, &[x, y]) => dot(b, [BinaryOp::FMul, BinaryOp::FAdd], x, y),
        (Spv::SDot | Spv::UDot, &[x, y]) => dot(b, [BinaryOp::Mul, BinaryOp::Add], x, y),
        (Spv::Dot4AddSigned | Spv::Dot4AddUnsigned, &[sum, x, y]) => {
            let shift = if spv == Spv::Dot4AddSigned { BinaryOp::AShr } else { BinaryOp::LShr };
            Some([0, 8, 16, 24].into_iter().fold(sum, |sum, unwanted| {
                let [x, y] = [x, y].map(|word| {
                    let top = b.with_number(BinaryOp::Shl, word, unwanted);
                    b.with_number(shift, top, 24)
                });
                let product = b.mul(x, y);
                b.add(sum, product)
            }))
        }
        (Spv::FirstBitLow | Spv::FirstBitUHigh | Spv::FirstBitSHigh, &[x]) => {
            Some(first_bit(b, spv, x))
        }
        _ => None,
    }
}

fn quantify(b: &mut Builder, needs_all: bool, x: Value) -> Value {
    let (ty, zero) = (b.type_of(x), b.module.zero(b.type_of(x)));
    let truths = match b.module.int_width(ty) {
        Some(1) => x,
        Some(_) => b.icmp(IntPredicate::Ne, x, zero),
        None => b.fcmp(FloatPredicate::Une, x, zero),
    };
    match (b.module.vector_len(ty), needs_all) {
        (None, _) => truths,
        (Some(2..=4), _) => {
            b.friendly(if needs_all { Op::All } else { Op::Any }, TypeId::I1, &[truths])
        }
        (_, true) => b.intrinsic(Intrinsic::VectorReduceAnd, TypeId::I1, &[truths]),
        (_, false) => b.intrinsic(Intrinsic::VectorReduceOr, TypeId::I1, &[truths]),
    }
}

fn dot(b: &mut Builder, [multiply, add]: [BinaryOp; 2], x: Value, y: Value) -> Option<Value> {
    let products = b.binary(multiply, x, y);
    b.lanes(products).into_iter().reduce(|sum, product| b.binary(add, sum, product))
}

/// The number of a bit, counted from the lowest, or -1. Vulkan only searches 32-bit words.
pub fn first_bit(b: &mut Builder, spv: Spv, mut x: Value) -> Value {
    let op = if spv == Spv::FirstBitLow { Glsl::FindILsb } else { Glsl::FindUMsb };
    if spv == Spv::FirstBitSHigh {
        let sign = b.with_number(BinaryOp::AShr, x, (b.width(x) - 1).into());
        x = b.xor(x, sign);
    }
    let search = |b: &mut Builder, word| {
        let word = b.resize_to(word, 32, false);
        glsl(b, op, &[word])
    };
    let low = search(b, x);
    if b.width(x) <= 32 {
        return low;
    }
    let high = b.with_number(BinaryOp::LShr, x, 32);
    let high = search(b, high);
    // This adds 32, and leaves -1 as it is, which is the greatest unsigned and the least signed.
    let high = b.with_number(BinaryOp::Or, high, 32);
    glsl(b, if spv == Spv::FirstBitLow { Glsl::UMin } else { Glsl::SMax }, &[low, high])
}

/// What invocations do with one another.
fn together(b: &mut Builder, spv: Spv, ty: TypeId, arguments: &[Value]) -> Option<Value> {
    let module = b.module;
    let [subgroup, workgroup] =
        [Scope::Subgroup, Scope::Workgroup].map(|scope| module.const_i32(scope as u32));
    let reduce = module.const_i32(GroupOperation::Reduce as u32);
    let across = |b: &mut Builder, op: Op, head: &[Value]| {
        Some(each_vector(b, ty, arguments, &|b, ty, lanes| {
            b.friendly(op, ty, &[head, lanes].concat())
        }))
    };
    let by_kind = |float, int| if module.float_kind(ty).is_some() { float } else { int };
    let ballot = |b: &mut Builder, vote| {
        b.friendly(Op::GroupNonUniformBallot, module.vector_type(TypeId::I32, 4), &[subgroup, vote])
    };
    // Derivatives are only of 32-bit floats.
    let derivative = |b: &mut Builder, op: Op| {
        let narrow = arguments.first().filter(|&&it| b.width(it) <= 32)?;
        let wide = b.cast(CastOp::FpExt, *narrow, module.with_scalar(ty, TypeId::FLOAT));
        let result =
            each_vector(b, b.type_of(wide), &[wide], &|b, ty, lanes| b.friendly(op, ty, lanes));
        Some(b.cast(CastOp::FpTrunc, result, ty))
    };
    match (spv, arguments) {
        (Spv::WaveAll, _) => across(b, Op::GroupNonUniformAll, &[subgroup]),
        (Spv::WaveAny, _) => across(b, Op::GroupNonUniformAny, &[subgroup]),
        (Spv::WaveIsFirstLane, _) => across(b, Op::GroupNonUniformElect, &[subgroup]),
        (Spv::WaveReadLane, _) => across(b, Op::GroupNonUniformShuffle, &[subgroup]),
        (Spv::WaveSum, _) => across(
            b,
            by_kind(Op::GroupNonUniformFAdd, Op::GroupNonUniformIAdd),
            &[subgroup, reduce],
        ),
        (Spv::WaveMax, _) => across(
            b,
            by_kind(Op::GroupNonUniformFMax, Op::GroupNonUniformSMax),
            &[subgroup, reduce],
        ),
        (Spv::WaveMin, _) => across(
            b,
            by_kind(Op::GroupNonUniformFMin, Op::GroupNonUniformSMin),
            &[subgroup, reduce],
        ),
        (Spv::WaveUMax, _) => across(
            b,
            by_kind(Op::GroupNonUniformFMax, Op::GroupNonUniformUMax),
            &[subgroup, reduce],
        ),
        (Spv::WaveUMin, _) => across(
            b,
            by_kind(Op::GroupNonUniformFMin, Op::GroupNonUniformUMin),
            &[subgroup, reduce],
        ),
        (Spv::WaveBallot, &[vote]) => Some(ballot(b, vote)),
        (Spv::WaveCountBits, &[vote]) => {
            let votes = ballot(b, vote);
            Some(b.friendly(Op::GroupNonUniformBallotBitCount, ty, &[subgroup, reduce, votes]))
        }
        (Spv::GroupBarrier, _) => {
            let semantics = MemorySemantics::ACQUIRE_RELEASE | MemorySemantics::WORKGROUP_MEMORY;
            b.friendly(
                Op::ControlBarrier,
                ty,
                &[workgroup, workgroup, module.const_i32(semantics.bits())],
            );
            Some(nothing(module))
        }
        (Spv::Discard, _) => across(b, Op::DemoteToHelperInvocation, &[]),
        (Spv::Ddx, _) => derivative(b, Op::DPdx),
        (Spv::Ddy, _) => derivative(b, Op::DPdy),
        (Spv::DdxCoarse, _) => derivative(b, Op::DPdxCoarse),
        (Spv::DdyCoarse, _) => derivative(b, Op::DPdyCoarse),
        (Spv::DdxFine, _) => derivative(b, Op::DPdxFine),
        (Spv::DdyFine, _) => derivative(b, Op::DPdyFine),
        (Spv::Fwidth, _) => derivative(b, Op::Fwidth),
        _ => None,
    }
}
