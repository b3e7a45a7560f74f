//! Finds the structs, attribute groups and nodes that a module uses, and numbers them by first use.

use hashbrown::HashMap;

use super::labels::{Labels, tell_apart};
use crate::entity::{Entity, IdSet, SideTable};
use crate::{
    AttachmentsId, AttrListId, AttrSetId, Attribute, Body, CallSiteId, ConstId, ConstantKind,
    DebugRecord, FieldType, GlobalId, Md, Module, NodeId, NodeKind, Op, Symbol, Type, TypeId,
    Value, parallel,
};

/// Ids in the order of their first insertion.
pub struct Ordered<K> {
    pub order: Vec<K>,
    seen: IdSet<K>,
}

impl<K> Default for Ordered<K> {
    fn default() -> Self {
        Self { order: Vec::new(), seen: IdSet::default() }
    }
}

impl<K: Entity> Ordered<K> {
    #[inline]
    fn insert(&mut self, id: K) -> bool {
        let is_new = self.seen.insert(id);
        if is_new {
            self.order.push(id);
        }
        is_new
    }

    fn places(&self) -> SideTable<K, u32> {
        let mut places = SideTable::new();
        for (place, &id) in self.order.iter().enumerate() {
            places[id] = place as u32;
        }
        places
    }
}

#[derive(Default)]
pub struct Numbering {
    pub structs: Vec<TypeId>,
    /// What [`tell_apart`] says of each named struct.
    pub struct_labels: SideTable<TypeId, u32>,
    pub global_numbers: SideTable<GlobalId, u32>,
    pub groups: Ordered<AttrSetId>,
    pub group_numbers: SideTable<AttrSetId, u32>,
    pub nodes: Ordered<NodeId>,
    pub node_numbers: SideTable<NodeId, u32>,
    /// The label of each block whose address is taken, and its name.
    pub block_labels: HashMap<(GlobalId, Symbol), (u32, Vec<u8>)>,
    /// A bit for each kind of debug record that is used.
    records: u8,
}

impl Numbering {
    /// `runs` holds the functions, as the jobs that threads share.
    pub fn new(module: &Module, variables: &[GlobalId], runs: &[&[GlobalId]], work: usize) -> Self {
        let mut all = Uses::new(module);
        let globals = || variables.iter().chain(runs.iter().copied().flatten()).copied();
        variables.iter().for_each(|&id| all.global(id));
        for &node in module.named_metadata.iter().flat_map(|named| &named.nodes) {
            all.node(node);
        }
        for id in globals() {
            let function = module.global(id).as_function();
            all.group(
                function.map_or(AttrSetId::EMPTY, |it| module.attr_list(it.attributes).function),
            );
        }
        let parts = parallel::map(
            work,
            runs.to_vec(),
            || (),
            |(), run| {
                let mut uses = Uses::new(module);
                run.iter().for_each(|&id| uses.global(id));
                (uses.types.order, uses.groups.order, uses.roots, uses.records)
            },
        );
        for (types, groups, roots, records) in parts {
            types.into_iter().for_each(|ty| all.ty(ty));
            groups.into_iter().for_each(|set| all.group(set));
            all.roots.extend(roots);
            all.records |= records;
        }
        let nodes = all.reachable_nodes();
        let mut numbering = Self {
            structs: all.structs(),
            group_numbers: all.groups.places(),
            groups: all.groups,
            node_numbers: nodes.places(),
            nodes,
            records: all.records,
            ..Self::default()
        };
        numbering.label(module, globals());
        numbering
    }

    fn label(&mut self, module: &Module, globals: impl Iterator<Item = GlobalId>) {
        let name = |ty| match *module.ty(ty) {
            Type::Named(id) => module.bytes(module.struct_name(id)),
            _ => &[],
        };
        self.structs.sort_by_key(|&ty| !name(ty).is_empty());
        let named = self.structs.iter().map(|&ty| (ty, name(ty)));
        tell_apart(named, |ty, label| self.struct_labels[ty] = label);
        let (mut labels, mut next) = (Labels::default(), 0);
        for id in globals {
            if module.global(id).name() == Symbol::EMPTY {
                self.global_numbers[id] = next;
                next += 1;
            }
            if let Some(body) = module.body(id).filter(|body| !body.address_taken.is_empty()) {
                labels.assign(body);
                for &(key, block) in body.address_taken.iter().filter(|it| body.is_placed(it.1)) {
                    let label = (labels.get(block.into()), body.name(block).to_vec());
                    self.block_labels.insert((id, key), label);
                }
            }
        }
    }

    pub fn uses_record(&self, record: DebugRecord) -> bool {
        self.records >> record as u8 & 1 != 0
    }
}

/// What some globals use directly.
struct Uses<'m> {
    module: &'m Module,
    types: Ordered<TypeId>,
    groups: Ordered<AttrSetId>,
    /// Nodes, which may repeat.
    roots: Vec<NodeId>,
    constants: IdSet<ConstId>,
    sites: IdSet<CallSiteId>,
    attachments: IdSet<AttachmentsId>,
    records: u8,
}

