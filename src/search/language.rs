//! Languages: their stop words, their stemmers, and which one a text is in.

use std::borrow::Cow;
use std::sync::LazyLock;

use frostem::{Algorithm, Stemmer};
use rustc_hash::FxHashMap;

use super::folding::fold;

/// A language written in Latin letters. Words in other scripts are handled by their script alone.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Language(pub u8);

/// The minor version of frostem, which changes when its stems do. Terms of two versions must never meet.
pub const STEMMERS_VERSION: &str = "20261218";

const LATIN: [(&str, Algorithm); 6] = [
    ("en", Algorithm::English),
    ("es", Algorithm::Spanish),
    ("fr", Algorithm::French),
    ("de", Algorithm::German),
    ("pt", Algorithm::Portuguese),
    ("it", Algorithm::Italian),
];
const ANY: u8 = u8::MAX;

/// Each stop word, with a bit for every language that it is one in.
static STOP_WORDS: LazyLock<FxHashMap<String, u8>> = LazyLock::new(|| {
    // The lists lack the modal verbs that questions are full of.
    let mut words: FxHashMap<_, _> = ["would", "could", "might", "shall"]
        .into_iter()
        .map(|word| (word.to_owned(), Language::ENGLISH.bit()))
        .collect();
    let latin = LATIN.iter().enumerate().map(|(number, (code, _))| (*code, 1 << number));
    for (code, bits) in latin.chain([("ru", ANY)]) {
        for word in stop_words::lookup(code).unwrap_or_default() {
            *words.entry(fold(word)).or_default() |= bits;
        }
    }
    words
});

impl Language {
    pub const ENGLISH: Self = Self(0);

    pub fn all() -> impl Iterator<Item = Self> {
        (0..LATIN.len() as u8).map(Self)
    }

    /// The language whose stop words are commonest among folded `words`; English unless another clearly is.
    pub fn of(words: impl Iterator<Item = impl AsRef<str>>) -> Self {
        let mut counts = [0_usize; LATIN.len()];
        for word in words {
            let word = word.as_ref();
            if word.len() > 1
                && let Some(bits) = STOP_WORDS.get(word)
                && *bits != ANY
            {
                for language in Self::all().filter(|language| bits & language.bit() != 0) {
                    counts[usize::from(language.0)] += 1;
                }
            }
        }
        let best = Self::all()
            .max_by_key(|language| (counts[usize::from(language.0)], std::cmp::Reverse(language.0)));
        best.filter(|language| counts[usize::from(language.0)] >= 2).unwrap_or(Self::ENGLISH)
    }

    pub fn bit(self) -> u8 {
        1 << self.0
    }

    pub fn is_stop_word(self, folded: &str) -> bool {
        STOP_WORDS.get(folded).is_some_and(|bits| bits & self.bit() != 0)
    }

    /// The term of a folded word. Its first letter keeps one language's stems from meeting another's.
    pub fn term(self, folded: &str) -> String {
        let folded = if self == Self::ENGLISH { super::irregular_forms::base_form(folded) } else { folded };
        let (mark, stem) = match folded.chars().next() {
            _ if !folded.chars().all(char::is_alphabetic) => ('_', Cow::Borrowed(folded)),
            Some('а'..='я') => ('_', Stemmer::new(Algorithm::Russian).stem(folded)),
            Some('a'..='z') => {
                (char::from(b'a' + self.0), Stemmer::new(LATIN[usize::from(self.0)].1).stem(folded))
            }
            _ => ('_', Cow::Borrowed(folded)),
        };
        format!("{mark}{stem}")
    }
}
