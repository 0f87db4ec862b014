//! Which files search and health leave alone: Obsidian's excluded files and `.hiveignore`.

use std::path::Path;

use fancy_regex::{Regex, RegexBuilder};
use ignore::gitignore::{Gitignore, GitignoreBuilder};

use crate::platform::files;
use crate::text::fold_name;

/// Far more than a path needs, and few enough that no pattern can stall a listing.
const MAX_BACKTRACKS: usize = 10_000;

/// The text of the two files that hold the rules.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct RuleFiles([Option<String>; 2]);

impl RuleFiles {
    pub fn read(root: &Path) -> Self {
        Self([".hiveignore", ".obsidian/app.json"].map(|name| files::read_settings(&root.join(name))))
    }
}

/// The compiled rules.
pub struct IgnoreRules {
    pub files: RuleFiles,
    globs: Gitignore,
    prefixes: Vec<String>,
    patterns: Vec<Regex>,
    /// The rules that do not parse, and so hide nothing.
    pub unusable: Vec<String>,
}

impl IgnoreRules {
    /// A rule that does not parse is skipped; the others still hold.
    pub fn new(files: RuleFiles) -> Self {
        let [hiveignore, app] = &files.0;
        let mut globs = GitignoreBuilder::new("");
        let mut unusable = Vec::new();
        for line in hiveignore.iter().flat_map(|text| text.lines()) {
            if globs.add_line(None, line).is_err() {
                unusable.push(line.to_owned());
            }
        }
        let app: serde_json::Value =
            app.as_deref().and_then(|text| serde_json::from_str(text).ok()).unwrap_or_default();
        let (mut prefixes, mut patterns) = (Vec::new(), Vec::new());
        for filter in app["userIgnoreFilters"]
            .as_array()
            .into_iter()
            .flatten()
            .filter_map(|filter| filter.as_str())
            .map(str::trim)
        {
            match filter
                .strip_prefix('/')
                .and_then(|rest| rest.strip_suffix('/'))
                .filter(|pattern| !pattern.is_empty())
            {
                // Obsidian's are JavaScript's, which can look ahead and behind.
                Some(pattern) => {
                    match RegexBuilder::new(&format!("(?i){pattern}")).backtrack_limit(MAX_BACKTRACKS).build()
                    {
                        Ok(pattern) => patterns.push(pattern),
                        Err(_) => unusable.push(filter.to_owned()),
                    }
                }
                None if filter.is_empty() => {}
                None => prefixes.push(fold_name(filter)),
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

    pub fn covers(&self, path: &str) -> bool {
        self.globs.matched_path_or_any_parents(path, false).is_ignore()
            || self.patterns.iter().any(|pattern| pattern.is_match(path).unwrap_or(false))
            || self.prefixes.iter().any(|prefix| fold_name(path).starts_with(prefix))
    }
}

/// Whether an entry is never even listed.
pub fn is_invisible(name: &str) -> bool {
    name.starts_with('.') || name == "node_modules"
}
