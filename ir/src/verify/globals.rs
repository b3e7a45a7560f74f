//! Checks what globals have outside their bodies: types, linkage, initialisers and aliases.

use super::types::Class;
use super::walk::parts_first;
use super::{Checker, ensure};
use crate::intrinsics::Intrinsic;
use crate::{
    AttrKind, CallingConv, Error, Function, Global, GlobalId, GlobalKind, Linkage, Module, Result,
    Type, TypeId, Value, ValueKind, Variable,
};

#[derive(Clone, Copy)]
pub(super) struct Facts {
    /// The type of its address; `None` if it is removed, or an intrinsic.
    pub address: Option<TypeId>,
    pub callee: Callee,
}

#[derive(Clone, Copy)]
pub(super) enum Callee {
    Plain,
    /// With a bit for each `immarg` parameter.
    Intrinsic {
        immediates: u32,
        /// Itself, if it has a rule of its own.
        ruled: Option<Intrinsic>,
    },
    /// `llvm.lifetime.start` or `.end`.
    Lifetime,
    Misdeclared(Intrinsic),
}

/// The variables that only LLVM reads, and that nothing may use.
pub(crate) const LISTS: [&[u8]; 4] =
    [b"llvm.used", b"llvm.compiler.used", b"llvm.global_ctors", b"llvm.global_dtors"];

pub(super) fn survey(module: &Module) -> Vec<Facts> {
    let facts = |id| {
        let callee = match (module.intrinsic_of(id), module.signature_of(id)) {
            (Some(intrinsic), Some(signature)) if intrinsic.fits(module, signature).is_none() => {
                Callee::Misdeclared(intrinsic)
            }
            (Some(Intrinsic::LifetimeStart | Intrinsic::LifetimeEnd), Some(_)) => Callee::Lifetime,
            (Some(intrinsic), Some(_)) => Callee::Intrinsic {
                immediates: intrinsic.immediates().map(|at| 1 << at).sum(),
                ruled: super::intrinsics::rule(intrinsic).and(Some(intrinsic)),
            },
            (None, Some(_)) if module.global_name(id).starts_with(b"llvm.") => {
                Callee::Intrinsic { immediates: 0, ruled: None }
            }
            _ => Callee::Plain,
        };
        let is_list = LISTS.contains(&module.global_name(id));
        let has_address = matches!(callee, Callee::Plain) && !is_list && !module.is_removed(id);
        Facts { address: has_address.then(|| module.constant_type(id.into())), callee }
    };
    (0..module.global_count()).map(GlobalId::new).map(facts).collect()
}

