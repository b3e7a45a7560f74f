//! Leads several edges through one block that then switches on where each was going. That gives a
//! cycle one entry, and a region one exit, and copies no block. Phis are left for [`Repair`].

use hashbrown::HashMap;
use spv_ir::analysis::Cfg;
use spv_ir::entity::{IdSet, SideTable};
use spv_ir::limits::CONVERGENT_LOOP_DEPTH;
use spv_ir::{
    BlockId, Body, Builder, Error, InstId, IntPredicate, Module, Op, Position, Result, Type,
    TypeId, Value,
};

use super::regions::{Regions, is_convergent};
use super::repair::Repair;

/// If cycles nest deeper than this, all below the first level share one loop. So any graph fits
/// what drivers take, and they are spared carrying the shared loop's variables through many others.
const LOOP_DEPTH: usize = 64;

/// Values that edges take through a funnel, in phis that all its targets share.
#[derive(Default)]
struct Cargo {
    types: Vec<TypeId>,
    /// By source, target and place in `types`.
    values: HashMap<(BlockId, BlockId, usize), Value>,
    /// The phis of the targets, each with the place that is to feed it.
    receivers: Vec<(InstId, usize)>,
}

impl Cargo {
    /// Only one target is entered at a time, so one set of variables serves for the scalars of all.
    fn of_phis(module: &Module, body: &Body, targets: &[BlockId]) -> Self {
        let (mut cargo, mut places) = (Self::default(), HashMap::new());
        for &to in targets {
            let mut counts = HashMap::<TypeId, usize>::new();
            for phi in body.phis(to) {
                let ty = body[phi].ty;
                if !matches!(module.ty(ty), Type::Int(_) | Type::Float(_)) {
                    continue;
                }
                let count = counts.entry(ty).or_default();
                *count += 1;
                let place = *places.entry((ty, *count)).or_insert_with(|| {
                    cargo.types.push(ty);
                    cargo.types.len() - 1
                });
                cargo.values.extend(body.incoming(phi).map(|(it, from)| ((from, to, place), it)));
                cargo.receivers.push((phi, place));
            }
        }
        cargo
    }
}

/// Returns the new block that all the edges from `sources` to `targets` now pass.
fn funnel(
    module: &Module,
    body: &mut Body,
    sources: impl Iterator<Item = BlockId>,
    targets: &[BlockId],
    cargo: &Cargo,
    name: &[u8],
) -> BlockId {
    let numbers: HashMap<BlockId, Value> =
        (0..).zip(targets).map(|(number, &to)| (to, module.const_i32(number))).collect();
    let fork = body.add_block();
    body.set_name(fork, name);
    // The target's number follows the cargo.
    let number_place = cargo.types.len();
    let (mut incoming, mut seen) = (vec![Vec::new(); number_place + 1], IdSet::new());
    for from in sources.filter(|&from| seen.insert(from)) {
        let Some(branch) = body.terminator(from) else { continue };
        let (op, operands) = (body[branch].op, body.operands(branch).to_vec());
        let mut build = Builder::before(module, body, branch);
        let (mut chosen, mut first, mut edges) = (vec![None; number_place + 1], None, 0);
        for (at, operand) in operands.iter().enumerate() {
            let Some(to) = operand.as_block().filter(|to| numbers.contains_key(to)) else {
                continue;
            };
            build.body.operands_mut(branch)[at] = fork.into();
            edges += 1;
            // The first edge, which is a switch's default if that is among them, needs no test.
            let is_taken = (*first.get_or_insert(to) != to && op == Op::Switch)
                .then(|| build.icmp(IntPredicate::Eq, operands[0], operands[at - 1]));
            let values =
                (0..number_place).map(|place| cargo.values.get(&(from, to, place)).copied());
            for (chosen, value) in chosen.iter_mut().zip(values.chain([Some(numbers[&to])])) {
                *chosen = match (chosen.zip(value), is_taken) {
                    (None, _) => chosen.or(value),
                    (Some((so_far, value)), _) if so_far == value || first == Some(to) => *chosen,
                    (Some((so_far, value)), Some(test)) => Some(build.select(test, value, so_far)),
                    (Some((so_far, value)), None) => Some(build.select(operands[0], so_far, value)),
                };
            }
        }
        for (place, chosen) in chosen.into_iter().enumerate().take_while(|_| edges != 0) {
            let value = chosen.unwrap_or_else(|| module.poison(cargo.types[place]));
            incoming[place].extend(std::iter::repeat_n((value, from), edges));
        }
    }
    let mut build = Builder::new(module, body, Position::End(fork));
    let types = cargo.types.iter().copied().chain([TypeId::I32]);
    let phis: Vec<Value> =
        types.zip(&incoming).map(|(ty, from)| build.phi(ty, from).into()).collect();
    let cases = targets[1..].iter().flat_map(|to| [numbers[to], Value::from(*to)]);
    let operands: Vec<Value> =
        [phis[number_place], targets[0].into()].into_iter().chain(cases).collect();
    build.value(Op::Switch, TypeId::VOID, &operands);
    for &(phi, place) in &cargo.receivers {
        body.set_operands(phi, &[phis[place], fork.into()]);
    }
    fork
}

