//! Lifts variables, loads, stores, copies and pointer arithmetic.

use smallvec::SmallVec;
use spv_ir::intrinsics::Intrinsic;
use spv_ir::{
    Access, Align, AttachmentsId, AttrKind, AttrList, Attribute, BinaryOp, CastOp, Error, Flags,
    InstId, Op as Ir, Result, TypeId, Value,
};

use super::Lifter;
use super::function::BodyLifter;
use crate::mapping::friendly::BuildFriendly;
use crate::mapping::metadata::{ALIAS_LISTS, MEMORY_ACCESS};
use crate::mapping::signatures::is_foreign_number;
use crate::spirv::spec::{MemoryAccess, Op};
use crate::spirv::{Entry, Id};

const MEMORY_MODEL: MemoryAccess = MemoryAccess::MAKE_POINTER_AVAILABLE
    .union(MemoryAccess::MAKE_POINTER_VISIBLE)
    .union(MemoryAccess::NON_PRIVATE_POINTER);

/// What a memory operand says.
#[derive(Clone, Copy)]
struct Manner {
    mask: MemoryAccess,
    align: Option<Align>,
    /// The lists of alias scopes, in the order of [`ALIAS_LISTS`].
    lists: [Option<Id>; 2],
    /// The scopes to which the access is made available and visible.
    scopes: [Option<Id>; 2],
}

impl Manner {
    /// Takes one from the start of `words`. With no words left, it says nothing.
    #[inline]
    fn take(entry: Entry, words: &mut &[u32]) -> Result<Self> {
        let mask = MemoryAccess::from_bits_retain(words.split_off_first().map_or(0, |&mask| mask));
        let aliasing = MemoryAccess::ALIAS_SCOPE_INTEL_MASK | MemoryAccess::NO_ALIAS_INTEL_MASK;
        if !(MemoryAccess::VOLATILE
            | MemoryAccess::ALIGNED
            | MemoryAccess::NONTEMPORAL
            | MEMORY_MODEL
            | aliasing)
            .contains(mask)
        {
            return Err(Error::unsupported(format!(
                "{} has memory operands that we do not know",
                entry.name()
            )));
        }
        let mut parameter = |bit| {
            let word = mask.contains(bit).then(|| words.split_off_first().copied());
            word.map(|word| word.ok_or_else(|| entry.malformed("lacks a memory operand")))
                .transpose()
        };
        let align =
            parameter(MemoryAccess::ALIGNED)?.and_then(|bytes| Align::from_bytes(bytes.into()));
        Ok(Self {
            mask,
            align,
            scopes: [
                parameter(MemoryAccess::MAKE_POINTER_AVAILABLE)?,
                parameter(MemoryAccess::MAKE_POINTER_VISIBLE)?,
            ],
            lists: [parameter(ALIAS_LISTS[0].1)?, parameter(ALIAS_LISTS[1].1)?],
        })
    }

    #[inline]
    fn through(mut self, cx: &Lifter, pointer: Id) -> Self {
        if cx.has_volatile_objects && cx.is_volatile_object(pointer) {
            self.mask |= MemoryAccess::VOLATILE;
        }
        self
    }

    fn is_volatile(self) -> bool {
        self.mask.contains(MemoryAccess::VOLATILE)
    }
}

impl BodyLifter<'_, '_> {
    #[inline]
    fn manner(&self, entry: Entry, pointer: Id, mut words: &[u32]) -> Result<Manner> {
        Ok(Manner::take(entry, &mut words)?.through(self.cx, pointer))
    }

    /// Those of a copy's target and source. One operand serves both.
    fn manners(&self, entry: Entry, [to, from]: [Id; 2], mut words: &[u32]) -> Result<[Manner; 2]> {
        let target = Manner::take(entry, &mut words)?;
        let source = if words.is_empty() { target } else { Manner::take(entry, &mut words)? };
        Ok([target.through(self.cx, to), source.through(self.cx, from)])
    }

