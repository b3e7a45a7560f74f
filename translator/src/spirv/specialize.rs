//! Lists a module's specialisation constants, and makes plain constants of them.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use spv_ir::{Error, Result};

use super::numbers::NumberType;
use super::spec::{Decoration, Op};
use super::{Annotations, Entry, Module};

/// A scalar that a module lets its consumer choose.
#[derive(Clone, Copy, Debug)]
pub struct SpecConstant<'m> {
    /// Its `SpecId`.
    pub id: u32,
    pub is_float: bool,
    /// One for a boolean.
    pub bits: u32,
    entry: Entry<'m>,
    decoration: Option<Entry<'m>>,
}

impl SpecConstant<'_> {
    pub fn size_in_bytes(&self) -> u32 {
        self.bits.div_ceil(8)
    }

    /// Such as `i1` or `f32`.
    pub fn type_name(&self) -> String {
        format!("{}{}", if self.is_float { 'f' } else { 'i' }, self.bits)
    }
}

/// A value for a specialisation constant, spelled `ID:TYPE:VALUE`, as in `7:f32:0.5`.
///
/// The type need only have the constant's size, as callers such as PoCL give all as integers.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct SpecValue {
    id: u32,
    ty: NumberType,
    bits: u64,
}

impl SpecValue {
    fn width(&self) -> u32 {
        let (NumberType::Unsigned(width) | NumberType::Signed(width) | NumberType::Float(width)) =
            self.ty;
        width
    }
}

impl FromStr for SpecValue {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let parse = || {
            let [id, ty, value] = text.split(':').collect::<Vec<_>>()[..] else { return None };
            let (class, width) = ty.split_at_checked(1)?;
            let (ty, written_as) = match (class, width.parse().ok()?) {
                ("i", width @ (1 | 8 | 16 | 32 | 64)) if value.starts_with('-') => {
                    (NumberType::Signed(width), NumberType::Signed(width))
                }
                ("i", width @ (1 | 8 | 16 | 32 | 64)) => {
                    (NumberType::Unsigned(width), NumberType::Unsigned(width))
                }
                // As in llvm-spirv, a plain hexadecimal number gives a float's bits.
                ("f", width @ (16 | 32 | 64))
                    if value.starts_with("0x") && !value.contains('p') =>
                {
                    (NumberType::Float(width), NumberType::Unsigned(width))
                }
                ("f", width @ (16 | 32 | 64)) => {
                    (NumberType::Float(width), NumberType::Float(width))
                }
                _ => return None,
            };
            let words = written_as.parse(value)?;
            let bits = words.iter().rev().fold(0, |bits, &word| bits << 32 | u64::from(word));
            let value = Self { id: id.parse().ok()?, ty, bits };
            Some(Self { bits: bits & u64::MAX >> (64 - value.width()), ..value })
        };
        parse().ok_or_else(|| {
            format!("expected ID:TYPE:VALUE, with a value that fits i1 to i64 or f16 to f64, not `{text}`")
        })
    }
}

impl fmt::Display for SpecValue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let value = self.ty.spell(&[self.bits as u32, (self.bits >> 32) as u32]);
        write!(f, "{}:{}:{value}", self.id, self.ty.to_string().replace('u', "i"))
    }
}

impl TryFrom<String> for SpecValue {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl From<SpecValue> for String {
    fn from(value: SpecValue) -> String {
        value.to_string()
    }
}

impl Module {
    /// Those that have a `SpecId`, by rising `SpecId`.
    pub fn spec_constants(&self) -> Vec<SpecConstant<'_>> {
        let annotations = Annotations::of(self);
        let scalars = self.top_level().filter(|entry| {
            matches!(
                entry.op(),
                Some(Op::SpecConstant | Op::SpecConstantTrue | Op::SpecConstantFalse)
            )
        });
        let numbered = scalars.filter_map(|entry| {
            let decorations = annotations.decorations(entry.result()?);
            let found = decorations.iter().find(|it| it.is(Decoration::SpecId))?;
            let ty = entry.as_value()?.ty()?;
            Some(SpecConstant {
                id: *found.operands.first()?,
                is_float: ty.is(Op::TypeFloat),
                bits: ty.width().unwrap_or(1),
                entry,
                decoration: found.group.is_none().then(|| self.entry(found.entry)),
            })
        });
        let mut constants: Vec<_> = numbered.collect();
        constants.sort_by_key(|constant| constant.id);
        constants
    }

    /// A copy for lifting, in which these values are plain constants; the last for an id counts.
    /// With `fixes_all`, so are the defaults of the others.
    ///
    /// Every instruction keeps its offset, for errors' sake: `OpNop` fills in for a `SpecId`.
    pub fn specialized(&self, values: &[SpecValue], fixes_all: bool) -> Result<Self> {
        if self.is_edited() {
            return Self::from_words(self.to_words())?.specialized(values, fixes_all);
        }
        let constants = self.spec_constants();
        if let Some(value) = values.iter().find(|it| constants.iter().all(|c| c.id != it.id)) {
            let message = format!("the module has no specialisation constant {}", value.id);
            return Err(Error::forbidden(message).with_help("--spec-const-info lists those it has"));
        }
        let mut words = self.to_words();
        let span = |it: Entry| it.offset() as usize..it.offset() as usize + it.words().len();
        for constant in constants {
            let value = values.iter().rfind(|value| value.id == constant.id);
            if value.is_some() || fixes_all {
                fix(&constant, value, &mut words[span(constant.entry)])?;
                words[constant.decoration.map_or(0..0, span)].fill(1 << 16 | Op::Nop as u32);
            }
        }
        Self::from_words(words)
    }
}

fn fix(constant: &SpecConstant, value: Option<&SpecValue>, words: &mut [u32]) -> Result<()> {
    let entry = constant.entry;
    if let Some(value) = value.filter(|it| it.width().div_ceil(8) != constant.size_in_bytes()) {
        let message =
            format!("`{value}` is not of the size of the constant, an {}", constant.type_name());
        return Err(Error::forbidden(message).at(entry.location()));
    }
    let op = match value.map_or(entry.is(Op::SpecConstantTrue), |value| value.bits != 0) {
        _ if entry.is(Op::SpecConstant) => Op::Constant,
        true => Op::ConstantTrue,
        false => Op::ConstantFalse,
    };
    words[0] = words[0] & !0xffff | op as u32;
    if let Some(value) = value {
        let literal = [value.bits as u32, (value.bits >> 32) as u32];
        words.iter_mut().skip(3).zip(literal).for_each(|(word, new)| *word = new);
    }
    Ok(())
}
