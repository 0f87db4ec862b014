use serde_json::json;

use crate::asking::{SHELF, rows};
use crate::support::{Sandbox, assert_has};

const BASE: &str = r#"//- Books.base
filters:
  not:
    - file.inFolder("Old")
    - file.ext == "base"
formulas:
  Twice: rating * 2
  Half way: formula.Twice / 4
  Loop: formula.Loop
  Odd: rating.plugin()
properties:
  note.rating: { displayName: Stars }
summaries:
  Top: values.sort().reverse()[0]
views:
  - type: cards
    name: Best
    filters:
      or:
        - rating > 8
        - and: ['categories.contains(link("Books"))', "!year"]
    order: [rating, formula.Half way, formula.Odd]
    sort: [{ column: note.rating, direction: DESC }]
    summaries: { rating: Average, formula.Twice: Top }
  - name: Files
    groupBy: { property: file.ext, direction: DESC }
    limit: 3
  - name: Mine
    filters: list(categories).contains(this) || file.hasLink(this.file)
  - name: Endless
    order: [formula.Loop]
"#;

#[test]
fn each_view_gives_its_rows() {
    let sandbox = Sandbox::without_git(&format!(
        "{SHELF}{}",
        BASE.replace('\n', "\r\n").replacen("\r\n", "\n\u{feff}", 1)
    ));
    let mut client = sandbox.serve();
    let best = client.ok("vault_query", json!({ "path": "Books.base", "view": "rows" }));
    assert_eq!(
        rows(&best),
        [
            ["Shelf/Dune.md", "10", "5", ""],
            ["Shelf/Emma 10.md", "9", "4.5", ""],
            ["Shelf/Emma 2.md", "7", "3.5", ""]
        ]
    );
    assert_has(
        &best,
        &[
            "Other views: Files, Mine",
            "no function `plugin`",
            "Average of Stars: 8.6667\nTop of Twice: 20",
            "| path | Stars | Half way |",
        ],
    );
    let files = client.ok("vault_query", json!({ "path": "[[Books.base#files]]", "max_lines": 2 }));
    assert_eq!(rows(&files), [["cover.png", "png"], ["Books.md", "md"]]);
    assert_has(&files, &["1 more row; continue with offset=3"]);
    assert_eq!(
        rows(&client.ok("vault_query", json!({ "path": "Books.base#Files", "offset": 3 }))),
        [["Shelf/Catan.md", "md"]]
    );
    assert_eq!(rows(&client.ok("vault_query", json!({ "path": "Books.base#Mine" }))), [["Books.md"]]);
    assert!(client.ok("vault_query", json!({ "path": "Books.base" })).starts_with("filters:"));

    assert_has(&client.refused("vault_query", json!({ "path": "Books.base#Worst" })), &["has: Best, Files"]);
    assert_has(&client.refused("vault_query", json!({ "path": "Books.base#Endless" })), &["uses itself"]);
    sandbox.put("Bad.base", "filters: rating >\n");
    assert_has(
        &client.refused("vault_query", json!({ "path": "Bad.base", "view": "rows" })),
        &["filter `rating >`, at its end"],
    );
}

#[test]
fn embeds_are_filled_in_once_and_a_base_is_seen_from_its_note() {
    let top = "---\nx: 1\n---\nTop ![[b#Part]] ![](b.md#^id) ![[b#Par]] ![[cover.png]] `![[b]]`\n\n\
               ```base\nfilters: file.name == this.file.name\n```\n![[Herbert]]\n";
    let sandbox = Sandbox::without_git(&format!(
        "{SHELF}{BASE}//- a.md\n{top}//- b.md\n## Part\nInner ![[a]]\n## Rest\nNot this\n\nBlock ^id\n//- Herbert.md\n![[Books.base#Mine]]\n"
    ));
    let mut client = sandbox.serve();
    let text = client.ok("vault_query", json!({ "path": "a", "expand": true }));
    assert_has(
        &text,
        &[
            "Top \n<!-- embedded from b.md#Part -->\n## Part\nInner ![[a]] <!-- not filled in",
            "\nBlock ^id\n<!-- end of b.md#^id --> ![[b#Par]] ![[cover.png]] `![[b]]`",
            "| a.md |",
            "View 'Mine': 2 rows",
            "| Shelf/Dune.md |",
        ],
    );
    assert!(!text.contains("Not this") && !text.contains("```"), "{text}");
    client.refused("vault_write", json!({ "path": "a", "operation": "replace", "content": text }));

    for level in 0..9 {
        sandbox.put(&format!("{level}.md"), format!("![[{}]] ", level + 1).repeat(50));
    }
    assert_has(&client.ok("vault_query", json!({ "path": "0", "expand": true })), &["too many embeds"]);
}

#[test]
fn a_base_is_written_only_if_every_view_still_parses() {
    let sandbox = Sandbox::shop("");
    let mut client = sandbox.serve();
    let path = "10_projects/shop/Best.base";
    let yaml = "views:\n  - name: All\n  - name: Best\n    filters: rating > 7\n";
    let create = |content: &str| json!({ "path": path, "operation": "create", "content": content });
    assert_has(&client.refused("vault_write", create("# Title\ntext")), &["not valid YAML"]);
    let with_key = format!("filters: token == \"{}\"\n", crate::support::made_up_key());
    assert_has(&client.refused("vault_write", create(&with_key)), &["not valid YAML"]);
    client.ok("vault_write", create(yaml));
    assert_eq!(sandbox.committed(path), yaml);

    for (find, replace, mistake) in
        [("name: All", "name: [All", "not valid YAML"), ("> 7", "> (7", "`)` is missing")]
    {
        assert_has(
            &client.refused("vault_patch", json!({ "path": path, "find": find, "replace": replace })),
            &[mistake],
        );
    }
    assert_has(&client.refused("vault_write", json!({ "path": path, "content": "more" })), &["not Markdown"]);
    assert_has(
        &client.refused("vault_patch", json!({ "path": path, "set_properties": "a: 1" })),
        &["not Markdown"],
    );
    client.ok("vault_patch", json!({ "path": path, "find": "> 7", "replace": "> 8" }));
    assert_eq!(sandbox.committed(path), yaml.replace('7', "8"));

    let mut other = sandbox.serve();
    sandbox.put(path, "views: [\n");
    other.ok("vault_query", json!({ "path": path }));
    other.ok("vault_write", json!({ "path": path, "operation": "replace", "content": yaml }));
    assert_eq!(sandbox.committed(path), yaml);
}
