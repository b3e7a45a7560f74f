//! Finds the reductions of loops: phis that gather one value by one kind of operation.
//!
//! Requires: the module is verified. Loops need no preheader, and no phis at their exits.

mod chain;
mod kind;

pub use kind::{Combiner, RecurrenceKind};

use super::graph::Lists;
use super::{Cfg, Dominators, GlobalNames, LocalNames, Loops};
use crate::{Body, Flags, GlobalId, InstId, Module, Op, Opcode, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Recurrence {
    pub phi: InstId,
    /// The value that is fed back, and that the loop leaves behind.
    pub result: InstId,
    pub kind: RecurrenceKind,
    /// Whether it is one float addition that may be vectorised if it is done in order.
    pub ordered: bool,
}

/// A function's reductions, in the order of their phis.
pub fn find(module: &Module, function: GlobalId, body: &Body) -> Vec<Recurrence> {
    if !body.may_hold(Opcode::Phi) {
        return Vec::new();
    }
    let cfg = Cfg::new(body);
    let loops = Loops::new(&cfg, &Dominators::new(&cfg));
    let mut uses = Vec::new();
    for user in body.insts().filter(|&user| !matches!(body[user].op, Op::Debug(_))) {
        uses.extend(
            body.operands(user).iter().filter_map(|used| Some((used.as_inst()?.index(), user))),
        );
    }
    let users = Lists::group(body.inst_count(), uses.iter().copied());
    let assumed = assumed_flags(module, function);
    let mut found = Vec::new();
    for (header, id) in body.blocks().filter_map(|block| Some((block, loops.headed_by(block)?))) {
        let scope = chain::Scope { module, body, loops: &loops, id, users: &users, assumed };
        found.extend(body.phis(header).filter_map(|phi| scope.recurrence(phi)));
    }
    found
}

fn assumed_flags(module: &Module, function: GlobalId) -> Flags {
    let list =
        module.global(function).as_function().map(|function| module.attr_list(function.attributes));
    let is_set =
        |key| list.is_some_and(|list| module.string_attr(list.function, key) == Some(b"true"));
    let keys = [("no-nans-fp-math", Flags::NNAN), ("no-signed-zeros-fp-math", Flags::NSZ)];
    keys.into_iter().filter(|&(key, _)| is_set(key)).map(|(_, flag)| flag).collect()
}

/// A line for each reduction: `@function %phi Kind`, and then ` ordered` if it is.
pub fn report(module: &Module) -> Result<String> {
    let globals = GlobalNames::of(module);
    let lines = module.map_bodies(
        || (),
        |(), id, body| {
            let (function, locals) = (globals.get(id), LocalNames::of(body));
            let line = |Recurrence { phi, kind, ordered, .. }| {
                let (phi, end) = (locals.get(phi), if ordered { " ordered" } else { "" });
                format!("@{function} %{phi} {kind}{end}\n")
            };
            Ok(find(module, id, body).into_iter().map(line).collect::<String>())
        },
    )?;
    Ok(lines.concat())
}
