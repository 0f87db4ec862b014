//! The error every layer returns: what went wrong, and what to do next.

mod hint;

use std::fmt::Display;
use std::io;

pub use self::hint::{HeadingMismatch, Hint, KnownProjects, MissingNoteAdvice, SkippedFiles, UndoMethod};

/// A result with our error.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What callers branch on; everything else about an error is in its words.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    /// The request cannot be carried out as it stands.
    Refused,
    /// The note or project that was named does not exist.
    Missing,
    /// A change found no note. Near names take too long to look for under the write lock, so this becomes
    /// [`ErrorKind::Missing`] once the lock is released.
    MissingUnderLock,
    /// A lock stayed taken for as long as we were willing to wait.
    Busy,
    /// The call ran out of time or was cancelled.
    Expired,
    /// Git can make no commit at all just now, whichever notes it holds, as when signing fails.
    Uncommittable,
    /// Git has unresolved conflicts, which the cause names.
    Conflict,
    /// The file system, git or a provider let us down.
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

    /// Bad input.
    pub fn refused(cause: impl Into<String>, hint: impl Into<Hint>) -> Self {
        Self::new(ErrorKind::Refused, cause, hint)
    }

    /// Trouble outside the request.
    pub fn failed(cause: impl Into<String>, hint: impl Into<Hint>) -> Self {
        Self::new(ErrorKind::Failed, cause, hint)
    }

    /// The same error with a next step that suits the caller better.
    pub fn with_hint(self, hint: impl Into<Hint>) -> Self {
        Self { hint: hint.into(), ..self }
    }

    /// A file system error in words, where `action` completes "Cannot ...".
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
        let words = text.split(" (os error").next().unwrap_or(&text).to_lowercase();
        let kind = if error.kind() == Io::NotFound { ErrorKind::Missing } else { ErrorKind::Failed };
        Self::new(kind, format!("Cannot {action}: {}.", words.trim_end_matches('.')), hint)
    }
}

/// Names the action that an I/O error interrupted.
pub trait IoContext<T> {
    /// `action` completes "Cannot ...".
    fn cannot(self, action: impl Display) -> Result<T>;
}

impl<T> IoContext<T> for io::Result<T> {
    fn cannot(self, action: impl Display) -> Result<T> {
        self.map_err(|error| Error::io(action, &error))
    }
}
