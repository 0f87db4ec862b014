//! Computes which notes have been replaced, and by which. Either the old or the new note can declare that.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};

use super::record::Entry;
use crate::markdown::document::metadata::Metadata;
use crate::markdown::parse::status_words::Retirement;
use crate::text::{fold_name, numbers_in};
use crate::vault::link_names::LinkNames;
use crate::vault::path_text::{folder_of, stem};

/// A note with one of these statuses does not replace another, whatever it claims.
const NOT_IN_FORCE: [&str; 5] = ["proposed", "draft", "pending", "rejected", "withdrawn"];
/// The most successors that are followed from one note, which keeps the cost linear in the number of notes.
const MAX_CHAIN_LENGTH: usize = 50;

/// The successor of each replaced note, by path.
#[derive(Default)]
pub struct Successions(HashMap<String, Succession>);

struct Succession {
    /// The successor's path, or its name as written if no note has that name.
    successor: String,
    /// Whether only the successor declares the succession, and the replaced note does not.
    is_claimed: bool,
}

/// What one note declares about its successor and the notes that it replaces.
pub struct SuccessionClaims<'a> {
    /// The note's path.
    pub path: &'a str,
    /// The name of the note that this note gives as its successor.
    pub successor: Option<&'a str>,
    /// The names of the notes that this note claims to replace.
    pub supersedes: Vec<&'a str>,
    /// The note's folded statuses.
    pub statuses: Vec<&'a str>,
}

impl<'a> SuccessionClaims<'a> {
    /// The claims in `metadata`, which belongs to the note at `path`.
    pub fn from_metadata(path: &'a str, metadata: &'a Metadata) -> Self {
        Self {
            path,
            successor: metadata.note_status.successor.as_deref(),
            supersedes: metadata.note_status.supersedes.iter().map(String::as_str).collect(),
            statuses: metadata.statuses.iter().map(String::as_str).collect(),
        }
    }
}

impl Successions {
    /// Resolves the claims of `claimants` against `notes`, which are all notes of the catalog.
    pub(super) fn from_entries<'a>(
        claimants: impl Iterator<Item = Entry<'a>>,
        notes: impl Iterator<Item = Entry<'a>>,
    ) -> Self {
        let claims = claimants.map(|note| SuccessionClaims {
            path: note.path(),
            successor: note.successor(),
            supersedes: note.supersedes().collect(),
            statuses: note.statuses().collect(),
        });
        Self::from_claims(claims.collect(), notes.map(|note| (note.path(), note.id())))
    }

    /// Resolves `claims` against `notes`, given as path and id. A successor that a note names itself wins over a claim.
    pub fn from_claims<'a>(
        mut claims: Vec<SuccessionClaims<'a>>,
        notes: impl Iterator<Item = (&'a str, &'a str)>,
    ) -> Self {
        if claims.is_empty() {
            return Self::default();
        }
        claims.sort_by_key(|note| note.path);
        let names = claims.iter().flat_map(|note| note.supersedes.iter().copied().chain(note.successor));
        let finder = NoteFinder::new(notes, names);

        // The first loop records what the new notes claim, and the second overrides that with what the old notes say.
        let mut successions = HashMap::new();
        for note in &claims {
            if note.statuses.iter().any(|status| NOT_IN_FORCE.contains(status)) {
                continue;
            }
            for replaced in note.supersedes.iter().filter_map(|name| finder.find(note.path, name)) {
                let succession = Succession { successor: note.path.to_owned(), is_claimed: true };
                successions.insert(replaced.to_owned(), succession);
            }
        }
        for note in &claims {
            let Some(name) = note.successor else { continue };
            let claimant = successions.remove(note.path).map(|claim| claim.successor);
            let successor = match finder.find(note.path, name) {
                Some(path) => path.to_owned(),
                // The name matches no note, so a note that claims to replace this one is the better answer.
                None => claimant.unwrap_or_else(|| name.to_owned()),
            };
            successions.insert(note.path.to_owned(), Succession { successor, is_claimed: false });
        }
        Self(successions)
    }

    /// Whether another note replaces the note at `path`.
    pub fn has_successor(&self, path: &str) -> bool {
        self.0.contains_key(path)
    }

    /// Whether `note` is retired, by its own status or by having a successor.
    pub fn is_retired(&self, note: Entry) -> bool {
        note.retired_as().is_some() || self.has_successor(note.path())
    }

    /// Whether another note claims to replace `note`, while `note` names no successor itself.
    pub fn is_claimed(&self, note: Entry) -> bool {
        self.0.get(note.path()).is_some_and(|succession| succession.is_claimed)
    }

    /// Why `note` is retired, or `None` if it is not.
    pub fn retirement_of(&self, note: Entry) -> Option<Retirement> {
        self.retirement_at(note.path(), note.retired_as())
    }

    /// Why the note at `path` is retired, or `None` if it is not. `own_word` is the word with which the note declares
    /// itself retired, if it does.
    pub fn retirement_at(&self, path: &str, own_word: Option<&str>) -> Option<Retirement> {
        let chain = self.chain_from(path);
        let is_claimed = self.0.get(path).is_some_and(|succession| succession.is_claimed);
        let word = if is_claimed { "superseded" } else { own_word? };
        let latest = if chain.len() > 1 { chain.last().map(ToString::to_string) } else { None };
        Some(Retirement {
            word: word.to_owned(),
            successor: chain.first().map(ToString::to_string),
            latest,
            is_declared_by_successor: is_claimed,
        })
    }

    /// The statuses of `note` for filters. A note that another claims to replace is `superseded`, and keeps its own
    /// statuses only if it declares itself retired too.
    pub fn statuses<'a>(&self, note: Entry<'a>) -> Vec<&'a str> {
        let mut statuses: Vec<_> = note.statuses().collect();
        if self.is_claimed(note) {
            if note.retired_as().is_none() {
                statuses.clear();
            }
            statuses.push("superseded");
        }
        statuses
    }

    /// Moves each successor in `ranked` up to just before the best-ranked note that it replaces, directly or through a
    /// chain. The newest note of a chain comes first, and no successor moves down.
    pub fn put_successors_first<'a, T>(&self, ranked: &mut Vec<T>, path_of: impl Fn(&T) -> &'a str) {
        if self.0.is_empty() {
            return;
        }
        // A successor takes the rank of the best-ranked note that it replaces. Among equal ranks, the note that is the
        // most steps along the chain comes first.
        let mut promoted_keys = HashMap::new();
        for (rank, item) in ranked.iter().enumerate() {
            for (steps, successor) in (1..).zip(self.chain_from(path_of(item))) {
                promoted_keys.entry(successor).or_insert((rank, Reverse(steps)));
            }
        }
        let mut items_with_rank: Vec<_> = ranked.drain(..).enumerate().collect();
        items_with_rank.sort_by_cached_key(|(rank, item)| {
            let original_key = (*rank, Reverse(0));
            match promoted_keys.get(path_of(item)) {
                Some(promoted_key) => original_key.min(*promoted_key),
                None => original_key,
            }
        });
        ranked.extend(items_with_rank.into_iter().map(|(_, item)| item));
    }

    /// The successor of the note at `path`, then that note's successor, and so on. The chain stops before a cycle.
    fn chain_from(&self, path: &str) -> Vec<&str> {
        let mut chain = Vec::new();
        let mut current = path;
        while let Some(succession) = self.0.get(current) {
            let successor = succession.successor.as_str();
            let is_cycle = successor == path || chain.contains(&successor);
            if is_cycle || chain.len() >= MAX_CHAIN_LENGTH {
                break;
            }
            chain.push(successor);
            current = successor;
        }
        chain
    }
}

