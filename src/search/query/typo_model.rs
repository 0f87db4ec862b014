//! Distinguishes a typing or spelling mistake from a different word that happens to be a small edit away.
//!
//! This rule must differ from the other two for near misses, because its correction is searched for without asking,
//! among all the words of the vault. `text/names.rs` only orders names to suggest, so plain similarity is enough there.
//! `vault/links/misspelling.rs` judges whole note names, where another person or date must never be offered.

/// The rows of the usual keyboard, each half a key to the right of the one above.
const KEYBOARD: [&str; 3] = ["qwertyuiop", "asdfghjkl", "zxcvbnm"];
/// Groups of letters that are confused because they sound alike.
const SOUND_ALIKE: [&str; 4] = ["aeiouy", "csz", "ck", "аеиоыэя"];
/// In a shorter word, substituting a letter mostly makes another real word.
const MIN_CHARS_FOR_SUBSTITUTION: usize = 7;

/// Whether someone who meant the word `meant` could have typed `typed` with at most `max_typos` mistakes.
pub fn is_plausible_typo(typed: &str, meant: &str, max_typos: usize) -> bool {
    let typed: Vec<char> = typed.chars().collect();
    let meant: Vec<char> = meant.chars().collect();
    // People get a word's first letter right, unless they swap it with the second.
    let starts_alike =
        typed.first() == meant.first() || (typed.get(1) == meant.first() && typed.first() == meant.get(1));
    let allows_substitution = typed.len() >= MIN_CHARS_FOR_SUBSTITUTION;
    starts_alike && differs_by_typos(None, &typed, &meant, max_typos, allows_substitution)
}

/// Whether at most `max_typos` plausible transpositions, omissions, insertions or substitutions turn `meant` into
/// `typed`. It tries each kind at the first difference, and recurses on the rest. `previous` is the last correctly
/// typed letter before these slices.
fn differs_by_typos(
    previous: Option<char>,
    typed: &[char],
    meant: &[char],
    max_typos: usize,
    allows_substitution: bool,
) -> bool {
    let common_prefix = typed.iter().zip(meant).take_while(|(a, b)| a == b).count();
    let previous = typed[..common_prefix].last().copied().or(previous);
    let typed = &typed[common_prefix..];
    let meant = &meant[common_prefix..];
    if max_typos == 0 || typed == meant {
        return typed == meant;
    }
    let rest_matches = |skip_typed: usize, skip_meant: usize| {
        differs_by_typos(
            previous,
            &typed[skip_typed..],
            &meant[skip_meant..],
            max_typos - 1,
            allows_substitution,
        )
    };
    let may_be_transposition = matches!((typed, meant), ([a, b, ..], [c, d, ..]) if a == d && b == c);
    let may_be_omission = match meant {
        [] => false,
        // A word without its last letter is too often another word, unless that letter is doubled.
        [last] => previous == Some(*last),
        _ => true,
    };
    let may_be_insertion = typed.first().is_some_and(|extra| {
        let mut adjacent_letters = previous.iter().chain(typed.get(1));
        adjacent_letters.any(|adjacent| adjacent == extra || are_confusable(*extra, *adjacent))
    });
    let may_be_substitution =
        allows_substitution && matches!((typed, meant), ([a, ..], [b, ..]) if are_confusable(*a, *b));

    (may_be_transposition && rest_matches(2, 2))
        || (may_be_omission && rest_matches(0, 1))
        || (may_be_insertion && rest_matches(1, 0))
        || (may_be_substitution && rest_matches(1, 1))
}

/// Whether one letter is easily typed for the other, because their keys are adjacent or they sound alike.
fn are_confusable(first: char, second: char) -> bool {
    are_adjacent_keys(first, second) || sound_alike(first, second)
}

/// Whether the keys of two letters touch on a QWERTY keyboard.
fn are_adjacent_keys(first: char, second: char) -> bool {
    let Some((first_row, first_column)) = key_position(first) else { return false };
    let Some((second_row, second_column)) = key_position(second) else { return false };
    first_row.abs_diff(second_row) <= 1 && first_column.abs_diff(second_column) <= 2
}

/// The row and column of a letter's key. Columns count half keys, since each row is shifted by half a key.
fn key_position(letter: char) -> Option<(usize, usize)> {
    for (row, keys) in KEYBOARD.iter().enumerate() {
        if let Some(index) = keys.find(letter) {
            return Some((row, 2 * index + row));
        }
    }
    None
}

fn sound_alike(first: char, second: char) -> bool {
    SOUND_ALIKE.iter().any(|letters| letters.contains(first) && letters.contains(second))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_typo_is_told_from_another_word() {
        let typos = [
            ("kuberntes", "kubernetes"),
            ("recieve", "receive"),
            ("seperate", "separate"),
            ("acomodate", "accommodate"),
            ("dockker", "docker"),
            ("migratoon", "migration"),
            ("ocnfig", "config"),
        ];
        let other_words = [
            ("federation", "generation"),
            ("docker", "locker"),
            ("butter", "better"),
            ("scala", "scale"),
            ("plane", "planet"),
            ("postgres", "postures"),
            ("rust", "trust"),
        ];
        assert_eq!(typos.map(|(typed, meant)| is_plausible_typo(typed, meant, 2)), [true; 7]);
        assert_eq!(other_words.map(|(typed, meant)| is_plausible_typo(typed, meant, 1)), [false; 7]);
    }
}
