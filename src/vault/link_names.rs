//! Resolves the name in a link to a file, as Obsidian does.

use std::sync::OnceLock;

use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use super::path::normalize;
use super::path_text::{file_name, folder_of, is_under, join, stem};
use crate::text::fold_name;

/// Every file that a link can name, grouped by its folded file name.
pub struct LinkNames<'a> {
    files: FxHashMap<String, SameNameFiles<'a>>,
}

/// The files that share one file name. A blog can have thousands, so look-ups use an index instead of a scan.
struct SameNameFiles<'a> {
    /// Most names belong to one file, which then needs no list.
    first: &'a str,
    others: Vec<&'a str>,
    index: OnceLock<Box<SuffixIndex<'a>>>,
}

/// A file's path, and its folded form for comparisons.
struct IndexedFile<'a> {
    folded: String,
    path: &'a str,
}

/// Finds the files of one name by the trailing components of their paths.
struct SuffixIndex<'a> {
    /// Sorted by folded path.
    files: Vec<IndexedFile<'a>>,
    /// For each path suffix, the ascending indexes into `files` of the files that have it.
    by_suffix: FxHashMap<String, Vec<usize>>,
    /// Memoizes [`SameNameFiles::best_match`], by source folder, target path and the name as it was typed.
    best_matches: Mutex<FxHashMap<[String; 3], &'a str>>,
}

/// A link's target, normalized for comparison with folded paths.
struct LinkTarget<'t> {
    /// The folded path that the link spells, without `.` and `..`.
    path: String,
    /// Whether `path` may also match the end of a longer path.
    may_be_suffix: bool,
    /// The folded folder of the note that holds the link.
    folder: String,
    /// The target as it is written in the link.
    typed: &'t str,
}

impl<'a> LinkNames<'a> {
    /// Indexes `paths` by their file names.
    pub fn new(paths: impl Iterator<Item = &'a str>) -> Self {
        let mut files = FxHashMap::<_, SameNameFiles>::default();
        let paths: Vec<_> = paths.collect();
        files.reserve(paths.len());
        for path in paths {
            files
                .entry(fold_name(file_name(path)))
                .and_modify(|same_name| same_name.others.push(path))
                .or_insert(SameNameFiles { first: path, others: Vec::new(), index: OnceLock::new() });
        }
        Self { files }
    }

    /// The file that a link to `target` in the note at `source` opens, or `None` if the link is broken.
    pub fn resolve(&self, source: &str, target: &str) -> Option<&'a str> {
        self.try_extensions(target, |same_name, folded_target| {
            // The common case needs no index: a bare name that only one file has.
            if same_name.others.is_empty() && !folded_target.contains('/') {
                return Some(same_name.first);
            }
            same_name.best_match(&LinkTarget::parse(source, folded_target, target)?)
        })
    }

    /// Whether a link to `target` in the note at `source` matches exactly one file.
    pub fn is_unique(&self, source: &str, target: &str) -> bool {
        let match_count = self.try_extensions(target, |same_name, folded_target| {
            let count = same_name.matches(&LinkTarget::parse(source, folded_target, target)?).len();
            if count == 0 { None } else { Some(count) }
        });
        match_count == Some(1)
    }

    /// Every file that a link to `target` in the note at `source` could mean. The file that it opens comes first.
    pub fn candidates(&self, source: &str, target: &str) -> Vec<&'a str> {
        let candidates = self.try_extensions(target, |same_name, folded_target| {
            let link = LinkTarget::parse(source, folded_target, target)?;
            let mut files: Vec<_> =
                same_name.matches(&link).iter().map(|index| &same_name.index().files[*index]).collect();
            if files.is_empty() {
                return None;
            }
            files.sort_by_key(|file| link.sort_key(file));
            Some(files.iter().map(|file| file.path).collect())
        });
        candidates.unwrap_or_default()
    }

    /// Calls `find` for each form of `target` until it returns `Some`: as written (only if its file name has a dot),
    /// with `.md`, and with `.markdown`. `find` gets the files that have the form's file name, and the folded form.
    fn try_extensions<T>(
        &self,
        target: &str,
        find: impl Fn(&SameNameFiles<'a>, &str) -> Option<T>,
    ) -> Option<T> {
        let mut folded_target = fold_name(target);
        let original_length = folded_target.len();
        let name_start = original_length - file_name(&folded_target).len();
        let has_dot = folded_target[name_start..].contains('.');
        let extensions: &[&str] = if has_dot { &["", ".md", ".markdown"] } else { &[".md", ".markdown"] };
        extensions.iter().find_map(|extension| {
            folded_target.replace_range(original_length.., extension);
            let same_name = self.files.get(&folded_target[name_start..])?;
            find(same_name, &folded_target)
        })
    }
}

impl<'t> LinkTarget<'t> {
    /// Normalizes the target of a link in the note at `source`. Returns `None` if it climbs out of the vault.
    /// `typed` is the target as written, which breaks ties. `folded_target` is its folded form, with the extension to try.
    fn parse(source: &str, folded_target: &str, typed: &'t str) -> Option<Self> {
        let folder = fold_name(folder_of(source));
        let is_relative = folded_target.starts_with("./") || folded_target.starts_with("../");
        let path =
            if is_relative { normalize(&join(&folder, folded_target))? } else { normalize(folded_target)? };
        // `./a/b` and `/a/b` each name one place, while a bare `a/b` also matches `x/a/b`.
        let is_anchored = is_relative || folded_target.starts_with('/');
        Some(Self { path, may_be_suffix: !is_anchored, folder, typed })
    }

