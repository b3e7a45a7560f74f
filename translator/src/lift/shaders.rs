//! What lifting does differently for Vulkan shaders: entry points, merges, and exact types.

use spv_ir::{
    BlockId, CastOp, ConstantKind, Flags, Global, GlobalKind, InstId, Linkage, Md, Op as Ir,
    Result, TypeId, Value, Variable,
};

use super::function::BodyLifter;
use super::recorded::Exactness;
use super::{Lifter, Meaning, string_of};
use crate::mapping::friendly::BuildFriendly;
use crate::mapping::memory::space;
use crate::mapping::metadata;
use crate::spirv::Entry;
use crate::spirv::grammar::Class;
use crate::spirv::spec::{Decoration, Op};

impl Lifter<'_> {
    /// All but a private variable belong to the pipeline or to other invocations too.
    pub(super) fn shader_variable(&mut self, entry: Entry) -> Result<spv_ir::GlobalId> {
        // A descriptor heap does not say what it holds.
        let is_heap = entry.is(Op::UntypedVariableKHR) && entry.arguments().len() == 1;
        let (content, initializer) =
            if is_heap { (TypeId::I8, None) } else { self.variable_parts(entry)? };
        let module = &self.module;
        let address_space = module
            .address_space(self.type_of(entry)?.ty)
            .ok_or_else(|| entry.malformed("is not a pointer"))?;
        let is_own = address_space == space::PRIVATE;
        let mut attached = module.with_attachment(
            Default::default(),
            metadata::TYPE,
            self.recorded_pointee(entry)?,
        );
        if let Some(pointer) = entry.result_type().filter(|_| entry.is(Op::UntypedVariableKHR)) {
            let held = entry.arguments().get(1).map(|&ty| self.record(ty)).transpose()?;
            attached = module.with_attachment(
                attached,
                metadata::SIGNATURE,
                self.signature_node(&[Some(self.record(pointer)?), held]),
            );
        }
        let mut variable = Variable::new(is_own.then(|| module.undef(content)), false);
        if let Some(id) = initializer {
            let is_computed = matches!(self.meaning(id)?, Meaning::Computed);
            if let Some(ty) = self.definition(id)?.result_type().filter(|_| is_computed) {
                attached = module.with_attachment(
                    self.with_type(attached, ty)?,
                    metadata::INITIALIZER,
                    self.record(id)?,
                );
            }
            variable.initializer = Some(if is_computed {
                module.zero(content)
            } else {
                self.constant(id, "an initialiser")?
            });
            variable.externally_initialized = is_computed;
        }
        let (mut global, _) = self.named_global(entry, content, GlobalKind::Variable(variable));
        global.linkage = Linkage::Internal;
        (global.address_space, global.metadata) = (address_space, attached);
        let id = self.module.add_global(global);
        self.module.global_mut(id).linkage =
            if is_own { Linkage::Internal } else { Linkage::External };
        Ok(id)
    }

    /// Records the entry points, and keeps what the pipeline sees from being optimised away.
    pub(super) fn describe_shader(&mut self) -> Result<()> {
        let (mut kept, mut structs) = (Vec::new(), Vec::new());
        for entry in self.spirv.top_level() {
            let id = entry.result().unwrap_or(0);
            if entry.is(Op::TypeStruct) {
                let ty = self.lifted_type(id)?.ty;
                let is_named = matches!(self.module.ty(ty), spv_ir::Type::Named(_));
                structs.extend(is_named.then(|| Md::Value(self.module.poison(ty))));
            } else if entry.is(Op::EntryPoint) {
                let ([model, function], rest) = entry.split()?;
                let function = self
                    .functions
                    .get(&function)
                    .ok_or_else(|| entry.malformed("does not name a function"))?
                    .global;
                self.module.global_mut(function).linkage = Linkage::External;
                let mut row = vec![
                    self.module.md_i32(model),
                    Md::Value(function.into()),
                    self.module.md_string(string_of(entry, rest)?),
                ];
                for &variable in
                    crate::spirv::split_string(rest).map_or(&[][..], |(_, listed)| listed)
                {
                    row.push(Md::Value(self.constant(variable, "an interface")?));
                }
                self.module.add_named_node(metadata::ENTRY_POINT, self.module.add_tuple(row));
            } else if entry.info().is_some_and(|info| info.class == Class::Constant)
                && (self.spec_id(entry).is_some()
                    || self.annotations.find(id, Decoration::BuiltIn).is_some())
            {
                self.module.add_named_node(metadata::CONSTANTS, self.record(id)?);
            } else if entry.is_variable()
                && let Meaning::Value(variable, _) = self.meanings[entry.id()]
            {
                let Some(global) = variable.as_global() else { continue };
                // A decoration may name a later variable.
                let attached =
                    self.with_other_decorations(self.module.global(global).metadata, id, &[])?;
                self.module.global_mut(global).metadata = attached;
                if self.module.global(global).address_space != space::PRIVATE {
                    kept.push(self.module.const_expr(
                        TypeId::PTR,
                        Ir::Cast(CastOp::AddrSpaceCast),
                        Flags::empty(),
                        &[variable],
                    ));
                }
            }
        }
        if self.spirv.suits_vulkan() {
            let name = self.module.md_string(metadata::VULKAN);
            self.module.add_named_node(metadata::ENVIRONMENT, self.module.add_tuple([name]));
        }
        if !structs.is_empty() {
            self.module.add_named_node(metadata::STRUCTS, self.module.add_tuple(structs));
        }
        if !kept.is_empty() {
            let ty = self.module.array_type(TypeId::PTR, kept.len() as u64);
            let list = Variable::new(Some(self.module.const_aggregate(ty, &kept)), false);
            let mut global = Global::new(
                self.module.symbol("llvm.compiler.used"),
                ty,
                GlobalKind::Variable(list),
            );
            (global.linkage, global.section) =
                (Linkage::Appending, Some(self.module.symbol("llvm.metadata")));
            self.module.add_global(global);
        }
        Ok(())
    }
}

