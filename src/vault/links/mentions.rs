//! Finds an old name where link rewriting does not reach: in queries, scripts, HTML, plain properties and settings.

use std::collections::HashMap;
use std::ops::Range;

use super::relink::without_extension;
use crate::deadline::Deadline;
use crate::error::Result;
use crate::markdown::parse::links;
use crate::markdown::parse::outline::Syntax;
use crate::platform::files;
use crate::text::lines;
use crate::vault::catalog::Snapshot;
use crate::vault::path_text::{file_name, is_note_name, stem};
use crate::vault::{Note, Vault, has_extension, may_hold_links};

/// A file that still contains an old name.
pub struct Mention {
    /// The file's path, relative to the vault's root.
    pub path: String,
    /// The first line that contains the name, from 1.
    pub line: usize,
}

/// The spellings of a name that has changed.
pub struct OldName {
    /// Distinctive spellings, which count wherever they are not part of a longer name.
    distinctive: Vec<String>,
    /// Spellings that may be ordinary words, and count only in quotes or similar delimiters.
    delimited: Vec<String>,
    /// A spelling that counts as a word of its own in a query.
    in_queries: Option<String>,
    /// The new name, which may begin with the old one.
    new: String,
}

impl OldName {
    /// The old spellings of a folder that moves from `from` to `to`.
    pub fn of_folder(from: &str, to: &str) -> Self {
        Self {
            distinctive: vec![format!("{from}/")],
            delimited: vec![from.to_owned()],
            in_queries: None,
            new: format!("{to}/"),
        }
    }

    /// The old spellings of a file that moves from `from` to `to`. Its bare name still resolves, and so is included
    /// only if it changes too.
    pub fn of_file(from: &str, to: &str) -> Self {
        let mut name =
            Self { distinctive: Vec::new(), delimited: Vec::new(), in_queries: None, new: to.to_owned() };
        if from.contains('/') {
            name.distinctive.push(from.to_owned());
            name.delimited.push(without_extension(from).to_owned());
        }
        if file_name(from) != file_name(to) {
            name.distinctive.push(file_name(from).to_owned());
            name.delimited.push(stem(from).to_owned());
        }
        name
    }

    /// The old spellings of a tag that is renamed from `old` to `new`.
    pub fn of_tag(old: &str, new: &str) -> Self {
        Self {
            distinctive: vec![format!("#{old}"), format!("#{old}/")],
            delimited: vec![old.to_owned()],
            in_queries: None,
            new: format!("#{new}"),
        }
    }

    /// The old spellings of a property that is renamed from `old` to `new`.
    pub fn of_property(old: &str, new: &str) -> Self {
        Self {
            distinctive: Vec::new(),
            delimited: vec![old.to_owned()],
            in_queries: Some(old.to_owned()),
            new: new.to_owned(),
        }
    }

    /// The first mention of the old name in `text`, the content of the file at `path`. Links in a note do not count,
    /// since they already lead to the right file.
    fn first_in(&self, path: &str, text: &str) -> Option<Mention> {
        let mut offsets = Vec::new();
        for spelling in &self.distinctive {
            offsets.extend(
                self.occurrences(text, spelling, |before, after| is_whole_name(before, spelling, after)),
            );
        }
        for spelling in &self.delimited {
            offsets.extend(self.occurrences(text, spelling, is_delimited));
        }
        if let Some(word) = &self.in_queries {
            let queries = query_blocks(text);
            let words = self.occurrences(text, word, |before, after| is_whole_name(before, word, after));
            offsets.extend(
                words.into_iter().filter(|offset| queries.iter().any(|query| query.contains(offset))),
            );
        }
        if !offsets.is_empty() && is_note_name(path) {
            remove_offsets_in_links(&mut offsets, text);
        }
        let first_offset = offsets.into_iter().min()?;
        Some(Mention { path: path.to_owned(), line: lines::number_at(text, first_offset) })
    }

    /// The offsets of `spelling` in `text` for which `accepts_context` holds, given the text before and after. An
    /// occurrence that is only the start of the new name is skipped.
    fn occurrences(
        &self,
        text: &str,
        spelling: &str,
        accepts_context: impl Fn(&str, &str) -> bool,
    ) -> Vec<usize> {
        let mut offsets = Vec::new();
        for offset in memchr::memmem::find_iter(text.as_bytes(), spelling) {
            let before = &text[..offset];
            let after = &text[offset + spelling.len()..];
            let is_new_name = self.new.len() > spelling.len() && text[offset..].starts_with(&self.new);
            if !is_new_name && accepts_context(before, after) {
                offsets.push(offset);
            }
        }
        offsets
    }
}

