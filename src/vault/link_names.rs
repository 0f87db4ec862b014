//! Resolves the name in a link to a file, as Obsidian does.

use std::sync::OnceLock;

use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use super::path::normalize;
use super::path_text::{file_name, folder_of, is_under, join, stem};
use crate::text::fold_name;

/// Every file that a link can name, by its folded name.
pub struct LinkNames<'a> {
    files: FxHashMap<String, Namesakes<'a>>,
}

/// The files of one name. A blog can have thousands, so no look-up goes through all of them.
struct Namesakes<'a> {
    /// Most names belong to one file, which then needs no list.
    first: &'a str,
    others: Vec<&'a str>,
    index: OnceLock<Box<SuffixIndex<'a>>>,
}

struct File<'a> {
    folded: String,
    path: &'a str,
}

struct SuffixIndex<'a> {
    files: Vec<File<'a>>,
    /// For each ending of a path, the files that have it, in the order of their folded paths.
    by_suffix: FxHashMap<String, Vec<usize>>,
    /// The answers so far, by folder, suffix and the name as it was typed.
    best: Mutex<FxHashMap<[String; 3], &'a str>>,
}

/// A link's target, made ready to compare with paths.
struct Wanted<'t> {
    /// The whole path that it spells.
    path: String,
    /// Whether the end of a longer path will do.
    may_be_suffix: bool,
    /// The folder of the note that holds the link.
    folder: String,
    typed: &'t str,
}

impl<'a> LinkNames<'a> {
    /// The names of `paths`.
    pub fn of(paths: impl Iterator<Item = &'a str>) -> Self {
        let mut files = FxHashMap::<_, Namesakes>::default();
        let paths: Vec<_> = paths.collect();
        files.reserve(paths.len());
        for path in paths {
            files
                .entry(fold_name(file_name(path)))
                .and_modify(|namesakes| namesakes.others.push(path))
                .or_insert(Namesakes { first: path, others: Vec::new(), index: OnceLock::new() });
        }
        Self { files }
    }

    /// The file that a link to `target` in the note at `source` opens.
    pub fn resolve(&self, source: &str, target: &str) -> Option<&'a str> {
        self.in_any_form(target, |namesakes, form| match namesakes.others.as_slice() {
            [] if !form.contains('/') => Some(namesakes.first),
            _ => namesakes.best(&Wanted::of(source, form, target)?),
        })
    }

    /// Whether a link to `target` can mean one file only.
    pub fn is_unique(&self, source: &str, target: &str) -> bool {
        let count = |namesakes: &Namesakes, form: &str| {
            Some(namesakes.matching(&Wanted::of(source, form, target)?).len()).filter(|count| *count > 0)
        };
        self.in_any_form(target, count) == Some(1)
    }

    /// The files that a link could mean, the one that it opens first.
    pub fn candidates(&self, source: &str, target: &str) -> Vec<&'a str> {
        let all = self.in_any_form(target, |namesakes, form| {
            let wanted = Wanted::of(source, form, target)?;
            let mut found: Vec<_> =
                namesakes.matching(&wanted).iter().map(|index| &namesakes.index().files[*index]).collect();
            found.sort_by_key(|file| wanted.order(file));
            (!found.is_empty()).then(|| found.iter().map(|file| file.path).collect())
        });
        all.unwrap_or_default()
    }

    /// The first thing that `find` makes of `target`: as it is written, then with each extension of a note.
    fn in_any_form<T>(&self, target: &str, find: impl Fn(&Namesakes<'a>, &str) -> Option<T>) -> Option<T> {
        let mut form = fold_name(target);
        let (length, name_start) = (form.len(), form.len() - file_name(&form).len());
        let extensions = if form[name_start..].contains('.') {
            &["", ".md", ".markdown"][..]
        } else {
            &[".md", ".markdown"]
        };
        extensions.iter().find_map(|extension| {
            form.replace_range(length.., extension);
            find(self.files.get(&form[name_start..])?, &form)
        })
    }
}

impl<'t> Wanted<'t> {
    /// `None` for a path that climbs out of the vault.
    fn of(source: &str, form: &str, typed: &'t str) -> Option<Self> {
        let folder = fold_name(folder_of(source));
        let is_relative = form.starts_with("./") || form.starts_with("../");
        let path = if is_relative { normalize(&join(&folder, form))? } else { normalize(form)? };
        Some(Self { path, may_be_suffix: !is_relative && !form.starts_with('/'), folder, typed })
    }

