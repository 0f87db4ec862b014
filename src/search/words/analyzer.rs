//! Splits text into words and turns the words into terms, the same way for notes and for queries.

use std::borrow::Cow;
use std::ops::Range;

use rustc_hash::FxHashMap;
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

use super::folding::{accented_term, fold};
use super::language::Language;
use super::punctuated::{self, Punctuated};
use crate::text::{SOFT_HYPHEN, is_unspaced, radicals};

/// A longer word is truncated.
const MAX_WORD_BYTES: usize = 80;
/// The shortest run that is taken for base64, which is usually wrapped at 64 or 76 characters.
const MIN_BASE64_BYTES: usize = 60;
/// Only a longer term is listed as a possible compound.
const MAX_SIMPLE_TERM_BYTES: usize = 7;
const LANGUAGE_SAMPLE_BYTES: usize = 3000;
/// Language detection looks up only words up to this length among the stop words.
const MAX_STOP_WORD_BYTES: usize = 6;
const MIN_MISSPELT_CHARS: usize = 4;

/// The kind of a token, which decides whether it takes a position of its own or overlaps the tokens that follow.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WordShape {
    /// A word, or one part of an identifier. It takes the next position.
    Plain,
    /// A whole identifier or version, at the position of the first part that follows.
    Compound,
    /// A whole date, at the position of its year. Its three numbers follow.
    Date,
    /// One character of an unspaced script. It takes the next position.
    Character,
    /// Two adjacent characters of an unspaced script, at the position of the first, which follows as a `Character`.
    Pair,
}

impl WordShape {
    /// Whether a token of this shape advances the position counter.
    pub fn takes_position(self) -> bool {
        matches!(self, Self::Plain | Self::Character)
    }
}

/// Calls `visit` with each word of `text`, as it is written, and with the word's shape. Base64 data is skipped.
pub fn for_each_word(text: &str, mut visit: impl FnMut(&str, WordShape)) {
    let mut rest = text;
    while let Some(data) = find_base64(rest) {
        split_prose(&rest[..data.start], &mut visit);
        rest = &rest[data.end..];
    }
    split_prose(rest, visit);
}

/// The range of the first run of base64 in `text`, such as an inline image. If it were split like a camelCase
/// identifier, each megabyte of base64 would make a few hundred thousand words that nobody searches for.
fn find_base64(text: &str) -> Option<Range<usize>> {
    let is_base64 = |byte: &u8| byte.is_ascii_alphanumeric() || b"+/=".contains(byte);
    let bytes = text.as_bytes();
    let mut start = 0;
    while let Some(window) = bytes.get(start..start + MIN_BASE64_BYTES) {
        // No run that is long enough starts before the window's last gap, so most of a text is never looked at.
        if let Some(gap) = window.iter().rposition(|byte| !is_base64(byte)) {
            start += gap + 1;
            continue;
        }
        let run = &bytes[start..start + bytes[start..].iter().take_while(|byte| is_base64(byte)).count()];
        // About two fifths of base64 is upper case and as much is lower case, unlike a long path or identifier.
        let is_over_a_quarter =
            |has_case: fn(&u8) -> bool| 4 * run.iter().filter(|byte| has_case(byte)).count() > run.len();
        if is_over_a_quarter(u8::is_ascii_uppercase) && is_over_a_quarter(u8::is_ascii_lowercase) {
            return Some(start..start + run.len());
        }
        start += run.len() + 1;
    }
    None
}

/// Finds each run of word characters in `text`, and passes it to the splitter for its kind: an unspaced script such as
/// Chinese, a punctuated token such as a date, or an ordinary word or identifier.
fn split_prose(text: &str, mut visit: impl FnMut(&str, WordShape)) {
    let is_spaced_word_char = |c: char| {
        c.is_ascii_alphanumeric()
            || c == '_'
            || c == SOFT_HYPHEN
            || (!c.is_ascii() && !is_unspaced(c) && (c.is_alphanumeric() || is_combining_mark(c)))
    };
    let mut end = 0;
    loop {
        end = split_simple_words(text, end, &mut visit);
        let Some(gap) = text[end..].find(|c| is_spaced_word_char(c) || is_unspaced(c)) else { return };
        let start = end + gap;
        let rest = &text[start..];
        if rest.starts_with(is_unspaced) {
            end = start + rest.find(|c| !is_unspaced(c)).unwrap_or(rest.len());
            split_unspaced(&text[start..end], &mut visit);
            continue;
        }
        end = start + rest.find(|c| !is_spaced_word_char(c)).unwrap_or(rest.len());
        if let Some((kind, token)) = punctuated::token_at(text, start, end) {
            end = token.end;
            split_punctuated(kind, &text[token], &mut visit);
        } else {
            split_identifier(text[start..end].trim_matches('_'), &mut visit);
        }
    }
}

