//! Copies a file's permissions, owner and other attributes to its replacement, since a rename over it would lose them.

use std::fs::File;
use std::io;
use std::path::Path;

use super::files;

/// Gives the replacement `file` the mode, the extended attributes and the ACL of the file at `original`, and where
/// allowed also its owner and its creation time. Does nothing if `original` does not exist.
pub fn inherit(file: &File, original: &Path) -> io::Result<()> {
    let Ok(metadata) = original.metadata() else { return Ok(()) };
    // Obsidian shows the creation time and sorts by it. Linux lets no program set it.
    #[cfg(any(target_os = "macos", windows))]
    #[expect(clippy::disallowed_methods, reason = "musl is only used on Linux")]
    if let Ok(created) = metadata.created() {
        #[cfg(target_os = "macos")]
        use std::os::macos::fs::FileTimesExt;
        #[cfg(windows)]
        use std::os::windows::fs::FileTimesExt;
        let _ = file.set_times(std::fs::FileTimes::new().set_created(created));
    }
    #[cfg(unix)]
    {
        use std::os::unix::fs::{MetadataExt, fchown};
        // Only root may give a file away; anyone else keeps at most the group.
        let _ = fchown(file, Some(metadata.uid()), Some(metadata.gid()))
            .or_else(|_| fchown(file, None, Some(metadata.gid())));
        copy_extended_attributes(file, original)?;
    }
    #[cfg(target_os = "macos")]
    if let Ok((original, _)) = files::open_regular(original) {
        use std::os::fd::AsRawFd;
        // SAFETY: both descriptors stay open, and the state may be null. A disk without ACLs refuses the call, which
        // loses nothing.
        unsafe {
            libc::fcopyfile(original.as_raw_fd(), file.as_raw_fd(), std::ptr::null_mut(), libc::COPYFILE_ACL)
        };
    }
    if file.metadata()?.permissions() == metadata.permissions() {
        return Ok(());
    }
    file.set_permissions(metadata.permissions())
}

/// Writes `bytes` to a synced temporary file beside `path`, with the attributes of `path`, ready to be renamed over it.
pub fn stage_replacement(path: &Path, bytes: &[u8]) -> io::Result<tempfile::NamedTempFile> {
    let folder = path.parent().unwrap_or(path);
    files::create_private_folder(folder)?;
    let mut staged = tempfile::NamedTempFile::new_in(folder)?;
    io::Write::write_all(&mut staged, bytes)?;
    inherit(staged.as_file(), path)?;
    files::sync(staged.as_file())?;
    Ok(staged)
}

/// Copies the extended attributes of `original` to `file`, except checksums. Fails only if the ACL or a `user.`
/// attribute cannot be set.
#[cfg(unix)]
fn copy_extended_attributes(file: &File, original: &Path) -> io::Result<()> {
    use xattr::FileExt;

    /// The attribute in which Linux keeps a file's ACL.
    const ACL: &str = "system.posix_acl_access";
    /// The attributes that vouch for the old content, and would be wrong for the new one.
    const CHECKSUMS: [&str; 2] = ["security.ima", "security.evm"];

    // The new file may have inherited an ACL from its folder.
    let _ = file.remove_xattr(ACL);
    for name in xattr::list(original).into_iter().flatten() {
        if CHECKSUMS.iter().any(|checksum| name == *checksum) {
            continue;
        }
        let Ok(Some(value)) = xattr::get(original, &name) else { continue };
        let copy_result = file.set_xattr(&name, &value);
        // Other failures are ignored, because some attributes can be set only by the system.
        if name == ACL || name.as_encoded_bytes().starts_with(b"user.") {
            copy_result?;
        }
    }
    Ok(())
}
