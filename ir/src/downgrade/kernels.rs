//! From LLVM 21 on, nothing may call a kernel. Its code moves to a function that can be called.

use crate::entity::SideTable;
use crate::upgrade::calls::set_site;
use crate::{CallSite, CallingConv, Error, GlobalId, InstId, LlvmVersion, Module, Result};

pub(super) fn split(module: &mut Module, called: &[GlobalId], version: LlvmVersion) -> Result<()> {
    if called.is_empty() || version.major() < 21 {
        return Ok(());
    }
    let mut callable = SideTable::<GlobalId, Option<GlobalId>>::new();
    for &kernel in called {
        if module.is_declaration(kernel) {
            let message =
                format!("{version} allows no call of a kernel that another module defines");
            let error = Error::unsupported(message).with_help("use --llvm-version=20");
            return Err(module.blame_global(error, kernel));
        }
        callable[kernel].get_or_insert_with(|| module.outline(kernel));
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
