//! Lifts any instruction that LLVM lacks to a `__spirv_*` call, by the grammar.

use smallvec::SmallVec;
use spv_ir::{Error, Global, GlobalKind, Linkage, Result, TypeId, UnnamedAddr, Value, Variable};

use super::function::{BodyLifter, Values};
use super::{Meaning, unsupported};
use crate::mapping::callees::{can_be_called, starts_with_type};
use crate::mapping::friendly::{Friendly, Operation};
use crate::mapping::memory::space;
use crate::spirv::grammar::{LogicalOperand, OperandKind};
use crate::spirv::spec::{Decoration, FPRoundingMode, Op};
use crate::spirv::{Entry, Expectation, is_id, split_string};

type Types = SmallVec<TypeId, 6>;

impl<'a> BodyLifter<'_, 'a> {
    pub fn friendly(
        &mut self,
        entry: Entry<'a>,
        op: Op,
        ty: TypeId,
        arguments: &[u32],
    ) -> Result<Option<Value>> {
        let module = &self.cx.module;
        let (operation, arguments) = match (op, arguments) {
            (Op::ExtInst | Op::ExtInstWithForwardRefsKHR, [set, number, rest @ ..]) => {
                match self.cx.meaning(*set)? {
                    Meaning::NonSemanticSet => {
                        self.cx.debug_losses.count();
                        return Ok(None);
                    }
                    Meaning::Set(set) => (Operation::Extended(set, *number), rest),
                    _ => {
                        let name = entry.extended_set_name().unwrap_or_default();
                        return Err(Error::unsupported(format!(
                            "instructions of the set `{}` cannot be lifted",
                            name.escape_ascii()
                        )));
                    }
                }
            }
            (Op::SpecConstant | Op::SpecConstantTrue | Op::SpecConstantFalse, _) => {
                let spec_id = self.cx.spec_id(entry).ok_or_else(|| unsupported(entry))?;
                let operands = [module.const_i32(spec_id), self.cx.scalar(entry, op, ty)?];
                return self
                    .friendly_call(Op::SpecConstant.into(), entry, ty, &operands, &[])
                    .map(Some);
            }
            (Op::ConstantComposite | Op::SpecConstantComposite, _) => {
                let members = self.values(&self.cx.members_of(entry))?;
                let op = if module.member_count(ty).is_some() {
                    Op::SpecConstantComposite
                } else {
                    Op::CompositeConstruct
                };
                return self.friendly_call(op.into(), entry, ty, &members, &[]).map(Some);
            }
            (Op::CompositeConstructContinuedINTEL, _) => return Ok(None),
            (Op::Constant, &[bits]) => {
                let width = entry
                    .literal_type()
                    .and_then(crate::spirv::Type::width)
                    .filter(|width| (1..=32).contains(width));
                let bits = module.const_bits(
                    module.int_type(width.ok_or_else(|| unsupported(entry))?),
                    bits.into(),
                );
                return self.friendly_call(Op::Bitcast.into(), entry, ty, &[bits], &[]).map(Some);
            }
            _ if can_be_called(op.into(), ty) => (op.into(), arguments),
            _ => return Err(unsupported(entry)),
        };
        let listed =
            *self.scratch.operands.entry(operation).or_insert_with(|| operation.operands());
        if listed.is_empty() && matches!(operation, Operation::Extended(..)) {
            return Err(entry.malformed("names an instruction that its set does not have"));
        }
        let (operands, typed) = self.friendly_operands(entry, listed, arguments)?;
        self.friendly_call(operation, entry, ty, &operands, &typed).map(Some)
    }

    /// The arguments, and their types with pointers typed.
    fn friendly_operands(
        &mut self,
        entry: Entry,
        listed: &'static [LogicalOperand],
        mut words: &[u32],
    ) -> Result<(Values, Types)> {
        let (mut expected, mut operands, mut types) =
            (Expectation::new(listed), Values::new(), Types::new());
        while let Some((&word, rest)) = words.split_first() {
            let kind = expected.next_kind().filter(|&kind| is_id(kind) || expected.saw(kind, word));
            let (operand, rest) =
                match kind.ok_or_else(|| entry.malformed("has an operand that we do not know"))? {
                    _ if operands.is_empty() && entry.op().is_some_and(starts_with_type) => {
                        (self.cx.module.poison(self.cx.ty(word)?), rest)
                    }
                    kind if is_id(kind) => (self.value(word)?, rest),
                    OperandKind::LiteralString => {
                        let (text, rest) = split_string(words)
                            .ok_or_else(|| entry.malformed("has a string with no end"))?;
                        (self.string_constant(&text), rest)
                    }
                    _ => (self.cx.module.const_i32(word), rest),
                };
            let ty = self.type_of(operand);
            let is_typed = self.cx.module.is_pointer(ty)
                && kind.is_some_and(is_id)
                && self
                    .cx
                    .spirv
                    .definition(word)
                    .is_some_and(|it| !it.is(Op::Function) && it.result_type().is_some());
            types.push(if is_typed {
                self.cx.typed(self.cx.type_of(self.cx.definition(word)?)?)
            } else {
                ty
            });
            operands.push(operand);
            words = rest;
        }
        if expected.is_met() {
            Ok((operands, types))
        } else {
            Err(entry.malformed("lacks an operand"))
        }
    }

    pub fn string_constant(&self, text: &[u8]) -> Value {
        let module = &self.cx.module;
        let name = module.symbol([b"spirv.string.", text].concat());
        let make = || {
            let content = module.const_bytes(&[text, b"\0"].concat());
            let mut global = Global::new(
                name,
                module.constant_type(content),
                GlobalKind::Variable(Variable::new(Some(content), true)),
            );
            (global.linkage, global.unnamed_addr, global.address_space) =
                (Linkage::Private, Some(UnnamedAddr::Global), space::CONSTANT);
            global
        };
        module.global_or_insert_with(name, make).into()
    }

    /// `typed` has the arguments' types with pointers typed, or is empty.
    fn friendly_call(
        &mut self,
        operation: Operation,
        entry: Entry,
        ty: TypeId,
        arguments: &[Value],
        typed: &[TypeId],
    ) -> Result<Value> {
        let module = &self.cx.module;
        let find =
            |decoration| entry.result().and_then(|id| self.cx.annotations.find(id, decoration));
        let rounding = find(Decoration::FPRoundingMode)
            .map(|mode| mode.first().and_then(|&mode| FPRoundingMode::from_u32(mode)));
        let name = Friendly {
            saturated: find(Decoration::SaturatedConversion).is_some(),
            rounding: rounding
                .map(|mode| {
                    mode.ok_or_else(|| entry.malformed("has a rounding mode that we do not know"))
                })
                .transpose()?,
            ..operation.into()
        };
        let mut types = Types::from(typed);
        types.extend(arguments[typed.len()..].iter().map(|&argument| self.type_of(argument)));
        let result =
            if module.is_pointer(ty) { self.cx.typed(self.cx.type_of(entry)?) } else { ty };
        Ok(self.build().call(name.declare(module, result, &types), arguments).into())
    }
}
