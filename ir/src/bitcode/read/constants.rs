//! Blocks of constants. Those made of others may name later ones, so they wait for the block's end.

use smallvec::SmallVec;

use super::types::TypePair;
use super::values::{self, Slot, ValueScope};
use super::{Scratch, Tables, block_key};
use crate::bitcode::codes::{constant as code, decode_signed};
use crate::bitcode::stream::{BlockSpan, Fields, Record, Records, narrow, variant};
use crate::parallel::locked;
use crate::{
    CastOp, ConstantExpr, ConstantKind, Error, Flags, FloatKind, GlobalId, InlineAsm, Module, Op,
    Result, Type, TypeId, Value, limits,
};

type Values = SmallVec<Value, 16>;

#[derive(Default)]
pub struct PendingConstants {
    /// The value that each waiting record defines.
    ids: Vec<u64>,
    /// How deep each constant of the block nests.
    depths: Vec<u16>,
}

/// An integer from its words, each stored as a signed number.
pub fn wide_integer(module: &Module, ty: TypeId, words: &[u64]) -> Value {
    let words: SmallVec<u64, 4> = words.iter().map(|&word| decode_signed(word) as u64).collect();
    module.const_words(ty, &words)
}

#[cold]
fn wrong_type() -> Error {
    Error::malformed("a constant does not fit its type")
}

fn require(holds: bool) -> Result<()> {
    holds.ok_or_else(wrong_type)
}

pub fn read_block(
    module: &Module,
    tables: &Tables<'_>,
    values: &mut ValueScope<'_>,
    span: BlockSpan,
    scratch: &mut Scratch,
) -> Result<()> {
    let Scratch { buffer, records, constants: pending } = scratch;
    records.clear();
    pending.ids.clear();
    let first = values.len();
    let mut ty = TypePair::plain(TypeId::I32);
    tables.stream.for_each_record(span, buffer, |mut record| {
        if record.code == code::SET_TYPE {
            ty = tables.types.get(record.fields.required()?)?;
            let kind = module.ty(ty.id);
            return require(!matches!(
                kind,
                Type::Void | Type::Label | Type::Metadata | Type::Function(_)
            ));
        }
        let value = leaf(module, ty.id, &record)?.unwrap_or_else(|| {
            records.push(&record);
            pending.ids.push(values.len() as u64);
            Value::index(records.count() as u32 - 1)
        });
        values.own.push(Slot { value, ty });
        Ok(())
    })?;
    if pending.ids.is_empty() {
        return Ok(());
    }
    pending.depths.clear();
    pending.depths.resize(values.len() - first, 0);
    let depths = &mut pending.depths;
    let mut builder =
        Builder { module, tables, values, records, depths, first, level: 0, deepest: 0 };
    pending.ids.iter().try_for_each(|&id| builder.operand(id).map(drop))
}

/// A constant that is made of no others; `None` for any other record.
#[inline]
fn leaf(module: &Module, ty: TypeId, record: &Record<'_>) -> Result<Option<Value>> {
    let mut fields = record.fields;
    Ok(Some(match record.code {
        code::ZERO => module.zero(ty),
        code::UNDEF => module.undef(ty),
        code::POISON => module.poison(ty),
        code::INT => {
            require(module.int_width(ty).is_some())?;
            // Past 64 bits only Zig writes this record, and it means zeroes there.
            module.const_bits(ty, decode_signed(fields.required()?) as u64)
        }
        code::WIDE_INT => {
            require(module.int_width(ty).is_some())?;
            wide_integer(module, ty, fields.0)
        }
        code::BYTE | code::WIDE_BYTE => {
            require(matches!(module.ty(module.scalar_type(ty)), Type::Byte(_)))?;
            wide_integer(module, ty, fields.0)
        }
        code::FLOAT if module.float_kind(ty).ok_or_else(wrong_type)? == FloatKind::X86Fp80 => {
            let (high, low) = (fields.required()?, fields.required()?);
            module.const_words(ty, &[high << 16 | low & 0xffff, high >> 48])
        }
        code::FLOAT => module.const_words(ty, fields.0),
        code::STRING | code::C_STRING if module.member_type(ty, 0) == Some(TypeId::I8) => {
            let mut bytes = fields.text();
            bytes.extend((record.code == code::C_STRING).then_some(0));
            let value = module.const_bytes(&bytes);
            require(module.constant_type(value) == ty).map(|()| value)?
        }
        code::DATA | code::STRING | code::C_STRING => {
            let element = module.member_type(ty, 0).ok_or_else(wrong_type)?;
            require(matches!(module.ty(element), Type::Int(_) | Type::Byte(_) | Type::Float(_)))?;
            let end = (record.code == code::C_STRING).then_some(&0);
            let members = fields.0.iter().chain(end).map(|&bits| module.const_bits(element, bits));
            aggregate(module, ty, &members.collect::<Values>(), |_| element)?
        }
        code::ASM | code::ASM_WITH_UNWIND | code::ASM_WITH_DIALECT => {
            // The function type is also in each call.
            fields.take((record.code == code::ASM).into())?;
            let bits = fields.required()?;
            let mut string = || {
                let len = fields.required()?;
                Ok(module.symbol(fields.take(len)?.text()))
            };
            let (text, constraints): (Result<_>, Result<_>) = (string(), string());
            let assembly = InlineAsm {
                text: text?,
                constraints: constraints?,
                side_effects: bits & 1 != 0,
                align_stack: bits & 2 != 0,
                intel_dialect: bits & 4 != 0,
                can_unwind: bits & 8 != 0,
            };
            module.intern_constant(ty, ConstantKind::InlineAsm(Box::new(assembly)))
        }
        _ => return Ok(None),
    }))
}

