//! Refuses what an entry point's stage does not have, and completes its inputs.

use std::collections::BTreeMap;

use spv_ir::{Error, GlobalId, Module, Result, TypeId};

use super::names::Spv;
use super::{decorated, decoration};
use crate::legalize::common::prune::reached_from;
use crate::mapping::memory::space;
use crate::mapping::metadata::{self, ENTRY_POINT};
use crate::spirv::spec::{Decoration, ExecutionModel};

/// The entry points of each stage.
fn stages(module: &Module) -> BTreeMap<ExecutionModel, Vec<GlobalId>> {
    let stage = |row: &[spv_ir::Md]| {
        let model = ExecutionModel::from_u32(metadata::word(module, *row.first()?)?)?;
        Some((row.get(1)?.as_value()?.as_global()?, model))
    };
    let mut found = BTreeMap::<_, Vec<_>>::new();
    for (entry, model) in metadata::rows(module, ENTRY_POINT).filter_map(stage) {
        found.entry(model).or_default().push(entry);
    }
    found
}

/// The only stage that may use a global, and its name in HLSL.
fn only_stage(module: &Module, id: GlobalId) -> Option<(ExecutionModel, &'static str)> {
    use Spv::*;
    const COMPUTE: (ExecutionModel, &str) = (ExecutionModel::GLCompute, "compute");
    if module.global(id).address_space == space::LOCAL {
        return Some(COMPUTE);
    }
    match Spv::of(module, id)? {
        Discard | Ddx | DdxCoarse | DdxFine | Ddy | DdyCoarse | DdyFine | Fwidth => {
            Some((ExecutionModel::Fragment, "pixel"))
        }
        ThreadId | ThreadIdInGroup | FlatThreadId | GroupId | NumWorkgroups | GlobalSize
        | WorkgroupSize | NumSubgroups | SubgroupId | GroupBarrier => Some(COMPUTE),
        _ => None,
    }
}

pub fn check_stages(module: &Module) -> Result<()> {
    for (model, entries) in stages(module) {
        let reached = reached_from(module, &entries);
        for &id in &reached {
            let (global, name) = (module.global(id), module.text(module.global(id).name()));
            let is_placed = [Decoration::Location, Decoration::BuiltIn]
                .iter()
                .any(|&it| decoration(module, global.metadata, it).is_some())
                || module.attachment(global.metadata, metadata::TYPE).is_some();
            let error = match only_stage(module, id) {
                Some((only, stage)) if only != model => {
                    Error::unsupported(format!("only a {stage} shader can use `@{name}`"))
                        .with_help("keep it out of this entry point's code")
                }
                _ if matches!(global.address_space, space::INPUT | space::OUTPUT) && !is_placed => {
                    Error::unsupported(format!("`@{name}` has no location and is no built-in"))
                        .with_help("give it one in `!spirv.Decorations`")
                }
                _ => continue,
            };
            let first_use = reached.iter().find_map(|&user| {
                let body = module.body(user)?;
                Some((
                    user,
                    body,
                    body.insts().find(|&inst| body.operands(inst).contains(&id.into()))?,
                ))
            });
            return Err(match first_use {
                Some((user, body, inst)) => {
                    module.blame_global(module.blame_inst(error, body, inst), user)
                }
                None => module.blame_global(error, id),
            });
        }
    }
    Ok(())
}

/// Vulkan cannot interpolate a fragment shader's integers and doubles, and wants that said.
pub fn flatten_inputs(module: &mut Module) {
    fn is_flat(module: &Module, ty: TypeId) -> bool {
        ty == TypeId::DOUBLE
            || module.int_width(ty) > Some(1)
            || module.contained_types(ty).any(|part| is_flat(module, part))
    }
    if let Some(entries) = stages(module).get(&ExecutionModel::Fragment) {
        for id in reached_from(module, entries) {
            let global = module.global(id);
            if global.address_space == space::INPUT
                && is_flat(module, global.value_type)
                && decoration(module, global.metadata, Decoration::Flat).is_none()
            {
                module.global_mut(id).metadata =
                    decorated(module, global.metadata, Decoration::Flat, &[]);
            }
        }
    }
}
