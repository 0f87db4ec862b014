//! Makes one edit in every note that it applies to, as one change.

use std::collections::BTreeSet;

use super::content::check_content;
use super::patch::Replacement;
use super::path_limits;
use super::target::NoteName;
use crate::error::{Error, Hint, Result};
use crate::markdown::edit::tag_renaming::TagRename;
use crate::markdown::parse::links;
use crate::markdown::parse::outline::Syntax;
use crate::search::{self, PathFilter, Paths};
use crate::secrets;
use crate::text::{fold_name, lines, nearest};
use crate::vault::links::mentions::OldName;
use crate::vault::write::{BulkEdit, Change, RepeatableEdit, check_count, check_frontmatter};
use crate::vault::{Note, NotePath, Project, Purpose, is_note_name};
use crate::workspace::change::{ChangeResult, CommitMode, PlannedEdit, change_many};
use crate::workspace::summary::{BulkEditSummary, EditedNote, Summary};
use crate::workspace::{Call, View};

const MAX_STORED_BYTES: usize = 4000;
/// What the changed notes may hold together, before or afterwards, since all of them are in memory at once.
const MAX_BYTES: usize = 200 << 20;

/// The sweep that replaces every match of `replacements`.
pub fn replacing(call: &Call, replacements: &[Replacement]) -> Result<BulkEdit> {
    check_content(replacements.iter().flat_map(|one| [one.find.as_str(), &one.replace]))?;
    let mut pairs = Vec::new();
    for Replacement { find, replace } in replacements {
        if find.is_empty() {
            return Err(Error::refused("`find` is empty.", Hint::GiveTextToReplace));
        }
        pairs.push((find.clone(), call.screening.text(replace)?));
    }
    Ok(BulkEdit::Replace(pairs))
}

/// The sweep that `typed`, as `old -> new`, asks for.
pub fn renaming_tag(call: &Call, typed: &str) -> Result<BulkEdit> {
    search::check_length(typed)?;
    let rename = TagRename::parse(typed)?;
    call.screening.check_path(&rename.new)?;
    Ok(BulkEdit::RenameTag(rename))
}

/// Carries out `sweep` in the notes that `within` names: a note, folders or globs, a project, or else all.
pub fn sweep(call: &Call, within: NoteName, sweep: &BulkEdit, commit: CommitMode) -> Result<ChangeResult> {
    let project = call.project(within.project)?;
    change_many(call, project.as_ref(), commit, |writer| {
        let landed = writer.apply(|| {
            let (changes, swept) = plan(call, call.renewed().view()?, within, project.as_ref(), sweep)?;
            Ok(PlannedEdit { changes, summary: Summary::Swept(swept) })
        })?;
        for change in landed.changes() {
            if let Change::Put { path, old: Some(old), new, .. } = change {
                call.session.reads.wrote(path, &old.text(), &new.text());
            }
        }
        Ok(landed)
    })
}

/// What [`sweep`] would do.
pub fn preview(call: &Call, within: NoteName, sweep: &BulkEdit) -> Result<BulkEditSummary> {
    Ok(plan(call, call.view()?, within, call.project(within.project)?.as_ref(), sweep)?.1)
}

fn plan(
    call: &Call,
    view: &View,
    within: NoteName,
    project: Option<&Project>,
    sweep: &BulkEdit,
) -> Result<(Vec<Change>, BulkEditSummary)> {
    let rework = may_be_stored(sweep).then(|| RepeatableEdit::Sweep(sweep.clone()));
    let (mut changes, mut swept, mut bytes) = (Vec::new(), BulkEditSummary::default(), 0);
    let reach = reach(view, within, project)?;
    for path in candidates(call, view, &reach, sweep)? {
        call.deadline.check()?;
        let Ok(Some(old)) = view.read_when_saved(&path) else {
            swept.unreadable.push(path.to_string());
            continue;
        };
        let named =
            |error: Error| Error { cause: format!("Nothing changed. {path}: {}", error.cause), ..error };
        let before = old.text();
        let (after, places) = sweep.apply(&before).map_err(named)?;
        if after == before {
            continue;
        }
        if old.editable_text(&path).is_err() {
            swept.unreadable.push(path.to_string());
            continue;
        }
        let after = call.screening.note(&before, after)?;
        check_frontmatter(&before, &after).map_err(named)?;
        swept.notes.push(EditedNote {
            path: path.clone(),
            places,
            sample: first_changed_line(&before, &after),
        });
        bytes += after.len().max(before.len());
        check_count(swept.notes.len())?;
        if bytes > MAX_BYTES {
            return Err(Error::refused(
                "Nothing changed: that is over the limit of 200 MB of notes in one change.",
                "Take one subfolder at a time.",
            ));
        }
        let new = Note::with_text(Some(&old), &after);
        changes.push(Change::Put { path, old: Some(old), new, rework: rework.clone() });
    }
    if changes.is_empty() {
        return Err(nothing_found(view, sweep, &swept)?);
    }
    if let BulkEdit::RenameTag(rename) = sweep {
        swept.mentions = view.mentions(&OldName::of_tag(&rename.old, &rename.new), &changes)?;
        swept.mentions.retain(|mention| reach.allows(&mention.path));
        let new = fold_name(&rename.new);
        swept.merges_tags = new != fold_name(&rename.old)
            && view.notes_under("")?.any(|note| note.tags().any(|tag| tag == new));
        swept.tag = Some(rename.clone());
    } else {
        swept.broken_links = links_broken_by(view, &changes)?;
    }
    Ok((changes, swept))
}