/// The ranges of the code blocks in the note `text` whose queries no edit reaches: Dataview's, and bases in a quote.
fn query_blocks(text: &str) -> Vec<Range<usize>> {
    let block_from =
        |start: usize| start..text[start..].find("```").map_or(text.len(), |length| start + length);
    ["```dataview", "> ```base"]
        .into_iter()
        .flat_map(|fence| text.match_indices(fence))
        .map(|(start, fence)| block_from(start + fence.len()))
        .collect()
}

/// Removes the `offsets` that lie inside a link of the note `text`.
fn remove_offsets_in_links(offsets: &mut Vec<usize>, text: &str) {
    let Syntax { frontmatter, outline } = Syntax::parse(text);
    let links = links::find_all(text, &frontmatter, &outline);
    offsets.retain(|&offset| {
        let first_ending_later = links.partition_point(|link| link.span.end <= offset);
        let is_in_link = links.get(first_ending_later).is_some_and(|link| link.span.start <= offset);
        !is_in_link
    });
}

fn is_name_character(c: char) -> bool {
    c.is_alphanumeric() || "_-/".contains(c)
}

/// Whether `spelling`, between the texts `before` and `after`, is not part of a longer name or path.
fn is_whole_name(before: &str, spelling: &str, after: &str) -> bool {
    let starts_at_boundary = !before.ends_with(is_name_character) || before.ends_with("./");
    let ends_at_boundary = spelling.ends_with('/') || !after.starts_with(is_name_character);
    starts_at_boundary && ends_at_boundary
}

/// Whether a name between the texts `before` and `after` stands in quotes, in a wikilink's brackets, or in an
/// `includes` filter of the Tasks plugin.
fn is_delimited(before: &str, after: &str) -> bool {
    (before.ends_with(['"', '\'']) && after.starts_with(['"', '\'', '\\']))
        || (before.ends_with("[[") && after.starts_with([']', '|', '#']))
        || (before.ends_with(" includes ") && (after.is_empty() || after.starts_with(['\n', '\r', ')'])))
}

impl Vault {
    /// The first mention of `name` in each note, canvas, base and settings file that is not private. A file in
    /// `rewritten` is searched in that new version.
    pub fn mentions(
        &self,
        name: &OldName,
        snapshot: &Snapshot,
        rewritten: &HashMap<&str, &Note>,
        deadline: &Deadline,
    ) -> Result<Vec<Mention>> {
        let mut found = Vec::new();
        for path in snapshot.paths().filter(|path| may_hold_links(path)) {
            deadline.check()?;
            if let Some(note) = rewritten.get(path) {
                found.extend(name.first_in(path, &note.text()));
            } else if let Some(note) = snapshot.note(path) {
                found.extend(name.first_in(path, note.text()));
            } else if let Ok(Some(note)) = self.resolve_path(path).and_then(|file| file.read()) {
                found.extend(name.first_in(path, &note.text()));
            }
        }
        for path in self.settings_files() {
            if let Some(text) = files::read_settings(&self.root.join(&path)) {
                found.extend(name.first_in(&path, &text));
            }
        }
        Ok(found)
    }

    /// The sorted paths of the settings files that can name notes and folders: those of Obsidian, its plugins, git and
    /// this program. Some may not exist.
    fn settings_files(&self) -> Vec<String> {
        let names_in = |folder: &str| {
            let children = files::children(&self.root.join(folder));
            children.filter_map(|child| Some(child.file_name()?.to_str()?.to_owned())).collect::<Vec<_>>()
        };
        let mut paths = [".hiveignore", ".gitignore", ".gitattributes"].map(str::to_owned).to_vec();
        for name in names_in(".obsidian") {
            // Obsidian's workspace files only record what was open.
            if has_extension(&name, "json") && !name.starts_with("workspace") {
                paths.push(format!(".obsidian/{name}"));
            }
        }
        for plugin in names_in(".obsidian/plugins") {
            paths.push(format!(".obsidian/plugins/{plugin}/data.json"));
        }
        paths.sort();
        paths
    }
}
