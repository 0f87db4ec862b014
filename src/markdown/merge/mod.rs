//! A three-way merge in which two additions at the same position do not conflict.
//!
//! [`merge`] splits the base and both sides into units, diffs each side against the base, and applies both sets of
//! hunks. A lesson is one unit, because line by line the labels that lessons share would let one be spliced into
//! another. `checks.rs` then rejects a result that changed the meaning, using the nesting from `line_context.rs`.
//! `undo.rs` reverts a single change, whose lines `line_fates.rs` finds again. Read this file first.

mod checks;
mod line_context;
mod line_fates;
pub mod undo;

use std::collections::HashSet;
use std::ops::Range;
use std::time::{Duration, Instant};

use similar::{Algorithm, DiffTag};

use super::edit::insertion::closing_comments;
use super::lessons::is_lesson_heading;
use super::parse::dates;
use super::parse::frontmatter::Frontmatter;
use super::parse::outline::Outline;
use crate::text::lines;

const BOM: &str = "\u{feff}";
/// After this time the diff of one side gets coarser.
const DIFF_TIMEOUT: Duration = Duration::from_secs(5);

/// What kind of file is merged.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum FileKind {
    /// A note, whose structure is understood.
    Note,
    /// Any other text, which is merged line by line.
    Other,
}

/// The size of the units that a text is split into before the sides are compared. A unit is never merged internally.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Granularity {
    /// A [`Granularity::Block`] together with the indented lines after it.
    BlockWithChildren,
    /// A lesson, a code block or a line, with the blank lines before it.
    Block,
    /// A line. Two different additions at one position are a conflict.
    Line,
}

/// One side's replacement of some units of the base.
struct MergeHunk<'a> {
    /// The indexes of the replaced units in the base.
    base: Range<usize>,
    /// The units that replace them.
    units: &'a [&'a str],
}

/// Merges the changes that `first` and `second` each made to `base`. `None` if they conflict. Where both added at one
/// position, `first`'s additions come first.
pub fn merge(base: &str, first: &str, second: &str, kind: FileKind) -> Option<String> {
    let ending = lines::dominant_ending(first);
    let bom = if first.starts_with(BOM) || second.starts_with(BOM) { BOM } else { "" };
    let mut versions = [base, first, second].map(|text| text.trim_start_matches(BOM).to_owned());
    // Every version gets a final line break, so that an append does not count as a change to the last line.
    for text in &mut versions {
        if !lines::ends_at_line_start(text) {
            *text += ending;
        }
    }
    let merged = match kind {
        FileKind::Note => merge_notes(versions, ending)?,
        FileKind::Other => merge_lines(versions.each_ref().map(String::as_str))?,
    };
    Some(format!("{bom}{merged}"))
}

/// Merges three versions of a note, trying the coarsest units first. `None` if the sides conflict at every granularity,
/// or the result fails the structural checks. `ending` is the line ending for added fences.
fn merge_notes([mut base, mut first, mut second]: [String; 3], ending: &str) -> Option<String> {
    let has_frontmatter = |text: &str| Frontmatter::parse(text).exists();
    if base.is_empty() {
        second = with_creation_date_of(&first, &second);
    } else if !has_frontmatter(&base) && (has_frontmatter(&first) || has_frontmatter(&second)) {
        // An empty frontmatter is added wherever it is missing, so that the properties of both sides merge as additions
        // to one block.
        for text in [&mut base, &mut first, &mut second] {
            if !has_frontmatter(text) {
                text.insert_str(0, &format!("---{ending}---{ending}"));
            }
        }
    }
    let versions = [base.as_str(), &first, &second];
    // Large units keep related lines together, but small ones conflict less often.
    let merged = merge_blocks(versions, Granularity::BlockWithChildren)
        .or_else(|| merge_blocks(versions, Granularity::Block))
        .or_else(|| merge_lines(versions))?;
    checks::is_sound(versions, &merged).then_some(merged)
}

