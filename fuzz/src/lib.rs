//! The pure parsers, compiled from the product's own files so that its library need not export them.

use self::clients::transcripts::record::{ReaderState, Record};

#[path = "../../src/error/mod.rs"]
pub mod error;
#[path = "../../src/markdown/mod.rs"]
pub mod markdown;
#[path = "../../src/secrets/mod.rs"]
pub mod secrets;
#[path = "../../src/shell/mod.rs"]
pub mod shell;
#[path = "../../src/text/mod.rs"]
pub mod text;

#[path = "../../src/query/syntax/mod.rs"]
pub mod expression_syntax;

#[path = "../../src/attachments"]
pub mod attachments {
    pub mod canvas;
    pub mod canvas_references;
}

#[path = "../../src/clients"]
pub mod clients {
    pub mod command_output;
    #[allow(dead_code, reason = "the clients' hook formats use the rest")]
    pub mod event;
    pub mod prompt_text;
    pub mod transcripts {
        pub mod claude;
        pub mod codex;
        pub mod gemini;
        pub mod record;
    }
}

#[path = "../../src/search"]
pub mod search {
    pub mod words;
    pub mod query {
        mod line_weights;
        pub mod parse;
    }
}

/// Feeds each line of `input` to a transcript reader. A pause after any line, with the state stored and loaded again, must
/// give the same records.
pub fn check_transcript_reader(input: &str, read_line: fn(&str, &mut ReaderState) -> Option<Vec<Record>>) {
    let mut running = ReaderState::default();
    let mut resumed = ReaderState::default();
    for line in input.lines() {
        resumed = serde_json::from_str(&serde_json::to_string(&resumed).unwrap()).unwrap();
        let [expected, found] = [&mut running, &mut resumed].map(|state| {
            let records = read_line(line, state).unwrap_or_default();
            records.into_iter().map(|record| (record.id, record.time, record.folder)).collect::<Vec<_>>()
        });
        assert_eq!(found, expected);
    }
}

/// Cuts one input into several texts at its `~`s, which keeps a corpus and its findings readable.
pub fn texts<const N: usize>(input: &str) -> [&str; N] {
    let mut parts = input.splitn(N, '~');
    std::array::from_fn(|_| parts.next().unwrap_or_default())
}
