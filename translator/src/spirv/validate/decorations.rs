//! What each decoration may be put on.

use super::{Validator, Verdict, require};
use crate::spirv::grammar::Class;
use crate::spirv::spec::{BuiltIn, Capability, Decoration, Op};
use crate::spirv::{Entry, Version};

const VARIABLES: &[Op] = &[Op::Variable, Op::UntypedVariableKHR];

/// What a decoration may be on.
struct Targets {
    declarations: &'static [Op],
    /// Whether what functions define is among them.
    locals: bool,
    members: bool,
}

/// `None` for a decoration that is not checked.
fn targets(decoration: Decoration) -> Option<Targets> {
    use Decoration::*;
    let (declarations, locals, members): (&[Op], _, _) = match decoration {
        RowMajor | ColMajor | MatrixStride => (&[], false, true),
        SpecId => (&[Op::SpecConstant, Op::SpecConstantTrue, Op::SpecConstantFalse], false, false),
        Block | BufferBlock | GLSLShared | GLSLPacked | CPacked => {
            (&[Op::TypeStruct], false, false)
        }
        ArrayStride => {
            const STRIDED: &[Op] = &[
                Op::TypeArray,
                Op::TypeRuntimeArray,
                Op::TypePointer,
                Op::TypeUntypedPointerKHR,
                Op::TypeForwardPointer,
            ];
            (STRIDED, false, false)
        }
        Index | Binding | DescriptorSet | InputAttachmentIndex => (VARIABLES, false, false),
        Location | Invariant | Offset | BuiltIn => (VARIABLES, false, true),
        NoPerspective | Flat | Patch | Centroid | Sample | XfbBuffer | XfbStride | Component
        | Stream => (VARIABLES, false, true),
        Restrict | Volatile | Coherent | NonWritable | NonReadable => (VARIABLES, true, true),
        Aliased | RestrictPointer | AliasedPointer => (VARIABLES, true, false),
        _ => return None,
    };
    Some(Targets { declarations, locals, members })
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

impl Validator<'_> {
    #[inline]
    pub(super) fn check_annotation(&mut self, entry: Entry, op: Op) -> Verdict {
        let (id, member, rest) = match (op, entry.arguments()) {
            (Op::Decorate | Op::DecorateId | Op::DecorateString, &[id, ref rest @ ..]) => {
                (id, None, rest)
            }
            (
                Op::MemberName | Op::MemberDecorate | Op::MemberDecorateString,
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
        let target = || self.module.definition(id).and_then(Entry::info);
        if decoration == Decoration::RelaxedPrecision && member.is_none() {
            return require(
                target().is_none_or(|it| it.class != Class::Type),
                "cannot be on a type",
            );
        }
        let Some(Targets { declarations, locals, members }) = targets(decoration) else {
            return Ok(());
        };
        let is_size = rest == [Decoration::BuiltIn as u32, BuiltIn::WorkgroupSize as u32];
        let fits = match (member, target()) {
            (Some(_), _) => members,
            (None, Some(target)) if is_size => {
                target.class == Class::Constant
                    || !self.has(Capability::Shader) && VARIABLES.contains(&target.op)
            }
            (None, Some(target)) => declarations.contains(&target.op),
            (None, None) => locals,
        };
        require(fits, "is on something that cannot have it")?;
        let is_gone =
            decoration == Decoration::BufferBlock && self.module.header.version >= Version::V1_4;
        require(!is_gone, "ended with SPIR-V 1.3")?;
        // The two kinds of block exclude each other, and so do the two orders.
        let key = match decoration {
            Decoration::BufferBlock => Decoration::Block,
            Decoration::ColMajor => Decoration::RowMajor,
            other => other,
        };
        require(
            self.decorated.insert((id, member, key as u32)),
            "conflicts with another decoration",
        )
    }
}
