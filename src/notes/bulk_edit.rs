//! Applies one edit to many notes, and to the bases and canvases among them, as a single change.

use std::collections::{BTreeSet, HashSet};

use super::content::check_content;
use super::patch::Replacement;
use super::path_filter;
use super::target::NoteName;
use crate::error::{Error, Hint, Result};
use crate::markdown::edit::bases::may_have_base_block;
use crate::markdown::edit::properties;
use crate::markdown::edit::property_renaming::PropertyRename;
use crate::markdown::edit::tag_renaming::TagRename;
use crate::markdown::parse::links::{self, Link};
use crate::markdown::parse::outline::Syntax;
use crate::search::{self, PathFilter, Paths};
use crate::secrets;
use crate::text::{fold_name, lines, nearest};
use crate::vault::catalog::Entry;
use crate::vault::links::mentions::{Mention, OldName};
use crate::vault::write::{BulkEdit, Change, Obstacle, RepeatableEdit, check_file_count, check_frontmatter};
use crate::vault::{Note, NotePath, Project, Purpose, has_extension, is_note_name, may_hold_links};
use crate::workspace::change::{ChangeResult, CommitMode, PlannedEdit, change_many};
use crate::workspace::summary::{BulkEditSummary, EditedNote, Rename, Summary};
use crate::workspace::{Call, View};

/// The most find and replace text that the journal stores with each note's change.
const MAX_JOURNALED_BYTES: usize = 4000;
/// The limit on the total size of the changed notes, before or after, since all are in memory at once.
const MAX_TOTAL_BYTES: usize = 200 << 20;

/// Checks `replacements`, screens their new texts for secrets, and builds the edit that replaces every match.
pub fn replace_all_edit(call: &Call, replacements: &[Replacement]) -> Result<BulkEdit> {
    check_content(
        replacements.iter().flat_map(|replacement| [replacement.find.as_str(), &replacement.replace]),
    )?;
    let mut pairs = Vec::new();
    for Replacement { find, replace } in replacements {
        if find.is_empty() {
            return Err(Error::refused("`find` is empty.", Hint::GiveTextToReplace));
        }
        pairs.push((find.clone(), call.screening.screen_text(replace)?));
    }
    Ok(BulkEdit::Replace(pairs))
}

/// Builds the edit that renames a tag, from `input` of the form `old -> new`.
pub fn rename_tag_edit(call: &Call, input: &str) -> Result<BulkEdit> {
    search::check_pattern_length(input)?;
    let rename = TagRename::parse(input)?;
    call.screening.check_path(&rename.new)?;
    Ok(BulkEdit::RenameTag(rename))
}

/// Builds the edit that renames a property, from `input` of the form `old -> new`.
pub fn rename_property_edit(call: &Call, input: &str) -> Result<BulkEdit> {
    search::check_pattern_length(input)?;
    let rename = PropertyRename::parse(input)?;
    call.screening.check_path(&rename.new)?;
    Ok(BulkEdit::RenameProperty(rename))
}

/// Checks the YAML `set`, and builds the edit that sets its properties and removes the keys in `remove`.
pub fn properties_edit(set: &str, remove: &[String]) -> Result<BulkEdit> {
    check_content([set])?;
    // An error in the arguments shows on an empty note, so any later one is the fault of a note.
    properties::edit("", set, remove)?;
    Ok(BulkEdit::EditProperties { set: set.to_owned(), remove: remove.to_vec() })
}

/// Whether the path of `name` is a folder, a glob or a list, and not one note. A note wins over a folder of its name.
pub fn names_many_notes(call: &Call, name: NoteName) -> Result<bool> {
    let Some(path) = name.path else { return Ok(false) };
    let view = call.view()?;
    let project = call.project(name.project)?;
    let locate = |purpose| view.locate(name.address(project.as_ref()), purpose);
    if locate(Purpose::Note).is_ok_and(|note| note.is_file()) {
        return Ok(false);
    }
    let is_pattern = path.contains(['*', '?', '{', ',']) || path.starts_with('!') || path == "/";
    Ok(is_pattern || locate(Purpose::Folder).is_ok_and(|folder| folder.is_folder()))
}

