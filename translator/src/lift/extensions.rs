//! Lifts what Intel's extensions add that LLVM has too: inline assembly and alias scopes.

use spv_ir::{AttachmentsId, ConstantKind, InlineAsm, Md, Node, NodeId, NodeKind, Result, TypeId};

use super::{Lifter, Meaning};
use crate::spirv::spec::{Decoration, Op};
use crate::spirv::{Entry, Id, split_string};

impl Lifter<'_> {
    pub(super) fn assembly(&self, entry: Entry) -> Result<Meaning> {
        let (module, ([_, _], rest)) = (&self.module, entry.split()?);
        let strings =
            split_string(rest).and_then(|(text, rest)| Some((text, split_string(rest)?.0)));
        let (text, constraints) =
            strings.ok_or_else(|| entry.malformed("lacks its text or its constraints"))?;
        let assembly = InlineAsm {
            text: module.symbol(text),
            constraints: module.symbol(constraints),
            side_effects: entry.result().is_some_and(|id| {
                self.annotations.find(id, Decoration::SideEffectsINTEL).is_some()
            }),
            align_stack: false,
            intel_dialect: false,
            can_unwind: false,
        };
        Ok(Meaning::Value(
            module.intern_constant(TypeId::PTR, ConstantKind::InlineAsm(assembly.into())),
            0,
        ))
    }

    /// The node of an id that this kind of instruction declares.
    fn alias_node(&self, id: Id, op: Op) -> Result<NodeId> {
        match (self.meaning(id)?, self.definition(id)?) {
            (Meaning::Node(node), entry) if entry.is(op) => Ok(node),
            (_, entry) => Err(entry.malformed(format!("is used in place of an Op{op:?}"))),
        }
    }

    pub(super) fn alias_declaration(&self, entry: Entry, op: Op) -> Result<Meaning> {
        if op == Op::AliasScopeListDeclINTEL {
            let scopes = entry
                .arguments()
                .iter()
                .map(|&scope| self.alias_node(scope, Op::AliasScopeDeclINTEL).map(Md::Node));
            return Ok(Meaning::Node(self.module.add_tuple(scopes.collect::<Result<Vec<_>>>()?)));
        }
        let domain = (op == Op::AliasScopeDeclINTEL)
            .then(|| self.alias_node(entry.split::<1>()?.0[0], Op::AliasDomainDeclINTEL));
        let node = self.module.reserve_node();
        let operands = [node].into_iter().chain(domain.transpose()?).map(Md::Node).collect();
        self.module.define_node(node, Node { kind: NodeKind::Tuple, distinct: true, operands });
        Ok(Meaning::Node(node))
    }

    pub(super) fn with_alias_list(
        &self,
        attached: AttachmentsId,
        kind: &str,
        list: Id,
    ) -> Result<AttachmentsId> {
        Ok(self.module.with_attachment(
            attached,
            kind,
            self.alias_node(list, Op::AliasScopeListDeclINTEL)?,
        ))
    }
}
