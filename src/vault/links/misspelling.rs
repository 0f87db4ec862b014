//! Tells a typo in a link from the name of something else.
//!
//! A link to a note that is yet to be written is normal in a vault. A model acts on "did you mean", so another person
//! or another day must never be suggested, even if some real typos go without a suggestion.
//!
//! That is why this rule is stricter than the other two. `search/query/typo_model.rs` corrects search words and accepts
//! some wrong letters, and `text/names.rs` offers any similar name after a look-up has already failed.

use unicode_normalization::UnicodeNormalization;

use crate::text::{fold_name, numbers_in};

/// The shortest word in which an added or dropped letter counts as a typo. Shorter words have too many neighbours that
/// are words or names themselves.
const MIN_LENGTH_FOR_DROPPED_LETTER: usize = 7;
/// The shortest such word in a name with one capitalized word, which may be a person's name.
const MIN_CAPITALIZED_LENGTH_FOR_DROPPED_LETTER: usize = 9;
/// The fewest letters of a name that counts as the start of a longer one. This is longer than most first names.
const MIN_PREFIX_LENGTH: usize = 10;

/// A name, in the forms that are compared.
pub struct NormalizedName {
    /// The name's words without case, accents or punctuation.
    words: Vec<Vec<char>>,
    /// The runs of digits in the name.
    numbers: Vec<String>,
    /// How many words begin with a capital.
    capitalized_words: usize,
}

impl NormalizedName {
    /// Splits `name` into normalized words, and notes its numbers and capitals.
    pub fn new(name: &str) -> Self {
        let is_combining_accent = |c: char| ('\u{300}'..='\u{36F}').contains(&c);
        let plain: String = fold_name(name).nfd().filter(|c| !is_combining_accent(*c)).collect();
        let words = plain.split(|c: char| c.is_whitespace() || "-_.,'’:;!?()".contains(c));
        let original_words = name.split([' ', '-', '_', '@']);
        Self {
            words: words.filter(|word| !word.is_empty()).map(|word| word.chars().collect()).collect(),
            numbers: numbers_in(name).map(str::to_owned).collect(),
            capitalized_words: original_words.filter(|word| word.starts_with(char::is_uppercase)).count(),
        }
    }

    /// Whether someone who wrote `typed` very likely meant this name: both have the same numbers, and their letters
    /// are equal or differ by a typo in one word.
    pub fn is_meant_by(&self, typed: &Self) -> bool {
        if self.numbers != typed.numbers || self.words.is_empty() {
            return false;
        }
        if self.words.iter().flatten().eq(typed.words.iter().flatten()) {
            return true;
        }
        if self.words.len() != typed.words.len() {
            return false;
        }
        let mut differing =
            self.words.iter().zip(&typed.words).filter(|(word, typed_word)| word != typed_word);
        let Some((word, typed_word)) = differing.next() else { return false };
        differing.next().is_none() && self.is_typo(word, typed_word)
    }

    /// Whether one of the two names is a prefix that makes up at least two thirds of the other, as after a heading
    /// gained or lost a word. Their numbers must be the same.
    pub fn is_extension_of(&self, typed: &Self) -> bool {
        let letters = self.words.concat();
        let typed_letters = typed.words.concat();
        let (longer, shorter) = longer_first(&letters, &typed_letters);
        self.numbers == typed.numbers
            && shorter.len() >= MIN_PREFIX_LENGTH
            && longer.starts_with(shorter)
            && 3 * shorter.len() >= 2 * longer.len()
    }

    /// Whether `typed` is a typo of `word`, a word of this name: two neighbouring letters swapped, or one letter added
    /// or dropped. A replaced letter never counts, since that is how Maria differs from Mario.
    fn is_typo(&self, word: &[char], typed: &[char]) -> bool {
        let first_difference = word.iter().zip(typed).take_while(|(a, b)| a == b).count();
        if word.len() == typed.len() {
            self.is_swap_typo(word, typed, first_difference)
        } else {
            self.is_dropped_letter_typo(word, typed, first_difference)
        }
    }

    /// Whether `word` and the equally long `typed`, which first differ at `index`, differ only by a swap of two
    /// neighbouring letters that is unlikely to turn one person's name into another's.
    fn is_swap_typo(&self, word: &[char], typed: &[char], index: usize) -> bool {
        let is_swap = index + 1 < word.len()
            && word[index] == typed[index + 1]
            && word[index + 1] == typed[index]
            && word[index + 2..] == typed[index + 2..];
        // Names often differ by a swap near their start, as Brian and Brain or Kirsten and Kristen do.
        let may_be_another_person = self.capitalized_words > 0 && index < 3 && word.len() > 3;
        is_swap && !may_be_another_person
    }

    /// Whether `word` and `typed`, which first differ at `index`, differ only by one extra letter that is unlikely to
    /// make another word or another person's name.
    fn is_dropped_letter_typo(&self, word: &[char], typed: &[char], index: usize) -> bool {
        let (longer, shorter) = longer_first(word, typed);
        if longer.len() != shorter.len() + 1 || longer[index + 1..] != shorter[index..] {
            return false;
        }
        let is_at_end = index == shorter.len();
        let is_plural = is_at_end && longer[index] == 's';
        // A plural `s` in a phrase of several words is a typo at any length, unless the phrase may be a full name.
        if is_plural && self.capitalized_words <= 1 && self.words.len() > 1 {
            return true;
        }
        // One letter can separate two people, as in Daniel and Daniela, or Johnson and Johnston.
        match self.capitalized_words {
            0 => longer.len() >= MIN_LENGTH_FOR_DROPPED_LETTER && (!is_at_end || is_plural),
            1 => longer.len() >= MIN_CAPITALIZED_LENGTH_FOR_DROPPED_LETTER && !is_at_end,
            _ => false,
        }
    }
}

/// Returns `a` and `b` with the longer one first.
fn longer_first<'a>(a: &'a [char], b: &'a [char]) -> (&'a [char], &'a [char]) {
    if a.len() > b.len() { (a, b) } else { (b, a) }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn is_meant((typed, name): (&str, &str)) -> bool {
        NormalizedName::new(name).is_meant_by(&NormalizedName::new(typed))
    }

    #[test]
    fn typos_are_recognised() {
        let typos = [
            ("Targte", "Target"),
            ("meeting notes", "Meeting-Notes"),
            ("Cafe", "Café"),
            ("Meeting note", "Meeting notes"),
            ("roadmp", "roadmap"),
            ("Architeture", "Architecture"),
        ];
        assert_eq!(typos.into_iter().find(|typo| !is_meant(*typo)), None);
    }

    #[test]
    fn another_person_or_day_is_no_typo() {
        let others = [
            ("Lisa", "Elias"),
            ("Lisa", "Lisa Simpson"),
            ("Maria", "Mario"),
            ("Marina", "Mariana"),
            ("daniel", "daniela"),
            ("Kristen", "Kirsten"),
            ("Ann Johnson", "Ann Johnston"),
            ("2026-12-20", "2026-12-21"),
            ("2026-12-21", "2026-12-12"),
            ("2026-1-11", "2026-11-1"),
            ("Monday", "Sunday"),
            ("C++", "C"),
        ];
        assert_eq!(others.into_iter().find(|other| is_meant(*other)), None);
    }

    #[test]
    fn a_heading_may_have_got_a_word_more() {
        let is_extension =
            |typed, name| NormalizedName::new(name).is_extension_of(&NormalizedName::new(typed));
        assert!(is_extension("Sync activity", "Sync activity log") && !is_extension("Lisa", "Lisa B"));
    }
}
