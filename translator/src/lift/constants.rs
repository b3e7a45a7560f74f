//! Lifts constants and specialisation constants.

use spv_ir::{Error, Result, TypeId, Value, limits};

use super::function::{BodyLifter, Scratch};
use super::{Lifter, Meaning, continued_arguments};
use crate::mapping::friendly::{Friendly, Operation};
use crate::mapping::signatures::{are_members_of, is_foreign_number};
use crate::spirv::spec::{Decoration, Op};
use crate::spirv::{Entry, Id};

pub fn needs_specialising(what: &str) -> Error {
    Error::unsupported(format!(
        "{what} depends on a specialisation constant, which IR cannot express"
    ))
    .with_help("--spirv-target-env=CL2.0 gives such constants their default values")
}

fn nested(value: Value, depth: usize) -> Result<Meaning> {
    if depth > limits::NESTING {
        return Err(Error::limit(format!("constants nest more than {} deep", limits::NESTING)));
    }
    Ok(Meaning::Value(value, depth as u16))
}

impl<'a> Lifter<'a> {
    pub(super) fn make_constant(&mut self, entry: Entry<'a>, op: Op) -> Result<Meaning> {
        let ty = self.type_of(entry)?.ty;
        let is_open = !self.is_for_driver() && self.spec_id(entry).is_some();
        let value = match op {
            Op::SpecConstant | Op::SpecConstantTrue | Op::SpecConstantFalse if is_open => {
                return Ok(Meaning::Computed);
            }
            Op::Constant if is_foreign_number(&self.module, ty) => return Ok(Meaning::Computed),
            Op::Constant
            | Op::ConstantTrue
            | Op::ConstantFalse
            | Op::SpecConstant
            | Op::SpecConstantTrue
            | Op::SpecConstantFalse => self.scalar(entry, op, ty)?,
            Op::ConstantNull => self.module.zero(ty),
            Op::Undef => self.module.undef(ty),
            Op::ConstantComposite | Op::SpecConstantComposite => return self.composite(entry, ty),
            Op::SpecConstantOp => return self.expression(entry),
            Op::ConstantFunctionPointerINTEL => {
                let ([function], _) = entry.split()?;
                let function =
                    self.declare_function(self.definition(function)?, None)?.global.into();
                let cast = spv_ir::Op::Cast(spv_ir::CastOp::AddrSpaceCast);
                if ty == TypeId::PTR {
                    function
                } else {
                    self.module.const_expr(ty, cast, Default::default(), &[function])
                }
            }
            _ => return Ok(Meaning::Computed),
        };
        Ok(Meaning::Value(value, 0))
    }

    pub(super) fn spec_id(&self, entry: Entry) -> Option<u32> {
        self.annotations.find(entry.result()?, Decoration::SpecId)?.first().copied()
    }

    /// A number or a boolean; for a specialisation constant, its default.
    pub(super) fn scalar(&self, entry: Entry, op: Op, ty: TypeId) -> Result<Value> {
        let is_number = matches!(self.module.ty(ty), spv_ir::Type::Int(_) | spv_ir::Type::Float(_));
        match (op, entry.arguments()) {
            (Op::ConstantTrue | Op::SpecConstantTrue, _) if ty == TypeId::I1 => {
                Ok(self.module.const_bool(true))
            }
            (Op::ConstantFalse | Op::SpecConstantFalse, _) if ty == TypeId::I1 => {
                Ok(self.module.const_bool(false))
            }
            (Op::Constant | Op::SpecConstant, words)
                if is_number
                    && self
                        .module
                        .bit_size(ty)
                        .is_some_and(|bits| bits.div_ceil(32) == words.len() as u64) =>
            {
                Ok(self.literal(ty, words))
            }
            _ => Err(entry.malformed("does not fit its type")),
        }
    }

    pub(super) fn literal(&self, ty: TypeId, words: &[u32]) -> Value {
        let join =
            |pair: &[u32]| pair.iter().rev().fold(0, |wide, &word| wide << 32 | u64::from(word));
        self.module
            .const_words(ty, &words.chunks(2).map(join).collect::<smallvec::SmallVec<u64, 2>>())
    }

    pub(super) fn members_of(&self, entry: Entry) -> Vec<Id> {
        let is_plain = entry.is(Op::ConstantComposite);
        continued_arguments(
            entry,
            if is_plain {
                Op::ConstantCompositeContinuedINTEL
            } else {
                Op::SpecConstantCompositeContinuedINTEL
            },
        )
    }

