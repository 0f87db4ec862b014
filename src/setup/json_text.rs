//! Edits JSON text to match a value, changing only what differs. Comments, key order and layout are preserved.
//!
//! jsonc-parser's `cst` editor is not used. It spreads a one-line object over several lines when a member is added, so
//! `setup --remove` would not give back the original bytes.

use std::ops::Range;

use jsonc_parser::ast::{Array, Object, Value as Node};
use jsonc_parser::common::Ranged;
use jsonc_parser::tokens::{Token, TokenAndRange};
use jsonc_parser::{CollectOptions, CommentCollectionStrategy, ParseOptions, ParseResult};
use serde::Serialize;
use serde_json::{Map, Value, json};

use crate::error::{Error, Result};
use crate::text::json::without_lone_surrogates;
use crate::text::lines;

/// Far more edits than setting up a client takes.
const MAX_EDITS: usize = 200;
/// How many tokens at the start of a text are examined to detect its indentation.
const INDENT_SAMPLE_TOKENS: usize = 20;

/// Parses JSON `text`, which must hold an object. A text without any value gives an empty object.
pub fn parse_value(text: &str) -> Result<Value> {
    let parsable = without_lone_surrogates(text);
    match parse_ast(&parsable)?.value.map_or(json!({}), Value::from) {
        value @ Value::Object(_) => Ok(value),
        _ => Err(Error::refused("It does not hold a JSON object.", "Mend it, then run setup again.")),
    }
}

/// Edits JSON `text` until it parses to `target`. The text is parsed again after each edit, which verifies the result.
/// `None` if the text does not parse, or needs too many edits.
pub fn edit_to_match(text: &str, target: &Value) -> Option<String> {
    let mut text = text.to_owned();
    let has_value = parse_ast(&without_lone_surrogates(&text)).ok()?.value.is_some();
    if !has_value {
        // A blank or comment-only text needs an empty object to add members to.
        let separator = if text.is_empty() || lines::ends_at_line_start(&text) { "" } else { "\n" };
        text += &lines::with_ending(&format!("{separator}{{}}\n"), lines::dominant_ending(&text));
    }
    for _ in 0..MAX_EDITS {
        let parsable = without_lone_surrogates(&text).into_owned();
        let ParseResult { value: root, tokens, .. } = parse_ast(&parsable).ok()?;
        let source = JsonSource { text: &text, tokens: tokens? };
        match source.apply_next_edit(&root?, target) {
            Some(edited) => text = edited,
            None => return Some(text),
        }
    }
    None
}

/// Parses `text` into a syntax tree and tokens. Comments and trailing commas are allowed, since clients accept them.
fn parse_ast(text: &str) -> Result<ParseResult<'_>> {
    let options = ParseOptions {
        allow_comments: true,
        allow_trailing_commas: true,
        allow_loose_object_property_names: false,
        allow_missing_commas: false,
        allow_single_quoted_strings: false,
        allow_hexadecimal_numbers: false,
        allow_unary_plus_numbers: false,
        allow_bare_decimal_point_numbers: false,
        allow_non_finite_numbers: false,
        allow_extended_string_escapes: false,
    };
    let collect = CollectOptions { comments: CommentCollectionStrategy::AsTokens, tokens: true };
    jsonc_parser::parse_to_ast(text, &collect, &options).map_err(|error| {
        Error::refused(format!("It is not valid JSON: {error}."), "Mend it, then run setup again.")
    })
}

/// A JSON text with its tokens. Each editing method returns a new text.
struct JsonSource<'a> {
    text: &'a str,
    /// Every token in order, including comments.
    tokens: Vec<TokenAndRange<'a>>,
}

