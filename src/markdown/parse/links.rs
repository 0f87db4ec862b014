//! Links as they are written: wikilinks, embeds and Markdown links, in the body and in properties.

use std::borrow::Cow;
use std::ops::Range;

use percent_encoding::percent_decode_str;
use pulldown_cmark::{Event, Parser, Tag};

use super::frontmatter::Frontmatter;
use super::outline::{BlockKind, Outline};
use super::yaml::{Node, YamlValue};
use crate::text::{fold_name, lines};

/// How a link's target is spelt.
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
    /// The file it names, decoded; empty for the note itself.
    pub target: String,
    /// What follows the first `#`, decoded; may be empty.
    pub anchor: String,
    /// The source text of `target` alone.
    pub span: Range<usize>,
    /// Its line, from 1.
    pub line: usize,
    /// How it is spelt.
    pub style: LinkStyle,
    /// Whether no reader sees it, as in a comment. Only a move cares about such a link.
    pub is_hidden: bool,
    /// Whether a `!` stands before it.
    pub is_embed: bool,
    single_quoted: bool,
}

impl Link {
    /// `target` spelt so that it can stand in this link's place.
    pub fn spell(&self, target: &str) -> String {
        let spelt = match self.style {
            LinkStyle::Wiki => target.to_owned(),
            LinkStyle::Angled => target.replace('%', "%25"),
            LinkStyle::Markdown => {
                target.replace('%', "%25").replace(' ', "%20").replace('(', "%28").replace(')', "%29")
            }
        };
        let reads_as_entity =
            self.style != LinkStyle::Wiki && spelt.match_indices('&').any(|(at, _)| is_entity(&spelt[at..]));
        let spelt = if reads_as_entity { spelt.replace('&', "%26") } else { spelt };
        if self.single_quoted { spelt.replace('\'', "''") } else { spelt }
    }
}

/// Every link of a note that points into the vault, hidden ones included, in order.
pub fn of(text: &str, frontmatter: &Frontmatter, outline: &Outline) -> Vec<Link> {
    let mut links = Vec::new();
    for entry in &frontmatter.entries {
        in_property(text, frontmatter, &entry.node, &mut links);
    }
    if frontmatter.problem.is_some() {
        links.extend(wikilinks(text, frontmatter.yaml.clone(), |_| false));
    }
    links.extend(in_body(text, frontmatter.body_start, outline));
    let hidden = hidden_links(text, outline);
    links.extend(hidden.into_iter().map(|link| Link { is_hidden: true, ..link }));
    links.sort_by_key(|link| link.span.start);
    links.dedup_by(|later, earlier| later.span.start < earlier.span.end.max(earlier.span.start + 1));
    let mut numbering = lines::LineCounter::of(text);
    for link in &mut links {
        link.line = numbering.at(link.span.start);
    }
    links
}

fn in_body(text: &str, body_start: usize, outline: &Outline) -> Vec<Link> {
    let mut links = wikilinks(text, body_start..text.len(), |at| outline.is_opaque(at));
    links.extend(outline.inline_links.iter().filter_map(|range| inline_link(text, range.clone())));
    links.extend(outline.definitions.iter().filter_map(|range| definition(text, range.clone())));
    links
}

/// The links in comments of both kinds, the wikilinks in HTML, and the definitions that nothing uses.
fn hidden_links(text: &str, outline: &Outline) -> Vec<Link> {
    let mut links: Vec<_> =
        outline.unused_definitions.iter().filter_map(|range| definition(text, range.clone())).collect();
    for comment in outline.comments.iter().filter(|comment| text[(*comment).clone()].contains('[')) {
        links.extend(in_hidden_text(text, comment.start + 2..comment.end));
    }
    let is_example =
        |html: &str| ["<pre", "<code", "<script", "<style"].iter().any(|tag| html.starts_with(tag));
    for html in outline.opaque.iter().filter(|range| text[(*range).clone()].contains('[')) {
        let source = text[html.clone()].trim_start();
        if source.starts_with("<!--") {
            links.extend(in_hidden_text(text, html.end - source.len() + 4..html.end));
        } else if source.starts_with('<')
            && !is_example(source)
            && outline.kind_at(html.end - source.len()) == Some(BlockKind::Html)
        {
            links.extend(wikilinks(text, html.clone(), |_| false));
        }
    }
    links
}

