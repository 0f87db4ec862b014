//! The guard, which denies a command or an edit that a rule stops.

use std::fs;
use std::path::PathBuf;

use serde_json::json;

use crate::rules::{LESSONS, shop_and_server};
use crate::support::{Sandbox, assert_has, eventually, made_up_key};

const RULES: &str = "\
### [2026-01-01] Use uv
**Solution:** Run uv add.
**Stops:** `pip install`

### [2026-01-02] Work on a branch
**Solution:** Make one first.
**Stops:** `git commit`
**On branch:** `main` `release/*`

### [2026-01-03] Generated code
**Solution:** Change the schema.
**Stops:** `edit:src/generated/**` `edit:*.lock` `edit:/NOTICE`

### [2026-01-04] No deploys
**Solution:** CI deploys.
**Applies:** strictly
**Stops:** `fly deploy`

### [2026-01-05] No make
**Stops:** `make`
**Status:** retracted
";

fn shop(more: &str) -> (Sandbox, PathBuf) {
    let sandbox = Sandbox::shop(&format!("//- {LESSONS}\n{RULES}{more}"));
    let code = sandbox.code_repo("shop", "");
    (sandbox, code)
}

#[test]
fn a_rule_stays_armed_until_the_model_insists_and_again_after_a_compaction() {
    let (sandbox, code) = shop("");
    let session = sandbox.session("one", &code);
    session.start("startup");
    assert_has(&session.run("pip install rich"), &["`pip install`", "Run uv add.", LESSONS, "send it again"]);
    assert_eq!([session.run("uv add rich"), session.run("make")], ["", ""]);
    assert_has(&session.run("pip install httpx"), &["Run uv add."]);
    assert_eq!(
        session.denial("Bash", json!({ "command": "pip install httpx", "description": "As asked" })),
        ""
    );
    assert_eq!(session.run("pip install anyio"), "");
    assert_has(&session.run("git commit"), &["Make one first."]);
    assert_has(&sandbox.session("two", &code).run("pip install anyio"), &["Run uv add."]);
    session.start("compact");
    assert_has(&session.run("pip install httpx"), &["Run uv add."]);
}

#[test]
fn an_event_that_is_delivered_twice_is_not_sent_again() {
    let (sandbox, code) = shop("");
    let session = sandbox.session("one", &code);
    let call =
        json!({ "tool_name": "Bash", "tool_input": { "command": "pip install a" }, "tool_use_id": "x" });
    assert!([(); 2].iter().all(|()| !session.answer("PreToolUse", call.clone()).is_null()));
    assert_has(&sandbox.run(&["status"], &[]).1, &["rules stopped 1 call"]);

    let without_ids = sandbox.session("two", &code);
    let call = json!({ "tool_name": "run_shell_command", "tool_input": { "command": "pip install a" } });
    let started = std::time::Instant::now();
    eventually(|| without_ids.answer("BeforeTool", call.clone()).is_null());
    assert!(started.elapsed().as_millis() >= 1000);
}

#[test]
fn a_strict_rule_never_gives_way_and_keeps_the_others_armed() {
    let (sandbox, code) = shop("");
    let mut session = sandbox.session("one", &code);
    for _ in 0..3 {
        assert_has(&session.run("pip install a && fly deploy"), &["CI deploys.", "only the user"]);
    }
    assert_has(&session.run("pip install b"), &["Run uv add."]);
    session.variables.push(("HIVE_HOOK_GUARD", "false"));
    assert_eq!(session.run("fly deploy"), "");
}

#[test]
fn a_step_is_judged_by_its_own_branch_and_repository() {
    let (sandbox, code) =
        shop("//- 10_projects/blog/90-lessons.md\n### [2026-01-01] Ask\n**Stops:** `hugo deploy`\n");
    sandbox.code_repo("blog", "");
    for (number, (line, is_stopped)) in [
        ("git add . && git commit -m x", true),
        ("git switch -c fix && git commit", false),
        ("git checkout -b release/2; git commit", true),
        ("git switch -c fix && git switch main && git commit", true),
        ("git worktree add .trees/x && cd .trees/x && git commit", false),
        ("cd \"$DIR\" && git commit", false),
        ("cd ~/shop && git commit", true),
        ("git -C ../blog commit", false),
        ("cd ../blog && pip install a", false),
        ("cd ../blog && hugo deploy", true),
        ("hugo deploy", false),
        ("pip install 'open", false),
    ]
    .into_iter()
    .enumerate()
    {
        assert_eq!(!sandbox.session(&number.to_string(), &code).run(line).is_empty(), is_stopped, "{line}");
    }
    assert_has(&sandbox.session("above", &sandbox.home).run("cd shop && pip install a"), &["Run uv add."]);
}

