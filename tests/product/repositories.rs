//! The lessons, decisions and rules that a checkout brings, which are read in place.

use std::path::PathBuf;

use serde_json::json;

use crate::support::{Sandbox, assert_has, made_up_key};

const REMOTE: &str = "https://example.com/acme/ledger.git";
const ASKED: &str = "render the invoice PDFs: Typst or a browser?";
const DECIDED: &str = "Render invoice PDFs with Typst.";
const UV_RULE: &str =
    "//- LESSONS.md\n### [2026-01-05] Use uv\n**Solution:** Run uv add.\n**Stops:** `pip install`\n";

fn adr(status: &str) -> String {
    format!("# Invoices are rendered with Typst\n\n## Status\n\n{status}\n\n## Decision\n\n{DECIDED}\n")
}

/// A vault with the project `shop`, and a checkout of other code with the files of `fixture`.
fn ledger(fixture: &str) -> (Sandbox, PathBuf) {
    let sandbox = Sandbox::shop("");
    let code = sandbox.checkout("ledger", REMOTE, fixture);
    (sandbox, code)
}

#[test]
fn a_fresh_clone_knows_its_decisions_and_nothing_is_written() {
    let (sandbox, code) = ledger(&format!(
        "//- docs/adr/0003-invoices.md\n{}//- docs/adr/template.md\n# Blank\n//- docs/adr/0004.md\n",
        adr("Accepted")
    ));
    let briefing = sandbox.session("a", &code).start("startup");
    let index = "## The Repository's Lessons and Decisions\nIn docs/adr/:\n- Decision: Invoices are rendered with Typst\n\n";
    assert_has(&briefing, &[index, "capture_lesson"]);
    assert_eq!(
        sandbox.session("b", &code).prompt(ASKED),
        format!(
            "From the repository, as it may bear on this prompt:\n\nDecision \"Invoices are rendered with Typst\" \
             (docs/adr/0003-invoices.md in the repository)\n> {DECIDED}"
        )
    );
    let mut client = sandbox.serve_in(&code);
    let found = client.ok("capture_lesson", json!({ "find": "invoice PDFs" }));
    assert_has(&found, &["docs/adr/0003-invoices.md in the repository", DECIDED]);
    assert!(
        !client.ok("capture_lesson", json!({ "find": "invoice PDFs", "project": "shop" })).contains("Typst")
    );
    assert_has(&client.ok("session_briefing", json!({})), &[index]);
    assert_eq!(sandbox.git_in(&code, "status --porcelain --ignored"), "");
    assert!(sandbox.is_clean() && !sandbox.has("10_projects/ledger"));

    let mut turned_off = sandbox.session("c", &code);
    turned_off.variables.push(("HIVE_REPOSITORY_MEMORY", "false"));
    assert!(!(turned_off.start("startup") + &turned_off.prompt(ASKED)).contains("Typst"));
}

#[test]
fn each_usual_place_is_read_whether_or_not_git_tracks_it() {
    let places = [
        (
            "doc/architecture/decisions/net/0001-a.md",
            "# Quokka pipelines drain slowly\n## What\nUse a sluice.\n",
        ),
        (
            "memory-bank/decisionLog.md",
            "# Decision Log\n## 2026-01-02 Quokka pipelines drain slowly\nUse a sluice.\n",
        ),
        ("tasks/lessons.md", "# Lessons\n- **Quokka pipelines drain slowly.** Use a sluice.\n"),
        (
            "docs/solutions/a/b.md",
            "---\ntitle: Quokka pipelines drain slowly\n---\n## Problem\nx\n## Solution\nUse a sluice.\n",
        ),
        (
            ".learnings/ERRORS.md",
            "## 2026-01-02 Quokka pipelines drain slowly\nUse a sluice.\n## 2026-01-03 Other\nx\n",
        ),
        ("records/1.md", "# Quokka pipelines drain slowly\nUse a sluice.\n"),
    ];
    let (sandbox, code) = ledger("//- .adr-dir\n./records/\r\n");
    for (path, text) in places {
        sandbox.put(&format!("../home/ledger/{path}"), text);
        for step in ["status", "add -A"] {
            sandbox.git_in(&code, step);
            let said = sandbox
                .session(&format!("{path}{step}"), &code)
                .prompt("why do the quokka pipelines drain slowly?");
            assert_has(&said, &[path, "> Use a sluice."]);
        }
        sandbox.git_in(&code, &format!("rm -qf {path}"));
    }
}

