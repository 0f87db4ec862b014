use serde_json::json;

use crate::support::{Sandbox, assert_has, eventually, symlink};

#[test]
fn a_change_to_the_rules_holds_from_the_next_call() {
    let sandbox =
        Sandbox::shop("//- Diary/Monday.md\nOur universe of postgres.\n//- school.md\nA university.\n");
    let mut client = sandbox.serve();
    assert!(client.ranked("postgres").contains(&"Diary/Monday.md".to_owned()));
    client.ok("session_briefing", json!({ "project": "blog" }));
    sandbox.put(".hiveprivate", "\u{feff}diary/*\r\nblog/\r\n");
    assert_eq!(client.ranked("postgres"), ["10_projects/shop/adr/database.md"]);
    assert!(!client.ok("vault_search", json!({ "query": "univrese" })).contains("universe"));
    for (tool, arguments) in [("vault_list", json!({})), ("vault_health", json!({ "include_usage": true }))] {
        let reply = client.ok(tool, arguments);
        assert!(!reply.contains("Diary") && !reply.contains("blog"), "{reply}");
    }
    sandbox.put(".hiveprivate", "");
    assert_eq!(client.ranked("universe of postgres")[0], "10_projects/shop/adr/database.md");
    eventually(|| client.ranked("universe of postgres")[0] == "Diary/Monday.md");
}

const DIARY: &str = "//- .hiveprivate\nDiary/\n//- Diary/Monday.md\nThe biopsy.\n//- Diary/2025/May.md\nA biopsy too.\n//- Inbox/a.md\na\n";

/// The notes that a new process finds the private word in.
fn shown(sandbox: &Sandbox) -> Vec<String> {
    let mut paths = sandbox.serve().ranked("biopsy");
    paths.sort();
    paths
}

fn rename(sandbox: &Sandbox, from: &str, to: &str) {
    std::fs::rename(sandbox.vault.join(from), sandbox.vault.join(to)).unwrap();
}

#[test]
fn the_last_rules_hold_while_their_file_is_missing_or_half_saved() {
    let sandbox = Sandbox::new(DIARY);
    let mut client = sandbox.serve();
    sandbox.git("rm -q .hiveprivate");
    assert!(client.ranked("biopsy").is_empty() && shown(&sandbox).is_empty());
    assert_has(&sandbox.run(&["doctor"], &[]).1, &["is missing, and its last rules still hide 2 files"]);
    sandbox.put("new.md", "x");
    client.ok("vault_commit", json!({}));
    assert_eq!(sandbox.committed(".hiveprivate"), "Diary/\n");
    sandbox.put(".hiveprivate", "Dia");
    assert!(client.ranked("biopsy").is_empty());
}

#[test]
fn the_rules_are_committed_though_git_ignores_them() {
    let sandbox = Sandbox::new(&format!("{DIARY}//- .gitignore\n.*\n"));
    sandbox.serve().ok("vault_commit", json!({}));
    assert_eq!(sandbox.committed(".hiveprivate"), "Diary/\n");
}

#[test]
fn a_private_folder_stays_hidden_through_renames_until_the_rules_say_otherwise() {
    let sandbox = Sandbox::without_git(DIARY);
    let mut client = sandbox.serve();
    rename(&sandbox, "Diary", "Journal");
    // Obsidian makes the folder of daily notes again.
    sandbox.put("Diary/Tuesday.md", "A new biopsy.");
    assert!(client.ranked("biopsy").is_empty());
    rename(&sandbox, "Journal", "Inbox/Log");
    sandbox.put("Inbox/Log/Later.md", "A later biopsy.");
    assert!(shown(&sandbox).is_empty());
    client.refused("vault_query", json!({ "path": "Inbox/Log/Monday.md" }));
    assert_has(
        &sandbox.run(&["doctor"], &[]).1,
        &["Diary was renamed to Inbox/Log", "Update its rule", "`!/Inbox/Log/`"],
    );

    rename(&sandbox, "Inbox/Log/Monday.md", "Inbox/Monday.md");
    assert_eq!(shown(&sandbox), ["Inbox/Monday.md"]);
    sandbox.put(".hiveprivate", "Diary/\n!/Inbox/Log/\n");
    eventually(|| client.ranked("biopsy").len() == 3);
}

