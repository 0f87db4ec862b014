//! A merge that succeeds holds every line that either side added, and invents none.
#![no_main]

use hive_vault_fuzz::text::lines;
use hive_vault_fuzz::markdown::merge::{FileKind, merge};

libfuzzer_sys::fuzz_target!(|input: &str| {
    let [base, first, second] = hive_vault_fuzz::texts(input);
    let Some(merged) = merge(base, first, second, FileKind::Note) else { return };
    let [base, first, second, merged] = [base, first, second, &merged]
        .map(|text| lines::of(text).map(|line| line.text.trim()).filter(|line| !line.is_empty()).collect::<Vec<_>>());
    // Of a note that both sides started, the first side's date stands.
    let is_date = |line: &str| base.is_empty() && line.contains("created");
    assert!(first.iter().chain(&second).all(|line| base.contains(line) || merged.contains(line) || is_date(line)));
    assert!(merged.iter().all(|line| first.contains(line) || second.contains(line) || is_date(line)));
});
