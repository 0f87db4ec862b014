//! Matches file paths against a citation: the path or glob by which a lesson refers to code.

use globset::{GlobBuilder, GlobSet};

/// A file, a folder or a glob, relative to the root of a repository.
pub struct Citation {
    pattern: String,
    glob: Option<GlobSet>,
}

impl Citation {
    /// Parses a citation as a person typed it. Only `*` and `?` make it a glob, since real paths like
    /// `app/[id]/page.tsx` have brackets.
    pub fn new(typed: &str) -> Self {
        let pattern = normalize_path(typed).trim_end_matches('/').to_owned();
        let glob = if pattern.contains(['*', '?']) { compile_glob(&pattern) } else { None };
        Self { pattern, glob }
    }

    /// Whether the citation can cover a file: it is not empty, and is a valid glob if it has wildcards.
    pub fn is_valid(&self) -> bool {
        !self.pattern.is_empty() && (self.glob.is_some() || !self.pattern.contains(['*', '?']))
    }

    /// The cited path itself, or for a glob the folder before its first wildcard. Empty for the repository's root.
    pub fn base(&self) -> &str {
        if self.glob.is_some()
            && let Some(wildcard) = self.pattern.find(['*', '?', '{'])
        {
            return self.pattern[..wildcard].rsplit_once('/').map_or("", |(folder, _)| folder);
        }
        &self.pattern
    }

    /// Whether this citation covers the file at `path`, which is relative to the repository's root.
    pub fn covers(&self, path: &str) -> bool {
        match &self.glob {
            // As in a `.gitignore`, a glob without a folder matches at any depth.
            Some(glob) if !self.pattern.contains('/') => {
                glob.is_match(path.rsplit('/').next().unwrap_or(path))
            }
            Some(glob) => glob.is_match(path),
            None => {
                path.strip_prefix(&self.pattern).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
            }
        }
    }

    /// Whether a search for `path` should find this citation. Either may be a partial path: `path` can be absolute and
    /// end in a covered file, or be just a file or folder name within the citation.
    pub fn matches_search(&self, path: &str) -> bool {
        let path = normalize_path(path);
        let path = path.trim_end_matches('/');
        let mut suffixes = path.match_indices('/').map(|(slash, _)| &path[slash + 1..]).chain([path]);
        suffixes.any(|suffix| self.covers(suffix))
            || format!("/{}/", self.pattern).contains(&format!("/{path}/"))
    }
}

/// Compiles `pattern` with `[` as a literal character. `None` if the glob is invalid or too large.
fn compile_glob(pattern: &str) -> Option<GlobSet> {
    let glob = GlobBuilder::new(&pattern.replace('[', "[[]")).literal_separator(true).build().ok()?;
    // A set is used because a single glob's matcher panics on a pattern that is too large.
    GlobSet::builder().add(glob).build().ok()
}

/// Normalizes a pasted path: turns `\` into `/`, and strips backticks, a leading `./` and line numbers such as `:12:3`
/// or `#L4-L9`.
pub fn normalize_path(typed: &str) -> String {
    let mut path = typed.trim().trim_matches('`').replace('\\', "/");
    while let Some((file, suffix)) = path.rsplit_once([':', '#'])
        && suffix.trim_start_matches('L').starts_with(|c: char| c.is_ascii_digit())
        && suffix.chars().all(|c| c.is_ascii_digit() || "-L".contains(c))
    {
        path.truncate(file.len());
    }
    path.trim_start_matches("./").to_owned()
}

/// The words of `text` that could be a file's path or name.
pub fn paths_in(text: &str) -> Vec<&str> {
    let words = text.split(|c: char| c.is_whitespace() || "\"'`,;<>".contains(c));
    let trimmed = words.map(|word| word.trim_start_matches('(').trim_end_matches(['.', ':', '?', '!', ')']));
    trimmed.filter(|word| word.contains(['/', '\\', '.']) && word.contains(char::is_alphabetic)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_search_means_a_file_its_name_or_a_glob_over_it() {
        for (cited, searched) in [
            ("src/pay/retry.py", "retry.py"),
            ("retry.py", "/home/me/shop/src/pay/retry.py:12:3"),
            ("src/pay/", "src\\pay\\retry.py"),
            ("src/pay/retry.py", "src/pay/"),
            ("services/billing/**", "./services/billing/tax/vat.go"),
            ("*.{sql,ddl}", "db/001.sql"),
            ("app/[id]/*.tsx", "app/[id]/page.tsx"),
        ] {
            assert!(Citation::new(cited).matches_search(searched), "{cited} {searched}");
        }
        for (cited, searched) in [
            ("src/pay/retry.py", "try.py"),
            ("src/pay", "src/payroll/a.py"),
            ("src/*.py", "src/a/b.py"),
            ("a/x.py", "b/x.py"),
        ] {
            assert!(!Citation::new(cited).matches_search(searched), "{cited} {searched}");
        }
    }
}