    /// Ranks `file` as a match for this target; the smallest key wins. The exact path comes first, then a file under
    /// the link's own folder, then the shortest path, then a name spelt exactly as typed.
    fn sort_key<'a>(&self, file: &IndexedFile<'a>) -> (bool, bool, usize, bool, &'a str) {
        let is_exact = file.folded == self.path;
        let is_in_source_folder = is_under(&file.folded, &self.folder);
        let is_spelt_as_typed = stem(file.path) == stem(self.typed);
        (!is_exact, !is_in_source_folder, file.folded.len(), !is_spelt_as_typed, file.path)
    }
}

impl<'a> SameNameFiles<'a> {
    /// The suffix index of these files, built on first use.
    fn index(&self) -> &SuffixIndex<'a> {
        self.index.get_or_init(|| {
            let paths = [self.first].into_iter().chain(self.others.iter().copied());
            let mut files: Vec<_> = paths.map(|path| IndexedFile { folded: fold_name(path), path }).collect();
            files.sort_by(|a, b| a.folded.cmp(&b.folded));
            let mut by_suffix = FxHashMap::<_, Vec<_>>::default();
            for (index, file) in files.iter().enumerate() {
                // The whole path is also indexed with a leading `/`, so that it can be looked up exactly.
                let rooted_path = format!("/{}", file.folded);
                for (slash, _) in rooted_path.match_indices('/') {
                    by_suffix.entry(rooted_path[slash + 1..].to_owned()).or_default().push(index);
                }
                by_suffix.entry(rooted_path).or_default().push(index);
            }
            Box::new(SuffixIndex { files, by_suffix, best_matches: Mutex::default() })
        })
    }

    /// The indexes of the files whose whole folded path equals the target's.
    fn exact_matches(&self, target: &LinkTarget) -> &[usize] {
        self.index().by_suffix.get(&format!("/{}", target.path)).map_or(&[], Vec::as_slice)
    }

    /// The indexes of all files that `target` could mean, in the order of their folded paths.
    fn matches(&self, target: &LinkTarget) -> &[usize] {
        if !target.may_be_suffix {
            return self.exact_matches(target);
        }
        self.index().by_suffix.get(&target.path).map_or(&[], Vec::as_slice)
    }

    /// The path that ranks first for `target` among the files at `indexes`.
    fn top_ranked(&self, indexes: &[usize], target: &LinkTarget) -> Option<&'a str> {
        let files = indexes.iter().map(|index| &self.index().files[*index]);
        files.min_by_key(|file| target.sort_key(file)).map(|file| file.path)
    }

    /// The part of the sorted `indexes` whose files lie under the folded `folder`.
    fn under_folder<'i>(&self, indexes: &'i [usize], folder: &str) -> &'i [usize] {
        let position_of =
            |bound: String| indexes.partition_point(|index| self.index().files[*index].folded < bound);
        // `0` is the character after `/`, so the folder's files lie between these two bounds.
        let start = position_of(format!("{folder}/"));
        let end = position_of(format!("{folder}0"));
        &indexes[start..end]
    }

    /// The file that `target` opens: an exact match, else the best match under the link's folder, else the best match
    /// anywhere. A choice among several inexact matches is memoized.
    fn best_match(&self, target: &LinkTarget) -> Option<&'a str> {
        let matches = self.matches(target);
        if matches.len() <= 1 {
            return self.top_ranked(matches, target);
        }
        if let Some(exact) = self.top_ranked(self.exact_matches(target), target) {
            return Some(exact);
        }
        let nearby = self.under_folder(matches, &target.folder);
        // Without a nearby match, the link's folder does not affect the result, so all folders share one memo key.
        let (folder, candidates) =
            if nearby.is_empty() { ("", matches) } else { (target.folder.as_str(), nearby) };
        let key = [folder.to_owned(), target.path.clone(), stem(target.typed).to_owned()];
        let mut memo = self.index().best_matches.lock();
        if let Some(best) = memo.get(&key) {
            return Some(best);
        }
        let best = self.top_ranked(candidates, target)?;
        memo.insert(key, best);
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
            LinkNames::new(["a/b/x.md", "a/x.md", "c/d/x.md", "c/d/b/x.md", "y.md", "a/y.md"].into_iter());
        let links = [
            ("c/n.md", "x"),
            ("e/n.md", "X"),
            ("c/n.md", "b/x"),
            ("a/n.md", "y"),
            ("a/n.md", "./y"),
            ("n.md", "/x"),
        ];
        let expected =
            [Some("c/d/x.md"), Some("a/x.md"), Some("c/d/b/x.md"), Some("y.md"), Some("a/y.md"), None];
        assert_eq!(links.map(|(source, target)| names.resolve(source, target)), expected);
    }

    proptest! {
        #![proptest_config(crate::seeded(300))]
        #[test]
        fn the_quick_answer_is_the_first_of_all_candidates(
            paths in prop::collection::btree_set("((a|b|a b)/){0,3}[xX]\\.md", 1..12),
            links in prop::collection::vec(("((a|b|a b)/){0,2}n", "(|/|\\./|\\.\\./)((a|b)/){0,2}[xX]"), 8),
        ) {
            let names = LinkNames::new(paths.iter().map(String::as_str));
            for (source, target) in links {
                prop_assert_eq!(names.resolve(&source, &target), names.candidates(&source, &target).first().copied());
            }
        }
    }
}
