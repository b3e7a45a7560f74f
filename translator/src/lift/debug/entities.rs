//! Fills in the nodes of units, scopes, variables, imports and macros.

use hashbrown::{HashMap, HashSet};
use spv_ir::entity::SideTable;
use spv_ir::{Field, GlobalId, Md, Node, NodeId, NodeKind};

use super::classes::{Class, Fact, TYPES};
use super::{Instruction, Reader, constant, number};
use crate::lift::Meaning;
use crate::mapping::debug::{
    DEFAULT_LANGUAGE, DEFINE_MACRO, DEFINITION_SP_FLAG, DebugOp, Dialect, EXCLUSIVE_FLAGS, FLAGS,
    IMPORTS, LANGUAGES, MAIN_SP_FLAG, MODULE_STRINGS, MORE_LANGUAGES, SUBPROGRAM_FLAGS, Slot,
    UNDEFINE_MACRO, flag, operation,
};
use crate::spirv::spec::Op;
use crate::spirv::{EntryId, Id, split_string};

pub type Fields = Vec<(Field, Md)>;

const SCOPES: &[Class] = &[
    Class::Unit,
    Class::Structure,
    Class::Function,
    Class::Declaration,
    Class::Block,
    Class::Namespace,
];
const PRODUCER_PREFIX: &[u8] = b"Debug info producer: ";
const FULL_DEBUG: u32 = 1;

/// What nodes must say of one another, where the instructions say it the other way round.
#[derive(Default)]
pub struct Lists {
    pub units: Vec<NodeId>,
    pub dwarf_version: u32,
    pub attachments: Vec<(GlobalId, NodeId)>,
    /// The fact that each instruction's own rests on.
    pub bases: SideTable<EntryId, Fact>,
    /// The structure that each member is in.
    pub holders: HashMap<NodeId, NodeId>,
    /// A type that is not among these would be lost, unless a unit retained it.
    pub used: HashSet<NodeId>,
    /// The members of each list that a unit, a function or a template has.
    members: HashMap<(Option<NodeId>, Field), Vec<Md>>,
    /// Fields that come from another instruction than a node's own.
    extras: HashMap<NodeId, Fields>,
    main_functions: HashSet<NodeId>,
    producer: Md,
    /// Khronos's translator writes the numbers of arguments as literals in every set.
    has_literal_arguments: bool,
    arguments: HashSet<(Option<NodeId>, u32)>,
}

impl Lists {
    fn list(&mut self, holder: Option<NodeId>, field: Field, member: Option<NodeId>) {
        self.members.entry((holder, field)).or_default().extend(member.map(Md::Node));
    }
}

