use serde_json::{Value, json};

use crate::support::{Sandbox, assert_has, eventually};

const NOTES: &str = "\
//- a.md
Acme and Acme, not acme.
//- Work/b.md
---
client: Acme
---
//- Work/skip.md
Acme
//- Secret/c.md
Acme
//- .hiveprivate
Secret/
//- .hiveignore
Work/skip.md
";

fn replacing(more: Value) -> Value {
    let mut arguments = json!({ "find": "Acme", "replace": "Initech", "replace_all": true });
    arguments.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    arguments
}

fn replaced_in(sandbox: &Sandbox) -> Vec<&'static str> {
    let all = ["a.md", "Work/b.md", "Work/skip.md", "Secret/c.md"];
    all.into_iter().filter(|path| sandbox.text(path).contains("Initech")).collect()
}

#[test]
fn every_match_is_replaced_in_one_commit_that_a_revert_takes_back() {
    let sandbox = Sandbox::new(NOTES);
    sandbox.put("old.md", b"Acme \xe9");
    let mut client = sandbox.serve();
    let preview = client.ok("vault_patch", replacing(json!({ "dry_run": true })));
    assert_has(
        &preview,
        &["4 places in 3 notes", "- a.md (2): Initech and Initech, not acme.", "not readable: old.md"],
    );
    assert!(replaced_in(&sandbox).is_empty());

    assert_has(
        &client.ok("vault_patch", replacing(json!({}))),
        &["Changed 4 places in 3 notes", "\"committed\": true"],
    );
    assert_eq!(replaced_in(&sandbox), ["a.md", "Work/b.md", "Work/skip.md"]);
    assert_eq!(sandbox.git("log --format=%s"), "vault: patch 3 notes\nstart\n");
    client.ok("vault_write", json!({ "operation": "revert", "revision": "HEAD" }));
    assert_eq!(sandbox.git("diff HEAD~2 --stat"), "");
}

#[test]
fn a_path_limits_what_is_replaced() {
    for (path, wanted) in
        [("a", &["a.md"][..]), ("Work", &["Work/b.md", "Work/skip.md"]), ("!Work/s*", &["a.md", "Work/b.md"])]
    {
        let sandbox = Sandbox::new(NOTES);
        sandbox.serve().ok("vault_patch", replacing(json!({ "path": path })));
        assert_eq!(replaced_in(&sandbox), wanted);
    }
}

#[test]
fn line_endings_and_a_byte_order_mark_stay() {
    let sandbox = Sandbox::new("");
    sandbox.put("a.md", "\u{feff}one\r\ntwo\r\none\r\ntwo\r\n");
    sandbox.serve().ok("vault_patch", replacing(json!({ "find": "one\ntwo", "replace": "1\n2" })));
    assert_eq!(sandbox.text("a.md"), "\u{feff}1\r\n2\r\n1\r\n2\r\n");
}

#[test]
fn one_note_that_cannot_take_it_stops_all() {
    let sandbox = Sandbox::new(NOTES);
    let mut client = sandbox.serve();
    for (more, cause) in [
        (json!({ "replace": "Initech: [" }), "Work/b.md: This would make the note's frontmatter invalid"),
        (json!({ "find": "ACME" }), "not found"),
        (json!({ "path": "Secret" }), "not found"),
        (json!({ "path": "!Works" }), "Did you mean: Work?"),
        (json!({ "path": "," }), "not found"),
        (json!({ "replace": "x".repeat(6 << 20), "path": "a.md" }), "limit of 10 MB"),
        (json!({ "set_properties": "a: 1" }), "two calls"),
    ] {
        assert_has(&client.refused("vault_patch", replacing(more)), &[cause]);
    }
    assert!(sandbox.is_clean());
}

