//! The words for an error's next step.

use super::audience::Audience;
use crate::error::{
    Error, HeadingMismatch, Hint, KnownProjects, MissingNoteAdvice, SkippedFiles, UndoMethod,
};
use crate::text::lines;

/// The cause, and then the next step.
pub fn error_text(error: &Error, audience: Audience) -> String {
    let hint = hint_text(&error.hint, audience);
    let gap = if hint.is_empty() || error.cause.ends_with('\n') { "" } else { " " };
    format!("{}{gap}{hint}", error.cause)
}

/// The next step alone. A hint that no command can lead to has only the model's words.
pub fn hint_text(hint: &Hint, audience: Audience) -> String {
    let words: &str = match hint {
        Hint::Advice(advice) => advice,
        Hint::RunDoctor => "`hive-vault doctor` checks the repository.",
        Hint::NameNote => audience.pick("Pass `path`, or `project` with `section`.", "Give a path, or --project with --section."),
        Hint::NameNoteInProject => "Pass `section` (context, roadmap, tasks, handoff or lessons) or `path`.",
        Hint::StartFromRoot => audience.pick("Give a path from the vault's root, as vault_list prints it.", "Give a path from the vault's root."),
        Hint::ChooseSection => audience.pick("Use context, roadmap, tasks, handoff or lessons; for any other note, pass `path`.", "Use context, roadmap, tasks, handoff or lessons; for any other note, give its path."),
        Hint::ListProjects => audience.pick("vault_list shows the projects.", "`hive-vault health` shows the projects."),
        Hint::ChooseProject(known) => &choose_project(known, audience),
        Hint::ListRevisions => audience.pick("vault_query with view=history lists the note's revisions.", "--view history lists the note's revisions."),
        Hint::OmitHeading => audience.pick("Leave `heading` out.", "Leave --heading out."),
        Hint::ChooseHeading { miss, shown, more } => &choose_heading(*miss, shown, *more, audience),
        Hint::FixRegex => audience.pick("Fix it (no look-around or backreferences), or leave use_regex out to search for the text itself.", "Fix it (no look-around or backreferences), or leave --regex out to search for the text itself."),
        Hint::SearchLiterally => audience.pick("Search with ranked=false.", "Search with --literal."),
        Hint::GiveTextToReplace => "Give the text to replace; to add text, use vault_write.",
        Hint::ReadBeforePatching => "Nothing in the note is close; read it with vault_query.",
        Hint::MendFrontmatterFirst => "Mend it with `find` and `replace` first.",
        Hint::EditAsText => "Use `find` and `replace`.",
        Hint::KeepFrontmatterValid => "Nothing changed. Quote values that hold `: `, or use vault_patch's set_properties.",
        Hint::ChooseOtherDestination => "A move never overwrites; choose another `to`.",
        Hint::ReadAsFile => "It is a file; read it with vault_query.",
        Hint::ListFolder => audience.pick("vault_list shows what is in it.", "`hive-vault search` finds the notes in it."),
        Hint::ListLinkingNotes => audience.pick("view=links shows the notes that use it.", "--view links shows the notes that use it."),
        Hint::ExpandEmbeds => audience.pick("expand=true fills in the bases that a note embeds.", "--expand fills in the bases that a note embeds."),
        Hint::FindNote { nearest, otherwise } => &find_note(nearest, *otherwise, audience),
        Hint::GiveQuery => audience.pick("Pass `query`, `where`, `since_days` or a filter.", "Give a query, --since-days or a filter such as --tag."),
        Hint::ChangeExisting => "Append to it, patch it, or use operation=replace.",
        Hint::NameNamesake => "Pass its whole path, or use operation=create for a second one.",
        Hint::OmitProject => "If you mean that one, leave `project` out. For a new note in the project, use operation=create.",
        Hint::ReadBeforeReplacing => "Read it with vault_query first, or use vault_patch or append, which keep the rest.",
        Hint::RestoreOtherwise(means) => &format!("{}, or pass a `revision` from view=history to bring back a whole version.", undo_by(*means)),
        Hint::UndoCreationOrMove => "Check its path; to undo its creation use operation=delete, or a move with operation=move.",
        Hint::MoveBack => "Undo that with operation=move, or pass `revision`.",
        Hint::ChooseRevision => "Check view=history, and pass `revision`.",
        Hint::RestoreVersion(version) => &format!("To bring back its last text, pass revision={version}."),
        Hint::SearchForMoved => "vault_search finds it if it was moved.",
        Hint::CompleteLesson => "Pass those, or `find` to look lessons up.",
        Hint::ShortenTitle => "Move the detail to `problem` and `solution`.",
        Hint::CloseBlock => "Close it with vault_write, then try again.",
        Hint::LowerOffset => audience.pick("Use a smaller offset.", "Use a smaller --offset."),
        Hint::LowerColumn => audience.pick("Use a smaller column.", "Use a smaller --column."),
        Hint::ChooseSession(sessions) => &choose_session(sessions, audience),
        Hint::RevertLaterFirst => audience.pick("Revert the later change first (view=history names it), or use vault_patch.", "Undo the later session or commit first (`hive-vault read NOTE --view history` names it), or edit the notes."),
        Hint::NotReverted(left) => &left_as_is(left).join("\n"),
        Hint::ChooseLesson(lessons) => &choose_lesson(lessons),
    };
    words.to_owned()
}