/// Applies `edit` to the notes that `within` names: a note, folders or globs, a project, or else the whole vault.
pub fn apply(call: &Call, within: NoteName, edit: &BulkEdit, commit: CommitMode) -> Result<ChangeResult> {
    let project = call.project(within.project)?;
    change_many(call, project.as_ref(), commit, |writer| {
        let applied = writer.apply(|| {
            let (changes, summary) =
                plan(call, call.with_fresh_view().view()?, within, project.as_ref(), edit)?;
            Ok(PlannedEdit { changes, summary: Summary::BulkEdited(summary) })
        })?;
        for change in applied.changes() {
            if let Change::Put { path, old: Some(old), new, .. } = change {
                call.session.reads.record_write(path, &old.text(), &new.text());
            }
        }
        Ok(applied)
    })
}

/// A dry run of [`apply`].
pub fn preview(call: &Call, within: NoteName, edit: &BulkEdit) -> Result<BulkEditSummary> {
    let view = call.view()?;
    let project = call.project(within.project)?;
    let (_, summary) = plan(call, view, within, project.as_ref(), edit)?;
    Ok(summary)
}

/// Computes the changes that `edit` makes to the notes that `within` names, and their summary. Fails if no note would
/// change.
fn plan(
    call: &Call,
    view: &View,
    within: NoteName,
    project: Option<&Project>,
    edit: &BulkEdit,
) -> Result<(Vec<Change>, BulkEditSummary)> {
    let scope = resolve_scope(view, within, project)?;
    let paths = candidate_notes(call, view, &scope, edit)?;
    let (changes, mut summary) = edit_notes(call, view, paths, edit)?;
    if changes.is_empty() {
        return Err(no_match_error(view, edit, &summary)?);
    }
    match edit {
        BulkEdit::RenameTag(TagRename { old, new }) => {
            summary.mentions = view.mentions(&OldName::of_tag(old, new), &changes)?;
            // That file names properties, and never tags.
            summary.mentions.retain(|mention| mention.path != ".obsidian/types.json");
            let new_tag = fold_name(new);
            summary.merges_names = new_tag != fold_name(old)
                && view.notes_under("")?.any(|note| note.tags().any(|tag| tag == new_tag));
            summary.rename = Some(Rename::Tag(old.clone(), new.clone()));
        }
        BulkEdit::RenameProperty(PropertyRename { old, new }) => {
            check_bases_stay_right(&summary)?;
            summary.mentions = view.mentions(&OldName::of_property(old, new), &changes)?;
            let is_new_name = |key: &str| fold_name(key) == fold_name(new);
            summary.merges_names = !is_new_name(old)
                && view
                    .notes_under("")?
                    .flat_map(|note| note.properties())
                    .any(|property| is_new_name(&property.key));
            summary.rename = Some(Rename::Property(old.clone(), new.clone()));
        }
        BulkEdit::Replace(_) => summary.broken_links = count_newly_broken_links(view, &changes)?,
        BulkEdit::EditProperties { .. } => {}
    }
    summary.mentions.retain(|mention| scope.allows(&mention.path));
    summary.mentions.extend(bases_left_behind(view, &scope, edit)?);
    Ok((changes, summary))
}

/// Refuses a rename that changes a base while a note keeps both properties. The base would show that note's other value.
fn check_bases_stay_right(summary: &BulkEditSummary) -> Result<()> {
    let with_both_names = summary.skipped.iter().filter(|(obstacle, _)| *obstacle == Obstacle::HasBothNames);
    let paths: Vec<_> = with_both_names.map(|(_, path)| path.as_str()).collect();
    if paths.is_empty() || !summary.notes.iter().any(|note| has_extension(note.path.as_str(), "base")) {
        return Ok(());
    }
    Err(Error::refused(
        format!(
            "Nothing changed: bases would show the wrong value for the notes that have both properties: {}.",
            lines::shorten(&paths.join(", "), 500)
        ),
        "Remove one of the two there first, or choose another name.",
    ))
}

