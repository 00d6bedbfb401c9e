use std::fmt;

use crd_guard_core::quote;

/// What is wrong with an input, and where. Also the form of a note, which does not stop a check.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub struct Error {
    /// Empty when no one file is at fault.
    pub file: String,
    pub line: Option<usize>,
    pub cause: String,
}

impl Error {
    pub fn in_file(file: &str, cause: impl Into<String>) -> Self {
        Self { file: file.to_owned(), line: None, cause: cause.into() }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (quote::text(&self.file), self.line) {
            (file, _) if file.is_empty() => {}
            (file, Some(line)) => write!(f, "{file}:{line}: ")?,
            (file, None) => write!(f, "{file}: ")?,
        }
        f.write_str(&quote::brief(&self.cause, 600))
    }
}
