//! Divides a briefing's room among its blocks, and records what the result shows.

use std::collections::HashSet;

use super::memories::{render_index, render_newest, render_rules};
use super::sections::{SectionRenderer, contains_every_line};
use crate::markdown::parse::frontmatter::Frontmatter;
use crate::memory::briefing::TitleIndex;
use crate::memory::lessons::ShownMemory;
use crate::memory::rules::FittedRules;
use crate::memory::shown::Shown;
use crate::memory::sources::{Memory, OpenMemory};
use crate::reply::layout::audience::Audience;
use crate::reply::layout::rendered::Reply;
use crate::text::budget::{self, BudgetRequest};
use crate::vault::NotePath;

pub const MAX_CHARS: usize = 6000;
/// Codex cuts the middle out of a context of 10,000 bytes.
const MAX_BYTES: usize = 9900;
/// A block that can be cut is left out if it cannot have this much.
const MIN_FITTED_CHARS: usize = 120;
/// The index's share of the room. It is the largest, since a title costs a tenth of a lesson's text.
const INDEX_WEIGHT: usize = 4;

/// One heading of a briefing, with its content.
pub struct BriefingBlock<'a> {
    pub heading: &'static str,
    pub content: BlockContent<'a>,
}

/// What stands under a heading. A block that renders as no text is left out with its heading.
pub enum BlockContent<'a> {
    /// A short text, which is shown in full.
    Whole(String),
    /// The rules, which have been fitted already.
    Rules(&'a FittedRules),
    /// A note that is cut to its share of the room, and the weight of that share.
    Note(SectionRenderer<'a>, usize),
    /// The lessons that are given whole if they fit in their share, and the weight of that share.
    Lessons(&'a [ShownMemory], usize),
    /// The titles of the memories that no other block gives. They get the room that is left, up to this many characters.
    Index(&'a TitleIndex, usize),
}

/// The rendered text of each block, and the memories in them.
#[derive(Default)]
struct RenderedBlocks<'a> {
    texts: Vec<String>,
    given: Vec<&'a OpenMemory>,
    listed: Vec<&'a Memory>,
}

impl BlockContent<'_> {
    /// Content that omits its block from the briefing.
    pub fn omitted() -> Self {
        Self::Whole(String::new())
    }
}

/// Renders `blocks` between `header` and `footer`, within [`MAX_CHARS`] and [`MAX_BYTES`].
pub fn lay_out(header: &str, blocks: &[BriefingBlock], footer: &str, audience: Audience) -> Reply {
    let mut room = MAX_CHARS.saturating_sub(header.chars().count() + footer.chars().count());
    loop {
        let rendered = render_blocks(blocks, room, audience);
        let body: String = blocks
            .iter()
            .zip(&rendered.texts)
            .map(|(block, text)| under_heading(block.heading, text))
            .collect();
        let text = format!("{header}{body}{footer}").trim_start().to_owned();
        if text.len() <= MAX_BYTES || room == 0 {
            return reply_with(text, blocks, &rendered);
        }
        // A character takes at most four bytes, so this is the least that must go.
        room = room
            .min(body.chars().count())
            .saturating_sub((text.len() - MAX_BYTES).div_ceil(4).max(MIN_FITTED_CHARS));
    }
}

/// Renders each block within `room` characters in all. Blocks are paid for in their order: the rules and whole texts in
/// full, and the others with their heading. What remains is divided among those others by their weights.
fn render_blocks<'a>(blocks: &'a [BriefingBlock], mut room: usize, audience: Audience) -> RenderedBlocks<'a> {
    let mut rendered =
        RenderedBlocks { texts: vec![String::new(); blocks.len()], ..RenderedBlocks::default() };
    let mut fitted_positions = Vec::new();
    let mut requests = Vec::new();
    let mut reserved = 0;
    for (position, BriefingBlock { heading, content }) in blocks.iter().enumerate() {
        let (text, weight) = match content {
            BlockContent::Whole(text) => (text.clone(), None),
            BlockContent::Rules(rules) => (render_rules(rules, audience), None),
            BlockContent::Note(renderer, weight) => (renderer.render_within(MAX_CHARS), Some(*weight)),
            BlockContent::Lessons(newest, weight) => (render_newest(newest, MAX_CHARS).0, Some(*weight)),
            BlockContent::Index(titles, max_chars) => {
                (render_index(titles, &HashSet::new(), *max_chars).0, Some(INDEX_WEIGHT))
            }
        };
        let heading_chars = heading_line(heading).len();
        let full_length = text.chars().count();
        let least_length = if weight.is_some() { full_length.min(MIN_FITTED_CHARS) } else { full_length };
        let is_affordable = reserved + heading_chars + least_length <= room;
        if text.is_empty() || !(is_affordable || matches!(content, BlockContent::Rules(_))) {
            continue;
        }
        if let Some(weight) = weight {
            room -= heading_chars;
            reserved += least_length;
            fitted_positions.push(position);
            // A line break follows each row, also the last.
            requests.push(BudgetRequest { full_length: full_length + 1, weight });
        } else {
            room = room.saturating_sub(heading_chars + full_length);
            rendered.texts[position] = text;
        }
        if let BlockContent::Rules(rules) = content {
            rendered.given.extend(rules.whole.iter().map(|(rule, _)| rule));
        }
    }

    let fitted_texts =
        budget::divide(room, &requests, |index, share| match &blocks[fitted_positions[index]].content {
            BlockContent::Note(renderer, _) => renderer.render_within(share),
            BlockContent::Lessons(newest, _) => {
                let (text, given) = render_newest(newest, share);
                rendered.given.extend(given);
                text
            }
            BlockContent::Index(titles, max_chars) => {
                render_index(titles, &HashSet::new(), share.min(*max_chars)).0
            }
            BlockContent::Whole(_) | BlockContent::Rules(_) => String::new(),
        });
    let mut unused = room.saturating_sub(fitted_texts.iter().map(|text| text.chars().count()).sum());
    for (position, mut text) in fitted_positions.into_iter().zip(fitted_texts) {
        // Only now is it known which lessons have been given, and what room is left.
        if let BlockContent::Index(titles, max_chars) = &blocks[position].content {
            let given = rendered.given.iter().map(|memory| memory.position()).collect();
            let available = text.chars().count() + unused;
            let listed;
            (text, listed) = render_index(titles, &given, available.min(*max_chars));
            rendered.listed.extend(listed);
            unused = available.saturating_sub(text.chars().count());
        }
        rendered.texts[position] = text;
    }
    rendered
}

