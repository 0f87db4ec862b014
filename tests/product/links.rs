use std::collections::BTreeMap;

use serde_json::json;

use crate::support::{Client, Sandbox, assert_has};

#[test]
fn only_links_that_obsidian_cannot_open_are_reported() {
    let sandbox = Sandbox::without_git(
        "//- d/Target.md\n---\naliases: [Other]\n---\n# A: b?\n## Sub\ntext ^id\n//- pic.png\n//- doc.pdf\n//- hidden.md\n//- .hiveignore\nhidden.md\n//- d/n.md\n\
         [[target#A b#Sub]] [[d/Target#^id]] [x](Target.md#a-b) ![[pic.png|9]] [[doc.pdf#page=3]] [[../hidden]] [f](../d/) [w](https://a.b) `[[code]]`\n\
         [[Targte]] [[Other]] [[Target#Sbu]] [[#Absent]]\n",
    );
    let mut client = sandbox.serve();
    let reply = client.ok("vault_health", json!({ "checks": ["links"] }));
    assert_has(
        &reply,
        &[
            "0 errors, 4 warnings",
            "d/n.md:2: Broken link [[Targte]]; did you mean d/Target.md?",
            "[[Other]]; did you mean d/Target.md?",
            "did you mean #Sub?",
        ],
    );
    assert_has(
        &client.ok("vault_query", json!({ "path": "Target", "view": "links" })),
        &["## Backlinks (2)\n- d/n.md L1: [[target#A b#Sub]]"],
    );
    assert_has(
        &client.ok("vault_query", json!({ "path": "Target", "view": "outline" })),
        &["L4 # A: b? (24)\nL5 ## Sub (16)"],
    );
    assert_has(
        &client.ok("vault_write", json!({ "path": "d/Target", "operation": "delete" })),
        &["Still linked from 1 note: d/n.md"],
    );
}

#[test]
fn a_move_respells_each_link_in_its_own_style() {
    let sandbox = Sandbox::new(
        "//- a/old name.md\n[up](../n.md) [dir](../c/) [[n]]\n//- c/it's new.md\n//- c/old name.md\n//- n.md\n---\nsee: '[[a/old name]]'\n---\n\
         ![[A/Old Name#H|x]] [m](a/old%20name.md) [b](<a/old name.md>) `[[a/old name]]` [[c/old name]] [[it's new]]\n",
    );
    sandbox.put("draft.md", "[[a/old name]]");
    sandbox
        .serve()
        .ok("vault_write", json!({ "path": "a/old name", "operation": "move", "to": "b/b/it's new" }));
    let wanted = "---\nsee: '[[b/b/it''s new]]'\n---\n![[b/b/it's new#H|x]] [m](b/b/it's%20new.md) [b](<b/b/it's new.md>) `[[a/old name]]` [[c/old name]] [[it's new]]\n";
    assert_eq!(sandbox.committed("n.md"), wanted);
    assert_eq!(sandbox.text("b/b/it's new.md"), "[up](../../n.md) [dir](../../c/) [[n]]\n");
    assert_eq!(
        (sandbox.text("draft.md").as_str(), sandbox.git("status --porcelain").as_str()),
        ("[[b/b/it's new]]", "?? draft.md\n")
    );
    assert_eq!(sandbox.git("log --oneline").lines().count(), 2);
}

/// For each note, by its number, the line of each link and the number of the note that it opens.
fn graph(client: &mut Client, paths: &[String]) -> BTreeMap<usize, Vec<(String, usize)>> {
    let outgoing = |(number, path)| {
        let reply = client.ok("vault_query", json!({ "path": path, "view": "links" }));
        assert_has(&reply, &["## Broken (0)"]);
        let rows = reply.lines().skip(2).map_while(|row| row.split_once(": "));
        (
            number,
            rows.map(|(line, target)| {
                (
                    line.to_owned(),
                    paths.iter().position(|path| path == target.split('#').next().unwrap()).unwrap(),
                )
            })
            .collect(),
        )
    };
    paths.iter().enumerate().map(outgoing).collect()
}

