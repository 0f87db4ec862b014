//! What was typed, as words to score and phrases to require. Nothing typed is a syntax error.

use rustc_hash::{FxHashMap, FxHashSet};

use super::line_weights::LineWeights;
use crate::search::words::analyzer::{self, WordShape};
use crate::search::words::folding::{accented_term, fold};
use crate::search::words::language::Language;

/// English words that frame a question more often than they name its subject. A
/// small vault's statistics cannot tell.
const FRAMING: &str = "according also anyone anything besides describe described done ever happen happened \
    kind kinds known like likely long many mention mentioned much often one please possible recent recently \
    regarding related said say says someone something sort still tell thing things told type types use used \
    using way ways whether";
const FRAMING_WEIGHT: f32 = 0.4;
/// How much of a word's weight only a note gets that accents it as the query does.
const ACCENTED_SHARE: f32 = 0.5;
/// What a word gains each time that its count in the query grows by a factor of e.
const REPEAT_WEIGHT: f32 = 0.5;

/// A query with up to so many telling words is a question, and one with at least so many is a text.
const QUESTION_WORDS: f32 = 10.0;
const TEXT_WORDS: f32 = 25.0;
/// Of phrases, and of identifiers. Each is looked for in every note that matches.
const MAX_RUNS: usize = 20;
/// Hebrew writes its article, its "and" and most prepositions as the first letters of the next word.
const HEBREW_PREFIXES: &str = "ה ו ב ל מ כ ש וה וב ול מה שה";
const QUOTES: [char; 8] = ['"', '“', '”', '„', '«', '»', '「', '」'];

/// One word of a query.
#[derive(Clone, Debug)]
pub struct Word {
    /// As it stands in the query.
    pub written: String,
    pub folded: String,
    /// Its term in each language that the notes are in.
    pub terms: Vec<String>,
    pub weight: f32,
    /// Its position in the query.
    pub position: u32,
    /// False for another way of matching the word at that position.
    pub is_typed: bool,
}

#[derive(Debug, Default)]
pub struct Query {
    pub words: Vec<Word>,
    /// The runs of words in quotes, each with its text.
    pub phrases: Vec<(String, Vec<Word>)>,
    /// Whether a hit must have them.
    pub requires_phrases: bool,
    /// Whether the query is nothing but one of those.
    pub is_phrase: bool,
    /// From 0 for a question or some key words, to 1 for a whole text, such as a pasted error or a report.
    pub wordiness: f32,
    /// Identifiers, codes and paths, each as the run of words that it is made of.
    pub identifiers: Vec<Vec<Word>>,
    /// Whether the query is nothing but one of those.
    pub is_identifier: bool,
    languages: u16,
}

impl Word {
    /// Whether it names what the query is about, and does not only frame the question.
    pub fn is_subject(&self) -> bool {
        self.is_typed && weight_of(&self.folded, WordShape::Plain) >= 1.0
    }
}

/// A word as it was typed.
struct Typed {
    word: Word,
    shape: WordShape,
    /// Whether it is written like `IT` or `WHO`, and so is no stop word.
    is_acronym: bool,
    accented: Option<String>,
}

impl Query {
    /// `languages` has a bit for each language to look in.
    pub fn parse(text: &str, languages: u16) -> Self {
        let mut query = Self { languages, ..Self::default() };
        let is_quote = |c: char| QUOTES.contains(&c);
        let inside_quotes = text.trim().strip_prefix(is_quote).and_then(|rest| rest.strip_suffix(is_quote));
        query.is_phrase = inside_quotes.is_some_and(|inside| !inside.contains(is_quote));
        query.words = with_repeats_counted(query.telling_words(text), &LineWeights::of(text));
        let count = query.words.iter().filter(|word| word.is_typed).count() as f32;
        // A word of an unspaced script makes several pairs, and is about nine bytes long.
        let count = count.min(text.split_whitespace().count().max(text.len() / 9) as f32);
        query.wordiness = ((count - QUESTION_WORDS) / (TEXT_WORDS - QUESTION_WORDS)).clamp(0.0, 1.0);
        // Whoever pastes a text has not chosen its quotes, nor which of its names matter.
        let is_pasted = query.wordiness >= 1.0 || text.trim().contains('\n');
        query.phrases = query.phrases_in(text);
        query.requires_phrases = query.is_phrase || !(is_pasted || is_error_message(text));
        if !is_pasted {
            query.identifiers =
                text.split_whitespace().filter_map(|token| query.identifier(token)).take(MAX_RUNS).collect();
            query.is_identifier = !query.identifiers.is_empty() && text.split_whitespace().count() == 1;
        }
        query
    }

    fn phrases_in(&self, text: &str) -> Vec<(String, Vec<Word>)> {
        let parts: Vec<_> = text.split(QUOTES).collect();
        // Every second part is quoted. The last part never is, even if a quote was left open before it.
        let quoted = parts[..parts.len() - 1].iter().skip(1).step_by(2);
        let phrases = quoted.map(|phrase| ((*phrase).to_owned(), in_a_row(self.split(phrase))));
        phrases.filter(|(_, words)| !words.is_empty()).take(MAX_RUNS).collect()
    }

    /// The words that `token` stands as in a note, if it is a code, a path or a name from a program.
    fn identifier(&self, token: &str) -> Option<Vec<Word>> {
        let token = token.trim_matches(|c: char| !c.is_alphanumeric());
        let typed = self.split(token);
        let is_compound = |typed: &Typed| typed.shape == WordShape::Compound;
        let is_code = token.starts_with(char::is_alphabetic) && token.contains(|c: char| c.is_ascii_digit());
        let has_parts = typed.len() > 1 && (token.contains(['/', '.', ':']) || typed.iter().any(is_compound));
        if !token.is_ascii() || !(is_code || has_parts) {
            return None;
        }
        // `retryCount` is indexed whole as well as in parts, and the whole is the exact match.
        if typed.first().is_some_and(is_compound) && token.chars().all(|c| c.is_alphanumeric() || c == '_') {
            return Some(typed.into_iter().filter(is_compound).map(|typed| typed.word).collect());
        }
        Some(in_a_row(typed))
    }

