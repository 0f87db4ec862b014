//! Tells a slip of the keyboard in a link from the name of something else.
//!
//! A link to a note that is yet to be written is normal in a vault. A model acts on "did you mean", so
//! another person or another day must never be offered, even if some real slips go without a suggestion.

use unicode_normalization::UnicodeNormalization;

use crate::text::{fold_name, numbers_in};

/// Shorter words have too many neighbours that are words or names themselves.
const SHORTEST_WITH_A_LETTER_DROPPED: usize = 7;

/// Longer than most first names.
const SHORTEST_EXTENDED: usize = 10;

/// A name, in the forms that are compared.
pub struct NormalizedName {
    /// Without case, accents or punctuation.
    words: Vec<Vec<char>>,
    numbers: Vec<String>,
    /// How many words begin with a capital.
    capitals: usize,
}

impl NormalizedName {
    pub fn of(name: &str) -> Self {
        let plain: String = fold_name(name).nfd().filter(|c| !('\u{300}'..='\u{36F}').contains(c)).collect();
        let words = plain.split(|c: char| c.is_whitespace() || "-_.,'’:;!?()".contains(c));
        Self {
            words: words.filter(|word| !word.is_empty()).map(|word| word.chars().collect()).collect(),
            numbers: numbers_in(name).map(str::to_owned).collect(),
            capitals: name
                .split([' ', '-', '_', '@'])
                .filter(|word| word.starts_with(char::is_uppercase))
                .count(),
        }
    }

    /// Whether someone who typed `typed` very likely meant this name.
    pub fn is_meant_by(&self, typed: &Self) -> bool {
        if self.numbers != typed.numbers || self.words.is_empty() {
            return false;
        }
        if self.words.iter().flatten().eq(typed.words.iter().flatten()) {
            return true;
        }
        let mut differing = self.words.iter().zip(&typed.words).filter(|(own, typed)| own != typed);
        match (differing.next(), differing.next()) {
            (Some((own, typed_word)), None) if self.words.len() == typed.words.len() => {
                self.is_slip(own, typed_word)
            }
            _ => false,
        }
    }

    /// Whether `typed` is most of this name or the reverse, as after a heading got a word more or less.
    pub fn is_extension_of(&self, typed: &Self) -> bool {
        let (own, other) = (self.words.concat(), typed.words.concat());
        let (longer, shorter) = if own.len() > other.len() { (own, other) } else { (other, own) };
        self.numbers == typed.numbers
            && shorter.len() >= SHORTEST_EXTENDED
            && longer.starts_with(&shorter)
            && 3 * shorter.len() >= 2 * longer.len()
    }

    /// One letter in the place of another is never taken for a slip: that is how Maria differs from Mario.
    fn is_slip(&self, own: &[char], typed: &[char]) -> bool {
        let same = own.iter().zip(typed).take_while(|(a, b)| a == b).count();
        let may_be_a_person = self.capitals > 0;
        if own.len() == typed.len() {
            let is_swap = own.get(same..same + 2).is_some_and(|pair| {
                [pair[1], pair[0]] == typed[same..same + 2] && own[same + 2..] == typed[same + 2..]
            });
            // Brian and Brain, Kirsten and Kristen: names swap a vowel with its neighbour near their start.
            let is_like_a_name = may_be_a_person && same < 3 && own.len() > 3;
            return is_swap && !is_like_a_name;
        }
        let (longer, shorter) = if own.len() > typed.len() { (own, typed) } else { (typed, own) };
        if longer.len() != shorter.len() + 1 || longer[same + 1..] != shorter[same..] {
            return false;
        }
        // Daniel and Daniela, Johnson and Johnston.
        let is_at_end = same == shorter.len();
        if is_at_end && longer[same] == 's' && self.capitals <= 1 && self.words.len() > 1 {
            return true;
        }
        match self.capitals {
            0 => longer.len() >= SHORTEST_WITH_A_LETTER_DROPPED && (!is_at_end || longer[same] == 's'),
            1 => longer.len() > SHORTEST_WITH_A_LETTER_DROPPED + 1 && !is_at_end,
            _ => false,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn is_meant((typed, name): (&str, &str)) -> bool {
        NormalizedName::of(name).is_meant_by(&NormalizedName::of(typed))
    }

    #[test]
    fn slips_are_recognised() {
        let slips = [
            ("Targte", "Target"),
            ("meeting notes", "Meeting-Notes"),
            ("Cafe", "Café"),
            ("Meeting note", "Meeting notes"),
            ("roadmp", "roadmap"),
            ("Architeture", "Architecture"),
        ];
        assert_eq!(slips.into_iter().find(|slip| !is_meant(*slip)), None);
    }

    #[test]
    fn another_person_or_day_is_no_slip() {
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
        let is_extension = |typed, name| NormalizedName::of(name).is_extension_of(&NormalizedName::of(typed));
        assert!(is_extension("Sync activity", "Sync activity log") && !is_extension("Lisa", "Lisa B"));
    }
}