fn depth_limit(module: &Module, body: &Body) -> usize {
    let has_convergent = body.insts().any(|inst| is_convergent(module, body, inst));
    if has_convergent { CONVERGENT_LOOP_DEPTH } else { LOOP_DEPTH }
}

/// Whether some cycle has several entries, or loops nest too deep.
pub fn is_tangled(module: &Module, body: &Body, regions: &Regions) -> bool {
    let mut passed = IdSet::new();
    let enters_sideways = |&from: &BlockId| {
        passed.insert(from);
        let is_sideways =
            |&to: &BlockId| passed.contains(to) && !regions.dominators.dominates(to, from);
        regions.cfg.successors(from).iter().any(is_sideways)
    };
    let depths = regions.depths();
    let deepest = regions.loops.iter().map(|id| depths[id]).max().unwrap_or(0);
    regions.cfg.reverse_postorder().iter().any(enters_sideways)
        || deepest > LOOP_DEPTH && deepest > depth_limit(module, body)
}

/// Gives each cycle one entry.
pub fn untangle(module: &Module, body: &mut Body, cfg: &Cfg, repair: &mut Repair) -> Result<()> {
    let limit = depth_limit(module, body);
    let mut found = tangles(cfg, limit);
    if found.iter().any(|tangle| tangle.shared.is_some()) {
        if limit == CONVERGENT_LOOP_DEPTH {
            let all = found.iter().filter_map(|tangle| tangle.shared.as_ref());
            refuse_convergent(module, body, all.flatten().copied())?;
        } else {
            found = tangles(cfg, 2);
        }
        repair.crosses_back_edges = true;
    }
    for Tangle { entries, .. } in found {
        let sources = entries.iter().flat_map(|&to| cfg.predecessors(to)).copied();
        let cargo = Cargo::of_phis(module, body, &entries);
        let header = funnel(module, body, sources, &entries, &cargo, b"dispatch");
        entries.iter().for_each(|&entry| repair.carriers[entry] = Some(header));
    }
    Ok(())
}

/// A cycle that needs a new header.
struct Tangle {
    entries: Vec<BlockId>,
    /// Its blocks, if the cycles inside it are to share that header.
    shared: Option<Vec<BlockId>>,
}

/// Outermost first. The cycles inside one are those that remain once the edges to its entries are
/// cut; at the last level, their entries count as its own.
fn tangles(cfg: &Cfg, levels: usize) -> Vec<Tangle> {
    let mut cut: IdSet<BlockId> = cfg.reverse_postorder().first().copied().into_iter().collect();
    let mut places = SideTable::<BlockId, usize>::with_len(cfg.node_count());
    let (mut found, mut work) = (Vec::new(), vec![(cfg.reverse_postorder().to_vec(), 1)]);
    while let Some((blocks, level)) = work.pop() {
        for cycle in cycles(cfg, &blocks, &cut, &mut places) {
            (1..).zip(&cycle).for_each(|(place, &block)| places[block] = place);
            let is_last = level == levels;
            let is_entry = |&to: &BlockId| {
                let enters =
                    |&from: &BlockId| places[from] == 0 || is_last && places[from] >= places[to];
                cfg.predecessors(to).iter().any(enters)
            };
            let entries: Vec<BlockId> = cycle.iter().copied().filter(is_entry).collect();
            cycle.iter().for_each(|&block| places[block] = 0);
            cut.extend(entries.iter().copied());
            if entries.len() > 1 {
                found.push(Tangle { entries, shared: is_last.then(|| cycle.clone()) });
            }
            if !is_last {
                work.push((cycle, level + 1));
            }
        }
    }
    found
}

