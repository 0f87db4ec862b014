//! A note with its embeds filled in. Comments tell its own text from what it shows.

use super::base;
use crate::memory::shown::Shown;
use crate::notes::expand::{ExpandedPiece, NotExpandedReason};
use crate::reply::layout::audience::Audience;
use crate::reply::layout::page::PAGE_CHARS;
use crate::reply::layout::table::Offset;
use crate::text::lines;

pub fn text(pieces: &[ExpandedPiece], audience: Audience) -> String {
    let mut all = String::new();
    for piece in pieces {
        if matches!(piece, ExpandedPiece::Embedded(..) | ExpandedPiece::Rows(_)) && !lines::is_ended(&all) {
            all.push('\n');
        }
        all += &match piece {
            ExpandedPiece::Text(text) => text.clone(),
            ExpandedPiece::Embedded(name, inner) => {
                format!(
                    "<!-- embedded from {name} -->\n{}\n<!-- end of {name} -->",
                    text(inner, audience).trim_matches(['\r', '\n'])
                )
            }
            ExpandedPiece::Rows(rows) => base::render(rows, Offset::None, PAGE_CHARS, audience).text,
            ExpandedPiece::LeftOut(NotExpandedReason::Loop) => {
                " <!-- not filled in: this is a part of it -->".to_owned()
            }
            ExpandedPiece::LeftOut(NotExpandedReason::Limit) => {
                " <!-- not filled in: too many embeds; read it by itself -->".to_owned()
            }
            ExpandedPiece::LeftOut(NotExpandedReason::Failed(cause)) => {
                format!(" <!-- not filled in: {} -->", lines::one_line(cause))
            }
        };
    }
    all
}

/// The notes that `pieces` show, at any depth.
pub fn embedded_notes(pieces: &[ExpandedPiece]) -> Vec<Shown> {
    let mut shown = Vec::new();
    for piece in pieces {
        if let ExpandedPiece::Embedded(name, inner) = piece {
            // A heading may follow the note's path.
            shown.push(Shown::glimpse(name.find(".md#").map_or(name, |at| &name[..at + ".md".len()])));
            shown.extend(embedded_notes(inner));
        }
    }
    shown
}
