//! An operand, as one tagged `u32`.

use std::fmt;
use std::num::NonZeroU32;

use super::{BlockId, ConstId, GlobalId, InstId};

/// An operand of an instruction or of a constant. Match on [`Value::kind`].
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Value(NonZeroU32);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ValueKind {
    Inst(InstId),
    Param(u32),
    Block(BlockId),
    Const(ConstId),
    Global(GlobalId),
    /// A literal index of `extractvalue` or `insertvalue`.
    Index(u32),
}

const TAG_BITS: u32 = 3;
const INST: u32 = 1;
const PARAM: u32 = 2;
const BLOCK: u32 = 3;
const CONST: u32 = 4;
const GLOBAL: u32 = 5;
const INDEX: u32 = 6;

impl Value {
    /// The largest id or literal index that a value can hold.
    pub const MAX_INDEX: u32 = u32::MAX >> TAG_BITS;

    #[inline]
    const fn tagged(tag: u32, index: u32) -> Self {
        debug_assert!(index <= Self::MAX_INDEX);
        Self(NonZeroU32::new(index << TAG_BITS | tag).expect("no tag is zero"))
    }

    #[inline]
    const fn tag(self) -> u32 {
        self.0.get() % (1 << TAG_BITS)
    }

    #[inline]
    const fn payload(self) -> u32 {
        self.0.get() >> TAG_BITS
    }

    #[inline]
    pub const fn param(position: u32) -> Self {
        Self::tagged(PARAM, position)
    }

    #[inline]
    pub const fn index(literal: u32) -> Self {
        Self::tagged(INDEX, literal)
    }

    #[inline]
    pub fn kind(self) -> ValueKind {
        let payload = self.payload();
        match self.tag() {
            INST => ValueKind::Inst(InstId::new(payload as usize)),
            PARAM => ValueKind::Param(payload),
            BLOCK => ValueKind::Block(BlockId::new(payload as usize)),
            CONST => ValueKind::Const(ConstId::new(payload as usize)),
            GLOBAL => ValueKind::Global(GlobalId::new(payload as usize)),
            _ => ValueKind::Index(payload),
        }
    }

    #[inline]
    pub fn as_param(self) -> Option<u32> {
        (self.tag() == PARAM).then_some(self.payload())
    }

    #[inline]
    pub fn as_index(self) -> Option<u32> {
        (self.tag() == INDEX).then_some(self.payload())
    }

    /// Whether this is a constant or the address of a global, and so belongs to no function.
    #[inline]
    pub fn is_constant(self) -> bool {
        matches!(self.tag(), CONST | GLOBAL)
    }
}

macro_rules! id_values {
    ($($id:ident, $tag:ident, $getter:ident;)*) => {$(
        impl From<$id> for Value {
            #[inline]
            fn from(id: $id) -> Self {
                Self::tagged($tag, id.index() as u32)
            }
        }

        impl Value {
            #[inline]
            pub fn $getter(self) -> Option<$id> {
                (self.tag() == $tag).then_some($id::new(self.payload() as usize))
            }
        }
    )*};
}

id_values! {
    InstId, INST, as_inst;
    BlockId, BLOCK, as_block;
    ConstId, CONST, as_const;
    GlobalId, GLOBAL, as_global;
}

impl fmt::Debug for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.kind().fmt(f)
    }
}
