//! Finds and parses a note's links: wikilinks, embeds and Markdown links, in the body and in properties.

use std::borrow::Cow;
use std::ops::Range;

use percent_encoding::percent_decode_str;
use pulldown_cmark::{Event, Parser, Tag};

use super::frontmatter::Frontmatter;
use super::outline::{BlockKind, Outline};
use super::yaml::{Node, YamlValue};
use crate::text::{fold_name, lines};

/// How far past its first bracket the closing `]]` of a wikilink with an anchor or a label is looked for.
const MAX_LABEL_BYTES: usize = 500;

/// The syntax in which a link is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
#[rkyv(compare(PartialEq))]
pub enum LinkStyle {
    /// `[[Note]]`
    Wiki,
    /// `[text](My%20Note.md)`
    Markdown,
    /// `[text](<My Note.md>)`
    Angled,
}

/// A link to something in the vault.
#[derive(Clone, Debug, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
pub struct Link {
    /// The decoded name or path of the linked file; empty for a link within the note.
    pub target: String,
    /// What follows the first `#`, decoded; may be empty.
    pub anchor: String,
    /// The range of the target's source text in the note, without brackets, anchor or label.
    pub span: Range<usize>,
    /// The 1-based line of the link.
    pub line: usize,
    /// The link's syntax.
    pub style: LinkStyle,
    /// Whether no reader sees the link, as in a comment. Only a move cares about such a link.
    pub is_hidden: bool,
    /// Whether the link is an embed, written with a leading `!`.
    pub is_embed: bool,
    /// Whether the link is in a single-quoted YAML string, where `'` is written `''`.
    single_quoted: bool,
}

impl Link {
    /// Escapes `target` for this link's syntax, so that it can replace the text at `span`.
    pub fn escape_target(&self, target: &str) -> String {
        let escaped = match self.style {
            LinkStyle::Wiki => target.to_owned(),
            LinkStyle::Angled => target.replace('%', "%25"),
            LinkStyle::Markdown => {
                target.replace('%', "%25").replace(' ', "%20").replace('(', "%28").replace(')', "%29")
            }
        };
        // In a Markdown link, text like `&amp;` would be decoded as an entity, so `&` is percent-encoded then.
        let reads_as_entity = self.style != LinkStyle::Wiki
            && escaped.match_indices('&').any(|(at, _)| starts_with_entity(&escaped[at..]));
        let escaped = if reads_as_entity { escaped.replace('&', "%26") } else { escaped };
        if self.single_quoted { escaped.replace('\'', "''") } else { escaped }
    }
}

/// Every link of a note that points into the vault, hidden ones included, in order.
pub fn find_all(text: &str, frontmatter: &Frontmatter, outline: &Outline) -> Vec<Link> {
    let mut links = Vec::new();
    for entry in &frontmatter.entries {
        collect_property_links(text, frontmatter, &entry.node, &mut links);
    }
    // Invalid frontmatter has no entries, so its raw text is searched.
    if frontmatter.problem.is_some() {
        links.extend(find_wikilinks(text, frontmatter.yaml.clone(), |_| false));
    }
    links.extend(body_links(text, frontmatter.body_start, outline));
    let hidden = hidden_links(text, outline);
    links.extend(hidden.into_iter().map(|link| Link { is_hidden: true, ..link }));
    links.sort_by_key(|link| link.span.start);
    // A link that overlaps an earlier one is a duplicate. An empty span counts as one byte long.
    links.dedup_by(|later, earlier| later.span.start < earlier.span.end.max(earlier.span.start + 1));
    let mut line_counter = lines::LineCounter::new(text);
    for link in &mut links {
        link.line = line_counter.line_at(link.span.start);
    }
    links
}

/// The visible links in `text` from `body_start` on: wikilinks, inline links and the reference definitions in use.
fn body_links(text: &str, body_start: usize, outline: &Outline) -> Vec<Link> {
    let mut links = find_wikilinks(text, body_start..text.len(), |at| outline.is_opaque(at));
    links.extend(outline.inline_links.iter().filter_map(|range| parse_inline_link(text, range.clone())));
    links.extend(outline.definitions.iter().filter_map(|range| parse_definition(text, range.clone())));
    links
}

