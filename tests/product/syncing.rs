use std::process::Stdio;

use serde_json::json;

use crate::support::{Client, Gate, SHOP, Sandbox, TASKS, assert_has, eventually};

const LESSONS: &str = "10_projects/shop/90-lessons.md";

/// Vaults that share one bare repository, which lives in the first one's home folder.
fn machines<const N: usize>() -> [Sandbox; N] {
    let all: [_; N] = std::array::from_fn(|number| Sandbox::without_git(if number == 0 { SHOP } else { "" }));
    let remote = all[0].home.join("remote.git").display().to_string();
    all[0].git(&format!("init -q --bare -b main {remote}"));
    for machine in &all {
        machine.git("init -q -b main");
        machine.git(&format!("remote add origin {remote}"));
        sync(machine);
    }
    all
}

/// On a busy machine, rebasing a hundred commits outlasts the usual limits.
const PATIENT: [(&str, &str); 2] = [("HIVE_TOOL_TIMEOUT", "300"), ("HIVE_LOCK_TIMEOUT_S", "300")];

#[track_caller]
fn sync(machine: &Sandbox) {
    let (code, output) = machine.run(&["sync"], &PATIENT);
    assert_eq!(code, 0, "{output}");
}

fn capture(client: &mut Client, title: &str) {
    client.ok("capture_lesson", json!({ "project": "shop", "title": title, "context": "same", "problem": "same", "solution": "same" }));
}

#[test]
fn three_machines_that_append_while_syncing_converge() {
    let all = machines::<3>();
    std::thread::scope(|scope| {
        for (number, machine) in all.iter().enumerate() {
            scope.spawn(move || {
                let mut client = machine.serve_with(&PATIENT);
                client.timeout = std::time::Duration::from_secs(300);
                let writer = scope.spawn(move || {
                    (0..100).for_each(|lesson| capture(&mut client, &format!("m{number}-{lesson}.")))
                });
                while !writer.is_finished() {
                    sync(machine);
                }
            });
        }
    });
    all.iter().chain(&all).for_each(sync);
    let text = all[0].text(LESSONS);
    for (number, lesson) in (0..3).flat_map(|number| (0..100).map(move |lesson| (number, lesson))) {
        assert_eq!(
            text.matches(&format!(
                "] m{number}-{lesson}.\n**Context:** same\n**Problem:** same\n**Solution:** same\n"
            ))
            .count(),
            1
        );
    }
    assert_eq!(text.matches("**Context:**").count(), 300);
    assert!(all.iter().all(|machine| machine.text(LESSONS) == text
        && machine.is_clean()
        && !machine.text(".git/config").contains("hive")));
}

#[test]
fn a_real_conflict_is_rolled_back_and_named() {
    let [laptop, desktop] = machines();
    laptop.put(TASKS, "# Tasks\n\n- [ ] Laptop's\n");
    sync(&laptop);
    desktop.put(TASKS, "# Tasks\n\n- [ ] Desktop's\n");
    let (code, output) = desktop.run(&["sync"], &[]);
    let mut client = desktop.serve();
    for told in [
        output,
        client.ok("vault_health", json!({})),
        client.ok("session_briefing", json!({ "project": "shop" })),
    ] {
        assert_has(&told, &["Sync conflict in 10_projects/shop/11-tasks.md"]);
    }
    assert!(
        code == 1
            && desktop.text(TASKS).ends_with("Desktop's\n")
            && desktop.is_clean()
            && desktop.git("worktree list").lines().count() == 1
    );
    desktop.try_git("pull -q --rebase origin main").unwrap_err();
    assert_has(&desktop.run(&["sync"], &[]).1, &["rebase is in progress", "Finish or abort it"]);
    desktop.git("rebase --abort");
    desktop.git("reset -q --hard origin/main");
    sync(&desktop);
    assert!(!client.ok("vault_health", json!({})).contains("conflict"));
}

