//! A path or a glob by which a lesson cites code, and the paths that it covers.

use globset::{GlobBuilder, GlobSet};

/// A file, a folder or a glob, from the top of a repository.
pub struct Citation {
    typed: String,
    glob: Option<GlobSet>,
}

impl Citation {
    /// Only `*` and `?` make a glob, since real paths like `app/[id]/page.tsx` have brackets.
    pub fn new(typed: &str) -> Self {
        let typed = tidy(typed).trim_end_matches('/').to_owned();
        let compile = || {
            let glob = GlobBuilder::new(&typed.replace('[', "[[]")).literal_separator(true).build().ok()?;
            // A set of one, since a single glob's matcher panics on a pattern that is too large.
            GlobSet::builder().add(glob).build().ok()
        };
        Self { glob: typed.contains(['*', '?']).then(compile).flatten(), typed }
    }

    /// The file or folder that all it covers is in; empty for the top.
    pub fn base(&self) -> &str {
        match self.typed.find(['*', '?', '{']).filter(|_| self.glob.is_some()) {
            Some(wildcard) => self.typed[..wildcard].rsplit_once('/').map_or("", |(folder, _)| folder),
            None => &self.typed,
        }
    }

    /// Whether it covers the file at `path`, which counts from the top too.
    pub fn covers(&self, path: &str) -> bool {
        match &self.glob {
            // As in a `.gitignore`, a glob without a folder holds at any depth.
            Some(glob) if !self.typed.contains('/') => glob.is_match(path.rsplit('/').next().unwrap_or(path)),
            Some(glob) => glob.is_match(path),
            None => {
                path.strip_prefix(&self.typed).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
            }
        }
    }

    /// Whether someone who searches for `path` means something that it covers. Either of the two may be only
    /// the end of the other, as an absolute path, a bare name or a folder's name is.
    pub fn is_meant_by(&self, path: &str) -> bool {
        let path = tidy(path);
        let path = path.trim_end_matches('/');
        let mut endings = path.match_indices('/').map(|(slash, _)| &path[slash + 1..]).chain([path]);
        endings.any(|ending| self.covers(ending))
            || format!("/{}/", self.typed).contains(&format!("/{path}/"))
    }
}

/// A path as people paste it, without a line number or a leading `./`, and with `/`.
pub fn tidy(typed: &str) -> String {
    let mut path = typed.trim().trim_matches('`').replace('\\', "/");
    while let Some((file, place)) = path.rsplit_once([':', '#'])
        && place.trim_start_matches('L').starts_with(|c: char| c.is_ascii_digit())
        && place.chars().all(|c| c.is_ascii_digit() || "-L".contains(c))
    {
        path.truncate(file.len());
    }
    path.trim_start_matches("./").to_owned()
}

/// The words of `text` that could be a file's path or name.
pub fn paths_in(text: &str) -> Vec<&str> {
    let words = text.split(|c: char| c.is_whitespace() || "\"'`,;<>".contains(c));
    let bare = words.map(|word| word.trim_start_matches('(').trim_end_matches(['.', ':', '?', '!', ')']));
    bare.filter(|word| word.contains(['/', '\\', '.']) && word.contains(char::is_alphabetic)).collect()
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
            assert!(Citation::new(cited).is_meant_by(searched), "{cited} {searched}");
        }
        for (cited, searched) in [
            ("src/pay/retry.py", "try.py"),
            ("src/pay", "src/payroll/a.py"),
            ("src/*.py", "src/a/b.py"),
            ("a/x.py", "b/x.py"),
        ] {
            assert!(!Citation::new(cited).is_meant_by(searched), "{cited} {searched}");
        }
    }
}
