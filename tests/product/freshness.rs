use std::fs;

use serde_json::json;

use crate::support::{Client, SHOP, Sandbox, assert_has};

const EVENTS: (&str, &str) = ("HIVE_WATCH_METHOD", "events");
const WORDS: [&str; 6] = ["otter", "bison", "heron", "marmot", "walrus", "gecko"];

fn all_hits(client: &mut Client, word: &str) -> [Vec<String>; 2] {
    [true, false].map(|ranked| {
        let mut hits =
            client.hits(json!({ "query": word, "ranked": ranked, "max_results": 0, "max_lines": 0 }));
        hits.sort();
        hits
    })
}

#[test]
fn after_any_outside_change_every_kind_of_watcher_agrees_with_a_fresh_index() {
    compare_watchers(60, true);
}

#[cfg(windows)]
#[test]
fn while_folders_stay_every_kind_of_watcher_agrees_with_a_fresh_index() {
    compare_watchers(40, false);
}

fn compare_watchers(rounds: usize, moves_folders: bool) {
    let sandbox = Sandbox::without_git("");
    // The second watches as macOS and Windows do, with events that lag. The third runs out of watches on Linux.
    let mut servers = [
        sandbox.serve(),
        sandbox.serve_with(&[EVENTS, ("FAILPOINTS", "watch-event=5%sleep(2)")]),
        sandbox.serve_with(&[("FAILPOINTS", "watch-add=return")]),
    ];
    let mut random = fastrand::Rng::with_seed(4);
    for round in 0..rounds {
        for _ in 0..if round % 20 == 7 { 150 } else { random.usize(1..6) } {
            let [one, other] = [(); 2]
                .map(|()| format!("f{}/g{}/n{}.md", random.u8(0..3), random.u8(0..2), random.u8(0..25)));
            let at = |path: &str| sandbox.vault.join(path);
            // Many of these name nothing, which is a change too small to matter.
            let _ = match random.u8(0..20) {
                0..3 => fs::remove_file(at(&one)),
                3..6 => fs::rename(at(&one), at(&other)),
                6 if moves_folders => {
                    fs::rename(at(&one[..5]), at(&format!("f{}/h{round}", random.u8(0..3))))
                }
                7 if moves_folders && round % 3 == 0 => fs::remove_dir_all(at(&one[..2])),
                _ => {
                    sandbox
                        .put(&one, format!("{} {}\n", WORDS[random.usize(0..6)], WORDS[random.usize(0..6)]));
                    Ok(())
                }
            };
        }
        let cache = sandbox.home.join(format!("fresh-{round}"));
        let wanted = all_hits(
            &mut sandbox.serve_with(&[("HIVE_CACHE_DIR", cache.to_str().unwrap())]),
            WORDS[round % 6],
        );
        assert_eq!(wanted[0], wanted[1]);
        for server in &mut servers {
            assert_eq!(all_hits(server, WORDS[round % 6]), wanted, "round {round}");
        }
    }
    assert_has(&servers[1].ok("vault_health", json!({})), &["events"]);
    if cfg!(target_os = "linux") {
        assert_has(&servers[2].ok("vault_health", json!({})), &["sweep"]);
    }
}

/// Asserts that each outside edit of `n.md` is in the next answer, and that the server ends up on `method`.
#[track_caller]
fn assert_sees_each_edit(sandbox: &Sandbox, mut client: Client, method: &str) {
    for word in WORDS {
        sandbox.put("n.md", word);
        assert_eq!(client.ranked(word), ["n.md"]);
    }
    assert_has(&client.ok("vault_health", json!({})), &[method]);
}

#[test]
fn a_disk_that_sends_no_events_is_listed() {
    let sandbox = Sandbox::without_git("//- n.md\notter\n");
    for variables in
        [("FAILPOINTS", "watch-event=return"), ("HIVE_READ_ONLY", "1"), ("HIVE_WATCH_METHOD", "sweep")]
    {
        let client = sandbox.serve_with(&[EVENTS, variables]);
        assert_sees_each_edit(&sandbox, client, "sweep");
    }
}

#[test]
fn one_late_cookie_does_not_end_the_watching() {
    let sandbox = Sandbox::without_git("//- n.md\notter\n");
    let client = sandbox.serve_with(&[EVENTS, ("FAILPOINTS", "watch-event=1*sleep(700)")]);
    assert_sees_each_edit(&sandbox, client, "events");
}

