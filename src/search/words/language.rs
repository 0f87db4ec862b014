//! Detects a text's language, and provides each language's stop words and stemmer.

use std::borrow::Cow;
use std::sync::LazyLock;

use frostem::{Algorithm, Stemmer};
use rustc_hash::FxHashMap;
use unicode_normalization::char::is_combining_mark;

use super::folding::fold;

/// A language written in Latin letters, as an index into [`LATIN_LANGUAGES`]. Words in other scripts are handled by
/// their script alone.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Language(pub u8);

/// The minor version of frostem, which changes when its stems do. Terms of two versions must never be compared.
pub const STEMMERS_VERSION: &str = "20261218";

/// Each language's code and stemmer. Turkish has none, since its stemmer needs the letters that folding merges, and
/// keeping a word's prefix is known to do as well.
const LATIN_LANGUAGES: [(&str, Option<Algorithm>); 10] = [
    ("en", Some(Algorithm::English)),
    ("es", Some(Algorithm::Spanish)),
    ("fr", Some(Algorithm::French)),
    ("de", Some(Algorithm::German)),
    ("pt", Some(Algorithm::Portuguese)),
    ("it", Some(Algorithm::Italian)),
    ("ro", Some(Algorithm::Romanian)),
    ("nl", Some(Algorithm::Dutch)),
    ("sv", Some(Algorithm::Swedish)),
    ("tr", None),
];
/// How much of a word is kept as its stem in a language with no stemmer.
const UNSTEMMED_PREFIX_BYTES: usize = 5;
/// The language mask of a stop word in a non-Latin script, which applies whatever the text's language is.
const ALL_LANGUAGES: u16 = u16::MAX;
/// A text with fewer stop words of a language than this is taken to be English.
const MIN_STOP_WORDS_TO_DETECT: usize = 2;

/// Each folded stop word, with the mask of the languages in which it is a stop word.
static STOP_WORDS: LazyLock<FxHashMap<String, u16>> = LazyLock::new(|| {
    // The lists lack the modal verbs that questions are full of.
    let mut words: FxHashMap<_, _> = ["would", "could", "might", "shall"]
        .into_iter()
        .map(|word| (word.to_owned(), Language::ENGLISH.bit()))
        .collect();
    let latin = LATIN_LANGUAGES.iter().enumerate().map(|(number, (code, _))| (*code, 1 << number));
    for (code, bits) in latin.chain([("ru", ALL_LANGUAGES), ("el", ALL_LANGUAGES), ("ar", ALL_LANGUAGES)]) {
        for word in stop_words::lookup(code).unwrap_or_default() {
            *words.entry(fold(word)).or_default() |= bits;
        }
    }
    words
});

impl Language {
    pub const ENGLISH: Self = Self(0);
    pub const GERMAN: Self = Self(3);

    pub fn all() -> impl Iterator<Item = Self> {
        (0..LATIN_LANGUAGES.len() as u8).map(Self)
    }

    /// The language with the most stop words among the folded `words`, or English if no language has at least
    /// [`MIN_STOP_WORDS_TO_DETECT`]. One-letter words and words in non-Latin scripts are not counted.
    pub fn detect(words: impl Iterator<Item = impl AsRef<str>>) -> Self {
        let mut counts = [0_usize; LATIN_LANGUAGES.len()];
        for word in words {
            let word = word.as_ref();
            if word.len() > 1
                && let Some(mask) = STOP_WORDS.get(word)
                && *mask != ALL_LANGUAGES
            {
                for (language, count) in Self::all().zip(&mut counts) {
                    *count += usize::from(mask & language.bit() != 0);
                }
            }
        }
        let count_of = |language: &Self| counts[usize::from(language.0)];
        // A tie goes to the language that is listed first.
        match Self::all().max_by_key(|language| (count_of(language), std::cmp::Reverse(language.0))) {
            Some(best) if count_of(&best) >= MIN_STOP_WORDS_TO_DETECT => best,
            _ => Self::ENGLISH,
        }
    }

    /// The language's bit in a mask of languages.
    pub fn bit(self) -> u16 {
        1 << self.0
    }

    pub fn is_stop_word(self, folded: &str) -> bool {
        STOP_WORDS.get(folded).is_some_and(|bits| bits & self.bit() != 0)
    }

    /// The index term of a folded word: a one-character prefix, then the stem. The prefix keeps the stems of different
    /// languages apart. It is a letter for a Latin word, and `_` for a word whose stem is independent of `self`.
    pub fn term(self, folded: &str) -> String {
        let folded = if self == Self::ENGLISH { super::word_lists::base_form(folded) } else { folded };
        if !folded.chars().all(|c| c.is_alphabetic() || is_combining_mark(c)) {
            return format!("_{folded}");
        }
        let (prefix, stem) = match folded.chars().next() {
            Some('а'..='я') => ('_', Stemmer::new(Algorithm::Russian).stem(folded)),
            Some('α'..='ω') => ('_', Stemmer::new(Algorithm::Greek).stem(folded)),
            Some('\u{0621}'..='\u{064A}') => ('_', Cow::Borrowed(without_arabic_affixes(folded))),
            Some('\u{0904}'..='\u{0939}') => ('_', Stemmer::new(Algorithm::Hindi).stem(folded)),
            Some('a'..='z') => (char::from(b'a' + self.0), self.stem(folded)),
            _ => ('_', Cow::Borrowed(folded)),
        };
        format!("{prefix}{stem}")
    }

    /// Whether the language writes compounds as one word, where English would write several.
    pub fn forms_compounds(self) -> bool {
        ["de", "nl", "sv"].contains(&LATIN_LANGUAGES[usize::from(self.0)].0)
    }

    /// Stems a Latin word with the language's stemmer, or truncates it if the language has none.
    fn stem(self, folded: &str) -> Cow<'_, str> {
        match LATIN_LANGUAGES[usize::from(self.0)].1 {
            Some(algorithm) => Stemmer::new(algorithm).stem(folded),
            None => Cow::Borrowed(&folded[..folded.floor_char_boundary(UNSTEMMED_PREFIX_BYTES)]),
        }
    }
}

/// Light stemming, after Larkey, Ballesteros and Connell (2007): strips the conjunction, the article and the commonest
/// endings, each only if enough letters remain.
fn without_arabic_affixes(mut word: &str) -> &str {
    if let Some(rest) = word.strip_prefix('و')
        && rest.chars().count() >= 3
    {
        word = rest;
    }
    for article in ["ال", "بال", "كال", "فال", "لل"] {
        if let Some(rest) = word.strip_prefix(article)
            && rest.chars().count() >= 2
        {
            word = rest;
            break;
        }
    }
    for ending in ["ها", "ان", "ات", "ون", "ين", "يه", "ه", "ي"] {
        if let Some(rest) = word.strip_suffix(ending)
            && rest.chars().count() >= 2
        {
            word = rest;
        }
    }
    word
}
