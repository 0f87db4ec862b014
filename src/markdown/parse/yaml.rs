//! YAML as properties need it: values as they were typed, with their places, within fixed limits.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use granit_parser::{Event, Parser, Span, StrInput, StructureStyle};

use crate::text::lines;

/// The most that frontmatter may hold, with its aliases expanded.
pub const MAX_BYTES: usize = 64 * 1024;
const MAX_DEPTH: usize = 64;

/// A value and where it stands. Two are equal when they mean the same.
#[derive(Clone, Debug)]
pub struct Node {
    /// What it means.
    pub value: YamlValue,
    /// Its source text.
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
    /// The key's source text.
    pub key_span: Range<usize>,
    /// Its value.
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
    /// The line within the YAML, from 1.
    pub line: usize,
    /// The cause, without a final stop.
    pub cause: String,
}

impl Node {
    /// The text of a scalar that is not null.
    pub fn text(&self) -> Option<&str> {
        match &self.value {
            YamlValue::Bare(text) if is_null(text) => None,
            YamlValue::Text(text) | YamlValue::Bare(text) => Some(text),
            YamlValue::List(_) | YamlValue::Map(_) => None,
        }
    }

    /// This node, or the items of this list.
    pub fn items(&self) -> &[Node] {
        match &self.value {
            YamlValue::List(items) => items,
            _ => std::slice::from_ref(self),
        }
    }

    /// The scalar that it is, or those in its list.
    pub fn texts(&self) -> impl Iterator<Item = &str> {
        self.items().iter().filter_map(Node::text).map(str::trim)
    }

