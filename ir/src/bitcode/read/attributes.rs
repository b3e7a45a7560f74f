//! Attribute groups, and the lists that join them.

use smallvec::SmallVec;

use super::constants::wide_integer;
use super::types::int_type;
use super::{Scratch, Tables, types};
use crate::bitcode::codes::{self, attribute, attribute_form as form, decode_signed};
use crate::bitcode::stream::{BlockSpan, Fields, narrow, optional_entry, undefined, unknown};
use crate::limits::ATTRIBUTED_PARAMETERS;
use crate::{
    Align, AttrKind, AttrList, AttrListId, AttrSetId, AttrShape, Attribute, Error, LlvmVersion,
    Module, Result, Symbol, TypeId,
};

/// What `uwtable` meant before it had kinds.
const ASYNCHRONOUS_TABLES: u64 = 2;

pub fn read_groups(
    module: &Module,
    tables: &mut Tables<'_>,
    span: BlockSpan,
    scratch: &mut Scratch,
) -> Result<()> {
    let (mut groups, mut has_bare) = (Vec::new(), false);
    tables.stream.for_each_record(span, &mut scratch.buffer, |record| {
        if record.code != attribute::GROUP {
            return Err(record.unknown("attribute"));
        }
        let mut fields = record.fields;
        let (id, position) = (fields.required()?, fields.required()?);
        let mut attributes = SmallVec::<Attribute, 16>::new();
        while !fields.is_empty() {
            attributes.push(read_attribute(module, tables, &mut fields)?);
        }
        has_bare |= attributes.iter().any(|attribute| bare_kind(attribute).is_some());
        groups.push((id, (position, module.intern_attr_set(attributes))));
        Ok(())
    })?;
    tables.attribute_groups.extend(groups);
    tables.has_bare_type_attributes |= has_bare;
    Ok(())
}

fn terminated_string(module: &Module, fields: &mut Fields<'_>) -> Result<Symbol> {
    let len = fields.0.iter().take_while(|&&byte| byte != 0).count();
    let text = fields.take(len as u64)?.text();
    fields.required().map(|_| module.symbol(text))
}

fn read_attribute(
    module: &Module,
    tables: &Tables<'_>,
    fields: &mut Fields<'_>,
) -> Result<Attribute> {
    let shape = narrow(fields.required()?)?;
    if let form::KEY | form::KEY_AND_VALUE = shape {
        let key = terminated_string(module, fields)?;
        let value = (shape == form::KEY_AND_VALUE).then(|| terminated_string(module, fields));
        return Ok(Attribute::String(key, value.unwrap_or(Ok(Symbol::EMPTY))?));
    }
    let code = fields.required()?;
    let kind = AttrKind::from_code(code).ok_or_else(|| unknown("attribute", code))?;
    Ok(match (shape, kind.shape()) {
        (form::FLAG, _) if kind == AttrKind::UwTable => Attribute::Int(kind, ASYNCHRONOUS_TABLES),
        (form::FLAG, AttrShape::Flag) | (form::FLAG | form::BARE_TYPE, AttrShape::Type) => {
            Attribute::Flag(kind)
        }
        (form::INT, _) if kind == AttrKind::DeadOnReturn => match fields.required()? {
            codes::UNSIZED => Attribute::Flag(kind),
            size => Attribute::Int(kind, size),
        },
        (form::INT, AttrShape::Int) => {
            Attribute::Int(kind, number(tables, kind, fields.required()?)?)
        }
        (form::TYPE, AttrShape::Type) => {
            Attribute::Type(kind, tables.types.get(fields.required()?)?.id)
        }
        (form::RANGE, AttrShape::Range) => {
            let bits = fields.required()?;
            let ty = int_type(module, bits)?;
            let words = if bits > 64 { fields.required()? } else { 1 << 32 | 1 };
            let low = wide_integer(module, ty, fields.take(words & 0xffff_ffff)?.0);
            Attribute::Range(low, wide_integer(module, ty, fields.take(words >> 32)?.0))
        }
        (form::RANGE_LIST, AttrShape::Initializes) => {
            let (count, _width) = (fields.required()?, fields.required()?);
            let bounds = fields.take(count.saturating_mul(2))?.0.as_chunks().0.iter();
            let ranges = bounds.map(|&[low, high]| (decode_signed(low), decode_signed(high)));
            Attribute::Initializes(ranges.collect())
        }
        _ => return Err(unknown(&format!("form of `{kind}`:"), shape.into())),
    })
}

