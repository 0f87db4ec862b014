//! Renders a change to the vault and the status of its commit. `describe` renders what a change did, with a file of its
//! own for each larger kind of change, and `render` appends the commit's status, as JSON or as a sentence. Read
//! `render` first.

pub mod bulk_edit;
pub mod import;
pub mod lessons;
pub mod moved;
pub mod revert;

use serde_json::json;

use super::layout::audience::Audience;
use super::layout::page::{counted, rows_within};
use super::layout::rendered::Reply;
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

/// Renders what a change did, any notes that it had to skip, and last the status of its commit. That status is a
/// line of JSON for a model and in the data for a script, and a sentence for a person.
pub(super) fn render(result: &ChangeResult, audience: Audience) -> Reply {
    let for_model = render_text(result, Audience::Model);
    let data = Some(json!({ "text": for_model }));
    let text = if audience == Audience::Model { for_model } else { render_text(result, audience) };
    Reply { data, ..Reply::from_text(text) }
}

fn render_text(result: &ChangeResult, audience: Audience) -> String {
    let mut text = match &result.origin {
        Origin::ThisCall(report) => describe_for(report, audience),
        Origin::EarlierCall(reply) => {
            format!("{reply}\n(Already applied under this idempotency_key; not repeated.)")
        }
    };
    if !result.skipped_paths.is_empty() {
        text += &skipped_notes_notice(result);
    }
    format!("{text}\n{}", render_commit_status(&result.commit, audience))
}