#[test]
fn a_note_that_is_renamed_in_case_alone_is_found_once() {
    let sandbox = Sandbox::without_git("//- plans/n.md\notter\n");
    let mut client = sandbox.serve_with(&[EVENTS]);
    assert_eq!(client.ranked("otter"), ["plans/n.md"]);
    for (from, to, found) in [("plans/n.md", "plans/N.md", "plans/N.md"), ("plans", "Plans", "Plans/N.md")] {
        fs::rename(sandbox.vault.join(from), sandbox.vault.join(to)).unwrap();
        assert_eq!(client.ranked("otter"), [found]);
    }
}

#[test]
fn a_cookie_that_is_left_behind_shows_nowhere_and_is_removed() {
    // The vault is a folder of a larger repository, so its cookies cannot go in `.git`.
    let sandbox = Sandbox::new("//- notes/n.md\notter\n");
    let vault = sandbox.vault.join("notes");
    let serve = || sandbox.serve_with(&[EVENTS, ("VAULT_PATH", vault.to_str().unwrap())]);
    let mut client = serve();
    assert_eq!(client.ranked("otter"), ["n.md"]);
    let leftover = vault.join(".hive/.hive-cookie-0123");
    fs::create_dir(&leftover).unwrap();
    assert!(!client.ok("vault_list", json!({ "path": "." })).contains("cookie"));
    assert!(sandbox.is_clean() && sandbox.git("clean -nd").is_empty());
    let mut next = serve();
    assert_eq!([next.ranked("otter"), next.ranked("otter")], [["n.md"]; 2]);
    assert_eq!(fs::read_dir(leftover.parent().unwrap()).unwrap().count(), 1);
}

#[test]
#[cfg_attr(windows, ignore = "a listing on Windows gives no time that a program cannot set back")]
fn an_edit_that_keeps_size_and_time_is_seen_by_the_next_process() {
    let sandbox = Sandbox::without_git("//- n.md\notter\n");
    assert_eq!(sandbox.serve().ranked("otter"), ["n.md"]);
    let path = sandbox.vault.join("n.md");
    let modified = path.metadata().unwrap().modified().unwrap();
    sandbox.put("n.md", "bison\n");
    fs::File::options().append(true).open(path).unwrap().set_modified(modified).unwrap();
    assert_eq!(sandbox.serve().ranked("\"bison\""), ["n.md"]);
}

#[test]
fn a_branch_switch_and_a_new_ignore_rule_show_at_once() {
    let sandbox = Sandbox::new("//- a/n.md\notter\n");
    let mut client = sandbox.serve();
    sandbox.git("checkout -q -b other");
    client.ok("vault_write", json!({ "path": "a/n.md", "operation": "move", "to": "b/" }));
    assert_eq!(client.ranked("otter"), ["b/n.md"]);
    sandbox.git("checkout -q main");
    assert_eq!(client.ranked("otter"), ["a/n.md"]);
    sandbox.put(".hiveignore", "a\n");
    assert_eq!(client.ranked("otter"), [""; 0]);
}

#[test]
fn a_cache_damaged_under_a_running_server_fails_no_call() {
    let sandbox = Sandbox::without_git(SHOP);
    let mut client = sandbox.serve();
    let wanted = client.ranked("postgres");
    for damage in [&b""[..], &[7; 5000]] {
        let files = sandbox.files_in(".cache");
        assert!(files.len() >= 2);
        for file in &files {
            let _ = fs::write(file, damage);
        }
        assert_eq!(client.ranked("postgres"), wanted);
        assert_eq!(sandbox.serve().ranked("postgres"), wanted);
    }
}

#[cfg(target_os = "linux")]
#[test]
fn memory_stays_flat_while_notes_keep_changing() {
    let sandbox = Sandbox::without_git("");
    let mut client = sandbox.serve();
    let edit = |round: usize| {
        let path = format!("n{}.md", round % 40);
        sandbox.put(&path, format!("marker{round}x"));
        assert_eq!(client.ranked(&format!("marker{round}x")), [path]);
        client.private_kilobytes().unwrap()
    };
    let sizes: Vec<_> = (0..200).map(edit).collect();
    // The least of several, since a compaction may be under way at any one moment.
    let resting: Vec<_> = sizes.chunks(20).map(|part| *part.iter().min().unwrap()).collect();
    assert!(resting.iter().all(|size| *size <= resting[0] + 6000), "{resting:?}");
}

