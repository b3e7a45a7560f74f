//! Writes compile units, files, scopes, variables, expressions, imports and macros.

use hashbrown::{HashMap, HashSet};
use spv_ir::{Field, GlobalId, Md, Node, NodeId, NodeKind};

use super::graph::{File, Graph, LONGEST_LIST, Later, Written};
use super::locations::subprogram_of;
use crate::lower::fragment::{Ref, Word, Words, words};
use crate::mapping::debug::{
    CHECKSUM_PREFIX, CHECKSUMS, DEFAULT_LANGUAGE, DEFINE_MACRO, DEFINITION_SP_FLAG, DebugOp,
    Dialect, FLAGS, IMPORTS, LANGUAGES, LAST_COMMON_OPERATION, MAIN_SP_FLAG, MODULE_STRINGS,
    MORE_LANGUAGES, OPERATIONS, SUBPROGRAM_FLAGS, Slot, VECTOR_FLAG, flag, lost_field, operation,
};
use crate::mapping::metadata;
use crate::spirv::spec::Capability;

const SET_VERSION: u32 = 0x1_0000;

impl Graph<'_> {
    /// One attempt at a node.
    pub fn attempt(&mut self, id: NodeId) -> Option<Written> {
        use NodeKind::*;
        let node = self.module.node(id);
        self.count_lost_fields(id, node);
        match node.kind {
            CompileUnit => self.unit(id, node),
            BasicType | StringType | FixedPointType | SubrangeType => self.basic_type(id, node),
            DerivedType => self.derived_type(id, node),
            CompositeType => self.composite_type(id, node),
            SubroutineType => self.function_type(node),
            TemplateTypeParameter | TemplateValueParameter => self.template_parameter(id, node),
            Subprogram => self.subprogram(id, node),
            LexicalBlock => self.in_function(DebugOp::Block, node, &[]),
            LexicalBlockFile => {
                if self.field(node, Field::Discriminator) != 0 {
                    self.leave_out("discriminators", id);
                }
                self.get(node.field(Field::Scope))
            }
            Namespace => self.namespace(node),
            Module | CommonBlock => {
                self.leave_out("that a namespace is a module or a common block", id);
                self.namespace(node)
            }
            Location => {
                let outer = self.get(node.field(Field::InlinedAt));
                let outer = outer.filter(|it| it.op == DebugOp::InlinedAt).map(|it| it.id.into());
                self.in_function(DebugOp::InlinedAt, node, outer.as_slice())
            }
            LocalVariable => {
                let place = Some(self.field(node, Field::Arg)).filter(|&place| place != 0);
                self.get(node.field(Field::Type));
                self.in_function(DebugOp::Local, node, place.map(|it| self.number(it)).as_slice())
            }
            GlobalVariable => self.global(id, node),
            ImportedEntity => self.import(id, node),
            Label => {
                self.leave_out("labels", id);
                None
            }
            File => None,
            _ => {
                self.leave_out("nodes of other kinds", id);
                None
            }
        }
    }

    fn count_lost_fields(&mut self, id: NodeId, node: &Node) {
        for (&(field, _), &value) in node.kind.fields().iter().zip(node.operands.iter()) {
            if !matches!(value, Md::Null | Md::Number(0))
                && let Some(what) = lost_field(field)
            {
                self.leave_out(what, id);
            }
        }
        // A vector has an instruction of its own, and a unit's flags are text.
        let flags = self.field(node, Field::Flags) & !VECTOR_FLAG;
        if flags != 0 && FLAGS.lift_bits(self.flags(node)) != flags {
            self.leave_out("flags that it lacks", id);
        }
    }

    /// Macros are written only in a form that was asked for: drivers refuse them.
    pub fn describe_units(&mut self, units: &[NodeId], with_macros: bool) {
        let module = self.module;
        let mut globals = Vec::new();
        for id in
            module.globals().into_iter().filter(|&id| module.global(id).as_variable().is_some())
        {
            let attached = module.attachments(module.global(id).metadata).iter();
            for node in attached.map(|it| it.node) {
                let variable = module.node(node).field(Field::Var).as_node();
                let is_variable = |&it: &NodeId| module.node(it).kind == NodeKind::GlobalVariable;
                let Some(variable) = variable.filter(is_variable) else { continue };
                globals.push(node);
                if self.cx.is_kept_unused(id) && !self.cx.target.untyped_pointers {
                    self.holders.entry(variable).or_insert(id);
                }
            }
        }
        let units = units.iter().filter(|&&unit| module.node(unit).kind == NodeKind::CompileUnit);
        let units: Vec<_> =
            units.filter_map(|&id| Some((module.node(id), self.write(id)?))).collect();
        for &(node, written) in &units {
            self.unit = Some((written.id, node.field(Field::File)));
            self.list(node, Field::Globals).for_each(|global| self.global_expression(global));
            for field in [Field::Enums, Field::RetainedTypes, Field::Imports] {
                self.list(node, field).for_each(|listed| _ = self.write(listed));
            }
            self.macros(node, with_macros);
        }
        self.unit = units.first().map(|(node, written)| (written.id, node.field(Field::File)));
        globals.into_iter().for_each(|global| self.global_expression(global));
        units.first().into_iter().for_each(|(node, _)| self.split_unit(node));
    }

    fn unit(&mut self, id: NodeId, node: &Node) -> Option<Written> {
        let module = self.module;
        let dwarf_version =
            metadata::rows(module, "llvm.module.flags").find_map(|row| match *row {
                [_, name, version] if module.md_as_bytes(name) == Some(b"Dwarf Version") => {
                    metadata::word(module, version)
                }
                _ => None,
            });
        let is_200 = self.dialect() == Dialect::Shader200;
        let language = self.field(node, Field::Language);
        let language =
            MORE_LANGUAGES.lower(language).filter(|_| is_200).or(LANGUAGES.lower(language));
        if language.is_none() {
            self.leave_out("the languages of units", id);
        }
        // Only in the OpenCL set does Khronos's reader look for a checksum in the text.
        let file = self.file(node.field(Field::File))?;
        let source = if self.dialect() == Dialect::OpenCl { file.summed } else { file.source };
        let given = [
            (Slot::Source, source.into()),
            (Slot::Version, self.number(SET_VERSION)),
            (Slot::DwarfVersion, self.number(dwarf_version.unwrap_or(0))),
            (Slot::Code, self.number(language.unwrap_or(DEFAULT_LANGUAGE.1))),
        ];
        let producer = is_200.then(|| self.string(node.field(Field::Producer)).into());
        self.emit(DebugOp::Unit, node, &given, producer.as_slice())
    }

    fn split_unit(&mut self, node: &Node) {
        let identifier = self.module.md_as_number(node.field(Field::DwoId)).unwrap_or(0);
        let path = node.field(Field::SplitDebugFilename);
        if self.dialect().is_non_semantic() && (identifier != 0 || path != Md::Null) {
            let identifier = self.string(self.module.md_string(identifier.to_string()));
            self.push(DebugOp::BuildIdentifier, None, &words![identifier, self.number(1)]);
            let path = self.string(path);
            self.push(DebugOp::StoragePath, None, &words![path]);
        }
    }

    pub fn entry_point(&mut self, function: GlobalId) -> Option<Ref> {
        let id = subprogram_of(self.module, function)?;
        let node = self.module.node(id);
        let is_main = self.field(node, Field::SpFlags) & MAIN_SP_FLAG != 0;
        if !self.dialect().is_non_semantic() || !(is_main || self.cx.is_kernel(function)) {
            return None;
        }
        let written = self.peek(Md::Node(id)).filter(|it| it.op == DebugOp::Function)?;
        let unit = self.peek(node.field(Field::Unit)).filter(|it| it.op == DebugOp::Unit)?;
        let unit_node = self.module.node(node.field(Field::Unit).as_node()?);
        let [producer, flags] =
            [Field::Producer, Field::Flags].map(|it| self.string(unit_node.field(it)));
        Some(self.push(DebugOp::EntryPoint, None, &words![written.id, unit.id, producer, flags]))
    }

    pub fn file(&mut self, file: Md) -> Option<File> {
        let module = self.module;
        let file = file.as_node().or_else(|| self.unit?.1.as_node());
        let field = |field| file.map_or(Md::Null, |file| module.node(file).field(field));
        let key = [field(Field::Directory), field(Field::Filename)];
        if let Some(&known) = self.files.get(&key) {
            return Some(known);
        }
        let [directory, name] = key.map(|part| module.md_as_bytes(part).unwrap_or_default());
        let path = match name {
            [b'/' | b'\\', ..] | [_, b':', ..] => name.to_vec(),
            _ if directory.is_empty() => name.to_vec(),
            _ => [directory.strip_suffix(b"/").unwrap_or(directory), name].join(&b'/'),
        };
        let path = self.string(module.md_string(path));
        let source = self.push(DebugOp::Source, None, &words![path]);
        let kind = module.md_as_number(field(Field::ChecksumKind)).unwrap_or(0) as usize;
        let checksum =
            CHECKSUMS.get(kind.wrapping_sub(1)).zip(module.md_as_bytes(field(Field::Checksum)));
        let summed = checksum.map_or(source, |((kind, _), digits)| {
            let text = [CHECKSUM_PREFIX.as_bytes(), kind.as_bytes(), b":", digits].concat();
            let text = self.string(module.md_string(text));
            self.push(DebugOp::Source, None, &words![path, text])
        });
        if let Some(file) = file.filter(|_| field(Field::Source) != Md::Null) {
            self.leave_out("embedded source text", file);
        }
        let written = File { path, source, summed };
        self.files.insert(key, written);
        Some(written)
    }

    fn subprogram(&mut self, id: NodeId, node: &Node) -> Option<Written> {
        let own_flags = self.field(node, Field::SpFlags);
        let is_definition = own_flags & DEFINITION_SP_FLAG != 0;
        let declaration = self.get(node.field(Field::Declaration));
        let declaration = declaration.filter(|it| is_definition && it.op == DebugOp::Declaration);
        let parent = self.parent(node)?;
        let ty = match self.get(node.field(Field::Type)).filter(|it| it.op == DebugOp::FunctionType)
        {
            Some(ty) => ty,
            None => self.function_type(&Node::tuple([]))?,
        };
        let mut given = vec![
            (Slot::Type, ty.id.into()),
            (Slot::Parent, parent.into()),
            (Slot::Flags, self.number(self.flags(node) | SUBPROGRAM_FLAGS.lower_bits(own_flags))),
        ];
        if !is_definition {
            return self.emit(DebugOp::Declaration, node, &given, &[]);
        }
        given.extend(self.holders.get(&id).map(|&it| (Slot::Target, Ref::from(it).into())));
        let declaration = declaration.map(|it| it.id.into());
        let written = self.emit(DebugOp::Function, node, &given, declaration.as_slice())?;
        self.note_template(id, written);
        let start = self.later.len();
        self.later.extend(self.list(node, Field::RetainedNodes).map(Later::Node));
        self.later[start..].reverse();
        Some(written)
    }

    /// A node that can only be within a function.
    fn in_function(&mut self, op: DebugOp, node: &Node, rest: &[Word]) -> Option<Written> {
        use NodeKind::{LexicalBlock, LexicalBlockFile, Subprogram};
        let scope = node.field(Field::Scope).as_node();
        let scope = scope.filter(|&it| {
            matches!(self.module.node(it).kind, LexicalBlock | LexicalBlockFile | Subprogram)
        })?;
        let parent = self.get(Md::Node(scope));
        let parent = parent.filter(|it| matches!(it.op, DebugOp::Function | DebugOp::Block))?;
        self.emit(op, node, &[(Slot::Parent, parent.id.into())], rest)
    }

    /// Also a module or a common block, since nothing else that has a name may be a parent.
    fn namespace(&mut self, node: &Node) -> Option<Written> {
        let mut rest = vec![self.string(node.field(Field::Name)).into()];
        if self.dialect() == Dialect::Shader200 {
            let is_inline = self.module.const_bool(self.field(node, Field::ExportSymbols) != 0);
            rest.push(self.cx.constant(is_inline).ok()?.into());
        }
        let written = self.emit(DebugOp::Block, node, &[], &rest)?;
        if node.kind == NodeKind::Module
            && self.dialect() == Dialect::OpenCl
            && self.cx.target.allowance.permits("SPV_INTEL_debug_module")
        {
            let mut rest = MODULE_STRINGS.map(|it| Word::Id(self.string(node.field(it)))).to_vec();
            rest.push(self.field(node, Field::IsDecl).into());
            self.out.need(Capability::DebugInfoModuleINTEL);
            self.emit(DebugOp::ModuleIntel, node, &[], &rest);
        }
        Some(written)
    }

    fn global_expression(&mut self, id: NodeId) {
        let node = self.module.node(id);
        let Some(variable) = node.field(Field::Var).as_node() else { return };
        // The declaration of a static member is written with its class.
        let declaration = self.module.node(variable).field(Field::Declaration).as_node();
        let class = declaration.and_then(|it| self.module.node(it).field(Field::Scope).as_node());
        class.map(|class| self.write(class));
        match *self.module.md_operands(node.field(Field::Expr)) {
            [] => {}
            [Md::Number(operation::CONSTANT), value, Md::Number(operation::STACK_VALUE)] => {
                self.constants.extend(self.module.md_as_number(value).map(|it| (variable, it)));
            }
            _ => self.leave_out("expressions of global variables", id),
        }
        self.write(variable);
    }

    fn global(&mut self, id: NodeId, node: &Node) -> Option<Written> {
        let bit = |field, bit| if self.field(node, field) == 0 { 0 } else { bit };
        let flags = bit(Field::IsLocal, flag::LOCAL) | bit(Field::IsDefinition, flag::DEFINITION);
        let mut given = vec![(Slot::Flags, self.number(flags))];
        given.extend(self.holders.get(&id).map(|&it| (Slot::Target, Ref::from(it).into())));
        given.extend(self.constants.get(&id).map(|&it| (Slot::Target, self.size(it))));
        let member = node.field(Field::Declaration).as_node().and_then(|it| self.members.get(&it));
        self.emit(DebugOp::Global, node, &given, member.map(|&it| it.into()).as_slice())
    }

    fn import(&mut self, id: NodeId, node: &Node) -> Option<Written> {
        let entity = self.get(node.field(Field::Entity));
        let code = IMPORTS
            .lower(self.field(node, Field::Tag))
            .zip(entity)
            .filter(|(code, it)| *code != 0 || matches!(it.op, DebugOp::Block | DebugOp::Import));
        // In the OpenCL set Khronos's reader wants one operand more than the validator allows.
        let Some((code, entity)) = code.filter(|_| self.dialect().is_non_semantic()) else {
            if self.is_ready() {
                self.leave_out("imported entities", id);
            }
            return None;
        };
        let given = [(Slot::Code, self.number(code)), (Slot::Target, entity.id.into())];
        self.emit(DebugOp::Import, node, &given, &[])
    }

    fn macros(&mut self, unit: &Node, are_wanted: bool) {
        let (mut seen, mut defined) = (HashSet::new(), HashMap::new());
        let mut work: Vec<_> = self.list(unit, Field::Macros).map(|it| (it, Md::Null)).collect();
        work.reverse();
        while let Some((id, file)) = work.pop() {
            let node = self.module.node(id);
            let source = self.file(file).map(|file| (Slot::Source, file.source.into()));
            if node.kind == NodeKind::MacroFile && seen.insert(id) {
                let start = work.len();
                work.extend(self.list(node, Field::Nodes).map(|it| (it, node.field(Field::File))));
                work[start..].reverse();
            } else if node.kind != NodeKind::Macro {
                continue;
            } else if !are_wanted {
                self.leave_out("macros, unless a form is named", id);
            } else if self.field(node, Field::Type) == DEFINE_MACRO {
                let value = self.string(node.field(Field::Value));
                let written = self.emit(DebugOp::Define, node, source.as_slice(), &words![value]);
                defined.insert(node.field(Field::Name), written);
            } else if let (Some(source), Some(Some(it))) =
                (source, defined.get(&node.field(Field::Name)))
            {
                self.emit(DebugOp::Undefine, node, &[source, (Slot::Target, it.id.into())], &[]);
            }
        }
    }

    pub fn expression(&mut self, id: NodeId, dereferences: bool) -> Option<Ref> {
        let Some(operations) = self.operations(id, dereferences) else {
            self.leave_out("values whose expressions it lacks", id);
            return None;
        };
        if operations.is_empty() {
            return self.plain(DebugOp::Expression, &[]);
        }
        let write = |numbers: &Vec<u32>| self.plain(DebugOp::Operation, numbers).map(Word::Id);
        let operands: Words = operations.iter().map(write).collect::<Option<_>>()?;
        Some(self.push(DebugOp::Expression, None, &operands))
    }

    fn operations(&self, id: NodeId, dereferences: bool) -> Option<Vec<Vec<u32>>> {
        let node = Some(self.module.node(id)).filter(|it| it.kind == NodeKind::Expression)?;
        let numbers = node.operands.iter().map(|&it| metadata::word(self.module, it));
        let numbers: Vec<u32> = numbers.collect::<Option<_>>()?;
        let mut numbers = numbers.strip_prefix(&[operation::ARGUMENT, 0]).unwrap_or(&numbers);
        let (mut operations, mut dereference) = (Vec::new(), dereferences.then(|| vec![0]));
        while let Some(&first) = numbers.split_off_first() {
            let &(_, code, count) = OPERATIONS.iter().find(|row| row.0 == first)?;
            if code > LAST_COMMON_OPERATION && self.dialect() != Dialect::Shader200 {
                return None;
            }
            operations.extend(dereference.take_if(|_| first == operation::FRAGMENT));
            operations.push([&[code], numbers.split_off(..count)?].concat());
        }
        operations.extend(dereference);
        Some(operations).filter(|all| all.len() <= LONGEST_LIST)
    }
}