    /// The words of `text` with their weights, without stop words unless it has no others.
    fn telling_words(&self, text: &str) -> Vec<Word> {
        let all = self.split(text);
        let language = Language::of(all.iter().map(|typed| &typed.word.folded));
        // The positions whose characters or numbers mean nothing apart from the pair or the date that they are in.
        let mut covered = FxHashSet::default();
        let (mut telling, mut stop_words) = (Vec::new(), Vec::new());
        for Typed { word, shape, is_acronym, accented } in &all {
            match shape {
                WordShape::Pair => covered.extend([word.position, word.position + 1]),
                WordShape::Date => covered.extend(word.position..word.position + 3),
                WordShape::Character | WordShape::Plain if covered.contains(&word.position) => continue,
                _ => {}
            }
            let weighted = Word { weight: weight_of(&word.folded, *shape), ..word.clone() };
            if !is_acronym
                && (language.is_stop_word(&word.folded) || Language::ENGLISH.is_stop_word(&word.folded))
            {
                stop_words.push(weighted);
            } else {
                telling.extend(with_accented(weighted, accented.as_deref()));
            }
        }
        if telling.is_empty() { stop_words } else { telling }
    }

    fn split(&self, text: &str) -> Vec<Typed> {
        let (mut words, mut position) = (Vec::new(), 0);
        let is_shouted = !text.contains(char::is_lowercase) && text.contains(' ');
        analyzer::split(text, |written, shape| {
            let is_acronym = !is_shouted
                && written.len() > 1
                && written.bytes().all(|byte| byte.is_ascii_uppercase())
                && !["AND", "OR", "NOT"].contains(&written);
            let folded = fold(written);
            let accented = accented_term(written, &folded);
            words.push(Typed {
                word: Word { written: written.to_owned(), ..self.word(folded, position) },
                shape,
                is_acronym,
                accented,
            });
            if shape.takes_position() {
                position += 1;
            }
        });
        words
    }

    /// A folded word, with its term in each language.
    pub fn word(&self, folded: String, position: u32) -> Word {
        let mut terms: Vec<_> = Language::all()
            .filter(|language| self.languages & language.bit() != 0)
            .map(|language| language.term(&folded))
            .collect();
        terms.dedup();
        if folded.starts_with(|c| ('א'..='ת').contains(&c)) && folded.chars().count() > 2 {
            terms.extend(
                HEBREW_PREFIXES.split(' ').map(|prefix| Language::ENGLISH.term(&format!("{prefix}{folded}"))),
            );
        }
        Word { written: folded.clone(), folded, terms, weight: 1.0, position, is_typed: true }
    }
}

/// Each of `words` once, with more weight the more often it stands, and by the weightiest of its places.
fn with_repeats_counted(words: Vec<Word>, places: &LineWeights) -> Vec<Word> {
    let (mut counted, mut index_of) = (Vec::<(Word, f32, f32)>::new(), FxHashMap::default());
    for word in words {
        let (index, place) =
            (*index_of.entry(word.terms.clone()).or_insert(counted.len()), places.weight_at(word.position));
        match counted.get_mut(index) {
            Some((_, count, best_place)) => {
                (*count, *best_place) = (*count + place.min(1.0), best_place.max(place))
            }
            None => counted.push((word, 1.0, place)),
        }
    }
    let weigh = |(word, count, place): (Word, f32, f32)| Word {
        weight: word.weight * place * (1.0 + REPEAT_WEIGHT * count.ln()),
        ..word
    };
    counted.into_iter().map(weigh).collect()
}

/// Whether `text` opens as programs' errors do, with a word such as `ERROR` or `KeyError` before a colon.
fn is_error_message(text: &str) -> bool {
    let opening = text.split_once(": ").map_or(String::new(), |(opening, _)| opening.to_lowercase());
    let last_word = opening.rsplit(' ').next().unwrap_or_default();
    !opening.contains(QUOTES)
        && ["error", "exception", "fatal", "panic"].iter().any(|sign| last_word.contains(sign))
}

/// `word`, which shares its weight with its `accented` term if it has one.
fn with_accented(word: Word, accented: Option<&str>) -> Vec<Word> {
    let Some(term) = accented else { return vec![word] };
    let share = ACCENTED_SHARE * word.weight;
    let as_accented = Word { terms: vec![term.to_owned()], weight: share, is_typed: false, ..word.clone() };
    vec![Word { weight: word.weight - share, ..word }, as_accented]
}

/// The words that follow each other, without the wholes and pairs that overlap them.
fn in_a_row(typed: Vec<Typed>) -> Vec<Word> {
    typed.into_iter().filter(|typed| typed.shape.takes_position()).map(|typed| typed.word).collect()
}

/// In Japanese, hiragana mostly spells grammar; in Chinese, a few characters do.
fn weight_of(folded: &str, shape: WordShape) -> f32 {
    let is_grammar = |c: &char| matches!(c, '\u{3041}'..='\u{309F}') || "的了吗呢是么如何怎我".contains(*c);
    match (shape, folded.chars().filter(is_grammar).count()) {
        (WordShape::Pair, 2) => 0.1,
        (WordShape::Pair, 1) => 0.3,
        _ if FRAMING.split(' ').any(|word| word == folded) => FRAMING_WEIGHT,
        _ => 1.0,
    }
}
