//! Shortens text without changing what it says. An excerpt is a start of its source that ends with a whole sentence,
//! item or row, wherever the source's lines are wrapped.

use std::ops::Range;

use unicode_segmentation::UnicodeSegmentation;

use super::visible_lines;
use crate::text::lines;

/// A longer stretch without an end is no sentence, but a log or a list without marks. It may be cut after any line or word.
const LONGEST_SENTENCE: usize = 600;
/// A line that is cut after a word keeps so many characters more for each step.
const STEP: usize = 40;
const ABBREVIATIONS: [&str; 16] = [
    "e.g", "i.e", "eg", "ie", "cf", "vs", "viz", "etc", "no", "fig", "approx", "incl", "dr", "mr", "mrs",
    "ms",
];

/// The visible lines of a text, and the places where an excerpt of them may end.
pub struct Prose {
    text: String,
    ends: Vec<End>,
}

#[derive(Clone, Copy)]
struct End {
    offset: usize,
    /// The length of the excerpt that ends here, in characters.
    length: usize,
    /// What the excerpt ends in: `…` within a line that has no sentences, or the fence that closes its code.
    closing: &'static str,
}

/// What a line begins.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Paragraph,
    Item,
    /// A heading, or the fence that opens a block of code.
    Opening,
    /// A line of code or a table's row, which has no sentences and is never wrapped.
    Row,
}

impl Prose {
    /// Of as much of `source` as an excerpt of `limit` characters can show.
    pub fn of(source: &str, limit: usize) -> Self {
        // What follows the limit decides whether a sentence ends before it.
        let enough = limit.saturating_add(2 * LONGEST_SENTENCE).saturating_mul(char::MAX.len_utf8());
        let (text, blocks) = blocks_of(source, enough);
        let mut offsets = Vec::new();
        for (kind, range) in &blocks {
            let block = &text[range.clone()];
            if matches!(kind, Kind::Paragraph | Kind::Item) {
                offsets.extend(sentence_ends(block).into_iter().map(|end| range.start + end));
            }
            // Alone, these would promise something that does not follow.
            let leads_on = *kind == Kind::Opening || block.trim_end_matches('*').ends_with([':', '\\']);
            if !leads_on || range.end == text.len() {
                offsets.push(range.end);
            }
        }
        let mut ends = with_lengths(&text, offsets);
        close_fences(&text, &mut ends);
        Self { text, ends }
    }

    /// The lengths that its excerpts can have, in characters, from the shortest.
    pub fn lengths(&self) -> impl Iterator<Item = usize> {
        self.ends.iter().map(|end| end.length)
    }

    /// Its longest excerpt of at most `room` characters, which is empty if not even a sentence fits.
    pub fn start(&self, room: usize) -> String {
        let last = self.ends.iter().rfind(|end| end.length <= room);
        last.map_or(String::new(), |end| format!("{}{}", &self.text[..end.offset], end.closing))
    }

    /// The same from its end.
    pub fn end(&self, room: usize) -> &str {
        let total = self.text.chars().count();
        let first = self.ends.iter().find(|end| total.saturating_sub(end.length) < room);
        first.map_or("", |end| self.text[end.offset..].trim_start())
    }
}

