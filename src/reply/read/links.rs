//! The words for a note's links.

use crate::notes::links::{BrokenLink, Links, MissingTarget};
use crate::text::lines;
use crate::vault::NotePath;

pub fn text(path: &NotePath, links: &Links) -> String {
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
        text += &format!("\n- L{line}: {}", broken(link));
    }
    text
}

/// What is wrong with a link, and what it may have meant.
pub fn broken(link: &BrokenLink) -> String {
    let address = lines::shorten(&with_anchor(&link.target, &link.anchor), 200);
    let written =
        lines::one_line(&if link.is_markdown { format!("({address})") } else { format!("[[{address}]]") });
    match &link.lack {
        MissingTarget::File { likely: None } => format!("Broken link {written}"),
        MissingTarget::File { likely: Some(file) } => format!("Broken link {written}; did you mean {file}?"),
        MissingTarget::Anchor { path, likely } => {
            let guess =
                likely.as_ref().map_or(String::new(), |heading| format!("; did you mean #{heading}?"));
            format!("Broken anchor {written}: no such heading or block in {path}{guess}")
        }
    }
}

fn with_anchor(file: &str, anchor: &str) -> String {
    if anchor.is_empty() { file.to_owned() } else { format!("{file}#{anchor}") }
}

/// The line around `offset`, or as much of it as helps.
fn line_around(text: &str, offset: usize) -> String {
    let line = lines::around(text, offset);
    let start = text.ceil_char_boundary(line.start.max(offset.saturating_sub(100)));
    format!(
        "{}{}",
        if start > line.start { "…" } else { "" },
        lines::shorten(text[start..line.start + line.text.len()].trim(), 200)
    )
}