    pub fn variable(&mut self, entry: Entry, ty: TypeId) -> Result<Value> {
        let (content, initializer) = self.cx.variable_parts(entry)?;
        let open_len = match entry.arguments() {
            &[_, content, ..] if entry.is(Op::UntypedVariableKHR) => {
                self.cx.lifted_type(content)?.open_len
            }
            _ => self.cx.type_of(entry)?.open_len,
        };
        if let Some((len, element)) =
            open_len.zip(self.cx.module.member_type(content, 0)).filter(|_| initializer.is_none())
        {
            return self.array(entry, element, len);
        }
        let align = self.cx.alignment(entry.result().unwrap_or(0))?;
        let initializer = initializer.map(|id| self.value(id)).transpose()?;
        let mut b = self.build();
        let pointer = b.alloca(content, align);
        if let Some(initializer) = initializer {
            b.store(initializer, pointer, align);
        }
        Ok(b.cast(CastOp::AddrSpaceCast, pointer, ty))
    }

    /// An `alloca` with a count.
    pub fn array(&mut self, entry: Entry, element: TypeId, len: Id) -> Result<Value> {
        let (align, len) = (self.cx.alignment(entry.result().unwrap_or(0))?, self.value(len)?);
        Ok(self.build().value(Ir::Alloca { ty: element, align }, TypeId::PTR, &[len]))
    }

    #[inline]
    pub fn access(
        &mut self,
        entry: Entry,
        op: Op,
        ty: TypeId,
        arguments: &[u32],
    ) -> Result<Option<Value>> {
        match (op, arguments) {
            (Op::Load, [pointer, rest @ ..]) => {
                let (pointer, manner) =
                    (self.value(*pointer)?, self.manner(entry, *pointer, rest)?);
                Ok(Some(self.simple_access(Ir::Load, ty, &[pointer], manner)?.into()))
            }
            (Op::Store, [pointer, value, rest @ ..]) => {
                let (operands, manner) = (
                    [self.value(*value)?, self.value(*pointer)?],
                    self.manner(entry, *pointer, rest)?,
                );
                self.simple_access(Ir::Store, TypeId::VOID, &operands, manner)?;
                Ok(None)
            }
            (Op::CopyMemory, &[to, from, ref rest @ ..]) if self.cx.is_shader => {
                let [mut target, mut source] = self.manners(entry, [to, from], rest)?;
                (target.mask, target.scopes[1]) =
                    (target.mask - MemoryAccess::MAKE_POINTER_VISIBLE, None);
                (source.mask, source.scopes[0]) =
                    (source.mask - MemoryAccess::MAKE_POINTER_AVAILABLE, None);
                let pointers = self.values(&[to, from])?;
                let copied = self.simple_access(
                    Ir::Load,
                    self.cx.pointee_of(from)?,
                    &pointers[1..],
                    source,
                )?;
                self.simple_access(Ir::Store, TypeId::VOID, &[copied.into(), pointers[0]], target)?;
                Ok(None)
            }
            (Op::CopyMemory, [to, from, rest @ ..]) => {
                let size = self.size_of_pointee(*to).or_else(|_| self.size_of_pointee(*from))?;
                let len = self.cx.module.const_bits(self.cx.module.pointer_sized_int(0), size);
                self.copy(entry, [*to, *from], len, rest)
            }
            (Op::CopyMemorySized, [to, from, len, rest @ ..]) => {
                let len = self.value(*len)?;
                self.copy(entry, [*to, *from], len, rest)
            }
            (Op::LifetimeStart | Op::LifetimeStop, &[pointer, size]) => {
                let pointer = self.value(pointer)?;
                // LLVM has these markers only for whole variables.
                if pointer.as_inst().is_some_and(|inst| self.is_whole_variable(inst, size)) {
                    let marker = if op == Op::LifetimeStart {
                        Intrinsic::LifetimeStart
                    } else {
                        Intrinsic::LifetimeEnd
                    };
                    self.build().intrinsic(marker, TypeId::VOID, &[pointer]);
                }
                Ok(None)
            }
            _ => Err(entry.malformed("has the wrong number of operands")),
        }
    }