/// Visits the words from `start` on for as long as each is in lower-case ASCII and has a space before and after it, and
/// returns the offset after the last of them. Most words are such, and need none of the other checks.
fn split_simple_words(text: &str, mut start: usize, visit: &mut impl FnMut(&str, WordShape)) -> usize {
    let bytes = text.as_bytes();
    while bytes.get(start) == Some(&b' ') {
        let length = bytes[start + 1..].iter().take_while(|byte| byte.is_ascii_lowercase()).count();
        let end = start + 1 + length;
        if !(1..=MAX_WORD_BYTES).contains(&length) || bytes.get(end) != Some(&b' ') {
            break;
        }
        visit(&text[start + 1..end], WordShape::Plain);
        start = end;
    }
    start
}

/// Visits a punctuated token as a whole and then, for a date or a version, each of its numbers.
fn split_punctuated(kind: Punctuated, whole: &str, visit: &mut impl FnMut(&str, WordShape)) {
    match kind {
        Punctuated::Name => return visit(whole, WordShape::Plain),
        Punctuated::Date => visit(whole, WordShape::Date),
        Punctuated::Version => visit(whole, WordShape::Compound),
    }
    for number in whole.split(['-', '.']) {
        visit(number, WordShape::Plain);
    }
}

/// Visits each character of a `run` in an unspaced script, preceded by the pair that the character begins.
fn split_unspaced(run: &str, visit: &mut impl FnMut(&str, WordShape)) {
    let run: String = run.chars().map(radicals::to_ideograph).nfkc().collect();
    let mut characters = run.char_indices().peekable();
    while let Some((start, first)) = characters.next() {
        if let Some((next, second)) = characters.peek() {
            visit(&run[start..next + second.len_utf8()], WordShape::Pair);
        }
        visit(&run[start..start + first.len_utf8()], WordShape::Character);
    }
}

/// Visits each part of a snake_case or camelCase `identifier`, preceded by the whole if it has several parts. An
/// ordinary word is an identifier with one part.
fn split_identifier(identifier: &str, visit: &mut impl FnMut(&str, WordShape)) {
    let identifier = &identifier[..identifier.floor_char_boundary(MAX_WORD_BYTES)];
    let bytes = identifier.as_bytes();
    let part_ends = (1..bytes.len()).filter(|offset| starts_part(bytes, *offset)).chain([bytes.len()]);
    let mut start = 0;
    for end in part_ends {
        let is_first_of_several = start == 0 && end < bytes.len();
        if is_first_of_several {
            visit(identifier, WordShape::Compound);
        }
        let part = identifier[start..end].trim_matches('_');
        if !part.is_empty() {
            visit(part, WordShape::Plain);
        }
        start = end;
    }
}

/// Whether a new part of `identifier` starts at `offset`: after an underscore, or at the capital that begins a
/// camelCase word. `offset` must not be 0.
#[inline]
fn starts_part(identifier: &[u8], offset: usize) -> bool {
    let previous = identifier[offset - 1];
    let current = identifier[offset];
    let rest = &identifier[offset + 1..];
    // `HTTPServer` has two parts, but `URLs` has one.
    let follows_acronym =
        previous.is_ascii_uppercase() && rest.first().is_some_and(u8::is_ascii_lowercase) && rest != b"s";
    previous == b'_' || (current.is_ascii_uppercase() && (previous.is_ascii_lowercase() || follows_acronym))
}

/// Detects the language of `text` from the stop words near its start.
pub fn language_of(text: &str) -> Language {
    let sample = &text[..text.floor_char_boundary(LANGUAGE_SAMPLE_BYTES)];
    let short_words = sample.split_whitespace().filter(|word| word.len() <= MAX_STOP_WORD_BYTES);
    let language = Language::detect(short_words.map(|word| {
        if word.bytes().all(|byte| byte.is_ascii_lowercase()) {
            Cow::Borrowed(word)
        } else {
            Cow::Owned(fold(word))
        }
    }));
    // A bare list has no stop words, so German is recognized by its special letters instead.
    let is_german_list = language == Language::ENGLISH
        && !sample.is_ascii()
        && sample.contains(['ä', 'ö', 'ü', 'ß'])
        && !sample.split_whitespace().any(|word| word.len() > 1 && language.is_stop_word(word));
    if is_german_list { Language::GERMAN } else { language }
}

/// A word in the form in which it is indexed: folded and stemmed.
pub struct Term {
    pub text: Box<str>,
    /// A second term, for a word whose accents may matter.
    pub accented: Option<Box<str>>,
    pub is_stop_word: bool,
    /// How many words the analyzer had cached before the one that this term is for.
    pub word_number: usize,
}

/// Turns words into terms and caches the results, since stemming is most of the cost and words repeat.
#[derive(Default)]
pub struct Analyzer {
    /// For each language, the term of every word seen so far.
    cache: Vec<FxHashMap<Box<str>, Term>>,
    word_count: usize,
}

