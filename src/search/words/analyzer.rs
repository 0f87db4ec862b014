//! Text into words and words into terms, the same way for notes and for queries.

use std::ops::Range;

use rustc_hash::FxHashMap;
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

use super::folding::{accented_term, fold};
use super::language::Language;
use super::punctuated::{self, Punctuated};
use crate::text::is_unspaced;

/// Longer runs are cut.
const MAX_WORD_BYTES: usize = 80;
/// Base64 is usually wrapped at 64 or 76 characters.
const SHORTEST_DATA: usize = 60;
const SHORTEST_COMPOUND: usize = 7;
const LANGUAGE_SAMPLE_BYTES: usize = 3000;

/// What a word is within its run of letters.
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
    /// Two such characters, at the position of the first, which follows.
    Pair,
}

impl WordShape {
    pub fn takes_position(self) -> bool {
        matches!(self, Self::Plain | Self::Character)
    }
}

/// Calls `found` with each word of `text`, as it is written.
pub fn split(text: &str, mut found: impl FnMut(&str, WordShape)) {
    let mut rest = text;
    while let Some(data) = first_encoded_data(rest) {
        split_prose(&rest[..data.start], &mut found);
        rest = &rest[data.end..];
    }
    split_prose(rest, found);
}

/// The first stretch of base64, such as an inline image. Cut at its changes of case, each megabyte of it
/// would make a few hundred thousand words that nobody looks for.
fn first_encoded_data(text: &str) -> Option<Range<usize>> {
    let is_base64 = |byte: &u8| byte.is_ascii_alphanumeric() || b"+/=".contains(byte);
    let mut start = 0;
    for run in text.as_bytes().split(|byte| !is_base64(byte)) {
        // Random letters are about two fifths upper case, which no path or identifier of this length is.
        let is_mixed =
            |is_case: fn(&u8) -> bool| 4 * run.iter().filter(|byte| is_case(byte)).count() > run.len();
        if run.len() >= SHORTEST_DATA && is_mixed(u8::is_ascii_uppercase) && is_mixed(u8::is_ascii_lowercase)
        {
            return Some(start..start + run.len());
        }
        start += run.len() + 1;
    }
    None
}

fn split_prose(text: &str, mut found: impl FnMut(&str, WordShape)) {
    let is_spaced = |c: char| {
        c.is_ascii_alphanumeric()
            || c == '_'
            || (!c.is_ascii() && !is_unspaced(c) && (c.is_alphanumeric() || is_combining_mark(c)))
    };
    let mut end = 0;
    while let Some(gap) = text[end..].find(|c| is_spaced(c) || is_unspaced(c)) {
        let (start, rest) = (end + gap, &text[end + gap..]);
        let unspaced = rest.starts_with(is_unspaced);
        let length = if unspaced { rest.find(|c| !is_unspaced(c)) } else { rest.find(|c| !is_spaced(c)) };
        end = start + length.unwrap_or(rest.len());
        if unspaced {
            split_unspaced(&text[start..end], &mut found);
        } else if let Some((kind, whole_start, whole_end)) = punctuated::around(text, start, end) {
            split_punctuated(kind, &text[whole_start..whole_end], &mut found);
            end = whole_end;
        } else {
            split_identifier(text[start..end].trim_matches('_'), &mut found);
        }
    }
}

fn split_punctuated(kind: Punctuated, whole: &str, found: &mut impl FnMut(&str, WordShape)) {
    match kind {
        Punctuated::Name => return found(whole, WordShape::Plain),
        Punctuated::Date => found(whole, WordShape::Date),
        Punctuated::Version => found(whole, WordShape::Compound),
    }
    for number in whole.split(['-', '.']) {
        found(number, WordShape::Plain);
    }
}

fn split_unspaced(run: &str, found: &mut impl FnMut(&str, WordShape)) {
    let run: String = run.nfkc().collect();
    let mut characters = run.char_indices().peekable();
    while let Some((start, first)) = characters.next() {
        if let Some((next, second)) = characters.peek() {
            found(&run[start..next + second.len_utf8()], WordShape::Pair);
        }
        found(&run[start..start + first.len_utf8()], WordShape::Character);
    }
}

