use serde_json::json;

use crate::support::{Sandbox, assert_has};

const LESSONS: &str = "10_projects/shop/90-lessons.md";

/// Made-up words, of which the first are far commoner than the last, as in any language.
fn words(random: &mut fastrand::Rng, count: usize) -> Vec<String> {
    let syllables = ["ba", "ke", "mi", "to", "ru", "za", "no", "li", "fu", "do"];
    let word = |rank: usize| [100, 10, 1].map(|place| syllables[rank / place % 10]).concat() + "x";
    (0..count).map(|_| word((1000.0 * random.f64().powi(2)) as usize)).collect()
}

#[test]
fn after_a_hundred_sessions_the_right_lesson_still_comes_first() {
    let (sandbox, mut random) = (Sandbox::shop(""), fastrand::Rng::with_seed(15));
    let lessons: Vec<_> = (0..300).map(|_| (words(&mut random, 5), words(&mut random, 16))).collect();
    let entry = |(title, body): &(Vec<String>, Vec<String>)| {
        format!("\n### [2026-01-01] {}\n**Problem:** {}\n", title.join(" "), body.join(" "))
    };
    sandbox.put(LESSONS, lessons.iter().map(entry).collect::<String>());
    let mut client = sandbox.serve();
    // A look-up recalls two words of the title and one of the text, and adds one that is beside the point.
    let mut is_found_first = |random: &mut fastrand::Rng, wanted: usize| {
        let (title, body) = &lessons[wanted];
        let mut query = random.choose_multiple(title.iter().cloned(), 2);
        query.extend(random.choose_multiple(body.iter().cloned(), 1).into_iter().chain(words(random, 1)));
        client.ok("session_briefing", json!({ "project": "shop" }));
        let reply = client.ok("capture_lesson", json!({ "project": "shop", "find": query.join(" ") }));
        reply.lines().nth(2).unwrap().ends_with(&title.join(" "))
    };
    for _ in 0..100 {
        let favourite = (300.0 * random.f64().powi(3)) as usize;
        is_found_first(&mut random, favourite);
    }
    let right = (0..100).filter(|turn| is_found_first(&mut random, 3 * turn)).count();
    assert!(right >= 95, "{right} of 100");
}

#[test]
fn a_briefing_reinforces_nothing() {
    let sandbox = Sandbox::shop("");
    let mut client = sandbox.serve();
    client.ok("session_briefing", json!({ "project": "shop" }));
    assert!(!client.ok("capture_lesson", json!({ "find": "clocks" })).contains("reinforced"));
    assert!(client.ok("capture_lesson", json!({ "find": "clocks" })).contains("reinforced 1×"));
}

fn lesson(title: &str, solution: &str) -> serde_json::Value {
    json!({ "project": "shop", "title": title, "solution": solution })
}

fn replacing(old: &str, title: &str, solution: &str) -> serde_json::Value {
    json!({ "project": "shop", "title": title, "solution": solution, "replaces": old })
}

#[test]
fn other_text_under_a_known_title_is_not_passed_off_as_saved() {
    let sandbox = Sandbox::shop("");
    let (mut client, before) = (sandbox.serve(), sandbox.text(LESSONS));
    let reply = client.ok("capture_lesson", lesson("clocks  drift", "Use NTP."));
    assert_has(
        &reply,
        &["already exists", "not saved", "monotonic", "replaces=\"clocks drift\"", "\"committed\": false"],
    );
    let same = client.ok("capture_lesson", lesson("Webhooks arrive twice", "Deduplicate by event id."));
    assert_has(&same, &["Skipped as a duplicate"]);
    assert_eq!(sandbox.text(LESSONS), before);
}

