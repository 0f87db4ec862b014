//! Reads a note's status, its successor and the notes that it supersedes. They come from its properties or, as in an
//! architecture decision record (ADR), from a `Status` heading, line or table cell, a quoted notice, or the title.

use std::ops::Range;

use crate::markdown::is_placeholder;
use crate::markdown::lessons::status_remark_in;
use crate::markdown::parse::frontmatter::Frontmatter;
use crate::markdown::parse::outline::Outline;
use crate::markdown::parse::status_words::{
    is_partial, is_status_label, labelled_value, retires_in_part, retiring_word, status_value, table_cells,
};
use crate::markdown::parse::{dates, links};
use crate::text::lines;

/// The statuses of an ADR that is in force.
const SETTLED_STATUSES: [&str; 3] = ["accepted", "approved", "implemented"];
/// The start of each spelling of a status that is not in force yet, with its canonical word.
const PENDING_STATUSES: [(&str, &str); 17] = [
    ("propos", "proposed"),
    ("propuest", "proposed"),
    ("vorgeschlagen", "proposed"),
    ("提案", "proposed"),
    ("제안", "proposed"),
    ("draft", "draft"),
    ("wip", "draft"),
    ("pending", "pending"),
    ("open", "pending"),
    ("in review", "pending"),
    ("under review", "pending"),
    ("in discussion", "pending"),
    ("under discussion", "pending"),
    ("undecided", "pending"),
    ("deferred", "pending"),
    ("postponed", "pending"),
    ("on hold", "pending"),
];
/// The values that a template or a person writes to mean "no note".
const NO_NOTE_WORDS: [&str; 7] = ["", "none", "n/a", "na", "no", "false", "-"];
/// How many non-blank lines at the top of a note or a section are searched for a status.
const MAX_LINES_SEARCHED: usize = 30;

/// A note's status and its succession. Other notes are kept as the note names them: by a link's target, a name, an id
/// or a number.
#[derive(Debug, Default, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
pub struct NoteStatus {
    /// The status as one word, if the note is retired or its body states one.
    pub word: Option<String>,
    /// The note that replaced this one.
    pub successor: Option<String>,
    /// The notes that this one replaced.
    pub supersedes: Vec<String>,
    /// The notes of which this one replaced a part.
    pub supersedes_in_part: Vec<String>,
    /// Whether the note says that a part of it no longer holds.
    pub is_retired_in_part: bool,
}

/// The canonical word for a `status` that is not in force yet, such as `Under review`.
pub fn pending_word(status: &str) -> Option<&'static str> {
    let status = status.trim_start_matches(|c: char| !c.is_alphanumeric()).to_lowercase();
    let is_spelling = |spelling: &str| {
        // The short spellings are whole words, unlike the start of `OpenAPI was chosen`.
        status
            .strip_prefix(spelling)
            .is_some_and(|rest| spelling.len() > 4 || !rest.contains(char::is_alphabetic))
    };
    PENDING_STATUSES.iter().find(|(spelling, _)| is_spelling(spelling)).map(|(_, word)| *word)
}

impl NoteStatus {
    /// Reads the status of the parsed note `text`. A statement that retires the note wins
    /// wherever it is. If both the body and the properties have one, that of the properties wins.
    pub fn parse(text: &str, frontmatter: &Frontmatter, outline: &Outline) -> Self {
        Self::parse_as(text, frontmatter, outline, is_adr(frontmatter, outline))
    }

    /// Like [`Self::parse`], for a caller that knows whether the text is a decision.
    pub fn parse_as(text: &str, frontmatter: &Frontmatter, outline: &Outline, is_adr: bool) -> Self {
        let mut status = Self::default();
        for statement in statements_in_body(text, frontmatter, outline) {
            // Outside an ADR, a sentence like `Deprecated calls are being removed` is not the note's own status.
            if is_adr
                || statement.split_whitespace().count() == 1
                || after_second_word(statement, "by").is_some()
            {
                status.merge_statement(statement, is_adr);
            }
        }
        if is_adr {
            status.merge_notices(text, frontmatter, outline);
        }
        for statement in property_values(text, frontmatter, &["status"]) {
            status.merge_statement(&statement, false);
        }
        let successors =
            property_values(text, frontmatter, &["superseded_by", "superseded-by", "supersededby"]);
        if let Some(successor) = note_names(successors).pop() {
            status.word = Some("superseded".to_owned());
            status.successor = Some(successor);
        }
        status.supersedes.extend(note_names(property_values(text, frontmatter, &["supersedes"])));
        status
    }

