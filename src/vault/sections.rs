//! Finds the notes that hold a project's sections, such as its tasks and its lessons.

use super::path_text::{file_name, folder_of, join};
use super::{NotePath, Project, Vault};
use crate::error::{Error, Hint, Result};
use crate::text::lines;

/// The notes that every project may have.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Section {
    /// What the project is.
    Context,
    /// Where the project is going.
    Roadmap,
    /// What remains to be done.
    Tasks,
    /// Where each session left the work.
    Handoff,
    /// What was learnt.
    Lessons,
}

impl Section {
    /// Every section, in the order in which replies list them.
    pub const ALL: [Self; 5] = [Self::Context, Self::Roadmap, Self::Tasks, Self::Handoff, Self::Lessons];

    /// The name that callers use for the section.
    pub fn name(self) -> &'static str {
        match self {
            Self::Context => "context",
            Self::Roadmap => "roadmap",
            Self::Tasks => "tasks",
            Self::Handoff => "handoff",
            Self::Lessons => "lessons",
        }
    }

    /// The name of the file that holds the section, unless `<name>.md` exists.
    pub fn numbered_file(self) -> &'static str {
        match self {
            Self::Context => "00-context.md",
            Self::Roadmap => "10-roadmap.md",
            Self::Tasks => "11-tasks.md",
            Self::Handoff => "12-handoff.md",
            Self::Lessons => "90-lessons.md",
        }
    }

    /// The names of the files that can hold the section: the plain name, then the numbered name.
    pub(super) fn file_names(self) -> [String; 2] {
        [format!("{}.md", self.name()), self.numbered_file().to_owned()]
    }

    /// Parses a section's name, ignoring case and surrounding spaces.
    pub fn parse(name: &str) -> Result<Self> {
        let found = Self::ALL.into_iter().find(|section| section.name().eq_ignore_ascii_case(name.trim()));
        found.ok_or_else(|| {
            Error::refused(format!("Unknown section '{}'.", lines::shorten(name, 80)), Hint::ChooseSection)
        })
    }

    /// The section that a file called `name` holds, if any.
    pub fn from_file_name(name: &str) -> Option<Self> {
        let name = name.to_lowercase();
        Self::ALL.into_iter().find(|section| {
            name == section.numbered_file() || name.strip_suffix(".md") == Some(section.name())
        })
    }
}

/// Whether the note at `path` is a project's note of lessons.
pub fn holds_lessons(path: &str) -> bool {
    Section::from_file_name(file_name(path)) == Some(Section::Lessons)
}

impl Vault {
    /// The note that holds a project's `section`: `<name>.md` if it exists, else the numbered file, which need not
    /// exist. If the context has neither file, the note that has the project folder's name is used if there is one.
    pub fn section(&self, project: &Project, section: Section) -> Result<NotePath> {
        if let Ok(plain) = self.resolve_path(&format!("{}/{}.md", project.folder, section.name()))
            && plain.is_file()
        {
            return Ok(plain);
        }
        let numbered = self.resolve_path(&join(&project.folder, section.numbered_file()))?;
        if section == Section::Context
            && !numbered.is_file()
            && let Some(main_note) = self.main_note(&project.folder)
        {
            return Ok(main_note);
        }
        Ok(numbered)
    }

    /// The paths of the project's numbered section notes that are unused, because the section's `<name>.md` exists too.
    pub fn shadowed_notes(&self, project: &Project) -> Vec<String> {
        let is_visible_file = |path: &str| self.root.join(path).is_file() && !self.is_private(path);
        let mut shadowed = Vec::new();
        for section in Section::ALL {
            let [plain_name, numbered_name] = section.file_names();
            let plain = join(&project.folder, &plain_name);
            let numbered = join(&project.folder, &numbered_name);
            if is_visible_file(&plain) && is_visible_file(&numbered) {
                shadowed.push(numbered);
            }
        }
        shadowed
    }

    /// If `path` has a section's file name, another existing note in its folder that already holds that section.
    pub fn other_section_note(&self, path: &NotePath) -> Option<NotePath> {
        let folder = folder_of(path.as_str());
        let section = Section::from_file_name(file_name(path.as_str()))?;
        for name in section.file_names() {
            if let Ok(sibling) = self.resolve_path(&join(folder, &name))
                && sibling.is_file()
                && sibling != *path
            {
                return Some(sibling);
            }
        }
        if section == Section::Context { self.main_note(folder) } else { None }
    }

    /// Whether `folder` holds a section's note or a main note.
    pub(super) fn has_project_notes(&self, folder: &str) -> bool {
        let absolute = self.root.join(folder);
        // Most folders have no such note, which their listing shows sooner than a look for each name.
        let Some(listing) = self.folder_listings.listing(&absolute) else { return false };
        let is_listed = |name: &str| listing.names_like(name).next().is_some();
        let mut names = Section::ALL.into_iter().flat_map(Section::file_names);
        names.any(|name| is_listed(&name) && absolute.join(name).is_file())
            || (is_listed(&format!("{}.md", file_name(folder))) && self.main_note(folder).is_some())
    }

    /// The existing note in `folder` that has the folder's name, like Obsidian's folder notes. A section's note does
    /// not count.
    pub fn main_note(&self, folder: &str) -> Option<NotePath> {
        let name = format!("{}.md", file_name(folder));
        let note = self.resolve_path(&join(folder, &name)).ok()?;
        if note.is_file() && Section::from_file_name(&name).is_none() { Some(note) } else { None }
    }
}
