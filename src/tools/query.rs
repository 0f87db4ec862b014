//! `vault_query`: reads a note.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::tool::RunInProse;
use super::{Call, Prose, views};
use crate::error::{Error, Result};
use crate::markdown::frontmatter::Frontmatter;
use crate::markdown::metadata::Metadata;
use crate::markdown::outline::Outline;
use crate::markdown::{lessons, sections};
use crate::reply::page::{Page, Window};
use crate::text::lines;
use crate::trackers::Access;
use crate::vault::{self, Address, Note, NotePath, Section};

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Query {
    /// Slug or scope:slug; optional with `path`.
    project: Option<String>,
    /// context (default), roadmap, tasks or lessons.
    section: Option<String>,
    /// A path, a note's name or a [[link]]. Wins over `section`.
    path: Option<String>,
    /// Return only this heading's part: its text, a unique piece of it, "Parent > Child" or ^block.
    heading: Option<String>,
    /// Default content. links includes backlinks; diff is since `revision`, or the last change.
    view: View,
    /// An old version, from view=history.
    revision: Option<String>,
    /// First line, from 1; with `heading`, counted from it.
    offset: usize,
    /// First character of that line, from 1.
    column: usize,
    /// Default 0: no limit.
    max_lines: usize,
    /// Put type, status and tags above the text.
    include_metadata: bool,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum View {
    #[default]
    Content,
    Outline,
    Links,
    History,
    Diff,
}

pub struct Read {
    path: String,
    text: String,
}

impl Prose for Read {
    fn text(&self) -> String {
        self.text.clone()
    }

    fn json(&self) -> Value {
        json!({ "path": self.path, "text": self.text })
    }
}

impl RunInProse for Query {
    fn run(self, call: &Call) -> Result<impl Prose + use<>> {
        let project = call.project(self.project.as_deref())?;
        let section = self.section.as_deref().or(Some(Section::Context.name()));
        let address = Address { project: project.as_ref(), section, path: self.path.as_deref() };
        let mut target = call.target_to_read(address)?;
        if self.revision.is_some() || matches!(self.view, View::History | View::Diff) {
            target.path = call.or_deleted(target.path, address)?;
        }
        let (path, revision) = (&target.path, self.revision.as_deref());
        let window = Window { offset: self.offset, column: self.column, max_lines: self.max_lines };
        let read = |text| Read { path: path.to_string(), text };
        let paged = |text: String| Page::of(&text, window).map(|page| read(page.render(&text)));
        let note = match (self.view, revision) {
            (View::History, _) => return paged(views::history(call, path, window)?),
            (View::Diff, _) => return paged(views::diff(call, path, revision)?),
            (_, Some(revision)) => views::with_timeline(call, path, |timeline| timeline.at(revision))?,
            (_, None) => call.read(path)?,
        };
        let text = note.text();
        match self.view {
            View::Outline => return paged(views::outline(path, &text)),
            View::Links => return paged(views::links(call, path, &text)?),
            _ if text.contains('\0') && !vault::is_note_name(path.as_str()) => {
                return Err(Error::refused(
                    format!("{path} is not text."),
                    "view=links shows the notes that use it.",
                ));
            }
            _ => {}
        }
        let heading = self.heading.as_deref().or(target.heading.as_deref());
        let part = heading
            .map_or(Ok(0..text.len()), |heading| sections::part(&text, &Outline::of_note(&text), heading))?;
        let page = Page::of(&text[part.clone()], window)?;
        if revision.is_none() {
            let shown = part.start + page.range.start..part.start + page.range.end;
            call.session.reads.saw(path, &text, &shown);
            let tracked = call.touch(project.as_ref(), path.as_str(), Access::Read);
            if let Some(project) = tracked
                .filter(|_| Section::of_file(vault::file_name(path.as_str())) == Some(Section::Lessons))
            {
                let all = lessons::of(&text, &Outline::of_note(&text));
                all.iter()
                    .filter(|lesson| shown.contains(&lesson.range.start))
                    .for_each(|lesson| call.workspace.trackers.lessons.reinforce(&project, &lesson.heading));
            }
        }
        let above = if self.include_metadata { metadata_line(path, &text) } else { String::new() };
        Ok(read(above + &if text.is_empty() { "[empty note]".to_owned() } else { page.render(&text[part]) }))
    }
}

impl Call<'_> {
    /// The note at `path`, which must exist.
    pub(super) fn read(&self, path: &NotePath) -> Result<Note> {
        let note = if path.is_folder() { None } else { Note::read(path)? };
        note.ok_or_else(|| {
            self.not_found(path, "vault_search finds notes; view=history shows a deleted one.")
        })
    }
}

fn metadata_line(path: &NotePath, text: &str) -> String {
    let frontmatter = Frontmatter::of(text);
    let metadata = Metadata::of(text, &frontmatter, &Outline::of(text, &frontmatter));
    let created = frontmatter
        .texts("created")
        .next()
        .and_then(crate::markdown::dates::parse)
        .map_or(String::new(), |date| date.to_string());
    let tags =
        if metadata.tags.is_empty() { String::new() } else { format!("[{}]", metadata.tags.join(", ")) };
    let problem =
        metadata.problems.first().map_or(String::new(), |(line, cause)| format!("line {line}: {cause}"));
    let fields = [
        ("type", metadata.kinds.join(" ")),
        ("status", metadata.statuses.join(" ")),
        ("tags", tags),
        ("created", created),
        ("problem", problem),
        ("path", path.to_string()),
    ];
    let shown: Vec<_> = fields
        .iter()
        .filter(|(_, value)| !value.is_empty())
        .map(|(name, value)| format!("{name}={value}"))
        .collect();
    format!("**Metadata:** {}\n\n", lines::shorten(&lines::one_line(&shown.join(", ")), 800))
}