    /// The target of a `[[link]]` typed without quotes, which YAML reads as a list in a list.
    pub fn unquoted_link<'a>(&self, source: &'a str) -> Option<&'a str> {
        let inner = source.get(self.span.clone())?.strip_prefix("[[")?.strip_suffix("]]")?;
        (inner.contains(char::is_alphabetic) && !inner.contains(['[', ']', '"', '\n'])).then_some(inner)
    }

    fn size_and_depth(&self) -> (usize, usize) {
        let (mut size, mut depth, children): (usize, usize, Vec<&Node>) = match &self.value {
            YamlValue::Text(text) | YamlValue::Bare(text) => return (text.len() + 1, 0),
            YamlValue::List(items) => (1, 1, items.iter().collect()),
            YamlValue::Map(entries) => {
                let keys: usize = entries.iter().map(|entry| entry.key.len()).sum();
                (1 + keys, 0, entries.iter().map(|entry| &entry.node).collect())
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

/// Whether `text`, unquoted, is no value.
pub fn is_null(text: &str) -> bool {
    matches!(text, "" | "~" | "null" | "Null" | "NULL")
}

/// Whether `text`, unquoted, could be read as something other than a string.
pub fn looks_typed(text: &str) -> bool {
    const WORDS: [&str; 9] = ["", "~", "null", "true", "false", "yes", "no", "on", "off"];
    text.starts_with(|first: char| first.is_ascii_digit() || "+-.".contains(first))
        || WORDS.iter().any(|word| text.eq_ignore_ascii_case(word))
}

/// Whether a comment follows something on its line, as when `#12` is typed in a value without quotes.
pub fn has_trailing_comment(source: &str) -> bool {
    comment_starts(source).into_iter().any(|at| !lines::around(source, at).text.trim_start().starts_with('#'))
}

/// The offset of each comment's `#`.
pub fn comment_starts(source: &str) -> Vec<usize> {
    let events = Parser::new_from_str(source).map_while(Result::ok);
    let comments = events.filter(|(event, _)| matches!(event, Event::Comment { .. }));
    comments.map(|(_, span)| source.floor_char_boundary(bytes(span).start)).collect()
}

/// Parses a mapping of properties. Empty text is an empty mapping.
pub fn parse(source: &str) -> Result<Vec<YamlEntry>, YamlError> {
    let mut reader =
        Reader { events: Parser::new_from_str(source), anchors: HashMap::new(), size: 0, line: 1 };
    if source.len() > MAX_BYTES {
        return Err(reader.too_large());
    }
    let mut entries = None;
    while let Some((event, span)) = reader.next()? {
        if event.is_node() {
            let node = reader.node(event, span, 0)?;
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

struct Reader<'a> {
    events: Parser<'a, StrInput<'a>>,
    anchors: HashMap<usize, Node>,
    size: usize,
    line: usize,
}

impl<'a> Reader<'a> {
    fn problem(&self, cause: impl Into<String>) -> YamlError {
        YamlError { line: self.line, cause: cause.into() }
    }

    fn too_large(&self) -> YamlError {
        self.problem("it is over the limit of 64 KB, counting expanded aliases")
    }

    fn next(&mut self) -> Result<Option<(Event<'a>, Span)>, YamlError> {
        let event = self.events.find(|event| !matches!(event, Ok((Event::Comment { .. }, _)))).transpose();
        let event = event.map_err(|error| YamlError { line: error.marker().line(), cause: error.info() })?;
        self.line = event.as_ref().map_or(self.line, |(_, span)| span.start.line());
        Ok(event)
    }

    fn spend(&mut self, size: usize, depth: usize) -> Result<(), YamlError> {
        self.size += size;
        if depth > MAX_DEPTH {
            return Err(self.problem("it is nested deeper than the limit of 64"));
        }
        if self.size > MAX_BYTES { Err(self.too_large()) } else { Ok(()) }
    }

    fn node(&mut self, event: Event<'a>, place: Span, depth: usize) -> Result<Node, YamlError> {
        let mut span = bytes(place);
        let anchor = event.anchor_id();
        let value = match event {
            Event::Scalar { value, style, .. } => {
                self.spend(value.len() + 1, depth)?;
                match value.into_owned() {
                    _ if style.is_omitted() => YamlValue::Bare(String::new()),
                    text if style.is_plain() && looks_typed(&text) => YamlValue::Bare(text),
                    text => YamlValue::Text(text),
                }
            }
            Event::Alias { anchor_id, .. } => {
                let value = self
                    .anchors
                    .get(&anchor_id)
                    .cloned()
                    .ok_or_else(|| self.problem("an alias refers to itself"))?;
                let (size, below) = value.size_and_depth();
                self.spend(size, depth + below)?;
                value.value
            }
            Event::SequenceStart { style, .. } => YamlValue::List(self.children(style, &mut span, depth)?),
            Event::MappingStart { style, .. } => {
                let children = self.children(style, &mut span, depth)?;
                YamlValue::Map(self.pair(children)?)
            }
            _ => return Err(self.problem("a value is missing")),
        };
        let node = Node { value, span };
        if let Some(id) = anchor {
            self.anchors.insert(id, node.clone());
        }
        Ok(node)
    }

    /// Reads to the end of a collection, and stretches `span` over it.
    fn children(
        &mut self,
        style: StructureStyle,
        span: &mut Range<usize>,
        depth: usize,
    ) -> Result<Vec<Node>, YamlError> {
        self.spend(1, depth + 1)?;
        let mut children = Vec::new();
        while let Some((event, place)) = self.next()? {
            if !event.is_node() {
                // A block collection "ends" at the next key, past any comments between them.
                if style == StructureStyle::Flow {
                    span.end = span.end.max(bytes(place).end);
                }
                break;
            }
            let child = self.node(event, place, depth + 1)?;
            span.end = span.end.max(child.span.end);
            children.push(child);
        }
        Ok(children)
    }

    fn pair(&self, children: Vec<Node>) -> Result<Vec<YamlEntry>, YamlError> {
        let (mut entries, mut seen) = (Vec::new(), HashSet::new());
        let mut children = children.into_iter();
        while let (Some(key), Some(node)) = (children.next(), children.next()) {
            // A template's `{{date}}` is a mapping used as a key, and no reason to lose the rest.
            let name = key.text().unwrap_or_default().to_owned();
            if !name.is_empty() && !seen.insert(name.clone()) {
                return Err(self.problem(format!("the key `{name}` appears twice")));
            }
            entries.push(YamlEntry { key: name, key_span: key.span, node });
        }
        Ok(entries)
    }
}

fn bytes(span: Span) -> Range<usize> {
    let start = span.start.byte_offset().unwrap_or(0);
    start..span.end.byte_offset().unwrap_or(start).max(start)
}
