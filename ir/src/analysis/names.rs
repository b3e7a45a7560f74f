//! What IR text calls each value, without its sigil, for reports that users lay beside that text.

use crate::entity::SideTable;
use crate::{Body, GlobalId, LocalTable, Module, TypeId, Value};

pub struct GlobalNames<'a> {
    module: &'a Module,
    numbers: SideTable<GlobalId, usize>,
}

impl<'a> GlobalNames<'a> {
    pub fn of(module: &'a Module) -> Self {
        let mut numbers = SideTable::new();
        let unnamed = module.globals().into_iter().filter(|&id| module.global_name(id).is_empty());
        unnamed.enumerate().for_each(|(number, id)| numbers[id] = number);
        Self { module, numbers }
    }

    pub fn get(&self, id: GlobalId) -> String {
        spelled(self.module.global_name(id), self.numbers[id])
    }
}

pub struct LocalNames<'a> {
    body: &'a Body,
    numbers: LocalTable<usize>,
}

impl<'a> LocalNames<'a> {
    pub fn of(body: &'a Body) -> Self {
        let params = (0..body.params().len() as u32).map(Value::param);
        let code = body.blocks().flat_map(|block| {
            let results = body.insts_of(block).filter(|&inst| body[inst].ty != TypeId::VOID);
            std::iter::once(block.into()).chain(results.map(Value::from))
        });
        let mut numbers = LocalTable::default();
        let unnamed = params.chain(code).filter(|&value| body.name(value).is_empty());
        unnamed.enumerate().for_each(|(number, value)| numbers.set(value, number));
        Self { body, numbers }
    }

    pub fn get(&self, value: impl Into<Value> + Copy) -> String {
        spelled(self.body.name(value), self.numbers.get(value.into()))
    }
}

fn spelled(name: &[u8], number: usize) -> String {
    if name.is_empty() {
        return number.to_string();
    }
    let is_bare = |byte: &u8| byte.is_ascii_alphanumeric() || b"-$._".contains(byte);
    let escaped = |&byte: &u8| match byte {
        b' '..=b'~' if byte != b'"' && byte != b'\\' => char::from(byte).to_string(),
        _ => format!("\\{byte:02X}"),
    };
    let text: String = name.iter().map(escaped).collect();
    if name.iter().all(is_bare) && !name[0].is_ascii_digit() { text } else { format!("\"{text}\"") }
}
