//! Metadata nodes from their records.

use super::constants::wide_integer;
use super::metadata::MetadataScope;
use super::types::int_type;
use crate::bitcode::codes::metadata as code;
use crate::bitcode::debug_layout::{
    EXPRESSION_HEADER, Layout, NAMED_LANGUAGE, PTR_AUTH_FIELDS, Slot,
};
use crate::bitcode::stream::{Fields, Record, unknown};
use crate::{Field, Md, Module, Node, NodeKind, Result, TypeId};

/// The fields of a node, as they are read.
struct NodeFields<'a> {
    module: &'a Module,
    kind: NodeKind,
    operands: [Md; 32],
}

impl NodeFields<'_> {
    #[inline]
    fn set(&mut self, field: Field, value: Md) {
        if value != Md::Null
            && let Some(position) = self.kind.position(field)
        {
            self.operands[position] = value;
        }
    }

    /// Leaves the field out if it has the number that this implies, unless the node needs it.
    #[inline]
    fn set_number(&mut self, field: Field, number: u64) {
        if number != u64::from(self.kind.implied(field)) || self.kind.needs(field) {
            self.set(field, self.module.md_number(number));
        }
    }

    /// A bound or an enumerator of before LLVM 11, where a negative number is complemented.
    fn set_old_signed(&mut self, field: Field, number: u64) {
        let bits = if number & 1 == 0 { number >> 1 } else { !(number >> 1) };
        self.set(field, Md::Value(self.module.const_bits(TypeId::I64, bits)));
    }
}

