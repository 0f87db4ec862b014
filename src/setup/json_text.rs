//! Makes a JSON text say something else by changing only what differs. Its comments, order and layout stay.
//!
//! jsonc-parser's `cst` editor is not used. It spreads a one-line object over several lines when a member is added, so
//! `setup --remove` would not give back the original bytes.

use std::ops::Range;

use jsonc_parser::ast::Value as Node;
use jsonc_parser::common::Ranged;
use jsonc_parser::tokens::{Token, TokenAndRange};
use jsonc_parser::{CollectOptions, CommentCollectionStrategy, ParseOptions, ParseResult};
use serde::Serialize;
use serde_json::{Value, json};

use crate::error::{Error, Result};
use crate::text::json::without_lone_surrogates;
use crate::text::lines;

/// Far more than setting up a client takes.
const MAX_EDITS: usize = 200;

/// What `text` says. It must be an object, or nothing.
pub fn value_of(text: &str) -> Result<Value> {
    let parsable = without_lone_surrogates(text);
    match parse(&parsable)?.value.map_or(json!({}), Value::from) {
        value @ Value::Object(_) => Ok(value),
        _ => Err(Error::refused("It does not hold a JSON object.", "Mend it, then run setup again.")),
    }
}

/// `text` changed so that it says `wanted`. It is parsed again after each edit, so the result is known to be right.
pub fn saying(text: &str, wanted: &Value) -> Option<String> {
    let mut text = text.to_owned();
    if parse(&without_lone_surrogates(&text)).ok()?.value.is_none() {
        let gap = if text.is_empty() || lines::is_ended(&text) { "" } else { "\n" };
        text += &lines::with_ending(&format!("{gap}{{}}\n"), lines::ending_of(&text));
    }
    for _ in 0..MAX_EDITS {
        let parsable = without_lone_surrogates(&text).into_owned();
        let ParseResult { value, tokens, .. } = parse(&parsable).ok()?;
        let source = Source { text: &text, tokens: tokens? };
        match source.first_edit(&value?, wanted) {
            Some(edited) => text = edited,
            None => return Some(text),
        }
    }
    None
}

/// Comments and trailing commas are what clients accept beyond JSON.
fn parse(text: &str) -> Result<ParseResult<'_>> {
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

struct Source<'a> {
    text: &'a str,
    /// Comments too.
    tokens: Vec<TokenAndRange<'a>>,
}

