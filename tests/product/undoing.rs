use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::support::{Client, Sandbox, TASKS, assert_has, eventually};

fn session(sandbox: &Sandbox, id: &str) -> Client {
    sandbox.serve_with(&[("CLAUDE_CODE_SESSION_ID", id)])
}

fn revert(id: &str) -> Value {
    json!({ "operation": "revert", "revision": id })
}

fn move_to(from: &str, to: &str) -> Value {
    json!({ "path": from, "operation": "move", "to": to })
}

fn notes(sandbox: &Sandbox) -> BTreeMap<String, String> {
    let paths = sandbox.git("ls-files --cached --others");
    paths.lines().filter(|path| sandbox.has(path)).map(|path| (path.to_owned(), sandbox.text(path))).collect()
}

/// A clone of `first` that shares a new remote with it.
fn second_machine(first: &Sandbox) -> Sandbox {
    let (second, remote) = (Sandbox::new(""), first.home.join("remote.git"));
    first.git(&format!("clone -q --bare . {}", remote.display()));
    for machine in [first, &second] {
        machine.git(&format!("remote add origin {}", remote.display()));
        machine.git("fetch -q origin");
        machine.git("branch -q -u origin/main");
    }
    second.git("reset -q --hard origin/main");
    second
}

#[track_caller]
fn sync(machine: &Sandbox) {
    let (code, said) = machine.run(&["sync"], &[]);
    assert_eq!(code, 0, "{said}");
}

/// A session that edits, moves, deletes and makes notes.
fn busy_vault() -> (Sandbox, BTreeMap<String, String>) {
    let sandbox = Sandbox::new(
        "//- a/Plan.md\n\u{feff}one\r\n[up](../z.md)\r\nthree//- gone.md\nGone\n//- z.md\n[[plan]]\n//- Diary/d.md\n[[Plan]]\n\
         //- .hiveprivate\nDiary/\n",
    );
    let before = notes(&sandbox);
    let mut anna = session(&sandbox, "anna-0123456789");
    anna.ok("vault_patch", json!({ "path": "a/Plan", "find": "one", "replace": "uno" }));
    anna.append("z", "See [[Plan]].");
    anna.ok("vault_write", move_to("a/Plan", "b/c/Roadmap"));
    anna.append("b/c/Roadmap", "four");
    anna.ok("vault_write", json!({ "path": "gone", "operation": "delete" }));
    anna.append("new", "New");
    (sandbox, before)
}

#[test]
fn undoing_a_session_gives_back_every_byte_in_one_commit() {
    let (sandbox, before) = busy_vault();
    let (after, head) = (notes(&sandbox), sandbox.git("rev-parse HEAD"));
    let (code, preview) = sandbox.run(&["undo", "anna-0", "--dry-run"], &[]);
    assert_has(&preview, &["- move b/c/Roadmap.md → a/Plan.md", "- bring back gone.md", "- delete new.md"]);
    assert!(code == 0 && notes(&sandbox) == after && !preview.contains("Diary"));

    assert_has(&sandbox.run(&["undo", "anna-0123456789"], &[]).1, &["Committed as "]);
    assert_eq!(notes(&sandbox), before);
    assert!(sandbox.is_clean() && sandbox.git("rev-parse HEAD^") == head);
    assert_has(&sandbox.run(&["undo", "anna-0"], &[]).1, &["undone already"]);
    assert_has(&sandbox.run(&["read", "a/Plan", "--view", "history"], &[]).1, &["(as b/c/Roadmap.md)"]);

    assert_eq!(sandbox.run(&["undo", "HEAD"], &[]).0, 0);
    assert_eq!(notes(&sandbox), after);
    assert_eq!(sandbox.run(&["undo", "anna-0"], &[]).0, 0);
    assert_eq!(notes(&sandbox), before);
}

#[test]
fn a_revert_that_is_killed_is_finished_or_never_began() {
    for (step, is_done) in [
        ("displaced-kept", false),
        ("staged", false),
        ("intent-recorded", false),
        ("renamed", true),
        ("checked", true),
        ("exchanged", true),
        ("followed", true),
        ("queued", true),
        ("commit-running", true),
        ("commit-made", true),
    ] {
        let (sandbox, before) = busy_vault();
        let mut wanted = if is_done { before } else { notes(&sandbox) };
        let mut dying = sandbox.serve_with(&[("FAILPOINTS", &format!("{step}=return"))]);
        assert_eq!(dying.call("vault_write", revert("anna-0")), None, "{step}");
        sandbox.put("z.md", sandbox.text("z.md") + "typed\n");
        wanted.entry("z.md".to_owned()).and_modify(|text| *text += "typed\n");
        let mut next = sandbox.serve();
        next.ok("vault_commit", json!({}));
        eventually(|| sandbox.is_clean());
        assert_eq!(notes(&sandbox), wanted, "{step}");
    }
}

