//! Fills in the nodes of types and of template parameters.

use spv_ir::{Field, Md, NodeKind, TypeId};

use super::classes::{Class, Fact, TYPES};
use super::entities::Fields;
use super::{Instruction, Reader, constant, number};
use crate::lift::Meaning;
use crate::mapping::debug::{
    COMPOSITES, DebugOp, Dialect, ENCODINGS, FLAGS, POINTERS, QUALIFIERS, Slot, VECTOR_FLAG, flag,
    tag,
};
use crate::mapping::memory::lift_space;
use crate::spirv::Id;
use crate::spirv::spec::StorageClass;

const BOUNDS: &[Class] = &[Class::Local, Class::Global, Class::Expression];
/// The operands of a dynamic array that come before its subranges.
const DYNAMIC_FIELDS: [Field; 4] =
    [Field::DataLocation, Field::Associated, Field::Allocated, Field::Rank];
const KHRONOS_TRANSLATOR: u32 = 6;

impl<'a> Reader<'_, 'a> {
    /// The kind of a type's node, and the fields that are particular to it.
    pub fn type_fields(&mut self, it: Instruction<'a>, fact: Fact) -> Option<(NodeKind, Fields)> {
        use NodeKind::{BasicType, CompositeType, DerivedType, SubroutineType};
        let (code, flags) = (it.number(Slot::Code), it.number(Slot::Flags));
        let tagged = |tag: u32| (Field::Tag, Md::Number(tag));
        let size = (Field::Size, self.size(fact.size));
        let basis = self.lists.bases[it.entry.id()];
        let base = basis.node.filter(|_| TYPES.contains(&basis.class));
        self.lists.used.extend(base);
        let base = (Field::BaseType, base.map_or(Md::Null, Md::Node));
        Some(match it.op {
            DebugOp::Basic => match it.encoding() {
                Some(encoding) => {
                    (BasicType, vec![(Field::Encoding, number(encoding)), (Field::Flags, Md::Null)])
                }
                None => (BasicType, vec![tagged(tag::UNSPECIFIED), (Field::Flags, Md::Null)]),
            },
            DebugOp::Pointer => {
                let reference = flags & (flag::LVALUE | flag::RVALUE);
                let space = StorageClass::from_u32(code).map(lift_space);
                let space = (Field::DwarfAddressSpace, space.map_or(Md::Null, Md::Number));
                let tag = tagged(POINTERS.lift(reference).unwrap_or(tag::POINTER));
                let flags = (Field::Flags, number(FLAGS.lift_bits(flags & !reference)));
                (DerivedType, vec![tag, base, size, space, flags])
            }
            DebugOp::Qualifier => (DerivedType, vec![tagged(QUALIFIERS.lift(code)?), base]),
            DebugOp::Typedef => (DerivedType, vec![tagged(tag::TYPEDEF), base]),
            DebugOp::MemberPointer => {
                let class = (Field::ExtraData, self.known_type(it.word(Slot::Target)));
                (DerivedType, vec![tagged(tag::MEMBER_POINTER), base, size, class])
            }
            DebugOp::Member | DebugOp::Inheritance => (DerivedType, self.member(it, fact, base)),
            DebugOp::Vector | DebugOp::Array | DebugOp::DynamicArray => {
                let base = (Field::BaseType, self.or_unknown(base.1));
                (CompositeType, [vec![tagged(tag::ARRAY), base, size], self.array(it)].concat())
            }
            DebugOp::Enum => {
                let elements = (Field::Elements, self.enumerators(it));
                (CompositeType, vec![tagged(tag::ENUMERATION), base, elements])
            }
            DebugOp::Composite => {
                let members = self.nodes(it.rest(), &[Class::Member, Class::Declaration]);
                let identifier = (Field::Identifier, self.string(it.word(Slot::LinkageName)));
                let members = (Field::Elements, self.tuple(members));
                (CompositeType, vec![tagged(COMPOSITES.lift(code)?), members, identifier])
            }
            DebugOp::FunctionType => {
                let types: Vec<Md> = it.rest().iter().map(|&id| self.node(id, TYPES)).collect();
                (SubroutineType, vec![(Field::Types, self.tuple(types))])
            }
            DebugOp::Subrange => {
                let at = |at: usize| it.operands.get(at).copied().unwrap_or(0);
                (NodeKind::Subrange, self.subrange([0, 1, 2, 3].map(at)))
            }
            DebugOp::String => (NodeKind::StringType, self.string_type(it)),
            _ => return self.template_parameter(it),
        })
    }

    pub fn size(&self, bits: u64) -> Md {
        if bits == 0 { Md::Null } else { self.module.md_number(bits) }
    }

    pub fn nodes(&mut self, ids: &[Id], classes: &[Class]) -> Vec<Md> {
        ids.iter().map(|&id| self.node(id, classes)).filter(|&node| node != Md::Null).collect()
    }

    /// For where LLVM wants a type, and SPIR-V may have none.
    pub fn known_type(&mut self, id: Id) -> Md {
        let ty = self.node(id, &[Class::Type, Class::Structure]);
        self.or_unknown(ty)
    }

    fn or_unknown(&self, ty: Md) -> Md {
        let fields = || {
            [
                (Field::Tag, Md::Number(tag::UNSPECIFIED)),
                (Field::Name, self.module.md_string("void")),
            ]
        };
        if ty == Md::Null { Md::Node(self.add(NodeKind::BasicType, &fields())) } else { ty }
    }

    /// A scalar constant.
    fn value(&self, id: Id) -> Md {
        match self.cx.meaning(id) {
            Ok(Meaning::Value(value, _)) if self.module.as_bits(value).is_some() => {
                Md::Value(value)
            }
            _ => Md::Null,
        }
    }

    fn member(&mut self, it: Instruction, fact: Fact, base: (Field, Md)) -> Fields {
        let tag = if it.op == DebugOp::Member { tag::MEMBER } else { tag::INHERITANCE };
        let mut fields = vec![(Field::Tag, Md::Number(tag)), base];
        let holder = fact.node.and_then(|node| self.lists.holders.get(&node));
        fields.extend(holder.map(|&holder| (Field::Scope, Md::Node(holder))));
        if it.number(Slot::Flags) & flag::STATIC != 0 {
            fields.extend(it.rest().first().map(|&id| (Field::ExtraData, self.value(id))));
        }
        fields
    }

    /// Each dimension's count or subrange, and its lower bound. Khronos's translator lists the
    /// lower bounds after the counts, which no set provides for.
    pub fn dimensions(&self, it: Instruction) -> Vec<(Id, Id)> {
        let skipped = if it.op == DebugOp::DynamicArray { DYNAMIC_FIELDS.len() } else { 0 };
        let all = it.rest().get(skipped..).unwrap_or_default();
        let (counts, bounds) = all.split_at(all.len() / 2);
        let is_no_count =
            |&id: &Id| self.instruction(id).is_some_and(|it| it.op == DebugOp::InfoNone);
        let has_bounds = it.dialect != Dialect::Shader200
            && counts.len() == bounds.len()
            && (self.spirv.header.generator >> 16 == KHRONOS_TRANSLATOR
                || bounds.iter().any(is_no_count));
        if has_bounds {
            counts.iter().copied().zip(bounds.iter().copied()).collect()
        } else {
            all.iter().map(|&count| (count, 0)).collect()
        }
    }

    fn signed(&self, id: Id) -> Option<i64> {
        let bits = constant(self.spirv, id)?;
        // A count that is not known is often written as 32 ones.
        Some(if bits == u64::from(u32::MAX) { -1 } else { bits as i64 })
    }

    /// Zero if it is not known.
    pub fn count(&self, id: Id) -> u64 {
        let subrange = self.instruction(id).filter(|it| it.op == DebugOp::Subrange);
        let id = subrange.map_or(id, |it| it.operands.get(2).copied().unwrap_or(0));
        self.signed(id).unwrap_or(0).max(0) as u64
    }

    fn bound(&mut self, id: Id) -> Md {
        match self.signed(id) {
            Some(bound) => Md::Value(self.module.const_int(TypeId::I64, bound)),
            None => self.node(id, BOUNDS),
        }
    }

    /// LLVM wants either a count or an upper bound.
    fn subrange(&mut self, [lower, upper, count, stride]: [Id; 4]) -> Fields {
        let is_count = self.signed(count).is_none_or(|count| count >= -1);
        let extent = match (self.bound(if is_count { count } else { 0 }), self.bound(upper)) {
            (Md::Null, Md::Null) => {
                (Field::Count, Md::Value(self.module.const_int(TypeId::I64, -1)))
            }
            (Md::Null, upper) => (Field::UpperBound, upper),
            (count, _) => (Field::Count, count),
        };
        vec![extent, (Field::LowerBound, self.bound(lower)), (Field::Stride, self.bound(stride))]
    }

    fn array(&mut self, it: Instruction) -> Fields {
        if it.op == DebugOp::Vector {
            let count = Md::Value(self.module.const_int(TypeId::I64, it.number(Slot::Code).into()));
            let lanes = Md::Node(self.add(NodeKind::Subrange, &[(Field::Count, count)]));
            return vec![
                (Field::Flags, Md::Number(VECTOR_FLAG)),
                (Field::Elements, self.tuple([lanes])),
            ];
        }
        let mut dimensions = self.dimensions(it);
        dimensions.extend(dimensions.is_empty().then_some((0, 0)));
        let mut subranges = Vec::new();
        for (count, lower) in dimensions {
            subranges.push(match self.node(count, &[Class::Subrange]) {
                Md::Null => {
                    let fields = self.subrange([lower, 0, count, 0]);
                    Md::Node(self.add(NodeKind::Subrange, &fields))
                }
                subrange => subrange,
            });
        }
        let mut fields = vec![(Field::Elements, self.tuple(subranges))];
        for (field, &id) in
            DYNAMIC_FIELDS.into_iter().zip(it.rest()).filter(|_| it.op == DebugOp::DynamicArray)
        {
            let classes = if field == Field::Rank { &[Class::Expression] } else { BOUNDS };
            fields.push((field, self.node(id, classes)));
        }
        fields
    }

    fn enumerators(&mut self, it: Instruction) -> Md {
        let enumerator = |pair: &[Id; 2]| {
            let value = self.module.const_bits(TypeId::I64, constant(self.spirv, pair[0])?);
            let name = self.module.md_string(self.spirv.string(pair[1])?);
            let fields = [(Field::Name, name), (Field::Value, Md::Value(value))];
            Some(Md::Node(self.add(NodeKind::Enumerator, &fields)))
        };
        self.tuple(it.rest().as_chunks::<2>().0.iter().filter_map(enumerator))
    }

    fn string_type(&mut self, it: Instruction) -> Fields {
        let character = self.instruction(it.word(Slot::Type)).filter(|it| it.op == DebugOp::Basic);
        let encoding = character.and_then(Instruction::encoding);
        let length = it.word(Slot::Value);
        vec![
            (Field::Encoding, number(encoding.unwrap_or(0))),
            (Field::StringLength, self.node(length, &[Class::Local, Class::Global])),
            (Field::StringLengthExpression, self.node(length, &[Class::Expression])),
            (
                Field::StringLocationExpression,
                self.node(it.word(Slot::Target), &[Class::Expression]),
            ),
        ]
    }

    fn template_parameter(&mut self, it: Instruction) -> Option<(NodeKind, Fields)> {
        let kind = NodeKind::TemplateValueParameter;
        let tagged =
            |tag, value| Some((kind, vec![(Field::Tag, Md::Number(tag)), (Field::Value, value)]));
        match it.op {
            DebugOp::TemplateParameter => {
                let ty = (Field::Type, self.node(it.word(Slot::Type), TYPES));
                Some(match self.value(it.word(Slot::Value)) {
                    Md::Null => (NodeKind::TemplateTypeParameter, vec![ty]),
                    value => (kind, vec![ty, (Field::Value, value)]),
                })
            }
            // Khronos's translator swaps these two numbers, so the operands tell which it is.
            DebugOp::TemplateTemplate | DebugOp::TemplatePack => {
                let second = it.operands.get(1).copied().unwrap_or(0);
                match self
                    .spirv
                    .string(second)
                    .filter(|_| it.dialect != Dialect::First || it.op == DebugOp::TemplateTemplate)
                {
                    Some(name) => tagged(tag::TEMPLATE_TEMPLATE, self.module.md_string(name)),
                    None => {
                        let members = Instruction { op: DebugOp::TemplatePack, ..it }.rest();
                        let members = self.nodes(members, &[Class::Parameter]);
                        tagged(tag::TEMPLATE_PACK, self.tuple(members))
                    }
                }
            }
            _ => None,
        }
    }
}

impl Instruction<'_> {
    /// A basic type's encoding as DWARF numbers it, which the first set does too.
    fn encoding(self) -> Option<u32> {
        let code = self.number(Slot::Code);
        if self.dialect == Dialect::First {
            ENCODINGS.lower(code).and(Some(code))
        } else {
            ENCODINGS.lift(code)
        }
    }
}
