//! Replaces each alias by what it names.
//!
//! SPIR-V gives a global one exported name. An exported alias takes over that of a target which
//! has none, and otherwise becomes a function that calls the target. A variable cannot have two.

use hashbrown::HashMap;
use spv_ir::{Error, Function, GlobalId, GlobalKind, Module, Result, Value};

use super::call_graph::without_casts;

use super::references::References;

/// For a shader, which exports nothing.
pub fn resolve(module: &mut Module) -> Result<()> {
    resolve_keeping(module, |_, _| false)
}

/// Refuses an alias that `is_export` accepts and whose name would be lost.
pub fn resolve_keeping(
    module: &mut Module,
    is_export: impl Fn(&Module, GlobalId) -> bool,
) -> Result<()> {
    let mut aliases = Vec::new();
    for id in module.globals() {
        match module.global(id).kind {
            GlobalKind::Alias(_) => aliases.push(id),
            GlobalKind::IFunc(_) => {
                let error = Error::unsupported("a device has no loader to resolve an `ifunc`")
                    .with_help("call one of its versions directly");
                return Err(module.blame_global(error, id));
            }
            _ => {}
        }
    }
    if aliases.is_empty() {
        return Ok(());
    }
    let targets = final_targets(module, &aliases);
    module.replace_constants(|value| targets.get(&value).copied())?;
    for id in aliases {
        let alias = module.global(id).clone();
        let target =
            targets.get(&Value::from(id)).and_then(|&it| without_casts(module, it).as_global());
        match target.filter(|_| !alias.linkage.is_local()) {
            Some(target) if module.global(target).linkage.is_local() => {
                module.remove_global(id);
                module.rename_global(target, alias.name());
                let global = module.global_mut(target);
                (global.linkage, global.visibility) = (alias.linkage, alias.visibility);
            }
            Some(target) if module.signature_of(target).is_some_and(|it| !it.variadic) => {
                become_caller(module, id, target);
            }
            _ if alias.linkage.is_local() || !is_export(module, id) => module.remove_global(id),
            _ => {
                let error = Error::unsupported("SPIR-V cannot export this alias: a global has one name, and its parts have none")
.with_help("make the alias `internal`, or let it name the whole of an `internal` global");
                return Err(module.blame_global(error, id));
            }
        }
    }
    Ok(())
}

/// What each alias stands for, with no alias left in it.
fn final_targets(module: &Module, aliases: &[GlobalId]) -> HashMap<Value, Value> {
    let (mut targets, mut done) = (HashMap::<Value, Value>::new(), HashMap::new());
    for id in References::of(module, aliases, aliases).users_last() {
        if let GlobalKind::Alias(target) = module.global(id).kind {
            let target = module.map_constant(target, &mut done, &|it| targets.get(&it).copied());
            targets.insert(id.into(), target);
        }
    }
    targets
}

fn become_caller(module: &mut Module, alias: GlobalId, target: GlobalId) {
    let mut global = module.global(target).clone();
    let Some(function) = global.as_function() else { return };
    global.kind = GlobalKind::Function(Function::new(function.convention, function.attributes));
    global.metadata = module.with_attachment(global.metadata, "dbg", None);
    (global.linkage, global.comdat) = (module.global(alias).linkage, None);
    module.replace_global(alias, global);
    module.define(alias, |b, params| b.forward(target, params));
}