#[test]
fn what_is_typed_during_a_sync_survives() {
    let [laptop, desktop] = machines();
    laptop.serve().append(TASKS, "- [ ] From the laptop");
    sync(&laptop);
    let gate = Gate::at(&desktop, "sync-rebased");
    let mut syncing =
        desktop.program(&["sync"], &[("FAILPOINTS", &gate.setting())]).stdout(Stdio::null()).spawn().unwrap();
    gate.pass_after(|| {
        let mut note = std::fs::File::options().append(true).open(desktop.vault.join(TASKS)).unwrap();
        std::io::Write::write_all(&mut note, b"- [ ] Typed\n").unwrap();
    });
    assert!(syncing.wait().unwrap().success());
    assert!(desktop.text(TASKS).ends_with("- [ ] From the laptop\n- [ ] Typed\n"));
}

#[test]
fn a_sync_that_dies_at_any_step_loses_and_doubles_nothing() {
    for step in ["sync-fetched", "sync-rebased", "sync-arrived", "sync-staged"] {
        let [laptop, desktop] = machines();
        for (machine, name) in [(&laptop, "laptop"), (&desktop, "desktop")] {
            machine.serve().append(TASKS, &format!("- [ ] {name}"));
            capture(&mut machine.serve(), name);
        }
        sync(&laptop);
        assert_eq!(desktop.run(&["sync"], &[("FAILPOINTS", &format!("{step}=return"))]).0, 137);
        [&desktop, &laptop].into_iter().for_each(sync);
        let all = laptop.text(TASKS) + &laptop.text(LESSONS);
        assert_eq!([all.matches("laptop").count(), all.matches("desktop").count()], [2, 2], "{step}: {all}");
        assert!(desktop.is_clean() && desktop.git("worktree list").lines().count() == 1);
    }
}

#[test]
fn half_an_arrival_is_never_committed_as_local_work() {
    let [laptop, desktop] = machines();
    laptop.git("mv 10_projects/blog 10_projects/zine");
    laptop.serve().append(TASKS, "- [ ] Pay rent");
    sync(&laptop);
    assert_eq!(desktop.run(&["sync"], &[("FAILPOINTS", "sync-arrived=1*off->return")]).0, 137);
    assert!(!desktop.is_clean());
    laptop.put(TASKS, laptop.text(TASKS).replace("[ ] Pay", "[x] Pay"));
    sync(&laptop);
    assert_has(&desktop.serve().ok("vault_commit", json!({})), &["nothing to commit"]);
    assert!(desktop.has("10_projects/blog/00-context.md"));
    sync(&desktop);
    assert_eq!(desktop.git("rev-parse HEAD"), laptop.git("rev-parse HEAD"));
}

#[test]
fn history_stays_straight_unless_a_rebase_would_lose_text() {
    let [laptop, desktop] = machines();
    let join = || {
        laptop.serve().append(TASKS, "- [ ] More");
        [&laptop, &desktop, &laptop].into_iter().for_each(sync);
    };
    desktop.serve().append(TASKS, "- [ ] Desktop's");
    join();
    assert_eq!(desktop.git("rev-list --merges HEAD"), "");
    for command in [
        "checkout -q -b side",
        "-c user.name=o -c user.email=o commit -q --allow-empty -m side",
        "checkout -q main",
    ] {
        desktop.git(command);
    }
    desktop.git("-c user.name=o -c user.email=o merge -q --no-ff --no-commit side");
    desktop.put("typed.md", "only in the merge\n");
    desktop.git("add typed.md");
    desktop.git("-c user.name=o -c user.email=o commit -q -m merge");
    join();
    assert_eq!(laptop.text("typed.md"), "only in the merge\n");
}

#[test]
fn an_edit_that_git_overlooks_is_not_overwritten() {
    let [laptop, desktop] = machines();
    desktop.git(&format!("update-index --skip-worktree {TASKS}"));
    desktop.put(TASKS, "private\n");
    laptop.serve().append(TASKS, "- [ ] More");
    sync(&laptop);
    assert_has(&desktop.run(&["sync"], &[]).1, &["overlooks its edits"]);
    assert_eq!(desktop.text(TASKS), "private\n");
}

