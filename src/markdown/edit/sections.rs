//! Adds text to a note or under one of its headings, or replaces what is under one.

use std::ops::Range;

use super::insertion::{closing_comments, needs_blank_line};
use crate::error::{Error, Result};
use crate::markdown::parse::frontmatter::Frontmatter;
use crate::markdown::parse::outline::{Heading, Outline};
use crate::text::lines;

const LONGEST_TAIL: usize = 64 << 10;

/// `text` with `content` on new lines at its end, but before any closing comment.
pub fn append(text: &str, content: &str) -> String {
    // Only the end of a long note matters, and parsing all of it would cost many times its size.
    let tail_start = match text.len().checked_sub(LONGEST_TAIL) {
        Some(cut) => lines::starting_at(text, text.ceil_char_boundary(cut)).end,
        None => 0,
    };
    let tail = &text[tail_start..];
    // A comment or a fence that opens above the tail would be misread in it.
    let is_cut_safe = !tail.is_empty()
        && ["%%", "```", "~~~"].iter().all(|mark| text[..tail_start].matches(mark).count() % 2 == 0);
    let (start, tail) = if is_cut_safe { (tail_start, tail) } else { (0, text) };
    let outline = Outline::of_note(tail);
    let at = end_for_appending(tail, &outline);
    insert(text, start + at..start + at, &set_apart(tail, &outline, at, content))
}

/// Where [`append`] puts its text.
pub fn end_for_appending(text: &str, outline: &Outline) -> usize {
    closing_comments(text, outline).map_or(text.len(), |closing| filled(text, 0..closing.start).end)
}

/// `text` with `content` after the last line under `heading`, before any blank lines.
pub fn append_under(text: &str, outline: &Outline, heading: &Heading, content: &str) -> Result<String> {
    let mut body = filled(text, own_body(text, outline, heading));
    // On a Kanban board, this rule ends the last lane and begins the archive.
    if let Some(last) = lines::of(&text[body.clone()]).last().filter(|last| last.text == "***")
        && Frontmatter::of(text).get("kanban-plugin").is_some()
    {
        body = filled(text, heading.body.start..body.start + last.start);
    }
    let at = body.end;
    insert_before_next_heading(text, heading, at..at, &set_apart(text, outline, at, content))
}

/// `text` with `content` before the first line under `heading`, or without one under the frontmatter.
pub fn prepend(text: &str, outline: &Outline, heading: Option<&Heading>, content: &str) -> Result<String> {
    let body = filled(
        text,
        heading.map_or(Frontmatter::of(text).body_start..text.len(), |heading| heading.body.clone()),
    );
    let next = lines::starting_at(text, body.start).text;
    let mut block = lines::with_ending(content, "\n") + if lines::is_ended(content) { "" } else { "\n" };
    // A first line of its own keeps a leading `---` from being taken for frontmatter.
    let parsed = |block: &str, after: &str| (format!("x\n\n{block}{after}"), block.len() + 3);
    let (alone, end) = parsed(&block, "");
    // A paragraph directly above an underlined heading would become part of it.
    let is_underlined =
        !next.starts_with('#') && outline.headings.iter().any(|heading| heading.start == body.start);
    if is_underlined || needs_blank_line(&alone, &Outline::of_note(&alone), end, next) {
        block.push('\n');
    }
    let (followed, end) = parsed(&block, "\nx");
    if !text[body.start..].trim().is_empty() && Outline::of_note(&followed).is_opaque(end + 1) {
        return Err(Error::refused(
            "The content leaves a code fence or a comment open, which would swallow what follows.",
            "Close it.",
        ));
    }
    match heading {
        Some(heading) if body.is_empty() => append_under(text, outline, heading, content),
        _ if body.is_empty() => Ok(insert(text, body, &block)),
        _ => Ok(lines::splice(
            text,
            body.start..body.start,
            &lines::with_ending(&block, lines::ending_of(text)),
        )),
    }
}

/// `text` with the body of `heading` replaced. The blank lines around the body stay.
pub fn replace_under(text: &str, outline: &Outline, heading: &Heading, content: &str) -> Result<String> {
    // A read of the last heading shows the closing comment, so content that brings it back replaces it too.
    let own = own_body(text, outline, heading);
    let comment = lines::starting_at(text, own.end).text.trim();
    let brings_comment =
        own.end < heading.body.end && lines::of(content).any(|line| line.text.trim() == comment);
    let old_body = if brings_comment { heading.body.clone() } else { own };
    // A read returns the heading with its body, and models send back what they read.
    let own_lines = lines::with_ending(&text[heading.start..heading.body.start], "\n");
    let content = lines::with_ending(content, "\n") + "\n";
    let body = content
        .trim_start_matches('\n')
        .strip_prefix(own_lines.trim_end())
        .and_then(|rest| rest.trim_start_matches(' ').strip_prefix('\n'));
    insert_before_next_heading(
        text,
        heading,
        filled(text, old_body),
        body.unwrap_or(&content).trim_matches('\n'),
    )
}

