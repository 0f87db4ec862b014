use std::fs;

use serde_json::json;

use crate::support::{Sandbox, assert_has, symlink};

const COPIES: &str = "10_projects/shop/imported";

impl Sandbox {
    fn put_original(&self, path: &str, bytes: impl AsRef<[u8]>) {
        self.put(&format!("../home/{path}"), bytes);
    }

    #[track_caller]
    fn import(&self, words: &[&str]) -> String {
        let (code, report) = self.run(&[&["import", "--project", "shop"], words].concat(), &[]);
        assert_eq!(code, 0, "{report}");
        report
    }

    /// The text of a copy, up to its mark.
    #[track_caller]
    fn copy(&self, path: &str) -> String {
        self.text(&format!("{COPIES}/{path}")).split("\n<!-- imported from ").next().unwrap().to_owned()
    }

    fn commits(&self) -> usize {
        self.git("rev-list --count HEAD").trim().parse().unwrap()
    }
}

#[test]
#[cfg_attr(windows, ignore = "Windows forbids one of its names")]
fn an_import_is_one_commit_whose_links_lead_where_they_led() {
    let sandbox = Sandbox::shop("//- 2.md\nAnother note of that name.\n");
    let code = sandbox.code_repo("shop", "");
    sandbox.put_original("shop/src/my retry.py", "");
    sandbox.put_original("shop/CLAUDE.md", "See [one](docs/adr/1.md) and [two](/docs/adr/2).\n");
    sandbox.put_original(
        "shop/docs/adr/1.md",
        "[a](2.md#zones) [[2|b]] [c](../../src/my%20retry.py#L3) `[d](2.md)`\n",
    );
    sandbox.put_original("shop/docs/adr/2.md", "# Zones\n\n[e](<3: why?.md>) [f](./3%3A%20why%3F.md)\n");
    sandbox.put_original("shop/docs/adr/3: why?.md", "[g](../../CLAUDE.md)\n");
    let words = ["shop/docs/adr", "shop/CLAUDE.md"];
    assert_has(&sandbox.import(&[&words[..], &["--dry-run"]].concat()), &["would bring 4 notes into shop"]);
    assert!(!sandbox.has(COPIES));

    assert_has(&sandbox.import(&words), &["Imported 4 notes into shop.", "Committed as "]);
    assert_eq!(sandbox.copy("shop/CLAUDE.md"), "See [one](docs/adr/1.md) and [two](docs/adr/2.md).\n");
    assert_eq!(
        sandbox.copy("shop/docs/adr/1.md"),
        format!(
            "[a](./2.md#zones) [[{COPIES}/shop/docs/adr/2|b]] [c](file://{}/src/my%20retry.py#L3) `[d](2.md)`\n",
            code.display()
        )
    );
    assert_has(&sandbox.copy("shop/docs/adr/2.md"), &["[f](3-%20why-.md)"]);
    assert_eq!(sandbox.run(&["health", "--checks", "links"], &[]).0, 0);
    assert_has(&sandbox.import(&words), &["Nothing to bring into shop.", "last import: 4 files"]);
    assert!(sandbox.commits() == 2 && sandbox.is_clean());

    assert_eq!(sandbox.run(&["undo", sandbox.git("rev-parse HEAD").trim()], &[]).0, 0);
    assert!(!sandbox.has(&format!("{COPIES}/shop/CLAUDE.md")));
    assert_has(&sandbox.import(&words), &["Imported 4 notes"]);
}

#[test]
fn a_repeat_from_any_clone_brings_in_what_changed_and_keeps_what_was_done_in_the_vault() {
    let sandbox = Sandbox::shop("");
    let names = ["plain", "edited", "both", "deleted", "moved", "rewritten"];
    for (clone, text) in [("first", "Old\n"), ("second", "New\r\n")] {
        sandbox.code_repo(clone, "git@example.com:acme/web.git");
        for name in names {
            sandbox.put_original(&format!("{clone}/{name}.md"), text);
        }
    }
    sandbox.put_original("second/edited.md", "Old\r\n");
    sandbox.put_original("second/added.md", "Added\n");
    sandbox.import(&["first"]);
    let (mut client, path) = (sandbox.serve(), |name: &str| format!("{COPIES}/web/{name}.md"));
    client.append(&path("edited"), "Mine");
    sandbox.put(&path("both"), sandbox.text(&path("both")).replace("Old", "Mine"));
    sandbox.put(&path("rewritten"), "Mine\n");
    client.ok("vault_write", json!({ "path": path("deleted"), "operation": "delete" }));
    client.ok(
        "vault_write",
        json!({ "path": path("moved"), "operation": "move", "to": "10_projects/shop/kept.md" }),
    );
    let mine = || ["edited", "both", "rewritten"].map(|name| sandbox.text(&path(name)));
    let before = mine();

    assert_has(
        &sandbox.import(&["second"]),
        &[
            "Imported 3 notes",
            "both.md: The note and its",
            "web/deleted.md: Its copy",
            "rewritten.md: The note has no",
        ],
    );
    assert_eq!(mine(), before);
    assert!(sandbox.copy("web/plain.md").starts_with("New") && sandbox.copy("../kept.md").starts_with("New"));
    assert!(sandbox.has(&path("added")) && !sandbox.has(&path("deleted")) && !sandbox.has(&path("moved")));
    assert_has(&sandbox.import(&["second/deleted.md"]), &["Imported 1 note"]);
}

