//! Times a whole hook process in a small vault and a large one, beside the quickest thing that the program can do.
#![expect(clippy::disallowed_methods, reason = "benchmarks start the program and git themselves")]

#[expect(dead_code, reason = "the other benchmarks use the rest")]
mod bench_vault;
#[path = "../tests/product/support/mod.rs"]
#[expect(dead_code, unused_imports, reason = "the tests use the rest")]
mod support;

use std::path::PathBuf;
use std::time::Instant;

use serde_json::json;

use crate::support::{Sandbox, assert_has};

const SIZES: [usize; 2] = [1_000, 30_000];
const ROUNDS: usize = 41;
const LESSON: &str = "
### [2026-03-01] The gateway bans the eighth attempt
**Problem:** relation \"refunds\" does not exist (SQLSTATE 42P01)
**Solution:** Stop after seven.
**Files:** `src/retry.py`
";

/// An indexed vault, and the code of its project `p0`, which has 100 notes.
struct Setting {
    sandbox: Sandbox,
    code: PathBuf,
}

/// Runs one process, in the session with this id, and checks what it says.
type Case = fn(&Setting, &str);

const CASES: [(&str, Case); 7] = [
    ("`--version`", |at, _| assert!(at.sandbox.feed(&["--version"], &[], b"").status.success())),
    ("a prompt, silent", |at, id| {
        assert_eq!(at.sandbox.session(id, &at.code).prompt("Rename this variable, please."), "");
    }),
    ("a prompt, with a lesson", |at, id| {
        assert_has(
            &at.sandbox.session(id, &at.code).prompt("Why does the gateway ban an eighth attempt?"),
            &["seven"],
        );
    }),
    ("a file, with a lesson", |at, id| {
        assert_has(&at.sandbox.session(id, &at.code).read(at.code.join("src/retry.py")), &["seven"]);
    }),
    ("a failure, with a lesson", |at, id| {
        assert_has(&at.sandbox.session(id, &at.code).fail("ERROR: no relation (SQLSTATE 42P01)"), &["seven"]);
    }),
    ("a stop", |at, id| {
        let fields = json!({ "last_assistant_message": "Half done." });
        assert_eq!(at.sandbox.session(id, &at.code).event("Stop", fields), "");
    }),
    ("a session's start", |at, id| {
        assert_has(&at.sandbox.session(id, &at.code).start("startup"), &["- [ ]"])
    }),
];

fn setting(notes: usize) -> Setting {
    let (sandbox, lessons) = (bench_vault::make(notes), "10_projects/p0/90-lessons.md");
    sandbox.put(lessons, sandbox.text(lessons) + LESSON);
    sandbox.git("commit -q -a -m lesson");
    assert_eq!(sandbox.run(&["index"], &[]).0, 0);
    let code = sandbox.code_repo("p0", "");
    sandbox.put("../home/p0/src/retry.py", "");
    Setting { sandbox, code }
}

fn main() {
    let settings = SIZES.map(setting);
    let mut times = CASES.map(|_| SIZES.map(|_| Vec::new()));
    // The cases take turns, so that a busy moment slows them all alike.
    for round in 0..ROUNDS {
        for (number, (_, case)) in CASES.iter().enumerate() {
            for (size, setting) in settings.iter().enumerate() {
                let started = Instant::now();
                case(setting, &format!("session-{round}-{number}"));
                times[number][size].push(started.elapsed().as_secs_f64() * 1e3);
            }
        }
    }
    let medians = times.map(|by_size| {
        by_size.map(|mut samples| {
            samples.sort_by(f64::total_cmp);
            samples[ROUNDS / 2]
        })
    });
    println!("| ms | {} notes | {} notes | large to small | large to `--version` |", SIZES[0], SIZES[1]);
    println!("|---|---|---|---|---|");
    for ((label, _), [small, large]) in CASES.iter().zip(medians) {
        println!(
            "| {label} | {small:.1} | {large:.1} | {:.1}× | {:.1}× |",
            large / small,
            large / medians[0][1]
        );
    }
}
