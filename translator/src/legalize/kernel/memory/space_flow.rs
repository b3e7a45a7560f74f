//! Works out where each pointer of address space 0 can point.
//!
//! Each such pointer is a node of one graph over the module, whose edges are the ways that values
//! flow. A node that only one address space reaches has that space, and any other is generic. All
//! the pointers in memory are one node, but for a variable that is only loaded and stored whole.
//!
//! Constant memory mixes with no other. So a constant goes there only if nothing that its address
//! is connected to, in either direction, is written to or comes from elsewhere.

use spv_ir::analysis::Graph;
use spv_ir::entity::{IdSet, SideTable};
use spv_ir::intrinsics::Intrinsic;
use spv_ir::{
    AttrKind, Body, CastOp, ConstantKind, GlobalId, InstId, Module, Op, Result, TypeId, Value,
    ValueKind, entity,
};

use crate::Target;
use crate::legalize::common::call_graph::{CallGraph, is_for_llvm};
use crate::legalize::common::functions::{attributes_of, is_kernel};
use crate::mapping::friendly::Friendly;
use crate::mapping::memory::space;
use crate::spirv::spec::OpenclStd100Op;

entity! { pub struct Node; }

/// The first nodes are the address spaces up to the generic one, as sources.
const SPACES: usize = space::GENERIC as usize + 1;
const PRIVATE: Node = Node::new(space::FUNCTION as usize);
const GLOBAL: Node = Node::new(space::GLOBAL as usize);
const GENERIC: Node = Node::new(space::GENERIC as usize);
/// The pointers in memory, in aggregates and in integers.
pub const MEMORY: Node = Node::new(SPACES);
/// The pointers that pass to and from other modules.
pub const OUTSIDE: Node = Node::new(SPACES + 1);
const FIRST_GLOBAL: usize = SPACES + 2;

/// What an instruction needs of an operand.
#[derive(Clone, Copy)]
pub enum Demand {
    /// The address space of this node.
    Like(Node),
    /// It is passed `byval`, so what it points to must be private.
    Copied(TypeId),
    /// It becomes an integer.
    Number,
}

#[derive(Clone, Default)]
pub struct FunctionFlow {
    pub demands: Vec<(InstId, usize, Demand)>,
    /// The `alloca`s that hold one pointer, and have a node for it.
    pub slots: IdSet<InstId>,
    edges: Vec<(Node, Node)>,
    written: Vec<Node>,
}

pub struct Flow {
    /// A function's nodes are its parameters, and then two for each instruction.
    first_nodes: SideTable<GlobalId, usize>,
    spaces: Vec<u32>,
    pub functions: SideTable<GlobalId, FunctionFlow>,
    /// Whether any pointer in the code is generic.
    pub has_generic: bool,
}

/// Whether the address space of a variable is ours to choose.
pub fn is_placeless(module: &Module, id: GlobalId) -> bool {
    let global = module.global(id);
    global.as_variable().is_some()
        && global.address_space == space::FUNCTION
        && !is_for_llvm(module, id)
}

/// Whether a function stands for an instruction, and so takes pointers of any kind.
pub fn is_overloaded(module: &Module, id: GlobalId) -> bool {
    module.intrinsic_of(id).is_some() || Friendly::of(module, id).is_some()
}

impl Flow {
    pub fn of(module: &Module, target: &Target) -> Result<Self> {
        let mut flow = Self {
            first_nodes: SideTable::new(),
            spaces: Vec::new(),
            functions: SideTable::new(),
            has_generic: false,
        };
        let mut count = FIRST_GLOBAL + module.global_count();
        for id in module.globals() {
            flow.first_nodes[id] = count;
            count += module.signature_of(id).map_or(0, |signature| signature.params.len());
            count += module.body(id).map_or(0, |body| 2 * body.inst_count());
        }
        let overloaded: IdSet<GlobalId> =
            module.globals().into_iter().filter(|&id| is_overloaded(module, id)).collect();
        let walk = |(): &mut (), function, body: &Body| {
            let found = FunctionFlow::default();
            Ok((
                function,
                Walker {
                    module,
                    target,
                    flow: &flow,
                    overloaded: &overloaded,
                    function,
                    body,
                    found,
                }
                .walk(),
            ))
        };
        let (mut edges, mut written) =
            (flow.module_edges(module, target, &overloaded)?, Vec::new());
        for (id, mut found) in module.map_bodies(|| (), walk)? {
            edges.append(&mut found.edges);
            written.append(&mut found.written);
            flow.functions[id] = found;
        }
        flow.solve(module, target, &Graph::from_edges(count, None, &edges), written);
        Ok(flow)
    }

