//! Looks into declared types, and converts values between those that share an IR type.

use spv_ir::{AttachmentsId, Error, Result};

use crate::lower::Lowering;
use crate::lower::emitter::Emitter;
use crate::lower::fragment::{Fragment, Ref, RefKind, Word, Words, words};
use crate::mapping::metadata;
use crate::spirv::spec::{Op, StorageClass};
use crate::spirv::{MAX_WORD_COUNT, Version};

fn as_id(word: &Word) -> Option<Ref> {
    match *word {
        Word::Id(id) => Some(id),
        _ => None,
    }
}

fn misfit() -> Error {
    Error::unsupported("a value does not have the shape of the SPIR-V type that it must take")
}

impl Lowering<'_> {
    /// The type that `!spirv.Type` gives.
    pub(in crate::lower) fn attached_type(&self, attached: AttachmentsId) -> Result<Option<Ref>> {
        self.module.attachment(attached, metadata::TYPE).map(|node| self.recorded(node)).transpose()
    }

    /// The type that `!spirv.Signature` gives the result, at place 0, or an operand.
    pub(in crate::lower) fn signature_type(
        &self,
        attached: AttachmentsId,
        place: usize,
    ) -> Result<Option<Ref>> {
        let listed = self.module.attachment(attached, metadata::SIGNATURE);
        listed
            .and_then(|list| self.module.node(list).operand(place).as_node())
            .map(|node| self.recorded(node))
            .transpose()
    }

    /// The type of what a variable holds.
    pub(in crate::lower) fn held_type(
        &self,
        attached: AttachmentsId,
        plain: spv_ir::TypeId,
    ) -> Result<Ref> {
        self.attached_type(attached)?.map_or_else(|| self.ty(plain), Ok)
    }

    /// A struct's member, or any other composite's element.
    pub(in crate::lower) fn member_of(&self, ty: Ref, index: u32) -> Option<Ref> {
        // A struct may be too long to copy for each access.
        let RefKind::Decl(decl) = ty.kind() else { return None };
        let at = match self.decls[decl].first_op()? {
            Op::TypeStruct => 2 + index as usize,
            Op::TypePointer | Op::TypeForwardPointer | Op::TypeFunction => return None,
            _ => 2,
        };
        let code = &self.decls[decl].code;
        (at < code.word(0) as usize >> 16 && code.is_id(at))
            .then(|| Ref::from_bits(code.word(at)))?
    }

    /// `None` also for an array whose length may be specialised.
    pub(in crate::lower) fn member_count(&self, ty: Ref) -> Option<u32> {
        match self.declared(ty).as_ref().map(|(op, words)| (op, &words[1..]))? {
            (Op::TypeStruct, members) => Some(members.len() as u32),
            (Op::TypeVector | Op::TypeMatrix, &[_, Word::Literal(count)]) => Some(count),
            (Op::TypeArray, &[_, Word::Id(len)]) => {
                match self.declared(len).as_ref().map(|(op, words)| (op, &words[2..]))? {
                    (Op::Constant, &[Word::Literal(len), ..]) => Some(len),
                    _ => None,
                }
            }
            _ => None,
        }
    }

    /// A pointer type's storage class and pointee.
    pub(in crate::lower) fn target_of(&self, pointer: Ref) -> Result<(u32, Ref)> {
        match (
            self.declared(pointer).as_ref().map(|(op, words)| (op, &words[..])),
            self.forward_pointee(pointer),
        ) {
            (Some((Op::TypePointer, &[_, Word::Literal(class), Word::Id(pointee)])), _) => {
                Ok((class, pointee))
            }
            (_, Some(pointee)) => Ok((StorageClass::PhysicalStorageBuffer as u32, pointee?)),
            _ => Err(misfit()),
        }
    }

    pub(in crate::lower) fn pointer_to(&self, class: u32, pointee: Ref) -> Ref {
        let class =
            crate::lower::types::literal(crate::spirv::grammar::OperandKind::StorageClass, class);
        self.declare(Fragment::declaration(Op::TypePointer, None, &[class, pointee.into()]))
    }

    /// `scalar`, or a vector of it that is as long as `shape`.
    pub(in crate::lower) fn shaped_like(&self, shape: Ref, scalar: Ref) -> Ref {
        match self.member_count(shape).filter(|_| self.declared_op(shape) == Some(Op::TypeVector)) {
            Some(len) => {
                self.declare(Fragment::declaration(Op::TypeVector, None, &words![scalar, len]))
            }
            None => scalar,
        }
    }

    /// The size of a number or a vector.
    fn bits_of(&self, ty: Ref) -> Option<u32> {
        match self.declared_op(ty)? {
            Op::TypeInt | Op::TypeFloat | Op::TypeVector => match self.declared(ty)?.1[1..] {
                [Word::Literal(bits), ..] => Some(bits),
                [Word::Id(element), Word::Literal(len)] => self.bits_of(element)?.checked_mul(len),
                _ => None,
            },
            _ => None,
        }
    }

    /// Whether `OpCopyLogical` can convert one to the other.
    fn match_logically(&self, first: Ref, second: Ref) -> bool {
        match (self.declared(first), self.declared(second)) {
            _ if first == second => true,
            (Some((op @ (Op::TypeArray | Op::TypeStruct), first)), Some((other, second)))
                if op == other && first.len() == second.len() =>
            {
                let pair_matches = |(first, second): (&Word, &Word)| {
                    as_id(first)
                        .zip(as_id(second))
                        .is_some_and(|(first, second)| self.match_logically(first, second))
                };
                first[1..].iter().zip(&second[1..]).all(pair_matches)
            }
            _ => false,
        }
    }

    /// The same constant with another type; `None` if it is no plain constant.
    pub(in crate::lower) fn retyped(&self, constant: Ref, ty: Ref) -> Option<Ref> {
        // Linking refuses it, and names the limit.
        if matches!(constant.kind(), RefKind::Decl(it) if self.decls[it].too_long.is_some()) {
            return Some(constant);
        }
        let (op, mut words) = self.declared(constant)?;
        if words.first() == Some(&ty.into()) {
            return Some(constant);
        }
        match (op, &mut words[..]) {
            (Op::ConstantNull | Op::Undef, _) => return Some(self.blank(op, ty)),
            (Op::ConstantComposite, [_, _, members @ ..]) => {
                let member = |(index, member): (u32, &Word)| {
                    self.retyped(as_id(member)?, self.member_of(ty, index)?)
                };
                return Some(self.composite(
                    ty,
                    &(0..).zip(&*members).map(member).collect::<Option<Vec<_>>>()?,
                ));
            }
            // A narrow signed literal fills its word with its sign.
            (Op::Constant, [_, _, Word::Literal(bits), ..]) => match self.declared(ty)? {
                (Op::TypeInt, words)
                    if let [_, Word::Literal(width @ 1..32), Word::Literal(signed)] = words[..] =>
                {
                    let top = *bits << (32 - width);
                    *bits = if signed == 1 {
                        (top as i32 >> (32 - width)) as u32
                    } else {
                        top >> (32 - width)
                    };
                }
                _ => {}
            },
            _ => return None,
        }
        Some(self.declare(Fragment::declaration(op, Some(ty), &words[2..])))
    }
}

