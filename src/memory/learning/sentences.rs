//! Splits a prompt into the sentences that a person has written, and those into clauses and terms.

use std::ops::Range;

use xxhash_rust::xxh3::xxh3_64;

use crate::search::words::analyzer;
use crate::search::words::folding::fold;
use crate::search::words::language::Language;
use crate::text::{is_unspaced, list_has};

/// Of a longer prompt, only the start and the end are read. The rest is taken to be a paste.
const MAX_PROMPT_BYTES: usize = 3000;
const EDGE_BYTES: usize = 400;
const MAX_LABEL_WORDS: usize = 4;
const ABBREVIATIONS: &str = "e.g. i.e. etc. vs. (e.g. (i.e.";
/// The words that start a new clause.
const CONJUNCTIONS: &str = "and but then so - -- -> – —";
const NEGATIONS: &str = "avoid don't dont never no nor not shouldn't stop without";
/// The words before a clause's real start.
const OPENING_WORDS: &str = "actually again alright also basically btw finally first great hmm honestly important just lets let's \
    next nice no nope note now oh ok okay please pls sure well yeah yep yes";
/// Words that say how something is asked for, and not what.
const COURTESY_WORDS: &str = "ahead also always avoid could dont ensure every everywhere forget forward future get go going good \
    great help keep let lets like make maybe mind much must need never nice ok okay please pls possible prefer really remember \
    rule said stop sure take thank thanks thing think time told try use used using want way well whenever wherever would yeah yes";

/// A sentence of a prompt.
pub(super) struct Sentence<'a> {
    pub text: &'a str,
    pub clauses: Vec<Clause>,
}

/// A part of a sentence between commas and conjunctions.
pub(super) struct Clause {
    /// Where it stands in its sentence, without words such as "ok" and "please" at its start.
    pub range: Range<usize>,
    /// Its words in lower case and without punctuation, each between two spaces.
    words: String,
}

impl<'a> Sentence<'a> {
    /// Splits `text`, which is one sentence, into its clauses.
    pub fn parse(text: &'a str) -> Self {
        let mut clauses = Vec::new();
        let mut current: Option<Clause> = None;
        let mut tokens = text.split_whitespace().peekable();
        while let Some(token) = tokens.next() {
            let start = token.as_ptr().addr() - text.as_ptr().addr();
            let lower_case = token.to_lowercase().replace('’', "'");
            let word = lower_case.trim_matches(|c: char| !c.is_alphanumeric());
            let is_conjunction = list_has(CONJUNCTIONS, &lower_case);
            if is_conjunction || token.starts_with('(') {
                clauses.extend(current.take());
            }
            let is_idiom = matches!((word, tokens.peek()), ("no", Some(&"need")) | ("next", Some(&"time")))
                || (word == "no"
                    && token == "no"
                    && tokens.peek().is_some_and(|next| list_has("more any", next)));
            let is_opening = current.is_none() && list_has(OPENING_WORDS, word) && !is_idiom;
            if !word.is_empty() && !is_conjunction && !is_opening {
                let clause = current.get_or_insert(Clause { range: start..start, words: " ".to_owned() });
                clause.range.end = start + token.len();
                clause.words.extend([word, " "]);
            }
            // A colon ends a label such as "Note that:", but not a longer clause, which goes on after it.
            let ends_label = token.ends_with(':')
                && current.as_ref().is_some_and(|clause| clause.word(MAX_LABEL_WORDS).is_empty());
            if token.ends_with([',', ';']) || ends_label {
                clauses.extend(current.take());
            }
        }
        clauses.extend(current);
        Self { text, clauses }
    }

    pub fn is_question(&self) -> bool {
        self.text.ends_with(['?', '？'])
    }

    /// Where the clause before `clause` ends, or 0 if there is none.
    pub fn end_of_clause_before(&self, clause: &Clause) -> usize {
        self.clauses
            .iter()
            .map(|other| other.range.end)
            .take_while(|end| *end <= clause.range.start)
            .last()
            .unwrap_or(0)
    }

    /// The text of `clause`, as it was typed.
    pub fn text_of(&self, clause: &Clause) -> &'a str {
        &self.text[clause.range.clone()]
    }
}

impl Clause {
    /// Whether the clause has one of the comma-separated `phrases`.
    pub fn has_any(&self, phrases: &str) -> bool {
        self.possible_matches(phrases).any(|phrase| self.offsets_of(phrase).next().is_some())
    }

