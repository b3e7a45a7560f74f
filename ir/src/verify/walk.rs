//! Orders a graph that must have no cycle.

#[derive(Clone, Copy, PartialEq)]
enum State {
    New,
    Open,
    Done,
}

/// What `roots` reach, each node after its parts; or else a node that is part of itself.
pub(super) fn parts_first<N: Copy, I: Iterator<Item = N>>(
    count: usize,
    index: impl Fn(N) -> usize,
    roots: impl Iterator<Item = N>,
    parts: impl Fn(N) -> I,
) -> Result<Vec<N>, N> {
    let mut states = vec![State::New; count];
    let (mut order, mut path) = (Vec::new(), Vec::new());
    for root in roots {
        let mut next = Some(root);
        loop {
            match next.map(|node| (node, states[index(node)])) {
                Some((node, State::New)) => {
                    states[index(node)] = State::Open;
                    path.push((node, parts(node)));
                }
                Some((node, State::Open)) => return Err(node),
                Some((_, State::Done)) => {}
                None => {
                    if let Some((node, _)) = path.pop() {
                        states[index(node)] = State::Done;
                        order.push(node);
                    }
                }
            }
            let Some((_, untried)) = path.last_mut() else { break };
            next = untried.next();
        }
    }
    Ok(order)
}