#[test]
fn a_kill_leaves_all_replaced_or_none_whatever_an_editor_does_next() {
    for (step, count) in [("staged", 0), ("intent-recorded", 0), ("renamed", 3), ("followed", 3)] {
        let sandbox = Sandbox::new(NOTES);
        let mut dying = sandbox.serve_with(&[("FAILPOINTS", &format!("{step}=return"))]);
        assert_eq!(dying.call("vault_patch", replacing(json!({}))), None);
        sandbox.put("a.md", sandbox.text("a.md") + "typed\n");
        sandbox.serve().append("a.md", "after");
        eventually(|| sandbox.is_clean());
        assert_eq!(replaced_in(&sandbox).len(), count, "{step}");
        assert_has(&sandbox.text("a.md"), &["typed"]);
    }
}

#[test]
fn a_key_that_is_being_removed_stays_out_of_the_journal() {
    let key = ["ghp", "_", &"a1B2c3".repeat(6)].concat();
    let sandbox = Sandbox::new(&format!("//- a.md\n{key}\n//- b.md\n{key}\n"));
    sandbox.serve().ok("vault_patch", replacing(json!({ "find": key, "idempotency_key": "k" })));
    let keys = std::fs::read_dir(sandbox.vault.join(".git/hive/keys")).unwrap();
    let stored: Vec<_> = keys.map(|file| std::fs::read_to_string(file.unwrap().path()).unwrap()).collect();
    assert!(stored.len() == 1 && !stored[0].contains(&key));
}

#[test]
fn a_patch_of_one_note_is_previewed_as_a_diff() {
    let sandbox = Sandbox::new(NOTES);
    let arguments = json!({ "path": "Work/b", "set_properties": "client: Initech", "dry_run": true });
    assert_has(&sandbox.serve().ok("vault_patch", arguments), &["\n-client: Acme\n+client: Initech\n"]);
    assert!(sandbox.is_clean() && replaced_in(&sandbox).is_empty());
}

#[test]
fn a_tag_is_renamed_with_its_children_and_what_still_names_it_is_listed() {
    let sandbox = Sandbox::new(
        "//- a.md\n---\ntags: [wip]\n---\n#wip/draft #wiper\n//- b.md\n#WIP\n//- c.md\n#wiper\n\
         //- d.md\n```dataview\nLIST FROM #wip\n```\n",
    );
    let mut client = sandbox.serve();
    assert_has(&client.refused("vault_patch", json!({ "rename_tag": "wipe -> x" })), &["no note", "wiper"]);
    assert_has(
        &client.refused("vault_patch", json!({ "rename_tag": "wip -> in work" })),
        &["cannot be a tag"],
    );
    assert_has(&client.refused("vault_patch", json!({ "rename_tag": "wip" })), &["old -> new"]);
    let reply = client.ok("vault_patch", json!({ "rename_tag": "wip -> doing" }));
    assert_has(&reply, &["3 places in 2 notes: a.md, b.md\n", "of 1 file: d.md:2\n"]);
    assert_eq!(sandbox.committed("a.md"), "---\ntags: [doing]\n---\n#doing/draft #wiper\n");
    assert_eq!(sandbox.git("log -1 --format=%s"), "vault: rename the tag wip → doing\n");
    client.ok("vault_write", json!({ "operation": "revert", "revision": "HEAD" }));
    assert_eq!(sandbox.git("diff HEAD~2 --stat"), "");
}

#[test]
fn links_that_would_break_and_tags_that_would_merge_are_told() {
    let sandbox = Sandbox::new("//- Acme.md\n#a #b\n//- n.md\n[[Acme]] [[Acme Ltd]]\n");
    let mut client = sandbox.serve();
    assert_has(
        &client
            .ok("vault_patch", replacing(json!({ "find": "Acme]]", "replace": "Apex]]", "dry_run": true }))),
        &["this breaks 1 link."],
    );
    assert_has(&client.ok("vault_patch", json!({ "rename_tag": "a -> B" })), &["the two become one"]);
}

const LIBRARY: &str = r##"//- Shelf/Dune.md
---
tags: [book/space]
rating: 9
shop: Acme
---
My rating of [[Acme contract|Acme]] at https://example.com/Acme stands.
//- Shelf/Emma.md
A #book with no properties.
//- Shelf/Both.md
---
rating: 1
score: 2
---
//- Forms/Book.md
---
title: <% "Book: " + tp.file.title %>
rating:
tags:
  - book
