//! What differs between systems, tried without git so that it runs wherever the program does.

use std::fs;

use serde_json::json;

use crate::support::{SHOP, Sandbox, TASKS, assert_has, native};

/// While a file is open like this, nobody can rename or delete it.
#[cfg(windows)]
const SHARE_READING_AND_WRITING: u32 = 3;

#[test]
fn a_note_is_made_found_changed_moved_and_deleted() {
    let sandbox = Sandbox::without_git(SHOP);
    let mut client = sandbox.serve();
    assert_has(&client.ok("session_briefing", json!({ "project": "shop" })), &["Write tests"]);
    client.ok("vault_write", json!({ "operation": "create", "path": "Café/日本.md", "content": "otter\n" }));
    client.append(TASKS, "See [[日本]].");
    assert_eq!(client.ranked("otter"), ["Café/日本.md"]);
    client.ok("vault_write", json!({ "operation": "move", "path": "Café/日本.md", "to": "zoo/japan.md" }));
    assert!(sandbox.text(TASKS).contains("[[japan]]"));
    assert_eq!(sandbox.serve().ranked("otter"), ["zoo/japan.md"]);
    client.ok("vault_write", json!({ "operation": "delete", "path": "zoo/japan.md" }));
    assert_eq!(client.ranked("otter"), [""; 0]);
}

#[test]
fn a_path_may_be_absolute_or_have_backslashes_and_still_cannot_leave_the_vault() {
    let sandbox = Sandbox::without_git(SHOP);
    let mut client = sandbox.serve();
    let absolute = sandbox.vault.join(native(TASKS)).display().to_string();
    let mut spellings = vec![TASKS.replace('/', "\\"), absolute.replace('\\', "/"), absolute.clone()];
    if cfg!(windows) {
        // VS Code gives drive letters in lower case.
        spellings.push(absolute[..1].to_lowercase() + &absolute[1..]);
    }
    for (index, path) in spellings.iter().enumerate() {
        client.append(path, &format!("line {index}"));
        assert!(sandbox.text(TASKS).contains(&format!("line {index}")), "{path}");
    }
    let outside = sandbox.home.join("outside.md");
    fs::write(&outside, "mine").unwrap();
    for path in [outside.to_str().unwrap(), r"..\home\outside.md"] {
        client.refused("vault_write", json!({ "path": path, "content": "x" }));
        client.refused("vault_query", json!({ "path": path }));
    }
    assert_eq!(fs::read_to_string(outside).unwrap(), "mine");
}

#[test]
fn a_path_may_be_longer_than_260_characters() {
    let sandbox = Sandbox::without_git("");
    let folder = ["a-folder-with-a-name-of-some-length"; 9].join("/");
    let (note, moved) = (format!("{folder}/note.md"), format!("{folder}/deeper/moved.md"));
    sandbox.put(&note, "otter\n");
    let mut client = sandbox.serve();
    client.append(&note, "bison");
    assert_eq!(client.ranked("bison"), [note.as_str()]);
    client.ok("vault_write", json!({ "operation": "move", "path": note, "to": moved }));
    assert_eq!(client.ranked("bison"), [moved.as_str()]);
    assert_eq!(sandbox.text(&moved), "otter\nbison\n");
}

#[test]
fn a_name_that_windows_forbids_is_refused_alike_everywhere() {
    let sandbox = Sandbox::without_git("");
    let write = json!({ "operation": "create", "path": "why?.md", "content": "x" });
    assert_has(&sandbox.serve().refused("vault_write", write), &["cannot hold"]);
}

#[test]
fn a_hook_knows_a_file_by_the_path_that_its_system_gives() {
    let sandbox = Sandbox::without_git(SHOP);
    let code = sandbox.home.join("shop");
    for folder in [".git", "src"] {
        fs::create_dir_all(code.join(folder)).unwrap();
    }
    let file = code.join("src").join("pay.rs");
    fs::write(&file, "").unwrap();
    let lesson = json!({ "project": "shop", "title": "Round once", "problem": "Cents went missing.",
        "solution": "Round the total.", "files": ["src/pay.rs"] });
    sandbox.serve().ok("capture_lesson", lesson);

    assert_has(&sandbox.session("a", &code.join("src")).start("startup"), &["Write tests"]);
    assert_has(&sandbox.session("b", &code).read(&file), &["Round once"]);
    if cfg!(windows) {
        let typed = file.to_str().unwrap();
        assert_has(
            &sandbox.session("c", &code).read(typed[..1].to_lowercase() + &typed[1..]),
            &["Round once"],
        );
    }
}

/// The shop's vault with `lessons`, and a checkout of the shop that has only what finding its project needs.
fn shop_with_checkout(lessons: &str) -> (Sandbox, std::path::PathBuf) {
    let sandbox = Sandbox::without_git(&format!("{SHOP}\n//- 10_projects/shop/90-lessons.md\n{lessons}"));
    let code = sandbox.home.join("shop");
    git2::Repository::init(&code).unwrap();
    fs::create_dir(code.join("src")).unwrap();
    (sandbox, code)
}

