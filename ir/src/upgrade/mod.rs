//! Turns old intrinsics and forms into today's, which are those of LLVM 22.
//!
//! Requires: nothing; the module need not be well formed.
//! Ensures: no declaration that a rule knows is left, nor any old attribute, and no function
//! uses a constant expression that LLVM has dropped.

pub(crate) mod attributes;
pub(crate) mod calls;
pub(crate) mod expressions;
mod fold;
pub(crate) mod intrinsics;
pub(crate) mod rows;
mod rules;
pub(crate) mod table;
mod x86;

use std::fmt;

pub use expressions::ConstantExpander;
pub use fold::operation as fold;
pub use rules::Rules;

use crate::{Module, Result, TypeId, Value};

/// One kind of change that [`upgrade`] made.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Upgraded {
    pub old: String,
    pub new: String,
}

impl Upgraded {
    fn new(old: impl Into<String>, new: impl Into<String>) -> Self {
        Self { old: old.into(), new: new.into() }
    }
}

impl fmt::Display for Upgraded {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} -> {}", self.old, self.new)
    }
}

pub fn upgrade(module: &mut Module, rules: &Rules) -> Result<Vec<Upgraded>> {
    let mut report = Vec::new();
    // This goes first, as folding may give an intrinsic the plain number that it needs.
    expressions::upgrade(module, &mut report)?;
    add_constructor_data(module, &mut report);
    let attributes = attributes::modernise(module, &mut report);
    attributes.apply_to_functions(module);
    intrinsics::upgrade(module, rules, &attributes, &mut report)?;
    Ok(report)
}

/// Until LLVM 9, an entry in a list of constructors could leave out its third field.
fn add_constructor_data(module: &mut Module, report: &mut Vec<Upgraded>) {
    for name in ["llvm.global_ctors", "llvm.global_dtors"] {
        let Some(id) = module.find_global(name) else { continue };
        let old = module.global(id).operands().next();
        let Some(new) = old.and_then(|list| with_null_data(module, list)) else { continue };
        module.global_mut(id).value_type = module.constant_type(new);
        module.global_mut(id).type_hint = None;
        module.global_mut(id).operands_mut().for_each(|initializer| *initializer = new);
        report.push(Upgraded::new(format!("@{name} with two fields"), "three fields"));
    }
}

fn with_null_data(module: &Module, list: Value) -> Option<Value> {
    let old_entry = module.member_type(module.constant_type(list), 0)?;
    let &[priority, function] = &*module.struct_body(old_entry)?.fields else { return None };
    let ty = module.struct_type(&[priority, function, TypeId::PTR], false);
    let extended = |entry| {
        let (priority, function) = (module.const_member(entry, 0)?, module.const_member(entry, 1)?);
        Some(module.const_aggregate(ty, &[priority, function, module.zero(TypeId::PTR)]))
    };
    let entries: Vec<_> =
        module.constant_kind(list)?.operands().map(extended).collect::<Option<_>>()?;
    Some(module.const_aggregate(module.array_type(ty, entries.len() as u64), &entries))
}
