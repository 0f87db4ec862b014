//! Times everyday calls over stdio, beside any number of peers, each on its own copy of one seeded vault.
#![expect(clippy::disallowed_methods, reason = "benchmarks start the program and git themselves")]

mod bench_vault;
#[path = "../tests/product/support/mod.rs"]
#[expect(dead_code, unused_imports, reason = "the tests use the rest")]
mod support;

use std::process::Stdio;
use std::time::{Duration, Instant};

use clap::Parser;
use serde_json::{Value, json};

use crate::bench_vault::{CONTEXT, RARE_NOTE, RARE_REGEX, TASKS, query};
use crate::support::{Client, Sandbox, assert_has};

const OURS: &str = env!("CARGO_BIN_EXE_hive-vault");
const ROUNDS: usize = 25;
/// A row gets no more rounds after this long.
const MAX_TIME_PER_ROW: Duration = Duration::from_secs(10);
/// A peer's first index can take minutes.
const LONGEST_CALL: Duration = Duration::from_secs(900);
const MODEL_PAUSE: Duration = Duration::from_millis(200);
const WRITERS: usize = 16;
const WRITES_EACH: usize = 20;

#[derive(Parser)]
struct Options {
    #[arg(long, default_value_t = 10_000)]
    notes: usize,
    /// The command of another server: the Python hive-vault, obsidian-mcp or turbovault. {vault} is the vault's path
    #[arg(long)]
    peer: Vec<String>,
    /// Embed our vault first, so that ranked search also goes by meaning
    #[arg(long)]
    semantic: bool,
    /// Time 16 processes that append to one note, and nothing else
    #[arg(long)]
    writers: bool,
    /// Cargo passes it
    #[arg(long, hide = true)]
    bench: bool,
}

