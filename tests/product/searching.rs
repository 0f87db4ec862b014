use serde_json::json;

use crate::support::{Sandbox, assert_has};

/// Model-labelled: each question, and the note in `fixtures/relevance.txt` that answers it.
const QUESTIONS: [(&str, &str); 16] = [
    ("why did we choose postgres over mongo?", "database.md"),
    ("how are failed payments retried", "payments.md"),
    ("who wrote the runbook for restoring backups", "backups.md"),
    ("what is the current cache policy", "cache-v2.md"),
    ("kyoto", "Kyoto.md"),
    ("the old capital", "Kyoto.md"),
    ("Ada Quill", "film.md"),
    ("user profile", "code.md"),
    ("src/lib/i18n.ts", "code.md"),
    ("ERR-1042", "errors.md"),
    ("transacitons", "database.md"),
    ("¿cómo se configura la facturacion?", "facturas.md"),
    ("настройка серверов", "сервер.md"),
    ("如何创建链接", "链接.md"),
    ("リンクを作るには", "リンク.md"),
    ("AND OR ( \"retry [* ^", "payments.md"),
];

#[test]
fn each_question_finds_its_note_first() {
    let sandbox = Sandbox::without_git(include_str!("../fixtures/relevance.txt"));
    let mut client = sandbox.serve();
    for (question, note) in QUESTIONS {
        assert_eq!(client.ranked(question).first().map(String::as_str), Some(note), "{question}");
    }
    assert_eq!(client.ranked("\"rather than mongo\" payments"), ["database.md"]);
    for nothing in ["\"mongo than rather\"", "zxqvw", "ERR1043"] {
        assert_has(&client.ok("vault_search", json!({ "query": nothing })), &["No matches found"]);
    }
}

#[test]
fn filters_hold_in_every_mode() {
    let sandbox = Sandbox::shop("");
    let mut client = sandbox.serve();
    for (mode, value) in [
        ("ranked", json!(true)),
        ("ranked", json!(false)),
        ("use_regex", json!(true)),
        ("since_days", json!(3)),
    ] {
        for (filter, wanted, unwanted) in [
            ("status_filter", "accepted", "proposed"),
            ("type_filter", "adr", "note"),
            ("project", "shop", "adr/.."),
        ] {
            assert_eq!(
                client.hits(json!({ "query": "POSTGRES", mode: value, filter: wanted })),
                ["10_projects/shop/adr/database.md"]
            );
            if filter != "project" {
                assert_eq!(
                    client.hits(json!({ "query": "postgres", mode: value, filter: unwanted })),
                    [""; 0]
                );
            }
        }
    }
    assert_has(
        &client.refused("vault_search", json!({ "query": "(", "use_regex": true })),
        &["Invalid regex: unclosed group"],
    );
    assert_has(
        &client.refused("vault_search", json!({ "query": "x".repeat(1001), "ranked": false })),
        &["1,000 characters"],
    );
}

#[test]
fn tags_are_found_however_they_are_typed() {
    let bodies = [
        "---\ntags: [work]\n---\n",
        "---\ntags: home, Work\n---\n",
        "---\ntags:\n- work/api\n---\n",
        "---\ntags: #work\n---\n",
        "A #work.\n",
        "**Tags:** `#work`\n",
    ];
    let files: String = bodies
        .iter()
        .chain(&["`#work` #workshop a#work\n"])
        .enumerate()
        .map(|(number, body)| format!("//- {number}.md\n{body}"))
        .collect();
    let sandbox = Sandbox::without_git(&files);
    assert_eq!(
        sandbox.serve().hits(json!({ "tag_filter": "#work" })),
        ["0.md", "1.md", "2.md", "3.md", "4.md", "5.md"]
    );
}

#[test]
fn recent_changes_come_from_git_not_from_checkout_times() {
    let sandbox = Sandbox::new("//- old.md\nx\n//- edited.md\nx\n");
    let mut backdate = sandbox.command("git");
    backdate.current_dir(&sandbox.vault).env("GIT_COMMITTER_DATE", "2020-01-01T00:00:00Z").args([
        "commit",
        "-q",
        "--amend",
        "--no-edit",
    ]);
    assert!(backdate.status().unwrap().success());
    sandbox.put("edited.md", "y");
    let mut client = sandbox.serve();
    client.append("new.md", "z");
    let mut hits = client.hits(json!({ "since_days": 2 }));
    hits.sort();
    assert_eq!(hits, ["edited.md", "new.md"]);
}

