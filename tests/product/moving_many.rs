use serde_json::{Value, json};

use crate::support::{Sandbox, assert_has, eventually};

const CANVAS: &str = "{\n\t\"nodes\":[\n\t\t{\"id\":\"1\",\"type\":\"file\",\"file\":\"Old/a.md\"},\n\t\t\
    {\"id\":\"2\",\"type\":\"text\",\"text\":\"See\\n![[Old/pic.png]]\"}\n\t]\n}";
const FILES: [(&str, &str); 8] = [
    ("Old/a.md", "![](pic.png) [up](../n.md) [[b]] [later](./later.md)\n"),
    ("Old/sub/b.md", "[[Old/a]]\n"),
    ("Old/pic.png", "\u{0}PNG"),
    (
        "n.md",
        "[[Old/a]] ![[Old/pic.png]] [all](Old/sub/)\n```base\nfilters: file.inFolder(\"Old/sub\")\n```\n",
    ),
    ("m.canvas", CANVAS),
    ("b.base", "filters:\n  and:\n    - file.folder == \"Old\"\n    - file.hasLink(\"Old/a\")\n"),
    ("query.md", "```dataview\nLIST FROM \"Old\"\n```\n"),
    ("prose.md", "Old habits, in Older/notes and Very/Old/ones.\n"),
];

