//! A property edit leaves valid frontmatter, the same body and the other keys.
#![no_main]

use hive_vault_fuzz::markdown::parse::frontmatter::Frontmatter;
use hive_vault_fuzz::markdown::document::metadata::Metadata;
use hive_vault_fuzz::markdown::parse::outline::Outline;
use hive_vault_fuzz::markdown::edit::properties;

libfuzzer_sys::fuzz_target!(|input: &str| {
    let [text, set, remove] = hive_vault_fuzz::texts(input);
    let before = Frontmatter::parse(text);
    Metadata::parse(text, &before, &Outline::parse(text, &before));
    before.spans().for_each(|(_, span)| assert!(text[..before.body_start].get(span).is_some()));
    let Ok(edited) = properties::edit(text, set, &[remove.to_owned()]) else { return };
    if edited == text {
        return;
    }
    let after = Frontmatter::parse(&edited);
    assert!(after.problem.is_none());
    assert!(edited.ends_with(&text[before.body_start..]));
    let is_kept = |key: &str| key.eq_ignore_ascii_case(remove.trim()) || after.get(key).is_some();
    assert!(before.entries.iter().all(|entry| is_kept(&entry.key)));
});
