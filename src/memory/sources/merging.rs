//! Joins the memories of the vault with those outside it, so that nothing is offered twice. An original wins over its
//! imported copy, and a lesson in the vault over the copy that was shared.

use std::collections::{HashMap, HashSet};

use super::conventions::Selection;
use super::memory::{Memory, Origin};
use super::notes::{lessons_in_note, memories_in, with_meta};
use super::outside::OutsideSources;
use crate::config;
use crate::error::Result;
use crate::memory::project::workplace::Workplace;
use crate::secrets::without_secrets;
use crate::text::fold_name;
use crate::vault::Section;
use crate::workspace::Call;

/// The memories of `selection` that hold in `workplace`, with the retired ones: those of its project and of `_meta`, then
/// those of its checkout, then Claude Code's auto memory.
pub fn memories_of(call: &Call, workplace: &Workplace, selection: Selection) -> Result<Vec<Memory>> {
    let view = call.view()?;
    let mut memories = memories_in(view, &with_meta(view, workplace.project.as_ref()), selection)?;
    let mut outside = Vec::new();
    let origins = [
        OutsideSources::of_checkout(call, workplace, selection),
        OutsideSources::of_auto_memory(call, workplace),
    ];
    for sources in origins.iter().flatten() {
        let originals = sources.memories(view);
        remove_imported_copies(&mut memories, sources, &originals, workplace);
        outside.extend(originals);
    }
    remove_shared_and_muted(&mut outside, &memories);
    memories.extend(outside);
    Ok(memories)
}

/// The current rules of the checkout of `workplace`, apart from those that the user has in the vault too or has muted.
pub fn repository_rules(call: &Call, workplace: &Workplace) -> Vec<Memory> {
    let Ok(view) = call.view() else { return Vec::new() };
    let Some(sources) = OutsideSources::of_checkout(call, workplace, Selection::Lessons) else {
        return Vec::new();
    };
    let mut rules = sources.rules(view);
    for project in with_meta(view, workplace.project.as_ref()) {
        if !rules.is_empty()
            && let Ok(path) = view.section(&project, Section::Lessons)
        {
            remove_shared_and_muted(&mut rules, &lessons_in_note(view, &path));
        }
    }
    rules
}

/// The current lesson in the checkout of `workplace` that has the title of the user's `own`, and so was likely shared.
pub fn shared_copy_of(call: &Call, workplace: &Workplace, own: &Memory) -> Option<Memory> {
    let memories =
        OutsideSources::of_checkout(call, workplace, Selection::Lessons)?.memories(call.view().ok()?);
    memories
        .into_iter()
        .find(|memory| !memory.is_retired && fold_name(&memory.title) == fold_name(&own.title))
}

/// Whether the checkout of `workplace` has any file of lessons or decisions.
pub fn has_repository_sources(call: &Call, workplace: &Workplace) -> bool {
    OutsideSources::of_checkout(call, workplace, Selection::All)
        .is_some_and(|sources| !sources.found.files.is_empty())
}

/// Removes from `memories` what was imported from one of `sources`, whose memories are `originals`. Of a copy that the user
/// has edited, only the entries are removed that are unchanged, or whose original is retired.
fn remove_imported_copies(
    memories: &mut Vec<Memory>,
    sources: &OutsideSources,
    originals: &[Memory],
    workplace: &Workplace,
) {
    if memories.iter().all(|memory| memory.imported_from().is_none()) {
        return;
    }
    let folder_name = match &workplace.checkout {
        Some(tree) if sources.folder.origin == Origin::Repository => tree.name(),
        _ => config::with_tilde(&sources.folder.root),
    };
    let paths: HashSet<_> = sources.found.files.iter().map(|file| file.path.as_str()).collect();
    let by_title: HashMap<_, _> = originals.iter().map(|memory| (fold_name(&memory.title), memory)).collect();
    memories.retain(|memory| {
        let Some(import) = memory.imported_from() else { return true };
        let path = import.source.strip_prefix(&folder_name).and_then(|rest| rest.strip_prefix('/'));
        let Some(path) = path else { return true };
        let original = by_title.get(&fold_name(&memory.title));
        if import.is_edited {
            original.is_none_or(|original| !original.is_retired && !original.says_the_same_as(memory))
        } else {
            original.is_none() && !paths.contains(path)
        }
    });
}

/// Removes from `outside` each memory that one of the user's `own` lessons repeats, or mutes: a retired lesson that is only
/// a title hides all that have this title.
fn remove_shared_and_muted(outside: &mut Vec<Memory>, own: &[Memory]) {
    if outside.is_empty() {
        return;
    }
    let mut own_by_title = HashMap::<_, Vec<_>>::new();
    for memory in own.iter().filter(|memory| memory.lesson().is_some() && memory.imported_from().is_none()) {
        own_by_title.entry(fold_name(&memory.title)).or_default().push(memory);
    }
    let has_masked_title = own_by_title.keys().any(|title| title.contains("[redacted"));
    outside.retain(|memory| {
        // The vault has a title with its keys masked.
        let title = if has_masked_title { &without_secrets(&memory.title) } else { &memory.title };
        let namesakes = own_by_title.get(&fold_name(title)).map_or(&[][..], Vec::as_slice);
        !namesakes.iter().any(|own| own.is_mute_marker() || own.says_the_same_as(memory))
    });
}
