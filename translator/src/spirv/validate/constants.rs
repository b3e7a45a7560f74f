//! What constants may be made of.

use super::composites::{is_replicated, member_of};
use super::facts::Holds;
use super::memory::NARROW;
use super::shapes::{AN_INT, Call, INT, Shape, class_of, is_descriptor};
use super::signatures::is_among;
use super::{Validator, Verdict, require};
use crate::spirv::grammar::{self, Class};
use crate::spirv::spec::{BuiltIn, Capability, Op, StorageClass};
use crate::spirv::{Entry, Id, Type, Version};

/// Whether an instruction may compute a constant.
pub fn has_constant_form(op: Op, is_kernel: bool) -> bool {
    use Op::*;
    match op {
        SConvert
        | UConvert
        | FConvert
        | SNegate
        | IAdd
        | ISub
        | IMul
        | UDiv
        | SDiv
        | UMod
        | SRem
        | SMod
        | VectorShuffle
        | CompositeExtract
        | CompositeInsert
        | CooperativeMatrixLengthKHR
        | CooperativeMatrixLengthNV => true,
        QuantizeToF16 => !is_kernel,
        ConvertFToS
        | ConvertSToF
        | ConvertFToU
        | ConvertUToF
        | ConvertPtrToU
        | ConvertUToPtr
        | GenericCastToPtr
        | PtrCastToGeneric
        | Bitcast
        | FNegate
        | FAdd
        | FSub
        | FMul
        | FDiv
        | FRem
        | FMod
        | AccessChain
        | InBoundsAccessChain
        | PtrAccessChain
        | InBoundsPtrAccessChain
        | UntypedAccessChainKHR
        | UntypedInBoundsAccessChainKHR
        | UntypedPtrAccessChainKHR
        | UntypedInBoundsPtrAccessChainKHR => is_kernel,
        _ => is_among(op, LogicalEqual, SLessThanEqual) || is_among(op, ShiftRightLogical, Not),
    }
}

/// Whether a type of this kind may have a null value, as long as its members do.
pub fn has_null(op: Op) -> bool {
    use Op::*;
    !matches!(
        op,
        TypeImage
            | TypeSampler
            | TypeSampledImage
            | TypePipe
            | TypeOpaque
            | TypeRuntimeArray
            | TypeVoid
    )
}

/// Whether the words are those of one number, with the rest of the last as its sign has it.
fn spells_number(ty: Type, words: &[u32]) -> bool {
    let Some((width, &last)) = ty.width().zip(words.last()) else { return false };
    let spare = width.wrapping_neg() % 32;
    let extended = match ty.is_signed() {
        true => ((last << spare).cast_signed() >> spare).cast_unsigned(),
        false => last << spare >> spare,
    };
    width.div_ceil(32) as usize == words.len() && last == extended
}

impl<'m> Validator<'m> {
    pub(super) fn is_constant(&self, id: Id) -> bool {
        self.module
            .definition(id)
            .and_then(Entry::info)
            .is_some_and(|it| it.class == Class::Constant)
    }

    #[inline]
    pub(super) fn check_constant(&self, entry: Entry<'m>, op: Op) -> Verdict {
        use Op::*;
        let Some(value) = entry.as_value() else { return Ok(()) };
        let ty = value.ty().ok_or("has no type")?;
        let fits = match (op, entry.arguments()) {
            (ConstantTrue | ConstantFalse | SpecConstantTrue | SpecConstantFalse, _) => {
                ty.is(TypeBool)
            }
            (Constant | SpecConstant, words) => spells_number(ty, words),
            (ConstantComposite | SpecConstantComposite, _) => return self.check_members(entry, ty),
            (ConstantSampler, _) => ty.is(TypeSampler),
            (ConstantNull, _) => {
                ty.op().is_some_and(has_null)
                    && !self.holds(ty, Holds::RUNTIME_ARRAY | Holds::HANDLE)
                    || ty.is(TypeTensorARM) && ty.arguments().len() == 3
            }
            (ConstantCompositeReplicateEXT | SpecConstantCompositeReplicateEXT, &[member]) => {
                is_replicated(ty, self.type_of(member))
            }
            (ConstantSizeOfEXT, &[of]) => {
                AN_INT.fits(ty) && self.module.ty(of).is_some_and(is_descriptor)
            }
            (SpecConstantOp, _) if self.checks_operands => return self.check_operation(entry),
            _ => true,
        };
        require(fits, "does not fit its type")?;
        self.check_shader_constant(entry, ty)
    }

    fn check_members(&self, entry: Entry<'m>, ty: Type<'m>) -> Verdict {
        let members = entry.arguments();
        let count = match member_of(ty, 0) {
            Some((_, count)) => count,
            None if ty.is(Op::TypeStruct) => Some(0),
            None => return require(ty.is(Op::TypeTensorARM), "is not of a composite type"),
        };
        let is_continued = entry.next().is_some_and(|it| {
            it.is(Op::ConstantCompositeContinuedINTEL)
                || it.is(Op::SpecConstantCompositeContinuedINTEL)
        });
        let type_at = |at| member_of(ty, at).map(|it| it.0);
        require(
            (is_continued || count.is_none_or(|count| count == members.len() as u64))
                && (0..).zip(members).all(|(at, &member)| self.type_of(member) == type_at(at)),
            "does not fit its type",
        )?;
        let is_specialised = |&id: &Id| {
            let op = self.module.definition(id).and_then(Entry::op);
            op.is_some_and(|op| is_among(op, Op::SpecConstantTrue, Op::SpecConstantOp))
        };
        require(
            entry.is(Op::SpecConstantComposite) || !members.iter().any(is_specialised),
            "has a member that can be specialised",
        )?;
        self.check_shader_constant(entry, ty)
    }

    fn check_shader_constant(&self, constant: Entry, ty: Type) -> Verdict {
        if !self.is_shader {
            return Ok(());
        }
        require(!self.holds(ty, Holds::STORED_ONLY), NARROW)?;
        if constant.is(Op::ConstantNull) {
            require(
                class_of(ty) != Some(StorageClass::PhysicalStorageBuffer),
                "is a null address, which must be converted from an integer",
            )?;
            self.check_varying_pointer(class_of(ty))?;
        }
        let is_size = self.notes.of(constant).built_in() == Some(BuiltIn::WorkgroupSize);
        let has_zero = || {
            constant.is(Op::ConstantNull)
                || constant.arguments().iter().any(|&it| self.number(it) == Some(0))
        };
        require(
            !is_size || Shape::Of(INT, 32, 3).fits(ty) && !has_zero(),
            "is no size of a workgroup",
        )
    }

    fn check_operation(&self, entry: Entry<'m>) -> Verdict {
        let Some((&number, operands)) = entry.arguments().split_first() else { return Ok(()) };
        let is_kernel = self.has(Capability::Kernel);
        let info = u16::try_from(number).ok().and_then(grammar::opcode);
        let info = info.filter(|it| has_constant_form(it.op, is_kernel));
        let info = info.ok_or("has an operation that cannot compute a constant")?;
        require(
            info.op != Op::UConvert || is_kernel || self.module.header.version >= Version::V1_4,
            "needs SPIR-V 1.4",
        )?;
        let call = Call { entry, info, operands };
        self.check_signature(call)?;
        self.check_composite(call)?;
        self.check_memory(call)?;
        self.check_pointers(call)
    }
}
