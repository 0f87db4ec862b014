//! Respells the links of an original, so that in the vault they lead where they led before.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use url::Url;

use super::originals::SourceFile;
use super::places::{Copies, CopyLocation, Occupant};
use crate::error::Result;
use crate::markdown::edit::references::respell_links;
use crate::markdown::parse::frontmatter::Frontmatter;
use crate::markdown::parse::links::{Link, LinkStyle};
use crate::platform::files;
use crate::text::fold_name;
use crate::vault::links::LinkNames;
use crate::vault::links::relink::{relative_path, without_extension};
use crate::vault::{self, folder_of};
use crate::workspace::View;

/// What the links of one import can lead to.
pub(super) struct LinkTargets<'a> {
    /// The path of each copy, by its original's real path.
    by_file: HashMap<PathBuf, &'a str>,
    /// The same by its original's name, those of earlier imports too.
    by_name: HashMap<&'a str, &'a str>,
    /// The same by the `name` property, which Claude Code's memories link to.
    by_property: HashMap<String, &'a str>,
    among_originals: LinkNames<'a>,
    /// The vault's names once the copies are in it.
    in_vault: LinkNames<'a>,
}

impl<'a> LinkTargets<'a> {
    pub fn new(
        view: &'a View,
        originals: &'a [SourceFile],
        places: &'a [CopyLocation],
        earlier: &'a Copies,
    ) -> Result<Self> {
        let (mut by_file, mut by_name, mut by_property) = (HashMap::new(), HashMap::new(), HashMap::new());
        by_name.extend(earlier.iter().map(|(name, path)| (name.as_str(), path.as_str())));
        let mut paths: Vec<_> = view.paths_under("")?.collect();
        for (original, place) in originals.iter().zip(places) {
            if matches!(place.holds, Occupant::NoLonger | Occupant::Private) {
                continue;
            }
            let copy = place.path.as_str();
            by_file.extend(files::canonical(&original.file).map(|real| (real, copy)));
            by_name.insert(original.name.as_str(), copy);
            by_property
                .extend(Frontmatter::of(&original.text).texts("name").map(|name| (fold_name(name), copy)));
            paths.push(copy);
        }
        paths.sort_unstable();
        paths.dedup();
        let among_originals = LinkNames::of(by_name.keys().copied());
        Ok(Self {
            by_file,
            by_name,
            by_property,
            among_originals,
            in_vault: LinkNames::of(paths.into_iter()),
        })
    }

    /// `text`, which is that of `original`, as it must be in the note at `copy`.
    pub fn respell(&self, original: &SourceFile, text: &str, copy: &str) -> String {
        respell_links(text, |link| {
            let target = match link.style {
                _ if link.target.is_empty() => None,
                LinkStyle::Wiki => self.for_wikilink(original, link, copy),
                LinkStyle::Markdown | LinkStyle::Angled => self.for_markdown_link(original, link, copy),
            };
            target.filter(|target| *target != link.target)
        })
    }

    fn for_wikilink(&self, original: &SourceFile, link: &Link, copy: &str) -> Option<String> {
        let by_file_name = self.among_originals.resolve(&original.name, &link.target);
        let aim = match by_file_name {
            Some(name) => *self.by_name.get(name)?,
            None => *self.by_property.get(&fold_name(&link.target))?,
        };
        let spellings = [link.target.as_str(), vault::stem(aim), without_extension(aim)];
        let working =
            spellings.into_iter().find(|spelling| self.in_vault.resolve(copy, spelling) == Some(aim));
        working.map(str::to_owned)
    }

    /// A link that leads nowhere stays as it is, and one to a file that is not imported leads out of the vault.
    fn for_markdown_link(&self, original: &SourceFile, link: &Link, copy: &str) -> Option<String> {
        let file = linked_file(original, &link.target)?;
        let Some(aim) = self.by_file.get(&file).or(self.by_name.get(original.naming.name_of(&file).as_str()))
        else {
            // The link encodes its own target, which must not be encoded twice.
            let url = Url::from_file_path(&file).ok()?;
            return Some(percent_encoding::percent_decode_str(url.as_str()).decode_utf8_lossy().into_owned());
        };
        let relative = relative_path(folder_of(copy), aim);
        let is_spelt_so = link.target.trim_start_matches("./") == relative;
        let spellings =
            [if is_spelt_so { link.target.clone() } else { relative.clone() }, format!("./{relative}")];
        spellings.into_iter().find(|spelling| self.in_vault.resolve(copy, spelling) == Some(aim))
    }
}

/// The file or folder that a Markdown link to `target` opens from `original`.
fn linked_file(original: &SourceFile, target: &str) -> Option<PathBuf> {
    let mut candidates = vec![original.file.parent()?.join(target)];
    candidates.extend(original.naming.top().map(|top| top.join(target.trim_start_matches('/'))));
    let with_extension = |path: &Path| files::canonical(path.with_added_extension("md"));
    candidates.iter().find_map(|path| files::canonical(path).or_else(|_| with_extension(path)).ok())
}
