//! The universal limits of SPIR-V's specification. No consumer need take a module past one.

use spv_ir::Error;

use super::MAX_WORD_COUNT;
use super::spec::Op;

pub const ID_BOUND: u32 = 4_194_303;
pub const STRING_CHARACTERS: usize = 65_535;
pub const GLOBAL_VARIABLES: usize = 65_535;
pub const LOCAL_VARIABLES: usize = 524_287;
pub const EXECUTION_MODES: usize = 255;
pub const SWITCH_CASES: usize = 16_383;
pub const STRUCT_MEMBERS: usize = 16_383;
pub const STRUCT_NESTING: usize = 255;

/// Parameters, arguments and indices. An instruction with no more words than this breaks no limit.
pub const SHORT_LIST: usize = 255;

/// What fits in one instruction.
pub const PHI_INPUTS: usize = (MAX_WORD_COUNT - 3) / 2;

/// For an instruction that ends in a short list: the words before it, and what it lists.
fn short_list(op: Op) -> Option<(usize, &'static str)> {
    Some(match op {
        Op::TypeFunction => (3, "parameters"),
        Op::FunctionCall | Op::FunctionPointerCallINTEL => (4, "arguments"),
        Op::AccessChain | Op::InBoundsAccessChain | Op::CompositeExtract => (4, "indices"),
        Op::PtrAccessChain
        | Op::InBoundsPtrAccessChain
        | Op::UntypedAccessChainKHR
        | Op::UntypedInBoundsAccessChainKHR
        | Op::CompositeInsert => (5, "indices"),
        Op::UntypedPtrAccessChainKHR | Op::UntypedInBoundsPtrAccessChainKHR => (6, "indices"),
        _ => return None,
    })
}

pub fn most_words(op: Op) -> usize {
    short_list(op).map_or(MAX_WORD_COUNT, |(head, _)| head + SHORT_LIST)
}

/// The refusal of an instruction that has more than [`most_words`].
pub fn too_long(op: Op) -> Error {
    let (most, what) = short_list(op).map_or((MAX_WORD_COUNT, "words"), |it| (SHORT_LIST, it.1));
    let help = match op {
        Op::TypeFunction | Op::FunctionCall => "pass them in a struct or a buffer",
        Op::EntryPoint => "join its variables into arrays or structs",
        Op::ConstantComposite | Op::SpecConstantComposite => "put the data in a buffer",
        _ => "split it into smaller parts",
    };
    exceeded(&format!("an Op{op:?}"), most, what).with_help(help)
}

pub fn exceeded(holder: &str, most: usize, what: &str) -> Error {
    Error::limit(format!("{holder} would have more than the {most} {what} that SPIR-V allows"))
}
