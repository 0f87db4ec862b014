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
    /// The `text` of the context note with the `repo` property, unless it has one.
    pub(super) fn with_repo(&self, text: &str) -> Result<String> {
        if Frontmatter::parse(text).get("repo").is_some() {
            return Ok(text.to_owned());
        }
        properties::edit(text, &format!("repo: {}", properties::scalar(&self.repo)), &[])
    }

    /// Adds the context note to `changes` if they write into the project, and returns whether they then start it. The caller
    /// holds the write lock. Fails if another repository has taken the name since it was chosen.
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
