//! File operations whose guarantees differ between systems.

use std::fs::{self, DirBuilder, File, Metadata, OpenOptions};
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};

/// What `stat` says about a file's content. Equal stamps mean equal bytes, once [`Stamp::is_settled`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, rkyv::Archive, rkyv::Serialize)]
#[rkyv(compare(PartialEq))]
pub struct Stamp {
    /// Length in bytes.
    pub size: u64,
    /// Modification time in nanoseconds since 1970.
    pub modified: i64,
    /// Inode change time, which no program can set back.
    pub changed: i64,
    /// Inode number, where there is one.
    pub inode: u64,
}

impl Stamp {
    /// The stamp in `metadata`.
    pub fn of(metadata: &Metadata) -> Self {
        let modified = metadata.modified().map_or(0, nanoseconds);
        #[cfg(unix)]
        let (changed, inode) = {
            use std::os::unix::fs::MetadataExt;
            let seconds = metadata.ctime().saturating_mul(1_000_000_000);
            (seconds.saturating_add(metadata.ctime_nsec()), metadata.ino())
        };
        #[cfg(not(unix))]
        let (changed, inode) = (modified, 0);
        Self { size: metadata.len(), modified, changed, inode }
    }

    /// Whether an edit after `now` must give another stamp: file clocks tick coarsely.
    pub fn is_settled(&self, now: SystemTime) -> bool {
        let whole_seconds = self.changed % 1_000_000_000 == 0;
        let tick = if whole_seconds { 2_000_000_000 } else { 30_000_000 };
        self.changed.saturating_add(tick) < nanoseconds(now)
    }
}

fn nanoseconds(time: SystemTime) -> i64 {
    let since = time.duration_since(UNIX_EPOCH).unwrap_or_default();
    i64::try_from(since.as_nanos()).unwrap_or(i64::MAX)
}

/// What tells a file from every other that ever had its name or its inode, where the disk records births.
pub fn identity(metadata: &Metadata) -> Option<String> {
    Some(format!("{} {}", Stamp::of(metadata).inode, nanoseconds(metadata.created().ok()?)))
}