/// The bases outside `scope` that `edit` would change, each with the first line that it would change. They may lose
/// rows.
fn bases_left_behind(view: &View, scope: &PathFilter, edit: &BulkEdit) -> Result<Vec<Mention>> {
    let mut mentions = Vec::new();
    for path in view.paths_under("")?.filter(|path| has_extension(path, "base") && !scope.allows(path)) {
        view.deadline.check()?;
        let Ok(Some(base)) = view.resolve_path(path).and_then(|file| view.read(&file)) else { continue };
        let before = base.text();
        let after = edit.apply(path, &before)?.text;
        if after != before {
            let (changed, _) = lines::changed_ranges(&before, &after);
            mentions.push(Mention { path: path.to_owned(), line: lines::number_at(&before, changed.start) });
        }
    }
    Ok(mentions)
}

/// Applies `edit` in memory to each note in `paths`. Returns a change for each note whose text differs afterwards, and
/// a summary that lists those notes and the ones that cannot be edited.
fn edit_notes(
    call: &Call,
    view: &View,
    paths: Vec<NotePath>,
    edit: &BulkEdit,
) -> Result<(Vec<Change>, BulkEditSummary)> {
    let repeatable_edit =
        if may_be_journaled(edit) { Some(RepeatableEdit::Sweep(edit.clone())) } else { None };
    let mut changes = Vec::new();
    let mut summary = BulkEditSummary::default();
    let mut total_bytes = 0;
    for path in paths {
        call.deadline.check()?;
        let Ok(Some(old)) = view.read_when_saved(&path) else {
            summary.skipped.push((Obstacle::Unreadable, path.to_string()));
            continue;
        };
        let prefix_with_path =
            |error: Error| Error { cause: format!("Nothing changed. {path}: {}", error.cause), ..error };
        let before = old.text();
        let edited = edit.apply(path.as_str(), &before).map_err(prefix_with_path)?;
        summary.kept_in_links += edited.kept_in_links;
        summary.skipped.extend(edited.obstacle.map(|obstacle| (obstacle, path.to_string())));
        if edited.text == before {
            continue;
        }
        if old.editable_text(&path).is_err() {
            summary.skipped.push((Obstacle::Unreadable, path.to_string()));
            continue;
        }
        let after = call.screening.screen_note(&before, edited.text)?;
        check_frontmatter(&before, &after).map_err(prefix_with_path)?;
        let sample = first_changed_line(&before, &after);
        summary.notes.push(EditedNote { path: path.clone(), change_count: edited.change_count, sample });
        total_bytes += after.len().max(before.len());
        check_file_count(summary.notes.len())?;
        if total_bytes > MAX_TOTAL_BYTES {
            return Err(Error::refused(
                "Nothing changed: that is over the limit of 200 MB of notes in one change.",
                "Take one subfolder at a time.",
            ));
        }
        let new = Note::with_text(Some(&old), &after);
        changes.push(Change::Put { path, old: Some(old), new, repeatable_edit: repeatable_edit.clone() });
    }
    Ok((changes, summary))
}

/// Whether the journal may store `edit` so that the edit can be repeated. The journal keeps a copy for each note, so
/// the edit must be small. It must not contain a secret, which it may be meant to remove.
fn may_be_journaled(edit: &BulkEdit) -> bool {
    let texts: Vec<_> = match edit {
        BulkEdit::Replace(pairs) => pairs.iter().flat_map(|(find, replace)| [find, replace]).collect(),
        BulkEdit::EditProperties { set, remove } => remove.iter().chain([set]).collect(),
        BulkEdit::RenameTag(_) | BulkEdit::RenameProperty(_) => Vec::new(),
    };
    let bytes: usize = texts.iter().map(|text| text.len()).sum();
    bytes <= MAX_JOURNALED_BYTES && texts.iter().all(|text| secrets::find(text).is_empty())
}