/// Whether this is an array of buffers that end in a runtime array. To LLVM, those would overlap.
fn has_open_elements(module: &spv_ir::Module, ty: TypeId) -> bool {
    let spv_ir::Type::Array { element, .. } = *module.ty(ty) else { return false };
    let last = module.struct_body(element).and_then(|body| body.fields.last());
    last.is_some_and(|&last| matches!(module.ty(last), spv_ir::Type::Array { len: 0, .. }))
        || has_open_elements(module, element)
}

impl BodyLifter<'_, '_> {
    /// Whether LLVM's way to compute an instruction needs what Vulkan lacks or leaves undefined.
    pub fn stays_a_call(
        &self,
        entry: Entry,
        op: Op,
        ty: TypeId,
        arguments: &[u32],
    ) -> Result<bool> {
        use Op::*;
        let cx = self.cx;
        let first = || cx.type_of(cx.definition(arguments.first().copied().unwrap_or(0))?);
        Ok(match op {
            SMod | FMod | IAddCarry | ISubBorrow | UMulExtended | SMulExtended | BitCount
            | BitReverse | PtrEqual | PtrNotEqual | PtrDiff => !entry.is(SpecConstantOp),
            // LLVM would turn these into byte offsets by its own layout, and that cannot be undone.
            AccessChain | InBoundsAccessChain | PtrAccessChain => {
                cx.module.address_space(ty) == Some(space::PHYSICAL)
                    || first()?.pointee.is_some_and(|whole| has_open_elements(&cx.module, whole))
            }
            _ if crate::mapping::callees::starts_with_type(op) => true,
            Bitcast => cx.module.is_pointer(ty) != cx.module.is_pointer(first()?.ty),
            CopyLogical if first()?.exactness == Exactness::Specialised && first()?.ty != ty => {
                return Err(super::constants::needs_specialising("the size of this copy"));
            }
            _ => false,
        })
    }

    /// `OpLoopMerge` or `OpSelectionMerge`, whose first `blocks` operands are blocks.
    pub fn mark_merge(
        &mut self,
        op: Op,
        blocks: usize,
        arguments: &[u32],
    ) -> Result<Option<Value>> {
        let mut operands = Vec::new();
        for (place, &word) in arguments.iter().enumerate() {
            let block = if place < blocks { self.block(word)?.as_block() } else { None };
            operands.push(block.zip(self.function).map_or_else(
                || self.cx.module.const_i32(word),
                |(block, function)| self.address_of(function, block),
            ));
        }
        self.build().friendly(op, TypeId::VOID, &operands);
        Ok(None)
    }

    fn address_of(&mut self, function: spv_ir::GlobalId, block: BlockId) -> Value {
        let key = self.cx.module.symbol(itoa::Buffer::new().format(block.index()));
        if self.taken.insert(block) {
            self.body.address_taken.push((key, block));
        }
        self.cx.module.intern_constant(TypeId::PTR, ConstantKind::BlockAddress { function, key })
    }

    /// Completes what an entry was lifted to, which is `value` and the instructions from `first_new`.
    pub fn finish_in_shader(
        &mut self,
        entry: Entry,
        first_new: usize,
        mut value: Option<Value>,
    ) -> Result<Option<Value>> {
        let find =
            |decoration| entry.result().and_then(|id| self.cx.annotations.find(id, decoration));
        let is_new = |value: Value| value.as_inst().is_some_and(|inst| inst.index() >= first_new);
        if let Some(old) =
            value.filter(|&value| !is_new(value) && find(Decoration::NonUniform).is_some())
        {
            let ty = self.type_of(old);
            value = Some(self.build().friendly(Op::CopyObject, ty, &[old]));
        }
        let last = self
            .body
            .inst_count()
            .checked_sub(1)
            .filter(|&last| last >= first_new)
            .map(InstId::new);
        if let Some(inst) = value.map_or(last, |value| value.as_inst().filter(|_| is_new(value))) {
            self.attach_types(entry, inst)?;
            if matches!(self.body[inst].op, Ir::Binary(binary) if binary.is_float())
                && find(Decoration::NoContraction).is_none()
            {
                self.body.set_flags(inst, Flags::CONTRACT);
            }
        }
        if entry.op().is_some_and(crate::mapping::callees::ends_invocation) {
            self.build().value(Ir::Unreachable, TypeId::VOID, &[]);
        }
        Ok(value)
    }
}
