//! Replaces a file that another program may be saving at the same moment.

use std::fs;
use std::io;
use std::path::Path;
use std::time::{Duration, Instant};

use super::files;

/// Swaps the files at `staged` and `target`.
///
/// Linux and macOS swap them atomically if the file system can. Otherwise a hard link preserves the old file during the
/// swap. On a disk without hard links, `target` is simply replaced and no file is left at `staged`.
pub fn exchange(staged: &Path, target: &Path) -> io::Result<()> {
    #[cfg(any(target_os = "linux", target_os = "macos"))]
    if crate::fail_point::write("exchange").is_ok() {
        use rustix::fs::{CWD, RenameFlags, renameat_with};
        use rustix::io::Errno;
        match renameat_with(CWD, staged, CWD, target, RenameFlags::EXCHANGE) {
            Err(Errno::INVAL | Errno::NOSYS | Errno::NOTSUP) => {}
            result => return Ok(result?),
        }
    }
    exchange_by_hard_link(staged, target)
}

/// Swaps the files at `staged` and `target` in three steps: links the old target to a backup name, renames `staged`
/// over it, and renames the backup to `staged`. Without hard links, it only renames `staged` over `target`.
fn exchange_by_hard_link(staged: &Path, target: &Path) -> io::Result<()> {
    let backup = staged.with_added_extension("old");
    // An earlier attempt leaves its link behind while a virus scanner holds the file.
    if backup.exists() {
        fs::remove_file(&backup)?;
    }
    match fs::hard_link(target, &backup) {
        Ok(()) => {}
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Err(error),
        Err(_) => return fs::rename(staged, target),
    }
    // The rename is not retried: before a second try, another program could replace `target`, and the backup would then
    // hold the wrong file.
    if let Err(error) = fs::rename(staged, target) {
        let _ = fs::remove_file(&backup);
        return Err(error);
    }
    // The new file is already in place, so a failure here is not reported.
    let _ = files::rename(&backup, staged);
    Ok(())
}

/// Whether some program has the file open for writing, or `None` where the system does not tell.
#[cfg(target_os = "linux")]
pub fn has_writer(path: &Path) -> Option<bool> {
    use std::os::fd::AsRawFd;

    const F_SETSIG: libc::c_int = 10;
    // A network file system refuses leases for reasons of its own.
    if !super::disk::is_local(path).ok()? {
        return None;
    }
    let (file, _) = files::open_regular(path).ok()?;
    // SAFETY: the descriptor stays open, and these commands take a plain number.
    let fcntl = |command, value: libc::c_int| unsafe { libc::fcntl(file.as_raw_fd(), command, value) };
    // A writer that arrives during the lease signals this process. The default SIGIO would end it; SIGURG is ignored.
    if fcntl(F_SETSIG, libc::SIGURG) != 0 {
        return None;
    }
    // The kernel grants a read lease only on a file that nobody has open for writing.
    if fcntl(libc::F_SETLEASE, libc::F_RDLCK) == 0 {
        fcntl(libc::F_SETLEASE, libc::F_UNLCK);
        return Some(false);
    }
    let is_refused_for_writer = io::Error::last_os_error().kind() == io::ErrorKind::WouldBlock;
    if is_refused_for_writer { Some(true) } else { None }
}

/// Whether some program has the file open for writing, or `None` where the system does not tell.
#[cfg(not(target_os = "linux"))]
pub fn has_writer(_path: &Path) -> Option<bool> {
    None
}

/// A save takes far less time. A program that keeps a note open for longer is not in the middle of a save.
const SAVE_TIMEOUT: Duration = Duration::from_millis(300);

/// Waits briefly while another program has `file` open for writing. Returns true if the wait timed out.
pub fn wait_for_save(file: &Path) -> bool {
    let started = Instant::now();
    while has_writer(file) == Some(true) {
        if started.elapsed() > SAVE_TIMEOUT {
            return true;
        }
        std::thread::sleep(Duration::from_millis(1));
    }
    false
}
