use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::path::PathBuf;
use std::process::{Command, Stdio};

use serde_json::{Value, json};

use crate::support::{Client, SHOP, Sandbox, TASKS, assert_has, eventually, has_mode, signal, symlink};

/// A daemon of the test's own, killed when dropped.
struct Daemon {
    process: Client,
    state: Value,
}

impl Daemon {
    fn start(sandbox: &Sandbox, mut command: Command) -> Self {
        command.stderr(Stdio::null());
        let (process, mut state) = (Client::spawn(command), Value::Null);
        eventually(|| {
            let file = state_file(sandbox);
            assert!(file.iter().all(|file| has_mode(file, 0o600)));
            state = file
                .and_then(|file| serde_json::from_slice(&std::fs::read(file).ok()?).ok())
                .unwrap_or_default();
            state["pid"] == process.process.id()
        });
        Self { process, state }
    }

    /// The whole response to a request with good headers, except where `headers` names others.
    fn ask(&self, line: &str, headers: &[(&str, &str)], body: &str) -> String {
        let address = format!("127.0.0.1:{}", self.state["port"]);
        let (token, length) =
            (format!("Bearer {}", self.state["token"].as_str().unwrap()), body.len().to_string());
        let usual = [
            ("Host", address.as_str()),
            ("Authorization", &token),
            ("Content-Length", &length),
            ("Content-Type", "application/json"),
            ("Accept", "application/json, text/event-stream"),
            ("Connection", "close"),
        ];
        let all = usual
            .iter()
            .filter(|(name, _)| !headers.iter().any(|(other, _)| other == name))
            .chain(headers)
            .filter(|(_, value)| !value.is_empty());
        let mut stream = TcpStream::connect(&address).unwrap();
        stream
            .write_all(
                format!(
                    "{line} HTTP/1.1\r\n{}\r\n{body}",
                    all.map(|(name, value)| format!("{name}: {value}\r\n")).collect::<String>()
                )
                .as_bytes(),
            )
            .unwrap();
        let mut response = String::new();
        stream.read_to_string(&mut response).unwrap();
        response
    }
}

fn state_file(sandbox: &Sandbox) -> Option<PathBuf> {
    let mut files = sandbox.files_in(".local/share/hive/daemon").into_iter();
    files.find(|file| file.extension().is_some_and(|end| end == "json"))
}

fn relay(sandbox: &Sandbox, variables: &[(&str, &str)]) -> Client {
    Client::start(sandbox.program(&["client"], variables))
}

fn is_served_by(client: &mut Client, pid: u32) -> bool {
    client.ok("vault_health", json!({ "include_runtime": true })).contains(&format!("pid: {pid}\n"))
}

#[test]
#[cfg_attr(windows, ignore = "Windows has no signals")]
fn only_a_local_caller_with_the_token_is_admitted() {
    let sandbox = Sandbox::shop("");
    let mut daemon = Daemon::start(&sandbox, sandbox.program(&["serve"], &[]));
    assert_has(&daemon.ask("GET /status", &[], ""), &["200 OK", "uptime_s"]);
    let refusals = [
        ("Authorization", "", "401"),
        ("Authorization", "Bearer wrong", "401"),
        ("Origin", "http://example.com", "403"),
        ("Origin", "null", "403"),
        ("Host", "example.com", "403"),
        ("Content-Length", "99999999", "413"),
    ];
    for (line, (name, value, status)) in
        ["GET /status", "POST /mcp"].into_iter().flat_map(|line| refusals.map(|refusal| (line, refusal)))
    {
        assert!(
            daemon.ask(line, &[(name, value)], "").starts_with(&format!("HTTP/1.1 {status}")),
            "{line} {name}: {value}"
        );
    }
    assert_eq!(
        sandbox.run(&["serve"], &[("XDG_DATA_HOME", sandbox.home.join("other").to_str().unwrap())]).0,
        0
    );
    assert_has(&sandbox.run(&["status"], &[]).1, &[&format!("Daemon: pid {}", daemon.state["pid"])]);
    signal(daemon.process.process.id(), "TERM");
    assert_eq!(daemon.process.process.wait().unwrap().code(), Some(0));
}

