//! Parses a query into words to score and phrases to require. Any text is a valid query.

use rustc_hash::{FxHashMap, FxHashSet};

use super::line_weights::LineWeights;
use crate::search::words::analyzer::{self, WordShape};
use crate::search::words::folding::{accented_term, fold};
use crate::search::words::language::Language;
use crate::text::list_has;

/// English words that frame a question more often than they name its subject. A small vault's statistics cannot show
/// that.
const FRAMING_WORDS: &str = "according also anyone anything besides describe described done ever happen happened \
    kind kinds known like likely long many mention mentioned much often one please possible recent recently \
    regarding related said say says someone something sort still tell thing things told type types use used \
    using way ways whether";
const FRAMING_WEIGHT: f32 = 0.4;
/// The weights of a Chinese or Japanese pair in which both characters, or only one, are grammatical.
const GRAMMATICAL_PAIR_WEIGHT: f32 = 0.1;
const HALF_GRAMMATICAL_PAIR_WEIGHT: f32 = 0.3;
/// The share of a word's weight that goes only to notes that accent the word as the query does.
const ACCENTED_SHARE: f32 = 0.5;
/// What a word gains each time that its count in the query grows by a factor of e.
const REPEAT_WEIGHT: f32 = 0.5;

/// A query with up to this many content words is treated wholly as a question.
const MAX_QUESTION_WORDS: f32 = 10.0;
/// A query with at least this many content words is treated wholly as a pasted text.
const MIN_PASTED_WORDS: f32 = 25.0;
/// The approximate length of a word in an unspaced script.
const UNSPACED_WORD_BYTES: usize = 9;
/// The most phrases, and the most identifiers, that a query keeps. Each is looked for in every note that matches.
const MAX_PHRASES: usize = 20;
/// Hebrew writes its article, its "and" and most prepositions as the first letters of the next word.
const HEBREW_PREFIXES: &str = "ה ו ב ל מ כ ש וה וב ול מה שה";
const QUOTES: [char; 8] = ['"', '“', '”', '„', '«', '»', '「', '」'];

/// One word of a query.
#[derive(Clone, Debug)]
pub struct Word {
    /// The word as it is written in the query.
    pub written: String,
    pub folded: String,
    /// The word's term in each language that the notes are written in.
    pub terms: Vec<String>,
    pub weight: f32,
    /// The word's position in the query.
    pub position: u32,
    /// False for a derived variant, such as a compound or an accented form, of the typed word at that position.
    pub is_typed: bool,
}

/// A parsed query.
#[derive(Debug, Default)]
pub struct Query {
    pub words: Vec<Word>,
    /// The quoted phrases, each as its text and its words.
    pub phrases: Vec<(String, Vec<Word>)>,
    /// Whether a hit must contain the phrases.
    pub requires_phrases: bool,
    /// Whether the whole query is one quoted phrase.
    pub is_phrase: bool,
    /// How far the query is treated as pasted text: from 0 for a question or keywords, to 1 for an error or a report.
    pub pasted_share: f32,
    /// Identifiers, codes and paths, each as the sequence of words that it consists of.
    pub identifiers: Vec<Vec<Word>>,
    /// Whether the whole query is one identifier.
    pub is_identifier: bool,
    /// The mask of the languages in which words are stemmed.
    languages: u16,
}

impl Word {
    /// Whether the word was typed and names what the query is about, rather than only framing the question.
    pub fn is_subject(&self) -> bool {
        self.is_typed && base_weight(&self.folded, WordShape::Plain) >= 1.0
    }
}

/// A word of the query with the details of its spelling, before it is weighted.
struct QueryToken {
    word: Word,
    shape: WordShape,
    /// Whether the word is written like `IT` or `WHO`, and so is no stop word.
    is_acronym: bool,
    /// The extra term that keeps the word's accents.
    accented: Option<String>,
}

impl Query {
    /// Parses `text`. `languages` is the mask of the languages in which to stem its words.
    pub fn parse(text: &str, languages: u16) -> Self {
        let mut query = Self { languages, ..Self::default() };
        query.is_phrase = is_one_quoted_phrase(text);
        query.words = merge_repeats(query.content_words(text), &LineWeights::new(text));
        query.pasted_share = estimate_pasted_share(text, &query.words);
        query.phrases = query.quoted_phrases(text);
        // Someone who pastes a text has not chosen its quotes, nor which of its identifiers matter.
        let is_pasted = query.pasted_share >= 1.0 || text.trim().contains('\n');
        // The quotes in an error message come from the program, so they are optional too.
        query.requires_phrases = query.is_phrase || !(is_pasted || is_error_message(text));
        if !is_pasted {
            let identifiers = text.split_whitespace().filter_map(|chunk| query.identifier_words(chunk));
            query.identifiers = identifiers.take(MAX_PHRASES).collect();
            query.is_identifier = !query.identifiers.is_empty() && text.split_whitespace().count() == 1;
        }
        query
    }

