//! The record of each instruction.

use super::function::FunctionWriter;
use super::{alignment, one_based};
use crate::bitcode::codes::{self, alloca, call, encode_signed, inst as code};
use crate::{
    Access, CallSiteId, ConstantKind, Error, Flags, Inst, InstId, Op, Result, RmwOp, Type, TypeId,
    Value,
};

#[cold]
fn wrong_operands(op: Op) -> Error {
    Error::malformed(format!("`{}` has the wrong operands", op.name()))
}

/// The first LLVM that has an `atomicrmw` operation.
fn rmw_since(op: RmwOp) -> u32 {
    let news = [
        (RmwOp::FMaximumNum, 23),
        (RmwOp::FMaximum, 21),
        (RmwOp::USubCond, 20),
        (RmwOp::UIncWrap, 16),
    ];
    news.iter().find(|&&(first, _)| op >= first).map_or(0, |&(_, llvm)| llvm)
}

/// Operands. Each method returns the writer, so that a record reads as its layout.
impl FunctionWriter<'_> {
    #[inline]
    fn put(&mut self, number: u64) -> &mut Self {
        self.buffers.operands.push(number);
        self
    }

    /// An operand whose type the reader knows.
    #[inline]
    fn value(&mut self, value: Value) -> &mut Self {
        self.put(self.relative(self.number(value)))
    }

    /// An operand that is followed by its type if it is not defined yet.
    #[inline]
    fn typed(&mut self, value: Value) -> &mut Self {
        let number = self.number(value);
        self.put(self.relative(number));
        if number >= self.next_value.into() { self.type_of(value) } else { self }
    }

    #[inline]
    fn all_typed(&mut self, values: &[Value]) -> &mut Self {
        values.iter().fold(self, |writer, &value| writer.typed(value))
    }

    /// Blocks, case values and literal indices, which are not relative.
    #[inline]
    fn absolute(&mut self, values: &[Value]) -> &mut Self {
        values.iter().fold(self, |writer, &value| {
            writer.put(value.as_index().map_or_else(|| writer.number(value), u64::from))
        })
    }

    #[inline]
    fn ty(&mut self, ty: TypeId) -> &mut Self {
        self.put(self.numbering.ty(ty))
    }

    fn type_of(&mut self, value: Value) -> &mut Self {
        self.ty(self.numbering.module.type_of(self.body, value))
    }

    #[inline]
    fn flag(&mut self, inst: &Inst, flag: Flags) -> &mut Self {
        self.put(inst.flags.contains(flag).into())
    }

    fn synchronisation(&mut self, access: Access) -> &mut Self {
        let scope = self.numbering.sync_scopes.number(access.scope);
        self.put(one_based(access.ordering.map(|ordering| ordering as u64))).put(scope)
    }

    /// Ends the record with the instruction's flags, if it has any.
    #[inline]
    fn flags_and_end(&mut self, inst: &Inst, code: u32) {
        match codes::encode_flags(inst.op, inst.flags) {
            0 => self.end(code),
            bits => self.put(bits).end(code),
        }
    }

    #[inline]
    fn end(&mut self, code: u32) {
        self.out.record(code, &self.buffers.operands);
        self.buffers.operands.clear();
    }
}

