//! Rewrites a source file's links, so that in the vault they lead to the same targets as before.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use url::Url;

use super::locations::{Copies, CopyLocation, Occupant};
use super::sources::SourceFile;
use crate::error::Result;
use crate::markdown::edit::references::rewrite_link_targets;
use crate::markdown::parse::frontmatter::Frontmatter;
use crate::markdown::parse::links::{Link, LinkStyle};
use crate::platform::files;
use crate::text::fold_name;
use crate::vault::links::LinkNames;
use crate::vault::links::relink::{relative_path, without_extension};
use crate::vault::{self, folder_of};
use crate::workspace::View;

/// The lookup tables from link targets to copies, for one import.
pub(super) struct LinkTargets<'a> {
    /// The path of each copy, keyed by its source file's canonical path.
    by_file: HashMap<PathBuf, &'a str>,
    /// The path of each copy, including those of earlier imports, keyed by its source file's stable name.
    by_name: HashMap<&'a str, &'a str>,
    /// The path of each copy, keyed by its case-folded `name` property, which Claude Code's memories link to.
    by_property: HashMap<String, &'a str>,
    /// Resolves links among the stable names of the source files.
    source_names: LinkNames<'a>,
    /// Resolves links in the vault as it will be with the copies.
    vault_names: LinkNames<'a>,
}

impl<'a> LinkTargets<'a> {
    /// Builds the tables from `sources` and their `locations`, which correspond by index. Deleted and private copies
    /// are not link targets.
    pub fn new(
        view: &'a View,
        sources: &'a [SourceFile],
        locations: &'a [CopyLocation],
        earlier_copies: &'a Copies,
    ) -> Result<Self> {
        let mut by_file = HashMap::new();
        let mut by_name = HashMap::new();
        let mut by_property = HashMap::new();
        by_name.extend(earlier_copies.iter().map(|(name, path)| (name.as_str(), path.as_str())));
        let mut paths: Vec<_> = view.paths_under("")?.collect();
        for (source, location) in sources.iter().zip(locations) {
            if matches!(location.occupant, Occupant::DeletedCopy | Occupant::Private) {
                continue;
            }
            let copy_path = location.path.as_str();
            if let Ok(canonical_path) = files::canonical(&source.file) {
                by_file.insert(canonical_path, copy_path);
            }
            by_name.insert(source.name.as_str(), copy_path);
            for name in Frontmatter::parse(&source.text).texts("name") {
                by_property.insert(fold_name(name), copy_path);
            }
            paths.push(copy_path);
        }
        paths.sort_unstable();
        paths.dedup();
        let source_names = LinkNames::new(by_name.keys().copied());
        Ok(Self {
            by_file,
            by_name,
            by_property,
            source_names,
            vault_names: LinkNames::new(paths.into_iter()),
        })
    }

    /// Rewrites the links in `text`, the text of `source`, so that they work in the note at `copy_path`.
    pub fn rewrite_links(&self, source: &SourceFile, text: &str, copy_path: &str) -> String {
        rewrite_link_targets(text, |link| {
            if link.target.is_empty() {
                return None;
            }
            let new_target = match link.style {
                LinkStyle::Wiki => self.new_wikilink_target(source, link, copy_path),
                LinkStyle::Markdown | LinkStyle::Angled => self.new_markdown_target(source, link, copy_path),
            };
            new_target.filter(|new_target| *new_target != link.target)
        })
    }

    /// The target that a wikilink in `source` needs in the note at `copy_path`: the first that resolves correctly among
    /// its old target, the linked copy's name and its path. `None` if the link leads to no imported file.
    fn new_wikilink_target(&self, source: &SourceFile, link: &Link, copy_path: &str) -> Option<String> {
        let target_path = match self.source_names.resolve(&source.name, &link.target) {
            Some(source_name) => *self.by_name.get(source_name)?,
            None => *self.by_property.get(&fold_name(&link.target))?,
        };
        [link.target.as_str(), vault::stem(target_path), without_extension(target_path)]
            .into_iter()
            .find(|spelling| self.vault_names.resolve(copy_path, spelling) == Some(target_path))
            .map(str::to_owned)
    }

    /// The target that a Markdown link in `source` needs in the note at `copy_path`: a relative path to the linked
    /// file's copy, or a `file:` URL if that file is not imported. `None` leaves the link as it is, as for a broken
    /// one.
    fn new_markdown_target(&self, source: &SourceFile, link: &Link, copy_path: &str) -> Option<String> {
        let file = linked_file(source, &link.target)?;
        let linked_copy = self.by_file.get(&file).or(self.by_name.get(source.namer.name_of(&file).as_str()));
        let Some(target_path) = linked_copy else {
            // The URL is decoded because writing the link encodes it, and it must not be encoded twice.
            let url = Url::from_file_path(&file).ok()?;
            return Some(percent_encoding::percent_decode_str(url.as_str()).decode_utf8_lossy().into_owned());
        };
        let relative = relative_path(folder_of(copy_path), target_path);
        let is_already_relative = link.target.trim_start_matches("./") == relative;
        let preferred = if is_already_relative { link.target.clone() } else { relative.clone() };
        [preferred, format!("./{relative}")]
            .into_iter()
            .find(|spelling| self.vault_names.resolve(copy_path, spelling) == Some(target_path))
    }
}

/// The canonical path of the file or folder that a Markdown link to `target` opens from `source`. The target is tried
/// from the file's folder and then from the repository's root, each also with `.md` added.
fn linked_file(source: &SourceFile, target: &str) -> Option<PathBuf> {
    let mut candidates = vec![source.file.parent()?.join(target)];
    candidates.extend(source.namer.repository_root().map(|root| root.join(target.trim_start_matches('/'))));
    let with_extension = |path: &Path| files::canonical(path.with_added_extension("md"));
    candidates.iter().find_map(|path| files::canonical(path).or_else(|_| with_extension(path)).ok())
}
