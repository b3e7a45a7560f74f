//! Chooses how each instruction is lifted, and lifts those that LLVM can compute itself.

use spv_ir::intrinsics::Intrinsic;
use spv_ir::{
    BinaryOp, Builder, CallSite, CallingConv, CastOp, Flags, FloatPredicate, InstId, IntPredicate,
    Op as Ir, Result, TypeId, Value,
};

use super::function::BodyLifter;
use crate::mapping::friendly::BuildFriendly;
use crate::mapping::metadata::ALIAS_LISTS;
use crate::mapping::operations as table;
use crate::mapping::signatures::is_foreign_number;
use crate::spirv::grammar::{self, Class};
use crate::spirv::spec::{Decoration, FPFastMathMode, Op};
use crate::spirv::{Entry, Id};

/// The decorations of a result that become part of its instruction, or of its function's name.
const ABSORBED: [Decoration; 11] = [
    Decoration::NoContraction,
    Decoration::AliasScopeINTEL,
    Decoration::NoAliasINTEL,
    Decoration::NoSignedWrap,
    Decoration::NoUnsignedWrap,
    Decoration::FPFastMathMode,
    Decoration::FPRoundingMode,
    Decoration::SaturatedConversion,
    Decoration::SpecId,
    Decoration::Alignment,
    Decoration::AlignmentId,
];

