//! Reads the settings of Obsidian and its plugins for templates, tasks, and daily and weekly notes.

use serde_json::Value;

use super::Vault;
use super::path_text::is_note_name;
use crate::error::{Error, Result};
use crate::markdown::document::tasks::{TaskSettings, TaskState};
use crate::platform::files;

const DEFAULT_DATE_FORMAT: &str = "YYYY-MM-DD";
const DEFAULT_WEEK_FORMAT: &str = "gggg-[W]ww";
/// The values of a plugin's `weekStart` setting.
const WEEKDAYS: [&str; 7] = ["sunday", "monday", "tuesday", "wednesday", "thursday", "friday", "saturday"];

/// The settings of the Templates plugin.
pub struct TemplateSettings {
    /// The folder that holds the templates.
    pub folder: String,
    /// The format of a date, in Moment.js tokens.
    pub date_format: String,
    /// The format of a time, in Moment.js tokens.
    pub time_format: String,
}

/// The length of time that one note covers.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Period {
    Day,
    Week,
}

/// Where the notes of one period are, and what they start from.
pub struct PeriodSettings {
    /// The folder of the notes; empty for the vault's root.
    pub folder: String,
    /// The path of a note in that folder, in Moment.js tokens and without its extension.
    pub format: String,
    /// The name of the template for a new note, if one is set.
    pub template: Option<String>,
    /// Whether a community plugin makes the notes, and not Obsidian itself.
    pub is_from_plugin: bool,
}

impl Period {
    pub const ALL: [Self; 2] = [Self::Day, Self::Week];

    /// The word for the period's notes, which is also the prefix that names one.
    pub fn adjective(self) -> &'static str {
        match self {
            Self::Day => "daily",
            Self::Week => "weekly",
        }
    }
}

impl PeriodSettings {
    /// Reads the folder, the format and the template from the three `keys` of `settings`.
    fn new(period: Period, settings: &Value, keys: [&str; 3], is_from_plugin: bool) -> Self {
        let [folder, format, template] = keys.map(|key| string_setting(settings, key));
        let default_format = if period == Period::Day { DEFAULT_DATE_FORMAT } else { DEFAULT_WEEK_FORMAT };
        Self {
            folder: folder.unwrap_or_default().to_owned(),
            format: format.unwrap_or(default_format).trim_end_matches(".md").to_owned(),
            template: template.map(str::to_owned),
            is_from_plugin,
        }
    }
}

impl Vault {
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

    /// The folders of the Templates and Templater plugins, and the templates of daily and weekly notes. A settings file
    /// that does not parse names none.
    pub fn template_locations(&self) -> Vec<String> {
        let mut locations = Vec::new();
        locations.extend(self.template_settings().map(|settings| settings.folder));
        let templater = self.plugin_settings("templater-obsidian").unwrap_or_default();
        locations.extend(string_setting(&templater, "templates_folder").map(str::to_owned));
        for period in Period::ALL {
            if let Ok(PeriodSettings { template: Some(name), .. }) = self.period_settings(period) {
                locations.push(if is_note_name(&name) { name } else { format!("{name}.md") });
            }
        }
        locations.retain(|location| !location.is_empty());
        locations
    }

    /// The Tasks plugin's statuses and global filter.
    pub fn task_settings(&self) -> Result<TaskSettings> {
        let plugin = self.plugin_settings("obsidian-tasks-plugin")?;
        let global_filter =
            plugin["globalFilter"].as_str().map(str::trim).filter(|filter| !filter.is_empty());
        let mut settings =
            TaskSettings { global_filter: global_filter.map(str::to_owned), ..TaskSettings::default() };
        let lists = ["coreStatuses", "customStatuses"].map(|key| plugin["statusSettings"][key].as_array());
        for status in lists.into_iter().flatten().flatten() {
            let Some(mark) = status["symbol"].as_str().and_then(|symbol| symbol.chars().next()) else {
                continue;
            };
            let state = match status["type"].as_str() {
                Some("DONE") => Some(TaskState::Done),
                Some("CANCELLED") => Some(TaskState::Cancelled),
                Some("IN_PROGRESS") => Some(TaskState::InProgress),
                Some("NON_TASK") => None,
                _ => Some(TaskState::ToDo),
            };
            // The plugin ignores a second status for one mark.
            settings.states.entry(mark).or_insert(state);
        }
        Ok(settings)
    }

    /// The settings for the notes of `period`: from the Periodic Notes plugin if it makes them, and otherwise from
    /// Obsidian for days and from the Calendar plugin for weeks.
    pub(super) fn period_settings(&self, period: Period) -> Result<PeriodSettings> {
        let plugin = self.plugin_settings("periodic-notes")?;
        // From version 1 on, the plugin has calendar sets and other keys.
        let sets = plugin["calendarSets"].as_array().map(Vec::as_slice).unwrap_or_default();
        let active_set = sets.iter().find(|set| set["id"] == plugin["activeCalendarSet"]).or(sets.first());
        let (settings, template_key) = match (active_set, period) {
            (Some(set), Period::Day) => (&set["day"], "templatePath"),
            (Some(set), Period::Week) => (&set["week"], "templatePath"),
            (None, _) => (&plugin[period.adjective()], "template"),
        };
        if settings["enabled"] == true {
            return Ok(PeriodSettings::new(period, settings, ["folder", "format", template_key], true));
        }
        Ok(match period {
            Period::Day => {
                let settings = self.read_obsidian_settings("daily-notes.json")?;
                PeriodSettings::new(period, &settings, ["folder", "format", "template"], false)
            }
            Period::Week => {
                let keys = ["weeklyNoteFolder", "weeklyNoteFormat", "weeklyNoteTemplate"];
                PeriodSettings::new(period, &self.plugin_settings("calendar")?, keys, true)
            }
        })
    }

    /// The first day of the week, with Sunday as 0, if a plugin sets one.
    pub(super) fn first_weekday(&self) -> Option<i8> {
        ["periodic-notes", "calendar"].into_iter().find_map(|plugin| {
            let settings = self.plugin_settings(plugin).ok()?;
            WEEKDAYS.iter().position(|weekday| settings["weekStart"] == *weekday).map(|index| index as i8)
        })
    }

    /// The settings of the community plugin `name`, or `Null` if it is off.
    fn plugin_settings(&self, name: &str) -> Result<Value> {
        let enabled_plugins = self.read_obsidian_settings("community-plugins.json")?;
        // Without a list of enabled plugins, the plugin's own settings decide.
        if enabled_plugins.as_array().is_some_and(|names| !names.iter().any(|enabled| enabled == name)) {
            return Ok(Value::Null);
        }
        self.read_obsidian_settings(&format!("plugins/{name}/data.json"))
    }

    /// Parses the JSON file `name` in `.obsidian`. A missing or empty file gives `Null`. Invalid JSON is an error,
    /// because a guess could put a note in the wrong folder, or call a finished task overdue.
    fn read_obsidian_settings(&self, name: &str) -> Result<Value> {
        let text = files::read_settings(&self.root.join(".obsidian").join(name)).unwrap_or_default();
        if text.trim().is_empty() {
            return Ok(Value::Null);
        }
        serde_json::from_str(&text).map_err(|error| {
            Error::refused(
                format!(".obsidian/{name} is not valid JSON: {error}."),
                "Ask the user to mend it.",
            )
        })
    }
}

/// The string at `key` without surrounding spaces and slashes, or `None` if it is missing or empty.
fn string_setting<'a>(settings: &'a Value, key: &str) -> Option<&'a str> {
    settings[key].as_str().map(|text| text.trim().trim_matches('/')).filter(|text| !text.is_empty())
}
