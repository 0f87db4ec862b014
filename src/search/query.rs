//! What was typed, as words to score and phrases to require. Nothing typed is a syntax error.

use super::analyzer::{self, Shape};
use super::folding::fold;
use super::language::Language;

/// English words that frame a question more often than they name its subject. A
/// small vault's statistics cannot tell.
const FRAMING: &str = "according also anyone anything besides describe described done ever happen happened \
    kind kinds known like likely long many mention mentioned much often one please possible recent recently \
    regarding related said say says someone something sort still tell thing things told type types use used \
    using way ways whether";
const FRAMING_WEIGHT: f32 = 0.4;
/// What a word gains each time that the query repeats it.
const REPEAT_WEIGHT: f32 = 0.3;

/// One word of a query.
#[derive(Clone, Debug)]
pub struct Word {
    pub folded: String,
    /// Its term in each language that the notes are in.
    pub terms: Vec<String>,
    pub weight: f32,
    /// Its position in the query.
    pub position: u32,
}

#[derive(Debug, Default)]
pub struct Query {
    pub words: Vec<Word>,
    /// Runs of words that a note must have.
    pub phrases: Vec<Vec<Word>>,
    /// Identifiers, codes and paths, each as the run of words that it is made of.
    pub identifiers: Vec<Vec<Word>>,
    /// Whether the query is nothing but one of those.
    pub is_identifier: bool,
    languages: u8,
}

impl Query {
    /// `languages` has a bit for each language to look in.
    pub fn parse(text: &str, languages: u8) -> Self {
        let mut query = Self { languages, ..Self::default() };
        let parts: Vec<_> = text.split(['"', '“', '”', '„', '«', '»', '「', '」']).collect();
        // Odd parts are quoted, unless the last quote was never closed.
        for phrase in parts[..parts.len() - 1].iter().skip(1).step_by(2) {
            let words: Vec<_> = query
                .split(phrase)
                .into_iter()
                .filter(|(_, shape, _)| shape.takes_position())
                .map(|(word, ..)| word)
                .collect();
            query.phrases.extend((!words.is_empty()).then_some(words));
        }
        for token in text.split_whitespace().map(|token| token.trim_matches(|c: char| !c.is_alphanumeric())) {
            let words = query.split(token);
            let is_code = token.is_ascii()
                && token.contains(|c: char| c.is_ascii_digit())
                && token.starts_with(char::is_alphabetic);
            if is_code
                || (words.len() > 1
                    && token.is_ascii()
                    && (token.contains(['/', '.', ':'])
                        || words.iter().any(|(_, shape, _)| *shape == Shape::Compound)))
            {
                let is_one = words.first().is_some_and(|(_, shape, _)| *shape == Shape::Compound)
                    && token.chars().all(|c| c.is_alphanumeric() || c == '_');
                let run = words.into_iter().filter(|(_, shape, _)| {
                    if is_one { *shape == Shape::Compound } else { shape.takes_position() }
                });
                query.identifiers.push(run.map(|(word, ..)| word).collect());
            }
        }
        query.is_identifier = !query.identifiers.is_empty() && text.split_whitespace().count() == 1;
        let all = query.split(text);
        let own = Language::of(all.iter().map(|(word, ..)| &word.folded));
        let is_paired = |at: u32| {
            all.iter().any(|(word, shape, _)| {
                *shape == Shape::Pair && (word.position == at || word.position + 1 == at)
            })
        };
        let mut words = Vec::new();
        for (word, shape, is_acronym) in
            all.iter().filter(|(word, shape, _)| *shape != Shape::Character || !is_paired(word.position))
        {
            let is_stop_word = !is_acronym
                && (own.is_stop_word(&word.folded) || Language::ENGLISH.is_stop_word(&word.folded));
            words.push((is_stop_word, Word { weight: weight_of(&word.folded, *shape), ..word.clone() }));
        }
        let only_stop_words = words.iter().all(|(is_stop_word, _)| *is_stop_word);
        for (_, word) in words.into_iter().filter(|(is_stop_word, _)| only_stop_words || !is_stop_word) {
            match query.words.iter_mut().find(|earlier| earlier.terms == word.terms) {
                Some(earlier) => earlier.weight = (earlier.weight + REPEAT_WEIGHT).min(2.0),
                None => query.words.push(word),
            }
        }
        query
    }

    /// Every word, with its shape and whether it is written like `IT` or `WHO`.
    fn split(&self, text: &str) -> Vec<(Word, Shape, bool)> {
        let (mut words, mut position) = (Vec::new(), 0);
        let is_shouted = !text.contains(char::is_lowercase) && text.contains(' ');
        analyzer::split(text, |written, shape| {
            let is_acronym = !is_shouted
                && written.len() > 1
                && written.bytes().all(|byte| byte.is_ascii_uppercase())
                && !["AND", "OR", "NOT"].contains(&written);
            words.push((self.word(fold(written), position), shape, is_acronym));
            position += u32::from(shape.takes_position());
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
        Word { folded, terms, weight: 1.0, position }
    }
}

/// In Japanese, hiragana mostly spells grammar; in Chinese, a few characters do.
fn weight_of(folded: &str, shape: Shape) -> f32 {
    let is_grammar = |c: &char| matches!(c, '\u{3041}'..='\u{309F}') || "的了吗呢是么如何怎我".contains(*c);
    match (shape, folded.chars().filter(is_grammar).count()) {
        (Shape::Pair, 2) => 0.1,
        (Shape::Pair, 1) => 0.3,
        _ if FRAMING.split(' ').any(|word| word == folded) => FRAMING_WEIGHT,
        _ => 1.0,
    }
}
