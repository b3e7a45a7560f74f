//! What each decoration may be put on.

use super::images::{FOR_SAMPLING, Image};
use super::pointers::MEMORY;
use super::shapes::{Call, I32, Shape, class_of, is_group_scope};
use super::{Validator, Verdict, require};
use crate::spirv::grammar::{Class, OperandKind, find_enumerant};
use crate::spirv::spec::{BuiltIn, Capability, Decoration, Op, OpenclStd100Op, StorageClass};
use crate::spirv::{Entry, Type, Version, implied_by, is_id};

const VARIABLES: &[Op] = &[Op::Variable, Op::UntypedVariableKHR];

/// The instructions that a decoration may be on, and whether it may be on a member. `None` is for
/// one that is not checked.
fn targets(decoration: Decoration) -> Option<(&'static [Op], bool)> {
    use Decoration::*;
    const STRIDED: &[Op] = &[
        Op::TypeArray,
        Op::TypeRuntimeArray,
        Op::TypePointer,
        Op::TypeUntypedPointerKHR,
        Op::TypeForwardPointer,
    ];
    const WRAPPING: &[Op] =
        &[Op::IAdd, Op::ISub, Op::IMul, Op::ShiftLeftLogical, Op::SNegate, Op::ExtInst];
    const ROUNDING: &[Op] = &[
        Op::FConvert,
        Op::ConvertFToU,
        Op::ConvertFToS,
        Op::ConvertSToF,
        Op::ConvertUToF,
        Op::FDiv,
        Op::ExtInst,
    ];
    Some(match decoration {
        RowMajor | ColMajor | MatrixStride | OffsetIdEXT => (&[], true),
        SpecId => (&[Op::SpecConstant, Op::SpecConstantTrue, Op::SpecConstantFalse], false),
        Block | BufferBlock | GLSLShared | GLSLPacked | CPacked => (&[Op::TypeStruct], false),
        ArrayStride | ArrayStrideIdEXT => (STRIDED, false),
        Index
        | Binding
        | DescriptorSet
        | InputAttachmentIndex
        | Constant
        | WeightTextureQCOM
        | BlockMatchTextureQCOM
        | BlockMatchSamplerQCOM => (VARIABLES, false),
        Location | Invariant | Offset | BuiltIn => (VARIABLES, true),
        NoPerspective | Flat | Patch | Centroid | Sample | XfbBuffer | XfbStride | Component
        | Stream | PerPrimitiveEXT | PerTaskNV | PerVertexKHR => (VARIABLES, true),
        Restrict | Volatile | Coherent | NonWritable | NonReadable => (MEMORY, true),
        Aliased | RestrictPointer | AliasedPointer => (MEMORY, false),
        NoSignedWrap | NoUnsignedWrap => (WRAPPING, false),
        FPRoundingMode => (ROUNDING, false),
        _ => return None,
    })
}

/// Whether checking a decoration on a local id takes the function that defines it.
pub fn looks_into_functions(decoration: u32) -> bool {
    Decoration::from_u32(decoration).is_some_and(|it| {
        targets(it).is_some() || matches!(it, Decoration::Uniform | Decoration::UniformId)
    })
}

fn takes(decoration: Decoration, is_wanted: fn(OperandKind) -> bool) -> bool {
    let row = find_enumerant(OperandKind::Decoration, decoration as u32);
    row.is_some_and(|it| it.parameters.iter().copied().any(is_wanted))
}

fn is_for_shaders(kind: OperandKind, value: u32) -> bool {
    const SHADER: u32 = Capability::Shader as u32;
    let capabilities = find_enumerant(kind, value).map_or(&[][..], |it| it.capabilities);
    !capabilities.is_empty()
        && capabilities.iter().all(|&it| it == SHADER || implied_by(it).contains(&SHADER))
}

