//! Shortens text without changing its meaning. An excerpt is a prefix of its source that ends with a whole sentence,
//! list item or row, however the source's lines are wrapped.

use std::ops::Range;

use unicode_segmentation::UnicodeSegmentation;

use super::parse::fence::Fence;
use super::visible_lines;
use crate::text::lines;

/// A longer stretch without a sentence end is taken for a log or an unmarked list, and may be cut after any line or
/// word.
const MAX_SENTENCE_CHARS: usize = 600;
/// The minimum number of characters between two cut points inside an overlong line.
const WORD_CUT_INTERVAL: usize = 40;
const ABBREVIATIONS: [&str; 16] = [
    "e.g", "i.e", "eg", "ie", "cf", "vs", "viz", "etc", "no", "fig", "approx", "incl", "dr", "mr", "mrs",
    "ms",
];

/// The visible lines of a text, and the points at which an excerpt of them may end.
pub struct Prose {
    text: String,
    cut_points: Vec<CutPoint>,
}

/// A position at which an excerpt may end.
#[derive(Clone, Copy)]
struct CutPoint {
    offset: usize,
    /// The length of the excerpt that ends here, in characters.
    length: usize,
    /// The text appended to the excerpt: `…` after a cut inside a line, else nothing.
    suffix: &'static str,
    /// The fence of the code block that is open here, which the excerpt must close.
    open_fence: Option<Fence>,
}

/// The kind of block that a line starts.
#[derive(Clone, Copy, PartialEq, Eq)]
enum ProseBlockKind {
    Paragraph,
    Item,
    /// A heading, or the fence that opens a block of code.
    Opening,
    /// A line of code or a table's row, which has no sentences and is never wrapped.
    Row,
}

/// A paragraph, list item, heading or row, with its range in the visible text.
struct ProseBlock {
    kind: ProseBlockKind,
    range: Range<usize>,
}

/// A paragraph or list item that the next line may continue.
#[derive(Clone, Copy)]
struct OpenBlock {
    kind: ProseBlockKind,
    is_quoted: bool,
}

impl Prose {
    /// Finds the cut points in as much of `source` as an excerpt of `limit` characters can show.
    pub fn parse(source: &str, limit: usize) -> Self {
        // Text past the limit is read too, because it decides whether a sentence ends before the limit.
        let max_bytes = limit.saturating_add(2 * MAX_SENTENCE_CHARS).saturating_mul(char::MAX.len_utf8());
        let (text, blocks) = visible_blocks(source, max_bytes);
        let mut offsets = Vec::new();
        for ProseBlock { kind, range } in &blocks {
            let block = &text[range.clone()];
            if matches!(kind, ProseBlockKind::Paragraph | ProseBlockKind::Item) {
                offsets.extend(sentence_ends(block).into_iter().map(|end| range.start + end));
            }
            // An excerpt that ended on a heading or a colon would announce something that it does not show.
            let introduces_next =
                *kind == ProseBlockKind::Opening || block.trim_end_matches('*').ends_with([':', '\\']);
            if !introduces_next || range.end == text.len() {
                offsets.push(range.end);
            }
        }
        let mut cut_points = cut_points_at(&text, offsets);
        close_fences(&text, &mut cut_points);
        Self { text, cut_points }
    }

    /// The lengths in characters of all possible excerpts, shortest first.
    pub fn excerpt_lengths(&self) -> impl Iterator<Item = usize> {
        self.cut_points.iter().map(|cut| cut.length)
    }

    /// The longest excerpt from the start that has at most `budget` characters. Empty if not even one sentence fits.
    pub fn leading_excerpt(&self, budget: usize) -> String {
        let Some(cut) = self.cut_points.iter().rfind(|cut| cut.length <= budget) else {
            return String::new();
        };
        let closing_fence = cut.open_fence.map(closing_line).unwrap_or_default();
        [&self.text[..cut.offset], cut.suffix, &closing_fence].concat()
    }

    /// The longest tail of the text that starts at a cut point and fits in `budget` characters. It may be empty.
    pub fn trailing_excerpt(&self, budget: usize) -> &str {
        let total_chars = self.text.chars().count();
        match self.cut_points.iter().find(|cut| total_chars.saturating_sub(cut.length) < budget) {
            Some(cut) => self.text[cut.offset..].trim_start(),
            None => "",
        }
    }
}

