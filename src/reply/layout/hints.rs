//! Renders an error's hint, which tells the reader what to do next.

use super::audience::Audience;
use crate::error::{
    Error, HeadingMismatch, Hint, KnownProjects, MissingNoteAdvice, SkippedFiles, UndoMethod,
};
use crate::text::lines;

/// Renders `error` as its cause followed by its hint.
pub fn error_text(error: &Error, audience: Audience) -> String {
    let hint = hint_text(&error.hint, audience);
    let separator = if hint.is_empty() || error.cause.ends_with('\n') { "" } else { " " };
    format!("{}{separator}{hint}", error.cause)
}

/// Renders `hint` for `audience`. Hints that arise only in a model's tool calls have no separate terminal wording.
pub fn hint_text(hint: &Hint, audience: Audience) -> String {
    let text: &str = match hint {
        Hint::Advice(advice) => advice,
        Hint::RunDoctor => "`hive-vault doctor` checks the repository.",
        Hint::NameNote => audience
            .pick("Pass `path`, or `project` with `section`.", "Give a path, or --project with --section."),
        Hint::NameNoteInProject => "Pass `section` (context, roadmap, tasks, handoff or lessons) or `path`.",
        Hint::StartFromRoot => audience.pick(
            "Give a path from the vault's root, as vault_list prints it.",
            "Give a path from the vault's root.",
        ),
        Hint::ChooseSection => audience.pick(
            "Use context, roadmap, tasks, handoff or lessons; for any other note, pass `path`.",
            "Use context, roadmap, tasks, handoff or lessons; for any other note, give its path.",
        ),
        Hint::ListProjects => {
            audience.pick("vault_list shows the projects.", "`hive-vault health` shows the projects.")
        }
        Hint::NameProject => audience.pick(
            "Pass `project`; vault_list shows the projects.",
            "Give --project; `hive-vault list` shows the projects.",
        ),
        Hint::ChooseProject(known) => &render_project_choices(known, audience),
        Hint::ListRevisions => audience.pick(
            "vault_query with view=history lists the note's revisions.",
            "--view history lists the note's revisions.",
        ),
        Hint::OmitHeading => audience.pick("Leave `heading` out.", "Leave --heading out."),
        Hint::ChooseHeading { mismatch, shown, more } => {
            &render_heading_choices(*mismatch, shown, *more, audience)
        }
        Hint::FixRegex => audience.pick(
            "Fix it (no look-around or backreferences), or leave use_regex out to search for the text \
                itself.",
            "Fix it (no look-around or backreferences), or leave --regex out to search for the text itself.",
        ),
        Hint::SearchLiterally => audience.pick("Search with ranked=false.", "Search with --literal."),
        Hint::GiveTextToReplace => "Give the text to replace; to add text, use vault_write.",
        Hint::ReadBeforePatching => "Nothing in the note is close; read it with vault_query.",
        Hint::RepairFrontmatterFirst => "Mend it with `find` and `replace` first.",
        Hint::EditAsText => "Use `find` and `replace`.",
        Hint::KeepFrontmatterValid => {
            "Nothing changed. Quote values that hold `: `, or use vault_patch's set_properties."
        }
        Hint::ChooseOtherDestination => "A move never overwrites; choose another `to`.",
        Hint::ReadAsFile => "It is a file; read it with vault_query.",
        Hint::ListFolder => {
            audience.pick("vault_list shows what is in it.", "`hive-vault search` finds the notes in it.")
        }
        Hint::ListLinkingNotes => audience
            .pick("view=links shows the notes that use it.", "--view links shows the notes that use it."),
        Hint::ExpandEmbeds => audience.pick(
            "expand=true fills in the bases that a note embeds.",
            "--expand fills in the bases that a note embeds.",
        ),
        Hint::FindNote { nearest, otherwise } => &render_missing_note_advice(nearest, *otherwise, audience),
        Hint::GiveQuery => audience.pick(
            "Pass `query`, `where`, `since_days` or a filter.",
            "Give a query, --since-days or a filter such as --tag.",
        ),
        Hint::ChangeExisting => "Append to it, patch it, or use operation=replace.",
        Hint::GiveWholePathOrCreate => "Pass its whole path, or use operation=create for a second one.",
        Hint::OmitProject => {
            "If you mean that one, leave `project` out. For a new note in the project, use operation=create."
        }
        Hint::ReadBeforeReplacing => {
            "Read it with vault_query first, or use vault_patch or append, which keep the rest."
        }
        Hint::RestoreOtherwise(_) | Hint::ChooseRevision if audience == Audience::Terminal => {
            "Give a --revision from `hive-vault log PATH` to bring back a whole version."
        }
        Hint::RestoreOtherwise(method) => &format!(
            "{}, or pass a `revision` from view=history to bring back a whole version.",
            undo_instruction(*method)
        ),
        Hint::UndoCreationOrMove => audience.pick(
            "Check its path; to undo its creation use operation=delete, or a move with operation=move.",
            "Give its whole path. `hive-vault undo` takes back a creation or a move.",
        ),
        Hint::MoveBack => audience.pick(
            "Undo that with operation=move, or pass `revision`.",
            "`hive-vault undo` takes that back; or give a --revision.",
        ),
        Hint::ChooseRevision => "Check view=history, and pass `revision`.",
        Hint::RestoreVersion(version) => {
            &format!("To bring back its last text, pass {}revision={version}.", audience.pick("", "--"))
        }
        Hint::SearchForMoved => audience
            .pick("vault_search finds it if it was moved.", "`hive-vault search` finds it if it was moved."),
        Hint::CompleteLesson => "Pass those, or `find` to look lessons up.",
        Hint::ShortenTitle => "Move the detail to `problem` and `solution`.",
        Hint::CloseBlock => "Close it with vault_write, then try again.",
        Hint::LowerOffset => audience.pick("Use a smaller offset.", "Use a smaller --offset."),
        Hint::LowerColumn => audience.pick("Use a smaller column.", "Use a smaller --column."),
        Hint::ChooseSession(sessions) => &render_session_choices(sessions, audience),
        Hint::RevertLaterFirst => audience.pick(
            "Revert the later change first (view=history names it), or use vault_patch.",
            "Undo the later session or commit first (`hive-vault read NOTE --view history` names it), \
                or edit the notes.",
        ),
        Hint::NotReverted(skipped) => &skipped_file_lines(skipped).join("\n"),
        Hint::ChooseLesson(lessons) => &render_lesson_choices(lessons, audience),
    };
    text.to_owned()
}

