//! Checks the shape of each attachment that LLVM reads, and what it may stand on.

use super::integer;
use super::tbaa::Tags;
use crate::Opcode::{self, *};
use crate::verify::ensure;
use crate::{AttachmentsId, Body, GlobalId, InstId, Md, Module, NodeId, NodeKind, Result};

use Shape::{Any, Each, Either, Integer, Itself, Test, Text, Tuple};

/// A set of opcodes, as bits.
pub(super) type Opcodes = u64;

macro_rules! opcodes {
    ($($opcode:ident)*) => { $(1u64 << $opcode as u32)|* };
}

const CALLS: Opcodes = opcodes!(Call Invoke CallBr);
const ACCESSES: Opcodes = opcodes!(Load Store AtomicRmw CmpXchg Call);
const ANYWHERE: Opcodes = Opcodes::MAX;

enum Shape {
    Any,
    Text,
    Integer,
    /// The tuple that holds it, or else a string: the two ways to give a node an identity.
    Itself,
    /// A tuple of at least this many of these operands.
    Tuple(usize, &'static [Shape]),
    /// A tuple of at least this many operands, all of one shape.
    Each(usize, &'static Shape),
    Either(&'static Shape, &'static Shape),
    Test(fn(&Module, NodeId) -> bool),
}

const SCOPE: Shape = Tuple(2, &[Itself, Tuple(1, &[Itself, Text]), Text]);
const GROUP: Shape =
    Test(|module, id| module.node(id).distinct && module.node(id).operands.is_empty());
const TAG: Shape = Tuple(2, &[Text, Text]);

impl Shape {
    fn fits(&self, module: &Module, operand: Md, holder: Md) -> bool {
        let tuple = |least| {
            let node = module.node(operand.as_node()?);
            (node.kind == NodeKind::Tuple && node.operands.len() >= least).then_some(&node.operands)
        };
        match *self {
            Any => true,
            Text => matches!(operand, Md::String(_)),
            Integer => integer(module, operand).is_some(),
            Itself => operand == holder || Text.fits(module, operand, holder),
            Tuple(least, shapes) => tuple(least).is_some_and(|parts| {
                parts.len() <= shapes.len()
                    && parts.iter().zip(shapes).all(|(&it, shape)| shape.fits(module, it, operand))
            }),
            Each(least, shape) => tuple(least)
                .is_some_and(|parts| parts.iter().all(|&it| shape.fits(module, it, operand))),
            Either(one, other) => [one, other].iter().any(|it| it.fits(module, operand, holder)),
            Test(test) => operand.as_node().is_some_and(|node| test(module, node)),
        }
    }
}

/// Where an instruction's attachment may stand, and what it must be, as a shape and in words.
fn rule(kind: &[u8]) -> Option<(Opcodes, Shape, &'static str)> {
    Some(match kind {
        b"tbaa" => (ACCESSES | opcodes!(VaArg), Any, ""),
        b"alias.scope" | b"noalias" => (ANYWHERE, Each(0, &SCOPE), "list of scopes"),
        b"llvm.access.group" => (ANYWHERE, Each(0, &GROUP), "group, or list of groups"),
        b"range" => (opcodes!(Load Call Invoke), Test(are_ranges), "list of ranges in order"),
        b"noalias.addrspace" => (ACCESSES, Test(are_ranges), "list of ranges in order"),
        b"nonnull" => (opcodes!(Load), Tuple(0, &[]), "empty node"),
        b"nofree" => (opcodes!(Cast), Tuple(0, &[]), "empty node"),
        b"dereferenceable" | b"dereferenceable_or_null" => (opcodes!(Load Cast), Any, ""),
        b"invariant.group" => (opcodes!(Load Store), Any, ""),
        b"align" => (ANYWHERE, Test(is_alignment), "alignment"),
        b"fpmath" => (ANYWHERE, Test(is_accuracy), "accuracy above zero"),
        b"annotation" => (ANYWHERE, Each(1, &Either(&Text, &Each(0, &Text))), "list of strings"),
        b"mmra" => (
            ACCESSES | CALLS | opcodes!(Fence),
            Either(&TAG, &Each(0, &TAG)),
            "tag, or list of tags",
        ),
        b"captures" => (opcodes!(Store), Each(1, &Text), "list of strings"),
        b"callsite" => (CALLS, Each(1, &Integer), "list of integers"),
        b"memprof" => (CALLS, Each(1, &Each(2, &Any)), "list of allocations"),
        b"callee_type" => (CALLS, Each(0, &Tuple(2, &[Integer, Text])), "list of types"),
        b"alloc_token" => (CALLS, Tuple(2, &[Text, Integer]), "name and flag"),
        b"DIAssignID" => (
            opcodes!(Alloca Store Call),
            Test(|module, id| module.node(id).kind == NodeKind::AssignId),
            "`DIAssignID`",
        ),
        _ => return None,
    })
}

/// Returns the opcodes that the list would do on, whatever their operands.
pub(super) fn check(mut tags: Tags, body: &Body, inst: InstId) -> Result<Opcodes> {
    let module = tags.module;
    let (op, mut everywhere) = (body[inst].op, ANYWHERE);
    for attached in module.attachments(body.attachments[inst]) {
        let (kind, name) = (module.bytes(attached.kind), || module.text(attached.kind));
        ensure!(kind != b"dbg", "an instruction's `!dbg` must be given as its location");
        if kind == b"prof" {
            let fits = is_profile(module, &module.node(attached.node).operands, body, inst);
            ensure!(fits, "this `!prof` does not fit a `{}`", op.name());
            everywhere = 0;
        }
        let Some((places, shape, what)) = rule(kind) else { continue };
        ensure!(holds(places, op.opcode()), "`{}` cannot have a `!{}`", op.name(), name());
        ensure!(
            shape.fits(module, Md::Node(attached.node), Md::Null),
            "this `!{}` is no {what}",
            name()
        );
        let fits = kind != b"tbaa" || tags.is_tag_or_scalar(attached.node);
        ensure!(fits, "this `!tbaa` is no access to a scalar type");
        everywhere &= places;
    }
    Ok(everywhere)
}

#[inline]
pub(super) fn holds(opcodes: Opcodes, opcode: Opcode) -> bool {
    opcodes >> opcode as u32 & 1 != 0
}

pub(super) fn check_global(module: &Module, id: GlobalId, list: AttachmentsId) -> Result<()> {
    let (attachments, is_function) = (module.attachments(list), module.signature_of(id).is_some());
    for attached in attachments {
        let is_alone = || attachments.iter().filter(|it| it.kind == attached.kind).count() == 1;
        let fits = match (module.bytes(attached.kind), &*module.node(attached.node).operands) {
            (b"associated", &[Md::Value(other)]) => {
                other != id.into() && module.is_pointer(module.constant_type(other))
            }
            (b"absolute_symbol", bounds) => {
                let is_everything = bounds.iter().map(|&it| integer(module, it)).eq([Some(-1); 2]);
                let address = module.pointer_sized_int(module.global(id).address_space);
                let is_address =
                    |it: &Md| it.as_value().map(|it| module.constant_type(it)) == Some(address);
                (is_everything || are_ranges(module, attached.node))
                    && bounds.iter().all(is_address)
            }
            (b"associated", _) => false,
            _ if !is_function => true,
            (b"dbg", _) => is_alone(),
            (b"kcfi_type", &[number]) => integer(module, number).is_some() && is_alone(),
            (b"prof", &[Md::String(name), second, ..]) => {
                let fits = match module.bytes(name) {
                    b"unknown" => matches!(second, Md::String(_)),
                    b"function_entry_count" | b"synthetic_function_entry_count" => {
                        second.as_value().is_some()
                    }
                    _ => false,
                };
                fits && !module.is_declaration(id) && is_alone()
            }
            (kind, _) => !matches!(kind, b"kcfi_type" | b"prof"),
        };
        ensure!(fits, "its `!{}` does not fit it", module.text(attached.kind));
    }
    Ok(())
}

fn only_bits(module: &Module, id: NodeId) -> Option<u64> {
    module.md_as_number(module.node(id).operand(0))
}

fn is_alignment(module: &Module, id: NodeId) -> bool {
    only_bits(module, id).is_some_and(|bytes| bytes.is_power_of_two() && bytes <= 1 << 32)
}

fn is_accuracy(module: &Module, id: NodeId) -> bool {
    only_bits(module, id).is_some_and(|bits| (1..f32::INFINITY.to_bits().into()).contains(&bits))
}

/// The bounds rise, but for the last, which may wrap around to below the first.
fn are_ranges(module: &Module, id: NodeId) -> bool {
    let bounds = &*module.node(id).operands;
    let &[first, ref middle @ .., last] = bounds else { return false };
    let type_of = |bound: Md| bound.as_value().map(|value| module.constant_type(value));
    let Some(bits) = type_of(first).and_then(|ty| module.int_width(ty)) else { return false };
    if middle.len() % 2 != 0 || bounds.iter().any(|&bound| type_of(bound) != type_of(first)) {
        return false;
    }
    let number = |bound: &Md| integer(module, *bound);
    if bits > 64 {
        return bounds.chunks(2).all(|pair| pair[0] != pair[1]);
    }
    let rising = &bounds[..bounds.len() - 1];
    bounds.iter().all(|bound| number(bound).is_some())
        && rising.iter().map(number).is_sorted_by(|low, high| low < high)
        && (rising.iter().all(|it| number(it) < number(&last)) || number(&last) < number(&first))
}

fn is_profile(module: &Module, operands: &[Md], body: &Body, inst: InstId) -> bool {
    let &[Md::String(name), second, ..] = operands else { return false };
    let are_integers = |all: &[Md]| all.iter().all(|&it| integer(module, it).is_some());
    let opcode = body[inst].op.opcode();
    let targets = body.operands(inst).iter().filter(|it| it.as_block().is_some()).count();
    let counts = match opcode {
        Call => 1..2,
        Invoke => 1..3,
        Select => 2..3,
        Br | CondBr | Switch | IndirectBr | CallBr => targets..targets + 1,
        _ => 0..0,
    };
    match module.bytes(name) {
        b"branch_weights" => {
            let weights = &operands[1 + usize::from(matches!(second, Md::String(_)))..];
            counts.contains(&weights.len()) && are_integers(weights)
        }
        b"unknown" => !counts.is_empty() && matches!(operands, [_, Md::String(_)]),
        b"VP" => operands.len() % 2 == 1 && are_integers(&operands[1..2]),
        _ => false,
    }
}
