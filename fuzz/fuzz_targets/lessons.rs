//! A status line retires its lesson and no other, a lesson's text makes no rule, and a key that is found gets its mark.
#![no_main]

use hive_vault_fuzz::markdown::edit::masking;
use hive_vault_fuzz::markdown::lessons::{draft, parse_lessons};
use hive_vault_fuzz::secrets;
use hive_vault_fuzz::text::citation::Citation;

libfuzzer_sys::fuzz_target!(|input: &str| {
    let [text, reason] = hive_vault_fuzz::texts(input);
    let found = secrets::find(text);
    assert!(found.is_empty() || masking::mask(text, &found).contains("[redacted: "));
    Citation::new(reason).matches_search(text);

    let drafted = draft::LessonDraft { title: "T".into(), problem: text.into(), solution: reason.into(), ..Default::default() };
    let written = parse_lessons(&drafted.render(jiff::civil::date(2026, 1, 1)).in_own_form());
    assert!(written.iter().all(|lesson| lesson.rule.is_none()));

    let lessons = parse_lessons(text);
    let Some(lesson) = lessons.first() else { return };
    let Some(edited) = draft::with_status(text, lesson, &format!("retracted: {reason}")) else { return };
    let after = parse_lessons(&edited);
    assert!(after[0].status.is_some());
    assert_eq!(after.len(), lessons.len());
});
