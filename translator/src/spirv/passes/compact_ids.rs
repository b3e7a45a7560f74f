//! Numbers ids from one, in the order in which they first appear.

use spv_ir::{Error, Result};

use crate::spirv::NON_SEMANTIC_SETS;
use crate::spirv::{Analyses, Entry, Id, Kept, Module, Outcome};

/// Refuses a module that has a word which may or may not be an id.
pub fn compact_ids(module: &mut Module, _: &mut Analyses) -> Result<Outcome> {
    let mut places = Vec::new();
    let mut new_ids: Vec<Id> = vec![0; module.header.bound as usize];
    let (mut bound, mut is_moved) = (1, false);
    for entry in module.entries() {
        let first = places.len();
        find_ids(entry, &mut places)?;
        for &place in &places[first..] {
            let old = module.words[place as usize];
            let new = (new_ids.get_mut(old as usize)).ok_or_else(|| {
                entry.malformed(format!("uses %{old}, which is outside the id bound"))
            })?;
            if *new == 0 {
                is_moved |= old != bound;
                *new = bound;
                bound += 1;
            }
        }
    }
    if !is_moved && bound == module.header.bound {
        return Ok(Outcome::Unchanged);
    }
    for place in places {
        let word = &mut module.words[place as usize];
        *word = new_ids[*word as usize];
    }
    let mut definitions = vec![None; bound as usize];
    for (&new, &entry) in new_ids.iter().zip(&module.definitions).filter(|(new, _)| **new != 0) {
        definitions[new as usize] = entry;
    }
    module.definitions = definitions;
    module.header.bound = bound;
    Ok(Outcome::Changed(Kept::all() - Kept::NAMES))
}

/// Adds the place in the module's buffer of each id that the entry holds.
fn find_ids(entry: Entry, places: &mut Vec<u32>) -> Result<()> {
    let unknown = || {
        Error::unsupported(format!(
            "the grammar does not tell which words of {} are ids",
            entry.name()
        ))
        .at(entry.location())
        .with_help("leave out compact-ids")
    };
    let head = entry.info().ok_or_else(unknown)?.head_len();
    let end = entry.offset() + entry.words().len() as u32;
    let mut place = end.min(entry.offset() + head as u32);
    places.extend(entry.offset() + 1..place);
    if let (Some(set), &[_, number, ..]) = (entry.extended_set_name(), entry.arguments()) {
        if set.starts_with(NON_SEMANTIC_SETS) {
            places.extend([place].into_iter().chain(place + 2..end));
            return Ok(());
        }
        entry.extended_set().and_then(|set| set.find(number)).ok_or_else(unknown)?;
    }
    for operand in entry.operands()? {
        operand.kind.ok_or_else(unknown)?;
        places.extend(operand.is_id().then_some(place));
        place += operand.words.len() as u32;
    }
    Ok(())
}
