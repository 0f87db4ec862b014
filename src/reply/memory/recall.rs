//! What a hook says unasked. It states facts with their source, since a client may take orders for an attack.

use crate::markdown::lessons::fields_in;
use crate::markdown::prose::Prose;
use crate::markdown::visible_lines;
use crate::memory::recall::{MatchEvidence, Memory, MemoryKind, Recall, RecallCandidate};
use crate::memory::shown::Shown;
use crate::reply::layout::caveats;
use crate::reply::layout::rendered::Reply;
use crate::text::budget::{self, BudgetRequest};
use crate::text::lines;

const MAX_CHARS: usize = 1500;
const CUT: &str = "[cut]";

/// The memories that are offered. The text is empty if none is.
pub fn render(recall: &Recall) -> Reply {
    let offered: Vec<_> = recall.weighed.iter().filter(|one| one.is_offered()).collect();
    let Some(first) = offered.first() else { return Reply::default() };
    let mut reply = Reply::of(match &first.evidence {
        MatchEvidence::Words(_) => "From the user's vault, as it may bear on this prompt:".to_owned(),
        MatchEvidence::Cites(file)
            if offered
                .iter()
                .all(|one| matches!(&one.evidence, MatchEvidence::Cites(own) if own == file)) =>
        {
            format!("From the user's vault, about {}:", in_a_line(file, 150))
        }
        MatchEvidence::Cites(_) => "From the user's vault, about these files:".to_owned(),
        MatchEvidence::HasError(_) => {
            "From the user's vault, where an error like this one is recorded:".to_owned()
        }
    });
    let room = MAX_CHARS - reply.text.chars().count() - 2 * offered.len();
    let claim = |(rank, one): (usize, &&RecallCandidate)| BudgetRequest {
        need: entry(one, room).chars().count(),
        weight: if rank == 0 { 3 } else { 1 },
    };
    let claims: Vec<_> = offered.iter().enumerate().map(claim).collect();
    for (one, text) in
        offered.iter().zip(budget::divide(room, &claims, |rank, room| entry(offered[rank], room)))
    {
        reply.shown.push(shown_by(&one.memory, &text));
        reply.memory_hashes.push(one.memory.hash());
        reply.text += &format!("\n\n{text}");
    }
    reply
}

/// What kind of memory it is and its title, as in `Lesson "Seven tries"`.
pub(in crate::reply) fn name(memory: &Memory) -> String {
    let kind = match &memory.kind {
        MemoryKind::Lesson(_) | MemoryKind::LessonNote => "Lesson".to_owned(),
        MemoryKind::Decision { pending_as: Some(status) } => format!("Decision ({status})"),
        MemoryKind::Decision { pending_as: None } => "Decision".to_owned(),
    };
    format!("{kind} \"{}\"", in_a_line(&memory.title, 120))
}

fn entry(one: &RecallCandidate, room: usize) -> String {
    let memory = &one.memory;
    let mut facts = vec![memory.path.to_string()];
    if let MemoryKind::Lesson(lesson) = &memory.kind {
        facts.extend(lesson.date().map(|date| date.to_string()));
    }
    facts.extend(caveats::of_code(&one.code).map(|remark| lines::shorten(&remark, 120)));
    let caption = format!("{} ({})", name(memory), facts.join("; "));
    let gist = within(memory.shown_text(), room.saturating_sub(caption.chars().count() + 1));
    lines::shorten(format!("{caption}\n{gist}").trim_end(), room)
}

fn whole(text: &str) -> String {
    fields_in(text).into_iter().flat_map(visible_lines).collect::<Vec<_>>().join("\n")
}

/// `text` in `room` characters. The fields grow in turn, a sentence at a time, so that a long problem does not push out
/// its solution.
fn within(text: &str, room: usize) -> String {
    let whole = whole(text);
    if whole.chars().count() <= room {
        return whole;
    }
    let fields: Vec<_> = fields_in(text).into_iter().map(|field| Prose::of(field, room)).collect();
    let mut steps = Vec::new();
    for (index, field) in fields.iter().enumerate() {
        steps.extend(field.lengths().enumerate().map(|(step, length)| (step > 0, length, index)));
    }
    // Every field's first sentence comes before any second one, and then the shortest excerpts come first.
    steps.sort_unstable();
    let (mut lengths, mut left) = (vec![0; fields.len()], room.saturating_sub(CUT.len()));
    for (_, length, index) in steps {
        // A field takes a line break too.
        if let Some(rest) = (left + lengths[index]).checked_sub(length + 1) {
            (lengths[index], left) = (length + 1, rest);
        }
    }
    let shown = fields.iter().zip(lengths).filter(|(_, length)| *length > 0);
    let text = shown.map(|(field, length)| field.start(length - 1)).collect::<Vec<_>>().join("\n");
    // A fence closes its code only on a line of its own.
    let gap = if text.ends_with("```") || text.ends_with("~~~") { '\n' } else { ' ' };
    format!("{text}{gap}{CUT}")
}

fn shown_by(memory: &Memory, entry: &str) -> Shown {
    let (path, text) = (memory.path.clone(), memory.note.to_string());
    let range = match &memory.kind {
        MemoryKind::Lesson(lesson) => lesson.range.clone(),
        _ => memory.gist.clone(),
    };
    if memory.masked_gist.is_none() && entry.ends_with(&whole(memory.shown_text())) {
        Shown::Text { path, text, range }
    } else {
        Shown::Extract { path, text }
    }
}

pub(super) fn in_a_line(text: &str, limit: usize) -> String {
    lines::shorten(&lines::one_line(text), limit)
}
