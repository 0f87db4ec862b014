//! Starts every child process, and terminates, kills and reaps it when its call times out or is cancelled.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::io::{self, Read, Write};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::{Deadline, POLL_INTERVAL};
use crate::error::{Error, IoContext, Result};
use crate::platform::process::{self, Signal};

/// The time between SIGTERM and SIGKILL.
const GRACE_PERIOD: Duration = Duration::from_secs(2);
/// The time between SIGTERM and SIGKILL when this process itself is exiting.
const EXIT_GRACE_PERIOD: Duration = Duration::from_millis(60);
/// How long to wait for a killed child to be reaped.
const REAP_TIMEOUT: Duration = Duration::from_millis(200);
const MAX_STDOUT_BYTES: u64 = 256 << 20;
const MAX_STDERR_BYTES: u64 = 64 << 10;

/// The process ids of the running children, each of which leads its own process group.
static RUNNING_CHILDREN: Mutex<BTreeSet<u32>> = Mutex::new(BTreeSet::new());
/// How many children have been killed at a deadline.
static DEADLINE_KILLS: AtomicU64 = AtomicU64::new(0);

/// The result of a child process that has exited.
pub struct Output {
    /// The exit code, or `None` if a signal ended the process.
    pub code: Option<i32>,
    /// All of the standard output.
    pub stdout: Vec<u8>,
    /// The start of the standard error.
    pub stderr: String,
}

impl Output {
    /// Whether the exit code is 0.
    pub fn succeeded(&self) -> bool {
        self.code == Some(0)
    }
}

/// The standard input of a child process.
pub enum Input {
    /// These bytes, through a pipe.
    Bytes(Vec<u8>),
    /// This file.
    File(std::fs::File),
}

/// Creates a command to pass to [`run`].
pub fn command(program: impl AsRef<OsStr>) -> Command {
    #[expect(clippy::disallowed_methods, reason = "the one place that makes commands")]
    Command::new(program)
}

/// Runs `command` with `input` on its stdin, and returns its output. If the deadline passes first, the child's whole
/// process group is killed. `on_start` is called with the child's process id.
pub fn run(
    mut command: Command,
    input: Input,
    deadline: &Deadline,
    on_start: impl FnOnce(u32),
) -> Result<Output> {
    deadline.check()?;
    let action = format!("run {}", command.get_program().to_string_lossy());
    process::start_in_new_group(&mut command);
    let (stdin, stdin_bytes) = match input {
        Input::File(file) => (file.into(), Vec::new()),
        Input::Bytes(bytes) if bytes.is_empty() => (Stdio::null(), bytes),
        Input::Bytes(bytes) => (Stdio::piped(), bytes),
    };
    command.stdin(stdin);
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().cannot(&action)?;
    let id = child.id();
    process::hold_group(&child);
    let _registration = ChildRegistration::new(id);
    on_start(id);

    if let Some(mut stdin) = child.stdin.take() {
        // A write error is ignored: a child that stops reading has failed, and its exit code says so.
        thread::spawn(move || drop(stdin.write_all(&stdin_bytes)));
    }
    let stdout_reader = PipeCollector::spawn(child.stdout.take(), MAX_STDOUT_BYTES);
    let stderr_reader = PipeCollector::spawn(child.stderr.take(), MAX_STDERR_BYTES);
    let status = wait_or_kill(child, deadline, &action)?;

    // Stdout must be read in full. It normally closes when the child exits, so only the deadline limits this wait.
    while !stdout_reader.wait_for_end(POLL_INTERVAL) {
        deadline.check()?;
    }
    // Git points its hooks' output at stderr, so a job that a hook leaves running can hold that pipe open for ever.
    // So stderr gets only a short wait, which is longer after a failure.
    let stderr_timeout = if status.success() { POLL_INTERVAL } else { POLL_INTERVAL * 10 };
    stderr_reader.wait_for_end(stderr_timeout);
    let stdout = std::mem::take(&mut *stdout_reader.collected.lock());
    if stdout.len() as u64 >= MAX_STDOUT_BYTES {
        return Err(Error::failed(
            format!("Cannot {action}: it printed over 256 MB."),
            "Narrow the request.",
        ));
    }
    let stderr = String::from_utf8_lossy(&stderr_reader.collected.lock()).into_owned();
    Ok(Output { code: status.code(), stdout, stderr })
}

/// Waits for `child` to exit. If the deadline passes first, ends the child's process group and returns the deadline's
/// error. `action` describes the command in an I/O error.
fn wait_or_kill(mut child: Child, deadline: &Deadline, action: &str) -> Result<ExitStatus> {
    let id = child.id();
    let (sender, exit_receiver) = mpsc::channel();
    thread::spawn(move || sender.send(child.wait()));
    loop {
        match exit_receiver.recv_timeout(POLL_INTERVAL.min(deadline.remaining())) {
            Ok(status) => return status.cannot(action),
            Err(RecvTimeoutError::Timeout) if !deadline.remaining().is_zero() => {}
            Err(_) => {
                DEADLINE_KILLS.fetch_add(1, Ordering::Relaxed);
                end_group(id, GRACE_PERIOD);
                let _reaped = exit_receiver.recv_timeout(REAP_TIMEOUT);
                return Err(deadline.expiry_error());
            }
        }
    }
}

