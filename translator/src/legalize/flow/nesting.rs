//! Lays a reducible graph out as nested constructs.
//!
//! Blocks are placed along the dominator tree. One that only a branch leads to becomes an arm of
//! that branch's selection; any other follows the construct of its dominator. An edge that cannot
//! go straight to its target notes the target's number, and leaves by each merge in turn. A block
//! that such edges pass by is put under a guard, which tests the number.

use smallvec::SmallVec;
use spv_ir::analysis::{Cfg, LoopId};
use spv_ir::entity::{IdSet, SideTable};
use spv_ir::{BlockId, Body, Builder, InstId, IntPredicate, Module, Op, Position, TypeId, Value};

use super::controls::Controls;
use super::markers::{Control, Marker};
use super::regions::Regions;
use super::repair::Repair;

/// Past this depth, selections follow each other under guards and nest no further. SPIR-V allows
/// 1023 levels, but lavapipe only 80.
const SELECTION_DEPTH: usize = 48;

/// A switch with more edges than this is left through its merge alone. Mesa nests each case inside
/// the last if that ends in a `break` or a `continue`, and lavapipe then passes its limit.
const WIDE_SWITCH: usize = 16;

/// An operand of a terminator, which is yet to be given its block.
type Edge = (InstId, usize);

/// What comes out at the end of the code so far.
#[derive(Default)]
struct Outflow {
    edges: SmallVec<Edge, 2>,
    /// The marker whose merge the next block must be.
    unmerged: Option<usize>,
    /// How many of the original edges these stand for.
    jumps: usize,
}

impl Outflow {
    fn along(edges: impl IntoIterator<Item = Edge>) -> Self {
        Self { edges: edges.into_iter().collect(), ..Self::default() }
    }

    fn absorb(&mut self, other: Self) {
        self.edges.extend(other.edges);
        self.jumps += other.jumps;
    }
}

struct OpenLoop {
    id: LoopId,
    continue_target: BlockId,
    breaks: Outflow,
    is_in_wide_switch: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Way {
    Break,
    Continue,
    Onward,
}

struct Nesting<'a> {
    module: &'a Module,
    body: &'a mut Body,
    regions: &'a Regions,
    controls: &'a Controls,
    repair: &'a mut Repair,
    /// What each block dominates within its own loop.
    followers: Cfg,
    /// By header, what is dominated from within a loop and lies just outside it.
    loop_followers: Cfg,
    ranks: SideTable<BlockId, usize>,
    /// The lowest rank among the dominators of the blocks that a block's subtree goes on to.
    reach: SideTable<BlockId, usize>,
    /// The blocks that dominate a back edge of their innermost loop.
    repeating: IdSet<BlockId>,
    /// How many jumps are on their way to each block.
    awaited: SideTable<BlockId, usize>,
    /// The blocks to place next, last first.
    waiting: Vec<BlockId>,
    open: Vec<OpenLoop>,
    markers: Vec<Marker>,
}

