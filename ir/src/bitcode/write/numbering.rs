//! Finds everything that a module uses, and numbers it in the order of first use.

use std::hash::Hash;

use hashbrown::HashMap;

use super::constants::Entry;
use super::metadata::is_local;
use crate::entity::{IdSet, SideTable};
use crate::{
    AttachmentsId, AttrListId, AttrSetId, Body, CallSiteId, ConstId, ConstantKind, DebugIntrinsic,
    DebugRecord, Field, GlobalId, GlobalKind, InstId, LlvmVersion, Md, Module, NodeId, Op, Result,
    Symbol, SyncScope, TypeId, Value, ValueKind,
};

/// The first LLVM with debug records; before it they are calls.
const DEBUG_RECORDS_SINCE: u32 = 19;

/// Items in the order that they were first added.
pub struct Ordered<K> {
    numbers: HashMap<K, u32>,
    items: Vec<K>,
}

impl<K> Default for Ordered<K> {
    fn default() -> Self {
        Self { numbers: HashMap::new(), items: Vec::new() }
    }
}

impl<K: Copy + Eq + Hash> Ordered<K> {
    /// Returns whether the item is new.
    pub fn add(&mut self, item: K) -> bool {
        let next = self.items.len() as u32;
        let is_new = *self.numbers.entry(item).or_insert(next) == next;
        self.items.extend(is_new.then_some(item));
        is_new
    }

    pub fn find(&self, item: K) -> Option<u64> {
        self.numbers.get(&item).map(|&number| number.into())
    }

    /// The number of an item that was added.
    pub fn number(&self, item: K) -> u64 {
        debug_assert!(self.numbers.contains_key(&item));
        self.find(item).unwrap_or(0)
    }

    pub fn items(&self) -> &[K] {
        &self.items
    }

    pub fn len(&self) -> u64 {
        self.items.len() as u64
    }

    pub fn clear(&mut self) {
        self.numbers.clear();
        self.items.clear();
    }
}

/// How a debug record is written.
pub enum DebugForm {
    Record(DebugRecord),
    Call(DebugIntrinsic, DebugRecord),
}

pub struct Numbering<'a> {
    pub module: &'a Module,
    pub llvm: u32,
    /// Values are the globals, then the debug intrinsics, then the constants.
    pub globals: Ordered<GlobalId>,
    pub constants: Vec<Entry>,
    pub constant_numbers: SideTable<ConstId, Option<u32>>,
    /// Where each block whose address is taken stands in its function.
    pub block_positions: HashMap<(GlobalId, Symbol), usize>,
    /// Inline assembly, which bitcode gives the type of its call.
    pub assembly: HashMap<(Value, TypeId), u32>,
    /// Those that records become, with their types, unless the module declares them.
    pub debug_intrinsics: Ordered<(DebugIntrinsic, TypeId)>,
    pub types: Vec<TypeId>,
    type_numbers: SideTable<TypeId, Option<u32>>,
    pub attribute_lists: Ordered<AttrListId>,
    pub attribute_groups: Ordered<(u64, AttrSetId)>,
    /// Metadata is the strings, then the constants, then the nodes.
    pub strings: Ordered<Symbol>,
    pub wrapped_constants: Ordered<Value>,
    pub nodes: Vec<NodeId>,
    pub node_numbers: SideTable<NodeId, u32>,
    pub seen_nodes: IdSet<NodeId>,
    pub metadata_kinds: Ordered<Symbol>,
    pub bundle_tags: Ordered<Symbol>,
    pub sync_scopes: Ordered<SyncScope>,
    seen_sites: IdSet<CallSiteId>,
    seen_attachments: IdSet<AttachmentsId>,
}

fn block_positions(module: &Module) -> HashMap<(GlobalId, Symbol), usize> {
    let mut found = HashMap::new();
    for (id, body) in module.bodies().into_iter().filter(|it| !it.1.address_taken.is_empty()) {
        let mut positions = SideTable::with_len(body.block_count());
        body.blocks().enumerate().for_each(|(at, block)| positions[block] = Some(at));
        let taken = body.address_taken.iter();
        found.extend(taken.filter_map(|&(key, block)| Some(((id, key), positions[block]?))));
    }
    found
}