#[cfg(target_os = "linux")]
#[test]
fn a_thousand_clients_leave_descriptors_and_memory_flat() {
    let sandbox = Sandbox::shop("");
    let daemon = Daemon::start(&sandbox, sandbox.program(&["serve"], &[]));
    let hello = json!({ "jsonrpc": "2.0", "id": 1, "method": "initialize", "params": { "protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": { "name": "t", "version": "1" } } });
    let after = |clients| {
        (0..clients)
            .for_each(|_| assert_has(&daemon.ask("POST /mcp", &[], &hello.to_string()), &["serverInfo"]));
        let kilobytes = daemon.process.private_kilobytes().unwrap();
        (std::fs::read_dir(format!("/proc/{}/fd", daemon.state["pid"])).unwrap().count(), kilobytes)
    };
    let (early, late) = (after(300), after(1000));
    assert!(late.0 <= early.0 + 4 && late.1 <= early.1 + 3000, "{early:?} {late:?}");
    assert_has(&daemon.ask("GET /status", &[], ""), &["\"sessions\":128"]);
}

#[test]
fn a_call_cut_by_the_daemons_death_applies_once() {
    let sandbox = Sandbox::shop("");
    let mut client = relay(&sandbox, &[]);
    for step in ["staged", "intent-recorded", "renamed", "queued", "commit-made"] {
        let mut daemon = Daemon::start(
            &sandbox,
            sandbox.program(&["serve"], &[("FAILPOINTS", &format!("{step}=return"))]),
        );
        assert_has(&client.append(TASKS, step), &["\"committed\": true"]);
        assert_eq!(daemon.process.process.wait().unwrap().code(), Some(137));
        assert_eq!(sandbox.committed(TASKS).matches(step).count(), 1);
    }
}

#[test]
#[cfg_attr(windows, ignore = "Windows has no signals")]
fn a_wedged_daemon_is_given_up_and_replace_stays_guarded() {
    let sandbox = Sandbox::shop("");
    let daemon = Daemon::start(&sandbox, sandbox.program(&["serve"], &[]));
    let (mut reader, mut other, pid) =
        (relay(&sandbox, &[]), relay(&sandbox, &[]), daemon.process.process.id());
    assert!(is_served_by(&mut reader, pid));
    reader.ok("vault_query", json!({ "path": TASKS }));
    let replace = json!({ "path": TASKS, "operation": "replace", "content": "theirs\n" });
    sandbox.put(TASKS, "typed\n");
    other.ok("vault_write", replace.clone());
    signal(pid, "STOP");
    assert_has(&reader.refused("vault_write", replace), &["since you read it"]);
    signal(pid, "CONT");
}

#[test]
#[cfg_attr(windows, ignore = "Windows has no signals")]
fn a_read_that_a_woken_daemon_finishes_late_does_not_count() {
    let sandbox = Sandbox::shop("");
    let daemon = Daemon::start(&sandbox, sandbox.program(&["serve"], &[]));
    let (mut client, pid) = (relay(&sandbox, &[]), daemon.process.process.id());
    signal(pid, "STOP");
    client.ok("vault_query", json!({ "path": TASKS }));
    sandbox.put(TASKS, "typed\n");
    signal(pid, "CONT");
    assert!(is_served_by(&mut relay(&sandbox, &[]), pid));
    client.refused("vault_write", json!({ "path": TASKS, "operation": "replace", "content": "x" }));
}

#[test]
fn a_relay_keeps_its_own_vault_and_its_own_read_only() {
    let (sandbox, elsewhere) = (Sandbox::shop(""), Sandbox::without_git("//- other.md\nx\n"));
    let _daemon = Daemon::start(&sandbox, sandbox.program(&["serve"], &[]));
    relay(&sandbox, &[("HIVE_READ_ONLY", "1")])
        .refused("vault_write", json!({ "path": TASKS, "content": "x" }));
    assert_has(
        &relay(&sandbox, &[("VAULT_PATH", elsewhere.vault.to_str().unwrap())]).ok("vault_list", json!({})),
        &["other.md"],
    );
    assert!(sandbox.git("log --oneline").lines().count() == 1);
}