impl JsonSource<'_> {
    /// Returns the text with one edit that brings `node` closer to `target`, or `None` if the two are already equal.
    fn apply_next_edit(&self, node: &Node, target: &Value) -> Option<String> {
        match (node, target) {
            (Node::Object(object), Value::Object(members)) => self.edit_object(object, members),
            (Node::Array(array), Value::Array(items)) => self.edit_array(array, items),
            _ if Value::from(node.clone()) == *target => None,
            _ => Some(lines::splice(self.text, span(node), &target.to_string())),
        }
    }

    /// Returns the text with one member of `object` removed, added or edited, or `None` if it equals `target`.
    fn edit_object(&self, object: &Object, target: &Map<String, Value>) -> Option<String> {
        let members = &object.properties;
        if let Some(surplus) = members.iter().find(|member| !target.contains_key(member.name.as_str())) {
            return Some(self.remove_member(span(surplus)));
        }
        for (key, value) in target {
            // Of two members with the same key, the last one counts.
            let Some(member) = members.iter().rfind(|member| member.name.as_str() == key) else {
                return Some(self.append_member(span(object), members.last().map(span), Some(key), value));
            };
            if let Some(edited) = self.apply_next_edit(&member.value, value) {
                return Some(edited);
            }
        }
        None
    }

    /// Returns the text with one item of `array` removed, edited or appended, or `None` if it equals `target`.
    fn edit_array(&self, array: &Array, target: &[Value]) -> Option<String> {
        let items = &array.elements;
        if items.len() > target.len() {
            return Some(self.remove_member(span(item_to_remove(items, target))));
        }
        for (item, value) in items.iter().zip(target) {
            if let Some(edited) = self.apply_next_edit(item, value) {
                return Some(edited);
            }
        }
        let missing = target.get(items.len())?;
        Some(self.append_member(span(array), items.last().map(span), None, missing))
    }

    /// Returns the text with `value` appended to the object or array at `container`, in the layout of its
    /// `last_member`. `key` is `None` for an array.
    fn append_member(
        &self,
        container: Range<usize>,
        last_member: Option<Range<usize>>,
        key: Option<&str>,
        value: &Value,
    ) -> String {
        let member = self.format_member(&container, last_member.as_ref(), key, value);
        // The new member goes after the last token before the bracket, which may be a comment on the last member.
        let closing_bracket = container.end - 1;
        let offset = self.tokens_before(closing_bracket).next().map_or(closing_bracket, |token| token.end());
        let insert = |addition: &str| lines::splice(self.text, offset..offset, addition);
        let Some(last_member) = last_member else { return insert(&member) };
        // A trailing comma stays trailing. Without one, the previous member needs a comma after it.
        let has_trailing_comma = self.comma_after(last_member.end).is_some();
        if has_trailing_comma {
            insert(&(member + ","))
        } else {
            lines::splice(&insert(&member), last_member.end..last_member.end, ",")
        }
    }

    /// Formats a new member of the object or array at `container`, with its leading whitespace. It is compact if the
    /// container has members and is on one line, and pretty-printed otherwise. `key` is `None` for an array.
    fn format_member(
        &self,
        container: &Range<usize>,
        last_member: Option<&Range<usize>>,
        key: Option<&str>,
        value: &Value,
    ) -> String {
        let label = key.map_or(String::new(), |key| format!("{}: ", json!(key)));
        let is_multiline = self.text[container.clone()].contains('\n');
        match last_member {
            Some(last) if is_multiline => self.format_pretty(&label, value, indent_at(self.text, last.start)),
            Some(_) => format!(" {label}{value}"),
            None => {
                let outer_indent = indent_at(self.text, container.start);
                let mut member =
                    self.format_pretty(&label, value, &format!("{outer_indent}{}", self.indent_unit()));
                if !is_multiline {
                    // The closing bracket of `{}` or `[]` moves to a line of its own.
                    member += &format!("{}{outer_indent}", lines::dominant_ending(self.text));
                }
                member
            }
        }
    }

    /// A line break, then `label` and the pretty-printed `value`, with `indent` before every line.
    fn format_pretty(&self, label: &str, value: &Value, indent: &str) -> String {
        let mut pretty = Vec::new();
        let formatter = serde_json::ser::PrettyFormatter::with_indent(self.indent_unit().as_bytes());
        let _ = value.serialize(&mut serde_json::Serializer::with_formatter(&mut pretty, formatter));
        let line_break = format!("{}{indent}", lines::dominant_ending(self.text));
        format!("\n{label}{}", String::from_utf8_lossy(&pretty)).replace('\n', &line_break)
    }

    /// Returns the text without `member` of an object or array, its leading whitespace and one comma. Comments inside
    /// the member are kept.
    fn remove_member(&self, member: Range<usize>) -> String {
        let comments = self.replacement_for(&member);
        let previous = self.tokens_before(member.start).next();
        let start = previous.map_or(member.start, |token| token.end());
        // Removing the only member leaves `{}` or `[]`, with no whitespace inside.
        if comments.is_empty()
            && previous.is_some_and(|token| matches!(token.token, Token::OpenBrace | Token::OpenBracket))
            && let Some(next) = self.token_after_member(&member)
            && matches!(next.token, Token::CloseBrace | Token::CloseBracket)
        {
            return lines::splice(self.text, start..next.start(), "");
        }
        // The later range is always cut first, so that the offsets of the earlier one stay valid.
        if let Some(comma) = self.comma_after(member.end) {
            let without_comma = lines::splice(self.text, comma, "");
            return lines::splice(&without_comma, start..member.end, &comments);
        }
        let without_member = lines::splice(self.text, start..member.end, &comments);
        match self.comma_before(member.start) {
            Some(comma) => lines::splice(&without_member, comma, ""),
            None => without_member,
        }
    }

    /// The text that replaces a removed `member` and the whitespace before it: its comments, each on a line of its own, and a
    /// line break if a `//` comment would otherwise swallow the next token.
    fn replacement_for(&self, member: &Range<usize>) -> String {
        let text = self.text;
        let line_break = format!("{}{}", lines::dominant_ending(text), indent_at(text, member.start));
        let mut kept = String::new();
        // The whitespace before the member goes too, so a `//` comment just before it loses its line break.
        let mut token_before_gap = self.tokens_before(member.start).next();
        let member_tokens = self.tokens_after(member.start).take_while(|token| token.end() <= member.end);
        for comment in member_tokens.filter(is_comment) {
            kept += &format!("{line_break}{}", &text[span(comment)]);
            token_before_gap = Some(comment);
        }
        // Without a line break, a `//` comment would swallow the token that follows on the member's last line.
        let ends_in_line_comment =
            token_before_gap.is_some_and(|token| matches!(token.token, Token::CommentLine(_)));
        let next_is_on_same_line = self
            .token_after_member(member)
            .is_some_and(|next| !text[member.end..next.start()].contains('\n'));
        if ends_in_line_comment && next_is_on_same_line {
            kept += &line_break;
        }
        kept
    }

    /// The first token after `member` that is not a comma.
    fn token_after_member(&self, member: &Range<usize>) -> Option<&TokenAndRange<'_>> {
        self.tokens_after(member.end).find(|token| token.token != Token::Comma)
    }

    /// One level of the text's indentation: the first indent near its start, or else two spaces.
    fn indent_unit(&self) -> &str {
        let sample = self.tokens.iter().take(INDENT_SAMPLE_TOKENS);
        let mut indents = sample.map(|token| indent_at(self.text, token.start()));
        indents.find(|indent| !indent.is_empty()).unwrap_or("  ")
    }

    /// The range of the comma directly before `offset`, ignoring comments. `None` if another token is there.
    fn comma_before(&self, offset: usize) -> Option<Range<usize>> {
        let previous = self.tokens_before(offset).find(|token| !is_comment(token))?;
        if previous.token == Token::Comma { Some(span(previous)) } else { None }
    }

    /// The range of the comma directly after `offset`, ignoring comments. `None` if another token is there.
    fn comma_after(&self, offset: usize) -> Option<Range<usize>> {
        let next = self.tokens_after(offset).find(|token| !is_comment(token))?;
        if next.token == Token::Comma { Some(span(next)) } else { None }
    }

    /// The tokens that end at `offset` or earlier, the nearest first.
    fn tokens_before(&self, offset: usize) -> impl Iterator<Item = &TokenAndRange<'_>> {
        let count = self.tokens.partition_point(|token| token.end() <= offset);
        self.tokens[..count].iter().rev()
    }

    /// The tokens that start at `offset` or later, the nearest first.
    fn tokens_after(&self, offset: usize) -> impl Iterator<Item = &TokenAndRange<'_>> {
        let first = self.tokens.partition_point(|token| token.start() < offset);
        self.tokens[first..].iter()
    }
}

