//! Intrinsics that a version lacks, or has with another name or other operands.

use crate::intrinsics::Intrinsic::{self, *};
use crate::upgrade::attributes::AttributeMap;
use crate::upgrade::calls::{Outcome, Rewrite};
use crate::upgrade::intrinsics::{Plan, carry_out, plans_for};
use crate::upgrade::rows::Operand::{AlignmentOf, Int, Old};
use crate::upgrade::rows::Row;
use crate::upgrade::table::{ANY, FORMER_NAMES, I64};
use crate::{
    Builder, CastOp, Error, FunctionType, InstId, IntPredicate, LlvmVersion, Module, Result,
    TypeId, Value,
};

const fn sized_marker(name: &'static str) -> Row<'static> {
    Row::new(name, &[ANY], name, &[Int(I64, -1), Old(0)])
}

const fn masked_read(name: &'static str) -> Row<'static> {
    Row::new(name, &[ANY; 3], name, &[Old(0), AlignmentOf(0), Old(1), Old(2)])
}

const fn masked_write(name: &'static str) -> Row<'static> {
    Row::new(name, &[ANY; 3], name, &[Old(0), Old(1), AlignmentOf(1), Old(2)])
}

/// What had other operands before LLVM 22.
const BEFORE_22: &[Row] = &[
    sized_marker("llvm.lifetime.start.*"),
    sized_marker("llvm.lifetime.end.*"),
    masked_read("llvm.masked.load.*"),
    masked_read("llvm.masked.gather.*"),
    masked_write("llvm.masked.store.*"),
    masked_write("llvm.masked.scatter.*"),
];

/// How many of its last overloaded types an intrinsic once had fixed as `ptr`, and until when.
const fn later_overloads(intrinsic: Intrinsic) -> (usize, u32) {
    match intrinsic {
        Annotation | PtrAnnotation => (1, 16),
        VarAnnotation => (2, 16),
        Stacksave | Stackrestore => (1, 18),
        VaStart | VaEnd | VaCopy | EhTypeidFor => (1, 19),
        _ => (0, 0),
    }
}

pub(super) fn downgrade(module: &mut Module, version: LlvmVersion) -> Result<()> {
    if version.major() >= 22 {
        return Ok(());
    }
    let plans = plans_for(module, |name, signature| plan(module, name, signature, version));
    carry_out(module, plans, &AttributeMap::default()).map(drop)
}

fn plan(
    module: &Module,
    name: &[u8],
    signature: &FunctionType,
    version: LlvmVersion,
) -> Option<Plan<'static>> {
    let intrinsic = Intrinsic::from_name(name)?;
    let overloads = intrinsic.fits(module, signature)?;
    if let Some(row) = BEFORE_22.iter().find(|row| row.matches(module, name, signature)) {
        return Some(Plan::Row(*row));
    }
    let (fixed, until) = later_overloads(intrinsic);
    if version.major() < until {
        let (kept, dropped) = overloads.split_at(overloads.len() - fixed);
        return Some(match (dropped.iter().all(|&ty| ty == TypeId::PTR), intrinsic) {
            (true, _) => Plan::Rename(intrinsic.full_name(module, kept)),
            (false, Annotation | PtrAnnotation | VarAnnotation) => {
                Plan::Expand("", with_plain_pointers(intrinsic, kept.len()))
            }
            (false, _) => Plan::Expand("", refusal(until, version)),
        });
    }
    if version.major() >= intrinsic.since() {
        return None;
    }
    if let Some((former, _)) = FORMER_NAMES.iter().find(|row| row.1 == intrinsic) {
        let suffix = &name[intrinsic.name().len()..];
        return Some(Plan::Rename([former.trim_end_matches(".*").as_bytes(), suffix].concat()));
    }
    let rewrite: Rewrite = match intrinsic {
        Scmp => Box::new(three_way(IntPredicate::Sgt)),
        Ucmp => Box::new(three_way(IntPredicate::Ugt)),
        ThreadlocalAddress => Box::new(|_, _, arguments| Ok(Outcome::Becomes(arguments[0]))),
        FakeUse => Box::new(|_, _, _| Ok(Outcome::Goes)),
        AllowRuntimeCheck | AllowUbsanCheck => {
            Box::new(|builder, _, _| Ok(Outcome::Becomes(builder.module.const_bool(true))))
        }
        _ => refusal(intrinsic.since(), version),
    };
    Some(Plan::Expand("", rewrite))
}

fn refusal(since: u32, version: LlvmVersion) -> Rewrite<'static> {
    Box::new(move |_, _, _| -> Result<Outcome, Error> {
        Err(super::too_new("is too new, and", since, version))
    })
}

fn three_way(greater: IntPredicate) -> impl Fn(&mut Builder, InstId, &[Value]) -> Result<Outcome> {
    move |builder, call, arguments| {
        let ty = builder.body[call].ty;
        let [above, below] = [(0, 1), (1, 0)].map(|(left, right)| {
            let holds = builder.icmp(greater, arguments[left], arguments[right]);
            builder.cast(CastOp::ZExt, holds, ty)
        });
        Ok(Outcome::Becomes(builder.sub(above, below)))
    }
}

/// Casts an annotation's pointers, but for the `kept` operands whose types are in its name.
fn with_plain_pointers(intrinsic: Intrinsic, kept: usize) -> Rewrite<'static> {
    Box::new(move |builder, call, arguments| {
        let (module, ty, mut arguments) =
            (builder.module, builder.body[call].ty, arguments.to_vec());
        for argument in &mut arguments[kept..] {
            if module.is_pointer(builder.type_of(*argument)) {
                *argument = builder.cast(CastOp::AddrSpaceCast, *argument, TypeId::PTR);
            }
        }
        let params: Vec<_> = arguments.iter().map(|&argument| builder.type_of(argument)).collect();
        let name = module.symbol(intrinsic.full_name(module, &params[..kept]));
        let callee = module.global_or_insert_with(name, || {
            let function = crate::GlobalKind::Function(crate::Function::default());
            crate::Global::new(name, module.function_type(ty, &params, false), function)
        });
        Ok(Outcome::Becomes(builder.call(callee, &arguments).into()))
    })
}
