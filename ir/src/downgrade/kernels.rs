//! From LLVM 21 on, nothing may call a kernel. Its code moves to a function that can be called.

use crate::entity::SideTable;
use crate::upgrade::calls::set_site;
use crate::{
    AttachmentsId, Body, Builder, CallSite, CallingConv, Error, GlobalId, InstId, Linkage,
    LlvmVersion, Module, Position, Result, Value,
};

pub(super) fn split(module: &mut Module, called: &[GlobalId], version: LlvmVersion) -> Result<()> {
    if called.is_empty() || version.major() < 21 {
        return Ok(());
    }
    let mut callable = SideTable::<GlobalId, Option<GlobalId>>::new();
    for &kernel in called {
        if callable[kernel].is_none() {
            callable[kernel] = Some(move_code(module, kernel).ok_or_else(|| {
                let message =
                    format!("{version} allows no call of a kernel that another module defines");
                module.blame_global(
                    Error::unsupported(message).with_help("use --llvm-version=20"),
                    kernel,
                )
            })?);
        }
    }
    module.edit_bodies(
        |_| true,
        |module, _, body| {
            for call in (0..body.inst_count()).map(InstId::new) {
                if let Some(function) =
                    module.callee(body, call).and_then(|kernel| callable[kernel])
                    && let Some(site) = body[call].op.call_site()
                {
                    let site = CallSite {
                        convention: CallingConv::SPIR_FUNC,
                        ..module.call_site(site).clone()
                    };
                    set_site(body, call, module.intern_call_site(site));
                    body.operands_mut(call)[0] = function.into();
                }
            }
            Ok(())
        },
    )?;
    Ok(())
}

/// Gives the kernel's code to a new function, which the kernel then calls.
fn move_code(module: &mut Module, kernel: GlobalId) -> Option<GlobalId> {
    let code = module.take_body(kernel)?;
    let mut inner = module.global(kernel).clone();
    let subprogram = module.attachment(inner.metadata, "dbg");
    module.global_mut(kernel).metadata = module.with_attachment(inner.metadata, "dbg", None);
    inner.metadata = module.with_attachment(AttachmentsId::EMPTY, "dbg", subprogram);
    (inner.linkage, inner.visibility, inner.dll_storage, inner.comdat) =
        (Linkage::Internal, None, None, None);
    inner.dso_local = true;
    inner.as_function_mut()?.convention = CallingConv::SPIR_FUNC;
    let attributes = inner.as_function()?.attributes;
    let name = module.symbol([module.global_name(kernel), b".body"].concat());
    let inner = module.add_global(inner);
    module.rename_global(inner, name);

    let mut stub = Body::new(code.params());
    let arguments: Vec<_> = (0..code.params().len() as u32).map(Value::param).collect();
    arguments.iter().for_each(|&param| stub.set_name(param, code.name(param)));
    let entry = Position::End(stub.add_block());
    let mut builder = Builder::new(module, &mut stub, entry);
    builder.call_with(inner, attributes, &arguments);
    builder.ret(None);
    module.set_body(kernel, stub);
    module.set_body(inner, code);
    Some(inner)
}
