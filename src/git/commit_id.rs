//! A commit's id, in full or abbreviated.

use std::ffi::OsStr;
use std::fmt::{self, Display};
use std::ops::Deref;

use serde::{Deserialize, Serialize};

/// The number of hexadecimal digits in an abbreviated id.
const SHORT_ID_DIGITS: usize = 10;

/// A commit's id in hexadecimal. libgit2 caches only the lookups of a full id, so an id is abbreviated last.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct CommitId(String);

impl CommitId {
    /// Wraps an id that came from git, directly or through storage. It is not validated.
    pub fn new(id: impl Display) -> Self {
        Self(id.to_string())
    }

    /// The abbreviated id that replies show.
    pub fn shortened(&self) -> Self {
        Self::new(abbreviate_id(&self.0))
    }
}

/// Abbreviates an object's id to a prefix that is long enough to be unique.
pub fn abbreviate_id(id: &str) -> &str {
    id.get(..SHORT_ID_DIGITS).unwrap_or(id)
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
