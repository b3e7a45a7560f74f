//! Checks DWARF expressions, alone and against the variable that they describe.

use crate::text::spelling::argument_count;
use crate::{Field, Md, Module, Node, NodeKind, limits};

const SWAP: u64 = 0x16;
const STACK_VALUE: u64 = 0x9f;
const FRAGMENT: u64 = 0x1000;
const ENTRY_VALUE: u64 = 0x1003;
const ARGUMENT: u64 = 0x1005;

/// Each operation and its arguments. A last one that is cut short has too few.
fn operations<'a>(
    module: &'a Module,
    expression: &'a Node,
) -> impl Iterator<Item = (u64, &'a [Md])> {
    let mut rest = &*expression.operands;
    std::iter::from_fn(move || {
        let operation = module.md_as_number(*rest.split_off_first()?).unwrap_or(0);
        Some((operation, rest.split_off(..argument_count(operation).min(rest.len()))?))
    })
}

pub(super) fn is_sound(module: &Module, expression: &Node) -> bool {
    let (mut steps, mut is_first) = (operations(module, expression).peekable(), true);
    while let Some((operation, arguments)) = steps.next() {
        let next = steps.peek().map(|step| step.0);
        let argument = arguments.first().and_then(|&it| module.md_as_number(it));
        let fits = match operation {
            _ if arguments.len() < argument_count(operation) => false,
            // After a register, LLVM looks no further.
            0x50..=0x8f => return true,
            FRAGMENT => next.is_none(),
            STACK_VALUE => matches!(next, None | Some(FRAGMENT)),
            SWAP => expression.operands.len() > 1,
            ENTRY_VALUE => return is_first && argument == Some(1),
            // The rest of what LLVM can emit.
            0x6 | 0x10..=0x12 | 0x14 | 0x17..=0x27 | 0x29..=0x2e | 0x30 => true,
            _ => matches!(operation, 0x90 | 0x92 | 0x94 | 0x97 | 0x1001..=0x1007),
        };
        if !fits {
            return false;
        }
        is_first &= operation == ARGUMENT && argument == Some(0);
    }
    true
}

pub(super) fn is_entry_value(module: &Module, expression: &Node) -> bool {
    let mut steps = operations(module, expression).map(|step| step.0);
    steps.find(|&operation| operation != ARGUMENT) == Some(ENTRY_VALUE)
}

/// A fragment must be a part of its variable, and not all of it.
pub(super) fn fits_variable(module: &Module, expression: &Node, variable: &Node) -> bool {
    let Some((FRAGMENT, &[start, bits])) = operations(module, expression).last() else {
        return true;
    };
    let [start, bits] = [start, bits].map(|it| module.md_as_number(it).unwrap_or(0));
    let node = |operand: Md| Some(module.node(operand.as_node()?));
    let base =
        |ty: &&Node| node(ty.field(Field::BaseType)).filter(|_| ty.kind == NodeKind::DerivedType);
    let mut types =
        std::iter::successors(node(variable.field(Field::Type)), base).take(limits::NESTING);
    let size = types.find_map(|ty| module.md_as_number(ty.field(Field::Size)).filter(|&it| it > 0));
    size.is_none_or(|size| bits != size && start.saturating_add(bits) <= size)
}