/// The first sentence of `source`, which ends with its paragraph or list item at the latest.
pub fn first_sentence(source: &str) -> &str {
    let source = &source[..source.floor_char_boundary(MAX_SENTENCE_CHARS)];
    let starts_block = |line: &lines::Line| {
        let text = line.text.trim_start();
        text.is_empty() || ["- ", "* ", "#", "**", "```", "|"].iter().any(|mark| text.starts_with(mark))
    };
    let block =
        &source[..lines::of(source).skip(1).find(starts_block).map_or(source.len(), |line| line.start)];
    let end = sentence_ends(&block.replace('\r', " ")).first().copied().unwrap_or(block.len());
    block[..end].trim_end()
}

/// Joins the visible lines of `source`, up to about `max_bytes`, and returns that text with the blocks in it.
fn visible_blocks(source: &str, max_bytes: usize) -> (String, Vec<ProseBlock>) {
    let mut text = String::new();
    let mut blocks = Vec::<ProseBlock>::new();
    let mut open_block: Option<OpenBlock> = None;
    let mut open_fence = None;
    for line in lines::of(source).map(|line| line.text) {
        let Some(line) = visible_lines(&line[..line.floor_char_boundary(max_bytes)]).pop() else {
            open_block = None;
            continue;
        };
        if text.len() >= max_bytes {
            break;
        }
        if !text.is_empty() {
            text.push('\n');
        }
        let start = text.len();
        text += line;

        let content = line.trim_start_matches(['>', ' ', '\t']);
        let is_quoted = line.trim_start().starts_with('>');
        let open_kind = open_block.map(|open| open.kind);
        let kind = if open_fence.is_some() { ProseBlockKind::Row } else { classify_line(content, open_kind) };
        open_fence = Fence::open_after(open_fence, content);
        // Plain text continues the open block, unless it starts with a `**Label:**` or begins a quote.
        let continues_open_block = kind == ProseBlockKind::Paragraph
            && super::split_bold_label(content).is_none()
            && open_block.is_some_and(|open| open.is_quoted || !is_quoted);
        if continues_open_block && let Some(block) = blocks.last_mut() {
            block.range.end = text.len();
        } else {
            blocks.push(ProseBlock { kind, range: start..text.len() });
            open_block = match kind {
                ProseBlockKind::Paragraph | ProseBlockKind::Item => Some(OpenBlock { kind, is_quoted }),
                ProseBlockKind::Opening | ProseBlockKind::Row => None,
            };
        }
        if content.is_empty() {
            open_block = None;
        }
    }
    (text, blocks)
}

/// The kind of block that `line` starts, given the kind of the block that is open above it.
fn classify_line(line: &str, open_kind: Option<ProseBlockKind>) -> ProseBlockKind {
    let (first_word, _) = line.split_once([' ', '\t']).unwrap_or((line, ""));
    let is_heading = (1..=6).contains(&first_word.len()) && first_word.bytes().all(|byte| byte == b'#');
    let number = first_word.strip_suffix(['.', ')']).and_then(|digits| digits.parse::<u8>().ok());
    // As in CommonMark, a numbered item interrupts a paragraph only if its number is 1.
    let is_numbered_item =
        number.is_some_and(|number| number == 1 || open_kind != Some(ProseBlockKind::Paragraph));
    if line.starts_with('|') {
        ProseBlockKind::Row
    } else if Fence::parse(line).is_some() || is_heading {
        ProseBlockKind::Opening
    } else if ["-", "*", "+"].contains(&first_word) || is_numbered_item {
        ProseBlockKind::Item
    } else {
        ProseBlockKind::Paragraph
    }
}

