//! Parses files of lessons and decisions into entries, the same way for the vault and for a checkout.

use std::ops::Range;

use xxhash_rust::xxh3::xxh3_64;

use super::conventions::{self, SourceKind};
use super::memory::{FileEntries, ImportedFrom, MemoryEntry, MemoryKind};
use crate::markdown::document::note_status::{NoteStatus, is_adr, pending_word};
use crate::markdown::import_mark::ImportMark;
use crate::markdown::lessons::{Lesson, is_log, is_part_heading, is_template_title, lessons_in};
use crate::markdown::parse::outline::{Heading, Syntax};
use crate::markdown::parse::status_words::{
    is_status_label, labelled_value, retires_in_part, retiring_word, status_value,
};
use crate::markdown::{indexed_part, visible_lines};
use crate::text::lines;
use crate::vault::catalog::{SuccessionClaims, Successions};
use crate::vault::{file_name, folder_of};

/// The `type` values of a note that is one lesson. Claude Code's own memories use `feedback`.
const LESSON_TYPES: [&str; 2] = ["lesson", "feedback"];
/// The headings above what an ADR has decided, best first.
const DECISION_HEADINGS: [&str; 12] = [
    "decision outcome",
    "decision",
    "decisions",
    "the decision",
    "decisión",
    "décision",
    "entscheidung",
    "决策",
    "what",
    "proposal",
    "proposed solution",
    "solution",
];
/// The remark on a decision of which a part no longer holds.
const SUPERSEDED_IN_PART: &str = "superseded in part";

/// The text of a file that may hold memories.
pub(super) struct SourceText {
    pub path: String,
    pub kind: SourceKind,
    pub text: String,
}

/// A file's entries, and what it says of its succession.
struct ParsedFile {
    file: FileEntries,
    status: NoteStatus,
    /// Set if the file is a decision that is not in force yet.
    pending_word: Option<&'static str>,
    id: String,
}

struct FileParser<'a> {
    path: &'a str,
    text: &'a str,
    syntax: Syntax,
}

/// The entries of each of `sources`. One that another of them supersedes is retired.
pub(super) fn parse_files(sources: impl IntoIterator<Item = SourceText>) -> Vec<FileEntries> {
    let parsed: Vec<_> = sources.into_iter().map(|source| parse_file(&source)).collect();
    let replaced = successions(&parsed, |status| (&status.supersedes, status.successor.as_deref()));
    let replaced_in_part = successions(&parsed, |status| (&status.supersedes_in_part, None));
    let mut files = Vec::new();
    for ParsedFile { mut file, status, .. } in parsed {
        // A successor often says `Supersedes 4` without the limit that the older decision states.
        file.is_retired |= replaced.has_successor(&file.path) && !status.is_retired_in_part;
        for entry in &mut file.entries {
            entry.is_retired |= file.is_retired;
            if let MemoryKind::Decision { remark } = &mut entry.kind
                && replaced_in_part.has_successor(&file.path)
            {
                *remark = Some(SUPERSEDED_IN_PART.to_owned());
            }
        }
        files.push(file);
    }
    files
}

/// The successions among `files`, by the names of the replaced files and of the successor that `names_in` a status gives.
fn successions<'a>(
    files: &'a [ParsedFile],
    names_in: impl Fn(&'a NoteStatus) -> (&'a Vec<String>, Option<&'a str>),
) -> Successions {
    let mut claims = Vec::new();
    for parsed in files {
        let (replaced, successor) = names_in(&parsed.status);
        if !replaced.is_empty() || successor.is_some() {
            claims.push(SuccessionClaims {
                path: &parsed.file.path,
                successor,
                supersedes: replaced.iter().map(String::as_str).collect(),
                statuses: Vec::from_iter(parsed.pending_word.or(parsed.status.word.as_deref())),
            });
        }
    }
    Successions::from_claims(
        claims,
        files.iter().map(|parsed| (parsed.file.path.as_str(), parsed.id.as_str())),
    )
}

fn parse_file(SourceText { path, kind, text: whole_text }: &SourceText) -> ParsedFile {
    let text = indexed_part(whole_text);
    let parser = FileParser { path, text, syntax: Syntax::parse(text) };
    let kind = parser.settle_kind(*kind);
    let lessons = parser.lessons_if_log(kind);
    let status = parser.file_status(kind, lessons.as_deref());
    let pending_word = parser.pending_word(&status);
    let entries = match lessons {
        Some(lessons) => parser.log_entries(kind, lessons),
        None => {
            let remark = if status.is_retired_in_part { Some(SUPERSEDED_IN_PART) } else { pending_word };
            Vec::from_iter(parser.single_entry(kind, remark))
        }
    };
    let is_in_retired_folder = kind.holds_decisions()
        && (retiring_word(parser.folder_name()).is_some()
            || parser.folder_name().eq_ignore_ascii_case("archive"));
    let file = FileEntries {
        path: path.clone(),
        text_hash: xxh3_64(whole_text.as_bytes()),
        imported_from: ImportMark::parse(whole_text)
            .map(|mark| ImportedFrom { is_edited: mark.is_edited(), source: mark.source }),
        is_retired: status.is_retired() || is_in_retired_folder,
        entries,
    };
    let id = parser.syntax.frontmatter.texts("id").next().unwrap_or_default().to_owned();
    ParsedFile { file, status, pending_word, id }
}

