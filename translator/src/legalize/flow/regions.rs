//! Convergence regions: each loop, with the blocks on the way out that must stay inside it.
//!
//! A wave operation just before a `break` is outside the loop's cycle, and yet it is run once for
//! each iteration that some invocation leaves in. Tokens and recorded merges tell of such blocks.

use spv_ir::analysis::{Cfg, Dominators, LocalNames, LoopId, Loops};
use spv_ir::entity::{IdSet, SideTable};
use spv_ir::intrinsics::Intrinsic;
use spv_ir::{
    AttrKind, BlockId, Body, CallSite, GlobalId, InstId, Module, Op, Opcode, Result, TypeId,
};

use super::markers::{Marker, MarkerFunctions};

pub struct Regions {
    pub cfg: Cfg,
    pub dominators: Dominators,
    pub loops: Loops,
}

impl Regions {
    /// The cycles alone.
    pub fn of_cycles(body: &Body) -> Self {
        let cfg = Cfg::new(body);
        let dominators = Dominators::new(&cfg);
        Self { loops: Loops::new(&cfg, &dominators), cfg, dominators }
    }

    /// The loop that a marker was written for, though an optimiser may have moved it since.
    pub fn loop_of(&self, marker: &Marker) -> Option<LoopId> {
        let id = self.loops.innermost(marker.header).filter(|_| marker.is_loop)?;
        let is_inside = |block| self.loops.contains(id, block);
        (marker.continue_target.is_some_and(is_inside) && !marker.merge.is_some_and(is_inside))
            .then_some(id)
    }

    /// Grows each loop over the convergent operations that belong to it, by taking each of those
    /// for the source of a back edge.
    pub fn extend(&mut self, module: &Module, body: &Body, markers: &[(InstId, Marker)]) {
        if self.loops.iter().next().is_none() || !body.may_hold(Opcode::Call) {
            return;
        }
        let recorded = self.recorded_loops(markers);
        let mut edges = Vec::new();
        for &block in self.cfg.reverse_postorder() {
            for call in body.insts_of(block).filter(|&it| matches!(body[it].op, Op::Call(_))) {
                let by_token = token_of(module, body, call)
                    .and_then(|token| self.loops.innermost(body.block_of(token)?));
                let by_marker = recorded[block].filter(|&id| {
                    !self.loops.contains(id, block) && is_convergent(module, body, call)
                });
                let owner = by_token.or(by_marker).filter(|&id| !self.loops.contains(id, block));
                let header = owner.map(|id| self.loops.header(id));
                let header = header.filter(|&header| self.dominators.dominates(header, block));
                edges.extend(header.map(|header| (block, header)));
            }
        }
        if !edges.is_empty() {
            for from in body.blocks() {
                edges.extend(body.successors(from).map(|to| (from, to)));
            }
            let graph = Cfg::from_edges(body.block_count(), body.entry(), &edges);
            self.loops = Loops::new(&graph, &self.dominators);
        }
    }

    /// For each block, the innermost loop whose header dominates it while its merge does not.
    fn recorded_loops(&self, markers: &[(InstId, Marker)]) -> SideTable<BlockId, Option<LoopId>> {
        let mut merges = SideTable::<LoopId, Option<Option<BlockId>>>::new();
        for (_, marker) in markers {
            if let Some(id) = self.loop_of(marker) {
                merges[id] = Some(marker.merge);
            }
        }
        let mut open = SideTable::<BlockId, Option<LoopId>>::new();
        let mut outer = SideTable::<LoopId, Option<LoopId>>::new();
        for &block in self.cfg.reverse_postorder().iter().take_while(|_| !merges.is_empty()) {
            let mut current = self.dominators.immediate(block).and_then(|above| open[above]);
            let has_ended = |id: LoopId| {
                let is_back_outside = self.loops.innermost(block).is_some_and(|around| {
                    around != id && self.loops.contains(around, self.loops.header(id))
                });
                merges[id] == Some(Some(block))
                    || is_back_outside && !self.loops.contains(id, block)
            };
            while let Some(id) = current.filter(|&id| has_ended(id)) {
                current = outer[id];
            }
            if let Some(id) = self.loops.headed_by(block).filter(|&id| merges[id].is_some()) {
                outer[id] = current.replace(id);
            }
            open[block] = current;
        }
        open
    }