#[test]
fn a_rule_follows_the_folder_above_its_notes_and_a_note_that_it_names() {
    let sandbox = Sandbox::without_git(
        "//- .hiveprivate\nWork/Reviews/\nHome/*.md\nResults\n*.private.md\n//- Work/Reviews/a.md\nbiopsy 1\n\
         //- Work/open.md\nbiopsy 2\n//- Home/b.md\nbiopsy 3\n//- Results.md\nbiopsy 4\n//- c.private.md\nbiopsy 5\n",
    );
    assert_eq!(shown(&sandbox), ["Work/open.md"]);
    for (from, to) in [("Work", "Job"), ("Home", "House"), ("Results.md", "Lab.md"), ("c.private.md", "c.md")]
    {
        rename(&sandbox, from, to);
    }
    assert_eq!(shown(&sandbox), ["Job/open.md", "c.md"]);
}

#[test]
fn a_rename_is_followed_when_a_checkout_makes_it_or_no_process_saw_it() {
    let sandbox = Sandbox::new(DIARY);
    let forget_all = || std::fs::remove_dir_all(sandbox.data("private")).unwrap();
    sandbox.git("mv Diary Journal");
    assert!(shown(&sandbox).is_empty(), "only the last commit knows the folder");
    sandbox.git("commit -qm rename");
    sandbox.git("mv Journal Log");
    sandbox.git("commit -qm again");
    forget_all();
    assert!(shown(&sandbox).is_empty(), "as in a new clone");

    sandbox.git("checkout -q --detach HEAD~2");
    forget_all();
    let mut client = sandbox.serve();
    sandbox.git("checkout -q main");
    std::fs::remove_dir_all(sandbox.vault.join(".git")).unwrap();
    assert!(client.ranked("biopsy").is_empty(), "only the content is the same");
}

#[test]
fn another_clone_follows_a_rename_whose_old_name_is_used_again() {
    let sandbox = Sandbox::new(&format!(
        "{}//- Me/Salary.md\nPay for the biopsy.\n//- Diary/Recipes/Soup.md\nAfter a biopsy.\n//- Log/2025/a.md\nbiopsy\n",
        DIARY.replacen("Diary/\n", "Diary/\nMe/Salary.md\nLog/20*/\n", 1)
    ));
    sandbox.git("clone -q . ../other");
    let other = sandbox.vault.with_file_name("other");
    let mut elsewhere = sandbox.serve_with(&[("VAULT_PATH", other.to_str().unwrap())]);
    sandbox.git("mv Diary/Recipes Recipes");
    sandbox.git("commit -qm publish");
    for (from, to) in [("Diary", "Diary 2026"), ("Me/Salary.md", "Me/Pay.md"), ("Log", "Years")] {
        rename(&sandbox, from, to);
    }
    sandbox.put("Diary/New.md", "A biopsy.");
    sandbox.put("Years/2026/b.md", "The next biopsy.");
    sandbox.git("add -A");
    sandbox.git("commit -qm tidy");
    sandbox.git("-C ../other pull -q");
    assert_eq!(elsewhere.ranked("biopsy"), ["Recipes/Soup.md"]);
    // No process has seen this clone, and its file of rules is missing as well.
    std::fs::remove_file(sandbox.vault.join(".hiveprivate")).unwrap();
    assert_eq!(shown(&sandbox), ["Recipes/Soup.md"]);
}

#[test]
fn a_rule_is_not_lifted_while_a_commit_runs() {
    let sandbox = Sandbox::new(DIARY);
    let mut client = sandbox.serve();
    sandbox.put(".git/index.lock", "");
    sandbox.put(".hiveprivate", "");
    std::thread::sleep(std::time::Duration::from_millis(2100));
    assert!(client.ranked("biopsy").is_empty());
    std::fs::remove_file(sandbox.vault.join(".git/index.lock")).unwrap();
    assert_eq!(client.ranked("biopsy").len(), 2);
}

#[test]
fn the_only_note_of_a_private_folder_can_be_dragged_out() {
    let sandbox =
        Sandbox::new("//- .hiveprivate\nDiary/\n//- Diary/Monday.md\nThe biopsy.\n//- Inbox/a.md\na\n");
    assert!(shown(&sandbox).is_empty());
    rename(&sandbox, "Diary/Monday.md", "Inbox/Monday.md");
    std::fs::remove_dir(sandbox.vault.join("Diary")).unwrap();
    assert_eq!(shown(&sandbox), ["Inbox/Monday.md"]);
    sandbox.git("add -A");
    sandbox.git("commit -qm publish");
    std::fs::remove_dir_all(sandbox.data("private")).unwrap();
    assert_eq!(shown(&sandbox), ["Inbox/Monday.md"]);
}