impl FunctionWriter<'_> {
    pub fn write_inst(&mut self, id: InstId) -> Result<()> {
        let (inst, operands) = (&self.body[id], self.body.operands(id));
        self.buffers.operands.clear();
        match (inst.op, operands) {
            (Op::Binary(op), &[left, right]) => {
                self.typed(left).value(right).put(codes::encode_binary(op));
                self.flags_and_end(inst, code::BINARY);
            }
            (Op::Cast(op), &[value]) => {
                self.numbering.require_cast(op)?;
                self.typed(value).ty(inst.ty).put(op as u64).flags_and_end(inst, code::CAST);
            }
            (Op::ICmp(_) | Op::FCmp(_), &[left, right]) => {
                self.typed(left).value(right).put(codes::encode_predicate(inst.op));
                self.flags_and_end(inst, code::COMPARE);
            }
            (Op::Gep { source }, _) => {
                let known = if self.numbering.llvm < 19 { 1 } else { u64::MAX };
                self.put(codes::encode_flags(inst.op, inst.flags) & known);
                self.ty(source).all_typed(operands).end(code::GEP);
            }
            (Op::Phi, _) => {
                self.ty(inst.ty);
                for &[value, block] in operands.as_chunks().0 {
                    let distance = i64::from(self.next_value) - self.number(value) as i64;
                    self.put(encode_signed(distance)).absolute(&[block]);
                }
                self.flags_and_end(inst, code::PHI);
            }
            (Op::Select, &[condition, then, otherwise]) => {
                self.typed(then)
                    .value(otherwise)
                    .typed(condition)
                    .flags_and_end(inst, code::SELECT);
            }
            (Op::FNeg, &[value]) => self.typed(value).put(0).flags_and_end(inst, code::UNARY),
            (Op::Freeze, &[value]) => self.typed(value).end(code::FREEZE),
            (Op::VaArg, &[list]) => self.type_of(list).value(list).ty(inst.ty).end(code::VA_ARG),
            (Op::ExtractElement, [_, _]) => self.all_typed(operands).end(code::EXTRACT_ELEMENT),
            (Op::InsertElement, &[vector, lane, index]) => {
                self.typed(vector).value(lane).typed(index).end(code::INSERT_ELEMENT);
            }
            (Op::ShuffleVector, &[first, second, mask]) => {
                self.typed(first).value(second).typed(mask).end(code::SHUFFLE);
            }
            (Op::ExtractValue, &[aggregate, ref indices @ ..]) => {
                self.typed(aggregate).absolute(indices).end(code::EXTRACT_VALUE);
            }
            (Op::InsertValue, &[aggregate, member, ref indices @ ..]) => {
                self.typed(aggregate).typed(member).absolute(indices).end(code::INSERT_VALUE);
            }
            (Op::Call(site) | Op::Invoke(site) | Op::CallBr(site), _) => {
                return self.write_call(inst, site, operands);
            }
            (op, _) if op.access().is_some() || matches!(op, Op::Alloca { .. }) => {
                return self.write_memory(inst, operands);
            }
            _ => return self.write_control_flow(inst, operands),
        }
        Ok(())
    }

    fn end_access(&mut self, inst: &Inst, access: Access, plain: u32, atomic: u32) {
        self.put(alignment(access.align)).flag(inst, Flags::VOLATILE);
        match access.ordering {
            None => self.end(plain),
            Some(_) => self.synchronisation(access).end(atomic),
        }
    }

    fn write_memory(&mut self, inst: &Inst, operands: &[Value]) -> Result<()> {
        let bit = |flag: Flags, bit: u64| if inst.flags.contains(flag) { bit } else { 0 };
        match (inst.op, operands) {
            (Op::Load(access), &[pointer]) => {
                self.typed(pointer).ty(inst.ty).end_access(
                    inst,
                    access,
                    code::LOAD,
                    code::ATOMIC_LOAD,
                );
            }
            (Op::Store(access), &[value, pointer]) => {
                self.typed(pointer).typed(value).end_access(
                    inst,
                    access,
                    code::STORE,
                    code::ATOMIC_STORE,
                );
            }
            (Op::Alloca { ty, align }, &[count]) => {
                let align = alignment(align);
                let (low, high) =
                    (align % (1 << alloca::LOW_ALIGN_BITS), align >> alloca::LOW_ALIGN_BITS);
                let flags = bit(Flags::INALLOCA, alloca::INALLOCA)
                    | bit(Flags::SWIFTERROR, alloca::SWIFTERROR);
                self.ty(ty).type_of(count).absolute(&[count]);
                self.put(high << alloca::HIGH_ALIGN_SHIFT | flags | alloca::EXPLICIT_TYPE | low);
                let space = self.numbering.module.address_space(inst.ty);
                self.buffers.operands.extend(
                    space
                        .filter(|&space| space != self.numbering.module.data_layout().alloca_space)
                        .map(u64::from),
                );
                self.end(code::ALLOCA);
            }
            (Op::Fence(access), []) => self.synchronisation(access).end(code::FENCE),
            (Op::CmpXchg { access, failure }, &[pointer, expected, new]) => {
                self.typed(pointer).typed(expected).value(new).flag(inst, Flags::VOLATILE);
                self.synchronisation(access).put(failure as u64 + 1).flag(inst, Flags::WEAK);
                self.put(alignment(access.align)).end(code::CMPXCHG);
            }
            (Op::AtomicRmw(op, access), [_, _]) => {
                let elementwise = bit(Flags::ELEMENTWISE, codes::ELEMENTWISE);
                let since = if elementwise == 0 { rmw_since(op) } else { 23 };
                self.numbering.require(since, format_args!("such `atomicrmw {op}`"))?;
                self.all_typed(operands).put(op as u64 | elementwise).flag(inst, Flags::VOLATILE);
                self.synchronisation(access).put(alignment(access.align)).end(code::RMW);
            }
            (op, _) => return Err(wrong_operands(op)),
        }
        Ok(())
    }

    fn write_control_flow(&mut self, inst: &Inst, operands: &[Value]) -> Result<()> {
        let module = self.numbering.module;
        match (inst.op, operands) {
            (Op::Br, [_]) => self.absolute(operands).end(code::BR),
            (Op::CondBr, &[condition, then, otherwise]) => {
                self.absolute(&[then, otherwise]).value(condition).end(code::BR);
            }
            (Op::Ret, _) => self.all_typed(operands).end(code::RET),
            (Op::Resume, [_]) => self.all_typed(operands).end(code::RESUME),
            (Op::Unreachable, []) => self.end(code::UNREACHABLE),
            (Op::Switch, &[value, ref rest @ ..]) => {
                self.type_of(value).value(value).absolute(rest).end(code::SWITCH);
            }
            (Op::IndirectBr, &[address, ref targets @ ..]) => {
                self.type_of(address).value(address).absolute(targets).end(code::INDIRECT_BR);
            }
            (Op::CatchRet, &[pad, target]) => {
                self.value(pad).absolute(&[target]).end(code::CATCH_RET)
            }
            (Op::CleanupRet, &[pad, ref unwind @ ..]) => {
                self.value(pad).absolute(unwind).end(code::CLEANUP_RET);
            }
            (Op::CatchSwitch, &[parent, ref blocks @ ..]) => {
                let handlers =
                    blocks.len().saturating_sub(inst.flags.contains(Flags::UNWINDS).into());
                self.value(parent).put(handlers as u64).absolute(blocks).end(code::CATCH_SWITCH);
            }
            (Op::CatchPad | Op::CleanupPad, &[parent, ref arguments @ ..]) => {
                let code =
                    if inst.op == Op::CatchPad { code::CATCH_PAD } else { code::CLEANUP_PAD };
                self.value(parent).put(arguments.len() as u64).all_typed(arguments).end(code);
            }
            (Op::LandingPad, clauses) => {
                self.ty(inst.ty).flag(inst, Flags::CLEANUP).put(clauses.len() as u64);
                for &clause in clauses {
                    let is_filter =
                        matches!(module.ty(module.constant_type(clause)), Type::Array { .. });
                    self.put(is_filter.into()).typed(clause);
                }
                self.end(code::LANDING_PAD);
            }
            (op, _) => return Err(wrong_operands(op)),
        }
        Ok(())
    }

    fn write_bundle(&mut self, tag: crate::Symbol, operands: &[Value]) -> Result<()> {
        let numbering = self.numbering;
        self.put(numbering.bundle_tags.number(tag));
        for &operand in operands {
            if numbering.module.as_metadata(operand).is_some() {
                numbering.require(20, "metadata in an operand bundle")?;
                let relative = self.relative(self.metadata(operand)?);
                self.put(codes::METADATA_OPERAND).put(relative);
            } else {
                self.typed(operand);
            }
        }
        self.end(code::BUNDLE);
        Ok(())
    }

    fn write_call(&mut self, inst: &Inst, site: CallSiteId, operands: &[Value]) -> Result<()> {
        let (numbering, module) = (self.numbering, self.numbering.module);
        let (site, wrong) = (module.call_site(site), || wrong_operands(inst.op));
        let signature = module.signature(site.signature).ok_or_else(wrong)?;
        let is_target = |operand: &&Value| inst.op.is_terminator() && operand.as_block().is_some();
        let target_count = operands.iter().rev().take_while(is_target).count();
        let (operands, targets) = operands.split_at(operands.len() - target_count);
        let bundled_count = site.bundles.iter().map(|bundle| bundle.len as usize).sum();
        let (operands, mut bundled) =
            operands.split_at(operands.len().saturating_sub(bundled_count));
        let (&callee, arguments) = operands.split_first().ok_or_else(wrong)?;
        for bundle in &site.bundles {
            self.write_bundle(
                bundle.tag,
                bundled.split_off(..bundle.len as usize).ok_or_else(wrong)?,
            )?;
        }

        self.put(numbering.attributes(site.attributes));
        let convention = u64::from(site.convention.0);
        let code = match (inst.op, targets) {
            (Op::Invoke(_), [_, _]) => {
                self.put(convention | call::EXPLICIT_INVOKE_TYPE).absolute(targets);
                code::INVOKE
            }
            (Op::CallBr(_), &[default, ref indirect @ ..]) => {
                self.put(convention << 1 | call::EXPLICIT_TYPE).absolute(&[default]);
                self.put(indirect.len() as u64).absolute(indirect);
                code::CALL_BR
            }
            (Op::Call(_), _) => {
                let tail = inst.flags & (Flags::TAIL | Flags::MUSTTAIL | Flags::NOTAIL);
                let tail = codes::encode(call::TAIL_KINDS, &tail).ok_or_else(wrong)?;
                let bits = convention << 1 | call::EXPLICIT_TYPE | tail;
                match codes::encode_flags(inst.op, inst.flags) {
                    0 => self.put(bits),
                    fast_math => self.put(bits | call::HAS_FAST_MATH).put(fast_math),
                };
                code::CALL
            }
            _ => return Err(wrong()),
        };
        self.ty(site.signature);
        if let Some(ConstantKind::InlineAsm(_)) = module.constant_kind(callee) {
            let index = numbering.assembly.get(&(callee, site.signature)).ok_or_else(wrong)?;
            self.put(self.relative(numbering.first_constant() + u64::from(*index)));
        } else {
            self.typed(callee);
        }
        let (fixed, variadic) =
            arguments.split_at_checked(signature.params.len()).ok_or_else(wrong)?;
        for (&argument, &param) in fixed.iter().zip(&signature.params) {
            match param {
                TypeId::LABEL => self.absolute(&[argument]),
                TypeId::METADATA => self.put(self.relative(self.metadata(argument)?)),
                _ => self.value(argument),
            };
        }
        self.all_typed(variadic).end(code);
        Ok(())
    }
}
