//! Finds the note of a day or a week, for a name such as `daily:today`.
//!
//! Obsidian does not store its language in the vault, so the language is inferred from the names of the existing notes.

use std::cmp::Reverse;
use std::collections::HashMap;

use jiff::ToSpan;
use jiff::civil::{Date, Time};

use super::obsidian::{Period, PeriodSettings};
use super::path_text::{is_under, join};
use super::{NotePath, Vault};
use crate::clock;
use crate::error::{Error, Result};
use crate::platform::files;
use crate::text::locale::{Locale, WeekRule};
use crate::text::moment::{self, NameFinder};
use crate::text::{fold_name, lines};

/// The note of one day or week, which need not exist.
pub struct PeriodicNote {
    /// The path that the settings give the note.
    pub path: NotePath,
    /// The day that the note is for, or the first day of its week.
    pub day: Date,
    /// The settings of the note's period.
    pub settings: PeriodSettings,
    /// The format of a daily note's name.
    pub daily_format: String,
    /// The language and the weeks of the vault's dates.
    pub locale: Locale,
}

/// Splits a name such as `daily:today` into its period and the text after the colon. `None` for any other name.
pub fn split_periodic_name(typed: &str) -> Option<(Period, &str)> {
    let (prefix, rest) = typed.split_once(':')?;
    let period = Period::ALL.into_iter().find(|period| prefix.eq_ignore_ascii_case(period.adjective()))?;
    Some((period, rest.trim()))
}

impl Vault {
    /// Resolves a name such as `daily:today` or `weekly:2026-03-18` to that note. Returns `None` if `typed` lacks such
    /// a prefix, has an anchor, or is the name of an existing note. Fails if it names no day, or if the note is private.
    pub fn periodic_note(&self, typed: &str) -> Result<Option<PeriodicNote>> {
        let Some((period, day_name)) = split_periodic_name(typed) else { return Ok(None) };
        if typed.contains('#') || self.resolve_note_path(typed).is_ok_and(|path| path.exists()) {
            return Ok(None);
        }
        let Some(named_day) = parse_day(period, day_name) else {
            let examples = match period {
                Period::Day => "Write daily:today, yesterday, tomorrow or 2026-03-15.",
                Period::Week => "Write weekly:this, last, next or a day of the week, such as 2026-03-15.",
            };
            return Err(Error::refused(format!("'{}' names no day.", lines::shorten(typed, 60)), examples));
        };
        let daily_settings = self.period_settings(Period::Day)?;
        let settings = self.period_settings(period)?;
        let mut locales = self.locales_in_use(&settings);
        if locales.is_empty() && period == Period::Week {
            locales = self.locales_in_use(&daily_settings);
        }
        let mut locale = locales.first().cloned().unwrap_or_else(Locale::english);
        if moment::has_token(&settings.format, &["W", "WW", "Wo"]) {
            locale.week = WeekRule::ISO;
        } else if let Some(first_weekday) = self.first_weekday() {
            locale.week = locale.week.starting_on(first_weekday);
        }
        let day =
            if period == Period::Week { moment::start_of_week(named_day, locale.week) } else { named_day };

        let path_in = |locale: &Locale| {
            let name = moment::format_in(day.to_datetime(Time::midnight()), &settings.format, locale);
            self.resolve_path(&join(&settings.folder, &format!("{name}.md")))
        };
        let mut path = path_in(&locale)?;
        // The owner may have changed the language. Another language's note is taken only if numbers give its date,
        // since one language's March can be another's November.
        if !path.exists() && period == Period::Day && moment::has_token(&settings.format, &["MM", "M"]) {
            path =
                locales.iter().filter_map(|other| path_in(other).ok()).find(NotePath::exists).unwrap_or(path);
        }
        // The call is refused here because a later error would reveal the private folder's name.
        if path.is_private() {
            return Err(Error::refused(
                format!("The user has closed the {} notes to assistants.", period.adjective()),
                "Choose another note.",
            ));
        }
        Ok(Some(PeriodicNote { path, day, settings, daily_format: daily_settings.format, locale }))
    }

