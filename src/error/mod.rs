//! The error that every layer returns: what went wrong, and what to do next.
//!
//! An [`Error`] gets its kind, its cause and a [`Hint`] where it arises, and `reply` words the hint for a model or a
//! terminal. Read this file first; `hint.rs` lists the hints.

mod hint;

use std::fmt::Display;
use std::io;

pub use self::hint::{HeadingMismatch, Hint, KnownProjects, MissingNoteAdvice, SkippedFiles, UndoMethod};

/// A result whose error defaults to [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// The class of an error, which callers branch on. All other detail is in the error's text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    /// The request cannot be carried out as it stands.
    Refused,
    /// The note or project that was named does not exist.
    Missing,
    /// A change found no note. Searching for similar names takes too long under the write lock, so this becomes
    /// [`ErrorKind::Missing`] once the lock is released.
    MissingUnderLock,
    /// A lock stayed taken until the timeout, or the vault was in flux. Another try may succeed.
    Busy,
    /// The call ran out of time or was cancelled.
    Expired,
    /// Git cannot make any commit at present, whichever notes it would hold, as when signing fails.
    Uncommittable,
    /// Git has unresolved conflicts, which the cause names.
    Conflict,
    /// The file system, git or a provider failed.
    Failed,
}

/// A failure with its cause and the next step.
#[derive(Clone, Debug)]
pub struct Error {
    /// The class of failure.
    pub kind: ErrorKind,
    /// What went wrong, as a sentence.
    pub cause: String,
    /// What to do about it.
    pub hint: Hint,
}

impl Error {
    /// An error of any kind.
    pub fn new(kind: ErrorKind, cause: impl Into<String>, hint: impl Into<Hint>) -> Self {
        Self { kind, cause: cause.into(), hint: hint.into() }
    }

    /// An error for a request that cannot be carried out as it stands.
    pub fn refused(cause: impl Into<String>, hint: impl Into<Hint>) -> Self {
        Self::new(ErrorKind::Refused, cause, hint)
    }

    /// An error for a failure that is not the request's fault.
    pub fn failed(cause: impl Into<String>, hint: impl Into<Hint>) -> Self {
        Self::new(ErrorKind::Failed, cause, hint)
    }

    /// Replaces the error's hint with one that suits the caller better.
    pub fn with_hint(self, hint: impl Into<Hint>) -> Self {
        Self { hint: hint.into(), ..self }
    }

    /// Converts a file system `error` to a readable one with a fitting hint. `action` completes "Cannot ...".
    pub fn io(action: impl Display, error: &io::Error) -> Self {
        use io::ErrorKind as Io;
        let hint = match error.kind() {
            Io::PermissionDenied => "Ask the user to check its owner and permissions.",
            Io::StorageFull | Io::QuotaExceeded | Io::FileTooLarge => "Free some disk space, then try again.",
            Io::ReadOnlyFilesystem => "Mount it for writing, then try again.",
            Io::NotADirectory | Io::AlreadyExists => {
                "A file stands where a folder is needed; choose another path."
            }
            Io::InvalidFilename => "Choose a shorter, plainer name.",
            _ => "Try again; `hive-vault doctor` checks the setup.",
        };
        let text = error.to_string();
        let reason = text.split(" (os error").next().unwrap_or(&text).to_lowercase();
        let kind = if error.kind() == Io::NotFound { ErrorKind::Missing } else { ErrorKind::Failed };
        Self::new(kind, format!("Cannot {action}: {}.", reason.trim_end_matches('.')), hint)
    }
}

/// Names the action that an I/O error interrupted.
pub trait IoContext<T> {
    /// Converts an I/O error with [`Error::io`]. `action` completes "Cannot ...".
    fn cannot(self, action: impl Display) -> Result<T>;
}

impl<T> IoContext<T> for io::Result<T> {
    fn cannot(self, action: impl Display) -> Result<T> {
        self.map_err(|error| Error::io(action, &error))
    }
}