#[cfg(unix)]
#[test]
fn events_cover_a_hard_link_that_was_there_at_the_start() {
    let sandbox = Sandbox::without_git("//- a.md\notter\n");
    let link = sandbox.home.join("link");
    fs::hard_link(sandbox.vault.join("a.md"), &link).unwrap();
    let mut client = sandbox.serve_with(&[EVENTS]);
    for word in WORDS {
        fs::write(&link, word).unwrap();
        assert_eq!(client.ranked(word), ["a.md"]);
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_note_that_changes_through_a_hard_link_is_seen() {
    let sandbox = Sandbox::without_git("//- a.md\notter\n//- b.md\notter\n");
    let [before, after] = ["before", "after"].map(|name| sandbox.home.join(name));
    fs::hard_link(sandbox.vault.join("a.md"), &before).unwrap();
    let mut client = sandbox.serve();
    assert_eq!(client.ranked("otter").len(), 2);
    fs::hard_link(sandbox.vault.join("b.md"), &after).unwrap();
    for (link, word, note) in [(before, "bison", "a.md"), (after, "heron", "b.md")] {
        fs::write(link, word).unwrap();
        assert_eq!(client.ranked(word), [note]);
    }
}

#[cfg(target_os = "linux")]
#[test]
#[ignore = "mounts, so it needs root; `make test-mounts` runs it"]
fn mounts_and_what_changes_through_them_are_seen() {
    let sandbox = Sandbox::without_git("//- a.md\notter\n//- f/b.md\notter\n");
    let mut client = sandbox.serve();
    assert_eq!(client.ranked("otter").len(), 2);
    fs::create_dir(sandbox.home.join("f")).unwrap();
    let mut seen = Vec::new();
    for (mounted, note) in [("a.md", "a.md"), ("f", "f/c.md")] {
        fs::write(sandbox.home.join(note), "bison").unwrap();
        let mount =
            sandbox.command("mount").args(["--bind", mounted]).arg(sandbox.vault.join(mounted)).status();
        assert!(mount.unwrap().success());
        seen.extend(client.ranked("bison"));
        fs::write(sandbox.home.join(note), "heron").unwrap();
        seen.extend(client.ranked("heron"));
        sandbox.command("umount").arg(sandbox.vault.join(mounted)).status().unwrap();
    }
    assert_eq!(seen, ["a.md", "a.md", "f/c.md", "f/c.md"]);
}

#[test]
fn obsidians_exclusions_may_look_ahead_and_a_broken_one_is_named() {
    let sandbox = Sandbox::without_git("//- Log/a.md\notter\n//- Log/keep.md\notter\n");
    sandbox
        .put(".obsidian/app.json", json!({ "userIgnoreFilters": [r"/^log\/(?!KEEP)/", "/(/"] }).to_string());
    let mut client = sandbox.serve();
    assert_eq!(client.ranked("otter"), ["Log/keep.md"]);
    assert_has(&client.ok("vault_health", json!({})), &["hide nothing: 1 (/(/)"]);
}

#[test]
fn an_index_of_other_stemmers_is_replaced() {
    let sandbox = Sandbox::without_git(SHOP);
    assert_eq!(sandbox.run(&["index"], &[]).0, 0);
    let lock: toml_edit::DocumentMut = include_str!("../../Cargo.lock").parse().unwrap();
    let packages = lock["package"].as_array_of_tables().unwrap();
    let frostem = packages.iter().find(|package| package["name"].as_str() == Some("frostem")).unwrap();
    let extension = format!("terms-{}", frostem["version"].as_str().unwrap().split('.').nth(1).unwrap());
    let files = sandbox.files_in(".cache");
    let index = files.iter().find(|file| file.extension().is_some_and(|own| *own == *extension)).unwrap();
    let older = index.with_extension("terms-20200101");
    fs::rename(index, &older).unwrap();
    assert_eq!(sandbox.serve().ranked("mongo").len(), 1);
    assert!(index.exists() && !older.exists());
}

#[cfg(target_os = "linux")]
#[test]
fn a_server_loads_a_cached_index_before_its_first_call_and_misses_no_later_change() {
    let sandbox = Sandbox::new("//- old.md\nQueues.\n//- far/new.md\nStreams.\n");
    sandbox.serve().ranked("queues");
    let mut client = sandbox.serve();
    let mapped_files = format!("/proc/{}/maps", client.process.id());
    crate::support::eventually(|| std::fs::read_to_string(&mapped_files).unwrap().contains(".terms-"));
    sandbox.put("far/new.md", "---\nsupersedes: \"[[old]]\"\n---\nStreams.\n");
    assert_has(&client.ok("vault_query", json!({ "path": "old" })), &["far/new.md"]);
}
