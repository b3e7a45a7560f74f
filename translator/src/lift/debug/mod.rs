//! Lifts debug info.
//!
//! Module-level instructions may refer to one another in any order. Each first gets a class and a
//! reserved node; then nodes are filled in, with only those operands whose class LLVM allows.
//! Functions meanwhile lift their own lines, scopes and records, side by side.
//!
//! Ensures: nothing here refuses a module, and what is built is well formed whatever the input.

mod classes;
mod entities;
mod functions;
mod locations;
mod types;

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::atomic::{AtomicUsize, Ordering};

use hashbrown::HashMap;
use spv_ir::entity::SideTable;
use spv_ir::{Field, GlobalId, Md, Module, Node, NodeId, NodeKind};

use self::classes::{Class, Fact};
use self::entities::Lists;
pub use self::locations::{Locations, Locator};
use super::Lifter;
use crate::DebugFormat;
use crate::mapping::debug::{
    CHECKSUM_PREFIX, CHECKSUMS, DebugOp, Dialect, RECORDED_FORMAT, SETS, Slot,
};
use crate::spirv::spec::Op;
use crate::spirv::{self, Entry, EntryId, Id, split_string};

/// One instruction of a debug set.
#[derive(Clone, Copy)]
struct Instruction<'a> {
    op: DebugOp,
    dialect: Dialect,
    operands: &'a [u32],
    entry: Entry<'a>,
}

impl<'a> Instruction<'a> {
    #[inline]
    fn of(sets: &[(Id, Dialect)], entry: Entry<'a>) -> Option<Self> {
        if !entry.is(Op::ExtInst) && !entry.is(Op::ExtInstWithForwardRefsKHR) {
            return None;
        }
        let [set, number, ref operands @ ..] = *entry.arguments() else { return None };
        let &(_, dialect) = sets.iter().find(|&&(id, _)| id == set)?;
        Some(Self { op: DebugOp::from_number(number)?, dialect, operands, entry })
    }

    /// Zero, which is no id, if it has no such operand.
    #[inline]
    fn word(self, slot: Slot) -> u32 {
        let at = self.op.layout(self.dialect).iter().position(|&each| each == slot);
        at.and_then(|at| self.operands.get(at)).copied().unwrap_or(0)
    }

    #[inline]
    fn rest(self) -> &'a [u32] {
        self.operands.get(self.op.layout(self.dialect).len()..).unwrap_or_default()
    }

    /// An operand that is a literal or the id of a constant, as the set has it.
    #[inline]
    fn decode(self, word: u32) -> u32 {
        if self.dialect.is_non_semantic() {
            constant(self.entry.module(), word).unwrap_or(0) as u32
        } else {
            word
        }
    }

    #[inline]
    fn number(self, slot: Slot) -> u32 {
        self.decode(self.word(slot))
    }
}

#[inline]
fn constant(spirv: &spirv::Module, id: Id) -> Option<u64> {
    spirv.value(id)?.constant_bits()
}

/// What functions need to know of the module's debug info.
#[derive(Clone, Default)]
pub struct DebugInfo {
    sets: Vec<(Id, Dialect)>,
    facts: SideTable<EntryId, Fact>,
    /// Each function's subprogram.
    subprograms: HashMap<GlobalId, Fact>,
    /// The offset and the size of the part of a variable that an expression describes.
    fragments: HashMap<NodeId, [u64; 2]>,
    /// The file that each `OpString` or `DebugSource` names, for those that a scope or a line does.
    files: HashMap<Id, NodeId>,
}

/// How many instructions within functions came to nothing.
#[derive(Default)]
pub struct Losses(AtomicUsize);

impl Losses {
    pub fn count(&self) {
        self.0.fetch_add(1, Ordering::Relaxed);
    }
}

/// The nodes that have their ids, and are still to be filled in.
pub struct Pending<'a> {
    instructions: Vec<Instruction<'a>>,
    first_unit: Fact,
    lists: Lists,
    format: Option<DebugFormat>,
}

impl DebugInfo {
    #[inline]
    fn fact(&self, spirv: &spirv::Module, id: Id) -> Fact {
        spirv.definition_id(id).map_or_else(Fact::default, |entry| self.facts[entry])
    }
}

/// The state of lifting the module-level instructions.
struct Reader<'l, 'a> {
    cx: &'l Lifter<'a>,
    module: &'l Module,
    spirv: &'a spirv::Module,
    /// It changes only until functions start to read it.
    info: Cow<'l, DebugInfo>,
    instructions: &'l [Instruction<'a>],
    paths: HashMap<Vec<u8>, NodeId>,
    /// The unit and the file of whatever names none.
    first_unit: Fact,
    lists: Lists,
}

