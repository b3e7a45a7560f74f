//! Checks what only a linker or a code generator reads of a global.

use hashbrown::HashSet;

use super::{attachments, attributes};
use crate::AttrKind::*;
use crate::entity::IdSet;
use crate::verify::{LISTS, ensure};
use crate::{
    AttachmentsId, AttrListId, CastOp, DllStorage, Error, Function, FunctionType, Global, GlobalId,
    GlobalKind, Linkage, Module, Op, Result, Symbol, Type, TypeId, UnnamedAddr, Value, Visibility,
    limits,
};

/// LLVM's numbers for calling conventions.
mod convention {
    /// AMDGPU's kernels, shaders and chains. Nothing may call them.
    pub const AMDGPU_ENTRIES: [u16; 10] = [87, 88, 89, 90, 91, 93, 95, 96, 104, 105];
    /// Those of them that take nothing in memory.
    pub const IN_REGISTERS: [u16; 8] = [87, 88, 89, 90, 91, 93, 104, 105];
    pub const WITHOUT_RESULT: [u16; 3] = [91, 104, 105];
    /// `fastcc`, `coldcc`, PTX's two and `intel_ocl_bicc`.
    pub const NEVER_VARIADIC: [u16; 5] = [8, 9, 71, 72, 77];
    pub const X86_INTERRUPT: u16 = 83;
}

pub(super) fn check(module: &Module) -> Result<()> {
    let mut names = HashSet::new();
    for name in module.comdats.iter().map(|comdat| comdat.name) {
        ensure!(name != Symbol::EMPTY, "a comdat has no name");
        ensure!(names.insert(name), "two comdats are `${}`", module.text(name));
    }
    let mut sound_headers = HashSet::new();
    let mut sound_targets = IdSet::new();
    for id in module.globals() {
        let global = module.global(id);
        let checked = check_linkage(module, id, global).and_then(|()| match global.kind {
            GlobalKind::Function(Function { personality: Some(_), .. })
                if module.is_declaration(id) =>
            {
                Err(Error::malformed("a declaration cannot have a `personality`"))
            }
            // LLVM gives an intrinsic its own attributes.
            GlobalKind::Function(_) if module.global_name(id).starts_with(b"llvm.") => Ok(()),
            GlobalKind::Function(ref function) => {
                let is_unnamed = global.unnamed_addr == Some(UnnamedAddr::Global);
                let header =
                    (function.attributes, function.convention, global.value_type, is_unnamed);
                let signature = module.signature_of(id).filter(|_| sound_headers.insert(header));
                signature.map_or(Ok(()), |it| check_header(module, function, it, is_unnamed))
            }
            GlobalKind::Variable(ref variable) => {
                ensure!(
                    can_be_global(module, global.value_type),
                    "a variable cannot have this type"
                );
                check_list(module, global, variable.initializer)
            }
            GlobalKind::Alias(target) => check_alias(module, global, target, &mut sound_targets),
            GlobalKind::IFunc(resolver) => check_resolver(module, global, resolver),
        });
        let checked = checked.and_then(|()| match global.metadata {
            AttachmentsId::EMPTY => Ok(()),
            list => attachments::check_global(module, id, list),
        });
        checked.map_err(|error| module.blame_global(error, id))?;
    }
    check_call_sites(module)
}

fn check_call_sites(module: &Module) -> Result<()> {
    let check = |site: &crate::CallSite| {
        let calls_entry = convention::AMDGPU_ENTRIES.contains(&site.convention.0);
        ensure!(!calls_entry, "a call cannot have the convention of an AMDGPU kernel or shader");
        let is_in_table = module.has_attr(module.attr_list(site.attributes).function, JumpTable);
        ensure!(!is_in_table, "only a function can be in a `jumptable`");
        let signature = module.signature(site.signature);
        let signature = signature.filter(|_| site.attributes != AttrListId::EMPTY);
        signature.map_or(Ok(()), |it| attributes::check_list(module, site.attributes, it))
    };
    // The order of sites depends on timing.
    let faults = module.all_call_sites().filter_map(|site| check(site).err());
    faults.min_by_key(|error: &Error| error.message().to_owned()).map_or(Ok(()), Err)
}

/// Whether the linker must find it in another module.
fn is_elsewhere(module: &Module, id: GlobalId) -> bool {
    module.is_declaration(id) || module.global(id).linkage == Linkage::AvailableExternally
}

fn check_linkage(module: &Module, id: GlobalId, global: &Global) -> Result<()> {
    let linkage = global.linkage;
    let is_shared = matches!(linkage, Linkage::AvailableExternally | Linkage::Common);
    ensure!(!is_shared || global.comdat.is_none(), "`{linkage}` linkage takes no comdat");
    let is_missing = linkage == Linkage::ExternWeak && !module.is_declaration(id);
    ensure!(!is_missing, "a definition cannot be `extern_weak`");
    let Some(storage) = global.dll_storage else { return Ok(()) };
    let fits = match storage {
        DllStorage::Import => {
            global.visibility.is_none() && !global.dso_local && is_elsewhere(module, id)
        }
        DllStorage::Export => global.visibility != Some(Visibility::Hidden) && !linkage.is_local(),
    };
    ensure!(fits, "`{storage}` does not fit its linkage and visibility");
    Ok(())
}

