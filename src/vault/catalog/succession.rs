//! Which notes have been replaced, and by which. Either of the two can say so.

use std::collections::{HashMap, HashSet};

use super::record::Entry;
use crate::markdown::document::metadata::Metadata;
use crate::markdown::parse::status_words::Retirement;
use crate::text::{fold_name, numbers_in};
use crate::vault::link_names::LinkNames;
use crate::vault::path_text::{folder_of, stem};

/// A note with one of these statuses has not taken another's place, whatever it says.
pub const NOT_IN_FORCE: [&str; 3] = ["proposed", "draft", "rejected"];
/// Keeps the cost of following successors in step with the number of notes.
const LONGEST_CHAIN: usize = 50;

/// The successor of each replaced note, by path.
#[derive(Default)]
pub struct Successions(HashMap<String, Succession>);

struct Succession {
    /// Its path, or if no note has that name, the name.
    successor: String,
    /// Whether only the successor says so.
    is_claimed: bool,
}

/// What one note says of its place among the others.
pub struct SuccessionClaims<'a> {
    /// The note's path.
    pub path: &'a str,
    /// The note that it names as its successor.
    pub successor: Option<&'a str>,
    /// The notes that it names as replaced.
    pub supersedes: Vec<&'a str>,
    /// Its statuses.
    pub statuses: Vec<&'a str>,
}

impl<'a> SuccessionClaims<'a> {
    /// Those of the note at `path`, which has this `metadata`.
    pub fn of(path: &'a str, metadata: &'a Metadata) -> Self {
        Self {
            path,
            successor: metadata.standing.successor.as_deref(),
            supersedes: metadata.standing.supersedes.iter().map(String::as_str).collect(),
            statuses: metadata.statuses.iter().map(String::as_str).collect(),
        }
    }
}

impl Successions {
    /// As the `claimants` have it, among `notes`, which are all that there are.
    pub(super) fn of<'a>(
        claimants: impl Iterator<Item = Entry<'a>>,
        notes: impl Iterator<Item = Entry<'a>>,
    ) -> Self {
        let claims = claimants.map(|note| SuccessionClaims {
            path: note.path(),
            successor: note.successor(),
            supersedes: note.supersedes().collect(),
            statuses: note.statuses().collect(),
        });
        Self::by_claims(claims.collect(), notes.map(|note| (note.path(), note.id())))
    }

    /// As `claims` have it, among the notes with these paths and ids.
    pub fn by_claims<'a>(
        mut claims: Vec<SuccessionClaims<'a>>,
        notes: impl Iterator<Item = (&'a str, &'a str)>,
    ) -> Self {
        if claims.is_empty() {
            return Self::default();
        }
        claims.sort_by_key(|note| note.path);
        let named = claims.iter().flat_map(|note| note.supersedes.iter().copied().chain(note.successor));
        let finder = Finder::new(notes, named);

        let mut all = HashMap::new();
        for note in
            claims.iter().filter(|note| !note.statuses.iter().any(|status| NOT_IN_FORCE.contains(status)))
        {
            for older in note.supersedes.iter().filter_map(|name| finder.find(note.path, name)) {
                all.insert(
                    older.to_owned(),
                    Succession { successor: note.path.to_owned(), is_claimed: true },
                );
            }
        }
        for note in &claims {
            let Some(name) = note.successor else { continue };
            let claimant = all.remove(note.path).map(|claim| claim.successor);
            let successor =
                finder.find(note.path, name).map(str::to_owned).or(claimant).unwrap_or(name.to_owned());
            all.insert(note.path.to_owned(), Succession { successor, is_claimed: false });
        }
        Self(all)
    }

    /// Whether another note has taken the place of the one at `path`.
    pub fn has_successor(&self, path: &str) -> bool {
        self.0.contains_key(path)
    }

    /// Whether `note` no longer holds.
    pub fn is_retired(&self, note: Entry) -> bool {
        note.retired_as().is_some() || self.has_successor(note.path())
    }

    /// Whether another note retires `note`, which does not name a successor itself.
    pub fn is_claimed(&self, note: Entry) -> bool {
        self.0.get(note.path()).is_some_and(|succession| succession.is_claimed)
    }

    /// Why `note` no longer holds, if it does not.
    pub fn retirement_of(&self, note: Entry) -> Option<Retirement> {
        self.retirement_at(note.path(), note.retired_as())
    }

    /// The same for the note at `path`, which may call itself retired with `own_word`.
    pub fn retirement_at(&self, path: &str, own_word: Option<&str>) -> Option<Retirement> {
        let chain = self.chain_from(path);
        let is_claimed = self.0.get(path).is_some_and(|succession| succession.is_claimed);
        let word = if is_claimed { "superseded" } else { own_word? };
        let latest = chain.last().filter(|_| chain.len() > 1).map(ToString::to_string);
        Some(Retirement {
            word: word.to_owned(),
            successor: chain.first().map(ToString::to_string),
            latest,
            is_claimed,
        })
    }

    /// The statuses of `note` that filters go by.
    pub fn statuses<'a>(&self, note: Entry<'a>) -> Vec<&'a str> {
        let mut statuses: Vec<_> = note.statuses().collect();
        if self.is_claimed(note) {
            statuses.retain(|_| note.retired_as().is_some());
            statuses.push("superseded");
        }
        statuses
    }

    /// Moves the successors among `ranked` up, each to just before the first note that it replaced.
    pub fn put_successors_first<'a, T>(&self, ranked: &mut Vec<T>, path_of: impl Fn(&T) -> &'a str) {
        if self.0.is_empty() {
            return;
        }
        let mut first_replaced = HashMap::new();
        for (rank, item) in ranked.iter().enumerate() {
            for (steps, successor) in (1..).zip(self.chain_from(path_of(item))) {
                first_replaced.entry(successor).or_insert((rank, -steps));
            }
        }
        let mut placed: Vec<_> = ranked.drain(..).enumerate().collect();
        placed.sort_by_cached_key(|(rank, item)| {
            first_replaced.get(path_of(item)).map_or((*rank, 0_i32), |place| (*rank, 0).min(*place))
        });
        ranked.extend(placed.into_iter().map(|(_, item)| item));
    }

    /// The successor of the note at `path`, then that one's, and so on.
    fn chain_from(&self, path: &str) -> Vec<&str> {
        let mut chain = Vec::<&str>::new();
        while let Some(Succession { successor, .. }) = self.0.get(chain.last().copied().unwrap_or(path))
            && successor != path
            && !chain.contains(&successor.as_str())
            && chain.len() < LONGEST_CHAIN
        {
            chain.push(successor);
        }
        chain
    }
}