fn number(tables: &Tables<'_>, kind: AttrKind, number: u64) -> Result<u64> {
    match kind {
        AttrKind::Memory => {
            let llvm = match number >> codes::MEMORY_VERSION_SHIFT {
                0 => 20,
                // LLVM 22 added places without a new version.
                1 if tables.llvm == Some(21) => 21,
                1 | 2 => LlvmVersion::NEWEST.major(),
                version => return Err(unknown("version of `memory`:", version)),
            };
            Ok(codes::decode_memory(number, llvm).0)
        }
        _ if has_meaning(kind, number) => Ok(number),
        _ => Err(unknown(&format!("value of `{kind}`:"), number)),
    }
}

/// Text cannot spell the other numbers. The verifier checks those that text can get wrong too.
fn has_meaning(kind: AttrKind, number: u64) -> bool {
    match kind {
        AttrKind::Align | AttrKind::AlignStack => Align::from_bytes(number).is_some(),
        AttrKind::UwTable => matches!(number, 1 | ASYNCHRONOUS_TABLES),
        AttrKind::AllocKind => (1..1 << 6).contains(&number),
        AttrKind::DenormalFpEnv => number < 1 << 8,
        _ => true,
    }
}

pub fn read_lists(
    module: &Module,
    tables: &mut Tables<'_>,
    span: BlockSpan,
    scratch: &mut Scratch,
) -> Result<()> {
    tables.stream.for_each_record(span, &mut scratch.buffer, |record| {
        if record.code != attribute::LIST {
            return Err(record.unknown("attribute"));
        }
        let mut list = AttrList::default();
        for id in record.fields.0 {
            let group = tables.attribute_groups.get(id);
            let &(position, set) = group.ok_or_else(|| undefined("attribute group", *id))?;
            let joined = |known: AttrSetId| match known {
                AttrSetId::EMPTY => set,
                _ => module.with_attrs(known, module.attr_set(set).iter().cloned()),
            };
            match position {
                codes::FUNCTION_POSITION => list.function = joined(list.function),
                0 => list.result = joined(list.result),
                1..=ATTRIBUTED_PARAMETERS => {
                    let param = position as usize - 1;
                    list.set_param(param, joined(list.param(param)));
                }
                _ => {
                    let message =
                        format!("attributes are given past parameter {ATTRIBUTED_PARAMETERS}");
                    return Err(Error::limit(message));
                }
            }
        }
        tables.attribute_lists.push(module.intern_attr_list(list));
        Ok(())
    })
}

/// The kind of a `byval` or the like that has no type yet.
fn bare_kind(attribute: &Attribute) -> Option<AttrKind> {
    match *attribute {
        Attribute::Flag(kind) if kind.shape() == AttrShape::Type => Some(kind),
        _ => None,
    }
}

impl Tables<'_> {
    /// The list of this number. `param_hint` gives the types as written, for a bare `byval`.
    #[inline]
    pub fn attribute_list(
        &self,
        module: &Module,
        number: u64,
        param_hint: impl Fn(usize) -> Option<TypeId>,
    ) -> Result<AttrListId> {
        let id = optional_entry(&self.attribute_lists, number, "attribute list")?;
        let id = id.unwrap_or(AttrListId::EMPTY);
        if !self.has_bare_type_attributes {
            return Ok(id);
        }
        let mut list = module.attr_list(id).clone();
        for (position, set) in list.params.iter_mut().enumerate() {
            for kind in module.attr_set(*set).iter().filter_map(bare_kind) {
                let pointee = types::pointee(module, param_hint(position).unwrap_or(TypeId::VOID))?;
                *set = module.with_attrs(*set, [Attribute::Type(kind, pointee)]);
            }
        }
        Ok(module.intern_attr_list(list))
    }
}
