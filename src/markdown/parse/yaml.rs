//! Parses the YAML of properties, within limits on size and depth. Values stay as they were typed and keep their source
//! ranges.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use granit_parser::{Event, Parser, Span, StrInput, StructureStyle};

use crate::text::lines;

/// The size limit of frontmatter, with its aliases expanded.
pub const MAX_BYTES: usize = 64 * 1024;
const MAX_DEPTH: usize = 64;

/// A YAML value with its source range. Equality ignores the range.
#[derive(Clone, Debug)]
pub struct Node {
    /// The parsed value.
    pub value: YamlValue,
    /// The range of the value in the YAML source.
    pub span: Range<usize>,
}

impl PartialEq for Node {
    fn eq(&self, other: &Self) -> bool {
        self.value == other.value
    }
}

/// A YAML value. Scalars stay text, so that a date or `1.10` is never reinterpreted.
#[derive(Clone, Debug, PartialEq)]
pub enum YamlValue {
    /// A string.
    Text(String),
    /// An unquoted scalar that a reader may take for a number, date, boolean or null.
    Bare(String),
    /// A sequence.
    List(Vec<Node>),
    /// A mapping, in order.
    Map(Vec<YamlEntry>),
}

/// One key and its value.
#[derive(Clone, Debug)]
pub struct YamlEntry {
    /// The key's text.
    pub key: String,
    /// The range of the key in the YAML source.
    pub key_span: Range<usize>,
    /// The key's value.
    pub node: Node,
}

impl PartialEq for YamlEntry {
    fn eq(&self, other: &Self) -> bool {
        self.key == other.key && self.node == other.node
    }
}

/// Why a text is not usable YAML.
#[derive(Clone, Debug)]
pub struct YamlError {
    /// The 1-based line within the YAML.
    pub line: usize,
    /// The cause, without a final stop.
    pub cause: String,
}

impl Node {
    /// The text of this scalar. `None` for null, a list or a map.
    pub fn text(&self) -> Option<&str> {
        match &self.value {
            YamlValue::Bare(text) if is_null(text) => None,
            YamlValue::Text(text) | YamlValue::Bare(text) => Some(text),
            YamlValue::List(_) | YamlValue::Map(_) => None,
        }
    }

    /// The items of this list, or this node alone if it is no list.
    pub fn items(&self) -> &[Node] {
        match &self.value {
            YamlValue::List(items) => items,
            _ => std::slice::from_ref(self),
        }
    }

    /// The trimmed text of this scalar, or of each scalar in this list. Nulls are skipped.
    pub fn texts(&self) -> impl Iterator<Item = &str> {
        self.items().iter().filter_map(Node::text).map(str::trim)
    }

    /// The text between the brackets, if this node was typed in the YAML `source` as an unquoted `[[link]]`. YAML reads
    /// such a link as a list in a list.
    pub fn unquoted_link<'a>(&self, source: &'a str) -> Option<&'a str> {
        let inner = source.get(self.span.clone())?.strip_prefix("[[")?.strip_suffix("]]")?;
        (inner.contains(char::is_alphabetic) && !inner.contains(['[', ']', '"', '\n'])).then_some(inner)
    }

    /// This value's approximate size in bytes and its nesting depth. Each alias to the value counts both towards the
    /// limits again.
    fn size_and_depth(&self) -> (usize, usize) {
        let mut size = 1;
        let mut depth = 0;
        let children: Vec<&Node> = match &self.value {
            YamlValue::Text(text) | YamlValue::Bare(text) => return (text.len() + 1, 0),
            YamlValue::List(items) => {
                depth = 1;
                items.iter().collect()
            }
            YamlValue::Map(entries) => {
                size += entries.iter().map(|entry| entry.key.len()).sum::<usize>();
                entries.iter().map(|entry| &entry.node).collect()
            }
        };
        for child in children {
            let (child_size, child_depth) = child.size_and_depth();
            size += child_size;
            depth = depth.max(child_depth + 1);
        }
        (size, depth)
    }
}

/// Whether the unquoted scalar `text` means null.
pub fn is_null(text: &str) -> bool {
    matches!(text, "" | "~" | "null" | "Null" | "NULL")
}

/// Whether `text`, unquoted, could be read as something other than a string.
pub fn looks_typed(text: &str) -> bool {
    const WORDS: [&str; 9] = ["", "~", "null", "true", "false", "yes", "no", "on", "off"];
    text.starts_with(|first: char| first.is_ascii_digit() || "+-.".contains(first))
        || WORDS.iter().any(|word| text.eq_ignore_ascii_case(word))
}

/// Whether the YAML `source` has a comment after other content on a line, as when `#12` is typed in an unquoted value.
pub fn has_trailing_comment(source: &str) -> bool {
    comment_starts(source).into_iter().any(|at| !lines::around(source, at).text.trim_start().starts_with('#'))
}

/// The offset of each comment's `#` in the YAML `source`.
pub fn comment_starts(source: &str) -> Vec<usize> {
    let events = Parser::new_from_str(source).map_while(Result::ok);
    let comments = events.filter(|(event, _)| matches!(event, Event::Comment { .. }));
    comments.map(|(_, span)| source.floor_char_boundary(byte_range(span).start)).collect()
}

