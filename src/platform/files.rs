//! File operations whose guarantees differ between systems.

use std::fs::{self, DirBuilder, File, Metadata, OpenOptions};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};

const NANOSECONDS_PER_SECOND: i64 = 1_000_000_000;
/// The clock tick, in nanoseconds, that is assumed for a file system whose times are whole seconds.
const COARSE_TICK: i64 = 2 * NANOSECONDS_PER_SECOND;
/// The clock tick, in nanoseconds, that is assumed for any other file system.
const FINE_TICK: i64 = 30_000_000;
/// How much of a file [`read_text`] reads.
const MAX_TEXT_BYTES: u64 = 4 << 20;
/// How much of a file [`is_binary`] reads, which is as much as git does.
const BINARY_PROBE_BYTES: u64 = 8000;

/// What `stat` says about a file's content. Equal stamps mean equal bytes, provided that [`Stamp::is_settled`] held.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, rkyv::Archive, rkyv::Serialize)]
#[rkyv(compare(PartialEq))]
pub struct Stamp {
    /// Length in bytes.
    pub size: u64,
    /// Modification time in nanoseconds since 1970.
    pub modified: i64,
    /// Inode change time in nanoseconds since 1970, which no program can set back.
    pub changed: i64,
    /// Inode number, where there is one.
    pub inode: u64,
}

impl Stamp {
    /// The stamp in `metadata`.
    pub fn from_metadata(metadata: &Metadata) -> Self {
        let modified = metadata.modified().map_or(0, nanoseconds);
        #[cfg(unix)]
        let (changed, inode) = {
            use std::os::unix::fs::MetadataExt;
            let whole_seconds = metadata.ctime().saturating_mul(NANOSECONDS_PER_SECOND);
            (whole_seconds.saturating_add(metadata.ctime_nsec()), metadata.ino())
        };
        #[cfg(not(unix))]
        let (changed, inode) = (modified, 0);
        Self { size: metadata.len(), modified, changed, inode }
    }

    /// Whether any edit after `now` is sure to change the stamp. File clocks tick coarsely, so a second edit within one
    /// tick of the last change could leave the stamp as it is.
    pub fn is_settled(&self, now: SystemTime) -> bool {
        let has_whole_seconds = self.changed % NANOSECONDS_PER_SECOND == 0;
        let tick = if has_whole_seconds { COARSE_TICK } else { FINE_TICK };
        self.changed.saturating_add(tick) < nanoseconds(now)
    }
}

/// `time` in nanoseconds since 1970, clamped to the range from 0 to `i64::MAX`.
fn nanoseconds(time: SystemTime) -> i64 {
    let since = time.duration_since(UNIX_EPOCH).unwrap_or_default();
    i64::try_from(since.as_nanos()).unwrap_or(i64::MAX)
}

/// The inode and creation time of the entry at `path`, as one string. Together they distinguish it from every other file
/// that ever had the same name or inode. `None` if it is missing, or the disk records no creation times.
pub fn identity(path: &Path) -> Option<String> {
    let inode = Stamp::from_metadata(&path.symlink_metadata().ok()?).inode;
    Some(format!("{inode} {}", creation_time(path)?))
}

/// When the entry at `path` was created, in nanoseconds since 1970. `None` if it is missing, or the disk does not record
/// that.
pub fn creation_time(path: &Path) -> Option<i64> {
    // The standard library has no creation times with musl, which the static programs use.
    #[cfg(target_os = "linux")]
    {
        use rustix::fs::{AtFlags, CWD, StatxFlags, statx};
        let status = statx(CWD, path, AtFlags::SYMLINK_NOFOLLOW, StatxFlags::BTIME).ok()?;
        if !StatxFlags::from_bits_retain(status.stx_mask).contains(StatxFlags::BTIME) {
            return None;
        }
        let whole_seconds = status.stx_btime.tv_sec.saturating_mul(NANOSECONDS_PER_SECOND);
        Some(whole_seconds.saturating_add(status.stx_btime.tv_nsec.into()))
    }
    #[cfg(not(target_os = "linux"))]
    #[expect(clippy::disallowed_methods, reason = "musl is only used on Linux")]
    Some(nanoseconds(path.symlink_metadata().ok()?.created().ok()?))
}

