//! Gives a tag, and the tags nested in it, a new name.

use std::collections::HashSet;
use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::document::Syntax;
use super::properties::scalar;
use super::tags::{is_tag_char, written_in_body, written_in_list};
use super::yaml::{Entry, Node, looks_typed};
use crate::error::{Error, Result};
use crate::text::{fold_name, lines};

type Edit = (Range<usize>, String);

/// Both names, without their `#`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TagRename {
    /// It matches in any case.
    pub old: String,
    /// It is written as it is here.
    pub new: String,
}

impl TagRename {
    /// From `old -> new`.
    pub fn parse(typed: &str) -> Result<Self> {
        let malformed = || Error::refused("`rename_tag` needs two tags.", "Write it as \"old -> new\".");
        let (old, new) =
            ["->", "→", "=>"].iter().find_map(|arrow| typed.split_once(arrow)).ok_or_else(malformed)?;
        let [old, new] = [old, new].map(|name| name.trim().trim_start_matches('#').to_owned());
        if old.is_empty() || new.is_empty() {
            return Err(malformed());
        }
        let is_tag = new.chars().all(is_tag_char)
            && !new.chars().all(|c| c.is_ascii_digit())
            && !new.split('/').any(str::is_empty);
        if !is_tag {
            return Err(Error::refused(
                format!("'{}' cannot be a tag.", lines::shorten(&lines::one_line(&new), 80)),
                "Use letters, digits, _ and -, with / between levels.",
            ));
        }
        Ok(Self { old, new })
    }

    /// What becomes of the tag that is `written` so, if it is the old one or nested in that.
    pub fn renamed(&self, written: &str) -> Option<String> {
        let levels = self.old.split('/').count();
        let end = written.match_indices('/').nth(levels - 1).map_or(written.len(), |(slash, _)| slash);
        (fold_name(&written[..end]) == fold_name(&self.old))
            .then(|| format!("{}{}", self.new, &written[end..]))
    }

    /// The note `text` with the tag renamed, and in how many places.
    pub fn apply(&self, text: &str) -> (String, usize) {
        let Syntax { frontmatter, outline } = Syntax::of(text);
        let mut edits = Vec::new();
        for entry in ["tags", "tag"].iter().filter_map(|key| frontmatter.get(key)) {
            edits.extend(self.in_property(text, frontmatter.yaml.start, entry));
        }
        written_in_body(text, frontmatter.body_start, &outline, |_, name| {
            edits.extend(self.edit(text, name))
        });
        let places = edits.len();
        (lines::splice_all(text, edits), places)
    }

    /// The edit of `name`, which is a piece of `text`.
    fn edit(&self, text: &str, name: &str) -> Option<Edit> {
        let start = name.as_ptr().addr() - text.as_ptr().addr();
        Some((start..start + name.len(), self.renamed(name).filter(|new| new != name)?))
    }

    /// The YAML that `entry` is in starts at `base`.
    fn in_property(&self, text: &str, base: usize, entry: &Entry) -> Vec<Edit> {
        let items = entry.node.items();
        if items.iter().all(|item| item.text().is_none()) {
            // `tags: #a #b` is a comment to YAML, but tags to whoever typed it.
            let words = lines::starting_at(text, base + entry.key_span.end).text.split_whitespace();
            let names = words.filter(|word| word.starts_with('#')).flat_map(written_in_list);
            return names.filter_map(|name| self.edit(text, name)).collect();
        }
        let span = |item: &Node| base + item.span.start..base + item.span.end;
        let bare_name = |item: &Node| item.text().unwrap_or_default().trim_start_matches('#').to_owned();
        let staying = items.iter().map(bare_name).filter(|name| self.renamed(name).is_none());
        let staying: HashSet<_> = staying.map(|name| fold_name(&name)).collect();
        let (mut edits, mut has_kept) = (Vec::new(), false);
        for (index, item) in items.iter().enumerate() {
            // A list that has the new tag already must not get it twice.
            let is_twin =
                self.renamed(&bare_name(item)).is_some_and(|new| staying.contains(&fold_name(&new)));
            let with_separator = match has_kept {
                true => Some(span(&items[index - 1]).end..span(item).end),
                false => items.get(index + 1).map(|next| span(item).start..span(next).start),
            };
            let comments = |range: &Range<usize>| {
                text.get(range.clone())
                    .is_none_or(|removed| removed.replacen(&text[span(item)], "", 1).contains('#'))
            };
            if let Some(range) = with_separator.filter(|range| is_twin && !comments(range)) {
                edits.push((range, String::new()));
                continue;
            }
            has_kept = true;
            for name in written_in_list(text.get(span(item)).unwrap_or_default()) {
                let Some((range, new)) = self.edit(text, name) else { continue };
                let needs_quotes = range == span(item) && looks_typed(&new);
                edits.push((range, if needs_quotes { scalar(&new) } else { new }));
            }
        }
        edits
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tag_is_renamed_in_each_way_that_people_write_it() {
        let cases = [
            ("tags: [WIP, \"#wip/Draft\", wiper]", "tags: [doing, \"#doing/Draft\", wiper]"),
            ("tags:\n  - wip # wip is short\n  - x/wip", "tags:\n  - doing # wip is short\n  - x/wip"),
            ("Tags: a, wip b\ntitle: wip", "Tags: a, doing b\ntitle: wip"),
            ("tags: #a #wip", "tags: #a #doing"),
            ("tags: [wip, a, doing, Wip]", "tags: [a, doing]"),
            ("tags:\n- doing\n- wip\n- a", "tags:\n- doing\n- a"),
            ("tags:\n- doing # now\n- wip", "tags:\n- doing # now\n- doing"),
        ];
        let rename = TagRename::parse("#wip → doing").unwrap();
        for (old, new) in cases {
            assert_eq!(rename.apply(&format!("---\n{old}\n---\n")).0, format!("---\n{new}\n---\n"));
        }
        let body = "#wip, **#Wip/a** `#wip` [[a#wip]] x#wip #wiper\n**Tags:** `#wip` b\n";
        let renamed = "#doing, **#doing/a** `#wip` [[a#wip]] x#wip #wiper\n**Tags:** `#doing` b\n";
        assert_eq!(rename.apply(body), (renamed.to_owned(), 3));
    }

    #[test]
    fn a_new_name_stays_text_in_yaml() {
        let rename = TagRename::parse("wip->2026-01-01").unwrap();
        assert_eq!(rename.apply("---\ntags: [wip]\n---\n").0, "---\ntags: [\"2026-01-01\"]\n---\n");
    }
}
