//! Turns constant expressions into instructions.

use hashbrown::HashMap;
use smallvec::SmallVec;

use super::{Upgraded, fold};
use crate::entity::IdSet;
use crate::{
    BinaryOp, BlockId, Body, Builder, CastOp, ConstId, Constant, ConstantExpr, ConstantKind, Error,
    InstId, LlvmVersion, Module, Op, Result, TypeId, Value, limits,
};

/// The first LLVM that lacks this operation as a constant expression, or 15 for any up to that.
pub(crate) fn dropped_in(op: Op) -> Option<u32> {
    use BinaryOp::*;
    use CastOp::*;
    match op {
        Op::Binary(Add | Sub | Xor)
        | Op::Cast(Trunc | PtrToInt | PtrToAddr | IntToPtr | BitCast | AddrSpaceCast)
        | Op::Gep { .. }
        | Op::ExtractElement
        | Op::InsertElement
        | Op::ShuffleVector => None,
        Op::Binary(Mul) => Some(21),
        Op::Binary(Shl) | Op::ICmp(_) | Op::FCmp(_) => Some(19),
        Op::Binary(And | Or | LShr | AShr) | Op::Cast(_) => Some(18),
        Op::Select => Some(17),
        Op::FNeg => Some(16),
        _ => Some(LlvmVersion::OLDEST.major()),
    }
}

fn is_dropped(expr: &ConstantExpr) -> bool {
    dropped_in(expr.op).is_some()
}

pub(crate) fn has_expression(module: &Module, wanted: impl Fn(&ConstantExpr) -> bool) -> bool {
    module
        .symbolic_constants()
        .any(|(_, constant)| matches!(&constant.kind, ConstantKind::Expr(expr) if wanted(expr)))
}

pub(super) fn upgrade(module: &mut Module, report: &mut Vec<Upgraded>) -> Result<()> {
    if has_expression(module, is_dropped) {
        check_nesting(module)?;
        rewrite_expressions(module, |module, ty, expr| {
            fold::operation(module, expr.op, ty, &expr.operands)
        })?;
        ConstantExpander::new(module, is_dropped).expand_module(module)?;
        report.push(Upgraded::new("constant expressions that LLVM dropped", "instructions"));
    }
    Ok(())
}

/// What follows recurses over constants, and the verifier has yet to run.
fn check_nesting(module: &Module) -> Result<()> {
    let mut depths = Vec::with_capacity(module.constant_count());
    for (_, constant) in module.all_constants() {
        let parts =
            constant.kind.operands().filter_map(|part| depths.get(part.as_const()?.index()));
        let depth = parts.max().map_or(0, |deepest| deepest + 1);
        if depth > limits::NESTING {
            return Err(Error::limit(format!(
                "constants nest deeper than the limit of {}",
                limits::NESTING
            )));
        }
        depths.push(depth);
    }
    Ok(())
}

/// Replaces expressions everywhere. `rewrite` sees each with its operands already replaced.
pub(crate) fn rewrite_expressions(
    module: &mut Module,
    rewrite: impl Fn(&Module, TypeId, &ConstantExpr) -> Option<Value>,
) -> Result<()> {
    let (mut new, mut done) = (HashMap::<Value, Value>::new(), HashMap::new());
    for id in (0..module.constant_count()).map(ConstId::new) {
        if let Constant { ty, kind: ConstantKind::Expr(_) } = *module.constant(id) {
            let rebuilt =
                module.map_constant(id.into(), &mut done, &|part| new.get(&part).copied());
            if let Some(result) = module.as_expr(rebuilt).and_then(|expr| rewrite(module, ty, expr))
            {
                new.insert(id.into(), result);
            }
        }
    }
    if new.is_empty() { Ok(()) } else { module.replace_constants(|old| new.get(&old).copied()) }
}

/// Turns the chosen constant expressions into instructions where functions use them, and with
/// them the expressions and aggregates that hold one.
///
/// Operands that must be constant, and those of debug records, stay as they are.
pub struct ConstantExpander {
    holders: IdSet<ConstId>,
    /// Those that may trap or cost much, which must be computed only on a phi's own edge.
    bound_to_edges: IdSet<ConstId>,
}

/// The constants that are or hold a chosen expression.
fn holders_of(module: &Module, chosen: impl Fn(&ConstantExpr) -> bool) -> IdSet<ConstId> {
    let mut holders = IdSet::new();
    for (id, Constant { kind, .. }) in module.all_constants() {
        let can_be_built = matches!(
            kind,
            ConstantKind::Expr(_) | ConstantKind::Aggregate(_) | ConstantKind::Splat(_)
        );
        if matches!(kind, ConstantKind::Expr(expr) if chosen(expr))
            || can_be_built
                && kind.operands().filter_map(Value::as_const).any(|part| holders.contains(part))
        {
            holders.insert(id);
        }
    }
    holders
}