/// Reorders and redirects the blocks, and returns the markers that they need.
pub fn nest(
    module: &Module,
    body: &mut Body,
    regions: &Regions,
    controls: &Controls,
    repair: &mut Repair,
) -> Vec<Marker> {
    let Regions { cfg, dominators, loops } = regions;
    let order = cfg.reverse_postorder();
    let (mut within, mut after) = (Vec::with_capacity(order.len()), Vec::new());
    let mut ranks = SideTable::with_len(cfg.node_count());
    for (rank, &block) in order.iter().enumerate() {
        ranks[block] = rank;
        let Some(above) = dominators.immediate(block) else { continue };
        let left = std::iter::successors(loops.innermost(above), |&id| loops.parent(id));
        match left.take_while(|&id| !loops.contains(id, block)).last() {
            Some(id) => after.push((loops.header(id), block)),
            None => within.push((above, block)),
        }
    }
    let (mut reach, mut repeating) = (ranks.clone(), IdSet::new());
    for &block in order.iter().rev() {
        let around = loops.innermost(block);
        let onward = cfg.successors(block).iter().filter(|&&to| {
            around.is_none_or(|id| loops.contains(id, to) && loops.header(id) != to)
        });
        let joins = onward.filter_map(|&to| dominators.immediate(to)).map(|above| ranks[above]);
        reach[block] = joins.fold(reach[block], usize::min);
        if let Some(above) = dominators.immediate(block) {
            reach[above] = reach[above].min(reach[block]);
            let is_latch =
                around.is_some_and(|id| cfg.successors(block).contains(&loops.header(id)));
            if loops.headed_by(block).is_none() && (is_latch || repeating.contains(block)) {
                repeating.extend([block, above]);
            }
        }
    }
    let mut nesting = Nesting {
        module,
        body,
        regions,
        controls,
        repair,
        followers: Cfg::from_edges(cfg.node_count(), None, &within),
        loop_followers: Cfg::from_edges(cfg.node_count(), None, &after),
        ranks,
        reach,
        repeating,
        awaited: SideTable::with_len(cfg.node_count()),
        waiting: Vec::new(),
        open: Vec::new(),
        markers: Vec::new(),
    };
    if let Some(&entry) = order.first() {
        nesting.sequence(entry, Outflow::default(), 0);
    }
    nesting.markers
}