/// `text` without `heading` and all that stands under it. A comment that closes the note stays.
pub fn remove(text: &str, outline: &Outline, heading: &Heading) -> String {
    let end = own_body(text, outline, heading).end;
    let above = filled(text, 0..heading.start).end;
    // The blank lines above the heading stay if something follows them, and else those below it.
    let removed = if end == text.len() {
        above..end
    } else if above == heading.start && above > 0 {
        above..filled(text, heading.start..end).end
    } else {
        heading.start..end
    };
    lines::splice(text, removed, "")
}

/// HTML runs on to a blank line and an open fence to the end, and either would swallow the next heading.
fn insert_before_next_heading(
    text: &str,
    heading: &Heading,
    range: Range<usize>,
    content: &str,
) -> Result<String> {
    let rest = text.len() - heading.body.end;
    let keeps_next = |edited: &String| {
        rest == 0 || Outline::of_note(edited).headings.iter().any(|next| next.start + rest == edited.len())
    };
    let attempts = [content.to_owned(), format!("{}\n\n", content.trim_end())];
    attempts.iter().map(|content| insert(text, range.clone(), content)).find(keeps_next).ok_or_else(|| {
        Error::refused(
            "The content leaves a code fence or HTML block open, which would swallow the headings after it.",
            "Close it.",
        )
    })
}

/// The body of `heading` without the note's closing comment.
fn own_body(text: &str, outline: &Outline, heading: &Heading) -> Range<usize> {
    let closing = closing_comments(text, outline).filter(|closing| heading.body.contains(&closing.start));
    heading.body.start..closing.map_or(heading.body.end, |closing| closing.start)
}

/// `content`, after a blank line if it needs one at `at`.
fn set_apart(text: &str, outline: &Outline, at: usize, content: &str) -> String {
    if needs_blank_line(text, outline, at, content) { format!("\n{content}") } else { content.to_owned() }
}

/// `body` without the blank lines at its start and its end.
fn filled(text: &str, body: Range<usize>) -> Range<usize> {
    let start = body.start;
    let mut written = lines::of(&text[body]).filter(|line| !line.text.trim().is_empty());
    let Some(first) = written.next() else { return start..start };
    start + first.start..start + written.last().unwrap_or(first).end
}

fn insert(text: &str, range: Range<usize>, content: &str) -> String {
    let ending = lines::ending_of(text);
    let mut block = lines::with_ending(content, ending);
    if !block.is_empty() && !lines::is_ended(&text[..range.start]) {
        block.insert_str(0, ending);
    }
    if !lines::is_ended(&block) {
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
    use crate::markdown::parse::headings::{find_to_change, part};

    const NOTE: &str =
        "# A\n## Notes\none\n```\n# fenced\n```\n# B ##\n## Notes\ntwo\n\nSetext *it*\n---\nlast ^id\n";

    fn read(wanted: &str) -> String {
        part(NOTE, &Outline::of_note(NOTE), wanted)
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
            assert_eq!(&text[part(&text, &Outline::of_note(&text), "^id").unwrap()], block);
        }
    }

    #[test]
    fn a_name_with_its_own_punctuation_matches_no_other_heading() {
        let text = "## C\n## Decisions\n## L2 cache\n";
        let found = |name| {
            find_to_change(text, &Outline::of_note(text), name).map(|heading| heading.text.clone()).ok()
        };
        assert_eq!([found("C#"), found("C++"), found("L2")], [None, None, Some("L2 cache".to_owned())]);
    }

    #[test]
    fn a_change_takes_no_heading_by_part_of_a_word_or_a_number() {
        let text =
            "# Unresolved questions\n## Owner\n# Step 10\n# Release 2.5\n# 会議の議事録\n# Meeting notes\n";
        let outline = Outline::of_note(text);
        let found = |name| find_to_change(text, &outline, name).map(|heading| heading.text.as_str());
        for miss in ["Resolved", "Resolved > Owner", "Step 1", "0", "Release 2", "5", "Release 25"] {
            assert!(found(miss).unwrap_err().cause.contains("part of a word"), "{miss}");
            assert!(part(text, &outline, miss).is_ok(), "{miss}");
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
            assert!(find_to_change(&text, &Outline::of_note(&text), name).is_err(), "{name}");
        }
    }

    #[test]
    fn added_text_never_swallows_the_next_heading() {
        let text = "## A\nx\n## B\n";
        let outline = Outline::of_note(text);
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
        let outline = Outline::of_note(&text);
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
        let outline = Outline::of_note(&text);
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
            let outline = Outline::of_note(&text);
            let edit = if replacing { replace_under } else { append_under };
            let edited = edit(&text, &outline, find_to_change(&text, &outline, "Two").unwrap(), "NEW\nTEXT").unwrap();
            let middle = edited.strip_prefix(&before).unwrap().strip_suffix(&after).unwrap();
            let kept = if replacing { "" } else { &bodies[1] };
            prop_assert_eq!(lines::one_line(middle), lines::one_line(&format!("{kept} NEW TEXT")));
            prop_assert_eq!(lines::with_ending(middle, ending), middle);
        }
    }
}
