//! Any text is an expression or a mistake with a cause, and one that parses does so in brackets too.
#![no_main]

use hive_vault_fuzz::expression_syntax::{parse, parse_list};

libfuzzer_sys::fuzz_target!(|text: &str| {
    match parse(text, "where") {
        Ok(_) => {
            let nested = parse(&format!("({text})"), "where");
            assert!(nested.err().is_none_or(|error| error.cause.contains("limit")));
        }
        Err(error) => assert!(error.cause.contains("where")),
    }
    for part in parse_list(text, "fields").unwrap_or_default() {
        assert!(text.contains(part));
    }
});