impl<'a> Numbering<'a> {
    pub fn of(module: &'a Module, version: LlvmVersion) -> Result<Self> {
        let mut numbering = Self {
            module,
            llvm: version.major(),
            globals: Ordered::default(),
            constants: Vec::new(),
            constant_numbers: SideTable::new(),
            block_positions: block_positions(module),
            assembly: HashMap::new(),
            debug_intrinsics: Ordered::default(),
            types: Vec::new(),
            type_numbers: SideTable::new(),
            attribute_lists: Ordered::default(),
            attribute_groups: Ordered::default(),
            strings: Ordered::default(),
            wrapped_constants: Ordered::default(),
            nodes: Vec::new(),
            node_numbers: SideTable::new(),
            seen_nodes: IdSet::new(),
            metadata_kinds: Ordered::default(),
            bundle_tags: Ordered::default(),
            sync_scopes: Ordered::default(),
            seen_sites: IdSet::new(),
            seen_attachments: IdSet::new(),
        };
        // `ptr` tells LLVM 15 that pointers are opaque; LLVM looks the others up by itself.
        for ty in [TypeId::PTR, TypeId::I1, TypeId::METADATA] {
            numbering.add_type(ty);
        }
        // LLVM takes the first two scopes for its own, whatever their names.
        for scope in
            module.sync_scope(super::codes::SINGLE_THREAD).into_iter().chain([SyncScope::SYSTEM])
        {
            numbering.sync_scopes.add(scope);
        }
        for id in module.globals() {
            numbering.globals.add(id);
            numbering.add_global(id).map_err(|error| module.blame_global(error, id))?;
        }
        for &node in module.named_metadata.iter().flat_map(|named| &named.nodes) {
            numbering.add_metadata(Md::Node(node))?;
        }
        Ok(numbering)
    }

    #[inline]
    pub fn add_type(&mut self, ty: TypeId) {
        if self.type_numbers[ty].is_none() {
            self.add_new_type(ty);
        }
    }

    /// Each type follows its parts.
    fn add_new_type(&mut self, ty: TypeId) {
        let module = self.module;
        let mut path = vec![(ty, module.contained_types(ty))];
        self.type_numbers[ty] = Some(0);
        while let Some((ty, parts)) = path.last_mut() {
            if let Some(part) = parts.find(|&part| self.type_numbers[part].is_none()) {
                self.type_numbers[part] = Some(0);
                path.push((part, module.contained_types(part)));
            } else {
                self.type_numbers[*ty] = Some(self.types.len() as u32);
                self.types.push(*ty);
                path.pop();
            }
        }
    }

    #[inline]
    pub fn ty(&self, ty: TypeId) -> u64 {
        debug_assert!(self.type_numbers[ty].is_some());
        self.type_numbers[ty].unwrap_or(0).into()
    }

    pub fn first_constant(&self) -> u64 {
        self.globals.len() + self.debug_intrinsics.len()
    }

    pub fn value_count(&self) -> u64 {
        self.first_constant() + self.constants.len() as u64
    }

    /// The number of a constant or a global.
    #[inline]
    pub fn value(&self, value: Value) -> u64 {
        match value.kind() {
            ValueKind::Global(id) => self.globals.number(id),
            ValueKind::Const(id) => {
                self.first_constant() + u64::from(self.constant_numbers[id].unwrap_or(0))
            }
            _ => 0,
        }
    }

    fn add_global(&mut self, id: GlobalId) -> Result<()> {
        let module = self.module;
        let global = module.global(id);
        self.add_type(global.value_type);
        self.add_type(module.pointer_type(global.address_space));
        global.operands().try_for_each(|operand| self.add_constant(operand))?;
        match &global.kind {
            GlobalKind::Function(function) => self.add_attributes(function.attributes),
            GlobalKind::Variable(variable) => {
                self.add_attributes(self.variable_attributes(variable))
            }
            _ => {}
        }
        self.add_attachments(global.metadata)?;
        let Some(body) = module.body(id) else { return Ok(()) };
        body.insts().try_for_each(|inst| {
            self.add_inst(body, inst).map_err(|error| module.blame_inst(error, body, inst))
        })
    }

    fn add_attachments(&mut self, list: AttachmentsId) -> Result<()> {
        if list != AttachmentsId::EMPTY && self.seen_attachments.insert(list) {
            for attachment in self.module.attachments(list) {
                self.metadata_kinds.add(attachment.kind);
                self.add_metadata(Md::Node(attachment.node))?;
            }
        }
        Ok(())
    }

