use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use super::Client;
use super::system::set_mode;

pub const TASKS: &str = "10_projects/shop/11-tasks.md";
/// A small vault. A line `//- path` starts a file.
pub const SHOP: &str = "\
//- 10_projects/shop/00-context.md
---
id: shop
type: project
status: active
---
# Shop

Never deploy on Friday.
//- 10_projects/shop/11-tasks.md
# Tasks

- [ ] Write tests
//- 10_projects/shop/90-lessons.md
# Lessons

### [2026-02-01] Webhooks arrive twice
**Solution:** Deduplicate by event id.

### [2026-02-02] Clocks drift
**Solution:** Use the monotonic clock, not the event time.
//- 10_projects/shop/adr/database.md
---
id: adr-1
type: ADR
status: Accepted
---
# Database

We chose Postgres rather than Mongo for transactions.
//- 10_projects/blog/00-context.md
# Blog

Posts live in Postgres too.
";

/// The program under test. A cross-build knows its path only as the building system spells it.
pub fn program() -> String {
    std::path::absolute(env!("CARGO_BIN_EXE_hive-vault")).unwrap().into_os_string().into_string().unwrap()
}

/// A vault and a home folder of its own, both removed when dropped.
pub struct Sandbox {
    _folder: tempfile::TempDir,
    pub vault: PathBuf,
    pub home: PathBuf,
}

impl Sandbox {
    pub fn without_git(fixture: &str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let [vault, home] = ["vault", "home"].map(|name| dunce::canonicalize(&folder).unwrap().join(name));
        for folder in [&vault, &home] {
            fs::create_dir(folder).unwrap();
        }
        let sandbox = Self { _folder: folder, vault, home };
        fixture
            .split("//- ")
            .filter_map(|file| file.split_once('\n'))
            .for_each(|(path, text)| sandbox.put(path, text));
        sandbox
    }

    pub fn new(fixture: &str) -> Self {
        let sandbox = Self::without_git(fixture);
        for command in [
            "init -q -b main",
            "config user.name Owner",
            "config user.email owner@example.com",
            "add -A",
            "-c gc.auto=0 commit -q --allow-empty -m start",
        ] {
            sandbox.git(command);
        }
        sandbox
    }

    /// [`SHOP`] and some more files.
    pub fn shop(more: &str) -> Self {
        Self::new(&format!("{SHOP}{more}"))
    }