#[test]
fn files_of_one_name_keep_their_own_copies() {
    let sandbox = Sandbox::shop("");
    for (folder, text) in [("a/.claude", "One\n"), ("b/claude", "Two\n")] {
        sandbox.put_original(&format!("{folder}/CLAUDE.md"), text);
    }
    sandbox.import(&["a/.claude/CLAUDE.md", "b/claude/CLAUDE.md", "b/claude"]);
    sandbox.put_original("b/claude/CLAUDE.md", "Three\n");
    sandbox.import(&["b/claude"]);
    assert_eq!(
        ["claude/CLAUDE.md", "claude/CLAUDE-2.md"].map(|path| sandbox.copy(path)),
        ["One\n", "Three\n"]
    );
}

#[test]
fn claude_codes_memories_arrive_linked_and_without_their_keys() {
    let (sandbox, key) = (Sandbox::shop(""), ["ghp", "_R7tQ2mX9vK4bN8wZ1cL5", "hJ3fD6sA0yPeUgMi"].concat());
    sandbox.put_original("memory/MEMORY.md", "- [Tests](feedback_tests.md): see [[real-database]]\n");
    sandbox.put_original("memory/feedback_tests.md", format!("---\nname: real-database\n---\nUse {key}.\n"));
    assert_has(&sandbox.import(&["memory"]), &["Secrets were redacted"]);
    assert_eq!(sandbox.copy("memory/MEMORY.md"), "- [Tests](feedback_tests.md): see [[feedback_tests]]\n");
    assert_has(&sandbox.copy("memory/feedback_tests.md"), &["Use [redacted: "]);
    assert!(!sandbox.git("log -p").contains(&key));
}

#[test]
fn what_cannot_be_a_note_is_named_and_the_rest_comes_in() {
    let sandbox = Sandbox::shop("//- .hiveprivate\nDiary/\n//- Diary/day.md\nHidden\n");
    let utf_16: Vec<_> = "\u{feff}Café\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    sandbox.put_original("old/wide.md", utf_16);
    sandbox.put_original("old/latin.md", b"Caf\xe9\n");
    sandbox.put_original("old/node_modules/a/README.md", "Not ours\n");
    symlink(sandbox.vault.join("Diary/day.md"), sandbox.home.join("old/link.md")).unwrap();
    assert_has(
        &sandbox.import(&["old"]),
        &["Imported 1 note", "~/old/latin.md: It is not valid UTF-8", "~/old/link.md: It is a symbolic link"],
    );
    assert_eq!(sandbox.copy("old/wide.md"), "Café\n");

    fs::create_dir(sandbox.home.join("empty")).unwrap();
    sandbox.put_original("new.md", "New\n");
    for (path, cause) in [
        ("nowhere", "Cannot read nowhere"),
        ("empty", "no Markdown at"),
        ("old/link.md", "in the vault already"),
        ("../vault/Diary", "in the vault already"),
    ] {
        let (code, report) = sandbox.run(&["import", "new.md", path, "--project", "shop"], &[]);
        assert!(code != 0 && report.contains(cause), "{report}");
    }
    assert_has(&sandbox.run(&["import", "new.md", "--project", "shoq"], &[]).1, &["shop"]);
    assert!(sandbox.commits() == 2 && sandbox.is_clean());
    // The vault lies in this folder, and is passed over.
    assert!(!sandbox.import(&["..", "--dry-run"]).contains("vault/"));
}

#[test]
fn after_a_kill_all_of_an_import_is_there_or_none() {
    for (step, wanted) in
        [("intent-recorded", "Imported 3 notes"), ("renamed", "Nothing"), ("followed", "Nothing")]
    {
        let sandbox = Sandbox::shop("");
        for number in 1..=3 {
            sandbox.put_original(&format!("adr/{number}.md"), "Text\n");
        }
        let failing = format!("{step}=return");
        assert_ne!(sandbox.run(&["import", "adr", "-p", "shop"], &[("FAILPOINTS", &failing)]).0, 0);
        assert_has(&sandbox.import(&["adr"]), &[wanted]);
        assert_eq!(
            sandbox.git(&format!("ls-tree -r --name-only HEAD {COPIES}")).lines().count(),
            3,
            "{step}"
        );
    }
}