#[test]
fn after_fifty_random_moves_every_link_opens_the_note_that_it_did() {
    for seed in 0..2 {
        let mut random = fastrand::Rng::with_seed(seed);
        let any_path = |random: &mut fastrand::Rng| {
            format!(
                "{}{}.md",
                ["", "a/", "b c/", "a/b c/", "a/a/"][random.usize(0..5)],
                ["x", "y z", "Ü (1)", "v1.2"][random.usize(0..4)]
            )
        };
        let mut paths: Vec<_> = (0..14).map(|_| any_path(&mut random)).collect();
        paths.sort();
        paths.dedup();
        let sandbox = Sandbox::without_git("");
        for (number, path) in paths.iter().enumerate() {
            let link = |line| {
                let target = &paths[random.usize(0..paths.len())];
                let (bare, relative) =
                    (target.trim_end_matches(".md"), "../".repeat(path.matches('/').count()) + target);
                let styles = [
                    format!("[[{bare}#H{line}]]"),
                    format!("![[{}#H{line}|l]]", bare.rsplit('/').next().unwrap()),
                    format!("[t](<./{relative}#H{line}>)"),
                    format!("[t]({}#H{line})", relative.replace(' ', "%20")),
                ];
                format!("# H{line}\n{}\n", styles[(number + line) % 4])
            };
            sandbox.put(path, (0..6).map(link).collect::<String>());
        }
        let mut client = sandbox.serve();
        let before = graph(&mut client, &paths);
        assert!(before.values().all(|links| links.len() == 6));
        for _ in 0..50 {
            let (number, to) = (
                random.usize(0..paths.len()),
                std::iter::repeat_with(|| any_path(&mut random)).find(|to| !paths.contains(to)).unwrap(),
            );
            client.ok("vault_write", json!({ "path": paths[number], "operation": "move", "to": to }));
            paths[number] = to;
            assert_eq!(graph(&mut client, &paths), before);
        }
    }
}

#[test]
fn a_link_that_no_reader_sees_is_no_finding_but_follows_a_move() {
    let note = |name: &str| {
        format!(
            "Was $40 at [[{name}]] ($35 with a coupon). $[[Mill]]$\n\n%% ![[{name}#Gone]] [[Absent]] #hidden\n\n\
             - [ ] [m]({name}.md) `[[Mill]]`\n%%\n\n<!-- [[{name}]] -->\n\n[unused]: {name}.md\n"
        )
    };
    let sandbox =
        Sandbox::new(&format!("//- Mill.md\nx\n//- n.md\n{}//- c.md\n%% [[Mill]] %%\n", note("Mill")));
    let mut client = sandbox.serve();
    assert_has(&client.ok("vault_health", json!({ "checks": ["links"] })), &["No issues found"]);
    assert_has(&client.ok("vault_query", json!({ "path": "Mill", "view": "links" })), &["Backlinks (1)"]);
    assert_eq!(client.hits(json!({ "tag_filter": "hidden" })), [""; 0]);
    assert_eq!(client.ranked("absent"), ["n.md"]);
    client.ok("vault_write", json!({ "path": "Mill", "operation": "move", "to": "Sawmill" }));
    assert_eq!(
        [sandbox.text("n.md"), sandbox.text("c.md")],
        [note("Sawmill"), "%% [[Sawmill]] %%\n".to_owned()]
    );
}

#[test]
fn a_templates_placeholders_are_no_findings() {
    let sandbox = Sandbox::without_git(
        "//- t.md\n---\nup: \"[[{{parent}}]]\"\n---\n[[{{date}}]] [[Daily/<% tp.date.now() %>]] [[t#{{title}}]] [a]({{url}}) [b](<% tp.file.path() %>)\n",
    );
    assert_has(&sandbox.serve().ok("vault_health", json!({ "checks": ["links"] })), &["No issues found"]);
}

#[test]
fn another_day_or_person_is_never_suggested() {
    let sandbox = Sandbox::without_git(
        "//- 2026-12-21.md\n## 09:15\n[[2026-12-20]] [[Lisa]] [[#09:30]] [[2025/March]]\n//- Elias.md\n//- 2026/March.md\n",
    );
    let reply = sandbox.serve().ok("vault_health", json!({ "checks": ["links"] }));
    assert!(reply.contains("4 warnings") && !reply.contains("did you mean"), "{reply}");
}

#[test]
fn a_move_rebases_each_of_many_relative_links() {
    let note =
        |up: &str| (0..20_000).map(|number| format!("- [x]({up}img/f{number}.png)\n")).collect::<String>();
    let sandbox = Sandbox::without_git(&format!("//- p/a.md\n{}", note("../")));
    sandbox.serve().ok("vault_write", json!({ "path": "p/a.md", "operation": "move", "to": "p/q/a.md" }));
    assert!(sandbox.text("p/q/a.md") == note("../../"));
}

#[test]
fn a_note_full_of_broken_anchors_is_answered_within_its_deadline() {
    let links: String = (0..20_000).map(|number| format!("- [[#Old {number}]]\n")).collect();
    let headings: String = (0..20_000).map(|number| format!("## New {number}\n")).collect();
    let sandbox = Sandbox::without_git(&format!("//- a.md\n{links}{headings}"));
    assert_has(
        &sandbox.serve().ok("vault_query", json!({ "path": "a", "view": "links" })),
        &["Broken (20000)"],
    );
}

#[test]
fn a_delete_names_a_linking_note_that_search_excludes() {
    let sandbox = Sandbox::without_git(
        "//- .hiveignore\nold/\n//- old/a.md\n[[Plan]]\n//- old/b.md\nx\n//- Plan.md\nx\n",
    );
    let reply = sandbox.serve().ok("vault_write", json!({ "path": "Plan", "operation": "delete" }));
    assert_has(&reply, &["Still linked from 1 note: old/a.md"]);
}
