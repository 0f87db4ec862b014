//! A three-way merge in which additions at one place do not conflict.
//!
//! Lessons are compared whole. Line by line, their shared labels would let one be spliced into another.

mod checks;
mod line_context;
pub mod undo;

use std::collections::HashSet;
use std::ops::Range;
use std::time::{Duration, Instant};

use similar::{Algorithm, DiffTag};

use super::lessons;
use super::parse::frontmatter::Frontmatter;
use super::parse::outline::Outline;
use crate::text::lines;

const BOM: &str = "\u{feff}";

/// What kind of file is merged.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum FileKind {
    /// A note, whose structure is understood.
    Note,
    /// Any other text, which is merged line by line.
    Other,
}

/// What a text is cut into before the sides are compared. A unit is never merged with another.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Unit {
    /// As [`Unit::Block`], together with the indented lines after it.
    BlockWithChildren,
    /// A lesson, a code block or a line, with the blank lines before it.
    Block,
    /// A line. Two additions of lines at one place are a conflict.
    Line,
}

/// One side's replacement of some units of the base.
struct Hunk<'a> {
    base: Range<usize>,
    units: &'a [&'a str],
}

/// Both sides' changes to `base`, or `None` if they conflict. Where both added, `first`'s additions come first.
pub fn merge(base: &str, first: &str, second: &str, kind: FileKind) -> Option<String> {
    let ending = lines::ending_of(first);
    let bom = if first.starts_with(BOM) || second.starts_with(BOM) { BOM } else { "" };
    let mut texts = [base, first, second].map(|text| text.trim_start_matches(BOM).to_owned());
    for text in &mut texts {
        if !lines::is_ended(text) {
            *text += ending;
        }
    }
    let merged = match kind {
        FileKind::Note => merge_notes(texts, ending)?,
        FileKind::Other => merge_lines(texts.each_ref().map(String::as_str))?,
    };
    Some(format!("{bom}{merged}"))
}

fn merge_notes([mut base, mut first, mut second]: [String; 3], ending: &str) -> Option<String> {
    let has_frontmatter = |text: &str| Frontmatter::of(text).exists();
    if base.is_empty() {
        second = with_creation_date_of(&first, &second);
    } else if !has_frontmatter(&base) && (has_frontmatter(&first) || has_frontmatter(&second)) {
        // A note's first properties are additions to an empty frontmatter, not two frontmatters.
        for text in [&mut base, &mut first, &mut second] {
            if !has_frontmatter(text) {
                text.insert_str(0, &format!("---{ending}---{ending}"));
            }
        }
    }
    let texts = [base.as_str(), &first, &second];
    // Large units keep more together, and small ones conflict less often.
    let merged = merge_blocks(texts, Unit::BlockWithChildren)
        .or_else(|| merge_blocks(texts, Unit::Block))
        .or_else(|| merge_lines(texts))?;
    checks::is_sound(texts, &merged).then_some(merged)
}

fn merge_blocks(texts: [&str; 3], unit: Unit) -> Option<String> {
    // Blank lines at the end belong to no unit, or two appends after them would both replace them.
    let [(base, base_end), (first, first_end), (second, second_end)] = texts.map(split_blank_end);
    let merged = combine([base, first, second].map(|text| blocks(text, unit)), unit)?;
    Some(merged + if first_end == base_end { second_end } else { first_end })
}

fn merge_lines(texts: [&str; 3]) -> Option<String> {
    combine(texts.map(|text| lines::of(text).map(|line| &text[line.start..line.end]).collect()), Unit::Line)
}

/// Two machines that each start the same section on different days differ only in this.
fn with_creation_date_of(first: &str, second: &str) -> String {
    let created =
        |text| Frontmatter::of(text).spans().find(|(key, _)| *key == "created").map(|(_, span)| span);
    created(first)
        .zip(created(second))
        .map_or_else(|| second.to_owned(), |(theirs, own)| lines::splice(second, own, &first[theirs]))
}

fn split_blank_end(text: &str) -> (&str, &str) {
    text.split_at(
        lines::of(text).filter(|line| !line.text.trim().is_empty()).last().map_or(0, |line| line.end),
    )
}

fn blocks(text: &str, unit: Unit) -> Vec<&str> {
    let outline = Outline::of_note(text);
    let lessons = lessons::lessons_in(text, &outline);
    let block_goes_on_at = |at: usize| {
        let lesson = lessons.get(lessons.partition_point(|lesson| lesson.range.end <= at));
        lesson.is_some_and(|lesson| lesson.range.start < at)
            || (outline.is_opaque(at - 1) && outline.is_opaque(at))
            || (unit == Unit::BlockWithChildren && text[at..].starts_with([' ', '\t']))
    };
    let (mut blocks, mut start) = (Vec::new(), 0);
    for line in lines::of(text) {
        if line.end == text.len() || (!line.text.trim().is_empty() && !block_goes_on_at(line.end)) {
            blocks.push(&text[start..line.end]);
            start = line.end;
        }
    }
    blocks
}

fn is_lesson(unit: &str) -> bool {
    unit.trim_start().starts_with("### ") && unit.trim().contains(['\n', '\r'])
}

