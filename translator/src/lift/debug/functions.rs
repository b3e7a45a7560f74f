//! Gives functions their subprograms.

use hashbrown::{HashMap, HashSet};
use spv_ir::{Field, Md, Node, NodeId, NodeKind};

use super::classes::{Class, Fact};
use super::{Instruction, Reader, number};
use crate::mapping::debug::{DEFAULT_LANGUAGE, DEFINITION_SP_FLAG, DebugOp, Slot};
use crate::spirv::Id;
use crate::spirv::spec::Op;

const LINE_TABLES_ONLY: u32 = 2;

impl<'a> Reader<'_, 'a> {
    /// No two functions may share a subprogram. One that is tied to none has that of its first
    /// scope, if that is still free.
    pub fn attach_functions(&mut self, instructions: &[Instruction<'a>]) {
        let owner = |id: Id| self.fact(id).owner;
        let claim = |it: Instruction| match it.op {
            DebugOp::Function => Some((false, owner(it.entry.result()?)?, it.word(Slot::Target))),
            DebugOp::Definition => {
                Some((false, owner(it.word(Slot::Target))?, it.word(Slot::Value)))
            }
            DebugOp::Scope => {
                let outermost = it.rest().first().copied().unwrap_or(it.word(Slot::Parent));
                Some((true, owner(outermost)?, it.entry.block()?.function()?.result()?))
            }
            _ => None,
        };
        let mut claims: Vec<_> = instructions.iter().filter_map(|&it| claim(it)).collect();
        let tied: HashSet<Id> = claims.iter().map(|&(_, _, function)| function).collect();
        for function in
            self.spirv.functions().filter(|it| !tied.contains(&it.result().unwrap_or(0)))
        {
            let code = function.blocks().flat_map(|block| block.instructions());
            let within = code.filter_map(|it| Instruction::of(&self.info.sets, it));
            // A definition may follow the first scope.
            claims.extend(within.filter_map(claim).take(2));
        }
        // A wrapper is merged into its function, whose own subprogram comes first.
        claims.sort_by_key(|&(is_guess, _, id)| {
            (is_guess, self.cx.linkages.wrapped.contains_key(&id))
        });
        let facts = instructions.iter().map(|it| self.info.facts[it.entry.id()]);
        let mut free: HashMap<Option<NodeId>, Fact> =
            facts.filter(|it| it.class == Class::Function).map(|it| (it.node, it)).collect();
        for (_, node, function) in claims {
            if let Some(callable) = self.cx.functions.get(&function)
                && self
                    .spirv
                    .definition(function)
                    .and_then(|it| it.as_function()?.blocks().next())
                    .is_some()
                && !self.info.subprograms.contains_key(&callable.global)
                && let Some(fact) = free.remove(&Some(node))
            {
                self.info.to_mut().subprograms.insert(callable.global, fact);
                self.lists.attachments.push((callable.global, node));
            }
        }
    }

    /// Makes up a unit and subprograms for a module that has only `OpLine`.
    pub fn lines_alone(&mut self) -> Option<()> {
        for function in self.spirv.functions() {
            let id = function.result().filter(|id| !self.cx.linkages.wrapped.contains_key(id));
            let Some(global) = id.and_then(|id| Some(self.cx.functions.get(&id)?.global)) else {
                continue;
            };
            let code = function.blocks().flat_map(|block| block.instructions());
            let lines = code.filter(|it| it.is(Op::Line)).filter_map(|it| it.split().ok());
            let mut lines = lines.filter_map(|([file, line], _)| Some((self.file(file)?, line)));
            let Some((file, line)) = lines.next() else { continue };
            // The other files need nodes too.
            lines.for_each(drop);
            if self.lists.units.is_empty() {
                let fields = [
                    (Field::Language, Md::Number(DEFAULT_LANGUAGE.0)),
                    (Field::File, Md::Node(file)),
                    (Field::EmissionKind, Md::Number(LINE_TABLES_ONLY)),
                ];
                self.lists.units.push(self.module.add_node(Node::with_fields(
                    NodeKind::CompileUnit,
                    true,
                    &fields,
                )));
            }
            let fields = [
                (Field::Name, Md::String(self.module.global(global).name())),
                (Field::Scope, Md::Node(file)),
                (Field::File, Md::Node(file)),
                (Field::Line, number(line)),
                (Field::Type, self.unknown_signature()),
                (Field::SpFlags, Md::Number(DEFINITION_SP_FLAG)),
                (Field::Unit, Md::Node(self.lists.units[0])),
            ];
            let node = self.module.add_node(Node::with_fields(NodeKind::Subprogram, true, &fields));
            let fact = Fact {
                class: Class::Function,
                node: Some(node),
                owner: Some(node),
                file: Some(file),
                ..Fact::default()
            };
            self.info.to_mut().subprograms.insert(global, fact);
            self.lists.attachments.push((global, node));
        }
        self.lists.attachments.first().map(drop)
    }
}
