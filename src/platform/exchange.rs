//! Replacing a file that another program may be saving at the same moment.

use std::fs;
use std::io;
use std::path::Path;
use std::time::{Duration, Instant};

use super::files;

/// Puts the file at `staged` in `target`'s place, and leaves the file that was there at `staged`.
///
/// Linux and macOS do it in one step. Elsewhere a hard link holds on to the old file, and on a disk that
/// has no hard links either, nothing is left at `staged`.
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
    let old = staged.with_added_extension("old");
    // An earlier attempt leaves its link behind while a scanner holds the file.
    if old.exists() {
        fs::remove_file(&old)?;
    }
    if let Err(error) = fs::hard_link(target, &old) {
        return if error.kind() == io::ErrorKind::NotFound { Err(error) } else { fs::rename(staged, target) };
    }
    // It is tried only once, since by a second try the link might no longer hold the file that is there.
    if let Err(error) = fs::rename(staged, target) {
        let _ = fs::remove_file(&old);
        return Err(error);
    }
    // The new file is in place by now, so this is no reason to report a failure.
    let _ = files::rename(&old, staged);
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
    let control = |command, value: libc::c_int| unsafe { libc::fcntl(file.as_raw_fd(), command, value) };
    // A writer that arrives while we hold the lease signals us. SIGIO would end the process; SIGURG does nothing.
    if control(F_SETSIG, libc::SIGURG) != 0 {
        return None;
    }
    // The kernel grants a read lease only on a file that nobody has open for writing.
    if control(libc::F_SETLEASE, libc::F_RDLCK) == 0 {
        control(libc::F_SETLEASE, libc::F_UNLCK);
        return Some(false);
    }
    (io::Error::last_os_error().kind() == io::ErrorKind::WouldBlock).then_some(true)
}

/// Whether some program has the file open for writing, or `None` where the system does not tell.
#[cfg(not(target_os = "linux"))]
pub fn has_writer(_path: &Path) -> Option<bool> {
    None
}

/// A save takes far less. A program that keeps a note open for longer is not in the middle of one.
const SAVE_PATIENCE: Duration = Duration::from_millis(300);

/// Waits for a save that is under way. Returns whether the file is open for writing even then.
pub fn wait_for_save(file: &Path) -> bool {
    let started = Instant::now();
    while has_writer(file) == Some(true) {
        if started.elapsed() > SAVE_PATIENCE {
            return true;
        }
        std::thread::sleep(Duration::from_millis(1));
    }
    false
}
