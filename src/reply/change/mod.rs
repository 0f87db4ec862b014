//! The words for a change and its commit.

pub mod bulk_edit;
pub mod import;
pub mod lessons;
pub mod moved;
pub mod revert;

use serde_json::json;

use super::layout::page::{counted, rows_within};
use super::read::history::unified_diff;
use crate::commit::CommitStatus;
use crate::git::{Author, ExclusionReason};
use crate::markdown::handoffs;
use crate::notes::commit::VaultCommit;
use crate::text::lines;
use crate::vault::NotePath;
use crate::workspace::ScreeningReport;
use crate::workspace::change::{ChangeResult, Origin};
use crate::workspace::summary::{
    ChangeReport, ChangedBy, LaterChanges, OutsideProject, PropertyEdit, RestoredTo, Summary, Template,
};

pub(super) fn text(changed: &ChangeResult) -> String {
    let mut text = match &changed.origin {
        Origin::ThisCall(done) => describe(done),
        Origin::EarlierCall(reply) => {
            format!("{reply}\n(Already applied under this idempotency_key; not repeated.)")
        }
    };
    if !changed.unfollowed.is_empty() {
        text += &unfollowed(changed);
    }
    format!("{text}\n{}", last_lines(&changed.commit))
}

/// A further line on the notes that another program was saving while the change landed.
fn unfollowed(changed: &ChangeResult) -> String {
    let notes = lines::shorten(&changed.unfollowed.join(", "), 1000);
    let summary = match &changed.origin {
        Origin::ThisCall(done) => Some(&done.summary),
        Origin::EarlierCall(_) => None,
    };
    match summary {
        Some(Summary::Reverted(_)) => {
            format!("\nNot reverted after all, since another program was changing them: {notes}")
        }
        Some(Summary::Moved(moved)) if moved.files.is_some() => {
            format!("\nNot moved or not relinked after all, since another program was changing them: {notes}")
        }
        Some(Summary::Swept(_)) => {
            format!("\nNot changed after all, since another program was changing them: {notes}")
        }
        Some(Summary::Imported(_)) => {
            format!("\nNot imported after all, since another program was changing them: {notes}")
        }
        _ => format!(
            "\nThe links in {notes} could not be updated, since another program was changing them; \
             check them with view=links."
        ),
    }
}

/// What a change did.
pub fn describe(done: &ChangeReport) -> String {
    let mut text = match &done.summary {
        Summary::Patched { path, patches: 1.., .. } | Summary::Replaced { path, .. }
            if done.changed_nothing =>
        {
            format!("Nothing changed: {path} has that text already.")
        }
        Summary::Patched { path, patches, properties } => patched(path, *patches, *properties),
        Summary::Created(path, Template::None) => format!("Created {path}."),
        Summary::Created(path, Template::Used(template)) => format!("Created {path} from {template}."),
        Summary::Created(path, Template::WithScripts(template)) => {
            format!("Created {path} from {template}, whose Templater code was not run.")
        }
        Summary::Created(path, Template::Missing) => {
            format!("Created {path}. The template of daily notes was not found.")
        }
        Summary::Appended { path, heading } => {
            format!("Updated {path} (append{}).", under(heading.as_deref()))
        }
        Summary::Prepended { path, heading } => {
            format!("Updated {path} (prepend{}).", under(heading.as_deref()))
        }
        Summary::Replaced { path, heading, dropped_subheadings } => {
            replaced(path, heading.as_deref(), dropped_subheadings)
        }
        Summary::DeletedPart { path, heading, subheadings } => deleted_part(path, heading, subheadings),
        Summary::Deleted { path, linked_from } => deleted(path, linked_from),
        Summary::Swept(done) => bulk_edit::done(done),
        Summary::Moved(done) => moved::done(done),
        Summary::Restored { path, to, former_path } => restored(path, to, former_path.as_deref()),
        Summary::Reverted(done) => revert::done(done),
        Summary::Retracted { path, title, .. } => {
            format!("Lesson retracted: '{title}'. It stays in {path}, marked, and leaves the briefing.")
        }
        Summary::HandedOff { path, replaced_own, dropped } => handed_off(path, *replaced_own, *dropped),
        Summary::Imported(done) => import::done(done),
        Summary::Lessons(offered) => lessons::offered(offered),
    };
    if let Some(OutsideProject { path, project }) = &done.outside {
        text += &format!("\n{path} is outside the project {project}.");
    }
    text += &secrets_notice(done.screened.as_ref());
    text
}

