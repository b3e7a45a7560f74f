//! The SPIR-V grammar: rspirv's tables, indexed, and joined with what they lack.

mod generated;

use std::sync::OnceLock;

use rspirv::grammar::{ExtInstOp, INSTRUCTION_TABLE, Instruction, InstructionTable};
pub use rspirv::grammar::{ExtendedInstruction, LogicalOperand, OperandKind, OperandQuantifier};

use super::Version;
use super::spec::Op;

/// The minor version of what only an extension brings.
const NEVER: u8 = u8::MAX;

/// The groups of instructions that translation treats alike.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    Mode,
    Debug,
    Annotation,
    Type,
    Constant,
    ControlFlow,
    Conversion,
    Atomic,
    Barrier,
    Image,
    Group,
    Other,
}

#[derive(Debug)]
pub struct OpInfo {
    pub grammar: &'static Instruction<'static>,
    listed: &'static [LogicalOperand],
    pub op: Op,
    pub class: Class,
    /// The first version that has it without an extension.
    pub since: Option<Version>,
    /// Whether every version has it, with no capability.
    pub needs_nothing: bool,
    pub has_type: bool,
    pub has_result: bool,
}

impl OpInfo {
    /// Without the `Op` prefix.
    pub fn name(&self) -> &'static str {
        self.grammar.opname
    }

    /// How many words come before the operands: the opcode, the result type and the result.
    #[inline]
    pub fn head_len(&self) -> usize {
        1 + usize::from(self.has_type) + usize::from(self.has_result)
    }

    /// The operands that follow the result.
    pub fn operands(&self) -> &'static [LogicalOperand] {
        &self.listed[self.head_len() - 1..]
    }
}

const OPCODE_BOUND: usize = generated::OPCODES[generated::OPCODES.len() - 1].0 as usize + 1;

/// For each opcode, its row in the generated table; past the last if it is unknown.
static ROWS: [u16; OPCODE_BOUND] = {
    let (mut rows, mut row) = ([u16::MAX; OPCODE_BOUND], 0);
    while row < generated::OPCODES.len() {
        rows[generated::OPCODES[row].0 as usize] = row as u16;
        row += 1;
    }
    rows
};

/// In the order of the generated table. Each is filled in when it is first asked for, as a small
/// job needs few.
static INFOS: [OnceLock<Option<OpInfo>>; generated::OPCODES.len()] =
    [const { OnceLock::new() }; generated::OPCODES.len()];

#[cold]
fn describe((opcode, class, minor): (u16, Class, u8)) -> Option<OpInfo> {
    let grammar = INSTRUCTION_TABLE.iter().find(|grammar| grammar.opcode as u16 == opcode)?;
    let (op, since) = (grammar.opcode, Version::from_minor(minor.into()));
    let listed = match op {
        // The grammar gives the blocking pipe instructions a result; they have none.
        Op::ReadPipeBlockingALTERA | Op::WritePipeBlockingALTERA => {
            &INSTRUCTION_TABLE.get(Op::ReadPipe).operands[2..]
        }
        _ => grammar.operands,
    };
    let has = |kind| listed.iter().take(2).any(|operand| operand.kind == kind);
    let (has_type, has_result) = (has(OperandKind::IdResultType), has(OperandKind::IdResult));
    let needs_nothing = since == Some(Version::V1_0) && grammar.capabilities.is_empty();
    Some(OpInfo { grammar, listed, op, class, since, needs_nothing, has_type, has_result })
}

/// `None` for an opcode that the grammar does not have.
#[inline]
pub fn opcode(opcode: u16) -> Option<&'static OpInfo> {
    let row = usize::from(*ROWS.get(usize::from(opcode))?);
    INFOS.get(row)?.get_or_init(|| describe(generated::OPCODES[row])).as_ref()
}

#[inline]
pub fn info(op: Op) -> &'static OpInfo {
    opcode(op as u16).expect("the generated grammar is at least as new as rspirv's")
}

/// The instruction of this name or alias, given without the `Op` prefix. This is a search.
pub fn op_named(name: &str) -> Option<&'static OpInfo> {
    let alias = || generated::ALIASES.iter().find(|row| row.0 == name).map(|row| row.1);
    let found = INSTRUCTION_TABLE.iter().find(|grammar| grammar.opname == name);
    opcode(found.map(|grammar| grammar.opcode as u16).or_else(alias)?)
}