fn check_header(
    module: &Module,
    function: &Function,
    signature: &FunctionType,
    is_unnamed: bool,
) -> Result<()> {
    use convention::*;
    attributes::check_list(module, function.attributes, signature)?;
    let (list, convention) = (module.attr_list(function.attributes), function.convention);
    let on_function = |kind| module.has_attr(list.function, kind);
    let on_params = |kind| list.params.iter().any(|&set| module.has_attr(set, kind));
    ensure!(!on_function(Builtin), "only a call can be `builtin`");
    ensure!(!on_params(ElementType), "only a call can have an `elementtype`");
    ensure!(is_unnamed || !on_function(JumpTable), "`jumptable` needs `unnamed_addr`");
    let is_void = on_params(StructRet) || WITHOUT_RESULT.contains(&convention.0);
    ensure!(!is_void || signature.result == TypeId::VOID, "it must return `void`");
    let in_registers = IN_REGISTERS.contains(&convention.0);
    let fits = !(signature.variadic && (in_registers || NEVER_VARIADIC.contains(&convention.0))
        || in_registers && [StructRet, ByVal, Preallocated, InAlloca].into_iter().any(on_params)
        || convention == crate::CallingConv::SPIR_KERNEL && on_params(StructRet)
        || convention.0 == X86_INTERRUPT
            && !(signature.params.is_empty() || module.has_attr(list.param(0), ByVal)));
    ensure!(fits, "its calling convention cannot pass these parameters");
    Ok(())
}

fn can_be_global(module: &Module, mut ty: TypeId) -> bool {
    while let Type::Array { element, .. } = *module.ty(ty) {
        ty = element;
    }
    match module.ty(ty) {
        Type::Target(handle) => ["spirv.", "dx.", "amdgcn.", "llvm."]
            .iter()
            .any(|it| module.text(handle.name).starts_with(it)),
        other => *other != Type::X86Amx,
    }
}

/// The lists that LLVM keeps in variables.
fn check_list(module: &Module, global: &Global, initializer: Option<Value>) -> Result<()> {
    let (name, Some(list)) = (module.bytes(global.name()), initializer) else { return Ok(()) };
    let is_list = LISTS.contains(&name);
    ensure!(!is_list || global.linkage == Linkage::Appending, "it must be `appending`");
    if is_list && name.ends_with(b".used") {
        let is_named = |member| {
            without_casts(module, member)
                .as_global()
                .is_some_and(|id| !module.global_name(id).is_empty())
        };
        let mut members =
            module.constant_kind(list).into_iter().flat_map(|it| it.operands()).peekable();
        ensure!(members.peek().is_some() && members.all(is_named), "it must list named globals");
    }
    Ok(())
}

fn without_casts(module: &Module, mut value: Value) -> Value {
    while let Some(expr) = module.as_expr(value)
        && (matches!(expr.op, Op::Cast(CastOp::BitCast | CastOp::AddrSpaceCast))
            || matches!(expr.op, Op::Gep { .. })
                && expr.operands[1..].iter().all(|&index| module.is_zero(index)))
    {
        value = expr.operands[0];
    }
    value
}

fn check_alias(
    module: &Module,
    alias: &Global,
    target: Value,
    sound: &mut IdSet<crate::ConstId>,
) -> Result<()> {
    if alias.linkage == Linkage::AvailableExternally {
        let fits = target.as_global().is_some_and(|id| module.global(id).linkage == alias.linkage);
        ensure!(fits, "an `available_externally` alias must name a global that is so too");
        return Ok(());
    }
    let mut work = vec![target];
    while let Some(value) = work.pop() {
        if let Some(id) = value.as_global() {
            let named = module.global(id);
            let may_change = value == target
                && matches!(named.kind, GlobalKind::Alias(_))
                && matches!(named.linkage, Linkage::Weak | Linkage::LinkOnce);
            let fits = !may_change && !is_elsewhere(module, id);
            ensure!(fits, "an alias must name a definition, and no alias that may be replaced");
        } else if let Some(id) = value.as_const().filter(|&id| sound.insert(id)) {
            work.extend(module.constant(id).kind.operands());
        }
    }
    Ok(())
}

fn check_resolver(module: &Module, ifunc: &Global, resolver: Value) -> Result<()> {
    let named = |value| without_casts(module, value).as_global();
    let next = |&id: &GlobalId| match module.global(id).kind {
        GlobalKind::Alias(target) => named(target),
        _ => None,
    };
    let function = std::iter::successors(named(resolver), next).take(limits::NESTING).last();
    let signature = function.filter(|&id| !is_elsewhere(module, id));
    let signature = signature.and_then(|id| module.signature_of(id));
    let fits = signature.is_some_and(|it| module.is_pointer(it.result))
        && module.constant_type(resolver) == module.pointer_type(ifunc.address_space)
        && ifunc.linkage != Linkage::AvailableExternally;
    ensure!(fits, "an `ifunc` needs a resolver that is defined here and returns a pointer");
    Ok(())
}