#[test]
fn a_shared_commit_is_taken_apart_in_another_clone() {
    let first = Sandbox::new("//- n.md\ntop\nold\nend\n");
    let (mut anna, mut bob) = (session(&first, "anna"), session(&first, "bob"));
    let patch =
        |find: &str, replace: &str| json!({ "path": "n", "find": find, "replace": replace, "commit": false });
    anna.ok("vault_patch", patch("old", "draft"));
    anna.ok("vault_patch", patch("draft", "final"));
    bob.ok("vault_write", json!({ "path": "n", "content": "same\nbob", "commit": false }));
    anna.append("n", "same\nanna");
    first.put("n.md", format!("typed\n{}", first.text("n.md")));
    anna.append("n", "last");

    let second = Sandbox::new("");
    second.git(&format!("fetch -q {} main", first.vault.display()));
    second.git("reset -q --hard FETCH_HEAD");
    second.serve().ok("vault_write", revert("anna"));
    assert_eq!(second.text("n.md"), "typed\ntop\nold\nend\nsame\nbob\n");
}

#[test]
fn an_overlap_changes_nothing_and_names_the_note() {
    let sandbox = Sandbox::shop("");
    let (mut anna, mut bob) = (session(&sandbox, "anna"), session(&sandbox, "bob"));
    anna.append("new", "Harmless");
    anna.append(TASKS, "- [ ] Ship");
    bob.ok("vault_patch", json!({ "path": TASKS, "find": "[ ] Ship", "replace": "[x] Ship" }));
    let before = notes(&sandbox);
    assert_has(&bob.refused("vault_write", revert("anna")), &["11-tasks.md: the same lines", "line 4"]);
    assert_has(&bob.refused("vault_write", revert("ana")), &["No session", "Sessions: anna."]);
    assert_has(&bob.refused("vault_write", revert("HEAD~3")), &["first commit"]);
    assert_eq!(notes(&sandbox), before);
    anna.ok("vault_write", revert("bob"));
    assert_eq!(sandbox.run(&["undo", "HEAD~2"], &[]).0, 0);
    assert_eq!(sandbox.text(TASKS), "# Tasks\n\n- [ ] Write tests\n");
}

#[test]
fn a_commit_by_hand_is_reverted_in_its_notes_alone() {
    let sandbox = Sandbox::new("//- a.md\nold\n//- Diary/d.md\nold\n//- logo.png\nold\n");
    for path in ["a.md", "Diary/d.md", "logo.png"] {
        sandbox.put(path, "new\n");
    }
    sandbox.put(".hiveprivate", "Diary\n");
    sandbox.git("add -A");
    sandbox.git("commit -qm mine");
    let reply = sandbox.serve().ok("vault_write", revert("HEAD"));
    assert_has(&reply, &["- edit a.md (+1 -1)", "no notes: logo.png\n"]);
    assert_eq!(sandbox.git("show --format= --name-only"), "a.md\n");
}

/// What the notes should hold: for each, its lines with who wrote them and who removed them.
#[derive(Default)]
struct Model(Vec<ModelNote>);

struct ModelNote {
    /// Its names, each with who gave it.
    names: Vec<(String, usize)>,
    lines: Vec<(String, usize, Option<usize>)>,
    deleted_by: Option<usize>,
}

const OWNER: usize = 3;

impl Model {
    fn without(&self, undone: usize) -> BTreeMap<String, Vec<String>> {
        let mut notes = BTreeMap::new();
        for note in self.0.iter().filter(|note| note.deleted_by.is_none_or(|who| who == undone)) {
            let name = note.names.iter().rfind(|(_, who)| *who != undone).unwrap_or(&note.names[0]);
            let kept = note
                .lines
                .iter()
                .filter(|(_, by, gone)| *by != undone && gone.is_none_or(|who| who == undone));
            let lines: Vec<_> = kept.map(|(line, ..)| line.clone()).collect();
            if !lines.is_empty() {
                notes.insert(name.0.clone(), lines);
            }
        }
        notes
    }

