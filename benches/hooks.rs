//! Times a whole hook process in a small vault and a large one, among few lessons and many, and in a small checkout and a
//! large one, beside the quickest thing that the program can do.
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

/// The notes of the vault and the lessons of the project, for each setting. The first is the one to compare with.
const SIZES: [(usize, usize); 3] = [(1_000, 200), (1_000, 2_000), (30_000, 200)];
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

const CASES: [(&str, Case); 9] = [
    ("`--version`", |at, _| assert!(at.sandbox.feed(&["--version"], &[], b"").status.success())),
    ("the guard, silent", |at, id| {
        assert_eq!(at.sandbox.session(id, &at.code).run("cd web && npm test"), "")
    }),
    ("the guard, denying", |at, id| {
        assert_has(&at.sandbox.session(id, &at.code).run("tool10 run"), &["Not run"])
    }),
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
        assert_has(&at.sandbox.session(id, &at.code).start("startup"), &["The User's Rules"])
    }),
];

/// Made-up words. A word's rank is drawn so that a few are common and most are rare, as in prose.
fn made_up_prose(random: &mut fastrand::Rng, words: usize) -> String {
    (0..words).map(|_| format!("w{:06}", 4000_f64.powf(random.f64()) as u32)).collect::<Vec<_>>().join(" ")
}

/// Lessons of about 900 bytes in made-up words, a tenth of them rules with a pattern.
fn made_up_lessons(count: usize) -> String {
    let mut random = fastrand::Rng::with_seed(1);
    let mut prose = |words| made_up_prose(&mut random, words);
    let mut text = String::new();
    for number in 0..count {
        text += &format!(
            "\n### [2026-02-01] {} {number}\n**Problem:** {}\n**Solution:** {}\n",
            prose(4),
            prose(50),
            prose(50)
        );
        if number % 10 == 0 {
            text += &format!("**Stops:** `tool{number} run`\n");
        }
    }
    text
}

fn setting((notes, lesson_count): (usize, usize)) -> Setting {
    let (sandbox, lessons) = (bench_vault::make(notes), "10_projects/p0/90-lessons.md");
    sandbox.put(lessons, sandbox.text(lessons) + &made_up_lessons(lesson_count) + LESSON);
    sandbox.git("commit -q -a -m lesson");
    assert_eq!(sandbox.run(&["index"], &[]).0, 0);
    let code = sandbox.code_repo("p0", "");
    sandbox.put("../home/p0/src/retry.py", "");
    Setting { sandbox, code }
}

/// An empty vault, and a checkout with 500 ADRs of about 5 KB and `file_count` other files.
fn checkout_setting(file_count: usize) -> Setting {
    let sandbox = Sandbox::shop("");
    let mut random = fastrand::Rng::with_seed(1);
    let mut fixture =
        "//- docs/adr/0500.md\n# The gateway bans the eighth attempt\n## Decision\nStop after seven.\n"
            .to_owned();
    for number in 0..499 {
        let [title, context, decision] = [5, 500, 120].map(|words| made_up_prose(&mut random, words));
        fixture += &format!(
            "//- docs/adr/{number:04}.md\n# {title}\n## Context\n{context}\n## Decision\n{decision}\n"
        );
    }
    for number in 0..file_count {
        fixture += &format!("//- src/package-{}/module-{number}.py\n", number / 100);
    }
    let code = sandbox.checkout("ledger", "", &fixture);
    Setting { sandbox, code }
}

/// Prints what a prompt costs in a checkout of 100 files and in one of 100,000: the first time, and then as a median.
fn time_checkouts() {
    let settings = [100, 100_000].map(checkout_setting);
    let mut times = [Vec::new(), Vec::new()];
    for round in 0..=ROUNDS {
        for (setting, samples) in settings.iter().zip(&mut times) {
            let started = Instant::now();
            let session = setting.sandbox.session(&format!("session-{round}"), &setting.code);
            assert_has(&session.prompt("Why does the gateway ban an eighth attempt?"), &["seven"]);
            samples.push(started.elapsed().as_secs_f64() * 1e3);
        }
    }
    println!("\n| a prompt among 500 ADRs | 100 files, ms | 100,000 files, ms | ratio |\n|---|---|---|---|");
    for (label, [small, large]) in [("the first", [times[0][0], times[1][0]]), ("later", times.map(median))] {
        println!("| {label} | {small:.1} | {large:.1} | {:.1}× |", large / small);
    }
}

fn median(mut samples: Vec<f64>) -> f64 {
    samples.sort_by(f64::total_cmp);
    samples[samples.len() / 2]
}

fn main() {
    time_vaults();
    time_checkouts();
}

/// Prints what each event costs, and how that grows with the lessons and the notes.
fn time_vaults() {
    let settings = SIZES.map(setting);
    let mut times = CASES.map(|_| SIZES.map(|_| Vec::new()));
    // The first start announces the rules, which a later stop would otherwise do.
    for setting in &settings {
        setting.sandbox.session("first", &setting.code).start("startup");
    }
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
    let medians = times.map(|by_size| by_size.map(median));
    println!("| | ms | to `--version` | ten times the lessons | thirty times the notes |");
    println!("|---|---|---|---|---|");
    for ((label, _), [base, many_lessons, many_notes]) in CASES.iter().zip(medians) {
        let ratios = [base / medians[0][0], many_lessons / base, many_notes / base]
            .map(|ratio| format!("{ratio:.1}×"));
        println!("| {label} | {base:.1} | {} |", ratios.join(" | "));
    }
}
