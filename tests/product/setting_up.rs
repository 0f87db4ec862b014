use std::fs;

use serde_json::{Value, json};

use crate::support::{Sandbox, assert_has, has_mode, native, program, set_mode, symlink};

const ALL: [&str; 7] = ["setup", "claude", "codex", "gemini", "cursor", "copilot", "claude-desktop"];

impl Sandbox {
    fn put_setting(&self, path: &str, text: impl AsRef<[u8]>) {
        self.put(&format!("../home/{path}"), text);
    }

    fn setting(&self, path: &str) -> String {
        self.text(&format!("../home/{path}"))
    }

    fn json_setting(&self, path: &str) -> Value {
        serde_json::from_str(&self.setting(path)).unwrap()
    }
}

/// `text` with slashes for Windows' separators, whether or not those are escaped.
fn with_slashes(text: &str) -> String {
    text.replace(r"\\", "/").replace('\\', "/")
}

fn names_program(settings: &str) -> bool {
    with_slashes(settings).contains(&with_slashes(&program()))
}

#[test]
fn other_settings_keep_every_byte_through_setup_and_removal() {
    let sandbox = Sandbox::shop("");
    let files = [
        (".claude.json", "{\"numStartups\":3,\"big\":12345678901234567890123}"),
        (
            ".claude/settings.json",
            "{\n\t\"hooks\": {\n\t\t\"Stop\": [{ \"hooks\": [{ \"command\": \"say done\" }] }]\n\t}\n}\n",
        ),
        (".codex/config.toml", "# Mine\r\nmodel = \"x\"\r\n\r\n[mcp_servers.other]\r\ncommand = \"y\""),
        (
            ".gemini/settings.json",
            "\u{feff}{\r\n  // Dark is best.\r\n  \"theme\": \"dark\", // really\r\n}\r\n",
        ),
        (".cursor/hooks.json", "{ \"version\": 1, \"hooks\": { \"stop\": [] } }"),
    ];
    for (path, text) in files {
        sandbox.put_setting(path, text);
    }
    let texts = || files.map(|(path, _)| sandbox.setting(path));
    let before = texts();
    assert_has(&sandbox.run(&[&ALL[..], &["--dry-run"]].concat(), &[]).1, &["Would register the server"]);
    assert!(texts() == before && !sandbox.home.join(".codex/hooks.json").exists());

    assert_eq!(sandbox.run(&ALL, &[]).0, 0);
    let once = texts();
    assert!(once.iter().all(|text| names_program(text)), "{once:?}");
    assert!(!sandbox.run(&ALL, &[]).1.contains("Registered") && texts() == once);
    assert_has(
        &sandbox.run(&["doctor"], &[]).1,
        &["[ok] Claude Code: the server and 7 hooks", "[ok] Cursor: the server and 5"],
    );

    assert_eq!(sandbox.run(&["setup", "--remove"], &[]).0, 0);
    assert_eq!(texts(), before);
    assert_eq!(sandbox.setting(".codex/hooks.json"), "{}\n");
}

#[test]
fn each_client_gets_its_own_form() {
    let sandbox = Sandbox::shop("");
    sandbox.run(&["init"], &[]);
    sandbox.run(&ALL, &[]);
    let entry = json!({ "command": program() });
    for file in [".claude.json", ".gemini/settings.json", ".cursor/mcp.json"] {
        assert_eq!(sandbox.json_setting(file)["mcpServers"]["hive"], entry);
    }
    assert_has(&sandbox.setting(".codex/config.toml"), &["[mcp_servers.hive]\n", "command = "]);
    let line = format!("{} hook", with_slashes(&program()));
    let hook = |file, event: &str| sandbox.json_setting(file)["hooks"][event][0]["hooks"][0].clone();
    assert_eq!(
        hook(".claude/settings.json", "Stop"),
        json!({ "type": "command", "command": line, "timeout": 5 })
    );
    assert_eq!(
        hook(".codex/hooks.json", "Stop"),
        json!({ "type": "command", "command": line, "timeout": 5 })
    );
    assert_eq!(hook(".gemini/settings.json", "BeforeAgent")["timeout"], 5000);
    let cursors = sandbox.json_setting(".cursor/hooks.json");
    assert_eq!(
        (&cursors["version"], &cursors["hooks"]["sessionStart"]),
        (&json!(1), &json!([{ "command": line }]))
    );
}

