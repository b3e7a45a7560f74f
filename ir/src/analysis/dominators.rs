//! The dominator tree, by Lengauer and Tarjan's method with path compression.

use super::graph::{Graph, Subtree, UNREACHED};
use crate::BlockId;
use crate::entity::Entity;

#[derive(Clone, Debug, PartialEq)]
pub struct Dominators<N = BlockId> {
    immediate: Vec<Option<N>>,
    /// Empty for an unreachable node.
    subtrees: Vec<Subtree>,
}

impl<N: Entity> Dominators<N> {
    pub fn new(graph: &Graph<N>) -> Self {
        let parents = immediate_dominators(graph);
        let mut immediate = vec![None; graph.node_count()];
        let mut subtrees = vec![Subtree::default(); graph.node_count()];
        for (number, subtree) in Subtree::number(&parents).into_iter().enumerate() {
            let node = graph.preorder[number].0.index();
            immediate[node] = (number != 0).then(|| graph.preorder[parents[number] as usize].0);
            subtrees[node] = subtree;
        }
        Self { immediate, subtrees }
    }

    /// `None` for the entry and for an unreachable node.
    pub fn immediate(&self, node: N) -> Option<N> {
        *self.immediate.get(node.index())?
    }

    /// Whether every path from the entry to `node` meets `dominator`. So a node dominates itself,
    /// and anything dominates an unreachable one.
    #[inline]
    pub fn dominates(&self, dominator: N, node: N) -> bool {
        let subtree = |node: N| self.subtrees.get(node.index()).copied().unwrap_or_default();
        subtree(node).end == 0 || subtree(dominator).holds(subtree(node))
    }

    /// Where the node and all that it dominates lie in a preorder of the tree.
    #[inline]
    pub fn span(&self, node: N) -> std::ops::Range<u32> {
        let subtree = self.subtrees.get(node.index()).copied().unwrap_or_default();
        subtree.start..subtree.end
    }

    /// The nearest node that dominates both.
    pub fn common(&self, first: N, second: N) -> Option<N> {
        std::iter::successors(Some(first), |&node| self.immediate(node))
            .find(|&node| self.dominates(node, second))
    }

    /// The tree itself: each node's successors are its children, in reverse postorder.
    pub fn tree(&self, graph: &Graph<N>) -> Graph<N> {
        let order = graph.reverse_postorder();
        let edges: Vec<_> =
            order.iter().filter_map(|&node| Some((self.immediate(node)?, node))).collect();
        Graph::from_edges(graph.node_count(), order.first().copied(), &edges)
    }
}

/// The search tree's finished nodes, by preorder number.
struct Forest {
    ancestor: Vec<u32>,
    /// The node with the lowest semidominator on the way up to `ancestor`.
    best: Vec<u32>,
    semidominator: Vec<u32>,
    path: Vec<usize>,
}

impl Forest {
    /// The node with the lowest semidominator among `node` and its ancestors past `unfinished`.
    fn lowest_above(&mut self, node: usize, unfinished: usize) -> usize {
        let mut top = node;
        while self.ancestor[top] as usize > unfinished {
            self.path.push(top);
            top = self.ancestor[top] as usize;
        }
        while let Some(below) = self.path.pop() {
            let rank = |node: usize| self.semidominator[self.best[node] as usize];
            if rank(top) < rank(below) {
                self.best[below] = self.best[top];
            }
            self.ancestor[below] = self.ancestor[top];
            top = below;
        }
        self.best[node] as usize
    }
}

/// Each reachable node's immediate dominator, both by preorder number.
fn immediate_dominators<N: Entity>(graph: &Graph<N>) -> Vec<u32> {
    let count = graph.preorder.len();
    let mut forest = Forest {
        ancestor: graph.preorder.iter().map(|&(_, parent)| parent).collect(),
        best: (0..count as u32).collect(),
        semidominator: (0..count as u32).collect(),
        path: Vec::new(),
    };
    let mut dominators = vec![0; count];
    // The nodes that share a semidominator form a list, which the entry's number ends.
    let (mut first_waiting, mut next_waiting) = (vec![0; count], vec![0; count]);
    for node in (0..count).rev() {
        let mut waiting = first_waiting[node] as usize;
        while waiting != 0 {
            let lowest = forest.lowest_above(waiting, node);
            let settled = forest.semidominator[lowest] as usize == node;
            dominators[waiting] = if settled { node } else { lowest } as u32;
            waiting = next_waiting[waiting] as usize;
        }
        for predecessor in graph.predecessors(graph.preorder[node].0) {
            let number = graph.numbers[predecessor.index()];
            let candidate = if number == UNREACHED || number as usize <= node {
                number
            } else {
                let lowest = forest.lowest_above(number as usize, node);
                forest.semidominator[lowest]
            };
            forest.semidominator[node] = forest.semidominator[node].min(candidate);
        }
        let list = &mut first_waiting[forest.semidominator[node] as usize];
        next_waiting[node] = std::mem::replace(list, node as u32);
    }
    for node in 1..count {
        if dominators[node] != forest.semidominator[node] {
            dominators[node] = dominators[dominators[node] as usize];
        }
    }
    dominators
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn dominators_match_their_definition_on_random_graphs() {
        let mut seed = 1u32;
        let mut node = || {
            seed = seed.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
            BlockId::new((seed >> 16) as usize % 10)
        };
        let entry = BlockId::new(0);
        for round in 0..400 {
            let edges: Vec<_> = (0..10 + round % 15).map(|_| (node(), node())).collect();
            let dominators = Dominators::new(&Graph::from_edges(10, Some(entry), &edges));
            for cut in (1..10).map(BlockId::new) {
                let kept: Vec<_> = edges.iter().copied().filter(|&(_, to)| to != cut).collect();
                let without = Graph::from_edges(10, Some(entry), &kept);
                for other in (0..10).map(BlockId::new) {
                    assert_eq!(dominators.dominates(cut, other), !without.is_reachable(other));
                }
            }
        }
    }
}
