//! Which globals lead to which, through initialisers, constants and code.

use spv_ir::analysis::Graph;
use spv_ir::entity::IdSet;
use spv_ir::{GlobalId, Module, Value, entity};

use super::mentions::Mentions;

entity! {
    /// A global or, after all those, a constant.
    struct Vertex;
}

pub struct References {
    graph: Graph<Vertex>,
    globals: usize,
}

impl References {
    /// The search starts from `roots`, and follows only the references that `sources` make.
    pub fn of(module: &Module, sources: &[GlobalId], roots: &[GlobalId]) -> Self {
        let (mentions, globals) = (Mentions::of(module, |_| true), module.global_count());
        let vertex = |value: Value| {
            let constant = value.as_const().map_or(0, |id| globals + id.index());
            Vertex::new(value.as_global().map_or(constant, GlobalId::index))
        };
        let start = Vertex::new(globals + module.constant_count());
        let mut edges: Vec<_> = roots.iter().map(|&id| (start, vertex(id.into()))).collect();
        let mut add = |from: Value, to: Value| {
            edges.extend(mentions.leads(to).then(|| (vertex(from), vertex(to))));
        };
        for &id in sources {
            let body = module.body(id).into_iter();
            let in_code = body.flat_map(|body| body.insts().flat_map(|inst| body.operands(inst)));
            in_code.copied().chain(module.global(id).operands()).for_each(|to| add(id.into(), to));
        }
        for (id, constant) in module.symbolic_constants() {
            constant.kind.operands().for_each(|part| add(id.into(), part));
        }
        Self { graph: Graph::from_edges(start.index() + 1, Some(start), &edges), globals }
    }

    pub fn is_reached(&self, id: GlobalId) -> bool {
        self.graph.is_reachable(Vertex::new(id.index()))
    }

    /// The globals that are reached, each after those that it leads to, as far as cycles allow.
    pub fn users_last(&self) -> impl Iterator<Item = GlobalId> {
        self.graph.reverse_postorder().iter().rev().filter_map(|&vertex| self.global(vertex))
    }

    /// These globals, and all that lead to them.
    pub fn leading_to(&self, ends: impl Iterator<Item = GlobalId>) -> IdSet<GlobalId> {
        let mut work: Vec<Vertex> = ends.map(|id| Vertex::new(id.index())).collect();
        let (mut seen, mut found) = (IdSet::new(), IdSet::new());
        while let Some(vertex) = work.pop() {
            if seen.insert(vertex) {
                found.extend(self.global(vertex));
                work.extend(self.graph.predecessors(vertex));
            }
        }
        found
    }

    fn global(&self, vertex: Vertex) -> Option<GlobalId> {
        (vertex.index() < self.globals).then(|| GlobalId::new(vertex.index()))
    }
}
