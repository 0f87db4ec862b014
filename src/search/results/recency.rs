//! Of notes that say much the same, puts the newer first, since a fact may have changed between them.

use std::collections::BTreeSet;

use jiff::civil::DateTime;

use crate::search::similarity::unindexed::likeness;
use crate::vault::catalog::Entry;

/// Tells a note's date.
pub type DateLookup<'a> = &'a dyn Fn(Entry) -> DateTime;

/// How many of the best hits are compared.
const COMPARED: usize = 10;
/// English words by which a text says that something is no longer as it was.
const WORDS_OF_CHANGE: &str = "added adjusted changed decreased extended increased instead longer lowered moved new now \
    postponed raised reduced replaced rescheduled revised shortened switched update updated";
/// Two passages with this share of words in common are about one thing.
const SAME_WORDS: f32 = 0.6;
/// Two with less than this are about different things.
const FEWEST_WORDS: f32 = 0.15;
/// What a newer statement needs if it tells of a change or repeats the older one, and what any other needs.
const LIKELY: Shares = Shares { note: 0.5, passage: 0.6, words: 0.5, query: 0.4 };
const DOUBTFUL: Shares = Shares { note: 0.8, passage: 0.9, words: 0.75, query: 0.5 };

/// How near a newer statement comes to an older one.
struct Shares {
    /// Of the older one's scores.
    note: f32,
    passage: f32,
    /// The worth of the query's words that both have, as a share of those in the older one, and of all.
    words: f32,
    query: f32,
}

/// A note's best passage for a query.
#[derive(Default)]
pub struct BestPassage<'a> {
    pub text: &'a str,
    /// The indexes of the query's words that it has.
    pub words: BTreeSet<usize>,
    pub score: f32,
    pub note_score: f32,
}

impl BestPassage<'_> {
    /// Whether `newer` answers the query about as well, and by the same words, which have these `worths`.
    pub fn is_restated_by(&self, newer: &Self, worths: &[f32]) -> bool {
        let shared: f32 = self.words.intersection(&newer.words).map(|word| worths[*word]).sum();
        let own: f32 = self.words.iter().map(|word| worths[*word]).sum();
        let reaches = |shares: &Shares| {
            newer.note_score >= shares.note * self.note_score
                && newer.score >= shares.passage * self.score
                && shared >= shares.words * own
                && shared >= shares.query * worths.iter().sum::<f32>()
        };
        reaches(&LIKELY) && restates(self.text, newer.text, reaches(&DOUBTFUL))
    }
}

/// Whether `newer` says what `older` does, or what has become of that. If it `answers_alike`, it needs few of its words.
pub fn restates(older: &str, newer: &str, answers_alike: bool) -> bool {
    let in_common = likeness(older, &[newer])[0];
    in_common >= SAME_WORDS || (in_common >= FEWEST_WORDS && (answers_alike || tells_of_change(newer)))
}

fn tells_of_change(text: &str) -> bool {
    let mut words = text.split(|c: char| !c.is_alphanumeric());
    words.any(|word| WORDS_OF_CHANGE.split(' ').any(|known| known.eq_ignore_ascii_case(word)))
}

/// Moves each of the best of `ranked` behind the newest later one that `says_the_same`, which is given the better of
/// two first. All others keep their order.
pub fn put_first<T>(
    ranked: &mut [T],
    date_of: impl Fn(&T) -> DateTime,
    mut says_the_same: impl FnMut(&T, &T) -> bool,
) {
    let compared = ranked.len().min(COMPARED);
    let mut dates: Vec<_> = ranked[..compared].iter().map(date_of).collect();
    for place in 0..compared {
        let mut newest = place;
        for later in place + 1..compared {
            if dates[later] > dates[newest] && says_the_same(&ranked[place], &ranked[later]) {
                newest = later;
            }
        }
        ranked[place..=newest].rotate_right(1);
        dates[place..=newest].rotate_right(1);
    }
}
