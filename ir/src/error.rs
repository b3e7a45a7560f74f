//! The error that every step returns: where, what, and what to do.

use std::fmt;

/// A value, or an [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A place in the input. Lines and columns are worked out only when an error is shown.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Location {
    /// An offset in IR text, assembly or RON.
    Text { byte: u32 },
    /// An offset in bitcode.
    Bitcode { bit: u64 },
    /// The offset of an instruction in a SPIR-V binary.
    Spirv { word: u32 },
}

/// Whose fault an error is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The input is wrong.
    Malformed,
    /// The input is right, but we or the output's language cannot express it.
    Unsupported,
    /// The output would need something that the options rule out.
    Forbidden,
    /// The input is past one of the stated limits.
    Limit,
}

/// Where, what, and what to do.
///
/// One word in size, so that a `Result` on a hot path stays small.
#[derive(Clone, Debug)]
pub struct Error(Box<Details>);

#[derive(Clone, Debug)]
struct Details {
    kind: ErrorKind,
    message: String,
    help: Option<String>,
    location: Option<Location>,
    within: Option<String>,
}

impl Error {
    /// An error with no place yet.
    #[cold]
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        let message = message.into();
        Self(Box::new(Details { kind, message, help: None, location: None, within: None }))
    }

    /// Of the kind [`ErrorKind::Malformed`].
    pub fn malformed(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Malformed, message)
    }

    /// Of the kind [`ErrorKind::Unsupported`].
    pub fn unsupported(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Unsupported, message)
    }

    /// Of the kind [`ErrorKind::Forbidden`].
    pub fn forbidden(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Forbidden, message)
    }

    /// Of the kind [`ErrorKind::Limit`].
    pub fn limit(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Limit, message)
    }

    /// Says what the user can do about it.
    pub fn with_help(mut self, help: impl Into<String>) -> Self {
        self.0.help = Some(help.into());
        self
    }

    /// Says where, unless a caller nearer to the fault already has.
    pub fn at(mut self, location: impl Into<Option<Location>>) -> Self {
        self.0.location = self.0.location.or(location.into());
        self
    }

    /// Says where, in place of what was said before.
    pub fn moved_to(mut self, location: Location) -> Self {
        self.0.location = Some(location);
        self
    }

    /// Names the function or variable that holds the fault, such as `@main`, unless one is named.
    pub fn within(mut self, name: impl Into<String>) -> Self {
        self.0.within.get_or_insert_with(|| name.into());
        self
    }

    /// Whose fault it is.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// What is wrong.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// What the user can do about it.
    pub fn help(&self) -> Option<&str> {
        self.0.help.as_deref()
    }

    /// Where in the input, if it is about one place.
    pub fn location(&self) -> Option<Location> {
        self.0.location
    }

    /// The function or variable that holds the fault.
    pub fn holder(&self) -> Option<&str> {
        self.0.within.as_deref()
    }
}

impl Location {
    /// For a place in text, its line and the character in that line, both counted from one.
    pub fn line_and_column(self, input: &[u8]) -> Option<(usize, usize)> {
        let Self::Text { byte } = self else { return None };
        let before = String::from_utf8_lossy(&input[..input.len().min(byte as usize)]);
        let before = before.trim_start_matches('\u{feff}').replace("\r\n", "\n");
        let lines = before.split(['\n', '\r']);
        lines.enumerate().last().map(|(above, head)| (above + 1, head.chars().count() + 1))
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Text { byte } => write!(f, "byte {byte}"),
            Self::Bitcode { bit } => write!(f, "byte {}, bit {}", bit / 8, bit % 8),
            Self::Spirv { word } => write!(f, "word {word}"),
        }
    }
}

impl Error {
    /// As `Display` writes it, but with a place in text as its line and column in `input`.
    pub fn describe(&self, input: &[u8]) -> String {
        let place = self.location().map(|place| match place.line_and_column(input) {
            Some((line, column)) => format!("line {line}, column {column}"),
            None => place.to_string(),
        });
        self.with_place(place)
    }

    fn with_place(&self, place: Option<String>) -> String {
        let parts = [(", at ", place.as_deref()), (", in ", self.holder()), ("; ", self.help())];
        let given = parts.into_iter().filter_map(|(lead, part)| Some([lead, part?]));
        [self.message()].into_iter().chain(given.flatten()).collect()
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.with_place(self.location().map(|place| place.to_string())))
    }
}

impl std::error::Error for Error {}
