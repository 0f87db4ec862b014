//! Tells from a file's path whether it holds lessons or decisions, by the names that people and tools give such files.

use crate::text::list_has;
use crate::vault::{file_name, folder_of};

/// The words in the name of a folder or a log of decisions, such as `architecture-decision-records`.
const DECISION_WORDS: &str = "adr adrs decision decisions decisionlog architecture architectural design key log record records tech technical";
/// The names of files of many lessons, and of the folders that can only be meant for lessons.
const LESSON_NAMES: [&str; 9] = [
    "lessons learned",
    "lessons learnt",
    "lessonslearned",
    "learned lessons",
    "learnings",
    "gotchas",
    "mistakes",
    "common mistakes",
    "pitfalls",
];
/// A folder called `lessons` or `solutions` counts only in one of these, since courses and exercises use those names too.
const LESSON_PARENTS: [&str; 9] =
    ["docs", "doc", "tasks", "claude", "agents", "agent", "ai", "memory", "codex"];
/// The folders in which people keep a log of lessons or decisions, or a folder of them.
const USUAL_FOLDERS: [&str; 8] =
    ["architecture", "cursor", "design", "documentation", "github", "memory bank", "notes", "planning"];
/// Folders with other projects' files, or with samples.
const FOREIGN_FOLDERS: &str = "node_modules vendor vendored third_party third-party site-packages .venv .git test tests testdata fixtures __fixtures__ __tests__ examples";
/// A file whose name has one of these words, and otherwise only those of [`VARIANT_WORDS`] and [`DECISION_WORDS`], explains
/// or lists its neighbours.
const GUIDE_WORDS: &str = "readme index template toc summary sidebar changelog contributing claude agents";
const VARIANT_WORDS: &str =
    "bare example file full lesson lessons long madr minimal new nnn nnnn short simple solution xxx xxxx";

/// What a file holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
pub enum SourceKind {
    /// Many lessons.
    LessonLog,
    /// Usually one lesson.
    LessonFile,
    /// Many decisions.
    DecisionLog,
    /// Usually one decision.
    DecisionFile,
    /// Anything, since a project's `sources` names the file.
    Named,
    /// A lesson or a decision only if its text says so, as with any other note of the vault.
    Unmarked,
}

/// Which memories a caller needs.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Selection {
    /// The lessons. A file's or a command's hook needs no more, and so does not pay for hundreds of decisions.
    Lessons,
    /// The lessons and the decisions.
    All,
}

impl SourceKind {
    /// Whether such a file holds only decisions.
    pub fn holds_decisions(self) -> bool {
        matches!(self, Self::DecisionLog | Self::DecisionFile)
    }

    /// Whether such a file has many entries.
    pub fn is_log(self) -> bool {
        matches!(self, Self::LessonLog | Self::DecisionLog)
    }
}

impl Selection {
    /// Whether the files of `kind` are read.
    pub(super) fn includes(self, kind: SourceKind) -> bool {
        self == Self::All || !(kind.holds_decisions() || kind == SourceKind::Unmarked)
    }
}

/// What the Markdown file at `path` holds by convention. `path` is relative to a repository's root or a project's folder.
pub(super) fn kind_of_file(path: &str) -> Option<SourceKind> {
    let name = normalized(stem_of(path));
    if name == "lessons" || LESSON_NAMES.contains(&name.as_str()) {
        Some(SourceKind::LessonLog)
    } else if names_decisions(&name) {
        Some(SourceKind::DecisionLog)
    } else if is_guide(path) || name == "feature requests" {
        None
    } else if is_learnings_log(path) {
        Some(SourceKind::LessonLog)
    } else if let Some(kind) = kind_in_folder(folder_of(path)) {
        Some(kind)
    } else if is_numbered_adr(path) {
        Some(SourceKind::DecisionFile)
    } else {
        None
    }
}

/// What the files in `folder` hold by convention. The innermost folder with a telling name decides.
pub(super) fn kind_in_folder(folder: &str) -> Option<SourceKind> {
    let names: Vec<_> = folder.split('/').map(normalized).collect();
    for (depth, name) in names.iter().enumerate().rev() {
        let has_lesson_parent = depth > 0 && LESSON_PARENTS.contains(&names[depth - 1].as_str());
        if names_decisions(name) {
            return Some(SourceKind::DecisionFile);
        } else if name == "jules" {
            return Some(SourceKind::LessonLog);
        } else if LESSON_NAMES.contains(&name.as_str())
            || (has_lesson_parent && (name == "lessons" || name == "solutions"))
        {
            return Some(SourceKind::LessonFile);
        }
    }
    None
}

/// The outermost folder of lessons or decisions around the file at `path`, with a final slash. `path` itself if there is none.
pub(super) fn collection_of(path: &str) -> String {
    let mut folders = path.match_indices('/').map(|(end, _)| &path[..end]);
    folders
        .find(|folder| kind_in_folder(folder).is_some())
        .map_or(path.to_owned(), |folder| format!("{folder}/"))
}

