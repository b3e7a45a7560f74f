//! Finds where one variable needs phis, and which write or phi each block sees.
//!
//! Ensures: the work for a variable grows with its writes and their meetings, and not with the
//! blocks that it merely lives through.

use smallvec::SmallVec;
use spv_ir::analysis::{Cfg, Dominators};
use spv_ir::entity::SideTable;
use spv_ir::{BlockId, InstId, Value};

/// A block that writes the variable, or where writes meet.
#[derive(Clone, Copy)]
pub struct Site {
    pub block: BlockId,
    /// The last value that the block writes.
    pub written: Option<Value>,
    is_join: bool,
    /// Made by the caller, once a read needs it.
    pub phi: Option<InstId>,
}

pub struct Sites {
    pub cfg: Cfg,
    pub dominators: Dominators,
    frontiers: Cfg,
    // The rest is about one variable.
    pub all: Vec<Site>,
    site_of: SideTable<BlockId, Option<usize>>,
    /// From which place in the dominator tree's preorder each site is the nearest one above.
    nearest: Vec<(u32, Option<usize>)>,
}

impl Sites {
    pub fn new(cfg: Cfg, with_back_edges: bool) -> Self {
        let dominators = Dominators::new(&cfg);
        Self {
            frontiers: frontiers(&cfg, &dominators, with_back_edges),
            site_of: SideTable::with_len(cfg.node_count()),
            cfg,
            dominators,
            all: Vec::new(),
            nearest: Vec::new(),
        }
    }

    fn site(&mut self, block: BlockId) -> &mut Site {
        let index = *self.site_of[block].get_or_insert_with(|| {
            self.all.push(Site { block, written: None, is_join: false, phi: None });
            self.all.len() - 1
        });
        &mut self.all[index]
    }

    /// Turns to the next variable. `join` is a block that has a phi whatever the writes are.
    pub fn start(&mut self, writes: impl Iterator<Item = (BlockId, Value)>, join: Option<BlockId>) {
        self.all.drain(..).for_each(|site| self.site_of[site.block] = None);
        writes.for_each(|(block, value)| self.site(block).written = Some(value));
        if let Some(join) = join {
            self.site(join).is_join = true;
        }
    }

    /// Gives up, and returns false, once the phis could need more than this many inputs.
    pub fn find_joins(&mut self, most_inputs: usize) -> bool {
        let (mut next, mut inputs) = (0, 0);
        while let Some(&Site { block, .. }) = self.all.get(next) {
            next += 1;
            inputs += self.cfg.predecessors(block).len();
            if inputs > most_inputs {
                return false;
            }
            for place in 0..self.frontiers.successors(block).len() {
                self.site(self.frontiers.successors(block)[place]).is_join = true;
            }
        }
        let spans = self.all.iter().map(|site| self.dominators.span(site.block));
        let mut spans: SmallVec<_, 16> = spans.enumerate().collect();
        spans.sort_unstable_by_key(|(_, span)| span.start);
        self.nearest.clear();
        let mut above = SmallVec::<(usize, u32), 16>::new();
        for (site, span) in spans.into_iter().chain([(usize::MAX, u32::MAX..u32::MAX)]) {
            while let Some(&(_, end)) = above.last().filter(|&&(_, end)| end <= span.start) {
                above.pop();
                self.nearest.push((end, above.last().map(|it| it.0)));
            }
            self.nearest.push((span.start, Some(site)));
            above.push((site, span.end));
        }
        true
    }

    /// The site of this block, if writes meet there.
    pub fn join_at(&self, block: BlockId) -> Option<usize> {
        self.site_of[block].filter(|&site| self.all[site].is_join)
    }

    /// The site that gives the variable its value at the end of a block.
    pub fn nearest(&self, block: BlockId) -> Option<usize> {
        let place = self.dominators.span(block).start;
        let passed = self.nearest.partition_point(|&(start, _)| start <= place);
        self.nearest[..passed].last()?.1
    }
}

/// Each block's dominance frontier, as its successors. Leaving back edges out spares loops the
/// phis for values that no iteration takes from the last.
fn frontiers(cfg: &Cfg, dominators: &Dominators, with_back_edges: bool) -> Cfg {
    let mut last = vec![None; cfg.node_count()];
    let mut pairs = Vec::new();
    for &join in cfg.reverse_postorder() {
        let top = dominators.immediate(join);
        for &from in cfg.predecessors(join) {
            let mut next = (with_back_edges || !dominators.dominates(join, from)).then_some(from);
            while let Some(block) = next.filter(|it| next != top && last[it.index()] != Some(join))
            {
                last[block.index()] = Some(join);
                pairs.push((block, join));
                next = dominators.immediate(block);
            }
        }
    }
    Cfg::from_edges(cfg.node_count(), None, &pairs)
}
