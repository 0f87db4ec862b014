//! Checks for keys that git has, or that the next `git add` would give it.

use std::collections::HashSet;
use std::time::Duration;

use super::diagnosis::Diagnosis::{self, Fine, Warning};
use crate::deadline::Deadline;
use crate::error::Result;
use crate::git::{Addition, Repo};
use crate::reply::counted;
use crate::secrets;
use crate::vault::key_files::is_plugin_code;
use crate::workspace::OpenVault;

const MAX_COMMITS: usize = 2000;
const HISTORY_TIMEOUT: Duration = Duration::from_secs(15);
const MAX_LISTED_ITEMS: usize = 5;

/// A warning about files that hold keys and that git neither tracks nor ignores, or `None` if there are none.
pub fn check_uncommitted_files(vault: &OpenVault, deadline: &Deadline) -> Result<Option<Diagnosis>> {
    let paths = vault.uncommitted_key_files(deadline)?;
    if paths.is_empty() {
        return Ok(None);
    }
    Ok(Some(Warning(format!(
        "there is a key in {}. hive-vault does not commit it, but other programs may. Add it to .gitignore.",
        join_abridged(&paths)
    ))))
}

/// Scans the latest [`MAX_COMMITS`] commits for keys, and reports each key once, at the oldest commit that added it.
pub fn check_history(repo: &Repo) -> Diagnosis {
    let Ok(additions) = repo.additions(MAX_COMMITS, &Deadline::after(HISTORY_TIMEOUT)) else {
        return Warning(
            "the history could not be checked. `hive-vault health --checks secrets` checks the notes."
                .to_owned(),
        );
    };
    let mut seen = HashSet::new();
    let mut locations = Vec::new();
    for Addition { commit, path, text } in additions.iter().rev() {
        if path.as_deref().is_some_and(is_plugin_code) {
            continue;
        }
        for secret in secrets::find(text) {
            if seen.insert(&text[secret.range]) {
                let location = secrets::without_secrets(path.as_deref().unwrap_or("the message"));
                locations.push(format!("{} in {location} at {}", secret.kind, commit.shortened()));
            }
        }
    }
    if locations.is_empty() {
        return Fine(format!("none in the last {MAX_COMMITS} commits"));
    }
    Warning(format!(
        "git's history holds {}: {}. Revoke each, since every clone keeps it. To purge one as well, \
         see \"A key that is in git\" in the manual's owner.md.",
        counted(locations.len(), "key"),
        join_abridged(&locations)
    ))
}

/// Joins the first [`MAX_LISTED_ITEMS`] of `items` with commas, and says how many more there are.
fn join_abridged(items: &[String]) -> String {
    if items.len() <= MAX_LISTED_ITEMS {
        return items.join(", ");
    }
    format!("{} and {} more", items[..MAX_LISTED_ITEMS].join(", "), items.len() - MAX_LISTED_ITEMS)
}
