//! Queries over values as people and other programs store them, and totals over those values.

use serde_json::{Value, json};

use crate::asking::rows;
use crate::support::{Client, Sandbox, assert_has};

/// A vault with one note for each of the `frontmatters`, named by its index.
fn vault_with(frontmatters: &[&str]) -> Sandbox {
    let sandbox = Sandbox::without_git("");
    for (index, yaml) in frontmatters.iter().enumerate() {
        sandbox.put(&format!("{index}.md"), format!("---\n{yaml}\n---\n"));
    }
    sandbox
}

/// The names of the notes that a search with `arguments` selects, joined without a separator.
fn selected(client: &mut Client, mut arguments: Value) -> String {
    arguments["fields"] = "file.name".into();
    rows(&client.ok("vault_search", arguments)).iter().map(|row| row[1]).collect()
}

#[test]
fn a_number_that_is_stored_as_text_counts_as_one() {
    let sandbox = vault_with(&["n: 8", "n: \"10\"", "n: \u{a0}9", "n\u{a0}: 11", "n: [12]", "n: '2'"]);
    let mut client = sandbox.serve();
    for (condition, wanted) in [
        ("n >= 7", "01234"),
        ("n > \"9\"", "134"),
        ("n == 10", "1"),
        ("n + 1 == 11", "1"),
        ("n * 2 < 17", "05"),
    ] {
        assert_eq!(selected(&mut client, json!({ "where": condition })), wanted, "{condition}");
    }
    assert_eq!(selected(&mut client, json!({ "sort": "n" })), "502134");
    let padded = client.ok("vault_search", json!({ "path": "0.md", "fields": "\"0\" + n" }));
    assert_eq!(rows(&padded), [["0.md", "08"]]);
}

#[test]
fn every_clear_spelling_of_a_date_is_that_date() {
    let spellings = [
        "d: 2026/03/15",
        "d: 15.03.2026",
        "d: 03/15/2026",
        "d: March 15, 2026",
        "d: 15 Mar 2026",
        "d: Sunday, March 15th 2026",
        "d: 2026-3-15",
        "d: 2026年3月15日",
        "d: 20260315",
        "d: Trip on 15 March 2026",
    ];
    let sandbox = vault_with(&spellings);
    let mut client = sandbox.serve();
    for condition in ["d == 2026-03-15", "d > \"2026-03-14\" && d < \"2026-03-16\""] {
        assert_eq!(selected(&mut client, json!({ "where": condition })), "012345678", "{condition}");
    }
}

#[test]
fn a_note_that_cannot_be_judged_is_named_unless_something_else_excludes_it() {
    let sandbox = vault_with(&[
        "rating: 8\nkind: book",
        "rating: superb\nkind: book",
        "rating: PG-13\nkind: film",
        "kind: book\nrating:\u{a0}9",
        "kind: book\ndue: 01/02/2026",
        "title: [unclosed",
    ]);
    let mut client = sandbox.serve();
    let mut search = |condition| client.ok("vault_search", json!({ "where": condition }));
    assert_has(&search("rating >= 7 && kind == \"book\""), &["Could not judge 2 notes", "): 1.md, 3.md\n"]);
    for condition in ["due < \"2026-06-01\"", "due == 2026-02-01", "due == 2026-01-02"] {
        assert_has(&search(condition), &["No matches found", "Could not judge 1 note", "4.md"]);
    }
}

