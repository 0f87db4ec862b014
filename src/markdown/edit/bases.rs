//! Edits the expressions and property ids in a base's YAML, and keeps all its other bytes.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::properties::single_quoted;
use crate::markdown::parse::embeds::base_blocks;
use crate::markdown::parse::outline::Outline;
use crate::markdown::parse::yaml::{self, Node, YamlEntry, YamlValue};
use crate::text::lines::splice_all;

/// What a scalar of a base is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum BasePart {
    /// A filter, a formula or a summary's formula.
    Expression,
    /// A column, such as `rating`, `note.rating` or `file.name`.
    PropertyId,
    /// Anything else, such as a view's name.
    Other,
}

/// A callback that returns the new text of a base's scalar.
pub type EditScalar<'a> = dyn FnMut(BasePart, &str) -> String + 'a;

/// Matches a string literal of an expression.
pub(super) static STRING_LITERAL: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#""(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'"#).expect("a valid pattern"));

/// Applies `edit` to each scalar in the YAML `source` of a base. Returns the new source and the number of scalars that
/// changed. If the result would not parse, nothing changes.
pub fn edit_base(source: &str, edit: &mut EditScalar) -> (String, usize) {
    let mut editor = BaseEditor { source, edit, edits: Vec::new() };
    for entry in yaml::parse(source).unwrap_or_default() {
        match entry.key.as_str() {
            "filters" | "formulas" | "summaries" => editor.visit(&entry.node, BasePart::Expression),
            _ => editor.visit_setting(&entry),
        }
    }
    let count = editor.edits.len();
    let edited = splice_all(source, editor.edits);
    if yaml::parse(&edited).is_ok() { (edited, count) } else { (source.to_owned(), 0) }
}

/// Applies `edit` to each `base` code block of the note `text`. Returns the new text and the number of scalars that
/// changed.
pub fn edit_base_blocks(text: &str, edit: &mut EditScalar) -> (String, usize) {
    if !may_have_base_block(text) {
        return (text.to_owned(), 0);
    }
    let mut edits = Vec::new();
    let mut total_count = 0;
    for (_, yaml) in base_blocks(text, &Outline::parse_note(text)) {
        let (edited, count) = edit_base(&text[yaml.clone()], edit);
        edits.push((yaml, edited));
        total_count += count;
    }
    (splice_all(text, edits), total_count)
}

/// Whether the note `text` could have a `base` code block. This is much cheaper than parsing it.
pub fn may_have_base_block(text: &str) -> bool {
    ["```base", "~~~base", "``` base"].iter().any(|fence| text.contains(fence))
}

/// `expression` with `edit` applied to its string literals. `edit` gets the source before a literal and the literal's
/// content, and returns `None` to leave it.
pub fn edit_literals(expression: &str, mut edit: impl FnMut(&str, &str) -> Option<String>) -> String {
    let mut edits = Vec::new();
    for literal in STRING_LITERAL.find_iter(expression) {
        let quote = &literal.as_str()[..1];
        let escaped_quote = format!("\\{quote}");
        let inside = literal.start() + 1..literal.end() - 1;
        let old = expression[inside.clone()].replace(&escaped_quote, quote);
        if let Some(new) = edit(&expression[..literal.start()], &old)
            && new != old
        {
            edits.push((inside, new.replace(quote, &escaped_quote)));
        }
    }
    splice_all(expression, edits)
}

/// Collects the replacements for the scalars of one base.
struct BaseEditor<'s, 'e> {
    source: &'s str,
    edit: &'s mut EditScalar<'e>,
    edits: Vec<(Range<usize>, String)>,
}

impl BaseEditor<'_, '_> {
    /// Visits one setting of the base or of a view, whose key says what its scalars are.
    fn visit_setting(&mut self, YamlEntry { key, node, .. }: &YamlEntry) {
        match (key.as_str(), &node.value) {
            ("filters", _) => self.visit(node, BasePart::Expression),
            ("order" | "sort" | "groupBy" | "property" | "column" | "image", _) => {
                self.visit(node, BasePart::PropertyId);
            }
            ("properties" | "summaries" | "columnSize", YamlValue::Map(entries)) => {
                for entry in entries {
                    self.edit_scalar(&entry.key, entry.key_span.clone(), BasePart::PropertyId);
                }
            }
            // A view of another type, such as a map, has settings of its own that name a property.
            _ if node.text().is_some_and(|text| text.starts_with("note.")) => {
                self.visit(node, BasePart::PropertyId)
            }
            _ => self.visit(node, BasePart::Other),
        }
    }

    /// Visits the scalars under `node` as `part`. Outside an expression, a map's keys decide anew.
    fn visit(&mut self, node: &Node, part: BasePart) {
        match &node.value {
            YamlValue::List(items) => {
                for item in items {
                    self.visit(item, part);
                }
            }
            YamlValue::Map(entries) => {
                for entry in entries {
                    if part == BasePart::Expression {
                        self.visit(&entry.node, part)
                    } else {
                        self.visit_setting(entry)
                    }
                }
            }
            YamlValue::Text(value) | YamlValue::Bare(value) => {
                self.edit_scalar(value, node.span.clone(), part)
            }
        }
    }

    /// Passes the scalar with this `value`, whose source is at `span`, to the callback, and records any change.
    fn edit_scalar(&mut self, value: &str, span: Range<usize>, part: BasePart) {
        let written = self.source.get(span.clone()).unwrap_or_default();
        // Only a quoted scalar has escapes. Any other is edited in its source form, which keeps its line breaks.
        let old = if written.starts_with(['"', '\'']) { value } else { written };
        let new = (self.edit)(part, old);
        if new == old {
            return;
        }
        // A plain scalar gets quotes if the edit adds a character that could end it or change its meaning.
        let becomes_typed = part == BasePart::PropertyId && yaml::looks_typed(&new);
        let needs_quotes =
            written == value && (becomes_typed || count_yaml_indicators(&new) > count_yaml_indicators(old));
        let scalar = if written.starts_with('"') {
            serde_json::Value::from(new).to_string()
        } else if written.starts_with('\'') || needs_quotes {
            single_quoted(&new)
        } else {
            new
        };
        self.edits.push((span, scalar));
    }
}

/// The number of characters in `text` that could end an unquoted YAML scalar, or start something else.
fn count_yaml_indicators(text: &str) -> usize {
    let has_special_start = text.starts_with(['!', '&', '*', '@', '%', '`', '|', '>', '"', '\'']);
    text.matches([',', '[', ']', '{', '}', '#', ':']).count() + usize::from(has_special_start)
}