impl MetadataScope<'_> {
    pub fn read_node(&self, module: &Module, record: &Record<'_>) -> Result<Node> {
        let mut fields = record.fields;
        let tuple = |numbers: &[u64]| {
            let mut operands = Vec::with_capacity(numbers.len());
            for &number in numbers {
                operands.push(self.optional(number)?);
            }
            Result::<Node>::Ok(Node::tuple(operands))
        };
        match record.code {
            code::TUPLE => tuple(fields.0),
            code::DISTINCT_TUPLE => Ok(Node { distinct: true, ..tuple(fields.0)? }),
            code::EXPRESSION => {
                let header = fields.required()?;
                if header & !1 != EXPRESSION_HEADER {
                    return Err(unknown("version of DIExpression:", header >> 1));
                }
                let operands = fields.0.iter().map(|&number| module.md_number(number)).collect();
                Ok(Node { kind: NodeKind::Expression, distinct: header & 1 != 0, operands })
            }
            code::GENERIC => {
                let (distinct, tag, _version) =
                    (fields.required()? != 0, fields.required()?, fields.required()?);
                let header = self.optional(fields.or_zero())?;
                let list = (!fields.is_empty()).then(|| tuple(fields.0)).transpose()?;
                let list = list.map_or(Md::Null, |list| Md::Node(module.add_node(list)));
                Ok(Node::specialised(
                    NodeKind::Generic,
                    distinct,
                    &[module.md_number(tag), header, list],
                ))
            }
            code => {
                let layout = Layout::of_code(code).ok_or_else(|| record.unknown("metadata"))?;
                self.specialised(module, layout, fields)
            }
        }
    }

    fn specialised(
        &self,
        module: &Module,
        layout: &Layout,
        mut fields: Fields<'_>,
    ) -> Result<Node> {
        let (kind, header) = (layout.kind, fields.required()?);
        let mut node = NodeFields { module, kind, operands: [Md::Null; 32] };
        // Operands that were added before the end of a record, which older ones therefore lack.
        let lacking = match (kind, fields.len()) {
            (NodeKind::TemplateValueParameter, 4) => Some(Slot::Number(Field::Defaulted)),
            (NodeKind::StringType, 7) => Some(Slot::Ref(Field::StringLocationExpression)),
            (NodeKind::Module, ..=6) => Some(Slot::Ref(Field::File)),
            _ => None,
        };
        match kind {
            _ if header & layout.header == layout.header || kind == NodeKind::CompositeType => {
                for &slot in layout.slots.iter().filter(|&&slot| Some(slot) != lacking) {
                    let sizes_are_refs = header & layout.sizes_are_refs != 0;
                    self.read_slot(&mut node, slot, header, sizes_are_refs, &mut fields)?;
                }
            }
            NodeKind::Subrange if header >> 1 == 1 => {
                node.set(Field::Count, self.optional(fields.required()?)?);
                node.set_old_signed(Field::LowerBound, fields.required()?);
            }
            NodeKind::Enumerator => {
                node.set_number(Field::IsUnsigned, header >> 1 & 1);
                node.set_old_signed(Field::Value, fields.required()?);
                node.set(Field::Name, self.optional(fields.required()?)?);
            }
            _ => return Err(unknown(&format!("version of {kind}:"), header >> 1)),
        }
        fields.finish()?;
        let mut node =
            Node::specialised(kind, header & 1 != 0, &node.operands[..kind.fields().len()]);
        node.distinct |= kind == NodeKind::CompileUnit || node.is_definition();
        Ok(node)
    }

    #[inline]
    fn read_slot(
        &self,
        node: &mut NodeFields<'_>,
        slot: Slot,
        header: u64,
        sizes_are_refs: bool,
        fields: &mut Fields<'_>,
    ) -> Result<()> {
        let module = node.module;
        let number = match slot {
            Slot::Since(_) => return Ok(()),
            Slot::HeaderBit(_, bit) => header >> bit & 1,
            _ if fields.is_empty() => return Ok(()),
            _ => fields.or_zero(),
        };
        match slot {
            Slot::Ref(field) | Slot::LastRef(field) => node.set(field, self.optional(number)?),
            Slot::Required(field) => node.set(field, self.get(number)?),
            Slot::Size(field) if sizes_are_refs => {
                let size = self.optional(number)?;
                match module.md_as_number(size) {
                    Some(number) => node.set_number(field, number),
                    None => node.set(field, size),
                }
            }
            Slot::Number(field) | Slot::Size(field) | Slot::HeaderBit(field, _) => {
                node.set_number(field, number);
            }
            Slot::Signed(field) => node.set_number(field, i64::from(number as i32) as u64),
            Slot::Biased(field) if number > 0 => node.set(field, module.md_number(number - 1)),
            Slot::Unless(field, none) if number != none => {
                node.set(field, module.md_number(number))
            }
            Slot::Integer(field) => {
                let (bits, words) = (number & 0xffff_ffff, fields.take(number >> 32)?.0);
                if words.iter().any(|&word| word != 0) {
                    node.set(
                        field,
                        Md::Value(wide_integer(module, int_type(module, bits)?, words)),
                    );
                }
            }
            Slot::Enumerator => {
                node.set(Field::Name, self.optional(fields.required()?)?);
                let value = wide_integer(module, int_type(module, number)?, fields.rest());
                node.set(Field::Value, Md::Value(value));
            }
            Slot::Language if number & NAMED_LANGUAGE != 0 => {
                node.set_number(Field::SourceLanguageName, number & !NAMED_LANGUAGE);
            }
            Slot::Language => node.set_number(Field::Language, number),
            Slot::PtrAuth => {
                for (field, shift, width) in PTR_AUTH_FIELDS {
                    node.set_number(field, number >> shift & ((1 << width) - 1));
                }
            }
            Slot::Biased(_) | Slot::Unless(..) | Slot::Unused | Slot::Since(_) => {}
        }
        Ok(())
    }

    /// The location of an instruction, which has a record of its own in the function's block.
    pub fn inline_location(&self, module: &Module, mut fields: Fields<'_>) -> Result<Node> {
        let number = |number| if number == 0 { Md::Null } else { module.md_number(number) };
        let mut operands = [Md::Null; NodeKind::Location.fields().len()];
        for (operand, &(field, _)) in operands.iter_mut().zip(NodeKind::Location.fields()) {
            *operand = match field {
                Field::Scope | Field::InlinedAt => self.optional(fields.or_zero())?,
                _ => number(fields.or_zero()),
            };
        }
        fields.finish()?;
        Ok(Node::specialised(NodeKind::Location, false, &operands))
    }
}