#[test]
fn a_correction_marks_the_old_lesson_in_one_commit() {
    let sandbox = Sandbox::shop("");
    sandbox.put(
        LESSONS,
        "### Clocks drift\r\n| a |\r\n|---|\r\n\r\n---\r\n### Keep\r\nx\r\n\r\n%% settings %%\r\n",
    );
    let (mut client, today) = (sandbox.serve(), jiff::Timestamp::now().strftime("%F").to_string());
    assert_has(
        &client.ok("capture_lesson", replacing("clocks drift", "Clocks drift", "Use NTP.")),
        &["supersedes"],
    );
    assert_eq!(sandbox.git("rev-list --count HEAD"), "2\n");
    assert_has(
        &client.ok("capture_lesson", replacing("Clocks drift", "Clocks drift", "Use NTP.")),
        &["duplicate"],
    );
    client
        .ok("capture_lesson", json!({ "project": "shop", "retract": "Keep", "context": "50%% sure\n# no" }));
    let wanted = format!(
        "### Clocks drift\n| a |\n|---|\n\n**Status:** superseded by \"Clocks drift\" on {today}\n\n---\n\
         ### Keep\nx\n**Status:** retracted on {today}: 50%\\% sure # no\n\n\
         ### [{today}] Clocks drift\n**Context:** \n**Problem:** \n**Solution:** Use NTP.\n\n%% settings %%\n"
    );
    assert_eq!(sandbox.committed(LESSONS), wanted.replace('\n', "\r\n"));
    let briefing = client.ok("session_briefing", json!({ "project": "shop" }));
    assert!(
        briefing.contains("Use NTP.") && !briefing.contains("| a |") && !briefing.contains("Keep"),
        "{briefing}"
    );
}

#[test]
fn a_title_that_fits_no_lesson_or_two_changes_nothing() {
    let sandbox = Sandbox::shop("");
    let before = sandbox.text(LESSONS) + "\n### [2026-03-01] Clocks drift\nAgain.\n";
    sandbox.put(LESSONS, &before);
    let mut client = sandbox.serve();
    let retract = |title: &str| json!({ "project": "shop", "retract": title });
    assert_has(
        &client.refused("capture_lesson", retract("Webhook arrives twice")),
        &["no lesson", "\nL3 [2026-02-01] Webhooks"],
    );
    assert_has(
        &client.refused("capture_lesson", replacing("Clocks drift", "New", "x")),
        &["2 lessons", "\nL6 ", "\nL9 "],
    );
    assert_has(
        &client.refused("capture_lesson", replacing("L9", "Webhooks arrive twice", "x")),
        &["other text"],
    );
    assert_eq!(sandbox.text(LESSONS), before);

    let merge = json!({ "project": "shop", "title": "Clocks drift", "replaces": "L9" });
    assert_has(&client.ok("capture_lesson", merge), &["now superseded"]);
    client.ok("capture_lesson", retract("Webhooks arrive twice"));
    assert_has(&client.refused("capture_lesson", retract("Webhooks arrive twice")), &["already retracted"]);
    let again = client.ok("capture_lesson", lesson("Webhooks arrive twice", "Deduplicate by event id."));
    assert_has(&again, &["is retired", "not saved"]);
}

#[test]
fn a_lessons_own_text_cannot_retire_it() {
    let sandbox = Sandbox::shop("");
    let mut client = sandbox.serve();
    client.ok(
        "capture_lesson",
        lesson("Read the header", "It says:\nStatus: deprecated\n```\nStatus: archived\n```"),
    );
    let briefing = client.ok("session_briefing", json!({ "project": "shop" }));
    assert_has(&briefing, &["Status\\: deprecated", "\nStatus: archived"]);
}

#[test]
fn a_retired_lesson_stands_labelled_under_its_latest_successor() {
    let sandbox = Sandbox::shop("");
    let mut client = sandbox.serve();
    client.ok("capture_lesson", replacing("Clocks drift", "Trust NTP", "Sync hourly."));
    client.ok("capture_lesson", replacing("Trust NTP", "Order by sequence", "Number the writes."));
    for (tool, arguments) in [
        ("capture_lesson", json!({ "find": "monotonic" })),
        ("capture_lesson", json!({ "find": "monotonic", "rank_by": "reinforcements" })),
        ("vault_search", json!({ "query": "monotonic" })),
        ("vault_search", json!({ "query": "the monotonic clocks", "ranked": true })),
    ] {
        let reply = client.ok(tool, arguments);
        assert_has(&reply, &["(superseded by \"Trust NTP\", and now by \"Order by sequence\")"]);
        assert!(reply.find("Number the writes").unwrap() < reply.find("monotonic").unwrap(), "{reply}");
    }
    let text = sandbox.text(LESSONS);
    sandbox.put(LESSONS, text.replacen("**Status:**", "Was:", 1));
    assert!(!client.ok("capture_lesson", json!({ "find": "monotonic" })).contains("reinforced"));
}

