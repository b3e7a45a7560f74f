//! Attributes that a version lacks, or has in another form.

use super::too_new;
use crate::AttrKind::{self, *};
use crate::upgrade::attributes::{AttributeMap, OLD_ACCESSES, OLD_PLACES, old_effects};
use crate::upgrade::calls::Retired;
use crate::{Attribute, LlvmVersion, MemoryEffects, MemoryPlace, Module, Result};

/// The later attributes that ask for something. The rest only promise something, and may go.
const DEMANDS: &[AttrKind] = &[
    HybridPatchable,
    SanitizeAllocToken,
    SanitizeNumericalStability,
    SanitizeRealtime,
    SanitizeRealtimeBlocking,
    SanitizeType,
];

pub(super) fn downgrade(module: &mut Module, version: LlvmVersion) -> Result<()> {
    let mut map = AttributeMap::default();
    for (id, set) in module.all_attr_sets().collect::<Vec<_>>() {
        let mut older = Vec::with_capacity(set.len());
        for attribute in set {
            push_older(module, attribute, version, &mut older)?;
        }
        if older != set {
            let older = Some(module.intern_attr_set(older));
            (map.on_functions[id], map.on_values[id]) = (older, older);
        }
    }
    map.apply_to_functions(module);
    Retired::default().apply(module, &map)
}

fn push_older(
    module: &Module,
    attribute: &Attribute,
    version: LlvmVersion,
    out: &mut Vec<Attribute>,
) -> Result<()> {
    let major = version.major();
    match (attribute, attribute.kind().filter(|kind| kind.since() > major)) {
        (&Attribute::Int(Memory, effects), Some(_)) => {
            out.extend(memory_flags(MemoryEffects(effects)))
        }
        (&Attribute::Int(Memory, effects), None) => {
            out.push(Attribute::Int(Memory, with_places_of(major, MemoryEffects(effects)).0));
        }
        (Attribute::Int(Captures, 0), Some(_)) => out.push(Attribute::Flag(NoCapture)),
        (&Attribute::Int(DenormalFpEnv, modes), Some(_)) => {
            out.extend(denormal_strings(module, modes))
        }
        (&Attribute::String(key, value), _) if module.bytes(key) == b"frame-pointer" => {
            // Keeping the frame pointer in more cases is always right.
            let is_new = matches!(
                (module.bytes(value), major),
                (b"non-leaf-no-reserve", ..22) | (b"reserved", ..19)
            );
            out.push(Attribute::String(
                key,
                if is_new { module.symbol("non-leaf") } else { value },
            ));
        }
        (Attribute::Int(DeadOnReturn, _), _) if major < 23 => {}
        (_, Some(kind)) if DEMANDS.contains(&kind) => {
            return Err(too_new(format!("the attribute `{kind}`"), kind.since(), version));
        }
        (_, Some(_)) => {}
        (_, None) => out.push(attribute.clone()),
    }
    Ok(())
}

/// LLVM 15's flags for what is left of the access and the places.
fn memory_flags(effects: MemoryEffects) -> impl Iterator<Item = Attribute> {
    let effects = with_places_of(16, effects);
    let covers =
        |kind: &AttrKind| old_effects(*kind).is_some_and(|allowed| effects.0 & !allowed.0 == 0);
    let access = OLD_ACCESSES.iter().map(|row| row.0).find(covers);
    let places =
        OLD_PLACES.iter().map(|row| row.0).find(covers).filter(|_| access != Some(ReadNone));
    access.into_iter().chain(places).map(Attribute::Flag)
}

/// Gives what each later place allows to the place that it was split from.
fn with_places_of(major: u32, effects: MemoryEffects) -> MemoryEffects {
    use MemoryPlace::*;
    let splits = [(Target0, Inaccessible, 22), (Target1, Inaccessible, 22), (Errno, Other, 21)];
    let later = splits.into_iter().filter(|&(_, _, since)| since > major);
    let stated = later.clone().filter(|&(place, ..)| effects.at(place) != effects.at(Other));
    let joined = stated.fold(effects, |joined, (place, source, _)| {
        MemoryEffects(joined.0 | MemoryEffects::NONE.with(source, effects.at(place)).0)
    });
    // A place that matches the rest is not spelled.
    later.fold(joined, |joined, (place, ..)| joined.with(place, joined.at(Other)))
}

/// `modes` has two bits each for outputs and inputs, and then the same for `float` alone.
fn denormal_strings(module: &Module, modes: u64) -> impl Iterator<Item = Attribute> {
    const MODES: [&str; 4] = ["ieee", "preserve-sign", "positive-zero", "dynamic"];
    let (all, float) = (modes as usize & 15, modes as usize >> 4 & 15);
    let stated = [("denormal-fp-math", all, 0), ("denormal-fp-math-f32", float, all)];
    stated.into_iter().filter(|&(_, pair, implied)| pair != implied).map(|(key, pair, _)| {
        Attribute::String(
            module.symbol(key),
            module.symbol(format!("{},{}", MODES[pair & 3], MODES[pair >> 2])),
        )
    })
}