/// How many links `changes` break in the changed notes. A link also breaks if its anchor changes and its note does not.
fn count_newly_broken_links(view: &View, changes: &[Change]) -> Result<usize> {
    let names = view.names()?;
    let changed_paths: HashSet<_> = changes.iter().map(|change| change.path().as_str()).collect();
    let links_of = |note: &Note| {
        let text = note.text();
        let Syntax { frontmatter, outline } = Syntax::parse(&text);
        let mut links = links::find_all(&text, &frontmatter, &outline);
        links.retain(|link| !link.target.is_empty());
        links
    };
    let mut newly_broken = 0;
    for change in changes {
        view.deadline.check()?;
        let Change::Put { path, old: Some(old), new, .. } = change else { continue };
        let resolve = |link: &Link| names.resolve(path.as_str(), &link.target);
        let count_unresolved = |links: &[Link]| links.iter().filter(|link| resolve(link).is_none()).count();
        let old_links = links_of(old);
        let new_links = links_of(new);
        newly_broken += count_unresolved(&new_links).saturating_sub(count_unresolved(&old_links));
        let lost_anchors = old_links.iter().zip(&new_links).filter(|(old, new)| {
            old.target == new.target
                && old.anchor != new.anchor
                && resolve(new).is_some_and(|target| !changed_paths.contains(target))
        });
        newly_broken += lost_anchors.count();
    }
    Ok(newly_broken)
}

/// The paths that a bulk edit covers: the list in `within.path`, else the note that `within.section` names, else the
/// project, else the vault. A list that has only exclusions applies to the project, if there is one.
fn resolve_scope(view: &View, within: NoteName, project: Option<&Project>) -> Result<PathFilter> {
    let only_under =
        |path: &str| PathFilter { include: vec![Paths::At(path.to_owned())], exclude: Vec::new() };
    match (within.path, within.section) {
        (Some(input), _) => {
            let mut filter = path_filter::parse_strictly(view, project, input)?;
            if filter.include.is_empty() {
                filter.include.extend(project.map(|project| Paths::At(project.folder.clone())));
            }
            Ok(filter)
        }
        (None, Some(_)) => Ok(only_under(view.locate(within.address(project), Purpose::Note)?.as_str())),
        (None, None) => Ok(only_under(project.map_or("", |project| &project.folder))),
    }
}

/// The non-private files in `scope` that `edit` might change. A note is left out if its catalog entry shows that the
/// edit cannot match.
fn candidate_notes(call: &Call, view: &View, scope: &PathFilter, edit: &BulkEdit) -> Result<Vec<NotePath>> {
    let is_edited_kind =
        if matches!(edit, BulkEdit::EditProperties { .. }) { is_note_name } else { may_hold_links };
    let mut candidates = Vec::new();
    for path in view.paths_under("")?.filter(|path| is_edited_kind(path) && scope.allows(path)) {
        call.deadline.check()?;
        // An empty entry proves nothing, since a note is briefly empty while an editor saves it.
        if let Some(note) = view.note(path)?
            && !note.text().is_empty()
            && !may_affect(edit, note)
        {
            continue;
        }
        // Symbolic links are skipped, so that a note is edited only under its real path.
        if let Ok(resolved) = view.resolve_path(path)
            && resolved.as_str() == path
            && !resolved.is_private()
        {
            candidates.push(resolved);
        }
    }
    // Notes come first, since a commit is identified by its first file.
    candidates.sort_by_key(|path| !is_note_name(path.as_str()));
    Ok(candidates)
}