/// The links in the text of a comment, which is read as a note of its own.
fn in_hidden_text(text: &str, inside: Range<usize>) -> Vec<Link> {
    let source = text[inside.clone()].trim_start();
    let start = inside.end - source.len();
    let own = Outline::of(source, &Frontmatter::of(""));
    // People indent freely in a comment, so only what has marks of its own is code there.
    let is_code =
        |at| own.opaque_at(at).is_some_and(|range| source[range.start..].starts_with(['`', '~', '$']));
    let mut links = in_body(source, 0, &own);
    links.extend(wikilinks(source, 0..source.len(), is_code));
    let shifted = |link: Link| Link { span: start + link.span.start..start + link.span.end, ..link };
    links.into_iter().map(shifted).collect()
}

fn definition(text: &str, range: Range<usize>) -> Option<Link> {
    let colon = text.get(range.clone())?.find("]:")?;
    destination(text, range.start + colon + 2..range.end)
}

/// A heading or an anchor in the form in which they are compared: Obsidian drops punctuation from
/// anchors, and other editors write `#my-heading`.
pub fn anchor_key(heading: &str) -> String {
    let key: String = fold_name(heading).chars().filter(|c| c.is_alphanumeric()).collect();
    if key.is_empty() { heading.trim().to_owned() } else { key }
}

fn in_property(text: &str, frontmatter: &Frontmatter, node: &Node, links: &mut Vec<Link>) {
    let range = frontmatter.yaml.start + node.span.start..frontmatter.yaml.start + node.span.end;
    let Some(source) = text.get(range.clone()) else { return };
    match &node.value {
        YamlValue::List(_) if node.unquoted_link(&text[frontmatter.yaml.clone()]).is_some() => {
            links.extend(wikilinks(text, range, |_| false))
        }
        YamlValue::List(items) => {
            for item in items {
                in_property(text, frontmatter, item, links);
            }
        }
        YamlValue::Map(entries) => {
            for entry in entries {
                in_property(text, frontmatter, &entry.node, links);
            }
        }
        YamlValue::Text(value) | YamlValue::Bare(value) => {
            let is_markdown_link =
                value.starts_with('[') && value.ends_with(')') && source.ends_with(['"', '\'']);
            let markdown =
                is_markdown_link.then(|| inline_link(text, range.start + 1..range.end - 1)).flatten();
            for mut link in wikilinks(text, range, |_| false).into_iter().chain(markdown) {
                if source.starts_with('\'') {
                    (link.single_quoted, link.target) = (true, link.target.replace("''", "'"));
                }
                links.push(link);
            }
        }
    }
}

