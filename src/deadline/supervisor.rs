//! Starts every child process, and terminates, kills and reaps it when its call is over.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::io::{self, Read, Write};
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::{Deadline, GLANCE};
use crate::error::{Error, IoContext, Result};
use crate::platform::process::{self, Signal};

/// The time between SIGTERM and SIGKILL.
const GRACE: Duration = Duration::from_secs(2);
const MAX_STDOUT: u64 = 256 << 20;
const MAX_STDERR: u64 = 64 << 10;

static CHILDREN: Mutex<BTreeSet<u32>> = Mutex::new(BTreeSet::new());
static KILLS: AtomicU64 = AtomicU64::new(0);

/// What a child left behind.
pub struct Output {
    /// Its exit code, or `None` if a signal ended it.
    pub code: Option<i32>,
    /// Its standard output.
    pub stdout: Vec<u8>,
    /// The start of its standard error.
    pub stderr: String,
}

impl Output {
    /// Whether it exited with 0.
    pub fn succeeded(&self) -> bool {
        self.code == Some(0)
    }
}

/// What a child reads.
pub enum Input {
    /// These bytes, through a pipe.
    Bytes(Vec<u8>),
    /// This file.
    File(std::fs::File),
}

/// A command to be given to [`run`].
pub fn command(program: impl AsRef<OsStr>) -> Command {
    #[expect(clippy::disallowed_methods, reason = "the one place that makes commands")]
    Command::new(program)
}

/// Runs `command` to its end with `input` on its stdin. `started` learns its process id.
pub fn run(
    mut command: Command,
    input: Input,
    deadline: &Deadline,
    started: impl FnOnce(u32),
) -> Result<Output> {
    deadline.check()?;
    let action = format!("run {}", command.get_program().to_string_lossy());
    process::lead_own_group(&mut command);
    let (stdin, input) = match input {
        Input::File(file) => (file.into(), Vec::new()),
        Input::Bytes(bytes) if bytes.is_empty() => (Stdio::null(), bytes),
        Input::Bytes(bytes) => (Stdio::piped(), bytes),
    };
    command.stdin(stdin);
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().cannot(&action)?;
    let id = child.id();
    process::hold_group(&child);
    let _registered = Registration::of(id);
    started(id);

    if let Some(mut stdin) = child.stdin.take() {
        // A child that stops reading has failed, and its exit code says so.
        thread::spawn(move || drop(stdin.write_all(&input)));
    }
    let stdout = Drain::of(child.stdout.take(), MAX_STDOUT);
    let stderr = Drain::of(child.stderr.take(), MAX_STDERR);
    let (sender, exit) = mpsc::channel();
    thread::spawn(move || sender.send(child.wait()));

    let status = loop {
        match exit.recv_timeout(GLANCE.min(deadline.remaining())) {
            Ok(status) => break status.cannot(&action)?,
            Err(RecvTimeoutError::Timeout) if !deadline.remaining().is_zero() => {}
            Err(_) => {
                KILLS.fetch_add(1, Ordering::Relaxed);
                end_group(id, GRACE);
                let _reaped = exit.recv_timeout(Duration::from_millis(200));
                return Err(deadline.expiry());
            }
        }
    };
    // Git points its hooks' output at stderr, so a job that a hook leaves running can hold that
    // pipe open for ever. Stdout closes with the child, and must be whole.
    while !stdout.ends_within(GLANCE) {
        deadline.check()?;
    }
    stderr.ends_within(GLANCE * if status.success() { 1 } else { 10 });
    let stdout = std::mem::take(&mut *stdout.kept.lock());
    if stdout.len() as u64 >= MAX_STDOUT {
        return Err(Error::failed(
            format!("Cannot {action}: it printed over 256 MB."),
            "Narrow the request.",
        ));
    }
    let stderr = String::from_utf8_lossy(&stderr.kept.lock()).into_owned();
    Ok(Output { code: status.code(), stdout, stderr })
}

/// Terminates a process group, and kills what is left of it after `grace`.
pub fn end_group(leader: u32, grace: Duration) {
    end_groups(&[leader], grace);
}

