use serde_json::json;

use crate::support::{Sandbox, assert_has, symlink};

#[test]
fn projects_resolve_by_scope_then_depth_then_spelling() {
    let sandbox = Sandbox::without_git(
        "//- 10_projects/a/api/context.md\ndeep\n//- 10_projects/b/c/api/context.md\ndeeper\n//- 50_work/api/context.md\nwork\n\
         //- 50_work/My_App/context.md\napp\n//- 00_meta/context.md\nmeta\n",
    );
    let mut client = sandbox.serve();
    for (project, text) in [
        ("api", "deep"),
        ("work:api", "work"),
        ("work/api", "work"),
        ("b/c/api", "deeper"),
        ("my app", "app"),
        ("_meta", "meta"),
    ] {
        assert_eq!(client.ok("vault_query", json!({ "project": project })).trim(), text);
    }
    assert_has(
        &client.refused("vault_query", json!({ "project": "my-apq" })),
        &["Project 'my-apq' not found", "work/My_App"],
    );
}

#[test]
fn a_note_is_found_by_any_printed_path_name_or_link() {
    let sandbox = Sandbox::shop("");
    let mut client = sandbox.serve();
    let paths = [
        "10_projects/shop/adr/database.md",
        "10_projects/SHOP/adr/Database",
        "projects/shop/adr/database.md:3",
        "database",
        "[[database#Database|x]]",
    ];
    for (path, project) in paths.into_iter().flat_map(|path| [(path, None), (path, Some("shop"))]) {
        assert_has(
            &client.ok("vault_query", json!({ "path": path, "project": project })),
            &["We chose Postgres"],
        );
    }
    assert_has(
        &client.refused("vault_query", json!({ "path": "00-context" })),
        &["Ambiguous", "10_projects/blog/00-context.md"],
    );
    assert_has(
        &client.refused("vault_query", json!({ "path": "databse" })),
        &["Nearest: 10_projects/shop/adr/database.md"],
    );
}

#[test]
fn listings_put_folders_first_and_globs_reach_any_depth() {
    let sandbox = Sandbox::shop("//- Inbox.md\nx\n");
    let mut client = sandbox.serve();
    let projects = "# Vault Projects\n- projects/blog (1 note; context)\n- projects/shop (4 notes; context, tasks, lessons)\n## At the root\n- Inbox.md";
    assert_eq!(client.ok("vault_list", json!({})), projects);
    assert_eq!(
        client.ok("vault_list", json!({ "project": "shop" })).lines().nth(1),
        Some("- 10_projects/shop/adr/ (1 note)")
    );
    assert_eq!(
        client.ok("vault_list", json!({ "project": "shop", "pattern": "DATA*.md" })),
        "# Files: 10_projects/shop/\n- 10_projects/shop/adr/database.md"
    );
}