impl<'a> BodyLifter<'_, 'a> {
    /// `op` and `arguments` are the entry's, or those of the operation in an `OpSpecConstantOp`.
    #[inline]
    pub fn instruction(
        &mut self,
        entry: Entry<'a>,
        op: Op,
        ty: TypeId,
        arguments: &[u32],
    ) -> Result<Option<Value>> {
        use Op::*;
        let value = match (op, arguments) {
            _ if self.cx.is_shader && self.stays_a_call(entry, op, ty, arguments)? => {
                return self.friendly(entry, op, ty, arguments);
            }
            (Load | Store | CopyMemory | CopyMemorySized | LifetimeStart | LifetimeStop, _) => {
                return self.access(entry, op, ty, arguments);
            }
            (Variable | UntypedVariableKHR, _) => self.variable(entry, ty)?,
            (AccessChain | InBoundsAccessChain | PtrAccessChain | InBoundsPtrAccessChain, _)
            | (
                UntypedAccessChainKHR
                | UntypedInBoundsAccessChainKHR
                | UntypedPtrAccessChainKHR
                | UntypedInBoundsPtrAccessChainKHR,
                _,
            ) => self.access_chain(entry, op, arguments)?,
            (
                Branch | BranchConditional | Switch | Return | ReturnValue | Unreachable | Phi
                | LoopMerge | SelectionMerge | LoopControlINTEL,
                _,
            ) => {
                return self.control_flow(entry, op, ty, arguments);
            }
            (
                CompositeExtract | CompositeInsert | CompositeConstruct | VectorShuffle
                | CopyLogical,
                _,
            ) if !self.touches_foreign(op, ty, arguments) => {
                self.composite(entry, op, ty, arguments)?
            }
            (MaskedGatherINTEL, &[pointers, align, mask, fill]) => {
                self.masked_access(Intrinsic::MaskedGather, ty, &[pointers, mask, fill], align)?
            }
            (MaskedScatterINTEL, &[value, pointers, align, mask]) => {
                self.masked_access(Intrinsic::MaskedScatter, ty, &[value, pointers, mask], align)?
            }
            (FunctionCall, [callee, passed @ ..]) => self.call(entry, *callee, ty, passed)?,
            (VariableLengthArrayINTEL, &[len]) => {
                self.array(entry, self.cx.pointee_of(entry.result().unwrap_or(0))?, len)?
            }
            (UntypedVariableLengthArrayINTEL, &[element, len]) => {
                self.array(entry, self.cx.ty(element)?, len)?
            }
            (FunctionPointerCallINTEL | AsmCallINTEL, [_, ..]) => {
                self.call_pointer(ty, arguments)?
            }
            (Nop | Line | NoLine, _) => return Ok(None),
            (Undef, _) => self.cx.module.undef(ty),
            (PtrDiff, &[left, right]) => self.pointer_difference(ty, left, right)?,
            (SizeOf, &[pointer]) => self.cx.module.const_bits(ty, self.size_of_pointee(pointer)?),
            (SpecConstantOp, [inner, rest @ ..]) => {
                let inner = Op::from_u32(*inner).filter(|&inner| is_constant_operation(inner));
                return self.instruction(
                    entry,
                    inner
                        .ok_or_else(|| entry.malformed("has an operation that no constant can"))?,
                    ty,
                    rest,
                );
            }
            _ => return self.computation(entry, op, ty, arguments),
        };
        Ok(Some(value))
    }

    /// An instruction whose operands are all values, if LLVM has it, and otherwise a call.
    #[inline]
    fn computation(
        &mut self,
        entry: Entry<'a>,
        op: Op,
        ty: TypeId,
        arguments: &[u32],
    ) -> Result<Option<Value>> {
        let is_decorated = |decoration| {
            entry.result().is_some_and(|id| self.cx.annotations.find(id, decoration).is_some())
        };
        let class = grammar::info(op).class;
        let is_special = (class == Class::Conversion || op == Op::FDiv)
            && (is_decorated(Decoration::FPRoundingMode)
                || is_decorated(Decoration::SaturatedConversion));
        let is_composite =
            matches!(op, Op::CompositeExtract | Op::CompositeInsert | Op::VectorShuffle);
        let may_be_native = matches!(class, Class::Conversion | Class::Other)
            && !matches!(op, Op::ExtInst | Op::ArrayLength)
            && op != Op::GenericCastToPtrExplicit
            && ((op as u32) < Op::DPdx as u32
                || matches!(
                    op,
                    Op::PtrEqual
                        | Op::PtrNotEqual
                        | Op::ExpectKHR
                        | Op::AssumeTrueKHR
                        | Op::ArithmeticFenceEXT
                        | Op::SaveMemoryINTEL
                        | Op::RestoreMemoryINTEL
                )
                || is_space_cast(op));
        if may_be_native && !is_special && !is_composite && !self.touches_foreign(op, ty, arguments)
        {
            let operands = self.values(arguments)?;
            if let Some(value) = native(&mut self.build(), op, ty, &operands) {
                return Ok(Some(value));
            }
        }
        self.friendly(entry, op, ty, arguments)
    }

    /// Whether an instruction works on numbers that LLVM has no type for.
    #[inline]
    fn touches_foreign(&self, op: Op, ty: TypeId, arguments: &[u32]) -> bool {
        let is_foreign = |ty| is_foreign_number(&self.cx.module, ty);
        let first = || self.cx.type_of(self.cx.spirv.definition(*arguments.first()?)?).ok();
        match op {
            _ if !self.cx.has_foreign_numbers => false,
            Op::Select | Op::CopyObject => false,
            Op::CompositeConstruct | Op::CompositeInsert => is_foreign(ty),
            Op::CompositeExtract => first().is_some_and(|first| is_foreign(first.ty)),
            _ => is_foreign(ty) || first().is_some_and(|first| is_foreign(first.ty)),
        }
    }

    fn call(&mut self, entry: Entry, callee: Id, ty: TypeId, passed: &[Id]) -> Result<Value> {
        let callable = *self
            .cx
            .functions
            .get(&callee)
            .ok_or_else(|| entry.malformed("does not name a function"))?;
        let mut operands = self.values(passed)?;
        operands.insert(0, callable.global.into());
        Ok(self.build().value(Ir::Call(callable.site), ty, &operands))
    }

    fn call_pointer(&mut self, ty: TypeId, arguments: &[Id]) -> Result<Value> {
        let (module, operands) = (&self.cx.module, self.values(arguments)?);
        let parameters: Vec<TypeId> =
            operands[1..].iter().map(|&operand| self.type_of(operand)).collect();
        let (signature, attributes) =
            (module.function_type(ty, &parameters, false), spv_ir::AttrListId::EMPTY);
        let site = module.intern_call_site(CallSite {
            signature,
            convention: CallingConv::SPIR_FUNC,
            attributes,
            bundles: Box::default(),
        });
        Ok(self.build().value(Ir::Call(site), ty, &operands))
    }

    /// Gives the instruction that makes an entry's result the decorations of that.
    #[inline]
    pub fn decorate(&mut self, entry: Entry, inst: InstId) -> Result<()> {
        let id = entry.result().unwrap_or(0);
        if self.cx.annotations.decorations(id).is_empty() {
            return Ok(());
        }
        let find = |decoration| self.cx.annotations.find(id, decoration);
        let flags: Flags = match self.body[inst].op {
            Ir::Binary(BinaryOp::Add | BinaryOp::Sub | BinaryOp::Mul | BinaryOp::Shl) => {
                table::WRAP_FLAGS
                    .into_iter()
                    .filter(|&(_, decoration)| find(decoration).is_some())
                    .map(|(flag, _)| flag)
                    .collect()
            }
            Ir::Binary(_) | Ir::FNeg | Ir::Call(_)
                if self.cx.module.float_kind(self.body[inst].ty).is_some()
                    && !self.cx.keeps_fast_math_modes =>
            {
                let mode = FPFastMathMode::from_bits_retain(
                    find(Decoration::FPFastMathMode)
                        .and_then(<[u32]>::first)
                        .map_or(0, |&mode| mode),
                );
                table::FAST_MATH_FLAGS
                    .into_iter()
                    .filter(|&(_, bit)| mode.contains(bit))
                    .map(|(flag, _)| flag)
                    .collect()
            }
            _ => Flags::empty(),
        };
        self.body.set_flags(inst, self.body[inst].flags | flags);
        for (kind, _, decoration) in ALIAS_LISTS {
            if let Some(&[list]) = find(decoration) {
                self.body.attachments[inst] =
                    self.cx.with_alias_list(self.body.attachments[inst], kind, list)?;
            }
        }
        // Only a call's name can hold a rounding mode.
        let absorbed = ABSORBED.into_iter().filter(|&each| match each {
            Decoration::FPRoundingMode => self.body[inst].op.call_site().is_some(),
            Decoration::FPFastMathMode => !self.cx.keeps_fast_math_modes,
            Decoration::NoContraction => {
                matches!(self.body[inst].op, Ir::Binary(it) if it.is_float())
            }
            _ => true,
        });
        self.body.attachments[inst] = self.cx.with_other_decorations(
            self.body.attachments[inst],
            id,
            &absorbed.collect::<smallvec::SmallVec<_, 8>>(),
        )?;
        Ok(())
    }
}