    /// Whether the clause starts with one of the comma-separated `phrases`.
    pub fn starts_with_any(&self, phrases: &str) -> bool {
        self.possible_matches(phrases).any(|phrase| self.offsets_of(phrase).next() == Some(1))
    }

    /// Those of the comma-separated `phrases` that are a substring of the clause. This test is much faster than the
    /// search for whole words, and rules out nearly all.
    fn possible_matches<'a>(&self, phrases: &'a str) -> impl Iterator<Item = &'a str> {
        phrases.split(',').map(str::trim_start).filter(|phrase| self.words.contains(phrase))
    }

    /// The words before and after each occurrence of `word`. At an end of the clause, that word is the empty string.
    pub fn neighbours_of<'a>(&'a self, word: &'a str) -> impl Iterator<Item = (&'a str, &'a str)> {
        self.offsets_of(word).map(|offset| {
            let before = self.words[..offset].split_whitespace().next_back();
            let after = self.words[offset + word.len()..].split_whitespace().next();
            (before.unwrap_or_default(), after.unwrap_or_default())
        })
    }

    /// The clause's word at `index`, or the empty string.
    pub fn word(&self, index: usize) -> &str {
        self.words.split_whitespace().nth(index).unwrap_or_default()
    }

    /// The offsets at which `phrase` stands as whole words.
    fn offsets_of<'a>(&'a self, phrase: &'a str) -> impl Iterator<Item = usize> {
        let offsets = self.words.match_indices(phrase).map(|(offset, _)| offset);
        offsets.filter(|offset| {
            self.words[..*offset].ends_with(' ') && self.words[offset + phrase.len()..].starts_with(' ')
        })
    }
}

/// The sentences of `prompt`, without code, quotations and whatever looks pasted.
pub(super) fn typed_sentences(prompt: &str) -> Vec<Sentence<'_>> {
    let outside_fences = prompt.split("```").step_by(2).flat_map(str::lines);
    let mut lines: Vec<_> = outside_fences.map(str::trim).filter(|line| !line.is_empty()).collect();
    // People write before or after what they paste, and a paste has prose between its other lines.
    if let Some(first) = lines.iter().position(|line| looks_pasted(line))
        && let Some(last) = lines.iter().rposition(|line| looks_pasted(line))
        && first < last
    {
        lines.drain(first..(lines.len() - 1).max(last + 1));
    }
    lines.retain(|line| !looks_pasted(line) && !line.starts_with(['>', '#']));
    let mut texts: Vec<_> = lines.into_iter().flat_map(split_sentences).collect();
    if texts.iter().map(|text| text.len()).sum::<usize>() > MAX_PROMPT_BYTES {
        let from_end = texts.len() - count_within_edge(texts.iter().rev());
        texts.drain(count_within_edge(texts.iter())..from_end);
    }
    texts.into_iter().filter(|text| is_mostly_words(text)).map(Sentence::parse).collect()
}

/// How many of the first `sentences` fit in [`EDGE_BYTES`].
fn count_within_edge<'a>(sentences: impl Iterator<Item = &'a &'a str>) -> usize {
    let mut bytes = 0;
    sentences
        .take_while(|sentence| {
            bytes += sentence.len();
            bytes <= EDGE_BYTES
        })
        .count()
}

/// The sentences of one `line`, without the mark of a list item.
pub(super) fn split_sentences(line: &str) -> Vec<&str> {
    let line = line.trim_start_matches(['-', '*', '•', ' ']);
    let mut sentences = Vec::new();
    let mut start = 0;
    for (offset, mark) in line.match_indices(['.', '!', '?', '。', '！', '？']) {
        let end = offset + mark.len();
        if mark.is_ascii() && !line[end..].starts_with(char::is_whitespace) {
            continue;
        }
        let last_word = line[start..end].rsplit(' ').next().unwrap_or_default();
        if !list_has(ABBREVIATIONS, last_word) {
            sentences.push(line[start..end].trim());
            start = end;
        }
    }
    sentences.push(line[start..].trim());
    sentences.retain(|sentence| sentence.contains(char::is_alphabetic));
    sentences
}

/// Whether `line` looks like code, a log or a program's output.
fn looks_pasted(line: &str) -> bool {
    let first_word = line.split_whitespace().next().unwrap_or_default();
    let is_position_or_time =
        first_word.contains(':') && first_word.matches(|c: char| c.is_ascii_digit()).count() > 1;
    let is_diagnostic = ["rror:", "arning:", "fatal:"].iter().any(|label| first_word.ends_with(label));
    is_position_or_time
        || is_diagnostic
        || line.starts_with(['[', '{', '}', '|', '$', '✓', '✗', '⚠', '❌', '⏺', '⎿', '│'])
        || line.starts_with("//")
        || line.ends_with(['{', '}', ';'])
        || !is_mostly_words(line)
}

