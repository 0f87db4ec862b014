//! What the tests do differently on each system.

use std::fs;
use std::io;
use std::path::Path;

/// Makes `link` a symbolic link to `target`.
pub fn symlink(target: impl AsRef<Path>, link: impl AsRef<Path>) -> io::Result<()> {
    #[cfg(unix)]
    return std::os::unix::fs::symlink(target, link);
    #[cfg(windows)]
    match link.as_ref().with_file_name("").join(&target).is_dir() {
        true => std::os::windows::fs::symlink_dir(target, link),
        false => std::os::windows::fs::symlink_file(target, link),
    }
}

/// Sets a file's permission bits. Of those, Windows has only whether it can be written.
pub fn set_mode(file: impl AsRef<Path>, mode: u32) {
    let mut permissions = fs::metadata(&file).unwrap().permissions();
    #[cfg(unix)]
    std::os::unix::fs::PermissionsExt::set_mode(&mut permissions, mode);
    #[cfg(windows)]
    permissions.set_readonly(mode & 0o200 == 0);
    fs::set_permissions(file, permissions).unwrap();
}

/// Whether a file is as [`set_mode`] would leave it.
pub fn has_mode(file: impl AsRef<Path>, mode: u32) -> bool {
    let permissions = fs::metadata(file).unwrap().permissions();
    #[cfg(unix)]
    return std::os::unix::fs::PermissionsExt::mode(&permissions) & 0o777 == mode;
    #[cfg(windows)]
    return permissions.readonly() == (mode & 0o200 == 0);
}

pub fn is_running(pid: &str) -> bool {
    let state =
        std::process::Command::new("ps").args(["-o", "stat=", "-p", pid.trim()]).output().unwrap().stdout;
    state.trim_ascii().first().is_some_and(|state| *state != b'Z')
}

pub fn signal(pid: u32, name: &str) {
    assert!(
        std::process::Command::new("sh")
            .args(["-c", &format!("kill -{name} {pid}")])
            .status()
            .unwrap()
            .success()
    );
}

/// `path` with the system's own separator.
pub fn native(path: &str) -> String {
    path.replace('/', std::path::MAIN_SEPARATOR_STR)
}

/// Sets when a file or a folder was last changed.
pub fn set_modified(path: &Path, time: std::time::SystemTime) {
    let mut options = fs::File::options();
    #[cfg(windows)]
    {
        // Without this flag Windows opens no folder.
        const BACKUP_SEMANTICS: u32 = 0x0200_0000;
        std::os::windows::fs::OpenOptionsExt::custom_flags(options.write(true), BACKUP_SEMANTICS);
    }
    options.read(true).open(path).unwrap().set_modified(time).unwrap();
}