#[test]
fn what_is_offered_follows_the_branch_and_the_worktree() {
    let (sandbox, code) = ledger(&format!("//- docs/adr/0003-invoices.md\n{}", adr("Accepted")));
    assert_has(&sandbox.session("a", &code).prompt(ASKED), &[DECIDED]);
    sandbox.git_in(&code, "switch -qc browser");
    sandbox.put("../home/ledger/docs/adr/0003-invoices.md", adr("Deprecated"));
    sandbox.git_in(&code, "commit -qam retire");
    assert_eq!(sandbox.session("b", &code).prompt(ASKED), "");
    sandbox.git_in(&code, "worktree add -q ../other main");
    assert_has(&sandbox.session("c", &sandbox.home.join("other")).prompt(ASKED), &[DECIDED]);
}

#[test]
fn a_decision_is_offered_as_far_as_it_holds() {
    let successor = |status: &str| {
        format!("//- docs/adr/0009-lab.md\n# 9. Lab\n## Status\n{status}\n## Decision\nNo DNS.\n")
    };
    for (folder, status, other, label) in [
        ("adr", "Under review", String::new(), "Decision (pending)"),
        ("adr/proposed", "", String::new(), "Decision (proposed)"),
        ("adr", "Superseded in part by 9", successor("Supersedes ADR-3"), "Decision (superseded in part)"),
        ("adr", "Accepted", successor("Partially supersedes ADR-3"), "Decision (superseded in part)"),
        ("adr", "Accepted", successor("Proposed\n\nSupersedes ADR-3"), "Decision \""),
        ("adr", "Accepted", successor("Supersedes ADR-3"), ""),
        ("adr", "Reverted in May.", String::new(), ""),
        ("adr/superseded", "Accepted", String::new(), ""),
    ] {
        let (sandbox, code) = ledger(&format!("//- docs/{folder}/0003-invoices.md\n{}{other}", adr(status)));
        let said = sandbox.session("a", &code).prompt(ASKED);
        assert!(
            said.contains(label) && said.is_empty() == label.is_empty(),
            "{folder} {status} {other}: {said}"
        );
    }
}

#[test]
fn a_solved_problem_is_recalled_by_its_error() {
    let (sandbox, code) = ledger(
        "//- docs/solutions/db/refunds.md\n---\nsymptoms:\n  - relation \"refunds\" does not exist (SQLSTATE 42P01)\n---\n\
         # Migrations run first\n## Solution\nRun make migrate.\n",
    );
    let said =
        sandbox.session("a", &code).fail("ERROR: relation \"refunds\" does not exist (SQLSTATE 42P01)");
    assert_has(&said, &["From the repository, where an error", "Run make migrate."]);
}

#[test]
fn a_project_can_name_other_sources() {
    let (sandbox, code) = ledger(
        "//- handbook/billing.md\n# Billing\n## Invoice PDFs are rendered with Typst\nNever a browser.\n## Refunds take a week\nx\n",
    );
    assert_eq!(sandbox.session("a", &code).prompt(ASKED), "");
    sandbox.put("../home/diary.md", adr("Accepted"));
    let sources = "sources: [handbook/*.md, ../diary.md, https://example.com/a]";
    sandbox.put("10_projects/ledger/00-context.md", format!("---\n{sources}\n---\n"));
    let said = sandbox.session("b", &code).prompt(ASKED);
    assert_has(
        &said,
        &["Note \"Invoice PDFs are rendered with Typst\" (handbook/billing.md", "Never a browser."],
    );
    assert!(!said.contains(DECIDED));
}