    /// Whether the note's own status retires it.
    pub fn is_retired(&self) -> bool {
        self.word.as_deref().and_then(retiring_word).is_some()
    }

    /// Updates this status from what an ADR says of its succession without the label `Status`: a remark in its title, a
    /// quoted notice, or a line or a row such as `Superseded by: …`.
    fn merge_notices(&mut self, text: &str, frontmatter: &Frontmatter, outline: &Outline) {
        if let Some(remark) = outline.headings.first().and_then(|title| status_remark_in(&title.text)) {
            self.merge_statement(remark, true);
        }
        for line in intro_lines(text, frontmatter, outline) {
            let cells = table_cells(line);
            let statement = if cells.is_empty() { line.to_owned() } else { cells.join(" ") };
            let statement = statement.replace("**", "").replace("uperseded-by", "uperseded by");
            let statement = statement.trim_start_matches(|c: char| !c.is_alphanumeric());
            let statement = ["Note", "Warning", "Update"]
                .iter()
                .find_map(|label| labelled_value(statement, label))
                .unwrap_or(statement);
            let statement =
                ["This ADR", "This decision", "This record", " has been ", " was ", " is ", "now "]
                    .iter()
                    .fold(statement, |rest, opening| rest.strip_prefix(opening).unwrap_or(rest));
            let names_successor =
                after_second_word(statement, "by").map(|rest| !note_names([rest.to_owned()]).is_empty());
            let is_blank_field = statement.trim_end_matches([':', ' ']).ends_with(" by");
            let is_notice = names_successor.unwrap_or(line.starts_with('>') && !is_blank_field);
            if (is_notice && (retiring_word(statement).is_some() || retires_in_part(statement)))
                || statement.starts_with("Supersedes")
            {
                self.merge_statement(statement, true);
            }
        }
    }

    /// Updates this status from one `statement`, such as `Accepted` or `Superseded by [[X]]`. A retiring statement
    /// overrides an earlier status. Other statements count only if `is_adr`.
    fn merge_statement(&mut self, statement: &str, is_adr: bool) {
        let statement = statement.split_once("[x]").map_or(statement, |(_, ticked)| ticked);
        let words = statement.trim_start_matches(|c: char| !c.is_alphanumeric());
        let (first_word, rest) =
            words.split_at(words.find(|c: char| !c.is_alphabetic()).unwrap_or(words.len()));
        let first_word = first_word.to_lowercase();
        // A template's list of choices, as in `{proposed | accepted}` or beside empty checkboxes, is no status.
        let is_choice = rest.trim_start().strip_prefix(['|', '/']).is_some_and(|next| !next.contains(':'));
        if is_choice || statement.contains("[ ]") {
            return;
        }
        if retires_in_part(statement) {
            self.is_retired_in_part = true;
        }
        // An amendment wins, as in `~~Accepted~~ Superseded by …` and `Accepted, superseded by …`.
        let is_settled = SETTLED_STATUSES.contains(&first_word.as_str());
        let is_current = is_settled || pending_word(statement).is_some();
        let amendment = rest.trim_start_matches(|c: char| !c.is_alphanumeric());
        let statement = if is_current && retiring_word(amendment).is_some() { amendment } else { statement };
        if let Some(word) = retiring_word(statement) {
            self.word = Some(word.to_owned());
            if let Some(successor) = successor_in(statement, word) {
                self.successor = Some(successor);
            }
        } else if is_adr && ["supersedes", "supercedes"].contains(&first_word.as_str()) {
            let replaced = if is_partial(rest) { &mut self.supersedes_in_part } else { &mut self.supersedes };
            replaced.extend(note_names([rest.to_owned()]));
        } else if is_adr
            && is_partial(&first_word)
            && let Some(rest) = after_second_word(statement, "supersedes")
        {
            self.supersedes_in_part.extend(note_names([rest.to_owned()]));
        } else if is_adr && is_settled && self.word.as_deref().is_none_or(|word| pending_word(word).is_some())
        {
            // A history of statuses lists the proposal before the acceptance.
            self.word = Some(first_word);
        } else if is_adr && self.word.is_none() {
            self.word = pending_word(statement).map(str::to_owned);
        }
    }
}