fn aggregate(
    module: &Module,
    ty: TypeId,
    members: &[Value],
    type_of: impl Fn(Value) -> TypeId,
) -> Result<Value> {
    require(module.member_count(ty) == Some(members.len() as u64))?;
    let fits = |(index, &member)| module.member_type(ty, index) == Some(type_of(member));
    require((0..).zip(members).all(fits))?;
    Ok(module.const_aggregate(ty, members))
}

struct Builder<'a, 'b> {
    module: &'a Module,
    tables: &'a Tables<'a>,
    /// A value that waits holds the index of its record.
    values: &'a mut ValueScope<'b>,
    records: &'a Records,
    depths: &'a mut [u16],
    /// The number of the block's first value.
    first: usize,
    /// How many constants are being built, each inside the last.
    level: usize,
    /// The depth of the deepest operand of the constant that is being built.
    deepest: u16,
}

impl Builder<'_, '_> {
    fn operand(&mut self, id: u64) -> Result<Value> {
        let Slot { mut value, ty } = self.values.get(id)?;
        let Some(index) = (id as usize).checked_sub(self.first) else {
            return require(value.is_constant()).map(|()| value);
        };
        let too_deep = || {
            let limit = limits::NESTING;
            Error::limit(format!("a constant holds itself, or nests more than {limit} deep"))
        };
        if let Some(waiting) = value.as_index() {
            let record = self.records.get(waiting as usize);
            if self.level >= limits::NESTING {
                return Err(too_deep().at(record.location()));
            }
            let outer = std::mem::take(&mut self.deepest);
            self.level += 1;
            value = self.build(&record, ty.id).map_err(|error| error.at(record.location()))?;
            self.level -= 1;
            self.depths[index] = std::mem::replace(&mut self.deepest, outer) + 1;
            if usize::from(self.depths[index]) > limits::NESTING {
                return Err(too_deep().at(record.location()));
            }
            let own = self.values.own.len() - (self.values.len() - id as usize);
            self.values.own[own].value = value;
        }
        self.deepest = self.deepest.max(self.depths[index]);
        Ok(value)
    }

    fn operands(&mut self, ids: &[u64]) -> Result<Values> {
        ids.iter().map(|&id| self.operand(id)).collect()
    }

    fn global(&mut self, fields: &mut Fields<'_>) -> Result<GlobalId> {
        let (_type, id) = (fields.required()?, fields.required()?);
        self.operand(id)?.as_global().ok_or_else(wrong_type)
    }

