//! Process groups, process identity and signals.

use std::process::{Child, Command};

/// How firmly a process group is told to end.
#[derive(Clone, Copy, Debug)]
pub enum Signal {
    /// Asks; git removes its lock files on this one.
    Terminate,
    /// Insists.
    Kill,
}

/// Makes the child lead a process group, so that its own children can be ended with it.
pub fn lead_own_group(command: &mut Command) {
    #[cfg(unix)]
    std::os::unix::process::CommandExt::process_group(command, 0);
    #[cfg(windows)]
    {
        const NEW_PROCESS_GROUP_WITHOUT_WINDOW: u32 = 0x0000_0200 | 0x0800_0000;
        std::os::windows::process::CommandExt::creation_flags(command, NEW_PROCESS_GROUP_WITHOUT_WINDOW);
    }
}

/// Holds the group of a `child` that has just started, until [`release_group`].
pub fn hold_group(_child: &Child) {
    #[cfg(windows)]
    super::job::enclose(_child);
}

/// Forgets the group that `leader` started, and leaves its members running.
pub fn release_group(_leader: u32) {
    #[cfg(windows)]
    super::job::release(_leader);
}

#[cfg(unix)]
fn pid(id: u32) -> Option<rustix::process::Pid> {
    // Group 1 would mean every process.
    i32::try_from(id).ok().filter(|id| *id > 1).and_then(rustix::process::Pid::from_raw)
}

/// Signals every process in the group that `leader` started. A group that is gone is no error.
pub fn signal_group(leader: u32, signal: Signal) {
    #[cfg(unix)]
    if let Some(group) = pid(leader) {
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

/// Whether the group still has members.
pub fn group_exists(leader: u32) -> bool {
    #[cfg(unix)]
    return pid(leader).is_some_and(|group| rustix::process::test_kill_process_group(group).is_ok());
    #[cfg(windows)]
    return !super::job::members(leader).is_empty();
}

/// What tells a running process from any other that ever had its id. Known on Linux only.
pub fn birthmark(id: u32) -> Option<String> {
    let stat = std::fs::read_to_string(format!("/proc/{id}/stat")).ok()?;
    let mut fields = stat.rsplit_once(')')?.1.split_whitespace();
    fields.next().filter(|state| *state != "Z")?;
    Some(format!("{} {}", id_space()?, fields.nth(18)?))
}

/// The metadata of the file at `path`, if the process has that very file open. Known on Linux only.
pub fn open_file_of(id: u32, path: &std::path::Path) -> Option<std::fs::Metadata> {
    let mut descriptors =
        std::fs::read_dir(format!("/proc/{id}/fd")).ok()?.flatten().map(|entry| entry.path());
    descriptors.find(|descriptor| descriptor.read_link().is_ok_and(|file| file == path))?.metadata().ok()
}

/// Names the boot and the namespace in which process ids mean what they mean to us.
pub fn id_space() -> Option<String> {
    let boot = std::fs::read_to_string("/proc/sys/kernel/random/boot_id").ok()?;
    let namespace = std::fs::read_link("/proc/self/ns/pid").ok()?;
    Some(format!("{} {}", boot.trim(), namespace.display()))
}

/// Starts listening at once, and resolves when the process is asked to stop.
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

/// The path of this program. One that was started by a link keeps that path, which survives an upgrade.
pub fn program() -> std::path::PathBuf {
    let started_as = std::env::args_os()
        .next()
        .map(std::path::PathBuf::from)
        .filter(|path| path.is_absolute() && path.is_file());
    started_as.or_else(|| std::env::current_exe().ok()).unwrap_or_else(|| "hive-vault".into())
}

/// Has the system end this process once it uses more memory or processor time, where it can.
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