#[test]
fn filters_tell_the_lessons_of_one_note_apart() {
    let sandbox = Sandbox::shop("");
    let note = "---\nstatus: active\n---\n#shop\n### One\nLeap second. #db\n### Two\nLeap year. #dns\n### Old\nLeap day.\n**Status:** retracted\n";
    sandbox.put(LESSONS, note);
    let mut client = sandbox.serve();
    for (filter, value, wanted) in [
        ("tag_filter", "dns", "Two"),
        ("tag_filter", "db,shop", "One"),
        ("status_filter", "retracted", "Old"),
        ("status_filter", "active", "OneTwo"),
    ] {
        let searches = [
            json!({ "query": "leap" }),
            json!({ "query": "leaps", "ranked": true }),
            json!({ "rank_by": "hybrid" }),
            json!({}),
        ];
        for mut search in searches {
            search[filter] = value.into();
            let reply = client.ok("vault_search", search);
            let shown: String =
                ["One", "Two", "Old"].into_iter().filter(|title| reply.contains(title)).collect();
            assert_eq!(shown, wanted, "{reply}");
        }
    }
    for ranked in [true, false] {
        assert!(client.hits(json!({ "query": "second", "tag_filter": "dns", "ranked": ranked })).is_empty());
    }
    assert!(client.hits(json!({ "tag_filter": "db,dns" })).is_empty());
}

#[test]
fn what_meta_knows_holds_in_every_project() {
    let sandbox = Sandbox::shop("//- 00_meta/00-context.md\n# Rules\n\n- Sign every release.\n- Be brief.\n");
    let mut client = sandbox.serve();
    client.ok(
        "capture_lesson",
        json!({ "project": "_meta", "title": "Pin the release action", "solution": "By SHA." }),
    );
    let briefing = client.ok("session_briefing", json!({ "project": "shop" }));
    assert_has(&briefing, &["## Standing Rules", "Be brief.", "By SHA."]);
    let found = client.ok("capture_lesson", json!({ "project": "shop", "find": "release" }));
    assert!(
        found.contains("By SHA.") && found.contains("Sign every release.") && !found.contains("brief"),
        "{found}"
    );
    assert!(client.hits(json!({ "project": "shop", "query": "release", "rank_by": "hybrid" })).is_empty());
    assert_eq!(client.ok("session_briefing", json!({ "project": "_meta" })).matches("By SHA.").count(), 1);
}

#[test]
fn a_lesson_is_retired_however_it_ends() {
    let sandbox = Sandbox::shop("");
    let mut client = sandbox.serve();
    for text in ["### Odd", "### Odd\n```\nopen", "### Odd\n- a\n  - b", "### Odd\n<!-- open"] {
        sandbox.put(LESSONS, text);
        client.ok("capture_lesson", json!({ "project": "shop", "retract": "Odd" }));
        assert_has(&client.ok("capture_lesson", json!({ "find": "odd" })), &["(retracted)", "L1: Odd\n"]);
    }
}

#[test]
fn the_smallest_correction_is_saved() {
    let sandbox = Sandbox::shop("");
    let mut client = sandbox.serve();
    client.ok(
        "capture_lesson",
        json!({ "project": "shop", "title": "Drop", "solution": "git branch -d", "tags": ["x"] }),
    );
    assert_has(&client.ok("capture_lesson", lesson("Drop", "git branch -D")), &["not saved"]);
    for solution in ["git branch -d", "git branch -D"] {
        assert_has(&client.ok("capture_lesson", replacing("Drop", "Drop", solution)), &["It supersedes"]);
    }
}