/// Placing.
impl Nesting<'_> {
    /// Places a block and, unless that would nest too deep, all that it dominates.
    fn sequence(&mut self, first: BlockId, inflow: Outflow, depth: usize) -> Outflow {
        let base = self.waiting.len();
        let flow = self.item(first, inflow, depth);
        self.drain(if depth < SELECTION_DEPTH { base } else { usize::MAX }, flow, depth)
    }

    fn drain(&mut self, base: usize, mut flow: Outflow, depth: usize) -> Outflow {
        while self.waiting.len() > base {
            let Some(next) = self.waiting.pop() else { break };
            let own = std::mem::take(&mut self.awaited[next]);
            flow.jumps -= own;
            flow = if flow.jumps == 0 {
                self.item(next, flow, depth)
            } else {
                let passing = flow.jumps;
                let (guard, test) = self.test_target(flow, next);
                let unmerged = self.mark(guard, None, Control::new());
                let mut inner = self.sequence(next, Outflow::along([(test, 1)]), depth + 1);
                inner.edges.push((test, 2));
                Outflow { edges: inner.edges, unmerged, jumps: passing + inner.jumps }
            };
        }
        if flow.unmerged.is_none() {
            return flow;
        }
        // A block merges one construct only, so the last one here cannot share the next merge.
        let jumps = flow.jumps;
        if flow.edges.is_empty() {
            let merge = self.new_block(flow, b"merge");
            self.build(merge).unreachable();
            return Outflow::default();
        }
        Outflow { jumps, ..Outflow::along([self.pass_through(flow, b"merge").1]) }
    }

    fn item(&mut self, block: BlockId, inflow: Outflow, depth: usize) -> Outflow {
        match self.regions.loops.headed_by(block) {
            Some(id) => self.place_loop(id, block, inflow, depth + 1),
            None => self.place_block(block, inflow, depth),
        }
    }

    fn place_loop(&mut self, id: LoopId, first: BlockId, inflow: Outflow, depth: usize) -> Outflow {
        self.waiting.extend(self.loop_followers.successors(first).iter().rev());
        let (header, edge) = self.pass_through(inflow, b"loop");
        self.repair.carriers[first] = Some(header);
        let continue_target = self.body.create_block();
        let unmerged = self.mark(header, Some(continue_target), self.controls.loops[first].clone());
        self.open.push(OpenLoop {
            id,
            continue_target,
            breaks: Outflow::default(),
            is_in_wide_switch: false,
        });

        let base = self.waiting.len();
        let flow = self.place_block(first, Outflow::along([edge]), depth);
        let mut flow = self.drain(base, flow, depth);
        // What is still on its way has left an inner construct, to repeat this one or to leave it too.
        let repeating = std::mem::take(&mut self.awaited[first]);
        let jumps = flow.jumps - repeating;
        let mut breaks = self.open.pop().map(|open| open.breaks).unwrap_or_default();
        if repeating != 0 && jumps != 0 {
            let (_, test) = self.test_target(flow, first);
            breaks.absorb(Outflow { jumps, ..Outflow::along([(test, 2)]) });
            flow = Outflow::along([(test, 1)]);
        } else if repeating == 0 {
            breaks.absorb(std::mem::take(&mut flow));
        }
        self.name(continue_target, b"continue");
        self.land(flow, continue_target);
        self.build(continue_target).br(header);
        Outflow { unmerged, ..breaks }
    }

    fn place_block(&mut self, block: BlockId, inflow: Outflow, depth: usize) -> Outflow {
        self.land(inflow, block);
        let Some(branch) = self.body.terminator(block) else { return Outflow::default() };
        let mut edges: SmallVec<(BlockId, Edge), 4> = (self.body.operands(branch).iter())
            .enumerate()
            .filter_map(|(place, operand)| Some((operand.as_block()?, (branch, place))))
            .collect();
        edges.sort_by_key(|&(to, _)| (self.way_to(to) == Way::Onward, self.ranks[to]));
        let Some(&(first, _)) = edges.first() else { return Outflow::default() };
        if edges.iter().all(|&(to, _)| to == first) {
            self.body.rewrite(branch, Op::Br, TypeId::VOID, &[first.into()]);
            self.waiting.extend(self.followers.successors(block));
            return self.jump(Some(block), Outflow::along([(branch, 0)]), first);
        }
        // A branch that may break or continue needs no construct, but for its hint.
        let control = &self.controls.selections[block];
        let selects = self.body[branch].op == Op::Switch
            || self.way_to(first) == Way::Onward
            || !control.is_empty();
        let unmerged = if selects { self.mark(block, None, control.clone()) } else { None };
        let has_room = depth < SELECTION_DEPTH;
        let sequel = self.sequel(block);
        let is_arm = |this: &Self, to| {
            selects && has_room && sequel != Some(to) && this.follows_only(block, to)
        };
        let followers = self.followers.successors(block).iter().rev().copied();
        let later: SmallVec<BlockId, 4> = followers.filter(|&to| !is_arm(self, to)).collect();
        self.waiting.extend(later);

        let mut outflow = Outflow { unmerged, ..Outflow::default() };
        let mut has_noted = false;
        let was_wide = self.open.last().is_some_and(|open| open.is_in_wide_switch);
        self.set_wide(was_wide || edges.len() > WIDE_SWITCH);
        for group in edges.chunk_by(|one, other| one.0 == other.0) {
            let (to, flow) = (group[0].0, Outflow::along(group.iter().map(|edge| edge.1)));
            let way = self.way_to(to);
            let comes_next = has_room && self.follows_only(block, to);
            let flow = if is_arm(self, to) {
                self.sequence(to, flow, depth + 1)
            } else if !selects && (way == Way::Continue || comes_next) {
                self.jump(None, flow, to)
            } else if (!selects || way == Way::Onward) && !std::mem::replace(&mut has_noted, true) {
                self.jump(Some(block), flow, to)
            } else {
                let (middle, edge) = self.pass_through(flow, b"jump");
                self.jump(Some(middle), Outflow::along([edge]), to)
            };
            outflow.absorb(flow);
        }
        self.set_wide(was_wide);
        outflow
    }

    fn set_wide(&mut self, is_wide: bool) {
        if let Some(open) = self.open.last_mut() {
            open.is_in_wide_switch = is_wide;
        }
    }

    /// Sends edges on their way to a block, whose number `noted_in` sets if a guard may ask.
    fn jump(&mut self, noted_in: Option<BlockId>, flow: Outflow, to: BlockId) -> Outflow {
        let way = self.way_to(to);
        let flow = Outflow { jumps: 1, ..flow };
        if way != Way::Continue {
            self.awaited[to] += 1;
            self.repair.target_writes.extend(noted_in.map(|block| (block, self.ranks[to] as u32)));
        }
        match (way, self.open.last_mut()) {
            (Way::Break, Some(open)) => open.breaks.absorb(flow),
            (Way::Continue, Some(&mut OpenLoop { continue_target, .. })) => {
                self.point(&flow.edges, continue_target);
            }
            _ => return flow,
        }
        Outflow::default()
    }
}