#[test]
fn an_earlier_entry_keeps_its_settings_and_shares_its_vault_with_the_hooks() {
    let sandbox = Sandbox::shop("");
    let env = json!({ "VAULT_PATH": "/my notes", "HIVE_WORKER_API_KEY": "k" });
    let entry = json!({ "command": "uvx", "args": ["--upgrade", "hive-vault", "client"], "env": env });
    sandbox.put_setting(".claude.json", json!({ "mcpServers": { "notes": entry } }).to_string());
    let hooks = json!([{ "command": "hive-vault brief" }, { "command": "date" }]);
    sandbox.put_setting(
        ".claude/settings.json",
        json!({ "hooks": { "SessionStart": [{ "hooks": hooks }] } }).to_string(),
    );
    sandbox.run(&["setup", "claude"], &[]);
    assert_eq!(
        sandbox.json_setting(".claude.json")["mcpServers"],
        json!({ "notes": { "command": program(), "args": ["client"], "env": env } })
    );
    let groups = &sandbox.json_setting(".claude/settings.json")["hooks"]["SessionStart"];
    assert_eq!(groups[0], json!({ "hooks": [{ "command": "date" }] }));
    assert_has(groups[1]["hooks"][0]["command"].as_str().unwrap(), &[" hook --env ", "VAULT_PATH=/my notes"]);
}

#[test]
#[cfg_attr(windows, ignore = "the line is for a Unix shell")]
fn a_hooks_line_runs_from_any_folder_of_the_program_with_no_environment() {
    let sandbox = Sandbox::shop("");
    let link = sandbox.home.join("it's $HOME; here/hive-vault");
    fs::create_dir(link.parent().unwrap()).unwrap();
    symlink(program(), &link).unwrap();
    assert!(sandbox.command(&link).args(["setup", "cursor"]).output().unwrap().status.success());
    let line = sandbox.json_setting(".cursor/hooks.json")["hooks"]["sessionStart"][0]["command"].clone();
    let event =
        json!({ "hook_event_name": "sessionStart", "workspace_roots": [sandbox.code_repo("shop", "")] });
    let script = format!("echo '{event}' | {}", line.as_str().unwrap());
    let said = sandbox.command("sh").env_remove("VAULT_PATH").args(["-c", &script]).output().unwrap().stdout;
    assert_has(&String::from_utf8(said).unwrap(), &["Friday"]);

    fs::remove_file(&link).unwrap();
    let (code, report) = sandbox.run(&["doctor"], &[]);
    assert!(code == 1 && report.contains("which is not there. Run `hive-vault setup cursor`."), "{report}");
    sandbox.run(&["setup", "cursor"], &[]);
    assert!(!sandbox.setting(".cursor/hooks.json").contains("here/") && sandbox.run(&["doctor"], &[]).0 == 0);
}

#[test]
fn a_file_that_is_not_understood_is_left_alone_and_named() {
    let another =
        json!({ "mcpServers": { "hive": { "command": "sh", "args": ["apache-hive"] } } }).to_string();
    for text in [
        &b"{\"a\": 1"[..],
        b"[]",
        b"{\"a\": \"\xff\"}",
        b"{\"mcpServers\": []}",
        b"{\"hooks\": {\"AfterTool\": 1}}",
        another.as_bytes(),
    ] {
        let sandbox = Sandbox::without_git("");
        sandbox.put_setting(".gemini/settings.json", text);
        let (code, report) = sandbox.run(&["setup", "gemini", "cursor"], &[]);
        assert!(code == 1 && report.contains(&native(".gemini/settings.json is left alone.")), "{report}");
        sandbox.run(&["setup", "gemini", "--remove"], &[]);
        assert_eq!(fs::read(sandbox.home.join(".gemini/settings.json")).unwrap(), text);
        assert!(names_program(&sandbox.setting(".cursor/mcp.json")));
    }
}

#[test]
fn a_linked_file_stays_a_link_with_its_mode_in_the_folder_that_its_client_is_given() {
    let sandbox = Sandbox::without_git("");
    sandbox.put_setting("dotfiles/config.toml", "");
    let (real, folder) = (sandbox.home.join("dotfiles/config.toml"), sandbox.home.join("elsewhere"));
    set_mode(&real, 0o640);
    fs::create_dir(&folder).unwrap();
    symlink(&real, folder.join("config.toml")).unwrap();
    let report = sandbox.run(&["setup"], &[("CODEX_HOME", folder.to_str().unwrap()), ("PATH", "")]).1;
    assert!(report.starts_with("# Codex\n") && report.matches("\n#").count() == 0, "{report}");
    assert!(
        folder.join("config.toml").is_symlink() && names_program(&sandbox.setting("dotfiles/config.toml"))
    );
    assert!(has_mode(&real, 0o640));
}