    pub fn space(&self, node: Node) -> u32 {
        self.spaces[node.index()]
    }

    /// The address of a variable, or the result of a function.
    pub fn of_global(id: GlobalId) -> Node {
        Node::new(FIRST_GLOBAL + id.index())
    }

    pub fn of_param(&self, function: GlobalId, position: usize) -> Node {
        Node::new(self.first_nodes[function] + position)
    }

    pub fn of_inst(&self, function: GlobalId, body: &Body, inst: InstId) -> Node {
        self.of_param(function, body.params().len() + 2 * inst.index())
    }

    /// `None` for null and for the undefined.
    pub fn of_value(
        &self,
        module: &Module,
        target: &Target,
        function: GlobalId,
        body: &Body,
        value: Value,
    ) -> Option<Node> {
        match value.kind() {
            ValueKind::Inst(inst) => Some(self.of_inst(function, body, inst)),
            ValueKind::Param(position) => Some(self.of_param(function, position as usize)),
            _ => of_constant(module, target, value),
        }
    }

    /// What a slot holds, or what a comparison compares.
    pub fn within(&self, function: GlobalId, body: &Body, inst: InstId) -> Node {
        Node::new(self.of_inst(function, body, inst).index() + 1)
    }

    fn module_edges(
        &self,
        module: &Module,
        target: &Target,
        overloaded: &IdSet<GlobalId>,
    ) -> Result<Vec<(Node, Node)>> {
        // On a device triple, address space 0 means private until something else turns up.
        let unknown = if target.is_device_triple { PRIVATE } else { GENERIC };
        let mut edges = vec![(unknown, MEMORY), (unknown, OUTSIDE)];
        let held = module.all_constants().filter(|(_, constant)| match &constant.kind {
            ConstantKind::Expr(expr) => {
                constant.ty != TypeId::PTR && expr.op != Op::Cast(CastOp::AddrSpaceCast)
            }
            _ => true,
        });
        let initializers = module.globals().into_iter().flat_map(|id| module.global(id).operands());
        for value in held.flat_map(|(_, constant)| constant.kind.operands()).chain(initializers) {
            edges.extend(of_constant(module, target, value).map(|node| (node, MEMORY)));
        }
        for (_, constant) in module.all_constants() {
            if let ConstantKind::Expr(expr) = &constant.kind
                && expr.op == Op::Cast(CastOp::AddrSpaceCast)
                && constant.ty != TypeId::PTR2
                && let Some(node) = of_constant(module, target, expr.operands[0])
                && node.index() >= FIRST_GLOBAL
            {
                edges.push((GLOBAL, node));
            }
        }
        let taken: IdSet<GlobalId> = CallGraph::of(module)?.address_taken.into_iter().collect();
        for id in module.globals().into_iter().filter(|&id| !overloaded.contains(id)) {
            let (global, own) = (module.global(id), Self::of_global(id));
            let is_shared = !global.linkage.is_local();
            let Some(signature) = module.signature_of(id) else {
                // A module that names its kernels is whole, so no other must agree on its constants.
                let is_linked =
                    module.is_declaration(id) || is_shared && target.options.kernels.is_empty();
                if is_linked || !global.as_variable().is_some_and(|it| it.constant) {
                    edges.push((GLOBAL, own));
                }
                continue;
            };
            let takes_buffers = is_kernel(module, id)
                && (!target.is_device_triple
                    || target
                        .options
                        .kernels
                        .iter()
                        .any(|it| it.as_bytes() == module.global_name(id)));
            let result = (signature.result == TypeId::PTR).then_some((own, false));
            let params = signature.params.iter().enumerate().filter(|(_, ty)| **ty == TypeId::PTR);
            let params = params
                .map(|(at, _)| (self.of_param(id, at), copied_type(module, id, at).is_some()));
            for (node, is_copied) in params.chain(result) {
                match (is_copied, takes_buffers) {
                    (true, _) => edges.push((PRIVATE, node)),
                    (_, true) => edges.push((GLOBAL, node)),
                    _ if taken.contains(id) => edges.extend([(OUTSIDE, node), (node, OUTSIDE)]),
                    _ if is_shared || is_kernel(module, id) => edges.push((unknown, node)),
                    _ => {}
                }
            }
        }
        Ok(edges)
    }

