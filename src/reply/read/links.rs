//! Renders a note's outgoing links, backlinks and broken links.

use crate::notes::links::{BrokenLink, Links, MissingTarget};
use crate::text::lines;
use crate::vault::NotePath;

/// How much of a backlink's line is shown before the link, and in total.
const CONTEXT_BYTES_BEFORE: usize = 100;
const MAX_CONTEXT_CHARS: usize = 200;

/// Renders the outgoing links, backlinks and broken links of the note at `path`, each kind under a heading.
pub fn render(path: &NotePath, links: &Links) -> String {
    let mut text = format!("# Links: {path}\n## Outgoing ({})", links.outgoing.len());
    for link in &links.outgoing {
        text += &format!("\n- L{}: {}", link.line, with_anchor(&link.path, &link.anchor));
    }
    text += &format!("\n## Backlinks ({})", links.backlinks.len());
    for (note, link) in &links.backlinks {
        text += &format!("\n- {} L{}: {}", note.path(), link.line, line_around(note.text(), link.offset));
    }
    text += &format!("\n## Broken ({})", links.broken.len());
    for (line, link) in &links.broken {
        text += &format!("\n- L{line}: {}", render_broken(link));
    }
    text
}

/// Renders what is wrong with `link`, with its likely intended target if there is one.
pub fn render_broken(link: &BrokenLink) -> String {
    let address = lines::shorten(&with_anchor(&link.target, &link.anchor), 200);
    let as_written =
        lines::one_line(&if link.is_markdown { format!("({address})") } else { format!("[[{address}]]") });
    match &link.missing {
        MissingTarget::File { likely: None } => format!("Broken link {as_written}"),
        MissingTarget::File { likely: Some(file) } => {
            format!("Broken link {as_written}; did you mean {file}?")
        }
        MissingTarget::Anchor { path, likely } => {
            let suggestion =
                likely.as_ref().map_or(String::new(), |heading| format!("; did you mean #{heading}?"));
            format!("Broken anchor {as_written}: no such heading or block in {path}{suggestion}")
        }
    }
}

fn with_anchor(file: &str, anchor: &str) -> String {
    if anchor.is_empty() { file.to_owned() } else { format!("{file}#{anchor}") }
}

/// The line of `text` that contains `offset`. A long line is cut to the part around `offset`, with `…` at each cut.
fn line_around(text: &str, offset: usize) -> String {
    let line = lines::around(text, offset);
    let start = text.ceil_char_boundary(line.start.max(offset.saturating_sub(CONTEXT_BYTES_BEFORE)));
    let ellipsis = if start > line.start { "…" } else { "" };
    let context = lines::shorten(text[start..line.start + line.text.len()].trim(), MAX_CONTEXT_CHARS);
    format!("{ellipsis}{context}")
}
