//! Notes on a shader's instructions the SPIR-V types that lowering could not work out.

use spv_ir::{CastOp, InstId, NodeId, Op as Ir, Result};

use super::function::BodyLifter;
use super::recorded::Exactness;
use crate::mapping::callees::starts_with_type;
use crate::mapping::memory::space;
use crate::mapping::metadata::{SIGNATURE, TYPE};
use crate::mapping::signatures::is_foreign_number;
use crate::spirv::grammar::Class;
use crate::spirv::spec::Op;
use crate::spirv::{Entry, Id};

impl BodyLifter<'_, '_> {
    pub fn attach_types(&mut self, entry: Entry, inst: InstId) -> Result<()> {
        for (kind, node) in
            [(TYPE, self.exact_type(entry, inst)?), (SIGNATURE, self.exact_signature(entry, inst)?)]
        {
            if node.is_some() {
                self.body.attachments[inst] =
                    self.cx.module.with_attachment(self.body.attachments[inst], kind, node);
            }
        }
        Ok(())
    }

    /// Whether a call stands for all of an access chain, and not for what a GEP could not index.
    fn is_whole_chain(&self, entry: Entry, call: InstId) -> bool {
        matches!(entry.op(), Some(Op::AccessChain | Op::InBoundsAccessChain | Op::PtrAccessChain))
            && self.body.operands(call).len() == entry.arguments().len() + 1
    }

    fn type_id(&self, value: Id) -> Option<Id> {
        self.cx.spirv.definition(value)?.result_type()
    }

    fn is_physical(&self, ty: Id) -> bool {
        self.cx.ty(ty).is_ok_and(|ty| self.cx.module.address_space(ty) == Some(space::PHYSICAL))
    }

    fn is_untyped(&self, ty: Id) -> bool {
        self.cx.spirv.definition(ty).is_some_and(|ty| ty.is(Op::TypeUntypedPointerKHR))
    }

    fn exceeds(&self, ty: Id, exactness: Exactness) -> bool {
        self.cx.lifted_type(ty).is_ok_and(|ty| ty.exactness > exactness)
    }

    fn exact_type(&self, entry: Entry, inst: InstId) -> Result<Option<NodeId>> {
        let (cx, spv_ir::Inst { op, ty, .. }) = (self.cx, self.body[inst]);
        let class = entry.info().map(|info| info.class);
        let result = entry.result_type().filter(|&ty| self.exceeds(ty, Exactness::Plain));
        let operand = |place: usize| entry.arguments().get(place).and_then(|&id| self.type_id(id));
        let physical = || operand(0).filter(|&ty| self.is_physical(ty));
        let is_through_untyped = || operand(0).is_some_and(|ty| self.is_untyped(ty));
        let exact = match op {
            Ir::Alloca { .. } if entry.is(Op::Variable) => return cx.recorded_pointee(entry),
            Ir::Load(_) if is_through_untyped() => result,
            Ir::Store(_) if is_through_untyped() => operand(1),
            Ir::Load(_) | Ir::Store(_) => physical(),
            Ir::Call(_) if self.is_whole_chain(entry, inst) => result,
            Ir::Call(_) if class == Some(Class::Atomic) => physical(),
            Ir::Cast(CastOp::Trunc | CastOp::SExt) if cx.module.int_width(ty) < Some(32) => result,
            Ir::Phi if cx.module.is_pointer(ty) => match result {
                Some(pointer) if !self.is_physical(pointer) && cx.is_exact_pointer(entry)? => {
                    result
                }
                _ => None,
            },
            Ir::Phi => result.filter(|&ty| self.exceeds(ty, Exactness::Described)),
            Ir::Call(_) if self.insists_on_types(entry) && class != Some(Class::Image) => result,
            Ir::Call(_) if entry.is(Op::UntypedImageTexelPointerEXT) => result,
            _ => None,
        };
        exact.map(|ty| cx.record(ty)).transpose()
    }

    /// Core instructions take plain integers, and those of extensions may insist on a sign.
    fn insists_on_types(&self, entry: Entry) -> bool {
        let is_foreign = |ty| self.cx.ty(ty).is_ok_and(|ty| is_foreign_number(&self.cx.module, ty));
        entry.opcode() > Op::PtrDiff as u16
            || entry.is(Op::MatrixTimesScalar) && entry.result_type().is_some_and(is_foreign)
    }

    fn exact_signature(&self, entry: Entry, inst: InstId) -> Result<Option<NodeId>> {
        let cx = self.cx;
        let types: Vec<Option<Id>> = match (self.body[inst].op, entry.result_type()) {
            (Ir::Call(_), _) if self.is_whole_chain(entry, inst) => {
                vec![None, entry.arguments().first().and_then(|&base| self.type_id(base))]
            }
            // A pointer that may be stepped has its stride on its type.
            (Ir::Gep { .. }, Some(ty)) if !cx.annotations.decorations(ty).is_empty() => {
                vec![Some(ty)]
            }
            (Ir::Call(_), _)
                if self.insists_on_types(entry)
                    && entry.info().is_some_and(|info| info.class != Class::Atomic) =>
            {
                let of_operand =
                    |(place, operand): (usize, &crate::spirv::Operand)| match *operand.words {
                        [id] if place == 0 && entry.op().is_some_and(starts_with_type) => Some(id),
                        [id] if operand.is_id() => self
                            .type_id(id)
                            .filter(|&ty| cx.ty(ty).is_ok_and(|ty| !cx.module.is_pointer(ty))),
                        _ => None,
                    };
                let operands = entry.operands()?;
                let exact = operands
                    .iter()
                    .enumerate()
                    .map(of_operand)
                    .map(|ty| ty.filter(|&ty| self.exceeds(ty, Exactness::Plain)));
                [None].into_iter().chain(exact).collect()
            }
            _ => return Ok(None),
        };
        let nodes = types.into_iter().map(|ty| ty.map(|ty| cx.record(ty)).transpose());
        Ok(cx.signature_node(&nodes.collect::<Result<Vec<_>>>()?))
    }
}