/// The note that a retiring `statement` names after `by`. `word` is the statement's canonical retiring word. A rejected
/// or archived note has no successor.
fn successor_in(statement: &str, word: &str) -> Option<String> {
    if word == "rejected" || word == "archived" {
        return None;
    }
    let after_by = match after_second_word(statement, "by") {
        Some(rest) => rest,
        // The `by` may come later, as in `Superseded on 2021-01-01 by …`.
        None if word == "superseded" => statement.split_once(" by ")?.1,
        None => return None,
    };
    note_names([after_by.to_owned()]).into_iter().next()
}

/// Whether a note is a decision record: its type or a heading starts with "decision" or "ADR", its title is numbered
/// like `4. DNS`, or it has both a Status and a Context heading.
pub fn is_adr(frontmatter: &Frontmatter, outline: &Outline) -> bool {
    let is_decision = |name: &str| {
        let name = name.to_lowercase();
        name.starts_with("decision")
            || name.strip_prefix("adr").is_some_and(|rest| !rest.starts_with(char::is_alphabetic))
    };
    let is_numbered =
        |title: &str| title.split_once(". ").is_some_and(|(number, _)| number.parse::<u32>().is_ok());
    let titles = || outline.headings.iter().map(|heading| heading.plain.as_str());
    frontmatter.texts("type").any(is_decision)
        || titles().any(is_decision)
        || titles().next().is_some_and(is_numbered)
        || (titles().any(is_status_label)
            && titles().any(|title| title.to_lowercase().starts_with("context")))
}

/// The prose lines above the first subheading of a note.
fn intro_lines<'a>(text: &'a str, frontmatter: &Frontmatter, outline: &'a Outline) -> Vec<&'a str> {
    // The status below a dated heading is that lesson's own, and so is one that is indented below a list item.
    let first_subheading = outline
        .headings
        .iter()
        .find(|heading| heading.level > 1 || dates::split_heading(&heading.text).is_some());
    let intro = frontmatter.body_start..first_subheading.map_or(text.len(), |heading| heading.start);
    leading_prose_lines(text, outline, intro).filter(|line| !line.starts_with("  ")).collect()
}

/// The statuses among `prose_lines`: the values of `Status:` lines, the line below a bare label, and the cells beside or
/// below a cell `Status`.
fn labelled_statuses<'a>(prose_lines: &[&'a str]) -> Vec<&'a str> {
    let mut statuses = Vec::new();
    for (index, line) in prose_lines.iter().enumerate() {
        let below = &prose_lines[index + 1..];
        let cells = table_cells(line);
        let Some(column) = cells.iter().position(|cell| is_status_label(cell)) else {
            statuses.extend(if is_status_label(line) { below.first().copied() } else { status_value(line) });
            continue;
        };
        // A header above several rows is that of a table about other things.
        let rows: Vec<_> =
            below.iter().map(|line| table_cells(line)).take_while(|row| !row.is_empty()).collect();
        let cell_below = match &rows[..] {
            [delimiter, values] if delimiter[0].contains("--") => values.get(column).copied(),
            _ => None,
        };
        match cells[..] {
            // If a status stands below `Status`, the cell beside it is another header, such as `Superseded by`.
            [_, beside] if column == 0 && !cell_below.is_some_and(is_known_status) => statuses.push(beside),
            _ => statuses.extend(cell_below),
        }
    }
    statuses
}

/// Whether `text` starts with a status that is settled, pending or retiring.
fn is_known_status(text: &str) -> bool {
    let words = text.trim_start_matches(|c: char| !c.is_alphabetic()).to_lowercase();
    SETTLED_STATUSES.iter().any(|settled| words.starts_with(settled))
        || pending_word(text).is_some()
        || retiring_word(text).is_some()
        || retires_in_part(text)
}

