//! What a note says of its own standing, and of the notes that it replaces: in its properties, or as an ADR
//! does, under a `Status` heading (adr-tools) or on a `Status:` line (MADR).

use crate::markdown::is_placeholder;
use crate::markdown::parse::frontmatter::Frontmatter;
use crate::markdown::parse::links;
use crate::markdown::parse::outline::Outline;
use crate::markdown::parse::status_words::{in_row, labelled, retiring_word};
use crate::text::lines;

/// The statuses of an ADR that still holds, or may come to.
const CURRENT: [&str; 5] = ["accepted", "proposed", "approved", "draft", "implemented"];
/// What a template or a person writes for no successor.
const NOBODY: [&str; 7] = ["", "none", "n/a", "na", "no", "false", "-"];
/// A status stands at the top of its note or its heading.
const LINES_SEARCHED: usize = 30;

/// A note's standing. Other notes are given as they were named: by a link's target, a name, an id or a number.
#[derive(Debug, Default, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
pub struct NoteStatus {
    /// Its status in one word, if it is retired or its body gives one.
    pub word: Option<String>,
    /// The note that took its place.
    pub successor: Option<String>,
    /// The notes whose place it took.
    pub supersedes: Vec<String>,
}

impl NoteStatus {
    /// Of a parsed note.
    pub fn of(text: &str, frontmatter: &Frontmatter, outline: &Outline) -> Self {
        let mut status = Self::default();
        let is_adr = is_adr(frontmatter, outline);
        for statement in statements_in_body(text, frontmatter, outline) {
            // In any other note, `Deprecated calls are being removed` is only news.
            if is_adr || statement.split_whitespace().count() == 1 || after_word(statement, "by").is_some() {
                status.take_in(statement, is_adr);
            }
        }
        for statement in values(text, frontmatter, &["status"]) {
            status.take_in(&statement, false);
        }
        if let Some(successor) =
            named_in(values(text, frontmatter, &["superseded_by", "superseded-by", "supersededby"])).pop()
        {
            (status.word, status.successor) = (Some("superseded".to_owned()), Some(successor));
        }
        status.supersedes.extend(named_in(values(text, frontmatter, &["supersedes"])));
        status
    }

    /// Whether the note says of itself that it no longer holds.
    pub fn is_retired(&self) -> bool {
        self.word.as_deref().and_then(retiring_word).is_some()
    }

    /// A statement that retires the note wins over one that does not.
    fn take_in(&mut self, statement: &str, is_adr: bool) {
        let words = statement.trim_start_matches(|c: char| !c.is_alphanumeric());
        let (first, rest) = words.split_at(words.find(|c: char| !c.is_alphabetic()).unwrap_or(words.len()));
        let first = first.to_lowercase();
        // A template offers a choice, as in `{proposed | accepted}`.
        if rest.trim_start().starts_with(['|', '/']) {
            return;
        }
        // As in `~~Accepted~~ Superseded by …` and `Accepted, superseded by …`.
        let amended = rest.trim_start_matches(|c: char| !c.is_alphanumeric());
        let statement = if CURRENT.contains(&first.as_str()) && retiring_word(amended).is_some() {
            amended
        } else {
            statement
        };
        if let Some(word) = retiring_word(statement) {
            self.word = Some(word.to_owned());
            let after_by = after_word(statement, "by")
                .or_else(|| Some(statement.split_once(" by ")?.1).filter(|_| word == "superseded"));
            let successor = after_by.and_then(|rest| named_in([rest.to_owned()]).into_iter().next());
            self.successor =
                successor.filter(|_| word != "rejected" && word != "archived").or(self.successor.take());
        } else if is_adr && ["supersedes", "supercedes"].contains(&first.as_str()) {
            self.supersedes.extend(named_in([rest.to_owned()]));
        } else if is_adr && self.word.is_none() && CURRENT.contains(&first.as_str()) {
            self.word = Some(first);
        }
    }
}

