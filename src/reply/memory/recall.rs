//! Renders the memories that a hook offers. The text states facts with their source and gives no orders, since a client
//! may take orders for an attack.

use std::collections::BTreeMap;

use crate::markdown::lessons::{FieldRole, fields_in, fields_with_roles};
use crate::markdown::prose::Prose;
use crate::markdown::visible_lines;
use crate::memory::lessons::ShownMemory;
use crate::memory::recall::{MatchEvidence, Recall};
use crate::memory::shown::Shown;
use crate::memory::sources::{MemoryKind, OpenMemory, Origin};
use crate::reply::layout::caveats;
use crate::reply::layout::labels::{location, memory_label, origins_of, title_in_list};
use crate::reply::layout::rendered::Reply;
use crate::secrets::without_secrets;
use crate::text::budget::{self, BudgetRequest};
use crate::text::lines;

const MAX_CHARS: usize = 1500;
const MAX_TITLES_CHARS: usize = 500;
/// How much of its file's path stands beside a title from outside the vault.
const MAX_PATH_CHARS_IN_LIST: usize = 48;
const CUT_MARK: &str = "[cut]";
/// The best memory's share of the budget, where each other memory has 1.
const BEST_MEMORY_WEIGHT: usize = 3;
/// Stands before each memory.
const SEPARATOR: &str = "\n\n";
/// A field that says what to do may grow this many times as long as another.
const ADVICE_WEIGHT: usize = 3;
/// This many fields of each role get a sentence before any field gets two.
const LEADING_FIELDS: usize = 2;
/// The least by which a quote that is too long is cut at a time, which bounds the number of attempts.
const MIN_REFIT_CHARS: usize = 40;

/// Renders the offered memories of `recall` in at most [`MAX_CHARS`], or else its titles. The reply is empty if it has
/// neither.
pub fn render(recall: &Recall) -> Reply {
    let offered = &recall.offered;
    if offered.is_empty() {
        return render_titles(&recall.titled);
    }
    let mut reply = Reply::from_text(introduction(offered));
    let total_budget = MAX_CHARS - reply.text.chars().count() - SEPARATOR.len() * offered.len();
    let mut requests = Vec::new();
    for (rank, (shown, _)) in offered.iter().enumerate() {
        requests.push(BudgetRequest {
            full_length: render_entry(shown, total_budget).chars().count(),
            weight: if rank == 0 { BEST_MEMORY_WEIGHT } else { 1 },
        });
    }
    let entries =
        budget::divide(total_budget, &requests, |rank, share| render_entry(&offered[rank].0, share));
    for ((shown, _), entry) in offered.iter().zip(entries) {
        reply.shown.extend(shown_by(&shown.memory, &entry));
        reply.add_given(&shown.memory);
        reply.text += &format!("{SEPARATOR}{entry}");
    }
    reply
}

/// Renders the titles of `memories`, and how to open one.
fn render_titles(memories: &[OpenMemory]) -> Reply {
    if memories.is_empty() {
        return Reply::default();
    }
    let origins = origins_of(memories.iter().map(|memory| &**memory));
    let mut reply =
        Reply::from_text(format!("In {origins}, perhaps related (capture_lesson `find` opens one):"));
    let row_chars = (MAX_TITLES_CHARS - reply.text.len()) / memories.len() - "\n- ".len();
    for memory in memories {
        let mut suffix = String::new();
        match memory.note() {
            Some(path) => {
                reply.shown.push(Shown::Extract { path: path.clone(), text: memory.note_text.clone() })
            }
            None => suffix = format!(" ({})", lines::shorten(&memory.shown_path(), MAX_PATH_CHARS_IN_LIST)),
        }
        let title =
            lines::shorten(&title_in_list(memory, &memory.title), row_chars - suffix.chars().count() - 1);
        reply.text += &format!("\n- {title}{suffix}");
        // The id stands for the title alone, so that the text can still be offered.
        reply.memory_hashes.push(memory.id());
    }
    reply
}

/// The line above the `offered` memories, which says why they are shown. `offered` must not be empty.
fn introduction(offered: &[(ShownMemory, MatchEvidence)]) -> String {
    let origins = origins_of(offered.iter().map(|(shown, _)| &*shown.memory));
    match &offered[0].1 {
        MatchEvidence::Words(_) => format!("From {origins}, as it may bear on this prompt:"),
        MatchEvidence::Cites(first_file) => {
            let all_cite_same_file = offered
                .iter()
                .all(|(_, evidence)| matches!(evidence, MatchEvidence::Cites(file) if file == first_file));
            if all_cite_same_file {
                format!("From {origins}, about {}:", short_line(first_file, 150))
            } else {
                format!("From {origins}, about these files:")
            }
        }
        MatchEvidence::HasError(_) => {
            format!("From {origins}, where an error like this one is recorded:")
        }
    }
}

/// Renders one memory in at most `budget` characters: a caption with its title, path, date and code changes, and then
/// as much of its text as fits.
pub(super) fn render_entry(ShownMemory { memory, code_changes }: &ShownMemory, budget: usize) -> String {
    let mut details = vec![location(memory)];
    if let Some(lesson) = memory.lesson() {
        details.extend(lesson.date().map(|date| date.to_string()));
        if !lesson.topic.is_empty() {
            details.push(format!("under \"{}\"", short_line(&without_secrets(&lesson.topic), 60)));
        }
    }
    if let Some(caveat) = caveats::of_code_changes(code_changes) {
        details.push(lines::shorten(&caveat, 120));
    }
    let caption = format!("{} ({})", memory_label(memory), details.join("; "));
    let body_budget = budget.saturating_sub(caption.chars().count() + 1);
    let body = match memory.origin() {
        Origin::Repository => fit_quoted(memory.shown_text(), body_budget),
        _ => fit_fields(&fields_with_roles(memory.shown_text()), body_budget),
    };
    lines::shorten(format!("{caption}\n{body}").trim_end(), budget)
}