    pub fn put(&self, path: &str, bytes: impl AsRef<[u8]>) {
        let path = self.vault.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, bytes).unwrap();
    }

    #[track_caller]
    pub fn text(&self, path: &str) -> String {
        fs::read_to_string(self.vault.join(path)).unwrap()
    }

    pub fn has(&self, path: &str) -> bool {
        self.vault.join(path).exists()
    }

    pub fn hook(&self, name: &str, script: &str) {
        let path = format!(".git/hooks/{name}");
        self.put(&path, format!("#!/bin/sh\n{script}\n"));
        set_mode(self.vault.join(path), 0o755);
    }

    pub fn data(&self, name: &str) -> PathBuf {
        self.home.join(".local/share/hive").join(name)
    }

    /// Every file under a folder of the home folder.
    pub fn files_in(&self, folder: &str) -> Vec<PathBuf> {
        let entries =
            ignore::WalkBuilder::new(self.home.join(folder)).standard_filters(false).build().flatten();
        entries.map(ignore::DirEntry::into_path).filter(|path| path.is_file()).collect()
    }

    pub fn command(&self, program: impl AsRef<Path>) -> Command {
        let mut command = Command::new(program.as_ref());
        command
            .env_clear()
            .env("PATH", std::env::var_os("PATH").unwrap())
            .env("HOME", &self.home)
            .env("GIT_CONFIG_NOSYSTEM", "1");
        command
            .env("VAULT_PATH", &self.vault)
            .env("HIVE_OLLAMA_ENDPOINT", "")
            .current_dir(&self.home)
            .stdin(Stdio::null());
        if cfg!(windows) {
            // Sockets need the first, and the others are Windows' names for the home folder and for temporary files.
            command.env("SYSTEMROOT", std::env::var_os("SYSTEMROOT").unwrap());
            command.env("USERPROFILE", &self.home).env("TEMP", std::env::temp_dir());
        }
        command
    }

    pub fn program(&self, words: &[&str], variables: &[(&str, &str)]) -> Command {
        let mut command = self.command(program());
        command.args(words).envs(variables.iter().copied());
        command
    }

    /// Runs `index --semantic` with the user's own cache of models, and their way to the hub.
    #[cfg_attr(not(feature = "local-embeddings"), allow(dead_code))]
    pub fn embed_with_default_model(&self) {
        let network = std::env::vars().filter(|(name, _)| {
            name.starts_with("HF_") || name.starts_with("SSL_CERT") || name.to_uppercase().ends_with("_PROXY")
        });
        let mut command = self.program(&["index", "--semantic"], &[]);
        command.env("HF_HOME", std::env::home_dir().unwrap().join(".cache/huggingface")).envs(network);
        assert!(command.status().unwrap().success());
    }

    /// The exit code, and stdout followed by stderr.
    pub fn run(&self, words: &[&str], variables: &[(&str, &str)]) -> (i32, String) {
        let output = self.program(words, variables).output().unwrap();
        (
            output.status.code().unwrap_or(-1),
            String::from_utf8([output.stdout, output.stderr].concat()).unwrap(),
        )
    }

    pub fn try_git(&self, line: &str) -> Result<String, String> {
        let output = self
            .command("git")
            .current_dir(&self.vault)
            .args(["--no-optional-locks", "-c", "core.quotepath=off"])
            .args(line.split(' '))
            .output()
            .unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        if output.status.success() { Ok(text(output.stdout)) } else { Err(text(output.stderr)) }
    }

    #[track_caller]
    pub fn git(&self, line: &str) -> String {
        self.try_git(line).unwrap()
    }

    /// A repository of code in the home folder, with `remote` as its origin unless that is empty.
    pub fn code_repo(&self, name: &str, remote: &str) -> PathBuf {
        let top = self.home.join(name);
        fs::create_dir_all(&top).unwrap();
        let git = |line: &str| self.git(&format!("-C {} {line}", top.display()));
        git("init -q -b main");
        git("-c user.name=Owner -c user.email=owner@example.com commit -q --allow-empty -m start");
        if !remote.is_empty() {
            git(&format!("remote add origin {remote}"));
        }
        top
    }

    /// Like [`Self::code_repo`], with the files of `fixture` committed.
    pub fn checkout(&self, name: &str, remote: &str, fixture: &str) -> PathBuf {
        let top = self.code_repo(name, remote);
        for file in fixture.split("//- ").skip(1) {
            let (path, text) = file.split_once('\n').unwrap();
            self.put(&format!("../home/{name}/{path}"), text);
        }
        self.git_in(&top, "add -A");
        self.git_in(&top, "commit -q --allow-empty -m files");
        top
    }

    #[track_caller]
    pub fn git_in(&self, folder: &Path, line: &str) -> String {
        self.git(&format!(
            "-C {} -c user.name=Owner -c user.email=owner@example.com {line}",
            folder.display()
        ))
    }

    /// Runs the program in `folder`, and returns its exit code and all its output.
    pub fn run_in(&self, folder: &Path, words: &[&str]) -> (i32, String) {
        self.run(words, &[("CLAUDE_PROJECT_DIR", folder.to_str().unwrap())])
    }

    /// Starts a server for a client that works in `folder`.
    pub fn serve_in(&self, folder: &Path) -> Client {
        self.serve_with(&[("CLAUDE_PROJECT_DIR", folder.to_str().unwrap())])
    }

    pub fn committed(&self, path: &str) -> String {
        self.try_git(&format!("show HEAD:{path}")).unwrap_or_default()
    }

    pub fn is_clean(&self) -> bool {
        self.git("status --porcelain").is_empty()
    }

    pub fn serve(&self) -> Client {
        self.serve_with(&[])
    }

    pub fn serve_with(&self, variables: &[(&str, &str)]) -> Client {
        Client::start(self.program(&[], variables))
    }
}
