//! Gives a tag, and the tags nested in it, a new name.

use std::collections::HashSet;
use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::properties::scalar;
use crate::error::{Error, Result};
use crate::markdown::parse::outline::Syntax;
use crate::markdown::parse::tags::{is_tag_char, ranges_in_body, ranges_in_list};
use crate::markdown::parse::yaml::{Node, YamlEntry, looks_typed};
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
        ranges_in_body(text, frontmatter.body_start, &outline, |name| edits.extend(self.edit(text, name)));
        let places = edits.len();
        (lines::splice_all(text, edits), places)
    }

    /// The edit of the name that stands at `range` of `text`.
    fn edit(&self, text: &str, range: Range<usize>) -> Option<Edit> {
        let old = &text[range.clone()];
        Some((range, self.renamed(old).filter(|new| new != old)?))
    }

    /// The YAML that `entry` is in starts at `base`.
    fn in_property(&self, text: &str, base: usize, entry: &YamlEntry) -> Vec<Edit> {
        let items: Vec<_> = entry.node.items().iter().map(|node| Item::of(text, base, node)).collect();
        if items.iter().all(|item| item.value.is_empty()) {
            // `tags: #a #b` is a comment to YAML, but tags to whoever typed it.
            let rest = lines::starting_at(text, base + entry.key_span.end);
            let names = ranges_in_list(text, rest.start..rest.start + rest.text.len());
            return names
                .filter(|name| text[..name.start].ends_with('#'))
                .filter_map(|name| self.edit(text, name))
                .collect();
        }
        let staying = items.iter().map(Item::name).filter(|name| self.renamed(name).is_none());
        let staying: HashSet<_> = staying.map(fold_name).collect();
        let (mut edits, mut has_kept) = (Vec::new(), false);
        for (index, item) in items.iter().enumerate() {
            // A list that has the new tag already must not get it twice.
            let is_twin = self.renamed(item.name()).is_some_and(|new| staying.contains(&fold_name(&new)));
            if is_twin && let Some(range) = with_separator(text, &items, index, has_kept) {
                edits.push((range, String::new()));
            } else {
                has_kept = true;
                edits.extend(self.in_item(text, item));
            }
        }
        edits
    }

    fn in_item(&self, text: &str, item: &Item) -> Vec<Edit> {
        let edits_of = |text: &str, range| {
            ranges_in_list(text, range).filter_map(|name| self.edit(text, name)).collect()
        };
        let written = &text[item.range.clone()];
        let renamed = lines::splice_all(item.value, edits_of(item.value, 0..item.value.len()));
        let has_escapes = written.starts_with('"') && written.contains('\\');
        let needs_quotes = written == item.value && looks_typed(&renamed);
        if renamed != item.value && (has_escapes || needs_quotes) {
            return vec![(item.range.clone(), scalar(&renamed))];
        }
        edits_of(text, item.range.clone())
    }
}

/// One value of a property of tags.
struct Item<'a> {
    value: &'a str,
    /// Where it stands in the note.
    range: Range<usize>,
}

impl<'a> Item<'a> {
    fn of(text: &str, base: usize, node: &'a Node) -> Self {
        let start = base + node.span.start;
        // A block scalar's span has its last line break, which belongs to the property's end.
        let written = text.get(start..base + node.span.end).unwrap_or_default().trim_end();
        Self { value: node.text().unwrap_or_default(), range: start..start + written.len() }
    }

    fn name(&self) -> &str {
        self.value.trim().trim_start_matches('#')
    }
}

/// What to remove in order to take one of `items` out of its list, unless that would take a comment along.
fn with_separator(text: &str, items: &[Item], index: usize, follows_kept_item: bool) -> Option<Range<usize>> {
    let own = &items[index].range;
    let separator = if follows_kept_item {
        items[index - 1].range.end..own.start
    } else {
        own.end..items.get(index + 1)?.range.start
    };
    let is_plain = text.get(separator.clone())?.chars().all(|c| c.is_whitespace() || ",-".contains(c));
    is_plain.then(|| separator.start.min(own.start)..separator.end.max(own.end))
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
            (
                "tags:\n  - doing\n  - >-\n    wip\nstatus: open",
                "tags:\n  - doing\n  - >-\n    doing\nstatus: open",
            ),
            ("tags: \"w\\u0069p\"", "tags: doing"),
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