/// Merges the three versions of a note in blocks of `granularity`. `None` if the sides conflict.
fn merge_blocks([base, first, second]: [&str; 3], granularity: Granularity) -> Option<String> {
    // Trailing blank lines belong to no unit. Otherwise two appends after them would both replace them, and conflict.
    let (base, base_blanks) = split_trailing_blank_lines(base);
    let (first, first_blanks) = split_trailing_blank_lines(first);
    let (second, second_blanks) = split_trailing_blank_lines(second);
    let units = [base, first, second].map(|text| split_into_blocks(text, granularity));
    let merged = merge_units(units, granularity)?;
    let blanks = if first_blanks == base_blanks { second_blanks } else { first_blanks };
    Some(merged + blanks)
}

/// Merges `versions`, the base and the two sides, line by line. `None` if the sides conflict.
fn merge_lines(versions: [&str; 3]) -> Option<String> {
    let units = versions.map(|text| lines::of(text).map(|line| &text[line.start..line.end]).collect());
    merge_units(units, Granularity::Line)
}

/// The note `second` with its `created` property replaced by that of `first`, if both have one. Two machines that start
/// the same note on different days would otherwise conflict on it.
fn with_creation_date_of(first: &str, second: &str) -> String {
    let created_span =
        |text| Frontmatter::parse(text).spans().find(|(key, _)| *key == "created").map(|(_, span)| span);
    match (created_span(first), created_span(second)) {
        (Some(in_first), Some(in_second)) => lines::splice(second, in_second, &first[in_first]),
        _ => second.to_owned(),
    }
}

/// Splits `text` into its content and the blank lines at its end.
fn split_trailing_blank_lines(text: &str) -> (&str, &str) {
    let last_non_blank = lines::of(text).filter(|line| !line.text.trim().is_empty()).last();
    text.split_at(last_non_blank.map_or(0, |line| line.end))
}

/// Splits the note `text` into merge units: whole lessons, whole code blocks and single lines, each with the blank
/// lines before it. At [`Granularity::BlockWithChildren`], indented lines join the unit above.
fn split_into_blocks(text: &str, granularity: Granularity) -> Vec<&str> {
    let outline = Outline::parse_note(text);
    let sections = whole_sections(text, &outline);
    let is_inside_block = |offset: usize| {
        let section = sections.get(sections.partition_point(|section| section.end <= offset));
        section.is_some_and(|section| section.start < offset)
            || (outline.is_opaque(offset - 1) && outline.is_opaque(offset))
            || (granularity == Granularity::BlockWithChildren && text[offset..].starts_with([' ', '\t']))
    };
    let mut blocks = Vec::new();
    let mut start = 0;
    for line in lines::of(text) {
        // A unit ends after a non-blank line, unless the next line belongs to the same block.
        if line.end == text.len() || (!line.text.trim().is_empty() && !is_inside_block(line.end)) {
            blocks.push(&text[start..line.end]);
            start = line.end;
        }
    }
    blocks
}

/// The ranges of the sections of `text` that are merged as a whole, in order and without overlaps. A merge does not
/// know which notes hold lessons, so every section whose heading looks like a lesson's is included.
fn whole_sections(text: &str, outline: &Outline) -> Vec<Range<usize>> {
    let end_of_lessons = closing_comments(text, outline).map_or(text.len(), |closing| closing.start);
    let mut sections = Vec::<Range<usize>>::new();
    for heading in &outline.headings {
        if !is_lesson_heading(lines::starting_at(text, heading.start).text) {
            continue;
        }
        // A heading inside the previous section is a part of that section, unless it starts with a `[date]`. A dated
        // heading ends that section and starts its own.
        if let Some(enclosing) = sections.last_mut().filter(|last| last.end > heading.start) {
            if dates::split_heading(&heading.text).is_none() {
                continue;
            }
            enclosing.end = enclosing.start + text[enclosing.start..heading.start].trim_end().len();
        }
        let end = heading.body.end.min(end_of_lessons).max(heading.start);
        sections.push(heading.start..heading.start + text[heading.start..end].trim_end().len());
    }
    sections
}

/// Whether the merge `unit` is a lesson: its heading with at least one more line.
fn is_lesson(unit: &str) -> bool {
    is_lesson_heading(lines::starting_at(unit.trim_start(), 0).text) && unit.trim().contains(['\n', '\r'])
}

/// Whether the merge `unit` is a lesson or an unindented task.
fn is_lesson_or_task(unit: &str) -> bool {
    is_lesson(unit)
        || ["- [", "* ["].iter().any(|mark| unit.trim_start_matches(['\n', '\r']).starts_with(mark))
}