#[test]
fn filters_run_in_the_vault_alone_and_odd_blobs_block_nothing() {
    let [laptop, desktop] = machines();
    laptop.put("dos.md", "one\r\n");
    sync(&laptop);
    for machine in [&laptop, &desktop] {
        // Like git-crypt's, it finds its key only from the main work tree.
        let filter = "test -d .git && tr a-z n-za-m";
        let config = format!("[filter \"rot\"]\nrequired = true\nclean = {filter}\nsmudge = {filter}\n");
        machine.put(".git/config", machine.text(".git/config") + &config);
    }
    laptop.put(".gitattributes", "*.md text\nsecret.md filter=rot\n");
    laptop.put("secret.md", "hello\n");
    desktop.put("own.md", "x\n");
    [&laptop, &desktop].into_iter().for_each(sync);
    assert_eq!([desktop.text("secret.md"), desktop.committed("secret.md")], ["hello\n", "uryyb\n"]);
}

#[test]
fn a_branch_that_would_never_meet_the_others_is_refused() {
    let [_laptop, desktop] = machines();
    desktop.git("branch -m master");
    assert_has(&desktop.run(&["sync"], &[]).1, &["git branch -m main"]);
}

#[test]
#[cfg_attr(windows, ignore = "it starts git-daemon by its Unix name")]
fn background_sync_outlasts_a_git_daemon_that_goes_away() {
    let [laptop, desktop] = machines();
    let port = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    desktop.git(&format!("remote set-url origin git://127.0.0.1:{port}/remote.git"));
    let start_daemon = || {
        // Started directly: through `git daemon`, ending git would leave it running.
        let mut command = laptop.command(format!("{}/git-daemon", laptop.git("--exec-path").trim()));
        command.args([
            "--listen=127.0.0.1",
            &format!("--port={port}"),
            "--reuseaddr",
            "--export-all",
            "--enable=receive-pack",
            &format!("--base-path={}", laptop.home.display()),
        ]);
        Client::spawn(command)
    };
    let arrives = |title: &str| {
        eventually(|| {
            laptop
                .git("--git-dir=../home/remote.git show main:10_projects/shop/90-lessons.md")
                .contains(title)
        })
    };
    let (daemon, mut client) = (start_daemon(), desktop.serve_with(&[("HIVE_SYNC_INTERVAL_S", "0.2")]));
    capture(&mut client, "before the outage");
    arrives("before the outage");
    drop(daemon);
    capture(&mut client, "during the outage");
    capture(&mut laptop.serve(), "on the laptop");
    sync(&laptop);
    assert_eq!(desktop.run(&["sync"], &[]).0, 1);
    let _daemon = start_daemon();
    arrives("during the outage");
    sync(&laptop);
    assert_eq!(laptop.text(LESSONS), desktop.text(LESSONS));
}

#[test]
fn a_submodule_that_arrives_or_moves_on_is_not_taken_back() {
    let [laptop, desktop] = machines();
    let commit_in_lib =
        || laptop.git("-C lib -c user.name=o -c user.email=o commit -q --allow-empty -m more");
    let recorded = |machine: &Sandbox| machine.git("rev-parse HEAD:lib");
    laptop.git("init -q lib");
    commit_in_lib();
    laptop.git("add lib");
    [&laptop, &desktop, &desktop, &laptop].into_iter().for_each(sync);
    assert_eq!(recorded(&laptop), laptop.git("-C lib rev-parse HEAD"));

    desktop.git(&format!("clone -q {}/lib lib", laptop.vault.display()));
    commit_in_lib();
    [&laptop, &desktop, &desktop, &laptop].into_iter().for_each(sync);
    assert_eq!(recorded(&desktop), laptop.git("-C lib rev-parse HEAD"));
}

