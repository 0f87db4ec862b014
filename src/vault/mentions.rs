//! Finds an old name where no rewrite reaches it: in queries, scripts, HTML, plain properties and settings.

use std::collections::HashMap;

use super::catalog::Snapshot;
use super::path::{file_name, is_note_name, stem};
use super::relink::without_extension;
use super::{Note, Vault, has_extension};
use crate::deadline::Deadline;
use crate::error::Result;
use crate::markdown::document::Syntax;
use crate::markdown::links;
use crate::platform::files;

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

    /// Whether it stands in `text`, apart from the links of a note, which lead where they should.
    fn is_in(&self, path: &str, text: &str) -> bool {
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
        if places.is_empty() || !is_note_name(path) {
            return !places.is_empty();
        }
        let Syntax { frontmatter, outline } = Syntax::of(text);
        let links = links::of(text, &frontmatter, &outline);
        places.into_iter().any(|at| {
            let next = links.partition_point(|link| link.span.end <= at);
            links.get(next).is_none_or(|link| at < link.span.start)
        })
    }
}

fn is_in_name(c: char) -> bool {
    c.is_alphanumeric() || "_-/".contains(c)
}

fn is_whole(before: &str, spelling: &str, after: &str) -> bool {
    let begins = !before.ends_with(is_in_name) || before.ends_with("./");
    begins && (spelling.ends_with('/') || !after.starts_with(is_in_name))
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
    ) -> Result<Vec<String>> {
        let mut found = Vec::new();
        for path in snapshot.paths() {
            deadline.check()?;
            let holds = |note: &Note| name.is_in(path, &note.text());
            let is_mentioned = match (rewritten.get(path), snapshot.note(path)) {
                (Some(note), _) => holds(note),
                (None, Some(note)) => name.is_in(path, note.text()),
                (None, None) if super::may_hold_links(path) => self
                    .place(path)
                    .and_then(|place| Note::read(&place))
                    .is_ok_and(|note| note.as_ref().is_some_and(holds)),
                (None, None) => false,
            };
            found.extend(is_mentioned.then(|| path.to_owned()));
        }
        let holds = |path: &String| {
            files::read_settings(&self.root.join(path)).is_some_and(|text| name.is_in(path, &text))
        };
        found.extend(self.settings_files().into_iter().filter(holds));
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
