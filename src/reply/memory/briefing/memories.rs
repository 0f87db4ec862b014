//! Renders the rules, the newest lessons and the index of titles for a briefing.

use std::collections::HashSet;

use crate::memory::briefing::{TitleIndex, TitleList};
use crate::memory::lessons::ShownMemory;
use crate::memory::rules::FittedRules;
use crate::memory::sources::{Memory, OpenMemory, Origin};
use crate::reply::layout::audience::Audience;
use crate::reply::layout::caveats;
use crate::reply::layout::labels::title_in_list;
use crate::reply::layout::page::counted;
use crate::text::budget::{self, BudgetRequest};
use crate::text::lines;
use crate::vault::folder_of;

/// The room that the index keeps for the notice of omitted titles.
const NOTICE_CHARS: usize = 40;

/// Renders each rule under its title, and then the titles that stand in for the others.
pub fn render_rules(rules: &FittedRules, audience: Audience) -> String {
    let mut rows = Vec::new();
    for (rule, text) in &rules.whole {
        rows.push(format!("### {}\n{text}", rule.title).trim_end().to_owned());
    }
    if !rules.titles.is_empty() {
        let how_to_read = audience.pick("capture_lesson `find` opens one", "hive-vault search finds one");
        rows.push(format!("[truncated: these rules are given by title only; {how_to_read}]"));
        rows.extend(rules.titles.iter().map(|(_, title)| format!("- {title}")));
    }
    if rules.omitted > 0 {
        rows.push(format!(
            "[truncated: {}; `hive-vault lessons` lists all]",
            counted(rules.omitted, "more rule")
        ));
    }
    rows.join("\n")
}

/// Renders those of the `newest` lessons that fit whole in `budget`, and returns them too. The others are left to the
/// index.
pub fn render_newest(newest: &[ShownMemory], mut budget: usize) -> (String, Vec<&OpenMemory>) {
    let mut rows = Vec::new();
    let mut given = Vec::new();
    for ShownMemory { memory, code_changes } in newest {
        let date = memory
            .lesson()
            .and_then(|lesson| lesson.date())
            .map_or(String::new(), |date| format!("[{date}] "));
        let text = lines::with_ending(memory.shown_text(), "\n");
        let mut row = format!("### {date}{}\n{text}", memory.title).trim_end().to_owned();
        if let Some(caveat) = caveats::of_code_changes(code_changes) {
            row += &format!("\n({caveat})");
        }
        if let Some(remaining) = budget.checked_sub(row.chars().count() + 1) {
            budget = remaining;
            rows.push(row);
            given.push(memory);
        }
    }
    (rows.join("\n"), given)
}

/// Renders as many titles as fit in `budget`, apart from those of the memories at the `given` positions. Returns the listed
/// memories too.
pub fn render_index<'a>(
    titles: &'a TitleIndex,
    given: &HashSet<(u64, usize)>,
    budget: usize,
) -> (String, Vec<&'a Memory>) {
    let lists = [(&titles.lessons, "lesson"), (&titles.decisions, "decision")];
    let render = |index: usize, share| render_titles(lists[index].0, lists[index].1, given, share);
    let requests =
        [0, 1].map(|index| BudgetRequest { full_length: render(index, budget).0.chars().count(), weight: 1 });
    let mut listed = Vec::new();
    let texts = budget::divide(budget, &requests, |index, share| {
        let (text, memories) = render(index, share);
        listed.extend(memories);
        text
    });
    (texts.concat().trim_end().to_owned(), listed)
}

/// Renders the first titles of `list` that fit in `budget`, each with a line break. `noun` says what they are.
fn render_titles<'a>(
    list: &'a TitleList,
    noun: &str,
    given: &HashSet<(u64, usize)>,
    budget: usize,
) -> (String, Vec<&'a Memory>) {
    let mut rows = Vec::new();
    let mut previous_caption = String::new();
    for (memory, title) in list.entries.iter().filter(|(memory, _)| !given.contains(&memory.position())) {
        let caption = caption_above(memory);
        let new_caption = if caption == previous_caption { "" } else { &caption };
        rows.push((memory, format!("{new_caption}- {}\n", title_in_list(memory, title))));
        previous_caption = caption;
    }
    let total = rows.len() + list.total - list.entries.len();
    let fits_whole =
        total == rows.len() && rows.iter().map(|(_, row)| row.chars().count()).sum::<usize>() <= budget;
    let Some(mut remaining) = budget.checked_sub(if fits_whole { 0 } else { NOTICE_CHARS }) else {
        return (String::new(), Vec::new());
    };
    let mut text = String::new();
    let mut listed = Vec::new();
    for (memory, row) in rows {
        let Some(left) = remaining.checked_sub(row.chars().count()) else { break };
        remaining = left;
        text += &row;
        listed.push(memory);
    }
    if listed.len() < total {
        text += &format!("[truncated: {}]\n", counted(total - listed.len(), &format!("more {noun}")));
    }
    (text, listed)
}

/// The line above the titles of a checkout's log or folder that `memory` is in. Empty for any other origin.
fn caption_above(memory: &Memory) -> String {
    if memory.origin() != Origin::Repository {
        return String::new();
    }
    let path = memory.shown_path();
    match folder_of(&path) {
        folder if memory.is_whole_file && !folder.is_empty() => format!("In {folder}/:\n"),
        _ => format!("In {path}:\n"),
    }
}
