//! Finds the decisions among a project's notes: ADRs, the entries of a log, and notes that are one lesson.

use std::collections::HashSet;
use std::ops::Range;
use std::rc::Rc;

use super::memories::{Memory, MemoryKind};
use crate::logging::LogError;
use crate::markdown::document::Document;
use crate::markdown::document::note_status::is_adr;
use crate::markdown::parse::outline::{Heading, Syntax};
use crate::markdown::parse::status_words::{labelled, retiring_word, retiring_words};
use crate::markdown::visible_lines;
use crate::text::lines;
use crate::vault::catalog::{NOT_IN_FORCE, SuccessionClaims, Successions};
use crate::vault::{NotePath, Section, file_name, folder_of, stem};
use crate::workspace::View;

/// Every note in a folder of decisions is one, but for those whose names end so.
const NO_DECISIONS: [&str; 3] = ["readme", "index", "template"];
/// The types of a note that is one lesson. The second is that of Claude Code's own memories.
const LESSON_TYPES: [&str; 2] = ["lesson", "feedback"];
/// Only a note with one of these can be a decision or retire one, so no other is parsed unless it may be retired.
const MARKS: [&str; 7] = ["decision", "adr", "# status", "supersede", "supercede", "lesson", "feedback"];
/// A prompt does not wait for more notes than this to be read. Those in a folder of decisions come first.
const MAX_NOTES: usize = 1000;
/// A longer note is no record of one decision, and would hold up every prompt.
const MAX_NOTE_BYTES: usize = 200_000;

struct Parsed<'a> {
    path: &'a NotePath,
    text: Rc<str>,
    document: Document,
    is_adr: bool,
}

/// The decisions in `notes`.
pub(super) fn among(view: &View, notes: &[NotePath]) -> Vec<Memory> {
    let parsed = parse_likely_ones(view, notes);
    let (retired, mut memories) = (retired_in(&parsed), Vec::new());
    for note in &parsed {
        let is_retired = retired.contains(note.path.as_str());
        let found = if is_log(note.path) { note.entries() } else { Vec::from_iter(note.as_one_memory()) };
        memories.extend(
            found.into_iter().map(|memory| Memory { is_retired: memory.is_retired || is_retired, ..memory }),
        );
    }
    memories
}

/// The paths of those `notes` that no longer hold, by their own word or by that of another among them.
pub fn retired_among<'a>(view: &View, notes: &'a [NotePath]) -> HashSet<&'a str> {
    retired_in(&parse_likely_ones(view, notes))
}

fn retired_in<'a>(parsed: &[Parsed<'a>]) -> HashSet<&'a str> {
    let successions = Successions::by_claims(
        parsed.iter().map(|note| SuccessionClaims::of(note.path.as_str(), &note.document.metadata)).collect(),
        parsed.iter().map(|note| (note.path.as_str(), note.document.metadata.id.as_str())),
    );
    let is_retired = |note: &&Parsed| {
        note.document.metadata.standing.is_retired() || successions.has_successor(note.path.as_str())
    };
    parsed.iter().filter(is_retired).map(|note| note.path.as_str()).collect()
}

fn parse_likely_ones<'a>(view: &View, notes: &'a [NotePath]) -> Vec<Parsed<'a>> {
    let mut likeliest: Vec<_> =
        notes.iter().filter(|path| Section::of_file(file_name(path.as_str())).is_none()).collect();
    likeliest.sort_by_cached_key(|path| !is_filed_as_decision(path) && !is_log(path));
    likeliest.into_iter().take(MAX_NOTES).filter_map(|path| parse(view, path)).collect()
}

fn parse<'a>(view: &View, path: &'a NotePath) -> Option<Parsed<'a>> {
    let note = view.read(path).ok_or_log("a note was not searched for decisions")??;
    if note.bytes.len() > MAX_NOTE_BYTES {
        return None;
    }
    let text = note.text();
    let lower_case = text.to_ascii_lowercase();
    let has_mark = MARKS.into_iter().chain(retiring_words()).any(|mark| lower_case.contains(mark));
    if !is_filed_as_decision(path) && !is_log(path) && !has_mark {
        return None;
    }
    let syntax = Syntax::of(&text);
    let is_adr = is_adr(&syntax.frontmatter, &syntax.outline);
    Some(Parsed {
        path,
        document: Document::without_links_or_passages(&text, syntax),
        text: Rc::from(text),
        is_adr,
    })
}