    fn solve(
        &mut self,
        module: &Module,
        target: &Target,
        graph: &Graph<Node>,
        mut work: Vec<Node>,
    ) {
        let mut not_constant = IdSet::new();
        work.extend((0..FIRST_GLOBAL).map(Node::new));
        while let Some(node) = work.pop() {
            if not_constant.insert(node) {
                work.extend(graph.successors(node).iter().chain(graph.predecessors(node)));
            }
        }
        let mut spaces = vec![None; graph.node_count()];
        let mut work: Vec<(Node, u32)> = (0..SPACES).map(|it| (Node::new(it), it as u32)).collect();
        let variables = module.globals().into_iter().filter(|&id| is_placeless(module, id));
        work.extend(
            variables
                .map(Self::of_global)
                .filter(|&it| not_constant.contains(it))
                .map(|it| (it, space::GLOBAL)),
        );
        while let Some((node, arriving)) = work.pop() {
            let old = spaces[node.index()];
            let new = if old.is_none_or(|old| old == arriving) { arriving } else { space::GENERIC };
            if old != Some(new) {
                spaces[node.index()] = Some(new);
                work.extend(graph.successors(node).iter().map(|&next| (next, new)));
            }
        }
        self.has_generic = spaces[FIRST_GLOBAL..].contains(&Some(space::GENERIC));
        // What nothing reaches is null or undefined.
        let unreached = if target.is_device_triple { space::FUNCTION } else { space::GLOBAL };
        let chosen =
            |(index, found): (usize, Option<u32>)| match not_constant.contains(Node::new(index)) {
                true => found.unwrap_or(unreached),
                false => space::CONSTANT,
            };
        self.spaces = spaces.into_iter().enumerate().map(chosen).collect();
    }
}

fn copied_type(module: &Module, function: GlobalId, position: usize) -> Option<TypeId> {
    module.type_attr(
        module.attr_list(attributes_of(module, function)).param(position),
        AttrKind::ByVal,
    )
}

/// Where a cast into address space 0 leaves a pointer of this type.
fn of_cast(module: &Module, target: &Target, from: TypeId) -> Node {
    match module.address_space(from) {
        Some(space @ (space::GLOBAL | space::LOCAL)) => Node::new(space as usize),
        _ if target.is_device_triple => PRIVATE,
        _ => GENERIC,
    }
}

/// `None` for null, for the undefined, and for what is not of address space 0.
fn of_constant(module: &Module, target: &Target, value: Value) -> Option<Node> {
    if module.constant_type(value) != TypeId::PTR {
        return None;
    }
    if let Some(id) = value.as_global() {
        return Some(if is_placeless(module, id) { Flow::of_global(id) } else { PRIVATE });
    }
    let expr = module.as_expr(value)?;
    Some(match expr.op {
        Op::Gep { .. } | Op::Cast(CastOp::BitCast) => {
            of_constant(module, target, expr.operands[0]).unwrap_or(MEMORY)
        }
        Op::Cast(CastOp::AddrSpaceCast) => {
            of_cast(module, target, module.constant_type(expr.operands[0]))
        }
        _ => MEMORY,
    })
}

struct Walker<'a> {
    module: &'a Module,
    target: &'a Target<'a>,
    flow: &'a Flow,
    overloaded: &'a IdSet<GlobalId>,
    function: GlobalId,
    body: &'a Body,
    found: FunctionFlow,
}

