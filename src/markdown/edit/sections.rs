//! Adds text to a note or to one of its sections, and replaces or removes a section.

use std::ops::Range;

use super::insertion::{closing_comments, needs_blank_line};
use crate::error::{Error, Result};
use crate::markdown::parse::frontmatter::Frontmatter;
use crate::markdown::parse::outline::{Heading, Outline};
use crate::text::lines;

/// How many bytes at the end of a long note an append parses.
const MAX_TAIL_BYTES: usize = 64 << 10;

/// `text` with `content` on new lines at its end, but before any [`closing_comments`].
pub fn append(text: &str, content: &str) -> String {
    // Only the end of a long note matters, and parsing all of it would cost many times its size.
    let tail_start = match text.len().checked_sub(MAX_TAIL_BYTES) {
        Some(cut) => lines::starting_at(text, text.ceil_char_boundary(cut)).end,
        None => 0,
    };
    // An odd number of marks before the tail means that a comment or a fence is still open there. The tail would be
    // misread, so the whole note is parsed instead.
    let is_cut_safe = tail_start < text.len()
        && ["%%", "```", "~~~"].iter().all(|mark| text[..tail_start].matches(mark).count() % 2 == 0);
    let start = if is_cut_safe { tail_start } else { 0 };
    let tail = &text[start..];
    let outline = Outline::parse_note(tail);
    let at = end_for_appending(tail, &outline);
    splice_lines(text, start + at..start + at, &with_blank_line_if_needed(tail, &outline, at, content))
}

/// The offset at which [`append`] inserts: the end of `text`, or of its last non-blank line before any closing
/// comments.
pub fn end_for_appending(text: &str, outline: &Outline) -> usize {
    closing_comments(text, outline).map_or(text.len(), |closing| trim_blank_lines(text, 0..closing.start).end)
}

/// `text` with `content` added after the last non-blank line under `heading`. Fails if the content would swallow the
/// next heading.
pub fn append_under(text: &str, outline: &Outline, heading: &Heading, content: &str) -> Result<String> {
    let mut body = trim_blank_lines(text, section_body(text, outline, heading));
    // On a Kanban board, a `***` line separates the last lane from the archive, so the content goes above it.
    if let Some(last) = lines::of(&text[body.clone()]).last().filter(|last| last.text == "***")
        && Frontmatter::parse(text).get("kanban-plugin").is_some()
    {
        body = trim_blank_lines(text, heading.body.start..body.start + last.start);
    }
    let at = body.end;
    splice_in_section(text, heading, at..at, &with_blank_line_if_needed(text, outline, at, content))
}

/// `text` with `content` before the first non-blank line under `heading`, or of the note's body if `heading` is `None`.
/// Fails if the content would swallow the text after it.
pub fn prepend(text: &str, outline: &Outline, heading: Option<&Heading>, content: &str) -> Result<String> {
    let section = match heading {
        Some(heading) => heading.body.clone(),
        None => Frontmatter::parse(text).body_start..text.len(),
    };
    let body = trim_blank_lines(text, section);
    let next_line = lines::starting_at(text, body.start).text;
    let mut block = lines::with_ending(content, "\n");
    if !lines::ends_at_line_start(content) {
        block.push('\n');
    }
    // A paragraph directly above an underlined heading would become part of it.
    let precedes_underlined_heading =
        !next_line.starts_with('#') && outline.headings.iter().any(|heading| heading.start == body.start);
    if precedes_underlined_heading || needs_blank_line_after(&block, next_line) {
        block.push('\n');
    }
    if !text[body.start..].trim().is_empty() && swallows_following_text(&block) {
        return Err(Error::refused(
            "The content leaves a code fence or a comment open, which would swallow what follows.",
            "Close it.",
        ));
    }
    if body.is_empty() {
        return match heading {
            Some(heading) => append_under(text, outline, heading, content),
            None => Ok(splice_lines(text, body, &block)),
        };
    }
    Ok(lines::splice(text, body.start..body.start, &lines::with_ending(&block, lines::dominant_ending(text))))
}

