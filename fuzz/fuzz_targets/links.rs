//! Links have ordered spans that a move can rewrite, and headings have parts that can be read and edited.
#![no_main]

use hive_vault_fuzz::markdown::parse::frontmatter::Frontmatter;
use hive_vault_fuzz::markdown::parse::outline::Outline;
use hive_vault_fuzz::markdown::parse::{headings, links};
use hive_vault_fuzz::markdown::{document::tasks, edit::sections, lessons};

libfuzzer_sys::fuzz_target!(|input: &str| {
    let [text, heading, content] = hive_vault_fuzz::texts(input);
    let frontmatter = Frontmatter::parse(text);
    let outline = Outline::parse(text, &frontmatter);
    let mut end = 0;
    for link in links::find_all(text, &frontmatter, &outline) {
        assert!(end <= link.span.start && text.get(link.span.clone()).is_some());
        end = link.span.end;
    }
    lessons::lessons_in(text, &outline).iter().for_each(|lesson| drop(lesson.substance(text)));
    assert!(tasks::find_all(text, frontmatter.body_start, &outline).into_iter().all(|task| text.get(task.range).is_some()));
    assert!(headings::section_range(text, &outline, heading).ok().is_none_or(|part| text.get(part).is_some()));
    for heading in outline.headings.iter().take(3) {
        let (before, after) = (&text[..heading.body.start], &text[heading.body.end..]);
        for edit in [sections::append_under, sections::replace_under] {
            let edited = edit(text, &outline, heading, content).ok();
            assert!(edited.is_none_or(|edited| edited.starts_with(before) && edited.ends_with(after)));
        }
    }
});
