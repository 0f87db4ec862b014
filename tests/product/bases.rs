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
    assert_eq!(rows(&best), [["Shelf/Dune.md", "10", "5", ""], ["Shelf/Emma 2.md", "7", "3.5", ""]]);
    assert_has(
        &best,
        &[
            "Other views: Files, Mine",
            "no function `plugin`",
            "Average of Stars: 8.5\nTop of Twice: 20",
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