/// Whether `next_line` would merge with `block` unless a blank line separates them.
fn needs_blank_line_after(block: &str, next_line: &str) -> bool {
    // A dummy first line keeps a leading `---` from being parsed as frontmatter.
    let probe = format!("x\n\n{block}");
    needs_blank_line(&probe, &Outline::parse_note(&probe), probe.len(), next_line)
}

/// Whether `block` leaves a code fence or a comment open, so that a paragraph after it would become part of that.
fn swallows_following_text(block: &str) -> bool {
    // The first `x` keeps a leading `---` from being parsed as frontmatter, and the last is the test paragraph.
    let probe = format!("x\n\n{block}\nx");
    Outline::parse_note(&probe).is_opaque(probe.len() - 1)
}

/// `text` with the body under `heading` replaced by `content`. The blank lines around the body stay. Fails if the
/// content would swallow the next heading.
pub fn replace_under(text: &str, outline: &Outline, heading: &Heading, content: &str) -> Result<String> {
    let body = section_body(text, outline, heading);
    // A read of the last section includes the note's closing comments. If `content` repeats their first line, they are
    // replaced along with the body, so that they do not appear twice.
    let comment_line = lines::starting_at(text, body.end).text.trim();
    let repeats_comment =
        body.end < heading.body.end && lines::of(content).any(|line| line.text.trim() == comment_line);
    let old_body = if repeats_comment { heading.body.clone() } else { body };
    // A read returns the heading with its body, and models send back what they read, so the heading is stripped.
    let heading_lines = lines::with_ending(&text[heading.start..heading.body.start], "\n");
    let content = lines::with_ending(content, "\n") + "\n";
    let after_heading = content
        .trim_start_matches('\n')
        .strip_prefix(heading_lines.trim_end())
        .and_then(|rest| rest.trim_start_matches(' ').strip_prefix('\n'));
    let new_body = after_heading.unwrap_or(&content).trim_matches('\n');
    splice_in_section(text, heading, trim_blank_lines(text, old_body), new_body)
}

/// `text` without `heading` and everything under it. A comment that closes the note stays.
pub fn remove(text: &str, outline: &Outline, heading: &Heading) -> String {
    let section_end = section_body(text, outline, heading).end;
    let previous_text_end = trim_blank_lines(text, 0..heading.start).end;
    let removed = if section_end == text.len() {
        // Nothing follows, so the blank lines above the heading go too.
        previous_text_end..section_end
    } else if previous_text_end == heading.start && previous_text_end > 0 {
        // No blank line precedes the heading, so the section's trailing blank lines stay as the separator.
        heading.start..trim_blank_lines(text, heading.start..section_end).end
    } else {
        heading.start..section_end
    };
    lines::splice(text, removed, "")
}

/// Replaces `range`, which lies under `heading`, with `content`, and checks that the next heading still parses. An HTML
/// block runs to the next blank line, so one is added if needed. Fails if that does not help, as with an unclosed code
/// fence.
fn splice_in_section(text: &str, heading: &Heading, range: Range<usize>, content: &str) -> Result<String> {
    let bytes_after_section = text.len() - heading.body.end;
    // The text after the section is unchanged, so the next heading must be at the same distance from the end.
    let keeps_next_heading = |edited: &str| {
        bytes_after_section == 0
            || Outline::parse_note(edited)
                .headings
                .iter()
                .any(|next| next.start + bytes_after_section == edited.len())
    };
    let with_blank_line = format!("{}\n\n", content.trim_end());
    for attempt in [content, &with_blank_line] {
        let edited = splice_lines(text, range.clone(), attempt);
        if keeps_next_heading(&edited) {
            return Ok(edited);
        }
    }
    Err(Error::refused(
        "The content leaves a code fence or HTML block open, which would swallow the headings after it.",
        "Close it.",
    ))
}

/// The range of the text under `heading`, without the comments that close the note.
fn section_body(text: &str, outline: &Outline, heading: &Heading) -> Range<usize> {
    let closing = closing_comments(text, outline).filter(|closing| heading.body.contains(&closing.start));
    heading.body.start..closing.map_or(heading.body.end, |closing| closing.start)
}