    fn add_inst(&mut self, body: &Body, inst: InstId) -> Result<()> {
        let module = self.module;
        let (op, mut operands) = (body[inst].op, body.operands(inst));
        self.add_type(body[inst].ty);
        match op {
            Op::Debug(record) => return self.add_debug_record(body, inst, record),
            Op::Alloca { ty, .. } | Op::Gep { source: ty } => self.add_type(ty),
            _ => {}
        }
        if let Some(access) = op.access().filter(|access| access.scope != SyncScope::SYSTEM) {
            self.sync_scopes.add(access.scope);
        }
        if let (Some(id), [callee, arguments @ ..]) = (op.call_site(), operands) {
            let site = module.call_site(id);
            if self.seen_sites.insert(id) {
                self.add_type(site.signature);
                self.add_attributes(site.attributes);
                for bundle in &site.bundles {
                    self.bundle_tags.add(bundle.tag);
                }
            }
            if let Some(ConstantKind::InlineAsm(_)) = module.constant_kind(*callee) {
                self.add_assembly(*callee, site.signature);
                operands = arguments;
            }
            for argument in metadata_arguments(module, id, body.operands(inst)) {
                self.add_metadata_operand(argument)?;
            }
        }
        operands.iter().try_for_each(|&operand| self.add_constant(operand))?;
        self.add_location(body.debug_locations[inst])?;
        self.add_attachments(body.attachments[inst])
    }

    /// An instruction's location is written beside it, and is not a node.
    fn add_location(&mut self, location: Option<NodeId>) -> Result<()> {
        let Some(node) = location.map(|location| self.module.node(location)) else { return Ok(()) };
        self.add_metadata(node.field(Field::Scope))?;
        self.add_metadata(node.field(Field::InlinedAt))
    }

    fn add_metadata_operand(&mut self, operand: Value) -> Result<()> {
        if is_local(operand) {
            return Ok(());
        }
        self.add_metadata(self.module.as_metadata(operand).unwrap_or(Md::Value(operand)))
    }

    fn add_debug_record(&mut self, body: &Body, inst: InstId, record: DebugRecord) -> Result<()> {
        let location = body.debug_locations[inst];
        let kind = match self.debug_form(record, location) {
            None => return Ok(()),
            Some(DebugForm::Record(kind)) => {
                self.add_metadata(location.map_or(Md::Null, Md::Node))?;
                kind
            }
            Some(DebugForm::Call(intrinsic, kind)) => {
                let signature = self.debug_signature(kind);
                self.add_type(signature);
                if self.module.find_global(intrinsic.name()).is_none() {
                    self.debug_intrinsics.add((intrinsic, signature));
                }
                self.add_location(location)?;
                kind
            }
        };
        let (fixed, places) = split_debug_operands(record, kind, body.operands(inst));
        for &operand in body.operands(inst) {
            if operand.as_inst().is_some_and(|named| body.block_of(named).is_none()) {
                self.add_constant(self.module.poison(self.module.type_of(body, operand)))?;
            }
        }
        fixed.iter().chain(places).try_for_each(|&operand| self.add_metadata_operand(operand))
    }

    /// `None` for a record that this LLVM has nothing like; debug information is only a hint.
    pub fn debug_form(&self, record: DebugRecord, location: Option<NodeId>) -> Option<DebugForm> {
        location?;
        Some(match record {
            DebugRecord::DeclareValue if self.llvm < 22 => return None,
            _ if self.llvm >= DEBUG_RECORDS_SINCE => DebugForm::Record(record),
            DebugRecord::Declare => DebugForm::Call(DebugIntrinsic::Declare, record),
            DebugRecord::Label => DebugForm::Call(DebugIntrinsic::Label, record),
            DebugRecord::Assign if self.llvm >= 16 => {
                DebugForm::Call(DebugIntrinsic::Assign, record)
            }
            _ => DebugForm::Call(DebugIntrinsic::Value, DebugRecord::Value),
        })
    }

    pub fn debug_signature(&self, kind: DebugRecord) -> TypeId {
        let count = kind.fixed_operands() + usize::from(kind != DebugRecord::Label);
        self.module.function_type(TypeId::VOID, &[TypeId::METADATA; 6][..count], false)
    }
}

/// The arguments of a call whose parameters are `metadata`.
pub fn metadata_arguments(
    module: &Module,
    site: CallSiteId,
    operands: &[Value],
) -> impl Iterator<Item = Value> {
    let signature = module.signature(module.call_site(site).signature);
    let params = signature.map_or(&[][..], |signature| &signature.params);
    let arguments = params.iter().zip(operands.iter().skip(1));
    arguments.filter(|(ty, _)| **ty == TypeId::METADATA).map(|(_, &argument)| argument)
}

/// The fixed operands that a record keeps when it is written as `kind`, and its location.
pub fn split_debug_operands(
    record: DebugRecord,
    kind: DebugRecord,
    operands: &[Value],
) -> (&[Value], &[Value]) {
    let fixed = operands.get(..kind.fixed_operands()).unwrap_or(operands);
    (fixed, operands.get(record.fixed_operands()..).unwrap_or_default())
}
