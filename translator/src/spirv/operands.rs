//! Tells an instruction's operands apart, as the grammar describes them.

use smallvec::SmallVec;
use spv_ir::Result;

use super::binary::string_len;
use super::grammar::{
    self, Enumerants, ExtendedSet, LogicalOperand, OperandKind, OperandQuantifier,
};
use super::spec::Op;
use super::{Entry, Type, split_string};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Operand<'m> {
    /// Never a pair: those come as their halves. `None` is a word that the grammar cannot explain.
    pub kind: Option<OperandKind>,
    pub words: &'m [u32],
}

impl Operand<'_> {
    pub fn is_id(&self) -> bool {
        self.kind.is_some_and(is_id)
    }
}

#[inline]
pub fn is_id(kind: OperandKind) -> bool {
    use OperandKind::{IdMemorySemantics, IdRef, IdResult, IdResultType, IdScope};
    matches!(kind, IdRef | IdScope | IdMemorySemantics | IdResult | IdResultType)
}

/// Says which kind of operand comes next. Both reading and writing operands are driven by it.
pub struct Expectation {
    listed: &'static [LogicalOperand],
    /// What enumerants and pairs have asked for, last first.
    pending: SmallVec<OperandKind, 8>,
}

impl Expectation {
    pub fn new(listed: &'static [LogicalOperand]) -> Self {
        Self { listed, pending: SmallVec::new() }
    }

    /// The kind of the next operand; `None` if the instruction can have no more.
    #[inline]
    pub fn next_kind(&mut self) -> Option<OperandKind> {
        use OperandKind::{IdRef, LiteralContextDependentNumber, LiteralInteger};
        if let Some(kind) = self.pending.pop() {
            return Some(kind);
        }
        let (first, rest) = self.listed.split_first()?;
        if first.quantifier != OperandQuantifier::ZeroOrMore {
            self.listed = rest;
        }
        let (kind, second) = match first.kind {
            // Only `OpSwitch` has this pair, and its literals are as wide as its selector.
            OperandKind::PairLiteralIntegerIdRef => (LiteralContextDependentNumber, IdRef),
            OperandKind::PairIdRefLiteralInteger => (IdRef, LiteralInteger),
            OperandKind::PairIdRefIdRef => (IdRef, IdRef),
            kind => return Some(kind),
        };
        self.pending.push(second);
        Some(kind)
    }

    /// Takes note of an operand's value, since enumerants bring operands of their own. Returns
    /// false if the grammar does not know the value.
    #[inline]
    pub fn saw(&mut self, kind: OperandKind, word: u32) -> bool {
        is_id(kind) || Enumerants::of(kind).is_none_or(|all| self.expect_parameters(all, word))
    }

    fn expect_parameters(&mut self, enumerants: Enumerants, word: u32) -> bool {
        let start = self.pending.len();
        for part in enumerants.parts(word) {
            let Some(part) = part else {
                self.pending.truncate(start);
                return false;
            };
            part.parameters.iter().for_each(|&kind| self.pending.push(kind));
        }
        self.pending[start..].reverse();
        true
    }

    /// Goes on with the operands of an extended instruction or of an `OpSpecConstantOp`.
    pub fn continue_with(&mut self, listed: &'static [LogicalOperand]) {
        self.listed = listed;
    }

    /// Whether the instruction may end here.
    #[inline]
    pub fn is_met(&self) -> bool {
        let optional = |operand: &LogicalOperand| operand.quantifier != OperandQuantifier::One;
        self.pending.is_empty() && self.listed.iter().all(optional)
    }
}

impl<'m> Entry<'m> {
    /// The operands that follow the result. From an unknown opcode or enumerant on, and past what
    /// the grammar lists, each word is an operand of no kind.
    pub fn operands(self) -> Result<SmallVec<Operand<'m>, 8>> {
        let mut expected = Expectation::new(self.info().map_or(&[], |info| info.operands()));
        let (mut operands, mut rest) = (SmallVec::new(), self.arguments());
        while let Some(&word) = rest.first() {
            let kind = expected.next_kind().filter(|&kind| expected.saw(kind, word));
            let len = match kind {
                Some(OperandKind::LiteralString) => string_len(rest),
                Some(OperandKind::LiteralContextDependentNumber) => self
                    .literal_type()
                    .and_then(Type::width)
                    .map(|bits| bits.div_ceil(32).max(1) as usize),
                _ => Some(1),
            };
            let split = len.and_then(|len| rest.split_at_checked(len));
            let (words, later) =
                split.ok_or_else(|| self.malformed("has a literal that does not fit it"))?;
            match kind {
                None => expected = Expectation::new(&[]),
                Some(OperandKind::LiteralExtInstInteger) => {
                    if let Some(instruction) = self.extended_set().and_then(|set| set.find(word)) {
                        expected.continue_with(instruction.operands);
                    }
                }
                Some(OperandKind::LiteralSpecConstantOpInteger) => {
                    let inner = u16::try_from(word).ok().and_then(grammar::opcode);
                    expected.continue_with(inner.map_or(&[], |info| info.operands()));
                }
                _ => {}
            }
            operands.push(Operand { kind, words });
            rest = later;
        }
        // Producers leave out the later operands of debug instructions, whatever the grammar says.
        if !expected.is_met() && self.extended_set_name().is_none() {
            return Err(self.malformed("lacks an operand"));
        }
        Ok(operands)
    }

    /// The type of the numbers that an `OpConstant` or an `OpSwitch` holds.
    pub fn literal_type(self) -> Option<Type<'m>> {
        let value = if self.is(Op::Switch) {
            self.module().value(*self.arguments().first()?)
        } else {
            self.as_value()
        };
        value?.ty()
    }

    /// The name of the set that an extended instruction is from.
    pub fn extended_set_name(self) -> Option<Vec<u8>> {
        let is_extended = self.is(Op::ExtInst) || self.is(Op::ExtInstWithForwardRefsKHR);
        let import =
            self.module().definition(*self.arguments().first().filter(|_| is_extended)?)?;
        Some(split_string(import.arguments()).filter(|_| import.is(Op::ExtInstImport))?.0)
    }

    pub fn extended_set(self) -> Option<ExtendedSet> {
        ExtendedSet::named(&self.extended_set_name()?)
    }
}