    /// Refuses to move `folder` if the settings put daily or weekly notes in it. Obsidian would start them again in the
    /// old place, so that a day could get a second note.
    pub(in crate::vault) fn check_holds_no_periodic_notes(&self, folder: &str) -> Result<()> {
        let moved = fold_name(folder);
        for period in Period::ALL {
            let Ok(settings) = self.period_settings(period) else { continue };
            let configured = fold_name(&settings.folder);
            let is_moved = configured == moved || is_under(&configured, &moved);
            if is_moved
                && self
                    .resolve_path(&settings.folder)
                    .is_ok_and(|path| path.is_folder() && !path.is_private())
            {
                let notes = format!("{} notes", period.adjective());
                return Err(Error::refused(
                    format!(
                        "Not moved: Obsidian would go on making {notes} in {}, beside the moved ones.",
                        settings.folder
                    ),
                    format!(
                        "Ask the user to set the new folder for {notes} in Obsidian first, and then move it."
                    ),
                ));
            }
        }
        Ok(())
    }

    /// The locales that know the month and weekday names in the existing notes of a period, spelled as in those notes.
    /// The locale that knows most is first. Empty if the format has no names.
    fn locales_in_use(&self, settings: &PeriodSettings) -> Vec<Locale> {
        let Some(finder) = NameFinder::new(&settings.format) else { return Vec::new() };
        let note_names = self.note_names_at_depth(&settings.folder, settings.format.matches('/').count());
        let mut counts_by_name = HashMap::<_, usize>::new();
        for name in note_names.iter().flat_map(|note_name| finder.names_in(note_name)) {
            *counts_by_name.entry(name).or_default() += 1;
        }
        // A later example wins, so the most frequent spelling of a name goes last.
        let mut names: Vec<_> = counts_by_name.keys().copied().collect();
        names.sort_by_key(|name| (counts_by_name[name], name.1));
        let mut scored_locales = Vec::new();
        for locale in Locale::all() {
            let known_names =
                names.iter().filter(|(kind, written)| locale.index_of(*kind, written).is_some());
            let score: usize = known_names.map(|name| counts_by_name[name]).sum();
            if score > 0 {
                scored_locales.push((score, locale.spelled_like(&names)));
            }
        }
        scored_locales.sort_by_key(|(score, _)| Reverse(*score));
        scored_locales.into_iter().map(|(_, locale)| locale).collect()
    }

    /// The paths from `folder`, without their extension, of the notes that are `depth` subfolders below it and not
    /// private.
    fn note_names_at_depth(&self, folder: &str, depth: usize) -> Vec<String> {
        let Ok(folder) = self.resolve_path(folder) else { return Vec::new() };
        let mut paths = vec![folder.absolute().to_path_buf()];
        for _ in 0..=depth {
            paths = paths.iter().flat_map(|path| files::children(path)).collect();
        }
        let mut names = Vec::new();
        for path in
            paths.iter().filter_map(|path| path.strip_prefix(folder.absolute()).ok()).map(files::with_slashes)
        {
            if let Some(name) = path.strip_suffix(".md")
                && !self.is_private(&join(folder.as_str(), &path))
            {
                names.push(name.to_owned());
            }
        }
        names
    }
}

/// The day that `name` stands for, such as `today` or a date. `this`, `last` and `next` name a day of that week.
fn parse_day(period: Period, name: &str) -> Option<Date> {
    let days_from_today = match (period, name.to_lowercase().as_str()) {
        (_, "tomorrow") => 1,
        (Period::Week, "this") => 0,
        (Period::Week, "last") => -7,
        (Period::Week, "next") => 7,
        _ => return clock::parse_day(name),
    };
    clock::today().checked_add(days_from_today.days()).ok()
}