---
//- Acme contract.md
```base
filters: tags.contains("#book") && rating && shop != "Acme"
```
```dataview
TABLE rating
```
//- Books.base
filters:
  and:
    - file.hasTag("book", "film") # Kept.
    - 'note.rating > 7 && shop == "Acme" && !file.hasLink("Acme")'
formulas:
  label: if(file.hasTag("book"), "book", "rating")
properties:
  note.rating: { displayName: rating }
views:
  - name: rating
    order: [file.name, rating]
    sort:
      - property: rating
    summaries: { rating: Sum }
//- Map.canvas
{"nodes":[{"id":"a","type":"text","text":"#book from Acme"},{"id":"b","type":"file","file":"Acme contract.md"}]}
"##;

/// Makes the bulk edit with `arguments` in the library, and checks that the base keeps its row and that a revert restores
/// every byte. `check` gets the sandbox and the reply in between.
fn edit_library(arguments: Value, check: impl Fn(&Sandbox, &str)) {
    let sandbox = Sandbox::new(LIBRARY);
    let mut client = sandbox.serve();
    let reply = client.ok("vault_patch", arguments);
    let base = client.ok("vault_query", json!({ "path": "Books.base", "view": "rows" }));
    assert_has(&base, &["1 row", "| Shelf/Dune.md | Dune | 9 |"]);
    assert!(sandbox.is_clean());
    check(&sandbox, &reply);
    client.ok("vault_write", json!({ "operation": "revert", "revision": "HEAD" }));
    assert_eq!(sandbox.git("diff HEAD~2 --stat"), "");
}

