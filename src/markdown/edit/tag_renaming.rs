//! Renames a tag, and the tags nested under it, throughout one note or base.

use std::collections::HashSet;
use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;
use serde::{Deserialize, Serialize};

use super::bases::edit_literals;
use super::properties::scalar;
use crate::error::{Error, Result};
use crate::markdown::parse::outline::Syntax;
use crate::markdown::parse::tags::{is_tag_char, ranges_in_body, ranges_in_list};
use crate::markdown::parse::yaml::{Node, YamlEntry, looks_typed};
use crate::text::{fold_name, lines};

/// A range of the note and its replacement.
type TagEdit = (Range<usize>, String);

/// A tag's old and new names, both without `#`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TagRename {
    /// The name to replace, which matches in any case.
    pub old: String,
    /// The replacement, which is written exactly as given.
    pub new: String,
}

/// Matches the source before a string literal that an expression compares with tags.
static BEFORE_TAG: LazyLock<Regex> = LazyLock::new(|| {
    let function = r"\b(?:hasTag|taggedWith)\([^()]*";
    let tags = r#"\btags["'\])]*"#;
    let search = r"(?:\.(?:contains\w*|includes)\(|,)[^()]*";
    let comparison = r"(?:\.filter\(\s*value(?:\.\w+\()?)?\s*(?:[!=]?=+)?\s*\[?";
    Regex::new(&format!("(?:{function}|{tags}(?:{search}|{comparison}))$")).expect("a valid pattern")
});

/// The two names of `old -> new`, trimmed. `None` if the arrow or a name is missing.
pub(super) fn split_at_arrow(typed: &str) -> Option<(&str, &str)> {
    let (old, new) = ["->", "→", "=>"].iter().find_map(|arrow| typed.split_once(arrow))?;
    if old.trim().is_empty() || new.trim().is_empty() { None } else { Some((old.trim(), new.trim())) }
}

