//! Finds the old declarations, and decides what becomes of each.

use std::sync::OnceLock;

use super::attributes::AttributeMap;
use super::calls::{Outcome, Retired, Rewrite, set_site};
use super::rows::Row;
use super::{Rules, Upgraded, table, x86};
use crate::entity::IdSet;
use crate::intrinsics::Intrinsic;
use crate::{
    AttrListId, Body, CallSite, CallingConv, CastOp, DebugIntrinsic, Error, Flags, FunctionType,
    GlobalId, InstId, Module, Op, Result, Symbol, Type, TypeId, Value, limits,
};

/// What becomes of a declaration.
pub(crate) enum Plan<'a> {
    Row(Row<'a>),
    /// With a word on what calls become, for the report.
    Expand(&'static str, Rewrite<'a>),
    /// It keeps its type, and gets this name.
    Rename(Vec<u8>),
}

pub(super) fn upgrade(
    module: &mut Module,
    rules: &Rules,
    attributes: &AttributeMap,
    report: &mut Vec<Upgraded>,
) -> Result<()> {
    // What a user's rule gives may itself be old, so theirs are applied first, on their own.
    if rules.rows().next().is_some() {
        let plans = plans_for(module, |name, signature| {
            rules.rows().find(|row| row.matches(module, name, signature)).map(Plan::Row)
        });
        let planned: Vec<_> = plans.iter().map(|&(id, _)| (id, module.global(id).name())).collect();
        report.extend(carry_out(module, plans, &AttributeMap::default())?);
        refuse_other_uses(module, &planned)?;
    }
    let plans = plans_for(module, |name, signature| built_in_plan(module, name, signature));
    report.extend(carry_out(module, plans, attributes)?);
    Ok(())
}

/// The plan for each declared function that `plan` has one for.
pub(crate) fn plans_for<'a>(
    module: &Module,
    plan: impl Fn(&[u8], &FunctionType) -> Option<Plan<'a>>,
) -> Vec<(GlobalId, Plan<'a>)> {
    let declarations = module.globals().into_iter().filter(|&id| module.is_declaration(id));
    declarations
        .filter_map(|id| Some((id, plan(module.global_name(id), module.signature_of(id)?)?)))
        .collect()
}

pub(crate) fn carry_out(
    module: &mut Module,
    plans: Vec<(GlobalId, Plan)>,
    attributes: &AttributeMap,
) -> Result<Vec<Upgraded>> {
    let old_globals: Vec<_> = plans.iter().map(|&(id, _)| module.global(id).clone()).collect();
    // A new declaration may need the name of any old one.
    for &(id, _) in &plans {
        module.rename_global(id, Symbol::EMPTY);
    }
    let (mut retired, mut report) = (Retired::default(), Vec::new());
    for ((id, plan), old) in plans.into_iter().zip(old_globals) {
        let old_name = format!("@{}", module.text(old.name()));
        let (row, name, new) = match (plan, module.signature(old.value_type)) {
            (Plan::Expand(result, rewrite), _) => {
                retired.insert(id, old.name(), rewrite);
                report.push(Upgraded::new(old_name, result));
                continue;
            }
            (Plan::Row(row), Some(signature)) => {
                let new = row.successor(module, &old, signature);
                (row, new.name(), new)
            }
            (Plan::Row(_), None) => continue,
            (Plan::Rename(name), _) => (Row::rename("", ""), module.symbol(name), old.clone()),
        };
        let new_name = format!("@{}", module.text(name));
        match module.global_named(name) {
            None if row.operands.is_none() && row.returns.is_none() => {
                module.rename_global(id, name)
            }
            None => retired.insert(id, old.name(), row.rewrite(module.add_global(new))),
            Some(shared) if module.global(shared).value_type == new.value_type => {
                retired.insert(id, old.name(), row.rewrite(shared));
            }
            Some(_) => {
                let message =
                    format!("`{old_name}` becomes `{new_name}`, which exists with another type");
                return Err(Error::malformed(message).at(module.location(old.origin)));
            }
        }
        report.push(Upgraded::new(old_name, new_name));
    }
    retired.apply(module, attributes)?;
    Ok(report)
}

/// A user's function, unlike an intrinsic, may have its address taken.
fn refuse_other_uses(module: &Module, planned: &[(GlobalId, Symbol)]) -> Result<()> {
    let mut used: Vec<Value> =
        module.all_constants().flat_map(|(_, constant)| constant.kind.operands()).collect();
    used.extend(module.globals().into_iter().flat_map(|id| module.global(id).operands()));
    for (_, body) in module.bodies() {
        used.extend(
            body.insts()
                .flat_map(|inst| body.operands(inst))
                .filter(|value| value.as_global().is_some()),
        );
    }
    let used: IdSet<GlobalId> = used.into_iter().filter_map(Value::as_global).collect();
    let culprit = planned.iter().find(|&&(id, _)| module.is_removed(id) && used.contains(id));
    culprit.map_or(Ok(()), |&(id, name)| {
        let message = format!("a rule replaces `@{}`, but its address is taken", module.text(name));
        Err(module
            .blame_global(Error::unsupported(message).with_help("only calls can be rewritten"), id))
    })
}

