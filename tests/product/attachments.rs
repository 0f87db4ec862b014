use serde_json::json;

use crate::support::{Sandbox, assert_has};

#[test]
fn a_canvas_is_searched_and_read_as_its_cards() {
    let canvas = json!({
        "nodes": [
            { "id": "b", "type": "file", "file": "a.md", "x": 0, "y": 90, "width": 5, "height": 5 },
            { "id": "a", "type": "text", "text": "# Ask the wombat\n```\nopen", "x": 10, "y": 10, "width": 5, "height": 5 },
            { "id": "g", "type": "group", "label": "Ideas", "x": 0, "y": 0, "width": 50, "height": 50 },
        ],
        "edges": [{ "id": "e", "fromNode": "a", "toNode": "b", "label": "then" }],
    });
    let sandbox = Sandbox::without_git(&format!(
        "//- a.md\nText\n//- m.canvas\n{canvas}//- bad.canvas\n{{\"nodes\": 1"
    ));
    let mut client = sandbox.serve();
    assert_has(
        &client.ok("vault_query", json!({ "path": "m.canvas", "view": "rows" })),
        &[
            "## Card 2, in Ideas\n",
            "## Card 3\n![[a.md]]\n",
            "## Arrows\n- Card 2 (Ask the wombat) → Card 3 (a.md): then",
        ],
    );
    assert_eq!(client.ok("vault_query", json!({ "path": "m.canvas" })), canvas.to_string());
    for query in ["wombat", "asking wombats"] {
        assert_has(&client.ok("vault_search", json!({ "query": query })), &["1 note", "### m.canvas"]);
    }
    assert!(
        client.ok("vault_search", json!({ "query": "fromNode", "ranked": false })).starts_with("No matches")
    );
    assert_has(&client.ok("vault_query", json!({ "path": "a", "view": "links" })), &["m.canvas"]);
    assert_has(&client.ok("vault_health", json!({})), &["bad.canvas (The canvas is damaged", "(1 note"]);
}