#[test]
fn totals_cover_every_page_and_name_what_they_skip() {
    let sandbox =
        vault_with(&["price: 1200", "price: \"350.5\"", "price: [1, 2]", "price: ask", "kind: gift"]);
    let mut client = sandbox.serve();
    let totals = client.ok(
        "vault_search",
        json!({ "fields": "sum(price), count(), count(price), max(price)", "max_results": 1 }),
    );
    assert_has(&totals, &["3.md\nsum(price): 1553.5\ncount(): 5\ncount(price): 4\nmax(price): 1200"]);
    assert!(!totals.contains('|'), "{totals}");

    let with_rows =
        client.ok("vault_search", json!({ "path": "2.md", "fields": "price.sum(), min(5, 4), avg(price)" }));
    assert_has(&with_rows, &["avg(price): 1.5\n", "| 2.md | 3 | 4 |"]);
    assert_has(&client.refused("vault_search", json!({ "fields": "mean(price).round(1)" })), &["on its own"]);
    assert!(client.ok("vault_search", json!({ "fields": "sum(kind)" })).ends_with("sum(kind): (none)"));
    let (_, json) = sandbox.run(&["search", "--fields", "count()", "--json"], &[]);
    assert_eq!(serde_json::from_str::<Value>(&json).unwrap()["totals"], json!({ "count()": 5 }));
}

#[test]
fn a_base_shows_each_group_with_its_summaries() {
    let sandbox = vault_with(&["kind: b\nprice: 2", "kind: a\nprice: 3", "kind: b\nprice: 4", "price: 1"]);
    sandbox.put(
        "All.base",
        "filters: price\nviews:\n  - name: All\n    groupBy: { property: kind }\n    summaries: { price: Sum }\n",
    );
    let reply = sandbox.serve().ok("vault_query", json!({ "path": "All.base", "view": "rows" }));
    let groups =
        "3 groups by kind:\n- a: 1 row; Sum of price: 3\n- b: 2 rows; Sum of price: 6\n- (none): 1 row;";
    assert_has(&reply, &[groups, "\nSum of price: 10\n"]);
}

#[test]
fn short_durations_repeated_links_and_fields_behind_an_emoji_are_read_as_in_obsidian() {
    let sandbox = Sandbox::without_git("//- a.md\n[[b]] and [[b|again]]\n- 🎭 Genre:: satire\n//- b.md\nx\n");
    let fields = r#"duration("45s"), duration("90m"), duration("1d"), file.links.length, genre"#;
    let reply = sandbox.serve().ok("vault_search", json!({ "path": "a.md", "fields": fields }));
    assert_eq!(rows(&reply), [["a.md", "45 seconds", "1.5 hours", "1 day", "2", "satire"]]);
}

#[test]
fn a_template_is_no_row_and_no_task_unless_the_path_names_it() {
    let note = "---\nkind: book\n---\n- [ ] Read\n";
    let sandbox = Sandbox::without_git(&format!(
        "//- .obsidian/templates.json\n{{\"folder\": \"Meta/Forms\"}}\n//- Meta/Forms/Book.md\n{note}//- Dune.md\n{note}"
    ));
    let mut client = sandbox.serve();
    for arguments in [json!({ "where": "kind == \"book\"" }), json!({ "tasks": "open" })] {
        let reply = client.ok("vault_search", arguments.clone());
        assert!(reply.contains("Dune.md") && !reply.contains("Book.md"), "{reply}");
        let mut with_path = arguments;
        with_path["path"] = "Meta/Forms".into();
        assert_has(&client.ok("vault_search", with_path), &["Book.md"]);
    }
    assert_has(
        &client.ok("vault_search", json!({ "where": "file.inFolder(\"Meta\")" })),
        &["Left out: 1 template."],
    );
    assert_has(&client.ok("vault_search", json!({ "query": "read" })), &["Book.md"]);
}

#[test]
fn a_backslash_before_a_quote_or_a_slash_keeps_its_meaning() {
    let sandbox = vault_with(&[r"dir: a\b/c"]);
    let fields = r#"dir.replace("b", "") + "\\", dir.split(/[\\/]/).length, /b\/c/.matches(dir)"#;
    let reply = sandbox.serve().ok("vault_search", json!({ "fields": fields }));
    assert_eq!(rows(&reply), [["0.md", r"a\/c\", "3", "true"]]);
}