fn choose_project(known: &KnownProjects, audience: Audience) -> String {
    let offer = match known {
        KnownProjects::Nearest(labels) => format!("Nearest: {}.", labels.join(", ")),
        KnownProjects::All(labels) => format!("Projects: {}.", labels.join(", ")),
        KnownProjects::Unlisted => hint_text(&Hint::ListProjects, audience),
    };
    let start =
        audience.pick(" To start one, use vault_write with section=context and operation=create.", "");
    offer + start
}

fn choose_heading(
    miss: HeadingMismatch,
    shown: &[(usize, String)],
    more: usize,
    audience: Audience,
) -> String {
    let mut text = String::from(match miss {
        HeadingMismatch::Absent => "The note has:",
        HeadingMismatch::InsideWord => "Nothing changed. If you mean one of these, name it in full:",
        HeadingMismatch::Ambiguous => "Pass one as `Parent > Child`, or its line as in `L12`:",
    });
    for (line, name) in shown {
        text += &format!("\nL{line} {name}");
    }
    if more > 0 {
        text +=
            &format!("\n[truncated: {more} more; use {}]", audience.pick("view=outline", "--view outline"));
    }
    text
}

fn find_note(nearest: &[String], otherwise: MissingNoteAdvice, audience: Audience) -> String {
    let otherwise = match otherwise {
        MissingNoteAdvice::Search => audience.pick(
            "vault_search finds notes; view=history shows a deleted one.",
            "`hive-vault search` finds notes; --view history shows a deleted one.",
        ),
        MissingNoteAdvice::Nothing => "It has no history either.",
        MissingNoteAdvice::Create => "To make it, use operation=create.",
        MissingNoteAdvice::List => "vault_list shows what exists.",
        MissingNoteAdvice::GiveWholePath => "A change needs the note's whole path.",
    };
    if nearest.is_empty() {
        otherwise.to_owned()
    } else {
        format!("Nearest: {}. {otherwise}", nearest.join(", "))
    }
}

fn undo_by(means: UndoMethod) -> &'static str {
    match means {
        UndoMethod::Reading => "Read it",
        UndoMethod::Patching => "Use vault_patch",
        UndoMethod::Deleting => "Undo that with operation=delete",
        UndoMethod::MovingLinkedNote => "Move that note back",
    }
}

fn choose_session(sessions: &[String], audience: Audience) -> String {
    let list = audience.pick(
        "vault_query with view=history and no path lists sessions and commits.",
        "`hive-vault log` lists them.",
    );
    if sessions.is_empty() { list.to_owned() } else { format!("Sessions: {}. {list}", sessions.join(", ")) }
}

fn choose_lesson(lessons: &[(usize, String)]) -> String {
    let mut text = String::from(
        "Pass its title, or its line as in `L12`; `find` looks lessons up. One of _meta needs project=_meta.",
    );
    for (line, heading) in lessons {
        text += &format!("\nL{line} {heading}");
    }
    text
}

/// A line for each kind of file that is left as it is.
pub(in crate::reply) fn left_as_is(
    SkippedFiles { no_notes, passed_over, off_branch }: &SkippedFiles,
) -> Vec<String> {
    let kinds = [
        ("Left as they are, since they are no notes", no_notes),
        (
            "Passed over, since the change is undone already, or its lines or its note were moved by hand",
            passed_over,
        ),
        (
            "Not taken back, since a squash or a reset has dropped the commits that named the changes",
            off_branch,
        ),
    ];
    let named = kinds.into_iter().filter(|(_, paths)| !paths.is_empty());
    named
        .map(|(why, paths)| format!("{why}: {}", lines::shorten(&lines::one_line(&paths.join(", ")), 1500)))
        .collect()
}
