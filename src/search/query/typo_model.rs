//! Tells a slip of the fingers or of spelling from another word that happens to be near.

/// The rows of the usual keyboard, each half a key to the right of the one above.
const KEYBOARD: [&str; 3] = ["qwertyuiop", "asdfghjkl", "zxcvbnm"];
const SOUND_ALIKE: [&str; 4] = ["aeiouy", "csz", "ck", "аеиоыэя"];
/// In a shorter word, another letter mostly makes another word.
const SHORTEST_WITH_WRONG_LETTER: usize = 7;

/// Whether someone who meant the word `meant` could have typed `typed` with at most so many `slips`.
pub fn explain(typed: &str, meant: &str, slips: usize) -> bool {
    let [typed, meant] = [typed, meant].map(|word| word.chars().collect::<Vec<_>>());
    // People get a word's first letter right, unless they swap it with the second.
    let starts_alike =
        typed.first() == meant.first() || (typed.get(1) == meant.first() && typed.first() == meant.get(1));
    let may_be_wrong_letter = typed.len() >= SHORTEST_WITH_WRONG_LETTER;
    starts_alike && differ_by_slips(None, &typed, &meant, slips, may_be_wrong_letter)
}

/// `previous` is the letter that was typed before these.
fn differ_by_slips(
    previous: Option<char>,
    typed: &[char],
    meant: &[char],
    slips: usize,
    may_be_wrong_letter: bool,
) -> bool {
    let same = typed.iter().zip(meant).take_while(|(a, b)| a == b).count();
    let (previous, typed, meant) =
        (typed[..same].last().copied().or(previous), &typed[same..], &meant[same..]);
    if slips == 0 || typed == meant {
        return typed == meant;
    }
    let rest_fits = |typed_skipped: usize, meant_skipped: usize| {
        differ_by_slips(
            previous,
            &typed[typed_skipped..],
            &meant[meant_skipped..],
            slips - 1,
            may_be_wrong_letter,
        )
    };
    let swapped = matches!((typed, meant), ([a, b, ..], [c, d, ..]) if a == d && b == c) && rest_fits(2, 2);
    // A word without its last letter is too often a word.
    let left_out =
        (meant.len() > 1 || meant.first() == previous.as_ref()) && !meant.is_empty() && rest_fits(0, 1);
    let extra = typed.first().is_some_and(|extra| {
        let is_beside =
            |other: &char| other == extra || are_neighbours(*extra, *other) || sound_alike(*extra, *other);
        previous.iter().chain(typed.get(1)).any(is_beside) && rest_fits(1, 0)
    });
    let wrong = matches!((typed, meant), ([a, ..], [b, ..]) if are_neighbours(*a, *b) || sound_alike(*a, *b))
        && may_be_wrong_letter
        && rest_fits(1, 1);
    swapped || left_out || extra || wrong
}

fn are_neighbours(one: char, other: char) -> bool {
    let place =
        |key: char| (0_usize..).zip(KEYBOARD).find_map(|(row, keys)| Some((row, 2 * keys.find(key)? + row)));
    let Some(((row, column), (other_row, other_column))) = place(one).zip(place(other)) else { return false };
    row.abs_diff(other_row) <= 1 && column.abs_diff(other_column) <= 2
}

fn sound_alike(one: char, other: char) -> bool {
    SOUND_ALIKE.iter().any(|letters| letters.contains(one) && letters.contains(other))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_slip_is_told_from_another_word() {
        let slips = [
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
        assert_eq!(slips.map(|(typed, meant)| explain(typed, meant, 2)), [true; 7]);
        assert_eq!(other_words.map(|(typed, meant)| explain(typed, meant, 1)), [false; 7]);
    }
}
