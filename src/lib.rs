//! The code behind the `hive-vault` program, an MCP server that gives coding assistants a lasting,
//! shared memory in a Markdown vault. The program is the product; this library offers only [`run`].
//!
//! `docs/architecture.md` explains the layers.

mod attachments;
mod cache;
mod cli;
mod clients;
mod clock;
mod commit;
mod config;
mod daemon;
mod deadline;
mod error;
mod fail_point;
mod git;
mod hooks;
mod import;
mod json_size;
mod logging;
mod markdown;
mod mcp;
mod memory;
mod notes;
mod platform;
mod query;
mod reply;
mod search;
mod secrets;
mod setup;
mod shell;
mod text;
mod tools;
mod trackers;
mod vault;
mod worker;
mod workspace;

pub use cli::run;

/// The configuration of a property test with a fixed seed, so that it runs the same `cases` every time.
#[cfg(test)]
fn seeded(cases: u32) -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(1);
    proptest::test_runner::Config { cases, rng_seed, failure_persistence: None, ..Default::default() }
}
