//! Users' own rows, as a RON file gives them. `docs/upgrades.md` describes the format.

use serde::Deserialize;

use super::rows::{Operand, Row};
use crate::{CastOp, FloatKind, Module, Result, Type, TypeId, limits};

/// Upgrade rules for a compiler's own intrinsics. They are tried in order, before the built-in ones.
#[derive(Clone, Debug, Default)]
pub struct Rules(Vec<Rule>);

impl Rules {
    /// An error's location is a byte of `text`.
    pub fn from_ron(text: &str) -> Result<Self> {
        let File { version: Version, rules } = crate::stored::from_ron("upgrade rule", text)?;
        Ok(Self(rules))
    }

    pub(super) fn rows(&self) -> impl Iterator<Item = Row<'_>> {
        self.0.iter().map(|Rule(fields)| Row {
            from: &fields.from,
            takes: fields.takes.as_deref(),
            to: fields.to.as_ref().unwrap_or(&fields.from),
            operands: fields.operands.as_deref(),
            returns: fields.returns,
        })
    }
}

#[derive(Deserialize)]
#[serde(rename = "Rules", deny_unknown_fields)]
struct File {
    version: Version,
    rules: Vec<Rule>,
}

#[derive(Deserialize)]
#[serde(try_from = "u32")]
struct Version;

impl TryFrom<u32> for Version {
    type Error = String;

    fn try_from(version: u32) -> Result<Self, String> {
        (version == 1)
            .then_some(Self)
            .ok_or_else(|| format!("only version 1 is known, not {version}"))
    }
}

/// A rule whose fields agree with each other.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "Fields")]
struct Rule(Fields);

#[derive(Clone, Debug, Deserialize)]
#[serde(rename = "Rule", deny_unknown_fields)]
struct Fields {
    from: String,
    takes: Option<Vec<TypePattern>>,
    to: Option<String>,
    operands: Option<Vec<Operand>>,
    returns: Option<(TypePattern, Conversion)>,
}

impl TryFrom<Fields> for Rule {
    type Error = String;

    fn try_from(fields: Fields) -> Result<Self, String> {
        let fault = |what: &str| Err(format!("the rule for `{}` {what}", fields.from));
        for name in [&fields.from].into_iter().chain(&fields.to) {
            let base = name.strip_suffix(".*").unwrap_or(name);
            if base.is_empty() || base.contains(['*', '\0']) {
                return fault("needs names that are not empty, with no `*` but a final `.*`");
            }
        }
        if fields.operands.is_some() && fields.takes.is_none() {
            return fault("has `operands`, so it needs `takes` to tell old calls from new ones");
        }
        if fields.to.is_none() && fields.operands.is_none() && fields.returns.is_none() {
            return fault("changes nothing; give it `to`, `operands` or `returns`");
        }
        let count = fields.takes.as_ref().map_or(0, Vec::len);
        let mut made: Vec<TypePattern> = fields.returns.iter().map(|&(ty, _)| ty).collect();
        for &operand in fields.operands.iter().flatten() {
            let (last_used, ty) = match operand {
                Operand::Old(at) | Operand::ZeroLike(at) | Operand::AlignmentOf(at) => {
                    (Some(at), None)
                }
                Operand::Aligned(at, alignment) => (Some(at.max(alignment)), None),
                Operand::Cast(at, _, ty) => (Some(at), Some(ty)),
                Operand::Int(ty @ TypePattern { scalar: Scalar::Int(_), .. }, _)
                | Operand::Zero(ty) => (None, Some(ty)),
                Operand::Int(..) => return fault("has an `Int` whose type is no integer"),
            };
            if let Some(at) = last_used.filter(|&at| at >= count) {
                return fault(&format!("uses operand {at}, but takes {count}; the first is 0"));
            }
            made.extend(ty);
        }
        if made.iter().any(|ty| ty.scalar == Scalar::Any) {
            return fault("uses `_` outside `takes`");
        }
        Ok(Self(fields))
    }
}

/// A cast, by its name in LLVM's syntax.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(try_from = "String")]
pub(crate) struct Conversion(pub CastOp);

impl TryFrom<String> for Conversion {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        let op = CastOp::from_name(name.as_bytes());
        op.map(Self).ok_or_else(|| format!("`{name}` is no cast; try `trunc`, `zext` or `bitcast`"))
    }
}

/// A scalar or vector type, or `_` for any type.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(try_from = "String")]
pub(crate) struct TypePattern {
    pub scalar: Scalar,
    pub lanes: Option<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Scalar {
    Any,
    Int(u32),
    Float(FloatKind),
    Pointer(u32),
}

impl TypePattern {
    pub const ANY: Self = Self { scalar: Scalar::Any, lanes: None };

    pub const fn int(bits: u32) -> Self {
        Self { scalar: Scalar::Int(bits), lanes: None }
    }

    pub fn matches(self, module: &Module, ty: TypeId) -> bool {
        self.scalar == Scalar::Any || self.intern(module) == ty
    }

    pub fn intern(self, module: &Module) -> TypeId {
        let scalar = match self.scalar {
            Scalar::Any => TypeId::VOID,
            Scalar::Int(bits) => module.int_type(bits),
            Scalar::Float(kind) => module.intern_type(Type::Float(kind)),
            Scalar::Pointer(space) => module.pointer_type(space),
        };
        self.lanes.map_or(scalar, |lanes| module.vector_type(scalar, lanes))
    }

    fn parse(text: &str) -> Option<Self> {
        if text == "_" {
            return Some(Self::ANY);
        }
        let (lanes, scalar) = match text.strip_prefix('<') {
            Some(vector) => {
                let (lanes, element) = vector.strip_suffix('>')?.split_once('x')?;
                (Some(lanes.trim().parse().ok().filter(|&lanes| lanes > 0)?), element.trim())
            }
            None => (None, text),
        };
        let scalar = if let Some(bits) = scalar.strip_prefix('i') {
            Scalar::Int(bits.parse().ok().filter(|bits| (1..=limits::INTEGER_BITS).contains(bits))?)
        } else if let Some(space) = scalar.strip_prefix("ptr addrspace(") {
            Scalar::Pointer(space.strip_suffix(')')?.parse().ok()?)
        } else if scalar == "ptr" {
            Scalar::Pointer(0)
        } else {
            Scalar::Float(FloatKind::from_name(scalar.as_bytes())?)
        };
        Some(Self { scalar, lanes })
    }
}

impl TryFrom<String> for TypePattern {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        Self::parse(text.trim()).ok_or_else(|| {
            format!("`{text}` is no type; try `i32`, `ptr addrspace(1)`, `<4 x float>` or `_`")
        })
    }
}
