use std::process::Stdio;

use serde_json::{Value, json};

use crate::support::{Sandbox, assert_has};

#[test]
fn only_an_empty_command_line_serves() {
    let (sandbox, bad) = (Sandbox::without_git(""), [("HIVE_TOOL_TIMEOUT", "soon")]);
    assert_eq!(sandbox.run(&["-V"], &bad), (0, format!("hive-vault {}\n", env!("CARGO_PKG_VERSION"))));
    for (words, code) in [("--help", 0), ("completions zsh", 0), ("--verison", 2), ("--", 2), ("serach x", 2)]
    {
        assert_eq!(sandbox.run(&words.split(' ').collect::<Vec<_>>(), &bad).0, code, "{words}");
    }
    assert_eq!(
        sandbox.run(&[], &bad),
        (
            2,
            "hive-vault: HIVE_TOOL_TIMEOUT is not valid: it accepts a number of seconds above 0.\n"
                .to_owned()
        )
    );
}

#[test]
fn init_is_safe_to_repeat_and_keeps_the_users_settings() {
    let (sandbox, unset) = (Sandbox::without_git(""), [("VAULT_PATH", "")]);
    sandbox.put("../home/.config/hive/config.toml", "# mine\ntool_timeout = 9\n");
    for _ in 0..2 {
        assert_has(
            &sandbox.run(&["init", sandbox.vault.to_str().unwrap(), "--project", "shop"], &unset).1,
            &["claude mcp add"],
        );
        sandbox.put(
            "10_projects/shop/00-context.md",
            sandbox.text("10_projects/shop/00-context.md") + "typed\n",
        );
    }
    assert_has(&sandbox.run(&["brief", "shop"], &unset).1, &["typed\ntyped"]);
    assert!(
        sandbox.text("../home/.config/hive/config.toml").starts_with("# mine\ntool_timeout = 9\nvault_path")
    );
    assert_eq!(sandbox.git("log --oneline").lines().count(), 2);
}

#[test]
fn init_commits_no_keys_and_says_whose_repository_it_uses() {
    let sandbox =
        Sandbox::without_git("//- .gitignore\nmine\n//- .obsidian/plugins/ai/data.json\n{}\n//- n.md\nx\n");
    assert_eq!((sandbox.run(&["init", "."], &[]).0, sandbox.has("../home/.git")), (2, false));
    sandbox.run(&["init"], &[]);
    assert_eq!(sandbox.git("ls-files"), ".gitignore\nn.md\n");
    let init = |folder| sandbox.run(&["init", sandbox.vault.join(folder).to_str().unwrap()], &[]).1;
    assert_has(&init("inner"), &["the repository around it"]);
    assert_has(&init("mine"), &["It is now in git"]);
}