fn suits_members(decoration: Decoration) -> bool {
    use Decoration::*;
    !matches!(
        decoration,
        Constant
            | Uniform
            | SaturatedConversion
            | FuncParamAttr
            | FPRoundingMode
            | FPFastMathMode
            | LinkageAttributes
            | NoContraction
            | Alignment
            | MaxByteOffset
            | NoSignedWrap
            | NoUnsignedWrap
            | NonUniform
    )
}

impl<'m> Validator<'m> {
    #[inline]
    pub(super) fn check_annotation(&mut self, entry: Entry<'m>, op: Op) -> Verdict {
        let (id, member, rest) = match (op, entry.arguments()) {
            (Op::Decorate | Op::DecorateId | Op::DecorateString, &[id, ref rest @ ..]) => {
                (id, None, rest)
            }
            (
                Op::MemberName
                | Op::MemberDecorate
                | Op::MemberDecorateString
                | Op::MemberDecorateIdEXT,
                &[id, member, ref rest @ ..],
            ) => {
                let is_member = |ty: Entry| {
                    let is_continued =
                        ty.next().is_some_and(|it| it.is(Op::TypeStructContinuedINTEL));
                    ty.is(Op::TypeStruct)
                        && (is_continued || (member as usize) < ty.arguments().len())
                };
                require(
                    self.module.definition(id).is_some_and(is_member),
                    "names no member of a struct",
                )?;
                (id, Some(member), rest)
            }
            _ => return Ok(()),
        };
        let decoration = rest.first().copied().and_then(Decoration::from_u32);
        let Some(decoration) = decoration.filter(|_| op != Op::MemberName) else { return Ok(()) };
        require(member.is_none() || suits_members(decoration), "cannot be on a member")?;
        let operand = rest.get(1).copied().unwrap_or(0);
        require(
            !self.notes.is_repeated((id, member), decoration, operand),
            "conflicts with another decoration",
        )?;
        let has_id = matches!(op, Op::DecorateId | Op::MemberDecorateIdEXT);
        let has_string = matches!(op, Op::DecorateString | Op::MemberDecorateString);
        require(
            has_id == takes(decoration, is_id)
                && has_string <= takes(decoration, |it| it == OperandKind::LiteralString),
            "is not the instruction for this decoration",
        )?;
        require(
            decoration != Decoration::NoContraction || !self.entry_points.has_fast_math_default,
            "cannot stand beside the execution mode FPFastMathDefault",
        )?;
        let is_built_in = decoration == Decoration::BuiltIn;
        require(
            !self.has(Capability::Kernel)
                // Runtimes that are built on Vulkan read these in kernels too.
                || matches!(decoration, Decoration::Binding | Decoration::DescriptorSet)
                || !is_for_shaders(OperandKind::Decoration, decoration as u32)
                    && !(is_built_in && is_for_shaders(OperandKind::BuiltIn, operand)),
            "is only for shaders",
        )?;
        let is_gone =
            decoration == Decoration::BufferBlock && self.module.header.version >= Version::V1_4;
        require(!is_gone, "ended with SPIR-V 1.3")?;
        if is_built_in && self.is_shader {
            self.check_built_in_is_declared(operand)?;
        }
        if let Some(call) = Call::of(entry).filter(|_| has_id) {
            self.check_id_operand(decoration, call)?;
        }
        let is_size = is_built_in && operand == BuiltIn::WorkgroupSize as u32;
        self.notes.has_workgroup_size |= is_size;
        let allowed = targets(decoration);
        let fits = match (member, self.module.definition(id)) {
            (Some(_), _) => !is_size && allowed.is_none_or(|(_, members)| members),
            // Its function was left out.
            (None, None) => return Ok(()),
            (None, Some(_)) if is_size && self.has(Capability::Shader) => self.is_constant(id),
            (None, Some(target)) => {
                allowed.is_none_or(|(ops, _)| ops.iter().any(|&op| target.is(op)))
                    && self.suits_type(decoration, target)
            }
        };
        require(fits, "is on something that cannot have it")?;
        if matches!(decoration, Decoration::NonWritable | Decoration::NonReadable)
            && member.is_none()
        {
            self.notes.late.push(entry);
        }
        if allowed.is_none() && member.is_none() {
            return Ok(());
        }
        self.notes.add((id, member), decoration, operand)
    }

