//! Reads Obsidian's settings for daily notes and templates.

use jiff::civil::{Date, Time};
use serde_json::Value;

use super::path_text::join;
use super::{NotePath, Vault};
use crate::clock;
use crate::error::{Error, Result};
use crate::platform::files;
use crate::text::{lines, moment};

const DAILY_PREFIX: &str = "daily:";
const DEFAULT_DATE_FORMAT: &str = "YYYY-MM-DD";

/// The note of one day, which need not exist.
pub struct DailyNote {
    /// The path that the settings give the note.
    pub path: NotePath,
    /// The day that the note is for.
    pub day: Date,
    /// The name of the template for a new daily note, if one is set.
    pub template: Option<String>,
}

/// The settings of the Templates plugin.
pub struct TemplateSettings {
    /// The folder that holds the templates.
    pub folder: String,
    /// The format of a date, in Moment.js tokens.
    pub date_format: String,
    /// The format of a time, in Moment.js tokens.
    pub time_format: String,
}

impl Vault {
    /// Resolves a name such as `daily:today` to that day's note. Returns `None` if `typed` lacks the prefix, has an
    /// anchor, or is the name of an existing note. Fails if it names no day, or if the daily note is private.
    pub fn daily_note(&self, typed: &str) -> Result<Option<DailyNote>> {
        let has_prefix =
            typed.get(..DAILY_PREFIX.len()).is_some_and(|start| start.eq_ignore_ascii_case(DAILY_PREFIX));
        if !has_prefix || typed.contains('#') || self.resolve_note_path(typed).is_ok_and(|path| path.exists())
        {
            return Ok(None);
        }
        let day_name = typed[DAILY_PREFIX.len()..].trim();
        let day = if day_name.eq_ignore_ascii_case("tomorrow") {
            clock::today().tomorrow().ok()
        } else {
            clock::parse_day(day_name)
        };
        let Some(day) = day else {
            return Err(Error::refused(
                format!("'{}' names no day.", lines::shorten(typed, 60)),
                "Write daily:today, yesterday, tomorrow or 2026-03-15.",
            ));
        };
        let settings = self.daily_settings()?;
        let date_format = string_setting(&settings, "format").unwrap_or(DEFAULT_DATE_FORMAT);
        let folder = string_setting(&settings, "folder").unwrap_or_default();
        let name = moment::format(day.to_datetime(Time::midnight()), date_format);
        let path = self.resolve_path(&join(folder, &format!("{}.md", name.trim_end_matches(".md"))))?;
        // The call is refused here because a later error would reveal the private folder's name.
        if path.is_private() {
            return Err(Error::refused(
                "The user has closed the daily notes to assistants.",
                "Choose another note.",
            ));
        }
        Ok(Some(DailyNote { path, day, template: string_setting(&settings, "template").map(str::to_owned) }))
    }

    /// The Templates plugin's settings, with Obsidian's default for each that is not set.
    pub fn template_settings(&self) -> Result<TemplateSettings> {
        let settings = self.read_obsidian_settings("templates.json")?;
        let setting = |key, default| string_setting(&settings, key).unwrap_or(default).to_owned();
        Ok(TemplateSettings {
            folder: setting("folder", ""),
            date_format: setting("dateFormat", DEFAULT_DATE_FORMAT),
            time_format: setting("timeFormat", "HH:mm"),
        })
    }

    /// The settings for daily notes: from the Periodic Notes plugin if it manages them, else from the core plugin.
    fn daily_settings(&self) -> Result<Value> {
        match self.periodic_notes_daily_settings()? {
            Some(settings) => Ok(settings),
            None => self.read_obsidian_settings("daily-notes.json"),
        }
    }

    /// The Periodic Notes plugin's settings for daily notes, or `None` if the plugin or its daily notes are off.
    fn periodic_notes_daily_settings(&self) -> Result<Option<Value>> {
        let enabled_plugins = self.read_obsidian_settings("community-plugins.json")?;
        // Without a list of enabled plugins, the plugin's own settings decide.
        if let Some(names) = enabled_plugins.as_array()
            && !names.iter().any(|name| name == "periodic-notes")
        {
            return Ok(None);
        }
        let plugin = self.read_obsidian_settings("plugins/periodic-notes/data.json")?;
        // From version 1 on, the plugin has calendar sets and calls the template's key `templatePath`.
        let sets = plugin["calendarSets"].as_array().map(Vec::as_slice).unwrap_or_default();
        let active_set = sets.iter().find(|set| set["id"] == plugin["activeCalendarSet"]).or(sets.first());
        let mut daily = match active_set {
            Some(set) => set["day"].clone(),
            None => plugin["daily"].clone(),
        };
        if daily["enabled"] != true {
            return Ok(None);
        }
        if let Some(template) = daily.get("templatePath").cloned() {
            daily["template"] = template;
        }
        Ok(Some(daily))
    }

    /// Parses the JSON file `name` in `.obsidian`. A missing or empty file gives `Null`. Invalid JSON is an error,
    /// because a guess could put a note in the wrong folder.
    fn read_obsidian_settings(&self, name: &str) -> Result<Value> {
        let text = files::read_settings(&self.root.join(".obsidian").join(name)).unwrap_or_default();
        if text.trim().is_empty() {
            return Ok(Value::Null);
        }
        serde_json::from_str(&text).map_err(|error| {
            Error::refused(
                format!(".obsidian/{name} is not valid JSON: {error}."),
                "Ask the user to mend it, or give the note's path.",
            )
        })
    }
}

/// The string at `key` without surrounding spaces and slashes, or `None` if it is missing or empty.
fn string_setting<'a>(settings: &'a Value, key: &str) -> Option<&'a str> {
    settings[key].as_str().map(|text| text.trim().trim_matches('/')).filter(|text| !text.is_empty())
}
