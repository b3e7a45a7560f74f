//! The attributes that a declaration of an intrinsic gets.

use super::Intrinsic;
use crate::{
    AttrKind, AttrList, AttrListId, AttrSetId, Attribute, MemoryAccess, MemoryEffects, MemoryPlace,
    Module,
};

/// What a call does besides giving a result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Effects {
    /// Nothing, and it may be run early.
    Pure,
    /// Nothing, but it must stay where it is.
    Pinned,
    /// It depends on which threads run it together.
    Convergent,
    ReadsArguments,
    WritesArguments,
    UsesArguments,
    /// It touches state that the program cannot address.
    Hidden,
    /// It may touch any memory, and returns.
    Anything,
    Traps,
    /// Nothing is promised but that it does not unwind.
    Unknown,
}

impl Effects {
    fn flags(self) -> &'static [AttrKind] {
        use AttrKind::*;
        match self {
            Self::Pure => &[NoCallback, NoFree, NoSync, NoUnwind, Speculatable, WillReturn],
            Self::Convergent => &[Convergent, NoCallback, NoFree, NoSync, NoUnwind, WillReturn],
            Self::WritesArguments | Self::UsesArguments => {
                &[NoCallback, NoFree, NoUnwind, WillReturn]
            }
            Self::Traps => &[Cold, NoReturn, NoUnwind],
            Self::Unknown => &[NoUnwind],
            _ => &[NoCallback, NoFree, NoSync, NoUnwind, WillReturn],
        }
    }

    fn memory(self) -> Option<MemoryEffects> {
        let only = |place, access| Some(MemoryEffects::NONE.with(place, access));
        match self {
            Self::Pure | Self::Pinned | Self::Convergent => Some(MemoryEffects::NONE),
            Self::ReadsArguments => only(MemoryPlace::Arguments, MemoryAccess::Read),
            Self::WritesArguments => only(MemoryPlace::Arguments, MemoryAccess::Write),
            Self::UsesArguments => only(MemoryPlace::Arguments, MemoryAccess::ReadWrite),
            Self::Hidden => only(MemoryPlace::Inaccessible, MemoryAccess::ReadWrite),
            Self::Anything | Self::Traps | Self::Unknown => None,
        }
    }
}

fn param_attribute(letter: char) -> Attribute {
    match letter {
        'a' => Attribute::Flag(AttrKind::NoAlias),
        'c' => Attribute::Int(AttrKind::Captures, 0),
        'i' => Attribute::Flag(AttrKind::ImmArg),
        'r' => Attribute::Flag(AttrKind::ReadOnly),
        'w' => Attribute::Flag(AttrKind::WriteOnly),
        _ => Attribute::Flag(AttrKind::NoUndef),
    }
}

impl Intrinsic {
    pub fn attributes(self, module: &Module) -> AttrListId {
        let effects = self.effects();
        let flags = effects.flags().iter().map(|&kind| Attribute::Flag(kind));
        let memory = effects.memory().map(|memory| Attribute::Int(AttrKind::Memory, memory.0));
        let param = |letters: &str| module.intern_attr_set(letters.chars().map(param_attribute));
        module.intern_attr_list(AttrList {
            function: module.intern_attr_set(flags.chain(memory)),
            result: AttrSetId::EMPTY,
            params: self.param_letters().map(param).collect(),
        })
    }

    /// Whether a call does nothing but give its result, so that an unused one may go.
    pub fn is_pure(self) -> bool {
        matches!(self.effects(), Effects::Pure | Effects::Pinned)
    }
}
