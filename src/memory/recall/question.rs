//! Finds the question in a prompt. Beside a long paste, its few words would count for nothing.

use crate::text::is_unspaced;

/// The rest of a longer text is taken to be pasted material, and is ignored.
const MAX_TEXT_BYTES: usize = 16_000;
/// In a text with more lines than this, the question is looked for in its first and last [`EDGE_LINES`].
const MAX_TYPED_LINES: usize = 8;
const EDGE_LINES: usize = 2;
/// The question is compared by itself only if the whole prompt is this many times as long.
const MIN_DROWNING_FACTOR: usize = 5;

/// A prompt, in the forms in which it is compared with memories.
pub struct Prompt {
    /// What the user has sent apart from marked pastes, up to a limit.
    pub typed: String,
    /// All that the user has sent, up to a limit.
    pub(super) whole: String,
    /// The user's own sentences, if pasted material outweighs them.
    pub(super) question: Option<String>,
    /// Whether the question is put together from the lines of a longer text, such as a bug report.
    pub(super) is_question_extracted: bool,
}

impl Prompt {
    /// The prompt with the `typed` text, which may hold unmarked pastes, and the marked `pasted` text.
    pub fn new(typed: &str, pasted: &str) -> Self {
        let whole = format!("{typed}\n{pasted}");
        let outside_fences = typed.split("```").step_by(2).flat_map(str::lines);
        let mut lines: Vec<_> = outside_fences.map(str::trim).filter(|line| !line.is_empty()).collect();
        let is_long = lines.len() > MAX_TYPED_LINES;
        // People write before or after what they paste.
        if is_long {
            lines.drain(EDGE_LINES..lines.len() - EDGE_LINES);
            lines.retain(|line| is_prose(line));
        }
        let question = lines.join(" ");
        let is_drowned = !question.is_empty() && whole.len() >= MIN_DROWNING_FACTOR * question.len();
        let limited = |text: &str| text[..text.floor_char_boundary(MAX_TEXT_BYTES)].trim().to_owned();
        Self {
            typed: limited(typed),
            whole: limited(&whole),
            question: if is_drowned { Some(limited(&question)) } else { None },
            is_question_extracted: is_drowned && (is_long || lines.len() > 1),
        }
    }
}

/// Whether three in four of the words of `line` are plain words, as few are in code or a log.
fn is_prose(line: &str) -> bool {
    let is_plain = |word: &&str| {
        let word = word.trim_end_matches(['.', ',', '?', '!', ':']);
        word.contains(is_unspaced) || word.chars().all(|c| c.is_alphabetic() || "'’-".contains(c))
    };
    4 * line.split_whitespace().filter(is_plain).count() >= 3 * line.split_whitespace().count()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_question_is_found_beside_any_kind_of_paste() {
        let code = "def step(basket): return ledger.post()\n".repeat(20);
        for (typed, pasted) in [
            ("Why twice?".to_owned(), code.as_str()),
            (format!("Why twice?\n```python\n{code}```"), ""),
            (format!("{code}\nWhy twice?"), ""),
        ] {
            assert_eq!(Prompt::new(&typed, pasted).question.as_deref(), Some("Why twice?"), "{typed}");
        }
        assert_eq!(Prompt::new("Why twice?\nIt used to work.", "").question, None);
    }
}
