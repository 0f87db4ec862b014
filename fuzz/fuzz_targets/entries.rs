//! No text is in two entries, and a lesson that is added to a file leaves all of the file's text in it.
#![no_main]

use hive_vault_fuzz::markdown::document::note_status::NoteStatus;
use hive_vault_fuzz::markdown::lessons::{draft, fields_in, lessons_in};
use hive_vault_fuzz::markdown::parse::outline::Syntax;

libfuzzer_sys::fuzz_target!(|text: &str| {
    let Syntax { frontmatter, outline } = Syntax::parse(text);
    NoteStatus::parse_as(text, &frontmatter, &outline, true);
    let mut previous_end = 0;
    for lesson in lessons_in(text, &outline) {
        assert!(previous_end <= lesson.range.start && lesson.range.start <= lesson.range.end);
        previous_end = lesson.range.end;
        lesson.substance(text);
        fields_in(&text[lesson.body()]);
    }

    let drafted = draft::LessonDraft { title: "Quote every path".into(), solution: "Do.".into(), ..Default::default() };
    let extended = drafted.render(jiff::civil::date(2026, 1, 1)).add_to(text).text;
    let mut remaining = extended.chars();
    assert!(text.chars().filter(|c| !c.is_whitespace()).all(|old| remaining.any(|new| new == old)));
});
