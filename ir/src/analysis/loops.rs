//! Natural loops and their nesting. A cycle with several entries is no loop.

use super::Dominators;
use super::graph::{Graph, Lists, Subtree};
use crate::entity::Entity;
use crate::{BlockId, entity};

entity! { pub struct LoopId; }

#[derive(Clone, Debug, PartialEq)]
pub struct Loops<N = BlockId> {
    headers: Vec<N>,
    // These are by slot: 0 stands for the whole graph, and a loop has its index plus one.
    parents: Vec<u32>,
    subtrees: Vec<Subtree>,
    /// Each node's innermost slot.
    innermost: Vec<u32>,
    /// The nodes of each slot, in a preorder of the slots.
    nodes: Lists<N>,
}

fn loop_in(slot: u32) -> Option<LoopId> {
    slot.checked_sub(1).map(|index| LoopId::new(index as usize))
}

impl<N: Entity> Loops<N> {
    pub fn new(graph: &Graph<N>, dominators: &Dominators<N>) -> Self {
        let latches = |header: N| {
            let sources = graph.predecessors(header).iter().copied();
            sources
                .filter(move |&from| graph.is_reachable(from) && dominators.dominates(header, from))
        };
        let order = graph.reverse_postorder();
        let headers: Vec<N> =
            order.iter().copied().filter(|&node| latches(node).next().is_some()).collect();
        let mut parents = vec![0; headers.len() + 1];
        let mut outermost: Vec<u32> = (0..=headers.len() as u32).collect();
        let mut innermost = vec![0; graph.node_count()];
        let mut work = Vec::new();
        for (slot, &header) in (1..headers.len() as u32 + 1).zip(&headers).rev() {
            innermost[header.index()] = slot;
            work.extend(latches(header));
            while let Some(mut node) = work.pop() {
                let known = find_root(&mut outermost, innermost[node.index()]);
                if known == slot {
                    continue;
                } else if known == 0 {
                    innermost[node.index()] = slot;
                } else {
                    parents[known as usize] = slot;
                    outermost[known as usize] = slot;
                    node = headers[known as usize - 1];
                }
                work.extend(
                    graph.predecessors(node).iter().filter(|&&from| graph.is_reachable(from)),
                );
            }
        }
        let subtrees = Subtree::number(&parents);
        let placed = |&node: &N| (subtrees[innermost[node.index()] as usize].start as usize, node);
        let nodes = Lists::group(parents.len(), order.iter().map(placed));
        Self { headers, parents, subtrees, innermost, nodes }
    }

    /// Every loop, each after those around it.
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = LoopId> + use<N> {
        (0..self.headers.len()).map(LoopId::new)
    }

    pub fn header(&self, id: LoopId) -> N {
        self.headers[id.index()]
    }

    pub fn parent(&self, id: LoopId) -> Option<LoopId> {
        loop_in(self.parents[id.index() + 1])
    }

    pub fn innermost(&self, node: N) -> Option<LoopId> {
        loop_in(*self.innermost.get(node.index())?)
    }

    /// The loop that this node is the header of.
    pub fn headed_by(&self, node: N) -> Option<LoopId> {
        self.innermost(node).filter(|&id| self.header(id) == node)
    }

    /// Whether the node is in the loop, or in one inside it.
    pub fn contains(&self, id: LoopId, node: N) -> bool {
        let subtree = |id: LoopId| self.subtrees[id.index() + 1];
        self.innermost(node).is_some_and(|inner| subtree(id).holds(subtree(inner)))
    }

    /// The loop's own nodes in reverse postorder, and then those of the loops inside it.
    pub fn nodes(&self, id: LoopId) -> &[N] {
        let subtree = self.subtrees[id.index() + 1];
        self.nodes.span(subtree.start as usize, subtree.end as usize)
    }
}

fn find_root(links: &mut [u32], mut slot: u32) -> u32 {
    while links[slot as usize] != slot {
        links[slot as usize] = links[links[slot as usize] as usize];
        slot = links[slot as usize];
    }
    slot
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn loops_nest_and_a_cycle_with_two_entries_is_none() {
        let node = BlockId::new;
        let edges = [(0, 1), (1, 2), (2, 2), (2, 3), (3, 1), (3, 4), (3, 5), (4, 5), (5, 4)];
        let graph = Graph::from_edges(6, Some(node(0)), &edges.map(|(a, b)| (node(a), node(b))));
        let loops = Loops::new(&graph, &Dominators::new(&graph));
        let [outer, inner] = loops.iter().collect::<Vec<_>>()[..] else { panic!("two loops") };
        assert_eq!(loops.nodes(outer), [1, 3, 2].map(node));
        assert_eq!((loops.parent(inner), loops.header(inner)), (Some(outer), node(2)));
        assert!(loops.contains(outer, node(2)) && !loops.contains(inner, node(3)));
    }
}