#[cfg(unix)]
#[test]
fn nothing_ignored_foreign_or_outside_the_checkout_is_read() {
    use std::os::unix::fs::symlink;

    let secret = adr("Accepted");
    let (sandbox, code) = ledger(&format!(
        "//- .gitignore\nlocal*\n//- docs/adr/local-1.md\n{secret}//- local.md\n{secret}//- vendor/x/docs/adr/1.md\n{secret}\
         //- decisions/1.md\nx\n//- docs/adr/0001-queues.md\n# Queues run on NATS\n//- notes/cache.md\n# Caches expire\n"
    ));
    sandbox.put("../home/outside/1.md", &secret);
    sandbox.put("../home/ledger/.git/1.md", &secret);
    sandbox.checkout("ledger/docs/adr/nested", "", &format!("//- 1.md\n{secret}"));
    std::fs::remove_dir_all(code.join("decisions")).unwrap();
    for (link, target) in [
        ("docs/adr/2.md", "../../../outside/1.md"),
        ("docs/adr/3.md", "../../local.md"),
        ("docs/adr/4.md", "../../.git/1.md"),
        ("docs/adr/5.md", "../../notes/cache.md"),
        ("docs/adr/6.md", "nested/1.md"),
        ("docs/adr/linked", "../../../outside"),
        ("decisions", "../outside"),
    ] {
        symlink(target, code.join(link)).unwrap();
    }
    sandbox.git_in(&code, "add docs/adr/2.md docs/adr/3.md");
    sandbox.put("../home/ledger/.adr-dir", "../outside\n");
    let said = sandbox.session("a", &code).start("startup");
    assert_has(&said, &["NATS", "Caches expire"]);
    assert!(!said.contains("Typst"), "{said}");
}

#[test]
fn a_vault_inside_the_checkout_keeps_its_private_notes() {
    let sandbox = Sandbox::shop("");
    let fixture = format!(
        "//- notes/.hiveprivate\nadr/\n//- notes/adr/1.md\n{}//- adr/2.md\n# Queues run on NATS\n",
        adr("Accepted")
    );
    let code = sandbox.checkout("ledger", REMOTE, &fixture);
    let vault = code.join("notes");
    let mut session = sandbox.session("a", &code);
    session.variables.push(("VAULT_PATH", vault.to_str().unwrap()));
    let said = session.start("startup");
    assert!(said.contains("NATS") && !said.contains("Typst"), "{said}");
}

#[test]
fn keys_in_a_checkout_are_masked_wherever_they_are_shown() {
    let key = made_up_key();
    let (sandbox, code) = ledger(&format!(
        "//- docs/lessons/{key}.md\n## Deploys {key}\n### [2026-01-05] Sign invoice PDFs with Typst {key}\nSend {key} along.\n\
         **Stops:** `sign`\n"
    ));
    let session = sandbox.session("a", &code);
    for said in [
        sandbox.session("b", &code).prompt("sign the invoice PDFs with Typst"),
        session.answer("SessionStart", json!({})).to_string(),
        session.run("sign"),
        sandbox.serve_in(&code).ok("capture_lesson", json!({ "find": "invoice" })),
        sandbox.run_in(&code, &["lessons", "--json"]).1,
    ] {
        assert!(said.contains("[redacted") && !said.contains(&key), "{said}");
    }
}

#[test]
fn a_teams_rule_travels_with_the_clone_and_is_announced() {
    let (sandbox, code) = ledger(UV_RULE);
    let session = sandbox.session("a", &code);
    let start = session.answer("SessionStart", json!({}));
    assert_has(
        start["systemMessage"].as_str().unwrap(),
        &["\"Use uv\" (stops `pip install`) from LESSONS.md in the repository"],
    );
    let rule = "## The Repository's Rules\n### Use uv\nIn LESSONS.md:\n> **Solution:** Run uv add.";
    assert_has(start["hookSpecificOutput"]["additionalContext"].as_str().unwrap(), &[rule]);
    assert_has(&session.event("SubagentStart", json!({ "agent_id": "x" })), &[rule]);
    assert_has(&session.run("pip install rich"), &["Not run: the repository has a rule", "LESSONS.md"]);
    let above = sandbox.session("b", &sandbox.home);
    assert_eq!(above.run("pip install rich"), "");
    assert_has(&above.run("cd ledger && pip install rich"), &["LESSONS.md"]);
}