#[test]
fn rules_that_cannot_be_read_close_the_vault() {
    let sandbox = Sandbox::shop("");
    let (mut client, file) = (sandbox.serve(), sandbox.vault.join(".hiveprivate"));
    let mut assert_closed = |reason: &str| {
        for (tool, arguments) in [
            ("vault_query", json!({ "project": "shop" })),
            ("vault_search", json!({ "query": "postgres" })),
            ("vault_write", json!({ "path": "n", "content": "x" })),
        ] {
            assert_has(&client.refused(tool, arguments), &[".hiveprivate cannot be read", reason]);
        }
        assert_has(&sandbox.run(&["index"], &[]).1, &[".hiveprivate cannot be read"]);
    };
    sandbox.put(".hiveprivate", b"Tageb\xfccher/\n");
    assert_closed("not UTF-8");
    sandbox.put(".hiveprivate", "a\n[z-a]\n");
    assert_closed("line 2");
    std::fs::remove_file(&file).unwrap();
    sandbox.put(".hiveprivate.txt", "Diary/\n");
    assert_closed("saved as .hiveprivate.txt");
    symlink("nowhere", &file).unwrap();
    assert_closed("no such file");
    std::fs::remove_file(&file).unwrap();
    std::fs::create_dir(&file).unwrap();
    assert_closed("not a regular file");
}

#[test]
fn a_move_keeps_private_links_working_but_never_crosses_the_line() {
    let sandbox =
        Sandbox::new("//- .hiveprivate\nDiary/\n//- Diary/Day.md\n[[Plan]]\n//- Plan.md\n[[Day]]\n");
    let mut client = sandbox.serve();
    let move_to = |from: &str, to: &str| json!({ "path": from, "operation": "move", "to": to });
    let reply = client.ok("vault_write", move_to("Plan", "Roadmap"));
    assert!(reply.starts_with("Moved Plan.md → Roadmap.md.\n{\"committed\": true"), "{reply}");
    assert_eq!(sandbox.committed("Diary/Day.md"), "[[Roadmap]]\n");
    assert_has(&client.refused("vault_write", move_to("Roadmap", "diary/")), &["closed that path"]);
    assert_has(&client.refused("vault_write", move_to("Diary/Day", "Day")), &["not found"]);
    let mut write = |path: &str| client.refused("vault_write", json!({ "path": path, "content": "x" }));
    assert_eq!(write("Diary/Day"), write("Diary/Night"));

    sandbox.put("Diary/Day.md", b"[[Roadmap]] \xff");
    assert!(!client.refused("vault_write", move_to("Roadmap", "Plan")).contains("Day"));
}

#[test]
fn a_private_name_does_not_hide_its_public_namesake() {
    let sandbox = Sandbox::shop("//- .hiveprivate\n/*\n!/10_projects/\n//- database.md\nPrivate.\n");
    let mut client = sandbox.serve();
    assert_has(&client.ok("vault_query", json!({ "path": "database" })), &["Postgres"]);
    assert_has(&client.ok("vault_list", json!({})), &["projects/shop"]);
}

#[test]
fn a_note_that_was_moved_into_the_private_part_leaves_no_past() {
    let sandbox = Sandbox::new(
        "//- .hiveprivate\nDiary/\n//- p/a.md\nBiopsy one\n//- p/b.md\nBiopsy two\n//- p/gone.md\nPlain\n",
    );
    let mut client = sandbox.serve();
    client.append("p/a.md", "Biopsy again");
    sandbox.put("Diary/keep.md", "");
    sandbox.git("mv p/a.md Diary/first.md");
    sandbox.git("rm -q p/gone.md");
    sandbox.git("commit -qm Hide-the-Biopsy");
    sandbox.put("Diary/first.md", "Rewritten since.");
    std::fs::rename(sandbox.vault.join("p/b.md"), sandbox.vault.join("Diary/second.md")).unwrap();

    for path in ["p/a.md", "a", "p/b.md", "b", "Diary/first.md"] {
        for more in [
            json!({ "view": "history" }),
            json!({ "view": "diff" }),
            json!({ "revision": "HEAD~1" }),
            json!({ "revision": "today" }),
        ] {
            let mut arguments = more;
            arguments["path"] = path.into();
            client.refused("vault_query", arguments);
        }
        client.refused("vault_write", json!({ "path": path, "operation": "restore", "revision": "HEAD~1" }));
    }
    client.refused("vault_query", json!({ "path": "p/", "revision": "HEAD~1" }));
    client.refused("vault_query", json!({ "path": "p/gone", "revision": "HEAD^{/Biopsy}~1" }));
    let history = client.ok("vault_query", json!({ "path": "gone", "view": "history" }));
    assert_has(&history, &["Owner: changes (deleted)"]);
    assert!(!client.ok("session_briefing", json!({ "project": "p" })).contains("a.md"));

    client.ok("vault_write", json!({ "path": "p/a.md", "operation": "create", "content": "New\n" }));
    assert_eq!(client.ok("vault_query", json!({ "path": "p/a", "view": "history" })).lines().count(), 1);
    client.refused("vault_query", json!({ "path": "p/a", "revision": "HEAD~2" }));
}