fn end_groups(leaders: &[u32], grace: Duration) {
    for leader in leaders {
        process::signal_group(*leader, Signal::Terminate);
    }
    let left = || leaders.iter().copied().filter(|leader| process::group_exists(*leader));
    let started = Instant::now();
    while left().next().is_some() && started.elapsed() < grace {
        thread::sleep(Duration::from_millis(5));
    }
    for leader in left() {
        process::signal_group(leader, Signal::Kill);
    }
}

/// Cancels every call and ends every running child, as quickly as the process itself has to end. A change that
/// has begun to land is waited for.
pub fn end_all() {
    super::cancel_all();
    let children: Vec<u32> = CHILDREN.lock().iter().copied().collect();
    end_groups(&children, Duration::from_millis(60));
    crate::fail_point::reach("ending");
    super::await_changes();
}

/// How many children this process has ended at a deadline.
pub fn kills() -> u64 {
    KILLS.load(Ordering::Relaxed)
}

struct Registration(u32);

impl Registration {
    fn of(id: u32) -> Self {
        CHILDREN.lock().insert(id);
        Self(id)
    }
}

impl Drop for Registration {
    fn drop(&mut self) {
        CHILDREN.lock().remove(&self.0);
        process::release_group(self.0);
    }
}

/// Empties a pipe on a thread of its own, keeping the first bytes.
struct Drain {
    kept: Arc<Mutex<Vec<u8>>>,
    ended: Receiver<()>,
}

struct Keeper(Arc<Mutex<Vec<u8>>>);

impl Write for Keeper {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.lock().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Drain {
    fn of(pipe: Option<impl Read + Send + 'static>, limit: u64) -> Self {
        let kept = Arc::<Mutex<Vec<u8>>>::default();
        let mut keeper = Keeper(Arc::clone(&kept));
        let (running, ended) = mpsc::channel();
        if let Some(mut pipe) = pipe {
            thread::spawn(move || {
                let _running = running;
                io::copy(&mut pipe.by_ref().take(limit), &mut keeper)
                    .and_then(|_| io::copy(&mut pipe, &mut io::sink()))
            });
        }
        Self { kept, ended }
    }

    fn ends_within(&self, wait: Duration) -> bool {
        self.ended.recv_timeout(wait) != Err(RecvTimeoutError::Timeout)
    }
}

#[cfg(test)]
mod tests {
    use std::fs::File;
    use std::path::Path;

    use super::*;

    const ROLE: &str = "HIVE_TEST_ROLE";
    const NAME: &str = "deadline::supervisor::tests::ending_a_child_ends_what_it_has_started";

    /// This test again, as another process that works in `folder`.
    fn in_role(role: &str, folder: &Path) -> Command {
        let mut command = command(std::env::current_exe().unwrap());
        command.args(["--exact", NAME]).env(ROLE, role).current_dir(folder);
        command
    }

    fn wait_until(holds: impl Fn() -> bool) {
        let started = Instant::now();
        while !holds() {
            assert!(started.elapsed() < Duration::from_secs(30), "it never happened");
            thread::sleep(GLANCE);
        }
    }

    #[test]
    fn ending_a_child_ends_what_it_has_started() {
        match std::env::var(ROLE).as_deref() {
            Ok("child") => drop(in_role("grandchild", Path::new(".")).status()),
            Ok(_) => {
                let file = File::create("lock").unwrap();
                file.lock().unwrap();
                File::create("ready").unwrap();
                thread::sleep(Duration::from_secs(90));
            }
            Err(_) => {
                let folder = tempfile::tempdir().unwrap();
                let child = in_role("child", folder.path());
                let end_it = |id| {
                    wait_until(|| folder.path().join("ready").exists());
                    end_group(id, Duration::ZERO);
                    // The grandchild has its lock for as long as it lives.
                    wait_until(|| File::open(folder.path().join("lock")).unwrap().try_lock().is_ok());
                };
                assert!(
                    !run(child, Input::Bytes(Vec::new()), &Deadline::none(), end_it).unwrap().succeeded()
                );
            }
        }
    }
}