impl TagRename {
    /// Parses `old -> new`. Fails if a name is missing or the new one is no valid tag.
    pub fn parse(typed: &str) -> Result<Self> {
        let malformed = || Error::refused("`rename_tag` needs two tags.", "Write it as \"old -> new\".");
        let (old, new) = split_at_arrow(typed).ok_or_else(malformed)?;
        let old = old.trim_start_matches('#').to_owned();
        let new = new.trim_start_matches('#').to_owned();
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

    /// The new name for `tag`, if it is the old tag or nested under it. Nested levels are preserved.
    pub fn renamed(&self, tag: &str) -> Option<String> {
        let levels = self.old.split('/').count();
        let prefix_end = tag.match_indices('/').nth(levels - 1).map_or(tag.len(), |(slash, _)| slash);
        let (prefix, nested_levels) = tag.split_at(prefix_end);
        if fold_name(prefix) != fold_name(&self.old) {
            return None;
        }
        Some(format!("{}{nested_levels}", self.new))
    }

    /// Renames the tag in the properties and body of the note `text`. Returns the new text and the number of edits.
    pub fn apply(&self, text: &str) -> (String, usize) {
        let Syntax { frontmatter, outline } = Syntax::parse(text);
        let mut edits = Vec::new();
        for entry in ["tags", "tag"].iter().filter_map(|key| frontmatter.get(key)) {
            edits.extend(self.property_edits(text, frontmatter.yaml.start, entry));
        }
        ranges_in_body(text, frontmatter.body_start, &outline, |name| edits.extend(self.edit(text, name)));
        let count = edits.len();
        (lines::splice_all(text, edits), count)
    }

    /// Renames the tag in the string literals of a base's `expression` that are compared with tags.
    pub fn apply_in_expression(&self, expression: &str) -> String {
        edit_literals(expression, |before, literal| {
            let name = literal.trim_start_matches('#');
            let new_name = self.renamed(name)?;
            let hash = &literal[..literal.len() - name.len()];
            if BEFORE_TAG.is_match(before) { Some(format!("{hash}{new_name}")) } else { None }
        })
    }

    /// The edit that renames the tag name at `range` of `text`, or `None` if that name does not change.
    fn edit(&self, text: &str, range: Range<usize>) -> Option<TagEdit> {
        let old = &text[range.clone()];
        let new = self.renamed(old)?;
        if new == old { None } else { Some((range, new)) }
    }

    /// The edits that rename the tag in the `tags` property `entry` of the note `text`. `yaml_start` is the offset of
    /// the frontmatter's YAML.
    fn property_edits(&self, text: &str, yaml_start: usize, entry: &YamlEntry) -> Vec<TagEdit> {
        let items: Vec<_> =
            entry.node.items().iter().map(|node| TagItem::new(text, yaml_start, node)).collect();
        if items.iter().all(|item| item.value.is_empty()) {
            // YAML reads `tags: #a #b` as an empty value and a comment, but its author meant tags.
            let rest = lines::starting_at(text, yaml_start + entry.key_span.end);
            let names = ranges_in_list(text, rest.start..rest.start + rest.text.len());
            return names
                .filter(|name| text[..name.start].ends_with('#'))
                .filter_map(|name| self.edit(text, name))
                .collect();
        }
        let unchanged_tags = items.iter().map(TagItem::name).filter(|name| self.renamed(name).is_none());
        let unchanged_tags: HashSet<_> = unchanged_tags.map(fold_name).collect();
        let mut edits = Vec::new();
        let mut any_earlier_kept = false;
        for (index, item) in items.iter().enumerate() {
            // If the list has the new tag already, the item is removed with one separator. Where that cannot be
            // done cleanly, as next to a comment, it is renamed like any other and the tag appears twice.
            let is_duplicate =
                self.renamed(item.name()).is_some_and(|new| unchanged_tags.contains(&fold_name(&new)));
            if is_duplicate && let Some(range) = removal_range(text, &items, index, any_earlier_kept) {
                edits.push((range, String::new()));
            } else {
                any_earlier_kept = true;
                edits.extend(self.item_edits(text, item));
            }
        }
        edits
    }

    /// The edits that rename the tag in one `item` of a `tags` property. An item can hold several tags, as in `"a, b"`.
    fn item_edits(&self, text: &str, item: &TagItem) -> Vec<TagEdit> {
        let new_value = lines::splice_all(item.value, self.edits_in_range(item.value, 0..item.value.len()));
        let source = &text[item.range.clone()];
        let is_unquoted = source == item.value;
        let has_escapes = source.starts_with('"') && source.contains('\\');
        // An edit in place would miss an escaped name, or leave a new name such as `true` without its quotes.
        let must_rewrite_scalar = has_escapes || (is_unquoted && looks_typed(&new_value));
        if new_value != item.value && must_rewrite_scalar {
            return vec![(item.range.clone(), scalar(&new_value))];
        }
        self.edits_in_range(text, item.range.clone())
    }

    /// The edits that rename the tag among the comma- or space-separated tags at `range` of `text`.
    fn edits_in_range(&self, text: &str, range: Range<usize>) -> Vec<TagEdit> {
        ranges_in_list(text, range).filter_map(|name| self.edit(text, name)).collect()
    }
}

/// One value of a `tags` property.
struct TagItem<'a> {
    value: &'a str,
    /// The range of the value's source text in the note.
    range: Range<usize>,
}

impl<'a> TagItem<'a> {
    /// The item for `node`, whose span is relative to the offset `yaml_start` of the note `text`.
    fn new(text: &str, yaml_start: usize, node: &'a Node) -> Self {
        let start = yaml_start + node.span.start;
        // The span of a block scalar includes its final line break, which is trimmed so that an edit keeps it.
        let written = text.get(start..yaml_start + node.span.end).unwrap_or_default().trim_end();
        Self { value: node.text().unwrap_or_default(), range: start..start + written.len() }
    }

    /// The tag's name, without `#`.
    fn name(&self) -> &str {
        self.value.trim().trim_start_matches('#')
    }
}

/// The range to delete in order to remove `items[index]` from its list. It covers the item and one separator: the one
/// before the item if an earlier item stays (`any_earlier_kept`), else the one after it. `None` if that separator is
/// missing or contains other text, such as a comment.
fn removal_range(
    text: &str,
    items: &[TagItem],
    index: usize,
    any_earlier_kept: bool,
) -> Option<Range<usize>> {
    let item = &items[index].range;
    let separator = if any_earlier_kept {
        items[index - 1].range.end..item.start
    } else {
        item.end..items.get(index + 1)?.range.start
    };
    if !text.get(separator.clone())?.chars().all(|c| c.is_whitespace() || ",-".contains(c)) {
        return None;
    }
    Some(separator.start.min(item.start)..separator.end.max(item.end))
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
