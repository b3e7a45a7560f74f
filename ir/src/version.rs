//! The LLVM releases that output can be written for.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

/// A major version of LLVM that we can write text and bitcode for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "u32", into = "u32")]
pub struct LlvmVersion(u32);

impl LlvmVersion {
    /// The first that we write for.
    pub const OLDEST: Self = Self(15);
    /// The last that we write for.
    pub const NEWEST: Self = Self(23);

    /// Such as 19.
    pub const fn major(self) -> u32 {
        self.0
    }
}

impl Default for LlvmVersion {
    fn default() -> Self {
        Self(22)
    }
}

impl TryFrom<u32> for LlvmVersion {
    type Error = String;

    fn try_from(major: u32) -> Result<Self, String> {
        let (oldest, newest) = (Self::OLDEST.0, Self::NEWEST.0);
        if (oldest..=newest).contains(&major) {
            Ok(Self(major))
        } else {
            Err(format!("output is written for LLVM {oldest} to {newest}, not for {major}"))
        }
    }
}

impl From<LlvmVersion> for u32 {
    fn from(version: LlvmVersion) -> u32 {
        version.0
    }
}

impl FromStr for LlvmVersion {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        text.parse::<u32>().map_err(|_| "expected a major version, such as 19")?.try_into()
    }
}

impl fmt::Display for LlvmVersion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "LLVM {}", self.0)
    }
}
