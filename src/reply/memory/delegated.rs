//! Renders what a worker model returned: a reply, a summary, or an answer with its sources.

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

/// Renders a worker's reply or summary with its bill, or the first page of a note that was not summarized.
pub(in crate::reply) fn render(outcome: DelegationOutcome) -> Result<Reply> {
    match outcome {
        DelegationOutcome::Reply { text, bill } => {
            Ok(Reply::from_text(format!("{text}\n\n{}", workers::render_bill(&bill))))
        }
        DelegationOutcome::Summary { path, retired, lines, text, bill } => {
            let caveat = retired
                .map_or(String::new(), |retirement| format!("; {}", caveats::of_retired_note(&retirement)));
            let text = format!(
                "Summary of {path} ({lines} lines{caveat}):\n{text}\n\n{}",
                workers::render_bill(&bill)
            );
            Ok(Reply { shown: vec![Shown::overview(path.as_str())], ..Reply::from_text(text) })
        }
        DelegationOutcome::Unsummarized { note: NoteText { path, text, is_whole, retired }, failure } => {
            let mut reply = Reply::default();
            if let Some(failure) = failure {
                reply.text = format!("[Not summarized; this is the raw note. {}]\n", short_cause(&failure));
            }
            if let Some(retirement) = retired {
                reply.text += &format!("{}\n", caveats::retired_note_notice(&retirement));
            }
            let page = Page::cut(&text, Window::default())?;
            reply.text += &page.render_with(&text, "continue in vault_query with", Audience::Model);
            if is_whole {
                reply.shown.push(Shown::Text { path, text: text.into(), range: page.range });
            }
            Ok(reply)
        }
    }
}

/// Renders `answer`, and lists the notes of its sources as shown.
pub(in crate::reply) fn render_answer(answer: &Answer) -> Reply {
    let sources = match answer {
        Answer::NoSources => &[][..],
        Answer::OnlySources { sources, .. } | Answer::Given { sources, .. } => sources,
    };
    let shown = sources.iter().map(|source| Shown::overview(&source.path)).collect();
    Reply { shown, ..Reply::from_text(answer_text(answer)) }
}

/// The text of `answer` with the labels of the sources that it cites. If it cites none, or no worker answered, all the
/// passages are shown in full.
fn answer_text(answer: &Answer) -> String {
    match answer {
        Answer::NoSources => {
            "No matches found: the vault has no passage on this. Try other words with vault_search."
                .to_owned()
        }
        Answer::OnlySources { sources, failure } => {
            format!("[{} These are the passages alone.]\n{}", short_cause(failure), render_as_hits(sources))
        }
        Answer::Given { text, sources, cited, bill } if cited.is_empty() => format!(
            "{text}\n\n{}\nThe answer cites none of the passages, so check it against them:\n{}",
            workers::render_bill(bill),
            render_as_hits(sources)
        ),
        Answer::Given { text, sources, cited, bill } => {
            let labels: Vec<_> = sources
                .iter()
                .filter(|source| cited.contains(&source.number))
                .map(CitedPassage::to_string)
                .collect();
            format!("{text}\n\nSources:\n{}\n{}", labels.join("\n"), workers::render_bill(bill))
        }
    }
}

/// Chooses the passages of `hits` that a search's reply of `max_chars` would show, and numbers them for citation.
/// Each has its lesson's caveat, or else that of its note.
pub fn choose_sources(hits: &[Hit], filter: &Filter, max_chars: usize) -> Vec<CitedPassage> {
    let mut shown_hits = Vec::new();
    for hit in hits {
        let remark = filter.successions.retirement_of(hit.note).as_ref().map(caveats::of_retired_note);
        shown_hits.push(ShownHit { remark, ..ShownHit::new(hit.note.path()) });
    }
    let budget = ReplyBudget { characters: max_chars, lines: usize::MAX };
    excerpts::add_passages(&mut shown_hits, hits, max_chars, budget, Audience::Model);
    let mut sources = Vec::new();
    for hit in shown_hits {
        for ShownPassage { line, heading, text, remark, .. } in hit.passages {
            sources.push(CitedPassage {
                number: sources.len() + 1,
                path: hit.path.clone(),
                heading,
                line,
                text,
                caveat: remark.or(hit.remark.clone()),
            });
        }
    }
    sources
}

/// Renders `sources` like the hits of a search, with consecutive passages of one note under one path.
fn render_as_hits(sources: &[CitedPassage]) -> String {
    let mut hits = Vec::new();
    for note_sources in sources.chunk_by(|a, b| a.path == b.path) {
        let mut hit = ShownHit::new(&note_sources[0].path);
        for CitedPassage { line, heading, text, caveat, .. } in note_sources {
            hit.passages.push(ShownPassage {
                line: *line,
                heading: heading.clone(),
                text: text.clone(),
                remark: caveat.clone(),
                ..ShownPassage::default()
            });
        }
        hits.push(hit.render(Audience::Model));
    }
    hits.join("\n")
}

/// The cause of `failure`, shortened to one line.
fn short_cause(failure: &Error) -> String {
    lines::shorten(&lines::one_line(&failure.cause), 700)
}