#[test]
fn a_server_beside_the_plugins_is_pointed_out() {
    let sandbox = Sandbox::shop("");
    sandbox.put_setting(".claude/settings.json", r#"{"enabledPlugins": {"hive-vault@hive-vault": true}}"#);
    assert!(!sandbox.run(&["doctor"], &[]).1.contains("twice"));
    for words in [&["setup", "claude"][..], &["doctor"]] {
        assert_has(&sandbox.run(words, &[]).1, &["pays for the tools twice"]);
    }
}

#[test]
fn claude_codes_settings_mean_nothing_in_another_clients_file() {
    let sandbox = Sandbox::shop("");
    let settings = r#"{"enabledPlugins": {"hive-vault@hive-vault": true}, "disableAllHooks": true}"#;
    sandbox.put_setting(".gemini/settings.json", settings);
    let report = sandbox.run(&["setup", "gemini"], &[]).1;
    assert!(report.contains("Registered hooks") && !report.contains("[warning]"), "{report}");
}

#[test]
fn other_peoples_servers_are_never_taken_for_ours() {
    for (name, entry) in [
        ("hive", json!({ "command": "beeline-mcp", "env": { "HIVE_HOST": "dw" } })),
        ("hive", json!({ "command": "python3.99", "args": ["-m", "apache_hive"] })),
        ("backup", json!({ "command": "npx", "args": ["-y", "server-filesystem", "hive-vault"] })),
        ("fork", json!({ "command": "uv", "args": ["--directory", "hive-vault", "run", "python"] })),
        ("near", json!({ "command": "uvx", "args": ["hive-vault-notes"] })),
    ] {
        let sandbox = Sandbox::without_git("");
        sandbox.put_setting(".cursor/mcp.json", json!({ "mcpServers": { name: entry } }).to_string());
        for words in [&["setup", "cursor"][..], &["setup", "cursor", "--remove"]] {
            sandbox.run(words, &[]);
            assert_eq!(sandbox.json_setting(".cursor/mcp.json")["mcpServers"][name], entry);
        }
    }
}

#[test]
fn what_a_person_has_added_to_a_hook_stays() {
    let sandbox = Sandbox::without_git("");
    let theirs =
        ["hive-vault brief shop; cat todo", "hive-vault brief\nstart-db", "hive-vault hook 2>log;beep"];
    let ours = ["hive-vault brief shop", "hive-vault hook --env HIVE_HOOK_FILE=false --env VAULT_PATH=/gone"];
    let listed: Vec<_> = theirs.iter().chain(&ours).map(|command| json!({ "command": command })).collect();
    sandbox.put_setting(".cursor/hooks.json", json!({ "hooks": { "sessionStart": listed } }).to_string());
    assert_has(
        &sandbox.run(&["setup", "cursor"], &[("VAULT_PATH", "")]).1,
        &["in place of the one that ran `brief`", "briefed twice", "gone, which is not there"],
    );
    let after = sandbox.json_setting(".cursor/hooks.json")["hooks"]["sessionStart"].clone();
    assert_eq!(after.as_array().unwrap()[..3], listed[..3]);
    assert_eq!(after[3]["command"], ours[1].replacen("hive-vault", &with_slashes(&program()), 1));
}

#[test]
fn a_program_in_a_cache_registers_a_copy_that_outlasts_it() {
    let sandbox = Sandbox::shop("");
    let name = format!("hive-vault{}", std::env::consts::EXE_SUFFIX);
    let cached = sandbox.home.join(".npm/_npx/1a2b").join(&name);
    std::fs::create_dir_all(cached.parent().unwrap()).unwrap();
    symlink(program(), &cached).unwrap();
    let lasting = sandbox.data("bin").join(name);
    let advice = String::from_utf8(sandbox.command(&cached).arg("init").output().unwrap().stdout).unwrap();
    assert!(advice.contains("`setup`") && !advice.contains("_npx"), "{advice}");
    for (flags, is_made) in [(&["--dry-run"][..], false), (&[], true)] {
        assert!(
            sandbox.command(&cached).args(["setup", "claude"]).args(flags).output().unwrap().status.success()
        );
        assert_eq!(lasting.exists(), is_made);
    }
    std::fs::remove_dir_all(sandbox.home.join(".npm")).unwrap();
    for settings in ["../home/.claude.json", "../home/.claude/settings.json"] {
        assert!(
            with_slashes(&sandbox.text(settings)).contains(&with_slashes(lasting.to_str().unwrap()))
                && !sandbox.text(settings).contains("_npx")
        );
    }
    assert!(sandbox.command(&lasting).arg("--version").output().unwrap().status.success());
}

#[test]
fn the_masking_that_an_earlier_setup_forced_is_taken_out() {
    let sandbox = Sandbox::shop("");
    let servers = |env| json!({ "mcpServers": { "hive": { "command": program(), "env": env } } }).to_string();
    sandbox.put_setting(".claude.json", servers(json!({ "HIVE_SECRETS": "mask" })));
    sandbox.put_setting(".cursor/mcp.json", servers(json!({ "HIVE_SECRETS": "refuse" })));
    let codex = "[mcp_servers.hive]\ncommand = 'hive-vault'\nenv = { HIVE_SECRETS = \"mask\", VAULT_PATH = \"/v\" }\n";
    sandbox.put_setting(".codex/config.toml", codex);
    assert_has(&sandbox.run(&ALL, &[]).1, &["Its HIVE_SECRETS=mask goes"]);
    assert_eq!(sandbox.json_setting(".claude.json")["mcpServers"]["hive"], json!({ "command": program() }));
    assert_has(&sandbox.setting(".cursor/mcp.json"), &["refuse"]);
    let codex = sandbox.setting(".codex/config.toml");
    assert!(codex.contains("VAULT_PATH") && !codex.contains("HIVE_SECRETS"), "{codex}");
}

#[test]
fn the_entry_and_the_hooks_of_another_vault_are_left_alone() {
    let sandbox = Sandbox::new("//- ../home/second/a.md\nx\n");
    let second = with_slashes(sandbox.home.join("second").to_str().unwrap());
    for (name, spelling) in [("hive", second.as_str()), ("work", "$HOME/second"), ("work", "$NOTES")] {
        let servers =
            json!({ "mcpServers": { name: { "command": "hive-vault", "env": { "VAULT_PATH": second } } } });
        let hook =
            json!({ "type": "command", "command": format!("hive-vault hook --env VAULT_PATH={spelling}") });
        let hooks = json!({ "hooks": { "SessionStart": [{ "hooks": [hook] }] } });
        sandbox.put_setting(".claude.json", servers.to_string());
        sandbox.put_setting(".claude/settings.json", hooks.to_string());
        let own = if name == "hive" { "hive-2" } else { "hive" };

        assert_has(&sandbox.run(&["setup", "claude"], &[]).1, &[&format!("Registered the server `{own}`")]);
        assert_eq!(sandbox.json_setting(".claude.json")["mcpServers"][name], servers["mcpServers"][name]);
        let starts = &sandbox.json_setting(".claude/settings.json")["hooks"]["SessionStart"];
        assert!(
            starts[0]["hooks"][0] == hook
                && starts[1]["hooks"][0]["command"].as_str().unwrap().contains(" hook"),
            "{starts}"
        );

        assert_has(
            &sandbox.run(&["setup", "claude", "--remove"], &[]).1,
            &[&format!("Removed the server `{own}`.")],
        );
        assert_eq!(
            [".claude.json", ".claude/settings.json"].map(|file| sandbox.json_setting(file)),
            [servers, hooks]
        );
    }
}

#[test]
#[cfg(unix)]
fn a_client_is_found_by_a_program_on_the_path_that_can_run() {
    let sandbox = Sandbox::without_git("");
    let folder = sandbox.home.join("bin");
    for (name, mode) in [("codex", 0o755), ("gemini", 0o644)] {
        sandbox.put_setting(&format!("bin/{name}"), "");
        set_mode(folder.join(name), mode);
    }
    let report = sandbox.run(&["setup", "--dry-run"], &[("PATH", folder.to_str().unwrap())]).1;
    assert!(report.contains("# Codex") && !report.contains("# Gemini"), "{report}");
}

#[test]
fn the_memory_tools_are_allowed_until_the_user_chooses_otherwise() {
    let sandbox = Sandbox::shop("");
    let before = [
        (".claude/settings.json", "{ \"permissions\": { \"allow\": [\"Read\"] } }"),
        (".codex/config.toml", "[mcp_servers.other]\ncommand = \"y\"\n"),
    ];
    for (path, text) in before {
        sandbox.put_setting(path, text);
    }
    let policy_file = sandbox.home.join(".gemini/policies/hive-vault-hive.toml");
    let set_up = |flags: &[&str]| {
        let (code, report) = sandbox.run(&[&["setup", "claude", "codex", "gemini"], flags].concat(), &[]);
        assert_eq!(code, 0, "{report}");
        let claude = sandbox.json_setting(".claude/settings.json")["permissions"]["allow"].to_string();
        [
            report,
            claude,
            sandbox.setting(".codex/config.toml"),
            fs::read_to_string(&policy_file).unwrap_or_default(),
        ]
    };

    let [report, claude, codex, gemini] = set_up(&[]);
    assert_eq!(report.matches("Allowed capture_lesson and session_briefing without a prompt").count(), 3);
    assert_eq!(claude, r#"["Read","mcp__hive__capture_lesson","mcp__hive__session_briefing"]"#);
    assert_has(&codex, &["\n[mcp_servers.hive.tools.capture_lesson]\napproval_mode = \"approve\"\n"]);
    assert_has(&gemini, &["mcpName = \"hive\"", r#"toolName = ["capture_lesson","session_briefing"]"#]);

    set_up(&["--allow", "all"]);
    let [_, claude, codex, gemini] = set_up(&[]);
    assert_eq!(claude, r#"["Read","mcp__hive"]"#);
    assert!(
        codex.contains("\ndefault_tools_approval_mode = \"approve\"\n") && gemini.contains("\"*\""),
        "{codex}"
    );

    set_up(&["--allow", "none"]);
    let [_, claude, codex, gemini] = set_up(&[]);
    assert!(claude == r#"["Read"]"# && !codex.contains("approve") && gemini.is_empty(), "{claude}{codex}");

    set_up(&["--allow", "memory"]);
    set_up(&["--remove"]);
    assert_eq!(before.map(|(path, _)| sandbox.setting(path)), before.map(|(_, text)| text));
    assert!(!policy_file.exists());
}

#[test]
fn another_programs_server_named_hive_is_allowed_nothing() {
    let sandbox = Sandbox::shop("");
    for file in [".claude.json", ".gemini/settings.json"] {
        sandbox.put_setting(file, json!({ "mcpServers": { "hive": { "command": "sh" } } }).to_string());
    }
    sandbox.run(&["setup", "claude", "gemini"], &[]);
    assert!(
        !sandbox.setting(".claude/settings.json").contains("mcp__")
            && !sandbox.home.join(".gemini/policies").exists()
    );
}

#[test]
fn an_inline_entry_in_codexs_settings_gets_its_permissions() {
    let sandbox = Sandbox::shop("");
    sandbox.run(&["init"], &[]);
    sandbox.put_setting(".codex/config.toml", "[mcp_servers]\nhive = { command = \"hive-vault\" }\n");
    let (code, report) = sandbox.run(&["setup", "codex"], &[]);
    assert!(code == 0 && names_program(&sandbox.setting(".codex/config.toml")), "{report}");
    assert_has(&sandbox.setting(".codex/config.toml"), &["approval_mode = \"approve\""]);
}

#[test]
fn our_packages_and_the_hooks_of_the_last_release_are_taken_over() {
    for (launcher, arguments) in [
        ("uvx", json!(["--from", "hive-vault-mcp", "hive-vault"])),
        ("uvx", json!(["--from=hive-vault-mcp==0.2.0", "hive-vault"])),
        ("npx", json!(["-y", "hive-vault-mcp@latest"])),
        ("npx.cmd", json!(["-p", "hive-vault-mcp", "hive-vault"])),
    ] {
        let sandbox = Sandbox::shop("");
        sandbox.run(&["init"], &[]);
        sandbox.put_setting(
            ".claude.json",
            json!({ "mcpServers": { "hive": { "command": launcher, "args": arguments } } }).to_string(),
        );
        let after_tools = json!({ "matcher": "Read|Edit|Write|MultiEdit|NotebookEdit|Bash", "hooks": [{ "command": program(), "args": ["hook"] }] });
        let hooks = json!({ "PostToolUse": [after_tools], "Stop": [{ "hooks": [{ "command": "npx -y hive-vault-mcp hook" }] }] });
        sandbox.put_setting(".claude/settings.json", json!({ "hooks": hooks }).to_string());
        assert_has(&sandbox.run(&["doctor"], &[]).1, &["its hooks have `args`"]);
        assert_eq!(sandbox.run(&["setup", "claude"], &[]).0, 0);
        assert_eq!(
            sandbox.json_setting(".claude.json")["mcpServers"],
            json!({ "hive": { "command": program(), "args": [] } })
        );
        let hooks = &sandbox.json_setting(".claude/settings.json")["hooks"];
        let ours = json!([{ "command": format!("{} hook", with_slashes(&program())) }]);
        assert_eq!(hooks["Stop"], json!([{ "hooks": ours }]));
        assert_eq!(
            hooks["PostToolUse"],
            json!([{ "matcher": "Read|Edit|Write|MultiEdit|NotebookEdit|Bash|PowerShell", "hooks": ours }])
        );
    }
}

#[test]
#[cfg_attr(windows, ignore = "the lines are for a Unix shell")]
fn a_link_on_the_path_is_registered_and_a_missing_program_blocks_nothing() {
    let sandbox = Sandbox::shop("");
    let link = sandbox.home.join("bin/hive-vault");
    fs::create_dir(link.parent().unwrap()).unwrap();
    symlink(program(), &link).unwrap();
    let shell = |script: &str| {
        sandbox.command("/bin/sh").env("PATH", link.parent().unwrap()).args(["-c", script]).output().unwrap()
    };
    assert!(shell("hive-vault setup copilot gemini").status.success());
    let copilot = sandbox.json_setting(".copilot/hooks/hive-vault.json")["hooks"]["PreToolUse"][0].clone();
    let gemini = sandbox.json_setting(".gemini/settings.json")["hooks"]["BeforeTool"][0]["hooks"][0].clone();
    fs::remove_file(&link).unwrap();
    for hook in [copilot, gemini] {
        let line = hook["command"].as_str().unwrap();
        assert!(hook["type"] == "command" && line.starts_with(link.to_str().unwrap()), "{hook}");
        assert!(shell(line).status.success());
    }
}

#[test]
#[cfg_attr(windows, ignore = "the stand-in is a shell script")]
fn doctor_runs_the_hooks_and_tells_of_those_that_codex_has_not_trusted() {
    let sandbox = Sandbox::shop("");
    sandbox.run(&["setup", "codex", "cursor"], &[]);
    let report = sandbox.run(&["doctor"], &[]).1;
    assert_has(
        &report,
        &["[warning] Codex: it does not run the hooks on SessionStart", "which answered a trial event"],
    );

    let silent = sandbox.home.join("old/hive-vault");
    sandbox.put_setting("old/hive-vault", "#!/bin/sh\n");
    set_mode(&silent, 0o755);
    let hooks = sandbox.setting(".cursor/hooks.json");
    for (command, cause) in [
        (format!("{} hook", silent.display()), "It gives no answer"),
        (format!("{} hook --env HIVE_HOOK_GUARD=perhaps", program()), "HIVE_HOOK_GUARD"),
    ] {
        sandbox
            .put_setting(".cursor/hooks.json", hooks.replacen(&format!("{} hook", program()), &command, 1));
        let (code, report) = sandbox.run(&["doctor"], &[]);
        assert!(
            code == 1 && report.split_once("does not work.").is_some_and(|(_, why)| why.contains(cause)),
            "{report}"
        );
    }
}

#[test]
fn an_edited_policy_file_is_left_alone_and_a_denied_server_is_pointed_out() {
    let sandbox = Sandbox::shop("");
    sandbox.put_setting(".claude/settings.json", r#"{ "permissions": { "deny": ["mcp__hive"] } }"#);
    assert_has(&sandbox.run(&["setup", "claude", "gemini"], &[]).1, &["`permissions.deny` keeps the model"]);
    let policy = ".gemini/policies/hive-vault-hive.toml";
    let edited = sandbox.setting(policy) + "[[rule]]\ntoolName = \"glob\"\ndecision = \"deny\"\n";
    sandbox.put_setting(policy, &edited);
    for flags in [&["--allow", "all"][..], &["--remove"]] {
        assert_has(&sandbox.run(&[&["setup", "gemini"], flags].concat(), &[]).1, &["It has been edited."]);
        assert_eq!(sandbox.setting(policy), edited);
    }
}

#[test]
fn with_no_client_the_default_vault_is_made_all_the_same() {
    let sandbox = Sandbox::without_git("");
    let (code, said) = sandbox.run(&["setup"], &[("VAULT_PATH", ""), ("HIVE_VAULT_PATH", "")]);
    assert_eq!(code, 0, "{said}");
    assert_has(&said, &["No client was found"]);
    assert!(sandbox.home.join("Projects/knowledge/.git").is_dir());
}