/// A lesson, or a task that is nobody's child.
fn is_entry(unit: &str) -> bool {
    is_lesson(unit)
        || ["- [", "* ["].iter().any(|mark| unit.trim_start_matches(['\n', '\r']).starts_with(mark))
}

/// The units that go on under the current heading, and those from the first new heading on.
fn split_at_heading<'a>(units: &'a [&'a str]) -> (&'a [&'a str], &'a [&'a str]) {
    let is_heading = |unit: &&str| {
        let marks = unit.trim_start().split(' ').next().unwrap_or_default();
        !is_lesson(unit) && marks.bytes().all(|byte| byte == b'#')
    };
    units.split_at(units.iter().position(is_heading).unwrap_or(units.len()))
}

/// `units` without the entries that are among `known`.
fn without_known<'a>(units: &[&'a str], known: &[&str]) -> Vec<&'a str> {
    let known: HashSet<_> = standing_alone(known).map(|index| known[index].trim()).collect();
    let repeated: HashSet<_> =
        standing_alone(units).filter(|index| known.contains(units[*index].trim())).collect();
    (0..units.len()).filter(|index| !repeated.contains(index)).map(|index| units[index]).collect()
}

/// The indexes of the entries among added `units` that mean the same anywhere. A task that follows a new line of
/// text belongs to that line.
fn standing_alone(units: &[&str]) -> impl Iterator<Item = usize> {
    let leading = units.iter().take_while(|unit| is_entry(unit)).count();
    (0..units.len()).filter(move |index| *index < leading || is_lesson(units[*index]))
}

fn hunks<'a>(base: &[&str], side: &'a [&'a str]) -> Vec<Hunk<'a>> {
    let steps = similar::capture_diff_slices_deadline(
        Algorithm::Patience,
        base,
        side,
        Some(Instant::now() + Duration::from_secs(5)),
    );
    let changes = steps.iter().map(|step| step.as_tag_tuple()).filter(|(tag, ..)| *tag != DiffTag::Equal);
    changes.map(|(_, base, new)| Hunk { base, units: &side[new] }).collect()
}

/// Applies the hunks of both sides to the units of the base, in order.
fn combine([base, first, second]: [Vec<&str>; 3], unit: Unit) -> Option<String> {
    let mut all_hunks = hunks(&base, &first);
    all_hunks.extend(hunks(&base, &second));
    all_hunks.sort_by_key(|hunk| (hunk.base.start, hunk.base.end));
    let mut merged = Vec::<&str>::new();
    let (mut base_done, mut just_written): (usize, &[&str]) = (0, &[]);
    for at_one_place in all_hunks.chunk_by(|a, b| a.base == b.base) {
        let place = &at_one_place[0].base;
        if place.start < base_done {
            // The sides changed ranges that overlap.
            return None;
        }
        // Where only one side has a hunk, `other` is the same.
        let (one, other) = (at_one_place[0].units, at_one_place.last()?.units);
        if one != other && (unit == Unit::Line || !are_both_additions(one, other, place.len(), &base)) {
            return None;
        }
        merged.extend(&base[base_done..place.start]);
        // An addition directly after the previous hunk may repeat one of that hunk's entries.
        let is_right_after = place.start == base_done && place.is_empty();
        merged.extend(joined(one, other, if is_right_after { just_written } else { &[] }));
        base_done = place.end;
        just_written = if split_at_heading(one).1.is_empty() { one } else { &[] };
    }
    merged.extend(base.get(base_done..)?);
    Some(merged.concat())
}

/// Whether both sides put the same in the place of the `replaced` units, and differ only in what they add.
fn are_both_additions(one: &[&str], other: &[&str], replaced: usize, base: &[&str]) -> bool {
    let shared = shared_start(one, other);
    // With no base, these may be two notes that merely have one name. Only lessons and tasks are joined then.
    let may_be_joined =
        !base.is_empty() || one[shared..].iter().chain(&other[shared..]).all(|unit| is_entry(unit));
    shared >= replaced && may_be_joined
}

/// The units of both sides: what they share, what each adds under the current heading, then each one's new
/// headings. An entry that is there already, or is in `written_before`, is not repeated.
fn joined<'a>(one: &'a [&'a str], other: &'a [&'a str], written_before: &[&str]) -> Vec<&'a str> {
    let shared = shared_start(one, other);
    let (shared_here, shared_under_headings) = split_at_heading(&one[..shared]);
    let (one_here, one_under_headings) = split_at_heading(&one[shared..]);
    let (other_here, other_under_headings) = split_at_heading(&other[shared..]);
    let mut units = without_known(shared_here, written_before);
    units.extend(shared_under_headings);
    units
        .extend(without_known(one_here, if shared_under_headings.is_empty() { written_before } else { &[] }));
    units.extend(without_known(other_here, one_here));
    units.extend(one_under_headings);
    units.extend(other_under_headings);
    units
}

/// How many units both begin with.
fn shared_start(one: &[&str], other: &[&str]) -> usize {
    one.iter().zip(other).take_while(|(a, b)| a == b).count()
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
