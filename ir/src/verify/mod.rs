//! Checks that a module is well formed.
//!
//! Requires: the module is upgraded.
//! Ensures: every instruction and constant in use has the operands that [`Op`](crate::Op) gives
//! it, with types that fit; types and constants nest no deeper than the limit; each use is
//! dominated by its definition. Metadata is checked only where LLVM would refuse the module.

mod attachments;
mod attributes;
mod calls;
mod constants;
mod function;
mod globals;
mod intrinsics;
mod operations;
mod types;
mod walk;

pub(crate) use attributes::attribute_fits;
pub(crate) use globals::LISTS;

use crate::{Error, Module, Result, TypeId, text};

pub fn verify(module: &Module) -> Result<()> {
    Checker::new(module, Checker::survey_constants)?.check(|_| true)
}

/// As [`verify`], but trusts all constants, and the globals that have not changed.
pub fn verify_changed(
    module: &Module,
    has_changed: impl Fn(crate::GlobalId) -> bool + Sync + Send,
) -> Result<()> {
    Checker::new(module, Checker::trust_constants)?.check(has_changed)
}

/// What is worked out once for the module, in flat tables that every function reads.
struct Checker<'m> {
    module: &'m Module,
    types: Vec<types::Facts>,
    globals: Vec<globals::Facts>,
    /// Each constant's type, or `None` if it is faulty. That is an error only once it is used.
    constants: Vec<Option<TypeId>>,
    blocks: hashbrown::HashSet<(crate::GlobalId, crate::Symbol)>,
}

impl<'m> Checker<'m> {
    fn new(module: &'m Module, survey_constants: fn(&mut Self)) -> Result<Self> {
        // This goes first, as it may intern types.
        let globals = globals::survey(module);
        let (types, blocks) = (types::survey(module)?, constants::addressable_blocks(module));
        let mut checker = Self { module, types, globals, constants: Vec::new(), blocks };
        survey_constants(&mut checker);
        Ok(checker)
    }

    fn check(&self, is_chosen: impl Fn(crate::GlobalId) -> bool + Sync) -> Result<()> {
        self.check_globals(&is_chosen)?;
        let check = |scratch: &mut _, id, body: &_| {
            if is_chosen(id) { self.check_function(scratch, id, body) } else { Ok(()) }
        };
        self.module.map_bodies(function::Scratch::default, check).map(drop)
    }

    /// A type, for a message.
    #[cold]
    fn show(&self, ty: TypeId) -> String {
        format!("`{}`", text::type_name(self.module, ty))
    }

    /// Fails unless `what` has the type that it must.
    #[inline]
    fn same(&self, what: &str, found: TypeId, wanted: TypeId) -> Result<()> {
        if found == wanted { Ok(()) } else { Err(self.differs(what, found, wanted)) }
    }

    /// Fails unless `what`, which has this type, `is` of the sort that it must be.
    #[inline]
    fn sort(&self, what: &str, found: TypeId, is: bool, wanted: &str) -> Result<()> {
        is.ok_or_else(|| self.mismatch(what, found, wanted))
    }

    #[cold]
    fn differs(&self, what: &str, found: TypeId, wanted: TypeId) -> Error {
        self.mismatch(what, found, &self.show(wanted))
    }

    #[cold]
    fn mismatch(&self, what: &str, found: TypeId, wanted: &str) -> Error {
        Error::malformed(format!("{what} has type {}, but must be {wanted}", self.show(found)))
    }
}

/// Returns a `Malformed` error with this message unless the condition holds.
macro_rules! ensure {
    ($holds:expr, $($message:tt)*) => {
        if !$holds {
            return Err($crate::Error::malformed(format!($($message)*)));
        }
    };
}
pub(crate) use ensure;