fn split_identifier(run: &str, found: &mut impl FnMut(&str, WordShape)) {
    let run = &run[..run.floor_char_boundary(MAX_WORD_BYTES)];
    let bytes = run.as_bytes();
    let starts_part = |at: &usize| {
        let (before, here, after) = (bytes[at - 1], bytes[*at], &bytes[at + 1..]);
        // `HTTPServer` has two parts, but `URLs` has one.
        let ends_acronym =
            before.is_ascii_uppercase() && after.first().is_some_and(u8::is_ascii_lowercase) && after != b"s";
        before == b'_' || (here.is_ascii_uppercase() && (before.is_ascii_lowercase() || ends_acronym))
    };
    let mut start = 0;
    for end in (1..bytes.len()).filter(starts_part).chain([bytes.len()]) {
        if start == 0 && end < bytes.len() {
            found(run, WordShape::Compound);
        }
        let part = run[start..end].trim_matches('_');
        if !part.is_empty() {
            found(part, WordShape::Plain);
        }
        start = end;
    }
}

/// The language of a text, from its start.
pub fn language_of(text: &str) -> Language {
    let sample = &text[..text.floor_char_boundary(LANGUAGE_SAMPLE_BYTES)];
    let short_words = sample.split_whitespace().filter(|word| word.len() <= 6);
    let language = Language::of(short_words.map(|word| {
        if word.bytes().all(|byte| byte.is_ascii_lowercase()) {
            word.into()
        } else {
            std::borrow::Cow::Owned(fold(word))
        }
    }));
    // A list has no stop words, and then its letters have to tell.
    let is_german_list = language == Language::ENGLISH
        && !sample.is_ascii()
        && sample.contains(['ä', 'ö', 'ü', 'ß'])
        && !sample.split_whitespace().any(|word| word.len() > 1 && language.is_stop_word(word));
    if is_german_list { Language::GERMAN } else { language }
}

/// A word as the index knows it.
pub struct Term {
    pub text: Box<str>,
    /// A second term, for a word whose accents may matter.
    pub accented: Option<Box<str>>,
    pub is_stop_word: bool,
}

/// Turns words into terms, remembering each: stemming is most of the cost, and words repeat.
#[derive(Default)]
pub struct Analyzer {
    known: Vec<FxHashMap<Box<str>, Term>>,
}

impl Analyzer {
    /// Calls `found` with each term of `text`.
    pub fn terms(&mut self, text: &str, language: Language, mut found: impl FnMut(&Term, WordShape)) {
        let number = usize::from(language.0);
        self.known.resize_with(self.known.len().max(number + 1), FxHashMap::default);
        let known = &mut self.known[number];
        split(text, |word, shape| match known.get(word) {
            Some(term) => found(term, shape),
            None => {
                let folded = fold(word);
                let term = Term {
                    text: language.term(&folded).into(),
                    accented: accented_term(word, &folded).map(String::into_boxed_str),
                    is_stop_word: language.is_stop_word(&folded),
                };
                found(&term, shape);
                known.insert(word.into(), term);
            }
        });
    }

    /// How many words it remembers.
    pub fn word_count(&self) -> usize {
        self.known.iter().map(FxHashMap::len).sum()
    }

    /// The terms seen so far that may be several words written together, in order and each on a line.
    pub fn compounds(&self) -> String {
        let joining = Language::all().zip(&self.known).filter(|(language, _)| language.joins_words());
        let terms = joining.flat_map(|(_, known)| known.values()).map(|term| &*term.text);
        let mut terms: Vec<_> =
            terms.filter(|term| term.len() > SHORTEST_COMPOUND && !term.starts_with('_')).collect();
        terms.sort_unstable();
        terms.dedup();
        terms.join("\n")
    }

    /// The folded words seen so far that a typo could be corrected to, in order.
    pub fn vocabulary(&self) -> Vec<String> {
        let words = self.known.iter().flat_map(|known| known.keys()).map(|word| fold(word));
        let mut words: Vec<_> = words.filter(|word| can_be_misspelt(word)).collect();
        words.sort_unstable();
        words.dedup();
        words
    }
}

/// A number or a code that is one character off is another number or code, not a typo.
pub fn can_be_misspelt(folded: &str) -> bool {
    folded.chars().count() >= 4 && folded.chars().all(|c| c.is_alphabetic() && !is_unspaced(c))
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
}
