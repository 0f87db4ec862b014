//! The words around what a worker returned.

use crate::error::{Error, Result};
use crate::memory::delegation::answer::{Answer, CitedPassage};
use crate::memory::delegation::{DelegationOutcome, NoteText};
use crate::memory::shown::Shown;
use crate::reply::layout::audience::Audience;
use crate::reply::layout::caveats;
use crate::reply::layout::excerpts::{self, ReplyBudget, ShownHit, ShownPassage};
use crate::reply::layout::page::{Page, Window};
use crate::reply::layout::rendered::Reply;
use crate::reply::status::workers;
use crate::search::{Filter, Hit};
use crate::text::lines;

pub(in crate::reply) fn render(delegated: DelegationOutcome) -> Result<Reply> {
    match delegated {
        DelegationOutcome::Reply { text, bill } => {
            Ok(Reply::of(format!("{text}\n\n{}", workers::bill(&bill))))
        }
        DelegationOutcome::Summary { path, retired, lines, text, bill } => {
            let remark = retired.map_or(String::new(), |own| format!("; {}", caveats::of_note(&own)));
            let text =
                format!("Summary of {path} ({lines} lines{remark}):\n{text}\n\n{}", workers::bill(&bill));
            Ok(Reply { shown: vec![Shown::glimpse(path.as_str())], ..Reply::of(text) })
        }
        DelegationOutcome::Unsummarized { note: NoteText { path, text, is_whole, retired }, failure } => {
            let mut reply = Reply::default();
            if let Some(failure) = failure {
                reply.text = format!("[Not summarized; this is the raw note. {}]\n", in_brief(&failure));
            }
            reply.text.extend(retired.map(|own| caveats::notice(&own) + "\n"));
            let page = Page::of(&text, Window::default())?;
            reply.text += &page.render_with(&text, "continue in vault_query with", Audience::Model);
            if is_whole {
                reply.shown.push(Shown::Text { path, text, range: page.range });
            }
            Ok(reply)
        }
    }
}

pub(in crate::reply) fn answer(answer: &Answer) -> Reply {
    let sources = match answer {
        Answer::NoSources => &[][..],
        Answer::OnlySources { sources, .. } | Answer::Given { sources, .. } => sources,
    };
    let shown = sources.iter().map(|source| Shown::glimpse(&source.path)).collect();
    Reply { shown, ..Reply::of(answer_text(answer)) }
}

fn answer_text(answer: &Answer) -> String {
    match answer {
        Answer::NoSources => {
            "No matches found: the vault has no passage on this. Try other words with vault_search."
                .to_owned()
        }
        Answer::OnlySources { sources, failure } => {
            format!("[{} These are the passages alone.]\n{}", in_brief(failure), as_hits(sources))
        }
        Answer::Given { text, sources, cited, bill } if cited.is_empty() => format!(
            "{text}\n\n{}\nThe answer cites none of the passages, so check it against them:\n{}",
            workers::bill(bill),
            as_hits(sources)
        ),
        Answer::Given { text, sources, cited, bill } => {
            let labels: Vec<_> = sources
                .iter()
                .filter(|source| cited.contains(&source.number))
                .map(CitedPassage::to_string)
                .collect();
            format!("{text}\n\nSources:\n{}\n{}", labels.join("\n"), workers::bill(bill))
        }
    }
}

/// The passages of `hits` that a reply of so many characters would show.
pub fn choose_sources(hits: &[Hit], filter: &Filter, characters: usize) -> Vec<CitedPassage> {
    let remark = |hit: &Hit| filter.successions.retirement_of(hit.note).as_ref().map(caveats::of_note);
    let mut shown: Vec<_> =
        hits.iter().map(|hit| ShownHit { remark: remark(hit), ..ShownHit::of(hit.note.path()) }).collect();
    excerpts::fill(
        &mut shown,
        hits,
        characters,
        ReplyBudget { characters, lines: usize::MAX },
        Audience::Model,
    );
    let mut sources = Vec::new();
    for hit in shown {
        for ShownPassage { line, heading, text, remark, .. } in hit.passages {
            sources.push(CitedPassage {
                number: sources.len() + 1,
                path: hit.path.clone(),
                heading,
                line,
                text,
                remark: remark.or(hit.remark.clone()),
            });
        }
    }
    sources
}

/// `sources` laid out as a search's hits are.
fn as_hits(sources: &[CitedPassage]) -> String {
    let mut hits = Vec::new();
    for of_one_note in sources.chunk_by(|a, b| a.path == b.path) {
        let mut hit = ShownHit::of(&of_one_note[0].path);
        for CitedPassage { line, heading, text, remark, .. } in of_one_note {
            hit.passages.push(ShownPassage {
                line: *line,
                heading: heading.clone(),
                text: text.clone(),
                remark: remark.clone(),
                ..ShownPassage::default()
            });
        }
        hits.push(hit.text(Audience::Model));
    }
    hits.join("\n")
}

fn in_brief(failure: &Error) -> String {
    lines::shorten(&lines::one_line(&failure.cause), 700)
}
