//! Tells which values lead to some chosen globals.

use spv_ir::entity::IdSet;
use spv_ir::{Body, ConstId, GlobalId, Module, Value};

/// The constants that lead to some chosen globals.
pub struct Mentions {
    globals: IdSet<GlobalId>,
    constants: IdSet<ConstId>,
    /// How many constants the module had. Any later one may lead anywhere.
    known: usize,
}

impl Mentions {
    pub fn of(module: &Module, chosen: impl Fn(GlobalId) -> bool) -> Self {
        let globals = (0..module.global_count()).map(GlobalId::new).filter(|&id| chosen(id));
        let (globals, known) = (globals.collect(), module.constant_count());
        let mut mentions = Self { globals, constants: IdSet::new(), known };
        for (id, constant) in module.symbolic_constants() {
            if constant.kind.operands().any(|operand| mentions.leads(operand)) {
                mentions.constants.insert(id);
            }
        }
        mentions
    }

    #[inline]
    pub fn leads(&self, value: Value) -> bool {
        value.as_global().is_some_and(|id| self.globals.contains(id))
            || value.as_const().is_some_and(|id| self.constants.contains(id))
    }

    #[inline]
    fn may_lead(&self, value: Value) -> bool {
        self.leads(value) || value.as_const().is_some_and(|id| id.index() >= self.known)
    }

    /// The operands of a body that may lead to a chosen global.
    pub fn in_body(&self, body: &Body) -> Vec<Value> {
        let mut found = Vec::new();
        if body.operand_pool().iter().any(|&value| self.may_lead(value)) {
            for inst in body.insts() {
                found.extend(body.operands(inst).iter().filter(|&&value| self.may_lead(value)));
            }
        }
        found
    }

    /// Appends the chosen globals that a value leads to, and that no earlier call has found.
    pub fn take(&mut self, module: &Module, value: Value, found: &mut Vec<GlobalId>) {
        if !self.may_lead(value) {
            return;
        }
        let mut work = vec![value];
        while let Some(value) = work.pop() {
            if let Some(id) = value.as_global().filter(|&id| self.globals.contains(id)) {
                self.globals.remove(id);
                found.push(id);
            } else if let Some(id) = value.as_const().filter(|_| self.may_lead(value)) {
                self.constants.remove(id);
                work.extend(module.constant(id).kind.operands());
            }
        }
    }
}