/// `content`, preceded by a blank line if it would otherwise merge with the block above the offset `at`.
fn with_blank_line_if_needed(text: &str, outline: &Outline, at: usize, content: &str) -> String {
    if needs_blank_line(text, outline, at, content) { format!("\n{content}") } else { content.to_owned() }
}

/// The range `body` of `text` without its leading and trailing blank lines. If all are blank, the result is the empty
/// range at its start.
fn trim_blank_lines(text: &str, body: Range<usize>) -> Range<usize> {
    let start = body.start;
    let mut non_blank = lines::of(&text[body]).filter(|line| !line.text.trim().is_empty());
    let Some(first) = non_blank.next() else { return start..start };
    start + first.start..start + non_blank.last().unwrap_or(first).end
}

/// `text` with `range` replaced by `content` as whole lines, in the note's line endings. A blank line is added if text
/// other than a `#` heading follows directly.
fn splice_lines(text: &str, range: Range<usize>, content: &str) -> String {
    let ending = lines::dominant_ending(text);
    let mut block = lines::with_ending(content, ending);
    if !block.is_empty() && !lines::ends_at_line_start(&text[..range.start]) {
        block.insert_str(0, ending);
    }
    if !lines::ends_at_line_start(&block) {
        block.push_str(ending);
    }
    // A paragraph directly above an underlined heading would become part of it.
    let next = lines::starting_at(text, range.end);
    if !block.is_empty() && !next.text.trim().is_empty() && !next.text.trim_start().starts_with('#') {
        block.push_str(ending);
    }
    lines::splice(text, range, &block)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::error::Hint;
    use crate::markdown::parse::headings::{find_to_change, section_range};

    const NOTE: &str =
        "# A\n## Notes\none\n```\n# fenced\n```\n# B ##\n## Notes\ntwo\n\nSetext *it*\n---\nlast ^id\n";

    fn read(wanted: &str) -> String {
        section_range(NOTE, &Outline::parse_note(NOTE), wanted)
            .map_or_else(|error| error.cause, |range| NOTE[range].to_owned())
    }

    #[test]
    fn headings_are_found_in_every_way_they_are_named() {
        for name in ["B > Notes", "b#notes", "L8"] {
            assert_eq!(read(name), "## Notes\ntwo\n\n", "{name}");
        }
        for name in ["Setext *it*", "setext it", "## Setext *it*", "setext-it"] {
            assert_eq!(read(name), "Setext *it*\n---\nlast ^id\n", "{name}");
        }
        assert_eq!(read("^id"), "last ^id\n");
        assert!(read("Notes").starts_with("Ambiguous"));
        assert!(read("fenced").ends_with("not found."));
    }

    #[test]
    fn an_id_on_its_own_line_names_the_whole_table_or_quote() {
        for block in ["| a |\n|---|\n| 1 |\n| 2 |\n\n^id\n", "> one\n>\n> two\n\n^id\n"] {
            let text = format!("intro\n\n{block}\nafter\n");
            assert_eq!(&text[section_range(&text, &Outline::parse_note(&text), "^id").unwrap()], block);
        }
    }

    #[test]
    fn a_name_with_its_own_punctuation_matches_no_other_heading() {
        let text = "## C\n## Decisions\n## L2 cache\n";
        let found = |name| {
            find_to_change(text, &Outline::parse_note(text), name).map(|heading| heading.text.clone()).ok()
        };
        assert_eq!([found("C#"), found("C++"), found("L2")], [None, None, Some("L2 cache".to_owned())]);
    }

    #[test]
    fn a_change_takes_no_heading_by_part_of_a_word_or_a_number() {
        let text =
            "# Unresolved questions\n## Owner\n# Step 10\n# Release 2.5\n# 会議の議事録\n# Meeting notes\n";
        let outline = Outline::parse_note(text);
        let found = |name| find_to_change(text, &outline, name).map(|heading| heading.text.as_str());
        for miss in ["Resolved", "Resolved > Owner", "Step 1", "0", "Release 2", "5", "Release 25"] {
            assert!(found(miss).unwrap_err().cause.contains("part of a word"), "{miss}");
            assert!(section_range(text, &outline, miss).is_ok(), "{miss}");
        }
        let Hint::ChooseHeading { shown, .. } = found("Resolved").unwrap_err().hint else {
            panic!("no candidates")
        };
        assert_eq!(shown, [(1, "Unresolved questions".to_owned())]);
        let hits = ["notes", "Meet", "議事", "2.5"].map(|name| found(name).unwrap());
        assert_eq!(hits, ["Meeting notes", "Meeting notes", "会議の議事録", "Release 2.5"]);
    }

    #[test]
    fn a_change_takes_no_heading_that_means_something_else() {
        let pairs = [
            ("Phase II", "Phase I"),
            ("Step 1a", "Step 1"),
            ("미해결", "해결"),
            ("Un**resolved**", "resolved"),
            ("Don't", "t"),
            ("Non-goals", "Goals"),
        ];
        for (heading, name) in pairs {
            let text = format!("# {heading}\n");
            assert!(find_to_change(&text, &Outline::parse_note(&text), name).is_err(), "{name}");
        }
    }

    #[test]
    fn added_text_never_swallows_the_next_heading() {
        let text = "## A\nx\n## B\n";
        let outline = Outline::parse_note(text);
        let append = |content| append_under(text, &outline, &outline.headings[0], content).ok();
        assert_eq!(
            append("<details>\n</details>").as_deref(),
            Some("## A\nx\n<details>\n</details>\n\n## B\n")
        );
        assert_eq!(append("```\nopen"), None);
    }

    #[test]
    fn an_edit_under_the_last_heading_leaves_the_closing_comment_last() {
        let board = |cards: &str| format!("## Done\n\n{cards}\n\n\n%% kanban:settings\n```\n{{}}\n```\n%%\n");
        let text = board("- [x] two");
        let outline = Outline::parse_note(&text);
        let done = &outline.headings[0];
        assert_eq!(
            append_under(&text, &outline, done, "- [x] three").unwrap(),
            board("- [x] two\n- [x] three")
        );
        assert_eq!(replace_under(&text, &outline, done, "%% later %%").unwrap(), board("%% later %%"));
        for content in ["- [x] one".to_owned(), board("- [x] one")] {
            assert_eq!(replace_under(&text, &outline, done, &content).unwrap(), board("- [x] one"));
        }
    }

    #[test]
    fn a_card_goes_before_a_boards_archive() {
        let board = |cards: &str| {
            format!("---\nkanban-plugin: board\n---\n## Done\n\n{cards}\n\n***\n\n## Archive\n")
        };
        let text = board("- a");
        let outline = Outline::parse_note(&text);
        assert_eq!(append_under(&text, &outline, &outline.headings[0], "- b").unwrap(), board("- a\n- b"));
    }

    proptest! {
        #![proptest_config(crate::seeded(256))]
        #[test]
        fn an_edit_under_a_heading_changes_no_byte_outside_it(
            bodies in prop::collection::vec("([a-z]{1,5}  ?\n{1,2}){0,3}", 3),
            ending in prop::sample::select(vec!["\n", "\r\n"]),
            replacing: bool,
        ) {
            let before = lines::with_ending(&format!("---\nid: x\n---\n## One\n{}## Two\n", bodies[0]), ending);
            let after = lines::with_ending(&format!("## Three\n{}", bodies[2]), ending);
            let text = format!("{before}{}{after}", lines::with_ending(&bodies[1], ending));
            let outline = Outline::parse_note(&text);
            let edit = if replacing { replace_under } else { append_under };
            let edited = edit(&text, &outline, find_to_change(&text, &outline, "Two").unwrap(), "NEW\nTEXT").unwrap();
            let middle = edited.strip_prefix(&before).unwrap().strip_suffix(&after).unwrap();
            let kept = if replacing { "" } else { &bodies[1] };
            prop_assert_eq!(lines::one_line(middle), lines::one_line(&format!("{kept} NEW TEXT")));
            prop_assert_eq!(lines::with_ending(middle, ending), middle);
        }
    }
}