/// Whether `edit` might change `note`, judging by its catalog entry alone.
fn may_affect(edit: &BulkEdit, note: Entry) -> bool {
    // The catalog does not list every tag and property that such a note names.
    let has_hidden_names = || {
        note.is_partly_parsed() || note.invalid_frontmatter().is_some() || may_have_base_block(note.text())
    };
    match edit {
        BulkEdit::Replace(pairs) => pairs.iter().any(|(find, _)| {
            // Only the first line is compared, since the note's line endings may differ from those of `find`.
            let first_line = lines::starting_at(find, 0).text;
            note.text().contains(first_line)
        }),
        BulkEdit::RenameTag(rename) => {
            has_hidden_names() || note.tags().any(|tag| rename.renamed(tag).is_some())
        }
        BulkEdit::RenameProperty(rename) => {
            has_hidden_names()
                || note.properties().iter().chain(note.fields()).any(|property| rename.is_old(&property.key))
        }
        BulkEdit::EditProperties { .. } => true,
    }
}

/// A short sample of the first line of `after` that differs from `before`, starting a little before the difference.
fn first_changed_line(before: &str, after: &str) -> String {
    const CONTEXT_BYTES: usize = 40;
    const MAX_SAMPLE_CHARS: usize = 120;
    let common_bytes = before.bytes().zip(after.bytes()).take_while(|(old, new)| old == new).count();
    let first_difference = after.floor_char_boundary(common_bytes);
    let line = lines::around(after, first_difference);
    let start = line.text.floor_char_boundary((first_difference - line.start).saturating_sub(CONTEXT_BYTES));
    let cut = if start > 0 { "…" } else { "" };
    lines::shorten(&lines::one_line(&format!("{cut}{}", &line.text[start..])), MAX_SAMPLE_CHARS)
}

/// Builds the error for an `edit` that changes no note. It suggests similar names for a rename, and lists the notes that
/// cannot be edited.
fn no_match_error(view: &View, edit: &BulkEdit, summary: &BulkEditSummary) -> Result<Error> {
    let (mut cause, hint) = match edit {
        BulkEdit::Replace(_) if summary.kept_in_links > 0 => (
            format!("Nothing changed: all {} matches are in link targets.", summary.kept_in_links),
            "Move a note to rename it with its links. To change a link or an address, include `[[` or `://` in `find`."
                .to_owned(),
        ),
        BulkEdit::Replace(_) if summary.skipped.iter().any(|(obstacle, _)| *obstacle == Obstacle::OutsideValues) => (
            "Nothing changed: `find` is only in the code of bases or canvases.".to_owned(),
            "Patch a base on its own, one match at a time.".to_owned(),
        ),
        BulkEdit::EditProperties { .. } => {
            ("Nothing changed: no note matches the path, or none needs that change.".to_owned(), String::new())
        }
        BulkEdit::RenameProperty(PropertyRename { old, .. }) => {
            let keys = view.notes_under("")?.flat_map(|note| note.properties()).map(|property| property.key.as_str());
            let hint = suggest("Properties", old, keys.collect());
            (format!("Nothing changed: no note here has a property '{}' to rename.", lines::one_line(old)), hint)
        }
        BulkEdit::Replace(_) => (
            "Nothing changed: `find` text not found, or it is what `replace` says already.".to_owned(),
            "With replace_all it must match exactly, in case and spacing.".to_owned(),
        ),
        BulkEdit::RenameTag(TagRename { old, .. }) => {
            let hint = suggest("Tags", &fold_name(old), view.notes_under("")?.flat_map(|note| note.tags()).collect());
            (format!("Nothing changed: no note here has a tag '{}' to rename.", lines::one_line(old)), hint)
        }
    };
    if !summary.skipped.is_empty() {
        let paths: Vec<_> = summary.skipped.iter().map(|(_, path)| path.as_str()).collect();
        cause += &format!(" These cannot be edited: {}.", lines::shorten(&paths.join(", "), 500));
    }
    Ok(Error::refused(cause, hint))
}

/// A sentence with the `known` names that are nearest to `name`, which starts with `kind`. Empty if none is near.
fn suggest(kind: &str, name: &str, known: BTreeSet<&str>) -> String {
    let similar_names = nearest(name, known.into_iter(), |known_name| known_name, 3);
    if similar_names.is_empty() {
        String::new()
    } else {
        format!("{kind} in the vault: {}.", similar_names.join(", "))
    }
}
