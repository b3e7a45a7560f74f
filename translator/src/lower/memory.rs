//! Lowers variables, loads, stores, copies and pointer arithmetic.

use spv_ir::{
    Access, Align, AttachmentsId, Error, Flags, InstId, Op as Ir, Result, Type, TypeId, Value,
};

use super::emitter::{Emitter, Lowered};
use super::fragment::{Fragment, Ref, Word, Words, words};
use super::instructions::refusal;
use crate::legalize::pointees::allocated_type;
use crate::mapping::callees::Callee;
use crate::mapping::memory::space;
use crate::spirv::grammar::OperandKind;
use crate::spirv::spec::{Decoration, MemoryAccess, Op, StorageClass};

/// The largest alignment that a literal can hold.
const MAX_ALIGN: u64 = 1 << 31;

pub fn alignment_word(align: Align) -> Word {
    Word::Literal(align.bytes().min(MAX_ALIGN) as u32)
}

impl Emitter<'_> {
    /// The variable for an `alloca` in the entry block, if its size is known before the kernel runs.
    pub fn variable(&mut self, inst: InstId) -> Result<Option<Lowered>> {
        let Ir::Alloca { ty: element, align } = self.body[inst].op else { return Ok(None) };
        let Some(mut content) = allocated_type(self.module, self.body, inst) else {
            return self.specialised_array(inst, element);
        };
        if self.cx.target.is_shader {
            let held = self.cx.held_type(self.body.attachments[inst], content)?;
            let variable = self.declare_variable(
                self.cx.pointer_to(StorageClass::Function as u32, held),
                held,
                None,
            );
            return Ok(Some(Lowered { pointee: content, ..variable }));
        }
        if self.module.is_pointer(content) && !self.cx.target.untyped_pointers {
            content = self.inferred(inst.into());
        }
        let variable = self.declare_variable(
            self.cx.pointer(content, space::FUNCTION)?,
            self.cx.ty(content)?,
            align,
        );
        Ok(Some(Lowered { pointee: content, ..variable }))
    }

    fn declare_variable(&mut self, ty: Ref, content: Ref, align: Option<Align>) -> Lowered {
        let operands = words![StorageClass::Function as u32, content];
        let (op, count) = if self.cx.target.untyped_pointers {
            (Op::UntypedVariableKHR, 2)
        } else {
            (Op::Variable, 1)
        };
        let id = self.out.result(op, Some(ty), &operands[..count]);
        align.into_iter().for_each(|align| {
            self.out.decorate(id, Decoration::Alignment, &[alignment_word(align)])
        });
        Lowered { id, ty, pointee: TypeId::VOID }
    }

    /// An array whose length is a specialisation constant.
    fn specialised_array(&mut self, inst: InstId, element: TypeId) -> Result<Option<Lowered>> {
        let is_specialised = |&count: &InstId| {
            let callee =
                self.module.callee(self.body, count).map(|callee| self.cx.callees.get(callee));
            matches!(callee, Some(Callee::Builtin(builtin)) if builtin.name.operation == Op::SpecConstant.into())
        };
        let count = self.body.operands(inst)[0].as_inst().filter(is_specialised);
        let (Some(count), Ir::Alloca { align, .. }) = (count, self.body[inst].op) else {
            return Ok(None);
        };
        let Some(len) = self.call(count)? else { return Ok(None) };
        let array = self.cx.declare(Fragment::declaration(
            Op::TypeArray,
            None,
            &words![self.cx.ty(element)?, len.id],
        ));
        let typed = || {
            self.cx.declare(Fragment::declaration(
                Op::TypePointer,
                None,
                &words![StorageClass::Function, array],
            ))
        };
        let ty = if self.cx.target.untyped_pointers { self.cx.ty(TypeId::PTR)? } else { typed() };
        Ok(Some(self.declare_variable(ty, array, align)))
    }

    /// An `alloca` at its own place among the instructions, after all variables are declared.
    pub fn late_alloca(&mut self, inst: InstId) -> Result<Lowered> {
        let (Some(mut variable), Ir::Alloca { ty: element, .. }) =
            (self.values.get(inst.into()), self.body[inst].op)
        else {
            return self.variable_length_array(inst);
        };
        if variable.pointee == TypeId::VOID {
            let ty = self.cx.pointer(element, space::FUNCTION)?;
            variable = Lowered { id: self.recast(variable, ty)?, ty, pointee: element };
        }
        match self.body[inst].ty {
            TypeId::PTR => Ok(variable),
            TypeId::PTR4 => self.compute_to(
                Op::PtrCastToGeneric,
                TypeId::PTR4,
                variable.pointee,
                &words![variable.id],
            ),
            _ => Err(Error::unsupported("an `alloca` must be in address space 0 or 4")),
        }
    }

    /// Appends the operands that describe an access.
    #[inline(always)]
    pub fn memory_operands(
        &self,
        operands: &mut Words,
        inst: InstId,
        align: Option<Align>,
        volatile: bool,
    ) {
        match (self.body.attachments[inst], align, volatile) {
            (AttachmentsId::EMPTY, Some(align), false) => {
                operands.push(MemoryAccess::ALIGNED.bits().into());
                operands.push(alignment_word(align));
            }
            (attached, ..) => self.any_memory_operands(operands, attached, align, volatile),
        }
    }

    fn any_memory_operands(
        &self,
        operands: &mut Words,
        attached: AttachmentsId,
        align: Option<Align>,
        volatile: bool,
    ) {
        let mut mask = MemoryAccess::empty();
        mask.set(MemoryAccess::VOLATILE, volatile);
        mask.set(MemoryAccess::ALIGNED, align.is_some());
        mask.set(
            MemoryAccess::NONTEMPORAL,
            attached != AttachmentsId::EMPTY
                && self.module.attachment(attached, "nontemporal").is_some(),
        );
        let first = operands.len();
        if !mask.is_empty() {
            operands.push(mask.bits().into());
            align.into_iter().for_each(|align| operands.push(alignment_word(align)));
        }
        if attached == AttachmentsId::EMPTY {
            return;
        }
        for (bit, _, list) in self.cx.alias_lists(attached) {
            operands.extend(mask.is_empty().then_some(Word::Literal(0)));
            mask |= bit;
            operands[first] = Word::Enum(OperandKind::MemoryAccess, mask.bits());
            operands.push(list.into());
        }
    }

    #[inline]
    pub fn load(&mut self, inst: InstId, access: Access, pointer: Value) -> Result<Lowered> {
        let spv_ir::Inst { ty, flags, .. } = self.body[inst];

        let pointee =
            if self.module.is_pointer(ty) { self.inferred(inst.into()) } else { TypeId::I8 };
        let mut operands = Words::new();
        operands.push(self.value_to(pointer, self.stored_type(ty, pointee))?.into());
        self.memory_operands(&mut operands, inst, access.align, flags.contains(Flags::VOLATILE));
        self.compute_to(Op::Load, ty, pointee, &operands)
    }

    #[inline]
    pub fn store(
        &mut self,
        inst: InstId,
        access: Access,
        value: Value,
        pointer: Value,
    ) -> Result<()> {
        let ty = self.type_of(value);
        self.check_writable(pointer)?;

        // Of two casts that would serve, that of the stored pointer leaves the slot's type alone.
        let pointee = match (
            self.module.ty(ty),
            self.values.get(pointer).map(|slot| self.module.ty(slot.pointee)),
        ) {
            (Type::Pointer(space), Some(&Type::TypedPointer { pointee, space: held }))
                if held == *space =>
            {
                pointee
            }
            _ => TypeId::I8,
        };
        let mut operands = Words::new();
        operands.push(self.value_to(pointer, self.stored_type(ty, pointee))?.into());
        operands.push(self.value_to(value, pointee)?.into());
        self.memory_operands(
            &mut operands,
            inst,
            access.align,
            self.body[inst].flags.contains(Flags::VOLATILE),
        );
        self.out.push(Op::Store, &operands);
        Ok(())
    }

    #[inline(always)]
    pub fn check_writable(&self, pointer: Value) -> Result<()> {
        match self.module.address_space(self.type_of(pointer)) {
            Some(space::CONSTANT | space::INPUT) => {
                Err(Error::unsupported("this writes to memory that can only be read"))
            }
            _ => Ok(()),
        }
    }

    /// `llvm.memcpy`.
    pub fn copy(&mut self, inst: InstId, [to, from, len, volatile]: [Value; 4]) -> Result<()> {
        if self.module.is_zero(len) || self.module.is_undef_or_poison(len) {
            return Ok(());
        }
        self.check_writable(to)?;
        let site = self.body[inst]
            .op
            .call_site()
            .map(|site| self.module.attr_list(self.module.call_site(site).attributes));
        let align_of = |position| {
            site.and_then(|list| self.module.align_attr(list.param(position))).unwrap_or(Align::ONE)
        };
        let align = align_of(0).min(align_of(1));
        let mut operands = Words::from(words![self.member(to)?, self.member(from)?, self.id(len)?]);
        self.memory_operands(&mut operands, inst, Some(align), !self.module.is_zero(volatile));
        self.out.push(Op::CopyMemorySized, &operands);
        Ok(())
    }

    #[inline]
    pub fn gep(
        &mut self,
        source: TypeId,
        flags: Flags,
        pointer: Value,
        indices: &[Value],
    ) -> Result<Lowered> {
        let ty = self.type_of(pointer);
        let (Some(mut pointee), Type::Pointer(space)) =
            (self.module.gep_pointee(source, indices), self.module.ty(ty))
        else {
            return Err(refusal(Ir::Gep { source }));
        };
        let base = self.value(pointer)?;
        if indices.is_empty() {
            return Ok(base);
        }
        if let (TypeId::I8, &[bytes]) = (source, indices)
            && let Some((element, count)) = self.whole_elements(base.pointee, bytes)
        {
            return self.gep(element, flags, pointer, &[count]);
        }
        // A step over pointers is the same whatever they point to.
        if matches!((self.module.ty(source), self.module.ty(base.pointee)), (Type::Pointer(a), Type::TypedPointer { space: b, .. }) if a == b)
        {
            pointee = base.pointee;
        }
        let stepped = if indices.len() == 1 { pointee } else { source };
        let mut operands = Words::new();
        if self.cx.target.untyped_pointers {
            operands.push(self.cx.ty(source)?.into());
        }
        operands.push(self.recast(base, self.cx.pointer(stepped, *space)?)?.into());
        for &index in indices {
            operands.push(self.id(index)?.into());
        }
        let op = match (self.cx.target.untyped_pointers, flags.contains(Flags::INBOUNDS)) {
            (false, true) => Op::InBoundsPtrAccessChain,
            (false, false) => Op::PtrAccessChain,
            (true, true) => Op::UntypedInBoundsPtrAccessChainKHR,
            (true, false) => Op::UntypedPtrAccessChainKHR,
        };
        self.compute_to(op, ty, pointee, &operands)
    }

    /// A constant offset in bytes as a count of the numbers that are pointed to. Optimised IR has
    /// such offsets everywhere, and each would otherwise cost a cast to bytes and a cast back.
    fn whole_elements(&self, mut pointee: TypeId, bytes: Value) -> Option<(TypeId, Value)> {
        let offset = self.module.as_signed(bytes).filter(|_| !self.cx.target.untyped_pointers)?;
        while let &Type::Array { element, .. } = self.module.ty(pointee) {
            pointee = element;
        }
        let size = match *self.module.ty(pointee) {
            Type::Int(bits @ (16 | 32 | 64)) => i64::from(bits / 8),
            Type::Float(kind) if kind.bits() <= 64 => i64::from(kind.bits() / 8),
            _ => return None,
        };
        let count = || self.module.const_int(self.module.constant_type(bytes), offset / size);
        (offset % size == 0).then(|| (pointee, count()))
    }

    #[inline]
    pub fn recast(&mut self, pointer: Lowered, ty: Ref) -> Result<Ref> {
        if pointer.ty == ty {
            Ok(pointer.id)
        } else {
            self.emit(Op::Bitcast, ty, &words![pointer.id])
        }
    }

    pub fn cast_address_space(&mut self, value: Value, ty: TypeId) -> Result<Lowered> {
        let spaces =
            self.module.address_space(self.type_of(value)).zip(self.module.address_space(ty));
        let (from, to) = spaces.ok_or_else(|| refusal(Ir::Cast(spv_ir::CastOp::AddrSpaceCast)))?;
        if self.module.is_zero(value) {
            return self.value(self.module.zero(ty));
        }
        let mut pointer = self.value(value)?;
        pointer.id = self.recast(pointer, self.cx.pointer(pointer.pointee, from)?)?;
        pointer.ty = self.cx.pointer(pointer.pointee, from)?;
        let mut class = self.cx.storage_class(from)?;
        let goal = self.cx.storage_class(to)?;
        while class != goal {
            use StorageClass::{
                CrossWorkgroup, DeviceOnlyALTERA, Function, Generic, HostOnlyALTERA, Workgroup,
            };
            let (op, next) = match (class, goal) {
                (DeviceOnlyALTERA | HostOnlyALTERA, _) => {
                    (Op::PtrCastToCrossWorkgroupALTERA, space::GLOBAL)
                }
                (CrossWorkgroup, DeviceOnlyALTERA | HostOnlyALTERA) => {
                    (Op::CrossWorkgroupCastToPtrALTERA, to)
                }
                (Generic, DeviceOnlyALTERA | HostOnlyALTERA) => {
                    (Op::GenericCastToPtr, space::GLOBAL)
                }
                (Generic, Function | CrossWorkgroup | Workgroup) => (Op::GenericCastToPtr, to),
                (Function | CrossWorkgroup | Workgroup, _) => {
                    (Op::PtrCastToGeneric, space::GENERIC)
                }
                _ => {
                    return Err(Error::unsupported(format!(
                        "SPIR-V cannot cast a pointer from address space {from} to {to}"
                    )));
                }
            };
            pointer = self.compute_to(
                op,
                self.module.pointer_type(next),
                pointer.pointee,
                &words![pointer.id],
            )?;
            class = self.cx.storage_class(next)?;
        }
        Ok(pointer)
    }
}
