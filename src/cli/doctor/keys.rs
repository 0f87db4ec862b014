//! Checks for keys that git has, or that the next `git add` would give it.

use std::collections::HashSet;
use std::time::Duration;

use super::finding::Diagnosis::{self, Fine, Warning};
use crate::deadline::Deadline;
use crate::error::Result;
use crate::git::{Addition, Repo};
use crate::reply::counted;
use crate::secrets;
use crate::vault::key_files::is_plugin_code;
use crate::workspace::OpenVault;

const MAX_COMMITS: usize = 2000;
const HISTORY_TIMEOUT: Duration = Duration::from_secs(15);
const MAX_NAMED: usize = 5;

/// A warning about files of keys that git does not ignore, if there are any.
pub fn in_files(vault: &OpenVault, deadline: &Deadline) -> Result<Option<Diagnosis>> {
    let paths = vault.uncommitted_key_files(deadline)?;
    if paths.is_empty() {
        return Ok(None);
    }
    Ok(Some(Warning(format!(
        "there is a key in {}. hive-vault does not commit it, but other programs may. Add it to .gitignore.",
        listed(&paths)
    ))))
}

/// Whether the latest commits hold keys.
pub fn in_history(repo: &Repo) -> Diagnosis {
    let Ok(additions) = repo.additions(MAX_COMMITS, &Deadline::after(HISTORY_TIMEOUT)) else {
        return Warning(
            "the history could not be checked. `hive-vault health --checks secrets` checks the notes."
                .to_owned(),
        );
    };
    let mut seen = HashSet::new();
    let mut places = Vec::new();
    for Addition { commit, path, text } in additions.iter().rev() {
        if path.as_deref().is_some_and(is_plugin_code) {
            continue;
        }
        for secret in secrets::find(text) {
            if seen.insert(&text[secret.range]) {
                let place = secrets::without_secrets(path.as_deref().unwrap_or("the message"));
                places.push(format!("{} in {place} at {}", secret.kind, commit.shortened()));
            }
        }
    }
    if places.is_empty() {
        return Fine(format!("none in the last {MAX_COMMITS} commits"));
    }
    Warning(format!(
        "git's history holds {}: {}. Revoke each, since every clone keeps it. To purge one as well, see \"A key that is \
         in git\" in the manual's owner.md.",
        counted(places.len(), "key"),
        listed(&places)
    ))
}

fn listed(items: &[String]) -> String {
    let named = items[..items.len().min(MAX_NAMED)].join(", ");
    if items.len() > MAX_NAMED { format!("{named} and {} more", items.len() - MAX_NAMED) } else { named }
}