    /// Whether this is a variable of at most `size` bytes, where zero stands for any size.
    fn is_whole_variable(&self, inst: InstId, size: u32) -> bool {
        let (module, Ir::Alloca { ty, .. }) = (&self.cx.module, self.body[inst].op) else {
            return false;
        };
        size == 0
            || module.as_bits(self.body.operands(inst)[0]) == Some(1)
                && module.layout_of(ty).is_some_and(|layout| layout.size <= size.into())
    }

    /// A gather or a scatter. An alignment of zero is that of one lane.
    pub fn masked_access(
        &mut self,
        intrinsic: Intrinsic,
        ty: TypeId,
        ids: &[Id],
        align: u32,
    ) -> Result<Value> {
        let (module, mut arguments) = (&self.cx.module, self.values(ids)?);
        let (data, pointers) = if intrinsic == Intrinsic::MaskedGather { (2, 0) } else { (0, 1) };
        let lane = module.scalar_type(self.type_of(arguments[data]));
        // What fills the lanes that are off may be one scalar.
        if let Some(len) = module
            .vector_len(ty)
            .filter(|_| self.type_of(arguments[data]) == module.scalar_type(ty))
        {
            arguments[data] = self.build().splat(arguments[data], len);
        }
        let mut aligns = [None; 2];
        aligns[pointers] =
            Align::from_bytes(align.into()).or_else(|| Some(module.layout_of(lane)?.align));
        Ok(self.aligned_call(intrinsic, ty, &arguments, aligns))
    }

    /// Calls an intrinsic whose first two arguments have these alignments.
    fn aligned_call(
        &mut self,
        intrinsic: Intrinsic,
        ty: TypeId,
        arguments: &[Value],
        aligns: [Option<Align>; 2],
    ) -> Value {
        let module = &self.cx.module;
        let mut attributes = AttrList::default();
        for (position, align) in aligns.into_iter().enumerate() {
            let attribute = align.map(|align| Attribute::Int(AttrKind::Align, align.bytes()));
            attributes.set_param(position, module.intern_attr_set(attribute));
        }
        let types: SmallVec<TypeId, 4> = arguments.iter().map(|&it| self.type_of(it)).collect();
        let callee = module.declare_intrinsic(intrinsic, ty, &types);
        self.build().call_with(callee, module.intern_attr_list(attributes), arguments).into()
    }

    #[inline]
    fn simple_access(
        &mut self,
        op: fn(Access) -> Ir,
        ty: TypeId,
        operands: &[Value],
        manner: Manner,
    ) -> Result<InstId> {
        let flags = if manner.is_volatile() { Flags::VOLATILE } else { Flags::empty() };
        let inst = self.build().inst(op(Access::aligned(manner.align)), ty, flags, operands);
        if manner.mask.contains(MemoryAccess::NONTEMPORAL) {
            let module = &self.cx.module;
            self.body.attachments[inst] = module.with_attachment(
                AttachmentsId::EMPTY,
                "nontemporal",
                module.add_tuple([module.md_i32(1)]),
            );
        }
        if manner.mask.intersects(MEMORY_MODEL) {
            let mut recorded = vec![self.cx.module.md_i32((manner.mask & MEMORY_MODEL).bits())];
            for scope in manner.scopes.into_iter().flatten() {
                recorded.push(spv_ir::Md::Value(self.cx.constant(scope, "a scope")?));
            }
            let node = self.cx.module.add_tuple(recorded);
            self.body.attachments[inst] =
                self.cx.module.with_attachment(self.body.attachments[inst], MEMORY_ACCESS, node);
        }
        for ((kind, ..), list) in ALIAS_LISTS.into_iter().zip(manner.lists) {
            if let Some(list) = list {
                self.body.attachments[inst] =
                    self.cx.with_alias_list(self.body.attachments[inst], kind, list)?;
            }
        }
        Ok(inst)
    }

