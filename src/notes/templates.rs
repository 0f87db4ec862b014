//! The initial text of a new note, from a template that the caller names or from that of daily or weekly notes.

use jiff::ZonedDateTime;

use super::target;
use crate::error::{ErrorKind, Result};
use crate::markdown::edit::properties;
use crate::markdown::edit::template::{self, TemplateValues};
use crate::markdown::parse::frontmatter::Frontmatter;
use crate::text::locale::Locale;
use crate::vault::{Address, NotePath, PeriodicNote, stem};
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

/// The initial text of the new note at `path`, from the template `template_name` or else that of the `periodic` note.
/// `None` if no template is named and the note is not a daily or weekly note.
pub fn initial_text(
    view: &View,
    path: &NotePath,
    template_name: Option<&str>,
    periodic: Option<&PeriodicNote>,
) -> Result<Option<InitialText>> {
    let empty_text = |template| Ok(Some(InitialText { text: String::new(), template }));
    let name = match template_name.or(periodic.and_then(|note| note.settings.template.as_deref())) {
        Some(name) => name,
        None if periodic.is_some() => return empty_text(Template::None),
        None => return Ok(None),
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
    let english = Locale::english();
    let mut values = TemplateValues {
        title: stem(path.as_str()),
        time: now,
        date_format: &settings.date_format,
        time_format: &settings.time_format,
        daily_format: &settings.date_format,
        locale: &english,
    };
    if let Some(note) = periodic {
        values.time = note.day.to_datetime(now.time());
        values.daily_format = &note.daily_format;
        values.locale = &note.locale;
        // The plugins fill in `{{date}}` like the note's name.
        if note.settings.is_from_plugin {
            values.date_format = &note.settings.format;
        }
    }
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