#[test]
fn the_guard_follows_the_paths_and_the_shell_of_its_system() {
    let (sandbox, code) = shop_with_checkout(
        "### Use uv\n**Applies:** strictly\n**Stops:** `pip install` `edit:src/*.lock` `python tools\\ship.py`\n",
    );
    let outside = sandbox.session("outside", &sandbox.home);
    let is_denied = |tool: &str, input| outside.denial(tool, input).contains("Use uv");
    let is_stopped = |tool: &str, line: String| is_denied(tool, json!({ "command": line }));
    assert!(is_denied("Write", json!({ "file_path": code.join("src").join("a.lock") })));
    assert!(!is_stopped("PowerShell", "pip install x".to_owned()));
    assert!(is_stopped(
        "PowerShell",
        format!("Set-Location '{}'; .venv\\Scripts\\pip install x", code.display())
    ));
    assert!(is_stopped("PowerShell", "cd .\\shop\\; python tools\\ship.py".to_owned()));
    // A tool that names no shell runs the system's own.
    assert!(is_stopped("shell_command", format!("cd {}; pip install x", native("shop/src"))));
    if cfg!(windows) {
        let as_git_bash_writes_it = format!("/{}", code.display()).replace(':', "").replace('\\', "/");
        assert!(is_stopped("Bash", format!("cd '{as_git_bash_writes_it}' && pip install x")));
    }
}

#[test]
fn a_cure_in_powershell_is_given_as_it_was_typed() {
    const FAILED: &str = r".\gradlew.bat tset --tests 'Cart\d'";
    const WORKED: &str = r".\gradlew.bat test --tests 'Cart\d'";
    const ERROR: &str = r"C:\code\shop: unknown task 'tset' in the root project";
    let (sandbox, code) = shop_with_checkout("");
    let typed_folder = code.to_str().unwrap();
    let transcript = sandbox
        .claude_transcript("earlier", (typed_folder[..1].to_lowercase() + &typed_folder[1..]).as_ref());
    let output = format!("Exit code 1\r\n{ERROR}\r\n");
    transcript
        .append(transcript.call_lines("PowerShell", json!({ "command": FAILED }), &output, true).concat());
    transcript
        .append(transcript.call_lines("PowerShell", json!({ "command": WORKED }), "ok", false).concat());
    sandbox.run_in(&code, &["learn", "--json"]);
    let failure = json!({ "tool_name": "PowerShell", "tool_input": { "command": FAILED }, "error": output });
    assert_has(&sandbox.session("later", &code).event("PostToolUseFailure", failure), &[WORKED]);
}

#[test]
fn setup_knows_its_own_entries_again() {
    let sandbox = Sandbox::without_git(SHOP);
    let clients = ["claude", "codex", "gemini", "cursor"];
    let settings = || -> Vec<_> {
        let files = clients.iter().flat_map(|client| sandbox.files_in(&format!(".{client}")));
        files.map(|file| fs::read_to_string(file).unwrap()).collect()
    };
    let setup = |flags: &[&str]| {
        for client in clients {
            let (code, said) = sandbox.run(&[&["setup", client], flags].concat(), &[]);
            assert_eq!(code, 0, "{said}");
        }
        settings()
    };
    let first = setup(&[]);
    assert!(first.iter().all(|text| text.contains("hive-vault")), "{first:?}");
    assert_eq!(setup(&[]), first);
    assert!(!setup(&["--remove"]).concat().contains("hive-vault"));
}

#[cfg(any(target_os = "macos", windows))]
#[test]
fn a_change_keeps_the_time_at_which_the_note_was_made() {
    #[cfg(target_os = "macos")]
    use std::os::macos::fs::FileTimesExt;
    #[cfg(windows)]
    use std::os::windows::fs::FileTimesExt;

    let sandbox = Sandbox::without_git(SHOP);
    let made = std::time::UNIX_EPOCH + std::time::Duration::from_secs(1_500_000_000);
    let note = sandbox.vault.join(TASKS);
    fs::File::options()
        .write(true)
        .open(&note)
        .unwrap()
        .set_times(fs::FileTimes::new().set_created(made))
        .unwrap();
    sandbox.serve().append(TASKS, "more");
    assert_eq!(note.metadata().unwrap().created().unwrap(), made);
}

#[cfg(windows)]
#[test]
fn a_note_that_a_scanner_holds_for_a_moment_is_changed_all_the_same() {
    use std::os::windows::fs::OpenOptionsExt;

    let sandbox = Sandbox::without_git("//- a.md\none\n");
    let mut client = sandbox.serve();
    let hold = |path: &str| {
        fs::File::options()
            .read(true)
            .share_mode(SHARE_READING_AND_WRITING)
            .open(sandbox.vault.join(path))
            .unwrap()
    };
    let held = hold("a.md");
    assert_has(&client.refused("vault_write", json!({ "path": "a.md", "content": "lost" })), &["a.md"]);
    drop(held);
    assert_eq!(sandbox.text("a.md"), "one\n");
    for change in [
        json!({ "path": "a.md", "content": "two" }),
        json!({ "path": "a.md", "operation": "move", "to": "b.md" }),
        json!({ "path": "b.md", "operation": "delete" }),
    ] {
        let held = hold(change["path"].as_str().unwrap());
        let call = client.begin("vault_write", change);
        std::thread::sleep(std::time::Duration::from_millis(400));
        drop(held);
        client.finish(call).unwrap().unwrap();
    }
    assert!(!sandbox.has("a.md") && !sandbox.has("b.md"));
}

#[cfg(windows)]
#[test]
fn a_save_by_the_program_that_holds_a_note_is_not_lost() {
    use std::os::windows::fs::OpenOptionsExt;

    let sandbox = Sandbox::without_git("//- a.md\none\n");
    let (mut client, note) = (sandbox.serve(), sandbox.vault.join("a.md"));
    let held = fs::File::options().read(true).share_mode(SHARE_READING_AND_WRITING).open(&note).unwrap();
    let call = client.begin("vault_write", json!({ "path": "a.md", "content": "three" }));
    std::thread::sleep(std::time::Duration::from_millis(400));
    sandbox.put("a.md", "one\ntwo\n");
    drop(held);
    client.finish(call).unwrap().unwrap();
    assert_eq!(sandbox.text("a.md"), "one\ntwo\nthree\n");
}
