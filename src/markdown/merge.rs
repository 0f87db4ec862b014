//! A three-way merge in which additions at one place do not conflict.
//!
//! Lessons are compared whole. Line by line, their shared labels would let one be spliced into another.

use std::collections::HashSet;
use std::ops::Range;
use std::time::{Duration, Instant};

use similar::{Algorithm, DiffTag};

use super::frontmatter::Frontmatter;
use super::outline::Outline;
use super::{lessons, merge_checks};
use crate::text::lines;

const BOM: &str = "\u{feff}";

/// One side's replacement of some units of the base.
struct Hunk<'a> {
    base: Range<usize>,
    units: &'a [&'a str],
}

/// Both sides' changes to `base`, or `None` if they conflict. Where both added, `first`'s additions come first.
pub fn merge(base: &str, first: &str, second: &str, is_note: bool) -> Option<String> {
    let ending = lines::ending_of(first);
    let bom = if first.starts_with(BOM) || second.starts_with(BOM) { BOM } else { "" };
    let mut texts = [base, first, second].map(|text| text.trim_start_matches(BOM).to_owned());
    for text in texts.iter_mut().filter(|text| !lines::is_ended(text)) {
        *text += ending;
    }
    // A note's first properties are additions to an empty frontmatter, not two frontmatters.
    let has_frontmatter = texts.each_ref().map(|text| Frontmatter::of(text).exists());
    if is_note && !texts[0].is_empty() && !has_frontmatter[0] && has_frontmatter.contains(&true) {
        for (text, _) in texts.iter_mut().zip(has_frontmatter).filter(|(_, has_frontmatter)| !has_frontmatter)
        {
            text.insert_str(0, &format!("---{ending}---{ending}"));
        }
    }
    let [base, first, mut second] = texts;
    if base.is_empty() && is_note {
        second = with_creation_date_of(&first, &second);
    }
    let texts = [base.as_str(), &first, &second];
    let by_lines = || {
        combine(texts.map(|text| lines::of(text).map(|line| &text[line.start..line.end]).collect()), false)
    };
    // Blank lines at the end belong to no unit, or two appends after them would both replace them.
    let [(base, base_end), (first_body, first_end), (second_body, second_end)] = texts.map(split_blank_end);
    let by_units = |with_children| {
        let joined = combine([base, first_body, second_body].map(|text| units(text, with_children)), true)?;
        Some(joined + if first_end == base_end { second_end } else { first_end })
    };
    let merged = [true, false].into_iter().filter(|_| is_note).find_map(by_units).or_else(by_lines)?;
    (!is_note || merge_checks::is_sound(texts, &merged)).then(|| format!("{bom}{merged}"))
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

/// Lessons, code blocks and other lines, each with the blank lines before it, and
/// `with_children` the indented ones after it.
fn units(text: &str, with_children: bool) -> Vec<&str> {
    let outline = Outline::of_note(text);
    let lessons = lessons::of(text, &outline);
    let is_inside = |at: usize| {
        let lesson = lessons.get(lessons.partition_point(|lesson| lesson.range.end <= at));
        lesson.is_some_and(|lesson| lesson.range.start < at)
            || (outline.is_opaque(at - 1) && outline.is_opaque(at))
            || (with_children && text[at..].starts_with([' ', '\t']))
    };
    let ends = lines::of(text)
        .filter(|line| line.end == text.len() || !(line.text.trim().is_empty() || is_inside(line.end)));
    ends.scan(0, |start, line| Some(&text[std::mem::replace(start, line.end)..line.end])).collect()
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
fn unknown<'a>(units: &[&'a str], known: &[&str]) -> Vec<&'a str> {
    let known: HashSet<_> = known.iter().map(|unit| unit.trim()).collect();
    let is_known = |unit: &str| is_entry(unit) && known.contains(unit.trim());
    units.iter().copied().filter(|unit| !is_known(unit)).collect()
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