/// Fits `text`, a memory from a code repository, into `budget` characters. It is a block quote, so that it cannot be mistaken
/// for the user's own notes. Metadata fields are dropped, since they make up most of an entry that a tool has written.
fn fit_quoted(text: &str, budget: usize) -> String {
    let mut fields = fields_with_roles(text);
    fields.retain(|(_, role)| *role != FieldRole::Metadata);
    // A closing `---` only separates this entry from the next one in its file.
    if let Some((last_field, _)) = fields.last_mut() {
        *last_field = last_field.trim_end().trim_end_matches("\n---");
    }
    // Quoting adds `> ` to each line, and the number of lines is known only after fitting, so this shrinks and retries.
    let mut text_budget = budget;
    loop {
        let quoted = lines::quoted(&fit_fields(&fields, text_budget));
        let excess = quoted.chars().count().saturating_sub(budget);
        if excess == 0 || text_budget == 0 {
            return quoted;
        }
        text_budget = text_budget.saturating_sub(excess.max(MIN_REFIT_CHARS));
    }
}

/// The visible lines of all fields in a memory's `text`, uncut.
fn visible_text(text: &str) -> String {
    fields_in(text).into_iter().flat_map(visible_lines).collect::<Vec<_>>().join("\n")
}

/// Fits a memory's `fields` into `budget` characters. If they are too long, the start of each field (such as the problem and
/// the solution) is kept, and [`CUT_MARK`] is appended.
fn fit_fields(fields: &[(&str, FieldRole)], budget: usize) -> String {
    let full_text = fields.iter().flat_map(|(field, _)| visible_lines(field)).collect::<Vec<_>>().join("\n");
    if full_text.chars().count() <= budget {
        return full_text;
    }
    let fields: Vec<_> = fields.iter().map(|(field, role)| (Prose::parse(field, budget), *role)).collect();
    let lengths = allot_lengths(&fields, budget.saturating_sub(CUT_MARK.len()));
    let mut excerpts = Vec::new();
    for ((field, _), length) in fields.iter().zip(lengths) {
        if let Some(length) = length {
            excerpts.push(field.leading_excerpt(length));
        }
    }
    let shortened = excerpts.join("\n");
    // A closing code fence works only on a line of its own.
    let separator = if shortened.ends_with("```") || shortened.ends_with("~~~") { '\n' } else { ' ' };
    format!("{shortened}{separator}{CUT_MARK}")
}

/// Divides `budget` among `fields`, and returns the length of each field's excerpt, or `None` for a field that gets
/// nothing. The excerpts grow a sentence at a time, so that a long problem does not push out its solution.
fn allot_lengths(fields: &[(Prose, FieldRole)], mut budget: usize) -> Vec<Option<usize>> {
    let mut growth_steps = Vec::new();
    let mut counts_by_role = BTreeMap::<_, usize>::new();
    for (field_index, (field, role)) in fields.iter().enumerate() {
        let rank = counts_by_role.entry(*role).or_default();
        *rank += 1;
        for (sentence_index, length) in field.excerpt_lengths().enumerate() {
            let is_optional = sentence_index > 0 || *rank > LEADING_FIELDS;
            let cost = if *role == FieldRole::Advice { length } else { length * ADVICE_WEIGHT };
            // A long document's later sections matter less than its first ones.
            let cost = cost * rank.saturating_sub(LEADING_FIELDS - 1).max(1);
            growth_steps.push(((*role == FieldRole::Metadata, is_optional, cost), length, field_index));
        }
    }
    // The first sentences of the leading fields come first, and metadata last. Apart from that, the cheapest excerpts come
    // first.
    growth_steps.sort_unstable();

    let with_line_break = |length: usize| length + 1;
    let mut lengths = vec![None; fields.len()];
    for (_, length, field_index) in growth_steps {
        // The longer excerpt replaces the field's previous one, whose characters become available again.
        let available = budget + lengths[field_index].map_or(0, with_line_break);
        if with_line_break(length) <= available {
            budget = available - with_line_break(length);
            lengths[field_index] = Some(length);
        }
    }
    lengths
}

/// What the rendered `entry` shows of the note of `memory`: the memory's whole range if it appears uncut and unmasked,
/// or else an extract. `None` for a memory outside the vault.
pub(super) fn shown_by(memory: &OpenMemory, entry: &str) -> Option<Shown> {
    let path = memory.note()?.clone();
    let text = memory.note_text.clone();
    let range = match &memory.kind {
        MemoryKind::Lesson(lesson) => lesson.range.clone(),
        _ => memory.excerpt.clone(),
    };
    if memory.masked_excerpt.is_none() && entry.ends_with(&visible_text(memory.shown_text())) {
        Some(Shown::Text { path, text, range })
    } else {
        Some(Shown::Extract { path, text })
    }
}

/// `text` on one line, shortened to `limit` characters.
pub(super) fn short_line(text: &str, limit: usize) -> String {
    lines::shorten(&lines::one_line(text), limit)
}
