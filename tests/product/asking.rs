use serde_json::{Value, json};

use crate::support::{Client, Sandbox, assert_has};

pub const SHELF: &str = r#"//- Books.md
![[Books.base]]
//- Old/Books.md
Another note of that name.
//- Shelf/Dune.md
---
categories: ["[[Books]]"]
rating: 10
year: 1965
read: 2020-03-01
tags: [Fiction/Space]
shop: { name: Corner, price: 7.5 }
Due Date: "2020-05-01T10:30"
---
![[cover.png]] by [[Herbert]]
//- Shelf/Emma 2.md
---
categories: [[Books|novels]]
rating: 7
status: [done]
---
//- Shelf/Emma 10.md
---
categories: ["[[Old/Books]]"]
rating: "9"
---
//- Shelf/Catan.md
A game. [rating:: 9]
players:: 3, 4
//- Herbert.md
---
born: 1920-10-08
---
//- cover.png
x
"#;

/// The cells of each row of the table in `reply`, without its header.
pub fn rows(reply: &str) -> Vec<Vec<&str>> {
    let lines = reply.lines().filter_map(|line| line.strip_prefix("| ")?.strip_suffix(" |"));
    lines.skip(2).map(|line| line.split(" | ").collect()).collect()
}

fn names(client: &mut Client, mut arguments: Value) -> String {
    arguments["fields"] = "file.name".into();
    rows(&client.ok("vault_search", arguments)).iter().map(|row| row[1]).collect::<Vec<_>>().join(",")
}

#[test]
fn values_compare_as_their_types_and_others_do_not_match() {
    let sandbox = Sandbox::without_git(SHELF);
    let mut client = sandbox.serve();
    for (condition, wanted) in [
        ("rating >= 7", "Catan,Dune,Emma 10,Emma 2"),
        ("rating = \"9\"", "Catan,Emma 10"),
        ("categories.contains(link(\"Books\"))", "Dune,Emma 2"),
        ("categories == [[Old/Books]]", "Emma 10"),
        ("rating > 7 and not year = 1965 OR status == 'done'", "Catan,Emma 10,Emma 2"),
        ("read < \"2020-03-02\" && read > 2020-02-29 && read + '1M' == date('2020-04-01')", "Dune"),
        ("file.mtime > today() - \"7d\" && file.inFolder('old')", "Books"),
        ("shop.price < 8 && note['due date'].hour == 10 && due_date", "Dune"),
        ("file.hasTag('#fiction') && tags.contains('fiction/space')", "Dune"),
        ("file.hasLink('Herbert') && file.embeds.length == 1", "Dune"),
        ("file.backlinks.contains(link('Dune')) && born.isEmpty()", "Books"),
        ("players.contains(4)", "Catan"),
        ("year.lower() || rating.length > 1 || year / 0 || read > 5", ""),
    ] {
        assert_eq!(names(&mut client, json!({ "where": condition })), wanted, "{condition}");
    }
}