/// The status statements in a note's body: those that are labelled above the first subheading or under a heading like
/// `Metadata`, the lines under a `Status` heading, and the value of a `Status: …` heading.
fn statements_in_body<'a>(text: &'a str, frontmatter: &Frontmatter, outline: &'a Outline) -> Vec<&'a str> {
    let mut statements = labelled_statuses(&intro_lines(text, frontmatter, outline));
    for (index, heading) in outline.headings.iter().enumerate() {
        // Only a heading at the top level or directly under the first heading describes the whole note.
        if !matches!(heading.parent, None | Some(0)) {
            continue;
        }
        let end = outline.headings.get(index + 1).map_or(text.len(), |next| next.start);
        let own_lines =
            || Vec::from_iter(leading_prose_lines(text, outline, heading.body.start.min(end)..end));
        if is_status_label(&heading.plain) {
            statements.extend(own_lines());
        }
        if is_status_label(&heading.plain) || is_metadata_heading(&heading.plain) {
            statements.extend(labelled_statuses(&own_lines()));
        }
        statements.extend(status_value(&heading.text));
    }
    statements
}

/// Whether `heading` stands above facts about the document itself.
fn is_metadata_heading(heading: &str) -> bool {
    let name = heading.trim_matches(|c: char| !c.is_alphabetic()).to_lowercase();
    let name = ["document ", "adr ", "decision "]
        .iter()
        .find_map(|subject| name.strip_prefix(subject))
        .unwrap_or(&name);
    ["metadata", "meta", "information", "info", "header"].contains(&name)
}

/// The first [`MAX_LINES_SEARCHED`] non-blank lines in `range` of `text`, minus those in code or comments.
fn leading_prose_lines<'a>(
    text: &'a str,
    outline: &'a Outline,
    range: Range<usize>,
) -> impl Iterator<Item = &'a str> {
    let start = range.start;
    let is_prose = move |line: &lines::Line| {
        let indent = line.text.len() - line.text.trim_start().len();
        !outline.is_opaque(start + line.start + indent)
    };
    let non_blank = lines::of(&text[range]).filter(|line| !line.text.trim().is_empty());
    non_blank.take(MAX_LINES_SEARCHED).filter(is_prose).map(|line| line.text)
}

/// The remainder of `statement` after its second word, if that word is `word` in any case.
fn after_second_word<'a>(statement: &'a str, word: &str) -> Option<&'a str> {
    let (_, rest) = statement.trim_start_matches(|c: char| !c.is_alphanumeric()).split_once(' ')?;
    let (second, rest) = rest.split_once(' ')?;
    second.trim_matches([':', '*', '_']).eq_ignore_ascii_case(word).then_some(rest)
}

/// The values of the first of the properties `keys` that the note `text` has.
fn property_values(text: &str, frontmatter: &Frontmatter, keys: &[&str]) -> Vec<String> {
    match keys.iter().find(|key| frontmatter.get(key).is_some()) {
        Some(key) => frontmatter.values(text, key),
        None => Vec::new(),
    }
}

/// The names of the notes that `values` refer to: a value's link targets, or else its text without a trailing date.
/// Template placeholders and words like `none` are skipped.
fn note_names(values: impl IntoIterator<Item = String>) -> Vec<String> {
    let mut names = Vec::new();
    for value in values.into_iter().filter(|value| !is_placeholder(value)) {
        let links = links::find_all(&value, &Frontmatter::parse(&value), &Outline::parse_note(&value));
        if links.is_empty() {
            // This drops a date, as in `ADR 5 on 2026-01-02`.
            let name = value.split(" on 2").next().unwrap_or(&value);
            names.push(name.trim_matches([' ', ':', '*', '_', '`', '"', '.', '[', ']']).to_owned());
        }
        names.extend(links.into_iter().map(|link| link.target));
    }
    names.retain(|name| !NO_NOTE_WORDS.contains(&name.to_lowercase().as_str()));
    names
}

#[cfg(test)]
mod tests {
    use super::*;

    fn status(text: &str) -> String {
        let NoteStatus { word, successor, supersedes, is_retired_in_part, .. } =
            NoteStatus::parse(text, &Frontmatter::parse(text), &Outline::parse_note(text));
        let word = if is_retired_in_part { Some("in part".to_owned()) } else { word };
        format!("{} {} {}", word.unwrap_or_default(), successor.unwrap_or_default(), supersedes.join(","))
            .trim()
            .to_owned()
    }