/// The reply with `text`, which lists what the `rendered` form of `blocks` shows of each note.
fn reply_with(text: String, blocks: &[BriefingBlock], rendered: &RenderedBlocks) -> Reply {
    let mut reply = Reply::from_text(text);
    for (block, text) in blocks.iter().zip(&rendered.texts) {
        if let BlockContent::Note(renderer, _) = &block.content
            && !text.is_empty()
        {
            reply.shown.push(renderer.shown_by(text));
        }
    }
    let mut recorded_notes = HashSet::new();
    for memory in &rendered.given {
        reply.add_given(memory);
        if let Some(path) = memory.note()
            && recorded_notes.insert(path.as_str())
        {
            reply.shown.push(shown_of_note(path, memory, &reply.text));
        }
    }
    // The title of a note that is one decision says no more than its name, but a list of entries is a part of its note.
    for memory in rendered.listed.iter().filter(|memory| !memory.is_whole_file) {
        if let Some(path) = memory.note()
            && recorded_notes.insert(path.as_str())
        {
            reply.shown.push(Shown::overview(path.as_str()));
        }
    }
    reply
}

/// What `briefing` shows of the note at `path`, which holds `memory`: its whole body if no line is missing or masked, or
/// else an extract.
fn shown_of_note(path: &NotePath, memory: &OpenMemory, briefing: &str) -> Shown {
    let path = path.clone();
    let text = memory.note_text.clone();
    let range = Frontmatter::parse(&text).body_start..text.len();
    if contains_every_line(briefing, &text[range.clone()]) {
        Shown::Text { path, text, range }
    } else {
        Shown::Extract { path, text }
    }
}

fn heading_line(heading: &str) -> String {
    format!("\n\n## {heading}\n")
}

/// `text` under a second-level `heading`, or the empty string if `text` is empty.
fn under_heading(heading: &str, text: &str) -> String {
    if text.is_empty() { String::new() } else { heading_line(heading) + text }
}
