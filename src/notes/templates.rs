//! The initial text of a new note, from a template that the caller names or from the daily notes' template.

use jiff::ZonedDateTime;

use super::target;
use crate::error::{ErrorKind, Result};
use crate::markdown::edit::properties;
use crate::markdown::edit::template::{self, TemplateValues};
use crate::markdown::parse::frontmatter::Frontmatter;
use crate::vault::{Address, DailyNote, NotePath, stem};
use crate::workspace::View;
use crate::workspace::summary::Template;

/// The text that a new note starts with.
pub struct InitialText {
    /// The template with its placeholders filled in; empty without a template.
    pub text: String,
    /// Which template was used, for the summary.
    pub template: Template,
}

impl InitialText {
    /// Merges the frontmatter of `content` into the template's. Returns the merged template text, and the part of
    /// `content` that remains to be added.
    pub fn with_properties_of<'a>(&self, content: &'a str) -> Result<(String, &'a str)> {
        if self.text.is_empty() || !Frontmatter::is_at_start_of(content) {
            return Ok((self.text.clone(), content));
        }
        let Frontmatter { yaml, body_start, .. } = Frontmatter::parse(content);
        Ok((properties::edit(&self.text, &content[yaml], &[])?, &content[body_start..]))
    }
}

/// The initial text of the new note at `path`, from the template `template_name` or else the `daily` note's template.
/// `None` if no template is named and the note is not a daily note.
pub fn initial_text(
    view: &View,
    path: &NotePath,
    template_name: Option<&str>,
    daily: Option<&DailyNote>,
) -> Result<Option<InitialText>> {
    let empty_text = |template| Ok(Some(InitialText { text: String::new(), template }));
    let name = match (template_name, daily) {
        (Some(name), _) => name,
        (None, Some(DailyNote { template: Some(name), .. })) => name,
        (None, Some(_)) => return empty_text(Template::None),
        (None, None) => return Ok(None),
    };
    let settings = view.template_settings()?;
    let (template_path, text) = match read_template(view, &settings.folder, name) {
        // Obsidian also creates the daily note when its template is missing.
        Err(error) if template_name.is_none() && error.kind == ErrorKind::Missing => {
            return empty_text(Template::Missing);
        }
        result => result?,
    };
    let now = ZonedDateTime::now().datetime();
    let values = TemplateValues {
        title: stem(path.as_str()),
        time: daily.map_or(now, |daily| daily.day.to_datetime(now.time())),
        date_format: &settings.date_format,
        time_format: &settings.time_format,
    };
    let has_scripts = text.contains("<%");
    let template =
        if has_scripts { Template::WithScripts(template_path) } else { Template::Used(template_path) };
    Ok(Some(InitialText { text: template::fill(&text, &values), template }))
}

/// The path and text of the template `name`. It is looked up in the template `folder`, and then like any note.
fn read_template(view: &View, folder: &str, name: &str) -> Result<(NotePath, String)> {
    let path = match view.resolve_note_path(format!("{folder}/{name}").trim_start_matches('/')) {
        Ok(path) if path.is_file() => path,
        _ => target::resolve_for_read(view, Address { path: Some(name), ..Address::default() })?.path,
    };
    let text = target::read_existing(view, &path)?.text().into_owned();
    path.check_is_note()?;
    Ok((path, text))
}