/// Whether the file has more than one hard link. Always false on Windows, whose folder listings lack the link count.
pub fn has_hard_links(_metadata: &Metadata) -> bool {
    #[cfg(unix)]
    return std::os::unix::fs::MetadataExt::nlink(_metadata) > 1;
    #[cfg(not(unix))]
    false
}

/// How long ago the file was last written; zero when that is unknown.
pub fn age(path: &Path) -> Duration {
    let modified = fs::symlink_metadata(path).and_then(|metadata| metadata.modified());
    modified.ok().and_then(|time| time.elapsed().ok()).unwrap_or_default()
}

/// Whether `error` means that there is no such file. Windows has an error of its own for a name that it forbids.
pub fn is_not_found(error: &io::Error) -> bool {
    use io::ErrorKind::{InvalidFilename, NotADirectory, NotFound};
    matches!(error.kind(), NotFound | NotADirectory) || (cfg!(windows) && error.kind() == InvalidFilename)
}

/// Opens a regular file for reading, and returns its metadata too. Fails for any other kind of file, and does so
/// without blocking on a named pipe.
pub fn open_regular(path: &Path) -> io::Result<(File, Metadata)> {
    let not_regular = || io::Error::other("it is not a regular file");
    if !fs::metadata(path)?.is_file() {
        return Err(not_regular());
    }
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::custom_flags(
        &mut options,
        rustix::fs::OFlags::NONBLOCK.bits().cast_signed(),
    );
    let file = options.read(true).open(path)?;
    let metadata = file.metadata()?;
    if metadata.is_file() { Ok((file, metadata)) } else { Err(not_regular()) }
}

/// The text of a file, decoded lossily. Only the first 4 MB are read.
pub fn read_text(path: &Path) -> io::Result<String> {
    let mut bytes = Vec::new();
    let (file, _) = open_regular(path)?;
    file.take(MAX_TEXT_BYTES).read_to_end(&mut bytes)?;
    Ok(encoding_rs::UTF_8.decode(&bytes).0.into_owned())
}

/// The text of an optional settings file, such as `.hiveignore`, or `None` if it cannot be read.
pub fn read_settings(path: &Path) -> Option<String> {
    read_text(path).ok()
}

/// Whether the file has a NUL near its start, which is git's test for a binary file. UTF-16 with a BOM counts as text,
/// and so does a file that cannot be read.
pub fn is_binary(path: &Path) -> bool {
    let Ok((file, _)) = open_regular(path) else { return false };
    let mut start = Vec::new();
    if file.take(BINARY_PROBE_BYTES).read_to_end(&mut start).is_err() {
        return false;
    }
    start.contains(&0) && encoding_rs::Encoding::for_bom(&start).is_none()
}

/// Makes `path` absolute and resolves its symbolic links. On Windows, long and short paths get the same form.
pub fn canonical(path: impl AsRef<Path>) -> io::Result<PathBuf> {
    let path = path.as_ref();
    let resolved = match dunce::canonicalize(path) {
        Ok(resolved) => resolved,
        Err(error) => {
            // Some Windows drivers cannot resolve every path. If the last part is not a link and is spelt as on disk,
            // resolving the parent folder is enough.
            let is_plain_entry = cfg!(windows) && path.exists() && !path.is_symlink() && has_exact_name(path);
            match path.parent().zip(path.file_name()) {
                Some((folder, name)) if is_plain_entry => canonical(folder)?.join(name),
                _ => return Err(error),
            }
        }
    };
    if cfg!(windows)
        && let Some(plain) = without_verbatim_prefix(&resolved)
    {
        return Ok(plain);
    }
    Ok(resolved)
}