impl Walker<'_> {
    fn walk(mut self) -> FunctionFlow {
        let (module, body) = (self.module, self.body);
        self.find_slots();
        for inst in body.insts().filter(|&inst| !matches!(body[inst].op, Op::Debug(_))) {
            if body[inst].ty == TypeId::PTR {
                let own = self.flow.of_inst(self.function, body, inst);
                self.found.edges.extend(self.source(inst).map(|source| (source, own)));
            }
            for (position, &operand) in body.operands(inst).iter().enumerate() {
                if module.type_of(body, operand) == TypeId::PTR {
                    self.visit(inst, position, operand);
                }
            }
        }
        self.found
    }

    fn find_slots(&mut self) {
        let (module, body) = (self.module, self.body);
        let holds_one = |&inst: &InstId| {
            matches!(body[inst].op, Op::Alloca { ty, .. } if ty == TypeId::PTR || ty == module.array_type(TypeId::I8, self.target.pointer_bits as u64 / 8))
                && module.as_bits(body.operands(inst)[0]) == Some(1)
        };
        let mut slots: IdSet<InstId> = body.insts().filter(holds_one).collect();
        let mut filled = IdSet::new();
        for inst in body.insts() {
            for (position, operand) in body.operands(inst).iter().enumerate() {
                let Some(slot) = operand.as_inst().filter(|&it| slots.contains(it)) else {
                    continue;
                };
                let is_whole = match body[inst].op {
                    Op::Load(_) => body[inst].ty == TypeId::PTR,
                    Op::Store(_) => {
                        filled.insert(slot);
                        position == 1 && module.type_of(body, body.operands(inst)[0]) == TypeId::PTR
                    }
                    Op::Debug(_) => true,
                    _ => matches!(
                        self.intrinsic(inst),
                        Some(Intrinsic::LifetimeStart | Intrinsic::LifetimeEnd)
                    ),
                };
                if !is_whole {
                    slots.remove(slot);
                }
            }
        }
        self.found.slots =
            body.insts().filter(|&it| slots.contains(it) && filled.contains(it)).collect();
    }

    fn intrinsic(&self, call: InstId) -> Option<Intrinsic> {
        self.module.intrinsic_of(self.module.callee(self.body, call)?)
    }

    /// The node of the pointers that are kept at an address.
    fn content(&self, address: Value) -> Node {
        let slot = address.as_inst().filter(|&it| self.found.slots.contains(it));
        slot.map_or(MEMORY, |slot| self.flow.within(self.function, self.body, slot))
    }

    /// Where a result comes from, if not from the operands.
    fn source(&self, inst: InstId) -> Option<Node> {
        let (module, operands) = (self.module, self.body.operands(inst));
        match self.body[inst].op {
            Op::Gep { .. } if module.is_zero(operands[0]) => Some(MEMORY),
            Op::Cast(CastOp::BitCast) if module.type_of(self.body, operands[0]) != TypeId::PTR => {
                Some(MEMORY)
            }
            Op::Gep { .. } | Op::Phi | Op::Select | Op::Freeze | Op::Cast(CastOp::BitCast) => None,
            Op::Alloca { .. } => Some(PRIVATE),
            Op::Load(_) => Some(self.content(operands[0])),
            Op::Cast(CastOp::AddrSpaceCast) => {
                Some(of_cast(module, self.target, module.type_of(self.body, operands[0])))
            }
            Op::Call(_) => match module.callee(self.body, inst) {
                Some(_) if self.passes_on(inst) => None,
                Some(callee) if self.overloaded.contains(callee) => Some(PRIVATE),
                Some(callee) => Some(Flow::of_global(callee)),
                None => Some(OUTSIDE),
            },
            _ => Some(MEMORY),
        }
    }

    /// Whether a call returns a pointer that is based on its first argument.
    fn passes_on(&self, call: InstId) -> bool {
        use Intrinsic::*;
        self.body[call].ty == TypeId::PTR
            && matches!(
                self.intrinsic(call),
                Some(
                    Ptrmask | LaunderInvariantGroup | StripInvariantGroup | PtrAnnotation | SsaCopy
                )
            )
    }

    fn visit(&mut self, inst: InstId, position: usize, operand: Value) {
        let (flow, body) = (self.flow, self.body);
        let node = flow.of_value(self.module, self.target, self.function, body, operand);
        let own = flow.of_inst(self.function, body, inst);
        let demand = match (body[inst].op, position) {
            (Op::Load(access), _) if access.ordering.is_none() => return,
            (Op::Cast(CastOp::AddrSpaceCast), _) if body[inst].ty == TypeId::PTR2 => return,
            (Op::Store(_), 0) => Some(Demand::Like(self.content(body.operands(inst)[1]))),
            (Op::Load(_) | Op::Store(_) | Op::Cast(CastOp::AddrSpaceCast), _)
            | (Op::AtomicRmw(..) | Op::CmpXchg { .. }, 0) => None,
            (Op::Gep { .. } | Op::Phi | Op::Select | Op::Freeze | Op::Cast(CastOp::BitCast), _)
                if body[inst].ty == TypeId::PTR =>
            {
                Some(Demand::Like(own))
            }
            (Op::Cast(CastOp::PtrToInt | CastOp::PtrToAddr), _) => Some(Demand::Number),
            (Op::ICmp(_), _) => Some(Demand::Like(flow.within(self.function, body, inst))),
            (Op::Ret, _) => Some(Demand::Like(Flow::of_global(self.function))),
            (Op::Call(_), 0) if operand.as_global().is_some() => return,
            (Op::Call(_), 0) => Some(Demand::Like(PRIVATE)),
            (Op::Call(_), _) if self.only_reads(inst, position - 1) => return,
            (Op::Call(_), _) => self.argument_demand(inst, position - 1, own),
            _ => Some(Demand::Like(MEMORY)),
        };
        match demand {
            Some(Demand::Like(to)) if to.index() >= SPACES => {
                self.found.edges.extend(node.map(|it| (it, to)))
            }
            Some(Demand::Number) => self.found.edges.extend(node.map(|it| (it, MEMORY))),
            Some(Demand::Copied(_)) => {}
            _ => self.found.written.extend(node),
        }
        self.found.demands.extend(demand.map(|demand| (inst, position, demand)));
    }

    fn only_reads(&self, call: InstId, position: usize) -> bool {
        use Intrinsic::*;
        let Some(callee) = self.module.callee(self.body, call) else { return false };
        position >= self.module.call_arguments(self.body, call).len()
            || self.overloaded.contains(callee)
                && match self.intrinsic(call) {
                    Some(Memcpy | MemcpyInline | Memmove) => position == 1,
                    Some(other) => matches!(other, MaskedLoad | Objectsize),
                    None => Friendly::of(self.module, callee)
                        .is_some_and(|it| it.operation == OpenclStd100Op::printf.into()),
                }
    }

    /// `None` if any pointer that can be written through will do.
    fn argument_demand(&self, call: InstId, position: usize, own: Node) -> Option<Demand> {
        let module = self.module;
        let site = module.call_site(self.body[call].op.call_site()?);
        let callee = module
            .callee(self.body, call)
            .filter(|&id| module.global(id).value_type == site.signature);
        let copied =
            module.type_attr(module.attr_list(site.attributes).param(position), AttrKind::ByVal);
        if let Some(ty) = copied.or_else(|| copied_type(module, callee?, position)) {
            return Some(Demand::Copied(ty));
        }
        let is_fixed =
            module.signature(site.signature).is_some_and(|it| position < it.params.len());
        Some(Demand::Like(match (callee.filter(|_| is_fixed), self.intrinsic(call)) {
            (_, Some(_)) if position == 0 && self.passes_on(call) => own,
            // The strings of an annotation must all be of one type.
            (
                _,
                Some(Intrinsic::Annotation | Intrinsic::PtrAnnotation | Intrinsic::VarAnnotation),
            ) if position > 0 => PRIVATE,
            (Some(callee), _) if self.overloaded.contains(callee) => return None,
            (Some(callee), _) => self.flow.of_param(callee, position),
            (None, _) => OUTSIDE,
        }))
    }
}
