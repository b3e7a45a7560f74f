//! A directed graph over dense ids, with its depth-first orders.

use crate::entity::Entity;
use crate::{BlockId, Body};

/// A function's control flow, as it was when this was made.
pub type Cfg = Graph<BlockId>;

/// The depth-first number of a node that the entry cannot reach.
pub(super) const UNREACHED: u32 = u32::MAX;

#[derive(Clone, Debug, PartialEq)]
pub struct Graph<N> {
    successors: Lists<N>,
    predecessors: Lists<N>,
    reverse_postorder: Vec<N>,
    /// The reachable nodes in preorder, each with the number of the node that found it.
    pub(super) preorder: Vec<(N, u32)>,
    /// Each node's place in `preorder`.
    pub(super) numbers: Vec<u32>,
}

/// A list for each index, all in one buffer.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Lists<T> {
    starts: Vec<u32>,
    items: Vec<T>,
}

impl<T: Copy> Lists<T> {
    /// Puts each item in the list that its index names, and keeps their order.
    pub(super) fn group(count: usize, pairs: impl Iterator<Item = (usize, T)> + Clone) -> Self {
        let mut starts = vec![0; count + 2];
        let mut items = Vec::with_capacity(pairs.size_hint().0);
        for (index, item) in pairs.clone() {
            starts[index + 2] += 1;
            items.push(item);
        }
        for index in 2..starts.len() {
            starts[index] += starts[index - 1];
        }
        for (index, item) in pairs {
            items[starts[index + 1] as usize] = item;
            starts[index + 1] += 1;
        }
        Self { starts, items }
    }

    #[inline]
    pub(super) fn get(&self, index: usize) -> &[T] {
        self.span(index, index + 1)
    }

    /// The lists from `first` up to `end`, joined.
    #[inline]
    pub(super) fn span(&self, first: usize, end: usize) -> &[T] {
        match (self.starts.get(first), self.starts.get(end)) {
            (Some(&start), Some(&end)) => &self.items[start as usize..end as usize],
            _ => &[],
        }
    }
}

impl Cfg {
    pub fn new(body: &Body) -> Self {
        let mut edges = Vec::with_capacity(2 * body.block_count());
        for from in body.blocks() {
            edges.extend(body.successors(from).map(|to| (from, to)));
        }
        Self::from_edges(body.block_count(), body.entry(), &edges)
    }
}

impl<N: Entity> Graph<N> {
    /// Every node's index must be below `count`. Edges may repeat.
    pub fn from_edges(count: usize, entry: Option<N>, edges: &[(N, N)]) -> Self {
        let mut graph = Self {
            successors: Lists::group(count, edges.iter().map(|&(from, to)| (from.index(), to))),
            predecessors: Lists::group(count, edges.iter().map(|&(from, to)| (to.index(), from))),
            reverse_postorder: Vec::with_capacity(count),
            preorder: Vec::with_capacity(count),
            numbers: vec![UNREACHED; count],
        };
        if let Some(entry) = entry {
            graph.search_from(entry);
        }
        graph
    }

    /// Takes a node's last edge first, so that its first successor comes first in the result.
    fn search_from(&mut self, entry: N) {
        self.numbers[entry.index()] = 0;
        self.preorder.push((entry, 0));
        let mut path = vec![(entry, self.successors.get(entry.index()).iter())];
        while let Some((node, untried)) = path.last_mut() {
            match untried.rfind(|next| self.numbers[next.index()] == UNREACHED) {
                Some(&next) => {
                    self.numbers[next.index()] = self.preorder.len() as u32;
                    self.preorder.push((next, self.numbers[node.index()]));
                    path.push((next, self.successors.get(next.index()).iter()));
                }
                None => {
                    self.reverse_postorder.push(*node);
                    path.pop();
                }
            }
        }
        self.reverse_postorder.reverse();
    }

    /// Indices run from zero up to this.
    pub fn node_count(&self) -> usize {
        self.numbers.len()
    }

    /// One for each edge, so a node may repeat.
    #[inline]
    pub fn successors(&self, node: N) -> &[N] {
        self.successors.get(node.index())
    }

    /// One for each edge, so a node may repeat. Unreachable nodes are included.
    #[inline]
    pub fn predecessors(&self, node: N) -> &[N] {
        self.predecessors.get(node.index())
    }

    /// The reachable nodes, each after all that dominate it.
    pub fn reverse_postorder(&self) -> &[N] {
        &self.reverse_postorder
    }

    #[inline]
    pub fn is_reachable(&self, node: N) -> bool {
        self.numbers.get(node.index()).is_some_and(|&number| number != UNREACHED)
    }
}

/// Where a tree's node and its descendants lie in a preorder of that tree.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Subtree {
    pub start: u32,
    pub end: u32,
}

impl Subtree {
    /// Numbers a tree whose root is 0, and in which each other node follows its parent.
    pub(super) fn number(parents: &[u32]) -> Vec<Self> {
        let mut sizes = vec![1; parents.len()];
        for node in (1..parents.len()).rev() {
            sizes[parents[node] as usize] += sizes[node];
        }
        // `end` grows as children take their places.
        let mut subtrees = vec![Self { start: 0, end: 1 }; parents.len()];
        for node in 1..parents.len() {
            let start = subtrees[parents[node] as usize].end;
            subtrees[parents[node] as usize].end += sizes[node];
            subtrees[node] = Self { start, end: start + 1 };
        }
        subtrees
    }

    #[inline]
    pub(super) fn holds(self, other: Self) -> bool {
        (self.start..self.end).contains(&other.start)
    }
}
