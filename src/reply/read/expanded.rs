//! Renders a note with its embeds filled in. HTML comments separate the note's own text from the embedded text.

use super::base;
use crate::memory::shown::Shown;
use crate::notes::expand::{ExpandedPiece, NotExpandedReason};
use crate::reply::layout::audience::Audience;
use crate::reply::layout::page::PAGE_CHARS;
use crate::reply::layout::table::Continuation;
use crate::text::lines;

/// Joins the `pieces` of an expanded note. An embedded note is wrapped in comments that name it, an embedded base
/// becomes a table, and an embed that was not expanded gets a comment with the reason.
pub fn render(pieces: &[ExpandedPiece], audience: Audience) -> String {
    let mut rendered = String::new();
    for piece in pieces {
        if matches!(piece, ExpandedPiece::Embedded(..) | ExpandedPiece::Rows(_))
            && !lines::ends_at_line_start(&rendered)
        {
            rendered.push('\n');
        }
        rendered += &match piece {
            ExpandedPiece::Text(text) => text.clone(),
            ExpandedPiece::Embedded(name, inner) => {
                format!(
                    "<!-- embedded from {name} -->\n{}\n<!-- end of {name} -->",
                    render(inner, audience).trim_matches(['\r', '\n'])
                )
            }
            ExpandedPiece::Rows(rows) => {
                base::render(rows, Continuation::EmbeddedBase, PAGE_CHARS, audience).text
            }
            ExpandedPiece::NotExpanded(NotExpandedReason::Loop) => {
                " <!-- not filled in: this embed is inside the text that it would show -->".to_owned()
            }
            ExpandedPiece::NotExpanded(NotExpandedReason::Limit) => {
                " <!-- not filled in: too many embeds; read it by itself -->".to_owned()
            }
            ExpandedPiece::NotExpanded(NotExpandedReason::Failed(cause)) => {
                format!(" <!-- not filled in: {} -->", lines::one_line(cause))
            }
        };
    }
    rendered
}

/// A [`Shown`] entry for each note that is embedded in `pieces`, at any depth.
pub fn embedded_notes(pieces: &[ExpandedPiece]) -> Vec<Shown> {
    let mut shown = Vec::new();
    for piece in pieces {
        if let ExpandedPiece::Embedded(name, inner) = piece {
            // The name may continue with `#heading` after the note's path.
            let path = match name.find(".md#") {
                Some(extension_start) => &name[..extension_start + ".md".len()],
                None => name,
            };
            shown.push(Shown::overview(path));
            shown.extend(embedded_notes(inner));
        }
    }
    shown
}