/// Splits `units` before the first heading that is no lesson. The first part continues the current section, and the
/// second starts new sections.
fn split_at_heading<'a>(units: &'a [&'a str]) -> (&'a [&'a str], &'a [&'a str]) {
    let is_heading = |unit: &&str| {
        let marks = unit.trim_start().split(' ').next().unwrap_or_default();
        !is_lesson(unit) && marks.bytes().all(|byte| byte == b'#')
    };
    units.split_at(units.iter().position(is_heading).unwrap_or(units.len()))
}

/// `units` without the lessons and tasks that `known` has too. On both sides only [`standalone_entries`] are compared.
fn without_known_entries<'a>(units: &[&'a str], known: &[&str]) -> Vec<&'a str> {
    let known_entries: HashSet<_> = standalone_entries(known).map(|index| known[index].trim()).collect();
    let duplicates: HashSet<_> =
        standalone_entries(units).filter(|index| known_entries.contains(units[*index].trim())).collect();
    (0..units.len()).filter(|index| !duplicates.contains(index)).map(|index| units[index]).collect()
}

/// The indexes of the added `units` whose meaning does not depend on their position: all lessons, and the tasks that
/// come before any other text. A task that follows other added text belongs to that text.
fn standalone_entries(units: &[&str]) -> impl Iterator<Item = usize> {
    let leading_entries = units.iter().take_while(|unit| is_lesson_or_task(unit)).count();
    (0..units.len()).filter(move |index| *index < leading_entries || is_lesson(units[*index]))
}

