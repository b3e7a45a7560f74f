//! Checks what only a code generator reads: the finer points of the data layout, calling
//! conventions and string attributes.

use crate::verify::ensure;
use crate::{Attribute, CallingConv, GlobalId, Module, Result, TypeId};

/// The string attributes that are true or false.
const SWITCHES: [&[u8]; 8] = [
    b"less-precise-fpmad",
    b"no-infs-fp-math",
    b"no-inline-line-tables",
    b"no-jump-tables",
    b"no-nans-fp-math",
    b"no-signed-zeros-fp-math",
    b"profile-sample-accurate",
    b"use-sample-profile",
];

const AMDGPU_KERNEL: CallingConv = CallingConv(91);

pub(super) fn check(module: &Module) -> Result<()> {
    let layout = module.data_layout().text();
    for entry in layout.split('-').filter(|_| !layout.is_empty()) {
        ensure!(
            is_layout_entry(entry) == Some(true),
            "`{entry}` is not a valid entry of a data layout"
        );
    }
    let faults = module.all_attr_sets().flat_map(|(_, set)| set).filter_map(|attribute| {
        let &Attribute::String(key, value) = attribute else { return None };
        let (name, value) = (module.bytes(key), module.bytes(value));
        let fits = match name {
            b"target-features" => {
                value.split(|&it| it == b',').all(|it| matches!(it, [] | [b'+' | b'-', ..]))
            }
            _ => !SWITCHES.contains(&name) || matches!(value, b"" | b"true" | b"false"),
        };
        (!fits).then(|| module.text(key))
    });
    // The order of sets depends on timing.
    let fault = faults.min().unwrap_or_default();
    ensure!(fault.is_empty(), "the attribute `\"{fault}\"` has a value that it cannot have");
    let calls_entry =
        module.all_call_sites().any(|site| matches!(site.convention.0, 87..=91 | 93 | 95 | 96));
    ensure!(!calls_entry, "a call cannot have the convention of an AMDGPU kernel or shader");
    for id in (0..module.global_count()).map(GlobalId::new) {
        let is_kernel =
            module.global(id).as_function().is_some_and(|it| it.convention == AMDGPU_KERNEL);
        let fits =
            !is_kernel || module.signature_of(id).is_some_and(|it| it.result == TypeId::VOID);
        ensure!(fits, "the kernel `@{}` must return `void`", module.text(module.global(id).name()));
    }
    Ok(())
}

/// Requires: [`DataLayout::parse`](crate::DataLayout::parse) has taken it.
fn is_layout_entry(entry: &str) -> Option<bool> {
    let (head, tail) = entry.split_once(':').unwrap_or((entry, ""));
    let is_alignment = |bits: &u32| (8..1 << 16).contains(bits) && bits.is_power_of_two();
    let alignments_fit =
        |all: &[u32]| matches!(all.len(), 1 | 2) && all.is_sorted() && all.iter().all(is_alignment);
    let (letter, rest) = head.split_at_checked(1)?;
    if letter == "m" {
        return Some(matches!((rest, tail), ("", "a" | "e" | "l" | "m" | "o" | "w" | "x")));
    }
    let numbers = tail.split(':').filter(|_| head != entry).map(|it| it.parse().ok());
    let numbers: Vec<u32> = numbers.collect::<Option<_>>()?;
    Some(match (letter, &numbers[..]) {
        ("i", [first, ..]) if rest == "8" && *first != 8 => false,
        ("i" | "f" | "v", all) => rest.parse::<u32>().is_ok() && alignments_fit(all),
        ("p", &[size, first, second, index]) => {
            alignments_fit(&[first, second]) && (1..=size).contains(&index)
        }
        ("p", [_, all @ ..]) => alignments_fit(all),
        ("a", [0, all @ ..]) => all.iter().all(|it| *it == 0 || is_alignment(it)),
        ("a", all) => alignments_fit(all),
        ("n", all) => (rest == "i" || rest.parse::<u32>().ok()? > 0) && !all.contains(&0),
        ("S", []) => rest == "0" || is_alignment(&rest.parse().ok()?),
        ("F", []) => is_alignment(&rest.strip_prefix(['i', 'n'])?.parse().ok()?),
        ("s", _) => true,
        (_, all) => all.is_empty(),
    })
}
