//! A three-way merge in which additions at one place do not conflict.
//!
//! Lessons are compared whole. Line by line, their shared labels would let one be spliced into another.

use std::ops::Range;
use std::time::{Duration, Instant};

use similar::{Algorithm, DiffTag};

use super::frontmatter::Frontmatter;
use super::outline::Outline;
use super::{lessons, lines};

/// One side's replacement of some units of the base.
struct Hunk<'a> {
    base: Range<usize>,
    units: &'a [&'a str],
}

/// Both sides' changes to `base`, or `None` if they conflict. Where both added, `first`'s additions come first.
pub fn merge(base: &str, first: &str, second: &str, is_note: bool) -> Option<String> {
    let ending = lines::ending_of(first);
    let [base, first, mut second] = [base, first, second]
        .map(|text| if lines::is_ended(text) { text.to_owned() } else { format!("{text}{ending}") });
    if base.is_empty() && is_note {
        second = with_creation_date_of(&first, &second);
    }
    let texts = [base.as_str(), &first, &second];
    let by_lines = || {
        combine(texts.map(|text| lines::of(text).map(|line| &text[line.start..line.end]).collect()), false)
    };
    let merged = is_note.then(|| combine(texts.map(units), true)).flatten().or_else(by_lines)?;
    let is_broken = |text: &str| Frontmatter::of(text).problem.is_some();
    (!is_note || !is_broken(&merged) || is_broken(&first) || is_broken(&second)).then_some(merged)
}

/// Two machines that each start the same section on different days differ only in this.
fn with_creation_date_of(first: &str, second: &str) -> String {
    let created =
        |text| Frontmatter::of(text).spans().find(|(key, _)| *key == "created").map(|(_, span)| span);
    created(first)
        .zip(created(second))
        .map_or_else(|| second.to_owned(), |(theirs, own)| lines::splice(second, own, &first[theirs]))
}

/// Lessons and other lines, each with the blank lines before it.
fn units(text: &str) -> Vec<&str> {
    let lessons = lessons::of(text, &Outline::of_note(text));
    let is_inside_lesson = |at: usize| {
        lessons
            .get(lessons.partition_point(|lesson| lesson.range.end <= at))
            .is_some_and(|lesson| lesson.range.start < at)
    };
    let ends = lines::of(text).filter(|line| {
        line.end == text.len() || !(line.text.trim().is_empty() || is_inside_lesson(line.end))
    });
    ends.scan(0, |start, line| Some(&text[std::mem::replace(start, line.end)..line.end])).collect()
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
    let is_entry = |unit: &&str| {
        unit.trim_start().starts_with("### ")
            || ["- [", "* ["].iter().any(|mark| unit.trim_start().starts_with(mark))
    };
    let (mut merged, mut done) = (Vec::<&str>::new(), 0);
    // What was just written may already hold an entry that the other side adds at the same place.
    let mut fresh: &[&str] = &[];
    for group in all.chunk_by(|a, b| a.base == b.base) {
        let place = &group[0].base;
        let kept = base.get(done..place.start)?;
        let is_new = |unit: &&&str, known: &[&str]| {
            !(is_entry(unit) && known.iter().any(|known| known.trim() == unit.trim()))
        };
        let beside = if kept.is_empty() && place.is_empty() { fresh } else { &[] };
        merged.extend(kept);
        merged.extend(group[0].units.iter().filter(|unit| is_new(unit, beside)));
        if let [one, other] = group {
            let shared = one.units.iter().zip(other.units).take_while(|(a, b)| a == b).count();
            let (one_rest, other_rest) = (&one.units[shared..], &other.units[shared..]);
            // Two notes that merely have one name are not two appends.
            let are_additions = shared >= place.len()
                && (!base.is_empty() || one_rest.iter().chain(other_rest).all(is_entry));
            if one.units != other.units && !(may_join && are_additions) {
                return None;
            }
            merged.extend(other_rest.iter().filter(|unit| is_new(unit, one_rest)));
        }
        (done, fresh) = (place.end, group[0].units);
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
    fn a_section_started_on_two_machines_merges() {
        let start =
            |day, title| format!("---\nid: l\ncreated: \"{day}\"\n---\n\n# Lessons\n{}", lesson(title));
        assert_eq!(
            merge("", &start("2026-01-01", "A"), &start("2026-01-02", "B"), true).unwrap(),
            start("2026-01-01", "A") + &lesson("B")
        );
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
