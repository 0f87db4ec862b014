//! The name of a commit.

use std::ffi::OsStr;
use std::fmt::{self, Display};
use std::ops::Deref;

use serde::{Deserialize, Serialize};

/// A commit's id in hexadecimal. One from a receipt is shortened.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct CommitId(String);

impl CommitId {
    /// An id that git gave, now or when it was stored.
    pub fn new(id: impl Display) -> Self {
        Self(id.to_string())
    }

    /// As it is shown.
    pub fn shortened(&self) -> Self {
        Self::new(short(&self.0))
    }
}

/// The start of an object's id, long enough to be unique.
pub fn short(id: &str) -> &str {
    id.get(..10).unwrap_or(id)
}

impl Deref for CommitId {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl AsRef<OsStr> for CommitId {
    fn as_ref(&self) -> &OsStr {
        self.0.as_ref()
    }
}

impl Display for CommitId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}