    /// Makes one random change as `who`, in the model and in the vault.
    fn step(&mut self, random: &mut fastrand::Rng, who: usize, sandbox: &Sandbox, clients: &mut [Client]) {
        let fresh = format!("w{}", random.u32(100_000_000..999_999_999));
        let live: Vec<_> = (0..self.0.len()).filter(|index| self.0[*index].deleted_by.is_none()).collect();
        let (tool, mut arguments) = match (random.choice(live), random.u8(..20)) {
            (Some(index), kind @ 2..) => {
                let note = &mut self.0[index];
                let path = note.names[note.names.len() - 1].0.clone();
                let standing: Vec<_> =
                    (0..note.lines.len()).filter(|line| note.lines[*line].2.is_none()).collect();
                let line = standing[random.usize(..standing.len())];
                let find = note.lines[line].0.clone();
                match kind {
                    _ if who == OWNER => {
                        note.lines.insert(0, (fresh.clone(), who, None));
                        return sandbox.put(&path, format!("{fresh}\n{}", sandbox.text(&path)));
                    }
                    2 => {
                        note.deleted_by = Some(who);
                        ("vault_write", json!({ "path": path, "operation": "delete" }))
                    }
                    3..=4 => {
                        note.names.push((format!("{fresh}.md"), who));
                        ("vault_write", move_to(&path, &fresh))
                    }
                    5..=7 if standing.len() > 1 => {
                        note.lines[line].2 = Some(who);
                        ("vault_patch", json!({ "path": path, "find": format!("{find}\n"), "replace": "" }))
                    }
                    8..=11 => {
                        note.lines[line].2 = Some(who);
                        note.lines.insert(line, (fresh.clone(), who, None));
                        ("vault_patch", json!({ "path": path, "find": find, "replace": fresh }))
                    }
                    _ => {
                        note.lines.push((fresh.clone(), who, None));
                        ("vault_write", json!({ "path": path, "content": fresh }))
                    }
                }
            }
            _ if who == OWNER => return,
            _ => {
                let (names, lines) = (vec![(format!("{fresh}.md"), who)], vec![(fresh.clone(), who, None)]);
                self.0.push(ModelNote { names, lines, deleted_by: None });
                ("vault_write", json!({ "path": fresh, "content": fresh }))
            }
        };
        arguments["commit"] = random.bool().into();
        clients[who].ok(tool, arguments);
    }
}

#[test]
fn undoing_a_session_leaves_exactly_the_others_and_undoing_that_gives_all_back() {
    let (mut undone, mut refused) = (0, 0);
    for seed in 0..std::env::var("SEEDS").map_or(24, |seeds| seeds.parse().unwrap()) {
        let (mut random, mut model, sandbox) =
            (fastrand::Rng::with_seed(seed), Model::default(), Sandbox::new(""));
        for name in ["a", "b", "c"] {
            let lines: Vec<_> = (0..6).map(|line| (format!("{name} line {line}"), OWNER, None)).collect();
            sandbox.put(
                &format!("{name}.md"),
                lines.iter().map(|(line, ..)| format!("{line}\n")).collect::<String>(),
            );
            model.0.push(ModelNote { names: vec![(format!("{name}.md"), OWNER)], lines, deleted_by: None });
        }
        sandbox.git("add -A");
        sandbox.git("commit -qm notes");
        let far = second_machine(&sandbox);
        let mut clients = ["s0", "s1", "s2"].map(|id| session(&sandbox, id));
        for step in 0..14 {
            let who = if step == 5 { 0 } else { random.usize(..=OWNER) };
            model.step(&mut random, who, &sandbox, &mut clients);
            match random.u8(..12) {
                0 | 1 if who != OWNER => clients[who] = session(&sandbox, &format!("s{who}")),
                // The other machine's commit makes the sync rebase ours.
                2 => {
                    far.git("pull -q");
                    far.git("commit -q --allow-empty -m far");
                    sync(&far);
                    sync(&sandbox);
                }
                _ => {}
            }
        }
        if random.bool() {
            clients[1].ok("vault_commit", json!({}));
        }
        let before = notes(&sandbox);
        let reply = clients[2].call("vault_write", revert("s0")).unwrap();
        if let Err(refusal) = &reply {
            assert_eq!(notes(&sandbox), before, "seed {seed}");
            if !refusal.contains("undone already") {
                refused += 1;
                continue;
            }
        }
        undone += 1;
        // A line that comes back has no certain place among the lines that others put beside it.
        let sorted = |mut lines: Vec<String>| {
            lines.sort();
            lines
        };
        let found = notes(&sandbox)
            .into_iter()
            .map(|(path, text)| (path, sorted(text.lines().map(str::to_owned).collect())));
        let wanted = model.without(0).into_iter().map(|(path, lines)| (path, sorted(lines)));
        assert_eq!(Vec::from_iter(found), Vec::from_iter(wanted), "seed {seed}: {reply:?}");
        if reply.is_ok() {
            let again = clients[1].call("vault_write", revert("HEAD")).unwrap();
            assert_eq!(notes(&sandbox), before, "seed {seed}: {reply:?} {again:?}");
        }
    }
    assert!(undone > refused && refused > 0, "{undone} undone, {refused} refused");
}

