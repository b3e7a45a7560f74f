//! Lowers `__spirv_*` calls, whatever the instruction, by the grammar.

use spv_ir::{AttrKind, Error, GlobalId, InstId, Result, TypeId, Value};

use super::Lowering;
use super::emitter::{Emitter, Lowered};
use super::fragment::{Fragment, Ref, RefKind, Word, Words, string, words};
use super::types::literal;
use crate::mapping::callees::{Builtin, names_function};
use crate::mapping::friendly::{Operation, Set, constant_string};
use crate::mapping::memory::space;
use crate::mapping::signatures::{self, Instance, Shape};
use crate::spirv::grammar::{self, Class, OperandKind};
use crate::spirv::spec::{BuiltIn, Decoration, LinkageType, Op, OpenclStd100Op, StorageClass};
use crate::spirv::{Expectation, NON_SEMANTIC_EXTENSION, NON_SEMANTIC_SETS, Need, Version, is_id};

/// A capability that is newer than rspirv's enums.
const ROUNDED_DIVIDE_SQRT: u32 = 6265;

impl Lowering<'_> {
    pub(super) fn extended_set(&self, name: &str) -> Result<Ref> {
        let mut import = Fragment::declaration(Op::ExtInstImport, None, &string(name.as_bytes())?);
        if name.as_bytes().starts_with(NON_SEMANTIC_SETS) && self.lacks_non_semantic() {
            import.need(Need::Extension(NON_SEMANTIC_EXTENSION, "a non-semantic instruction"));
        }
        Ok(self.declare(import))
    }

    pub(super) fn lacks_non_semantic(&self) -> bool {
        self.target.allowance.min_version < Version::V1_6
    }

    fn built_in_variable(&self, variable: BuiltIn, ty: TypeId) -> Result<Ref> {
        let pointer = self.typed_pointer(ty, space::INPUT)?;
        let mut fragment =
            Fragment::declaration(Op::Variable, Some(pointer), &words![StorageClass::Input]);
        let name = format!("__spirv_{}", Operation::BuiltIn(variable).name());
        fragment.decorate(Ref::OWN, Decoration::BuiltIn, &words![variable]);
        fragment.decorate(Ref::OWN, Decoration::Constant, &[]);
        // Drivers that are built on llvm-spirv know the variable by this name.
        fragment.link(Ref::OWN, name.as_bytes(), LinkageType::Import);
        Ok(self.declare(fragment))
    }
}

