//! A shader's entry points, variables and signatures, and what it must declare whether or not it uses it.

use hashbrown::HashMap;
use spv_ir::{Error, GlobalId, Md, Module, NodeId, Origin, Result, TypeId, Value};

use crate::lower::Lowering;
use crate::lower::emitter::Lowered;
use crate::lower::fragment::{Fragment, Ref, Word, Words, string, words};
use crate::lower::function::Signature;
use crate::mapping::friendly::value_type;
use crate::mapping::memory::space;
use crate::mapping::metadata::{self, CONSTANTS, ENTRY_POINT};
use crate::spirv::grammar::{self, OperandKind};
use crate::spirv::spec::{AddressingModel, Capability, Decoration, MemoryModel, Op};

/// The kept constants that have each `SpecId`.
pub fn by_spec_id(module: &Module) -> HashMap<u32, Vec<NodeId>> {
    let mut found = HashMap::<u32, Vec<NodeId>>::new();
    for &node in module.named_nodes(CONSTANTS) {
        for &note in module.md_operands(module.node(node).operand(1)) {
            if let [kind, decoration, id] = *module.md_operands(note)
                && module.md_as_bytes(kind) == Some(b"Decorate")
                && metadata::word(module, decoration) == Some(Decoration::SpecId as u32)
                && let Some(id) = metadata::word(module, id)
            {
                found.entry(id).or_default().push(node);
            }
        }
    }
    found
}

/// An enumerant that metadata gives by its number.
fn known(kind: OperandKind, value: u32) -> Result<Word> {
    let found = grammar::find_enumerant(kind, value).map(|_| Word::Enum(kind, value));
    found.ok_or_else(|| {
        Error::malformed(format!("metadata names the {kind:?} {value}, which SPIR-V lacks"))
    })
}