/// The hint for an unknown project: the `known` projects to choose from, and for a model how to start a new one.
fn render_project_choices(known: &KnownProjects, audience: Audience) -> String {
    let choices = match known {
        KnownProjects::Nearest(labels) => format!("Nearest: {}.", labels.join(", ")),
        KnownProjects::All(labels) => format!("Projects: {}.", labels.join(", ")),
        KnownProjects::Unlisted => hint_text(&Hint::ListProjects, audience),
    };
    let how_to_start =
        audience.pick(" To start one, use vault_write with section=context and operation=create.", "");
    choices + how_to_start
}

/// The hint for a heading that did not match: the `headings` to choose from, each with its line number, and a notice if
/// `omitted_count` more exist.
fn render_heading_choices(
    mismatch: HeadingMismatch,
    headings: &[(usize, String)],
    omitted_count: usize,
    audience: Audience,
) -> String {
    let mut text = String::from(match mismatch {
        HeadingMismatch::Absent => "The note has:",
        HeadingMismatch::InsideWord => "Nothing changed. If you mean one of these, name it in full:",
        HeadingMismatch::Ambiguous => "Pass one as `Parent > Child`, or its line as in `L12`:",
    });
    for (line, name) in headings {
        text += &format!("\nL{line} {name}");
    }
    if omitted_count > 0 {
        text += &format!(
            "\n[truncated: {omitted_count} more; use {}]",
            audience.pick("view=outline", "--view outline")
        );
    }
    text
}

/// The hint for a note that was not found: the `nearest` existing paths, if there are any, and then `advice`.
fn render_missing_note_advice(nearest: &[String], advice: MissingNoteAdvice, audience: Audience) -> String {
    let advice = match advice {
        MissingNoteAdvice::Search => audience.pick(
            "vault_search finds notes; view=history shows a deleted one.",
            "`hive-vault search` finds notes; --view history shows a deleted one.",
        ),
        MissingNoteAdvice::Nothing => "It has no history either.",
        MissingNoteAdvice::Create => "To make it, use operation=create.",
        MissingNoteAdvice::List => "vault_list shows what exists.",
        MissingNoteAdvice::GiveWholePath => "A change needs the note's whole path.",
    };
    if nearest.is_empty() { advice.to_owned() } else { format!("Nearest: {}. {advice}", nearest.join(", ")) }
}

/// The start of a sentence that recommends `method` for undoing a change.
fn undo_instruction(method: UndoMethod) -> &'static str {
    match method {
        UndoMethod::Reading => "Read it",
        UndoMethod::Patching => "Use vault_patch",
        UndoMethod::Deleting => "Undo that with operation=delete",
        UndoMethod::MovingLinkedNote => "Move that note back",
    }
}

/// The hint that lists the `sessions` to choose from, if there are any, and says how to list all sessions.
fn render_session_choices(sessions: &[String], audience: Audience) -> String {
    let how_to_list = audience.pick(
        "vault_query with view=history and no path lists sessions and commits.",
        "`hive-vault log` lists them.",
    );
    if sessions.is_empty() {
        how_to_list.to_owned()
    } else {
        format!("Sessions: {}. {how_to_list}", sessions.join(", "))
    }
}

/// The hint that says how to name a lesson, followed by the line number and heading of each of `lessons`.
fn render_lesson_choices(lessons: &[(usize, String)], audience: Audience) -> String {
    let mut text = String::from(audience.pick(
        "Pass its title, or its line as in `L12`; `find` looks lessons up. One of _meta needs project=_meta.",
        "Give its title, or its line as in `L12`. One of _meta needs --project _meta.",
    ));
    for (line, heading) in lessons {
        text += &format!("\nL{line} {heading}");
    }
    text
}

/// One line for each reason why a revert skipped files, with the paths of those files.
pub(in crate::reply) fn skipped_file_lines(
    SkippedFiles { non_notes, change_not_found, off_branch }: &SkippedFiles,
) -> Vec<String> {
    let kinds = [
        ("Left as they are, since they are no notes", non_notes),
        (
            "Passed over, since the change is undone already, or its lines or its note were moved by hand",
            change_not_found,
        ),
        (
            "Not taken back, since a squash or a reset has dropped the commits that named the changes",
            off_branch,
        ),
    ];
    let mut rows = Vec::new();
    for (reason, paths) in kinds {
        if !paths.is_empty() {
            rows.push(format!("{reason}: {}", lines::shorten(&lines::one_line(&paths.join(", ")), 1500)));
        }
    }
    rows
}
