//! Finds the pointers that lead into volatile objects.

use spv_ir::limits;

use super::Lifter;
use crate::spirv::spec::{Decoration, Op};
use crate::spirv::{Entry, Id};

impl Lifter<'_> {
    /// Whether a pointer leads into something that is decorated `Volatile`, or has such a member.
    /// LLVM knows of that only at each access.
    #[cold]
    pub(super) fn is_volatile_object(&self, pointer: Id) -> bool {
        let follow = |id: Id, step: fn(Entry) -> Option<Id>| {
            std::iter::successors(self.spirv.definition(id), move |&it| {
                self.spirv.definition(step(it)?)
            })
            .take(limits::NESTING)
        };
        let is_marked = |entry: Entry| {
            let decorations = self.annotations.decorations(entry.result().unwrap_or(0));
            decorations.iter().any(|it| it.is(Decoration::Volatile))
        };
        follow(pointer, derived_from).any(|it| {
            is_marked(it) || it.result_type().is_some_and(|ty| follow(ty, held_type).any(is_marked))
        })
    }
}

/// The pointer that this one is worked out from.
fn derived_from(pointer: Entry) -> Option<Id> {
    use Op::*;
    let place = match pointer.op()? {
        AccessChain
        | InBoundsAccessChain
        | PtrAccessChain
        | InBoundsPtrAccessChain
        | CopyObject
        | Bitcast
        | PtrCastToGeneric => 0,
        UntypedAccessChainKHR
        | UntypedInBoundsAccessChainKHR
        | UntypedPtrAccessChainKHR
        | UntypedInBoundsPtrAccessChainKHR => 1,
        _ => return None,
    };
    pointer.arguments().get(place).copied()
}

/// What a pointer type points to, or an array holds.
fn held_type(ty: Entry) -> Option<Id> {
    match (ty.op()?, ty.arguments()) {
        (Op::TypePointer, &[_, held]) | (Op::TypeArray | Op::TypeRuntimeArray, &[held, ..]) => {
            Some(held)
        }
        _ => None,
    }
}
