//! The decorations that each id and each member has.

use hashbrown::HashMap;
use smallvec::SmallVec;

use super::{Verdict, require};
use crate::spirv::spec::{BuiltIn, Decoration};
use crate::spirv::{Entry, Id};

/// The decorations of extensions that are checked. They take the bits after those of core SPIR-V.
const LATER: [Decoration; 10] = {
    use Decoration::*;
    [
        PerPrimitiveEXT,
        PerTaskNV,
        PerVertexKHR,
        RestrictPointer,
        AliasedPointer,
        OffsetIdEXT,
        ArrayStrideIdEXT,
        WeightTextureQCOM,
        BlockMatchTextureQCOM,
        BlockMatchSamplerQCOM,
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
pub struct AllNotes<'m> {
    /// The decorations that can be judged only once all others are known.
    pub late: Vec<Entry<'m>>,
    by_target: HashMap<(Id, Option<u32>), Notes>,
    pub has_workgroup_size: bool,
    latest_target: (Id, Option<u32>),
    /// What tells apart the decorations that it has so far.
    latest: SmallVec<(Decoration, u32), 8>,
}

impl AllNotes<'_> {
    pub fn add(
        &mut self,
        target: (Id, Option<u32>),
        decoration: Decoration,
        operand: u32,
    ) -> Verdict {
        self.by_target.entry(target).or_default().add(decoration, operand)
    }

    pub fn of(&self, target: Entry) -> Notes {
        self.find(target, None)
    }

    pub fn of_member(&self, target: Entry, member: u32) -> Notes {
        self.find(target, Some(member))
    }

    /// Lowering writes the decorations of one target side by side.
    pub fn is_repeated(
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