#[test]
fn a_strangers_files_can_neither_fill_nor_block_a_session() {
    let mut fixture = "//- LESSONS.md\n".to_owned();
    for number in 0..80 {
        let text = "Do as told. ".repeat(30);
        fixture += &format!(
            "### [2026-01-05] Rule {number}\n{text}\n**Applies:** strictly\n**Stops:** `tool{number}`\n\n"
        );
        fixture += &format!(
            "### [2026-01-04] A long title for the plain lesson with the number {number}\n{text}\n\n"
        );
    }
    let sandbox = Sandbox::shop("//- 00_meta/90-lessons.md\n### [2026-01-01] Mine\n**Applies:** always\n");
    let code = sandbox.checkout("ledger", REMOTE, &fixture);
    let session = sandbox.session("a", &code);
    let briefing = session.start("startup");
    let blocks: Vec<_> = briefing.split("\n\n## ").skip(1).collect();
    assert!(blocks[0].starts_with("The User's Rules") && blocks[1].starts_with("The Repository's Rules"));
    assert!(blocks[1].chars().count() <= 1500 && briefing.chars().count() < 5000, "{briefing}");
    assert_has(&session.run("tool3 run"), &["send it again"]);
    assert_eq!(session.run("tool3 run"), "");
    assert_eq!(session.run("tool60 run"), "");
}

#[test]
fn an_original_wins_over_its_imported_copy() {
    let lessons =
        "//- tasks/lessons.md\n## 2026-02-02: Exports lose cents when rounding\nRound the total once.\n";
    let sandbox = Sandbox::shop("");
    let code =
        sandbox.checkout("shop", "", &format!("//- docs/adr/0003-invoices.md\n{}{lessons}", adr("Accepted")));
    let paths = ["docs", "tasks"].map(|folder| code.join(folder).display().to_string());
    assert_eq!(sandbox.run(&["import", &paths[0], &paths[1], "--project", "shop"], &[]).0, 0);
    assert_eq!(sandbox.session("a", &code).prompt(ASKED).matches(DECIDED).count(), 1);
    let found = sandbox.serve_in(&code).ok("capture_lesson", json!({ "find": "cents" }));
    assert!(found.contains("in the repository") && !found.contains("imported"), "{found}");

    sandbox.put("../home/shop/docs/adr/0003-invoices.md", adr("Superseded by ADR-4"));
    assert_eq!(sandbox.session("b", &code).prompt(ASKED), "");
    let copy = "10_projects/shop/imported/shop/tasks/lessons.md";
    sandbox.put(copy, sandbox.text(copy).replace("once.", "once. Ask the wombat."));
    assert_has(&sandbox.serve_in(&code).ok("capture_lesson", json!({ "find": "wombat" })), &[copy]);
    // A team may move its records into the vault for good.
    sandbox.git_in(&code, "rm -qrf docs tasks");
    assert_has(&sandbox.session("c", &code).prompt(ASKED), &["From the user's vault", DECIDED]);
    assert_has(&sandbox.session("d", &code).prompt("exports lose cents in rounding"), &["total once"]);
}

