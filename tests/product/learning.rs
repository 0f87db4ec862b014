use rusqlite::Connection;
use serde_json::json;

use crate::support::{Sandbox, TASKS, assert_has, eventually};

fn open(sandbox: &Sandbox, name: &str) -> Connection {
    std::fs::create_dir_all(sandbox.data("")).unwrap();
    Connection::open(sandbox.data(name)).unwrap()
}

fn number(database: &Connection, query: &str) -> Option<f64> {
    database.query_row(query, [], |row| row.get(0)).ok().map(|value: f64| (value * 1e4).round() / 1e4)
}

#[test]
fn what_the_python_package_stored_keeps_counting() {
    let sandbox = Sandbox::shop("");
    let lessons = open(&sandbox, "lesson_reinforcement.db");
    let table = "CREATE TABLE lesson_reinforcement (project, heading, reinforcements, confidence, first_seen, last_referenced, PRIMARY KEY (project, heading));
        INSERT INTO lesson_reinforcement VALUES ('shop', '[2026-02-01] Webhooks arrive twice', 4, 0.8, '2026-02-01', NULL);";
    lessons.execute_batch(table).unwrap();
    let mut client = sandbox.serve();
    let found = client.ok("capture_lesson", json!({ "project": "shop", "find": "event", "max_lessons": 1 }));
    assert_has(&found, &["reinforced 4×", "Webhooks arrive twice\n  **Solution:** Deduplicate by event id."]);
    assert_has(
        &client.ok("vault_search", json!({ "query": "webhook", "rank_by": "hybrid" })),
        &["reinforced 5×, confidence 0.82"],
    );
    eventually(|| {
        number(&lessons, "SELECT confidence FROM lesson_reinforcement WHERE reinforcements = 6")
            == Some(0.838)
    });
}

#[test]
fn relevance_decays_once_across_processes() {
    let sandbox = Sandbox::shop("");
    let mut client = sandbox.serve();
    client.ok("vault_query", json!({ "path": TASKS }));
    client.append(TASKS, "x");
    client.ok("session_briefing", json!({ "project": "shop" }));
    let mut other = sandbox.serve();
    eventually(|| {
        sandbox.data("relevance.db").exists()
            && number(&open(&sandbox, "relevance.db"), "SELECT score FROM section_scores") == Some(0.729)
    });
    other.ok("session_briefing", json!({ "project": "shop" }));
    other.ok("vault_query", json!({ "project": "blog" }));
    let relevance = open(&sandbox, "relevance.db");
    eventually(|| number(&relevance, "SELECT score FROM section_scores WHERE project = 'blog'") == Some(0.3));
    assert_eq!(number(&relevance, "SELECT score FROM section_scores WHERE section = 'tasks'"), Some(0.729));
}

#[test]
fn corrupt_trackers_fail_no_call_and_start_again() {
    let sandbox = Sandbox::shop("");
    std::fs::create_dir_all(sandbox.data("")).unwrap();
    for name in ["relevance.db", "lesson_reinforcement.db", "usage.db"] {
        std::fs::write(sandbox.data(name), [0x5a; 8192]).unwrap();
    }
    let mut client = sandbox.serve();
    assert_has(&client.ok("session_briefing", json!({ "project": "shop" })), &["Write tests"]);
    eventually(|| {
        sandbox
            .serve()
            .ok("vault_health", json!({ "include_usage": true }))
            .contains("session_briefing: 1 call")
    });
    assert!(sandbox.data("usage.db.corrupt").exists());
}