/// Whether the file is known to have a hard link. Windows does not tell that in a listing.
pub fn has_another_name(_metadata: &Metadata) -> bool {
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
pub fn is_absence(error: &io::Error) -> bool {
    use io::ErrorKind::{InvalidFilename, NotADirectory, NotFound};
    matches!(error.kind(), NotFound | NotADirectory) || (cfg!(windows) && error.kind() == InvalidFilename)
}

/// Opens a regular file for reading, without ever blocking on a pipe.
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

/// The text of a small file, or the first 4 MB of a larger one.
pub fn read_text(path: &Path) -> io::Result<String> {
    let mut bytes = Vec::new();
    let (file, _) = open_regular(path)?;
    io::Read::read_to_end(&mut io::Read::take(file, 1 << 22), &mut bytes)?;
    Ok(encoding_rs::UTF_8.decode(&bytes).0.into_owned())
}

/// The text of an optional settings file, such as `.hiveignore`.
pub fn read_settings(path: &Path) -> Option<String> {
    read_text(path).ok()
}

/// Whether the file has a NUL near its start, which is how git tells a binary one. UTF-16 with a BOM is text.
pub fn is_binary(path: &Path) -> bool {
    let mut start = Vec::new();
    let read = open_regular(path)
        .and_then(|(file, _)| io::Read::read_to_end(&mut io::Read::take(file, 8000), &mut start));
    read.is_ok() && start.contains(&0) && encoding_rs::Encoding::for_bom(&start).is_none()
}

/// `path` made absolute, with its links resolved, and spelt the same way however long it is.
pub fn canonical(path: impl AsRef<Path>) -> io::Result<PathBuf> {
    let path = path.as_ref();
    let real = match (dunce::canonicalize(path), path.parent().zip(path.file_name())) {
        // Some of Windows' drivers cannot resolve every path. A listed name that is no link needs no resolving.
        (Err(_), Some((folder, name)))
            if cfg!(windows) && path.exists() && !path.is_symlink() && is_listed(path) =>
        {
            canonical(folder)?.join(name)
        }
        (real, _) => real?,
    };
    // Windows gives a long path this prefix, and the standard library adds it again wherever it is needed.
    let plain = match real.to_str().and_then(|text| text.strip_prefix(r"\\?\")).filter(|_| cfg!(windows)) {
        Some(rest) if rest.get(1..2) == Some(":") => Some(rest.into()),
        Some(rest) => rest.strip_prefix("UNC").map(|share| format!(r"\{share}").into()),
        None => None,
    };
    Ok(plain.unwrap_or(real))
}

/// As [`canonical`], or `path` as it is if that fails, as for a folder that does not exist.
pub fn canonical_or_given(path: &Path) -> PathBuf {
    canonical(path).unwrap_or_else(|_| path.to_owned())
}

/// Renames `from` to `to`, replacing a file there.
pub fn rename(from: impl AsRef<Path>, to: impl AsRef<Path>) -> io::Result<()> {
    despite_scanners(|| fs::rename(&from, &to))
}

/// Deletes the file at `path`.
pub fn remove(path: impl AsRef<Path>) -> io::Result<()> {
    despite_scanners(|| fs::remove_file(&path))
}

/// Repeats `attempt` for a while if it fails as Windows does when a virus scanner or an indexer holds a file.
pub fn despite_scanners<T>(attempt: impl Fn() -> io::Result<T>) -> io::Result<T> {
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

/// Has what was written to `file` reach the disk before whatever is written next.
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

/// Renames `from` to `to`, failing with `AlreadyExists` rather than replacing a file.
pub fn rename_new(from: &Path, to: &Path) -> io::Result<()> {
    #[cfg(any(target_os = "linux", target_os = "macos"))]
    {
        use rustix::fs::{CWD, RenameFlags, renameat_with};
        use rustix::io::Errno;
        match renameat_with(CWD, from, CWD, to, RenameFlags::NOREPLACE) {
            Err(Errno::INVAL | Errno::NOSYS | Errno::NOTSUP) => {}
            result => return Ok(result?),
        }
    }
    despite_scanners(|| match fs::symlink_metadata(to) {
        Ok(_) => Err(io::ErrorKind::AlreadyExists.into()),
        Err(_) => fs::rename(from, to),
    })
}

/// Whether its folder lists `path` in exactly this spelling. On some disks other spellings open it too.
pub fn is_listed(path: &Path) -> bool {
    let (Some(folder), Some(name)) = (path.parent(), path.file_name()) else { return false };
    fs::read_dir(folder).into_iter().flatten().flatten().any(|entry| entry.file_name() == name)
}

/// Makes the renames in a folder durable. Some file systems cannot, and nothing better exists there.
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

/// Gives a file the permission bits that [`mode_of`] gave. Some disks cannot, and then it keeps its own.
pub fn set_mode(_file: &File, _mode: u32) {
    #[cfg(unix)]
    let _ = _file.set_permissions(std::os::unix::fs::PermissionsExt::from_mode(_mode & 0o777));
}

/// The files and folders directly in `folder`. One that is missing or cannot be read has none.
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

/// Gives a file of our own these bytes in one step, in a private folder. A power cut may lose them.
pub fn put_private(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let folder = path.parent().unwrap_or(path);
    create_private_folder(folder)?;
    let mut new = tempfile::NamedTempFile::new_in(folder)?;
    io::Write::write_all(&mut new, bytes)?;
    new.persist(path).map(drop).map_err(|error| error.error)
}

/// Whether a file can be renamed from one folder to the other, which needs them on one mount.
pub fn can_rename_between(from: &Path, to: &Path) -> bool {
    // Mounts are compared before the source is looked for, and two can share a device number.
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