impl Checker<'_> {
    pub(super) fn check_globals(&self, has_changed: impl Fn(GlobalId) -> bool) -> Result<()> {
        let mut ids = self.module.globals();
        ids.retain(|&id| has_changed(id));
        // Neighbours often share both, and a long list of attributes is slow to check.
        let mut sound_headers = hashbrown::HashSet::new();
        for &id in &ids {
            let global = self.module.global(id);
            let checked = self.check_global(id, global).and_then(|()| {
                match (global.as_function(), self.module.signature_of(id)) {
                    (Some(function), Some(ty))
                        if sound_headers.insert((function.attributes, global.value_type)) =>
                    {
                        self.check_attribute_list(function.attributes, ty.result, &ty.params)
                    }
                    _ => Ok(()),
                }
            });
            checked.map_err(|error| self.module.blame_global(error, id))?;
        }
        self.check_alias_cycles(&ids)?;
        self.check_constants_in_metadata()
    }

    fn check_global(&self, id: GlobalId, global: &Global) -> Result<()> {
        let linkage = global.linkage;
        if self.module.is_declaration(id) {
            let fits = matches!(linkage, Linkage::External | Linkage::ExternWeak);
            ensure!(fits, "a declaration cannot have `{linkage}` linkage");
            ensure!(global.comdat.is_none(), "a declaration cannot be in a comdat");
        }
        ensure!(
            !linkage.is_local() || global.visibility.is_none(),
            "`{linkage}` linkage takes no visibility"
        );
        let needs_variable = matches!(linkage, Linkage::Appending | Linkage::Common);
        ensure!(
            !needs_variable || global.as_variable().is_some(),
            "only a variable can be `{linkage}`"
        );
        global
            .operands()
            .try_for_each(|operand| self.value("a constant", self.constant_type(operand)?))?;
        match &global.kind {
            GlobalKind::Function(function) => self.check_header(id, function),
            GlobalKind::Variable(variable) => self.check_variable(global, variable),
            GlobalKind::Alias(target) => {
                let is_address =
                    target.as_global().is_some() || self.module.as_expr(*target).is_some();
                ensure!(is_address, "an alias must name a global, or an expression of one");
                let address = self.module.constant_type(id.into());
                self.same("the target of an alias", self.constant_type(*target)?, address)
            }
            GlobalKind::IFunc(resolver) => self.pointer(self.constant_type(*resolver)?),
        }
    }

    fn check_header(&self, id: GlobalId, function: &Function) -> Result<()> {
        let module = self.module;
        let Some(signature) = module.signature_of(id) else {
            return Err(self.mismatch(
                "a function",
                module.global(id).value_type,
                "a function type",
            ));
        };
        if module.global_name(id).starts_with(b"llvm.") {
            ensure!(
                module.is_declaration(id),
                "a function whose name starts with `llvm.` cannot be defined"
            );
            return Ok(());
        }
        for ty in module.contained_types(module.global(id).value_type) {
            let fits = ty == TypeId::VOID || self.facts(ty).is_value() && ty != TypeId::TOKEN;
            ensure!(fits, "only an intrinsic can take or return {}", self.show(ty));
        }
        let params = &module.attr_list(function.attributes).params;
        let has_immediate = params.iter().any(|&set| module.has_attr(set, AttrKind::ImmArg));
        ensure!(!has_immediate, "only an intrinsic can have an `immarg` parameter");
        if function.convention == CallingConv::SPIR_KERNEL {
            self.same("the result of a kernel", signature.result, TypeId::VOID)?;
            ensure!(!signature.variadic, "a kernel cannot be variadic");
        }
        Ok(())
    }

    fn check_variable(&self, global: &Global, variable: &Variable) -> Result<()> {
        let (module, ty) = (self.module, global.value_type);
        let facts = self.facts(ty);
        let fits = facts.is_value()
            && facts.class != Class::Token
            && !facts.holds_scalable
            && (facts.sized || facts.class != Class::Handle);
        self.sort("a variable", ty, fits, "a type that memory can hold")?;
        let Some(initializer) = variable.initializer else { return Ok(()) };
        self.same("the initialiser", self.constant_type(initializer)?, ty)?;
        let element = match *module.ty(ty) {
            Type::Array { element, .. } => Some(element),
            _ => None,
        };
        match global.linkage {
            Linkage::Appending => {
                self.sort("an `appending` variable", ty, element.is_some(), "an array")?
            }
            Linkage::Common => {
                let fits = module.is_zero(initializer) && !variable.constant;
                ensure!(fits, "a `common` variable must start as zero, and not be constant");
            }
            _ => {}
        }
        match module.bytes(global.name()) {
            b"llvm.global_ctors" | b"llvm.global_dtors" => {
                let fields =
                    element.and_then(|entry| module.struct_body(entry)).map(|body| &*body.fields);
                let fits = matches!(fields, Some(&[TypeId::I32, function, data])
                    if module.is_pointer(function) && module.is_pointer(data));
                self.sort("the list", ty, fits, "an array of `{ i32, ptr, ptr }`")
            }
            b"llvm.used" | b"llvm.compiler.used" => self.sort(
                "the list",
                ty,
                element.is_some_and(|ty| module.is_pointer(ty)),
                "an array of pointers",
            ),
            _ => Ok(()),
        }
    }

    fn check_alias_cycles(&self, ids: &[GlobalId]) -> Result<()> {
        let module = self.module;
        let target_of = |id| match module.global(id).kind {
            GlobalKind::Alias(target) => Some(target),
            _ => None,
        };
        let index = |value: Value| match value.kind() {
            ValueKind::Global(id) => id.index() + 1,
            ValueKind::Const(id) => self.globals.len() + id.index() + 1,
            _ => 0,
        };
        let parts = |value: Value| {
            let operands = module.constant_kind(value).into_iter().flat_map(|kind| kind.operands());
            value.as_global().and_then(target_of).into_iter().chain(operands)
        };
        let count = self.globals.len() + self.constants.len() + 1;
        let aliases = ids.iter().filter(|&&id| target_of(id).is_some()).map(|&id| id.into());
        parts_first(count, index, aliases, parts).map(drop).map_err(|culprit| {
            let error = Error::malformed("aliases form a cycle");
            culprit.as_global().map_or(error.clone(), |id| module.blame_global(error, id))
        })
    }
}