    /// For each loop, the edges that leave it from its own blocks.
    pub fn exits(&self) -> SideTable<LoopId, Vec<(BlockId, BlockId)>> {
        let mut exits = SideTable::<LoopId, Vec<_>>::new();
        for &from in self.cfg.reverse_postorder() {
            if let Some(id) = self.loops.innermost(from) {
                let leaving = self.cfg.successors(from).iter();
                let leaving = leaving.filter(|&&to| !self.loops.contains(id, to));
                exits[id].extend(leaving.map(|&to| (from, to)));
            }
        }
        exits
    }

    /// How many loops are around each loop, itself included.
    pub fn depths(&self) -> SideTable<LoopId, usize> {
        let mut depths = SideTable::new();
        for id in self.loops.iter() {
            depths[id] = 1 + self.loops.parent(id).map_or(0, |parent| depths[parent]);
        }
        depths
    }
}

const TOKEN_BUNDLE: &[u8] = b"convergencectrl";

/// The place of a call's token among its bundles, and among its operands.
fn token_place(module: &Module, body: &Body, call: InstId) -> Option<(usize, usize)> {
    let bundles = &module.call_site(body[call].op.call_site()?).bundles;
    let place =
        bundles.iter().position(|it| module.bytes(it.tag) == TOKEN_BUNDLE && it.len == 1)?;
    let from_end: usize = bundles[place..].iter().map(|bundle| bundle.len as usize).sum();
    Some((place, body.operands(call).len() - from_end))
}

fn token_of(module: &Module, body: &Body, call: InstId) -> Option<InstId> {
    body.operands(call)[token_place(module, body, call)?.1].as_inst()
}

pub fn is_convergent(module: &Module, body: &Body, call: InstId) -> bool {
    let callee = module.callee(body, call).and_then(|id| module.global(id).as_function());
    let site = body[call].op.call_site().map(|site| module.call_site(site).attributes);
    (site.into_iter().chain(callee.map(|function| function.attributes)))
        .any(|list| module.has_attr(module.attr_list(list).function, AttrKind::Convergent))
}

pub fn makes_token(module: &Module, function: GlobalId) -> bool {
    module.signature_of(function).is_some_and(|signature| signature.result == TypeId::TOKEN)
        && matches!(
            module.intrinsic_of(function),
            Some(
                Intrinsic::ExperimentalConvergenceEntry
                    | Intrinsic::ExperimentalConvergenceAnchor
                    | Intrinsic::ExperimentalConvergenceLoop
            )
        )
}

pub fn remove_tokens(module: &Module, body: &mut Body, makers: &IdSet<GlobalId>) {
    let mut next = body.entry().and_then(|entry| body.first_inst(entry));
    while let Some(call) = next {
        next = body.following(call);
        let Op::Call(site) = body[call].op else { continue };
        if module.callee(body, call).is_some_and(|callee| makers.contains(callee)) {
            body.remove(call);
        } else if let Some((bundle, operand)) = token_place(module, body, call) {
            let site = module.call_site(site);
            let (mut bundles, mut operands) = (site.bundles.to_vec(), body.operands(call).to_vec());
            bundles.remove(bundle);
            operands.remove(operand);
            let site = module.intern_call_site(CallSite { bundles: bundles.into(), ..*site });
            body.rewrite(call, Op::Call(site), body[call].ty, &operands);
        }
    }
}

/// One line for each region, indented under the one around it, with its own blocks.
pub fn report(module: &Module) -> Result<String> {
    let marker_functions = MarkerFunctions::of(module);
    let function_names = spv_ir::analysis::GlobalNames::of(module);
    let job = |(): &mut (), function, body: &Body| {
        let mut regions = Regions::of_cycles(body);
        regions.extend(module, body, &marker_functions.read(module, function, body));
        let (names, depths, loops) = (LocalNames::of(body), regions.depths(), &regions.loops);
        let slot = |id: Option<LoopId>| id.map_or(0, |id| id.index() + 1);
        let mut lines = vec![format!("@{}:", function_names.get(function))];
        let mut children = vec![Vec::new(); loops.iter().count() + 1];
        for id in loops.iter() {
            lines.push(format!(
                "{}loop %{}:",
                "  ".repeat(depths[id]),
                names.get(loops.header(id))
            ));
            children[slot(loops.parent(id))].push(slot(Some(id)));
        }
        for block in body.blocks().filter(|&block| regions.cfg.is_reachable(block)) {
            lines[slot(loops.innermost(block))] += &format!(" %{}", names.get(block));
        }
        let (mut text, mut work) = (String::new(), vec![0]);
        while let Some(next) = work.pop() {
            text.extend([&lines[next], "\n"]);
            work.extend(children[next].iter().rev());
        }
        Ok(text)
    };
    Ok(module.map_bodies(|| (), job)?.concat())
}