/// Chooses which of `items` to remove, given a shorter `target`: the first that `target` lacks, else the first that
/// differs from the target at its position, else the first beyond the target's length.
fn item_to_remove<'n>(items: &'n [Node<'n>], target: &[Value]) -> &'n Node<'n> {
    let values: Vec<_> = items.iter().cloned().map(Value::from).collect();
    let first_absent = values.iter().position(|value| !target.contains(value));
    let first_different = values.iter().zip(target).position(|(value, target_value)| value != target_value);
    &items[first_absent.or(first_different).unwrap_or(target.len())]
}

fn is_comment(token: &&TokenAndRange) -> bool {
    matches!(token.token, Token::CommentLine(_) | Token::CommentBlock(_))
}

fn span(node: &impl Ranged) -> Range<usize> {
    node.start()..node.end()
}

/// The leading spaces and tabs of the line that contains `offset`.
fn indent_at(text: &str, offset: usize) -> &str {
    let line = lines::around(text, offset).text;
    &line[..line.len() - line.trim_start_matches([' ', '\t']).len()]
}

#[cfg(test)]
mod tests {
    use super::*;

    fn with_ours(text: &str) -> String {
        let mut value = parse_value(text).unwrap();
        value["servers"]["hive"] = json!({ "args": ["a"] });
        edit_to_match(text, &value).unwrap()
    }