#[test]
fn nothing_outside_the_boundary_is_read_listed_searched_or_changed() {
    let sandbox = Sandbox::shop(
        "//- .trash/old.md\nwalrus\n//- node_modules/x/readme.md\nwalrus\n//- drafts/x.md\nwalrus\n//- Private/x.md\nwalrus\n//- .hiveignore\ndrafts/\n",
    );
    sandbox.put(".obsidian/app.json", r#"{"userIgnoreFilters": ["private/"]}"#);
    let outside = sandbox.home.join("outside.md");
    std::fs::write(&outside, "walrus\n").unwrap();
    symlink(&outside, sandbox.vault.join("link.md")).unwrap();
    symlink(".trash", sandbox.vault.join("bin")).unwrap();
    let mut client = sandbox.serve();
    for path in [
        "../home/outside.md",
        outside.to_str().unwrap(),
        "link.md",
        "bin/old.md",
        ".TRASH/old.md",
        ".git/config",
    ] {
        client.refused("vault_query", json!({ "path": path }));
        client.refused("vault_write", json!({ "path": path, "content": "x" }));
    }
    assert_eq!(client.ranked("walrus"), [""; 0]);
    assert!(!client.ok("vault_list", json!({})).contains("link.md"));
    assert_eq!(std::fs::read_to_string(outside).unwrap(), "walrus\n");
}

#[test]
fn a_note_reads_the_same_however_it_was_saved() {
    let clean = "---\ntype: adr\nstatus: draft\ntags: [a, b/c]\ncreated: 2026-01-15\n---\n# T\n\nheron\n";
    let retyped = clean
        .replace("adr", "ADR")
        .replace("[a, b/c]", "'#A, b/c'")
        .replace("2026-01-15", "January 15, 2026");
    let wide: Vec<u8> =
        "\u{feff}".encode_utf16().chain(clean.encode_utf16()).flat_map(u16::to_le_bytes).collect();
    let texts = [
        clean.replace('\n', "\r\n"),
        clean.replace('\n', "\r"),
        format!("\u{feff}{clean}"),
        clean.trim_end().to_owned(),
        retyped,
    ];
    let sandbox = Sandbox::without_git("");
    let mut client = sandbox.serve();
    for bytes in texts.map(String::into_bytes).into_iter().chain([wide]) {
        sandbox.put("n.md", bytes);
        let read = client.ok("vault_query", json!({ "path": "n", "include_metadata": true }));
        assert_has(&read, &["type=adr, status=draft, tags=[a, b/c], created=2026-01-15"]);
        assert_has(
            &client.ok("vault_search", json!({ "query": "heron", "tag_filter": "B", "type_filter": "adr" })),
            &["### n.md\n2026-01-15\n§ T\nL9: heron"],
        );
    }
    assert_has(&client.refused("vault_write", json!({ "path": "n", "content": "x" })), &["not valid UTF-8"]);
}

#[test]
#[cfg_attr(windows, ignore = "Windows has no pipes among its files")]
fn an_odd_file_costs_that_file_only() {
    let sandbox = Sandbox::without_git(
        "//- good.md\nheron\n//- yaml.md\n---\na: b: c\n---\nheron\n//- date.md\n---\ncreated: 2026-02-30\n---\nheron\n",
    );
    std::fs::File::create(sandbox.vault.join("huge.md")).unwrap().set_len(5 << 30).unwrap();
    assert!(sandbox.command("mkfifo").arg(sandbox.vault.join("pipe.md")).status().unwrap().success());
    symlink(".", sandbox.vault.join("loop")).unwrap();
    let mut client = sandbox.serve();
    assert_eq!(client.ranked("heron").len(), 3);
    assert_has(&client.refused("vault_query", json!({ "path": "huge" })), &["10 MB"]);
    assert_has(&client.refused("vault_query", json!({ "path": "pipe" })), &["not a regular file"]);
    assert_has(
        &client.ok("vault_health", json!({ "checks": "frontmatter" })),
        &["3 errors", "[error] date.md:2:", "[error] huge.md:1:", "[error] yaml.md:2:"],
    );
}

#[test]
fn following_the_notices_reads_a_long_note_exactly() {
    let text = format!("{}{}\nend", "a line of a long log\n".repeat(3000), "é".repeat(90_000));
    let sandbox = Sandbox::without_git(&format!("//- long.md\n{text}"));
    let mut client = sandbox.serve();
    let (mut read, mut arguments) = (String::new(), json!({ "path": "long" }));
    loop {
        let reply = client.ok("vault_query", arguments.clone());
        assert!(reply.chars().count() <= 40_000);
        let Some((page, notice)) = reply.split_once("[truncated: ") else { break read.push_str(&reply) };
        read += if notice.contains("column") { page.trim_end() } else { page };
        arguments = json!({ "path": "long" });
        notice
            .trim_end_matches(']')
            .split(' ')
            .filter_map(|word| word.split_once('='))
            .for_each(|(name, value)| arguments[name] = value.into());
    }
    assert!(read == text);
}

#[test]
fn the_briefing_shows_what_is_open_within_its_budget() {
    let lessons: String = (10..28)
        .map(|day| format!("### [2026-03-{day}] Lesson {day}\n{}end\n\n", "word ".repeat(150)))
        .collect();
    let tasks = format!("{}```\n- [ ] in code\n```\n1. [ ] Fix checkout\n", "- [x] Old\n".repeat(300));
    let sandbox = Sandbox::shop(&format!(
        "//- 10_projects/shop/tasks.md\n{tasks}//- 10_projects/shop/lessons.md\n{lessons}"
    ));
    let mut client = sandbox.serve_with(&[("CLAUDE_PROJECT_DIR", "/code/Shop")]);
    client.append("10_projects/blog/00-context.md", "x");
    client.append("10_projects/shop/adr/database.md", "x");
    let reply = client.ok("session_briefing", json!({}));
    assert_has(
        &reply,
        &[
            "Never deploy",
            "## Active Tasks\n1. [ ] Fix checkout\n(300 done)",
            "Lesson 27",
            "end\n### [2026-03-26]",
            "- 10_projects/shop/adr/database.md",
            "vault: update adr/database.md",
        ],
    );
    assert!(reply.chars().count() <= 6000 && !reply.contains("blog"), "{reply}");
}

#[test]
fn health_names_what_is_missing_stale_colliding_or_uncommitted() {
    let old = |name, status| {
        format!(
            "//- 10_projects/shop/{name}.md\n---\nid: x\ntype: note\nstatus: {status}\ncreated: 2020/01/15\n---\n"
        )
    };
    let sandbox = Sandbox::shop(
        &[
            old("old", "active"),
            old("done", "Done"),
            old("tended", "active"),
            "//- 50_work/Shop/a.md\n".to_owned(),
        ]
        .concat(),
    );
    let mut client = sandbox.serve();
    client.append("10_projects/shop/tended.md", "still true");
    sandbox.put("draft.md", "x");
    assert_has(
        &client.ok("vault_health", json!({})),
        &[
            "Missing sections: roadmap\n",
            "Colliding project names: projects/shop, work/Shop",
            "Uncommitted notes: 1 (draft.md)",
        ],
    );
    assert_has(
        &client.ok("vault_health", json!({ "checks": ["stale"] })),
        &["Found 1 issue", "[warning] 10_projects/shop/old.md:1: Stale (last touched 2020-01-15"],
    );
    assert_has(
        &client.ok("vault_health", json!({ "checks": ["frontmatter"], "max_issues": 1 })),
        &["4 errors", "[truncated: 3 more; raise max_issues]"],
    );
}

#[test]
fn several_notes_share_one_reply() {
    let sandbox = Sandbox::without_git("//- a.md\nShort\n");
    for name in ["b.md", "c.md"] {
        sandbox.put(name, "A line of the long note.\n".repeat(3000));
    }
    let mut client = sandbox.serve();
    let reply = client.ok("vault_query", json!({ "paths": ["b", "nowhere", "[[a]]", "c.md"] }));
    assert!(
        (38_000..40_000).contains(&reply.len()) && reply.matches("continue with offset=7").count() == 2,
        "{}",
        reply.len()
    );
    assert_has(
        &reply,
        &[
            "]\n\n==> nowhere <==\n[not read: Note 'nowhere.md' not found",
            "\n\n==> a.md <==\nShort\n\n==> c.md <==",
        ],
    );
    client.ok("vault_write", json!({ "path": "a", "operation": "replace", "content": "Read whole" }));
    client.refused("vault_write", json!({ "path": "b", "operation": "replace", "content": "Read in part" }));
    client.refused("vault_query", json!({ "paths": ["x", "y"] }));
}