#[test]
fn an_imported_memory_is_recalled_for_its_own_words_alone() {
    let sandbox = Sandbox::shop("");
    let advice = "Integration suites hit a real Postgres container, never mocks.";
    sandbox.put_original(
        "walrus/otter/real.md",
        format!("---\ndescription: Suites: no mocks\nmetadata:\n  type: feedback\n---\n{advice}\n"),
    );
    sandbox.import(&["walrus"]);
    let session = sandbox.session("one", &sandbox.code_repo("shop", ""));
    assert_eq!(session.prompt("what was imported from the real walrus and otter?"), "");
    let said = session.prompt("may the integration suites use mocks for Postgres?");
    assert!(said.contains("Lesson \"Suites: no mocks\"") && said.ends_with(advice), "{said}");
}

#[test]
fn a_part_of_an_import_can_be_repeated_alone() {
    let sandbox = Sandbox::shop("//- .hiveprivate\nsecret*\n");
    for owner in ["web", "api"] {
        sandbox.code_repo(owner, &format!("git@example.com:{owner}/docs.git"));
        sandbox.put_original(&format!("{owner}/tasks.md"), format!("{owner} [a](a.md)\n"));
    }
    for name in ["a", "gone", "secrets"] {
        sandbox.put_original(&format!("web/{name}.md"), "Text\n");
    }
    assert_has(&sandbox.import(&["web", "api"]), &["Imported 4 notes", "secrets.md: A rule in .hiveprivate"]);
    assert_has(&sandbox.import(&["web/tasks.md"]), &["Nothing to bring"]);
    sandbox.put_original("web/tasks.md", "New [a](a.md)\n");
    sandbox.import(&["web/tasks.md"]);
    assert_eq!(
        ["docs/tasks.md", "docs/tasks-2.md"].map(|path| sandbox.copy(path)),
        ["New [a](a.md)\n", "api [a](a.md)\n"]
    );
    fs::remove_file(sandbox.home.join("web/gone.md")).unwrap();
    assert_has(&sandbox.import(&["web"]), &[&format!("no longer hold: {COPIES}/docs/gone.md\n")]);

    assert_has(&sandbox.session("one", &sandbox.home.join("web")).start("startup"), &["has no project"]);
    assert!(!sandbox.run(&["health", "--checks", "frontmatter"], &[]).1.contains(COPIES));
}

#[test]
fn what_the_repository_keeps_out_of_git_is_not_imported_with_its_folder() {
    let sandbox = Sandbox::shop("");
    let code = sandbox.code_repo("shop", "");
    for (path, text) in
        [(".gitignore", "*.local.md\n"), ("docs/guide.md", "Open."), ("docs/mine.local.md", "Mine.")]
    {
        sandbox.put(&format!("../home/shop/{path}"), text);
    }
    sandbox.run(&["import", code.join("docs").to_str().unwrap(), "--project", "shop"], &[]);
    assert_eq!(
        sandbox.git("ls-files 10_projects/shop/imported"),
        "10_projects/shop/imported/shop/docs/guide.md\n"
    );
}

#[test]
fn includes_are_followed_within_the_repository_and_the_rest_is_named() {
    let sandbox = Sandbox::shop("");
    let code = sandbox.checkout(
        "ledger",
        "https://example.com/acme/ledger",
        "//- CLAUDE.md\n@AGENTS.md\n@~/diary.md @../diary.md @local.md @package.json @gone.md\nAsk @ada, not `@code.md`.\n\
         //- AGENTS.md\nSee @docs/style.mdx.\n//- docs/style.mdx\nIndent with tabs. @../CLAUDE.md\n//- code.md\nUnwanted\n\
         //- .gitignore\nlocal*\n//- local.md\nUnwanted\n//- package.json\nUnwanted\n\
         //- .cursor/rules/api.mdc\nPage by cursor.\n//- .cursor/rules/notes.txt\nUnwanted\n//- .cursor/rules/local.mdc\nUnwanted\n",
    );
    sandbox.put("../home/diary.md", "Unwanted");
    let paths = ["CLAUDE.md", ".cursor/rules"].map(|path| code.join(path).display().to_string());
    let (_, said) = sandbox.run_in(&code, &["import", &paths[0], &paths[1]]);
    assert_has(
        &said,
        &[
            "Imported 4 notes into ledger",
            "@~/diary.md in acme/ledger/CLAUDE.md: An include is followed only",
            "@../diary.md in",
            "@local.md in acme/ledger/CLAUDE.md: It is hidden, or ignored",
            "@package.json in",
            "@gone.md in",
            "rules/notes.txt: It is not Markdown",
            "rules/local.mdc: It is hidden, or ignored",
        ],
    );
    assert!(!said.contains("@ada"));
    assert_has(
        &sandbox.committed("10_projects/ledger/imported/ledger/docs/style.md"),
        &["Indent with tabs."],
    );
    let history = sandbox.git("log -p");
    assert!(history.contains("Page by cursor.") && !history.contains("Unwanted"));
    assert_has(
        &sandbox.run_in(&code, &["import", &paths[0]]).1,
        &["Unchanged since the last import: 3 files"],
    );
}
