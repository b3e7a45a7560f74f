//! Checks the attachments whose shape LLVM insists on, and that translation reads.

use super::types::Class;
use super::{Checker, ensure};
use crate::{AttachmentsId, Body, InstId, Md, Op, Result, TypeId};

impl Checker<'_> {
    /// Returns whether the list would do on any instruction.
    pub(super) fn check_attachments(
        &self,
        id: AttachmentsId,
        body: &Body,
        inst: InstId,
    ) -> Result<bool> {
        let (module, op, ty) = (self.module, body[inst].op, body[inst].ty);
        let facts = self.facts(ty);
        let is_load = matches!(op, Op::Load(_));
        let mut fits_anywhere = true;
        for attached in module.attachments(id) {
            let operands = &*module.node(attached.node).operands;
            let is_number = |ty: TypeId, operand: &Md| {
                operand
                    .as_value()
                    .is_some_and(|value| self.is_number(value) && module.constant_type(value) == ty)
            };
            let is_one = |ty| matches!(operands, [only] if is_number(ty, only));
            let fits = match module.bytes(attached.kind) {
                b"range" => {
                    (is_load || op.call_site().is_some())
                        && facts.class == Class::Int
                        && !operands.is_empty()
                        && operands.len() % 2 == 0
                        && operands.iter().all(|bound| is_number(facts.scalar, bound))
                }
                b"nonnull" => is_load && facts.is_scalar(Class::Pointer),
                b"align" => is_load && facts.is_scalar(Class::Pointer) && is_one(TypeId::I64),
                b"dereferenceable" | b"dereferenceable_or_null" => {
                    facts.is_scalar(Class::Pointer) && is_one(TypeId::I64)
                }
                b"fpmath" => self.holds_floats(ty) && is_one(TypeId::FLOAT),
                _ => continue,
            };
            let kind = module.text(attached.kind);
            ensure!(
                fits,
                "this `!{kind}` does not fit a `{}` of type {}",
                op.name(),
                self.show(ty)
            );
            fits_anywhere = false;
        }
        Ok(fits_anywhere)
    }
}
