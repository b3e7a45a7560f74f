//! Versions of SPIR-V.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

/// SPIR-V 1.N, by its minor number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Version(u8);

impl Version {
    pub const V1_0: Self = Self(0);
    pub const V1_1: Self = Self(1);
    pub const V1_2: Self = Self(2);
    pub const V1_3: Self = Self(3);
    pub const V1_4: Self = Self(4);
    pub const V1_5: Self = Self(5);
    pub const V1_6: Self = Self(6);
    pub const NEWEST: Self = Self::V1_6;

    pub fn from_minor(minor: u32) -> Option<Self> {
        u8::try_from(minor).ok().map(Self).filter(|&version| version <= Self::NEWEST)
    }

    pub fn minor(self) -> u32 {
        self.0.into()
    }

    /// From the second word of a module.
    pub fn from_word(word: u32) -> Option<Self> {
        Self::from_minor(word >> 8 & 0xff).filter(|version| version.word() == word)
    }

    pub fn word(self) -> u32 {
        1 << 16 | self.minor() << 8
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "1.{}", self.0)
    }
}

impl FromStr for Version {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let minor = text.strip_prefix("1.").and_then(|minor| minor.parse().ok());
        let expected = || format!("expected a SPIR-V version from 1.0 to {}", Self::NEWEST);
        minor.and_then(Self::from_minor).ok_or_else(expected)
    }
}

impl TryFrom<String> for Version {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl From<Version> for String {
    fn from(version: Version) -> String {
        version.to_string()
    }
}