/// The links that no reader sees: unused reference definitions, links in `%%` and HTML comments, and wikilinks in HTML
/// blocks.
fn hidden_links(text: &str, outline: &Outline) -> Vec<Link> {
    let mut links: Vec<_> =
        outline.unused_definitions.iter().filter_map(|range| parse_definition(text, range.clone())).collect();
    for comment in outline.comments.iter().filter(|comment| text[(*comment).clone()].contains('[')) {
        links.extend(links_in_comment(text, comment.start + "%%".len()..comment.end));
    }
    let is_code_element =
        |html: &str| ["<pre", "<code", "<script", "<style"].iter().any(|tag| html.starts_with(tag));
    for html in outline.opaque.iter().filter(|range| text[(*range).clone()].contains('[')) {
        let source = text[html.clone()].trim_start();
        let start = html.end - source.len();
        if source.starts_with("<!--") {
            links.extend(links_in_comment(text, start + "<!--".len()..html.end));
        } else if source.starts_with('<')
            && !is_code_element(source)
            && outline.kind_at(start) == Some(BlockKind::Html)
        {
            links.extend(find_wikilinks(text, html.clone(), |_| false));
        }
    }
    links
}

/// The links in a comment's `content`, which is parsed as a note of its own. Their spans are relative to `text`.
fn links_in_comment(text: &str, content: Range<usize>) -> Vec<Link> {
    let source = text[content.clone()].trim_start();
    let start = content.end - source.len();
    let outline = Outline::parse(source, &Frontmatter::parse(""));
    // People indent freely in a comment, so an indented line is not code there. A second search for wikilinks therefore
    // skips only backticks, tildes and math. `find_all` removes the duplicates.
    let is_code =
        |at| outline.opaque_at(at).is_some_and(|range| source[range.start..].starts_with(['`', '~', '$']));
    let mut links = body_links(source, 0, &outline);
    links.extend(find_wikilinks(source, 0..source.len(), is_code));
    let shift_span = |link: Link| Link { span: start + link.span.start..start + link.span.end, ..link };
    links.into_iter().map(shift_span).collect()
}

/// Parses the reference definition `[id]: destination` at `range`. `None` if it does not point into the vault.
fn parse_definition(text: &str, range: Range<usize>) -> Option<Link> {
    let colon = text.get(range.clone())?.find("]:")?;
    parse_destination(text, range.start + colon + 2..range.end)
}

/// Normalizes a heading or an anchor for comparison, to its folded letters and digits. Obsidian drops punctuation from
/// anchors, and other editors write `#my-heading`. A heading without letters or digits is only trimmed.
pub fn anchor_key(heading: &str) -> String {
    let mut key = fold_name(heading);
    key.retain(char::is_alphanumeric);
    if key.is_empty() { heading.trim().to_owned() } else { key }
}

/// Adds to `links` the links in the YAML value `node` and in all values nested in it.
fn collect_property_links(text: &str, frontmatter: &Frontmatter, node: &Node, links: &mut Vec<Link>) {
    let range = frontmatter.yaml.start + node.span.start..frontmatter.yaml.start + node.span.end;
    let Some(source) = text.get(range.clone()) else { return };
    match &node.value {
        YamlValue::List(_) if node.unquoted_link(&text[frontmatter.yaml.clone()]).is_some() => {
            links.extend(find_wikilinks(text, range, |_| false))
        }
        YamlValue::List(items) => {
            for item in items {
                collect_property_links(text, frontmatter, item, links);
            }
        }
        YamlValue::Map(entries) => {
            for entry in entries {
                collect_property_links(text, frontmatter, &entry.node, links);
            }
        }
        YamlValue::Text(value) | YamlValue::Bare(value) => {
            // A Markdown link counts only if it is the whole value, in quotes.
            let is_markdown_link =
                value.starts_with('[') && value.ends_with(')') && source.ends_with(['"', '\'']);
            let markdown_link =
                if is_markdown_link { parse_inline_link(text, range.start + 1..range.end - 1) } else { None };
            for mut link in find_wikilinks(text, range, |_| false).into_iter().chain(markdown_link) {
                if source.starts_with('\'') {
                    link.single_quoted = true;
                    link.target = link.target.replace("''", "'");
                }
                links.push(link);
            }
        }
    }
}