impl Emitter<'_> {
    pub fn convert(&mut self, id: Ref, from: Ref, to: Ref) -> Result<Ref> {
        let cx = self.cx;
        if from == to {
            return Ok(id);
        }
        if cx.bits_of(from) != cx.bits_of(to) {
            return Err(misfit());
        }
        if let Some(id) = cx.retyped(id, to) {
            return Ok(id);
        }
        match cx.declared_op(to) {
            Some(Op::TypePointer) if cx.target_of(to)?.0 != StorageClass::PhysicalStorageBuffer as u32 => {
                Err(Error::unsupported("a shader cannot use a pointer as one to another type")
                    .with_help("keep each variable to one type, or let the function that takes it be inlined"))
            }
            Some(Op::TypeStruct | Op::TypeArray) if cx.target.allowance.min_version >= Version::V1_4 && cx.match_logically(from, to) => {
                self.emit(Op::CopyLogical, to, &words![id])
            }
            Some(Op::TypeStruct | Op::TypeArray | Op::TypeMatrix) => {
                let count = cx.member_count(from).filter(|&count| cx.member_count(to).is_none_or(|other| other == count));
                let count = count.filter(|&count| (count as usize) < MAX_WORD_COUNT && self.out.code.words.len() < spv_ir::limits::INPUT_BYTES / 16);
                let mut members = Words::new();
                for index in 0..count.ok_or_else(misfit)? {
                    let (old, new) = cx.member_of(from, index).zip(cx.member_of(to, index)).ok_or_else(misfit)?;
                    let member = self.emit(Op::CompositeExtract, old, &words![id, index])?;
                    members.push(self.convert(member, old, new)?.into());
                }
                self.emit(Op::CompositeConstruct, to, &members)
            }
            // Some operands must stay constant, and no constant can be a cast.
            Some(op @ (Op::TypeInt | Op::TypeVector)) if cx.declared_op(id).is_some() && cx.declared_op(from) == Some(op) => {
                cx.spec_op(Op::IAdd, to, &words![id, cx.blank(Op::ConstantNull, to)])
            }
            Some(Op::TypeInt | Op::TypeFloat | Op::TypeVector | Op::TypePointer | Op::TypeForwardPointer
                | Op::TypeUntypedPointerKHR | Op::TypeCooperativeMatrixKHR | Op::TypeCooperativeMatrixNV
                | Op::TypeVectorIdEXT) => self.emit(Op::Bitcast, to, &words![id]),
            _ => Err(misfit()),
        }
    }
}