impl FileParser<'_> {
    /// What the file holds by its own text, if its path leaves that open.
    fn settle_kind(&self, kind: SourceKind) -> SourceKind {
        if !matches!(kind, SourceKind::Named | SourceKind::Unmarked) || conventions::is_guide(self.path) {
            return kind;
        }
        let mut types = self.syntax.frontmatter.texts("type").chain(self.frontmatter_value("type"));
        if types.any(|name| LESSON_TYPES.contains(&name.to_lowercase().as_str())) {
            SourceKind::LessonFile
        } else if self.is_adr() {
            SourceKind::DecisionFile
        } else {
            kind
        }
    }

    /// The file's entries if it has several, and `None` if it is one entry or none.
    fn lessons_if_log(&self, kind: SourceKind) -> Option<Vec<Lesson>> {
        if kind == SourceKind::Unmarked
            || (kind == SourceKind::DecisionFile && conventions::is_numbered(self.path))
        {
            return None;
        }
        let outline = &self.syntax.outline;
        let lessons = lessons_in(self.text, outline);
        let has_sections = kind == SourceKind::Named && lessons.len() > 1;
        if kind.is_log() || has_sections || is_log(self.text, outline, &lessons) {
            Some(lessons)
        } else {
            None
        }
    }

    /// The status of the whole file. In a log that is only what stands above the first of its `lessons`.
    fn file_status(&self, kind: SourceKind, lessons: Option<&[Lesson]>) -> NoteStatus {
        let Some(lessons) = lessons else {
            let Syntax { frontmatter, outline } = &self.syntax;
            return NoteStatus::parse_as(
                self.text,
                frontmatter,
                outline,
                kind.holds_decisions() || self.is_adr(),
            );
        };
        let introduction = &self.text[..lessons.first().map_or(self.text.len(), |first| first.range.start)];
        let Syntax { frontmatter, outline } = Syntax::parse(introduction);
        NoteStatus::parse_as(introduction, &frontmatter, &outline, false)
    }

    /// The word for a decision that is not in force yet: by its `status`, its property, or its folder's name.
    fn pending_word(&self, status: &NoteStatus) -> Option<&'static str> {
        let property = self.syntax.frontmatter.texts("status").next();
        match (status.word.as_deref(), property) {
            (_, Some(property)) if property.eq_ignore_ascii_case("accepted") => None,
            (Some(word), _) | (None, Some(word)) => pending_word(word),
            (None, None) => pending_word(self.folder_name()),
        }
    }

    /// An entry for each of the `lessons` of a log, apart from those that only link to other files.
    fn log_entries(&self, kind: SourceKind, mut lessons: Vec<Lesson>) -> Vec<MemoryEntry> {
        let is_plain_document =
            kind == SourceKind::Named && !is_log(self.text, &self.syntax.outline, &lessons);
        lessons.retain(|lesson| lesson.date.is_some() || !is_index(&self.text[lesson.body()]));
        let mut entries = Vec::new();
        for lesson in lessons {
            let mut entry = MemoryEntry {
                kind: MemoryKind::Note,
                title: lesson.title.clone(),
                content_hash: lesson.content_hash(self.text),
                range: lesson.body(),
                excerpt: lesson.body(),
                is_retired: !lesson.is_current(),
                is_whole_file: false,
            };
            if kind.holds_decisions() {
                entry.is_retired |= lesson.is_retired_as_decision;
                entry.kind =
                    MemoryKind::Decision { remark: self.remark_in(lesson.body()).map(str::to_owned) };
            } else if !is_plain_document {
                entry.range = lesson.range.clone();
                entry.kind = MemoryKind::Lesson(Box::new(lesson));
            }
            entries.push(entry);
        }
        entries
    }

    /// The whole file as one entry, which has `remark` if it is a decision. `None` if it is no memory, or a template.
    fn single_entry(&self, kind: SourceKind, remark: Option<&str>) -> Option<MemoryEntry> {
        let (title, body_start) = self.title_and_body_start();
        let body = body_start..self.text.len();
        let is_empty = self.text[self.syntax.frontmatter.body_start..].trim().is_empty()
            && title == conventions::stem_of(self.path);
        if kind == SourceKind::Unmarked
            || is_empty
            || is_template_title(title)
            || is_index(&self.text[body.clone()])
        {
            return None;
        }
        // A solved problem lists its errors among its properties.
        let has_symptoms = self.syntax.frontmatter.get("symptoms").is_some();
        let mut entry = MemoryEntry {
            kind: if kind == SourceKind::Named { MemoryKind::Note } else { MemoryKind::LessonNote },
            title: lines::one_line(title),
            content_hash: xxh3_64(self.text[body.clone()].as_bytes()),
            range: if has_symptoms { 0..body.end } else { body.clone() },
            excerpt: body.clone(),
            is_whole_file: true,
            // The status lines in an ADR's body are ignored, since they may belong to options that it rejected.
            is_retired: !self.is_adr()
                && self.statuses_in(body).into_iter().any(|status| retiring_word(status).is_some()),
        };
        if kind.holds_decisions() {
            entry.kind = MemoryKind::Decision { remark: remark.map(str::to_owned) };
            entry.excerpt = self.decision_section().unwrap_or(entry.excerpt);
        }
        Some(entry)
    }

    /// The title of a file that is one entry, and the offset of the text after it.
    fn title_and_body_start(&self) -> (&str, usize) {
        let title_heading =
            self.syntax.outline.headings.first().filter(|heading| !is_part_heading(&heading.plain));
        let property = ["title", "description", "name"].iter().find_map(|key| self.frontmatter_value(key));
        match (title_heading, property) {
            (Some(heading), _) if heading.level == 1 => (&heading.plain, heading.body.start),
            (_, Some(property)) => (property, self.syntax.frontmatter.body_start),
            (Some(heading), None)
                if self.text[self.syntax.frontmatter.body_start..heading.start].trim().is_empty() =>
            {
                (&heading.plain, heading.body.start)
            }
            _ => (conventions::stem_of(self.path), self.syntax.frontmatter.body_start),
        }
    }

    /// The value on the frontmatter line for `key`, at any depth, or `None` if it has no letter or digit. The lines are
    /// read as text, since Claude Code nests some of a memory's properties and omits quotes that YAML needs.
    fn frontmatter_value(&self, key: &str) -> Option<&str> {
        let frontmatter = &self.text[..self.syntax.frontmatter.body_start];
        let value = lines::of(frontmatter).find_map(|line| labelled_value(line.text, key))?;
        let unquoted = value.trim_matches(['"', '\'']);
        if unquoted.contains(char::is_alphanumeric) { Some(unquoted) } else { None }
    }

    /// The statuses in `range`: the values of the lines labelled `Status`, and each line after a `Status` heading.
    fn statuses_in(&self, range: Range<usize>) -> Vec<&str> {
        let visible = visible_lines(&self.text[range]);
        let after_heading = visible.windows(2).filter(|pair| is_status_label(pair[0])).map(|pair| pair[1]);
        visible.iter().filter_map(|line| status_value(line)).chain(after_heading).collect()
    }

    /// The remark on the entry of a decision log in `range`, if it is pending or superseded in part.
    fn remark_in(&self, range: Range<usize>) -> Option<&'static str> {
        let status = self.statuses_in(range).pop()?;
        if retires_in_part(status) { Some(SUPERSEDED_IN_PART) } else { pending_word(status) }
    }

    /// The range of the best non-empty section with one of the [`DECISION_HEADINGS`].
    fn decision_section(&self) -> Option<Range<usize>> {
        let rank_of = |heading: &Heading| {
            let name = heading.plain.trim_matches(|c: char| !c.is_alphabetic()).to_lowercase();
            let rank = DECISION_HEADINGS.iter().position(|known| *known == name)?;
            self.text[heading.body.clone()].contains(char::is_alphanumeric).then_some(rank)
        };
        let ranked =
            self.syntax.outline.headings.iter().filter_map(|heading| Some((rank_of(heading)?, heading)));
        let (_, heading) = ranked.min_by_key(|(rank, _)| *rank)?;
        Some(heading.body.clone())
    }

    fn is_adr(&self) -> bool {
        is_adr(&self.syntax.frontmatter, &self.syntax.outline)
    }

    fn folder_name(&self) -> &str {
        file_name(folder_of(self.path))
    }
}

/// Whether `text` lists links to Markdown files, and has nothing else but headings.
fn is_index(text: &str) -> bool {
    let mut rows = visible_lines(text);
    rows.retain(|line| !line.starts_with('#'));
    let is_link =
        |line: &&str| line.trim_start_matches([' ', '-', '*']).starts_with('[') && line.contains(".md)");
    !rows.is_empty() && rows.iter().all(is_link)
}
