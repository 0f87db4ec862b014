//! The hot paths, each as a call to a warm server on 10,000 notes. `ping` is the cost of the pipe itself.
#![expect(clippy::disallowed_methods, reason = "benchmarks start the program and git themselves")]

mod bench_vault;
#[path = "../tests/product/support/mod.rs"]
#[expect(dead_code, unused_imports, reason = "the tests use the rest")]
mod support;

use criterion::{Criterion, criterion_group, criterion_main};
use serde_json::json;

use crate::bench_vault::{CONTEXT, RARE_NOTE, RARE_REGEX, TASKS, query};
use crate::support::assert_has;

fn calls(criterion: &mut Criterion) {
    let sandbox = bench_vault::make(10_000);
    let mut client = sandbox.serve();
    criterion.bench_function("ping", |bencher| bencher.iter(|| client.request("ping", json!({}))));
    let reads = [
        ("read", "vault_query", json!({ "path": CONTEXT }), "# Context"),
        ("backlinks", "vault_query", json!({ "path": "p0-n50", "view": "links" }), "p0-n"),
        ("briefing", "session_briefing", json!({ "project": "p0" }), "- [ ]"),
        ("ranked search", "vault_search", json!({ "query": query(0), "ranked": true }), "### "),
        ("misspelt search", "vault_search", json!({ "query": "quokak", "ranked": true }), RARE_NOTE),
        ("literal search", "vault_search", json!({ "query": "quokka" }), RARE_NOTE),
        ("regex search", "vault_search", json!({ "query": RARE_REGEX, "use_regex": true }), RARE_NOTE),
        ("link check", "vault_health", json!({ "checks": ["links"] }), "nowhere"),
    ];
    for (name, tool, arguments, wanted) in reads {
        criterion.bench_function(name, |bencher| {
            bencher.iter(|| assert_has(&client.ok(tool, arguments.clone()), &[wanted]))
        });
    }
    let mut count = 0;
    criterion.bench_function("ranked search after an outside edit", |bencher| {
        bencher.iter(|| {
            count += 1;
            sandbox.put("edited.md", format!("marker{count}"));
            assert_eq!(client.ranked(&format!("marker{count}")), ["edited.md"]);
        })
    });
    for (name, commit) in [("patch, committed", true), ("patch, commit=false", false)] {
        criterion.bench_function(name, |bencher| {
            bencher.iter(|| {
                count += 1;
                let status = format!("status: step{count}");
                client.ok("vault_patch", json!({ "path": TASKS, "set_properties": status, "commit": commit }))
            })
        });
    }
}

criterion_group! {
    name = benches;
    config = Criterion::default().sample_size(20).measurement_time(std::time::Duration::from_secs(2));
    targets = calls
}
criterion_main!(benches);
