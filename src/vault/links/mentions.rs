//! Finds an old name where no rewrite reaches it: in queries, scripts, HTML, plain properties and settings.

use std::collections::HashMap;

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

/// A file that has an old name.
pub struct Mention {
    /// From the vault's root.
    pub path: String,
    /// The first line that has it, from 1.
    pub line: usize,
}

/// The spellings of a name that has changed.
pub struct OldName {
    /// These are telling wherever they stand as a whole.
    anywhere: Vec<String>,
    /// These may be ordinary words, and count only where they are set off as a name.
    set_off: Vec<String>,
    /// The new name, which may begin like the old one.
    new: String,
}

impl OldName {
    /// Of a folder that moves.
    pub fn of_folder(from: &str, to: &str) -> Self {
        Self { anywhere: vec![format!("{from}/")], set_off: vec![from.to_owned()], new: format!("{to}/") }
    }

    /// Of a file that moves. Its bare name still finds it, unless that changes too.
    pub fn of_file(from: &str, to: &str) -> Self {
        let mut name = Self { anywhere: Vec::new(), set_off: Vec::new(), new: to.to_owned() };
        if from.contains('/') {
            name.anywhere.push(from.to_owned());
            name.set_off.push(without_extension(from).to_owned());
        }
        if file_name(from) != file_name(to) {
            name.anywhere.push(file_name(from).to_owned());
            name.set_off.push(stem(from).to_owned());
        }
        name
    }

    /// Of a tag that is renamed.
    pub fn of_tag(old: &str, new: &str) -> Self {
        Self {
            anywhere: vec![format!("#{old}"), format!("#{old}/")],
            set_off: vec![old.to_owned()],
            new: format!("#{new}"),
        }
    }

    /// Where it first stands in `text`, apart from the links of a note, which lead where they should.
    fn first_in(&self, path: &str, text: &str) -> Option<Mention> {
        let mut places = Vec::new();
        for (spellings, must_be_set_off) in [(&self.anywhere, false), (&self.set_off, true)] {
            for spelling in spellings {
                for at in memchr::memmem::find_iter(text.as_bytes(), spelling) {
                    let (before, after) = (&text[..at], &text[at + spelling.len()..]);
                    let is_new = self.new.len() > spelling.len() && text[at..].starts_with(&self.new);
                    let counts = if must_be_set_off {
                        is_set_off(before, after)
                    } else {
                        is_whole(before, spelling, after)
                    };
                    places.extend((counts && !is_new).then_some(at));
                }
            }
        }
        if !places.is_empty() && is_note_name(path) {
            let Syntax { frontmatter, outline } = Syntax::of(text);
            let links = links::of(text, &frontmatter, &outline);
            places.retain(|at| {
                let next = links.partition_point(|link| link.span.end <= *at);
                links.get(next).is_none_or(|link| *at < link.span.start)
            });
        }
        Some(Mention { path: path.to_owned(), line: lines::number_at(text, places.into_iter().min()?) })
    }
}

fn is_name_character(c: char) -> bool {
    c.is_alphanumeric() || "_-/".contains(c)
}

fn is_whole(before: &str, spelling: &str, after: &str) -> bool {
    let begins = !before.ends_with(is_name_character) || before.ends_with("./");
    begins && (spelling.ends_with('/') || !after.starts_with(is_name_character))
}

/// In quotes, in a link's brackets, or as the Tasks plugin's filters have it.
fn is_set_off(before: &str, after: &str) -> bool {
    (before.ends_with(['"', '\'']) && after.starts_with(['"', '\'', '\\']))
        || (before.ends_with("[[") && after.starts_with([']', '|', '#']))
        || (before.ends_with(" includes ") && (after.is_empty() || after.starts_with(['\n', '\r', ')'])))
}

impl Vault {
    /// The files that hold `name`, by path, once those in `rewritten` have their new text. None is private.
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
            } else if let Ok(Some(note)) = self.place(path).and_then(|place| place.read()) {
                found.extend(name.first_in(path, &note.text()));
            }
        }
        for path in self.settings_files() {
            found.extend(
                files::read_settings(&self.root.join(&path)).and_then(|text| name.first_in(&path, &text)),
            );
        }
        Ok(found)
    }

    /// The settings of Obsidian, its plugins, git and our own that name notes and folders.
    fn settings_files(&self) -> Vec<String> {
        let names_in = |folder: &str| {
            let children = files::children(&self.root.join(folder));
            children.filter_map(|child| Some(child.file_name()?.to_str()?.to_owned())).collect::<Vec<_>>()
        };
        let mut paths = [".hiveignore", ".gitignore", ".gitattributes"].map(str::to_owned).to_vec();
        for name in names_in(".obsidian") {
            // The workspace only remembers what was open.
            if has_extension(&name, "json") && !name.starts_with("workspace") {
                paths.push(format!(".obsidian/{name}"));
            }
        }
        paths.extend(
            names_in(".obsidian/plugins").iter().map(|name| format!(".obsidian/plugins/{name}/data.json")),
        );
        paths.sort();
        paths
    }
}
