//! Readable names for ids in assembly.
//!
//! Ensures: names are unique, and an id with no name of its own is numbered within its function,
//! so a change to one function leaves the text of the others alone.

mod unique;

use hashbrown::HashMap;

use self::unique::{Name, UniqueNames};
use super::grammar::{self, OperandKind};
use super::spec::{Decoration, Op};
use super::{Annotations, Entry, Id, Module, split_string, stable_names};

/// Past this length, a derived name is cut, and told from others by a number.
const LONGEST_DERIVED: usize = 48;
const LONGEST_FUNCTION_PREFIX: usize = 16;

pub(super) struct Names {
    by_id: Vec<Option<Name>>,
    taken: UniqueNames,
}

impl Names {
    /// With `is_stable`, a local id has its function's name and then its own, or a stable one.
    pub fn of(module: &Module, is_stable: bool) -> Self {
        let annotations = Annotations::of(module);
        let stable = is_stable.then(|| stable_names::local_names(module, &annotations));
        let stable: HashMap<Id, String> = stable.into_iter().flatten().collect();
        let entry_points: HashMap<Id, Vec<u8>> = (module.top_level_of([Op::EntryPoint]))
            .filter_map(|entry| {
                Some((*entry.arguments().get(1)?, split_string(&entry.arguments()[2..])?.0))
            })
            .collect();
        let by_id = vec![None; module.definitions.len()];
        let mut names = Self { by_id, taken: UniqueNames::default() };
        let (mut prefix, mut prefix_stem) = (String::new(), None);
        for entry in module.entries() {
            let Some(id) = entry.result() else { continue };
            let given = (annotations.name(id).filter(|name| !name.is_empty()))
                .or_else(|| entry_points.get(&id).cloned())
                .or_else(|| {
                    Some(split_string(annotations.find(id, Decoration::LinkageAttributes)?)?.0)
                });
            let wanted = given.or_else(|| stable.get(&id).cloned().map(String::into_bytes));
            let stem = match (wanted, prefix_stem.filter(|_| !entry.is_top_level())) {
                (Some(name), Some(_)) if is_stable => {
                    names.taken.stem(&format!("{prefix}_{}", identifier(&name)))
                }
                (Some(name), _) => names.taken.stem(&identifier(&name)),
                (None, Some(stem)) => stem,
                (None, None) => names.taken.stem(&names.derived(entry, &annotations)),
            };
            let name = names.taken.claim(stem);
            names.by_id[id as usize] = Some(name);
            if entry.is(Op::Function) {
                prefix = local_prefix(&names.taken.text(name), is_stable);
                let stem = names.taken.stem(&prefix);
                names.taken.reserve(stem);
                prefix_stem = Some(stem);
            }
        }
        names
    }

    fn get(&self, id: Id) -> Option<Name> {
        self.by_id.get(id as usize).copied().flatten()
    }

    /// No name is a number, so an id that nothing defines can keep its own.
    #[inline]
    pub fn write(&self, id: Id, text: &mut Vec<u8>) {
        match self.get(id) {
            Some(name) => self.taken.write(name, text),
            None => text.extend_from_slice(itoa::Buffer::new().format(id).as_bytes()),
        }
    }

    fn derived(&self, entry: Entry, annotations: &Annotations) -> String {
        let of =
            |id: &Id| self.get(*id).map_or_else(|| "later".into(), |name| self.taken.text(name));
        let ty = || entry.result_type().map_or_else(String::new, |ty| of(&ty));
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
                    "{}_{}",
                    ty(),
                    identifier(number.replace('-', "n").as_bytes()).trim_start_matches('_')
                )
            }
            (Some(Op::ConstantTrue), ..) => "true".into(),
            (Some(Op::ConstantFalse), ..) => "false".into(),
            (Some(Op::ConstantNull), ..) => ty() + "_null",
            (Some(Op::ConstantComposite), ..) => ty() + "_const",
            (Some(Op::Undef), ..) => ty() + "_undef",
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

/// What the local ids of a function are named after.
fn local_prefix(function: &str, is_stable: bool) -> String {
    let prefix: String = function.chars().take(LONGEST_FUNCTION_PREFIX).collect();
    if !is_stable || prefix == function {
        return prefix;
    }
    let digest = stable_names::digest(stable_names::SEED, function.bytes().map(u32::from));
    stable_names::with_digest(&prefix, digest)
}

/// Text cut down to the characters that an id may have.
fn identifier(text: &[u8]) -> String {
    let lead = text.first().is_none_or(u8::is_ascii_digit).then_some('_');
    let safe =
        text.iter().map(|&byte| if byte.is_ascii_alphanumeric() { byte.into() } else { '_' });
    lead.into_iter().chain(safe).collect()
}
