//! Constants that a version lacks.

use super::instructions::{newer_flags, older_op};
use super::too_new;
use crate::upgrade::ConstantExpander;
use crate::upgrade::expressions::{dropped_in, has_expression, rewrite_expressions};
use crate::{Constant, ConstantExpr, ConstantKind, Error, LlvmVersion, Module, Result, Type};

/// LLVM 17 spells a long splat as a shuffle, whose mask of `i32` must be a type that LLVM has.
fn is_splat_past_masks(module: &Module, constant: &Constant) -> bool {
    const MASK_LANES: u32 = 1 << 30;
    matches!(constant.kind, ConstantKind::Splat(_))
        && matches!(*module.ty(constant.ty), Type::Vector { len, .. } if len > MASK_LANES)
}

pub(super) fn downgrade(module: &mut Module, version: LlvmVersion) -> Result<()> {
    let major = version.major();
    let is_gone = |expr: &ConstantExpr| dropped_in(expr.op).is_some_and(|dropped| dropped <= major);
    let is_new = |expr: &ConstantExpr| {
        expr.flags.intersects(newer_flags(expr.op, major))
            || older_op(expr.op, major) != expr.op
            || expr.in_range.is_some() && major < 19
    };
    if major < 19
        && module
            .all_constants()
            .any(|(_, constant)| matches!(constant.kind, ConstantKind::PtrAuth(_)))
    {
        return Err(too_new("a `ptrauth` constant", 19, version));
    }
    if major < 18 && module.all_constants().any(|(_, it)| is_splat_past_masks(module, it)) {
        return Err(too_new("a splat of so many lanes", 18, version));
    }
    if !has_expression(module, |expr| is_gone(expr) || is_new(expr)) {
        return Ok(());
    }
    let expander = ConstantExpander::new(module, is_gone);
    for id in module.globals() {
        if module.global(id).operands().any(|operand| expander.applies_to(operand)) {
            let message =
                format!("{version} lacks a constant expression that this initialiser needs");
            let help = "compute the value in a function, or use an older --llvm-version";
            return Err(module.blame_global(Error::unsupported(message).with_help(help), id));
        }
    }
    expander.expand_module(module)?;
    rewrite_expressions(module, |module, ty, expr| {
        // Only metadata and debug records can still hold one that is gone.
        if is_gone(expr) {
            return Some(module.poison(ty));
        }
        is_new(expr).then(|| {
            let (op, flags) = (older_op(expr.op, major), expr.flags - newer_flags(expr.op, major));
            let in_range = expr.in_range.filter(|_| major >= 19);
            let older = ConstantExpr { op, flags, in_range, operands: expr.operands.clone() };
            module.intern_constant(ty, ConstantKind::Expr(Box::new(older)))
        })
    })
}