#[test]
fn an_equal_line_is_not_taken_for_the_sessions_own() {
    let (week, list) = ("# Mon\n- [ ] gym\n\n# Tue\n", "one\ntwo\nthree\n");
    let sandbox = Sandbox::new(&format!("//- week.md\n{week}//- list.md\n{list}"));
    let mut anna = session(&sandbox, "anna");
    anna.ok("vault_write", json!({ "path": "week", "content": "- [ ] gym", "commit": false }));
    anna.ok("vault_patch", json!({ "path": "list", "find": "two\n", "replace": "", "commit": false }));
    anna.append("new", "x");
    sandbox.put("week.md", format!("{week}- [x] gym\n"));
    assert_has(&anna.refused("vault_write", revert("anna")), &["week.md"]);
    sandbox.git("checkout -q .");
    anna.ok("vault_write", revert("anna"));
    assert_eq!([sandbox.text("week.md"), sandbox.text("list.md")], [week, list]);
    assert!(!sandbox.has("new.md"));
}

#[test]
fn a_change_that_the_owner_committed_belongs_to_its_session_not_to_a_later_commit() {
    let sandbox = Sandbox::new("//- old.md\nA long first line.\n");
    let (mut anna, mut bob) = (session(&sandbox, "anna"), session(&sandbox, "bob"));
    anna.append("old", "anna");
    anna.ok("vault_write", json!({ "path": "old", "operation": "move", "to": "n", "commit": false }));
    anna.ok("vault_write", json!({ "path": "n", "content": "more", "commit": false }));
    sandbox.git("add -A");
    sandbox.git("commit -qm backup");
    bob.append("n", "junk");
    bob.ok("vault_write", revert("HEAD"));
    assert_eq!(sandbox.text("n.md"), "A long first line.\nanna\nmore\n");
    bob.ok("vault_write", revert("anna"));
    assert_eq!(Vec::from_iter(notes(&sandbox)), [("old.md".to_owned(), "A long first line.\n".to_owned())]);
}

#[test]
fn what_a_later_session_built_on_is_not_taken_from_under_it() {
    let sandbox = Sandbox::shop("");
    let (mut anna, mut bob) = (session(&sandbox, "anna"), session(&sandbox, "bob"));
    anna.append(TASKS, "- [ ] Again");
    sandbox.git("revert --no-edit HEAD");
    bob.append(TASKS, "- [ ] Again");
    let correction = |old: &str, title: &str| json!({ "project": "shop", "title": title, "solution": title, "replaces": old });
    anna.ok("capture_lesson", correction("Clocks drift", "Second"));
    bob.ok("capture_lesson", correction("Second", "Third"));
    assert_has(
        &bob.refused("vault_write", revert("anna")),
        &["11-tasks.md: a later change", "90-lessons.md: a later change"],
    );
}

