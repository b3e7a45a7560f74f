//! The `__spirv_*` calls of shaders, whose operands may need types that IR cannot tell apart.

use spv_ir::{ConstantKind, InstId, Result, Type, TypeId, Value};

use crate::lower::emitter::{Emitter, Lowered};
use crate::lower::fragment::{Fragment, Ref, Word, Words, string, words};
use crate::lower::friendly::is_class;
use crate::mapping::callees::{Builtin, ends_invocation, starts_with_type};
use crate::mapping::friendly::{Operation, Set, constant_string};
use crate::spirv::grammar::{self, Class, OperandKind};
use crate::spirv::spec::{GlslStd450Op, Op};
use crate::spirv::{Expectation, is_id};

/// Where a call's types come from, if they are not the plain ones.
#[derive(Clone, Copy)]
enum TypeSource {
    Plain,
    /// Arrays of vectors are matrices.
    Matrices,
    /// Each value of this IR type has this SPIR-V type, as the call's pointer or composite does.
    Exactly(TypeId, Ref),
    /// A texel has the image's sampled type.
    Texels(Ref),
}

impl Emitter<'_> {
    /// The outer `None` is a call that does not fit the instruction.
    pub fn shader_builtin(
        &mut self,
        inst: InstId,
        builtin: &Builtin,
        arguments: &[Value],
    ) -> Result<Option<Option<Lowered>>> {
        let (cx, operation, result) = (self.cx, builtin.name.operation, builtin.result);
        let mut operands = Words::new();
        let mut values = smallvec::SmallVec::<Option<Lowered>, 8>::new();
        for (position, &argument) in arguments.iter().enumerate() {
            let pointee = builtin
                .pointees
                .get(position)
                .copied()
                .flatten()
                .filter(|_| is_class(operation, Class::Atomic));
            values.push(match pointee {
                Some(pointee) => {
                    Some(self.pointer_operand(self.body.attachments[inst], argument, pointee)?)
                }
                None if argument.is_constant() => None,
                None => Some(self.value(argument)?),
            });
        }
        let compares =
            matches!(operation, Operation::Core(Op::PtrEqual | Op::PtrNotEqual | Op::PtrDiff));
        if let (true, &[left, right]) = (compares, arguments) {
            let ty = self.value(if left.as_const().is_some() { right } else { left })?.ty;
            let operands = words![self.value_as(left, ty)?, self.value_as(right, ty)?];
            return self.operation(operation, result, TypeId::VOID, operands[..].into()).map(Some);
        }
        let source =
            self.source(operation, result, arguments, values.first().copied().flatten())?;
        let mut expected = Expectation::new(builtin.operands);
        for (position, (&argument, lowered)) in arguments.iter().zip(values).enumerate() {
            let Some(kind) = expected.next_kind() else { return Ok(None) };
            let (ty, exact) = (
                self.type_of(argument),
                cx.signature_type(self.body.attachments[inst], position + 1)?,
            );
            if position == 0 && matches!(operation, Operation::Core(op) if starts_with_type(op)) {
                operands.push(exact.map_or_else(|| cx.ty(ty), Ok)?.into());
            } else if !is_id(kind) {
                let Some(number) = self
                    .module
                    .as_bits(argument)
                    .map(|bits| bits as u32)
                    .filter(|&number| expected.saw(kind, number))
                else {
                    return Ok(None);
                };
                operands.push(cx.enumerant(kind, number));
            } else if let Some(id) = self.unusual_operand(operation, argument)? {
                operands.push(id.into());
            } else if let Some(exact) = exact {
                operands.push(self.value_as(argument, exact)?.into());
            } else if let (Some(lowered), true) = (lowered, self.module.is_pointer(ty)) {
                operands.push(self.exact_pointer(operation, lowered)?.into());
            } else if self.module.is_pointer(ty) {
                let lowered = self.value(argument)?;
                operands.push(self.exact_pointer(operation, lowered)?.into());
            } else {
                let is_data = kind == OperandKind::IdRef
                    && (!matches!(source, TypeSource::Texels(_))
                        || operation == Op::ImageWrite.into() && position == 2);
                let wanted =
                    self.exact_type(if is_data { source } else { TypeSource::Plain }, ty)?;
                operands.push(self.value_as(argument, wanted)?.into());
            }
        }
        if !expected.is_met() {
            return Ok(None);
        }
        self.note_needs(operation, result, arguments)?;
        self.shader_result(inst, builtin, source, arguments, operands).map(Some)
    }

    fn source(
        &mut self,
        operation: Operation,
        result: TypeId,
        arguments: &[Value],
        first: Option<Lowered>,
    ) -> Result<TypeSource> {
        use Op::*;
        let (cx, module) = (self.cx, self.module);
        Ok(match (operation, first) {
            (
                Operation::Core(
                    MatrixTimesScalar | MatrixTimesVector | VectorTimesMatrix | MatrixTimesMatrix
                    | Transpose | OuterProduct,
                ),
                _,
            ) => TypeSource::Matrices,
            (Operation::Extended(Set::Glsl, number), _)
                if [GlslStd450Op::Determinant, GlslStd450Op::MatrixInverse]
                    .iter()
                    .any(|&op| op as u32 == number) =>
            {
                TypeSource::Matrices
            }
            (_, Some(pointer)) if is_class(operation, Class::Atomic) => {
                TypeSource::Exactly(pointer.pointee, cx.target_of(pointer.ty)?.1)
            }
            (Operation::Core(CompositeConstruct | CompositeInsert | CompositeExtract), _) => {
                let whole = if operation == CompositeExtract.into() {
                    arguments.first().map_or(result, |&whole| self.type_of(whole))
                } else {
                    result
                };
                let part = if operation == CompositeExtract.into() {
                    Some(result)
                } else {
                    arguments.first().map(|&part| self.type_of(part))
                };
                part.zip(cx.member_of(cx.ty(whole)?, 0))
                    .filter(|&(part, _)| module.bit_size(part).is_some())
                    .map_or(TypeSource::Plain, |(part, exact)| TypeSource::Exactly(part, exact))
            }
            (Operation::Core(op), Some(image))
                if is_class(operation, Class::Image)
                    && !grammar::info(op).name().starts_with("ImageQuery") =>
            {
                let image = if cx.declared_op(image.ty) == Some(TypeSampledImage) {
                    cx.member_of(image.ty, 0)
                } else {
                    Some(image.ty)
                };
                let sampled = image
                    .filter(|&image| cx.declared_op(image) == Some(TypeImage))
                    .and_then(|image| cx.member_of(image, 0));
                sampled.map_or(TypeSource::Plain, TypeSource::Texels)
            }
            _ => TypeSource::Plain,
        })
    }

    fn exact_type(&mut self, source: TypeSource, ty: TypeId) -> Result<Ref> {
        let (cx, module, plain) = (self.cx, self.module, self.ty(ty)?);
        Ok(match (source, module.ty(ty)) {
            (TypeSource::Matrices, &Type::Array { element, len }) => cx.declare(
                Fragment::declaration(Op::TypeMatrix, None, &words![cx.ty(element)?, len as u32]),
            ),
            (TypeSource::Exactly(given, exact), _) if given == ty => exact,
            (TypeSource::Texels(sampled), _)
                if module.int_width(ty) > Some(1)
                    && cx.declared(sampled).is_some_and(|(op, words)| {
                        op == Op::TypeInt
                            && module.int_width(ty).map(Word::Literal) == Some(words[1])
                    }) =>
            {
                cx.shaped_like(plain, sampled)
            }
            // A sparse read gives its texel second.
            (TypeSource::Texels(_), _)
                if let Some(&[code, texel]) = module.struct_body(ty).map(|body| &*body.fields) =>
            {
                cx.declare(Fragment::declaration(
                    Op::TypeStruct,
                    None,
                    &words![cx.ty(code)?, self.exact_type(source, texel)?],
                ))
            }
            _ => plain,
        })
    }

    fn exact_pointer(&mut self, operation: Operation, pointer: Lowered) -> Result<Ref> {
        use Op::*;
        let is_array = |op| matches!(op, Some(TypeArray | TypeRuntimeArray));
        let is_aggregate = |op| is_array(op) || op == Some(TypeStruct);
        Ok(match operation {
            Operation::Core(ArrayLength | ImageTexelPointer) => {
                self.first_member(pointer, |op| !is_array(op))?.id
            }
            Operation::Core(
                CooperativeMatrixLoadKHR
                | CooperativeMatrixStoreKHR
                | CooperativeMatrixLoadNV
                | CooperativeMatrixStoreNV,
            ) => self.first_member(pointer, |op| !is_aggregate(op))?.id,
            Operation::Core(op) if grammar::info(op).name().starts_with("CooperativeVector") => {
                self.first_member(pointer, is_array)?.id
            }
            _ => pointer.id,
        })
    }

    /// A block, a function or a string, as an operand.
    fn unusual_operand(&mut self, operation: Operation, argument: Value) -> Result<Option<Ref>> {
        if let Some(&ConstantKind::BlockAddress { key, .. }) = self.module.constant_kind(argument) {
            return Ok(self.structure.labels.get(&key).copied());
        }
        if let Some(text) = constant_string(self.module, argument)
            .filter(|_| matches!(operation, Operation::Extended(Set::Printf, _)))
        {
            return Ok(Some(self.cx.declare(Fragment::declaration(
                Op::String,
                None,
                &string(text.split(|&byte| byte == 0).next().unwrap_or(text))?,
            ))));
        }
        self.named_function(operation, argument)
            .map(|function| self.cx.function_id(function))
            .transpose()
    }

    fn shader_result(
        &mut self,
        inst: InstId,
        builtin: &Builtin,
        source: TypeSource,
        arguments: &[Value],
        operands: Words,
    ) -> Result<Option<Lowered>> {
        let (cx, operation, result) = (self.cx, builtin.name.operation, builtin.result);
        if let Operation::Core(op @ (Op::LoopMerge | Op::SelectionMerge)) = operation {
            self.structure.merge = Some((op, operands));
            return Ok(None);
        }
        if let Operation::Core(op) = operation
            && ends_invocation(op)
        {
            self.structure.ending = Some((op, operands));
            return Ok(None);
        }
        let attached = cx
            .attached_type(self.body.attachments[inst])?
            .filter(|_| !is_class(operation, Class::Atomic));
        let first = arguments
            .first()
            .map(|&first| self.value(first))
            .filter(|_| self.module.is_pointer(result))
            .transpose()?;
        let (ty, pointee) = match (operation, first) {
            (Operation::Core(Op::CopyObject), Some(first)) => (first.ty, first.pointee),
            (Operation::Core(Op::ImageTexelPointer), Some(image)) => {
                let sampled =
                    cx.member_of(cx.target_of(image.ty)?.1, 0).unwrap_or(cx.ty(TypeId::I32)?);
                (
                    cx.pointer_to(crate::spirv::spec::StorageClass::Image as u32, sampled),
                    self.inferred(inst.into()),
                )
            }
            (Operation::Core(Op::AccessChain), Some(base)) if attached.is_none() => {
                let (class, whole) = cx.target_of(base.ty)?;
                (
                    cx.pointer_to(class, cx.member_of(whole, 0).unwrap_or(whole)),
                    self.inferred(inst.into()),
                )
            }
            (Operation::Core(Op::AccessChain | Op::InBoundsAccessChain), Some(base))
                if let Some(ty) = attached =>
            {
                let member = |ty, &index| {
                    self.module.member_type(
                        ty,
                        self.module
                            .as_bits(index)
                            .filter(|_| self.module.struct_body(ty).is_some())
                            .unwrap_or(0),
                    )
                };
                (
                    ty,
                    arguments[1..]
                        .iter()
                        .try_fold(base.pointee, member)
                        .unwrap_or(self.inferred(inst.into())),
                )
            }
            _ if self.module.is_pointer(result) => (
                attached.map_or_else(|| self.ty_to(result, self.inferred(inst.into())), Ok)?,
                self.inferred(inst.into()),
            ),
            _ => (attached.map_or_else(|| self.exact_type(source, result), Ok)?, TypeId::VOID),
        };
        let lowered = self.operation_as(operation, ty, pointee, operands)?;
        if let Some((mode, lowered)) = builtin.name.rounding.zip(lowered) {
            self.out.decorate(
                lowered.id,
                crate::spirv::spec::Decoration::FPRoundingMode,
                &words![mode],
            );
        }
        Ok(lowered)
    }
}