impl Lowering<'_> {
    /// The rows of `!spirv.EntryPoint` that name a function.
    pub(in crate::lower) fn entry_rows(&self, function: GlobalId) -> impl Iterator<Item = &[Md]> {
        self.entry_points.get(&function).into_iter().flatten().copied()
    }

    /// `reached` are the variables that must be listed, besides the recorded ones.
    pub(in crate::lower) fn shader_entry_points(
        &self,
        function: GlobalId,
        reached: &[Ref],
    ) -> Result<Fragment> {
        let module = self.module;
        let mut out = Fragment::new(Origin::UNKNOWN);
        for row in self.entry_rows(function) {
            let head = metadata::word(module, row[0])
                .zip(row.get(2).and_then(|&name| module.md_as_bytes(name)));
            let (model, name) = head.ok_or_else(|| {
                Error::malformed(format!(
                    "an entry of `!{ENTRY_POINT}` lacks its model or its name"
                ))
            })?;
            let recorded = row[3..]
                .iter()
                .filter_map(|variable| variable.as_value()?.as_global())
                .filter(|&id| !module.is_removed(id))
                .map(Ref::from);
            let mut seen = hashbrown::HashSet::<Ref>::new();
            let mut operands: Words = string(name)?;
            operands.extend(
                recorded
                    .chain(reached.iter().copied())
                    .filter(|&variable| seen.insert(variable))
                    .map(Word::Id),
            );
            out.note(
                Op::EntryPoint,
                &words![known(OperandKind::ExecutionModel, model)?, Ref::from(function)],
                &operands,
            );
        }
        Ok(out)
    }

    /// The constants that the pipeline can set or must see.
    pub(in crate::lower) fn kept_constants(&self) -> impl Iterator<Item = Result<Ref>> {
        self.module.named_nodes(CONSTANTS).iter().map(|&node| self.recorded(node))
    }

    /// The kept constant that has this `SpecId` and default, and so its name and exact type.
    pub(in crate::lower) fn kept_spec_constant(
        &self,
        spec_id: u32,
        op: Op,
        default: &[Word],
        ty: TypeId,
    ) -> Result<Option<Lowered>> {
        let module = self.module;
        // A narrow signed literal fills its word with its sign.
        let mask = u32::MAX >> 32_u64.saturating_sub(module.bit_size(ty).unwrap_or(32));
        let low_bits = |word: &Word| {
            if let Word::Literal(bits) = *word { Word::Literal(bits & mask) } else { *word }
        };
        for &node in self.spec_constants.get(&spec_id).into_iter().flatten() {
            let id = self.recorded(node)?;
            if let Some((declared, words)) = self.declared(id)
                && let [Word::Id(ty), _, ref literal @ ..] = words[..]
                && declared == op
                && literal.iter().map(low_bits).eq(default.iter().copied())
            {
                return Ok(Some(Lowered { id, ty, pointee: TypeId::VOID }));
            }
        }
        Ok(None)
    }

    /// Whether a shader was lifted from a module that is to be linked with others.
    pub(in crate::lower) fn is_library(&self) -> bool {
        metadata::recorded_capabilities(self.module).any(|it| it == Capability::Linkage as u32)
    }

    /// The operands of `OpMemoryModel`.
    pub(in crate::lower) fn shader_models(&self, has_entry_point: bool) -> Result<[Word; 2]> {
        if !has_entry_point && !self.is_library() {
            return Err(Error::unsupported("the shader has no entry point")
                .with_help("name one with clang's -E, or in `!spirv.EntryPoint`"));
        }
        Ok(match metadata::pair(self.module, metadata::MEMORY_MODEL) {
            Some((addressing, memory)) => [
                known(OperandKind::AddressingModel, addressing)?,
                known(OperandKind::MemoryModel, memory)?,
            ],
            None => words![AddressingModel::Logical, MemoryModel::GLSL450],
        })
    }

    /// The type of a variable's address.
    pub(in crate::lower) fn shader_pointer(&self, id: GlobalId) -> Result<Ref> {
        self.imports.get_or_make(id.index(), || {
            let global = self.module.global(id);
            if let Some(untyped) = self.signature_type(global.metadata, 0)? {
                return Ok(untyped);
            }
            let class = self.storage_class(global.address_space)?;
            Ok(self.pointer_to(class as u32, self.held_type(global.metadata, global.value_type)?))
        })
    }

    pub(in crate::lower) fn shader_variable(&self, id: GlobalId) -> Result<Fragment> {
        let (module, global) = (self.module, self.module.global(id));
        if global.address_space == space::FUNCTION {
            return Err(Error::unsupported("a shader has no global variable in address space 0")
                .with_help("put it in address space 10 (private)"));
        }
        let pointer = self.shader_pointer(id)?;
        let mut operands = Words::from(words![self.storage_class(global.address_space)?]);
        let is_untyped = self.declared_op(pointer) == Some(Op::TypeUntypedPointerKHR);
        operands.extend(self.signature_type(global.metadata, 1)?.map(Word::Id));
        let given = global
            .as_variable()
            .and_then(|it| it.initializer)
            .filter(|&value| !module.is_undef_or_poison(value));
        if let Some(recorded) = module.attachment(global.metadata, metadata::INITIALIZER) {
            operands.push(self.recorded(recorded)?.into());
        } else if let Some(value) = given {
            let may_have_one = match global.address_space {
                space::LOCAL => module.is_zero(value),
                other => matches!(other, space::PRIVATE | space::OUTPUT),
            };
            let constant = self
                .retyped(self.constant(value)?, self.target_of(pointer)?.1)
                .filter(|_| may_have_one);
            let refusal = || {
                Error::unsupported("a shader's variable cannot have this initialiser")
                    .with_help("store the values when the shader starts")
            };
            operands.push(constant.ok_or_else(refusal)?.into());
        }
        let mut fragment = Fragment::new(global.origin);
        fragment.result(
            if is_untyped { Op::UntypedVariableKHR } else { Op::Variable },
            Some(pointer),
            &operands,
        );
        self.describe_global(&mut fragment, id, Ref::OWN)?;
        Ok(fragment)
    }

    pub(in crate::lower) fn shader_signature(
        &self,
        function: GlobalId,
        signature: &spv_ir::FunctionType,
    ) -> Result<Signature> {
        let recorded = self.per_parameter(function, metadata::SIGNATURE);
        let typed = |place: usize, ty: TypeId, pointee: TypeId| {
            let exact = recorded.get(place).and_then(|node| node.as_node());
            let pointee = value_type(self.module, pointee);
            let leaf = exact.and_then(|node| self.module.node(node).operand(1).as_value());
            Ok(
                match (
                    self.module.address_space(ty).filter(|&space| space != space::PHYSICAL),
                    exact,
                    leaf,
                ) {
                    (None, None, _) => (self.ty(ty)?, TypeId::VOID),
                    (_, Some(node), None) | (None, Some(node), _) => {
                        (self.recorded(node)?, pointee)
                    }
                    (Some(space), _, leaf) => {
                        let pointee = leaf.map_or(pointee, |leaf| self.module.constant_type(leaf));
                        (self.pointer(pointee, space)?, pointee)
                    }
                },
            )
        };
        let parameters = (0..).zip(&signature.params).map(|(position, &ty)| {
            typed(position as usize + 1, ty, self.pointees.of(function, Value::param(position)))
        });
        Ok(Signature {
            result: typed(0, signature.result, self.pointees.of_result(function))?,
            parameters: parameters.collect::<Result<_>>()?,
        })
    }
}