    fn check_id_operand(&self, decoration: Decoration, call: Call<'m>) -> Verdict {
        match decoration {
            Decoration::UniformId => {
                self.check_scope(call, 3)?;
                let is_group = call.number(3).is_none_or(is_group_scope);
                require(is_group || !self.is_for_vulkan, "needs the scope of a group")
            }
            Decoration::ArrayStrideIdEXT => {
                call.require(3, Shape::Fixed(&I32))?;
                require(call.number(3) != Some(0), "has a stride of zero")
            }
            Decoration::OffsetIdEXT => call.require(4, Shape::Fixed(&I32)),
            _ => Ok(()),
        }
    }

    fn suits_type(&self, decoration: Decoration, target: Entry<'m>) -> bool {
        use Decoration::*;
        let ty = || target.as_value()?.ty();
        match decoration {
            RelaxedPrecision => target.info().is_none_or(|it| it.class != Class::Type),
            Uniform | UniformId => {
                !target.is(Op::Function) && ty().is_some_and(|it| !it.is(Op::TypeVoid))
            }
            Restrict | Volatile | Coherent | Aliased | RestrictPointer | AliasedPointer => {
                ty().and_then(class_of).is_some()
            }
            FPRoundingMode if self.has(Capability::Shader) => target.is(Op::FConvert),
            FPRoundingMode if target.is(Op::FDiv) || target.is(Op::ExtInst) => {
                self.has_extension("SPV_INTEL_rounded_divide_sqrt")
                    && (target.is(Op::FDiv)
                        || target.arguments().get(1) == Some(&(OpenclStd100Op::sqrt as u32)))
            }
            _ => true,
        }
    }

    /// `NonWritable` or `NonReadable`, which depends on how the target's type is decorated.
    pub(super) fn check_late(&self, decoration: Entry<'m>) -> Verdict {
        use StorageClass::*;
        let &[target, given, ..] = decoration.arguments() else { return Ok(()) };
        let pointer = self.type_of(target).ok_or("is on something that cannot have it")?;
        let core = pointer.pointee().map(|it| self.core_of(it));
        let has = |decoration| core.is_none_or(|it| self.notes.of(*it).has(decoration));
        let is_storage = |ty: Type| {
            ty.is(Op::TypeTensorARM)
                || ty.is(Op::TypeImage)
                    && self::Image::of(ty).is_some_and(|it| it.purpose != FOR_SAMPLING)
        };
        let is = |op| self.module.definition(target).is_some_and(|it| it.is(op));
        let fits = match class_of(pointer) {
            _ if is(Op::RawAccessChainNV) || is(Op::BufferPointerEXT) => true,
            Some(Function | Private) => {
                given == Decoration::NonWritable as u32
                    && !is(Op::FunctionParameter)
                    && self.module.header.version >= Version::V1_4
            }
            Some(UniformConstant | TileAttachmentQCOM) => core.is_none_or(is_storage),
            Some(Uniform) => has(Decoration::Block) || has(Decoration::BufferBlock),
            Some(StorageBuffer) => has(Decoration::Block),
            _ => false,
        };
        require(fits, "is on memory that cannot have it")
    }

    fn check_built_in_is_declared(&self, built_in: u32) -> Verdict {
        // Producers declare these in each block of vertex outputs, whether it uses them or not.
        let is_free =
            [BuiltIn::ClipDistance as u32, BuiltIn::CullDistance as u32].contains(&built_in);
        let row = find_enumerant(OperandKind::BuiltIn, built_in).filter(|_| !is_free);
        self.require_any_capability(row.map_or(&[], |it| it.capabilities))
    }
}
