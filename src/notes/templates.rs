//! The text that a new note starts from: a template that the caller names, or that of the daily notes.

use jiff::ZonedDateTime;

use super::target;
use crate::error::{ErrorKind, Result};
use crate::markdown::edit::properties;
use crate::markdown::edit::template::{self, TemplateValues};
use crate::markdown::parse::frontmatter::Frontmatter;
use crate::vault::{Address, DailyNote, NotePath, stem};
use crate::workspace::View;
use crate::workspace::summary::Template;

/// How a new note begins.
pub struct InitialText {
    /// The template, filled in; empty without one.
    pub text: String,
    /// Which that was.
    pub template: Template,
}

impl InitialText {
    /// Its text with the properties that `content` brings set in it, and the rest of `content`.
    pub fn with_properties_of<'a>(&self, content: &'a str) -> Result<(String, &'a str)> {
        if self.text.is_empty() || !Frontmatter::is_brought_by(content) {
            return Ok((self.text.clone(), content));
        }
        let Frontmatter { yaml, body_start, .. } = Frontmatter::of(content);
        Ok((properties::edit(&self.text, &content[yaml], &[])?, &content[body_start..]))
    }
}

/// For the note at `path`, which may be a `daily` one. `None` if it starts from nothing in particular.
pub fn start(
    view: &View,
    path: &NotePath,
    named: Option<&str>,
    daily: Option<&DailyNote>,
) -> Result<Option<InitialText>> {
    let empty = |template| Ok(Some(InitialText { text: String::new(), template }));
    let name = match (named, daily) {
        (Some(name), _) => name,
        (None, Some(DailyNote { template: Some(name), .. })) => name,
        (None, Some(_)) => return empty(Template::None),
        (None, None) => return Ok(None),
    };
    let settings = view.template_settings()?;
    let (source, text) = match read(view, &settings.folder, name) {
        // Obsidian too makes the day's note without a template that has gone.
        Err(error) if named.is_none() && error.kind == ErrorKind::Missing => return empty(Template::Missing),
        found => found?,
    };
    let now = ZonedDateTime::now().datetime();
    let filling = TemplateValues {
        title: stem(path.as_str()),
        time: daily.map_or(now, |daily| daily.day.to_datetime(now.time())),
        date_format: &settings.date_format,
        time_format: &settings.time_format,
    };
    let template = if text.contains("<%") { Template::WithScripts(source) } else { Template::Used(source) };
    Ok(Some(InitialText { text: template::fill(&text, &filling), template }))
}

/// The template called `name`: in their `folder`, or else wherever a read would find it.
fn read(view: &View, folder: &str, name: &str) -> Result<(NotePath, String)> {
    let path = match view.note_place(format!("{folder}/{name}").trim_start_matches('/')) {
        Ok(path) if path.is_file() => path,
        _ => target::to_read(view, Address { path: Some(name), ..Address::default() })?.path,
    };
    let text = target::read_existing(view, &path)?.text().into_owned();
    path.check_is_note()?;
    Ok((path, text))
}
