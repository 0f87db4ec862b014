//! What a hook says unasked. It states facts with their source, since a client may take orders for an attack.

use super::doubts;
use super::rendered::Reply;
use crate::markdown::visible_lines;
use crate::memory::recall::{Evidence, Memory, MemoryKind, Recall, Weighed};
use crate::memory::shown::Shown;
use crate::text::lines;
use crate::text::shares::{self, Claim};

const MAX_CHARS: usize = 1500;
const CUT: &str = " [cut]";
/// Every line of a memory keeps at least so much, and the lines for which that leaves no room are left out.
const SHORTEST_LINE: usize = 60;

/// The memories that are offered. The text is empty if none is.
pub fn render(recall: &Recall) -> Reply {
    let offered: Vec<_> = recall.weighed.iter().filter(|one| one.is_offered()).collect();
    let Some(first) = offered.first() else { return Reply::default() };
    let mut reply = Reply::of(match &first.evidence {
        Evidence::Words(_) => "From the user's vault, as it may bear on this prompt:".to_owned(),
        Evidence::Cites(file)
            if offered.iter().all(|one| matches!(&one.evidence, Evidence::Cites(own) if own == file)) =>
        {
            format!("From the user's vault, about {}:", in_a_line(file, 150))
        }
        Evidence::Cites(_) => "From the user's vault, about these files:".to_owned(),
        Evidence::HasError(_) => {
            "From the user's vault, where an error like this one is recorded:".to_owned()
        }
    });
    let room = MAX_CHARS - reply.text.chars().count() - 2 * offered.len();
    let claim = |(rank, one): (usize, &&Weighed)| Claim {
        need: entry(one, room).chars().count(),
        weight: if rank == 0 { 3 } else { 1 },
    };
    let claims: Vec<_> = offered.iter().enumerate().map(claim).collect();
    for (one, text) in
        offered.iter().zip(shares::divide(room, &claims, |rank, room| entry(offered[rank], room)))
    {
        reply.shown.push(shown_by(&one.memory, &text));
        reply.text += &format!("\n\n{text}");
    }
    reply
}

/// What kind of memory it is and its title, as in `Lesson "Seven tries"`.
pub(super) fn name(memory: &Memory) -> String {
    let kind = match &memory.kind {
        MemoryKind::Lesson(_) | MemoryKind::LessonNote => "Lesson".to_owned(),
        MemoryKind::Decision { pending_as: Some(status) } => format!("Decision ({status})"),
        MemoryKind::Decision { pending_as: None } => "Decision".to_owned(),
    };
    format!("{kind} \"{}\"", in_a_line(&memory.title, 120))
}

fn entry(one: &Weighed, room: usize) -> String {
    let memory = &one.memory;
    let mut facts = vec![memory.path.to_string()];
    if let MemoryKind::Lesson(lesson) = &memory.kind {
        facts.extend(lesson.date().map(|date| date.to_string()));
    }
    facts.extend(doubts::of_code(&one.code).map(|remark| lines::shorten(&remark, 120)));
    let caption = format!("{} ({})", name(memory), facts.join("; "));
    let gist = within(&filled_lines(memory), room.saturating_sub(caption.chars().count() + 1));
    lines::shorten(format!("{caption}\n{gist}").trim_end(), room)
}

/// Those of its gist, without the labels of empty fields.
fn filled_lines(memory: &Memory) -> Vec<&str> {
    let all = visible_lines(memory.shown_text());
    fields(&all).filter(|field| field.len() > 1 || !field[0].ends_with(":**")).flatten().copied().collect()
}

/// The lines from each label, such as `**Problem:**`, to the next.
fn fields<'a, 't>(all: &'a [&'t str]) -> impl Iterator<Item = &'a [&'t str]> {
    all.chunk_by(|_, next| !(next.starts_with("**") && next.contains(":**")))
}

/// `all` in `room` characters. Each field has its share, so that a long problem does not push out its solution.
fn within(all: &[&str], room: usize) -> String {
    let whole = all.join("\n");
    if whole.chars().count() <= room {
        return whole;
    }
    let fields: Vec<_> = fields(all).take(room / SHORTEST_LINE + 1).collect();
    let claims: Vec<_> =
        fields.iter().map(|field| Claim { need: field.join("\n").chars().count(), weight: 1 }).collect();
    let cut = shares::divide(room.saturating_sub(CUT.len() + fields.len()), &claims, |index, room| {
        start_of(fields[index], room)
    });
    cut.join("\n") + CUT
}

/// The first lines of `field` in `room` characters. The longest are cut first.
fn start_of(field: &[&str], room: usize) -> String {
    let kept = &field[..lines_with_room(field, room).max(1)];
    let claims: Vec<_> = kept.iter().map(|line| Claim { need: line.chars().count(), weight: 1 }).collect();
    shares::divide(room.saturating_sub(kept.len() - 1), &claims, |index, room| {
        lines::shorten(kept[index], room)
    })
    .join("\n")
}

fn lines_with_room(all: &[&str], mut room: usize) -> usize {
    for (count, line) in all.iter().enumerate() {
        match room.checked_sub(line.chars().take(SHORTEST_LINE).count() + 1) {
            Some(left) => room = left,
            None => return count,
        }
    }
    all.len()
}

fn shown_by(memory: &Memory, entry: &str) -> Shown {
    let (path, text) = (memory.path.clone(), memory.note.to_string());
    let range = match &memory.kind {
        MemoryKind::Lesson(lesson) => lesson.range.clone(),
        _ => memory.gist.clone(),
    };
    if memory.masked_gist.is_none() && entry.ends_with(&filled_lines(memory).join("\n")) {
        Shown::Text { path, text, range }
    } else {
        Shown::Extract { path, text }
    }
}

pub(super) fn in_a_line(text: &str, limit: usize) -> String {
    lines::shorten(&lines::one_line(text), limit)
}
