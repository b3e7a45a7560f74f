//! OpenCL C's builtins, and the instructions that they stand for.
//!
//! A row gives a builtin's name, its instruction, and where each of the instruction's operands
//! comes from. Read backwards, the first row that fits a call gives the builtin and its arguments.
//! Most of `OpenCL.std` needs no rows, as its names are nearly those of OpenCL C.

mod data;
mod groups;
mod handles;
mod names;
mod synchronisation;

use smallvec::SmallVec;

pub use self::names::*;
pub use self::synchronisation::*;
use super::friendly::Operation;
use super::mangling::Scalar;
use crate::spirv::spec::{Op, Scope};

/// Where an operand comes from. The numbers count the builtin's parameters.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Arg {
    /// The parameter as it is. It is unsigned if the instruction is.
    P(u8),
    Signed(u8),
    Unsigned(u8),
    /// A pointer to `const`.
    Input(u8),
    Volatile(u8),
    /// A generic pointer to a `volatile` atomic type.
    Atomic(u8),
    /// An `int` that is a condition.
    Condition(u8),
    Negated(u8),
    /// A `memory_scope`.
    ScopeOf(u8),
    /// A `memory_order`.
    OrderOf(u8),
    /// A `cl_mem_fence_flags`, and the order that goes with it.
    Fence(u8, Order),
    /// The words that a block literal starts with: its size, and then its alignment.
    BlockWord(u8, u32),
    /// A number that tells this row from others of its instruction.
    Is(u32),
    /// A number to write, though any may be read.
    Usually(u32),
    /// The result's count of lanes.
    Lanes,
    /// The `size_t` 1.
    One,
    /// A generic null pointer.
    Null,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Order {
    /// Memory semantics, which apply if the flags name any memory.
    Fixed(u32),
    Parameter(u8),
}

/// How the builtin's result comes from the instruction's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    Same,
    /// A boolean as 1, or in a vector as -1.
    Truth,
    /// An enumerant, which OpenCL C counts from this number.
    From(u32),
    /// Memory semantics as fence flags.
    FenceFlags,
}

/// The instruction for a first parameter that is signed, unsigned, or a float.
#[derive(Clone, Copy, Debug)]
pub struct Choice(pub [Option<Operation>; 3]);

impl<T: Into<Operation>> From<T> for Choice {
    fn from(operation: T) -> Self {
        Self([Some(operation.into()); 3])
    }
}

impl Choice {
    fn of(signed: Op, unsigned: Op, float: impl Into<Option<Op>>) -> Self {
        Self([Some(signed), Some(unsigned), float.into()].map(|op| op.map(Operation::Core)))
    }

    fn ints(op: Op) -> Self {
        Self::of(op, op, None)
    }

    pub fn for_scalar(self, scalar: Option<Scalar>) -> Option<Operation> {
        self.0[scalar.map_or(0, |scalar| {
            if scalar >= Scalar::Half { 2 } else { scalar.is_unsigned().into() }
        })]
    }

    /// Whether the instruction is the one for unsigned numbers; `None` if it is none of these.
    pub fn is_unsigned(self, operation: Operation) -> Option<bool> {
        self.0.iter().position(|&each| each == Some(operation)).map(|place| place == 1)
    }
}

/// In a name, the count of lanes of the data, or nothing for a scalar.
pub const LANES: &str = "#";
/// In a name, Intel's suffix for the data's element: `_uc`, `_us`, `_ui` or `_ul`.
pub const ELEMENT: &str = "$";
/// As [`ELEMENT`], but nothing in place of `_ui`.
pub const SHORT_ELEMENT: &str = "%";
/// In a name, `_ro` or `_wo` as the pipe has it.
pub const ACCESS: &str = "@";

#[derive(Clone, Debug)]
pub struct Row {
    /// In parts. A name that starts with `__` is not mangled.
    pub name: SmallVec<&'static str, 4>,
    pub choice: Choice,
    pub operands: SmallVec<Arg, 8>,
    pub outcome: Outcome,
}

impl Arg {
    pub fn parameter(self) -> Option<usize> {
        use Arg::*;
        match self {
            P(at)
            | Signed(at)
            | Unsigned(at)
            | Input(at)
            | Volatile(at)
            | Atomic(at)
            | Condition(at)
            | Negated(at)
            | ScopeOf(at)
            | OrderOf(at)
            | Fence(at, _) => Some(at.into()),
            _ => None,
        }
    }
}

impl Row {
    /// How many parameters the builtin has.
    pub fn arity(&self) -> usize {
        let last = |arg: &Arg| match *arg {
            Arg::Fence(_, Order::Parameter(at)) => Some(at.into()),
            _ => arg.parameter(),
        };
        self.operands.iter().filter_map(last).max().map_or(0, |last| last + 1)
    }
}

/// Whether some types would give a row this name.
pub fn may_spell(parts: &[&str], name: &str) -> bool {
    let rest = parts.iter().try_fold(name, |rest, &part| {
        let after_any =
            |choices: &[&str]| choices.iter().find_map(|choice| rest.strip_prefix(choice));
        match part {
            LANES => after_any(&["2", "3", "4", "8", "16", ""]),
            ELEMENT | SHORT_ELEMENT => after_any(&["_uc", "_us", "_ui", "_ul", ""]),
            ACCESS => after_any(&["_ro", "_wo"]),
            _ => rest.strip_prefix(part),
        }
    });
    rest == Some("")
}

/// Gathers the rows that `wants` accepts, given a name's parts and a choice of instructions.
struct Rows<F> {
    wants: F,
    found: Vec<Row>,
}

impl<F: Fn(&[&'static str], Choice) -> bool> Rows<F> {
    fn giving(
        &mut self,
        name: &[&'static str],
        choice: impl Into<Choice>,
        operands: &[Arg],
        outcome: Outcome,
    ) {
        let choice = choice.into();
        if (self.wants)(name, choice) {
            self.found.push(Row { name: name.into(), choice, operands: operands.into(), outcome });
        }
    }

    fn add(&mut self, name: &[&'static str], choice: impl Into<Choice>, operands: &[Arg]) {
        self.giving(name, choice, operands, Outcome::Same);
    }
}

/// With `prefer_old`, the builtins of OpenCL 1.2 come before those that replace them.
pub fn rows(prefer_old: bool, wants: impl Fn(&[&'static str], Choice) -> bool) -> Vec<Row> {
    let mut rows = Rows { wants, found: Vec::new() };
    if prefer_old {
        rows.old_synchronisation();
    }
    rows.synchronisation();
    if !prefer_old {
        rows.old_synchronisation();
    }
    rows.data();
    rows.scans();
    rows.groups();
    rows.handles();
    rows.intel();
    rows.found
}

const DEVICE: u32 = Scope::Device as u32;
const WORK_GROUP: u32 = Scope::Workgroup as u32;
const SUB_GROUP: u32 = Scope::Subgroup as u32;
