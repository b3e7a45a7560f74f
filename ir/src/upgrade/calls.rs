//! Rewrites every call of the declarations that are going, in one sweep.

use smallvec::SmallVec;

use super::attributes::AttributeMap;
use crate::{
    Body, Builder, CallSiteId, Error, GlobalId, InstId, Module, Op, Opcode, Replacements, Result,
    Symbol, Value,
};

pub(crate) enum Outcome {
    /// The call was changed in place, or kept.
    Stays,
    Becomes(Value),
    Goes,
}

/// Is given a builder that stands before a call, the call, and arguments of the declared types.
pub(crate) type Rewrite<'a> =
    Box<dyn Fn(&mut Builder, InstId, &[Value]) -> Result<Outcome> + Send + Sync + 'a>;

/// The declarations that are going, by id, each with its former name and the fate of its calls.
#[derive(Default)]
pub(crate) struct Retired<'a>(Vec<Option<(Symbol, Rewrite<'a>)>>);

impl<'a> Retired<'a> {
    pub fn insert(&mut self, id: GlobalId, name: Symbol, rewrite: Rewrite<'a>) {
        if self.0.len() <= id.index() {
            self.0.resize_with(id.index() + 1, || None);
        }
        self.0[id.index()] = Some((name, rewrite));
    }

    /// Rewrites the calls, swaps the attributes of all calls, and removes the declarations.
    pub fn apply(&self, module: &mut Module, attributes: &AttributeMap) -> Result<()> {
        if self.0.is_empty() && attributes.is_empty() {
            return Ok(());
        }
        let calls = |body: &Body| {
            [Opcode::Call, Opcode::Invoke, Opcode::CallBr]
                .into_iter()
                .any(|call| body.may_hold(call))
        };
        module.edit_bodies(calls, |module, _, body| self.sweep(module, body, attributes))?;
        for (index, _) in self.0.iter().enumerate().filter(|(_, entry)| entry.is_some()) {
            module.remove_global(GlobalId::new(index));
        }
        Ok(())
    }

    fn sweep(&self, module: &Module, body: &mut Body, attributes: &AttributeMap) -> Result<()> {
        let mut replacements = Replacements::new();
        let mut recent = [None::<(CallSiteId, Option<CallSiteId>)>; 32];
        let swaps = !attributes.is_empty();
        for inst in (0..body.inst_count()).map(InstId::new) {
            let Some(site) = body[inst].op.call_site() else { continue };
            if swaps {
                let slot = &mut recent[site.index() % 32];
                slot.take_if(|known| known.0 != site);
                if let (_, Some(new)) =
                    *slot.get_or_insert_with(|| (site, attributes.site(module, site)))
                {
                    set_site(body, inst, new);
                }
            }
            if let Some(callee) = module.callee(body, inst)
                && let Some(Some((name, rewrite))) = self.0.get(callee.index())
                && body.block_of(inst).is_some()
            {
                let outcome =
                    rewrite_call(module, body, inst, callee, rewrite).map_err(|error| {
                        let message =
                            format!("this call of `@{}` {}", module.text(*name), error.message());
                        let named = Error::new(error.kind(), message);
                        module.blame_inst(
                            error.help().into_iter().fold(named, Error::with_help),
                            body,
                            inst,
                        )
                    })?;
                match outcome {
                    Outcome::Stays => {}
                    Outcome::Becomes(value) => body.replace(inst, value, &mut replacements),
                    Outcome::Goes => body.remove(inst),
                }
            }
        }
        body.apply(&replacements);
        Ok(())
    }
}

/// An error's message continues "this call of `@name`".
fn rewrite_call(
    module: &Module,
    body: &mut Body,
    inst: InstId,
    callee: GlobalId,
    rewrite: &Rewrite,
) -> Result<Outcome> {
    let arguments = SmallVec::<Value, 8>::from(module.call_arguments(body, inst));
    let fits = module.signature_of(callee).is_some_and(|declared| {
        let passes = |(&argument, &ty)| {
            module.type_of(body, argument) == ty || ty == crate::TypeId::METADATA
        };
        let count = declared.params.len();
        body[inst].ty == declared.result
            && (arguments.len() == count || declared.variadic && arguments.len() > count)
            && arguments.iter().zip(&declared.params).all(passes)
    });
    if !fits {
        return Err(Error::malformed("does not match its declaration"));
    }
    let outcome = rewrite(&mut Builder::before(module, body, inst), inst, &arguments)?;
    if body[inst].op.is_terminator() && !matches!(outcome, Outcome::Stays) {
        return Err(not_a_plain_call());
    }
    Ok(outcome)
}

pub(super) fn not_a_plain_call() -> Error {
    Error::unsupported("is an `invoke` or a `callbr`, which cannot be rewritten")
        .with_help("use `call`")
}

pub(crate) fn set_site(body: &mut Body, inst: InstId, site: CallSiteId) {
    let op = match body[inst].op {
        Op::Invoke(_) => Op::Invoke(site),
        Op::CallBr(_) => Op::CallBr(site),
        _ => Op::Call(site),
    };
    body.set_op(inst, op);
}