fn built_in_plan(module: &Module, name: &[u8], signature: &FunctionType) -> Option<Plan<'static>> {
    if !name.starts_with(b"llvm.") {
        return None;
    }
    let intrinsic = Intrinsic::from_name(name);
    if let Some(intrinsic) = intrinsic
        && let Some(overloads) = intrinsic.fits(module, signature)
    {
        // LLVM numbers the names that an unnamed struct would make alike.
        let is_ambiguous = overloads.iter().any(|&ty| module.is_aggregate(ty));
        let current = intrinsic.full_name(module, &overloads);
        return (current != name && !is_ambiguous).then_some(Plan::Rename(current));
    }
    let renames = table::FORMER_NAMES.iter().map(|&(old, new)| Row::rename(old, new.name()));
    if let Some(row) =
        table::ROWS.iter().copied().chain(renames).find(|row| row.matches(module, name, signature))
    {
        return Some(Plan::Row(row));
    }
    if DebugIntrinsic::from_name(name).is_some() {
        let refuse: Rewrite =
            Box::new(|_, _, _| Err(Error::malformed("has arguments that do not fit it")));
        return Some(Plan::Expand("debug records", refuse));
    }
    let name = str::from_utf8(name).ok()?;
    match (intrinsic, &*signature.params) {
        (
            Some(marker @ (Intrinsic::LifetimeStart | Intrinsic::LifetimeEnd)),
            &[TypeId::I64, pointer],
        ) => Some(Plan::Expand("a marker with no size", lifetime(marker, pointer))),
        (Some(intrinsic), _) if matches!(module.ty(signature.result), Type::Named(_)) => {
            let literal = module.struct_type(&module.struct_body(signature.result)?.fields, false);
            intrinsic.overloads(module, literal, &signature.params)?;
            Some(Plan::Expand("a call that returns a literal struct", repacked(intrinsic, literal)))
        }
        (None, &[first, second, TypeId::I32]) if is_splice(name) && first == second => {
            Some(Plan::Expand("a splice to the left or the right", Box::new(splice)))
        }
        _ => Some(Plan::Expand(
            "instructions",
            x86::expansion(module, name.strip_prefix("llvm.x86.")?, signature)?,
        )),
    }
}

/// Optimised code has a marker for every few instructions, so this changes the call in place.
fn lifetime(marker: Intrinsic, pointer: TypeId) -> Rewrite<'static> {
    let usual = OnceLock::new();
    Box::new(move |builder, call, arguments| {
        let (module, body) = (builder.module, &mut *builder.body);
        let Some(slot) = alloca_behind(module, body, arguments[1]) else {
            return Ok(Outcome::Goes);
        };
        let declare = || {
            let callee = module.declare_intrinsic(marker, TypeId::VOID, &[body[slot].ty]);
            let (signature, attributes) = (module.global(callee).value_type, AttrListId::EMPTY);
            let site = CallSite {
                signature,
                convention: CallingConv::C,
                attributes,
                bundles: Box::default(),
            };
            (callee, module.intern_call_site(site))
        };
        let (callee, site) =
            if body[slot].ty == pointer { *usual.get_or_init(declare) } else { declare() };
        body.set_operands(call, &[callee.into(), slot.into()]);
        body.set_flags(call, Flags::empty());
        set_site(body, call, site);
        Ok(Outcome::Stays)
    })
}

/// The search is bounded, as casts in unreachable code may form a cycle.
fn alloca_behind(module: &Module, body: &Body, mut pointer: Value) -> Option<InstId> {
    for _ in 0..limits::NESTING {
        let inst = pointer.as_inst()?;
        pointer = match (body[inst].op, body.operands(inst)) {
            (Op::Alloca { .. }, _) => return Some(inst),
            (Op::Cast(CastOp::BitCast | CastOp::AddrSpaceCast), &[source]) => source,
            (Op::Gep { .. }, [base, indices @ ..])
                if indices.iter().all(|&index| module.is_zero(index)) =>
            {
                *base
            }
            _ => return None,
        };
    }
    None
}

fn repacked(intrinsic: Intrinsic, literal: TypeId) -> Rewrite<'static> {
    Box::new(move |builder, call, arguments| {
        let result = builder.intrinsic(intrinsic, literal, arguments);
        let count = builder.module.member_count(literal).unwrap_or(0) as u32;
        let members: Vec<_> = (0..count).map(|index| builder.member(result, index)).collect();
        Ok(Outcome::Becomes(builder.composite(builder.body[call].ty, &members)))
    })
}

fn is_splice(name: &str) -> bool {
    name.starts_with("llvm.vector.splice.") || name.starts_with("llvm.experimental.vector.splice.")
}

fn splice(builder: &mut crate::Builder, call: InstId, arguments: &[Value]) -> Result<Outcome> {
    let offset = builder
        .module
        .as_signed(arguments[2])
        .ok_or_else(|| Error::malformed("needs a constant offset"))?;
    let side = if offset < 0 { Intrinsic::VectorSpliceRight } else { Intrinsic::VectorSpliceLeft };
    let arguments = [arguments[0], arguments[1], builder.int_like(arguments[2], offset.abs())];
    Ok(Outcome::Becomes(builder.intrinsic(side, builder.body[call].ty, &arguments)))
}
