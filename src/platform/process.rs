//! Process groups, process identity and signals.

use std::process::{Child, Command};

use super::files::canonical_or_given;

/// How firmly a process group is told to end.
#[derive(Clone, Copy, Debug)]
pub enum Signal {
    /// Asks the processes to exit. Git removes its lock files on this signal.
    Terminate,
    /// Kills the processes at once.
    Kill,
}

/// Makes the child of `command` lead a new process group, so that its own children can be ended with it.
pub fn start_in_new_group(command: &mut Command) {
    #[cfg(unix)]
    std::os::unix::process::CommandExt::process_group(command, 0);
    #[cfg(windows)]
    {
        const NEW_PROCESS_GROUP_WITHOUT_WINDOW: u32 = 0x0000_0200 | 0x0800_0000;
        std::os::windows::process::CommandExt::creation_flags(command, NEW_PROCESS_GROUP_WITHOUT_WINDOW);
    }
}

/// On Windows, puts a child that has just started in a job, until [`release_group`]. Unix needs no such step.
pub fn hold_group(_child: &Child) {
    #[cfg(windows)]
    super::job::enclose(_child);
}

/// Undoes [`hold_group`] for the group that `leader` started, and leaves its members running.
pub fn release_group(_leader: u32) {
    #[cfg(windows)]
    super::job::release(_leader);
}

/// Converts `id` to the id of a process group, or returns `None` if it is out of range or unsafe to signal.
#[cfg(unix)]
fn group_id(id: u32) -> Option<rustix::process::Pid> {
    // Group 1 would mean every process.
    i32::try_from(id).ok().filter(|id| *id > 1).and_then(rustix::process::Pid::from_raw)
}

/// Signals every process in the group that `leader` started. A group that is gone is no error.
pub fn signal_group(leader: u32, signal: Signal) {
    #[cfg(unix)]
    if let Some(group) = group_id(leader) {
        use rustix::process::{Signal as Unix, kill_process_group};
        let _ = match signal {
            // A stopped process acts on SIGTERM only once it runs again.
            Signal::Terminate => {
                kill_process_group(group, Unix::TERM).and_then(|()| kill_process_group(group, Unix::CONT))
            }
            Signal::Kill => kill_process_group(group, Unix::KILL),
        };
    }
    #[cfg(windows)]
    match signal {
        Signal::Terminate => super::job::terminate_all_but(leader, "git"),
        Signal::Kill => super::job::terminate(leader),
    }
}

/// Whether the group that `leader` started still has members.
pub fn group_exists(leader: u32) -> bool {
    #[cfg(unix)]
    return group_id(leader).is_some_and(|group| rustix::process::test_kill_process_group(group).is_ok());
    #[cfg(windows)]
    return !super::job::members(leader).is_empty();
}

/// An identity for the running process `id`, made of the machine's boot id, the PID namespace and the process's start
/// time. A later process with the same id gets a different identity. `None` if the process has ended, and on systems
/// other than Linux.
pub fn process_identity(id: u32) -> Option<String> {
    /// How many fields of `/proc/PID/stat` lie between the state and the start time.
    const FIELDS_BEFORE_START_TIME: usize = 18;
    let stat = std::fs::read_to_string(format!("/proc/{id}/stat")).ok()?;
    // The program's name is in parentheses, and may itself contain spaces and parentheses.
    let (_, after_name) = stat.rsplit_once(')')?;
    let mut fields = after_name.split_whitespace();
    let is_zombie = fields.next()? == "Z";
    if is_zombie {
        return None;
    }
    let namespace = boot_and_pid_namespace()?;
    let start_time = fields.nth(FIELDS_BEFORE_START_TIME)?;
    Some(format!("{namespace} {start_time}"))
}

/// Whether the process `id` has the file at the canonical `path` open. Always false except on Linux.
pub fn has_open(id: u32, path: &std::path::Path) -> bool {
    let mut descriptors = super::files::children(format!("/proc/{id}/fd").as_ref());
    descriptors.any(|descriptor| descriptor.read_link().is_ok_and(|target| target == path))
}

/// The boot id and the PID namespace of this process. Process ids are comparable only where both are the same. Always
/// `None` except on Linux.
pub fn boot_and_pid_namespace() -> Option<String> {
    let boot = std::fs::read_to_string("/proc/sys/kernel/random/boot_id").ok()?;
    let namespace = std::fs::read_link("/proc/self/ns/pid").ok()?;
    Some(format!("{} {}", boot.trim(), namespace.display()))
}

/// A future that resolves when the process is asked to stop. On Unix the signal handlers are installed by this call,
/// before the future is awaited. If the handlers cannot be installed, the future never resolves.
#[cfg_attr(
    not(unix),
    expect(clippy::manual_async_fn, reason = "on Unix it must listen before it is awaited")
)]
pub fn stop_requested() -> impl Future<Output = ()> {
    #[cfg(unix)]
    {
        use tokio::signal::unix::{SignalKind, signal};
        let signals =
            signal(SignalKind::interrupt()).and_then(|first| Ok((first, signal(SignalKind::terminate())?)));
        async {
            match signals {
                Ok((mut interrupt, mut terminate)) => tokio::select! {
                    _ = interrupt.recv() => {}
                    _ = terminate.recv() => {}
                },
                Err(_) => std::future::pending().await,
            }
        }
    }
    #[cfg(not(unix))]
    async {
        if tokio::signal::ctrl_c().await.is_err() {
            std::future::pending().await
        }
    }
}

/// The path of this program, as it was started or found on the `PATH`. A symbolic link is not resolved, since the link
/// stays valid after an upgrade that moves its target.
pub fn program_path() -> std::path::PathBuf {
    let running = std::env::current_exe().unwrap_or_else(|_| "hive-vault".into());
    let Some(started_as) = std::env::args_os().next().map(std::path::PathBuf::from) else { return running };
    if started_as.is_absolute() && started_as.is_file() {
        return started_as;
    }
    let found = which::which(started_as).ok().and_then(|found| std::path::absolute(found).ok());
    let is_running = |found: &std::path::PathBuf| canonical_or_given(found) == canonical_or_given(&running);
    found.filter(is_running).unwrap_or(running)
}

/// On Unix, limits this process to `bytes` of address space and `time` on the processor, and turns core dumps off.
pub fn limit_own_resources(bytes: u64, time: std::time::Duration) {
    #[cfg(unix)]
    for (resource, limit) in [
        (rustix::process::Resource::As, bytes),
        (rustix::process::Resource::Cpu, time.as_secs()),
        (rustix::process::Resource::Core, 0),
    ] {
        let _ = rustix::process::setrlimit(
            resource,
            rustix::process::Rlimit { current: Some(limit), maximum: Some(limit) },
        );
    }
    #[cfg(not(unix))]
    let _ = (bytes, time);
}
