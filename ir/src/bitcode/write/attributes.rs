//! Attribute groups, and the lists that join them.

use super::{Numbering, one_based};
use crate::bitcode::codes::{self, attribute, attribute_form as form, block, encode_signed};
use crate::bitcode::stream::BlockWriter;
use crate::{
    AttrKind, AttrList, AttrListId, AttrSetId, Attribute, MemoryEffects, Result, Symbol, Variable,
};

/// The sets of a list that are not empty, each with its position.
fn groups(list: &AttrList) -> impl Iterator<Item = (u64, AttrSetId)> {
    let own = [(codes::FUNCTION_POSITION, list.function), (0, list.result)];
    let params = (1..).zip(list.params.iter().copied());
    own.into_iter().chain(params).filter(|&(_, set)| set != AttrSetId::EMPTY)
}

impl Numbering<'_> {
    pub fn variable_attributes(&self, variable: &Variable) -> AttrListId {
        self.module
            .intern_attr_list(AttrList { function: variable.attributes, ..AttrList::default() })
    }

    pub fn add_attributes(&mut self, list: AttrListId) {
        if list == AttrListId::EMPTY || !self.attribute_lists.add(list) {
            return;
        }
        let module = self.module;
        for (position, set) in groups(module.attr_list(list)) {
            self.attribute_groups.add((position, set));
            for attribute in module.attr_set(set) {
                if let Attribute::Type(_, ty) = *attribute {
                    self.add_type(ty);
                }
            }
        }
    }

    pub fn attributes(&self, list: AttrListId) -> u64 {
        one_based(self.attribute_lists.find(list))
    }

    pub fn attribute_list_block(&self) -> BlockWriter {
        let mut out = BlockWriter::new(block::ATTRIBUTE_LISTS);
        for &list in self.attribute_lists.items() {
            let groups = groups(self.module.attr_list(list));
            let ids: Vec<u64> =
                groups.map(|group| self.attribute_groups.number(group) + 1).collect();
            out.record(attribute::LIST, &ids);
        }
        out
    }

    pub fn attribute_group_block(&self) -> Result<BlockWriter> {
        let mut out = BlockWriter::new(block::ATTRIBUTE_GROUPS);
        for (id, &(position, set)) in (1..).zip(self.attribute_groups.items()) {
            let mut operands = vec![id, position];
            for attribute in self.module.attr_set(set) {
                self.push_attribute(attribute, &mut operands)?;
            }
            out.record(attribute::GROUP, &operands);
        }
        Ok(out)
    }

    fn push_attribute(&self, attribute: &Attribute, operands: &mut Vec<u64>) -> Result<()> {
        let module = self.module;
        let kind = attribute.kind();
        if let Some(kind) = kind {
            self.require(kind.since(), format_args!("`{kind}` attribute"))?;
        }
        let mut put = |form: u32, rest: &[u64]| {
            operands.push(form.into());
            operands.extend(kind.map(AttrKind::code));
            operands.extend(rest);
        };
        match *attribute {
            Attribute::Flag(AttrKind::DeadOnReturn) if self.llvm >= 23 => {
                put(form::INT, &[codes::UNSIZED])
            }
            Attribute::Flag(_) => put(form::FLAG, &[]),
            Attribute::Int(AttrKind::Memory, bits) => {
                put(form::INT, &[codes::encode_memory(MemoryEffects(bits), self.llvm)]);
            }
            Attribute::Int(kind, number) => {
                if kind == AttrKind::DeadOnReturn {
                    self.require(23, "size on `dead_on_return`")?;
                }
                put(form::INT, &[number]);
            }
            Attribute::Type(_, ty) => put(form::TYPE, &[self.ty(ty)]),
            Attribute::Range(low, high) => {
                let bits = module.int_width(module.constant_type(low)).unwrap_or(0);
                let (low, high) = (self.integer_words(low), self.integer_words(high));
                put(form::RANGE, &[bits.into()]);
                operands
                    .extend((bits > 64).then_some(low.len() as u64 | (high.len() as u64) << 32));
                operands.extend(low.into_iter().chain(high));
            }
            Attribute::Initializes(ref ranges) => {
                put(form::RANGE_LIST, &[ranges.len() as u64, 64]);
                operands
                    .extend(ranges.iter().flat_map(|&(low, high)| [low, high]).map(encode_signed));
            }
            Attribute::String(key, value) => {
                let value = (value != Symbol::EMPTY).then_some(value);
                put(if value.is_some() { form::KEY_AND_VALUE } else { form::KEY }, &[]);
                for text in [key].into_iter().chain(value).map(|text| module.bytes(text)) {
                    if text.contains(&0) {
                        let error = crate::Error::unsupported("bitcode has no NUL in an attribute");
                        return Err(error.with_help("write text instead"));
                    }
                    operands.extend(text.iter().chain(&[0]).map(|&byte| u64::from(byte)));
                }
            }
        }
        Ok(())
    }
}