fn is_constant_operation(op: Op) -> bool {
    let is_chain = (Op::AccessChain as u32..=Op::InBoundsPtrAccessChain as u32)
        .contains(&(op as u32))
        || grammar::info(op).name().ends_with("AccessChainKHR");
    is_chain
        || (Op::VectorShuffle as u32..Op::DPdx as u32).contains(&(op as u32))
            && grammar::info(op).class != Class::Image
}

fn is_space_cast(op: Op) -> bool {
    matches!(
        op,
        Op::PtrCastToGeneric
            | Op::GenericCastToPtr
            | Op::PtrCastToCrossWorkgroupALTERA
            | Op::CrossWorkgroupCastToPtrALTERA
    )
}

/// `None` if LLVM has no instructions for this one.
#[inline]
fn native(b: &mut Builder, op: Op, ty: TypeId, operands: &[Value]) -> Option<Value> {
    match *operands {
        [] if op == Op::SaveMemoryINTEL => Some(b.intrinsic(Intrinsic::Stacksave, ty, &[])),
        [value] => unary(b, op, ty, value),
        [left, right] => binary(b, op, ty, left, right),
        [condition, then, otherwise] if op == Op::Select => {
            Some(b.select(condition, then, otherwise))
        }
        [vector, element, index] if op == Op::VectorInsertDynamic => {
            Some(b.insert_element(vector, element, index))
        }
        _ => None,
    }
}

fn unary(b: &mut Builder, op: Op, ty: TypeId, value: Value) -> Option<Value> {
    let (module, from) = (b.module, b.type_of(value));
    Some(match op {
        Op::CopyObject => value,
        Op::SNegate => b.sub(module.zero(from), value),
        Op::FNegate => b.fneg(value),
        Op::Not | Op::LogicalNot => b.not(value),
        Op::BitReverse => b.intrinsic(Intrinsic::Bitreverse, from, &[value]),
        Op::BitCount => {
            let count = b.friendly(crate::spirv::spec::OpenclStd100Op::popcount, from, &[value]);
            b.resize(count, ty, false)
        }
        Op::ArithmeticFenceEXT => b.intrinsic(Intrinsic::ArithmeticFence, from, &[value]),
        Op::RestoreMemoryINTEL => b.intrinsic(Intrinsic::Stackrestore, TypeId::VOID, &[value]),
        Op::AssumeTrueKHR => b.intrinsic(Intrinsic::Assume, TypeId::VOID, &[value]),
        Op::Bitcast => match (module.address_space(from), module.address_space(ty)) {
            (Some(_), Some(_)) => b.cast(CastOp::AddrSpaceCast, value, ty),
            (Some(space), None) => {
                let bits = b.cast(
                    CastOp::PtrToInt,
                    value,
                    module.with_scalar(from, module.pointer_sized_int(space)),
                );
                b.bitcast(bits, ty)
            }
            (None, Some(space)) => {
                let bits =
                    b.bitcast(value, module.with_scalar(ty, module.pointer_sized_int(space)));
                b.cast(CastOp::IntToPtr, bits, ty)
            }
            (None, None) => b.bitcast(value, ty),
        },
        _ if is_space_cast(op) => b.cast(CastOp::AddrSpaceCast, value, ty),
        _ => {
            // LLVM has no cast between `half` and `bfloat`.
            let is_level =
                op == Op::FConvert && ty != from && module.bit_size(ty) == module.bit_size(from);
            let cast = table::lift_cast(op).filter(|_| !is_level)?;
            b.cast(
                if module.bit_size(ty) < module.bit_size(from) {
                    table::narrowing(cast)
                } else {
                    cast
                },
                value,
                ty,
            )
        }
    })
}

