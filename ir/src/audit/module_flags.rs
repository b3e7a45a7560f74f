//! Checks the named metadata whose shape LLVM prescribes.

use hashbrown::{HashMap, HashSet};

use super::tbaa::Tags;
use super::{are_equal, integer};
use crate::entity::IdSet;
use crate::verify::ensure;
use crate::{Error, Md, Module, NodeKind, Result};

const DEBUG_INFO_VERSION: u64 = 3;

/// How a flag joins with that of another module.
mod behaviour {
    pub const ERROR: u64 = 1;
    pub const WARNING: u64 = 2;
    pub const REQUIRE: u64 = 3;
    pub const OVERRIDE: u64 = 4;
    pub const APPEND: u64 = 5;
    pub const APPEND_UNIQUE: u64 = 6;
    pub const MAX: u64 = 7;
    pub const MIN: u64 = 8;
}

/// Returns whether the module has the version of debug info that LLVM keeps.
pub(super) fn check(module: &Module) -> Result<bool> {
    use behaviour::*;
    let rows = |name| module.named_nodes(name).iter().map(|&node| &*module.node(node).operands);
    for name in ["llvm.ident", "llvm.commandline"] {
        let fits = rows(name).all(|row| matches!(row, [Md::String(_)]));
        ensure!(fits, "each entry of `!{name}` must be one string");
    }
    let mut tags = Tags { module, sound_types: &mut IdSet::new() };
    let fits = module.named_nodes("llvm.errno.tbaa").iter().all(|&tag| tags.is_tag(tag));
    ensure!(fits, "each entry of `!llvm.errno.tbaa` must be an access to a scalar type");
    let mut lists = module.named_metadata.iter();
    let is_empty =
        lists.any(|it| it.nodes.is_empty() && module.bytes(it.name) == b"llvm.errno.tbaa");
    ensure!(!is_empty, "`!llvm.errno.tbaa` needs an entry");
    let (mut names, mut version) = (HashSet::new(), None);
    let entry = |row: &[Md]| Some((*row.get(1)?, *row.get(2)?));
    let is_stated =
        |row: &&[Md]| row.first().and_then(|&it| module.md_as_number(it)) != Some(REQUIRE);
    let values: HashMap<_, _> =
        rows("llvm.module.flags").filter(is_stated).filter_map(entry).collect();
    for row in rows("llvm.module.flags") {
        let &[joining, Md::String(name), value] = row else {
            return Err(Error::malformed("a module flag must be a behaviour, a name and a value"));
        };
        let (joining, number) = (module.md_as_number(joining), module.md_as_number(value));
        let is_numeric = matches!(module.bytes(name), b"wchar_size" | b"SemanticInterposition");
        let fits = match joining {
            // LLVM changes the behaviour of this one to `MIN`.
            _ if module.bytes(name) == b"PIC Level" && integer(module, value) < Some(0) => false,
            Some(REQUIRE) => match *module.md_operands(value) {
                [other @ Md::String(_), wanted] => values
                    .get(&other)
                    .is_some_and(|&found: &Md| are_equal(module, found, wanted, 2)),
                _ => false,
            },
            Some(MIN) => integer(module, value) >= Some(0),
            Some(APPEND | APPEND_UNIQUE) => value.as_node().is_some() && !is_numeric,
            Some(MAX) => integer(module, value).is_some(),
            Some(ERROR | WARNING | OVERRIDE) => !is_numeric || integer(module, value).is_some(),
            _ => false,
        };
        let text = module.text(name);
        ensure!(fits, "the module flag `{text}` has no behaviour that fits its value");
        ensure!(joining == Some(REQUIRE) || names.insert(name), "two module flags are `{text}`");
        version = version.or(number.filter(|_| text == "Debug Info Version"));
    }
    let keeps_debug_info = version == Some(DEBUG_INFO_VERSION);
    let mut units = module.named_nodes("llvm.dbg.cu").iter().filter(|_| keeps_debug_info);
    let fits = units.all(|&unit| module.node(unit).kind == NodeKind::CompileUnit);
    ensure!(fits, "each entry of `!llvm.dbg.cu` must be a `DICompileUnit`");
    for name in module.named_metadata.iter().map(|named| module.text(named.name)) {
        let is_reserved = name.starts_with("llvm.dbg.") && name != "llvm.dbg.cu";
        ensure!(!(keeps_debug_info && is_reserved), "LLVM reserves the name `!{name}`");
    }
    Ok(keeps_debug_info)
}