    #[test]
    fn each_way_of_stating_it_is_read() {
        for (text, wanted) in [
            (
                "# 4. DNS\r\n\r\n## Status\r\n\r\nAccepted\r\n\r\nSuperceded by [15. Zones](0015%20z.md)\r\n",
                "superseded 0015 z.md",
            ),
            (
                "# 15. Zones\n## Status\nAccepted\n\nSupersedes [4. DNS](0004.md)\n## Context\n",
                "accepted  0004.md",
            ),
            (
                "# DNS\n\n* Status: superseded by [ADR-0005](0005-x.md)\n* Date: 2020\n",
                "superseded 0005-x.md",
            ),
            ("---\nstatus: \"superseded by ADR-0123\"\n---\n", "superseded ADR-0123"),
            ("---\nstatus: active\nsuperseded_by: [[New|it]]\n---\n", "superseded New"),
            ("---\nsupersedes: [a, \"[[b]]\"]\nsuperseded_by: none\n---\n", "a,b"),
            ("# ADR 7\n**Status:** Deprecated since the merger\n", "deprecated"),
            ("# ADR 1\n## Status\n~~Accepted~~ Superseded on 2021-01-01 by [2](b.md)\n", "superseded b.md"),
            ("# Queue\n## Status: Proposed\n## Decision\n", "proposed"),
            ("# Shop\n## Status\nDeprecated calls are being removed.\n", ""),
            ("# Title\n* Status: [rejected | accepted]\n## Decision\n", ""),
            ("# Lessons\n### One\n**Status:** superseded by \"Two\"\n", ""),
            ("# [2026-01-02] One\n**Status:** superseded by \"Two\"\n", ""),
            (
                "# ADR 2\n\n| Status | Date |\n|---|---|\n| Superseded by [3](3.md) | 2026 |\n",
                "superseded 3.md",
            ),
            ("# ADR 2\n\n| | |\n|---|---|\n| Status | Draft\n| Superseded by: | N/A |\n", "draft"),
            ("# ADR 2\n\n| | |\n|---|---|\n| Status | Approved |\n| Superseded by: | |\n", "approved"),
            ("# ADR 2\n\n| | |\n|---|---|\n| Superseded by: | [3](3.md) |\n", "superseded 3.md"),
            ("# Parts\n\n| Name | Status |\n|---|---|\n| a | Deprecated |\n| b | ok |\n", ""),
            ("# ADR 2\n> **Status:** Withdrawn\n", "withdrawn"),
            ("# ADR 2\n> [!WARNING]\n> This ADR has been superseded by [3](3.md).\n", "superseded 3.md"),
            ("# ADR 2\n**Date:** 2026-01-02 | **Status:** Reverted\n", "reverted"),
            ("# ADR 2\n**Status:** Pending | **Date:** 2026-01-02\n", "pending"),
            ("# ADR 2\n**Status**\n\nReplaced\n", "superseded"),
            ("# ADR 2: Queues [DEPRECATED]\n", "deprecated"),
            ("# ADR 2: Remove (deprecated calls)\n", ""),
            ("# ADR 2\n- Estado: reemplazado por ADR-3\n", "superseded"),
            ("# ADR 2\n## Status\n- [x] Accepted\n- [ ] Superseded\n", "accepted"),
            ("# ADR 2\n## Status\nProposed 2026-01-02\n\nAccepted 2026-01-09\n", "accepted"),
            ("# ADR 2\n## Status\nUnder review\n", "pending"),
            ("# ADR 2\n## Status\nAccepted\n\nSuperseded in part by [3](3.md)\n", "in part"),
            ("# ADR 2\n## Status\nAccepted (partially superseded by 3)\n", "in part"),
            ("# ADR 3\n## Status\nAccepted\n\nSupersedes [2](2.md) in part\n", "accepted"),
            ("# Lessons\n- Pin the runner image\n  **Status:** superseded by \"Two\"\n", ""),
            ("# ADR 2\n\n| Status | Superseded by |\n|---|---|\n| Accepted | - |\n", "accepted"),
            ("# ADR 2\n## Document Information\n- Status: Abandoned\n", "withdrawn"),
            ("# ADR 2\n- ステータス：廃止\n", "deprecated"),
            ("# ADR 2\nStatus: Teilweise ersetzt durch ADR-9\n", "in part"),
            ("# ADR 8\n```\nStatus: deprecated\n```\n", ""),
        ] {
            assert_eq!(status(text), wanted, "{text}");
        }
    }
}