/// Finds notes as an ADR names them: like a link, by `id`, or by the number that begins a sibling's name.
struct Finder<'a> {
    names: LinkNames<'a>,
    by_id: HashMap<String, Vec<&'a str>>,
    by_number: HashMap<(&'a str, u32), Vec<&'a str>>,
}

impl<'a> Finder<'a> {
    /// Knows only those of `notes` that one of `wanted` could mean.
    fn new<'w>(
        notes: impl Iterator<Item = (&'a str, &'a str)>,
        wanted: impl Iterator<Item = &'w str>,
    ) -> Self {
        let (mut stems, mut numbers) = (HashSet::new(), HashSet::new());
        for name in wanted {
            stems.insert(fold_name(stem(name)));
            numbers.extend(adr_number(name));
        }
        let (mut paths, mut by_id, mut by_number) =
            (Vec::new(), HashMap::<_, Vec<_>>::new(), HashMap::<_, Vec<_>>::new());
        for (path, id) in notes {
            let id = fold_name(id);
            if stems.contains(&fold_name(stem(path))) {
                paths.push(path);
            }
            if stems.contains(&id) {
                by_id.entry(id).or_default().push(path);
            }
            if !numbers.is_empty()
                && let Some(number) = adr_number(stem(path)).filter(|number| numbers.contains(number))
            {
                by_number.entry((folder_of(path), number)).or_default().push(path);
            }
        }
        Self { names: LinkNames::of(paths.into_iter()), by_id, by_number }
    }

    fn find(&self, source: &'a str, name: &str) -> Option<&'a str> {
        let only =
            |paths: Option<&Vec<&'a str>>| paths.filter(|paths| paths.len() == 1).map(|paths| paths[0]);
        let by_number = || only(self.by_number.get(&(folder_of(source), adr_number(name)?)));
        // Each project has its own `ADR-0005`, so a sibling comes before an id.
        let found = self
            .names
            .resolve(source, name)
            .or_else(by_number)
            .or_else(|| only(self.by_id.get(&fold_name(name))));
        found.filter(|path| *path != source)
    }
}

/// The number in a name like `0005-zones`, `ADR-5` or `adr 005`. A date is none.
fn adr_number(name: &str) -> Option<u32> {
    let rest = name.get(3..).filter(|_| name[..3].eq_ignore_ascii_case("adr")).unwrap_or(name);
    let rest = rest.trim_start_matches([' ', '-', '_', '#']);
    let digits = numbers_in(rest).next().filter(|digits| rest.starts_with(digits))?;
    let goes_on_in_digits = rest[digits.len()..].trim_start_matches(['-', '.']).starts_with(char::is_numeric);
    digits.parse().ok().filter(|_| !goes_on_in_digits)
}
