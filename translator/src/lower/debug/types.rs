//! Writes debug types and templates.

use spv_ir::{Field, Md, Node, NodeId, NodeKind};

use super::graph::{Graph, LONGEST_LIST, Later, Written};
use crate::lower::fragment::{Ref, Word, Words};
use crate::mapping::debug::{
    COMPLEX_ENCODING, COMPOSITES, DebugOp, Dialect, ENCODINGS, NO_STORAGE_CLASS, POINTERS,
    QUALIFIERS, Slot, VECTOR_FLAG, flag, tag,
};
use crate::mapping::memory::{lower_space, space};
use crate::spirv::spec::StorageClass;

impl Graph<'_> {
    /// `DebugInfoNone` stands for `void`, and for what was left out.
    pub fn ty(&mut self, operand: Md) -> Option<Word> {
        self.written_type(operand).map(|it| it.id.into()).or_else(|| self.none())
    }

    fn written_type(&mut self, operand: Md) -> Option<Written> {
        let types = DebugOp::Basic as u32..=DebugOp::MemberPointer as u32;
        self.get(operand).filter(|it| types.contains(&(it.op as u32)))
    }

    pub fn is_structure(&self, id: NodeId) -> bool {
        let node = self.module.node(id);
        node.kind == NodeKind::CompositeType
            && COMPOSITES.lower(self.field(node, Field::Tag)).is_some()
    }

    pub fn basic_type(&mut self, id: NodeId, node: &Node) -> Option<Written> {
        let encoding = ENCODINGS
            .lower(self.field(node, Field::Encoding))
            .filter(|&code| code != COMPLEX_ENCODING || self.dialect() == Dialect::Shader200);
        if node.kind != NodeKind::BasicType {
            self.leave_out("the details of string, subrange and fixed-point types", id);
        } else if encoding.is_none() && self.field(node, Field::Encoding) != 0 {
            self.leave_out("encodings of basic types", id);
        }
        self.emit(DebugOp::Basic, node, &[(Slot::Code, self.number(encoding.unwrap_or(0)))], &[])
    }

    pub fn derived_type(&mut self, id: NodeId, node: &Node) -> Option<Written> {
        let tag = self.field(node, Field::Tag);
        if let Some(reference) = POINTERS.lower(tag) {
            let space = self.module.md_as_number(node.field(Field::DwarfAddressSpace));
            if space > Some(space::GENERIC.into()) {
                self.leave_out("the address spaces of pointers", id);
            }
            let space = space.filter(|&space| space <= space::GENERIC.into());
            let class = match space.and_then(|space| lower_space(space as u32)) {
                class if self.dialect().is_non_semantic() => {
                    self.number(class.map_or(NO_STORAGE_CLASS, |class| class as u32))
                }
                class => class.unwrap_or(StorageClass::Function).into(),
            };
            let flags = self.number(self.flags(node) | reference);
            return self.emit(
                DebugOp::Pointer,
                node,
                &[(Slot::Code, class), (Slot::Flags, flags)],
                &[],
            );
        }
        if let Some(code) = QUALIFIERS.lower(tag) {
            return self.emit(DebugOp::Qualifier, node, &[(Slot::Code, self.number(code))], &[]);
        }
        if tag == tag::MEMBER_POINTER {
            let class = self.ty(node.field(Field::ExtraData))?;
            return self.emit(DebugOp::MemberPointer, node, &[(Slot::Target, class)], &[]);
        }
        let base = self.written_type(node.field(Field::BaseType));
        if tag == tag::TYPEDEF && base.is_some_and(|base| base.op == DebugOp::Basic) {
            return self.emit(DebugOp::Typedef, node, &[], &[]);
        }
        if self.is_ready() {
            self.leave_out("aliases of types that are not basic", id);
        }
        base
    }

    pub fn function_type(&mut self, node: &Node) -> Option<Written> {
        let types = self.module.md_operands(node.field(Field::Types));
        let mut rest: Words = types.iter().map(|&ty| self.ty(ty)).collect::<Option<_>>()?;
        if types.first().is_none_or(|&result| result == Md::Null) {
            rest.drain(..rest.len().min(1));
            rest.insert(0, self.encoding.void.into());
        }
        self.emit(DebugOp::FunctionType, node, &[], &rest)
    }

    pub fn composite_type(&mut self, id: NodeId, node: &Node) -> Option<Written> {
        match self.field(node, Field::Tag) {
            tag::ARRAY => self.array(id, node),
            tag::ENUMERATION => self.enumeration(node),
            _ if self.is_structure(id) => self.structure(id, node),
            _ => {
                self.leave_out("variant parts and name lists", id);
                None
            }
        }
    }

    fn count(&self, subrange: NodeId) -> Option<u32> {
        let node = self.module.node(subrange);
        let bound = |field| self.module.as_signed(node.field(field).as_value()?);
        let spanned = || {
            let lower = if node.field(Field::LowerBound) == Md::Null {
                1
            } else {
                bound(Field::LowerBound)?
            };
            bound(Field::UpperBound)?.checked_sub(lower)?.checked_add(1)
        };
        u32::try_from(bound(Field::Count).or_else(spanned)?).ok().filter(|&count| count != 0)
    }

    /// The basic type under any typedefs, which is all that a vector may hold.
    fn lane_type(&mut self, mut operand: Md) -> Option<Written> {
        const DEEPEST: usize = 16;
        for _ in 0..DEEPEST {
            let node = self.module.node(operand.as_node()?);
            if self.field(node, Field::Tag) != tag::TYPEDEF {
                break;
            }
            operand = node.field(Field::BaseType);
        }
        self.get(operand).filter(|it| it.op == DebugOp::Basic)
    }

    fn array(&mut self, id: NodeId, node: &Node) -> Option<Written> {
        let counts: Vec<_> = self.list(node, Field::Elements).map(|it| self.count(it)).collect();
        if let [Some(count @ ..=4)] = counts[..]
            && self.field(node, Field::Flags) & VECTOR_FLAG != 0
            && let Some(lane) = self.lane_type(node.field(Field::BaseType))
        {
            let given = [(Slot::Type, lane.id.into()), (Slot::Code, self.number(count))];
            return self.emit(DebugOp::Vector, node, &given, &[]);
        }
        if self.field(node, Field::Flags) & VECTOR_FLAG != 0 && self.is_ready() {
            self.leave_out("that an array is a vector", id);
        }
        let has_origin = |subrange: NodeId| {
            [Field::LowerBound, Field::Stride].iter().any(|&field| {
                let bound = self.module.node(subrange).field(field);
                bound != Md::Null && !bound.as_value().is_some_and(|it| self.module.is_zero(it))
            })
        };
        if self.list(node, Field::Elements).any(has_origin) {
            self.leave_out("the bounds of arrays", id);
        }
        // Khronos's reader takes half of several counts for lower bounds, so arrays nest. In the
        // 200 set it takes only subranges, which the validator rejects.
        let mut array = None;
        let mut element = self.ty(node.field(Field::BaseType))?;
        for count in counts.iter().rev().chain(counts.is_empty().then_some(&None)) {
            let count = count.filter(|_| self.dialect() != Dialect::Shader200);
            if count.is_none() {
                self.leave_out("the bounds of arrays", id);
            }
            let count = count.map(|count| self.size(count.into()));
            array = self.emit(DebugOp::Array, node, &[(Slot::Type, element)], count.as_slice());
            element = array?.id.into();
        }
        array
    }

    /// An integer constant, as an `OpConstant` that needs no capability if it is small.
    fn integer(&self, operand: Md, is_unsigned: bool) -> Option<Word> {
        let value = operand.as_value()?;
        let width = self.module.int_width(self.module.constant_type(value))?;
        Some(self.size(if is_unsigned || width == 1 {
            self.module.as_bits(value)?
        } else {
            self.module.as_signed(value)? as u64
        }))
    }

    fn enumeration(&mut self, node: &Node) -> Option<Written> {
        let mut rest = Vec::new();
        for id in self.list(node, Field::Elements) {
            let enumerator = self.module.node(id);
            let is_unsigned = self.field(enumerator, Field::IsUnsigned) != 0;
            match self
                .integer(enumerator.field(Field::Value), is_unsigned)
                .filter(|_| rest.len() < LONGEST_LIST)
            {
                Some(value) => {
                    rest.extend([value, self.string(enumerator.field(Field::Name)).into()])
                }
                None => self.leave_out("enumerators that are too wide or too many", id),
            }
        }
        // A size must be given even where the enumeration is only declared.
        let size = Some(self.field(node, Field::Size)).filter(|&size| size != 0).unwrap_or(32);
        self.emit(DebugOp::Enum, node, &[(Slot::Size, self.size(size.into()))], &rest)
    }

    pub fn structure_head(
        &mut self,
        node: &Node,
        given: &[(Slot, Word)],
        members: &[Word],
    ) -> Option<Written> {
        let code = self.number(COMPOSITES.lower(self.field(node, Field::Tag))?);
        let identifier = self.string(node.field(Field::Identifier)).into();
        let given = [given, &[(Slot::Code, code), (Slot::LinkageName, identifier)]].concat();
        self.emit(DebugOp::Composite, node, &given, members)
    }

    /// Members follow their structure in the OpenCL set, and precede it in the others.
    fn structure(&mut self, id: NodeId, node: &Node) -> Option<Written> {
        let (mut members, others): (Vec<_>, Vec<_>) =
            self.list(node, Field::Elements).partition(|&element| {
                let tag = self.field(self.module.node(element), Field::Tag);
                matches!(tag, tag::MEMBER | tag::VARIABLE | tag::INHERITANCE)
            });
        others.into_iter().for_each(|it| self.leave_out("methods and variants among members", it));
        for member in members.split_off(members.len().min(LONGEST_LIST)) {
            self.leave_out("members past the longest instruction", member);
        }
        let members_first = self.dialect().is_non_semantic();
        for &member in members.iter().filter(|_| members_first) {
            self.get(self.module.node(member).field(Field::BaseType));
        }
        let parent = self.parent(node)?.into();
        if !self.is_ready() {
            return None;
        }
        let ids: Vec<Ref> = members.iter().map(|_| self.out.fresh()).collect();
        for (&member, &id) in members.iter().zip(&ids).filter(|_| members_first) {
            self.member(member, id, None)?;
        }
        let listed: Vec<Word> = ids.iter().map(|&id| id.into()).collect();
        let written = self.structure_head(node, &[(Slot::Parent, parent)], &listed)?;
        self.note_template(id, written);
        if !members_first {
            let holder = (id, written.id);
            let waiting = members.into_iter().zip(ids).rev();
            self.later.extend(waiting.map(|(node, id)| Later::Member { node, id, holder }));
        }
        Some(written)
    }

    /// A base class that cannot be written as one becomes a member with no name.
    pub fn member(
        &mut self,
        member: NodeId,
        id: Ref,
        holder: Option<(NodeId, Ref)>,
    ) -> Option<Written> {
        let node = self.module.node(member);
        let is_class = |graph: &Self, id: NodeId| {
            matches!(graph.field(graph.module.node(id), Field::Tag), tag::CLASS | tag::STRUCTURE)
        };
        let tag = self.field(node, Field::Tag);
        let base = node.field(Field::BaseType);
        let inherits = tag == tag::INHERITANCE
            && holder.is_some_and(|(holder, _)| is_class(self, holder))
            && base.as_node().is_some_and(|base| is_class(self, base))
            && self.get(base).is_some_and(|base| base.op == DebugOp::Composite);
        let parent = holder.map(|(_, holder)| (Slot::Parent, holder.into()));
        if inherits {
            return self.emit_as(Some(id), DebugOp::Inheritance, node, parent.as_slice(), &[]);
        }
        let is_static = self.flags(node) & flag::STATIC != 0;
        let value = is_static
            .then_some(node.field(Field::ExtraData))
            .and_then(|value| self.integer(value, false));
        let written =
            self.emit_as(Some(id), DebugOp::Member, node, parent.as_slice(), value.as_slice())?;
        if is_static && value.is_none() && node.field(Field::ExtraData) != Md::Null {
            self.leave_out("values of static members that are not integers", member);
        }
        if tag == tag::INHERITANCE {
            self.leave_out("that a member is a base class", member);
        }
        self.members.insert(member, id);
        Some(written)
    }

    pub fn note_template(&mut self, node: NodeId, target: Written) {
        if self.module.node(node).field(Field::TemplateParams) != Md::Null {
            self.later.push(Later::Template { node, target: target.id });
        }
    }

    /// A pack is written as its members, as a template may not list one.
    pub fn template(&mut self, id: NodeId, target: Ref) -> Option<Written> {
        let node = self.module.node(id);
        let mut rest = Words::new();
        for parameter in self.list(node, Field::TemplateParams) {
            let pack = Some(self.module.node(parameter))
                .filter(|it| self.field(it, Field::Tag) == tag::TEMPLATE_PACK);
            if pack.is_some() {
                self.leave_out("that template arguments are a pack", parameter);
            }
            let members = pack.map_or(vec![parameter], |it| self.list(it, Field::Value).collect());
            let written = members.into_iter().filter_map(|member| self.get(Md::Node(member)));
            rest.extend(
                written.filter(|it| it.op == DebugOp::TemplateParameter).map(|it| Word::Id(it.id)),
            );
        }
        self.emit(DebugOp::Template, node, &[(Slot::Target, target.into())], &rest)
    }

    pub fn template_parameter(&mut self, id: NodeId, node: &Node) -> Option<Written> {
        let value = self.integer(node.field(Field::Value), false).map(|it| (Slot::Value, it));
        if value.is_none() && node.field(Field::Value) != Md::Null {
            self.leave_out("template arguments that are not types or integers", id);
        }
        self.emit(DebugOp::TemplateParameter, node, value.as_slice(), &[])
    }
}
