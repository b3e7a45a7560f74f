//! Makes entry points of the functions that the options name, and keeps calls away from them.

use spv_ir::entity::SideTable;
use spv_ir::{
    AttrKind, CallingConv, Error, GlobalId, Md, Module, Result, TypeId, Value, Visibility,
};

use super::c_library;
use crate::legalize::common::call_graph::{CallGraph, is_for_llvm};
use crate::legalize::common::functions::{
    attributes_of, edit_attributes, is_kernel, redirect, without_attrs,
};
use crate::legalize::common::prune;
use crate::legalize::common::references::References;
use crate::legalize::kernel::calls::exceptions;
use crate::mapping::friendly::Friendly;
use crate::mapping::metadata::EXECUTION_MODE;
use crate::{Options, Target};

/// `ptx_kernel` and `amdgpu_kernel`.
const OTHER_KERNEL_CONVENTIONS: [CallingConv; 2] = [CallingConv(71), CallingConv(91)];

/// Whether the module is a CPU's or names its kernels, and so was not written for a device.
pub fn is_foreign(target: &Target) -> bool {
    !target.is_device_triple || !target.options.kernels.is_empty()
}

pub fn select_kernels(module: &mut Module, target: &Target) -> Result<()> {
    for id in module.globals() {
        if let Some(function) = module.global_mut(id).as_function_mut()
            && OTHER_KERNEL_CONVENTIONS.contains(&function.convention)
        {
            function.convention = CallingConv::SPIR_KERNEL;
        }
    }
    for id in module.globals() {
        if is_kernel(module, id) && module.body(id).is_some() {
            pass_booleans_as_bytes(module, id)?;
        }
    }
    for name in &target.options.kernels {
        let id = module.find_global(name).filter(|&id| module.body(id).is_some());
        let id = id.ok_or_else(|| no_such_function(module, name))?;
        make_kernel(module, id).map_err(|error| module.blame_global(error, id))?;
    }
    if !target.options.kernels.is_empty() {
        unexport(module, |module, id| is_unexported(module, target.options, id));
    }
    if is_foreign(target) {
        exceptions::remove(module)?;
        prune::prune(module);
    }
    c_library::supply(module);
    Ok(())
}

/// Whether a global is of no use to other modules, now that kernels are named.
pub fn is_unexported(module: &Module, options: &Options, id: GlobalId) -> bool {
    !options.kernels.is_empty()
        && (module.global(id).visibility == Some(Visibility::Hidden)
            || is_mangled_by_rustc(module.global_name(id)))
}

/// Whether a name has a hash in it, so that only the same build could link to it.
fn is_mangled_by_rustc(name: &[u8]) -> bool {
    const HASH: usize = "17h0123456789abcdefE".len();
    let has_hash = name.len().checked_sub(HASH).is_some_and(|at| name[at..].starts_with(b"17h"));
    name.starts_with(b"_R") || name.starts_with(b"_ZN") && has_hash
}

fn unexport(module: &mut Module, chosen: impl Fn(&Module, GlobalId) -> bool) {
    for id in module.globals() {
        let is_export = !module.global(id).linkage.is_local() && !module.is_declaration(id);
        if is_export && !is_kernel(module, id) && !is_for_llvm(module, id) && chosen(module, id) {
            module.global_mut(id).make_internal();
        }
    }
}

/// Host code beside the named kernels, such as a `main` that opens files, would keep a driver from
/// linking them. Requires: builtins have their `__spirv_*` names.
pub fn unexport_host_code(module: &mut Module) {
    let globals = module.globals();
    let is_import = |&id: &GlobalId| {
        module.is_declaration(id) && !is_for_llvm(module, id) && Friendly::of(module, id).is_none()
    };
    let kernels: Vec<GlobalId> =
        globals.iter().copied().filter(|&id| is_kernel(module, id)).collect();
    let references = References::of(module, &globals, &kernels);
    let imports = globals.into_iter().filter(is_import).filter(|&id| !references.is_reached(id));
    let needy = references.leading_to(imports);
    unexport(module, |_, id| needy.contains(id));
}

