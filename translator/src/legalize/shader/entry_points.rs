//! Makes entry points of the functions that have `"hlsl.shader"`, and drops what none reaches.

use std::cell::OnceCell;

use spv_ir::upgrade::ConstantExpander;
use spv_ir::{CastOp, Error, GlobalId, Linkage, Md, Module, Op, Result, TypeId};

use super::decoration;
use crate::Target;
use crate::legalize::common::aliases;
use crate::legalize::common::functions::attributes_of;
use crate::legalize::common::prune::prune_to;
use crate::mapping::metadata::{self, ENTRY_POINT, EXECUTION_MODE};
use crate::spirv::spec::{BuiltIn, Decoration, ExecutionMode, ExecutionModel};

pub fn declare_entry_points(module: &mut Module, target: &Target) -> Result<()> {
    aliases::resolve(module)?;
    let is_address = |op| matches!(op, Op::Gep { .. } | Op::Cast(CastOp::AddrSpaceCast));
    ConstantExpander::new(module, |expr| is_address(expr.op)).expand_module(module)?;
    if target.is_lifted {
        return Ok(());
    }
    let has_depth = OnceCell::new();
    for id in module.globals() {
        declare(module, id, &has_depth).map_err(|error| module.blame_global(error, id))?;
    }
    if entry_points(module).is_empty() {
        return Err(Error::unsupported("the module has no entry point, which Vulkan needs")
            .with_help("give a function the attribute \"hlsl.shader\""));
    }
    if let Some(list) = module.find_global("llvm.global_ctors")
        && module.member_count(module.global(list).value_type) != Some(0)
        && !module.triple.ends_with("library")
    {
        let error = Error::unsupported("a shader cannot run `llvm.global_ctors`")
            .with_help("call the constructors from the entry point");
        return Err(module.blame_global(error, list));
    }
    Ok(())
}

pub fn entry_points(module: &Module) -> Vec<GlobalId> {
    let rows = metadata::rows(module, ENTRY_POINT);
    rows.filter_map(|row| row.get(1)?.as_value()?.as_global()).collect()
}

/// Removes what no entry point reaches.
pub fn prune(module: &mut Module) {
    prune_to(module, &entry_points(module));
}

fn attribute<'m>(module: &'m Module, function: GlobalId, key: &str) -> Option<&'m [u8]> {
    module.string_attr(module.attr_list(attributes_of(module, function)).function, key)
}

fn declare(module: &mut Module, id: GlobalId, has_depth: &OnceCell<bool>) -> Result<()> {
    let Some(stage) = attribute(module, id, "hlsl.shader") else { return Ok(()) };
    let model = match stage {
        b"compute" => ExecutionModel::GLCompute,
        b"vertex" => ExecutionModel::Vertex,
        b"pixel" => ExecutionModel::Fragment,
        _ => {
            let stage = String::from_utf8_lossy(stage);
            return Err(Error::unsupported(format!("`{stage}` shaders cannot be compiled"))
                .with_help("the stages are compute, vertex and pixel"));
        }
    };
    if module.is_declaration(id)
        || module.global(id).value_type != module.function_type(TypeId::VOID, &[], false)
    {
        return Err(Error::unsupported("an entry point must be a defined `void ()` function")
            .with_help("pass inputs and outputs in globals of address spaces 7 and 8"));
    }
    let function = Md::Value(id.into());
    let name = Md::String(module.global(id).name());
    let row = module.add_tuple([module.md_i32(model as u32), function, name]);
    module.add_named_node(ENTRY_POINT, row);
    module.global_mut(id).linkage = Linkage::External;

    let mut modes = Vec::new();
    if model == ExecutionModel::GLCompute {
        modes.push((ExecutionMode::LocalSize, group_size(module, id)?.to_vec()));
    } else if model == ExecutionModel::Fragment {
        modes.push((ExecutionMode::OriginUpperLeft, Vec::new()));
        if *has_depth.get_or_init(|| built_in_variable(module, BuiltIn::FragDepth).is_some()) {
            modes.push((ExecutionMode::DepthReplacing, Vec::new()));
        }
    }
    for (mode, operands) in modes {
        let words = [mode as u32].into_iter().chain(operands).map(|word| module.md_i32(word));
        let row = module.add_tuple([function].into_iter().chain(words));
        module.add_named_node(EXECUTION_MODE, row);
    }
    Ok(())
}

pub fn group_size(module: &Module, function: GlobalId) -> Result<[u32; 3]> {
    let text = attribute(module, function, "hlsl.numthreads").map(String::from_utf8_lossy);
    let sizes = text.and_then(|text| {
        let size = |size: &str| size.trim().parse().ok().filter(|&size: &u32| size > 0);
        text.split(',').map(size).collect::<Option<Vec<u32>>>()?.try_into().ok()
    });
    sizes.ok_or_else(|| {
        Error::malformed("the compute shader has no valid group size")
            .with_help("give its entry point \"hlsl.numthreads\"=\"X,Y,Z\"")
    })
}

pub fn built_in_variable(module: &Module, built_in: BuiltIn) -> Option<GlobalId> {
    let wanted = [module.md_i32(built_in as u32)];
    module.globals().into_iter().find(|&id| {
        decoration(module, module.global(id).metadata, Decoration::BuiltIn) == Some(&wanted)
    })
}