/// Whether `folder` is the root, or a folder near it in which people keep logs or folders of lessons and decisions.
pub(super) fn is_usual_folder(folder: &str) -> bool {
    let is_usual = |name: &str| LESSON_PARENTS.contains(&name) || USUAL_FOLDERS.contains(&name);
    folder.is_empty() || folder.split('/').all(|name| is_usual(&normalized(name)))
}

/// Whether `folder` is in another project's code, or among samples. A folder of lessons may have a category such as `tests`.
pub(super) fn is_foreign(folder: &str) -> bool {
    let mut start = 0;
    for name in folder.split('/') {
        if list_has(FOREIGN_FOLDERS, name) {
            return name == "node_modules" || kind_in_folder(&folder[..start]).is_none();
        }
        start += name.len() + 1;
    }
    false
}

/// Whether the file at `path` is a README, an index or a template. `0007-use-a-trigram-index.md` is none.
pub(super) fn is_guide(path: &str) -> bool {
    let name = stem_of(path).to_lowercase();
    let words: Vec<_> = name.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).collect();
    let number_position = words.iter().position(|word| word.bytes().all(|byte| byte.is_ascii_digit()));
    let subject = &words[number_position.map_or(0, |position| position + 1)..];
    let is_stock =
        |word: &&str| [GUIDE_WORDS, VARIANT_WORDS, DECISION_WORDS].iter().any(|list| list_has(list, word));
    let is_among_templates = path.split('/').any(|name| normalized(name) == "templates");
    is_among_templates
        || (subject.iter().all(is_stock) && subject.iter().any(|word| list_has(GUIDE_WORDS, word)))
}

/// Whether the file at `path` is named like one of a numbered series, as ADRs are.
pub(super) fn is_numbered(path: &str) -> bool {
    file_name(path).starts_with(|c: char| c.is_ascii_digit()) || is_numbered_adr(path)
}

/// Whether `path` is like `.learnings/ERRORS.md`. The logs in that folder have their names in capitals.
fn is_learnings_log(path: &str) -> bool {
    normalized(file_name(folder_of(path))) == "learnings" && stem_of(path).chars().all(char::is_uppercase)
}

/// Whether the file at `path` has a name like `ADR-007-queues.md`.
fn is_numbered_adr(path: &str) -> bool {
    let name = file_name(path).to_lowercase();
    let rest = name.strip_prefix("adr").unwrap_or_default();
    rest.trim_start_matches(['-', '_', ' ']).starts_with(|c: char| c.is_ascii_digit())
}

/// Whether the normalized `name` is that of a collection of decisions. `decision tree` and `decision` are not.
fn names_decisions(name: &str) -> bool {
    name != "decision"
        && name.split(' ').all(|word| list_has(DECISION_WORDS, word))
        && name.split(' ').any(|word| word.starts_with("adr") || word.starts_with("decision"))
}

/// The file name of `path` without its extension.
pub(super) fn stem_of(path: &str) -> &str {
    let name = file_name(path);
    name.rsplit_once('.').map_or(name, |(stem, _)| stem)
}

/// `name` in lower case, with spaces between its words and without a leading dot or number.
fn normalized(name: &str) -> String {
    name.trim_start_matches(|c: char| !c.is_alphabetic()).to_lowercase().replace(['-', '_'], " ")
}

#[cfg(test)]
mod tests {
    use super::SourceKind::*;
    use super::*;

    #[test]
    fn a_path_tells_what_a_file_holds() {
        for (paths, kind) in [
            (
                "LESSONS.md tasks/lessons.md docs/Lessons-Learned.md .learnings/ERRORS.md .jules/bolt.md",
                Some(LessonLog),
            ),
            (
                "docs/solutions/tests/a.md .claude/lessons/a.md .learnings/a.md docs/solutions/template-literals.md",
                Some(LessonFile),
            ),
            (
                "DECISIONS.md memory-bank/decisionLog.md docs/DECISION_LOG.md 20-decisions.md ADR.md",
                Some(DecisionLog),
            ),
            (
                "doc/adr/net/1.md a/02-decisions/b.md docs/ADR-7-x.md adr/0007-search-index.md adr/12-template-engine.md",
                Some(DecisionFile),
            ),
            (
                "docs/adr/README.md adr/_index.md adr/ODH-ADR-0000-template.md adr/adr-template-bare.md adr/templates/a.md",
                None,
            ),
            (
                "src/decision-tree/a.md lessons/01-loops.md solutions/day1.md .learnings/FEATURE_REQUESTS.md adrenaline.md",
                None,
            ),
        ] {
            for path in paths.split(' ') {
                assert_eq!(kind_of_file(path), kind, "{path}");
            }
        }
    }

    #[test]
    fn samples_and_other_projects_are_foreign_but_a_category_of_lessons_is_not() {
        assert!(
            is_foreign("vendor/lib/docs/adr")
                && is_foreign("tests/fixtures")
                && is_foreign("docs/adr/node_modules")
        );
        assert!(!is_foreign("docs/solutions/tests") && !is_foreign(""));
    }
}
