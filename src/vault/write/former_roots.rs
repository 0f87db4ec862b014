//! Where a vault has been. Displaced text is filed under the vault's path, so the journal, which travels
//! with the folder, remembers the paths that it had before.

use std::fs;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::intent::digest;
use super::journal::Journal;
use crate::platform::files::{self, Stamp};

const FILE: &str = "places";

#[derive(Default, Serialize, Deserialize)]
struct Places {
    /// The name of the place where the vault was last seen.
    latest: String,
    /// Tells this folder from the others in its repository after a rename.
    identity: String,
    former: Vec<FormerRoot>,
}

/// A path that the vault has left.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct FormerRoot {
    pub name: String,
    /// In microseconds since 1970. What was filed there later belongs to another vault, or to a copy.
    pub until: i64,
}

/// What the displaced text of the vault at `root` is filed under.
pub(super) fn place_name(root: &Path) -> String {
    digest(root.as_os_str().as_encoded_bytes())[..16].to_owned()
}

impl Journal {
    /// Notes where the vault is now. Without a journal folder, nothing has been displaced yet.
    pub fn remember_place(&self) {
        let here = place_name(self.root());
        if read(&self.path(FILE)).is_some_and(|places| places.latest == here) {
            return;
        }
        let places = Places { latest: here, identity: identity(self.root()), former: self.former_places() };
        let store = || {
            let draft = tempfile::NamedTempFile::new_in(self.path(""))?;
            serde_json::to_writer(&draft, &places)?;
            draft.persist(self.path(FILE)).map_err(|error| error.error)
        };
        // This is tried again before every change.
        let _ = store();
    }

    pub(super) fn former_places(&self) -> Vec<FormerRoot> {
        let Some(mut places) = read(&self.path(FILE)).or_else(|| self.places_under_another_name()) else {
            return Vec::new();
        };
        let here = place_name(self.root());
        places.former.retain(|place| place.name != here);
        if places.latest != here {
            places
                .former
                .push(FormerRoot { name: places.latest, until: jiff::Timestamp::now().as_microsecond() });
        }
        places.former
    }

    /// A vault inside a larger repository has a journal for each name that its folder has had.
    fn places_under_another_name(&self) -> Option<Places> {
        let repo = self.repo().filter(|repo| !repo.prefix().is_empty())?;
        let own = identity(self.root());
        let journals = fs::read_dir(repo.git_dir().join("hive")).ok()?.flatten();
        let earlier = journals.filter_map(|journal| read(&journal.path().join(FILE)));
        earlier.filter(|places| places.identity == own).max_by_key(|places| places.former.len())
    }
}

fn identity(root: &Path) -> String {
    let Ok(metadata) = root.metadata() else { return String::new() };
    files::identity(&metadata).unwrap_or_else(|| Stamp::of(&metadata).inode.to_string())
}

fn read(file: &Path) -> Option<Places> {
    serde_json::from_slice(&fs::read(file).ok()?).ok()
}