/// Questions about the original graph.
impl Nesting<'_> {
    /// How an edge from the present place goes.
    fn way_to(&self, to: BlockId) -> Way {
        let is_held = self.open.last().is_some_and(|open| open.is_in_wide_switch);
        if is_held { Way::Onward } else { self.shortest_way_to(to) }
    }

    fn shortest_way_to(&self, to: BlockId) -> Way {
        match self.open.last() {
            Some(open) if self.regions.loops.header(open.id) == to => Way::Continue,
            Some(open) if !self.regions.loops.contains(open.id, to) => Way::Break,
            _ => Way::Onward,
        }
    }

    /// Whether `to` is in the same loop as `from`, and is entered from there alone.
    fn follows_only(&self, from: BlockId, to: BlockId) -> bool {
        let Regions { cfg, dominators, .. } = self.regions;
        self.shortest_way_to(to) == Way::Onward
            && dominators.immediate(to) == Some(from)
            && cfg.predecessors(to).iter().all(|&it| it == from || dominators.dominates(to, it))
    }

    /// In `if (c) { return; } rest`, the rest is better placed after the selection than inside it.
    fn sequel(&self, block: BlockId) -> Option<BlockId> {
        let &[one, other] = self.regions.cfg.successors(block) else { return None };
        let is_closed = |arm: BlockId| self.reach[arm] >= self.ranks[arm];
        let choices = [(other, one), (one, other)].into_iter();
        let choices = choices.filter(|&(arm, rest)| {
            is_closed(arm) && self.follows_only(block, arm) && self.follows_only(block, rest)
        });
        let weight = |&rest: &BlockId| {
            (self.repeating.contains(rest), self.regions.dominators.span(rest).len())
        };
        choices.map(|(_, rest)| rest).max_by_key(weight)
    }
}

/// Making blocks.
impl Nesting<'_> {
    fn build(&mut self, block: BlockId) -> Builder<'_> {
        Builder::new(self.module, self.body, Position::End(block))
    }

    fn name(&mut self, block: BlockId, name: &[u8]) {
        if self.body.has_names() {
            self.body.set_name(block, name);
        }
    }

    fn point(&mut self, edges: &[Edge], to: BlockId) {
        for &(branch, place) in edges {
            self.body.operands_mut(branch)[place] = to.into();
        }
    }

    fn land(&mut self, flow: Outflow, block: BlockId) {
        self.body.append_block(block);
        self.point(&flow.edges, block);
        if let Some(marker) = flow.unmerged {
            self.markers[marker].merge = Some(block);
        }
    }

    fn new_block(&mut self, flow: Outflow, name: &[u8]) -> BlockId {
        let block = self.body.create_block();
        self.name(block, name);
        self.land(flow, block);
        block
    }

    fn pass_through(&mut self, flow: Outflow, name: &[u8]) -> (BlockId, Edge) {
        let block = self.new_block(flow, name);
        (block, (self.build(block).br(block), 0))
    }

    /// A block that branches on whether `target` is where the invocation is going.
    fn test_target(&mut self, flow: Outflow, target: BlockId) -> (BlockId, InstId) {
        let block = self.new_block(flow, b"guard");
        let number: Value = self.module.const_i32(self.ranks[target] as u32);
        let mut build = self.build(block);
        let read = build.phi(TypeId::I32, &[]);
        let is_due = build.icmp(IntPredicate::Eq, read.into(), number);
        let test = build.cond_br(is_due, block, block);
        self.repair.target_reads.push(read);
        (block, test)
    }

    fn mark(
        &mut self,
        header: BlockId,
        continue_target: Option<BlockId>,
        control: Control,
    ) -> Option<usize> {
        let is_loop = continue_target.is_some();
        self.markers.push(Marker { header, is_loop, merge: None, continue_target, control });
        Some(self.markers.len() - 1)
    }
}