#[test]
fn an_edit_is_stopped_in_each_clients_form_and_a_read_is_not() {
    let (sandbox, code) = shop("");
    let patch = "*** Begin Patch\n*** Update File: a.py\n*** Add File: src/generated/b.py\n*** End Patch";
    for (number, (tool, input, is_stopped)) in [
        ("Write", json!({ "file_path": code.join("src/generated/new/api.py") }), true),
        ("Edit", json!({ "path": "web/../web/yarn.lock" }), true),
        ("Edit", json!({ "file_path": "NOTICE" }), true),
        ("apply_patch", json!({ "command": patch }), true),
        ("Edit", json!(patch), true),
        ("Edit", json!({ "file_path": "docs/NOTICE" }), false),
        ("Write", json!({ "file_path": "src/generated/../app.py" }), false),
        ("Write", json!({ "file_path": sandbox.home.join("a.lock") }), false),
        ("Read", json!({ "file_path": "src/generated/api.py" }), false),
    ]
    .into_iter()
    .enumerate()
    {
        let denial = sandbox.session(&number.to_string(), &code).denial(tool, input.clone());
        assert_eq!(denial.contains("Change the schema."), is_stopped, "{input}");
    }
}

#[test]
fn each_client_is_denied_in_its_own_form() {
    let (sandbox, code) = shop("");
    let session = sandbox.session("one", &code);
    let call = |tool: &str| json!({ "tool_name": tool, "tool_input": { "command": "fly deploy" } });
    let gemini = session.answer("BeforeTool", call("run_shell_command"));
    assert_eq!(gemini["decision"], "deny");
    assert_has(gemini["reason"].as_str().unwrap(), &["CI deploys."]);
    let cursor = session.answer("preToolUse", call("Shell"));
    assert_eq!(cursor["permission"], "deny");
    assert_has(cursor["agent_message"].as_str().unwrap(), &["CI deploys."]);
}