/// A further line on the keys that were found, if any were.
fn secrets_notice(screened: Option<&ScreeningReport>) -> String {
    match screened {
        None => String::new(),
        Some(ScreeningReport { kinds, are_masked: true }) => {
            format!("\nSecrets were redacted before saving: {}.", kinds.join(", "))
        }
        Some(ScreeningReport { kinds, are_masked: false }) => format!(
            "\nWarning: a secret was stored as sent ({}). Tell the user, who may have to revoke it.",
            kinds.join(", ")
        ),
    }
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

/// What a patch would make of a note's text.
pub(super) fn patch_preview(path: &NotePath, texts: &[String; 2]) -> String {
    let [old, new] = texts.each_ref().map(|text| lines::with_ending(text, "\n"));
    if old == new {
        return format!("Nothing changed, and nothing would: {path} is so already.");
    }
    let diff = unified_diff((path.as_str(), &old), (path.as_str(), &new));
    format!("Nothing changed. This would be the change:\n{}", lines::shorten(&diff, 8000))
}

fn handed_off(path: &NotePath, replaced_own: bool, dropped: usize) -> String {
    let instead = if replaced_own { ", in place of this session's earlier one" } else { "" };
    let mut text = format!("Hand-off saved in {path}{instead}.");
    if dropped > 0 {
        text += &format!(" It keeps the newest {}, so {} went.", handoffs::KEPT, counted(dropped, "old one"));
    }
    text
}

fn under(heading: Option<&str>) -> String {
    heading.map_or(String::new(), |heading| format!(" under '{}'", lines::shorten(heading, 100)))
}

fn replaced(path: &NotePath, heading: Option<&str>, dropped_subheadings: &[String]) -> String {
    let mut place = under(heading);
    if !dropped_subheadings.is_empty() {
        place +=
            &format!(", dropping its subheadings {}", lines::shorten(&dropped_subheadings.join(", "), 300));
    }
    format!("Updated {path} (replace{place}).")
}

fn deleted_part(path: &NotePath, heading: &str, subheadings: &[String]) -> String {
    let mut text = format!("Deleted '{}' from {path}", lines::shorten(heading, 100));
    if !subheadings.is_empty() {
        text += &format!(", with its subheadings {}", lines::shorten(&subheadings.join(", "), 300));
    }
    text + ". operation=restore brings it back."
}

fn deleted(path: &NotePath, linked_from: &[String]) -> String {
    let mut text = format!("Deleted {path}. operation=restore brings it back.");
    if !linked_from.is_empty() {
        let notes = counted(linked_from.len(), "note");
        text += &format!("\nStill linked from {notes}: {}", lines::shorten(&linked_from.join(", "), 1500));
    }
    text
}

fn restored(path: &NotePath, to: &RestoredTo, former_path: Option<&str>) -> String {
    let moved = former_path.map_or(String::new(), |former| {
        format!(" It was {former} then; only its text is restored, and operation=move moves it.")
    });
    match to {
        RestoredTo::BeforeOwnEdit { kept_later_changes, kept_parents } => {
            let mut text = format!("Restored {path} to its text before your last edit.");
            if *kept_later_changes {
                text += " What others have changed since is kept.";
            }
            if !kept_parents.is_empty() {
                let parents = lines::shorten(&kept_parents.join(" | "), 300);
                text += &format!(" So are these lines of yours, which their text stands in: {parents}");
            }
            text + &moved
        }
        RestoredTo::BeforeOwnDelete => format!("Restored {path}, which you had deleted."),
        RestoredTo::Named { version, removed } => {
            let removed = match removed {
                LaterChanges::SameText => "It had that text already".to_owned(),
                LaterChanges::Exactly(count) => format!("That removed {}", counted(*count, "later change")),
                LaterChanges::AtLeast(count) => format!("That removed {count} or more later changes"),
            };
            format!("Restored {path} to {version}. {removed}.{moved}")
        }
        RestoredTo::Previous { version, undid } => {
            let name = |name: &str| lines::shorten(&lines::one_line(name), 100);
            let change = match undid {
                ChangedBy::Session(Author { client, session }) => {
                    format!("a change by {}, session {}", name(client), name(session))
                }
                ChangedBy::Committer(author) => format!("a change that {} committed", name(author)),
                ChangedBy::Unknown => "an edit which git did not have".to_owned(),
            };
            format!(
                "Restored {path} to {version}.{moved} That undid {change}; another restore brings it back."
            )
        }
    }
}

/// What a reply says of the commit. Scripts read its last line.
fn last_lines(status: &CommitStatus) -> String {
    match status {
        CommitStatus::Committed { commit, left_out } => {
            not_in_commit(left_out) + &format!(r#"{{"committed": true, "commit": "{commit}"}}"#)
        }
        CommitStatus::Lacking(left_out) => not_committed(left_out.reason()),
        CommitStatus::Skipped { reason, only_removal_of: None } => not_committed(reason),
        CommitStatus::Skipped { reason, only_removal_of: Some((path, commit)) } => not_committed(&format!(
            "{reason}; only the removal of {path} is committed, in {commit}, so other clones will not have the note"
        )),
        CommitStatus::Queued(cause) => queued(cause),
        CommitStatus::LeftToObsidianGit => queued("left to obsidian-git"),
        CommitStatus::OutboxUnwritable => queued("the outbox could not be written"),
        CommitStatus::NotWanted => not_committed("commit=false; vault_commit commits it"),
        CommitStatus::NoRepository => not_committed("the vault is not a git repository"),
    }
}

fn queued(cause: &str) -> String {
    not_committed(&format!("{}; saved, and queued for a later commit", cause.trim_end_matches('.')))
}

pub(super) fn not_committed(reason: &str) -> String {
    format!(r#"{{"committed": false, "reason": {}}}"#, json!(reason))
}

fn not_in_commit(notes: &[(String, Option<ExclusionReason>)]) -> String {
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

pub(super) fn vault_commit(VaultCommit { made, left_out, screened }: &VaultCommit) -> String {
    let done = match made {
        Some((commit, files)) => format!("Committed {} ({}).", commit.shortened(), counted(*files, "file")),
        None if left_out.is_empty() => "Working tree clean — nothing to commit.".to_owned(),
        None => "There is nothing to commit.".to_owned(),
    } + &secrets_notice(screened.as_ref());
    if left_out.is_empty() {
        return done;
    }
    let mut rows = Vec::new();
    for (path, left_out) in left_out {
        rows.push(match left_out {
            ExclusionReason::InAnotherRepository => format!("- {path} (in another repository; commit there)"),
            _ => format!("- {path} ({})", left_out.reason()),
        });
    }
    format!("{done}\nLeft out:\n{}", rows_within(&rows, 2000, "path", "see git status --ignored"))
}