    /// The phrases that `text` has in quotes, each as its text and its words.
    fn quoted_phrases(&self, text: &str) -> Vec<(String, Vec<Word>)> {
        let parts: Vec<_> = text.split(QUOTES).collect();
        // Every second part is quoted. The last part never is, even if a quote was left open before it.
        let quoted = parts[..parts.len() - 1].iter().skip(1).step_by(2);
        let phrases = quoted.map(|phrase| ((*phrase).to_owned(), consecutive_words(self.tokenize(phrase))));
        phrases.filter(|(_, words)| !words.is_empty()).take(MAX_PHRASES).collect()
    }

    /// The words to match as a phrase, if `text` is an identifier: a code such as `E0502`, a path, or a name from a
    /// program such as `retryCount`. `None` for any other text.
    fn identifier_words(&self, text: &str) -> Option<Vec<Word>> {
        let text = text.trim_matches(|c: char| !c.is_alphanumeric());
        let tokens = self.tokenize(text);
        let is_compound = |token: &QueryToken| token.shape == WordShape::Compound;
        let is_code = text.starts_with(char::is_alphabetic) && text.contains(|c: char| c.is_ascii_digit());
        let has_parts =
            tokens.len() > 1 && (text.contains(['/', '.', ':']) || tokens.iter().any(is_compound));
        if !text.is_ascii() || !(is_code || has_parts) {
            return None;
        }
        // `retryCount` is indexed whole as well as in parts, and the whole is the exact match.
        if tokens.first().is_some_and(is_compound) && text.chars().all(|c| c.is_alphanumeric() || c == '_') {
            return Some(tokens.into_iter().filter(is_compound).map(|token| token.word).collect());
        }
        Some(consecutive_words(tokens))
    }

    /// The weighted words of `text`. Stop words are dropped, unless the text has no other words.
    fn content_words(&self, text: &str) -> Vec<Word> {
        let tokens = self.tokenize(text);
        let language = Language::detect(tokens.iter().map(|token| &token.word.folded));
        // `covered` holds the positions that a pair or a date spans. A character or number at such a position means
        // nothing alone, so it is skipped.
        let mut covered = FxHashSet::default();
        let mut content = Vec::new();
        let mut stop_words = Vec::new();
        for QueryToken { word, shape, is_acronym, accented } in &tokens {
            match shape {
                WordShape::Pair => covered.extend([word.position, word.position + 1]),
                WordShape::Date => covered.extend(word.position..word.position + 3),
                WordShape::Character | WordShape::Plain if covered.contains(&word.position) => continue,
                _ => {}
            }
            let weighted = Word { weight: base_weight(&word.folded, *shape), ..word.clone() };
            let is_stop_word = !is_acronym
                && (language.is_stop_word(&word.folded) || Language::ENGLISH.is_stop_word(&word.folded));
            if is_stop_word {
                stop_words.push(weighted);
            } else {
                content.extend(with_accented_variant(weighted, accented.as_deref()));
            }
        }
        if content.is_empty() { stop_words } else { content }
    }

    /// Splits `text` into tokens, each with its position, shape and terms.
    fn tokenize(&self, text: &str) -> Vec<QueryToken> {
        let mut tokens = Vec::new();
        let mut position = 0;
        // In a phrase that is all capitals, capitals do not mark an acronym.
        let is_all_caps = !text.contains(char::is_lowercase) && text.contains(' ');
        analyzer::for_each_word(text, |written, shape| {
            let is_acronym = !is_all_caps
                && written.len() > 1
                && written.bytes().all(|byte| byte.is_ascii_uppercase())
                && !["AND", "OR", "NOT"].contains(&written);
            let folded = fold(written);
            let accented = accented_term(written, &folded);
            let word = Word { written: written.to_owned(), ..self.new_word(folded, position) };
            tokens.push(QueryToken { word, shape, is_acronym, accented });
            if shape.takes_position() {
                position += 1;
            }
        });
        tokens
    }

    /// Makes a query word of weight 1 from a folded word, with a term for each of the query's languages. A Hebrew word
    /// also gets a term for each of the [`HEBREW_PREFIXES`].
    pub fn new_word(&self, folded: String, position: u32) -> Word {
        let mut terms: Vec<_> = Language::all()
            .filter(|language| self.languages & language.bit() != 0)
            .map(|language| language.term(&folded))
            .collect();
        terms.dedup();
        let is_hebrew = folded.starts_with(|c| ('א'..='ת').contains(&c));
        if is_hebrew && folded.chars().count() > 2 {
            terms.extend(
                HEBREW_PREFIXES.split(' ').map(|prefix| Language::ENGLISH.term(&format!("{prefix}{folded}"))),
            );
        }
        Word { written: folded.clone(), folded, terms, weight: 1.0, position, is_typed: true }
    }
}