impl Emitter<'_> {
    pub fn builtin(
        &mut self,
        inst: InstId,
        function: GlobalId,
        builtin: &Builtin,
        arguments: &[Value],
    ) -> Result<Option<Lowered>> {
        let module = self.module;
        self.note_builtin(builtin, arguments);
        let lowered = if builtin.is_well_typed {
            self.well_typed_builtin(inst, function, builtin, arguments)?
        } else {
            None
        };
        lowered.ok_or_else(|| {
            let ty = spv_ir::text::type_name(module, module.global(function).value_type);
            Error::malformed(format!("the builtin `{}` cannot be called as `{ty}` with these operands", builtin.name.operation.name()))
                .with_help("check its declaration, and that each literal operand is a constant that SPIR-V knows")
        })
    }

    /// The outer `None` is a call that does not fit the instruction.
    fn well_typed_builtin(
        &mut self,
        inst: InstId,
        function: GlobalId,
        builtin: &Builtin,
        arguments: &[Value],
    ) -> Result<Option<Option<Lowered>>> {
        let (operation, module) = (builtin.name.operation, self.module);
        let (destination, arguments) = arguments.split_at(usize::from(builtin.returns_in_memory));
        let ty = builtin.result;
        let result = match operation {
            Operation::BuiltIn(variable) if !self.cx.target.is_shader => {
                self.read_built_in(variable, ty, arguments)?.map(Some)
            }
            Operation::Core(Op::SpecConstant) => self.spec_constant(ty, arguments)?.map(Some),
            Operation::Core(Op::SpecConstantComposite) => {
                self.spec_composite(ty, arguments)?.map(Some)
            }
            Operation::Core(
                op @ (Op::CooperativeMatrixLengthKHR | Op::CooperativeMatrixLengthNV),
            ) if arguments.len() == 1 => {
                let matrix = self.cx.ty(self.type_of(arguments[0]))?;
                Some(Some(self.compute(op, ty, &words![matrix])?))
            }
            _ if self.cx.target.is_shader => self.shader_builtin(inst, builtin, arguments)?,
            Operation::Core(
                Op::AccessChain | Op::InBoundsAccessChain | Op::UntypedAccessChainKHR,
            ) => self.component(ty, arguments)?.map(Some),
            Operation::Core(op @ (Op::GenericCastToPtr | Op::GenericCastToPtrExplicit)) => {
                self.cast_from_generic(op, ty, arguments)?.map(Some)
            }
            Operation::Extended(Set::OpenCl, number)
                if number == OpenclStd100Op::prefetch as u32 && self.cx.target.untyped_pointers =>
            {
                self.prefetch_bytes(builtin, arguments).map(|()| Some(None))?
            }
            _ => {
                let passed = |(at, &argument): (usize, &Value)| {
                    builtin
                        .loaded
                        .get(at)
                        .copied()
                        .flatten()
                        .unwrap_or(module.type_of(self.body, argument))
                };
                let types = [ty].into_iter().chain(arguments.iter().enumerate().map(passed));
                let instance = Instance::new(module, builtin.shapes, types);
                let Some(operands) = self.builtin_operands(builtin, &instance, arguments)? else {
                    return Ok(None);
                };
                self.note_needs(operation, ty, arguments)?;
                Some(self.builtin_result(builtin, &instance, operands, arguments)?)
            }
        };
        if let (Some(Some(value)), &[destination]) = (result, destination) {
            let attributes = module
                .global(function)
                .as_function()
                .map(|function| module.attr_list(function.attributes).param(0));
            let mut operands = Words::from(words![self.value_to(destination, ty)?, value.id]);
            let align = attributes
                .filter(|&set| module.has_attr(set, AttrKind::StructRet))
                .and_then(|set| module.align_attr(set));
            self.memory_operands(&mut operands, inst, align, false);
            self.out.push(Op::Store, &operands);
            return Ok(Some(None));
        }
        Ok(result)
    }

    fn builtin_operands(
        &mut self,
        builtin: &Builtin,
        instance: &Instance,
        arguments: &[Value],
    ) -> Result<Option<Words>> {
        let (mut expected, mut operands) = (Expectation::new(builtin.operands), Words::new());
        // Pointers that the signature ties together follow the first, unless the name says more.
        let mut shared_pointee = None;
        for (position, &argument) in arguments.iter().enumerate() {
            let Some(kind) = expected.next_kind() else { return Ok(None) };
            if kind == OperandKind::LiteralString {
                let Some(text) = constant_string(self.module, argument) else { return Ok(None) };
                operands.extend(string(text)?);
            } else if !is_id(kind) {
                let number =
                    self.module.as_bits(argument).and_then(|bits| u32::try_from(bits).ok());
                let Some(number) = number.filter(|&number| expected.saw(kind, number)) else {
                    return Ok(None);
                };
                operands.push(literal(kind, number));
            } else if let Some(ty) = builtin.loaded.get(position).copied().flatten() {
                let pointer = self.value_to(argument, ty)?;
                operands.push(self.compute(Op::Load, ty, &words![pointer])?.id.into());
            } else if let (Some(Shape::LanePointers), Some(lane)) =
                (instance.shape(position + 1), instance.pointee(position + 1))
            {
                operands.push(self.pointer_vector(argument, lane)?.into());
            } else if let Some(function) = self.named_function(builtin.name.operation, argument) {
                operands.push(self.cx.function_id(function)?.into());
            } else {
                let shape = instance.shape(position + 1);
                let mut pointee = builtin.pointees.get(position).copied().flatten();
                if shape == Some(Shape::Pointer(&Shape::Same)) {
                    let own =
                        self.values.get(argument).map_or(TypeId::I8, |lowered| lowered.pointee);
                    let shared = *shared_pointee.get_or_insert(pointee.unwrap_or(own));
                    let is_number = self.module.int_width(shared) > Some(1)
                        || self.module.float_kind(shared).is_some();
                    if !is_number && builtin.name.operation == Op::GroupAsyncCopy.into() {
                        return Ok(None);
                    }
                    pointee = Some(shared);
                }
                operands.push(
                    self.id_operand(builtin.name.operation, shape, pointee, argument)?.into(),
                );
            }
        }
        Ok(expected.is_met().then_some(operands))
    }

    fn id_operand(
        &mut self,
        operation: Operation,
        shape: Option<Shape>,
        pointee: Option<TypeId>,
        argument: Value,
    ) -> Result<Ref> {
        let ty = self.type_of(argument);
        match (pointee.zip(self.module.address_space(ty)), shape) {
            // An atomic shows its pointee in its other operands; the rest may not.
            (Some((pointee, space)), _)
                if self.cx.target.untyped_pointers && !is_class(operation, Class::Atomic) =>
            {
                let ty = self.cx.typed_pointer(pointee, space)?;
                self.value_as(argument, ty)
            }
            (Some((pointee, _)), _) => self.value_to(argument, pointee),
            (_, Some(Shape::Bool | Shape::Bools)) if self.module.scalar_type(ty) != TypeId::I1 => {
                let number = self.id(argument)?;
                Ok(self.number_to_bool(number, ty)?.id)
            }
            _ => self.id(argument),
        }
    }

    /// The function whose address this is, behind any casts, if the instruction names one.
    pub fn named_function(&self, operation: Operation, mut value: Value) -> Option<GlobalId> {
        while let Some(expr) =
            self.module.as_expr(value).filter(|expr| matches!(expr.op, spv_ir::Op::Cast(_)))
        {
            value = expr.operands[0];
        }
        let function =
            value.as_global().filter(|&id| self.module.global(id).as_function().is_some());
        function.filter(|_| names_function(operation))
    }

    fn builtin_result(
        &mut self,
        builtin: &Builtin,
        instance: &Instance,
        operands: Words,
        arguments: &[Value],
    ) -> Result<Option<Lowered>> {
        let (name, ty) = (&builtin.name, builtin.result);
        let is_bool = matches!(instance.shape(0), Some(Shape::Bool | Shape::Bools));
        let computed = if is_bool { self.module.with_scalar(ty, TypeId::I1) } else { ty };
        let first_pointee = builtin
            .pointees
            .first()
            .copied()
            .flatten()
            .or_else(|| Some(self.values.get(*arguments.first()?)?.pointee));
        let pointee = first_pointee.filter(|_| self.module.is_pointer(ty)).unwrap_or(TypeId::I8);
        let Some(result) = self.operation(name.operation, computed, pointee, operands)? else {
            return Ok(None);
        };
        if name.saturated
            && !matches!(name.operation, Operation::Core(Op::SatConvertSToU | Op::SatConvertUToS))
        {
            self.out.decorate(result.id, Decoration::SaturatedConversion, &[]);
        }
        if let Some(mode) = name.rounding {
            if !is_class(name.operation, Class::Conversion) {
                self.out.need(Need::Enum(OperandKind::Capability, ROUNDED_DIVIDE_SQRT));
            }
            self.out.decorate(result.id, Decoration::FPRoundingMode, &words![mode]);
        }
        if computed == ty {
            Ok(Some(result))
        } else {
            self.bool_to_number(result.id, ty, false).map(Some)
        }
    }

    /// Writes a core or an extended instruction whose operands are ready.
    pub fn operation(
        &mut self,
        operation: Operation,
        ty: TypeId,
        pointee: TypeId,
        operands: Words,
    ) -> Result<Option<Lowered>> {
        let ty = self.ty_to(ty, pointee)?;
        self.operation_as(operation, ty, pointee, operands)
    }

    pub fn operation_as(
        &mut self,
        operation: Operation,
        ty: Ref,
        pointee: TypeId,
        mut operands: Words,
    ) -> Result<Option<Lowered>> {
        let op = match operation {
            Operation::Core(op) => op,
            Operation::Extended(Set::OpenCl, _) if self.cx.target.is_shader => {
                return Err(Error::unsupported(format!("a shader has no `{}`", operation.name())));
            }
            Operation::Extended(set, number) => {
                let import =
                    self.cx.sets.get_or_make(set as usize, || self.cx.extended_set(set.name()))?;
                operands.splice(0..0, words![import, number]);
                Op::ExtInst
            }
            Operation::BuiltIn(_) => return Ok(None),
        };
        let info = grammar::info(op);
        if info.class == Class::Constant {
            return Ok(Some(Lowered {
                id: self.cx.declare(Fragment::declaration(op, Some(ty), &operands)),
                ty,
                pointee,
            }));
        }
        if !info.has_result {
            self.out.push(op, &operands);
            return Ok(None);
        }
        Ok(Some(Lowered { id: self.emit(op, ty, &operands)?, ty, pointee }))
    }

    /// `__spirv_AccessChain(pointer, index)`, which reaches into a type that LLVM cannot index.
    fn component(&mut self, ty: TypeId, arguments: &[Value]) -> Result<Option<Lowered>> {
        let Some((&base, indices)) =
            arguments.split_first().filter(|(base, _)| self.type_of(**base) == ty)
        else {
            return Ok(None);
        };
        let (module, base) = (self.module, self.value(base)?);
        let member = |ty: TypeId, &index: &Value| match module.ty(ty) {
            spv_ir::Type::Target(handle) if signatures::is_foreign_number(module, ty) => {
                handle.types.first().copied()
            }
            _ => module.member_type(ty, module.as_bits(index).unwrap_or(u64::MAX)),
        };
        let Some(pointee) = indices.iter().try_fold(base.pointee, member) else { return Ok(None) };
        let is_untyped = self.cx.target.untyped_pointers;
        let mut operands: Words = is_untyped
            .then(|| self.cx.ty(base.pointee))
            .transpose()?
            .into_iter()
            .chain([base.id])
            .map(Word::Id)
            .collect();
        for &index in indices {
            operands.push(self.id(index)?.into());
        }
        self.compute_to(
            if is_untyped { Op::UntypedAccessChainKHR } else { Op::AccessChain },
            ty,
            pointee,
            &operands,
        )
        .map(Some)
    }

    /// The result's type gives the storage class, whatever a second argument says.
    fn cast_from_generic(
        &mut self,
        op: Op,
        ty: TypeId,
        arguments: &[Value],
    ) -> Result<Option<Lowered>> {
        let generic = arguments.first().filter(|&&pointer| self.type_of(pointer) == TypeId::PTR4);
        let (Some(&generic), Some(to @ (space::FUNCTION | space::GLOBAL | space::LOCAL))) =
            (generic, self.module.address_space(ty))
        else {
            return Ok(None);
        };
        let pointee = self.value(generic)?.pointee;
        let operands = words![self.value_to(generic, pointee)?, self.cx.storage_class(to)?];
        self.compute_to(
            op,
            ty,
            pointee,
            &operands[..if op == Op::GenericCastToPtr { 1 } else { 2 }],
        )
        .map(Some)
    }

    fn prefetch_bytes(&mut self, builtin: &Builtin, arguments: &[Value]) -> Result<()> {
        let size = builtin.pointees[0]
            .and_then(|pointee| self.module.layout_of(pointee))
            .map_or(1, |layout| layout.size);
        let ty = self.type_of(arguments[1]);
        let bytes = self.apply(Op::IMul, ty, &[arguments[1], self.module.const_bits(ty, size)])?;
        let operands = words![self.member(arguments[0])?, bytes.id];
        self.out.push(Op::UntypedPrefetchKHR, &operands);
        Ok(())
    }

    fn read_built_in(
        &mut self,
        variable: BuiltIn,
        ty: TypeId,
        arguments: &[Value],
    ) -> Result<Option<Lowered>> {
        let whole_type = signatures::built_in_type(self.module, variable);
        let read_type =
            if arguments.is_empty() { whole_type } else { self.module.scalar_type(whole_type) };
        let has_index = matches!(arguments, &[index] if matches!(self.module.ty(self.type_of(index)), spv_ir::Type::Int(8..)));
        let fits = self.module.int_width(ty) > Some(1)
            && self.module.vector_len(ty) == self.module.vector_len(read_type);
        if !fits || !(arguments.is_empty() || has_index && read_type != whole_type) {
            return Ok(None);
        }
        let pointer = self
            .cx
            .built_ins
            .get_or_make(variable as usize, || self.cx.built_in_variable(variable, whole_type))?;
        let mut value = self.compute(Op::Load, whole_type, &words![pointer])?;
        if let &[index] = arguments {
            value = match self
                .module
                .as_bits(index)
                .filter(|&lane| Some(lane) < self.module.member_count(whole_type))
            {
                Some(lane) => {
                    self.compute(Op::CompositeExtract, read_type, &words![value.id, lane as u32])?
                }
                None => {
                    let operands = words![value.id, self.id(index)?];
                    self.compute(Op::VectorExtractDynamic, read_type, &operands)?
                }
            };
        }
        if ty == read_type {
            Ok(Some(value))
        } else {
            self.compute(Op::UConvert, ty, &words![value.id]).map(Some)
        }
    }

    /// `__spirv_SpecConstant(id, default)`.
    fn spec_constant(&mut self, ty: TypeId, arguments: &[Value]) -> Result<Option<Lowered>> {
        let &[spec_id, default] = arguments else { return Ok(None) };
        let spec_id = self.module.as_bits(spec_id).and_then(|bits| u32::try_from(bits).ok());
        let (Some(spec_id), Some(bits)) = (spec_id, self.module.as_bits(default)) else {
            return Ok(None);
        };
        let (op, operands) = match (ty, bits) {
            (TypeId::I1, 0) => (Op::SpecConstantFalse, Words::new()),
            (TypeId::I1, _) => (Op::SpecConstantTrue, Words::new()),
            _ if ty == self.type_of(default) => (Op::SpecConstant, self.cx.literal_number(default)),
            _ => return Ok(None),
        };
        if let Some(kept) = self.cx.kept_spec_constant(spec_id, op, &operands, ty)? {
            return Ok(Some(kept));
        }
        let ty = self.ty(ty)?;
        let mut fragment = Fragment::declaration(op, Some(ty), &operands);
        fragment.decorate(Ref::OWN, Decoration::SpecId, &words![spec_id]);
        Ok(Some(Lowered { id: self.cx.declare(fragment), ty, pointee: TypeId::I8 }))
    }

    fn spec_composite(&mut self, ty: TypeId, arguments: &[Value]) -> Result<Option<Lowered>> {
        if !signatures::are_members_of(
            self.module,
            ty,
            arguments.iter().map(|&it| self.type_of(it)),
        ) {
            return Ok(None);
        }
        let members =
            arguments.iter().map(|&member| self.member(member)).collect::<Result<Vec<Ref>>>()?;
        if !members.iter().all(|member| matches!(member.kind(), RefKind::Decl(_))) {
            return self
                .compute(
                    Op::CompositeConstruct,
                    ty,
                    &members.into_iter().map(Word::Id).collect::<Words>(),
                )
                .map(Some);
        }
        let ty = self.ty(ty)?;
        Ok(Some(Lowered { id: self.cx.composite(ty, &members), ty, pointee: TypeId::I8 }))
    }
}

pub fn is_class(operation: Operation, class: Class) -> bool {
    matches!(operation, Operation::Core(op) if grammar::info(op).class == class)
}