#[inline]
fn binary(b: &mut Builder, op: Op, ty: TypeId, left: Value, right: Value) -> Option<Value> {
    if let Some(binary) = table::lift_binary(op).or(table::lift_logical(op)) {
        let is_shift = matches!(binary, BinaryOp::Shl | BinaryOp::LShr | BinaryOp::AShr);
        let right = if is_shift { b.resize(right, ty, false) } else { right };
        return Some(b.binary(binary, left, right));
    }
    if let Some(predicate) = table::lift_int_predicate(op).or(table::lift_bool_predicate(op)) {
        return Some(b.icmp(predicate, left, right));
    }
    if let Some(predicate) = table::lift_float_predicate(op) {
        return Some(b.fcmp(predicate, left, right));
    }
    Some(match op {
        Op::PtrEqual => b.icmp(IntPredicate::Eq, left, right),
        Op::PtrNotEqual => b.icmp(IntPredicate::Ne, left, right),
        Op::LessOrGreater => b.fcmp(FloatPredicate::One, left, right),
        Op::VectorExtractDynamic => b.extract_element(left, right),
        Op::ExpectKHR => b.intrinsic(Intrinsic::Expect, ty, &[left, right]),
        Op::VectorTimesScalar => {
            let factors = b.splat(right, b.module.vector_len(ty)?);
            b.binary(BinaryOp::FMul, left, factors)
        }
        Op::SMod => {
            let rest = b.binary(BinaryOp::SRem, left, right);
            let signs = b.xor(rest, right);
            let differ = b.icmp(IntPredicate::Slt, signs, b.module.zero(ty));
            let is_some = b.icmp(IntPredicate::Ne, rest, b.module.zero(ty));
            toward_divisor(b, BinaryOp::Add, rest, right, [differ, is_some])
        }
        Op::FMod => {
            let rest = b.binary(BinaryOp::FRem, left, right);
            let [first, second] =
                [rest, right].map(|number| b.fcmp(FloatPredicate::Olt, number, b.module.zero(ty)));
            let differ = b.xor(first, second);
            let is_some = b.fcmp(FloatPredicate::One, rest, b.module.zero(ty));
            toward_divisor(b, BinaryOp::FAdd, rest, right, [differ, is_some])
        }
        Op::IAddCarry | Op::ISubBorrow | Op::UMulExtended | Op::SMulExtended => {
            let halves = with_high_half(b, op, left, right)?;
            let low = b.insert_value(b.module.poison(ty), halves[0], &[0]);
            b.insert_value(low, halves[1], &[1])
        }
        _ => return None,
    })
}

/// A remainder with the sign of the divisor, from one with the sign of the dividend.
fn toward_divisor(
    b: &mut Builder,
    add: BinaryOp,
    rest: Value,
    divisor: Value,
    [signs_differ, is_some]: [Value; 2],
) -> Value {
    let (moves, moved) = (b.and(signs_differ, is_some), b.binary(add, rest, divisor));
    b.select(moves, moved, rest)
}

fn with_high_half(b: &mut Builder, op: Op, left: Value, right: Value) -> Option<[Value; 2]> {
    let ty = b.type_of(left);
    let (low, carries) = match op {
        Op::IAddCarry => {
            let sum = b.add(left, right);
            (sum, b.icmp(IntPredicate::Ult, sum, left))
        }
        Op::ISubBorrow => (b.sub(left, right), b.icmp(IntPredicate::Ult, left, right)),
        _ => {
            let bits = b.module.int_width(ty).filter(|&bits| bits <= 64)?;
            let wide = b.module.with_scalar(ty, b.module.int_type(2 * bits));
            let [left, right] =
                [left, right].map(|factor| b.resize(factor, wide, op == Op::SMulExtended));
            let product = b.mul(left, right);
            let high = b.lshr(product, b.module.const_bits(wide, bits.into()));
            return Some([product, high].map(|half| b.resize(half, ty, false)));
        }
    };
    Some([low, b.resize(carries, ty, false)])
}