fn combine([base, first, second]: [Vec<&str>; 3], may_join: bool) -> Option<String> {
    let mut all: Vec<_> = hunks(&base, &first).into_iter().chain(hunks(&base, &second)).collect();
    all.sort_by_key(|hunk| (hunk.base.start, hunk.base.end));
    let (mut merged, mut done) = (Vec::<&str>::new(), 0);
    // What was just written may already hold an entry that the other side adds at the same place.
    let mut fresh: &[&str] = &[];
    for group in all.chunk_by(|a, b| a.base == b.base) {
        let place = &group[0].base;
        let kept = base.get(done..place.start)?;
        let beside = if kept.is_empty() && place.is_empty() { fresh } else { &[] };
        let (one, other) = (group[0].units, group.get(1).map_or(group[0].units, |hunk| hunk.units));
        let shared = one.iter().zip(other).take_while(|(a, b)| a == b).count();
        // Two notes that merely have one name are not two appends.
        let are_additions = shared >= place.len()
            && (!base.is_empty() || one[shared..].iter().chain(&other[shared..]).all(|unit| is_entry(unit)));
        if one != other && !(may_join && are_additions) {
            return None;
        }
        let [(common, common_headed), (one_here, one_headed), (other_here, other_headed)] =
            [&one[..shared], &one[shared..], &other[shared..]].map(split_at_heading);
        let beside_rest = if common_headed.is_empty() { beside } else { &[] };
        merged.extend(kept);
        merged.extend(unknown(common, beside));
        merged.extend(common_headed);
        merged.extend(unknown(one_here, beside_rest));
        merged.extend(unknown(other_here, one_here));
        merged.extend(one_headed.iter().chain(other_headed));
        (done, fresh) = (place.end, if split_at_heading(one).1.is_empty() { one } else { &[] });
    }
    merged.extend(base.get(done..)?);
    Some(merged.concat())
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
        let merged =
            merge(&format!("# L\n{a}"), &format!("# L\n{a}{b}{d}"), &format!("# L\n{a}{c}{d}"), true);
        assert_eq!(merged.unwrap(), format!("# L\n{a}{b}{d}{c}"));
    }

    #[test]
    fn a_tick_and_two_appends_merge() {
        assert_eq!(
            merge("- [ ] a", "- [x] a\n- [ ] b\n", "- [ ] a\n- [ ] c", true).unwrap(),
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
            assert_eq!(merge(&base, &first, &second, true), Some(both));
        }
    }

    #[test]
    fn appends_after_a_blank_last_line_merge() {
        assert_eq!(merge("a\n\n", "a\n\nb\n", "a\n\nc\n", true).unwrap(), "a\n\nb\n\nc\n");
    }

    #[test]
    fn a_section_started_on_two_machines_merges() {
        let start =
            |day, title| format!("---\nid: l\ncreated: \"{day}\"\n---\n\n# Lessons\n{}", lesson(title));
        assert_eq!(
            merge("", &start("2026-01-01", "A"), &start("2026-01-02", "B"), true).unwrap(),
            start("2026-01-01", "A") + &lesson("B")
        );
    }

    #[test]
    fn two_first_properties_make_one_frontmatter() {
        let both = merge("body\n", "---\nx: 1\n---\nbody\n", "---\ny: 2\n---\nbody\n", true);
        assert_eq!(both.unwrap(), "---\nx: 1\ny: 2\n---\nbody\n");
        let above = merge("\u{feff}body\n", "\u{feff}top\nbody\n", "\u{feff}---\ny: 2\n---\nbody\n", true);
        assert_eq!(above.unwrap(), "\u{feff}---\ny: 2\n---\ntop\nbody\n");
    }

    #[test]
    fn items_that_both_add_to_one_property_are_kept() {
        let [base, first, second, both] = ["", "  - b\n", "  - c\n", "  - b\n  - c\n"]
            .map(|more| format!("---\ntags:\n  - a\n{more}z: 1\n---\n"));
        assert_eq!(merge(&base, &first, &second, true), Some(both));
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
            assert_eq!(merge(&base, &without, &longer, true), None, "{base}");
        }
        assert_eq!(merge("- [ ] a\n", "- [x] a\n", "- [ ] a\n  - b\n", true).unwrap(), "- [x] a\n  - b\n");
    }

    #[test]
    fn a_line_goes_under_a_reworded_parent_but_not_under_another() {
        let ticked = merge(
            "- [ ] Ship\n  - a\n",
            "- [x] Ship ✅ 2026-01-02\n  - a\n",
            "- [ ] Ship\n  - a\n  - b\n",
            true,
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
            assert_eq!(merge(base, first, &format!("{base}{added}"), true), None, "{base}");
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
            assert_eq!(merge(base, first, second, true), None, "{base:?}");
        }
        assert_eq!(merge("{\n", "{\na\n", "{\nb\n", false), None);
    }
}