impl<'a> Reader<'_, 'a> {
    pub fn gather(&mut self, instructions: &[Instruction<'a>]) {
        for &it in instructions {
            let fact = self.info.facts[it.entry.id()];
            let mut extras = (self.first_unit.node, Vec::new());
            match it.op {
                DebugOp::Composite => {
                    let members =
                        it.rest().iter().filter_map(|&id| self.fact(id).node.zip(fact.node));
                    self.lists.holders.extend(members.collect::<Vec<_>>());
                }
                DebugOp::Template
                    if matches!(
                        fact.class,
                        Class::Structure | Class::Function | Class::Declaration
                    ) =>
                {
                    let parameters = self.nodes(it.rest(), &[Class::Parameter]);
                    extras = (fact.node, vec![(Field::TemplateParams, self.tuple(parameters))]);
                }
                DebugOp::EntryPoint => {
                    self.lists.main_functions.extend(self.fact(it.word(Slot::Target)).node);
                    let unit =
                        Some(self.fact(it.word(Slot::Parent))).filter(|it| it.class == Class::Unit);
                    let strings = [(Field::Producer, Slot::Name), (Field::Flags, Slot::Value)];
                    let strings = strings.map(|(field, slot)| (field, self.string(it.word(slot))));
                    extras = (unit.and_then(|unit| unit.node), strings.to_vec());
                }
                DebugOp::Local => {
                    self.lists.has_literal_arguments |=
                        it.rest() == [1] && constant(self.spirv, 1).is_none();
                }
                DebugOp::BuildIdentifier => {
                    let digits = self.spirv.string(it.word(Slot::Name)).unwrap_or_default();
                    let identifier = String::from_utf8_lossy(&digits).parse().unwrap_or(0);
                    extras.1.push((Field::DwoId, self.size(identifier)));
                }
                DebugOp::StoragePath => {
                    extras.1.push((Field::SplitDebugFilename, self.string(it.word(Slot::Name))));
                }
                _ => {}
            }
            if let Some(node) = extras.0.filter(|_| !extras.1.is_empty()) {
                self.lists.extras.entry(node).or_default().extend(extras.1);
            }
        }
    }

    /// Fills in the node that was reserved for an instruction.
    pub fn define(&mut self, it: Instruction<'a>) {
        let fact = self.info.facts[it.entry.id()];
        let is_own = !matches!(it.op, DebugOp::Template | DebugOp::Expression);
        let Some(node) = fact.node.filter(|_| is_own) else { return };
        let Some((kind, particular)) = self.particular_fields(it, fact, node) else { return };
        let mut fields = Fields::new();
        for &slot in it.op.layout(it.dialect) {
            if let Some(field) = slot.field().filter(|&field| kind.position(field).is_some()) {
                fields.push((field, self.common_field(it, fact, slot)));
            }
        }
        fields.extend(particular);
        fields.extend(self.lists.extras.remove(&node).unwrap_or_default());
        let distinct = matches!(
            fact.class,
            Class::Unit
                | Class::Function
                | Class::Block
                | Class::Global
                | Class::Call
                | Class::Structure
        );
        self.module.define_node(node, Node::with_fields(kind, distinct, &fields));
    }

    fn common_field(&mut self, it: Instruction, fact: Fact, slot: Slot) -> Md {
        match slot {
            Slot::Name | Slot::LinkageName => self.string(it.word(slot)),
            Slot::Source => fact.file.map_or(Md::Null, Md::Node),
            Slot::Parent => self.parent(it.word(slot)),
            Slot::Size | Slot::Offset => {
                self.size(constant(self.spirv, it.word(slot)).unwrap_or(0))
            }
            Slot::Flags => {
                let resolve = |flags: u32, both: u32| {
                    if flags & both == both { flags & !both } else { flags }
                };
                number(FLAGS.lift_bits(EXCLUSIVE_FLAGS.into_iter().fold(it.number(slot), resolve)))
            }
            Slot::Column if it.number(Slot::Line) == 0 => Md::Null,
            Slot::Column => column(it.number(slot)),
            _ => number(it.number(slot)),
        }
    }

    /// Naming a parent does not keep it: the child may be lost itself.
    fn parent(&self, id: Id) -> Md {
        let parent = self.fact(id);
        parent.node.filter(|_| SCOPES.contains(&parent.class)).map_or(Md::Null, Md::Node)
    }

    fn unit_of(&self, parent: Id) -> Option<NodeId> {
        Some(self.fact(parent)).filter(|it| it.class == Class::Unit).unwrap_or(self.first_unit).node
    }

    fn take_list(&mut self, holder: NodeId, field: Field) -> (Field, Md) {
        let members = self.lists.members.remove(&(Some(holder), field));
        (field, members.map_or(Md::Null, |members| self.tuple(members)))
    }

    fn particular_fields(
        &mut self,
        it: Instruction<'a>,
        fact: Fact,
        node: NodeId,
    ) -> Option<(NodeKind, Fields)> {
        let scope = (Field::Scope, fact.scope.map_or(Md::Null, Md::Node));
        // A parent that would close a cycle was cut when classes were given.
        let basis = self.lists.bases[it.entry.id()];
        let outer = if SCOPES.contains(&basis.class) { scope } else { (Field::Scope, Md::Null) };
        Some(match (it.op, fact.class) {
            (DebugOp::Unit, _) => (NodeKind::CompileUnit, self.unit(it, node)),
            (DebugOp::Function | DebugOp::Declaration, _) => {
                (NodeKind::Subprogram, self.subprogram(it, fact, node))
            }
            (DebugOp::Block, Class::Block) => (NodeKind::LexicalBlock, vec![scope]),
            (DebugOp::Block, _) => {
                let is_inline =
                    it.rest().get(1).and_then(|&id| constant(self.spirv, id)) == Some(1);
                let name = (Field::Name, self.string(*it.rest().first()?));
                (
                    NodeKind::Namespace,
                    vec![outer, name, (Field::ExportSymbols, number(is_inline.into()))],
                )
            }
            (DebugOp::Discriminator, _) => {
                let discriminator = (Field::Discriminator, Md::Number(it.number(Slot::Code)));
                (NodeKind::LexicalBlockFile, vec![scope, discriminator])
            }
            (DebugOp::Module | DebugOp::ModuleIntel, _) => {
                (NodeKind::Module, self.source_module(it, outer))
            }
            (DebugOp::InlinedAt, _) => {
                let outer = basis.node.filter(|_| basis.class == Class::Call);
                let outer = (Field::InlinedAt, outer.map_or(Md::Null, Md::Node));
                (NodeKind::Location, vec![scope, outer, (Field::Column, column(it.call_parts().0))])
            }
            (DebugOp::Local, _) => {
                let is_literal = self.lists.has_literal_arguments;
                let place =
                    it.rest().first().map(|&word| if is_literal { word } else { it.decode(word) });
                let place = place.filter(|&place| {
                    place <= u16::MAX.into() && self.lists.arguments.insert((fact.owner, place))
                });
                self.lists.list(fact.owner, Field::RetainedNodes, fact.node);
                let ty = self.node(it.word(Slot::Type), &[Class::Type, Class::Structure]);
                (
                    NodeKind::LocalVariable,
                    vec![scope, (Field::Type, ty), (Field::Arg, number(place.unwrap_or(0)))],
                )
            }
            (DebugOp::Global, _) => (NodeKind::GlobalVariable, self.global(it, node)),
            (DebugOp::Import, _) => (NodeKind::ImportedEntity, self.import(it, fact)?),
            (DebugOp::Define | DebugOp::Undefine, _) => {
                (NodeKind::Macro, self.macro_fields(it, fact))
            }
            _ => return self.type_fields(it, fact),
        })
    }

    fn unit(&mut self, it: Instruction, node: NodeId) -> Fields {
        if self.lists.units.is_empty() {
            self.lists.dwarf_version = it.number(Slot::DwarfVersion);
            self.retain_unused();
        }
        self.lists.units.push(node);
        let language = it.number(Slot::Code);
        let language = LANGUAGES.lift(language).or(MORE_LANGUAGES.lift(language));
        let mut fields = vec![
            (Field::Language, Md::Number(language.unwrap_or(DEFAULT_LANGUAGE.0))),
            (Field::Producer, it.rest().first().map_or(self.lists.producer, |&id| self.string(id))),
            (Field::EmissionKind, Md::Number(FULL_DEBUG)),
        ];
        let lists =
            [Field::Enums, Field::RetainedTypes, Field::Globals, Field::Imports, Field::Macros];
        fields.extend(lists.map(|field| self.take_list(node, field)));
        fields
    }

    fn retain_unused(&mut self) {
        let mut notes = self.spirv.top_level_of([Op::ModuleProcessed]);
        self.lists.producer = notes
            .find_map(|it| {
                Some(
                    self.module
                        .md_string(split_string(it.arguments())?.0.strip_prefix(PRODUCER_PREFIX)?),
                )
            })
            .unwrap_or_default();
        for it in self.instructions {
            let fact = self.info.facts[it.entry.id()];
            let parent = self.fact(it.word(Slot::Parent));
            let may_be_retained = TYPES.contains(&fact.class) || fact.class == Class::Declaration;
            if it.op == DebugOp::Enum && !parent.is_local_scope() {
                self.lists.list(self.first_unit.node, Field::Enums, fact.node);
            } else if may_be_retained && fact.node.is_some_and(|node| self.lists.used.insert(node))
            {
                self.lists.list(self.first_unit.node, Field::RetainedTypes, fact.node);
            }
        }
    }

    fn subprogram(&mut self, it: Instruction, fact: Fact, node: NodeId) -> Fields {
        let mut flags = SUBPROGRAM_FLAGS.lift_bits(it.number(Slot::Flags)) & !DEFINITION_SP_FLAG;
        let ty = match self.node(it.word(Slot::Type), &[Class::Signature]) {
            Md::Null => self.unknown_signature(),
            ty => ty,
        };
        let mut fields = vec![(Field::Type, ty)];
        if it.op == DebugOp::Function {
            flags |= DEFINITION_SP_FLAG;
            flags |= if self.lists.main_functions.contains(&node) { MAIN_SP_FLAG } else { 0 };
            let parent = it.word(Slot::Parent);
            let declaration =
                self.node(it.rest().first().copied().unwrap_or(0), &[Class::Declaration]);
            // A class that is merged by its identifier may hold only what it declares.
            let is_stray = self.fact(parent).class == Class::Structure && declaration == Md::Null;
            if is_stray || self.fact(parent).class == Class::Unit {
                fields.push((Field::Scope, fact.file.map_or(Md::Null, Md::Node)));
            }
            fields.extend([
                (Field::Unit, self.unit_of(parent).map_or(Md::Null, Md::Node)),
                (Field::Declaration, declaration),
                (Field::TargetFuncName, it.rest().get(1).map_or(Md::Null, |&id| self.string(id))),
                self.take_list(node, Field::RetainedNodes),
            ]);
        }
        fields.push((Field::SpFlags, Md::Number(flags)));
        fields
    }

    pub fn unknown_signature(&self) -> Md {
        Md::Node(self.add(NodeKind::SubroutineType, &[(Field::Types, self.tuple([]))]))
    }

    fn source_module(&mut self, it: Instruction, scope: (Field, Md)) -> Fields {
        // `DebugModuleINTEL` has literals in any set.
        let it = if it.op == DebugOp::ModuleIntel {
            Instruction { dialect: Dialect::OpenCl, ..it }
        } else {
            it
        };
        let name = self.spirv.string(it.word(Slot::Name)).filter(|name| !name.is_empty());
        let is_declaration =
            it.rest().get(MODULE_STRINGS.len()).is_some_and(|&word| it.decode(word) != 0);
        let mut fields = vec![
            scope,
            (Field::Name, self.module.md_string(name.as_deref().unwrap_or(b"<unknown>"))),
            (Field::Line, number(it.number(Slot::Line))),
            (Field::IsDecl, number(is_declaration.into())),
        ];
        fields.extend(
            MODULE_STRINGS.into_iter().zip(it.rest()).map(|(field, &id)| (field, self.string(id))),
        );
        fields
    }

    fn global(&mut self, it: Instruction, node: NodeId) -> Fields {
        let (target, flags) = (it.word(Slot::Target), it.number(Slot::Flags));
        let given = self.node(target, &[Class::Expression]).as_node();
        let expression =
            given.filter(|it| !self.info.fragments.contains_key(it)).unwrap_or_else(|| {
                let value = constant(self.spirv, target).map(|value| {
                    [
                        Md::Number(operation::CONSTANT),
                        self.module.md_number(value),
                        Md::Number(operation::STACK_VALUE),
                    ]
                });
                let operands = value.into_iter().flatten().collect();
                self.module.add_node(Node { kind: NodeKind::Expression, distinct: false, operands })
            });
        let fields = [(Field::Var, Md::Node(node)), (Field::Expr, Md::Node(expression))];
        let listed = self.add(NodeKind::GlobalVariableExpression, &fields);
        self.lists.list(self.unit_of(it.word(Slot::Parent)), Field::Globals, Some(listed));
        if let Ok(Meaning::Value(value, _)) = self.cx.meaning(target) {
            let variable =
                value.as_global().filter(|&id| self.module.global(id).as_variable().is_some());
            self.lists.attachments.extend(variable.map(|variable| (variable, listed)));
        }
        vec![
            (Field::Type, self.known_type(it.word(Slot::Type))),
            (Field::IsLocal, Md::Number((flags & flag::LOCAL != 0).into())),
            (Field::IsDefinition, Md::Number((flags & flag::DEFINITION != 0).into())),
            (
                Field::Declaration,
                self.node(it.rest().first().copied().unwrap_or(0), &[Class::Member]),
            ),
        ]
    }

    /// In the OpenCL set Khronos's translator leaves a gap after the tag.
    pub fn import_operand(&self, it: Instruction, slot: Slot) -> u32 {
        let operands = it.operands.get(usize::from(!it.rest().is_empty())..).unwrap_or_default();
        Instruction { operands, ..it }.word(slot)
    }

    fn import(&mut self, it: Instruction, fact: Fact) -> Option<Fields> {
        use Class::*;
        let [entity, line, parent] =
            [Slot::Target, Slot::Line, Slot::Parent].map(|slot| self.import_operand(it, slot));
        let scope = match self.parent(parent) {
            Md::Null => Md::Node(self.first_unit.node?),
            scope => scope,
        };
        match self.fact(parent) {
            parent if parent.is_local_scope() => {
                self.lists.list(parent.owner, Field::RetainedNodes, fact.node)
            }
            parent if parent.class == Declaration => {}
            _ => self.lists.list(self.unit_of(parent), Field::Imports, fact.node),
        }
        Some(vec![
            (Field::Tag, Md::Number(IMPORTS.lift(it.number(Slot::Code))?)),
            (Field::Scope, scope),
            (Field::Line, number(it.decode(line))),
            (
                Field::Entity,
                self.node(
                    entity,
                    &[Type, Structure, Member, Function, Declaration, Namespace, Global, Import],
                ),
            ),
        ])
    }

    pub fn macro_name(&self, it: Instruction) -> Md {
        let definition = if it.op == DebugOp::Undefine {
            self.instruction(it.word(Slot::Target))
        } else {
            Some(it)
        };
        definition.map_or(Md::Null, |it| self.string(it.word(Slot::Name)))
    }

    fn macro_fields(&mut self, it: Instruction, fact: Fact) -> Fields {
        let macros = (Field::Nodes, self.tuple(fact.node.map(Md::Node)));
        let file = self.add(
            NodeKind::MacroFile,
            &[(Field::File, fact.file.map_or(Md::Null, Md::Node)), macros],
        );
        self.lists.list(self.first_unit.node, Field::Macros, Some(file));
        let kind = if it.op == DebugOp::Define { DEFINE_MACRO } else { UNDEFINE_MACRO };
        let value = it.rest().first().and_then(|&id| self.spirv.string(id)).unwrap_or_default();
        let value = Some(value.trim_ascii_start()).filter(|value| !value.is_empty());
        vec![
            (Field::Type, Md::Number(kind)),
            (Field::Name, self.macro_name(it)),
            (Field::Value, value.map_or(Md::Null, |value| self.module.md_string(value))),
        ]
    }
}

/// LLVM keeps a column in 16 bits.
pub fn column(column: u32) -> Md {
    if column > u16::MAX.into() { Md::Null } else { number(column) }
}