fn is_filed_as_decision(path: &NotePath) -> bool {
    let folder = file_name(folder_of(path.as_str())).to_lowercase();
    folder.split(['-', '_', ' ']).any(|word| ["adr", "adrs", "decision", "decisions"].contains(&word))
}

/// Whether it has a name like `20-decisions.md`.
fn is_log(path: &NotePath) -> bool {
    let name = stem(path.as_str()).to_lowercase();
    ["decisions", "decision-log", "decision log"]
        .contains(&name.trim_start_matches(|c: char| !c.is_alphabetic()))
}

impl Parsed<'_> {
    fn as_one_memory(&self) -> Option<Memory> {
        let (name, Document { metadata, headings, body_start, .. }) =
            (stem(self.path.as_str()), &self.document);
        let kind = if NO_DECISIONS.iter().any(|ending| name.to_lowercase().ends_with(ending)) {
            return None;
        } else if metadata
            .kinds
            .iter()
            .map(String::as_str)
            .chain(self.top_line("type"))
            .any(|kind| LESSON_TYPES.contains(&kind))
        {
            MemoryKind::LessonNote
        } else if self.is_adr || is_filed_as_decision(self.path) {
            let pending_as =
                metadata.statuses.iter().find(|status| NOT_IN_FORCE.contains(&status.as_str())).cloned();
            MemoryKind::Decision { pending_as }
        } else {
            return None;
        };
        let title = headings.first().filter(|heading| heading.level == 1);
        let body = title.map_or(*body_start, |title| title.body.start)..self.text.len();
        let gist = self.decision_part().unwrap_or(body.clone());
        let title = title.map(|title| title.plain.as_str()).or(self.top_line("description")).unwrap_or(name);
        Some(self.memory(kind, title, body, gist))
    }

    /// The value on the frontmatter's line for `key`, at any depth. Claude Code nests some of a memory's
    /// properties, and leaves out quotes that YAML needs.
    fn top_line(&self, key: &str) -> Option<&str> {
        let value =
            lines::of(&self.text[..self.document.body_start]).find_map(|line| labelled(line.text, key))?;
        Some(value.trim_matches(['"', '\''])).filter(|value| value.contains(char::is_alphanumeric))
    }

    /// Whether a line in `range` retires it: one labelled `Status`, or the one after such a heading.
    fn is_retired_in(&self, range: Range<usize>) -> bool {
        let all = visible_lines(&self.text[range]);
        let is_status_heading = |line: &str| {
            line.starts_with('#') && line.trim_matches(['#', ' ', ':']).eq_ignore_ascii_case("status")
        };
        let after_heading = all.windows(2).filter(|pair| is_status_heading(pair[0])).map(|pair| pair[1]);
        let mut statuses = all.iter().filter_map(|line| labelled(line, "Status")).chain(after_heading);
        statuses.any(|status| retiring_word(status).is_some())
    }

    /// What stands under the heading that states the decision.
    fn decision_part(&self) -> Option<Range<usize>> {
        let states_it = |heading: &&Heading| {
            let name = heading.plain.trim_end_matches(':').to_lowercase();
            ["decision", "decisions", "decision outcome"].contains(&name.as_str())
                && self.text[heading.body.clone()].contains(char::is_alphanumeric)
        };
        Some(self.document.headings.iter().find(states_it)?.body.clone())
    }

    /// Those under its second-level headings, or without any, under its third-level ones.
    fn entries(&self) -> Vec<Memory> {
        let headings = &self.document.headings;
        let level = if headings.iter().any(|heading| heading.level == 2) { 2 } else { 3 };
        let entry = |heading: &Heading| {
            let kind = MemoryKind::Decision { pending_as: None };
            let memory = self.memory(kind, &heading.plain, heading.body.clone(), heading.body.clone());
            let remark = heading.text.rsplit_once('(').and_then(|(_, remark)| retiring_word(remark));
            Memory {
                is_retired: memory.is_retired || heading.text.starts_with("~~") || remark.is_some(),
                ..memory
            }
        };
        headings.iter().filter(|heading| heading.level == level).map(entry).collect()
    }

    fn memory(&self, kind: MemoryKind, title: &str, body: Range<usize>, gist: Range<usize>) -> Memory {
        Memory {
            kind,
            path: self.path.clone(),
            note: Rc::clone(&self.text),
            title: title.to_owned(),
            gist,
            masked_gist: None,
            substance: format!("{title}\n{}", visible_lines(&self.text[body.clone()]).join("\n")),
            // An ADR may also give the status of options that it has rejected.
            is_retired: (!self.is_adr || is_log(self.path)) && self.is_retired_in(body),
        }
    }
}
