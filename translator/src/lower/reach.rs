//! Finds what each kernel reaches through calls and initialisers.
//!
//! Kernels often share most of their callees. What reaches only a few variables is therefore walked
//! once, and later kernels take its summary.

use hashbrown::{HashMap, HashSet};

use super::fragment::Ref;

/// The most variables that a summary lists.
const MOST_SUMMARISED: usize = 32;

/// With fewer kernels, walking from each is quicker than making summaries.
const KERNELS_WORTH_SUMMARIES: usize = 16;

/// What a kernel uses, through all that it calls.
#[derive(Default)]
pub struct Reach {
    /// In the order of first use, each with whether it is an input or an output.
    pub variables: Vec<(Ref, bool)>,
    /// Whether it rounds a sum or a product that a driver must not fuse with another.
    pub forbids_fusing: bool,
}

struct Graph<'a, Own> {
    uses: &'a HashMap<Ref, Vec<Ref>>,
    own: Own,
    /// `None` for what reaches too much, or a cycle.
    summaries: HashMap<Ref, Option<Reach>>,
}

/// `own` tells what a function or a variable adds by itself.
pub fn of_each(
    kernels: &[Ref],
    uses: &HashMap<Ref, Vec<Ref>>,
    own: impl Fn(Ref) -> Reach,
) -> Vec<Reach> {
    let mut graph = Graph { uses, own, summaries: HashMap::new() };
    if kernels.len() >= KERNELS_WORTH_SUMMARIES {
        graph.summarise(kernels);
    }
    kernels.iter().map(|&kernel| graph.walk(kernel)).collect()
}

impl<'a, Own: Fn(Ref) -> Reach> Graph<'a, Own> {
    fn used_by(&self, id: Ref) -> &'a [Ref] {
        self.uses.get(&id).map_or(&[], |used| used)
    }

    fn summarise(&mut self, kernels: &[Ref]) {
        let mut work: Vec<(Ref, bool)> = kernels.iter().map(|&id| (id, false)).collect();
        while let Some((id, is_ready)) = work.pop() {
            if is_ready {
                let is_known = |used: &Ref| matches!(self.summaries.get(used), Some(Some(_)));
                let reach = self.used_by(id).iter().all(is_known).then(|| self.walk(id));
                self.summaries.insert(id, reach.filter(|it| it.variables.len() <= MOST_SUMMARISED));
            } else if self.summaries.try_insert(id, None).is_ok() {
                work.push((id, true));
                work.extend(self.used_by(id).iter().map(|&used| (used, false)));
            }
        }
    }

    fn walk(&self, root: Ref) -> Reach {
        let (mut reach, mut listed) = (Reach::default(), HashSet::<Ref>::new());
        let mut add = |part: &Reach| {
            reach.forbids_fusing |= part.forbids_fusing;
            reach.variables.extend(part.variables.iter().filter(|it| listed.insert(it.0)));
        };
        let (mut work, mut seen) = (vec![root], HashSet::<Ref>::from([root]));
        while let Some(id) = work.pop() {
            if let Some(Some(summary)) = self.summaries.get(&id) {
                add(summary);
            } else {
                add(&(self.own)(id));
                work.extend(self.used_by(id).iter().rev().filter(|&&used| seen.insert(used)));
            }
        }
        reach
    }
}
