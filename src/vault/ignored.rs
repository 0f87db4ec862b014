//! The rules that exclude files from search and health checks: Obsidian's excluded files and `.hiveignore`.

use std::path::Path;

use fancy_regex::{Regex, RegexBuilder};
use ignore::gitignore::{Gitignore, GitignoreBuilder};

use crate::platform::files;
use crate::text::fold_name;

/// The backtracking limit of a regex: far more than a path needs, and low enough that no pattern can stall a listing.
const MAX_BACKTRACKS: usize = 10_000;

/// The text of the two files that hold the ignore rules. A file that cannot be read is `None`.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct RuleFiles {
    hiveignore: Option<String>,
    obsidian_settings: Option<String>,
}

impl RuleFiles {
    /// Reads the rule files of the vault at `root`.
    pub fn read(root: &Path) -> Self {
        Self {
            hiveignore: files::read_settings(&root.join(".hiveignore")),
            obsidian_settings: files::read_settings(&root.join(".obsidian/app.json")),
        }
    }

    /// The entries of Obsidian's "Excluded files" setting, trimmed.
    fn obsidian_filters(&self) -> Vec<String> {
        let Some(text) = &self.obsidian_settings else { return Vec::new() };
        let settings: serde_json::Value = serde_json::from_str(text).unwrap_or_default();
        let Some(filters) = settings["userIgnoreFilters"].as_array() else { return Vec::new() };
        filters.iter().filter_map(|filter| filter.as_str()).map(|filter| filter.trim().to_owned()).collect()
    }
}

/// The compiled ignore rules.
pub struct IgnoreRules {
    /// The text that the rules were compiled from.
    pub files: RuleFiles,
    /// The lines of `.hiveignore`.
    globs: Gitignore,
    /// Obsidian's plain filters, folded. Each excludes the paths that start with it.
    prefixes: Vec<String>,
    /// Obsidian's filters of the form `/regex/`.
    patterns: Vec<Regex>,
    /// The rules that do not parse, and so hide nothing.
    pub unusable: Vec<String>,
}

impl IgnoreRules {
    /// Compiles the rules in `files`. A rule that does not parse is recorded in `unusable`, and the rest still apply.
    pub fn new(files: RuleFiles) -> Self {
        let mut globs = GitignoreBuilder::new("");
        let mut unusable = Vec::new();
        for line in files.hiveignore.as_deref().unwrap_or_default().lines() {
            if globs.add_line(None, line).is_err() {
                unusable.push(line.to_owned());
            }
        }
        let mut prefixes = Vec::new();
        let mut patterns = Vec::new();
        for filter in files.obsidian_filters() {
            let between_slashes = filter.strip_prefix('/').and_then(|rest| rest.strip_suffix('/'));
            if let Some(pattern) = between_slashes
                && !pattern.is_empty()
            {
                // Obsidian's regexes are JavaScript's, so the engine must support look-ahead and look-behind.
                match RegexBuilder::new(&format!("(?i){pattern}")).backtrack_limit(MAX_BACKTRACKS).build() {
                    Ok(regex) => patterns.push(regex),
                    Err(_) => unusable.push(filter),
                }
            } else if !filter.is_empty() {
                prefixes.push(fold_name(&filter));
            }
        }
        Self {
            globs: globs.build().unwrap_or_else(|_| Gitignore::empty()),
            prefixes,
            patterns,
            unusable,
            files,
        }
    }

    /// Whether any rule excludes the file at `path`.
    pub fn covers(&self, path: &str) -> bool {
        self.globs.matched_path_or_any_parents(path, false).is_ignore()
            || self.patterns.iter().any(|pattern| pattern.is_match(path).unwrap_or(false))
            || self.prefixes.iter().any(|prefix| fold_name(path).starts_with(prefix))
    }
}

/// Whether a file or folder called `name` is skipped by listings, whatever the ignore rules say.
pub fn is_invisible(name: &str) -> bool {
    name.starts_with('.') || name == "node_modules"
}
