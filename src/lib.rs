#![allow(dead_code, unused_imports)]
mod error;
mod platform;
mod deadline;
mod config;
mod logging;
mod fail_point;
mod markdown;
mod git;
mod trackers;
mod cache;
mod vault;
mod commit;
mod search;
/// Property tests run the same cases every time.
#[cfg(test)]
fn seeded(cases: u32) -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(1);
    proptest::test_runner::Config { cases, rng_seed, failure_persistence: None, ..Default::default() }
}