    fn copy(
        &mut self,
        entry: Entry,
        [to, from]: [Id; 2],
        len: Value,
        rest: &[u32],
    ) -> Result<Option<Value>> {
        let module = &self.cx.module;
        let [target, source] = self.manners(entry, [to, from], rest)?;

        let arguments = [
            self.value(to)?,
            self.value(from)?,
            len,
            module.const_bool(target.is_volatile() || source.is_volatile()),
        ];
        self.aligned_call(
            Intrinsic::Memcpy,
            TypeId::VOID,
            &arguments,
            [target.align, source.align],
        );
        Ok(None)
    }

    pub fn size_of_pointee(&self, pointer: Id) -> Result<u64> {
        // `OpSizeOf` is also found with the pointer's type as its operand.
        let typed = self
            .cx
            .lifted_type(pointer)
            .or_else(|_| self.cx.type_of(self.cx.definition(pointer)?))?;
        let layout = typed
            .pointee
            .filter(|_| typed.open_len.is_none())
            .and_then(|pointee| self.cx.module.layout_of(pointee));
        layout.map(|layout| layout.size).ok_or_else(|| {
            Error::malformed(format!("%{pointer} points to a type that has no size"))
        })
    }

    #[inline]
    pub fn access_chain(&mut self, entry: Entry, op: Op, arguments: &[u32]) -> Result<Value> {
        use Op::*;
        let is_typed = matches!(
            op,
            AccessChain | InBoundsAccessChain | PtrAccessChain | InBoundsPtrAccessChain
        );
        let (source, ids) = match arguments {
            [base, ..] if is_typed => (self.cx.pointee_of(*base)?, arguments),
            [source, ids @ ..] if !ids.is_empty() => (self.cx.lifted_type(*source)?.ty, ids),
            _ => return Err(entry.malformed("lacks a base")),
        };
        let (module, mut operands) = (&self.cx.module, self.values(ids)?);
        if matches!(
            op,
            AccessChain
                | InBoundsAccessChain
                | UntypedAccessChainKHR
                | UntypedInBoundsAccessChainKHR
        ) {
            operands.insert(1, module.const_i32(0));
        }
        // LLVM wants a struct's index to be an `i32`, and SPIR-V takes any width.
        let mut ty = source;
        let mut indexable = operands.len();
        for (place, index) in operands.iter_mut().enumerate().skip(2) {
            if is_foreign_number(module, ty) {
                indexable = place;
                break;
            }
            let number = module.struct_body(ty).map(|_| module.as_bits(*index).unwrap_or(u64::MAX));
            ty = module
                .member_type(ty, number.unwrap_or(0))
                .ok_or_else(|| entry.malformed("has an index that names no member"))?;
            if let Some(number) = number.filter(|_| module.constant_type(*index) != TypeId::I32) {
                *index = module.const_i32(number as u32);
            }
        }
        let in_bounds = matches!(
            op,
            InBoundsAccessChain
                | InBoundsPtrAccessChain
                | UntypedInBoundsAccessChainKHR
                | UntypedInBoundsPtrAccessChainKHR
        );
        let flags = if in_bounds { Flags::INBOUNDS } else { Flags::empty() };
        let mut b = self.build();
        operands[indexable - 1] = b.gep(source, operands[0], &operands[1..indexable], flags);
        Ok(match operands[indexable - 1..] {
            [pointer] => pointer,
            ref rest => b.friendly(AccessChain, b.type_of(rest[0]), rest),
        })
    }

    pub fn pointer_difference(&mut self, ty: TypeId, left: Id, right: Id) -> Result<Value> {
        let is_typed = self.cx.pointee_of(left).is_ok();
        let stride = if is_typed { self.size_of_pointee(left)? } else { 1 };
        let (pointers, size) =
            ([self.value(left)?, self.value(right)?], self.cx.module.pointer_sized_int(0));
        let mut b = self.build();
        let [left, right] = pointers.map(|pointer| b.cast(CastOp::PtrToInt, pointer, size));
        let bytes = b.sub(left, right);
        let count = b.binary(BinaryOp::SDiv, bytes, b.module.const_bits(size, stride));
        Ok(b.resize(count, ty, true))
    }
}
