//! Variables, access chains, loads and stores, with the types that memory is declared with.

use spv_ir::{
    Align, AttachmentsId, Error, Flags, FloatPredicate, InstId, Md, Op as Ir, Result, TypeId, Value,
};

use crate::lower::emitter::{Emitter, Lowered};
use crate::lower::fragment::{Ref, RefKind, Word, Words, words};
use crate::lower::memory::alignment_word;
use crate::mapping::memory::space;
use crate::mapping::metadata;
use crate::spirv::grammar::OperandKind;
use crate::spirv::spec::{MemoryAccess, Op};

fn off_type() -> Error {
    Error::unsupported("this reaches memory as another type than it has, which a shader cannot")
        .with_help("keep each variable to one type")
}

impl Emitter<'_> {
    /// The instructions that shaders lower in their own way; `None` for the others.
    pub fn shader_instruction(&mut self, inst: InstId) -> Option<Result<Option<Lowered>>> {
        let spv_ir::Inst { op, ty, .. } = self.body[inst];
        self.need_for_narrow_numbers(inst);
        let lowered = match (op, self.body.operands(inst)) {
            (Ir::Load(access), &[pointer]) if access.ordering.is_none() => {
                self.load_declared(inst, pointer, access.align)
            }
            (Ir::Store(access), &[value, pointer]) if access.ordering.is_none() => {
                return Some(
                    self.store_declared(inst, value, pointer, access.align).map(|()| None),
                );
            }
            (Ir::Gep { source }, &[pointer, ref indices @ ..]) => {
                self.access_chain(self.body.attachments[inst], source, pointer, indices)
            }
            (Ir::ExtractValue, &[whole, ref path @ ..]) => self.extract(whole, path),
            (Ir::ExtractElement, &[vector, lane]) if let Some(lane) = self.lane(vector, lane) => {
                self.extract(vector, &[lane])
            }
            (Ir::InsertValue, &[whole, member, ref path @ ..]) if !whole.is_constant() => {
                self.insert(whole, member, path)
            }
            (Ir::Select, &[condition, then, otherwise]) if self.module.is_pointer(ty) => {
                self.select_pointer(condition, then, otherwise)
            }
            (Ir::FCmp(predicate @ (FloatPredicate::Ord | FloatPredicate::Uno)), &[left, right]) => {
                self.has_nan(predicate, ty, [left, right])
            }
            (Ir::Cast(cast), &[value]) => return self.resize_stored(inst, cast, value, ty),
            _ => return None,
        };
        Some(lowered.map(Some))
    }

    /// The pointer that an instruction uses. One into buffer memory is cast to the type that the
    /// instruction's `!spirv.Type` gives, or that it must have for a plain access.
    pub fn pointer_operand(
        &mut self,
        attached: AttachmentsId,
        pointer: Value,
        pointee: TypeId,
    ) -> Result<Lowered> {
        let mut lowered = self.value(pointer)?;
        if self.is_untyped(lowered) {
            // The instruction gives the type, which the pointer then only seems to have.
            let class = self
                .cx
                .storage_class(self.module.address_space(self.type_of(pointer)).unwrap_or(0))?;
            return Ok(Lowered {
                ty: self.cx.pointer_to(class as u32, self.cx.held_type(attached, pointee)?),
                pointee,
                ..lowered
            });
        }
        if self.module.address_space(self.type_of(pointer)) == Some(space::PHYSICAL) {
            // An optimiser may have split a lifted access, whose first member need not be at zero.
            let is_plain = !self.module.is_aggregate(pointee)
                && !self.module.is_pointer(pointee)
                && !self.cx.target.is_lifted;
            let ty = match self.cx.attached_type(attached)? {
                Some(ty) => ty,
                None if lowered.pointee == pointee
                    && lowered.ty != self.ty(self.type_of(pointer))? =>
                {
                    lowered.ty
                }
                None if is_plain => self.cx.pointer(pointee, space::PHYSICAL)?,
                None => return Err(off_type()),
            };
            lowered = Lowered { id: self.convert(lowered.id, lowered.ty, ty)?, ty, pointee };
        }
        if lowered.pointee == pointee { Ok(lowered) } else { Err(off_type()) }
    }

    fn is_untyped(&self, pointer: Lowered) -> bool {
        self.cx.declared_op(pointer.ty) == Some(Op::TypeUntypedPointerKHR)
    }

    pub fn access_chain(
        &mut self,
        attached: AttachmentsId,
        source: TypeId,
        pointer: Value,
        indices: &[Value],
    ) -> Result<Lowered> {
        let cx = self.cx;
        let Some((&first, path)) = indices.split_first() else {
            return self.pointer_operand(attached, pointer, source);
        };
        let (base, space) =
            (self.value(pointer)?, self.module.address_space(self.type_of(pointer)));
        // Without a variable, nothing tells how LLVM's offsets stand to the real ones.
        if self.is_untyped(base) || space == Some(space::PHYSICAL) || base.pointee != source {
            return Err(off_type());
        }
        let steps = !self.module.is_zero(first);
        let has_stride =
            matches!(base.ty.kind(), RefKind::Decl(decl) if !cx.decls[decl].notes.words.is_empty());
        let may_step = has_stride || cx.target.is_lifted && space == Some(space::LOCAL);
        if steps && !may_step {
            return Err(off_type());
        }
        let mut operands = Words::from(words![base.id]);
        for &index in if steps { indices } else { path } {
            operands.push(self.value(index)?.id.into());
        }
        let ty = match cx.signature_type(attached, 0)? {
            Some(ty) => ty,
            // A pointer that only steps keeps its own type, which has the stride.
            None if path.is_empty() => base.ty,
            None => {
                let (class, whole) = cx.target_of(base.ty)?;
                let member =
                    |ty, &index| cx.member_of(ty, self.module.as_bits(index).unwrap_or(0) as u32);
                cx.pointer_to(class, path.iter().try_fold(whole, member).ok_or_else(off_type)?)
            }
        };
        let id =
            self.emit(if steps { Op::PtrAccessChain } else { Op::AccessChain }, ty, &operands)?;
        Ok(Lowered {
            id,
            ty,
            pointee: self.module.gep_pointee(source, indices).ok_or_else(off_type)?,
        })
    }

    /// Goes down to first members until `arrived`, since optimisers drop a GEP of zeros.
    pub fn first_member(
        &mut self,
        mut pointer: Lowered,
        arrived: impl Fn(Option<Op>) -> bool,
    ) -> Result<Lowered> {
        let cx = self.cx;
        while let Ok((class, whole)) = cx.target_of(pointer.ty)
            && let Some(member) = cx.member_of(whole, 0).filter(|_| !arrived(cx.declared_op(whole)))
        {
            pointer.ty = cx.pointer_to(class, member);
            pointer.id =
                self.emit(Op::AccessChain, pointer.ty, &words![pointer.id, cx.word(0)?])?;
        }
        Ok(pointer)
    }

    /// Only buffer pointers need an alignment. `!spirv.MemoryAccess` has the bits of the Vulkan
    /// memory model, and their scope.
    fn access_operands(
        &self,
        operands: &mut Words,
        inst: InstId,
        pointer: Value,
        align: Option<Align>,
    ) -> Result<()> {
        let (module, attached) = (self.module, self.body.attachments[inst]);
        let recorded = module
            .attachment(attached, metadata::MEMORY_ACCESS)
            .map_or(&[][..], |node| &module.node(node).operands);
        let mut mask = MemoryAccess::from_bits_truncate(
            recorded.first().and_then(|&mask| metadata::word(module, mask)).unwrap_or(0),
        );
        let is_physical = module.address_space(self.type_of(pointer)) == Some(space::PHYSICAL);
        mask.set(MemoryAccess::ALIGNED, is_physical);
        mask.set(MemoryAccess::VOLATILE, self.body[inst].flags.contains(Flags::VOLATILE));
        mask.set(MemoryAccess::NONTEMPORAL, module.attachment(attached, "nontemporal").is_some());
        if !mask.is_empty() {
            operands.push(Word::Enum(OperandKind::MemoryAccess, mask.bits()));
            operands.extend(is_physical.then(|| alignment_word(align.unwrap_or(Align::ONE))));
            for scope in recorded.iter().skip(1).copied().filter_map(Md::as_value) {
                operands.push(self.cx.constant(scope)?.into());
            }
        }
        Ok(())
    }

    fn load_declared(
        &mut self,
        inst: InstId,
        pointer: Value,
        align: Option<Align>,
    ) -> Result<Lowered> {
        let source =
            self.pointer_operand(self.body.attachments[inst], pointer, self.body[inst].ty)?;
        let (ty, mut operands) = (self.cx.target_of(source.ty)?.1, Words::from(words![source.id]));
        self.access_operands(&mut operands, inst, pointer, align)?;
        let is_physical = self.module.address_space(self.body[inst].ty) == Some(space::PHYSICAL);
        let pointee = if is_physical { TypeId::VOID } else { self.inferred(inst.into()) };
        Ok(Lowered { id: self.emit(Op::Load, ty, &operands)?, ty, pointee })
    }

    fn store_declared(
        &mut self,
        inst: InstId,
        value: Value,
        pointer: Value,
        align: Option<Align>,
    ) -> Result<()> {
        self.check_writable(pointer)?;
        let target =
            self.pointer_operand(self.body.attachments[inst], pointer, self.type_of(value))?;
        let stored = self.value_as(value, self.cx.target_of(target.ty)?.1)?;
        let mut operands = Words::from(words![target.id, stored]);
        self.access_operands(&mut operands, inst, pointer, align)?;
        self.out.push(Op::Store, &operands);
        Ok(())
    }

    /// The type of a member, and its indices as literals.
    fn follow(&self, whole: Lowered, path: &[Value]) -> Result<(Ref, Words)> {
        let indices = || path.iter().filter_map(|index| index.as_index());
        let ty = indices().try_fold(whole.ty, |ty, index| self.cx.member_of(ty, index));
        Ok((ty.ok_or_else(off_type)?, indices().map(Word::Literal).collect()))
    }

    /// Takes a member out of a value as it is, which spares converting all the others.
    fn extract(&mut self, whole: Value, path: &[Value]) -> Result<Lowered> {
        let whole = self.value(whole)?;
        let (ty, indices) = self.follow(whole, path)?;
        let operands: Words = [whole.id.into()].into_iter().chain(indices).collect();
        Ok(Lowered {
            id: self.emit(Op::CompositeExtract, ty, &operands)?,
            ty,
            pointee: TypeId::VOID,
        })
    }

    fn insert(&mut self, whole: Value, member: Value, path: &[Value]) -> Result<Lowered> {
        let whole = self.value(whole)?;
        let (ty, indices) = self.follow(whole, path)?;
        let operands: Words =
            words![self.value_as(member, ty)?, whole.id].into_iter().chain(indices).collect();
        Ok(Lowered { id: self.emit(Op::CompositeInsert, whole.ty, &operands)?, ..whole })
    }

    fn select_pointer(
        &mut self,
        condition: Value,
        then: Value,
        otherwise: Value,
    ) -> Result<Lowered> {
        let model = self.value(if then.as_const().is_some() { otherwise } else { then })?;
        let operands = words![
            self.id(condition)?,
            self.value_as(then, model.ty)?,
            self.value_as(otherwise, model.ty)?
        ];
        Ok(Lowered { id: self.emit(Op::Select, model.ty, &operands)?, ..model })
    }

    /// `OpOrdered` and `OpUnordered` are for kernels.
    fn has_nan(
        &mut self,
        predicate: FloatPredicate,
        ty: TypeId,
        [left, right]: [Value; 2],
    ) -> Result<Lowered> {
        let tests =
            words![self.apply(Op::IsNan, ty, &[left])?.id, self.apply(Op::IsNan, ty, &[right])?.id];
        let either = self.compute(Op::LogicalOr, ty, &tests)?;
        if predicate == FloatPredicate::Uno {
            Ok(either)
        } else {
            self.compute(Op::LogicalNot, ty, &words![either.id])
        }
    }

    /// A device that only stores narrow integers can resize them, but cannot cast their sign.
    fn resize_stored(
        &mut self,
        inst: InstId,
        cast: spv_ir::CastOp,
        value: Value,
        ty: TypeId,
    ) -> Option<Result<Option<Lowered>>> {
        use spv_ir::CastOp::{SExt, Trunc, ZExt};
        let has_bools =
            [ty, self.type_of(value)].iter().any(|&ty| self.module.scalar_type(ty) == TypeId::I1);
        let attached = self.body.attachments[inst];
        (matches!(cast, Trunc | ZExt | SExt) && !has_bools).then(|| {
            let signed = if cast == ZExt || attached == AttachmentsId::EMPTY {
                None
            } else {
                self.cx.attached_type(attached)?
            };
            let op = if cast == SExt || signed.is_some() { Op::SConvert } else { Op::UConvert };
            let (ty, operand) = (signed.map_or_else(|| self.ty(ty), Ok)?, self.value(value)?.id);
            Ok(Some(Lowered {
                id: self.emit(op, ty, &words![operand])?,
                ty,
                pointee: TypeId::VOID,
            }))
        })
    }
}
