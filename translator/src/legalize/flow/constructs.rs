//! The constructs that a function's markers describe, if they obey SPIR-V's structured rules.

use smallvec::SmallVec;
use spv_ir::analysis::{Cfg, Dominators};
use spv_ir::entity::{IdSet, SideTable};
use spv_ir::{BlockId, Body, InstId, Op, entity};

use super::markers::Marker;

entity! { pub struct ConstructId; }

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Selection,
    Switch,
    Case,
    Loop,
    Continue,
}

#[derive(Clone, Copy)]
pub struct Construct {
    pub kind: Kind,
    pub first: BlockId,
    pub parent: Option<ConstructId>,
    /// For a case or a continue construct, these are of its switch or loop.
    merge: BlockId,
    continue_target: Option<BlockId>,
    /// Where a `break` from a loop, a `continue` and a `break` from a switch go from here.
    exits: [Option<BlockId>; 3],
    is_in_continue: bool,
}

pub struct Constructs {
    /// Each follows its parent.
    pub all: Vec<Construct>,
    /// A header is in the construct that it heads.
    pub innermost: SideTable<BlockId, Option<ConstructId>>,
    /// The innermost construct of each block, but for the one that it heads.
    around: SideTable<BlockId, Option<ConstructId>>,
}

type Headers<'a> = SideTable<BlockId, Option<&'a Marker>>;

impl Constructs {
    pub fn of(body: &Body, markers: &[(InstId, Marker)]) -> Option<Self> {
        let mut headers = Headers::with_len(body.block_count());
        let mut edges = Vec::with_capacity(3 * body.block_count());
        let mut claimed = IdSet::new();
        for (call, marker) in markers {
            let is_well_placed = match body[body.next_inst(*call)?].op {
                Op::CondBr => true,
                Op::Br => marker.is_loop,
                Op::Switch => !marker.is_loop,
                _ => false,
            };
            if !is_well_placed || marker.is_loop && marker.continue_target.is_none() {
                return None;
            }
            headers[marker.header] = Some(marker);
            let continue_target = marker.continue_target.filter(|&it| it != marker.header);
            for named in [marker.merge?].into_iter().chain(continue_target) {
                claimed.insert(named).then(|| edges.push((marker.header, named)))?;
            }
        }
        let marked = edges.len();
        for from in body.blocks() {
            edges.extend(body.successors(from).map(|to| (from, to)));
        }
        let graph = Cfg::from_edges(body.block_count(), body.entry(), &edges);
        let dominators = Dominators::new(&graph);
        let is_dominated = |&(header, named): &(BlockId, BlockId)| {
            !graph.is_reachable(header) || dominators.immediate(named) == Some(header)
        };
        edges[..marked].iter().all(is_dominated).then_some(())?;
        let constructs = Self::nest(body, &graph, &dominators, &headers)?;
        constructs.check_edges(body, &graph, &dominators, &headers).map(|()| constructs)
    }

    fn get(&self, id: Option<ConstructId>) -> Option<Construct> {
        id.map(|id| self.all[id.index()])
    }

    fn add(&mut self, construct: Construct) -> Option<ConstructId> {
        self.all.push(construct);
        Some(ConstructId::new(self.all.len() - 1))
    }

