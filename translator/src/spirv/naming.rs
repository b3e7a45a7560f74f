//! Readable names for ids in assembly.
//!
//! Ensures: names are unique, and an id with no name of its own is numbered within its function,
//! so a change to one function leaves the text of the others alone.

use hashbrown::HashMap;

use super::grammar::{self, OperandKind};
use super::spec::{Decoration, Op};
use super::{Annotations, Entry, Id, Module, split_string, stable_names};

/// Past this length, a derived name is cut, and told from others by a number.
const LONGEST_DERIVED: usize = 48;
const LONGEST_FUNCTION_PREFIX: usize = 16;

pub(super) struct Names {
    by_id: HashMap<Id, String>,
    /// How many ids have asked for each name.
    taken: HashMap<String, u32>,
}

impl Names {
    /// With `is_stable`, a local id has its function's name and then its own, or a stable one.
    pub fn of(module: &Module, is_stable: bool) -> Self {
        let annotations = Annotations::of(module);
        let stable = is_stable.then(|| stable_names::local_names(module, &annotations));
        let stable: HashMap<Id, String> = stable.into_iter().flatten().collect();
        let entry_points: HashMap<Id, Vec<u8>> = (module.top_level())
            .filter(|entry| entry.is(Op::EntryPoint))
            .filter_map(|entry| {
                Some((*entry.arguments().get(1)?, split_string(&entry.arguments()[2..])?.0))
            })
            .collect();
        let mut names = Self { by_id: HashMap::new(), taken: HashMap::new() };
        let mut prefix = String::new();
        for entry in module.entries() {
            let Some(id) = entry.result() else { continue };
            let given = (annotations.name(id).filter(|name| !name.is_empty()))
                .or_else(|| entry_points.get(&id).cloned())
                .or_else(|| {
                    Some(split_string(annotations.find(id, Decoration::LinkageAttributes)?)?.0)
                });
            let wanted = match given.or_else(|| stable.get(&id).cloned().map(String::into_bytes)) {
                Some(name) if is_stable && entry.parent().is_some() => {
                    format!("{prefix}_{}", identifier(&name))
                }
                Some(name) => identifier(&name),
                None if entry.parent().is_some() => prefix.clone(),
                None => names.derived(entry, &annotations),
            };
            let name = names.unique(wanted);
            if entry.is(Op::Function) {
                prefix = name.chars().take(LONGEST_FUNCTION_PREFIX).collect();
                if is_stable && prefix != name {
                    let digest =
                        stable_names::digest(stable_names::SEED, name.bytes().map(u32::from));
                    prefix = stable_names::with_digest(&prefix, digest);
                }
                names.taken.entry(prefix.clone()).or_insert(1);
            }
            names.by_id.insert(id, name);
        }
        names
    }

    /// `None` for an id that nothing defines. No name is a number, so such ids can keep theirs.
    pub fn get(&self, id: Id) -> Option<&str> {
        self.by_id.get(&id).map(String::as_str)
    }

    fn unique(&mut self, wanted: String) -> String {
        let mut name = wanted.clone();
        while self.taken.contains_key(&name) {
            let count = self.taken.entry_ref(&wanted).or_insert(1);
            name = format!("{wanted}_{count}");
            *count += 1;
        }
        self.taken.insert(name.clone(), 1);
        name
    }

    fn derived(&self, entry: Entry, annotations: &Annotations) -> String {
        let of = |id: &Id| self.get(*id).unwrap_or("later");
        let ty = entry.result_type().map_or("", |ty| of(&ty));
        let storage = |class: &u32| grammar::enumerant_name(OperandKind::StorageClass, *class);
        let built_in =
            entry.result().and_then(|id| annotations.find(id, Decoration::BuiltIn)?.first());
        let mut name = match (entry.op(), entry.arguments(), built_in) {
            (_, _, Some(&built_in)) => grammar::enumerant_name(OperandKind::BuiltIn, built_in),
            (Some(Op::TypeInt), [bits, 0], _) => format!("u{bits}"),
            (Some(Op::TypeInt), [bits, _], _) => format!("i{bits}"),
            (Some(Op::TypeFloat), [bits, ..], _) => format!("f{bits}"),
            (Some(Op::TypeVector | Op::TypeMatrix), [element, len], _) => {
                format!("{}x{len}", of(element))
            }
            (Some(Op::TypeArray), [element, len], _) => {
                format!("array_{}_{}", of(element), of(len))
            }
            (Some(Op::TypePointer), [class, pointee], _) => {
                format!("{}_{}", storage(class), of(pointee))
            }
            (Some(Op::TypeUntypedPointerKHR), [class], _) => format!("{}_ptr", storage(class)),
            (Some(Op::TypeFunction), [result, ..], _) => format!("fn_{}", of(result)),
            (Some(Op::Constant), words, _) => {
                let number = super::numbers::spell(entry.literal_type(), words);
                format!(
                    "{ty}_{}",
                    identifier(number.replace('-', "n").as_bytes()).trim_start_matches('_')
                )
            }
            (Some(Op::ConstantTrue), ..) => "true".into(),
            (Some(Op::ConstantFalse), ..) => "false".into(),
            (Some(Op::ConstantNull), ..) => format!("{ty}_null"),
            (Some(Op::ConstantComposite), ..) => format!("{ty}_const"),
            (Some(Op::Undef), ..) => format!("{ty}_undef"),
            (Some(Op::ExtInstImport), words, _) => {
                identifier(&split_string(words).unwrap_or_default().0)
            }
            (Some(Op::ExtInst), [_, number, ..], _) => entry
                .extended_set()
                .and_then(|set| set.find(*number))
                .map_or("extended", |found| found.opname)
                .into(),
            _ => entry
                .info()
                .map_or("unknown", |info| info.name().trim_start_matches("Type"))
                .to_lowercase(),
        };
        name.truncate(LONGEST_DERIVED);
        name
    }
}

/// Text cut down to the characters that an id may have.
fn identifier(text: &[u8]) -> String {
    let lead = text.first().is_none_or(u8::is_ascii_digit).then_some('_');
    let safe =
        text.iter().map(|&byte| if byte.is_ascii_alphanumeric() { byte.into() } else { '_' });
    lead.into_iter().chain(safe).collect()
}