impl Analyzer {
    /// Calls `visit` with the term and the shape of each word of `text`.
    pub fn terms(&mut self, text: &str, language: Language, mut visit: impl FnMut(&Term, WordShape)) {
        let language_index = usize::from(language.0);
        self.cache.resize_with(self.cache.len().max(language_index + 1), FxHashMap::default);
        let cache = &mut self.cache[language_index];
        for_each_word(text, |word, shape| match cache.get(word) {
            Some(term) => visit(term, shape),
            None => {
                let folded = fold(word);
                let term = Term {
                    text: language.term(&folded).into(),
                    accented: accented_term(word, &folded).map(String::into_boxed_str),
                    is_stop_word: language.is_stop_word(&folded),
                    word_number: self.word_count,
                };
                self.word_count += 1;
                visit(&term, shape);
                cache.insert(word.into(), term);
            }
        });
    }

    /// How many words are cached.
    pub fn word_count(&self) -> usize {
        self.word_count
    }

    /// The cached terms that may be compound words, sorted and one to a line.
    pub fn compounds(&self) -> String {
        let mut terms = Vec::new();
        for (language, cache) in Language::all().zip(&self.cache) {
            if language.forms_compounds() {
                terms.extend(cache.values().map(|term| &*term.text));
            }
        }
        // The prefix `_` marks a term that belongs to no language, such as a number.
        terms.retain(|term| term.len() > MAX_SIMPLE_TERM_BYTES && !term.starts_with('_'));
        terms.sort_unstable();
        terms.dedup();
        terms.join("\n")
    }

    /// The cached words that a typo could be corrected to, folded and sorted.
    pub fn vocabulary(&self) -> Vec<String> {
        let words = self.cache.iter().flat_map(|cache| cache.keys()).map(|word| fold(word));
        let mut words: Vec<_> = words.filter(|word| can_be_misspelt(word)).collect();
        words.sort_unstable();
        words.dedup();
        words
    }
}

/// Whether typo correction applies to a folded word: it must be long enough, and all letters of a spaced script. A
/// number or a code that is one character off is another number or code, not a typo.
pub fn can_be_misspelt(folded: &str) -> bool {
    folded.chars().count() >= MIN_MISSPELT_CHARS
        && folded.chars().all(|c| c.is_alphabetic() && !is_unspaced(c))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn terms(text: &str) -> Vec<String> {
        let mut terms = Vec::new();
        Analyzer::default().terms(text, language_of(text), |term, _| terms.push(term.text[1..].to_owned()));
        terms
    }

    #[test]
    fn identifiers_give_their_whole_and_their_parts() {
        assert_eq!(
            terms("HTTPServer max_size URLs src/i18n.ts"),
            ["httpserver", "http", "server", "maxsiz", "max", "size", "url", "src", "i18n", "ts"]
        );
    }

    #[test]
    fn punctuation_makes_terms_of_its_own() {
        assert_eq!(
            terms("C, C++17 F#. ASP.NET .net a.net a#b v2.9.10. 2026-03-15T08"),
            [
                "c",
                "c++",
                "17",
                "f#",
                "asp",
                ".net",
                ".net",
                "a",
                "net",
                "a",
                "b",
                "2.9.10",
                "2",
                "9",
                "10",
                "2026-03-15",
                "2026",
                "03",
                "15",
                "t08"
            ]
        );
    }

    #[test]
    fn forms_of_a_word_meet_in_each_language() {
        let pairs = [
            ("the Deploys of it", "the deploying of it"),
            ("de las configuraciones", "de las CONFIGURACION"),
            ("ёлками", "Елка"),
            ("café", "cafe\u{301}"),
            ("ﾘﾝｸ", "リンク"),
            ("وَالمَدْرَسَةِ إلى ٢٠", "مدرسه الي 20"),
            ("שָׁלוֹם", "שלומ"),
            ("άνθρωπος", "ΑΝΘΡΩΠΟΥΣ"),
            ("bu ve şu kitaplardan", "bu ve su kitapta"),
        ];
        for (one, other) in pairs {
            assert_eq!(terms(one), terms(other));
        }
    }

    #[test]
    fn an_inline_image_gives_no_words() {
        let mut random = fastrand::Rng::with_seed(1);
        let data: String = std::iter::repeat_with(|| random.alphanumeric()).take(400).collect();
        assert_eq!(
            terms(&format!("![chart](data:image/png;base64,{data}+/==) end")),
            terms("chart data image png base64 end")
        );
        assert!(
            terms("src/main/java/com/example/billing/InvoiceLineItemRepositoryImplementation")
                .contains(&"line".to_owned())
        );
    }

    #[test]
    fn the_shortcut_for_simple_words_changes_no_word() {
        let words_of = |text: &str| {
            let mut words = Vec::new();
            for_each_word(text, |word, shape| words.push((word.to_owned(), shape)));
            words
        };
        // Only a space leads into the shortcut, and a tab separates words just as well.
        proptest::proptest!(crate::seeded(500), |(text in "( {1,2}|[a-c]{1,3}|net|z{81}|[A_.#+é語1]){0,20}")| {
            assert_eq!(words_of(&text), words_of(&text.replace(' ', "\t")));
        });
    }
}
