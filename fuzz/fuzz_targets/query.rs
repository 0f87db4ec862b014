//! Any text is a query, and any text is a note that can be cut into passages and terms.
#![no_main]

use hive_vault_fuzz::markdown::parse::frontmatter::Frontmatter;
use hive_vault_fuzz::markdown::parse::outline::Outline;
use hive_vault_fuzz::search::words::analyzer::{Analyzer, language_of};
use hive_vault_fuzz::markdown::document::passages;
use hive_vault_fuzz::search::query::parse::Query;

libfuzzer_sys::fuzz_target!(|text: &str| {
    let query = Query::parse(text, u16::MAX);
    assert!(query.words.iter().all(|word| word.weight > 0.0 && !word.terms.is_empty()));
    assert!(query.phrases.iter().all(|(_, words)| !words.is_empty()));
    Analyzer::default().terms(text, language_of(text), |term, _| assert!(!term.text.is_empty()));
    let frontmatter = Frontmatter::parse(text);
    for passage in passages::split_note(text, &frontmatter, &Outline::parse(text, &frontmatter)) {
        assert!(text.get(passage.range).is_some());
    }
});