    /// The exact path wins, then one in the link's own folder, then the shortest.
    fn order<'a>(&self, file: &File<'a>) -> (bool, bool, usize, bool, &'a str) {
        let File { folded, path } = file;
        (
            *folded != self.path,
            !is_under(folded, &self.folder),
            folded.len(),
            stem(path) != stem(self.typed),
            path,
        )
    }
}

impl<'a> Namesakes<'a> {
    fn index(&self) -> &SuffixIndex<'a> {
        self.index.get_or_init(|| {
            let paths = [self.first].into_iter().chain(self.others.iter().copied());
            let mut files: Vec<_> = paths.map(|path| File { folded: fold_name(path), path }).collect();
            files.sort_by(|one, other| one.folded.cmp(&other.folded));
            let mut by_suffix = FxHashMap::<_, Vec<_>>::default();
            for (index, file) in files.iter().enumerate() {
                // A leading `/` marks the whole path, which no longer one ends in.
                let whole = format!("/{}", file.folded);
                for (slash, _) in whole.match_indices('/') {
                    by_suffix.entry(whole[slash + 1..].to_owned()).or_default().push(index);
                }
                by_suffix.entry(whole).or_default().push(index);
            }
            Box::new(SuffixIndex { files, by_suffix, best: Mutex::default() })
        })
    }

    fn exact(&self, wanted: &Wanted) -> &[usize] {
        self.index().by_suffix.get(&format!("/{}", wanted.path)).map_or(&[], Vec::as_slice)
    }

    fn matching(&self, wanted: &Wanted) -> &[usize] {
        if !wanted.may_be_suffix {
            return self.exact(wanted);
        }
        self.index().by_suffix.get(&wanted.path).map_or(&[], Vec::as_slice)
    }

    fn best(&self, wanted: &Wanted) -> Option<&'a str> {
        let first_of = |indexes: &[usize]| {
            indexes
                .iter()
                .map(|index| &self.index().files[*index])
                .min_by_key(|file| wanted.order(file))
                .map(|file| file.path)
        };
        let matching = self.matching(wanted);
        if matching.len() <= 1 {
            return first_of(matching);
        }
        if let Some(exact) = first_of(self.exact(wanted)) {
            return Some(exact);
        }
        // `0` is the character after `/`, so the files in the folder lie between these two.
        let place =
            |bound: String| matching.partition_point(|index| self.index().files[*index].folded < bound);
        let in_folder = &matching[place(format!("{}/", wanted.folder))..place(format!("{}0", wanted.folder))];
        let (folder, among) =
            if in_folder.is_empty() { ("", matching) } else { (wanted.folder.as_str(), in_folder) };
        let key = [folder, &wanted.path, stem(wanted.typed)].map(str::to_owned);
        let mut known = self.index().best.lock();
        if let Some(best) = known.get(&key) {
            return Some(best);
        }
        let best = first_of(among)?;
        known.insert(key, best);
        Some(best)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_name_opens_the_exact_path_then_the_nearest_then_the_shortest() {
        let names =
            LinkNames::of(["a/b/x.md", "a/x.md", "c/d/x.md", "c/d/b/x.md", "y.md", "a/y.md"].into_iter());
        let links = [
            ("c/n.md", "x"),
            ("e/n.md", "X"),
            ("c/n.md", "b/x"),
            ("a/n.md", "y"),
            ("a/n.md", "./y"),
            ("n.md", "/x"),
        ];
        let wanted =
            [Some("c/d/x.md"), Some("a/x.md"), Some("c/d/b/x.md"), Some("y.md"), Some("a/y.md"), None];
        assert_eq!(links.map(|(source, target)| names.resolve(source, target)), wanted);
    }

    proptest! {
        #![proptest_config(crate::seeded(300))]
        #[test]
        fn the_quick_answer_is_the_first_of_all_candidates(
            paths in prop::collection::btree_set("((a|b|a b)/){0,3}[xX]\\.md", 1..12),
            links in prop::collection::vec(("((a|b|a b)/){0,2}n", "(|/|\\./|\\.\\./)((a|b)/){0,2}[xX]"), 8),
        ) {
            let names = LinkNames::of(paths.iter().map(String::as_str));
            for (source, target) in links {
                prop_assert_eq!(names.resolve(&source, &target), names.candidates(&source, &target).first().copied());
            }
        }
    }
}