/// Stands in every private name, text, tag, link and subject, and in nothing that a call sends.
const MARKER: &str = "zebu";

const RULES: &str = "Diary/\n*hidden*\n";

const PRIVATE: &str = "\
//- Diary/Zebu day.md
---
aliases: [Plans, zebu]
supersedes: \"[[database]]\"
status: [broken zebu
---
# Zebu
Postgres zebu #zebu [[database]] [[Zebu lost]] [[00-context#Zebu]] https://a:zebu1234@h
- [ ] zebu
//- Diary/Monday.md
---
supersedes: \"[[database]]\"
---
Friday zebu [[11-tasks]]
//- Diary/zebu.png
zebu
//- 10_projects/zebu-hidden/90-lessons.md
### [2026-01-01] Webhooks zebu
**Files:** `src/a.py`
//- 10_projects/shop/adr/zebu.hidden.md
Postgres zebu [[database]]
";

/// The shop's vault, with private notes that have a history or with none. A move leaves a folder with private notes
/// behind, so a dot-file keeps that folder in both.
fn twin(has_private_notes: bool) -> Sandbox {
    let sandbox = Sandbox::shop(&format!(
        "//- .hiveprivate\n{RULES}//- 10_projects/shop/adr/.keep\n{}",
        if has_private_notes { PRIVATE } else { "" }
    ));
    if has_private_notes {
        sandbox.put("10_projects/shop/zebu old.md", "A zebu, before it was hidden.\n");
        sandbox.git("add -A");
        sandbox.git("commit -qm zebu-arrives");
        std::fs::rename(
            sandbox.vault.join("10_projects/shop/zebu old.md"),
            sandbox.vault.join("Diary/moved.md"),
        )
        .unwrap();
        sandbox.git("rm -q Diary/zebu.png");
        sandbox.git("add -A");
        sandbox.git("commit -qm zebu-hides");
        sandbox.put("Diary/uncommitted zebu.md", "zebu");
        symlink("10_projects/zebu-hidden/90-lessons.md", sandbox.vault.join("shortcut.md")).unwrap();
        sandbox.put(".git/info/exclude", "shortcut.md\n");
    }
    sandbox
}

fn random_call(random: &mut fastrand::Rng) -> (&'static str, serde_json::Value) {
    let mut pick = |choices: &'static str| random.choice(choices.split('|').collect::<Vec<_>>()).unwrap();
    let path = pick(
        "Diary|Diary/|diary/monday|Monday|[[Plans]]|Diary/Monday.md#Zeb|10_projects/../DIARY/moved.md|moved|zeb day|zeb old|\
         database|10_projects/shop/adr/database.md|10_projects/shop/11-tasks.md|10_projects/shop/|10_projects|/|new|.hiveprivate",
    );
    let (project, words) =
        (pick("||shop|blog|Diary|zeb|_meta"), pick("postgres|zeb|zebus|zebi|webhooks|friday|src/a.py|z.b."));
    let revision = pick("||HEAD|today|2020-01-01|anna");
    match pick(
        "search|search|table|tasks|query|query|query|several|list|counts|write|write|patch|sweep|lesson|find|brief|health|commit|ask|summary",
    ) {
        "search" => {
            let mode = pick("ranked|use_regex|since_days");
            (
                "vault_search",
                json!({ "query": words, mode: 1, "project": project, "status_filter": pick("||superseded") }),
            )
        }
        "table" => (
            "vault_search",
            json!({
                "where": pick("||file.hasTag(\"zeb\")|zeb > 1|file.backlinks.length > 0|file(\"Monday\").size > 0|link(\"Plans\").asFile()"),
                "fields": pick("file.links|file.backlinks, file.tags|file.links.map(value.asFile().size)"),
                "path": pick("||Diary|!10_projects|*/*.md"),
            }),
        ),
        "tasks" => ("vault_search", json!({ "tasks": pick("open|all"), "project": project })),
        "query" => (
            "vault_query",
            json!({ "path": path, "view": pick("content|outline|links|history|diff|similar|rows"), "revision": revision }),
        ),
        "several" => {
            ("vault_query", json!({ "paths": [path, "10_projects/shop/adr/database.md"], "expand": true }))
        }
        "counts" => ("vault_list", json!({ "view": pick("tags|properties") })),
        "sweep" => match pick("text|tag") {
            "tag" => ("vault_patch", json!({ "rename_tag": pick("zeb -> x|zebus -> x|db -> data") })),
            _ => (
                "vault_patch",
                json!({ "find": words, "replace": "x", "replace_all": true, "dry_run": pick("true|false") }),
            ),
        },
        "list" => (
            "vault_list",
            json!({ "path": pick("||Diary|10_projects|10_projects/shop/adr"), "pattern": pick("|*|z*") }),
        ),
        "write" => match pick("append|create|move|delete|restore|revert") {
            "move" => (
                "vault_write",
                json!({ "operation": "move", "path": path, "to": pick("Diary/|x-hidden|renamed|Monday") }),
            ),
            "revert" => ("vault_write", json!({ "operation": "revert", "revision": "anna" })),
            bare @ ("delete" | "restore") => ("vault_write", json!({ "operation": bare, "path": path })),
            other => ("vault_write", json!({ "operation": other, "path": path, "content": "Plain text." })),
        },
        "patch" => ("vault_patch", json!({ "path": path, "find": words, "replace": "x" })),
        "lesson" => (
            "capture_lesson",
            json!({ "project": project, "title": "Webhooks", "solution": "x", "replaces": pick("||zeb") }),
        ),
        "find" => ("capture_lesson", json!({ "project": project, "find": words })),
        "brief" => ("session_briefing", json!({ "project": project })),
        "health" => {
            ("vault_health", json!({ "checks": pick("|links|frontmatter|stale|lessons|secrets|orphans") }))
        }
        "commit" => ("vault_commit", json!({})),
        "ask" => ("delegate_task", json!({ "question": words })),
        _ => ("delegate_task", json!({ "path": path })),
    }
}

/// What the owner's other programs do to the private folder, which is now called `diary`, or to the rules.
fn disturb(sandbox: &Sandbox, diary: &mut &'static str, random: &mut fastrand::Rng) {
    let pause = std::time::Duration::from_micros(random.u64(..4000));
    std::thread::sleep(pause);
    match random.choice(["rename", "remove", "rewrite"]).unwrap() {
        "rename" => {
            let name = random.choice(["Diary", "Zebu journal", "10_projects/shop/zebu log"]).unwrap();
            rename(sandbox, diary, name);
            *diary = name;
            return;
        }
        "remove" => std::fs::remove_file(sandbox.vault.join(".hiveprivate")).unwrap(),
        _ => sandbox.put(".hiveprivate", random.choice(["", "Diary/\n"]).unwrap()),
    }
    std::thread::sleep(pause);
    sandbox.put(".hiveprivate", RULES);
}

#[test]
fn no_call_can_tell_a_vault_with_private_notes_from_one_without() {
    let varying = regex::Regex::new(r"/\S+/vault|\b[0-9a-f]{10}\b|\d\d:\d\d|kept-\d+").unwrap();
    for seed in 0..std::env::var("SEEDS").map_or(3, |seeds| seeds.parse().unwrap()) {
        let (vaults, mut random) = ([twin(true), twin(false)], fastrand::Rng::with_seed(seed));
        let mut clients = [0, 1].map(|twin| vaults[twin].serve_with(&[("CLAUDE_CODE_SESSION_ID", "anna")]));
        let before = vaults[0].git("ls-files Diary 10_projects/zebu-hidden");
        let mut diary = "Diary";
        for _ in 0..150 {
            let (tool, arguments) = random_call(&mut random);
            let mut reply_of = |twin: usize| {
                let reply =
                    clients[twin].call(tool, arguments.clone()).unwrap().unwrap_or_else(|error| error);
                // A commit that also touches a private note, as a revert does for its links, has no subject.
                varying
                    .replace_all(&reply, "_")
                    .replace("zebus", "_")
                    .replace("vault: revert session anna", "changes")
            };
            let with = std::thread::scope(|scope| {
                let disturbance =
                    random.bool().then(|| scope.spawn(|| disturb(&vaults[0], &mut diary, &mut random)));
                // These cannot be repeated, so they may rightly fail or differ when the vault changes under them.
                if let Some(disturbance) =
                    disturbance.filter(|_| ["delegate_task", "vault_commit"].contains(&tool))
                {
                    disturbance.join().unwrap();
                }
                reply_of(0)
            });
            let without = reply_of(1);
            assert!(!with.to_lowercase().contains(MARKER), "seed {seed}: {tool} {arguments}\n{with}");
            assert_eq!(with, without, "seed {seed}: {tool} {arguments}");
        }
        for uri in ["projects", "health", "projects/zeb/lessons", "projects/Diary/context"] {
            let reply = clients[0].request("resources/read", json!({ "uri": format!("hive://{uri}") }));
            assert!(!reply.to_string().to_lowercase().contains(MARKER), "{reply}");
        }
        let reference = json!({ "type": "ref/prompt", "name": "retrospective" });
        let completion = json!({ "ref": reference, "argument": { "name": "project", "value": "" } });
        let [with, without] =
            clients.each_mut().map(|client| client.request("completion/complete", completion.clone()));
        assert_has(&with.to_string(), &["shop"]);
        assert_eq!(with, without, "seed {seed}");
        assert!(!vaults[0].run(&["log", "--patch"], &[]).1.to_lowercase().contains(MARKER));
        rename(&vaults[0], diary, "Diary");
        assert!(before.lines().all(|path| vaults[0].has(path)));
        assert_has(&clients[0].refused("vault_query", json!({ "path": "shortcut" })), &["not found"]);
    }
}

#[test]
fn a_stub_or_a_published_note_tells_nothing_of_its_private_past() {
    let sandbox = Sandbox::new(
        "//- .hiveprivate\nDiary/\n//- a.md\nThe biopsy was on Monday.\n//- Diary/out.md\nFor all to read.\n",
    );
    let mut client = sandbox.serve();
    sandbox.put("Diary/a.md", sandbox.text("a.md"));
    sandbox.put("a.md", "Moved.\n");
    for is_committed in [false, true] {
        if is_committed {
            sandbox.git("mv Diary/out.md out.md");
            sandbox.git("add -A");
            sandbox.git("commit -qm tidy");
        }
        assert!(!client.ok("vault_query", json!({ "path": "a", "view": "diff" })).contains("biopsy"));
        client.refused("vault_query", json!({ "path": "a", "revision": "main@{1}" }));
    }
    assert_has(
        &client.refused("vault_write", json!({ "operation": "revert", "revision": "HEAD" })),
        &["a.md", "out.md"],
    );
}

#[test]
fn doctor_names_a_rule_that_hides_nothing() {
    let sandbox = Sandbox::new("//- .hiveprivate\n# Mine\nDiary/\nDairy/\n//- Diary/a.md\nx\n");
    assert_has(
        &sandbox.run(&["doctor"], &[]).1,
        &["[warning] private notes: .hiveprivate hides 1 file, but nothing matches line 3."],
    );
}

#[test]
fn a_private_files_past_stays_closed_under_any_name_and_in_the_trash() {
    let sandbox = Sandbox::new(&format!(
        "{DIARY}//- p/plan.md\nThe biopsy is in March.\n//- p/Untitled.canvas\n{{\"text\": \"biopsy\"}}\n\
         //- p/biopsy.png\n\0\x01\n//- Diary/Biopsy bill.md\nPaid.\n//- Diary/Old.md\nAn old biopsy.\n//- p/done.md\nPlain.\n"
    ));
    let mut client = sandbox.serve_with(&[("CLAUDE_CODE_SESSION_ID", "anna")]);
    client.ok(
        "capture_lesson",
        json!({ "project": "p", "title": "Ask about the biopsy", "solution": "Soon." }),
    );
    sandbox.put(".trash/keep.md", "");
    rename(&sandbox, "Diary/Biopsy bill.md", ".trash/Biopsy bill.md");
    rename(&sandbox, "p/done.md", ".trash/done.md");
    sandbox.put(".plugin/Diary_Biopsy.json", "{}");
    sandbox.git("rm -q Diary/Old.md");
    sandbox.git("add -A");
    sandbox.git("commit -qm Trash-the-Biopsy-bill");
    for (from, to) in [
        ("plan.md", "1.md"),
        ("Untitled.canvas", "2.canvas"),
        ("biopsy.png", "3.png"),
        ("90-lessons.md", "4.md"),
    ] {
        rename(&sandbox, &format!("p/{from}"), &format!("Diary/{to}"));
    }
    client.ok("vault_write", json!({ "path": "p/plan.md", "operation": "create", "content": "Ship it.\n" }));
    client.ok("capture_lesson", json!({ "project": "p", "title": "Retry", "solution": "Twice." }));
    rename(&sandbox, "Diary", "Journal");
    sandbox.put(".hiveprivate", "Journal/\n");
    // The old rule is lifted once a folder of its name can be written to.
    eventually(|| {
        client.call("vault_write", json!({ "path": "Diary/new.md", "content": "x" })).unwrap().is_ok()
    });

    let mut replies = vec![sandbox.run(&["log", "--patch"], &[]).1];
    let mut calls =
        vec![("vault_query", json!({ "view": "history" })), ("session_briefing", json!({ "project": "p" }))];
    for path in ["p/plan.md", "p/Untitled.canvas", "p/90-lessons.md", "Diary/Old.md"] {
        calls.push(("vault_query", json!({ "path": path, "view": "diff" })));
        calls.push(("vault_query", json!({ "path": path, "view": "history" })));
        calls.push(("vault_query", json!({ "path": path, "revision": "main@{5}" })));
    }
    for (tool, arguments) in calls {
        replies.push(client.call(tool, arguments).unwrap().unwrap_or_else(|error| error));
    }
    for reply in &replies {
        assert!(!reply.to_lowercase().contains("biopsy"), "{reply}");
    }
    assert_has(&replies[0], &["+Ship it."]);
    assert_eq!(client.ok("vault_query", json!({ "path": "p/done.md", "revision": "main@{5}" })), "Plain.\n");
}

#[test]
fn the_cache_drops_the_text_of_notes_that_become_private() {
    let sandbox =
        Sandbox::new("//- Diary/a.md\nQuillfeather\n//- b.md\nWintergreen\n//- c.md\nOpen to all.\n");
    let is_cached = |word: &str| {
        let holds = |file: &std::path::PathBuf| {
            String::from_utf8_lossy(&std::fs::read(file).unwrap()).to_lowercase().contains(word)
        };
        sandbox.files_in(".cache").iter().any(holds)
    };
    let mut client = sandbox.serve();
    assert_eq!(client.ranked("quillfeather"), ["Diary/a.md"]);
    assert!(is_cached("quillfeath") && is_cached("wintergreen"));
    sandbox.put(".hiveprivate", "Diary/\n");
    assert_eq!(sandbox.run(&["index"], &[]).0, 0);
    assert!(!is_cached("quillfeath") && is_cached("wintergreen"));
    rename(&sandbox, "b.md", "Diary/moved.md");
    assert_eq!(client.ranked("open"), ["c.md"]);
    assert!(!is_cached("quillfeath") && !is_cached("wintergreen"));
}

#[test]
fn the_cache_drops_a_rule_that_only_hooks_have_read_when_it_moves_to_a_private_folder() {
    let lessons = "10_projects/shop/90-lessons.md";
    let sandbox = Sandbox::shop(&format!(
        "//- .hiveprivate\nDiary/\n//- Diary/a.md\nText.\n//- {lessons}\n### [2026-01-01] Quillfeather\n**Stops:** `ls`\n"
    ));
    let code = sandbox.code_repo("shop", "");
    let is_cached = || {
        let holds = |file: &std::path::PathBuf| {
            String::from_utf8_lossy(&std::fs::read(file).unwrap()).contains("Quillfeather")
        };
        sandbox.files_in(".cache").iter().any(holds)
    };
    eventually(|| sandbox.session("one", &code).run("pwd").is_empty() && is_cached());
    rename(&sandbox, lessons, "Diary/moved.md");
    assert_eq!(sandbox.run(&["index"], &[]).0, 0);
    assert!(!is_cached());
}