#[test]
fn each_function_gives_what_obsidians_help_says() {
    let sandbox = Sandbox::without_git(SHELF);
    let mut client = sandbox.serve();
    for (expression, wanted) in [
        ("1 + 2 * (3 - 1) % 3 / -2", "0.5"),
        (r#"date("2024-12-01") + "1M" + "4h" + "3m""#, "2025-01-01 04:03"),
        (r#"[(now() + "1d") - now(), (read + duration("1d") * 2 - read).days]"#, "86400000, 2"),
        (
            r#"[read.format("ddd D.M."), due_date.time(), due_date.date(), (now() - "3d").relative()]"#,
            "Sun 1.3., 10:30:00, 2020-05-01, 3 days ago",
        ),
        (
            r#"[if(year, "a"), if(nothing, "a", "b"), nothing || "c", max(1, 3), min([4, 2]), number("3.4")]"#,
            "a, b, c, 3, 2, 3.4",
        ),
        (
            "[1.isTruthy(), 123.toString().isType('string'), {}.isEmpty(), ''.isEmpty(), 5.isEmpty()]",
            "true, true, true, true, false",
        ),
        (
            "['hello'.containsAll('h', 'e'), 'hello'.containsAny('x', 'E'), 'hello'.endsWith('lo')]",
            "true, false, true",
        ),
        (
            r#"["a:b:c".replace(/:/, "-"), "a:b:c".replace(/:/g, "-"), "J S".replace(/(\w+) (\w+)/, "$2 $1x")]"#,
            "a-b:c, a-b-c, S Jx",
        ),
        (
            "['12'.repeat(2), 'héllo'.reverse(), 'héllo'.slice(1, -1), ' a b '.trim().title(), 'a,b,c'.split(',', 2).join('+')]",
            "1212, olléh, éll, A B, a+b",
        ),
        (
            "[(-5).abs(), (2.1).ceil(), (2.9).floor(), (2.5).round(), (2.3333).round(2), (3.14159).toFixed(2)]",
            "5, 3, 2, 3, 2.33, 3.14",
        ),
        ("[1, 2, 3, 4].filter(value > 1 && index < 3).map(value + 1).reduce(acc + value, 0)", "7"),
        ("[3, [1, 10], 3].flat().unique().sort().reverse().slice(1)", "3, 1"),
        (
            "[{'a': 1, b: 2}.keys(), shop.values(), [1, 2, 6].mean(), [1, 2, 6].median(), list(year)[0]]",
            "a, b, Corner, 7.5, 3, 2, 1965",
        ),
        (
            "[/^du/i.matches(file.name), link('Dune').linksTo(file('Herbert')), file.links[2].asFile().properties.born]",
            "true, true, 1920-10-08",
        ),
        (
            "[file.asLink('x') == file, file.ext, file.folder, file('cover.png').size, escapeHTML('<')]",
            "true, md, Shelf, 2, &lt;",
        ),
    ] {
        let reply =
            client.ok("vault_search", json!({ "path": "Shelf/Dune", "fields": format!("({expression})") }));
        assert_eq!(rows(&reply)[0][1], wanted, "{expression}");
    }
}

#[test]
fn a_question_combines_with_a_query_a_path_and_an_order() {
    let sandbox = Sandbox::without_git(SHELF);
    let mut client = sandbox.serve();
    for (arguments, wanted) in [
        (json!({ "path": "Shelf", "sort": "rating desc" }), "Dune,Catan,Emma 10,Emma 2"),
        (json!({ "path": "Emma*", "sort": "file.name" }), "Emma 2,Emma 10"),
        (json!({ "path": "!Shelf, !Old/**", "sort": ["born", "-file.name"] }), "Herbert,Books"),
        (json!({ "query": "books", "where": "rating < 9" }), "Emma 2"),
        (json!({ "query": "game novels", "ranked": true, "sort": "rating", "offset": 1 }), "Catan"),
    ] {
        assert_eq!(names(&mut client, arguments.clone()), wanted, "{arguments}");
    }
    assert_has(
        &client.ok("vault_search", json!({ "where": "rating > 9" })),
        &["### Shelf/Dune.md (rating: 10)"],
    );
    assert_has(
        &client.ok("vault_search", json!({ "where": "ratng > 7 || name" })),
        &["nearest is `rating`", "`file.name`"],
    );
    assert_has(&client.refused("vault_search", json!({ "path": "Shelv" })), &["Did you mean: Shelf"]);
}

#[test]
#[cfg_attr(windows, ignore = "Windows forbids one of its names")]
fn a_value_stays_in_its_cell() {
    let sandbox = Sandbox::without_git("//- a|b.md\n---\nv: \"x | y\\r\\nz \\\\| w\"\nlong: ");
    sandbox.put("a|b.md", sandbox.text("a|b.md") + &"é".repeat(400) + "\n---\n");
    let reply = sandbox.serve().ok("vault_search", json!({ "fields": "v, long" }));
    assert_eq!(rows(&reply)[0][..2], [r"a\|b.md", r"x \| y<br>z \\\| w"]);
    assert_has(&reply, &["é… |\n\n[truncated: values"]);
}

#[test]
fn pages_fit_together_in_every_kind_of_search() {
    let note = |n: usize| {
        format!(
            "//- n{n}.md\n---\nn: {}\n---\n{}\n\nOther words {n}.\n",
            n % 7,
            "quokka tail ".repeat(1 + n % 5)
        )
    };
    let sandbox = Sandbox::without_git(&(0..95).map(note).collect::<String>());
    let mut client = sandbox.serve();
    for mut arguments in
        [json!({ "query": "tails of a quokka" }), json!({ "query": "quokka" }), json!({ "sort": "n desc" })]
    {
        (arguments["fields"], arguments["max_results"]) = ("n".into(), 30.into());
        let mut seen = std::collections::HashSet::new();
        loop {
            let page = client.ok("vault_search", arguments.clone());
            assert!(rows(&page).iter().all(|row| seen.insert(row[0].to_owned())), "{arguments}");
            let Some((_, next)) = page.split_once("continue with offset=") else { break };
            arguments["offset"] = next.trim_end_matches(']').into();
        }
        assert_eq!(seen.len(), 95);
    }
    assert_has(
        &client.refused("vault_search", json!({ "query": "quokka", "offset": 95 })),
        &["past the end"],
    );
}

#[test]
fn an_expression_that_runs_away_is_refused() {
    let sandbox = Sandbox::without_git("//- a.md\nx\n");
    let mut client = sandbox.serve();
    let many = "'a'.repeat(9000).split('')";
    for (condition, cause) in [
        (format!("{many}.reduce(acc + acc, 'x')"), "5 million steps"),
        (format!("{many}.map({many})"), "5 million steps"),
        (format!("{many}.reduce([acc], 0)"), "limit of 160"),
    ] {
        assert_has(&client.refused("vault_search", json!({ "where": condition })), &[cause]);
    }
    let deepest = format!("{}1{} && 'a'.repeat(999999999999).isEmpty()", "list(".repeat(60), ")".repeat(60));
    assert_eq!(names(&mut client, json!({ "where": deepest })), "a");
}

#[test]
fn a_terminal_gets_an_aligned_table_and_a_script_typed_values() {
    let sandbox = Sandbox::without_git("//- 本.md\nn:: 1.5\n//- longer.md\nn:: 2, 3\n");
    let words = ["search", "--fields", "n", "--sort", "-n"];
    assert_has(
        &sandbox.run(&words, &[]).1,
        &["| --------- | ---- |\n| longer.md | 2, 3 |\n| 本.md     | 1.5  |"],
    );
    let printed: Value =
        serde_json::from_str(&sandbox.run(&[&words[..], &["--json"]].concat(), &[]).1).unwrap();
    assert_eq!(printed["rows"], json!([{ "path": "longer.md", "n": [2, 3] }, { "path": "本.md", "n": 1.5 }]));
}

#[test]
fn a_condition_that_can_never_hold_says_why() {
    let sandbox = Sandbox::new("//- a.md\n---\nrating: 7\nread: 2026-01-05\n---\n");
    let mut client = sandbox.serve();
    for (condition, told) in [
        ("rating > \"five\"", "a number against a string"),
        ("read > today() - 7", "a date against a number"),
        ("read < today", "the nearest is `today()`"),
    ] {
        assert_has(&client.ok("vault_search", json!({ "where": condition })), &[told]);
    }
    assert!(!client.ok("vault_search", json!({ "where": "rating > 7" })).contains("against"));
    assert_has(&sandbox.run(&["search", "--where", "ratng > 1", "--json"], &[]).1, &["caveats", "`rating`"]);
}

#[test]
fn no_expression_takes_memory_or_time_without_bound() {
    let sandbox = Sandbox::new(&(0..100).map(|nth| format!("//- {nth}.md\n")).collect::<String>());
    let mut client = sandbox.serve();
    assert_has(
        &client.refused("vault_search", json!({ "sort": "'x'.repeat(1000000)" })),
        &["8 million values"],
    );
    let slow = "'a'.repeat(900000).replace(/a(?=a*$)/g, '')";
    assert_has(&client.refused("vault_search", json!({ "where": slow })), &["5 million steps"]);
}