fn wikilinks(text: &str, within: Range<usize>, is_opaque: impl Fn(usize) -> bool) -> Vec<Link> {
    let (mut links, mut from) = (Vec::new(), within.start);
    let bytes = &text.as_bytes()[..within.end];
    while let Some(found) = memchr::memmem::find(&bytes[from..], b"[[") {
        let open = from + found;
        let start = open + 2;
        from = open + 1;
        let Some(stop) = memchr::memchr3(b'[', b']', b'\n', &bytes[start..]).map(|length| start + length)
        else {
            break;
        };
        let name_end = text[start..stop].find(['#', '|']).map_or(stop, |length| start + length);
        // A heading or a label may hold brackets of its own; a name cannot.
        let reach = &bytes[stop..bytes.len().min(stop + if name_end < stop { 500 } else { 2 })];
        let Some(close) = memchr::memmem::find(reach, b"]]").map(|length| stop + length) else { continue };
        let inside = &text[start..close];
        if is_opaque(open)
            || is_opaque(close)
            || text[..open].ends_with('\\')
            || inside.contains(['\n', '\r'])
            || inside.contains("[[")
        {
            continue;
        }
        // In a table the pipe is written `\|`.
        let address = inside.split_once('|').map_or(inside, |(address, _)| address.trim_end_matches('\\'));
        let (name, anchor) = address.split_once('#').unwrap_or((address, ""));
        let name_start = start + name.len() - name.trim_start().len();
        let (target, anchor) = (name.trim().to_owned(), anchor.trim().to_owned());
        if !(target.is_empty() && anchor.is_empty()) {
            links.push(Link {
                span: name_start..name_start + target.len(),
                target,
                anchor,
                style: LinkStyle::Wiki,
                line: 0,
                is_hidden: false,
                is_embed: text[..open].ends_with('!'),
                single_quoted: false,
            });
        }
        from = close + 2;
    }
    links
}

fn inline_link(text: &str, range: Range<usize>) -> Option<Link> {
    let source = text.get(range.clone())?;
    let middle = source.rfind("](")?;
    let is_wikilink_before_parentheses =
        source.trim_start_matches('!').starts_with("[[") && source[..middle].ends_with(']');
    if is_wikilink_before_parentheses || !source.ends_with(')') {
        return None;
    }
    let link = destination(text, range.start + middle + 2..range.end - 1)?;
    Some(Link { is_embed: source.starts_with('!'), ..link })
}

/// The link whose destination, and perhaps title, fills `range`.
fn destination(text: &str, range: Range<usize>) -> Option<Link> {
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
    // The `#` of a numeric entity such as `&#38;` begins no anchor.
    let hash = address
        .match_indices('#')
        .map(|(at, _)| at)
        .find(|at| !is_entity(&address[address.floor_char_boundary(at.saturating_sub(1))..]));
    let (name, anchor) = hash.map_or((address, ""), |at| (&address[..at], &address[at + 1..]));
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

/// Part of a destination without its entities, backslash escapes and percent signs.
fn decode(part: &str) -> String {
    let as_link = format!("[](<{part}>)");
    let unescape = |event| match event {
        Event::Start(Tag::Link { dest_url, .. }) => Some(dest_url.into_string()),
        _ => None,
    };
    let unescaped = part.contains(['&', '\\']).then(|| Parser::new(&as_link).find_map(unescape)).flatten();
    let part = unescaped.as_deref().unwrap_or(part);
    percent_decode_str(part).decode_utf8().unwrap_or(Cow::Borrowed(part)).into_owned()
}

/// Whether `text` starts with something like `&amp;` or `&#38;`.
fn is_entity(text: &str) -> bool {
    let Some(rest) = text.strip_prefix('&') else { return false };
    let after_name = rest.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || c == '#');
    after_name.len() < rest.len() && after_name.starts_with(';')
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::of;
    use super::*;

    fn found(text: &str) -> Vec<String> {
        let frontmatter = Frontmatter::of(text);
        let links = of(text, &frontmatter, &Outline::of(text, &frontmatter));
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
            let (frontmatter, outline) = (Frontmatter::of(&text), Outline::of_note(&text));
            let mut end = 0;
            for link in of(&text, &frontmatter, &outline) {
                prop_assert!(end <= link.span.start && text.get(link.span.clone()).is_some());
                end = link.span.end;
            }
            crate::markdown::document::metadata::Metadata::of(&text, &frontmatter, &outline, &[]);
            let longer = crate::markdown::edit::sections::append(&text, "NEW");
            let visible = |text: &str| text.split_whitespace().collect::<String>();
            prop_assert_eq!(visible(&longer.replacen("NEW", "", 1)), visible(&text));
        }
    }
}