#[test]
fn commands_print_plain_text_or_json_with_telling_exit_codes() {
    let sandbox = Sandbox::shop("//- n.md\n[[nowhere]]\n");
    let today = jiff::ZonedDateTime::now().date().to_string();
    insta::assert_snapshot!(sandbox.run(&["search", "why", "not", "mongo?"], &[]).1.replace(&today, "[today]"), @"
    1 note (no literal match; ranked)
    ### 10_projects/shop/adr/database.md
    [today]
    § Database
    L8: We chose Postgres rather than Mongo for transactions.
    ");
    let data = |words: &[&str]| {
        serde_json::from_str::<Value>(&sandbox.run(&[words, &["--json"]].concat(), &[]).1).unwrap()
    };
    assert_eq!(data(&["search", "mongo"])["hits"][0]["passages"][0]["line"], 8);
    assert_eq!(data(&["read", "n"]), json!({ "path": "n.md", "text": "[[nowhere]]\n" }));
    assert_eq!(
        (
            &data(&["health", "--checks", "links"])["warnings"],
            &data(&["status"])["outbox"]["pending"],
            &data(&["index"])["notes"]
        ),
        (&json!(1), &json!(0), &json!(6))
    );
    let codes = [
        &["search", "zxqv"][..],
        &["read", "absent"],
        &["health", "--checks", "links"],
        &["search", "--regex", "("],
    ]
    .map(|words| sandbox.run(words, &[]).0);
    assert_eq!(codes, [1, 1, 1, 2]);
    assert_eq!(sandbox.run(&["search", "mongo"], &[("VAULT_PATH", "/nowhere")]).0, 2);
}

#[test]
fn a_closed_pipe_is_no_error() {
    let sandbox = Sandbox::shop("");
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let output =
        sandbox.program(&["brief", "shop"], &[]).stdout(writer).stderr(Stdio::piped()).output().unwrap();
    assert!(output.status.success() && output.stderr.is_empty());
}

#[test]
fn doctor_gives_the_fix_for_each_fault() {
    let sandbox = Sandbox::shop("");
    sandbox.put("../home/.claude.json", r#"{"projects": {"/src/hive-vault": {}}}"#);
    let (code, report) = sandbox.run(&["doctor"], &[]);
    assert_eq!(code, 0, "{report}");
    assert_has(&report, &["[warning] clients", "claude mcp add"]);
    sandbox.put(".git/index.lock", "");
    sandbox.git("config --unset user.name");
    let down = crate::support::Provider::start(|_| (503, "{}".to_owned()));
    let faults = [
        (
            ("HIVE_WORKER_BASE_URL", down.url.as_str()),
            &["[fault] worker: down", "[fault] locks", "delete it", "user.name"][..],
        ),
        (("VAULT_PATH", "/nowhere"), &["[fault] vault", "init"]),
        (("HIVE_READ_ONLY", "maybe"), &["[fault] settings", "true or false"]),
    ];
    for (setting, wanted) in faults {
        let (code, report) = sandbox.run(&["doctor"], &[setting]);
        assert_eq!(code, 1);
        assert_has(&report, wanted);
    }
}

#[test]
fn init_keeps_keys_out_of_a_repository_that_it_adopts() {
    let sandbox = Sandbox::new("//- n.md\nx\n");
    sandbox.put(".obsidian/plugins/ai/data.json", "{}");
    assert_has(&sandbox.run(&["init"], &[]).1, &["can hold keys"]);
    assert_has(&sandbox.serve().ok("vault_commit", json!({})), &["nothing to commit"]);
}

#[test]
fn commits_on_no_branch_are_pointed_out() {
    let sandbox = Sandbox::shop("");
    let warns = |words: &[&str]| sandbox.run(words, &[]).1.contains("on no branch");
    assert!(!warns(&["doctor"]) && !warns(&["brief", "shop"]));
    sandbox.git("checkout --quiet --detach");
    assert!(warns(&["doctor"]) && warns(&["brief", "shop"]));
}

#[test]
fn a_notes_control_characters_are_printed_only_by_a_read_into_a_pipe() {
    let note = "# h\u{1b}]0;x\u{7}\u{9b}2J\nzebra [[a\u{1b}b]]\n";
    let sandbox = Sandbox::shop(&format!("//- e.md\n{note}"));
    sandbox.serve().ok("capture_lesson", json!({ "project": "shop", "title": "t\u{1b}[2J", "problem": "p" }));
    let commands = [
        "read e.md --heading nope",
        "read e.md --view outline",
        "read e.md --json",
        "search zebra",
        "health --checks links",
        "brief shop",
    ];
    let printed = commands.map(|command| sandbox.run(&command.split(' ').collect::<Vec<_>>(), &[]).1);
    for text in printed.into_iter().chain([sandbox.git("log -1")]) {
        assert!(text.len() > 20 && !text.contains(|c: char| c.is_control() && c != '\n'), "{text:?}");
    }
    assert_eq!(sandbox.run(&["read", "e.md"], &[]).1, note);
}

#[test]
fn the_command_in_a_briefings_hint_reads_that_project() {
    let tasks: String =
        (0..200).map(|number| format!("- [ ] Task number {number} of the client\n")).collect();
    let sandbox = Sandbox::new(&format!(
        "//- 10_projects/My api/11-tasks.md\nown\n//- 50_work/My api/11-tasks.md\n{tasks}"
    ));
    let briefing = sandbox.run(&["brief", "work/My api"], &[]).1;
    assert_has(&briefing, &["hive-vault read -p 'work/My api' --section tasks]"]);
    assert_eq!(sandbox.run(&["read", "-p", "work/My api", "--section", "tasks"], &[]).1, tasks);
}

#[test]
fn a_count_out_of_range_is_refused_with_the_range() {
    let sandbox = Sandbox::without_git("//- a.md\ntext\n");
    for flag in ["--offset=-1", "--offset=4294967296"] {
        let (code, output) = sandbox.run(&["read", "a", flag], &[]);
        assert_eq!(code, 2);
        assert_has(&output, &["is not in 0..=4294967295"]);
    }
}

#[test]
fn undo_last_steps_back_one_change_at_a_time_and_says_so_in_words() {
    let sandbox = Sandbox::new("//- a.md\nstart\n");
    let mut first = sandbox.serve();
    first.append("a.md", "one");
    first.append("a.md", "two");
    sandbox.serve().append("b.md", "other");
    // An assistant takes back only its own last change.
    first.ok("vault_write", serde_json::json!({ "operation": "revert", "revision": "last" }));
    assert_eq!([sandbox.text("a.md"), sandbox.text("b.md")], ["start\none\n", "other\n"]);

    let (_, said) = sandbox.run(&["undo", "last"], &[]);
    assert_has(&said, &["- delete b.md", "Committed as "]);
    assert!(!said.contains('{'), "{said}");
    assert_has(&sandbox.run(&["undo", "last", "--json"], &[]).1, &[r#"{\"committed\": true"#]);
    assert_eq!(sandbox.text("a.md"), "start\n");
    assert_eq!(sandbox.run(&["undo", "last"], &[]).0, 1);
}

#[test]
fn the_log_of_a_path_follows_its_moves_and_gives_revisions_to_restore() {
    let sandbox = Sandbox::new("//- a.md\nstart\n//- other.md\nx\n");
    let mut client = sandbox.serve();
    client.append("a.md", "one");
    let revision = sandbox.git("rev-parse --short=7 HEAD");
    client.append("other.md", "y");
    client.ok("vault_write", serde_json::json!({ "operation": "move", "path": "a.md", "to": "Box/b.md" }));
    client.append("Box/b.md", "two");
    for name in ["b", "Box"] {
        let (_, log) = sandbox.run(&["log", name], &[]);
        assert_has(&log, &[revision.trim(), "a.md +1", "a.md → Box/b.md", "Box/b.md +1"]);
        assert!(!log.contains("other.md"), "{log}");
    }
    assert_eq!(sandbox.run(&["log", "missing.md"], &[]).0, 1);
    assert_has(&sandbox.run(&["restore", "b"], &[]).1, &["not found", "Box/b.md"]);

    assert_eq!(sandbox.run(&["restore", "Box/b.md", "--revision", revision.trim()], &[]).0, 0);
    assert_eq!(sandbox.text("Box/b.md"), "start\none\n");
    assert_has(&sandbox.run(&["restore", "Box/b.md"], &[]).1, &["Restored Box/b.md"]);
    assert_eq!(sandbox.committed("Box/b.md"), "start\none\ntwo\n");
}

#[test]
fn undo_last_brings_back_a_file_that_git_never_had() {
    let sandbox = Sandbox::new("//- a.md\nstart\n");
    let mut client = sandbox.serve();
    client.append("a.md", "one");
    sandbox.put("new.png", "picture");
    client.ok("vault_write", serde_json::json!({ "operation": "delete", "path": "new.png" }));
    assert_eq!(sandbox.run(&["undo", "last"], &[]).0, 0);
    assert_eq!([sandbox.text("new.png"), sandbox.text("a.md")], ["picture", "start\none\n"]);
}