/// Whether at least half of the words of `text` are plain words.
fn is_mostly_words(text: &str) -> bool {
    let is_plain = |word: &&str| {
        let word = word.trim_matches(|c: char| ".,?!:;()\"*`".contains(c));
        word.contains(is_unspaced)
            || (!word.is_empty() && word.chars().all(|c| c.is_alphabetic() || "'’-".contains(c)))
    };
    2 * text.split_whitespace().filter(is_plain).count() >= text.split_whitespace().count()
}

/// The hashes of the stems of the words in `text` that say what it is about, in their order. A word that follows a negation in
/// its clause gets the [`opposite`] hash, so that "use tabs" and "never use tabs" share no term. URLs and absolute paths are
/// left out.
pub(super) fn terms_of(text: &str) -> Vec<u64> {
    let mut terms = Vec::new();
    let mut is_negated = false;
    for token in
        text.split_whitespace().filter(|token| !token.contains("://") && !token.starts_with(['/', '~']))
    {
        let lower_case = token.to_lowercase().replace('’', "'");
        let bare = lower_case.trim_matches(|c: char| !c.is_alphanumeric());
        if list_has(NEGATIONS, bare) {
            is_negated = true;
        } else if bare == "forget" || list_has(CONJUNCTIONS, bare) {
            is_negated = false;
        } else {
            terms.extend(
                stem_hashes(&lower_case)
                    .into_iter()
                    .map(|term| if is_negated { opposite(term) } else { term }),
            );
        }
        is_negated &= !token.ends_with([',', ';', '.', '!', '?']);
    }
    terms
}

/// The term for the same word with a negation before it, or without the one that `term` has.
pub(super) fn opposite(term: u64) -> u64 {
    !term
}

/// The hashes of the stems of the meaningful words in a `token`, which is in lower case.
fn stem_hashes(token: &str) -> Vec<u64> {
    let mut hashes = Vec::new();
    analyzer::for_each_word(token, |word, shape| {
        let word = fold(word);
        let is_meaningful = word.len() > 1
            && word.contains(char::is_alphabetic)
            && !Language::ENGLISH.is_stop_word(&word)
            && !list_has(COURTESY_WORDS, &word);
        if shape.takes_position() && is_meaningful {
            hashes.push(xxh3_64(Language::ENGLISH.term(&word).as_bytes()));
        }
    });
    hashes
}

/// The sorted terms of `text`, each once.
pub(super) fn term_set_of(text: &str) -> Vec<u64> {
    let mut terms = terms_of(text);
    terms.sort_unstable();
    terms.dedup();
    terms
}

/// How many terms the sorted sets `first` and `second` share.
pub(super) fn count_shared(first: &[u64], second: &[u64]) -> usize {
    first.iter().filter(|term| second.binary_search(term).is_ok()).count()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn texts(prompt: &str) -> Vec<&str> {
        typed_sentences(prompt).into_iter().map(|sentence| sentence.text).collect()
    }

    #[test]
    fn sentences_end_at_their_marks_and_not_at_abbreviations_or_file_names() {
        assert_eq!(
            texts("Fix a.py first. Never print keys (e.g. with cat)!\n- 不要提交。总是测试"),
            ["Fix a.py first.", "Never print keys (e.g. with cat)!", "不要提交。", "总是测试"]
        );
    }

    #[test]
    fn code_quotations_and_pastes_are_no_sentences() {
        assert_eq!(
            texts("Look\n```\nnever do this\n```\n> always quoted\nand fix it"),
            ["Look", "and fix it"]
        );
        let log = "It fails\n[12:00] start\nYou should always retry\n3:14 warning never used\nAlways rerun\nWhy is that?";
        assert_eq!(texts(log), ["It fails", "Why is that?"]);
        let article = format!("Sum this up. {} Be brief.", "Never mind the gap in this line. ".repeat(200));
        let kept = texts(&article);
        assert!(kept.len() < 30 && kept[0] == "Sum this up." && kept.last() == Some(&"Be brief."));
    }

    #[test]
    fn a_clause_starts_after_its_opening_words() {
        let sentence = Sentence::parse("OK, please commit and then update the log (briefly)");
        let clauses: Vec<_> = sentence.clauses.iter().map(|clause| sentence.text_of(clause)).collect();
        assert_eq!(clauses, ["commit", "update the log", "(briefly)"]);
    }
}