impl<'a> Lifter<'a> {
    /// Finds what functions need to know. `None` if there is no debug info.
    ///
    /// Requires: globals are declared.
    pub(super) fn start_debug_info(&mut self, notes: &mut Vec<String>) -> Option<Pending<'a>> {
        let (mut sets, mut format, mut strings) = (Vec::new(), None, Vec::new());
        for entry in self.spirv.top_level_of([Op::ExtInstImport, Op::String]) {
            let (Some(id), Some((name, _))) = (entry.result(), split_string(entry.arguments()))
            else {
                continue;
            };
            if entry.is(Op::String) {
                strings.push(id);
            } else if let Some(row) = SETS.iter().find(|row| row.0.as_bytes() == name) {
                sets.push((id, row.1));
                format = Some(row.2);
            }
        }
        // No file can be named without a string.
        if strings.len() <= self.argument_strings.len() && sets.is_empty() {
            return None;
        }
        let extended = self.spirv.top_level_of([Op::ExtInst, Op::ExtInstWithForwardRefsKHR]);
        let instructions: Vec<_> = extended.filter_map(|it| Instruction::of(&sets, it)).collect();
        let info = Cow::Owned(DebugInfo { sets, ..DebugInfo::default() });
        let mut reader = Reader::new(self, info, &instructions);
        let is_described = reader.survey().is_some();
        let Reader { info, lists, first_unit, .. } = reader;
        let info = info.into_owned();
        let mut left_out: BTreeMap<String, usize> = BTreeMap::new();
        for it in instructions.iter().filter(|it| info.facts[it.entry.id()].is_lost(it.op)) {
            *left_out.entry(format!("{:?}", it.op)).or_default() += 1;
        }
        for entry in self.spirv.top_level_of([Op::ExtInst]) {
            if let [set, number, ..] = *entry.arguments()
                && DebugOp::from_number(number).is_none()
                && info.sets.iter().any(|&(id, _)| id == set)
            {
                *left_out.entry(format!("number {number}")).or_default() += 1;
            }
        }
        notes.extend(left_out.iter().map(|(op, count)| {
            format!("debug info leaves out instructions of the kind {op} that LLVM lacks or would reject: {count}")
        }));
        self.debug = is_described.then_some(info);
        is_described.then_some(Pending { instructions, first_unit, lists, format })
    }

    /// Fills in the nodes. Functions read none, and so may be lifted meanwhile.
    pub(super) fn define_debug_nodes(&self, pending: &mut Pending<'a>) {
        let Some(info) = self.debug.as_ref().filter(|_| pending.first_unit.node.is_some()) else {
            return;
        };
        let mut reader = Reader::new(self, Cow::Borrowed(info), &pending.instructions);
        (reader.first_unit, reader.lists) =
            (pending.first_unit, std::mem::take(&mut pending.lists));
        reader.define_all();
        pending.lists = reader.lists;
    }

    /// Requires: the nodes are filled in, and all functions are lifted.
    pub(super) fn finish_debug_info(&mut self, pending: Pending, notes: &mut Vec<String>) {
        let Pending { lists, format, .. } = pending;
        for (global, node) in lists.attachments {
            let metadata =
                self.module.with_attachment(self.module.global(global).metadata, "dbg", node);
            self.module.global_mut(global).metadata = metadata;
        }
        lists.units.iter().for_each(|&unit| self.module.add_named_node("llvm.dbg.cu", unit));
        // The behaviours are "max" and "warning".
        for (behaviour, name, value) in
            [(7, "Dwarf Version", lists.dwarf_version), (2, "Debug Info Version", 3)]
        {
            let module = &mut self.module;
            if value != 0 {
                let flag = module.add_tuple([
                    module.md_i32(behaviour),
                    module.md_string(name),
                    module.md_i32(value),
                ]);
                module.add_named_node("llvm.module.flags", flag);
            }
        }
        if let Some(format) = format {
            let row = self.module.add_tuple([self.module.md_string(format.name())]);
            self.module.add_named_node(RECORDED_FORMAT, row);
        }
        if let count @ 1.. = *self.debug_losses.0.get_mut() {
            notes.push(format!(
                "debug info leaves out scopes, values and other instructions in functions: {count}"
            ));
        }
    }
}