/// Parses the YAML `source` as one mapping of properties. Empty text is an empty mapping, and anything else that is not
/// a single mapping is an error.
pub fn parse(source: &str) -> Result<Vec<YamlEntry>, YamlError> {
    let mut reader =
        YamlReader { events: Parser::new_from_str(source), anchors: HashMap::new(), size: 0, line: 1 };
    if source.len() > MAX_BYTES {
        return Err(reader.too_large_error());
    }
    let mut entries = None;
    while let Some((event, span)) = reader.next_event()? {
        if event.is_node() {
            let node = reader.read_node(event, span, 0)?;
            match (node.value, &entries) {
                (YamlValue::Map(found), None) => entries = Some(found),
                (YamlValue::Bare(text), _) if text.is_empty() => {}
                _ => {
                    return Err(YamlError {
                        line: 1,
                        cause: "it is not a set of `key: value` lines".to_owned(),
                    });
                }
            }
        }
    }
    Ok(entries.unwrap_or_default())
}

/// Builds [`Node`]s from the parser's events, and enforces the limits on size and depth.
struct YamlReader<'a> {
    events: Parser<'a, StrInput<'a>>,
    anchors: HashMap<usize, Node>,
    /// The bytes read so far, with aliases expanded.
    size: usize,
    line: usize,
}

impl<'a> YamlReader<'a> {
    /// An error at the line of the latest event.
    fn error(&self, cause: impl Into<String>) -> YamlError {
        YamlError { line: self.line, cause: cause.into() }
    }

    /// The error for YAML that exceeds [`MAX_BYTES`].
    fn too_large_error(&self) -> YamlError {
        self.error("it is over the limit of 64 KB, counting expanded aliases")
    }

    /// The next event that is no comment, or `None` at the end. Records its line for error messages.
    fn next_event(&mut self) -> Result<Option<(Event<'a>, Span)>, YamlError> {
        let event = self.events.find(|event| !matches!(event, Ok((Event::Comment { .. }, _)))).transpose();
        let event = event.map_err(|error| YamlError { line: error.marker().line(), cause: error.info() })?;
        self.line = event.as_ref().map_or(self.line, |(_, span)| span.start.line());
        Ok(event)
    }

    /// Adds `size` to the bytes read. Fails if the total or the nesting `depth` is over its limit.
    fn charge(&mut self, size: usize, depth: usize) -> Result<(), YamlError> {
        self.size += size;
        if depth > MAX_DEPTH {
            return Err(self.error("it is nested deeper than the limit of 64"));
        }
        if self.size > MAX_BYTES { Err(self.too_large_error()) } else { Ok(()) }
    }

    /// Reads the value that `event` starts, with everything nested in it. `depth` is the value's own nesting level.
    fn read_node(&mut self, event: Event<'a>, event_span: Span, depth: usize) -> Result<Node, YamlError> {
        let mut span = byte_range(event_span);
        let anchor = event.anchor_id();
        let value = match event {
            Event::Scalar { value, style, .. } => {
                self.charge(value.len() + 1, depth)?;
                let text = value.into_owned();
                if style.is_omitted() {
                    YamlValue::Bare(String::new())
                } else if style.is_plain() && looks_typed(&text) {
                    YamlValue::Bare(text)
                } else {
                    YamlValue::Text(text)
                }
            }
            Event::Alias { anchor_id, .. } => {
                let Some(aliased) = self.anchors.get(&anchor_id).cloned() else {
                    return Err(self.error("an alias refers to itself"));
                };
                let (size, aliased_depth) = aliased.size_and_depth();
                self.charge(size, depth + aliased_depth)?;
                aliased.value
            }
            Event::SequenceStart { style, .. } => {
                YamlValue::List(self.read_children(style, &mut span, depth)?)
            }
            Event::MappingStart { style, .. } => {
                let children = self.read_children(style, &mut span, depth)?;
                YamlValue::Map(self.pair_into_entries(children)?)
            }
            _ => return Err(self.error("a value is missing")),
        };
        let node = Node { value, span };
        if let Some(id) = anchor {
            self.anchors.insert(id, node.clone());
        }
        Ok(node)
    }

    /// Reads the nodes of a list or a map up to its end, and extends `span` to cover them.
    fn read_children(
        &mut self,
        style: StructureStyle,
        span: &mut Range<usize>,
        depth: usize,
    ) -> Result<Vec<Node>, YamlError> {
        self.charge(1, depth + 1)?;
        let mut children = Vec::new();
        while let Some((event, event_span)) = self.next_event()? {
            if !event.is_node() {
                // The end event of a `[…]` or `{…}` is its closing bracket. For an indented list or map that event lies
                // at the next key, past any comments, so it is left out of the span.
                if style == StructureStyle::Flow {
                    span.end = span.end.max(byte_range(event_span).end);
                }
                break;
            }
            let child = self.read_node(event, event_span, depth + 1)?;
            span.end = span.end.max(child.span.end);
            children.push(child);
        }
        Ok(children)
    }

    /// Pairs a map's alternating keys and values into entries. Fails on a duplicate key.
    fn pair_into_entries(&self, children: Vec<Node>) -> Result<Vec<YamlEntry>, YamlError> {
        let mut entries = Vec::new();
        let mut seen = HashSet::new();
        let mut children = children.into_iter();
        while let (Some(key), Some(node)) = (children.next(), children.next()) {
            // A template's `{{date}}` is a mapping used as a key. It gets an empty name, so that the rest still parses.
            let name = key.text().unwrap_or_default().to_owned();
            if !name.is_empty() && !seen.insert(name.clone()) {
                return Err(self.error(format!("the key `{name}` appears twice")));
            }
            entries.push(YamlEntry { key: name, key_span: key.span, node });
        }
        Ok(entries)
    }
}

/// Converts the parser's `span` to a range of bytes.
fn byte_range(span: Span) -> Range<usize> {
    let start = span.start.byte_offset().unwrap_or(0);
    start..span.end.byte_offset().unwrap_or(start).max(start)
}