/// A drive or UNC `path` without the `\\?\` prefix that Windows gives to long paths, or `None` for any other path. The
/// standard library adds the prefix again wherever it is needed.
fn without_verbatim_prefix(path: &Path) -> Option<PathBuf> {
    let rest = path.to_str()?.strip_prefix(r"\\?\")?;
    let has_drive_letter = rest.get(1..2) == Some(":");
    if has_drive_letter {
        return Some(rest.into());
    }
    let share = rest.strip_prefix("UNC")?;
    Some(format!(r"\{share}").into())
}

/// The [`canonical`] form of `path`, or `path` unchanged if that fails, as for a folder that does not exist.
pub fn canonical_or_given(path: &Path) -> PathBuf {
    canonical(path).unwrap_or_else(|_| path.to_owned())
}

/// The [`canonical`] form of the longest existing part of `path`, followed by the rest of `path`. This suits a file
/// that is about to be made in a new folder.
pub fn canonical_as_far_as_exists(path: &Path) -> PathBuf {
    for existing in path.ancestors() {
        if let Ok(mut resolved) = canonical(existing)
            && let Ok(rest) = path.strip_prefix(existing)
        {
            for name in rest {
                if name == ".." {
                    resolved.pop();
                } else {
                    resolved.push(name);
                }
            }
            return resolved;
        }
    }
    path.to_owned()
}

/// A relative `path` with `/` between its components, on every platform.
pub fn with_slashes(path: &Path) -> String {
    path.iter().map(|name| name.to_string_lossy()).collect::<Vec<_>>().join("/")
}

/// Renames `from` to `to`, replacing a file there.
pub fn rename(from: impl AsRef<Path>, to: impl AsRef<Path>) -> io::Result<()> {
    retry_while_locked(|| fs::rename(&from, &to))
}

/// Deletes the file at `path`.
pub fn remove(path: impl AsRef<Path>) -> io::Result<()> {
    retry_while_locked(|| fs::remove_file(&path))
}

/// Runs `attempt`. On Windows it is retried for up to two seconds while a virus scanner or an indexer holds the file.
pub fn retry_while_locked<T>(attempt: impl Fn() -> io::Result<T>) -> io::Result<T> {
    const ACCESS_DENIED: i32 = 5;
    const SHARING_VIOLATION: i32 = 32;
    let started = Instant::now();
    loop {
        let result = attempt();
        let code = result.as_ref().err().and_then(io::Error::raw_os_error);
        let is_held = cfg!(windows) && matches!(code, Some(ACCESS_DENIED | SHARING_VIOLATION));
        if !is_held || started.elapsed() > Duration::from_secs(2) {
            return result;
        }
        std::thread::sleep(Duration::from_millis(10));
    }
}

/// Ensures that what was written to `file` reaches the disk before anything that is written later.
pub fn sync(file: &File) -> io::Result<()> {
    // `sync_all` waits for the whole drive's cache on macOS, and network and FUSE volumes refuse that.
    #[cfg(target_os = "macos")]
    {
        // SAFETY: the descriptor stays open, and the command takes no argument.
        let barrier = unsafe { libc::fcntl(std::os::fd::AsRawFd::as_raw_fd(file), libc::F_BARRIERFSYNC) };
        if barrier == 0 { Ok(()) } else { Ok(rustix::fs::fsync(file)?) }
    }
    #[cfg(not(target_os = "macos"))]
    file.sync_all()
}

/// Starts writing `file` to the disk without waiting, where the system can. A later [`sync`] of many such files then
/// needs one commit of the file system's journal, and not one for each.
pub fn start_writeback(_file: &File) {
    // SAFETY: the descriptor stays open, and the other arguments are plain numbers.
    #[cfg(target_os = "linux")]
    unsafe {
        libc::sync_file_range(std::os::fd::AsRawFd::as_raw_fd(_file), 0, 0, libc::SYNC_FILE_RANGE_WRITE);
    }
}

/// Renames `from` to `to`, failing with `AlreadyExists` rather than replacing a file.
pub fn rename_no_replace(from: &Path, to: &Path) -> io::Result<()> {
    #[cfg(any(target_os = "linux", target_os = "macos"))]
    {
        use rustix::fs::{CWD, RenameFlags, renameat_with};
        use rustix::io::Errno;
        match renameat_with(CWD, from, CWD, to, RenameFlags::NOREPLACE) {
            Err(Errno::INVAL | Errno::NOSYS | Errno::NOTSUP) => {}
            result => return Ok(result?),
        }
    }
    retry_while_locked(|| match fs::symlink_metadata(to) {
        Ok(_) => Err(io::ErrorKind::AlreadyExists.into()),
        Err(_) => fs::rename(from, to),
    })
}

/// Whether the parent folder lists `path` in exactly this spelling. On some disks other spellings open the file too.
pub fn has_exact_name(path: &Path) -> bool {
    let Some(folder) = path.parent() else { return false };
    let Some(name) = path.file_name() else { return false };
    fs::read_dir(folder).into_iter().flatten().flatten().any(|entry| entry.file_name() == name)
}

/// Makes the renames in `folder` durable. Failure is ignored: some file systems cannot do it, and offer nothing better.
pub fn sync_folder(folder: &Path) {
    if cfg!(unix) {
        let _ = File::open(folder).and_then(|handle| sync(&handle));
    }
}

/// A file's permission bits, on systems that have them.
pub fn mode_of(_metadata: &Metadata) -> Option<u32> {
    #[cfg(unix)]
    return Some(std::os::unix::fs::MetadataExt::mode(_metadata) & 0o777);
    #[cfg(not(unix))]
    None
}

/// Sets a file's permission bits to a mode from [`mode_of`]. On a disk that cannot do that, the file keeps its mode.
pub fn set_mode(_file: &File, _mode: u32) {
    #[cfg(unix)]
    let _ = _file.set_permissions(std::os::unix::fs::PermissionsExt::from_mode(_mode & 0o777));
}

/// The paths of the files and folders directly in `folder`. Empty if the folder is missing or cannot be read.
pub fn children(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}

/// Creates a folder that only its owner can enter, for anything that holds notes' text.
pub fn create_private_folder(folder: &Path) -> io::Result<()> {
    let mut builder = DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(folder)
}

/// Atomically replaces one of this program's own files, creating its private folder if needed. The file is not synced,
/// so a power cut may lose it.
pub fn write_private_file(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let folder = path.parent().unwrap_or(path);
    create_private_folder(folder)?;
    let mut staged = tempfile::NamedTempFile::new_in(folder)?;
    io::Write::write_all(&mut staged, bytes)?;
    staged.persist(path)?;
    Ok(())
}

/// Creates a file with `bytes` and the user's usual permissions. Fails if anything is at `path`, even a broken link.
pub fn write_new(path: &Path, bytes: &[u8]) -> io::Result<()> {
    io::Write::write_all(&mut File::create_new(path)?, bytes)
}

/// Whether a file can be renamed from the folder `from` to the folder `to`, which requires both to be on one mount.
pub fn can_rename_between(from: &Path, to: &Path) -> bool {
    // Two mounts can share a device number. Renaming a missing file tells them apart, because the system compares the
    // mounts before it looks for the source.
    let probe = fs::rename(from.join(".hive-absent"), to.join(".hive-absent"));
    #[cfg(unix)]
    let same_device = {
        let device =
            |path| fs::metadata(path).map(|metadata| std::os::unix::fs::MetadataExt::dev(&metadata)).ok();
        device(from) == device(to)
    };
    #[cfg(not(unix))]
    let same_device = from.components().next() == to.components().next();
    same_device && !probe.is_err_and(|error| error.kind() == io::ErrorKind::CrossesDevices)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_identity_outlasts_a_rename_and_is_stored_as_earlier_releases_stored_it() {
        let folder = tempfile::tempdir().unwrap();
        let [old, new] = ["old", "new"].map(|name| folder.path().join(name));
        fs::write(&old, "").unwrap();
        let before = identity(&old);
        fs::rename(&old, &new).unwrap();
        assert_eq!(identity(&old), None);
        let metadata = new.metadata().unwrap();
        // Not every disk and C library gives a creation time to compare with.
        #[expect(clippy::disallowed_methods, reason = "it is the reference")]
        if let Ok(created) = metadata.created() {
            let inode = Stamp::from_metadata(&metadata).inode;
            assert_eq!(identity(&new), Some(format!("{inode} {}", nanoseconds(created))));
        }
        if cfg!(unix) {
            assert_eq!(identity(&new), before);
        }
    }
}