#[test]
fn an_empty_folder_makes_way_for_a_note_that_arrives() {
    let [laptop, desktop] = machines();
    std::fs::create_dir_all(desktop.vault.join("n.md/inner")).unwrap();
    laptop.put("n.md", "text\n");
    [&laptop, &desktop].into_iter().for_each(sync);
    assert_eq!(desktop.text("n.md"), "text\n");
}

const MEETING: &str =
    "---\ntype: meeting\n---\n# Meeting\nWrite down who decided what.\n\n## Notes\n\n## Actions\n";

/// Two machines that share `acme.md`, to which the desktop has added a line since.
fn with_an_edit_on_the_desktop(acme: &str) -> [Sandbox; 2] {
    let [laptop, desktop] = machines();
    laptop.put("template.md", MEETING);
    laptop.put("acme.md", acme);
    [&laptop, &desktop].into_iter().for_each(sync);
    desktop.serve().append("acme.md", "- Acme pays");
    [laptop, desktop]
}

#[test]
fn an_edit_does_not_land_in_another_note_from_the_same_template() {
    let [laptop, desktop] = with_an_edit_on_the_desktop(MEETING);
    std::fs::remove_file(laptop.vault.join("acme.md")).unwrap();
    laptop.put("globex.md", MEETING);
    sync(&laptop);
    assert_has(&desktop.run(&["sync"], &[]).1, &["Sync conflict in acme.md", "-X no-renames"]);
    assert!(desktop.text("acme.md").contains("Acme pays") && !desktop.has("globex.md"));
}

#[test]
fn an_edit_follows_a_sure_rename() {
    let [laptop, desktop] = with_an_edit_on_the_desktop(MEETING);
    for (from, to) in [("acme", "between"), ("between", "clients/acme")] {
        laptop.serve().ok("vault_write", json!({ "path": from, "operation": "move", "to": to }));
    }
    [&laptop, &desktop].into_iter().for_each(sync);
    assert!(desktop.text("clients/acme.md").contains("Acme pays"));

    let [laptop, desktop] = with_an_edit_on_the_desktop(&format!("{MEETING}- Send the offer\n"));
    std::fs::rename(laptop.vault.join("acme.md"), laptop.vault.join("Acme Inc.md")).unwrap();
    [&laptop, &desktop].into_iter().for_each(sync);
    assert!(desktop.text("Acme Inc.md").contains("Acme pays"));
}

#[test]
fn a_file_that_a_killed_sync_took_out_is_watched_for_late_saves() {
    let [laptop, desktop] = machines();
    laptop.serve().append(TASKS, "- [ ] From the laptop");
    sync(&laptop);
    let mut held = std::fs::File::options().append(true).open(desktop.vault.join(TASKS)).unwrap();
    assert_eq!(desktop.run(&["sync"], &[("FAILPOINTS", "exchanged=return")]).0, 137);
    std::io::Write::write_all(&mut held, b"- [ ] Typed\n").unwrap();
    assert_has(&desktop.serve().ok("vault_query", json!({ "path": TASKS, "view": "history" })), &["kept-"]);
}

#[test]
fn an_edit_does_not_land_in_a_new_note_that_took_the_old_name() {
    let [laptop, desktop] = with_an_edit_on_the_desktop(MEETING);
    let mut client = laptop.serve();
    client.ok("vault_write", json!({ "path": "acme", "operation": "move", "to": "archive/acme" }));
    client.ok(
        "vault_write",
        json!({ "path": "acme.md", "operation": "create", "content": MEETING.replace("Meeting", "Next") }),
    );
    sync(&laptop);
    assert_has(&desktop.run(&["sync"], &[]).1, &["Sync conflict in acme.md"]);
}

#[test]
fn an_edit_follows_a_renamed_note_that_has_only_properties() {
    let [laptop, desktop] = with_an_edit_on_the_desktop("---\nauthor: Le Guin\nyear: 1969\n---\n");
    std::fs::rename(laptop.vault.join("acme.md"), laptop.vault.join("book.md")).unwrap();
    [&laptop, &desktop].into_iter().for_each(sync);
    assert!(desktop.text("book.md").contains("Acme pays"));
}
