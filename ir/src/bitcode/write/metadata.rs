//! The module's block of metadata. A field that the chosen LLVM lacks is dropped, being a hint.

use smallvec::SmallVec;

use super::{Numbering, one_based};
use crate::bitcode::codes::{block, metadata as code};
use crate::bitcode::debug_layout::{
    EXPRESSION_HEADER, Layout, NAMED_LANGUAGE, PTR_AUTH_FIELDS, Slot,
};
use crate::bitcode::stream::{Bits, BlockWriter, Form, Rest};
use crate::{AttachmentsId, Error, Field, Md, Node, NodeKind, Result, TypeId, Value};

const FORMS: &[Form] = &[
    Form { code: code::STRINGS, widths: &[6, 6], rest: Rest::Blob },
    Form { code: code::NAME, widths: &[], rest: Rest::Bytes },
];

/// An operand of a node's record, before metadata is numbered.
#[derive(Clone, Copy)]
enum Operand {
    Number(u64),
    /// Its id plus one, or 0 for none.
    Optional(Md),
    Required(Md),
}

type Operands = SmallVec<Operand, 32>;

/// Whether an operand that stands for metadata is a function's own value.
pub fn is_local(operand: Value) -> bool {
    !operand.is_constant()
}

/// Finding metadata.
impl Numbering<'_> {
    /// Each node follows its operands, but for cycles, which spares LLVM most forward references.
    #[inline]
    pub fn add_metadata(&mut self, root: Md) -> Result<()> {
        match root {
            Md::Null => Ok(()),
            Md::Node(node) if self.seen_nodes.contains(node) => Ok(()),
            _ => self.add_new_metadata(root),
        }
    }

    fn add_new_metadata(&mut self, root: Md) -> Result<()> {
        let mut operands = Operands::new();
        let mut work = SmallVec::<(Md, bool), 16>::from([(root, false)]);
        while let Some((metadata, has_operands)) = work.pop() {
            match metadata {
                Md::Node(node) if has_operands => {
                    self.node_numbers[node] = self.nodes.len() as u32;
                    self.nodes.push(node);
                }
                Md::Node(node) if self.seen_nodes.insert(node) => {
                    work.push((metadata, true));
                    self.node_record(self.module.node(node), &mut operands)?;
                    work.extend(operands.drain(..).rev().filter_map(|operand| match operand {
                        Operand::Number(_) | Operand::Optional(Md::Null) => None,
                        Operand::Optional(part) | Operand::Required(part) => Some((part, false)),
                    }));
                }
                Md::String(text) => {
                    self.strings.add(text);
                }
                Md::Value(value) if self.wrapped_constants.add(value) => {
                    self.add_type(self.module.constant_type(value));
                    self.add_constant(value)?;
                }
                _ => {}
            }
        }
        Ok(())
    }

    pub fn metadata_count(&self) -> u64 {
        self.strings.len() + self.wrapped_constants.len() + self.nodes.len() as u64
    }

    #[inline]
    pub fn metadata(&self, metadata: Md) -> Option<u64> {
        let (strings, constants) = (self.strings.len(), self.wrapped_constants.len());
        match metadata {
            Md::String(text) => self.strings.find(text),
            Md::Value(value) => Some(strings + self.wrapped_constants.number(value)),
            Md::Node(node) => Some(strings + constants + u64::from(self.node_numbers[node])),
            Md::Null | Md::Number(_) => None,
        }
    }

    #[inline]
    pub fn required_metadata(&self, metadata: Md) -> Result<u64> {
        self.metadata(metadata).ok_or_else(|| Error::malformed("metadata that is required is null"))
    }
}

impl<'a> Numbering<'a> {
    /// Pairs of a kind and a node.
    pub fn push_attachments(&self, list: AttachmentsId, operands: &mut Vec<u64>) {
        for attachment in self.module.attachments(list) {
            operands.push(self.metadata_kinds.number(attachment.kind));
            operands.extend(self.metadata(Md::Node(attachment.node)));
        }
    }
}