    /// How deep the deepest of these operands nests; `None` if one of them must be computed.
    fn depth_over(&self, operands: impl Iterator<Item = Id>) -> Result<Option<u16>> {
        let mut depth = 0;
        for id in operands {
            match self.meaning(id)? {
                Meaning::Value(_, nested) => depth = depth.max(nested),
                Meaning::Computed => return Ok(None),
                Meaning::Type(_) => {}
                _ => {
                    return Err(Error::malformed(format!(
                        "%{id} is used as a constant, but is not declared as one before that"
                    )));
                }
            }
        }
        Ok(Some(depth))
    }

    pub(super) fn constant(&self, id: Id, user: &str) -> Result<Value> {
        match self.meaning(id)? {
            Meaning::Value(value, _) => Ok(value),
            Meaning::Computed => Err(needs_specialising(user)),
            _ => Err(Error::malformed(format!(
                "%{id} is used as a constant, but is not declared as one before that"
            ))),
        }
    }

    fn composite(&self, entry: Entry, ty: TypeId) -> Result<Meaning> {
        let ids = self.members_of(entry);
        let depth = self.depth_over(ids.iter().copied())?;
        let Some(depth) = depth.filter(|_| self.module.member_count(ty).is_some()) else {
            return Ok(Meaning::Computed);
        };
        let members =
            ids.iter().map(|&id| self.constant(id, "a constant")).collect::<Result<Vec<_>>>()?;
        if !are_members_of(
            &self.module,
            ty,
            members.iter().map(|&it| self.module.constant_type(it)),
        ) {
            return Err(entry.malformed("has members that do not fit its type"));
        }
        nested(self.module.const_aggregate(ty, &members), usize::from(depth) + 1)
    }

    /// Lifts the operation as it would be in a function, and makes constants of the result.
    fn expression(&mut self, entry: Entry<'a>) -> Result<Meaning> {
        let operands = entry.operands()?;
        let Some(depth) = self.depth_over(
            operands.iter().filter(|operand| operand.is_id()).map(|operand| operand.words[0]),
        )?
        else {
            return Ok(Meaning::Computed);
        };
        self.has_expressions = true;
        match self.fold(entry, false)? {
            Some((value, steps)) => nested(value, usize::from(depth) + steps),
            None => Ok(Meaning::Computed),
        }
    }

    /// The number that a constant has if nothing is specialised.
    pub(super) fn default_number(&self, id: Id) -> Result<u64> {
        let value = self.fold(self.definition(id)?, true)?;
        let number = value.and_then(|(value, _)| self.module.as_bits(value));
        number
            .ok_or_else(|| Error::unsupported(format!("the default of %{id} cannot be worked out")))
    }

    /// The constant, and how many of IR's operations make it. `None` if it takes a call, other than
    /// one that `at_defaults` gives a value.
    fn fold(&self, entry: Entry<'a>, at_defaults: bool) -> Result<Option<(Value, usize)>> {
        let mut scratch = Scratch::default();
        let mut lifter = BodyLifter::new(self, &mut scratch, entry, &[]);
        let result = lifter.value(entry.result().unwrap_or(0))?;
        let body = lifter.finish()?;
        let mut constants = spv_ir::Replacements::new();
        for inst in body.insts() {
            let operands: Vec<Value> =
                body.operands(inst).iter().map(|&operand| constants.resolve(operand)).collect();
            let spv_ir::Inst { op, ty, flags, .. } = body[inst];
            if op.call_site().is_some() {
                let called = self
                    .module
                    .callee(&body, inst)
                    .and_then(|callee| Friendly::of(&self.module, callee));
                let default = match called.filter(|_| at_defaults).map(|called| called.operation) {
                    Some(Operation::Core(Op::SpecConstant)) => operands[2],
                    Some(Operation::Core(Op::SpecConstantComposite)) => {
                        self.module.const_aggregate(ty, &operands[1..])
                    }
                    _ => return Ok(None),
                };
                constants.insert(inst, default);
                continue;
            }
            // Arithmetic on numbers fails to fold only where its result is undefined.
            let is_plain = op.opcode() == spv_ir::Opcode::Binary
                && operands.iter().all(|&operand| {
                    self.module.as_bits(operand).is_some()
                        || self.module.is_undef_or_poison(operand)
                });
            let folded = spv_ir::upgrade::fold(&self.module, op, ty, &operands)
                .or(is_plain.then(|| self.module.undef(ty)));
            constants.insert(
                inst,
                folded.unwrap_or_else(|| self.module.const_expr(ty, op, flags, &operands)),
            );
        }
        Ok(Some((constants.resolve(result), body.insts().count())))
    }
}