#[test]
fn a_reply_is_short_and_only_hits_start_with_their_mark() {
    let note = |number| {
        format!(
            "//- n{number}.md\n```\n### otter {number}\n```\n{}",
            format!("The otter swims in river {number}. ").repeat(200)
        )
    };
    let sandbox = Sandbox::without_git(&(0..30).map(note).collect::<String>());
    let mut client = sandbox.serve();
    for ranked in [true, false] {
        let reply = client.ok("vault_search", json!({ "query": "otter", "ranked": ranked }));
        assert_eq!(reply.lines().filter(|line| line.starts_with("### ")).count(), 10);
        assert!(
            reply.chars().count() <= 4100
                && reply.starts_with("30 notes")
                && reply.ends_with("[truncated: 20 more; raise max_results, or continue with offset=10]"),
            "{reply}"
        );
    }
}

#[test]
fn a_table_row_comes_with_its_header() {
    let filler = "Some other words stand here to make the section long.\n\n".repeat(30);
    let sandbox = Sandbox::without_git(&format!(
        "//- plans.md\n| Limit | Basic | Plus |\n|---|---|---|\n| Seats | 1 | 9 |\n| Users | 2 | 8 |\n| File size   | 5 MB | 200 MB |\n\n{filler}"
    ));
    assert_has(
        &sandbox.serve().ok("vault_search", json!({ "query": "file size", "ranked": true })),
        &["L1: | Limit | Basic | Plus |", "L5: | File size | 5 MB | 200 MB |"],
    );
}

#[test]
fn a_note_asked_for_by_its_alias_comes_first() {
    let sandbox = Sandbox::without_git(
        "//- z.md\n---\naliases: [PG choice]\n---\nPostgres, for its transactions.\n//- a.md\nThe PG choice. PG choice!\n",
    );
    let mut client = sandbox.serve();
    for ranked in [None, Some(true)] {
        assert_eq!(client.hits(json!({ "query": "PG choice", "ranked": ranked })), ["z.md", "a.md"]);
    }
}

#[test]
fn a_filter_matches_any_value_of_a_list_and_a_link_by_its_name() {
    let sandbox = Sandbox::without_git(
        "//- a.md\n---\nstatus: [draft, review]\ntype: [\"[[People/Authors|Writers]]\"]\n---\n\
         //- b.md\n---\nstatus: review\ntype: [[Authors]]\n---\n//- c.md\n---\nstatus: draft\n---\n",
    );
    let mut client = sandbox.serve();
    assert_eq!(client.hits(json!({ "status_filter": "review" })), ["a.md", "b.md"]);
    for (kind, wanted) in [("Authors", 2), ("[[authors]]", 2), ("writers", 1), ("people", 0)] {
        assert_eq!(client.hits(json!({ "type_filter": kind })).len(), wanted, "{kind}");
    }
}

#[test]
fn a_filter_may_be_a_list_sent_as_a_string() {
    let sandbox = Sandbox::without_git("//- a.md\n#work #home\n//- b.md\n#work\n");
    for tags in [r#"["work", "home"]"#, "['work', 'home']"] {
        assert_eq!(sandbox.serve().hits(json!({ "tag_filter": tags })), ["a.md"]);
    }
}

#[test]
fn the_end_of_a_very_dense_note_is_named_as_unindexed_but_still_found_and_relinked() {
    let sandbox = Sandbox::without_git(&format!(
        "//- old.md\nx\n//- dense.md\notter\n{}\nwalrus [[old]]\n",
        "- a\n".repeat(260_000)
    ));
    let mut client = sandbox.serve();
    assert_eq!([client.ranked("otter").len(), client.ranked("walrus").len()], [1, 0]);
    assert_has(&client.ok("vault_search", json!({ "query": "walrus" })), &["L260003: walrus"]);
    assert_has(
        &client.ok("vault_health", json!({ "checks": ["frontmatter"] })),
        &["dense.md:250001", "literal search"],
    );
    client.ok("vault_write", json!({ "path": "old", "operation": "move", "to": "new" }));
    assert!(sandbox.text("dense.md").ends_with("[[new]]\n"));
}

