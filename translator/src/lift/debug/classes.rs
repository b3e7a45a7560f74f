//! Decides what each module-level instruction will be, before any node is filled in.
//!
//! Ensures: chains of base types, of local scopes and of inlined calls have no cycles.

use spv_ir::entity::IdSet;
use spv_ir::{Md, Node, NodeId, NodeKind};

use super::{Instruction, Reader, constant};
use crate::mapping::debug::{
    COMPOSITES, DebugOp, Dialect, IMPORTS, OPERATIONS, QUALIFIERS, Slot, operation,
};
use crate::spirv::Id;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Class {
    #[default]
    Nothing,
    Unit,
    Type,
    Structure,
    Signature,
    Member,
    Subrange,
    Parameter,
    Function,
    Declaration,
    Block,
    Namespace,
    Local,
    Global,
    Call,
    Expression,
    Import,
    Macro,
}

pub const TYPES: &[Class] = &[Class::Type, Class::Structure, Class::Signature];

#[derive(Clone, Copy, Default)]
pub struct Fact {
    pub class: Class,
    pub node: Option<NodeId>,
    pub file: Option<NodeId>,
    /// The subprogram that a local thing is in; for a call, that of the outermost call.
    pub owner: Option<NodeId>,
    /// The scope of a local variable.
    pub scope: Option<NodeId>,
    /// The bits of a type, or of a variable's.
    pub size: u64,
}

impl Fact {
    pub fn is_local_scope(self) -> bool {
        matches!(self.class, Class::Function | Class::Block)
    }

    /// Whether an instruction that should have become a node did not.
    pub fn is_lost(self, op: DebugOp) -> bool {
        use DebugOp::*;
        let is_plumbing = matches!(op, InfoNone | Source | Operation | Scope | NoScope)
            || (Definition as u32..=EntryPoint as u32).contains(&(op as u32));
        self.class == Class::Nothing && !is_plumbing
    }
}

impl Instruction<'_> {
    /// The scope of a `DebugInlinedAt`, and the call that it is in. The 200 set has a column
    /// before them, unless the module was made to be valid.
    pub(super) fn call_parts(self) -> (u32, Id, Id) {
        let at = |at: usize| self.operands.get(at).copied().unwrap_or(0);
        match constant(self.entry.module(), at(1)) {
            Some(column) if self.dialect == Dialect::Shader200 => (column as u32, at(2), at(3)),
            _ => (0, at(1), at(2)),
        }
    }

    /// The operand whose fact this one's rests on.
    fn basis(self) -> Id {
        use DebugOp::*;
        match self.op {
            Pointer | Qualifier | Array | DynamicArray | Vector | Typedef | MemberPointer
            | Member | Inheritance | Enum => self.word(Slot::Type),
            Template => self.word(Slot::Target),
            Block | Discriminator | Local | Module | ModuleIntel => self.word(Slot::Parent),
            InlinedAt => self.call_parts().2,
            _ => 0,
        }
    }
}