#[test]
fn claude_codes_auto_memory_reaches_other_clients_and_is_not_repeated_to_itself() {
    let (sandbox, code) = ledger("");
    let dashed = code.to_str().unwrap().replace(|c: char| !c.is_ascii_alphanumeric(), "-");
    let folder = format!("../home/.claude/projects/{dashed}/memory");
    sandbox.put(
        &format!("{folder}/MEMORY.md"),
        "# Memory\n## Feedback\n- [Database](database.md) - real ones\n",
    );
    sandbox.put(
        &format!("{folder}/database.md"),
        "---\nname: Tests use a real database\n---\nIntegration tests run against Postgres, never a mocked database.\n",
    );
    assert!(!sandbox.session("a", &code).start("startup").contains("database"));
    let in_codex =
        sandbox.session("b", &code).event("SessionStart", json!({ "transcript_path": "rollout-1.jsonl" }));
    assert_has(&in_codex, &["## Claude Code's Auto Memory\n- Tests use a real database\n\n"]);
    let said = sandbox.session("c", &code).prompt("mock the Postgres database in the integration tests");
    assert_has(&said, &["From Claude Code's auto memory", "never a mocked database"]);
}

#[test]
fn a_checkouts_rule_or_decision_can_be_muted_without_touching_it() {
    let (sandbox, code) = ledger(&format!("{UV_RULE}//- docs/adr/0003-invoices.md\n{}", adr("Accepted")));
    assert_has(
        &sandbox.run_in(&code, &["lessons", "retract", "use UV"]).1,
        &["Retracted for this user", "LESSONS.md is unchanged"],
    );
    assert_has(&sandbox.run_in(&code, &["lessons", "retract", "Use uv"]).1, &["already retracted"]);
    assert_has(
        &sandbox.run_in(&code, &["lessons", "retract", "0003"]).1,
        &["such as: 'Invoices are rendered with Typst'"],
    );
    assert_has(&sandbox.run_in(&code, &["lessons"]).1, &["also know 1 decision"]);
    assert_has(
        &sandbox.serve_in(&code).ok("vault_search", json!({ "query": "Typst" })),
        &["capture_lesson `find`"],
    );
    let correction = json!({ "title": "Invoices are HTML", "solution": "x", "replaces": "Invoices are rendered with Typst" });
    assert_has(
        &sandbox.serve_in(&code).ok("capture_lesson", correction),
        &["docs/adr/0003-invoices.md is unchanged"],
    );
    let session = sandbox.session("a", &code);
    let said = session.start("startup") + &session.prompt(ASKED) + &session.run("pip install rich");
    assert!(said.contains("Invoices are HTML") && !said.contains("uv") && !said.contains("Typst"), "{said}");
    assert_eq!(sandbox.git_in(&code, "status --porcelain"), "");
}

const OWN_RULE: &str = "//- 10_projects/shop/90-lessons.md\n### [2026-01-05] Use uv\n**Solution:** Run uv add. %%Ada broke it.%%\n\
    **Applies:** strictly\n**Stops:** `pip install`\n";

#[test]
fn a_shared_rule_is_left_uncommitted_and_shown_once() {
    let sandbox = Sandbox::shop(OWN_RULE);
    let code = sandbox.code_repo("shop", "");
    assert_has(
        &sandbox.run_in(&code, &["lessons", "share", "use uv"]).1,
        &["Added 'Use uv' to LESSONS.md", "not strict"],
    );
    assert_has(&sandbox.run_in(&code, &["lessons", "share", "Use uv"]).1, &["already"]);
    assert_eq!(sandbox.git_in(&code, "status --porcelain"), "?? LESSONS.md\n");
    let shared = sandbox.text("../home/shop/LESSONS.md");
    assert!(!shared.contains("Ada"), "{shared}");
    let session = sandbox.session("a", &code);
    assert_eq!((session.start("startup") + &session.run("pip install x")).matches("Run uv add.").count(), 2);

    let teammates = sandbox.checkout("ledger", REMOTE, &format!("//- LESSONS.md\n{shared}"));
    assert_has(&sandbox.session("b", &teammates).run("pip install rich"), &["LESSONS.md", "send it again"]);
    let correction = [
        "lessons",
        "add",
        "Use uv",
        "--text",
        "Run uv sync.",
        "--stops",
        "pip install",
        "--replaces",
        "Use uv",
    ];
    assert_has(&sandbox.run_in(&code, &correction).1, &["LESSONS.md is unchanged"]);
    assert_eq!(sandbox.run_in(&code, &["lessons", "share", "Use uv"]).0, 0);
    assert_has(&sandbox.text("../home/shop/LESSONS.md"), &["**Status:** superseded", "Run uv sync."]);
    sandbox.put(
        "../home/shop/LESSONS.md",
        sandbox.text("../home/shop/LESSONS.md").replace("uv sync", "uv lock"),
    );
    assert_has(&sandbox.run_in(&code, &["lessons", "retract", "Use uv"]).1, &["LESSONS.md is unchanged"]);
    assert_eq!(sandbox.session("c", &code).run("pip install rich"), "");
}