#[test]
fn words_are_found_however_their_language_writes_them() {
    let sandbox = Sandbox::without_git(
        "//- c.md\nThe compiler is for C.\n//- cpp.md\nThe compiler of the engine is for C++.\n\
         //- net.md\nA net for fish, on 15 March 2026 at 03:00.\n//- dotnet.md\nASP.NET went live on 2026-03-15.\n\
         //- whole.md\nDie Datenbanksicherung läuft auf dem Server.\n//- apart.md\nDer Plan für die Wartung ist neu.\n\
         //- list.md\n- Haustürschlüssel\n//- he.md\nוְהַמַּחְשֵׁב\n//- one.md\nbá\n//- two.md\nbã\n",
    );
    let mut client = sandbox.serve();
    for (query, wanted) in [
        ("C++", &["cpp.md"][..]),
        ("c", &["c.md"]),
        (".NET", &["dotnet.md"]),
        ("2026-03-15", &["dotnet.md"]),
        ("Sicherung", &["whole.md"]),
        ("Schlüssel", &["list.md"]),
        ("מחשב", &["he.md"]),
        ("Wartungsplan", &["apart.md"]),
        ("bã", &["two.md", "one.md"]),
    ] {
        assert_eq!(client.hits(json!({ "query": query, "ranked": true })), wanted, "{query}");
    }
}

#[test]
fn a_pasted_error_finds_its_lesson_among_many() {
    let mut random = fastrand::Rng::with_seed(1);
    let mut words =
        |count: usize| (0..count).map(|_| format!("w{} ", random.u32(..3000))).collect::<String>();
    let mut vault = String::from(
        "//- p/lessons.md\n### [2026-01-01] Migrate first\nERROR: relation \"invoices\" does not exist (SQLSTATE 42P01)\n",
    );
    for number in 0..200 {
        vault += &format!("### [2026-01-02] Lesson {number}\n{}\n", words(40));
    }
    for number in 0..60 {
        vault += &format!("//- {number}.md\n{} refunds frame\n", words(30));
    }
    let sandbox = Sandbox::without_git(&vault);
    let mut client = sandbox.serve();
    let error = "ERROR: relation \"refunds\" does not exist (SQLSTATE 42P01)";
    let trace: String = (0..2000).map(|line| format!("  at frame{line} (app.js:{line})\n")).collect();
    for query in [error.to_owned(), trace + error] {
        let reply = client.ok("vault_search", json!({ "query": query, "max_results": 1 }));
        assert_has(&reply, &["Migrate first"]);
    }
    assert_has(&client.refused("vault_search", json!({ "query": "a ".repeat(50_001) })), &["100,000"]);
    assert_has(
        &client.refused("vault_search", json!({ "query": "a".repeat(1001), "use_regex": true })),
        &["1,000"],
    );
}

#[test]
fn what_no_note_has_is_named() {
    let sandbox = Sandbox::without_git(
        "//- a/plan.md\nWe decided on a diesel generation plan.\n//- b/api.md\nGraphQL\n",
    );
    let mut client = sandbox.serve();
    let mut reply = |arguments| client.ok("vault_search", arguments);
    let question = "Did we ever decide anything about GraphQL federation?";
    assert_has(
        &reply(json!({ "query": question })),
        &["(no literal match; ranked)\nNo note has: federation.\n"],
    );
    assert_has(&reply(json!({ "query": question, "path": "a" })), &["filters has: GraphQL, federation.\n"]);
    assert_has(
        &reply(json!({ "query": "\"diesel plan\" decided" })),
        &["No hit has \"diesel plan\"", "plan.md"],
    );
    assert_has(&reply(json!({ "query": "\"diesel plan\"" })), &["No matches found"]);
    assert_has(&reply(json!({ "query": "diesel 量子力学" })), &["No note has: 量子力学."]);
}

#[test]
fn the_newer_of_two_statements_comes_first_with_its_date() {
    let sandbox = Sandbox::without_git(
        "//- a.md\n---\ncreated: 2026-01-05T09:00\n---\nThe daily API quota is 1000 calls.\n\
         //- b.md\n---\ncreated: 2026-01-05T17:30\n---\nThe daily API quota is 1100 calls.\n\
         //- Call 2026-09-20.md\nAfter the outage we raised the daily API quota to 1200 calls.\n\
         //- d.md\n---\ndate: 2026-12-01\n---\nThe API has a new logo.\n",
    );
    let mut client = sandbox.serve();
    let question = json!({ "query": "what is our daily API quota?" });
    assert_eq!(client.hits(question.clone()), ["Call 2026-09-20.md", "b.md", "a.md", "d.md"]);
    assert_has(
        &client.ok("vault_search", question),
        &["### Call 2026-09-20.md\n2026-09-20\n", "### a.md\n2026-01-05\n"],
    );
    assert_eq!(client.hits(json!({ "query": "API quota" })), ["Call 2026-09-20.md", "b.md", "a.md"]);
}

