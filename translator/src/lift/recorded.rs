//! Spells out in metadata the types and constants of which IR's own say too little.
//!
//! See [`crate::mapping::metadata::TYPE`] for the form.

use spv_ir::parallel::locked;
use spv_ir::{AttachmentsId, Error, Md, Node, NodeId, NodeKind, Result, TypeId, limits};

use super::{Lifter, Meaning};
use crate::mapping::memory::space;
use crate::mapping::metadata::{self, OF_TYPE, OF_VALUE};
use crate::spirv::grammar::OperandKind;
use crate::spirv::spec::{Decoration, Op, StorageClass};
use crate::spirv::{Entry, Id, Operand, split_string};

/// How a type differs from the plain one that its IR type has.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Exactness {
    #[default]
    Plain,
    /// By signedness, layout or matrices, which matter only to memory that others see.
    Described,
    /// By the pointers in it, for which no other type can stand in.
    Unique,
    /// By a length that may be specialised, which IR has at its default.
    Specialised,
}

impl Lifter<'_> {
    /// How a shader's type differs, given the most that any of its parts does.
    pub(super) fn exactness(&self, entry: Entry, parts: Exactness) -> Exactness {
        let id = entry.result().unwrap_or(0);
        let is_decorated = !self.annotations.decorations(id).is_empty()
            || self.annotations.member_name(id, 0).is_some();
        parts.max(match (entry.op(), entry.arguments()) {
            _ if !self.is_shader => Exactness::Plain,
            (Some(Op::TypeArray), &[_, len])
                if matches!(self.meaning(len), Ok(Meaning::Computed)) =>
            {
                Exactness::Specialised
            }
            (Some(Op::TypePointer | Op::TypeUntypedPointerKHR), _) => Exactness::Unique,
            (Some(Op::TypeInt), [_, 1]) | (Some(Op::TypeMatrix), _) => Exactness::Described,
            _ if is_decorated => Exactness::Described,
            _ => Exactness::Plain,
        })
    }

    /// Whether memory of this class must have exactly this type.
    fn must_record(&self, class: u32, ty: Id) -> Result<bool> {
        use StorageClass::{Function, Private, Workgroup};
        let is_own = [Function, Private, Workgroup].iter().any(|&own| own as u32 == class)
            && self.annotations.find(ty, Decoration::Block).is_none();
        Ok(self.lifted_type(ty)?.exactness
            > if is_own { Exactness::Described } else { Exactness::Plain })
    }

    /// `attached`, with a type as `!spirv.Type`.
    pub(super) fn with_type(&self, attached: AttachmentsId, ty: Id) -> Result<AttachmentsId> {
        Ok(self.module.with_attachment(attached, metadata::TYPE, self.record(ty)?))
    }

    /// The type that a variable or a parameter points to, if that must be exact.
    pub(super) fn recorded_pointee(&self, pointer: Entry) -> Result<Option<NodeId>> {
        match pointer
            .result_type()
            .and_then(|ty| self.spirv.ty(ty))
            .as_ref()
            .map(|ty| (ty.op(), ty.arguments()))
        {
            Some((Some(Op::TypePointer), &[class, pointee]))
                if self.is_shader
                    && class != StorageClass::PhysicalStorageBuffer as u32
                    && self.must_record(class, pointee)? =>
            {
                self.record(pointee).map(Some)
            }
            _ => Ok(None),
        }
    }

    /// Whether a pointer that is not physical has a type that its IR pointee does not give.
    pub(super) fn is_exact_pointer(&self, pointer: Entry) -> Result<bool> {
        let is_decorated =
            pointer.result_type().is_some_and(|ty| !self.annotations.decorations(ty).is_empty());
        Ok(is_decorated
            || self.type_of(pointer)?.pointee.is_none()
            || self.recorded_pointee(pointer)?.is_some())
    }

    /// A node for `!spirv.Signature`, unless it would say nothing.
    pub(super) fn signature_node(&self, types: &[Option<NodeId>]) -> Option<NodeId> {
        let operands = types.iter().map(|node| node.map_or(Md::Null, Md::Node));
        types.iter().any(Option::is_some).then(|| self.module.add_tuple(operands))
    }

    /// The operands of `!spirv.Signature`, if any is needed.
    pub(super) fn recorded_signature(
        &self,
        function: crate::spirv::Function,
    ) -> Result<Option<NodeId>> {
        let exact = |entry: Entry| match (entry.result_type(), self.type_of(entry)?) {
            (_, lifted) if self.module.address_space(lifted.ty) == Some(space::PHYSICAL) => {
                Ok(None)
            }
            (Some(ty), lifted) if self.module.is_pointer(lifted.ty) => match lifted.pointee {
                Some(pointee) if !self.is_exact_pointer(entry)? => {
                    Ok(Some(self.module.add_tuple([
                        self.module.md_string(OF_TYPE),
                        Md::Value(self.module.poison(pointee)),
                    ])))
                }
                _ => self.record(ty).map(Some),
            },
            (Some(ty), lifted) if lifted.exactness > Exactness::Described => {
                self.record(ty).map(Some)
            }
            _ => Ok(None),
        };
        let all = [*function]
            .into_iter()
            .chain(function.parameters().map(|it| *it))
            .map(exact)
            .collect::<Result<Vec<_>>>()?;
        Ok(self.signature_node(&all))
    }

    /// The node for a type or a constant. Threads take turns, so that each id has one.
    pub(super) fn record(&self, id: Id) -> Result<NodeId> {
        let mut done = locked(&self.recorded);
        self.record_within(id, &mut done, 0)
    }

    fn record_within(
        &self,
        id: Id,
        done: &mut hashbrown::HashMap<Id, NodeId>,
        depth: usize,
    ) -> Result<NodeId> {
        if let Some(&known) = done.get(&id) {
            return Ok(known);
        }
        let (module, entry) = (&self.module, self.definition(id)?);
        if depth >= limits::LIFTED_SHADER_NESTING {
            return Err(Error::limit(format!(
                "types and constants nest more than {} deep",
                limits::LIFTED_SHADER_NESTING
            ))
            .at(entry.location()));
        }
        let node = *done.entry(id).or_insert(module.reserve_node());
        let is_plain = |ty: Option<Id>| {
            ty.and_then(|ty| self.lifted_type(ty).ok())
                .is_some_and(|ty| ty.exactness == Exactness::Plain)
        };
        let plain = match self.meaning(id)? {
            Meaning::Type(lifted)
                if is_plain(Some(id))
                    && lifted.ty != TypeId::VOID
                    && module.signature(lifted.ty).is_none() =>
            {
                Some((OF_TYPE, module.poison(lifted.ty)))
            }
            Meaning::Value(value, _)
                if !self.is_shader
                    || is_plain(entry.result_type())
                        && self.annotations.decorations(id).is_empty() =>
            {
                Some((OF_VALUE, value))
            }
            Meaning::Type(_) | Meaning::Value(..) | Meaning::Computed => None,
            _ => return Err(entry.malformed("is used as a type or a constant before it is one")),
        };
        if let Some((name, value)) = plain {
            module.define_node(node, Node::tuple([module.md_string(name), Md::Value(value)]));
            return Ok(node);
        }
        let mut spell = |entry: Entry, head: &[Md], operands: &[Operand]| {
            let mut all = vec![module.md_string(entry.info().map_or("", |info| info.name()))];
            all.extend(head);
            for operand in operands {
                match operand.kind {
                    Some(OperandKind::LiteralString) => all
                        .push(module.md_string(split_string(operand.words).unwrap_or_default().0)),
                    _ if operand.is_id() => {
                        all.push(Md::Node(self.record_within(operand.words[0], done, depth + 1)?))
                    }
                    _ => all.extend(operand.words.iter().map(|&word| module.md_i32(word))),
                }
            }
            Ok::<_, Error>(all)
        };
        let mut notes = self.recorded_names(entry);
        for decoration in self.annotations.decorations(id) {
            let said = self.spirv.entry(decoration.entry);
            let mut note = spell(said, &[], &said.operands()?[1..])?;
            // A group's decoration may have been applied to a member.
            if let Some(member) = decoration.member.filter(|_| decoration.group.is_some()) {
                note.splice(..1, [module.md_string("MemberDecorate"), module.md_i32(member)]);
            }
            notes.push(Md::Node(module.add_tuple(note)));
        }
        let ty = entry
            .words()
            .get(1..2)
            .filter(|_| entry.result_type().is_some())
            .map(|words| Operand { kind: Some(OperandKind::IdResultType), words });
        let operands: Vec<Operand> = ty.into_iter().chain(entry.operands()?).collect();
        let holds_pointers = (entry.is(Op::TypeStruct) || entry.is(Op::TypeArray))
            && self.lifted_type(id)?.exactness == Exactness::Unique;
        let distinct = holds_pointers || self.forward_pointers.contains(&id);
        let operands = spell(entry, &[Md::Node(module.add_tuple(notes))], &operands)?.into();
        module.define_node(node, Node { kind: NodeKind::Tuple, distinct, operands });
        Ok(node)
    }

    /// Only structs and constants keep their names: other types must stay equal to their twins.
    fn recorded_names(&self, entry: Entry) -> Vec<Md> {
        let (module, id) = (&self.module, entry.result().unwrap_or(0));
        let own = self.annotations.name(id).filter(|_| {
            entry.is(Op::TypeStruct) || self.is_shader && self.spec_id(entry).is_some()
        });
        let own =
            own.map(|name| module.add_tuple([module.md_string("Name"), module.md_string(name)]));
        let members = (0..entry.arguments().len() as u32)
            .filter(|_| entry.is(Op::TypeStruct))
            .filter_map(|member| {
                Some(module.add_tuple([
                    module.md_string("MemberName"),
                    module.md_i32(member),
                    module.md_string(self.annotations.member_name(id, member)?),
                ]))
            });
        own.into_iter().chain(members).map(Md::Node).collect()
    }
}