#[test]
fn a_renamed_tag_is_renamed_in_bases_and_canvases_and_a_template_is_named() {
    edit_library(json!({ "rename_tag": "book -> reading" }), |sandbox, reply| {
        assert_has(reply, &["patch it as text: Forms/Book.md"]);
        let base = sandbox.text("Books.base");
        assert_has(
            &base,
            &[r#"hasTag("reading", "film") # Kept."#, r#"if(file.hasTag("reading"), "book", "rating")"#],
        );
        assert_has(&sandbox.text("Acme contract.md"), &[r##"tags.contains("#reading")"##]);
        assert_has(&sandbox.text("Map.canvas"), &["#reading from Acme"]);
    });
}

#[test]
fn a_renamed_property_is_renamed_in_bases_and_what_keeps_it_is_named() {
    edit_library(
        json!({ "rename_property": "rating -> score", "path": "!Shelf/Both.md" }),
        |sandbox, reply| {
            assert_has(reply, &["as text: Forms/Book.md", "the two become one", "Acme contract.md:5"]);
            assert_has(&sandbox.text("Shelf/Dune.md"), &["\nscore: 9\n", "My rating of"]);
            let base = sandbox.text("Books.base");
            let kept = [r#""book", "rating")"#, "name: rating\n"];
            assert_has(&base, &kept);
            assert_has(&base, &["note.score: { displayName: rating }", "property: score", "{ score: Sum }"]);
        },
    );
    edit_library(json!({ "rename_property": "rating -> my score" }), |sandbox, _| {
        assert_has(&sandbox.text("Acme contract.md"), &[r#"&& note["my score"] &&"#]);
    });
}

#[test]
fn a_rename_is_refused_if_it_would_mislead_a_base_or_lose_tags() {
    let sandbox = Sandbox::new(LIBRARY);
    let mut client = sandbox.serve();
    let refusal = client.refused("vault_patch", json!({ "rename_property": "rating -> score" }));
    assert_has(&refusal, &["both properties: Shelf/Both.md"]);
    assert_has(
        &client.refused("vault_patch", json!({ "rename_property": "tags -> labels" })),
        &["lose them"],
    );
    let reply = client.ok("vault_patch", json!({ "rename_property": "rating -> score", "path": "Shelf" }));
    assert_has(&reply, &["Left out, since they have both properties: Shelf/Both.md"]);
}

#[test]
fn a_replacement_leaves_link_targets_and_follows_values_into_bases() {
    edit_library(replacing(json!({})), |sandbox, reply| {
        assert_has(reply, &["Left in link targets: 2 matches."]);
        assert_has(
            &sandbox.text("Shelf/Dune.md"),
            &["[[Acme contract|Initech]] at https://example.com/Acme "],
        );
        assert_has(&sandbox.text("Books.base"), &[r#"shop == "Initech" && !file.hasLink("Acme")"#]);
        assert_has(&sandbox.text("Map.canvas"), &["from Initech", r#""file":"Acme contract.md""#]);
    });
    edit_library(
        replacing(json!({ "find": "https://example.com", "replace": "https://example.org" })),
        |sandbox, _| {
            assert_has(&sandbox.text("Shelf/Dune.md"), &["https://example.org/Acme"]);
        },
    );
}

#[test]
fn a_base_outside_the_path_is_named_if_it_keeps_the_old_name() {
    let sandbox = Sandbox::new(LIBRARY);
    let reply =
        sandbox.serve().ok("vault_patch", json!({ "rename_property": "shop -> seller", "path": "Shelf" }));
    assert_has(&reply, &["Changed 1 place in 1 note", "Books.base:4"]);
}

#[test]
fn properties_are_set_and_removed_in_a_folder_or_a_glob() {
    let arguments = json!({ "path": "Shelf/*.md, Forms", "set_properties": "owned: true", "remove_properties": ["score"] });
    edit_library(arguments, |sandbox, reply| {
        assert_has(reply, &["3 notes", "as text: Forms/Book.md"]);
        assert_eq!(sandbox.text("Shelf/Both.md"), "---\nrating: 1\nowned: true\n---\n");
        assert_has(&sandbox.text("Shelf/Emma.md"), &["---\nowned: true\n---\nA #book"]);
    });
    let sandbox = Sandbox::new(LIBRARY);
    let refusal =
        sandbox.serve().refused("vault_patch", json!({ "path": "Shelf", "set_properties": "a: [" }));
    assert_has(&refusal, &["`set_properties` is not valid YAML"]);
}

#[test]
fn a_replacement_leaves_a_bases_code_and_says_what_it_leaves_or_breaks() {
    let base = "filters: kind == \"day\" && file.mtime > now() - \"1 day\"\n";
    let sandbox =
        Sandbox::new(&format!("//- b.base\n{base}//- a.md\n[[T#day plan]]\n//- T.md\n# day plan\n"));
    let arguments = replacing(json!({ "find": "day", "replace": "date", "path": "!T.md" }));
    assert_has(&sandbox.serve().ok("vault_patch", arguments), &["settings: b.base", "this breaks 1 link"]);
    assert_eq!(sandbox.text("b.base"), base.replacen("day", "date", 1));
}

#[test]
fn a_key_is_replaced_wherever_it_is() {
    let key = crate::support::made_up_key();
    let files = [
        ("a.md", format!("https://example.com/?k={key}\n")),
        ("b.base", format!("# {key}\nviews: []\n")),
        ("c.canvas", format!(r#"{{"nodes":[{{"url":"https://example.com/?k={key}"}}]}}"#)),
    ];
    let sandbox = Sandbox::without_git("");
    for (path, text) in &files {
        sandbox.put(path, text);
    }
    sandbox.serve().ok("vault_patch", replacing(json!({ "find": key, "replace": "gone" })));
    for (path, text) in &files {
        assert_eq!(sandbox.text(path), text.replace(&key, "gone"));
    }
}

#[test]
fn a_base_that_a_rename_cannot_reach_is_named_and_a_new_name_stays_text() {
    let sandbox = Sandbox::new(
        "//- a.md\n---\ndone: 1\n---\n> ```base\n> filters: done\n> ```\n//- bad.base\nfilters: [done\n\
         //- b.base\nviews:\n  - order:\n      - done\n",
    );
    let reply = sandbox.serve().ok("vault_patch", json!({ "rename_property": "done -> null" }));
    assert_has(&reply, &["as text: bad.base", "a.md:5"]);
    assert_has(&sandbox.text("b.base"), &["- 'null'\n"]);
}
