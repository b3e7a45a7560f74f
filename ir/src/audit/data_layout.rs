//! Checks the finer points of the data layout, which only a code generator reads.

use crate::verify::ensure;
use crate::{Module, Result};

pub(super) fn check(module: &Module) -> Result<()> {
    let layout = module.data_layout().text();
    for entry in layout.split('-').filter(|_| !layout.is_empty()) {
        ensure!(
            is_layout_entry(entry) == Some(true),
            "`{entry}` is not a valid entry of a data layout"
        );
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
        ("a", _) if !matches!(rest, "" | "0") => false,
        ("a", [0]) => true,
        ("a", [0, all @ ..]) => all.len() == 1 && alignments_fit(all),
        ("a", all) => alignments_fit(all),
        ("n", all) => {
            (rest == "i" || rest.parse::<u32>().ok()? > 0)
                && all.iter().all(|it| (1..1 << 24).contains(it))
        }
        ("S", []) => rest == "0" || is_alignment(&rest.parse().ok()?),
        ("F", []) => is_alignment(&rest.strip_prefix(['i', 'n'])?.parse().ok()?),
        ("s", _) => true,
        ("A" | "G" | "P", []) => rest.parse::<u32>().is_ok(),
        (_, all) => all.is_empty(),
    })
}