impl Source<'_> {
    /// The text with `node` one step closer to `wanted`, or `None` if it says that already.
    fn first_edit(&self, node: &Node, wanted: &Value) -> Option<String> {
        match (node, wanted) {
            (Node::Object(object), Value::Object(wanted)) => {
                let members = &object.properties;
                if let Some(unwanted) =
                    members.iter().find(|member| !wanted.contains_key(member.name.as_str()))
                {
                    return Some(self.without(span(unwanted)));
                }
                // Of two members with one key, the last counts.
                wanted.iter().find_map(|(key, value)| {
                    match members.iter().rfind(|member| member.name.as_str() == key) {
                        Some(member) => self.first_edit(&member.value, value),
                        None => {
                            Some(self.with_member(span(node), members.last().map(span), Some(key), value))
                        }
                    }
                })
            }
            (Node::Array(array), Value::Array(wanted)) => {
                let items = &array.elements;
                if items.len() > wanted.len() {
                    return Some(self.without(span(surplus_item(items, wanted))));
                }
                let changed = items.iter().zip(wanted).find_map(|(item, value)| self.first_edit(item, value));
                changed.or_else(|| {
                    Some(self.with_member(span(node), items.last().map(span), None, wanted.get(items.len())?))
                })
            }
            _ if Value::from(node.clone()) == *wanted => None,
            _ => Some(lines::splice(self.text, span(node), &wanted.to_string())),
        }
    }

    /// The text with a new member in `container`, after its `last` one and laid out like that.
    fn with_member(
        &self,
        container: Range<usize>,
        last: Option<Range<usize>>,
        key: Option<&str>,
        value: &Value,
    ) -> String {
        let (text, close) = (self.text, container.end - 1);
        let label = key.map_or(String::new(), |key| format!("{}: ", json!(key)));
        let is_spread = text[container.clone()].contains('\n');
        let mut member = match &last {
            Some(_) if !is_spread => format!(" {label}{value}"),
            Some(last) => self.on_own_lines(&label, value, indent_at(text, last.start)),
            None => self.on_own_lines(
                &label,
                value,
                &format!("{}{}", indent_at(text, container.start), self.step()),
            ),
        };
        if last.is_none() && !is_spread {
            member += &format!("{}{}", lines::ending_of(text), indent_at(text, container.start));
        }
        // It goes after any comment that follows the last member.
        let at = self.before(close).next().map_or(close, |token| token.end());
        match last {
            Some(last) if self.comma_after(last.end).is_some() => {
                lines::splice(text, at..at, &(member + ","))
            }
            Some(last) => lines::splice(&lines::splice(text, at..at, &member), last.end..last.end, ","),
            None => lines::splice(text, at..at, &member),
        }
    }

    fn on_own_lines(&self, label: &str, value: &Value, indent: &str) -> String {
        let (mut pretty, formatter) =
            (Vec::new(), serde_json::ser::PrettyFormatter::with_indent(self.step().as_bytes()));
        let _ = value.serialize(&mut serde_json::Serializer::with_formatter(&mut pretty, formatter));
        let line_break = format!("{}{indent}", lines::ending_of(self.text));
        format!("\n{label}{}", String::from_utf8_lossy(&pretty)).replace('\n', &line_break)
    }

    /// The text without the `member` of an object or an array, and without its comma. Comments in it stay.
    fn without(&self, member: Range<usize>) -> String {
        let (text, kept) = (self.text, self.comments_to_keep(&member));
        let previous = self.before(member.start).next();
        let cut = previous.map_or(member.start, |token| token.end())..member.end;
        let opens =
            previous.is_some_and(|token| matches!(token.token, Token::OpenBrace | Token::OpenBracket));
        let close = self
            .next_after(&member)
            .filter(|token| matches!(token.token, Token::CloseBrace | Token::CloseBracket));
        if let Some(close) = close.filter(|_| opens && kept.is_empty()) {
            return lines::splice(text, cut.start..close.start(), "");
        }
        // The later place is cut first, so that the earlier one stays where it is.
        match (self.comma_after(member.end), self.comma_before(member.start)) {
            (Some(own), _) => lines::splice(&lines::splice(text, own, ""), cut, &kept),
            (None, Some(earlier)) => lines::splice(&lines::splice(text, cut, &kept), earlier, ""),
            (None, None) => lines::splice(text, cut, &kept),
        }
    }

    /// What stands in the place of `member` once it is gone: its comments, each on a line of its own.
    fn comments_to_keep(&self, member: &Range<usize>) -> String {
        let text = self.text;
        let line_break = format!("{}{}", lines::ending_of(text), indent_at(text, member.start));
        let (mut kept, mut last) = (String::new(), self.before(member.start).next());
        for comment in
            self.after(member.start).take_while(|token| token.end() <= member.end).filter(is_comment)
        {
            kept += &format!("{line_break}{}", &text[span(comment)]);
            last = Some(comment);
        }
        // A `//` comment would swallow what follows on the member's line.
        let is_line_shared =
            self.next_after(member).is_some_and(|next| !text[member.end..next.start()].contains('\n'));
        if is_line_shared && last.is_some_and(|token| matches!(token.token, Token::CommentLine(_))) {
            kept += &line_break;
        }
        kept
    }

    /// The first token after `member` and its comma.
    fn next_after(&self, member: &Range<usize>) -> Option<&TokenAndRange<'_>> {
        self.after(member.end).find(|token| token.token != Token::Comma)
    }

    fn comma_before(&self, at: usize) -> Option<Range<usize>> {
        self.before(at).find(|token| !is_comment(token)).filter(|token| token.token == Token::Comma).map(span)
    }

    /// One level of the text's indentation.
    fn step(&self) -> &str {
        let mut indents = self.tokens.iter().take(20).map(|token| indent_at(self.text, token.start()));
        indents.find(|indent| !indent.is_empty()).unwrap_or("  ")
    }

    fn comma_after(&self, at: usize) -> Option<Range<usize>> {
        self.after(at).find(|token| !is_comment(token)).filter(|token| token.token == Token::Comma).map(span)
    }

    /// The tokens that end at `at` or earlier, the nearest first.
    fn before(&self, at: usize) -> impl Iterator<Item = &TokenAndRange<'_>> {
        self.tokens[..self.tokens.partition_point(|token| token.end() <= at)].iter().rev()
    }

    fn after(&self, at: usize) -> impl Iterator<Item = &TokenAndRange<'_>> {
        self.tokens[self.tokens.partition_point(|token| token.start() < at)..].iter()
    }
}

/// Which of `items` has to go, given fewer `wanted` ones: one that is not wanted at all, else the first that is
/// out of step.
fn surplus_item<'n>(items: &'n [Node<'n>], wanted: &[Value]) -> &'n Node<'n> {
    let values: Vec<_> = items.iter().cloned().map(Value::from).collect();
    let unwanted = values.iter().position(|value| !wanted.contains(value));
    let out_of_step = values.iter().zip(wanted).position(|(own, other)| own != other);
    &items[unwanted.or(out_of_step).unwrap_or(wanted.len())]
}

fn is_comment(token: &&TokenAndRange) -> bool {
    matches!(token.token, Token::CommentLine(_) | Token::CommentBlock(_))
}

fn span(node: &impl Ranged) -> Range<usize> {
    node.start()..node.end()
}

/// The blanks that begin the line around `at`.
fn indent_at(text: &str, at: usize) -> &str {
    let line = lines::around(text, at).text;
    &line[..line.len() - line.trim_start_matches([' ', '\t']).len()]
}

#[cfg(test)]
mod tests {
    use super::*;

    fn with_ours(text: &str) -> String {
        let mut value = value_of(text).unwrap();
        value["servers"]["hive"] = json!({ "args": ["a"] });
        saying(text, &value).unwrap()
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
            assert_eq!(saying(&with_ours(text), &value_of(text).unwrap()).unwrap(), text);
        }
    }

    #[test]
    fn the_comments_in_what_is_removed_stay() {
        let text = "{\"a\": [1, // one\n 2, {\"b\": 3 // three\n}]}";
        assert_eq!(saying(text, &json!({ "a": [1] })).unwrap(), "{\"a\": [1 // one\n  // three\n  ]}");
    }
}