/// The records of nodes.
impl Numbering<'_> {
    /// Where metadata is expected, a number is an `i64` constant.
    fn reference(&self, metadata: Md) -> Operand {
        Operand::Optional(match metadata {
            Md::Number(number) => Md::Value(self.module.const_bits(TypeId::I64, number.into())),
            Md::Value(value) if value.as_global().is_some_and(|id| self.module.is_removed(id)) => {
                Md::Null
            }
            _ => metadata,
        })
    }

    fn field_number(&self, node: &Node, field: Field) -> u64 {
        let given = self.module.md_as_number(node.field(field));
        given.unwrap_or_else(|| node.kind.implied(field).into())
    }

    /// Returns the record's code.
    fn node_record(&self, node: &Node, out: &mut Operands) -> Result<u32> {
        let module = self.module;
        let distinct = u64::from(node.distinct);
        if let Some(layout) = Layout::of_kind(node.kind) {
            return self.specialised_record(node, layout, out).map(|()| layout.code);
        }
        Ok(match node.kind {
            NodeKind::Expression => {
                out.push(Operand::Number(EXPRESSION_HEADER | distinct));
                let numbers =
                    node.operands.iter().map(|&part| module.md_as_number(part).unwrap_or(0));
                out.extend(numbers.map(Operand::Number));
                code::EXPRESSION
            }
            NodeKind::Generic => {
                out.extend([distinct, self.field_number(node, Field::Tag), 0].map(Operand::Number));
                out.push(self.reference(node.field(Field::Header)));
                let list = module.md_operands(node.field(Field::Operands));
                out.extend(list.iter().map(|&part| self.reference(part)));
                code::GENERIC
            }
            _ => {
                out.extend(node.operands.iter().map(|&part| self.reference(part)));
                if node.distinct { code::DISTINCT_TUPLE } else { code::TUPLE }
            }
        })
    }

    fn specialised_record(&self, node: &Node, layout: &Layout, out: &mut Operands) -> Result<()> {
        if let Some(&Slot::Since(llvm)) = layout.slots.first() {
            self.require(llvm, format_args!("!{}", node.kind))?;
        }
        let is_variable = |slot: &Slot| matches!(*slot, Slot::Size(field) if node.field(field).as_node().is_some());
        let sizes_are_refs = self.llvm >= 21 && layout.slots.iter().any(is_variable);
        let mut header = layout.header | u64::from(node.distinct);
        header |= if sizes_are_refs { layout.sizes_are_refs } else { 0 };
        out.push(Operand::Number(0));
        for &slot in layout.slots {
            match slot {
                Slot::Since(llvm) if llvm > self.llvm => break,
                Slot::HeaderBit(field, bit) => {
                    header |= (self.field_number(node, field) & 1) << bit
                }
                Slot::Size(field) if sizes_are_refs => out.push(match node.field(field) {
                    Md::Null => self.reference(Md::Number(0)),
                    size => self.reference(size),
                }),
                _ => self.push_slot(node, slot, out)?,
            }
        }
        out[0] = Operand::Number(header);
        Ok(())
    }

    fn push_slot(&self, node: &Node, slot: Slot, out: &mut Operands) -> Result<()> {
        let module = self.module;
        let given = |field| module.md_as_number(node.field(field));
        let integer = |field| {
            let value = match node.field(field) {
                Md::Value(value) => value,
                _ => module.const_bits(TypeId::I64, given(field).unwrap_or(0)),
            };
            let bits = module.int_width(module.constant_type(value)).unwrap_or(64);
            (u64::from(bits), self.integer_words(value).into_iter().map(Operand::Number))
        };
        match slot {
            Slot::LastRef(field) if node.field(field) == Md::Null => {}
            Slot::Ref(field) | Slot::LastRef(field) => out.push(self.reference(node.field(field))),
            Slot::Required(field) => out.push(Operand::Required(node.field(field))),
            Slot::Number(field) | Slot::Signed(field) | Slot::Size(field) => {
                out.push(Operand::Number(self.field_number(node, field)));
            }
            Slot::Biased(field) => {
                out.push(Operand::Number(given(field).map_or(0, |n| n.wrapping_add(1))))
            }
            Slot::Unless(field, none) => out.push(Operand::Number(given(field).unwrap_or(none))),
            Slot::Integer(field) => {
                let (bits, words) = integer(field);
                out.push(Operand::Number((words.len() as u64) << 32 | bits));
                out.extend(words);
            }
            Slot::Enumerator => {
                let (bits, words) = integer(Field::Value);
                out.extend([Operand::Number(bits), self.reference(node.field(Field::Name))]);
                out.extend(words);
            }
            Slot::Language => out.push(Operand::Number(match given(Field::SourceLanguageName) {
                Some(name) => {
                    self.require(22, "`sourceLanguageName`").map(|()| NAMED_LANGUAGE | name)?
                }
                None => self.field_number(node, Field::Language),
            })),
            Slot::PtrAuth => {
                let parts =
                    PTR_AUTH_FIELDS.map(|(field, shift, _)| given(field).unwrap_or(0) << shift);
                out.push(Operand::Number(parts.iter().fold(0, |bits, part| bits | part)));
            }
            Slot::Unused => out.push(Operand::Number(0)),
            Slot::Since(_) | Slot::HeaderBit(..) => {}
        }
        Ok(())
    }

    pub fn metadata_block(&self) -> Result<BlockWriter> {
        let module = self.module;
        let mut out = BlockWriter::with_own_forms(block::METADATA, FORMS);
        self.write_strings(&mut out);
        for &value in self.wrapped_constants.items() {
            out.record(code::VALUE, &[self.ty(module.constant_type(value)), self.value(value)]);
        }
        let (mut operands, mut numbers) = (Operands::new(), Vec::new());
        for &node in &self.nodes {
            let code = self.node_record(module.node(node), &mut operands)?;
            numbers.clear();
            for operand in operands.drain(..) {
                numbers.push(match operand {
                    Operand::Number(number) => number,
                    Operand::Optional(part) => one_based(self.metadata(part)),
                    Operand::Required(part) => self.required_metadata(part)?,
                });
            }
            out.record(code, &numbers);
        }
        for named in &module.named_metadata {
            out.record_with_bytes(code::NAME, &[], module.bytes(named.name));
            numbers.clear();
            numbers.extend(named.nodes.iter().filter_map(|&node| self.metadata(Md::Node(node))));
            out.record(code::NAMED, &numbers);
        }
        // A function with a body has its attachments in its own block.
        for &id in self.globals.items().iter().filter(|&&id| module.body(id).is_none()) {
            numbers.clear();
            numbers.push(self.value(id.into()));
            self.push_attachments(module.global(id).metadata, &mut numbers);
            if numbers.len() > 1 {
                out.record(code::GLOBAL_ATTACHMENT, &numbers);
            }
        }
        Ok(out)
    }

    /// The blob holds the lengths as a bitstream, and then the characters.
    fn write_strings(&self, out: &mut BlockWriter) {
        let strings = || self.strings.items().iter().map(|&text| self.module.bytes(text));
        let mut lengths = Bits::default();
        strings().for_each(|text| lengths.vbr(text.len() as u64, 6));
        let mut blob = lengths.finish();
        let offset = blob.len() as u64;
        strings().for_each(|text| blob.extend(text));
        if offset > 0 {
            out.record_with_bytes(code::STRINGS, &[self.strings.len(), offset], &blob);
        }
    }
}
