//! Checks calls against the signature of their site, and calls of intrinsics against the table.

use super::globals::Callee;
use super::intrinsics::{self, Call};
use super::{Checker, ensure};
use crate::entity::IdSet;
use crate::intrinsics::Intrinsic;
use crate::{
    Body, CallSiteId, ConstantKind, Error, FunctionType, GlobalId, InstId, Op, Result, Type,
    TypeId, Value,
};

impl Checker<'_> {
    #[inline]
    fn callee_facts(&self, callee: Value) -> Callee {
        let facts = callee.as_global().and_then(|id| self.globals.get(id.index()));
        facts.map_or(Callee::Plain, |facts| facts.callee)
    }

    /// Whether it is an intrinsic or inline assembly, which can be called but have no address.
    #[inline]
    pub(super) fn is_only_callee(&self, callee: Value) -> bool {
        !matches!(self.callee_facts(callee), Callee::Plain)
            || matches!(self.module.constant_kind(callee), Some(ConstantKind::InlineAsm(_)))
    }

    pub(super) fn is_number(&self, value: Value) -> bool {
        matches!(
            self.module.constant_kind(value),
            Some(ConstantKind::Bits(_) | ConstantKind::WideBits(_))
        )
    }

    /// `types` are those of all the operands.
    pub(super) fn check_call(
        &self,
        body: &Body,
        inst: InstId,
        types: &[TypeId],
        sound_sites: &mut IdSet<CallSiteId>,
        site_id: CallSiteId,
    ) -> Result<()> {
        let (module, operands) = (self.module, body.operands(inst));
        let site = module.call_site(site_id);
        let Some(signature) = module.signature(site.signature) else {
            return Err(self.mismatch("the callee", site.signature, "a function"));
        };
        let targets = match body[inst].op {
            Op::Call(_) => 0,
            _ => types.iter().rev().take_while(|&&ty| ty == TypeId::LABEL).count(),
        };
        let bundled: usize = site.bundles.iter().map(|bundle| bundle.len as usize).sum();
        let Some(count) = types.len().checked_sub(1 + bundled + targets) else {
            return Err(Error::malformed("a call lacks its callee or the operands of its bundles"));
        };
        let fixed = signature.params.len();
        ensure!(
            count == fixed || count > fixed && signature.variadic,
            "a call of type {} has {count} arguments",
            self.show(site.signature)
        );
        self.pointer(types[0])?;
        self.same("the result of a call", body[inst].ty, signature.result)?;
        for (position, (&found, &wanted)) in (1..).zip(types[1..].iter().zip(&signature.params)) {
            if found != wanted && !(wanted == TypeId::METADATA && self.facts(found).is_value()) {
                return Err(self.mismatch(
                    &format!("argument {position}"),
                    found,
                    &self.show(wanted),
                ));
            }
        }
        for &ty in
            types[1 + fixed..types.len() - targets].iter().filter(|&&ty| ty != TypeId::METADATA)
        {
            self.value("an argument", ty)?;
        }
        if signature.variadic {
            let params: Vec<_> =
                signature.params.iter().chain(&types[1 + fixed..=count]).copied().collect();
            self.check_attribute_list(site.attributes, signature.result, &params)?;
        } else if !sound_sites.contains(site_id) {
            self.check_attribute_list(site.attributes, signature.result, &signature.params)?;
            sound_sites.insert(site_id);
        }
        match (self.callee_facts(operands[0]), operands[0].as_global()) {
            (Callee::Intrinsic { immediates, ruled }, Some(id)) => {
                self.same(
                    "the call of an intrinsic",
                    site.signature,
                    module.global(id).value_type,
                )?;
                let mut arguments = (0..u32::BITS).zip(&operands[1..=count]);
                let variable = arguments
                    .find(|&(at, &value)| immediates >> at & 1 != 0 && !self.is_number(value));
                let name = || module.text(module.global(id).name());
                if let Some((position, _)) = variable {
                    let (position, name) = (position + 1, name());
                    return Err(Error::malformed(format!(
                        "argument {position} of `@{name}` must be a constant number"
                    )));
                }
                if let Some(intrinsic) = ruled
                    && let Some((need, is_met)) = intrinsics::rule(intrinsic)
                {
                    let (values, types, result) = (&operands[1..], &types[1..], signature.result);
                    let call = Call { module, body, intrinsic, site, result, values, types };
                    ensure!(is_met(&call), "a call of `@{}` needs {need}", name());
                }
                Ok(())
            }
            (Callee::Lifetime, Some(id)) => {
                self.same(
                    "the call of an intrinsic",
                    site.signature,
                    module.global(id).value_type,
                )?;
                let is_alloca = operands[1]
                    .as_inst()
                    .is_some_and(|slot| matches!(body[slot].op, Op::Alloca { .. }));
                let is_poison = || module.constant_kind(operands[1]) == Some(&ConstantKind::Poison);
                ensure!(is_alloca || is_poison(), "a lifetime marker must name an `alloca`");
                Ok(())
            }
            (Callee::Misdeclared(intrinsic), Some(id)) => Err(self.misdeclared(intrinsic, id)),
            (Callee::Plain, _) if signature.params.contains(&TypeId::METADATA) => {
                Err(Error::malformed("only an intrinsic can take `metadata`"))
            }
            (Callee::Plain, _) if *module.ty(signature.result) == Type::Token => {
                Err(Error::malformed("only an intrinsic can give a `token`"))
            }
            (_, None) => match module.constant_kind(operands[0]) {
                Some(ConstantKind::InlineAsm(assembly)) => {
                    self.check_constraints(module.bytes(assembly.constraints), signature)
                }
                _ => Ok(()),
            },
            _ => Ok(()),
        }
    }

    /// Inline assembly has a constraint for each result, then each argument, then each clobber.
    fn check_constraints(&self, constraints: &[u8], signature: &FunctionType) -> Result<()> {
        let listed = || constraints.split(|&byte| byte == b',').filter(|_| !constraints.is_empty());
        let is_result = |it: &[u8]| it.starts_with(b"=") && !it.starts_with(b"=*");
        let is_spelled = |it: &[u8]| {
            let count = |brace| it.iter().filter(|&&byte| byte == brace).count();
            it.iter().any(|byte| !b"=~*&%".contains(byte)) && count(b'{') <= count(b'}')
        };
        let rank = |it: &[u8]| match it {
            [b'=', ..] => 0,
            [b'~', ..] => 2,
            _ => 1,
        };
        let is_in_order = listed().filter(|it| !it.starts_with(b"=*")).map(rank).is_sorted();
        let arguments = listed().filter(|it| !is_result(it) && !matches!(it, [b'~' | b'!', ..]));
        let fields = self.module.struct_body(signature.result).map(|body| body.fields.len());
        let results_fit = match listed().filter(|it| is_result(it)).count() {
            0 => signature.result == TypeId::VOID,
            1 => fields.is_none() && signature.result != TypeId::VOID,
            count => fields == Some(count),
        };
        let arguments_fit = arguments.count() == signature.params.len() && !signature.variadic;
        ensure!(
            listed().all(is_spelled) && is_in_order && results_fit && arguments_fit,
            "the constraints `{}` do not fit the type of this inline assembly",
            constraints.escape_ascii()
        );
        Ok(())
    }

    #[cold]
    fn misdeclared(&self, intrinsic: Intrinsic, id: GlobalId) -> Error {
        let global = self.module.global(id);
        let (name, ty) = (self.module.text(global.name()), self.show(global.value_type));
        Error::malformed(format!("`@{name}` cannot have type {ty}"))
            .with_help(format!("declare `{}` as LLVM's language reference does", intrinsic.name()))
    }
}
