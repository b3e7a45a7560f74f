//! Finds the reductions of loops: phis that gather one value by one kind of operation.
//!
//! Requires: the module is verified. Loops need no preheader, and no phis at their exits.

mod chain;
mod kind;

pub use kind::{Combiner, RecurrenceKind};

use super::graph::Lists;
use super::{Cfg, Dominators, Loops};
use crate::entity::SideTable;
use crate::{Body, Flags, GlobalId, InstId, Module, Op, Opcode, Result, TypeId, Value};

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
    let mut global_numbers = SideTable::<GlobalId, usize>::new();
    let unnamed = module.globals().into_iter().filter(|&id| module.global_name(id).is_empty());
    unnamed.enumerate().for_each(|(number, id)| global_numbers[id] = number);
    let lines = module.map_bodies(
        || (),
        |(), id, body| {
            let (function, numbers) =
                (spelled(module.global_name(id), global_numbers[id]), numbers(body));
            let line = |Recurrence { phi, kind, ordered, .. }| {
                let (phi, end) =
                    (spelled(body.name(phi), numbers[phi]), if ordered { " ordered" } else { "" });
                format!("@{function} %{phi} {kind}{end}\n")
            };
            Ok(find(module, id, body).into_iter().map(line).collect::<String>())
        },
    )?;
    Ok(lines.concat())
}

/// The number that IR text gives each instruction that has no name.
fn numbers(body: &Body) -> SideTable<InstId, usize> {
    let is_numbered = |value: Value| usize::from(body.name(value).is_empty());
    let mut next = (0..body.params().len() as u32).map(Value::param).map(is_numbered).sum();
    let mut numbers = SideTable::new();
    for block in body.blocks() {
        next += is_numbered(block.into());
        for inst in body.insts_of(block).filter(|&inst| body[inst].ty != TypeId::VOID) {
            numbers[inst] = next;
            next += is_numbered(inst.into());
        }
    }
    numbers
}

fn spelled(name: &[u8], number: usize) -> String {
    if name.is_empty() {
        return number.to_string();
    }
    let is_bare = |byte: &u8| byte.is_ascii_alphanumeric() || b"-$._".contains(byte);
    let escaped = |&byte: &u8| match byte {
        b' '..=b'~' if byte != b'"' && byte != b'\\' => char::from(byte).to_string(),
        _ => format!("\\{byte:02X}"),
    };
    let text: String = name.iter().map(escaped).collect();
    if name.iter().all(is_bare) && !name[0].is_ascii_digit() { text } else { format!("\"{text}\"") }
}