fn vault() -> Sandbox {
    let sandbox = Sandbox::new("");
    for (path, text) in FILES {
        sandbox.put(path, text);
    }
    sandbox.put(".obsidian/app.json", r#"{"attachmentFolderPath": "Old"}"#);
    sandbox.git("add -A");
    sandbox.git("commit -qm notes");
    sandbox
}

fn moving(path: &str, to: &str) -> Value {
    json!({ "operation": "move", "path": path, "to": to })
}

fn revert_last() -> Value {
    json!({ "operation": "revert", "revision": "HEAD" })
}

fn assert_has_moved(sandbox: &Sandbox) {
    assert_eq!(sandbox.text("Far/New/a.md"), "![](pic.png) [up](../../n.md) [[b]] [later](./later.md)\n");
    assert_eq!(sandbox.text("Far/New/sub/b.md"), "[[Far/New/a]]\n");
    for (path, text) in &FILES[3..6] {
        let wanted = text.replace("(Old/sub/)", "(./Old/sub/)").replace("Old", "Far/New");
        assert_eq!(sandbox.text(path), wanted);
    }
    assert!(sandbox.has("Far/New/pic.png") && !sandbox.has("Old"));
}

fn assert_is_as_at_first(sandbox: &Sandbox) {
    for (path, text) in FILES {
        assert_eq!(sandbox.text(path), text);
    }
    assert!(!sandbox.has("Far") && sandbox.is_clean());
}

#[test]
fn a_folder_moves_in_one_commit_that_a_revert_takes_back() {
    let sandbox = vault();
    std::fs::create_dir(sandbox.vault.join("Old/empty")).unwrap();
    let (mut client, before) = (sandbox.serve(), sandbox.git("rev-parse HEAD"));
    let told = [
        "Old/ → Far/New/ (3 files).",
        "links in 3 files: n.md, b.base, m.canvas\n",
        "text of 1 file: query.md:2\n",
        "changes them: .obsidian/app.json:1",
    ];
    let preview = json!({ "operation": "move", "path": "Old", "to": "Far/New", "dry_run": true });
    assert_has(&client.ok("vault_write", preview), &told);
    assert_is_as_at_first(&sandbox);

    assert_has(&client.ok("vault_write", moving("Old", "Far/New")), &told);
    assert_has_moved(&sandbox);
    assert!(sandbox.has("Far/New/empty") && sandbox.is_clean());
    assert_eq!(sandbox.git("rev-parse HEAD^"), before);
    assert_has(
        &client.ok("vault_query", json!({ "path": "Far/New/sub/b.md", "view": "history" })),
        &["notes"],
    );

    let reply = client.ok("vault_write", revert_last());
    assert!(
        reply.contains("- move Far/New/ → Old/\n- edit") && !reply.contains("Left as they are"),
        "{reply}"
    );
    assert_is_as_at_first(&sandbox);
    assert!(sandbox.has("Old/empty"));
    client.ok("vault_write", revert_last());
    assert_has_moved(&sandbox);
}

#[test]
fn links_that_were_written_since_follow_a_folder_back() {
    let sandbox = vault();
    sandbox.serve().ok("vault_write", moving("Old", "Far/New"));
    let moved = sandbox.git("rev-parse HEAD");
    let mut other = sandbox.serve();
    other.append("n.md", "![[Far/New/pic.png]]");
    other.ok("vault_write", json!({ "operation": "revert", "revision": moved.trim() }));
    assert_has(&sandbox.text("n.md"), &["inFolder(\"Old/sub\")", "\n![[Old/pic.png]]\n"]);
}

#[test]
fn a_folder_moves_wholly_or_not_at_all_across_a_kill() {
    for (step, has_landed) in
        [("staged", false), ("intent-recorded", false), ("renamed", true), ("followed", true)]
    {
        let sandbox = vault();
        let mut dying = sandbox.serve_with(&[("FAILPOINTS", &format!("{step}=return"))]);
        assert_eq!(dying.call("vault_write", moving("Old", "Far/New")), None);
        sandbox.serve().append("other.md", "after");
        eventually(|| sandbox.is_clean());
        if has_landed { assert_has_moved(&sandbox) } else { assert_is_as_at_first(&sandbox) }
    }
}

#[test]
fn an_attachment_is_renamed_with_its_extension() {
    let sandbox = vault();
    let mut client = sandbox.serve();
    assert_has(&client.refused("vault_write", moving("Old/pic.png", "pic.md")), &["Keep its extension"]);
    assert_has(
        &client.ok("vault_write", moving("Old/pic.png", "Art/logo")),
        &["Old/pic.png → Art/logo.png."],
    );
    assert!(sandbox.text("Old/a.md").starts_with("![](../Art/logo.png)"));
    assert_has(&sandbox.text("m.canvas"), &["![[Art/logo.png]]"]);
    client.ok("vault_write", revert_last());
    assert_is_as_at_first(&sandbox);
}

#[test]
fn a_folder_goes_into_one_that_exists() {
    let sandbox = vault();
    sandbox.put("Archive/x.md", "");
    let mut client = sandbox.serve();
    for (path, to, wanted) in [
        ("Old", "Archive", "Archive/Old/"),
        ("Archive/Old", "/", "Old/"),
        ("Old/", "New/", "New/"),
        ("New", "Box/", "Box/New/"),
    ] {
        assert_has(&client.ok("vault_write", moving(path, to)), &[&format!("→ {wanted} (3 files)")]);
    }
}

#[test]
#[cfg_attr(windows, ignore = "Windows forbids one of its names")]
fn a_folder_that_cannot_move_whole_stays_whole() {
    let sandbox = vault();
    sandbox.put("Taken/Old/sub/b.md", "another");
    sandbox.put("Clone/.git/HEAD", "");
    sandbox.put("Twins/a.txt", "");
    sandbox.put("Twins/a.txt ", "");
    let mut client = sandbox.serve();
    for (path, to, cause) in [
        ("Old", "Old/sub", "into itself"),
        ("Old", "old", "only the case"),
        ("Old", "Taken", "Taken/Old/sub/b.md already exists"),
        ("Old", "n.md/Old", "inside the file n.md"),
        ("Old", "a|b", "cannot hold the name"),
        ("Clone", "New", "repository of its own"),
        ("Twins", "New", "differ only in case or spacing"),
        (".", "New", "into itself"),
    ] {
        assert_has(&client.refused("vault_write", moving(path, to)), &[cause]);
    }
    assert!(FILES.iter().all(|(path, text)| sandbox.text(path) == *text));
}

#[test]
fn private_files_and_dot_files_stay_behind() {
    let sandbox = vault();
    sandbox.put(".hiveprivate", "Old/diary*\nClosed/\n");
    sandbox.put("Old/diary.md", "[a](a.md)\n");
    sandbox.put("Old/.gitkeep", "");
    let cards = r#"{"nodes":[{"file":"Old/diary.md"},{"file":"Old/diary-none.md"}]}"#;
    sandbox.put("probe.canvas", cards);
    let mut client = sandbox.serve();
    assert_has(&client.refused("vault_write", moving("Old", "Closed/Old")), &["closed that path"]);
    let reply = client.ok("vault_write", moving("Old", "New"));
    assert_has(&reply, &["(3 files)", "so they stay: Old/.gitkeep\n"]);
    assert!(!reply.contains("diary"));
    assert_eq!(sandbox.text("probe.canvas"), cards);
    assert_eq!(sandbox.text("Old/diary.md"), "[a](../New/a.md)\n");
}

#[test]
fn what_git_ignores_moves_along_but_never_into_git() {
    let sandbox = vault();
    sandbox.put("Old/film.mp4", "film");
    sandbox.put(".git/info/exclude", "Old/film.mp4\n");
    let mut client = sandbox.serve();
    assert_has(&client.refused("vault_write", moving("Old", "New")), &["git ignores Old/film.mp4"]);
    sandbox.put(".git/info/exclude", "*.mp4\n");
    let reply = client.ok("vault_write", moving("Old", "New"));
    assert_has(&reply, &["Not in the commit: New/film.mp4", "\"committed\": true"]);
    client.ok("vault_write", revert_last());
    assert!(sandbox.has("Old/film.mp4") && !sandbox.has("New"));
}

#[test]
fn a_note_that_is_too_large_to_read_moves_there_and_back() {
    let sandbox = vault();
    sandbox.put("Old/big.md", "x".repeat(11 << 20));
    let mut client = sandbox.serve();
    client.ok("vault_write", moving("Old", "Far/New"));
    client.ok("vault_write", revert_last());
    assert_eq!(sandbox.text("Old/big.md").len(), 11 << 20);
}

#[test]
fn a_move_of_more_notes_than_a_command_line_takes_commits_only_those() {
    let mut fixture = String::from("//- .gitignore\ncache/\n//- other.md\nOther.\n");
    for number in 0..120 {
        fixture += &format!("//- Old/n{number}.md\nSee [[Old/n{}]].\n", (number + 1) % 120);
    }
    let sandbox = Sandbox::new(&fixture);
    sandbox.put("other.md", "The owner's edit.\n");
    sandbox.put("Older/draft.md", "The owner's draft.\n");
    sandbox.put("Old/cache/kept.md", "Ignored.\n");
    let reply =
        sandbox.serve().ok("vault_write", json!({ "operation": "move", "path": "Old/", "to": "New" }));
    assert_has(&reply, &["121 files", "\"committed\": true"]);
    assert_eq!(sandbox.committed("New/n119.md"), "See [[New/n0]].\n");
    assert_eq!(
        sandbox.git("status --porcelain --ignored").trim_end(),
        " M other.md\n?? Older/\n!! New/cache/"
    );
}
