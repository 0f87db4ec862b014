use serde_json::{Value, json};

use crate::support::{Sandbox, assert_has, made_up_key};

const FILE: &str = "../home/.config/hive/config.toml";

#[test]
fn the_environment_wins_over_the_file_and_scopes_keep_their_order() {
    let sandbox = Sandbox::without_git("//- z/p/context.md\nfrom z\n//- a/p/context.md\nfrom a\n");
    sandbox.put(
        "../home/.config/hive/config.toml",
        "vault_path = '/nowhere'\n[vault_scopes]\nzeta = 'z'\nalpha = 'a'\n",
    );
    assert_eq!(sandbox.run(&["read", "-p", "p"], &[]).1, "from z\n");
    assert_eq!(
        sandbox.run(&["read", "-p", "p"], &[("HIVE_VAULT_SCOPES", r#"{"alpha": "a"}"#)]).1,
        "from a\n"
    );
    for scopes in [r#"{"a": "../out"}"#, r#"{"a": "x", "b": "x"}"#, "a"] {
        assert_has(
            &sandbox.run(&["status"], &[("HIVE_VAULT_SCOPES", scopes)]).1,
            &["HIVE_VAULT_SCOPES is not valid"],
        );
    }
}

#[test]
fn an_unknown_key_stops_the_start_and_the_nearest_is_named() {
    let sandbox = Sandbox::shop("");
    let code = sandbox.code_repo("shop", "");
    for (text, words) in [
        ("readonly = true", ["unknown key `readonly`", "Did you mean `read_only`?"]),
        ("read-only = true", ["unknown key `read-only`", "Did you mean `read_only`?"]),
        ("HIVE_READ_ONLY = true", ["unknown key `HIVE_READ_ONLY`", "Did you mean `read_only`?"]),
        ("[hive]\nread_only = true", ["unknown table `hive`", "Did you mean `read_only`?"]),
        ("[hooks]\nprompt = false", ["unknown table `hooks`", "Did you mean `hook_prompt`?"]),
        ("[scopes]\nmine = 'Mine'", ["unknown table `scopes`", "Did you mean `vault_scopes`?"]),
        ("colour = 1", ["unknown key `colour`", "hive-vault config"]),
        ("[vault_scopes]\na = 'a'\nsecrets = 'refuse'", ["`secrets` inside the table", "Move it above"]),
        ("log_level = 'WARNING'", ["HIVE_LOG_LEVEL (`log_level` in", "off, error, warn, info"]),
        ("read_only = 'perhaps'", ["HIVE_READ_ONLY (`read_only` in", "true or false"]),
    ] {
        sandbox.put(FILE, text);
        for (command, exit_code) in [(&[][..], 2), (&["config"], 2), (&["doctor"], 1)] {
            let (code, output) = sandbox.run(command, &[]);
            assert_eq!(code, exit_code, "{text}");
            assert_has(&output, &words);
        }
        assert_eq!(sandbox.session("s", &code).start("startup"), "");
    }
    sandbox.put(FILE, "[vault_scopes]\nsecrets = '90_secrets'");
    assert_eq!(sandbox.run(&["config"], &[]).0, 0);
}

#[test]
fn a_config_file_that_cannot_be_read_stops_the_start() {
    let sandbox = Sandbox::without_git("");
    std::fs::create_dir_all(sandbox.vault.join(FILE)).unwrap();
    assert_has(&sandbox.run(&[], &[]).1, &["Cannot read", "config.toml", "not a regular file"]);
}

#[test]
fn config_gives_each_value_with_its_source_and_no_key() {
    let sandbox = Sandbox::without_git("");
    let key = made_up_key();
    let text = format!(
        "\u{feff}stale_threshold_days = 9\r\nREAD_ONLY = 'Yes'\r\ntool_timeout = 5\r\nlog_level = ''\r\n\
         worker_api_key = '{key}'\r\nworker_base_url = 'http://{key}@127.0.0.1:9/v1?k={key}'\r\n"
    );
    sandbox.put(FILE, text);
    let variables = [("HIVE_TOOL_TIMEOUT", "2.5"), ("HIVE_WORKER_MODEL", "007"), ("HIVE_READ_ONLY", "")];
    let listed: Value = serde_json::from_str(&sandbox.run(&["config", "--json"], &variables).1).unwrap();
    for (name, value, source) in [
        ("stale_threshold_days", json!(9), "file"),
        ("read_only", json!(true), "file"),
        ("tool_timeout", json!(2.5), "environment"),
        ("worker_model", json!("007"), "environment"),
        ("ollama_endpoint", json!(null), "environment"),
        ("vault_path", json!(sandbox.vault), "environment"),
        ("log_level", json!("info"), "default"),
        ("worker_api_key", json!("[redacted]"), "file"),
        ("worker_base_url", json!("http://[redacted]@127.0.0.1:9/v1?[redacted]"), "file"),
    ] {
        let setting = listed["settings"].as_array().unwrap().iter().find(|row| row["name"] == name).unwrap();
        assert_eq!((&setting["value"], &setting["source"]), (&value, &json!(source)), "{name}");
    }
    assert!(!sandbox.run(&["config"], &variables).1.contains(&key));
}

#[test]
fn doctor_names_a_variable_that_is_no_setting() {
    let sandbox = Sandbox::shop("");
    let entry = json!({ "command": "hive-vault", "env": { "HIVE_SECRET": "refuse" } });
    sandbox.put("../home/.claude.json", json!({ "mcpServers": { "hive": entry } }).to_string());
    assert_has(
        &sandbox.run(&["doctor"], &[("HIVE_READONLY", "true")]).1,
        &[
            "[warning] environment: HIVE_READONLY is no setting, and has no effect. Did you mean HIVE_READ_ONLY?",
            "[warning] Claude Code: HIVE_SECRET is no setting, and has no effect. Did you mean HIVE_SECRETS?",
        ],
    );
}