fn refuse_convergent(
    module: &Module,
    body: &Body,
    blocks: impl Iterator<Item = BlockId>,
) -> Result<()> {
    let mut insts = blocks.flat_map(|block| body.insts_of(block));
    let Some(call) = insts.find(|&inst| is_convergent(module, body, inst)) else { return Ok(()) };
    Err(module.blame_inst(too_deep(), body, call))
}

pub fn too_deep() -> Error {
    Error::limit(format!("a convergent call is in more than {CONVERGENT_LOOP_DEPTH} nested loops"))
        .with_help("move the inner loops into a function of their own")
}

/// The strongly connected parts of `blocks` that hold a cycle, by Kosaraju's method, each in
/// reverse postorder. `places` is scratch, and all zero between calls.
fn cycles(
    cfg: &Cfg,
    blocks: &[BlockId],
    cut: &IdSet<BlockId>,
    places: &mut SideTable<BlockId, usize>,
) -> Vec<Vec<BlockId>> {
    let (root, node) = (BlockId::new(0), BlockId::new);
    (1..).zip(blocks).for_each(|(place, &block)| places[block] = place);
    let mut edges = Vec::with_capacity(2 * blocks.len());
    for &from in blocks {
        let kept = cfg.successors(from).iter().filter(|&&to| places[to] != 0 && !cut.contains(to));
        edges.extend(kept.map(|&to| (node(places[from]), node(places[to]))));
        edges.extend(cut.contains(from).then_some((root, node(places[from]))));
    }
    blocks.iter().for_each(|&block| places[block] = 0);
    let graph = Cfg::from_edges(blocks.len() + 1, Some(root), &edges);
    let mut parts = vec![None; graph.node_count()];
    let (mut found, mut work) = (Vec::<Vec<BlockId>>::new(), Vec::new());
    let mut seen = IdSet::new();
    for &first in graph.reverse_postorder() {
        if !seen.contains(first) && graph.predecessors(first).iter().any(|&it| !seen.contains(it)) {
            work.push(first);
            while let Some(next) = work.pop() {
                if seen.insert(next) {
                    parts[next.index()] = Some(found.len());
                    work.extend(graph.predecessors(next));
                }
            }
            found.push(Vec::new());
        }
        seen.insert(first);
        if let Some(part) = parts[first.index()] {
            found[part].push(blocks[first.index() - 1]);
        }
    }
    found
}

/// Gives each region one exit target, innermost first.
pub fn merge_exits(module: &Module, body: &mut Body, regions: &Regions, repair: &mut Repair) {
    let (loops, mut exits) = (&regions.loops, regions.exits());
    for id in loops.iter().rev() {
        repair.carriers[loops.header(id)] = Some(loops.header(id));
        let mut edges = std::mem::take(&mut exits[id]);
        let mut seen = IdSet::new();
        let targets: Vec<_> =
            edges.iter().map(|edge| edge.1).filter(|&to| seen.insert(to)).collect();
        if targets.len() > 1 {
            let fork = funnel(
                module,
                body,
                edges.iter().map(|edge| edge.0),
                &targets,
                &Cargo::default(),
                b"exit",
            );
            edges = targets.iter().map(|&to| (fork, to)).collect();
        }
        if let Some(parent) = loops.parent(id) {
            exits[parent].extend(edges.into_iter().filter(|&(_, to)| !loops.contains(parent, to)));
        }
    }
}