    fn build(&mut self, record: &Record<'_>, ty: TypeId) -> Result<Value> {
        let (module, mut fields) = (self.module, record.fields);
        let kind = match record.code {
            code::AGGREGATE => {
                let members = self.operands(fields.0)?;
                return aggregate(module, ty, &members, |member| module.constant_type(member));
            }
            code::PLAIN_GEP
            | code::INBOUNDS_GEP
            | code::GEP_WITH_RANGE_INDEX
            | code::GEP_WITH_RANGE
            | code::GEP => self.gep(record.code, fields)?,
            code::BLOCK_ADDRESS => {
                let (function, index) = (self.global(&mut fields)?, narrow(fields.required()?)?);
                locked(&self.tables.block_addresses).push((function, index));
                ConstantKind::BlockAddress { function, key: block_key(module, index) }
            }
            code::DSO_LOCAL_EQUIVALENT => {
                ConstantKind::DsoLocalEquivalent(self.global(&mut fields)?)
            }
            code::NO_CFI => ConstantKind::NoCfi(self.global(&mut fields)?),
            code::PTR_AUTH | code::PTR_AUTH_WITH_SYMBOL => {
                let mut operands = self.operands(fields.0)?;
                require((4..=5).contains(&operands.len()))?;
                // Text leaves out the last operands where they are zero.
                while operands.len() > 2
                    && operands.last().is_some_and(|&last| module.is_zero(last))
                {
                    operands.pop();
                }
                ConstantKind::PtrAuth(operands[..].into())
            }
            _ => return self.expression(record, ty),
        };
        Ok(module.intern_constant(ty, kind))
    }

    /// Operands' types are in the records too, and are passed over.
    fn expression(&mut self, record: &Record<'_>, ty: TypeId) -> Result<Value> {
        let (op, bits, ids): (Op, u64, &[u64]) = match (record.code, record.fields.0) {
            (code::UNARY, &[op, value]) => (values::unary_op(op)?, 0, &[value]),
            (code::BINARY, &[op, left, right, ref bits @ ..]) => {
                (values::binary_op(self.module, ty, op)?, Fields(bits).or_zero(), &[left, right])
            }
            (code::CAST, &[op, _, value]) => {
                (Op::Cast(variant(CastOp::ALL, op, "cast")?), 0, &[value])
            }
            (code::SELECT, ids @ [_, _, _]) => (Op::Select, 0, ids),
            (code::EXTRACT_ELEMENT, &[_, vector, _, index]) => {
                (Op::ExtractElement, 0, &[vector, index])
            }
            (code::INSERT_ELEMENT, &[vector, lane, _, index]) => {
                (Op::InsertElement, 0, &[vector, lane, index])
            }
            (code::SHUFFLE, ids @ [_, _, _]) | (code::RESIZING_SHUFFLE, [_, ids @ ..])
                if ids.len() == 3 =>
            {
                (Op::ShuffleVector, 0, ids)
            }
            (code::COMPARE, &[_, left, right, predicate]) => {
                (values::comparison(predicate)?, 0, &[left, right])
            }
            _ => return Err(record.unknown("constant")),
        };
        let (module, operands) = (self.module, self.operands(ids)?);
        // This is how a scalable vector is splatted.
        if op == Op::ShuffleVector
            && module.is_zero(operands[2])
            && let Some(ConstantExpr { op: Op::InsertElement, operands: inserted, .. }) =
                module.as_expr(operands[0])
            && module.is_zero(inserted[2])
            && module.member_type(ty, 0) == Some(module.constant_type(inserted[1]))
        {
            return Ok(module.splat(ty, inserted[1]));
        }
        Ok(module.const_expr(ty, op, values::flags(op, bits)?, &operands))
    }

    fn gep(&mut self, form: u32, mut fields: Fields<'_>) -> Result<ConstantKind> {
        let op = Op::Gep { source: self.tables.types.get(fields.required()?)?.id };
        let flags = match form {
            code::PLAIN_GEP => Flags::empty(),
            code::INBOUNDS_GEP => Flags::INBOUNDS,
            code::GEP_WITH_RANGE_INDEX => values::flags(op, fields.required()? & 1)?,
            _ => values::flags(op, fields.required()?)?,
        };
        let mut in_range = None;
        if form == code::GEP_WITH_RANGE {
            require(fields.required()? <= 64)?;
            in_range = Some((decode_signed(fields.required()?), decode_signed(fields.required()?)));
        }
        let (pairs @ [_, ..], []) = fields.0.as_chunks() else { return Err(wrong_type()) };
        let operands = pairs.iter().map(|&[_, id]| self.operand(id)).collect::<Result<_>>()?;
        Ok(ConstantKind::Expr(Box::new(ConstantExpr { op, flags, operands, in_range })))
    }
}
