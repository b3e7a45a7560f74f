//! Runs constructors now where that can be done, and otherwise from kernels that a host launches.

use spv_ir::{CallingConv, Error, GlobalId, Linkage, Md, Module, Result, TypeId};

use super::evaluate::Machine;
use crate::Target;
use crate::legalize::common::call_graph::function_behind;
use crate::legalize::common::functions::{add_function, is_kernel, start_with};
use crate::mapping::metadata;
use crate::spirv::Need;
use crate::spirv::grammar::OperandKind;
use crate::spirv::spec::ExecutionMode;

pub const INIT_KERNEL: &str = "spirv$device$init";
const FINI_KERNEL: &str = "spirv$device$fini";

pub fn lower_constructors(module: &mut Module, target: &Target) -> Result<()> {
    let mut constructors = take_list(module, "llvm.global_ctors")?;
    if !constructors.is_empty() {
        let mut machine = Machine::new(module);
        // Each may depend on all before it, so the first that must wait holds back the rest.
        let done = constructors
            .iter()
            .take_while(|&&id| !is_kernel(module, id) && machine.run(id))
            .count();
        for (id, value) in machine.initializers() {
            let global = module.global_mut(id);
            global.operands_mut().for_each(|initializer| *initializer = value);
            if global.linkage == Linkage::Common {
                global.linkage = Linkage::Weak;
            }
        }
        constructors.drain(..done);
    }
    let mut destructors = take_list(module, "llvm.global_dtors")?;
    destructors.reverse();
    for (mut functions, kernel, mode) in [
        (constructors, INIT_KERNEL, ExecutionMode::Initializer),
        (destructors, FINI_KERNEL, ExecutionMode::Finalizer),
    ] {
        if target.allowance.allows(Need::Enum(OperandKind::ExecutionMode, mode as u32)) {
            for id in functions.extract_if(.., |&mut id| is_kernel(module, id)).collect::<Vec<_>>()
            {
                let row = module.add_tuple([Md::Value(id.into()), module.md_i32(mode as u32)]);
                module.add_named_node(metadata::EXECUTION_MODE, row);
            }
        }
        call_first(module, kernel, &functions)?;
    }
    Ok(())
}

/// Removes a list, and returns its functions by rising priority.
fn take_list(module: &mut Module, name: &str) -> Result<Vec<GlobalId>> {
    let Some(list) = module.find_global(name) else { return Ok(Vec::new()) };
    let entries = module.global(list).operands().filter_map(|it| module.constant_kind(it));
    let mut found = Vec::new();
    for entry in entries.flat_map(|kind| kind.operands()) {
        let field = |index| module.const_member(entry, index);
        let Some(address) = field(1).filter(|&it| !module.is_zero(it)) else { continue };
        let takes_nothing =
            |&id: &GlobalId| module.signature_of(id).is_some_and(|it| it.params.is_empty());
        let function = function_behind(module, address).filter(takes_nothing).ok_or_else(|| {
            let error =
                Error::unsupported("an entry of this list is not a function without parameters");
            module.blame_global(error, list)
        })?;
        found.push((field(0).and_then(|priority| module.as_bits(priority)), function));
    }
    module.remove_global(list);
    found.sort_by_key(|&(priority, _)| priority);
    Ok(found.into_iter().map(|(_, function)| function).collect())
}

/// Makes the kernel of this name, which is added if need be, start by calling these functions.
pub fn call_first(module: &mut Module, name: &str, functions: &[GlobalId]) -> Result<()> {
    if functions.is_empty() {
        return Ok(());
    }
    let kernel = module.find_global(name).unwrap_or_else(|| {
        let id =
            add_function(module, name.as_bytes(), module.function_type(TypeId::VOID, &[], false));
        let global = module.global_mut(id);
        global.linkage = Linkage::External;
        if let Some(function) = global.as_function_mut() {
            function.convention = CallingConv::SPIR_KERNEL;
        }
        module.define(id, |b, _| _ = b.ret(None));
        id
    });
    if !is_kernel(module, kernel) || module.is_declaration(kernel) {
        let error = Error::unsupported("this name is needed for a kernel").with_help("rename it");
        return Err(module.blame_global(error, kernel));
    }
    start_with(module, kernel, |b| {
        functions.iter().for_each(|&function| _ = b.call(function, &[]))
    });
    Ok(())
}