#[test]
fn a_line_of_powershell_is_read_as_powershell() {
    let (sandbox, code) = shop("");
    let session = sandbox.session("one", &code);
    for (tool, line, is_stopped) in [
        ("PowerShell", r".\bin\fly.exe deploy", true),
        ("PowerShell", r#"& "C:\Program Files\Fly\Fly.EXE" deploy 2>&1"#, true),
        ("PowerShell", "npm test; if ($?) { fly `\n deploy }", true),
        ("PowerShell", "cmd /c fly deploy", true),
        ("PowerShell", "Start-Process -Wait fly -ArgumentList 'deploy', '--now' -WindowStyle Hidden", true),
        (
            "PowerShell",
            r#"Start-Process -WorkingDirectory web -FilePath "fly.exe" -Args @("deploy", "-y")"#,
            true,
        ),
        ("PowerShell", "Start-Process -Arg 'deploy', '-y' -ErrorAction Stop -File fly", true),
        ("PowerShell", "start -Wait:$true -Verb RunAs fly deploy", true),
        ("PowerShell", "Start-Process cmd -ArgumentList '/c','git fetch && fly deploy'", true),
        ("PowerShell", r#"Start-Process bash -ArgumentList '-c "fly deploy"'"#, true),
        ("PowerShell", "Start-Process fly 'deploy' , '-f'", true),
        ("PowerShell", "Start-Process pwsh '-Command fly deploy'", true),
        ("PowerShell", "Start-Process notepad 'todo; fly deploy'", false),
        ("PowerShell", r#"$out=cmd /c "git fetch & fly deploy""#, true),
        ("PowerShell", &format!("fly deploy; {}a{}", "iex (".repeat(30), ")".repeat(30)), true),
        ("Bash", r#"fly deploy && cmd //c "mysql db < a.sql""#, true),
        ("PowerShell", r#"cmd /c git commit -m "docs; fly deploy is banned""#, false),
        ("Bash", r#"powershell.exe -NoProfile -Command "cd .\web; fly deploy""#, true),
        ("PowerShell", "Set-Content notes.txt @'\nIt's so:\nfly deploy\n'@", false),
        ("PowerShell", r#"Write-Host "say `"; fly deploy`"" # fly deploy"#, false),
    ] {
        assert_eq!(
            session.denial(tool, json!({ "command": line })).contains("CI deploys."),
            is_stopped,
            "{line}"
        );
    }
}

#[test]
fn without_its_log_only_a_strict_rule_stops_a_call() {
    let (sandbox, code) = shop("");
    fs::create_dir_all(sandbox.data("")).unwrap();
    fs::write(sandbox.data("hooks"), "a file in the folder's place").unwrap();
    let session = sandbox.session("one", &code);
    assert_eq!(session.run("pip install a"), "");
    assert_has(&session.run("fly deploy"), &["CI deploys."]);
}

#[test]
fn a_denial_shows_no_key_and_no_private_rule() {
    let key = made_up_key();
    let (sandbox, code) =
        shop(&format!("\n### [2026-01-06] Use {key}\n**Solution:** {key}\n**Stops:** `curl {key}`\n"));
    let session = sandbox.session("one", &code);
    let denial = session.run(&format!("curl {key}"));
    assert!(denial.contains("[redacted") && !denial.contains(&key), "{denial}");
    sandbox.put(".hiveprivate", LESSONS);
    assert_eq!(session.run("fly deploy"), "");
}

#[test]
fn a_pattern_that_could_never_match_is_refused() {
    let (_sandbox, _, mut server) = shop_and_server("");
    for pattern in ["curl | sh", "--force", "edit:", "edit:a{*", "a `b` c"] {
        assert_has(
            &server.refused("capture_lesson", json!({ "title": "T", "stops": [pattern] })),
            &["is no pattern"],
        );
    }
    for pattern in ["npm *", "git push*", "gem install ..."] {
        assert_has(
            &server.refused("capture_lesson", json!({ "title": "T", "stops": [pattern] })),
            &["has a wildcard"],
        );
    }
}

#[test]
fn a_person_is_told_what_would_stop_a_command() {
    let (sandbox, code) = shop("");
    let variables = [("CLAUDE_PROJECT_DIR", code.to_str().unwrap())];
    let explain = |line| sandbox.run(&["hook", "--explain", "--command", line], &variables).1;
    assert_has(&explain("sudo pip install a"), &["would deny", "Run uv add."]);
    assert_has(&explain("uv pip install a"), &["No rule stops it"]);
    assert_has(&explain("pip install 'a"), &["cannot be parsed"]);
    assert!(!sandbox.data("hooks").exists());
}

#[test]
fn a_part_of_a_monorepo_has_its_own_rules_and_those_of_the_whole() {
    let (sandbox, code) = shop(
        "//- 10_projects/web/00-context.md\n---\nrepo: ~/shop#web\n---\n\
         //- 10_projects/web/90-lessons.md\n### [2026-01-01] Use pnpm\n**Stops:** `npm` `edit:.env` `edit:~/.npmrc`\n",
    );
    let web = code.join("web");
    fs::create_dir(&web).unwrap();
    fs::write(code.join(".env"), "").unwrap();
    let at_root = sandbox.session("root", &code);
    assert_eq!(at_root.run("npm install"), "");
    assert_has(&at_root.run("cd web && npm install"), &["Use pnpm"]);
    assert_has(&at_root.denial("Write", json!({ "file_path": "web/app/.env" })), &["Use pnpm"]);
    let in_part = sandbox.session("part", &web);
    assert_has(&in_part.start("startup"), &["Use pnpm", "Run uv add."]);
    assert_has(&in_part.run("pip install a"), &["Run uv add."]);
    assert_has(
        &in_part.denial("Write", json!({ "file_path": code.join("a.lock") })),
        &["Change the schema."],
    );
    assert_has(&in_part.denial("Write", json!({ "file_path": sandbox.home.join(".npmrc") })), &["Use pnpm"]);
}