type Rows = Vec<(&'static str, f64)>;

/// A running server, and the tools that it lists.
struct Server {
    client: Client,
    tools: Vec<Value>,
    /// Whether it knows `where`, and with that `tasks` and moves of folders.
    answers_questions: bool,
}

impl Server {
    fn start(sandbox: &Sandbox, command: &[String]) -> Self {
        let mut program = sandbox.command(&command[0]);
        program
            .args(command[1..].iter().map(|word| word.replace("{vault}", sandbox.vault.to_str().unwrap())));
        // The peers must finish their first index, leave no daemon behind and stay off the network.
        program.env("HIVE_TOOL_TIMEOUT", LONGEST_CALL.as_secs().to_string());
        program.envs([("OBSIDIAN_SEMANTIC_MODE", "local"), ("FASTMCP_CHECK_FOR_UPDATES", "off")]);
        program.stderr(Stdio::null());
        let mut client = Client::start(program);
        client.timeout = LONGEST_CALL;
        let listed = client.request("tools/list", json!({}));
        let tools = listed["tools"].as_array().unwrap().iter().map(|tool| tool["name"].clone()).collect();
        Self { client, tools, answers_questions: listed.to_string().contains(r#""where":"#) }
    }

    fn has(&self, tool: &str) -> bool {
        self.tools.contains(&tool.into())
    }

    /// Every reply is checked, so that a quick wrong answer cannot win.
    fn expect(&mut self, tool: &str, arguments: Value, wanted: &str) {
        assert_has(&self.client.ok(tool, arguments), &[wanted]);
    }

    fn search(&mut self, words: &str, wanted: &str) {
        let dialects = [
            ("vault_search", json!({ "query": words, "ranked": true })),
            ("search_text", json!({ "query": words, "max_results": 10 })),
            ("search", json!({ "query": words, "limit": 10 })),
        ];
        let (tool, arguments) = dialects.into_iter().find(|(tool, _)| self.has(tool)).expect("a search tool");
        self.expect(tool, arguments, wanted);
    }

    fn append(&mut self, section: &str, content: &str, commit: bool) {
        let arguments = json!({ "project": "p0", "section": section, "content": content, "commit": commit });
        self.expect("vault_write", arguments, "Updated");
    }
}

fn milliseconds(since: Instant) -> f64 {
    since.elapsed().as_secs_f64() * 1e3
}

fn percentile(mut samples: Vec<f64>, percent: usize) -> f64 {
    samples.sort_by(f64::total_cmp);
    samples[samples.len() * percent / 100]
}

fn median_of(mut round: impl FnMut(usize)) -> f64 {
    let begun = Instant::now();
    let time = |number| {
        let started = Instant::now();
        round(number);
        milliseconds(started)
    };
    percentile((0..ROUNDS).take_while(|_| begun.elapsed() < MAX_TIME_PER_ROW).map(time).collect(), 50)
}

fn starts(sandbox: &Sandbox, command: &[String]) -> Rows {
    let start = |_| {
        let started = Instant::now();
        let mut server = Server::start(sandbox, command);
        let listed = milliseconds(started);
        server.search(&query(0), "10_projects/");
        let answered = milliseconds(started);
        server.client.close();
        (listed, answered)
    };
    let (listed, answered): (Vec<_>, Vec<_>) = (0..6).map(start).unzip();
    vec![
        ("start to tools listed", percentile(listed, 50)),
        ("start to first search, no cache", answered[0]),
        ("start to first search, cache warm", percentile(answered[1..].to_vec(), 50)),
    ]
}

/// The first call of a new process, when that is a read: sent at once, and after a pause as short as a model's.
fn first_reads(sandbox: &Sandbox, command: &[String]) -> Rows {
    let mut rows = Rows::new();
    for (label, pause) in [("first read, at once", Duration::ZERO), ("first read, after 0.2 s", MODEL_PAUSE)]
    {
        let mut times = Vec::new();
        for _ in 0..5 {
            let mut server = Server::start(sandbox, command);
            if !server.has("vault_search") {
                return rows;
            }
            std::thread::sleep(pause);
            let started = Instant::now();
            server.expect("vault_query", json!({ "project": "p0", "section": "context" }), "# Context");
            times.push(milliseconds(started));
            server.client.close();
        }
        rows.push((label, percentile(times, 50)));
    }
    rows
}

fn calls(sandbox: &Sandbox, command: &[String]) -> Rows {
    let mut server = Server::start(sandbox, command);
    let mut rows = vec![("ranked search", median_of(|round| server.search(&query(round), "10_projects/")))];
    let reads = match server.has("vault_search") {
        true => vec![
            ("regex search", "vault_search", json!({ "query": RARE_REGEX, "use_regex": true }), RARE_NOTE),
            ("read a note", "vault_query", json!({ "project": "p0", "section": "context" }), "# Context"),
            ("briefing", "session_briefing", json!({ "project": "p0" }), "- [ ]"),
            ("link check", "vault_health", json!({ "checks": ["links"] }), "nowhere"),
        ],
        // Other servers have tools of the same names, with other arguments.
        false => vec![("regex search", "search_regex", json!({ "pattern": RARE_REGEX }), RARE_NOTE)],
    };
    for (label, tool, arguments, wanted) in reads {
        if server.has(tool) {
            rows.push((label, median_of(|_| server.expect(tool, arguments.clone(), wanted))));
        }
    }
    if server.has("vault_search") {
        let after_edit = median_of(|round| {
            sandbox.put("10_projects/p0/edited.md", format!("# Edited\n\nmarker{round}x\n"));
            server.search(&format!("marker{round}x"), "edited.md");
        });
        rows.extend([
            ("ranked search after an outside edit", after_edit),
            ("append, committed", median_of(|_| server.append("tasks", "- [ ] committed\n", true))),
            ("append, commit=false", median_of(|_| server.append("context", "saved\n", false))),
        ]);
        assert!(sandbox.committed(TASKS).contains("committed") && sandbox.text(CONTEXT).contains("saved"));
    }
    rows.extend(
        server.client.private_kilobytes().map(|size| ("private memory (MB)", f64::from(size) / 1024.0)),
    );
    if server.answers_questions {
        rows.extend(questions(sandbox, &mut server));
    }
    server.client.close();
    rows
}

fn questions(sandbox: &Sandbox, server: &mut Server) -> Rows {
    let table = json!({ "where": r#"status == "active" && file.size > 3000"#, "sort": "file.size desc", "fields": "type" });
    let mut rows = vec![
        (
            "where, sorted into a table",
            median_of(|_| server.expect("vault_search", table.clone(), "| note |")),
        ),
        (
            "open tasks",
            median_of(|_| server.expect("vault_search", json!({ "tasks": "open" }), "11-tasks.md")),
        ),
    ];
    add_linked_folder(sandbox, "Linked0");
    let moving = |round: usize| json!({ "operation": "move", "path": format!("Linked{round}"), "to": format!("Linked{}", round + 1) });
    let moved = median_of(|round| server.expect("vault_write", moving(round), r#""committed": true"#));
    rows.push(("move a folder of 100 linked notes", moved));
    rows
}

/// Commits a folder of 100 notes that link to each other by their whole paths, so that its move rewrites every one.
fn add_linked_folder(sandbox: &Sandbox, folder: &str) {
    let rng = &mut fastrand::Rng::with_seed(2);
    for number in 0..100 {
        let next = (number + 1) % 100;
        let text = format!("{}\n\nSee [[{folder}/linked-{next}]].\n", bench_vault::prose(rng, 16));
        sandbox.put(&format!("{folder}/linked-{number}.md"), text);
    }
    sandbox.git(&format!("add {folder}"));
    sandbox.git("commit -qm linked");
}

fn writers(sandbox: &Sandbox, command: &[String]) -> Rows {
    let servers: Vec<_> = (0..WRITERS).map(|_| Server::start(sandbox, command)).collect();
    let started = Instant::now();
    let write = |(writer, mut server): (usize, Server)| {
        std::thread::spawn(move || {
            let time = |number| {
                let started = Instant::now();
                server.append("tasks", &format!("- [ ] <{writer}-{number}>\n"), true);
                milliseconds(started)
            };
            (0..WRITES_EACH).map(time).collect::<Vec<_>>()
        })
    };
    let threads: Vec<_> = servers.into_iter().enumerate().map(write).collect();
    let times: Vec<_> = threads.into_iter().flat_map(|thread| thread.join().unwrap()).collect();
    let between = milliseconds(started) / times.len() as f64;
    assert_eq!(sandbox.committed(TASKS).matches('<').count(), times.len());
    vec![("16 writers: time between writes", between), ("16 writers: p99", percentile(times, 99))]
}

fn measure(options: &Options, command: &[String]) -> Rows {
    let sandbox = bench_vault::make(options.notes);
    if options.semantic && command == [OURS] {
        sandbox.embed_with_default_model();
    }
    if options.writers {
        writers(&sandbox, command)
    } else {
        [starts(&sandbox, command), first_reads(&sandbox, command), calls(&sandbox, command)].concat()
    }
}

fn main() {
    let options = Options::parse();
    let ours = measure(&options, &[OURS.to_owned()]);
    let words = |peer: &String| peer.split_whitespace().map(str::to_owned).collect::<Vec<_>>();
    let peers: Vec<_> = options.peer.iter().map(|peer| measure(&options, &words(peer))).collect();
    let names: String = options.peer.iter().map(|peer| format!(" {peer} |")).collect();
    println!("| {} notes, ms | hive-vault |{names}\n|{}", options.notes, "---|".repeat(peers.len() + 2));
    for (label, own) in ours {
        let cell = |rows: &Rows| match rows.iter().find(|(theirs, _)| *theirs == label) {
            Some((_, value)) => format!(" {value:.1} ({:.1}×) |", value / own),
            None => " |".to_owned(),
        };
        println!("| {label} | {own:.2} |{}", peers.iter().map(cell).collect::<String>());
    }
}
