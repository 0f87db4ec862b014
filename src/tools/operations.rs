//! What each operation of `vault_write`, apart from `restore`, makes of a note.

use std::collections::HashSet;

use super::change::{Rewrite, Told, Writer};
use super::{Call, counted};
use crate::error::{Error, Result};
use crate::git::Subject;
use crate::markdown::frontmatter::Frontmatter;
use crate::markdown::outline::Outline;
use crate::markdown::sections;
use crate::notes::target::nothing_to_change;
use crate::text::lines;
use crate::vault::links::{Graph, Names};
use crate::vault::write::{Change, ChangeSet};
use crate::vault::{NotePath, Project};

/// One write, with its arguments checked.
pub struct Job<'a> {
    pub call: &'a Call<'a>,
    pub project: Option<&'a Project>,
    pub heading: Option<&'a str>,
    pub content: &'a str,
    pub doc_type: Option<&'a str>,
}

impl Job<'_> {
    fn created(&self, writer: &Writer, path: &NotePath, content: &str) -> Result<Rewrite> {
        let text = writer.new_note(path, content, self.doc_type)?;
        Ok(Rewrite {
            text,
            message: Subject::Create(path.as_str()).to_string(),
            reply: format!("Created {path}."),
        })
    }

    pub fn create(&self, writer: &Writer, path: &NotePath) -> Result<Told> {
        let exists = || {
            Error::refused(
                format!("{path} already exists."),
                "Append to it, patch it, or use operation=replace.",
            )
        };
        if path.is_file() {
            return Err(exists());
        }
        writer.rewrite(self.project, path, |old| {
            old.map_or_else(|| self.created(writer, path, self.content), |_| Err(exists()))
        })
    }

    /// Reads take a bare name, so models write with one too. A new note at the root
    /// would take over its namesake's links.
    pub fn check_is_no_namesake(&self, path: &NotePath, typed: Option<&str>) -> Result<()> {
        let is_bare = self.project.is_none()
            && typed.is_some_and(|typed| !typed.contains('/') && !crate::vault::is_note_name(typed));
        if !is_bare || path.exists() {
            return Ok(());
        }
        let snapshot = self.call.snapshot()?;
        match Names::of(snapshot.paths()).resolve("", path.as_str()).filter(|other| *other != path.as_str()) {
            Some(other) => Err(Error::refused(
                format!("Note '{path}' not found, but {other} has that name."),
                "Pass its whole path, or use operation=create for a second one.",
            )),
            None => Ok(()),
        }
    }

    /// A model that names a project and `README.md` means the project's, and must not overwrite the vault's own.
    pub fn check_is_meant(&self, path: &NotePath, typed: Option<&str>) -> Result<()> {
        let (Some(project), vault) = (self.project, self.call.vault()?) else { return Ok(()) };
        let climbs_out = typed.is_some_and(|typed| typed.split(['/', '\\']).any(|part| part == ".."));
        let is_printed = !climbs_out
            && (vault.scope_of(path.as_str()).is_some() || vault.project_of(path.as_str()).is_some());
        if is_printed
            || crate::vault::is_under(path.as_str(), &project.folder)
            || !path.exists()
            || self.call.session.reads.has_read(path)
        {
            return Ok(());
        }
        Err(Error::refused(
            format!(
                "Nothing changed: the project {} has no such note, and {path} is outside it.",
                project.slug
            ),
            "If you mean that one, leave `project` out. For a new note in the project, use operation=create.",
        ))
    }

    pub fn append(&self, writer: &Writer, path: &NotePath, may_create: bool) -> Result<Told> {
        writer.rewrite(self.project, path, |old| {
            let (text, place) = match (old, self.heading) {
                (None, _) if may_create => {
                    let ending =
                        if lines::is_ended(self.content) { "" } else { lines::ending_of(self.content) };
                    return self.created(writer, path, &format!("{}{ending}", self.content));
                }
                (None, _) => return Err(nothing_to_change()),
                (Some(old), None) => (sections::append(old, self.content), String::new()),
                (Some(old), Some(heading)) => {
                    let outline = Outline::of_note(old);
                    let heading = sections::find_to_change(old, &outline, heading)?;
                    (
                        sections::append_under(old, &outline, heading, self.content)?,
                        format!(" under '{}'", lines::shorten(&heading.text, 100)),
                    )
                }
            };
            Ok(Rewrite {
                text,
                message: Subject::Update(path.as_str()).to_string(),
                reply: format!("Updated {path} (append{place})."),
            })
        })
    }

    pub fn replace(&self, writer: &Writer, path: &NotePath) -> Result<Told> {
        let mut written = None;
        let applied = writer.rewrite(self.project, path, |old| {
            let old = old.ok_or_else(nothing_to_change)?;
            let (text, place) = match self.heading {
                Some(heading) => self.replace_under(path, old, heading)?,
                None => {
                    let kept = if Frontmatter::is_brought_by(self.content) {
                        ""
                    } else {
                        &old[..Frontmatter::of(old).body_start]
                    };
                    self.call.session.reads.check_replace(path, old, &(kept.len()..old.len()))?;
                    let ending =
                        lines::ending_of(if old.contains(['\n', '\r']) { old } else { self.content });
                    let text = [
                        kept,
                        if lines::is_ended(kept) { "" } else { ending },
                        &lines::with_ending(self.content, ending),
                    ]
                    .concat();
                    written = Some((kept.len()..text.len(), text.clone()));
                    (text, String::new())
                }
            };
            Ok(Rewrite {
                text,
                message: Subject::Replace(path.as_str()).to_string(),
                reply: format!("Updated {path} (replace{place})."),
            })
        })?;
        // Having written the whole text, the client knows it as well as if it had read it.
        written.iter().for_each(|(range, text)| self.call.session.reads.saw(path, text, range));
        Ok(applied)
    }

    /// The new text, and words on what was replaced: a heading may be matched loosely,
    /// and its body holds its subheadings.
    fn replace_under(&self, path: &NotePath, old: &str, heading: &str) -> Result<(String, String)> {
        let outline = Outline::of_note(old);
        let heading = sections::find_to_change(old, &outline, heading)?;
        self.call.session.reads.check_replace(path, old, &(heading.start..heading.body.end))?;
        let sent = Outline::of_note(self.content).headings;
        let sent: HashSet<_> = sent.iter().map(|heading| &heading.text).collect();
        let inside = outline
            .headings
            .iter()
            .filter(|inner| heading.body.contains(&inner.start) && !sent.contains(&inner.text));
        let dropped: Vec<_> = inside.map(|inner| inner.text.as_str()).collect();
        let dropped = if dropped.is_empty() {
            String::new()
        } else {
            format!(", dropping its subheadings {}", lines::shorten(&dropped.join(", "), 300))
        };
        Ok((
            sections::replace_under(old, &outline, heading, self.content)?,
            format!(" under '{}'{dropped}", lines::shorten(&heading.text, 100)),
        ))
    }

    pub fn linking_notes(&self, path: &NotePath) -> Result<String> {
        let snapshot = self.call.snapshot()?;
        let graph = Graph::of(&snapshot);
        let mut sources: Vec<_> =
            graph.backlinks(path.as_str()).iter().map(|(note, _)| note.path()).collect();
        sources.dedup();
        sources.extend(graph.hidden_backlinks(self.call.vault()?, path.as_str(), self.call.deadline)?);
        Ok(match sources.len() {
            0 => String::new(),
            count => format!(
                "\nStill linked from {}: {}",
                counted(count, "note"),
                lines::shorten(&sources.join(", "), 1500)
            ),
        })
    }

    pub fn delete(&self, writer: &Writer, path: &NotePath, remark: &str) -> Result<Told> {
        path.check_is_not_link()?;
        let applied = writer.apply(self.project, || {
            let old = writer.read(path)?.ok_or_else(nothing_to_change)?;
            Ok(ChangeSet {
                changes: vec![Change::Remove { path: path.clone(), old }],
                message: Subject::Delete(path.as_str()).to_string(),
                reply: format!("Deleted {path}. operation=restore brings it back.{remark}"),
            })
        })?;
        self.call.session.reads.moved(path, None);
        Ok(applied)
    }

    pub fn relocate(&self, writer: &Writer, from: &NotePath, to: &str) -> Result<Told> {
        if !from.exists() {
            return Err(nothing_to_change());
        }
        let to = self.call.vault()?.destination(from, self.project, to)?;
        let applied = writer.apply(self.project, || {
            writer.lock.plan_move(from, &to, &*self.call.view()?.open.snapshot(self.call.deadline)?)
        })?;
        self.call.session.reads.moved(from, Some(&to));
        Ok(applied)
    }
}