fn no_such_function(module: &Module, name: &str) -> Error {
    let names = module.bodies().into_iter().map(|(id, _)| module.text(module.global(id).name()));
    let help = names.into_iter().find(|known| known.contains(name)).map_or_else(
        || "export it under that name: `extern \"C\"`, with `#[unsafe(no_mangle)]` in Rust".into(),
        |known| format!("the nearest name is `{known}`"),
    );
    Error::malformed(format!("the module defines no function `{name}` to make a kernel of"))
        .with_help(help)
}

fn make_kernel(module: &mut Module, id: GlobalId) -> Result<()> {
    let Some(signature) = module.signature_of(id).cloned() else { return Ok(()) };
    let first = module.attr_list(attributes_of(module, id)).param(0);
    if signature.result != TypeId::VOID
        || signature.variadic
        || module.has_attr(first, AttrKind::StructRet)
    {
        return Err(Error::unsupported("a kernel cannot return a value or be variadic")
            .with_help("write the results through a pointer parameter"));
    }
    pass_booleans_as_bytes(module, id)?;
    if let Some(function) = module.global_mut(id).as_function_mut() {
        function.convention = CallingConv::SPIR_KERNEL;
    }
    Ok(())
}

/// A host cannot pass a boolean, which has no size.
fn pass_booleans_as_bytes(module: &mut Module, id: GlobalId) -> Result<()> {
    let has_boolean =
        |it: &&spv_ir::FunctionType| it.result == TypeId::VOID && it.params.contains(&TypeId::I1);
    let Some(params) = module.signature_of(id).filter(has_boolean).map(|it| it.params.to_vec())
    else {
        return Ok(());
    };
    let inner = module.outline(id);
    module.replace_constants(|value| (value == id.into()).then_some(inner.into()))?;
    // Execution modes stay with the entry point.
    for row in module.named_nodes(EXECUTION_MODE).to_vec() {
        let mut node = module.node(row).clone();
        if let Some(first) = node.operands.first_mut().filter(|it| **it == Md::Value(inner.into()))
        {
            *first = Md::Value(id.into());
            module.replace_node(row, node);
        }
    }
    let widened: Vec<TypeId> =
        params.iter().map(|&ty| if ty == TypeId::I1 { TypeId::I8 } else { ty }).collect();
    module.global_mut(id).value_type = module.function_type(TypeId::VOID, &widened, false);
    edit_attributes(module, id, |module, list| {
        list.params
            .iter_mut()
            .for_each(|set| *set = without_attrs(module, *set, &[AttrKind::Range]));
    });
    module.define(id, |b, given| {
        let narrow = |(&value, &ty): (&Value, &TypeId)| b.resize(value, ty, false);
        let arguments: Vec<Value> = given.iter().zip(&params).map(narrow).collect();
        b.forward(inner, &arguments);
    });
    Ok(())
}

/// SPIR-V cannot call an entry point, so one that is called hands its body to a plain function.
pub fn wrap_called(module: &mut Module, _: &Target, graph: &CallGraph) -> Result<bool> {
    let mut bodies = SideTable::<GlobalId, Option<GlobalId>>::new();
    let mut called = graph.defined.clone();
    called.retain(|&id| is_kernel(module, id) && graph.is_called(id));
    if called.is_empty() {
        return Ok(false);
    }
    for kernel in called {
        bodies[kernel] = Some(module.outline(kernel));
    }
    for &caller in &graph.defined {
        let holder = bodies[caller].unwrap_or(caller);
        let Some(mut body) = module.take_body(holder) else { continue };
        for &(call, callee) in &graph.uses(caller).calls {
            if let Some(inner) = bodies[callee] {
                let arguments = module.call_arguments(&body, call).to_vec();
                redirect(module, &mut body, call, inner, &arguments);
            }
        }
        module.set_body(holder, body);
    }
    Ok(true)
}
