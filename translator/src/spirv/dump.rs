//! The object model as RON, for reading and for tools.

use serde::Serialize;
use spv_ir::{Error, Result};

use super::grammar::{Enumerant, Enumerants, OperandKind};
use super::{Entry, Id, Module, Operand, Version, split_string};

#[derive(Serialize)]
struct ModuleDump {
    version: Version,
    generator: u32,
    bound: u32,
    entries: Vec<EntryDump>,
}

#[derive(Serialize)]
struct EntryDump {
    op: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    result: Option<Id>,
    #[serde(skip_serializing_if = "Option::is_none")]
    result_type: Option<Id>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    operands: Vec<OperandDump>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    entries: Vec<EntryDump>,
}

#[derive(Serialize)]
enum OperandDump {
    Id(Id),
    Enum(String),
    String(String),
    Literal(u32),
    /// A wide number, or a string that is not UTF-8.
    Words(Vec<u32>),
}

impl Module {
    pub fn to_ron(&self) -> Result<String> {
        let (header, entries) =
            (self.header, self.top_level().map(dump_entry).collect::<Result<_>>()?);
        let dump = ModuleDump {
            version: header.version,
            generator: header.generator,
            bound: header.bound,
            entries,
        };
        let options = ron::Options::default()
            .with_default_extension(ron::extensions::Extensions::IMPLICIT_SOME);
        let text = options.to_string_pretty(&dump, ron::ser::PrettyConfig::new().indentor("  "));
        text.map(|text| text + "\n")
            .map_err(|error| Error::unsupported(format!("RON cannot hold the module: {error}")))
    }
}

fn dump_entry(entry: Entry) -> Result<EntryDump> {
    Ok(EntryDump {
        op: entry.name(),
        result: entry.result(),
        result_type: entry.result_type(),
        operands: entry.operands()?.iter().map(dump_operand).collect(),
        entries: entry.children().map(dump_entry).collect::<Result<_>>()?,
    })
}

fn dump_operand(operand: &Operand) -> OperandDump {
    let as_words = || OperandDump::Words(operand.words.to_vec());
    match (operand.kind, operand.words) {
        (Some(OperandKind::LiteralString), words) => {
            let text = split_string(words).and_then(|(bytes, _)| String::from_utf8(bytes).ok());
            text.map_or_else(as_words, OperandDump::String)
        }
        (_, &[id]) if operand.is_id() => OperandDump::Id(id),
        (kind, &[word]) => {
            kind.and_then(Enumerants::of).map_or(OperandDump::Literal(word), |enumerants| {
                OperandDump::Enum(
                    enumerants
                        .parts(word)
                        .flatten()
                        .map(Enumerant::name)
                        .collect::<Vec<_>>()
                        .join("|"),
                )
            })
        }
        _ => as_words(),
    }
}
