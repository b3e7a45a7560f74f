//! What each decoration may be put on, and those that each id has.

use hashbrown::HashMap;
use smallvec::SmallVec;

use super::shapes::{Numbers, class_of};
use super::{Validator, Verdict, require};
use crate::spirv::grammar::{Class, OperandKind, find_enumerant};
use crate::spirv::spec::{BuiltIn, Capability, Decoration, Op, StorageClass};
use crate::spirv::{Entry, Id, Version};

const VARIABLES: &[Op] = &[Op::Variable, Op::UntypedVariableKHR];

/// The decorations of extensions that are checked. They take the bits after those of core SPIR-V.
const LATER: [Decoration; 7] = {
    use Decoration::*;
    [
        PerPrimitiveEXT,
        PerTaskNV,
        PerVertexKHR,
        RestrictPointer,
        AliasedPointer,
        OffsetIdEXT,
        ArrayStrideIdEXT,
    ]
};

#[inline]
fn bit(decoration: Decoration) -> u64 {
    const CORE: usize = Decoration::MaxByteOffsetId as usize + 1;
    match decoration as usize {
        number @ ..CORE => 1 << number,
        _ => LATER.iter().position(|&it| it == decoration).map_or(0, |at| 1 << (CORE + at)),
    }
}

/// The checked decorations of an id or a member. A number that is not given is zero.
#[derive(Clone, Copy, Default)]
pub struct Notes {
    given: u64,
    built_in: u32,
    pub location: u32,
    pub component: u32,
    pub index: u32,
    pub offset: u32,
    /// Of an array or a matrix.
    pub stride: u32,
}

impl Notes {
    #[inline]
    pub fn has(self, decoration: Decoration) -> bool {
        self.given & bit(decoration) != 0
    }

    #[inline]
    pub fn has_any(self, decorations: &[Decoration]) -> bool {
        self.given != 0 && decorations.iter().any(|&it| self.has(it))
    }

    pub fn built_in(self) -> Option<BuiltIn> {
        BuiltIn::from_u32(self.built_in).filter(|_| self.has(Decoration::BuiltIn))
    }

    fn add(&mut self, decoration: Decoration, operand: u32) -> Verdict {
        use Decoration::*;
        let rival = match decoration {
            Block => BufferBlock,
            BufferBlock => Block,
            RowMajor => ColMajor,
            ColMajor => RowMajor,
            Restrict => Aliased,
            Aliased => Restrict,
            RestrictPointer => AliasedPointer,
            AliasedPointer => RestrictPointer,
            other => other,
        };
        require(!self.has_any(&[decoration, rival]), "conflicts with another decoration")?;
        self.given |= bit(decoration);
        match decoration {
            BuiltIn => self.built_in = operand,
            Location => self.location = operand,
            Component => self.component = operand,
            Index => self.index = operand,
            Offset => self.offset = operand,
            ArrayStride | MatrixStride => self.stride = operand,
            _ => {}
        }
        Ok(())
    }
}

#[derive(Default)]
pub struct AllNotes {
    by_target: HashMap<(Id, Option<u32>), Notes>,
    pub has_workgroup_size: bool,
    latest_target: (Id, Option<u32>),
    /// What tells apart the decorations that it has so far.
    latest: SmallVec<(Decoration, u32), 8>,
}

impl AllNotes {
    pub fn of(&self, target: Entry) -> Notes {
        self.find(target, None)
    }

    pub fn of_member(&self, target: Entry, member: u32) -> Notes {
        self.find(target, Some(member))
    }

    /// Lowering writes the decorations of one target side by side.
    fn is_repeated(
        &mut self,
        target: (Id, Option<u32>),
        decoration: Decoration,
        operand: u32,
    ) -> bool {
        use Decoration::*;
        const LOOK_BACK: usize = 64;
        let key = match decoration {
            FuncParamAttr | UserSemantic => return false,
            // There is one for each level of the cache.
            CacheControlLoadINTEL | CacheControlStoreINTEL => (decoration, operand),
            _ => (decoration, 0),
        };
        let seen = &mut self.latest;
        if std::mem::replace(&mut self.latest_target, target) != target {
            seen.clear();
        }
        seen.push(key);
        seen.iter().rev().skip(1).take(LOOK_BACK).any(|&it| it == key)
    }

    fn find(&self, target: Entry, member: Option<u32>) -> Notes {
        target
            .result()
            .and_then(|id| self.by_target.get(&(id, member)))
            .copied()
            .unwrap_or_default()
    }
}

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
        RowMajor | ColMajor | MatrixStride | OffsetIdEXT => (&[], false, true),
        SpecId => (&[Op::SpecConstant, Op::SpecConstantTrue, Op::SpecConstantFalse], false, false),
        Block | BufferBlock | GLSLShared | GLSLPacked | CPacked => {
            (&[Op::TypeStruct], false, false)
        }
        ArrayStride | ArrayStrideIdEXT => {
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
        | Stream | PerPrimitiveEXT | PerTaskNV | PerVertexKHR => (VARIABLES, false, true),
        Restrict | Volatile | Coherent | NonWritable | NonReadable => (VARIABLES, true, true),
        Aliased | RestrictPointer | AliasedPointer => (VARIABLES, true, false),
        _ => return None,
    };
    Some(Targets { declarations, locals, members })
}

/// Whether checking a decoration on a local id takes the function that defines it.
pub fn looks_into_functions(decoration: u32) -> bool {
    Decoration::from_u32(decoration).and_then(targets).is_some_and(|it| it.locals)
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
            (None, Some(target)) => {
                let is_local = self.module.definition(id).is_some_and(|it| !it.is_top_level());
                let is_pointer = || self.type_of(id).is_some_and(|it| it.storage_class().is_some());
                declarations.contains(&target.op) || locals && is_local && is_pointer()
            }
            (None, None) => locals,
        };
        require(fits, "is on something that cannot have it")?;
        if member.is_none() {
            self.check_target_type(decoration, id)?;
        }
        let is_gone =
            decoration == Decoration::BufferBlock && self.module.header.version >= Version::V1_4;
        require(!is_gone, "ended with SPIR-V 1.3")?;

        if decoration == Decoration::BuiltIn && self.is_shader {
            self.check_built_in_is_declared(operand)?;
        }
        self.notes.has_workgroup_size |= is_size;
        self.notes.by_target.entry((id, member)).or_default().add(decoration, operand)
    }

    fn check_target_type(&self, decoration: Decoration, target: Id) -> Verdict {
        use StorageClass::*;
        match decoration {
            Decoration::NonWritable => require(
                !matches!(
                    self.type_of(target).and_then(class_of),
                    Some(CrossWorkgroup | Generic | Workgroup | Input | Output)
                ),
                "is on memory that cannot have it",
            ),
            Decoration::ArrayStrideIdEXT => {
                let element = self.module.ty(target).and_then(|it| it.member(0));
                require(element.and_then(Numbers::of).is_none(), "is on an array of numbers")
            }
            _ => Ok(()),
        }
    }

    fn check_built_in_is_declared(&self, built_in: u32) -> Verdict {
        // Producers declare these in each block of vertex outputs, whether it uses them or not.
        let is_free =
            [BuiltIn::ClipDistance as u32, BuiltIn::CullDistance as u32].contains(&built_in);
        let row = find_enumerant(OperandKind::BuiltIn, built_in).filter(|_| !is_free);
        self.require_any_capability(row.map_or(&[], |it| it.capabilities))
    }
}
