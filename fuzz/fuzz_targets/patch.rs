//! However a match was found, only its own visible characters give way to the replacement's.
#![no_main]

use hive_vault_fuzz::markdown::edit::patch;

libfuzzer_sys::fuzz_target!(|input: &str| {
    let [text, find, replacement] = hive_vault_fuzz::texts(input);
    let Ok(patched) = patch::apply(text, find, replacement) else { return };
    let [text, find, replacement, patched] =
        [text, find, replacement, &patched].map(|text| text.split_whitespace().collect::<String>());
    let is_spliced_at = |at: usize| {
        let rest = text.get(at..).and_then(|rest| rest.strip_prefix(&find));
        rest.is_some_and(|rest| patched == [&text[..at], &replacement, rest].concat())
    };
    assert!((0..=text.len()).any(is_spliced_at));
});
