//! What a change has done, as a value. Its commit's subject and its reply are both made from this.

use crate::git::Subject;
use crate::vault::NotePath;

/// Gives a change its words. The journal stores them with the change's idempotency key, so that any
/// version can answer a repeat, and for that they are needed before the change is made.
pub type Describe = fn(&Done) -> String;

/// A change, as its caller is told of it.
pub struct Done {
    /// What it did.
    pub summary: Summary,
    /// Set if it landed outside the project that the caller named.
    pub outside: Option<Outside>,
}

/// A note that is not in a project.
pub struct Outside {
    /// The note.
    pub path: NotePath,
    /// The project's slug.
    pub project: String,
}

/// Each kind of change.
pub enum Summary {
    /// So many patches were applied to a note, and its properties were edited if that was asked for.
    Patched { path: NotePath, patches: usize, properties: Option<PropertyEdit> },
}

/// What became of a note's properties.
#[derive(Clone, Copy)]
pub enum PropertyEdit {
    /// They were changed.
    Changed,
    /// They were as wanted already.
    AlreadySo,
}

impl Summary {
    pub(super) fn subject(&self) -> String {
        let subject = match self {
            Self::Patched { path, .. } => Subject::Patch(path.as_str()),
        };
        subject.to_string()
    }
}