impl<'m> Uses<'m> {
    fn new(module: &'m Module) -> Self {
        Self {
            module,
            types: Ordered::default(),
            groups: Ordered::default(),
            roots: Vec::new(),
            constants: IdSet::new(),
            sites: IdSet::new(),
            attachments: IdSet::new(),
            records: 0,
        }
    }

    #[inline]
    fn ty(&mut self, ty: TypeId) {
        self.types.insert(ty);
    }

    fn group(&mut self, set: AttrSetId) {
        if set != AttrSetId::EMPTY {
            self.groups.insert(set);
        }
    }

    #[inline]
    fn node(&mut self, node: NodeId) {
        if self.roots.last() != Some(&node) {
            self.roots.push(node);
        }
    }

    #[inline]
    fn attachments(&mut self, id: AttachmentsId) {
        if id != AttachmentsId::EMPTY && self.attachments.insert(id) {
            self.module.attachments(id).iter().for_each(|attached| self.node(attached.node));
        }
    }

    fn attribute_types(&mut self, id: AttrListId) {
        let list = self.module.attr_list(id);
        for &set in [list.function, list.result].iter().chain(&list.params) {
            for attribute in self.module.attr_set(set) {
                if let Attribute::Type(_, ty) = *attribute {
                    self.ty(ty);
                }
            }
        }
    }

    #[inline]
    fn value(&mut self, value: Value) {
        if let Some(id) = value.as_const().filter(|&id| self.constants.insert(id)) {
            self.constant(id);
        }
    }

    fn constant(&mut self, id: ConstId) {
        let constant = self.module.constant(id);
        self.ty(constant.ty);
        match &constant.kind {
            ConstantKind::Expr(expr) => self.op(expr.op),
            ConstantKind::Metadata(Md::Node(node)) => self.node(*node),
            ConstantKind::Metadata(Md::Value(value)) => self.value(*value),
            _ => {}
        }
        constant.kind.operands().for_each(|operand| self.value(operand));
    }

    #[inline]
    fn op(&mut self, op: Op) {
        match op {
            Op::Gep { source: ty } | Op::Alloca { ty, .. } => self.ty(ty),
            Op::Debug(record) => self.records |= 1 << record as u8,
            Op::Call(id) | Op::Invoke(id) | Op::CallBr(id) if self.sites.insert(id) => {
                let site = self.module.call_site(id);
                self.ty(site.signature);
                self.attribute_types(site.attributes);
                self.group(self.module.attr_list(site.attributes).function);
            }
            _ => {}
        }
    }

    fn global(&mut self, id: GlobalId) {
        let global = self.module.global(id);
        self.ty(global.value_type);
        global.operands().for_each(|operand| self.value(operand));
        self.attachments(global.metadata);
        if let Some(variable) = global.as_variable() {
            self.group(variable.attributes);
        } else if let Some(function) = global.as_function() {
            self.attribute_types(function.attributes);
        }
        if let Some(body) = self.module.body(id) {
            self.body(body);
        }
    }

    fn body(&mut self, body: &Body) {
        body.fetch();
        for inst in body.insts() {
            self.ty(body[inst].ty);
            body.operands(inst).iter().for_each(|&operand| self.value(operand));
            self.op(body[inst].op);
            if let Some(location) = body.debug_locations[inst] {
                self.node(location);
            }
            self.attachments(body.attachments[inst]);
        }
    }

    /// The nodes that get a number, each before those that it refers to.
    fn reachable_nodes(&mut self) -> Ordered<NodeId> {
        let (module, mut nodes) = (self.module, Ordered::default());
        let mut work = std::mem::take(&mut self.roots);
        work.reverse();
        while let Some(id) = work.pop() {
            let node = module.node(id);
            if node.kind == NodeKind::Expression || !nodes.insert(id) {
                continue;
            }
            for (place, &operand) in node.operands.iter().enumerate().rev() {
                let in_place = node.kind == NodeKind::Generic
                    && matches!(node.kind.fields().get(place), Some((_, FieldType::List)));
                let operands = if in_place { module.md_operands(operand) } else { &[operand] };
                for &operand in operands.iter().rev() {
                    match operand {
                        Md::Node(next) if !nodes.seen.contains(next) => work.push(next),
                        Md::Value(value) => self.value(value),
                        _ => {}
                    }
                }
            }
        }
        nodes
    }

    /// The named structs among the used types and their parts.
    fn structs(&self) -> Vec<TypeId> {
        let (mut seen, mut structs) = (IdSet::new(), Vec::new());
        let mut work: Vec<_> = self.types.order.iter().rev().copied().collect();
        while let Some(ty) = work.pop() {
            if seen.insert(ty) {
                structs.extend(matches!(self.module.ty(ty), Type::Named(_)).then_some(ty));
                let start = work.len();
                work.extend(self.module.contained_types(ty));
                work[start..].reverse();
            }
        }
        structs
    }
}