/// The offset in `block` after each of its sentences except the last.
fn sentence_ends(block: &str) -> Vec<usize> {
    // Unicode's rules end a sentence at every line break. The bytes are replaced one for one, so offsets stay valid.
    let unwrapped = block.replace(['\n', '>'], " ");
    let mut ends = Vec::new();
    let mut backticks = 0;
    for (start, sentence) in unwrapped.split_sentence_bound_indices() {
        backticks += sentence.matches('`').count();
        let is_in_code = backticks % 2 == 1;
        let is_last = start + sentence.len() == unwrapped.len();
        let trimmed = sentence.trim_end();
        let last_word = trimmed.rsplit([' ', '(']).next().unwrap_or_default();
        let ends_in_abbreviation = last_word.strip_suffix('.').is_some_and(|word| {
            let is_initial = word.len() == 1 && word.starts_with(char::is_uppercase);
            // The block's first word, such as the `1.` of a numbered item, is not a sentence by itself.
            let is_item_number = start == 0 && word.len() + 1 == trimmed.trim_start().len();
            is_initial || is_item_number || ABBREVIATIONS.contains(&word.to_lowercase().as_str())
        });
        // ASCII punctuation with no space after it, as in a URL or before closing emphasis, ends no sentence.
        let is_mid_word = trimmed.len() == sentence.len() && trimmed.ends_with(|mark: char| mark.is_ascii());
        if !is_last && !is_mid_word && !ends_in_abbreviation && !is_in_code {
            ends.push(start + trimmed.len());
        }
    }
    ends
}

/// Makes a cut point at each of the ascending `offsets` in `text`, and adds fallback cut points wherever two offsets
/// are more than [`MAX_SENTENCE_CHARS`] apart.
fn cut_points_at(text: &str, offsets: Vec<usize>) -> Vec<CutPoint> {
    let mut cut_points = Vec::new();
    let mut start = 0;
    let mut length = 0;
    for offset in offsets {
        let stretch = &text[start..offset];
        let stretch_chars = stretch.chars().count();
        if stretch_chars > MAX_SENTENCE_CHARS {
            for cut in fallback_cut_points(stretch) {
                cut_points.push(CutPoint { offset: start + cut.offset, length: length + cut.length, ..cut });
            }
        }
        start = offset;
        length += stretch_chars;
        cut_points.push(CutPoint { offset, length, suffix: "", open_fence: None });
    }
    cut_points
}

/// Adds a closing fence to each cut point inside a code block. An open fence would swallow the rest of a reply.
fn close_fences(text: &str, cut_points: &mut [CutPoint]) {
    let mut text_lines = lines::of(text).peekable();
    let mut open_fence = None;
    for cut in cut_points {
        while let Some(line) = text_lines.next_if(|line| line.start < cut.offset) {
            open_fence = Fence::open_after(open_fence, line.text);
        }
        cut.open_fence = open_fence;
        cut.length += open_fence.map_or(0, |fence| closing_line(fence).len());
    }
}

/// The line that closes the block which `fence` opened, with the line break before it.
fn closing_line(fence: Fence) -> String {
    format!("\n{fence}")
}

/// Whether the unindented `line` continues the text of the list item above it, which CommonMark calls a lazy
/// continuation.
pub fn continues_item(line: &str) -> bool {
    let starts_new_block =
        line.starts_with(['>', '<', '%']) || line.starts_with("**") || line.starts_with("---");
    !line.trim().is_empty()
        && !starts_new_block
        && classify_line(line.trim_start(), Some(ProseBlockKind::Item)) == ProseBlockKind::Paragraph
}

