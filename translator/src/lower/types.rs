//! Declares the SPIR-V type of each IR type.

use spv_ir::text::type_name;
use spv_ir::{Error, FloatKind, Result, TargetType, Type, TypeId};

use super::Lowering;
use super::fragment::{Fragment, Ref, Word, Words, string, words};
use crate::mapping::memory::{lower_space, space};
use crate::spirv::grammar::{self, Class, Enumerants, OperandKind};
use crate::spirv::spec::{Capability, Decoration, Dim, FPEncoding, Op, StorageClass};
use crate::spirv::{Expectation, MAX_WORD_COUNT, Need, is_id, limits};

/// Pointers into the address spaces below this are looked up without hashing.
pub const CACHED_SPACES: usize = 5;

impl Lowering<'_> {
    /// An opaque pointer comes out as a pointer to `i8`.
    #[inline]
    pub(super) fn ty(&self, ty: TypeId) -> Result<Ref> {
        self.types.get_or_make(ty.index(), || self.make_type(ty))
    }

    #[inline]
    pub(super) fn pointer(&self, pointee: TypeId, space: u32) -> Result<Ref> {
        let is_cached = (space as usize) < CACHED_SPACES;
        let index =
            if is_cached { pointee.index() * CACHED_SPACES + space as usize } else { usize::MAX };
        self.pointers.get_or_make(index, || {
            if self.target.untyped_pointers {
                let class = self.storage_class(space)?;
                return Ok(self.declare(Fragment::declaration(
                    Op::TypeUntypedPointerKHR,
                    None,
                    &words![class],
                )));
            }
            self.typed_pointer(pointee, space)
        })
    }

    /// A pointer that names its pointee even where others are untyped.
    pub(super) fn typed_pointer(&self, pointee: TypeId, space: u32) -> Result<Ref> {
        let operands = words![self.storage_class(space)?, self.ty(pointee)?];
        Ok(self.declare(Fragment::declaration(Op::TypePointer, None, &operands)))
    }

    pub(super) fn storage_class(&self, space: u32) -> Result<StorageClass> {
        if self.target.is_shader {
            return super::shader::storage_class(space);
        }
        let class = lower_space(space)
            .filter(|_| space <= space::INPUT || space == space::CODE)
            .ok_or_else(|| {
                Error::unsupported(format!(
                    "a kernel has no storage class for address space {space}"
                ))
                .with_help("use 0 (private), 1 (global), 2 (constant), 3 (local) or 4 (generic)")
            })?;
        // These two only say more about a global pointer.
        let is_hint = matches!(space, space::DEVICE_ONLY | space::HOST_ONLY);
        let is_free =
            || self.target.allowance.is_free(Need::Enum(OperandKind::StorageClass, class as u32));
        Ok(if is_hint && !is_free() { StorageClass::CrossWorkgroup } else { class })
    }

    pub(super) fn function_type(
        &self,
        result: Ref,
        parameters: impl IntoIterator<Item = Ref>,
    ) -> Ref {
        let mut operands = Words::new();
        operands.push(result.into());
        parameters.into_iter().for_each(|ty| operands.push(ty.into()));
        self.declare(Fragment::declaration(Op::TypeFunction, None, &operands))
    }

    fn no_form(&self, ty: TypeId) -> Error {
        Error::unsupported(format!(
            "SPIR-V has no form for the type `{}`",
            type_name(self.module, ty)
        ))
    }

    fn make_type(&self, ty: TypeId) -> Result<Ref> {
        let declaration = |op, operands: &[Word], capability: Option<Capability>| {
            let mut fragment = Fragment::declaration(op, None, operands);
            let capability = capability.and_then(|capability| self.capability_of_type(capability));
            capability.into_iter().for_each(|capability| fragment.need(capability));
            fragment
        };
        let mut fragment = match *self.module.ty(ty) {
            Type::Void => declaration(Op::TypeVoid, &[], None),
            Type::Int(1) => declaration(Op::TypeBool, &[], None),
            Type::Int(bits) => {
                declaration(Op::TypeInt, &words![bits, 0], self.int_capability(ty, bits)?)
            }
            Type::Float(FloatKind::Half) => {
                declaration(Op::TypeFloat, &words![16], Some(Capability::Float16Buffer))
            }
            Type::Float(FloatKind::BFloat) => {
                declaration(Op::TypeFloat, &words![16, FPEncoding::BFloat16KHR], None)
            }
            Type::Float(FloatKind::Float) => declaration(Op::TypeFloat, &words![32], None),
            Type::Float(FloatKind::Double) => {
                declaration(Op::TypeFloat, &words![64], Some(Capability::Float64))
            }
            // A pointer to bytes would cost a shader a device feature.
            Type::Pointer(space::PHYSICAL) => return self.pointer(TypeId::I32, space::PHYSICAL),
            Type::Pointer(space) => return self.pointer(TypeId::I8, space),
            Type::TypedPointer { pointee, space } => return self.pointer(pointee, space),
            Type::Vector { element, len: len @ (2..=4 | 8 | 16), scalable: false }
                if !self.module.is_pointer(element) =>
            {
                declaration(
                    Op::TypeVector,
                    &words![self.ty(element)?, len],
                    (len > 4).then_some(Capability::Vector16),
                )
            }
            Type::Array { element, len: len @ 1.. } => {
                let counter = if u32::try_from(len).is_ok() { TypeId::I32 } else { TypeId::I64 };
                let len = self.constant(self.module.const_bits(counter, len))?;
                declaration(Op::TypeArray, &words![self.ty(element)?, len], None)
            }
            Type::Array { element, .. } if self.target.is_shader => {
                declaration(Op::TypeRuntimeArray, &words![self.ty(element)?], None)
            }
            Type::Struct(_) | Type::Named(_) => self.struct_type(ty)?,
            Type::Function(ref signature) if !signature.variadic => {
                let parameters =
                    signature.params.iter().map(|&ty| self.ty(ty)).collect::<Result<Vec<_>>>()?;
                return Ok(self.function_type(self.ty(signature.result)?, parameters));
            }
            Type::Target(ref handle) => {
                self.handle_type(handle)?.ok_or_else(|| self.no_form(ty))?
            }
            _ => return Err(self.no_form(ty)),
        };
        self.describe_type(&mut fragment, ty)?;
        Ok(self.declare(fragment))
    }

    fn int_capability(&self, ty: TypeId, bits: u32) -> Result<Option<Capability>> {
        Ok(match bits {
            8 => Some(Capability::Int8),
            16 => Some(Capability::Int16),
            32 => None,
            64 => Some(Capability::Int64),
            4 if self.target.allowance.extensions.names("SPV_INTEL_int4") => {
                Some(Capability::Int4TypeINTEL)
            }
            _ if self.target.has_any_int_width() => {
                Some(Capability::ArbitraryPrecisionIntegersALTERA)
            }
            _ => return Err(self.no_form(ty)),
        })
    }

    /// A declaration whose members go on in further instructions if one cannot hold them, which
    /// Vulkan does not allow.
    pub(super) fn continued(
        &self,
        op: Op,
        continuation: Op,
        ty: Option<Ref>,
        members: &[Word],
    ) -> Fragment {
        let mut runs =
            members.chunks(if self.target.is_shader { usize::MAX } else { MAX_WORD_COUNT - 3 });
        let mut fragment = Fragment::declaration(op, ty, runs.next().unwrap_or(&[]));
        runs.for_each(|run| fragment.push(continuation, run));
        fragment
    }

    fn struct_type(&self, ty: TypeId) -> Result<Fragment> {
        let name = match *self.module.ty(ty) {
            Type::Named(id) => self.module.bytes(self.module.struct_name(id)),
            _ => b"",
        };
        let Some(body) = self.module.struct_body(ty) else {
            return Ok(Fragment::declaration(Op::TypeOpaque, None, &string(name)?));
        };
        let fields = body
            .fields
            .iter()
            .map(|&field| Ok(self.ty(field)?.into()))
            .collect::<Result<Words>>()?;
        let mut fragment =
            self.continued(Op::TypeStruct, Op::TypeStructContinuedINTEL, None, &fields);
        if fields.len() > limits::STRUCT_MEMBERS {
            if self.target.is_shader || !self.target.allowance.permits("SPV_INTEL_long_composites")
            {
                return Err(limits::exceeded("a struct", limits::STRUCT_MEMBERS, "members")
                    .with_help("group them, or for a kernel permit SPV_INTEL_long_composites"));
            }
            fragment.need(Capability::LongCompositesINTEL);
        }
        fragment.name(Ref::OWN, name);
        if body.packed && !self.target.is_shader {
            fragment.decorate(Ref::OWN, Decoration::CPacked, &[]);
        }
        Ok(fragment)
    }

    /// `target("spirv.X", types…, numbers…)` is `OpTypeX`. Its ids take the types and then, as
    /// constants, the numbers.
    fn handle_type(&self, handle: &TargetType) -> Result<Option<Fragment>> {
        if !handle.types.is_empty() || !handle.ints.is_empty() {
            self.note_spelled_spirv();
        }
        let name = self.module.text(handle.name);
        if let ("spirv.SignedImage", &[sampled]) = (&*name, &*handle.types) {
            let Some(bits) = self.module.int_width(sampled) else { return Ok(None) };
            let types = [self.module.target_type("spirv.Int", &[], &[bits, 1])].into();
            return self.handle_type(&TargetType {
                name: self.module.symbol("spirv.Image"),
                types,
                ints: handle.ints.clone(),
            });
        }
        let info =
            name.strip_prefix("spirv.").and_then(|name| grammar::op_named(&format!("Type{name}")));
        let Some(info) =
            info.filter(|info| info.class == Class::Type && info.op as u32 >= Op::TypeInt as u32)
        else {
            return Ok(None);
        };
        if matches!(info.op, Op::TypeSampledImage | Op::TypeVmeImageINTEL) {
            let image =
                self.ty(self.module.target_type("spirv.Image", &handle.types, &handle.ints))?;
            return Ok(Some(Fragment::declaration(info.op, None, &words![image])));
        }
        let (mut types, mut numbers) = (handle.types.iter(), handle.ints.iter());
        let (mut expected, mut operands) = (Expectation::new(info.operands()), Words::new());
        while types.len() + numbers.len() > 0 {
            let Some(kind) = expected.next_kind() else { return Ok(None) };
            if let Some(&ty) = is_id(kind).then(|| types.next()).flatten() {
                operands.push(self.ty(ty)?.into());
                continue;
            }
            let Some(&number) = numbers.next().filter(|&&number| expected.saw(kind, number)) else {
                return Ok(None);
            };
            operands.push(if is_id(kind) {
                self.word(number)?.into()
            } else {
                self.enumerant(kind, number)
            });
        }
        let mut fragment = Fragment::declaration(info.op, None, &operands);
        let component =
            handle.types.first().map(|&ty| (self.module.float_kind(ty), self.module.int_width(ty)));
        match (info.op, &*handle.ints, component) {
            (Op::TypeInt, [4, _], _) => fragment.need(Capability::Int4TypeINTEL),
            (Op::TypeVector, [8 | 16], _) => fragment.need(Capability::Vector16),
            (Op::TypeCooperativeMatrixKHR, _, Some((Some(FloatKind::BFloat), _))) => {
                fragment.need(Capability::BFloat16CooperativeMatrixKHR)
            }
            (Op::TypeCooperativeMatrixKHR, _, Some((_, Some(4)))) => {
                fragment.need(Capability::Int4CooperativeMatrixINTEL)
            }
            _ => {}
        }
        if info.op == Op::TypeImage && self.target.is_shader {
            self.shader_image_needs(&mut fragment, &handle.ints);
        } else if info.op == Op::TypeImage && !image_needs(&mut fragment, &handle.ints) {
            return Ok(None);
        }
        Ok(expected.is_met().then_some(fragment))
    }
}

/// Notes what OpenCL asks of an image type. Returns false if it has none such.
fn image_needs(fragment: &mut Fragment, parameters: &[u32]) -> bool {
    const READ_WRITE: u32 = 2;
    let &[dim, 0..=2, 0..=1, 0..=1, 0, _, access] = parameters else { return false };
    fragment.need(Capability::ImageBasic);
    if access == READ_WRITE {
        fragment.need(Capability::ImageReadWrite);
    }
    dim <= Dim::Dim3D as u32 || dim == Dim::DimBuffer as u32
}

/// A literal operand of this kind, which may be an enumerant.
pub fn literal(kind: OperandKind, value: u32) -> Word {
    if Enumerants::of(kind).is_some() { Word::Enum(kind, value) } else { Word::Literal(value) }
}