/// The hunks that turn the units of `base` into those of `side`.
fn diff_hunks<'a>(base: &[&str], side: &'a [&'a str]) -> Vec<MergeHunk<'a>> {
    let steps = similar::capture_diff_slices_deadline(
        Algorithm::Patience,
        base,
        side,
        Some(Instant::now() + DIFF_TIMEOUT),
    );
    let changes = steps.iter().map(|step| step.as_tag_tuple()).filter(|(tag, ..)| *tag != DiffTag::Equal);
    changes.map(|(_, base, new)| MergeHunk { base, units: &side[new] }).collect()
}

/// Applies both sides' hunks to the units of `base`, and joins the result. `None` on a conflict: the sides' hunks
/// overlap, or replace the same range with different units that cannot be joined as additions.
fn merge_units([base, first, second]: [Vec<&str>; 3], granularity: Granularity) -> Option<String> {
    let mut hunks = diff_hunks(&base, &first);
    hunks.extend(diff_hunks(&base, &second));
    hunks.sort_by_key(|hunk| (hunk.base.start, hunk.base.end));
    let mut merged = Vec::<&str>::new();
    let mut copied_up_to = 0;
    let mut previous_units: &[&str] = &[];
    for same_range in hunks.chunk_by(|a, b| a.base == b.base) {
        let range = &same_range[0].base;
        let overlaps_previous = range.start < copied_up_to;
        if overlaps_previous {
            return None;
        }
        // If only one side changed this range, `first_units` and `second_units` come from the same hunk.
        let first_units = same_range[0].units;
        let second_units = same_range.last()?.units;
        let can_join = first_units == second_units
            || (granularity != Granularity::Line
                && differ_only_in_additions(first_units, second_units, range.len(), &base));
        if !can_join {
            return None;
        }
        merged.extend(&base[copied_up_to..range.start]);
        // An addition directly after the previous hunk may repeat a lesson or task of that hunk. Such a duplicate is
        // dropped, unless the previous hunk started a new section.
        let follows_previous = range.start == copied_up_to && range.is_empty();
        merged.extend(join_additions(
            first_units,
            second_units,
            if follows_previous { previous_units } else { &[] },
        ));
        copied_up_to = range.end;
        let (_, new_sections) = split_at_heading(first_units);
        previous_units = if new_sections.is_empty() { first_units } else { &[] };
    }
    merged.extend(base.get(copied_up_to..)?);
    Some(merged.concat())
}

/// Whether `first` and `second`, which each replace the same `replaced_count` units of `base`, agree on at least that
/// many leading units, so that the rest of each is a pure addition. If `base` is empty, those additions must all be
/// lessons or tasks.
fn differ_only_in_additions(first: &[&str], second: &[&str], replaced_count: usize, base: &[&str]) -> bool {
    let shared = common_prefix_length(first, second);
    // Without a base, the sides may be unrelated notes that share a name. Only lessons and tasks are joined then.
    let may_be_joined = !base.is_empty()
        || first[shared..].iter().chain(&second[shared..]).all(|unit| is_lesson_or_task(unit));
    shared >= replaced_count && may_be_joined
}

/// Joins the units that the two sides put at one position: their common prefix, then each side's additions to the
/// current section, then each side's new sections. A lesson or task is dropped from `second` if `first` has it, and
/// from `first` if `preceding`, the units just before this position, has it.
fn join_additions<'a>(first: &'a [&'a str], second: &'a [&'a str], preceding: &[&str]) -> Vec<&'a str> {
    let shared = common_prefix_length(first, second);
    let (shared_in_section, shared_new_sections) = split_at_heading(&first[..shared]);
    let (first_in_section, first_new_sections) = split_at_heading(&first[shared..]);
    let (second_in_section, second_new_sections) = split_at_heading(&second[shared..]);
    let mut units = without_known_entries(shared_in_section, preceding);
    units.extend(shared_new_sections);
    // After a new heading, an entry equal to a preceding one is in another section, and so is no duplicate.
    let preceding = if shared_new_sections.is_empty() { preceding } else { &[] };
    units.extend(without_known_entries(first_in_section, preceding));
    units.extend(without_known_entries(second_in_section, first_in_section));
    units.extend(first_new_sections);
    units.extend(second_new_sections);
    units
}

/// The number of leading units that `first` and `second` have in common.
fn common_prefix_length(first: &[&str], second: &[&str]) -> usize {
    first.iter().zip(second).take_while(|(a, b)| a == b).count()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn lesson(title: &str) -> String {
        format!("\n### [2026-01-01] {title}\n**Context:** same\n**Solution:** same\n")
    }

    #[test]
    fn lessons_with_the_same_lines_stay_whole_and_stand_once() {
        let [a, b, c, d] = ["A", "B", "C", "D"].map(lesson);
        let merged = merge(
            &format!("# L\n{a}"),
            &format!("# L\n{a}{b}{d}"),
            &format!("# L\n{a}{c}{d}"),
            FileKind::Note,
        );
        assert_eq!(merged.unwrap(), format!("# L\n{a}{b}{d}{c}"));
    }

    #[test]
    fn a_tick_and_two_appends_merge() {
        assert_eq!(
            merge("- [ ] a", "- [x] a\n- [ ] b\n", "- [ ] a\n- [ ] c", FileKind::Note).unwrap(),
            "- [x] a\n- [ ] b\n- [ ] c\n"
        );
    }

    #[test]
    fn what_two_sides_append_keeps_its_structure() {
        let cases = [
            ("## One\n- [ ] test\n", "## Two\n- [ ] test\n", "## One\n- [ ] test\n## Two\n- [ ] test\n"),
            ("## Later\n- [ ] b\n", "- [ ] c\n", "- [ ] c\n## Later\n- [ ] b\n"),
            (
                "- [ ] b\n  - [ ] test\n",
                "- [ ] c\n  - [ ] test\n",
                "- [ ] b\n  - [ ] test\n- [ ] c\n  - [ ] test\n",
            ),
            ("```sh\nb\n```\n", "```sh\nc\n```\n", "```sh\nb\n```\n```sh\nc\n```\n"),
            ("- [ ] b\n", "  - of a\n", "  - of a\n- [ ] b\n"),
            ("  - one\n", "  - two\n", "  - one\n  - two\n"),
        ];
        for (first, second, both) in cases {
            let [base, first, second, both] = ["", first, second, both].map(|end| format!("- [ ] a\n{end}"));
            assert_eq!(merge(&base, &first, &second, FileKind::Note), Some(both));
        }
    }

    #[test]
    fn appends_after_a_blank_last_line_merge() {
        assert_eq!(merge("a\n\n", "a\n\nb\n", "a\n\nc\n", FileKind::Note).unwrap(), "a\n\nb\n\nc\n");
    }

    #[test]
    fn a_section_started_on_two_machines_merges() {
        let start =
            |day, title| format!("---\nid: l\ncreated: \"{day}\"\n---\n\n# Lessons\n{}", lesson(title));
        assert_eq!(
            merge("", &start("2026-01-01", "A"), &start("2026-01-02", "B"), FileKind::Note).unwrap(),
            start("2026-01-01", "A") + &lesson("B")
        );
    }

    #[test]
    fn two_first_properties_make_one_frontmatter() {
        let both = merge("body\n", "---\nx: 1\n---\nbody\n", "---\ny: 2\n---\nbody\n", FileKind::Note);
        assert_eq!(both.unwrap(), "---\nx: 1\ny: 2\n---\nbody\n");
        let above =
            merge("\u{feff}body\n", "\u{feff}top\nbody\n", "\u{feff}---\ny: 2\n---\nbody\n", FileKind::Note);
        assert_eq!(above.unwrap(), "\u{feff}---\ny: 2\n---\ntop\nbody\n");
    }

    #[test]
    fn items_that_both_add_to_one_property_are_kept() {
        let [base, first, second, both] = ["", "  - b\n", "  - c\n", "  - b\n  - c\n"]
            .map(|more| format!("---\ntags:\n  - a\n{more}z: 1\n---\n"));
        assert_eq!(merge(&base, &first, &second, FileKind::Note), Some(both));
    }

    #[test]
    fn what_is_added_under_a_removed_parent_joins_no_other() {
        let shapes = [
            ("---\naliases:\n  - z\n", "tags:\n  - a\n", "  - b\n", "---\n"),
            ("- z\n", "- parent\n  - a\n", "  - b\n", ""),
            ("## Ours\nz\n", "## Acme\na\n", "Acme pays\n", ""),
        ];
        for (start, removed, added, end) in shapes {
            let [base, without, longer] =
                [removed, "", &format!("{removed}{added}")].map(|part| [start, part, end].concat());
            assert_eq!(merge(&base, &without, &longer, FileKind::Note), None, "{base}");
        }
        assert_eq!(
            merge("- [ ] a\n", "- [x] a\n", "- [ ] a\n  - b\n", FileKind::Note).unwrap(),
            "- [x] a\n  - b\n"
        );
    }

    #[test]
    fn a_line_goes_under_a_reworded_parent_but_not_under_another() {
        let ticked = merge(
            "- [ ] Ship\n  - a\n",
            "- [x] Ship ✅ 2026-01-02\n  - a\n",
            "- [ ] Ship\n  - a\n  - b\n",
            FileKind::Note,
        );
        assert_eq!(ticked.unwrap(), "- [x] Ship ✅ 2026-01-02\n  - a\n  - b\n");
        let replaced = [
            ("- Альфа банк\n  - a\n", "- Омега строй\n  - g\n", "  - owes 500\n"),
            ("- Bob\n  - a\n", "- Ann\n  - g\n", "  - owes 500\n"),
            ("## Acme\na\n", "## Globex\ng\n", "Acme pays\n"),
            ("| a |\n|---|\n| 1 |\n", "| a |\n|---|\n| 1 |\n\nTotal is one.\n", "| 2 |\n"),
            ("> [!note] One\n> x\n", "> [!note] One\n> x\n\n> [!tip] Other\n> y\n", "> z\n"),
        ];
        for (base, first, added) in replaced {
            assert_eq!(merge(base, first, &format!("{base}{added}"), FileKind::Note), None, "{base}");
        }
    }

    #[test]
    fn real_conflicts_are_not_papered_over() {
        let cases = [
            ("a\nb\n", "a\nx\n", "a\ny\n"),
            ("a\nb\n", "a\n", "a\ny\n"),
            ("", "one idea\n", "another\n"),
            ("---\na: 1\n---\n", "---\na: 1\nb: 2\n---\n", "---\na: 1\nb: 3\n---\n"),
        ];
        for (base, first, second) in cases {
            assert_eq!(merge(base, first, second, FileKind::Note), None, "{base:?}");
        }
        assert_eq!(merge("{\n", "{\na\n", "{\nb\n", FileKind::Other), None);
    }

    #[test]
    fn equal_tasks_under_different_new_lines_both_stay() {
        let [first, second] = [1, 2].map(|release| format!("## A\nRelease {release}\n- [ ] test\n"));
        let merged = merge("## A\n", &first, &second, FileKind::Note).unwrap();
        assert_eq!(merged, "## A\nRelease 1\n- [ ] test\nRelease 2\n- [ ] test\n");
    }
}
