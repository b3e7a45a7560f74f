//! The record of each instruction but the calls.

use super::function::FunctionReader;
use super::types::{TypePair, address_space};
use super::values::{self, alignment};
use crate::bitcode::codes::{self, alloca, decode_signed, inst as code};
use crate::bitcode::stream::{Fields, Record, entry, optional_variant, variant};
use crate::{Access, AtomicOrdering, CastOp, Error, Flags, Op, Result, RmwOp, Type, TypeId, Value};

const NO_FLAGS: Flags = Flags::empty();
const VOID: TypePair = TypePair::VOID;
const TOKEN: TypePair = TypePair::plain(TypeId::TOKEN);

/// An instruction whose operands are in a list apart.
pub type Head = (Op, TypePair, Flags);

#[inline]
fn flag_if(set: u64, flag: Flags) -> Flags {
    if set != 0 { flag } else { NO_FLAGS }
}

#[cold]
fn no_member() -> Error {
    Error::malformed("an index names no member of its type")
}

fn ordering(fields: &mut Fields<'_>) -> Result<AtomicOrdering> {
    optional_variant(AtomicOrdering::ALL, fields.required()?, "ordering")?
        .ok_or_else(|| Error::malformed("an atomic operation has no ordering"))
}

impl FunctionReader<'_> {
    /// The commonest instructions are read here, with their operands on the stack.
    #[inline(always)]
    pub fn record(&mut self, record: &Record<'_>) -> Result<()> {
        let fields = &mut { record.fields };
        match record.code {
            code::LOAD | code::ATOMIC_LOAD => {
                let (pointer, ty) = (self.typed_value(fields)?.value, self.ty(fields)?);
                let (access, flags) = self.access(fields, record.code == code::ATOMIC_LOAD)?;
                self.emit(Op::Load(access), ty, flags, &[pointer])?;
            }
            code::STORE | code::ATOMIC_STORE => {
                let (pointer, stored) = (self.typed_value(fields)?, self.typed_value(fields)?);
                let (access, flags) = self.access(fields, record.code == code::ATOMIC_STORE)?;
                self.emit(Op::Store(access), VOID, flags, &[stored.value, pointer.value])?;
            }
            code::BINARY => {
                let (left, right) = (self.typed_value(fields)?, self.value(fields)?);
                let op = values::binary_op(self.module, left.ty.id, fields.required()?)?;
                self.emit(op, left.ty, values::flags(op, fields.or_zero())?, &[left.value, right])?;
            }
            code::CAST => {
                let (value, ty) = (self.typed_value(fields)?.value, self.ty(fields)?);
                let op = Op::Cast(variant(CastOp::ALL, fields.required()?, "cast")?);
                self.emit(op, ty, values::flags(op, fields.or_zero())?, &[value])?;
            }
            code::LOCATION => return self.locate(Some(*fields)),
            code::SAME_LOCATION => self.locate(None)?,
            _ => return self.other_record(record),
        }
        fields.finish()
    }

    #[inline(never)]
    fn other_record(&mut self, record: &Record<'_>) -> Result<()> {
        let fields = &mut { record.fields };
        let mut operands = std::mem::take(&mut self.lists.operands);
        operands.clear();
        let list = &mut operands;
        let head = match record.code {
            code::GEP => Some(self.gep(fields, list)?),
            code::CALL | code::INVOKE | code::CALL_BR => {
                Some(self.call(record.code, fields, list)?)
            }
            code::BLOCK_COUNT => self.declare_blocks(fields.required()?).map(|()| None)?,
            code::BUNDLE => self.bundle(fields).map(|()| None)?,
            code::BLOCK_ADDRESS_USERS => return Ok(()),
            code::DEBUG_SIMPLE_VALUE => self.debug_record(None, fields, list).map(|()| None)?,
            code if let Some(kind) = codes::decode(codes::DEBUG_RECORDS, code) => {
                self.debug_record(Some(kind), fields, list).map(|()| None)?
            }
            _ => Some(self.computation(record, fields, list)?),
        };
        if let Some((op, ty, flags)) = head {
            self.emit(op, ty, flags, list)?;
        }
        self.lists.operands = operands;
        fields.finish()
    }

    #[inline(always)]
    fn access(&self, fields: &mut Fields<'_>, atomic: bool) -> Result<(Access, Flags)> {
        let (align, flags) =
            (alignment(fields.required()?)?, flag_if(fields.required()?, Flags::VOLATILE));
        let access = if atomic { self.synchronisation(fields)? } else { Access::default() };
        Ok((Access { align, ..access }, flags))
    }

    fn synchronisation(&self, fields: &mut Fields<'_>) -> Result<Access> {
        let ordering = Some(ordering(fields)?);
        let scope = entry(&self.tables.sync_scopes, fields.required()?, "scope")?;
        Ok(Access { align: None, ordering, scope })
    }

    /// Adds an operand to the list, and returns its type.
    #[inline(always)]
    pub fn push_typed(
        &mut self,
        fields: &mut Fields<'_>,
        list: &mut Vec<Value>,
    ) -> Result<TypePair> {
        let slot = self.typed_value(fields)?;
        list.push(slot.value);
        Ok(slot.ty)
    }

    #[inline(always)]
    fn gep(&mut self, fields: &mut Fields<'_>, list: &mut Vec<Value>) -> Result<Head> {
        let (module, types) = (self.module, &self.tables.types);
        let (bits, source) = (fields.required()?, self.ty(fields)?);
        let base = self.push_typed(fields, list)?.id;
        let mut id = base;
        while !fields.is_empty() {
            let index = self.push_typed(fields, list)?.id;
            if index != TypeId::I32 && index != TypeId::I64 {
                id = module.gep_type([id, index]);
            }
        }
        let mut ty = TypePair::plain(id);
        if types.has_typed_pointers
            && let Type::Pointer(space) = *module.ty(id)
        {
            let pointee = list.iter().skip(2).try_fold(source.hint, |hint, &index| {
                types.hinted_member(module, hint, module.as_bits(index).unwrap_or(0))
            });
            ty = types.pointer(module, pointee.ok_or_else(no_member)?, space);
        }
        let op = Op::Gep { source: source.id };
        Ok((op, ty, values::flags(op, bits)?))
    }

    fn member(&self, ty: TypePair, index: u64) -> Result<TypePair> {
        let id = self.module.member_type(ty.id, index).ok_or_else(no_member)?;
        let types = &self.tables.types;
        let hint =
            types.has_typed_pointers.then(|| types.hinted_member(self.module, ty.hint, index));
        Ok(TypePair { id, hint: hint.flatten().unwrap_or(id) })
    }

    /// Adds the remaining fields as literal indices, and returns the member that they name.
    fn indices(
        &self,
        mut ty: TypePair,
        fields: &mut Fields<'_>,
        list: &mut Vec<Value>,
    ) -> Result<TypePair> {
        for &index in fields.rest() {
            ty = self.member(ty, index)?;
            let index = u32::try_from(index).ok().filter(|&index| index <= Value::MAX_INDEX);
            list.push(Value::index(index.ok_or_else(no_member)?));
        }
        Ok(ty)
    }

    /// The instructions that compute a value from others. Each may end with flags.
    fn computation(
        &mut self,
        record: &Record<'_>,
        fields: &mut Fields<'_>,
        list: &mut Vec<Value>,
    ) -> Result<Head> {
        let module = self.module;
        let (op, ty) = match record.code {
            code::COMPARE => {
                let ty = self.push_typed(fields, list)?;
                list.push(self.value(fields)?);
                let result = TypePair::plain(module.with_scalar(ty.id, TypeId::I1));
                (values::comparison(fields.required()?)?, result)
            }
            code::PHI => {
                let ty = self.ty(fields)?;
                while fields.len() >= 2 {
                    let id = self.absolute(decode_signed(fields.required()?) as u64);
                    list.extend([self.value_numbered(id)?, self.block(fields)?]);
                }
                (Op::Phi, ty)
            }
            code::SELECT => {
                let (then, otherwise) = (self.typed_value(fields)?, self.value(fields)?);
                list.extend([self.typed_value(fields)?.value, then.value, otherwise]);
                (Op::Select, then.ty)
            }
            code::UNARY => {
                let ty = self.push_typed(fields, list)?;
                (values::unary_op(fields.required()?)?, ty)
            }
            code::FREEZE => (Op::Freeze, self.push_typed(fields, list)?),
            code::EXTRACT_ELEMENT => {
                let vector = self.push_typed(fields, list)?;
                self.push_typed(fields, list)?;
                (Op::ExtractElement, self.member(vector, 0)?)
            }
            code::INSERT_ELEMENT => {
                let vector = self.push_typed(fields, list)?;
                list.extend([self.value(fields)?, self.typed_value(fields)?.value]);
                (Op::InsertElement, vector)
            }
            code::SHUFFLE => {
                let vector = self.push_typed(fields, list)?;
                list.push(self.value(fields)?);
                let mask = self.push_typed(fields, list)?.id;
                let id = module.with_scalar(mask, module.scalar_type(vector.id));
                (Op::ShuffleVector, TypePair::plain(id))
            }
            code::EXTRACT_VALUE => {
                let aggregate = self.push_typed(fields, list)?;
                (Op::ExtractValue, self.indices(aggregate, fields, list)?)
            }
            code::INSERT_VALUE => {
                let aggregate = self.push_typed(fields, list)?;
                self.push_typed(fields, list)?;
                self.indices(aggregate, fields, list)?;
                (Op::InsertValue, aggregate)
            }
            code::VA_ARG => {
                self.ty(fields)?;
                list.push(self.value(fields)?);
                (Op::VaArg, self.ty(fields)?)
            }
            code::ALLOCA => return self.alloca(fields, list),
            code::FENCE | code::CMPXCHG | code::RMW | code::UNTYPED_RMW => {
                return self.atomic(record.code, fields, list);
            }
            _ => return self.control_flow(record, fields, list),
        };
        Ok((op, ty, values::flags(op, fields.or_zero())?))
    }

    fn alloca(&mut self, fields: &mut Fields<'_>, list: &mut Vec<Value>) -> Result<Head> {
        let (ty, _count_type) = (self.ty(fields)?, fields.required()?);
        list.push(self.value_numbered(fields.required()?)?);
        let bits = fields.required()?;
        if bits & alloca::EXPLICIT_TYPE == 0 {
            return Err(Error::unsupported("an alloca gives no type of its own"));
        }
        let low = bits % (1 << alloca::LOW_ALIGN_BITS);
        let align = alignment(bits >> alloca::HIGH_ALIGN_SHIFT << alloca::LOW_ALIGN_BITS | low)?;
        let flags = flag_if(bits & alloca::INALLOCA, Flags::INALLOCA)
            | flag_if(bits & alloca::SWIFTERROR, Flags::SWIFTERROR);
        let space =
            fields.optional().map_or(Ok(self.module.data_layout().alloca_space), address_space)?;
        let pointer = self.tables.types.pointer(self.module, ty.hint, space);
        Ok((Op::Alloca { ty: ty.id, align }, pointer, flags))
    }

    fn atomic(
        &mut self,
        form: u32,
        fields: &mut Fields<'_>,
        list: &mut Vec<Value>,
    ) -> Result<Head> {
        if form == code::FENCE {
            return Ok((Op::Fence(self.synchronisation(fields)?), VOID, NO_FLAGS));
        }
        let pointer = self.push_typed(fields, list)?;
        let ty = if form == code::UNTYPED_RMW {
            list.push(self.value(fields)?);
            TypePair::plain(super::types::pointee(self.module, pointer.hint)?)
        } else {
            self.push_typed(fields, list)?
        };
        if form == code::CMPXCHG {
            list.push(self.value(fields)?);
            let volatile = flag_if(fields.required()?, Flags::VOLATILE);
            let (mut access, failure) = (self.synchronisation(fields)?, ordering(fields)?);
            let weak = flag_if(fields.required()?, Flags::WEAK);
            access.align = alignment(fields.or_zero())?;
            let pair = |ty| self.module.struct_type(&[ty, TypeId::I1], false);
            let result = TypePair { id: pair(ty.id), hint: pair(ty.hint) };
            return Ok((Op::CmpXchg { access, failure }, result, volatile | weak));
        }
        let bits = fields.required()?;
        let op = variant(RmwOp::ALL, bits & !codes::ELEMENTWISE, "atomicrmw operation")?;
        let volatile = flag_if(fields.required()?, Flags::VOLATILE);
        let mut access = self.synchronisation(fields)?;
        access.align = alignment(fields.or_zero())?;
        Ok((
            Op::AtomicRmw(op, access),
            ty,
            volatile | flag_if(bits & codes::ELEMENTWISE, Flags::ELEMENTWISE),
        ))
    }

    pub fn push_blocks(&self, mut indices: Fields<'_>, list: &mut Vec<Value>) -> Result<()> {
        while !indices.is_empty() {
            list.push(self.block(&mut indices)?);
        }
        Ok(())
    }

    fn control_flow(
        &mut self,
        record: &Record<'_>,
        fields: &mut Fields<'_>,
        list: &mut Vec<Value>,
    ) -> Result<Head> {
        let op = match record.code {
            code::BR if fields.len() == 1 => {
                list.push(self.block(fields)?);
                Op::Br
            }
            code::BR => {
                let (then, otherwise) = (self.block(fields)?, self.block(fields)?);
                list.extend([self.value(fields)?, then, otherwise]);
                Op::CondBr
            }
            code::RET if fields.is_empty() => Op::Ret,
            code::RET => self.push_typed(fields, list).map(|_| Op::Ret)?,
            code::RESUME => self.push_typed(fields, list).map(|_| Op::Resume)?,
            code::UNREACHABLE => Op::Unreachable,
            code::SWITCH => {
                self.ty(fields)?;
                list.extend([self.value(fields)?, self.block(fields)?]);
                while let Some(case) = fields.optional() {
                    list.extend([self.values.get(case)?.value, self.block(fields)?]);
                }
                Op::Switch
            }
            code::INDIRECT_BR => {
                self.ty(fields)?;
                list.push(self.value(fields)?);
                self.push_blocks(Fields(fields.rest()), list)?;
                Op::IndirectBr
            }
            code::CATCH_RET => {
                list.extend([self.value(fields)?, self.block(fields)?]);
                Op::CatchRet
            }
            code::CLEANUP_RET => {
                list.push(self.value(fields)?);
                self.push_blocks(fields.take((!fields.is_empty()).into())?, list)?;
                Op::CleanupRet
            }
            _ => return self.exception_pad(record, fields, list),
        };
        Ok((op, VOID, NO_FLAGS))
    }

    fn exception_pad(
        &mut self,
        record: &Record<'_>,
        fields: &mut Fields<'_>,
        list: &mut Vec<Value>,
    ) -> Result<Head> {
        match record.code {
            code::LANDING_PAD => {
                let (ty, flags) = (self.ty(fields)?, flag_if(fields.required()?, Flags::CLEANUP));
                for _ in 0..fields.required()? {
                    let _is_filter = fields.required()?;
                    self.push_typed(fields, list)?;
                }
                Ok((Op::LandingPad, ty, flags))
            }
            code::CATCH_PAD | code::CLEANUP_PAD => {
                list.push(self.value(fields)?);
                for _ in 0..fields.required()? {
                    self.push_typed(fields, list)?;
                }
                let op = if record.code == code::CATCH_PAD { Op::CatchPad } else { Op::CleanupPad };
                Ok((op, TOKEN, NO_FLAGS))
            }
            code::CATCH_SWITCH => {
                list.push(self.value(fields)?);
                let handlers = fields.required()?;
                let unwinds = u64::from(fields.len() as u64 > handlers);
                self.push_blocks(fields.take(handlers + unwinds)?, list)?;
                Ok((Op::CatchSwitch, TOKEN, flag_if(unwinds, Flags::UNWINDS)))
            }
            _ => Err(record.unknown("instruction")),
        }
    }
}