/// The wikilinks in the range `within` of `text`. Skips a link that is escaped, spans lines, or opens or closes at an
/// offset for which `is_opaque` is true.
fn find_wikilinks(text: &str, within: Range<usize>, is_opaque: impl Fn(usize) -> bool) -> Vec<Link> {
    let bytes = &text.as_bytes()[..within.end];
    let mut links = Vec::new();
    let mut from = within.start;
    while let Some(distance) = memchr::memmem::find(&bytes[from..], b"[[") {
        let open = from + distance;
        let start = open + 2;
        from = open + 1;
        let Some(length) = memchr::memchr3(b'[', b']', b'\n', &bytes[start..]) else { break };
        let stop = start + length;
        // An anchor or a label may contain brackets, but a bare name must close at its first bracket.
        let has_anchor_or_label = text[start..stop].contains(['#', '|']);
        let lookahead = if has_anchor_or_label { MAX_LABEL_BYTES } else { "]]".len() };
        let window = &bytes[stop..bytes.len().min(stop + lookahead)];
        let Some(close) = memchr::memmem::find(window, b"]]").map(|length| stop + length) else { continue };
        let inside = &text[start..close];
        if is_opaque(open)
            || is_opaque(close)
            || text[..open].ends_with('\\')
            || inside.contains(['\n', '\r'])
            || inside.contains("[[")
        {
            continue;
        }
        links.extend(parse_wikilink(inside, start, text[..open].ends_with('!')));
        from = close + 2;
    }
    links
}

/// Parses `inside`, the `name#anchor|label` between a wikilink's brackets, which is at the offset `start` of its note.
/// `None` if it has neither a name nor an anchor.
fn parse_wikilink(inside: &str, start: usize, is_embed: bool) -> Option<Link> {
    // In a table the pipe is written `\|`.
    let address = inside.split_once('|').map_or(inside, |(address, _)| address.trim_end_matches('\\'));
    let (name, anchor) = address.split_once('#').unwrap_or((address, ""));
    let target = name.trim();
    let anchor = anchor.trim();
    if target.is_empty() && anchor.is_empty() {
        return None;
    }
    let target_start = start + name.len() - name.trim_start().len();
    Some(Link {
        span: target_start..target_start + target.len(),
        target: target.to_owned(),
        anchor: anchor.to_owned(),
        style: LinkStyle::Wiki,
        line: 0,
        is_hidden: false,
        is_embed,
        single_quoted: false,
    })
}

/// Parses the `[label](destination)` link or image at `range`. `None` if it is a wikilink followed by parentheses, or
/// does not point into the vault.
fn parse_inline_link(text: &str, range: Range<usize>) -> Option<Link> {
    let source = text.get(range.clone())?;
    let label_end = source.rfind("](")?;
    let is_wikilink_before_parentheses =
        source.trim_start_matches('!').starts_with("[[") && source[..label_end].ends_with(']');
    if is_wikilink_before_parentheses || !source.ends_with(')') {
        return None;
    }
    let link = parse_destination(text, range.start + label_end + 2..range.end - 1)?;
    Some(Link { is_embed: source.starts_with('!'), ..link })
}

/// Parses the Markdown link destination at `range`, which may be followed by a title. `None` if it is empty, a URL or a
/// template's placeholder.
fn parse_destination(text: &str, range: Range<usize>) -> Option<Link> {
    let source = text.get(range.clone())?.trim_start();
    // Templater's `<% … %>` looks like a destination in angle brackets.
    if source.starts_with("<%") {
        return None;
    }
    let start = range.end - source.len();
    let (style, start, address) = match source.strip_prefix('<') {
        Some(rest) => (LinkStyle::Angled, start + 1, rest.split_once('>')?.0),
        None => (LinkStyle::Markdown, start, source.split([' ', '\t', '\n', '\r']).next()?),
    };
    let (name, anchor) = split_anchor(address);
    let has_scheme = name.split('/').next().is_some_and(|first| first.contains(':'));
    if has_scheme
        || name.starts_with("//")
        || name.starts_with("www.")
        || (name.is_empty() && anchor.is_empty())
    {
        return None;
    }
    Some(Link {
        target: decode(name),
        anchor: lines::one_line(&decode(anchor)),
        span: start..start + name.len(),
        style,
        line: 0,
        is_hidden: false,
        is_embed: false,
        single_quoted: false,
    })
}

/// Splits a destination into its file name and its anchor, which is empty if there is none. The `#` of a numeric entity
/// such as `&#38;` starts no anchor.
fn split_anchor(address: &str) -> (&str, &str) {
    for (hash, _) in address.match_indices('#') {
        let previous_char = address.floor_char_boundary(hash.saturating_sub(1));
        if !starts_with_entity(&address[previous_char..]) {
            return (&address[..hash], &address[hash + 1..]);
        }
    }
    (address, "")
}

/// Decodes the entities, backslash escapes and percent-encoding in `part` of a link's destination.
fn decode(part: &str) -> String {
    let unescaped = if part.contains(['&', '\\']) { unescape(part) } else { None };
    let part = unescaped.as_deref().unwrap_or(part);
    percent_decode_str(part).decode_utf8().unwrap_or(Cow::Borrowed(part)).into_owned()
}