/// The visible lines of `source`, up to about `max_bytes`, and the blocks that they form.
fn blocks_of(source: &str, max_bytes: usize) -> (String, Vec<(Kind, Range<usize>)>) {
    let (mut text, mut blocks) = (String::new(), Vec::<(Kind, Range<usize>)>::new());
    // The block that the next line may continue, and whether that is quoted.
    let (mut open, mut is_in_code) = (None, false);
    for line in lines::of(source).map(|line| line.text) {
        let Some(line) = visible_lines(&line[..line.floor_char_boundary(max_bytes)]).pop() else {
            open = None;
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
        let (content, is_quoted) =
            (line.trim_start_matches(['>', ' ', '\t']), line.trim_start().starts_with('>'));
        let kind = if is_in_code { Kind::Row } else { kind_of(content, open.map(|(kind, _)| kind)) };
        is_in_code ^= is_fence(content);
        let is_label = super::split_bold_label(content).is_some();
        let goes_on = kind == Kind::Paragraph
            && !is_label
            && open.is_some_and(|(_, was_quoted)| was_quoted || !is_quoted);
        match blocks.last_mut() {
            Some((_, range)) if goes_on => range.end = text.len(),
            _ => {
                blocks.push((kind, start..text.len()));
                open = matches!(kind, Kind::Paragraph | Kind::Item).then_some((kind, is_quoted));
            }
        }
        if content.is_empty() {
            open = None;
        }
    }
    (text, blocks)
}

/// What `line` begins after a line of the `open` block. As in CommonMark, only a list's first number interrupts a paragraph.
fn kind_of(line: &str, open: Option<Kind>) -> Kind {
    let (first_word, _) = line.split_once([' ', '\t']).unwrap_or((line, ""));
    let number = first_word.strip_suffix(['.', ')']).and_then(|digits| digits.parse::<u8>().ok());
    if line.starts_with('|') {
        Kind::Row
    } else if is_fence(line)
        || ((1..=6).contains(&first_word.len()) && first_word.bytes().all(|byte| byte == b'#'))
    {
        Kind::Opening
    } else if ["-", "*", "+"].contains(&first_word)
        || number.is_some_and(|number| number == 1 || open != Some(Kind::Paragraph))
    {
        Kind::Item
    } else {
        Kind::Paragraph
    }
}

fn is_fence(line: &str) -> bool {
    let line = line.trim_start();
    line.starts_with("~~~")
        || line.strip_prefix("```").is_some_and(|rest| !rest.trim_start_matches('`').contains('`'))
}

/// Where the sentences of `block` end, but for the last.
fn sentence_ends(block: &str) -> Vec<usize> {
    // Unicode's rules end a sentence at every line break. These bytes are replaced one for one, so offsets stay.
    let unwrapped = block.replace(['\n', '>'], " ");
    let (mut ends, mut backticks) = (Vec::new(), 0);
    for (start, sentence) in unwrapped.split_sentence_bound_indices() {
        backticks += sentence.matches('`').count();
        let (words, rest) = (sentence.trim_end(), &unwrapped[start + sentence.len()..]);
        let last_word = words.rsplit([' ', '(']).next().unwrap_or_default().strip_suffix('.');
        let is_abbreviated = last_word.is_some_and(|word| {
            let is_initial = word.len() == 1 && word.starts_with(char::is_uppercase);
            let is_items_number = start == 0 && word.len() + 1 == words.trim_start().len();
            is_initial || is_items_number || ABBREVIATIONS.contains(&word.to_lowercase().as_str())
        });
        // A mark within a word, as in a URL or before closing emphasis, ends nothing.
        let is_set_off = words.len() < sentence.len() || !words.ends_with(|mark: char| mark.is_ascii());
        if !rest.is_empty() && is_set_off && !is_abbreviated && backticks % 2 == 0 {
            ends.push(start + words.len());
        }
    }
    ends
}

/// The ends at `offsets`, and more within each stretch that is too long for a sentence.
fn with_lengths(text: &str, offsets: Vec<usize>) -> Vec<End> {
    let (mut ends, mut start, mut length) = (Vec::new(), 0, 0);
    for offset in offsets {
        let stretch = &text[start..offset];
        let count = stretch.chars().count();
        if count > LONGEST_SENTENCE {
            ends.extend(ends_within(stretch).into_iter().map(|end| End {
                offset: start + end.offset,
                length: length + end.length,
                ..end
            }));
        }
        (start, length) = (offset, length + count);
        ends.push(End { offset, length, closing: "" });
    }
    ends
}

/// Has the excerpts that end within code close its fence, which would otherwise swallow the rest of a reply.
fn close_fences(text: &str, ends: &mut [End]) {
    let (mut fences, mut open) = (lines::of(text).filter(|line| is_fence(line.text)).peekable(), None);
    for end in ends {
        while let Some(fence) = fences.next_if(|fence| fence.start < end.offset) {
            open = if open.is_some() { None } else { Some(fence.text.trim_start()) };
        }
        let closing = match (open.map(|fence| fence.starts_with('~')), end.closing) {
            (None, _) => continue,
            (Some(true), "") => "\n~~~",
            (Some(true), _) => "…\n~~~",
            (Some(false), "") => "\n```",
            (Some(false), _) => "…\n```",
        };
        (end.closing, end.length) = (closing, end.length + "\n```".len());
    }
}

/// Whether `line` goes on with the list item above it, though it is not indented.
pub fn continues_item(line: &str) -> bool {
    let is_own_block = line.starts_with(['>', '<', '%']) || line.starts_with("**") || line.starts_with("---");
    !line.trim().is_empty()
        && !is_own_block
        && kind_of(line.trim_start(), Some(Kind::Item)) == Kind::Paragraph
}

/// After each line of `stretch`, and within a line that is too long itself, after a word every few characters.
fn ends_within(stretch: &str) -> Vec<End> {
    let (mut ends, mut length) = (Vec::new(), 0);
    for line in lines::of(stretch) {
        let count = line.text.chars().count();
        if count > LONGEST_SENTENCE {
            let mut since_last = 0;
            for (index, (at, character)) in line.text.char_indices().enumerate() {
                since_last += 1;
                if since_last > 2 * STEP || (since_last > STEP && character == ' ') {
                    ends.push(End { offset: line.start + at, length: length + index + 1, closing: "…" });
                    since_last = 0;
                }
            }
        }
        if count > 0 && line.end < stretch.len() {
            ends.push(End { offset: line.start + line.text.len(), length: length + count, closing: "" });
        }
        length += count + 1;
    }
    ends
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn excerpts(source: &str) -> Vec<String> {
        let prose = Prose::of(source, 10_000);
        prose.lengths().map(|length| prose.start(length)).collect()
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
    fn text_without_sentences_is_cut_after_a_line_or_else_a_word() {
        assert_eq!(
            Prose::of(&"a line of a log\n".repeat(100), 40).start(40),
            "a line of a log\na line of a log"
        );
        assert_eq!(Prose::of(&"word ".repeat(200), 50).start(50), format!("{}word…", "word ".repeat(8)));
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
        proptest!(crate::seeded(500), |(paragraphs in paragraphs, width in 1..120_usize, margin in "(|  |> )", ending in "\r?\n", room in 0..1500_usize)| {
            let source: String = paragraphs.iter().map(|own| wrapped(&own.join(" "), width, &margin, &ending) + &ending).collect();
            let unwrapped = |text: &str| lines::one_line(&text.replace('>', ""));
            let sentences = paragraphs.concat();
            let starts: Vec<_> = (0..=sentences.len()).map(|count| sentences[..count].join(" ")).collect();
            let excerpt = Prose::of(&source, room).start(room);
            prop_assert!(excerpt.chars().count() <= room && starts.contains(&unwrapped(&excerpt)), "{excerpt}");
            // Every sentence is such an end, so no more is left out than has to be.
            prop_assert_eq!(excerpts(&source).iter().map(|text| unwrapped(text)).collect::<Vec<_>>(), &starts[1..]);
        });
    }
}