/// A notice, starting with a line break, of the notes that a change skipped because another program was saving them.
fn skipped_notes_notice(result: &ChangeResult) -> String {
    let notes = lines::shorten(&result.skipped_paths.join(", "), 1000);
    let summary = match &result.origin {
        Origin::ThisCall(report) => Some(&report.summary),
        Origin::EarlierCall(_) => None,
    };
    match summary {
        Some(Summary::Reverted(_)) => {
            format!("\nNot reverted after all, since another program was changing them: {notes}")
        }
        Some(Summary::Moved(moved)) if moved.files.is_some() => {
            format!("\nNot moved or not relinked after all, since another program was changing them: {notes}")
        }
        Some(Summary::BulkEdited(_)) => {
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

/// Renders what a change did, with a notice if it went outside the project or contained secrets. The commit's status is
/// not included.
pub fn describe(report: &ChangeReport) -> String {
    describe_for(report, Audience::Model)
}

fn describe_for(report: &ChangeReport, audience: Audience) -> String {
    let mut text = match &report.summary {
        Summary::Patched { path, patches: 1.., .. } | Summary::Replaced { path, .. }
            if report.changed_nothing =>
        {
            format!("Nothing changed: {path} has that text already.")
        }
        Summary::Patched { path, patches, properties } => describe_patch(path, *patches, *properties),
        Summary::Created(path, Template::None) => format!("Created {path}."),
        Summary::Created(path, Template::Used(template)) => format!("Created {path} from {template}."),
        Summary::Created(path, Template::WithScripts(template)) => {
            format!("Created {path} from {template}, whose Templater code was not run.")
        }
        Summary::Created(path, Template::Missing) => {
            format!("Created {path}. The template that Obsidian's settings name was not found.")
        }
        Summary::Appended { path, heading } => {
            format!("Updated {path} (append{}).", under_heading(heading.as_deref()))
        }
        Summary::Prepended { path, heading } => {
            format!("Updated {path} (prepend{}).", under_heading(heading.as_deref()))
        }
        Summary::Replaced { path, heading, dropped_subheadings } => {
            describe_replacement(path, heading.as_deref(), dropped_subheadings)
        }
        Summary::DeletedHeading { path, heading, subheadings } => {
            describe_section_deletion(path, heading, subheadings)
        }
        Summary::Deleted { path, linked_from } => describe_deletion(path, linked_from),
        Summary::BulkEdited(summary) => bulk_edit::render_applied(summary),
        Summary::Moved(summary) => moved::render_applied(summary),
        Summary::Restored { path, to, former_path } => describe_restore(path, to, former_path.as_deref()),
        Summary::Reverted(summary) => revert::render_applied(summary),
        Summary::Retracted { path, title, unchanged_file: Some(file), .. } => {
            format!(
                "Retracted for this user: '{title}', by an entry in {path}. {file} is unchanged, and others still get it."
            )
        }
        Summary::Retracted { path, title, .. } => {
            format!("Lesson retracted: '{title}'. It stays in {path}, marked, and leaves the briefing.")
        }
        Summary::HandedOff { path, replaced_own, dropped } => describe_handoff(path, *replaced_own, *dropped),
        Summary::Imported(summary) => import::render_applied(summary),
        Summary::Lessons(captured) => lessons::render_captured(captured, audience),
    };
    if let Some(project) = &report.started_project {
        text += &format!("\nThis started the project {project} for the repository.");
    }
    if let Some(OutsideProject { path, project }) = &report.outside {
        text += &format!("\n{path} is outside the project {project}.");
    }
    text += &secrets_notice(report.screened.as_ref());
    text
}

/// A notice, starting with a line break, of the kinds of secret that were masked or stored. Empty if none was found.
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

/// Says how many `patches` were applied to the note at `path`, and whether its properties changed.
fn describe_patch(path: &NotePath, patches: usize, properties: Option<PropertyEdit>) -> String {
    let mut sentences = Vec::new();
    if patches > 0 {
        sentences.push(format!("Applied {} to {path}.", counted(patches, "patch")));
    }
    match properties {
        Some(PropertyEdit::Changed) => sentences.push(format!("Updated the properties of {path}.")),
        Some(PropertyEdit::Unchanged) => sentences.push(format!("The properties of {path} were already so.")),
        None => {}
    }
    sentences.join(" ")
}

/// Renders the diff that a patch would make, from the note's `old` text to its `new` text.
pub(super) fn render_patch_preview(path: &NotePath, [old, new]: &[String; 2]) -> String {
    let old = lines::with_ending(old, "\n");
    let new = lines::with_ending(new, "\n");
    if old == new {
        return format!("Nothing changed, and nothing would: {path} is so already.");
    }
    let diff = unified_diff((path.as_str(), &old), (path.as_str(), &new));
    format!("Nothing changed. This would be the change:\n{}", lines::shorten(&diff, 8000))
}

/// Says that a hand-off was saved, whether it replaced the same session's earlier one, and how many old ones were
/// `dropped`.
fn describe_handoff(path: &NotePath, replaced_own: bool, dropped: usize) -> String {
    let instead = if replaced_own { ", in place of this session's earlier one" } else { "" };
    let mut text = format!("Hand-off saved in {path}{instead}.");
    if dropped > 0 {
        text += &format!(
            " It keeps the newest {}, so {} went.",
            handoffs::MAX_HANDOFFS,
            counted(dropped, "old one")
        );
    }
    text
}

/// The phrase ` under 'heading'`, or the empty string without a heading.
fn under_heading(heading: Option<&str>) -> String {
    heading.map_or(String::new(), |heading| format!(" under '{}'", lines::shorten(heading, 100)))
}

/// Says that the note at `path`, or its section under `heading`, was replaced, and which subheadings that dropped.
fn describe_replacement(path: &NotePath, heading: Option<&str>, dropped_subheadings: &[String]) -> String {
    let mut details = under_heading(heading);
    if !dropped_subheadings.is_empty() {
        details +=
            &format!(", dropping its subheadings {}", lines::shorten(&dropped_subheadings.join(", "), 300));
    }
    format!("Updated {path} (replace{details}).")
}

/// Says that the section under `heading` was deleted with its `subheadings`, and how to bring it back.
fn describe_section_deletion(path: &NotePath, heading: &str, subheadings: &[String]) -> String {
    let mut text = format!("Deleted '{}' from {path}", lines::shorten(heading, 100));
    if !subheadings.is_empty() {
        text += &format!(", with its subheadings {}", lines::shorten(&subheadings.join(", "), 300));
    }
    text + ". operation=restore brings it back."
}

/// Says that the note at `path` was deleted, how to bring it back, and which notes still link to it.
fn describe_deletion(path: &NotePath, linked_from: &[String]) -> String {
    let mut text = format!("Deleted {path}. operation=restore brings it back.");
    if !linked_from.is_empty() {
        let notes = counted(linked_from.len(), "note");
        text += &format!("\nStill linked from {notes}: {}", lines::shorten(&linked_from.join(", "), 1500));
    }
    text
}

/// Says which version the note at `path` was restored `to`, and which later changes the restore kept or undid.
/// `former_path` is set if the note had another path in that version.
fn describe_restore(path: &NotePath, to: &RestoredTo, former_path: Option<&str>) -> String {
    let former_path_notice = former_path.map_or(String::new(), |former| {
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
            text + &former_path_notice
        }
        RestoredTo::BeforeOwnDelete => format!("Restored {path}, which you had deleted."),
        RestoredTo::Named { version, removed } => {
            let removed = match removed {
                LaterChanges::SameText => "It had that text already".to_owned(),
                LaterChanges::Exactly(count) => format!("That removed {}", counted(*count, "later change")),
                LaterChanges::AtLeast(count) => format!("That removed {count} or more later changes"),
            };
            format!("Restored {path} to {version}. {removed}.{former_path_notice}")
        }
        RestoredTo::Previous { version, undid } => {
            let short = |name: &str| lines::shorten(&lines::one_line(name), 100);
            let change = match undid {
                ChangedBy::Session(Author { client, session }) => {
                    format!("a change by {}, session {}", short(client), short(session))
                }
                ChangedBy::Committer(author) => format!("a change that {} committed", short(author)),
                ChangedBy::Unknown => "an edit which git did not have".to_owned(),
            };
            format!(
                "Restored {path} to {version}.{former_path_notice} That undid {change}; \
                 another restore brings it back."
            )
        }
    }
}

/// The end of a change's reply, which says whether it was committed.
fn render_commit_status(status: &CommitStatus, audience: Audience) -> String {
    let queued =
        |cause: &str| format!("{}; saved, and queued for a later commit", cause.trim_end_matches('.'));
    let reason = match status {
        CommitStatus::Committed { commit, missing_paths } => {
            let line = audience.pick(
                format!(r#"{{"committed": true, "commit": "{commit}"}}"#),
                format!("Committed as {commit}."),
            );
            return not_in_commit_notice(missing_paths) + &line;
        }
        CommitStatus::MissingFromCommit(exclusion) => exclusion.reason(),
        CommitStatus::Skipped { reason, committed_removal: None } => reason,
        CommitStatus::Skipped { reason, committed_removal: Some((path, commit)) } => &format!(
            "{reason}; only the removal of {path} is committed, in {commit}, so other clones will not have the note"
        ),
        CommitStatus::Queued(cause) => &queued(cause),
        CommitStatus::LeftToObsidianGit => &queued("left to obsidian-git"),
        CommitStatus::OutboxUnwritable => &queued("the outbox could not be written"),
        CommitStatus::NotWanted => "commit=false; vault_commit commits it",
        CommitStatus::NoRepository => "the vault is not a git repository",
    };
    not_committed_line(reason, audience)
}

/// The status line for a change that was not committed because of `reason`.
pub(super) fn not_committed_line(reason: &str, audience: Audience) -> String {
    audience.pick(
        format!(r#"{{"committed": false, "reason": {}}}"#, json!(reason)),
        format!("Not committed: {}.", reason.trim_end_matches('.')),
    )
}

/// A line that lists the `notes` which a commit lacks, each with the reason if it is known. Empty if there are none.
fn not_in_commit_notice(notes: &[(String, Option<ExclusionReason>)]) -> String {
    if notes.is_empty() {
        return String::new();
    }
    let mut names = Vec::new();
    for (path, exclusion) in notes {
        names.push(match exclusion {
            Some(exclusion) => format!("{path} ({})", exclusion.reason()),
            None => path.clone(),
        });
    }
    format!("Not in the commit: {}\n", lines::shorten(&names.join(", "), 2000))
}

/// Renders the result of committing the whole vault, with a row for each path that was excluded from the commit.
pub(super) fn render_vault_commit(VaultCommit { commit, excluded, screened }: &VaultCommit) -> String {
    let mut text = match commit {
        Some((id, files)) => format!("Committed {} ({}).", id.shortened(), counted(*files, "file")),
        None if excluded.is_empty() => "Working tree clean — nothing to commit.".to_owned(),
        None => "There is nothing to commit.".to_owned(),
    };
    text += &secrets_notice(screened.as_ref());
    if excluded.is_empty() {
        return text;
    }
    let mut rows = Vec::new();
    for (path, exclusion) in excluded {
        rows.push(match exclusion {
            ExclusionReason::InAnotherRepository => format!("- {path} (in another repository; commit there)"),
            _ => format!("- {path} ({})", exclusion.reason()),
        });
    }
    format!("{text}\nLeft out:\n{}", rows_within(&rows, 2000, "path", "see git status --ignored"))
}