    fn nest(body: &Body, graph: &Cfg, dominators: &Dominators, headers: &Headers) -> Option<Self> {
        let table = || SideTable::with_len(body.block_count());
        let mut this = Self { all: Vec::new(), innermost: table(), around: table() };
        for &first in graph.reverse_postorder() {
            let above = dominators.immediate(first);
            let parent = above.and_then(|above| this.innermost[above]);
            let headed_above = above.filter(|&above| headers[above].is_some());
            let parent = match headed_above.zip(this.get(parent)) {
                Some((above, it)) if it.merge == first => this.around[above],
                Some((_, it)) if it.continue_target == Some(first) => {
                    let (kind, exits) = (Kind::Continue, [None; 3]);
                    this.add(Construct { kind, first, parent, exits, is_in_continue: true, ..it })
                }
                Some((above, it)) if it.kind == Kind::Switch => {
                    graph.predecessors(first).contains(&above).then_some(())?;
                    this.add(Construct { kind: Kind::Case, first, parent, ..it })
                }
                _ => parent,
            };
            this.around[first] = parent;
            this.innermost[first] = parent;
            let Some(marker) = headers[first] else { continue };
            let (merge, continue_target) = (marker.merge?, marker.continue_target);
            let (outer, is_in_continue) =
                this.get(parent).map_or(([None; 3], false), |it| (it.exits, it.is_in_continue));
            let (kind, exits) = match body[body.terminator(first)?].op {
                _ if marker.is_loop => (Kind::Loop, [Some(merge), continue_target, None]),
                Op::Switch => (Kind::Switch, [outer[0], outer[1], Some(merge)]),
                _ => (Kind::Selection, outer),
            };
            this.innermost[first] = this.add(Construct {
                kind,
                first,
                parent,
                merge,
                continue_target,
                exits,
                is_in_continue,
            });
        }
        Some(this)
    }

    fn check_edges(
        &self,
        body: &Body,
        graph: &Cfg,
        dominators: &Dominators,
        headers: &Headers,
    ) -> Option<()> {
        let mut repeated = IdSet::new();
        let mut falls_to = SideTable::<BlockId, Option<BlockId>>::new();
        let mut fallen_into = IdSet::new();
        for &from in graph.reverse_postorder() {
            let (op, id) = (body[body.terminator(from)?].op, self.innermost[from]);
            let here = self.get(id);
            let selects = headers[from].is_some_and(|marker| !marker.is_loop);
            match op {
                Op::Switch if selects => {
                    let is_case = |to| self.get(self.around[to]).is_some_and(|it| it.parent == id);
                    let merge = here?.merge;
                    body.successors(from).all(|to| to == merge || is_case(to)).then_some(())?;
                    continue;
                }
                Op::Br | Op::CondBr => {}
                Op::Ret | Op::Unreachable if !here.is_some_and(|it| it.is_in_continue) => {}
                _ => return None,
            }
            let back = body.successors(from).find(|&to| dominators.dominates(to, from));
            if let Some(header) = back {
                let (here, marker) = (here?, headers[header]?);
                let is_latch = (here.kind == Kind::Continue || from == header)
                    && marker.continue_target == Some(here.first)
                    && marker.merge == Some(here.merge)
                    && body.successors(from).all(|to| to == header || to == here.merge);
                (is_latch && repeated.insert(header)).then_some(())?;
                continue;
            }
            let mut onward = None;
            for to in body.successors(from) {
                let leaves = here.is_some_and(|it| {
                    it.exits.contains(&Some(to)) || it.merge == to && it.kind != Kind::Continue
                });
                if leaves {
                    continue;
                } else if self.around[to] == id {
                    (selects || *onward.get_or_insert(to) == to).then_some(())?;
                    continue;
                }
                let (case, next) = (here?, self.get(self.around[to])?);
                let falls = [case.kind, next.kind] == [Kind::Case; 2] && case.parent == next.parent;
                let is_only = match falls_to[case.first].replace(to) {
                    Some(earlier) => earlier == to,
                    None => fallen_into.insert(to),
                };
                (falls && is_only).then_some(())?;
            }
        }
        let is_whole = |it: &Construct| match it.kind {
            Kind::Loop => repeated.contains(it.first),
            Kind::Switch => falls_in_order(body, it.first, &falls_to),
            _ => true,
        };
        self.all.iter().all(is_whole).then_some(())
    }
}

/// A case must be listed just before the one that it falls into, by way of the default or not.
fn falls_in_order(
    body: &Body,
    header: BlockId,
    falls_to: &SideTable<BlockId, Option<BlockId>>,
) -> bool {
    let mut cases: SmallVec<BlockId, 16> = body.successors(header).collect();
    let default = cases.remove(0);
    let is_listed = cases.contains(&default);
    cases.dedup();
    cases.iter().enumerate().all(|(place, &case)| {
        let next = falls_to[case];
        let next = if next == Some(default) && !is_listed { falls_to[default] } else { next };
        next.is_none() || next == cases.get(place + 1).copied()
    })
}