/// The journal stores a sweep once for each note, and must not get the key that someone is removing.
fn may_be_stored(sweep: &BulkEdit) -> bool {
    let BulkEdit::Replace(pairs) = sweep else { return true };
    pairs.iter().map(|(find, replace)| find.len() + replace.len()).sum::<usize>() <= MAX_STORED_BYTES
        && pairs.iter().all(|(find, _)| secrets::find(find).is_empty())
}

/// How many more of the links in the changed notes lead nowhere afterwards.
fn links_broken_by(view: &View, changes: &[Change]) -> Result<usize> {
    let names = view.names()?;
    let mut broken = 0;
    for change in changes {
        view.deadline.check()?;
        let Change::Put { path, old: Some(old), new, .. } = change else { continue };
        let [before, after] = [old, new].map(|note| {
            let text = note.text();
            let Syntax { frontmatter, outline } = Syntax::of(&text);
            let links = links::of(&text, &frontmatter, &outline);
            links
                .iter()
                .filter(|link| {
                    !link.target.is_empty() && names.resolve(path.as_str(), &link.target).is_none()
                })
                .count()
        });
        broken += after.saturating_sub(before);
    }
    Ok(broken)
}

fn reach(view: &View, within: NoteName, project: Option<&Project>) -> Result<PathFilter> {
    let only = |path: &str| PathFilter { wanted: vec![Paths::At(path.to_owned())], unwanted: Vec::new() };
    match (within.path, within.section) {
        (Some(typed), _) => {
            let mut filter = path_limits::parse_strictly(view, project, typed)?;
            if filter.wanted.is_empty() {
                filter.wanted.extend(project.map(|project| Paths::At(project.folder.clone())));
            }
            Ok(filter)
        }
        (None, Some(_)) => Ok(only(view.locate(within.address(project), Purpose::Note)?.as_str())),
        (None, None) => Ok(only(project.map_or("", |project| &project.folder))),
    }
}

/// The notes in `reach`, but for those in which the catalog shows that there is nothing to do.
fn candidates(call: &Call, view: &View, reach: &PathFilter, sweep: &BulkEdit) -> Result<Vec<NotePath>> {
    let mut places = Vec::new();
    for path in view.paths_under("")?.filter(|path| is_note_name(path) && reach.allows(path)) {
        call.deadline.check()?;
        // A note is empty for the moment of a save.
        let known = view.note(path)?.filter(|note| !note.text().is_empty());
        let is_clear = known.is_some_and(|note| match sweep {
            BulkEdit::Replace(pairs) => {
                !pairs.iter().any(|(find, _)| note.text().contains(lines::starting_at(find, 0).text))
            }
            BulkEdit::RenameTag(rename) => {
                !note.is_partly_parsed() && !note.tags().any(|tag| rename.renamed(tag).is_some())
            }
        });
        // A symbolic link's note is dealt with under its own path.
        if !is_clear
            && let Ok(place) = view.place(path)
            && place.as_str() == path
            && !place.is_private()
        {
            places.push(place);
        }
    }
    Ok(places)
}

/// The first line that differs, from a little before the difference.
fn first_changed_line(before: &str, after: &str) -> String {
    let same =
        after.floor_char_boundary(before.bytes().zip(after.bytes()).take_while(|(a, b)| a == b).count());
    let line = lines::around(after, same);
    let start = line.text.floor_char_boundary((same - line.start).saturating_sub(40));
    let cut = if start > 0 { "…" } else { "" };
    lines::shorten(&lines::one_line(&format!("{cut}{}", &line.text[start..])), 120)
}

fn nothing_found(view: &View, sweep: &BulkEdit, swept: &BulkEditSummary) -> Result<Error> {
    let (mut cause, hint) = match sweep {
        BulkEdit::Replace(_) => (
            "Nothing changed: `find` text not found, or it is what `replace` says already.".to_owned(),
            "With replace_all it must match exactly, in case and spacing.".to_owned(),
        ),
        BulkEdit::RenameTag(TagRename { old, .. }) => {
            let tags: BTreeSet<_> = view.notes_under("")?.flat_map(|note| note.tags()).collect();
            let near = nearest(&fold_name(old), tags.into_iter(), |tag| tag, 3);
            let hint = if near.is_empty() {
                String::new()
            } else {
                format!("Tags in the vault: {}.", near.join(", "))
            };
            (format!("Nothing changed: no note here has a tag '{}' to rename.", lines::one_line(old)), hint)
        }
    };
    if !swept.unreadable.is_empty() {
        cause += &format!(" These cannot be edited: {}.", lines::shorten(&swept.unreadable.join(", "), 500));
    }
    Ok(Error::refused(cause, hint))
}