/// Cut points for a `stretch` that has no sentence end: one after each line but the last. An overlong line is also cut
/// at the first space after every [`WORD_CUT_INTERVAL`] characters, or mid-word after twice as many.
fn fallback_cut_points(stretch: &str) -> Vec<CutPoint> {
    let mut cut_points = Vec::new();
    let mut length = 0;
    for line in lines::of(stretch) {
        let line_chars = line.text.chars().count();
        if line_chars > MAX_SENTENCE_CHARS {
            let mut chars_since_cut = 0;
            for (index, (at, character)) in line.text.char_indices().enumerate() {
                chars_since_cut += 1;
                if chars_since_cut > 2 * WORD_CUT_INTERVAL
                    || (chars_since_cut > WORD_CUT_INTERVAL && character == ' ')
                {
                    cut_points.push(CutPoint {
                        offset: line.start + at,
                        length: length + index + 1,
                        suffix: "…",
                        open_fence: None,
                    });
                    chars_since_cut = 0;
                }
            }
        }
        if line_chars > 0 && line.end < stretch.len() {
            cut_points.push(CutPoint {
                offset: line.start + line.text.len(),
                length: length + line_chars,
                suffix: "",
                open_fence: None,
            });
        }
        length += line_chars + 1;
    }
    cut_points
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn excerpts(source: &str) -> Vec<String> {
        let prose = Prose::parse(source, 10_000);
        prose.excerpt_lengths().map(|length| prose.leading_excerpt(length)).collect()
    }

    #[test]
    fn an_excerpt_ends_after_a_sentence_an_item_or_a_row() {
        let source = "## Rules\nUse a cache, e.g.\nRedis, for `a. B`. Never\nuse two:\n\n1. One\n   more\n2. 二。三\n```sh\nls \\\n -l\n```\n| a |\n";
        let last_words: Vec<_> = excerpts(source)
            .iter()
            .filter_map(|text| Some(text.split_whitespace().last()?.to_owned()))
            .collect();
        assert_eq!(last_words, ["B`.", "more", "二。", "二。三", "```", "```", "|"]);
        assert!(excerpts(source)[4].ends_with("ls \\\n -l\n```"));
    }

    #[test]
    fn an_excerpt_closes_a_block_with_the_fence_that_opened_it() {
        let source = "````md\n```sh\nls\n```\n~~~\n````\nDone.\n";
        let found = excerpts(source);
        assert_eq!(found[1], "````md\n```sh\nls\n````");
        assert_eq!(found[3], "````md\n```sh\nls\n```\n~~~\n````");
        assert_eq!(found.last().unwrap(), source.trim_end());
    }

    #[test]
    fn text_without_sentences_is_cut_after_a_line_or_else_a_word() {
        assert_eq!(
            Prose::parse(&"a line of a log\n".repeat(100), 40).leading_excerpt(40),
            "a line of a log\na line of a log"
        );
        assert_eq!(
            Prose::parse(&"word ".repeat(200), 50).leading_excerpt(50),
            format!("{}word…", "word ".repeat(8))
        );
    }

    /// `words` in lines of about `width`, each of which starts with `margin`.
    fn wrapped(words: &str, width: usize, margin: &str, ending: &str) -> String {
        let mut rows = vec![String::new()];
        for word in words.split(' ') {
            match rows.last_mut().filter(|row| row.is_empty() || row.len() + word.len() < width) {
                Some(row) => *row += &format!(" {word}"),
                None => rows.push(word.to_owned()),
            }
        }
        rows.iter().map(|row| format!("{margin}{}{ending}", row.trim())).collect()
    }

    #[test]
    fn an_excerpt_is_whole_sentences_however_its_source_is_wrapped() {
        let words = [
            "not", "never", "hosts", "Postgres", "e.g.", "v1.2", "2020", "#12", "`a.b`", "**must**", "(see",
            "it),", "größe", "note:",
        ];
        let sentence = (prop::collection::vec(prop::sample::select(words.to_vec()), 1..25), "[.!?]")
            .prop_map(|(words, mark)| format!("We {} use it{mark}", words.join(" ")));
        let paragraphs = prop::collection::vec(prop::collection::vec(sentence, 1..6), 1..4);
        proptest!(crate::seeded(500), |(paragraphs in paragraphs, width in 1..120_usize, margin in "(|  |> )", ending in "\r?\n", budget in 0..1500_usize)| {
            let source: String = paragraphs.iter().map(|own| wrapped(&own.join(" "), width, &margin, &ending) + &ending).collect();
            let unwrapped = |text: &str| lines::one_line(&text.replace('>', ""));
            let sentences = paragraphs.concat();
            let starts: Vec<_> = (0..=sentences.len()).map(|count| sentences[..count].join(" ")).collect();
            let excerpt = Prose::parse(&source, budget).leading_excerpt(budget);
            prop_assert!(excerpt.chars().count() <= budget && starts.contains(&unwrapped(&excerpt)), "{excerpt}");
            // Every sentence is such an end, so no more is left out than has to be.
            prop_assert_eq!(excerpts(&source).iter().map(|text| unwrapped(text)).collect::<Vec<_>>(), &starts[1..]);
        });
    }
}
