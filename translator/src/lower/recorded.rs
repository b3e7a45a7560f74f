//! Declares the types and constants that metadata spells out, where IR's own would say too little.
//!
//! See [`crate::mapping::metadata::TYPE`] for the form.

use std::cell::Cell;

use smallvec::SmallVec;
use spv_ir::{Error, Md, NodeId, Result, limits};

use super::Lowering;
use super::fragment::{Fragment, Ref, RefKind, Word, Words, string, words};
use super::types::literal;
use crate::mapping::metadata::{self, OF_TYPE, OF_VALUE};
use crate::spirv::grammar::{self, Class, LogicalOperand, OpInfo, OperandKind};
use crate::spirv::spec::{Op, StorageClass};
use crate::spirv::{Expectation, is_id};

fn malformed() -> Error {
    Error::malformed("metadata that should spell out a SPIR-V type or constant does not")
}

impl<'a> Lowering<'a> {
    pub(super) fn recorded(&self, node: NodeId) -> Result<Ref> {
        self.spelling(|| self.recorded_within(node, 0))
    }

    /// Runs a job that follows metadata. Metadata may name a type or a global whose own metadata
    /// leads back, by way of callers that know nothing of it, so the thread keeps the count.
    pub(super) fn spelling<T>(&self, job: impl FnOnce() -> Result<T>) -> Result<T> {
        thread_local!(static DEPTH: Cell<usize> = const { Cell::new(0) });
        self.note_spelled_spirv();
        let (depth, limit) = (DEPTH.get(), limits::SPELLING_DEPTH);
        if depth == limit {
            return Err(Error::limit(format!(
                "metadata that spells SPIR-V leads back to itself, or through more than {limit} types and globals"
            )));
        }
        DEPTH.set(depth + 1);
        let result = job();
        DEPTH.set(depth);
        result
    }

    /// The instruction that a node names, and the node's other operands.
    fn instruction_of(&self, node: NodeId) -> Option<(&'static OpInfo, &'a [Md])> {
        let (&name, rest) = self.module.node(node).operands.split_first()?;
        Some((grammar::op_named(str::from_utf8(self.module.md_as_bytes(name)?).ok()?)?, rest))
    }

    fn recorded_within(&self, node: NodeId, depth: usize) -> Result<Ref> {
        let module = self.module;
        if let &[name, Md::Value(value)] = &*module.node(node).operands {
            return match module.md_as_bytes(name) {
                Some(name) if name == OF_TYPE.as_bytes() => self.ty(module.constant_type(value)),
                Some(name) if name == OF_VALUE.as_bytes() => self.member(value),
                _ => Err(malformed()),
            };
        }
        let is_declaration = |&(info, _): &(&OpInfo, _)| {
            matches!(info.class, Class::Type | Class::Constant) && depth < limits::NESTING
        };
        let Some((info, &[notes, ref given @ ..])) =
            self.instruction_of(node).filter(is_declaration)
        else {
            return Err(malformed());
        };
        self.recorded.get_or_make(node.index(), || {
            // A pointer into buffer memory may lead back to its own struct, so linking completes it.
            let class = given.first().and_then(|&class| metadata::word(module, class));
            let mut fragment = if info.op == Op::TypePointer
                && class == Some(StorageClass::PhysicalStorageBuffer as u32)
                && module.node(node).distinct
            {
                Fragment::declaration(
                    Op::TypeForwardPointer,
                    None,
                    &words![StorageClass::PhysicalStorageBuffer],
                )
            } else {
                let (ty, given) =
                    given.split_at_checked(info.has_type.into()).ok_or_else(malformed)?;
                let ty = ty
                    .first()
                    .map(|ty| self.recorded_within(ty.as_node().ok_or_else(malformed)?, depth + 1))
                    .transpose()?;
                Fragment::declaration(
                    info.op,
                    ty,
                    &self.recorded_operands(info.operands(), given, depth)?,
                )
            };
            fragment.identity = module.node(node).distinct.then_some(node);
            for note in module.md_operands(notes) {
                let is_note = |&(info, _): &(&OpInfo, _)| {
                    info.class == Class::Annotation && !info.has_result
                        || matches!(info.op, Op::Name | Op::MemberName)
                };
                let (info, given) = note
                    .as_node()
                    .and_then(|note| self.instruction_of(note))
                    .filter(is_note)
                    .ok_or_else(malformed)?;
                fragment.note(
                    info.op,
                    &words![Ref::OWN],
                    &self.recorded_operands(&info.operands()[1..], given, depth)?,
                );
            }
            Ok(self.declare(fragment))
        })
    }

    fn recorded_operands(
        &self,
        listed: &'static [LogicalOperand],
        given: &[Md],
        depth: usize,
    ) -> Result<Words> {
        use OperandKind::*;
        let (mut expected, mut operands) = (Expectation::new(listed), Words::new());
        // The grammar cannot count the words of a constant.
        let is_number = listed.first().is_some_and(|it| it.kind == LiteralContextDependentNumber);
        for &operand in given {
            let kind = expected.next_kind().or(is_number.then_some(LiteralInteger));
            match (operand, kind.ok_or_else(malformed)?) {
                (Md::Node(inner), kind) if is_id(kind) => {
                    operands.push(self.recorded_within(inner, depth + 1)?.into())
                }
                (Md::String(text), LiteralString) => {
                    operands.extend(string(self.module.bytes(text))?)
                }
                (_, kind) => {
                    let number = metadata::word(self.module, operand)
                        .filter(|&number| {
                            !is_id(kind) && kind != LiteralString && expected.saw(kind, number)
                        })
                        .ok_or_else(malformed)?;
                    if kind == LiteralSpecConstantOpInteger {
                        let inner = u16::try_from(number).ok().and_then(grammar::opcode);
                        expected.continue_with(inner.ok_or_else(malformed)?.operands());
                    }
                    operands.push(self.enumerant(kind, number));
                }
            }
        }
        if expected.is_met() { Ok(operands) } else { Err(malformed()) }
    }

    /// What a shader's built-ins and image dimensions need depends on how they are used. A lifted
    /// module has recorded that, and [`Lowering::shader_image_needs`] covers the images of others.
    pub(super) fn enumerant(&self, kind: OperandKind, value: u32) -> Word {
        let varies =
            kind == OperandKind::Dim || self.target.is_lifted && kind == OperandKind::BuiltIn;
        if self.target.is_shader && varies { Word::Literal(value) } else { literal(kind, value) }
    }

    /// What a pointer that was declared ahead of its pointee points to.
    pub(super) fn forward_pointee(&self, pointer: Ref) -> Option<Result<Ref>> {
        let RefKind::Decl(decl) = pointer.kind() else { return None };
        let node = self.decls[decl]
            .identity
            .filter(|_| self.declared_op(pointer) == Some(Op::TypeForwardPointer))?;
        Some(
            self.module
                .node(node)
                .operand(3)
                .as_node()
                .ok_or_else(malformed)
                .and_then(|pointee| self.recorded(pointee)),
        )
    }

    /// The words of a declaration that follow its opcode, with ids as [`Word::Id`].
    pub(super) fn declared(&self, id: Ref) -> Option<(Op, SmallVec<Word, 8>)> {
        let RefKind::Decl(decl) = id.kind() else { return None };
        let (fragment, code) = (&self.decls[decl], &self.decls[decl].code);
        let word = |at: usize| {
            Ref::from_bits(code.word(at))
                .filter(|_| code.is_id(at))
                .map_or(Word::Literal(code.word(at)), Word::Id)
        };
        Some((fragment.first_op()?, (1..(code.word(0) >> 16) as usize).map(word).collect()))
    }
}
