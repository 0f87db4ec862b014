//! What Obsidian's own settings say of daily notes and templates.

use jiff::civil::{Date, Time};
use serde_json::Value;

use super::path_text::join;
use super::{NotePath, Vault};
use crate::clock;
use crate::error::{Error, Result};
use crate::platform::files;
use crate::text::{lines, moment};

const DAILY: &str = "daily:";
const USUAL_DATE_FORMAT: &str = "YYYY-MM-DD";

/// The note of one day, which need not exist.
pub struct DailyNote {
    /// Where it belongs.
    pub path: NotePath,
    /// Its day.
    pub day: Date,
    /// The name of the template that it starts from.
    pub template: Option<String>,
}

/// The settings of the Templates plugin.
pub struct TemplateSettings {
    /// Where the templates are.
    pub folder: String,
    /// In Moment's tokens.
    pub date_format: String,
    /// In Moment's tokens.
    pub time_format: String,
}

impl Vault {
    /// The daily note that `typed` names, if it is like `daily:today`.
    pub fn daily_note(&self, typed: &str) -> Result<Option<DailyNote>> {
        let is_daily = typed.get(..DAILY.len()).is_some_and(|start| start.eq_ignore_ascii_case(DAILY));
        if !is_daily || typed.contains('#') || self.note_place(typed).is_ok_and(|place| place.exists()) {
            return Ok(None);
        }
        let name = typed[DAILY.len()..].trim();
        let tomorrow = name.eq_ignore_ascii_case("tomorrow").then(|| clock::today().tomorrow().ok());
        let day = tomorrow.unwrap_or_else(|| clock::day_named(name)).ok_or_else(|| {
            Error::refused(
                format!("'{}' names no day.", lines::shorten(typed, 60)),
                "Write daily:today, yesterday, tomorrow or 2026-03-15.",
            )
        })?;
        let settings = self.daily_settings()?;
        let name = moment::format(
            day.to_datetime(Time::midnight()),
            text(&settings, "format").unwrap_or(USUAL_DATE_FORMAT),
        );
        let path = self.place(&join(
            text(&settings, "folder").unwrap_or_default(),
            &format!("{}.md", name.trim_end_matches(".md")),
        ))?;
        // Any other error would give the private folder's name away.
        if path.is_private() {
            return Err(Error::refused(
                "The user has closed the daily notes to assistants.",
                "Choose another note.",
            ));
        }
        Ok(Some(DailyNote { path, day, template: text(&settings, "template").map(str::to_owned) }))
    }

    /// Those that are set, and else Obsidian's defaults.
    pub fn template_settings(&self) -> Result<TemplateSettings> {
        let settings = self.settings("templates.json")?;
        let setting = |key, default| text(&settings, key).unwrap_or(default).to_owned();
        Ok(TemplateSettings {
            folder: setting("folder", ""),
            date_format: setting("dateFormat", USUAL_DATE_FORMAT),
            time_format: setting("timeFormat", "HH:mm"),
        })
    }

    /// Those of Periodic Notes where it is on and makes daily notes, and else those of the core plugin.
    fn daily_settings(&self) -> Result<Value> {
        let plugins = self.settings("community-plugins.json")?;
        if plugins.as_array().is_none_or(|on| on.iter().any(|name| name == "periodic-notes")) {
            let periodic = self.settings("plugins/periodic-notes/data.json")?;
            // Since its version 1 it has sets of calendars, and calls the template's key `templatePath`.
            let sets = periodic["calendarSets"].as_array().map_or(&[][..], Vec::as_slice);
            let active = sets.iter().find(|set| set["id"] == periodic["activeCalendarSet"]).or(sets.first());
            let mut daily = active.map_or(&periodic["daily"], |set| &set["day"]).clone();
            if daily["enabled"] == true {
                if let Some(template) = daily.get("templatePath").cloned() {
                    daily["template"] = template;
                }
                return Ok(daily);
            }
        }
        self.settings("daily-notes.json")
    }

    /// Null if the file is missing or empty. Guessing at a broken one would put a note in the wrong place.
    fn settings(&self, name: &str) -> Result<Value> {
        let Some(text) = files::read_settings(&self.root.join(".obsidian").join(name))
            .filter(|text| !text.trim().is_empty())
        else {
            return Ok(Value::Null);
        };
        serde_json::from_str(&text).map_err(|error| {
            Error::refused(
                format!(".obsidian/{name} is not valid JSON: {error}."),
                "Ask the user to mend it, or give the note's path.",
            )
        })
    }
}

fn text<'a>(settings: &'a Value, key: &str) -> Option<&'a str> {
    settings[key].as_str().map(|text| text.trim().trim_matches('/')).filter(|text| !text.is_empty())
}