impl<'a> Reader<'_, 'a> {
    pub fn classify(&mut self, instructions: &[Instruction<'a>]) {
        // These also rest on a second operand, which is never one of themselves.
        let is_late = |it: &&Instruction| matches!(it.op, DebugOp::InlinedAt | DebugOp::Local);
        let early = instructions.iter().filter(|it| !is_late(it));
        let (mut seen, mut chain) = (IdSet::new(), Vec::new());
        for &first in early.chain(instructions.iter().filter(is_late)) {
            let mut next = Some(first);
            while let Some(it) =
                next.filter(|it| it.entry.parent().is_none() && seen.insert(it.entry.id()))
            {
                chain.push(it);
                next = self.instruction(it.basis());
            }
            // A cycle is cut at the operand that has no fact yet.
            while let Some(it) = chain.pop() {
                let basis = self.fact(it.basis());
                self.lists.bases[it.entry.id()] = basis;
                let fact = self.fact_of(it, basis).unwrap_or_default();
                self.info.to_mut().facts[it.entry.id()] = fact;
            }
        }
    }

    fn fact_of(&mut self, it: Instruction<'a>, basis: Fact) -> Option<Fact> {
        use DebugOp::*;
        let given_size = constant(self.spirv, it.word(Slot::Size)).unwrap_or(0);
        let base_size = if TYPES.contains(&basis.class) { basis.size } else { 0 };
        let code = it.number(Slot::Code);
        let (class, size) = match it.op {
            Unit => (Class::Unit, 0),
            Basic | String => (Class::Type, given_size),
            Enum => (Class::Type, if given_size == 0 { base_size } else { given_size }),
            Pointer | MemberPointer => {
                (Class::Type, self.module.data_layout().pointer_bits(0).into())
            }
            Qualifier => QUALIFIERS.lift(code).map(|_| (Class::Type, base_size))?,
            Typedef => (Class::Type, base_size),
            // Three lanes take the room of four.
            Vector => (Class::Type, base_size.checked_mul(u64::from(code) + u64::from(code == 3))?),
            Array | DynamicArray => {
                let counts = self.dimensions(it).into_iter().map(|(count, _)| self.count(count));
                (
                    Class::Type,
                    counts.fold(base_size, |size, count| size.checked_mul(count).unwrap_or(0)),
                )
            }
            Composite => COMPOSITES.lift(code).map(|_| (Class::Structure, given_size))?,
            FunctionType => (Class::Signature, 0),
            Member | Inheritance => (Class::Member, 0),
            Subrange => (Class::Subrange, 0),
            Template => return Some(basis),
            TemplateParameter | TemplateTemplate | TemplatePack => (Class::Parameter, 0),
            Function => (Class::Function, 0),
            Declaration => (Class::Declaration, 0),
            Block if !it.rest().is_empty() => (Class::Namespace, 0),
            Module | ModuleIntel => (Class::Namespace, 0),
            Block | Discriminator if basis.is_local_scope() => (Class::Block, 0),
            Local if basis.is_local_scope() => (Class::Local, self.fact(it.word(Slot::Type)).size),
            Global => (Class::Global, 0),
            InlinedAt => return self.call(it, basis),
            Expression => return self.expression(it),
            Import => IMPORTS.lift(code).map(|_| (Class::Import, 0))?,
            Define | Undefine if self.macro_name(it) != Md::Null => (Class::Macro, 0),
            _ => return None,
        };
        let node = Some(self.module.reserve_node());
        let source = if it.op == Import {
            self.import_operand(it, Slot::Source)
        } else {
            it.word(Slot::Source)
        };
        Some(Fact {
            class,
            node,
            file: self.file(source).or(self.first_unit.file),
            owner: if class == Class::Function { node } else { basis.owner },
            scope: basis.node,
            size,
        })
    }

    fn call(&mut self, it: Instruction, outer: Fact) -> Option<Fact> {
        let scope = Some(self.fact(it.call_parts().1)).filter(|it| it.is_local_scope())?;
        let owner = match outer.class {
            Class::Call => outer.owner,
            _ => scope.owner,
        };
        let node = Some(self.module.reserve_node());
        Some(Fact { class: Class::Call, node, owner, scope: scope.node, ..Fact::default() })
    }

    fn expression(&mut self, it: Instruction) -> Option<Fact> {
        let (mut operands, mut fragment, mut has_ended) = (Vec::new(), None, false);
        for (place, &id) in it.operands.iter().enumerate() {
            let step = self.instruction(id).filter(|step| step.op == DebugOp::Operation)?;
            let arguments: Vec<u32> = step.rest().iter().map(|&word| step.decode(word)).collect();
            let code = step.number(Slot::Code);
            if place == 0 && code == operation::SPIRV_ARGUMENT && arguments == [0] {
                continue;
            }
            let &(dwarf, ..) =
                OPERATIONS.iter().find(|row| (row.1, row.2) == (code, arguments.len()))?;
            match (dwarf, &arguments[..]) {
                _ if fragment.is_some() => return None,
                (operation::FRAGMENT, &[offset, size]) => {
                    fragment = Some([offset, size].map(u64::from))
                }
                _ if has_ended => return None,
                (operation::SWAP, _) if it.operands.len() == 1 || operands.is_empty() => {
                    return None;
                }
                (operation::CONVERT, &[_, encoding]) if !(1..=8).contains(&encoding) => {
                    return None;
                }
                _ => has_ended = dwarf == operation::STACK_VALUE,
            }
            operands.extend([dwarf].into_iter().chain(arguments).map(Md::Number));
        }
        let node = Node { kind: NodeKind::Expression, distinct: false, operands: operands.into() };
        let node = self.module.add_node(node);
        self.info.to_mut().fragments.extend(fragment.map(|fragment| (node, fragment)));
        Some(Fact { class: Class::Expression, node: Some(node), ..Fact::default() })
    }
}