#[test]
fn changes_of_two_sessions_in_one_microsecond_are_undone_apart() {
    let sandbox = Sandbox::new("//- a.md\nA\n//- b.md\nB\n");
    let before = notes(&sandbox);
    let time = regex::Regex::new(r#""time":\d+"#).unwrap();
    for (id, path) in [("anna", "a.md"), ("ben", "b.md")] {
        session(&sandbox, id).append(path, "more");
        let message = sandbox.git("log -1 --format=%B");
        sandbox.put(".git/message", &*time.replace(&message, r#""time":1798444775542484"#));
        sandbox.git("commit -q --amend -F .git/message");
    }
    for id in ["anna", "ben"] {
        sandbox.serve().ok("vault_write", revert(id));
    }
    assert_eq!(notes(&sandbox), before);
}

const NOTE: &str = "one\ntwo\nthree\nfour\nfive\nsix\n";

/// Three notes, to each of which anna has added a line in a commit of its own.
fn with_three_appends() -> (Sandbox, Client) {
    let sandbox = Sandbox::new(&format!("//- a.md\n{NOTE}//- b.md\n{NOTE}//- c.md\n{NOTE}"));
    let mut anna = session(&sandbox, "anna");
    for path in ["a", "b", "c"] {
        anna.append(path, "wrong");
    }
    (sandbox, anna)
}

fn join_last_three_commits(sandbox: &Sandbox, how: &str) {
    let mut git = sandbox.command("git");
    git.current_dir(&sandbox.vault).env("GIT_EDITOR", "true");
    git.env("GIT_SEQUENCE_EDITOR", format!("sed -i.old '2,$s/^pick/{how}/'"));
    assert!(git.args(["rebase", "-qi", "HEAD~3"]).output().unwrap().status.success());
}

#[test]
fn squashed_commits_are_taken_back_or_their_notes_are_named() {
    let (sandbox, mut anna) = with_three_appends();
    join_last_three_commits(&sandbox, "squash");
    anna.ok("vault_write", revert("anna"));
    assert_eq!(Vec::from_iter(notes(&sandbox).into_values()), [NOTE; 3]);

    let (sandbox, mut anna) = with_three_appends();
    join_last_three_commits(&sandbox, "fixup");
    sandbox.git("mv c.md z.md");
    sandbox.git("commit -qm renamed");
    assert_has(&anna.ok("vault_write", revert("anna")), &["- edit a.md", "named the changes: b.md, z.md\n"]);

    let (sandbox, mut anna) = with_three_appends();
    sandbox.git("reset -q --hard HEAD~1");
    sandbox.git("reset -q --soft HEAD~2");
    sandbox.git("commit -qm joined");
    assert_has(
        &anna.refused("vault_write", revert("anna")),
        &["no longer on this branch", "in: a.md, b.md."],
    );
}

#[test]
fn a_commits_message_cannot_name_a_change() {
    let (sandbox, mut anna) = with_three_appends();
    let message = sandbox.git("log -1 --format=%B").replace("anna", "mallory");
    sandbox.put("d.md", "x");
    anna.ok("vault_commit", json!({ "message": message }));
    assert_has(&anna.refused("vault_write", revert("mallory")), &["No session"]);
}

#[test]
fn what_is_undone_already_is_named_and_the_rest_is_taken_back() {
    let (sandbox, mut anna) = with_three_appends();
    anna.append("draft", "wrong");
    anna.append("draft", "more");
    // The owner's next line then stands just where the session's did.
    sandbox.git("revert --no-edit HEAD~2");
    sandbox.put("c.md", format!("{NOTE}typed\n"));
    sandbox.put("b.md", format!("typed\n{NOTE}"));
    std::fs::rename(sandbox.vault.join("draft.md"), sandbox.vault.join("better.md")).unwrap();
    let reply = anna.ok("vault_write", revert("anna"));
    assert_has(&reply, &["- edit a.md", "moved by hand: b.md, c.md, draft.md\n"]);
    let wanted = [NOTE.to_owned(), format!("typed\n{NOTE}"), format!("{NOTE}typed\n")];
    assert_eq!(["a.md", "b.md", "c.md"].map(|path| sandbox.text(path)), wanted);
}

#[test]
fn an_edit_is_followed_through_a_move_that_was_rebased_under_it_or_merged() {
    for is_merged in [false, true] {
        let near = Sandbox::new(&format!("//- a.md\n{NOTE}"));
        let far = second_machine(&near);
        for (from, to) in [("a", "b"), ("b", "c")] {
            far.serve().ok("vault_write", move_to(from, to));
        }
        sync(&far);
        let mut anna = session(&near, "anna");
        anna.append("a", "wrong");
        if is_merged {
            near.git("pull -q --no-rebase --no-edit");
        }
        sync(&near);
        sync(&far);
        anna.ok("vault_write", json!({ "path": "c", "operation": "restore" }));
        far.serve().ok("vault_write", revert("anna"));
        assert_eq!([near.text("c.md"), far.text("c.md")], [NOTE; 2]);
    }
}

#[test]
fn a_change_to_many_notes_with_uncommitted_text_is_undone_also_after_their_move() {
    let sandbox = Sandbox::new("");
    for number in 0..30 {
        sandbox.put(&format!("old/{number}.md"), format!("Call Acme about order {number}."));
    }
    let mut anna = session(&sandbox, "anna");
    anna.ok("vault_patch", json!({ "find": "Acme", "replace": "Zeta", "replace_all": true }));
    sandbox.serve().ok("vault_write", move_to("old", "new"));
    anna.ok("vault_write", revert("anna"));
    for number in 0..30 {
        assert_eq!(sandbox.text(&format!("new/{number}.md")), format!("Call Acme about order {number}."));
    }
}