/// Whether a note records a decision, going by its type and headings.
pub fn is_adr(frontmatter: &Frontmatter, outline: &Outline) -> bool {
    let is_decision = |name: &str| {
        let name = name.to_lowercase();
        name.starts_with("decision")
            || name.strip_prefix("adr").is_some_and(|rest| !rest.starts_with(char::is_alphabetic))
    };
    let is_numbered =
        |title: &str| title.split_once(". ").is_some_and(|(number, _)| number.parse::<u32>().is_ok());
    let has_status_heading =
        || outline.headings.iter().any(|heading| heading.plain.eq_ignore_ascii_case("status"));
    let has_numbered_title = outline.headings.first().is_some_and(|title| is_numbered(&title.plain));
    frontmatter.texts("type").any(is_decision)
        || outline.headings.iter().any(|heading| is_decision(&heading.plain))
        || has_numbered_title
        || (has_status_heading()
            && outline.headings.iter().any(|heading| heading.plain.to_lowercase().starts_with("context")))
}

/// The values of the `Status:` lines above the first subheading, and the lines under a `Status` heading.
fn statements_in_body<'a>(text: &'a str, frontmatter: &Frontmatter, outline: &'a Outline) -> Vec<&'a str> {
    let lines_in = |start: usize, end: usize| {
        let written =
            lines::of(&text[start..end]).filter(|line| !line.text.trim().is_empty()).take(LINES_SEARCHED);
        let is_prose = move |line: &lines::Line| {
            !outline.is_opaque(start + line.start + line.text.len() - line.text.trim_start().len())
        };
        written.filter(is_prose).map(|line| line.text)
    };
    let top_end =
        outline.headings.iter().find(|heading| heading.level > 1).map_or(text.len(), |heading| heading.start);
    let mut statements: Vec<_> = lines_in(frontmatter.body_start, top_end)
        .filter_map(|line| labelled(line, "Status").or(in_row(line, "Status")))
        .collect();
    for (index, heading) in
        outline.headings.iter().enumerate().filter(|(_, heading)| heading.parent.unwrap_or(0) == 0)
    {
        if heading.plain.trim_end_matches(':').eq_ignore_ascii_case("status") {
            let end = outline.headings.get(index + 1).map_or(text.len(), |next| next.start);
            statements.extend(lines_in(heading.body.start, end));
        }
        statements.extend(labelled(&heading.text, "Status"));
    }
    statements
}

/// What follows `word`, if that is the second word of `statement`.
fn after_word<'a>(statement: &'a str, word: &str) -> Option<&'a str> {
    let (_, rest) = statement.trim_start_matches(|c: char| !c.is_alphanumeric()).split_once(' ')?;
    let (second, rest) = rest.split_once(' ')?;
    second.trim_matches([':', '*', '_']).eq_ignore_ascii_case(word).then_some(rest)
}

/// The values of the first of `keys` that the note has. A `[[link]]` without quotes is one value.
fn values(text: &str, frontmatter: &Frontmatter, keys: &[&str]) -> Vec<String> {
    keys.iter()
        .find(|key| frontmatter.get(key).is_some())
        .map_or(Vec::new(), |key| frontmatter.values(text, key))
}

/// The notes that `values` name: by their links, or else each by its whole text.
fn named_in(values: impl IntoIterator<Item = String>) -> Vec<String> {
    let mut names = Vec::new();
    for value in values.into_iter().filter(|value| !is_placeholder(value)) {
        let linked = links::of(&value, &Frontmatter::of(&value), &Outline::of_note(&value));
        if linked.is_empty() {
            let name = value.split(" on 2").next().unwrap_or(&value);
            names.push(name.trim_matches([' ', ':', '*', '_', '`', '"', '.', '[', ']']).to_owned());
        }
        names.extend(linked.into_iter().map(|link| link.target));
    }
    names.retain(|name| !NOBODY.contains(&name.to_lowercase().as_str()));
    names
}

#[cfg(test)]
mod tests {
    use super::*;

    fn status(text: &str) -> String {
        let NoteStatus { word, successor, supersedes } =
            NoteStatus::of(text, &Frontmatter::of(text), &Outline::of_note(text));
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
            ("# ADR 8\n```\nStatus: deprecated\n```\n", ""),
        ] {
            assert_eq!(status(text), wanted, "{text}");
        }
    }
}
