//! The pure parsers, compiled from the product's own files so that its library need not export them.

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

#[path = "../../src/search"]
pub mod search {
    pub mod words;
    pub mod query {
        mod line_weights;
        pub mod parse;
    }
}

/// Cuts one input into several texts at its `~`s, which keeps a corpus and its findings readable.
pub fn texts<const N: usize>(input: &str) -> [&str; N] {
    let mut parts = input.splitn(N, '~');
    std::array::from_fn(|_| parts.next().unwrap_or_default())
}
