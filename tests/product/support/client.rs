use std::collections::HashMap;
use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::Duration;

use serde_json::{Value, json};

/// An MCP client on a server's stdio. The server is killed when it is dropped.
pub struct Client {
    pub process: Child,
    pub notifications: Vec<Value>,
    /// How long a silent server is waited for.
    pub timeout: Duration,
    inbox: Receiver<String>,
    answers: HashMap<u64, Value>,
    last_id: u64,
}

impl Client {
    pub fn spawn(mut command: Command) -> Self {
        let mut process = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let (sender, inbox) = mpsc::channel();
        let output = BufReader::new(process.stdout.take().unwrap());
        std::thread::spawn(move || {
            output.lines().map_while(Result::ok).try_for_each(|line| sender.send(line))
        });
        let timeout = Duration::from_secs(90);
        Self { process, notifications: Vec::new(), timeout, inbox, answers: HashMap::new(), last_id: 0 }
    }

    pub fn start(command: Command) -> Self {
        let mut client = Self::spawn(command);
        client.initialize("2025-06-18");
        client
    }

    pub fn initialize(&mut self, revision: &str) -> Value {
        let info = self.request("initialize", json!({ "protocolVersion": revision, "capabilities": {}, "clientInfo": { "name": "test", "version": "1" } }));
        self.notify("notifications/initialized", json!({}));
        info
    }

    pub fn write(&mut self, line: &str) {
        // A server that has died shows in the wait for its answer.
        let _ = self.process.stdin.as_mut().unwrap().write_all(format!("{line}\n").as_bytes());
    }

    pub fn notify(&mut self, method: &str, params: Value) {
        self.write(&json!({ "jsonrpc": "2.0", "method": method, "params": params }).to_string());
    }

    pub fn send(&mut self, method: &str, params: Value) -> u64 {
        self.last_id += 1;
        self.write(
            &json!({ "jsonrpc": "2.0", "id": self.last_id, "method": method, "params": params }).to_string(),
        );
        self.last_id
    }

    /// The result or the error; `None` if the server died first.
    pub fn wait(&mut self, id: u64) -> Option<Value> {
        while !self.answers.contains_key(&id) {
            let line = match self.inbox.recv_timeout(self.timeout) {
                Err(RecvTimeoutError::Disconnected) => return None,
                line => line.expect("the server hangs"),
            };
            let mut message: Value = serde_json::from_str(&line).expect("stdout carries the protocol alone");
            match message["id"].as_u64() {
                Some(id) => drop(self.answers.insert(
                    id,
                    if message["error"].is_null() {
                        message["result"].take()
                    } else {
                        message["error"].take()
                    },
                )),
                None => self.notifications.push(message),
            }
        }
        self.answers.remove(&id)
    }

    pub fn request(&mut self, method: &str, params: Value) -> Value {
        let id = self.send(method, params);
        self.wait(id).unwrap()
    }

    pub fn begin(&mut self, tool: &str, arguments: Value) -> u64 {
        self.send("tools/call", json!({ "name": tool, "arguments": arguments }))
    }

    pub fn finish(&mut self, id: u64) -> Option<Result<String, String>> {
        let result = self.wait(id)?;
        let text = result["content"][0]["text"].as_str().unwrap_or_else(|| panic!("{result}")).to_owned();
        Some(if result["isError"] == true { Err(text) } else { Ok(text) })
    }

    pub fn call(&mut self, tool: &str, arguments: Value) -> Option<Result<String, String>> {
        let id = self.begin(tool, arguments);
        self.finish(id)
    }

    #[track_caller]
    pub fn ok(&mut self, tool: &str, arguments: Value) -> String {
        self.call(tool, arguments).expect("the server died").unwrap()
    }

    #[track_caller]
    pub fn refused(&mut self, tool: &str, arguments: Value) -> String {
        self.call(tool, arguments).expect("the server died").unwrap_err()
    }

    #[track_caller]
    pub fn append(&mut self, path: &str, content: &str) -> String {
        self.ok("vault_write", json!({ "path": path, "content": content }))
    }

    /// The paths of a search's hits, in order.
    #[track_caller]
    pub fn hits(&mut self, arguments: Value) -> Vec<String> {
        let reply = self.ok("vault_search", arguments);
        reply
            .lines()
            .filter_map(|line| line.strip_prefix("### "))
            .map(|hit| hit[..hit.find(".md").unwrap() + 3].to_owned())
            .collect()
    }

    #[track_caller]
    pub fn ranked(&mut self, query: &str) -> Vec<String> {
        self.hits(json!({ "query": query, "ranked": true }))
    }

    /// The server's private resident memory. Only Linux tells.
    #[cfg_attr(not(target_os = "linux"), allow(dead_code))]
    pub fn private_kilobytes(&self) -> Option<u32> {
        self.kilobytes("RssAnon:")
    }

    /// The amount of memory on the line of the server's status that starts with `label`. Only Linux tells.
    #[cfg_attr(not(target_os = "linux"), allow(dead_code))]
    pub fn kilobytes(&self, label: &str) -> Option<u32> {
        let status = std::fs::read_to_string(format!("/proc/{}/status", self.process.id())).ok()?;
        status.lines().find_map(|line| line.strip_prefix(label))?.split_whitespace().next()?.parse().ok()
    }

    /// Ends the input, and waits for the server to leave.
    pub fn close(mut self) -> ExitStatus {
        self.process.stdin.take();
        self.process.wait().unwrap()
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}
