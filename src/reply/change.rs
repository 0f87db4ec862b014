//! The words for a change and its commit.

use serde_json::json;

use super::wording::counted;
use crate::commit::CommitStatus;
use crate::git::LeftOut;
use crate::text::lines;
use crate::vault::NotePath;
use crate::workspace::change::{Account, Changed};
use crate::workspace::summary::{Done, Outside, PropertyEdit, Summary};

pub fn text(changed: &Changed) -> String {
    let mut text = match &changed.account {
        Account::Now(done) => describe(done),
        Account::Earlier(reply) => {
            format!("{reply}\n(Already applied under this idempotency_key; not repeated.)")
        }
    };
    if !changed.unfollowed.is_empty() {
        text += &format!(
            "\nThe links in {} could not be updated, since another program was changing them; \
             check them with view=links.",
            lines::shorten(&changed.unfollowed.join(", "), 1000)
        );
    }
    format!("{text}\n{}", last_lines(&changed.commit))
}

/// What a change did.
pub fn describe(done: &Done) -> String {
    let mut text = match &done.summary {
        Summary::Patched { path, patches, properties } => patched(path, *patches, *properties),
    };
    if let Some(Outside { path, project }) = &done.outside {
        text += &format!("\n{path} is outside the project {project}.");
    }
    text
}

fn patched(path: &NotePath, patches: usize, properties: Option<PropertyEdit>) -> String {
    let mut sentences = Vec::new();
    if patches > 0 {
        sentences.push(format!("Applied {} to {path}.", counted(patches, "patch")));
    }
    match properties {
        Some(PropertyEdit::Changed) => sentences.push(format!("Updated the properties of {path}.")),
        Some(PropertyEdit::AlreadySo) => sentences.push(format!("The properties of {path} were already so.")),
        None => {}
    }
    sentences.join(" ")
}

/// What a reply says of the commit. Scripts read its last line.
fn last_lines(status: &CommitStatus) -> String {
    let queued =
        |cause: &str| format!("{}; saved, and queued for a later commit", cause.trim_end_matches('.'));
    let reason = match status {
        CommitStatus::Committed { commit, left_out } => {
            return format!(r#"{}{{"committed": true, "commit": "{commit}"}}"#, not_in_commit(left_out));
        }
        CommitStatus::Lacking(left_out) => left_out.reason().to_owned(),
        CommitStatus::Skipped { reason, only_removal_of: None } => reason.clone(),
        CommitStatus::Skipped { reason, only_removal_of: Some(path) } => {
            format!(
                "{reason}; only the removal of {path} is committed, so other clones will not have the note"
            )
        }
        CommitStatus::Queued(cause) => queued(cause),
        CommitStatus::LeftToObsidianGit => queued("left to obsidian-git"),
        CommitStatus::OutboxUnwritable => queued("the outbox could not be written"),
        CommitStatus::NotWanted => "commit=false; vault_commit commits it".to_owned(),
        CommitStatus::NoRepository => "the vault is not a git repository".to_owned(),
    };
    format!(r#"{{"committed": false, "reason": {}}}"#, json!(reason))
}

fn not_in_commit(notes: &[(String, Option<LeftOut>)]) -> String {
    if notes.is_empty() {
        return String::new();
    }
    let mut names = Vec::new();
    for (path, left_out) in notes {
        names.push(match left_out {
            Some(left_out) => format!("{path} ({})", left_out.reason()),
            None => path.clone(),
        });
    }
    format!("Not in the commit: {}\n", lines::shorten(&names.join(", "), 2000))
}
