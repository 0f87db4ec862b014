//! Languages: their stop words, their stemmers, and which one a text is in.

use std::borrow::Cow;
use std::sync::LazyLock;

use frostem::{Algorithm, Stemmer};
use rustc_hash::FxHashMap;
use unicode_normalization::char::is_combining_mark;

use super::folding::fold;

/// A language written in Latin letters. Words in other scripts are handled by their script alone.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Language(pub u8);

/// The minor version of frostem, which changes when its stems do. Terms of two versions must never meet.
pub const STEMMERS_VERSION: &str = "20261218";

/// The Turkish stemmer needs the letters that folding merges. Keeping a word's start is known to do as well.
const LATIN: [(&str, Option<Algorithm>); 10] = [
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
/// The letters that are kept of a word in a language with no stemmer.
const START_KEPT: usize = 5;
const ANY: u16 = u16::MAX;

/// Each stop word, with a bit for every language that it is one in.
static STOP_WORDS: LazyLock<FxHashMap<String, u16>> = LazyLock::new(|| {
    // The lists lack the modal verbs that questions are full of.
    let mut words: FxHashMap<_, _> = ["would", "could", "might", "shall"]
        .into_iter()
        .map(|word| (word.to_owned(), Language::ENGLISH.bit()))
        .collect();
    let latin = LATIN.iter().enumerate().map(|(number, (code, _))| (*code, 1 << number));
    for (code, bits) in latin.chain([("ru", ANY), ("el", ANY), ("ar", ANY)]) {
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

    pub fn bit(self) -> u16 {
        1 << self.0
    }

    pub fn is_stop_word(self, folded: &str) -> bool {
        STOP_WORDS.get(folded).is_some_and(|bits| bits & self.bit() != 0)
    }

    /// The term of a folded word. Its first letter keeps one language's stems from meeting another's.
    pub fn term(self, folded: &str) -> String {
        let folded = if self == Self::ENGLISH { super::word_lists::base_form(folded) } else { folded };
        let (mark, stem) = match folded.chars().next() {
            _ if !folded.chars().all(|c| c.is_alphabetic() || is_combining_mark(c)) => {
                ('_', Cow::Borrowed(folded))
            }
            Some('а'..='я') => ('_', Stemmer::new(Algorithm::Russian).stem(folded)),
            Some('α'..='ω') => ('_', Stemmer::new(Algorithm::Greek).stem(folded)),
            Some('\u{0621}'..='\u{064A}') => ('_', Cow::Borrowed(without_arabic_affixes(folded))),
            Some('\u{0904}'..='\u{0939}') => ('_', Stemmer::new(Algorithm::Hindi).stem(folded)),
            Some('a'..='z') => (char::from(b'a' + self.0), self.stem(folded)),
            _ => ('_', Cow::Borrowed(folded)),
        };
        format!("{mark}{stem}")
    }

    /// Whether it writes words together that English writes apart.
    pub fn joins_words(self) -> bool {
        ["de", "nl", "sv"].contains(&LATIN[usize::from(self.0)].0)
    }

    fn stem(self, folded: &str) -> Cow<'_, str> {
        match LATIN[usize::from(self.0)].1 {
            Some(algorithm) => Stemmer::new(algorithm).stem(folded),
            None => Cow::Borrowed(&folded[..folded.floor_char_boundary(START_KEPT)]),
        }
    }
}

/// Light stemming, after Larkey, Ballesteros and Connell (2007): the conjunction, the article and the commonest endings go.
fn without_arabic_affixes(mut word: &str) -> &str {
    let leaves = |letters: usize| move |rest: &&str| rest.chars().count() >= letters;
    word = word.strip_prefix('و').filter(leaves(3)).unwrap_or(word);
    let articles = ["ال", "بال", "كال", "فال", "لل"];
    word = articles.iter().find_map(|article| word.strip_prefix(article).filter(leaves(2))).unwrap_or(word);
    for ending in ["ها", "ان", "ات", "ون", "ين", "يه", "ه", "ي"] {
        word = word.strip_suffix(ending).filter(leaves(2)).unwrap_or(word);
    }
    word
}