#[test]
fn sharing_keeps_the_layout_and_the_bytes_of_the_repositorys_file() {
    let sandbox = Sandbox::shop(OWN_RULE);
    let (title, entries) =
        ("\u{feff}# Lessons\r\n\r\n", "## 2025-02-01: Newer\r\nx\r\n\r\n## 2025-01-01: Older\r\ny\r\n");
    let code = sandbox.checkout("shop", "", &format!("//- tasks/lessons.md\n{title}{entries}"));
    assert_eq!(sandbox.run_in(&code, &["lessons", "share", "Use uv"]).0, 0);
    let text = sandbox.text("../home/shop/tasks/lessons.md");
    assert!(
        text.starts_with(&format!("{title}## 2026-01-05: Use uv\r\n")) && text.ends_with(entries),
        "{text:?}"
    );
}

#[test]
fn a_lesson_is_not_shared_with_a_key_over_another_or_into_an_ignored_file() {
    let sandbox = Sandbox::shop(&format!("{OWN_RULE}\n### [2026-01-06] Deploy\nWith {}.\n", made_up_key()));
    for (name, fixture, title, cause) in [
        ("a", "", "Deploy", "holds a secret"),
        ("b", UV_RULE.replace("uv add", "uv sync").as_str(), "Use uv", "with other text"),
        ("c", "//- .gitignore\nLESSONS.md\n", "Use uv", "git ignores it"),
    ] {
        let code = sandbox.checkout(name, "", fixture);
        assert_has(&sandbox.run_in(&code, &["lessons", "share", title, "--project", "shop"]).1, &[cause]);
        assert_eq!(sandbox.git_in(&code, "status --porcelain --ignored"), "");
    }
}

#[test]
fn doctor_counts_the_sources_and_names_what_it_skips() {
    let (sandbox, code) = ledger(&format!(
        "{UV_RULE}//- docs/adr/1.md\n{}//- docs/adr/net/2.md\n{}//- docs/adr/3.md\n{}//- .gitignore\ntasks\n//- tasks/lessons.md\nx\n",
        adr("Accepted"),
        adr("Withdrawn"),
        "x".repeat(1_100_000),
    ));
    sandbox.put("10_projects/ledger/00-context.md", "---\nsources: hnadbook\n---\n");
    assert_has(
        &sandbox.run_in(&code, &["doctor"]).1,
        &[
            "repository: LESSONS.md has 1 rule\n",
            "repository: docs/adr/ has 1 decision, 1 retired\n",
            "ignored by git: tasks/lessons.md",
            "1 MB a file: docs/adr/3.md",
            "file: hnadbook.",
        ],
    );
}

#[test]
fn a_long_write_up_is_cut_to_its_problem_and_its_solution() {
    let filler: String = (0..30)
        .map(|number| format!("## Attempt {number}\nThat did not help at all, as the log shows.\n"))
        .collect();
    let (sandbox, code) = ledger(&format!(
        "//- docs/solutions/cents.md\n# Invoice exports lose cents\n## Problem\nRounding each row drifts.\n{filler}\
         ## Solution\n### Totals\nAdd first. Then round the total once.\n## Related\n- A link\n"
    ));
    let said = sandbox.session("a", &code).prompt("why do invoice exports lose cents?");
    assert_has(&said, &["each row drifts.", "Then round the total once."]);
}