/// Finds a note by the names that decision records (ADRs) use: a link's name, an `id`, or a sibling's leading number.
struct NoteFinder<'a> {
    names: LinkNames<'a>,
    by_id: HashMap<String, Vec<&'a str>>,
    /// Paths by their folder and the ADR number in their name.
    by_number: HashMap<(&'a str, u32), Vec<&'a str>>,
}

impl<'a> NoteFinder<'a> {
    /// Indexes `notes`, given as path and id. Only the notes that one of `sought_names` could mean are kept.
    fn new<'n>(
        notes: impl Iterator<Item = (&'a str, &'a str)>,
        sought_names: impl Iterator<Item = &'n str>,
    ) -> Self {
        let mut stems = HashSet::new();
        let mut numbers = HashSet::new();
        for name in sought_names {
            stems.insert(fold_name(stem(name)));
            numbers.extend(adr_number(name));
        }
        let mut paths = Vec::new();
        let mut by_id = HashMap::<_, Vec<_>>::new();
        let mut by_number = HashMap::<_, Vec<_>>::new();
        for (path, id) in notes {
            let id = fold_name(id);
            if stems.contains(&fold_name(stem(path))) {
                paths.push(path);
            }
            if stems.contains(&id) {
                by_id.entry(id).or_default().push(path);
            }
            if !numbers.is_empty()
                && let Some(number) = adr_number(stem(path))
                && numbers.contains(&number)
            {
                by_number.entry((folder_of(path), number)).or_default().push(path);
            }
        }
        Self { names: LinkNames::new(paths.into_iter()), by_id, by_number }
    }

    /// The path of the note that `name` means in the note at `source`: as a link, else as the unique ADR number in the
    /// same folder, else as a unique id. `None` if no note matches, or if the match is `source` itself.
    fn find(&self, source: &'a str, name: &str) -> Option<&'a str> {
        let by_number = || only_path(self.by_number.get(&(folder_of(source), adr_number(name)?))?);
        let by_id = || only_path(self.by_id.get(&fold_name(name))?);
        // Each project has its own `ADR-0005`, so a sibling comes before an id.
        let path = self.names.resolve(source, name).or_else(by_number).or_else(by_id)?;
        if path == source { None } else { Some(path) }
    }
}

/// The element of `paths`, if there is exactly one.
fn only_path<'a>(paths: &[&'a str]) -> Option<&'a str> {
    match paths {
        [only] => Some(only),
        _ => None,
    }
}

/// The number at the start of a name like `0005-zones`, `ADR-5` or `adr 005`. `None` for a date like `2026-03-15`.
fn adr_number(name: &str) -> Option<u32> {
    let without_prefix = match name.split_at_checked("adr".len()) {
        Some((prefix, rest)) if prefix.eq_ignore_ascii_case("adr") => rest,
        _ => name,
    };
    let text = without_prefix.trim_start_matches([' ', '-', '_', '#']);
    let digits = numbers_in(text).next()?;
    // A number later in the name, as in `zones-5`, does not count.
    let after_digits = text.strip_prefix(digits)?;
    // In `0005-2fa-login` the second number is part of a word, and so no month.
    let next_word = after_digits.trim_start_matches(['-', '.']).split(['-', '.', ' ', '_']).next()?;
    let looks_like_date = !next_word.is_empty() && next_word.chars().all(char::is_numeric);
    if looks_like_date { None } else { digits.parse().ok() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_leading_number_is_an_adrs_unless_it_begins_a_date() {
        let numbers =
            ["0005-2fa-login", "ADR-7", "adr 008 zones", "2026-03-15 notes", "zones-5"].map(adr_number);
        assert_eq!(numbers, [Some(5), Some(7), Some(8), None, None]);
    }
}