#[test]
fn a_note_without_a_date_is_as_old_as_its_commit_until_it_is_edited() {
    let sandbox = Sandbox::new("");
    let mut client = sandbox.serve();
    for (path, day) in [("a.md", "2020-02-03"), ("b.md", "2021-04-05")] {
        sandbox.put(path, format!("wombat {path}\n"));
        sandbox.git("add -A");
        let mut commit = sandbox.command("git");
        commit
            .current_dir(&sandbox.vault)
            .args(["commit", "-qm", "add"])
            .env("GIT_COMMITTER_DATE", format!("{day}T12:00"));
        assert!(commit.status().unwrap().success());
        assert_has(
            &client.ok("vault_search", json!({ "query": "wombat" })),
            &[&format!("### {path}\n{day}\n")],
        );
    }
    sandbox.put("a.md", "wombat again\n");
    sandbox.git("commit -qam again");
    client.ok("vault_search", json!({ "query": "wombat" }));
    sandbox.git("reset -q --hard HEAD^");
    sandbox.put("b.md", "wombat, edited\n");
    let reply = sandbox.serve().ok("vault_search", json!({ "query": "wombat" }));
    assert!(reply.contains("2020-02-03") && !reply.contains("2021"), "{reply}");
}

#[test]
fn every_literal_hit_shows_its_line_and_lifted_limits_show_all() {
    let long = "filler ".repeat(80);
    let mut vault: String = (0..10).map(|nth| format!("//- {nth}.md\n{long}rating: 7\n")).collect();
    vault +=
        &format!("//- jobs.md\n{}", (0..400).map(|nth| format!("- [ ] job {nth}\n")).collect::<String>());
    let sandbox = Sandbox::without_git(&vault);
    let mut client = sandbox.serve();
    let equal = client.ok("vault_search", json!({ "query": r"rating: \d", "use_regex": true }));
    assert_eq!(equal.matches("rating: 7").count(), 10);
    let all = client.ok("vault_search", json!({ "query": "] job", "max_lines": 0 }));
    assert!(all.matches("] job").count() == 400 && !all.contains("truncated"));
    assert_has(&client.ok("vault_search", json!({ "query": "] job" })), &["more matches"]);
}

#[test]
fn a_note_shows_its_best_passage_whole_and_its_best_lesson_first() {
    let sentence = format!("Since {}the kiln cracked when it cooled.", "it was so and ".repeat(50));
    let sandbox = Sandbox::without_git(&format!(
        "//- a.md\n{sentence}\n//- b.md\n{sentence}\n\nA kiln.\n\
         //- p/lessons.md\n### [2026-01-01] Glaze\nIt runs.\n### [2026-01-02] Glaze blisters\nGlaze blisters when thick.\n"
    ));
    let mut client = sandbox.serve();
    let reply = client.ok("vault_search", json!({ "query": "kiln cracked", "ranked": true }));
    assert_eq!(reply.matches(&sentence).count(), 2, "{reply}");
    let reply = client.ok("vault_search", json!({ "query": "glaze blisters", "ranked": true }));
    assert!(reply.find("when thick").unwrap() < reply.find("It runs").unwrap(), "{reply}");
}

#[test]
fn a_query_of_nothing_but_numbers_keeps_them() {
    let ids: String = (0..60).map(|nth| format!("{} ", 1000 + 7 * nth)).collect();
    let sandbox = Sandbox::without_git(&format!("//- ids.md\n{ids}\n"));
    assert_eq!(sandbox.serve().hits(json!({ "query": format!("\"{ids}\"") })), ["ids.md"]);
}

#[test]
fn the_message_of_a_trace_counts_for_more_than_its_frames() {
    let sandbox = Sandbox::without_git(
        "//- frames.md\nThe react-dom cjs development build in node_modules is large.\n//- message.md\nUndefined list: default the prop.\n",
    );
    let frame = "    at render (node_modules/react-dom/cjs/react-dom.development.js:1:2)\n";
    let query = format!("TypeError: list is undefined\n{}", frame.repeat(3));
    assert_eq!(sandbox.serve().hits(json!({ "query": query })), ["message.md", "frames.md"]);
}

#[test]
fn a_word_is_found_through_a_soft_hyphen_and_a_look_alike_radical() {
    let sandbox = Sandbox::without_git(
        "//- vote.md\nAn over\u{ad}whelming vote.\n//- road.md\n\u{2fbc}速の\u{2ec4}口\n",
    );
    let mut client = sandbox.serve();
    for (query, wanted) in [("overwhelmed", "vote.md"), ("高", "road.md"), ("西", "road.md")] {
        assert_eq!(client.ranked(query), [wanted], "{query}");
    }
}