#[test]
#[cfg_attr(windows, ignore = "Windows lets no running program be replaced")]
fn the_daemon_exits_75_when_its_program_is_replaced() {
    let sandbox = Sandbox::shop("");
    let (program, next) = (sandbox.home.join("hive-vault"), sandbox.home.join("next"));
    symlink(env!("CARGO_BIN_EXE_hive-vault"), &program).unwrap();
    let mut command = sandbox.command(&program);
    command.arg("serve");
    let mut daemon = Daemon::start(&sandbox, command);
    std::fs::write(&next, "a new version").and_then(|()| std::fs::rename(next, program)).unwrap();
    assert_eq!(daemon.process.process.wait().unwrap().code(), Some(75));
}

#[test]
fn over_http_a_batch_is_served_and_a_huge_array_is_refused() {
    let sandbox = Sandbox::shop("");
    let daemon = Daemon::start(&sandbox, sandbox.program(&["serve"], &[]));
    let client = json!({ "protocolVersion": "2025-03-26", "capabilities": {}, "clientInfo": { "name": "t", "version": "1" } });
    let hello = json!({ "jsonrpc": "2.0", "id": 0, "method": "initialize", "params": client });
    let welcome = daemon.ask("POST /mcp", &[], &hello.to_string());
    let session = welcome.lines().find_map(|line| line.strip_prefix("mcp-session-id: ")).unwrap();
    let batch = json!([
        { "jsonrpc": "2.0", "method": "notifications/initialized" },
        { "jsonrpc": "2.0", "id": 1, "method": "ping" },
        { "jsonrpc": "2.0", "id": 2, "method": "tools/call", "params": { "name": "vault_list" } },
    ]);
    let answers = daemon.ask("POST /mcp", &[("Mcp-Session-Id", session)], &batch.to_string());
    assert_has(&answers, &[r#"[{"jsonrpc":"2.0","id":1,"result":{}},"#, "projects/shop"]);
    let huge = format!(r#"{{"id":3,"method":"ping","params":{{"a":[{}0]}}}}"#, "0,".repeat(200_000));
    assert_has(&daemon.ask("POST /mcp", &[], &huge), &["413", "100,000 JSON values"]);
}

#[test]
fn a_relay_brings_its_clients_session_and_way_with_keys() {
    let sandbox = Sandbox::shop("");
    let daemon = Daemon::start(&sandbox, sandbox.program(&["serve"], &[("HIVE_SECRETS", "warn")]));
    let mut client = relay(&sandbox, &[("CLAUDE_CODE_SESSION_ID", "anna")]);
    assert!(is_served_by(&mut client, daemon.process.process.id()));
    client.append("n", "https://app:hunter2@db.test");
    assert_eq!(sandbox.text("n.md"), "https://app:[redacted: password]@db.test\n");
    assert_has(&sandbox.git("log -1"), &["Hive-Session: anna (test)"]);
}

#[test]
fn a_listener_that_gives_no_proof_gets_neither_the_token_nor_a_note() {
    let sandbox = Sandbox::without_git(SHOP);
    let daemon = Daemon::start(&sandbox, sandbox.program(&["serve"], &[]));
    // The daemon lives on, so only the proof can tell that the port is another's.
    let stranger = TcpListener::bind("127.0.0.1:0").unwrap();
    let mut state = daemon.state.clone();
    state["port"] = stranger.local_addr().unwrap().port().into();
    std::fs::write(state_file(&sandbox).unwrap(), state.to_string()).unwrap();
    let listener = std::thread::spawn(move || {
        let mut requests = Vec::new();
        for stream in stranger.incoming().take(2) {
            let mut stream = stream.unwrap();
            let mut request = vec![0; 4096];
            let length = stream.read(&mut request).unwrap();
            request.truncate(length);
            stream.write_all(b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\n{}").unwrap();
            stream.read_to_end(&mut request).unwrap();
            requests.push(String::from_utf8(request).unwrap());
        }
        requests
    });

    relay(&sandbox, &[]).append(TASKS, "confidential");
    sandbox.run(&["status"], &[]);

    assert!(sandbox.text(TASKS).contains("confidential"));
    let token = state["token"].as_str().unwrap();
    for request in listener.join().unwrap() {
        assert!(request.starts_with("GET /proof?"), "{request}");
        assert!(!request.contains("confidential") && !request.contains(token), "{request}");
    }
}