/// Resolves entities and backslash escapes by having the CommonMark parser read `part` as a link's destination. `None`
/// if it is not a valid one.
fn unescape(part: &str) -> Option<String> {
    let link = format!("[](<{part}>)");
    Parser::new(&link).find_map(|event| match event {
        Event::Start(Tag::Link { dest_url, .. }) => Some(dest_url.into_string()),
        _ => None,
    })
}

/// Whether `text` starts with an HTML entity, such as `&amp;` or `&#38;`.
fn starts_with_entity(text: &str) -> bool {
    let Some(rest) = text.strip_prefix('&') else { return false };
    let after_name = rest.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || c == '#');
    after_name.len() < rest.len() && after_name.starts_with(';')
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::find_all;
    use super::*;

    fn found(text: &str) -> Vec<String> {
        let frontmatter = Frontmatter::parse(text);
        let links = find_all(text, &frontmatter, &Outline::parse(text, &frontmatter));
        links
            .iter()
            .map(|link| format!("{}={}#{}", &text[link.span.clone()], link.target, link.anchor))
            .collect()
    }

    #[test]
    fn every_spelling_is_found_with_its_span() {
        let text = "---\na: \"[[p]]\"\nb: ['[[it''s]]', \"[x](q%20r.md)\"]\nc: [[bare]]\n---\n\
                    ![[ pic.png |40]] [[n#H [1] x|label]] [t](<a b.md#Part> \"title\") [r][ref]\n\n\
                    | h |\n|---|\n| [[cell\\|x]] |\n\n[ref]: ../up.md\n";
        let wanted = [
            "p=p#",
            "it''s=it's#",
            "q%20r.md=q r.md#",
            "bare=bare#",
            "pic.png=pic.png#",
            "n=n#H [1] x",
            "a b.md=a b.md#Part",
            "cell=cell#",
            "../up.md=../up.md#",
        ];
        assert_eq!(found(text), wanted);
    }

    #[test]
    fn code_math_escapes_and_the_web_hold_no_links() {
        let text = "---\nm: [[1, 2]]\n---\n`[[a]]` $[[b]]$ \\[[c]] [d](https://x.y/z.md) [e](mailto:a@b)\n\n~~~\n[[f]]\n~~~\n\n    [[g]]\n";
        assert_eq!(found(text), Vec::<String>::new());
    }

    #[test]
    fn entities_and_escapes_in_a_destination_are_decoded() {
        let wanted =
            ["R&amp;D.md=R&D.md#a&b", "R&#38;D.md=R&D.md#", "a\\&b\\(1\\).md=a&b(1).md#", "Q&A.md=Q&A.md#x"];
        assert_eq!(
            found("[a](R&amp;D.md#a&amp;b) [b](R&#38;D.md) [c](a\\&b\\(1\\).md) [d](Q&A.md#x)"),
            wanted
        );
    }

    #[test]
    fn links_that_no_reader_sees_are_found_for_a_move() {
        let text =
            "%%\nx\n\n    - [[a]]\n%%\n\n<div>[[b]]</div>\n\n<pre>[[c]]</pre>\n\nx <!-- [d](d.md) -->\n";
        assert_eq!(found(text), ["a=a#", "b=b#", "d.md=d.md#"]);
    }

    proptest! {
        #![proptest_config(crate::seeded(3000))]
        #[test]
        fn any_mix_of_marks_gives_links_in_order_and_takes_an_append_whole(
            text in r"(%%|\$|\$\$|```|`|\n|\n|\r\n| |    |# |- |> |\||\[\[|\]\]|\[é\]\(|\)|&#38;|<!--|-->|<div>|\\|日|a|#|---){0,16}",
        ) {
            let (frontmatter, outline) = (Frontmatter::parse(&text), Outline::parse_note(&text));
            let mut end = 0;
            for link in find_all(&text, &frontmatter, &outline) {
                prop_assert!(end <= link.span.start && text.get(link.span.clone()).is_some());
                end = link.span.end;
            }
            crate::markdown::document::metadata::Metadata::parse(&text, &frontmatter, &outline);
            let longer = crate::markdown::edit::sections::append(&text, "NEW");
            let visible = |text: &str| text.split_whitespace().collect::<String>();
            prop_assert_eq!(visible(&longer.replacen("NEW", "", 1)), visible(&text));
        }
    }
}