    #[test]
    fn a_member_is_added_in_the_texts_own_style() {
        assert_eq!(
            with_ours("{\r\n\t\"servers\": {\r\n\t\t\"x\": 1e3 // mine\r\n\t}\r\n}"),
            "{\r\n\t\"servers\": {\r\n\t\t\"x\": 1e3, // mine\r\n\t\t\"hive\": {\r\n\t\t\t\"args\": [\r\n\t\t\t\t\"a\"\r\n\t\t\t]\r\n\t\t}\r\n\t}\r\n}"
        );
        assert_eq!(with_ours("{\"a\": 1}"), r#"{"a": 1, "servers": {"hive":{"args":["a"]}}}"#);
        assert!(with_ours("// only this").starts_with("// only this\n{\n  \"servers\": {\n    \"hive\""));
    }

    #[test]
    fn taking_it_out_gives_back_every_byte() {
        for text in [
            "{}",
            r#"{"history": ["half \ud83d", "\ud83d\ude00 \\ud83d \ude00"]}"#,
            "{\"a\":123456789012345678901234567890,\"b\":\"\\u00e9\"}",
            "/* top */ {\n    \"servers\": { \"x\": [], }, // y\n    // z\n}\n\n",
            "{\r\n  \"servers\": {\r\n    // none yet\r\n  }\r\n}\r\n",
            "{\n  \"servers\": 1,\n  \"servers\": {}\n}",
            "{ \"a\": 1 // why\n}",
        ] {
            assert_eq!(edit_to_match(&with_ours(text), &parse_value(text).unwrap()).unwrap(), text);
        }
    }

    #[test]
    fn the_comments_in_what_is_removed_stay() {
        let text = "{\"a\": [1, // one\n 2, {\"b\": 3 // three\n}]}";
        assert_eq!(edit_to_match(text, &json!({ "a": [1] })).unwrap(), "{\"a\": [1 // one\n  // three\n  ]}");
    }
}