/// Terminates the process group led by `leader`, and kills whatever remains of it after the time `grace`.
pub fn end_group(leader: u32, grace: Duration) {
    end_groups(&[leader], grace);
}

/// Terminates the process groups led by `leaders`, waits up to `grace` for them to exit, and kills the remaining ones.
fn end_groups(leaders: &[u32], grace: Duration) {
    for leader in leaders {
        process::signal_group(*leader, Signal::Terminate);
    }
    let surviving_groups = || leaders.iter().copied().filter(|leader| process::group_exists(*leader));
    let started = Instant::now();
    while surviving_groups().next().is_some() && started.elapsed() < grace {
        thread::sleep(Duration::from_millis(5));
    }
    for leader in surviving_groups() {
        process::signal_group(leader, Signal::Kill);
    }
}

/// Prepares for the process to exit: cancels every call, ends every running child after a very short grace period, and
/// waits for any change that is being applied.
pub fn end_all() {
    super::cancel_all();
    let children: Vec<u32> = RUNNING_CHILDREN.lock().iter().copied().collect();
    end_groups(&children, EXIT_GRACE_PERIOD);
    crate::fail_point::reach("ending");
    super::await_changes();
}

/// How many children this process has ended at a deadline.
pub fn deadline_kill_count() -> u64 {
    DEADLINE_KILLS.load(Ordering::Relaxed)
}

/// Keeps a child's process id among the running children, which [`end_all`] ends, until this value is dropped.
struct ChildRegistration(u32);

impl ChildRegistration {
    /// Adds the process `id` to the running children.
    fn new(id: u32) -> Self {
        RUNNING_CHILDREN.lock().insert(id);
        Self(id)
    }
}

impl Drop for ChildRegistration {
    fn drop(&mut self) {
        RUNNING_CHILDREN.lock().remove(&self.0);
        process::release_group(self.0);
    }
}

/// Reads a pipe to its end on a thread of its own, and keeps the first bytes.
struct PipeCollector {
    collected: Arc<Mutex<Vec<u8>>>,
    /// Receives nothing, and disconnects when the thread ends.
    finished: Receiver<()>,
}

/// A writer that appends to a buffer which another thread can read at any time.
struct SharedBuffer(Arc<Mutex<Vec<u8>>>);

impl Write for SharedBuffer {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.lock().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl PipeCollector {
    /// Starts a thread that keeps the first `limit` bytes of `pipe` and discards the rest.
    fn spawn(pipe: Option<impl Read + Send + 'static>, limit: u64) -> Self {
        let collected = Arc::<Mutex<Vec<u8>>>::default();
        let mut buffer = SharedBuffer(Arc::clone(&collected));
        let (sender, finished) = mpsc::channel();
        if let Some(mut pipe) = pipe {
            thread::spawn(move || {
                // The sender is dropped when the thread ends, which signals `finished`.
                let _sender = sender;
                io::copy(&mut pipe.by_ref().take(limit), &mut buffer)?;
                io::copy(&mut pipe, &mut io::sink())
            });
        }
        Self { collected, finished }
    }

    /// Waits up to `timeout` for the end of the pipe, and returns whether it was reached.
    fn wait_for_end(&self, timeout: Duration) -> bool {
        self.finished.recv_timeout(timeout) != Err(RecvTimeoutError::Timeout)
    }
}

#[cfg(test)]
mod tests {
    use std::fs::File;
    use std::path::Path;

    use super::*;

    const ROLE: &str = "HIVE_TEST_ROLE";
    const NAME: &str = "deadline::supervisor::tests::ending_a_child_ends_what_it_has_started";

    /// A command that runs this test again in another process, which plays `role` and works in `folder`.
    fn command_for_role(role: &str, folder: &Path) -> Command {
        let mut command = command(std::env::current_exe().unwrap());
        command.args(["--exact", NAME]).env(ROLE, role).current_dir(folder);
        command
    }

    fn wait_until(condition: impl Fn() -> bool) {
        let started = Instant::now();
        while !condition() {
            assert!(started.elapsed() < Duration::from_secs(30), "it never happened");
            thread::sleep(POLL_INTERVAL);
        }
    }

    #[test]
    fn ending_a_child_ends_what_it_has_started() {
        match std::env::var(ROLE).as_deref() {
            Ok("child") => drop(command_for_role("grandchild", Path::new(".")).status()),
            Ok(_) => {
                let file = File::create("lock").unwrap();
                file.lock().unwrap();
                File::create("ready").unwrap();
                thread::sleep(Duration::from_secs(90));
            }
            Err(_) => {
                let folder = tempfile::tempdir().unwrap();
                let child = command_for_role("child", folder.path());
                let end_child = |id| {
                    wait_until(|| folder.path().join("ready").exists());
                    end_group(id, Duration::ZERO);
                    // The grandchild has its lock for as long as it lives.
                    wait_until(|| File::open(folder.path().join("lock")).unwrap().try_lock().is_ok());
                };
                assert!(
                    !run(child, Input::Bytes(Vec::new()), &Deadline::none(), end_child).unwrap().succeeded()
                );
            }
        }
    }
}
