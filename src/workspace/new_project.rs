//! A project that does not exist yet, and that a call's change starts if it writes a note there.

use crate::error::{Error, Result};
use crate::markdown::edit::properties;
use crate::markdown::parse::frontmatter::Frontmatter;
use crate::vault::write::Change;
use crate::vault::{Note, NotePath, Project, is_under};

/// The project for a repository that has none.
pub struct NewProject {
    /// Where the project will be.
    pub project: Project,
    /// The path of its context note.
    pub context: NotePath,
    /// The text of that note, without `repo`.
    pub context_text: String,
    /// The repository, as the `repo` property names it.
    pub repo: String,
}

impl NewProject {
    /// Adds the `repo` property to `text`, the text of the context note. A text that already has the property is
    /// returned unchanged.
    pub(super) fn with_repo(&self, text: &str) -> Result<String> {
        if Frontmatter::parse(text).get("repo").is_some() {
            return Ok(text.to_owned());
        }
        properties::edit(text, &format!("repo: {}", properties::scalar(&self.repo)), &[])
    }

    /// Returns whether `changes` start the project, which they do if they write into it and its context note does not
    /// exist yet. The context note is then added to `changes`, unless they already write it. Fails if another
    /// repository has taken the project's name since it was chosen. The caller must hold the write lock.
    pub(super) fn add_context_to(&self, changes: &mut Vec<Change>) -> Result<bool> {
        if !changes.iter().any(|change| is_under(change.path().as_str(), &self.project.folder)) {
            return Ok(false);
        }
        if let Some(existing) = self.context.read()? {
            if Frontmatter::parse(&existing.text()).texts("repo").any(|repo| repo == self.repo) {
                return Ok(false);
            }
            return Err(Error::refused(
                format!(
                    "Nothing changed: the project {} has just been started elsewhere.",
                    self.project.slug
                ),
                "Send the call again.",
            ));
        }
        if changes.iter().all(|change| *change.path() != self.context) {
            changes.push(Change::put(
                &self.context,
                None,
                Note::with_text(None, &self.with_repo(&self.context_text)?),
            ));
        }
        Ok(true)
    }
}