/// The name of each extension that the grammar mentions, some more than once.
pub fn all_extensions() -> impl Iterator<Item = &'static str> {
    let kinds = [
        OperandKind::Capability,
        OperandKind::Decoration,
        OperandKind::BuiltIn,
        OperandKind::ExecutionMode,
    ];
    let enumerants = kinds
        .into_iter()
        .filter_map(Enumerants::of)
        .flat_map(|kind| kind.all)
        .map(|each| each.extensions);
    let instructions = INSTRUCTION_TABLE.iter().map(|grammar| grammar.extensions);
    let unmentioned = ["SPV_KHR_non_semantic_info", "SPV_EXT_relaxed_printf_string_address_space"];
    enumerants.chain(instructions).flatten().copied().chain(unmentioned)
}

/// One value of an enum, or one bit of a mask.
#[derive(Debug)]
pub struct Enumerant {
    pub value: u32,
    /// Its name, then its aliases.
    pub names: &'static [&'static str],
    /// The operands that it brings with it.
    pub parameters: &'static [OperandKind],
    minor: u8,
    /// Any one of these enables it. For a capability, these are the ones that it implies.
    pub capabilities: &'static [u32],
    pub extensions: &'static [&'static str],
}

const fn enumerant(
    value: u32,
    names: &'static [&'static str],
    parameters: &'static [OperandKind],
    minor: u8,
    capabilities: &'static [u32],
    extensions: &'static [&'static str],
) -> Enumerant {
    Enumerant { value, names, parameters, minor, capabilities, extensions }
}

impl Enumerant {
    pub fn name(&self) -> &'static str {
        self.names[0]
    }

    /// The first version that has it without an extension.
    pub fn since(&self) -> Option<Version> {
        Version::from_minor(self.minor.into())
    }
}

/// The values that one kind of operand may have.
#[derive(Clone, Copy, Debug)]
pub struct Enumerants {
    pub is_mask: bool,
    /// By rising value.
    pub all: &'static [Enumerant],
}

impl Enumerants {
    /// `None` for ids and literals.
    pub fn of(kind: OperandKind) -> Option<Self> {
        generated::enumerants(kind)
    }

    pub fn find(self, value: u32) -> Option<&'static Enumerant> {
        self.all.binary_search_by_key(&value, |each| each.value).ok().map(|at| &self.all[at])
    }

    pub fn named(self, name: impl AsRef<[u8]>) -> Option<&'static Enumerant> {
        self.all.iter().find(|each| each.names.iter().any(|it| it.as_bytes() == name.as_ref()))
    }

    /// The enumerant that a word is, or those of its bits from the lowest; `None` for each that
    /// is unknown.
    pub fn parts(self, word: u32) -> impl Iterator<Item = Option<&'static Enumerant>> {
        let first = if self.is_mask { word.isolate_lowest_one() } else { word };
        let next = move |&(part, rest): &(u32, u32)| {
            let rest = rest ^ part;
            (rest != 0).then_some((rest.isolate_lowest_one(), rest))
        };
        std::iter::successors(Some((first, word)), next).map(move |(part, _)| self.find(part))
    }
}

pub fn find_enumerant(kind: OperandKind, value: u32) -> Option<&'static Enumerant> {
    Enumerants::of(kind)?.find(value)
}

/// An enumerant's name for a message, or its number if it is unknown.
pub fn enumerant_name(kind: OperandKind, value: u32) -> String {
    find_enumerant(kind, value).map_or_else(|| value.to_string(), |found| found.name().into())
}

/// A set of extended instructions, such as `OpenCL.std`.
#[derive(Clone, Copy)]
pub struct ExtendedSet(&'static InstructionTable<ExtInstOp>);

impl ExtendedSet {
    pub fn named(name: &[u8]) -> Option<Self> {
        rspirv::grammar::ext_inst_table(str::from_utf8(name).ok()?).map(Self)
    }

    pub fn all(self) -> impl Iterator<Item = &'static ExtendedInstruction<'static>> {
        self.0.iter()
    }

    pub fn find(self, number: u32) -> Option<&'static ExtendedInstruction<'static>> {
        self.0.lookup_opcode(number)
    }

    pub fn find_named(self, name: &str) -> Option<&'static ExtendedInstruction<'static>> {
        self.0.iter().find(|instruction| instruction.opname == name)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_instruction_of_rspirv_is_indexed() {
        assert!(INSTRUCTION_TABLE.iter().all(|row| info(row.opcode).name() == row.opname));
        assert_eq!(
            op_named("SDotKHR").map(|info| (info.op, info.since)),
            Some((Op::SDot, Some(Version::V1_6)))
        );
    }

    #[test]
    fn a_mask_comes_apart_into_bits() {
        let names = |word| {
            let parts = Enumerants::of(OperandKind::MemoryAccess).unwrap().parts(word);
            parts.map(|part| part.map(Enumerant::name)).collect::<Vec<_>>()
        };
        assert_eq!(names(0), [Some("None")]);
        assert_eq!(names(1 << 30 | 3), [Some("Volatile"), Some("Aligned"), None]);
    }
}