impl<'l, 'a> Reader<'l, 'a> {
    fn new(
        cx: &'l Lifter<'a>,
        info: Cow<'l, DebugInfo>,
        instructions: &'l [Instruction<'a>],
    ) -> Self {
        Self {
            cx,
            module: &cx.module,
            spirv: cx.spirv,
            info,
            instructions,
            paths: HashMap::new(),
            first_unit: Fact::default(),
            lists: Lists::default(),
        }
    }

    /// Gives each instruction its fact; `None` if there is no debug info after all.
    fn survey(&mut self) -> Option<()> {
        let instructions = self.instructions;
        // The first mention of a path gives its checksum.
        let sources = || instructions.iter().filter(|it| it.op == DebugOp::Source);
        for has_more in [true, false] {
            for source in sources().filter(|it| it.rest().is_empty() != has_more) {
                self.file(source.entry.result()?);
            }
        }
        let Some(unit) = instructions.iter().find(|it| it.op == DebugOp::Unit) else {
            return self.lines_alone();
        };
        let file =
            self.file(unit.word(Slot::Source)).unwrap_or_else(|| self.path(Vec::new(), None));
        self.first_unit.file = Some(file);
        self.classify(instructions);
        self.first_unit = self.info.facts[unit.entry.id()];
        self.attach_functions(instructions);
        Some(())
    }

    fn define_all(&mut self) {
        let instructions = self.instructions;
        self.gather(instructions);
        // Units and functions list the others.
        for ops in [&[][..], &[DebugOp::Function], &[DebugOp::Unit]] {
            let is_due = |op: DebugOp| match op {
                DebugOp::Function | DebugOp::Unit => ops.contains(&op),
                _ => ops.is_empty(),
            };
            instructions.iter().filter(|it| is_due(it.op)).for_each(|&it| self.define(it));
        }
    }

    fn instruction(&self, id: Id) -> Option<Instruction<'a>> {
        Instruction::of(&self.info.sets, self.spirv.definition(id)?)
    }

    fn fact(&self, id: Id) -> Fact {
        self.info.fact(self.spirv, id)
    }

    /// The node of an operand, if it is of one of these classes.
    fn node(&mut self, id: Id, classes: &[Class]) -> Md {
        let fact = self.fact(id);
        let node = fact.node.filter(|_| classes.contains(&fact.class));
        node.inspect(|&node| _ = self.lists.used.insert(node)).map_or(Md::Null, Md::Node)
    }

    fn string(&self, id: Id) -> Md {
        let text = self.spirv.string(id).filter(|text| !text.is_empty());
        text.map_or(Md::Null, |text| self.module.md_string(text))
    }

    fn tuple(&self, members: impl IntoIterator<Item = Md>) -> Md {
        Md::Node(self.module.add_tuple(members))
    }

    fn add(&self, kind: NodeKind, fields: &[(Field, Md)]) -> NodeId {
        self.module.add_node(Node::with_fields(kind, false, fields))
    }

    /// The file that an `OpString` or a `DebugSource` names.
    fn file(&mut self, id: Id) -> Option<NodeId> {
        if let Some(&known) = self.info.files.get(&id) {
            return Some(known);
        }
        let source = self.instruction(id).filter(|it| it.op == DebugOp::Source);
        let name = source.map_or(id, |it| it.word(Slot::Name));
        let path = self.spirv.string(name).filter(|path| !path.is_empty())?;
        let file = self.path(path, source.and_then(|it| self.checksum(it)));
        self.info.to_mut().files.extend([(id, file), (name, file)]);
        Some(file)
    }

    fn checksum(&self, source: Instruction) -> Option<(usize, Vec<u8>)> {
        let (kind, mut digits) = match *source.rest() {
            [kind, digits, ..] => {
                (constant(self.spirv, kind)? as usize, self.spirv.string(digits)?)
            }
            [content] => {
                let content = self.spirv.string(content)?;
                let mut parts =
                    content.strip_prefix(CHECKSUM_PREFIX.as_bytes())?.split(|&it| it == b':');
                let name = parts.next()?;
                (CHECKSUMS.iter().position(|row| row.0.as_bytes() == name)?, parts.next()?.to_vec())
            }
            [] => return None,
        };
        digits.truncate(digits.iter().take_while(|it| it.is_ascii_hexdigit()).count());
        (digits.len() == CHECKSUMS.get(kind)?.1).then_some((kind + 1, digits))
    }

    fn path(&mut self, path: Vec<u8>, checksum: Option<(usize, Vec<u8>)>) -> NodeId {
        if let Some(&known) = self.paths.get(&path) {
            return known;
        }
        let (directory, name) = match path.iter().rposition(|it| b"/\\".contains(it)) {
            Some(at) => (&path[..at.max(1)], &path[at + 1..]),
            None => (&[][..], &path[..]),
        };
        let mut fields = vec![
            (
                Field::Filename,
                self.module.md_string(if name.is_empty() { b"<unknown>" } else { name }),
            ),
            (Field::Directory, self.module.md_string(directory)),
        ];
        if let Some((kind, digits)) = checksum {
            fields.push((Field::ChecksumKind, Md::Number(kind as u32)));
            fields.push((Field::Checksum, self.module.md_string(digits)));
        }
        let file = self.add(NodeKind::File, &fields);
        self.paths.insert(path, file);
        file
    }
}

/// Zero is left out, as LLVM does.
fn number(value: u32) -> Md {
    if value == 0 { Md::Null } else { Md::Number(value) }
}