impl ConstantExpander {
    /// It knows only the constants that the module has now.
    pub fn new(module: &Module, chosen: impl Fn(&ConstantExpr) -> bool) -> Self {
        let holders = holders_of(module, chosen);
        let bound_to_edges =
            if holders.is_empty() { IdSet::new() } else { holders_of(module, is_dropped) };
        Self { holders, bound_to_edges }
    }

    /// Whether a value is or holds a chosen expression.
    #[inline]
    pub fn applies_to(&self, value: Value) -> bool {
        value.as_const().is_some_and(|id| self.holders.contains(id))
    }

    pub fn expand_module(&self, module: &mut Module) -> Result<()> {
        if !self.holders.is_empty() {
            module.edit_bodies(
                |_| true,
                |module, _, body| {
                    self.expand(module, body);
                    Ok(())
                },
            )?;
        }
        Ok(())
    }

    pub fn expand(&self, module: &Module, body: &mut Body) {
        if !body.operand_pool().iter().any(|&operand| self.applies_to(operand)) {
            return;
        }
        let is_user = |&inst: &InstId| {
            !matches!(body[inst].op, Op::Debug(_) | Op::LandingPad)
                && body.operands(inst).iter().any(|&operand| self.applies_to(operand))
        };
        let users: Vec<InstId> = body.insts().filter(is_user).collect();
        let mut on_edges = HashMap::<BlockId, HashMap<Value, Value>>::new();
        for user in users {
            let is_phi = body[user].op == Op::Phi;
            if is_phi {
                self.split_edges(body, user);
            }
            let mut built = HashMap::new();
            for position in 0..body.operands(user).len() {
                let operands = body.operands(user);
                let source =
                    operands.get(position + 1).and_then(|next| next.as_block()).filter(|_| is_phi);
                let (operand, place) =
                    (operands[position], source.map_or(Some(user), |from| body.terminator(from)));
                if let Some(place) = place.filter(|_| self.applies_to(operand)) {
                    let built = source.map_or(&mut built, |from| on_edges.entry(from).or_default());
                    let value =
                        self.build(&mut Builder::before(module, body, place), operand, built);
                    body.operands_mut(user)[position] = value;
                }
            }
        }
    }

    fn split_edges(&self, body: &mut Body, phi: InstId) {
        let is_bound =
            |value: Value| value.as_const().is_some_and(|id| self.bound_to_edges.contains(id));
        let sources: Vec<_> = body
            .incoming(phi)
            .filter(|&(value, _)| is_bound(value))
            .map(|(_, from)| from)
            .collect();
        let Some(block) = body.block_of(phi) else { return };
        for from in sources {
            let forks = body
                .terminator(from)
                .is_some_and(|last| matches!(body[last].op, Op::CondBr | Op::Switch));
            if forks && body.successors(from).any(|to| to == block) {
                body.split_edge(from, block);
            }
        }
    }

    fn build(
        &self,
        builder: &mut Builder,
        value: Value,
        built: &mut HashMap<Value, Value>,
    ) -> Value {
        let module = builder.module;
        let Some(id) = value.as_const().filter(|&id| self.holders.contains(id)) else {
            return value;
        };
        if let Some(&known) = built.get(&value) {
            return known;
        }
        let Constant { ty, ref kind } = *module.constant(id);
        let parts: SmallVec<Value, 4> =
            kind.operands().map(|part| self.build(builder, part, built)).collect();
        let result = match kind {
            ConstantKind::Expr(expr) => builder.inst(expr.op, ty, expr.flags, &parts).into(),
            ConstantKind::Splat(_) => {
                let first =
                    builder.insert_element(module.poison(ty), parts[0], module.const_i32(0));
                let mask = module.zero(module.with_scalar(ty, TypeId::I32));
                builder.value(Op::ShuffleVector, ty, &[first, module.poison(ty), mask])
            }
            _ => fill_in(builder, ty, &parts),
        };
        built.insert(value, result);
        result
    }
}

/// An aggregate of these members. The constant ones cost no instruction.
fn fill_in(builder: &mut Builder, ty: TypeId, members: &[Value]) -> Value {
    let module = builder.module;
    let or_poison = |&member: &Value| {
        if member.is_constant() { member } else { module.poison(builder.type_of(member)) }
    };
    let start = module.const_aggregate(ty, &members.iter().map(or_poison).collect::<Vec<_>>());
    let computed = (0..).zip(members).filter(|(_, member)| !member.is_constant());
    computed.fold(start, |whole, (index, &member)| match module.vector_len(ty) {
        Some(_) => builder.insert_element(whole, member, module.const_i32(index)),
        None => builder.insert_value(whole, member, &[index]),
    })
}
