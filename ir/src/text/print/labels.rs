//! What tells apart the values of one function, or the structs of one module.

use std::borrow::Cow;

use hashbrown::{HashMap, HashSet};

use super::Writer;
use crate::{Body, LocalTable, TypeId, Value};

/// Gives a number to each thing that has no name, and a suffix to each that repeats a name.
///
/// `set` is told a thing's number if it is unnamed, and otherwise its suffix, or zero for none.
pub fn tell_apart<'n, T: Copy>(
    things: impl Iterator<Item = (T, &'n [u8])>,
    mut set: impl FnMut(T, u32),
) {
    let (mut taken, mut repeats, mut next) = (HashSet::new(), Vec::new(), 0);
    things.for_each(|(thing, name)| {
        if name.is_empty() {
            set(thing, next);
            next += 1;
        } else if !taken.insert(Cow::Borrowed(name)) {
            repeats.push((thing, name));
        }
    });
    let mut last_suffixes = HashMap::new();
    for (thing, name) in repeats {
        let suffix = last_suffixes.entry(name).or_insert(0);
        *suffix += 1;
        while !taken.insert(suffixed(name, *suffix)) {
            *suffix += 1;
        }
        set(thing, *suffix);
    }
}

fn suffixed(name: &[u8], suffix: u32) -> Cow<'_, [u8]> {
    match suffix {
        0 => name.into(),
        _ => [name, b".", itoa::Buffer::new().format(suffix).as_bytes()].concat().into(),
    }
}

#[derive(Default)]
pub struct Labels(LocalTable<u32>);

impl Labels {
    pub fn assign(&mut self, body: &Body) {
        body.fetch();
        self.0.clear();
        let params = (0..body.params().len() as u32).map(Value::param);
        let code = body.blocks().flat_map(|block| {
            let results = body.insts_of(block).filter(|&inst| body[inst].ty != TypeId::VOID);
            std::iter::once(block.into()).chain(results.map(Value::from))
        });
        let name = |value: Value| if body.has_names() { body.name(value) } else { &[] };
        let named = params.chain(code).map(|value| (value, name(value)));
        tell_apart(named, |value, number| self.0.set(value, number));
    }

    #[inline]
    pub fn get(&self, value: Value) -> u32 {
        self.0.get(value)
    }
}

impl Writer<'_> {
    /// A name without its sigil, given what [`tell_apart`] said of it.
    #[inline]
    pub fn label(&mut self, name: &[u8], number: u32) -> &mut Self {
        if name.is_empty() { self.serial(number) } else { self.name(&suffixed(name, number)) }
    }

    /// A parameter, a result or a block of the function that is being written, without its sigil.
    #[inline]
    pub fn local(&mut self, body: &Body, value: Value) -> &mut Self {
        self.label(if body.has_names() { body.name(value) } else { &[] }, self.labels.get(value))
    }
}