/// Whether `text` is enclosed in quotes and has none inside.
fn is_one_quoted_phrase(text: &str) -> bool {
    let inside = text.trim().strip_prefix(QUOTES).and_then(|rest| rest.strip_suffix(QUOTES));
    inside.is_some_and(|inside| !inside.contains(QUOTES))
}

/// Estimates whether `text` is a question (0), a pasted text such as an error or a report (1), or something in between.
/// The estimate grows with the number of content `words`.
fn estimate_pasted_share(text: &str, words: &[Word]) -> f32 {
    let typed_words = words.iter().filter(|word| word.is_typed).count() as f32;
    // One word of an unspaced script makes several pairs, so the count is capped by what the text's length allows.
    let max_words = text.split_whitespace().count().max(text.len() / UNSPACED_WORD_BYTES) as f32;
    let word_count = typed_words.min(max_words);
    ((word_count - MAX_QUESTION_WORDS) / (MIN_PASTED_WORDS - MAX_QUESTION_WORDS)).clamp(0.0, 1.0)
}

/// A distinct word of the query, with what is known of its occurrences.
struct CountedWord {
    word: Word,
    /// The number of occurrences. A repeat on a line of low weight counts only as that weight.
    count: f32,
    best_line_weight: f32,
}

/// Merges words that have the same terms. A merged word's weight is scaled by the weight of its best line, and grows
/// with the logarithm of its count.
fn merge_repeats(words: Vec<Word>, line_weights: &LineWeights) -> Vec<Word> {
    let mut distinct = Vec::<CountedWord>::new();
    let mut index_by_terms = FxHashMap::default();
    for word in words {
        let index = *index_by_terms.entry(word.terms.clone()).or_insert(distinct.len());
        let line_weight = line_weights.weight_at(word.position);
        if let Some(earlier) = distinct.get_mut(index) {
            earlier.count += line_weight.min(1.0);
            earlier.best_line_weight = earlier.best_line_weight.max(line_weight);
        } else {
            distinct.push(CountedWord { word, count: 1.0, best_line_weight: line_weight });
        }
    }
    let mut merged = Vec::with_capacity(distinct.len());
    for CountedWord { word, count, best_line_weight } in distinct {
        let weight = word.weight * best_line_weight * (1.0 + REPEAT_WEIGHT * count.ln());
        merged.push(Word { weight, ..word });
    }
    merged
}

/// Whether `text` starts like a program's error message: the word before its first `: ` is one such as `ERROR` or
/// `KeyError`, and no quote comes before that colon.
fn is_error_message(text: &str) -> bool {
    let opening = text.split_once(": ").map_or(String::new(), |(opening, _)| opening.to_lowercase());
    let last_word = opening.rsplit(' ').next().unwrap_or_default();
    !opening.contains(QUOTES)
        && ["error", "exception", "fatal", "panic"].iter().any(|sign| last_word.contains(sign))
}

/// Returns `word` and, if it has an `accented` term, a variant for that term that takes part of the word's weight.
fn with_accented_variant(word: Word, accented: Option<&str>) -> Vec<Word> {
    let Some(term) = accented else { return vec![word] };
    let share = ACCENTED_SHARE * word.weight;
    let as_accented = Word { terms: vec![term.to_owned()], weight: share, is_typed: false, ..word.clone() };
    vec![Word { weight: word.weight - share, ..word }, as_accented]
}

/// The words of `tokens` that take a position of their own, without the compounds, dates and pairs that overlap them.
fn consecutive_words(tokens: Vec<QueryToken>) -> Vec<Word> {
    tokens.into_iter().filter(|token| token.shape.takes_position()).map(|token| token.word).collect()
}

/// The weight of a query word before repeats are counted. It is 1, or less for one of the [`FRAMING_WORDS`] and for a
/// pair of characters that spells grammar: hiragana in Japanese, or one of a few function words in Chinese.
fn base_weight(folded: &str, shape: WordShape) -> f32 {
    if shape == WordShape::Pair {
        let is_grammatical =
            |c: &char| matches!(c, '\u{3041}'..='\u{309F}') || "的了吗呢是么如何怎我".contains(*c);
        match folded.chars().filter(is_grammatical).count() {
            2 => return GRAMMATICAL_PAIR_WEIGHT,
            1 => return HALF_GRAMMATICAL_PAIR_WEIGHT,
            _ => {}
        }
    }
    if list_has(FRAMING_WORDS, folded) { FRAMING_WEIGHT } else { 1.0 }
}
